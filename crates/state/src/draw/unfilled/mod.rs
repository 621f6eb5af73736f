//! Emulates the parts of `glPolygonMode` that Vulkan lacks: quads and polygons without their
//! interior edges, edge flags, and a separate mode for each face.
//!
//! A generated geometry stage draws the boundary edges of a [`PolygonList`], unless plain lines can.
//! Draws with a mode per face use [`face_order`] if they can, and otherwise [`replay`], which also draws stippled
//! outlines that are not plain lines, and the lines and polygons that the device cannot rasterize at all.

mod cpu_assembly;
pub(crate) mod cpu_replay;
pub(crate) mod face_order;
pub(crate) mod line_stipple;
pub(crate) mod replay;
pub(crate) mod replay_programs;
pub(crate) mod texture_capture;

use std::ops::Range;
use std::sync::Arc;

use vitriol_ir::{LegacyAttribute, Stage};
use vitriol_legacy::polygon_mode::{PolygonModeKey, PolygonModeUniforms, forward_front_facing};
use vitriol_link::Executable;
use vitriol_pipe::{self as pipe, CullMode, PolygonMode, RasterizerState};

use crate::atoms::draw_validity::needs_cpu_assembly;
use crate::atoms::{index_buffer, overrides, rasterizer};
use crate::context::draw::polygon_list::{PolygonList, append_boundary_edges};
use crate::context::draw::polygon_mode::get_visible_modes;
use crate::context::draw::positions::PositionArray;
use crate::context::draw::primitive::{POLYGONS, TRIANGLES};
use crate::context::{Context, select_feedback, transform_feedback};
use crate::core::scratch::free_if_oversized;
use crate::core::{GlResult, gl};
use crate::draw::unfilled::replay::ReplayedDraw;
use crate::draw::{capture, submit};
use crate::objects::Shared;

pub(crate) fn get_current_edge_flag(ctx: &Context) -> bool {
    ctx.vertex
        .current
        .get_floats(LegacyAttribute::EdgeFlag.location())[0]
        != 0.0
}

/// Returns true if primitives of `modes` need emulation. The device handles triangles whose edge
/// flags are all true.
#[inline]
pub(crate) fn needs_emulation(
    ctx: &Context,
    modes: u32,
    flags_vary: impl FnOnce() -> bool,
) -> bool {
    let modes = modes & ctx.fixed.polygon_mode_emulation.modes;
    modes != 0 && (modes & POLYGONS != 0 || !get_current_edge_flag(ctx) || flags_vary())
}

/// Calls `draw` once per polygon mode, with the faces of the other mode culled and filled faces
/// first. The last argument of `draw` is true if another call follows. Only a [`ReplayedDraw`]
/// preserves the order of faces with different modes.
fn for_each_mode(
    ctx: &mut Context,
    mut draw: impl FnMut(&mut Context, RasterizerState, PolygonMode, bool) -> GlResult,
) -> GlResult {
    let rasterizer = rasterizer::get_rasterizer_state(ctx);

    if rasterizer.discard {
        return draw(ctx, rasterizer, PolygonMode::Fill, false);
    }
    match get_visible_modes(&rasterizer) {
        [Some(front), Some(back)] if front != back => {
            let mut passes = [(CullMode::Front, back), (CullMode::Back, front)];
            passes.sort_by_key(|pass| pass.1 != PolygonMode::Fill);
            let mut passes = passes.into_iter().zip([true, false]);
            passes.try_for_each(|((cull, mode), continues)| {
                draw(ctx, RasterizerState { cull, ..rasterizer }, mode, continues)
            })
        }
        [front, back] => front
            .or(back)
            .map_or(Ok(()), |mode| draw(ctx, rasterizer, mode, false)),
    }
}

