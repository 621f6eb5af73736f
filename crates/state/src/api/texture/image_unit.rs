//! `glBindImageTexture` and `glBindImageTextures`.

use crate::api::texture::binding::{bind_multiple, lookup_texture};
use crate::context::Context;
use crate::context::texture::image_unit::ImageUnit;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei, GLuint};
use crate::core::{Dirty, Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::texture::format_table::{self, SizedFormat};
use crate::objects::texture::target::Target;
use crate::objects::texture::{Texture, set_reference};

pub(crate) fn is_image_format(ctx: &Context, format: &SizedFormat) -> bool {
    let bits = format.native.channel_bits();
    let is_in_es = match format.native.channel_count() {
        1 => bits[0] == 32,
        4 => {
            bits[0] == bits[3]
                && (bits[0] == 8
                    || format.native.is_integer()
                    || format.native.numeric().is_float())
        }
        _ => false,
    };
    format.is_image_format() && (is_in_es || !ctx.is_es() || ctx.has(Feature::NV_image_formats))
}

pub(crate) fn validate_image_format(ctx: &Context, name: GLenum) -> GlResult<&'static SizedFormat> {
    let sized = format_table::lookup_format(name).map(|entry| entry.sized);
    sized
        .filter(|sized| sized.name == name && is_image_format(ctx, sized))
        .ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "format {} is not a supported image unit format",
                EnumName(name)
            )
        })
}

fn set_unit(ctx: &mut Context, shared: &mut Shared, index: GLuint, new: ImageUnit) {
    let unit = &mut ctx.texture.image_units[index as usize];
    set_reference(shared, &mut unit.texture, new.texture);
    *unit = new;
    ctx.texture.rebound_images.insert(index as usize);
    ctx.dirty |= Dirty::REBOUND_IMAGES;
}

pub(crate) fn unbind_texture(ctx: &mut Context, shared: &mut Shared, handle: Handle<Texture>) {
    if shared.texture.textures.has_one_reference(handle) {
        return;
    }
    for index in 0..ctx.limits.image_units {
        if ctx.texture.image_units[index as usize].texture == Some(handle) {
            set_unit(ctx, shared, index, ImageUnit::new_unbound(ctx.api));
        }
    }
}

pub fn bind_image_texture(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: GLuint,
    name: GLuint,
    level: GLint,
    layered: bool,
    layer: GLint,
    access: GLenum,
    format: GLenum,
) -> GlResult {
    ensure!(
        unit < ctx.limits.image_units,
        INVALID_VALUE,
        "unit {} is not below GL_MAX_IMAGE_UNITS {}",
        unit,
        ctx.limits.image_units
    );
    ensure_non_negative!(level, layer);
    ensure!(
        matches!(access, gl::READ_ONLY | gl::WRITE_ONLY | gl::READ_WRITE),
        INVALID_VALUE,
        "invalid access {}",
        EnumName(access)
    );
    let format = validate_image_format(ctx, format)?;
    let texture = shared.texture.textures.lookup(name);
    ensure!(
        texture.is_some() || name == 0,
        INVALID_VALUE,
        "{} is not the name of a texture object",
        name
    );
    if let Some(texture) = texture
        .filter(|_| ctx.is_es())
        .map(|handle| &shared.texture.textures[handle])
    {
        let is_bindable =
            texture.is_immutable() || matches!(texture.target, Target::Buffer | Target::External);
        ensure!(
            is_bindable,
            INVALID_OPERATION,
            "texture {} does not have immutable storage",
            name
        );
    }
    set_unit(
        ctx,
        shared,
        unit,
        ImageUnit {
            texture,
            level: level as u32,
            layered,
            layer: layer as u32,
            access,
            format,
        },
    );
    Ok(())
}

/// Binds all layers of level 0 of each texture, with the texture's own internal format.
pub fn bind_image_textures(
    ctx: &mut Context,
    shared: &mut Shared,
    first: GLuint,
    count: GLsizei,
    names: &[GLuint],
) -> GlResult {
    bind_multiple(
        first,
        count,
        ctx.texture.image_units.len(),
        names,
        |index, name| {
            let mut unit = ImageUnit::new_unbound(ctx.api);
            if name != 0 {
                let handle = lookup_texture(shared, name)?;
                let texture = &shared.texture.textures[handle];
                let format = texture
                    .image(0, 0)
                    .filter(|image| image.surface.is_some())
                    .map(|image| image.format);
                let format = format
                    .or(texture.buffer_range.format)
                    .filter(|format| is_image_format(ctx, format.sized));
                let format = format
                .ok_or_else(|| {
                    error!(
                        INVALID_OPERATION,
                        "level 0 of texture {} is missing or has no supported image unit format", name
                    )
                })?
                .sized;
                unit = ImageUnit {
                    texture: Some(handle),
                    layered: true,
                    access: gl::READ_WRITE,
                    format,
                    ..unit
                };
            }
            set_unit(ctx, shared, index, unit);
            Ok(())
        },
    )
}
