//! Draws polygons whose rasterization depends on the results of vertex processing.
//!
//! Vulkan has one polygon mode for both faces, and a geometry stage emits one kind of primitive. So
//! where the modes differ by face, transform feedback captures the triangles, the CPU determines
//! their facing, and each sequence of triangles with one mode becomes a draw. Stippled polygon
//! edges take the same path to compute their stipple counter, and so do the draws of `cpu_replay`.

use std::sync::Arc;

use glam::Vec4;
use vitriol_ir::Stage;
use vitriol_legacy::replay::PRIMITIVE_ID_WORD;
use vitriol_link::Executable;
use vitriol_pipe::{self as pipe, DrawRange, IndexType, PolygonMode, RasterizerState, Topology};

use crate::atoms::overrides::{self, bind_captured_vertices};
use crate::atoms::{index_buffer, rasterizer, update_state};
use crate::context::draw::polygon_list::PolygonList;
use crate::context::draw::polygon_mode::{self, CaptureAttempt, ReplayKind, ReplayPrograms};
use crate::context::{Context, transform_feedback};
use crate::core::{Dirty, GlResult, gl};
use crate::draw::capture::get_vertices_per_primitive;
use crate::draw::unfilled;
use crate::draw::unfilled::cpu_assembly::compute_signed_area;
use crate::draw::unfilled::cpu_replay::{self, CpuDraw};
use crate::draw::unfilled::line_stipple::StippleCounter;
use crate::draw::unfilled::texture_capture::{self, TextureCapture};
use crate::objects::Shared;

const MIN_CAPTURE_SIZE: u64 = 1 << 16;

const MAX_CAPTURE_SIZE: u64 = 1 << 30;

/// Calls `bind_and_draw` until its triangles fit the capture buffer. Reading that buffer ends the
/// batch, so each call must bind all state again.
#[inline(always)]
pub(crate) fn retry_on_overflow(
    ctx: &mut Context,
    mut bind_and_draw: impl FnMut(&mut Context) -> GlResult,
) -> GlResult {
    loop {
        let result = bind_and_draw(ctx);
        match ctx.fixed.polygon_mode_emulation.replay.attempt {
            CaptureAttempt::First => return result,
            CaptureAttempt::Overflowed => {
                ctx.fixed.polygon_mode_emulation.replay.attempt = CaptureAttempt::Repeated
            }
            CaptureAttempt::Repeated => {
                ctx.fixed.polygon_mode_emulation.replay.attempt = CaptureAttempt::First;
                return result;
            }
        }
    }
}

/// One draw that is captured and replayed.
pub struct ReplayedDraw<'a> {
    draw: pipe::Draw,
    range: DrawRange,
    /// The list that the draw's indices come from, if it draws unfilled polygons.
    polygons: Option<&'a PolygonList>,
    programs: Arc<Option<ReplayPrograms>>,
    /// True if a geometry or tessellation stage generates the triangles.
    is_amplified: bool,
    /// The number of vertices in a captured primitive.
    primitive_size: u32,
    cpu_draw: Option<CpuDraw>,
    /// Replaces transform feedback on a device without it.
    texture_capture: Option<(TextureCapture, Arc<pipe::Program>)>,
    capture_size: u64,
}

