//! Workloads for queries, fences and pixel buffers, whose results are read one frame later to avoid
//! stalls.

use std::ptr::{null, null_mut};

use vitriol_client::{self as client, gl};

use crate::scene::{
    PALETTE, QuadProgram, SIZE, SQUARE, Scene, create_cell_matrices, create_float_palette,
    get_palette_index,
};

/// Creates a scene that calls `wrap_draw` with each cell's index, palette index, and a function
/// that draws the cell.
fn create_wrapped_scene(
    grid_size: usize,
    mut wrap_draw: impl FnMut(usize, usize, &dyn Fn()) + 'static,
) -> Scene {
    let quad_program = QuadProgram::new("tint");
    let palette = create_float_palette();
    client::create_vertex_array(&SQUARE);
    Scene::from_cell_callback(grid_size, move |cell, matrix, palette_index| {
        wrap_draw(cell, palette_index, &|| {
            quad_program.draw_quad(matrix, &palette[palette_index])
        })
    })
}

pub fn create_queries_scene(grid_size: usize) -> Scene {
    let mut queries = vec![0; grid_size * grid_size];
    let expected_samples = (SIZE / grid_size as u32).pow(2);
    // SAFETY: the result is one integer.
    create_wrapped_scene(grid_size, move |cell, _, draw| unsafe {
        if queries[cell] == 0 {
            queries[cell] = client::generate_name(gl::GenQueries);
        } else {
            let mut samples = 0;
            gl::GetQueryObjectuiv(queries[cell], gl::QUERY_RESULT, &mut samples);
            assert_eq!(samples, expected_samples, "wrong GL_SAMPLES_PASSED result");
        }
        gl::BeginQuery(gl::SAMPLES_PASSED, queries[cell]);
        draw();
        gl::EndQuery(gl::SAMPLES_PASSED);
    })
}

/// Occlusion culling: each cell is drawn in a query with color writes masked, then drawn again
/// under conditional rendering.
pub fn create_conditional_render_scene(grid_size: usize) -> Scene {
    let quad_program = QuadProgram::new("tint");
    let palette = create_float_palette();
    let matrices = create_cell_matrices(grid_size);
    let queries: Vec<_> = matrices
        .iter()
        .map(|_| client::generate_name(gl::GenQueries))
        .collect();
    client::create_vertex_array(&SQUARE);
    // SAFETY: the commands take no pointer.
    Scene::from_frame_callback(grid_size, grid_size * grid_size, move |frame| unsafe {
        gl::ColorMask(0, 0, 0, 0);
        for (matrix, &query) in matrices.iter().zip(&queries) {
            gl::BeginQuery(gl::SAMPLES_PASSED, query);
            quad_program.draw_quad(matrix, &palette[0]);
            gl::EndQuery(gl::SAMPLES_PASSED);
        }
        gl::ColorMask(1, 1, 1, 1);
        for (cell, (matrix, &query)) in matrices.iter().zip(&queries).enumerate() {
            gl::BeginConditionalRender(query, gl::QUERY_WAIT);
            quad_program.draw_quad(matrix, &palette[get_palette_index(cell, frame)]);
            gl::EndConditionalRender();
        }
    })
}

pub fn create_fences_scene(grid_size: usize) -> Scene {
    let mut fences = vec![null(); grid_size * grid_size];
    // SAFETY: each fence is deleted once, after its last use.
    create_wrapped_scene(grid_size, move |cell, _, draw| unsafe {
        draw();
        let previous_fence = std::mem::replace(
            &mut fences[cell],
            gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0),
        );
        if !previous_fence.is_null() {
            assert_ne!(
                gl::ClientWaitSync(previous_fence, 0, u64::MAX),
                gl::WAIT_FAILED
            );
            gl::DeleteSync(previous_fence);
        }
    })
}

pub fn create_pixel_buffer_scene(grid_size: usize) -> Scene {
    const TARGET: u32 = gl::PIXEL_PACK_BUFFER;
    let cell_size = SIZE as usize / grid_size;
    let zeros = vec![[0u8; 4]; cell_size * cell_size];
    let mut slots: Vec<_> = (0..grid_size * grid_size)
        .map(|_| {
            (
                client::create_bound_buffer(TARGET, &zeros, gl::STREAM_READ),
                [0; 4],
            )
        })
        .collect();
    // SAFETY: the buffer holds the whole rectangle, and the pointer given to `ReadPixels` is an offset into it.
    create_wrapped_scene(grid_size, move |cell, palette_index, draw| unsafe {
        let (buffer, expected) = &mut slots[cell];
        gl::BindBuffer(TARGET, *buffer);
        let pixels = gl::MapBufferRange(
            TARGET,
            0,
            size_of_val(&zeros[..]) as isize,
            gl::MAP_READ_BIT,
        )
        .cast::<[u8; 4]>();
        assert!(
            !pixels.is_null() && *pixels.add(zeros.len() - 1) == *expected,
            "wrong pixels were read back"
        );
        gl::UnmapBuffer(TARGET);
        draw();
        let [x, y, size] = [
            cell % grid_size * cell_size,
            cell / grid_size * cell_size,
            cell_size,
        ]
        .map(|value| value as i32);
        gl::ReadPixels(x, y, size, size, gl::RGBA, gl::UNSIGNED_BYTE, null_mut());
        gl::BindBuffer(TARGET, 0);
        *expected = PALETTE[palette_index];
    })
}
