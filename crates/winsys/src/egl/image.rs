//! EGL images: of textures and renderbuffers, of pixmaps, and of dma-bufs.

use std::sync::Arc;

use vitriol_driver::ProcessLocal;
use vitriol_pipe::{self as pipe, Features};
use vitriol_state::texture::{self, ExportError, Surface};
use vitriol_state::{self as state, GlResult, gl};

use super::enums::*;
use super::pixmap_image::Pixmap;
use super::{display, dma_buf};
use crate::context::Context;
use crate::device::Gpu;
use crate::handle::{self, HandleTable};
use crate::{Attributes, Handle, Result, current, ensure, error, fail};

pub(super) struct Image {
    display: Handle,
    pub screen: Arc<dyn pipe::Screen>,
    pub surface: Surface,
    pixmap: Option<Pixmap>,
    pub yuv_planes: Option<dma_buf::YuvPlanes>,
    pub gpu: Arc<Gpu>,
}

/// Global, because GL commands take an image without its display.
static IMAGES: ProcessLocal<HandleTable<Image>> = ProcessLocal::new();

pub fn create_image(
    display: Handle,
    context_handle: Handle,
    target: i32,
    buffer: usize,
    attributes: &Attributes,
) -> Result<Handle> {
    let display_state =
        display::get_state(display).map_err(|error| error.with_code(BAD_DISPLAY))?;
    let context = (context_handle != 0)
        .then(|| display_state.get_context(context_handle))
        .transpose()?;
    let gpu = display_state.get_gpu()?;
    let screen = context
        .as_ref()
        .map_or_else(|| gpu.get_screen(), |context| context.screen.clone());
    let mut yuv_planes = None;
    let (surface, pixmap) = match target {
        NATIVE_PIXMAP_KHR => {
            ensure!(
                context.is_none(),
                BAD_PARAMETER,
                "ctx {context_handle:#x} must be EGL_NO_CONTEXT for target {}",
                EnumName(target)
            );
            let (pixmap, surface) = Pixmap::new(&display_state, &*screen, buffer)?;
            let loaded = current::with_any_gl(gpu, |gl| {
                Arc::ptr_eq(&gl.screen, &screen).then(|| {
                    pixmap
                        .copy_to_image(&mut *gl.pipe, &surface)
                        .map(|()| gl.pipe.flush())
                })
            });
            loaded
                .flatten()
                .and_then(pipe::Result::ok)
                .ok_or_else(|| error!(BAD_ALLOC, "cannot read pixmap {buffer:#x}"))?;
            (surface, Some(pixmap))
        }
        LINUX_DMA_BUF_EXT
            if screen
                .capabilities()
                .features
                .contains(Features::DMA_BUF_IMPORT) =>
        {
            ensure!(
                context.is_none(),
                BAD_PARAMETER,
                "ctx {context_handle:#x} must be EGL_NO_CONTEXT for target {}",
                EnumName(target)
            );
            ensure!(
                buffer == 0,
                BAD_PARAMETER,
                "buffer {buffer:#x} must be null for target EGL_LINUX_DMA_BUF_EXT"
            );
            let (surface, planes) = dma_buf::import_image(&*screen, attributes)?;
            yuv_planes = planes;
            (surface, None)
        }
        _ => (
            export_gl_object(context.as_deref(), target, buffer, attributes)?,
            None,
        ),
    };
    Ok(IMAGES.insert(
        handle::allocate_handle(),
        Image {
            display,
            screen,
            surface,
            pixmap,
            yuv_planes,
            gpu: gpu.clone(),
        },
    ))
}

