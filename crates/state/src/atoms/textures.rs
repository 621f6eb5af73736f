//! `Dirty::TEXTURES`: marks every texture unit for rebinding.

use crate::context::Context;
use crate::core::{ChangedBindings, Dirty, GlResult};
use crate::objects::Shared;

pub(crate) fn update_textures(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    ctx.texture.rebound = ChangedBindings::ALL;
    ctx.dirty |= Dirty::REBOUND_TEXTURES;
    Ok(())
}
