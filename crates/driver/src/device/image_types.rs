//! Selects the Vulkan image type of 1D textures.
//!
//! Vulkan makes 1D depth and stencil images optional. One sampler can read color textures as well as depth textures,
//! also through a bindless handle, so a device without those images stores every 1D texture as a 2D image.

use ash::vk;
use vitriol_pipe::TextureKind;

use super::{Adapter, Device};

const DEPTH_STENCIL_FORMATS: [vk::Format; 6] = [
    vk::Format::D16_UNORM,
    vk::Format::X8_D24_UNORM_PACK32,
    vk::Format::D32_SFLOAT,
    vk::Format::S8_UINT,
    vk::Format::D24_UNORM_S8_UINT,
    vk::Format::D32_SFLOAT_S8_UINT,
];

/// Returns true if each depth or stencil format that has 2D images also has 1D images.
pub(super) fn supports_1d_depth_images(instance: &ash::Instance, adapter: &Adapter) -> bool {
    let supports_image = |format, image_type| {
        // SAFETY: a query about a device of this instance.
        let properties = unsafe {
            instance.get_physical_device_image_format_properties(
                adapter.raw,
                format,
                image_type,
                vk::ImageTiling::OPTIMAL,
                vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
                vk::ImageCreateFlags::empty(),
            )
        };
        properties.is_ok()
    };
    DEPTH_STENCIL_FORMATS.into_iter().all(|format| {
        supports_image(format, vk::ImageType::TYPE_1D)
            || !supports_image(format, vk::ImageType::TYPE_2D)
    })
}

impl Device {
    /// Returns the kind of image or view that stores a texture of `kind`.
    pub fn get_stored_kind(&self, kind: TextureKind) -> TextureKind {
        match kind {
            _ if self.uses_1d_images => kind,
            TextureKind::D1 => TextureKind::D2,
            TextureKind::D1Array => TextureKind::D2Array,
            _ => kind,
        }
    }
}
