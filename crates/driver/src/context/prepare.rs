//! Brings the command buffer up to date before a draw: its program, state, render pass and bindings.

use smallvec::SmallVec;
use vitriol_pipe::*;

use super::Context;
use super::dynamic_state::EmittedState;
use super::shaders::get_topology_class;
use super::shading::{build_push_constants, lines_need_own_key, push_words, upload_tables};
use super::state::InputAssembly;
use crate::command::{Dirty, PassConflict, ShaderImage};
use crate::pipeline::get_used_slot_mask;
use crate::resource::image::View;
use crate::shader::{KeyFlags, PushConstant};
use crate::util::unsupported;

/// A new pass declares every access that it begins with, so a conflict there is a bug or a failed allocation.
pub(super) fn describe_conflict(_: PassConflict) -> Error {
    unsupported("the bound resources cannot be used in one pass")
}

impl Context {
    #[inline]
    pub fn bind_any_program(&mut self, handle: &Program) {
        let Some(program) = self.programs.bind_program(&mut self.encoder, handle) else {
            return;
        };
        let dirty = &mut self.encoder.dirty;
        let last = &self.state.program_info;
        let next = &program.program_info;
        *dirty |= Dirty::PROGRAM | Dirty::FEEDBACK;
        if last.outputs != next.outputs || last.has_advanced_blend != next.has_advanced_blend {
            *dirty |= Dirty::BLEND;
        }
        let reads_attachments = next.has_advanced_blend || next.fetched != 0;
        if (last.has_advanced_blend || last.fetched != 0) != reads_attachments
            || reads_attachments && last.writes_layer != next.writes_layer
        {
            // Binding a pipeline invalidates state that shader objects need, and vice versa.
            self.emitted.invalidate();
            dirty.replace(Dirty::all());
        }
        if last.primitive_class != next.primitive_class {
            *dirty |= Dirty::RASTERIZER;
        }
        self.state.program_info = *next;
    }

    /// Records the dirty state. Returns false if the draw must be skipped.
    #[inline(never)]
    pub(super) fn prepare_draw(&mut self, draw: &Draw, allows_indexing: bool) -> bool {
        let assembly = InputAssembly {
            topology: draw.topology,
            primitive_restart: draw.primitive_restart,
        };
        if assembly != self.state.assembly {
            let classes = [self.state.assembly.topology, draw.topology].map(get_topology_class);
            if classes[0] != classes[1] {
                self.encoder.dirty |= Dirty::RASTERIZER | Dirty::SHADERS;
                let is_line_or_polygon =
                    |class: &Topology| matches!(class, Topology::Lines | Topology::Triangles);
                if !classes.iter().all(is_line_or_polygon) || lines_need_own_key(&self.state) {
                    self.encoder.dirty |= Dirty::KEY;
                }
            }
            self.state.assembly = assembly;
            self.encoder.dirty |= Dirty::ASSEMBLY;
        }
        if std::mem::replace(&mut self.state.allows_indexing, allows_indexing) != allows_indexing {
            self.encoder.dirty |= Dirty::KEY;
        }
        self.record_dirty_state()
    }

    /// Returns false if the draw must be skipped.
    #[inline(always)]
    pub(super) fn record_dirty_state(&mut self) -> bool {
        self.encoder.dirty.is_empty()
            || !self.state.framebuffer_rect().is_empty()
                && self
                    .record_changes()
                    .map_err(|error| self.encoder.set_deferred_error(error))
                    .is_ok()
    }