fn export_gl_object(
    context: Option<&Context>,
    target: i32,
    buffer: usize,
    attributes: &Attributes,
) -> Result<Surface> {
    let gl_target = match target {
        GL_RENDERBUFFER => gl::RENDERBUFFER,
        GL_TEXTURE_2D => gl::TEXTURE_2D,
        GL_TEXTURE_3D => gl::TEXTURE_3D,
        GL_TEXTURE_CUBE_MAP_POSITIVE_X..=GL_TEXTURE_CUBE_MAP_NEGATIVE_Z => {
            gl::TEXTURE_CUBE_MAP_POSITIVE_X + (target - GL_TEXTURE_CUBE_MAP_POSITIVE_X) as u32
        }
        _ => fail!(BAD_PARAMETER, "invalid target {}", EnumName(target)),
    };
    let context = context.ok_or_else(|| {
        error!(
            BAD_CONTEXT,
            "target {} requires a context",
            EnumName(target)
        )
    })?;
    let mut level = 0;
    let mut layer = 0;
    for &(name, value) in attributes {
        match name {
            GL_TEXTURE_LEVEL => {
                level = u32::try_from(value).map_err(|_| {
                    error!(BAD_MATCH, "EGL_GL_TEXTURE_LEVEL {value} is out of range")
                })?
            }
            GL_TEXTURE_ZOFFSET => {
                layer = u32::try_from(value).map_err(|_| {
                    error!(
                        BAD_PARAMETER,
                        "EGL_GL_TEXTURE_ZOFFSET {value} is out of range"
                    )
                })?
            }
            // Contents are always preserved.
            IMAGE_PRESERVED => {}
            // The size is that of the source.
            WIDTH | HEIGHT => {}
            _ => fail!(BAD_PARAMETER, "invalid attribute {}", EnumName(name)),
        }
    }
    let name = u32::try_from(buffer)
        .ok()
        .filter(|&name| name != 0)
        .ok_or_else(|| {
            error!(
                BAD_PARAMETER,
                "buffer {buffer} is not the name of a GL object"
            )
        })?;
    let exported = context.with_objects(|ctx, shared| match gl_target {
        gl::RENDERBUFFER => texture::export_renderbuffer(ctx, shared, name),
        gl::TEXTURE_3D => texture::export_image(ctx, shared, gl_target, name, level, layer),
        _ => texture::export_image(ctx, shared, gl_target, name, level, 0),
    });
    let exported =
        exported.ok_or_else(|| error!(BAD_ALLOC, "cannot create a temporary context"))?;
    let surface = exported.map_err(|error| match error {
        ExportError::BadParameter => error!(
            BAD_PARAMETER,
            "object {name} is missing, incomplete or multisampled"
        ),
        ExportError::BadMatch => error!(BAD_MATCH, "texture {name} has no level {level}"),
        ExportError::BadAccess => error!(
            BAD_ACCESS,
            "texture {name} is bound to a surface or another image"
        ),
    })?;
    let get_subresource =
        |surface: &Surface| (Arc::as_ptr(&surface.storage), surface.level, surface.layer);
    let is_new = IMAGES
        .get_all()
        .iter()
        .all(|(_, image)| get_subresource(&image.surface) != get_subresource(&surface));
    ensure!(
        is_new,
        BAD_ACCESS,
        "level {level}, layer {layer} of object {name} is already an EGL image sibling"
    );
    Ok(surface)
}

pub(super) fn get_image(display: Handle, image: Handle) -> Result<Arc<Image>> {
    IMAGES
        .get(image)
        .filter(|image| image.display == display)
        .ok_or_else(|| error!(BAD_PARAMETER, "invalid image {image:#x}"))
}

type PixmapTransfer = fn(&Pixmap, &mut dyn pipe::Context, &Surface) -> pipe::Result<()>;

impl Image {
    /// If the pixmap has been destroyed, the image keeps its contents.
    fn synchronize_pixmap(&self, gl: &mut state::Context, transfer: PixmapTransfer) {
        let pixmap = self
            .pixmap
            .as_ref()
            .filter(|_| Arc::ptr_eq(&self.screen, &gl.screen));
        if let Some(Err(error)) =
            pixmap.map(|pixmap| transfer(pixmap, &mut *gl.pipe, &self.surface))
        {
            log::info!("cannot access the pixmap of an image: {error}");
        }
    }
}

pub(super) fn synchronize_pixmaps(gl: &mut state::Context, transfer: PixmapTransfer) {
    IMAGES
        .get_all()
        .iter()
        .for_each(|(_, image)| image.synchronize_pixmap(gl, transfer));
}

pub fn destroy_image(display: Handle, image: Handle) -> Result {
    display::get_state(display)?;
    get_image(display, image)?;
    IMAGES.remove(image);
    Ok(())
}

pub(super) fn destroy_all(display: Handle) {
    for (handle, _) in IMAGES
        .get_all()
        .into_iter()
        .filter(|(_, image)| image.display == display)
    {
        IMAGES.remove(handle);
    }
}

/// Returns the storage of `image`, for the GL commands that take an EGL image.
pub fn get_image_surface(ctx: &mut state::Context, handle: Handle) -> GlResult<Surface> {
    let image = IMAGES
        .get(handle)
        .ok_or_else(|| state::error!(INVALID_VALUE, "invalid image {:#x}", handle))?;
    state::ensure!(
        Arc::ptr_eq(&image.screen, &ctx.screen),
        INVALID_OPERATION,
        "image {:#x} is on another device",
        handle
    );
    image.synchronize_pixmap(ctx, Pixmap::copy_to_image);
    Ok(image.surface.clone())
}

/// `glEGLImageTargetTexStorageEXT`, whose attribute list must be empty.
pub fn get_image_surface_for_storage(
    ctx: &mut state::Context,
    image: Handle,
    first_attribute: &[i32],
) -> GlResult<Surface> {
    state::ensure!(
        matches!(first_attribute, [] | [0]),
        INVALID_VALUE,
        "invalid attribute {} in attrib_list, expected GL_NONE",
        gl::EnumName(first_attribute[0] as u32)
    );
    get_image_surface(ctx, image)
}
