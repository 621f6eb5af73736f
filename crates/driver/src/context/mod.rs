//! A context, which records the commands of the pipe interface into batches.
//!
//! Each component owns its data, and records through the [`Encoder`] that it is passed. The context's own methods only
//! call the components in the order that a draw or a dispatch needs.

mod attachment_reads;
mod block_arrays;
mod blocks;
pub mod buffers;
mod center_sampling;
mod descriptors;
mod dispatch;
mod draw;
mod dynamic_state;
mod emulation;
mod feedback;
mod ghost_images;
pub mod handles;
mod indirect;
mod null_descriptors;
mod prepare;
mod programs;
pub mod query;
mod sampling;
mod shaders;
mod shading;
mod slots;
mod staged_attachments;
mod state;
pub mod textures;
mod vertices;

use std::sync::atomic::Ordering;

use vitriol_pipe::Result;

use crate::command::{CommandDevice, Dirty, Encoder};

pub use dispatch::{ComputeShader, GroupCounts};
pub use state::GraphicsState;

pub struct Context {
    pub encoder: Encoder,
    /// Changes whenever the caller's bindings are invalidated.
    pub epoch: u64,
    /// The batch that the components' bindings belong to.
    bound_serial: u64,
    /// The bits that stay dirty after each draw.
    always_dirty: Dirty,
    /// Each draw needs push constants of its own, or is recorded for several views or samples.
    needs_draw_loop: bool,
    /// The last draw used one of the emulations of `emulation.rs`.
    is_emulating: bool,
    pub group_size: [u16; 3],

    pub state: GraphicsState,
    emitted: dynamic_state::EmittedState,
    pub shading: shading::ShaderEmulation,
    programs: programs::BoundPrograms,
    pub slots: slots::Slots,
    pub handles: handles::ResidentHandles,
    descriptors: descriptors::Descriptors,
    pub vertices: vertices::VertexBuffers,
    pub feedback: feedback::FeedbackState,
    pub queries: query::Queries,
    pub ghost_images: ghost_images::GhostImages,
    attachment_reads: attachment_reads::AttachmentReads,
}

impl Context {
    pub fn new(device: &'static CommandDevice) -> Result<Self> {
        let mut context = Self {
            encoder: Encoder::new(device)?,
            epoch: 0,
            bound_serial: 0,
            always_dirty: Dirty::empty(),
            needs_draw_loop: false,
            is_emulating: false,
            group_size: [1; 3],
            state: GraphicsState::default(),
            emitted: Default::default(),
            shading: Default::default(),
            programs: Default::default(),
            slots: slots::Slots::new(device)?,
            handles: Default::default(),
            descriptors: Default::default(),
            vertices: vertices::VertexBuffers::new(
                null_descriptors::get_unbound_slice(device)?.buffer,
            ),
            feedback: Default::default(),
            queries: Default::default(),
            ghost_images: Default::default(),
            attachment_reads: Default::default(),
        };
        context.start_batch();
        device.contexts.fetch_add(1, Ordering::Relaxed);
        Ok(context)
    }

    /// Calls `command`, which may submit the batch, and submits it afterwards if it is large.
    #[inline(always)]
    pub fn run_command<T>(&mut self, command: impl FnOnce(&mut Self) -> T) -> T {
        let result = command(self);
        self.submit_if_large();
        if self.bound_serial != self.encoder.batch.serial {
            self.start_batch();
        }
        result
    }

    #[inline(always)]
    pub fn submit_if_large(&mut self) {
        if self.encoder.needs_size_check() {
            self.check_batch_size();
        }
    }

    #[inline(never)]
    fn check_batch_size(&mut self) {
        self.encoder.check_batch_size();
        if self.bound_serial != self.encoder.batch.serial {
            self.start_batch();
        }
    }

    /// Drops the bindings of the previous batch.
    #[inline(never)]
    fn start_batch(&mut self) {
        self.bound_serial = self.encoder.batch.serial;
        self.epoch += 1;
        self.emitted.invalidate();
        self.descriptors.invalidate();
        self.slots.unbind_all();
        self.programs.clear();
        self.ghost_images.start_batch();
        self.handles = Default::default();
        self.vertices.unbind_all();
        self.feedback = Default::default();
    }

    #[inline]
    pub fn set_state<T: PartialEq + Clone>(
        &mut self,
        field: fn(&mut GraphicsState) -> &mut T,
        value: &T,
        dirty: Dirty,
    ) {
        let field = field(&mut self.state);
        if field != value {
            field.clone_from(value);
            self.encoder.dirty |= dirty;
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // The batches refer to objects that the components own.
        self.encoder.finish_all_work();
        let device = self.encoder.device;
        if device.contexts.fetch_sub(1, Ordering::Relaxed) == 1 {
            device.shared_programs.release_generated();
        }
    }
}
