//! Keeps the driver consistent across `fork` and `exit`.
//!
//! A forked child has none of its parent's other threads, so it can neither use nor free an
//! inherited Vulkan object. Global state is therefore [`ProcessLocal`]: the child leaks its copy
//! and creates a new one. The Vulkan driver's own global locks must be free in the child, so a fork
//! first waits for every [`Activity`] to end.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::Device;

/// Bounds each wait at exit. A thread that exits from a signal handler may itself hold the lock that it waits for.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// Bounds the wait before a fork. A compile may be blocked in a blob cache callback by the thread that forks.
const FORK_TIMEOUT: Duration = Duration::from_secs(5);

static FORK_GENERATION: AtomicU32 = AtomicU32::new(0);
static WAS_FORKED_WHILE_BUSY: AtomicBool = AtomicBool::new(false);
/// The number of threads that this process's ancestors had when they forked, apart from the forking ones.
static INHERITED_THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static GATE: ProcessLocal<Gate> = ProcessLocal::new();

thread_local! {
    static ACTIVITY_DEPTH: Cell<usize> = const { Cell::new(0) };
    static OTHER_THREAD_COUNT_AT_FORK: Cell<usize> = const { Cell::new(0) };
    static DID_FORK_WAIT_TIME_OUT: Cell<bool> = const { Cell::new(false) };
}

/// Returns the number of forks between the process that first used the driver and this one.
pub fn get_fork_generation() -> u32 {
    FORK_GENERATION.load(Ordering::Relaxed)
}

/// Returns true if this process may have inherited a held lock of the Vulkan driver.
pub fn was_forked_while_busy() -> bool {
    WAS_FORKED_WHILE_BUSY.load(Ordering::Relaxed)
}

/// Keeps the handles of the parent's threads joinable. A forked child calls this before it starts or joins any thread.
///
/// An exit handler of Mesa's Vulkan drivers joins their threads, in a child also the parent's. The
/// join returns immediately until glibc reuses or unmaps those threads' stacks, which hold their
/// descriptors; then it hangs or crashes. A thread that exits and is never joined occupies one such
/// stack permanently.
pub fn reserve_inherited_thread_stacks() {
    extern "C" fn return_at_once(_: *mut c_void) -> *mut c_void {
        null_mut()
    }
    static RESERVED: ProcessLocal<OnceLock<()>> = ProcessLocal::new();
    RESERVED.get_or_init(|| {
        for _ in 0..INHERITED_THREAD_COUNT.load(Ordering::Relaxed) {
            let mut thread = 0;
            // SAFETY: the thread does nothing. It has the default stack size, as Mesa's threads do.
            unsafe {
                libc::pthread_create(&mut thread, std::ptr::null(), return_at_once, null_mut())
            };
        }
    });
}

pub fn is_exiting() -> bool {
    IS_EXITING.load(Ordering::SeqCst)
}

/// A global that each process creates on first use. No value is ever dropped.
pub struct ProcessLocal<T: 'static> {
    entry: AtomicPtr<Entry<T>>,
    create: fn(Option<&'static T>) -> T,
    _shares: PhantomData<&'static T>,
}

struct Entry<T> {
    fork_generation: u32,
    value: T,
}

impl<T: Default> ProcessLocal<T> {
    #[expect(clippy::new_without_default, reason = "it is only used in statics")]
    pub const fn new() -> Self {
        Self::with_inheritance(|_| T::default())
    }
}

impl<T> ProcessLocal<T> {
    /// In a forked child, `create` gets the parent's value, whose locks may be held forever.
    pub const fn with_inheritance(create: fn(Option<&'static T>) -> T) -> Self {
        Self {
            entry: AtomicPtr::new(null_mut()),
            create,
            _shares: PhantomData,
        }
    }
}

impl<T> Deref for ProcessLocal<T> {
    type Target = T;

