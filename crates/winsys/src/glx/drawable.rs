//! Windows, pixmaps and pbuffers, by their XIDs.

use std::sync::Arc;

use parking_lot::Mutex;
use vitriol_driver::ProcessLocal;
use vitriol_state::{gl, texture};

use super::context::get_binding;
use super::enums::*;
use super::errors::*;
use super::{Display, XDisplay, config};
use crate::config::Config;
use crate::present::{SWAP_INTERVAL_LIMIT, Target};
pub use crate::surface::Kind;
use crate::surface::Surface;
use crate::{Attributes, Handle, Result, current, ensure, error, fail, x11};

/// The key among a surface's attributes that holds its XID. No GLX attribute is zero.
const XID: i32 = 0;

pub(super) fn get_xid(surface: &Surface) -> usize {
    surface.get_attribute(XID).unwrap_or(0) as usize
}

/// Whether `surface` is for an X window that the application passed without creating a `GLXWindow`.
fn is_plain_window(surface: &Surface) -> bool {
    get_xid(surface) == surface.native
}

impl Display {
    fn create_target(&self, id: usize) -> Option<x11::Target> {
        x11::Target::new(&self.connection, u32::try_from(id).ok()?)
    }

    fn register_surface(
        &self,
        id: usize,
        surface: Surface,
        attributes: &Attributes,
    ) -> Arc<Surface> {
        let values = attributes.iter().map(|&(name, value)| (name, value as i32));
        *surface.attributes.lock() = values.chain([(XID, id as i32)]).collect();
        let surface = Arc::new(surface);
        self.drawables.insert(id, surface.clone());
        surface
    }

    fn register_with_new_xid(&self, surface: Surface, attributes: &Attributes) -> Result<usize> {
        let id = self
            .connection
            .generate_id()
            .ok_or_else(|| error!(X_BAD_ALLOC, "cannot allocate an XID"))?;
        Ok(get_xid(&self.register_surface(
            id as usize,
            surface,
            attributes,
        )))
    }

    /// Returns the surface of `id`. For a plain X window, creates it on first use, with `config` if that supports windows,
    /// or else with the config of the window's visual.
    pub(super) fn get_or_create_surface(
        &self,
        id: usize,
        config: Option<Config>,
    ) -> Result<Arc<Surface>> {
        static CREATION_LOCK: ProcessLocal<Mutex<()>> = ProcessLocal::new();
        let _guard = CREATION_LOCK.lock();
        // The server may give a destroyed window's id to a new one.
        if let Some(surface) = self
            .drawables
            .get(id)
            .filter(|surface| !(is_plain_window(surface) && surface.is_lost()))
        {
            return Ok(surface);
        }
        // A window that has a `GLXWindow` has one set of buffers under both names.
        let mut surfaces = self
            .drawables
            .get_all()
            .into_iter()
            .map(|(_, surface)| surface);
        if let Some(surface) = surfaces.find(|surface| {
            surface.kind == Kind::Window && surface.native == id && !surface.is_lost()
        }) {
            return Ok(surface);
        }
        let target = self.create_target(id).filter(|target| target.is_window);
        let target = target.ok_or_else(|| error!(GLX_BAD_DRAWABLE, "invalid drawable {id:#x}"))?;
        let config = config
            .filter(|config| config.supports_windows)
            .or_else(|| self.get_visual_config(target.visual.id.into()));
        let config = config.ok_or_else(|| {
            error!(
                X_BAD_MATCH,
                "visual {:#x} does not support GL", target.visual.id
            )
        })?;
        let config = Config {
            visual: Some(target.visual),
            ..config
        };
        self.remove_destroyed_windows();
        Ok(self.register_surface(
            id,
            Surface::new_native(&self.gpu, config, Kind::Window, id, Target::X11(target)),
            &[],
        ))
    }

    /// GLX is not notified when a plain window is destroyed, so this runs whenever a new one is first used.
    fn remove_destroyed_windows(&self) {
        for (id, surface) in self
            .drawables
            .get_all()
            .into_iter()
            .filter(|(_, surface)| is_plain_window(surface))
        {
            if !surface.is_alive() {
                self.drawables.remove(id);
            }
        }
    }
}

