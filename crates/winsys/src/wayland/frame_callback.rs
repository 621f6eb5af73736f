//! Paces a window's swaps with `wl_surface.frame` callbacks.
//!
//! A FIFO swapchain waits for that callback inside `vkQueuePresentKHR`, where it holds the queue that all contexts
//! share. The swapchain therefore uses the mailbox mode, and the wait is here. Callbacks arrive on a private event
//! queue, so none of the application's events is dispatched.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use vitriol_pipe::{Error, Result};
use wayland_sys::client::{
    WaylandClient, wayland_client_option, wl_display, wl_event_queue, wl_proxy,
};
use wayland_sys::common::{wl_argument, wl_interface};

const WL_SURFACE_FRAME: u32 = 3;
/// Bounds one poll, so that another thread can destroy or query a window that stays hidden.
const POLL_TIMEOUT_MILLISECONDS: c_int = 20;

/// The address of `wl_callback_interface`.
static CALLBACK_INTERFACE: LazyLock<Option<usize>> = LazyLock::new(|| {
    // SAFETY: only the address of the symbol is taken, and `wayland_sys` keeps the library loaded.
    unsafe {
        let library = libloading::Library::new("libwayland-client.so.0").ok()?;
        library
            .get::<usize>(b"wl_callback_interface")
            .ok()
            .map(|address| *address)
    }
});

static LISTENER: [extern "C" fn(&AtomicPtr<wl_proxy>, *mut wl_proxy, u32); 1] = [handle_done];

extern "C" fn handle_done(pending: &AtomicPtr<wl_proxy>, _: *mut wl_proxy, _: u32) {
    destroy_callback(pending);
}

fn destroy_callback(pending: &AtomicPtr<wl_proxy>) {
    let callback = pending.swap(null_mut(), Ordering::Relaxed);
    if let Some(client) = wayland_client_option().filter(|_| !callback.is_null()) {
        // SAFETY: this was the only pointer to the proxy.
        unsafe { (client.wl_proxy_destroy)(callback) };
    }
}

pub struct FramePacer {
    client: &'static WaylandClient,
    callback_interface: *const wl_interface,
    display: *mut wl_display,
    surface: *mut wl_proxy,
    queue: *mut wl_event_queue,
    /// The callback that has not been signaled yet, or null. The listener has the address of the box.
    pending: Box<AtomicPtr<wl_proxy>>,
}

impl FramePacer {
    /// # Safety
    ///
    /// `display` is a `wl_display` that outlives the result, and `surface` is a `wl_surface` of it that is alive at each
    /// call of [`FramePacer::request_callback`].
    pub unsafe fn new(display: *mut c_void, surface: *mut c_void) -> Option<Self> {
        let client = wayland_client_option()?;
        let callback_interface = (*CALLBACK_INTERFACE)? as *const wl_interface;
        // SAFETY: guaranteed by the caller.
        let queue = unsafe { (client.wl_display_create_queue)(display.cast()) };
        if queue.is_null() {
            return None;
        }
        let pending = Box::default();
        Some(Self {
            client,
            callback_interface,
            display: display.cast(),
            surface: surface.cast(),
            queue,
            pending,
        })
    }

    /// Requests a callback for the surface's next commit.
    pub fn request_callback(&mut self) {
        self.cancel_callback();
        let client = self.client;
        // SAFETY: the request has one argument, a new id. The wrapper assigns the queue before any event can arrive.
        unsafe {
            let wrapper = (client.wl_proxy_create_wrapper)(self.surface);
            if wrapper.is_null() {
                return;
            }
            (client.wl_proxy_set_queue)(wrapper, self.queue);
            let mut new_id = wl_argument { n: 0 };
            let send_request = *client.wl_proxy_marshal_array_constructor;
            let callback = send_request(
                wrapper,
                WL_SURFACE_FRAME,
                &mut new_id,
                self.callback_interface,
            );
            (client.wl_proxy_wrapper_destroy)(wrapper);
            if !callback.is_null() {
                self.pending.store(callback, Ordering::Relaxed);
                let data = std::ptr::from_ref(&*self.pending).cast_mut().cast();
                (client.wl_proxy_add_listener)(callback, LISTENER.as_ptr().cast_mut().cast(), data);
            }
        }
    }

    pub fn cancel_callback(&mut self) {
        destroy_callback(&self.pending);
    }

    pub fn is_pending(&self) -> bool {
        !self.pending.load(Ordering::Relaxed).is_null()
    }

    /// Waits a short time for events, and dispatches those of the private queue.
    pub fn dispatch_events(&mut self) -> Result<()> {
        let Self {
            client,
            display,
            queue,
            ..
        } = *self;
        // SAFETY: each successful `wl_display_prepare_read_queue` is followed by a read or a cancellation.
        let event_count = unsafe {
            if (client.wl_display_prepare_read_queue)(display, queue) == 0 {
                (client.wl_display_flush)(display);
                let mut socket = libc::pollfd {
                    fd: (client.wl_display_get_fd)(display),
                    events: libc::POLLIN,
                    revents: 0,
                };
                if libc::poll(&mut socket, 1, POLL_TIMEOUT_MILLISECONDS) <= 0 {
                    (client.wl_display_cancel_read)(display);
                } else if (client.wl_display_read_events)(display) < 0 {
                    return Err(Error::SurfaceLost);
                }
            }
            (client.wl_display_dispatch_queue_pending)(display, queue)
        };
        if event_count < 0 {
            Err(Error::SurfaceLost)
        } else {
            Ok(())
        }
    }
}

impl Drop for FramePacer {
    fn drop(&mut self) {
        self.cancel_callback();
        // SAFETY: no proxy is left on the queue.
        unsafe { (self.client.wl_event_queue_destroy)(self.queue) };
    }
}
