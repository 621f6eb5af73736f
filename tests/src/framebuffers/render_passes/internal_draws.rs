//! Clears and blits that the driver draws share render passes, and load only what they keep.

use super::*;

#[test]
fn masked_clears_continue_the_pass() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let target = Target::with_depth_stencil();
        let second = create_texture(gl::RGBA8, 1);
        attach_texture(target.framebuffer, gl::COLOR_ATTACHMENT2, second, 0);
        let draw_buffers = [gl::COLOR_ATTACHMENT0, gl::NONE, gl::COLOR_ATTACHMENT2];
        let query = generate_name(gl::GenQueries);
        let mut sample_count = 0;
        // SAFETY: the list is passed with its length, and the query's result is one integer.
        unsafe {
            gl::DrawBuffers(3, draw_buffers.as_ptr());
            gl::Viewport(1, 0, 1, 1);
            expect_counts!({ passes: 1, barriers: 0, loads: 0 }, || {
                gl::ClearStencil(0x50);
                clear_buffers(RED);
                gl::BeginQuery(gl::SAMPLES_PASSED, query);
                fixture.draw_solid(RED);
                gl::ColorMaski(0, 0, 1, 0, 0);
                gl::ColorMaski(2, 1, 0, 1, 0);
                gl::StencilMask(0x0f);
                gl::ClearStencil(0xa3);
                clear_buffers([0, 255, 255, 0]);
                fixture.draw_solid(GREEN);
                gl::EndQuery(gl::SAMPLES_PASSED);
            });
            gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut sample_count);
            assert_eq!(sample_count, 2);
            expect_color(YELLOW);
            assert_eq!(read_float(gl::STENCIL_INDEX), f32::from(0x53u8));
            assert_eq!(read_float(gl::DEPTH_COMPONENT), 1.0);
            gl::ReadBuffer(gl::COLOR_ATTACHMENT2);
            expect_rectangle([0, 1, SIZE, SIZE - 1], BLUE);

            // Only the masked aspect is loaded.
            gl::ColorMask(1, 1, 1, 1);
            expect_counts!({ passes: 1, loads: 1 }, || {
                clear_buffers(GREEN);
                fixture.draw_solid(GREEN);
            });
        }
    });
}

#[test]
fn scaled_blit_loads_only_a_destination_that_it_does_not_cover() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let source = Target::new();
        clear_buffers(GREEN);
        let target = Target::with_depth_stencil();
        expect_counts!({ passes: 1, loads: 0, stores: 1 }, || {
            blit_color(source.framebuffer, 8, target.framebuffer)
        });
        expect_color(GREEN);

        // Three quarters of the source rectangle are outside the source.
        let blit_corner = || blit_color(source.framebuffer, 2 * EXTENT, target.framebuffer);
        let half = SIZE / 2;
        clear_buffers(RED);
        expect_counts!({ passes: 1, loads: 1 }, blit_corner);
        expect_rectangle([0, 0, half, half], GREEN);
        expect_rectangle([half, 0, half, SIZE], RED);

        expect_counts!({ passes: 1, barriers: 0 }, || {
            fixture.draw_solid(BLUE);
            blit_corner();
            // SAFETY: the command takes no pointer.
            unsafe { gl::Viewport(0, EXTENT / 2, EXTENT, EXTENT) };
            fixture.draw_solid(YELLOW);
        });
        expect_rectangle([0, 0, half, half], GREEN);
        expect_rectangle([half, 0, half, half], BLUE);
        expect_rectangle([0, half, SIZE, half], YELLOW);
    });
}

#[test]
fn blit_within_one_image_reads_the_previous_blit() {
    run_in_subprocess(DEVICES, || {
        let _fixture = Fixture::new();
        upload_color(Target::new().texture, 4, GREEN);
        for [from, to, end] in [[0, 4, 12], [4, 12, 28], [12, 28, 60]] {
            let mask = gl::COLOR_BUFFER_BIT;
            // SAFETY: the command takes no pointer.
            unsafe { gl::BlitFramebuffer(from, from, to, to, to, to, end, end, mask, gl::NEAREST) };
        }
        expect_rectangle([28, 28, 32, 32], GREEN);
    });
}

#[test]
fn depth_and_stencil_blit_within_one_image_is_a_valid_feedback_loop() {
    run_in_subprocess(DEVICES, || {
        let _fixture = Fixture::new();
        Target::with_depth_stencil();
        clear_buffers(RED);
        let mask = gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::Enable(gl::SCISSOR_TEST);
            gl::Scissor(32, 32, 8, 8);
            gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, 0.0, 0x5a);
            gl::Disable(gl::SCISSOR_TEST);
            gl::BlitFramebuffer(32, 32, 40, 40, 0, 0, 16, 16, mask, gl::NEAREST);
        }
        assert_eq!(read_float(gl::DEPTH_COMPONENT), 0.0);
        assert_eq!(read_float(gl::STENCIL_INDEX), f32::from(0x5au8));
    });
}

#[test]
fn scaled_stencil_blit_is_one_pass() {
    run_in_subprocess(DEVICES, || {
        let _fixture = Fixture::new();
        let source = Target::with_depth_stencil().framebuffer;
        // SAFETY: the command takes no pointer.
        unsafe { gl::ClearStencil(0xa5) };
        clear_buffers(RED);
        let target = Target::with_depth_stencil().framebuffer;
        let mask = gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;
        // SAFETY: as above.
        expect_counts!({ passes: 1 }, || unsafe {
            gl::BlitNamedFramebuffer(source, target, 0, 0, 8, 8, 0, 0, EXTENT, EXTENT, mask, gl::NEAREST)
        });
        assert_eq!(read_float(gl::STENCIL_INDEX), f32::from(0xa5u8));
        assert_eq!(read_float(gl::DEPTH_COMPONENT), 1.0);
    });
}
