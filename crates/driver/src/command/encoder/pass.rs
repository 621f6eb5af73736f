//! Render passes and sequences of dispatches. A render pass begins at its first draw or partial clear, and ends at a
//! command that conflicts with it.

use std::sync::Arc;

use ash::vk::{self, ImageLayout, PipelineStageFlags2 as Stages};
use smallvec::SmallVec;
use vitriol_pipe::{Aspect, Framebuffer, MAX_FEEDBACK_BUFFERS, Result, ViewDesc};

use super::{Encoder, ShaderImage};
use crate::command::Dirty;
use crate::command::barrier::{Barrier, Scope};
use crate::command::image_state::{ImageAccess, NO_PASS, PassId};
use crate::command::image_tracker::{ImageIndex, TrackedView};
use crate::command::rendering::{
    Attachment, PerAspect, RenderArea, Rendering, ResolveTarget, get_aspect_index,
};
use crate::resource::image::{Image, Subresources, View, list_aspects};
use crate::util::convert;

pub struct RenderPass {
    rendering: Rendering,
    /// The prelude is closed, so the pass's barrier and attachment operations are final.
    pub is_committed: bool,
    /// A transfer was moved to the prelude, so more are likely.
    pub has_transfers: bool,
    /// The size of the main stream when the pass began.
    pub start_bytes: usize,
}

impl RenderPass {
    pub fn find_attachment(
        &mut self,
        predicate: impl Fn(&TrackedView) -> bool,
    ) -> Option<&mut Attachment> {
        let mut attachments = self.rendering.attachments.iter_mut();
        attachments.find(|attachment| predicate(&attachment.view))
    }

    pub fn renders_to(&self, image: ImageIndex) -> bool {
        let mut attachments = self.rendering.attachments.iter();
        attachments.any(|attachment| attachment.view.image == image)
    }
}

/// A Vulkan query that has begun. It must end in the same render pass.
pub struct RunningQuery {
    pub pool: vk::QueryPool,
    pub index: u32,
    pub vertex_stream: Option<u32>,
}

/// The locations at which transform feedback stores its offsets when it ends.
#[derive(Clone, Copy)]
pub struct CaptureCounters {
    pub buffers: [vk::Buffer; MAX_FEEDBACK_BUFFERS],
    pub offsets: [u64; MAX_FEEDBACK_BUFFERS],
}

fn list_attachments(framebuffer: &Framebuffer) -> impl Iterator<Item = (Option<u32>, &View)> {
    let colors = (0..).map(Some).zip(&framebuffer.colors);
    colors
        .chain([(None, &framebuffer.depth_stencil)])
        .filter_map(|(location, view)| Some((location, View::of(view.as_ref()?))))
}

fn get_render_area(framebuffer: &Framebuffer) -> RenderArea {
    RenderArea {
        width: framebuffer.width,
        height: framebuffer.height,
        layers: framebuffer.layers.max(1),
    }
}

impl Encoder {
    #[inline(always)]
    pub fn has_render_pass(&self) -> bool {
        self.render_pass.is_some()
    }

    pub fn get_render_pass_id(&self) -> Option<PassId> {
        self.has_render_pass().then_some(self.pass_id)
    }

    #[inline(always)]
    pub(super) fn is_pass_committed(&self) -> bool {
        (self.render_pass.as_ref()).is_some_and(|pass| pass.is_committed)
    }

    #[inline]
    pub fn has_read_only_attachment(&self) -> bool {
        let get_last = |pass: &RenderPass| {
            pass.rendering
                .attachments
                .last()
                .map(|last| last.is_read_only)
        };
        self.render_pass.as_ref().and_then(get_last) == Some(true)
    }

    /// Returns true if shaders of the open render pass read an image that the pass writes as an attachment.
    pub fn has_feedback_loop(&self) -> bool {
        let mut attachments =
            (self.render_pass.iter()).flat_map(|pass| &pass.rendering.attachments);
        attachments.any(|attachment| {
            let layout = self.main.images[attachment.view.image].feedback_layout;
            layout.is_some_and(|(pass, _)| pass == self.pass_id)
        })
    }

    /// Records `barrier` before the open render pass, or else in order.
    pub(super) fn record_barrier(&mut self, barrier: &mut Barrier) {
        let stream = self.batch.get_stream(self.render_pass.is_some());
        self.counters.barriers += u64::from(barrier.record(stream));
    }

