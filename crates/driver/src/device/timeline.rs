//! Tracks the GPU's progress through one context's batches.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;
use vitriol_pipe::{DeviceKind, Error, FencePoint, Result};

use super::Device;

/// Waking a thread takes longer than a GPU needs for a small batch, so a wait spins this long first.
const SPIN_DURATION: Duration = Duration::from_micros(200);
/// After the last submitted batch the GPU is idle until the thread has woken, so that wait spins longer.
const LAST_BATCH_SPIN_DURATION: Duration = Duration::from_millis(1);
/// A longer stall sleeps, and spins again from this long before its expected end until this long after it.
const EXPECTED_END_MARGIN: Duration = Duration::from_micros(1500);
/// Waking a thread adds under a percent to a stall of this length.
const MAX_EXPECTED_STALL: Duration = Duration::from_millis(20);
/// The interval at which the semaphore is polled when `vkWaitSemaphores` runs out of memory.
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// A stall of this length is mostly the GPU's work, and not the latency of a submission.
const MIN_LONG_STALL: Duration = Duration::from_micros(30);

/// The history of stalls, which are waits for the last submitted batch. After one, the GPU has none of the context's work.
#[derive(Clone, Copy)]
pub struct Stalls {
    /// The batch of the last stall.
    pub last_serial: u64,
    pub last_end: Instant,
    /// The time between the last two stalls, which is the CPU time of a frame.
    pub last_interval: Duration,
    /// The batch of the last stall that took at least `MIN_LONG_STALL`.
    pub last_long_serial: u64,
    /// The length of the last stall that outlasted `LAST_BATCH_SPIN_DURATION`.
    expected_duration: Option<Duration>,
}

/// The parts of a wait in which the thread spins, by the time since its start. Otherwise it sleeps.
#[derive(Default)]
struct SpinSchedule {
    initial: Duration,
    around_expected_end: Range<Duration>,
}

impl SpinSchedule {
    fn for_stall(expected_duration: Option<Duration>) -> Self {
        let surround = |end: Duration| {
            let margin = EXPECTED_END_MARGIN + end / 8;
            end.saturating_sub(margin)..end + margin
        };
        let expected = expected_duration.filter(|&duration| duration <= MAX_EXPECTED_STALL);
        Self {
            initial: LAST_BATCH_SPIN_DURATION,
            around_expected_end: expected.map(surround).unwrap_or_default(),
        }
    }

    /// Returns how long the thread may sleep at `elapsed`, which is zero if it should spin.
    fn get_sleep_duration(&self, elapsed: Duration) -> Duration {
        if elapsed < self.initial {
            Duration::ZERO
        } else if elapsed < self.around_expected_end.end {
            self.around_expected_end.start.saturating_sub(elapsed)
        } else {
            Duration::MAX
        }
    }
}

/// A timeline semaphore, which each batch signals with its serial number. Serials start at 1.
pub struct Timeline {
    device: &'static Device,
    pub semaphore: vk::Semaphore,
    /// The serial of the last batch that the context has ended.
    submitted: AtomicU64,
    /// The serial of the last batch that was submitted to the Vulkan queue.
    queued: AtomicU64,
    /// The serial of the last batch that is known to have finished.
    completed: AtomicU64,
    /// The serial of the last batch that a thread blocked on while no later one was submitted.
    awaited: AtomicU64,
    /// `None` until the first long stall.
    stalls: Mutex<Option<Stalls>>,
    /// The serial of the last batch that was dropped because memory ran out.
    dropped: AtomicU64,
    /// Commands were dropped, and the context has not taken the error yet.
    has_failed: AtomicBool,
    /// The first error for which commands were dropped.
    failure: Mutex<Option<Error>>,
}

impl Timeline {
    pub fn new(device: &'static Device) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: `info` borrows all that it points to.
        let semaphore = device.check(unsafe { device.raw.create_semaphore(&info, None) })?;
        Ok(Self {
            device,
            semaphore,
            submitted: AtomicU64::new(0),
            queued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            awaited: AtomicU64::new(0),
            stalls: Mutex::default(),
            dropped: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            failure: Mutex::default(),
        })
    }

    pub fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    pub fn set_submitted(&self, serial: u64) {
        self.submitted.store(serial, Ordering::Release);
    }

