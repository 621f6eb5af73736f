//! The queries and attribute groups of pixel state, and the sizes and values that other commands unpack.

pub mod read;
pub mod store;
pub mod transfer;

use smallvec::SmallVec;
use vitriol_pipe::Aspect;

use crate::api::get::Parameter;
use crate::api::texture::{buffer_texture, image_definition};
use crate::context::Context;
use crate::context::attrib_stack::AttribFrame;
use crate::context::buffer::{Target, set_bound};
use crate::context::pixel::PixelState;
use crate::core::gl::{self, EnumName, GLenum, GLsizei};
use crate::core::{Dirty, GlResult};
use crate::objects::client_format::{ClientFormat, PixelClass};
use crate::objects::texture::format::ImageFormat;
use crate::objects::{Shared, buffer};
use crate::transfer::client_image::{ClientImage, validate_size};
use crate::transfer::convert::{ConversionSteps, Converter};

pub use crate::api::pixel::read::read_pixels;
pub use crate::api::pixel::store::pixel_store;
pub use crate::api::pixel::transfer::{get_pixel_map, pixel_map, pixel_transfer};
pub use crate::transfer::pixel_memory::{Address, Pixels};

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    UNPACK_ALIGNMENT [GL ES] => ctx.pixel.unpack.alignment;
    UNPACK_ROW_LENGTH [GL ES] => ctx.pixel.unpack.row_length;
    UNPACK_SKIP_PIXELS [GL ES] => ctx.pixel.unpack.skip[0];
    UNPACK_SKIP_ROWS [GL ES] => ctx.pixel.unpack.skip[1];
    UNPACK_SKIP_IMAGES [GL ES30] => ctx.pixel.unpack.skip[2];
    UNPACK_IMAGE_HEIGHT [GL ES30] => ctx.pixel.unpack.image_height;
    UNPACK_SWAP_BYTES [GL] => ctx.pixel.unpack.swap_bytes;
    UNPACK_LSB_FIRST [GL] => ctx.pixel.unpack.lsb_first;
    UNPACK_COMPRESSED_BLOCK_WIDTH [ARB_compressed_texture_pixel_storage] => ctx.pixel.unpack.block_extent[0];
    UNPACK_COMPRESSED_BLOCK_HEIGHT [ARB_compressed_texture_pixel_storage] => ctx.pixel.unpack.block_extent[1];
    UNPACK_COMPRESSED_BLOCK_DEPTH [ARB_compressed_texture_pixel_storage] => ctx.pixel.unpack.block_extent[2];
    UNPACK_COMPRESSED_BLOCK_SIZE [ARB_compressed_texture_pixel_storage] => ctx.pixel.unpack.block_bytes;
    PACK_ALIGNMENT [GL ES] => ctx.pixel.pack.alignment;
    PACK_ROW_LENGTH [GL ES30] => ctx.pixel.pack.row_length;
    PACK_SKIP_PIXELS [GL ES30] => ctx.pixel.pack.skip[0];
    PACK_SKIP_ROWS [GL ES30] => ctx.pixel.pack.skip[1];
    PACK_SKIP_IMAGES [GL] => ctx.pixel.pack.skip[2];
    PACK_IMAGE_HEIGHT [GL] => ctx.pixel.pack.image_height;
    PACK_SWAP_BYTES [GL] => ctx.pixel.pack.swap_bytes;
    PACK_LSB_FIRST [GL] => ctx.pixel.pack.lsb_first;
    PACK_INVERT_MESA [MESA_pack_invert] => ctx.pixel.pack.invert != 0;
    PACK_REVERSE_ROW_ORDER_ANGLE [ANGLE_pack_reverse_row_order] => ctx.pixel.pack.invert != 0;
    PACK_COMPRESSED_BLOCK_WIDTH [ARB_compressed_texture_pixel_storage] => ctx.pixel.pack.block_extent[0];
    PACK_COMPRESSED_BLOCK_HEIGHT [ARB_compressed_texture_pixel_storage] => ctx.pixel.pack.block_extent[1];
    PACK_COMPRESSED_BLOCK_DEPTH [ARB_compressed_texture_pixel_storage] => ctx.pixel.pack.block_extent[2];
    PACK_COMPRESSED_BLOCK_SIZE [ARB_compressed_texture_pixel_storage] => ctx.pixel.pack.block_bytes;
    RED_SCALE [COMPAT] => ctx.pixel.transfer.scale[0];
    RED_BIAS [COMPAT] => ctx.pixel.transfer.bias[0];
    GREEN_SCALE [COMPAT] => ctx.pixel.transfer.scale[1];
    GREEN_BIAS [COMPAT] => ctx.pixel.transfer.bias[1];
    BLUE_SCALE [COMPAT] => ctx.pixel.transfer.scale[2];
    BLUE_BIAS [COMPAT] => ctx.pixel.transfer.bias[2];
    ALPHA_SCALE [COMPAT] => ctx.pixel.transfer.scale[3];
    ALPHA_BIAS [COMPAT] => ctx.pixel.transfer.bias[3];
    DEPTH_SCALE [COMPAT] => ctx.pixel.transfer.depth_scale;
    DEPTH_BIAS [COMPAT] => ctx.pixel.transfer.depth_bias;
    INDEX_SHIFT [COMPAT] => ctx.pixel.transfer.index_shift;
    INDEX_OFFSET [COMPAT] => ctx.pixel.transfer.index_offset;
    MAP_COLOR [COMPAT] => ctx.pixel.transfer.map_color;
    MAP_STENCIL [COMPAT] => ctx.pixel.transfer.map_stencil;
    PIXEL_MAP_I_TO_I_SIZE [COMPAT] => ctx.pixel.maps.0[0].len();
    PIXEL_MAP_S_TO_S_SIZE [COMPAT] => ctx.pixel.maps.0[1].len();
    PIXEL_MAP_I_TO_R_SIZE [COMPAT] => ctx.pixel.maps.0[2].len();
    PIXEL_MAP_I_TO_G_SIZE [COMPAT] => ctx.pixel.maps.0[3].len();
    PIXEL_MAP_I_TO_B_SIZE [COMPAT] => ctx.pixel.maps.0[4].len();
    PIXEL_MAP_I_TO_A_SIZE [COMPAT] => ctx.pixel.maps.0[5].len();
    PIXEL_MAP_R_TO_R_SIZE [COMPAT] => ctx.pixel.maps.0[6].len();
    PIXEL_MAP_G_TO_G_SIZE [COMPAT] => ctx.pixel.maps.0[7].len();
    PIXEL_MAP_B_TO_B_SIZE [COMPAT] => ctx.pixel.maps.0[8].len();
    PIXEL_MAP_A_TO_A_SIZE [COMPAT] => ctx.pixel.maps.0[9].len();
    CLAMP_READ_COLOR [GL] => ctx.pixel.clamp_read_color;
    IMPLEMENTATION_COLOR_READ_FORMAT [ARB_ES2_compatibility ES] => read::get_implementation_read_format(ctx, shared)?.0;
    IMPLEMENTATION_COLOR_READ_TYPE [ARB_ES2_compatibility ES] => read::get_implementation_read_format(ctx, shared)?.1;
};

