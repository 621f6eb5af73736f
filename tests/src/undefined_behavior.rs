//! Undefined GL behavior must not crash, expose memory that the application does not own, or violate Vulkan's rules.

use std::ptr::null;

use crate::harness::*;

const API: Api = Api::Compatibility(4, 5);
const VERTEX: &str = "#version 450\nin vec4 position; void main() { gl_Position = position; }";

/// Checks that each component of the `vec4` `expression` is 0 or 1, for several out-of-range values of `bad_index`.
fn expect_zeros_or_ones(declarations: &str, expression: &str) {
    let body = format!(
        "vec4 value = {expression}; color = value == vec4(greaterThan(value, vec4(0))) ? vec4(0, 1, 0, 1) : value;"
    );
    let name = create_program(
        VERTEX,
        &format!(
            "#version 450\nuniform int bad_index; {declarations} out vec4 color; void main() {{ {body} }}"
        ),
    );
    for bad_index in [-1, 1 << 20, i32::MAX, i32::MIN] {
        // SAFETY: the command takes no pointer.
        unsafe { gl::Uniform1i(get_uniform_location(name, "bad_index"), bad_index) };
        draw_square();
        expect_color(GREEN);
    }
}

#[test]
fn out_of_bounds_shader_accesses_are_contained() {
    let _gl = create_test_context(API);
    create_solid_texture(4, GREEN);
    let small = create_bound_buffer(gl::SHADER_STORAGE_BUFFER, &[0u32; 4], gl::DYNAMIC_DRAW);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, small);
        gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, small);
    }
    for (declarations, expression) in [
        (
            "vec4 list[4] = vec4[](vec4(0), vec4(1), vec4(0), vec4(1));",
            "(list[bad_index] = list[bad_index + 1])",
        ),
        (
            "uniform vec4 list[4]; uniform mat4 matrix;",
            "list[bad_index] + matrix[bad_index][bad_index]",
        ),
        (
            "uniform sampler2D images[3];",
            "texture(images[bad_index], vec2(0)) * texelFetch(images[0], ivec2(bad_index), bad_index)",
        ),
        (
            "layout(binding = 0) uniform Block { vec4 list[1024]; } blocks[2];",
            "blocks[bad_index].list[bad_index]",
        ),
        (
            "layout(binding = 0) buffer Block { vec4 list[]; };",
            "(list[bad_index | 1] = list[bad_index])",
        ),
        (
            "layout(binding = 5) buffer Block { vec4 unbound; }; uniform samplerBuffer texels;",
            "unbound + texelFetch(texels, bad_index)",
        ),
        (
            "layout(rgba8) uniform image2D unbound[2];",
            "imageLoad(unbound[bad_index], ivec2(bad_index))",
        ),
        (
            "uniform sampler2D image;",
            "textureOffset(image, vec2(0), ivec2(7)) * textureGatherOffset(image, vec2(0), ivec2(bad_index))",
        ),
    ] {
        expect_zeros_or_ones(declarations, expression);
    }
}

#[test]
fn type_mismatches_of_samplers_images_and_attributes_are_safe() {
    let _gl = create_test_context(API);
    let image = create_solid_texture(4, [0; 4]);
    let texels = create_bound_buffer(gl::TEXTURE_BUFFER, &[0u32; 4], gl::STATIC_DRAW);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindImageTexture(0, image, 0, gl::FALSE, 0, gl::READ_ONLY, gl::RGBA8UI);
        gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGBA8UI, texels);
    }
    expect_zeros_or_ones("uniform isampler2D image;", "vec4(texture(image, vec2(0)))");
    expect_zeros_or_ones("uniform samplerBuffer texels;", "texelFetch(texels, 0)");
    expect_zeros_or_ones(
        "uniform isamplerBuffer texels;",
        "vec4(texelFetch(texels, 0))",
    );
    expect_zeros_or_ones(
        "layout(rgba8i) uniform iimage2D image;",
        "vec4(imageLoad(image, ivec2(0)))",
    );

    create_program(
        "#version 450\nin vec4 position; layout(location = 1) in int byte; layout(location = 2) in int word; out vec4 shade;
         void main() { gl_Position = position; shade = vec4(0, byte == 200 && word == 200, 0, 1); }",
        "#version 450\nin vec4 shade; out vec4 color; void main() { color = shade; }",
    );
    create_vertex_array(&SQUARE);
    create_bound_buffer(gl::ARRAY_BUFFER, &[200u32; 4], gl::STATIC_DRAW);
    // SAFETY: the pointers are offsets into the bound buffer.
    unsafe {
        for (index, kind) in [(1, gl::UNSIGNED_BYTE), (2, gl::UNSIGNED_INT)] {
            gl::VertexAttribIPointer(index, 1, kind, 4, null());
            gl::EnableVertexAttribArray(index);
        }
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_color(GREEN);
}

