//! Xlib displays: access to the XCB connection, the close hook, and error delivery.

use std::ffi::{CStr, c_int};
use std::sync::{Arc, LazyLock};

use vitriol_driver::ProcessLocal;
pub use x11_dl::xlib::XVisualInfo;
use x11_dl::xlib::{self, XErrorEvent, XExtCodes, Xlib};
use x11_dl::xlib_xcb::Xlib_xcb;

use super::{Connection, Visual};
use crate::handle::HandleTable;

type ErrorHandler = unsafe extern "C" fn(*mut xlib::Display, *mut XErrorEvent) -> c_int;

static LIBRARIES: LazyLock<Option<(Xlib, Xlib_xcb)>> = LazyLock::new(|| {
    let opened = Xlib::open().and_then(|xlib| Ok((xlib, Xlib_xcb::open()?)));
    opened
        .inspect_err(|error| log::error!("cannot load Xlib: {error}"))
        .ok()
});

/// Keyed by the address of the `Display`.
static CONNECTIONS: ProcessLocal<HandleTable<Connection>> = ProcessLocal::new();

/// Returns Xlib's current and default error handlers.
fn get_error_handlers() -> Option<[ErrorHandler; 2]> {
    // SAFETY: the symbols have the types given, and [`LIBRARIES`] keeps Xlib loaded.
    unsafe {
        let library = LIBRARIES
            .as_ref()
            .and_then(|_| libloading::Library::new("libX11.so.6").ok())?;
        let default: ErrorHandler = *library.get(b"_XDefaultError").ok()?;
        let current = **library
            .get::<*const Option<ErrorHandler>>(b"_XErrorFunction")
            .ok()?;
        Some([current.unwrap_or(default), default])
    }
}

/// Whether the application has installed an error handler. Xlib's default handler exits the process.
pub fn has_custom_error_handler() -> bool {
    get_error_handlers().is_some_and(|[current, default]| !std::ptr::fn_addr_eq(current, default))
}

/// Null, or an open `Display`. Values come only from the arguments of the C entry points.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct XDisplay(usize);

impl XDisplay {
    pub const NULL: Self = Self(0);

    /// # Safety
    ///
    /// The address is zero, or that of a `Display` that is open whenever the result is used.
    pub unsafe fn from_address(address: usize) -> Self {
        Self(address)
    }

    pub fn address(self) -> usize {
        self.0
    }

    fn get_display_and_libraries(self) -> Option<(*mut xlib::Display, &'static (Xlib, Xlib_xcb))> {
        (self != Self::NULL).then(|| Some((self.0 as _, LIBRARIES.as_ref()?)))?
    }

    pub(crate) fn get_connection(self) -> Option<Arc<Connection>> {
        vitriol_abi::entry_point! {
            unsafe extern "C" fn handle_close(display: *mut xlib::Display, _: *mut XExtCodes) -> c_int {
                if let Some(connection) = CONNECTIONS.remove(display as usize) {
                    connection.close();
                    crate::glx::destroy_display(display as usize);
                }
                0
            }
        }
        static REGISTRATION_LOCK: ProcessLocal<parking_lot::Mutex<()>> = ProcessLocal::new();

        let _guard = REGISTRATION_LOCK.lock();
        CONNECTIONS.get(self.0).or_else(|| {
            let (display, (xlib, xcb)) = self.get_display_and_libraries()?;
            // SAFETY: the display is open, and the hook closes the connection before Xlib frees it.
            unsafe {
                let screen = (xlib.XDefaultScreen)(display) as usize;
                let server = CStr::from_ptr((xlib.XDisplayString)(display)).to_owned();
                let connection =
                    Connection::from_raw((xcb.XGetXCBConnection)(display), screen, Some(server))?;
                (xlib.XESetCloseDisplay)(
                    display,
                    (xlib.XAddExtension)(display).as_ref()?.extension,
                    Some(handle_close),
                );
                CONNECTIONS.insert(self.0, connection.clone());
                Some(connection)
            }
        })
    }

    /// The application frees the result with `XFree`.
    pub(crate) fn get_visual_info(self, visual: Visual) -> *mut XVisualInfo {
        let Some((display, (xlib, _))) = self.get_display_and_libraries() else {
            return std::ptr::null_mut();
        };
        // SAFETY: the display is open, and Xlib reads only the fields of the template that the mask names.
        unsafe {
            let mut template = XVisualInfo {
                visualid: visual.id.into(),
                screen: visual.screen as c_int,
                ..std::mem::zeroed()
            };
            (xlib.XGetVisualInfo)(
                display,
                xlib::VisualIDMask | xlib::VisualScreenMask,
                &mut template,
                &mut 0,
            )
        }
    }

    /// Returns the major opcode, first event and first error of the server's GLX extension. If the server has no GLX,
    /// returns codes that no extension uses.
    pub fn query_glx_codes(self) -> [i32; 3] {
        let [mut opcode, mut event, mut error] = [0; 3];
        // SAFETY: the display is open, and the name is a C string.
        let found = self
            .get_display_and_libraries()
            .is_some_and(|(display, (xlib, _))| unsafe {
                (xlib.XQueryExtension)(
                    display,
                    c"GLX".as_ptr(),
                    &mut opcode,
                    &mut event,
                    &mut error,
                ) != 0
            });
        if found {
            [opcode, event, error]
        } else {
            [255, 127, 240]
        }
    }

    /// Calls the application's error handler, as if the server had sent the error.
    pub(crate) fn raise_error(
        self,
        error_code: u8,
        request_code: u8,
        minor_code: u8,
        resource: usize,
    ) {
        let Some((display, (xlib, _))) = self.get_display_and_libraries() else {
            return;
        };
        let Some([handler, _]) = get_error_handlers() else {
            return;
        };
        // SAFETY: the display is open.
        unsafe {
            let serial = (xlib.XNextRequest)(display) - 1;
            let resourceid = resource as _;
            let mut event = XErrorEvent {
                type_: 0,
                display,
                resourceid,
                serial,
                error_code,
                request_code,
                minor_code,
            };
            handler(display, &mut event);
        }
    }
}
