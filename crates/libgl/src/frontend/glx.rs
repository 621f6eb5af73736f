//! The GLX entry points. They are exported for the drop-in `libGL.so.1`, and provided to libglvnd through `__glx_Main`.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use vitriol_winsys::glx::drawable::Kind;
use vitriol_winsys::glx::{
    self, XDisplay, XVisualInfo, config, context, drawable, errors, renderer, sync_control,
};
use vitriol_winsys::{Handle, Result, ensure};

use super::{
    Boolean, Command, Frontend, ProcLookups, Vendor, change_current_context, font,
    read_attribute_list, run_command_body,
};
use crate::marshal::{put, put_all};

type Xid = usize;
type Visual<'a> = Option<&'a XVisualInfo>;

/// `__GLXapiExports`.
#[repr(C)]
struct Exports {
    vendor_from_screen: unsafe extern "C" fn(XDisplay, i32) -> Vendor,
    current_vendor: unsafe extern "C" fn() -> Vendor,
    fetch_dispatch_entry: unsafe extern "C" fn(Vendor, i32) -> *const c_void,
    current_context: usize,
    contexts: VendorMap,
    configs: VendorMap,
    drawables: VendorMap,
}

/// The functions of libglvnd's table of the vendors that own one kind of object.
#[repr(C)]
struct VendorMap {
    add: unsafe extern "C" fn(XDisplay, usize, Vendor) -> i32,
    remove: unsafe extern "C" fn(XDisplay, usize),
    /// The function for contexts has another type, and is not called.
    find: unsafe extern "C" fn(XDisplay, usize) -> Vendor,
}

/// The part of `__GLXapiImports` that a vendor must fill.
#[repr(C)]
struct Imports {
    is_screen_supported: extern "C" fn(XDisplay, i32) -> Boolean,
    lookups: ProcLookups,
}

static GLVND: OnceLock<&Exports> = OnceLock::new();
/// This library's handle in libglvnd.
static OWN_VENDOR: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

struct Glx;

impl Frontend for Glx {
    type Exports = Exports;
    type Imports = Imports;
    const ABI_MAJOR_VERSION: u32 = 1;
    const SUCCESS_CODE: i32 = 0;

