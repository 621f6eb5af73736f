//! Images in client memory or a pixel buffer object, and their upload to and download from surfaces.

use vitriol_format::Format;
use vitriol_pipe::{Aspect, Region};

use crate::context::Context;
use crate::context::pixel::store::{Direction, ImageSpan, PixelStore};
use crate::core::GlResult;
use crate::core::gl::GLsizei;
use crate::objects::Shared;
use crate::objects::client_format::{ClientFormat, PixelClass};
use crate::objects::texture::surface::{Surface, allocate_zeroed_image};
use crate::transfer::convert::{ConversionSteps, Converter};
use crate::transfer::pixel_memory::{Address, PixelMemory};

/// Converts width, height and depth to unsigned values. A negative one generates `GL_INVALID_VALUE`.
pub(crate) fn validate_size<const N: usize>(size: [GLsizei; N]) -> GlResult<[u32; N]> {
    for (parameter, value) in ["width", "height", "depth"].into_iter().zip(size) {
        ensure!(
            value >= 0,
            INVALID_VALUE,
            "{} {} is negative",
            parameter,
            value
        );
    }
    Ok(size.map(|extent| extent as u32))
}

/// The dimension count of a command, and the width, height and depth of its image.
pub type ImageDimensions = (usize, [u32; 3]);

/// A client image whose format, layout and memory range have been validated.
#[derive(Clone, Copy, Debug)]
pub struct ClientImage {
    pub client: ClientFormat,
    pub(crate) span: ImageSpan,
    width: usize,
    pub(crate) swap_bytes: bool,
    lsb_first: bool,
    pub(crate) memory: PixelMemory,
}

impl ClientImage {
    pub fn new(
        ctx: &Context,
        shared: &Shared,
        direction: Direction,
        (dimensions, size): ImageDimensions,
        client: ClientFormat,
        address: Address,
    ) -> GlResult<Self> {
        let store = ctx.pixel.get_store(direction);
        let span = store.compute_span(dimensions, size, &client);
        let memory = PixelMemory::new(
            ctx,
            shared,
            direction,
            address,
            span.end_offset(),
            client.element_size,
        )?;
        let swaps = store.swap_bytes != 0 && client.element_size > 1;
        let lsb_first = store.lsb_first != 0;
        Ok(Self {
            client,
            span,
            width: size[0] as usize,
            swap_bytes: swaps,
            lsb_first,
            memory,
        })
    }

    /// An image of compressed blocks. `length` is the `imageSize` argument, if the command has one.
    pub fn new_compressed(
        ctx: &Context,
        shared: &Shared,
        direction: Direction,
        (dimensions, size): ImageDimensions,
        format: Format,
        (address, length): (Address, Option<i32>),
    ) -> GlResult<Self> {
        let span = ctx
            .pixel
            .get_store(direction)
            .compute_compressed_span(dimensions, size, format)?;
        if let Some(image_size) = length {
            let expected_size = format.image_bytes(size);
            ensure!(
                u64::try_from(image_size) == Ok(expected_size),
                INVALID_VALUE,
                "imageSize {} does not match the {} bytes of a compressed image of size {:?}",
                image_size,
                expected_size,
                size
            );
        }
        let memory = PixelMemory::new(ctx, shared, direction, address, span.end_offset(), 1)?;
        let width = size[0].div_ceil(format.block_extent()[0]) as usize;
        Ok(Self {
            client: ClientFormat::from_compressed_format(format),
            span,
            width,
            swap_bytes: false,
            lsb_first: false,
            memory,
        })
    }

    /// One pixel in client memory. The unpack state and the pixel unpack buffer are ignored.
    pub fn new_single_pixel(client: ClientFormat, address: Address) -> GlResult<Self> {
        let span = PixelStore::TIGHTLY_PACKED.compute_span(1, [1; 3], &client);
        Ok(Self {
            client,
            span,
            width: 1,
            swap_bytes: false,
            lsb_first: false,
            memory: PixelMemory::from_client_memory(address, span.end_offset())?,
        })
    }

    /// Returns true if the pointer is null or the image has no pixels.
    pub fn is_null_or_empty(&self) -> bool {
        self.memory.is_null() || self.span.byte_count() == 0
    }

    /// Returns the subimage of `size` that starts at offset `skip`.
    pub fn get_subimage(mut self, skip: [u32; 3], size: [u32; 3]) -> Self {
        self.span = self
            .span
            .get_subspan(self.client.bits_per_pixel(), skip, size);
        self.width = size[0] as usize;
        self
    }

