//! Loads GLSL, SPIR-V and ARB assembly shaders from arbitrary bytes, and returns the info log on failure.

use std::ffi::CStr;

use vitriol_client::*;

use super::{get_scratch_directory, run_checked};

/// Passes attribute 0 through.
pub const PLAIN_VERTEX: &str =
    "#version 460\nlayout(location = 0) in vec4 p; void main() { gl_Position = p; }";

/// Starts compiling a shader without querying `GL_COMPILE_STATUS`.
pub fn create_glsl_shader(stage: u32, source: &[u8]) -> u32 {
    // SAFETY: the one string is passed with its length.
    unsafe {
        let shader = gl::CreateShader(stage);
        gl::ShaderSource(shader, 1, &source.as_ptr().cast(), &(source.len() as i32));
        gl::CompileShader(shader);
        shader
    }
}

/// `constants` pairs each `SpecId` with its value.
pub fn create_spirv_shader(stage: u32, binary: &[u8], constants: &[(u32, u32)]) -> u32 {
    let (ids, values): (Vec<_>, Vec<_>) = constants.iter().copied().unzip();
    // SAFETY: each pointer comes with its length, and the name ends with a NUL.
    unsafe {
        let shader = gl::CreateShader(stage);
        gl::ShaderBinary(
            1,
            &shader,
            gl::SHADER_BINARY_FORMAT_SPIR_V,
            binary.as_ptr().cast(),
            binary.len() as i32,
        );
        gl::SpecializeShader(
            shader,
            c"main".as_ptr(),
            ids.len() as u32,
            ids.as_ptr(),
            values.as_ptr(),
        );
        shader
    }
}

/// Compiles `source` to SPIR-V, runs `spirv-opt` with `passes`, and loads the result.
pub fn compile_with_glslang(
    stage: u32,
    extension: &str,
    source: &str,
    passes: &[&str],
    constants: &[(u32, u32)],
) -> u32 {
    let input = get_scratch_directory().join(format!("shader.{extension}"));
    let binary = get_scratch_directory().join("shader.spv");
    std::fs::write(&input, source).unwrap();
    run_checked(
        std::process::Command::new("glslangValidator")
            .args(["-G", "-o"])
            .args([&binary, &input]),
    );
    run_checked(
        std::process::Command::new("spirv-opt")
            .args(passes)
            .arg("-o")
            .args([&binary, &binary]),
    );
    create_spirv_shader(stage, &std::fs::read(binary).unwrap(), constants)
}

/// Starts linking a program without querying `GL_LINK_STATUS`.
pub fn start_link(shaders: &[u32]) -> u32 {
    // SAFETY: the commands take no pointer.
    unsafe {
        let program = gl::CreateProgram();
        for &shader in shaders {
            gl::AttachShader(program, shader);
            gl::DeleteShader(shader);
        }
        gl::LinkProgram(program);
        program
    }
}

pub fn get_program_parameter(program: u32, name: u32) -> i32 {
    let mut value = 0;
    // SAFETY: the tests ask only for single values.
    unsafe { gl::GetProgramiv(program, name, &mut value) };
    value
}

/// Links `shaders` and makes the program current. On failure, returns the shader and program info logs.
pub fn link_shaders(shaders: &[u32]) -> Result<u32, String> {
    let program = start_link(shaders);
    let log = |get: unsafe fn(u32, i32, *mut i32, *mut std::ffi::c_char), object| {
        let mut length = 0;
        let mut log = [0u8; 512];
        // SAFETY: the log's size is passed with it.
        unsafe {
            get(
                object,
                log.len() as i32,
                &mut length,
                log.as_mut_ptr().cast(),
            )
        };
        String::from_utf8_lossy(&log[..length as usize]).into_owned()
    };
    if get_program_parameter(program, gl::LINK_STATUS) == 0 {
        let logs: String = shaders
            .iter()
            .map(|&shader| log(gl::GetShaderInfoLog, shader))
            .collect();
        return Err(logs + &log(gl::GetProgramInfoLog, program));
    }
    // SAFETY: the command takes no pointer.
    unsafe { gl::UseProgram(program) };
    Ok(program)
}

/// [`link_shaders`] for a fragment shader after [`PLAIN_VERTEX`].
pub fn link_fragment(source: &[u8]) -> Result<u32, String> {
    link_shaders(&[
        create_glsl_shader(gl::VERTEX_SHADER, PLAIN_VERTEX.as_bytes()),
        create_glsl_shader(gl::FRAGMENT_SHADER, source),
    ])
}

/// Loads and enables an assembly fragment program, or gives its error string.
pub fn load_assembly(text: &[u8]) -> Result<(), String> {
    const TARGET: u32 = gl::FRAGMENT_PROGRAM_ARB;
    // SAFETY: the text is passed with its length, and GL returns a C string.
    unsafe {
        gl::Enable(TARGET);
        gl::ProgramStringARB(
            TARGET,
            gl::PROGRAM_FORMAT_ASCII_ARB,
            text.len() as i32,
            text.as_ptr().cast(),
        );
        match get_error() {
            gl::NO_ERROR => Ok(()),
            _ => Err(
                CStr::from_ptr(gl::GetString(gl::PROGRAM_ERROR_STRING_ARB).cast())
                    .to_string_lossy()
                    .into(),
            ),
        }
    }
}