    /// A step may set the dirty bits of later steps. If a step fails, all bits stay dirty.
    #[inline(always)]
    fn record_changes(&mut self) -> Result<()> {
        macro_rules! steps {
            ($($($bit:ident)|+ => $step:expr,)*) => {$(
                if self.encoder.dirty.intersects($(Dirty::$bit)|+) {
                    $step;
                }
            )*};
        }
        steps! {
            // A new predicate may end the render pass.
            QUERIES => self.prepare_predicate()?,
            BLEND | RASTERIZER | VIEWPORTS | PROGRAM => if self.is_emulating || self.state.may_need_emulation() {
                self.update_emulation()?;
            },
            KEY | PROGRAM => self.update_variant()?,
            TABLES => self.update_tables()?,
        }
        if !self.emitted.is_valid {
            EmittedState::record_fixed_state(&mut self.encoder);
        }
        steps! {
            ASSEMBLY => self.emitted.record_assembly(&mut self.encoder, &self.state),
            VIEWPORTS => self.emitted.record_viewports(&mut self.encoder, &self.state),
            BLEND => self.emitted.record_blend(&mut self.encoder, &self.state),
            DEPTH_STENCIL => self.emitted.record_depth_stencil(&mut self.encoder, &self.state),
            DEPTH_STENCIL | ATTACHMENTS => if self.state.depth_stencil.stencil.is_some() {
                self.mark_stencil_written();
            },
            RASTERIZER => self.emitted.record_rasterizer(&mut self.encoder, &self.state),
            MULTISAMPLE => self.emitted.record_multisample(&mut self.encoder, &self.state),
            VERTEX_LAYOUT => {
                self.vertices.require_slots(get_used_slot_mask(&self.state.attributes));
                self.emitted.record_vertex_layout(&mut self.encoder, &self.state);
            },
            PUSH_CONSTANTS => self.update_push_constants(),
            SHADERS => self.update_shaders()?,
            FEEDBACK => self.feedback.check_targets(&mut self.encoder),
            PASS | ATTACHMENTS => self.update_render_pass()?,
            RESOURCES => {
                self.slots.undeclared = u64::MAX;
                self.vertices.mark_all_undeclared();
                self.handles.mark_all_undeclared();
            },
            QUERIES => {
                self.queries.resume_queries(&mut self.encoder)?;
                let predicate = self.prepare_predicate()?;
                self.encoder.begin_conditional_rendering(predicate);
            },
            FEEDBACK => self.feedback.resume_capture(&mut self.encoder, self.programs.graphics_program()),
        }
        self.emitted.is_valid = true;
        self.encoder.dirty.replace(self.always_dirty);
        Ok(())
    }

    /// Records that a command may store a stencil value other than zero in the framebuffer.
    pub fn mark_stencil_written(&self) {
        if let Some(view) = &self.state.framebuffer.depth_stencil {
            View::of(view).image.mark_stencil_written();
        }
    }

    fn update_variant(&mut self) -> Result<()> {
        let encoder = &mut self.encoder;
        let state = &self.state;
        let is_new = self
            .programs
            .update_variant(encoder, state, &self.shading)?;
        let Some((program, variant)) = self
            .programs
            .graphics_program()
            .zip(self.programs.current_variant())
        else {
            return Ok(());
        };
        if is_new {
            let flags = variant.key.flags;
            encoder.dirty |= Dirty::SHADERS;
            encoder
                .dirty
                .set(Dirty::TABLES, flags.intersects(KeyFlags::READS_TABLES));
            let indexed_blocks = if flags.contains(KeyFlags::INDEXED) {
                &program.indexed_blocks()[..]
            } else {
                &[]
            };
            self.descriptors
                .use_layout(encoder, &mut self.slots, program.layout, indexed_blocks);
        }
        let program_info = &state.program_info;
        self.always_dirty = Dirty::empty();
        self.needs_draw_loop = program_info.reads_draw_parameters || state.is_center_sampled();
        if !program_info.has_advanced_blend && program_info.fetched == 0 {
            self.attachment_reads.staged.clear();
            return Ok(());
        }
        if program_info.fetches_coherently || state.blends_in_shader() {
            // Each draw must see the previous draw's writes.
            self.always_dirty = Dirty::PASS;
            encoder.dirty |= Dirty::PASS;
        }
        self.attachment_reads
            .bind_attachments(encoder, state, program.layout, &mut self.slots)
    }

    fn update_tables(&mut self) -> Result<()> {
        match self.programs.current_variant() {
            Some(variant) if variant.key.flags.intersects(KeyFlags::READS_TABLES) => {
                upload_tables(&mut self.encoder, &self.state, &mut self.slots)
            }
            _ => Ok(()),
        }
    }

