//! `Dirty::MULTISAMPLE`: sample coverage, the sample mask and sample shading.

use vitriol_pipe as pipe;

use crate::context::Context;
use crate::context::raster::multisample::is_active;
use crate::core::GlResult;
use crate::objects::Shared;

pub(crate) fn update_multisample(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    let state = &ctx.raster.multisample;
    let info = &ctx.framebuffer.draw_info;
    let state = if is_active(ctx) {
        pipe::MultisampleState {
            enabled: true,
            sample_mask: state.compute_sample_mask(info.samples),
            alpha_to_coverage: state.alpha_to_coverage && !info.is_first_color_buffer_integer(),
            alpha_to_one: state.alpha_to_one && !info.is_first_color_buffer_integer(),
            sample_shading: state.sample_shading
                && state.min_sample_shading * info.samples as f32 > 1.0,
        }
    } else {
        pipe::MultisampleState {
            enabled: false,
            ..Default::default()
        }
    };
    ctx.pipe.set_multisample(&state);
    Ok(())
}
