//! The commands of vertex array objects, and those of `ARB_vertex_attrib_binding`.

use crate::api::buffer::{binding, find_buffer, find_for_binding};
use crate::context::Context;
use crate::context::vertex::VertexState;
use crate::core::gl::{GLsizei, GLuint};
use crate::core::limits::VERTEX_ATTRIBS;
use crate::core::{Api, DataPointer, Dirty, Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::{self, Buffer};
use crate::objects::vertex_array::format::{ArrayFormat, AttribConversion, AttribFormat};
use crate::objects::vertex_array::{Binding, VertexArray};

/// A command's vertex array object: the bound one, or a name for direct state access.
#[derive(Clone, Copy)]
pub enum VertexArrayRef {
    /// The bound object, which may be the default one except in the core profile.
    Bound,
    /// The bound object, for the ES 3.1 commands, which reject the default object in ES too.
    BoundObject,
    Named(GLuint),
}

impl VertexArrayRef {
    #[inline]
    pub(crate) fn find_array(self, ctx: &Context) -> GlResult<Handle<VertexArray>> {
        let state = &ctx.vertex;
        let (found, allows_default) = match self {
            Self::Bound => (Some(state.bound), ctx.api != Api::Core),
            Self::BoundObject => (Some(state.bound), ctx.api == Api::Compatibility),
            Self::Named(0) => (Some(state.default), ctx.api == Api::Compatibility),
            Self::Named(name) => (state.arrays.lookup(name), false),
        };
        let found = found.filter(|found| allows_default || *found != state.default);
        found.ok_or_else(|| match self {
            Self::Named(name) => error!(
                INVALID_OPERATION,
                "{} is not the name of a vertex array object", name
            ),
            Self::Bound | Self::BoundObject => {
                error!(INVALID_OPERATION, "no vertex array object is bound")
            }
        })
    }
}

/// Invalidates a vertex array object's plan, and returns the object for modification.
#[inline]
pub(crate) fn edit_array(ctx: &mut Context, handle: Handle<VertexArray>) -> &mut VertexArray {
    ctx.dirty |= Dirty::VERTEX_ARRAYS;
    let array = &mut ctx.vertex.arrays[handle];
    array.plan.is_valid = false;
    array
}

#[inline]
pub(crate) fn validate_attrib_index(index: GLuint) -> GlResult<usize> {
    ensure!(
        (index as usize) < VERTEX_ATTRIBS,
        INVALID_VALUE,
        "index {} is not below GL_MAX_VERTEX_ATTRIBS {}",
        index,
        VERTEX_ATTRIBS
    );
    Ok(index as usize)
}

#[inline]
fn validate_binding_index(index: GLuint) -> GlResult<usize> {
    ensure!(
        (index as usize) < VERTEX_ATTRIBS,
        INVALID_VALUE,
        "bindingindex {} is not below GL_MAX_VERTEX_ATTRIB_BINDINGS {}",
        index,
        VERTEX_ATTRIBS
    );
    Ok(index as usize)
}

#[inline]
pub(crate) fn validate_stride(ctx: &Context, stride: GLsizei) -> GlResult<u32> {
    ensure_non_negative!(stride);
    let allowed = stride as u32 <= ctx.limits.vertex_attrib_stride
        || !ctx.has_any(&[Feature::GL44, Feature::ES31]);
    ensure!(
        allowed,
        INVALID_VALUE,
        "stride {} exceeds GL_MAX_VERTEX_ATTRIB_STRIDE {}",
        stride,
        ctx.limits.vertex_attrib_stride
    );
    Ok(stride as u32)
}

#[inline]
pub(crate) fn validate_generic_format(ctx: &Context, spec: AttribFormat) -> GlResult {
    spec.validate_generic_type(ctx)?;
    spec.validate_size(
        1..=4,
        !ctx.is_es()
            && matches!(
                spec.2,
                AttribConversion::Float | AttribConversion::Normalized
            ),
    )
}

pub fn gen_vertex_arrays(ctx: &mut Context, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.vertex.arrays.generate_names(names);
    Ok(())
}

pub fn create_vertex_arrays(ctx: &mut Context, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.vertex
        .arrays
        .create_objects(names, VertexArray::default);
    Ok(())
}

pub fn delete_vertex_arrays(
    ctx: &mut Context,
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        let Some(handle) = ctx.vertex.arrays.remove_name(name) else {
            continue;
        };
        if handle == ctx.vertex.bound {
            bind_vertex_array(ctx, 0)?;
        }
        ctx.vertex.arrays[handle].release_buffers(shared);
        ctx.vertex.arrays.release(handle);
    }
    Ok(())
}

