//! The EGL entry points. Applications call them through libglvnd's `libEGL.so.1`, so only `__egl_Main` is exported.

use std::ffi::{CStr, c_char, c_void};
use std::os::fd::{IntoRawFd, OwnedFd};
use std::ptr::null;
use std::sync::OnceLock;

use vitriol_winsys::egl::enums::*;
use vitriol_winsys::egl::surface::DamageRects;
use vitriol_winsys::egl::surface::NativeArgument::{Legacy, Platform};
use vitriol_winsys::egl::{
    blob_cache, config, context, debug, device, display, dma_buf, image, surface, sync,
};
use vitriol_winsys::{Handle, Result, ensure};

use super::{
    Boolean, Command, Frontend, ProcLookups, Vendor, change_current_context, read_attribute_list,
    run_command_body,
};
use crate::marshal::{put, put_all};

/// `__EGLapiExports`.
#[repr(C)]
struct Exports {
    thread_init: unsafe extern "C" fn(),
    current_state: [usize; 5],
    fetch_dispatch_entry: unsafe extern "C" fn(Vendor, i32) -> *const c_void,
    set_error: unsafe extern "C" fn(i32),
    set_last_vendor: unsafe extern "C" fn(Vendor) -> Boolean,
    vendor_from_display: unsafe extern "C" fn(Handle) -> Vendor,
    vendor_from_device: unsafe extern "C" fn(Handle) -> Vendor,
}

/// The part of `__EGLapiImports` that a vendor must fill.
#[repr(C)]
struct Imports {
    get_platform_display: unsafe extern "C" fn(i32, usize, *const isize) -> Handle,
    get_supports_api: extern "C" fn(i32) -> Boolean,
    get_vendor_string: extern "C" fn(i32) -> *const c_char,
    lookups: ProcLookups,
}

static GLVND: OnceLock<&Exports> = OnceLock::new();

struct Egl;

impl Frontend for Egl {
    type Exports = Exports;
    type Imports = Imports;
    const ABI_MAJOR_VERSION: u32 = 0;
    const SUCCESS_CODE: i32 = SUCCESS;

