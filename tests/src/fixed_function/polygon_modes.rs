//! Polygon modes that differ by face, stippled outlines, and polygons in feedback mode.

use std::ptr::null;

use crate::harness::*;

const CLEAR: [u8; 4] = [0; 4];
const WHITE: [u8; 4] = [255; 4];
/// A pixel inside `FRONT_TRIANGLE`, and on an edge of `BACK_TRIANGLE` when lines are 3 pixels wide.
const CENTER: [u32; 4] = [SIZE / 2, SIZE / 2, 1, 1];
/// A pixel inside both triangles.
const INTERIOR: [u32; 4] = [SIZE / 2, SIZE / 2 + 8, 1, 1];
const FRONT_TRIANGLE: [[f32; 2]; 3] = [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]];
const BACK_TRIANGLE: [[f32; 2]; 3] = [[-0.9, 0.0], [0.0, 0.9], [0.9, 0.0]];

/// Declares `get_corner`, which returns the corners of both triangles, and `get_color`: green front, red back.
const TRIANGLE_FUNCTIONS: &str = "#version 450 compatibility
    layout(location = 0) uniform int back_index;
    vec4 get_corner(int triangle, int corner) {
        const vec2 front[3] = {{-1, -1}, {3, -1}, {-1, 3}}, back[3] = {{-0.9, 0}, {0, 0.9}, {0.9, 0}};
        return vec4(triangle == back_index ? back[corner] : front[corner], 0, 1);
    }
    vec4 get_color(int triangle) { return triangle == back_index ? vec4(1, 0, 0, 1) : vec4(0, 1, 0, 1); }
";
const COLOR_FRAGMENT: &str =
    "#version 450 compatibility\nin vec4 color; void main() { gl_FragColor = color; }";
const EMPTY_VERTEX: &str = "#version 450 compatibility\nvoid main() {}";

fn create_mixed_mode_context() -> TestContext {
    let context = create_test_context(Api::Compatibility(4, 5));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::PolygonMode(gl::BACK, gl::LINE);
        gl::LineWidth(3.0);
    }
    context
}

/// Creates a context whose object coordinates are window coordinates.
fn create_window_space_context() -> TestContext {
    let context = create_test_context(Api::Compatibility(4, 5));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::Ortho(0.0, SIZE.into(), 0.0, SIZE.into(), -1.0, 1.0);
    }
    context
}

fn draw_vertices(mode: u32, vertices: &[[f32; 2]]) {
    // SAFETY: each vertex has two floats.
    unsafe {
        gl::Begin(mode);
        vertices
            .iter()
            .for_each(|vertex| gl::Vertex2fv(vertex.as_ptr()));
        gl::End();
    }
}

/// Calls `draw` with the index of the back-facing one of two triangles, and checks that the later one is on top.
#[track_caller]
fn expect_primitive_order(draw: impl Fn(i32)) {
    for (back_index, expected) in [(0, GREEN), (1, RED)] {
        // SAFETY: the command takes no pointer.
        unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
        draw(back_index);
        expect_rectangle(CENTER, expected);
        expect_rectangle(INTERIOR, GREEN);
    }
}

#[test]
fn mixed_modes_keep_order_in_immediate_mode_and_display_lists() {
    let _gl = create_mixed_mode_context();
    for (mode, shade_model) in [
        (gl::TRIANGLES, gl::SMOOTH),
        (gl::TRIANGLES, gl::FLAT),
        (gl::TRIANGLE_STRIP, gl::SMOOTH),
        (gl::TRIANGLE_FAN, gl::FLAT),
        (gl::POLYGON, gl::SMOOTH),
    ] {
        // SAFETY: the command takes no pointer.
        unsafe { gl::ShadeModel(shade_model) };
        let draw = |back_index| {
            for index in 0..2 {
                let (color, corners) = if index == back_index {
                    (RED, BACK_TRIANGLE)
                } else {
                    (GREEN, FRONT_TRIANGLE)
                };
                // SAFETY: the color has four components.
                unsafe { gl::Color4ubv(color.as_ptr()) };
                draw_vertices(mode, &corners);
            }
        };
        expect_primitive_order(draw);
        // SAFETY: the commands take no pointers.
        expect_primitive_order(|back_index| unsafe {
            gl::NewList(1, gl::COMPILE);
            draw(back_index);
            gl::EndList();
            assert_eq!(measure_counter(Counter::Waits, || gl::CallList(1)), 0);
        });
    }
}

