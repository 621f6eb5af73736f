//! Texture images, completeness, emulated formats and pixel transfers.

use std::ptr::null;

use crate::harness::*;

const BLACK: [u8; 4] = [0, 0, 0, 255];

/// Draws one level of the 2D texture of unit 0 over the viewport.
fn draw_level(level: u32) {
    let vertex = "#version 330\nin vec4 position; void main() { gl_Position = position; }";
    let lookup = format!("textureLod(image, vec2(0.5), {level}.0)");
    create_program(
        vertex,
        &format!(
            "#version 330\nuniform sampler2D image; out vec4 color; void main() {{ color = {lookup}; }}"
        ),
    );
    draw_square();
}

fn bind_new_texture() -> u32 {
    let name = generate_name(gl::GenTextures);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindTexture(gl::TEXTURE_2D, name) };
    name
}

/// Gives the bound 2D texture a square image of one color.
fn specify_solid_image(level: i32, format: u32, size: i32, color: [u8; 4]) {
    let texels = vec![color; (size * size) as usize];
    // SAFETY: `texels` holds the whole image.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            level,
            format as i32,
            size,
            size,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            texels.as_ptr().cast(),
        )
    };
}

/// The first `N` bytes of a level of the bound 2D texture, which must have no more.
fn read_level<const N: usize>(level: i32, format: u32, type_: u32) -> [u8; N] {
    let mut bytes = [0xee; N];
    // SAFETY: the size is passed with the array.
    unsafe {
        gl::GetnTexImage(
            gl::TEXTURE_2D,
            level,
            format,
            type_,
            N as i32,
            bytes.as_mut_ptr().cast(),
        )
    };
    bytes
}

#[test]
fn mipmap_levels_can_be_specified_in_any_order_and_size() {
    let _gl = create_test_context(Api::Core(3, 3));
    bind_new_texture();
    specify_solid_image(2, gl::RGBA8, 1, GREEN);
    specify_solid_image(1, gl::RGBA8, 7, GREEN);
    specify_solid_image(0, gl::RGBA8, 4, RED);
    draw_level(0);
    expect_color(BLACK);

    specify_solid_image(1, gl::RGBA8, 2, [0, 0, 255, 255]);
    for (level, color) in [(0, RED), (1, [0, 0, 255, 255]), (2, GREEN)] {
        draw_level(level);
        expect_color(color);
    }
}

#[test]
fn emulated_formats_sample_and_read_back_correctly() {
    let _gl = create_test_context(Api::Compatibility(3, 3));
    for (format, sampled, read) in [
        (gl::RGB8, [10, 20, 30, 255], [10, 20, 30, 255]),
        (gl::ALPHA8, [0, 0, 0, 40], [0, 0, 0, 40]),
        (gl::LUMINANCE8, [10, 10, 10, 255], [10, 0, 0, 255]),
        (gl::LUMINANCE8_ALPHA8, [10, 10, 10, 40], [10, 0, 0, 40]),
        (gl::INTENSITY8, [10; 4], [10, 0, 0, 255]),
    ] {
        bind_new_texture();
        specify_solid_image(0, format, 1, [10, 20, 30, 40]);
        draw_level(0);
        expect_color(sampled);
        assert_eq!(read_level(0, gl::RGBA, gl::UNSIGNED_BYTE), read);
    }
}

#[test]
fn generated_mipmaps_average_the_base_level() {
    let _gl = create_test_context(Api::Core(4, 5));
    for format in [gl::RGBA8, gl::RGB9_E5] {
        bind_new_texture();
        specify_solid_image(0, format, 2, BLACK);
        // SAFETY: the array holds the one texel.
        unsafe {
            gl::TexSubImage2D(
                gl::TEXTURE_2D,
                0,
                1,
                1,
                1,
                1,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                [200u8, 100, 40, 255].as_ptr().cast(),
            );
            gl::GenerateMipmap(gl::TEXTURE_2D);
        }
        draw_level(1);
        expect_color([50, 25, 10, 255]);
    }
}

#[test]
fn emulated_compressed_format_returns_original_blocks() {
    let _gl = create_test_context(Api::Core(4, 5));
    // One ASTC void-extent block of opaque green.
    let block: [u8; 16] = [
        0xfc, 0xfd, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0xff, 0xff, 0, 0, 0xff, 0xff,
    ];
    const COMPRESSED_RGBA_ASTC_5X5: u32 = 0x93b2;
    let mut back = [0u8; 16];
    bind_new_texture();
    // SAFETY: both arrays hold the image's one block.
    unsafe {
        gl::CompressedTexImage2D(
            gl::TEXTURE_2D,
            0,
            COMPRESSED_RGBA_ASTC_5X5,
            1,
            1,
            0,
            16,
            block.as_ptr().cast(),
        );
        gl::GetCompressedTexImage(gl::TEXTURE_2D, 0, back.as_mut_ptr().cast());
    }
    assert_eq!(back, block);
    draw_level(0);
    expect_color(GREEN);
}

#[test]
fn texture_view_aliases_original_storage() {
    let _gl = create_test_context(Api::Core(4, 5));
    let original = bind_new_texture();
    let view = generate_name(gl::GenTextures);
    // SAFETY: the value is one texel.
    unsafe {
        gl::TexStorage2D(gl::TEXTURE_2D, 2, gl::R32UI, 2, 2);
        gl::TextureView(view, gl::TEXTURE_2D, original, gl::RGBA8, 1, 1, 0, 1);
        gl::ClearTexImage(
            original,
            1,
            gl::RED_INTEGER,
            gl::UNSIGNED_INT,
            GREEN.as_ptr().cast(),
        );
        gl::BindTexture(gl::TEXTURE_2D, view);
    }
    draw_level(0);
    expect_color(GREEN);
}

