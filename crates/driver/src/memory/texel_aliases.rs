//! Buffers for the views of formats that support only uniform texel buffers, such as RGB32.
//!
//! Without `maintenance5` a view inherits all usage of its buffer, and its format must support that usage. So each
//! buffer has an alias: a second `VkBuffer` in the same memory, with only uniform texel buffer usage.

use ash::vk;
use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_pipe::Result;

use super::BufferAllocation;

#[derive(Default)]
pub struct TexelAliases(Mutex<HashMap<vk::Buffer, vk::Buffer>>);

impl TexelAliases {
    /// `handle_types` are those of `buffer`. `get_memory` returns the memory and offset of its bytes, for the new alias.
    pub fn create_alias(
        &self,
        buffer: &BufferAllocation,
        handle_types: vk::ExternalMemoryHandleTypeFlags,
        get_memory: impl FnOnce(vk::Buffer) -> Result<(vk::DeviceMemory, u64)>,
    ) -> Result<()> {
        let device = buffer.device;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(handle_types);
        let info = vk::BufferCreateInfo::default()
            .size(buffer.size)
            .usage(vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER)
            .push_next(&mut external);
        // SAFETY: the size and the handle types are those of an existing buffer.
        let alias = device.check(unsafe { device.raw.create_buffer(&info, None) })?;
        self.0.lock().insert(buffer.raw, alias);
        let (memory, offset) = get_memory(alias)?;
        // SAFETY: Vulkan guarantees that a subset of the usage has no stricter memory requirements.
        device.check(unsafe { device.raw.bind_buffer_memory(alias, memory, offset) })
    }

    /// Only a sparse buffer has no alias, and those need `maintenance5`.
    pub fn get_alias(&self, buffer: vk::Buffer) -> vk::Buffer {
        self.0.lock().get(&buffer).copied().unwrap_or(buffer)
    }

    /// Called when `buffer` is dropped.
    pub fn destroy_alias(&self, buffer: &BufferAllocation) {
        if let Some(alias) = self.0.lock().remove(&buffer.raw) {
            // SAFETY: a batch that uses the alias keeps `buffer` alive.
            unsafe { buffer.device.raw.destroy_buffer(alias, None) };
        }
    }
}
