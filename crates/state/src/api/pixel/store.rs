//! `glPixelStore*`.

use crate::context::Context;
use crate::context::pixel::PixelState;
use crate::core::gl::{self, EnumName, GLenum};
use crate::core::{Feature, GlResult};

/// Returns the field that `pname` sets, and the features that expose it.
fn get_store_field(
    state: &mut PixelState,
    pname: GLenum,
) -> Option<(&mut u32, &'static [Feature])> {
    let pack = &mut state.pack;
    let unpack = &mut state.unpack;
    let block_features = features![ARB_compressed_texture_pixel_storage];
    Some(match pname {
        gl::UNPACK_ALIGNMENT => (&mut unpack.alignment, features![GL ES]),
        gl::UNPACK_ROW_LENGTH => (&mut unpack.row_length, features![GL ES]),
        gl::UNPACK_SKIP_PIXELS => (&mut unpack.skip[0], features![GL ES]),
        gl::UNPACK_SKIP_ROWS => (&mut unpack.skip[1], features![GL ES]),
        gl::UNPACK_SKIP_IMAGES => (&mut unpack.skip[2], features![GL ES30]),
        gl::UNPACK_IMAGE_HEIGHT => (&mut unpack.image_height, features![GL ES30]),
        gl::UNPACK_SWAP_BYTES => (&mut unpack.swap_bytes, features![GL]),
        gl::UNPACK_LSB_FIRST => (&mut unpack.lsb_first, features![GL]),
        gl::UNPACK_COMPRESSED_BLOCK_WIDTH => (&mut unpack.block_extent[0], block_features),
        gl::UNPACK_COMPRESSED_BLOCK_HEIGHT => (&mut unpack.block_extent[1], block_features),
        gl::UNPACK_COMPRESSED_BLOCK_DEPTH => (&mut unpack.block_extent[2], block_features),
        gl::UNPACK_COMPRESSED_BLOCK_SIZE => (&mut unpack.block_bytes, block_features),
        gl::PACK_ALIGNMENT => (&mut pack.alignment, features![GL ES]),
        gl::PACK_ROW_LENGTH => (&mut pack.row_length, features![GL ES30]),
        gl::PACK_SKIP_PIXELS => (&mut pack.skip[0], features![GL ES30]),
        gl::PACK_SKIP_ROWS => (&mut pack.skip[1], features![GL ES30]),
        gl::PACK_SKIP_IMAGES => (&mut pack.skip[2], features![GL]),
        gl::PACK_IMAGE_HEIGHT => (&mut pack.image_height, features![GL]),
        gl::PACK_SWAP_BYTES => (&mut pack.swap_bytes, features![GL]),
        gl::PACK_LSB_FIRST => (&mut pack.lsb_first, features![GL]),
        gl::PACK_INVERT_MESA => (&mut pack.invert, features![MESA_pack_invert]),
        gl::PACK_REVERSE_ROW_ORDER_ANGLE => {
            (&mut pack.invert, features![ANGLE_pack_reverse_row_order])
        }
        gl::PACK_COMPRESSED_BLOCK_WIDTH => (&mut pack.block_extent[0], block_features),
        gl::PACK_COMPRESSED_BLOCK_HEIGHT => (&mut pack.block_extent[1], block_features),
        gl::PACK_COMPRESSED_BLOCK_DEPTH => (&mut pack.block_extent[2], block_features),
        gl::PACK_COMPRESSED_BLOCK_SIZE => (&mut pack.block_bytes, block_features),
        _ => return None,
    })
}

pub fn pixel_store(ctx: &mut Context, pname: GLenum, value: f64) -> GlResult {
    let Some((field, _)) = get_store_field(&mut ctx.pixel, pname)
        .filter(|(_, features)| ctx.properties.features.has_any(features))
    else {
        fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname));
    };
    let number = value.round() as i32;
    *field = match pname {
        gl::PACK_SWAP_BYTES | gl::PACK_LSB_FIRST | gl::UNPACK_SWAP_BYTES | gl::UNPACK_LSB_FIRST => {
            (value != 0.0).into()
        }
        gl::PACK_ALIGNMENT | gl::UNPACK_ALIGNMENT if !matches!(number, 1 | 2 | 4 | 8) => {
            fail!(
                INVALID_VALUE,
                "param {} for {} is not 1, 2, 4 or 8",
                number,
                EnumName(pname)
            )
        }
        _ => number.try_into().map_err(|_| {
            error!(
                INVALID_VALUE,
                "param {} for {} is negative",
                number,
                EnumName(pname)
            )
        })?,
    };
    Ok(())
}
