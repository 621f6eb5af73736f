//! Behavior and errors of extensions that no core version includes.

mod depth_bounds;
mod extension_rules;
mod flipped_framebuffers;
mod sample_locations;
mod shader_clocks;
mod sparse_lookups;
mod subgroups;
mod timeline_semaphores;

use std::ffi::c_void;
use std::ptr::null;

use crate::harness::*;

const VERTEX: &str = "#version 310 es\nin vec4 position; void main() { gl_Position = position; }";
const BLUE: [u8; 4] = [0, 0, 255, 255];

fn build_fragment_source(extension: &str, body: &str) -> String {
    format!("#version 310 es\n#extension GL_{extension} : require\nprecision highp float;\n{body}")
}

fn has_extension(name: &str) -> bool {
    let count = get_integer(gl::NUM_EXTENSIONS) as u32;
    (0..count).any(|index| {
        // SAFETY: the index is in range, so GL returns a C string.
        let entry =
            unsafe { std::ffi::CStr::from_ptr(gl::GetStringi(gl::EXTENSIONS, index).cast()) };
        entry.to_bytes() == name.as_bytes()
    })
}

/// Dispatches one work group of the current program, and returns the `word_count` words of storage buffer 0.
fn dispatch_and_read(word_count: usize) -> Vec<i32> {
    let target = gl::SHADER_STORAGE_BUFFER;
    let buffer = create_bound_buffer(target, &vec![0i32; word_count], gl::DYNAMIC_READ);
    // SAFETY: the mapping has `word_count` words, and is copied before it ends.
    unsafe {
        gl::BindBufferBase(target, 0, buffer);
        gl::DispatchCompute(1, 1, 1);
        gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
        let mapping = gl::MapBufferRange(target, 0, 4 * word_count as isize, gl::MAP_READ_BIT);
        expect_error(gl::NO_ERROR);
        let words = std::slice::from_raw_parts(mapping.cast(), word_count).to_vec();
        gl::UnmapBuffer(target);
        words
    }
}

/// Binds a new framebuffer with a color and a depth texture of [`SIZE`] by `height`, and returns the color texture.
fn create_target(height: u32, sample_count: i32) -> u32 {
    let attachments = [
        (gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT32F),
        (gl::COLOR_ATTACHMENT0, gl::RGBA8),
    ];
    let mut texture = 0;
    // SAFETY: the only pointer is for one name.
    unsafe {
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers));
        for (attachment, format) in attachments {
            if sample_count > 0 {
                gl::CreateTextures(gl::TEXTURE_2D_MULTISAMPLE, 1, &mut texture);
                gl::TextureStorage2DMultisample(
                    texture,
                    sample_count,
                    format,
                    SIZE as i32,
                    height as i32,
                    gl::TRUE,
                );
            } else {
                gl::CreateTextures(gl::TEXTURE_2D, 1, &mut texture);
                gl::TextureStorage2D(texture, 1, format, SIZE as i32, height as i32);
            }
            gl::FramebufferTexture(gl::FRAMEBUFFER, attachment, texture, 0);
        }
        gl::Viewport(0, 0, SIZE as i32, height as i32);
    }
    texture
}

/// Resolves the bound framebuffer into the pbuffer, and binds that for reading.
fn resolve_to_pbuffer() {
    let source = get_integer(gl::DRAW_FRAMEBUFFER_BINDING) as u32;
    let size = SIZE as i32;
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BlitNamedFramebuffer(
            source,
            0,
            0,
            0,
            size,
            size,
            0,
            0,
            size,
            size,
            gl::COLOR_BUFFER_BIT,
            gl::NEAREST,
        );
        gl::BindFramebuffer(gl::READ_FRAMEBUFFER, 0);
    }
}

/// Creates and binds an immutable texture.
fn create_texture_storage(
    target: u32,
    format: u32,
    levels: i32,
    [width, height, layers]: [i32; 3],
    sparse: bool,
) -> u32 {
    let texture = generate_name(gl::GenTextures);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindTexture(target, texture);
        if sparse {
            gl::TexParameteri(target, gl::TEXTURE_SPARSE_ARB, 1);
        }
        match target {
            gl::TEXTURE_2D => gl::TexStorage2D(target, levels, format, width, height),
            _ => gl::TexStorage3D(target, levels, format, width, height, layers),
        }
    }
    texture
}

fn clear_to_color([red, green, blue, alpha]: [f32; 4]) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ClearColor(red, green, blue, alpha);
        gl::Clear(gl::COLOR_BUFFER_BIT);
    }
}

