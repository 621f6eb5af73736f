//! Replays the lines and polygons that the device cannot rasterize: stippled, wide and unfilled
//! ones. `replay` captures their vertices, and `cpu_assembly` converts them.

use vitriol_ir::Stage;
use vitriol_pipe::{self as pipe, CullMode, DrawRange, Features, RasterizerState, Topology};

use crate::atoms::{overrides, rasterizer};
use crate::context::Context;
use crate::context::draw::polygon_list::{Corner, PolygonList};
use crate::context::draw::polygon_mode::{ReplayPrograms, get_visible_modes};
use crate::context::draw::primitive::RESTART_INDEX;
use crate::context::raster::multisample;
use crate::core::gl;
use crate::draw::capture::get_vertices_per_primitive;
use crate::draw::unfilled;
use crate::draw::unfilled::cpu_assembly::{
    AssembledPrimitives, CpuAssembler, LineShape, OutputKind,
};
use crate::draw::unfilled::line_stipple::StippleCounter;

/// Returns the vertex IDs of a draw, split at each [`RESTART_INDEX`]. `indices` is empty unless the
/// draw is indexed.
pub fn list_strips(draw: &pipe::Draw, range: DrawRange, indices: &[u32]) -> Vec<Vec<u32>> {
    if !draw.indexed {
        return vec![(range.first..range.first.saturating_add(range.count)).collect()];
    }
    let get_vertex_id = |index: &u32| index.wrapping_add_signed(range.base_vertex);
    let strips = indices.split(|&index| draw.primitive_restart && index == RESTART_INDEX);
    strips
        .map(|strip| strip.iter().map(get_vertex_id).collect())
        .collect()
}

pub fn is_last_vertex_provoking(ctx: &Context) -> bool {
    ctx.raster.provoking_vertex == gl::LAST_VERTEX_CONVENTION
        && ctx
            .draw
            .device_features
            .contains(Features::PROVOKING_VERTEX_LAST)
}

fn choose_line_shape(ctx: &Context, rasterizer: &RasterizerState) -> LineShape {
    let has_wide_lines = ctx.draw.device_features.contains(Features::WIDE_LINES);
    let is_wide = rasterizer.line_width > 1.0;
    match (rasterizer.line_smooth, multisample::is_active(ctx)) {
        (true, _) if !has_wide_lines => LineShape::SmoothRectangle,
        (_, true) if is_wide && !has_wide_lines => LineShape::Rectangle,
        // A device may interpolate the stipple counter perpendicularly to a wide line, but GL counts columns.
        (false, false) if is_wide && (!has_wide_lines || rasterizer.line_stipple.is_some()) => {
            LineShape::Parallelogram
        }
        _ => LineShape::Native,
    }
}

/// How the captured vertices of one draw form primitives.
pub struct CpuDraw {
    primitive_size: usize,
    /// For each line of one instance, whether it continues a strip. `None` if a geometry or
    /// tessellation stage generates the lines.
    strip_continuations: Option<Vec<bool>>,
}

impl CpuDraw {
    pub fn new(last_stage: &vitriol_ir::Module, topology: Topology, strips: &[Vec<u32>]) -> Self {
        let list_continuations = |strip: &Vec<u32>| {
            let line_count = match topology {
                Topology::LineStrip => strip.len().saturating_sub(1),
                Topology::LineStripAdjacency => strip.len().saturating_sub(3),
                _ => 0,
            };
            (0..line_count).map(|line| line > 0)
        };
        Self {
            primitive_size: get_vertices_per_primitive(last_stage, topology),
            strip_continuations: (last_stage.stage == Stage::Vertex)
                .then(|| strips.iter().flat_map(list_continuations).collect()),
        }
    }

    pub fn assemble_primitives(
        &self,
        ctx: &Context,
        programs: &ReplayPrograms,
        words: &[u32],
        polygons: Option<&PolygonList>,
    ) -> AssembledPrimitives {
        let rasterizer = rasterizer::get_rasterizer_state(ctx);
        let word_count = programs.layout.word_count as usize;
        let mut assembler = CpuAssembler {
            words,
            word_count,
            primitive_words: &programs.primitive_words
                [usize::from(ctx.fixed.lighting.shade_model == gl::FLAT)],
            is_two_sided_color: ctx.fixed.is_two_sided_color(),
            polygon_modes: get_visible_modes(&rasterizer),
            polygon_uniforms: rasterizer
                .polygon_mode
                .map(|mode| unfilled::compute_uniforms(ctx, &rasterizer, mode)),
            stipple: StippleCounter::new(ctx),
            line_shape: choose_line_shape(ctx, &rasterizer),
            line_width: rasterizer.line_width,
            output: Default::default(),
        };
        let vertex_count = words.len() / word_count;
        if let Some(polygons) = polygons {
            polygons.for_each_polygon(vertex_count, |first, corners| {
                assembler.add_polygon(first, first, corners)
            });
            return assembler.output;
        }
        let provoking_corner =
            usize::from(is_last_vertex_provoking(ctx)) * (self.primitive_size - 1);
        for first in (0..vertex_count).step_by(self.primitive_size) {
            if self.primitive_size == 2 {
                let continues_strip = self.continues_strip(&assembler, first);
                assembler.add_line(first, first + provoking_corner, continues_strip);
                continue;
            }
            let corners = [0, 1, 2].map(|corner| Corner {
                vertex: first + corner,
                edge_end: first + (corner + 1) % 3,
                starts_boundary_edge: true,
            });
            assembler.add_polygon(first, first + provoking_corner, &corners);
        }
        assembler.output
    }

    fn continues_strip(&self, assembler: &CpuAssembler, first_vertex: usize) -> bool {
        match self.strip_continuations.as_deref() {
            Some([]) => false,
            Some(continuations) => continuations[first_vertex / 2 % continuations.len()],
            // Transform feedback does not record where a generated strip ends.
            None => {
                first_vertex > 0
                    && assembler.get_position(first_vertex - 1)
                        == assembler.get_position(first_vertex)
            }
        }
    }
}

/// Draws `primitives`, whose vertices are bound.
pub fn draw_primitives(
    ctx: &mut Context,
    programs: &ReplayPrograms,
    primitives: &AssembledPrimitives,
) {
    let rasterizer = RasterizerState {
        cull: CullMode::None,
        polygon_mode: Default::default(),
        line_stipple: None,
        ..rasterizer::get_rasterizer_state(ctx)
    };
    let shading = rasterizer::get_complete_shading_state(ctx);
    overrides::override_program(ctx, &programs.replay);
    let mut first = 0;
    for run in &primitives.runs {
        let is_polygon = run.kind == OutputKind::Triangles;
        overrides::override_rasterizer(
            ctx,
            &RasterizerState {
                depth_bias: if is_polygon {
                    rasterizer.depth_bias
                } else {
                    Default::default()
                },
                ..rasterizer
            },
        );
        overrides::override_shading(
            ctx,
            &pipe::ShadingState {
                two_sided_color: false,
                polygon_stipple: shading.polygon_stipple && is_polygon,
                ..shading
            },
        );
        let topology = match run.kind {
            OutputKind::Points => Topology::Points,
            OutputKind::Lines => Topology::Lines,
            OutputKind::LineTriangles | OutputKind::Triangles => Topology::Triangles,
        };
        let range = DrawRange {
            first,
            count: run.vertex_count,
            base_vertex: 0,
        };
        first += run.vertex_count;
        let draw = pipe::Draw {
            keeps_batch_open: (first as usize) < primitives.parameters.len(),
            ..pipe::Draw::new(topology)
        };
        ctx.pipe.draw(&draw, &[range]);
    }
}
