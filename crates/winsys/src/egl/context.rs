//! EGL context creation, queries and the thread's current context.

use std::cell::Cell;
use std::sync::Arc;

use vitriol_state::window_system;
use vitriol_state::{Api, ContextFlags};

use super::display::{self, DisplayState};
use super::enums::*;
use super::pixmap_image::Pixmap;
use crate::config::Config;
use crate::context::{Context, ContextErrorKind, Origin, Request};
use crate::current::{self, Binding};
use crate::surface::Surface;
use crate::{Attributes, Error, Handle, Result, ensure, error, fail};

thread_local! {
    static BOUND_API: Cell<i32> = const { Cell::new(OPENGL_ES_API) };
}

pub fn bind_api(api: i32) -> Result {
    ensure!(
        matches!(api, OPENGL_API | OPENGL_ES_API),
        BAD_PARAMETER,
        "api {} is not EGL_OPENGL_API or EGL_OPENGL_ES_API",
        EnumName(api)
    );
    BOUND_API.set(api);
    Ok(())
}

pub fn query_api() -> i32 {
    BOUND_API.get()
}

/// Returns the thread's binding if EGL created it. OpenGL and OpenGL ES share one binding.
pub(super) fn get_binding() -> Option<Binding> {
    current::get_binding().filter(|binding| matches!(binding.context.origin, Origin::Egl(_)))
}

impl DisplayState {
    pub(super) fn get_context(&self, handle: Handle) -> Result<Arc<Context>> {
        self.contexts
            .get(handle)
            .ok_or_else(|| error!(BAD_CONTEXT, "invalid context {handle:#x}"))
    }
}

fn parse_attributes(attributes: &Attributes) -> Result<Request> {
    let mut request = Request::new(query_api() == OPENGL_ES_API);
    for &(name, value) in attributes {
        let value = value as i32;
        let is_desktop_only = matches!(
            name,
            CONTEXT_OPENGL_FORWARD_COMPATIBLE | CONTEXT_OPENGL_PROFILE_MASK
        );
        ensure!(
            !(is_desktop_only && request.es),
            BAD_ATTRIBUTE,
            "attribute {} does not apply to OpenGL ES",
            EnumName(name)
        );
        let mut set_flag = |flag| {
            request.flags.set(flag, value == TRUE);
            matches!(value, TRUE | FALSE)
        };
        let is_valid = match name {
            CONTEXT_OPENGL_DEBUG => set_flag(ContextFlags::DEBUG),
            CONTEXT_OPENGL_NO_ERROR_KHR => set_flag(ContextFlags::NO_ERROR),
            CONTEXT_OPENGL_ROBUST_ACCESS | CONTEXT_OPENGL_ROBUST_ACCESS_EXT => {
                set_flag(ContextFlags::ROBUST_ACCESS)
            }
            CONTEXT_OPENGL_FORWARD_COMPATIBLE => set_flag(ContextFlags::FORWARD_COMPATIBLE),
            CONTEXT_FLAGS_KHR => {
                let has_known_bits = request.add_flags(value);
                has_known_bits && (!request.es || value & !CONTEXT_OPENGL_DEBUG_BIT_KHR == 0)
            }
            CONTEXT_MAJOR_VERSION => {
                request.version.0 = value;
                true
            }
            CONTEXT_MINOR_VERSION => {
                request.version.1 = value;
                true
            }
            CONTEXT_OPENGL_PROFILE_MASK => {
                request.profile = value;
                true
            }
            CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY
            | CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT => {
                request.lose_context_on_reset = value == LOSE_CONTEXT_ON_RESET;
                matches!(value, LOSE_CONTEXT_ON_RESET | NO_RESET_NOTIFICATION)
            }
            CONTEXT_RELEASE_BEHAVIOR_KHR => {
                request.flush_on_release = value == CONTEXT_RELEASE_BEHAVIOR_FLUSH_KHR;
                matches!(
                    value,
                    CONTEXT_RELEASE_BEHAVIOR_FLUSH_KHR | CONTEXT_RELEASE_BEHAVIOR_NONE_KHR
                )
            }
            _ => fail!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name)),
        };
        ensure!(
            is_valid,
            BAD_ATTRIBUTE,
            "invalid value {} for {}",
            EnumName(value),
            EnumName(name)
        );
    }
    // A later version that is returned for a 3.1 request must be a core profile, unless the profile mask says
    // otherwise.
    if !request.es
        && request.version == (3, 1)
        && request.profile == CONTEXT_OPENGL_CORE_PROFILE_BIT
    {
        request.version = (3, 2);
    }
    Ok(request)
}

pub fn create_context(
    display: Handle,
    config: Handle,
    share: Handle,
    attributes: &Attributes,
) -> Result<Handle> {
    let display_state = display::get_state(display)?;
    let config = (config != 0)
        .then(|| display_state.get_config(config))
        .transpose()?;
    let share = (share != 0)
        .then(|| display_state.get_context(share))
        .transpose()?;
    let request = parse_attributes(attributes)?;
    let context = Context::new(
        display_state.get_gpu()?,
        Origin::Egl(display),
        config,
        &request,
        share.as_deref(),
    );
    let context = context.map_err(|error| {
        let code = if error.kind == ContextErrorKind::Driver {
            BAD_ALLOC
        } else {
            BAD_MATCH
        };
        Error {
            code,
            message: error.message,
        }
    })?;
    Ok(display_state.contexts.insert(context.handle, context))
}

