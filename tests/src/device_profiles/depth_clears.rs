//! On a GPU with a slow graphics pipeline, a large depth and stencil attachment is cleared with copies.

use crate::harness::*;

const HOPPER: Settings = &[(MOCK_DEVICE, "vendorID=0x10de,deviceID=0x2335")];
/// Neither side is a multiple of the size of a copy.
const WIDTH: i32 = 530;
const HEIGHT: i32 = 390;
const DEPTH_STENCIL: u32 = gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;

#[derive(Clone, Copy)]
struct Target {
    framebuffer: u32,
    texture: u32,
}

/// Clears the bound framebuffer, and returns the number of render passes that this took.
fn clear_buffers(mask: u32, depth: f32, stencil: i32) -> u64 {
    // SAFETY: the commands take no pointer.
    measure_counter(Counter::RenderPasses, || unsafe {
        gl::ClearDepthf(depth);
        gl::ClearStencil(stencil);
        gl::Clear(mask);
        gl::Finish();
    })
}

/// Creates and binds a framebuffer, and clears its depth until that takes no render pass.
fn create_target(format: u32, sample_count: i32) -> Target {
    let framebuffer = generate_name(gl::CreateFramebuffers);
    let texture = generate_name(gl::GenTextures);
    // SAFETY: the commands take no pointer.
    unsafe {
        if sample_count > 1 {
            gl::BindTexture(gl::TEXTURE_2D_MULTISAMPLE, texture);
            gl::TextureStorage2DMultisample(texture, sample_count, format, WIDTH, HEIGHT, gl::TRUE);
        } else {
            gl::BindTexture(gl::TEXTURE_2D, texture);
            gl::TextureStorage2D(texture, 1, format, WIDTH, HEIGHT);
        }
        let attachment = match format {
            gl::DEPTH_COMPONENT24 => gl::DEPTH_ATTACHMENT,
            _ => gl::DEPTH_STENCIL_ATTACHMENT,
        };
        gl::NamedFramebufferTexture(framebuffer, attachment, texture, 0);
        gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
        gl::Viewport(0, 0, 8, 8);
    }
    let is_copied = (0..16).any(|_| clear_buffers(gl::DEPTH_BUFFER_BIT, 1.0, 0) == 0);
    assert!(is_copied, "every clear took a render pass");
    Target {
        framebuffer,
        texture,
    }
}

/// Blits `mask` of one pixel, and leaves `destination` bound.
fn blit_buffers(source: Target, destination: Target, [x, y]: [i32; 2], mask: u32) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindFramebuffer(gl::FRAMEBUFFER, destination.framebuffer);
        let [from, to] = [source.framebuffer, destination.framebuffer];
        gl::BlitNamedFramebuffer(
            from,
            to,
            x,
            y,
            x + 1,
            y + 1,
            x,
            y,
            x + 1,
            y + 1,
            mask,
            gl::NEAREST,
        );
    }
}

fn expect_values([x, y]: [i32; 2], expected_depth: f32, expected_stencil: u8) {
    let mut depth = -1.0f32;
    let mut stencil = u8::MAX;
    // SAFETY: each pointer is to one pixel.
    unsafe {
        gl::ReadPixels(
            x,
            y,
            1,
            1,
            gl::DEPTH_COMPONENT,
            gl::FLOAT,
            (&raw mut depth).cast(),
        );
        gl::ReadPixels(
            x,
            y,
            1,
            1,
            gl::STENCIL_INDEX,
            gl::UNSIGNED_BYTE,
            (&raw mut stencil).cast(),
        );
    }
    assert!(
        (depth - expected_depth).abs() < 1e-6,
        "depth {depth} at ({x}, {y})"
    );
    assert_eq!(stencil, expected_stencil, "stencil at ({x}, {y})");
}

#[test]
fn clear_with_copies_writes_each_new_value_to_every_corner() {
    run_in_subprocess(&[HOPPER], || {
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        for (format, sample_count) in [(gl::DEPTH24_STENCIL8, 1), (gl::DEPTH32F_STENCIL8, 4)] {
            let resolved = create_target(format, 1);
            let target = create_target(format, sample_count);
            for (mask, depth, stencil) in
                [(gl::DEPTH_BUFFER_BIT, 0.25, 0), (DEPTH_STENCIL, 0.25, 7)]
            {
                // SAFETY: the command takes no pointer.
                unsafe { gl::BindFramebuffer(gl::FRAMEBUFFER, target.framebuffer) };
                assert_eq!(clear_buffers(mask, depth, stencil.into()), 0);
                for corner in [
                    [0, 0],
                    [WIDTH - 1, 0],
                    [0, HEIGHT - 1],
                    [WIDTH - 1, HEIGHT - 1],
                ] {
                    blit_buffers(target, resolved, corner, DEPTH_STENCIL);
                    expect_values(corner, depth, stencil);
                }
            }
        }
    });
}

