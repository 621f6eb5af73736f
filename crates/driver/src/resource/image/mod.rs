//! Images and their views.
//!
//! An image starts with an [optimal](BackingKind::Optimal) backing. The first view that needs more promotes it to a
//! general one. No context is involved in that: each batch names the backing that it used, and the texels move there
//! when the batch is submitted.

mod backing;
mod create_info;
mod subresources;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;
use vitriol_pipe::*;

use super::ResourceDevice;
use super::external::ExternalState;
use crate::memory::Pages;
use crate::util::convert;
use crate::util::run_list::RunList;

pub use backing::{Backing, BackingKind};
pub use create_info::get_general_create_info;
pub use subresources::Subresources;

/// An image after the last batch that was submitted to the queue.
#[derive(Clone)]
pub struct QueuedState {
    /// The backing that holds the texels.
    pub backing: Arc<Backing>,
    /// The layout of each subresource. It is undefined until the subresource is initialized.
    pub layouts: RunList<vk::ImageLayout>,
}

pub struct Image {
    pub device: &'static ResourceDevice,
    pub desc: TextureDesc,
    /// The position of the image in the last tracker that looked it up.
    pub tracker_position: AtomicU64,
    /// The backing that new batches use.
    backing: Mutex<Arc<Backing>>,
    /// Changed only under the queue lock.
    pub queued_state: Mutex<QueuedState>,
    /// The number of submitted command buffers that used the image. Changed only under the queue lock.
    pub submission_count: AtomicU64,
    is_promoted: AtomicBool,
    has_uncounted_promotion: AtomicBool,
    /// A command may have stored a stencil value other than zero. Never reset.
    has_stencil_data: AtomicBool,
    /// The pages of a sparse image.
    pub pages: Option<Pages>,
    /// The state of an image in external memory.
    pub external_state: Option<ExternalState>,
}

pub struct View {
    pub image: Arc<Image>,
    pub desc: ViewDesc,
    /// The view of each [`BackingKind`]. It is valid while that backing is alive.
    pub raw_views: [OnceLock<vk::ImageView>; 2],
}

impl Image {
    pub fn new(device: &'static ResourceDevice, desc: &TextureDesc) -> Result<Arc<Self>> {
        let bytes = desc
            .format
            .image_bytes(desc.level_size(0))
            .saturating_mul(desc.samples.into());
        Error::check_limit(
            "image size",
            bytes,
            device.adapter.properties.v11.max_memory_allocation_size - 1,
        )?;
        // A GPU has no compression of its own to lose in a block-compressed image.
        let kind = if desc.format.is_compressed() {
            device.memory.get_or_create_zero_buffer(device)?;
            BackingKind::General
        } else {
            BackingKind::Optimal
        };
        Self::with_backing_kind(device, desc, kind)
    }

    pub fn with_backing_kind(
        device: &'static ResourceDevice,
        desc: &TextureDesc,
        kind: BackingKind,
    ) -> Result<Arc<Self>> {
        let backing = Backing::new(device, desc, kind)?;
        Ok(Arc::new(Self::from_backing(device, desc, backing)))
    }

    /// Creates a sparse or external image, whose backing is general and never replaced.
    pub fn create_unbound(
        device: &'static ResourceDevice,
        desc: &TextureDesc,
        info: &vk::ImageCreateInfo,
    ) -> Result<Self> {
        let backing = Backing::create_unbound(device, desc, BackingKind::General, info)?;
        Ok(Self::from_backing(device, desc, backing))
    }

    fn from_backing(device: &'static ResourceDevice, desc: &TextureDesc, backing: Backing) -> Self {
        let backing = Arc::new(backing);
        Self {
            device,
            desc: *desc,
            tracker_position: AtomicU64::new(0),
            backing: Mutex::new(backing.clone()),
            queued_state: Mutex::new(QueuedState {
                backing,
                layouts: RunList::new(desc.levels * desc.layers, vk::ImageLayout::UNDEFINED),
            }),
            submission_count: AtomicU64::new(0),
            is_promoted: AtomicBool::new(false),
            has_uncounted_promotion: AtomicBool::new(false),
            has_stencil_data: AtomicBool::new(false),
            pages: None,
            external_state: None,
        }
    }

    /// Records that an imported image already has contents, so that it is not zeroed.
    pub fn mark_initialized(&mut self) {
        self.queued_state.get_mut().layouts =
            RunList::new(self.subresource_count(), vk::ImageLayout::GENERAL);
    }

    pub fn of(texture: &Texture) -> Arc<Self> {
        crate::util::clone_driver_object(&texture.0)
    }

    pub fn subresource_count(&self) -> u32 {
        self.desc.levels * self.desc.layers
    }

    /// Returns true once a submitted batch has initialized every subresource.
    pub fn is_initialized(&self) -> bool {
        let state = self.queued_state.lock();
        let mut runs = state.layouts.iter(0..self.subresource_count());
        runs.all(|(_, layout)| layout != vk::ImageLayout::UNDEFINED)
    }

    /// Must be called for each command that may leave a stencil value other than zero.
    pub fn mark_stencil_written(&self) {
        self.has_stencil_data.store(true, Ordering::Relaxed);
    }

