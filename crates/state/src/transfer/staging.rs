//! Pixel unpacking and staging for `glDrawPixels`, `glCopyPixels` and bitmaps.

use vitriol_format::{Format, Numeric};
use vitriol_pipe::Aspect;

use crate::context::pixel::store::Direction;
use crate::context::{Context, framebuffer};
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei};
use crate::core::{GlResult, error};
use crate::objects::Shared;
use crate::objects::client_format::{self, ClientFormat, PixelClass};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;
use crate::transfer::client_image::{ClientImage, validate_size};
use crate::transfer::copy_rectangle::copy_rectangle;
use crate::transfer::operations::TransferOperations;
use crate::transfer::pixel_memory::{Address, Pixels};

#[inline]
pub(crate) fn create_bitmap_image(
    ctx: &Context,
    shared: &Shared,
    direction: Direction,
    [width, height]: [u32; 2],
    address: Address,
) -> GlResult<ClientImage> {
    ClientImage::new(
        ctx,
        shared,
        direction,
        (2, [width, height, 1]),
        ClientFormat::BITMAP,
        address,
    )
}

/// Expands each bit of a bitmap to a byte of 0 or 255. A null pointer yields an empty vector.
pub(crate) fn unpack_bitmap(
    ctx: &mut Context,
    shared: &mut Shared,
    size: [u32; 2],
    address: Address,
) -> GlResult<Vec<u8>> {
    let expand_bits = |bits: &[u8], bytes: &mut [u8]| {
        bytes
            .iter_mut()
            .zip(bits)
            .for_each(|(byte, bit)| *byte = bit * 255)
    };
    create_bitmap_image(ctx, shared, Direction::Unpack, size, address)?.to_vec(
        ctx,
        shared,
        Format::R8_UNORM,
        expand_bits,
    )
}

/// Packs the least significant bit of each byte of `pixels` into a bitmap.
pub(crate) fn pack_bitmap(
    ctx: &mut Context,
    shared: &mut Shared,
    size: [u32; 2],
    pixels: &[u8],
    address: Address,
) -> GlResult {
    create_bitmap_image(ctx, shared, Direction::Pack, size, address)?
        .write_pixels(ctx, shared, pixels)
}

/// Client formats and types, each with an internal format that stores it without loss and with little conversion.
const MATCHING_FORMATS: [(GLenum, GLenum, GLenum); 11] = [
    (gl::LUMINANCE, gl::UNSIGNED_BYTE, gl::LUMINANCE8),
    (gl::LUMINANCE, gl::UNSIGNED_SHORT, gl::LUMINANCE16),
    (gl::LUMINANCE, gl::FLOAT, gl::LUMINANCE32F_ARB),
    (gl::RED, gl::FLOAT, gl::R32F),
    (gl::RGB, gl::UNSIGNED_SHORT_5_6_5, gl::RGB565),
    (gl::RGB, gl::UNSIGNED_SHORT, gl::RGBA16),
    (gl::RGBA, gl::UNSIGNED_SHORT, gl::RGBA16),
    (gl::RGBA, gl::HALF_FLOAT, gl::RGBA16F),
    (gl::RGBA, gl::UNSIGNED_INT_2_10_10_10_REV, gl::RGB10_A2),
    (
        gl::DEPTH_COMPONENT,
        gl::UNSIGNED_SHORT,
        gl::DEPTH_COMPONENT16,
    ),
    (
        gl::DEPTH_STENCIL,
        gl::UNSIGNED_INT_24_8,
        gl::DEPTH24_STENCIL8,
    ),
];

/// Creates a surface that stores pixels of class `content` without loss of precision. `source_format` is an
/// internal format that suffices if there are no pixel transfer operations.
fn create_staging_surface(
    ctx: &mut Context,
    content: PixelClass,
    source_format: Option<GLenum>,
    size: [u32; 2],
) -> GlResult<Surface> {
    let name = match content {
        PixelClass::Integer => fail!(INVALID_OPERATION, "integer color formats cannot be drawn"),
        PixelClass::Color | PixelClass::Index => gl::RGBA32F,
        PixelClass::Depth => gl::DEPTH_COMPONENT32F,
        PixelClass::Stencil => gl::STENCIL_INDEX8,
        PixelClass::DepthStencil => gl::DEPTH32F_STENCIL8,
    };
    let operation_classes: &[_] = match content {
        PixelClass::DepthStencil => &[PixelClass::Depth, PixelClass::Stencil],
        _ => &[content],
    };
    let has_operations = operation_classes
        .iter()
        .any(|&class| TransferOperations::new(ctx, class).is_some());
    let name = source_format.filter(|_| !has_operations).unwrap_or(name);
    let max_size = ctx.limits.device.texture_size;
    ensure!(
        size.iter().all(|extent| *extent <= max_size),
        OUT_OF_MEMORY,
        "image size {}x{} exceeds GL_MAX_TEXTURE_SIZE {}",
        size[0],
        size[1],
        max_size
    );
    let format = ImageFormat::from_sized_enum(&*ctx.screen, name);
    acquire_surface(ctx, format, size)
}

fn acquire_surface(ctx: &mut Context, format: ImageFormat, size: [u32; 2]) -> GlResult<Surface> {
    let screen = &*ctx.properties.screen;
    let pool = &mut ctx.pixel.staging_pool;
    Ok(pool.acquire_surface(screen, ctx.pipe.batch_serial(), format, size)?)
}