/// Calls `rasterize`. Transform feedback must capture each complete triangle once, so if it is
/// active, a separate draw with rasterizer discard comes first.
fn draw_with_separate_feedback(
    ctx: &mut Context,
    draw: &pipe::Draw,
    ranges: &[pipe::DrawRange],
    rasterize: impl FnOnce(&mut Context) -> GlResult,
) -> GlResult {
    if !transform_feedback::is_capturing(ctx) {
        return rasterize(ctx);
    }
    overrides::enable_rasterizer_discard(ctx);
    ctx.pipe.draw(
        &pipe::Draw {
            keeps_batch_open: true,
            ..*draw
        },
        ranges,
    );
    overrides::override_feedback(ctx, None);
    overrides::without_primitive_counting(ctx, rasterize)
}

/// Replaces `pipe::Context::draw` while the front and back polygon modes differ.
#[cold]
pub(crate) fn draw_with_mode_per_face(
    ctx: &mut Context,
    shared: &mut Shared,
    draw: &pipe::Draw,
    ranges: &[pipe::DrawRange],
) -> GlResult {
    let Some(original) = ctx.program.get_executable(&shared.program) else {
        return Ok(());
    };
    if original
        .last_vertex_stage()
        .is_some_and(|code| capture::get_vertices_per_primitive(&code.module, draw.topology) < 3)
    {
        ctx.pipe.draw(draw, ranges);
        return Ok(());
    }
    // Polygons are not drawn directly while the modes differ, and the other paths submit one range
    // at a time.
    if let [range] = *ranges
        && let Some(replayed) = ReplayedDraw::new(ctx, original, draw, range, None, None)?
    {
        return replayed.execute(ctx, shared);
    }
    let pass =
        |ctx: &mut Context, rasterizer: RasterizerState, mode: PolygonMode, continues: bool| {
            overrides::override_rasterizer(
                ctx,
                &RasterizerState {
                    polygon_mode: [mode; 2],
                    ..rasterizer
                },
            );
            ctx.pipe.draw(
                &pipe::Draw {
                    keeps_batch_open: continues,
                    ..*draw
                },
                ranges,
            );
            Ok(())
        };
    draw_with_separate_feedback(ctx, draw, ranges, |ctx| for_each_mode(ctx, pass))
}

fn get_emulation_program(
    ctx: &mut Context,
    original: &Executable,
    key: PolygonModeKey,
) -> GlResult<Arc<pipe::Program>> {
    ctx.fixed
        .polygon_mode_emulation
        .programs
        .get_or_create(original, key, |key| {
            let mut original = original.clone();
            if let Some(fragment) = &mut original.stages[Stage::Fragment as usize] {
                forward_front_facing(&mut Arc::make_mut(fragment).module);
            }
            let module = |stage| original.stage(stage).map(|code| &code.module);
            let stage =
                module(Stage::Vertex).map(|vertex| key.to_module(vertex, module(Stage::Fragment)));
            let combined =
                vitriol_link::link_generated(stage.into_iter().collect()).and_then(|linked| {
                    vitriol_link::combine_stages(Stage::ALL.map(|stage| {
                        Some(if stage == Stage::Geometry {
                            &*linked.executable
                        } else {
                            &original
                        })
                    }))
                });
            let combined = combined.or(Err(error!(
                OUT_OF_MEMORY,
                "the program has too many outputs for polygon mode emulation"
            )))?;
            Ok(ctx.properties.screen.create_program(Arc::new(combined))?)
        })
}

fn compute_uniforms(
    ctx: &Context,
    rasterizer: &RasterizerState,
    mode: PolygonMode,
) -> PolygonModeUniforms {
    /// The minimum resolvable difference of window depth in a 24-bit depth buffer.
    const DEPTH_STEP: f32 = 1.0 / (1 << 23) as f32;
    let viewport = &ctx.raster.viewports[0];
    let range = (viewport.depth[1] - viewport.depth[0]) as f32;
    let scale = if range == 0.0 {
        0.0
    } else if rasterizer.depth_zero_to_one {
        1.0 / range
    } else {
        2.0 / range
    };
    let bias = Some(rasterizer.depth_bias)
        .filter(|bias| bias.enabled[mode as usize])
        .unwrap_or_default();
    PolygonModeUniforms {
        half_size: [viewport.rect[2] / 2.0, viewport.rect[3] / 2.0],
        factor: bias.factor * scale.signum(),
        units: bias.units * DEPTH_STEP * scale,
        clamp: bias.clamp * scale,
        front_counter_clockwise: ctx.raster.polygon.front_face == gl::CCW,
        faces_drawn: get_visible_modes(rasterizer).map(|mode| mode.is_some()),
    }
}

