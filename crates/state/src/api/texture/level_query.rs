//! `glGetTexLevelParameter*`.

use crate::api::get::value::Value;
use crate::api::texture::reference::{TargetKind, TextureRef};
use crate::context::Context;
use crate::core::gl::{self, EnumName, GLenum, GLint};
use crate::core::{Api, GlResult};
use crate::objects::Shared;
use crate::objects::texture::Image;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::{BaseFormat, InternalFormatKind};
use crate::objects::texture::target::Target;

/// A component whose size and type can be queried.
#[derive(Clone, Copy)]
pub(crate) enum Component {
    /// Red, green, blue or alpha.
    Channel(usize),
    Luminance,
    Intensity,
    Depth,
    Stencil,
    SharedExponent,
}

impl Component {
    pub fn get_bit_size(self, format: &ImageFormat) -> u32 {
        match (self, format.base()) {
            (Self::Channel(0), base) if base.is_legacy() => 0,
            (Self::Channel(channel), _) => format.color_bits()[channel],
            (Self::Luminance, BaseFormat::Luminance | BaseFormat::LuminanceAlpha)
            | (Self::Intensity, BaseFormat::Intensity) => format.color_bits()[0],
            (Self::Depth, _) => format.depth_bits(),
            (Self::Stencil, _) => format.stencil_bits(),
            (Self::SharedExponent, _) if format.sized.name == gl::RGB9_E5 => 5,
            _ => 0,
        }
    }

    pub fn data_type(self, format: &ImageFormat) -> GLenum {
        match self {
            _ if self.get_bit_size(format) == 0 => gl::NONE,
            Self::Stencil => gl::UNSIGNED_INT,
            _ => format.component_type(),
        }
    }
}

/// Returns `GL_TEXTURE_INTERNAL_FORMAT`. A generic compressed format is reported as its base format.
fn get_reported_internal_format(format: &ImageFormat) -> GLenum {
    if format.kind == InternalFormatKind::GenericCompressed {
        format.base() as GLenum
    } else {
        format.name
    }
}

pub fn get_tex_level_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    pname: GLenum,
) -> GlResult<Value> {
    use Component::*;
    let selected = which.select_texture(ctx, shared, TargetKind::ImageOrProxy, |target| {
        target != Target::External
    })?;
    let level = selected.validate_level(ctx, level)?;
    let target = selected.target;
    let texture = &shared.texture.textures[selected.handle];
    let texels = texture.buffer_range;
    let is_buffer = target == Target::Buffer;
    let range_bytes = texels.buffer.map_or(0, |handle| {
        texels.size.unwrap_or(shared.buffer.table[handle].size)
    });
    let buffer_image = texels.buffer.and(texels.format).map(|format| {
        let width = texels
            .get_buffer_range(ctx, shared, format.sized.native)
            .map_or(0, |range| {
                range.size / u64::from(format.sized.native.block_bytes())
            });
        Image::new(format, [width as u32, 1, 1])
    });
    let image = buffer_image
        .as_ref()
        .or(texture.image(selected.face.unwrap_or(0), level));
    let format = image.map(|image| image.format);
    let extent = |axis: usize| {
        image.map_or(0, |image| {
            image.size[axis] + 2 * image.border_widths(target)[axis]
        })
    };
    let bits = |component: Component| format.map_or(0, |format| component.get_bit_size(&format));
    let data_type =
        |component: Component| format.map_or(gl::NONE, |format| component.data_type(&format));
    let is_legacy = ctx.api == Api::Compatibility;
    let has_samples = ctx.has_any(features![ARB_texture_multisample ES31]);
    let has_buffers = Target::from_enum(ctx, gl::TEXTURE_BUFFER).is_some();
    Ok(Value::from(match pname {
        gl::TEXTURE_WIDTH => extent(0),
        gl::TEXTURE_HEIGHT => extent(1),
        gl::TEXTURE_DEPTH => extent(2),
        gl::TEXTURE_BORDER if is_legacy => image.map_or(0, |image| image.border),
        gl::TEXTURE_INTERNAL_FORMAT => match format.or(texels.format) {
            Some(format) => get_reported_internal_format(&format),
            None if is_buffer && is_legacy => gl::LUMINANCE8,
            None if is_buffer => gl::R8,
            None => gl::RGBA,
        },
        gl::TEXTURE_RED_SIZE..=gl::TEXTURE_ALPHA_SIZE => {
            bits(Channel((pname - gl::TEXTURE_RED_SIZE) as usize))
        }
        gl::TEXTURE_LUMINANCE_SIZE if is_legacy => bits(Luminance),
        gl::TEXTURE_INTENSITY_SIZE if is_legacy => bits(Intensity),
        gl::TEXTURE_DEPTH_SIZE => bits(Depth),
        gl::TEXTURE_STENCIL_SIZE => bits(Stencil),
        gl::TEXTURE_SHARED_SIZE => bits(SharedExponent),
        gl::TEXTURE_RED_TYPE..=gl::TEXTURE_ALPHA_TYPE => {
            data_type(Channel((pname - gl::TEXTURE_RED_TYPE) as usize))
        }
        gl::TEXTURE_LUMINANCE_TYPE if is_legacy => data_type(Luminance),
        gl::TEXTURE_INTENSITY_TYPE if is_legacy => data_type(Intensity),
        gl::TEXTURE_DEPTH_TYPE => data_type(Depth),
        gl::TEXTURE_COMPRESSED => format.is_some_and(|format| format.is_compressed()).into(),
        gl::TEXTURE_COMPRESSED_IMAGE_SIZE => {
            let image = image.filter(|image| image.format.is_compressed() && !selected.is_proxy);
            let image = image.ok_or_else(|| {
                error!(
                    INVALID_OPERATION,
                    "level {} is not a compressed image, or the target is a proxy", level
                )
            })?;
            return Ok(image.format.sized.native.image_bytes(image.size).into());
        }
        gl::TEXTURE_SAMPLES if has_samples => image.map_or(0, |image| image.samples),
        gl::TEXTURE_FIXED_SAMPLE_LOCATIONS if has_samples => image
            .is_none_or(|image| image.fixed_sample_locations)
            .into(),
        gl::TEXTURE_BUFFER_DATA_STORE_BINDING if has_buffers => {
            shared.buffer.table.name_or_zero(texels.buffer)
        }
        gl::TEXTURE_BUFFER_OFFSET if has_buffers => return Ok(texels.offset.into()),
        gl::TEXTURE_BUFFER_SIZE if has_buffers => return Ok(range_bytes.into()),
        _ => fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname)),
    }))
}