    /// Returns true if all rows can be converted as one array of pixels.
    fn is_contiguous(&self) -> bool {
        self.span.is_contiguous() && !self.swap_bytes && !self.client.is_bitmap()
    }

    /// Returns the byte index and bit mask of `pixel` in a bitmap row.
    fn locate_bitmap_bit(&self, pixel: usize) -> (usize, u8) {
        let bit = self.span.first_bit + pixel;
        (
            bit / 8,
            if self.lsb_first {
                1 << (bit % 8)
            } else {
                0x80 >> (bit % 8)
            },
        )
    }

    fn swap_element_bytes(&self, bytes: &mut [u8]) {
        bytes
            .chunks_exact_mut(self.client.element_size.into())
            .for_each(<[u8]>::reverse);
    }

    /// Converts `bytes`, the contents of the span, into tightly packed `texels`.
    pub(crate) fn unpack_rows(
        &self,
        bytes: &[u8],
        convert: impl Fn(&[u8], &mut [u8]),
        texels: &mut [u8],
    ) {
        if self.is_contiguous() {
            return convert(bytes, texels);
        }
        let mut scratch = Vec::new();
        let texel_rows =
            texels.chunks_exact_mut(texels.len() / (self.span.row_count * self.span.image_count));
        for (row, texels) in self
            .span
            .row_ranges()
            .map(|row| &bytes[row])
            .zip(texel_rows)
        {
            scratch.clear();
            if self.client.is_bitmap() {
                scratch.extend(
                    (0..self.width)
                        .map(|pixel| self.locate_bitmap_bit(pixel))
                        .map(|(offset, mask)| u8::from(row[offset] & mask != 0)),
                );
            } else if self.swap_bytes {
                scratch.extend_from_slice(row);
                self.swap_element_bytes(&mut scratch);
            }
            convert(if scratch.is_empty() { row } else { &scratch }, texels);
        }
    }

    /// Converts tightly packed `texels` into `bytes`, the contents of the span. For `GL_DEPTH_STENCIL`, stencil values
    /// are merged with the depth values already in `bytes`.
    pub(crate) fn pack_rows(
        &self,
        texels: &[u8],
        aspect: Aspect,
        convert: impl Fn(&[u8], &mut [u8]),
        bytes: &mut [u8],
    ) {
        let is_merged =
            (self.client.content, aspect) == (PixelClass::DepthStencil, Aspect::Stencil);
        if self.is_contiguous() && !is_merged {
            return convert(texels, bytes);
        }
        let mut scratch = vec![
            0;
            if is_merged || self.client.is_bitmap() {
                self.width
            } else {
                0
            }
        ];
        let texel_rows =
            texels.chunks_exact(texels.len() / (self.span.row_count * self.span.image_count));
        for (row, texels) in self.span.row_ranges().zip(texel_rows) {
            let row = &mut bytes[row];
            convert(
                texels,
                if scratch.is_empty() {
                    &mut *row
                } else {
                    &mut scratch
                },
            );
            if is_merged {
                let pixel_bytes = usize::from(self.client.layout.bytes);
                let offset = pixel_bytes - if self.swap_bytes { 1 } else { 4 };
                row.chunks_exact_mut(pixel_bytes)
                    .zip(&scratch)
                    .for_each(|(pixel, stencil)| pixel[offset] = *stencil);
            } else if self.client.is_bitmap() {
                for ((offset, mask), value) in (0..self.width)
                    .map(|pixel| self.locate_bitmap_bit(pixel))
                    .zip(&scratch)
                {
                    row[offset] = if value & 1 != 0 {
                        row[offset] | mask
                    } else {
                        row[offset] & !mask
                    };
                }
            } else if self.swap_bytes {
                self.swap_element_bytes(row);
            }
        }
    }

    /// Returns the pixels, converted by `convert` and tightly packed in format `to`.
    pub fn to_vec(
        self,
        ctx: &mut Context,
        shared: &mut Shared,
        to: Format,
        convert: impl Fn(&[u8], &mut [u8]),
    ) -> GlResult<Vec<u8>> {
        if self.is_null_or_empty() {
            return Ok(Vec::new());
        }
        let [block_width, block_height] = to.block_extent();
        let size = [
            self.width as u32 * block_width,
            self.span.row_count as u32 * block_height,
            self.span.image_count as u32,
        ];
        let mut texels = allocate_zeroed_image(to, size)?;
        self.unpack_rows(
            &self.memory.read_span(ctx, shared, &self.span)?,
            convert,
            &mut texels,
        );
        Ok(texels)
    }

