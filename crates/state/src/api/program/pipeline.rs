//! The commands of program pipeline objects, which belong to one context.

use vitriol_ir::Stage;
use vitriol_link::Stages;

use crate::api::program::{
    ACTIVE_PROGRAM_DIRTY, STAGES, find_stage_by_enum, get_supported_stages, get_terminated_length,
    object, validate_buf_size,
};
use crate::context::program::subroutine;
use crate::context::{Context, transform_feedback};
use crate::core::gl::{self, GLbitfield, GLenum, GLint, GLuint};
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::program::{self, Pipeline, open_stages, validate};

/// Finds a pipeline. The first command that uses a generated name creates the object.
fn find_or_create(ctx: &mut Context, name: GLuint) -> GlResult<Handle<Pipeline>> {
    let table = &mut ctx.program.pipelines;
    ensure!(
        table.is_used(name),
        INVALID_OPERATION,
        "{} is not the name of a program pipeline object",
        name
    );
    Ok(table
        .lookup(name)
        .unwrap_or_else(|| table.insert(name, Pipeline::default())))
}

pub fn gen_program_pipelines(ctx: &mut Context, n: i32, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.program.pipelines.generate_names(names);
    Ok(())
}

pub fn create_program_pipelines(ctx: &mut Context, n: i32, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.program
        .pipelines
        .create_objects(names, Pipeline::default);
    Ok(())
}

pub fn delete_program_pipelines(
    ctx: &mut Context,
    shared: &mut Shared,
    n: i32,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        let Some(pipeline) = ctx.program.pipelines.remove_name(name) else {
            continue;
        };
        if ctx.program.pipeline == Some(pipeline) {
            set_bound(ctx, None);
        }
        if let Some(mut destroyed) = ctx.program.pipelines.release(pipeline) {
            destroyed.release_programs(&mut shared.program);
        }
    }
    Ok(())
}

/// The binding holds no reference, since deleting a pipeline unbinds it.
fn set_bound(ctx: &mut Context, pipeline: Option<Handle<Pipeline>>) {
    ctx.program.pipeline = pipeline;
    ctx.dirty |= ACTIVE_PROGRAM_DIRTY;
    if ctx.program.current_program.is_none() {
        subroutine::reset_selections(ctx, Stages::ALL);
    }
}

pub fn bind_program_pipeline(ctx: &mut Context, name: GLuint) -> GlResult {
    ensure!(
        !transform_feedback::is_capturing(ctx),
        INVALID_OPERATION,
        "transform feedback is active and not paused"
    );
    let pipeline = (name != 0).then(|| find_or_create(ctx, name)).transpose()?;
    set_bound(ctx, pipeline);
    Ok(())
}

pub fn use_program_stages(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    bits: GLbitfield,
    program: GLuint,
) -> GlResult {
    let pipeline = find_or_create(ctx, name)?;
    let valid_bits = get_supported_stages(ctx).fold(0, |valid_bits, names| valid_bits | names.bit);
    ensure!(
        bits == gl::ALL_SHADER_BITS || bits & !valid_bits == 0,
        INVALID_VALUE,
        "stages {:#x} has invalid bits {:#x}",
        bits,
        bits & !valid_bits
    );
    let is_current =
        ctx.program.pipeline == Some(pipeline) && ctx.program.current_program.is_none();
    ensure!(
        !is_current || !transform_feedback::is_capturing(ctx),
        INVALID_OPERATION,
        "transform feedback is active and not paused"
    );
    let objects = &mut shared.program;
    let program_name = program;
    let program = object::find_linked_or_zero(objects, program)?;
    let reflection = program
        .and_then(|program| objects.programs[program].linked)
        .map(|linked| &objects.linked[linked].reflection);
    ensure!(
        reflection.is_none_or(|reflection| reflection.separable),
        INVALID_OPERATION,
        "program {} was not linked with GL_PROGRAM_SEPARABLE",
        program_name
    );

    let linked_stages = reflection
        .map(|reflection| reflection.stages)
        .unwrap_or_default();
    let pipeline = &mut ctx.program.pipelines[pipeline];
    // Hold a temporary reference: the program may be deleted, and referenced only by this pipeline.
    let mut guard = None;
    program::set_reference(objects, &mut guard, program);
    let selected_stages: Stages = STAGES
        .iter()
        .filter(|names| bits & names.bit != 0)
        .map(|names| names.stage)
        .collect();
    for stage in selected_stages.iter() {
        program::set_reference(
            objects,
            &mut pipeline.stages[stage as usize],
            program.filter(|_| linked_stages.contains(stage)),
        );
    }
    program::set_reference(objects, &mut guard, None);
    pipeline.validate_status = false;
    pipeline.last_program = None;
    // A pipeline that changes between draws passes through combinations that no draw uses.
    if pipeline.validated_stages.is_none() {
        prewarm_pipeline(objects, pipeline);
    }
    if is_current {
        subroutine::reset_selections(ctx, selected_stages);
        ctx.dirty |= ACTIVE_PROGRAM_DIRTY;
    }
    Ok(())
}

