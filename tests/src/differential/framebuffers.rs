//! Framebuffers, per-fragment state, clears, blits and reads.

use super::sequence::{Sequence, set_capability};
use crate::harness::*;

/// The side of every framebuffer.
pub const SIDE: i32 = 16;
/// All but the last share one depth-stencil buffer.
pub const TARGET_COUNT: usize = 3;

pub fn create_renderbuffer(format: u32, samples: i32) -> u32 {
    let renderbuffer = generate_name(gl::CreateRenderbuffers);
    // SAFETY: the command takes no pointer.
    unsafe { gl::NamedRenderbufferStorageMultisample(renderbuffer, samples, format, SIDE, SIDE) };
    renderbuffer
}

/// Each new combination costs both drivers a compile, so these change together, as one of a few presets.
fn set_fragment_state(preset: u32) {
    // An exclusive or keeps the effect of every earlier draw visible.
    set_capability(gl::COLOR_LOGIC_OP, preset < 4);
    set_capability(gl::DEPTH_TEST, preset == 1);
    set_capability(gl::STENCIL_TEST, preset == 2);
    set_capability(gl::BLEND, preset == 4);
    set_capability(gl::ALPHA_TEST, preset == 5);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ColorMask(
            gl::TRUE,
            u8::from(preset != 3),
            gl::TRUE,
            u8::from(preset != 3),
        );
        gl::StencilMask(if preset == 2 { 0x3f } else { 0xff });
    }
}

pub fn reset_state() {
    set_fragment_state(0);
    for capability in [gl::SCISSOR_TEST, gl::CULL_FACE, gl::RASTERIZER_DISCARD] {
        set_capability(capability, false);
    }
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::LogicOp(gl::XOR);
        gl::BlendEquation(gl::MAX);
        gl::DepthFunc(gl::LEQUAL);
        gl::DepthRange(0.5, 0.5);
        gl::AlphaFunc(gl::LESS, 0.6);
        gl::StencilFunc(gl::NOTEQUAL, 1, 3);
        gl::StencilOp(gl::INCR_WRAP, gl::INVERT, gl::DECR_WRAP);
        gl::FrontFace(gl::CCW);
        gl::ProvokingVertex(gl::LAST_VERTEX_CONVENTION);
        gl::Viewport(0, 0, SIDE, SIDE);
    }
}

pub fn change_raster_state(sequence: &mut Sequence) {
    let random = &mut sequence.random;
    // SAFETY: the commands take no pointer.
    unsafe {
        match random.next_below(9) {
            0 => {
                set_capability(gl::SCISSOR_TEST, random.next_below(2) == 0);
                let [x, y, width, height] =
                    [9, 9, 13, 13].map(|bound| random.next_below(bound) as i32);
                gl::Scissor(x, y, width, height);
            }
            1 => {
                set_capability(gl::CULL_FACE, random.next_below(3) == 0);
                gl::FrontFace(random.pick(&[gl::CW, gl::CCW]));
            }
            2 => gl::ProvokingVertex(
                random.pick(&[gl::FIRST_VERTEX_CONVENTION, gl::LAST_VERTEX_CONVENTION]),
            ),
            3 => set_capability(gl::RASTERIZER_DISCARD, random.next_below(6) == 0),
            4 => {
                let depth = f64::from(random.next_below(8)) / 8.0;
                gl::DepthRange(depth, depth);
            }
            5 => gl::Viewport(
                random.pick(&[0, 4]),
                random.pick(&[0, 4]),
                random.pick(&[SIDE, 2 * SIDE]),
                SIDE,
            ),
            _ => set_fragment_state(random.next_below(6)),
        }
    }
}

pub fn attach_all(sequence: &mut Sequence) {
    for (index, framebuffer) in sequence.bindings.framebuffers.into_iter().enumerate() {
        let depth_stencil = if index + 1 < TARGET_COUNT {
            sequence.depth_stencil
        } else {
            0
        };
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::NamedFramebufferTexture(framebuffer, gl::COLOR_ATTACHMENT0, 0, 0);
            gl::NamedFramebufferTexture(
                framebuffer,
                gl::COLOR_ATTACHMENT0,
                sequence.textures.names[index],
                0,
            );
            gl::NamedFramebufferRenderbuffer(
                framebuffer,
                gl::DEPTH_STENCIL_ATTACHMENT,
                gl::RENDERBUFFER,
                depth_stencil,
            );
        }
    }
    switch_framebuffer(sequence);
}

fn bind_target(sequence: &Sequence) {
    // SAFETY: the command takes no pointer.
    unsafe {
        gl::BindFramebuffer(
            gl::FRAMEBUFFER,
            sequence.bindings.framebuffers[sequence.bindings.target],
        )
    };
}

pub fn switch_framebuffer(sequence: &mut Sequence) {
    sequence.bindings.target = sequence.random.next_index(TARGET_COUNT);
    bind_target(sequence);
}

fn set_clear_color(random: &mut Random) {
    let [red, green, blue, alpha] = [(); 4].map(|()| random.next_below(256) as f32 / 255.0);
    // SAFETY: the command takes no pointer.
    unsafe { gl::ClearColor(red, green, blue, alpha) };
}

