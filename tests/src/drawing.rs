//! Buffers, vertex arrays, the forms of draws, and transform feedback.

use std::ptr::null;

use crate::harness::*;

const BLACK: [u8; 4] = [0; 4];
const QUAD: [[f32; 2]; 4] = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];

/// Uses a program whose flat color is an expression of attribute 1, `value`.
fn use_color_program(color: &str) -> u32 {
    let vertex = format!(
        "#version 330\nin vec4 position; layout(location = 1) in vec4 value; flat out vec4 color;
         void main() {{ gl_Position = position; color = {color}; }}"
    );
    create_program(
        &vertex,
        "#version 330\nflat in vec4 color; out vec4 result; void main() { result = color; }",
    )
}

/// Feeds an attribute from client memory.
///
/// # Safety
///
/// `data` must outlive the draws that read it.
unsafe fn set_client_array<T>(index: u32, size: i32, kind: u32, data: &[T]) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        gl::VertexAttribPointer(index, size, kind, gl::TRUE, 0, data.as_ptr().cast());
        gl::EnableVertexAttribArray(index);
    }
}

fn clear_color_buffer() {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
}

fn read_buffer<const N: usize>(target: u32) -> [u32; N] {
    let mut words = [0; N];
    // SAFETY: the size is that of the array.
    unsafe {
        gl::GetBufferSubData(
            target,
            0,
            size_of_val(&words) as isize,
            words.as_mut_ptr().cast(),
        )
    };
    words
}

#[test]
fn quads_and_polygons_take_the_color_of_their_provoking_vertex() {
    let _gl = create_test_context(Api::Compatibility(3, 3));
    use_color_program("value");
    let colors = [RED, BLACK, BLACK, GREEN];
    // SAFETY: both arrays have the four vertices that are drawn.
    unsafe {
        set_client_array(0, 2, gl::FLOAT, &QUAD);
        set_client_array(1, 4, gl::UNSIGNED_BYTE, &colors);
        gl::DrawArrays(gl::QUADS, 0, 4);
        expect_color(GREEN);
        gl::DrawArrays(gl::POLYGON, 0, 4);
        expect_color(RED);
        gl::ProvokingVertex(gl::FIRST_VERTEX_CONVENTION);
        gl::DrawElements(
            gl::QUADS,
            4,
            gl::UNSIGNED_BYTE,
            [3u8, 0, 1, 2].as_ptr().cast(),
        );
        expect_color(GREEN);
    }
}

#[test]
fn client_arrays_preserve_vertex_id() {
    let _gl = create_test_context(Api::Compatibility(3, 3));
    use_color_program("vec4(0, gl_VertexID >= 300000, 0, 1)");
    let mut positions = vec![[0.0; 2]; 300_000];
    positions.extend(SQUARE);
    // SAFETY: the array has the vertices that are drawn.
    unsafe {
        set_client_array(0, 2, gl::FLOAT, &positions);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 300_000, 4);
    }
    expect_color(GREEN);
}

#[test]
fn double_arrays_are_converted_again_after_buffer_update() {
    let _gl = create_test_context(Api::Core(3, 3));
    use_color_program("value");
    create_vertex_array(&SQUARE);
    create_bound_buffer(gl::ARRAY_BUFFER, &[[0f64; 3]; 4], gl::STATIC_DRAW);
    for (color, expected) in [([1f64, 0.0, 0.0], RED), ([0.0, 1.0, 0.0], GREEN)].repeat(2) {
        // SAFETY: the data is passed with its size, and the pointer is an offset.
        unsafe {
            gl::BufferSubData(gl::ARRAY_BUFFER, 0, 96, [color; 4].as_ptr().cast());
            gl::VertexAttribPointer(1, 3, gl::DOUBLE, gl::FALSE, 0, null());
            gl::EnableVertexAttribArray(1);
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        }
        expect_color(expected);
    }
}

