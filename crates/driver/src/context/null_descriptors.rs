//! Replaces null descriptors on a device without `nullDescriptor`.
//!
//! Such a device has no shader images or storage blocks, and the state tracker binds a texture to every sampler. That
//! leaves read-only buffers, for which the device's buffer of zeros stands in.

use ash::vk::{self, Handle};
use vitriol_link::ResourceKind;
use vitriol_pipe::Result;

use crate::command::Encoder;
use crate::memory::{BufferSlice, MemoryDevice};
use crate::pipeline::Layout;
use crate::shader::SAMPLED_ATTACHMENT_SLOT;
use crate::util::unsupported;

type Write = vk::WriteDescriptorSet<'static>;

/// Returns the range to bind where no buffer is bound. It reads as zeros.
pub fn get_unbound_slice(device: &'static MemoryDevice) -> Result<BufferSlice> {
    if device.adapter.has_null_descriptors() {
        return Ok(BufferSlice::NULL);
    }
    Ok(BufferSlice {
        buffer: device.memory.get_or_create_zero_buffer(device)?.raw,
        offset: 0,
        size: device.capabilities.limits.uniform_buffer_size.into(),
    })
}

/// Executes `writes`, which has one entry for each binding of `layout`, with its null descriptors replaced.
///
/// # Safety
///
/// Apart from null descriptors, `writes` is valid for `vkUpdateDescriptorSets`.
pub unsafe fn update_descriptor_set(
    encoder: &mut Encoder,
    layout: &Layout,
    writes: &[Write],
) -> Result<()> {
    let device = encoder.device;
    let zeros = get_unbound_slice(device)?;
    let mut texel_formats = layout.null_texel_formats.iter();
    for (write, binding) in writes.iter().zip(&layout.table) {
        let count = binding.count as usize;
        let mut buffers = Vec::new();
        let mut views = Vec::new();
        let mut write: vk::WriteDescriptorSet = *write;
        match binding.kind {
            ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => {
                // SAFETY: the write points to `count` descriptors of its type.
                buffers.extend(unsafe { std::slice::from_raw_parts(write.p_buffer_info, count) });
                for info in &mut buffers {
                    let vk::DescriptorBufferInfo { buffer, .. } = *info;
                    if buffer.is_null() {
                        *info = zeros.into();
                    }
                }
                write = write.buffer_info(&buffers);
            }
            ResourceKind::SamplerBuffer => {
                let format = *texel_formats
                    .next()
                    .expect("each buffer sampler has a format");
                // SAFETY: the write points to `count` descriptors of its type.
                views.extend(unsafe {
                    std::slice::from_raw_parts(write.p_texel_buffer_view, count)
                });
                for view in views
                    .iter_mut()
                    .filter(|view| vk::BufferView::is_null(**view))
                {
                    *view = encoder
                        .batch
                        .get_texel_view(zeros.buffer, 0, zeros.size, format)?;
                }
                write = write.texel_buffer_view(&views);
            }
            ResourceKind::Sampler => {
                // SAFETY: the write points to `count` descriptors of its type.
                let images = unsafe { std::slice::from_raw_parts(write.p_image_info, count) };
                if images.iter().any(|image| image.image_view.is_null()) {
                    // No variant reads an attachment that is not bound, so its descriptor may stay undefined.
                    if binding.slot >= SAMPLED_ATTACHMENT_SLOT {
                        continue;
                    }
                    return Err(unsupported(format!(
                        "sampler slot {} has no texture",
                        binding.slot
                    )));
                }
            }
            ResourceKind::Image | ResourceKind::ImageBuffer => {}
        }
        // SAFETY: guaranteed by the caller, and the replacements belong to the device and the batch.
        unsafe { device.raw.update_descriptor_sets(&[write], &[]) };
    }
    Ok(())
}
