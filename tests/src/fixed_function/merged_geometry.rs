//! Compatibility-profile geometry that merges into few draws, and keeps its values.

mod cached_geometry;
mod primitives;
mod state_changes;

use crate::harness::*;
use crate::immediate::{LEFT, RIGHT, compile_list, draw_half_viewport, set_color};

/// Draws column `x` of the viewport, which is one pixel wide.
fn draw_column(x: u32) {
    let [left, right] = [x, x + 1].map(|x| 2.0 * x as f32 / SIZE as f32 - 1.0);
    // SAFETY: the command takes no pointer.
    unsafe { gl::Rectf(left, -1.0, right, 1.0) };
}

#[track_caller]
fn expect_columns(get_color: impl Fn(u32) -> [u8; 4]) {
    for x in 0..SIZE {
        expect_rectangle([x, 0, 1, SIZE], get_color(x));
    }
}

/// Returns the positions and colors of six vertices for `mode`, in one of six columns of the viewport.
fn get_colored_hexagon(mode: u32, column: u8) -> [([f32; 2], [u8; 4]); 6] {
    const CORNERS: [[f32; 2]; 6] = [
        [4.3, 2.3],
        [8.6, 20.3],
        [8.6, 40.3],
        [4.3, 60.3],
        [0.7, 40.3],
        [0.7, 20.3],
    ];
    let order: [u8; 6] = match mode {
        gl::TRIANGLE_STRIP | gl::QUAD_STRIP => [0, 1, 5, 2, 4, 3],
        _ => [0, 1, 2, 3, 4, 5],
    };
    order.map(|corner| {
        let [x, y] = CORNERS[usize::from(corner)];
        let position = [x + 10.0 * f32::from(column), y].map(|value| value / 32.0 - 1.0);
        (position, [40 * corner, 255 - 40 * corner, 40 * column, 255])
    })
}

/// Returns the pixels that `draw` renders over a cleared framebuffer, which must not be empty.
#[track_caller]
fn render_image(draw: impl FnOnce()) -> Vec<[u8; 4]> {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
    draw();
    let pixels = read_pixels(0, 0, SIZE, SIZE);
    assert!(
        pixels.iter().any(|pixel| pixel[3] != 0),
        "nothing was drawn"
    );
    pixels
}
