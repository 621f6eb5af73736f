//! Barriers appear only for hazards, and transfers do not end a render pass.

use super::*;

const BLOOM_LEVELS: i32 = 4;

#[test]
fn deferred_shading_frame_has_one_pass_for_each_framebuffer() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let shadow_map = create_texture(gl::DEPTH_COMPONENT32F, 1);
        let shadow_framebuffer = generate_name(gl::CreateFramebuffers);
        attach_texture(shadow_framebuffer, gl::DEPTH_ATTACHMENT, shadow_map, 0);
        let geometry = Target::new();
        let normals = create_texture(gl::RGBA16F, 1);
        let depth = create_texture(gl::DEPTH_COMPONENT32F, 1);
        attach_texture(geometry.framebuffer, gl::COLOR_ATTACHMENT1, normals, 0);
        attach_texture(geometry.framebuffer, gl::DEPTH_ATTACHMENT, depth, 0);
        let light = create_texture(gl::RGBA16F, BLOOM_LEVELS);
        let light_framebuffers = Vec::from_iter((0..BLOOM_LEVELS).map(|level| {
            let framebuffer = generate_name(gl::CreateFramebuffers);
            attach_texture(framebuffer, gl::COLOR_ATTACHMENT0, light, level);
            framebuffer
        }));
        attach_texture(light_framebuffers[0], gl::DEPTH_ATTACHMENT, depth, 0);
        let multisampled = generate_name(gl::CreateFramebuffers);
        let samples = create_multisampled_texture(gl::RGBA8);
        attach_texture(multisampled, gl::COLOR_ATTACHMENT0, samples, 0);
        let output = Target::new();
        let geometry_program =
            create_color_program("color = constant; second_color = constant.gbra;");
        let lighting_program = create_color_program(
            "color = constant + texture(first, center) * texture(third, center).r
                 + texture(second, center) * texture(fourth, center).r;",
        );
        let bloom_program = create_color_program("color = constant + texture(first, center);");

        // SAFETY: each list is passed with its length.
        let draw_frame = || unsafe {
            gl::Enable(gl::DEPTH_TEST);
            gl::DepthMask(gl::TRUE);
            gl::DepthFunc(gl::LEQUAL);
            bind_framebuffer(shadow_framebuffer);
            clear_buffers(ZERO);
            fixture.draw_solid(ZERO);

            geometry.bind();
            gl::DrawBuffers(2, [gl::COLOR_ATTACHMENT0, gl::COLOR_ATTACHMENT1].as_ptr());
            clear_buffers(ZERO);
            draw_quad(geometry_program, RED);
            draw_quad(geometry_program, GREEN);

            bind_framebuffer(light_framebuffers[0]);
            gl::DepthMask(gl::FALSE);
            clear_buffers(ZERO);
            gl::BindTextures(
                0,
                4,
                [geometry.texture, normals, shadow_map, depth].as_ptr(),
            );
            draw_quad(lighting_program, ZERO);
            draw_quad(lighting_program, ZERO);

            gl::BindTextureUnit(0, light);
            for level in 1..BLOOM_LEVELS {
                select_level(light, level - 1);
                bind_framebuffer(light_framebuffers[level as usize]);
                invalidate_attachments(&[gl::COLOR_ATTACHMENT0]);
                draw_quad(bloom_program, [0, 0, 20, 0]);
            }

            select_level(light, BLOOM_LEVELS - 1);
            bind_framebuffer(multisampled);
            clear_buffers(ZERO);
            draw_quad(bloom_program, ZERO);
            blit_color(multisampled, EXTENT, output.framebuffer);
            invalidate_attachments(&[gl::COLOR_ATTACHMENT0]);
        };
        for _ in 0..2 {
            // Lighting, three bloom levels and the last pass each wait for their input. Only the read-only depth
            // buffer is loaded. It and the multisampled buffer are not stored.
            expect_counts!({ passes: 7, barriers: 5, loads: 1, stores: 8, promotions: 0 }, draw_frame);
            output.bind();
            expect_color([128, 128, 60, 255]);
        }
    });
}

#[test]
fn independent_passes_need_no_barrier() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let source = create_solid_texture(SIZE, GREEN);
        let targets = [Target::new(), Target::new(), Target::new()];
        // The clears wait for the passes, across the other bindings.
        expect_counts!({ passes: 3, barriers: 0, loads: 0, stores: 3 }, || {
            for target in targets {
                target.bind();
                clear_buffers(RED);
            }
            for target in targets {
                target.bind();
                fixture.draw_texture(source, ZERO);
            }
        });
        for target in targets {
            target.bind();
            expect_color(GREEN);
        }
    });
}