#[test]
fn nv_interlock_functions_compile_in_es_if_advertised() {
    let _gl = create_test_context(Api::Es(3, 1));
    let is_valid = |body: &str| {
        let code = format!("layout(pixel_interlock_ordered) in; void main() {{ {body} }}");
        compile_shader(
            gl::FRAGMENT_SHADER,
            &build_fragment_source("NV_fragment_shader_interlock", &code),
        )
        .is_ok()
    };
    assert_eq!(
        is_valid("beginInvocationInterlockNV(); endInvocationInterlockNV();"),
        has_extension("GL_NV_fragment_shader_interlock")
    );
    assert!(!is_valid(
        "endInvocationInterlockNV(); beginInvocationInterlockNV();"
    ));
}

#[test]
fn framebuffer_fetch_reads_earlier_draws_and_default_alpha() {
    let _gl = create_test_context(Api::Es(3, 2));
    let body = "inout vec4 color; void main() { color = vec4(color.gb, color.r * color.a, 1.0); }";
    let fetching = create_program(
        VERTEX,
        &build_fragment_source("EXT_shader_framebuffer_fetch", body),
    );
    let plain = create_program(
        VERTEX,
        "#version 310 es\nout lowp vec4 color; void main() { color = vec4(1, 0, 0, 1); }",
    );
    for format in [gl::RGBA8, gl::RGB8] {
        create_framebuffer(create_texture_storage(
            gl::TEXTURE_2D,
            format,
            1,
            [SIZE as i32; 3],
            false,
        ));
        for program in [plain, fetching, plain, fetching, fetching] {
            // SAFETY: the command takes no pointer.
            unsafe { gl::UseProgram(program) };
            draw_square();
        }
        expect_color(GREEN);
    }
}

#[test]
fn non_coherent_fetch_requires_layout_qualifier_and_barrier() {
    let _gl = create_test_context(Api::Es(3, 2));
    let source = |declaration| {
        format!(
            "#extension GL_EXT_shader_framebuffer_fetch_non_coherent : require\n{declaration}
            void main() {{ gl_FragColor = gl_LastFragData[0].brga; }}"
        )
    };
    assert!(
        compile_shader(gl::FRAGMENT_SHADER, &source(""))
            .unwrap_err()
            .contains("noncoherent")
    );
    let vertex = "attribute vec4 position; void main() { gl_Position = position; }";
    create_program(
        vertex,
        &source("layout(noncoherent) mediump vec4 gl_LastFragData[gl_MaxDrawBuffers];"),
    );
    clear_to_color([1.0, 0.0, 0.0, 1.0]);
    for expected in [GREEN, BLUE] {
        // SAFETY: the command takes no arguments.
        unsafe { gl::FramebufferFetchBarrierEXT() };
        draw_square();
        expect_color(expected);
    }
}

#[test]
fn advanced_blending_reads_previous_draw() {
    let _gl = create_test_context(Api::Es(3, 2));
    let body = "layout(blend_support_difference) out; out vec4 color; void main() { color = vec4(1, 1, 0, 1); }";
    create_program(
        VERTEX,
        &build_fragment_source("KHR_blend_equation_advanced", body),
    );
    draw_square();
    clear_to_color([1.0, 0.0, 0.0, 1.0]);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Enable(gl::BLEND);
        gl::BlendEquation(gl::DIFFERENCE_KHR);
    }
    (0..3).for_each(|_| draw_square());
    expect_color(GREEN);
}