#[test]
fn primitive_restart_accepts_arbitrary_index() {
    let _gl = create_test_context(Api::Core(3, 3));
    use_color_program("vec4(0, 1, 0, 1)");
    let column = |left: f32| SQUARE.map(|[x, y]| [left + (x + 1.0) / 4.0, y]);
    create_vertex_array(&[column(-1.0), column(0.5)].concat());
    create_bound_buffer(
        gl::ELEMENT_ARRAY_BUFFER,
        &[0u16, 1, 2, 3, 77, 4, 5, 6, 7],
        gl::STATIC_DRAW,
    );
    clear_color_buffer();
    // SAFETY: the pointer is an offset.
    unsafe {
        gl::Enable(gl::PRIMITIVE_RESTART);
        gl::PrimitiveRestartIndex(77);
        gl::DrawElements(gl::TRIANGLE_STRIP, 9, gl::UNSIGNED_SHORT, null());
    }
    expect_rectangle([0, 0, SIZE / 4, SIZE], GREEN);
    expect_rectangle([SIZE / 4, 0, SIZE / 2, SIZE], BLACK);
    expect_rectangle([SIZE * 3 / 4, 0, SIZE / 4, SIZE], GREEN);
}

#[test]
fn indirect_draws_support_emulated_primitive_modes() {
    let _gl = create_test_context(Api::Compatibility(4, 3));
    use_color_program("value");
    create_vertex_array(&QUAD);
    create_bound_buffer(gl::DRAW_INDIRECT_BUFFER, &[4u32, 1, 0, 0], gl::STATIC_DRAW);
    for (mode, color) in [(gl::TRIANGLE_FAN, RED), (gl::QUADS, GREEN)] {
        // SAFETY: the color has four bytes, and the other pointer is an offset.
        unsafe {
            gl::VertexAttrib4Nubv(1, color.as_ptr());
            gl::DrawArraysIndirect(mode, null());
        }
        expect_color(color);
    }
}

#[test]
fn draw_from_mapped_buffer_generates_invalid_operation() {
    let _gl = create_test_context(Api::Core(3, 3));
    use_color_program("vec4(0, 1, 0, 1)");
    create_vertex_array(&[[0.0; 2]; 4]);
    clear_color_buffer();
    // SAFETY: the mapping has the size of `SQUARE`.
    unsafe {
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        gl::MapBuffer(gl::ARRAY_BUFFER, gl::WRITE_ONLY)
            .cast::<[[f32; 2]; 4]>()
            .write(SQUARE);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        expect_error(gl::INVALID_OPERATION);
        gl::UnmapBuffer(gl::ARRAY_BUFFER);
        expect_color(BLACK);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_color(GREEN);
}

#[test]
fn failed_buffer_commands_have_no_effect() {
    let _gl = create_test_context(Api::Core(4, 5));
    create_bound_buffer(gl::COPY_READ_BUFFER, &[1u32, 2, 3, 4], gl::STATIC_DRAW);
    // SAFETY: the data is passed with its size.
    unsafe {
        gl::BufferSubData(gl::COPY_READ_BUFFER, 12, 8, [9u32; 2].as_ptr().cast());
        expect_error(gl::INVALID_VALUE);
        gl::BufferData(gl::COPY_READ_BUFFER, 4, null(), gl::FLOAT);
        expect_error(gl::INVALID_ENUM);
        gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_READ_BUFFER, 0, 4, 8);
        expect_error(gl::INVALID_VALUE);
        assert_eq!(read_buffer(gl::COPY_READ_BUFFER), [1, 2, 3, 4]);
        gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_READ_BUFFER, 0, 8, 8);
    }
    assert_eq!(read_buffer(gl::COPY_READ_BUFFER), [1, 2, 1, 2]);
}

#[test]
fn transform_feedback_appends_and_skips_paused_draws() {
    let _gl = create_test_context(Api::Core(4, 0));
    let program = link_program(&[(
        gl::VERTEX_SHADER,
        "#version 330\nout int id; void main() { id = gl_VertexID; }",
    )])
    .unwrap();
    create_vertex_array(&SQUARE);
    let captured = create_bound_buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[99u32; 5], gl::STREAM_READ);
    // SAFETY: the one name is a C string.
    unsafe {
        gl::TransformFeedbackVaryings(program, 1, &c"id".as_ptr(), gl::INTERLEAVED_ATTRIBS);
        gl::LinkProgram(program);
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, captured);
        gl::Enable(gl::RASTERIZER_DISCARD);
        gl::BeginTransformFeedback(gl::POINTS);
        gl::DrawArrays(gl::POINTS, 10, 2);
        gl::DrawArrays(gl::LINES, 0, 2);
        expect_error(gl::INVALID_OPERATION);
        gl::PauseTransformFeedback();
        gl::DrawArrays(gl::POINTS, 20, 2);
        gl::ResumeTransformFeedback();
        gl::DrawArrays(gl::POINTS, 30, 2);
        gl::EndTransformFeedback();
    }
    assert_eq!(
        read_buffer(gl::TRANSFORM_FEEDBACK_BUFFER),
        [10, 11, 30, 31, 99]
    );
}

