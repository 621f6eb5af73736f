//! The `gl*Pointer` commands and client state.

use crate::api::vertex::array::{
    VertexArrayRef, edit_array, set_enabled, set_format, validate_attrib_index,
    validate_generic_format, validate_stride,
};
use crate::context::Context;
use crate::context::buffer::Target;
use crate::core::gl::{self, GLenum, GLint, GLsizei, GLuint};
use crate::core::limits::TEXTURE_COORDS;
use crate::core::{DataPointer, Dirty, Feature, GlResult};
use crate::objects::Shared;
use crate::objects::vertex_array::format::{AttribConversion, AttribFormat, is_packed};
use crate::objects::vertex_array::{
    Binding, COLOR, COLOR_INDEX, EDGE_FLAG, FOG_COORD, NORMAL, POINT_SIZE, POSITION_ARRAY,
    PointerArguments, SECONDARY_COLOR, TEX_COORD,
};

/// Sets an array's format, and points the binding with the same index at the bound `GL_ARRAY_BUFFER`.
/// `validate_format` runs only if the format changes.
#[inline(always)]
fn set_pointer(
    ctx: &mut Context,
    shared: &mut Shared,
    array: usize,
    spec: AttribFormat,
    arguments: PointerArguments,
    validate_format: impl FnOnce(&Context) -> GlResult,
) -> GlResult {
    let old = &ctx.vertex.bound_array().attributes[array];
    let keeps_format = old.format.spec == spec;
    let has_own_binding = usize::from(old.binding) == array && old.relative_offset == 0;
    if !keeps_format {
        validate_format(ctx)?;
    }
    let handle = VertexArrayRef::Bound.find_array(ctx)?;
    let stride = validate_stride(ctx, arguments.stride)?;
    let pointer = arguments.pointer;
    let source = ctx.buffer.bound(Target::Array);
    let start = if source.is_some() {
        DataPointer::from_offset(pointer.offset())
    } else {
        pointer
    };
    let allowed = !start.is_client_memory() || ctx.vertex.is_default_bound();
    ensure!(
        allowed,
        INVALID_OPERATION,
        "pointer {:#x} is in client memory, which needs the default vertex array object",
        pointer.offset()
    );
    if !has_own_binding {
        let attribute = &mut edit_array(ctx, handle).attributes[array];
        attribute.binding = array as u8;
        attribute.relative_offset = 0;
    }
    if !keeps_format {
        set_format(ctx, handle, array, spec);
    }
    let object = &mut ctx.vertex.arrays[handle];
    object.attributes[array].pointer_arguments = arguments;
    let stride = if stride == 0 {
        object.attributes[array].format.bytes.into()
    } else {
        stride
    };
    let new = Binding {
        buffer: source,
        start,
        stride,
        divisor: 0,
    };
    ctx.dirty |= object.set_binding(shared, array, new);
    Ok(())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn vertex_attrib_pointer(
    ctx: &mut Context,
    shared: &mut Shared,
    index: GLuint,
    spec: AttribFormat,
    stride: GLsizei,
    pointer: DataPointer,
) -> GlResult {
    let index = validate_attrib_index(index)?;
    let arguments = PointerArguments { stride, pointer };
    set_pointer(ctx, shared, index, spec, arguments, move |ctx| {
        validate_generic_format(ctx, spec)
    })
}

/// Returns the index of the fixed-function array that the capability `name` enables.
#[inline(always)]
pub(crate) fn get_legacy_array_index(ctx: &Context, name: GLenum) -> GlResult<u32> {
    Ok(match name {
        gl::VERTEX_ARRAY => POSITION_ARRAY,
        gl::NORMAL_ARRAY => NORMAL,
        gl::COLOR_ARRAY => COLOR,
        gl::SECONDARY_COLOR_ARRAY => SECONDARY_COLOR,
        gl::FOG_COORD_ARRAY => FOG_COORD,
        gl::INDEX_ARRAY => COLOR_INDEX,
        gl::EDGE_FLAG_ARRAY => EDGE_FLAG,
        gl::POINT_SIZE_ARRAY_OES if ctx.has(Feature::OES_point_size_array) => POINT_SIZE,
        gl::TEXTURE_COORD_ARRAY => TEX_COORD + ctx.vertex.client_texture,
        _ => fail!(INVALID_ENUM, "invalid array {}", gl::EnumName(name)),
    })
}

/// Validates the format of the fixed-function `array`, whose capability is `name`.
#[inline(never)]
fn validate_legacy_format(ctx: &Context, name: GLenum, array: u32, spec: AttribFormat) -> GlResult {
    let type_ = spec.1;
    let is_color = matches!(array, COLOR | SECONDARY_COLOR);
    let is_valid_type = match type_ {
        gl::FLOAT | gl::DOUBLE => true,
        gl::FIXED => ctx.has(Feature::OES_fixed_point),
        gl::HALF_FLOAT => array != COLOR_INDEX,
        gl::SHORT | gl::INT => array != FOG_COORD,
        gl::BYTE => is_color || array == NORMAL || ctx.has(Feature::OES_byte_coordinates),
        gl::UNSIGNED_BYTE => is_color || matches!(array, COLOR_INDEX | EDGE_FLAG),
        gl::UNSIGNED_SHORT | gl::UNSIGNED_INT => is_color,
        _ => is_packed(type_) && !matches!(array, FOG_COORD | COLOR_INDEX),
    };
    ensure!(
        is_valid_type,
        INVALID_ENUM,
        "invalid type {} for {}",
        gl::EnumName(type_),
        gl::EnumName(name)
    );
    let sizes = match array {
        POSITION_ARRAY => 2..=4,
        NORMAL => 3..=3,
        COLOR | SECONDARY_COLOR => 3..=4,
        _ => 1..=4,
    };
    spec.validate_size(sizes, is_color)
}

/// `glVertexPointer` and the other fixed-function pointer commands. `name` is the array's capability.
#[inline(always)]
pub fn set_legacy_pointer(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLenum,
    (size, type_): (GLint, GLenum),
    stride: GLsizei,
    pointer: DataPointer,
) -> GlResult {
    let array = get_legacy_array_index(ctx, name)?;
    let is_normalized = matches!(array, COLOR | SECONDARY_COLOR | NORMAL);
    let conversion = AttribConversion::from_normalized(is_normalized.into());
    let spec = AttribFormat(size, type_, conversion);
    let arguments = PointerArguments { stride, pointer };
    set_pointer(ctx, shared, array as usize, spec, arguments, move |ctx| {
        validate_legacy_format(ctx, name, array, spec)
    })
}

#[inline]
pub fn enable_client_state(ctx: &mut Context, name: GLenum, enabled: bool) -> GlResult {
    match name {
        gl::PRIMITIVE_RESTART_NV => ctx.draw.restart.enabled = enabled,
        _ => set_enabled(
            ctx,
            ctx.vertex.bound,
            get_legacy_array_index(ctx, name)?,
            enabled,
        ),
    }
    if name == gl::POINT_SIZE_ARRAY_OES {
        ctx.dirty |= Dirty::FIXED_PROGRAM;
    }
    Ok(())
}

/// Returns the index of the texture coordinate set that `GL_TEXTUREi` names.
#[inline]
pub(crate) fn get_texture_coord_index(texture: GLenum) -> GlResult<u32> {
    let set = texture.wrapping_sub(gl::TEXTURE0);
    ensure!(
        set < TEXTURE_COORDS as u32,
        INVALID_ENUM,
        "texture {} is not GL_TEXTUREi with i below GL_MAX_TEXTURE_COORDS {}",
        gl::EnumName(texture),
        TEXTURE_COORDS
    );
    Ok(set)
}

pub fn client_active_texture(ctx: &mut Context, texture: GLenum) -> GlResult {
    ctx.vertex.client_texture = get_texture_coord_index(texture)?;
    Ok(())
}

pub fn interleaved_arrays(
    ctx: &mut Context,
    shared: &mut Shared,
    format: GLenum,
    stride: GLsizei,
    pointer: DataPointer,
) -> GlResult {
    use gl::{FLOAT, UNSIGNED_BYTE};
    // The sizes of the texture coordinates, color, normal and position, and the type of the color.
    let (sizes, color_type) = match format {
        gl::V2F => ([0, 0, 0, 2], FLOAT),
        gl::V3F => ([0, 0, 0, 3], FLOAT),
        gl::C4UB_V2F => ([0, 4, 0, 2], UNSIGNED_BYTE),
        gl::C4UB_V3F => ([0, 4, 0, 3], UNSIGNED_BYTE),
        gl::C3F_V3F => ([0, 3, 0, 3], FLOAT),
        gl::N3F_V3F => ([0, 0, 3, 3], FLOAT),
        gl::C4F_N3F_V3F => ([0, 4, 3, 3], FLOAT),
        gl::T2F_V3F => ([2, 0, 0, 3], FLOAT),
        gl::T4F_V4F => ([4, 0, 0, 4], FLOAT),
        gl::T2F_C4UB_V3F => ([2, 4, 0, 3], UNSIGNED_BYTE),
        gl::T2F_C3F_V3F => ([2, 3, 0, 3], FLOAT),
        gl::T2F_N3F_V3F => ([2, 0, 3, 3], FLOAT),
        gl::T2F_C4F_N3F_V3F => ([2, 4, 3, 3], FLOAT),
        gl::T4F_C4F_N3F_V4F => ([4, 4, 3, 4], FLOAT),
        _ => fail!(INVALID_ENUM, "invalid format {}", gl::EnumName(format)),
    };
    validate_stride(ctx, stride)?;
    let parts = [
        gl::TEXTURE_COORD_ARRAY,
        gl::COLOR_ARRAY,
        gl::NORMAL_ARRAY,
        gl::VERTEX_ARRAY,
    ];
    let formats: [_; 4] =
        std::array::from_fn(|part| (sizes[part], [FLOAT, color_type, FLOAT, FLOAT][part]));
    let bytes = |(size, type_): (GLint, GLenum)| size * if type_ == FLOAT { 4 } else { 1 };
    let stride = if stride == 0 {
        formats.map(bytes).iter().sum()
    } else {
        stride
    };
    let mut pointer = pointer;
    for (name, format) in parts.into_iter().zip(formats) {
        if format.0 > 0 {
            set_legacy_pointer(ctx, shared, name, format, stride, pointer)?;
        }
        enable_client_state(ctx, name, format.0 > 0)?;
        pointer = pointer.wrapping_add(bytes(format) as usize);
    }
    let others = [
        gl::EDGE_FLAG_ARRAY,
        gl::INDEX_ARRAY,
        gl::SECONDARY_COLOR_ARRAY,
        gl::FOG_COORD_ARRAY,
    ];
    others
        .into_iter()
        .try_for_each(|name| enable_client_state(ctx, name, false))
}

/// `glLockArraysEXT` is a hint, so the range is only stored for queries.
pub fn lock_arrays(ctx: &mut Context, first: GLint, count: GLsizei) -> GlResult {
    ensure_non_negative!(first);
    ensure!(count > 0, INVALID_VALUE, "count {} is not positive", count);
    ensure!(
        ctx.vertex.locked.is_none(),
        INVALID_OPERATION,
        "the arrays are already locked"
    );
    ctx.vertex.locked = Some([first, count]);
    Ok(())
}

pub fn unlock_arrays(ctx: &mut Context) -> GlResult {
    ctx.vertex
        .locked
        .take()
        .map(drop)
        .ok_or(error!(INVALID_OPERATION, "the arrays are not locked"))
}