/// Sets the rasterizer state to draw a [`PolygonList`] in `mode`. Unless `mode` is `Fill`, also
/// binds `original` with the generated geometry stage.
fn bind_emulation_state(
    ctx: &mut Context,
    original: &Executable,
    rasterizer: RasterizerState,
    mode: PolygonMode,
) -> GlResult {
    let mut filled = RasterizerState {
        polygon_mode: Default::default(),
        provoking_vertex_last: false,
        ..rasterizer
    };
    if mode != PolygonMode::Fill {
        let key = PolygonModeKey {
            points: mode == PolygonMode::Point,
            flat_shade: ctx.fixed.lighting.shade_model == gl::FLAT,
            two_sided_color: ctx.fixed.is_two_sided_color(),
        };
        let program = get_emulation_program(ctx, original, key)?;
        let uniforms = compute_uniforms(ctx, &rasterizer, mode);
        overrides::override_program(ctx, &program);
        overrides::override_uniforms(
            ctx,
            Stage::Geometry,
            bytemuck::bytes_of(&uniforms.to_buffer_data()),
        );
        filled.depth_bias = Default::default();
    }
    overrides::override_rasterizer(ctx, &filled);
    Ok(())
}

/// Returns true if primitives of `modes` must be passed to [`draw_on_cpu`].
#[inline]
pub(crate) fn is_drawn_on_cpu(ctx: &Context, modes: u32) -> bool {
    modes & ctx.fixed.polygon_mode_emulation.cpu_modes != 0
}

/// Replaces `pipe::Context::draw` for primitives that the device cannot rasterize or capture. All
/// state must be bound. `indices` are those of `range` if the draw is indexed, with `RESTART_INDEX`
/// for a restart.
#[cold]
pub(crate) fn draw_on_cpu(
    ctx: &mut Context,
    shared: &mut Shared,
    draw: &pipe::Draw,
    range: pipe::DrawRange,
    indices: &[u32],
    polygons: Option<&PolygonList>,
) -> GlResult {
    let Some(original) = ctx.program.get_executable(&shared.program) else {
        return Ok(());
    };
    crate::draw::slow_path::validate_vertex_count(range.count)?;
    if select_feedback::is_active(ctx) {
        return capture::capture_draw(ctx, shared, draw, &[range], indices, polygons);
    }
    let strips = cpu_replay::list_strips(draw, range, indices);
    if let Some(replayed) = ReplayedDraw::new(ctx, original, draw, range, polygons, Some(&strips))?
    {
        return replayed.execute(ctx, shared);
    }
    submit::submit_draw(ctx, shared, draw, &[range])
}

/// Returns true if the edges of a polygon depend on neither its facing, its slope nor its provoking vertex.
fn has_plain_edges(ctx: &Context) -> bool {
    !ctx.raster.polygon.offset.enabled[PolygonMode::Line as usize]
        && ctx.fixed.stages.has_only_generated_stages
        && ctx.fixed.lighting.shade_model == gl::SMOOTH
        && !ctx.fixed.is_two_sided_color()
        && !select_feedback::is_active(ctx)
        && !transform_feedback::is_capturing(ctx)
}

