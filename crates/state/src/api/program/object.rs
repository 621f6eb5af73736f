//! The commands of program objects: attached shaders, pre-link settings and `glUseProgram`.

use vitriol_link as link;

use crate::api::program::{ACTIVE_PROGRAM_DIRTY, parameter, shader, validate_buf_size};
use crate::context::program::subroutine;
use crate::context::{Context, UnlockedContext, transform_feedback};
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::core::{Dirty, Feature, GlResult, Handle, limits};
use crate::objects::Shared;
use crate::objects::program::executable::ProgramExecutable;
use crate::objects::program::{
    self, Program, ProgramObjects, set_reference, validate, wait_for_link,
};

#[inline]
pub(crate) fn find_program(objects: &ProgramObjects, name: GLuint) -> GlResult<Handle<Program>> {
    objects
        .programs
        .lookup(name)
        .ok_or_else(|| match objects.shaders.lookup(name) {
            Some(_) => error!(
                INVALID_OPERATION,
                "{} is the name of a shader, not a program", name
            ),
            None => error!(
                INVALID_VALUE,
                "{} is not the name of a program object", name
            ),
        })
}

pub(crate) fn get_program_mut(shared: &mut Shared, name: GLuint) -> GlResult<&mut Program> {
    let program = find_program(&shared.program, name)?;
    Ok(&mut shared.program.programs[program])
}

/// Finds a program and waits for its pending link, for commands that depend on the result.
pub(crate) fn find_after_link(
    objects: &mut ProgramObjects,
    name: GLuint,
) -> GlResult<Handle<Program>> {
    let program = find_program(objects, name)?;
    if objects.programs[program].link.is_some() {
        wait_for_link(objects, program)?;
    }
    Ok(program)
}

fn get_mut_after_link(shared: &mut Shared, name: GLuint) -> GlResult<&mut Program> {
    let program = find_after_link(&mut shared.program, name)?;
    Ok(&mut shared.program.programs[program])
}

#[inline(always)]
pub(crate) fn require_link(
    objects: &mut ProgramObjects,
    program: Handle<Program>,
) -> GlResult<Handle<ProgramExecutable>> {
    match objects.programs[program].get_valid_link() {
        Some(linked) => Ok(linked),
        None => wait_for_valid_link(objects, program),
    }
}

#[cold]
#[inline(never)]
fn wait_for_valid_link(
    objects: &mut ProgramObjects,
    program: Handle<Program>,
) -> GlResult<Handle<ProgramExecutable>> {
    wait_for_link(objects, program)?;
    objects.programs[program].get_valid_link().ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "program {} is not successfully linked",
            objects.programs.name(program)
        )
    })
}

/// A linked program, or `None` for the name zero.
#[inline]
pub(crate) fn find_linked_or_zero(
    objects: &mut ProgramObjects,
    name: GLuint,
) -> GlResult<Option<Handle<Program>>> {
    let program = (name != 0)
        .then(|| find_program(objects, name))
        .transpose()?;
    program
        .map(|program| require_link(objects, program).map(|_| program))
        .transpose()
}

/// Returns the link result of program `name`, which must be successfully linked.
pub(crate) fn get_linked(shared: &mut Shared, name: GLuint) -> GlResult<&ProgramExecutable> {
    let objects = &mut shared.program;
    let linked = require_link(objects, find_program(objects, name)?)?;
    Ok(&objects.linked[linked])
}

/// Returns the link result of program `name`, or an empty one if it is not successfully linked.
pub(crate) fn get_linked_or_empty(
    shared: &mut Shared,
    name: GLuint,
) -> GlResult<&ProgramExecutable> {
    let program = find_after_link(&mut shared.program, name)?;
    Ok(get_link_result(&shared.program, program))
}

pub(crate) fn get_link_result(
    objects: &ProgramObjects,
    program: Handle<Program>,
) -> &ProgramExecutable {
    objects.programs[program]
        .get_valid_link()
        .map_or(&objects.unlinked, |linked| &objects.linked[linked])
}

pub fn create_program(shared: &mut Shared) -> GLuint {
    shared.program.programs.create_named(Program::default()).0
}

/// The program keeps its name while it is in use.
pub fn delete_program(shared: &mut Shared, name: GLuint) -> GlResult {
    if name != 0 {
        let program = find_program(&shared.program, name)?;
        if !std::mem::replace(&mut shared.program.programs[program].deleted, true) {
            set_reference(&mut shared.program, &mut Some(program), None);
        }
    }
    Ok(())
}