    fn get_commands() -> &'static [Command] {
        COMMANDS
    }

    fn get_exports() -> &'static OnceLock<&'static Exports> {
        &GLVND
    }

    fn create_imports() -> Imports {
        extern "C" fn is_screen_supported(_: XDisplay, _: i32) -> Boolean {
            true.into()
        }

        Imports {
            is_screen_supported,
            lookups: Self::PROC_LOOKUPS,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __glx_Main(
    version: u32,
    exports: &'static Exports,
    vendor: Vendor,
    imports: *mut Imports,
) -> Boolean {
    OWN_VENDOR.store(vendor.cast_mut(), Ordering::Relaxed);
    // SAFETY: libglvnd passes its import table.
    unsafe { Glx::register_vendor(version, exports, imports) }
}

/// The object that a command operates on. It selects the vendor, and how an error is reported.
#[derive(Clone, Copy)]
enum DispatchTarget {
    /// A failure is reported only through the return value.
    Silent,
    /// Like `Silent`, and dispatched to the vendor of the screen.
    Screen(XDisplay, i32),
    /// A failure raises an X error with this minor opcode and resource ID.
    Request(XDisplay, u8, usize),
    /// Like `Silent`, and dispatched to the vendor of the drawable.
    Drawable(XDisplay, Xid),
    /// Like `Silent`, and dispatched to the vendor of the config.
    Config(XDisplay, Handle),
    /// Like `Request`, and dispatched to the vendor of the config.
    ConfigRequest(XDisplay, Handle),
}
use DispatchTarget::{Config, ConfigRequest, Drawable, Request, Screen, Silent};

/// The minor opcode of extension commands in the GLX protocol.
const VENDOR_PRIVATE: u8 = 16;

fn run_command<T: Into<R>, R: Default>(
    name: &'static str,
    target: DispatchTarget,
    body: impl FnOnce() -> Result<T>,
) -> R {
    run_command_body(name, errors::X_BAD_IMPLEMENTATION, body, |error| {
        log::debug!("{name}: {}", error.message);
        match target {
            Request(display, opcode, resource) => {
                glx::raise_error(display, opcode, resource, error.code)
            }
            ConfigRequest(display, _) => glx::raise_error(display, VENDOR_PRIVATE, 0, error.code),
            _ => {}
        }
    })
}

unsafe fn resolve_vendor_function(target: DispatchTarget, index: i32) -> *const c_void {
    let Some(glvnd) = GLVND.get() else {
        return null();
    };
    // SAFETY: the display is the application's, and `fetchDispatchEntry` needs only a vendor.
    unsafe {
        let vendor = match target {
            Request(display, _, drawable) | Drawable(display, drawable) if drawable != 0 => {
                (glvnd.drawables.find)(display, drawable)
            }
            Config(display, config) | ConfigRequest(display, config) => {
                (glvnd.configs.find)(display, config)
            }
            Screen(display, screen) => (glvnd.vendor_from_screen)(display, screen),
            _ => null(),
        };
        // The current vendor raises the error for a drawable that does not exist.
        let vendor = if vendor.is_null() {
            (glvnd.current_vendor)()
        } else {
            vendor
        };
        if vendor.is_null() {
            null()
        } else {
            (glvnd.fetch_dispatch_entry)(vendor, index)
        }
    }
}

/// Tells libglvnd that this vendor owns `object`, and returns it. libglvnd sees only the objects of core commands.
unsafe fn register_object(
    display: XDisplay,
    object: usize,
    select_map: fn(&Exports) -> &VendorMap,
) -> Result<usize> {
    if let Some(glvnd) = GLVND.get() {
        // SAFETY: the display is the application's, and the vendor is the one that libglvnd passed.
        let status =
            unsafe { (select_map(glvnd).add)(display, object, OWN_VENDOR.load(Ordering::Relaxed)) };
        ensure!(
            status == 0,
            errors::X_BAD_ALLOC,
            "libglvnd cannot register object {object:#x}"
        );
    }
    Ok(object)
}

/// `glXChooseFBConfigSGIX`, which returns all configs if `attributes` is null.
unsafe fn choose_and_register_configs(
    display: XDisplay,
    screen: i32,
    attributes: *const i32,
) -> Result<Vec<Handle>> {
    // SAFETY: see the contract of the `frontend` module.
    unsafe {
        let handles = if attributes.is_null() {
            config::get_fb_configs(display, screen)?
        } else {
            config::choose_fb_config(display, screen, &read_attributes(attributes))?
        };
        handles
            .into_iter()
            .map(|handle| register_object(display, handle, |glvnd| &glvnd.configs))
            .collect()
    }
}

unsafe fn read_attributes(attributes: *const i32) -> Vec<(i32, isize)> {
    // SAFETY: see the contract of the `frontend` module.
    unsafe { read_attribute_list(attributes, 0, |_| false) }
}

/// Returns an array that the application frees with `XFree`, or null if `handles` is empty.
unsafe fn allocate_handle_array(
    handles: Result<Vec<Handle>>,
    count: *mut i32,
) -> Result<*mut Handle> {
    let length = handles.as_ref().map_or(0, Vec::len);
    // SAFETY: the allocation holds `length` handles. For `count`, see the contract of the `frontend` module.
    unsafe {
        let array: *mut Handle = if length == 0 {
            null_mut()
        } else {
            libc::calloc(length, size_of::<Handle>()).cast()
        };
        put(count, if array.is_null() { 0 } else { length as i32 });
        put_all(array, handles?);
        Ok(array)
    }
}

fn get_visual_id(visual: Visual) -> u64 {
    visual.map_or(0, |visual| visual.visualid as _)
}

fn into_c_string(string: Option<&CStr>) -> Result<*const c_char> {
    Ok(string.map_or(null(), CStr::as_ptr))
}

unsafe fn query_renderer(
    display: XDisplay,
    screen: i32,
    index: i32,
    name: i32,
    values: *mut u32,
) -> Result<bool> {
    // SAFETY: see the contract of the `frontend` module.
    Ok(
        renderer::query_renderer_integer(display, screen, index, name)
            .map(|result| unsafe { put_all(values, result) })
            .is_some(),
    )
}

unsafe fn write_counters(
    counters: Result<sync_control::Counters>,
    outputs: [*mut i64; 3],
) -> Result {
    counters.map(|values| {
        outputs
            .into_iter()
            .zip(values)
            // SAFETY: see the contract of the `frontend` module.
            .for_each(|(output, value)| unsafe { put(output, value) })
    })
}

fn get_visual_screen(visual: Visual) -> i32 {
    visual.map_or(0, |visual| visual.screen)
}

commands! { unsafe(no_mangle);
    glXGetProcAddress(name: *const c_char) -> *const c_void [Silent] => Ok(Glx::get_proc_address(name));
    glXGetProcAddressARB(name: *const c_char) -> *const c_void [Silent] => Ok(Glx::get_proc_address(name));
    glXQueryExtension(dpy: XDisplay, error: *mut i32, event: *mut i32) -> Boolean [Silent]
        => { let [_, first_event, first_error] = dpy.query_glx_codes(); put(event, first_event); put(error, first_error); Ok(true) };
    glXQueryVersion(dpy: XDisplay, major: *mut i32, minor: *mut i32) -> Boolean [Silent]
        => { put(major, 1); put(minor, 4); Ok(true) };
    glXQueryExtensionsString(dpy: XDisplay, screen: i32) -> *const c_char [Silent] => into_c_string(glx::get_string(dpy, glx::enums::EXTENSIONS));
    glXQueryServerString(dpy: XDisplay, screen: i32, name: i32) -> *const c_char [Silent] => into_c_string(glx::get_string(dpy, name));
    glXGetClientString(dpy: XDisplay, name: i32) -> *const c_char [Silent] => into_c_string(glx::get_string(dpy, name));

    glXGetFBConfigs(dpy: XDisplay, screen: i32, count: *mut i32) -> *mut Handle [Silent]
        => allocate_handle_array(config::get_fb_configs(dpy, screen), count);
    glXChooseFBConfig(dpy: XDisplay, screen: i32, attributes: *const i32, count: *mut i32) -> *mut Handle [Silent]
        => allocate_handle_array(config::choose_fb_config(dpy, screen, &read_attributes(attributes)), count);
    glXGetFBConfigAttrib(dpy: XDisplay, cfg: Handle, name: i32, value: *mut i32) -> i32 [Silent]
        => Glx::into_error_code(config::get_fb_config_attrib(cfg, name).map(|result| put(value, result)));
    glXGetVisualFromFBConfig(dpy: XDisplay, cfg: Handle) -> *mut XVisualInfo [Silent] => config::get_visual_from_fb_config(dpy, cfg);
    glXChooseVisual(dpy: XDisplay, screen: i32, attributes: *const i32) -> *mut XVisualInfo [Silent]
        => config::choose_visual(dpy, screen, &read_attribute_list(attributes, 0, config::is_flag));
    glXGetConfig(dpy: XDisplay, visual: Visual, name: i32, value: *mut i32) -> i32 [Silent]
        => Glx::into_error_code(config::get_visual_attrib(dpy, get_visual_id(visual), name).map(|result| put(value, result)));

    glXCreateContext(dpy: XDisplay, visual: Visual, share: Handle, direct: i32) -> Handle [Request(dpy, 3, 0)]
        => context::create_for_visual(dpy, get_visual_id(visual), share);
    glXCreateNewContext(dpy: XDisplay, cfg: Handle, render_type: i32, share: Handle, direct: i32) -> Handle
        [Request(dpy, 24, 0)] => context::create_new_context(dpy, cfg, render_type, share);
    glXCreateContextAttribsARB(dpy: XDisplay, cfg: Handle, share: Handle, direct: i32, attributes: *const i32) -> Handle
        [Request(dpy, 34, 0)] => context::create_with_attributes(dpy, cfg, share, &read_attributes(attributes));
    glXDestroyContext(dpy: XDisplay, ctx: Handle) [Request(dpy, 4, ctx)] => context::destroy_context(ctx);
    glXIsDirect(dpy: XDisplay, ctx: Handle) -> Boolean [Request(dpy, 6, ctx)] => context::validate_context(ctx);
    glXCopyContext(dpy: XDisplay, source: Handle, destination: Handle, mask: usize) [Request(dpy, 10, destination)]
        => context::copy_context(source, destination, mask as u32);
    glXQueryContext(dpy: XDisplay, ctx: Handle, name: i32, value: *mut i32) -> i32 [Request(dpy, 25, ctx)]
        => Ok(context::query_context(ctx, name)?.map_or(glx::enums::BAD_ATTRIBUTE, |result| { put(value, result); 0 }));
    glXMakeCurrent(dpy: XDisplay, draw: Xid, ctx: Handle) -> Boolean [Request(dpy, 5, draw)]
        => change_current_context(|| context::make_current(dpy, draw, draw, ctx));
    glXMakeContextCurrent(dpy: XDisplay, draw: Xid, read: Xid, ctx: Handle) -> Boolean [Request(dpy, 26, draw)]
        => change_current_context(|| context::make_current(dpy, draw, read, ctx));
    glXGetCurrentContext() -> Handle [Silent] => Ok(context::get_current_context());
    glXGetCurrentDisplay() -> usize [Silent] => Ok(context::get_current_display().address());
    glXGetCurrentDrawable() -> Xid [Silent] => Ok(context::get_current_drawable(false));
    glXGetCurrentReadDrawable() -> Xid [Silent] => Ok(context::get_current_drawable(true));
    glXWaitGL() [Silent] => context::wait_gl();
    glXWaitX() [Silent] => context::wait_x();
    glXUseXFont(font_id: Xid, first: i32, count: i32, base: i32) [Request(context::get_current_display(), 12, font_id)]
        => context::get_font_glyphs(font_id, first, count).map(|glyphs| font::compile_glyph_lists(&glyphs, base as u32));

    glXCreateWindow(dpy: XDisplay, cfg: Handle, window: Xid, attributes: *const i32) -> Xid [Request(dpy, 31, window)]
        => drawable::create_window(dpy, cfg, window);
    glXCreatePixmap(dpy: XDisplay, cfg: Handle, pixmap: Xid, attributes: *const i32) -> Xid [Request(dpy, 22, pixmap)]
        => drawable::create_pixmap(dpy, cfg, pixmap, &read_attributes(attributes));
    glXCreateGLXPixmap(dpy: XDisplay, visual: Visual, pixmap: Xid) -> Xid [Request(dpy, 13, pixmap)]
        => drawable::create_pixmap_for_visual(dpy, get_visual_id(visual), pixmap);
    glXCreatePbuffer(dpy: XDisplay, cfg: Handle, attributes: *const i32) -> Xid [Request(dpy, 27, 0)]
        => drawable::create_pbuffer(dpy, cfg, &read_attributes(attributes));
    glXDestroyWindow(dpy: XDisplay, xid: Xid) [Request(dpy, 32, xid)] => drawable::destroy_drawable(dpy, xid, Kind::Window);
    glXDestroyPixmap(dpy: XDisplay, xid: Xid) [Request(dpy, 23, xid)] => drawable::destroy_drawable(dpy, xid, Kind::Pixmap);
    glXDestroyGLXPixmap(dpy: XDisplay, xid: Xid) [Request(dpy, 15, xid)] => drawable::destroy_drawable(dpy, xid, Kind::Pixmap);
    glXDestroyPbuffer(dpy: XDisplay, xid: Xid) [Request(dpy, 28, xid)] => drawable::destroy_drawable(dpy, xid, Kind::Pbuffer);
    glXQueryDrawable(dpy: XDisplay, xid: Xid, name: i32, value: *mut u32) [Request(dpy, 29, xid)]
        => drawable::query_drawable(dpy, xid, name).map(|result| put_all(value, result));
    glXSelectEvent(dpy: XDisplay, xid: Xid, mask: usize) [Request(dpy, 30, xid)]
        => drawable::select_events(dpy, xid, mask as u32);
    glXGetSelectedEvent(dpy: XDisplay, xid: Xid, mask: *mut usize) [Request(dpy, 29, xid)]
        => drawable::query_drawable(dpy, xid, glx::enums::EVENT_MASK).map(|result| put(mask, result.unwrap_or(0) as usize));
    glXSwapBuffers(dpy: XDisplay, xid: Xid) [Request(dpy, 11, xid)] => drawable::swap_buffers(dpy, xid);

    glXChooseFBConfigSGIX(dpy: XDisplay, screen: i32, attributes: *const i32, count: *mut i32) -> *mut Handle [Screen(dpy, screen)]
        => allocate_handle_array(choose_and_register_configs(dpy, screen, attributes), count);
    glXGetFBConfigAttribSGIX(dpy: XDisplay, cfg: Handle, name: i32, value: *mut i32) -> i32 [Config(dpy, cfg)]
        => Glx::into_error_code(config::get_fb_config_attrib(cfg, name).map(|result| put(value, result)));
    glXGetVisualFromFBConfigSGIX(dpy: XDisplay, cfg: Handle) -> *mut XVisualInfo [Config(dpy, cfg)]
        => config::get_visual_from_fb_config(dpy, cfg);
    glXGetFBConfigFromVisualSGIX(dpy: XDisplay, visual: Visual) -> Handle [Screen(dpy, get_visual_screen(visual))]
        => register_object(dpy, config::get_fb_config_from_visual(dpy, get_visual_id(visual))?, |glvnd| &glvnd.configs);
    glXCreateContextWithConfigSGIX(dpy: XDisplay, cfg: Handle, render_type: i32, share: Handle, direct: i32) -> Handle
        [ConfigRequest(dpy, cfg)]
        => register_object(dpy, context::create_new_context(dpy, cfg, render_type, share)?, |glvnd| &glvnd.contexts);
    glXCreateGLXPixmapWithConfigSGIX(dpy: XDisplay, cfg: Handle, pixmap: Xid) -> Xid [ConfigRequest(dpy, cfg)]
        => register_object(dpy, drawable::create_pixmap(dpy, cfg, pixmap, &[])?, |glvnd| &glvnd.drawables);
    glXCreateGLXPbufferSGIX(dpy: XDisplay, cfg: Handle, width: u32, height: u32, attributes: *const i32) -> Xid
        [ConfigRequest(dpy, cfg)] => drawable::create_pbuffer_with_size(dpy, cfg, [width, height], &read_attributes(attributes))
            .and_then(|xid| register_object(dpy, xid, |glvnd| &glvnd.drawables));
    glXDestroyGLXPbufferSGIX(dpy: XDisplay, xid: Xid) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::destroy_drawable(dpy, xid, Kind::Pbuffer)
            .map(|()| if let Some(glvnd) = GLVND.get() { (glvnd.drawables.remove)(dpy, xid) });
    glXQueryGLXPbufferSGIX(dpy: XDisplay, xid: Xid, name: i32, value: *mut u32) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::query_drawable(dpy, xid, name).map(|result| put_all(value, result));
    glXSelectEventSGIX(dpy: XDisplay, xid: Xid, mask: usize) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::select_events(dpy, xid, mask as u32);
    glXGetSelectedEventSGIX(dpy: XDisplay, xid: Xid, mask: *mut usize) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::query_drawable(dpy, xid, glx::enums::EVENT_MASK).map(|result| put(mask, result.unwrap_or(0) as usize));

    glXCopySubBufferMESA(dpy: XDisplay, xid: Xid, x: i32, y: i32, width: i32, height: i32) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::copy_sub_buffer(dpy, xid, [x, y], [width, height]);

    glXBindTexImageEXT(dpy: XDisplay, xid: Xid, buffer: i32, attributes: *const i32) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::bind_tex_image(dpy, xid, buffer);
    glXReleaseTexImageEXT(dpy: XDisplay, xid: Xid, buffer: i32) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::release_tex_image(dpy, xid, buffer);

    glXSwapIntervalEXT(dpy: XDisplay, xid: Xid, interval: i32) [Request(dpy, VENDOR_PRIVATE, xid)]
        => drawable::set_swap_interval(dpy, xid, interval);
    glXSwapIntervalSGI(interval: i32) -> i32 [Silent] => Glx::into_error_code(drawable::set_current_swap_interval(interval, 1));
    glXSwapIntervalMESA(interval: i32) -> i32 [Silent] => Glx::into_error_code(drawable::set_current_swap_interval(interval, 0));
    glXGetSwapIntervalMESA() -> i32 [Silent] => Ok(drawable::get_current_swap_interval());

    glXGetSyncValuesOML(dpy: XDisplay, xid: Xid, ust: *mut i64, msc: *mut i64, sbc: *mut i64) -> Boolean
        [Drawable(dpy, xid)] => write_counters(sync_control::wait_for_refresh(dpy, xid, 0, 0, 0), [ust, msc, sbc]);
    glXWaitForMscOML(dpy: XDisplay, xid: Xid, target: i64, divisor: i64, remainder: i64, ust: *mut i64, msc: *mut i64,
        sbc: *mut i64) -> Boolean [Drawable(dpy, xid)]
        => write_counters(sync_control::wait_for_refresh(dpy, xid, target, divisor, remainder), [ust, msc, sbc]);
    glXWaitForSbcOML(dpy: XDisplay, xid: Xid, target: i64, ust: *mut i64, msc: *mut i64, sbc: *mut i64) -> Boolean
        [Drawable(dpy, xid)] => write_counters(sync_control::wait_for_swaps(dpy, xid, target), [ust, msc, sbc]);
    glXSwapBuffersMscOML(dpy: XDisplay, xid: Xid, target: i64, divisor: i64, remainder: i64) -> i64 [Drawable(dpy, xid)]
        => Ok(sync_control::swap_buffers_msc(dpy, xid, target, divisor, remainder).unwrap_or(-1));
    glXGetMscRateOML(dpy: XDisplay, xid: Xid, numerator: *mut i32, denominator: *mut i32) -> Boolean [Drawable(dpy, xid)]
        => sync_control::get_msc_rate(dpy, xid).map(|rate| { put(numerator, rate[0]); put(denominator, rate[1]) });
    glXGetVideoSyncSGI(count: *mut u32) -> i32 [Silent]
        => Glx::into_error_code(sync_control::wait_video_sync(None).map(|result| put(count, result)));
    glXWaitVideoSyncSGI(divisor: i32, remainder: i32, count: *mut u32) -> i32 [Silent]
        => Glx::into_error_code(sync_control::wait_video_sync(Some([divisor, remainder])).map(|result| put(count, result)));

    glXQueryRendererIntegerMESA(dpy: XDisplay, screen: i32, index: i32, name: i32, values: *mut u32) -> Boolean
        [Screen(dpy, screen)] => query_renderer(dpy, screen, index, name, values);
    glXQueryCurrentRendererIntegerMESA(name: i32, values: *mut u32) -> Boolean [Silent]
        => query_renderer(context::get_current_display(), 0, 0, name, values);
    glXQueryRendererStringMESA(dpy: XDisplay, screen: i32, index: i32, name: i32) -> *const c_char [Screen(dpy, screen)]
        => into_c_string(renderer::query_renderer_string(dpy, screen, index, name));
    glXQueryCurrentRendererStringMESA(name: i32) -> *const c_char [Silent]
        => into_c_string(renderer::query_renderer_string(context::get_current_display(), 0, 0, name));
}
