//! Immutable texture storage (`glTexStorage*`) and texture views.

use std::sync::Arc;

use vitriol_pipe::SharedMemory;

use crate::api::external::{MemoryBinding, convert_memory_binding_error};
use crate::api::texture::image_definition::{
    pad_to_3d, validate_format_for_target, validate_image_extent, validate_image_size,
};
use crate::api::texture::reference::{SelectedTexture, TargetKind, TextureRef};
use crate::api::texture::sparse;
use crate::context::Context;
use crate::context::texture::allocation::{
    create_storage, describe_storage, get_surface_in_storage,
};
use crate::context::texture::on_images_changed;
use crate::core::GlResult;
use crate::core::gl::{self, EnumName, GLenum, GLsizei, GLuint};
use crate::objects::Shared;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Storage;
use crate::objects::texture::target::Target;
use crate::objects::texture::{Image, Texture, ViewRange};
use crate::transfer::client_image::validate_size;

impl Texture {
    /// Replaces all images by a mipmap chain of `levels` levels that starts with `first`. `location` holds the storage,
    /// and the level and layer in it at which the chain starts.
    fn set_mipmap_chain(
        &mut self,
        first: &Image,
        levels: u32,
        location: Option<(&Arc<Storage>, u32, u32)>,
    ) {
        let target = self.target;
        self.clear_images();
        for (level, face) in
            (0..levels).flat_map(|level| (0..target.face_count()).map(move |face| (level, face)))
        {
            let mut image = Image {
                size: target.minify(first.size, level),
                ..first.clone()
            };
            image.surface = location.map(|(storage, first_level, layer)| {
                get_surface_in_storage(storage, target, &image, first_level + level, layer + face)
            });
            self.set_image(face, level, Some(image));
        }
    }

    /// Marks the texture as immutable, with a view range that covers the whole chain that starts with `first`.
    pub(in crate::api) fn mark_immutable(&mut self, first: &Image, levels: u32) {
        let layers = if self.target.is_array() {
            self.target.swap_1d_array_axes(first.size)[2]
        } else {
            self.target.face_count()
        };
        self.immutable_levels = levels;
        self.view = ViewRange {
            levels,
            layers,
            ..ViewRange::default()
        };
    }
}

/// Allocates all levels of a texture and makes it immutable.
pub(crate) fn allocate_immutable_storage(
    ctx: &mut Context,
    shared: &mut Shared,
    selected: &SelectedTexture,
    mut first: Image,
    levels: GLsizei,
    memory_binding: Option<MemoryBinding>,
) -> GlResult {
    let target = selected.target;
    let textures = &mut shared.texture.textures;
    ensure!(
        !first.size.contains(&0),
        INVALID_VALUE,
        "size {:?} has a dimension less than 1",
        first.size
    );
    ensure!(
        levels > 0,
        INVALID_VALUE,
        "levels {} is less than 1",
        levels
    );
    let levels = levels as u32;
    ensure!(
        selected.is_proxy || textures.name(selected.handle) != 0,
        INVALID_OPERATION,
        "the default texture is bound to target {}",
        EnumName(target.name())
    );
    let texture = &mut textures[selected.handle];
    ensure!(
        !texture.is_immutable(),
        INVALID_OPERATION,
        "the texture has immutable storage"
    );
    texture.validate_no_handles()?;
    ensure!(
        levels <= target.get_mipmap_level_count(first.size),
        INVALID_OPERATION,
        "levels {} exceeds the maximum {} for size {:?}",
        levels,
        target.get_mipmap_level_count(first.size),
        first.size
    );
    let is_sparse = texture.parameters.sparse;
    let is_supported = if is_sparse {
        validate_image_extent
    } else {
        validate_image_size
    }(ctx, selected, 0, &first)?;
    if selected.is_proxy {
        texture.set_mipmap_chain(&first, if is_supported { levels } else { 0 }, None);
        return Ok(());
    }
    let storage = if let Some(MemoryBinding { memory, offset }) = memory_binding {
        first.format = first.format.for_imported_memory(&*ctx.screen);
        let memory = SharedMemory::Imported {
            memory: &memory,
            offset,
            tiling: texture.parameters.tiling,
        };
        Storage::new_shared(
            &*ctx.screen,
            describe_storage(target, &first, levels),
            memory,
        )
        .map_err(|error| convert_memory_binding_error(error, offset))?
    } else if is_sparse {
        sparse::create_sparse_storage(ctx, texture, &first, levels)?
    } else {
        create_storage(ctx, target, &first, levels)?
    };
    texture.set_mipmap_chain(&first, levels, Some((&storage, 0, 0)));
    texture.mark_immutable(&first, levels);
    on_images_changed(ctx, shared);
    Ok(())
}

