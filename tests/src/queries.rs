//! Conditional rendering and query buffers, which must not make the CPU wait, and `GL_PRIMITIVES_GENERATED`.

use crate::harness::*;

const BLACK: [u8; 4] = [0; 4];
const GREEN_FRAGMENT: &str =
    "#version 460\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }";

/// Binds a program and a vertex array with which [`draw_vertices`] fills the framebuffer with green.
fn bind_green_square() -> u32 {
    create_vertex_array(&SQUARE);
    create_program(PLAIN_VERTEX, GREEN_FRAGMENT)
}

fn draw_vertices(count: i32) {
    // SAFETY: the vertex array has four vertices, in a buffer.
    unsafe { gl::DrawArrays(gl::TRIANGLE_STRIP, 0, count) };
}

fn clear_to(color: [u8; 4]) {
    let color = color.map(|channel| f32::from(channel) / 255.0);
    // SAFETY: the color has four channels.
    unsafe { gl::ClearBufferfv(gl::COLOR, 0, color.as_ptr()) };
}

fn record_query(target: u32, work: impl FnOnce()) -> u32 {
    let query = generate_name(gl::GenQueries);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BeginQuery(target, query);
        work();
        gl::EndQuery(target);
    }
    query
}

/// Returns an occlusion query with one draw in each of several render passes. `is_visible` says which pass samples.
fn record_occlusion(is_visible: &[bool]) -> u32 {
    record_query(gl::SAMPLES_PASSED, || {
        for &is_visible in is_visible {
            // SAFETY: the commands take no pointers.
            unsafe {
                gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
                gl::Enable(gl::SCISSOR_TEST);
                gl::Scissor(0, 0, i32::from(is_visible), 1);
                draw_vertices(4);
                gl::Disable(gl::SCISSOR_TEST);
            }
        }
    })
}

fn run_conditionally(query: u32, mode: u32, work: impl FnOnce()) {
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BeginConditionalRender(query, mode);
        work();
        gl::EndConditionalRender();
    }
}

#[track_caller]
fn expect_no_wait_or_submit(work: impl FnOnce()) {
    let mut submit_count = 0;
    let wait_count = measure_counter(Counter::Waits, || {
        submit_count = measure_counter(Counter::Submits, work)
    });
    assert_eq!([wait_count, submit_count], [0, 0], "waits and submits");
}

fn read_buffer<T: Copy + Default>(buffer: u32, offset: isize) -> T {
    let mut value = T::default();
    // SAFETY: the value is passed with its size.
    unsafe {
        gl::GetNamedBufferSubData(
            buffer,
            offset,
            size_of::<T>() as isize,
            (&raw mut value).cast(),
        )
    };
    value
}

/// Checks that `command`, which fills the framebuffer with green, follows each kind of condition.
fn expect_conditional(command: impl Fn()) {
    let modes = [
        (gl::QUERY_WAIT, false),
        (gl::QUERY_NO_WAIT, false),
        (gl::QUERY_BY_REGION_WAIT_INVERTED, true),
        (gl::QUERY_NO_WAIT_INVERTED, true),
    ];
    let queries: [&[bool]; 5] = [
        &[],
        &[false],
        &[true],
        &[false, false],
        &[false, true, false],
    ];
    for (mode, is_inverted) in modes {
        for is_visible in queries {
            expect_no_wait_or_submit(|| {
                let query = record_occlusion(is_visible);
                clear_to([0, 0, 0, 255]);
                run_conditionally(query, mode, &command);
            });
            let is_executed = is_visible.contains(&true) != is_inverted;
            expect_color(if is_executed { GREEN } else { [0, 0, 0, 255] });
        }
    }
}

#[test]
fn conditional_draw_does_not_wait() {
    let _context = create_test_context(Api::Core(4, 6));
    bind_green_square();
    expect_conditional(|| draw_vertices(4));
}

#[test]
fn conditional_clear_does_not_wait() {
    let _context = create_test_context(Api::Core(4, 6));
    bind_green_square();
    expect_conditional(|| clear_to(GREEN));
    // SAFETY: the commands take no pointers.
    expect_conditional(|| unsafe {
        gl::ColorMask(0, 1, 0, 0);
        clear_to([255; 4]);
        gl::ColorMask(1, 1, 1, 1);
    });
}

