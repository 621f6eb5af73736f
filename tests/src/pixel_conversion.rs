//! Pixel conversions on the GPU: they wait for nothing, and give the same bytes as the CPU's.

use std::ffi::c_void;
use std::ptr::{null, without_provenance_mut};

use crate::harness::*;

const HEIGHT: i32 = 5;
/// An odd width leaves padding and partial words at the end of rows.
const WIDTH: i32 = 37;
/// Holds an image of the largest pixels, with its row padding and the offset before it.
const BUFFER_BYTES: usize = 4096;
const OFFSET: usize = 20;

#[derive(Clone, Copy, Debug)]
struct PixelType {
    format: u32,
    type_: u32,
}

const fn create_type(format: u32, type_: u32) -> PixelType {
    PixelType { format, type_ }
}

const COLOR_FORMATS: [u32; 8] = [
    gl::RGBA8,
    gl::RGB8,
    gl::R8,
    gl::SRGB8_ALPHA8,
    gl::RGB10_A2,
    gl::RG16,
    gl::RGBA16F,
    gl::RGBA32F,
];
const COLOR_TYPES: [PixelType; 9] = [
    create_type(gl::RGB, gl::UNSIGNED_BYTE),
    create_type(gl::BGRA, gl::UNSIGNED_BYTE),
    create_type(gl::RED, gl::UNSIGNED_BYTE),
    create_type(gl::RGB, gl::UNSIGNED_SHORT_5_6_5),
    create_type(gl::BGRA, gl::UNSIGNED_INT_2_10_10_10_REV),
    create_type(gl::RGB, gl::UNSIGNED_SHORT),
    create_type(gl::RGB, gl::HALF_FLOAT),
    create_type(gl::RGB, gl::FLOAT),
    create_type(gl::RGBA, gl::FLOAT),
];

/// Without them, a software device leaves every conversion to the CPU.
fn has_gpu_defaults() -> bool {
    std::env::var("VITRIOL_DEFAULTS").as_deref() == Ok("gpu")
}

fn define_image(internal_format: u32, size: [i32; 2], pixel: PixelType, pixels: *const c_void) {
    let [width, height] = size;
    let PixelType { format, type_ } = pixel;
    // SAFETY: each caller passes a whole image, null, or an offset into the unpack buffer.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            internal_format as i32,
            width,
            height,
            0,
            format,
            type_,
            pixels,
        )
    };
}

/// Reads the bound texture into a copy of `initial`, at [`OFFSET`].
fn read_to_client_memory(pixel: PixelType, initial: &[u8]) -> Vec<u8> {
    let mut bytes = initial.to_vec();
    // SAFETY: `initial` holds the whole image after the offset.
    unsafe {
        gl::GetTexImage(
            gl::TEXTURE_2D,
            0,
            pixel.format,
            pixel.type_,
            bytes[OFFSET..].as_mut_ptr().cast(),
        )
    };
    bytes
}

/// Like [`read_to_client_memory`], through a pack buffer.
fn read_to_buffer(pixel: PixelType, initial: &[u8]) -> Vec<u8> {
    let mut bytes = initial.to_vec();
    let buffer = create_bound_buffer(gl::PIXEL_PACK_BUFFER, initial, gl::STREAM_READ);
    // SAFETY: the buffer holds the whole image after the offset, and `bytes` has its size.
    unsafe {
        let submit_count = measure_counter(Counter::Submits, || {
            gl::GetTexImage(
                gl::TEXTURE_2D,
                0,
                pixel.format,
                pixel.type_,
                without_provenance_mut(OFFSET),
            );
        });
        assert!(
            submit_count == 0 || !has_gpu_defaults(),
            "reading {pixel:?} waited for the GPU"
        );
        gl::GetBufferSubData(
            gl::PIXEL_PACK_BUFFER,
            0,
            bytes.len() as isize,
            bytes.as_mut_ptr().cast(),
        );
        gl::DeleteBuffers(1, &buffer);
    }
    bytes
}

/// Returns random bytes. Every other word is a float of a magnitude that normalized and half formats resolve.
fn create_pixels(random: &mut Random, length: usize) -> Vec<u8> {
    let mut bytes = random.create_bytes(length);
    for pair in bytes.chunks_exact_mut(8) {
        pair[3] = 0x33 + pair[3] % 13;
    }
    bytes
}

/// Transfers small images both ways, which the CPU converts in client memory and the GPU in a buffer.
fn compare_conversions(
    internal_format: u32,
    pixel: PixelType,
    exact: PixelType,
    random: &mut Random,
) {
    let pixels = create_pixels(random, BUFFER_BYTES);
    let label = format!("format {internal_format:#x}, {pixel:x?}");
    define_image(
        internal_format,
        [WIDTH, HEIGHT],
        pixel,
        pixels[OFFSET..].as_ptr().cast(),
    );
    let expected_texels = read_to_client_memory(exact, &pixels);

    // Redefines the image, so that stale texels cannot pass.
    define_image(internal_format, [1, 1], pixel, null());
    let buffer = create_bound_buffer(gl::PIXEL_UNPACK_BUFFER, &pixels, gl::STREAM_DRAW);
    define_image(
        internal_format,
        [WIDTH, HEIGHT],
        pixel,
        without_provenance_mut(OFFSET),
    );
    // SAFETY: the pointer is to one name.
    unsafe { gl::DeleteBuffers(1, &buffer) };
    assert!(
        read_to_client_memory(exact, &pixels) == expected_texels,
        "upload of {label}"
    );

    let texels = create_pixels(random, BUFFER_BYTES);
    define_image(
        internal_format,
        [WIDTH, HEIGHT],
        exact,
        texels.as_ptr().cast(),
    );
    assert!(
        read_to_buffer(pixel, &pixels) == read_to_client_memory(pixel, &pixels),
        "read-back of {label}"
    );
}

