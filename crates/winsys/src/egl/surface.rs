//! Window, pixmap and pbuffer surfaces.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use vitriol_state::window_system;
use vitriol_state::{gl, texture};

use super::context::get_binding;
use super::display::{self, DisplayState, Platform};
use super::enums::*;
use crate::config::Config;
use crate::present::Target;
use crate::surface::{FrameState, Kind, Surface};
use crate::wayland::{self, WindowError};
use crate::{Attributes, Handle, Result, current, ensure, error, fail, x11};

/// An attribute whose value a surface stores.
struct SurfaceAttribute {
    name: i32,
    /// The kinds of surface that accept it at creation. If empty, only `eglSurfaceAttrib` sets it.
    kinds: &'static [Kind],
    /// The valid values, with the default first. If empty, any non-negative number is valid.
    values: &'static [i32],
}

const ANY_KIND: &[Kind] = &[Kind::Window, Kind::Pixmap, Kind::Pbuffer];
const TEXTURE_KINDS: &[Kind] = &[Kind::Pixmap, Kind::Pbuffer];
const ATTRIBUTES: &[SurfaceAttribute] = &[
    SurfaceAttribute {
        name: GL_COLORSPACE,
        kinds: ANY_KIND,
        values: &[GL_COLORSPACE_LINEAR, GL_COLORSPACE_SRGB],
    },
    SurfaceAttribute {
        name: VG_COLORSPACE,
        kinds: ANY_KIND,
        values: &[VG_COLORSPACE_SRGB, VG_COLORSPACE_LINEAR],
    },
    SurfaceAttribute {
        name: VG_ALPHA_FORMAT,
        kinds: ANY_KIND,
        values: &[VG_ALPHA_FORMAT_NONPRE, VG_ALPHA_FORMAT_PRE],
    },
    SurfaceAttribute {
        name: RENDER_BUFFER,
        kinds: &[Kind::Window],
        values: &[BACK_BUFFER, SINGLE_BUFFER],
    },
    SurfaceAttribute {
        name: PRESENT_OPAQUE_EXT,
        kinds: &[Kind::Window],
        values: &[FALSE, TRUE],
    },
    SurfaceAttribute {
        name: WIDTH,
        kinds: &[Kind::Pbuffer],
        values: &[],
    },
    SurfaceAttribute {
        name: HEIGHT,
        kinds: &[Kind::Pbuffer],
        values: &[],
    },
    SurfaceAttribute {
        name: LARGEST_PBUFFER,
        kinds: &[Kind::Pbuffer],
        values: &[FALSE, TRUE],
    },
    SurfaceAttribute {
        name: TEXTURE_FORMAT,
        kinds: TEXTURE_KINDS,
        values: &[NO_TEXTURE, TEXTURE_RGB, TEXTURE_RGBA],
    },
    SurfaceAttribute {
        name: TEXTURE_TARGET,
        kinds: TEXTURE_KINDS,
        values: &[NO_TEXTURE, TEXTURE_2D],
    },
    SurfaceAttribute {
        name: MIPMAP_TEXTURE,
        kinds: TEXTURE_KINDS,
        values: &[FALSE, TRUE],
    },
    SurfaceAttribute {
        name: MIPMAP_LEVEL,
        kinds: &[],
        values: &[],
    },
    SurfaceAttribute {
        name: MULTISAMPLE_RESOLVE,
        kinds: &[],
        values: &[MULTISAMPLE_RESOLVE_DEFAULT, MULTISAMPLE_RESOLVE_BOX],
    },
    SurfaceAttribute {
        name: SWAP_BEHAVIOR,
        kinds: &[],
        values: &[BUFFER_DESTROYED, BUFFER_PRESERVED],
    },
];

type AttributeValues = BTreeMap<i32, i32>;

impl DisplayState {
    pub(super) fn get_surface(&self, handle: Handle) -> Result<Arc<Surface>> {
        self.surfaces
            .get(handle)
            .ok_or_else(|| error!(BAD_SURFACE, "invalid surface {handle:#x}"))
    }

