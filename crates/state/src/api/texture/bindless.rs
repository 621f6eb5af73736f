//! Texture and image handles (`ARB_bindless_texture`).
//!
//! The low 32 bits of a handle are the driver's descriptor index, which is all that shaders read. The high 32 bits make
//! the handle unique.

use vitriol_pipe::{HandleTarget, ShaderHandle};

use crate::api::texture::image_unit;
use crate::atoms::bindless::{
    bind_handle, create_image_unit_handle, create_pipe_handle, create_texel_buffer_handle,
};
use crate::context::Context;
use crate::context::texture::image_unit::ImageUnit;
use crate::context::texture::sampling;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLuint};
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::texture::Texture;
use crate::objects::texture::bindless::{HandleRecord, HandleUsage, release_objects};
use crate::objects::texture::target::Target;

impl Texture {
    /// The parameters and image definitions of a texture are immutable once it has a handle.
    pub(in crate::api) fn validate_no_handles(&self) -> GlResult {
        ensure!(
            self.handles.is_empty(),
            INVALID_OPERATION,
            "the texture is immutable because a bindless handle refers to it"
        );
        Ok(())
    }
}

fn lookup_handle_texture(shared: &Shared, name: GLuint) -> GlResult<Handle<Texture>> {
    shared.texture.textures.lookup(name).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "{} is not the name of a texture object", name
        )
    })
}

fn lookup_handle_record(shared: &Shared, handle: u64, is_image: bool) -> GlResult<&HandleRecord> {
    let is_valid = |record: &&HandleRecord| match record.usage {
        HandleUsage::Sampled(sampler) => {
            !is_image
                && sampler.is_none_or(|sampler| shared.texture.samplers.get(sampler).is_some())
        }
        HandleUsage::Image { .. } => is_image,
    };
    shared
        .texture
        .handles
        .records
        .get(&handle)
        .filter(is_valid)
        .ok_or_else(|| {
            error!(
                INVALID_OPERATION,
                "{:#x} is not a valid {} handle",
                handle,
                if is_image { "image" } else { "texture" }
            )
        })
}

fn get_or_create_handle(
    ctx: &mut Context,
    shared: &mut Shared,
    texture: Handle<Texture>,
    usage: HandleUsage,
    create_shader_handle: impl FnOnce(&mut Context, &mut Shared) -> GlResult<Option<ShaderHandle>>,
) -> GlResult<u64> {
    let mut existing = shared.texture.textures[texture].handles.iter().copied();
    if let Some(handle) =
        existing.find(|handle| shared.texture.handles.records[handle].usage == usage)
    {
        return Ok(handle);
    }
    let target = create_shader_handle(ctx, shared)?;
    let objects = &mut shared.texture;
    objects.handles.created_count += 1;
    let handle = u64::from(objects.handles.created_count) << 32
        | u64::from(target.as_ref().map_or(0, |target| target.index));
    objects.handles.records.insert(
        handle,
        HandleRecord {
            texture,
            usage,
            target,
        },
    );
    objects.textures[texture].handles.push(handle);
    if let HandleUsage::Sampled(Some(sampler)) = usage {
        objects.samplers[sampler].has_handle = true;
    }
    if let Some(buffer) = objects.textures[texture].buffer_range.buffer {
        shared.buffer.table[buffer].has_texture_handle = true;
    }
    Ok(handle)
}

/// If `sampler` is `None`, the handle uses the texture's own sampler state.
pub fn get_texture_handle(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    sampler: Option<GLuint>,
) -> GlResult<u64> {
    let texture = lookup_handle_texture(shared, name)?;
    let lookup_sampler = |name| {
        shared.texture.samplers.lookup(name).ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "{} is not the name of a sampler object", name
            )
        })
    };
    let sampler = sampler.map(lookup_sampler).transpose()?;
    get_or_create_handle(
        ctx,
        shared,
        texture,
        HandleUsage::Sampled(sampler),
        |ctx, shared| {
            let object = &shared.texture.textures[texture];
            if object.target == Target::Buffer {
                return create_texel_buffer_handle(ctx, shared, texture);
            }
            let state = sampler.map_or(object.parameters.sampler, |sampler| {
                shared.texture.samplers[sampler].state
            });
            ensure!(
                object.get_complete_levels(ctx, &state).is_some(),
                INVALID_OPERATION,
                "texture {} is incomplete",
                name
            );
            let one = if object
                .base_image()
                .is_some_and(|image| image.format.is_integer())
            {
                1
            } else {
                1f32.to_bits()
            };
            let [red, green, blue, alpha] = state.border.0;
            let is_allowed_border = red == green
                && red == blue
                && [red, alpha]
                    .iter()
                    .all(|channel| [0, one].contains(channel));
            ensure!(
                is_allowed_border,
                INVALID_OPERATION,
                "the border color of texture {} is not black or white with alpha 0 or 1",
                name
            );
            let (view, sampler) = sampling::create_bindless_binding(ctx, shared, texture, &state)?;
            create_pipe_handle(ctx, Some(HandleTarget::View(&view, Some(&sampler))))
        },
    )
}

