//! Reads the results of vertex processing back from the device, for selection, feedback and the
//! raster position.
//!
//! Draws run with rasterizer discard and with transform feedback on their legacy outputs. The
//! vertices are read back together when the render mode changes, so that picking among many objects
//! waits for the device only once. A device without transform feedback uses [`texture`].
//! With fixed-function vertex processing, [`selection`] needs no device.

pub(crate) mod clipping;
pub(crate) mod primitive_assembly;
pub(crate) mod raster_position;
pub(crate) mod selection;
mod texture;

use std::sync::Arc;

use glam::Vec4;
use vitriol_ir::{BuiltIn, GlobalId, Module, Primitive, Stage, Storage};
use vitriol_legacy::Varying;
use vitriol_link::Executable;
use vitriol_pipe::{self as pipe, Topology};

use crate::atoms::overrides;
use crate::context::Context;
use crate::context::draw::polygon_list::PolygonList;
use crate::context::select_feedback::{self, AssembleFn, CaptureProgram, Page, PendingOperation};
use crate::core::GlResult;
use crate::draw::capture::primitive_assembly::{Assembler, get_output};
use crate::draw::capture::selection::HitTest;
use crate::draw::unfilled::cpu_replay;
use crate::objects::Shared;

/// Bytes reserved for a draw with a geometry or tessellation stage, whose output size is unknown.
const AMPLIFIED_DRAW_SIZE: u64 = 32 << 20;

/// The maximum number of bytes reserved for one draw.
const MAX_DRAW_SIZE: u64 = 1 << 30;

const MIN_PAGE_SIZE: u64 = 1 << 16;

const MAX_DRAWS_PER_PAGE: u64 = 4096;

/// Pending pages are read back immediately when their total size exceeds this many bytes.
const MAX_PENDING_SIZE: u64 = 64 << 20;

/// The outputs that are captured if the program writes them. Selection captures only the position.
const OUTPUTS: [(BuiltIn, Varying); 6] = [
    (BuiltIn::Position, Varying::Position),
    (BuiltIn::FrontColor, Varying::COLOR),
    (
        BuiltIn::BackColor,
        Varying::Color {
            back: true,
            secondary: false,
        },
    ),
    (BuiltIn::FrontSecondaryColor, Varying::SECONDARY_COLOR),
    (BuiltIn::TexCoord, Varying::TexCoord(0)),
    (BuiltIn::FogFragCoord, Varying::FogCoord),
];

/// The entries of [`OUTPUTS`] that a stage writes, starting with the position.
struct CapturedOutputs {
    globals: Vec<GlobalId>,
    /// One entry for each vector of `globals`.
    layout: Vec<Varying>,
}

impl CapturedOutputs {
    /// Returns `None` if `module` writes no position.
    fn find(module: &Module, is_position_only: bool) -> Option<Self> {
        let mut globals = Vec::new();
        let mut layout = Vec::new();
        for &(built_in, varying) in &OUTPUTS[..if is_position_only { 1 } else { OUTPUTS.len() }] {
            let Some(output) = module.find_built_in(built_in, Storage::Output) else {
                continue;
            };
            globals.push(output);
            layout.push(varying);
            layout
                .extend((1..module.globals[output].ty.flat_length() as u8).map(Varying::TexCoord));
        }
        (layout.first() == Some(&Varying::Position)).then_some(Self { globals, layout })
    }
}

impl CaptureProgram {
    fn new(
        screen: &dyn pipe::Screen,
        original: &Executable,
        is_position_only: bool,
    ) -> GlResult<Option<Self>> {
        let mut executable = original.clone();
        let Some(last) = executable.stages[..Stage::Fragment as usize]
            .iter_mut()
            .flatten()
            .last()
        else {
            return Ok(None);
        };
        let module = &mut Arc::make_mut(last).module;
        module
            .globals
            .iter_mut()
            .for_each(|global| global.qualifiers.xfb_offset = None);
        let Some(CapturedOutputs { globals, layout }) =
            CapturedOutputs::find(module, is_position_only)
        else {
            return Ok(None);
        };
        let mut stride = 0;
        for output in globals {
            let output = &mut module.globals[output];
            output.qualifiers.xfb_buffer = Some(0);
            output.qualifiers.xfb_offset = Some(stride);
            stride += 16 * output.ty.flat_length();
        }
        module.info.xfb_strides = [Some(stride), None, None, None];
        executable.feedback_strides = [stride, 0, 0, 0];
        executable.feedback_streams = [0; 4];
        let program = screen.create_program(Arc::new(executable))?;
        Ok(Some(Self {
            program,
            layout: layout.into(),
        }))
    }
}

impl Page {
    fn new(pipe: &mut dyn pipe::Context, size: u64) -> GlResult<Self> {
        let mut buffer = |size| {
            pipe.create_buffer(
                &pipe::BufferDesc {
                    size,
                    usage: pipe::BufferUsage::Readback,
                    persistent: false,
                },
                None,
            )
        };
        Ok(Self {
            vertices: buffer(size)?,
            counters: buffer(16)?,
            end_offsets: buffer(MAX_DRAWS_PER_PAGE * 4)?,
            size,
            reserved_size: 0,
            draw_sizes: Vec::new(),
        })
    }
}

