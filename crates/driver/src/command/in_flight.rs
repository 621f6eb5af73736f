//! A context's submitted batches, and the finished batches that it can reuse.
//!
//! The list is registered with the reclaimer, so that the finished batches of an idle context also
//! release their resources.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::batch::Batch;
use super::image_tracker::ImageTracker;
use crate::device::timeline::Timeline;
use crate::memory::{Trim, TrimMode};
use crate::pipeline::PipelineDevice;

/// With this many batches unfinished, the CPU waits for the oldest.
const MAX_IN_FLIGHT: usize = 12;

/// The entries of sampled images, between the end of one batch and the first image that a later one uses.
struct IdleTracker {
    tracker: ImageTracker,
    /// The last batch that may use the images.
    serial: u64,
    /// A trim has passed since the tracker became idle.
    is_stale: bool,
}

#[derive(Default)]
struct Batches {
    idle_tracker: Option<IdleTracker>,
    /// Oldest first.
    submitted: VecDeque<Batch>,
    free: Vec<Batch>,
}

pub struct InFlightBatches {
    timeline: Arc<Timeline>,
    batches: Mutex<Batches>,
}

impl InFlightBatches {
    pub fn new(device: &PipelineDevice, timeline: Arc<Timeline>) -> Arc<Self> {
        let in_flight = Arc::new(Self {
            timeline,
            batches: Mutex::default(),
        });
        device.memory.reclaimer.register(&in_flight);
        in_flight
    }

    pub fn push(&self, batch: Batch) {
        self.batches.lock().submitted.push_back(batch);
    }

    /// Keeps `tracker`, whose images the batch `serial` may use. Returns the tracker that it replaces.
    pub fn store_idle_tracker(&self, tracker: ImageTracker, serial: u64) -> Option<ImageTracker> {
        let idle = IdleTracker {
            tracker,
            serial,
            is_stale: false,
        };
        let replaced = self.batches.lock().idle_tracker.replace(idle);
        replaced.map(|idle| idle.tracker)
    }

    pub fn take_idle_tracker(&self) -> Option<ImageTracker> {
        self.batches
            .lock()
            .idle_tracker
            .take()
            .map(|idle| idle.tracker)
    }

    /// Releases the images of a tracker that has been idle since the previous call, or for any time with `is_urgent`.
    fn trim_idle_tracker(&self, is_urgent: bool) {
        self.batches.lock().idle_tracker.take_if(|idle| {
            let was_stale = std::mem::replace(&mut idle.is_stale, true);
            (was_stale || is_urgent) && self.timeline.is_completed(idle.serial)
        });
    }

    pub fn take_free_batch(&self) -> Option<Batch> {
        self.batches.lock().free.pop()
    }

    /// Waits for the oldest batch if [`MAX_IN_FLIGHT`] are submitted.
    pub fn wait_for_capacity(&self) {
        let batches = self.batches.lock();
        let oldest_serial =
            (batches.submitted.len() >= MAX_IN_FLIGHT).then(|| batches.submitted[0].serial);
        drop(batches);
        if let Some(serial) = oldest_serial {
            let _ = self.timeline.wait(serial, Duration::MAX);
        }
    }

    /// Releases the resources of finished batches.
    pub fn reset_finished(&self) {
        let Batches {
            submitted, free, ..
        } = &mut *self.batches.lock();
        let finished_count = submitted
            .iter()
            .take_while(|batch| self.timeline.is_completed(batch.serial))
            .count();
        for mut batch in submitted.drain(..finished_count) {
            batch.reset();
            free.push(batch);
        }
    }

    /// Destroys all batches, which must have finished.
    pub fn clear(&self) {
        *self.batches.lock() = Batches::default();
    }
}

impl Trim for InFlightBatches {
    fn trim(&self, mode: TrimMode) -> bool {
        if mode == TrimMode::All {
            let _ = self.timeline.wait(self.timeline.submitted(), Duration::MAX);
        }
        self.reset_finished();
        self.trim_idle_tracker(mode == TrimMode::All);
        true
    }
}
