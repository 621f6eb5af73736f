//! `glHint`. Hints are stored for queries and have no other effect.

use crate::context::Context;
use crate::context::raster::hint::TARGETS;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum};

pub(crate) fn get_hint_mut(ctx: &mut Context, target: GLenum) -> GlResult<&mut GLenum> {
    let index = TARGETS
        .iter()
        .position(|(name, features)| *name == target && ctx.has_any(features));
    let index = index
        .ok_or_else(|| error!(INVALID_ENUM, "invalid hint target {}", gl::EnumName(target)))?;
    Ok(&mut ctx.raster.hints.0[index])
}

pub fn set_hint(ctx: &mut Context, target: GLenum, mode: GLenum) -> GlResult {
    ensure!(
        matches!(mode, gl::DONT_CARE | gl::FASTEST | gl::NICEST),
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(mode)
    );
    *get_hint_mut(ctx, target)? = mode;
    Ok(())
}
