//! Vulkan's conditional rendering, which applies to draws, dispatches and clears inside a render pass.

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stages};

use super::Encoder;
use crate::command::barrier::Scope;
use crate::memory::BufferSlice;

/// Commands are executed if the first 32 bits of `slice` are not zero, or with `is_inverted` if they are zero.
#[derive(Clone, Copy)]
pub struct Predicate {
    pub slice: BufferSlice,
    pub is_inverted: bool,
}

impl Encoder {
    /// Orders the transfer or dispatch that has just written a predicate before the pass that reads it. A predicate is
    /// written only once, so all those of a pass share its barrier.
    pub fn add_predicate_dependency(&mut self) {
        let source = Scope::TRANSFER_WRITE.union(Scope::COMPUTE_STORAGE);
        let destination = Scope {
            stages: Stages::CONDITIONAL_RENDERING_EXT,
            access: Access::CONDITIONAL_RENDERING_READ_EXT,
        };
        self.pass_barrier
            .add_dependency(source.to_source(), destination);
    }

    /// Makes the following commands depend on `predicate`, if there is one and they do not already. That lasts until
    /// the render pass ends. Outside a render pass, the caller must end it after the command.
    #[inline]
    pub fn begin_conditional_rendering(&mut self, predicate: Option<Predicate>) {
        let Some(Predicate { slice, is_inverted }) = predicate.filter(|_| !self.is_conditional)
        else {
            return;
        };
        self.is_conditional = true;
        let flags = if is_inverted {
            vk::ConditionalRenderingFlagsEXT::INVERTED
        } else {
            vk::ConditionalRenderingFlagsEXT::empty()
        };
        self.batch.main.push(move |executor| {
            let info = vk::ConditionalRenderingBeginInfoEXT::default()
                .buffer(slice.buffer)
                .offset(slice.offset)
                .flags(flags);
            let table = executor.device.conditional.fp();
            // SAFETY: conditional rendering is inactive, and the predicate is valid until the batch has finished.
            unsafe { (table.cmd_begin_conditional_rendering_ext)(executor.commands, &info) };
        });
    }

    #[inline]
    pub fn end_conditional_rendering(&mut self) {
        if std::mem::take(&mut self.is_conditional) {
            // SAFETY: conditional rendering began in the open render pass, or else outside a render pass.
            unsafe { record_raw!(self, conditional.cmd_end_conditional_rendering_ext()) };
        }
    }
}