#[test]
fn uploads_and_copies_between_draws_end_no_pass() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let uploaded = [(); 4].map(|()| create_texture(gl::RGBA8, 1));
        let copied = [(); 4].map(|()| create_texture(gl::RGBA8, 1));
        let [streamed, rendered] = [Target::new(), Target::new()];
        let output = Target::new();
        let get_column = |index: usize| [index as u32 * 8, 0, 8, SIZE];
        let get_color = |index: usize| [index as u8 * 30, 255, 0, 255];
        // SAFETY: the commands take no pointer.
        let draw_column = |index, texture, addend| unsafe {
            gl::Viewport(get_column(index)[0] as i32, 0, 8, EXTENT);
            fixture.draw_texture(texture, addend);
        };
        // SAFETY: as above.
        let copy_texture = |source, destination| unsafe {
            let target = gl::TEXTURE_2D;
            gl::CopyImageSubData(
                source,
                target,
                0,
                0,
                0,
                0,
                destination,
                target,
                0,
                0,
                0,
                0,
                EXTENT,
                EXTENT,
                1,
            );
        };
        expect_counts!({ passes: 2 }, || {
            rendered.bind();
            fixture.draw_solid(GREEN);
            output.bind();
            fixture.draw_solid(RED);
            for (index, (uploaded, copied)) in uploaded.into_iter().zip(copied).enumerate() {
                upload_color(uploaded, EXTENT, get_color(index));
                copy_texture(if index % 2 == 0 { uploaded } else { rendered.texture }, copied);
                let addend = [index as u8 % 2 * get_color(index)[0], 0, 0, 0];
                draw_column(index, copied, addend);
            }
            for index in 4..8 {
                upload_color(streamed.texture, EXTENT, get_color(index));
                draw_column(index, streamed.texture, ZERO);
            }
        });
        (0..8).for_each(|index| expect_rectangle(get_column(index), get_color(index)));
        streamed.bind();
        expect_color(get_color(7));
    });
}

#[test]
fn long_pass_samples_a_just_rendered_texture_late() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let [rendered, cleared, output] = [Target::new(), Target::new(), Target::new()];
        // SAFETY: the commands take no pointer.
        let draw_many = || unsafe {
            for index in 0..600 {
                gl::Viewport(index % EXTENT, 0, 1, 1);
                fixture.draw_solid([index as u8, 0, 0, 0]);
            }
        };
        let counts = measure_batch(|| {
            rendered.bind();
            fixture.draw_solid(GREEN);
            cleared.bind();
            clear_buffers(BLUE);
            output.bind();
            for (row, source) in [(1, rendered), (2, cleared)] {
                draw_many();
                // SAFETY: as above.
                unsafe { gl::Viewport(0, row, EXTENT, 1) };
                fixture.draw_texture(source.texture, ZERO);
            }
        });
        // A pass that the recording thread has begun restarts for each late barrier. A tiler's pass does not.
        let is_tiler = std::env::var(MOCK_DEVICE).is_ok_and(|device| device.contains("TURNIP"));
        assert_eq!(counts.passes, if is_tiler { 3 } else { 5 });
        expect_rectangle([0, 1, SIZE, 1], GREEN);
        expect_rectangle([0, 2, SIZE, 1], BLUE);
    });
}

#[test]
fn texture_barrier_orders_a_feedback_loop() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let target = Target::new();
        clear_buffers([0, 10, 0, 255]);
        for _ in 0..4 {
            fixture.draw_texture(target.texture, [0, 20, 0, 0]);
            // SAFETY: the command takes no arguments.
            unsafe { gl::TextureBarrier() };
        }
        expect_color([0, 90, 0, 255]);
        // The loop begins in the middle of a pass.
        fixture.draw_solid(RED);
        fixture.draw_texture(target.texture, GREEN);
        expect_color(YELLOW);
    });
}

