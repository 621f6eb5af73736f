//! Compiles geometry to the vertex buffers of a display list, and draws them.

use std::ops::Range;

use vitriol_pipe::{self as pipe, BufferSource, DrawRange};

use crate::atoms::{immediate_vertices, index_buffer};
use crate::compat::immediate;
use crate::context::Context;
use crate::context::display_list::{
    Call, Class, Command, ExecuteFn, ListArena, ListOutlines, Node, VertexList,
};
use crate::context::draw::polygon_list::{PolygonList, append_boundary_edges};
use crate::context::draw::positions::ListPositions;
use crate::context::draw::primitive::{IndexLowering, LINES, POLYGONS, RESTART_INDEX, TRIANGLES};
use crate::context::immediate::vertex_store::{PrimitiveRuns, VertexStore};
use crate::context::vertex::CurrentAttribs;
use crate::core::{GlResult, Handle};
use crate::draw::capture::selection;
use crate::draw::direct::{DrawInfo, SubDraw};
use crate::draw::unfilled::PolygonSources;
use crate::draw::unfilled::replay::retry_on_overflow;
use crate::draw::{slow_path, submit, unfilled, validate};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;
use crate::objects::vertex_array::format::AttribValue;

const ARENA_SIZE: u64 = 256 << 10;

/// Stores `contents` at a multiple of `alignment`, and returns the offset and a new reference to the
/// buffer.
fn store_geometry(
    ctx: &mut Context,
    shared: &mut Shared,
    contents: &[u8],
    alignment: u64,
) -> GlResult<(Handle<Buffer>, u64)> {
    let table = &mut shared.buffer.table;
    let size = contents.len() as u64;
    if size > ARENA_SIZE / 2 {
        let buffer = Buffer::with_contents(&mut *ctx.pipe, contents)?;
        return Ok((table.insert(0, buffer), 0));
    }
    let get_offset = |arena: &ListArena| arena.used_size.next_multiple_of(alignment);
    let arena = match &mut ctx.list.arena {
        Some(arena) if get_offset(arena) + size <= ARENA_SIZE => arena,
        arena => {
            let buffer = Buffer::zeroed(&mut *ctx.pipe, ARENA_SIZE)?;
            if let Some(full_arena) = arena {
                table.release(full_arena.buffer);
            }
            arena.insert(ListArena {
                buffer: table.insert(0, buffer),
                used_size: 0,
            })
        }
    };
    let offset = get_offset(arena);
    if let Some(storage) = table[arena.buffer].storage() {
        // The driver keeps the storage, because the range has never been written.
        let _ = ctx.pipe.write_buffer(storage, offset, contents)?;
    }
    arena.used_size = offset + size;
    table.retain(arena.buffer);
    Ok((arena.buffer, offset))
}

/// Appends one copy of each distinct vertex of `geometry` to `vertices`, and returns the index of each vertex's copy.
fn append_distinct_vertices(
    geometry: &VertexStore,
    first_duplicates: &[u32],
    vertices: &mut Vec<u8>,
) -> Vec<u32> {
    let stride = geometry.layout.stride * 4;
    let mut copy_indices = Vec::with_capacity(first_duplicates.len());
    for (vertex, &first) in geometry
        .as_bytes()
        .chunks_exact(stride)
        .zip(first_duplicates)
    {
        let earlier_copy = copy_indices.get(first as usize).copied();
        copy_indices.push(earlier_copy.unwrap_or((vertices.len() / stride) as u32));
        if earlier_copy.is_none() {
            vertices.extend_from_slice(vertex);
        }
    }
    copy_indices
}

/// Returns the draw of `geometry`, and writes its indices to `indices`. Equal vertices get one
/// index, so that the GPU can shade them once. `vertices` holds those of `geometry`, and gets dense
/// copies if at least half are duplicates, because a GPU fetches scattered vertices more slowly.
fn lower_geometry(
    geometry: &VertexStore,
    lowering: IndexLowering,
    vertices: &mut Vec<u8>,
    indices: &mut Vec<u32>,
) -> (pipe::Draw, DrawRange) {
    if geometry.runs.modes & (LINES | TRIANGLES | POLYGONS) == 0 {
        return geometry.runs.lower_to_draw(lowering, indices);
    }
    let first_duplicates = geometry.find_first_duplicates();
    let duplicate_count = std::iter::zip(0.., &first_duplicates)
        .filter(|(index, first)| index != *first)
        .count();
    if duplicate_count == 0 {
        return geometry.runs.lower_to_draw(lowering, indices);
    }
    let new_indices = if 2 * duplicate_count >= first_duplicates.len() {
        append_distinct_vertices(geometry, &first_duplicates, vertices)
    } else {
        first_duplicates
    };
    let lowered = geometry.runs.lower_to_indexed_draw(lowering, indices);
    for index in indices.iter_mut().filter(|index| **index != RESTART_INDEX) {
        *index = new_indices[*index as usize];
    }
    lowered
}