#[test]
fn multiview_draws_each_view_to_its_layer() {
    let _gl = create_test_context(Api::Es(3, 2));
    let vertex = "#version 310 es\n#extension GL_OVR_multiview2 : require
        layout(num_views = 2) in; in vec4 position; out float first;
        void main() { first = float(gl_ViewID_OVR == 0u); gl_Position = position; }";
    let body =
        "in float first; out vec4 color; void main() { color = vec4(first, gl_ViewID_OVR, 0, 1); }";
    create_program(vertex, &build_fragment_source("OVR_multiview2", body));
    draw_square();
    expect_error(gl::INVALID_OPERATION);

    let layers = create_texture_storage(
        gl::TEXTURE_2D_ARRAY,
        gl::RGBA8,
        1,
        [SIZE as i32, SIZE as i32, 3],
        false,
    );
    create_framebuffer(0);
    // SAFETY: the commands take no pointer.
    unsafe {
        let attach = |first| {
            gl::FramebufferTextureMultiviewOVR(
                gl::FRAMEBUFFER,
                gl::COLOR_ATTACHMENT0,
                layers,
                0,
                first,
                2,
            )
        };
        attach(2);
        assert_eq!(
            gl::CheckFramebufferStatus(gl::FRAMEBUFFER),
            gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT
        );
        attach(1);
        draw_square();
        read_pixels(0, 0, 1, 1);
        expect_error(gl::INVALID_FRAMEBUFFER_OPERATION);
        for (layer, expected) in (0..).zip([[0; 4], RED, GREEN]) {
            gl::FramebufferTextureLayer(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, layers, 0, layer);
            expect_color(expected);
        }

        let depths = create_texture_storage(
            gl::TEXTURE_2D_ARRAY,
            gl::DEPTH_COMPONENT16,
            1,
            [SIZE as i32, SIZE as i32, 2],
            false,
        );
        for (point, name) in [
            (gl::COLOR_ATTACHMENT0, layers),
            (gl::DEPTH_ATTACHMENT, depths),
        ] {
            call!(glFramebufferTextureMultisampleMultiviewOVR(
                gl::FRAMEBUFFER => u32, point => u32, name => u32, 0 => i32, 4 => i32, 0 => i32, 2 => i32
            ));
        }
        draw_square();
        create_framebuffer(0);
        for (layer, expected) in (0..).zip([RED, GREEN]) {
            gl::FramebufferTextureLayer(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, layers, 0, layer);
            expect_color(expected);
        }
    }
}

#[test]
fn multisampled_render_to_texture_resolves_implicitly() {
    let _gl = create_test_context(Api::Es(3, 2));
    create_program(
        VERTEX,
        &build_fragment_source(
            "OES_sample_variables",
            "out vec4 color; void main() { color = vec4(gl_SampleID & 1); }",
        ),
    );
    let color = create_solid_texture(SIZE, RED);
    let depth = generate_name(gl::GenRenderbuffers);
    create_framebuffer(0);
    // SAFETY: these are the commands' types, and they take no pointer.
    unsafe {
        let target = gl::FRAMEBUFFER;
        let point = gl::COLOR_ATTACHMENT0;
        call!(glFramebufferTexture2DMultisampleEXT(target => u32, point => u32, gl::TEXTURE_2D => u32, color => u32, 0 => i32, 4 => i32));
        gl::BindRenderbuffer(gl::RENDERBUFFER, depth);
        gl::FramebufferRenderbuffer(
            gl::FRAMEBUFFER,
            gl::DEPTH_ATTACHMENT,
            gl::RENDERBUFFER,
            depth,
        );
        for (samples, status) in [
            (0, gl::FRAMEBUFFER_INCOMPLETE_MULTISAMPLE),
            (4, gl::FRAMEBUFFER_COMPLETE),
        ] {
            let target = gl::RENDERBUFFER;
            let format = gl::DEPTH_COMPONENT16;
            call!(glRenderbufferStorageMultisampleEXT(target => u32, samples => i32, format => u32, SIZE => u32, SIZE => u32));
            assert_eq!(gl::CheckFramebufferStatus(gl::FRAMEBUFFER), status);
        }
        gl::Enable(gl::SCISSOR_TEST);
        gl::Scissor(0, 0, 8, 8);
    }
    assert_eq!(get_integer(gl::SAMPLES), 4);
    draw_square();
    expect_rectangle([0, 0, 8, 8], [128; 4]);
    expect_rectangle([8, 8, 8, 8], RED);
}

#[test]
fn minmax_reduction_and_texture4_return_expected_texels() {
    let _gl = create_test_context(Api::Core(4, 5));
    create_texture_storage(gl::TEXTURE_2D, gl::R8, 1, [2; 3], false);
    // SAFETY: the four texels are the whole image.
    unsafe {
        let texels = [[10u8; 4], [20; 4], [30; 4], [40; 4]];
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            0,
            0,
            2,
            2,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            texels.as_ptr().cast(),
        );
    }
    let draw = |lookup| {
        let source = format!(
            "#version 150\n#extension GL_AMD_texture_texture4 : require
            uniform sampler2D image; out vec4 color; void main() {{ color = {lookup}(image, vec2(0.5)); }}"
        );
        create_program(
            "#version 150\nin vec4 position; void main() { gl_Position = position; }",
            &source,
        );
        draw_square();
    };
    draw("texture4");
    expect_color([30, 40, 20, 10]);
    for (mode, expected) in [(gl::MIN, 10), (gl::MAX, 40), (gl::WEIGHTED_AVERAGE_ARB, 25)] {
        // SAFETY: the command takes no pointer.
        unsafe { gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_REDUCTION_MODE_ARB, mode as i32) };
        draw("texture");
        expect_color([expected, 0, 0, 255]);
    }
}

