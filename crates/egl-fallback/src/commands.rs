//! The EGL commands whose addresses libglvnd or an application may request before Mesa is loaded.
//!
//! Handles, native objects and pointers are all declared as `usize`: they are only forwarded.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use crate::{EGL_FALSE, EGL_TRUE, vendor};

const EGL_SUCCESS: i32 = 0x3000;
const EGL_BAD_DISPLAY: i32 = 0x3008;
const EGL_BAD_PARAMETER: i32 = 0x300C;
pub const EGL_NONE: isize = 0x3038;

/// Calls the function at `$address` with the arguments, or evaluates to `$default` if the address is null.
macro_rules! call {
    ($address:expr, ($($argument:ident: $type:ty),*) -> $result:ty, $default:expr) => {{
        type Function = Option<unsafe extern "C" fn($($type),*) -> $result>;
        let address = $address;
        // SAFETY: the EGL specification gives the type of the function, and the arguments are the application's.
        unsafe { std::mem::transmute::<*const c_void, Function>(address).map_or($default, |f| f($($argument),*)) }
    }};
}

/// Defines `$find`, which returns a stub for each listed command. A stub gets its target from `$resolve`, which takes
/// the command's name and its first argument. With no target, it returns the value after `=`.
macro_rules! stubs {
    ($find:ident, $resolve:ident; $($name:literal($($argument:ident: $type:ty),*) -> $result:ty = $default:expr;)*) => {
        pub fn $find(name: &CStr) -> Option<*const c_void> {
            $(if name == $name {
                vitriol_abi::entry_point! {
                    unsafe extern "C" fn stub($($argument: $type),*) -> $result {
                        call!($resolve($name, stubs!(@first $($argument)*)), ($($argument: $type),*) -> $result, $default)
                    }
                }
                return Some(stub as *const c_void);
            })*
            None
        }
    };
    (@first) => { 0 };
    (@first $first:ident $($rest:ident)*) => { $first as usize };
}

fn resolve_in_mesa(name: &CStr, _: usize) -> *const c_void {
    vendor::get_mesa_function(name)
}

stubs! { find_mesa_stub, resolve_in_mesa;
    // libglvnd calls these for every vendor. `eglGetError` follows a failure to load Mesa.
    c"eglBindAPI"(api: u32) -> u32 = EGL_TRUE;
    c"eglReleaseThread"() -> u32 = EGL_TRUE;
    c"eglGetError"() -> i32 = EGL_BAD_PARAMETER;
    c"eglLabelObjectKHR"(display: usize, kind: u32, object: usize, label: usize) -> i32 = EGL_SUCCESS;
    c"eglQueryString"(display: usize, name: i32) -> usize = 0;

    c"eglBindTexImage"(display: usize, surface: usize, buffer: i32) -> u32 = EGL_FALSE;
    c"eglChooseConfig"(display: usize, list: usize, configs: usize, size: i32, count: usize) -> u32 = EGL_FALSE;
    c"eglClientWaitSync"(display: usize, sync: usize, flags: i32, timeout: u64) -> i32 = 0;
    c"eglCopyBuffers"(display: usize, surface: usize, pixmap: usize) -> u32 = EGL_FALSE;
    c"eglCreateImage"(display: usize, context: usize, target: u32, buffer: usize, list: usize) -> usize = 0;
    c"eglCreatePbufferFromClientBuffer"(display: usize, kind: u32, buffer: usize, config: usize, list: usize) -> usize = 0;
    c"eglCreatePbufferSurface"(display: usize, config: usize, list: usize) -> usize = 0;
    c"eglCreatePixmapSurface"(display: usize, config: usize, pixmap: usize, list: usize) -> usize = 0;
    c"eglCreatePlatformPixmapSurface"(display: usize, config: usize, pixmap: usize, list: usize) -> usize = 0;
    c"eglCreatePlatformWindowSurface"(display: usize, config: usize, window: usize, list: usize) -> usize = 0;
    c"eglCreateSync"(display: usize, kind: u32, list: usize) -> usize = 0;
    c"eglCreateWindowSurface"(display: usize, config: usize, window: usize, list: usize) -> usize = 0;
    c"eglDestroyContext"(display: usize, context: usize) -> u32 = EGL_FALSE;
    c"eglDestroyImage"(display: usize, image: usize) -> u32 = EGL_FALSE;
    c"eglDestroySurface"(display: usize, surface: usize) -> u32 = EGL_FALSE;
    c"eglDestroySync"(display: usize, sync: usize) -> u32 = EGL_FALSE;
    c"eglGetConfigAttrib"(display: usize, config: usize, name: i32, value: usize) -> u32 = EGL_FALSE;
    c"eglGetConfigs"(display: usize, configs: usize, size: i32, count: usize) -> u32 = EGL_FALSE;
    c"eglGetSyncAttrib"(display: usize, sync: usize, name: i32, value: usize) -> u32 = EGL_FALSE;
    c"eglInitialize"(display: usize, major: usize, minor: usize) -> u32 = EGL_FALSE;
    c"eglMakeCurrent"(display: usize, draw: usize, read: usize, context: usize) -> u32 = EGL_FALSE;
    c"eglQueryContext"(display: usize, context: usize, name: i32, value: usize) -> u32 = EGL_FALSE;
    c"eglQueryDisplayAttribEXT"(display: usize, name: i32, value: usize) -> u32 = EGL_FALSE;
    c"eglQuerySurface"(display: usize, surface: usize, name: i32, value: usize) -> u32 = EGL_FALSE;
    c"eglReleaseTexImage"(display: usize, surface: usize, buffer: i32) -> u32 = EGL_FALSE;
    c"eglSurfaceAttrib"(display: usize, surface: usize, name: i32, value: i32) -> u32 = EGL_FALSE;
    c"eglSwapBuffers"(display: usize, surface: usize) -> u32 = EGL_FALSE;
    c"eglSwapInterval"(display: usize, interval: i32) -> u32 = EGL_FALSE;
    c"eglTerminate"(display: usize) -> u32 = EGL_FALSE;
    c"eglWaitClient"() -> u32 = EGL_FALSE;
    c"eglWaitGL"() -> u32 = EGL_FALSE;
    c"eglWaitNative"(engine: i32) -> u32 = EGL_FALSE;
    c"eglWaitSync"(display: usize, sync: usize, flags: i32) -> u32 = EGL_FALSE;
}

