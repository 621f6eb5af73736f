//! The draw slow path, for draws that need CPU work: client arrays, and primitive modes, vertex
//! formats and restart indices that the device lacks.

use vitriol_ir::{BuiltIn, Stage, Storage};
use vitriol_pipe::{self as pipe, DrawRange, Features, IndexType};

use crate::atoms::index_buffer::stream_indices;
use crate::atoms::streamed_arrays::{self, FetchRange, PositionSource};
use crate::atoms::update_state;
use crate::context::draw::positions::PositionArray;
use crate::context::draw::primitive::{
    IndexLowering, RESTART_INDEX, get_primitive_shift, is_strip, mode_bit,
};
use crate::context::draw::{Scratch, get_max_index};
use crate::context::{Context, transform_feedback};
use crate::core::{Dirty, GlResult, gl};
use crate::draw::direct::{DrawInfo, SubDraw};
use crate::draw::submit::submit_draw;
use crate::draw::unfilled::replay::retry_on_overflow;
use crate::draw::unfilled::{self, PolygonSources, face_order};
use crate::draw::validate::validate_modes;
use crate::objects::{Shared, vertex_array};

/// The maximum vertex count of a draw for which indices are generated.
const MAX_GENERATED_VERTICES: u32 = 1 << 26;

pub(crate) fn validate_vertex_count(count: u32) -> GlResult {
    ensure!(
        count <= MAX_GENERATED_VERTICES,
        OUT_OF_MEMORY,
        "count {} exceeds the maximum {} for an emulated draw",
        count,
        MAX_GENERATED_VERTICES
    );
    Ok(())
}

pub(crate) fn widen_indices(bytes: &[u8], index_type: IndexType, out: &mut Vec<u32>) {
    out.clear();
    match index_type {
        IndexType::U8 => out.extend(bytes.iter().map(|index| u32::from(*index))),
        IndexType::U16 => out.extend(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|index| u32::from(u16::from_ne_bytes(*index))),
        ),
        IndexType::U32 => out.extend(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|index| u32::from_ne_bytes(*index)),
        ),
    }
}

/// Returns the minimum and maximum of 32-bit indices that are all below `i16::MAX`. SSE2 has a minimum and a maximum
/// only for 16-bit integers, so this is several times faster than the general scan.
#[inline(never)]
fn find_small_index_range(bytes: &[u8]) -> Option<[u32; 2]> {
    let narrow =
        |index: &[u8; 4]| i32::from_ne_bytes(*index).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
    let (min, max) = (bytes.as_chunks().0.iter().map(narrow))
        .fold((i16::MAX, 0), |(min, max), index| {
            (min.min(index), max.max(index))
        });
    (0 <= min && min <= max && max < i16::MAX).then_some([min as u32, max as u32])
}

/// Returns the minimum and maximum index, ignoring `restart`.
fn find_index_range(bytes: &[u8], index_type: IndexType, restart: Option<u32>) -> Option<[u32; 2]> {
    macro_rules! scan {
        ($type:ty) => {{
            let indices = bytes
                .as_chunks()
                .0
                .iter()
                .map(|index| <$type>::from_ne_bytes(*index));
            let extend_range =
                |(min, max): ($type, $type), index: $type| (min.min(index), max.max(index));
            let (min, max) = match restart {
                None => indices.fold((<$type>::MAX, 0), extend_range),
                Some(restart) => indices
                    .filter(|index| *index != restart as $type)
                    .fold((<$type>::MAX, 0), extend_range),
            };
            (min <= max).then_some([min, max].map(u32::from))
        }};
    }
    match index_type {
        IndexType::U8 => scan!(u8),
        IndexType::U16 => scan!(u16),
        // Longer lists are likely to have larger indices.
        IndexType::U32 if restart.is_none() && bytes.len() <= 4 << 16 => {
            find_small_index_range(bytes).or_else(|| scan!(u32))
        }
        IndexType::U32 => scan!(u32),
    }
}

