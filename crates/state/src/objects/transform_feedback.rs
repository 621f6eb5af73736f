//! Transform feedback objects.

use vitriol_pipe::{self as pipe, MAX_FEEDBACK_BUFFERS};

use crate::core::gl::GLenum;
use crate::core::{Dirty, Handle};
use crate::objects::Shared;
use crate::objects::buffer::Binding;
use crate::objects::program::Program;

pub(crate) type PerBuffer<T> = [T; MAX_FEEDBACK_BUFFERS];

/// The state between `glBeginTransformFeedback` and `glEndTransformFeedback`.
pub(crate) struct ActiveFeedback {
    pub(crate) mode: GLenum,
    pub(crate) paused: bool,
    pub(crate) program: Handle<Program>,
    /// The number of vertices that the buffers can still hold. Maintained only if `needs_overflow_check` is true.
    pub(crate) remaining_vertices: u64,
    pub(crate) capture: Capture,
}

/// The byte counters and buffer layout of one begin/end pair.
pub(crate) struct Capture {
    pub(crate) counters: pipe::Buffer,
    pub(crate) strides: PerBuffer<u32>,
    pub(crate) streams: PerBuffer<u32>,
}

#[derive(Default)]
pub struct FeedbackObject {
    pub(crate) bindings: PerBuffer<Binding>,
    pub(crate) active: Option<ActiveFeedback>,
    /// The last capture that ended, which may be drawn while the next is active.
    pub(crate) last: Option<Capture>,
}

impl FeedbackObject {
    pub(crate) fn last_counters(&self) -> Option<&pipe::Buffer> {
        self.last.as_ref().map(|capture| &capture.counters)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.paused)
    }

    pub(crate) fn release_buffers(&mut self, shared: &mut Shared) {
        self.bindings
            .iter_mut()
            .for_each(|binding| binding.set_range(shared, None, [0, 0], Dirty::empty()));
    }
}
