//! The commands that select and query subroutines.

use vitriol_ir::Stage;

use crate::api::get::value::Value;
use crate::api::program::resource::Interface;
use crate::api::program::{get_shader_stage, object};
use crate::context::Context;
use crate::context::program::get_application_stage;
use crate::context::program::subroutine::get_selected_indices;
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;
use crate::objects::program::executable::ProgramExecutable;

fn get_active_selection<'a>(
    ctx: &'a mut Context,
    shared: &'a Shared,
    shader_type: GLenum,
) -> GlResult<(Stage, &'a ProgramExecutable, &'a mut [u32])> {
    let stage = get_shader_stage(ctx, shader_type)?;
    let handle = get_application_stage(ctx, shared, stage).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "no program is active for shadertype {}",
            gl::EnumName(shader_type)
        )
    })?;
    let linked = &shared.program.linked[handle];
    Ok((
        stage,
        linked,
        get_selected_indices(
            &mut ctx.program.subroutine_selections[stage as usize],
            handle,
            linked,
            stage,
        ),
    ))
}

pub fn uniform_subroutines(
    ctx: &mut Context,
    shared: &Shared,
    shader_type: GLenum,
    count: i32,
    indices: &[GLuint],
) -> GlResult {
    let (stage, linked, selection) = get_active_selection(ctx, shared, shader_type)?;
    ensure_non_negative!(count);
    ensure!(
        indices.len() == selection.len(),
        INVALID_VALUE,
        "count {} is not GL_ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS {}",
        indices.len(),
        selection.len()
    );
    let resources = &linked.reflection.per_stage[stage as usize];
    for uniform in &resources.subroutine_uniforms {
        for index in uniform
            .locations()
            .map(|location| indices[location as usize])
        {
            let exists = resources
                .subroutines
                .iter()
                .any(|subroutine| subroutine.index == index);
            ensure!(
                exists,
                INVALID_VALUE,
                "index {} is not an active subroutine",
                index
            );
            ensure!(
                uniform.compatible.contains(&index),
                INVALID_OPERATION,
                "subroutine {} is not compatible with uniform {:?}",
                index,
                &uniform.name
            );
        }
    }
    selection.copy_from_slice(indices);
    ctx.dirty |= Dirty::PROGRAM;
    Ok(())
}

pub fn get_uniform_subroutine(
    ctx: &mut Context,
    shared: &Shared,
    shader_type: GLenum,
    location: GLint,
) -> GlResult<GLuint> {
    let (_, _, selection) = get_active_selection(ctx, shared, shader_type)?;
    selection.get(location as usize).copied().ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "location {} is not below GL_ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS {}",
            location,
            selection.len()
        )
    })
}

pub fn get_subroutine_interface(ctx: &Context, shader_type: GLenum) -> GlResult<Interface> {
    get_shader_stage(ctx, shader_type).map(Interface::Subroutine)
}

pub fn get_uniform_interface(ctx: &Context, shader_type: GLenum) -> GlResult<Interface> {
    get_shader_stage(ctx, shader_type).map(Interface::SubroutineUniform)
}

pub fn get_program_stage(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    shader_type: GLenum,
    pname: GLenum,
) -> GlResult<GLint> {
    let stage = get_shader_stage(ctx, shader_type)?;
    let linked = object::get_linked_or_empty(shared, program)?;
    let functions = Interface::Subroutine(stage);
    let uniforms = Interface::SubroutineUniform(stage);
    Ok(match pname {
        gl::ACTIVE_SUBROUTINES => functions.count_resources(linked),
        gl::ACTIVE_SUBROUTINE_MAX_LENGTH => functions.get_max_name_length(linked),
        gl::ACTIVE_SUBROUTINE_UNIFORMS => uniforms.count_resources(linked),
        gl::ACTIVE_SUBROUTINE_UNIFORM_MAX_LENGTH => uniforms.get_max_name_length(linked),
        gl::ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS => {
            object::get_linked(shared, program)?.reflection.per_stage[stage as usize]
                .subroutine_location_count() as usize
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    } as GLint)
}

pub fn get_active_subroutine_uniform(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    shader_type: GLenum,
    index: GLuint,
    pname: GLenum,
) -> GlResult<Value> {
    let resource = get_uniform_interface(ctx, shader_type)?
        .find_by_index(object::get_linked_or_empty(shared, program)?, index)?;
    let property = match pname {
        gl::NUM_COMPATIBLE_SUBROUTINES | gl::COMPATIBLE_SUBROUTINES => pname,
        gl::UNIFORM_SIZE => gl::ARRAY_SIZE,
        gl::UNIFORM_NAME_LENGTH => gl::NAME_LENGTH,
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    };
    resource.get_property(ctx, property)
}