impl Scratch {
    /// Copies the indices of `part` to `source_indices`, up to the end of the index buffer.
    fn fetch_indices(
        &mut self,
        ctx: &mut Context,
        shared: &mut Shared,
        index_type: IndexType,
        part: SubDraw,
    ) -> GlResult {
        let size = u64::from(part.count) * u64::from(index_type.size());
        let bytes = match ctx.vertex.bound_array().elements {
            Some(handle) => {
                let buffer = &mut shared.buffer.table[handle];
                ensure!(
                    !buffer.is_mapped_exclusively(),
                    INVALID_OPERATION,
                    "GL_ELEMENT_ARRAY_BUFFER {} is mapped",
                    shared.buffer.table.name(handle)
                );
                buffer.read_bytes(
                    &mut *ctx.pipe,
                    part.start.offset() as u64,
                    size,
                    &mut self.readback,
                )?
            }

            // SAFETY: with no element array buffer, GL requires that the pointer refers to `count`
            // indices.
            None => unsafe { part.start.read_bytes(size as usize) },
        };
        self.source_indices.clear();
        self.source_indices.extend_from_slice(bytes);
        Ok(())
    }
}

/// Returns the indices of `part`, for compilation into a display list.
pub(crate) fn read_indices(
    ctx: &mut Context,
    shared: &mut Shared,
    index_type: IndexType,
    part: SubDraw,
) -> GlResult<Vec<u32>> {
    let mut scratch = Scratch::default();
    scratch.fetch_indices(ctx, shared, index_type, part)?;
    widen_indices(
        &scratch.source_indices,
        index_type,
        &mut scratch.widened_indices,
    );
    Ok(scratch.widened_indices)
}

#[inline]
pub(crate) fn reads_vertex_id(ctx: &mut Context, shared: &Shared) -> bool {
    *ctx.draw.reads_vertex_number.get_or_insert_with(|| {
        let stage = ctx
            .program
            .get_executable(&shared.program)
            .and_then(|executable| executable.stage(Stage::Vertex));
        let reads = |built_in| {
            stage.is_some_and(|code| {
                code.module
                    .find_built_in(built_in, Storage::Input)
                    .is_some()
            })
        };
        reads(BuiltIn::VertexId) || reads(BuiltIn::BaseVertex)
    })
}

/// Validates and executes a draw for which [`DrawInfo::prepare_fast_path`] returned `None`. The
/// state must be up to date.
#[inline(never)]
pub(crate) fn draw_slow_path(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    parts: &[SubDraw],
    first_draw_id: u32,
) -> GlResult {
    validate_modes(ctx, mode_bit(request.mode))?;
    if transform_feedback::needs_overflow_check(ctx) {
        ensure!(
            request.index_type.is_none(),
            INVALID_OPERATION,
            "indexed draws are not allowed while transform feedback is active"
        );
        transform_feedback::reserve_vertices(
            ctx,
            parts.iter().map(|part| part.count),
            request.instance_count,
        )?;
    }
    if !ctx.draw.has_program || request.instance_count == 0 {
        return Ok(());
    }
    let mut scratch = ctx.draw.scratch.take().unwrap_or_default();
    let mut parts = parts
        .iter()
        .zip(first_draw_id..)
        .filter(|(part, _)| part.count > 0);
    let result = parts.try_for_each(|(part, draw_id)| {
        retry_on_overflow(ctx, |ctx| {
            execute_sub_draw(ctx, shared, &mut scratch, request, *part, draw_id)
        })
    });
    scratch.free_oversized();
    ctx.draw.scratch = Some(scratch);
    result
}

