//! Binds resident handles, and writes the handles of bindless uniforms. The texture and image atoms call this.

use vitriol_ir::HandleType;
use vitriol_pipe::{self as pipe, BufferRange, HandleTarget, ShaderHandle};

use crate::context::Context;
use crate::context::texture::image_unit::ImageUnit;
use crate::context::texture::sampling;
use crate::core::{Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::texture::Texture;
use crate::objects::texture::bindless::HandleRecord;
use crate::objects::texture::target::Target;

/// Writes each bindless uniform's handle into uniform buffer 0: the handle that the application set, or else a handle
/// for the texture bound to the uniform's unit.
#[inline]
pub(crate) fn update_handles(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if ctx.program.resource_usage.handles.is_empty() {
        Ok(())
    } else {
        write_handles(ctx, shared)
    }
}

fn write_handles(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    bind_resident_handles(ctx, shared);
    for stage in ctx.program.resource_usage.handles.iter() {
        let Some(code) = ctx.program.current_stages[stage as usize] else {
            continue;
        };
        for index in 0..shared.program.linked[code].reflection.per_stage[stage as usize]
            .handles
            .len()
        {
            let linked = &shared.program.linked[code];
            let slot = linked.reflection.per_stage[stage as usize].handles[index];
            let explicit_handle = linked.handles.get(&slot.storage).copied();
            let unit = linked.words[slot.storage as usize];
            let handle = explicit_handle.map_or_else(
                || create_unit_handle(ctx, shared, unit as usize, slot.ty),
                Ok,
            )?;
            let linked = &mut shared.program.linked[code];
            let start = linked.blocks[stage as usize].start + slot.offset as usize / 4;
            linked.words[start..][..2].copy_from_slice(&[handle as u32, (handle >> 32) as u32]);
        }
        ctx.program.dirty_uniform_stages.insert(stage);
        ctx.dirty |= Dirty::UNIFORMS;
    }
    Ok(())
}

fn get_texel_buffer_range<'a>(
    ctx: &Context,
    shared: &'a Shared,
    texture: Handle<Texture>,
) -> Option<(BufferRange<'a>, pipe::Format)> {
    let texels = &shared.texture.textures[texture].buffer_range;
    let format = texels.format?.sized.native;
    Some((texels.get_buffer_range(ctx, shared, format)?, format))
}

pub(crate) fn create_pipe_handle(
    ctx: &mut Context,
    target: Option<HandleTarget>,
) -> GlResult<Option<ShaderHandle>> {
    Ok(target
        .map(|target| ctx.pipe.create_handle(target))
        .transpose()?)
}

pub(crate) fn create_texel_buffer_handle(
    ctx: &mut Context,
    shared: &Shared,
    texture: Handle<Texture>,
) -> GlResult<Option<ShaderHandle>> {
    let texels = get_texel_buffer_range(ctx, shared, texture);
    create_pipe_handle(
        ctx,
        texels.map(|(range, format)| HandleTarget::Texels {
            range,
            format,
            is_image: false,
        }),
    )
}

pub(crate) fn create_image_unit_handle(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: &ImageUnit,
    declared: Target,
) -> GlResult<Option<ShaderHandle>> {
    if declared == Target::Buffer {
        let texels = unit.get_texel_buffer(ctx, shared);
        return create_pipe_handle(
            ctx,
            texels.map(|(range, format)| HandleTarget::Texels {
                range,
                format,
                is_image: true,
            }),
        );
    }
    let view = unit.get_or_create_view(ctx, shared, declared)?;
    create_pipe_handle(ctx, view.map(|view| HandleTarget::View(view, None)))
}

pub(crate) fn bind_handle(ctx: &mut Context, shared: &Shared, handle: u64) {
    if let HandleRecord {
        texture,
        target: Some(target),
        ..
    } = &shared.texture.handles.records[&handle]
    {
        let texels = get_texel_buffer_range(ctx, shared, *texture);
        ctx.pipe.bind_handle(target, texels.map(|texels| texels.0));
    }
}

/// Binds every resident handle, once per batch.
fn bind_resident_handles(ctx: &mut Context, shared: &Shared) {
    let batch = Some(ctx.pipe.batch_serial());
    if std::mem::replace(&mut ctx.texture.resident.batch, batch) != batch {
        let handles = std::mem::take(&mut ctx.texture.resident.handles);
        handles
            .iter()
            .for_each(|&handle| bind_handle(ctx, shared, handle));
        ctx.texture.resident.handles = handles;
    }
}

/// Creates a handle for the current binding of a texture or image unit. The handle is valid until the batch ends.
fn create_unit_handle(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: usize,
    ty: HandleType,
) -> GlResult<u64> {
    let declared = Target::from_image_type(ty.image);
    let (texture, target) = if ty.is_image {
        let unit = ctx.texture.image_units[unit];
        (
            unit.texture,
            create_image_unit_handle(ctx, shared, &unit, declared)?,
        )
    } else if declared == Target::Buffer {
        let texture = ctx.texture.get_bound_texture(unit, declared);
        (
            Some(texture),
            create_texel_buffer_handle(ctx, shared, texture)?,
        )
    } else {
        let (view, sampler) = sampling::get_unit_binding(ctx, shared, unit, ty.image)?;
        (
            None,
            create_pipe_handle(ctx, Some(HandleTarget::View(&view, Some(&sampler))))?,
        )
    };
    let Some(target) = target else { return Ok(0) };
    let texels = texture.and_then(|texture| get_texel_buffer_range(ctx, shared, texture));
    ctx.pipe.bind_handle(&target, texels.map(|texels| texels.0));
    Ok(target.index.into())
}
