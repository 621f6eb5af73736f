//! `glAccum` and `glClearAccum`.

use glam::Vec4;
use vitriol_pipe::Aspect;

use crate::atoms::update_state;
use crate::compat::accum::{accumulate_color, return_to_color_buffers};
use crate::context::{Context, framebuffer};
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

/// `glClearAccum`.
pub fn clear_accum_value(ctx: &mut Context, value: [f32; 4]) {
    ctx.fixed.accum_clear = Vec4::from(value).max(Vec4::NEG_ONE).min(Vec4::ONE);
}

pub fn accum(ctx: &mut Context, shared: &mut Shared, op: GLenum, value: f32) -> GlResult {
    ensure!(
        (gl::ACCUM..=gl::ADD).contains(&op),
        INVALID_ENUM,
        "invalid op {}",
        gl::EnumName(op)
    );
    ensure!(
        framebuffer::get_accum_drawable(ctx).is_some(),
        INVALID_OPERATION,
        "the draw framebuffer has no accumulation buffer"
    );
    update_state(ctx, shared, Dirty::FRAMEBUFFER)?;
    if ctx.fixed.render.mode != gl::RENDER {
        return Ok(());
    }
    let color = Vec4::splat(value);
    match op {
        gl::ADD => accumulate_color(ctx, shared, 1.0, None, color),
        gl::MULT => accumulate_color(ctx, shared, value, None, Vec4::ZERO),
        gl::RETURN => return_to_color_buffers(ctx, shared, value),
        _ => {
            let source = framebuffer::get_read_surface(ctx, shared, Aspect::Color)?;
            let draw_size = ctx.framebuffer.draw_info.size;
            ensure!(
                source.size[..2] == draw_size,
                INVALID_OPERATION,
                "read framebuffer size {:?} differs from draw framebuffer size {:?}",
                &source.size[..2],
                draw_size
            );
            let previous_scale = if op == gl::ACCUM { 1.0 } else { 0.0 };
            accumulate_color(ctx, shared, previous_scale, Some(&source), color)
        }
    }
}
