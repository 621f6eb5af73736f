//! Program linking, and the replacement of a program's executable.
//!
//! A link is a `Task` that the program holds until a command needs its result and calls `wait_for_link`. Only a
//! program's first link can still be running after `glLinkProgram` returns, and a program cannot be made current before
//! its link is complete, so a draw never sees a pending link.

use std::sync::Arc;

use parking_lot::Mutex;
use vitriol_ir::Stage;
use vitriol_link::{self as link, Bindings, LinkedProgram, Stages};
use vitriol_pipe::Screen;

use crate::api::program::object::find_program;
use crate::api::program::{self, ACTIVE_PROGRAM_DIRTY, get_shader_stage, prediction, shader};
use crate::context::{Context, UnlockedContext, transform_feedback};
use crate::core::gl::{GLenum, GLuint};
use crate::core::{Api, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::program::compiler::{self, Compilation};
use crate::objects::program::task::Task;
use crate::objects::program::{
    DriverCode, LinkTask, Program, ProgramObjects, compiler_options, wait_for_link,
};

/// Creates a link task that starts the driver's compilation as soon as `link_code` returns.
pub(crate) fn create_link_task(
    ctx: &Context,
    link_code: impl FnOnce(&dyn Screen) -> Result<LinkedProgram, String> + Send + 'static,
) -> Arc<LinkTask> {
    let screen = ctx.screen.clone();
    Task::new(move || {
        let with_driver_program = |code: LinkedProgram| {
            let executable = code.executable.clone();
            let driver_code = if code.reflection.stages.is_empty() {
                DriverCode::Empty
            } else if executable.is_connected() {
                DriverCode::Monolithic(screen.create_linked_program(executable))
            } else {
                DriverCode::Open(screen.create_combination_cache(executable))
            };
            (code, driver_code)
        };
        Mutex::new(Some(link_code(&*screen).map(with_driver_program)))
    })
}

fn get_link_options(ctx: &Context, program: &Program, spirv: bool) -> link::Options {
    link::Options {
        limits: compiler_options::get_linker_limits(&ctx.limits),
        bindings: if spirv {
            Bindings::default()
        } else {
            program.bindings.clone()
        },
        separable: program.separable,
        es: ctx.is_es(),
        spirv,
        padded_uniforms: false,
    }
}

type LinkInputs = (Vec<Arc<Task<Compilation>>>, link::Options);

/// Returns the inputs of a link, or the info log if the link fails immediately.
fn get_link_inputs(
    ctx: &Context,
    objects: &ProgramObjects,
    program: &Program,
) -> Result<LinkInputs, &'static str> {
    let shaders = || {
        program
            .shaders
            .iter()
            .map(|&shader| &objects.shaders[shader])
    };
    let spirv = shaders().any(|shader| shader.spirv.is_some());
    let code: Option<Vec<_>> = shaders().map(|shader| shader.compilation.clone()).collect();
    let code = code.ok_or(compiler::NOT_COMPILED)?;
    if spirv && shaders().any(|shader| shader.spirv.is_none()) {
        return Err("error: SPIR-V and GLSL shaders cannot be linked together");
    } else if code.is_empty() && ctx.api != Api::Compatibility {
        return Err("error: no shader is attached");
    }
    Ok((code, get_link_options(ctx, program, spirv)))
}

/// Finds a program whose executable is about to be replaced.
pub(crate) fn find_replaceable(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
) -> GlResult<Handle<Program>> {
    let handle = find_program(&shared.program, name)?;
    ensure!(
        !transform_feedback::uses_program(ctx, handle),
        INVALID_OPERATION,
        "program {} is in use by an active transform feedback object",
        name
    );
    let program = &mut shared.program.programs[handle];
    program.retrievable = program.retrievable_hint;
    Ok(handle)
}

/// Installs the result of a finished link. The new executable takes effect immediately wherever the program is in use.
pub(crate) fn replace_executable(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Program>,
    link: Arc<LinkTask>,
) -> GlResult {
    let program = &mut shared.program.programs[handle];
    program.link = Some(link);
    if program.linked.is_some() {
        ctx.mark_shared_dirty(shared, ACTIVE_PROGRAM_DIRTY);
    }
    wait_for_link(&mut shared.program, handle)?;
    let program = &shared.program.programs[handle];
    if let Some(linked) = program.get_valid_link().filter(|_| !program.separable) {
        prediction::prewarm_with_fixed_function(ctx, shared, linked);
    }
    Ok(())
}

/// Returns whether fixed function will supply the vertex or the fragment stage of `program`.
fn needs_fixed_function(objects: &ProgramObjects, program: &Program) -> bool {
    let shaders = program.shaders.iter();
    let stages: Stages = shaders
        .map(|&shader| objects.shaders[shader].stage)
        .collect();
    !program.separable && stages.contains(Stage::Vertex) != stages.contains(Stage::Fragment)
}

pub fn link_program(ctx: &mut UnlockedContext, name: GLuint) -> GlResult {
    let (handle, link, is_deferred) = ctx.with_shared(|ctx, shared| {
        let handle = find_replaceable(ctx, shared, name)?;
        let inputs = get_link_inputs(ctx, &shared.program, &shared.program.programs[handle]);
        let link = create_link_task(ctx, |screen| {
            let (shaders, options) = inputs?;
            compiler::link_shaders(screen, &shaders, &options)
        });
        let program = &shared.program.programs[handle];
        // The fixed-function stage is predicted from this context's current state.
        let is_deferred =
            program.linked.is_none() && !needs_fixed_function(&shared.program, program);
        shared.program.programs[handle].link = is_deferred.then(|| link.clone());
        GlResult::Ok((handle, link, is_deferred))
    })?;
    if is_deferred {
        program::start_task(ctx, &link);
        return Ok(());
    }
    link.wait_for_result();
    // Another context may have deleted the program during the link.
    ctx.with_shared(|ctx, shared| match shared.program.programs.get(handle) {
        Some(_) => replace_executable(ctx, shared, handle, link),
        None => Ok(()),
    })
}

pub fn create_shader_program(
    ctx: &mut UnlockedContext,
    shader_type: GLenum,
    count: i32,
    strings: &[&[u8]],
) -> GlResult<GLuint> {
    let stage = get_shader_stage(ctx, shader_type)?;
    ensure_non_negative!(count);
    let text = shader::concatenate_sources(strings);
    let shader = ctx.with_shared(|ctx, shared| {
        shader::create_compile_task(ctx, &shared.program, text, stage, Vec::new())
    });
    let program = Program {
        separable: true,
        ..Program::default()
    };
    let shaders = [shader.clone()];
    let options = get_link_options(ctx, &program, false);
    let link = create_link_task(ctx, move |screen| {
        compiler::link_shaders(screen, &shaders, &options)
    });
    link.wait_for_result();
    ctx.with_shared(|ctx, shared| {
        let (name, program) = shared.program.programs.create_named(program);
        replace_executable(ctx, shared, program, link)?;
        shared.program.programs[program]
            .log
            .push_str(&shader.wait_for_result().log);
        Ok(name)
    })
}
