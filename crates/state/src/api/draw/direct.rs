//! Direct draw commands: `glDrawArrays*`, `glDrawElements*` and their multi-draw forms.

use crate::atoms::update_state;
use crate::compat::display_list;
use crate::context::{Context, Mode, query};
use crate::core::gl::{GLenum, GLint, GLsizei, GLuint};
use crate::core::{DataPointer, Dirty, GlResult};
use crate::draw::direct::{DrawInfo, Instances, SubDraw, draw_multiple};
use crate::draw::gathered::try_draw_gathered;
use crate::draw::submit::submit_draw;
use crate::objects::Shared;

/// The fast path of most draws. No callee may take the address of an argument, so that all stay in
/// registers.
#[inline(always)]
fn draw_single(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    part: SubDraw,
) -> GlResult {
    if !ctx.mode.intersects(Mode::COMPILING | Mode::SELECTING) && !ctx.draw.streams_arrays {
        update_state(ctx, shared, Dirty::DRAW)?;
        if let Some(draw) = request.prepare_fast_path(ctx, shared)?
            && let Some(range) = part.to_pipe(ctx, draw.indexed)
            && range.count > 0
            && draw.instance_count > 0
            && query::is_render_condition_met(ctx)
        {
            return submit_draw(ctx, shared, &draw, &[range]);
        }
    }
    record_or_draw(ctx, shared, request, &[part])
}

/// Compiles the draws into the open display list, executes them, or both.
#[inline(never)]
fn record_or_draw(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    parts: &[SubDraw],
) -> GlResult {
    if ctx.mode.contains(Mode::COMPILING) {
        let should_execute = display_list::record_draw(ctx, shared, request, parts)?;
        if !should_execute {
            return Ok(());
        }
    }
    // The last validated arrays predict whether this draw reads client memory.
    if let [part] = *parts
        && ctx.draw.streams_arrays
        && try_draw_gathered(ctx, shared, request, part)?
    {
        return Ok(());
    }
    draw_multiple(ctx, shared, request, parts)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn draw_arrays(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    first: GLint,
    count: GLsizei,
    instances: Instances,
) -> GlResult {
    draw_single(
        ctx,
        shared,
        DrawInfo::new(ctx, mode, None, instances)?,
        SubDraw::from_arrays(first, count)?,
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn draw_elements(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    (count, type_, indices): (GLsizei, GLenum, DataPointer),
    base_vertex: GLint,
    instances: Instances,
) -> GlResult {
    let part = SubDraw::from_elements(count, indices, base_vertex)?;
    draw_single(
        ctx,
        shared,
        DrawInfo::new(ctx, mode, Some(type_), instances)?,
        part,
    )
}

/// Validates the range of `glDrawRangeElements`. It is otherwise ignored, because applications
/// often pass wrong ranges.
#[inline]
pub fn validate_index_range(start: GLuint, end: GLuint) -> GlResult {
    ensure!(
        start <= end,
        INVALID_VALUE,
        "end {} is less than start {}",
        end,
        start
    );
    Ok(())
}

/// The inline capacity covers most multi-draws. Larger ones allocate once.
type SubDraws = smallvec::SmallVec<[SubDraw; 32]>;

pub fn multi_draw_arrays(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    firsts: &[GLint],
    counts: &[GLsizei],
    drawcount: GLsizei,
) -> GlResult {
    let request = DrawInfo::new(ctx, mode, None, None)?;
    ensure_non_negative!(drawcount);
    let parts = firsts
        .iter()
        .zip(counts)
        .map(|(first, count)| SubDraw::from_arrays(*first, *count));
    record_or_draw(
        ctx,
        shared,
        request,
        &parts.collect::<GlResult<SubDraws>>()?,
    )
}

/// `base_vertices` may be empty.
pub fn multi_draw_elements(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    (counts, type_, indices): (&[GLsizei], GLenum, impl Iterator<Item = DataPointer>),
    base_vertices: &[GLint],
    drawcount: GLsizei,
) -> GlResult {
    let request = DrawInfo::new(ctx, mode, Some(type_), None)?;
    ensure_non_negative!(drawcount);
    let parts = counts
        .iter()
        .zip(indices)
        .zip(base_vertices.iter().chain(std::iter::repeat(&0)));
    let parts = parts
        .map(|((count, start), base_vertex)| SubDraw::from_elements(*count, start, *base_vertex));
    record_or_draw(
        ctx,
        shared,
        request,
        &parts.collect::<GlResult<SubDraws>>()?,
    )
}