#[test]
fn mixed_modes_keep_order_in_fixed_function_array_draws() {
    let _gl = create_mixed_mode_context();
    let colors = [[GREEN; 3], [RED; 3], [GREEN; 3]];
    let positions = [FRONT_TRIANGLE, BACK_TRIANGLE, FRONT_TRIANGLE];
    let indices = [1u32, 2, 3, 4, 5, 6];
    // SAFETY: the draws use the nine vertices of the arrays.
    unsafe {
        gl::ColorPointer(4, gl::UNSIGNED_BYTE, 0, colors.as_ptr().cast());
        create_bound_buffer(gl::ARRAY_BUFFER, &positions, gl::STATIC_DRAW);
        gl::VertexPointer(2, gl::FLOAT, 0, null());
        gl::EnableClientState(gl::COLOR_ARRAY);
        gl::EnableClientState(gl::VERTEX_ARRAY);
        expect_primitive_order(|back_index| gl::DrawArrays(gl::TRIANGLES, 3 - 3 * back_index, 6));
        expect_primitive_order(|back_index| {
            let pointer = indices.as_ptr().cast();
            let base_vertex = 2 - 3 * back_index;
            let draw = || {
                gl::DrawElementsBaseVertex(gl::TRIANGLES, 6, gl::UNSIGNED_INT, pointer, base_vertex)
            };
            assert_eq!(measure_counter(Counter::Waits, draw), 0);
        });
    }
}

#[test]
fn mixed_modes_keep_order_in_instanced_indirect_and_multi_draws() {
    let _gl = create_mixed_mode_context();
    let vertex = "out vec4 color;
        void main() {
            int triangle = gl_InstanceID + gl_VertexID / 3;
            gl_Position = get_corner(triangle, gl_VertexID % 3);
            color = get_color(triangle);
        }";
    create_program(&[TRIANGLE_FUNCTIONS, vertex].concat(), COLOR_FRAGMENT);
    create_bound_buffer(gl::DRAW_INDIRECT_BUFFER, &[6u32, 1, 0, 0], gl::STATIC_DRAW);
    create_bound_buffer(
        gl::ELEMENT_ARRAY_BUFFER,
        &[0u16, 1, 2, u16::MAX, 3, 4, 5],
        gl::STATIC_DRAW,
    );
    // SAFETY: the pointers are offsets into the bound buffers, or arrays of the given length.
    unsafe {
        gl::Enable(gl::PRIMITIVE_RESTART_FIXED_INDEX);
        let draws: [&dyn Fn(); 5] = [
            &|| gl::DrawArrays(gl::TRIANGLES, 0, 6),
            &|| gl::DrawArraysInstanced(gl::TRIANGLES, 0, 3, 2),
            &|| gl::DrawArraysIndirect(gl::TRIANGLES, null()),
            &|| gl::MultiDrawArrays(gl::TRIANGLES, [0, 3].as_ptr(), [3, 3].as_ptr(), 2),
            &|| gl::DrawElements(gl::TRIANGLE_STRIP, 7, gl::UNSIGNED_SHORT, null()),
        ];
        for draw in draws {
            expect_primitive_order(|back_index| {
                gl::Uniform1i(0, back_index);
                draw();
            });
        }
    }
}

#[test]
fn mixed_modes_keep_order_within_a_geometry_invocation() {
    let _gl = create_mixed_mode_context();
    let geometry =
        "layout(points) in; layout(triangle_strip, max_vertices = 6) out; out vec4 color;
        void main() {
            for (int vertex = 0; vertex < 6; vertex++) {
                gl_Position = get_corner(vertex / 3, vertex % 3);
                color = get_color(vertex / 3);
                EmitVertex();
                if (vertex == 2) EndPrimitive();
            }
        }";
    let geometry = [TRIANGLE_FUNCTIONS, geometry].concat();
    link_program(&[
        (gl::VERTEX_SHADER, EMPTY_VERTEX),
        (gl::GEOMETRY_SHADER, &geometry),
        (gl::FRAGMENT_SHADER, COLOR_FRAGMENT),
    ])
    .unwrap();
    // SAFETY: the draw reads no arrays.
    expect_primitive_order(|back_index| unsafe {
        gl::Uniform1i(0, back_index);
        gl::DrawArrays(gl::POINTS, 0, 1);
    });
    // Quads cannot feed a geometry stage, so its output has no inner edges to hide.
    // SAFETY: the draw reads no arrays.
    unsafe { gl::DrawArrays(gl::QUADS, 0, 4) };
    expect_error(gl::INVALID_OPERATION);
}

