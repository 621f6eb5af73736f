//! A buffer's current storage, and the tracking that lets CPU writes avoid waiting for the GPU.

use std::cell::{RefCell, RefMut};
use std::ops::Range;

use vitriol_pipe as pipe;
use vitriol_pipe::{BufferDesc, BufferUsage, MapFlags, Result};

use super::ResourceDevice;
use crate::memory::write_combining::{get_padded_size, zero_padding};
use crate::memory::{
    Access, BufferSlice, MemoryHeap, SLICE_ALIGNMENT, Storage, StorageSlice, StorageVersions,
};

/// A partial write to a busy buffer of at most this size copies the whole buffer to new storage.
pub const SMALL_BUFFER_BYTES: u64 = 32 << 10;
/// A buffer moves to host memory once the CPU has mapped most of it for both reading and writing this many times.
const UPDATE_MAPPINGS_BEFORE_MOVE: u8 = 4;

/// A buffer mapping that is backed by a temporary copy in system memory.
pub struct StagedMapping {
    pub bytes: Vec<u8>,
    /// The offset of the mapped range in `bytes`.
    pub start: usize,
}

pub struct ActiveMapping {
    pub range: Range<u64>,
    pub flags: MapFlags,
    pub staged: Option<StagedMapping>,
}

pub struct Buffer {
    pub size: u64,
    /// The application may hold a pointer to the storage, so the storage is never replaced.
    pub persistent: bool,
    /// A bindless descriptor may refer to the storage, so the storage is never replaced.
    pub pinned: bool,
    /// The GPU has packed pixels into the buffer.
    pub has_packed_pixels: bool,
    /// The number of mappings of at least half of the buffer for both reading and writing. It saturates.
    pub update_mapping_count: u8,
    versions: StorageVersions,
    /// A range that contains every initialized byte.
    pub valid: Range<u64>,
    /// A CPU copy of a small buffer in uncached memory. A write by the GPU or through a mapping
    /// discards it.
    pub shadow: Option<Box<[u8]>>,
    pub mapped: Option<ActiveMapping>,
}

impl Buffer {
    pub fn new(device: &'static ResourceDevice, desc: &BufferDesc) -> Result<Self> {
        let heap = match desc.usage {
            _ if !desc.persistent && device.memory.exceeds_mapping_budget(desc.size) => {
                MemoryHeap::Device
            }
            BufferUsage::Readback => MemoryHeap::Host,
            // The application may write a persistent mapping at any time, and writes host memory
            // faster than device memory.
            _ if desc.persistent => MemoryHeap::Host,
            BufferUsage::Static => device.memory.static_heap,
            BufferUsage::Dynamic => MemoryHeap::Upload,
        };
        Ok(Self::from_slice(
            device,
            heap,
            StorageSlice::new(device, heap, desc.size)?,
            desc,
        ))
    }

    /// Creates a buffer that never replaces `slice`, and whose contents may change without a call
    /// to the driver.
    pub fn from_fixed_storage(
        device: &'static ResourceDevice,
        slice: StorageSlice,
        size: u64,
    ) -> Self {
        Self::from_slice(
            device,
            MemoryHeap::Host,
            slice,
            &BufferDesc {
                size,
                persistent: true,
                ..BufferDesc::default()
            },
        )
    }

    fn from_slice(
        device: &'static ResourceDevice,
        heap: MemoryHeap,
        slice: StorageSlice,
        desc: &BufferDesc,
    ) -> Self {
        let shadowed =
            desc.size <= SMALL_BUFFER_BYTES && !desc.persistent && !slice.allocation().cached;
        Self {
            size: desc.size,
            persistent: desc.persistent,
            pinned: false,
            has_packed_pixels: false,
            update_mapping_count: 0,
            versions: StorageVersions::new(device, heap, desc.size, slice),
            valid: if desc.persistent { 0..desc.size } else { 0..0 },
            shadow: shadowed.then(|| vec![0; desc.size as usize].into()),
            mapped: None,
        }
    }

    pub fn into_handle(self) -> pipe::Buffer {
        pipe::Buffer(Box::new(RefCell::new(self)))
    }

