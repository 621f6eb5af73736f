//! Pixel storage modes (`glPixelStore*`), which define the layout of images in client memory.

use std::ops::Range;

use vitriol_format::Format;

use crate::core::GlResult;
use crate::objects::client_format::ClientFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the application to GL.
    Unpack,
    /// From GL to the application.
    Pack,
}

impl Direction {
    pub(crate) fn buffer_target_name(self) -> &'static str {
        match self {
            Self::Unpack => "GL_PIXEL_UNPACK_BUFFER",
            Self::Pack => "GL_PIXEL_PACK_BUFFER",
        }
    }
}

/// The pack or unpack pixel storage modes. Boolean modes are stored as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelStore {
    pub swap_bytes: u32,
    pub lsb_first: u32,
    /// `GL_PACK_INVERT_MESA`: `glReadPixels` returns the top row first.
    pub invert: u32,
    pub alignment: u32,
    pub row_length: u32,
    pub image_height: u32,
    /// `SKIP_PIXELS`, `SKIP_ROWS` and `SKIP_IMAGES`.
    pub skip: [u32; 3],
    pub block_extent: [u32; 3],
    pub block_bytes: u32,
}

impl Default for PixelStore {
    fn default() -> Self {
        Self {
            alignment: 4,
            ..Self::TIGHTLY_PACKED
        }
    }
}

/// The byte layout of an image, relative to the `pixels` argument. Arithmetic saturates, so that an overflowing size
/// still fails bounds checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageSpan {
    pub start: usize,
    /// For a bitmap, the number of bits skipped in the first byte of each row.
    pub first_bit: usize,
    pub row_bytes: usize,
    pub row_stride: usize,
    pub image_stride: usize,
    pub row_count: usize,
    pub image_count: usize,
}

/// Converts a byte count within one row, which can exceed a 32-bit `usize`.
fn saturate_to_usize(byte_count: u64) -> usize {
    byte_count.try_into().unwrap_or(usize::MAX)
}

impl ImageSpan {
    /// The number of bytes from `start` to the end of the last row.
    pub fn byte_count(&self) -> usize {
        if self.row_bytes == 0 || self.row_count == 0 || self.image_count == 0 {
            return 0;
        }
        self.row_offset(self.row_count - 1, self.image_count - 1)
            .saturating_add(self.row_bytes)
    }

    /// The offset just past the last byte, or 0 if the span is empty.
    pub fn end_offset(&self) -> usize {
        if self.byte_count() == 0 {
            0
        } else {
            self.start.saturating_add(self.byte_count())
        }
    }

    fn row_offset(&self, row: usize, image: usize) -> usize {
        self.image_stride
            .saturating_mul(image)
            .saturating_add(self.row_stride.saturating_mul(row))
    }

    pub fn is_contiguous(&self) -> bool {
        (self.row_count == 1 || self.row_stride == self.row_bytes)
            && (self.image_count == 1
                || self.image_stride == self.row_bytes.saturating_mul(self.row_count))
    }

    /// The byte range of each row, relative to `start`.
    pub fn row_ranges(self) -> impl Iterator<Item = Range<usize>> {
        let starts = (0..self.image_count)
            .flat_map(move |image| (0..self.row_count).map(move |row| self.row_offset(row, image)));
        starts.map(move |start| start..start + self.row_bytes)
    }

    /// Returns the span of the subimage of `size` that starts `skip` pixels, rows and images into this one.
    pub fn get_subspan(mut self, pixel_bits: usize, skip: [u32; 3], size: [u32; 3]) -> Self {
        let pixel_bits = pixel_bits as u64;
        let bits = self.first_bit as u64 + u64::from(skip[0]) * pixel_bits;
        let skipped = self
            .row_offset(skip[1] as usize, skip[2] as usize)
            .saturating_add(saturate_to_usize(bits / 8));
        self.start = self.start.saturating_add(skipped);
        self.first_bit = (bits % 8) as usize;
        self.row_bytes = if size[0] == 0 {
            0
        } else {
            saturate_to_usize((bits % 8 + u64::from(size[0]) * pixel_bits).div_ceil(8))
        };
        self.row_count = size[1] as usize;
        self.image_count = size[2] as usize;
        self
    }
}

