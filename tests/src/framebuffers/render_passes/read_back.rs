//! Reading color and then depth takes one submission, and never gives stale depth.

use super::*;

fn clear_depth(depth: f32) {
    // SAFETY: the value is one float.
    unsafe { gl::ClearBufferfv(gl::DEPTH, 0, &depth) };
}

fn create_depth_target() -> (Target, u32) {
    let target = Target::new();
    let depth = create_texture(gl::DEPTH_COMPONENT32F, 1);
    attach_texture(target.framebuffer, gl::DEPTH_ATTACHMENT, depth, 0);
    (target, depth)
}

/// Clears and reads a frame, with `between_reads` between its color read and its depth read. Returns the depth.
fn read_frame(depth: f32, between_reads: impl FnOnce()) -> f32 {
    clear_buffers(GREEN);
    clear_depth(depth);
    expect_rectangle([0, 0, 1, 1], GREEN);
    between_reads();
    read_float(gl::DEPTH_COMPONENT)
}

#[test]
fn color_and_depth_reads_share_a_submission_while_both_are_used() {
    let _context = create_test_context(Api::Core(4, 6));
    create_depth_target();
    for (depth, expected) in [(0.125, 2), (0.25, 1), (0.5, 1), (0.75, 1)] {
        let submit_count = measure_counter(Counter::Submits, || {
            assert_eq!(read_frame(depth, || {}), depth)
        });
        assert_eq!(submit_count, expected);
    }
    // Each copy needs a barrier after the clear.
    for copy_count in [2, 1, 1] {
        expect_counts!({ barriers: copy_count }, || {
            clear_buffers(RED);
            expect_rectangle([0, 0, 1, 1], RED);
        });
    }
}

#[test]
fn depth_that_changes_after_the_color_read_is_read_again() {
    let test_context = create_test_context(Api::Core(4, 6));
    let other_context = Context::new(Api::Core(4, 6), SIZE, Some(&test_context.context)).unwrap();
    test_context.context.make_current().unwrap();
    let (target, depth) = create_depth_target();
    // SAFETY: the texel is one float.
    let clear_texture = |texture| unsafe {
        gl::ClearTexImage(
            texture,
            0,
            gl::DEPTH_COMPONENT,
            gl::FLOAT,
            [0.75f32].as_ptr().cast(),
        )
    };
    let other_depth = create_texture(gl::DEPTH_COMPONENT32F, 1);
    clear_texture(other_depth);
    let changes: [&dyn Fn(); 4] = [
        &|| clear_depth(0.75),
        &|| {
            clear_depth(0.75);
            finish_commands();
        },
        &|| {
            other_context.make_current().unwrap();
            clear_texture(depth);
            test_context.context.make_current().unwrap();
        },
        &|| attach_texture(target.framebuffer, gl::DEPTH_ATTACHMENT, other_depth, 0),
    ];
    for change in changes {
        assert_eq!(read_frame(0.25, || {}), 0.25);
        assert_eq!(read_frame(0.5, change), 0.75);
    }
}
