//! `Dirty::TRANSFORM_FEEDBACK`: the buffers that transform feedback writes.

use vitriol_pipe as pipe;

use crate::context::Context;
use crate::context::transform_feedback::is_capturing;
use crate::core::GlResult;
use crate::objects::Shared;
use crate::objects::transform_feedback::{ActiveFeedback, FeedbackObject};

/// Binds the buffers while capturing. Pausing and ending unbind them at once.
pub(crate) fn update_feedback_buffers(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if !is_capturing(ctx) {
        return Ok(());
    }
    let FeedbackObject {
        bindings,
        active: Some(ActiveFeedback { capture, .. }),
        ..
    } = &mut ctx.feedback.objects[ctx.feedback.bound]
    else {
        return Ok(());
    };
    let is_mapped = |handle| shared.buffer.table[handle].is_mapped_exclusively();
    let has_mapped_buffer = bindings
        .iter()
        .any(|binding| binding.buffer.is_some_and(is_mapped));
    ensure!(
        !has_mapped_buffer,
        INVALID_OPERATION,
        "a transform feedback buffer is mapped"
    );
    if let Some(executable) = ctx.program.get_executable(&shared.program) {
        capture.streams = executable.feedback_streams;
    }
    let targets = std::array::from_fn(|index| {
        bindings[index]
            .get_range(shared)
            .filter(|_| capture.strides[index] != 0)
    });
    ctx.pipe.bind_feedback(Some(&pipe::Feedback {
        targets,
        counters: &capture.counters,
    }));
    Ok(())
}
