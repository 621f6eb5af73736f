//! `Dirty::PROGRAM`: selects the program for a draw or dispatch, and marks the resources that must be rebound.

use vitriol_ir::Stage;
use vitriol_link::Stages;

use crate::context::program::{ProgramState, get_application_stage, subroutine};
use crate::context::{Context, raster};
use crate::core::{Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::program::compiled::{
    self, CompiledProgram, PipelineProgram, ResourceBindings, StageSet,
};
use crate::objects::program::validate::{self, get_pipeline_stages, validate_stages};
use crate::objects::program::{Pipeline, ProgramObjects};

fn resize_context_uniforms(ctx: &mut Context, objects: &ProgramObjects) {
    let state = &mut ctx.program;
    for stage in state.resource_usage.context_uniforms.iter() {
        let linked = state.get_stage_program(objects, stage);
        let Some(block) = linked
            .executable
            .stage(stage)
            .map(|code| &code.default_block)
        else {
            continue;
        };
        let part = &mut state.context_uniforms[stage as usize];
        part.words.resize(block.context_size() as usize / 4, 0);
        part.state.resize(block.state.len(), [0.0; 4]);
        part.layout.invalidate();
        if let Some(handle) =
            state.current_stages[stage as usize].filter(|_| block.subroutine_words > 0)
        {
            let indices = subroutine::get_selected_indices(
                &mut state.subroutine_selections[stage as usize],
                handle,
                linked,
                stage,
            );
            part.words[..indices.len()].copy_from_slice(indices);
        }
    }
}

/// Returns the linked program for each stage of a draw.
fn get_graphics_stages(ctx: &Context, shared: &Shared) -> GlResult<StageSet> {
    let mut key = StageSet::default();
    for stage in Stages::GRAPHICS.iter() {
        key[stage as usize] = get_application_stage(ctx, shared, stage);
    }
    let has = |key: &StageSet, stage: Stage| key[stage as usize].is_some();
    let has_control = has(&key, Stage::TessControl);
    let has_evaluation = has(&key, Stage::TessEvaluation);
    ensure!(
        has_evaluation || !has_control,
        INVALID_OPERATION,
        "a tessellation control stage is active without an evaluation stage"
    );
    ensure!(
        has_control || !has_evaluation || !ctx.is_es(),
        INVALID_OPERATION,
        "a tessellation evaluation stage is active without a control stage"
    );
    // Another context may have replaced an assembly program.
    let alive =
        |linked: Option<_>| linked.filter(|&linked| shared.program.linked.get(linked).is_some());
    if let [vertex @ Some(_), fragment] = ctx.program.fixed_stages.map(alive) {
        // Pixel rectangles replace all of the application's vertex processing.
        if ctx.fixed.stages.rectangle_stages.is_some() {
            key = StageSet::default();
        }
        key[Stage::Vertex as usize] = vertex;
        key[Stage::Fragment as usize] = fragment;
    }
    Ok(key)
}

/// The fast path: returns the driver program if the `glUseProgram` program supplies every stage of the draw.
#[inline]
fn get_monolithic_program(
    state: &ProgramState,
    objects: &ProgramObjects,
) -> Option<Handle<CompiledProgram>> {
    let handle = objects.programs[state.current_program?].linked?;
    let linked = &objects.linked[handle];
    let supplies_all_stages = linked.has_complete_graphics_stages
        && !state.is_compute
        && (state.fixed_stages == [None; 2] || state.fixed_stages == [Some(handle); 2]);
    linked.compiled.filter(|_| supplies_all_stages)
}

/// The fast path for a program pipeline: returns the driver program of its last draw, if nothing has changed since.
#[inline]
fn get_pipeline_program(
    state: &ProgramState,
    objects: &ProgramObjects,
) -> Option<Handle<CompiledProgram>> {
    let last = state.pipelines[get_graphics_pipeline(state)?]
        .last_program
        .as_ref()?;
    let is_current = last.link_generation == objects.compiled.link_generation
        && last.fixed_stages == state.fixed_stages;
    is_current.then_some(last.compiled)
}

/// Returns the bound program pipeline, if it supplies the stages of a draw.
#[inline]
fn get_graphics_pipeline(state: &ProgramState) -> Option<Handle<Pipeline>> {
    state
        .pipeline
        .filter(|_| state.current_program.is_none() && !state.is_compute)
}

/// Collects and validates the stages from all their sources. Returns `None`, which skips draws, if there is no vertex
/// stage.
#[inline(never)]
fn combine_active_stages(
    ctx: &mut Context,
    shared: &mut Shared,
) -> GlResult<Option<Handle<CompiledProgram>>> {
    let mut key = StageSet::default();
    if ctx.program.is_compute {
        key[Stage::Compute as usize] = get_application_stage(ctx, shared, Stage::Compute);
        ensure!(
            key[Stage::Compute as usize].is_some(),
            INVALID_OPERATION,
            "no program is active for the compute stage"
        );
    } else {
        key = get_graphics_stages(ctx, shared)?;
    }
    if let (None, Some(pipeline)) = (ctx.program.current_program, ctx.program.pipeline) {
        validate_bound_pipeline(ctx, shared, pipeline)?;
    }
    if let Some(first) = key[Stage::Vertex as usize].or(key[Stage::Compute as usize]) {
        let compiled = compiled::find_or_compile(&*ctx.screen, &mut shared.program, &key, first)?;
        if let Some(pipeline) = get_graphics_pipeline(&ctx.program) {
            ctx.program.pipelines[pipeline].last_program = Some(PipelineProgram {
                compiled,
                link_generation: shared.program.compiled.link_generation,
                fixed_stages: ctx.program.fixed_stages,
            });
        }
        return Ok(Some(compiled));
    }
    let mut bindings = ResourceBindings::default();
    bindings.rebuild_from(&shared.program.linked, &key);
    ensure!(
        !bindings.has_unit_conflict,
        INVALID_OPERATION,
        validate::UNIT_CONFLICT
    );
    Ok(None)
}

pub(crate) fn update_program(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    let known_program = get_monolithic_program(&ctx.program, &shared.program)
        .or_else(|| get_pipeline_program(&ctx.program, &shared.program));
    let handle = match known_program {
        None => combine_active_stages(ctx, shared)?,
        Some(handle) => Some(handle),
    };
    let objects = &mut shared.program;
    let Some(handle) = handle else {
        ctx.program.graphics_program = None;
        ctx.program.current_stages = Default::default();
        ctx.program.resource_usage = Default::default();
        ctx.dirty |= Dirty::DRAW_VALIDITY | Dirty::TRANSFORM_FEEDBACK;
        raster::set_program_info(ctx, Default::default());
        set_resource_bindings(ctx, &ResourceBindings::default());
        return Ok(());
    };
    let compiled = &mut objects.compiled.table[handle];
    if compiled.binding_generation != Some(objects.compiled.binding_generation) {
        compiled.binding_generation = Some(objects.compiled.binding_generation);
        compiled
            .resource_bindings
            .rebuild_from(&objects.linked, &compiled.key);
    }
    let compiled = &objects.compiled.table[handle];
    ensure!(
        !compiled.resource_bindings.has_unit_conflict,
        INVALID_OPERATION,
        validate::UNIT_CONFLICT
    );
    ctx.pipe.bind_program(&compiled.program);
    if !ctx.program.is_compute && ctx.program.graphics_program != Some(handle) {
        ctx.program.graphics_program = Some(handle);
        ctx.dirty |= Dirty::DRAW_VALIDITY | Dirty::TRANSFORM_FEEDBACK;
        raster::set_program_info(ctx, compiled.needs);
    }

    let uses = compiled.uses;
    ctx.program.current_stages = compiled.key;
    ctx.program.resource_usage = uses;
    ctx.program.dirty_uniform_stages = Stages::ALL;
    ctx.program.dirty_array_stages = uses.arrays;
    let resources = [
        (uses.default_block, Dirty::UNIFORMS),
        (uses.state, Dirty::STATE_UNIFORMS),
        (uses.handles, Dirty::TEXTURES),
        (uses.storage_buffers, Dirty::STORAGE_BUFFERS),
    ];
    resources
        .into_iter()
        .filter(|(stages, _)| !stages.is_empty())
        .for_each(|(_, dirty)| ctx.dirty |= dirty);
    set_resource_bindings(ctx, &compiled.resource_bindings);
    if !uses.context_uniforms.is_empty() {
        resize_context_uniforms(ctx, objects);
    }
    Ok(())
}

/// Slots keep their bindings across program changes, so only a list that differs is marked dirty.
#[inline]
fn set_resource_bindings(ctx: &mut Context, bindings: &ResourceBindings) {
    let state = &mut ctx.program;
    if state.samplers != bindings.samplers {
        state.samplers.clone_from(&bindings.samplers);
        ctx.dirty |= Dirty::TEXTURES;
    }
    if state.images != bindings.images {
        state.images.clone_from(&bindings.images);
        ctx.dirty |= Dirty::IMAGES;
    }
    if state.blocks != bindings.blocks {
        state.blocks.clone_from(&bindings.blocks);
        ctx.dirty |= Dirty::UNIFORM_BUFFERS;
    }
}

/// Validates the bound pipeline for a draw or dispatch, unless its stages have passed before.
fn validate_bound_pipeline(
    ctx: &mut Context,
    shared: &mut Shared,
    pipeline: Handle<Pipeline>,
) -> GlResult {
    let is_es = ctx.is_es();
    let pipeline = &mut ctx.program.pipelines[pipeline];
    let key = get_pipeline_stages(&shared.program, pipeline);
    if pipeline.validated_stages == Some(key) {
        return Ok(());
    }
    let objects = &mut shared.program;
    let combination = objects.compiled.find_combination(&key);
    if combination.is_none_or(|compiled| !objects.compiled.table[compiled].is_valid_pipeline) {
        if let Err(reason) = validate_stages(is_es, objects, &key) {
            pipeline.log = reason;
            fail!(
                INVALID_OPERATION,
                "the bound program pipeline failed validation: {}",
                pipeline.log.trim_end()
            );
        }
        if let Some(compiled) = combination {
            objects.compiled.table[compiled].is_valid_pipeline = true;
        }
    }
    pipeline.validated_stages = Some(key);
    Ok(())
}
