//! A `VkImage` that holds a texture's texels, with its memory and its views.

use std::sync::atomic::AtomicU32;

use ash::vk;
use foldhash::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;
use vitriol_pipe::*;

use super::create_info::*;
use crate::memory::Allocation;
use crate::resource::ResourceDevice;
use crate::util::{convert, unsupported};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackingKind {
    /// Has no storage usage and at most two view formats, so that a GPU can compress it.
    Optimal,
    /// Supports every view, and stays in the general layout.
    General,
}

pub struct Backing {
    device: &'static ResourceDevice,
    pub raw: vk::Image,
    pub kind: BackingKind,
    /// False if every access uses the general layout.
    pub changes_layout: bool,
    /// The number of leading subresources that a batch can sample without acquiring them: on the queue this backing
    /// holds their texels, and their layout never changes.
    pub settled_count: AtomicU32,
    desc: TextureDesc,
    /// Null for a sparse or external image.
    allocation: Allocation,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    /// Views live as long as the backing, so a batch does not track them.
    views: Mutex<HashMap<ViewDesc, vk::ImageView>>,
}

fn get_view_usage(view: &ViewDesc) -> vk::ImageUsageFlags {
    match view.usage {
        ViewUsage::Sampled(_) => vk::ImageUsageFlags::SAMPLED,
        ViewUsage::Storage => vk::ImageUsageFlags::STORAGE,
        ViewUsage::Attachment => get_attachment_usage(view.format),
    }
}

impl Backing {
    pub fn new(
        device: &'static ResourceDevice,
        desc: &TextureDesc,
        kind: BackingKind,
    ) -> Result<Self> {
        let formats: SmallVec<[_; 2]> = list_optimal_view_formats(device, desc.format)
            .map(convert::format)
            .collect();
        let mut format_list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let mut info = match kind {
            BackingKind::Optimal => {
                get_optimal_create_info(device, desc).push_next(&mut format_list)
            }
            BackingKind::General => get_general_create_info(device, desc),
        };
        let has_sample_locations =
            (device.capabilities.features).contains(Features::SAMPLE_LOCATIONS);
        if kind == BackingKind::General
            && has_sample_locations
            && desc.samples > 1
            && desc.format.has_depth()
        {
            info.flags |= vk::ImageCreateFlags::SAMPLE_LOCATIONS_COMPATIBLE_DEPTH_EXT;
        }
        let features = &device.adapter.features;
        let mut no_compression =
            vk::ImageCompressionControlEXT::default().flags(vk::ImageCompressionFlagsEXT::DISABLED);
        if info.usage.intersects(get_attachment_usage(desc.format))
            && device.declares_feedback_loops()
        {
            // A general backing never has the feedback loop layout, so it needs unified layouts to declare a loop.
            // An undeclared loop corrupts a compressed image.
            if kind == BackingKind::Optimal || features.has_unified_layouts() {
                info.usage |= vk::ImageUsageFlags::ATTACHMENT_FEEDBACK_LOOP_EXT;
            } else if features.compression.image_compression_control == vk::TRUE {
                info = info.push_next(&mut no_compression);
            }
        }
        let mut backing = Self::create_unbound(device, desc, kind, &info)?;
        let raw = backing.raw;
        backing.allocation = device.memory.allocate_for_image(device, raw)?;
        let Allocation { memory, offset, .. } = backing.allocation;
        // SAFETY: the allocation meets the image's requirements, and lives as long.
        device.check(unsafe { device.raw.bind_image_memory(raw, memory, offset) })?;
        Ok(backing)
    }

    pub fn create_unbound(
        device: &'static ResourceDevice,
        desc: &TextureDesc,
        kind: BackingKind,
        info: &vk::ImageCreateInfo,
    ) -> Result<Self> {
        // An image with a DRM format modifier has separate limits, which the caller checks.
        if info.tiling != vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT {
            check_limits(device, info)?;
        }
        // SAFETY: the description is within the device's limits for its format.
        let raw = device.check(unsafe { device.raw.create_image(info, None) })?;
        Ok(Self {
            device,
            raw,
            kind,
            changes_layout: kind == BackingKind::Optimal
                && device.adapter.tuning.uses_optimal_layouts,
            settled_count: AtomicU32::new(0),
            desc: *desc,
            allocation: Allocation::default(),
            usage: info.usage,
            flags: info.flags,
            views: Mutex::default(),
        })
    }

    /// Returns the layout for an access whose optimal layout is `optimal`.
    #[inline]
    pub fn select_layout(&self, optimal: vk::ImageLayout) -> vk::ImageLayout {
        if self.changes_layout {
            optimal
        } else {
            vk::ImageLayout::GENERAL
        }
    }

