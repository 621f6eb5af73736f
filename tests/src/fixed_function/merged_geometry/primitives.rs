//! Primitives that share a draw, and display lists that share a buffer.

use super::*;

const POLYGON_MODES: [u32; 6] = [
    gl::TRIANGLE_STRIP,
    gl::TRIANGLE_FAN,
    gl::QUADS,
    gl::TRIANGLES,
    gl::POLYGON,
    gl::QUAD_STRIP,
];
const LINE_MODES: [u32; 3] = [gl::LINES, gl::LINE_LOOP, gl::LINE_STRIP];

/// Draws each of `modes` in its own column, and calls `separate` after each.
fn draw_columns(modes: &[u32], separate: impl Fn()) {
    for (&mode, column) in modes.iter().zip(0u8..) {
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::Begin(mode);
            for (position, color) in get_colored_hexagon(mode, column) {
                set_color(color);
                gl::Vertex2f(position[0], position[1]);
            }
            gl::End();
        }
        separate();
    }
}

#[test]
fn merged_modes_match_separate_draws() {
    let _gl = create_test_context(Api::Compatibility(3, 2));
    let cases: [(&[u32], u32); 3] = [
        (&POLYGON_MODES, gl::FILL),
        (&POLYGON_MODES, gl::POINT),
        (&LINE_MODES, gl::FILL),
    ];
    for convention in [gl::LAST_VERTEX_CONVENTION, gl::FIRST_VERTEX_CONVENTION] {
        for (modes, polygon_mode) in cases {
            // SAFETY: the commands take no pointers.
            unsafe {
                gl::ProvokingVertex(convention);
                gl::PolygonMode(gl::FRONT_AND_BACK, polygon_mode);
                gl::ShadeModel(if polygon_mode == gl::FILL {
                    gl::FLAT
                } else {
                    gl::SMOOTH
                });
                gl::Enable(gl::CULL_FACE);
                gl::Enable(gl::LINE_STIPPLE);
                gl::LineStipple(1, 0x3f1f);
            }
            // SAFETY: the command takes no arguments.
            let expected = render_image(|| draw_columns(modes, || unsafe { gl::Flush() }));
            let draw_merged = || draw_columns(modes, || ());
            let case = format!("modes {modes:?}, polygon mode {polygon_mode:#x}, {convention:#x}");
            assert!(
                render_image(draw_merged) == expected,
                "immediate mode: {case}"
            );
            let call = compile_list(draw_merged);
            assert!(render_image(&call) == expected, "display list: {case}");
            if polygon_mode == gl::FILL {
                assert_eq!(measure_counter(Counter::Draws, draw_merged), 1, "{case}");
                assert_eq!(measure_counter(Counter::Draws, call), 1, "{case}");
            }
        }
    }
}

#[test]
fn list_vertices_with_equal_positions_keep_their_colors() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    compile_list(|| {
        for (left, color) in [(-1.0, RED), (0.0, RED), (0.0, GREEN), (-1.0, RED)] {
            draw_half_viewport(left, Some(color));
        }
    })();
    expect_rectangle(LEFT, RED);
    expect_rectangle(RIGHT, GREEN);
}

#[test]
fn lists_keep_their_geometry_while_others_are_compiled_and_deleted() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let get_color = |index: u32| [index as u8, 255 - index as u8, 0, 255];
    // Together, the lists fill more than one buffer. Their vertices alternate between two sizes.
    for index in 0..SIZE {
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::NewList(1 + index, gl::COMPILE_AND_EXECUTE);
            if index % 2 == 0 {
                gl::TexCoord1f(0.0);
            }
            set_color(get_color(index));
            (0..50).for_each(|_| draw_column(index));
            gl::EndList();
            gl::NewList(1000, gl::COMPILE);
            draw_half_viewport(0.0, Some(RED));
            gl::EndList();
            gl::CallList(1);
        }
    }
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::DeleteLists(1000, 1);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        (1..=SIZE).for_each(|list| gl::CallList(list));
    }
    expect_columns(get_color);
}

#[test]
fn outlines_are_equal_with_and_without_a_geometry_stage() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let draw = || draw_columns(&POLYGON_MODES, || ());
    render_image(draw);
    // SAFETY: the command takes no pointer.
    unsafe { gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE) };
    let image = render_image(draw);
    // SAFETY: the command takes no pointer. An offset of zero changes no value.
    unsafe { gl::Enable(gl::POLYGON_OFFSET_LINE) };
    assert!(render_image(draw) == image);
}
