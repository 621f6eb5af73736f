//! Submits batches early for a program that waits for each frame, so that the GPU works while the CPU still records.
//!
//! Such a wait leaves the GPU idle until the next submission. Without early ones, a frame would take the sum of its CPU
//! time and its GPU time.

use std::time::{Duration, Instant};

use super::Encoder;
use crate::command::Dirty;

/// Batches are submitted early until this many have followed the last long stall.
const BATCHES_AFTER_STALL: u64 = 48;
/// The least CPU time between two submissions. Each costs the CPU about 5 microseconds, and the GPU about 12.
const MIN_INTERVAL: Duration = Duration::from_micros(50);
/// A submission this close to the expected end of the frame would cost the GPU more than it gains.
const MIN_REMAINING_TIME: Duration = Duration::from_micros(30);
/// The interval grows to this fraction of the time since the last stall, so the number of submissions in a frame is
/// logarithmic in its length.
const INTERVAL_DIVISOR: u32 = 4;
/// In a frame of this CPU time, the recording thread saves more than waking it costs.
const MIN_THREADED_FRAME_TIME: Duration = Duration::from_micros(300);
/// The GPU has enough work while this many batches are unfinished.
const MAX_UNFINISHED_BATCHES: u64 = 2;
/// A clear of this size that follows a stall keeps the GPU busy for longer than its own submission takes.
const MIN_CLEARED_BYTES: u64 = 1 << 20;

/// The first commands of a batch are checked at this interval, since a few may take long.
pub(super) const FIRST_CHECK_INTERVAL: u32 = 4;
const FREQUENTLY_CHECKED_COMMANDS: u32 = 128;

impl Encoder {
    /// Records that the current command clears `byte_count` bytes of attachments.
    pub fn count_cleared_bytes(&mut self, byte_count: u64) {
        self.cleared_bytes += byte_count;
        if self.cleared_bytes >= MIN_CLEARED_BYTES {
            self.next_size_check = 0;
        }
    }

    /// Returns true if the calling thread should submit the open batch now. In a long frame, a batch that is due goes to
    /// the recording thread instead.
    pub(super) fn check_early_submit(&mut self) -> bool {
        if !self.is_early_submit_due() {
            return false;
        }
        let is_long_frame = self.timeline.get_stalls().is_some_and(|stalls| {
            stalls.last_interval.max(stalls.last_end.elapsed()) >= MIN_THREADED_FRAME_TIME
        });
        if is_long_frame {
            self.submit_batch(None);
        }
        !is_long_frame
    }

    /// Returns true if the open batch should be submitted now. Otherwise it may schedule an earlier check.
    fn is_early_submit_due(&mut self) -> bool {
        let tuning = &self.device.adapter.tuning;
        if tuning.always_submits_early {
            return self.batch.command_count > 0;
        }
        if !tuning.submits_early_after_stalls {
            return false;
        }
        let serial = self.batch.serial;
        let stalls = self.timeline.get_stalls();
        let Some(stalls) = stalls.filter(|it| serial <= it.last_long_serial + BATCHES_AFTER_STALL)
        else {
            return false;
        };
        if self.batch.command_count < FREQUENTLY_CHECKED_COMMANDS {
            self.next_size_check = self.batch.command_count + FIRST_CHECK_INTERVAL;
        }
        // A pass that has a resolve stays open for those of its other attachments.
        if self.has_render_pass() && self.dirty.contains(Dirty::PASS) {
            return false;
        }
        let now = Instant::now();
        let frame_time = now - stalls.last_end;
        if frame_time.abs_diff(stalls.last_interval) < MIN_REMAINING_TIME {
            return false;
        }
        if self.cleared_bytes >= MIN_CLEARED_BYTES && serial == stalls.last_serial + 1 {
            return true;
        }
        let interval = MIN_INTERVAL.max(frame_time / INTERVAL_DIVISOR);
        now - self.batch_start.max(stalls.last_end) >= interval
            && (self.timeline).is_completed(serial.saturating_sub(MAX_UNFINISHED_BATCHES))
    }
}
