//! Generates mipmap levels, on the device or on the CPU.

use vitriol_format::{Texel, linear_to_srgb, srgb_to_linear};
use vitriol_pipe::{Aspect, FormatUses};

use crate::context::Context;
use crate::context::texture::allocation::{
    consolidate_levels, create_storage, get_surface_in_storage,
};
use crate::context::texture::on_images_changed;
use crate::core::{GlResult, Handle, error, gl};
use crate::objects::Shared;
use crate::objects::texture::sampling::describe_sampled_view;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::{Image, Texture};

pub(crate) fn generate_levels(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Texture>,
) -> GlResult {
    let texture = &mut shared.texture.textures[handle];
    let target = texture.target;
    let first = texture.base_level();
    let last = (*texture.mipmap_levels().end()).min(target.max_levels(ctx) - 1);
    let Some(image) = texture.base_image().cloned() else {
        return Ok(());
    };
    let Some(old) = texture.get_level_surface(first) else {
        return Ok(());
    };
    if last <= first {
        return Ok(());
    }
    let count = last - first + 1;
    if !texture.has_complete_levels(first..=last) {
        // The new levels share the storage of the base image, which is reallocated first if it has too few levels.
        let can_reuse_storage =
            old.level + count <= old.storage.desc.levels && !old.storage.is_exported();
        let (storage, storage_level) = if can_reuse_storage {
            (old.storage.clone(), old.level)
        } else {
            (create_storage(ctx, target, &image, count)?, 0)
        };
        if !can_reuse_storage {
            let new = Surface {
                storage: storage.clone(),
                level: 0,
                layer: 0,
                ..old.clone()
            };
            old.copy_to(&mut *ctx.pipe, &old.full_region(), &new, [0; 3], new.size)?;
        }
        for (level_offset, face) in (0..count)
            .flat_map(|level_offset| (0..target.face_count()).map(move |face| (level_offset, face)))
        {
            let mut image = Image {
                size: target.minify(image.size, level_offset),
                ..image.clone()
            };
            image.surface = Some(get_surface_in_storage(
                &storage,
                target,
                &image,
                storage_level + level_offset,
                face,
            ));
            texture.set_image(face, first + level_offset, Some(image));
        }
        on_images_changed(ctx, shared);
    }
    let base = consolidate_levels(ctx, shared, handle, first..=last)?;
    let is_uncompressed_color = image.format.base().is_color() && !image.format.is_compressed();
    if is_uncompressed_color
        && image
            .format
            .get_supported_uses(ctx)
            .contains(FormatUses::MIPMAPPED)
    {
        let mut view = describe_sampled_view(&base, target.kind(), Aspect::Color, count);
        if shared.texture.textures[handle]
            .parameters
            .sampler
            .srgb_decode
            == gl::SKIP_DECODE_EXT
        {
            view.format = view.format.to_linear();
        }
        ctx.pipe
            .generate_mipmaps(&ctx.screen.create_view(base.texture(), &view)?);
        return Ok(());
    }
    let texture = &shared.texture.textures[handle];
    generate_levels_on_cpu(
        ctx,
        &base,
        (first + 1..=last).filter_map(|level| texture.get_level_surface(level)),
    )
}

/// Generates mipmaps on the CPU, for formats that the device cannot filter or render to.
fn generate_levels_on_cpu(
    ctx: &mut Context,
    base: &Surface,
    levels: impl Iterator<Item = Surface>,
) -> GlResult {
    let aspect = base.format.aspects()[0];
    let apply_transfer_function = |texels: &mut [Texel], function: fn(f64) -> f64| {
        if base.format.is_srgb() {
            texels
                .iter_mut()
                .flat_map(|texel| &mut texel[..3])
                .for_each(|value| *value = function(*value));
        }
    };
    let mut size = base.size;
    let count = size.iter().map(|extent| *extent as usize).product();
    let mut texels: Vec<Texel> = error::allocate_zeroed(count)?;
    base.read_texels(
        &*ctx.properties.screen,
        &mut *ctx.pipe,
        &base.full_region(),
        aspect,
        &mut |layout, bytes| layout.unpack_texels(bytes, &mut texels),
    )?;
    apply_transfer_function(&mut texels, srgb_to_linear);
    for level in levels {
        texels = downsample_box(&texels, size, level.size);
        size = level.size;
        let mut stored = texels.clone();
        apply_transfer_function(&mut stored, linear_to_srgb);
        level.write_texels(
            &mut *ctx.pipe,
            &level.full_region(),
            aspect,
            &mut |layout, bytes| layout.pack_texels(&stored, bytes),
        )?;
    }
    Ok(())
}

/// Downsamples `texels` from size `from` to size `to`, with a box filter along each axis whose size differs.
fn downsample_box(texels: &[Texel], from: [u32; 3], to: [u32; 3]) -> Vec<Texel> {
    let from = from.map(|extent| extent as usize);
    let to = to.map(|extent| extent as usize);
    let average = |index: usize| {
        let position = [index % to[0], index / to[0] % to[1], index / to[0] / to[1]];
        let mut sum = [0.0; 4];
        for corner in 0..8 {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                if from[axis] == to[axis] {
                    position[axis]
                } else {
                    2 * position[axis] + (corner >> axis & 1)
                }
            });
            sum.iter_mut()
                .zip(texels[(z * from[1] + y) * from[0] + x])
                .for_each(|(sum, value)| *sum += value / 8.0);
        }
        sum
    };
    (0..to.iter().product()).map(average).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn box_filter_averages_only_minified_axes() {
        let texels = [0.0, 1.0, 2.0, 4.0].map(|value| [value; 4]);
        assert_eq!(
            downsample_box(&texels, [2, 1, 2], [1, 1, 2]),
            [[0.5; 4], [3.0; 4]]
        );
        assert_eq!(downsample_box(&texels, [2, 1, 2], [1, 1, 1]), [[1.75; 4]]);
    }
}
