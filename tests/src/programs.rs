//! Program objects: relinking, binaries, pipelines, subroutines, queries and the disk cache.

use std::ffi::CStr;

use crate::harness::*;

const VERTEX: &str = "#version 330\nin vec4 position; void main() { gl_Position = position; }";
const TINTED: &str = "#version 330\nuniform vec4 tint = vec4(1, 0, 0, 1); out vec4 result; void main() { result = tint; }";

fn query_program(program: u32, name: u32) -> i32 {
    let mut value = -1;
    // SAFETY: the value is one integer.
    unsafe { gl::GetProgramiv(program, name, &mut value) };
    value
}

fn set_green_tint(program: u32) {
    // SAFETY: the command takes no pointer.
    unsafe {
        gl::ProgramUniform4f(
            program,
            get_uniform_location(program, "tint"),
            0.0,
            1.0,
            0.0,
            1.0,
        )
    };
}

fn create_separable_program(stage: u32, source: &CStr) -> u32 {
    // SAFETY: there is one C string.
    let program = unsafe { gl::CreateShaderProgramv(stage, 1, &source.as_ptr()) };
    assert_eq!(query_program(program, gl::LINK_STATUS), 1);
    program
}

#[test]
fn failed_relink_preserves_executable_and_successful_relink_resets_uniforms() {
    let _gl = create_test_context(Api::Core(4, 1));
    let program = create_program(VERTEX, TINTED);
    set_green_tint(program);
    let tint_location = get_uniform_location(program, "tint");
    let second_main = compile_shader(gl::FRAGMENT_SHADER, TINTED).unwrap();
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::AttachShader(program, second_main);
        gl::LinkProgram(program);
        assert_eq!(query_program(program, gl::LINK_STATUS), 0);
        gl::Uniform4f(tint_location, 0.0, 0.0, 1.0, 1.0);
        assert_eq!(get_error(), gl::INVALID_OPERATION);
        draw_square();
        expect_color(GREEN);
        gl::DetachShader(program, second_main);
        gl::LinkProgram(program);
    }
    draw_square();
    expect_color(RED);
    // SAFETY: the command takes no pointer.
    unsafe { gl::Uniform4f(tint_location, 0.0, 1.0, 0.0, 1.0) };
    draw_square();
    expect_color(GREEN);
}

#[test]
fn deletion_of_current_program_is_deferred() {
    let _gl = create_test_context(Api::Core(3, 3));
    let program = create_program(VERTEX, TINTED);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::DeleteProgram(program);
        draw_square();
        expect_color(RED);
        assert_eq!(
            (
                gl::IsProgram(program),
                query_program(program, gl::DELETE_STATUS)
            ),
            (1, 1)
        );
        gl::UseProgram(0);
        assert_eq!(gl::IsProgram(program), 0);
    }
}

#[test]
fn invalid_uniform_call_has_no_effect() {
    let _gl = create_test_context(Api::Core(3, 3));
    let location = get_uniform_location(create_program(VERTEX, TINTED), "tint");
    // SAFETY: the array holds two vectors.
    let calls: [(&dyn Fn(), u32); 5] = unsafe {
        [
            (
                &|| gl::Uniform3f(location, 0.0, 0.0, 1.0),
                gl::INVALID_OPERATION,
            ),
            (
                &|| gl::Uniform4i(location, 0, 0, 1, 1),
                gl::INVALID_OPERATION,
            ),
            (
                &|| gl::Uniform4fv(location, 2, [0.0; 8].as_ptr()),
                gl::INVALID_OPERATION,
            ),
            (
                &|| gl::Uniform4fv(location, -1, [0.0; 8].as_ptr()),
                gl::INVALID_VALUE,
            ),
            (&|| gl::Uniform4f(-1, 0.0, 0.0, 1.0, 1.0), gl::NO_ERROR),
        ]
    };
    for (call, error) in calls {
        call();
        expect_error(error);
    }
    draw_square();
    expect_color(RED);
}

#[test]
fn program_binary_restores_initial_state_and_rejects_truncation() {
    let _gl = create_test_context(Api::Core(4, 1));
    let original = create_program(
        VERTEX,
        &TINTED.replace("out vec4", "uniform Block { vec4 unread; }; out vec4"),
    );
    set_green_tint(original);
    let mut binary = vec![0u8; query_program(original, gl::PROGRAM_BINARY_LENGTH) as usize];
    let mut format = 0;
    let length = binary.len() as i32;
    // SAFETY: no length is more than the vector's.
    unsafe {
        gl::GetProgramBinary(
            original,
            length,
            std::ptr::null_mut(),
            &mut format,
            binary.as_mut_ptr().cast(),
        );
        let copy = gl::CreateProgram();
        gl::ProgramBinary(copy, format, binary.as_ptr().cast(), length - 1);
        assert_eq!(query_program(copy, gl::LINK_STATUS), 0);
        gl::ProgramBinary(copy, format, binary.as_ptr().cast(), length);
        assert_eq!(query_program(copy, gl::ACTIVE_UNIFORM_BLOCKS), 1);
        gl::UseProgram(copy);
    }
    draw_square();
    expect_color(RED);
}

