//! An image is promoted only for image load/store or a view of another format, and keeps its texels.

use std::ptr::null;

use super::*;

/// Adds `addend` to the image of `texture` and to the draw framebuffer.
fn add_to_image(texture: u32, addend: [u8; 4]) {
    let program = create_color_program(
        "ivec2 texel = ivec2(gl_FragCoord.xy);
         color = imageLoad(image, texel) + constant;
         imageStore(image, texel, color);",
    );
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::READ_WRITE, gl::RGBA8);
        draw_quad(program, addend);
        gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
    }
}

#[test]
fn promotion_preserves_texels_at_any_point_of_a_batch() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let preparations: [(&dyn Fn(Target), _); 6] = [
            (&|_| {}, GREEN),
            (&|target| upload_color(target.texture, EXTENT, RED), YELLOW),
            (&|_| clear_buffers(RED), YELLOW),
            (&|_| fixture.draw_solid(RED), YELLOW),
            (
                &|_| {
                    fixture.draw_solid(RED);
                    finish_commands();
                },
                YELLOW,
            ),
            // The open pass has sampled the image, and samples a ghost of it.
            (
                &|target| {
                    bind_framebuffer(0);
                    fixture.draw_texture(target.texture, ZERO);
                    upload_color(target.texture, EXTENT, RED);
                    fixture.draw_texture(target.texture, ZERO);
                },
                YELLOW,
            ),
        ];
        for (prepare, expected) in preparations {
            let target = Target::new();
            expect_counts!({ promotions: 1 }, || {
                prepare(target);
                bind_framebuffer(0);
                add_to_image(target.texture, GREEN);
            });
            expect_color(expected);
            fixture.draw_texture(target.texture, ZERO);
            expect_color(expected);
            target.bind();
            expect_color(expected);
        }
    });
}

#[test]
fn attachment_is_promoted_in_the_middle_of_its_pass() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let target = Target::new();
        let view = generate_name(gl::GenTextures);
        let program = create_program(
            PLAIN_VERTEX,
            "#version 460\nuniform usampler2D texels; layout(location = 0) uniform vec4 constant; out vec4 color;
             void main() { color = constant + unpackUnorm4x8(texelFetch(texels, ivec2(gl_FragCoord.xy), 0).r); }",
        );
        // SAFETY: the commands take no pointer.
        expect_counts!({ promotions: 1 }, || unsafe {
            fixture.draw_solid(RED);
            gl::TextureView(view, gl::TEXTURE_2D, target.texture, gl::R32UI, 0, 1, 0, 1);
            gl::TextureParameteri(view, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
            gl::TextureParameteri(view, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
            gl::BindTextureUnit(0, view);
            draw_quad(program, GREEN);
        });
        expect_color(YELLOW);
    });
}

#[test]
fn second_context_promotes_an_image_with_unflushed_rendering() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let target = Target::new();
        clear_buffers(RED);
        finish_commands();
        // SAFETY: the command takes no pointer.
        unsafe { gl::Viewport(8, 0, 8, EXTENT) };
        fixture.draw_solid(BLUE);
        std::thread::scope(|scope| {
            // Making another context current on this thread would flush the draw.
            let shared_context = std::ptr::from_ref(&fixture.context).expose_provenance();
            scope.spawn(move || {
                // SAFETY: the context outlives the scope, and is only read.
                let shared_context = unsafe { &*std::ptr::with_exposed_provenance(shared_context) };
                let _context = Context::new(Api::Core(4, 6), SIZE, Some(shared_context)).unwrap();
                create_vertex_array(&SQUARE);
                // SAFETY: the command takes no pointer.
                unsafe { gl::Viewport(0, 0, 8, EXTENT) };
                expect_counts!({ promotions: 1 }, || add_to_image(target.texture, GREEN));
            });
        });
        // SAFETY: the command takes no pointer.
        unsafe { gl::Viewport(16, 0, 8, EXTENT) };
        fixture.draw_solid(GREEN);
        for _ in 0..2 {
            for (x, expected) in [(0, YELLOW), (8, BLUE), (16, GREEN), (24, RED)] {
                expect_rectangle([x, 0, 8, SIZE], expected);
            }
        }
    });
}

