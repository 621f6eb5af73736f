//! A `VkBuffer` and its memory.

use std::ptr::NonNull;

use ash::vk;
use vitriol_pipe::{Error, Result};

use super::external::FdMemory;
use super::host::HostMemory;
use super::{Allocation, MemoryDevice, MemoryHeap, Pages};

pub struct BufferAllocation {
    pub device: &'static MemoryDevice,
    pub raw: vk::Buffer,
    pub size: u64,
    /// The memory is host cached, so CPU reads are fast.
    pub cached: bool,
    allocation: Allocation,
    /// The pages of a sparse buffer, which has no `allocation`.
    pub pages: Option<Pages>,
    /// The imported host memory of a buffer in application memory, which has no `allocation`.
    pub(super) host: Option<HostMemory>,
    /// The memory of a buffer that another API exported, which has no `allocation`.
    pub imported: Option<FdMemory>,
    /// A second import of that memory for the texel alias, because a dedicated allocation serves only one buffer.
    pub(super) alias_memory: Option<FdMemory>,
}

impl BufferAllocation {
    /// Creates the `VkBuffer` without binding memory. `info` supplies the flags and the `p_next`
    /// chain.
    pub fn create_unbound(
        device: &'static MemoryDevice,
        size: u64,
        info: vk::BufferCreateInfo,
    ) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;

        Error::check_limit(
            "buffer size",
            size,
            device.adapter.properties.v13.max_buffer_size,
        )?;
        let mut usage =
            Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER;
        usage |= Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::INDIRECT_BUFFER;
        usage |= Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        if device.adapter.features.feedback.transform_feedback == vk::TRUE {
            usage |=
                Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        }
        if device.adapter.features.conditional.conditional_rendering == vk::TRUE {
            usage |= Usage::CONDITIONAL_RENDERING_EXT;
        }
        let info = info.size(size).usage(usage);
        // SAFETY: the size is not zero, and the usage is of enabled features.
        let raw = device.check(unsafe { device.raw.create_buffer(&info, None) })?;
        Ok(Self {
            device,
            raw,
            size,
            cached: false,
            allocation: Allocation::default(),
            pages: None,
            host: None,
            imported: None,
            alias_memory: None,
        })
    }

    pub fn new(device: &'static MemoryDevice, heap: MemoryHeap, size: u64) -> Result<Self> {
        Error::check_limit(
            "buffer size",
            size,
            device.adapter.properties.v11.max_memory_allocation_size,
        )?;
        let mut buffer = Self::create_unbound(device, size, Default::default())?;
        let raw = buffer.raw;
        // SAFETY: the buffer is alive.
        let mut requirements = unsafe { device.raw.get_buffer_memory_requirements(raw) };
        requirements.alignment = requirements.alignment.max(super::slab::ALIGNMENT);
        buffer.allocation = device.memory.allocate(requirements, heap, true)?;
        buffer.cached = buffer
            .allocation
            .properties
            .contains(vk::MemoryPropertyFlags::HOST_CACHED);
        let Allocation { memory, offset, .. } = buffer.allocation;
        // SAFETY: the allocation meets the buffer's requirements, and lives as long.
        device.check(unsafe { device.raw.bind_buffer_memory(raw, memory, offset) })?;
        if let Some(aliases) = &device.memory.texel_aliases {
            aliases.create_alias(&buffer, Default::default(), |_| Ok((memory, offset)))?;
        }
        Ok(buffer)
    }

    /// Returns the address of the first byte, if the memory is host visible.
    #[inline]
    pub fn pointer(&self) -> Option<NonNull<u8>> {
        self.allocation
            .pointer()
            .or_else(|| self.host.as_ref()?.pointer())
    }

    /// Returns the first `size` bytes, after making the GPU's finished writes visible to the CPU. The buffer's size must be
    /// a multiple of `nonCoherentAtomSize`.
    pub fn read_bytes(&mut self, size: u64) -> Result<&[u8]> {
        let Allocation {
            memory,
            offset,
            properties,
            ..
        } = self.allocation;
        if !properties.contains(vk::MemoryPropertyFlags::HOST_COHERENT) {
            let device = self.device;
            let atom_size = device.adapter.properties.core.limits.non_coherent_atom_size;
            let range = vk::MappedMemoryRange::default()
                .memory(memory)
                .offset(offset)
                .size(size.next_multiple_of(atom_size));
            // SAFETY: the range is mapped, and `offset` is a multiple of `slab::ALIGNMENT`, the largest possible atom size.
            device.check(unsafe { device.raw.invalidate_mapped_memory_ranges(&[range]) })?;
        }
        Ok(&self.bytes_mut()[..size as usize])
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let Some(pointer) = self.allocation.pointer() else {
            return &mut [];
        };
        // SAFETY: the allocation is mapped, has at least `size` bytes, and belongs to this buffer
        // alone.
        unsafe { std::slice::from_raw_parts_mut(pointer.as_ptr(), self.size as usize) }
    }
}

impl Drop for BufferAllocation {
    fn drop(&mut self) {
        if let Some(aliases) = &self.device.memory.texel_aliases {
            aliases.destroy_alias(self);
        }
        // SAFETY: a buffer is dropped only once no batch uses it.
        unsafe { self.device.raw.destroy_buffer(self.raw, None) };
        if !self.allocation.is_null() {
            self.device
                .memory
                .free(std::mem::take(&mut self.allocation));
        }
    }
}
