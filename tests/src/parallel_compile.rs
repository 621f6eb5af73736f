//! Compiles and links may run on worker threads, but every command behaves as if they were synchronous.

use crate::harness::*;

const TINTED: &[u8] =
    b"#version 330\nuniform vec4 tint = vec4(0, 1, 0, 1); out vec4 c; void main() { c = tint; }";

fn start_program_link(fragment: &[u8]) -> u32 {
    start_link(&[
        create_glsl_shader(gl::VERTEX_SHADER, PLAIN_VERTEX.as_bytes()),
        create_glsl_shader(gl::FRAGMENT_SHADER, fragment),
    ])
}

#[test]
fn completion_status_polling_ends_with_correct_link_status() {
    let _gl = create_test_context(Api::Core(4, 6));
    let programs = [TINTED, b"wrong", TINTED].map(start_program_link);
    while programs
        .iter()
        .any(|&program| get_program_parameter(program, gl::COMPLETION_STATUS_KHR) == 0)
    {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert_eq!(
        programs.map(|program| get_program_parameter(program, gl::LINK_STATUS)),
        [1, 0, 1]
    );
}

#[test]
fn commands_wait_for_pending_link() {
    let _gl = create_test_context(Api::Core(4, 6));
    assert_eq!(get_uniform_location(start_program_link(TINTED), "tint"), 0);
    // SAFETY: the name is a C string, and the color has four floats.
    unsafe {
        assert_eq!(
            gl::GetProgramResourceIndex(start_program_link(TINTED), gl::UNIFORM, c"tint".as_ptr()),
            0
        );
        let program = start_program_link(TINTED);
        let mut tint = [0.0; 4];
        gl::ProgramUniform4f(program, 0, 1.0, 2.0, 3.0, 4.0);
        gl::GetUniformfv(program, 0, tint.as_mut_ptr());
        assert_eq!(tint, [1.0, 2.0, 3.0, 4.0]);

        let program = start_program_link(TINTED);
        gl::ValidateProgram(program);
        assert_eq!(get_program_parameter(program, gl::VALIDATE_STATUS), 1);

        gl::DeleteProgram(start_program_link(TINTED));
        gl::UseProgram(start_program_link(b"wrong"));
        expect_error(gl::INVALID_OPERATION);
        gl::UseProgram(start_program_link(TINTED));
    }
    draw_square();
    expect_color(GREEN);
}

#[test]
fn link_ignores_later_shader_recompile() {
    let _gl = create_test_context(Api::Core(4, 6));
    let fragment = create_glsl_shader(gl::FRAGMENT_SHADER, TINTED);
    let program = start_link(&[
        create_glsl_shader(gl::VERTEX_SHADER, PLAIN_VERTEX.as_bytes()),
        fragment,
    ]);
    let red = c"#version 330\nout vec4 c; void main() { c = vec4(1, 0, 0, 1); }";
    // SAFETY: the one string ends with a NUL.
    unsafe {
        gl::ShaderSource(fragment, 1, &red.as_ptr(), std::ptr::null());
        gl::CompileShader(fragment);
        gl::UseProgram(program);
        draw_square();
        expect_color(GREEN);
        gl::LinkProgram(program);
    }
    draw_square();
    expect_color(RED);
}