    /// Continues the open render pass if it has the attachments of `framebuffer`, and returns whether it does.
    pub fn resume_render_pass(
        &mut self,
        framebuffer: &Framebuffer,
        writes_depth_stencil: bool,
    ) -> bool {
        if writes_depth_stencil && self.has_read_only_attachment() {
            return false;
        }
        let Some(RenderPass { rendering, .. }) = &mut self.render_pass else {
            return false;
        };
        let identify =
            |location, image: &Arc<Image>, desc: ViewDesc| (location, Arc::as_ptr(image), desc);
        let attached = rendering.attachments.iter().map(|attachment| {
            let image = &self.main.images[attachment.view.image].image;
            identify(attachment.location, image, attachment.view.desc)
        });
        let continues = !self.dirty.contains(Dirty::PASS)
            && rendering.area == get_render_area(framebuffer)
            && rendering.samples == framebuffer.samples
            && list_attachments(framebuffer)
                .map(|(location, view)| identify(location, &view.image, view.desc))
                .eq(attached);
        if continues {
            for attachment in &mut rendering.attachments {
                attachment.is_discarded = Default::default();
            }
        }
        continues
    }

    pub(super) fn track_attachments(&mut self, framebuffer: &Framebuffer) -> Result<Rendering> {
        let mut attachments = SmallVec::<[Attachment; 2]>::new();
        for (location, view) in list_attachments(framebuffer) {
            let mut attachment = Attachment::new(location, self.track_view(view)?);
            attachment.is_implicitly_resolved = view.image.desc.samples < framebuffer.samples;
            attachments.push(attachment);
        }
        for attachment in &mut attachments {
            attachment.view = self.follow_promotion(attachment.view)?;
        }
        Ok(Rendering {
            attachments,
            area: get_render_area(framebuffer),
            samples: framebuffer.samples,
        })
    }

    /// Returns the accesses of `shader_images` to the attachment `view`.
    fn find_shader_access(&self, view: &TrackedView, shader_images: &[ShaderImage]) -> Scope {
        let image = &self.main.images[view.image].image;
        let get_subresources = |view: &TrackedView| Subresources::of_view(&image.desc, &view.desc);
        shader_images
            .iter()
            .filter(|other| Arc::ptr_eq(&self.main.images[other.view.image].image, image))
            .filter(|other| get_subresources(&other.view).overlaps(&get_subresources(view)))
            .fold(Scope::NONE, |scope, other| scope.union(other.scope))
    }

    /// Returns true if the open pass can declare a feedback loop for its attachment `image`.
    fn can_declare_feedback_loop(&self, image: ImageIndex, shader_images: &[ShaderImage]) -> bool {
        let tracked = &self.main.images[image];
        let is_input_attachment = shader_images.iter().any(|other| {
            other.scope == Scope::INPUT_ATTACHMENT
                && Arc::ptr_eq(&self.main.images[other.view.image].image, &tracked.image)
        });
        tracked.backing.supports_feedback_loops() && !is_input_attachment
    }

    /// Ends the open pass, and begins a render pass. The first draw accesses `shader_images`, which may include the
    /// attachments.
    pub fn begin_render_pass(
        &mut self,
        framebuffer: &Framebuffer,
        shader_images: &[ShaderImage],
        writes_depth_stencil: bool,
    ) -> Result<()> {
        self.end_pass();
        self.enqueue_if_large();
        let mut rendering = self.track_attachments(framebuffer)?;
        let area = rendering.area;
        let mut shader_scopes = SmallVec::<[Scope; 4]>::new();
        for attachment in &mut rendering.attachments {
            let shader_scope = self.find_shader_access(&attachment.view, shader_images);
            // A load operation is not ordered before the reads of a shader.
            if shader_scope == Scope::NONE {
                let loads = self.pending_loads.take(&attachment.view, area);
                attachment.loads = loads.unwrap_or_default();
            } else if attachment.location.is_none() && !attachment.is_implicitly_resolved {
                attachment.is_read_only = !writes_depth_stencil;
            }
            shader_scopes.push(shader_scope);
        }
        for Attachment { view, .. } in &rendering.attachments {
            let image = &self.main.images[view.image].image;
            self.flush_pending_loads(view.image, &Subresources::of_view(&image.desc, &view.desc));
        }

        self.open_pass();
        let mut feedback_aspects = vk::ImageAspectFlags::empty();
        for (attachment, shader_scope) in rendering.attachments.iter_mut().zip(shader_scopes) {
            let image = attachment.view.image;
            let (scope, mut layout) = attachment.get_usage();
            if shader_scope != Scope::NONE && !attachment.is_read_only {
                layout = ImageLayout::GENERAL;
                if self.can_declare_feedback_loop(image, shader_images) {
                    let backing = &self.main.images[image].backing;
                    layout =
                        backing.select_layout(ImageLayout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT);
                    attachment.has_general_feedback_loop = layout == ImageLayout::GENERAL;
                    feedback_aspects |= convert::aspects(attachment.view.desc.format);
                }
                self.main.images[image].feedback_layout = Some((self.pass_id, layout));
            }
            let access = ImageAccess::new(scope.union(shader_scope), layout, self.pass_id);
            let barrier = &mut self.pass_barrier;
            attachment.layout =
                self.main.images[image].access_attachment(attachment, area, access, barrier);
        }
        self.render_pass = Some(RenderPass {
            rendering,
            is_committed: false,
            has_transfers: false,
            start_bytes: self.batch.main.size_in_bytes(),
        });
        self.batch.main.push(|executor| executor.execute_prelude());
        if self.device.declares_feedback_loops() {
            // SAFETY: the state is dynamic in every pipeline, and the aspects' attachments declare their loops.
            unsafe {
                record_raw!(
                    self,
                    feedback_loop.cmd_set_attachment_feedback_loop_enable_ext(feedback_aspects)
                )
            };
        }
        self.dirty -= Dirty::PASS | Dirty::ATTACHMENTS;
        self.dirty |= Dirty::RESOURCES;
        Ok(())
    }