#[test]
fn conditional_dispatch_does_not_wait() {
    let _context = create_test_context(Api::Core(4, 6));
    let graphics = bind_green_square();
    let source = "#version 460\nlayout(local_size_x = 1) in;
        layout(binding = 0) buffer Block { uint count; }; void main() { count += 1u; }";
    let compute = link_program(&[(gl::COMPUTE_SHADER, source)]).unwrap();
    let buffer = create_bound_buffer(gl::SHADER_STORAGE_BUFFER, &[0u32], gl::DYNAMIC_COPY);
    for (is_visible, expected) in [([false, false], 0), ([true, false], 1)] {
        // SAFETY: the commands take no pointers.
        expect_no_wait_or_submit(|| unsafe {
            gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer);
            gl::UseProgram(graphics);
            let query = record_occlusion(&is_visible);
            gl::UseProgram(compute);
            run_conditionally(query, gl::QUERY_WAIT, || gl::DispatchCompute(1, 1, 1));
            gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
        });
        assert_eq!(read_buffer::<u32>(buffer, 0), expected);
    }
}

#[test]
fn conditions_of_an_earlier_pass_share_one_render_pass() {
    let _context = create_test_context(Api::Core(4, 6));
    bind_green_square();
    let queries: Vec<_> = (0..8)
        .map(|index| record_occlusion(&[index % 2 == 1]))
        .collect();
    let target = create_solid_texture(8, RED);
    create_framebuffer(target);
    // SAFETY: the command takes no pointers.
    unsafe { gl::MemoryBarrier(gl::ALL_BARRIER_BITS) };
    let pass_count = measure_counter(Counter::RenderPasses, || {
        for (query, x) in queries.into_iter().zip(0..) {
            // SAFETY: the command takes no pointers.
            unsafe { gl::Viewport(x, 0, 1, 8) };
            run_conditionally(query, gl::QUERY_WAIT, || draw_vertices(4));
        }
        assert_eq!(read_pixels(0, 0, 8, 1), [RED, GREEN].repeat(4));
    });
    assert_eq!(pass_count, 1);
}

#[test]
fn condition_outlives_its_batch_and_its_query() {
    let _context = create_test_context(Api::Core(4, 6));
    bind_green_square();
    for (is_visible, expected) in [
        (&[false][..], RED),
        (&[true], GREEN),
        (&[true, false], GREEN),
    ] {
        let query = record_occlusion(is_visible);
        clear_to(RED);
        // SAFETY: the name is one integer.
        run_conditionally(query, gl::QUERY_WAIT, || unsafe {
            gl::DeleteQueries(1, &query);
            clear_to(BLACK);
            gl::Flush();
            draw_vertices(4);
        });
        expect_color(expected);
    }
}

#[test]
fn condition_applies_to_blits_and_not_to_texture_commands() {
    let devices: &[Settings] = &[&[], &[(MOCK_DEVICE, "VK_EXT_conditional_rendering=0")]];
    run_in_subprocess(devices, || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        bind_green_square();
        for (is_visible, expected) in [(false, RED), (true, GREEN)] {
            let source = create_framebuffer(create_solid_texture(4, GREEN));
            let cleared = create_solid_texture(4, RED);
            let copied = create_solid_texture(4, RED);
            let destination = create_framebuffer(create_solid_texture(4, BLACK));
            let query = record_occlusion(&[is_visible]);
            clear_to(RED);
            // SAFETY: the clear value is one texel.
            run_conditionally(query, gl::QUERY_WAIT, || unsafe {
                gl::ClearTexImage(
                    cleared,
                    0,
                    gl::RGBA,
                    gl::UNSIGNED_BYTE,
                    GREEN.as_ptr().cast(),
                );
                // The change of format needs an internal draw.
                gl::BindFramebuffer(gl::READ_FRAMEBUFFER, source);
                gl::BindTexture(gl::TEXTURE_2D, copied);
                gl::CopyTexImage2D(gl::TEXTURE_2D, 0, gl::RGBA16, 0, 0, 4, 4, 0);
                gl::BlitFramebuffer(0, 0, 4, 4, 0, 0, 4, 4, gl::COLOR_BUFFER_BIT, gl::NEAREST);
                gl::BindFramebuffer(gl::READ_FRAMEBUFFER, destination);
            });
            expect_rectangle([0, 0, 4, 4], expected);
            for texture in [cleared, copied] {
                create_framebuffer(texture);
                expect_rectangle([0, 0, 4, 4], GREEN);
            }
        }
    });
}

