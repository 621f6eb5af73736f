//! Line stipple, antialiased lines and wide lines.

use super::*;

const NO_STIPPLE: Settings = &[(
    MOCK_DEVICE,
    "stippledBresenhamLines=0,stippledRectangularLines=0,stippledSmoothLines=0,extendedDynamicState3LineStippleEnable=0,VK_EXT_shader_object=0",
)];
/// Has no line feature, and no stage or capture to emulate one with.
const MINIMAL: Settings = &[(
    MOCK_DEVICE,
    "VK_EXT_line_rasterization=0,wideLines=0,VK_EXT_transform_feedback=0,geometryShader=0",
)];
const NO_SMOOTH_LINES: Settings = &[(MOCK_DEVICE, "smoothLines=0,stippledSmoothLines=0")];
const NO_LINE_MODES: Settings = &[(MOCK_DEVICE, "VK_EXT_line_rasterization=0")];

const PATTERN: u16 = 0x1c4f;
const FACTOR: u32 = 2;

fn enable_stipple() {
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::LINE_STIPPLE);
        gl::LineStipple(FACTOR as i32, PATTERN);
    }
}

/// Checks that consecutive fragments at `pixels` have the stipple counter values from `first_count` on.
#[track_caller]
fn expect_stipple(pixels: impl IntoIterator<Item = [u32; 2]>, first_count: u32) {
    let image = read_pixels(0, 0, SIZE, SIZE);
    for ([x, y], count) in pixels.into_iter().zip(first_count..) {
        let is_drawn = PATTERN >> (count / FACTOR % 16) & 1 != 0;
        let is_white = image[(y * SIZE + x) as usize] == WHITE;
        assert_eq!(is_white, is_drawn, "pixel ({x}, {y}) with counter {count}");
    }
}

/// Segments of 21 fragments to the right, 30 upward and 19 to the left.
const PATH: [[f32; 2]; 4] = [[10.5, 5.5], [31.5, 5.5], [31.5, 35.5], [12.5, 35.5]];

#[test]
fn stipple_counter_continues_along_strip_and_restarts_for_each_line() {
    run_in_subprocess(&[NO_STIPPLE, MINIMAL], || {
        let _context = create_window_space_context();
        enable_stipple();
        for mode in [gl::LINE_STRIP, gl::LINE_LOOP] {
            for_each_submission(mode, &PATH, || {
                expect_stipple((12..31).map(|x| [x, 5]), 2);
                expect_stipple((6..35).map(|y| [31, y]), 22);
                expect_stipple((14..31).rev().map(|x| [x, 35]), 52);
            });
        }
        for_each_submission(gl::LINES, &PATH, || {
            expect_stipple((11..31).map(|x| [x, 5]), 1);
            expect_stipple((13..31).rev().map(|x| [x, 35]), 1);
        });

        // Immediate mode merges these strips into one draw.
        clear_framebuffer();
        let sample_count = count_samples(|| {
            draw_vertices(gl::LINE_STRIP, &PATH[..2]);
            draw_vertices(gl::LINE_STRIP, &[PATH[1], [31.5, 35.5]]);
        });
        expect_stipple((6..35).map(|y| [31, y]), 1);
        let drawn_count = read_pixels(0, 0, SIZE, SIZE)
            .iter()
            .filter(|&&pixel| pixel == WHITE)
            .count();
        assert!(
            sample_count.abs_diff(drawn_count as u32) <= 1,
            "{sample_count} samples, {drawn_count} pixels"
        );
    });
}

#[test]
fn stipple_of_diagonal_line_counts_columns_for_any_width() {
    run_in_subprocess(&[NO_STIPPLE, MINIMAL], || {
        let _context = create_window_space_context();
        enable_stipple();
        for (width, y_offsets) in [(1.0, 0..=0), (5.0, -2..=2)] {
            clear_framebuffer();
            // SAFETY: the command takes no pointer.
            unsafe { gl::LineWidth(width) };
            draw_vertices(gl::LINES, &[[4.5, 10.375], [52.5, 34.375]]);
            for y_offset in y_offsets {
                let get_pixel = |step: u32| [4 + step, (10 + step / 2).strict_add_signed(y_offset)];
                expect_stipple((1..48).map(get_pixel), 1);
            }
        }
    });
}

