//! Creates a window and a context on each window system. Display connections stay open until the
//! process exits.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};

use wayland_sys::client::{wayland_client_option, wl_proxy};
use wayland_sys::common::{wl_argument, wl_interface};
use x11_dl::{glx, xlib};

use crate::context::initialize_display;
use crate::{Api, Context, egl, gl};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WindowSystem {
    /// EGL with a pbuffer.
    Headless,
    Glx,
    EglX11,
    EglWayland,
}

impl WindowSystem {
    pub const ALL: [Self; 4] = [Self::Headless, Self::Glx, Self::EglX11, Self::EglWayland];

    pub fn name(self) -> &'static str {
        ["headless", "glx", "egl-x11", "egl-wayland"][self as usize]
    }
}

impl std::str::FromStr for WindowSystem {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|system| system.name() == name);
        known.ok_or_else(|| format!("expected one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// A window whose context is current, with a swap interval of 0.
pub struct Window(Box<dyn Fn() -> bool>);

impl Window {
    pub fn open(system: WindowSystem, api: Api, size: [u32; 2]) -> Result<Self, String> {
        // SAFETY: each handle is passed to the library that created it, and no connection is
        // closed.
        unsafe {
            let context = match system {
                WindowSystem::Glx => return open_glx(api, size),
                WindowSystem::Headless => Context::new(api, size[0].max(size[1]), None)?,
                WindowSystem::EglX11 => open_egl_x11(api, size)?,
                WindowSystem::EglWayland => open_wayland(api, size)?,
            };
            egl::SwapInterval(context.display, 0);
            Ok(Self(Box::new(move || {
                let context = &context;
                egl::SwapBuffers(context.display, context.surface) == egl::TRUE
            })))
        }
    }

    /// Returns false if the driver reports a failure.
    pub fn swap_buffers(&self) -> bool {
        self.0()
    }
}

struct X11 {
    xlib: xlib::Xlib,
    display: *mut xlib::Display,
}

impl X11 {
    fn connect() -> Result<Self, String> {
        let xlib = xlib::Xlib::open().map_err(|error| error.to_string())?;
        // SAFETY: a null name selects the default display.
        let display = unsafe { (xlib.XOpenDisplay)(null()) };
        if display.is_null() {
            Err("cannot connect to the X server".into())
        } else {
            Ok(Self { xlib, display })
        }
    }

    /// # Safety
    ///
    /// `visual` must be null or a visual of this display.
    unsafe fn create_window(
        &self,
        visual: *const xlib::XVisualInfo,
        [width, height]: [u32; 2],
    ) -> Result<xlib::Window, String> {
        let Self { ref xlib, display } = *self;
        // SAFETY: the caller guarantees that `visual` is valid. Xlib reads only the attributes in
        // `mask`.
        unsafe {
            let xlib::XVisualInfo { visual, depth, .. } =
                *visual.as_ref().ok_or("the config has no visual")?;
            let root = (xlib.XDefaultRootWindow)(display);
            let colormap = (xlib.XCreateColormap)(display, root, visual, xlib::AllocNone);
            let attributes = &mut xlib::XSetWindowAttributes {
                colormap,
                ..std::mem::zeroed()
            };
            let class = xlib::InputOutput as u32;
            let mask = xlib::CWColormap | xlib::CWBorderPixel;
            let window = (xlib.XCreateWindow)(
                display, root, 0, 0, width, height, 0, depth, class, visual, mask, attributes,
            );
            (xlib.XMapWindow)(display, window);
            (xlib.XSync)(display, xlib::False);
            Ok(window)
        }
    }
}

unsafe fn open_egl_x11(api: Api, size: [u32; 2]) -> Result<Context, String> {
    let x11 = X11::connect()?;
    // SAFETY: Xlib reads only the field of the template that the mask names.
    unsafe {
        let display = initialize_display(egl::PLATFORM_X11_KHR, x11.display.cast())?;
        Context::with_surface(display, api, None, egl::WINDOW_BIT, |config| {
            let mut id = 0;
            egl::GetConfigAttrib(display, config, egl::NATIVE_VISUAL_ID as i32, &mut id);
            let template = &mut xlib::XVisualInfo {
                visualid: id as _,
                ..std::mem::zeroed()
            };
            let window = x11.create_window(
                (x11.xlib.XGetVisualInfo)(x11.display, xlib::VisualIDMask, template, &mut 0),
                size,
            )?;
            Ok(egl::CreateWindowSurface(
                display,
                config,
                window as usize,
                null(),
            ))
        })
    }
}

unsafe fn open_glx(api: Api, size: [u32; 2]) -> Result<Window, String> {
    type Create = extern "C" fn(
        *mut xlib::Display,
        glx::GLXFBConfig,
        usize,
        i32,
        *const u32,
    ) -> glx::GLXContext;
    type SetInterval = extern "C" fn(*mut xlib::Display, xlib::Window, i32);
    const MAJOR_VERSION: u32 = 0x2091;
    const MINOR_VERSION: u32 = 0x2092;
    const PROFILE_MASK: u32 = 0x9126;

    let x11 = X11::connect()?;
    let glx = glx::Glx::open().map_err(|error| error.to_string())?;
    let (major, minor, profile) = match api {
        Api::Core(major, minor) => (major, minor, 1),
        Api::Compatibility(major, minor) => (major, minor, 2),
        Api::Es(major, minor) => (major, minor, 4),
    };
    // SAFETY: the attribute lists end with zero, and the function types match the extension
    // specifications.
    unsafe {
        let lookup = |name: &str| {
            let function = CString::new(name)
                .ok()
                .and_then(|name| (glx.glXGetProcAddress)(name.as_ptr().cast()));
            function.map_or(null(), |function| function as *const c_void)
        };
        let display = x11.display;
        let config_attributes = [glx::GLX_DOUBLEBUFFER, 1, glx::GLX_RED_SIZE, 8, 0];
        let configs = (glx.glXChooseFBConfig)(
            display,
            (x11.xlib.XDefaultScreen)(display),
            config_attributes.as_ptr(),
            &mut 0,
        );
        let config = *configs
            .as_ref()
            .ok_or("glXChooseFBConfig found no config")?;
        let window = x11.create_window((glx.glXGetVisualFromFBConfig)(display, config), size)?;
        let create = std::mem::transmute::<*const c_void, Option<Create>>(lookup(
            "glXCreateContextAttribsARB",
        ));
        let version = [
            MAJOR_VERSION,
            major,
            MINOR_VERSION,
            minor,
            PROFILE_MASK,
            profile,
            0,
        ];
        let context = create.map_or(null_mut(), |create| {
            create(display, config, 0, 1, version.as_ptr())
        });
        if context.is_null() || (glx.glXMakeCurrent)(display, window, context) == 0 {
            return Err("cannot make a GLX context current".into());
        }
        gl::load_with(lookup);
        if let Some(set) =
            std::mem::transmute::<*const c_void, Option<SetInterval>>(lookup("glXSwapIntervalEXT"))
        {
            set(display, window, 0);
        }
        Ok(Window(Box::new(move || {
            (glx.glXSwapBuffers)(display, window);
            true
        })))
    }
}

/// The surface has no role, so the compositor accepts its frames but never displays them.
unsafe fn open_wayland(api: Api, [width, height]: [u32; 2]) -> Result<Context, String> {
    extern "C" fn on_registry_global(
        compositor: &mut u32,
        _: *mut wl_proxy,
        name: u32,
        interface: *const c_char,
        _: u32,
    ) {
        // SAFETY: the interface is a C string.
        if unsafe { CStr::from_ptr(interface) } == c"wl_compositor" {
            *compositor = name;
        }
    }
    extern "C" fn on_registry_global_remove(_: &mut u32, _: *mut wl_proxy, _: u32) {}
    const GET_REGISTRY: u32 = 1;
    const BIND: u32 = 0;
    const CREATE_SURFACE: u32 = 0;

    let libraries = wayland_client_option().zip(wayland_sys::egl::wayland_egl_option());
    let (wayland, wayland_egl) =
        libraries.ok_or("cannot load libwayland-client and libwayland-egl")?;
    // SAFETY: the requests have the core protocol's arguments, and the listener and its data are never freed.
    unsafe {
        let library = libloading::Library::new("libwayland-client.so.0")
            .map_err(|error| error.to_string())?;
        let construct = |parent, opcode, arguments: &mut [wl_argument], name: &str| {
            let interface = library
                .get::<*const wl_interface>(name.as_bytes())
                .map_err(|error| error.to_string())?;
            let construct = *wayland.wl_proxy_marshal_array_constructor_versioned;
            Ok::<_, String>(construct(
                parent,
                opcode,
                arguments.as_mut_ptr(),
                *interface,
                1,
            ))
        };
        let connection = (wayland.wl_display_connect)(null());
        if connection.is_null() {
            return Err("cannot connect to the Wayland compositor".into());
        }
        let registry = construct(
            connection.cast(),
            GET_REGISTRY,
            &mut [wl_argument { n: 0 }],
            "wl_registry_interface",
        )?;
        let listener = Box::into_raw(Box::new([
            on_registry_global as *const c_void,
            on_registry_global_remove as *const c_void,
        ]));
        let name = Box::into_raw(Box::new(0u32));
        (wayland.wl_proxy_add_listener)(registry, listener.cast(), name.cast());
        (wayland.wl_display_roundtrip)(connection);
        let interface = wl_argument {
            s: c"wl_compositor".as_ptr(),
        };
        let arguments = &mut [
            wl_argument { u: *name },
            interface,
            wl_argument { u: 1 },
            wl_argument { n: 0 },
        ];
        let compositor = construct(registry, BIND, arguments, "wl_compositor_interface")?;
        let surface = construct(
            compositor,
            CREATE_SURFACE,
            &mut [wl_argument { n: 0 }],
            "wl_surface_interface",
        )?;
        let window = (wayland_egl.wl_egl_window_create)(surface, width as i32, height as i32);
        let display = initialize_display(egl::PLATFORM_WAYLAND_KHR, connection.cast())?;
        Context::with_surface(display, api, None, egl::WINDOW_BIT, |config| {
            Ok(egl::CreatePlatformWindowSurface(
                display,
                config,
                window.cast(),
                null(),
            ))
        })
    }
}
