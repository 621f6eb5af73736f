//! `Dirty::VIEWPORT`: viewports, depth ranges and scissors.

use vitriol_pipe::{self as pipe, MAX_VIEWPORTS};

use crate::context::Context;
use crate::context::raster::viewport::Viewport;
use crate::core::{GlResult, gl};
use crate::objects::Shared;

pub(crate) fn update_viewports(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    let raster = &ctx.raster;
    let convert = |index: usize| {
        let Viewport {
            rect: [x, y, width, height],
            depth: [near, far],
        } = raster.viewports[index];
        let (y, height) = if raster.clip.origin == gl::UPPER_LEFT {
            (y + height, -height)
        } else {
            (y, height)
        };
        let scissor = raster.scissor.get_enabled_box(index);
        pipe::Viewport {
            x,
            y,
            width,
            height,
            near: near as f32,
            far: far as f32,
            scissor,
        }
    };
    if raster.program.writes_viewport_index {
        let viewports: [_; MAX_VIEWPORTS] = std::array::from_fn(convert);
        ctx.pipe
            .set_viewports(&viewports[..ctx.limits.viewports as usize]);
    } else {
        ctx.pipe.set_viewports(&[convert(0)]);
    }
    Ok(())
}
