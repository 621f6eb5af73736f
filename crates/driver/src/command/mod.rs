//! Command recording and submission. An [`Encoder`] writes commands into a [`Stream`], at the cost of a
//! few stores each. A [`Recorder`] executes streams into Vulkan command buffers and submits those,
//! on the [`Queue`]'s thread.

#[macro_use]
mod macros;

pub mod barrier;
pub mod batch;
mod buffer_tracker;
mod dirty;
mod encoder;
mod image_acquire;
mod image_state;
mod image_tracker;
mod in_flight;
mod multi_draw;
mod queue;
mod recorder;
mod rendering;
mod stream;

use std::ops::Deref;

use crate::pipeline::PipelineDevice;

pub use buffer_tracker::BufferAccess;
pub use dirty::Dirty;
pub use encoder::*;
pub use image_state::PassId;
pub use image_tracker::{Ghost, TrackedView};
pub use queue::{Job, Queue};
pub use recorder::{CommandExecutor, Recorder, Submission};
pub use stream::{IndirectDraws, Stream};

/// A device with its queue. The screen owns it, and with it the shared state of all earlier layers.
pub struct CommandDevice {
    pub base: PipelineDevice,
    pub queue: Queue,
}

impl Deref for CommandDevice {
    type Target = PipelineDevice;

    #[inline(always)]
    fn deref(&self) -> &PipelineDevice {
        &self.base
    }
}

impl CommandDevice {
    pub fn new(base: PipelineDevice) -> Self {
        Self {
            queue: Queue::new(&base),
            base,
        }
    }
}
