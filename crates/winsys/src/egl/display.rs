//! Displays, and the objects that live from `eglInitialize` to `eglTerminate`.

use std::env;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use vitriol_driver::ProcessLocal;
use vitriol_pipe::Features;

use super::enums::*;
use super::sync::SyncObject;
use crate::config::Config;
use crate::context::Context;
use crate::device::{self, Device, Gpu};
use crate::handle::{self, HandleTable};
use crate::surface::Surface;
use crate::x11::Connection;
use crate::x11::xlib::XDisplay;
use crate::{Attributes, Handle, Result, ensure, error, fail, wayland};

pub const PLATFORM_EXTENSIONS: &CStr =
    c"EGL_EXT_platform_device EGL_EXT_platform_wayland EGL_EXT_platform_x11 \
    EGL_EXT_platform_xcb EGL_EXT_explicit_device EGL_KHR_platform_wayland EGL_KHR_platform_x11 \
    EGL_MESA_platform_surfaceless";
const CLIENT_EXTENSIONS: &CStr =
    c"EGL_EXT_client_extensions EGL_EXT_device_base EGL_EXT_device_enumeration \
    EGL_EXT_device_query EGL_EXT_platform_base EGL_KHR_client_get_all_proc_addresses EGL_KHR_debug";
const DISPLAY_EXTENSIONS: &str = "EGL_ANDROID_blob_cache EGL_EXT_buffer_age EGL_EXT_create_context_robustness EGL_EXT_present_opaque \
    EGL_EXT_pixel_format_float EGL_EXT_query_reset_notification_strategy \
    EGL_EXT_swap_buffers_with_damage EGL_KHR_config_attribs EGL_KHR_context_flush_control EGL_KHR_create_context \
    EGL_KHR_create_context_no_error EGL_KHR_fence_sync EGL_KHR_get_all_proc_addresses EGL_KHR_gl_colorspace \
    EGL_KHR_gl_renderbuffer_image EGL_KHR_gl_texture_2D_image EGL_KHR_gl_texture_3D_image \
    EGL_KHR_gl_texture_cubemap_image EGL_KHR_image_base \
    EGL_KHR_no_config_context EGL_KHR_partial_update \
    EGL_KHR_reusable_sync EGL_KHR_surfaceless_context EGL_KHR_swap_buffers_with_damage \
    EGL_KHR_wait_sync EGL_MESA_configless_context EGL_MESA_query_driver";

/// The arguments of `eglGetPlatformDisplay`. Equal keys return the same display.
#[derive(Clone, Copy, PartialEq, Eq)]
struct DisplayKey {
    platform: i32,
    native: usize,
    screen: Option<usize>,
    device: Option<Handle>,
    /// It only distinguishes displays, because no command modifies a DRM output.
    drm_master_fd: Option<isize>,
}

struct Display {
    key: DisplayKey,
    state: Mutex<Option<Arc<DisplayState>>>,
}

static DISPLAYS: ProcessLocal<HandleTable<Display>> =
    ProcessLocal::with_inheritance(inherit_displays);

/// A forked child keeps its parent's display handles.
fn inherit_displays(parent: Option<&HandleTable<Display>>) -> HandleTable<Display> {
    let displays = HandleTable::default();
    for (handle, display) in parent
        .and_then(HandleTable::try_get_all)
        .unwrap_or_default()
    {
        let state = display.inherit_state().map(Arc::new);
        displays.insert(
            handle,
            Display {
                key: display.key,
                state: Mutex::new(state),
            },
        );
    }
    displays
}

impl Display {
    /// Returns the state for a forked child, with the same configs and no objects. Returns `None` if the connection is
    /// the application's, because a request from the child would corrupt it for the parent.
    fn inherit_state(&self) -> Option<DisplayState> {
        let parent = self.state.try_lock()?.clone()?;
        if self.key.native != 0 && self.key.platform != PLATFORM_DEVICE_EXT {
            return None;
        }
        let state = DisplayState::new(
            parent.device,
            self.key.connect().ok()?,
            parent.configs.clone(),
        );
        state.has_blob_cache.store(
            parent.has_blob_cache.load(Ordering::Relaxed),
            Ordering::Relaxed,
        );
        Some(state)
    }
}

pub(super) enum Platform {
    Headless,
    X11 {
        connection: Arc<Connection>,
        screen: usize,
    },
    Wayland {
        display: usize,
    },
}

/// The state of an initialized display.
pub(super) struct DisplayState {
    device: &'static Device,
    pub platform: Platform,
    pub configs: Vec<Config>,
    pub contexts: HandleTable<Context>,
    pub surfaces: HandleTable<Surface>,
    pub syncs: HandleTable<SyncObject>,
    pub has_blob_cache: AtomicBool,
    /// Set by `eglInitialize`, or in a forked child on first use.
    gpu: OnceLock<Arc<Gpu>>,
}

