//! Temporary replacements of bound state, for clears and emulated draws. The dirty bit of the replaced state is set, so
//! that its atom restores the application's state before the next draw.

use vitriol_ir::Stage;
use vitriol_legacy::replay::PARAMETER_VECTOR_COUNT;
use vitriol_pipe as pipe;

use crate::atoms::rasterizer;
use crate::context::Context;
use crate::context::draw::polygon_mode::{ReplayPrograms, VertexParameters};
use crate::core::{Dirty, GlResult};

pub(crate) fn override_framebuffer(ctx: &mut Context, framebuffer: &pipe::Framebuffer) {
    ctx.pipe.set_framebuffer(framebuffer);
    ctx.dirty |= Dirty::FRAMEBUFFER;
}

pub(crate) fn override_program(ctx: &mut Context, program: &pipe::Program) {
    ctx.pipe.bind_program(program);
    ctx.dirty |= Dirty::PROGRAM;
}

/// Replaces uniform buffer 0 of `stage`. The program atom marks the uniforms of every stage dirty.
pub(crate) fn override_uniforms(ctx: &mut Context, stage: Stage, uniforms: &[u8]) {
    ctx.pipe.bind_uniforms(stage, uniforms);
    ctx.dirty |= Dirty::PROGRAM;
}

pub(crate) fn override_rasterizer(ctx: &mut Context, rasterizer: &pipe::RasterizerState) {
    ctx.pipe.set_rasterizer(rasterizer);
    ctx.dirty |= Dirty::RASTERIZER;
}

pub(crate) fn override_shading(ctx: &mut Context, shading: &pipe::ShadingState) {
    ctx.pipe.set_shading(shading);
    ctx.dirty |= Dirty::RASTERIZER;
}

pub(crate) fn override_viewport(ctx: &mut Context, viewport: pipe::Viewport) {
    ctx.pipe.set_viewports(&[viewport]);
    ctx.dirty |= Dirty::VIEWPORT;
}

/// Binds `framebuffer` with the default rasterizer state, and without any per-fragment operation.
pub(crate) fn override_with_plain_target(ctx: &mut Context, framebuffer: &pipe::Framebuffer) {
    override_framebuffer(ctx, framebuffer);
    override_rasterizer(ctx, &Default::default());
    override_shading(ctx, &Default::default());
    ctx.pipe.set_blend(&Default::default());
    ctx.pipe.set_depth_stencil(&Default::default());
    ctx.dirty |= Dirty::BLEND | Dirty::DEPTH_STENCIL;
}

/// Binds the application's rasterizer state with rasterizer discard enabled.
pub(crate) fn enable_rasterizer_discard(ctx: &mut Context) {
    let rasterizer = pipe::RasterizerState {
        discard: true,
        ..rasterizer::get_rasterizer_state(ctx)
    };
    override_rasterizer(ctx, &rasterizer);
}

/// Replaces the transform feedback buffers. `None` stops capturing.
pub(crate) fn override_feedback(ctx: &mut Context, feedback: Option<&pipe::Feedback>) {
    ctx.pipe.bind_feedback(feedback);
    ctx.dirty |= Dirty::TRANSFORM_FEEDBACK;
}

/// Calls `draw`, and excludes its primitives from the application's queries.
pub(crate) fn without_primitive_counting<R>(
    ctx: &mut Context,
    draw: impl FnOnce(&mut Context) -> R,
) -> R {
    ctx.pipe.set_primitive_counting(false);
    let result = draw(ctx);
    ctx.pipe.set_primitive_counting(true);
    result
}

/// Calls `draw`, and excludes it from all of the application's queries.
pub(crate) fn without_query_counting(ctx: &mut Context, draw: impl FnOnce(&mut Context)) {
    ctx.pipe.set_query_counting(false);
    draw(ctx);
    ctx.pipe.set_query_counting(true);
}

/// Binds the captured vertices in the layout of the replay stage. `parameters` may be empty.
pub(crate) fn bind_captured_vertices(
    ctx: &mut Context,
    programs: &ReplayPrograms,
    words: &[u32],
    parameters: &[VertexParameters],
) -> GlResult {
    let stipple_location = programs.layout.vector_count() as usize;
    let location_count = stipple_location + PARAMETER_VECTOR_COUNT as usize;
    let stride = 16 * location_count;
    let vertices = words.chunks_exact(programs.layout.word_count as usize);
    let (range, destination) = ctx.pipe.allocate_stream(vertices.len() * stride, 16)?;
    for (index, (vertex, destination)) in vertices
        .zip(destination.chunks_exact_mut(stride))
        .enumerate()
    {
        destination[..size_of_val(vertex)].copy_from_slice(bytemuck::cast_slice(vertex));
        if let Some(parameters) = parameters.get(index) {
            destination[16 * stipple_location..].copy_from_slice(bytemuck::bytes_of(parameters));
        }
    }
    ctx.pipe
        .bind_vertex_buffer(0, Some(pipe::BufferSource::Stream(range)));
    let describe_attribute = |location: u8| pipe::VertexAttribute {
        location,
        buffer: 0,
        format: pipe::Format::R32G32B32A32_UINT,
        offset: 16 * u16::from(location),
    };
    let attributes: Vec<_> = (0..location_count as u8).map(describe_attribute).collect();
    ctx.pipe.set_vertex_layout(
        &attributes,
        &[pipe::VertexStep {
            stride: stride as u32,
            divisor: 0,
        }],
    );
    Ok(())
}
