//! Uniforms, uniform blocks and samplers reach the shader with the correct values.

use crate::harness::*;

const PLAIN_VERTEX: &str =
    "#version 330\nin vec4 position; void main() { gl_Position = position; }";

fn build_fragment_source(declarations: &str, color: &str) -> String {
    format!("#version 330\n{declarations}\nout vec4 result; void main() {{ result = {color}; }}")
}

fn bind_block_data(program: u32, name: &std::ffi::CStr, binding: u32, value: [f32; 4]) {
    bind_uniform_block(program, name, binding);
    // SAFETY: the command takes no pointer.
    unsafe {
        gl::BindBufferBase(
            gl::UNIFORM_BUFFER,
            binding,
            create_bound_buffer(gl::UNIFORM_BUFFER, &value, gl::STATIC_DRAW),
        )
    };
}

fn set_uniform(program: u32, name: &str, [x, y, z, w]: [f32; 4]) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Uniform4f(get_uniform_location(program, name), x, y, z, w) };
}

fn get_active_block_count(program: u32) -> i32 {
    let mut count = 0;
    // SAFETY: the value is one integer.
    unsafe { gl::GetProgramiv(program, gl::ACTIVE_UNIFORM_BLOCKS, &mut count) };
    count
}

#[test]
fn uniform_blocks_work_with_empty_default_block() {
    let _gl = create_test_context(Api::Core(3, 3));
    let program = create_program(
        PLAIN_VERTEX,
        &build_fragment_source("uniform A { vec4 a; }; uniform B { vec4 b; };", "a - b"),
    );
    bind_block_data(program, c"A", 1, [1.0, 1.0, 0.4, 1.0]);
    bind_block_data(program, c"B", 0, [0.8, 0.0, 0.0, 0.0]);
    draw_square();
    expect_color([51, 255, 102, 255]);
}

#[test]
fn default_block_is_not_counted_as_active_block() {
    let _gl = create_test_context(Api::Core(3, 3));
    let program = create_program(
        PLAIN_VERTEX,
        &build_fragment_source(
            "uniform A { vec4 a; }; uniform vec4 default_uniform;",
            "a - default_uniform",
        ),
    );
    assert_eq!(get_active_block_count(program), 1);
    bind_block_data(program, c"A", 0, [1.0, 1.0, 0.4, 1.0]);
    set_uniform(program, "default_uniform", [0.8, 0.0, 0.0, 0.0]);
    draw_square();
    expect_color([51, 255, 102, 255]);
}

#[test]
fn default_block_works_in_single_stage() {
    let _gl = create_test_context(Api::Core(3, 3));
    let default_uniform = ("uniform vec4 default_uniform;", "- default_uniform");
    for ((vertex_uniform, vertex_term), (fragment_uniform, fragment_term)) in
        [(default_uniform, ("", "")), (("", ""), default_uniform)]
    {
        let vertex = format!(
            "#version 330\nin vec4 position; out vec4 part; uniform A {{ vec4 a; }}; {vertex_uniform}
            void main() {{ gl_Position = position; part = a {vertex_term}; }}"
        );
        let declarations = format!("in vec4 part; uniform B {{ vec4 b; }}; {fragment_uniform}");
        let program = create_program(
            &vertex,
            &build_fragment_source(&declarations, &format!("part - b {fragment_term}")),
        );
        bind_block_data(program, c"A", 2, [1.0; 4]);
        bind_block_data(program, c"B", 5, [0.0, 0.6, 0.0, 0.0]);
        set_uniform(program, "default_uniform", [0.8, 0.0, 0.0, 0.0]);
        draw_square();
        expect_color([51, 102, 255, 255]);
    }
}

#[test]
fn shared_uniform_has_separate_offset_per_stage() {
    let _gl = create_test_context(Api::Core(3, 3));
    let vertex =
        "#version 330\nin vec4 position; out float red; uniform mat3 unset; uniform vec4 both;
        void main() { gl_Position = position; red = both.r + unset[1].y; }";
    let program = create_program(
        vertex,
        &build_fragment_source("in float red; uniform vec4 both;", "vec4(red, both.gba)"),
    );
    set_uniform(program, "both", [0.2, 0.4, 0.6, 0.8]);
    draw_square();
    expect_color([51, 102, 153, 204]);
}

