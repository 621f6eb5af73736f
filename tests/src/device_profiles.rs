//! Other Vulkan devices: profiles of real GPUs on the mock device, RADV on a no-op kernel driver, and SwiftShader.

mod depth_clears;
mod feedback_loops;
mod resolves;

use crate::harness::*;

/// The validation layer is off, because the shim's timeline values are arbitrary.
const RADV_ON_DRM_SHIM: Settings = &[
    ("VITRIOL_DEVICE", "RADV"),
    (
        "VK_ICD_FILENAMES",
        "/usr/share/vulkan/icd.d/radeon_icd.json",
    ),
    ("LD_PRELOAD", "libamdgpu_noop_drm_shim.so"),
    ("AMDGPU_GPU_ID", "navi21"),
    UNVALIDATED,
];

const SWIFTSHADER: Settings = &[
    ("VITRIOL_DEVICE", "SwiftShader"),
    (
        "VK_ICD_FILENAMES",
        "/usr/lib/chromium/vk_swiftshader_icd.json",
    ),
];

/// Creates a context of `api`, and checks that its version is `expected`, the highest that the device supports.
fn create_context_with_version(api: Api, expected: &str) -> Context {
    let context = Context::new(api, SIZE, None).unwrap();
    let version = get_string(gl::VERSION);
    assert!(version.starts_with(expected), "GL_VERSION is {version}");
    context
}

/// Draws a blended, depth-tested texture with only the features of OpenGL ES 2.0, and checks the result.
fn expect_es2_scene() {
    let program = create_program(
        "#version 100\nattribute vec4 position; uniform float depth;
         void main() { gl_Position = vec4(position.xy, depth, 1); }",
        "#version 100\nuniform sampler2D image; void main() { gl_FragColor = texture2D(image, vec2(0.5)); }",
    );
    create_vertex_array(&SQUARE);
    create_bound_buffer(gl::ELEMENT_ARRAY_BUFFER, &[0u16, 1, 2, 3], gl::STATIC_DRAW);
    // SAFETY: the indices are in a buffer.
    unsafe {
        gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT);
        gl::Enable(gl::DEPTH_TEST);
        gl::Enable(gl::BLEND);
        gl::BlendFunc(gl::ONE, gl::ONE);
        for (depth, color) in [(0.5, RED), (0.75, GREEN), (0.0, [0, 0, 255, 255])] {
            create_solid_texture(4, color);
            gl::Uniform1f(get_uniform_location(program, "depth"), depth);
            gl::DrawElements(gl::TRIANGLE_STRIP, 4, gl::UNSIGNED_SHORT, std::ptr::null());
        }
    }
    expect_color([255, 0, 255, 255]);
}

/// Checks the limits that some Vulkan drivers report outside of the range that GL 4.6 allows.
fn expect_valid_limits() {
    for (name, minimum) in [
        (gl::MAX_FRAGMENT_INPUT_COMPONENTS, 128),
        (gl::MAX_GEOMETRY_OUTPUT_COMPONENTS, 128),
        (gl::MAX_TESS_EVALUATION_OUTPUT_COMPONENTS, 128),
        (gl::MAX_FRAMEBUFFER_LAYERS, 2048),
        (gl::ALIASED_LINE_WIDTH_RANGE, 1),
    ] {
        let value = get_integer(name);
        assert!(value >= minimum, "limit {name:#x} is {value}");
    }
    assert_eq!(get_integer(gl::MAX_UNIFORM_BLOCK_SIZE), 65536);
    assert_eq!(get_integer(gl::MAX_SHADER_STORAGE_BLOCK_SIZE) % 16, 0);
}

#[test]
fn desktop_class_profiles_draw_with_gl_4_6_and_es_3_2() {
    let profiles: &[Settings] = &[
        &[(MOCK_DEVICE, "radv")],
        &[(MOCK_DEVICE, "anv")],
        &[(MOCK_DEVICE, "turnip")],
        &[(MOCK_DEVICE, "honeykrisp")],
    ];
    run_in_subprocess(profiles, || {
        let desktop_context = create_context_with_version(Api::Compatibility(2, 1), "4.6");
        expect_valid_limits();
        assert_eq!(Scene::new().draw(), SceneResults::EXPECTED);
        expect_error(gl::NO_ERROR);
        drop(desktop_context);
        let _context = create_context_with_version(Api::Es(2, 0), "OpenGL ES 3.2");
        expect_es2_scene();
    });
}

/// Draws with the fixed-function pipeline, through the attributes whose indices exceed Vulkan's minimum limit.
fn expect_fixed_function_scene() {
    create_solid_texture(4, [255, 255, 0, 255]);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::TEXTURE_2D);
        gl::Begin(gl::TRIANGLE_STRIP);
        for [x, y] in SQUARE {
            gl::Color3f(0.0, 1.0, x.abs());
            gl::TexCoord2f(x, y);
            gl::Vertex2f(x, y);
        }
        gl::End();
    }
    expect_color(GREEN);
}

