//! Shader, program and program pipeline objects.
//!
//! A [`Program`] is the object that the application names. Each successful link creates a `ProgramExecutable`, which
//! holds the code and the uniform values. Generated fixed-function shaders have one too. A draw takes each stage from
//! some `ProgramExecutable`, and the driver compiles each such set of stages once.

pub(crate) mod compiled;
pub(crate) mod compiler;
pub(crate) mod compiler_options;
pub(crate) mod executable;
pub(crate) mod open_stages;
pub(crate) mod task;
pub(crate) mod validate;

use std::sync::Arc;

use parking_lot::Mutex;
use vitriol_ir::Stage;
use vitriol_link::{Bindings, LinkedProgram};
use vitriol_pipe as pipe;

use crate::core::{GlResult, Handle, Table};
use crate::objects::program::compiled::{CompiledPrograms, PipelineProgram, StageSet};
use crate::objects::program::compiler::Compilation;
use crate::objects::program::executable::ProgramExecutable;
use crate::objects::program::open_stages::OpenStages;
use crate::objects::program::task::Task;

pub(crate) type PerStage<T> = [T; Stage::COUNT];

#[derive(Default)]
pub struct ProgramObjects {
    /// Shaders and programs share this table's namespace: each shader's name is reserved here.
    pub programs: Table<Program>,
    pub shaders: Table<Shader>,
    pub linked: Table<ProgramExecutable>,
    pub(crate) compiled: CompiledPrograms,
    pub(crate) open_stages: OpenStages,
    pub(crate) named_strings: Arc<vitriol_glsl::NamedStrings>,
    /// An empty link result, used for queries of a program that is not linked.
    pub(crate) unlinked: ProgramExecutable,
}

/// What the driver has created for linked code.
pub(crate) enum DriverCode {
    /// The program has no stage.
    Empty,
    Monolithic(pipe::Result<pipe::Program>),
    /// The program needs the stages of another.
    Open(Arc<dyn pipe::CombinationCache>),
}

/// The error is the info log.
pub(crate) type LinkResult = Result<(LinkedProgram, DriverCode), String>;

/// [`wait_for_link`] takes the result out of the mutex.
pub(crate) type LinkTask = Task<Mutex<Option<LinkResult>>>;

/// Waits for a program's pending link, if there is one, and records its result.
#[cold]
pub(crate) fn wait_for_link(objects: &mut ProgramObjects, handle: Handle<Program>) -> GlResult {
    let program = &mut objects.programs[handle];
    let Some(result) = program
        .link
        .take()
        .and_then(|link| link.wait_for_result().lock().take())
    else {
        return Ok(());
    };
    if let Some(old) = program.linked {
        objects.linked[old].is_superseded = true;
    }
    program.link_status = false;
    program.validate_status = false;
    program.log = result
        .as_ref()
        .err()
        .map_or(String::new(), |reason| format!("{reason}\n"));
    let Ok((code, driver_code)) = result else {
        log::info!(
            "program {} failed to link: {}",
            objects.programs.name(handle),
            objects.programs[handle].log
        );
        return Ok(());
    };
    let linked = match driver_code {
        DriverCode::Empty => executable::insert_linked(objects, code, None),
        DriverCode::Monolithic(program) => executable::insert_linked(objects, code, Some(program?)),
        DriverCode::Open(cache) => {
            let is_separable = code.reflection.separable;
            let linked = executable::insert_linked(objects, code, None);
            objects.open_stages.insert(linked, cache);
            if is_separable {
                open_stages::pair_with_recent(objects, linked);
            }
            linked
        }
    };
    objects.compiled.link_generation += 1;
    let program = &mut objects.programs[handle];
    program.link_status = true;
    program
        .linked
        .replace(linked)
        .into_iter()
        .for_each(|old| executable::release_linked(objects, old));
    Ok(())
}

#[derive(Default)]
pub struct Program {
    pub(crate) shaders: Vec<Handle<Shader>>,
    /// The last successful link. Draws continue to use it after a relink fails.
    pub(crate) linked: Option<Handle<ProgramExecutable>>,
    /// A first link whose result is not recorded yet.
    pub(crate) link: Option<Arc<LinkTask>>,
    pub(crate) link_status: bool,
    pub(crate) validate_status: bool,
    pub(crate) log: String,
    pub(crate) deleted: bool,
    pub(crate) bindings: Bindings,
    pub(crate) separable: bool,
    /// `GL_PROGRAM_BINARY_RETRIEVABLE_HINT` as it was last set. `retrievable` is its value at the last link.
    pub(crate) retrievable_hint: bool,
    pub(crate) retrievable: bool,
}

impl Program {
    /// Returns the link result that queries and `glUniform*` use, or `None` if the last link failed.
    #[inline]
    pub(crate) fn get_valid_link(&self) -> Option<Handle<ProgramExecutable>> {
        self.linked.filter(|_| self.link_status)
    }
}

#[cold]
fn destroy_program(objects: &mut ProgramObjects, program: Program) {
    program
        .shaders
        .into_iter()
        .for_each(|attached| release_shader(objects, attached));
    program
        .linked
        .into_iter()
        .for_each(|linked| executable::release_linked(objects, linked));
}

/// Points `binding` at `program`, and updates reference counts.
#[inline]
pub(crate) fn set_reference(
    objects: &mut ProgramObjects,
    binding: &mut Option<Handle<Program>>,
    program: Option<Handle<Program>>,
) {
    if let Some(destroyed) = objects.programs.rebind(binding, program) {
        destroy_program(objects, destroyed);
    }
}

#[derive(Default)]
pub struct Pipeline {
    pub(crate) stages: PerStage<Option<Handle<Program>>>,
    /// The program that `glUniform*` sets.
    pub(crate) active: Option<Handle<Program>>,
    /// The stages that last passed draw-time validation.
    pub(crate) validated_stages: Option<StageSet>,
    /// The driver program of the last draw, unless `stages` has changed since.
    pub(crate) last_program: Option<PipelineProgram>,
    pub(crate) log: String,
    pub(crate) validate_status: bool,
}

impl Pipeline {
    pub(crate) fn release_programs(&mut self, objects: &mut ProgramObjects) {
        self.stages
            .iter_mut()
            .chain([&mut self.active])
            .for_each(|program| set_reference(objects, program, None));
    }
}

pub struct Shader {
    pub(crate) stage: Stage,
    pub(crate) source: Option<Arc<[u8]>>,
    /// Set by `glShaderBinary`, in place of the source.
    pub(crate) spirv: Option<Arc<[u32]>>,
    /// The last compilation or specialization.
    pub(crate) compilation: Option<Arc<Task<Compilation>>>,
    pub(crate) deleted: bool,
}

impl Shader {
    pub(crate) fn is_compiled(&self) -> bool {
        self.compilation
            .as_ref()
            .is_some_and(|compilation| compilation.wait_for_result().is_successful())
    }

    pub(crate) fn info_log(&self) -> &str {
        self.compilation
            .as_ref()
            .map_or("", |compilation| &compilation.wait_for_result().log)
    }
}

pub(crate) fn release_shader(objects: &mut ProgramObjects, shader: Handle<Shader>) {
    let name = objects.shaders.name(shader);
    if objects.shaders.release(shader).is_some() {
        objects.programs.remove_name(name);
    }
}
