//! The options that make GL commands accept invalid use.

use crate::harness::*;

const VERTEX: &str = "#version 330\nin vec4 position; void main() { gl_Position = position; }";

/// Returns the color that a linearly filtered, green integer texture draws.
fn draw_filtered_integer_texture() -> [u8; 4] {
    create_program(
        VERTEX,
        "#version 330\nuniform usampler2D s; out vec4 color; void main() { color = vec4(texture(s, vec2(0.5))); }",
    );
    // SAFETY: `GREEN` is the one texel.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, generate_name(gl::GenTextures));
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGBA8UI as i32,
            1,
            1,
            0,
            gl::RGBA_INTEGER,
            gl::UNSIGNED_BYTE,
            GREEN.as_ptr().cast(),
        );
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::LINEAR as i32);
    }
    draw_square();
    read_pixels(0, 0, 1, 1)[0]
}

/// Copies a green multisampled renderbuffer to a red texture, which becomes the read buffer. Returns the GL error.
fn copy_multisampled_framebuffer() -> u32 {
    let texture = create_solid_texture(SIZE, RED);
    let renderbuffer = generate_name(gl::GenRenderbuffers);
    let size = SIZE as i32;
    // SAFETY: the only pointer is to four components.
    unsafe {
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers));
        gl::BindRenderbuffer(gl::RENDERBUFFER, renderbuffer);
        gl::RenderbufferStorageMultisample(gl::RENDERBUFFER, 4, gl::RGBA8, size, size);
        gl::FramebufferRenderbuffer(
            gl::FRAMEBUFFER,
            gl::COLOR_ATTACHMENT0,
            gl::RENDERBUFFER,
            renderbuffer,
        );
        gl::ClearBufferfv(gl::COLOR, 0, [0.0, 1.0, 0.0, 1.0].as_ptr());
        gl::CopyTexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 0, 0, size, size);
    }
    let error = get_error();
    create_framebuffer(texture);
    error
}

/// Draws a green square, and maps its vertex buffer with `access` to zero the first `byte_count` bytes.
fn draw_and_overwrite_vertices(access: u32, byte_count: usize) {
    create_program(
        VERTEX,
        "#version 330\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }",
    );
    // SAFETY: the mapping has the size of `SQUARE`, which is at least `byte_count`.
    unsafe {
        gl::Clear(gl::COLOR_BUFFER_BIT);
        draw_square();
        let mapping = gl::MapBufferRange(
            gl::ARRAY_BUFFER,
            0,
            size_of_val(&SQUARE) as isize,
            gl::MAP_WRITE_BIT | access,
        );
        mapping.cast::<u8>().write_bytes(0, byte_count);
        gl::UnmapBuffer(gl::ARRAY_BUFFER);
    }
}

#[test]
fn invalid_use_is_rejected_by_default() {
    let _gl = create_test_context(Api::Core(3, 3));
    assert_eq!(
        get_integer(gl::CONTEXT_PROFILE_MASK) as u32,
        gl::CONTEXT_CORE_PROFILE_BIT
    );
    assert_eq!(draw_filtered_integer_texture()[1], 0);
    assert_eq!(copy_multisampled_framebuffer(), gl::INVALID_OPERATION);
    expect_color(RED);
}

#[test]
fn invalid_use_is_accepted_with_options() {
    const SETTINGS: Settings = &[
        ("VITRIOL_FORCE_COMPATIBILITY_PROFILE", "1"),
        ("VITRIOL_ALLOW_INTEGER_TEXTURE_FILTER", "1"),
        ("VITRIOL_ALLOW_MULTISAMPLED_READS", "1"),
        ("VITRIOL_PRESERVE_INVALIDATED_MAPPINGS", "1"),
        ("VITRIOL_SYNCHRONIZE_MAPPINGS", "1"),
        ("VITRIOL_ES_VERSION", "2.0"),
    ];
    run_in_subprocess(&[SETTINGS], || {
        let _context = Context::new(Api::Core(3, 3), SIZE, None).unwrap();
        assert_eq!(
            get_integer(gl::CONTEXT_PROFILE_MASK) as u32,
            gl::CONTEXT_COMPATIBILITY_PROFILE_BIT
        );
        assert_eq!(draw_filtered_integer_texture(), GREEN);

        draw_and_overwrite_vertices(gl::MAP_UNSYNCHRONIZED_BIT, size_of_val(&SQUARE));
        expect_color(GREEN);
        for access in [gl::MAP_INVALIDATE_BUFFER_BIT, gl::MAP_INVALIDATE_RANGE_BIT] {
            draw_and_overwrite_vertices(access, size_of_val(&SQUARE[0]));
            let mut vertices = [[9.0f32; 2]; 4];
            // SAFETY: `vertices` has the size of the buffer.
            unsafe {
                gl::GetBufferSubData(
                    gl::ARRAY_BUFFER,
                    0,
                    size_of_val(&vertices) as isize,
                    vertices.as_mut_ptr().cast(),
                )
            };
            assert_eq!(vertices, [[0.0; 2], SQUARE[1], SQUARE[2], SQUARE[3]]);
        }

        assert_eq!(copy_multisampled_framebuffer(), gl::NO_ERROR);
        expect_color(GREEN);

        let _es_context = Context::new(Api::Es(2, 0), SIZE, None).unwrap();
        assert!(get_string(gl::VERSION).starts_with("OpenGL ES 2.0"));
    });
}