#[test]
fn v3dv_profile_and_swiftshader_draw_with_gl_2_1_and_es_2_0() {
    run_in_subprocess(&[&[(MOCK_DEVICE, "v3dv")], SWIFTSHADER], || {
        let desktop_context = create_context_with_version(Api::Compatibility(2, 1), "2.1");
        // The extension's functions are those of GLSL 1.30.
        assert!(!get_string(gl::EXTENSIONS).contains("GL_ARB_texture_cube_map_array"));
        expect_fixed_function_scene();
        expect_es2_scene();
        drop(desktop_context);
        let _context = create_context_with_version(Api::Es(2, 0), "OpenGL ES 2.0");
        expect_es2_scene();
    });
}

#[test]
fn unbound_buffers_read_as_zeros_without_null_descriptors() {
    run_in_subprocess(&[&[(MOCK_DEVICE, "VK_EXT_robustness2=0")]], || {
        let _context = create_context_with_version(Api::Core(3, 3), "4.1");
        create_program(
            "#version 330\nlayout(location = 0) in vec4 position; layout(location = 3) in float empty; out float value;
             void main() { gl_Position = position; value = empty; }",
            "#version 330\nuniform Block { float unbound; }; uniform isamplerBuffer texels; in float value; out vec4 color;
             void main() { color = vec4(value + unbound + texelFetch(texels, 0).x, 1, 0, 1); }",
        );
        create_vertex_array(&SQUARE);
        create_bound_buffer::<f32>(gl::ARRAY_BUFFER, &[], gl::STATIC_DRAW);
        // SAFETY: both arrays are in buffers.
        unsafe {
            gl::VertexAttribPointer(3, 1, gl::FLOAT, gl::FALSE, 0, std::ptr::null());
            gl::EnableVertexAttribArray(3);
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        }
        expect_color(GREEN);
    });
}

/// The shim executes nothing, so this tests RADV's limits, formats and compiler, but no pixels.
#[test]
fn radv_compiles_and_submits_a_scene_with_gl_4_6() {
    run_in_subprocess(&[RADV_ON_DRM_SHIM], || {
        let _context = create_context_with_version(Api::Compatibility(2, 1), "4.6");
        assert!(get_string(gl::RENDERER).contains("NAVI21"));
        expect_valid_limits();
        let scene = Scene::new();
        assert!(measure_counter(Counter::Draws, || scene.record()) > 0);
        // SAFETY: the command takes no arguments.
        unsafe { gl::Finish() };
        expect_error(gl::NO_ERROR);
    });
}

#[test]
fn hidden_features_extensions_and_limits_are_not_advertised() {
    const HIDDEN: &str =
        "samplerAnisotropy=0,depthClamp=0,VK_EXT_shader_stencil_export=0,maxImageDimension3D=512";
    run_in_subprocess(&[&[(MOCK_DEVICE, HIDDEN)]], || {
        let _context = create_context_with_version(Api::Compatibility(2, 1), "3.1");
        let extensions = get_string(gl::EXTENSIONS);
        for name in ["filter_anisotropic", "depth_clamp", "stencil_export"] {
            assert!(!extensions.contains(name), "{name} is advertised");
        }
        assert_eq!(get_integer(gl::MAX_3D_TEXTURE_SIZE), 512);
    });
}

#[test]
fn es_3_2_does_not_need_desktop_features() {
    const HIDDEN: &str = "logicOp=0,fillModeNonSolid=0,shaderClipDistance=0,shaderCullDistance=0,depthClamp=0,\
        shaderDrawParameters=0,multiDrawIndirect=0,maxDrawIndirectCount=1,fullDrawIndexUint32=0";
    run_in_subprocess(&[&[(MOCK_DEVICE, HIDDEN)]], || {
        let _context = create_context_with_version(Api::Es(2, 0), "OpenGL ES 3.2");
        expect_es2_scene();
    });
}

#[test]
fn instance_id_does_not_need_shader_draw_parameters() {
    run_in_subprocess(&[&[(MOCK_DEVICE, "shaderDrawParameters=0")]], || {
        let _context = create_context_with_version(Api::Core(3, 2), "4.1");
        create_program(
            "#version 150\nin vec4 position; flat out int instance;
             void main() { gl_Position = position; instance = gl_InstanceID; }",
            "#version 150\nflat in int instance; out vec4 color;
             void main() { color = vec4(instance != 2, instance == 2, 0, 1); }",
        );
        create_vertex_array(&SQUARE);
        // SAFETY: the vertex array has four vertices, in a buffer.
        unsafe { gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, 3) };
        expect_color(GREEN);
    });
}

