//! An EGL context with a pbuffer.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use crate::egl::types::{EGLConfig, EGLContext, EGLDisplay, EGLSurface};
use crate::{egl, gl};

/// The client API and profile, with the minimum version.
#[derive(Clone, Copy, Debug)]
pub enum Api {
    Compatibility(u32, u32),
    Core(u32, u32),
    Es(u32, u32),
}

/// A context and its pbuffer: RGBA8 with 24 bits of depth and 8 of stencil.
pub struct Context {
    pub display: EGLDisplay,
    pub config: EGLConfig,
    pub context: EGLContext,
    pub surface: EGLSurface,
    api: Api,
}

// SAFETY: EGL handles are valid on every thread.
unsafe impl Send for Context {}
// SAFETY: as above, and EGL's commands are thread-safe.
unsafe impl Sync for Context {}

/// Returns the initialized headless display. The first call loads EGL and all bindings.
pub fn get_display() -> Result<EGLDisplay, String> {
    static DISPLAY: LazyLock<Result<usize, String>> =
        LazyLock::new(|| open_display().map(|display| display as usize));
    DISPLAY.clone().map(|display| display as EGLDisplay)
}

/// Calls `eglGetProcAddress`, for commands that are not in the bindings. Call [`get_display`]
/// first.
pub fn get_proc_address(name: &str) -> *const c_void {
    // SAFETY: the name is a C string.
    CString::new(name).map_or(null(), |name| unsafe {
        egl::GetProcAddress(name.as_ptr()).cast()
    })
}

/// Loads EGL and all the bindings, once.
pub(crate) fn load_bindings() -> Result<(), String> {
    // SAFETY: the library is the system's EGL and is never unloaded.
    static LOADED: LazyLock<Result<(), String>> = LazyLock::new(|| unsafe {
        let library = libloading::Library::new("libEGL.so.1").map_err(|error| error.to_string())?;
        let lookup =
            library.get::<extern "C" fn(*const c_char) -> *const c_void>(b"eglGetProcAddress");
        let lookup = *lookup.map_err(|error| error.to_string())?;
        std::mem::forget(library);
        egl::load_with(|name| CString::new(name).map_or(null(), |name| lookup(name.as_ptr())));
        gl::load_with(get_proc_address);
        Ok(())
    });
    LOADED.clone()
}

/// # Safety
///
/// `native` must be a native display of `platform`, and must stay open.
pub(crate) unsafe fn initialize_display(
    platform: u32,
    native: *mut c_void,
) -> Result<EGLDisplay, String> {
    load_bindings()?;
    // SAFETY: the caller guarantees that `native` is valid for `platform`.
    unsafe {
        let display = egl::GetPlatformDisplay(platform, native, null());
        if egl::Initialize(display, null_mut(), null_mut()) == egl::TRUE {
            Ok(display)
        } else {
            Err(format_egl_error("eglInitialize"))
        }
    }
}

fn open_display() -> Result<EGLDisplay, String> {
    // SAFETY: `device` has capacity for the one device requested, and comes from EGL.
    unsafe {
        initialize_display(egl::PLATFORM_SURFACELESS_MESA, null_mut()).or_else(|error| {
            let mut device = null();
            let mut count = 0;
            if !egl::QueryDevicesEXT::is_loaded() {
                return Err(error);
            }
            egl::QueryDevicesEXT(1, &mut device, &mut count);
            initialize_display(egl::PLATFORM_DEVICE_EXT, device.cast_mut())
        })
    }
}

pub(crate) fn format_egl_error(command: &str) -> String {
    // SAFETY: the command takes no arguments.
    format!("{command} failed with EGL error {:#x}", unsafe {
        egl::GetError()
    })
}

impl Context {
    /// Creates a context with a square pbuffer, and makes it current.
    pub fn new(api: Api, size: u32, share: Option<&Self>) -> Result<Self, String> {
        let extent = [egl::WIDTH, size, egl::HEIGHT, size, egl::NONE];
        let display = get_display()?;
        let pbuffer = |config| {
            // SAFETY: the list ends with EGL_NONE.
            Ok(unsafe { egl::CreatePbufferSurface(display, config, extent.as_ptr().cast()) })
        };
        Self::with_surface(display, api, share, egl::PBUFFER_BIT, pbuffer)
    }

