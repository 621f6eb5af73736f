//! Device memory: the allocator, and the slabs and rings that suballocate buffers.

mod allocator;
mod buffer_allocation;
mod buffer_slice;
mod device_memory;
pub mod external;
pub mod host;
mod reclaimer;
mod recycle;
mod ring;
mod slab;
pub mod sparse;
mod storage;
mod texel_aliases;
mod versions;
pub mod write_combining;

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk::{self, MemoryPropertyFlags as Flags};
use parking_lot::Mutex;
use vitriol_pipe::{Error, Result};

use crate::device::{Adapter, Device};
use crate::util::once::TryOnceLock;
use allocator::Allocator;
use device_memory::SMALL_BAR_BYTES;

pub use allocator::Allocation;
pub use buffer_allocation::BufferAllocation;
pub use buffer_slice::BufferSlice;
pub use reclaimer::{Reclaimer, Trim, TrimMode};
pub use recycle::{Recyclable, RecycleQueue};
pub use ring::Ring;
pub use slab::{ALIGNMENT as SLICE_ALIGNMENT, StorageSlice};
pub use sparse::Pages;
pub use storage::{Access, Storage};
pub use versions::StorageVersions;

/// The preferred location of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryHeap {
    /// Fastest for the GPU, and possibly not host visible.
    Device,
    /// Host visible, and fast for the GPU to read.
    Upload,
    /// Host cached, and fast for the CPU to read.
    Host,
    /// Like `Host`, but possibly not coherent. The CPU only reads it, through [`BufferAllocation::read_bytes`].
    Readback,
}

/// A smaller image is suballocated even if the driver prefers a dedicated allocation, which takes a call to the kernel.
const MIN_DEDICATED_BYTES: u64 = 2 << 20;
/// The size of the zero buffer, which exceeds one row of texel blocks of the widest image.
const ZERO_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
struct MemoryType {
    index: u32,
    flags: Flags,
}

pub struct Memory {
    allocator: Mutex<Allocator>,
    /// The memory types without special properties, in fallback order.
    types: Vec<MemoryType>,
    pub reclaimer: Reclaimer,
    slabs: slab::Slabs,
    /// Storage that was dropped while the GPU might still use it.
    retired_storage: Mutex<Vec<Storage>>,
    /// A buffer of zeros, from which new compressed images are initialized.
    pub zeros: TryOnceLock<BufferAllocation>,
    /// `None` if the device has `maintenance5`.
    texel_aliases: Option<texel_aliases::TexelAliases>,
    new_image_bytes: AtomicU64,
    /// The heap for buffers that are seldom written.
    pub static_heap: MemoryHeap,
    /// The bytes of address space for mappings. With a budget, [`MemoryHeap::Device`] is never mapped.
    mapping_budget: Option<u64>,
}

impl Memory {
    fn new(adapter: &Adapter, device: &ash::Device) -> Self {
        let mappable = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE;
        let large_bar = adapter.memory.memory_types_as_slice().iter().any(|memory| {
            memory.property_flags.contains(mappable)
                && adapter.memory.memory_heaps[memory.heap_index as usize].size > SMALL_BAR_BYTES
        });
        let ordinary_flags = mappable | Flags::HOST_COHERENT | Flags::HOST_CACHED;
        let types = (0..).zip(adapter.memory.memory_types_as_slice());
        let types = types.map(|(index, memory_type)| MemoryType {
            index,
            flags: memory_type.property_flags,
        });
        let mut types: Vec<_> = types
            .filter(|memory_type| ordinary_flags.contains(memory_type.flags))
            .collect();
        types.sort_by_key(|it| {
            (
                it.flags.contains(Flags::DEVICE_LOCAL),
                !it.flags.contains(Flags::HOST_CACHED),
            )
        });
        Self {
            types,
            allocator: Mutex::new(Allocator::new(adapter, device)),
            reclaimer: Reclaimer::default(),
            slabs: slab::Slabs::default(),
            retired_storage: Mutex::default(),
            zeros: TryOnceLock::default(),
            texel_aliases: (adapter.features.maintenance5.maintenance5 == vk::FALSE)
                .then(Default::default),
            new_image_bytes: AtomicU64::new(0),
            static_heap: if large_bar {
                MemoryHeap::Upload
            } else {
                MemoryHeap::Device
            },
            mapping_budget: vitriol_options::get_options()
                .mapping_budget_mib
                .map(|size_mib| size_mib.saturating_mul(1 << 20)),
        }
    }

    /// Returns true if mapping `size` more bytes would exceed the budget.
    pub fn exceeds_mapping_budget(&self, size: u64) -> bool {
        self.mapping_budget.is_some_and(|budget| {
            self.allocator.lock().mapped_bytes().saturating_add(size) > budget
        })
    }

    /// Returns the indices of the types that can hold an allocation in `heap`: the best one, and then all in fallback order.
    fn list_candidate_types(
        &self,
        type_bits: u32,
        heap: MemoryHeap,
        is_buffer: bool,
    ) -> impl Iterator<Item = u32> {
        let usable_types = self
            .types
            .iter()
            .filter(move |MemoryType { index, flags }| {
                let is_visible = flags.contains(Flags::HOST_VISIBLE);
                // CPU writes are never flushed, so a buffer that the CPU may write must be coherent.
                let is_coherent = is_visible && flags.contains(Flags::HOST_COHERENT);
                let is_suitable = match heap {
                    MemoryHeap::Device => is_coherent || !is_visible || !is_buffer,
                    MemoryHeap::Upload | MemoryHeap::Host => is_coherent,
                    MemoryHeap::Readback => is_visible,
                };
                type_bits >> index & 1 != 0 && is_suitable
            });
        let preferred_flags = match heap {
            MemoryHeap::Device | MemoryHeap::Upload => Flags::DEVICE_LOCAL,
            MemoryHeap::Host | MemoryHeap::Readback => Flags::HOST_CACHED,
        };
        let preferred_type = usable_types.clone().min_by_key(|it| {
            let needs_invalidation =
                heap == MemoryHeap::Readback && !it.flags.contains(Flags::HOST_COHERENT);
            // Vulkan lists the faster of two otherwise equal types first.
            (
                !it.flags.contains(preferred_flags),
                needs_invalidation,
                it.index,
            )
        });
        preferred_type
            .into_iter()
            .chain(usable_types)
            .map(|memory_type| memory_type.index)
    }

