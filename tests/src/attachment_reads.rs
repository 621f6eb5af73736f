//! Framebuffer fetch and advanced blending on one layer of each kind of texture.

use crate::harness::*;

const VERTEX: &str = "#version 450\nin vec4 position; void main() { gl_Position = position; }";
const LAYERED_VERTEX: &str = "#version 450
    #extension GL_ARB_shader_viewport_layer_array : require
    in vec4 position; void main() { gl_Position = position; gl_Layer = 1; }";
/// Both halve the attachment's color.
const FETCH: &str = "#version 450
    #extension GL_EXT_shader_framebuffer_fetch : require
    inout vec4 color; void main() { color.rgb *= 0.5; }";
const MULTIPLY: &str = "#version 450
    #extension GL_KHR_blend_equation_advanced : require
    layout(blend_support_multiply) out; out vec4 color; void main() { color = vec4(0.5, 0.5, 0.5, 1); }";

/// Draws twice to the second of three layers of mipmap level 1, and checks all three.
fn expect_second_layer_is_read(target: u32, is_layered: bool, fragment: &str) {
    const WIDTH: i32 = 4;
    let is_1d = target == gl::TEXTURE_1D_ARRAY;
    let [height, depth] = if is_1d { [3, 1] } else { [WIDTH, 3] };
    let create_texels = |layers: [u8; 3]| -> Vec<[u8; 4]> {
        let layer_length = (WIDTH * height * depth / 3) as usize;
        layers
            .iter()
            .flat_map(|&gray| vec![[gray, gray, gray, 255]; layer_length])
            .collect()
    };
    let mut texels = create_texels([32, 128, 200]);
    let texture = generate_name(gl::GenTextures);
    create_program(if is_layered { LAYERED_VERTEX } else { VERTEX }, fragment);
    // SAFETY: `texels` has the size of level 1.
    unsafe {
        gl::BindTexture(target, texture);
        let format = gl::RGBA;
        let kind = gl::UNSIGNED_BYTE;
        let data = texels.as_mut_ptr().cast();
        if is_1d {
            gl::TexStorage2D(target, 2, gl::RGBA8, 2 * WIDTH, 3);
            gl::TexSubImage2D(target, 1, 0, 0, WIDTH, 3, format, kind, data);
        } else {
            gl::TexStorage3D(
                target,
                2,
                gl::RGBA8,
                2 * WIDTH,
                2 * WIDTH,
                if target == gl::TEXTURE_3D { 6 } else { 3 },
            );
            gl::TexSubImage3D(target, 1, 0, 0, 0, WIDTH, WIDTH, 3, format, kind, data);
        }
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers));
        if is_layered {
            gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, texture, 1);
        } else {
            gl::FramebufferTextureLayer(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, texture, 1, 1);
        }
        draw_square();
        draw_square();
        gl::GetTexImage(target, 1, format, kind, data);
    }
    assert_eq!(
        texels,
        create_texels([32, 32, 200]),
        "target {target:#x}, layered: {is_layered}"
    );
}

fn expect_every_target_is_read(fragment: &str) {
    for target in [gl::TEXTURE_1D_ARRAY, gl::TEXTURE_2D_ARRAY, gl::TEXTURE_3D] {
        expect_second_layer_is_read(target, false, fragment);
        expect_second_layer_is_read(target, true, fragment);
    }
}

#[test]
fn framebuffer_fetch_reads_the_layer_that_is_drawn() {
    let _gl = create_test_context(Api::Core(4, 5));
    expect_every_target_is_read(FETCH);
}

#[test]
fn advanced_blending_reads_the_layer_that_is_drawn() {
    let without_input_attachments = &[("VITRIOL_DISABLE", "VK_KHR_dynamic_rendering_local_read")];
    run_in_subprocess(&[&[], without_input_attachments], || {
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::Enable(gl::BLEND);
            gl::BlendEquation(gl::MULTIPLY_KHR);
        }
        expect_every_target_is_read(MULTIPLY);
    });
}
