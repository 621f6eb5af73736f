//! Decodes and encodes one block of S3TC, RGTC or BPTC.

use block_compression::encode::compress_rgba8;
use block_compression::{BC7Settings, CompressionVariant};
use half::f16;

use crate::Codec;

type Rgba8Tile = [[u8; 4]; 16];

pub(super) fn decode_block(codec: Codec, signed: bool, block: &[u8], tile: &mut [u8]) {
    match codec {
        Codec::Bc1Rgb => {
            bcdec_rs::bc1(block, tile, 16);
            tile.iter_mut()
                .skip(3)
                .step_by(4)
                .for_each(|alpha| *alpha = 255);
        }
        Codec::Bc1Rgba => bcdec_rs::bc1(block, tile, 16),
        Codec::Bc2 => bcdec_rs::bc2(block, tile, 16),
        Codec::Bc3 => bcdec_rs::bc3(block, tile, 16),
        Codec::Bc4 => bcdec_rs::bc4(block, tile, 4, signed),
        Codec::Bc5 => bcdec_rs::bc5(block, tile, 8, signed),
        Codec::Bc6h => {
            let mut colors = [[0; 3]; 16];
            bcdec_rs::bc6h_half(block, colors.as_flattened_mut(), 12, signed);
            tile.copy_from_slice(bytemuck::bytes_of(
                &colors.map(|[r, g, b]| [r, g, b, f16::ONE.to_bits()]),
            ));
        }
        _ => bcdec_rs::bc7(block, tile, 16),
    }
}

/// Encodes the 16 pixels at the start of `tile`, which are in the decoded format. An 8-byte block is returned in the
/// first half of the result.
pub(super) fn encode_block(codec: Codec, signed: bool, tile: &[u8; 128]) -> [u8; 16] {
    let rgba: Rgba8Tile = bytemuck::pod_read_unaligned(&tile[..64]);
    match codec {
        Codec::Bc1Rgba if rgba.iter().any(|pixel| pixel[3] < 128) => {
            encode_bc1_punch_through(&rgba)
        }
        Codec::Bc1Rgb | Codec::Bc1Rgba => compress_tile(CompressionVariant::BC1, &rgba),
        Codec::Bc2 => compress_tile(CompressionVariant::BC2, &rgba),
        Codec::Bc3 => compress_tile(CompressionVariant::BC3, &rgba),
        Codec::Bc4 => encode_rgtc(CompressionVariant::BC4, signed, |pixel| [tile[pixel]; 2]),
        Codec::Bc5 => encode_rgtc(CompressionVariant::BC5, signed, |pixel| {
            tile.as_chunks().0[pixel]
        }),
        Codec::Bc6h => encode_bc6h(signed, bytemuck::cast(*tile)),
        _ => compress_tile(
            CompressionVariant::BC7(BC7Settings::alpha_very_fast()),
            &rgba,
        ),
    }
}

fn compress_tile(variant: CompressionVariant, tile: &Rgba8Tile) -> [u8; 16] {
    let mut block = [0; 16];
    compress_rgba8(variant, tile.as_flattened(), &mut block, 4, 4, 16);
    block
}

/// Encodes BC4 or BC5. Flipping the top bit maps signed values to unsigned values in the same order, so the unsigned
/// encoder handles both.
fn encode_rgtc(
    variant: CompressionVariant,
    signed: bool,
    pixel: impl Fn(usize) -> [u8; 2],
) -> [u8; 16] {
    let bias = if signed { 0x80 } else { 0 };
    let tile = std::array::from_fn(|index| {
        let [red, green] = pixel(index).map(|value| value ^ bias);
        [red, green, 0, 0]
    });
    let mut block = compress_tile(variant, &tile);
    for endpoint in [0, 1, 8, 9] {
        block[endpoint] ^= bias;
    }
    block
}

/// Returns the index of the palette entry that is closest to `color`.
fn find_nearest_index(palette: impl Iterator<Item = [i32; 3]>, color: [i32; 3]) -> usize {
    let distance = |entry: [i32; 3]| {
        (0..3)
            .map(|i| i64::from(entry[i] - color[i]).pow(2))
            .sum::<i64>()
    };
    palette
        .enumerate()
        .min_by_key(|(_, entry)| distance(*entry))
        .map_or(0, |(index, _)| index)
}

/// Encodes with BC1's three-color mode, in which index 3 is transparent. Endpoints in ascending order select this mode.
fn encode_bc1_punch_through(tile: &Rgba8Tile) -> [u8; 16] {
    let is_opaque = |pixel: &[u8; 4]| pixel[3] >= 128;
    let filler = tile.iter().copied().find(is_opaque).unwrap_or_default();
    let opaque = tile.map(|pixel| if is_opaque(&pixel) { pixel } else { filler });
    let [first, second, ..]: [u16; 8] =
        bytemuck::cast(compress_tile(CompressionVariant::BC1, &opaque));
    let endpoints = u128::from(first.min(second)) | u128::from(first.max(second)) << 16;
    let mut palette: Rgba8Tile = Default::default();
    bcdec_rs::bc1(
        &(endpoints | 0b10_01_00 << 32).to_le_bytes(),
        palette.as_flattened_mut(),
        16,
    );
    let rgb = |&[r, g, b, _]: &[u8; 4]| [r, g, b].map(i32::from);
    let indices = tile.iter().rfold(0, |indices, pixel| {
        indices << 2
            | if is_opaque(pixel) {
                find_nearest_index(palette[..3].iter().map(rgb), rgb(pixel)) as u128
            } else {
                3
            }
    });
    (endpoints | indices << 32).to_le_bytes()
}

/// Encodes with BC6H's one-region mode with untransformed 10-bit endpoints. BC6H interpolates the bit patterns of half
/// floats as integers.
fn encode_bc6h(signed: bool, tile: [[u16; 4]; 16]) -> [u8; 16] {
    let colors = tile.map(|[r, g, b, _]| {
        [r, g, b].map(|half| {
            let magnitude = i32::from((half & 0x7fff).min(f16::MAX.to_bits()));
            if half & 0x8000 == 0 {
                magnitude
            } else {
                -magnitude * i32::from(signed)
            }
        })
    });
    let farthest = |from: [i32; 3]| {
        let distance = |color: &[i32; 3]| (0..3).map(|i| (color[i] - from[i]).abs()).sum::<i32>();
        colors.into_iter().max_by_key(distance).unwrap_or(from)
    };
    let endpoint = farthest(colors[0]);
    let mut endpoints = [farthest(endpoint), endpoint];
    let index_of = |[a, b]: [[i32; 3]; 2], color| {
        find_nearest_index(
            (0..16).map(|step| std::array::from_fn(|i| a[i] + (b[i] - a[i]) * step / 15)),
            color,
        ) as u128
    };
    // The first pixel is the anchor: the top bit of its index is implicitly zero.
    if index_of(endpoints, colors[0]) > 7 {
        endpoints.reverse();
    }
    let step = if signed { 62 } else { 31 };
    let mut block = 0b00011u128;
    for (index, value) in endpoints.as_flattened().iter().enumerate() {
        block |= (((value / step) & 0x3ff) as u128) << (5 + 10 * index);
    }
    block |= index_of(endpoints, colors[0]).min(7) << 65;
    for (pixel, color) in colors.into_iter().enumerate().skip(1) {
        block |= index_of(endpoints, color) << (64 + 4 * pixel);
    }
    block.to_le_bytes()
}
