//! Tracks the images that a batch uses, and declares what the draws or dispatches of a pass access.

use std::sync::Arc;

use ash::vk::{self, ImageLayout};
use vitriol_pipe::{Error, Result, Stage, ViewDesc};

use super::Encoder;
use crate::command::Dirty;
use crate::command::barrier::{Barrier, Scope};
use crate::command::buffer_tracker::BufferAccess;
use crate::command::image_acquire::{TransferImage, copy_between_backings};
use crate::command::image_state::{ImageAccess, NO_PASS};
use crate::command::image_tracker::{DeclaredView, Ghost, ImageIndex, TrackedView};
use crate::memory::BufferSlice;
use crate::resource::image::{BackingKind, Image, Subresources, View};

/// An access needs a barrier that the open render pass cannot have. The access was not declared, and succeeds in a new
/// pass that begins with it.
#[derive(Debug)]
pub struct PassConflict;

/// An image that a shader accesses.
#[derive(Clone, Copy)]
pub struct ShaderImage {
    pub view: TrackedView,
    pub scope: Scope,
}

impl Encoder {
    /// Keeps `image` alive until the batch has finished.
    #[inline(always)]
    pub fn track_image(&mut self, image: &Arc<Image>) -> ImageIndex {
        match self.main.images.find_recent(image) {
            Some(index) => index,
            None => self.look_up_image(image),
        }
    }

    #[inline(never)]
    fn look_up_image(&mut self, image: &Arc<Image>) -> ImageIndex {
        if self.main.images.is_empty()
            && let Some(tracker) = self.in_flight.take_idle_tracker()
        {
            self.main.images = tracker;
        }
        self.count_image(image);
        self.main.images.find_or_add(image)
    }

    /// `image` may be new and deleted next, so the images created since the last call count as retained memory.
    pub(super) fn count_image(&mut self, image: &Image) {
        self.batch.retained_bytes += self.device.memory.take_new_image_bytes();
        self.counters.image_promotions += u64::from(image.take_uncounted_promotion());
    }

    /// Like [`Encoder::track_image`], for the image's general backing. This may end the pass.
    pub fn track_promoted_image(&mut self, image: &Arc<Image>) -> Result<ImageIndex> {
        let old = self.track_image(image);
        if self.main.images[old].backing_kind == BackingKind::General {
            return Ok(old);
        }
        let backing = image.promote()?;
        self.count_image(image);
        let all = Subresources::of_image(&image.desc);
        self.end_pass();
        self.flush_pending_loads(old, &all);

        let new = self.main.images.add(image, backing);
        let mut barrier = Barrier::default();
        let [from, to] = [
            (old, Scope::TRANSFER_READ, ImageLayout::TRANSFER_SRC_OPTIMAL),
            (
                new,
                Scope::TRANSFER_WRITE,
                ImageLayout::TRANSFER_DST_OPTIMAL,
            ),
        ]
        .map(|(index, scope, layout)| {
            let tracked = &mut self.main.images[index];
            let operand = TransferImage::new(&tracked.backing, layout);
            let mut access = ImageAccess::new(scope, operand.layout, NO_PASS);
            access.overwrites = index == new;
            tracked.access(&all, &access, &mut barrier);
            operand
        });
        self.record_barrier(&mut barrier);
        copy_between_backings(&mut self.batch.main, image, &all, from, to);
        // Later transfers do not know the regions of this one.
        self.record_barrier(&mut Barrier::after_all_work(Scope::ALL));
        self.batch.command_count += 1;
        Ok(new)
    }

    /// Keeps the image of `view` alive until the batch has finished. This may end the pass.
    #[inline(always)]
    pub fn track_view(&mut self, view: &View) -> Result<TrackedView> {
        let image = self.track_image(&view.image);
        match view.raw_views[self.main.images[image].backing_kind as usize].get() {
            Some(&raw) => Ok(TrackedView {
                image,
                raw,
                desc: view.desc,
            }),
            None => self.track_view_of_other_backing(view, image),
        }
    }

    #[cold]
    fn track_view_of_other_backing(
        &mut self,
        view: &View,
        mut image: ImageIndex,
    ) -> Result<TrackedView> {
        if !self.main.images[image].backing.supports_view(&view.desc) {
            image = self.track_promoted_image(&view.image)?;
        }
        let backing = &self.main.images[image].backing;
        let raw = backing.get_view(&view.desc)?;
        view.raw_views[backing.kind as usize].get_or_init(|| raw);
        Ok(TrackedView {
            image,
            raw,
            desc: view.desc,
        })
    }

    /// Returns the equivalent of `view` in the backing that the batch uses now.
    pub(super) fn follow_promotion(&self, view: TrackedView) -> Result<TrackedView> {
        let Some(image) = self.main.images[view.image].successor else {
            return Ok(view);
        };
        let raw = self.main.images[image].backing.get_view(&view.desc)?;
        Ok(TrackedView { image, raw, ..view })
    }

    /// Makes the rest of the open pass sample `ghost` in place of a level of `image`. Returns true if the image had no
    /// ghost. Bound views must be declared again, and the ghost must be [taken](Encoder::take_ghost) when the pass ends.
    pub fn set_ghost(&mut self, image: ImageIndex, ghost: Ghost) -> bool {
        let tracked = &mut self.main.images[image];
        tracked.last_declared = DeclaredView::default();
        tracked.ghost.replace(ghost).is_none()
    }

    pub fn take_ghost(&mut self, image: ImageIndex) -> Option<Ghost> {
        self.main.images[image].ghost.take()
    }

