//! Finds the hits of selection mode.
//!
//! With fixed-function vertex processing, the CPU transforms the positions and the device is not used. A pick matrix
//! leaves nearly all geometry outside the clip volume, so outcodes reject a display list by its bounding box, then a
//! draw, then each primitive, before anything is clipped.

use glam::{Mat4, Vec4};
use vitriol_ir::{MatrixForm, Stage, StateMatrix};
use vitriol_pipe::RasterizerState;

use crate::atoms::streamed_arrays::PositionSource;
use crate::atoms::{rasterizer, update_state};
use crate::context::draw::positions::{ListPositions, PositionArray};
use crate::context::draw::primitive::{
    IndexLowering, LINES, POINTS, POLYGONS, RESTART_INDEX, TRIANGLES, get_topology, mode_bit,
};
use crate::context::immediate::vertex_store::{PrimitiveRun, VertexStore};
use crate::context::select_feedback::{self, DepthRange, SelectionScratch};
use crate::context::{Context, Mode};
use crate::core::gl::GLenum;
use crate::core::scratch::free_if_oversized;
use crate::core::{Dirty, GlResult};
use crate::draw::capture::clipping::{Polygon, ViewTransform, get_visible_face};
use crate::draw::direct::{DrawInfo, SubDraw};
use crate::draw::unfilled::texture_capture::append_primitives;
use crate::draw::{slow_path, validate};
use crate::objects::Shared;

/// The state that determines the vertex stage, and whether a draw generates an error.
const VALIDATED_STATE: Dirty = Dirty::FRAMEBUFFER
    .union(Dirty::GRAPHICS)
    .union(Dirty::FIXED_PROGRAM)
    .union(Dirty::PROGRAM)
    .union(Dirty::DRAW_VALIDITY);

/// The outcode bits of the near and far planes.
const DEPTH_PLANES: u32 = 0x44;

/// Returns one bit for each of x, y and z that is above w, followed by one for each that is below -w. The clip volume
/// contains no position with any such bit, in either depth mode.
#[inline(always)]
fn compute_outcode(position: Vec4) -> u32 {
    let w = Vec4::splat(position.w);
    position.cmpgt(w).bitmask() | position.cmplt(-w).bitmask() << 4
}

/// Returns the outcode bits of the planes that clip.
#[inline]
fn get_outcode_mask(ctx: &Context) -> u32 {
    if ctx.raster.clip.depth_clamp {
        0x77 & !DEPTH_PLANES
    } else {
        0x77
    }
}

/// Returns true if all `positions` are outside one of the planes in `outcode_mask`.
#[inline(always)]
fn is_rejected(positions: impl Iterator<Item = Vec4>, outcode_mask: u32) -> bool {
    positions.fold(outcode_mask, |common, position| {
        common & compute_outcode(position)
    }) != 0
}

/// Accumulates the depth range of primitives, under a snapshot of the state.
pub(crate) struct HitTest {
    view: ViewTransform,
    rasterizer: RasterizerState,
    outcode_mask: u32,
    pub depth_range: DepthRange,
}

impl HitTest {
    pub fn new(ctx: &Context) -> Self {
        Self {
            view: ViewTransform::new(ctx),
            rasterizer: rasterizer::get_rasterizer_state(ctx),
            outcode_mask: get_outcode_mask(ctx),
            depth_range: DepthRange::EMPTY,
        }
    }

    /// Adds a point, a line or a triangle in clip coordinates. The polygon mode does not affect selection.
    #[inline]
    pub fn add_primitive(&mut self, corners: impl Iterator<Item = Vec4> + Clone) {
        if !is_rejected(corners.clone(), self.outcode_mask) {
            self.clip_primitive(corners.collect());
        }
    }

    fn clip_primitive(&mut self, mut polygon: Polygon<Vec4>) {
        let is_polygon = polygon.len() > 2;
        self.view.clip_to_window(&mut polygon);
        if !is_polygon || get_visible_face(&polygon, &self.rasterizer).is_some() {
            for position in polygon {
                self.depth_range.include(DepthRange::from_depth(position.z));
            }
        }
    }
}

