//! Framebuffers: completeness, clears, blits, and emulated formats.

mod render_passes;

use crate::harness::*;

fn clear_to_color([red, green, blue, alpha]: [u8; 4]) {
    let [red, green, blue, alpha] =
        [red, green, blue, alpha].map(|channel| f32::from(channel) / 255.0);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ClearColor(red, green, blue, alpha);
        gl::Clear(gl::COLOR_BUFFER_BIT);
    }
}

fn attach_renderbuffer(attachment: u32, format: u32, samples: i32) -> u32 {
    let renderbuffer = generate_name(gl::GenRenderbuffers);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindRenderbuffer(gl::RENDERBUFFER, renderbuffer);
        gl::RenderbufferStorageMultisample(
            gl::RENDERBUFFER,
            samples,
            format,
            SIZE as i32,
            SIZE as i32,
        );
        gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, attachment, gl::RENDERBUFFER, renderbuffer);
    }
    renderbuffer
}

fn bind_new_framebuffer() {
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers)) };
}

fn get_framebuffer_status() -> u32 {
    // SAFETY: the command takes no pointer.
    unsafe { gl::CheckFramebufferStatus(gl::FRAMEBUFFER) }
}

fn draw_color(color: &str) {
    let fragment = format!("#version 330\nout vec4 result; void main() {{ result = {color}; }}");
    create_program(
        "#version 330\nin vec4 position; void main() { gl_Position = position; }",
        &fragment,
    );
    draw_square();
}

#[test]
fn completeness_follows_attachments_and_their_images() {
    let _gl = create_test_context(Api::Core(3, 3));
    bind_new_framebuffer();
    assert_eq!(
        get_framebuffer_status(),
        gl::FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT
    );
    clear_to_color(RED);
    expect_error(gl::INVALID_FRAMEBUFFER_OPERATION);

    attach_renderbuffer(gl::COLOR_ATTACHMENT0, gl::RGBA8, 0);
    let depth = attach_renderbuffer(gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT16, 4);
    assert_eq!(
        get_framebuffer_status(),
        gl::FRAMEBUFFER_INCOMPLETE_MULTISAMPLE
    );
    // SAFETY: the command takes no pointer.
    unsafe { gl::RenderbufferStorage(gl::RENDERBUFFER, gl::RGBA8, 8, 8) };
    assert_eq!(
        get_framebuffer_status(),
        gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT
    );
    // SAFETY: there is one name.
    unsafe { gl::DeleteRenderbuffers(1, &depth) };
    assert_eq!(get_framebuffer_status(), gl::FRAMEBUFFER_COMPLETE);
}

#[test]
fn clear_respects_scissor_and_color_mask() {
    let _gl = create_test_context(Api::Core(3, 3));
    clear_to_color(RED);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Enable(gl::SCISSOR_TEST);
        gl::Scissor(-8, -8, 24, 1000);
        gl::ColorMask(gl::FALSE, gl::TRUE, gl::FALSE, gl::FALSE);
    }
    clear_to_color([0, 255, 255, 0]);
    expect_rectangle([0, 0, 16, SIZE], [255, 255, 0, 255]);
    expect_rectangle([16, 0, SIZE - 16, SIZE], RED);
}

#[test]
fn rgb_attachment_blends_with_destination_alpha_of_one() {
    let _gl = create_test_context(Api::Core(3, 3));
    bind_new_framebuffer();
    attach_renderbuffer(gl::COLOR_ATTACHMENT0, gl::RGB8, 0);
    draw_color("vec4(1, 0, 0, 0)");
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Enable(gl::BLEND);
        gl::BlendFunc(gl::DST_ALPHA, gl::ONE_MINUS_DST_ALPHA);
    }
    draw_color("vec4(0, 1, 0, 0)");
    expect_color(GREEN);
}

#[test]
fn multisample_blit_resolves_and_rejects_scaling() {
    let _gl = create_test_context(Api::Core(3, 3));
    clear_to_color(RED);
    bind_new_framebuffer();
    attach_renderbuffer(gl::COLOR_ATTACHMENT0, gl::RGBA8, 4);
    clear_to_color(GREEN);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
        gl::BlitFramebuffer(0, 0, 8, 8, 0, 0, 32, 32, gl::COLOR_BUFFER_BIT, gl::NEAREST);
        expect_error(gl::INVALID_OPERATION);
        gl::BlitFramebuffer(
            0,
            0,
            16,
            16,
            0,
            0,
            16,
            16,
            gl::COLOR_BUFFER_BIT,
            gl::NEAREST,
        );
        gl::BindFramebuffer(gl::READ_FRAMEBUFFER, 0);
    }
    expect_rectangle([0, 0, 16, 16], GREEN);
    expect_rectangle([16, 0, 16, 32], RED);
}

#[test]
fn conditional_render_skips_clear_when_no_samples_passed() {
    let _gl = create_test_context(Api::Core(3, 3));
    clear_to_color(GREEN);
    let query = generate_name(gl::GenQueries);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BeginQuery(gl::SAMPLES_PASSED, query);
        clear_to_color(GREEN);
        gl::EndQuery(gl::SAMPLES_PASSED);
        gl::BeginConditionalRender(query, gl::QUERY_WAIT);
        clear_to_color(RED);
        gl::EndConditionalRender();
    }
    expect_color(GREEN);
}

#[test]
fn occlusion_query_spans_framebuffers_and_flushes() {
    let _gl = create_test_context(Api::Core(3, 3));
    let query = generate_name(gl::GenQueries);
    let mut samples = 0;
    // SAFETY: the result is one integer.
    unsafe {
        gl::BeginQuery(gl::SAMPLES_PASSED, query);
        draw_color("vec4(1)");
        gl::Flush();
        create_framebuffer(create_solid_texture(8, RED));
        draw_square();
        gl::EndQuery(gl::SAMPLES_PASSED);
        gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut samples);
    }
    assert_eq!(samples, SIZE * SIZE + 8 * 8);
}

#[test]
fn clear_depth_that_is_not_a_number_clears_to_zero() {
    let _context = create_test_context(Api::Core(4, 5));
    let renderbuffer = generate_name(gl::CreateRenderbuffers);
    let mut depth = 1.0f32;
    // SAFETY: each pointer is to one value, and one pixel is read.
    unsafe {
        gl::NamedRenderbufferStorage(renderbuffer, gl::DEPTH_COMPONENT32F, 4, 4);
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers));
        gl::FramebufferRenderbuffer(
            gl::FRAMEBUFFER,
            gl::DEPTH_ATTACHMENT,
            gl::RENDERBUFFER,
            renderbuffer,
        );
        gl::ClearBufferfv(gl::DEPTH, 0, &f32::NAN);
        gl::ReadPixels(
            0,
            0,
            1,
            1,
            gl::DEPTH_COMPONENT,
            gl::FLOAT,
            (&raw mut depth).cast(),
        );
    }
    expect_error(gl::NO_ERROR);
    assert_eq!(depth, 0.0);
}
