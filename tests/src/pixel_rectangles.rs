//! The raster position, bitmaps and pixel rectangles: their values, and the number of draws that they take.

use crate::harness::*;

const CLEAR: [u8; 4] = [0; 4];
const GLYPH: [u8; 13] = [
    0x81, 0x42, 0x24, 0x18, 0xff, 0x00, 0x0f, 0xf0, 0x55, 0xaa, 0x01, 0x80, 0x3c,
];

fn clear_framebuffer() {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT) };
}

#[track_caller]
fn expect_image<T: PartialEq + std::fmt::Debug>(
    pixels: &[T],
    get_expected: impl Fn(usize, usize) -> T,
) {
    expect_error(gl::NO_ERROR);
    for (index, actual) in pixels.iter().enumerate() {
        let [x, y] = [index % SIZE as usize, index / SIZE as usize];
        assert_eq!(*actual, get_expected(x, y), "pixel ({x}, {y})");
    }
}

#[track_caller]
fn expect_colors(get_expected: impl Fn(usize, usize) -> [u8; 4]) {
    expect_image(&read_pixels(0, 0, SIZE, SIZE), get_expected);
}

/// Returns the depth or stencil buffer, with one byte for each pixel.
fn read_bytes(format: u32) -> Vec<u8> {
    let mut bytes = vec![0; (SIZE * SIZE) as usize];
    let size = SIZE as i32;
    // SAFETY: `bytes` has one byte for each pixel.
    unsafe {
        let pointer = bytes.as_mut_ptr().cast();
        gl::ReadPixels(0, 0, size, size, format, gl::UNSIGNED_BYTE, pointer);
    }
    bytes
}

/// Draws [`GLYPH`] with the commands that GLUT uses.
fn draw_glyph() {
    // SAFETY: the bitmap has one byte for each row.
    unsafe {
        gl::PushClientAttrib(gl::CLIENT_PIXEL_STORE_BIT);
        get_integer(gl::UNPACK_ALIGNMENT);
        gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
        gl::Bitmap(8, 13, 0.0, 0.0, 8.0, 0.0, GLYPH.as_ptr());
        gl::PopClientAttrib();
    }
}

/// Returns true if the pixel is set when [`GLYPH`] is repeated every 8 columns and 16 rows.
fn is_glyph_pixel(x: usize, y: usize) -> bool {
    GLYPH.get(y % 16).is_some_and(|row| row << (x % 8) >= 0x80)
}

#[test]
fn consecutive_strings_are_one_draw() {
    let _context = create_test_context(Api::Compatibility(2, 1));
    let draw_direct = || (0..8).for_each(|_| draw_glyph());
    // SAFETY: the string has the given length.
    let draw_from_lists = || unsafe {
        gl::ListBase(100);
        gl::CallLists(8, gl::UNSIGNED_BYTE, [5u8; 8].as_ptr().cast());
    };
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::NewList(105, gl::COMPILE);
        draw_glyph();
        gl::EndList();
    }
    let colors = [RED, GREEN, GREEN, RED];
    let draw_strings: [&dyn Fn(); 2] = [&draw_direct, &draw_from_lists];
    for draw_string in draw_strings {
        clear_framebuffer();
        // SAFETY: each color has four components.
        let draw_count = measure_counter(Counter::Draws, || unsafe {
            for (row, color) in (0..).zip(colors) {
                gl::Color4ubv(color.as_ptr());
                if row % 2 == 0 {
                    gl::WindowPos2i(0, 16 * row);
                } else {
                    gl::RasterPos3f(-1.0, row as f32 / 2.0 - 1.0, 0.25);
                }
                draw_string();
            }
            gl::Flush();
        });
        assert_eq!(draw_count, 1);
        expect_colors(|x, y| {
            if is_glyph_pixel(x, y) {
                colors[y / 16]
            } else {
                CLEAR
            }
        });
    }
}

#[test]
fn bitmap_follows_the_unpack_state_with_any_fragment_stage() {
    const ROW_STRIDE: usize = 8;
    let _context = create_test_context(Api::Compatibility(2, 1));
    let fragment = "void main() { gl_FragColor = gl_Color; }";
    let program = link_program(&[(gl::FRAGMENT_SHADER, fragment)]).unwrap();
    let bytes: Vec<_> = (0..400u32).map(|index| (index * 167 / 3) as u8).collect();
    for (program, is_lsb_first) in [(0, false), (0, true), (program, false)] {
        clear_framebuffer();
        // SAFETY: `bytes` has more rows than are skipped and read.
        unsafe {
            gl::UseProgram(program);
            gl::PixelStorei(gl::UNPACK_LSB_FIRST, is_lsb_first.into());
            gl::PixelStorei(gl::UNPACK_ROW_LENGTH, 50);
            gl::PixelStorei(gl::UNPACK_SKIP_PIXELS, 11);
            gl::PixelStorei(gl::UNPACK_SKIP_ROWS, 2);
            gl::WindowPos2i(5, 1);
            gl::Bitmap(27, 37, 2.0, 4.0, 0.0, 0.0, bytes.as_ptr());
        }
        expect_colors(|x, y| {
            if !(3..30).contains(&x) || y >= 34 {
                return CLEAR;
            }
            let bit = x - 3 + 11;
            let shift = if is_lsb_first { bit % 8 } else { 7 - bit % 8 };
            [255 * (bytes[(y + 3 + 2) * ROW_STRIDE + bit / 8] >> shift & 1); 4]
        });
    }
}

