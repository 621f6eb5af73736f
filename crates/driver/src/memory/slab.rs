//! Storage for buffers. Small buffers are suballocated from shared slabs, in power-of-two sizes.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use vitriol_pipe::Result;

use super::{BufferAllocation, MemoryDevice, MemoryHeap};
use crate::device::UBO_ARRAY_RANGE_SIZE;

/// The largest offset alignment that Vulkan may require, and therefore the minimum slice size.
pub const ALIGNMENT: u64 = 256;
const SIZE_CLASSES: usize = 11;
const MAX_SHARED_BYTES: u64 = ALIGNMENT << (SIZE_CLASSES - 1);
const SLAB_BYTES: u64 = 1 << 20;

/// A shared buffer and its unallocated slices.
struct Slab {
    allocation: Arc<BufferAllocation>,
    free_offsets: Vec<u32>,
    /// All slices have been free since the last trim.
    is_unused: bool,
}

/// The slabs of one heap and slice size that have a free slice. Slices come from the first, so that others can empty.
type SizeClass = Mutex<BTreeMap<vk::Buffer, Slab>>;

#[derive(Default)]
pub struct Slabs([[SizeClass; SIZE_CLASSES]; 3]);

impl Slabs {
    /// Frees the slabs that have been empty since the last call, or all empty slabs if `is_forced` is true.
    pub fn trim(&self, is_forced: bool) {
        for (class_index, class) in self.0.iter().flat_map(|classes| classes.iter().enumerate()) {
            let slice_count = SLAB_BYTES / (ALIGNMENT << class_index);
            class.lock().retain(|_, slab| {
                let is_empty = slab.free_offsets.len() as u64 == slice_count;
                let is_expired = is_empty && (slab.is_unused || is_forced);
                slab.is_unused = is_empty;
                !is_expired
            });
        }
    }
}

enum Owner {
    Slab(Arc<BufferAllocation>, &'static SizeClass),
    Dedicated(Box<BufferAllocation>),
}

/// An allocated byte range of a Vulkan buffer.
pub struct StorageSlice {
    pub raw: vk::Buffer,
    pub offset: u64,
    owner: Owner,
}

impl StorageSlice {
    pub fn new(device: &'static MemoryDevice, heap: MemoryHeap, size: u64) -> Result<Self> {
        let create_allocation = |size| {
            device
                .memory
                .retry_after_trim(|| BufferAllocation::new(device, heap, size))
        };
        if size > MAX_SHARED_BYTES {
            let allocation = create_allocation(
                size.saturating_add(UBO_ARRAY_RANGE_SIZE - 1) & !(UBO_ARRAY_RANGE_SIZE - 1),
            )?;
            return Ok(Self::from_allocation(allocation, 0));
        }
        let size = size.max(ALIGNMENT).next_power_of_two();
        let class = &device.memory.slabs.0[heap as usize][(size / ALIGNMENT).ilog2() as usize];
        if let Some(slice) = Self::take_free_slice(class) {
            return Ok(slice);
        }
        let allocation = Arc::new(create_allocation(SLAB_BYTES)?);
        let free_offsets = (1..SLAB_BYTES / size)
            .rev()
            .map(|index| (index * size) as u32)
            .collect();
        class.lock().insert(
            allocation.raw,
            Slab {
                allocation: allocation.clone(),
                free_offsets,
                is_unused: false,
            },
        );
        Ok(Self {
            raw: allocation.raw,
            offset: 0,
            owner: Owner::Slab(allocation, class),
        })
    }

    fn take_free_slice(class: &'static SizeClass) -> Option<Self> {
        let mut slabs = class.lock();
        let mut entry = slabs.first_entry()?;
        let slab = entry.get_mut();
        let offset = slab.free_offsets.pop()?.into();
        slab.is_unused = false;
        let allocation = if slab.free_offsets.is_empty() {
            entry.remove().allocation
        } else {
            slab.allocation.clone()
        };
        Some(Self {
            raw: allocation.raw,
            offset,
            owner: Owner::Slab(allocation, class),
        })
    }

    /// Creates a slice that owns `allocation` and starts at `offset`.
    pub fn from_allocation(allocation: BufferAllocation, offset: u64) -> Self {
        Self {
            raw: allocation.raw,
            offset,
            owner: Owner::Dedicated(Box::new(allocation)),
        }
    }

    #[inline]
    pub fn allocation(&self) -> &BufferAllocation {
        match &self.owner {
            Owner::Slab(allocation, _) => allocation,
            Owner::Dedicated(allocation) => allocation,
        }
    }

    /// Returns the address of the byte at `offset`, if the memory is host visible.
    #[inline]
    pub fn pointer(&self, offset: u64) -> Option<NonNull<u8>> {
        let allocation = self.allocation();
        assert!(self.offset + offset <= allocation.size);
        // SAFETY: the offset is within the mapped buffer.
        allocation
            .pointer()
            .map(|start| unsafe { start.add((self.offset + offset) as usize) })
    }
}

impl Drop for StorageSlice {
    fn drop(&mut self) {
        if let Owner::Slab(allocation, class) = &self.owner {
            let create_slab = || Slab {
                allocation: allocation.clone(),
                free_offsets: Vec::new(),
                is_unused: false,
            };
            class
                .lock()
                .entry(self.raw)
                .or_insert_with(create_slab)
                .free_offsets
                .push(self.offset as u32);
        }
    }
}
