//! A libglvnd EGL vendor that defers loading Mesa's vendor library until Vitriol has declined a display.
//!
//! libglvnd loads every listed vendor at start-up, and Mesa's links to LLVM. `vitriol run` therefore puts this library
//! on the search path under the file name of Mesa's. The dynamic loader of a process of another architecture skips it,
//! and finds Mesa's own.
//!
//! It is a separate library because libglvnd keeps one GL dispatch table for each vendor library. That table is filled
//! when a context first becomes current, so it points directly at Mesa's GL functions.

mod commands;
mod vendor;

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

use vendor::{Exports, Imports, Registration};

const EGL_FALSE: u32 = 0;
const EGL_TRUE: u32 = 1;
const EGL_OPENGL_ES_API: u32 = 0x30A0;
const EGL_OPENGL_API: u32 = 0x30A2;
/// `__EGL_VENDOR_STRING_PLATFORM_EXTENSIONS`.
const PLATFORM_EXTENSIONS: i32 = 0;

/// Returns true if libglvnd's vendor list includes Vitriol. A child of `vitriol run` may have replaced the list.
fn is_vitriol_listed() -> bool {
    let manifests = std::env::var_os("__EGL_VENDOR_LIBRARY_FILENAMES").unwrap_or_default();
    std::env::split_paths(&manifests).any(|path| path.ends_with("vitriol.json"))
}

vitriol_abi::entry_point! {
    #[unsafe(no_mangle)]
    unsafe extern "C" fn __egl_Main(
        version: u32,
        exports: &'static Exports,
        handle: usize,
        imports: *mut Imports,
    ) -> u32 {
        let registration = Registration {
            version,
            exports,
            handle,
        };
        if !is_vitriol_listed() {
            // SAFETY: `imports` is libglvnd's table.
            return unsafe { registration.initialize_mesa(imports) }.into();
        }
        let is_known_abi = version >> 16 == 0;
        if !is_known_abi || registration.find_mesa_libraries().next().is_none() {
            return EGL_FALSE;
        }
        vendor::store_registration(registration);
        let table = Imports {
            get_platform_display,
            get_supports_api,
            get_vendor_string: Some(get_vendor_string),
            get_proc_address,
            get_dispatch_address,
            set_dispatch_index,
        };
        // SAFETY: libglvnd's table starts with these fields.
        unsafe { imports.write(table) };
        EGL_TRUE
    }

    unsafe extern "C" fn get_platform_display(
        platform: u32,
        native: usize,
        attributes: *const isize,
    ) -> usize {
        // SAFETY: the arguments are forwarded unchanged.
        vendor::load_mesa().map_or(0, |mesa| unsafe {
            (mesa.get_platform_display)(platform, native, attributes)
        })
    }

    unsafe extern "C" fn get_supports_api(api: u32) -> u32 {
        matches!(api, EGL_OPENGL_API | EGL_OPENGL_ES_API).into()
    }

    unsafe extern "C" fn get_vendor_string(name: i32) -> *const c_char {
        if name == PLATFORM_EXTENSIONS {
            c"EGL_KHR_platform_gbm EGL_MESA_platform_gbm".as_ptr()
        } else {
            null()
        }
    }

    unsafe extern "C" fn get_proc_address(name: *const c_char) -> *const c_void {
        // SAFETY: libglvnd passes a C string.
        let name = unsafe { CStr::from_ptr(name) };
        commands::find_static_command(name).unwrap_or_else(|| vendor::get_mesa_function(name))
    }

    unsafe extern "C" fn get_dispatch_address(name: *const c_char) -> *const c_void {
        // SAFETY: libglvnd passes a C string.
        unsafe {
            match vendor::get_loaded_mesa() {
                Some(mesa) => (mesa.get_dispatch_address)(name),
                None => commands::find_dispatch_stub(CStr::from_ptr(name)).unwrap_or(null()),
            }
        }
    }

    unsafe extern "C" fn set_dispatch_index(name: *const c_char, index: i32) {
        // SAFETY: libglvnd passes a C string.
        vendor::set_dispatch_index(unsafe { CStr::from_ptr(name) }, index);
    }
}
