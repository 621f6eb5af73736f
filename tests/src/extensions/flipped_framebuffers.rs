//! `MESA_framebuffer_flip_y`: commands give the same window contents, and the texture has its rows reversed.

use super::{clear_to_color, create_target, resolve_to_pbuffer};
use crate::harness::*;

const FLIP_Y: u32 = 0x8BBB;
/// Not a multiple of the stipple pattern's height.
const HEIGHT: u32 = 45;

fn set_flipped(is_flipped: bool) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::FramebufferParameteri(gl::FRAMEBUFFER, FLIP_Y, is_flipped.into()) };
}

fn read_texture(texture: u32) -> Vec<[u8; 4]> {
    let mut texels = vec![[0u8; 4]; (SIZE * HEIGHT) as usize];
    let size = size_of_val(&texels[..]) as i32;
    // SAFETY: `texels` is passed with its size.
    unsafe {
        gl::GetTextureImage(
            texture,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            size,
            texels.as_mut_ptr().cast(),
        )
    };
    texels
}

/// Runs `draw` on a plain and on a flipped framebuffer. The result must not be vertically symmetric.
#[track_caller]
fn expect_same_window_contents(draw: impl Fn()) {
    let render = |is_flipped| {
        let texture = create_target(HEIGHT, 0);
        set_flipped(is_flipped);
        clear_to_color([0.0; 4]);
        draw();
        (read_pixels(0, 0, SIZE, HEIGHT), read_texture(texture))
    };
    let (expected, _) = render(false);
    let (window, texels) = render(true);
    let reversed = Vec::from_iter(texels.chunks(SIZE as usize).rev().flatten().copied());
    let find_mismatch = |actual: &[[u8; 4]]| {
        let mut pairs = actual.iter().zip(&expected);
        pairs.position(|(actual, expected)| {
            (0..4).any(|channel| actual[channel].abs_diff(expected[channel]) > 1)
        })
    };
    assert_eq!(find_mismatch(&window), None, "glReadPixels");
    assert_eq!(find_mismatch(&reversed), None, "the texture");
    assert_ne!(find_mismatch(&texels), None, "the image is symmetric");
}

fn draw_in_viewport() {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Viewport(4, 3, 32, 16);
        draw_square();
    }
}

#[test]
fn clears_blits_and_pixel_rectangles_use_window_coordinates() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let image = Vec::from_iter((0..64u8).map(|index| [index * 4, 255 - index, 0, 255]));
    // SAFETY: `image` has 8 by 8 pixels.
    expect_same_window_contents(|| unsafe {
        gl::Enable(gl::SCISSOR_TEST);
        gl::Scissor(2, -5, 9, 12);
        clear_to_color([1.0, 0.0, 0.0, 1.0]);
        gl::Scissor(4, 4, 9, i32::MAX);
        gl::ColorMask(0, 0, 1, 0);
        clear_to_color([1.0; 4]);
        gl::ColorMask(1, 1, 1, 1);
        gl::Scissor(0, 0, 64, 30);
        gl::WindowPos2i(20, 3);
        gl::DrawPixels(8, 8, gl::RGBA, gl::UNSIGNED_BYTE, image.as_ptr().cast());
        gl::BlitFramebuffer(
            20,
            3,
            28,
            11,
            30,
            20,
            46,
            36,
            gl::COLOR_BUFFER_BIT,
            gl::NEAREST,
        );
        gl::WindowPos2i(22, 6);
        gl::CopyPixels(20, 3, 8, 8, gl::COLOR);
        gl::Disable(gl::SCISSOR_TEST);
    });

    let window = read_pixels(0, 0, SIZE, HEIGHT);
    let copy = create_solid_texture(1, RED);
    // SAFETY: the command takes no pointer.
    unsafe {
        gl::CopyTexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGBA8,
            0,
            0,
            SIZE as i32,
            HEIGHT as i32,
            0,
        )
    };
    assert!(read_texture(copy) == window);
    resolve_to_pbuffer();
    assert!(read_pixels(0, 0, SIZE, HEIGHT) == window);
}

