//! Small draws from client arrays. Their vertices are copied in the order of their indices, so they need no index buffer
//! and no layout plan, and changes of pointers and enables between them cost nothing.

use vitriol_pipe::{self as pipe, DrawRange};

use crate::atoms::color_factor::select_color_source;
use crate::atoms::gathered_vertices::try_bind_gathered_vertices;
use crate::atoms::update_state;
use crate::context::draw::Scratch;
use crate::context::draw::primitive::{
    IndexLowering, POLYGONS, RESTART_INDEX, get_primitive_shift, mode_bit,
};
use crate::context::{Context, query, select_feedback};
use crate::core::{Dirty, GlResult, gl};
use crate::draw::direct::{DrawInfo, SubDraw};
use crate::draw::slow_path;
use crate::draw::submit::submit_draw;
use crate::objects::Shared;
use crate::objects::vertex_array::COLOR;

/// For more vertices or indices, a copy of whole arrays is faster.
const MAX_VERTEX_COUNT: usize = 36;

/// Writes the array element of each vertex to `out`. Returns false if the indices are not plain client memory.
#[inline]
fn read_elements(ctx: &Context, request: DrawInfo, part: SubDraw, out: &mut Vec<u32>) -> bool {
    let Some(index_type) = request.index_type else {
        out.clear();
        out.extend((0..part.count).map(|vertex| part.start.offset() as u32 + vertex));
        return true;
    };
    if ctx.vertex.bound_array().elements.is_some()
        || ctx.draw.restart.get_restart_index(index_type).is_some()
        || part.base_vertex != 0
    {
        return false;
    }
    // SAFETY: with no element array buffer, GL requires that the pointer refers to `count` indices.
    let bytes = unsafe {
        part.start
            .read_bytes((part.count * index_type.size()) as usize)
    };
    slow_path::widen_indices(bytes, index_type, out);
    !out.is_empty()
}

/// Returns false, without drawing, if the draw needs another path.
#[inline]
pub(crate) fn try_draw_gathered(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    part: SubDraw,
) -> GlResult<bool> {
    if !(1..=MAX_VERTEX_COUNT).contains(&(part.count as usize))
        || [request.instance_count, request.first_instance] != [1, 0]
        || select_feedback::is_active(ctx)
    {
        return Ok(false);
    }
    select_color_source(ctx, ctx.vertex.bound_array().is_enabled(COLOR));
    update_state(ctx, shared, Dirty::DRAW - Dirty::VERTICES)?;
    let mode = request.mode;
    let native_mode = match mode {
        gl::LINE_LOOP => gl::LINE_STRIP,
        _ if mode_bit(mode) & POLYGONS != 0 => gl::TRIANGLES,
        _ => mode,
    };
    if ctx.draw.valid_modes & mode_bit(mode) == 0
        || ctx.draw.fast_path_modes & mode_bit(native_mode) == 0
        || request.needs_polygon_mode_emulation(ctx)
        || slow_path::reads_vertex_id(ctx, shared)
        || !query::is_render_condition_met(ctx)
    {
        return Ok(false);
    }
    let mut scratch = ctx.draw.scratch.take().unwrap_or_default();
    let result = gather_vertices(ctx, &mut scratch, request, part, mode == native_mode);
    ctx.draw.scratch = Some(scratch);
    let Some(range) = result? else {
        return Ok(false);
    };
    let draw = pipe::Draw {
        primitive_shift: get_primitive_shift(mode_bit(mode)),
        ..request.to_pipe(false, false)
    };
    submit_draw(ctx, shared, &draw, &[range])?;
    Ok(true)
}

/// Binds the vertices of the draw, and returns their range.
#[inline]
fn gather_vertices(
    ctx: &mut Context,
    scratch: &mut Scratch,
    request: DrawInfo,
    part: SubDraw,
    is_native_mode: bool,
) -> GlResult<Option<DrawRange>> {
    if !read_elements(ctx, request, part, &mut scratch.widened_indices) {
        return Ok(None);
    }
    let mut elements = &scratch.widened_indices[..];
    if !is_native_mode {
        let lowered = &mut scratch.generated_indices;
        lowered.clear();
        let get_element = |vertex| elements[vertex as usize];
        IndexLowering::new(ctx).append_indices(request.mode, part.count, get_element, lowered);
        elements = lowered.strip_suffix(&[RESTART_INDEX]).unwrap_or(lowered);
    }
    if elements.is_empty() {
        return Ok(None);
    }
    Ok(
        try_bind_gathered_vertices(ctx, elements)?.map(|first| DrawRange {
            first,
            count: elements.len() as u32,
            base_vertex: 0,
        }),
    )
}
