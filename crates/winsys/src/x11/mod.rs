//! X11, through the application's own connection.
//!
//! Every request is checked or has its error discarded: none may reach the application's error handler. Vulkan
//! swapchains give no such guarantee, and get a connection of their own.

mod font;
mod private_connection;
mod refresh;
mod shared_memory;
mod target;
pub mod xlib;

use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

pub use font::Glyph;
use parking_lot::Mutex;
use private_connection::PrivateConnection;
pub use refresh::{Clock, RefreshTarget};
pub use target::{RowOrder, Target};
use vitriol_format::Format;
use x11rb::connection::{Connection as _, RequestConnection};
use x11rb::protocol::glx::GetVisualConfigsReply;
use x11rb::protocol::xproto::{ConnectionExt, ImageOrder, VisualClass};
use x11rb::xcb_ffi::XCBConnection;

use crate::present::Presenter;

/// A TrueColor visual with a supported pixel format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visual {
    pub id: u32,
    pub screen: usize,
    pub depth: u8,
    /// The pixel format of a ZPixmap image.
    pub format: Format,
}

pub struct Connection {
    xcb: XCBConnection,
    pub default_screen: usize,
    /// Each screen's root visual comes before its others.
    visuals: Vec<Visual>,
    /// `None` if the server does not support Present, or its display name is unknown.
    pub clock: Option<Clock>,
    /// The display name, if it is known.
    server: Option<CString>,
    /// `Some(None)` if it cannot be opened.
    private: OnceLock<Option<PrivateConnection>>,
    presenters: Mutex<Vec<Weak<Presenter>>>,
    closed: AtomicBool,
}

impl Connection {
    /// Connects to the display that the environment names.
    pub fn open() -> Option<Arc<Self>> {
        x11rb::xcb_ffi::load_libxcb().ok()?;
        let server = CString::new(std::env::var_os("DISPLAY")?.into_vec()).ok()?;
        XCBConnection::connect(Some(&server))
            .ok()
            .map(|(xcb, screen)| Self::new(xcb, screen, Some(server)))
    }

    /// # Safety
    ///
    /// `raw` is an `xcb_connection_t` that stays open until [`Connection::close`], or as long as the result is used.
    pub unsafe fn from_raw(
        raw: *mut c_void,
        default_screen: usize,
        server: Option<CString>,
    ) -> Option<Arc<Self>> {
        x11rb::xcb_ffi::load_libxcb().ok()?;
        // SAFETY: guaranteed by the caller.
        unsafe { XCBConnection::from_raw_xcb_connection(raw, false) }
            .ok()
            .map(|xcb| Self::new(xcb, default_screen, server))
    }

    fn new(xcb: XCBConnection, default_screen: usize, server: Option<CString>) -> Arc<Self> {
        let setup = xcb.setup();
        let mut visuals = Vec::new();
        for (screen, root) in setup
            .roots
            .iter()
            .enumerate()
            .filter(|_| setup.image_byte_order == ImageOrder::LSB_FIRST)
        {
            for group in &root.allowed_depths {
                let packing = setup
                    .pixmap_formats
                    .iter()
                    .find(|format| format.depth == group.depth);
                let packing = packing.map(|format| (format.bits_per_pixel, format.scanline_pad));
                for visual in group
                    .visuals
                    .iter()
                    .filter(|visual| visual.class == VisualClass::TRUE_COLOR)
                {
                    let format = match (packing, visual.red_mask) {
                        (Some((32, 32)), 0xff_0000) => Format::B8G8R8A8_UNORM,
                        (Some((32, 32)), 0xff) => Format::R8G8B8A8_UNORM,
                        (Some((32, 32)), 0x3ff0_0000) => Format::A2R10G10B10_UNORM_PACK32,
                        (Some((32, 32)), 0x3ff) => Format::A2B10G10R10_UNORM_PACK32,
                        (Some((16, 32)), 0xf800) => Format::R5G6B5_UNORM_PACK16,
                        _ => continue,
                    };
                    visuals.push(Visual {
                        id: visual.visual_id,
                        screen,
                        depth: group.depth,
                        format,
                    });
                }
            }
        }
        visuals.sort_by_key(|visual| {
            (
                visual.screen,
                visual.id != setup.roots[visual.screen].root_visual,
            )
        });
        let has_present = matches!(
            xcb.extension_information(x11rb::protocol::present::X11_EXTENSION_NAME),
            Ok(Some(_))
        );
        let clock = server.clone().filter(|_| has_present).map(Clock::new);
        Arc::new(Self {
            xcb,
            default_screen,
            visuals,
            clock,
            server,
            private: OnceLock::new(),
            presenters: Mutex::default(),
            closed: AtomicBool::new(false),
        })
    }

    /// Returns the connection for swapchains, which is opened on first use.
    pub fn get_private_connection(&self) -> Option<&PrivateConnection> {
        self.private
            .get_or_init(|| PrivateConnection::open(&self.xcb, self.server.clone()))
            .as_ref()
    }

    pub fn screen_count(&self) -> usize {
        self.xcb.setup().roots.len()
    }

    pub fn get_visuals(&self, screen: usize) -> impl Iterator<Item = Visual> {
        self.visuals
            .iter()
            .copied()
            .filter(move |visual| visual.screen == screen)
    }

    /// Returns the GLX properties of each visual of `screen`. The list is empty if the server does not support GLX.
    pub fn query_glx_visuals(&self, screen: usize) -> Vec<Vec<u32>> {
        let reply = x11rb::protocol::glx::get_visual_configs(&self.xcb, screen as u32)
            .ok()
            .and_then(|cookie| cookie.reply().ok());
        let split_properties = |reply: &GetVisualConfigsReply| {
            reply
                .property_list
                .chunks(reply.num_properties.max(1) as usize)
                .map(Vec::from)
                .collect()
        };
        reply.as_ref().map_or_else(Vec::new, split_properties)
    }

    /// Allocates an XID that is unique among all clients.
    pub fn generate_id(&self) -> Option<u32> {
        self.xcb.generate_id().ok()
    }

    /// Waits until the server has processed every earlier request.
    pub fn sync(&self) {
        self.xcb
            .get_input_focus()
            .ok()
            .and_then(|cookie| cookie.reply().ok());
    }

    /// Registers `presenter` to be detached when the connection closes.
    pub fn register_presenter(&self, presenter: Weak<Presenter>) {
        let mut presenters = self.presenters.lock();
        presenters.retain(|presenter| presenter.strong_count() > 0);
        presenters.push(presenter);
    }

    fn close(&self) {
        let presenters = std::mem::take(&mut *self.presenters.lock());
        presenters
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|presenter| presenter.detach());
        self.closed.store(true, Ordering::Release);
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }
}