#[test]
fn fragment_inputs_and_culling_use_window_coordinates() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let vertex = "#version 450
        in vec4 position; out float height;
        void main() { gl_Position = position; height = position.y; }";
    for layout in [
        "",
        "layout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord;",
    ] {
        create_program(
            vertex,
            &format!(
                "#version 450
                {layout}
                in float height; out vec4 color;
                void main() {{
                    float step = interpolateAtOffset(height, vec2(0, 0.25)) - height;
                    color = vec4(gl_FragCoord.y / 50, 0.5 + 2 * dFdy(height), 0.5 + 8 * step, gl_FrontFacing);
                }}"
            ),
        );
        // SAFETY: the commands take no pointer.
        expect_same_window_contents(|| unsafe {
            gl::Enable(gl::CULL_FACE);
            draw_in_viewport();
        });
    }
}

#[test]
fn polygon_stipple_and_point_sprites_use_window_coordinates() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let pattern: [u32; 32] = std::array::from_fn(|row| 0x0103_070f << (row % 5));
    // SAFETY: the pattern has 32 by 32 bits.
    unsafe {
        gl::PolygonStipple(pattern.as_ptr().cast());
        gl::Enable(gl::POLYGON_STIPPLE);
    }
    expect_same_window_contents(draw_in_viewport);

    link_fragment(
        b"#version 450\nout vec4 color; void main() { color = vec4(gl_PointCoord, 0, 1); }",
    )
    .unwrap();
    create_vertex_array(&[[0.0, 0.0]]);
    // SAFETY: the vertex array has one vertex.
    expect_same_window_contents(|| unsafe {
        gl::Viewport(0, 0, 32, 32);
        gl::Enable(gl::POINT_SPRITE);
        gl::PointSize(16.0);
        gl::DrawArrays(gl::POINTS, 0, 1);
    });
}

#[test]
fn sample_positions_use_window_coordinates() {
    let _gl = create_test_context(Api::Core(4, 6));
    create_target(SIZE, 4);
    set_flipped(true);
    let program = create_program(
        "#version 450
        in vec4 position; sample out vec2 window;
        void main() { gl_Position = position; window = position.xy * 32 + 32; }",
        "#version 450
        sample in vec2 window; uniform vec2 positions[4]; out vec4 color;
        void main() {
            float error = distance(fract(window), gl_SamplePosition) + distance(positions[gl_SampleID], gl_SamplePosition);
            color = vec4(0, error < 0.01, 0, 1);
        }",
    );
    let mut positions = [[0.0f32; 2]; 4];
    // SAFETY: each query writes two values, and the uniform has four elements.
    unsafe {
        for (index, position) in (0..).zip(&mut positions) {
            gl::GetMultisamplefv(gl::SAMPLE_POSITION, index, position.as_mut_ptr());
        }
        gl::Uniform2fv(
            get_uniform_location(program, "positions"),
            4,
            positions.as_ptr().cast(),
        );
    }
    draw_square();
    resolve_to_pbuffer();
    expect_color(GREEN);
}

#[test]
fn es_commands_set_parameter_of_framebuffer_objects_only() {
    let _gl = create_test_context(Api::Es(3, 0));
    // SAFETY: these are the commands' signatures, and the query writes one value.
    let set_and_get = || unsafe {
        let mut value = 0;
        call!(glFramebufferParameteriMESA(gl::FRAMEBUFFER => u32, FLIP_Y => u32, 7 => i32));
        call!(glGetFramebufferParameterivMESA(gl::FRAMEBUFFER => u32, FLIP_Y => u32, &mut value => *mut i32));
        value
    };
    assert_eq!(set_and_get(), 0);
    expect_error(gl::INVALID_OPERATION);
    create_framebuffer(create_solid_texture(SIZE, RED));
    assert_eq!(set_and_get(), 1);
}
