//! `Dirty::REBOUND_UNIFORM_BUFFERS`: the uniform buffer binding points whose range has changed.

use crate::context::Context;
use crate::core::GlResult;
use crate::objects::Shared;

pub(crate) fn update_rebound_uniform_buffers(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    let rebound = std::mem::take(&mut ctx.buffer.rebound_uniforms);
    for block in ctx
        .program
        .blocks
        .iter()
        .filter(|block| rebound.contains(block.binding.into()))
    {
        let range = ctx.buffer.uniform[usize::from(block.binding)].get_range(shared);
        ctx.pipe.bind_uniform_buffer(block.slots, range);
    }
    Ok(())
}
