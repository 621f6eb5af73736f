//! Polygon modes, user clip planes, the provoking vertex and the depth range of clip space.

use super::*;

const NO_NON_SOLID: Settings = &[(MOCK_DEVICE, "fillModeNonSolid=0")];
/// Has polygon modes, but no stage or capture to emulate edge flags with.
const NO_GEOMETRY_STAGE: Settings =
    &[(MOCK_DEVICE, "VK_EXT_transform_feedback=0,geometryShader=0")];
const MINIMAL: Settings = &[(
    MOCK_DEVICE,
    "fillModeNonSolid=0,shaderClipDistance=0,VK_EXT_transform_feedback=0,geometryShader=0",
)];
const DEVICES: &[Settings] = &[NATIVE, NO_NON_SOLID, NO_GEOMETRY_STAGE, MINIMAL];

/// A counter-clockwise square through pixel centers.
const CORNERS: [[f32; 2]; 4] = [[10.5, 10.5], [40.5, 10.5], [40.5, 40.5], [10.5, 40.5]];

#[test]
fn unfilled_polygons_show_only_boundary_edges_and_vertices() {
    run_in_subprocess(DEVICES, || {
        let _context = create_window_space_context();
        // SAFETY: the command takes no pointer.
        unsafe { gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE) };
        let expect_outline = || {
            for edge in [
                [11, 10, 29, 1],
                [11, 40, 29, 1],
                [10, 11, 1, 29],
                [40, 11, 1, 29],
            ] {
                expect_rectangle(edge, WHITE);
            }
        };
        for mode in [gl::QUADS, gl::POLYGON] {
            for_each_submission(mode, &CORNERS, || {
                expect_outline();
                expect_rectangle([11, 11, 29, 29], CLEAR);
            });
        }
        for_each_submission(gl::TRIANGLE_FAN, &CORNERS, || {
            expect_outline();
            expect_pixel(25, 25, WHITE);
            expect_pixel(30, 20, CLEAR);
        });

        // SAFETY: the command takes no pointer.
        unsafe { gl::PolygonMode(gl::FRONT_AND_BACK, gl::POINT) };
        for_each_submission(gl::QUADS, &CORNERS, || {
            let pixels = read_pixels(0, 0, SIZE, SIZE);
            assert_eq!(pixels.iter().filter(|&&pixel| pixel == WHITE).count(), 4);
            CORNERS
                .into_iter()
                .for_each(|[x, y]| expect_pixel(x as u32, y as u32, WHITE));
        });
    });
}

#[test]
fn unfilled_polygons_keep_facing_flat_color_and_edge_flags() {
    run_in_subprocess(DEVICES, || {
        let _context = create_window_space_context();
        create_program(
            "void main() { gl_Position = ftransform(); gl_FrontColor = gl_Color; gl_BackColor = gl_Color.grba; }",
            "void main() { gl_FragColor = vec4(gl_Color.rg, gl_FrontFacing, 1); }",
        );
        // SAFETY: each vertex has two floats.
        let draw_quad = || unsafe {
            clear_framebuffer();
            gl::Begin(gl::QUADS);
            for (index, corner) in CORNERS.iter().enumerate() {
                gl::EdgeFlag((index != 1).into());
                set_color(if index == 3 { GREEN } else { WHITE });
                gl::Vertex2fv(corner.as_ptr());
            }
            gl::End();
        };
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::Enable(gl::VERTEX_PROGRAM_TWO_SIDE);
            gl::ShadeModel(gl::FLAT);
            gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
            draw_quad();
            expect_rectangle([11, 10, 29, 1], [0, 255, 255, 255]);
            expect_rectangle([40, 11, 1, 29], CLEAR);

            gl::FrontFace(gl::CW);
            draw_quad();
            expect_rectangle([11, 10, 29, 1], RED);

            gl::PolygonMode(gl::BACK, gl::FILL);
            draw_quad();
            expect_rectangle([11, 11, 29, 29], RED);

            gl::Enable(gl::CULL_FACE);
            draw_quad();
            expect_color(CLEAR);
        }
    });
}

#[test]
fn polygon_offset_moves_outline_in_front_of_its_polygon() {
    run_in_subprocess(DEVICES, || {
        let _context = create_window_space_context();
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::Translatef(0.0, 0.0, -0.5);
            gl::Enable(gl::DEPTH_TEST);
            gl::Enable(gl::POLYGON_OFFSET_LINE);
            for (units, expected) in [(-16.0, GREEN), (16.0, RED)] {
                clear_framebuffer();
                gl::PolygonOffset(0.0, units);
                gl::PolygonMode(gl::FRONT_AND_BACK, gl::FILL);
                set_color(RED);
                gl::Rectf(0.0, 0.0, 64.0, 64.0);
                gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
                set_color(GREEN);
                draw_vertices(gl::QUADS, &CORNERS);
                expect_rectangle([11, 10, 29, 1], expected);
            }
        }
    });
}

