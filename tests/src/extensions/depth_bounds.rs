//! `EXT_depth_bounds_test`, which lavapipe has from Mesa 26 on.

use super::has_extension;
use crate::harness::*;

const DEPTH_BOUNDS_TEST: u32 = 0x8890;
const DEPTH_BOUNDS: u32 = 0x8891;

fn set_bounds(min: f64, max: f64) {
    // SAFETY: this is the command's signature.
    unsafe { call!(glDepthBoundsEXT(min => f64, max => f64)) };
}

/// Enables the test. Without the extension, checks that it is rejected instead.
fn try_enable_test() -> bool {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Enable(DEPTH_BOUNDS_TEST) };
    let is_supported = has_extension("GL_EXT_depth_bounds_test");
    expect_error(if is_supported {
        gl::NO_ERROR
    } else {
        gl::INVALID_ENUM
    });
    is_supported
}

#[test]
fn test_compares_stored_depth_of_draws_only() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    if !try_enable_test() {
        return;
    }
    set_bounds(0.4, 0.6);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Clear(gl::DEPTH_BUFFER_BIT);
        gl::Enable(gl::SCISSOR_TEST);
        for (row, depth) in [(0, 0.25), (1, 0.5), (2, 0.5)] {
            gl::Scissor(0, row, SIZE as i32, 1);
            gl::ClearDepth(depth);
            gl::Clear(gl::DEPTH_BUFFER_BIT);
        }
        gl::Disable(gl::SCISSOR_TEST);
        assert_eq!(count_samples(draw_square), 2 * SIZE);
        gl::PushAttrib(gl::DEPTH_BUFFER_BIT);
        set_bounds(-1.0, 0.6);
        assert_eq!(count_samples(draw_square), 3 * SIZE);
        gl::Disable(DEPTH_BOUNDS_TEST);
        assert_eq!(count_samples(draw_square), SIZE * SIZE);
        gl::PopAttrib();
        assert_eq!(count_samples(draw_square), 2 * SIZE);

        // A masked clear is an internal draw.
        gl::ColorMask(0, 1, 1, 1);
        super::clear_to_color([0.0, 1.0, 0.0, 1.0]);
        gl::ColorMask(1, 0, 0, 0);
        super::clear_to_color([0.0; 4]);
    }
    expect_color(GREEN);
    create_framebuffer(create_solid_texture(SIZE, RED));
    assert_eq!(count_samples(draw_square), SIZE * SIZE);
}

#[test]
fn bounds_are_clamped_and_must_be_ordered() {
    let _gl = create_test_context(Api::Core(4, 6));
    if !try_enable_test() {
        return;
    }
    set_bounds(0.25, 3.0);
    set_bounds(0.75, 0.5);
    expect_error(gl::INVALID_VALUE);
    let mut bounds = [0.0; 2];
    // SAFETY: the query writes two values.
    unsafe { gl::GetDoublev(DEPTH_BOUNDS, bounds.as_mut_ptr()) };
    assert_eq!(bounds, [0.25, 1.0]);
}