/// Returns the vertex count of the primitives that the `last` pre-rasterization stage outputs.
pub(crate) fn get_vertices_per_primitive(last: &Module, topology: Topology) -> usize {
    match (last.stage, topology) {
        (Stage::Geometry, _) => last
            .info
            .output_primitive
            .map_or(1, Primitive::vertex_count) as usize,
        (Stage::TessEvaluation, _) if last.info.point_mode => 1,
        (Stage::TessEvaluation, _) if last.info.input_primitive == Some(Primitive::Isolines) => 2,
        (_, Topology::Points) => 1,
        (
            _,
            Topology::Lines
            | Topology::LineStrip
            | Topology::LinesAdjacency
            | Topology::LineStripAdjacency,
        ) => 2,
        _ => 3,
    }
}

/// Returns the number of primitives that `draw` assembles, or `None` if that depends on its indices.
fn count_primitives(draw: &pipe::Draw, ranges: &[pipe::DrawRange]) -> Option<u64> {
    let count_in_range = |&pipe::DrawRange { count, .. }| {
        let primitive_count = match draw.topology {
            _ if draw.indexed && draw.primitive_restart => return None,
            Topology::Points => count,
            Topology::Lines => count / 2,
            Topology::LineStrip => count.saturating_sub(1),
            Topology::Triangles => count / 3,
            Topology::TriangleStrip | Topology::TriangleFan => count.saturating_sub(2),
            Topology::TrianglesAdjacency => count / 6,
            _ => return None,
        };
        Some(u64::from(primitive_count))
    };
    let count_in_instance: Option<u64> = ranges.iter().map(count_in_range).sum();
    count_in_instance?.checked_mul(draw.instance_count.into())
}

/// Replaces `pipe::Context::draw`. All state must be bound. `polygons` is the list that the bound
/// indices come from, if any. On a device without transform feedback, an indexed draw has one
/// range, and `indices` are those of that range.
#[cold]
pub(crate) fn capture_draw(
    ctx: &mut Context,
    shared: &Shared,
    draw: &pipe::Draw,
    ranges: &[pipe::DrawRange],
    indices: &[u32],
    polygons: Option<&PolygonList>,
) -> GlResult {
    let Some(executable) = ctx.program.get_executable(&shared.program) else {
        return Ok(());
    };
    let Some(last) = executable.last_vertex_stage() else {
        return Ok(());
    };
    let corner_count = get_vertices_per_primitive(&last.module, draw.topology);
    let is_position_only = !select_feedback::captures_varyings(ctx);
    let create_assembler = |ctx: &Context, layout: Arc<[Varying]>| -> AssembleFn {
        if is_position_only {
            let mut test = HitTest::new(ctx);
            return Box::new(move |positions, writer| {
                for corners in positions.chunks_exact(corner_count) {
                    test.add_primitive(corners.iter().copied());
                }
                writer.record_hit(test.depth_range);
            });
        }
        let is_strip = draw.topology == Topology::LineStrip;
        let assembler = Assembler::new(ctx, corner_count, is_strip, polygons.cloned());
        Box::new(move |vertices, writer| assembler.assemble_primitives(&layout, vertices, writer))
    };
    if !ctx
        .draw
        .device_features
        .contains(pipe::Features::TRANSFORM_FEEDBACK)
    {
        let get_strips = |&range| cpu_replay::list_strips(draw, range, indices);
        let strips: Vec<_> = ranges.iter().flat_map(get_strips).collect();
        let Some(captured) =
            texture::capture_vertices(ctx, executable, draw, &strips, is_position_only)?
        else {
            return Ok(());
        };
        if ctx.fixed.render.capture.for_raster_position {
            set_raster_position(ctx, &captured.layout, &captured.vectors);
        } else {
            let assemble = create_assembler(ctx, captured.layout.into());
            assemble(&captured.vectors, &mut ctx.fixed.render.writer);
        }
        return Ok(());
    }
    let capture_program =
        ctx.fixed
            .render
            .capture
            .programs
            .get_or_create(executable, is_position_only, |&only| {
                CaptureProgram::new(&*ctx.properties.screen, executable, only)
            })?;
    let Some(capture_program) = &*capture_program else {
        return Ok(());
    };
    let vertex_count = ranges
        .iter()
        .map(|range| u64::from(range.count))
        .sum::<u64>()
        .saturating_mul(draw.instance_count.into());
    let layout = capture_program.layout.clone();
    let vertex_size = 16 * layout.len() as u64;
    let is_amplified = last.module.stage != Stage::Vertex;
    // The device may skip a conditional draw.
    let exact_size = count_primitives(draw, ranges)
        .filter(|_| !is_amplified && ctx.query.condition.is_none())
        .map(|count| count.saturating_mul(corner_count as u64 * vertex_size))
        .filter(|&size| size <= MAX_DRAW_SIZE);
    let max_size = match exact_size {
        Some(size) => size,
        None if is_amplified => AMPLIFIED_DRAW_SIZE,
        None => vertex_count
            .saturating_mul(3 * vertex_size)
            .min(MAX_DRAW_SIZE),
    };
    let program = &capture_program.program;
    record_draw(ctx, program, max_size, exact_size, draw, ranges)?;

    let assemble = create_assembler(ctx, layout.clone());
    let capture = &mut ctx.fixed.render.capture;
    if capture.for_raster_position {
        let captured = read_captured_vertices(ctx)?.pop().unwrap_or_default();
        set_raster_position(ctx, &layout, &captured);
        return Ok(());
    }
    capture.pending.push(PendingOperation::Draw(assemble));
    if capture.pages.iter().map(|page| page.size).sum::<u64>() > MAX_PENDING_SIZE {
        flush_captured_draws(ctx)
    } else {
        Ok(())
    }
}