#[test]
fn stipple_counter_continues_around_unfilled_triangle() {
    run_in_subprocess(&[NO_STIPPLE, MINIMAL], || {
        let _context = create_window_space_context();
        enable_stipple();
        // SAFETY: the command takes no pointer.
        unsafe { gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE) };
        for_each_submission(gl::TRIANGLES, &PATH[..3], || {
            expect_stipple((12..31).map(|x| [x, 5]), 2);
            expect_stipple((6..32).map(|y| [31, y]), 22);
        });
    });
}

#[test]
fn stipple_applies_to_line_strips_of_geometry_shader() {
    run_in_subprocess(&[NO_STIPPLE], || {
        let _context = Context::new(Api::Compatibility(4, 5), SIZE, None).unwrap();
        let geometry = "#version 150
            layout(points) in;
            layout(line_strip, max_vertices = 3) out;
            void emit(float x, float y) { gl_Position = vec4(vec2(x, y) / 32 - 1, 0, 1); EmitVertex(); }
            void main() { emit(10.5, 5.5); emit(31.5, 5.5); emit(31.5, 35.5); }";
        let stages = [
            (gl::VERTEX_SHADER, "#version 150\nvoid main() {}"),
            (gl::GEOMETRY_SHADER, geometry),
            (
                gl::FRAGMENT_SHADER,
                "#version 150\nout vec4 color; void main() { color = vec4(1); }",
            ),
        ];
        link_shaders(&stages.map(|(stage, source)| create_glsl_shader(stage, source.as_bytes())))
            .unwrap();
        clear_framebuffer();
        enable_stipple();
        draw_vertices(gl::POINTS, &[[0.0; 2]]);
        expect_stipple((11..31).map(|x| [x, 5]), 1);
        expect_stipple((6..35).map(|y| [31, y]), 22);
    });
}

#[test]
fn wide_line_has_its_width_and_the_color_of_its_provoking_vertex() {
    run_in_subprocess(&[NATIVE, MINIMAL], || {
        let _context = create_window_space_context();
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::ShadeModel(gl::FLAT);
            gl::Enable(gl::CULL_FACE);
            gl::CullFace(gl::FRONT_AND_BACK);
            gl::LineWidth(5.0);
            gl::Begin(gl::LINES);
            set_color(RED);
            gl::Vertex2f(-1000.0, 20.5);
            set_color(GREEN);
            gl::Vertex2f(40.0, 20.5);
            gl::End();
        }
        expect_rectangle([0, 0, SIZE, 18], CLEAR);
        expect_rectangle([0, 18, 39, 5], GREEN);
        expect_rectangle([41, 18, 10, 5], CLEAR);
        expect_rectangle([0, 23, SIZE, 10], CLEAR);
    });
}

#[test]
fn smooth_line_alpha_is_its_coverage() {
    run_in_subprocess(&[NO_SMOOTH_LINES, NO_LINE_MODES, MINIMAL], || {
        let _context = create_window_space_context();
        let read_alpha_column = |x| -> Vec<u8> {
            read_pixels(x, 0, 1, SIZE)
                .iter()
                .map(|pixel| pixel[3])
                .collect()
        };
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::Enable(gl::LINE_SMOOTH);
            gl::LineWidth(2.0);
        }
        draw_vertices(gl::LINES, &[[4.0, 20.25], [60.0, 20.25]]);
        for (y, alpha) in [(19, 191), (20, 255), (21, 64)] {
            expect_rectangle([8, y, 48, 1], [255, 255, 255, alpha]);
        }
        expect_rectangle([8, 18, 48, 1], CLEAR);
        expect_rectangle([8, 22, 48, 1], CLEAR);

        // A line of slope 3/4 covers 5/4 of its width in each column.
        clear_framebuffer();
        draw_vertices(gl::LINES, &[[4.0, 6.0], [60.0, 48.0]]);
        for x in 10..54 {
            let coverage = read_alpha_column(x).into_iter().map(f32::from).sum::<f32>() / 255.0;
            assert!(
                (coverage - 2.5).abs() < 0.15,
                "column {x} has coverage {coverage}"
            );
        }

        clear_framebuffer();
        enable_stipple();
        draw_vertices(gl::LINES, &[[4.0, 20.25], [60.0, 20.25]]);
        expect_stipple((6..58).map(|x| [x, 20]), 2);
        expect_pixel(8, 21, [255, 255, 255, 64]);
    });
}