#[test]
fn bitmaps_keep_their_order_and_their_raster_state() {
    let _context = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the arrays have the sizes that the commands read.
    unsafe {
        // A rectangle covers the first glyph, and is covered by the second.
        gl::Color4ubv(RED.as_ptr());
        gl::WindowPos2i(0, 0);
        draw_glyph();
        gl::Color4ubv(GREEN.as_ptr());
        gl::Rectf(-1.0, -1.0, 1.0, 1.0);
        draw_glyph();

        // Each glyph has its own texture coordinates.
        let texels = [[0, 0, 255, 255], RED];
        gl::TexParameteri(gl::TEXTURE_1D, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
        let pointer = texels.as_ptr().cast();
        gl::TexImage1D(
            gl::TEXTURE_1D,
            0,
            4,
            2,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            pointer,
        );
        gl::Enable(gl::TEXTURE_1D);
        gl::Color3f(1.0, 1.0, 1.0);
        for (x, s) in [(16, 0.25), (24, 0.75)] {
            gl::TexCoord1f(s);
            gl::WindowPos2i(x, 0);
            draw_glyph();
        }
        gl::Disable(gl::TEXTURE_1D);

        // Each glyph has its own fog distance. The last is clipped, and is not drawn.
        gl::Enable(gl::FOG);
        gl::Fogi(gl::FOG_MODE, gl::LINEAR as i32);
        gl::Fogf(gl::FOG_END, 0.5);
        for (x, z) in [(0.0, 0.0), (0.25, -0.75), (0.5, 2.0)] {
            gl::RasterPos3f(x, -1.0, z);
            draw_glyph();
        }
    }
    let colors = [GREEN, RED, [0, 0, 255, 255], RED, [255; 4], [0, 0, 0, 255]];
    expect_colors(|x, y| match colors.get(x / 8) {
        Some(&color) if y < 16 && is_glyph_pixel(x, y) => color,
        _ => GREEN,
    });
}

/// The value at a pixel of an image in which no two neighbors are equal.
fn get_pattern(x: usize, y: usize) -> u8 {
    (x * 7 + y * 29) as u8
}

/// Draws 16 by 16 pixels of [`get_pattern`] at the origin.
fn draw_pattern(format: u32) {
    let bytes: [u8; 256] = std::array::from_fn(|index| get_pattern(index % 16, index / 16));
    // SAFETY: `bytes` has one byte for each pixel.
    unsafe {
        gl::WindowPos2i(0, 0);
        gl::DrawPixels(16, 16, format, gl::UNSIGNED_BYTE, bytes.as_ptr().cast());
    }
}

#[test]
fn depth_rectangles_are_tested_and_shaded_without_a_read_back() {
    let _context = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the color has four components, and the texture has one texel.
    unsafe {
        gl::ClearDepth(200.0 / 255.0 - 1e-4);
        clear_framebuffer();
        gl::Enable(gl::DEPTH_TEST);
        gl::Enable(gl::TEXTURE_1D);
        let pointer = GREEN.as_ptr().cast();
        gl::TexImage1D(
            gl::TEXTURE_1D,
            0,
            4,
            1,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            pointer,
        );
    }
    // SAFETY: the commands take no pointers.
    let submit_count = measure_counter(Counter::Submits, || unsafe {
        draw_pattern(gl::DEPTH_COMPONENT);
        gl::WindowPos2i(32, 32);
        gl::PixelZoom(2.0, 2.0);
        gl::CopyPixels(0, 0, 16, 16, gl::DEPTH);
    });
    assert_eq!(submit_count, 0);
    let get_depth = |x, y| match (x, y) {
        (..16, ..16) => get_pattern(x, y).min(200),
        (32.., 32..) => get_pattern(x / 2 - 16, y / 2 - 16).min(200),
        _ => 200,
    };
    expect_image(&read_bytes(gl::DEPTH_COMPONENT), get_depth);
    expect_colors(|x, y| if get_depth(x, y) < 200 { GREEN } else { CLEAR });
}

#[test]
fn stencil_rectangles_apply_only_the_write_mask() {
    const WITHOUT_EXPORT: Settings = &[("VITRIOL_DISABLE", "VK_EXT_shader_stencil_export")];
    run_in_subprocess(&[&[], WITHOUT_EXPORT], || {
        let _context = Context::new(Api::Compatibility(2, 1), SIZE, None).unwrap();
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::ClearStencil(0x5a);
            clear_framebuffer();
            gl::Enable(gl::STENCIL_TEST);
            gl::StencilFunc(gl::NEVER, 0, 0);
            draw_pattern(gl::STENCIL_INDEX);
            gl::StencilMask(0x3c);
            gl::WindowPos2i(64, 32);
            gl::PixelZoom(-2.0, 2.0);
            gl::CopyPixels(0, 0, 16, 16, gl::STENCIL);
        }
        expect_image(&read_bytes(gl::STENCIL_INDEX), |x, y| match (x, y) {
            (..16, ..16) => get_pattern(x, y),
            (32.., 32..) => get_pattern(31 - x / 2, y / 2 - 16) & 0x3c | 0x5a & !0x3c,
            _ => 0x5a,
        });
        expect_color(CLEAR);
    });
}