pub fn get_image_handle(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    level: GLint,
    layered: bool,
    layer: GLint,
    format: GLenum,
) -> GlResult<u64> {
    let texture = lookup_handle_texture(shared, name)?;
    let object = &shared.texture.textures[texture];
    let level = level as u32;
    let layer = layer as u32;
    let target = object.target;
    let surface = object
        .image(0, level)
        .and_then(|image| image.surface.as_ref());
    // Without an image at level 0, the texture is a buffer texture or fails the completeness check below.
    let layers = surface
        .map(|surface| surface.size[2] * target.face_count())
        .or((level == 0).then_some(1));
    let layers = layers.ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "level {} of texture {} has no image", level as GLint, name
        )
    })?;
    ensure!(
        layered || layer < layers,
        INVALID_VALUE,
        "layer {} is not below the image's layer count {}",
        layer as GLint,
        layers
    );
    let sized = image_unit::validate_image_format(ctx, format)?;
    let is_complete = target == Target::Buffer
        || object
            .get_complete_levels(ctx, &object.parameters.sampler)
            .is_some();
    ensure!(
        is_complete,
        INVALID_OPERATION,
        "texture {} is incomplete",
        name
    );
    ensure!(
        !layered || target.is_layered(),
        INVALID_OPERATION,
        "layered is GL_TRUE, but texture target {} is not layered",
        EnumName(target.name())
    );
    let declared = match target {
        Target::D1Array if !layered => Target::D1,
        Target::D2MultisampleArray if !layered => Target::D2Multisample,
        _ if !layered && target.is_layered() => Target::D2,
        _ => target,
    };
    let unit = ImageUnit {
        texture: Some(texture),
        level,
        layered,
        layer,
        access: gl::READ_WRITE,
        format: sized,
    };
    get_or_create_handle(
        ctx,
        shared,
        texture,
        HandleUsage::Image {
            level,
            layered,
            layer,
            format,
        },
        |ctx, shared| {
            // Consolidate the levels into their final storage before creating a view of it.
            if target != Target::Buffer {
                let state = shared.texture.textures[texture].parameters.sampler;
                sampling::create_bindless_binding(ctx, shared, texture, &state)?;
            }
            create_image_unit_handle(ctx, shared, &unit, declared)
        },
    )
}

pub fn is_handle_resident(
    ctx: &Context,
    shared: &Shared,
    handle: u64,
    is_image: bool,
) -> GlResult<bool> {
    lookup_handle_record(shared, handle, is_image)
        .map(|_| ctx.texture.resident.handles.contains(&handle))
}

/// `access` is `Some` for an image handle, and `None` for a texture handle.
pub fn make_handle_resident(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: u64,
    access: Option<GLenum>,
) -> GlResult {
    if let Some(access) = access {
        let is_valid = matches!(access, gl::READ_ONLY | gl::WRITE_ONLY | gl::READ_WRITE);
        ensure!(
            is_valid,
            INVALID_ENUM,
            "invalid access {}",
            EnumName(access)
        );
    }
    let &HandleRecord { texture, usage, .. } =
        lookup_handle_record(shared, handle, access.is_some())?;
    let is_inserted = ctx.texture.resident.handles.insert(handle);
    ensure!(
        is_inserted,
        INVALID_OPERATION,
        "handle {:#x} is already resident",
        handle
    );
    shared.texture.textures.retain(texture);
    if let HandleUsage::Sampled(Some(sampler)) = usage {
        shared.texture.samplers.retain(sampler);
    }
    bind_handle(ctx, shared, handle);
    ctx.pipe.flush_if_large();
    Ok(())
}

pub fn make_handle_non_resident(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: u64,
    is_image: bool,
) -> GlResult {
    lookup_handle_record(shared, handle, is_image)?;
    let was_resident = ctx.texture.resident.handles.remove(&handle);
    ensure!(
        was_resident,
        INVALID_OPERATION,
        "handle {:#x} is not resident",
        handle
    );
    release_objects(shared, handle);
    Ok(())
}

/// Deleting a texture makes its handles non-resident in this context.
pub(crate) fn evict_handles(ctx: &mut Context, shared: &mut Shared, handles: Vec<u64>) {
    for handle in handles {
        if ctx.texture.resident.handles.remove(&handle) {
            release_objects(shared, handle);
        }
    }
}
