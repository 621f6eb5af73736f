//! Compression and decompression of whole images.

mod astc;
mod bc;
mod etc;
mod sequence;

use crate::{Codec, Format};

/// The size of the largest decoded block: 12 by 12 pixels of four bytes.
const TILE_BYTES: usize = 12 * 12 * 4;

impl Format {
    /// The uncompressed format that [`Self::decode_image`] writes and [`Self::encode_image`] reads.
    pub fn decoded_format(self) -> Self {
        let signed = self.numeric().is_signed();
        match (self.codec(), signed) {
            (None, _) => self,
            (Some(Codec::Bc4), false) => Self::R8_UNORM,
            (Some(Codec::Bc4), true) => Self::R8_SNORM,
            (Some(Codec::Bc5), false) => Self::R8G8_UNORM,
            (Some(Codec::Bc5), true) => Self::R8G8_SNORM,
            (Some(Codec::EacR), false) => Self::R16_UNORM,
            (Some(Codec::EacR), true) => Self::R16_SNORM,
            (Some(Codec::EacRg), false) => Self::R16G16_UNORM,
            (Some(Codec::EacRg), true) => Self::R16G16_SNORM,
            (Some(Codec::Bc6h), _) => Self::R16G16B16A16_SFLOAT,
            _ if self.is_srgb() => Self::R8G8B8A8_SRGB,
            _ => Self::R8G8B8A8_UNORM,
        }
    }

    /// Whether this format has an encoder. ETC2, EAC and ASTC data is always compressed offline.
    pub fn can_encode(self) -> bool {
        use Codec::*;
        matches!(
            self.codec(),
            Some(Bc1Rgb | Bc1Rgba | Bc2 | Bc3 | Bc4 | Bc5 | Bc6h | Bc7)
        )
    }

    /// Decompresses one tightly packed 2D image.
    pub fn decode_image(self, blocks: &[u8], size: [u32; 2], pixels: &mut [u8]) {
        let tiling = Tiling::new(self, size);
        let mut tile = [0; TILE_BYTES];
        for (block, [x, y]) in blocks
            .chunks_exact(self.block_bytes() as usize)
            .zip(tiling.block_origins())
        {
            self.decode_block(block, &mut tile[..tiling.tile_pitch * tiling.block[1]]);
            let length = tiling.block[0].min(tiling.size[0] - x) * tiling.pixel_bytes;
            for row in 0..tiling.block[1].min(tiling.size[1] - y) {
                pixels[tiling.pixel_offset(x, y + row)..][..length]
                    .copy_from_slice(&tile[row * tiling.tile_pitch..][..length]);
            }
        }
    }

    /// Compresses one tightly packed 2D image. Does nothing unless [`Self::can_encode`].
    pub fn encode_image(self, pixels: &[u8], size: [u32; 2], blocks: &mut [u8]) {
        let tiling = Tiling::new(self, size);
        let Some(codec) = self.codec().filter(|_| self.can_encode()) else {
            return;
        };
        let mut tile = [0; 16 * 8];
        for (block, [x, y]) in blocks
            .chunks_exact_mut(self.block_bytes() as usize)
            .zip(tiling.block_origins())
        {
            for (index, pixel) in tile
                .chunks_exact_mut(tiling.pixel_bytes)
                .take(16)
                .enumerate()
            {
                // A block that extends past the image edge replicates the edge pixel.
                let x = (x + index % 4).min(tiling.size[0] - 1);
                let y = (y + index / 4).min(tiling.size[1] - 1);
                pixel.copy_from_slice(&pixels[tiling.pixel_offset(x, y)..][..tiling.pixel_bytes]);
            }
            block.copy_from_slice(
                &bc::encode_block(codec, self.numeric().is_signed(), &tile)[..block.len()],
            );
        }
    }

    fn decode_block(self, block: &[u8], tile: &mut [u8]) {
        let signed = self.numeric().is_signed();
        match self.codec() {
            Some(Codec::Astc) => {
                let block = u128::from_le_bytes(bytemuck::pod_read_unaligned(block));
                astc::decode_block(
                    block,
                    self.block_extent(),
                    self.is_srgb(),
                    tile.as_chunks_mut().0,
                );
            }
            Some(codec) if self.can_encode() => bc::decode_block(codec, signed, block, tile),
            Some(codec) => etc::decode_block(codec, signed, block, tile),
            None => tile.copy_from_slice(block),
        }
    }
}

/// The grid of blocks that covers an image.
struct Tiling {
    size: [usize; 2],
    block: [usize; 2],
    pixel_bytes: usize,
    tile_pitch: usize,
}

impl Tiling {
    fn new(format: Format, size: [u32; 2]) -> Self {
        let block = format.block_extent().map(|side| side as usize);
        let pixel_bytes = format.decoded_format().block_bytes() as usize;
        Self {
            size: size.map(|side| side as usize),
            block,
            pixel_bytes,
            tile_pitch: block[0] * pixel_bytes,
        }
    }

    fn block_origins(&self) -> impl Iterator<Item = [usize; 2]> {
        let origins_on_axis = |axis: usize| (0..self.size[axis]).step_by(self.block[axis]);
        origins_on_axis(1).flat_map(move |y| origins_on_axis(0).map(move |x| [x, y]))
    }

    fn pixel_offset(&self, x: usize, y: usize) -> usize {
        (y * self.size[0] + x) * self.pixel_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solid_colors_round_trip_through_compression() {
        for format in Format::ALL.into_iter().filter(|format| format.can_encode()) {
            let layout = format.decoded_format().layout();
            let red = if format.numeric().is_signed() {
                -0.5
            } else {
                0.5
            };
            let mut pixels = vec![0; format.decoded_format().image_bytes([5, 3, 1]) as usize];
            layout.pack_texels(&[[red, 0.25, 1.0, 1.0]; 15], &mut pixels);
            let mut blocks = vec![0; format.image_bytes([5, 3, 1]) as usize];
            let mut texels = [[[0.0; 4]; 15]; 2];
            layout.unpack_texels(&pixels, &mut texels[0]);
            format.encode_image(&pixels, [5, 3], &mut blocks);
            pixels.fill(0);
            format.decode_image(&blocks, [5, 3], &mut pixels);
            layout.unpack_texels(&pixels, &mut texels[1]);
            for (before, after) in texels[0]
                .as_flattened()
                .iter()
                .zip(texels[1].as_flattened())
            {
                assert!(
                    (before - after).abs() < 0.03,
                    "{format:?}: {before} became {after}"
                );
            }
        }
    }

    #[test]
    fn decoding_random_blocks_writes_every_pixel() {
        let mut seed = 1u64;
        let mut random_byte = || {
            seed = seed
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (seed >> 56) as u8
        };
        for format in Format::ALL
            .into_iter()
            .filter(|format| format.is_compressed())
        {
            let blocks: Vec<u8> = (0..format.image_bytes([250, 250, 1]))
                .map(|_| random_byte())
                .collect();
            let [first, second] = [0, 255].map(|fill| {
                let mut pixels =
                    vec![fill; format.decoded_format().image_bytes([250, 250, 1]) as usize];
                format.decode_image(&blocks, [250, 250], &mut pixels);
                pixels
            });
            assert!(first == second, "{format:?}");
        }
    }
}