    fn open_pass(&mut self) {
        self.pass_count += 1;
        self.pass_id = self.pass_count;
        self.batch.command_count += 1;
    }

    /// Makes the open render pass resolve `aspect` of all of its attachment `source` to `target`, which has the same
    /// format and size. Returns false if it cannot.
    pub fn resolve_in_pass(
        &mut self,
        source: &View,
        target: &View,
        aspect: Aspect,
    ) -> Result<bool> {
        if aspect == Aspect::Stencil {
            target.image.mark_stencil_written();
        }
        let source_view = self.track_view(source)?;
        let target_view = self.track_view(target)?;
        let subresources = Subresources::of_view(&target.image.desc, &target.desc);
        let area = RenderArea::of_view(&source.image.desc, &source_view);
        let has_one_aspect = list_aspects(source.desc.format).count() == 1;
        let properties = &self.device.adapter.properties.v12;
        let tracked_target = &self.main.images[target_view.image];
        let Some(pass) = self.render_pass.as_mut().filter(|pass| {
            !pass.is_committed
                && pass.rendering.area == area
                && area.covers(&target.image.desc, &target_view)
                && tracked_target.ghost.is_none()
                && (has_one_aspect || properties.independent_resolve_none == vk::TRUE)
        }) else {
            return Ok(false);
        };
        // The views may differ in their kind, which attachments ignore.
        let is_source = |view: &TrackedView| {
            let kind = source.desc.kind;
            view.image == source_view.image && ViewDesc { kind, ..view.desc } == source.desc
        };
        let Some(attachment) = pass.find_attachment(is_source) else {
            return Ok(false);
        };
        if let Some(earlier) = &mut attachment.resolve_target {
            // Depth and stencil must have the same target.
            let has_same_target = earlier.view == target_view.raw;
            earlier.is_resolved[get_aspect_index(aspect)] |= has_same_target;
            return Ok(has_same_target);
        }
        if attachment.is_read_only || tracked_target.is_used_by(&subresources, self.pass_id) {
            return Ok(false);
        }
        let (_, optimal_layout) = attachment.get_usage();
        let layout = tracked_target.backing.select_layout(optimal_layout);
        let mut is_resolved = PerAspect::default();
        is_resolved[get_aspect_index(aspect)] = true;
        attachment.resolve_target = Some(ResolveTarget {
            view: target_view.raw,
            layout,
            is_resolved,
        });
        // Later barriers must wait for the resolve too, which the pass itself orders after its other accesses.
        let (scope, _) = attachment.get_usage();
        self.main.images[source_view.image].access(
            &Subresources::of_view(&source.image.desc, &source.desc),
            &ImageAccess::new(scope, attachment.layout, self.pass_id),
            &mut Barrier::default(),
        );

        if has_one_aspect {
            self.drop_pending_loads(target_view.image, &subresources);
        }
        self.flush_pending_loads(target_view.image, &subresources);
        let mut access = ImageAccess::new(scope, layout, self.pass_id);
        access.overwrites = has_one_aspect;
        self.main.images[target_view.image].access(&subresources, &access, &mut self.pass_barrier);
        // The pass stays open for further resolves and invalidations, but another draw would change the result.
        self.dirty |= Dirty::PASS;
        Ok(true)
    }

    /// Records the barrier that the accesses of the render pass or of the next dispatch need.
    pub fn record_pass_barrier(&mut self) {
        self.main.buffers.resolve_hazards(&mut self.pass_barrier);
        let stream = self.batch.get_stream(self.render_pass.is_some());
        self.counters.barriers += u64::from(self.pass_barrier.record(stream));
    }

    fn close_prelude(&mut self) {
        self.record_pass_barrier();
        if let Some(pass) = &mut self.render_pass {
            pass.is_committed = true;
            let prelude = &mut self.batch.preludes;
            pass.rendering.record_begin(prelude, &mut self.counters);
            prelude.push(|executor| executor.end_prelude());
        }
    }

