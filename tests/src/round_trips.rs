//! What a frame that waits for the GPU costs in Vulkan calls, and that mappings which wait keep their contents.

mod compute_transfers;

use crate::harness::*;

#[test]
fn small_batch_with_an_upload_needs_one_command_buffer() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        create_framebuffer(create_solid_texture(1, [0; 4]));
        let get_call_counts = || {
            [c"vkEndCommandBuffer", c"vkQueueSubmit2"].map(|name| lock_shim().get_call_count(name))
        };
        read_pixels(0, 0, 1, 1);
        for color in [[1, 2, 3, 4], [5, 6, 7, 8]] {
            let expected_counts = get_call_counts().map(|count| count + 1);
            // SAFETY: `color` is one pixel.
            unsafe {
                gl::TexSubImage2D(
                    gl::TEXTURE_2D,
                    0,
                    0,
                    0,
                    1,
                    1,
                    gl::RGBA,
                    gl::UNSIGNED_BYTE,
                    color.as_ptr().cast(),
                )
            };
            assert_eq!(read_pixels(0, 0, 1, 1), [color]);
            assert_eq!(get_call_counts(), expected_counts);
        }
    });
}

#[test]
fn write_mapping_of_a_busy_buffer_keeps_contents_and_order() {
    const SIZE: usize = 1 << 16;
    let _context = create_test_context(Api::Core(4, 5));
    let original = Random::new(0).create_bytes(SIZE);
    let source = create_bound_buffer(gl::ARRAY_BUFFER, &original, gl::STATIC_DRAW);
    let [mapped, copy] =
        [(); 2].map(|()| create_bound_buffer(gl::ARRAY_BUFFER, &[0u8; SIZE], gl::DYNAMIC_DRAW));
    let mut modified = original.clone();
    modified[100] ^= 0xff;
    // SAFETY: each buffer has `SIZE` bytes, and so has `contents`.
    unsafe {
        gl::CopyNamedBufferSubData(source, mapped, 0, 0, SIZE as isize);
        gl::CopyNamedBufferSubData(mapped, copy, 0, 0, SIZE as isize);
        *gl::MapNamedBuffer(mapped, gl::WRITE_ONLY)
            .cast::<u8>()
            .add(100) = modified[100];
        gl::UnmapNamedBuffer(mapped);
        for (buffer, expected) in [(copy, original), (mapped, modified)] {
            let mut contents = vec![0u8; SIZE];
            gl::GetNamedBufferSubData(buffer, 0, SIZE as isize, contents.as_mut_ptr().cast());
            assert!(contents == expected, "buffer {buffer}");
        }
    }
}

#[test]
fn mapped_pack_buffer_needs_no_submission_whatever_its_usage() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        for usage in [gl::STATIC_DRAW, gl::DYNAMIC_DRAW, gl::STREAM_COPY] {
            let buffer = create_bound_buffer(gl::PIXEL_PACK_BUFFER, &[[9u8; 4]; 2], usage);
            for frame in 0..3 {
                let color = [frame, 2, 3, 4];
                create_framebuffer(create_solid_texture(1, color));
                // SAFETY: the buffer has two pixels, of which the first is read into.
                unsafe {
                    gl::ReadPixels(
                        0,
                        0,
                        1,
                        1,
                        gl::RGBA,
                        gl::UNSIGNED_BYTE,
                        std::ptr::null_mut(),
                    );
                    gl::Flush();
                    let submit_count = measure_counter(Counter::Submits, || {
                        let pixels = gl::MapNamedBuffer(buffer, gl::READ_ONLY);
                        assert_eq!(*pixels.cast::<[[u8; 4]; 2]>(), [color, [9; 4]]);
                        gl::UnmapNamedBuffer(buffer);
                    });
                    // The first mapping moves the buffer to host memory.
                    assert!(
                        frame == 0 || submit_count == 0,
                        "usage {usage:#x}, frame {frame}"
                    );
                }
            }
        }
    });
}

