//! Memory shared with the X server (MIT-SHM 1.2).

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Arc;

use x11rb::connection::RequestConnection;
use x11rb::protocol::shm::{self, ConnectionExt};

use super::Connection;

pub struct SharedMemory {
    connection: Arc<Connection>,
    pub segment: shm::Seg,
    bytes: *mut [u8],
}

// SAFETY: the mapping is owned, and belongs to no thread.
unsafe impl Send for SharedMemory {}

impl SharedMemory {
    /// Returns `None` if the server is remote or does not support the extension.
    pub fn new(connection: &Arc<Connection>, size: usize) -> Option<Self> {
        let xcb = &connection.xcb;
        xcb.extension_information(shm::X11_EXTENSION_NAME).ok()??;
        let version = xcb.shm_query_version().ok()?.reply().ok()?;
        if (version.major_version, version.minor_version) < (1, 2) || !is_local(xcb.as_raw_fd()) {
            return None;
        }
        // SAFETY: the name is a C string, and a descriptor that is returned has no other owner.
        let file = unsafe {
            let descriptor = libc::memfd_create(c"vitriol".as_ptr(), libc::MFD_CLOEXEC);
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?
        };
        file.set_len(size as u64).ok()?;
        let segment = connection.generate_id()?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping at an address that the kernel chooses aliases no other memory.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                size,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        };
        let bytes = std::ptr::slice_from_raw_parts_mut(start.cast(), size);
        let memory = (start != libc::MAP_FAILED).then(|| Self {
            connection: connection.clone(),
            segment,
            bytes,
        })?;
        xcb.shm_attach_fd(segment, file, true).ok()?.check().ok()?;
        Some(memory)
    }

    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the mapping lives as long as `self`, and the server only reads it.
        unsafe { &mut *self.bytes }
    }
}

/// Whether `socket` can pass file descriptors. Sending one on another kind of socket would break the connection.
fn is_local(socket: i32) -> bool {
    let mut domain = 0;
    let mut length = size_of::<i32>() as libc::socklen_t;
    // SAFETY: the option is one integer.
    unsafe {
        libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_DOMAIN,
            (&raw mut domain).cast(),
            &mut length,
        )
    };
    domain == libc::AF_UNIX
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        if let Ok(cookie) = self.connection.xcb.shm_detach(self.segment) {
            cookie.ignore_error();
        }
        // SAFETY: this is the mapping that `new` made, and nothing borrows it.
        unsafe { libc::munmap(self.bytes.cast(), self.bytes.len()) };
    }
}
