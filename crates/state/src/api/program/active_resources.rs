//! The `glGetActive*` queries, implemented on top of the program interface queries.

use crate::api::get::value::Value;
use crate::api::program::resource::Interface;
use crate::api::program::{StageNames, get_supported_stages, object, validate_buf_size};
use crate::context::Context;
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::core::{Feature, GlResult};
use crate::objects::Shared;

/// Returns the name, size and type of an attribute, uniform or transform feedback varying.
pub fn get_active_variable<'a>(
    ctx: &Context,
    shared: &'a mut Shared,
    program: GLuint,
    interface: Interface,
    index: GLuint,
    buf_size: i32,
) -> GlResult<(&'a str, GLint, GLenum)> {
    let linked = object::get_linked_or_empty(shared, program)?;
    validate_buf_size(buf_size)?;
    let resource = interface.find_by_index(linked, index)?;
    let name = resource.name().unwrap_or_default();
    Ok((
        name,
        resource.get_integer_property(ctx, gl::ARRAY_SIZE)?,
        resource.get_integer_property(ctx, gl::TYPE)? as GLenum,
    ))
}

pub fn get_uniform_indices(
    shared: &mut Shared,
    program: GLuint,
    count: i32,
    names: &[&[u8]],
) -> GlResult<Vec<GLuint>> {
    let linked = object::get_linked_or_empty(shared, program)?;
    ensure!(
        count >= 0,
        INVALID_VALUE,
        "uniformCount {} is negative",
        count
    );
    Ok(names
        .iter()
        .map(|name| Interface::Uniform.get_index_by_name(linked, name))
        .collect())
}

pub fn get_active_uniforms(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    count: i32,
    indices: &[GLuint],
    pname: GLenum,
) -> GlResult<Vec<GLint>> {
    let linked = object::get_linked_or_empty(shared, program)?;
    ensure!(
        count >= 0,
        INVALID_VALUE,
        "uniformCount {} is negative",
        count
    );
    let uniforms = indices
        .iter()
        .map(|&index| Interface::Uniform.find_by_index(linked, index))
        .collect::<GlResult<Vec<_>>>()?;
    let property = match pname {
        gl::UNIFORM_TYPE => gl::TYPE,
        gl::UNIFORM_SIZE => gl::ARRAY_SIZE,
        gl::UNIFORM_NAME_LENGTH => gl::NAME_LENGTH,
        gl::UNIFORM_BLOCK_INDEX => gl::BLOCK_INDEX,
        gl::UNIFORM_OFFSET => gl::OFFSET,
        gl::UNIFORM_ARRAY_STRIDE => gl::ARRAY_STRIDE,
        gl::UNIFORM_MATRIX_STRIDE => gl::MATRIX_STRIDE,
        gl::UNIFORM_IS_ROW_MAJOR => gl::IS_ROW_MAJOR,
        gl::UNIFORM_ATOMIC_COUNTER_BUFFER_INDEX if ctx.has(Feature::ARB_shader_atomic_counters) => {
            gl::ATOMIC_COUNTER_BUFFER_INDEX
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    };
    uniforms
        .into_iter()
        .map(|uniform| uniform.get_integer_property(ctx, property))
        .collect()
}

/// Maps each `pname` of a uniform block or atomic counter buffer to the equivalent resource property.
const BUFFER_PARAMETERS: [(Interface, GLenum, GLenum); 9] = [
    (
        Interface::UniformBlock,
        gl::UNIFORM_BLOCK_BINDING,
        gl::BUFFER_BINDING,
    ),
    (
        Interface::UniformBlock,
        gl::UNIFORM_BLOCK_DATA_SIZE,
        gl::BUFFER_DATA_SIZE,
    ),
    (
        Interface::UniformBlock,
        gl::UNIFORM_BLOCK_NAME_LENGTH,
        gl::NAME_LENGTH,
    ),
    (
        Interface::UniformBlock,
        gl::UNIFORM_BLOCK_ACTIVE_UNIFORMS,
        gl::NUM_ACTIVE_VARIABLES,
    ),
    (
        Interface::UniformBlock,
        gl::UNIFORM_BLOCK_ACTIVE_UNIFORM_INDICES,
        gl::ACTIVE_VARIABLES,
    ),
    (
        Interface::CounterBuffer,
        gl::ATOMIC_COUNTER_BUFFER_BINDING,
        gl::BUFFER_BINDING,
    ),
    (
        Interface::CounterBuffer,
        gl::ATOMIC_COUNTER_BUFFER_DATA_SIZE,
        gl::BUFFER_DATA_SIZE,
    ),
    (
        Interface::CounterBuffer,
        gl::ATOMIC_COUNTER_BUFFER_ACTIVE_ATOMIC_COUNTERS,
        gl::NUM_ACTIVE_VARIABLES,
    ),
    (
        Interface::CounterBuffer,
        gl::ATOMIC_COUNTER_BUFFER_ACTIVE_ATOMIC_COUNTER_INDICES,
        gl::ACTIVE_VARIABLES,
    ),
];

/// `glGetActiveUniformBlockiv` and `glGetActiveAtomicCounterBufferiv`.
pub fn get_active_buffer_parameter(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    interface: Interface,
    index: GLuint,
    pname: GLenum,
) -> GlResult<Value> {
    let buffer = interface.find_by_index(object::get_linked_or_empty(shared, program)?, index)?;
    let listed = BUFFER_PARAMETERS
        .iter()
        .find(|entry| (entry.0, entry.1) == (interface, pname))
        .map(|entry| entry.2);
    let get_referenced_enum = |names: &StageNames| {
        if interface == Interface::UniformBlock {
            names.block_referenced
        } else {
            names.counter_buffer_referenced
        }
    };
    let referenced = get_supported_stages(ctx)
        .find(|names| get_referenced_enum(names) == pname)
        .map(|names| names.referenced);
    buffer.get_property(
        ctx,
        listed
            .or(referenced)
            .ok_or_else(|| error!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)))?,
    )
}