    /// Returns true if every stencil value is zero after all recorded commands.
    pub fn has_zero_stencil(&self) -> bool {
        let starts_zeroed = self.external_state.is_none() && self.pages.is_none();
        starts_zeroed && !self.has_stencil_data.load(Ordering::Relaxed)
    }

    pub fn get_backing(&self) -> Arc<Backing> {
        self.backing.lock().clone()
    }

    /// Returns the general backing, which replaces the optimal one for all later batches.
    pub fn promote(&self) -> Result<Arc<Backing>> {
        let backing = self.get_backing();
        if backing.kind == BackingKind::General {
            return Ok(backing);
        }
        // An allocation may wait for the queue, so it happens outside the lock.
        let general = Backing::new(self.device, &self.desc, BackingKind::General)?;
        let mut backing = self.backing.lock();
        if backing.kind == BackingKind::Optimal {
            *backing = Arc::new(general);
            self.is_promoted.store(true, Ordering::Relaxed);
            self.has_uncounted_promotion.store(true, Ordering::Relaxed);
        }
        Ok(backing.clone())
    }

    #[inline]
    pub fn is_promoted(&self) -> bool {
        self.is_promoted.load(Ordering::Relaxed)
    }

    /// Returns true once after a promotion.
    pub fn take_uncounted_promotion(&self) -> bool {
        self.has_uncounted_promotion.load(Ordering::Relaxed)
            && self.has_uncounted_promotion.swap(false, Ordering::Relaxed)
    }

    pub fn get_view(self: &Arc<Self>, desc: &ViewDesc) -> Result<TextureView> {
        let mut backing = self.get_backing();
        if !backing.supports_view(desc) {
            backing = self.promote()?;
        }
        let mut raw_views = [OnceLock::new(), OnceLock::new()];
        raw_views[backing.kind as usize] = backing.get_view(desc)?.into();
        Ok(TextureView(Arc::new(View {
            image: self.clone(),
            desc: *desc,
            raw_views,
        })))
    }

    pub fn is_1d(&self) -> bool {
        matches!(self.desc.kind, TextureKind::D1 | TextureKind::D1Array)
    }

    /// Converts `region`, whose third coordinate is a slice or a layer, to a Vulkan subresource,
    /// offset and extent.
    pub fn get_subresource_region(
        &self,
        region: &Region,
        aspects: vk::ImageAspectFlags,
    ) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let [x, y, z] = region.origin;
        let [width, height, depth] = region.size;
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspects)
            .mip_level(region.level);
        let offset = |z: u32| vk::Offset3D {
            x: x as i32,
            y: y as i32,
            z: z as i32,
        };
        if self.desc.kind == TextureKind::D3 {
            (
                layers.layer_count(1),
                offset(z),
                vk::Extent3D {
                    width,
                    height,
                    depth,
                },
            )
        } else {
            (
                layers.base_array_layer(z).layer_count(depth),
                offset(0),
                vk::Extent3D {
                    width,
                    height,
                    depth: 1,
                },
            )
        }
    }

    pub fn get_level_region(&self, level: u32) -> Region {
        Region {
            level,
            origin: [0; 3],
            size: self.desc.level_size(level),
        }
    }

    /// Returns the tightly packed size in bytes of one aspect of `region`.
    pub fn get_packed_size(&self, region: &Region, aspect: Aspect) -> u64 {
        let texels = || {
            region
                .size
                .iter()
                .map(|&size| u64::from(size))
                .product::<u64>()
        };
        match aspect {
            Aspect::Color => self.desc.format.image_bytes(region.size),
            Aspect::Depth => texels() * u64::from(self.desc.format.depth_layout().bytes),
            Aspect::Stencil => texels(),
        }
    }
}

impl View {
    #[inline]
    pub fn of(view: &TextureView) -> &Self {
        crate::util::get_driver_object(&*view.0)
    }
}

/// Returns the copy of a region whose texels are tightly packed at `offset` in a buffer.
pub fn create_buffer_image_copy(
    image: &Image,
    region: &Region,
    aspect: Aspect,
    offset: u64,
) -> vk::BufferImageCopy {
    let (image_subresource, image_offset, image_extent) =
        image.get_subresource_region(&clamp_region(image, region), convert::aspect(aspect));
    vk::BufferImageCopy {
        buffer_offset: offset,
        image_subresource,
        image_offset,
        image_extent,
        ..Default::default()
    }
}

/// A region of whole blocks may extend past the edge of a compressed level, and Vulkan requires it
/// to end at the edge.
pub fn clamp_region(image: &Image, region: &Region) -> Region {
    let level = image.desc.level_size(region.level);
    Region {
        size: std::array::from_fn(|axis| {
            region.size[axis].min(level[axis].saturating_sub(region.origin[axis]))
        }),
        ..*region
    }
}

pub fn list_aspects(format: Format) -> impl Iterator<Item = Aspect> {
    [
        format.is_color().then_some(Aspect::Color),
        format.has_depth().then_some(Aspect::Depth),
        format.has_stencil().then_some(Aspect::Stencil),
    ]
    .into_iter()
    .flatten()
}