#[test]
fn user_clip_planes_clip_polygons_lines_and_points() {
    run_in_subprocess(&[NATIVE, MINIMAL], || {
        let _context = create_window_space_context();
        let check_clipping = || {
            clear_framebuffer();
            draw_vertices(gl::QUADS, &CORNERS);
            draw_vertices(gl::LINES, &[[0.0, 5.5], [64.0, 5.5]]);
            draw_vertices(gl::POINTS, &[[19.5, 2.5], [20.5, 2.5]]);
            expect_rectangle([20, 11, 20, 19], WHITE);
            expect_rectangle([21, 5, 40, 1], WHITE);
            expect_pixel(20, 2, WHITE);
            expect_rectangle([0, 0, 19, SIZE], CLEAR);
            expect_pixel(19, 2, CLEAR);
            expect_rectangle([0, 30, SIZE, 30], CLEAR);
        };
        // SAFETY: a plane has four coefficients.
        unsafe {
            for (index, plane) in [(0, [1.0, 0.0, 0.0, -20.0]), (5, [0.0, -1.0, 0.0, 30.0])] {
                gl::ClipPlane(gl::CLIP_PLANE0 + index, plane.as_ptr());
                gl::Enable(gl::CLIP_PLANE0 + index);
            }
            gl::ClipPlane(gl::CLIP_PLANE1, [0.0, 0.0, 0.0, -1.0].as_ptr());
        }
        check_clipping();
        create_program(
            "void main() { gl_Position = ftransform(); gl_ClipVertex = gl_Vertex; }",
            "void main() { gl_FragColor = vec4(1); }",
        );
        check_clipping();
    });
}

#[test]
fn last_vertex_provokes_flat_color_in_fans_and_strips() {
    run_in_subprocess(
        &[NATIVE, &[(MOCK_DEVICE, "VK_EXT_provoking_vertex=0")]],
        || {
            let _context = create_window_space_context();
            for (mode, order) in [
                (gl::TRIANGLE_FAN, [0, 1, 2, 3]),
                (gl::TRIANGLE_STRIP, [1, 0, 2, 3]),
            ] {
                // SAFETY: each vertex has two floats.
                unsafe {
                    clear_framebuffer();
                    gl::ShadeModel(gl::FLAT);
                    gl::Begin(mode);
                    for (corner, color) in order.into_iter().zip([WHITE, WHITE, RED, GREEN]) {
                        set_color(color);
                        gl::Vertex2fv(CORNERS[corner].as_ptr());
                    }
                    gl::End();
                }
                expect_pixel(35, 15, RED);
                expect_pixel(15, 35, GREEN);
            }
        },
    );
}

#[test]
fn transform_feedback_captures_position_before_depth_is_remapped() {
    run_in_subprocess(
        &[NATIVE, &[(MOCK_DEVICE, "VK_EXT_depth_clip_control=0")]],
        || {
            let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
            create_program(
                "#version 450
             in vec2 position;
             out gl_PerVertex { layout(xfb_offset = 0) vec4 gl_Position; };
             void main() { gl_Position = vec4(position, -0.5, 1); }",
                "#version 450\nout vec4 color; void main() { color = vec4(gl_FragCoord.z); }",
            );
            let buffer =
                create_bound_buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[0f32; 24], gl::STATIC_READ);
            let mut captured = [0f32; 4];
            // SAFETY: `captured` has 16 bytes.
            unsafe {
                gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer);
                gl::BeginTransformFeedback(gl::TRIANGLES);
                draw_square();
                gl::EndTransformFeedback();
                gl::GetNamedBufferSubData(buffer, 0, 16, captured.as_mut_ptr().cast());
            }
            assert_eq!(captured, [-1.0, -1.0, -0.5, 1.0]);
            expect_color([64; 4]);
        },
    );
}

#[test]
fn opposite_clip_planes_through_pixel_centers_cover_each_pixel_once() {
    run_in_subprocess(&[NATIVE, MINIMAL], || {
        let _context = create_window_space_context();
        let draw_half = |plane: [f64; 4]| {
            // SAFETY: a plane has four coefficients.
            unsafe {
                gl::Enable(gl::CLIP_PLANE0);
                gl::ClipPlane(gl::CLIP_PLANE0, plane.as_ptr());
                gl::Rectf(0.0, 0.0, SIZE as f32, SIZE as f32);
            }
        };
        for plane in [[1.0, 0.0, 0.0, -20.5], [0.0, 1.0, 0.0, -20.5]] {
            let sample_count = count_samples(|| {
                draw_half(plane);
                draw_half(plane.map(|coefficient| -coefficient));
            });
            assert_eq!(sample_count, SIZE * SIZE);
        }
    });
}
