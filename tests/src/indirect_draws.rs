//! Indirect draws, and the plain draws that the driver merges into them.

use std::ptr::null;

use crate::harness::*;

const VERTEX: &str = "#version 330
    void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }";
const FRAGMENT: &str = "#version 330\nout vec4 color; void main() { color = vec4(1); }";

#[test]
fn draw_count_buffer_does_not_limit_later_draws() {
    let _gl = create_test_context(Api::Core(4, 6));
    create_program(VERTEX, FRAGMENT);
    create_vertex_array(&SQUARE);
    create_bound_buffer(
        gl::DRAW_INDIRECT_BUFFER,
        &[[3u32, 1, 0, 0]; 8],
        gl::STATIC_DRAW,
    );
    create_bound_buffer(gl::PARAMETER_BUFFER, &[2u32], gl::STATIC_DRAW);
    // SAFETY: the pointers are offsets into the bound buffers.
    let sample_count = count_samples(|| unsafe {
        // Each draw covers one pixel.
        gl::Viewport(0, 0, 1, 1);
        gl::MultiDrawArraysIndirectCount(gl::TRIANGLES, null(), 0, 8, 0);
        (0..20).for_each(|_| gl::DrawArrays(gl::TRIANGLES, 0, 3));
        gl::MultiDrawArraysIndirect(gl::TRIANGLES, null(), 8, 0);
    });
    assert_eq!(sample_count, 2 + 20 + 8);
}
