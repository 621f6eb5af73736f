//! 1D textures, which are 2D images on a device without 1D depth images.

use crate::harness::*;

const DEVICES: &[Settings] = &[&[], &[(MOCK_DEVICE, "radv")]];
const DEPTHS: [f32; 8] = [0.0, 0.25, 0.5, 0.75, 1.0, 0.75, 0.5, 0.25];

/// Creates a texture with rows of 4 texels and 2 levels, on `unit`. An array has 2 layers.
fn create_texture(unit: u32, target: u32, format: u32) -> u32 {
    let texture = generate_name(gl::GenTextures);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::ActiveTexture(gl::TEXTURE0 + unit);
        gl::BindTexture(target, texture);
        match target {
            gl::TEXTURE_1D => gl::TexStorage1D(target, 2, format, 4),
            gl::TEXTURE_2D => gl::TexStorage2D(target, 2, format, 4, 1),
            _ => gl::TexStorage2D(target, 2, format, 4, 2),
        }
        gl::TexParameteri(
            target,
            gl::TEXTURE_MIN_FILTER,
            gl::LINEAR_MIPMAP_NEAREST as i32,
        );
        // A 1D texture ignores this.
        gl::TexParameteri(target, gl::TEXTURE_WRAP_T, gl::CLAMP_TO_BORDER as i32);
    }
    texture
}

fn create_depth_texture(unit: u32, target: u32) -> u32 {
    let texture = create_texture(unit, target, gl::DEPTH_COMPONENT32F);
    let data = DEPTHS.as_ptr().cast();
    // SAFETY: the data has 4 texels for each layer.
    unsafe {
        match target {
            gl::TEXTURE_1D => {
                gl::TexSubImage1D(target, 0, 0, 4, gl::DEPTH_COMPONENT, gl::FLOAT, data)
            }
            _ => gl::TexSubImage2D(target, 0, 0, 0, 4, 2, gl::DEPTH_COMPONENT, gl::FLOAT, data),
        }
    }
    texture
}

fn read_texels(texture: u32, format: u32) -> [f32; 4] {
    let mut texels = [-1.0; 4];
    // SAFETY: the array is passed with its size.
    unsafe {
        gl::GetTextureImage(
            texture,
            0,
            format,
            gl::FLOAT,
            16,
            texels.as_mut_ptr().cast(),
        )
    };
    texels
}

#[test]
fn shaders_read_1d_depth_and_color_textures() {
    const CONDITIONS: [&str; 16] = [
        "texture(line, 0.5).x == 0.375",
        "textureProj(line, vec2(1.125, 3.0)).x == 0.25",
        "textureOffset(line, 0.125, 2).x == 0.5",
        "textureGrad(line, 0.875, 0.25, 0.0).x == 0.75",
        "texelFetchOffset(line, 1, 0, 2).x == 0.75",
        "textureSize(line, 1) == 2 && textureQueryLevels(line) == 2",
        "abs(textureQueryLod(line, gl_FragCoord.x / 2.0).y - 1.0) < 0.1",
        "texture(array, vec2(0.125, 1.0)).x == 1.0",
        "texelFetch(array, ivec2(3, 1), 0).x == 0.25",
        "textureSize(array, 0) == ivec2(4, 2)",
        "texture(shadow, vec3(0.5, 0.0, 0.3)) == 0.5",
        "textureProj(shadow, vec4(1.25, 0.0, 0.8, 2.0)) == 1.0",
        "texture(shadow_array, vec3(0.125, 1.0, 0.9)) == 1.0",
        "texture(shadow_array, vec3(0.125, 0.0, 0.9)) == 0.0",
        "imageLoad(image, ivec2(2, 1)).x == 7u && imageSize(image) == ivec2(4, 2)",
        "texelFetch(mixed[index], 1, 0).x == 0.25 && texelFetch(mixed[index + 1], 1, 0).x == 2.0",
    ];
    run_in_subprocess(DEVICES, || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        let targets = [gl::TEXTURE_1D, gl::TEXTURE_1D_ARRAY];
        // SAFETY: each clear value is one texel.
        unsafe {
            for (unit, target) in (0..5).zip(targets.into_iter().cycle()) {
                create_depth_texture(unit, target);
                if let 2 | 3 = unit {
                    gl::TexParameteri(
                        target,
                        gl::TEXTURE_COMPARE_MODE,
                        gl::COMPARE_REF_TO_TEXTURE as i32,
                    );
                }
            }
            let color = create_texture(5, gl::TEXTURE_1D, gl::R32F);
            gl::ClearTexImage(color, 0, gl::RED, gl::FLOAT, [2.0f32].as_ptr().cast());
            let image = create_texture(6, gl::TEXTURE_1D_ARRAY, gl::R32UI);
            let value = [7u32];
            gl::ClearTexSubImage(
                image,
                0,
                2,
                1,
                0,
                1,
                1,
                1,
                gl::RED_INTEGER,
                gl::UNSIGNED_INT,
                value.as_ptr().cast(),
            );
            gl::BindImageTexture(0, image, 0, gl::TRUE, 0, gl::READ_ONLY, gl::R32UI);
        }
        let conditions = CONDITIONS.join(",\n");
        let fragment = format!(
            "#version 460
             layout(binding = 0) uniform sampler1D line;
             layout(binding = 1) uniform sampler1DArray array;
             layout(binding = 2) uniform sampler1DShadow shadow;
             layout(binding = 3) uniform sampler1DArrayShadow shadow_array;
             layout(binding = 4) uniform sampler1D mixed[2];
             layout(binding = 0, r32ui) readonly uniform uimage1DArray image;
             uniform int index;
             out vec4 color;
             void main() {{
                 bool results[] = bool[]({conditions});
                 color = vec4(0, results[int(gl_FragCoord.x) % results.length()], 0, 1);
             }}"
        );
        create_program(PLAIN_VERTEX, &fragment);
        draw_square();
        for (pixel, condition) in read_pixels(0, 0, SIZE, 1).into_iter().zip(CONDITIONS) {
            assert_eq!(pixel, GREEN, "{condition}");
        }
        expect_error(gl::NO_ERROR);
    });
}

