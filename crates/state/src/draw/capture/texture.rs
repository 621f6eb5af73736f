//! Captures the legacy outputs of a vertex stage on a device without transform feedback. Each draw
//! waits for the device.

use std::sync::Arc;

use glam::Vec4;
use vitriol_ir::Stage;
use vitriol_legacy::Varying;
use vitriol_legacy::replay::VertexLayout;
use vitriol_link::Executable;
use vitriol_pipe as pipe;

use crate::context::fixed_function::saturate;
use crate::context::select_feedback::{TextureProgram, TextureProgramKey};
use crate::context::{Context, raster};
use crate::core::GlResult;
use crate::draw::capture::CapturedOutputs;
use crate::draw::unfilled::texture_capture::{self, TextureCapture};

/// The vertices of separate points, lines or triangles.
pub(super) struct CapturedVertices {
    pub layout: Vec<Varying>,
    /// For each vertex, one vector for each entry of `layout`.
    pub vectors: Vec<Vec4>,
}

/// Returns `None` if `original` writes no position.
fn create_program(
    screen: &dyn pipe::Screen,
    original: &Executable,
    key: &TextureProgramKey,
) -> GlResult<Option<TextureProgram>> {
    let Some(vertex) = original.stage(Stage::Vertex) else {
        return Ok(None);
    };
    let Some(CapturedOutputs { globals, layout }) =
        CapturedOutputs::find(&vertex.module, key.is_position_only)
    else {
        return Ok(None);
    };
    let word_layout = VertexLayout::from_outputs(&vertex.module, globals[0], &globals[1..]);
    let executable =
        texture_capture::create_executable(original, &word_layout, key.instance_stride);
    Ok(Some(TextureProgram {
        program: screen.create_program(Arc::new(executable))?,
        layout,
        word_layout,
    }))
}

/// `strips` holds the vertex IDs between primitive restarts. Returns `None` if the draw has no
/// primitive or no position.
pub(super) fn capture_vertices(
    ctx: &mut Context,
    executable: &Executable,
    draw: &pipe::Draw,
    strips: &[Vec<u32>],
    is_position_only: bool,
) -> GlResult<Option<CapturedVertices>> {
    let vertex_ids = texture_capture::list_primitive_vertices(ctx, draw.topology, strips);
    let vertex_count = vertex_ids.len();
    if vertex_count == 0 {
        return Ok(None);
    }
    let Some(capture) = TextureCapture::new(draw, vertex_ids) else {
        fail!(
            OUT_OF_MEMORY,
            "the index range of {} vertices in {} instances exceeds the capture texture",
            vertex_count,
            draw.instance_count
        );
    };
    let key = TextureProgramKey {
        is_position_only,
        instance_stride: capture.instance_stride,
    };
    let cache = &mut ctx.fixed.render.capture.texture_programs;
    let program = cache.get_or_create(executable, key, |key| {
        create_program(&*ctx.properties.screen, executable, key)
    })?;
    let Some(TextureProgram {
        program,
        layout,
        word_layout,
    }) = &*program
    else {
        return Ok(None);
    };
    let words = capture.capture_vertices(ctx, program, word_layout)?;

    // The driver clamps only built-in color outputs, which the program has replaced by words.
    let is_clamped = raster::is_clamping_enabled(ctx, ctx.raster.clamp.vertex);
    let convert_output = |(words, varying): (&[u32], &Varying)| {
        // The fog coordinate, which is the last output, has one word.
        let mut vector = Vec4::ZERO;
        vector.as_mut()[..words.len()].copy_from_slice(bytemuck::cast_slice(words));
        match varying {
            Varying::Color { .. } if is_clamped => saturate(vector),
            _ => vector,
        }
    };
    let vectors = words
        .chunks_exact(word_layout.word_count as usize)
        .flat_map(|vertex| vertex.chunks(4).zip(layout))
        .map(convert_output)
        .collect();
    Ok(Some(CapturedVertices {
        layout: layout.clone(),
        vectors,
    }))
}
