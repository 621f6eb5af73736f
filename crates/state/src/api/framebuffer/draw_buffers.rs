//! Draw buffer and read buffer selection.

use vitriol_pipe::MAX_COLOR_ATTACHMENTS;

use crate::api::framebuffer::lookup_framebuffer;
use crate::context::Context;
use crate::context::framebuffer::derived_state::{
    get_color_attachment_index, get_drawable_point_mask, get_point_mask,
};
use crate::context::framebuffer::{
    DRAW, FramebufferRef, READ, lookup_framebuffer_for_binding, modify_framebuffer,
};
use crate::core::gl::{self, EnumName, GLenum, GLsizei};
use crate::core::{Feature, GlResult, Handle};
use crate::objects::framebuffer::Framebuffer;

/// Validates `buffer` as a draw or read buffer, and returns its mask of attachment points.
fn validate_buffer(ctx: &Context, handle: Handle<Framebuffer>, buffer: GLenum) -> GlResult<u32> {
    if buffer == gl::NONE {
        return Ok(0);
    }
    ensure!(
        get_color_attachment_index(buffer)
            .or(get_drawable_point_mask(ctx.api, buffer))
            .is_some(),
        INVALID_ENUM,
        "invalid buffer {}",
        EnumName(buffer)
    );
    let points = get_point_mask(ctx, &ctx.framebuffer.table[handle], buffer);
    ensure!(
        points != 0,
        INVALID_OPERATION,
        "buffer {} does not exist in this framebuffer",
        EnumName(buffer)
    );
    Ok(points)
}

fn pad_draw_buffers(buffers: &[GLenum]) -> [GLenum; MAX_COLOR_ATTACHMENTS] {
    std::array::from_fn(|index| *buffers.get(index).unwrap_or(&gl::NONE))
}

/// Returns true if `buffers` are the draw buffers of the draw framebuffer.
pub fn has_draw_buffers(ctx: &Context, buffers: &[GLenum]) -> bool {
    ctx.framebuffer.table[ctx.framebuffer.bound[DRAW]].draw_buffers == pad_draw_buffers(buffers)
}

/// Returns true if `buffer` is the read buffer of the read framebuffer.
pub fn has_read_buffer(ctx: &Context, buffer: GLenum) -> bool {
    ctx.framebuffer.table[ctx.framebuffer.bound[READ]].read_buffer == buffer
}

pub(super) fn set_draw_buffers(ctx: &mut Context, handle: Handle<Framebuffer>, buffers: &[GLenum]) {
    let buffers = pad_draw_buffers(buffers);
    if ctx.framebuffer.table[handle].draw_buffers != buffers {
        modify_framebuffer(ctx, handle).draw_buffers = buffers;
    }
}

pub(super) fn set_read_buffer(ctx: &mut Context, handle: Handle<Framebuffer>, buffer: GLenum) {
    if ctx.framebuffer.table[handle].read_buffer != buffer {
        modify_framebuffer(ctx, handle).read_buffer = buffer;
    }
}

pub fn draw_buffer(ctx: &mut Context, which: FramebufferRef, buffer: GLenum) -> GlResult {
    let handle = lookup_framebuffer(ctx, which)?;
    validate_buffer(ctx, handle, buffer)?;
    set_draw_buffers(ctx, handle, &[buffer]);
    Ok(())
}

pub fn draw_buffers(
    ctx: &mut Context,
    which: FramebufferRef,
    count: GLsizei,
    buffers: &[GLenum],
) -> GlResult {
    let handle = lookup_framebuffer(ctx, which)?;
    ensure!(
        (0..=ctx.limits.draw_buffers as GLsizei).contains(&count),
        INVALID_VALUE,
        "n {} is not between 0 and GL_MAX_DRAW_BUFFERS {}",
        count,
        ctx.limits.draw_buffers
    );
    let is_default = ctx.framebuffer.table[handle].is_default;
    let mut used_points = 0;
    for (index, &buffer) in buffers.iter().enumerate() {
        let selects_multiple_buffers = match buffer {
            gl::BACK => !(ctx.is_es() || is_default && ctx.has(Feature::GL40)),
            _ => matches!(
                buffer,
                gl::FRONT | gl::LEFT | gl::RIGHT | gl::FRONT_AND_BACK
            ),
        };
        ensure!(
            !selects_multiple_buffers,
            INVALID_ENUM,
            "bufs[{}] {} can refer to multiple buffers",
            index,
            EnumName(buffer)
        );
        let points = validate_buffer(ctx, handle, buffer)?;
        ensure!(
            buffer != gl::BACK || count == 1,
            INVALID_OPERATION,
            "bufs[{}] is GL_BACK, but n {} is not 1",
            index,
            count
        );
        let in_order = !ctx.is_es() || is_default || points == 0 || points == 1 << index;
        ensure!(
            in_order,
            INVALID_OPERATION,
            "bufs[{}] {} is neither GL_NONE nor GL_COLOR_ATTACHMENT{}",
            index,
            EnumName(buffer),
            index
        );
        ensure!(
            used_points & points == 0,
            INVALID_OPERATION,
            "bufs[{}] {} appears more than once",
            index,
            EnumName(buffer)
        );
        used_points |= points;
    }
    ensure!(
        !ctx.is_es() || !is_default || count == 1,
        INVALID_OPERATION,
        "n {} is not 1 for the default framebuffer",
        count
    );
    set_draw_buffers(ctx, handle, buffers);
    Ok(())
}

pub fn read_buffer(ctx: &mut Context, which: FramebufferRef, buffer: GLenum) -> GlResult {
    let handle = lookup_framebuffer_for_binding(ctx, which, READ)?;
    validate_buffer(ctx, handle, buffer)?;
    set_read_buffer(ctx, handle, buffer);
    Ok(())
}

/// For `glPopAttrib`: restores the draw or read buffers saved from `saved_from` into the framebuffer at `binding`, if
/// both are default framebuffers or both are framebuffer objects.
pub(crate) fn restore_buffer_selection(
    ctx: &mut Context,
    saved_from: Handle<Framebuffer>,
    binding: usize,
    restore_state: impl FnOnce(&mut Context, Handle<Framebuffer>),
) {
    let bound = ctx.framebuffer.bound[binding];
    let default = ctx.framebuffer.default[binding];
    if (saved_from == default) == (bound == default) {
        restore_state(ctx, bound);
    }
}
