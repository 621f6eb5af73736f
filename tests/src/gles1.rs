//! OpenGL ES 1.1 and its extensions.

use std::ffi::c_void;
use std::ptr::null;

use crate::harness::*;

/// Draws [`SQUARE`] from client memory.
fn draw_client_square() {
    // SAFETY: the array has four vertices, and is static.
    unsafe {
        gl::VertexPointer(2, gl::FLOAT, 0, SQUARE.as_ptr().cast());
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
}

#[test]
fn supports_fixed_point_and_paletted_textures_but_not_immediate_mode() {
    const ONE: i32 = 1 << 16;
    const PALETTE4_RGBA8: u32 = 0x8B91;
    let _gl = create_test_context(Api::Es(1, 1));
    assert!(get_string(gl::VERSION).starts_with("OpenGL ES-CM 1.1"));
    assert!(!get_string(gl::EXTENSIONS).contains("GL_ARB"));
    let corners = SQUARE.map(|corner| corner.map(|value| value as i32 * ONE / 2));
    let mut image = [0; 16 * 4 + 1];
    image[3 * 4..][..4].copy_from_slice(&GREEN);
    image[16 * 4] = 0x30;
    // SAFETY: the signature is that of `glScalex`, and the arrays have the sizes that are given.
    unsafe {
        let scale: extern "C" fn(i32, i32, i32) = std::mem::transmute(get_proc_address("glScalex"));
        scale(2 * ONE, 2 * ONE, ONE);
        gl::CompressedTexImage2D(
            gl::TEXTURE_2D,
            0,
            PALETTE4_RGBA8,
            1,
            1,
            0,
            image.len() as i32,
            image.as_ptr().cast(),
        );
        gl::Enable(gl::TEXTURE_2D);
        gl::VertexPointer(2, gl::FIXED, 0, corners.as_ptr().cast());
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        gl::Begin(gl::POINTS);
    }
    expect_error(gl::INVALID_OPERATION);
    expect_color(GREEN);
}

#[test]
fn normal_map_texgen_selects_cube_map_face() {
    const TEXTURE_GEN_STR: u32 = 0x8D60;
    let _gl = create_test_context(Api::Es(1, 1));
    let name = gl::TEXTURE_GEN_MODE;
    let mut mode = 0;
    // SAFETY: the signatures are the commands', and each face has one texel.
    unsafe {
        call!(glGetTexGenivOES(TEXTURE_GEN_STR => u32, name => u32, &raw mut mode => *mut u32));
        assert_eq!(mode, gl::REFLECTION_MAP);
        call!(glTexGeniOES(TEXTURE_GEN_STR => u32, name => u32, gl::SPHERE_MAP => u32));
        expect_error(gl::INVALID_ENUM);
        call!(glTexGenxOES(TEXTURE_GEN_STR => u32, name => u32, gl::NORMAL_MAP => u32));
        for face in gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z {
            let bgra = if face == gl::TEXTURE_CUBE_MAP_NEGATIVE_Y {
                [0u8, 0, 255, 255]
            } else {
                GREEN
            };
            gl::TexImage2D(
                face,
                0,
                gl::BGRA as i32,
                1,
                1,
                0,
                gl::BGRA,
                gl::UNSIGNED_BYTE,
                bgra.as_ptr().cast(),
            );
        }
        gl::Enable(gl::TEXTURE_CUBE_MAP);
        gl::Enable(TEXTURE_GEN_STR);
        gl::Normal3f(0.0, -1.0, 0.0);
    }
    draw_client_square();
    expect_color(RED);
}

#[test]
fn vertex_array_object_draws_data_written_through_mapping() {
    let _gl = create_test_context(Api::Es(1, 1));
    let mut array = 0;
    // SAFETY: the signatures are the commands', and the mapping has the size of `SQUARE`.
    unsafe {
        call!(glGenVertexArraysOES(1 => i32, &raw mut array => *mut u32));
        call!(glBindVertexArrayOES(array => u32));
        create_bound_buffer(gl::ARRAY_BUFFER, &[[0.0f32; 2]; 4], gl::STATIC_DRAW);
        let mapping =
            call!(glMapBufferOES(gl::ARRAY_BUFFER => u32, gl::WRITE_ONLY => u32) -> *mut c_void);
        mapping.cast::<[[f32; 2]; 4]>().write(SQUARE);
        assert!(call!(glUnmapBufferOES(gl::ARRAY_BUFFER => u32) -> bool));
        gl::VertexPointer(2, gl::FLOAT, 0, null());
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::Color4f(0.0, 1.0, 0.0, 1.0);
        call!(glMultiDrawArraysEXT(gl::TRIANGLES => u32, &[0, 1] => &[i32; 2], &[3, 3] => &[i32; 2], 2 => i32));
    }
    expect_color(GREEN);
}

#[test]
fn framebuffer_object_supports_lighting_fog_and_blending() {
    let _gl = create_test_context(Api::Es(1, 1));
    let mut framebuffer = 0;
    let image = generate_name(gl::GenTextures);
    let target = gl::FRAMEBUFFER;
    let side = SIZE as i32;
    // SAFETY: the signatures are the commands', and colors have four values.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, image);
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGBA as i32,
            side,
            side,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            null(),
        );
        call!(glGenFramebuffersOES(1 => i32, &raw mut framebuffer => *mut u32));
        call!(glBindFramebufferOES(target => u32, framebuffer => u32));
        call!(glFramebufferTexture2DOES(target => u32, gl::COLOR_ATTACHMENT0 => u32, gl::TEXTURE_2D => u32, image => u32, 0 => i32));
        gl::ClearColor(0.0, 0.0, 1.0, 1.0);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        [gl::LIGHTING, gl::FOG, gl::BLEND]
            .into_iter()
            .for_each(|name| gl::Enable(name));
        gl::LightModelfv(gl::LIGHT_MODEL_AMBIENT, [0.0; 4].as_ptr());
        call!(glMaterialxv(gl::FRONT_AND_BACK => u32, gl::EMISSION => u32, &[1 << 16, 0, 0, 1 << 16] => &[i32; 4]));
        call!(glFogx(gl::FOG_MODE => u32, gl::LINEAR => u32));
        call!(glFogx(gl::FOG_START => u32, -1 << 16 => i32));
        call!(glBlendEquationOES(gl::MAX => u32));
    }
    draw_client_square();
    expect_color([128, 0, 255, 255]);
}
