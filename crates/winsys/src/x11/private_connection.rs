//! A second connection to the application's X server, for Vulkan swapchains.
//!
//! A Vulkan driver sends unchecked requests, some from a thread of its own. On the application's connection, the error
//! of a request for a window that was just destroyed would reach Xlib's handler, which ends the process.

use std::ffi::{CString, c_void};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use x11rb::connection::Connection as _;
use x11rb::xcb_ffi::XCBConnection;

const FIRST_TCP_PORT: u16 = 6000;

pub struct PrivateConnection(XCBConnection);

/// Returns the display name of the server at the other end of `xcb`, which XCB does not store.
fn find_server_name(xcb: &XCBConnection) -> Option<CString> {
    let duplicate_socket = || xcb.as_fd().try_clone_to_owned().ok();
    if let Ok(address) = TcpStream::from(duplicate_socket()?).peer_addr() {
        return CString::new(format!(
            "{}:{}",
            address.ip(),
            address.port().checked_sub(FIRST_TCP_PORT)?
        ))
        .ok();
    }
    let address = UnixStream::from(duplicate_socket()?).peer_addr().ok()?;
    let path = address
        .as_pathname()
        .map(|path| path.as_os_str().as_bytes())
        .or(address.as_abstract_name())?;
    CString::new([b":", path.strip_prefix(b"/tmp/.X11-unix/X")?].concat()).ok()
}

impl PrivateConnection {
    /// Connects to the server of `application`, whose display name is `server` if that is known.
    pub(super) fn open(application: &XCBConnection, server: Option<CString>) -> Option<Self> {
        let server = server.or_else(|| find_server_name(application))?;
        let (xcb, _) = XCBConnection::connect(Some(&server)).ok()?;
        // In a container, the name may lead to another server.
        let list_roots = |xcb: &XCBConnection| {
            Vec::from_iter(xcb.setup().roots.iter().map(|screen| screen.root))
        };
        (list_roots(&xcb) == list_roots(application)).then_some(Self(xcb))
    }

    pub fn as_raw(&self) -> *mut c_void {
        self.0.get_raw_xcb_connection()
    }

    /// Empties the event queue, which holds only the errors of the Vulkan driver's requests.
    pub fn discard_errors(&self) {
        while let Ok(Some(_)) = self.0.poll_for_raw_event() {}
    }
}
