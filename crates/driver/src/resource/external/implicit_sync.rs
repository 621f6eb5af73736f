//! Implicit synchronization: the fences that the kernel keeps for a dma-buf, on which other processes and devices rely.
//!
//! Vulkan ignores them. So a batch that uses a dma-buf waits for its fences and then adds one of its own, both through
//! sync files. Where the Vulkan driver or the kernel (before Linux 6.0) cannot do that, the CPU waits instead.

use std::io::{Error as IoError, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use super::{Semaphore, supports_sync_files};
use crate::resource::ResourceDevice;

/// The argument of both requests, as in `linux/dma-buf.h`.
#[repr(C)]
struct SyncFileRequest {
    flags: u32,
    fd: i32,
}

const EXPORT_SYNC_FILE: libc::Ioctl = libc::_IOWR::<SyncFileRequest>(b'b' as u32, 2);
const IMPORT_SYNC_FILE: libc::Ioctl = libc::_IOW::<SyncFileRequest>(b'b' as u32, 3);
const SYNC_READ: u32 = 1;
const SYNC_WRITE: u32 = 2;

/// A dma-buf that a batch uses. A read waits only for writes, and only writes wait for it.
pub struct DmaBufUse {
    pub file: Arc<OwnedFd>,
    pub is_written: bool,
}

/// Calls `call` until no signal interrupts it, and returns true if it succeeds.
fn retry_system_call(mut call: impl FnMut() -> i32) -> bool {
    while call() < 0 {
        if IoError::last_os_error().kind() != ErrorKind::Interrupted {
            return false;
        }
    }
    true
}

impl DmaBufUse {
    /// Returns the request's descriptor if it succeeds.
    fn send_request(&self, request: libc::Ioctl, fd: i32) -> Option<i32> {
        let flags = if self.is_written {
            SYNC_WRITE
        } else {
            SYNC_READ
        };
        let mut argument = SyncFileRequest { flags, fd };
        // SAFETY: the descriptor is open, and both requests take this structure.
        let call = || unsafe { libc::ioctl(self.file.as_raw_fd(), request, &raw mut argument) };
        retry_system_call(call).then_some(argument.fd)
    }

    /// Returns a sync file of the fences that this use must wait for.
    fn export_fences(&self) -> Option<OwnedFd> {
        let fd = self.send_request(EXPORT_SYNC_FILE, -1)?;
        // SAFETY: the descriptor that the kernel returns has no other owner.
        Some(unsafe { OwnedFd::from_raw_fd(fd) })
    }

    fn wait_for_fences(&self) {
        let mut request = libc::pollfd {
            fd: self.file.as_raw_fd(),
            events: if self.is_written {
                libc::POLLOUT
            } else {
                libc::POLLIN
            },
            revents: 0,
        };
        // SAFETY: the list has one entry. The kernel guarantees that every fence signals in finite time.
        retry_system_call(|| unsafe { libc::poll(&mut request, 1, -1) });
    }
}

/// The synchronization of one batch with its dma-bufs. It must stay alive until the batch has finished.
pub struct ImplicitSync {
    uses: Vec<DmaBufUse>,
    /// The batch must wait for these.
    pub waits: Vec<Semaphore>,
    /// The batch must signal this.
    pub signal: Option<Semaphore>,
}

impl ImplicitSync {
    /// Converts the current fences of each dma-buf to a semaphore, or else waits for them.
    pub fn new(device: &'static ResourceDevice, uses: Vec<DmaBufUse>) -> Self {
        let signal = supports_sync_files(device)
            .then(|| Semaphore::for_sync_file(device).ok())
            .flatten();
        let mut waits = Vec::new();
        for dma_buf in &uses {
            let sync_file = signal.as_ref().and_then(|_| dma_buf.export_fences());
            match sync_file.and_then(|file| Semaphore::import_sync_file(device, file).ok()) {
                Some(semaphore) => waits.push(semaphore),
                None => dma_buf.wait_for_fences(),
            }
        }
        Self {
            uses,
            waits,
            signal,
        }
    }

    /// Adds the batch's fence to each dma-buf. If that fails, returns false, and the caller must wait for the batch.
    ///
    /// # Safety
    ///
    /// The batch that signals `self.signal` was submitted to Vulkan, and this is the first call.
    pub unsafe fn attach_fence(&self) -> bool {
        let Some(signal) = &self.signal else {
            return false;
        };
        // SAFETY: guaranteed by the caller.
        let sync_file = match unsafe { signal.export_sync_file() } {
            Ok(Some(sync_file)) => sync_file,
            Ok(None) => return true,
            Err(_) => return false,
        };
        self.uses.iter().all(|dma_buf| {
            dma_buf
                .send_request(IMPORT_SYNC_FILE, sync_file.as_raw_fd())
                .is_some()
        })
    }
}