pub fn attach_shader(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    shader: GLuint,
) -> GlResult {
    let objects = &mut shared.program;
    let program = find_program(objects, program)?;
    let shader = shader::find_shader(objects, shader)?;
    let attached = &mut objects.programs[program].shaders;
    ensure!(
        !attached.contains(&shader),
        INVALID_OPERATION,
        "shader {} is already attached",
        objects.shaders.name(shader)
    );
    let has_stage = || {
        attached
            .iter()
            .any(|&other| objects.shaders[other].stage == objects.shaders[shader].stage)
    };
    ensure!(
        !ctx.is_es() || !has_stage(),
        INVALID_OPERATION,
        "a {} shader is already attached",
        objects.shaders[shader].stage.name()
    );
    attached.push(shader);
    objects.shaders.retain(shader);
    Ok(())
}

pub fn detach_shader(shared: &mut Shared, program: GLuint, shader: GLuint) -> GlResult {
    let objects = &mut shared.program;
    let program = find_program(objects, program)?;
    let shader = shader::find_shader(objects, shader)?;
    let attached = &mut objects.programs[program].shaders;
    ensure!(
        attached.contains(&shader),
        INVALID_OPERATION,
        "shader {} is not attached",
        objects.shaders.name(shader)
    );
    attached.retain(|other| *other != shader);
    program::release_shader(objects, shader);
    Ok(())
}

/// Writes up to `max_count` names, and returns the number written.
pub fn get_attached_shaders(
    shared: &Shared,
    program: GLuint,
    max_count: i32,
    names: &mut [GLuint],
) -> GlResult<i32> {
    ensure!(
        max_count >= 0,
        INVALID_VALUE,
        "maxCount {} is negative",
        max_count
    );
    let attached = &shared.program.programs[find_program(&shared.program, program)?].shaders;
    names
        .iter_mut()
        .zip(attached)
        .for_each(|(name, &shader)| *name = shared.program.shaders.name(shader));
    Ok(max_count.min(attached.len() as i32))
}

fn parse_variable_name(name: &[u8]) -> GlResult<String> {
    ensure!(
        !name.starts_with(b"gl_"),
        INVALID_OPERATION,
        "name {:?} has the reserved prefix gl_",
        String::from_utf8_lossy(name)
    );
    Ok(String::from_utf8_lossy(name).into())
}

pub fn bind_attrib_location(
    shared: &mut Shared,
    program: GLuint,
    index: GLuint,
    name: &[u8],
) -> GlResult {
    let program = get_program_mut(shared, program)?;
    let name = parse_variable_name(name)?;
    ensure!(
        (index as usize) < limits::VERTEX_ATTRIBS,
        INVALID_VALUE,
        "index {} is not below GL_MAX_VERTEX_ATTRIBS {}",
        index,
        limits::VERTEX_ATTRIBS
    );
    program.bindings.attributes.insert(name, index);
    Ok(())
}

pub fn bind_frag_data_location(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    color: GLuint,
    index: GLuint,
    name: &[u8],
) -> GlResult {
    let program = get_program_mut(shared, program)?;
    let name = parse_variable_name(name)?;
    ensure!(index <= 1, INVALID_VALUE, "index {} is not 0 or 1", index);
    if index == 0 {
        let limit = ctx.limits.draw_buffers;
        ensure!(
            color < limit,
            INVALID_VALUE,
            "colorNumber {} is not below GL_MAX_DRAW_BUFFERS {}",
            color,
            limit
        );
    } else {
        ensure!(
            color < 1,
            INVALID_VALUE,
            "colorNumber {} is not below GL_MAX_DUAL_SOURCE_DRAW_BUFFERS 1",
            color
        );
    }
    program
        .bindings
        .fragment_outputs
        .insert(name, (color, index));
    Ok(())
}

/// `names` reads client memory, so it is called only after `count` is validated.
pub fn transform_feedback_varyings<'a>(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    count: i32,
    names: impl FnOnce() -> Vec<&'a [u8]>,
    mode: GLenum,
) -> GlResult {
    let program = get_program_mut(shared, program)?;
    let max_buffers = ctx.limits.device.feedback_buffers as usize;
    ensure!(
        matches!(mode, gl::INTERLEAVED_ATTRIBS | gl::SEPARATE_ATTRIBS),
        INVALID_ENUM,
        "invalid bufferMode {}",
        gl::EnumName(mode)
    );
    ensure_non_negative!(count);
    let separate = mode == gl::SEPARATE_ATTRIBS;
    ensure!(
        !separate || count as usize <= max_buffers,
        INVALID_VALUE,
        "count {} exceeds GL_MAX_TRANSFORM_FEEDBACK_SEPARATE_ATTRIBS {}",
        count,
        max_buffers
    );
    let names = names();
    if ctx.has(Feature::ARB_transform_feedback3) {
        let next_buffer_count = names
            .iter()
            .filter(|name| **name == b"gl_NextBuffer")
            .count();
        let has_skip_components = names
            .iter()
            .any(|name| name.starts_with(b"gl_SkipComponents"));
        ensure!(
            !separate || next_buffer_count == 0,
            INVALID_OPERATION,
            "gl_NextBuffer needs bufferMode GL_INTERLEAVED_ATTRIBS"
        );
        ensure!(
            !separate || !has_skip_components,
            INVALID_OPERATION,
            "gl_SkipComponents needs bufferMode GL_INTERLEAVED_ATTRIBS"
        );
        ensure!(
            next_buffer_count < max_buffers.max(1),
            INVALID_OPERATION,
            "gl_NextBuffer count {} is not below GL_MAX_TRANSFORM_FEEDBACK_BUFFERS {}",
            next_buffer_count,
            max_buffers
        );
    }
    program.bindings.feedback_varyings = names
        .iter()
        .map(|name| String::from_utf8_lossy(name).into())
        .collect();
    program.bindings.separate_feedback = separate;
    Ok(())
}