/// Starts compiling a pipeline that has a vertex and a fragment stage.
#[cold]
fn prewarm_pipeline(objects: &mut program::ProgramObjects, pipeline: &Pipeline) {
    let mut key = validate::get_pipeline_stages(objects, pipeline);
    key[Stage::Compute as usize] = None;
    let has_stage = |stage: Stage| key[stage as usize].is_some();
    let is_complete = has_stage(Stage::Vertex) && has_stage(Stage::Fragment);
    if is_complete && validate::validate_stages(false, objects, &key).is_ok() {
        open_stages::prewarm_combination(objects, key, None);
    }
}

pub fn active_shader_program(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    program: GLuint,
) -> GlResult {
    let program = object::find_linked_or_zero(&mut shared.program, program)?;
    let pipeline = find_or_create(ctx, name)?;
    program::set_reference(
        &mut shared.program,
        &mut ctx.program.pipelines[pipeline].active,
        program,
    );
    Ok(())
}

pub fn validate_program_pipeline(ctx: &mut Context, shared: &Shared, name: GLuint) -> GlResult {
    let pipeline = find_or_create(ctx, name)?;
    let is_es = ctx.is_es();
    let pipeline = &mut ctx.program.pipelines[pipeline];
    let result = validate::validate_pipeline(is_es, &shared.program, pipeline);
    pipeline.validate_status = result.is_ok();
    pipeline.log = result.err().unwrap_or_default();
    Ok(())
}

pub fn get_program_pipeline(
    ctx: &mut Context,
    shared: &Shared,
    name: GLuint,
    pname: GLenum,
) -> GlResult<GLint> {
    let pipeline = find_or_create(ctx, name)?;
    let pipeline = &ctx.program.pipelines[pipeline];
    let programs = &shared.program.programs;
    Ok(
        match (pname, find_stage_by_enum(ctx, pname, |names| names.shader)) {
            (gl::ACTIVE_PROGRAM, _) => programs.name_or_zero(pipeline.active) as GLint,
            (gl::VALIDATE_STATUS, _) => pipeline.validate_status.into(),
            (gl::INFO_LOG_LENGTH, _) => get_terminated_length(pipeline.log.as_bytes()) as GLint,
            (_, Some(stage)) => programs.name_or_zero(pipeline.stages[stage as usize]) as GLint,
            _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
        },
    )
}

pub fn get_program_pipeline_info_log(
    ctx: &mut Context,
    name: GLuint,
    buf_size: i32,
) -> GlResult<&str> {
    validate_buf_size(buf_size)?;
    let pipeline = find_or_create(ctx, name).map_err(|error| error.with_code(gl::INVALID_VALUE))?;
    Ok(&ctx.program.pipelines[pipeline].log)
}
