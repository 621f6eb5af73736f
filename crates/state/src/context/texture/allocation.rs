//! Allocates storage for texture images, and consolidates the images of a texture into one storage.

use std::ops::RangeInclusive;
use std::sync::Arc;

use vitriol_pipe::{DeviceKind, TextureDesc};

use crate::context::Context;
use crate::context::texture::on_images_changed;
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::texture::surface::{Storage, Surface};
use crate::objects::texture::target::Target;
use crate::objects::texture::{Image, Texture};

/// The size limit of one image on a software device, where zeroing an image commits all of its host memory.
const MAX_HOST_IMAGE_BYTES: u64 = 1 << 30;

/// Returns true if the image, with all faces and samples, is no larger than the device's memory.
pub(crate) fn fits_in_memory(ctx: &Context, target: Target, image: &Image) -> bool {
    let device = &ctx.screen.capabilities().device;
    let limit = if device.kind == DeviceKind::Cpu {
        MAX_HOST_IMAGE_BYTES
    } else {
        device.memory_bytes
    };
    image
        .format
        .storage
        .image_bytes(image.size)
        .saturating_mul((target.face_count() * image.samples.max(1)).into())
        <= limit
}

/// Describes a texture with every face of `levels` levels, of which `first` is the largest.
pub(crate) fn describe_storage(target: Target, first: &Image, levels: u32) -> TextureDesc {
    let [width, height, third] = target.swap_1d_array_axes(first.size);
    let (depth, layers) = if target == Target::D3 {
        (third, 1)
    } else {
        (1, third * target.face_count())
    };
    TextureDesc {
        kind: target.kind(),
        format: first.format.storage,
        extent: [width, height, depth],
        layers,
        levels,
        samples: first.samples.max(1),
    }
}

pub(crate) fn create_storage(
    ctx: &Context,
    target: Target,
    first: &Image,
    levels: u32,
) -> GlResult<Arc<Storage>> {
    Ok(Storage::new(
        &*ctx.screen,
        describe_storage(target, first, levels),
    )?)
}

/// Returns the surface for `image` at `level` and `layer` of `storage`.
pub(crate) fn get_surface_in_storage(
    storage: &Arc<Storage>,
    target: Target,
    image: &Image,
    level: u32,
    layer: u32,
) -> Surface {
    Surface {
        storage: storage.clone(),
        format: image.format,
        level,
        layer,
        size: target.swap_1d_array_axes(image.size),
    }
}

/// Returns a surface for `image` in the storage of `sibling`, another image of the texture, if that storage has a level
/// of the required format and size.
fn find_in_sibling_storage(
    texture: &Texture,
    (sibling_level, sibling): (u32, &Image),
    face: u32,
    level: u32,
    image: &Image,
) -> Option<Surface> {
    let Surface {
        storage,
        level: sibling_storage_level,
        ..
    } = sibling.surface.as_ref()?;
    let level = (sibling_storage_level + level)
        .checked_sub(sibling_level)
        .filter(|level| *level < storage.desc.levels)?;
    let [width, height, layers] = texture.target.swap_1d_array_axes(image.size);
    let formats_match = sibling.format == image.format && sibling.samples == image.samples;
    let sizes_match =
        storage.desc.level_size(level) == [width, height, layers * texture.target.face_count()];
    (formats_match && sizes_match && !storage.is_exported())
        .then(|| get_surface_in_storage(storage, texture.target, image, level, face))
}

pub(crate) fn allocate_surface(
    ctx: &Context,
    texture: &Texture,
    face: u32,
    level: u32,
    image: &Image,
) -> GlResult<Surface> {
    let target = texture.target;
    let parameters = &texture.parameters;
    let same_level =
        (0..target.face_count()).filter_map(|face| Some((level, texture.image(face, level)?)));
    if let Some(surface) = same_level
        .chain(texture.images())
        .find_map(|sibling| find_in_sibling_storage(texture, sibling, face, level, image))
    {
        return Ok(surface);
    }
    // Allocate a full mipmap chain for a base level if the texture parameters suggest that the other levels will
    // follow.
    let expects_mipmaps = parameters.sampler.uses_mipmaps() || parameters.generate_mipmap;
    let levels = if expects_mipmaps && (level == 0 || level == parameters.base_level) {
        target
            .get_mipmap_level_count(image.size)
            .min(parameters.max_level.saturating_sub(level) + 1)
    } else {
        1
    };
    Ok(get_surface_in_storage(
        &create_storage(ctx, target, image, levels)?,
        target,
        image,
        0,
        face,
    ))
}

/// Copies the mipmap chain `levels` into one storage, and returns the surface of all layers of its first level.
pub(crate) fn consolidate_levels(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Texture>,
    levels: RangeInclusive<u32>,
) -> GlResult<Surface> {
    let texture = &shared.texture.textures[handle];
    let target = texture.target;
    let first = *levels.start();
    let count = levels.clone().count() as u32;
    let (Some(image), Some(mut base)) = (texture.image(0, first), texture.get_level_surface(first))
    else {
        fail!(
            INVALID_OPERATION,
            "level {} of the texture is incomplete",
            first
        );
    };
    if base.level + count > base.storage.desc.levels {
        base.storage = create_storage(ctx, target, image, count)?;
        base.level = 0;
        base.layer = 0;
    }
    for (level, face) in
        levels.flat_map(|level| (0..target.face_count()).map(move |face| (level, face)))
    {
        let texture = &mut shared.texture.textures[handle];
        let Some(
            image @ Image {
                surface: Some(old), ..
            },
        ) = texture.image(face, level)
        else {
            continue;
        };
        if !Arc::ptr_eq(&old.storage, &base.storage) {
            let new = get_surface_in_storage(
                &base.storage,
                target,
                image,
                base.level + level - first,
                face,
            );
            old.copy_to(&mut *ctx.pipe, &old.full_region(), &new, [0; 3], new.size)?;
            texture.set_image(
                face,
                level,
                Some(Image {
                    surface: Some(new),
                    ..image.clone()
                }),
            );
            on_images_changed(ctx, shared);
        }
    }
    Ok(base)
}