#[test]
fn pass_samples_other_levels_and_layers_of_its_attachment() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let framebuffer = generate_name(gl::CreateFramebuffers);
        bind_framebuffer(framebuffer);
        let mipmapped = create_texture(gl::RGBA8, 2);
        upload_color(mipmapped, EXTENT, RED);
        attach_texture(framebuffer, gl::COLOR_ATTACHMENT0, mipmapped, 1);
        // The sampled view includes the attached level.
        expect_counts!({ passes: 1 }, || {
            fixture.draw_texture(mipmapped, ZERO);
            fixture.draw_texture(mipmapped, GREEN);
        });
        expect_rectangle([0, 0, SIZE / 2, SIZE / 2], YELLOW);

        let array = create_texture_name(gl::TEXTURE_2D_ARRAY);
        let program = create_color_program(
            "color = texture(layers, vec3(center, constant.r * 255.0)) + vec4(0, 0.2, 0, 0);",
        );
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::TextureStorage3D(array, 1, gl::RGBA8, EXTENT, EXTENT, 4);
            gl::BindTextureUnit(0, array);
            for layer in 1..4 {
                gl::NamedFramebufferTextureLayer(
                    framebuffer,
                    gl::COLOR_ATTACHMENT0,
                    array,
                    0,
                    layer,
                );
                draw_quad(program, [layer as u8 - 1, 0, 0, 0]);
            }
        }
        expect_color([0, 153, 0, 0]);
    });
}

#[test]
fn sampled_depth_attachment_becomes_writable_again() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let target = Target::new();
        let depth = create_texture(gl::DEPTH_COMPONENT32F, 1);
        attach_texture(target.framebuffer, gl::DEPTH_ATTACHMENT, depth, 0);
        clear_buffers(BLUE);
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::Enable(gl::DEPTH_TEST);
            gl::DepthMask(gl::FALSE);
            gl::TextureParameteri(depth, gl::DEPTH_TEXTURE_MODE, gl::RED as i32);
            fixture.draw_texture(depth, GREEN);
            gl::DepthMask(gl::TRUE);
            gl::ColorMask(0, 0, 0, 0);
        }
        fixture.draw_solid(BLUE);
        expect_color(YELLOW);
        assert_eq!(read_float(gl::DEPTH_COMPONENT), 0.5);
    });
}

#[test]
fn texels_outside_a_partial_write_are_zero() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let expect_corner = || {
            expect_rectangle([0, 0, 8, 8], GREEN);
            expect_rectangle([8, 0, SIZE - 8, SIZE], ZERO);
        };
        // Each texture reuses the memory of one that was red.
        let create_target = || {
            let earlier = Target::new();
            clear_buffers(RED);
            finish_commands();
            // SAFETY: each command reads one name.
            unsafe {
                gl::DeleteFramebuffers(1, &earlier.framebuffer);
                gl::DeleteTextures(1, &earlier.texture);
            }
            bind_framebuffer(0);
            clear_buffers(ZERO);
            finish_commands();
            Target::new()
        };
        upload_color(create_target().texture, 8, GREEN);
        expect_corner();

        // The upload happens while another pass is open.
        let target = create_target();
        bind_framebuffer(0);
        fixture.draw_solid(RED);
        upload_color(target.texture, 8, GREEN);
        fixture.draw_texture(target.texture, ZERO);
        expect_corner();

        // A smaller attachment restricts the clear.
        let target = create_target();
        let small = create_solid_texture(8, RED);
        attach_texture(target.framebuffer, gl::COLOR_ATTACHMENT1, small, 0);
        // SAFETY: the list is passed with its length.
        unsafe { gl::DrawBuffers(2, [gl::COLOR_ATTACHMENT0, gl::COLOR_ATTACHMENT1].as_ptr()) };
        clear_buffers(GREEN);
        attach_texture(target.framebuffer, gl::COLOR_ATTACHMENT1, 0, 0);
        expect_corner();
    });
}

#[test]
fn texture_with_unused_levels_has_hazards_after_many_frames() {
    run_in_subprocess(DEVICES, || {
        let fixture = Fixture::new();
        let texture = create_texture(gl::RGBA8, 3);
        let framebuffer = generate_name(gl::CreateFramebuffers);
        attach_texture(framebuffer, gl::COLOR_ATTACHMENT0, texture, 0);
        // SAFETY: the command takes no pointer.
        unsafe { gl::TextureParameteri(texture, gl::TEXTURE_MAX_LEVEL, 0) };
        bind_framebuffer(framebuffer);
        clear_buffers(RED);
        let other = create_solid_texture(SIZE, ZERO);
        let output = Target::new();
        for _ in 0..4 {
            finish_commands();
            output.bind();
            // The pass is open when `texture` is bound, so its declaration of the last frame is repeated.
            fixture.draw_texture(other, ZERO);
            fixture.draw_texture(texture, GREEN);
        }
        // Synchronization validation reports this write if it does not wait for the read.
        bind_framebuffer(framebuffer);
        fixture.draw_solid(BLUE);
        output.bind();
        expect_color(YELLOW);
        fixture.draw_texture(texture, ZERO);
        expect_color(BLUE);
    });
}
