//! State that the state tracker derives and caches must follow every input that it depends on.

use crate::harness::*;

const EMPTY_COMPUTE: &str = "#version 430\nlayout(local_size_x = 1) in; void main() {}";

fn draw_quad(color: [u8; 4]) {
    // SAFETY: the color has four components.
    unsafe {
        gl::Color4ubv(color.as_ptr());
        gl::Begin(gl::QUADS);
        for [x, y] in [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]] {
            gl::Vertex2f(x, y);
        }
        gl::End();
    }
}

#[test]
fn immediate_mode_draws_after_dispatch() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    let compute = link_program(&[(gl::COMPUTE_SHADER, EMPTY_COMPUTE)]).unwrap();
    // SAFETY: the commands take no pointers.
    unsafe {
        for color in [GREEN, RED] {
            gl::UseProgram(compute);
            gl::DispatchCompute(1, 1, 1);
            gl::UseProgram(0);
            draw_quad(color);
            expect_color(color);
        }
        gl::DispatchCompute(1, 1, 1);
        expect_error(gl::INVALID_OPERATION);
        gl::Color3f(0.0, 1.0, 0.0);
        gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    }
    expect_color(GREEN);
}

/// Binds a new framebuffer with a floating-point color buffer.
fn bind_float_framebuffer() {
    let color = generate_name(gl::GenTextures);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, color);
        gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA32F, SIZE as i32, SIZE as i32);
    }
    create_framebuffer(color);
}

/// Draws a quad, and returns the red value of one pixel without clamping it.
fn draw_and_read_red() -> f32 {
    let mut red = 0.0f32;
    draw_quad([255; 4]);
    // SAFETY: one float is read.
    unsafe { gl::ReadPixels(0, 0, 1, 1, gl::RED, gl::FLOAT, (&raw mut red).cast()) };
    red
}

#[test]
fn texture_environment_follows_fragment_color_clamping() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    // Unit 0 computes 1 + 1, and unit 1 multiplies that by 0.2.
    // SAFETY: the commands take no pointers.
    unsafe {
        create_solid_texture(1, [255; 4]);
        gl::Enable(gl::TEXTURE_2D);
        gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::ADD as i32);
        gl::ActiveTexture(gl::TEXTURE1);
        create_solid_texture(1, [51; 4]);
        gl::Enable(gl::TEXTURE_2D);
        gl::ActiveTexture(gl::TEXTURE2);
        assert!((draw_and_read_red() - 0.2).abs() < 0.01);
        bind_float_framebuffer();
        assert!((draw_and_read_red() - 0.4).abs() < 0.01);
        gl::PushAttrib(gl::COLOR_BUFFER_BIT);
        gl::ClampColor(gl::CLAMP_FRAGMENT_COLOR, gl::TRUE.into());
        assert!((draw_and_read_red() - 0.2).abs() < 0.01);
        gl::PopAttrib();
        assert!((draw_and_read_red() - 0.4).abs() < 0.01);
    }
}

#[test]
fn queried_colors_follow_the_draw_framebuffer_without_a_draw() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    // SAFETY: each color has four components.
    unsafe {
        gl::Fogfv(gl::FOG_COLOR, [2.0; 4].as_ptr());
        gl::TexEnvfv(gl::TEXTURE_ENV, gl::TEXTURE_ENV_COLOR, [2.0; 4].as_ptr());
        gl::ClampColor(gl::CLAMP_VERTEX_COLOR, gl::FIXED_ONLY);
        gl::Color4f(2.0, 2.0, 2.0, 2.0);
        let queries: [&dyn Fn(*mut f32); 3] = [
            &|color| gl::GetFloatv(gl::FOG_COLOR, color),
            &|color| gl::GetTexEnvfv(gl::TEXTURE_ENV, gl::TEXTURE_ENV_COLOR, color),
            &|color| {
                gl::RasterPos2f(0.0, 0.0);
                gl::GetFloatv(gl::CURRENT_RASTER_COLOR, color);
            },
        ];
        for query in queries {
            let mut color = [0.0; 4];
            gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
            query(color.as_mut_ptr());
            assert_eq!(color, [1.0; 4]);
            bind_float_framebuffer();
            query(color.as_mut_ptr());
            assert_eq!(color, [2.0; 4]);
        }
    }
}

/// Checks that a quad over the middle of the viewport is drawn without its diagonals.
#[track_caller]
fn expect_outline_without_diagonal() {
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::Rectf(-0.5, -0.5, 0.5, 0.5);
    }
    assert!(read_pixels(0, SIZE / 2, SIZE, 1).contains(&[255; 4]));
    expect_rectangle([20, 20, 24, 24], [0; 4]);
}

