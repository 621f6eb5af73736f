//! Copies between textures, buffers and the CPU.

mod conversion;
mod download;
mod upload;

use std::sync::Arc;

use ash::vk;
use vitriol_pipe::*;

use super::buffers::{read_back, use_pixel_range};
use crate::command::{Encoder, MAX_DEVICE_STAGING_BYTES, Operand, Transfer};
use crate::memory::{BufferAllocation, BufferSlice, MemoryHeap};
use crate::resource::image::{Image, clamp_region, create_buffer_image_copy};
use crate::util::convert;

/// One aspect of a region of an image.
#[derive(Clone, Copy)]
pub struct Texels<'a> {
    pub image: &'a Arc<Image>,
    pub region: &'a Region,
    pub aspect: Aspect,
}

impl<'a> Texels<'a> {
    /// `image` is the texture of `transfer`.
    fn of_transfer(image: &'a Arc<Image>, transfer: PixelTransfer<'a>) -> Self {
        Self {
            image,
            region: transfer.region,
            aspect: transfer.aspect,
        }
    }

    pub fn to_operand(self) -> Operand<'a> {
        Operand::Image(self.image, self.region, Some(self.aspect))
    }

    pub fn get_packed_size(self) -> u64 {
        self.image.get_packed_size(self.region, self.aspect)
    }

    pub fn describe_copy(self, buffer_offset: u64) -> vk::BufferImageCopy {
        create_buffer_image_copy(self.image, self.region, self.aspect, buffer_offset)
    }

    /// Calls `read`, which must read these texels back and wait for the open batch.
    fn read_with_prefetch(
        self,
        encoder: &mut Encoder,
        read: impl FnOnce(&mut Encoder) -> Result<()>,
    ) -> Result<()> {
        match self.aspect {
            Aspect::Color => encoder.read_color_with_prefetch(self.image, self.region, read),
            _ => read(encoder),
        }
    }
}

/// The direction of a copy between a texture and a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToTexture,
    ToBuffer,
}

pub fn record_copy_to_image(transfer: Transfer, buffer: vk::Buffer, copy: vk::BufferImageCopy) {
    let to = transfer.destination;
    // SAFETY: the batch keeps the image and the buffer alive, and `copy` is within both.
    unsafe {
        record!(in transfer.stream, raw.cmd_copy_buffer_to_image(buffer, to.raw, to.layout, &[copy]))
    };
}

/// Calls `fill` to write `size` bytes of texels to staging memory, and returns their buffer and offset.
pub fn stage_texels(
    encoder: &mut Encoder,
    size: u64,
    fill: &mut dyn FnMut(&mut [u8]),
) -> Result<(vk::Buffer, u64)> {
    let (buffer, offset, bytes) = encoder.allocate_staging(size as usize)?;
    if bytes.len() <= MAX_DEVICE_STAGING_BYTES {
        // `fill` may read back what it wrote, or write in small pieces, and both are slow in
        // uncached memory.
        let mut texels = vec![0; bytes.len()];
        fill(&mut texels);
        bytes.copy_from_slice(&texels);
    } else {
        fill(bytes);
    }
    encoder.counters.bytes_uploaded += size;
    Ok((buffer, offset))
}

/// Copies tightly packed texels from the staging memory at `offset` in `buffer` to `destination`.
pub fn upload_staged_texels(
    encoder: &mut Encoder,
    (buffer, offset): (vk::Buffer, u64),
    destination: Texels,
) {
    let transfer = if encoder.is_region_unused(destination.image, destination.region) {
        encoder.begin_reordered_upload(destination.to_operand())
    } else {
        encoder.begin_transfer(Operand::Untracked, destination.to_operand())
    };
    record_copy_to_image(transfer, buffer, destination.describe_copy(offset));
}

pub fn download_texels(
    encoder: &mut Encoder,
    source: Texels,
    consume: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    if source.region.is_empty() {
        return Ok(());
    }
    let Texels {
        image,
        region,
        aspect,
    } = source;
    if aspect == Aspect::Depth {
        let was_prefetched = encoder.read_prefetched_depth(image, region, consume)?;
        if was_prefetched {
            return Ok(());
        }
    }
    let copy = |transfer: Transfer, to| transfer.copy_image_to_buffer(to, source.describe_copy(0));
    let size = source.get_packed_size();
    source.read_with_prefetch(encoder, |encoder| {
        read_back(encoder, source.to_operand(), size, copy, consume)
    })
}

