//! Framebuffer clears.

use crate::api::framebuffer::lookup_framebuffer;
use crate::compat::accum;
use crate::context::Context;
use crate::context::framebuffer::{DRAW, FramebufferRef};
use crate::core::gl::{self, EnumName, GLbitfield, GLenum, GLint};
use crate::core::{Api, GlResult};
use crate::draw::clear::{ClearRequest, execute_clear};
use crate::objects::Shared;

pub fn clear_color<T: bytemuck::Pod>(ctx: &mut Context, color: [T; 4]) {
    ctx.framebuffer.clear.color = color.map(bytemuck::cast);
}

pub fn clear_depth(ctx: &mut Context, depth: f64) {
    ctx.framebuffer.clear.depth = depth.clamp(0.0, 1.0);
}

pub fn clear_stencil(ctx: &mut Context, stencil: GLint) {
    ctx.framebuffer.clear.stencil = stencil;
}

pub fn clear_index(ctx: &mut Context, index: f32) {
    ctx.framebuffer.clear.index = index;
}

pub fn clear(ctx: &mut Context, shared: &mut Shared, mask: GLbitfield) -> GlResult {
    let accum = if ctx.api == Api::Compatibility {
        gl::ACCUM_BUFFER_BIT
    } else {
        0
    };
    let valid_bits = gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT | accum;
    ensure!(
        mask & !valid_bits == 0,
        INVALID_VALUE,
        "mask {:#x} has invalid bits {:#x}",
        mask,
        mask & !valid_bits
    );
    let values = ctx.framebuffer.clear;
    let request = ClearRequest {
        draw_buffer_mask: if mask & gl::COLOR_BUFFER_BIT != 0 {
            !0
        } else {
            0
        },
        color: values.color,
        depth: (mask & gl::DEPTH_BUFFER_BIT != 0).then_some(values.depth as f32),
        stencil: (mask & gl::STENCIL_BUFFER_BIT != 0).then_some(values.stencil),
    };
    let is_executed = execute_clear(ctx, shared, ctx.framebuffer.bound[DRAW], request)?;
    if is_executed && mask & accum != 0 && ctx.query.evaluate_condition(&mut *ctx.pipe)? {
        accum::clear_accum_buffer(ctx, shared)?;
    }
    Ok(())
}

/// The value of a `glClearBuffer*` command.
#[derive(Clone, Copy)]
pub enum ClearBufferValue<'a> {
    Float(&'a [f32]),
    Int(&'a [i32]),
    Uint(&'a [u32]),
    DepthStencil(f32, GLint),
}

/// Returns the number of values that `glClearBuffer*v` reads for `buffer`.
pub fn value_count(buffer: GLenum) -> usize {
    match buffer {
        gl::COLOR => 4,
        gl::DEPTH | gl::STENCIL => 1,
        _ => 0,
    }
}

pub fn clear_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    buffer: GLenum,
    index: GLint,
    value: ClearBufferValue,
) -> GlResult {
    let handle = lookup_framebuffer(ctx, which)?;
    let color = |color| ClearRequest {
        draw_buffer_mask: 1u32.wrapping_shl(index as u32),
        color,
        ..Default::default()
    };
    let depth_stencil = |depth: Option<f32>, stencil| ClearRequest {
        depth: depth.map(|depth| depth.clamp(0.0, 1.0)),
        stencil,
        ..Default::default()
    };
    let request = match (buffer, value) {
        (gl::COLOR, ClearBufferValue::Float(&[r, g, b, a])) => {
            color([r, g, b, a].map(f32::to_bits))
        }
        (gl::COLOR, ClearBufferValue::Int(&[r, g, b, a])) => {
            color([r, g, b, a].map(i32::cast_unsigned))
        }
        (gl::COLOR, ClearBufferValue::Uint(&[r, g, b, a])) => color([r, g, b, a]),
        (gl::DEPTH, ClearBufferValue::Float(&[depth])) => depth_stencil(Some(depth), None),
        (gl::STENCIL, ClearBufferValue::Int(&[stencil])) => depth_stencil(None, Some(stencil)),
        (gl::DEPTH_STENCIL, ClearBufferValue::DepthStencil(depth, stencil)) => {
            depth_stencil(Some(depth), Some(stencil))
        }
        _ => fail!(INVALID_ENUM, "invalid buffer {}", EnumName(buffer)),
    };
    let count = if buffer == gl::COLOR {
        ctx.limits.draw_buffers as GLint
    } else {
        1
    };
    ensure!(
        (0..count).contains(&index),
        INVALID_VALUE,
        "drawbuffer {} is outside the range 0 to {} for buffer {}",
        index,
        count - 1,
        EnumName(buffer)
    );
    execute_clear(ctx, shared, handle, request).map(drop)
}
