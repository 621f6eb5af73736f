//! Transform feedback.
//!
//! Capture starts only with a render pass and stops only with its end. The barrier between passes then orders the
//! counters and the captured vertices.

use vitriol_pipe::{BufferRange, Feedback, MAX_FEEDBACK_BUFFERS};

use super::buffers::use_range;
use crate::command::{BufferAccess, CaptureCounters, Dirty, Encoder, PassConflict};
use crate::memory::BufferSlice;
use crate::pipeline::Program;

#[derive(Clone, Copy, PartialEq)]
pub struct FeedbackTargets {
    buffers: [Option<BufferSlice>; MAX_FEEDBACK_BUFFERS],
    counters: BufferSlice,
}

#[derive(Default)]
pub struct FeedbackState {
    bound: Option<FeedbackTargets>,
    /// The targets with which the last render pass began.
    declared: Option<FeedbackTargets>,
}

impl FeedbackState {
    pub fn bind_targets(&mut self, encoder: &mut Encoder, feedback: Option<&Feedback>) {
        let bound = feedback.map(|feedback| FeedbackTargets {
            buffers: feedback.targets.map(|range| {
                range
                    .map(|range| use_range(encoder, range, true))
                    .filter(|slice| slice.size > 0)
            }),
            counters: use_range(
                encoder,
                BufferRange::from_offset(feedback.counters, 0),
                true,
            ),
        });
        self.replace_targets(encoder, bound);
    }

    /// Returns the earlier targets, which stay valid until the batch ends.
    pub fn replace_targets(
        &mut self,
        encoder: &mut Encoder,
        targets: Option<FeedbackTargets>,
    ) -> Option<FeedbackTargets> {
        if self.bound != targets {
            encoder.dirty |= Dirty::FEEDBACK;
        }
        std::mem::replace(&mut self.bound, targets)
    }

    /// Requests a new render pass for a draw whose targets differ from those of the open one.
    pub fn check_targets(&self, encoder: &mut Encoder) {
        if self.bound != self.declared {
            encoder.dirty |= Dirty::PASS;
        }
    }

    pub fn declare_targets(&mut self, encoder: &mut Encoder) -> Result<(), PassConflict> {
        self.declared = self.bound;
        let Some(targets) = &self.bound else {
            return Ok(());
        };
        let mut slices = targets.buffers.iter().flatten().chain([&targets.counters]);
        slices.try_for_each(|&slice| encoder.declare_buffer(BufferAccess::write(slice)))
    }

    pub fn resume_capture(&self, encoder: &mut Encoder, program: Option<&Program>) {
        let captures =
            |program: &Program| program.executable.feedback_strides != [0; MAX_FEEDBACK_BUFFERS];
        let Some(targets) = self
            .bound
            .as_ref()
            .filter(|_| program.is_some_and(captures) && !encoder.is_capturing())
        else {
            return;
        };
        let count = encoder.device.capabilities.limits.feedback_buffers;
        // Every slot must be bound, and none may keep the buffer of an earlier capture.
        let slices = targets.buffers.map(|target| {
            target.unwrap_or(BufferSlice {
                size: 0,
                ..targets.counters
            })
        });
        let buffers = slices.map(|slice| slice.buffer);
        let offsets = slices.map(|slice| slice.offset);
        let sizes = slices.map(|slice| slice.size);
        // SAFETY: each array has at least `count` entries, and the batch uses their buffers.
        unsafe {
            record_raw!(
                encoder,
                feedback
                    .cmd_bind_transform_feedback_buffers_ext(0, count, &buffers, &offsets, &sizes)
            )
        };
        let counters = targets.counters;
        encoder.begin_capture(CaptureCounters {
            buffers: (targets.buffers)
                .map(|target| target.map(|_| counters.buffer).unwrap_or_default()),
            offsets: [0, 4, 8, 12].map(|offset| counters.offset + offset),
        });
    }
}