pub fn copy_with_buffer(
    encoder: &mut Encoder,
    direction: Direction,
    texels: Texels,
    buffer: &Buffer,
    layout: &BufferLayout,
) {
    if texels.region.is_empty() {
        return;
    }
    let [width, height, depth] = texels.region.size;
    let padded = Region {
        size: [
            layout.row_length.max(width),
            layout.image_height.max(height),
            depth,
        ],
        ..*texels.region
    };
    let range = BufferRange {
        buffer,
        offset: layout.offset,
        size: texels.image.get_packed_size(&padded, texels.aspect),
    };
    let bytes = use_pixel_range(encoder, range, direction == Direction::ToBuffer);
    copy_with_slice(encoder, direction, texels, bytes, layout);
}

fn copy_with_slice(
    encoder: &mut Encoder,
    direction: Direction,
    texels: Texels,
    bytes: BufferSlice,
    layout: &BufferLayout,
) {
    let copy = texels
        .describe_copy(bytes.offset)
        .buffer_row_length(layout.row_length)
        .buffer_image_height(layout.image_height);
    if direction == Direction::ToTexture {
        let transfer = encoder.begin_transfer(Operand::Buffer(bytes), texels.to_operand());
        record_copy_to_image(transfer, bytes.buffer, copy);
    } else {
        let transfer = encoder.begin_transfer(texels.to_operand(), Operand::Buffer(bytes));
        transfer.copy_image_to_buffer(bytes.buffer, copy);
    }
}

/// Copies `source` without format conversion to `origin` in `level` of the image `to`.
pub fn copy_texels(
    encoder: &mut Encoder,
    source: Texels,
    to: &Arc<Image>,
    level: u32,
    origin: [u32; 3],
) -> Result<()> {
    let Texels {
        image: from,
        region,
        aspect,
    } = source;
    if region.is_empty() {
        return Ok(());
    }
    let from_block = from.desc.format.block_extent();
    let to_block = to.desc.format.block_extent();
    let get_target_size =
        |axis: usize| region.size[axis].div_ceil(from_block[axis]) * to_block[axis];
    let destination = Texels {
        image: to,
        region: &Region {
            level,
            origin,
            size: [get_target_size(0), get_target_size(1), region.size[2]],
        },
        aspect,
    };
    let source_region = clamp_region(from, region);
    let sizes_agree =
        from_block == to_block && source_region.size == clamp_region(to, destination.region).size;
    let depth_formats_differ = aspect == Aspect::Depth && from.desc.format != to.desc.format;
    // `vkCmdCopyImage` cannot copy between 1D and 2D images, between depth formats, or into part of a compressed block.
    if from.is_1d() != to.is_1d() || depth_formats_differ || !sizes_agree {
        return copy_through_buffer(encoder, source, destination);
    }
    // A copy of one aspect of a depth and stencil image goes through the graphics pipeline.
    let includes_zero_stencil = encoder.device.adapter.has_slow_graphics_pipeline()
        && aspect != Aspect::Color
        && from.has_zero_stencil()
        && to.has_zero_stencil();
    let aspects = match aspect {
        _ if !includes_zero_stencil => convert::aspect(aspect),
        Aspect::Stencil => return Ok(()),
        _ => convert::aspects(from.desc.format),
    };
    let (src_subresource, src_offset, source_extent) =
        from.get_subresource_region(&source_region, aspects);
    let (dst_subresource, dst_offset, target_extent) =
        to.get_subresource_region(destination.region, aspects);
    let copy = vk::ImageCopy {
        src_subresource,
        src_offset,
        dst_subresource,
        dst_offset,
        extent: source_extent.depth(source_extent.depth.max(target_extent.depth)),
    };
    let Transfer {
        stream,
        source: from,
        destination: to,
    } = encoder.begin_transfer(source.to_operand(), destination.to_operand());
    // SAFETY: the batch tracks both images, their formats are compatible, and the regions are within them.
    unsafe {
        record!(in stream, raw.cmd_copy_image(from.raw, from.layout, to.raw, to.layout, &[copy]))
    };
    Ok(())
}

fn copy_through_buffer(encoder: &mut Encoder, source: Texels, destination: Texels) -> Result<()> {
    let buffer =
        BufferAllocation::new(encoder.device, MemoryHeap::Device, source.get_packed_size())?;
    let bytes = BufferSlice {
        buffer: buffer.raw,
        offset: 0,
        size: buffer.size,
    };
    let packed = &BufferLayout::default();
    copy_with_slice(encoder, Direction::ToBuffer, source, bytes, packed);
    copy_with_slice(encoder, Direction::ToTexture, destination, bytes, packed);
    encoder.batch.retained_bytes += buffer.size;
    encoder.batch.temporary_buffers.push(buffer);
    Ok(())
}