    pub fn set_queued(&self, serial: u64) {
        self.queued.store(serial, Ordering::Release);
    }

    pub fn record_failure(&self, error: Error) {
        self.failure.lock().get_or_insert(error);
        self.has_failed.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn take_failure(&self) -> Option<Error> {
        if !self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        self.has_failed.store(false, Ordering::Relaxed);
        self.failure.lock().take()
    }

    pub fn mark_dropped(&self, serial: u64) {
        self.dropped.store(serial, Ordering::Release);
        self.record_failure(Error::OutOfMemory);
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Acquire)
    }

    /// Waits for all earlier batches, and marks the batch `serial` as finished although it is never
    /// submitted to Vulkan.
    pub fn skip_batch(&self, serial: u64) {
        // The caller may hold the queue lock, so this must not execute pending jobs.
        while !self.was_completed(serial - 1)
            && self.read_counter() < serial - 1
            && !self.device.is_lost()
        {
            std::thread::sleep(POLL_INTERVAL);
        }
        self.completed.fetch_max(serial, Ordering::AcqRel);
    }

    fn read_counter(&self) -> u64 {
        // SAFETY: the semaphore is alive.
        self.device
            .check(unsafe { self.device.raw.get_semaphore_counter_value(self.semaphore) })
            .unwrap_or(0)
    }

    /// Ensures that the ended batch `serial` has been submitted to the Vulkan queue.
    fn flush_to_queue(&self, serial: u64) {
        if self.queued.load(Ordering::Acquire) < serial {
            self.device.job_queue().execute_pending_jobs();
        }
    }

    /// Returns true if the batch had finished when the semaphore was last polled.
    #[inline]
    pub fn was_completed(&self, serial: u64) -> bool {
        serial <= self.completed.load(Ordering::Acquire)
    }

    /// Returns true if the batch has finished. On a lost device, every submitted batch counts as
    /// finished.
    #[inline]
    pub fn is_completed(&self, serial: u64) -> bool {
        self.was_completed(serial)
            || (serial <= self.queued.load(Ordering::Acquire) || self.device.is_lost())
                && self.poll_semaphore() >= serial
    }

    fn poll_semaphore(&self) -> u64 {
        let value = self.read_counter();
        let submitted = self.submitted();
        let value = if self.device.is_lost() {
            // Pending streams must be consumed before the objects that they refer to are freed.
            self.flush_to_queue(submitted);
            submitted
        } else {
            value.min(submitted)
        };
        self.completed.fetch_max(value, Ordering::AcqRel).max(value)
    }

    /// Waits for the submitted batch `serial`. Returns false if `timeout` expires, and an error
    /// only if the device is lost.
    pub fn wait(&self, serial: u64, timeout: Duration) -> Result<bool> {
        self.wait_unless(serial, timeout, &|| false)
    }

    /// Like [`Timeline::wait`], but also succeeds once `is_ready` returns true. That is not called while the thread sleeps.
    pub fn wait_unless(
        &self,
        serial: u64,
        timeout: Duration,
        is_ready: &dyn Fn() -> bool,
    ) -> Result<bool> {
        let is_completed = self.is_completed(serial)
            || !timeout.is_zero() && self.block_until_completed(serial, timeout, is_ready);
        if self.device.is_lost() {
            self.poll_semaphore();
            return Err(Error::DeviceLost);
        }
        Ok(is_completed)
    }

    /// Returns true if a thread blocked on the batch `serial` or a later one while that was the last submitted batch.
    pub fn was_awaited_since(&self, serial: u64) -> bool {
        self.awaited.load(Ordering::Relaxed) >= serial.max(1)
    }

