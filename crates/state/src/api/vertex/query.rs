//! Queries of vertex arrays and current attributes.

use crate::api::enable::Flag;
use crate::api::fixed_function::matrix::get_active_tex_coord_unit;
use crate::api::get::Parameter;
use crate::api::get::value::{Scalar, Value};
use crate::api::vertex::array::{VertexArrayRef, validate_attrib_index};
use crate::api::vertex::pointer::{self, get_legacy_array_index};
use crate::context::Context;
use crate::context::enable::Enable;
use crate::core::gl::{self, GLenum, GLuint};
use crate::core::limits::VERTEX_ATTRIBS;
use crate::core::{Api, DataPointer, Feature, GlResult};
use crate::objects::Shared;
use crate::objects::vertex_array::format::AttribConversion;
use crate::objects::vertex_array::{
    self, Attribute, COLOR, COLOR_INDEX, EDGE_FLAG, FOG_COORD, NORMAL, SECONDARY_COLOR, TEX_COORD,
    VertexArray,
};

fn get_array_parameter(
    ctx: &Context,
    shared: &Shared,
    array: &VertexArray,
    index: usize,
    pname: GLenum,
) -> GlResult<Value> {
    let attribute = &array.attributes[index];
    let spec = attribute.format.spec;
    let binding = &array.bindings[usize::from(attribute.binding)];
    let is_gl_or_es3 = ctx.has_any(&[Feature::GL, Feature::ES30]);
    let has_attrib_binding = ctx.has_any(&[Feature::ARB_vertex_attrib_binding, Feature::ES31]);
    Ok(match pname {
        gl::VERTEX_ATTRIB_ARRAY_ENABLED => array.is_enabled(index as u32).into(),
        gl::VERTEX_ATTRIB_ARRAY_SIZE => spec.0.into(),
        gl::VERTEX_ATTRIB_ARRAY_TYPE => spec.1.into(),
        gl::VERTEX_ATTRIB_ARRAY_STRIDE => attribute.pointer_arguments.stride.into(),
        gl::VERTEX_ATTRIB_ARRAY_NORMALIZED => (spec.2 == AttribConversion::Normalized).into(),
        gl::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING => {
            shared.buffer.table.name_or_zero(binding.buffer).into()
        }
        gl::VERTEX_ATTRIB_ARRAY_INTEGER if is_gl_or_es3 => {
            (spec.2 == AttribConversion::Integer).into()
        }
        gl::VERTEX_ATTRIB_ARRAY_LONG if !ctx.is_es() => (spec.2 == AttribConversion::Double).into(),
        gl::VERTEX_ATTRIB_ARRAY_DIVISOR if is_gl_or_es3 => binding.divisor.into(),
        gl::VERTEX_ATTRIB_BINDING if has_attrib_binding => attribute.binding.into(),
        gl::VERTEX_ATTRIB_RELATIVE_OFFSET if has_attrib_binding => attribute.relative_offset.into(),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    })
}

/// `class` selects the type in which the current value is read.
pub fn get_vertex_attrib(
    ctx: &Context,
    shared: &Shared,
    index: GLuint,
    pname: GLenum,
    class: AttribConversion,
) -> GlResult<Value> {
    let array = validate_attrib_index(index)?;
    if pname != gl::CURRENT_VERTEX_ATTRIB {
        return get_array_parameter(ctx, shared, ctx.vertex.bound_array(), array, pname);
    }
    ensure!(
        index != 0 || ctx.api != Api::Compatibility,
        INVALID_OPERATION,
        "index 0 has no GL_CURRENT_VERTEX_ATTRIB in the compatibility profile"
    );
    Ok(match class {
        AttribConversion::Integer => ctx.vertex.current.0[array].map(Scalar::Bits).into(),
        AttribConversion::Double => ctx.vertex.current.get_doubles(index).into(),
        _ => ctx.vertex.current.get_floats(index).into(),
    })
}

/// `glGetVertexAttribLui64vARB`, which returns the bits of a 64-bit current value.
pub fn get_vertex_attrib_ui64(
    ctx: &Context,
    shared: &Shared,
    index: GLuint,
    pname: GLenum,
) -> GlResult<Vec<u64>> {
    let value = get_vertex_attrib(ctx, shared, index, pname, AttribConversion::Double)?;
    Ok(if pname == gl::CURRENT_VERTEX_ATTRIB {
        ctx.vertex
            .current
            .get_doubles(index)
            .map(f64::to_bits)
            .into()
    } else {
        value.into_converted().collect()
    })
}

