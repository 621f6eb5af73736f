//! Texture name management, and binding textures to texture units.

use crate::api::buffer::binding;
use crate::api::framebuffer::attach;
use crate::api::texture::{bindless, image_unit};
use crate::compat::immediate::flush_pending_geometry;
use crate::context::attrib_stack::AttribFrame;
use crate::context::texture::{self, TextureUnit, on_parameters_changed};
use crate::context::{Context, UnlockedContext};
use crate::core::gl::{self, EnumName, GLboolean, GLenum, GLsizei, GLuint};
use crate::core::{Api, GlResult, Handle, Versioned};
use crate::objects::Shared;
use crate::objects::texture::target::Target;
use crate::objects::texture::{Texture, TextureParameters, release_texture, set_reference};

pub(crate) fn lookup_texture(shared: &Shared, name: GLuint) -> GlResult<Handle<Texture>> {
    shared.texture.textures.lookup(name).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "{} is not the name of a texture object", name
        )
    })
}

/// Returns the texture to bind, or `None` for name zero. The first binding of a name creates the object and determines
/// its target.
#[inline(always)]
pub(crate) fn lookup_or_create_texture(
    ctx: &Context,
    shared: &mut Shared,
    target: Target,
    name: GLuint,
) -> GlResult<Option<Handle<Texture>>> {
    let textures = &mut shared.texture.textures;
    match textures.lookup(name) {
        Some(handle) => {
            ensure!(
                textures[handle].target == target,
                INVALID_OPERATION,
                "texture {} has target {}, not {}",
                name,
                EnumName(textures[handle].target.name()),
                EnumName(target.name())
            );
            Ok(Some(handle))
        }
        None if name == 0 => Ok(None),
        None => create_on_first_binding(ctx, shared, target, name).map(Some),
    }
}

#[cold]
fn create_on_first_binding(
    ctx: &Context,
    shared: &mut Shared,
    target: Target,
    name: GLuint,
) -> GlResult<Handle<Texture>> {
    let textures = &mut shared.texture.textures;
    ensure!(
        ctx.api != Api::Core || textures.is_used(name),
        INVALID_OPERATION,
        "texture {} was not returned by glGenTextures",
        name
    );
    Ok(textures.insert(name, Texture::new(target, ctx.api)))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn set_binding(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: usize,
    target: Target,
    texture: Option<Handle<Texture>>,
) {
    let state = &mut ctx.texture;
    if set_reference(
        shared,
        &mut state.units[unit].textures[target as usize],
        texture,
    ) {
        state.used_unit_count = state.used_unit_count.max(unit + 1);
        texture::mark_unit_dirty(ctx, unit);
    }
}

pub fn gen_textures(shared: &mut Shared, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    shared.texture.textures.generate_names(names);
    Ok(())
}

pub fn create_textures(
    ctx: &Context,
    shared: &mut Shared,
    target: GLenum,
    n: GLsizei,
    names: &mut [GLuint],
) -> GlResult {
    let target = Target::from_enum(ctx, target)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid target {}", EnumName(target)))?;
    ensure_non_negative!(n);
    shared
        .texture
        .textures
        .create_objects(names, || Texture::new(target, ctx.api));
    Ok(())
}

/// A deleted texture is unbound from this context's texture and image units, and detached from its bound framebuffers.
pub fn delete_textures(
    ctx: &mut Context,
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        let Some(handle) = shared.texture.textures.remove_name(name) else {
            continue;
        };
        let target = shared.texture.textures[handle].target;
        for unit in 0..ctx.texture.used_unit_count {
            if ctx.texture.get_bound_texture(unit, target) == handle {
                set_binding(ctx, shared, unit, target, None);
            }
        }
        bindless::evict_handles(ctx, shared, shared.texture.textures[handle].handles.clone());
        image_unit::unbind_texture(ctx, shared, handle);
        attach::detach_texture(ctx, shared, handle);
        release_texture(shared, handle);
    }
    Ok(())
}

/// Validates the `unit` argument of the commands that take a texture unit's index.
#[inline]
pub(crate) fn validate_unit_index(ctx: &Context, unit: GLuint) -> GlResult<usize> {
    let unit_count = ctx.texture.units.len();
    ensure!(
        (unit as usize) < unit_count,
        INVALID_VALUE,
        "unit {} is not below GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS {}",
        unit,
        unit_count
    );
    Ok(unit as usize)
}

/// Returns i for `GL_TEXTUREi`.
#[inline]
pub fn parse_texture_unit(ctx: &Context, unit: GLenum) -> GlResult<usize> {
    let index = unit.wrapping_sub(gl::TEXTURE0) as usize;
    ensure!(
        index < ctx.texture.units.len(),
        INVALID_ENUM,
        "texture unit {} is not between GL_TEXTURE0 and GL_TEXTURE{}",
        EnumName(unit),
        ctx.texture.units.len() - 1
    );
    Ok(index)
}

