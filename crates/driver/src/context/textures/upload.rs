//! Uploads pixels from a buffer or from the CPU, with the GPU's conversion.

use vitriol_pipe::*;

use super::conversion::ConversionPlan;
use super::{Direction, Texels, copy_with_slice, stage_texels};
use crate::command::{Encoder, Operand};
use crate::context::Context;
use crate::context::buffers::use_range;
use crate::memory::BufferSlice;
use crate::resource::image::Image;

/// The largest value of `minStorageBufferOffsetAlignment`.
const BINDING_ALIGNMENT: u64 = 256;

/// Copies the pixels of `source` to `destination`. The shader reads each word several times, which is slow in host memory.
fn copy_to_scratch(
    encoder: &mut Encoder,
    source: PixelSource,
    destination: BufferSlice,
) -> Result<()> {
    let size = destination.size;
    let (operand, pixels) = match source {
        PixelSource::Buffer(BufferRows { buffer, offset, .. }) => {
            let pixels = use_range(
                encoder,
                BufferRange {
                    buffer,
                    offset,
                    size,
                },
                false,
            );
            (Operand::Buffer(pixels), pixels)
        }
        PixelSource::Host(fill) => {
            let (buffer, offset) = stage_texels(encoder, size, fill)?;
            (
                Operand::Untracked,
                BufferSlice {
                    buffer,
                    offset,
                    size,
                },
            )
        }
    };
    encoder
        .begin_transfer(operand, Operand::Buffer(destination))
        .copy_buffer(pixels, destination);
    Ok(())
}

impl Context {
    /// Returns false and does nothing if the CPU should convert the pixels.
    pub fn upload_pixels(&mut self, transfer: PixelTransfer, source: PixelSource) -> Result<bool> {
        let encoder = &mut self.encoder;
        let rows = match source {
            PixelSource::Buffer(rows) => Some(rows),
            PixelSource::Host(_) => None,
        };
        let plan = ConversionPlan::new(transfer, Direction::ToTexture, rows);
        if !plan.select_gpu(encoder)? {
            return Ok(false);
        }
        let texel_offset = plan.from.span_bytes.next_multiple_of(BINDING_ALIGNMENT);
        let scratch = encoder.acquire_scratch(texel_offset + plan.to.span_bytes)?;
        let pixels = BufferSlice {
            size: plan.from.span_bytes,
            ..scratch
        };
        copy_to_scratch(encoder, source, pixels)?;
        let converted = BufferSlice {
            offset: texel_offset,
            size: plan.to.span_bytes,
            ..scratch
        };
        self.dispatch_conversion(&plan, pixels, converted)?;
        let image = &Image::of(transfer.texture);
        let texels = Texels::of_transfer(image, transfer);
        copy_with_slice(
            &mut self.encoder,
            Direction::ToTexture,
            texels,
            converted,
            &BufferLayout::default(),
        );
        Ok(true)
    }
}
