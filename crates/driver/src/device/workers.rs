//! Threads that compile in the background.
//!
//! A job only precomputes what the drawing thread would otherwise compute itself, so jobs may be
//! dropped. An idle job is speculative: it runs only while there is no normal job, and on at most half of the threads.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use super::process::{self, Activity, ProcessLocal};

type Job = Box<dyn FnOnce(&mut JobActivity) + Send>;

/// One thread is always free of idle jobs.
const MIN_THREADS: usize = 2;
/// In a 32-bit process, the threads' stacks would take much of the address space.
const MAX_THREADS: usize = if usize::BITS == 32 { 4 } else { 8 };
const MAX_QUEUED_IDLE_JOBS: usize = 1 << 14;
/// Vulkan's compilers recurse deeply.
const STACK_BYTES: usize = (2 << 20) * size_of::<usize>();

#[derive(Clone, Copy)]
enum Priority {
    Normal,
    Idle,
}

/// The thread pool, which all devices share. It uses the standard library's locks, because threads wait in them across a
/// fork (see `process::Gate`).
#[derive(Default)]
struct Workers {
    state: Mutex<WorkerState>,
    job_available: Condvar,
    /// Notified when the last job of a priority has finished.
    queue_drained: Condvar,
}

#[derive(Default)]
struct JobQueue {
    jobs: VecDeque<Job>,
    running_count: usize,
}

impl JobQueue {
    fn is_busy(&self) -> bool {
        !self.jobs.is_empty() || self.running_count > 0
    }
}

#[derive(Default)]
struct WorkerState {
    /// Started by the first job.
    threads: Option<Vec<JoinHandle<()>>>,
    /// Incremented to end the threads.
    generation: u64,
    normal: JobQueue,
    idle: JobQueue,
}

static WORKERS: ProcessLocal<Workers> = ProcessLocal::new();

fn lock_state() -> MutexGuard<'static, WorkerState> {
    WORKERS.state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits until the end of a job makes `is_busy` false.
fn wait_while_busy(
    is_busy: impl FnMut(&mut WorkerState) -> bool,
) -> MutexGuard<'static, WorkerState> {
    let result = WORKERS.queue_drained.wait_while(lock_state(), is_busy);
    result.unwrap_or_else(PoisonError::into_inner)
}

impl WorkerState {
    fn get_queue(&mut self, priority: Priority) -> &mut JobQueue {
        match priority {
            Priority::Normal => &mut self.normal,
            Priority::Idle => &mut self.idle,
        }
    }

    fn get_thread_count(&self) -> usize {
        self.threads.as_ref().map_or(0, Vec::len)
    }

    /// Returns the priority of the job that may start now.
    fn find_runnable_priority(&self) -> Option<Priority> {
        if !self.normal.jobs.is_empty() {
            return Some(Priority::Normal);
        }
        let can_run_idle_job = !self.idle.jobs.is_empty()
            && self.normal.running_count == 0
            && self.idle.running_count < self.get_thread_count() / 2;
        can_run_idle_job.then_some(Priority::Idle)
    }
}

/// Makes a fork or an exit wait for the running job.
pub struct JobActivity(Option<Activity>);

impl JobActivity {
    /// Lets normal jobs, a fork or an exit precede the rest of an idle job. Returns `None` at exit, after which the job
    /// must not call Vulkan, so it holds no Vulkan object across this call.
    pub fn yield_to_normal_jobs(&mut self) -> Option<()> {
        self.0 = None;
        drop(wait_while_busy(|state| state.normal.is_busy()));
        self.0 = Some(Activity::begin());
        (!process::is_exiting()).then_some(())
    }
}

fn run_job(job: Job) {
    let mut activity = JobActivity(Some(Activity::begin()));
    if process::is_exiting() {
        std::mem::forget(job);
    } else {
        // The drawing thread hits the same panic, and reports it.
        let _ = catch_unwind(AssertUnwindSafe(|| job(&mut activity)));
    }
}

