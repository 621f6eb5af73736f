//! The driver's side of `wl_egl_window`.

mod frame_callback;

use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Weak;

use frame_callback::FramePacer;
use vitriol_pipe::NativeWindow;

use crate::present::Presenter;

/// The layout from `wayland-egl-backend.h`, for version 3 and later.
#[repr(C)]
struct EglWindow {
    version: isize,
    size: [c_int; 2],
    offset: [c_int; 2],
    attached_size: [c_int; 2],
    driver_private: *mut DriverPrivate,
    resize_callback: Option<unsafe extern "C" fn(*mut EglWindow, *mut DriverPrivate)>,
    destroy_callback: Option<unsafe extern "C" fn(*mut DriverPrivate)>,
    surface: *mut c_void,
}

/// The window's `driver_private`.
struct DriverPrivate {
    presenter: Weak<Presenter>,
    /// A forked child must not access its parent's presenter.
    fork_generation: u32,
}

/// Invariant: the application's `wl_egl_window` outlives this value, because destroying it detaches the presenter.
pub struct Window {
    display: *mut c_void,
    window: NonNull<EglWindow>,
    pub pacer: FramePacer,
}

/// Whether the environment names a compositor's socket.
pub fn has_compositor() -> bool {
    let runtime_directory =
        vitriol_options::get_path_variable("XDG_RUNTIME_DIR").unwrap_or_default();
    runtime_directory
        .join(vitriol_options::get_path_variable("WAYLAND_DISPLAY").unwrap_or("wayland-0".into()))
        .exists()
}

pub enum WindowError {
    Invalid,
    /// The window already has an EGL surface.
    InUse,
}

// SAFETY: Wayland objects are not tied to a thread, and the presenter's lock orders our accesses.
unsafe impl Send for Window {}

impl Window {
    /// # Safety
    ///
    /// The pointers are a `wl_display`, and null or one of its `wl_egl_window`s.
    pub unsafe fn new(display: *mut c_void, window: *mut c_void) -> Result<Self, WindowError> {
        let window = NonNull::new(window.cast::<EglWindow>()).ok_or(WindowError::Invalid)?;
        // SAFETY: guaranteed by the caller.
        let fields = unsafe { window.as_ref() };
        // Before version 3, the first field was a pointer.
        if display.is_null() || !(3..4096).contains(&fields.version) {
            return Err(WindowError::Invalid);
        }
        if !fields.driver_private.is_null() {
            return Err(WindowError::InUse);
        }
        // SAFETY: guaranteed by the caller and by the type's invariant.
        let pacer =
            unsafe { FramePacer::new(display, fields.surface) }.ok_or(WindowError::Invalid)?;
        Ok(Self {
            display,
            window,
            pacer,
        })
    }

    fn fields(&self) -> &EglWindow {
        // SAFETY: see the type's invariant.
        unsafe { self.window.as_ref() }
    }

    pub fn register_presenter(&self, presenter: Weak<Presenter>) {
        unsafe extern "C" fn handle_destroy(private: *mut DriverPrivate) {
            // SAFETY: the callback is set only while `driver_private` points to the box.
            let private = unsafe { &*private };
            if private.fork_generation != vitriol_driver::get_fork_generation() {
                return;
            }
            if let Some(presenter) = private.presenter.upgrade() {
                presenter.detach();
            }
        }
        /// A resize on the rendering thread applies immediately. A resize on another thread applies after the next
        /// swap.
        unsafe extern "C" fn handle_resize(window: *mut EglWindow, _: *mut DriverPrivate) {
            let binding = crate::current::get_binding();
            if let Some(surface) = binding
                .and_then(|binding| binding.draw)
                .filter(|draw| draw.native == window as usize)
            {
                surface.query_size();
            }
        }
        // SAFETY: see the type's invariant. These fields belong to the driver.
        let fields = unsafe { &mut *self.window.as_ptr() };
        let private = DriverPrivate {
            presenter,
            fork_generation: vitriol_driver::get_fork_generation(),
        };
        fields.driver_private = Box::into_raw(Box::new(private));
        fields.resize_callback = Some(handle_resize);
        fields.destroy_callback = Some(handle_destroy);
    }

    pub fn get_native_window(&self) -> NativeWindow {
        NativeWindow::Wayland {
            display: self.display,
            surface: self.fields().surface,
        }
    }

    pub fn size(&self) -> [u32; 2] {
        self.fields().size.map(|side| side.max(1) as u32)
    }

    pub fn set_attached_size(&mut self, size: [u32; 2]) {
        // SAFETY: see the type's invariant. This field belongs to the driver.
        unsafe { self.window.as_mut() }.attached_size = size.map(|side| side as c_int);
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: see the type's invariant. `register_presenter` allocated the box.
        unsafe {
            let fields = self.window.as_mut();
            fields.resize_callback = None;
            fields.destroy_callback = None;
            let private = std::mem::replace(&mut fields.driver_private, null_mut());
            if !private.is_null() {
                drop(Box::from_raw(private));
            }
        }
    }
}
