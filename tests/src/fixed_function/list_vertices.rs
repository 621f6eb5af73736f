//! A display list pads its attributes and shares equal vertices, and draws what immediate mode draws.

use crate::harness::*;

const CELL_COUNT: u8 = 6;

/// Draws a grid in which four quads share each inner vertex.
fn draw_grid() {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Begin(gl::QUADS);
        for cell in 0..CELL_COUNT * CELL_COUNT {
            for [right, up] in [[0, 0], [1, 0], [1, 1], [0, 1]] {
                let [x, y] = [cell % CELL_COUNT + right, cell / CELL_COUNT + up]
                    .map(|line| f32::from(line) / f32::from(CELL_COUNT));
                gl::Color3f(x, y, 1.0 - x * y);
                gl::Vertex3f(2.0 * x - 1.0, 2.0 * y - 1.0, 0.5);
            }
        }
        gl::End();
    }
}

fn capture_image(draw: impl FnOnce()) -> Vec<[u8; 4]> {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
    draw();
    read_pixels(0, 0, SIZE, SIZE)
}

#[test]
fn list_with_shared_vertices_matches_immediate_mode() {
    let _context = create_test_context(Api::Compatibility(4, 6));
    // SAFETY: the commands take no pointer.
    unsafe {
        // The second list starts inside the buffer that both share.
        for list in [1, 2] {
            gl::NewList(list, gl::COMPILE);
            draw_grid();
            gl::EndList();
        }
        gl::ShadeModel(gl::FLAT);
        // The compiled indices are valid only for the first convention.
        for convention in [gl::LAST_VERTEX_CONVENTION, gl::FIRST_VERTEX_CONVENTION] {
            gl::ProvokingVertex(convention);
            let expected = capture_image(draw_grid);
            assert_ne!(expected.first(), expected.last());
            let image = capture_image(|| gl::CallList(2));
            assert!(image == expected, "convention {convention:#x}");
        }
    }
}