#[inline]
pub fn bind_vertex_array(ctx: &mut Context, name: GLuint) -> GlResult {
    let state = &mut ctx.vertex;
    let handle = match state.arrays.lookup(name) {
        Some(handle) => handle,
        None if name == 0 => state.default,
        None => create_on_first_bind(state, name)?,
    };
    if std::mem::replace(&mut state.bound, handle) != handle {
        ctx.dirty |= Dirty::VERTEX_ARRAYS;
        if ctx.has(Feature::OES_point_size_array) {
            ctx.dirty |= Dirty::FIXED_PROGRAM;
        }
    }
    Ok(())
}

#[cold]
fn create_on_first_bind(state: &mut VertexState, name: GLuint) -> GlResult<Handle<VertexArray>> {
    ensure!(
        state.arrays.is_used(name),
        INVALID_OPERATION,
        "array {} is not a name returned by glGenVertexArrays",
        name
    );
    Ok(state.arrays.insert(name, VertexArray::default()))
}

#[inline]
pub(crate) fn set_element_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    new: Option<Handle<Buffer>>,
) {
    buffer::set_reference(
        shared,
        &mut ctx.vertex.arrays[ctx.vertex.bound].elements,
        new,
        Dirty::VERTEX_ARRAYS,
    );
}

pub fn vertex_array_element_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    array: GLuint,
    name: GLuint,
) -> GlResult {
    let handle = VertexArrayRef::Named(array).find_array(ctx)?;
    let new = (name != 0).then(|| find_buffer(shared, name)).transpose()?;
    buffer::set_reference(
        shared,
        &mut ctx.vertex.arrays[handle].elements,
        new,
        Dirty::VERTEX_ARRAYS,
    );
    Ok(())
}

#[inline]
pub(crate) fn set_enabled(
    ctx: &mut Context,
    handle: Handle<VertexArray>,
    array: u32,
    enabled: bool,
) {
    let object = &mut ctx.vertex.arrays[handle];
    if object.is_enabled(array) != enabled {
        object.enabled ^= 1 << array;
        ctx.dirty |= Dirty::VERTEX_ARRAYS;
    }
}

#[inline]
pub fn enable_vertex_attrib_array(
    ctx: &mut Context,
    array_ref: VertexArrayRef,
    index: GLuint,
    enabled: bool,
) -> GlResult {
    validate_attrib_index(index)?;
    // Many applications disable arrays after unbinding the object, which is harmless in the core profile too.
    let handle = if matches!(array_ref, VertexArrayRef::Bound) {
        ctx.vertex.bound
    } else {
        array_ref.find_array(ctx)?
    };
    set_enabled(ctx, handle, index, enabled);
    Ok(())
}

pub fn vertex_attrib_format(
    ctx: &mut Context,
    array_ref: VertexArrayRef,
    index: GLuint,
    spec: AttribFormat,
    offset: GLuint,
) -> GlResult {
    let handle = array_ref.find_array(ctx)?;
    let index = validate_attrib_index(index)?;
    validate_generic_format(ctx, spec)?;
    ensure!(
        offset <= ctx.limits.vertex_attrib_relative_offset,
        INVALID_VALUE,
        "relativeoffset {} exceeds GL_MAX_VERTEX_ATTRIB_RELATIVE_OFFSET {}",
        offset,
        ctx.limits.vertex_attrib_relative_offset
    );
    if ctx.vertex.arrays[handle].attributes[index].relative_offset != offset {
        edit_array(ctx, handle).attributes[index].relative_offset = offset;
    }
    set_format(ctx, handle, index, spec);
    Ok(())
}

