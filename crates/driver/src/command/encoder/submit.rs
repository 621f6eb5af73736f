//! Submits batches, waits for them and recycles them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use vitriol_pipe::{Error, Result};

use super::Encoder;
use super::early_submit::FIRST_CHECK_INTERVAL;
use crate::command::barrier::{Barrier, Scope};
use crate::command::batch::Batch;
use crate::command::recorder::SemaphoreOperation;
use crate::command::{Dirty, Job, Stream, Submission};
use crate::device::JobQueue;
use crate::device::timeline::Fence;

/// A batch is submitted at either limit, so that the GPU works while the CPU records and memory use
/// stays bounded.
const MAX_COMMANDS: u32 = 8192;
const MAX_RETAINED_BYTES: u64 = 32 << 20;
/// At this interval of commands, the stream is enqueued for the recorder if it has reached
/// `MIN_STREAM_BYTES`.
const SIZE_CHECK_INTERVAL: u32 = 64;
const MIN_STREAM_BYTES: usize = 16 << 10;
/// A submission costs tens of microseconds, so fences alone cause at most one in this interval.
const MIN_FENCE_SUBMIT_INTERVAL: Duration = Duration::from_micros(250);

/// After this many consecutive flushes that a wait followed, the next one is expected to be followed by a wait too.
const MIN_AWAITED_FLUSH_COUNT: u64 = 2;

#[derive(Default)]
pub struct FlushHistory {
    /// The batch that the last flush submitted.
    last_serial: u64,
    /// The number of consecutive flushes after which a thread waited for all batches.
    awaited_count: u64,
}

/// The binary semaphores of a batch that writes a swapchain image.
pub struct FrameSemaphores {
    /// The batch's blit waits for this semaphore.
    pub acquired: vk::Semaphore,
    /// The batch signals this semaphore.
    pub rendered: vk::Semaphore,
}

impl Encoder {
    pub(super) fn start_batch(&mut self) {
        self.batch.begin_recording(self.timeline.submitted() + 1);
        self.ring.start_batch(&self.timeline);
        self.staging.start_batch(&self.timeline);
        self.batch_start = Instant::now();
        self.cleared_bytes = 0;
        self.next_size_check = FIRST_CHECK_INTERVAL;
        self.dirty.replace(Dirty::all());
        self.pass_count = 0;
        self.main.buffers.reset();
        self.reordered.buffers.reset();
    }

    #[inline(always)]
    pub fn exceeds_memory_limit(&self) -> bool {
        self.batch.retained_bytes + self.ring.consumed_bytes + self.staging.consumed_bytes
            >= MAX_RETAINED_BYTES
    }

    /// Causes the batch to be submitted after the current command.
    pub fn request_submit(&mut self) {
        self.batch.retained_bytes = self.batch.retained_bytes.max(MAX_RETAINED_BYTES);
    }

    #[inline(always)]
    pub fn needs_size_check(&self) -> bool {
        self.batch.command_count >= self.next_size_check || self.exceeds_memory_limit()
    }

    /// Submits the batch if it is large, and otherwise lets the recording thread start on it.
    #[inline(never)]
    pub fn check_batch_size(&mut self) {
        self.next_size_check = self.batch.command_count + SIZE_CHECK_INTERVAL;
        if self.batch.command_count >= MAX_COMMANDS || self.exceeds_memory_limit() {
            return self.submit_batch(None);
        }
        if self.check_early_submit() {
            return self.submit_on_this_thread();
        }
        if let Some(pass) = self.render_pass.as_ref().filter(|pass| !pass.is_committed) {
            let is_held = pass.has_transfers || self.device.adapter.tuning.is_tiler;
            if is_held || self.batch.main.size_in_bytes() < pass.start_bytes + MIN_STREAM_BYTES {
                return;
            }
            self.commit_render_pass();
        }
        self.enqueue_if_large();
    }

    /// Passes the commands so far to the recording thread. An open render pass must be committed.
    pub(super) fn enqueue_if_large(&mut self) {
        if self.batch.main.estimate_cost() + self.batch.preludes.estimate_cost() >= MIN_STREAM_BYTES
        {
            self.enqueue_job(None);
            self.device.queue.schedule_jobs();
        }
    }

    fn enqueue_job(&mut self, submission: Option<Submission>) {
        let device = self.device;
        let recorder = self.batch.recorder.clone();
        let take_stream = |stream: &mut Stream| {
            if stream.is_empty() {
                Stream::default()
            } else {
                std::mem::replace(stream, device.queue.acquire_stream())
            }
        };
        device.queue.enqueue_job(Job {
            device,
            recorder,
            stream: take_stream(&mut self.batch.main),
            preludes: take_stream(&mut self.batch.preludes),
            submission,
        });
    }

    pub fn submit_if_not_empty(&mut self) {
        if self.batch.command_count == 0 {
            return;
        }
        let flushes = &mut self.flush_history;
        let was_awaited = self.timeline.was_awaited_since(flushes.last_serial);
        *flushes = FlushHistory {
            last_serial: self.batch.serial,
            awaited_count: if was_awaited {
                flushes.awaited_count + 1
            } else {
                0
            },
        };
        if flushes.awaited_count >= MIN_AWAITED_FLUSH_COUNT {
            self.submit_on_this_thread();
        } else {
            self.submit_batch(None);
        }
    }

    /// Submits the open batch ahead of a wait for it, which waking the recording thread would only lengthen. The next
    /// command buffer is begun while the GPU works.
    pub fn submit_on_this_thread(&mut self) {
        self.end_batch(None);
        self.device.queue.execute_pending_jobs();
        self.open_next_batch();
        self.batch.recorder.lock().begin_early();
    }