pub fn create_window(display: XDisplay, config: Handle, window: usize) -> Result<usize> {
    let display = super::get_display(display)?;
    let config = config::get_config(config)?;
    let target = display
        .create_target(window)
        .filter(|target| target.is_window);
    let target = target.ok_or_else(|| error!(X_BAD_WINDOW, "invalid window {window:#x}"))?;
    ensure!(
        config.supports_windows,
        X_BAD_MATCH,
        "config {} does not have GLX_WINDOW_BIT",
        config.id
    );
    let is_free = display
        .drawables
        .get_all()
        .iter()
        .all(|(id, surface)| surface.native != window || *id == window);
    ensure!(
        is_free,
        X_BAD_ALLOC,
        "window {window:#x} already has a GLXWindow"
    );
    display.drawables.remove(window);
    let config = Config {
        visual: Some(target.visual),
        ..config
    };
    display.register_with_new_xid(
        Surface::new_native(
            &display.gpu,
            config,
            Kind::Window,
            window,
            Target::X11(target),
        ),
        &[],
    )
}

pub fn create_pixmap(
    display: XDisplay,
    config: Handle,
    pixmap: usize,
    attributes: &Attributes,
) -> Result<usize> {
    let display = super::get_display(display)?;
    let config = config::get_config(config)?;
    let target = display
        .create_target(pixmap)
        .filter(|target| !target.is_window);
    let target =
        Target::X11(target.ok_or_else(|| error!(X_BAD_PIXMAP, "invalid pixmap {pixmap:#x}"))?);
    ensure!(
        config.supports_pixmaps(),
        X_BAD_MATCH,
        "config {} does not have GLX_PIXMAP_BIT",
        config.id
    );
    display.register_with_new_xid(
        Surface::new_native(&display.gpu, config, Kind::Pixmap, pixmap, target),
        attributes,
    )
}

pub fn create_pixmap_for_visual(display: XDisplay, visual: u64, pixmap: usize) -> Result<usize> {
    let config = super::get_display(display)?
        .get_visual_config(visual)
        .ok_or_else(|| error!(X_BAD_VALUE, "visual {visual:#x} does not support GL"))?;
    create_pixmap(display, config.handle, pixmap, &[])
}

pub fn create_pbuffer(display: XDisplay, config: Handle, attributes: &Attributes) -> Result<usize> {
    let display = super::get_display(display)?;
    let config = config::get_config(config)?;
    let get_attribute = |name| {
        attributes
            .iter()
            .rev()
            .find(|pair| pair.0 == name)
            .map_or(0, |pair| pair.1 as i32)
    };
    let [width, height] = [PBUFFER_WIDTH, PBUFFER_HEIGHT].map(get_attribute);
    let Some(size) = config.get_pbuffer_size([width, height], get_attribute(LARGEST_PBUFFER) != 0)
    else {
        fail!(
            X_BAD_ALLOC,
            "pbuffer size {width}x{height} is not between 0 and {}",
            config.max_size
        );
    };
    display.register_with_new_xid(Surface::new_pbuffer(&display.gpu, config, size), attributes)
}

/// `glXCreateGLXPbufferSGIX`.
pub fn create_pbuffer_with_size(
    display: XDisplay,
    config: Handle,
    size: [u32; 2],
    attributes: &Attributes,
) -> Result<usize> {
    let [width, height] = size.map(|side| side.min(i32::MAX as u32) as isize);
    create_pbuffer(
        display,
        config,
        &[
            attributes,
            &[(PBUFFER_WIDTH, width), (PBUFFER_HEIGHT, height)],
        ]
        .concat(),
    )
}

