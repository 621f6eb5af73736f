//! Vertex arrays, and every form of draw with the current program.

use std::ffi::c_void;

use super::buffers::{COMMAND_COUNT, COMMAND_STRIDE, write_range};
use super::programs::{self, get_variation};
use super::sequence::{Sequence, set_capability};
use super::textures::avoid_feedback_loop;
use crate::harness::*;

const MAX_DRAW_COUNT: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Arrays,
    Elements,
    InstancedArrays,
    InstancedElements,
    MultiArrays,
    MultiElements,
    IndirectArrays,
    IndirectElements,
    MultiIndirectArrays,
    MultiIndirectElements,
}

const FORMS: [Form; 10] = {
    use Form::*;
    [
        Arrays,
        Elements,
        InstancedArrays,
        InstancedElements,
        MultiArrays,
        MultiElements,
        IndirectArrays,
        IndirectElements,
        MultiIndirectArrays,
        MultiIndirectElements,
    ]
};

pub fn reset_state() {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Disable(gl::PRIMITIVE_RESTART);
        gl::VertexAttribI4ui(1, 0, 0, 0, 0);
        gl::VertexAttrib4f(2, 0.0, 0.0, 0.0, 0.0);
    }
}

fn bind_vertex_array(sequence: &mut Sequence, index: usize) {
    sequence.bindings.vertex_array = index;
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindVertexArray(sequence.bindings.vertex_arrays[index]) };
}

/// Attribute 0 is the position, 1 may advance by instance, and 2 is normalized.
fn specify_attribute(sequence: &mut Sequence, index: u32) {
    let Sequence {
        random,
        buffers,
        bindings,
        ..
    } = sequence;
    let (mut buffer, offset) = buffers.pick_range(random, 4);
    let mut pointer = offset as *const c_void;
    if bindings.vertex_array == 0 && random.next_below(4) == 0 {
        buffer = 0;
        pointer = buffers.client_vertices[4 * random.next_index(64)..]
            .as_ptr()
            .cast();
    }
    let stride = random.pick(&[4, 8]);
    // SAFETY: no draw reads past vertex 300, and the client array outlives the sequence's draws.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, buffer);
        match index {
            0 => gl::VertexAttribIPointer(index, 2, gl::UNSIGNED_BYTE, stride, pointer),
            1 => gl::VertexAttribIPointer(index, 4, gl::UNSIGNED_BYTE, stride, pointer),
            _ => gl::VertexAttribPointer(index, 4, gl::UNSIGNED_BYTE, gl::TRUE, stride, pointer),
        }
        gl::VertexAttribDivisor(
            index,
            if index == 1 {
                random.pick(&[0, 0, 1, 2])
            } else {
                0
            },
        );
        if index == 0 || random.next_below(3) == 0 {
            gl::EnableVertexAttribArray(index);
        } else {
            gl::DisableVertexAttribArray(index);
        }
    }
}

pub fn bind_all(sequence: &mut Sequence) {
    for index in 0..sequence.bindings.vertex_arrays.len() {
        bind_vertex_array(sequence, index);
        (0..3).for_each(|attribute| specify_attribute(sequence, attribute));
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, sequence.buffers.indices);
            gl::BindBuffer(gl::DRAW_INDIRECT_BUFFER, sequence.buffers.commands);
        }
    }
}

fn set_current_tint(sequence: &mut Sequence) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::VertexAttrib4Nub(2, 0, sequence.random.next_below(256) as u8, 0, 0) };
}

pub fn change_attribute(sequence: &mut Sequence) {
    match sequence.random.next_below(6) {
        index @ 0..3 => specify_attribute(sequence, index),
        3 => bind_vertex_array(sequence, 1 - sequence.bindings.vertex_array),
        // SAFETY: the command takes no pointer.
        4 => unsafe { gl::VertexAttribI4ui(1, sequence.random.next_below(256), 0, 0, 0) },
        _ => set_current_tint(sequence),
    }
}