    /// Allocates from `heap`. If that is full, falls back to any other compatible memory type, host
    /// memory first.
    pub fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        heap: MemoryHeap,
        is_buffer: bool,
    ) -> Result<Allocation> {
        let should_map = heap != MemoryHeap::Device || self.mapping_budget.is_none();
        let mut allocator = self.allocator.lock();
        self.list_candidate_types(requirements.memory_type_bits, heap, is_buffer)
            .find_map(|type_index| {
                allocator
                    .allocate(&requirements, type_index, is_buffer, should_map)
                    .ok()
            })
            .ok_or(Error::AllocationFailed {
                size: requirements.size,
            })
    }

    /// Allocates device memory for `image`, and counts its size among the new images. Some drivers compress only an image
    /// with a dedicated allocation.
    pub fn allocate_for_image(&self, device: &Device, image: vk::Image) -> Result<Allocation> {
        let mut dedication = vk::MemoryDedicatedRequirements::default();
        let mut chain = vk::MemoryRequirements2::default().push_next(&mut dedication);
        let info = vk::ImageMemoryRequirementsInfo2::default().image(image);
        // SAFETY: the image is alive.
        unsafe { device.raw.get_image_memory_requirements2(&info, &mut chain) };
        let requirements = chain.memory_requirements;
        let size = requirements.size;
        let prefers_dedicated =
            dedication.prefers_dedicated_allocation == vk::TRUE && size >= MIN_DEDICATED_BYTES;
        let dedicated = self
            .list_candidate_types(requirements.memory_type_bits, MemoryHeap::Device, false)
            .next()
            .filter(|_| prefers_dedicated)
            .and_then(|type_index| {
                self.allocator
                    .lock()
                    .allocate_dedicated(image, size, type_index)
                    .ok()
            });
        let allocation = match dedicated {
            Some(allocation) => allocation,
            None => {
                self.retry_after_trim(|| self.allocate(requirements, MemoryHeap::Device, false))?
            }
        };
        self.new_image_bytes.fetch_add(size, Ordering::Relaxed);
        Ok(allocation)
    }

    /// Calls `allocate`, and if that runs out of memory, frees all unused memory and calls it again.
    /// The caller must hold none of the driver's locks.
    pub fn retry_after_trim<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Error::AllocationFailed { .. }) => {
                self.trim(TrimMode::All);
                allocate()
            }
            result => result,
        }
    }

    /// Counts a submitted batch, and periodically frees the memory that has gone unused.
    pub fn on_batch_submitted(&self) {
        if self.reclaimer.count_batch() {
            self.trim(TrimMode::Expired);
        }
        self.reclaimer.trim_after_growth();
    }

    pub fn trim(&self, mode: TrimMode) {
        self.reclaimer.trim(mode);
        if mode == TrimMode::All {
            // The first pass may have visited a queue before it waited for the batches that used its entries.
            self.reclaimer.trim(mode);
        }
        self.free_retired_storage();
        self.slabs.trim(mode == TrimMode::All);
        self.allocator.lock().trim(mode == TrimMode::All);
    }

    pub fn get_or_create_zero_buffer(
        &self,
        device: &'static MemoryDevice,
    ) -> Result<&BufferAllocation> {
        self.zeros.get_or_try_init(|| {
            let mut buffer = BufferAllocation::new(device, MemoryHeap::Upload, ZERO_BYTES)?;
            buffer.bytes_mut().fill(0);
            Ok(buffer)
        })
    }

    /// Returns the total size of the images that were created since the last call.
    #[inline]
    pub fn take_new_image_bytes(&self) -> u64 {
        let bytes = &self.new_image_bytes;
        if bytes.load(Ordering::Relaxed) == 0 {
            0
        } else {
            bytes.swap(0, Ordering::Relaxed)
        }
    }

    pub fn free(&self, allocation: Allocation) {
        self.allocator.lock().free(allocation);
    }

    /// Frees storage as soon as the GPU has finished with it.
    pub fn retire_storage(&self, storage: impl IntoIterator<Item = Storage>) {
        let mut busy = storage
            .into_iter()
            .filter(|storage| !storage.was_idle())
            .peekable();
        if busy.peek().is_some() {
            self.retired_storage.lock().extend(busy);
        }
    }

    pub fn free_retired_storage(&self) {
        self.retired_storage
            .lock()
            .retain(|storage| !storage.was_idle());
    }
}

/// A device with its memory allocators.
pub struct MemoryDevice {
    pub base: Device,
    pub memory: Memory,
}

impl Deref for MemoryDevice {
    type Target = Device;

    #[inline(always)]
    fn deref(&self) -> &Device {
        &self.base
    }
}

impl MemoryDevice {
    pub fn new(base: Device) -> Self {
        Self {
            memory: Memory::new(base.adapter, &base.raw),
            base,
        }
    }
}
