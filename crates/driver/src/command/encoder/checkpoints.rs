//! Checkpoints, which let the CPU read what the first part of a batch has written while the GPU runs the rest.
//!
//! A checkpoint is an event. It costs the GPU about 2 microseconds, and a further submission about 12.

use std::time::Duration;

use ash::vk;
use vitriol_pipe::Result;

use super::Encoder;
use crate::command::CommandDevice;
use crate::command::barrier::{Barrier, Scope};

/// A position in a batch. It is valid until a later batch records a checkpoint.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    event: vk::Event,
    serial: u64,
}

pub struct Checkpoints {
    device: &'static CommandDevice,
    events: Vec<vk::Event>,
    /// The last batch that has a checkpoint, and the number of events that it sets.
    serial: u64,
    used_count: usize,
}

impl Checkpoints {
    pub fn new(device: &'static CommandDevice) -> Self {
        Self {
            device,
            events: Vec::new(),
            serial: 0,
            used_count: 0,
        }
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        for &event in &self.events {
            // SAFETY: the context waits for its batches before it drops the encoder.
            unsafe { self.device.raw.destroy_event(event, None) };
        }
    }
}

impl Encoder {
    /// Returns an unsignaled event that no unfinished batch uses.
    fn acquire_event(&mut self) -> Result<vk::Event> {
        let device = self.device;
        let checkpoints = &mut self.checkpoints;
        if checkpoints.serial != self.batch.serial {
            self.timeline.wait(checkpoints.serial, Duration::MAX)?;
            checkpoints.serial = self.batch.serial;
            checkpoints.used_count = 0;
        }
        if checkpoints.used_count == checkpoints.events.len() {
            // SAFETY: the default parameters are valid.
            let event = unsafe { device.raw.create_event(&Default::default(), None) };
            checkpoints.events.push(device.check(event)?);
        }
        let event = checkpoints.events[checkpoints.used_count];
        // SAFETY: the last batch that set the event has finished.
        device.check(unsafe { device.raw.reset_event(event) })?;
        checkpoints.used_count += 1;
        Ok(event)
    }

    /// Ends the open pass, and makes all writes so far visible to the CPU at the returned checkpoint.
    pub fn record_checkpoint(&mut self) -> Result<Checkpoint> {
        let event = self.acquire_event()?;
        self.end_pass();
        self.record_barrier(&mut Barrier::after_all_work(Scope::HOST_READ));
        // SAFETY: no render pass is open, and the event lives as long as the encoder.
        unsafe {
            record!(
                self,
                raw.cmd_set_event(event, vk::PipelineStageFlags::ALL_COMMANDS)
            )
        };
        Ok(Checkpoint {
            event,
            serial: self.batch.serial,
        })
    }

    /// Waits until the GPU has passed `checkpoint`, whose batch must be submitted, or until that batch has been dropped.
    pub fn wait_for_checkpoint(&self, checkpoint: Checkpoint) -> Result<()> {
        // SAFETY: the event lives as long as the encoder.
        let is_passed =
            || unsafe { self.device.raw.get_event_status(checkpoint.event) } == Ok(true);
        let result = (self.timeline).wait_unless(checkpoint.serial, Duration::MAX, &is_passed);
        result.map(drop)
    }
}