#[test]
fn color_rectangles_of_one_size_keep_their_own_pixels() {
    let _context = create_test_context(Api::Compatibility(2, 1));
    let get_color = |frame: usize, column: usize| [frame as u8 * 50, column as u8 * 30, 0, 255];
    for frame in 0..3 {
        for column in 0..8 {
            let pixels = [get_color(frame, column); 4 * 32];
            // SAFETY: `pixels` has the given size.
            unsafe {
                gl::WindowPos2i(8 * column as i32, 0);
                gl::PixelZoom(2.0, 2.0);
                gl::DrawPixels(4, 32, gl::RGBA, gl::UNSIGNED_BYTE, pixels.as_ptr().cast());
            }
        }
        expect_colors(|x, _| get_color(frame, x / 8));
    }
}

/// Returns the raster position, colors, texture coordinates and distance after `glRasterPos`.
fn compute_raster_state() -> Vec<f32> {
    let names = [
        gl::CURRENT_RASTER_POSITION,
        gl::CURRENT_RASTER_COLOR,
        gl::CURRENT_RASTER_SECONDARY_COLOR,
        gl::CURRENT_RASTER_TEXTURE_COORDS,
        gl::CURRENT_RASTER_DISTANCE,
    ];
    let mut state = [[0.0; 4]; 5];
    // SAFETY: no raster state has more than four values.
    unsafe {
        gl::RasterPos3f(0.3, -0.2, -0.4);
        for (name, values) in names.into_iter().zip(&mut state) {
            gl::GetFloatv(name, values.as_mut_ptr());
        }
    }
    state.concat()
}

#[test]
fn raster_position_equals_the_outputs_of_the_generated_vertex_stage() {
    let _context = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: each array has the size of its parameter.
    let changes: [&dyn Fn(); 11] = unsafe {
        [
            &|| {
                gl::Rotatef(20.0, 1.0, 2.0, 3.0);
                gl::Scalef(0.8, 0.9, 0.7);
                gl::Color4f(0.3, 0.4, 0.5, 0.6);
                gl::Normal3f(0.2, 0.1, 0.6);
                gl::TexCoord2f(0.5, 0.25);
                gl::MatrixMode(gl::TEXTURE);
                gl::Translatef(1.0, 2.0, 3.0);
            },
            &|| {
                gl::Enable(gl::LIGHTING);
                gl::Enable(gl::LIGHT0);
            },
            &|| {
                gl::Materialfv(gl::FRONT, gl::SPECULAR, [0.1, 0.2, 0.15, 1.0].as_ptr());
                gl::Materialf(gl::FRONT, gl::SHININESS, 3.0);
            },
            &|| gl::Enable(gl::COLOR_MATERIAL),
            &|| gl::Enable(gl::RESCALE_NORMAL),
            &|| gl::Enable(gl::NORMALIZE),
            &|| {
                gl::Lightfv(gl::LIGHT0, gl::POSITION, [1.0, 0.5, 4.0, 2.0].as_ptr());
                gl::Lightf(gl::LIGHT0, gl::QUADRATIC_ATTENUATION, 0.2);
            },
            &|| {
                gl::Lightf(gl::LIGHT0, gl::SPOT_CUTOFF, 60.0);
                gl::Lightf(gl::LIGHT0, gl::SPOT_EXPONENT, 8.0);
            },
            &|| gl::LightModeli(gl::LIGHT_MODEL_LOCAL_VIEWER, 1),
            &|| {
                let control = gl::SEPARATE_SPECULAR_COLOR as i32;
                gl::LightModeli(gl::LIGHT_MODEL_COLOR_CONTROL, control);
            },
            &|| gl::Lightf(gl::LIGHT0, gl::SPOT_CUTOFF, 1.0),
        ]
    };
    let mut previous = Vec::new();
    for (step, change_state) in changes.into_iter().enumerate() {
        change_state();
        let actual = compute_raster_state();
        // Texture generation on any unit makes the driver evaluate the generated stage.
        // SAFETY: the commands take no pointers.
        let expected = unsafe {
            gl::PushAttrib(gl::TEXTURE_BIT);
            gl::ActiveTexture(gl::TEXTURE1);
            gl::Enable(gl::TEXTURE_GEN_S);
            gl::ActiveTexture(gl::TEXTURE0);
            let expected = compute_raster_state();
            gl::PopAttrib();
            expected
        };
        let is_close = std::iter::zip(&actual, &expected).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(is_close, "step {step}: {actual:?} is not {expected:?}");
        assert_ne!(actual, previous, "step {step} has no effect");
        previous = actual;
    }
}