#[test]
fn array_elements_and_matrix_columns_have_correct_offsets() {
    let _gl = create_test_context(Api::Core(4, 0));
    let source =
        "#version 400\nuniform float f[3]; uniform mat2x3 m[2]; uniform vec3 v; uniform dvec3 d[2]; out vec4 result;
        void main() { result = vec4(f[2], m[1][1].z, v.z, d[1].z); }";
    let program = create_program(PLAIN_VERTEX, source);
    let mut matrices = [1.0; 12];
    matrices[11] = 0.4;
    // SAFETY: each array holds as many values as its count says.
    unsafe {
        gl::Uniform1fv(
            get_uniform_location(program, "f[1]"),
            2,
            [1.0, 0.2].as_ptr(),
        );
        gl::UniformMatrix2x3fv(
            get_uniform_location(program, "m"),
            2,
            gl::FALSE,
            matrices.as_ptr(),
        );
        gl::Uniform3f(get_uniform_location(program, "v"), 1.0, 1.0, 0.6);
        gl::Uniform3dv(
            get_uniform_location(program, "d"),
            2,
            [1.0, 1.0, 1.0, 1.0, 1.0, 0.8].as_ptr(),
        );
    }
    draw_square();
    expect_color([51, 102, 153, 204]);
}

#[test]
fn large_array_is_uploaded_only_when_it_changes() {
    let _gl = create_test_context(Api::Core(3, 3));
    let with_blocks = create_program(
        PLAIN_VERTEX,
        &build_fragment_source("uniform A { vec4 a; }; uniform B { vec4 b; };", "a + b"),
    );
    bind_block_data(with_blocks, c"A", 0, [0.0, 0.0, 0.0, 1.0]);
    bind_block_data(with_blocks, c"B", 1, [0.0, 1.0, 0.0, 0.0]);
    let program = create_program(
        PLAIN_VERTEX,
        &build_fragment_source(
            "uniform A { vec4 a; }; uniform vec3 table[200]; uniform vec4 index;",
            "a + vec4(table[int(index.x)], 0)",
        ),
    );
    bind_uniform_block(program, c"A", 0);
    let location = get_uniform_location(program, "table[198]");
    let set_last_colors = |colors: [[f32; 3]; 2]| {
        // SAFETY: the pointer is to two vectors.
        unsafe { gl::Uniform3fv(location, 2, colors.as_ptr().cast()) }
    };
    let draw_element = |index: f32| {
        set_uniform(program, "index", [index; 4]);
        draw_square();
    };
    set_last_colors([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    draw_element(198.0);
    let byte_count = measure_counter(Counter::BytesUploaded, || draw_element(199.0));
    assert!(byte_count < 256, "{byte_count} bytes");
    expect_color(GREEN);

    draw_element(198.0);
    set_last_colors([[0.0; 3], [1.0, 0.0, 0.0]]);
    draw_element(199.0);
    expect_color(RED);

    // The array's slot is the other program's second block.
    for (last, expected) in [(with_blocks, GREEN), (program, RED)] {
        for used in [with_blocks, program, last] {
            // SAFETY: the command takes no pointer.
            unsafe { gl::UseProgram(used) };
            draw_square();
        }
        expect_color(expected);
    }
    assert_eq!(get_active_block_count(program), 1);
}

#[test]
fn uniform_block_array_supports_dynamic_indexing() {
    let _gl = create_test_context(Api::Core(4, 0));
    let source =
        "#version 400\nuniform A { vec4 a; } blocks[3]; uniform B { vec4 b; }; uniform int selected; out vec4 result;
        void main() { result = blocks[selected].a + b; }";
    let program = create_program(PLAIN_VERTEX, source);
    assert_eq!(get_active_block_count(program), 4);
    for (name, binding, red) in [(c"A[0]", 3, 0.2), (c"A[1]", 1, 0.4), (c"A[2]", 2, 0.6)] {
        bind_block_data(program, name, binding, [red, 0.0, 0.0, 0.0]);
    }
    bind_block_data(program, c"B", 0, [0.0, 1.0, 0.0, 1.0]);
    for (selected, red) in [(2, 153), (0, 51), (1, 102)] {
        // SAFETY: the command takes no pointer.
        unsafe { gl::Uniform1i(get_uniform_location(program, "selected"), selected) };
        draw_square();
        expect_color([red, 255, 0, 255]);
    }
}

#[test]
fn sampler_array_of_arrays_supports_dynamic_indexing() {
    let _gl = create_test_context(Api::Core(4, 3));
    let source = "#version 430\nuniform sampler2D first, maps[2][3]; uniform int selected; out vec4 result;
        void main() { result = texture(first, vec2(0)) + texture(maps[selected / 3][selected % 3], vec2(0)); }";
    let program = create_program(PLAIN_VERTEX, source);
    create_solid_texture(1, GREEN);
    // SAFETY: the commands take no pointer.
    unsafe {
        for index in 0..6 {
            gl::ActiveTexture(gl::TEXTURE6 - index);
            create_solid_texture(1, [40 * index as u8, 0, 0, 0]);
            gl::Uniform1i(
                get_uniform_location(program, &format!("maps[{}][{}]", index / 3, index % 3)),
                6 - index as i32,
            );
        }
        for index in 0..6 {
            gl::Uniform1i(get_uniform_location(program, "selected"), index);
            draw_square();
            expect_color([40 * index as u8, 255, 0, 255]);
        }
    }
}

/// A binary holds a program whose uniforms were lowered already, and loading it must not lower them again.
#[test]
fn program_binary_round_trips_preserve_block_bindings() {
    let _gl = create_test_context(Api::Core(4, 1));
    let mut program = create_program(
        PLAIN_VERTEX,
        &build_fragment_source(
            "uniform A { vec4 a; }; uniform vec4 default_uniform;",
            "a - default_uniform",
        ),
    );
    for _ in 0..2 {
        let mut binary = vec![0u8; 1 << 20];
        let mut length = 0;
        let mut format = 0;
        // SAFETY: the buffer is passed with its size.
        unsafe {
            gl::GetProgramBinary(
                program,
                binary.len() as i32,
                &mut length,
                &mut format,
                binary.as_mut_ptr().cast(),
            );
            program = gl::CreateProgram();
            gl::ProgramBinary(program, format, binary.as_ptr().cast(), length);
            gl::UseProgram(program);
        }
        assert_eq!(get_active_block_count(program), 1);
        bind_block_data(program, c"A", 0, [1.0, 1.0, 0.0, 1.0]);
        set_uniform(program, "default_uniform", [0.0, 1.0, 0.0, 0.0]);
        draw_square();
        expect_color(RED);
    }
}

#[test]
fn per_draw_uniform_updates_do_not_stall() {
    let _gl = create_test_context(Api::Core(3, 3));
    let vertex = "#version 330\nin vec2 position; uniform vec4 cell;
        void main() { gl_Position = vec4((cell.xy + position * 0.5 + 0.5) / 32.0 - 1.0, 0.0, 1.0); }";
    let program = create_program(
        vertex,
        &build_fragment_source("uniform vec4 color;", "color"),
    );
    let cells = || (0..SIZE).flat_map(|y| (0..SIZE).map(move |x| [x as u8, y as u8]));
    let color = |[x, y]: [u8; 2]| [4 * x, 4 * y, x ^ y, 255];
    create_vertex_array(&SQUARE);
    let draw_all = || {
        for cell @ [x, y] in cells() {
            set_uniform(program, "cell", [x.into(), y.into(), 0.0, 0.0]);
            set_uniform(
                program,
                "color",
                color(cell).map(|channel| f32::from(channel) / 255.0),
            );
            // SAFETY: the vertex array has four vertices, in a buffer.
            unsafe { gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4) };
        }
    };
    assert!(measure_counter(Counter::Draws, draw_all) > 0);
    assert_eq!(measure_counter(Counter::Waits, draw_all), 0);
    assert!(measure_counter(Counter::RenderPasses, draw_all) <= 2);
    assert!(
        read_pixels(0, 0, SIZE, SIZE)
            .into_iter()
            .eq(cells().map(color))
    );
}

#[test]
fn invalid_calls_set_error_and_have_no_effect() {
    let _gl = create_test_context(Api::Core(3, 3));
    let program = create_program(
        PLAIN_VERTEX,
        &build_fragment_source("uniform vec4 color;", "color"),
    );
    set_uniform(program, "color", [0.0, 1.0, 0.0, 1.0]);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Uniform3f(get_uniform_location(program, "color"), 1.0, 0.0, 0.0);
        expect_error(gl::INVALID_OPERATION);
        gl::Viewport(0, 0, -1, 1);
        expect_error(gl::INVALID_VALUE);
        gl::Enable(gl::TEXTURE_2D);
        expect_error(gl::INVALID_ENUM);
    }
    draw_square();
    expect_color(GREEN);
}

#[test]
fn compile_error_reports_line_column_and_cause() {
    let _gl = create_test_context(Api::Core(3, 3));
    let log = compile_shader(
        gl::FRAGMENT_SHADER,
        "#version 330\nout vec4 c;\nvoid main() { c = missing; }",
    )
    .unwrap_err();
    assert!(
        log.starts_with("0:3(19): error: ") && log.contains("missing"),
        "{log}"
    );
}
