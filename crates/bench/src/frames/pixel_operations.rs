//! Programs that draw with bitmaps and pixel rectangles.

use super::support::*;

const SIZE: [i32; 2] = [512, 512];
/// The width and height of a depth or stencil rectangle.
const RECTANGLE_SIZE: i32 = 256;

/// Creates the display lists of 128 glyphs of 8×13 pixels, and sets the list base to the first.
pub fn create_bitmap_font() {
    // SAFETY: each bitmap has 13 rows of one byte.
    unsafe {
        let base = gl::GenLists(128);
        gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
        for glyph in 0..128 {
            let rows: [u8; 13] = std::array::from_fn(|row| hash_index(glyph, row) as u8);
            gl::NewList(base + glyph as u32, gl::COMPILE);
            gl::Bitmap(8, 13, 0.0, 0.0, 9.0, 0.0, rows.as_ptr());
            gl::EndList();
        }
        gl::PixelStorei(gl::UNPACK_ALIGNMENT, 4);
        gl::ListBase(base);
    }
}

/// Draws `text` with [`create_bitmap_font`] at the raster position.
pub fn draw_bitmap_text(text: &[u8]) {
    // SAFETY: the text is passed with its length.
    unsafe { gl::CallLists(text.len() as i32, gl::UNSIGNED_BYTE, text.as_ptr().cast()) };
}

pub fn create_bitmap_text_scene(scale: usize) -> Scene {
    const STRING_COUNT: usize = 64;
    const LENGTH: usize = 24;
    let target = Target::new(SIZE);
    load_matrices(target.get_pixel_projection(), Mat4::IDENTITY);
    create_bitmap_font();
    let text: Vec<u8> = (0..256)
        .map(|index| hash_index(index, 0) as u8 % 128)
        .collect();
    // SAFETY: the pointer is to one color.
    let scene = target.create_scene(move |frame| unsafe {
        target.bind_and_clear();
        for string in 0..STRING_COUNT * scale {
            let origin = Rectangle::from_cell(string % STRING_COUNT, 2, vec2(256.0, 16.0)).origin;
            gl::Color4ubv(get_color(string + frame).as_ptr());
            gl::RasterPos2f(origin.x + 4.25, origin.y + 1.25);
            draw_bitmap_text(&text[(string + frame) % 128..][..LENGTH]);
        }
    });
    scene.with_operations(STRING_COUNT * LENGTH)
}

/// Returns a ramp from 0 to 1 whose offset depends on `frame`.
fn generate_depths(frame: usize) -> Vec<f32> {
    let size = RECTANGLE_SIZE as usize;
    (0..size * size)
        .map(|index| ((index % size + index / size + 40 * frame) % size) as f32 / size as f32)
        .collect()
}

/// Draws depth values at `x` and `y`, with color writes masked.
fn draw_depths(x: i32, y: i32, depths: &[f32]) {
    assert_eq!(depths.len(), RECTANGLE_SIZE.pow(2) as usize);
    // SAFETY: `depths` holds the whole rectangle.
    unsafe {
        gl::WindowPos2i(x, y);
        gl::DrawPixels(
            RECTANGLE_SIZE,
            RECTANGLE_SIZE,
            gl::DEPTH_COMPONENT,
            gl::FLOAT,
            depths.as_ptr().cast(),
        );
    }
}

/// Creates a scene in which `write_pixels` writes depth and stencil values, and a quad that is
/// tested against them shows the result.
fn create_depth_stencil_scene(
    target: Target,
    scale: usize,
    write_pixels: impl Fn(usize) + 'static,
) -> Scene {
    set_enabled(gl::DEPTH_TEST, true);
    // SAFETY: the commands take no pointer.
    target.create_scene(move |frame| unsafe {
        target.bind();
        gl::Clear(gl::COLOR_BUFFER_BIT);
        set_color_writes(false);
        gl::DepthFunc(gl::ALWAYS);
        gl::DepthMask(gl::TRUE);
        for _ in 0..scale {
            write_pixels(frame);
        }
        set_color_writes(true);
        gl::DepthFunc(gl::LESS);
        gl::DepthMask(gl::FALSE);
        gl::Enable(gl::STENCIL_TEST);
        gl::StencilFunc(gl::EQUAL, 0, 32);
        gl::Color4ubv(get_color(frame + 40).as_ptr());
        gl::Begin(gl::QUADS);
        for corner in Rectangle::new(Vec2::NEG_ONE, Vec2::splat(2.0)).get_corners() {
            gl::Vertex3f(corner.x, corner.y, 0.003);
        }
        gl::End();
        gl::Disable(gl::STENCIL_TEST);
    })
}

pub fn create_draw_depth_stencil_scene(scale: usize) -> Scene {
    let target = Target::new(SIZE);
    target.bind_and_clear();
    let depths = precompute_frames(generate_depths);
    let stencils = precompute_frames(|frame| {
        Vec::from_iter(depths[frame].iter().map(|depth| (depth * 256.0) as u8))
    });
    create_depth_stencil_scene(target, scale, move |frame| {
        draw_depths(0, 0, &depths[frame]);
        let pointer = stencils[frame].as_ptr().cast();
        // SAFETY: the stencil values cover the whole rectangle.
        unsafe {
            gl::WindowPos2i(RECTANGLE_SIZE, RECTANGLE_SIZE);
            gl::DrawPixels(
                RECTANGLE_SIZE,
                RECTANGLE_SIZE,
                gl::STENCIL_INDEX,
                gl::UNSIGNED_BYTE,
                pointer,
            );
        }
    })
}

pub fn create_copy_depth_scene(scale: usize) -> Scene {
    let target = Target::new(SIZE);
    target.bind_and_clear();
    set_enabled(gl::DEPTH_TEST, true);
    draw_depths(0, 0, &generate_depths(0));
    // SAFETY: the commands take no pointer.
    create_depth_stencil_scene(target, scale, |frame| unsafe {
        gl::WindowPos2i(RECTANGLE_SIZE, RECTANGLE_SIZE);
        gl::CopyPixels(
            frame as i32 % 4 * 32,
            0,
            RECTANGLE_SIZE,
            RECTANGLE_SIZE,
            gl::DEPTH,
        );
    })
}