pub fn get_vertex_attrib_pointer(
    ctx: &Context,
    index: GLuint,
    pname: GLenum,
) -> GlResult<DataPointer> {
    let index = validate_attrib_index(index)?;
    ensure!(
        pname == gl::VERTEX_ATTRIB_ARRAY_POINTER,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    Ok(ctx.vertex.bound_array().attributes[index]
        .pointer_arguments
        .pointer)
}

pub fn get_vertex_array(
    ctx: &Context,
    shared: &Shared,
    array: GLuint,
    pname: GLenum,
) -> GlResult<Value> {
    let array = &ctx.vertex.arrays[VertexArrayRef::Named(array).find_array(ctx)?];
    ensure!(
        pname == gl::ELEMENT_ARRAY_BUFFER_BINDING,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    Ok(shared.buffer.table.name_or_zero(array.elements).into())
}

pub fn get_vertex_array_indexed(
    ctx: &Context,
    shared: &Shared,
    array: GLuint,
    index: GLuint,
    pname: GLenum,
) -> GlResult<Value> {
    let array = &ctx.vertex.arrays[VertexArrayRef::Named(array).find_array(ctx)?];
    let index = validate_attrib_index(index)?;
    let binding = &array.bindings[index];
    Ok(match pname {
        gl::VERTEX_BINDING_OFFSET => binding.offset().into(),
        gl::VERTEX_BINDING_STRIDE => binding.stride.into(),
        gl::VERTEX_BINDING_DIVISOR => binding.divisor.into(),
        gl::VERTEX_BINDING_BUFFER => shared.buffer.table.name_or_zero(binding.buffer).into(),
        _ => get_array_parameter(ctx, shared, array, index, pname)?,
    })
}

pub fn get_vertex_array_indexed64(
    ctx: &Context,
    shared: &Shared,
    array: GLuint,
    index: GLuint,
    pname: GLenum,
) -> GlResult<Value> {
    VertexArrayRef::Named(array).find_array(ctx)?;
    ensure!(
        pname == gl::VERTEX_BINDING_OFFSET,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    get_vertex_array_indexed(ctx, shared, array, index, pname)
}

/// Returns the pointer of a fixed-function array for `glGetPointerv`, or `None` for any other `pname`.
pub fn get_legacy_pointer(ctx: &Context, pname: GLenum) -> Option<DataPointer> {
    let array = match pname {
        gl::VERTEX_ARRAY_POINTER => gl::VERTEX_ARRAY,
        gl::NORMAL_ARRAY_POINTER => gl::NORMAL_ARRAY,
        gl::COLOR_ARRAY_POINTER => gl::COLOR_ARRAY,
        gl::SECONDARY_COLOR_ARRAY_POINTER => gl::SECONDARY_COLOR_ARRAY,
        gl::FOG_COORD_ARRAY_POINTER => gl::FOG_COORD_ARRAY,
        gl::INDEX_ARRAY_POINTER => gl::INDEX_ARRAY,
        gl::EDGE_FLAG_ARRAY_POINTER => gl::EDGE_FLAG_ARRAY,
        gl::POINT_SIZE_ARRAY_POINTER_OES => gl::POINT_SIZE_ARRAY_OES,
        gl::TEXTURE_COORD_ARRAY_POINTER => gl::TEXTURE_COORD_ARRAY,
        _ => return None,
    };
    Some(
        get_legacy_attribute(ctx, array)
            .ok()
            .filter(|_| ctx.api == Api::Compatibility)?
            .pointer_arguments
            .pointer,
    )
}

fn get_legacy_attribute(ctx: &Context, name: GLenum) -> GlResult<&Attribute> {
    Ok(&ctx.vertex.bound_array().attributes[get_legacy_array_index(ctx, name)? as usize])
}

struct ClientArray<'a>(&'a mut Context, GLenum);

impl Flag for ClientArray<'_> {
    fn exchange(&mut self, new: Option<bool>) -> bool {
        let old = get_legacy_array_index(self.0, self.1)
            .is_ok_and(|array| self.0.vertex.bound_array().is_enabled(array));
        let is_valid_array =
            pointer::enable_client_state(self.0, self.1, new.unwrap_or(old)).is_ok();
        is_valid_array && old
    }
}

fn get_buffer_name(ctx: &Context, shared: &Shared, binding: usize) -> GLuint {
    shared
        .buffer
        .table
        .name_or_zero(ctx.vertex.bound_array().bindings[binding].buffer)
}

fn get_current_texture_coords(ctx: &Context) -> GlResult<[f32; 4]> {
    let unit = get_active_tex_coord_unit(ctx)?;
    Ok(ctx.vertex.current.get_floats(TEX_COORD + unit as u32))
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    VERTEX_ARRAY_BINDING [GL ES] => ctx.vertex.arrays.name(ctx.vertex.bound);
    ELEMENT_ARRAY_BUFFER_BINDING [GL ES] => shared.buffer.table.name_or_zero(ctx.vertex.bound_array().elements);
    VERTEX_BINDING_BUFFER [ARB_vertex_attrib_binding ES31] for VERTEX_ATTRIBS => get_buffer_name(ctx, shared, index);
    VERTEX_BINDING_OFFSET [ARB_vertex_attrib_binding ES31] for VERTEX_ATTRIBS => ctx.vertex.bound_array().bindings[index].offset();
    VERTEX_BINDING_STRIDE [ARB_vertex_attrib_binding ES31] for VERTEX_ATTRIBS => ctx.vertex.bound_array().bindings[index].stride;
    VERTEX_BINDING_DIVISOR [ARB_vertex_attrib_binding ES31] for VERTEX_ATTRIBS => ctx.vertex.bound_array().bindings[index].divisor;

    POINT_SIZE_ARRAY_TYPE_OES [OES_point_size_array] => get_legacy_attribute(ctx, gl::POINT_SIZE_ARRAY_OES)?.format.spec.1;
    POINT_SIZE_ARRAY_STRIDE_OES [OES_point_size_array] => get_legacy_attribute(ctx, gl::POINT_SIZE_ARRAY_OES)?.pointer_arguments.stride;
    POINT_SIZE_ARRAY_BUFFER_BINDING_OES [OES_point_size_array] => get_buffer_name(ctx, shared, vertex_array::POINT_SIZE as usize);

    CURRENT_COLOR [COMPAT] => Value::normalized(ctx.vertex.current.get_floats(COLOR));
    CURRENT_SECONDARY_COLOR [COMPAT] => Value::normalized(ctx.vertex.current.get_floats(SECONDARY_COLOR));
    CURRENT_NORMAL [COMPAT] => Value::normalized(ctx.vertex.current.get_floats(NORMAL).into_iter().take(3));
    CURRENT_TEXTURE_COORDS [COMPAT] => get_current_texture_coords(ctx)?;
    CURRENT_FOG_COORD [COMPAT] => ctx.vertex.current.get_floats(FOG_COORD)[0];
    CURRENT_INDEX [COMPAT] => ctx.vertex.current.get_floats(COLOR_INDEX)[0];
    EDGE_FLAG [COMPAT] => ctx.vertex.current.get_floats(EDGE_FLAG)[0] != 0.0;

    CLIENT_ACTIVE_TEXTURE [COMPAT] => gl::TEXTURE0 + ctx.vertex.client_texture;
    ARRAY_ELEMENT_LOCK_FIRST_EXT [EXT_compiled_vertex_array] => ctx.vertex.locked.unwrap_or_default()[0];
    ARRAY_ELEMENT_LOCK_COUNT_EXT [EXT_compiled_vertex_array] => ctx.vertex.locked.unwrap_or_default()[1];
    VERTEX_ARRAY_SIZE [COMPAT] => get_legacy_attribute(ctx, gl::VERTEX_ARRAY)?.format.spec.0;
    VERTEX_ARRAY_TYPE [COMPAT] => get_legacy_attribute(ctx, gl::VERTEX_ARRAY)?.format.spec.1;
    VERTEX_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::VERTEX_ARRAY)?.pointer_arguments.stride;
    VERTEX_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::VERTEX_ARRAY)? as usize);
    VERTEX_ARRAY_COUNT_EXT [EXT_vertex_array] => 0;
    NORMAL_ARRAY_TYPE [COMPAT] => get_legacy_attribute(ctx, gl::NORMAL_ARRAY)?.format.spec.1;
    NORMAL_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::NORMAL_ARRAY)?.pointer_arguments.stride;
    NORMAL_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::NORMAL_ARRAY)? as usize);
    NORMAL_ARRAY_COUNT_EXT [EXT_vertex_array] => 0;
    COLOR_ARRAY_SIZE [COMPAT] => get_legacy_attribute(ctx, gl::COLOR_ARRAY)?.format.spec.0;
    COLOR_ARRAY_TYPE [COMPAT] => get_legacy_attribute(ctx, gl::COLOR_ARRAY)?.format.spec.1;
    COLOR_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::COLOR_ARRAY)?.pointer_arguments.stride;
    COLOR_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::COLOR_ARRAY)? as usize);
    COLOR_ARRAY_COUNT_EXT [EXT_vertex_array] => 0;
    SECONDARY_COLOR_ARRAY_SIZE [COMPAT] => get_legacy_attribute(ctx, gl::SECONDARY_COLOR_ARRAY)?.format.spec.0;
    SECONDARY_COLOR_ARRAY_TYPE [COMPAT] => get_legacy_attribute(ctx, gl::SECONDARY_COLOR_ARRAY)?.format.spec.1;
    SECONDARY_COLOR_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::SECONDARY_COLOR_ARRAY)?.pointer_arguments.stride;
    SECONDARY_COLOR_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::SECONDARY_COLOR_ARRAY)? as usize);
    FOG_COORD_ARRAY_TYPE [COMPAT] => get_legacy_attribute(ctx, gl::FOG_COORD_ARRAY)?.format.spec.1;
    FOG_COORD_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::FOG_COORD_ARRAY)?.pointer_arguments.stride;
    FOG_COORD_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::FOG_COORD_ARRAY)? as usize);
    INDEX_ARRAY_TYPE [COMPAT] => get_legacy_attribute(ctx, gl::INDEX_ARRAY)?.format.spec.1;
    INDEX_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::INDEX_ARRAY)?.pointer_arguments.stride;
    INDEX_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::INDEX_ARRAY)? as usize);
    INDEX_ARRAY_COUNT_EXT [EXT_vertex_array] => 0;
    EDGE_FLAG_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::EDGE_FLAG_ARRAY)?.pointer_arguments.stride;
    EDGE_FLAG_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::EDGE_FLAG_ARRAY)? as usize);
    EDGE_FLAG_ARRAY_COUNT_EXT [EXT_vertex_array] => 0;
    TEXTURE_COORD_ARRAY_SIZE [COMPAT] => get_legacy_attribute(ctx, gl::TEXTURE_COORD_ARRAY)?.format.spec.0;
    TEXTURE_COORD_ARRAY_TYPE [COMPAT] => get_legacy_attribute(ctx, gl::TEXTURE_COORD_ARRAY)?.format.spec.1;
    TEXTURE_COORD_ARRAY_STRIDE [COMPAT] => get_legacy_attribute(ctx, gl::TEXTURE_COORD_ARRAY)?.pointer_arguments.stride;
    TEXTURE_COORD_ARRAY_BUFFER_BINDING [COMPAT] => get_buffer_name(ctx, shared, get_legacy_array_index(ctx, gl::TEXTURE_COORD_ARRAY)? as usize);
    TEXTURE_COORD_ARRAY_COUNT_EXT [EXT_vertex_array] => 0;
};

pub(crate) static ENABLES: &[Enable] = enables! { |ctx, index|
    POINT_SIZE_ARRAY_OES [OES_point_size_array] Client(1) => ClientArray(ctx, gl::POINT_SIZE_ARRAY_OES);
    VERTEX_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::VERTEX_ARRAY);
    NORMAL_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::NORMAL_ARRAY);
    COLOR_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::COLOR_ARRAY);
    SECONDARY_COLOR_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::SECONDARY_COLOR_ARRAY);
    FOG_COORD_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::FOG_COORD_ARRAY);
    INDEX_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::INDEX_ARRAY);
    EDGE_FLAG_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::EDGE_FLAG_ARRAY);
    TEXTURE_COORD_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::TEXTURE_COORD_ARRAY);
};
