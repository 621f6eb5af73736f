//! Binds the tessellation patch parameters when they are set.

use crate::context::Context;

/// Binds the patch size and the default tessellation levels, which `pipe` retains across batches.
pub(crate) fn bind_patch_state(ctx: &mut Context) {
    ctx.pipe.set_patch(&ctx.draw.patch);
}