    fn block_until_completed(
        &self,
        serial: u64,
        timeout: Duration,
        is_ready: &dyn Fn() -> bool,
    ) -> bool {
        self.flush_to_queue(serial);
        let start = Instant::now();
        let is_last = serial == self.submitted();
        if is_last {
            self.awaited.store(serial, Ordering::Relaxed);
        }
        let schedule = if is_last && self.device.capabilities.device.kind != DeviceKind::Cpu {
            SpinSchedule::for_stall(self.get_stalls().and_then(|it| it.expected_duration))
        } else if self.device.adapter.tuning.has_gpu_defaults {
            SpinSchedule {
                initial: SPIN_DURATION,
                ..SpinSchedule::default()
            }
        } else {
            SpinSchedule::default()
        };
        let semaphores = [self.semaphore];
        let values = [serial];
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        while !is_ready() && !self.is_completed(serial) && !self.device.is_lost() {
            let elapsed = start.elapsed();
            let Some(remaining) = timeout.checked_sub(elapsed) else {
                return false;
            };
            let sleep_duration = schedule.get_sleep_duration(elapsed).min(remaining);
            if sleep_duration.is_zero() {
                std::hint::spin_loop();
                continue;
            }
            let nanoseconds = sleep_duration.as_nanos().try_into().unwrap_or(u64::MAX);
            // SAFETY: the semaphore is alive.
            match unsafe { self.device.raw.wait_semaphores(&info, nanoseconds) } {
                Ok(()) => _ = self.completed.fetch_max(serial, Ordering::AcqRel),
                Err(vk::Result::TIMEOUT) if sleep_duration == remaining => return false,
                Err(vk::Result::TIMEOUT) => {}
                result if self.device.check(result) == Err(Error::DeviceLost) => {}
                _ => std::thread::sleep(POLL_INTERVAL),
            }
        }
        if is_last {
            self.record_stall(serial, start);
        }
        true
    }

    fn record_stall(&self, serial: u64, start: Instant) {
        let last_end = Instant::now();
        let stalls = &mut *self.stalls.lock();
        if let Some(stalls) = stalls.as_mut().filter(|it| it.last_serial == serial) {
            // Waits for several parts of one batch are one stall.
            stalls.last_end = last_end;
            return;
        }
        let duration = last_end - start;
        let last_long_serial = (duration >= MIN_LONG_STALL)
            .then_some(serial)
            .or(stalls.map(|stalls| stalls.last_long_serial));
        let expected_duration = (duration > LAST_BATCH_SPIN_DURATION)
            .then_some(duration)
            .or(stalls.and_then(|stalls| stalls.expected_duration));
        *stalls = last_long_serial.map(|last_long_serial| Stalls {
            last_serial: serial,
            last_end,
            last_interval: stalls.map_or(Duration::ZERO, |stalls| start - stalls.last_end),
            last_long_serial,
            expected_duration,
        });
    }

    pub fn get_stalls(&self) -> Option<Stalls> {
        *self.stalls.lock()
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: the context waited for its last batch before it released the timeline.
        unsafe { self.device.raw.destroy_semaphore(self.semaphore, None) };
    }
}

pub struct Fence {
    pub timeline: Arc<Timeline>,
    pub serial: u64,
}

impl FencePoint for Fence {
    fn wait(&self, timeout: Duration) -> Result<bool> {
        self.timeline.wait(self.serial, timeout)
    }

    fn is_submitted(&self) -> bool {
        self.serial <= self.timeline.submitted()
    }
}

/// The ID of the last batch that tracked a shared object. It lets that batch skip tracking the
/// object again.
#[derive(Default)]
pub struct BatchUsage(AtomicU64);

impl BatchUsage {
    #[inline]
    pub fn is_last_batch(&self, batch: u64) -> bool {
        self.0.load(Ordering::Relaxed) == batch
    }

    pub fn set_last_batch(&self, batch: u64) {
        self.0.store(batch, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_stall_sleeps_until_shortly_before_its_expected_end() {
        let get_sleep_duration = |expected_milliseconds: Option<u64>, elapsed_microseconds| {
            SpinSchedule::for_stall(expected_milliseconds.map(Duration::from_millis))
                .get_sleep_duration(Duration::from_micros(elapsed_microseconds))
        };
        assert_eq!(get_sleep_duration(Some(8), 500), Duration::ZERO);
        assert_eq!(get_sleep_duration(Some(8), 1500), Duration::from_millis(4));
        assert_eq!(get_sleep_duration(Some(8), 9000), Duration::ZERO);
        assert_eq!(get_sleep_duration(Some(8), 11_000), Duration::MAX);
        assert_eq!(get_sleep_duration(Some(100), 1500), Duration::MAX);
        assert_eq!(get_sleep_duration(None, 1500), Duration::MAX);
    }
}
