//! The Vulkan queue, and the jobs that are pending for it.
//!
//! Jobs of all contexts execute in the order in which they were enqueued. The recording thread
//! executes them as they arrive, and a thread that needs their results executes the rest itself, so
//! progress never depends on the recording thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use ash::vk;
use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Mutex, MutexGuard};

use super::{Recorder, Stream, Submission};
use crate::device::process::Activity;
use crate::device::timeline::Timeline;
use crate::device::{Device, JobQueue, workers};
use crate::pipeline::PipelineDevice;

/// Waking the recording thread costs a busy context a system call, so the thread spins this long
/// for its next job before it parks. It does not spin if the last job took twice as long to arrive.
const SPIN_DURATION: Duration = Duration::from_micros(60);
const MAX_FREE_STREAMS: usize = 64;
/// A stream that has grown past this size is freed instead of reused.
const MAX_REUSED_STREAM_BYTES: usize = 256 << 10;

/// One stream of a batch's commands.
pub struct Job {
    pub device: &'static PipelineDevice,
    pub recorder: Arc<Mutex<Recorder>>,
    pub stream: Stream,
    /// The preludes of the render passes that begin in `stream`.
    pub preludes: Stream,
    /// Present in the last job of a batch.
    pub submission: Option<Submission>,
}

pub struct Queue {
    /// Jobs execute under this lock.
    raw: Mutex<vk::Queue>,
    job_sender: Sender<Job>,
    job_receiver: Receiver<Job>,
    free_stream_sender: Sender<Stream>,
    free_stream_receiver: Receiver<Stream>,
    /// The timeline and serial of the last submitted batch. A timeline outlives its batches.
    last_batch: Mutex<(Weak<Timeline>, u64)>,
    is_threaded: AtomicBool,
    thread: OnceLock<Option<Thread>>,
    join_handle: Mutex<Option<JoinHandle<()>>>,
}

impl Queue {
    pub fn new(device: &Device) -> Self {
        let adapter = device.adapter;
        // SAFETY: the device was created with this queue.
        let raw = unsafe { device.raw.get_device_queue(adapter.queue_family, 0) };
        let (job_sender, job_receiver) = crossbeam_channel::unbounded();
        let (free_stream_sender, free_stream_receiver) =
            crossbeam_channel::bounded(MAX_FREE_STREAMS);
        Self {
            raw: Mutex::new(raw),
            job_sender,
            job_receiver,
            free_stream_sender,
            free_stream_receiver,
            last_batch: Mutex::default(),
            is_threaded: adapter.tuning.uses_recording_thread.into(),
            thread: OnceLock::new(),
            join_handle: Mutex::default(),
        }
    }

    pub fn is_threaded(&self) -> bool {
        self.is_threaded.load(Ordering::Relaxed)
    }

    /// Joins the recording thread. From now on, callers execute their own jobs.
    pub fn join_thread(&self) {
        self.is_threaded.store(false, Ordering::Relaxed);
        if let Some(handle) = self.join_handle.lock().take() {
            handle.thread().unpark();
            let _ = handle.join();
        }
    }

    pub fn acquire_stream(&self) -> Stream {
        self.free_stream_receiver.try_recv().unwrap_or_default()
    }

    /// Appends `job` to the queue. A call to [`Queue::schedule_jobs`] or
    /// [`JobQueue::execute_pending_jobs`] must follow.
    pub fn enqueue_job(&self, job: Job) {
        let _ = self.job_sender.send(job);
    }

    /// Wakes the recording thread, or executes pending jobs on the calling thread if threading is
    /// disabled.
    pub fn schedule_jobs(&'static self) {
        let spawn = || {
            let handle = workers::start_thread("vitriol-record", || self.run_recording_thread())?;
            Some(self.join_handle.lock().insert(handle).thread().clone())
        };
        match self.is_threaded().then(|| self.thread.get_or_init(spawn)) {
            Some(Some(thread)) => thread.unpark(),
            _ => self.execute_pending_jobs(),
        }
    }

    /// Takes the queue lock. Its holder usually needs less time for a job than this thread would need to wake.
    fn lock_after_spinning(&self) -> MutexGuard<'_, vk::Queue> {
        if self.raw.is_locked() && self.is_threaded() {
            let start = Instant::now();
            while self.raw.is_locked() && start.elapsed() < SPIN_DURATION {
                std::hint::spin_loop();
            }
        }
        self.raw.lock()
    }

    fn drain_jobs(&self, raw: vk::Queue) {
        self.job_receiver
            .try_iter()
            .for_each(|job| self.execute_job(raw, job));
    }

    fn run_recording_thread(&self) {
        let mut should_spin = false;
        loop {
            let start = Instant::now();
            while self.job_receiver.is_empty() {
                if !self.is_threaded() {
                    return;
                }
                if should_spin && start.elapsed() < SPIN_DURATION {
                    std::hint::spin_loop()
                } else {
                    thread::park()
                }
            }
            should_spin = start.elapsed() < 2 * SPIN_DURATION;
            let _activity = Activity::begin();
            self.drain_jobs(*self.raw.lock());
        }
    }

    fn execute_job(
        &self,
        raw: vk::Queue,
        Job {
            device,
            recorder,
            stream,
            preludes,
            mut submission,
        }: Job,
    ) {
        let work = || {
            let recorder = &mut recorder.lock();
            let Some(submission) = &mut submission else {
                return recorder.record_stream(&stream, &preludes);
            };
            let current_batch = (Arc::downgrade(&submission.timeline), submission.serial);
            let (timeline, serial) = std::mem::replace(&mut *self.last_batch.lock(), current_batch);
            let is_idle = timeline
                .upgrade()
                .is_none_or(|timeline| timeline.was_completed(serial));
            recorder.submit_batch(raw, is_idle, submission, &stream, &preludes);
        };
        if !device.is_lost() && catch_unwind(AssertUnwindSafe(work)).is_err() {
            device
                .mark_lost("a panic occurred while commands were recorded; all contexts are lost");
        }
        if let Some(submission) = submission {
            submission.timeline.set_queued(submission.serial);
        }
        for mut stream in [stream, preludes] {
            if (1..=MAX_REUSED_STREAM_BYTES).contains(&stream.size_in_bytes()) {
                stream.clear();
                let _ = self.free_stream_sender.try_send(stream);
            }
        }
    }
}

impl JobQueue for Queue {
    fn execute_pending_jobs(&self) {
        self.drain_jobs(*self.lock_after_spinning());
    }

    fn lock(&self) -> MutexGuard<'_, vk::Queue> {
        let raw = self.raw.lock();
        self.drain_jobs(*raw);
        raw
    }

    fn wait_for_last_batch(&self, timeout: Duration) -> bool {
        let (timeline, serial) = self.last_batch.lock().clone();
        timeline
            .upgrade()
            .is_none_or(|timeline| timeline.wait(serial, timeout).unwrap_or(true))
    }

    fn shut_down(&self, device: &Device, timeout: Duration) {
        self.is_threaded.store(false, Ordering::Relaxed);
        if let Some(raw) = self.raw.try_lock_for(timeout) {
            self.drain_jobs(*raw);
            // SAFETY: the lock gives exclusive access to the queue.
            let _ = unsafe { device.raw.queue_wait_idle(*raw) };
        }
    }
}
