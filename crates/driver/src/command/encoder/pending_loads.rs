//! Clears and invalidations that wait for a render pass, whose load operations they become.
//!
//! The open pass never uses a subresource that has a pending load, and pending loads never overlap. Any other access to
//! such a subresource first executes the clear in a render pass of its own.

mod tile_copy;

use ash::vk;
use smallvec::SmallVec;
use vitriol_pipe::{Aspect, Framebuffer, MAX_COLOR_ATTACHMENTS, Result};

use super::Encoder;
use crate::command::Dirty;
use crate::command::barrier::Barrier;
use crate::command::image_state::{ImageAccess, NO_PASS};
use crate::command::image_tracker::{ImageIndex, TrackedView};
use crate::command::rendering::{
    Attachment, Load, PerAspect, RenderArea, Rendering, get_aspect_index,
};
use crate::resource::image::{Subresources, View};

/// Each new access searches the pending loads linearly.
const MAX_PENDING_LOADS: usize = 32;

#[derive(Default)]
pub struct ClearValues {
    pub colors: [Option<vk::ClearValue>; MAX_COLOR_ATTACHMENTS],
    pub depth: Option<vk::ClearValue>,
    pub stencil: Option<vk::ClearValue>,
}

struct PendingLoad {
    attachment: Attachment,
    subresources: Subresources,
    area: RenderArea,
    /// The attachments of one clear have the same number, and can share a render pass.
    clear_number: u64,
}

#[derive(Default)]
pub struct PendingLoads {
    list: Vec<PendingLoad>,
    clear_count: u64,
    tiles: tile_copy::Tiles,
}

impl PendingLoads {
    fn find_overlapping(&self, image: ImageIndex, subresources: &Subresources) -> Option<usize> {
        self.list.iter().position(|pending| {
            pending.attachment.view.image == image && pending.subresources.overlaps(subresources)
        })
    }

    #[inline]
    pub(super) fn has_image(&self, image: ImageIndex) -> bool {
        self.list
            .iter()
            .any(|pending| pending.attachment.view.image == image)
    }

    /// Removes the loads that a pass over `area` of `view` can perform.
    pub fn take(&mut self, view: &TrackedView, area: RenderArea) -> Option<PerAspect<Load>> {
        let position = self
            .list
            .iter()
            .position(|pending| pending.attachment.view.raw == view.raw && pending.area == area)?;
        Some(self.list.remove(position).attachment.loads)
    }
}

impl Encoder {
    /// Clears all of `framebuffer` when a pass next renders to it.
    pub fn defer_clear(&mut self, framebuffer: &Framebuffer, values: &ClearValues) -> Result<()> {
        self.end_pass();
        self.batch.command_count += 1;
        let rendering = self.track_attachments(framebuffer)?;
        self.pending_loads.clear_count += 1;
        let clear_number = self.pending_loads.clear_count;
        for mut attachment in rendering.attachments {
            let values = match attachment.location {
                Some(location) => [values.colors[location as usize], None],
                None => [values.depth, values.stencil],
            };
            attachment.loads = values.map(|value| value.map_or(Load::Keep, Load::Clear));
            attachment.is_implicitly_resolved = false;
            if !attachment.has_clear() {
                continue;
            }
            let is_cleared = self.try_clear_with_tiles(&attachment, rendering.area);
            if !is_cleared {
                self.defer_load(attachment, rendering.area, clear_number);
            }
        }
        Ok(())
    }

    /// Lets passes skip storing and loading `aspect` of the attachment `view`, whose contents become undefined.
    pub fn invalidate_view(&mut self, view: &View, aspect: Aspect) -> Result<()> {
        if aspect == Aspect::Stencil {
            view.image.mark_stencil_written();
        }
        let tracked_view = self.track_view(view)?;
        // A flush must drop the invalidation, which would otherwise discard what another context renders later.
        self.batch.command_count += 1;
        let attachment = self
            .render_pass
            .as_mut()
            .and_then(|pass| pass.find_attachment(|other| other.raw == tracked_view.raw));
        if let Some(attachment) = attachment {
            attachment.is_discarded[get_aspect_index(aspect)] = true;
            self.dirty |= Dirty::ATTACHMENTS;
            return Ok(());
        }
        let subresources = Subresources::of_view(&view.image.desc, &view.desc);
        if !self.main.images[tracked_view.image].is_used_by(&subresources, self.pass_id)
            && !self.is_pass_committed()
        {
            let mut is_discarded = PerAspect::default();
            is_discarded[get_aspect_index(aspect)] = true;
            let area = RenderArea::of_view(&view.image.desc, &tracked_view);
            self.defer_discard(tracked_view, area, is_discarded);
        }
        Ok(())
    }