/// Binds a program that captures positions to a buffer with room for three triangles, and begins capturing.
fn begin_capture() {
    create_vertex_array(&SQUARE);
    create_program(
        "#version 460\nlayout(location = 0) in vec4 p; layout(xfb_offset = 0) out vec4 captured;
         void main() { gl_Position = captured = p; }",
        GREEN_FRAGMENT,
    );
    let buffer = create_bound_buffer(
        gl::TRANSFORM_FEEDBACK_BUFFER,
        &[[0.0f32; 4]; 9],
        gl::STREAM_COPY,
    );
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer);
        gl::BeginTransformFeedback(gl::TRIANGLES);
    }
}

fn end_capture() {
    // SAFETY: the command takes no arguments.
    unsafe { gl::EndTransformFeedback() };
}

#[test]
fn feedback_overflow_is_a_condition() {
    let _context = create_test_context(Api::Core(4, 6));
    for (draw_count, expected) in [(1, RED), (2, GREEN)] {
        begin_capture();
        expect_no_wait_or_submit(|| {
            let query = record_query(gl::TRANSFORM_FEEDBACK_OVERFLOW, || {
                (0..draw_count).for_each(|_| draw_vertices(4))
            });
            end_capture();
            clear_to(RED);
            run_conditionally(query, gl::QUERY_WAIT, || draw_vertices(4));
        });
        expect_color(expected);
    }
}

/// Checks that each result type and `pname` is written without a wait, at an unaligned offset. Returns the result.
fn expect_buffer_matches_query(record: impl FnOnce() -> u32) -> u64 {
    type GetCommand = unsafe fn(u32, u32, u32, isize);
    let types: [(GetCommand, u64); 4] = [
        (gl::GetQueryBufferObjectiv, i32::MAX as u64),
        (gl::GetQueryBufferObjectuiv, u32::MAX.into()),
        (gl::GetQueryBufferObjecti64v, i64::MAX as u64),
        (gl::GetQueryBufferObjectui64v, u64::MAX),
    ];
    let pnames = [
        gl::QUERY_RESULT,
        gl::QUERY_RESULT_NO_WAIT,
        gl::QUERY_RESULT_AVAILABLE,
    ];
    let cases = || {
        types
            .into_iter()
            .flat_map(|(get, max_value)| pnames.map(|pname| (get, max_value, pname)))
    };
    let offsets = || (1..).step_by(8);
    let buffer = create_bound_buffer(gl::COPY_WRITE_BUFFER, &[0xffu8; 128], gl::DYNAMIC_COPY);
    let mut query = 0;
    expect_no_wait_or_submit(|| {
        query = record();
        for ((get, _, pname), offset) in cases().zip(offsets()) {
            // SAFETY: the command takes no pointers.
            unsafe { get(query, buffer, pname, offset) };
        }
    });
    let mut result = 0;
    // SAFETY: the result is one integer.
    unsafe { gl::GetQueryObjectui64v(query, gl::QUERY_RESULT, &mut result) };
    for ((_, max_value, pname), offset) in cases().zip(offsets()) {
        let value = if pname == gl::QUERY_RESULT_AVAILABLE {
            1
        } else {
            result.min(max_value)
        };
        let unwritten_bits = if max_value >> 32 == 0 {
            u64::MAX << 32
        } else {
            0
        };
        let actual: u64 = read_buffer(buffer, offset);
        assert_eq!(
            actual,
            value | unwritten_bits,
            "pname {pname:#x}, maximum {max_value}"
        );
    }
    result
}

fn draw_in_two_passes() {
    draw_vertices(4);
    // SAFETY: the command takes no pointers.
    unsafe { gl::MemoryBarrier(gl::ALL_BARRIER_BITS) };
    draw_vertices(4);
}

#[test]
fn query_buffer_gets_counts_without_a_wait() {
    let _context = create_test_context(Api::Core(4, 6));
    for (target, expected) in [
        (gl::SAMPLES_PASSED, 2 * SIZE * SIZE),
        (gl::ANY_SAMPLES_PASSED, 1),
        (gl::PRIMITIVES_GENERATED, 4),
        (gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, 3),
        (gl::TRANSFORM_FEEDBACK_OVERFLOW, 1),
        (gl::TRANSFORM_FEEDBACK_STREAM_OVERFLOW, 1),
        (gl::VERTICES_SUBMITTED, 8),
        (gl::CLIPPING_INPUT_PRIMITIVES, 4),
        (gl::COMPUTE_SHADER_INVOCATIONS, 0),
    ] {
        begin_capture();
        let result = expect_buffer_matches_query(|| record_query(target, draw_in_two_passes));
        assert_eq!(result, expected.into(), "target {target:#x}");
        end_capture();
    }
}

