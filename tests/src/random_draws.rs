//! Seeded sequences of buffer, array, draw and list commands with invalid arguments.

use std::ffi::c_void;
use std::ptr::null;

use crate::harness::*;

const TARGETS: [u32; 7] = [
    gl::ARRAY_BUFFER,
    gl::ARRAY_BUFFER,
    gl::ELEMENT_ARRAY_BUFFER,
    gl::DRAW_INDIRECT_BUFFER,
    gl::COPY_READ_BUFFER,
    gl::UNIFORM_BUFFER,
    gl::TEXTURE_2D,
];
const TYPES: [u32; 8] = [
    gl::UNSIGNED_BYTE,
    gl::UNSIGNED_SHORT,
    gl::UNSIGNED_INT,
    gl::FLOAT,
    gl::DOUBLE,
    gl::FIXED,
    gl::INT_2_10_10_10_REV,
    7,
];
const COUNTS: [i32; 8] = [-1, 0, 1, 3, 4, 6, 37, 300];
const SIZES: [isize; 8] = [-4, 0, 3, 4, 16, 20, 64, 256];
const OFFSETS: [isize; 10] = [
    0,
    0,
    0,
    1,
    4,
    16,
    250,
    1 << (isize::BITS / 2 + 1),
    isize::MAX,
    isize::MIN,
];
const FIRSTS: [i32; 7] = [0, 0, 1, 5, -3, 1 << 20, i32::MAX];
/// Small words, so that indirect draws stay short. As 8- or 16-bit indices, they are in range too.
static DATA: [u32; 64] = {
    let mut words = [0; 64];
    let mut index = 0;
    while index < words.len() {
        words[index] = index as u32 * 5 % 7;
        index += 1;
    }
    words
};

/// Returns a random offset if a buffer is bound to `binding`, and otherwise null.
fn pick_pointer(rng: &mut Random, binding: u32) -> *const c_void {
    if get_integer(binding) == 0 {
        null()
    } else {
        rng.pick(&OFFSETS) as _
    }
}

fn call_random_command(rng: &mut Random) {
    let target = rng.pick(&TARGETS);
    let kind = rng.pick(&TYPES);
    let name = rng.next_below(4);
    let mode = rng.next_below(12);
    let count = rng.pick(&COUNTS);
    let first = rng.pick(&FIRSTS);
    let offset = rng.pick(&OFFSETS);
    let size = rng.pick(&SIZES);
    let index = rng.pick(&[0, 1, 1, 99]);
    // SAFETY: no size exceeds that of `DATA`. Other pointers are null or offsets, since the bound vertex array object
    // rejects client memory.
    unsafe {
        match rng.next_below(24) {
            0..3 => gl::BindBuffer(target, name),
            3..5 => gl::BufferData(target, size, DATA.as_ptr().cast(), gl::DYNAMIC_DRAW),
            5 => gl::BufferSubData(target, offset & !3, size & !3, DATA.as_ptr().cast()),
            6 => gl::CopyBufferSubData(
                target,
                rng.pick(&TARGETS),
                offset & !3,
                rng.pick(&OFFSETS) & !3,
                size & !3,
            ),
            7 if rng.next_below(3) == 0 => drop(gl::MapBufferRange(
                target,
                offset,
                size,
                gl::MAP_READ_BIT | rng.next_below(4),
            )),
            7 => drop(gl::UnmapBuffer(target)),
            8 if rng.next_below(4) == 0 => gl::DeleteBuffers(1, &name),
            8 => gl::BindBufferRange(target, index, name, offset, size),
            9..11 => gl::VertexAttribPointer(
                index,
                rng.next_below(6) as i32,
                kind,
                name as u8,
                count,
                offset as _,
            ),
            11 => gl::BindVertexBuffer(index, name, offset, count),
            12 => gl::VertexAttribDivisor(index, rng.pick(&[0, 0, 2])),
            13 => [gl::EnableVertexAttribArray, gl::DisableVertexAttribArray]
                [rng.next_index(3) / 2](index),
            14 => {
                [gl::Enable, gl::Disable][rng.next_index(2)](gl::PRIMITIVE_RESTART);
                gl::PrimitiveRestartIndex(rng.pick(&[0, 5, 255, u32::MAX]));
            }
            15 => gl::DrawArrays(mode, first, count),
            16 => {
                gl::DrawArraysInstancedBaseInstance(mode, first, count, name as i32, first as u32)
            }
            17..19 => {
                let indices = pick_pointer(rng, gl::ELEMENT_ARRAY_BUFFER_BINDING);
                gl::DrawElementsBaseVertex(mode, count, kind, indices, first);
            }
            19 => gl::MultiDrawArraysIndirect(
                mode,
                pick_pointer(rng, gl::DRAW_INDIRECT_BUFFER_BINDING),
                name as i32,
                count,
            ),
            20 => {
                // A list that calls itself twice would make 2^64 calls.
                let callee = if get_integer(gl::LIST_INDEX) == 0 {
                    name
                } else {
                    0
                };
                gl::Begin(mode);
                for _ in 0..rng.next_below(9) {
                    match rng.next_below(4) {
                        0 => gl::VertexAttrib2f(index, 0.5, 0.5),
                        1 => gl::ArrayElement(first),
                        2 => gl::CallList(callee),
                        _ => gl::Vertex3f(0.1, 0.2, 0.3),
                    }
                }
                gl::End();
            }
            21 if rng.next_below(2) == 0 => gl::NewList(name, gl::COMPILE + rng.next_below(2)),
            21 => gl::DeleteLists(name, count),
            _ => gl::EndList(),
        }
    }
}

#[test]
fn context_draws_after_invalid_commands() {
    for seed in 1..=3 {
        let _gl = create_test_context(Api::Compatibility(4, 3));
        create_program(
            "#version 330\nin vec4 position; layout(location = 1) in vec4 value;
             void main() { gl_Position = position + vec4(0, 0, value.z, 0); }",
            "#version 330\nout vec4 result; void main() { result = vec4(0, 1, 0, 1); }",
        );
        // As an indirect command, any other float would be a draw of a billion vertices.
        create_vertex_array(&[[0.0; 2]; 4]);
        let mut rng = Random::new(seed);
        for step in 0..2000 {
            call_random_command(&mut rng);
            assert_ne!(get_error(), gl::CONTEXT_LOST, "seed {seed}, step {step}");
        }
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::EndList();
            get_error();
            gl::VertexAttrib1f(1, 0.0);
            gl::Clear(gl::COLOR_BUFFER_BIT);
        }
        draw_square();
        expect_color(GREEN);
    }
}
