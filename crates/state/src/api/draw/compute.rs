//! Compute dispatches and memory barriers.

use vitriol_ir::Stage;

use crate::api::draw::indirect::validate_indirect_buffer;
use crate::atoms::compute::{self, bind_group_size};
use crate::context::buffer::Target;
use crate::context::{Context, Mode, program, query};
use crate::core::GlResult;
use crate::core::gl::{self, GLbitfield};
use crate::objects::Shared;

const AXES: [char; 3] = ['x', 'y', 'z'];

/// Validates and binds the compute state. `size` must be `Some` exactly if the program has a
/// variable group size.
fn prepare_dispatch(ctx: &mut Context, shared: &mut Shared, size: Option<[u32; 3]>) -> GlResult {
    compute::prepare_dispatch(ctx, shared)?;
    let code = program::get_application_stage(ctx, shared, Stage::Compute)
        .and_then(|code| shared.program.linked[code].executable.stage(Stage::Compute));
    let is_variable = code.is_some_and(|code| code.module.info.variable_local_size);
    let Some(size) = size else {
        ensure!(
            !is_variable,
            INVALID_OPERATION,
            "the compute program has a variable work group size"
        );
        return Ok(());
    };
    ensure!(
        is_variable,
        INVALID_OPERATION,
        "the compute program has a fixed work group size"
    );
    let limits = &ctx.limits.device;
    for ((axis, value), max) in AXES.into_iter().zip(size).zip(limits.compute_group_size) {
        ensure!(
            (1..=max).contains(&value),
            INVALID_VALUE,
            "group_size_{} {} is outside [1, {}]",
            axis,
            value,
            max
        );
    }
    let invocations = size.into_iter().fold(1, u32::saturating_mul);
    ensure!(
        invocations <= limits.compute_invocations,
        INVALID_VALUE,
        "group size {:?} exceeds the maximum of {} invocations",
        size,
        limits.compute_invocations
    );
    bind_group_size(ctx, size);
    Ok(())
}

pub fn dispatch_compute(
    ctx: &mut Context,
    shared: &mut Shared,
    groups: [u32; 3],
    size: Option<[u32; 3]>,
) -> GlResult {
    prepare_dispatch(ctx, shared, size)?;
    for ((axis, count), max) in AXES
        .into_iter()
        .zip(groups)
        .zip(ctx.limits.device.compute_group_count)
    {
        ensure!(
            count <= max,
            INVALID_VALUE,
            "num_groups_{} {} exceeds GL_MAX_COMPUTE_WORK_GROUP_COUNT {}",
            axis,
            count,
            max
        );
    }
    if !groups.contains(&0) && query::is_render_condition_met(ctx) {
        ctx.pipe.dispatch(groups);
    }
    Ok(())
}

pub fn dispatch_compute_indirect(
    ctx: &mut Context,
    shared: &mut Shared,
    offset: isize,
) -> GlResult {
    ensure!(
        !ctx.mode.contains(Mode::COMPILING),
        INVALID_OPERATION,
        "indirect dispatches cannot be compiled into a display list"
    );
    prepare_dispatch(ctx, shared, None)?;
    ensure!(
        offset >= 0,
        INVALID_VALUE,
        "indirect {} is negative",
        offset
    );
    let handle =
        validate_indirect_buffer(ctx, shared, Target::DispatchIndirect, offset as usize, 12)?;
    if let Some(buffer) = shared.buffer.table[handle]
        .storage()
        .filter(|_| query::is_render_condition_met(ctx))
    {
        ctx.pipe.dispatch_indirect(buffer, offset as u64);
    }
    Ok(())
}

/// The bits that `glMemoryBarrierByRegion` accepts.
pub const REGION_BARRIERS: GLbitfield = gl::ATOMIC_COUNTER_BARRIER_BIT
    | gl::FRAMEBUFFER_BARRIER_BIT
    | gl::SHADER_IMAGE_ACCESS_BARRIER_BIT
    | gl::SHADER_STORAGE_BARRIER_BIT
    | gl::TEXTURE_FETCH_BARRIER_BIT
    | gl::UNIFORM_BARRIER_BIT;

/// The bits that `glMemoryBarrier` accepts.
pub const BARRIERS: GLbitfield = REGION_BARRIERS
    | gl::VERTEX_ATTRIB_ARRAY_BARRIER_BIT
    | gl::ELEMENT_ARRAY_BARRIER_BIT
    | gl::COMMAND_BARRIER_BIT
    | gl::PIXEL_BUFFER_BARRIER_BIT
    | gl::TEXTURE_UPDATE_BARRIER_BIT
    | gl::BUFFER_UPDATE_BARRIER_BIT
    | gl::TRANSFORM_FEEDBACK_BARRIER_BIT
    | gl::CLIENT_MAPPED_BUFFER_BARRIER_BIT
    | gl::QUERY_BUFFER_BARRIER_BIT;

pub fn memory_barrier(ctx: &mut Context, barriers: GLbitfield, valid_bits: GLbitfield) -> GlResult {
    ensure!(
        barriers == gl::ALL_BARRIER_BITS || barriers & !valid_bits == 0,
        INVALID_VALUE,
        "barriers {:#x} has invalid bits {:#x}",
        barriers,
        barriers & !valid_bits
    );
    if barriers != 0 {
        ctx.pipe.memory_barrier();
    }
    Ok(())
}