#[test]
fn query_buffer_gets_scaled_and_saturated_times_without_a_wait() {
    run_in_subprocess(&[&[], &[(MOCK_DEVICE, "timestampPeriod=52.0833")]], || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        bind_green_square();
        assert!(
            expect_buffer_matches_query(|| record_query(gl::TIME_ELAPSED, draw_in_two_passes)) > 0
        );
        let timestamp = expect_buffer_matches_query(|| {
            let query = generate_name(gl::GenQueries);
            // SAFETY: the command takes no pointers.
            unsafe { gl::QueryCounter(query, gl::TIMESTAMP) };
            query
        });
        assert!(
            timestamp > u32::MAX.into(),
            "timestamp {timestamp} does not saturate"
        );
        expect_error(gl::NO_ERROR);
    });
}

#[test]
fn primitives_are_generated_with_rasterizer_discard_and_in_other_streams() {
    let devices: &[Settings] = &[
        &[],
        &[(MOCK_DEVICE, "anv")],
        &[(MOCK_DEVICE, "honeykrisp")],
        &[(MOCK_DEVICE, "VK_EXT_primitives_generated_query=0")],
    ];
    run_in_subprocess(devices, || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        bind_green_square();
        clear_to(RED);
        let count = run_query(gl::PRIMITIVES_GENERATED, || {
            // SAFETY: the commands take no pointers.
            unsafe {
                gl::Enable(gl::RASTERIZER_DISCARD);
                assert_eq!(count_samples(draw_in_two_passes), 0);
                expect_color(RED);
                gl::Disable(gl::RASTERIZER_DISCARD);
            }
            draw_vertices(4);
        });
        assert_eq!(count, 6);
        expect_color(GREEN);

        let geometry = "#version 460\nlayout(triangles) in; layout(points, max_vertices = 3) out;
            layout(stream = 1, xfb_offset = 0) out float captured;
            void main() { EmitStreamVertex(0); for (int i = 0; i < 2; i++) { captured = 1.0; EmitStreamVertex(1); } }";
        let stages = [
            (gl::VERTEX_SHADER, PLAIN_VERTEX),
            (gl::GEOMETRY_SHADER, geometry),
        ];
        let program = link_program(&stages).unwrap();
        let buffer = create_bound_buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[0.0f32], gl::STREAM_COPY);
        let query = generate_name(gl::GenQueries);
        let mut count = 0;
        // SAFETY: the result is one integer.
        unsafe {
            gl::UseProgram(program);
            gl::Enable(gl::RASTERIZER_DISCARD);
            gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer);
            gl::BeginTransformFeedback(gl::POINTS);
            gl::BeginQueryIndexed(gl::PRIMITIVES_GENERATED, 1, query);
            draw_vertices(4);
            gl::EndQueryIndexed(gl::PRIMITIVES_GENERATED, 1);
            gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut count);
        }
        end_capture();
        assert_eq!(count, 4);
        expect_error(gl::NO_ERROR);
    });
}

#[test]
fn stream_overflow_and_primitive_queries_count_together() {
    let devices: &[Settings] = &[&[], &[(MOCK_DEVICE, "anv")], &[(MOCK_DEVICE, "honeykrisp")]];
    run_in_subprocess(devices, || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        create_vertex_array(&SQUARE);
        let vertex = "#version 460\nlayout(xfb_offset = 0) out float captured; void main() { captured = 1.0; }";
        let program = link_program(&[(gl::VERTEX_SHADER, vertex)]).unwrap();
        let buffer =
            create_bound_buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[0.0f32; 3], gl::STREAM_COPY);
        // The buffer holds one triangle.
        for (vertex_count, expected) in [(3, [0, 1, 1]), (4, [1, 2, 1])] {
            // SAFETY: the commands take no pointers.
            unsafe {
                gl::UseProgram(program);
                gl::Enable(gl::RASTERIZER_DISCARD);
                gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer);
                gl::BeginTransformFeedback(gl::TRIANGLES);
            }
            let mut generated_count = 0;
            let mut written_count = 0;
            let overflow = run_query(gl::TRANSFORM_FEEDBACK_STREAM_OVERFLOW, || {
                generated_count = run_query(gl::PRIMITIVES_GENERATED, || {
                    written_count = run_query(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, || {
                        draw_vertices(vertex_count)
                    });
                });
            });
            end_capture();
            assert_eq!([overflow, generated_count, written_count], expected);
        }
        expect_error(gl::NO_ERROR);
    });
}