    /// Validates the attributes of a new surface. Returns the config with those attributes applied, and all attribute
    /// values.
    fn parse_surface_attributes(
        &self,
        config: Handle,
        kind: Kind,
        attributes: &Attributes,
    ) -> Result<(Config, AttributeValues)> {
        match (&self.platform, kind) {
            (Platform::Headless, Kind::Window) => {
                fail!(BAD_NATIVE_WINDOW, "the platform does not support windows")
            }
            (Platform::Headless, Kind::Pixmap) => {
                fail!(BAD_NATIVE_PIXMAP, "the platform does not support pixmaps")
            }
            (Platform::Wayland { .. }, Kind::Pixmap) => {
                fail!(BAD_PARAMETER, "Wayland does not support pixmaps")
            }
            _ => {}
        }
        let mut config = self.get_config(config)?;
        let mut values: AttributeValues = ATTRIBUTES
            .iter()
            .map(|attribute| {
                (
                    attribute.name,
                    attribute.values.first().copied().unwrap_or(0),
                )
            })
            .collect();
        for &(name, value) in attributes {
            let value = value as i32;
            let attribute = ATTRIBUTES
                .iter()
                .find(|attribute| attribute.name == name && attribute.kinds.contains(&kind));
            let Some(attribute) = attribute else {
                fail!(
                    BAD_ATTRIBUTE,
                    "invalid attribute {} for a {kind:?} surface",
                    EnumName(name)
                )
            };
            match attribute.values {
                [] => ensure!(
                    value >= 0,
                    BAD_PARAMETER,
                    "{} {value} is negative",
                    EnumName(name)
                ),
                allowed => ensure!(
                    allowed.contains(&value),
                    BAD_ATTRIBUTE,
                    "invalid value {} for {}",
                    EnumName(value),
                    EnumName(name)
                ),
            }
            values.insert(name, value);
        }
        for (name, supported) in [
            (VG_COLORSPACE, VG_COLORSPACE_SRGB),
            (VG_ALPHA_FORMAT, VG_ALPHA_FORMAT_NONPRE),
        ] {
            let value = values[&name];
            ensure!(
                value == supported,
                BAD_MATCH,
                "config {} does not support {} for {}",
                config.id,
                EnumName(value),
                EnumName(name)
            );
        }
        config.srgb = values[&GL_COLORSPACE] == GL_COLORSPACE_SRGB;
        ensure!(
            !config.srgb || config.color.can_be_srgb(),
            BAD_MATCH,
            "config {} does not support EGL_GL_COLORSPACE_SRGB",
            config.id
        );
        config.double_buffered = kind == Kind::Window;
        config.forced_opaque = values[&PRESENT_OPAQUE_EXT] == TRUE;
        Ok((config, values))
    }

    fn register_surface(&self, surface: Surface, values: AttributeValues) -> Handle {
        *surface.attributes.lock() = values;
        self.surfaces.insert(surface.handle, surface)
    }

    fn register_x11_surface(
        &self,
        config: Config,
        kind: Kind,
        target: x11::Target,
        values: AttributeValues,
    ) -> Result<Handle> {
        let native = target.drawable as usize;
        let is_free = self
            .surfaces
            .get_all()
            .iter()
            .all(|(_, surface)| surface.native != native);
        ensure!(
            is_free,
            BAD_ALLOC,
            "drawable {native:#x} already has an EGL surface"
        );
        Ok(self.register_surface(
            Surface::new_native(self.get_gpu()?, config, kind, native, Target::X11(target)),
            values,
        ))
    }
}

/// How a window or pixmap is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NativeArgument {
    /// By value, as for `eglCreateWindowSurface`.
    Legacy,
    /// As for the `eglCreatePlatform*` commands. On X11, that is a pointer to the XID.
    Platform,
}

/// # Safety
///
/// A `native` that is passed as a pointer is null or points at an id of the platform's type.
unsafe fn read_xid(native: usize, convention: NativeArgument) -> usize {
    if convention == NativeArgument::Legacy || native == 0 {
        native
    } else {
        // SAFETY: guaranteed by the caller. An XID has 32 bits, which on a little-endian machine are the first bytes of
        // Xlib's wider type too.
        unsafe { (native as *const u32).read_unaligned() as usize }
    }
}

