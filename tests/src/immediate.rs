//! Immediate mode and display lists.

use crate::harness::*;

pub const LEFT: [u32; 4] = [0, 0, SIZE / 2, SIZE];
pub const RIGHT: [u32; 4] = [SIZE / 2, 0, SIZE / 2, SIZE];

pub fn set_color([red, green, blue, alpha]: [u8; 4]) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Color4ub(red, green, blue, alpha) };
}

/// Draws a quad over the half of the viewport that starts at `left`.
pub fn draw_half_viewport(left: f32, color: Option<[u8; 4]>) {
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Begin(gl::QUADS);
        color.into_iter().for_each(set_color);
        [[0.0, -1.0], [1.0, -1.0], [1.0, 1.0], [0.0, 1.0]]
            .into_iter()
            .for_each(|[x, y]| gl::Vertex2f(left + x, y));
        gl::End();
    }
}

pub fn compile_list(commands: impl FnOnce()) -> impl Fn() {
    // SAFETY: the commands take no pointers.
    unsafe {
        let list = gl::GenLists(1);
        gl::NewList(list, gl::COMPILE);
        commands();
        gl::EndList();
        move || gl::CallList(list)
    }
}

#[test]
fn primitives_merge_into_one_draw_and_keep_their_colors() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    set_color(RED);
    let draws = measure_counter(Counter::Draws, || {
        draw_half_viewport(-1.0, None);
        (0..100).for_each(|_| draw_half_viewport(0.0, Some(GREEN)));
    });
    assert_eq!(draws, 1);
    expect_rectangle(LEFT, RED);
    expect_rectangle(RIGHT, GREEN);
}

#[test]
fn state_commands_are_rejected_between_begin_and_end() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Begin(gl::POINTS);
        gl::ListBase(7);
        gl::End();
    }
    expect_error(gl::INVALID_OPERATION);
    assert_eq!(get_integer(gl::LIST_BASE), 0);
}

#[test]
fn display_list_reads_and_updates_current_color() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let call = compile_list(|| {
        draw_half_viewport(-1.0, None);
        draw_half_viewport(0.0, Some(GREEN));
    });
    set_color(RED);
    call();
    expect_rectangle(LEFT, RED);
    expect_rectangle(RIGHT, GREEN);
    call();
    expect_color(GREEN);
}

#[test]
fn primitive_can_span_display_lists() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    set_color(GREEN);
    // SAFETY: each vertex has two floats.
    unsafe {
        let begin = compile_list(|| gl::Begin(gl::TRIANGLE_STRIP));
        let vertices = compile_list(|| {
            SQUARE
                .iter()
                .for_each(|vertex| gl::Vertex2fv(vertex.as_ptr()))
        });
        begin();
        vertices();
        gl::End();
    }
    expect_color(GREEN);
}

#[test]
fn display_list_copies_client_arrays_at_compile_time() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let positions = std::cell::Cell::new(SQUARE);
    // SAFETY: the array outlives the one draw that reads it.
    let call = compile_list(|| unsafe {
        gl::VertexPointer(2, gl::FLOAT, 0, positions.as_ptr().cast());
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    });
    positions.set([[0.0; 2]; 4]);
    set_color(GREEN);
    call();
    expect_color(GREEN);
}

#[test]
fn call_list_follows_current_color_and_redefinition() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    for (left, color) in [(-1.0, GREEN), (0.0, RED)] {
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::NewList(1, gl::COMPILE);
            draw_half_viewport(left, None);
            gl::EndList();
            for color in [[0; 4], color] {
                set_color(color);
                gl::CallList(1);
            }
        }
    }
    expect_rectangle(LEFT, GREEN);
    expect_rectangle(RIGHT, RED);
}
