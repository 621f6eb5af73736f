//! Fence, native fence and reusable sync objects. A native fence is a Linux sync file.

use std::io::{Error as IoError, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use vitriol_pipe::Fence;
use vitriol_state::window_system;

use super::context::get_binding;
use super::display;
use super::enums::*;
use crate::device::Gpu;
use crate::{Attributes, Handle, Result, current, ensure, error, fail, handle};

pub(super) enum SyncObject {
    Fence {
        fence: Fence,
        /// `SYNC_FENCE` or `SYNC_NATIVE_FENCE_ANDROID`.
        kind: i32,
        /// Vulkan may export no file for a native fence that has already signaled.
        file: Option<OwnedFd>,
        _gpu: Arc<Gpu>,
    },
    /// A native fence that the application passed in.
    Imported { file: OwnedFd },
    Reusable {
        state: Mutex<Signal>,
        changed: Condvar,
    },
}

#[derive(Default)]
pub(super) struct Signal {
    is_signaled: bool,
    /// The number of times the object was signaled, so that waiters wake even if it is immediately reset.
    count: u64,
}

/// Returns false if `file` has not signaled within `timeout`. A fence with an error counts as signaled.
fn wait_for_sync_file(file: &OwnedFd, timeout: Duration) -> bool {
    let start = Instant::now();
    loop {
        let remaining = timeout.saturating_sub(start.elapsed());
        let remaining_ms = remaining
            .as_nanos()
            .div_ceil(1_000_000)
            .try_into()
            .unwrap_or(i32::MAX);
        let mut request = libc::pollfd {
            fd: file.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: the list has one entry.
        match unsafe { libc::poll(&mut request, 1, remaining_ms) } {
            0 if start.elapsed() >= timeout => return false,
            0 => {}
            -1 if IoError::last_os_error().kind() == ErrorKind::Interrupted => {}
            _ => return true,
        }
    }
}

impl SyncObject {
    fn wait(&self, timeout: Duration) -> bool {
        match self {
            // The fences of a lost device count as signaled.
            Self::Fence { fence, .. } => fence.wait(timeout).unwrap_or(true),
            Self::Imported { file } => wait_for_sync_file(file, timeout),
            Self::Reusable { state, changed } => {
                let mut signal = state.lock();
                let count = signal.count;
                let is_waiting = |signal: &mut Signal| !signal.is_signaled && signal.count == count;
                changed.wait_while_for(&mut signal, is_waiting, timeout);
                !is_waiting(&mut signal)
            }
        }
    }

    /// Returns false for a fence, which the application cannot signal.
    fn set_signaled(&self, is_signaled: bool) -> bool {
        let Self::Reusable { state, changed } = self else {
            return false;
        };
        let mut signal = state.lock();
        *signal = Signal {
            is_signaled,
            count: signal.count + u64::from(is_signaled),
        };
        changed.notify_all();
        true
    }

    /// Wakes the threads that wait for this object, which is being destroyed.
    pub fn wake_waiters(&self) {
        self.set_signaled(true);
    }
}

fn get_sync(display: Handle, sync: Handle) -> Result<Arc<SyncObject>> {
    display::get_state(display)?
        .syncs
        .get(sync)
        .ok_or_else(|| error!(BAD_PARAMETER, "invalid sync {sync:#x}"))
}

fn require_context(display: Handle) -> Result {
    let is_current = get_binding().is_some_and(|binding| binding.display == display);
    ensure!(
        is_current,
        BAD_MATCH,
        "no context of dpy {display:#x} is current"
    );
    Ok(())
}

/// Inserts a fence of type `kind` into the current context's commands, and flushes them.
fn insert_fence(kind: i32) -> Result<SyncObject> {
    let create_fence = |gl: &mut vitriol_state::UnlockedContext| {
        let file = match kind {
            SYNC_NATIVE_FENCE_ANDROID => gl.pipe.export_sync_file()?,
            _ => None,
        };
        vitriol_pipe::Result::Ok((gl.pipe.flush_with_fence(), file))
    };
    let (Some(binding), Some(result)) = (get_binding(), current::with_gl(create_fence)) else {
        fail!(BAD_MATCH, "no context is current");
    };
    let (fence, file) =
        result.map_err(|cause| error!(BAD_ALLOC, "cannot export a sync file").with_cause(cause))?;
    Ok(SyncObject::Fence {
        fence,
        kind,
        file,
        _gpu: binding.context.gpu.clone(),
    })
}

/// # Safety
///
/// If `descriptor` is open, the caller transfers its ownership.
unsafe fn import_fence(descriptor: i32) -> Result<SyncObject> {
    // SAFETY: the call takes any number.
    let is_open = unsafe { libc::fcntl(descriptor, libc::F_GETFD) } >= 0;
    ensure!(
        is_open,
        BAD_ATTRIBUTE,
        "EGL_SYNC_NATIVE_FENCE_FD_ANDROID {descriptor} is not an open file descriptor"
    );
    // SAFETY: guaranteed by the caller.
    let file = unsafe { OwnedFd::from_raw_fd(descriptor) };
    Ok(SyncObject::Imported { file })
}

/// EGL 1.5 and `EGL_KHR_fence_sync` differ in the error for an unknown type.
///
/// # Safety
///
/// If the command succeeds, it owns the file descriptor in `attributes`.
pub unsafe fn create_sync(
    display: Handle,
    kind: i32,
    attributes: &Attributes,
    invalid_type_error: i32,
) -> Result<Handle> {
    let display_state =
        display::get_state(display).map_err(|error| error.with_code(BAD_DISPLAY))?;
    let is_native = kind == SYNC_NATIVE_FENCE_ANDROID
        && display_state.get_gpu()?.get_screen().supports_sync_files();
    ensure!(
        is_native || matches!(kind, SYNC_FENCE | SYNC_REUSABLE_KHR),
        invalid_type_error,
        "invalid type {}",
        EnumName(kind)
    );
    let mut descriptor = NO_NATIVE_FENCE_FD_ANDROID;
    for &(name, value) in attributes {
        ensure!(
            is_native && name == SYNC_NATIVE_FENCE_FD_ANDROID,
            BAD_ATTRIBUTE,
            "invalid attribute {} for type {}",
            EnumName(name),
            EnumName(kind)
        );
        descriptor = value as i32;
    }
    if kind != SYNC_REUSABLE_KHR {
        require_context(display)?;
    }
    let sync = match (kind, descriptor) {
        (SYNC_REUSABLE_KHR, _) => SyncObject::Reusable {
            state: Mutex::default(),
            changed: Condvar::new(),
        },
        (_, NO_NATIVE_FENCE_FD_ANDROID) => insert_fence(kind)?,
        // SAFETY: guaranteed by the caller.
        _ => unsafe { import_fence(descriptor) }?,
    };
    Ok(display_state.syncs.insert(handle::allocate_handle(), sync))
}

pub fn destroy_sync(display: Handle, sync: Handle) -> Result {
    let removed = display::get_state(display)?.syncs.remove(sync);
    removed
        .map(|object| object.wake_waiters())
        .ok_or_else(|| error!(BAD_PARAMETER, "invalid sync {sync:#x}"))
}

pub fn client_wait_sync(
    display: Handle,
    sync: Handle,
    flags: i32,
    timeout_nanoseconds: u64,
) -> Result<i32> {
    let sync = get_sync(display, sync)?;
    // A fence is flushed when it is created.
    if flags & SYNC_FLUSH_COMMANDS_BIT != 0 && !matches!(*sync, SyncObject::Fence { .. }) {
        current::with_gl(window_system::flush);
    }
    Ok(if sync.wait(Duration::from_nanos(timeout_nanoseconds)) {
        CONDITION_SATISFIED
    } else {
        TIMEOUT_EXPIRED
    })
}

pub fn wait_sync(display: Handle, sync: Handle, flags: i32) -> Result {
    let sync = get_sync(display, sync)?;
    require_context(display)?;
    ensure!(flags == 0, BAD_PARAMETER, "flags {flags:#x} is not 0");
    let is_queued = match &*sync {
        // The queue executes in order, so commands submitted after a fence need no wait.
        SyncObject::Fence { .. } => true,
        SyncObject::Imported { file } => try_queue_wait(file).is_some(),
        SyncObject::Reusable { .. } => false,
    };
    if !is_queued {
        sync.wait(Duration::MAX);
    }
    Ok(())
}

/// Makes the current context's later commands wait for `file` on the GPU. Returns `None` if Vulkan cannot import it.
fn try_queue_wait(file: &OwnedFd) -> Option<()> {
    current::with_gl(|gl| {
        let semaphore = gl.screen.import_sync_file(file.try_clone().ok()?).ok()?;
        gl.pipe.wait_semaphore(&semaphore, 0, &[]);
        Some(())
    })?
}

/// `eglDupNativeFenceFDANDROID`.
pub fn duplicate_native_fence(display: Handle, handle: Handle) -> Result<OwnedFd> {
    let sync = get_sync(display, handle)?;
    let (SyncObject::Fence {
        file: Some(file), ..
    }
    | SyncObject::Imported { file }) = &*sync
    else {
        fail!(
            BAD_PARAMETER,
            "sync {handle:#x} has no native fence file descriptor"
        );
    };
    file.try_clone().map_err(|cause| {
        error!(
            BAD_ALLOC,
            "cannot duplicate the file descriptor of sync {handle:#x}"
        )
        .with_cause(cause)
    })
}

pub fn signal_sync(display: Handle, handle: Handle, mode: i32) -> Result {
    let sync = get_sync(display, handle)?;
    ensure!(
        matches!(mode, SIGNALED | UNSIGNALED),
        BAD_PARAMETER,
        "mode {} is not EGL_SIGNALED or EGL_UNSIGNALED",
        EnumName(mode)
    );
    let is_reusable = sync.set_signaled(mode == SIGNALED);
    ensure!(
        is_reusable,
        BAD_MATCH,
        "sync {handle:#x} is not of type EGL_SYNC_REUSABLE_KHR"
    );
    Ok(())
}

pub fn get_sync_attrib(display: Handle, sync: Handle, name: i32) -> Result<i32> {
    let sync = get_sync(display, sync)?;
    match (name, &*sync) {
        (SYNC_TYPE, SyncObject::Fence { kind, .. }) => Ok(*kind),
        (SYNC_TYPE, SyncObject::Imported { .. }) => Ok(SYNC_NATIVE_FENCE_ANDROID),
        (SYNC_TYPE, SyncObject::Reusable { .. }) => Ok(SYNC_REUSABLE_KHR),
        (SYNC_STATUS, _) => Ok(if sync.wait(Duration::ZERO) {
            SIGNALED
        } else {
            UNSIGNALED
        }),
        (SYNC_CONDITION, SyncObject::Fence { .. }) => Ok(SYNC_PRIOR_COMMANDS_COMPLETE),
        (SYNC_CONDITION, SyncObject::Imported { .. }) => Ok(SYNC_NATIVE_FENCE_SIGNALED_ANDROID),
        _ => fail!(
            BAD_ATTRIBUTE,
            "invalid attribute {} for this type of sync object",
            EnumName(name)
        ),
    }
}