/// Validates a draw of `modes` in selection mode. Returns the matrix that transforms its positions to clip
/// coordinates, or `None` if the draw is left to the device.
#[inline]
fn validate_cpu_draw(ctx: &mut Context, shared: &mut Shared, modes: u32) -> GlResult<Option<Mat4>> {
    update_state(ctx, shared, VALIDATED_STATE)?;
    validate::validate_modes(ctx, modes)?;
    let has_stage = |stage: Stage| ctx.program.current_stages[stage as usize].is_some();
    let is_on_cpu = ctx.fixed.stages.vertex_is_fixed
        && !has_stage(Stage::TessEvaluation)
        && !has_stage(Stage::Geometry)
        && modes & !(POINTS | LINES | TRIANGLES | POLYGONS) == 0
        && ctx.query.condition.is_none();
    let matrices = &ctx.fixed.matrices;
    Ok(is_on_cpu.then(|| matrices.get_matrix(StateMatrix::ModelViewProjection, MatrixForm::Plain)))
}

/// Returns the vertex count of each separate primitive that `mode` is drawn with.
fn get_corner_count(mode: GLenum) -> usize {
    match mode_bit(mode) {
        POINTS => 1,
        bit if bit & LINES != 0 => 2,
        _ => 3,
    }
}

/// Records the hits of `runs`, which index the clip coordinates in the context's scratch storage.
#[inline(never)]
fn record_hits(ctx: &mut Context, runs: &[PrimitiveRun]) {
    let mut test = HitTest::new(ctx);
    let lowering = IndexLowering::new(ctx);
    let SelectionScratch {
        positions,
        strips,
        corners,
    } = &mut ctx.fixed.render.selection_scratch;
    for run in runs {
        strips.clear();
        corners.clear();
        lowering.append_indices(run.mode, run.count, |index| run.first + index, strips);
        for strip in strips.split(|&index| index == RESTART_INDEX) {
            append_primitives(get_topology(run.mode), strip, true, corners);
        }
        for primitive in corners.chunks_exact(get_corner_count(run.mode)) {
            test.add_primitive(primitive.iter().map(|&index| positions[index as usize]));
        }
    }
    free_if_oversized(strips);
    free_if_oversized(corners);
    let depth_range = test.depth_range;
    select_feedback::write_after_draws(ctx, move |writer| writer.record_hit(depth_range));
}

/// Replaces `positions` with the clip coordinates of `elements`.
#[inline(always)]
fn transform_positions(
    positions: &mut Vec<Vec4>,
    matrix: &Mat4,
    array: PositionArray,
    elements: impl ExactSizeIterator<Item = u32>,
) -> GlResult {
    positions.clear();
    positions.try_reserve(elements.len())?;
    positions.extend(elements.map(|element| *matrix * array.get_position(element as usize)));
    Ok(())
}

/// Like [`record_hits`], but first tries to reject all positions together.
#[inline(always)]
fn select_runs(ctx: &mut Context, runs: &[PrimitiveRun]) {
    let positions = &ctx.fixed.render.selection_scratch.positions;
    if !is_rejected(positions.iter().copied(), get_outcode_mask(ctx)) {
        record_hits(ctx, runs);
    }
    free_if_oversized(&mut ctx.fixed.render.selection_scratch.positions);
}

/// In selection mode, records the hits of immediate-mode vertices. Returns false if they must be drawn instead.
#[inline(always)]
pub(crate) fn try_select_vertices(
    ctx: &mut Context,
    shared: &mut Shared,
    store: &VertexStore,
) -> GlResult<bool> {
    #[inline(never)]
    fn select(ctx: &mut Context, shared: &mut Shared, store: &VertexStore) -> GlResult<bool> {
        let Some(matrix) = validate_cpu_draw(ctx, shared, store.runs.modes)? else {
            return Ok(false);
        };
        let positions = &mut ctx.fixed.render.selection_scratch.positions;
        let array = PositionArray::from_vertex_store(store);
        transform_positions(positions, &matrix, array, 0..store.vertex_count)?;
        select_runs(ctx, &store.runs.runs);
        Ok(true)
    }
    if ctx.mode.contains(Mode::SELECTING) {
        select(ctx, shared, store)
    } else {
        Ok(false)
    }
}