#[test]
fn transform_feedback_captures_doubles_at_word_aligned_offsets() {
    let _gl = create_test_context(API);
    let source = "#version 450\nout float first; out dvec3 second; void main() { first = 1.0; second = dvec3(2, 3, 4); }";
    let name = link_program(&[(gl::VERTEX_SHADER, source)]).unwrap();
    let feedback_buffer =
        create_bound_buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[0u8; 56], gl::STREAM_READ);
    let mut bytes = [0u8; 56];
    // SAFETY: the names are C strings, and `bytes` is as large as the buffer.
    unsafe {
        gl::TransformFeedbackVaryings(
            name,
            2,
            [c"first".as_ptr(), c"second".as_ptr()].as_ptr(),
            gl::INTERLEAVED_ATTRIBS,
        );
        gl::LinkProgram(name);
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, feedback_buffer);
        gl::BeginTransformFeedback(gl::POINTS);
        gl::DrawArrays(gl::POINTS, 0, 2);
        gl::EndTransformFeedback();
        gl::GetBufferSubData(
            gl::TRANSFORM_FEEDBACK_BUFFER,
            0,
            56,
            bytes.as_mut_ptr().cast(),
        );
    }
    let vertex = [
        &1f32.to_ne_bytes()[..],
        [2f64, 3.0, 4.0].map(f64::to_ne_bytes).as_flattened(),
    ]
    .concat();
    assert_eq!(bytes[..], vertex.repeat(2));
}

#[test]
fn overlapping_and_out_of_bounds_vertex_fetches_are_safe() {
    let _gl = create_test_context(API);
    create_program(
        "#version 450\nin vec4 position; layout(location = 1) in vec4 extra; layout(location = 2) in dvec4 wide;
         void main() { gl_Position = position + vec4(0, 0, extra.w * float(wide.w), 0); }",
        "#version 450\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }",
    );
    create_vertex_array(&SQUARE);
    create_bound_buffer(gl::ARRAY_BUFFER, &[0u8; 128], gl::STATIC_DRAW);
    create_bound_buffer(
        gl::ELEMENT_ARRAY_BUFFER,
        &[0, 1, 2, 3, 3, 1 << 30, 1 << 30, u32::MAX],
        gl::STATIC_DRAW,
    );
    // SAFETY: the pointers are offsets into the bound buffers.
    unsafe {
        for (stride, offset) in [(4, 0), (8, 0), (16, 1), (24, 0), (2048, 0), (32, 120)] {
            gl::VertexAttribPointer(1, 4, gl::FLOAT, gl::FALSE, stride, offset as _);
            gl::VertexAttribLPointer(2, 4, gl::DOUBLE, stride, offset as _);
            [1, 2]
                .into_iter()
                .for_each(|index| gl::EnableVertexAttribArray(index));
            gl::Clear(gl::COLOR_BUFFER_BIT);
            gl::DrawElements(gl::TRIANGLE_STRIP, 1000, gl::UNSIGNED_INT, null());
            expect_color(GREEN);
        }
    }
}

