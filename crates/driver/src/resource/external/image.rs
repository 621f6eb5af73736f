//! Images in external memory.
//!
//! Between batches, the external user owns such an image. Each batch that uses the image acquires
//! it first and releases it at the end, with queue family ownership transfers.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ash::ext;
use ash::vk::{
    self, ExternalMemoryFeatureFlags as ExternalFeatures,
    ExternalMemoryHandleTypeFlags as HandleType,
};
use parking_lot::Mutex;
use vitriol_pipe::*;

use crate::memory::external::{FdMemory, MemoryOwner, duplicate_fd};
use crate::resource::ResourceDevice;
use crate::resource::image::{Image, get_general_create_info};
use crate::util::{convert, unsupported};

pub struct ExternalState {
    memory: FdMemory,
    is_exportable: bool,
    /// True if an external user may access the image, so that each batch that uses it transfers its ownership.
    pub is_shared: AtomicBool,
    /// The dma-buf that the image was imported from or has been exported to.
    pub dma_buf: OnceLock<Arc<OwnedFd>>,
    /// The modifier and planes of an imported dma-buf, which an export returns.
    imported_layout: Option<(u64, Vec<Plane>)>,
    /// The queue family index that represents the external user.
    pub family: u32,
    /// The image's layout while the external user owns it. `None` until it is first released.
    pub external_layout: Mutex<Option<vk::ImageLayout>>,
}

/// The parameters that determine whether the device can create an external image.
#[derive(Clone, Copy)]
struct ExternalImageInfo {
    info: vk::ImageCreateInfo<'static>,
    format: Format,
    handle: HandleType,
    modifier: Option<u64>,
}

fn has_modifiers(device: &ResourceDevice) -> bool {
    device
        .adapter
        .has_extension(ext::image_drm_format_modifier::NAME)
}

impl ExternalImageInfo {
    fn for_opaque_fd(device: &ResourceDevice, desc: &TextureDesc, tiling: Tiling) -> Self {
        let tiling = if tiling == Tiling::Linear {
            vk::ImageTiling::LINEAR
        } else {
            vk::ImageTiling::OPTIMAL
        };
        let info = get_general_create_info(device, desc).tiling(tiling);
        Self {
            info,
            format: desc.format,
            handle: HandleType::OPAQUE_FD,
            modifier: None,
        }
    }

    /// Without `VK_EXT_image_drm_format_modifier`, the image is assumed to have linear tiling.
    fn for_dma_buf(device: &ResourceDevice, desc: &TextureDesc, modifier: u64) -> Self {
        let mut image_info = Self {
            handle: HandleType::DMA_BUF_EXT,
            ..Self::for_opaque_fd(device, desc, Tiling::Linear)
        };
        if has_modifiers(device) {
            image_info.info.tiling = vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT;
            image_info.modifier = Some(modifier);
        }
        image_info
    }

    /// An image with a modifier must list every format that its views may have.
    fn view_formats(&self, device: &ResourceDevice) -> Vec<vk::Format> {
        let is_listed = self.modifier.is_some()
            && self
                .info
                .flags
                .contains(vk::ImageCreateFlags::MUTABLE_FORMAT);
        let is_compatible = |format: &Format| {
            let is_plain = format.is_color() && !format.is_compressed();
            is_plain
                && format.block_bytes() == self.format.block_bytes()
                && device.format_supports(*format, FormatUses::SAMPLED)
        };
        Format::ALL
            .into_iter()
            .filter(|format| is_listed && is_compatible(format))
            .map(convert::format)
            .collect()
    }