fn validate_window_config(config: &Config) -> Result {
    ensure!(
        config.supports_windows,
        BAD_MATCH,
        "config {} does not have EGL_WINDOW_BIT",
        config.id
    );
    Ok(())
}

/// # Safety
///
/// `native` is zero or a window of the display's platform.
pub unsafe fn create_window_surface(
    display: Handle,
    config: Handle,
    native: usize,
    convention: NativeArgument,
    attributes: &Attributes,
) -> Result<Handle> {
    let display_state = display::get_state(display)?;
    let (config, values) =
        display_state.parse_surface_attributes(config, Kind::Window, attributes)?;
    match &display_state.platform {
        Platform::Headless => {
            unreachable!("`parse_surface_attributes` rejects windows on a headless platform")
        }
        Platform::X11 { connection, .. } => {
            // SAFETY: guaranteed by the caller.
            let id = unsafe { read_xid(native, convention) };
            let target = u32::try_from(id)
                .ok()
                .and_then(|id| x11::Target::new(connection, id))
                .filter(|target| target.is_window);
            let target =
                target.ok_or_else(|| error!(BAD_NATIVE_WINDOW, "invalid window {id:#x}"))?;
            validate_window_config(&config)?;
            display_state.register_x11_surface(
                Config {
                    visual: Some(target.visual),
                    ..config
                },
                Kind::Window,
                target,
                values,
            )
        }
        Platform::Wayland { display } => {
            validate_window_config(&config)?;
            // SAFETY: guaranteed by the caller.
            match unsafe { wayland::Window::new(*display as _, native as _) } {
                Ok(window) => {
                    let surface = Surface::new_native(
                        display_state.get_gpu()?,
                        config,
                        Kind::Window,
                        native,
                        Target::Wayland(window),
                    );
                    Ok(display_state.register_surface(surface, values))
                }
                Err(WindowError::Invalid) => {
                    fail!(BAD_NATIVE_WINDOW, "invalid wl_egl_window {native:#x}")
                }
                Err(WindowError::InUse) => fail!(
                    BAD_ALLOC,
                    "wl_egl_window {native:#x} already has an EGL surface"
                ),
            }
        }
    }
}

/// # Safety
///
/// `native` is zero or a pixmap of the display's platform.
pub unsafe fn create_pixmap_surface(
    display: Handle,
    config: Handle,
    native: usize,
    convention: NativeArgument,
    attributes: &Attributes,
) -> Result<Handle> {
    let display_state = display::get_state(display)?;
    let (config, values) =
        display_state.parse_surface_attributes(config, Kind::Pixmap, attributes)?;
    // SAFETY: guaranteed by the caller.
    let target = display_state.get_pixmap_target(unsafe { read_xid(native, convention) })?;
    ensure!(
        config.supports_pixmaps(),
        BAD_MATCH,
        "config {} does not have EGL_PIXMAP_BIT",
        config.id
    );
    display_state.register_x11_surface(config, Kind::Pixmap, target, values)
}

pub fn create_pbuffer_surface(
    display: Handle,
    config: Handle,
    attributes: &Attributes,
) -> Result<Handle> {
    let display_state = display::get_state(display)?;
    let (config, values) =
        display_state.parse_surface_attributes(config, Kind::Pbuffer, attributes)?;
    let is_texture = values[&TEXTURE_FORMAT] != NO_TEXTURE;
    ensure!(
        is_texture == (values[&TEXTURE_TARGET] != NO_TEXTURE),
        BAD_MATCH,
        "texture format {} conflicts with texture target {}",
        EnumName(values[&TEXTURE_FORMAT]),
        EnumName(values[&TEXTURE_TARGET])
    );
    ensure!(
        !is_texture || config.supports_textures(),
        BAD_ATTRIBUTE,
        "config {} is multisampled or floating-point, and cannot be bound to a texture",
        config.id
    );
    let [width, height] = [values[&WIDTH], values[&HEIGHT]];
    let Some(size) = config.get_pbuffer_size([width, height], values[&LARGEST_PBUFFER] == TRUE)
    else {
        fail!(
            BAD_ALLOC,
            "pbuffer size {width}x{height} exceeds the maximum {}",
            config.max_size
        );
    };
    Ok(display_state.register_surface(
        Surface::new_pbuffer(display_state.get_gpu()?, config, size),
        values,
    ))
}

