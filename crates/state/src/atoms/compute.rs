//! Binds the state of a compute dispatch.

use crate::atoms::update_state;
use crate::context::Context;
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

/// Binds the work group size for a compute program with a variable group size.
pub(crate) fn bind_group_size(ctx: &mut Context, size: [u32; 3]) {
    ctx.pipe.set_group_size(size);
}

/// Validates the compute program, and binds it and its resources.
pub(crate) fn prepare_dispatch(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if !std::mem::replace(&mut ctx.program.is_compute, true) {
        ctx.dirty |= Dirty::PROGRAM | Dirty::GRAPHICS;
    }
    update_state(ctx, shared, Dirty::DISPATCH)
}