    #[inline]
    pub fn of(handle: &pipe::Buffer) -> RefMut<'_, Self> {
        crate::util::get_driver_object::<RefCell<Self>>(&*handle.0).borrow_mut()
    }

    #[inline]
    pub fn storage(&self) -> &Storage {
        self.versions.current()
    }

    #[inline]
    pub fn storage_mut(&mut self) -> &mut Storage {
        self.versions.current_mut()
    }

    /// Returns the location of a range in the current storage.
    #[inline(always)]
    pub fn get_slice(&self, offset: u64, size: u64) -> BufferSlice {
        let slice = &self.storage().slice;
        BufferSlice {
            buffer: slice.raw,
            offset: slice.offset + offset,
            size,
        }
    }

    /// Returns the intersection of the range with the buffer.
    #[inline]
    pub fn clamp_range(&self, offset: u64, size: u64) -> Range<u64> {
        offset.min(self.size)..offset.saturating_add(size).min(self.size)
    }

    #[inline]
    pub fn overlaps_valid_range(&self, range: &Range<u64>) -> bool {
        range.start < self.valid.end && self.valid.start < range.end
    }

    #[inline]
    pub fn extend_valid(&mut self, range: &Range<u64>) {
        self.valid = if self.valid.is_empty() {
            range.clone()
        } else {
            self.valid.start.min(range.start)..self.valid.end.max(range.end)
        };
    }

    /// Returns false while the application or a bindless descriptor may refer to the current
    /// storage.
    #[inline]
    pub fn can_replace_storage(&self) -> bool {
        !self.persistent
            && !self.pinned
            && self
                .mapped
                .as_ref()
                .is_none_or(|mapped| mapped.staged.is_some())
    }

    /// Switches to idle storage. Returns true if that is newly allocated, and false if it holds
    /// earlier contents of this buffer.
    #[inline]
    pub fn rename_storage(&mut self) -> Result<bool> {
        self.versions.rename_storage()
    }

    /// Returns true for a buffer that the CPU reads regularly, and that can move to host memory, where that needs no copy.
    pub fn can_move_to_host(&self) -> bool {
        (self.has_packed_pixels || self.update_mapping_count >= UPDATE_MAPPINGS_BEFORE_MOVE)
            && self.versions.heap() != MemoryHeap::Host
            && !self.storage().slice.allocation().cached
            && self.can_replace_storage()
    }

    /// Gives the buffer uninitialized storage in `heap`, from which later versions come too.
    pub fn change_heap(&mut self, device: &'static ResourceDevice, heap: MemoryHeap) -> Result<()> {
        let slice = StorageSlice::new(device, heap, self.size)?;
        self.versions = StorageVersions::new(device, heap, self.size, slice);
        Ok(())
    }

    /// Returns true if the CPU can read the current contents from cached memory without waiting.
    pub fn is_readable(&self) -> bool {
        self.shadow.is_some()
            || self.storage().slice.allocation().cached && self.storage().is_idle_for(Access::Read)
    }

    /// Copies the bytes at `offset` to `data`. Requires [`Buffer::is_readable`].
    pub fn read_cached(&self, offset: u64, data: &mut [u8]) {
        assert!(offset + data.len() as u64 <= self.size);
        if let Some(shadow) = &self.shadow {
            data.copy_from_slice(&shadow[offset as usize..][..data.len()]);
        } else if let Some(pointer) = self.storage().slice.pointer(offset) {
            // SAFETY: the range lies in the mapped slice.
            unsafe { pointer.as_ptr().copy_to(data.as_mut_ptr(), data.len()) };
        }
    }

    /// Writes `data` directly to the storage. Returns false if that is not host visible. The GPU
    /// must have finished with the range.
    #[inline(always)]
    pub fn write_in_place(&self, offset: u64, data: &[u8]) -> bool {
        assert!(offset + data.len() as u64 <= self.size);
        let Some(pointer) = self.storage().slice.pointer(offset) else {
            return false;
        };
        if data.len() as u64 == self.size && !self.persistent {
            let padded_size = get_padded_size(data.len(), SLICE_ALIGNMENT);
            // SAFETY: the mapped slice is padded to its alignment, and the GPU has finished with all of it.
            let padded = unsafe { std::slice::from_raw_parts_mut(pointer.as_ptr(), padded_size) };
            zero_padding(padded, data.len());
        }
        // SAFETY: the range lies in the mapped slice.
        unsafe { pointer.as_ptr().copy_from(data.as_ptr(), data.len()) };
        true
    }

    /// Zeroes new storage. Returns false if it is not host visible.
    pub fn zero_in_place(&self) -> bool {
        // SAFETY: the slice is mapped and has `size` bytes.
        self.storage()
            .slice
            .pointer(0)
            .map(|pointer| unsafe { pointer.write_bytes(0, self.size as usize) })
            .is_some()
    }
}