pub fn destroy_drawable(display: XDisplay, id: usize, kind: Kind) -> Result {
    // A forked child may clean up its parent's drawables. An X error would terminate it, and would use the parent's
    // connection.
    if vitriol_driver::get_fork_generation() > 0 && super::DISPLAYS.get(display.address()).is_none()
    {
        return Ok(());
    }
    let display = super::get_display(display)?;
    let exists = display
        .drawables
        .get(id)
        .is_some_and(|surface| surface.kind == kind && !is_plain_window(&surface));
    if !exists
        && kind == Kind::Window
        && vitriol_options::get_options().allow_invalid_glx_destroy_window
    {
        return Ok(());
    }
    let code = match kind {
        Kind::Window => GLX_BAD_WINDOW,
        Kind::Pixmap => GLX_BAD_PIXMAP,
        Kind::Pbuffer => GLX_BAD_PBUFFER,
    };
    ensure!(exists, code, "invalid GLX{kind:?} {id:#x}");
    // A `GLXWindow` becomes invalid when its X window is destroyed.
    let was_alive = display
        .drawables
        .remove(id)
        .is_some_and(|surface| surface.is_alive());
    ensure!(
        was_alive,
        code,
        "the window of drawable {id:#x} was destroyed"
    );
    Ok(())
}

/// Returns the surface of `id`, including a drawable that was destroyed while current and a window that was never
/// current.
pub(super) fn get_drawable(display: XDisplay, id: usize) -> Result<Arc<Surface>> {
    let binding = get_binding().filter(|binding| binding.display == display.address());
    match binding.and_then(|binding| {
        binding
            .surfaces()
            .find(|surface| get_xid(surface) == id)
            .cloned()
    }) {
        Some(surface) => Ok(surface),
        None => super::get_display(display)?.get_or_create_surface(id, None),
    }
}

/// Fails for a window that an earlier command found to be destroyed. The user may close a window during rendering, so
/// the error is suppressed if Xlib's default handler would terminate the application.
pub(super) fn validate_window(surface: &Surface) -> Result {
    let is_destroyed =
        surface.kind == Kind::Window && surface.is_lost() && x11::xlib::has_custom_error_handler();
    ensure!(
        !is_destroyed,
        if is_plain_window(surface) {
            GLX_BAD_DRAWABLE
        } else {
            GLX_BAD_WINDOW
        },
        "window {:#x} was destroyed",
        surface.native
    );
    Ok(())
}

pub fn swap_buffers(display: XDisplay, id: usize) -> Result {
    let surface = get_drawable(display, id)?;
    let result = validate_window(&surface);
    surface.swap_buffers();
    result
}

/// `glXCopySubBufferMESA`. `origin` is the lower left corner.
pub fn copy_sub_buffer(display: XDisplay, id: usize, origin: [i32; 2], size: [i32; 2]) -> Result {
    let surface = get_drawable(display, id)?;
    let result = validate_window(&surface);
    let [x, y] = origin;
    surface.copy_sub_buffer([x, y, x.saturating_add(size[0]), y.saturating_add(size[1])]);
    result
}

/// `None` for an unknown attribute.
pub fn query_drawable(display: XDisplay, id: usize, name: i32) -> Result<Option<u32>> {
    let surface = get_drawable(display, id)?;
    Ok(Some(match name {
        WIDTH => surface.query_size()[0],
        HEIGHT => surface.query_size()[1],
        FBCONFIG_ID => surface.config.id as u32,
        SCREEN => config::get_screen_index(&surface.config) as u32,
        PRESERVED_CONTENTS => surface.get_attribute(name).unwrap_or(1) as u32,
        TEXTURE_FORMAT_EXT => surface
            .get_attribute(name)
            .unwrap_or(TEXTURE_FORMAT_NONE_EXT) as u32,
        TEXTURE_TARGET_EXT => surface.get_attribute(name).unwrap_or(TEXTURE_2D_EXT) as u32,
        Y_INVERTED_EXT => 1,
        LARGEST_PBUFFER | EVENT_MASK | MIPMAP_TEXTURE_EXT => {
            surface.get_attribute(name).unwrap_or(0) as u32
        }
        SWAP_INTERVAL_EXT => surface
            .presenter
            .as_ref()
            .map_or(0, |presenter| presenter.interval()),
        LATE_SWAPS_TEAR_EXT => surface
            .presenter
            .as_ref()
            .is_some_and(|presenter| presenter.late_swaps_tear())
            .into(),
        MAX_SWAP_INTERVAL_EXT => SWAP_INTERVAL_LIMIT,
        BACK_BUFFER_AGE_EXT => {
            let is_current = get_binding().is_some_and(|binding| {
                binding
                    .surfaces()
                    .any(|bound| bound.handle == surface.handle)
            });
            ensure!(
                is_current,
                GLX_BAD_DRAWABLE,
                "drawable {id:#x} is not current"
            );
            surface.get_buffer_age() as u32
        }
        _ => return Ok(None),
    }))
}