#[test]
fn pixel_buffer_conversions_equal_those_of_client_memory() {
    let _context = create_test_context(Api::Core(4, 5));
    let random = &mut Random::new(0);
    create_solid_texture(1, [0; 4]);
    for (index, internal_format) in COLOR_FORMATS.into_iter().enumerate() {
        for name in [gl::PACK_ALIGNMENT, gl::UNPACK_ALIGNMENT] {
            // SAFETY: the command takes no pointer.
            unsafe { gl::PixelStorei(name, 1 << (index % 4)) };
        }
        for pixel in COLOR_TYPES {
            compare_conversions(
                internal_format,
                pixel,
                create_type(gl::RGBA, gl::FLOAT),
                random,
            );
        }
    }
    let depth = create_type(gl::DEPTH_COMPONENT, gl::FLOAT);
    for internal_format in [gl::DEPTH_COMPONENT16, gl::DEPTH_COMPONENT24] {
        compare_conversions(internal_format, depth, depth, random);
    }
    let integer = create_type(gl::RGBA_INTEGER, gl::SHORT);
    compare_conversions(
        gl::RGBA16I,
        create_type(gl::BGR_INTEGER, gl::SHORT),
        integer,
        random,
    );
}

#[test]
fn repeated_large_conversions_of_client_memory_keep_their_results() {
    const SIZE: [i32; 2] = [131, 67];
    let _context = create_test_context(Api::Core(4, 5));
    let random = &mut Random::new(1);
    let rgb = create_type(gl::RGB, gl::UNSIGNED_BYTE);
    let row_bytes = SIZE[0] as usize * 3;
    let row_stride = row_bytes.next_multiple_of(4);
    create_solid_texture(1, [0; 4]);
    let mut barrier_counts = Vec::new();
    for _ in 0..16 {
        let pixels = random.create_bytes(OFFSET + row_stride * SIZE[1] as usize);
        let mut initial = pixels.clone();
        for row in initial[OFFSET..].chunks_mut(row_stride) {
            row[..row_bytes].fill(0);
        }
        barrier_counts.push(measure_counter(Counter::Barriers, || {
            define_image(gl::RGBA32F, SIZE, rgb, pixels[OFFSET..].as_ptr().cast());
            assert!(read_to_client_memory(rgb, &initial) == pixels);
        }));
    }
    // Only the GPU's conversions need barriers around their dispatches.
    if has_gpu_defaults() {
        assert!(barrier_counts[15] > barrier_counts[1], "{barrier_counts:?}");
    }
}

#[test]
fn large_read_back_arrives_in_bands() {
    const SIZE: [usize; 2] = [301, 331];
    const CORNER: [usize; 2] = [2, 3];
    let _context = create_test_context(Api::Core(4, 5));
    let [width, height] = [0, 1].map(|axis| SIZE[axis] + CORNER[axis]);
    let texels: Vec<f32> = (0..width * height * 4).map(|index| index as f32).collect();
    create_framebuffer(create_solid_texture(1, [0; 4]));
    let rgba = create_type(gl::RGBA, gl::FLOAT);
    define_image(
        gl::RGBA32F,
        [width as i32, height as i32],
        rgba,
        texels.as_ptr().cast(),
    );
    // The first type is a copy. The others are conversions, which the GPU takes over after some reads.
    let formats = [(gl::RGBA, 4)].into_iter().chain([(gl::RGB, 3); 7]);
    let barrier_counts: Vec<_> = formats
        .map(|(format, channel_count)| {
            let mut expected = vec![-1.0; width * SIZE[1] * channel_count];
            let mut pixels = expected.clone();
            for (y, row) in expected.chunks_mut(width * channel_count).enumerate() {
                let source = texels[((y + CORNER[1]) * width + CORNER[0]) * 4..].chunks(4);
                for (pixel, texel) in row.chunks_mut(channel_count).zip(source).take(SIZE[0]) {
                    pixel.copy_from_slice(&texel[..channel_count]);
                }
            }
            let [x, y] = CORNER.map(|value| value as i32);
            // SAFETY: `pixels` holds all rows at this row length.
            let barrier_count = measure_counter(Counter::Barriers, || unsafe {
                gl::PixelStorei(gl::PACK_ROW_LENGTH, width as i32);
                gl::ReadPixels(
                    x,
                    y,
                    SIZE[0] as i32,
                    SIZE[1] as i32,
                    format,
                    gl::FLOAT,
                    pixels.as_mut_ptr().cast(),
                );
            });
            assert!(pixels == expected, "format {format:#x}");
            barrier_count
        })
        .collect();
    if has_gpu_defaults() {
        // A barrier follows each of 8 bands but the last. Each of 6 converted bands has one more before its dispatch.
        assert_eq!(barrier_counts[0], 7);
        assert!(barrier_counts[7] >= 5 + 6, "{barrier_counts:?}");
    }
}
