//! `Dirty::VERTEX_FORMATS`: the vertex input layout.

use crate::atoms::color_factor::select_color_source;
use crate::context::Context;
use crate::core::GlResult;
use crate::objects::Shared;

#[inline]
pub(crate) fn update_formats(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    let plan = &ctx.vertex.bound_array().plan;
    ctx.pipe.set_vertex_layout(&plan.attributes, &plan.steps);
    ctx.immediate.emitted.invalidate_vertices();
    let constant_slot = plan.slots.len();
    let bound = &mut ctx.immediate.emitted.bound_constants;
    bound.binding.take_if(|binding| binding.0 != constant_slot);
    if plan.constants.is_empty() {
        // `Dirty::CURRENT_ATTRIBUTES` is not updated in this case.
        select_color_source(ctx, true);
    }
    Ok(())
}
