//! Draws polygons whose faces have different polygon modes, when the CPU can transform their positions.
//!
//! Each sequence of triangles with one mode is a draw, as in [`super::replay`], but nothing is read back.

use vitriol_ir::{MatrixForm, StateMatrix};
use vitriol_pipe::{self as pipe, DrawRange, IndexType, PolygonMode, RasterizerState, Topology};

use crate::atoms::draw_validity::needs_cpu_assembly;
use crate::atoms::{index_buffer, overrides, rasterizer};
use crate::context::draw::polygon_list::{PolygonList, append_boundary_edges};
use crate::context::draw::positions::PositionArray;
use crate::context::draw::primitive::{POLYGONS, TRIANGLES};
use crate::context::{Context, select_feedback, transform_feedback};
use crate::core::GlResult;
use crate::draw::unfilled::{bind_emulation_state, has_plain_edges, replay};
use crate::objects::Shared;

/// Returns true if [`draw_in_face_order`] applies to one instance of primitives of `modes`.
#[inline]
pub(crate) fn is_applicable(ctx: &Context, modes: u32) -> bool {
    #[inline(never)]
    fn is_state_supported(ctx: &Context) -> bool {
        ctx.fixed.stages.has_only_generated_stages
            && !ctx.raster.line.stippled
            && !ctx.raster.discard
            && !select_feedback::is_active(ctx)
            && !transform_feedback::is_capturing(ctx)
            && !ctx.query.is_any_active()
            && !needs_cpu_assembly(ctx, 3, true)
    }
    ctx.fixed.polygon_mode_emulation.faces_differ
        && modes & (TRIANGLES | POLYGONS) != 0
        && is_state_supported(ctx)
}

/// Replaces `pipe::Context::draw` for `range` of the bound indices, which are those of `polygons` and select
/// `positions`.
pub(super) fn draw_in_face_order(
    ctx: &mut Context,
    shared: &Shared,
    range: DrawRange,
    polygons: &PolygonList,
    positions: PositionArray,
) -> GlResult {
    let matrices = &ctx.fixed.matrices;
    let matrix = matrices.get_matrix(StateMatrix::ModelViewProjection, MatrixForm::Plain);
    let corners = polygons.indices.iter().step_by(2);
    let corners =
        Vec::from_iter(corners.map(|&index| matrix * positions.get_position(index as usize)));
    let rasterizer = rasterizer::get_rasterizer_state(ctx);
    let modes = replay::list_polygon_modes(ctx, &rasterizer, &corners);
    let mut corner_pairs = polygons.indices.as_chunks().0.iter();
    let has_hidden_edges = corner_pairs.any(|[corner, adjacent]| corner != adjacent);
    if has_hidden_edges
        && has_plain_edges(ctx)
        && !rasterizer.polygon_mode.contains(&PolygonMode::Point)
    {
        let filled = RasterizerState {
            polygon_mode: Default::default(),
            ..rasterizer
        };
        overrides::override_rasterizer(ctx, &filled);
        return draw_triangles_and_lines(ctx, range.base_vertex, polygons, &modes);
    }
    let Some(handle) = ctx.program.graphics_program else {
        return Ok(());
    };
    let original = &shared.program.compiled.table[handle];
    let mut first = range.first;
    for sequence in modes.chunk_by(PartialEq::eq) {
        let mode = sequence[0];
        if has_hidden_edges {
            if mode == PolygonMode::Fill {
                overrides::override_program(ctx, &original.program);
            }
            bind_emulation_state(ctx, &original.executable, rasterizer, mode)?;
        } else {
            let native = RasterizerState {
                polygon_mode: [mode; 2],
                provoking_vertex_last: false,
                ..rasterizer
            };
            overrides::override_rasterizer(ctx, &native);
        }
        let count = 6 * sequence.len() as u32;
        let part = DrawRange {
            first,
            count,
            ..range
        };
        first += count;
        let continues = first < range.first + range.count;
        draw_indices(ctx, Topology::TrianglesAdjacency, part, continues);
    }
    Ok(())
}

/// Draws the triangles of `polygons` that `modes` fills, and the boundary edges of the others as lines.
fn draw_triangles_and_lines(
    ctx: &mut Context,
    base_vertex: i32,
    polygons: &PolygonList,
    modes: &[PolygonMode],
) -> GlResult {
    let mut indices = Vec::with_capacity(polygons.indices.len());
    let mut parts = Vec::new();
    let mut remaining = &polygons.indices[..];
    for sequence in modes.chunk_by(PartialEq::eq) {
        let triangles;
        (triangles, remaining) = remaining.split_at(6 * sequence.len());
        let start = indices.len();
        let topology = if sequence[0] == PolygonMode::Fill {
            indices.extend(triangles.iter().step_by(2));
            Topology::Triangles
        } else {
            append_boundary_edges(triangles, &mut indices);
            Topology::Lines
        };
        if indices.len() > start {
            parts.push((topology, start as u32..indices.len() as u32));
        }
    }
    if indices.is_empty() {
        return Ok(());
    }
    let first = index_buffer::stream_indices(ctx, bytemuck::cast_slice(&indices), IndexType::U32)?;
    for (topology, part) in parts {
        let range = DrawRange {
            first: first + part.start,
            count: part.end - part.start,
            base_vertex,
        };
        draw_indices(ctx, topology, range, (part.end as usize) < indices.len());
    }
    Ok(())
}

fn draw_indices(ctx: &mut Context, topology: Topology, range: DrawRange, keeps_batch_open: bool) {
    let draw = pipe::Draw {
        indexed: true,
        keeps_batch_open,
        ..pipe::Draw::new(topology)
    };
    ctx.pipe.draw(&draw, &[range]);
}