pub fn destroy_context(display: Handle, context: Handle) -> Result {
    display::get_state(display)?
        .contexts
        .remove(context)
        .map(drop)
        .ok_or_else(|| error!(BAD_CONTEXT, "invalid context {context:#x}"))
}

pub fn query_context(display: Handle, context: Handle, name: i32) -> Result<i32> {
    let context = display::get_state(display)?.get_context(context)?;
    Ok(match name {
        CONFIG_ID => context.config.map_or(0, |config| config.id),
        CONTEXT_CLIENT_TYPE if context.desc.api == Api::Es => OPENGL_ES_API,
        CONTEXT_CLIENT_TYPE => OPENGL_API,
        CONTEXT_CLIENT_VERSION => context.desc.version.0.into(),
        CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT if context.desc.lose_context_on_reset => {
            LOSE_CONTEXT_ON_RESET
        }
        CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT => NO_RESET_NOTIFICATION,
        RENDER_BUFFER => {
            let draw = get_binding()
                .filter(|binding| binding.context.handle == context.handle)
                .and_then(|binding| binding.draw);
            draw.map_or(NONE, |surface| super::surface::get_render_buffer(&surface))
        }
        _ => fail!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name)),
    })
}

pub fn make_current(display: Handle, draw: Handle, read: Handle, context: Handle) -> Result {
    if (draw, read, context) == (0, 0, 0) {
        // Releasing works on a terminated display too.
        display::validate_display(display)?;
        return release_context();
    }
    let display_state = display::get_state(display)?;
    let context = (context != 0)
        .then(|| display_state.get_context(context))
        .transpose()?;
    let get_surface = |handle| {
        (handle != 0)
            .then(|| display_state.get_surface(handle))
            .transpose()
    };
    let draw_surface = get_surface(draw)?;
    let read_surface = get_surface(read)?;
    let Some(context) = context else {
        fail!(
            BAD_MATCH,
            "ctx is EGL_NO_CONTEXT, but draw is {draw:#x} and read is {read:#x}"
        );
    };
    ensure!(
        (draw == 0) == (read == 0),
        BAD_MATCH,
        "only one of draw {draw:#x} and read {read:#x} is EGL_NO_SURFACE"
    );
    let new = Binding {
        context,
        display,
        draw: draw_surface,
        read: read_surface,
    };
    for surface in new.surfaces() {
        let Surface { handle, config, .. } = &**surface;
        match &new.context.config {
            Some(context_config) => ensure!(
                is_compatible(context_config, config),
                BAD_MATCH,
                "config {} of surface {handle:#x} is incompatible with config {} of ctx",
                config.id,
                context_config.id
            ),
            None => ensure!(
                new.surfaces()
                    .all(|other| get_buffer_sizes(&other.config).eq(get_buffer_sizes(config))),
                BAD_MATCH,
                "draw {draw:#x} and read {read:#x} have different color, depth or stencil sizes"
            ),
        }
        super::surface::validate_window(surface)?;
    }
    ensure!(
        current::get_binding().is_none() || get_binding().is_some(),
        BAD_ACCESS,
        "a GLX context is current"
    );
    let context = new.context.handle;
    current::make_current(Some(new)).map_err(|_| {
        error!(
            BAD_ACCESS,
            "ctx {context:#x}, draw {draw:#x} or read {read:#x} is current to another thread"
        )
    })
}

fn get_buffer_sizes(config: &Config) -> impl Iterator<Item = i32> {
    config
        .color
        .bits
        .into_iter()
        .chain([config.depth, config.stencil])
}

fn is_compatible(first: &Config, second: &Config) -> bool {
    // A buffer that only one config has is accepted, because applications rely on that.
    get_buffer_sizes(first)
        .zip(get_buffer_sizes(second))
        .all(|(a, b)| a == b || a == 0 || b == 0)
}

fn release_context() -> Result {
    if get_binding().is_none() {
        return Ok(());
    }
    current::make_current(None).map_err(|_| error!(BAD_ACCESS, "the context cannot be released"))
}

pub fn release_thread() -> Result {
    BOUND_API.set(OPENGL_ES_API);
    release_context()
}

pub fn get_current_context() -> Handle {
    get_binding().map_or(0, |binding| binding.context.handle)
}

pub fn get_current_display() -> Handle {
    get_binding().map_or(0, |binding| binding.display)
}

pub fn get_current_surface(readdraw: i32) -> Result<Handle> {
    ensure!(
        matches!(readdraw, DRAW | READ),
        BAD_PARAMETER,
        "readdraw {} is not EGL_DRAW or EGL_READ",
        EnumName(readdraw)
    );
    let surface = get_binding().and_then(|binding| {
        if readdraw == DRAW {
            binding.draw
        } else {
            binding.read
        }
    });
    Ok(surface.map_or(0, |surface| surface.handle))
}

pub fn wait_client() -> Result {
    let is_lost = current::with_gl(|gl| {
        window_system::finish(gl);
        super::image::synchronize_pixmaps(gl, Pixmap::copy_from_image);
        gl.screen.is_lost()
    });
    ensure!(is_lost != Some(true), CONTEXT_LOST, "the device was lost");
    Ok(())
}

pub fn wait_native(engine: i32) -> Result {
    ensure!(
        engine == CORE_NATIVE_ENGINE,
        BAD_PARAMETER,
        "engine {} is not EGL_CORE_NATIVE_ENGINE",
        EnumName(engine)
    );
    current::wait_for_native();
    current::with_gl(|gl| super::image::synchronize_pixmaps(gl, Pixmap::copy_to_image));
    Ok(())
}
