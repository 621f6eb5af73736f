//! `Dirty::GRAPHICS`: the return to the graphics program after a dispatch.

use crate::context::Context;
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

/// Switches back to the graphics program after a dispatch.
pub(crate) fn update_graphics(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    if std::mem::take(&mut ctx.program.is_compute) {
        ctx.dirty |= Dirty::PROGRAM;
    }
    Ok(())
}