pub fn program_parameter(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    pname: GLenum,
    value: GLint,
) -> GlResult {
    let program = get_program_mut(shared, program)?;
    let flag = match pname {
        gl::PROGRAM_SEPARABLE if ctx.has_any(parameter::SEPARABLE) => &mut program.separable,
        gl::PROGRAM_BINARY_RETRIEVABLE_HINT => &mut program.retrievable_hint,
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    };
    ensure!(
        matches!(value, 0 | 1),
        INVALID_VALUE,
        "value {} is not GL_TRUE or GL_FALSE",
        value
    );
    *flag = value == 1;
    Ok(())
}

#[inline]
pub fn use_program(ctx: &mut UnlockedContext, name: GLuint) -> GlResult {
    let is_unshared = ctx.is_unshared();
    ctx.with_shared(|ctx, shared| set_current_program(ctx, shared, name, is_unshared))
}

#[inline]
fn set_current_program(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    is_unshared: bool,
) -> GlResult {
    ensure!(
        !transform_feedback::is_capturing(ctx),
        INVALID_OPERATION,
        "transform feedback is active and not paused"
    );
    let program = find_linked_or_zero(&mut shared.program, name)?;
    subroutine::reset_selections(ctx, link::Stages::ALL);
    if program != ctx.program.current_program {
        set_reference(
            &mut shared.program,
            &mut ctx.program.current_program,
            program,
        );
        ctx.program.uniform_target =
            program.and_then(|program| shared.program.programs[program].linked);
        ctx.dirty |= ACTIVE_PROGRAM_DIRTY;
    } else if !is_unshared {
        // Rebinding a program makes uniform values set by another context visible in this one.
        ctx.program.dirty_uniform_stages = link::Stages::ALL;
        ctx.program.dirty_array_stages = link::Stages::ALL;
        ctx.dirty |= Dirty::UNIFORMS;
    }
    Ok(())
}

pub fn validate_program(shared: &mut Shared, name: GLuint) -> GlResult {
    let result = match get_mut_after_link(shared, name)?.get_valid_link() {
        Some(linked) => validate::validate_program(&shared.program.linked[linked]),
        None => Err("the program is not linked"),
    };
    let program = get_program_mut(shared, name)?;
    program.validate_status = result.is_ok();
    if let (Err(reason), true) = (result, program.link_status) {
        program.log = format!("error: {reason}\n");
    }
    Ok(())
}

pub fn get_program_info_log(shared: &mut Shared, name: GLuint, buf_size: i32) -> GlResult<&str> {
    validate_buf_size(buf_size)?;
    Ok(&get_mut_after_link(shared, name)?.log)
}

/// `glUniformBlockBinding`, and with `storage` `glShaderStorageBlockBinding`.
pub fn set_block_binding(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    storage: bool,
    block: GLuint,
    binding: GLuint,
) -> GlResult {
    let linked = get_mut_after_link(shared, name)?.get_valid_link();
    let linked = linked.ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "block index {} is invalid: program {} is not linked", block, name
        )
    })?;
    let linked = &mut shared.program.linked[linked];
    let (bindings, limit, dirty) = if storage {
        (
            &mut linked.storage_bindings,
            ctx.limits.storage_buffer_bindings,
            Dirty::STORAGE_BUFFERS,
        )
    } else {
        (
            &mut linked.uniform_bindings,
            ctx.limits.uniform_buffer_bindings,
            Dirty::PROGRAM,
        )
    };
    let block_count = bindings.len();
    let current = bindings.get_mut(block as usize).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "block index {} is not below the active block count {}", block, block_count
        )
    })?;
    ensure!(
        binding < limit,
        INVALID_VALUE,
        "block binding {} is not below the binding point count {}",
        binding,
        limit
    );
    if std::mem::replace(current, binding) != binding {
        shared.program.compiled.binding_generation += 1;
        ctx.mark_shared_dirty(shared, dirty);
    }
    Ok(())
}