    /// Returns true if the open pass can only sample `level` of `image`, so that a ghost can replace it.
    pub fn can_ghost(&self, image: ImageIndex, level: u32) -> bool {
        let tracked = &self.main.images[image];
        // Storage views and bindless handles need a general backing.
        tracked.backing_kind == BackingKind::Optimal
            && (tracked.ghost.as_ref()).is_none_or(|ghost| ghost.level == level)
            && (self.render_pass.as_ref()).is_some_and(|pass| !pass.renders_to(image))
    }

    /// Returns the declaration of `view`, if it is the last view of its image that the open pass has declared, or if
    /// draws of `stage` can sample it as they did in an earlier batch.
    #[inline(always)]
    pub fn find_declared_view(
        &mut self,
        view: &View,
        stage: Stage,
    ) -> Option<(ImageIndex, DeclaredView)> {
        let image = self.main.images.find_recent(&view.image)?;
        let tracked = &mut self.main.images[image];
        let raw = *view.raw_views[tracked.backing_kind as usize].get()?;
        if tracked.last_declared.pass != self.pass_id || tracked.last_declared.raw != raw {
            let continues_pass = self.render_pass.is_some()
                && stage != Stage::Compute
                && !self.dirty.intersects(Dirty::PASS | Dirty::ATTACHMENTS);
            let has_other_access = tracked.ghost.is_some() || self.pending_loads.has_image(image);
            if !continues_pass || has_other_access {
                return None;
            }
            tracked
                .try_repeat_sampling(raw, self.pass_id)
                .then_some(())?;
        }
        Some((image, tracked.last_declared))
    }

    /// Declares a shader's access for the open pass, and returns the view and layout for its descriptor.
    #[inline(always)]
    pub fn declare_image(
        &mut self,
        view: &TrackedView,
        scope: Scope,
    ) -> std::result::Result<DeclaredView, PassConflict> {
        let last = self.main.images[view.image].last_declared;
        if last.pass == self.pass_id && last.raw == view.raw {
            return Ok(last);
        }
        self.declare_new_image(view, scope)
    }

    #[cold]
    fn report_conflict(&mut self, error: Error) -> PassConflict {
        self.set_deferred_error(error);
        PassConflict
    }

    #[inline(never)]
    fn declare_new_image(
        &mut self,
        view: &TrackedView,
        scope: Scope,
    ) -> std::result::Result<DeclaredView, PassConflict> {
        let view = self
            .follow_promotion(*view)
            .map_err(|error| self.report_conflict(error))?;
        let pass = self.pass_id;
        let tracked = &self.main.images[view.image];
        let levels = view.desc.first_level..view.desc.first_level + view.desc.levels;
        if let Some(ghost) = (tracked.ghost.as_ref()).filter(|ghost| levels.contains(&ghost.level))
        {
            if levels.len() > 1 {
                return Err(PassConflict);
            }
            let raw = ghost.backing.get_view(&ViewDesc {
                first_level: 0,
                ..view.desc
            });
            return Ok(DeclaredView {
                pass,
                raw: raw.map_err(|error| self.report_conflict(error))?,
                layout: ImageLayout::GENERAL,
            });
        }
        let layout = match tracked.feedback_layout {
            Some((feedback_pass, layout)) if feedback_pass == pass => layout,
            _ if scope == Scope::INPUT_ATTACHMENT => ImageLayout::GENERAL,
            _ => tracked.backing.select_layout(get_sampled_layout(&view)),
        };
        let access = ImageAccess::new(scope, layout, pass);
        let subresources = Subresources::of_view(&tracked.image.desc, &view.desc);
        let has_conflict = if tracked
            .states
            .get_uniform()
            .is_some_and(|state| !state.is_used())
        {
            self.is_pass_committed() && self.has_pending_load(view.image, &subresources)
        } else if self.is_pass_committed() {
            tracked.any_state(&subresources, |state| {
                state.get_dependency(&access).is_some()
            }) || self.has_pending_load(view.image, &subresources)
        } else {
            tracked.any_state(&subresources, |state| state.conflicts_in_pass(&access))
        };
        if has_conflict {
            return Err(PassConflict);
        }
        self.flush_pending_loads(view.image, &subresources);
        let tracked = &mut self.main.images[view.image];
        tracked.access(&subresources, &access, &mut self.pass_barrier);
        tracked.last_declared = DeclaredView {
            pass,
            raw: view.raw,
            layout,
        };
        Ok(tracked.last_declared)
    }

    /// Declares a read if that needs no search, and returns whether it did. It may precede the draw, and even its pass.
    #[inline(always)]
    pub fn try_declare_read(&mut self, slice: BufferSlice) -> bool {
        let buffers = &mut self.main.buffers;
        let is_free_of_hazards = self.deferred_writes.is_empty() && !buffers.has_pending_writes();
        if is_free_of_hazards {
            buffers.add_pass_access(BufferAccess::read(slice));
        }
        is_free_of_hazards
    }

    /// Declares a buffer access for the open pass.
    #[inline(always)]
    pub fn declare_buffer(
        &mut self,
        access: BufferAccess,
    ) -> std::result::Result<(), PassConflict> {
        if self.deferred_writes.overlaps(access.slice) {
            return Err(PassConflict);
        }
        if self.main.buffers.has_hazard(access) {
            if self.is_pass_committed() {
                return Err(PassConflict);
            }
            self.main.buffers.request_barrier();
        }
        self.main.buffers.add_pass_access(access);
        Ok(())
    }
}

/// A depth image is sampled in the layout of a read-only attachment, so that a pass can use it as both.
fn get_sampled_layout(view: &TrackedView) -> vk::ImageLayout {
    if view.desc.format.is_color() {
        ImageLayout::SHADER_READ_ONLY_OPTIMAL
    } else {
        ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
    }
}