fn open_gpu(device: Option<&'static Device>, platform: &Platform) -> Result<Arc<Gpu>> {
    let server = match *platform {
        Platform::X11 {
            ref connection,
            screen,
        } => Some(device::DisplayServer::X11 { connection, screen }),
        // The default Wayland display has no connection, and therefore no windows.
        Platform::Headless | Platform::Wayland { display: 0 } => None,
        Platform::Wayland { display } => Some(device::DisplayServer::Wayland { display }),
    };
    device::open_gpu(device, server)
        .ok_or_else(|| error!(NOT_INITIALIZED, "no usable Vulkan device"))
}

impl DisplayState {
    fn new(device: &'static Device, platform: Platform, configs: Vec<Config>) -> Self {
        Self {
            device,
            platform,
            configs,
            contexts: HandleTable::default(),
            surfaces: HandleTable::default(),
            syncs: HandleTable::default(),
            has_blob_cache: AtomicBool::new(false),
            gpu: OnceLock::new(),
        }
    }

    pub fn get_gpu(&self) -> Result<&Arc<Gpu>> {
        if let Some(gpu) = self.gpu.get() {
            return Ok(gpu);
        }
        let gpu = open_gpu(Some(self.device), &self.platform)?;
        Ok(self.gpu.get_or_init(|| gpu))
    }

    fn get_extension_string(&self) -> Result<&'static CStr> {
        let screen = self.get_gpu()?.get_screen();
        let features = screen.capabilities().features;
        let x11 = if let Platform::X11 { connection, .. } = &self.platform {
            Some(connection)
        } else {
            None
        };
        let groups = [
            (DISPLAY_EXTENSIONS, true),
            (
                "EGL_KHR_image EGL_KHR_image_pixmap EGL_NOK_texture_from_pixmap",
                x11.is_some(),
            ),
            (
                "EGL_ANGLE_sync_control_rate EGL_CHROMIUM_sync_control",
                x11.is_some_and(|connection| connection.clock.is_some()),
            ),
            (
                "EGL_EXT_image_dma_buf_import EGL_EXT_image_dma_buf_import_modifiers",
                features.contains(Features::DMA_BUF_IMPORT),
            ),
            (
                "EGL_MESA_image_dma_buf_export",
                features.contains(Features::DMA_BUF_EXPORT),
            ),
            (
                "EGL_ANDROID_native_fence_sync",
                screen.supports_sync_files(),
            ),
        ];
        Ok(join_extensions(&groups))
    }
}

/// Returns the extension string of the `groups` that are supported.
pub(super) fn join_extensions(groups: &[(&str, bool)]) -> &'static CStr {
    let supported: Vec<_> = groups
        .iter()
        .filter_map(|&(names, is_supported)| is_supported.then_some(names))
        .collect();
    vitriol_state::info::intern_c_string(&supported.join(" "))
}

/// Platform `NONE` is `eglGetDisplay(EGL_DEFAULT_DISPLAY)`.
///
/// # Safety
///
/// `native` is zero or a native display of the platform, and stays valid while the EGL display is initialized.
pub unsafe fn get_platform_display(
    platform: i32,
    native: usize,
    attributes: &Attributes,
) -> Result<Handle> {
    static CREATION_LOCK: ProcessLocal<Mutex<()>> = ProcessLocal::new();
    ensure!(
        !device::is_reentered(),
        BAD_PARAMETER,
        "reentrant call during Vulkan initialization"
    );
    let platform = match platform {
        NONE if env::var_os("DISPLAY").is_some_and(|name| !name.is_empty()) => PLATFORM_X11_KHR,
        NONE => PLATFORM_SURFACELESS_MESA,
        _ => platform,
    };
    let mut key = DisplayKey {
        platform,
        native,
        screen: None,
        device: None,
        drm_master_fd: None,
    };
    match platform {
        PLATFORM_X11_KHR | PLATFORM_XCB_EXT | PLATFORM_WAYLAND_KHR => {}
        PLATFORM_SURFACELESS_MESA => {
            ensure!(
                native == 0,
                BAD_PARAMETER,
                "native_display {native:#x} is not EGL_DEFAULT_DISPLAY"
            )
        }
        PLATFORM_DEVICE_EXT => key.device = Some(native),
        _ => fail!(BAD_PARAMETER, "unsupported platform {}", EnumName(platform)),
    }
    for &(name, value) in attributes {
        match (platform, name) {
            (PLATFORM_X11_KHR, PLATFORM_X11_SCREEN_KHR)
            | (PLATFORM_XCB_EXT, PLATFORM_XCB_SCREEN_EXT) => {
                key.screen = Some(value as usize);
            }
            (PLATFORM_DEVICE_EXT, DRM_MASTER_FD_EXT) if super::device::has_drm_node(native) => {
                key.drm_master_fd = Some(value)
            }
            (_, DEVICE_EXT) if platform != PLATFORM_DEVICE_EXT => {
                key.device = Some(value as Handle)
            }
            _ => fail!(
                BAD_ATTRIBUTE,
                "invalid attribute {} for platform {}",
                EnumName(name),
                EnumName(platform)
            ),
        }
    }
    let device = key.device.map(super::device::get_device).transpose();
    device.map_err(|error| error.with_code(BAD_PARAMETER))?;

    let _guard = CREATION_LOCK.lock();
    let existing = DISPLAYS
        .get_all()
        .into_iter()
        .find(|(_, display)| display.key == key)
        .map(|(handle, _)| handle);
    Ok(existing.unwrap_or_else(|| {
        DISPLAYS.insert(
            handle::allocate_handle(),
            Display {
                key,
                state: Mutex::new(None),
            },
        )
    }))
}