/// Buffers are never clobbered, so the mask is only stored.
pub fn select_events(display: XDisplay, id: usize, mask: u32) -> Result {
    get_drawable(display, id)?
        .attributes
        .lock()
        .insert(EVENT_MASK, mask as i32);
    Ok(())
}

/// Returns the pixmap `id` and its texture format, if it can be bound to a texture.
fn get_texture_source(
    display: XDisplay,
    id: usize,
    buffer: i32,
) -> Result<(Arc<Surface>, gl::GLenum)> {
    let surface = get_drawable(display, id)
        .ok()
        .filter(|surface| surface.kind == Kind::Pixmap);
    let surface = surface.ok_or_else(|| error!(GLX_BAD_PIXMAP, "invalid GLXPixmap {id:#x}"))?;
    ensure!(
        buffer == FRONT_LEFT_EXT,
        X_BAD_VALUE,
        "buffer {} is not GLX_FRONT_LEFT_EXT",
        EnumName(buffer)
    );
    match surface.get_attribute(TEXTURE_FORMAT_EXT) {
        Some(TEXTURE_FORMAT_RGB_EXT) => Ok((surface, gl::RGB8)),
        Some(TEXTURE_FORMAT_RGBA_EXT) => Ok((surface, gl::RGBA8)),
        _ => fail!(
            X_BAD_MATCH,
            "GLXPixmap {id:#x} has no GLX_TEXTURE_FORMAT_EXT"
        ),
    }
}

pub fn bind_tex_image(display: XDisplay, id: usize, buffer: i32) -> Result {
    let (surface, format) = get_texture_source(display, id, buffer)?;
    let is_rectangle = surface.get_attribute(TEXTURE_TARGET_EXT) == Some(TEXTURE_RECTANGLE_EXT);
    let target = if is_rectangle {
        gl::TEXTURE_RECTANGLE
    } else {
        gl::TEXTURE_2D
    };
    let bound = current::with_gl(|ctx| {
        let image = surface
            .create_pixmap_texture(ctx, format)
            .map_err(|cause| error!(X_BAD_MATCH, "cannot read GLXPixmap {id:#x}: {cause}"))?;
        ctx.with_shared(|ctx, shared| {
            texture::import_image(
                ctx,
                shared,
                texture::TextureRef::Bound(target),
                Some(image),
                false,
            )
        })
        .map_err(|error| error!(X_BAD_MATCH, "{}", error.take_message()))
    });
    bound.unwrap_or(Ok(()))
}

pub fn release_tex_image(display: XDisplay, id: usize, buffer: i32) -> Result {
    get_texture_source(display, id, buffer).map(drop)
}

pub fn set_swap_interval(display: XDisplay, id: usize, interval: i32) -> Result {
    let surface = get_drawable(display, id).map_err(|error| error.with_code(X_BAD_WINDOW))?;
    surface
        .presenter
        .iter()
        .for_each(|presenter| presenter.set_interval(interval));
    Ok(())
}

/// `glXSwapIntervalSGI` and `glXSwapIntervalMESA`, which differ in `min_interval`. Fails with the code that they
/// return.
pub fn set_current_swap_interval(interval: i32, min_interval: i32) -> Result {
    let surface = get_binding()
        .and_then(|binding| binding.draw)
        .ok_or_else(|| error!(BAD_CONTEXT, "no drawable is current"))?;
    ensure!(
        interval >= min_interval,
        BAD_VALUE,
        "interval {interval} is less than {min_interval}"
    );
    surface
        .presenter
        .iter()
        .for_each(|presenter| presenter.set_interval(interval));
    Ok(())
}

pub fn get_current_swap_interval() -> i32 {
    let presenter = get_binding().and_then(|binding| binding.draw?.presenter.clone());
    presenter.map_or(0, |presenter| presenter.interval() as i32)
}