    fn deref(&self) -> &T {
        loop {
            let pointer = self.entry.load(Ordering::Acquire);
            // SAFETY: a published entry is never freed.
            let entry: Option<&'static Entry<T>> = unsafe { pointer.as_ref() };
            let fork_generation = get_fork_generation();
            if let Some(entry) = entry.filter(|entry| entry.fork_generation == fork_generation) {
                return &entry.value;
            }
            register_fork_handlers();
            let value = (self.create)(entry.map(|entry| &entry.value));
            let new = Box::into_raw(Box::new(Entry {
                fork_generation,
                value,
            }));
            if self
                .entry
                .compare_exchange(pointer, new, Ordering::AcqRel, Ordering::Acquire)
                .is_err()
            {
                // SAFETY: another thread published its entry first, so this one is not shared.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

/// Counts the threads that are in an [`Activity`].
///
/// It uses the standard library's locks. Those of `parking_lot` would leave the child a global table of waiting threads
/// that no longer exist.
#[derive(Default)]
struct Gate {
    state: Mutex<GateState>,
    changed: Condvar,
}

#[derive(Default)]
struct GateState {
    active_thread_count: usize,
    /// No activity starts unless this is zero.
    pending_fork_count: usize,
    waiter_count: usize,
}

impl Gate {
    fn lock(&self) -> MutexGuard<'_, GateState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until no other thread is in an activity. Returns false if `timeout` expires first.
    fn wait_until_idle(&self, timeout: Duration) -> bool {
        // A Vulkan driver may fork or exit during a call from this thread's own activity.
        let own_count = ACTIVITY_DEPTH.get().min(1);
        let mut state = self.lock();
        state.waiter_count += 1;
        let result = self.changed.wait_timeout_while(state, timeout, |state| {
            state.active_thread_count > own_count
        });
        let (mut state, result) = result.unwrap_or_else(PoisonError::into_inner);
        state.waiter_count -= 1;
        !result.timed_out()
    }
}

/// A guard that marks its thread as possibly inside the Vulkan driver. A fork or exit on another
/// thread waits until it is dropped.
pub struct Activity {
    fork_generation: u32,
}

impl Activity {
    pub fn begin() -> Self {
        if ACTIVITY_DEPTH.replace(ACTIVITY_DEPTH.get() + 1) == 0 {
            let state = GATE
                .changed
                .wait_while(GATE.lock(), |state| state.pending_fork_count > 0);
            state
                .unwrap_or_else(PoisonError::into_inner)
                .active_thread_count += 1;
        }
        Self {
            fork_generation: get_fork_generation(),
        }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        ACTIVITY_DEPTH.set(ACTIVITY_DEPTH.get() - 1);
        if ACTIVITY_DEPTH.get() == 0 && self.fork_generation == get_fork_generation() {
            let mut state = GATE.lock();
            state.active_thread_count -= 1;
            if state.waiter_count > 0 {
                GATE.changed.notify_all();
            }
        }
    }
}

fn register_fork_handlers() {
    vitriol_abi::entry_point! {
        extern "C" fn prepare_fork() {
            let deadline = Instant::now() + FORK_TIMEOUT;
            GATE.lock().pending_fork_count += 1;
            let mut is_idle = GATE.wait_until_idle(FORK_TIMEOUT);
            visit_open_devices(FORK_TIMEOUT, |device| {
                is_idle &= wait_for_software_device(device, deadline)
            });
            DID_FORK_WAIT_TIME_OUT.set(!is_idle);
            let thread_count = std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count);
            OTHER_THREAD_COUNT_AT_FORK.set(thread_count.saturating_sub(1));
        }
        extern "C" fn resume_parent() {
            GATE.lock().pending_fork_count -= 1;
            GATE.changed.notify_all();
        }
        extern "C" fn reset_child() {
            FORK_GENERATION.fetch_add(1, Ordering::Relaxed);
            INHERITED_THREAD_COUNT.fetch_add(OTHER_THREAD_COUNT_AT_FORK.get(), Ordering::Relaxed);
            WAS_FORKED_WHILE_BUSY.fetch_or(DID_FORK_WAIT_TIME_OUT.get(), Ordering::Relaxed);
        }
    }
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        // SAFETY: the library is never unloaded, so the handlers stay mapped.
        unsafe { libc::pthread_atfork(Some(prepare_fork), Some(resume_parent), Some(reset_child)) };
    });
}

/// A software device compiles shaders while it executes a batch. Returns false if it is still busy at `deadline`.
fn wait_for_software_device(device: &Device, deadline: Instant) -> bool {
    let timeout = deadline.saturating_duration_since(Instant::now());
    device.adapter.info.kind != vitriol_pipe::DeviceKind::Cpu
        || device.job_queue().wait_for_last_batch(timeout)
}

vitriol_abi::entry_point! {
    /// Lets compiles and submitted work end before the Vulkan driver's own exit handlers free what they use.
    extern "C" fn prepare_exit() {
        if !IS_EXITING.swap(true, Ordering::SeqCst) {
            reserve_inherited_thread_stacks();
            GATE.wait_until_idle(EXIT_TIMEOUT);
            visit_open_devices(EXIT_TIMEOUT, |device| {
                device.job_queue().shut_down(device, EXIT_TIMEOUT)
            });
        }
    }
}

/// Makes the driver's exit handler run before those that are registered so far, such as the Vulkan driver's.
pub fn register_exit_handler() {
    unsafe extern "C" {
        fn __cxa_atexit(
            handler: extern "C" fn(*mut c_void),
            argument: *mut c_void,
            owner: *const u8,
        ) -> c_int;
        fn __cxa_finalize(owner: *const u8);
    }
    thread_local!(static IS_UNREGISTERING: Cell<bool> = const { Cell::new(false) });
    extern "C" fn handle_exit(_: *mut c_void) {
        if !IS_UNREGISTERING.get() {
            prepare_exit();
        }
    }
    static OWNER: u8 = 0;
    // SAFETY: the library is never unloaded. `__cxa_finalize` runs and removes only the earlier registration, which
    // keeps the list of handlers from growing with each device that is opened.
    unsafe {
        IS_UNREGISTERING.set(true);
        __cxa_finalize(&OWNER);
        IS_UNREGISTERING.set(false);
        __cxa_atexit(handle_exit, null_mut(), &OWNER);
    }
}

/// `exit` runs the main thread's destructors before any exit handler, also before those that a running compile adds.
pub fn register_main_thread_destructor() {
    struct ExitGuard;
    impl Drop for ExitGuard {
        fn drop(&mut self) {
            // SAFETY: the call has no preconditions.
            if unsafe { libc::gettid() }.cast_unsigned() == std::process::id() {
                prepare_exit();
            }
        }
    }
    thread_local!(static GUARD: ExitGuard = const { ExitGuard });
    let _ = GUARD.try_with(|_| ());
}

static OPEN_DEVICES: ProcessLocal<parking_lot::Mutex<Vec<&'static Device>>> = ProcessLocal::new();

/// Calls `visit` for each device of this process, unless the list stays locked for `timeout`.
fn visit_open_devices(timeout: Duration, visit: impl FnMut(&Device)) {
    if let Some(devices) = OPEN_DEVICES.try_lock_for(timeout) {
        devices.iter().map(|device| &**device).for_each(visit);
    }
}

/// Adds `device` to the devices that a fork or an exit waits for.
pub fn register_device(device: &'static Device) {
    OPEN_DEVICES.lock().push(device);
}

pub fn unregister_device(device: &Device) {
    OPEN_DEVICES
        .lock()
        .retain(|open| !std::ptr::eq(*open, device));
}
