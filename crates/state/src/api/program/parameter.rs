//! `glGetProgramiv`.

use vitriol_ir::{Primitive, Spacing, Stage, StageInfo, Winding};

use crate::api::get::value::Value;
use crate::api::program::resource::Interface;
use crate::api::program::{STAGES, binary, get_terminated_length, object};
use crate::context::{Context, UnlockedContext};
use crate::core::gl::{self, GLenum, GLuint};
use crate::core::{Feature, GlResult};
use crate::objects::Shared;
use crate::objects::program::executable::ProgramExecutable;

pub(crate) const SEPARABLE: &[Feature] = &[
    Feature::ARB_separate_shader_objects,
    Feature::EXT_separate_shader_objects,
];

const FEEDBACK: &[Feature] = &[Feature::EXT_transform_feedback, Feature::ES30];

const BLOCKS: &[Feature] = &[Feature::ARB_uniform_buffer_object, Feature::ES30];

const COUNTERS: &[Feature] = &[Feature::ARB_shader_atomic_counters, Feature::ES31];

const BINARIES: &[Feature] = &[
    Feature::ARB_get_program_binary,
    Feature::OES_get_program_binary,
];

fn get_primitive_enum(primitive: Option<Primitive>) -> GLenum {
    primitive.map_or(gl::NONE, |primitive| match primitive {
        Primitive::Points => gl::POINTS,
        Primitive::Lines => gl::LINES,
        Primitive::LinesAdjacency => gl::LINES_ADJACENCY,
        Primitive::Triangles => gl::TRIANGLES,
        Primitive::TrianglesAdjacency => gl::TRIANGLES_ADJACENCY,
        Primitive::LineStrip => gl::LINE_STRIP,
        Primitive::TriangleStrip => gl::TRIANGLE_STRIP,
        Primitive::Quads => gl::QUADS,
        Primitive::Isolines => gl::ISOLINES,
    })
}

/// Answers the queries of a stage's layout qualifiers.
fn get_layout_parameter(
    ctx: &Context,
    linked: &ProgramExecutable,
    pname: GLenum,
) -> GlResult<Value> {
    use Stage::*;
    let invalid_pname = || error!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname));
    let (stage, value): (Stage, fn(&StageInfo) -> Value) = match pname {
        gl::GEOMETRY_VERTICES_OUT => (Geometry, |info| info.output_vertices.into_iter().collect()),
        gl::GEOMETRY_INPUT_TYPE => (Geometry, |info| {
            get_primitive_enum(info.input_primitive).into()
        }),
        gl::GEOMETRY_OUTPUT_TYPE => (Geometry, |info| {
            get_primitive_enum(info.output_primitive).into()
        }),
        gl::GEOMETRY_SHADER_INVOCATIONS => {
            (Geometry, |info| info.invocations.into_iter().collect())
        }
        gl::TESS_CONTROL_OUTPUT_VERTICES => (TessControl, |info| {
            info.output_vertices.into_iter().collect()
        }),
        gl::TESS_GEN_MODE => (TessEvaluation, |info| {
            get_primitive_enum(info.input_primitive).into()
        }),
        gl::TESS_GEN_SPACING => (TessEvaluation, |info| match info.spacing {
            Some(Spacing::FractionalEven) => gl::FRACTIONAL_EVEN.into(),
            Some(Spacing::FractionalOdd) => gl::FRACTIONAL_ODD.into(),
            _ => gl::EQUAL.into(),
        }),
        gl::TESS_GEN_VERTEX_ORDER => (TessEvaluation, |info| {
            if info.winding == Some(Winding::Clockwise) {
                gl::CW
            } else {
                gl::CCW
            }
            .into()
        }),
        gl::TESS_GEN_POINT_MODE => (TessEvaluation, |info| info.point_mode.into()),
        gl::COMPUTE_WORK_GROUP_SIZE => (Compute, |info| {
            info.local_size.into_iter().flatten().collect()
        }),
        _ => return Err(invalid_pname()),
    };
    if !ctx.has_any(STAGES[stage as usize].features) {
        return Err(invalid_pname());
    }
    let code = linked.executable.stage(stage).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "pname {} needs a program linked with a {} stage",
            gl::EnumName(pname),
            stage.name()
        )
    })?;
    Ok(value(&code.module.info))
}

