//! `ARB_sample_locations`, which lavapipe has from Mesa 26 on.

use super::{clear_to_color, create_target, has_extension, resolve_to_pbuffer};
use crate::harness::*;

const GRID_WIDTH: u32 = 0x933E;
const TABLE_SIZE: u32 = 0x9340;
const PROGRAMMABLE_LOCATION: u32 = 0x9341;
const USES_LOCATIONS: u32 = 0x9342;
const FLIP_Y: u32 = 0x8BBB;

/// Three samples are in the lower half of the pixel. The standard locations have two there.
const LOCATIONS: [[f32; 2]; 4] = [[0.125, 0.125], [0.5, 0.25], [0.875, 0.375], [0.25, 0.75]];

fn set_parameter(pname: u32, value: bool) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::FramebufferParameteri(gl::DRAW_FRAMEBUFFER, pname, value.into()) };
}

fn set_locations(start: u32, locations: &[[f32; 2]]) {
    let count = locations.len() as i32;
    // SAFETY: this is the command's signature, and the locations are passed with their count.
    unsafe {
        call!(glFramebufferSampleLocationsfvARB(gl::DRAW_FRAMEBUFFER => u32, start => u32, count => i32, locations.as_ptr() => *const [f32; 2]));
    }
}

/// Binds a framebuffer with [`LOCATIONS`]. Without the extension, checks that its parameter is rejected instead.
fn try_create_programmed_target() -> bool {
    create_target(SIZE, 4);
    set_parameter(USES_LOCATIONS, true);
    if !has_extension("GL_ARB_sample_locations") {
        expect_error(gl::INVALID_ENUM);
        return false;
    }
    set_locations(0, &LOCATIONS);
    true
}

/// Draws the lower half of the first row of pixels.
fn draw_half_row() {
    let top = 1.0 / SIZE as f32 - 1.0;
    create_vertex_array(&[[-1.0, -1.0], [1.0, -1.0], [-1.0, top], [1.0, top]]);
    // SAFETY: the vertex array has four vertices, in a buffer.
    unsafe { gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4) };
}

#[test]
fn coverage_follows_locations_of_framebuffer() {
    let _gl = create_test_context(Api::Core(4, 6));
    if !try_create_programmed_target() {
        return;
    }
    link_fragment(b"#version 450\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }")
        .unwrap();
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Enable(gl::DEPTH_TEST);
        gl::DepthFunc(gl::ALWAYS);
    }
    assert_eq!(count_samples(draw_half_row), 3 * SIZE);
    set_locations(1, &[[0.5, 0.875]]);
    assert_eq!(count_samples(draw_half_row), 2 * SIZE);
    set_locations(2, &[[0.5, 1.0]]);
    assert_eq!(count_samples(draw_half_row), SIZE);
    set_parameter(USES_LOCATIONS, false);
    assert_eq!(count_samples(draw_half_row), 2 * SIZE);
    set_parameter(USES_LOCATIONS, true);
    set_parameter(FLIP_Y, true);
    clear_to_color([0.0, 0.0, 0.0, 1.0]);
    draw_half_row();
    // SAFETY: this is the command's signature.
    unsafe { call!(glEvaluateDepthValuesARB()) };
    resolve_to_pbuffer();
    expect_rectangle([0, 0, SIZE, 1], [0, 64, 0, 255]);
}

#[test]
fn interpolation_at_sample_follows_locations() {
    let _gl = create_test_context(Api::Core(4, 6));
    if !try_create_programmed_target() {
        return;
    }
    create_program(
        "#version 450
        in vec4 position; out vec2 window;
        void main() { gl_Position = position; window = position.xy * 32 + 32; }",
        "#version 450
        in vec2 window; out vec4 color;
        void main() { color = fract(vec4(interpolateAtSample(window, 0), interpolateAtSample(window, 3))); }",
    );
    for is_flipped in [false, true] {
        set_parameter(FLIP_Y, is_flipped);
        draw_square();
        resolve_to_pbuffer();
        expect_color([32, 32, 64, 191]);
    }
}

#[test]
fn queries_report_table_and_reject_indices_beyond_it() {
    let _gl = create_test_context(Api::Core(4, 6));
    if !try_create_programmed_target() {
        return;
    }
    let get_location = |index| {
        let mut location = [0.0; 2];
        // SAFETY: the query writes two values.
        unsafe { gl::GetMultisamplefv(PROGRAMMABLE_LOCATION, index, location.as_mut_ptr()) };
        location
    };
    let table_size = get_integer(TABLE_SIZE) as u32;
    assert_eq!(get_location(3), LOCATIONS[3]);
    assert_eq!(get_location(table_size - 1), [0.5; 2]);
    assert!(get_integer(GRID_WIDTH) >= 1);
    expect_error(gl::NO_ERROR);
    get_location(table_size);
    expect_error(gl::INVALID_VALUE);
    set_locations(table_size - 3, &LOCATIONS);
    expect_error(gl::INVALID_VALUE);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers)) };
    assert_eq!(get_integer(GRID_WIDTH), 0);
}