    fn update_push_constants(&mut self) {
        let words = build_push_constants(self.encoder.device, &self.state);
        if self.emitted.push_constants.replace(words) != Some(words)
            && let Some(layout) = self.descriptors.layout
        {
            push_words(&mut self.encoder, layout, PushConstant::FirstDrawId, &words);
        }
    }

    fn update_shaders(&mut self) -> Result<()> {
        // Works around a lavapipe bug: it loses the constants that were pushed for a stage while
        // that stage had no shader. Pushing again costs one command, and only when a stage is
        // added, so it applies to all drivers.
        let stages = self.state.program_info.stages;
        if stages & !std::mem::replace(&mut self.emitted.stages, stages) != 0 {
            self.emitted.push_constants = None;
            self.update_push_constants();
        }
        match self.programs.current_variant() {
            Some(variant) => self
                .emitted
                .record_shaders(&mut self.encoder, &self.state, variant),
            None => Ok(()),
        }
    }

    #[inline(never)]
    fn update_render_pass(&mut self) -> Result<()> {
        let writes_depth_stencil = self.state.writes_depth_stencil();
        if self
            .encoder
            .resume_render_pass(&self.state.framebuffer, writes_depth_stencil)
        {
            return Ok(());
        }
        let mut shader_images = SmallVec::<[ShaderImage; 8]>::new();
        if let Some(layout) = self.descriptors.layout {
            shader_images.extend(self.slots.list_images(layout));
            if layout.heap.is_some() {
                shader_images.extend(self.handles.list_images());
            }
        }
        self.begin_render_pass(&shader_images, writes_depth_stencil)
    }

    /// Begins a render pass for the framebuffer, whose first draw accesses `shader_images`.
    pub fn begin_render_pass(
        &mut self,
        shader_images: &[ShaderImage],
        writes_depth_stencil: bool,
    ) -> Result<()> {
        let encoder = &mut self.encoder;
        let staged = &mut self.attachment_reads.staged;
        let staged_framebuffer = staged.load_attachments(encoder, &self.state.framebuffer);
        let framebuffer = staged_framebuffer
            .as_ref()
            .unwrap_or(&self.state.framebuffer);
        encoder.begin_render_pass(framebuffer, shader_images, writes_depth_stencil)?;
        staged.store_after_pass(encoder);
        self.feedback
            .declare_targets(encoder)
            .map_err(describe_conflict)
    }

    /// Declares and records the changed descriptors and vertex buffers. Returns false if the draw must be skipped.
    #[inline(always)]
    pub(super) fn record_bindings(&mut self) -> bool {
        if self.slots.undeclared | self.vertices.undeclared != 0
            && self.declare_bindings().is_err()
            && !self.restart_render_pass()
        {
            return false;
        }
        let encoder = &mut self.encoder;
        self.slots.rebind_indexed_blocks(encoder);
        if self.vertices.dirty != 0 {
            self.vertices.record_vertex_buffers(encoder);
        }
        if self.slots.dirty_bindings == 0 {
            return true;
        }
        self.programs.count_towards_merging(encoder);
        self.descriptors
            .record_descriptors(encoder, &mut self.slots)
            .map_err(|error| encoder.set_deferred_error(error))
            .is_ok()
    }

    #[inline(never)]
    fn declare_bindings(&mut self) -> std::result::Result<(), PassConflict> {
        let encoder = &mut self.encoder;
        if let Some(layout) = self
            .descriptors
            .layout
            .filter(|_| self.slots.undeclared != 0)
        {
            self.slots
                .declare_bindings(encoder, layout, self.slots.undeclared)?;
            if layout.heap.is_some() {
                self.handles.declare_resources(encoder, Stage::Fragment)?;
            }
        }
        self.slots.undeclared = 0;
        self.vertices.declare_inputs(encoder)
    }

    /// Begins a new pass for bindings that conflict with the open one. Returns false if the draw must be skipped.
    #[cold]
    fn restart_render_pass(&mut self) -> bool {
        self.encoder.dirty |= Dirty::PASS;
        self.record_dirty_state()
            && self
                .declare_bindings()
                .map_err(|conflict| self.encoder.set_deferred_error(describe_conflict(conflict)))
                .is_ok()
    }
}