#[test]
fn clears_blits_transfers_and_mipmaps_promote_no_image() {
    let formats = [
        gl::RGBA8,
        gl::RGB8,
        gl::SRGB8,
        gl::SRGB8_ALPHA8,
        gl::RGB565,
        gl::RGB16F,
        gl::RGB9_E5,
        gl::R8_SNORM,
        gl::LUMINANCE8_ALPHA8,
        gl::COMPRESSED_SRGB8_ETC2,
    ];
    run_in_subprocess(&DEVICES[..1], || {
        let fixture = Fixture::new();
        let pixels = vec![GREEN; (SIZE * SIZE) as usize];
        let buffer = create_bound_buffer(gl::COPY_READ_BUFFER, &pixels, gl::STREAM_COPY);
        for format in formats {
            let is_compressed = format == gl::COMPRESSED_SRGB8_ETC2;
            // SAFETY: each pointer is null or an offset into a pixel buffer.
            let counts = measure_batch(|| unsafe {
                let texture = create_texture(format, 3);
                bind_framebuffer(0);
                fixture.draw_texture(texture, ZERO);
                gl::InvalidateTexImage(texture, 1);
                if is_compressed {
                    return;
                }
                let data_type = gl::UNSIGNED_BYTE;
                gl::ClearTexImage(texture, 0, gl::RGBA, data_type, null());
                gl::CopyTextureSubImage2D(texture, 0, 0, 0, 0, 0, 8, 8);
                gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, buffer);
                gl::TextureSubImage2D(texture, 0, 0, 0, 8, 8, gl::BGRA, data_type, null());
                gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
                gl::BindBuffer(gl::PIXEL_PACK_BUFFER, buffer);
                gl::GetTextureImage(
                    texture,
                    0,
                    gl::BGRA,
                    data_type,
                    i32::MAX,
                    std::ptr::null_mut(),
                );
                gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
                gl::GenerateTextureMipmap(texture);
                let framebuffer = create_framebuffer(texture);
                if gl::CheckFramebufferStatus(gl::FRAMEBUFFER) != gl::FRAMEBUFFER_COMPLETE {
                    return;
                }
                for set_capability in [gl::Enable, gl::Disable] {
                    set_capability(gl::FRAMEBUFFER_SRGB);
                    clear_buffers(RED);
                    fixture.draw_solid(GREEN);
                    blit_color(0, 8, framebuffer);
                    blit_color(framebuffer, EXTENT, 0);
                    gl::CopyPixels(0, 0, 8, 8, gl::COLOR);
                }
                read_pixels(0, 0, 8, 8);
            });
            assert_eq!(
                (format, counts.promotions, get_error()),
                (format, 0, gl::NO_ERROR)
            );
        }
    });
}

#[test]
fn texture_that_many_batches_sample_shows_each_kind_of_later_write() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let source = Target::new();
        let other = create_texture(gl::RGBA8, 1);
        upload_color(other, EXTENT, ZERO);
        let clear_source = || {
            source.bind();
            clear_buffers(BLUE);
        };
        let draw_to_source = || {
            source.bind();
            fixture.draw_solid(RED);
        };
        let write_with_other_context = || {
            finish_commands();
            let writer = Context::new(Api::Core(4, 6), SIZE, Some(&fixture.context)).unwrap();
            create_vertex_array(&SQUARE);
            add_to_image(source.texture, GREEN);
            finish_commands();
            drop(writer);
            fixture.context.make_current().unwrap();
        };
        let writes: [(&dyn Fn(), _); 4] = [
            (&|| upload_color(source.texture, EXTENT, GREEN), GREEN),
            (&clear_source, BLUE),
            (&draw_to_source, RED),
            (&write_with_other_context, YELLOW),
        ];
        for (write, expected) in writes {
            for batch_index in 0..3 {
                bind_framebuffer(0);
                fixture.draw_texture(other, ZERO);
                if batch_index == 0 {
                    write();
                    bind_framebuffer(0);
                    fixture.draw_texture(other, ZERO);
                }
                fixture.draw_texture(source.texture, ZERO);
                expect_color(expected);
            }
        }
    });
}