/// Unpacks the image of `glDrawPixels` into a staging surface, applying pixel transfer operations. Returns `None` if
/// the image is null or empty.
pub(crate) fn unpack_to_surface(
    ctx: &mut Context,
    shared: &mut Shared,
    size: [GLsizei; 2],
    pixels: Pixels,
) -> GlResult<Option<Surface>> {
    let [width, height] = validate_size(size)?;
    ensure!(
        !client_format::is_integer_format(pixels.format),
        INVALID_OPERATION,
        "format {} is an integer format",
        EnumName(pixels.format)
    );
    let client = ClientFormat::new(ctx, pixels.format, pixels.type_)?;
    let image = ClientImage::new(
        ctx,
        shared,
        Direction::Unpack,
        (2, [width, height, 1]),
        client,
        pixels.address,
    )?;
    if image.is_null_or_empty() {
        return Ok(None);
    }
    let is_unorm8 = client.content == PixelClass::Color
        && client.layout.numeric == Numeric::Unorm
        && client
            .layout
            .fields
            .iter()
            .all(|field| matches!(field.bits, 0 | 8));
    let source_format = MATCHING_FORMATS
        .iter()
        .find(|&&(format, type_, _)| format == pixels.format && type_ == pixels.type_)
        .map(|&(.., internal_format)| internal_format)
        .or(is_unorm8.then_some(gl::RGBA8));
    let surface = create_staging_surface(ctx, client.content, source_format, [width, height])?;
    image.upload_pixels(ctx, shared, &surface, &surface.full_region())?;
    Ok(Some(surface))
}

/// Copies the rectangle of `glCopyPixels` into a staging surface, applying pixel transfer operations. Returns `None` if
/// the rectangle is empty.
pub(crate) fn copy_to_surface(
    ctx: &mut Context,
    shared: &mut Shared,
    corner: [GLint; 2],
    size: [GLsizei; 2],
    aspect: Aspect,
) -> GlResult<Option<Surface>> {
    let size = validate_size(size)?;
    let source = framebuffer::get_read_surface(ctx, shared, aspect)?;
    if size.contains(&0) {
        return Ok(None);
    }
    let content = match aspect {
        Aspect::Color if source.format.is_integer() => PixelClass::Integer,
        Aspect::Color => PixelClass::Color,
        Aspect::Depth => PixelClass::Depth,
        Aspect::Stencil => PixelClass::Stencil,
    };
    let is_unorm8 = matches!(
        source.format.storage.to_linear(),
        Format::R8G8B8A8_UNORM | Format::B8G8R8A8_UNORM
    );
    // With the source format, depth and stencil need no draw. Some devices do not convert 24-bit depth to float exactly.
    let keeps_format = aspect != Aspect::Color && TransferOperations::new(ctx, content).is_none();
    let surface = if keeps_format
        && size
            .iter()
            .all(|extent| *extent <= ctx.limits.device.texture_size)
    {
        acquire_surface(ctx, source.format, size)?
    } else {
        create_staging_surface(ctx, content, is_unorm8.then_some(gl::RGBA8), size)?
    };
    copy_rectangle(
        ctx,
        (&source, corner, size),
        (&surface, [0; 3]),
        aspect,
        false,
    )?;
    Ok(Some(surface))
}

/// `NV_copy_depth_to_color`: each color holds the three bytes of 24-bit depth, most significant first, and then
/// stencil.
pub(crate) fn copy_depth_as_color(
    ctx: &mut Context,
    shared: &mut Shared,
    corner: [GLint; 2],
    size: [GLsizei; 2],
    is_bgra: bool,
) -> GlResult<Option<Surface>> {
    let depth = copy_to_surface(ctx, shared, corner, size, Aspect::Depth)?;
    let Some((depth, stencil)) =
        depth.zip(copy_to_surface(ctx, shared, corner, size, Aspect::Stencil)?)
    else {
        return Ok(None);
    };
    let mut read = |surface: &Surface, aspect| {
        let mut texels =
            error::allocate_zeroed(surface.size[0] as usize * surface.size[1] as usize)?;
        surface
            .read_texels(
                &*ctx.properties.screen,
                &mut *ctx.pipe,
                &surface.full_region(),
                aspect,
                &mut |layout, bytes| layout.unpack_texels(bytes, &mut texels),
            )
            .map(|()| texels)
    };
    let depths = read(&depth, Aspect::Depth)?;
    let stencils = read(&stencil, Aspect::Stencil)?;
    let color = create_staging_surface(
        ctx,
        PixelClass::Color,
        Some(gl::RGBA8),
        [depth.size[0], depth.size[1]],
    )?;
    color.write_texels(
        &mut *ctx.pipe,
        &color.full_region(),
        Aspect::Color,
        &mut |_, out| {
            for (out, (depth, stencil)) in out
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(depths.iter().zip(&stencils))
            {
                let [_, high, middle, low] =
                    ((depth[0] * f64::from(0xff_ffff)).round() as u32).to_be_bytes();
                *out = if is_bgra {
                    [low, middle, high, stencil[0] as u8]
                } else {
                    [high, middle, low, stencil[0] as u8]
                };
            }
        },
    )?;
    Ok(Some(color))
}
