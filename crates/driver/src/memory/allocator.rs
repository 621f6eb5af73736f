//! Suballocates `VkDeviceMemory`, in a time that does not depend on the number of free ranges.
//!
//! Each pool is a list of memory blocks, and `offset_allocator` (a two-level segregated fit) manages each block's ranges.
//! A pool retains at most one empty block, until [`Allocator::trim`] finds it unused twice in a row.

use std::ptr::NonNull;

use ash::prelude::VkResult;
use ash::vk::{self, MemoryPropertyFlags as Flags};
use offset_allocator::ext::min_allocator_size;

use super::device_memory::{DeviceMemory, DeviceMemoryAllocator};
use crate::device::Adapter;

/// Offsets are multiples of one of these, so that few allocations need padding for their alignment.
const SMALL_UNIT_BYTES: u64 = 256;
const LARGE_UNIT_BYTES: u64 = 64 << 10;
/// A new block is as large as the pool's allocations together, within these bounds.
const DEVICE_BLOCK_BYTES: BlockSizes = BlockSizes {
    min: 16 << 20,
    max: 256 << 20,
};
const HOST_VISIBLE_BLOCK_BYTES: BlockSizes = BlockSizes {
    min: 8 << 20,
    max: 64 << 20,
};
/// A block's range table has a fixed capacity: one entry for this many bytes, or more if the pool's ranges are smaller.
const BYTES_PER_RANGE: u64 = 16 << 10;
const MAX_RANGE_COUNT: u64 = 128 << 10;

#[derive(Clone, Copy)]
struct BlockSizes {
    min: u64,
    max: u64,
}

/// A range of device memory, to be returned to [`Allocator::free`]. The default has no memory.
#[derive(Default)]
pub struct Allocation {
    pub memory: vk::DeviceMemory,
    pub offset: u64,
    /// Has no host flags if the memory is not mapped.
    pub properties: Flags,
    /// The address of `offset`, or 0 if the memory is not mapped.
    address: usize,
    /// `None` for a dedicated allocation, which owns all of `memory`.
    suballocation: Option<Suballocation>,
}

struct Suballocation {
    pool_index: usize,
    range: offset_allocator::Allocation,
}

impl Allocation {
    pub fn is_null(&self) -> bool {
        self.memory == vk::DeviceMemory::null()
    }

    #[inline]
    pub fn pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(self.address))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct PoolKey {
    type_index: u32,
    unit_bytes: u64,
    /// Buffers are separated from images where `bufferImageGranularity` exceeds `unit_bytes`.
    is_buffer_only: bool,
    is_mapped: bool,
}

struct MemoryBlock {
    memory: DeviceMemory,
    ranges: offset_allocator::Allocator,
    allocation_count: u32,
    /// The block has been empty since the last trim.
    is_unused: bool,
}

struct Pool {
    key: PoolKey,
    blocks: Vec<MemoryBlock>,
    allocated_units: u64,
    allocation_count: u64,
}

struct PoolRange {
    memory: DeviceMemory,
    range: offset_allocator::Allocation,
}

impl Pool {
    fn allocate_range(&mut self, unit_count: u32) -> Option<PoolRange> {
        self.blocks.iter_mut().find_map(|block| {
            let range = block.ranges.allocate(unit_count)?;
            block.allocation_count += 1;
            block.is_unused = false;
            self.allocation_count += 1;
            self.allocated_units += u64::from(unit_count);
            Some(PoolRange {
                memory: block.memory,
                range,
            })
        })
    }

    fn add_block(&mut self, memory: DeviceMemory, size: u64) {
        let range_count = (size / BYTES_PER_RANGE)
            .max(4 * self.allocation_count)
            .min(MAX_RANGE_COUNT);
        let unit_count = (size / self.key.unit_bytes) as u32;
        let ranges = offset_allocator::Allocator::with_max_allocs(unit_count, range_count as u32);
        self.blocks.push(MemoryBlock {
            memory,
            ranges,
            allocation_count: 0,
            is_unused: false,
        });
    }

    /// Returns a block that the caller must free, if the pool would otherwise have two empty ones.
    fn free_range(
        &mut self,
        memory: vk::DeviceMemory,
        range: offset_allocator::Allocation,
    ) -> Option<MemoryBlock> {
        let block = self
            .blocks
            .iter_mut()
            .find(|block| block.memory.raw == memory)?;
        self.allocation_count -= 1;
        self.allocated_units -= u64::from(block.ranges.allocation_size(range));
        block.ranges.free(range);
        block.allocation_count -= 1;
        if block.allocation_count > 0 {
            return None;
        }
        let empty_indices =
            (0..self.blocks.len()).filter(|&index| self.blocks[index].allocation_count == 0);
        let surplus_index = empty_indices.skip(1).last()?;
        Some(self.blocks.remove(surplus_index))
    }
}

