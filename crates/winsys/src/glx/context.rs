//! GLX context creation, queries and the thread's current context.

use std::sync::Arc;

use vitriol_driver::ProcessLocal;
use vitriol_state::window_system;
use vitriol_state::{ContextFlags, Mode, gl};

use super::enums::*;
use super::errors::*;
use super::{Glyph, XDisplay, config};
use crate::config::{ComponentType, Config};
use crate::context::{Context, ContextErrorKind, Origin, Request};
use crate::current::{self, Binding};
use crate::handle::{self, HandleTable};
use crate::{Attributes, Error, Handle, Result, ensure, error, fail};

/// X fonts have 16-bit character codes.
const MAX_GLYPH_COUNT: i32 = 1 << 16;

/// A context may be used with any connection.
static CONTEXTS: ProcessLocal<HandleTable<Context>> = ProcessLocal::new();

fn get_context(handle: Handle) -> Result<Arc<Context>> {
    CONTEXTS
        .get(handle)
        .ok_or_else(|| error!(GLX_BAD_CONTEXT, "invalid context {handle:#x}"))
}

/// Returns the thread's binding if GLX created it.
pub(super) fn get_binding() -> Option<Binding> {
    current::get_binding().filter(|binding| matches!(binding.context.origin, Origin::Glx { .. }))
}

/// Returns the request, and the value of `GLX_SCREEN` if it is specified.
fn parse_attributes(
    attributes: &Attributes,
    config: Option<&Config>,
) -> Result<(Request, Option<usize>)> {
    let mut request = Request::new(false);
    let mut screen = None;
    for &(name, value) in attributes {
        let value = value as i32;
        match (name, value) {
            (CONTEXT_MAJOR_VERSION_ARB, _) => request.version.0 = value,
            (CONTEXT_MINOR_VERSION_ARB, _) => request.version.1 = value,
            (CONTEXT_PROFILE_MASK_ARB, _) => request.profile = value,
            (CONTEXT_FLAGS_ARB, _) => {
                let has_known_bits = request.add_flags(value);
                ensure!(
                    has_known_bits,
                    X_BAD_VALUE,
                    "GLX_CONTEXT_FLAGS_ARB {value:#x} has unknown bits"
                );
            }
            (CONTEXT_OPENGL_NO_ERROR_ARB, _) => {
                request.flags.set(ContextFlags::NO_ERROR, value != 0)
            }
            (
                CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB,
                LOSE_CONTEXT_ON_RESET_ARB | NO_RESET_NOTIFICATION_ARB,
            ) => {
                request.lose_context_on_reset = value == LOSE_CONTEXT_ON_RESET_ARB;
            }
            (
                CONTEXT_RELEASE_BEHAVIOR_ARB,
                CONTEXT_RELEASE_BEHAVIOR_NONE_ARB | CONTEXT_RELEASE_BEHAVIOR_FLUSH_ARB,
            ) => {
                request.flush_on_release = value == CONTEXT_RELEASE_BEHAVIOR_FLUSH_ARB;
            }
            (RENDER_TYPE, _) => validate_render_type(value, config)?,
            (SCREEN, _) => screen = Some(value as usize),
            (CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB | CONTEXT_RELEASE_BEHAVIOR_ARB, _) => {
                fail!(
                    X_BAD_VALUE,
                    "invalid value {value:#x} for {}",
                    EnumName(name)
                )
            }
            _ => fail!(X_BAD_VALUE, "invalid attribute {}", EnumName(name)),
        }
    }
    request.es = request.profile == CONTEXT_ES_PROFILE_BIT_EXT;
    let profiles = [
        CONTEXT_CORE_PROFILE_BIT_ARB,
        CONTEXT_COMPATIBILITY_PROFILE_BIT_ARB,
        CONTEXT_ES_PROFILE_BIT_EXT,
    ];
    ensure!(
        profiles.contains(&request.profile),
        GLX_BAD_PROFILE,
        "GLX_CONTEXT_PROFILE_MASK_ARB {:#x} is not exactly one profile bit",
        request.profile
    );
    Ok((request, screen))
}

fn get_render_type(config: &Config) -> i32 {
    match config.color.component_type {
        ComponentType::Fixed => RGBA_TYPE,
        ComponentType::Float => RGBA_FLOAT_TYPE_ARB,
        ComponentType::UnsignedFloat => RGBA_UNSIGNED_FLOAT_TYPE_EXT,
    }
}