    fn is_supported(&self, device: &ResourceDevice, required_features: ExternalFeatures) -> bool {
        let info = &self.info;
        let formats = self.view_formats(device);
        let mut external =
            vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(self.handle);
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let mut modifier = vk::PhysicalDeviceImageDrmFormatModifierInfoEXT::default();
        let mut format_info = vk::PhysicalDeviceImageFormatInfo2::default()
            .format(info.format)
            .ty(info.image_type)
            .tiling(info.tiling)
            .usage(info.usage)
            .flags(info.flags)
            .push_next(&mut external)
            .push_next(&mut list);
        if let Some(code) = self.modifier {
            modifier.drm_format_modifier = code;
            format_info = format_info.push_next(&mut modifier);
        }
        let mut external_state = vk::ExternalImageFormatProperties::default();
        let mut format_properties =
            vk::ImageFormatProperties2::default().push_next(&mut external_state);
        // SAFETY: the chains hold only structures of the device's extensions.
        let found = unsafe {
            device
                .instance
                .raw
                .get_physical_device_image_format_properties2(
                    device.adapter.raw,
                    &format_info,
                    &mut format_properties,
                )
        };
        let limits = format_properties.image_format_properties;
        let size = info.extent;
        found.is_ok()
            && size.width <= limits.max_extent.width
            && size.height <= limits.max_extent.height
            && size.depth <= limits.max_extent.depth
            && info.mip_levels <= limits.max_mip_levels
            && info.array_layers <= limits.max_array_layers
            && limits.sample_counts.contains(info.samples)
            && external_state
                .external_memory_properties
                .external_memory_features
                .contains(required_features)
    }

    /// Returns the importable variant with the most usage: all usage, else sampling and rendering,
    /// else sampling only.
    fn find_importable(self, device: &ResourceDevice) -> Option<Self> {
        use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};

        let flags = self.info.flags
            & !(Flags::MUTABLE_FORMAT
                | Flags::EXTENDED_USAGE
                | Flags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT);
        let without = |usage: Usage| Self {
            info: self.info.flags(flags).usage(self.info.usage & !usage),
            ..self
        };
        let attachments =
            Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT;
        let variants = [
            self,
            without(Usage::STORAGE),
            without(Usage::STORAGE | attachments),
        ];
        variants
            .into_iter()
            .find(|variant| variant.is_supported(device, ExternalFeatures::IMPORTABLE))
    }

    fn create_image(
        &self,
        device: &'static ResourceDevice,
        desc: &TextureDesc,
        modifier_info: Option<&mut dyn vk::ExtendsImageCreateInfo>,
    ) -> Result<Image> {
        let formats = self.view_formats(device);
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(self.handle);
        let info = self.info.push_next(&mut external).push_next(&mut list);
        Image::create_unbound(
            device,
            desc,
            &modifier_info
                .into_iter()
                .fold(info, |info, next| info.push_next(next)),
        )
    }
}

pub fn can_import(device: &ResourceDevice, desc: &TextureDesc, tiling: Tiling) -> bool {
    ExternalImageInfo::for_opaque_fd(device, desc, tiling)
        .find_importable(device)
        .is_some()
}

/// Returns each modifier that Vulkan supports for `format`, with its plane count.
fn list_supported_modifiers(device: &ResourceDevice, format: Format) -> Vec<(u64, usize)> {
    if !has_modifiers(device) {
        return vec![(Modifier::LINEAR, 1)];
    }
    let query_modifiers = |destination: &mut [vk::DrmFormatModifierPropertiesEXT]| {
        let mut list = vk::DrmFormatModifierPropertiesListEXT::default();
        if !destination.is_empty() {
            list = list.drm_format_modifier_properties(destination);
        }
        let format_properties = &mut vk::FormatProperties2::default().push_next(&mut list);
        let format = convert::format(format);
        // SAFETY: the device has the extension, and the list has the capacity that it states.
        unsafe {
            device.instance.raw.get_physical_device_format_properties2(
                device.adapter.raw,
                format,
                format_properties,
            )
        };
        list.drm_format_modifier_count as usize
    };
    let mut found = vec![Default::default(); query_modifiers(&mut [])];
    query_modifiers(&mut found);
    found
        .iter()
        .map(|found| {
            (
                found.drm_format_modifier,
                found.drm_format_modifier_plane_count as usize,
            )
        })
        .collect()
}