/// Draws the boundary edges of `polygons` as lines, which needs no geometry stage. Returns false, without drawing, if
/// the stipple counter would have to continue from one line strip to the next.
fn try_draw_boundary_edges(
    ctx: &mut Context,
    draw: &pipe::Draw,
    base_vertex: i32,
    polygons: &PolygonList,
    bound_edges: Option<Range<u32>>,
) -> GlResult<bool> {
    let is_stippled = ctx.raster.line.stippled;
    let draw = pipe::Draw {
        topology: match is_stippled {
            true => pipe::Topology::LineStrip,
            false => pipe::Topology::Lines,
        },
        indexed: true,
        primitive_restart: is_stippled,
        ..*draw
    };
    if let Some(edges) = bound_edges.filter(|edges| !is_stippled && !edges.is_empty()) {
        let range = pipe::DrawRange {
            first: edges.start,
            count: edges.end - edges.start,
            base_vertex,
        };
        ctx.pipe.draw(&draw, &[range]);
        return Ok(true);
    }
    let mut indices = std::mem::take(&mut ctx.immediate.emitted.scratch);
    indices.clear();
    let is_drawable = if is_stippled {
        polygons.try_append_boundary_strips(&mut indices)
    } else {
        append_boundary_edges(&polygons.indices, &mut indices);
        true
    };
    if is_drawable && !indices.is_empty() {
        let bytes = bytemuck::cast_slice(&indices);
        let range = pipe::DrawRange {
            first: index_buffer::stream_indices(ctx, bytes, pipe::IndexType::U32)?,
            count: indices.len() as u32,
            base_vertex,
        };
        ctx.pipe.draw(&draw, &[range]);
    }
    free_if_oversized(&mut indices);
    ctx.immediate.emitted.scratch = indices;
    Ok(is_drawable)
}

/// What the caller knows about a [`PolygonList`] that makes its draw faster.
pub(crate) struct PolygonSources<'a> {
    /// The positions that the list's indices select.
    pub positions: Option<PositionArray<'a>>,
    /// The range of the bound indices that holds the result of [`append_boundary_edges`].
    pub bound_edges: Option<Range<u32>>,
}

/// Replaces `pipe::Context::draw` for the indices of `polygons`. All state must be bound.
#[cold]
pub(crate) fn draw_polygon_list(
    ctx: &mut Context,
    shared: &mut Shared,
    draw: &pipe::Draw,
    range: pipe::DrawRange,
    polygons: &PolygonList,
    sources: PolygonSources,
) -> GlResult {
    if let Some(positions) = sources.positions
        && face_order::is_applicable(ctx, TRIANGLES)
    {
        return face_order::draw_in_face_order(ctx, shared, range, polygons, positions);
    }
    if needs_cpu_assembly(ctx, 3, true) {
        let indices: Vec<u32> = polygons.indices.iter().copied().step_by(2).collect();
        let first = index_buffer::stream_indices(
            ctx,
            bytemuck::cast_slice(&indices),
            pipe::IndexType::U32,
        )?;
        let draw = pipe::Draw {
            topology: pipe::Topology::Triangles,
            indexed: true,
            primitive_restart: false,
            ..*draw
        };
        let range = pipe::DrawRange {
            first,
            count: indices.len() as u32,
            ..range
        };
        return draw_on_cpu(ctx, shared, &draw, range, &indices, Some(polygons));
    }
    let polygon = &ctx.raster.polygon;
    if polygon.modes == [PolygonMode::Line; 2] && !polygon.culled && has_plain_edges(ctx) {
        let is_drawn =
            try_draw_boundary_edges(ctx, draw, range.base_vertex, polygons, sources.bound_edges)?;
        if is_drawn {
            return Ok(());
        }
    }
    let draw = pipe::Draw {
        topology: pipe::Topology::TrianglesAdjacency,
        indexed: true,
        primitive_restart: false,
        ..*draw
    };
    if select_feedback::is_active(ctx) {
        return capture::capture_draw(ctx, shared, &draw, &[range], &[], Some(polygons));
    }
    let Some(original) = ctx.program.get_executable(&shared.program) else {
        return Ok(());
    };
    if let Some(replayed) = ReplayedDraw::new(ctx, original, &draw, range, Some(polygons), None)? {
        return replayed.execute(ctx, shared);
    }

    let pass =
        |ctx: &mut Context, rasterizer: RasterizerState, mode: PolygonMode, continues: bool| {
            bind_emulation_state(ctx, original, rasterizer, mode)?;
            ctx.pipe.draw(
                &pipe::Draw {
                    keeps_batch_open: continues,
                    ..draw
                },
                &[range],
            );
            Ok(())
        };
    draw_with_separate_feedback(ctx, &draw, &[range], |ctx| for_each_mode(ctx, pass))
}
