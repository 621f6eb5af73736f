//! Shader, program and pipeline commands, and the GL enums of shader stages.

pub mod active_resources;
pub mod arb_shader_objects;
pub mod binary;
pub mod bindless;
pub mod include;
pub mod linking;
pub mod object;
pub mod parameter;
pub mod pipeline;
pub(crate) mod prediction;
pub mod property;
pub mod resource;
pub mod shader;
pub mod subroutine;
pub mod type_name;
pub mod uniform;

use std::sync::Arc;

use vitriol_ir::Stage;

use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::context::program::scheduler::StatusQueryPattern;
use crate::context::{Context, UnlockedContext};
use crate::core::gl::{self, GLbitfield, GLenum};
use crate::core::{Dirty, Feature, GlResult};
use crate::objects::program::PerStage;
use crate::objects::program::task::Task;

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    CURRENT_PROGRAM [GL ES] => shared.program.programs.name_or_zero(ctx.program.current_program);
    PROGRAM_PIPELINE_BINDING [ARB_separate_shader_objects EXT_separate_shader_objects] => ctx.program.pipelines.name_or_zero(ctx.program.pipeline);
    SHADER_COMPILER [ARB_ES2_compatibility ES] => true;
    NUM_SHADER_BINARY_FORMATS [ARB_ES2_compatibility ES] => shader::get_binary_formats(ctx).len();
    SHADER_BINARY_FORMATS [ARB_ES2_compatibility ES] => shader::get_binary_formats(ctx).iter().copied().collect::<Value>();
    NUM_PROGRAM_BINARY_FORMATS [ARB_get_program_binary OES_get_program_binary] => 1;
    PROGRAM_BINARY_FORMATS [ARB_get_program_binary OES_get_program_binary] => binary::FORMAT;
    MAX_SHADER_COMPILER_THREADS_KHR [KHR_parallel_shader_compile] => ctx.program.scheduler.max_threads as i32;
};

pub fn max_shader_compiler_threads(ctx: &mut Context, count: u32) {
    ctx.program.scheduler.max_threads = count;
    ctx.program.scheduler.on_status_poll();
}

/// The GL enums that refer to one shader stage.
struct StageNames {
    pub(crate) stage: Stage,
    /// Contexts with any of these features support the stage.
    features: &'static [Feature],
    shader: GLenum,
    bit: GLbitfield,
    referenced: GLenum,
    block_referenced: GLenum,
    counter_buffer_referenced: GLenum,
    subroutine: GLenum,
    subroutine_uniform: GLenum,
}

macro_rules! stage_names {
    ($($stage:ident [$($feature:ident)+] $($name:ident)+;)+) => {
        static STAGES: PerStage<StageNames> = [$({
            let [shader, bit, referenced, block_referenced, counter_buffer_referenced, subroutine, subroutine_uniform] =
                [$(gl::$name),+];
            StageNames {
                stage: Stage::$stage,
                features: &[$(Feature::$feature),+],
                shader, bit, referenced, block_referenced, counter_buffer_referenced, subroutine, subroutine_uniform,
            }
        }),+];
    };
}

