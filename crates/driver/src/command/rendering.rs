//! The attachments of a render pass, with their load, store and resolve operations.

use ash::vk;
use smallvec::{SmallVec, smallvec};
use vitriol_pipe::{Aspect, Counters, MAX_COLOR_ATTACHMENTS, TextureDesc};

use super::Stream;
use super::barrier::Scope;
use super::image_tracker::TrackedView;
use crate::device::ENABLED_FEEDBACK_LOOP;
use crate::resource::image::list_aspects;
use crate::util::convert;

#[derive(Clone, Copy, Default)]
pub enum Load {
    #[default]
    Keep,
    Discard,
    /// Like `Discard`, on a GPU whose tile memory may hold the pixels of another process.
    DiscardToZero,
    Clear(vk::ClearValue),
}

/// A value for the color or depth aspect, and one for the stencil aspect.
pub type PerAspect<T> = [T; 2];

pub fn get_aspect_index(aspect: Aspect) -> usize {
    usize::from(aspect == Aspect::Stencil)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RenderArea {
    pub width: u32,
    pub height: u32,
    pub layers: u32,
}

#[derive(Clone, Copy)]
pub struct Attachment {
    /// The fragment output location. `None` for the depth and stencil attachment.
    pub location: Option<u32>,
    pub view: TrackedView,
    pub layout: vk::ImageLayout,
    pub loads: PerAspect<Load>,
    /// The application invalidated the aspect after the last draw.
    pub is_discarded: PerAspect<bool>,
    pub is_read_only: bool,
    /// The image has one sample, and the pass renders to a temporary one with several.
    pub is_implicitly_resolved: bool,
    pub resolve_target: Option<ResolveTarget>,
    /// The pass declares a feedback loop although the attachment is in the general layout.
    pub has_general_feedback_loop: bool,
}

/// The view that a pass resolves an attachment to.
#[derive(Clone, Copy)]
pub struct ResolveTarget {
    pub view: vk::ImageView,
    pub layout: vk::ImageLayout,
    pub is_resolved: PerAspect<bool>,
}

impl Attachment {
    pub fn new(location: Option<u32>, view: TrackedView) -> Self {
        Self {
            location,
            view,
            layout: vk::ImageLayout::UNDEFINED,
            loads: Default::default(),
            is_discarded: Default::default(),
            is_read_only: false,
            is_implicitly_resolved: false,
            resolve_target: None,
            has_general_feedback_loop: false,
        }
    }

    pub fn list_aspects(&self) -> impl Iterator<Item = Aspect> + use<> {
        list_aspects(self.view.desc.format)
    }

    fn is_cleared(&self, aspect: Aspect) -> bool {
        matches!(self.loads[get_aspect_index(aspect)], Load::Clear(_))
    }

    pub fn has_clear(&self) -> bool {
        self.list_aspects().any(|aspect| self.is_cleared(aspect))
    }

    /// Returns true if the load operations replace every texel of the view's subresources.
    pub fn overwrites(&self, image: &TextureDesc, area: RenderArea) -> bool {
        area.covers(image, &self.view) && self.list_aspects().all(|aspect| self.is_cleared(aspect))
    }

    /// Returns the accesses and the optimal layout of the attachment, if no shader reads it.
    pub fn get_usage(&self) -> (Scope, vk::ImageLayout) {
        use vk::ImageLayout as Layout;

        if self.view.desc.format.is_color() {
            (Scope::COLOR_ATTACHMENT, Layout::COLOR_ATTACHMENT_OPTIMAL)
        } else if self.is_read_only {
            let scope = Scope::READ_ONLY_DEPTH_ATTACHMENT;
            (scope, Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL)
        } else if self.is_implicitly_resolved || self.resolve_target.is_some() {
            // Vulkan resolves depth in the color output stage.
            let scope = Scope::DEPTH_ATTACHMENT.union(Scope::COLOR_ATTACHMENT);
            (scope, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL)
        } else {
            let scope = Scope::DEPTH_ATTACHMENT;
            (scope, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL)
        }
    }

    fn describe_aspect(&self, aspect: Aspect) -> vk::RenderingAttachmentInfo<'static> {
        let index = get_aspect_index(aspect);
        let format = self.view.desc.format;
        let (load, clear_value) = match self.loads[index] {
            Load::Keep => (vk::AttachmentLoadOp::LOAD, Default::default()),
            Load::Discard => (vk::AttachmentLoadOp::DONT_CARE, Default::default()),
            Load::DiscardToZero => (vk::AttachmentLoadOp::CLEAR, Default::default()),
            Load::Clear(value) => (vk::AttachmentLoadOp::CLEAR, value),
        };
        let store = if self.is_read_only {
            vk::AttachmentStoreOp::NONE
        } else if self.is_discarded[index] {
            vk::AttachmentStoreOp::DONT_CARE
        } else {
            vk::AttachmentStoreOp::STORE
        };
        let resolve_target = (self.resolve_target).filter(|target| target.is_resolved[index]);
        let resolve_mode = if !self.is_implicitly_resolved && resolve_target.is_none() {
            vk::ResolveModeFlags::NONE
        } else if format.is_color() && !format.is_integer() {
            vk::ResolveModeFlags::AVERAGE
        } else {
            vk::ResolveModeFlags::SAMPLE_ZERO
        };
        let mut info = vk::RenderingAttachmentInfo::default();
        if self.has_general_feedback_loop {
            info.p_next = std::ptr::from_ref(&ENABLED_FEEDBACK_LOOP).cast();
        }
        info.image_view(self.view.raw)
            .image_layout(self.layout)
            .load_op(load)
            .store_op(store)
            .clear_value(clear_value)
            .resolve_mode(resolve_mode)
            .resolve_image_view(resolve_target.map_or(vk::ImageView::null(), |target| target.view))
            .resolve_image_layout(resolve_target.map_or(self.layout, |target| target.layout))
    }
}