/// Only OpenVG has client buffers.
pub fn create_from_client_buffer(
    display: Handle,
    buffer_type: i32,
    config: Handle,
) -> Result<Handle> {
    display::get_state(display)?.get_config(config)?;
    fail!(
        BAD_PARAMETER,
        "unsupported buftype {}",
        EnumName(buffer_type)
    )
}

pub fn destroy_surface(display: Handle, surface: Handle) -> Result {
    display::get_state(display)?
        .surfaces
        .remove(surface)
        .map(drop)
        .ok_or_else(|| error!(BAD_SURFACE, "invalid surface {surface:#x}"))
}

/// Returns the buffer that a context renders to. A window's `EGL_SINGLE_BUFFER` request is a hint, and is ignored.
pub(super) fn get_render_buffer(surface: &Surface) -> i32 {
    if surface.kind == Kind::Pixmap {
        SINGLE_BUFFER
    } else {
        BACK_BUFFER
    }
}

fn validate_draw_surface(surface: &Surface) -> Result {
    let is_current = get_binding()
        .and_then(|binding| binding.draw)
        .is_some_and(|draw| draw.handle == surface.handle);
    ensure!(
        is_current,
        BAD_SURFACE,
        "surface {:#x} is not the current draw surface",
        surface.handle
    );
    Ok(())
}

pub(super) fn validate_window(surface: &Surface) -> Result {
    let is_destroyed = surface.kind == Kind::Window && surface.is_lost();
    ensure!(
        !is_destroyed,
        BAD_NATIVE_WINDOW,
        "the window of surface {:#x} was destroyed",
        surface.handle
    );
    Ok(())
}

/// The `rects` and `n_rects` arguments of a command. The rectangles are never read.
#[derive(Clone, Copy)]
pub struct DamageRects {
    is_null: bool,
    count: i32,
}

impl DamageRects {
    pub const NONE: Self = Self {
        is_null: true,
        count: 0,
    };

    pub fn new(rects: *const i32, count: i32) -> Self {
        Self {
            is_null: rects.is_null(),
            count,
        }
    }

    fn validate_count(self) -> Result {
        ensure!(
            self.count >= 0,
            BAD_PARAMETER,
            "n_rects {} is negative",
            self.count
        );
        ensure!(
            self.count == 0 || !self.is_null,
            BAD_PARAMETER,
            "rects is null, but n_rects is {}",
            self.count
        );
        Ok(())
    }
}

/// Returns `None` for an attribute that applies only to other kinds of surface.
pub fn query_surface(display: Handle, surface: Handle, name: i32) -> Result<Option<i32>> {
    let surface = display::get_state(display)?.get_surface(surface)?;
    Ok(Some(match name {
        WIDTH => surface.query_size()[0] as i32,
        HEIGHT => surface.query_size()[1] as i32,
        CONFIG_ID => surface.config.id,
        HORIZONTAL_RESOLUTION | VERTICAL_RESOLUTION | PIXEL_ASPECT_RATIO => UNKNOWN,
        RENDER_BUFFER if surface.kind != Kind::Window => get_render_buffer(&surface),
        LARGEST_PBUFFER | TEXTURE_FORMAT | TEXTURE_TARGET | MIPMAP_TEXTURE | MIPMAP_LEVEL
            if surface.kind != Kind::Pbuffer =>
        {
            return Ok(None);
        }
        BUFFER_AGE_EXT => {
            validate_draw_surface(&surface)?;
            let frame = *surface.frame.lock();
            *surface.frame.lock() = frame.max(FrameState::AgeQueried);
            surface.get_buffer_age()
        }
        _ => surface
            .get_attribute(name)
            .ok_or_else(|| error!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name)))?,
    }))
}