#[test]
fn rgb32_buffer_texture_does_not_need_maintenance5() {
    run_in_subprocess(&[&[(MOCK_DEVICE, "VK_KHR_maintenance5=0")]], || {
        let _context = create_context_with_version(Api::Core(4, 0), "4.6");
        create_program(
            "#version 400\nin vec4 position; void main() { gl_Position = position; }",
            "#version 400\nuniform samplerBuffer texels; out vec4 color; void main() { color = texelFetch(texels, 1); }",
        );
        let texels = [[1.0f32, 0.0, 0.0], [0.0, 1.0, 0.0]];
        let buffer = create_bound_buffer(gl::TEXTURE_BUFFER, &texels, gl::STATIC_DRAW);
        // SAFETY: the command takes no pointers.
        unsafe { gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGB32F, buffer) };
        draw_square();
        expect_color(GREEN);

        #[repr(align(4096))]
        struct Page([f32; 1024]);
        let page = &mut Box::leak(Box::new(Page([0.0; 1024]))).0;
        page[3] = 1.0;
        let target = gl::EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD;
        let pinned_buffer = generate_name(gl::GenBuffers);
        // SAFETY: the page has this size, and is never freed.
        unsafe {
            gl::BindBuffer(target, pinned_buffer);
            gl::BufferData(target, 4096, page.as_mut_ptr().cast(), gl::STREAM_DRAW);
            gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGB32F, pinned_buffer);
        }
        draw_square();
        expect_color(RED);
    });
}

#[test]
fn storage_works_in_fragment_shaders_without_vertex_stores() {
    run_in_subprocess(
        &[&[(MOCK_DEVICE, "vertexPipelineStoresAndAtomics=0")]],
        || {
            let _context = create_context_with_version(Api::Core(4, 6), "4.6");
            assert_eq!(get_integer(gl::MAX_VERTEX_SHADER_STORAGE_BLOCKS), 0);
            assert_eq!(get_integer(gl::MAX_GEOMETRY_IMAGE_UNIFORMS), 0);
            const BLOCK: &str = "#version 460\nlayout(binding = 0) buffer Block { vec4 value; };";
            let vertex = format!("{BLOCK} void main() {{ gl_Position = value; }}");
            let log = link_program(&[(gl::VERTEX_SHADER, &vertex)]).unwrap_err();
            assert!(log.contains("storage blocks"), "{log}");
            create_program(
                "#version 460\nin vec4 position; void main() { gl_Position = position; }",
                &format!(
                    "{BLOCK} out vec4 color; void main() {{ color = value + gl_MaxVertexImageUniforms; }}"
                ),
            );
            let buffer = create_bound_buffer(
                gl::SHADER_STORAGE_BUFFER,
                &[0.0f32, 1.0, 0.0, 1.0],
                gl::STATIC_DRAW,
            );
            // SAFETY: the command takes no pointers.
            unsafe { gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer) };
            draw_square();
            expect_color(GREEN);
        },
    );
}

#[test]
fn framebuffer_with_more_layers_than_the_device_supports_is_unsupported() {
    run_in_subprocess(&[&[(MOCK_DEVICE, "maxFramebufferLayers=1024")]], || {
        let _context = create_context_with_version(Api::Core(4, 6), "4.6");
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers));
            gl::FramebufferParameteri(gl::FRAMEBUFFER, gl::FRAMEBUFFER_DEFAULT_LAYERS, 2048);
            for (layer_count, expected) in [
                (1024, gl::FRAMEBUFFER_COMPLETE),
                (1025, gl::FRAMEBUFFER_UNSUPPORTED),
            ] {
                let texture = generate_name(gl::GenTextures);
                gl::BindTexture(gl::TEXTURE_2D_ARRAY, texture);
                gl::TexStorage3D(gl::TEXTURE_2D_ARRAY, 1, gl::RGBA8, 1, 1, layer_count);
                gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, texture, 0);
                assert_eq!(gl::CheckFramebufferStatus(gl::FRAMEBUFFER), expected);
            }
        }
        expect_error(gl::NO_ERROR);
    });
}

#[test]
fn info_names_the_vulkan_features_that_versions_and_extensions_need() {
    let _guard = lock_serial_test();
    let hidden =
        "tessellationShader=0,VK_EXT_fragment_shader_interlock=0,VK_EXT_shader_stencil_export=0";
    let text =
        run_checked(create_vitriol_command(&["info"]).envs(get_mock_device_environment(hidden)));
    for expected in [
        "OpenGL 4.0: unavailable, needs tessellationShader",
        "OpenGL 4.1: unavailable, needs OpenGL 4.0",
        "OpenGL ES 3.2: unavailable, needs tessellationShader",
        "GL_ARB_shader_stencil_export: unavailable, needs VK_EXT_shader_stencil_export",
        "GL_ARB_fragment_shader_interlock: unavailable, needs OpenGL 4.2, VK_EXT_fragment_shader_interlock",
    ] {
        assert!(
            text.lines().any(|line| line.trim() == expected),
            "no `{expected}` in:\n{text}"
        );
    }
    assert!(!text.contains("GL_ARB_texture_gather"), "{text}");
}
