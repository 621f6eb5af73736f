//! `glReadPixels`.

use vitriol_format::Numeric;
use vitriol_pipe::Aspect;

use crate::context::pixel::store::Direction;
use crate::context::{Context, framebuffer};
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei};
use crate::core::{Feature, GlResult};
use crate::objects::Shared;
use crate::objects::client_format::ClientFormat;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::BaseFormat;
use crate::transfer::client_image::{ClientImage, validate_size};
use crate::transfer::convert::ConversionSteps;
use crate::transfer::copy_rectangle::clip_rectangle;
use crate::transfer::pixel_memory::Pixels;

/// `GL_IMPLEMENTATION_COLOR_READ_FORMAT` and `_TYPE`.
pub(crate) fn get_implementation_read_format(
    ctx: &mut Context,
    shared: &mut Shared,
) -> GlResult<(GLenum, GLenum)> {
    let format = framebuffer::get_read_format(ctx, shared).ok_or(error!(
        INVALID_OPERATION,
        "the read framebuffer is incomplete or has no read buffer"
    ))?;
    Ok(ClientFormat::get_preferred_format_and_type(format.sized))
}

/// ES accepts only one fixed format and type for each component type, and the implementation's preferred pair.
fn is_readable_in_es(ctx: &Context, client: &ClientFormat, format: &ImageFormat) -> bool {
    let is_16_bit = format.color_bits()[0] == 16;
    let pair = (client.format, client.type_);
    pair == ClientFormat::get_preferred_format_and_type(format.sized)
        || match (pair, format.numeric()) {
            ((gl::RGBA | gl::BGRA, gl::UNSIGNED_BYTE), Numeric::Unorm | Numeric::Srgb) => true,
            (
                (gl::BGRA, gl::UNSIGNED_SHORT_4_4_4_4_REV | gl::UNSIGNED_SHORT_1_5_5_5_REV),
                Numeric::Unorm,
            ) => true,
            ((gl::RGBA, gl::UNSIGNED_SHORT), Numeric::Unorm)
            | ((gl::RGBA, gl::SHORT), Numeric::Snorm) => is_16_bit,
            ((gl::RGBA, gl::BYTE), Numeric::Snorm) => !is_16_bit,
            ((gl::RGBA, gl::FLOAT), Numeric::Sfloat | Numeric::Ufloat) => true,
            ((gl::RGBA, gl::HALF_FLOAT_OES), Numeric::Sfloat) => is_16_bit,
            ((gl::RGBA_INTEGER, gl::INT), Numeric::Sint)
            | ((gl::RGBA_INTEGER, gl::UNSIGNED_INT), Numeric::Uint) => true,
            ((gl::DEPTH_COMPONENT, gl::UNSIGNED_SHORT | gl::UNSIGNED_INT), Numeric::Unorm)
            | ((gl::DEPTH_COMPONENT, gl::FLOAT), Numeric::Sfloat) => {
                ctx.has(Feature::NV_read_depth)
            }
            ((gl::STENCIL_INDEX, gl::UNSIGNED_BYTE), _) => ctx.has(Feature::NV_read_stencil),
            _ => false,
        }
}

fn get_read_conversion_steps(
    ctx: &Context,
    client: &ClientFormat,
    format: &ImageFormat,
    aspect: Aspect,
) -> ConversionSteps {
    let clamps = match ctx.pixel.clamp_read_color {
        _ if aspect != Aspect::Color => {
            aspect == Aspect::Depth && format.numeric() == Numeric::Unorm
        }
        gl::FIXED_ONLY => !ctx.is_es() && !format.numeric().is_float(),
        clamp => clamp == gl::TRUE,
    };
    let sums = client.is_luminance()
        && matches!(
            format.base(),
            BaseFormat::Rg | BaseFormat::Rgb | BaseFormat::Rgba
        );
    ConversionSteps {
        clamp: clamps,
        compute_luminance: sums,
        ..ConversionSteps::from_pixel_transfer(ctx, client.content, aspect)
    }
}

pub fn read_pixels(
    ctx: &mut Context,
    shared: &mut Shared,
    corner: [GLint; 2],
    size: [GLsizei; 2],
    pixels: Pixels,
) -> GlResult {
    let [width, height] = validate_size(size)?;
    // `NV_read_depth` accepts GL_UNSIGNED_INT_24_8 for GL_DEPTH_COMPONENT. GL_UNSIGNED_INT also puts depth in the high
    // bits.
    let is_packed_depth = (pixels.format, pixels.type_)
        == (gl::DEPTH_COMPONENT, gl::UNSIGNED_INT_24_8)
        && ctx.is_es();
    let client = ClientFormat::new(
        ctx,
        pixels.format,
        if is_packed_depth {
            gl::UNSIGNED_INT
        } else {
            pixels.type_
        },
    )?;
    let mut surfaces = [None, None];
    for (slot, &aspect) in surfaces.iter_mut().zip(client.aspects()) {
        let surface = framebuffer::get_read_surface(ctx, shared, aspect)?;
        let format = &surface.format;
        ensure!(
            aspect != Aspect::Color || client.can_pack_from(format),
            INVALID_OPERATION,
            "format {} is incompatible with read buffer format {}",
            EnumName(pixels.format),
            EnumName(format.name)
        );
        ensure!(
            !ctx.is_es() || is_readable_in_es(ctx, &client, format),
            INVALID_OPERATION,
            "format {} with type {} is not supported for read buffer format {}",
            EnumName(pixels.format),
            EnumName(pixels.type_),
            EnumName(format.name)
        );
        *slot = Some((aspect, surface));
    }
    let image = ClientImage::new(
        ctx,
        shared,
        Direction::Pack,
        (2, [width, height, 1]),
        client,
        pixels.address,
    )?;
    for (aspect, mut surface) in surfaces.into_iter().flatten() {
        let (mut region, mut skip) = clip_rectangle(&surface, corner, [width, height]);
        if ctx.pixel.pack.invert != 0 && !region.is_empty() {
            skip[1] = height - skip[1] - region.size[1];
            surface = framebuffer::create_flipped_copy(ctx, &surface, &region, aspect)?;
            region = surface.full_region();
        }
        let steps = get_read_conversion_steps(ctx, &client, &surface.format, aspect);
        image
            .get_subimage(skip, region.size)
            .download_pixels(ctx, shared, &surface, &region, aspect, steps)?;
    }
    Ok(())
}