pub(crate) fn set_format(
    ctx: &mut Context,
    handle: Handle<VertexArray>,
    index: usize,
    spec: AttribFormat,
) {
    let new = ArrayFormat::new(ctx, spec);
    let array = &mut ctx.vertex.arrays[handle];
    let old = std::mem::replace(&mut array.attributes[index].format, new);
    array.inactive_plans.clear();
    if array.plan.try_change_format(index, old, new) {
        ctx.dirty |= Dirty::VERTEX_FORMATS;
    } else {
        edit_array(ctx, handle);
    }
}

pub fn vertex_attrib_binding(
    ctx: &mut Context,
    array_ref: VertexArrayRef,
    index: GLuint,
    binding: GLuint,
) -> GlResult {
    let handle = array_ref.find_array(ctx)?;
    let index = validate_attrib_index(index)?;
    let binding = validate_binding_index(binding)?;
    edit_array(ctx, handle).attributes[index].binding = binding as u8;
    Ok(())
}

pub fn vertex_binding_divisor(
    ctx: &mut Context,
    array_ref: VertexArrayRef,
    binding: GLuint,
    divisor: GLuint,
) -> GlResult {
    let handle = array_ref.find_array(ctx)?;
    let binding = validate_binding_index(binding)?;
    edit_array(ctx, handle).bindings[binding].divisor = divisor;
    Ok(())
}

pub fn vertex_attrib_divisor(ctx: &mut Context, index: GLuint, divisor: GLuint) -> GlResult {
    validate_attrib_index(index)?;
    vertex_attrib_binding(ctx, VertexArrayRef::Bound, index, index)?;
    vertex_binding_divisor(ctx, VertexArrayRef::Bound, index, divisor)
}

#[inline]
fn set_vertex_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    (handle, index): (Handle<VertexArray>, usize),
    (offset, stride): (isize, GLsizei),
    find: impl FnOnce(&Context, &mut Shared) -> GlResult<Option<Handle<Buffer>>>,
) -> GlResult {
    ensure_non_negative!(offset);
    let stride = validate_stride(ctx, stride)?;
    let new = find(ctx, shared)?;
    let new = Binding {
        buffer: new,
        start: DataPointer::from_offset(offset as usize),
        stride,
        divisor: 0,
    };
    ctx.dirty |= ctx.vertex.arrays[handle].set_binding(shared, index, new);
    Ok(())
}

pub fn bind_vertex_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    array_ref: VertexArrayRef,
    index: GLuint,
    name: GLuint,
    offset: isize,
    stride: GLsizei,
) -> GlResult {
    set_vertex_buffer(
        ctx,
        shared,
        (array_ref.find_array(ctx)?, validate_binding_index(index)?),
        (offset, stride),
        |ctx, shared| {
            let is_valid_name = name == 0 || !ctx.is_es() || shared.buffer.table.is_used(name);
            ensure!(
                is_valid_name,
                INVALID_OPERATION,
                "buffer {} is not a name returned by glGenBuffers",
                name
            );
            find_for_binding(ctx, shared, name)
        },
    )
}

/// If `names` is empty, the bindings are reset to their initial values.
pub fn bind_vertex_buffers(
    ctx: &mut Context,
    shared: &mut Shared,
    array_ref: VertexArrayRef,
    (first, count): (GLuint, GLsizei),
    names: &[GLuint],
    offsets: &[isize],
    strides: &[GLsizei],
) -> GlResult {
    let handle = array_ref.find_array(ctx)?;
    ensure_non_negative!(count);
    ensure!(
        (first as usize).saturating_add(count as usize) <= VERTEX_ATTRIBS,
        INVALID_OPERATION,
        "first {} + count {} exceeds GL_MAX_VERTEX_ATTRIB_BINDINGS {}",
        first,
        count,
        VERTEX_ATTRIBS
    );
    binding::collect_first_error((0..count as usize).map(|item| {
        let (name, layout) = match (names.get(item), offsets.get(item), strides.get(item)) {
            (Some(name), Some(offset), Some(stride)) => (*name, (*offset, *stride)),
            _ => (0, (0, 16)),
        };
        let find = |_: &Context, shared: &mut Shared| {
            (name != 0).then(|| find_buffer(shared, name)).transpose()
        };
        set_vertex_buffer(ctx, shared, (handle, first as usize + item), layout, find)
    }))
}