#[test]
fn texel_fetch_ignores_srgb_skip_decode() {
    const SKIP_DECODE: [u32; 2] = [0x8A48, 0x8A4A];

    let _gl = create_test_context(Api::Es(3, 2));
    create_texture_storage(gl::TEXTURE_2D, gl::SRGB8_ALPHA8, 1, [1; 3], false);
    // SAFETY: the one texel is the whole image.
    unsafe {
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            0,
            0,
            1,
            1,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            [188u8; 4].as_ptr().cast(),
        );
        gl::TexParameteri(gl::TEXTURE_2D, SKIP_DECODE[0], SKIP_DECODE[1] as i32);
    }
    for (lookup, expected) in [
        ("texture(image, vec2(0))", 188),
        ("texelFetch(image, ivec2(0), 0)", 128),
    ] {
        create_program(
            VERTEX,
            &format!(
                "#version 310 es\nuniform sampler2D image; out lowp vec4 color; void main() {{ color = {lookup}; }}"
            ),
        );
        draw_square();
        expect_color([expected, expected, expected, 188]);
    }
}

#[test]
fn sparse_texture_preserves_committed_pages() {
    let _gl = create_test_context(Api::Core(4, 5));
    let mut page = 0;
    // SAFETY: the query writes one value.
    unsafe {
        gl::GetInternalformativ(
            gl::TEXTURE_2D,
            gl::RGBA8,
            gl::VIRTUAL_PAGE_SIZE_X_ARB,
            1,
            &mut page,
        );
        create_texture_storage(gl::TEXTURE_2D, gl::RGBA8, 1, [page + 1; 3], true);
        expect_error(gl::INVALID_VALUE);
        create_framebuffer(create_texture_storage(
            gl::TEXTURE_2D,
            gl::RGBA8,
            1,
            [page * 4; 3],
            true,
        ));
        let commit =
            |x, width, on| gl::TexPageCommitmentARB(gl::TEXTURE_2D, 0, x, 0, 0, width, page, 1, on);
        commit(1, page, gl::TRUE);
        expect_error(gl::INVALID_VALUE);
        commit(0, page * 2, gl::TRUE);
        clear_to_color([0.0, 1.0, 0.0, 1.0]);
        commit(0, page, gl::FALSE);
        commit(page, page * 2, gl::TRUE);
    }
    expect_rectangle([page as u32, 0, page as u32, 8], GREEN);
}

#[test]
fn sparse_buffer_preserves_committed_pages() {
    let _gl = create_test_context(Api::Core(4, 5));
    let page = get_integer(gl::SPARSE_BUFFER_PAGE_SIZE_ARB) as isize;
    let mut actual = [0u8; 4];
    // SAFETY: both transfers are of four bytes.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, generate_name(gl::GenBuffers));
        gl::BufferStorage(
            gl::ARRAY_BUFFER,
            page * 100 + 4,
            null(),
            gl::SPARSE_STORAGE_BIT_ARB | gl::DYNAMIC_STORAGE_BIT,
        );
        gl::BufferPageCommitmentARB(gl::ARRAY_BUFFER, 0, page + 4, gl::TRUE);
        expect_error(gl::INVALID_VALUE);
        gl::BufferPageCommitmentARB(gl::ARRAY_BUFFER, page * 99, page + 4, gl::TRUE);
        gl::BufferSubData(gl::ARRAY_BUFFER, page * 100, 4, GREEN.as_ptr().cast());
        gl::BufferPageCommitmentARB(gl::ARRAY_BUFFER, page * 99, page, gl::FALSE);
        gl::GetBufferSubData(gl::ARRAY_BUFFER, page * 100, 4, actual.as_mut_ptr().cast());
    }
    assert_eq!(actual, GREEN);
}

