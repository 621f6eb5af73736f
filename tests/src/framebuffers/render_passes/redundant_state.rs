//! Setting state to its present value ends no render pass and no merged draw.

use super::*;

/// Draws column `index` of 8 in the current color.
fn draw_column(index: u32) {
    let left = index as f32 / 4.0 - 1.0;
    // SAFETY: the command takes no pointer.
    unsafe { gl::Rectf(left, -1.0, left + 0.25, 1.0) };
}

fn get_column(index: u32) -> [u32; 4] {
    [index * 8, 0, 8, SIZE]
}

fn set_color(color: [u8; 4]) {
    // SAFETY: the color has four components.
    unsafe { gl::Color4ubv(color.as_ptr()) };
}

#[test]
fn redundant_commands_end_no_merged_draw() {
    let test_context = create_test_context(Api::Compatibility(4, 6));
    let draw_buffer = get_integer(gl::DRAW_BUFFER) as u32;
    // SAFETY: the only pointer is to one draw buffer.
    let commands: [(&str, &dyn Fn()); 7] = unsafe {
        [
            ("glBindFramebuffer", &|| bind_framebuffer(0)),
            ("glDrawBuffer", &|| gl::DrawBuffer(draw_buffer)),
            ("glReadBuffer", &|| gl::ReadBuffer(draw_buffer)),
            ("eglMakeCurrent", &|| {
                test_context.context.make_current().unwrap()
            }),
            ("glPopAttrib", &|| {
                gl::PushAttrib(gl::ALL_ATTRIB_BITS);
                set_color(RED);
                gl::PopAttrib();
            }),
            ("glPopAttrib of current values", &|| {
                gl::PushAttrib(gl::CURRENT_BIT);
                set_color(RED);
                gl::PopAttrib();
            }),
            ("nested glPopAttrib", &|| {
                gl::PushAttrib(gl::COLOR_BUFFER_BIT);
                gl::PushAttrib(gl::TEXTURE_BIT);
                gl::PopAttrib();
                gl::PopAttrib();
            }),
        ]
    };
    for (name, command) in commands {
        clear_buffers(BLUE);
        set_color(GREEN);
        let draw_count = measure_counter(Counter::Draws, || {
            expect_counts!({ passes: 1 }, || {
                for index in 0..8 {
                    draw_column(index);
                    command();
                }
            })
        });
        assert_eq!((name, draw_count), (name, 1));
        expect_color(GREEN);
    }
}

#[test]
fn changed_state_applies_only_to_later_primitives() {
    let _context = create_test_context(Api::Compatibility(4, 6));
    let target = Target::new();
    clear_buffers(BLUE);
    set_color(GREEN);
    // SAFETY: the only pointer is to one draw buffer.
    unsafe {
        draw_column(0);
        gl::PushAttrib(gl::CURRENT_BIT);
        set_color(RED);
        draw_column(1);
        gl::PopAttrib();
        draw_column(2);

        gl::PushAttrib(gl::COLOR_BUFFER_BIT);
        gl::ColorMask(0, 0, 1, 0);
        draw_column(3);
        gl::PopAttrib();

        draw_column(4);
        gl::DrawBuffers(1, &gl::NONE);
        draw_column(5);
        gl::DrawBuffer(gl::COLOR_ATTACHMENT0);
        draw_column(6);
    }
    bind_framebuffer(0);
    draw_column(7);
    target.bind();
    let black = [0, 0, 0, 255];
    for (index, expected) in (0..).zip([GREEN, RED, GREEN, black, GREEN, BLUE, GREEN, BLUE]) {
        expect_rectangle(get_column(index), expected);
    }
}

#[test]
fn restored_state_ends_no_pass_during_capture() {
    let _context = create_test_context(Api::Compatibility(4, 6));
    let program = create_program(
        "#version 460\nin vec4 position; layout(xfb_offset = 0) out float captured;
         void main() { gl_Position = position; captured = 1.0; }",
        "#version 460\nlayout(location = 0) uniform vec4 constant; out vec4 color; void main() { color = constant; }",
    );
    let target = Target::with_depth_stencil();
    create_vertex_array(&SQUARE);
    let buffer = create_bound_buffer(gl::COPY_READ_BUFFER, &[0f32; 25], gl::STREAM_READ);
    let mut captured = [0f32; 25];
    // SAFETY: `captured` has the size of the buffer.
    unsafe {
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer);
        gl::UseProgram(program);
        gl::Uniform4fv(0, 1, to_floats(GREEN).as_ptr());
        gl::BeginTransformFeedback(gl::TRIANGLES);
        expect_counts!({ passes: 1 }, || {
            for _ in 0..4 {
                gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
                // Gives a worker time to finish an optimized pipeline, which must not end the pass either.
                std::thread::sleep(std::time::Duration::from_millis(50));
                gl::PauseTransformFeedback();
                gl::ResumeTransformFeedback();
                gl::PushAttrib(gl::ALL_ATTRIB_BITS);
                gl::DrawBuffer(gl::NONE);
                gl::PopAttrib();
                bind_framebuffer(0);
                target.bind();
                attach_texture(target.framebuffer, gl::COLOR_ATTACHMENT0, target.texture, 0);
            }
        });
        gl::EndTransformFeedback();
        gl::GetNamedBufferSubData(buffer, 0, 100, captured.as_mut_ptr().cast());
    }
    assert_eq!(captured.iter().sum::<f32>(), 24.0);
    expect_color(GREEN);
}
