//! A byte range of a Vulkan buffer, as commands and descriptors refer to it.

use ash::vk;
use vitriol_pipe::{Format, FormatUses, Result};

use super::MemoryDevice;
use crate::util::convert;

/// A byte range of a Vulkan buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferSlice {
    pub buffer: vk::Buffer,
    pub offset: u64,
    pub size: u64,
}

impl BufferSlice {
    /// A null descriptor, which reads as zeros.
    pub const NULL: Self = Self {
        buffer: vk::Buffer::null(),
        offset: 0,
        size: vk::WHOLE_SIZE,
    };

    /// Vulkan cannot bind an empty range.
    #[inline]
    pub fn or_null(self) -> Self {
        if self.size == 0 { Self::NULL } else { self }
    }

    pub fn create_view(self, device: &MemoryDevice, format: Format) -> Result<vk::BufferView> {
        let mut info = vk::BufferViewCreateInfo::default()
            .buffer(self.buffer)
            .offset(self.offset)
            .range(self.size)
            .format(convert::format(format));
        // Every buffer has storage texel buffer usage, but some formats support only uniform texel
        // buffers.
        let mut usage = vk::BufferUsageFlags2CreateInfoKHR::default()
            .usage(vk::BufferUsageFlags2KHR::UNIFORM_TEXEL_BUFFER);
        if !device.format_supports(format, FormatUses::STORAGE_TEXEL_BUFFER) {
            match &device.memory.texel_aliases {
                Some(aliases) => info.buffer = aliases.get_alias(self.buffer),
                None => info = info.push_next(&mut usage),
            }
        }
        // SAFETY: the range is within the buffer, and the screen exposes the format for texel
        // buffers.
        device.check(unsafe { device.raw.create_buffer_view(&info, None) })
    }
}

impl From<BufferSlice> for vk::DescriptorBufferInfo {
    #[inline]
    fn from(
        BufferSlice {
            buffer,
            offset,
            size,
        }: BufferSlice,
    ) -> Self {
        Self {
            buffer,
            offset,
            range: size,
        }
    }
}