#[test]
fn mixed_modes_keep_order_and_primitive_ids_of_tessellated_patches() {
    let _gl = create_mixed_mode_context();
    let evaluation = "layout(triangles) in;
        void main() {
            gl_Position = vec4(0);
            for (int corner = 0; corner < 3; corner++) gl_Position += gl_TessCoord[corner] * get_corner(gl_PrimitiveID, corner);
        }";
    let fragment = "void main() { gl_FragColor = get_color(gl_PrimitiveID); }";
    link_program(&[
        (gl::VERTEX_SHADER, EMPTY_VERTEX),
        (
            gl::TESS_EVALUATION_SHADER,
            &[TRIANGLE_FUNCTIONS, evaluation].concat(),
        ),
        (
            gl::FRAGMENT_SHADER,
            &[TRIANGLE_FUNCTIONS, fragment].concat(),
        ),
    ])
    .unwrap();
    // SAFETY: the draws read no arrays, and the levels have the required lengths.
    unsafe {
        expect_primitive_order(|back_index| {
            gl::Uniform1i(0, back_index);
            gl::DrawArrays(gl::PATCHES, 0, 6);
        });

        // A triangle at level 64 has 6,144 triangles, which overflow the first capture buffer.
        gl::PatchParameterfv(gl::PATCH_DEFAULT_OUTER_LEVEL, [64.0; 4].as_ptr());
        gl::PatchParameterfv(gl::PATCH_DEFAULT_INNER_LEVEL, [64.0; 2].as_ptr());
        let query = generate_name(gl::GenQueries);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::BeginQuery(gl::PRIMITIVES_GENERATED, query);
        gl::DrawArrays(gl::PATCHES, 0, 3);
        gl::EndQuery(gl::PRIMITIVES_GENERATED);
        expect_color(GREEN);
        let mut primitive_count = 0;
        gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut primitive_count);
        assert_eq!(primitive_count, 6144);
    }
}

#[test]
fn mixed_modes_capture_each_triangle_once() {
    let _gl = create_mixed_mode_context();
    let vertex = "out vec4 color; layout(xfb_offset = 0) out int captured;
        void main() {
            gl_Position = get_corner(gl_VertexID / 3, gl_VertexID % 3);
            color = get_color(gl_VertexID / 3);
            captured = gl_VertexID + 1;
        }";
    create_program(&[TRIANGLE_FUNCTIONS, vertex].concat(), COLOR_FRAGMENT);
    let mut captured = [0; 15];
    let target = create_bound_buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &captured, gl::STATIC_READ);
    // SAFETY: the draws read no arrays, and `captured` has the buffer's size.
    unsafe {
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, target);
        gl::BeginTransformFeedback(gl::TRIANGLES);
        expect_primitive_order(|back_index| {
            gl::Uniform1i(0, back_index);
            gl::DrawArrays(gl::TRIANGLES, 0, 6);
        });
        gl::EndTransformFeedback();
        gl::GetNamedBufferSubData(
            target,
            0,
            size_of_val(&captured) as isize,
            captured.as_mut_ptr().cast(),
        );
    }
    assert_eq!(captured, [1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6, 0, 0, 0]);
}

/// Draws front faces with flat shading, a texture and a clip plane, and returns the image.
fn draw_front_faces(mode: u32) -> Vec<[u8; 4]> {
    let strip = [
        [4.5, 50.5],
        [6.5, 8.5],
        [24.5, 58.5],
        [28.5, 4.5],
        [50.5, 52.5],
        [58.5, 10.5],
    ];
    // SAFETY: each vertex has two floats.
    unsafe {
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::Begin(mode);
        for (index, vertex) in (0..).zip(strip) {
            gl::Color3ub(40 * index, 255 - 40 * index, 255);
            gl::Vertex2fv(vertex.as_ptr());
        }
        gl::End();
    }
    read_pixels(0, 0, SIZE, SIZE)
}

#[test]
fn back_mode_does_not_change_front_faces() {
    let _gl = create_window_space_context();
    create_solid_texture(1, [255, 255, 128, 255]);
    // SAFETY: the plane has four components.
    unsafe {
        gl::Enable(gl::TEXTURE_2D);
        gl::ShadeModel(gl::FLAT);
        gl::ClipPlane(gl::CLIP_PLANE0, [-1.0, 0.0, 0.0, 45.0].as_ptr());
        gl::Enable(gl::CLIP_PLANE0);
        for (front, back) in [
            (gl::FILL, gl::POINT),
            (gl::LINE, gl::FILL),
            (gl::POINT, gl::LINE),
        ] {
            for mode in [gl::TRIANGLE_STRIP, gl::QUAD_STRIP] {
                gl::PolygonMode(gl::FRONT_AND_BACK, front);
                let expected = draw_front_faces(mode);
                assert!(expected.iter().any(|pixel| *pixel != CLEAR));
                gl::PolygonMode(gl::BACK, back);
                assert!(
                    draw_front_faces(mode) == expected,
                    "mode {mode:#x} differs with front mode {front:#x}"
                );
            }
        }
    }
}