    pub(crate) fn with_surface(
        display: EGLDisplay,
        api: Api,
        share: Option<&Self>,
        surface_type: u32,
        create_surface: impl FnOnce(EGLConfig) -> Result<EGLSurface, String>,
    ) -> Result<Self, String> {
        let (renderable, major, minor, profile) = match api {
            Api::Compatibility(major, minor) => (
                egl::OPENGL_BIT,
                major,
                minor,
                egl::CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT,
            ),
            Api::Core(major, minor) => (
                egl::OPENGL_BIT,
                major,
                minor,
                egl::CONTEXT_OPENGL_CORE_PROFILE_BIT,
            ),
            Api::Es(major, minor) => (egl::OPENGL_ES2_BIT, major, minor, 0),
        };
        let to_attribute_list = |pairs: &[(u32, u32)]| -> Vec<i32> {
            pairs
                .iter()
                .flat_map(|&(name, value)| [name as i32, value as i32])
                .chain([egl::NONE as i32])
                .collect()
        };
        let config_attributes = to_attribute_list(&[
            (egl::SURFACE_TYPE, surface_type),
            (egl::RENDERABLE_TYPE, renderable),
            (egl::ALPHA_SIZE, 8),
            (egl::DEPTH_SIZE, 24),
            (egl::STENCIL_SIZE, 8),
        ]);
        let mut context_attributes = vec![
            (egl::CONTEXT_MAJOR_VERSION, major),
            (egl::CONTEXT_MINOR_VERSION, minor),
        ];
        context_attributes
            .extend((profile != 0).then_some((egl::CONTEXT_OPENGL_PROFILE_MASK, profile)));
        let mut created = Self {
            display,
            config: null(),
            context: null(),
            surface: null(),
            api,
        };
        // SAFETY: every list ends with EGL_NONE, and `config` has capacity for the one config
        // requested.
        unsafe {
            created.bind_api();
            let mut count = 0;
            if egl::ChooseConfig(
                display,
                config_attributes.as_ptr(),
                &mut created.config,
                1,
                &mut count,
            ) != egl::TRUE
                || count == 0
            {
                return Err(format_egl_error("eglChooseConfig"));
            }
            let share = share.map_or(null(), |share| share.context);
            created.context = egl::CreateContext(
                display,
                created.config,
                share,
                to_attribute_list(&context_attributes).as_ptr(),
            );
            if created.context.is_null() {
                return Err(format_egl_error("eglCreateContext"));
            }
            created.surface = create_surface(created.config)?;
            if created.surface.is_null() {
                return Err(format_egl_error("creating the surface"));
            }
        }
        created.make_current()?;
        Ok(created)
    }

    fn bind_api(&self) {
        // SAFETY: the command takes no pointer.
        unsafe {
            egl::BindAPI(if matches!(self.api, Api::Es(..)) {
                egl::OPENGL_ES_API
            } else {
                egl::OPENGL_API
            })
        };
    }

    pub fn make_current(&self) -> Result<(), String> {
        self.bind_api();
        // SAFETY: the handles live as long as `self`.
        let result =
            unsafe { egl::MakeCurrent(self.display, self.surface, self.surface, self.context) };
        if result == egl::TRUE {
            Ok(())
        } else {
            Err(format_egl_error("eglMakeCurrent"))
        }
    }

    /// Releases this context if it is current on the calling thread.
    pub fn release(&self) {
        // SAFETY: the display is initialized.
        unsafe {
            if egl::GetCurrentContext() == self.context {
                egl::MakeCurrent(self.display, null(), null(), null());
            }
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.release();
        // SAFETY: EGL rejects the null handles of objects that were never created.
        unsafe {
            egl::DestroySurface(self.display, self.surface);
            egl::DestroyContext(self.display, self.context);
        }
    }
}
