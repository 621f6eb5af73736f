//! `Dirty::COLOR_FACTOR`: the state uniform that holds the color of a fixed-function draw whose color is constant.

use glam::Vec4;
use vitriol_ir::Stage;

use crate::atoms::state_layout::update_state_layout;
use crate::context::Context;
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;
use crate::objects::vertex_array::COLOR;

/// Must be called before the state of a draw is updated, with whether its vertices have colors.
#[inline]
pub(crate) fn select_color_source(ctx: &mut Context, is_per_vertex: bool) {
    let factor = (!is_per_vertex).then(|| ctx.vertex.current.0[COLOR as usize]);
    if ctx.fixed.stages.color_factor != factor {
        ctx.fixed.stages.color_factor = factor;
        ctx.dirty |= Dirty::COLOR_FACTOR;
    }
}

#[inline]
pub(crate) fn get_color_factor(ctx: &Context) -> Vec4 {
    ctx.fixed
        .stages
        .color_factor
        .map_or(Vec4::ONE, bytemuck::cast)
}

pub(crate) fn update_color_factor(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if ctx.dirty.contains(Dirty::STATE_UNIFORMS)
        || !ctx.program.resource_usage.state.contains(Stage::Vertex)
    {
        return Ok(());
    }
    let factor = get_color_factor(ctx);
    let uniforms = update_state_layout(&mut ctx.program, shared, Stage::Vertex);
    if let Some(index) = uniforms.layout.color_factor {
        uniforms.state[index] = factor.into();
        ctx.program.dirty_uniform_stages.insert(Stage::Vertex);
        ctx.dirty |= Dirty::UNIFORMS;
    }
    Ok(())
}