/// The modifiers with which a format can be imported.
pub fn list_importable_modifiers(device: &ResourceDevice, format: Format) -> Vec<Modifier> {
    let describe = |(code, planes)| {
        let image_info =
            ExternalImageInfo::for_dma_buf(device, &TextureDesc::new_2d(format, 1, 1, 1), code)
                .find_importable(device)?;
        Some(Modifier {
            code,
            planes,
            is_renderable: image_info
                .info
                .usage
                .contains(vk::ImageUsageFlags::COLOR_ATTACHMENT),
        })
    };
    list_supported_modifiers(device, format)
        .into_iter()
        .filter_map(describe)
        .collect()
}

fn get_plane_layout(image: &Image, aspect: vk::ImageAspectFlags) -> Plane {
    let part = vk::ImageSubresource::default().aspect_mask(aspect);
    // SAFETY: the image is linear or has a modifier, and has this aspect.
    let layout = unsafe {
        image
            .device
            .raw
            .get_image_subresource_layout(image.get_backing().raw, part)
    };
    Plane {
        offset: layout.offset,
        pitch: layout.row_pitch,
    }
}

/// An image, its memory, and its offset in that memory.
type BoundImage = (Image, FdMemory, u64);

fn create_unsupported_error(desc: &TextureDesc) -> Error {
    unsupported(format!(
        "the device cannot share a {:?} image with format {:?} and extent {:?}",
        desc.kind, desc.format, desc.extent
    ))
}

fn from_dma_buf(
    device: &'static ResourceDevice,
    desc: &TextureDesc,
    source: &DmaBuf,
) -> Result<BoundImage> {
    let is_known = list_supported_modifiers(device, desc.format)
        .contains(&(source.modifier, source.planes.len()));
    let image_info = is_known.then(|| {
        ExternalImageInfo::for_dma_buf(device, desc, source.modifier).find_importable(device)
    });
    let image_info = image_info
        .flatten()
        .ok_or_else(|| create_unsupported_error(desc))?;
    let first = source.planes[0];
    let (image, offset) = if has_modifiers(device) {
        let layout = |plane: &Plane| {
            vk::SubresourceLayout::default()
                .offset(plane.offset)
                .row_pitch(plane.pitch)
        };
        let layouts: Vec<_> = source.planes.iter().map(layout).collect();
        let mut explicit = vk::ImageDrmFormatModifierExplicitCreateInfoEXT::default()
            .drm_format_modifier(source.modifier)
            .plane_layouts(&layouts);
        (
            image_info.create_image(device, desc, Some(&mut explicit))?,
            0,
        )
    } else {
        let image = image_info.create_image(device, desc, None)?;
        let device_plane = get_plane_layout(&image, vk::ImageAspectFlags::COLOR);
        if device_plane != (Plane { offset: 0, ..first }) {
            return Err(unsupported(format!(
                "the plane's pitch is {} bytes, but the device needs a pitch of {} bytes",
                first.pitch, device_plane.pitch
            )));
        }
        (image, first.offset)
    };
    let memory = FdMemory::import_dma_buf(
        device,
        &source.file,
        offset,
        MemoryOwner::for_image(device, image.get_backing().raw),
    )?;
    Ok((image, memory, offset))
}

fn create_exportable(device: &'static ResourceDevice, desc: &TextureDesc) -> Result<BoundImage> {
    let image_infos = list_supported_modifiers(device, desc.format)
        .into_iter()
        .map(|(code, _)| ExternalImageInfo::for_dma_buf(device, desc, code));
    let image_infos: Vec<_> = image_infos
        .filter(|image_info| image_info.is_supported(device, ExternalFeatures::EXPORTABLE))
        .collect();
    let codes: Vec<_> = image_infos
        .iter()
        .filter_map(|image_info| image_info.modifier)
        .collect();
    let mut choice =
        vk::ImageDrmFormatModifierListCreateInfoEXT::default().drm_format_modifiers(&codes);
    let image = image_infos
        .first()
        .ok_or_else(|| create_unsupported_error(desc))?
        .create_image(device, desc, Some(&mut choice))?;
    let memory = FdMemory::allocate_exportable(
        device,
        MemoryOwner::for_image(device, image.get_backing().raw),
    )?;
    Ok((image, memory, 0))
}

