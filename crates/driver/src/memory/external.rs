//! Device memory that is imported from or exported to a file descriptor. Each allocation backs one
//! image or buffer.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use ash::khr;
use ash::vk::{self, ExternalMemoryHandleTypeFlags as HandleType};
use vitriol_pipe::{Error, ExternalMemory, Result};

use super::{BufferAllocation, MemoryDevice, StorageSlice};
use crate::device::{Device, UBO_ARRAY_RANGE_SIZE, Workarounds};
use crate::util::unsupported;

/// The image or buffer that an allocation is for, and its memory requirements.
#[derive(Clone, Copy)]
pub struct MemoryOwner {
    dedication: vk::MemoryDedicatedAllocateInfo<'static>,
    requirements: vk::MemoryRequirements,
}

impl MemoryOwner {
    pub fn for_image(device: &MemoryDevice, image: vk::Image) -> Self {
        // SAFETY: the image is alive.
        let requirements = unsafe { device.raw.get_image_memory_requirements(image) };
        Self {
            dedication: vk::MemoryDedicatedAllocateInfo::default().image(image),
            requirements,
        }
    }

    pub fn for_buffer(device: &MemoryDevice, buffer: vk::Buffer) -> Self {
        // SAFETY: the buffer is alive.
        let requirements = unsafe { device.raw.get_buffer_memory_requirements(buffer) };
        Self {
            dedication: vk::MemoryDedicatedAllocateInfo::default().buffer(buffer),
            requirements,
        }
    }

    fn validate_range(&self, offset: u64, size: u64, dedicated: bool) -> Result<()> {
        if !offset.is_multiple_of(self.requirements.alignment) || dedicated && offset > 0 {
            return Err(unsupported(format!(
                "memory offset {offset} must be a multiple of {}, and 0 for a dedicated allocation",
                self.requirements.alignment
            )));
        }
        if offset.saturating_add(self.requirements.size) > size {
            return Err(unsupported(format!(
                "offset {offset} + required size {} exceeds the memory size {size}",
                self.requirements.size
            )));
        }
        Ok(())
    }
}

pub struct FdMemory {
    device: &'static MemoryDevice,
    pub raw: vk::DeviceMemory,
}

fn load_functions(device: &MemoryDevice) -> khr::external_memory_fd::Device {
    khr::external_memory_fd::Device::new(&device.instance.raw, &device.raw)
}

pub fn duplicate_fd(file: &OwnedFd) -> Result<OwnedFd> {
    file.try_clone().map_err(|_| Error::OutOfMemory)
}

/// Calls `import`, which passes the descriptor to Vulkan. Vulkan takes ownership of it only if the import succeeds.
pub fn transfer_fd<T>(
    device: &Device,
    file: OwnedFd,
    import: impl FnOnce(RawFd) -> Result<T>,
) -> Result<T> {
    let result = import(file.as_raw_fd());
    if result.is_ok()
        || device
            .adapter
            .workarounds
            .contains(Workarounds::FAILED_IMPORT_CLOSES_FD)
    {
        std::mem::forget(file);
    }
    result
}

impl FdMemory {
    /// Imports `memory`, so that `owner` can be bound to it at `offset`.
    pub fn import_opaque_fd(
        device: &'static MemoryDevice,
        memory: &ExternalMemory,
        offset: u64,
        owner: MemoryOwner,
    ) -> Result<Self> {
        owner.validate_range(offset, memory.size, memory.dedicated)?;
        let file = duplicate_fd(&memory.file)?;
        Self::import_memory(
            device,
            HandleType::OPAQUE_FD,
            file,
            memory.size,
            owner,
            memory.dedicated,
        )
    }

    pub fn import_dma_buf(
        device: &'static MemoryDevice,
        file: &OwnedFd,
        offset: u64,
        mut owner: MemoryOwner,
    ) -> Result<Self> {
        let mut file = File::from(duplicate_fd(file)?);
        let size = file.seek(SeekFrom::End(0)).map_err(|error| {
            unsupported(format!("the file descriptor is not a dma-buf: {error}"))
        })?;
        owner.validate_range(offset, size, false)?;
        let mut properties = vk::MemoryFdPropertiesKHR::default();
        // SAFETY: the screen exposes dma-bufs only with the extensions, and the descriptor is open.
        device.check(unsafe {
            load_functions(device).get_memory_fd_properties(
                HandleType::DMA_BUF_EXT,
                file.as_raw_fd(),
                &mut properties,
            )
        })?;
        owner.requirements.memory_type_bits &= properties.memory_type_bits;
        let size = offset + owner.requirements.size;
        Self::import_memory(
            device,
            HandleType::DMA_BUF_EXT,
            file.into(),
            size,
            owner,
            offset == 0,
        )
    }

