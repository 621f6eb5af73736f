//! With `GL_MULTISAMPLE` disabled, a multisampled framebuffer gets the same image as a single-sampled one.

use std::ptr::null;

use crate::harness::*;

const VERTEX: &str = "#version 400
    in vec4 position; out vec2 value;
    void main() { gl_Position = position; value = position.xy; }";
/// Vertices lie on the subpixel grid, and no edge passes through a pixel center.
const TRIANGLE: [[f32; 2]; 3] = [
    [-0.8125, -0.71875],
    [0.9375, -0.34375],
    [-0.28125, 0.84765625],
];

fn use_color_program(color: &str) -> u32 {
    create_program(
        VERTEX,
        &format!("#version 400\nin vec2 value; out vec4 color; void main() {{ color = {color}; }}"),
    )
}

/// Binds a new, cleared framebuffer with four samples, and disables `GL_MULTISAMPLE`.
fn bind_multisampled_framebuffer() {
    let renderbuffer = generate_name(gl::GenRenderbuffers);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindRenderbuffer(gl::RENDERBUFFER, renderbuffer);
        gl::RenderbufferStorageMultisample(
            gl::RENDERBUFFER,
            4,
            gl::RGBA8,
            SIZE as i32,
            SIZE as i32,
        );
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers));
        gl::FramebufferRenderbuffer(
            gl::FRAMEBUFFER,
            gl::COLOR_ATTACHMENT0,
            gl::RENDERBUFFER,
            renderbuffer,
        );
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::Disable(gl::MULTISAMPLE);
    }
}

/// Resolves the bound framebuffer to the pbuffer, and leaves that bound.
fn read_resolved_pixels() -> Vec<[u8; 4]> {
    let size = SIZE as i32;
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
        gl::BlitFramebuffer(
            0,
            0,
            size,
            size,
            0,
            0,
            size,
            size,
            gl::COLOR_BUFFER_BIT,
            gl::NEAREST,
        );
        gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    }
    read_pixels(0, 0, SIZE, SIZE)
}

#[track_caller]
fn expect_single_sampled_image(label: &str, draw: impl Fn()) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
    draw();
    let expected = read_pixels(0, 0, SIZE, SIZE);
    assert!(
        expected.iter().any(|pixel| pixel[3] != 0),
        "{label}: nothing was drawn"
    );
    bind_multisampled_framebuffer();
    draw();
    for (index, (actual, expected)) in read_resolved_pixels().into_iter().zip(expected).enumerate()
    {
        let is_close = actual
            .iter()
            .zip(expected)
            .all(|(actual, expected)| actual.abs_diff(expected) <= 1);
        assert!(
            is_close,
            "{label}: pixel {index} is {actual:?}, not {expected:?}"
        );
    }
}

fn draw_vertices(mode: u32) {
    // SAFETY: the vertex array has three vertices, in a buffer.
    unsafe { gl::DrawArrays(mode, 0, 3) };
}

#[test]
fn pixel_center_decides_coverage_of_every_primitive_type() {
    let _gl = create_test_context(Api::Core(4, 3));
    use_color_program("vec4(1)");
    create_vertex_array(&TRIANGLE);
    create_bound_buffer(gl::DRAW_INDIRECT_BUFFER, &[3u32, 1, 0, 0], gl::STATIC_DRAW);
    // SAFETY: the pointer is an offset into the bound buffer.
    unsafe {
        expect_single_sampled_image("triangle", || draw_vertices(gl::TRIANGLES));
        expect_single_sampled_image("indirect triangle", || {
            gl::DrawArraysIndirect(gl::TRIANGLES, null())
        });
        expect_single_sampled_image("lines", || draw_vertices(gl::LINE_STRIP));
        gl::PointSize(4.0);
        expect_single_sampled_image("points", || draw_vertices(gl::POINTS));
    }
}

#[test]
fn fragment_inputs_are_evaluated_at_pixel_center() {
    let _gl = create_test_context(Api::Core(4, 3));
    create_vertex_array(&TRIANGLE);
    // One pixel is 1/32 in `value`, so an error of an eighth of a pixel changes these by several steps.
    for inputs in [
        "value",
        "gl_FragCoord.xy / 32",
        "interpolateAtCentroid(value)",
        "interpolateAtSample(value, 0)",
        "interpolateAtOffset(value, vec2(0.25, -0.125))",
    ] {
        use_color_program(&format!("vec4(0.5 + 0.5 * sin(32 * {inputs}), 0, 1)"));
        expect_single_sampled_image(inputs, || draw_vertices(gl::TRIANGLES));
    }
}

#[test]
fn queries_and_transform_feedback_see_each_primitive_once() {
    let _gl = create_test_context(Api::Core(4, 3));
    let program = use_color_program("vec4(1)");
    create_vertex_array(&TRIANGLE);
    let pixel_count = count_samples(|| draw_vertices(gl::TRIANGLES));
    bind_multisampled_framebuffer();
    assert_eq!(
        count_samples(|| draw_vertices(gl::TRIANGLES)),
        4 * pixel_count
    );
    assert_eq!(
        run_query(gl::PRIMITIVES_GENERATED, || draw_vertices(gl::TRIANGLES)),
        1
    );

    let mut captured = [[0.0f32; 2]; 9];
    // SAFETY: the name ends with a NUL, and the size is that of `captured`.
    unsafe {
        gl::TransformFeedbackVaryings(program, 1, &c"value".as_ptr(), gl::INTERLEAVED_ATTRIBS);
        gl::LinkProgram(program);
        let target = gl::TRANSFORM_FEEDBACK_BUFFER;
        gl::BindBufferBase(
            target,
            0,
            create_bound_buffer(target, &captured, gl::STREAM_READ),
        );
        gl::BeginTransformFeedback(gl::TRIANGLES);
        draw_vertices(gl::TRIANGLES);
        draw_vertices(gl::TRIANGLES);
        gl::EndTransformFeedback();
        gl::GetBufferSubData(
            target,
            0,
            size_of_val(&captured) as isize,
            captured.as_mut_ptr().cast(),
        );
    }
    assert_eq!(captured, [TRIANGLE, TRIANGLE, [[0.0; 2]; 3]].concat()[..]);
}