#[test]
fn polygon_mode_emulation_follows_cull_face() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::PolygonMode(gl::FRONT, gl::LINE);
        gl::Enable(gl::CULL_FACE);
        gl::CullFace(gl::FRONT);
        gl::Rectf(-0.5, -0.5, 0.5, 0.5);
        gl::CullFace(gl::BACK);
    }
    expect_outline_without_diagonal();
}

#[test]
fn polygon_mode_emulation_survives_raster_pos_with_vertex_shader() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    create_program(
        "void main() { gl_Position = gl_Vertex; }",
        "void main() { gl_FragColor = vec4(1); }",
    );
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
        gl::RasterPos2f(0.0, 0.0);
    }
    expect_outline_without_diagonal();
}

#[test]
fn begin_sees_a_program_relinked_by_a_sharing_context() {
    const GEOMETRY: &str = "#version 150 compatibility
        layout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); }";
    let first = create_test_context(Api::Compatibility(4, 5));
    let program = create_program(
        "void main() { gl_Position = gl_Vertex; }",
        "void main() { gl_FragColor = vec4(0, 1, 0, 1); }",
    );
    let geometry = compile_shader(gl::GEOMETRY_SHADER, GEOMETRY).unwrap();
    let second = Context::new(Api::Compatibility(4, 5), SIZE, Some(&first.context)).unwrap();
    // SAFETY: the commands take no pointers.
    unsafe {
        first.context.make_current().unwrap();
        gl::AttachShader(program, geometry);
        gl::LinkProgram(program);
        gl::Begin(gl::POINTS);
        gl::End();

        second.make_current().unwrap();
        gl::DetachShader(program, geometry);
        gl::LinkProgram(program);
        assert_eq!(get_program_parameter(program, gl::LINK_STATUS), 1);

        first.context.make_current().unwrap();
        gl::UseProgram(program);
    }
    draw_quad(GREEN);
    expect_color(GREEN);
}

#[test]
fn point_size_array_follows_the_bound_vertex_array() {
    const POINT_SIZE_ARRAY: u32 = 0x8B9C;
    let _gl = create_test_context(Api::Es(1, 1));
    let position = [0.0f32; 2];
    let size = [8.0f32];
    // SAFETY: the signatures are the commands', and the arrays outlive the draws.
    unsafe {
        let mut arrays = [0u32; 2];
        call!(glGenVertexArraysOES(2 => i32, arrays.as_mut_ptr() => *mut u32));
        for array in arrays {
            call!(glBindVertexArrayOES(array => u32));
            create_bound_buffer(gl::ARRAY_BUFFER, &position, gl::STATIC_DRAW);
            gl::VertexPointer(2, gl::FLOAT, 0, std::ptr::null());
            gl::EnableClientState(gl::VERTEX_ARRAY);
        }
        create_bound_buffer(gl::ARRAY_BUFFER, &size, gl::STATIC_DRAW);
        call!(glPointSizePointerOES(gl::FLOAT => u32, 0 => i32, 0 => usize));
        gl::EnableClientState(POINT_SIZE_ARRAY);
        gl::PointSize(4.0);
        for (array, pixel_count) in [(arrays[1], 64), (arrays[0], 16), (arrays[1], 64)] {
            call!(glBindVertexArrayOES(array => u32));
            gl::Clear(gl::COLOR_BUFFER_BIT);
            gl::DrawArrays(gl::POINTS, 0, 1);
            assert_eq!(
                read_pixels(0, 0, SIZE, SIZE)
                    .iter()
                    .filter(|pixel| pixel[0] == 255)
                    .count(),
                pixel_count
            );
        }
    }
}

#[test]
fn material_uniforms_of_separable_geometry_stage_follow_current_color() {
    const GEOMETRY: &str = "#version 150 compatibility
        layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int corner = 0; corner < 3; corner++) {
                gl_Position = gl_in[corner].gl_Position;
                gl_FrontColor = gl_FrontMaterial.diffuse;
                EmitVertex();
            }
        }";
    let _gl = create_test_context(Api::Compatibility(4, 5));
    let source = std::ffi::CString::new(GEOMETRY).unwrap();
    create_vertex_array(&SQUARE);
    // SAFETY: the source is a C string, each color has four components, and the vertex array has four vertices.
    unsafe {
        gl::UseProgram(gl::CreateShaderProgramv(
            gl::GEOMETRY_SHADER,
            1,
            &source.as_ptr(),
        ));
        gl::Enable(gl::COLOR_MATERIAL);
        for color in [RED, GREEN] {
            gl::Color4ubv(color.as_ptr());
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        }
    }
    expect_color(GREEN);
}

