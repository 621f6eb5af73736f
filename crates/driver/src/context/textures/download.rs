//! Reads pixels back to a buffer or to the CPU, with the GPU's conversion.
//!
//! A large image goes to the CPU in bands of rows, so that the CPU copies one band out while the GPU writes the next.

use smallvec::SmallVec;
use vitriol_pipe::*;

use super::conversion::ConversionPlan;
use super::{Direction, Texels, copy_with_slice};
use crate::command::{Checkpoint, Encoder, Operand};
use crate::context::Context;
use crate::context::buffers::{acquire_readback_buffer, release_readback_buffer, use_pixel_range};
use crate::memory::{BufferAllocation, BufferSlice};
use crate::resource::image::Image;

/// The CPU copies this many bytes in several times the cost of a further band.
const MIN_BAND_BYTES: u64 = 192 << 10;
const MAX_BAND_COUNT: usize = 8;
/// Keeps the offset of each band a multiple of 4 bytes.
const BAND_ROW_ALIGNMENT: u32 = 4;

type BandList = SmallVec<[Band; MAX_BAND_COUNT]>;

/// Consecutive rows of a read-back.
struct Band {
    region: Region,
    first_row: u32,
    /// The position and size of its pixels in the read-back buffer.
    offset: u64,
    size: u64,
    /// Follows the commands that write them. The last band arrives with the end of the batch.
    checkpoint: Option<Checkpoint>,
}

fn split_into_bands(encoder: &Encoder, transfer: PixelTransfer) -> BandList {
    let region = transfer.region;
    let [x, y, z] = region.origin;
    let [width, height, depth] = region.size;
    let pixel_bytes = transfer.conversion.destination_layout().bytes;
    let row_bytes = u64::from(width) * u64::from(depth) * u64::from(pixel_bytes);
    let band_count = if depth == 1 && encoder.device.adapter.tuning.has_gpu_defaults {
        (row_bytes * u64::from(height) / MIN_BAND_BYTES).clamp(1, MAX_BAND_COUNT as u64)
    } else {
        1
    };
    let band_height = height
        .div_ceil(band_count as u32)
        .next_multiple_of(BAND_ROW_ALIGNMENT);
    let create_band = |first_row: u32| {
        let row_count = band_height.min(height - first_row);
        Band {
            region: Region {
                level: region.level,
                origin: [x, y + first_row, z],
                size: [width, row_count, depth],
            },
            first_row,
            offset: row_bytes * u64::from(first_row),
            size: row_bytes * u64::from(row_count),
            checkpoint: None,
        }
    };
    (0..height)
        .step_by(band_height as usize)
        .map(create_band)
        .collect()
}

/// Submits the open batch, which writes the bands, and passes each band to `consume` as soon as it has arrived.
fn consume_bands(
    encoder: &mut Encoder,
    bands: &[Band],
    readback: &mut BufferAllocation,
    consume: &mut dyn FnMut(u32, &[u8]),
) -> Result<()> {
    let serial = encoder.batch.serial;
    encoder.submit_on_this_thread();
    for band in bands {
        match band.checkpoint {
            Some(checkpoint) => encoder.wait_for_checkpoint(checkpoint)?,
            None => encoder.wait_for_batch(serial)?,
        }
        if encoder.timeline.dropped() == serial {
            return Err(Error::OutOfMemory);
        }
        let bytes = readback.read_bytes(band.offset + band.size)?;
        consume(band.first_row, &bytes[band.offset as usize..]);
    }
    Ok(())
}

impl Context {
    /// Records the commands that write `texels` to `destination`, converted as `plan` says.
    fn record_conversion(
        &mut self,
        plan: &ConversionPlan,
        texels: Texels,
        destination: BufferSlice,
    ) -> Result<()> {
        if let Some(desc) = &plan.source_view {
            let view = texels.image.get_view(desc)?;
            return self.dispatch_conversion_from_view(plan, &view, destination);
        }
        let encoder = &mut self.encoder;
        let scratch = encoder.acquire_scratch(plan.from.span_bytes)?;
        copy_with_slice(
            encoder,
            Direction::ToBuffer,
            texels,
            scratch,
            &BufferLayout::default(),
        );
        self.dispatch_conversion(plan, scratch, destination)
    }

    fn record_bands(
        &mut self,
        transfer: PixelTransfer,
        bands: &mut [Band],
        readback: &BufferAllocation,
    ) -> Result<()> {
        let image = &Image::of(transfer.texture);
        let last_index = bands.len() - 1;
        for (index, band) in bands.iter_mut().enumerate() {
            let transfer = PixelTransfer {
                region: &band.region,
                ..transfer
            };
            let texels = Texels::of_transfer(image, transfer);
            if transfer.conversion.is_copy() {
                self.encoder
                    .begin_transfer(texels.to_operand(), Operand::Untracked)
                    .copy_image_to_buffer(readback.raw, texels.describe_copy(band.offset));
            } else {
                let plan = ConversionPlan::new(transfer, Direction::ToBuffer, None);
                let pixels = BufferSlice {
                    buffer: readback.raw,
                    offset: band.offset,
                    size: band.size,
                };
                self.record_conversion(&plan, texels, pixels)?;
            }
            self.encoder.batch.writes_host_memory = true;
            if index < last_index {
                band.checkpoint = Some(self.encoder.record_checkpoint()?);
            }
        }
        Ok(())
    }

    fn download_to_host(
        &mut self,
        transfer: PixelTransfer,
        consume: &mut dyn FnMut(u32, &[u8]),
    ) -> Result<bool> {
        let encoder = &mut self.encoder;
        let mut bands = split_into_bands(encoder, transfer);
        let plan = ConversionPlan::new(transfer, Direction::ToBuffer, None);
        let is_selected = if transfer.conversion.is_copy() {
            // Depth may have been copied along with color.
            bands.len() > 1 && transfer.aspect == Aspect::Color
        } else {
            plan.select_gpu(encoder)?
        };
        if !is_selected {
            return Ok(false);
        }
        let mut readback = acquire_readback_buffer(encoder, plan.to.span_bytes)?;
        let image = &Image::of(transfer.texture);
        let result = self
            .record_bands(transfer, &mut bands, &readback)
            .and_then(|()| {
                Texels::of_transfer(image, transfer)
                    .read_with_prefetch(&mut self.encoder, |encoder| {
                        consume_bands(encoder, &bands, &mut readback, consume)
                    })
            });
        if result.is_ok() {
            release_readback_buffer(&self.encoder, readback);
        } else {
            // The GPU may still be writing a band.
            self.encoder.batch.temporary_buffers.push(readback);
        }
        result.map(|()| true)
    }

    /// Returns false and does nothing if the caller should read the texels and convert them itself.
    pub fn download_pixels(
        &mut self,
        transfer: PixelTransfer,
        destination: PixelDestination,
    ) -> Result<bool> {
        let rows = match destination {
            PixelDestination::Buffer(rows) => rows,
            PixelDestination::Host(consume) => return self.download_to_host(transfer, consume),
        };
        let plan = ConversionPlan::new(transfer, Direction::ToBuffer, Some(rows));
        if !plan.select_gpu(&mut self.encoder)? {
            return Ok(false);
        }
        let range = BufferRange {
            buffer: rows.buffer,
            offset: rows.offset,
            size: plan.to.span_bytes.next_multiple_of(4),
        };
        let pixels = use_pixel_range(&mut self.encoder, range, true);
        let image = &Image::of(transfer.texture);
        self.record_conversion(&plan, Texels::of_transfer(image, transfer), pixels)?;
        Ok(true)
    }
}