#[test]
fn indirect_counts_are_clamped_to_limits() {
    let _gl = create_test_context(Api::Core(4, 6));
    let counting = "layout(binding = 0) buffer Counted { uint counted; };";
    let compute = format!(
        "#version 450\nlayout(local_size_x = 1) in; {counting} layout(binding = 1) uniform Step {{ uint step; }};
         void main() {{ if (gl_WorkGroupID.y == 0) counted = gl_NumWorkGroups.y + step; }}"
    );
    let compute = link_program(&[(gl::COMPUTE_SHADER, &compute)]).unwrap();
    let vertex = format!(
        "#version 450\n{counting} void main() {{ atomicAdd(counted, 1); gl_Position = vec4(2); }}"
    );
    let vertex = link_program(&[(gl::VERTEX_SHADER, &vertex)]).unwrap();
    let [result, step] = [0u32, 5]
        .map(|value| create_bound_buffer(gl::COPY_READ_BUFFER, &[value; 4], gl::DYNAMIC_READ));
    let source_buffer = create_bound_buffer(
        gl::COPY_READ_BUFFER,
        &[0, 1, u32::MAX, 1, 2],
        gl::STATIC_DRAW,
    );
    create_bound_buffer(
        gl::DRAW_INDIRECT_BUFFER,
        &[[1u32, 1, 0, 0]; 3],
        gl::STATIC_DRAW,
    );
    create_vertex_array(&SQUARE);
    let mut counted = 0u32;
    let mut max_group_count = 0;
    // SAFETY: each query writes one value.
    unsafe {
        gl::GetIntegeri_v(gl::MAX_COMPUTE_WORK_GROUP_COUNT, 1, &mut max_group_count);
        gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, result);
        gl::BindBufferBase(gl::UNIFORM_BUFFER, 1, step);
        let counts = create_bound_buffer(
            gl::PARAMETER_BUFFER,
            &[0, 1, u32::MAX, 1, 2],
            gl::DYNAMIC_COPY,
        );
        gl::BindBuffer(gl::DISPATCH_INDIRECT_BUFFER, counts);
        for is_written_by_the_device in [false, true] {
            let mut run = |program, command: &dyn Fn()| {
                gl::NamedBufferSubData(result, 0, 4, [0u32].as_ptr().cast());
                if is_written_by_the_device {
                    gl::CopyNamedBufferSubData(source_buffer, counts, 0, 0, 20);
                }
                gl::UseProgram(program);
                command();
                gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
                gl::GetNamedBufferSubData(result, 0, 4, (&raw mut counted).cast());
                counted
            };
            assert_eq!(
                run(vertex, &|| gl::MultiDrawArraysIndirectCount(
                    gl::POINTS,
                    null(),
                    8,
                    3,
                    0
                )),
                3
            );
            assert_eq!(
                run(vertex, &|| gl::MultiDrawArraysIndirectCount(
                    gl::POINTS,
                    null(),
                    16,
                    3,
                    0
                )),
                2
            );
            assert_eq!(
                run(compute, &|| gl::DispatchComputeIndirect(4)),
                max_group_count as u32 + 5
            );
        }
    }
}