pub fn set_attribute(display: Handle, surface: Handle, name: i32, value: i32) -> Result {
    let surface = display::get_state(display)?.get_surface(surface)?;
    let attribute = ATTRIBUTES
        .iter()
        .find(|attribute| attribute.name == name && attribute.kinds.is_empty());
    let allowed = attribute
        .ok_or_else(|| error!(BAD_ATTRIBUTE, "attribute {} cannot be set", EnumName(name)))?
        .values;
    ensure!(
        allowed.is_empty() || allowed.contains(&value),
        BAD_PARAMETER,
        "invalid value {} for {}",
        EnumName(value),
        EnumName(name)
    );
    ensure!(
        (name, value) != (MULTISAMPLE_RESOLVE, MULTISAMPLE_RESOLVE_BOX),
        BAD_MATCH,
        "config {} does not have EGL_MULTISAMPLE_RESOLVE_BOX_BIT",
        surface.config.id
    );
    surface.attributes.lock().insert(name, value);
    Ok(())
}

/// EGL leaves a window's depth and stencil buffers undefined after a swap. They are preserved for desktop GL programs,
/// which read depth after a swap for picking, and for programs that build on the previous frame.
fn invalidate_ancillary_buffers(surface: &Surface) {
    let redraws_frame = surface.kind == Kind::Window
        && surface.config.double_buffered
        && surface.get_attribute(SWAP_BEHAVIOR) == Some(BUFFER_DESTROYED)
        && *surface.frame.lock() == FrameState::Begun;
    if redraws_frame {
        crate::current::with_gl(|gl| {
            if gl.is_es() {
                vitriol_state::window_system::invalidate_depth_stencil(gl, &surface.drawable);
            }
        });
    }
}

/// The damage is only a hint, and the whole frame is presented.
pub fn swap_buffers(display: Handle, surface: Handle, damage: DamageRects) -> Result {
    let surface = display::get_state(display)?.get_surface(surface)?;
    validate_draw_surface(&surface)?;
    damage.validate_count()?;
    invalidate_ancillary_buffers(&surface);
    surface.swap_buffers();
    ensure!(
        !get_binding().is_some_and(|binding| binding.context.screen.is_lost()),
        CONTEXT_LOST,
        "the device was lost"
    );
    validate_window(&surface)
}

/// The back buffer is always preserved, so the region is only validated.
pub fn set_damage_region(display: Handle, surface: Handle, damage: DamageRects) -> Result {
    let surface = display::get_state(display)?.get_surface(surface)?;
    ensure!(
        surface.kind == Kind::Window,
        BAD_MATCH,
        "surface {:#x} is not a window surface",
        surface.handle
    );
    ensure!(
        surface.get_attribute(SWAP_BEHAVIOR) == Some(BUFFER_DESTROYED),
        BAD_MATCH,
        "EGL_SWAP_BEHAVIOR of surface {:#x} is not EGL_BUFFER_DESTROYED",
        surface.handle
    );
    validate_draw_surface(&surface).map_err(|error| error.with_code(BAD_MATCH))?;
    let mut frame = surface.frame.lock();
    ensure!(
        *frame != FrameState::Begun,
        BAD_ACCESS,
        "EGL_BUFFER_AGE_KHR was not queried in this frame"
    );
    ensure!(
        *frame != FrameState::DamageSet,
        BAD_ACCESS,
        "the damage region was already set in this frame"
    );
    damage.validate_count()?;
    *frame = FrameState::DamageSet;
    Ok(())
}

/// `EGL_CHROMIUM_sync_control`: the time and count of the latest refresh, and the number of swaps.
pub fn get_sync_values(display: Handle, surface: Handle) -> Result<[i64; 3]> {
    let surface = display::get_state(display)?.get_surface(surface)?;
    surface
        .wait_for_sync_values(x11::RefreshTarget::default())
        .ok_or_else(|| {
            error!(
                BAD_SURFACE,
                "surface {:#x} is not an X11 window", surface.handle
            )
        })
}

/// `EGL_ANGLE_sync_control_rate`: the refresh rate in hertz, as a numerator and a denominator.
pub fn get_msc_rate(display: Handle, handle: Handle) -> Result<[i32; 2]> {
    let display_state = display::get_state(display)?;
    let surface = display_state.get_surface(handle)?;
    let (Platform::X11 { connection, .. }, Kind::Window) = (&display_state.platform, surface.kind)
    else {
        fail!(BAD_SURFACE, "surface {handle:#x} is not an X11 window");
    };
    connection
        .query_refresh_rate(surface.native as u32)
        .ok_or_else(|| {
            error!(
                BAD_ACCESS,
                "the screen of surface {handle:#x} has no refresh rate"
            )
        })
}

