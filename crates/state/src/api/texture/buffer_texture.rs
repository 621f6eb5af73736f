//! Buffer textures.

use vitriol_format::Numeric;

use crate::api::buffer;
use crate::api::texture::reference::{TargetKind, TextureRef};
use crate::context::Context;
use crate::context::texture::on_parameters_changed;
use crate::core::gl::{EnumName, GLenum, GLuint};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;
use crate::objects::texture::TextureBufferRange;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::{BaseFormat, InternalFormatKind};
use crate::objects::texture::target::Target;

/// Validates the internal format of a buffer texture. Its components must be whole bytes of equal size, and 32 bits
/// each for RGB.
pub(crate) fn validate_buffer_format(ctx: &Context, name: GLenum) -> GlResult<ImageFormat> {
    let is_supported = |format: &ImageFormat| {
        let native = format.sized.native;
        let is_array = native.is_color()
            && !native.is_compressed()
            && native.layout().fields[0].shift == 0
            && native.channel_bits()[0].is_multiple_of(8);
        let has_channels = match format.base() {
            BaseFormat::Rgb => native.block_bytes() == 12,
            base => !(base.is_legacy() && ctx.is_es()),
        };
        format.kind == InternalFormatKind::Exact
            && is_array
            && has_channels
            && !matches!(native.numeric(), Numeric::Snorm | Numeric::Srgb)
    };
    let format = ImageFormat::new(ctx, name)
        .filter(is_supported)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid internalformat {}", EnumName(name)))?;
    Ok(ImageFormat {
        storage: format.sized.native,
        ..format
    })
}

/// `range` is the `offset` and `size` of `glTexBufferRange`.
pub fn tex_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    format: GLenum,
    name: GLuint,
    range: Option<(isize, isize)>,
) -> GlResult {
    let selected = which.select_texture(ctx, shared, TargetKind::Object, |target| {
        target == Target::Buffer
    })?;
    shared.texture.textures[selected.handle].validate_no_handles()?;
    let format = Some(validate_buffer_format(ctx, format)?);
    let new = if name == 0 {
        None
    } else {
        Some(buffer::find_buffer(shared, name)?)
    };
    let mut texels = TextureBufferRange {
        format,
        offset: 0,
        size: None,
        ..shared.texture.textures[selected.handle].buffer_range
    };
    if let (Some(handle), Some((offset, size))) = (new, range) {
        ensure_non_negative!(offset);
        ensure!(size > 0, INVALID_VALUE, "size {} is not positive", size);
        let offset = offset as u64;
        let size = size as u64;
        let buffer_size = shared.buffer.table[handle].size;
        ensure!(
            offset + size <= buffer_size,
            INVALID_VALUE,
            "offset {} + size {} exceeds GL_BUFFER_SIZE {}",
            offset,
            size,
            buffer_size
        );
        ensure!(
            offset.is_multiple_of(ctx.limits.device.texel_buffer_alignment.into()),
            INVALID_VALUE,
            "offset {} is not a multiple of GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT {}",
            offset,
            ctx.limits.device.texel_buffer_alignment
        );
        texels.offset = offset;
        texels.size = Some(size);
    }
    crate::objects::buffer::set_reference(
        shared,
        &mut texels.buffer,
        new,
        Dirty::TEXTURES | Dirty::IMAGES,
    );
    shared.texture.textures[selected.handle].buffer_range = texels;
    on_parameters_changed(ctx, shared, selected.handle);
    Ok(())
}
