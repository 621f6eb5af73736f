//! Clears and read-backs for which an internal compute shader accesses the image.

use std::ptr::null_mut;

use crate::harness::*;

const HOPPER: (&str, &str) = (MOCK_DEVICE, "vendorID=0x10de,deviceID=0x2335");

fn create_texture(target: u32) -> u32 {
    let mut texture = 0;
    // SAFETY: the pointer is to one name.
    unsafe { gl::CreateTextures(target, 1, &mut texture) };
    texture
}

fn clear_color(color: [u8; 4]) {
    let color = color.map(|channel| f32::from(channel) / 255.0);
    // SAFETY: the pointer is to four values.
    unsafe { gl::ClearBufferfv(gl::COLOR, 0, color.as_ptr()) };
}

/// Uses the color attachment in several submissions, and clears it until it has been promoted for the shader.
fn clear_until_promoted() {
    for _ in 0..8 {
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::Enable(gl::SCISSOR_TEST);
            gl::Scissor(0, 0, 1, 1);
            clear_color(RED);
            gl::Disable(gl::SCISSOR_TEST);
            gl::Finish();
        }
    }
    // Each clear replaces the pending one, so only the last executes.
    let is_promoted =
        (0..2000).any(|_| measure_counter(Counter::ImagePromotions, || clear_color(RED)) > 0);
    assert!(is_promoted, "no clear used the compute shader");
}

/// Binds a compute program that copies the texel of unit 0 to image 0. Returns a function that checks a dispatch.
fn bind_copy_program() -> impl Fn() {
    let source = "#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) uniform sampler2D source;
        layout(binding = 0, rgba8) writeonly uniform image2D destination;
        void main() { imageStore(destination, ivec2(0), texelFetch(source, ivec2(0), 0)); }";
    let program = link_program(&[(gl::COMPUTE_SHADER, source)]).unwrap();
    let destination = create_solid_texture(1, RED);
    create_solid_texture(1, GREEN);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::UseProgram(program);
        gl::BindImageTexture(0, destination, 0, gl::FALSE, 0, gl::WRITE_ONLY, gl::RGBA8);
        gl::DispatchCompute(1, 1, 1);
        gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
        gl::ClearTexImage(destination, 0, gl::RGBA, gl::UNSIGNED_BYTE, null_mut());
    }
    move || {
        let mut texel = [0u8; 4];
        let pointer = texel.as_mut_ptr().cast();
        // SAFETY: `texel` holds the whole image.
        unsafe {
            gl::DispatchCompute(1, 1, 1);
            gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
            gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
            gl::GetTextureImage(destination, 0, gl::RGBA, gl::UNSIGNED_BYTE, 4, pointer);
        }
        assert_eq!(texel, GREEN, "the program's bindings were lost");
    }
}

#[test]
fn compute_clear_writes_only_the_framebuffer_area_of_its_layer() {
    const SIDE: u32 = 256;
    const AREA: [u32; 2] = [251, 203];
    run_in_subprocess(&[&[HOPPER]], || {
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        let color = create_texture(gl::TEXTURE_2D_ARRAY);
        let depth = create_texture(gl::TEXTURE_2D);
        let framebuffer = create_framebuffer(create_solid_texture(1, RED));
        let [width, height] = AREA.map(|side| side as i32);
        // SAFETY: the commands take no pointer.
        let attach = |layer, depth| unsafe {
            gl::NamedFramebufferTextureLayer(framebuffer, gl::COLOR_ATTACHMENT0, color, 0, layer);
            gl::NamedFramebufferTexture(framebuffer, gl::DEPTH_ATTACHMENT, depth, 0);
        };
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::TextureStorage3D(color, 1, gl::RGBA32F, SIDE as i32, SIDE as i32, 2);
            gl::TextureStorage2D(depth, 1, gl::DEPTH_COMPONENT16, width, height);
        }
        for layer in 0..2 {
            attach(layer, 0);
            clear_color(GREEN);
        }
        attach(1, depth);
        clear_until_promoted();

        let check_dispatch = bind_copy_program();
        clear_color([10, 20, 30, 40]);
        check_dispatch();
        attach(1, 0);
        expect_rectangle([0, 0, 2, 2], [10, 20, 30, 40]);
        expect_rectangle([AREA[0] - 2, AREA[1] - 2, 2, 2], [10, 20, 30, 40]);
        expect_rectangle([AREA[0], 0, 1, AREA[1]], GREEN);
        expect_rectangle([0, AREA[1], AREA[0], 1], GREEN);
        attach(0, 0);
        expect_rectangle([0, 0, 2, 2], GREEN);
    });
}

