//! Indirect draws and `glDrawTransformFeedback*`, whose parameters are stored in buffers.

use crate::api::transform_feedback::find_captured;
use crate::context::buffer::Target;
use crate::context::{Context, transform_feedback};
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::{Api, DataPointer, GlResult, Handle};
use crate::draw::direct::DrawInfo;
use crate::draw::indirect::{ValidatedCommands, draw_captured_vertices, execute_indirect_draw};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;

fn get_target_name(target: Target) -> gl::EnumName {
    gl::EnumName(match target {
        Target::DispatchIndirect => gl::DISPATCH_INDIRECT_BUFFER,
        Target::Parameter => gl::PARAMETER_BUFFER,
        _ => gl::DRAW_INDIRECT_BUFFER,
    })
}

/// Returns the buffer bound to `target`, after checking that `size` bytes can be read at `offset`.
pub(crate) fn validate_indirect_buffer(
    ctx: &Context,
    shared: &Shared,
    target: Target,
    offset: usize,
    size: u64,
) -> GlResult<Handle<Buffer>> {
    ensure!(
        offset.is_multiple_of(4),
        INVALID_VALUE,
        "offset {} into {} is not a multiple of 4",
        offset,
        get_target_name(target)
    );
    let handle = ctx.buffer.bound(target).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "no buffer is bound to {}",
            get_target_name(target)
        )
    })?;
    let buffer = &shared.buffer.table[handle];
    ensure!(
        !buffer.is_mapped_exclusively(),
        INVALID_OPERATION,
        "buffer {} bound to {} is mapped",
        shared.buffer.table.name(handle),
        get_target_name(target)
    );
    ensure!(
        (offset as u64).saturating_add(size) <= buffer.size,
        INVALID_OPERATION,
        "offset {} + size {} exceeds {} size {}",
        offset,
        size,
        get_target_name(target),
        buffer.size
    );
    Ok(handle)
}

/// The location of the command structures of an indirect draw.
#[derive(Clone, Copy)]
pub struct IndirectCommands {
    /// A buffer offset, or a client address in the compatibility profile if no buffer is bound.
    pub start: DataPointer,
    pub count: GLsizei,
    /// Zero if the commands are tightly packed.
    pub stride: GLsizei,
    /// The offset of the draw count in `GL_PARAMETER_BUFFER`. `count` is then the maximum.
    pub count_offset: Option<isize>,
}

impl IndirectCommands {
    pub fn from_single(start: DataPointer) -> Self {
        Self {
            start,
            count: 1,
            stride: 0,
            count_offset: None,
        }
    }
}

pub fn draw_indirect(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    type_: Option<GLenum>,
    commands: IndirectCommands,
) -> GlResult {
    let request = DrawInfo::new(ctx, mode, type_, None)?;
    let IndirectCommands {
        start,
        count,
        stride,
        count_offset,
    } = commands;
    ensure!(
        count >= 0,
        INVALID_VALUE,
        "{} {} is negative",
        if count_offset.is_some() {
            "maxdrawcount"
        } else {
            "drawcount"
        },
        count
    );
    ensure_non_negative!(stride);
    ensure!(
        stride % 4 == 0,
        INVALID_VALUE,
        "stride {} is not a multiple of 4",
        stride
    );
    let array = ctx.vertex.bound_array();
    ensure!(
        type_.is_none() || array.elements.is_some(),
        INVALID_OPERATION,
        "no buffer is bound to GL_ELEMENT_ARRAY_BUFFER"
    );
    if ctx.is_es() {
        ensure!(
            !ctx.vertex.is_default_bound(),
            INVALID_OPERATION,
            "the default vertex array object is bound"
        );
        ensure!(
            !array.has_array_without_buffer(),
            INVALID_OPERATION,
            "an enabled vertex array has no buffer"
        );
        ensure!(
            !transform_feedback::needs_overflow_check(ctx),
            INVALID_OPERATION,
            "transform feedback is active and not paused"
        );
    }
    // The size of `DrawElementsIndirectCommand` or `DrawArraysIndirectCommand`.
    let command_size = if type_.is_some() { 20 } else { 16 };
    let count = count as u32;
    let stride = if stride == 0 {
        command_size
    } else {
        stride as u32
    };
    let size = u64::from(count)
        .checked_sub(1)
        .map_or(0, |last| last * u64::from(stride) + u64::from(command_size));
    let in_client_memory =
        ctx.api == Api::Compatibility && ctx.buffer.bound(Target::DrawIndirect).is_none();
    let source = if in_client_memory && count_offset.is_none() && start.is_client_memory() {
        None
    } else {
        Some(validate_indirect_buffer(
            ctx,
            shared,
            Target::DrawIndirect,
            start.offset(),
            size,
        )?)
    };
    let validate_count_buffer = |offset| {
        validate_indirect_buffer(ctx, shared, Target::Parameter, offset as usize, 4)
            .map(|handle| (handle, offset as u64))
    };
    let count_buffer = count_offset.map(validate_count_buffer).transpose()?;
    let commands = ValidatedCommands {
        source,
        start,
        command_size,
        count,
        stride,
        count_buffer,
    };
    execute_indirect_draw(ctx, shared, request, commands)
}

/// `glDrawTransformFeedback` and its stream and instanced forms.
pub fn draw_transform_feedback(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    name: GLuint,
    stream: GLuint,
    instances: GLsizei,
) -> GlResult {
    let request = DrawInfo::new(ctx, mode, None, Some((instances, 0)))?;
    let captured = find_captured(ctx, name, stream)?;
    draw_captured_vertices(ctx, shared, request, captured)
}