vitriol_abi::entry_point! {
    /// `eglCreateContext`. The thread may have called `eglBindAPI` before Mesa was loaded.
    unsafe extern "C" fn create_context(
        display: usize,
        config: usize,
        share: usize,
        list: usize,
    ) -> usize {
        let Some(exports) = vendor::get_exports() else {
            return 0;
        };
        // SAFETY: the function takes no arguments.
        let api = unsafe { (exports.get_current_api)() };
        let _ = call!(vendor::get_mesa_function(c"eglBindAPI"), (api: u32) -> u32, EGL_FALSE);
        let address = vendor::get_mesa_function(c"eglCreateContext");
        call!(address, (display: usize, config: usize, share: usize, list: usize) -> usize, 0)
    }

    /// `eglDebugMessageControlKHR`.
    unsafe extern "C" fn set_debug_control(callback: usize, list: *const isize) -> i32 {
        // SAFETY: `list` is null, or has pairs up to `EGL_NONE`. Nothing is read past that.
        let pairs = (0..)
            .step_by(2)
            .take_while(|_| !list.is_null())
            .map_while(|index| unsafe {
                let name = list.add(index).read_unaligned();
                (name != EGL_NONE).then(|| (name, list.add(index + 1).read_unaligned()))
            });
        vendor::set_debug_control(callback, pairs);
        EGL_SUCCESS
    }
}

/// Returns one of the commands that libglvnd looks up when it loads a vendor.
pub fn find_static_command(name: &CStr) -> Option<*const c_void> {
    match name.to_bytes() {
        b"eglCreateContext" => Some(create_context as *const c_void),
        b"eglDebugMessageControlKHR" => Some(set_debug_control as *const c_void),
        _ => find_mesa_stub(name),
    }
}

/// Returns the function `name` of the vendor that owns `display`. If there is none, sets `EGL_BAD_DISPLAY`.
fn resolve_by_display(name: &CStr, display: usize) -> *const c_void {
    let Some((exports, index)) = vendor::get_exports().zip(vendor::get_dispatch_index(name)) else {
        return null();
    };
    // SAFETY: libglvnd validates the display, and `fetchDispatchEntry` needs only a vendor.
    unsafe {
        (exports.thread_init)();
        let vendor = (exports.get_vendor_from_display)(display);
        let address = if vendor == 0 {
            null()
        } else {
            (exports.fetch_dispatch_entry)(vendor, index)
        };
        if address.is_null() {
            (exports.set_error)(EGL_BAD_DISPLAY);
        } else {
            (exports.set_last_vendor)(vendor);
        }
        address
    }
}

// The dispatch stubs of the extension commands that GBM displays support and Vitriol does not.
stubs! { find_dispatch_stub, resolve_by_display;
    c"eglBindWaylandDisplayWL"(display: usize, wayland_display: usize) -> u32 = EGL_FALSE;
    c"eglCreateDRMImageMESA"(display: usize, list: usize) -> usize = 0;
    c"eglCreateSync64KHR"(display: usize, kind: u32, list: usize) -> usize = 0;
    c"eglCreateWaylandBufferFromImageWL"(display: usize, image: usize) -> usize = 0;
    c"eglExportDRMImageMESA"(display: usize, image: usize, name: usize, handle: usize, stride: usize) -> u32 = EGL_FALSE;
    c"eglQueryWaylandBufferWL"(display: usize, buffer: usize, name: i32, value: usize) -> u32 = EGL_FALSE;
    c"eglUnbindWaylandDisplayWL"(display: usize, wayland_display: usize) -> u32 = EGL_FALSE;
}