pub fn tex_storage<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    levels: GLsizei,
    internal_format: GLenum,
    size: [GLsizei; N],
    memory_binding: Option<MemoryBinding>,
) -> GlResult {
    let selected = which.select_texture(ctx, shared, TargetKind::ObjectOrProxy, |target| {
        target.supports_pixel_transfer() && target.dimensions() == N
    })?;
    let is_sized = |format: &ImageFormat| format.is_sized() || format.name == gl::BGRA;
    let format = ImageFormat::new(ctx, internal_format).filter(is_sized);
    let format = format.ok_or_else(|| {
        error!(
            INVALID_ENUM,
            "internalformat {} is not a sized internal format",
            EnumName(internal_format)
        )
    })?;
    let format = validate_format_for_target(selected.target, format)?;
    allocate_immutable_storage(
        ctx,
        shared,
        &selected,
        Image::new(format, validate_size(pad_to_3d(size, 1))?),
        levels,
        memory_binding,
    )
}

fn is_view_target_compatible(original: Target, view: Target) -> bool {
    use Target::*;
    match original {
        D1 | D1Array => matches!(view, D1 | D1Array),
        D2 => matches!(view, D2 | D2Array),
        D2Array | Cube | CubeArray => matches!(view, D2 | D2Array | Cube | CubeArray),
        D2Multisample | D2MultisampleArray => view.is_multisample(),
        D3 | Rectangle => view == original,
        Buffer | External => false,
    }
}

pub fn texture_view(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    target: GLenum,
    original: GLuint,
    internal_format: GLenum,
    [first_level, levels]: [GLuint; 2],
    [first_layer, layers]: [GLuint; 2],
) -> GlResult {
    let textures = &mut shared.texture.textures;
    ensure!(name != 0, INVALID_VALUE, "texture is 0");
    let original_handle = textures.lookup(original).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "origtexture {} is not the name of a texture object", original
        )
    })?;
    ensure!(
        textures.is_used(name),
        INVALID_OPERATION,
        "texture {} was not returned by glGenTextures",
        name
    );
    ensure!(
        textures.lookup(name).is_none(),
        INVALID_OPERATION,
        "texture {} already has a target",
        name
    );
    ensure!(
        textures[original_handle].is_immutable(),
        INVALID_OPERATION,
        "origtexture {} does not have immutable storage",
        original
    );
    let original = &textures[original_handle];
    let target = Target::from_enum(ctx, target)
        .filter(|target| is_view_target_compatible(original.target, *target))
        .ok_or_else(|| {
            error!(
                INVALID_OPERATION,
                "target {} is incompatible with the target {} of origtexture",
                EnumName(target),
                EnumName(original.target.name())
            )
        })?;
    let Some(
        first_image @ Image {
            surface: Some(surface),
            ..
        },
    ) = original.image(0, first_level)
    else {
        fail!(
            INVALID_VALUE,
            "minlevel {} is not below the level count {} of origtexture",
            first_level,
            original.view.levels
        );
    };
    ensure!(
        first_layer < original.view.layers,
        INVALID_VALUE,
        "minlayer {} is not below the layer count {} of origtexture",
        first_layer,
        original.view.layers
    );
    let format = ImageFormat::new(ctx, internal_format).filter(|format| {
        // Only an EGL image gives an immutable texture an unsized format.
        format.name == first_image.format.name
            || format.is_sized() && format.is_view_compatible(&first_image.format)
    });
    let format = format.ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "internalformat {} is incompatible with the internal format {} of origtexture",
            EnumName(internal_format),
            EnumName(first_image.format.name)
        )
    })?;
    let levels = levels.min(original.view.levels - first_level);
    let clamped_layers = layers.min(original.view.layers - first_layer);
    let is_valid_layer_count = match target {
        Target::Cube => clamped_layers == 6,
        Target::CubeArray => clamped_layers.is_multiple_of(6),
        _ => target.is_array() || layers == 1,
    };
    ensure!(
        is_valid_layer_count && layers > 0,
        INVALID_VALUE,
        "numlayers {} (clamped to {}) is invalid for target {}",
        layers,
        clamped_layers,
        EnumName(target.name())
    );
    ensure!(levels > 0, INVALID_VALUE, "numlevels is 0");
    let [width, height, depth] = surface.size;
    ensure!(
        width == height || !target.is_cube(),
        INVALID_OPERATION,
        "cube map width {} differs from height {}",
        width,
        height
    );
    let size = target.swap_1d_array_axes([
        width,
        height,
        if target == Target::D3 {
            depth
        } else {
            clamped_layers / target.face_count()
        },
    ]);

    let mut texture = Texture::new(target, ctx.api);
    let location = (&surface.storage, surface.level, surface.layer + first_layer);
    let format = validate_format_for_target(target, format)?;
    texture.set_mipmap_chain(
        &Image {
            format,
            size,
            ..first_image.clone()
        },
        levels,
        Some(location),
    );
    texture.immutable_levels = original.immutable_levels;
    texture.parameters.sparse = original.parameters.sparse;
    let first_level = original.view.first_level + first_level;
    let first_layer = original.view.first_layer + first_layer;
    texture.view = ViewRange {
        first_level,
        levels,
        first_layer,
        layers: clamped_layers,
    };
    textures.insert(name, texture);
    Ok(())
}
