//! The primitive ID starts at zero after each `glBegin`, and counts whole quads.

use crate::harness::*;

const VERTEX: &str = "#version 150 compatibility\nvoid main() { gl_Position = gl_Vertex; }";
const FRAGMENT: &str = "#version 150 compatibility
    void main() { gl_FragColor = vec4(float(gl_PrimitiveID) * 10.0 / 255.0, 1, 0, 1); }";
const GEOMETRY: &str = "#version 150 compatibility
    layout(triangles) in;
    layout(triangle_strip, max_vertices = 3) out;
    void main() {
        for (int corner = 0; corner < 3; corner++) {
            gl_Position = gl_in[corner].gl_Position;
            gl_PrimitiveID = gl_PrimitiveIDIn;
            EmitVertex();
        }
    }";

/// Draws two `glBegin` pairs of two primitives each, side by side. The left edge of each lies on pixel centers.
fn draw_pairs(mode: u32) {
    let corner_count = if mode == gl::QUADS { 4 } else { 3 };
    // SAFETY: the commands take no pointers.
    unsafe {
        for pair in 0..2 {
            gl::Begin(mode);
            for column in [2 * pair, 2 * pair + 1] {
                let left = (16.0 * column as f32 + 2.5) / 32.0 - 1.0;
                let corners = [
                    [left, 0.9],
                    [left, -0.9],
                    [left + 0.3, -0.9],
                    [left + 0.3, 0.9],
                ];
                corners[..corner_count]
                    .iter()
                    .for_each(|&[x, y]| gl::Vertex2f(x, y));
            }
            gl::End();
        }
    }
}

/// Checks the pixels `x_offset` to the right of each left edge, in immediate mode and from a display list.
#[track_caller]
fn expect_primitive_ids(mode: u32, x_offset: u32) {
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::NewList(1, gl::COMPILE);
        draw_pairs(mode);
        gl::EndList();
        for draw in [&(|| draw_pairs(mode)) as &dyn Fn(), &|| gl::CallList(1)] {
            gl::Clear(gl::COLOR_BUFFER_BIT);
            draw();
            for (column, id) in (0..).zip([0, 1, 0, 1]) {
                expect_rectangle(
                    [16 * column + 2 + x_offset, 16, 1, 1],
                    [10 * id, 255, 0, 255],
                );
            }
        }
    }
}

#[test]
fn fragment_primitive_id_restarts_at_begin() {
    let _gl = create_test_context(Api::Compatibility(3, 2));
    create_program(VERTEX, FRAGMENT);
    expect_primitive_ids(gl::TRIANGLES, 2);
    expect_primitive_ids(gl::QUADS, 2);
}

#[test]
fn geometry_primitive_id_restarts_at_begin() {
    let _gl = create_test_context(Api::Compatibility(3, 2));
    link_program(&[
        (gl::VERTEX_SHADER, VERTEX),
        (gl::GEOMETRY_SHADER, GEOMETRY),
        (gl::FRAGMENT_SHADER, FRAGMENT),
    ])
    .unwrap();
    expect_primitive_ids(gl::TRIANGLES, 2);
    // SAFETY: the command takes no pointer.
    unsafe { gl::PolygonMode(gl::BACK, gl::LINE) };
    expect_primitive_ids(gl::TRIANGLES, 2);
}

#[test]
fn unfilled_polygon_edges_have_primitive_id_of_polygon() {
    let _gl = create_test_context(Api::Compatibility(3, 2));
    create_program(VERTEX, FRAGMENT);
    for face in [gl::FRONT, gl::BACK] {
        // SAFETY: the command takes no pointer.
        unsafe { gl::PolygonMode(face, gl::LINE) };
        expect_primitive_ids(gl::TRIANGLES, 0);
        expect_primitive_ids(gl::QUADS, 0);
    }
}
