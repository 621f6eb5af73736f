//! Transfers between a texture and pixels in another layout, which the GPU converts.

use vitriol_format::Conversion;

use crate::{Aspect, Buffer, Region, Texture};

/// The texels of a transfer, in an uncompressed, single-sampled texture. `region` is not empty.
#[derive(Clone, Copy)]
pub struct PixelTransfer<'a> {
    pub texture: &'a Texture,
    pub region: &'a Region,
    pub aspect: Aspect,
    /// From the source of the transfer to its destination.
    pub conversion: &'a Conversion,
}

/// Rows of pixels in a buffer. The rows of all slices or layers follow each other with one stride. `offset` and
/// `row_stride` are multiples of the size of a pixel's elements.
#[derive(Clone, Copy)]
pub struct BufferRows<'a> {
    pub buffer: &'a Buffer,
    pub offset: u64,
    /// In bytes, and at least the size of a row.
    pub row_stride: u64,
}

pub enum PixelSource<'a> {
    Buffer(BufferRows<'a>),
    /// The function writes all pixels, tightly packed.
    Host(&'a mut dyn FnMut(&mut [u8])),
}

pub enum PixelDestination<'a> {
    /// The bytes between rows are preserved.
    Buffer(BufferRows<'a>),
    /// The function receives the index of a row, and the tightly packed pixels of one or more rows from it on, after a
    /// wait for the GPU. A region of several slices or layers arrives in one call.
    Host(&'a mut dyn FnMut(u32, &[u8])),
}
