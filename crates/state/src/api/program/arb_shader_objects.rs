//! The `ARB_shader_objects` commands that accept either a shader or a program handle.

use crate::api::program::{object, parameter, shader};
use crate::context::Context;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::objects::Shared;

fn is_shader(shared: &Shared, name: GLuint) -> bool {
    shared.program.shaders.lookup(name).is_some()
}

pub fn delete_object(shared: &mut Shared, name: GLuint) -> GlResult {
    if is_shader(shared, name) {
        shader::delete_shader(shared, name)
    } else {
        object::delete_program(shared, name)
    }
}

pub fn get_handle(ctx: &Context, shared: &Shared, pname: GLenum) -> GlResult<GLuint> {
    ensure!(
        pname == gl::PROGRAM_OBJECT_ARB,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    Ok(shared
        .program
        .programs
        .name_or_zero(ctx.program.current_program))
}

pub fn get_object_parameter(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    pname: GLenum,
) -> GlResult<GLint> {
    match (pname, is_shader(shared, name)) {
        (gl::OBJECT_TYPE_ARB, true) => Ok(gl::SHADER_OBJECT_ARB as GLint),
        (gl::OBJECT_TYPE_ARB, false) => {
            object::find_program(&shared.program, name).map(|_| gl::PROGRAM_OBJECT_ARB as GLint)
        }
        (_, true) => shader::get_shader_parameter(ctx, shared, name, pname),
        (_, false) => Ok(parameter::get_program_parameter(ctx, shared, name, pname)?
            .into_converted()
            .next()
            .unwrap_or(0)),
    }
}

pub fn get_info_log(shared: &mut Shared, name: GLuint, buf_size: i32) -> GlResult<&str> {
    if is_shader(shared, name) {
        shader::get_shader_info_log(shared, name, buf_size)
    } else {
        object::get_program_info_log(shared, name, buf_size)
    }
}
