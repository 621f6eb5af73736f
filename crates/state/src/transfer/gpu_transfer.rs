//! Transfers between a client image and a surface that the GPU copies or converts.

use vitriol_format::Format;
use vitriol_pipe::{
    self as pipe, Aspect, BufferLayout, BufferRows, PixelDestination, PixelSource, PixelTransfer,
    Region,
};

use crate::context::Context;
use crate::context::pixel::store::{Direction, ImageSpan};
use crate::core::GlResult;
use crate::objects::Shared;
use crate::objects::client_format::PixelClass;
use crate::objects::texture::surface::Surface;
use crate::transfer::client_image::{ClientImage, copy_bytes};
use crate::transfer::convert::Converter;

impl ClientImage {
    /// Returns the pixel buffer and the image's layout in it, if the GPU can copy between it and `region` in `format`.
    fn get_buffer_layout<'a>(
        &self,
        shared: &'a Shared,
        format: Format,
        region: &Region,
    ) -> Option<(&'a pipe::Buffer, BufferLayout)> {
        let (handle, offset) = self.memory.get_buffer_offset(&self.span)?;
        let ImageSpan {
            row_bytes,
            row_stride,
            image_stride,
            row_count: rows,
            ..
        } = self.span;
        let bytes = format.block_bytes() as usize;
        let [block_width, block_height] = format.block_extent();
        let is_regular = row_stride >= row_bytes
            && row_stride.is_multiple_of(bytes)
            && image_stride / row_stride >= rows;
        if self.swap_bytes || !is_regular || !offset.is_multiple_of(bytes as u64) {
            return None;
        }
        let row_length = u32::try_from(row_stride / bytes)
            .ok()?
            .checked_mul(block_width)?;
        // The rows of a 1D array are its layers.
        let image_rows = if self.span.image_count < region.size[2] as usize {
            1
        } else {
            image_stride / row_stride
        };
        let image_height = u32::try_from(image_rows).ok()?.checked_mul(block_height)?;
        Some((
            shared.buffer.table[handle].storage()?,
            BufferLayout {
                offset,
                row_length,
                image_height,
            },
        ))
    }

    /// Copies between the pixel buffer and `region` on the GPU, without conversion. Returns false if the layout is
    /// unsupported.
    pub(crate) fn copy_on_device(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        direction: Direction,
        surface: &Surface,
        region: &Region,
    ) -> bool {
        let layout = self
            .get_buffer_layout(shared, surface.format.storage, region)
            .filter(|_| !surface.format.is_stored_decompressed());
        let Some((buffer, layout)) = layout else {
            return false;
        };
        let texture = surface.texture();
        let region = &surface.to_texture_region(region);
        match direction {
            Direction::Unpack => {
                ctx.pipe
                    .copy_buffer_to_texture(buffer, &layout, texture, region, Aspect::Color)
            }
            Direction::Pack => {
                ctx.pipe
                    .copy_texture_to_buffer(texture, region, Aspect::Color, buffer, &layout)
            }
        }
        true
    }

    /// Returns the image's rows in its pixel buffer, if they have one stride and need no byte swapping.
    fn get_buffer_rows<'a>(&self, shared: &'a Shared) -> Option<BufferRows<'a>> {
        let (handle, offset) = self.memory.get_buffer_offset(&self.span)?;
        let span = &self.span;
        let is_regular = span.row_stride >= span.row_bytes
            && (span.image_count == 1
                || Some(span.image_stride) == span.row_stride.checked_mul(span.row_count));
        let buffer = shared.buffer.table[handle].storage()?;
        (is_regular && !self.swap_bytes).then_some(BufferRows {
            buffer,
            offset,
            row_stride: span.row_stride as u64,
        })
    }

    /// Performs `transfer` from or to client memory. Returns false if the CPU should convert the pixels.
    fn convert_client_memory(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        direction: Direction,
        transfer: PixelTransfer,
    ) -> GlResult<bool> {
        if direction == Direction::Unpack {
            let bytes = self.memory.read_span(ctx, shared, &self.span)?;
            let fill = &mut |pixels: &mut [u8]| self.unpack_rows(&bytes, copy_bytes, pixels);
            return Ok(ctx.pipe.unpack_pixels(transfer, PixelSource::Host(fill))?);
        }
        let mut is_converted = false;
        self.memory
            .write_span(ctx, shared, &self.span, false, |ctx, bytes| {
                let consume = &mut |first_row: u32, pixels: &[u8]| {
                    let mut band = *self;
                    band.span.row_count =
                        pixels.len() / (self.span.row_bytes * self.span.image_count);
                    let bytes = &mut bytes[first_row as usize * self.span.row_stride..]
                        [..band.span.byte_count()];
                    band.pack_rows(pixels, transfer.aspect, copy_bytes, bytes);
                };
                is_converted = ctx
                    .pipe
                    .pack_pixels(transfer, PixelDestination::Host(consume))?;
                Ok(())
            })?;
        Ok(is_converted)
    }

    /// Performs the transfer on the GPU. Returns false if `converter` should run on the CPU.
    pub(crate) fn convert_on_device(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        direction: Direction,
        converter: &Converter,
        surface: &Surface,
        region: &Region,
    ) -> GlResult<bool> {
        let aspect = match self.client.content {
            PixelClass::Color | PixelClass::Integer => Aspect::Color,
            PixelClass::Depth => Aspect::Depth,
            _ => return Ok(false),
        };
        let Some(conversion) = converter
            .get_direct_conversion()
            .filter(|_| !surface.format.is_compressed())
        else {
            return Ok(false);
        };
        let transfer = PixelTransfer {
            texture: surface.texture(),
            region: &surface.to_texture_region(region),
            aspect,
            conversion,
        };
        if self.memory.get_buffer_offset(&self.span).is_none() {
            return self.convert_client_memory(ctx, shared, direction, transfer);
        }
        if conversion.is_copy() && aspect == Aspect::Color {
            let is_copied = self.copy_on_device(ctx, shared, direction, surface, region);
            if is_copied {
                return Ok(true);
            }
        }
        let Some(rows) = self.get_buffer_rows(shared) else {
            return Ok(false);
        };
        Ok(match direction {
            Direction::Unpack => ctx
                .pipe
                .unpack_pixels(transfer, PixelSource::Buffer(rows))?,
            Direction::Pack => ctx
                .pipe
                .pack_pixels(transfer, PixelDestination::Buffer(rows))?,
        })
    }
}
