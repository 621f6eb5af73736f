//! `Dirty::DEPTH_STENCIL`: the depth and stencil tests.

use vitriol_pipe as pipe;

use crate::context::Context;
use crate::context::raster::depth_stencil::{StencilFaceState, TWO_SIDE_BACK};
use crate::core::GlResult;
use crate::objects::Shared;

/// Binds the depth and stencil state. A test always passes if the framebuffer has no corresponding
/// buffer.
pub(crate) fn update_depth_stencil(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    let depth = &ctx.raster.depth;
    let stencil = &ctx.raster.stencil;
    let info = &ctx.framebuffer.draw_info;
    let face = |index: usize| {
        let StencilFaceState {
            function,
            reference,
            compare_mask,
            write_mask,
            operations: [fail, depth_fail, pass],
        } = stencil.faces[index];
        pipe::StencilFace {
            compare: function,
            fail,
            depth_fail,
            pass,
            reference: reference.clamp(0, u8::MAX.into()) as u8,
            compare_mask: compare_mask as u8,
            write_mask: write_mask as u8,
        }
    };
    let depth_test = (depth.test && info.has_depth).then_some(depth.function);
    let back = if stencil.two_side { TWO_SIDE_BACK } else { 1 };
    let stencil = (stencil.test && info.has_stencil).then(|| [face(0), face(back)]);
    let depth_write = depth.write && depth_test.is_some();
    ctx.pipe.set_depth_stencil(&pipe::DepthStencilState {
        depth_test,
        depth_write,
        stencil,
        depth_bounds: (depth.bounds_test && info.has_depth)
            .then_some(depth.bounds.map(|bound| bound as f32)),
    });
    Ok(())
}