pub(crate) fn push_attrib(ctx: &mut Context, _shared: &mut Shared, frame: &mut AttribFrame) {
    let PixelState {
        transfer,
        clamp_read_color,
        ..
    } = ctx.pixel;
    if frame.has_any_group(gl::PIXEL_MODE_BIT) {
        frame.on_pop(move |ctx, _| ctx.pixel.transfer = transfer);
    }
    if frame.has_any_group(gl::COLOR_BUFFER_BIT | gl::ENABLE_BIT) {
        frame.on_pop(move |ctx, _| ctx.pixel.clamp_read_color = clamp_read_color);
    }
}

pub(crate) fn push_client_attrib(ctx: &mut Context, shared: &mut Shared, frame: &mut AttribFrame) {
    if !frame.has_any_group(gl::CLIENT_PIXEL_STORE_BIT) {
        return;
    }
    let pack = ctx.pixel.pack;
    let unpack = ctx.pixel.unpack;
    frame.on_pop(move |ctx, _| {
        ctx.pixel.pack = pack;
        ctx.pixel.unpack = unpack;
    });
    for target in [Target::PixelPack, Target::PixelUnpack] {
        let mut saved_buffer = None;
        buffer::set_reference(
            shared,
            &mut saved_buffer,
            ctx.buffer.bound(target),
            Dirty::empty(),
        );
        frame.on_pop(move |ctx, shared| {
            let restored_buffer =
                saved_buffer.filter(|handle| shared.buffer.table.is_named(*handle));
            set_bound(ctx, shared, target, restored_buffer);
            buffer::set_reference(shared, &mut saved_buffer, None, Dirty::empty());
        });
    }
}

/// Returns the number of bytes that an image occupies under the current unpack state, or `None` if an argument is
/// invalid.
pub(crate) fn get_unpack_size(
    ctx: &Context,
    dimensions: u32,
    size: [GLsizei; 3],
    format: GLenum,
    type_: GLenum,
) -> Option<usize> {
    let client = ClientFormat::new(ctx, format, type_).ok()?;
    Some(
        ctx.pixel
            .unpack
            .compute_span(dimensions as usize, validate_size(size).ok()?, &client)
            .end_offset(),
    )
}

/// Like `get_unpack_size` for a compressed image, but returns 0 if an argument is invalid. `length` is the
/// `imageSize` argument, which excludes padding.
pub fn get_compressed_unpack_size<const N: usize>(
    ctx: &Context,
    size: [GLsizei; N],
    format: GLenum,
    length: GLsizei,
) -> usize {
    let span = || {
        let size = validate_size(image_definition::pad_to_3d(size, 1)).ok()?;
        let format = ImageFormat::new(ctx, format)?.sized.native;
        let is_consistent = u64::try_from(length) == Ok(format.image_bytes(size));
        ctx.pixel
            .unpack
            .compute_compressed_span(N, size, format)
            .ok()
            .filter(|_| is_consistent)
    };
    span().map_or(0, |span| span.end_offset())
}

/// Converts the `data` argument of `glClearBufferData` to one element of `internal_format`.
pub fn unpack_clear_value(
    ctx: &mut Context,
    shared: &mut Shared,
    internal_format: GLenum,
    pixels: Pixels,
) -> GlResult<SmallVec<[u8; 16]>> {
    let format = buffer_texture::validate_buffer_format(ctx, internal_format)?;
    let client = ClientFormat::new(ctx, pixels.format, pixels.type_).ok();
    let client =
        client.filter(|client| matches!(client.content, PixelClass::Color | PixelClass::Integer));
    let client = client.ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "format {} with type {} is not a valid color format",
            EnumName(pixels.format),
            EnumName(pixels.type_)
        )
    })?;
    ensure!(
        client.can_unpack_to(&format),
        INVALID_OPERATION,
        "format {} and internalformat {} must both be integer or both non-integer",
        EnumName(pixels.format),
        EnumName(internal_format)
    );
    let converter = Converter::for_upload(
        client.layout,
        client.rgba_swizzle(),
        ConversionSteps::default(),
        &format,
        Aspect::Color,
    );
    let texel =
        ClientImage::new_single_pixel(client, pixels.address)?.to_texel(ctx, shared, &converter)?;
    Ok(texel[..converter.destination_layout.bytes.into()].into())
}
