//! The commands of the selection and feedback render modes.

use crate::context::select_feedback::{self, RenderModeState};
use crate::context::{Context, Mode};
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::core::limits::NAME_STACK_DEPTH;
use crate::core::{Dirty, GlResult};
use crate::draw::capture;

pub use crate::context::select_feedback::ClientBuffer;

pub fn render_mode(ctx: &mut Context, mode: GLenum) -> GlResult<GLint> {
    let writer = &ctx.fixed.render.writer;
    let has_buffer = match mode {
        gl::RENDER => true,
        gl::SELECT => writer.selection.is_specified(),
        gl::FEEDBACK => writer.feedback.is_specified(),
        _ => fail!(INVALID_ENUM, "invalid mode {}", gl::EnumName(mode)),
    };
    ensure!(
        has_buffer,
        INVALID_OPERATION,
        "no buffer has been specified for mode {}",
        gl::EnumName(mode)
    );
    capture::flush_captured_draws(ctx)?;
    let RenderModeState { names, writer, .. } = &mut ctx.fixed.render;
    writer.write_hit_record(&std::mem::take(names));
    let hit_count = std::mem::take(&mut writer.hit_count);
    let result = match std::mem::replace(&mut writer.mode, mode) {
        gl::SELECT => writer.selection.take_word_count().map(|_| hit_count),
        _ => writer.feedback.take_word_count(),
    };
    ctx.fixed.render.mode = mode;
    ctx.mode.set(Mode::SELECTING, mode == gl::SELECT);
    ctx.dirty |= Dirty::FIXED_PROGRAM | Dirty::DRAW_VALIDITY;
    Ok(result.map_or(-1, |count| count as GLint))
}

pub fn select_buffer(ctx: &mut Context, buffer: ClientBuffer) -> GlResult {
    ensure!(
        ctx.fixed.render.mode != gl::SELECT,
        INVALID_OPERATION,
        "the render mode is GL_SELECT"
    );
    ctx.fixed.render.writer.selection = buffer;
    Ok(())
}

pub fn feedback_buffer(ctx: &mut Context, type_: GLenum, buffer: ClientBuffer) -> GlResult {
    ensure!(
        ctx.fixed.render.mode != gl::FEEDBACK,
        INVALID_OPERATION,
        "the render mode is GL_FEEDBACK"
    );
    ensure!(
        (gl::_2D..=gl::_4D_COLOR_TEXTURE).contains(&type_),
        INVALID_ENUM,
        "invalid type {}",
        gl::EnumName(type_)
    );
    ctx.fixed.render.writer.feedback = buffer;
    ctx.fixed.render.writer.feedback_type = type_;
    Ok(())
}

#[derive(Clone, Copy)]
pub enum NameStackOperation {
    Clear,
    Push(GLuint),
    Load(GLuint),
    Pop,
}

pub fn update_name_stack(ctx: &mut Context, operation: NameStackOperation) -> GlResult {
    let render = &mut ctx.fixed.render;
    if render.mode != gl::SELECT {
        return Ok(());
    }
    let (retained_count, pushed_name) = match (operation, render.names.len()) {
        (NameStackOperation::Push(_), NAME_STACK_DEPTH) => {
            fail!(
                STACK_OVERFLOW,
                "the name stack is at GL_MAX_NAME_STACK_DEPTH {}",
                NAME_STACK_DEPTH
            )
        }
        (NameStackOperation::Load(_), 0) => fail!(INVALID_OPERATION, "the name stack is empty"),
        (NameStackOperation::Pop, 0) => fail!(STACK_UNDERFLOW, "the name stack is empty"),
        (NameStackOperation::Clear, _) => (0, None),
        (NameStackOperation::Push(name), depth) => (depth, Some(name)),
        (NameStackOperation::Load(name), depth) => (depth - 1, Some(name)),
        (NameStackOperation::Pop, depth) => (depth - 1, None),
    };
    if render.capture.pending.is_empty() {
        render.writer.write_hit_record(&render.names);
    } else {
        let names = render.names.clone();
        select_feedback::write_after_draws(ctx, move |writer| writer.write_hit_record(&names));
    }
    ctx.fixed.render.names.truncate(retained_count);
    ctx.fixed.render.names.extend(pushed_name);
    Ok(())
}

pub fn pass_through(ctx: &mut Context, value: f32) {
    select_feedback::write_after_draws(ctx, move |writer| {
        writer.write_feedback(&[gl::PASS_THROUGH_TOKEN as f32, value], &[])
    });
}