impl<'a> ReplayedDraw<'a> {
    /// Returns `None` if the draw needs no replay, or if the device cannot capture it. With
    /// `strips`, from [`cpu_replay::list_strips`], the CPU assembles the primitives.
    pub fn new(
        ctx: &mut Context,
        original: &Executable,
        draw: &pipe::Draw,
        range: DrawRange,
        polygons: Option<&'a PolygonList>,
        strips: Option<&[Vec<u32>]>,
    ) -> GlResult<Option<Self>> {
        let rasterizer = rasterizer::get_rasterizer_state(ctx);
        let is_stippled = polygons.is_some()
            && rasterizer
                .line_stipple
                .is_some_and(|stipple| stipple.pattern != u16::MAX)
            && polygon_mode::get_visible_modes(&rasterizer).contains(&Some(PolygonMode::Line));
        let kind = match strips {
            Some(_) => ReplayKind::Cpu,
            None if is_stippled => ReplayKind::Stippled,
            None => ReplayKind::Plain,
        };
        let is_needed = kind != ReplayKind::Plain || ctx.fixed.polygon_mode_emulation.faces_differ;
        if !is_needed || rasterizer.discard || ctx.framebuffer.draw_info.views > 1 {
            return Ok(None);
        }
        let mut cache = std::mem::take(&mut ctx.fixed.polygon_mode_emulation.replay.programs);
        let programs =
            cache.get_or_create(original, kind, |_| ReplayPrograms::new(ctx, original, kind));
        ctx.fixed.polygon_mode_emulation.replay.programs = cache;
        let programs = programs?;
        let (
            Some(ReplayPrograms {
                layout, capture, ..
            }),
            Some(last_stage),
        ) = (&*programs, original.last_vertex_stage())
        else {
            return Ok(None);
        };
        let mut texture_capture = None;
        if capture.is_none() {
            let vertex_ids = texture_capture::list_primitive_vertices(
                ctx,
                draw.topology,
                strips.unwrap_or_default(),
            );
            let Some(vertices) = TextureCapture::new(draw, vertex_ids) else {
                return Ok(None);
            };
            let cache = &mut ctx.fixed.polygon_mode_emulation.replay.texture_programs;
            let program = cache.get_or_create(original, vertices.instance_stride, |&stride| {
                let executable = texture_capture::create_executable(original, layout, stride);
                Ok(ctx.properties.screen.create_program(Arc::new(executable))?)
            })?;
            texture_capture = Some((vertices, program));
        }

        let is_amplified = last_stage.module.stage != Stage::Vertex;
        let primitive_size = get_vertices_per_primitive(&last_stage.module, draw.topology) as u32;
        let max_primitive_count = match draw.topology {
            Topology::Lines | Topology::Triangles => range.count / primitive_size,
            Topology::TrianglesAdjacency => range.count / 6,
            _ => range.count,
        };
        let capture_size = if is_amplified {
            ctx.fixed
                .polygon_mode_emulation
                .replay
                .estimated_size
                .clamp(MIN_CAPTURE_SIZE, MAX_CAPTURE_SIZE)
        } else {
            let instance_size = u64::from(max_primitive_count.max(1))
                * u64::from(4 * primitive_size * layout.word_count);
            instance_size.saturating_mul(draw.instance_count.max(1).into())
        };
        let replayed = Self {
            draw: *draw,
            range,
            polygons,
            programs,
            is_amplified,
            primitive_size,
            cpu_draw: strips.map(|strips| CpuDraw::new(&last_stage.module, draw.topology, strips)),
            texture_capture,
            capture_size,
        };
        Ok((capture_size <= MAX_CAPTURE_SIZE).then_some(replayed))
    }

    /// Replaces `pipe::Context::draw`. All state must be bound.
    pub fn execute(&self, ctx: &mut Context, shared: &mut Shared) -> GlResult {
        let Some(programs) = &*self.programs else {
            return Ok(());
        };
        overrides::enable_rasterizer_discard(ctx);
        // The application's transform feedback and queries see a draw with its own program.
        let is_observed = transform_feedback::is_capturing(ctx) || ctx.query.is_any_active();
        if is_observed && ctx.fixed.polygon_mode_emulation.replay.attempt == CaptureAttempt::First {
            ctx.pipe.draw(
                &pipe::Draw {
                    keeps_batch_open: true,
                    ..self.draw
                },
                &[self.range],
            );
        }
        let result = overrides::without_primitive_counting(ctx, |ctx| {
            self.capture_and_replay(ctx, shared, programs)
        });
        invalidate_bindings(ctx);
        result
    }