#[test]
fn pipeline_matches_separable_stages_by_location_and_name() {
    let _gl = create_test_context(Api::Core(4, 1));
    let vertex = c"#version 410\nlayout(location = 0) in vec4 position; out gl_PerVertex { vec4 gl_Position; };
        out vec4 named; layout(location = 3) out vec4 located;
        void main() { gl_Position = position; named = vec4(1, 0, 0, 1); located = vec4(0, 1, 0, 1); }";
    let by_name = c"#version 410\nin vec4 named; out vec4 result; void main() { result = named; }";
    let by_location =
        c"#version 410\nlayout(location = 3) in vec4 other; out vec4 result; void main() { result = other; }";
    let pipeline = generate_name(gl::GenProgramPipelines);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindProgramPipeline(pipeline);
        gl::UseProgramStages(
            pipeline,
            gl::VERTEX_SHADER_BIT,
            create_separable_program(gl::VERTEX_SHADER, vertex),
        );
        for (source, color) in [(by_name, RED), (by_location, GREEN)] {
            let fragment = create_separable_program(gl::FRAGMENT_SHADER, source);
            gl::UseProgramStages(pipeline, gl::FRAGMENT_SHADER_BIT, fragment);
            gl::DeleteProgram(fragment);
            draw_square();
            expect_color(color);
        }
    }
}

#[test]
fn use_program_resets_subroutine_selection() {
    let _gl = create_test_context(Api::Core(4, 3));
    let source =
        "#version 430\nsubroutine vec4 Paint(); subroutine uniform Paint paint; out vec4 result;
        subroutine(Paint) vec4 red() { return vec4(1, 0, 0, 1); }
        layout(index = 7) subroutine(Paint) vec4 green() { return vec4(0, 1, 0, 1); }
        void main() { result = paint(); }";
    let program = create_program(VERTEX, source);
    // SAFETY: the name is a C string, and there is one index.
    unsafe {
        assert_eq!(
            gl::GetSubroutineIndex(program, gl::FRAGMENT_SHADER, c"green".as_ptr()),
            7
        );
        gl::UniformSubroutinesuiv(gl::FRAGMENT_SHADER, 1, &7);
        draw_square();
        expect_color(GREEN);
        gl::UseProgram(program);
    }
    draw_square();
    expect_color(RED);
}

#[test]
fn atomic_counter_buffer_accepts_word_aligned_offset() {
    let _gl = create_test_context(Api::Core(4, 3));
    let source =
        "#version 430\nlayout(local_size_x = 8) in; layout(binding = 2, offset = 4) uniform atomic_uint counter;
        void main() { atomicCounterIncrement(counter); }";
    link_program(&[(gl::COMPUTE_SHADER, source)]).unwrap();
    let mut words = [0u32; 6];
    // SAFETY: the array is as large as the buffer.
    unsafe {
        gl::BindBufferRange(
            gl::ATOMIC_COUNTER_BUFFER,
            2,
            create_bound_buffer(gl::ATOMIC_COUNTER_BUFFER, &words, gl::DYNAMIC_COPY),
            12,
            8,
        );
        gl::DispatchCompute(3, 1, 1);
        gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
        gl::GetBufferSubData(gl::ATOMIC_COUNTER_BUFFER, 0, 24, words.as_mut_ptr().cast());
    }
    assert_eq!(words, [0, 0, 0, 0, 24, 0]);
}

#[test]
fn disk_cache_reuses_shaders_across_programs() {
    let _gl = create_test_context(Api::Core(3, 3));
    let green = TINTED.replace("1, 0, 0, 1", "0, 1, 0, 1");
    for (fragment, color) in [(TINTED, RED), (TINTED, RED), (&green, GREEN)] {
        create_program(VERTEX, fragment);
        draw_square();
        expect_color(color);
    }
    let cache = |arguments: &[&str]| {
        run_checked(
            create_vitriol_command(arguments).env("XDG_CACHE_HOME", get_scratch_directory()),
        )
    };
    assert!(!cache(&["cache"]).contains(": 0 entries"));
    assert!(cache(&["cache", "--clear"]).starts_with(get_scratch_directory().to_str().unwrap()));
}
