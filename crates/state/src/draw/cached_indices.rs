//! Draws quads and polygons from buffer objects with indices that an earlier draw has generated.

use vitriol_pipe::{self as pipe, BufferSource, DrawRange, IndexType};

use crate::atoms::{index_buffer, update_state};
use crate::context::Context;
use crate::context::draw::IndexPattern;
use crate::context::draw::primitive::{IndexLowering, POLYGONS, get_primitive_shift, mode_bit};
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlResult};
use crate::draw::direct::{DrawInfo, SubDraw};
use crate::draw::slow_path;
use crate::draw::submit::submit_draw;
use crate::objects::Shared;
use crate::objects::buffer::{Buffer, IndexRange};

/// The bounds of the vertex count of an [`IndexPattern`].
const MIN_PATTERN_VERTICES: u32 = 1 << 10;
const MAX_PATTERN_VERTICES: u32 = 1 << 22;

/// For fewer indices, generating them again is faster than binding a buffer of their own.
const MIN_CACHED_INDICES: u32 = 32;

/// Returns false, without drawing, if the draw needs the slow path. The state must be validated.
#[inline]
pub(crate) fn try_draw_cached(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    part: SubDraw,
) -> GlResult<bool> {
    if mode_bit(request.mode) & POLYGONS & ctx.draw.valid_modes == 0
        || ctx.draw.fast_path_modes & mode_bit(gl::TRIANGLES) == 0
        || ctx.draw.streams_arrays
        || request.instance_count == 0
        || request.needs_polygon_mode_emulation(ctx)
    {
        return Ok(false);
    }
    let range = match request.index_type {
        None => bind_pattern(ctx, shared, request.mode, part)?,
        Some(index_type) => bind_lowered_range(ctx, shared, request.mode, index_type, part)?,
    };
    let Some(range) = range else {
        return Ok(false);
    };
    let draw = pipe::Draw {
        primitive_shift: get_primitive_shift(mode_bit(request.mode)),
        ..request.to_pipe(true, false)
    };
    submit_draw(ctx, shared, &draw, &[range])?;
    Ok(true)
}

/// Returns a buffer with the triangles of `vertex_count` vertices in `mode`. The state stays validated.
#[cold]
fn create_indices(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    vertex_count: u32,
    get_vertex: impl Fn(u32) -> u32,
) -> GlResult<Buffer> {
    let mut indices = Vec::new();
    IndexLowering::new(ctx).append_indices(mode, vertex_count, get_vertex, &mut indices);
    let buffer = Buffer::with_contents(&mut *ctx.pipe, bytemuck::cast_slice(&indices))?;
    // The upload can end the batch.
    update_state(ctx, shared, Dirty::DRAW)?;
    Ok(buffer)
}

/// Binds all of `indices`, and returns their count.
#[inline]
fn bind_indices(ctx: &mut Context, indices: &Buffer) -> Option<u32> {
    let range = indices.get_clamped_range(0, u64::MAX)?;
    index_buffer::bind_generated_indices(ctx, BufferSource::Buffer(range));
    ctx.draw.bound_indices = None;
    Some((range.size / 4) as u32)
}

/// Binds the indices of a non-indexed draw. Those of fewer vertices are a prefix of those of more.
fn bind_pattern(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    part: SubDraw,
) -> GlResult<Option<DrawRange>> {
    let triangle_count = match mode {
        gl::QUADS => part.count / 4 * 2,
        gl::QUAD_STRIP => part.count.saturating_sub(2) / 2 * 2,
        _ => part.count.saturating_sub(2),
    };
    if triangle_count == 0
        || part.count > MAX_PATTERN_VERTICES
        || slow_path::reads_vertex_id(ctx, shared)
    {
        return Ok(None);
    }
    let lowering = IndexLowering::new(ctx);
    let slot = (mode - gl::QUADS) as usize;
    let pattern = match ctx.draw.index_patterns[slot].take() {
        Some(pattern) if pattern.lowering == lowering && pattern.vertex_count >= part.count => {
            pattern
        }
        _ => {
            let vertex_count = part.count.next_power_of_two().max(MIN_PATTERN_VERTICES);
            Box::new(IndexPattern {
                lowering,
                vertex_count,
                indices: create_indices(ctx, shared, mode, vertex_count, |vertex| vertex)?,
            })
        }
    };
    let index_count = bind_indices(ctx, &pattern.indices);
    ctx.draw.index_patterns[slot] = Some(pattern);
    Ok(index_count.map(|_| DrawRange {
        first: 0,
        count: 3 * triangle_count,
        base_vertex: part.start.offset() as i32,
    }))
}

/// Binds the indices of a draw from an element array buffer whose contents do not change.
fn bind_lowered_range(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    index_type: IndexType,
    part: SubDraw,
) -> GlResult<Option<DrawRange>> {
    let Some(handle) = ctx.vertex.bound_array().elements else {
        return Ok(None);
    };
    let buffer = &shared.buffer.table[handle];
    if part.count < MIN_CACHED_INDICES
        || ctx.draw.restart.get_restart_index(index_type).is_some()
        || ctx.draw.rotates_vertices
        || !buffer.has_constant_shadow_copy()
    {
        return Ok(None);
    }
    let start = part.start.offset();
    let key = IndexRange {
        start,
        size: (part.count as usize).saturating_mul(index_type.size() as usize),
        index_size: index_type.size(),
        mode,
        is_last_vertex_provoking: IndexLowering::new(ctx).is_last_vertex_provoking,
    };
    let shadow_copy = &buffer.shadow_copy;
    let index_count = if let Some(indices) = shadow_copy.lowered_ranges.get(&key) {
        bind_indices(ctx, indices)
    } else {
        let bytes = shadow_copy.bytes.get(start..start.saturating_add(key.size));
        // Overlapping ranges could take any amount of memory.
        let Some(bytes) = bytes.filter(|_| shadow_copy.lowered_size < 2 * shadow_copy.bytes.len())
        else {
            return Ok(None);
        };
        let mut elements = Vec::new();
        slow_path::widen_indices(bytes, index_type, &mut elements);
        let get_element = |vertex| elements[vertex as usize];
        let indices = create_indices(ctx, shared, mode, part.count, get_element)?;
        let index_count = bind_indices(ctx, &indices);
        let shadow_copy = &mut shared.buffer.table[handle].shadow_copy;
        shadow_copy.lowered_size += key.size;
        shadow_copy.lowered_ranges.insert(key, indices);
        index_count
    };
    Ok(index_count.map(|count| DrawRange {
        first: 0,
        count,
        base_vertex: part.base_vertex,
    }))
}
