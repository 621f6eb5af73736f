//! `Dirty::FRAMEBUFFER`: the draw framebuffer.

use crate::context::Context;
use crate::context::framebuffer::DRAW;
use crate::context::framebuffer::derived_state::{require_complete, update_draw_info};
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::framebuffer::Framebuffer;

/// Binds a framebuffer in `pipe`. Generates an error if it is incomplete.
pub(crate) fn bind_pipe_framebuffer(
    ctx: &mut Context,
    shared: &Shared,
    handle: Handle<Framebuffer>,
) -> GlResult {
    require_complete(ctx, shared, handle)?;
    let derived = &ctx.framebuffer.table[handle].derived;
    ctx.pipe.set_framebuffer(&derived.target);
    ctx.framebuffer.front_changed |= derived.draws_to_front;
    Ok(())
}

pub(crate) fn update_framebuffer(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    update_draw_info(ctx, shared);
    bind_pipe_framebuffer(ctx, shared, ctx.framebuffer.bound[DRAW])
}
