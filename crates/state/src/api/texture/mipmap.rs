//! `glGenerateMipmap` and `GL_GENERATE_MIPMAP`.

use crate::api::texture::reference::{SelectedTexture, TargetKind, TextureRef};
use crate::context::Context;
use crate::core::GlResult;
use crate::core::gl::EnumName;
use crate::objects::Shared;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::{BaseFormat, InternalFormatKind};
use crate::objects::texture::target::Target;
use crate::transfer::mipmap::generate_levels;

pub(crate) fn can_generate_mipmaps(ctx: &Context, format: &ImageFormat) -> bool {
    if ctx.is_es() {
        let is_renderable = format.kind == InternalFormatKind::Unsized || format.is_renderable(ctx);
        return is_renderable && format.base().is_color() && !format.is_integer();
    }
    let is_encodable = !format.is_compressed() || format.sized.native.can_encode();
    is_encodable
        && !format.is_integer()
        && !matches!(
            format.base(),
            BaseFormat::Stencil | BaseFormat::DepthStencil
        )
}

pub fn generate_mipmap(ctx: &mut Context, shared: &mut Shared, which: TextureRef) -> GlResult {
    let selected = which.select_texture(ctx, shared, TargetKind::Object, Target::has_mipmaps)?;
    let texture = &shared.texture.textures[selected.handle];
    let base = texture.base_level();
    let is_cube = selected.target.is_cube();
    ensure!(
        !is_cube || texture.has_complete_levels(base..=base),
        INVALID_OPERATION,
        "base level {} is not cube complete",
        base
    );
    let Some(image) = texture.base_image() else {
        ensure!(
            !ctx.is_es() || base > 0,
            INVALID_OPERATION,
            "level 0 of the texture has no image"
        );
        return Ok(());
    };
    ensure!(
        can_generate_mipmaps(ctx, &image.format),
        INVALID_OPERATION,
        "mipmaps cannot be generated for internal format {}",
        EnumName(image.format.name)
    );
    if !texture.has_complete_levels(texture.mipmap_levels()) {
        texture.validate_no_handles()?;
    }
    generate_levels(ctx, shared, selected.handle)
}

/// Regenerates the mipmaps after a write to `level`, if it is the base level and `GL_GENERATE_MIPMAP` is enabled.
#[inline]
pub(crate) fn auto_generate_mipmaps(
    ctx: &mut Context,
    shared: &mut Shared,
    selected: &SelectedTexture,
    level: u32,
) -> GlResult {
    let texture = &shared.texture.textures[selected.handle];
    let is_enabled = texture.parameters.generate_mipmap && level == texture.base_level();
    if is_enabled
        && texture
            .base_image()
            .is_some_and(|image| can_generate_mipmaps(ctx, &image.format))
    {
        generate_levels(ctx, shared, selected.handle)?;
    }
    Ok(())
}