pub(crate) fn create_vertex_list(
    ctx: &mut Context,
    shared: &mut Shared,
    mut geometry: VertexStore,
    final_current: Option<&CurrentAttribs>,
) -> GlResult<Box<VertexList>> {
    let lowering = IndexLowering::new(ctx);
    geometry.align_attributes();
    let mut contents = geometry.as_bytes().to_vec();
    let mut indices = Vec::new();
    let (draw, mut range) = lower_geometry(&geometry, lowering, &mut contents, &mut indices);
    let index_offset = contents.len() as u64;
    contents.extend_from_slice(bytemuck::cast_slice(&indices));
    let stride = geometry.layout.stride.max(1) as u64 * 4;
    let (buffer, offset) = store_geometry(ctx, shared, &contents, stride)?;
    let vertex_range = offset..offset + geometry.as_bytes().len() as u64;
    if draw.indexed {
        range.first = ((offset + index_offset) / 4) as u32;
        range.base_vertex = (offset / stride) as i32;
    } else {
        range.first += (offset / stride) as u32;
    }
    let slots = geometry
        .layout
        .slots
        .iter()
        .map(|(slot, _)| slot)
        .filter(|slot| **slot != 0);
    Ok(Box::new(VertexList {
        buffer,
        vertex_range,
        final_values: slots
            .filter_map(|slot| Some((*slot, final_current?.0[usize::from(*slot)])))
            .collect(),
        pair_bounds: geometry
            .begin_vertices
            .iter()
            .copied()
            .chain([geometry.vertex_count])
            .collect(),
        edge_flags: geometry.get_edge_flags(),
        positions: ListPositions::new(&geometry),
        layout: geometry.layout,
        runs: geometry.runs,
        lowered: (lowering, draw, range),
        outlines: Default::default(),
    }))
}

#[inline(always)]
pub(crate) fn submit_vertex_list(
    ctx: &mut Context,
    shared: &mut Shared,
    list: &VertexList,
) -> GlResult {
    let is_selected = selection::try_select_list(ctx, shared, &list.positions)?;
    if is_selected {
        return Ok(());
    }
    if !list.runs.validate_draw(ctx, shared, &list.layout)? {
        return Ok(());
    }
    if list.pair_bounds.len() > 2 && validate::reads_primitive_id(ctx, shared) {
        return list.submit_pairs(ctx, shared);
    }
    let (lowering, draw, range) = list.lowered;
    let runs = &list.runs;
    if runs.needs_polygon_list(ctx, || !list.edge_flags.is_empty()) {
        return list.submit_outlines(ctx, shared);
    }
    if lowering != IndexLowering::new(ctx)
        || range.count == 0
        || unfilled::is_drawn_on_cpu(ctx, runs.modes)
        || slow_path::reads_vertex_id(ctx, shared)
    {
        return list.submit_runs(ctx, shared, &list.runs);
    }
    let buffer = shared.buffer.table.get(list.buffer);
    let Some(contents) = buffer.and_then(|buffer| buffer.get_clamped_range(0, u64::MAX)) else {
        return Ok(());
    };
    immediate_vertices::bind_list_buffer(ctx, &list.layout, list.buffer, contents)?;
    submit::submit_draw(ctx, shared, &draw, &[range])
}

impl VertexList {
    /// Binds the vertices from index 0. Returns false if another context has deleted them.
    fn bind_vertices(&self, ctx: &mut Context, shared: &Shared) -> GlResult<bool> {
        let Range { start, end } = self.vertex_range;
        let buffer = shared.buffer.table.get(self.buffer);
        let Some(vertices) = buffer.and_then(|buffer| buffer.get_clamped_range(start, end - start))
        else {
            return Ok(false);
        };
        let vertices = BufferSource::Buffer(vertices);
        immediate_vertices::bind_immediate_vertices(ctx, &self.layout, vertices)?;
        Ok(true)
    }

    /// Draws `runs` without the compiled indices. The state must be validated.
    #[inline(never)]
    fn submit_runs(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        runs: &PrimitiveRuns,
    ) -> GlResult {
        let is_bound = self.bind_vertices(ctx, shared)?;
        if !is_bound {
            return Ok(());
        }
        let get_flags = || self.edge_flags.clone();
        runs.draw_vertices(ctx, shared, 0, get_flags, || self.positions.as_array())
    }

    /// Returns `None` if the current state needs other indices, or if there is no polygon.
    fn get_or_create_outlines(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
    ) -> GlResult<Option<&ListOutlines>> {
        if !unfilled::get_current_edge_flag(ctx) && self.edge_flags.is_empty() {
            return Ok(None);
        }
        let lowering = IndexLowering::new(ctx);
        if let Some(outlines) = self.outlines.get() {
            return Ok(Some(&**outlines).filter(|outlines| outlines.lowering == lowering));
        }
        let mut polygons = PolygonList::default();
        self.runs
            .append_polygons(ctx, &self.edge_flags, &mut polygons);
        if polygons.indices.is_empty() {
            return Ok(None);
        }
        let mut indices = polygons.indices.clone();
        append_boundary_edges(&polygons.indices, &mut indices);
        let contents = bytemuck::cast_slice(&indices);
        let (buffer, offset) = store_geometry(ctx, shared, contents, 4)?;
        let outlines = ListOutlines {
            lowering,
            polygons,
            buffer,
            index_range: offset..offset + contents.len() as u64,
        };
        Ok(Some(self.outlines.get_or_init(|| Box::new(outlines))))
    }