#[test]
fn early_submissions_keep_draws_and_queries_intact() {
    const FRAGMENT: &str =
        "#version 460\nuniform vec4 color; out vec4 result; void main() { result = color; }";
    const DRAW_COUNT: u32 = 150;
    run_in_subprocess(&[&[("VITRIOL_EARLY_SUBMIT", "always")]], || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        let program = create_program(PLAIN_VERTEX, FRAGMENT);
        create_vertex_array(&SQUARE);
        // SAFETY: the vertex array has four vertices, in a buffer.
        let draw_frame = || unsafe {
            gl::UseProgram(program);
            gl::Uniform4f(
                get_uniform_location(program, "color"),
                1.0 / 255.0,
                0.0,
                0.0,
                0.0,
            );
            gl::ClearColor(0.0, 1.0, 0.0, 1.0);
            gl::Clear(gl::COLOR_BUFFER_BIT);
            gl::Enable(gl::BLEND);
            gl::BlendFunc(gl::ONE, gl::ONE);
            for _ in 0..DRAW_COUNT {
                gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
            }
        };
        let submit_count = measure_counter(Counter::Submits, || {
            assert_eq!(count_samples(draw_frame), DRAW_COUNT * SIZE * SIZE);
        });
        assert!(submit_count >= 30, "{submit_count} submissions");
        expect_color([DRAW_COUNT as u8, 255, 0, 255]);
    });
}

#[test]
fn large_read_to_a_pack_buffer_is_submitted_without_a_wait() {
    const SIDE: u32 = 512;
    let _context = create_test_context(Api::Core(4, 5));
    create_framebuffer(create_solid_texture(SIDE, GREEN));
    let mut pixels = vec![RED; (SIDE * SIDE) as usize];
    create_bound_buffer(gl::PIXEL_PACK_BUFFER, &pixels, gl::STREAM_READ);
    let side = SIDE as i32;
    let size = size_of_val(&*pixels) as isize;
    // SAFETY: the buffer and `pixels` hold the whole image.
    unsafe {
        let mut wait_count = 0;
        let submit_count = measure_counter(Counter::Submits, || {
            wait_count = measure_counter(Counter::Waits, || {
                gl::ReadPixels(
                    0,
                    0,
                    side,
                    side,
                    gl::RGBA,
                    gl::UNSIGNED_BYTE,
                    std::ptr::null_mut(),
                )
            });
        });
        assert_eq!([submit_count, wait_count], [1, 0]);
        gl::GetBufferSubData(gl::PIXEL_PACK_BUFFER, 0, size, pixels.as_mut_ptr().cast());
    }
    assert!(pixels.iter().all(|&pixel| pixel == GREEN));
}

#[test]
fn buffer_that_is_regularly_updated_through_a_mapping_needs_no_copies() {
    const BYTE_COUNT: usize = 1 << 16;
    run_in_subprocess(&[&[]], || {
        install_shim();
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        let mut expected = Random::new(0).create_bytes(BYTE_COUNT);
        let buffer = create_bound_buffer(gl::ARRAY_BUFFER, &expected, gl::DYNAMIC_DRAW);
        let submit_counts = [0, 1, 2, 3, 4, 5].map(|index| {
            // SAFETY: the mapping has `BYTE_COUNT` bytes.
            measure_counter(Counter::Submits, || unsafe {
                let pointer = gl::MapNamedBuffer(buffer, gl::READ_WRITE).cast::<u8>();
                let bytes = std::slice::from_raw_parts_mut(pointer, BYTE_COUNT);
                assert!(*bytes == *expected, "mapping {index}");
                expected[index] ^= 0xff;
                bytes[index] ^= 0xff;
                gl::UnmapNamedBuffer(buffer);
            })
        });
        assert_eq!(submit_counts[4..], [0, 0]);
    });
}
