//! Buffers in application memory, through `VK_EXT_external_memory_host`.

use std::ptr::NonNull;

use ash::{ext, vk};
use vitriol_pipe::Result;

use super::{BufferAllocation, MemoryDevice, StorageSlice};
use crate::util::unsupported;

const HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

pub struct HostMemory {
    device: &'static MemoryDevice,
    raw: vk::DeviceMemory,
    address: usize,
}

impl HostMemory {
    pub fn pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(self.address))
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the only buffer that was bound to the memory is destroyed.
        unsafe { self.device.raw.free_memory(self.raw, None) };
    }
}

/// Imports the pages that contain `memory`.
///
/// # Safety
///
/// `memory` stays valid for reads and writes while the result is alive.
pub unsafe fn import_host_memory(
    device: &'static MemoryDevice,
    memory: NonNull<[u8]>,
) -> Result<StorageSlice> {
    let address = memory.as_ptr().expose_provenance();
    let size = memory.len() as u64;
    let properties = &device.adapter.properties;
    let limits = &device.capabilities.limits;
    let page_size = properties.host_memory.min_imported_host_pointer_alignment;
    let offset = address as u64 % page_size;
    // GL validates offset alignments relative to the start of the buffer, so the start must have
    // the same alignment.
    let alignment = limits
        .uniform_buffer_alignment
        .max(limits.storage_buffer_alignment)
        .max(limits.texel_buffer_alignment);
    if size == 0 || !offset.is_multiple_of(alignment.into()) {
        return Err(unsupported(format!(
            "the {size} bytes at host address {address:#x} are empty or not aligned to {alignment}"
        )));
    }
    let address = address - offset as usize;
    let size = (offset + size).next_multiple_of(page_size);
    let pointer = std::ptr::with_exposed_provenance_mut(address);
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE_TYPE);
    let mut allocation = BufferAllocation::create_unbound(
        device,
        size,
        vk::BufferCreateInfo::default().push_next(&mut external),
    )?;

    let functions = ext::external_memory_host::Device::new(&device.instance.raw, &device.raw);
    let mut pointer_properties = Default::default();
    // SAFETY: the device has the extension, the buffer is alive, and the pointer is to the start of a mapped page.
    let requirements = unsafe {
        let query = functions.fp().get_memory_host_pointer_properties_ext;
        device.check(
            query(
                device.raw.handle(),
                HANDLE_TYPE,
                pointer,
                &mut pointer_properties,
            )
            .result(),
        )?;
        device.raw.get_buffer_memory_requirements(allocation.raw)
    };
    let is_compatible = |&(index, kind): &(u32, &vk::MemoryType)| {
        (pointer_properties.memory_type_bits & requirements.memory_type_bits) >> index & 1 != 0
            && kind
                .property_flags
                .contains(vk::MemoryPropertyFlags::HOST_COHERENT)
            && requirements.size <= size
    };
    let kind = (0..)
        .zip(device.adapter.memory.memory_types_as_slice())
        .find(is_compatible);
    let (index, _) = kind.ok_or_else(|| {
        unsupported(format!(
            "no coherent memory type can import {size} bytes at host address {address:#x}"
        ))
    })?;
    let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
        .handle_type(HANDLE_TYPE)
        .host_pointer(pointer);
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(size)
        .memory_type_index(index)
        .push_next(&mut import);
    // SAFETY: the range consists of whole pages, and the application keeps them mapped.
    let raw = device.check(unsafe { device.raw.allocate_memory(&info, None) })?;
    allocation.host = Some(HostMemory {
        device,
        raw,
        address,
    });
    allocation.cached = true;
    // SAFETY: the memory meets the buffer's requirements, and lives as long.
    device.check(unsafe { device.raw.bind_buffer_memory(allocation.raw, raw, 0) })?;
    if let Some(aliases) = &device.memory.texel_aliases {
        aliases.create_alias(&allocation, HANDLE_TYPE, |_| Ok((raw, 0)))?;
    }
    Ok(StorageSlice::from_allocation(allocation, offset))
}
