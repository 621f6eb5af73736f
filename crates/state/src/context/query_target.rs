//! Query targets, and the slots that hold their active queries.

use vitriol_pipe::QueryKind;
use vitriol_pipe::QueryKind::*;
use vitriol_pipe::Statistic::*;

use crate::context::Context;
use crate::core::Feature::*;
use crate::core::gl::{self, GLenum, GLuint};
use crate::core::{Feature, GlResult};

const MAX_STREAMS: usize = 4;

pub(crate) const SLOT_COUNT: usize = TARGETS.len() * MAX_STREAMS;

const STATISTICS: &[Feature] = &[ARB_pipeline_statistics_query];

const OVERFLOW: &[Feature] = &[ARB_transform_feedback_overflow_query];

/// Each target, the features that provide it, and its query kind. Per-stream kinds are listed for stream 0.
const TARGETS: [(GLenum, &[Feature], QueryKind); 19] = [
    (gl::SAMPLES_PASSED, &[GL], SamplesPassed),
    (
        gl::ANY_SAMPLES_PASSED,
        &[GL, EXT_occlusion_query_boolean],
        AnySamplesPassed,
    ),
    (
        gl::ANY_SAMPLES_PASSED_CONSERVATIVE,
        &[ARB_ES3_compatibility, EXT_occlusion_query_boolean],
        AnySamplesPassed,
    ),
    (
        gl::TIME_ELAPSED,
        &[ARB_timer_query, EXT_disjoint_timer_query],
        TimeElapsed,
    ),
    (
        gl::PRIMITIVES_GENERATED,
        &[EXT_transform_feedback, OES_geometry_shader],
        PrimitivesGenerated(0),
    ),
    (
        gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN,
        &[EXT_transform_feedback, ES30],
        PrimitivesWritten(0),
    ),
    (
        gl::TRANSFORM_FEEDBACK_OVERFLOW,
        OVERFLOW,
        FeedbackOverflow(None),
    ),
    (
        gl::TRANSFORM_FEEDBACK_STREAM_OVERFLOW,
        OVERFLOW,
        FeedbackOverflow(Some(0)),
    ),
    (
        gl::VERTICES_SUBMITTED,
        STATISTICS,
        Statistic(VerticesSubmitted),
    ),
    (
        gl::PRIMITIVES_SUBMITTED,
        STATISTICS,
        Statistic(PrimitivesSubmitted),
    ),
    (
        gl::VERTEX_SHADER_INVOCATIONS,
        STATISTICS,
        Statistic(VertexInvocations),
    ),
    (
        gl::TESS_CONTROL_SHADER_PATCHES,
        STATISTICS,
        Statistic(ControlPatches),
    ),
    (
        gl::TESS_EVALUATION_SHADER_INVOCATIONS,
        STATISTICS,
        Statistic(EvaluationInvocations),
    ),
    (
        gl::GEOMETRY_SHADER_INVOCATIONS,
        STATISTICS,
        Statistic(GeometryInvocations),
    ),
    (
        gl::GEOMETRY_SHADER_PRIMITIVES_EMITTED,
        STATISTICS,
        Statistic(GeometryPrimitives),
    ),
    (
        gl::FRAGMENT_SHADER_INVOCATIONS,
        STATISTICS,
        Statistic(FragmentInvocations),
    ),
    (
        gl::COMPUTE_SHADER_INVOCATIONS,
        STATISTICS,
        Statistic(ComputeInvocations),
    ),
    (
        gl::CLIPPING_INPUT_PRIMITIVES,
        STATISTICS,
        Statistic(ClippingInputPrimitives),
    ),
    (
        gl::CLIPPING_OUTPUT_PRIMITIVES,
        STATISTICS,
        Statistic(ClippingOutputPrimitives),
    ),
];

#[derive(Clone, Copy)]
pub(crate) struct QuerySlot {
    pub index: usize,
    pub kind: QueryKind,
}

impl QuerySlot {
    pub fn from_target(ctx: &Context, target: GLenum, stream: GLuint) -> GlResult<Self> {
        let target_index = TARGETS
            .iter()
            .position(|(name, features, _)| *name == target && ctx.has_any(features));
        let target_index = target_index
            .ok_or_else(|| error!(INVALID_ENUM, "invalid target {}", gl::EnumName(target)))?;
        let stream_count = ctx
            .limits
            .device
            .vertex_streams
            .clamp(1, MAX_STREAMS as u32);
        let (kind, stream_count) = match TARGETS[target_index].2 {
            PrimitivesGenerated(_) => (PrimitivesGenerated(stream), stream_count),
            PrimitivesWritten(_) => (PrimitivesWritten(stream), stream_count),
            FeedbackOverflow(Some(_)) => (FeedbackOverflow(Some(stream)), stream_count),
            kind => (kind, 1),
        };
        ensure!(
            stream < stream_count,
            INVALID_VALUE,
            "index {} is not below the stream count {} of target {}",
            stream,
            stream_count,
            gl::EnumName(target)
        );
        // The occlusion targets share a slot, because only one occlusion query can be active.
        let target_index = if kind == AnySamplesPassed {
            0
        } else {
            target_index
        };
        Ok(Self {
            index: target_index * MAX_STREAMS + stream as usize,
            kind,
        })
    }
}