pub fn toggle_primitive_restart(sequence: &mut Sequence) {
    set_capability(gl::PRIMITIVE_RESTART, sequence.random.next_below(2) == 0);
    let any_index = sequence.random.next_below(256);
    // SAFETY: the command takes no pointer.
    unsafe { gl::PrimitiveRestartIndex(sequence.random.pick(&[0, any_index])) };
}

fn pick_mode(sequence: &mut Sequence) -> u32 {
    if sequence.bindings.queries.is_capturing() || get_variation(sequence).has_geometry_stage {
        return gl::TRIANGLES;
    }
    sequence.random.pick(&[
        gl::TRIANGLES,
        gl::TRIANGLES,
        gl::TRIANGLE_STRIP,
        gl::TRIANGLE_FAN,
    ])
}

fn pick_command_offset(random: &mut Random) -> *const c_void {
    (random.next_index(COMMAND_COUNT - MAX_DRAW_COUNT) * COMMAND_STRIDE) as _
}

fn draw(sequence: &mut Sequence, mut form: Form) {
    let variation = get_variation(sequence);
    // SAFETY: the command takes no pointer.
    let restarts = unsafe { gl::IsEnabled(gl::PRIMITIVE_RESTART) } == gl::TRUE;
    // Between the draws of one call, llvmpipe resets no `gl_PrimitiveID`, and with restart advances no `gl_DrawID`.
    if matches!(form, Form::MultiArrays | Form::MultiElements)
        && (variation.reads_primitive_id() || restarts)
    {
        form = Form::Elements;
    }
    if form as usize >= Form::IndirectArrays as usize {
        bind_vertex_array(sequence, 1);
    }
    avoid_feedback_loop(sequence);
    let mode = pick_mode(sequence);
    let random = &mut sequence.random;
    let kind = random.pick(&[gl::UNSIGNED_BYTE, gl::UNSIGNED_SHORT]);
    let firsts = [(); MAX_DRAW_COUNT].map(|()| random.next_below(60) as i32);
    let counts = [(); MAX_DRAW_COUNT].map(|()| 3 + random.next_below(5) as i32);
    let base_vertices = [(); MAX_DRAW_COUNT].map(|()| random.next_below(30) as i32);
    let offsets = firsts.map(|first| (2 * first) as *const c_void);
    let draw_count = 1 + random.next_index(MAX_DRAW_COUNT) as i32;
    let instance_count = 1 + random.next_below(3) as i32;
    let base_instance = random.next_below(9);
    let command = pick_command_offset(random);
    let commands =
        (0..instance_count as usize).map(|index| command.wrapping_byte_add(index * COMMAND_STRIDE));
    let stride = COMMAND_STRIDE as i32;
    // SAFETY: the arrays have `MAX_DRAW_COUNT` elements, and other pointers are offsets into bound buffers.
    unsafe {
        match form {
            Form::Arrays => gl::DrawArrays(mode, firsts[0], counts[0]),
            Form::Elements => gl::DrawElements(mode, counts[0], kind, offsets[0]),
            Form::InstancedArrays => gl::DrawArraysInstancedBaseInstance(
                mode,
                firsts[0],
                counts[0],
                instance_count,
                base_instance,
            ),
            Form::InstancedElements => gl::DrawElementsInstancedBaseVertexBaseInstance(
                mode,
                counts[0],
                kind,
                offsets[0],
                instance_count,
                base_vertices[0],
                base_instance,
            ),
            Form::MultiArrays => {
                gl::MultiDrawArrays(mode, firsts.as_ptr(), counts.as_ptr(), draw_count)
            }
            Form::MultiElements => {
                let (counts, offsets) = (counts.as_ptr(), offsets.as_ptr());
                gl::MultiDrawElementsBaseVertex(
                    mode,
                    counts,
                    kind,
                    offsets,
                    draw_count,
                    base_vertices.as_ptr(),
                );
            }
            Form::IndirectArrays => {
                commands.for_each(|command| gl::DrawArraysIndirect(mode, command))
            }
            Form::IndirectElements => {
                commands.for_each(|command| gl::DrawElementsIndirect(mode, kind, command))
            }
            Form::MultiIndirectArrays => {
                gl::MultiDrawArraysIndirect(mode, command, draw_count, stride)
            }
            Form::MultiIndirectElements => {
                gl::MultiDrawElementsIndirect(mode, kind, command, draw_count, stride)
            }
        }
    }
}