#[test]
fn new_buffers_and_textures_are_zero_initialized() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        lock_shim().dirties_memory = true;
        let _context = Context::new(API, SIZE, None).unwrap();
        expect_color([0; 4]);
        let mut bytes = vec![1u8; 16 << 20];
        let mut expect_zeros = |label: &str, size: usize, read: &dyn Fn(*mut u8)| {
            bytes[..size].fill(1);
            read(bytes.as_mut_ptr());
            expect_error(gl::NO_ERROR);
            assert!(bytes[..size] == vec![0; size], "{label} of {size} bytes");
        };
        // SAFETY: `bytes` is large enough for each read.
        unsafe {
            let usages = [gl::STATIC_DRAW, gl::STREAM_DRAW, gl::STREAM_READ];
            for (usage, size) in usages
                .into_iter()
                .flat_map(|usage| [3, 50_001, 300_000].map(|size| (usage, size)))
            {
                gl::BindBuffer(gl::ARRAY_BUFFER, generate_name(gl::GenBuffers));
                // In the second iteration the buffer is busy, so it gets new storage.
                for label in ["a new buffer", "an orphaned buffer"] {
                    gl::BufferData(gl::ARRAY_BUFFER, size as isize, null(), usage);
                    expect_zeros(label, size, &|out| {
                        gl::GetBufferSubData(gl::ARRAY_BUFFER, 0, size as isize, out.cast())
                    });
                    gl::CopyBufferSubData(gl::ARRAY_BUFFER, gl::ARRAY_BUFFER, 0, 1, 1);
                }
            }
            let plain = [
                (gl::RGBA8, gl::RGBA, gl::UNSIGNED_BYTE),
                (
                    gl::DEPTH24_STENCIL8,
                    gl::DEPTH_STENCIL,
                    gl::UNSIGNED_INT_24_8,
                ),
            ];
            for (internal_format, format, kind) in plain {
                gl::BindTexture(gl::TEXTURE_2D_ARRAY, generate_name(gl::GenTextures));
                gl::TexStorage3D(gl::TEXTURE_2D_ARRAY, 2, internal_format, 8, 8, 3);
                expect_zeros("a texture", 4 * 4 * 4 * 3, &|out| {
                    gl::GetTexImage(gl::TEXTURE_2D_ARRAY, 1, format, kind, out.cast())
                });
            }
            // This texture is larger than the buffer from which the driver zero-fills it.
            gl::BindTexture(gl::TEXTURE_2D, generate_name(gl::GenTextures));
            gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::COMPRESSED_RG_RGTC2, 2048, 1030);
            expect_zeros("a compressed texture", 2048 * 1032, &|out| {
                gl::GetCompressedTexImage(gl::TEXTURE_2D, 0, out.cast())
            });
        }
    });
}

#[test]
fn huge_sizes_generate_errors() {
    let _gl = create_test_context(API);
    let [side, depth] = [gl::MAX_TEXTURE_SIZE, gl::MAX_ARRAY_TEXTURE_LAYERS].map(get_integer);
    create_bound_buffer(gl::ARRAY_BUFFER, &[0u8; 16], gl::STATIC_DRAW);
    // SAFETY: every command fails before it accesses memory.
    unsafe {
        for size in [isize::MAX >> 23, isize::MAX - 1, isize::MAX] {
            // A device may have memory for any 32-bit size.
            if isize::BITS == 64 {
                gl::BufferData(gl::ARRAY_BUFFER, size, null(), gl::STATIC_DRAW);
                expect_error(gl::OUT_OF_MEMORY);
            }
            gl::MapBufferRange(gl::ARRAY_BUFFER, size, size, gl::MAP_READ_BIT);
            expect_error(gl::INVALID_VALUE);
        }
        gl::TexImage3D(
            gl::TEXTURE_2D_ARRAY,
            0,
            gl::RGBA32F as i32,
            side,
            side,
            depth,
            0,
            gl::RGBA,
            gl::FLOAT,
            null(),
        );
        expect_error(gl::OUT_OF_MEMORY);
        create_bound_buffer(gl::PIXEL_PACK_BUFFER, &[0u8; 16], gl::STREAM_READ);
        [gl::PACK_ROW_LENGTH, gl::PACK_SKIP_ROWS]
            .into_iter()
            .for_each(|name| gl::PixelStorei(name, i32::MAX));
        gl::ReadPixels(
            0,
            0,
            i32::MAX,
            i32::MAX,
            gl::RGBA,
            gl::FLOAT,
            usize::MAX as _,
        );
        expect_error(gl::INVALID_OPERATION);
    }
}

#[test]
fn exponential_display_list_recursion_is_aborted() {
    let _gl = create_test_context(API);
    // SAFETY: the commands take no pointers but to the matrix.
    unsafe {
        for calls in [1, 2] {
            gl::NewList(calls, gl::COMPILE);
            gl::Translatef(1.0, 0.0, 0.0);
            (0..calls).for_each(|_| gl::CallList(calls));
            gl::EndList();
        }
        gl::CallList(2);
        expect_error(gl::OUT_OF_MEMORY);
        gl::LoadIdentity();
        gl::CallList(1);
        let mut matrix = [0.0; 16];
        gl::GetFloatv(gl::MODELVIEW_MATRIX, matrix.as_mut_ptr());
        assert_eq!(
            matrix[12],
            get_integer(gl::MAX_LIST_NESTING) as f32,
            "linear recursion must reach GL_MAX_LIST_NESTING"
        );
    }
}