pub struct Allocator {
    device_memory: DeviceMemoryAllocator,
    /// With this many `VkDeviceMemory` objects, no more are dedicated only because the driver prefers it.
    max_dedicated_count: u32,
    buffer_image_granularity: u64,
    pools: Vec<Pool>,
}

impl Allocator {
    pub fn new(adapter: &Adapter, device: &ash::Device) -> Self {
        Self {
            device_memory: DeviceMemoryAllocator::new(&adapter.memory, device),
            max_dedicated_count: adapter.properties.core.limits.max_memory_allocation_count / 2,
            buffer_image_granularity: adapter.properties.core.limits.buffer_image_granularity,
            pools: Vec::new(),
        }
    }

    pub fn mapped_bytes(&self) -> u64 {
        self.device_memory.mapped_bytes()
    }

    /// Allocates memory that only `image` is bound to, unless there are too many allocations already.
    pub fn allocate_dedicated(
        &mut self,
        image: vk::Image,
        size: u64,
        type_index: u32,
    ) -> VkResult<Allocation> {
        if self.device_memory.allocation_count() >= self.max_dedicated_count {
            return Err(vk::Result::ERROR_TOO_MANY_OBJECTS);
        }
        let memory = self
            .device_memory
            .allocate_memory(size, type_index, image, false)?;
        Ok(Allocation {
            memory: memory.raw,
            properties: self.device_memory.get_properties(type_index) & Flags::DEVICE_LOCAL,
            ..Allocation::default()
        })
    }

    /// The memory is mapped if it is host visible and `should_map` is true.
    pub fn allocate(
        &mut self,
        requirements: &vk::MemoryRequirements,
        type_index: u32,
        is_buffer: bool,
        should_map: bool,
    ) -> VkResult<Allocation> {
        let mut properties = self.device_memory.get_properties(type_index);
        let sizes = if properties.contains(Flags::HOST_VISIBLE) {
            HOST_VISIBLE_BLOCK_BYTES
        } else {
            DEVICE_BLOCK_BYTES
        };
        if !should_map {
            properties &= Flags::DEVICE_LOCAL;
        }
        let is_mapped = properties.contains(Flags::HOST_VISIBLE);
        let unit_bytes = if requirements.alignment >= LARGE_UNIT_BYTES {
            LARGE_UNIT_BYTES
        } else {
            SMALL_UNIT_BYTES
        };
        let padded_size = requirements
            .size
            .saturating_add(requirements.alignment.saturating_sub(unit_bytes));
        let create_allocation = |memory: DeviceMemory, offset: u64, suballocation| {
            let address = memory.address.map_or(0, |start| start + offset as usize);
            Allocation {
                memory: memory.raw,
                offset,
                properties,
                address,
                suballocation,
            }
        };
        if padded_size > sizes.max / 2 {
            return Ok(create_allocation(
                self.allocate_memory(requirements.size, type_index, is_mapped)?,
                0,
                None,
            ));
        }

        // A free range is only found for requests up to its size class, so sizes are rounded up to one.
        let unit_count = min_allocator_size(padded_size.div_ceil(unit_bytes) as u32);
        let is_buffer_only = is_buffer && self.buffer_image_granularity > unit_bytes;
        let pool_index = self.get_pool_index(PoolKey {
            type_index,
            unit_bytes,
            is_buffer_only,
            is_mapped,
        });
        loop {
            if let Some(PoolRange { memory, range }) =
                self.pools[pool_index].allocate_range(unit_count)
            {
                let offset =
                    (u64::from(range.offset) * unit_bytes).next_multiple_of(requirements.alignment);
                return Ok(create_allocation(
                    memory,
                    offset,
                    Some(Suballocation { pool_index, range }),
                ));
            }
            self.grow_pool(pool_index, u64::from(unit_count) * unit_bytes, sizes)?;
        }
    }

    fn get_pool_index(&mut self, key: PoolKey) -> usize {
        self.pools
            .iter()
            .position(|pool| pool.key == key)
            .unwrap_or_else(|| {
                self.pools.push(Pool {
                    key,
                    blocks: Vec::new(),
                    allocated_units: 0,
                    allocation_count: 0,
                });
                self.pools.len() - 1
            })
    }