pub fn draw_once(sequence: &mut Sequence) {
    let form = sequence.random.pick(&FORMS);
    draw(sequence, form);
}

/// Draws with one small change between them, sometimes enough for the driver to start merging them.
pub fn draw_series(sequence: &mut Sequence) {
    let form = sequence.random.pick(&FORMS);
    let change = sequence.random.next_below(5);
    for _ in 0..sequence.random.pick(&[2, 5, 9, 14, 70]) {
        match change {
            0 => programs::set_uniform(sequence, sequence.bindings.program, 0),
            1 => programs::set_uniform(sequence, sequence.bindings.program, 4),
            2 => programs::change_block(sequence),
            3 => set_current_tint(sequence),
            _ => {}
        }
        draw(sequence, form);
    }
}

pub fn draw_with_count_buffer(sequence: &mut Sequence) {
    const MAX_COUNT: u32 = 6;
    bind_vertex_array(sequence, 1);
    avoid_feedback_loop(sequence);
    let count = sequence.random.next_below(MAX_COUNT + 3);
    let command = pick_command_offset(&mut sequence.random);
    let (buffer, offset) = sequence.buffers.pick_range(&mut sequence.random, 4);
    write_range(buffer, offset, &count.to_ne_bytes());
    let stride = COMMAND_STRIDE as i32;
    // SAFETY: the pointer is an offset into the bound buffer.
    unsafe {
        if sequence.is_reference {
            gl::MultiDrawArraysIndirect(
                gl::TRIANGLES,
                command,
                count.min(MAX_COUNT) as i32,
                stride,
            );
        } else {
            gl::BindBuffer(gl::PARAMETER_BUFFER, buffer);
            gl::MultiDrawArraysIndirectCount(
                gl::TRIANGLES,
                command,
                offset,
                MAX_COUNT as i32,
                stride,
            );
        }
    }
}

/// Leaves vertices buffered in the driver, which the next operation must draw first.
pub fn draw_immediate(sequence: &mut Sequence) {
    let variation = get_variation(sequence);
    // Llvmpipe does not reset `gl_PrimitiveID` at `glBegin`.
    if variation.reads_draw_numbering() || variation.reads_primitive_id() {
        return;
    }
    avoid_feedback_loop(sequence);
    let mode = pick_mode(sequence);
    // Llvmpipe draws a fan of three vertices as a separate triangle, which changes its first provoking vertex.
    let min_vertex_count = if mode == gl::TRIANGLE_FAN { 4 } else { 3 };
    let first_tinted_vertex = sequence.random.next_below(8);
    let mut tint = [0.0; 4];
    // SAFETY: an attribute has four components.
    unsafe {
        if sequence.is_reference {
            gl::GetVertexAttribfv(2, gl::CURRENT_VERTEX_ATTRIB, tint.as_mut_ptr());
        }
        gl::Begin(mode);
        if sequence.is_reference {
            // Llvmpipe splits a fan where a new attribute first appears, which can leave one of three vertices.
            gl::VertexAttrib4fv(2, tint.as_ptr());
        }
        for vertex in 0..min_vertex_count + sequence.random.next_below(4) {
            if vertex >= first_tinted_vertex {
                set_current_tint(sequence);
            }
            gl::VertexAttribI2ui(
                0,
                sequence.random.next_below(256),
                sequence.random.next_below(256),
            );
        }
        gl::End();
    }
}