impl RenderArea {
    pub fn of_view(image: &TextureDesc, view: &TrackedView) -> Self {
        let [width, height, _] = image.level_size(view.desc.first_level);
        Self {
            width,
            height,
            layers: view.desc.layers,
        }
    }

    /// Returns true if the area contains every texel of the subresources of `view`.
    pub fn covers(self, image: &TextureDesc, view: &TrackedView) -> bool {
        let slice_count = image.level_size(view.desc.first_level)[2] / image.layers;
        self == Self::of_view(image, view) && self.layers >= slice_count
    }
}

pub struct Rendering {
    pub attachments: SmallVec<[Attachment; 2]>,
    pub area: RenderArea,
    pub samples: u32,
}

impl Rendering {
    /// Records `vkCmdBeginRendering`.
    pub fn record_begin(&self, stream: &mut Stream, counters: &mut Counters) {
        let unused = vk::RenderingAttachmentInfo::default();
        // The depth and stencil attachments, followed by the color attachments.
        let mut infos: SmallVec<[_; MAX_COLOR_ATTACHMENTS + 2]> = smallvec![unused; 2];
        for attachment in &self.attachments {
            for aspect in attachment.list_aspects() {
                let info = attachment.describe_aspect(aspect);
                counters.attachment_loads += u64::from(info.load_op == vk::AttachmentLoadOp::LOAD);
                counters.attachment_stores +=
                    u64::from(info.store_op == vk::AttachmentStoreOp::STORE);
                let index = attachment
                    .location
                    .map_or(get_aspect_index(aspect), |location| location as usize + 2);
                infos.resize(infos.len().max(index + 1), unused);
                infos[index] = info;
            }
        }
        counters.render_passes += 1;
        let is_implicitly_resolved = self
            .attachments
            .iter()
            .any(|attachment| attachment.is_implicitly_resolved);
        let samples = convert::samples(self.samples);
        let RenderArea {
            width,
            height,
            layers,
        } = self.area;
        let infos = stream.push_data(&infos);
        // SAFETY: the data reference belongs to this stream, and the batch keeps the attachments alive.
        stream.push(move |executor| unsafe {
            let infos = executor.data.get(infos);
            let mut info = vk::RenderingInfo::default()
                .render_area(vk::Extent2D { width, height }.into())
                .layer_count(layers)
                .depth_attachment(&infos[0])
                .stencil_attachment(&infos[1])
                .color_attachments(&infos[2..]);
            let mut resolve = vk::MultisampledRenderToSingleSampledInfoEXT::default()
                .multisampled_render_to_single_sampled_enable(true)
                .rasterization_samples(samples);
            if is_implicitly_resolved {
                info = info.push_next(&mut resolve);
            }
            executor
                .device
                .raw
                .cmd_begin_rendering(executor.commands, &info)
        });
    }
}
