//! Binds uniform and storage blocks, and uploads default-block uniforms to the ring.

use vitriol_link::ResourceKind;
use vitriol_pipe::{BlockSlot, BufferRange, Result, Stage};

use super::buffers::use_range;
use super::slots::Slots;
use crate::command::Encoder;
use crate::memory::BufferSlice;
use crate::memory::write_combining::{get_padded_size, zero_padding};
use crate::shader::get_array_stride;

#[inline(always)]
fn copy_parts(mut to: &mut [u8], parts: &[&[u8]]) {
    if let [only] = parts {
        return to.copy_from_slice(only);
    }
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let (start, rest) = to.split_at_mut(part.len());
        start.copy_from_slice(part);
        to = rest;
    }
}

/// Returns the part of `range` that a block of at most `max_size` bytes can access.
#[inline(always)]
fn use_block_range(
    encoder: &mut Encoder,
    range: Option<BufferRange>,
    max_size: u32,
    writes: bool,
) -> BufferSlice {
    let Some(range) = range else {
        return BufferSlice::NULL;
    };
    let size = range.size.min(max_size.into());
    use_range(encoder, BufferRange { size, ..range }, writes).or_null()
}

impl Slots {
    /// Copies the concatenation of `parts` into the ring, and binds it as uniform buffer 0.
    #[inline(always)]
    pub fn bind_default_block<const N: usize>(
        &mut self,
        encoder: &mut Encoder,
        stage: Stage,
        parts: [&[u8]; N],
    ) {
        let size = parts.iter().map(|part| part.len()).sum();
        let arrays = &mut self.block_arrays;
        let Some((slice, bytes)) = arrays.append_default_block(&mut encoder.ring, stage, size)
        else {
            return self.bind_default_block_with_descriptor(encoder, stage, parts);
        };
        self.store_indexed_default_block(stage, slice);
        encoder.counters.bytes_uploaded += slice.size;
        copy_parts(bytes, &parts);
    }

    #[inline(never)]
    fn bind_default_block_with_descriptor<const N: usize>(
        &mut self,
        encoder: &mut Encoder,
        stage: Stage,
        parts: [&[u8]; N],
    ) {
        let result = self.upload_uniforms(encoder, stage, 0, &parts);
        encoder.record_result(result);
    }

    /// Copies bytes into the ring, and binds them as a uniform buffer.
    #[inline(always)]
    pub fn upload_uniforms(
        &mut self,
        encoder: &mut Encoder,
        stage: Stage,
        slot: u32,
        parts: &[&[u8]],
    ) -> Result<()> {
        let size = parts.iter().map(|part| part.len()).sum();
        let alignment = u64::from(encoder.device.capabilities.limits.uniform_buffer_alignment)
            .max(get_array_stride(size as u64).unwrap_or(0));
        let padded_size = get_padded_size(size, alignment);
        let (buffer, offset, padded) =
            (encoder.ring).allocate_aligned(padded_size, alignment, &encoder.timeline)?;
        copy_parts(zero_padding(padded, size), parts);
        encoder.counters.bytes_uploaded += size as u64;
        let slice = BufferSlice {
            buffer,
            offset,
            size: size as u64,
        }
        .or_null();
        match slot {
            0 => self.set_buffer(stage, ResourceKind::UniformBuffer, slot, slice),
            // An application's buffer may be bound there next.
            _ => self.set_tracked_buffer(stage, ResourceKind::UniformBuffer, slot, slice),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn bind_uniform_block(
        &mut self,
        encoder: &mut Encoder,
        slots: [Option<BlockSlot>; 2],
        range: Option<BufferRange>,
    ) {
        let max_size = encoder.device.capabilities.limits.uniform_buffer_size;
        let slice = use_block_range(encoder, range, max_size, false);
        let is_declared = slice.size == ash::vk::WHOLE_SIZE || encoder.try_declare_read(slice);
        let [first, second] = slots;
        if let Some(slot) = first {
            self.set_uniform_buffer(slot, slice, is_declared);
        }
        if let Some(slot) = second {
            self.set_uniform_buffer(slot, slice, is_declared);
        }
    }

    pub fn bind_storage_block(
        &mut self,
        encoder: &mut Encoder,
        stage: Stage,
        slot: u32,
        range: Option<BufferRange>,
    ) {
        let max_size = encoder.device.capabilities.limits.storage_buffer_size;
        let slice = use_block_range(encoder, range, max_size, true);
        self.set_tracked_buffer(stage, ResourceKind::StorageBuffer, slot, slice);
    }
}