#[test]
fn depth_copy_keeps_the_stencil_values_of_the_destination() {
    run_in_subprocess(&[HOPPER], || {
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        let [source, destination] = [(); 2].map(|()| create_target(gl::DEPTH24_STENCIL8, 1));
        for (mask, depth, stencil) in [(gl::DEPTH_BUFFER_BIT, 0.25, 0), (DEPTH_STENCIL, 0.5, 3)] {
            // SAFETY: the command takes no pointer.
            unsafe { gl::BindFramebuffer(gl::FRAMEBUFFER, source.framebuffer) };
            clear_buffers(mask, depth, stencil);
            blit_buffers(source, destination, [4, 4], gl::DEPTH_BUFFER_BIT);
            expect_values([4, 4], depth, 0);
        }
    });
}

#[test]
fn depth_only_format_is_cleared_with_copies_and_has_no_stencil() {
    run_in_subprocess(&[HOPPER], || {
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        create_program(PLAIN_VERTEX, "#version 450\nvoid main() {}");
        let Target { texture, .. } = create_target(gl::DEPTH_COMPONENT24, 1);
        let copy = create_target(gl::DEPTH_COMPONENT24, 1).texture;
        let mut stencil_size = -1;
        // SAFETY: the pointer is to one value.
        unsafe {
            gl::GetTextureLevelParameteriv(copy, 0, gl::TEXTURE_STENCIL_SIZE, &mut stencil_size);
            clear_buffers(gl::DEPTH_BUFFER_BIT, 0.0, 0);
            let kind = gl::TEXTURE_2D;
            gl::CopyImageSubData(texture, kind, 0, 0, 0, 0, copy, kind, 0, 0, 0, 0, 4, 8, 1);
            gl::Enable(gl::DEPTH_TEST);
            gl::Enable(gl::STENCIL_TEST);
            gl::StencilFunc(gl::NEVER, 0, u32::MAX);
        }
        assert_eq!(stencil_size, 0);
        assert_eq!(count_samples(draw_square), 4 * 8);
    });
}

#[test]
fn depth_clear_keeps_stencil_values_of_every_writer() {
    const FORMAT: u32 = gl::DEPTH24_STENCIL8;
    const STENCIL: u8 = 9;
    run_in_subprocess(&[HOPPER], || {
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        create_program(PLAIN_VERTEX, "#version 450\nvoid main() {}");
        let source = create_target(FORMAT, 1);
        clear_buffers(DEPTH_STENCIL, 1.0, STENCIL.into());
        let texel = u32::from(STENCIL);
        // SAFETY: the only pointer is to one texel.
        let writers: [&dyn Fn(Target); 6] = unsafe {
            [
                &|_| {
                    gl::Enable(gl::STENCIL_TEST);
                    gl::StencilFunc(gl::ALWAYS, STENCIL.into(), u32::MAX);
                    gl::StencilOp(gl::REPLACE, gl::REPLACE, gl::REPLACE);
                    draw_square();
                    gl::Disable(gl::STENCIL_TEST);
                },
                &|_| _ = clear_buffers(DEPTH_STENCIL, 1.0, STENCIL.into()),
                &|_| {
                    gl::Enable(gl::SCISSOR_TEST);
                    gl::Scissor(0, 0, 8, 8);
                    clear_buffers(gl::STENCIL_BUFFER_BIT, 1.0, STENCIL.into());
                    gl::Disable(gl::SCISSOR_TEST);
                },
                &|Target { texture, .. }| {
                    let pointer = (&raw const texel).cast();
                    gl::TextureSubImage2D(
                        texture,
                        0,
                        4,
                        4,
                        1,
                        1,
                        gl::DEPTH_STENCIL,
                        gl::UNSIGNED_INT_24_8,
                        pointer,
                    );
                },
                &|Target { texture, .. }| {
                    let kind = gl::TEXTURE_2D;
                    gl::CopyImageSubData(
                        source.texture,
                        kind,
                        0,
                        0,
                        0,
                        0,
                        texture,
                        kind,
                        0,
                        0,
                        0,
                        0,
                        8,
                        8,
                        1,
                    );
                },
                &|target| blit_buffers(source, target, [4, 4], gl::STENCIL_BUFFER_BIT),
            ]
        };
        for write_stencil in writers {
            write_stencil(create_target(FORMAT, 1));
            clear_buffers(gl::DEPTH_BUFFER_BIT, 0.5, 0);
            expect_values([4, 4], 0.5, STENCIL);
        }
    });
}
