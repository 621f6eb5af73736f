//! `Dirty::UNIFORMS`: uniform buffer 0 of each stage, which holds the default-block uniforms and then per-context data,
//! and the buffer of its large uniform arrays.

use vitriol_ir::Stage;
use vitriol_link::Stages;

use crate::context::Context;
use crate::core::GlResult;
use crate::objects::Shared;

pub(crate) fn update_uniforms(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    const COMMON_STAGES: Stages = Stages::VERTEX.union(Stages::FRAGMENT);
    let state = &mut ctx.program;
    let dirty = Stages(
        std::mem::take(&mut state.dirty_uniform_stages).0 & state.resource_usage.default_block.0,
    );
    // A constant stage needs no index arithmetic.
    if dirty.contains(Stage::Vertex) {
        upload_default_block(ctx, shared, Stage::Vertex);
    }
    if dirty.contains(Stage::Fragment) {
        upload_default_block(ctx, shared, Stage::Fragment);
    }
    let other_stages = Stages(dirty.0 & !COMMON_STAGES.0);
    if other_stages.0 | ctx.program.dirty_array_stages.0 != 0 {
        upload_other_buffers(ctx, shared, other_stages);
    }
    Ok(())
}

#[inline(always)]
fn upload_default_block(ctx: &mut Context, shared: &Shared, stage: Stage) {
    let state = &ctx.program;
    let linked = state.get_stage_program(&shared.program, stage);
    let uniforms = bytemuck::cast_slice(&linked.words[linked.blocks[stage as usize].clone()]);
    if state.resource_usage.context_uniforms.contains(stage) {
        let context = &state.context_uniforms[stage as usize];
        let words = bytemuck::cast_slice(&context.words);
        ctx.pipe.bind_uniform_parts(
            stage,
            [uniforms, words, bytemuck::cast_slice(&context.state)],
        );
    } else {
        ctx.pipe.bind_uniforms(stage, uniforms);
    }
}

#[inline(never)]
fn upload_other_buffers(ctx: &mut Context, shared: &Shared, stages: Stages) {
    for stage in stages.iter() {
        upload_default_block(ctx, shared, stage);
    }
    let state = &mut ctx.program;
    let dirty = std::mem::take(&mut state.dirty_array_stages);
    for stage in Stages(dirty.0 & state.resource_usage.arrays.0).iter() {
        let linked = state.get_stage_program(&shared.program, stage);
        let Some(code) = linked.executable.stage(stage) else {
            continue;
        };
        let start = linked.blocks[stage as usize].end;
        let words = &linked.words[start..][..code.default_block.arrays_size as usize / 4];
        ctx.pipe
            .bind_uniform_bytes(stage, code.get_array_slot(), bytemuck::cast_slice(words));
    }
}