    /// Writes `pixels`, which are tightly packed and already in the client format.
    pub fn write_pixels(&self, ctx: &mut Context, shared: &mut Shared, pixels: &[u8]) -> GlResult {
        self.memory.write_span(
            ctx,
            shared,
            &self.span,
            self.client.is_bitmap(),
            |_, bytes| {
                self.pack_rows(pixels, Aspect::Color, copy_bytes, bytes);
                Ok(())
            },
        )
    }

    /// Unpacks the image into `region`, applying pixel transfer operations. Only aspects that both formats have are
    /// written.
    pub fn upload_pixels(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        surface: &Surface,
        region: &Region,
    ) -> GlResult {
        let client = &self.client;
        let format = &surface.format;
        for &aspect in client
            .aspects()
            .iter()
            .filter(|aspect| !self.is_null_or_empty() && format.aspects().contains(aspect))
        {
            let steps = ConversionSteps::from_pixel_transfer(ctx, client.content, aspect);
            let converter = Converter::for_upload(
                client.aspect_layout(aspect),
                client.rgba_swizzle(),
                steps,
                format,
                aspect,
            );
            if !self.convert_on_device(
                ctx,
                shared,
                Direction::Unpack,
                &converter,
                surface,
                region,
            )? {
                let bytes = self.memory.read_span(ctx, shared, &self.span)?;
                let convert = |from: &[u8], to: &mut [u8]| converter.convert_pixels(from, to);
                surface.write_texels(&mut *ctx.pipe, region, aspect, &mut |_, texels| {
                    self.unpack_rows(&bytes, convert, texels)
                })?;
            }
        }
        Ok(())
    }

    /// Packs `aspect` of `region` into the image. The depth aspect must be packed before the stencil aspect.
    pub fn download_pixels(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        surface: &Surface,
        region: &Region,
        aspect: Aspect,
        steps: ConversionSteps,
    ) -> GlResult {
        let converter = Converter::for_download(&surface.format, aspect, steps, &self.client);
        if self.is_null_or_empty()
            || self.convert_on_device(ctx, shared, Direction::Pack, &converter, surface, region)?
        {
            return Ok(());
        }
        self.memory.write_span(
            ctx,
            shared,
            &self.span,
            aspect == Aspect::Stencil,
            |ctx, bytes| {
                let convert = |from: &[u8], to: &mut [u8]| converter.convert_pixels(from, to);
                surface.read_texels(
                    &*ctx.properties.screen,
                    &mut *ctx.pipe,
                    region,
                    aspect,
                    &mut |_, texels| self.pack_rows(texels, aspect, convert, bytes),
                )
            },
        )
    }

    pub fn upload_blocks(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        surface: &Surface,
        region: &Region,
    ) -> GlResult {
        if self.is_null_or_empty()
            || self.copy_on_device(ctx, shared, Direction::Unpack, surface, region)
        {
            return Ok(());
        }
        let blocks = if self.span.is_contiguous() {
            self.memory.read_span(ctx, shared, &self.span)?
        } else {
            self.to_vec(ctx, shared, surface.block_format(), copy_bytes)?
                .into()
        };
        surface.write_blocks(&mut *ctx.pipe, region, &blocks)
    }

    pub fn download_blocks(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        surface: &Surface,
        region: &Region,
    ) -> GlResult {
        if self.is_null_or_empty()
            || self.copy_on_device(ctx, shared, Direction::Pack, surface, region)
        {
            return Ok(());
        }
        let blocks = surface.read_blocks(&mut *ctx.pipe, region)?;
        self.write_pixels(ctx, shared, &blocks)
    }

    /// Converts a single-pixel image, without pixel transfer operations. A null pointer yields zeros.
    pub fn to_texel(
        self,
        ctx: &mut Context,
        shared: &mut Shared,
        converter: &Converter,
    ) -> GlResult<[u8; 16]> {
        let mut texel = [0; 16];
        if !self.is_null_or_empty() {
            converter.convert_pixels(
                &self.memory.read_span(ctx, shared, &self.span)?,
                &mut texel[..converter.destination_layout.bytes.into()],
            );
        }
        Ok(texel)
    }
}

pub(crate) fn copy_bytes(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
}
