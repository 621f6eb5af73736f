//! The programs that `replay` derives from the application's.

use std::sync::Arc;

use vitriol_ir::{BuiltIn, Module, Scalar, Stage, Storage};
use vitriol_legacy::replay::{
    PARAMETER_VECTOR_COUNT, VertexLayout, emulate_line_stipple, emulate_rasterization,
    forward_primitive_id,
};
use vitriol_link::{DefaultBlock, Executable, StageCode, VertexInput};
use vitriol_pipe as pipe;

use crate::context::Context;
use crate::context::draw::polygon_mode::{ReplayKind, ReplayPrograms};
use crate::core::{Feature, GlResult};

fn has_transform_feedback(ctx: &Context) -> bool {
    ctx.draw
        .device_features
        .contains(pipe::Features::TRANSFORM_FEEDBACK)
}

/// Returns the code of a stage that has no resources, and whose interface is connected.
pub(super) fn create_generated_stage(module: Module) -> StageCode {
    StageCode {
        module,
        default_block: DefaultBlock::default(),
        uniform_block_count: 0,
        uniform_buffer_count: 0,
        resources: Vec::new(),
        heaps: Vec::new(),
        open_inputs: false,
        open_outputs: false,
    }
}

fn is_within_device_limits(ctx: &Context, last_stage: &Module, layout: &VertexLayout) -> bool {
    let limits = &ctx.limits.device;
    let writes = |built_in| {
        last_stage
            .find_built_in(built_in, Storage::Output)
            .is_some()
    };
    let selects_layer_or_viewport = writes(BuiltIn::Layer) || writes(BuiltIn::ViewportIndex);
    let emitted_vertices = last_stage
        .info
        .output_vertices
        .filter(|_| last_stage.stage == Stage::Geometry);
    layout.vector_count() + PARAMETER_VECTOR_COUNT
        <= limits.vertex_inputs.min(pipe::MAX_VERTEX_INPUTS as u32)
        && layout.word_count <= limits.varying_components
        && (4 * layout.word_count <= limits.feedback_stride || !has_transform_feedback(ctx))
        && emitted_vertices.unwrap_or(0) * layout.word_count <= limits.geometry_total_components
        && (!selects_layer_or_viewport || ctx.has(Feature::ARB_shader_viewport_layer_array))
}

fn create_capture_executable(
    original: &Executable,
    last_stage: &StageCode,
    layout: &VertexLayout,
) -> Executable {
    let mut code = last_stage.clone();
    layout.lower_outputs_to_feedback(&mut code.module);
    let mut executable = original.clone();
    executable.stages[last_stage.module.stage as usize] = Some(Arc::new(code));
    executable.stages[Stage::Fragment as usize] = None;
    executable.fragment_outputs.clear();
    executable.feedback_strides = [4 * layout.word_count, 0, 0, 0];
    executable.feedback_streams = [0; 4];
    executable
}

/// Returns `None` if the added varyings exceed the device's limit.
fn create_replay_executable(
    original: &Executable,
    layout: &VertexLayout,
    kind: ReplayKind,
) -> Option<Executable> {
    let vertex = StageCode {
        open_outputs: true,
        ..create_generated_stage(layout.create_replay_stage(&original.last_vertex_stage()?.module))
    };
    let mut fragment = original.stage(Stage::Fragment)?.clone();
    forward_primitive_id(&mut fragment.module);
    match kind {
        ReplayKind::Plain => {}
        ReplayKind::Stippled => {
            emulate_line_stipple(&mut fragment.module);
        }
        ReplayKind::Cpu => emulate_rasterization(&mut fragment.module),
    }
    let input = |location| VertexInput {
        location,
        attribute: location,
        offset: 0,
        scalar: Scalar::Uint,
        components: 4,
    };
    let mut executable = Executable {
        vertex_inputs: (0..layout.vector_count() + PARAMETER_VECTOR_COUNT)
            .map(input)
            .collect(),
        fragment_outputs: original.fragment_outputs.clone(),
        varying_locations: original.varying_locations,
        ..Executable::default()
    };
    executable.stages[Stage::Vertex as usize] = Some(Arc::new(vertex));
    executable.stages[Stage::Fragment as usize] = Some(Arc::new(fragment));
    vitriol_link::combine_stages([Some(&executable); Stage::COUNT]).ok()
}

impl ReplayPrograms {
    /// Returns `None` if the device cannot capture or replay the outputs of `original`.
    pub(in crate::draw) fn new(
        ctx: &Context,
        original: &Executable,
        kind: ReplayKind,
    ) -> GlResult<Option<Self>> {
        let (Some(last_stage), Some(fragment)) = (
            original.last_vertex_stage(),
            original.stage(Stage::Fragment),
        ) else {
            return Ok(None);
        };
        let layout = VertexLayout::new(&last_stage.module, &fragment.module);
        let Some(layout) =
            layout.filter(|layout| is_within_device_limits(ctx, &last_stage.module, layout))
        else {
            return Ok(None);
        };
        let is_stippled = kind == ReplayKind::Stippled;
        let replay_kind = if is_stippled { ReplayKind::Plain } else { kind };
        let Some(replay_executable) =
            create_replay_executable(original, &layout, replay_kind).map(Arc::new)
        else {
            return Ok(None);
        };
        let create_capture = || {
            ctx.screen
                .create_program(Arc::new(create_capture_executable(
                    original, last_stage, &layout,
                )))
        };
        Ok(Some(Self {
            capture: has_transform_feedback(ctx)
                .then(create_capture)
                .transpose()?,
            primitive_words: [false, true].map(|flat_shade| {
                layout.find_primitive_words(&last_stage.module, &fragment.module, flat_shade)
            }),
            replay: ctx.screen.create_program(replay_executable.clone())?,
            replay_executable,
            stippled_executable: is_stippled
                .then(|| create_replay_executable(original, &layout, kind))
                .flatten(),
            layout,
        }))
    }
}