pub fn swap_interval(display: Handle, interval: i32) -> Result {
    display::get_state(display)?;
    let binding = get_binding()
        .filter(|binding| binding.display == display)
        .ok_or_else(|| error!(BAD_CONTEXT, "no context of dpy {display:#x} is current"))?;
    if let Some(presenter) = &binding
        .draw
        .ok_or_else(|| error!(BAD_SURFACE, "no surface is current"))?
        .presenter
    {
        presenter.set_interval(interval.max(0));
    }
    Ok(())
}

pub fn copy_buffers(display: Handle, surface: Handle, pixmap: usize) -> Result {
    let display_state = display::get_state(display)?;
    let surface = display_state.get_surface(surface)?;
    let mut target = display_state.get_pixmap_target(pixmap)?;
    let pixmap_size = target.query_size().unwrap_or_default();
    let surface_size = surface.drawable.size();
    ensure!(
        pixmap_size == surface_size,
        BAD_MATCH,
        "pixmap size {pixmap_size:?} differs from surface size {surface_size:?}"
    );
    let copied = current::with_any_gl(&surface.gpu, |gl| {
        let image = window_system::get_drawable_surface(gl, &surface.drawable, false)?;
        target.present_by_copy(&mut *gl.pipe, image.texture(), &image.storage.desc)
    });
    let copied = copied.ok_or_else(|| error!(BAD_ALLOC, "cannot create a context for the copy"))?;
    copied.map_err(|cause| {
        error!(BAD_NATIVE_PIXMAP, "cannot copy to pixmap {pixmap:#x}").with_cause(cause)
    })
}

/// `eglBindTexImage` if `bind` is true, and otherwise `eglReleaseTexImage`.
pub fn bind_tex_image(display: Handle, surface: Handle, buffer: i32, bind: bool) -> Result {
    let surface = display::get_state(display)?.get_surface(surface)?;
    let handle = surface.handle;
    ensure!(
        buffer == BACK_BUFFER,
        BAD_PARAMETER,
        "buffer {} is not EGL_BACK_BUFFER",
        EnumName(buffer)
    );
    ensure!(
        TEXTURE_KINDS.contains(&surface.kind),
        BAD_SURFACE,
        "surface {handle:#x} is a window surface"
    );
    ensure!(
        surface.get_attribute(TEXTURE_FORMAT) != Some(NO_TEXTURE),
        BAD_MATCH,
        "EGL_TEXTURE_FORMAT of surface {handle:#x} is EGL_NO_TEXTURE"
    );
    // The texture keeps the image after a release, when its contents are undefined anyway.
    let was_bound = surface
        .is_texture
        .swap(bind && get_binding().is_some(), Ordering::Relaxed);
    ensure!(
        !(bind && was_bound),
        BAD_ACCESS,
        "surface {handle:#x} is already bound to a texture"
    );
    if !bind {
        return Ok(());
    }
    let bound = current::with_gl(|ctx| {
        let mut image = match surface.kind {
            Kind::Pixmap => surface.create_pixmap_texture(
                ctx,
                if surface.config.srgb {
                    gl::SRGB8_ALPHA8
                } else {
                    gl::RGBA8
                },
            )?,
            _ => window_system::get_drawable_surface(ctx, &surface.drawable, false)?,
        };
        if surface.get_attribute(TEXTURE_FORMAT) == Some(TEXTURE_RGB) {
            let opaque = texture::ImageFormat::from_any_enum(
                &*ctx.screen,
                if surface.config.srgb {
                    gl::SRGB8
                } else {
                    gl::RGB8
                },
            );
            image.format = opaque
                .filter(|opaque| opaque.storage == image.format.storage)
                .unwrap_or(image.format);
        }
        ctx.with_shared(|ctx, shared| {
            texture::import_image(
                ctx,
                shared,
                texture::TextureRef::Bound(gl::TEXTURE_2D),
                Some(image),
                false,
            )
        })
    });
    bound
        .unwrap_or(Ok(()))
        .map_err(|error| error!(BAD_MATCH, "{}", error.take_message()))
}