/// Waits for the link with the share group unlocked, so that a loading thread does not stall a rendering thread.
pub fn get_program(ctx: &mut UnlockedContext, name: GLuint, pname: GLenum) -> GlResult<Value> {
    let link = ctx.with_shared(|_, shared| {
        object::get_program_mut(shared, name).map(|program| program.link.clone())
    })?;
    if pname == gl::COMPLETION_STATUS_KHR && ctx.has(Feature::KHR_parallel_shader_compile) {
        ctx.program.scheduler.on_status_poll();
        if link.is_some_and(|link| !link.is_done()) {
            return Ok(false.into());
        }
    } else if let Some(link) = link {
        ctx.program.scheduler.on_status_wait();
        link.wait_for_result();
    }
    ctx.with_shared(|ctx, shared| get_program_parameter(ctx, shared, name, pname))
}

pub(crate) fn get_program_parameter(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    pname: GLenum,
) -> GlResult<Value> {
    let handle = object::find_after_link(&mut shared.program, name)?;
    let objects = &shared.program;
    let program = &objects.programs[handle];
    let linked = object::get_link_result(objects, handle);
    Ok(match pname {
        gl::DELETE_STATUS => program.deleted.into(),
        gl::LINK_STATUS => program.link_status.into(),
        gl::VALIDATE_STATUS => program.validate_status.into(),
        gl::INFO_LOG_LENGTH => get_terminated_length(program.log.as_bytes()).into(),
        gl::ATTACHED_SHADERS => program.shaders.len().into(),
        gl::ACTIVE_ATTRIBUTES => Interface::Attribute.count_resources(linked).into(),
        gl::ACTIVE_ATTRIBUTE_MAX_LENGTH => Interface::Attribute.get_max_name_length(linked).into(),
        gl::ACTIVE_UNIFORMS => linked.reflection.uniforms.len().into(),
        gl::ACTIVE_UNIFORM_MAX_LENGTH => Interface::Uniform.get_max_name_length(linked).into(),
        gl::ACTIVE_UNIFORM_BLOCKS if ctx.has_any(BLOCKS) => {
            linked.reflection.uniform_blocks.len().into()
        }
        gl::ACTIVE_UNIFORM_BLOCK_MAX_NAME_LENGTH if ctx.has_any(BLOCKS) => {
            Interface::UniformBlock.get_max_name_length(linked).into()
        }
        gl::ACTIVE_ATOMIC_COUNTER_BUFFERS if ctx.has_any(COUNTERS) => {
            linked.reflection.counter_buffers.len().into()
        }
        gl::TRANSFORM_FEEDBACK_BUFFER_MODE if ctx.has_any(FEEDBACK) => {
            let linked_mode = program
                .get_valid_link()
                .map(|_| linked.reflection.separate_feedback);
            if linked_mode.unwrap_or(program.bindings.separate_feedback) {
                gl::SEPARATE_ATTRIBS
            } else {
                gl::INTERLEAVED_ATTRIBS
            }
            .into()
        }
        gl::TRANSFORM_FEEDBACK_VARYINGS if ctx.has_any(FEEDBACK) => {
            linked.reflection.feedback_varyings.len().into()
        }
        gl::TRANSFORM_FEEDBACK_VARYING_MAX_LENGTH if ctx.has_any(FEEDBACK) => {
            Interface::FeedbackVarying
                .get_max_name_length(linked)
                .into()
        }
        gl::PROGRAM_SEPARABLE if ctx.has_any(SEPARABLE) => {
            (program.separable && program.link_status).into()
        }
        gl::PROGRAM_BINARY_RETRIEVABLE_HINT if ctx.has_any(&[Feature::GL, Feature::ES30]) => {
            program.retrievable.into()
        }
        gl::PROGRAM_BINARY_LENGTH if ctx.has_any(BINARIES) => if program.link_status {
            binary::serialize_program(ctx, linked).len()
        } else {
            0
        }
        .into(),
        gl::COMPLETION_STATUS_KHR if ctx.has(Feature::KHR_parallel_shader_compile) => linked
            .compiled
            .is_none_or(|compiled| {
                ctx.screen
                    .is_program_ready(&objects.compiled.table[compiled].program)
            })
            .into(),
        _ => get_layout_parameter(ctx, linked, pname)?,
    })
}