#[test]
fn fragment_stage_is_restored_after_vertex_only_program() {
    let _gl = create_test_context(Api::Compatibility(3, 3));
    let vertex = "#version 330\nin vec4 position; void main() { gl_Position = position; }";
    link_program(&[(gl::VERTEX_SHADER, vertex)]).unwrap();
    create_vertex_array(&SQUARE);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::RASTERIZER_DISCARD);
        draw_square();
        gl::Disable(gl::RASTERIZER_DISCARD);
    }
    create_program(
        vertex,
        "#version 330\nout vec4 result; void main() { result = vec4(0, 1, 0, 1); }",
    );
    draw_square();
    expect_color(GREEN);
}

#[test]
fn core_context_rejects_compatibility_commands() {
    let _gl = create_test_context(Api::Core(3, 3));
    // SAFETY: the command takes no pointer.
    unsafe { gl::GenLists(1) };
    expect_error(gl::INVALID_OPERATION);
}

#[test]
fn both_triangles_of_quad_have_same_primitive_id() {
    let _gl = create_test_context(Api::Compatibility(3, 3));
    create_program(
        "#version 330\nin vec4 position; void main() { gl_Position = position; }",
        "#version 330\nout vec4 result; void main() { result = vec4(0, gl_PrimitiveID == 1, 0, 1); }",
    );
    create_vertex_array(&[QUAD; 2].concat());
    // SAFETY: the command takes no pointer.
    unsafe { gl::DrawArrays(gl::QUADS, 0, 8) };
    expect_color(GREEN);
}

#[test]
fn rebinding_one_texture_unit_or_uniform_block_preserves_others() {
    let _gl = create_test_context(Api::Core(4, 2));
    create_program(
        "#version 420\nin vec4 position; void main() { gl_Position = position; }",
        "#version 420\nlayout(binding = 0) uniform sampler2D maps[2]; layout(binding = 0) uniform B { vec4 v; } blocks[2];
         out vec4 result;
         void main() { result = texture(maps[0], vec2(0)) + texture(maps[1], vec2(0)) + blocks[0].v + blocks[1].v; }",
    );
    let fill = |index: u32, red: u8, green: f32| {
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::ActiveTexture(gl::TEXTURE0 + index);
            gl::BindBufferBase(
                gl::UNIFORM_BUFFER,
                index,
                create_bound_buffer(gl::UNIFORM_BUFFER, &[0.0, green, 0.0, 1.0], gl::STATIC_DRAW),
            );
        }
        create_solid_texture(1, [red, 0, 0, 0])
    };
    let first = fill(1, 100, 0.4);
    let first_block = get_integer(gl::UNIFORM_BUFFER_BINDING) as u32;
    fill(0, 10, 0.2);
    fill(1, 20, 0.2);
    draw_square();
    expect_color([30, 102, 0, 255]);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        gl::BindTexture(gl::TEXTURE_2D, first);
        gl::BindBufferBase(gl::UNIFORM_BUFFER, 1, first_block);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_color([110, 153, 0, 255]);
}

#[test]
fn interleaved_client_arrays_follow_pointer_changes() {
    let _gl = create_test_context(Api::Compatibility(3, 3));
    use_color_program("vec4(value.xy, 0, 1)");
    let [red, green] =
        [[1.0, 0.0], [0.0, 1.0]].map(|color| SQUARE.map(|position| [position, color]));
    for (positions, colors, expected) in [
        (&red, &red, RED),
        (&green, &green, GREEN),
        (&green, &red, RED),
    ] {
        // SAFETY: both arrays have the four vertices that are drawn.
        unsafe {
            for (index, array) in [positions, colors].into_iter().enumerate() {
                gl::VertexAttribPointer(
                    index as u32,
                    2,
                    gl::FLOAT,
                    gl::FALSE,
                    16,
                    array.as_flattened()[index..].as_ptr().cast(),
                );
                gl::EnableVertexAttribArray(index as u32);
            }
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        }
        expect_color(expected);
    }
}