    fn capture_and_replay(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        programs: &ReplayPrograms,
    ) -> GlResult {
        let mut words = match (&self.texture_capture, &programs.capture) {
            (Some((vertices, program)), _) => {
                vertices.capture_vertices(ctx, program, &programs.layout)?
            }
            (None, Some(program)) => {
                self.capture_vertices(ctx, program, programs.layout.word_count)?
            }
            (None, None) => Vec::new(),
        };
        if words.is_empty() {
            return Ok(());
        }
        let word_count = programs.layout.word_count as usize;
        if programs.layout.has_primitive_id && !self.is_amplified {
            self.assign_primitive_ids(&mut words, word_count);
        }
        invalidate_bindings(ctx);
        update_state(ctx, shared, Dirty::DRAW - Dirty::VERTICES)?;
        overrides::override_feedback(ctx, None);
        if let Some(cpu_draw) = &self.cpu_draw {
            let primitives = cpu_draw.assemble_primitives(ctx, programs, &words, self.polygons);
            if !primitives.runs.is_empty() {
                bind_captured_vertices(ctx, programs, &primitives.words, &primitives.parameters)?;
                cpu_replay::draw_primitives(ctx, programs, &primitives);
            }
            return Ok(());
        }
        let get_position = |vertex: &[u32]| Vec4::from_slice(bytemuck::cast_slice(vertex));
        let positions: Vec<_> = words.chunks_exact(word_count).map(get_position).collect();
        let stipple_parameters = match (self.polygons, &programs.stippled_executable) {
            (Some(polygons), Some(_)) => {
                StippleCounter::new(ctx).compute_edge_parameters(polygons, &positions)
            }
            _ => Vec::new(),
        };

        bind_captured_vertices(ctx, programs, &words, &stipple_parameters)?;
        self.draw_by_mode(ctx, programs, &positions)
    }

    /// Waits for the device, and returns the words of the captured vertices. The result is empty
    /// after an overflow.
    fn capture_vertices(
        &self,
        ctx: &mut Context,
        program: &pipe::Program,
        word_count: u32,
    ) -> GlResult<Vec<u32>> {
        let describe = |size| pipe::BufferDesc {
            size,
            usage: pipe::BufferUsage::Readback,
            persistent: false,
        };
        let vertices = ctx.pipe.create_buffer(&describe(self.capture_size), None)?;
        let counters = ctx.pipe.create_buffer(&describe(16), None)?;
        let targets = [
            Some(pipe::BufferRange::from_offset(&vertices, 0)),
            None,
            None,
            None,
        ];
        overrides::override_program(ctx, program);
        overrides::override_feedback(
            ctx,
            Some(&pipe::Feedback {
                targets,
                counters: &counters,
            }),
        );
        ctx.pipe.draw(
            &pipe::Draw {
                keeps_batch_open: true,
                ..self.draw
            },
            &[self.range],
        );
        overrides::override_feedback(ctx, None);

        let mut counter = 0u32;
        ctx.pipe
            .read_buffer(&counters, 0, bytemuck::bytes_of_mut(&mut counter))?;
        let primitive_bytes = u64::from(4 * self.primitive_size * word_count);
        let written_size =
            u64::from(counter).min(self.capture_size) / primitive_bytes * primitive_bytes;
        if self.is_amplified {
            if written_size + primitive_bytes > self.capture_size {
                let can_grow = self.capture_size < MAX_CAPTURE_SIZE;
                ensure!(
                    can_grow,
                    OUT_OF_MEMORY,
                    "line or polygon mode emulation exceeds its capture limit of {} bytes",
                    MAX_CAPTURE_SIZE
                );
                ctx.fixed.polygon_mode_emulation.replay.estimated_size = 8 * self.capture_size;
                ctx.fixed.polygon_mode_emulation.replay.attempt = CaptureAttempt::Overflowed;
                return Ok(Vec::new());
            }
            ctx.fixed.polygon_mode_emulation.replay.estimated_size = (2 * written_size)
                .max(self.capture_size / 2)
                .next_multiple_of(4);
        }
        let mut words = vec![0u32; written_size as usize / 4];
        if !words.is_empty() {
            ctx.pipe
                .read_buffer(&vertices, 0, bytemuck::cast_slice_mut(&mut words))?;
        }
        Ok(words)
    }

    fn assign_primitive_ids(&self, words: &mut [u32], word_count: usize) {
        let vertices = words.chunks_exact_mut(word_count);
        let primitives_per_instance =
            (vertices.len() as u32 / self.primitive_size / self.draw.instance_count).max(1);
        for (index, vertex) in (0u32..).zip(vertices) {
            vertex[PRIMITIVE_ID_WORD] = (index / self.primitive_size % primitives_per_instance)
                >> self.draw.primitive_shift;
        }
    }