impl Image {
    pub fn create_external(
        device: &'static ResourceDevice,
        desc: &TextureDesc,
        source: SharedMemory,
    ) -> Result<Arc<Self>> {
        let ((mut image, memory, offset), family) = match source {
            SharedMemory::Imported {
                memory,
                offset,
                tiling,
            } => {
                let image_info = ExternalImageInfo::for_opaque_fd(device, desc, tiling)
                    .find_importable(device)
                    .ok_or_else(|| create_unsupported_error(desc))?;
                let image = image_info.create_image(device, desc, None)?;
                let memory = FdMemory::import_opaque_fd(
                    device,
                    memory,
                    offset,
                    MemoryOwner::for_image(device, image.get_backing().raw),
                )?;
                ((image, memory, offset), vk::QUEUE_FAMILY_EXTERNAL)
            }
            SharedMemory::DmaBuf(source) => (
                from_dma_buf(device, desc, source)?,
                vk::QUEUE_FAMILY_FOREIGN_EXT,
            ),
            SharedMemory::Exportable => (
                create_exportable(device, desc)?,
                vk::QUEUE_FAMILY_FOREIGN_EXT,
            ),
        };
        // SAFETY: the memory meets the image's requirements at this offset, and lives as long.
        device.check(unsafe {
            device
                .raw
                .bind_image_memory(image.get_backing().raw, memory.raw, offset)
        })?;
        let is_exportable = matches!(source, SharedMemory::Exportable);
        let external_layout = Mutex::new((!is_exportable).then_some(vk::ImageLayout::GENERAL));
        let mut dma_buf = OnceLock::new();
        let mut imported_layout = None;
        if let SharedMemory::DmaBuf(source) = source {
            dma_buf = Arc::new(duplicate_fd(&source.file)?).into();
            imported_layout = Some((source.modifier, source.planes.clone()));
        }
        image.external_state = Some(ExternalState {
            dma_buf,
            imported_layout,
            memory,
            is_exportable,
            is_shared: AtomicBool::new(!is_exportable),
            family,
            external_layout,
        });
        if !is_exportable {
            image.mark_initialized();
        }
        Ok(Arc::new(image))
    }

    /// Exports the image as a dma-buf. From now on, each batch that uses it transfers its
    /// ownership.
    pub fn export_dma_buf(self: &Arc<Self>) -> Result<DmaBuf> {
        use vk::ImageAspectFlags as Aspects;

        if let Some(external_state) = &self.external_state
            && let Some((modifier, planes)) = external_state.imported_layout.clone()
            && let Some(file) = external_state.dma_buf.get()
        {
            return Ok(DmaBuf {
                file: duplicate_fd(file)?,
                modifier,
                planes,
            });
        }
        let device = self.device;
        let external_state = self
            .external_state
            .as_ref()
            .filter(|external_state| external_state.is_exportable)
            .ok_or_else(|| unsupported("the image is not in exportable memory"))?;
        let file = external_state.memory.export_fd()?;
        let functions =
            ext::image_drm_format_modifier::Device::new(&device.instance.raw, &device.raw);
        let mut chosen = vk::ImageDrmFormatModifierPropertiesEXT::default();
        // SAFETY: exportable images have a modifier.
        device.check(unsafe {
            functions.get_image_drm_format_modifier_properties(self.get_backing().raw, &mut chosen)
        })?;
        let modifier = chosen.drm_format_modifier;
        let known = list_supported_modifiers(device, self.desc.format)
            .into_iter()
            .find(|(code, _)| *code == modifier);
        let aspects = [
            Aspects::MEMORY_PLANE_0_EXT,
            Aspects::MEMORY_PLANE_1_EXT,
            Aspects::MEMORY_PLANE_2_EXT,
            Aspects::MEMORY_PLANE_3_EXT,
        ];
        let planes = aspects
            .into_iter()
            .take(known.ok_or_else(|| create_unsupported_error(&self.desc))?.1);
        let _ = external_state.dma_buf.set(Arc::new(duplicate_fd(&file)?));
        external_state.is_shared.store(true, Ordering::Relaxed);
        Ok(DmaBuf {
            file,
            modifier,
            planes: planes
                .map(|aspect| get_plane_layout(self, aspect))
                .collect(),
        })
    }
}