fn run_jobs(generation: u64) {
    let mut state = lock_state();
    while state.generation == generation {
        let Some(priority) = state.find_runnable_priority() else {
            state = (WORKERS.job_available.wait(state)).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        let queue = state.get_queue(priority);
        let job = queue.jobs.pop_front().expect("the queue is not empty");
        queue.running_count += 1;
        let has_next_job = state.find_runnable_priority().is_some();
        drop(state);
        if has_next_job {
            WORKERS.job_available.notify_one();
        }
        run_job(job);
        state = lock_state();
        let queue = state.get_queue(priority);
        queue.running_count -= 1;
        if !queue.is_busy() {
            WORKERS.queue_drained.notify_all();
        }
    }
}

fn start_workers(generation: u64) -> Vec<JoinHandle<()>> {
    let thread_count = (get_core_count() - 1).clamp(MIN_THREADS, MAX_THREADS);
    (0..thread_count)
        .filter_map(|_| start_thread("vitriol-compile", move || run_jobs(generation)))
        .collect()
}

fn enqueue_job(priority: Priority, job: Job) {
    process::register_main_thread_destructor();
    let mut state = lock_state();
    let generation = state.generation;
    let threads = state
        .threads
        .get_or_insert_with(|| start_workers(generation));
    let can_run = match priority {
        Priority::Normal => !threads.is_empty(),
        Priority::Idle => {
            threads.len() >= MIN_THREADS && state.idle.jobs.len() < MAX_QUEUED_IDLE_JOBS
        }
    };
    if !can_run {
        return;
    }
    state.get_queue(priority).jobs.push_back(job);
    let has_next_job = state.find_runnable_priority().is_some();
    drop(state);
    if has_next_job {
        WORKERS.job_available.notify_one();
    }
}

pub fn spawn_job(job: impl FnOnce() + Send + 'static) {
    enqueue_job(Priority::Normal, Box::new(|_| job()));
}

/// Queues work that no draw is known to need. `job` returns `None` if it ends early.
pub fn spawn_idle_job(job: impl FnOnce(&mut JobActivity) -> Option<()> + Send + 'static) {
    enqueue_job(Priority::Idle, Box::new(|activity| _ = job(activity)));
}

/// Returns whether jobs will run, which they cannot in a sandbox that forbids threads, or at exit.
pub fn can_run_jobs() -> bool {
    !process::is_exiting() && lock_state().get_thread_count() > 0
}

/// Waits until all jobs have finished, so that none refers to a closing device, and then joins the
/// threads. A later job starts new threads.
pub fn join_threads() {
    let mut state = wait_while_busy(|state| state.normal.is_busy() || state.idle.is_busy());
    let threads = state.threads.take();
    state.generation += 1;
    drop(state);
    WORKERS.job_available.notify_all();
    for thread in threads.into_iter().flatten() {
        let _ = thread.join();
    }
}

pub fn get_core_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Starts a thread that blocks asynchronous signals, which belong to the application.
pub fn start_thread(name: &str, work: impl FnOnce() + Send + 'static) -> Option<JoinHandle<()>> {
    // SAFETY: the sets are plain data, and are filled before they are read. A new thread inherits the mask.
    unsafe {
        let [mut blocked, mut previous_mask] = std::mem::zeroed::<[libc::sigset_t; 2]>();
        libc::sigfillset(&mut blocked);
        // Synchronous signals come from the thread itself, and must reach the application's crash
        // handler or sandbox.
        for signal in [
            libc::SIGSEGV,
            libc::SIGBUS,
            libc::SIGFPE,
            libc::SIGILL,
            libc::SIGTRAP,
            libc::SIGSYS,
        ] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut previous_mask);
        let spawned = thread::Builder::new()
            .name(name.into())
            .stack_size(STACK_BYTES)
            .spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous_mask, std::ptr::null_mut());
        spawned.ok()
    }
}
