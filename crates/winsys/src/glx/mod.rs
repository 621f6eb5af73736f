//! GLX 1.4, implemented entirely in the client: the server need not support GLX, and every context is direct.

pub mod config;
pub mod context;
pub mod drawable;
pub mod renderer;
pub mod sync_control;
mod visuals;

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;

use parking_lot::Mutex;
use vitriol_driver::ProcessLocal;

use self::errors::*;
use crate::config::Config;
use crate::device::{self, Gpu};
use crate::handle::HandleTable;
use crate::surface::Surface;
use crate::x11::Connection;
pub use crate::x11::Glyph;
pub use crate::x11::xlib::{XDisplay, XVisualInfo};
use crate::{Result, error};

/// The enums, without `GLX_`.
pub mod enums {
    include!(concat!(env!("OUT_DIR"), "/glx.rs"));

    /// Displays an enum for a message: `GLX_WIDTH (0x801d)`, or only the number if it has no name.
    pub struct EnumName(pub i32);

    impl std::fmt::Display for EnumName {
        fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            crate::error::write_enum_name(
                formatter,
                include_str!(concat!(env!("OUT_DIR"), "/glx_names.txt")),
                self.0,
            )
        }
    }
}

/// The codes of X errors.
pub mod errors {
    pub const X_BAD_VALUE: i32 = 2;
    pub const X_BAD_WINDOW: i32 = 3;
    pub const X_BAD_PIXMAP: i32 = 4;
    pub const X_BAD_FONT: i32 = 7;
    pub const X_BAD_MATCH: i32 = 8;
    pub const X_BAD_ACCESS: i32 = 10;
    pub const X_BAD_ALLOC: i32 = 11;
    pub const X_BAD_IMPLEMENTATION: i32 = 17;

    /// Codes from this value up are relative to the GLX extension's first error.
    pub(super) const FIRST_GLX: i32 = 256;
    pub const GLX_BAD_CONTEXT: i32 = FIRST_GLX;
    pub const GLX_BAD_CONTEXT_STATE: i32 = FIRST_GLX + 1;
    pub const GLX_BAD_DRAWABLE: i32 = FIRST_GLX + 2;
    pub const GLX_BAD_PIXMAP: i32 = FIRST_GLX + 3;
    pub const GLX_BAD_FB_CONFIG: i32 = FIRST_GLX + 9;
    pub const GLX_BAD_PBUFFER: i32 = FIRST_GLX + 10;
    pub const GLX_BAD_WINDOW: i32 = FIRST_GLX + 12;
    pub const GLX_BAD_PROFILE: i32 = FIRST_GLX + 13;
}

const COMMON_EXTENSIONS: &str = "GLX_ARB_context_flush_control GLX_ARB_create_context GLX_ARB_create_context_no_error \
    GLX_ARB_create_context_profile GLX_ARB_create_context_robustness GLX_ARB_fbconfig_float GLX_ARB_framebuffer_sRGB \
    GLX_ARB_get_proc_address GLX_ARB_multisample GLX_EXT_buffer_age GLX_EXT_create_context_es2_profile \
    GLX_EXT_create_context_es_profile GLX_EXT_fbconfig_packed_float GLX_EXT_framebuffer_sRGB \
    GLX_EXT_no_config_context GLX_EXT_swap_control GLX_EXT_swap_control_tear GLX_EXT_texture_from_pixmap \
    GLX_EXT_visual_info GLX_EXT_visual_rating GLX_MESA_copy_sub_buffer GLX_MESA_query_renderer GLX_MESA_swap_control \
    GLX_SGI_swap_control GLX_SGIS_multisample GLX_SGIX_fbconfig GLX_SGIX_pbuffer ";
/// These need the server's Present extension.
const REFRESH_EXTENSIONS: &str = "GLX_OML_sync_control GLX_SGI_video_sync ";

/// The GLX state of one connection.
struct Display {
    connection: Arc<Connection>,
    /// The configs of all screens.
    configs: Vec<Config>,
    /// The config of each visual, by visual ID.
    visual_configs: Mutex<BTreeMap<u32, Config>>,
    /// By XID: the drawables that GLX created, and the plain X windows that were made current.
    drawables: HandleTable<Surface>,
    gpu: Arc<Gpu>,
}

/// Keyed by the address of the Xlib display.
static DISPLAYS: ProcessLocal<HandleTable<Display>> = ProcessLocal::new();

fn get_display(native: XDisplay) -> Result<Arc<Display>> {
    static CREATION_LOCK: ProcessLocal<Mutex<()>> = ProcessLocal::new();
    if let Some(display) = DISPLAYS.get(native.address()) {
        return Ok(display);
    }
    let connection = native
        .get_connection()
        .ok_or_else(|| error!(X_BAD_VALUE, "invalid dpy {:#x}", native.address()))?;
    let server = device::DisplayServer::X11 {
        connection: &connection,
        screen: connection.default_screen,
    };
    let gpu = device::open_gpu(None, Some(server))
        .ok_or_else(|| error!(X_BAD_ALLOC, "no usable Vulkan device"))?;
    let _guard = CREATION_LOCK.lock();
    Ok(DISPLAYS.get(native.address()).unwrap_or_else(|| {
        let configs = config::create_configs(&gpu, &connection);
        // Each visual initially maps to the first config that has it.
        let pairs = configs
            .iter()
            .rev()
            .filter_map(|config| Some((config.visual?.id, *config)));
        let visual_configs = Mutex::new(pairs.collect());
        let display = Arc::new(Display {
            connection,
            gpu,
            configs,
            visual_configs,
            drawables: HandleTable::default(),
        });
        DISPLAYS.insert(native.address(), display.clone());
        display
    }))
}

/// Frees the state and the contexts of a display that is being closed.
pub(crate) fn destroy_display(address: usize) {
    DISPLAYS.remove(address);
    context::destroy_all(address);
}

/// The client and server strings are the same.
pub fn get_string(display: XDisplay, name: i32) -> Option<&'static CStr> {
    match name {
        enums::VENDOR => Some(c"Vitriol"),
        enums::VERSION => Some(c"1.4"),
        enums::EXTENSIONS => {
            let has_clock = display
                .get_connection()
                .is_some_and(|connection| connection.clock.is_some());
            let optional = if has_clock { REFRESH_EXTENSIONS } else { "" };
            Some(vitriol_state::info::intern_c_string(
                &[COMMON_EXTENSIONS, optional].concat(),
            ))
        }
        _ => None,
    }
}

/// Sends the application the X error of a failed command. `request` is the command's minor opcode.
pub fn raise_error(display: XDisplay, request: u8, resource: usize, code: i32) {
    let [opcode, _, first_error] = display.query_glx_codes();
    let code = if code >= FIRST_GLX {
        code - FIRST_GLX + first_error
    } else {
        code
    };
    display.raise_error(code as u8, opcode as u8, request, resource);
}