/// Links a program that draws attribute 0 in the color of the attribute at `location`.
fn create_color_program(location: u32) -> u32 {
    let vertex = format!(
        "#version 330
        layout(location = 0) in vec4 position; layout(location = {location}) in vec4 source;
        flat out vec4 value;
        void main() {{ gl_Position = position; value = source; }}"
    );
    let fragment = "#version 330
        flat in vec4 value; out vec4 color; void main() { color = value; }";
    create_program(&vertex, fragment)
}

#[test]
fn vertex_layouts_of_several_programs_follow_array_changes() {
    const CONSTANT_COLOR: [u8; 4] = [255, 0, 255, 255];
    const COLOR_COUNT: usize = 64;
    /// The index of an array's first color among those of both buffers, and its number of components.
    #[derive(Clone, Copy)]
    struct ColorArray {
        first: usize,
        size: usize,
        is_enabled: bool,
    }

    let _gl = create_test_context(Api::Core(3, 3));
    let programs = [1, 2, 3].map(create_color_program);
    create_vertex_array(&SQUARE);
    let get_color = |index: usize| [index as u8 * 2, 255 - index as u8, 77, 128];
    let buffers = [0, COLOR_COUNT].map(|first| {
        let colors: Vec<_> = (first..first + COLOR_COUNT).map(get_color).collect();
        create_bound_buffer(gl::ARRAY_BUFFER, &colors, gl::STATIC_DRAW)
    });
    // SAFETY: the pointer is an offset, after which the buffer has four vertices.
    let set_pointer = |location: u32, array: ColorArray, stride: usize| unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, buffers[array.first / COLOR_COUNT]);
        gl::VertexAttribPointer(
            location,
            array.size as i32,
            gl::UNSIGNED_BYTE,
            gl::TRUE,
            stride as i32 * 4,
            std::ptr::without_provenance(array.first % COLOR_COUNT * 4),
        );
    };
    let mut arrays = [ColorArray {
        first: 0,
        size: 4,
        is_enabled: false,
    }; 3];
    let mut strides = [1; 3];
    for location in 1..=3 {
        set_pointer(location, arrays[0], 1);
        // SAFETY: the color has four components.
        unsafe { gl::VertexAttrib4Nubv(location, CONSTANT_COLOR.as_ptr()) };
    }
    let mut random = Random::new(1);
    for _ in 0..400 {
        let index = random.next_index(3);
        let array = &mut arrays[index];
        match random.next_index(16) {
            0 => strides[index] = 1 + random.next_index(2),
            1 => array.size = 3 + random.next_index(2),
            2..6 => array.first = random.next_index(2) * COLOR_COUNT + random.next_index(32),
            6..10 => array.is_enabled ^= true,
            _ => {}
        }
        let location = index as u32 + 1;
        set_pointer(location, *array, strides[index]);
        let drawn = random.next_index(3);
        // SAFETY: each enabled array has four vertices.
        unsafe {
            if array.is_enabled {
                gl::EnableVertexAttribArray(location);
            } else {
                gl::DisableVertexAttribArray(location);
            }
            gl::UseProgram(programs[drawn]);
            gl::DrawArrays(gl::TRIANGLES, 0, 3);
        }
        let mut expected = CONSTANT_COLOR;
        if arrays[drawn].is_enabled {
            // The last vertex of a triangle provides flat outputs.
            expected = get_color(arrays[drawn].first + 2 * strides[drawn]);
            expected[arrays[drawn].size..].fill(255);
        }
        expect_rectangle([1, 1, 1, 1], expected);
    }
}

#[test]
fn blend_commands_for_all_buffers_replace_the_state_of_each() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    let get_indexed = |name| {
        let mut value = 0;
        // SAFETY: the query writes one integer.
        unsafe { gl::GetIntegeri_v(name, 1, &mut value) };
        value as u32
    };
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BlendFunci(1, gl::SRC_ALPHA, gl::ZERO);
        gl::BlendEquationi(1, gl::MAX);
        gl::BlendFunc(gl::ONE, gl::ZERO);
        gl::BlendEquationSeparate(gl::FUNC_ADD, gl::FUNC_ADD);
    }
    assert_eq!(get_indexed(gl::BLEND_SRC_RGB), gl::ONE);
    assert_eq!(get_indexed(gl::BLEND_EQUATION_RGB), gl::FUNC_ADD);
}