/// Creates and binds a framebuffer with level 0 of `depth` at `attachment`.
fn attach_depth(target: u32, attachment: u32, depth: u32) {
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindFramebuffer(target, generate_name(gl::GenFramebuffers));
        gl::FramebufferTexture(target, attachment, depth, 0);
    }
}

#[test]
fn depth_and_stencil_attachments_are_tested_beside_1d_color() {
    run_in_subprocess(DEVICES, || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        let depth = create_texture(0, gl::TEXTURE_1D, gl::DEPTH32F_STENCIL8);
        let color = create_texture(1, gl::TEXTURE_1D, gl::R32F);
        attach_depth(gl::FRAMEBUFFER, gl::DEPTH_STENCIL_ATTACHMENT, depth);
        create_program(
            PLAIN_VERTEX,
            "#version 460\nout vec4 color; void main() { color = vec4(3); }",
        );
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, color, 0);
            gl::Viewport(0, 0, 4, 1);
            gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT);
            gl::Enable(gl::SCISSOR_TEST);
            for (x, depth, stencil) in [(0, 0.25, 0), (3, 1.0, 1)] {
                gl::Scissor(x, 0, 1, 1);
                gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, depth, stencil);
            }
            gl::Disable(gl::SCISSOR_TEST);
            gl::Enable(gl::DEPTH_TEST);
            gl::Enable(gl::STENCIL_TEST);
            gl::StencilFunc(gl::EQUAL, 0, 0xff);
        }
        draw_square();
        assert_eq!(read_texels(color, gl::RED), [0.0, 3.0, 3.0, 0.0]);
        assert_eq!(
            read_texels(depth, gl::DEPTH_COMPONENT),
            [0.25, 0.5, 0.5, 1.0]
        );
        expect_error(gl::NO_ERROR);
    });
}

#[test]
fn depth_is_copied_and_blitted_between_1d_and_2d() {
    run_in_subprocess(DEVICES, || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        let source = create_depth_texture(0, gl::TEXTURE_1D);
        let plane = create_texture(1, gl::TEXTURE_2D, gl::DEPTH_COMPONENT32F);
        let line = create_texture(2, gl::TEXTURE_1D, gl::DEPTH_COMPONENT32F);
        attach_depth(gl::READ_FRAMEBUFFER, gl::DEPTH_ATTACHMENT, source);
        attach_depth(gl::DRAW_FRAMEBUFFER, gl::DEPTH_ATTACHMENT, line);
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::BlitFramebuffer(0, 0, 4, 1, 4, 0, 0, 1, gl::DEPTH_BUFFER_BIT, gl::NEAREST);
            gl::CopyImageSubData(
                line,
                gl::TEXTURE_1D,
                0,
                0,
                0,
                0,
                plane,
                gl::TEXTURE_2D,
                0,
                0,
                0,
                0,
                4,
                1,
                1,
            );
        }
        assert_eq!(
            read_texels(plane, gl::DEPTH_COMPONENT),
            [0.75, 0.5, 0.25, 0.0]
        );
        expect_error(gl::NO_ERROR);
    });
}
