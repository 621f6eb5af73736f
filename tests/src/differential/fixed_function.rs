//! Fixed-function drawing, display lists and pixel rectangles, between the draws of programs.

use super::programs::use_program;
use super::sequence::{Sequence, set_capability};
use super::textures::{SPARE_UNIT, avoid_feedback_loop};
use crate::harness::*;

const LIST_COUNT: usize = 4;

pub struct Lists {
    first_name: u32,
    /// What each list's commands were generated from, once it is compiled.
    seeds: [Option<u64>; LIST_COUNT],
}

impl Lists {
    pub fn new() -> Self {
        Self {
            // SAFETY: the command takes no pointer.
            first_name: unsafe { gl::GenLists(LIST_COUNT as i32) },
            seeds: [None; LIST_COUNT],
        }
    }

    pub fn delete(&self) {
        // SAFETY: the command takes no pointer.
        unsafe { gl::DeleteLists(self.first_name, LIST_COUNT as i32) };
    }
}

/// Rectangles of one color each, so that the image does not depend on how they are split into triangles.
fn emit_rectangles(random: &mut Random) {
    for _ in 0..=random.next_below(4) {
        let mode = random.pick(&[
            gl::QUADS,
            gl::TRIANGLE_FAN,
            gl::POLYGON,
            gl::TRIANGLE_STRIP,
            gl::QUAD_STRIP,
        ]);
        let is_strip = mode == gl::TRIANGLE_STRIP || mode == gl::QUAD_STRIP;
        let [left, bottom] = [(); 2].map(|()| random.next_below(12) as f32 / 8.0 - 1.0);
        let side = (1 + random.next_below(4)) as f32 / 8.0;
        let [s, t] = [(); 2].map(|()| (random.next_below(8) as f32 + 0.3) / 8.0);
        let color = random.create_bytes(4);
        let color_position = random.next_below(4);
        // SAFETY: `color` has four components.
        unsafe {
            if color_position == 0 {
                gl::Color4ubv(color.as_ptr());
            }
            gl::Begin(mode);
            if color_position == 1 {
                gl::Color3ubv(color.as_ptr());
            }
            if random.next_below(2) == 0 {
                gl::TexCoord2f(s, t);
            }
            for corner in if is_strip {
                [0u8, 1, 2, 3]
            } else {
                [0, 1, 3, 2]
            } {
                if color_position == 2 {
                    gl::Color4ubv(color.as_ptr());
                }
                gl::Vertex2f(
                    left + f32::from(corner % 2) * side,
                    bottom + f32::from(corner / 2) * side,
                );
            }
            gl::End();
        }
    }
}

/// Runs `draw` with no GLSL fragment stage, and restores the state with `glPopAttrib`.
fn with_fixed_function(sequence: &mut Sequence, draw: impl FnOnce(&mut Sequence)) {
    if sequence.bindings.queries.is_capturing() {
        return;
    }
    avoid_feedback_loop(sequence);
    let random = &mut sequence.random;
    // SAFETY: the color and the plane have four components.
    unsafe {
        gl::PushAttrib(gl::ENABLE_BIT | gl::TRANSFORM_BIT | gl::CURRENT_BIT);
        gl::UseProgram(random.pick(&[0, 0, sequence.programs.legacy]));
        gl::Color4ubv(random.create_bytes(4).as_ptr());
        gl::TexCoord2f(0.03, 0.03);
        gl::LoadIdentity();
        gl::ClipPlane(
            gl::CLIP_PLANE0,
            [1.0, 0.0, 0.0, f64::from(random.next_below(6)) / 8.0].as_ptr(),
        );
        gl::Translatef(random.next_below(3) as f32 / 8.0, 0.0, 0.0);
        gl::ActiveTexture(gl::TEXTURE0);
        gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::REPLACE as i32);
        draw(sequence);
        gl::ActiveTexture(SPARE_UNIT);
        gl::PopAttrib();
    }
    use_program(sequence, sequence.bindings.program);
}

fn enable_random_feature(random: &mut Random) {
    set_capability(
        random.pick(&[gl::TEXTURE_2D, gl::CLIP_PLANE0]),
        random.next_below(3) != 0,
    );
}

pub fn draw_rectangles(sequence: &mut Sequence) {
    with_fixed_function(sequence, |sequence| {
        enable_random_feature(&mut sequence.random);
        emit_rectangles(&mut sequence.random);
    });
}

fn emit_list_commands(sequence: &Sequence, index: usize) {
    let Some(seed) = sequence.lists.seeds[index] else {
        return;
    };
    let mut random = Random::new(seed);
    emit_rectangles(&mut random);
    if index > 0 && random.next_below(2) == 0 {
        // SAFETY: the command takes no pointer.
        unsafe { gl::Translatef(0.0, 0.125, 0.0) };
        call_list(sequence, index - 1);
        emit_rectangles(&mut random);
    }
}

/// Llvmpipe gets the list's commands themselves.
fn call_list(sequence: &Sequence, index: usize) {
    if sequence.is_reference {
        emit_list_commands(sequence, index);
    } else {
        // SAFETY: the command takes no pointer.
        unsafe { gl::CallList(sequence.lists.first_name + index as u32) };
    }
}

pub fn use_display_list(sequence: &mut Sequence) {
    with_fixed_function(sequence, |sequence| {
        enable_random_feature(&mut sequence.random);
        let index = sequence.random.next_index(LIST_COUNT);
        let Some(mode) =
            sequence
                .random
                .pick(&[Some(gl::COMPILE), Some(gl::COMPILE_AND_EXECUTE), None, None])
        else {
            call_list(sequence, index);
            return emit_rectangles(&mut sequence.random);
        };
        sequence.lists.seeds[index] = Some(sequence.random.next_below(1 << 16).into());
        if !sequence.is_reference {
            // SAFETY: the commands take no pointer.
            unsafe {
                gl::NewList(sequence.lists.first_name + index as u32, mode);
                emit_list_commands(sequence, index);
                gl::EndList();
            }
        } else if mode == gl::COMPILE_AND_EXECUTE {
            emit_list_commands(sequence, index);
        }
    });
}

pub fn draw_pixels(sequence: &mut Sequence) {
    with_fixed_function(sequence, |sequence| {
        let pixels = sequence.random.create_bytes(64);
        let (buffer, offset) = sequence.buffers.pick_range(&mut sequence.random, 4);
        let random = &mut sequence.random;
        // SAFETY: `pixels` and the buffer range hold 4 by 4 pixels.
        unsafe {
            gl::WindowPos2i(random.next_below(8) as i32, random.next_below(8) as i32);
            match random.next_below(4) {
                0 => gl::DrawPixels(4, 4, gl::RGBA, gl::UNSIGNED_BYTE, pixels.as_ptr().cast()),
                1 => gl::Bitmap(8, 4, 0.0, 0.0, 0.0, 0.0, pixels.as_ptr()),
                2 => gl::CopyPixels(12, 12, 4, 4, gl::COLOR),
                _ => {
                    gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, buffer);
                    gl::DrawPixels(4, 4, gl::RGBA, gl::UNSIGNED_BYTE, offset as _);
                    gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
                }
            }
        }
    });
}