fn get_display(handle: Handle) -> Result<Arc<Display>> {
    DISPLAYS
        .get(handle)
        .ok_or_else(|| error!(BAD_DISPLAY, "invalid dpy {handle:#x}"))
}

pub(super) fn validate_display(handle: Handle) -> Result {
    get_display(handle).map(drop)
}

pub(super) fn get_state(handle: Handle) -> Result<Arc<DisplayState>> {
    get_display(handle)?
        .state
        .lock()
        .clone()
        .ok_or_else(|| error!(NOT_INITIALIZED, "dpy {handle:#x} is not initialized"))
}

impl DisplayKey {
    fn connect(&self) -> Result<Platform> {
        let connection = match (self.platform, self.native) {
            (PLATFORM_WAYLAND_KHR, 0) if !wayland::has_compositor() => {
                fail!(
                    NOT_INITIALIZED,
                    "the Wayland compositor's socket does not exist"
                )
            }
            (PLATFORM_WAYLAND_KHR, display) => return Ok(Platform::Wayland { display }),
            (PLATFORM_X11_KHR | PLATFORM_XCB_EXT, 0) => Connection::open(),
            (PLATFORM_X11_KHR, display) => {
                // SAFETY: guaranteed by the caller of `get_platform_display`.
                unsafe { XDisplay::from_address(display) }.get_connection()
            }
            // SAFETY: as above.
            (PLATFORM_XCB_EXT, connection) => unsafe {
                Connection::from_raw(connection as _, 0, None)
            },
            _ => return Ok(Platform::Headless),
        };
        let connection =
            connection.ok_or_else(|| error!(NOT_INITIALIZED, "cannot connect to the X server"))?;
        let screen = self.screen.unwrap_or(connection.default_screen);
        let screen_count = connection.screen_count();
        ensure!(
            screen < screen_count,
            NOT_INITIALIZED,
            "screen {screen} is not below the screen count {screen_count}"
        );
        Ok(Platform::X11 { connection, screen })
    }
}

pub fn initialize_display(handle: Handle) -> Result {
    let display = get_display(handle)?;
    let mut state = display.state.lock();
    // A program may close its X display without terminating, and open another at the same address.
    state.take_if(
        |old| matches!(&old.platform, Platform::X11 { connection, .. } if connection.is_closed()),
    );
    if let Some(state) = &*state {
        return state.get_gpu().map(drop);
    }
    let platform = display.key.connect()?;
    let gpu = open_gpu(
        display
            .key
            .device
            .map(super::device::get_device)
            .transpose()?,
        &platform,
    )?;
    let configs = super::config::create_configs(&gpu, &platform);
    let new_state = DisplayState::new(gpu.device, platform, configs);
    *state = Some(Arc::new(DisplayState {
        gpu: gpu.into(),
        ..new_state
    }));
    Ok(())
}

/// Contexts and surfaces that are current to a thread stay alive until they are released.
pub fn terminate_display(handle: Handle) -> Result {
    let state = get_display(handle)?.state.lock().take();
    state
        .iter()
        .flat_map(|state| state.syncs.get_all())
        .for_each(|(_, sync)| sync.wake_waiters());
    super::image::destroy_all(handle);
    vitriol_cache::unregister_blob_cache(handle);
    Ok(())
}

pub fn query_string(handle: Handle, name: i32) -> Result<&'static CStr> {
    match (handle, name) {
        (0, EXTENSIONS) => return Ok(CLIENT_EXTENSIONS),
        (0, VERSION) => {}
        _ => drop(get_state(handle)?),
    }
    match name {
        VENDOR => Ok(c"Vitriol"),
        VERSION => Ok(c"1.5 Vitriol"),
        CLIENT_APIS => Ok(c"OpenGL OpenGL_ES"),
        EXTENSIONS => get_state(handle)?.get_extension_string(),
        _ => fail!(BAD_PARAMETER, "invalid name {}", EnumName(name)),
    }
}

pub fn query_attribute(handle: Handle, name: i32) -> Result<isize> {
    let device = get_state(handle)?.device;
    ensure!(
        name == DEVICE_EXT,
        BAD_ATTRIBUTE,
        "attribute {} is not EGL_DEVICE_EXT",
        EnumName(name)
    );
    Ok(super::device::get_device_handle(device) as isize)
}

/// `EGL_MESA_query_driver`.
pub fn get_driver_name(handle: Handle) -> Result<&'static CStr> {
    get_state(handle).map(|_| c"vitriol")
}

/// `EGL_MESA_query_driver`: the list of configuration options, which is empty.
pub fn get_driver_config(handle: Handle) -> Result<&'static CStr> {
    get_state(handle)
        .map(|_| c"<?xml version=\"1.0\" standalone=\"yes\"?>\n<driinfo>\n</driinfo>\n")
}