stage_names! {
    Vertex [GL ES] VERTEX_SHADER VERTEX_SHADER_BIT REFERENCED_BY_VERTEX_SHADER
        UNIFORM_BLOCK_REFERENCED_BY_VERTEX_SHADER ATOMIC_COUNTER_BUFFER_REFERENCED_BY_VERTEX_SHADER
        VERTEX_SUBROUTINE VERTEX_SUBROUTINE_UNIFORM;
    TessControl [ARB_tessellation_shader OES_tessellation_shader] TESS_CONTROL_SHADER TESS_CONTROL_SHADER_BIT
        REFERENCED_BY_TESS_CONTROL_SHADER UNIFORM_BLOCK_REFERENCED_BY_TESS_CONTROL_SHADER
        ATOMIC_COUNTER_BUFFER_REFERENCED_BY_TESS_CONTROL_SHADER TESS_CONTROL_SUBROUTINE TESS_CONTROL_SUBROUTINE_UNIFORM;
    TessEvaluation [ARB_tessellation_shader OES_tessellation_shader] TESS_EVALUATION_SHADER TESS_EVALUATION_SHADER_BIT
        REFERENCED_BY_TESS_EVALUATION_SHADER UNIFORM_BLOCK_REFERENCED_BY_TESS_EVALUATION_SHADER
        ATOMIC_COUNTER_BUFFER_REFERENCED_BY_TESS_EVALUATION_SHADER TESS_EVALUATION_SUBROUTINE
        TESS_EVALUATION_SUBROUTINE_UNIFORM;
    Geometry [GL32 OES_geometry_shader] GEOMETRY_SHADER GEOMETRY_SHADER_BIT REFERENCED_BY_GEOMETRY_SHADER
        UNIFORM_BLOCK_REFERENCED_BY_GEOMETRY_SHADER ATOMIC_COUNTER_BUFFER_REFERENCED_BY_GEOMETRY_SHADER
        GEOMETRY_SUBROUTINE GEOMETRY_SUBROUTINE_UNIFORM;
    Fragment [GL ES] FRAGMENT_SHADER FRAGMENT_SHADER_BIT REFERENCED_BY_FRAGMENT_SHADER
        UNIFORM_BLOCK_REFERENCED_BY_FRAGMENT_SHADER ATOMIC_COUNTER_BUFFER_REFERENCED_BY_FRAGMENT_SHADER
        FRAGMENT_SUBROUTINE FRAGMENT_SUBROUTINE_UNIFORM;
    Compute [ARB_compute_shader ES31] COMPUTE_SHADER COMPUTE_SHADER_BIT REFERENCED_BY_COMPUTE_SHADER
        UNIFORM_BLOCK_REFERENCED_BY_COMPUTE_SHADER ATOMIC_COUNTER_BUFFER_REFERENCED_BY_COMPUTE_SHADER
        COMPUTE_SUBROUTINE COMPUTE_SUBROUTINE_UNIFORM;
}

fn get_supported_stages(ctx: &Context) -> impl Iterator<Item = &'static StageNames> {
    STAGES.iter().filter(|names| ctx.has_any(names.features))
}

/// Returns the `GL_*_SHADER_BIT` flags of the stages that have `feature`.
pub(crate) fn get_subgroup_stage_bits(
    ctx: &Context,
    feature: vitriol_ir::SubgroupFeatures,
) -> GLbitfield {
    let features = &ctx.limits.device.subgroup_features;
    get_supported_stages(ctx)
        .filter(|names| features[names.stage as usize].contains(feature))
        .fold(0, |bits, names| bits | names.bit)
}

/// Returns the supported stage for which `get_enum` returns `name`.
fn find_stage_by_enum(
    ctx: &Context,
    name: GLenum,
    get_enum: fn(&StageNames) -> GLenum,
) -> Option<Stage> {
    get_supported_stages(ctx)
        .find(|names| get_enum(names) == name)
        .map(|names| names.stage)
}

fn get_shader_stage(ctx: &Context, shader_type: GLenum) -> GlResult<Stage> {
    find_stage_by_enum(ctx, shader_type, |names| names.shader).ok_or_else(|| {
        error!(
            INVALID_ENUM,
            "invalid shader type {}",
            gl::EnumName(shader_type)
        )
    })
}

/// The dirty bits to set when the active programs may have changed.
const ACTIVE_PROGRAM_DIRTY: Dirty = Dirty::PROGRAM.union(Dirty::FIXED_PROGRAM);

fn validate_buf_size(buf_size: i32) -> GlResult {
    ensure!(
        buf_size >= 0,
        INVALID_VALUE,
        "bufSize {} is negative",
        buf_size
    );
    Ok(())
}

/// The length of a string with its terminator, or zero if it is empty.
fn get_terminated_length(text: &[u8]) -> usize {
    text.len() + usize::from(!text.is_empty())
}

/// Queues `task` for the worker threads, or runs it immediately.
fn start_task<T: Send + Sync + 'static>(ctx: &mut UnlockedContext, task: &Arc<Task<T>>) {
    let scheduler = &mut ctx.program.scheduler;
    if scheduler.query_pattern == StatusQueryPattern::Blocking || scheduler.max_threads == 0 {
        scheduler.query_pattern = StatusQueryPattern::Unknown;
        task.wait_for_result();
    } else {
        // The weak reference skips the task if its object is deleted first.
        let task = Arc::downgrade(task);
        ctx.screen.run_in_background(Box::new(move || {
            task.upgrade()
                .iter()
                .for_each(|task| _ = task.wait_for_result())
        }));
    }
}