impl PixelStore {
    pub const TIGHTLY_PACKED: Self = Self {
        swap_bytes: 0,
        lsb_first: 0,
        invert: 0,
        alignment: 1,
        row_length: 0,
        image_height: 0,
        skip: [0; 3],
        block_extent: [0; 3],
        block_bytes: 0,
    };

    /// Computes the layout of an image. `IMAGE_HEIGHT` and `SKIP_IMAGES` apply only if `dimensions` is 3.
    pub fn compute_span(
        &self,
        dimensions: usize,
        size: [u32; 3],
        client: &ClientFormat,
    ) -> ImageSpan {
        let pixel_bits = client.bits_per_pixel();
        let nonzero_or = |value: u32, size: u32| if value > 0 { value } else { size } as usize;
        let row_bits = nonzero_or(self.row_length, size[0]) as u64 * pixel_bits as u64;
        let row_stride =
            saturate_to_usize(row_bits.div_ceil(8).next_multiple_of(self.alignment.into()));
        let [image_height, skip_images] = if dimensions == 3 {
            [self.image_height, self.skip[2]]
        } else {
            [0; 2]
        };
        let uncropped = ImageSpan {
            row_stride,
            image_stride: row_stride.saturating_mul(nonzero_or(image_height, size[1])),
            ..ImageSpan::default()
        };
        uncropped.get_subspan(pixel_bits, [self.skip[0], self.skip[1], skip_images], size)
    }

    /// Computes the layout of a compressed image, in rows of blocks. The storage modes of an axis apply only if
    /// `COMPRESSED_BLOCK_SIZE` and the block extent of that axis are nonzero.
    pub fn compute_compressed_span(
        &self,
        dimensions: usize,
        size: [u32; 3],
        format: Format,
    ) -> GlResult<ImageSpan> {
        let [block_width, block_height] = format.block_extent();
        let mut blocks = Self::TIGHTLY_PACKED;
        for axis in
            (0..dimensions).filter(|&axis| self.block_bytes > 0 && self.block_extent[axis] > 0)
        {
            let extent = self.block_extent[axis];
            ensure!(
                self.skip[axis].is_multiple_of(extent),
                INVALID_OPERATION,
                "pixel storage mode {} {} is not a multiple of the compressed block extent {}",
                ["SKIP_PIXELS", "SKIP_ROWS", "SKIP_IMAGES"][axis],
                self.skip[axis],
                extent
            );
            blocks.skip[axis] = self.skip[axis] / extent;
            match axis {
                0 => blocks.row_length = self.row_length.div_ceil(extent),
                1 => blocks.image_height = self.image_height.div_ceil(extent),
                _ => {}
            }
        }
        let size = [
            size[0].div_ceil(block_width),
            size[1].div_ceil(block_height),
            size[2],
        ];
        Ok(blocks.compute_span(3, size, &ClientFormat::from_compressed_format(format)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bitmap_span_applies_bit_skip_and_row_alignment() {
        let store = PixelStore {
            skip: [11, 1, 7],
            row_length: 33,
            ..PixelStore::default()
        };
        let span = store.compute_span(2, [6, 2, 1], &ClientFormat::BITMAP);
        assert_eq!((span.start, span.first_bit), (9, 3));
        assert_eq!(span.row_ranges().collect::<Vec<_>>(), [0..2, 8..10]);
    }

    #[test]
    fn span_end_saturates_on_overflow() {
        let store = PixelStore {
            row_length: u32::MAX,
            image_height: u32::MAX,
            skip: [u32::MAX; 3],
            ..PixelStore::default()
        };
        assert_eq!(
            store
                .compute_span(
                    3,
                    [1; 3],
                    &ClientFormat::from_compressed_format(Format::BC7_UNORM_BLOCK)
                )
                .end_offset(),
            usize::MAX
        );
    }
}