/// Sets the raster position from the first `captured` vertex, if there is one.
fn set_raster_position(ctx: &mut Context, layout: &[Varying], captured: &[Vec4]) {
    if !captured.is_empty() {
        raster_position::set_from_vertex_outputs(ctx, |_, varying| {
            get_output(layout, captured, varying)
        });
    }
}

/// Records the draw into a page with at least `size` free bytes. Without an `exact_size`, the counter is copied
/// after the draw, which ends the render pass.
fn record_draw(
    ctx: &mut Context,
    program: &pipe::Program,
    size: u64,
    exact_size: Option<u64>,
    draw: &pipe::Draw,
    ranges: &[pipe::DrawRange],
) -> GlResult {
    overrides::enable_rasterizer_discard(ctx);
    let pages = &mut ctx.fixed.render.capture.pages;
    let mut page = match pages.pop_if(|page| {
        page.reserved_size + size <= page.size
            && (page.draw_sizes.len() as u64) < MAX_DRAWS_PER_PAGE
    }) {
        Some(page) => page,
        None => Page::new(
            &mut *ctx.pipe,
            size.max(MIN_PAGE_SIZE << pages.len().min(8)),
        )?,
    };
    overrides::override_program(ctx, program);
    let targets = [
        Some(pipe::BufferRange::from_offset(&page.vertices, 0)),
        None,
        None,
        None,
    ];
    overrides::override_feedback(
        ctx,
        Some(&pipe::Feedback {
            targets,
            counters: &page.counters,
        }),
    );
    ctx.pipe.draw(draw, ranges);
    overrides::override_feedback(ctx, None);
    if exact_size.is_none() {
        let counter = pipe::BufferRange {
            buffer: &page.counters,
            offset: 0,
            size: 4,
        };
        let offset = page.draw_sizes.len() as u64 * 4;
        ctx.pipe.copy_buffer(counter, &page.end_offsets, offset);
    }
    page.reserved_size += size;
    page.draw_sizes.push(exact_size);
    ctx.fixed.render.capture.pages.push(page);
    Ok(())
}

/// Waits for the device, and returns the captured vertices of each draw.
fn read_captured_vertices(ctx: &mut Context) -> GlResult<Vec<Vec<Vec4>>> {
    let mut draws = Vec::new();
    for page in std::mem::take(&mut ctx.fixed.render.capture.pages) {
        let mut counters = vec![0u32; page.draw_sizes.len()];
        if page.draw_sizes.contains(&None) {
            let counters = bytemuck::cast_slice_mut(&mut counters);
            ctx.pipe.read_buffer(&page.end_offsets, 0, counters)?;
        }
        let mut end_offsets = vec![0];
        let mut end = 0;
        for (size, counter) in page.draw_sizes.iter().zip(counters) {
            end = size.map_or(counter.into(), |size| end + size);
            end_offsets.push(end.min(page.size) as usize / 16);
        }
        let mut vertices = vec![Vec4::ZERO; end_offsets[end_offsets.len() - 1]];
        ctx.pipe
            .read_buffer(&page.vertices, 0, bytemuck::cast_slice_mut(&mut vertices))?;
        draws.extend(
            end_offsets
                .windows(2)
                .map(|span| vertices.get(span[0]..span[1]).unwrap_or_default().to_vec()),
        );
    }
    Ok(draws)
}

/// Reads back the pending draws and writes their results to the selection or feedback buffer.
pub(crate) fn flush_captured_draws(ctx: &mut Context) -> GlResult {
    let pending = std::mem::take(&mut ctx.fixed.render.capture.pending);
    let mut draws = read_captured_vertices(ctx)?.into_iter();
    let writer = &mut ctx.fixed.render.writer;
    for operation in pending {
        match operation {
            PendingOperation::Draw(assemble) => assemble(&draws.next().unwrap_or_default(), writer),
            PendingOperation::Write(write) => write(writer),
        }
    }
    Ok(())
}