/// Like [`try_select_vertices`], for the geometry of a display list.
#[inline(always)]
pub(crate) fn try_select_list(
    ctx: &mut Context,
    shared: &mut Shared,
    list: &ListPositions,
) -> GlResult<bool> {
    #[inline(never)]
    fn select(ctx: &mut Context, shared: &mut Shared, list: &ListPositions) -> GlResult<bool> {
        let Some(matrix) = validate_cpu_draw(ctx, shared, list.runs.modes)? else {
            return Ok(false);
        };
        if list.vertex_count > 8
            && let Some(corners) = list.get_bounding_box()
            && is_rejected(
                corners.iter().map(|&corner| matrix * corner),
                get_outcode_mask(ctx),
            )
        {
            return Ok(true);
        }
        let positions = &mut ctx.fixed.render.selection_scratch.positions;
        transform_positions(positions, &matrix, list.as_array(), 0..list.vertex_count)?;
        select_runs(ctx, &list.runs.runs);
        Ok(true)
    }
    if ctx.mode.contains(Mode::SELECTING) {
        select(ctx, shared, list)
    } else {
        Ok(false)
    }
}

/// Like [`try_select_vertices`], for a draw from vertex arrays. The render mode must be `GL_SELECT`.
#[inline(never)]
pub(crate) fn try_select_arrays(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    parts: &[SubDraw],
) -> GlResult<bool> {
    let Some(matrix) = validate_cpu_draw(ctx, shared, mode_bit(request.mode))? else {
        return Ok(false);
    };
    let is_indexed = request.index_type.is_some();
    let Some(source) = PositionSource::find_readable(ctx, shared, is_indexed) else {
        return Ok(false);
    };
    let draw = ArrayDraw {
        mode: request.mode,
        matrix,
        source,
    };
    // Fixed-function vertex processing gives every instance the same positions.
    let is_drawn = |part: &&SubDraw| part.count > 0 && request.instance_count > 0;
    for &part in parts.iter().filter(is_drawn) {
        slow_path::validate_vertex_count(part.count)?;
        let Some(index_type) = request.index_type else {
            let first = part.start.offset() as u32;
            draw.select_elements(ctx, shared, first, part.count - 1, 0..part.count)?;
            continue;
        };
        let indices = slow_path::read_indices(ctx, shared, index_type, part)?;
        let restart = ctx.draw.restart.get_restart_index(index_type);
        for strip in indices.split(|&index| Some(index) == restart) {
            let (Some(&min), Some(&max)) = (strip.iter().min(), strip.iter().max()) else {
                continue;
            };
            let first = min.saturating_add_signed(part.base_vertex);
            let offsets = strip.iter().map(|index| index - min);
            draw.select_elements(ctx, shared, first, max - min, offsets)?;
        }
    }
    free_if_oversized(&mut ctx.vertex.scratch);
    Ok(true)
}

/// The position array of a draw, and its transformation to clip coordinates.
struct ArrayDraw {
    mode: GLenum,
    matrix: Mat4,
    source: PositionSource,
}

impl ArrayDraw {
    /// Records the hits of the elements at `offsets` from `first`. No offset may exceed `max_offset`.
    fn select_elements(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        first: u32,
        max_offset: u32,
        offsets: impl ExactSizeIterator<Item = u32>,
    ) -> GlResult {
        let run = PrimitiveRun {
            mode: self.mode,
            first: 0,
            count: offsets.len() as u32,
        };
        let scratch = &mut ctx.vertex.scratch;
        let array =
            (self.source).read_positions(&mut *ctx.pipe, shared, scratch, first, max_offset)?;
        let positions = &mut ctx.fixed.render.selection_scratch.positions;
        transform_positions(positions, &self.matrix, array, offsets)?;
        select_runs(ctx, &[run]);
        Ok(())
    }
}