    pub fn submit_unless_recent(&mut self) {
        if self.batch_start.elapsed() >= MIN_FENCE_SUBMIT_INTERVAL {
            self.submit_if_not_empty();
        }
    }

    /// Submits the open batch, which writes `frame` if there is one, and opens the next.
    pub fn submit_batch(&mut self, frame: Option<&FrameSemaphores>) {
        self.end_batch(frame);
        // A frame is presented immediately, so waking the recording thread would only delay it.
        if frame.is_some() {
            self.device.queue.execute_pending_jobs()
        } else {
            self.device.queue.schedule_jobs()
        }
        self.open_next_batch();
    }

    #[inline(never)]
    fn end_batch(&mut self, frame: Option<&FrameSemaphores>) {
        self.end_pass();
        self.flush_all_pending_loads();
        if self.batch.writes_host_memory {
            Barrier::after_all_work(Scope::HOST_READ).record(&mut self.batch.main);
        }
        let has_ownership_transfers = self.transfer_image_ownership();
        let implicit_sync = has_ownership_transfers
            .then(|| self.begin_implicit_sync())
            .flatten();
        let mut submission = Submission {
            reordered: std::mem::take(&mut self.batch.reordered),
            reordered_images: self
                .reordered
                .images
                .take_images(&mut self.batch.sampled_images),
            main_images: self.main.images.take_images(&mut self.batch.sampled_images),
            timeline: self.timeline.clone(),
            serial: self.batch.serial,
            waits: frame
                .iter()
                .map(|frame| SemaphoreOperation {
                    stages: vk::PipelineStageFlags2::BLIT,
                    ..SemaphoreOperation::new(frame.acquired, 0)
                })
                .collect(),
            signals: frame
                .iter()
                .map(|frame| SemaphoreOperation::new(frame.rendered, 0))
                .collect(),
        };
        self.release_tracker();
        let has_semaphores = self.external_sync.add_semaphores(&mut submission);
        self.enqueue_job(Some(submission));
        self.timeline.set_submitted(self.batch.serial);
        // External users can synchronize only with work that was submitted to Vulkan.
        if has_ownership_transfers || has_semaphores {
            self.device.queue.execute_pending_jobs();
        }
        if let Some(sync) = implicit_sync {
            self.end_implicit_sync(sync);
        }
        self.counters.submits += 1;
    }

    /// Moves the entries that later batches can reuse to where the reclaimer frees them if the context goes idle.
    fn release_tracker(&mut self) {
        if self.main.images.is_empty() {
            return;
        }
        let tracker = std::mem::take(&mut self.main.images);
        if let Some(replaced) = self
            .in_flight
            .store_idle_tracker(tracker, self.batch.serial)
        {
            self.batch.sampled_images.extend(replaced.into_references());
        }
    }

    fn open_next_batch(&mut self) {
        if self.device.is_lost() {
            self.record_result(Err(Error::DeviceLost));
        }
        self.in_flight.wait_for_capacity();
        self.reclaim_resources();
        match self
            .in_flight
            .take_free_batch()
            .map_or_else(|| Batch::new(self.device), Ok)
        {
            Ok(next) => self
                .in_flight
                .push(std::mem::replace(&mut self.batch, next)),
            Err(_) => {
                let _ = self.timeline.wait(self.batch.serial, Duration::MAX);
                self.batch.reset();
            }
        }
        self.start_batch();
        self.device.memory.on_batch_submitted();
    }

    /// Frees what finished batches kept alive.
    fn reclaim_resources(&mut self) {
        self.in_flight.reset_finished();
        self.ring.limit_idle_chunks();
        self.staging.limit_idle_chunks();
        self.device.memory.free_retired_storage();
    }

    /// Waits for this context's batch `serial`, after submitting it if it is the open batch.
    pub fn wait_for_batch(&mut self, serial: u64) -> Result<()> {
        self.counters.waits += u64::from(!self.timeline.is_completed(serial));
        let was_open = serial == self.batch.serial;
        if was_open {
            self.submit_on_this_thread();
        }
        self.timeline.wait(serial, Duration::MAX)?;
        self.reclaim_resources();
        if self.timeline.dropped() == serial && was_open {
            Err(Error::OutOfMemory)
        } else {
            Ok(())
        }
    }

    /// Waits until all work has finished, and frees the batches. Nothing may be recorded afterwards.
    pub fn finish_all_work(&mut self) {
        // Buffers may have the open batch as their last use even if it is empty, so it must be
        // marked as finished too.
        if crate::device::process::is_exiting() {
            self.device.queue.execute_pending_jobs();
        } else if self.batch.command_count > 0 {
            self.end_batch(None);
        }
        let _ = self.timeline.wait(self.timeline.submitted(), Duration::MAX);
        self.timeline.skip_batch(self.batch.serial);
        self.in_flight.clear();
        self.device.memory.free_retired_storage();
    }

    pub fn wait_for_all_batches(&mut self) -> Result<()> {
        self.wait_for_batch(self.last_serial())
    }

    pub fn create_fence(&self) -> Arc<Fence> {
        Arc::new(Fence {
            timeline: self.timeline.clone(),
            serial: self.last_serial(),
        })
    }

    /// Returns the serial of the last batch that has a command.
    pub fn last_serial(&self) -> u64 {
        self.batch.serial - u64::from(self.batch.command_count == 0)
    }
}