    pub(super) fn defer_discard(
        &mut self,
        view: TrackedView,
        area: RenderArea,
        is_discarded: PerAspect<bool>,
    ) {
        // A pass that clears the attachment and does not store it leaves the memory unwritten.
        let tracked = &mut self.main.images[view.image];
        tracked.require_initialization(&Subresources::of_view(&tracked.image.desc, &view.desc));
        let mut attachment = Attachment::new(view.desc.format.is_color().then_some(0), view);
        attachment.loads = is_discarded.map(|is_discarded| match is_discarded {
            true if self.device.adapter.tuning.is_tiler => Load::DiscardToZero,
            true => Load::Discard,
            false => Load::Keep,
        });
        self.pending_loads.clear_count += 1;
        self.defer_load(attachment, area, self.pending_loads.clear_count);
    }

    fn defer_load(&mut self, mut attachment: Attachment, area: RenderArea, clear_number: u64) {
        let view = attachment.view;
        let earlier_loads = self.pending_loads.take(&view, area).unwrap_or_default();
        for (load, earlier_load) in attachment.loads.iter_mut().zip(earlier_loads) {
            if matches!(load, Load::Keep) {
                *load = earlier_load;
            }
        }
        let image = &self.main.images[view.image].image;
        let subresources = Subresources::of_view(&image.desc, &view.desc);
        self.flush_pending_loads(view.image, &subresources);
        if self.pending_loads.list.len() == MAX_PENDING_LOADS {
            self.execute_pending_load(0);
        }
        self.pending_loads.list.push(PendingLoad {
            attachment,
            subresources,
            area,
            clear_number,
        });
    }

    pub(super) fn has_pending_load(&self, image: ImageIndex, subresources: &Subresources) -> bool {
        self.pending_loads
            .find_overlapping(image, subresources)
            .is_some()
    }

    /// Drops the pending loads within `subresources`, which are about to be overwritten.
    pub(super) fn drop_pending_loads(&mut self, image: ImageIndex, subresources: &Subresources) {
        self.pending_loads.list.retain(|pending| {
            pending.attachment.view.image != image || pending.subresources != *subresources
        });
    }

    /// Executes the pending loads that overlap `subresources`. No committed pass may be open.
    #[inline]
    pub(super) fn flush_pending_loads(&mut self, image: ImageIndex, subresources: &Subresources) {
        while let Some(position) = self.pending_loads.find_overlapping(image, subresources) {
            self.execute_pending_load(position);
        }
    }

    /// Executes all pending clears, unless a committed pass is open.
    pub fn flush_all_pending_loads(&mut self) {
        while !self.pending_loads.list.is_empty() && !self.is_pass_committed() {
            self.execute_pending_load(0);
        }
    }

    #[inline(never)]
    fn execute_pending_load(&mut self, position: usize) {
        let PendingLoad {
            area, clear_number, ..
        } = self.pending_loads.list[position];
        let mut attachments: SmallVec<_> = (self.pending_loads.list)
            .extract_if(.., |pending| pending.clear_number == clear_number)
            .map(|pending| pending.attachment)
            .filter(Attachment::has_clear)
            .collect();
        if attachments.is_empty() {
            return;
        }
        let mut barrier = Barrier::default();
        for attachment in &mut attachments {
            let (scope, layout) = Attachment::get_usage(attachment);
            let access = ImageAccess::new(scope, layout, NO_PASS);
            let tracked = &mut self.main.images[attachment.view.image];
            attachment.layout = tracked.access_attachment(attachment, area, access, &mut barrier);
        }
        self.record_barrier(&mut barrier);
        let rendering = Rendering {
            attachments,
            area,
            samples: 1,
        };
        let stream = self.batch.get_stream(self.render_pass.is_some());
        rendering.record_begin(stream, &mut self.counters);
        // SAFETY: the previous command began a render pass.
        unsafe { record!(in stream, raw.cmd_end_rendering()) };
    }
}