fn validate_render_type(render_type: i32, config: Option<&Config>) -> Result {
    ensure!(
        matches!(
            render_type,
            RGBA_TYPE | COLOR_INDEX_TYPE | RGBA_FLOAT_TYPE_ARB | RGBA_UNSIGNED_FLOAT_TYPE_EXT
        ),
        X_BAD_VALUE,
        "invalid render_type {render_type:#x}"
    );
    let config = config.ok_or_else(|| error!(X_BAD_VALUE, "GLX_RENDER_TYPE requires a config"))?;
    ensure!(
        render_type == get_render_type(config),
        X_BAD_MATCH,
        "config {} does not support render_type {}",
        config.id,
        EnumName(render_type)
    );
    Ok(())
}

fn create_context(
    native: XDisplay,
    config: Option<Config>,
    share: Handle,
    attributes: &Attributes,
) -> Result<Handle> {
    let display = super::get_display(native)?;
    let share = (share != 0).then(|| get_context(share)).transpose()?;
    let (request, screen) = parse_attributes(attributes, config.as_ref())?;
    let screen = config.as_ref().map(config::get_screen_index).or(screen);
    let screen =
        screen.ok_or_else(|| error!(X_BAD_VALUE, "GLX_SCREEN is required if config is null"))?;
    let screen_count = display.connection.screen_count();
    ensure!(
        screen < screen_count,
        X_BAD_VALUE,
        "GLX_SCREEN {} is outside 0..{screen_count}",
        screen as i32
    );
    let origin = Origin::Glx {
        display: native.address(),
        screen,
    };
    let context = Context::new(&display.gpu, origin, config, &request, share.as_deref()).map_err(
        |error| {
            let code = match error.kind {
                ContextErrorKind::InvalidVersion | ContextErrorKind::UnsupportedVersion
                    if request.es =>
                {
                    GLX_BAD_PROFILE
                }
                ContextErrorKind::InvalidProfile => GLX_BAD_PROFILE,
                ContextErrorKind::InvalidVersion
                | ContextErrorKind::InvalidFlags
                | ContextErrorKind::IncompatibleShareContext => X_BAD_MATCH,
                ContextErrorKind::UnsupportedVersion => GLX_BAD_FB_CONFIG,
                ContextErrorKind::Driver => X_BAD_ALLOC,
            };
            Error {
                code,
                message: error.message,
            }
        },
    )?;
    Ok(CONTEXTS.insert(context.handle, context))
}

pub fn create_for_visual(display: XDisplay, visual: u64, share: Handle) -> Result<Handle> {
    let config = super::get_display(display)?
        .get_visual_config(visual)
        .ok_or_else(|| error!(X_BAD_VALUE, "visual {visual:#x} does not support GL"))?;
    create_context(display, Some(config), share, &[])
}

pub fn create_new_context(
    display: XDisplay,
    config: Handle,
    render_type: i32,
    share: Handle,
) -> Result<Handle> {
    create_context(
        display,
        Some(config::get_config(config)?),
        share,
        &[(RENDER_TYPE, render_type as isize)],
    )
}

pub fn create_with_attributes(
    display: XDisplay,
    config: Handle,
    share: Handle,
    list: &Attributes,
) -> Result<Handle> {
    create_context(
        display,
        (config != 0)
            .then(|| config::get_config(config))
            .transpose()?,
        share,
        list,
    )
}

pub fn destroy_context(context: Handle) -> Result {
    let was_removed = CONTEXTS.remove(context).is_some();
    let is_valid = was_removed
        || context == 0
        || context == get_current_context()
        || handle::is_inherited(context);
    ensure!(is_valid, GLX_BAD_CONTEXT, "invalid context {context:#x}");
    Ok(())
}

pub(super) fn destroy_all(address: usize) {
    for (handle, context) in CONTEXTS.get_all() {
        if matches!(context.origin, Origin::Glx { display, .. } if display == address) {
            CONTEXTS.remove(handle);
        }
    }
}

/// `glXCopyContext`. The mask is that of `glPushAttrib`.
pub fn copy_context(source: Handle, destination: Handle, mask: u32) -> Result {
    let source = get_context(source)?;
    let destination = get_context(destination)?;
    ensure!(
        source.origin == destination.origin,
        X_BAD_MATCH,
        "src {:#x} and dst {:#x} are on different screens",
        source.handle,
        destination.handle
    );
    ensure!(
        source.desc.api == destination.desc.api,
        X_BAD_MATCH,
        "the profile of src is {:?}, but that of dst is {:?}",
        source.desc.api,
        destination.desc.api
    );
    current::copy_state(&source, &destination, mask).map_err(|_| {
        error!(
            X_BAD_ACCESS,
            "dst {:#x} is current, or src {:#x} is current to another thread",
            destination.handle,
            source.handle
        )
    })
}

pub fn validate_context(context: Handle) -> Result {
    get_context(context).map(drop)
}