    fn draw_by_mode(
        &self,
        ctx: &mut Context,
        programs: &ReplayPrograms,
        positions: &[Vec4],
    ) -> GlResult {
        let mut rasterizer = rasterizer::get_rasterizer_state(ctx);
        let modes = list_polygon_modes(ctx, &rasterizer, positions);
        let mut first_index = 0;
        if let Some(polygons) = self.polygons {
            rasterizer.provoking_vertex_last = false;
            first_index = bind_edge_indices(ctx, polygons, positions.len())?;
        }
        let mut first_triangle = 0;
        for sequence in modes.chunk_by(PartialEq::eq) {
            let mode = sequence[0];
            let triangle_count = sequence.len() as u32;
            let continues = first_triangle + triangle_count < modes.len() as u32;
            if self.polygons.is_some() && mode != PolygonMode::Fill {
                match programs
                    .stippled_executable
                    .as_ref()
                    .filter(|_| mode == PolygonMode::Line)
                {
                    Some(stippled) => {
                        unfilled::bind_emulation_state(
                            ctx,
                            stippled,
                            RasterizerState {
                                line_stipple: None,
                                ..rasterizer
                            },
                            mode,
                        )?;
                    }
                    None => unfilled::bind_emulation_state(
                        ctx,
                        &programs.replay_executable,
                        rasterizer,
                        mode,
                    )?,
                }
                let draw = pipe::Draw {
                    indexed: true,
                    keeps_batch_open: continues,
                    ..pipe::Draw::new(Topology::TrianglesAdjacency)
                };
                let first = first_index + 6 * first_triangle;
                ctx.pipe.draw(
                    &draw,
                    &[DrawRange {
                        first,
                        count: 6 * triangle_count,
                        base_vertex: 0,
                    }],
                );
            } else {
                overrides::override_program(ctx, &programs.replay);
                overrides::override_rasterizer(
                    ctx,
                    &RasterizerState {
                        polygon_mode: [mode; 2],
                        ..rasterizer
                    },
                );
                let draw = pipe::Draw {
                    keeps_batch_open: continues,
                    ..pipe::Draw::new(Topology::Triangles)
                };
                let first = 3 * first_triangle;
                ctx.pipe.draw(
                    &draw,
                    &[DrawRange {
                        first,
                        count: 3 * triangle_count,
                        base_vertex: 0,
                    }],
                );
            }
            first_triangle += triangle_count;
        }
        Ok(())
    }
}

fn invalidate_bindings(ctx: &mut Context) {
    ctx.dirty |=
        Dirty::PROGRAM | Dirty::RASTERIZER | Dirty::TRANSFORM_FEEDBACK | Dirty::VERTEX_ARRAYS;
    ctx.immediate.emitted.invalidate_layout();
}

/// Returns the polygon mode of each triangle. The device culls, so a culled face takes the mode of
/// the other.
pub(super) fn list_polygon_modes(
    ctx: &Context,
    rasterizer: &RasterizerState,
    positions: &[Vec4],
) -> Vec<PolygonMode> {
    let [front, back] = polygon_mode::get_visible_modes(rasterizer);
    let is_front_counter_clockwise = ctx.raster.polygon.front_face == gl::CCW;
    let get_mode = |corners: &[Vec4; 3]| {
        let is_counter_clockwise = compute_signed_area(*corners) > 0.0;
        let mode = if is_counter_clockwise == is_front_counter_clockwise {
            front.or(back)
        } else {
            back.or(front)
        };
        mode.unwrap_or_default()
    };
    positions.as_chunks().0.iter().map(get_mode).collect()
}

/// Binds indices with the boundary edges of `polygons` for `vertex_count` captured vertices.
/// Returns the first index.
fn bind_edge_indices(
    ctx: &mut Context,
    polygons: &PolygonList,
    vertex_count: usize,
) -> GlResult<u32> {
    let mut indices = Vec::with_capacity(2 * vertex_count);
    for corner in (0..vertex_count).map(|vertex| polygons.get_corner(vertex)) {
        let adjacent = if corner.starts_boundary_edge {
            corner.vertex
        } else {
            corner.edge_end
        };
        indices.extend([corner.vertex as u32, adjacent as u32]);
    }
    index_buffer::stream_indices(ctx, bytemuck::cast_slice(&indices), IndexType::U32)
}
