//! Geometry and stages that are prepared once, and must still follow later changes of state and data.

use std::ptr::null;

use super::*;

fn get_column_color(x: u32) -> [u8; 4] {
    [RED, GREEN][x as usize % 2]
}

fn set_emission(color: [u8; 4]) {
    let color = color.map(|channel| f32::from(channel) / 255.0);
    // SAFETY: the pointer is to one color.
    unsafe { gl::Materialfv(gl::FRONT, gl::EMISSION, color.as_ptr()) };
}

/// Enables lighting whose result is the emission.
fn enable_emission() {
    // SAFETY: the pointer is to one color.
    unsafe {
        gl::LightModelfv(gl::LIGHT_MODEL_AMBIENT, [0.0; 4].as_ptr());
        gl::Enable(gl::LIGHTING);
    }
}

fn get_column_corners(x: u32) -> [[f32; 2]; 4] {
    let [left, right] = [x, x + 1].map(|x| 2.0 * x as f32 / SIZE as f32 - 1.0);
    [[left, -1.0], [right, -1.0], [right, 1.0], [left, 1.0]]
}

#[test]
fn list_with_a_material_for_each_quad_is_one_draw() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    enable_emission();
    let between_pairs = compile_list(|| {
        for x in 0..SIZE {
            set_emission(get_column_color(x));
            draw_column(x);
        }
    });
    // SAFETY: the commands take no pointers.
    let inside_pair = compile_list(|| unsafe {
        gl::Begin(gl::QUADS);
        for x in 0..SIZE {
            set_emission(get_column_color(x));
            for [x, y] in get_column_corners(x) {
                gl::Vertex2f(x, y);
            }
        }
        gl::End();
    });
    for call_list in [&between_pairs as &dyn Fn(), &inside_pair] {
        set_emission([0, 0, 255, 255]);
        assert_eq!(measure_counter(Counter::Draws, call_list), 1);
        expect_columns(get_column_color);
        draw_half_viewport(-1.0, None);
        expect_rectangle(LEFT, get_column_color(SIZE - 1));
    }

    // SAFETY: the commands take no pointers.
    unsafe {
        gl::ColorMaterial(gl::FRONT, gl::EMISSION);
        gl::Enable(gl::COLOR_MATERIAL);
        set_color(RED);
        inside_pair();
        expect_color(RED);
        gl::Disable(gl::COLOR_MATERIAL);
    }
    create_program(
        "void main() { gl_Position = gl_Vertex; gl_FrontColor = gl_FrontMaterial.emission; }",
        "void main() { gl_FragColor = gl_Color; }",
    );
    between_pairs();
    expect_columns(get_column_color);
}

#[test]
fn repeated_state_commands_do_not_split_the_geometry_of_a_list() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let textures = [RED, GREEN].map(|color| create_solid_texture(1, color));
    // SAFETY: the commands take no pointers.
    let call_list = compile_list(|| unsafe {
        for x in 0..SIZE {
            gl::Enable(gl::TEXTURE_2D);
            gl::BindTexture(gl::TEXTURE_2D, textures[(2 * x / SIZE) as usize]);
            draw_column(x);
        }
        gl::Disable(gl::TEXTURE_2D);
    });
    for _ in 0..2 {
        assert_eq!(measure_counter(Counter::Draws, &call_list), 2);
        expect_rectangle(LEFT, RED);
        expect_rectangle(RIGHT, GREEN);
    }
}

#[test]
fn quads_from_buffers_follow_their_range_and_new_indices() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let corners = Vec::from_iter((0..SIZE).map(get_column_corners));
    create_bound_buffer(gl::ARRAY_BUFFER, &corners, gl::STATIC_DRAW);
    let indices = Vec::from_iter(0..4 * SIZE as u16);
    let (left_indices, right_indices) = indices.split_at(indices.len() / 2);
    let count = left_indices.len() as i32;
    let size = size_of_val(left_indices) as isize;
    create_bound_buffer(gl::ELEMENT_ARRAY_BUFFER, &indices, gl::STATIC_DRAW);
    let [left, right] = [-1.0, 0.0].map(|left| render_image(|| draw_half_viewport(left, None)));
    // SAFETY: the pointers are offsets into the bound buffers, or arrays of `size` bytes.
    unsafe {
        gl::VertexPointer(2, gl::FLOAT, 0, null());
        gl::EnableClientState(gl::VERTEX_ARRAY);
        assert!(render_image(|| gl::DrawArrays(gl::QUADS, count, count)) == right);
        assert!(render_image(|| gl::DrawArrays(gl::QUADS, 0, count + 3)) == left);
        let expect_elements = |offset: isize, expected: &[[u8; 4]]| {
            for _ in 0..4 {
                let draw = || gl::DrawElements(gl::QUADS, count, gl::UNSIGNED_SHORT, offset as _);
                assert!(render_image(draw) == expected, "offset {offset}");
            }
        };
        expect_elements(0, &left);
        expect_elements(size, &right);
        let target = gl::ELEMENT_ARRAY_BUFFER;
        gl::BufferData(target, size, right_indices.as_ptr().cast(), gl::STATIC_DRAW);
        expect_elements(0, &right);
        gl::BufferSubData(target, 0, size, left_indices.as_ptr().cast());
        expect_elements(0, &left);
    }
}

#[test]
fn switching_back_to_a_recent_stage_sees_other_state_changes() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    create_solid_texture(1, GREEN);
    set_color(RED);
    let expect_draw = |expected| {
        draw_half_viewport(-1.0, None);
        expect_rectangle(LEFT, expected);
    };
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::TexEnvi(gl::TEXTURE_ENV, gl::COMBINE_RGB, gl::ADD as i32);
        for combined in [[255, 255, 0, 255], GREEN] {
            for (mode, expected) in [(gl::MODULATE, [0, 0, 0, 255]), (gl::COMBINE, combined)] {
                gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, mode as i32);
                gl::Enable(gl::TEXTURE_2D);
                expect_draw(expected);
                gl::Disable(gl::TEXTURE_2D);
                expect_draw(RED);
            }
            gl::TexEnvi(gl::TEXTURE_ENV, gl::COMBINE_RGB, gl::REPLACE as i32);
        }
    }
}