/// `None` for an unknown attribute.
pub fn query_context(context: Handle, name: i32) -> Result<Option<i32>> {
    let context = get_context(context)?;
    Ok(match (name, context.origin) {
        (FBCONFIG_ID, _) => Some(context.config.map_or(0, |config| config.id)),
        (VISUAL_ID, _) => Some(
            context
                .config
                .and_then(|config| config.visual)
                .map_or(0, |visual| visual.id as i32),
        ),
        (RENDER_TYPE, _) => Some(context.config.as_ref().map_or(DONT_CARE, get_render_type)),
        (SCREEN, Origin::Glx { screen, .. }) => Some(screen as i32),
        _ => None,
    })
}

pub fn make_current(native: XDisplay, draw: usize, read: usize, context: Handle) -> Result {
    ensure!(
        current::get_binding().is_none() || get_binding().is_some(),
        X_BAD_ACCESS,
        "an EGL context is current"
    );
    ensure!(
        (draw == 0) == (read == 0),
        X_BAD_MATCH,
        "only one of draw {draw:#x} and read {read:#x} is None"
    );
    let new = if context == 0 {
        ensure!(draw == 0, X_BAD_MATCH, "ctx is null, but draw is {draw:#x}");
        None
    } else {
        // A context that was destroyed while current can still be bound to other drawables.
        let bound = get_binding()
            .map(|binding| binding.context)
            .filter(|bound| bound.handle == context);
        let display = super::get_display(native)?;
        let context = bound.map_or_else(|| get_context(context), Ok)?;
        let surface = |id| {
            (id != 0)
                .then(|| display.get_or_create_surface(id, context.config))
                .transpose()
        };
        Some(Binding {
            draw: surface(draw)?,
            read: surface(read)?,
            display: native.address(),
            context,
        })
    };
    for (binding, surface) in new
        .iter()
        .flat_map(|new| new.surfaces().map(move |surface| (new, surface)))
    {
        let drawable_screen = config::get_screen_index(&surface.config);
        let is_same_screen = matches!(binding.context.origin, Origin::Glx { screen, .. } if screen == drawable_screen);
        ensure!(
            is_same_screen,
            X_BAD_MATCH,
            "ctx {context:#x} is not on the drawable's screen {drawable_screen}"
        );
        super::drawable::validate_window(surface)?;
    }
    if context != get_current_context() {
        let render_mode = current::with_gl(|gl| gl.fixed.render.mode).unwrap_or(gl::RENDER);
        ensure!(
            render_mode == gl::RENDER,
            GLX_BAD_CONTEXT_STATE,
            "the render mode of the current context is {}, not GL_RENDER",
            gl::EnumName(render_mode)
        );
    }
    current::make_current(new).map_err(|_| {
        error!(
            X_BAD_ACCESS,
            "ctx {context:#x} is current to another thread"
        )
    })
}

pub fn get_current_context() -> Handle {
    get_binding().map_or(0, |binding| binding.context.handle)
}

pub fn get_current_display() -> XDisplay {
    let address = get_binding()
        .map(|binding| binding.display)
        .filter(|&address| super::DISPLAYS.get(address).is_some());
    // SAFETY: a display leaves the table when it is closed.
    unsafe { XDisplay::from_address(address.unwrap_or(0)) }
}

pub fn get_current_drawable(read: bool) -> usize {
    let surface = get_binding().and_then(|binding| if read { binding.read } else { binding.draw });
    surface.map_or(0, |surface| super::drawable::get_xid(&surface))
}

pub fn wait_gl() -> Result {
    current::with_gl(window_system::finish);
    Ok(())
}

pub fn wait_x() -> Result {
    if let Ok(display) = super::get_display(get_current_display()) {
        display.connection.sync();
        current::wait_for_native();
    }
    Ok(())
}

/// Returns the glyphs that `glXUseXFont` compiles to display lists.
pub fn get_font_glyphs(font: usize, first: i32, count: i32) -> Result<Vec<Glyph>> {
    let display = super::get_display(get_current_display())?;
    let is_compiling = current::with_gl(|gl| gl.mode.contains(Mode::COMPILING)) == Some(true);
    ensure!(
        !is_compiling,
        GLX_BAD_CONTEXT_STATE,
        "a display list is being compiled"
    );
    ensure!(
        count <= MAX_GLYPH_COUNT,
        X_BAD_VALUE,
        "count {count} exceeds the maximum {MAX_GLYPH_COUNT}"
    );
    let glyphs = display
        .connection
        .rasterize_glyphs(font as u32, first..first.saturating_add(count));
    glyphs.map_err(|cause| error!(X_BAD_FONT, "cannot read font {font:#x}").with_cause(cause))
}