    /// Draws the geometry as a [`PolygonList`]. The state must be validated.
    #[inline(never)]
    fn submit_outlines(&self, ctx: &mut Context, shared: &mut Shared) -> GlResult {
        let outlines = self.get_or_create_outlines(ctx, shared)?;
        // Writing the indices can end the batch.
        self.runs.validate_draw(ctx, shared, &self.layout)?;
        let indices = outlines.and_then(|outlines| {
            let Range { start, end } = outlines.index_range;
            shared
                .buffer
                .table
                .get(outlines.buffer)?
                .get_clamped_range(start, end - start)
        });
        let (Some(ListOutlines { polygons, .. }), Some(indices)) = (outlines, indices) else {
            return self.submit_runs(ctx, shared, &self.runs);
        };
        let is_bound = self.bind_vertices(ctx, shared)?;
        if !is_bound {
            return Ok(());
        }
        index_buffer::bind_generated_indices(ctx, BufferSource::Buffer(indices));
        let index_count = (indices.size / 4) as u32;
        let range = DrawRange {
            first: 0,
            count: polygons.indices.len() as u32,
            base_vertex: 0,
        };
        let sources = PolygonSources {
            positions: Some(self.positions.as_array()),
            bound_edges: Some(range.count..index_count),
        };
        let draw = self.runs.get_polygon_draw();
        unfilled::draw_polygon_list(ctx, shared, &draw, range, polygons, sources)
    }

    /// Makes one draw for each `glBegin` and `glEnd` pair, so that the primitive ID starts at zero
    /// in each.
    #[cold]
    fn submit_pairs(&self, ctx: &mut Context, shared: &mut Shared) -> GlResult {
        for bounds in self
            .pair_bounds
            .windows(2)
            .filter(|bounds| bounds[0] < bounds[1])
        {
            let runs = self.runs.slice(bounds[0]..bounds[1]);
            retry_on_overflow(ctx, |ctx| {
                runs.validate_draw(ctx, shared, &self.layout)?;
                self.submit_runs(ctx, shared, &runs)
            })?;
        }
        Ok(())
    }
}

/// Records an array draw with the current contents of the arrays. Returns true if the draw must
/// also be executed.
#[cold]
pub(crate) fn record_draw(
    mut ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    parts: &[SubDraw],
) -> GlResult<bool> {
    let restart = request
        .index_type
        .and_then(|index_type| ctx.draw.restart.get_restart_index(index_type));
    let (result, geometry, _) = immediate::collect_vertices(&mut ctx, |ctx| -> GlResult {
        for &part in parts {
            slow_path::validate_vertex_count(part.count)?;
            let elements = match request.index_type {
                Some(index_type) => slow_path::read_indices(ctx, shared, index_type, part)?,
                None => (part.start.offset() as u32..)
                    .take(part.count as usize)
                    .collect(),
            };
            immediate::mark_collected_primitive(ctx, request.mode);
            immediate::open_primitive(ctx, request.mode);
            for element in elements {
                if Some(element) == restart {
                    immediate::close_run(ctx);
                } else {
                    immediate::emit_array_element(
                        ctx,
                        shared,
                        element.wrapping_add_signed(part.base_vertex),
                    )?;
                }
            }
            immediate::close_primitive(ctx);
        }
        Ok(())
    });
    result?;
    let vertex_list = create_vertex_list(ctx, shared, geometry, None)?;
    ctx.list
        .compiling_list
        .nodes
        .push(Node::Geometry(vertex_list));
    Ok(ctx.list.is_compile_and_execute)
}

/// Records one of the commands that `glArrayElement` expands to.
fn record_element(ctx: &mut Context, words: &[u64], run: ExecuteFn) {
    let command = Command {
        name: "glArrayElement",
        class: Class::Geometry,
        run,
    };
    let list = &mut ctx.list.compiling_list;
    let first_word = list.words.len();
    list.words.extend(words);
    list.nodes.push(Node::Call(Call {
        command,
        words: first_word..list.words.len(),
    }));
}

pub(crate) fn record_restart(ctx: &mut Context) -> GlResult {
    record_element(ctx, &[], |ctx, _| immediate::primitive_restart(ctx));
    if ctx.list.is_compile_and_execute {
        immediate::primitive_restart(ctx)?;
    }
    Ok(())
}

pub(crate) fn record_attribute_slot(ctx: &mut Context, slot: u32, value: AttribValue, size: u8) {
    let [low, high]: [u64; 2] = bytemuck::cast(value);
    record_element(ctx, &[slot.into(), low, high, size.into()], |ctx, words| {
        immediate::set_slot(
            ctx,
            words[0] as u32,
            bytemuck::cast([words[1], words[2]]),
            words[3] as u8,
        );
        Ok(())
    });
    if ctx.list.is_compile_and_execute {
        immediate::set_slot(ctx, slot, value, size);
    }
}