#[inline]
pub fn active_texture(ctx: &mut Context, unit: GLenum) -> GlResult {
    ctx.texture.active = parse_texture_unit(ctx, unit)?;
    Ok(())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn bind_texture(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: usize,
    target: GLenum,
    name: GLuint,
) -> GlResult {
    let target = Target::from_enum(ctx, target)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid target {}", EnumName(target)))?;
    let texture = lookup_or_create_texture(ctx, shared, target, name)?;
    set_binding(ctx, shared, unit, target, texture);
    Ok(())
}

/// Binds a texture to its own target on `unit`. Name zero binds the default texture to every target.
#[inline]
pub fn bind_texture_unit(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: GLuint,
    name: GLuint,
) -> GlResult {
    let unit = validate_unit_index(ctx, unit)?;
    if name == 0 {
        Target::ALL
            .into_iter()
            .for_each(|target| set_binding(ctx, shared, unit, target, None));
    } else {
        let handle = lookup_texture(shared, name)?;
        set_binding(
            ctx,
            shared,
            unit,
            shared.texture.textures[handle].target,
            Some(handle),
        );
    }
    Ok(())
}

/// Implements a multi-bind command by calling `bind_one` with each unit and name. An error for one unit does not stop
/// the others. If `names` is null, every name is zero.
pub(crate) fn bind_multiple(
    first: GLuint,
    count: GLsizei,
    unit_count: usize,
    names: &[GLuint],
    mut bind_one: impl FnMut(GLuint, GLuint) -> GlResult,
) -> GlResult {
    ensure_non_negative!(count);
    ensure!(
        (first as usize).saturating_add(count as usize) <= unit_count,
        INVALID_OPERATION,
        "first {} + count {} exceeds the number of units {}",
        first,
        count,
        unit_count
    );
    binding::collect_first_error((0..count as u32).map(|index| {
        bind_one(
            first + index,
            names.get(index as usize).map_or(0, |name| *name),
        )
    }))
}

pub fn bind_textures(
    ctx: &mut Context,
    shared: &mut Shared,
    first: GLuint,
    count: GLsizei,
    names: &[GLuint],
) -> GlResult {
    bind_multiple(
        first,
        count,
        ctx.texture.units.len(),
        names,
        |unit, name| bind_texture_unit(ctx, shared, unit, name),
    )
}

/// Reports every texture as resident.
pub fn are_textures_resident(shared: &Shared, n: GLsizei, names: &[GLuint]) -> GlResult<GLboolean> {
    ensure_non_negative!(n);
    for &name in names {
        ensure!(
            shared.texture.textures.lookup(name).is_some(),
            INVALID_VALUE,
            "{} is not the name of a texture object",
            name
        );
    }
    Ok(1)
}

pub fn prioritize_textures(
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
    priorities: &[f32],
) -> GlResult {
    ensure_non_negative!(n);
    for (name, priority) in names.iter().zip(priorities) {
        if let Some(handle) = shared.texture.textures.lookup(*name) {
            shared.texture.textures[handle].parameters.priority = priority.clamp(0.0, 1.0);
        }
    }
    Ok(())
}

/// The bindings and parameters in `GL_TEXTURE_BIT`.
struct SavedTextures {
    active_unit: usize,
    units: Vec<TextureUnit>,
    /// The parameters of each texture in `units`, and a reference to it.
    bound: Vec<(Handle<Texture>, TextureParameters)>,
    /// The context keeps these textures alive.
    defaults: [(Handle<Texture>, Versioned<TextureParameters>); Target::COUNT],
}

pub(crate) fn push_attrib(ctx: &mut Context, shared: &mut Shared, frame: &mut AttribFrame) {
    if !frame.has_any_group(gl::TEXTURE_BIT) {
        return;
    }
    let state = &ctx.texture;
    let textures = &mut shared.texture.textures;
    let create = || SavedTextures {
        active_unit: 0,
        units: Vec::new(),
        bound: Vec::new(),
        defaults: (state.defaults).map(|handle| (handle, textures[handle].parameters.clone())),
    };
    let saved = frame.add_value(create, restore_textures);
    saved.active_unit = state.active;
    state.units[..state.used_unit_count].clone_into(&mut saved.units);
    for &handle in saved.units.iter().flat_map(|unit| &unit.textures).flatten() {
        textures.retain(handle);
        saved.bound.push((handle, *textures[handle].parameters));
    }
    for (handle, parameters) in &mut saved.defaults {
        parameters.clone_from(&textures[*handle].parameters);
    }
}

fn restore_parameters(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Texture>,
    parameters: &TextureParameters,
) {
    flush_pending_geometry(ctx, shared);
    *shared.texture.textures[handle].parameters = *parameters;
    on_parameters_changed(ctx, shared, handle);
}

fn restore_textures(ctx: &mut Context, shared: &mut Shared, saved: &mut SavedTextures) {
    ctx.texture.active = saved.active_unit;
    for unit in 0..ctx.texture.used_unit_count {
        let textures = saved.units.get(unit).copied().unwrap_or_default().textures;
        if ctx.texture.units[unit].textures != textures {
            flush_pending_geometry(ctx, shared);
            for target in Target::ALL {
                let texture = textures[target as usize]
                    .filter(|handle| shared.texture.textures.is_named(*handle));
                set_binding(ctx, shared, unit, target, texture);
            }
        }
    }
    for (handle, parameters) in &saved.defaults {
        if shared.texture.textures[*handle].parameters != *parameters {
            restore_parameters(ctx, shared, *handle, parameters);
        }
    }
    for (handle, parameters) in saved.bound.drain(..) {
        if *shared.texture.textures[handle].parameters != parameters {
            restore_parameters(ctx, shared, handle, &parameters);
        }
        release_texture(shared, handle);
    }
}

/// Returns true if `glBindTexture` would change nothing. It also makes the changes of other contexts visible.
pub fn is_texture_bound(ctx: &mut UnlockedContext, target: GLenum, name: GLuint) -> bool {
    let Some(target) = Target::from_enum(ctx, target).filter(|_| ctx.is_unshared()) else {
        return false;
    };
    match ctx.texture.units[ctx.texture.active].textures[target as usize] {
        None => name == 0,
        bound => ctx.with_shared(|_, shared| shared.texture.textures.lookup(name) == bound),
    }
}