    /// Adds a block that has at least `required_bytes`. If the heap cannot hold the preferred size, it is smaller.
    fn grow_pool(
        &mut self,
        pool_index: usize,
        required_bytes: u64,
        sizes: BlockSizes,
    ) -> VkResult<()> {
        let Pool {
            key,
            allocated_units,
            ..
        } = self.pools[pool_index];
        let min_size = required_bytes.max(sizes.min);
        let mut size = (allocated_units * key.unit_bytes)
            .next_power_of_two()
            .clamp(min_size, sizes.max);
        let mut memory = self.allocate_memory(size, key.type_index, key.is_mapped);
        if memory.is_err() && size > min_size {
            size = min_size;
            memory = self.allocate_memory(size, key.type_index, key.is_mapped);
        }
        self.pools[pool_index].add_block(memory?, size);
        Ok(())
    }

    fn allocate_memory(
        &mut self,
        size: u64,
        type_index: u32,
        is_mapped: bool,
    ) -> VkResult<DeviceMemory> {
        self.device_memory
            .allocate_memory(size, type_index, vk::Image::null(), is_mapped)
    }

    pub fn free(&mut self, allocation: Allocation) {
        let Some(Suballocation { pool_index, range }) = allocation.suballocation else {
            return self.device_memory.free_memory(allocation.memory);
        };
        if let Some(block) = self.pools[pool_index].free_range(allocation.memory, range) {
            self.device_memory.free_memory(block.memory.raw);
        }
    }

    /// Frees the blocks that have been empty since the last call, or all empty blocks if `is_forced` is true.
    pub fn trim(&mut self, is_forced: bool) {
        for pool in &mut self.pools {
            pool.blocks.retain_mut(|block| {
                let is_expired = block.allocation_count == 0 && (block.is_unused || is_forced);
                block.is_unused = block.allocation_count == 0;
                if is_expired {
                    self.device_memory.free_memory(block.memory.raw);
                }
                !is_expired
            });
        }
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        for block in self.pools.iter().flat_map(|pool| &pool.blocks) {
            self.device_memory.free_memory(block.memory.raw);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK_BYTES: u64 = 1 << 20;
    const BLOCK_UNITS: u32 = (BLOCK_BYTES / SMALL_UNIT_BYTES) as u32;

    /// The blocks have the handles 1 to `block_count`, and no Vulkan memory.
    fn create_pool(block_count: u64) -> Pool {
        let key = PoolKey {
            type_index: 0,
            unit_bytes: SMALL_UNIT_BYTES,
            is_buffer_only: false,
            is_mapped: false,
        };
        let mut pool = Pool {
            key,
            blocks: Vec::new(),
            allocated_units: 0,
            allocation_count: 0,
        };
        for handle in 1..=block_count {
            pool.add_block(
                DeviceMemory {
                    raw: vk::Handle::from_raw(handle),
                    address: None,
                },
                BLOCK_BYTES,
            );
        }
        pool
    }

    #[test]
    fn ranges_fill_a_block_without_overlap() {
        let mut pool = create_pool(1);
        let mut offsets =
            [(); 4].map(|()| pool.allocate_range(BLOCK_UNITS / 4).unwrap().range.offset);
        offsets.sort_unstable();
        assert_eq!(offsets, [0, 1, 2, 3].map(|index| index * BLOCK_UNITS / 4));
        assert!(pool.allocate_range(1).is_none());
    }

    #[test]
    fn freed_adjacent_ranges_are_coalesced() {
        let mut pool = create_pool(1);
        for half in [(); 2].map(|()| pool.allocate_range(BLOCK_UNITS / 2).unwrap()) {
            assert!(pool.free_range(half.memory.raw, half.range).is_none());
        }
        assert_eq!(pool.allocated_units, 0);
        assert!(pool.allocate_range(BLOCK_UNITS).is_some());
    }

    #[test]
    fn pool_retains_only_one_empty_block() {
        let mut pool = create_pool(2);
        let [first, second] = [(); 2].map(|()| pool.allocate_range(BLOCK_UNITS).unwrap());
        assert!(pool.free_range(first.memory.raw, first.range).is_none());
        let surplus_block = pool.free_range(second.memory.raw, second.range).unwrap();
        assert_eq!(surplus_block.memory.raw, second.memory.raw);
        assert_eq!(pool.blocks.len(), 1);
    }
}
