//! The active programs, and the state that the program atom derives from them.

pub(crate) mod scheduler;
pub(crate) mod subroutine;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use vitriol_ir::{MatrixForm, Stage, StateMatrix, StateToken};
use vitriol_link::{Executable, Stages};

use crate::context::Context;
use crate::context::program::scheduler::Scheduler;
use crate::context::program::subroutine::Selection;
use crate::core::{Dirty, Handle, Table};
use crate::objects::Shared;
use crate::objects::program::compiled::{BlockBinding, CompiledProgram};
use crate::objects::program::executable::{ProgramExecutable, ResourceUsage, UnitBinding};
use crate::objects::program::{self, PerStage, Pipeline, Program, ProgramObjects};

/// Consecutive columns of one matrix.
pub(crate) struct MatrixRun {
    pub(crate) start: usize,
    pub(crate) matrix: StateMatrix,
    pub(crate) form: MatrixForm,
    pub(crate) columns: Range<usize>,
}

/// The indices of the values in a stage's state uniforms that are updated separately.
#[derive(Default)]
pub struct StateLayout {
    pub(crate) matrices: Vec<MatrixRun>,
    pub(crate) materials: Vec<(usize, StateToken)>,
    pub(crate) color_factor: Option<usize>,
    /// The index of the normal scale, the only value that is derived from a matrix but is not a
    /// matrix column.
    pub(crate) normal_scale: Option<usize>,
    pub(crate) is_valid: bool,
}

impl StateLayout {
    /// Must be called when the stage's state tokens change.
    #[inline]
    pub fn invalidate(&mut self) {
        self.is_valid = false;
    }
}

#[derive(Default)]
pub struct ProgramState {
    /// The program set by `glUseProgram`, which takes precedence over the bound pipeline.
    pub(crate) current_program: Option<Handle<Program>>,
    /// The link result of `current_program` when `glUseProgram` or `glUniform*` last looked it up. It holds no
    /// reference, and may be superseded.
    pub(crate) uniform_target: Option<Handle<ProgramExecutable>>,
    pub(crate) pipeline: Option<Handle<Pipeline>>,
    pub pipelines: Table<Pipeline>,
    /// The vertex and fragment stages that the compatibility profile's fixed-function code selected.
    pub(crate) fixed_stages: [Option<Handle<ProgramExecutable>>; 2],
    pub(crate) subroutine_selections: PerStage<Selection>,
    pub(crate) scheduler: Scheduler,
    pub(crate) compiler_options: OnceCell<Arc<vitriol_glsl::Options>>,

    // The remaining fields are derived when `Dirty::PROGRAM` is updated, and their handles hold no references.
    /// The derived state is for a compute dispatch, not a draw.
    pub(crate) is_compute: bool,
    pub(crate) current_stages: PerStage<Option<Handle<ProgramExecutable>>>,
    pub(crate) graphics_program: Option<Handle<CompiledProgram>>,
    pub samplers: Vec<UnitBinding>,
    pub images: Vec<UnitBinding>,
    pub(crate) blocks: SmallVec<[BlockBinding; 4]>,
    pub(crate) resource_usage: ResourceUsage,
    /// The stages whose uniform buffer 0 has changed since it was bound.
    pub(crate) dirty_uniform_stages: Stages,
    /// The stages whose array buffer has changed since it was bound.
    pub(crate) dirty_array_stages: Stages,
    pub(crate) context_uniforms: PerStage<ContextUniforms>,
    pub(crate) state_scratch: Vec<[f32; 4]>,
}

impl ProgramState {
    /// Returns the executable for draws, valid after `Dirty::PROGRAM` is updated. Draws are skipped if it is `None`.
    #[inline]
    pub fn get_executable<'a>(&self, objects: &'a ProgramObjects) -> Option<&'a Executable> {
        objects
            .compiled
            .table
            .get(self.graphics_program?)
            .map(|compiled| &*compiled.executable)
    }

    /// Returns the linked program of `stage`, which must be in one of the masks of `self.resource_usage`.
    #[inline]
    pub(crate) fn get_stage_program<'a>(
        &self,
        objects: &'a ProgramObjects,
        stage: Stage,
    ) -> &'a ProgramExecutable {
        self.current_stages[stage as usize]
            .map_or(&objects.unlinked, |linked| &objects.linked[linked])
    }
}

/// Drops the context's references to programs when it is destroyed.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    program::set_reference(&mut shared.program, &mut ctx.program.current_program, None);
    ctx.program
        .pipelines
        .objects_mut()
        .for_each(|pipeline| pipeline.release_programs(&mut shared.program));
}

/// Returns the program object that is active for `stage` and its link result, if that has the stage.
#[inline]
fn get_stage_source(
    ctx: &Context,
    shared: &Shared,
    stage: Stage,
) -> Option<(Handle<Program>, Handle<ProgramExecutable>)> {
    let state = &ctx.program;
    let program = state
        .current_program
        .or_else(|| state.pipelines[state.pipeline?].stages[stage as usize])?;
    let linked = shared.program.programs[program].linked?;
    shared.program.linked[linked]
        .reflection
        .stages
        .contains(stage)
        .then_some((program, linked))
}

/// Returns the application's GLSL or SPIR-V code for `stage`.
#[inline]
pub(crate) fn get_application_stage(
    ctx: &Context,
    shared: &Shared,
    stage: Stage,
) -> Option<Handle<ProgramExecutable>> {
    get_stage_source(ctx, shared, stage).map(|(_, linked)| linked)
}

pub(crate) fn has_stage(ctx: &Context, shared: &Shared, stage: Stage) -> bool {
    get_stage_source(ctx, shared, stage).is_some()
}

/// The program that transform feedback would capture, and the stride of each of its buffers.
pub(crate) fn get_feedback_source(
    ctx: &Context,
    shared: &Shared,
) -> Option<(Handle<Program>, [u32; 4])> {
    let stages_in_reverse = [Stage::Geometry, Stage::TessEvaluation, Stage::Vertex];
    let (program, linked) = stages_in_reverse
        .into_iter()
        .find_map(|stage| get_stage_source(ctx, shared, stage))?;
    Some((
        program,
        shared.program.linked[linked].executable.feedback_strides,
    ))
}

/// Sets the vertex and fragment stages of a compatibility context, whether they are the application's or generated.
#[inline]
pub(crate) fn set_fixed_stages(
    ctx: &mut Context,
    vertex: Option<Handle<ProgramExecutable>>,
    fragment: Option<Handle<ProgramExecutable>>,
) {
    if ctx.program.fixed_stages != [vertex, fragment] {
        ctx.program.fixed_stages = [vertex, fragment];
        ctx.dirty |= Dirty::PROGRAM;
    }
}

/// The per-context data that follows the program's uniforms in a stage's uniform buffer 0.
#[derive(Default)]
pub(crate) struct ContextUniforms {
    /// Subroutine indices, then atomic counter offsets.
    pub words: Vec<u32>,
    pub(crate) state: Vec<[f32; 4]>,
    pub(crate) layout: StateLayout,
}
