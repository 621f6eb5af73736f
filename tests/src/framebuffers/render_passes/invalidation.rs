//! An invalidated attachment is neither stored nor loaded, and nothing else is affected.

use super::*;

const ALL_ATTACHMENTS: &[u32] = &[gl::COLOR_ATTACHMENT0, gl::DEPTH_STENCIL_ATTACHMENT];

#[test]
fn invalidation_skips_loads_and_stores_of_the_named_aspects() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let target = Target::with_depth_stencil();
        expect_counts!({ passes: 1, loads: 3, stores: 3 }, || fixture.draw_solid(RED));
        expect_counts!({ passes: 1, loads: 0, stores: 3 }, || {
            invalidate_attachments(ALL_ATTACHMENTS);
            fixture.draw_solid(RED);
        });
        expect_counts!({ passes: 1, loads: 2, stores: 3 }, || {
            // SAFETY: the command takes no pointer.
            unsafe { gl::InvalidateTexImage(target.texture, 0) };
            fixture.draw_solid(RED);
        });
        expect_counts!({ passes: 1, loads: 0, stores: 2 }, || {
            // SAFETY: as above.
            unsafe { gl::ClearStencil(7) };
            clear_buffers(RED);
            fixture.draw_solid(GREEN);
            invalidate_attachments(&[gl::DEPTH_ATTACHMENT]);
        });
        // SAFETY: as above.
        unsafe { gl::ColorMask(0, 0, 0, 0) };
        expect_counts!({ passes: 1, loads: 2, stores: 3 }, || {
            invalidate_attachments(&[gl::DEPTH_ATTACHMENT]);
            fixture.draw_solid(RED);
        });
        expect_color(GREEN);
        assert_eq!(read_float(gl::STENCIL_INDEX), 7.0);
    });
}

#[test]
fn writes_after_an_invalidation_are_kept() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let target = Target::with_depth_stencil();
        expect_counts!({ passes: 1, stores: 3 }, || {
            fixture.draw_solid(RED);
            invalidate_attachments(ALL_ATTACHMENTS);
            fixture.draw_solid(GREEN);
        });
        expect_color(GREEN);

        // SAFETY: the command takes no pointer.
        unsafe { gl::Viewport(0, 0, 1, 1) };
        let expect_preserved = |color| {
            fixture.draw_solid(ZERO);
            expect_rectangle([1, 0, SIZE - 1, SIZE], color);
        };
        fixture.draw_solid(RED);
        invalidate_attachments(ALL_ATTACHMENTS);
        upload_color(target.texture, EXTENT, BLUE);
        expect_preserved(BLUE);

        invalidate_attachments(ALL_ATTACHMENTS);
        finish_commands();
        let _other = Context::new(Api::Core(4, 6), SIZE, Some(&fixture.context)).unwrap();
        upload_color(target.texture, EXTENT, YELLOW);
        finish_commands();
        fixture.context.make_current().unwrap();
        expect_preserved(YELLOW);
    });
}

#[test]
fn only_a_covering_rectangle_invalidates() {
    run_in_subprocess(&DEVICES[..1], || {
        let fixture = Fixture::new();
        Target::new();
        for ([x, y, width, height], store_count) in [
            ([0, 0, EXTENT, EXTENT], 0),
            ([-5, -5, i32::MAX, i32::MAX], 0),
            ([1, 0, i32::MAX, i32::MAX], 1),
            ([0, -1, EXTENT, EXTENT], 1),
            ([0, 0, EXTENT - 1, EXTENT], 1),
        ] {
            expect_counts!({ stores: store_count }, || {
                fixture.draw_solid(GREEN);
                let attachment = &gl::COLOR_ATTACHMENT0;
                // SAFETY: the command reads one attachment.
                unsafe { gl::InvalidateSubFramebuffer(gl::FRAMEBUFFER, 1, attachment, x, y, width, height) };
            });
        }
    });
}

#[test]
fn swap_discards_depth_and_stencil_only_for_es_programs_that_redraw() {
    let _guard = lock_serial_test();
    let program = compile_c("swap_invalidation", &["EGL", "GLESv2", "X11"]);
    Server::start_x11(&[]).run_client(&[RUN_WITH_COPIES, RUN_WITH_SWAPCHAIN], &program);
}