#[test]
fn pinned_buffer_writes_to_client_memory() {
    #[repr(align(4096))]
    struct Page([u8; 4096]);

    let _gl = create_test_context(Api::Core(4, 5));
    let page = Box::into_raw(Box::new(Page([0; 4096])));
    let name = generate_name(gl::GenBuffers);
    clear_to_color([0.0, 1.0, 0.0, 1.0]);
    // SAFETY: the page outlives the buffer, and is read only after that is gone.
    unsafe {
        gl::BindBuffer(gl::EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD, name);
        gl::BufferData(
            gl::EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD,
            4096,
            null(),
            gl::STREAM_READ,
        );
        expect_error(gl::INVALID_OPERATION);
        gl::BufferData(
            gl::EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD,
            4096,
            page.cast(),
            gl::STREAM_READ,
        );
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, name);
        gl::ReadPixels(0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, 8 as *mut c_void);
        gl::DeleteBuffers(1, &name);
        assert_eq!(Box::from_raw(page).0[8..12], GREEN);
    }
}

#[test]
fn amd_gpu_shader_int64_uniforms_work() {
    let _gl = create_test_context(Api::Core(4, 5));
    let source = "#version 450\n#extension GL_AMD_gpu_shader_int64 : require
        uniform uint64_t wide; out vec4 color; void main() { color = vec4(0, wide >> 40, 0, 1); }";
    let wide = get_uniform_location(
        create_program(VERTEX.replace("310 es", "450").as_str(), source),
        "wide",
    );
    // SAFETY: this is the command's signature.
    unsafe { call!(glUniform1ui64NV(wide => i32, 1 << 40 => u64)) };
    draw_square();
    expect_color(GREEN);
}

#[test]
fn es_has_conditional_rendering_and_texture_barriers() {
    let _gl = create_test_context(Api::Es(3, 2));
    let query = generate_name(gl::GenQueries);
    clear_to_color([0.0, 1.0, 0.0, 1.0]);
    // SAFETY: these are the commands' signatures.
    unsafe {
        gl::BeginQuery(gl::ANY_SAMPLES_PASSED, query);
        gl::EndQuery(gl::ANY_SAMPLES_PASSED);
        call!(glBeginConditionalRenderNV(query => u32, gl::QUERY_WAIT => u32));
        clear_to_color([1.0; 4]);
        call!(glEndConditionalRenderNV());
        call!(glTextureBarrierNV());
    }
    expect_color(GREEN);
}

#[test]
fn legacy_s3tc_formats_accept_uncompressed_pixels() {
    const RGB4_S3TC: i32 = 0x83A1;

    let _gl = create_test_context(Api::Compatibility(2, 1));
    create_solid_texture(1, RED);
    // SAFETY: the one texel is the whole image.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            RGB4_S3TC,
            1,
            1,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            GREEN.as_ptr().cast(),
        );
        gl::Enable(gl::TEXTURE_2D);
    }
    draw_square();
    expect_color(GREEN);
}

#[test]
fn unclipped_raster_position_is_valid_outside_viewport() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let is_valid = |[x, y, z]: [f32; 3]| {
        // SAFETY: the command takes no pointer.
        unsafe { gl::RasterPos3f(x, y, z) };
        get_integer(gl::CURRENT_RASTER_POSITION_VALID) != 0
    };
    assert!(!is_valid([2.0, 0.0, 0.0]));
    // SAFETY: the command takes no pointer.
    unsafe { gl::Enable(gl::RASTER_POSITION_UNCLIPPED_IBM) };
    assert!(is_valid([2.0, 0.0, 0.0]) && !is_valid([0.0, 0.0, 2.0]));
}

#[test]
fn es_supports_bgr_etc1_sub_images_and_debug_markers() {
    const ETC1_RGB8: u32 = 0x8D64;

    let _gl = create_test_context(Api::Es(3, 2));
    create_framebuffer(create_solid_texture(1, GREEN));
    // SAFETY: each image is given whole, and the marker is a C string.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGB as i32,
            1,
            1,
            0,
            gl::BGR,
            gl::UNSIGNED_BYTE,
            BLUE.as_ptr().cast(),
        );
        expect_rectangle([0, 0, 1, 1], RED);
        create_texture_storage(gl::TEXTURE_2D, ETC1_RGB8, 1, [8; 3], false);
        gl::CompressedTexSubImage2D(
            gl::TEXTURE_2D,
            0,
            4,
            4,
            4,
            4,
            ETC1_RGB8,
            8,
            [0u8; 8].as_ptr().cast(),
        );
        expect_error(gl::NO_ERROR);

        gl::Enable(gl::DEBUG_OUTPUT);
        gl::InsertEventMarkerEXT(0, c"here".as_ptr());
    }
    assert_eq!(get_integer(gl::DEBUG_NEXT_LOGGED_MESSAGE_LENGTH), 5);
}