/// Returns the index data for `pipe`, its type and whether primitive restart is enabled, or `None`
/// for a non-indexed draw.
fn select_indices<'a>(
    ctx: &Context,
    scratch: &'a mut Scratch,
    DrawInfo {
        mode, index_type, ..
    }: DrawInfo,
    part: SubDraw,
    restart: Option<u32>,
) -> GlResult<Option<(&'a [u8], IndexType, bool)>> {
    let lowering = IndexLowering::new(ctx);
    let is_native = mode_bit(mode) & lowering.get_native_modes() != 0;
    scratch.generated_indices.clear();
    match index_type {
        None if is_native => return Ok(None),
        None => {
            validate_vertex_count(part.count)?;
            lowering.append_indices(
                mode,
                part.count,
                |vertex| part.start.offset() as u32 + vertex,
                &mut scratch.generated_indices,
            );
        }
        Some(index_type) => {
            let restarts = |index| {
                index == get_max_index(index_type)
                    && ctx.draw.restarting_modes & mode_bit(mode) != 0
            };
            let is_supported = index_type != IndexType::U8
                || ctx.draw.device_features.contains(Features::BYTE_INDICES);
            if is_native && is_supported && restart.is_none_or(restarts) {
                return Ok(Some((
                    &scratch.source_indices,
                    index_type,
                    restart.is_some(),
                )));
            }
            widen_indices(
                &scratch.source_indices,
                index_type,
                &mut scratch.widened_indices,
            );
            for run in scratch
                .widened_indices
                .split(|index| Some(*index) == restart)
            {
                lowering.append_indices(
                    mode,
                    run.len() as u32,
                    |vertex| run[vertex as usize],
                    &mut scratch.generated_indices,
                );
            }
        }
    }
    Ok(Some((
        bytemuck::cast_slice(&scratch.generated_indices),
        IndexType::U32,
        is_strip(mode),
    )))
}

/// Builds the `PolygonList` of `part` from its edge flags, and returns the list's indices.
fn generate_polygon_list_indices<'a>(
    ctx: &mut Context,
    shared: &mut Shared,
    scratch: &'a mut Scratch,
    request: DrawInfo,
    part: SubDraw,
    restart: Option<u32>,
) -> GlResult<&'a [u8]> {
    validate_vertex_count(part.count)?;
    match request.index_type {
        Some(index_type) => widen_indices(
            &scratch.source_indices,
            index_type,
            &mut scratch.widened_indices,
        ),
        None => {
            scratch.widened_indices = (part.start.offset() as u32..)
                .take(part.count as usize)
                .collect()
        }
    }
    scratch.polygons.clear();
    for run in scratch
        .widened_indices
        .split(|index| Some(*index) == restart)
    {
        let is_last_vertex_provoking = IndexLowering::new(ctx).is_last_vertex_provoking;
        if !ctx.vertex.bound_array().is_enabled(vertex_array::EDGE_FLAG) {
            let flag = unfilled::get_current_edge_flag(ctx);
            let get_vertex = |index| (run[index as usize], flag);
            (scratch.polygons).append(
                request.mode,
                is_last_vertex_provoking,
                run.len() as u32,
                get_vertex,
            );
            continue;
        }
        let with_edge_flag = |&index: &u32| {
            let flag = streamed_arrays::read_element(
                ctx,
                shared,
                vertex_array::EDGE_FLAG,
                index.wrapping_add_signed(part.base_vertex),
            )?;
            Ok((
                index,
                flag.map_or_else(
                    || unfilled::get_current_edge_flag(ctx),
                    |(values, _)| values[0][0] != 0,
                ),
            ))
        };
        let run = run
            .iter()
            .map(with_edge_flag)
            .collect::<GlResult<Vec<_>>>()?;
        scratch.polygons.append(
            request.mode,
            is_last_vertex_provoking,
            run.len() as u32,
            |index| run[index as usize],
        );
    }
    Ok(bytemuck::cast_slice(&scratch.polygons.indices))
}