    fn get_commands() -> &'static [Command] {
        COMMANDS
    }

    fn get_exports() -> &'static OnceLock<&'static Exports> {
        &GLVND
    }

    fn create_imports() -> Imports {
        extern "C" fn get_supports_api(api: i32) -> Boolean {
            matches!(api, OPENGL_API | OPENGL_ES_API).into()
        }
        extern "C" fn get_vendor_string(name: i32) -> *const c_char {
            if name == 0 {
                display::PLATFORM_EXTENSIONS.as_ptr()
            } else {
                null()
            }
        }

        Imports {
            get_platform_display: eglGetPlatformDisplay,
            get_supports_api,
            get_vendor_string,
            lookups: Self::PROC_LOOKUPS,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __egl_Main(
    version: u32,
    exports: &'static Exports,
    _: Vendor,
    imports: *mut Imports,
) -> Boolean {
    // SAFETY: libglvnd passes its import table.
    unsafe { Egl::register_vendor(version, exports, imports) }
}

/// The object that a command operates on. It selects the vendor, and the label that `EGL_KHR_debug` reports.
#[derive(Clone, Copy)]
enum DispatchTarget {
    Thread,
    Device(Handle),
    /// A display, and the primary object: the display itself or one of its objects.
    Display(Handle, Handle),
}
use DispatchTarget::{Device, Display, Thread};

fn run_command<T: Into<R>, R: Default>(
    name: &'static str,
    target: DispatchTarget,
    body: impl FnOnce() -> Result<T>,
) -> R {
    if name != "eglGetError" {
        debug::take_error();
    }
    let object = match target {
        Display(_, object) => object,
        Thread | Device(_) => 0,
    };
    run_command_body(name, BAD_ALLOC, body, |error| {
        debug::report_error(name, object, error)
    })
}

unsafe fn resolve_vendor_function(target: DispatchTarget, index: i32) -> *const c_void {
    let Some(glvnd) = GLVND.get() else {
        return null();
    };
    // SAFETY: libglvnd validates the handles, and its `fetchDispatchEntry` needs only a vendor.
    unsafe {
        (glvnd.thread_init)();
        let (vendor, error) = match target {
            Display(display, _) => ((glvnd.vendor_from_display)(display), BAD_DISPLAY),
            Device(device) => ((glvnd.vendor_from_device)(device), BAD_DEVICE_EXT),
            Thread => (null(), BAD_DISPLAY),
        };
        let function = if vendor.is_null() {
            null()
        } else {
            (glvnd.fetch_dispatch_entry)(vendor, index)
        };
        if function.is_null() {
            (glvnd.set_error)(error);
        } else {
            (glvnd.set_last_vendor)(vendor);
        }
        function
    }
}

unsafe fn read_attributes<T: Copy + TryInto<isize>>(attributes: *const T) -> Vec<(i32, isize)> {
    // SAFETY: see the contract of the `frontend` module.
    unsafe { read_attribute_list(attributes, NONE, |_| false) }
}

/// Writes the output parameter `name`, which must not be null.
unsafe fn write_output<T>(name: impl std::fmt::Display, pointer: *mut T, value: T) -> Result {
    ensure!(!pointer.is_null(), BAD_PARAMETER, "{name} is null");
    // SAFETY: see the contract of the `frontend` module.
    unsafe { put(pointer, value) };
    Ok(())
}

/// Writes at most `capacity` items to `output`, and their number to `count`, which the specification calls
/// `num_<name>`. If `output` is null, `count` receives the total number.
unsafe fn write_list<T>(
    name: &str,
    items: Vec<T>,
    output: *mut T,
    capacity: i32,
    count: *mut i32,
) -> Result {
    let length = if output.is_null() {
        items.len()
    } else {
        items.len().min(capacity.max(0) as usize)
    };
    // SAFETY: see the contract of the `frontend` module.
    unsafe {
        write_output(format_args!("num_{name}"), count, length as i32)?;
        put_all(output, items.into_iter().take(length));
    }
    Ok(())
}

unsafe fn query_devices(max_devices: i32, devices: *mut Handle, count: *mut i32) -> Result {
    ensure!(
        devices.is_null() || max_devices > 0,
        BAD_PARAMETER,
        "max_devices {max_devices} is not positive"
    );
    // SAFETY: see the contract of the `frontend` module.
    unsafe {
        write_list(
            "devices",
            device::query_devices(),
            devices,
            max_devices,
            count,
        )
    }
}

/// Like [`write_list`], for the dma-buf queries, where a `capacity` of 0 requests the total number.
unsafe fn write_dma_buf_list<T>(
    name: &str,
    items: Vec<T>,
    output: *mut T,
    capacity: i32,
    count: *mut i32,
) -> Result {
    ensure!(
        capacity >= 0,
        BAD_PARAMETER,
        "max_{name} {capacity} is negative"
    );
    ensure!(
        capacity == 0 || !output.is_null(),
        BAD_PARAMETER,
        "{name} is null, but max_{name} is {capacity}"
    );
    let output = if capacity == 0 {
        std::ptr::null_mut()
    } else {
        output
    };
    // SAFETY: see the contract of the `frontend` module.
    unsafe { write_list(name, items, output, capacity, count) }
}

/// A file descriptor whose ownership passes to the application. The default is the result of a failed command.
#[repr(transparent)]
struct NativeFenceFd(i32);

impl Default for NativeFenceFd {
    fn default() -> Self {
        Self(NO_NATIVE_FENCE_FD_ANDROID)
    }
}

impl From<OwnedFd> for NativeFenceFd {
    fn from(file: OwnedFd) -> Self {
        Self(file.into_raw_fd())
    }
}

commands! { inline(never);
    eglGetError() -> i32 [Thread] => Ok(debug::take_error());
    eglGetProcAddress(name: *const c_char) -> *const c_void [Thread] => Ok(Egl::get_proc_address(name));
    eglBindAPI(api: i32) -> Boolean [Thread] => context::bind_api(api);
    eglQueryAPI() -> i32 [Thread] => Ok(context::query_api());
    eglReleaseThread() -> Boolean [Thread] => change_current_context(context::release_thread);

    eglGetPlatformDisplay(platform: i32, native: usize, attributes: *const isize) -> Handle [Thread]
        => display::get_platform_display(platform, native, &read_attributes(attributes));
    eglInitialize(dpy: Handle, major: *mut i32, minor: *mut i32) -> Boolean [Display(dpy, dpy)]
        => display::initialize_display(dpy).map(|()| { put(major, 1); put(minor, 5) });
    eglTerminate(dpy: Handle) -> Boolean [Display(dpy, dpy)] => display::terminate_display(dpy);
    eglQueryString(dpy: Handle, name: i32) -> *const c_char [Display(dpy, dpy)]
        => display::query_string(dpy, name).map(CStr::as_ptr);
    eglQueryDisplayAttribEXT(dpy: Handle, name: i32, value: *mut isize) -> Boolean [Display(dpy, dpy)]
        => write_output("value", value, display::query_attribute(dpy, name)?);
    eglGetDisplayDriverName(dpy: Handle) -> *const c_char [Display(dpy, dpy)] => display::get_driver_name(dpy).map(CStr::as_ptr);
    eglGetDisplayDriverConfig(dpy: Handle) -> *mut c_char [Display(dpy, dpy)]
        => Ok(libc::strdup(display::get_driver_config(dpy)?.as_ptr()));

    eglQueryDevicesEXT(capacity: i32, devices: *mut Handle, count: *mut i32) -> Boolean [Thread]
        => query_devices(capacity, devices, count);
    eglQueryDeviceStringEXT(dev: Handle, name: i32) -> *const c_char [Device(dev)]
        => Ok(device::query_string(dev, name)?.map_or(null(), CStr::as_ptr));
    eglQueryDeviceAttribEXT(dev: Handle, name: i32, value: *mut isize) -> Boolean [Device(dev)]
        => write_output("value", value, device::query_attribute(dev, name)? as isize);
    eglQueryDeviceBinaryEXT(dev: Handle, name: i32, capacity: i32, value: *mut u8, size: *mut i32) -> Boolean [Device(dev)]
        => write_list("bytes", device::query_binary(dev, name)?, value, capacity, size);

    eglGetConfigs(dpy: Handle, configs: *mut Handle, capacity: i32, count: *mut i32) -> Boolean [Display(dpy, dpy)]
        => write_list("config", config::get_configs(dpy)?, configs, capacity, count);
    eglChooseConfig(dpy: Handle, attributes: *const i32, configs: *mut Handle, capacity: i32, count: *mut i32) -> Boolean
        [Display(dpy, dpy)] => write_list("config", config::choose_config(dpy, &read_attributes(attributes))?, configs, capacity, count);
    eglGetConfigAttrib(dpy: Handle, cfg: Handle, name: i32, value: *mut i32) -> Boolean [Display(dpy, dpy)]
        => write_output("value", value, config::get_config_attrib(dpy, cfg, name)?);

    eglCreateContext(dpy: Handle, cfg: Handle, share: Handle, attributes: *const i32) -> Handle [Display(dpy, dpy)]
        => context::create_context(dpy, cfg, share, &read_attributes(attributes));
    eglDestroyContext(dpy: Handle, ctx: Handle) -> Boolean [Display(dpy, ctx)] => context::destroy_context(dpy, ctx);
    eglQueryContext(dpy: Handle, ctx: Handle, name: i32, value: *mut i32) -> Boolean [Display(dpy, ctx)]
        => write_output("value", value, context::query_context(dpy, ctx, name)?);
    eglMakeCurrent(dpy: Handle, draw: Handle, read: Handle, ctx: Handle) -> Boolean [Display(dpy, ctx)]
        => change_current_context(|| context::make_current(dpy, draw, read, ctx));
    eglGetCurrentContext() -> Handle [Thread] => Ok(context::get_current_context());
    eglGetCurrentDisplay() -> Handle [Thread] => Ok(context::get_current_display());
    eglGetCurrentSurface(readdraw: i32) -> Handle [Thread] => context::get_current_surface(readdraw);
    eglWaitClient() -> Boolean [Thread] => context::wait_client();
    eglWaitGL() -> Boolean [Thread] => context::wait_client();
    eglWaitNative(engine: i32) -> Boolean [Thread] => context::wait_native(engine);

    eglCreateWindowSurface(dpy: Handle, cfg: Handle, window: usize, attributes: *const i32) -> Handle [Display(dpy, dpy)]
        => surface::create_window_surface(dpy, cfg, window, Legacy, &read_attributes(attributes));
    eglCreatePlatformWindowSurface(dpy: Handle, cfg: Handle, window: usize, attributes: *const isize) -> Handle
        [Display(dpy, dpy)] => surface::create_window_surface(dpy, cfg, window, Platform, &read_attributes(attributes));
    eglCreatePlatformWindowSurfaceEXT(dpy: Handle, cfg: Handle, window: usize, attributes: *const i32) -> Handle
        [Display(dpy, dpy)] => surface::create_window_surface(dpy, cfg, window, Platform, &read_attributes(attributes));
    eglCreatePixmapSurface(dpy: Handle, cfg: Handle, pixmap: usize, attributes: *const i32) -> Handle [Display(dpy, dpy)]
        => surface::create_pixmap_surface(dpy, cfg, pixmap, Legacy, &read_attributes(attributes));
    eglCreatePlatformPixmapSurface(dpy: Handle, cfg: Handle, pixmap: usize, attributes: *const isize) -> Handle
        [Display(dpy, dpy)] => surface::create_pixmap_surface(dpy, cfg, pixmap, Platform, &read_attributes(attributes));
    eglCreatePlatformPixmapSurfaceEXT(dpy: Handle, cfg: Handle, pixmap: usize, attributes: *const i32) -> Handle
        [Display(dpy, dpy)] => surface::create_pixmap_surface(dpy, cfg, pixmap, Platform, &read_attributes(attributes));
    eglCreatePbufferSurface(dpy: Handle, cfg: Handle, attributes: *const i32) -> Handle [Display(dpy, dpy)]
        => surface::create_pbuffer_surface(dpy, cfg, &read_attributes(attributes));
    eglCreatePbufferFromClientBuffer(dpy: Handle, kind: i32, buffer: usize, cfg: Handle, attributes: *const i32)
        -> Handle [Display(dpy, dpy)] => surface::create_from_client_buffer(dpy, kind, cfg);
    eglDestroySurface(dpy: Handle, surf: Handle) -> Boolean [Display(dpy, surf)] => surface::destroy_surface(dpy, surf);
    eglQuerySurface(dpy: Handle, surf: Handle, name: i32, value: *mut i32) -> Boolean [Display(dpy, surf)]
        => surface::query_surface(dpy, surf, name)?.map_or(Ok(()), |result| write_output("value", value, result));
    eglSurfaceAttrib(dpy: Handle, surf: Handle, name: i32, value: i32) -> Boolean [Display(dpy, surf)]
        => surface::set_attribute(dpy, surf, name, value);
    eglSwapBuffers(dpy: Handle, surf: Handle) -> Boolean [Display(dpy, surf)] => surface::swap_buffers(dpy, surf, DamageRects::NONE);
    eglSwapBuffersWithDamageKHR(dpy: Handle, surf: Handle, rectangles: *const i32, count: i32) -> Boolean
        [Display(dpy, surf)] => surface::swap_buffers(dpy, surf, DamageRects::new(rectangles, count));
    eglSwapBuffersWithDamageEXT(dpy: Handle, surf: Handle, rectangles: *const i32, count: i32) -> Boolean
        [Display(dpy, surf)] => surface::swap_buffers(dpy, surf, DamageRects::new(rectangles, count));
    eglSetDamageRegionKHR(dpy: Handle, surf: Handle, rectangles: *const i32, count: i32) -> Boolean
        [Display(dpy, surf)] => surface::set_damage_region(dpy, surf, DamageRects::new(rectangles, count));
    eglGetSyncValuesCHROMIUM(dpy: Handle, surf: Handle, ust: *mut i64, msc: *mut i64, sbc: *mut i64) -> Boolean
        [Display(dpy, surf)] => surface::get_sync_values(dpy, surf)?.into_iter().zip([("ust", ust), ("msc", msc), ("sbc", sbc)])
            .try_for_each(|(value, (name, pointer))| write_output(name, pointer, value));
    eglGetMscRateANGLE(dpy: Handle, surf: Handle, numerator: *mut i32, denominator: *mut i32) -> Boolean [Display(dpy, surf)]
        => surface::get_msc_rate(dpy, surf).and_then(|rate| {
            write_output("numerator", numerator, rate[0])?;
            write_output("denominator", denominator, rate[1])
        });
    eglSwapInterval(dpy: Handle, interval: i32) -> Boolean [Display(dpy, dpy)] => surface::swap_interval(dpy, interval);
    eglCopyBuffers(dpy: Handle, surf: Handle, pixmap: usize) -> Boolean [Display(dpy, surf)]
        => surface::copy_buffers(dpy, surf, pixmap);
    eglBindTexImage(dpy: Handle, surf: Handle, buffer: i32) -> Boolean [Display(dpy, surf)]
        => surface::bind_tex_image(dpy, surf, buffer, true);
    eglReleaseTexImage(dpy: Handle, surf: Handle, buffer: i32) -> Boolean [Display(dpy, surf)]
        => surface::bind_tex_image(dpy, surf, buffer, false);

    eglCreateSync(dpy: Handle, kind: i32, attributes: *const isize) -> Handle [Display(dpy, dpy)]
        => sync::create_sync(dpy, kind, &read_attributes(attributes), BAD_PARAMETER);
    eglCreateSyncKHR(dpy: Handle, kind: i32, attributes: *const i32) -> Handle [Display(dpy, dpy)]
        => sync::create_sync(dpy, kind, &read_attributes(attributes), BAD_ATTRIBUTE);
    eglDestroySync(dpy: Handle, object: Handle) -> Boolean [Display(dpy, object)] => sync::destroy_sync(dpy, object);
    eglDestroySyncKHR(dpy: Handle, object: Handle) -> Boolean [Display(dpy, object)] => sync::destroy_sync(dpy, object);
    eglClientWaitSync(dpy: Handle, object: Handle, flags: i32, timeout: u64) -> i32 [Display(dpy, object)]
        => sync::client_wait_sync(dpy, object, flags, timeout);
    eglClientWaitSyncKHR(dpy: Handle, object: Handle, flags: i32, timeout: u64) -> i32 [Display(dpy, object)]
        => sync::client_wait_sync(dpy, object, flags, timeout);
    eglWaitSync(dpy: Handle, object: Handle, flags: i32) -> Boolean [Display(dpy, object)]
        => sync::wait_sync(dpy, object, flags);
    eglWaitSyncKHR(dpy: Handle, object: Handle, flags: i32) -> Boolean [Display(dpy, object)]
        => sync::wait_sync(dpy, object, flags);
    eglSignalSyncKHR(dpy: Handle, object: Handle, mode: i32) -> Boolean [Display(dpy, object)]
        => sync::signal_sync(dpy, object, mode);
    eglDupNativeFenceFDANDROID(dpy: Handle, object: Handle) -> NativeFenceFd [Display(dpy, object)]
        => sync::duplicate_native_fence(dpy, object);
    eglGetSyncAttrib(dpy: Handle, object: Handle, name: i32, value: *mut isize) -> Boolean [Display(dpy, object)]
        => write_output("value", value, sync::get_sync_attrib(dpy, object, name)? as isize);
    eglGetSyncAttribKHR(dpy: Handle, object: Handle, name: i32, value: *mut i32) -> Boolean [Display(dpy, object)]
        => write_output("value", value, sync::get_sync_attrib(dpy, object, name)?);

    eglCreateImage(dpy: Handle, ctx: Handle, target: i32, buffer: usize, attributes: *const isize) -> Handle
        [Display(dpy, dpy)] => image::create_image(dpy, ctx, target, buffer, &read_attributes(attributes));
    eglCreateImageKHR(dpy: Handle, ctx: Handle, target: i32, buffer: usize, attributes: *const i32) -> Handle
        [Display(dpy, dpy)] => image::create_image(dpy, ctx, target, buffer, &read_attributes(attributes));
    eglDestroyImage(dpy: Handle, object: Handle) -> Boolean [Display(dpy, object)] => image::destroy_image(dpy, object);
    eglDestroyImageKHR(dpy: Handle, object: Handle) -> Boolean [Display(dpy, object)] => image::destroy_image(dpy, object);
    eglQueryDmaBufFormatsEXT(dpy: Handle, capacity: i32, formats: *mut i32, count: *mut i32) -> Boolean [Display(dpy, dpy)]
        => write_dma_buf_list("formats", dma_buf::query_formats(dpy)?, formats, capacity, count);
    eglQueryDmaBufModifiersEXT(dpy: Handle, format: i32, capacity: i32, modifiers: *mut u64, external: *mut u32, count: *mut i32)
        -> Boolean [Display(dpy, dpy)] => dma_buf::query_modifiers(dpy, format).and_then(|supported| {
            write_dma_buf_list("modifiers", supported.iter().map(|modifier| modifier.code).collect(), modifiers, capacity, count)?;
            put_all(external, supported.iter().take(capacity as usize).map(|modifier| (!modifier.is_renderable).into()));
            Ok(())
        });
    eglExportDMABUFImageQueryMESA(dpy: Handle, object: Handle, format: *mut i32, planes: *mut i32, modifiers: *mut u64)
        -> Boolean [Display(dpy, object)] => dma_buf::export_image(dpy, object).map(|(fourcc, exported)| {
            put(format, fourcc);
            put(planes, exported.len() as i32);
            put_all(modifiers, exported.iter().map(|plane| plane.modifier));
        });
    eglExportDMABUFImageMESA(dpy: Handle, object: Handle, fds: *mut i32, pitches: *mut i32, offsets: *mut i32)
        -> Boolean [Display(dpy, object)] => dma_buf::export_image(dpy, object).map(|(_, exported)| {
            put_all(pitches, exported.iter().map(|plane| plane.layout.pitch as i32));
            put_all(offsets, exported.iter().map(|plane| plane.layout.offset as i32));
            if !fds.is_null() {
                put_all(fds, exported.into_iter().map(|plane| plane.file.map_or(-1, IntoRawFd::into_raw_fd)));
            }
        });

    eglSetBlobCacheFuncsANDROID(dpy: Handle, set: Option<blob_cache::Set>, get: Option<blob_cache::Get>) [Display(dpy, dpy)]
        => blob_cache::set_functions(dpy, set, get);

    eglDebugMessageControlKHR(callback: Option<debug::Callback>, attributes: *const isize) -> i32 [Thread]
        => Egl::into_error_code(debug::debug_message_control(callback, &read_attributes(attributes)));
    eglQueryDebugKHR(name: i32, value: *mut isize) -> Boolean [Thread] => write_output("value", value, debug::query_debug(name)?);
    eglLabelObjectKHR(dpy: Handle, kind: i32, object: Handle, label: usize) -> i32 [Display(dpy, dpy)]
        => Egl::into_error_code(debug::label_object(dpy, kind, object, label));
}