pub fn clear_framebuffer(sequence: &mut Sequence) {
    let random = &mut sequence.random;
    let bits = [
        gl::COLOR_BUFFER_BIT,
        gl::DEPTH_BUFFER_BIT,
        gl::STENCIL_BUFFER_BIT,
    ];
    set_clear_color(random);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ClearStencil(random.next_below(256) as i32);
        gl::ClearDepth((f64::from(random.next_below(8)) + 0.5) / 8.0);
        gl::Clear(bits.into_iter().map(|bit| bit * random.next_below(2)).sum());
    }
}

/// GL does not say whether rasterizer discard applies to blits.
fn can_blit() -> bool {
    // SAFETY: the command takes no pointer.
    unsafe { gl::IsEnabled(gl::RASTERIZER_DISCARD) == gl::FALSE }
}

pub fn blit_framebuffer(sequence: &mut Sequence) {
    let Sequence {
        random, bindings, ..
    } = sequence;
    let source_index = random.next_index(TARGET_COUNT);
    let source = bindings.framebuffers[source_index];
    let destination = bindings.framebuffers
        [(source_index + 1 + random.next_index(TARGET_COUNT - 1)) % TARGET_COUNT];
    let [x, y] = [(); 2].map(|()| random.next_below(8) as i32);
    let side = 1 + random.next_below(4) as i32;
    let scaled_side = side * random.pick(&[1, 2]);
    let [bottom, top] = random.pick(&[[x, x + side], [x + side, x]]);
    let [right_end, top_end] = [x + scaled_side, y + scaled_side];
    let (mask, filter) = (gl::COLOR_BUFFER_BIT, gl::NEAREST);
    if can_blit() {
        // SAFETY: the command takes no pointer.
        unsafe {
            gl::BlitNamedFramebuffer(
                source,
                destination,
                y,
                bottom,
                y + side,
                top,
                x,
                y,
                right_end,
                top_end,
                mask,
                filter,
            )
        };
    }
}

/// Clears a new multisampled framebuffer, resolves a part of it to the target, and deletes it.
pub fn resolve_samples(sequence: &mut Sequence) {
    if !can_blit() {
        return;
    }
    let renderbuffer = create_renderbuffer(gl::RGBA8, 4);
    let source = generate_name(gl::CreateFramebuffers);
    let destination = sequence.bindings.framebuffers[sequence.bindings.target];
    let end = 1 + sequence.random.next_below(SIDE as u32) as i32;
    set_clear_color(&mut sequence.random);
    // SAFETY: each count is that of its names.
    unsafe {
        gl::NamedFramebufferRenderbuffer(
            source,
            gl::COLOR_ATTACHMENT0,
            gl::RENDERBUFFER,
            renderbuffer,
        );
        gl::BindFramebuffer(gl::FRAMEBUFFER, source);
        gl::PushAttrib(gl::COLOR_BUFFER_BIT);
        gl::ColorMask(gl::TRUE, gl::TRUE, gl::TRUE, gl::TRUE);
        // The scissor and conditional rendering apply to both commands, so the blit reads only cleared pixels.
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::PopAttrib();
        gl::BlitNamedFramebuffer(
            source,
            destination,
            0,
            0,
            end,
            end,
            0,
            0,
            end,
            end,
            gl::COLOR_BUFFER_BIT,
            gl::NEAREST,
        );
        gl::InvalidateFramebuffer(gl::FRAMEBUFFER, 1, &gl::COLOR_ATTACHMENT0);
        gl::DeleteFramebuffers(1, &source);
        gl::DeleteRenderbuffers(1, &renderbuffer);
    }
    bind_target(sequence);
}

pub fn read_framebuffer(sequence: &mut Sequence) {
    let (buffer, offset) = sequence.buffers.pick_range(&mut sequence.random, 4);
    let format = sequence.random.pick(&[gl::RGBA, gl::BGRA]);
    match sequence.random.next_below(3) {
        0 => sequence.print_digest(
            "pixels",
            read_pixels(0, 0, SIDE as u32, SIDE as u32).as_flattened(),
        ),
        // SAFETY: the command takes no arguments.
        1 => unsafe { gl::Flush() },
        // SAFETY: the pointer is an offset into the bound buffer.
        _ => unsafe {
            gl::BindBuffer(gl::PIXEL_PACK_BUFFER, buffer);
            gl::ReadPixels(2, 2, 8, 8, format, gl::UNSIGNED_BYTE, offset as _);
            gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
        },
    }
}

pub fn print_stencil_digest(sequence: &Sequence) {
    let mut values = [0u8; (SIDE * SIDE) as usize];
    // SAFETY: `values` has one byte for each pixel.
    unsafe {
        gl::BindFramebuffer(gl::READ_FRAMEBUFFER, sequence.bindings.framebuffers[0]);
        gl::ReadPixels(
            0,
            0,
            SIDE,
            SIDE,
            gl::STENCIL_INDEX,
            gl::UNSIGNED_BYTE,
            values.as_mut_ptr().cast(),
        );
    }
    bind_target(sequence);
    sequence.print_digest("stencil", &values);
}