    fn import_memory(
        device: &'static MemoryDevice,
        handle_type: HandleType,
        file: OwnedFd,
        size: u64,
        owner: MemoryOwner,
        dedicated: bool,
    ) -> Result<Self> {
        transfer_fd(device, file, |fd| {
            let source = &mut vk::ImportMemoryFdInfoKHR::default()
                .handle_type(handle_type)
                .fd(fd);
            Self::allocate_memory(device, source, size, owner, dedicated)
        })
    }

    pub fn allocate_exportable(device: &'static MemoryDevice, owner: MemoryOwner) -> Result<Self> {
        let source =
            &mut vk::ExportMemoryAllocateInfo::default().handle_types(HandleType::DMA_BUF_EXT);
        Self::allocate_memory(device, source, owner.requirements.size, owner, true)
    }

    /// The memory type of imported memory cannot be queried, so this selects the usual choice of
    /// applications: the first device-local type.
    fn allocate_memory(
        device: &'static MemoryDevice,
        source: &mut dyn vk::ExtendsMemoryAllocateInfo,
        size: u64,
        mut owner: MemoryOwner,
        dedicated: bool,
    ) -> Result<Self> {
        let types = (0..).zip(device.adapter.memory.memory_types_as_slice());
        let (index, _) = types
            .filter(|(index, _)| owner.requirements.memory_type_bits >> index & 1 != 0)
            .min_by_key(|(_, memory)| {
                !memory
                    .property_flags
                    .contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
            })
            .ok_or_else(|| {
                unsupported(format!(
                    "no memory type matches the type bits {:#x}",
                    owner.requirements.memory_type_bits
                ))
            })?;
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(index)
            .push_next(source);
        if dedicated {
            info = info.push_next(&mut owner.dedication);
        }
        Ok(Self {
            device,
            // SAFETY: `info` borrows all that it points to, and the owner is alive and has no memory yet.
            raw: device.check(unsafe { device.raw.allocate_memory(&info, None) })?,
        })
    }

    /// Returns a new file descriptor for memory from [`FdMemory::allocate_exportable`].
    pub fn export_fd(&self) -> Result<OwnedFd> {
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(self.raw)
            .handle_type(HandleType::DMA_BUF_EXT);
        // SAFETY: the memory is exportable, and the descriptor that Vulkan returns has no other
        // owner.
        unsafe {
            Ok(OwnedFd::from_raw_fd(
                self.device
                    .check(load_functions(self.device).get_memory_fd(&info))?,
            ))
        }
    }
}

pub fn import_buffer(
    device: &'static MemoryDevice,
    memory: &ExternalMemory,
    offset: u64,
    size: u64,
) -> Result<StorageSlice> {
    // Indexed uniform blocks are bound as whole ranges of `UBO_ARRAY_RANGE_SIZE` bytes. A dedicated
    // allocation accepts only a buffer of the original size.
    let available_size = memory.size.saturating_sub(offset).max(size);
    let size = if memory.dedicated {
        size
    } else {
        size.next_multiple_of(UBO_ARRAY_RANGE_SIZE)
            .min(available_size)
    };
    let mut external =
        vk::ExternalMemoryBufferCreateInfo::default().handle_types(HandleType::OPAQUE_FD);
    let mut allocation = BufferAllocation::create_unbound(
        device,
        size,
        vk::BufferCreateInfo::default().push_next(&mut external),
    )?;
    let import_for = |buffer| {
        let owner = MemoryOwner::for_buffer(device, buffer);
        FdMemory::import_opaque_fd(device, memory, offset, owner)
    };
    let mut raw_memory = allocation.imported.insert(import_for(allocation.raw)?).raw;
    // SAFETY: the memory meets the buffer's requirements at this offset, and lives as long.
    device.check(unsafe {
        device
            .raw
            .bind_buffer_memory(allocation.raw, raw_memory, offset)
    })?;
    if let Some(aliases) = &device.memory.texel_aliases {
        let mut alias_memory = None;
        aliases.create_alias(&allocation, HandleType::OPAQUE_FD, |alias| {
            if memory.dedicated {
                raw_memory = alias_memory.insert(import_for(alias)?).raw;
            }
            Ok((raw_memory, offset))
        })?;
        allocation.alias_memory = alias_memory;
    }
    Ok(StorageSlice::from_allocation(allocation, 0))
}

impl Drop for FdMemory {
    fn drop(&mut self) {
        // SAFETY: the image or buffer that used the memory is destroyed, so the GPU has finished
        // with it.
        unsafe { self.device.raw.free_memory(self.raw, None) };
    }
}
