//! `Dirty::IMAGES`: marks every image unit for rebinding.

use crate::context::Context;
use crate::core::{ChangedBindings, Dirty, GlResult};
use crate::objects::Shared;

pub(crate) fn update_images(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    ctx.texture.rebound_images = ChangedBindings::ALL;
    ctx.dirty |= Dirty::REBOUND_IMAGES;
    Ok(())
}
