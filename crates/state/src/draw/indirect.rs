//! Draws whose parameters are stored in buffers or in client memory.

use vitriol_pipe::Indirect;

use crate::atoms::update_state;
use crate::context::draw::primitive::mode_bit;
use crate::context::{Context, buffer, query, select_feedback};
use crate::core::{DataPointer, Dirty, GlResult, Handle};
use crate::draw::direct::{DrawInfo, SubDraw};
use crate::draw::slow_path;
use crate::draw::validate::validate_modes;
use crate::objects::Shared;
use crate::objects::buffer::Buffer;
use crate::objects::transform_feedback::FeedbackObject;

/// The validated location of the command structures of an indirect draw.
pub(crate) struct ValidatedCommands {
    /// `None` if the commands are in client memory.
    pub(crate) source: Option<Handle<Buffer>>,
    pub(crate) start: DataPointer,
    pub(crate) command_size: u32,
    /// The draw count, or its maximum if there is a `count_buffer`.
    pub(crate) count: u32,
    pub(crate) stride: u32,
    /// The buffer and offset of the draw count.
    pub(crate) count_buffer: Option<(Handle<Buffer>, u64)>,
}

/// Passes the commands to the device, or reads them back if the draw needs the slow path.
#[inline]
pub(crate) fn execute_indirect_draw(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    commands: ValidatedCommands,
) -> GlResult {
    let ValidatedCommands {
        source,
        start,
        command_size,
        mut count,
        stride,
        count_buffer,
    } = commands;
    update_state(ctx, shared, Dirty::DRAW)?;
    validate_modes(ctx, mode_bit(request.mode))?;
    if count == 0 || !query::is_render_condition_met(ctx) {
        return Ok(());
    }

    let storage = |handle| shared.buffer.table[handle].storage();
    let is_stride_supported = stride >= command_size || count == 1 && count_buffer.is_none();
    let is_native = is_stride_supported
        && count <= ctx.limits.device.indirect_draw_count
        && !select_feedback::is_active(ctx);
    let fast_path_draw = request.prepare_fast_path(ctx, shared)?;
    if let (Some(draw), Some(buffer), true) = (fast_path_draw, source.and_then(storage), is_native)
    {
        let max_count = count;
        let count = count_buffer.and_then(|(handle, offset)| Some((storage(handle)?, offset)));
        ctx.pipe.draw_indirect(
            &draw,
            &Indirect::Commands {
                buffer,
                offset: start.offset() as u64,
                stride,
                max_count,
                count,
            },
        );
        return Ok(());
    }

    if let Some((handle, offset)) = count_buffer {
        let mut bytes = [0; 4];
        buffer::read_range(ctx, shared, handle, offset, &mut bytes)?;
        count = count.min(u32::from_ne_bytes(bytes));
    }
    for draw_id in 0..count {
        let mut words = [0u32; 5];
        let start = start.wrapping_add((draw_id as usize).wrapping_mul(stride as usize));
        let bytes = &mut bytemuck::bytes_of_mut(&mut words)[..command_size as usize];
        match source {
            Some(handle) => buffer::read_range(ctx, shared, handle, start.offset() as u64, bytes)?,
            // SAFETY: with no buffer bound, GL requires that the pointer refers to `count`
            // commands.
            None => bytes.copy_from_slice(unsafe { start.read_bytes(bytes.len()) }),
        }
        let [count, instance_count, first, fourth, fifth] = words;
        let (start, base_vertex, first_instance) = match request.index_type {
            Some(index_type) => ((first as usize) << index_type as u32, fourth as i32, fifth),
            None => (first as usize, 0, fourth),
        };
        let request = DrawInfo {
            instance_count,
            first_instance,
            ..request
        };
        slow_path::draw_slow_path(
            ctx,
            shared,
            request,
            &[SubDraw {
                start: DataPointer::from_offset(start),
                count,
                base_vertex,
            }],
            draw_id,
        )?;
    }
    Ok(())
}

/// Draws the vertices that a transform feedback object captured. `captured` is the object, a buffer index and its stride.
pub(crate) fn draw_captured_vertices(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    captured: Option<(Handle<FeedbackObject>, u32, u32)>,
) -> GlResult {
    update_state(ctx, shared, Dirty::DRAW)?;
    validate_modes(ctx, mode_bit(request.mode))?;
    let Some((object, target, stride)) = captured.filter(|_| query::is_render_condition_met(ctx))
    else {
        return Ok(());
    };
    let fast_path_draw = request.prepare_fast_path(ctx, shared)?;
    let is_native =
        stride <= ctx.limits.device.feedback_draw_stride && !select_feedback::is_active(ctx);
    let Some(counters) = ctx.feedback.objects[object].last_counters() else {
        return Ok(());
    };
    if let Some(draw) = fast_path_draw.filter(|_| is_native) {
        ctx.pipe.draw_indirect(
            &draw,
            &Indirect::Feedback {
                counters,
                target,
                stride,
            },
        );
        return Ok(());
    }
    let mut bytes = [0; 4];
    ctx.pipe
        .read_buffer(counters, u64::from(target) * 4, &mut bytes)?;
    slow_path::draw_slow_path(
        ctx,
        shared,
        request,
        &[SubDraw {
            start: DataPointer::default(),
            count: u32::from_ne_bytes(bytes) / stride,
            base_vertex: 0,
        }],
        0,
    )
}
