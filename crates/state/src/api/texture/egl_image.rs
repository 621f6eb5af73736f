//! Import and export of images shared with the window system: EGL images, pbuffers and pixmaps.

use std::sync::Arc;

use vitriol_pipe::{Features, SharedMemory};

use crate::api::framebuffer::renderbuffer;
use crate::api::texture::reference::{TargetKind, TextureRef};
use crate::context::Context;
use crate::context::framebuffer::FramebufferRef;
use crate::context::texture::allocation::consolidate_levels;
use crate::context::texture::on_images_changed;
use crate::core::GlResult;
use crate::core::gl::{EnumName, GLenum, GLuint};
use crate::objects::Shared;
use crate::objects::texture::Image;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;

/// The reason an image cannot be exported, named after the EGL error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportError {
    BadParameter,
    BadMatch,
    BadAccess,
}

/// Copies `surface` to memory that can be exported as a dma-buf, if the device supports that. This happens when the EGL
/// image is created, because a later export cannot be predicted and storage with EGL image siblings cannot be moved.
fn create_exportable_copy(ctx: &mut Context, surface: &Surface) -> Option<Surface> {
    let format = surface.format;
    let storage = &surface.storage;
    let [width, height, _] = surface.size;
    let is_uncompressed_color =
        format.base().is_color() && !format.is_compressed() && width.min(height) > 0;
    let can_move =
        is_uncompressed_color && !storage.is_exported() && storage.sparse_levels.is_none();
    if !can_move
        || !ctx
            .screen
            .capabilities()
            .features
            .contains(Features::DMA_BUF_EXPORT)
    {
        return None;
    }
    let copy = Surface::new_shared(
        &*ctx.screen,
        format,
        [width, height],
        SharedMemory::Exportable,
    )
    .ok()?;
    surface
        .copy_to(
            &mut *ctx.pipe,
            &surface.full_region(),
            &copy,
            [0; 3],
            copy.size,
        )
        .ok()
        .map(|()| copy)
}

pub fn export_renderbuffer(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
) -> Result<Surface, ExportError> {
    let surface = renderbuffer::get_renderbuffer_surface(shared, name)
        .flatten()
        .filter(|surface| surface.samples() == 0);
    let surface = surface.ok_or(ExportError::BadParameter)?;
    let Some(copy) = create_exportable_copy(ctx, &surface) else {
        return Ok(surface);
    };
    renderbuffer::set_renderbuffer_surface(ctx, shared, FramebufferRef::Named(name), copy.clone())
        .or(Err(ExportError::BadParameter))?;
    Ok(copy)
}

/// Exports one level of a 2D texture or cube map face, or one slice of a 3D texture. Respecifying the image orphans the
/// shared storage.
pub fn export_image(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    name: GLuint,
    level: u32,
    layer: u32,
) -> Result<Surface, ExportError> {
    let (target, face) = Target::from_image_enum(ctx, target).ok_or(ExportError::BadParameter)?;
    let textures = &shared.texture.textures;
    let handle = textures
        .lookup(name)
        .filter(|handle| textures[*handle].target == target)
        .ok_or(ExportError::BadParameter)?;
    let texture = &textures[handle];
    if texture.is_imported {
        return Err(ExportError::BadAccess);
    }
    match texture.get_complete_levels(ctx, &texture.parameters.sampler) {
        Some(levels) => {
            drop(consolidate_levels(ctx, shared, handle, levels).or(Err(ExportError::BadAccess))?)
        }
        None if level == 0
            && texture.has_complete_levels(0..=0)
            && texture.images().all(|(level, _)| level == 0) => {}
        None => return Err(ExportError::BadParameter),
    }
    let texture = &shared.texture.textures[handle];
    texture.image(0, level).ok_or(ExportError::BadMatch)?;
    let surface = texture
        .get_attachment_surface(level, Some(face.unwrap_or(layer)))
        .ok_or(ExportError::BadParameter)?;
    let shares_storage = |(_, image): (_, &Image)| {
        image
            .surface
            .as_ref()
            .is_some_and(|other| Arc::ptr_eq(&other.storage, &surface.storage))
    };
    // Only immutable textures can have views, which would keep referring to the old storage.
    let is_sole_user = || {
        !texture.is_immutable()
            || shared
                .texture
                .textures
                .iter()
                .flat_map(|(_, texture)| texture.images())
                .filter(|image| shares_storage(*image))
                .count()
                == 1
    };
    let can_move = target == Target::D2
        && texture.images().count() == 1
        && texture.handles.is_empty()
        && is_sole_user();
    let Some(copy) = can_move
        .then(|| create_exportable_copy(ctx, &surface))
        .flatten()
    else {
        surface.storage.set_exported();
        return Ok(surface);
    };
    let image = texture.image(0, level).map(|image| Image {
        surface: Some(copy.clone()),
        ..image.clone()
    });
    shared.texture.textures[handle].set_image(0, level, image);
    on_images_changed(ctx, shared);
    Ok(copy)
}

/// Makes `surface` the only image of a texture. `None` removes all images.
pub fn import_image(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    surface: Option<Surface>,
    is_immutable: bool,
) -> GlResult {
    // `glEGLImageTargetTexStorageEXT` accepts any target enum, but every imported image is two-dimensional.
    let is_2d = |target| matches!(target, Target::D2 | Target::Rectangle | Target::External);
    let selected = which.select_texture(ctx, shared, TargetKind::Object, |target| {
        is_immutable || is_2d(target)
    })?;
    let texture = &mut shared.texture.textures[selected.handle];
    ensure!(
        is_2d(texture.target),
        INVALID_OPERATION,
        "the image is two-dimensional, but the texture target is {}",
        EnumName(texture.target.name())
    );
    ensure!(
        !texture.is_immutable(),
        INVALID_OPERATION,
        "the texture has immutable storage"
    );
    ensure!(
        surface
            .as_ref()
            .is_none_or(|surface| surface.samples() == 0),
        INVALID_OPERATION,
        "the image is multisampled"
    );
    ensure!(
        texture.target == Target::External || !surface.as_ref().is_some_and(Surface::is_yuv),
        INVALID_OPERATION,
        "the image has a YUV format, but the texture target is {}",
        EnumName(texture.target.name())
    );
    texture.clear_images();
    if let Some(surface) = surface {
        surface.storage.set_exported();
        let image = Image {
            surface: Some(surface.clone()),
            ..Image::new(surface.format, surface.size)
        };
        if is_immutable {
            texture.mark_immutable(&image, 1);
        }
        texture.set_image(0, 0, Some(image));
        texture.is_imported = true;
    }
    on_images_changed(ctx, shared);
    Ok(())
}