    /// Whether draws to this depth or stencil image may have programmable sample locations.
    pub fn supports_sample_locations(&self) -> bool {
        !self.desc.format.has_depth()
            || (self.flags).contains(vk::ImageCreateFlags::SAMPLE_LOCATIONS_COMPATIBLE_DEPTH_EXT)
    }

    pub fn supports_feedback_loops(&self) -> bool {
        (self.usage).contains(vk::ImageUsageFlags::ATTACHMENT_FEEDBACK_LOOP_EXT)
    }

    pub fn supports_view(&self, view: &ViewDesc) -> bool {
        use vk::ImageCreateFlags as Flags;

        let has_format = view.format == self.desc.format
            || self.flags.contains(Flags::MUTABLE_FORMAT)
                && (self.kind == BackingKind::General
                    || view.format.to_linear() == self.desc.format.to_linear());
        let has_kind = match view.usage {
            _ if self.desc.kind != TextureKind::D3 => true,
            ViewUsage::Attachment => self.flags.contains(Flags::TYPE_2D_ARRAY_COMPATIBLE),
            _ => {
                view.kind == TextureKind::D3
                    || self.flags.contains(Flags::TYPE_2D_VIEW_COMPATIBLE_EXT)
            }
        };
        has_format && has_kind && self.usage.contains(get_view_usage(view))
    }

    pub fn get_view(&self, desc: &ViewDesc) -> Result<vk::ImageView> {
        let mut views = self.views.lock();
        Ok(match views.get(desc) {
            Some(&raw) => raw,
            None => *views.entry(*desc).or_insert(self.create_view(desc)?),
        })
    }

    fn create_view(&self, desc: &ViewDesc) -> Result<vk::ImageView> {
        use vk::ImageViewType as Type;

        if !self.supports_view(desc) {
            return Err(unsupported(format!(
                "a {:?} image of format {:?} cannot have a {:?} view with format {:?} and usage {:?}",
                self.desc.kind, self.desc.format, desc.kind, desc.format, desc.usage
            )));
        }
        let aspects = match desc.usage {
            ViewUsage::Sampled(aspect) => convert::aspect(aspect),
            ViewUsage::Storage | ViewUsage::Attachment => convert::aspects(desc.format),
        };
        let feedback_usage = self.usage & vk::ImageUsageFlags::ATTACHMENT_FEEDBACK_LOOP_EXT;
        let mut usage = get_view_usage(desc) | feedback_usage;
        // An attachment in a feedback loop needs sampled or input attachment usage, and only color has the latter.
        if !feedback_usage.is_empty() && !desc.format.is_color() {
            usage |= vk::ImageUsageFlags::SAMPLED;
        }
        let image_kind = self.device.get_stored_kind(self.desc.kind);
        let is_1d = matches!(image_kind, TextureKind::D1 | TextureKind::D1Array);
        let view_type = match self.device.get_stored_kind(desc.kind) {
            _ if desc.usage == ViewUsage::Attachment && is_1d => Type::TYPE_1D_ARRAY,
            _ if desc.usage == ViewUsage::Attachment => Type::TYPE_2D_ARRAY,
            TextureKind::D1 => Type::TYPE_1D,
            TextureKind::D1Array => Type::TYPE_1D_ARRAY,
            TextureKind::D2 => Type::TYPE_2D,
            TextureKind::D2Array => Type::TYPE_2D_ARRAY,
            TextureKind::D3 => Type::TYPE_3D,
            TextureKind::Cube => Type::CUBE,
            TextureKind::CubeArray => Type::CUBE_ARRAY,
        };
        let (first_layer, layers) = if view_type == Type::TYPE_3D {
            (0, 1)
        } else {
            (desc.first_layer, desc.layers)
        };
        let range = vk::ImageSubresourceRange {
            aspect_mask: aspects,
            base_mip_level: desc.first_level,
            level_count: desc.levels,
            base_array_layer: first_layer,
            layer_count: layers,
        };
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(view_type)
            .format(convert::format(desc.format))
            .components(convert::swizzle(desc.swizzle))
            .subresource_range(range)
            .push_next(&mut usage);
        // SAFETY: the state tracker requests only views that are within the image and have a
        // compatible format.
        self.device
            .check(unsafe { self.device.raw.create_image_view(&info, None) })
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: each batch that used the backing held a reference until it had finished.
        unsafe {
            self.views
                .get_mut()
                .values()
                .for_each(|&view| self.device.raw.destroy_image_view(view, None));
            self.device.raw.destroy_image(self.raw, None);
        }
        if !self.allocation.is_null() {
            self.device
                .memory
                .free(std::mem::take(&mut self.allocation));
        }
    }
}