#[test]
fn pixel_store_state_determines_row_offsets() {
    let _gl = create_test_context(Api::Core(4, 5));
    bind_new_texture();
    create_bound_buffer(
        gl::PIXEL_UNPACK_BUFFER,
        &std::array::from_fn::<u8, 36, _>(|index| index as u8),
        gl::STATIC_DRAW,
    );
    // SAFETY: the pointer is an offset into the bound buffer.
    unsafe {
        gl::PixelStorei(gl::UNPACK_ROW_LENGTH, 3);
        gl::PixelStorei(gl::UNPACK_SKIP_PIXELS, 2);
        gl::PixelStorei(gl::UNPACK_SKIP_ROWS, 1);
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGB8 as i32,
            1,
            2,
            0,
            gl::BGR,
            gl::UNSIGNED_BYTE,
            null(),
        );
    }
    assert_eq!(
        read_level(0, gl::RGB, gl::UNSIGNED_BYTE),
        [20, 19, 18, 0xee, 32, 31, 30]
    );
}

#[test]
fn failed_texture_commands_have_no_effect() {
    let _gl = create_test_context(Api::Core(4, 5));
    bind_new_texture();
    specify_solid_image(0, gl::RGBA8, 1, GREEN);
    specify_solid_image(0, gl::RGBA8UI, 1, RED);
    expect_error(gl::INVALID_OPERATION);
    assert_eq!(read_level(0, gl::RGBA, gl::UNSIGNED_BYTE), [0xee; 3]);
    expect_error(gl::INVALID_OPERATION);
    // SAFETY: a command that fails reads nothing.
    unsafe {
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            i32::MAX,
            0,
            i32::MAX,
            1,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            RED.as_ptr().cast(),
        );
        expect_error(gl::INVALID_VALUE);
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGBA8 as i32,
            i32::MAX,
            i32::MAX,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            null(),
        );
        expect_error(gl::INVALID_VALUE);
    }
    assert_eq!(read_level(0, gl::RGBA, gl::UNSIGNED_BYTE), GREEN);
}

#[test]
fn updating_a_texture_between_draws_never_waits() {
    let _gl = create_test_context(Api::Core(3, 3));
    bind_new_texture();
    let waits = measure_counter(Counter::Waits, || {
        for (x, color) in [(0, RED), (SIZE as i32 / 2, GREEN)] {
            specify_solid_image(0, gl::RGBA8, 1, color);
            // SAFETY: the command takes no pointer.
            unsafe { gl::Viewport(x, 0, SIZE as i32 / 2, SIZE as i32) };
            draw_level(0);
        }
    });
    assert_eq!(waits, 0);
    expect_rectangle([0, 0, SIZE / 2, SIZE], RED);
    expect_rectangle([SIZE / 2, 0, SIZE / 2, SIZE], GREEN);
}

#[test]
fn pixel_buffers_are_filled_and_read_without_waiting() {
    let _gl = create_test_context(Api::Core(4, 5));
    let pixels = create_bound_buffer(gl::PIXEL_PACK_BUFFER, &[[0u8; 4]], gl::STREAM_READ);
    bind_new_texture();
    // SAFETY: the pointers are offsets into the bound buffers.
    let waits = measure_counter(Counter::Waits, || unsafe {
        gl::ClearColor(1.0, 0.0, 0.2, 0.0);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::ReadPixels(
            0,
            0,
            1,
            1,
            gl::BGRA,
            gl::UNSIGNED_BYTE,
            std::ptr::null_mut(),
        );
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
        gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, pixels);
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGB8 as i32,
            1,
            1,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            null(),
        );
    });
    assert_eq!(waits, 0);
    assert_eq!(
        read_level(0, gl::RGBA, gl::UNSIGNED_BYTE),
        [51, 0, 255, 255]
    );
}

#[test]
fn legacy_format_buffer_texture_is_swizzled() {
    let _gl = create_test_context(Api::Compatibility(3, 3));
    let vertex = "#version 330\nin vec4 position; void main() { gl_Position = position; }";
    create_program(
        vertex,
        "#version 330\nuniform samplerBuffer texels; out vec4 color; void main() { color = texelFetch(texels, 0); }",
    );
    let texels = create_bound_buffer(gl::TEXTURE_BUFFER, &[10u8, 20, 30, 40], gl::STATIC_DRAW);
    for (format, color) in [
        (gl::LUMINANCE8_ALPHA8, [10, 10, 10, 20]),
        (gl::ALPHA8, [0, 0, 0, 10]),
        (gl::RG8, [10, 20, 0, 255]),
    ] {
        // SAFETY: the command takes no pointer.
        unsafe { gl::TexBuffer(gl::TEXTURE_BUFFER, format, texels) };
        draw_square();
        expect_color(color);
    }
}

#[test]
fn small_texture_update_does_not_end_render_pass() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    let name = bind_new_texture();
    let colors = [RED, GREEN, [0, 0, 255, 255], BLACK];
    specify_solid_image(0, gl::RGBA8, 1, RED);
    draw_level(0);
    let passes = measure_counter(Counter::RenderPasses, || {
        for (column, color) in (0..).zip(colors) {
            specify_solid_image(0, gl::RGBA8, 1, color);
            // SAFETY: the commands take no pointer.
            unsafe {
                gl::BindTexture(gl::TEXTURE_2D, 0);
                gl::BindTexture(gl::TEXTURE_2D, name);
                gl::Viewport(column, 0, 1, 1);
            }
            draw_square();
        }
    });
    assert_eq!(passes, 0);
    assert_eq!(read_pixels(0, 0, 4, 1), colors);
    assert_eq!(
        read_level(0, gl::RGBA, gl::UNSIGNED_BYTE),
        BLACK,
        "the texture itself has the last contents"
    );
}