fn execute_sub_draw(
    ctx: &mut Context,
    shared: &mut Shared,
    scratch: &mut Scratch,
    request: DrawInfo,
    part: SubDraw,
    draw_id: u32,
) -> GlResult {
    let may_restart =
        request.mode != gl::PATCHES || ctx.draw.device_features.contains(Features::PATCH_RESTART);
    let restart = request
        .index_type
        .and_then(|index_type| ctx.draw.restart.get_restart_index(index_type))
        .filter(|_| may_restart);
    let mut vertices = [
        part.start.offset() as u32,
        (part.start.offset() as u32).saturating_add(part.count - 1),
    ];
    let mut position_source = None;
    if face_order::is_applicable(ctx, mode_bit(request.mode)) && request.instance_count == 1 {
        position_source = PositionSource::find_readable(ctx, shared, request.index_type.is_some());
    }
    if let Some(index_type) = request.index_type {
        scratch.fetch_indices(ctx, shared, index_type, part)?;
        if ctx.draw.streams_arrays || position_source.is_some() {
            let Some(indices) = find_index_range(&scratch.source_indices, index_type, restart)
            else {
                return Ok(());
            };
            vertices = indices.map(|index| index.saturating_add_signed(part.base_vertex));
        }
    }
    let span = FetchRange {
        vertices,
        first_instance: request.first_instance,
        instances: request.instance_count,
    };
    let mut position_bytes = Vec::new();
    let mut positions = None;
    if let Some(source) = position_source {
        let [first, last] = vertices;
        let readback = &mut scratch.readback;
        let array = source.read_positions(&mut *ctx.pipe, shared, readback, first, last - first)?;
        position_bytes.try_reserve(array.bytes.len())?;
        position_bytes.extend_from_slice(array.bytes);
        positions = Some(PositionArray {
            bytes: &position_bytes,
            first_index: first.wrapping_add_signed(part.base_vertex.wrapping_neg()) as usize,
            stride: array.stride,
            format: array.format,
            element_size: array.element_size,
        });
    }
    let is_unfilled = positions.is_some() || request.needs_polygon_mode_emulation(ctx);
    let indices = if is_unfilled {
        Some((
            generate_polygon_list_indices(ctx, shared, scratch, request, part, restart)?,
            IndexType::U32,
            false,
        ))
    } else {
        select_indices(ctx, scratch, request, part, restart)?
    };
    if indices.is_some_and(|(bytes, index_type, _)| bytes.len() < index_type.size() as usize) {
        return Ok(());
    }
    streamed_arrays::convert_arrays(ctx, shared, &span)?;

    // Reading a buffer or executing the previous sub-draw may have ended the batch.
    update_state(ctx, shared, Dirty::DRAW)?;
    let may_renumber = ctx.draw.streams_arrays && !reads_vertex_id(ctx, shared);
    let shift = streamed_arrays::stream_arrays(ctx, shared, &span, may_renumber)?;
    let mut cpu_indices = Vec::new();
    if let Some((bytes, index_type, restarts)) = indices
        && unfilled::is_drawn_on_cpu(ctx, mode_bit(request.mode))
    {
        widen_indices(bytes, index_type, &mut cpu_indices);
        let is_restart = |index: &&mut u32| restarts && **index == get_max_index(index_type);
        cpu_indices
            .iter_mut()
            .filter(is_restart)
            .for_each(|index| *index = RESTART_INDEX);
    }
    let (draw, range) = match indices {
        Some((bytes, index_type, restarts)) => {
            let first = stream_indices(ctx, bytes, index_type)?;
            let count = bytes.len() as u32 / index_type.size();
            let base_vertex = part.base_vertex.wrapping_add(shift);
            (
                request.to_pipe(true, restarts),
                DrawRange {
                    first,
                    count,
                    base_vertex,
                },
            )
        }
        None => (
            request.to_pipe(false, false),
            DrawRange {
                first: vertices[0].wrapping_add_signed(shift),
                count: part.count,
                base_vertex: 0,
            },
        ),
    };
    let draw = pipe::Draw {
        first_draw_id: draw_id,
        primitive_shift: get_primitive_shift(mode_bit(request.mode)),
        ..draw
    };
    if is_unfilled {
        let sources = PolygonSources {
            positions,
            bound_edges: None,
        };
        unfilled::draw_polygon_list(ctx, shared, &draw, range, &scratch.polygons, sources)
    } else if unfilled::is_drawn_on_cpu(ctx, mode_bit(request.mode)) {
        unfilled::draw_on_cpu(ctx, shared, &draw, range, &cpu_indices, None)
    } else {
        submit_draw(ctx, shared, &draw, &[range])
    }
}
