//! `Dirty::MATERIALS`: the built-in state uniforms that depend on materials.

use crate::atoms::state_layout::update_state_layout;
use crate::atoms::state_uniforms::get_state_value;
use crate::context::Context;
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

pub(crate) fn update_materials(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if ctx.dirty.contains(Dirty::STATE_UNIFORMS) {
        return Ok(());
    }
    for stage in ctx.program.resource_usage.state.iter() {
        let uniforms = update_state_layout(&mut ctx.program, shared, stage);
        if uniforms.layout.materials.is_empty() {
            continue;
        }
        let mut values = std::mem::take(&mut uniforms.state);
        for &(index, token) in &ctx.program.context_uniforms[stage as usize]
            .layout
            .materials
        {
            values[index] = get_state_value(ctx, shared, token).into();
        }
        ctx.program.context_uniforms[stage as usize].state = values;
        ctx.program.dirty_uniform_stages.insert(stage);
        ctx.dirty |= Dirty::UNIFORMS;
    }
    Ok(())
}
