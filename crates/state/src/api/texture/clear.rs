//! `glClearTex*Image` and `glInvalidateTex*Image`.

use vitriol_pipe::FormatUses;

use crate::api::texture::reference::{TargetKind, TextureRef};
use crate::api::texture::subimage::{Subimage, SubimageBounds};
use crate::context::Context;
use crate::context::framebuffer::derived_state::invalidate_surface;
use crate::core::GlResult;
use crate::core::gl::{self, EnumName, GLint, GLuint};
use crate::draw::clear::clear_attachment;
use crate::objects::Shared;
use crate::objects::client_format::ClientFormat;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::{BaseFormat, InternalFormatKind};
use crate::objects::texture::target::Target;
use crate::transfer::client_image::ClientImage;
use crate::transfer::convert::{ConversionSteps, Converter};
use crate::transfer::pixel_memory::Pixels;

/// A generic compressed format counts as compressed, although its storage is uncompressed.
pub(crate) fn is_clearable(format: &ImageFormat) -> bool {
    !format.is_compressed() && format.kind != InternalFormatKind::GenericCompressed
}

/// Clears the whole image if `bounds` is `None`.
pub fn clear_tex_image(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    level: GLint,
    bounds: Option<SubimageBounds>,
    pixels: Pixels,
) -> GlResult {
    let selected =
        TextureRef::Named(name).select_texture(ctx, shared, TargetKind::Object, |target| {
            target != Target::Buffer
        })?;
    let level = selected.validate_level(ctx, level)?;
    let Subimage {
        format,
        surface,
        region,
        ..
    } = Subimage::new(shared, &selected, level, bounds).map_err(|error| {
        let is_negative = bounds.is_some_and(|(_, size)| size.iter().any(|extent| *extent < 0));
        error.with_code(if is_negative {
            gl::INVALID_VALUE
        } else {
            gl::INVALID_OPERATION
        })
    })?;
    ensure!(
        is_clearable(&format),
        INVALID_OPERATION,
        "the image has compressed internal format {}",
        EnumName(format.name)
    );
    ensure!(
        (pixels.format == gl::DEPTH_STENCIL) == (format.base() == BaseFormat::DepthStencil),
        INVALID_OPERATION,
        "format {} and internal format {} must both be depth-stencil, or neither",
        EnumName(pixels.format),
        EnumName(format.name)
    );
    let client = ClientFormat::new(ctx, pixels.format, pixels.type_)?;
    let is_compatible = client.can_pack_from(&format) && client.aspects() == format.aspects();
    ensure!(
        is_compatible,
        INVALID_OPERATION,
        "format {} is incompatible with internal format {}",
        EnumName(pixels.format),
        EnumName(format.name)
    );
    let Some(surface) = surface.filter(|_| !region.is_empty()) else {
        return Ok(());
    };
    for &aspect in format.aspects() {
        let converter = Converter::for_upload(
            client.aspect_layout(aspect),
            client.rgba_swizzle(),
            ConversionSteps::default(),
            &format,
            aspect,
        );
        let stored = ClientImage::new_single_pixel(client, pixels.address)?
            .to_texel(ctx, shared, &converter)?;
        let stored = &stored[..converter.destination_layout.bytes.into()];
        if format
            .get_supported_uses(ctx)
            .contains(FormatUses::ATTACHMENT)
        {
            clear_attachment(
                ctx,
                &surface,
                &region,
                aspect,
                converter.destination_layout,
                stored,
            )?;
        } else {
            surface.write_texels(&mut *ctx.pipe, &region, aspect, &mut |_, texels| {
                texels
                    .chunks_exact_mut(stored.len())
                    .for_each(|texel| texel.copy_from_slice(stored));
            })?;
        }
    }
    Ok(())
}

/// Texels are invalidated only in whole layers. Otherwise they are preserved.
pub fn invalidate_tex_image(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    level: GLint,
    bounds: Option<SubimageBounds>,
) -> GlResult {
    let selected =
        TextureRef::Named(name).select_texture(ctx, shared, TargetKind::Object, |_| true);
    let selected = selected.map_err(|error| error.with_code(gl::INVALID_VALUE))?;
    match Subimage::new(
        shared,
        &selected,
        selected.validate_level(ctx, level)?,
        bounds,
    ) {
        Err(error) if error.code == gl::INVALID_VALUE => return Err(error),
        Ok(Subimage {
            surface: Some(surface),
            region,
            ..
        }) if !region.is_empty() && region.size[..2] == surface.size[..2] => {
            let layers = surface.select_layers(region.origin[2], region.size[2]);
            for &aspect in layers.format.aspects() {
                invalidate_surface(ctx, &layers, aspect);
            }
        }
        _ => {}
    }
    Ok(())
}
