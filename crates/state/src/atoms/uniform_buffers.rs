//! `Dirty::UNIFORM_BUFFERS`: the buffers of all uniform blocks.

use crate::atoms::rebound_uniform_buffers::update_rebound_uniform_buffers;
use crate::context::Context;
use crate::core::{ChangedBindings, Dirty, GlResult};
use crate::objects::Shared;

pub(crate) fn update_uniform_buffers(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    ctx.buffer.rebound_uniforms = ChangedBindings::ALL;
    ctx.dirty -= Dirty::REBOUND_UNIFORM_BUFFERS;
    update_rebound_uniform_buffers(ctx, shared)
}
