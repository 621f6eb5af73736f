//! Driver behavior that GL does not expose: fallbacks for missing Vulkan extensions, and draw-time compiles.

use std::process::Command;

use crate::harness::*;

const VERTEX: &str =
    "#version 120\nattribute vec4 position; void main() { gl_Position = position; }";
const FRAGMENT: &str = "#version 120\nuniform vec4 color; void main() { gl_FragColor = color; }";

/// Runs the tests of `modules` again in a subprocess, with `variable` set to `value`.
fn repeat_with(variable: &str, value: &str, modules: &[&str]) {
    let _guard = lock_serial_test();
    let inherited = std::env::var(variable)
        .ok()
        .filter(|_| variable == "VITRIOL_DISABLE")
        .unwrap_or_default();
    let value = format!("{value},{inherited}");
    let mut command = Command::new(std::env::current_exe().unwrap());
    let text = run_checked(
        command
            .args(modules)
            .env(variable, value.trim_end_matches(',')),
    );
    assert!(!text.contains("running 0 tests"), "{text}");
}

#[test]
fn pipeline_libraries_work_without_shader_objects() {
    repeat_with(
        "VITRIOL_DISABLE",
        "VK_EXT_shader_object",
        &["uniforms::", "drawing::", "framebuffers::"],
    );
}

#[test]
fn monolithic_pipelines_and_descriptor_pools_work_without_extensions() {
    let disabled_extensions = "VK_EXT_shader_object,VK_EXT_graphics_pipeline_library,VK_KHR_push_descriptor,VK_KHR_maintenance5,\
        VK_EXT_depth_clip_control";
    repeat_with(
        "VITRIOL_DISABLE",
        disabled_extensions,
        &["uniforms::", "framebuffers::"],
    );
}

#[test]
fn last_vertex_convention_is_emulated_without_provoking_vertex_extension() {
    run_in_subprocess(&[&[("VITRIOL_DISABLE", "VK_EXT_provoking_vertex")]], || {
        let _context = Context::new(Api::Compatibility(2, 1), SIZE, None).unwrap();
        assert!(
            get_string(gl::VERSION).starts_with("3.1"),
            "geometry shaders must not be exposed"
        );
        // The mode, the indices into `SQUARE`, and the positions of GL's provoking vertices.
        let shapes: [(u32, &[usize], &[usize]); 5] = [
            (gl::TRIANGLES, &[0, 1, 2, 2, 1, 3], &[2, 5]),
            (gl::TRIANGLE_STRIP, &[0, 1, 2, 3], &[2, 3]),
            (gl::TRIANGLE_FAN, &[0, 1, 3, 2], &[2, 3]),
            (gl::QUADS, &[0, 1, 3, 2], &[3]),
            (gl::POLYGON, &[0, 1, 3, 2], &[0]),
        ];
        // SAFETY: the only pointers are to whole vectors.
        unsafe {
            gl::ShadeModel(gl::FLAT);
            gl::Enable(gl::CULL_FACE);
            for (mode, corners, provoking) in shapes {
                gl::Clear(gl::COLOR_BUFFER_BIT);
                gl::Begin(mode);
                for (index, &corner) in corners.iter().enumerate() {
                    gl::Color4ubv(
                        if provoking.contains(&index) {
                            &GREEN
                        } else {
                            &RED
                        }
                        .as_ptr(),
                    );
                    gl::Vertex2fv(SQUARE[corner].as_ptr());
                }
                gl::End();
                expect_color(GREEN);
            }
        }
    });
}

#[test]
fn device_without_transform_feedback_exposes_opengl_2_1() {
    run_in_subprocess(
        &[&[("VITRIOL_DISABLE", "VK_EXT_transform_feedback")]],
        || {
            let _context = Context::new(Api::Compatibility(2, 1), SIZE, None).unwrap();
            assert!(
                get_string(gl::VERSION).starts_with("2.1")
                    && !get_string(gl::EXTENSIONS).contains("transform_feedback")
            );
            create_program(
                "attribute vec4 position; varying vec4 color; void main() { gl_Position = position; color = vec4(0, 1, 0, 1); }",
                "varying vec4 color; void main() { gl_FragColor = color; }",
            );
            draw_square();
            expect_color(GREEN);
        },
    );
}

#[test]
fn merged_draws_see_their_own_uniforms() {
    repeat_with(
        "VITRIOL_MERGE",
        "always",
        &["uniforms::", "drawing::", "immediate::"],
    );
}

#[test]
fn software_device_defaults_give_the_same_results() {
    repeat_with(
        "VITRIOL_DEFAULTS",
        "device",
        &[
            "uniforms::",
            "drawing::",
            "framebuffers::",
            "indirect_draws::",
        ],
    );
}

#[test]
fn compile_counter_counts_compiles_that_a_draw_starts() {
    // Another test's context may have compiled the same program.
    run_in_subprocess(&[&[]], || {
        let _context = Context::new(Api::Compatibility(2, 1), SIZE, None).unwrap();
        assert!(
            measure_counter(Counter::Compiles, draw_square) > 0,
            "fixed function compiles at its first draw"
        );
        assert_eq!(measure_counter(Counter::Compiles, draw_square), 0);
    });
}

#[test]
fn fixed_function_state_changes_cause_no_compiles() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let program = create_program(VERTEX, FRAGMENT);
    // SAFETY: the commands take no pointer but an offset into the bound buffer.
    unsafe {
        gl::Uniform4f(get_uniform_location(program, "color"), 0.0, 1.0, 0.0, 1.0);
        draw_square();
        let compiles = measure_counter(Counter::Compiles, || {
            for capability in [gl::BLEND, gl::DEPTH_TEST, gl::ALPHA_TEST] {
                gl::Enable(capability);
                draw_square();
            }
            create_framebuffer(create_solid_texture(SIZE, RED));
            create_bound_buffer(
                gl::ARRAY_BUFFER,
                &[[-1i16, -1], [1, -1], [-1, 1], [1, 1]],
                gl::STATIC_DRAW,
            );
            gl::VertexAttribPointer(0, 2, gl::SHORT, gl::FALSE, 0, std::ptr::null());
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
            gl::AlphaFunc(gl::GREATER, 0.5);
            gl::Uniform4f(get_uniform_location(program, "color"), 1.0, 0.0, 0.0, 0.25);
            draw_square();
        });
        assert_eq!(compiles, 0);
    }
    expect_color(GREEN);
}