#[test]
fn stipple_continues_across_the_edges_of_outlined_polygons() {
    const PATTERN: u16 = 0x1c47;
    const FACTOR: usize = 3;
    let _gl = create_window_space_context();
    let corners = [[2.5, 2.5], [43.5, 2.5], [43.5, 39.5], [2.5, 39.5]];
    // The pixels of the first three edges, in the order of rasterization.
    let bottom = (2..43).map(|x| (x, 2));
    let right = (2..39).map(|y| (43, y));
    let top = (3..44).rev().map(|x| (x, 39));
    // SAFETY: each vertex has two floats.
    unsafe {
        gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
        gl::LineStipple(FACTOR as i32, PATTERN);
        gl::Enable(gl::LINE_STIPPLE);
        for (mode, has_right_edge) in [(gl::QUADS, true), (gl::POLYGON, true), (gl::QUADS, false)] {
            gl::Clear(gl::COLOR_BUFFER_BIT);
            gl::Begin(mode);
            for (index, corner) in corners.iter().enumerate() {
                gl::EdgeFlag(u8::from(index != 1 || has_right_edge));
                gl::Vertex2fv(corner.as_ptr());
            }
            gl::End();
            let wait_count = measure_counter(Counter::Waits, || gl::Flush());
            assert!(wait_count == 0 || !has_right_edge, "mode {mode:#x} waited");
            let pixels = read_pixels(0, 0, SIZE, SIZE);
            let fragments = bottom
                .clone()
                .chain(right.clone().filter(|_| has_right_edge))
                .chain(top.clone());
            for (counter, (x, y)) in fragments.enumerate() {
                let expected = if PATTERN >> (counter / FACTOR % 16) & 1 != 0 {
                    WHITE
                } else {
                    CLEAR
                };
                assert_eq!(
                    pixels[y * SIZE as usize + x],
                    expected,
                    "pixel ({x}, {y}) of mode {mode:#x}"
                );
            }
        }
    }
}

fn collect_feedback(draw: impl FnOnce()) -> Vec<f32> {
    const FEEDBACK_2D: u32 = 0x0600;
    let mut values = vec![0.0; 64];
    // SAFETY: the buffer has the given size, and outlives feedback mode.
    let value_count = unsafe {
        gl::FeedbackBuffer(values.len() as i32, FEEDBACK_2D, values.as_mut_ptr());
        gl::RenderMode(gl::FEEDBACK);
        draw();
        gl::RenderMode(gl::RENDER)
    };
    values.truncate(value_count as usize);
    values
}

#[test]
fn feedback_reports_whole_polygons_and_their_boundary_edges() {
    let _gl = create_window_space_context();
    let corners = [[8.0, 8.0], [24.0, 8.0], [24.0, 16.0], [8.0, 16.0]];
    for mode in [gl::QUADS, gl::POLYGON] {
        let expected = [&[gl::POLYGON_TOKEN as f32, 4.0], corners.as_flattened()].concat();
        assert_eq!(collect_feedback(|| draw_vertices(mode, &corners)), expected);
    }
    // SAFETY: the command takes no pointer.
    unsafe { gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE) };
    let mut expected = Vec::new();
    for index in 0..4 {
        expected.push(if index == 0 {
            gl::LINE_RESET_TOKEN
        } else {
            gl::LINE_TOKEN
        } as f32);
        expected.extend([corners[index], corners[(index + 1) % 4]].as_flattened());
    }
    assert_eq!(
        collect_feedback(|| draw_vertices(gl::QUADS, &corners)),
        expected
    );
}

#[test]
fn feedback_reports_indirect_draws() {
    let _gl = create_window_space_context();
    create_vertex_array(&[[8.0, 16.0]]);
    create_bound_buffer(gl::DRAW_INDIRECT_BUFFER, &[1u32, 1, 0, 0], gl::STATIC_DRAW);
    // SAFETY: the pointer is an offset into the bound buffer.
    let values = collect_feedback(|| unsafe { gl::DrawArraysIndirect(gl::POINTS, null()) });
    assert_eq!(values, [gl::POINT_TOKEN as f32, 8.0, 16.0]);
    expect_color(CLEAR);
}