    /// Closes the prelude of the open render pass, to which more draws may be added.
    pub(super) fn commit_render_pass(&mut self) {
        if let Some(pass) = self.render_pass.as_mut().filter(|pass| !pass.is_committed) {
            for attachment in &mut pass.rendering.attachments {
                attachment.is_discarded = Default::default();
            }
            self.close_prelude();
        }
    }

    /// Ends the open render pass or sequence of dispatches. That also ends transform feedback and queries, which the
    /// next draw resumes.
    #[inline]
    pub fn end_pass(&mut self) {
        if self.has_render_pass() {
            self.end_render_pass();
        } else if self.pass_id != NO_PASS {
            // A dispatch that failed after its declarations has left their transitions here.
            self.record_pass_barrier();
            self.pass_id = NO_PASS;
            self.main
                .buffers
                .end_pass(Stages::COMPUTE_SHADER | Stages::DRAW_INDIRECT);
        }
    }

    fn end_render_pass(&mut self) {
        if !self.is_pass_committed() {
            self.close_prelude();
        }
        if let Some(CaptureCounters { buffers, offsets }) = self.capture.take() {
            let count = self.device.capabilities.limits.feedback_buffers;
            // SAFETY: capture is active, and each array has at least `count` entries.
            unsafe {
                record_raw!(
                    self,
                    feedback.cmd_end_transform_feedback_ext(0, count, &buffers, &offsets)
                )
            };
        }
        self.end_queries();
        self.end_conditional_rendering();
        // SAFETY: a render pass is open, and its queries and transform feedback have ended.
        unsafe { record!(self, raw.cmd_end_rendering()) };
        self.pass_id = NO_PASS;
        self.main.buffers.end_pass(Stages::ALL_GRAPHICS);
        self.dirty |= Dirty::PASS | Dirty::FEEDBACK;
        if let Some(RenderPass { rendering, .. }) = self.render_pass.take() {
            for attachment in &rendering.attachments {
                if attachment.is_discarded.contains(&true) {
                    self.defer_discard(attachment.view, rendering.area, attachment.is_discarded);
                }
            }
        }
        if !self.deferred_writes.is_empty() {
            let result = self.flush_deferred_writes();
            self.record_result(result);
        }
        while let Some(command) = self.after_pass.pop() {
            command(self);
        }
    }

    /// Calls `command` when the open render pass has ended.
    pub fn defer_until_pass_ends(&mut self, command: impl FnOnce(&mut Self) + Send + 'static) {
        self.after_pass.push(Box::new(command));
    }

    /// Opens a sequence of dispatches, and returns false if one is open. GL leaves hazards within it to the application.
    pub fn begin_dispatch(&mut self) -> bool {
        let is_new = self.has_render_pass() || self.pass_id == NO_PASS;
        if is_new {
            self.end_pass();
            self.open_pass();
        }
        self.batch.command_count += 1;
        is_new
    }

    pub fn begin_capture(&mut self, counters: CaptureCounters) {
        let CaptureCounters { buffers, offsets } = counters;
        let count = self.device.capabilities.limits.feedback_buffers;
        // SAFETY: a render pass is open, capture is inactive, and each array has at least `count` entries.
        unsafe {
            record_raw!(
                self,
                feedback.cmd_begin_transform_feedback_ext(0, count, &buffers, &offsets)
            )
        };
        self.capture = Some(counters);
    }

    pub fn is_capturing(&self) -> bool {
        self.capture.is_some()
    }

    /// Begins a query that is unused since its reset, and whose pool the batch keeps alive.
    pub fn begin_query(&mut self, query: RunningQuery, flags: vk::QueryControlFlags) {
        let RunningQuery { pool, index, .. } = query;
        // SAFETY: guaranteed by the caller.
        unsafe {
            match query.vertex_stream {
                Some(stream) => record_raw!(
                    self,
                    feedback.cmd_begin_query_indexed_ext(pool, index, flags, stream)
                ),
                None => record!(self, raw.cmd_begin_query(pool, index, flags)),
            }
        }
        self.running_queries.push(query);
    }

    pub fn has_running_queries(&self) -> bool {
        !self.running_queries.is_empty()
    }

    pub fn end_queries(&mut self) {
        for query in self.running_queries.drain(..) {
            let RunningQuery { pool, index, .. } = query;
            // SAFETY: the query is active, and the batch keeps its pool alive.
            unsafe {
                match query.vertex_stream {
                    Some(stream) => {
                        record_raw!(
                            self,
                            feedback.cmd_end_query_indexed_ext(pool, index, stream)
                        )
                    }
                    None => record!(self, raw.cmd_end_query(pool, index)),
                }
            }
        }
        self.dirty |= Dirty::QUERIES;
    }
}