#[test]
fn compute_clear_writes_every_sample() {
    const SIDE: i32 = 161;
    run_in_subprocess(&[&[HOPPER]], || {
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        let [multisampled, resolved] =
            [gl::TEXTURE_2D_MULTISAMPLE, gl::TEXTURE_2D].map(create_texture);
        let [source, destination] =
            [(); 2].map(|()| create_framebuffer(create_solid_texture(1, RED)));
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::TextureStorage2DMultisample(multisampled, 4, gl::RGBA16F, SIDE, SIDE, gl::TRUE);
            gl::TextureStorage2D(resolved, 1, gl::RGBA16F, SIDE, SIDE);
            gl::NamedFramebufferTexture(source, gl::COLOR_ATTACHMENT0, multisampled, 0);
            gl::NamedFramebufferTexture(destination, gl::COLOR_ATTACHMENT0, resolved, 0);
            gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, source);
            clear_until_promoted();
            clear_color(GREEN);
            let [x, y] = [SIDE; 2];
            let mask = gl::COLOR_BUFFER_BIT;
            gl::BlitNamedFramebuffer(
                source,
                destination,
                0,
                0,
                x,
                y,
                0,
                0,
                x,
                y,
                mask,
                gl::NEAREST,
            );
        }
        expect_rectangle([0, SIDE as u32 - 1, SIDE as u32, 1], GREEN);
    });
}

#[test]
fn converted_read_back_selects_its_level_layer_and_rectangle() {
    const LEVEL_SIDE: usize = 8;
    let _context = create_test_context(Api::Core(4, 5));
    let texture = create_texture(gl::TEXTURE_2D_ARRAY);
    let texels = Random::new(0).create_bytes(LEVEL_SIDE * LEVEL_SIDE * 3 * 4);
    let get_texel = |x, y| &texels[((2 * LEVEL_SIDE + y) * LEVEL_SIDE + x) * 4..][..3];
    let expected: Vec<u8> = (5..7)
        .flat_map(|y| (3..7).flat_map(move |x| get_texel(x, y)))
        .copied()
        .collect();
    let mut pixels = vec![0u8; expected.len()];
    let size = pixels.len();
    let side = LEVEL_SIDE as i32;
    let byte = gl::UNSIGNED_BYTE;
    // SAFETY: `texels` holds the level, and the buffer and `pixels` hold the rectangle.
    unsafe {
        gl::TextureStorage3D(texture, 2, gl::SRGB8_ALPHA8, 2 * side, 2 * side, 3);
        let pointer = texels.as_ptr().cast();
        gl::TextureSubImage3D(texture, 1, 0, 0, 0, side, side, 3, gl::RGBA, byte, pointer);
        let buffer = create_bound_buffer(gl::PIXEL_PACK_BUFFER, &pixels, gl::STREAM_READ);
        let check_dispatch = bind_copy_program();
        gl::GetTextureSubImage(
            texture,
            1,
            3,
            5,
            2,
            4,
            2,
            1,
            gl::RGB,
            byte,
            size as i32,
            null_mut(),
        );
        check_dispatch();
        gl::GetNamedBufferSubData(buffer, 0, size as isize, pixels.as_mut_ptr().cast());
    }
    assert_eq!(pixels, expected);
}
