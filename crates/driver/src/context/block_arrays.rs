//! The buffer ranges that are bound for the current variant's indexed blocks, and the index of each block in its range.
//!
//! A block that is rebound inside its range changes only the first instance of later draws, so those stay merged.

use ash::vk;
use vitriol_link::ResourceKind;
use vitriol_pipe::{BlockSlot, Stage};

use crate::command::Encoder;
use crate::device::UBO_ARRAY_RANGE_SIZE;
use crate::memory::write_combining::{get_padded_size, zero_padding};
use crate::memory::{BufferSlice, Ring};
use crate::pipeline::Layout;
use crate::shader::{INDEX_BITS, IndexedBlock, MAX_INDEXED_BLOCKS};

#[derive(Default)]
pub struct BlockArray {
    /// `None` for an unused entry.
    slot: Option<BlockSlot>,
    /// `slot` in one word.
    key: u32,
    block_bytes: u64,
    stride: u64,
    /// The stride, or the device's offset alignment if that is larger.
    alignment: u64,
    /// The binding's bit in masks of the layout's table.
    pub binding_mask: u64,
    /// The value of the descriptor.
    pub descriptor: vk::DescriptorBufferInfo,
    /// The descriptor's buffer if its range has room for every index, and otherwise null.
    whole_buffer: vk::Buffer,
    /// The block's index, in its bit field of the first instance.
    index_field: u32,
    /// Multiplying an offset in the range by this gives `index_field`, shifted left by `SCALE_BITS`.
    scale: u64,
}

const SCALE_BITS: u32 = UBO_ARRAY_RANGE_SIZE.ilog2();

/// Never returns zero.
#[inline(always)]
fn get_key(slot: BlockSlot) -> u32 {
    (u32::from(slot.slot) << 8) + slot.stage as u32 + 1
}

impl BlockArray {
    #[inline(always)]
    fn select_offset(&mut self, offset: u64) {
        self.index_field = (((offset - self.descriptor.offset) * self.scale) >> SCALE_BITS) as u32;
    }

    #[inline(always)]
    fn can_index(&self, slice: BufferSlice) -> bool {
        slice.offset & (self.stride - 1) == 0
            && (self.block_bytes..vk::WHOLE_SIZE).contains(&slice.size)
    }

    /// Selects `slice`. Returns true if the descriptor has changed.
    fn rebind(&mut self, slice: BufferSlice, has_unpadded_buffers: bool) -> bool {
        let mut range = slice;
        self.whole_buffer = vk::Buffer::null();
        if !has_unpadded_buffers && self.can_index(slice) {
            range.offset &= !(UBO_ARRAY_RANGE_SIZE - 1);
            range.size = UBO_ARRAY_RANGE_SIZE;
            self.whole_buffer = slice.buffer;
        }
        let previous = std::mem::replace(&mut self.descriptor, range.into());
        self.select_offset(slice.offset);
        (previous.buffer, previous.offset, previous.range)
            != (range.buffer, range.offset, range.size)
    }
}

/// Descriptor writes point into it, so it must not move.
#[derive(Default)]
pub struct BlockArrays([BlockArray; MAX_INDEXED_BLOCKS]);

impl BlockArrays {
    pub fn iter(&self) -> impl Iterator<Item = &BlockArray> {
        self.0.iter().filter(|array| array.slot.is_some())
    }

    #[inline(always)]
    pub fn is_indexed(&self) -> bool {
        self.0[0].slot.is_some()
    }

    #[inline(always)]
    pub fn get_first_instance(&self) -> u32 {
        self.0
            .iter()
            .fold(0, |fields, array| fields | array.index_field)
    }

    /// Returns true if the arrays are already those of `blocks`.
    #[inline]
    pub fn has_blocks(&self, blocks: &[IndexedBlock]) -> bool {
        self.0
            .iter()
            .enumerate()
            .all(|(index, array)| match blocks.get(index) {
                Some(block) => {
                    array.slot == Some(block.get_slot()) && array.block_bytes == block.bytes
                }
                None => array.slot.is_none(),
            })
    }

    /// Replaces the arrays by unbound ones for `blocks`.
    pub fn set_blocks(&mut self, encoder: &Encoder, layout: &Layout, blocks: &[IndexedBlock]) {
        let min_alignment = encoder.device.capabilities.limits.uniform_buffer_alignment;
        for (index, array) in self.0.iter_mut().enumerate() {
            *array = blocks
                .get(index)
                .map_or_else(BlockArray::default, |block| BlockArray {
                    slot: Some(block.get_slot()),
                    key: get_key(block.get_slot()),
                    block_bytes: block.bytes,
                    stride: block.stride,
                    alignment: block.stride.max(min_alignment.into()),
                    binding_mask: (layout.binding_masks).get_mask(
                        block.stage,
                        ResourceKind::UniformBuffer,
                        block.slot,
                    ),
                    scale: 1 << (index as u32 * INDEX_BITS + SCALE_BITS - block.stride.ilog2()),
                    ..BlockArray::default()
                });
        }
    }

    #[inline(always)]
    fn find_array(&mut self, slot: BlockSlot) -> Option<&mut BlockArray> {
        self.0.iter_mut().find(|array| array.key == get_key(slot))
    }

    /// Selects `slice` for `slot` if that needs no descriptor write, and returns whether it did.
    #[inline(always)]
    pub fn try_select(&mut self, slot: BlockSlot, slice: BufferSlice) -> bool {
        let Some(array) = self.find_array(slot) else {
            return false;
        };
        let is_in_range = slice.buffer == array.whole_buffer
            && slice.offset & !(UBO_ARRAY_RANGE_SIZE - 1) == array.descriptor.offset
            && array.can_index(slice);
        if is_in_range {
            array.select_offset(slice.offset);
        }
        is_in_range
    }

    /// Allocates and selects the next copy of uniform buffer 0, if `ring` continues in its bound range.
    #[inline(always)]
    pub fn append_default_block<'a>(
        &mut self,
        ring: &'a mut Ring,
        stage: Stage,
        size: usize,
    ) -> Option<(BufferSlice, &'a mut [u8])> {
        let array = self.find_array(BlockSlot { stage, slot: 0 })?;
        // The block may belong to a program that no draw has used yet.
        if !(array.block_bytes..=array.stride).contains(&(size as u64)) {
            return None;
        }
        let range = BufferSlice {
            buffer: array.whole_buffer,
            offset: array.descriptor.offset,
            size: UBO_ARRAY_RANGE_SIZE,
        };
        let padded_size = get_padded_size(size, array.alignment);
        let (offset, padded) = ring.try_allocate_within(range, padded_size, array.alignment)?;
        let slice = BufferSlice {
            offset: range.offset + offset,
            size: size as u64,
            ..range
        };
        array.select_offset(slice.offset);
        Some((slice, zero_padding(padded, size)))
    }

    /// Selects the slice of each block in `dirty_bindings`. Returns the bindings that still need a descriptor write.
    #[inline]
    pub fn rebind_blocks(
        &mut self,
        encoder: &Encoder,
        mut dirty_bindings: u64,
        get_slice: impl Fn(BlockSlot) -> BufferSlice,
    ) -> u64 {
        for array in &mut self.0 {
            if dirty_bindings & array.binding_mask != 0
                && let Some(slot) = array.slot
            {
                let has_changed = array.rebind(get_slice(slot), encoder.batch.has_unpadded_buffers);
                if !has_changed {
                    dirty_bindings &= !array.binding_mask;
                }
            }
        }
        dirty_bindings
    }
}
