//! Helpers that create and query common GL objects. Each leaves the object that it creates bound.

use std::ffi::{CStr, CString};

use crate::gl;
use crate::gl::types::{GLchar, GLenum, GLint, GLsizei, GLuint};

/// Returns one name from the `glGen*` function `command`.
pub fn generate_name(command: unsafe fn(GLsizei, *mut GLuint)) -> GLuint {
    let mut name = 0;
    // SAFETY: `name` has capacity for the one name requested.
    unsafe { command(1, &mut name) };
    name
}

pub fn get_string(name: GLenum) -> String {
    // SAFETY: GL returns a C string or null.
    unsafe {
        let text = gl::GetString(name);
        if text.is_null() {
            String::new()
        } else {
            CStr::from_ptr(text.cast()).to_string_lossy().into_owned()
        }
    }
}

/// Returns the first value of the state variable `name`.
pub fn get_integer(name: GLenum) -> GLint {
    let mut values = [0; 256];
    // SAFETY: no state variable has more values.
    unsafe { gl::GetIntegerv(name, values.as_mut_ptr()) };
    values[0]
}

pub fn get_error() -> GLenum {
    // SAFETY: the command takes no arguments.
    unsafe { gl::GetError() }
}

type GetParameter = unsafe fn(GLuint, GLenum, *mut GLint);
type GetLog = unsafe fn(GLuint, GLsizei, *mut GLsizei, *mut GLchar);

/// Returns `object` if its `status` parameter is true, and its info log otherwise.
fn check_status(
    object: GLuint,
    status: GLenum,
    get: GetParameter,
    get_log: GetLog,
) -> Result<GLuint, String> {
    let mut succeeded = 0;
    let mut length = 0;
    let mut log = [0u8; 4096];
    // SAFETY: a status is one integer, and the log's size is passed with it.
    unsafe {
        get(object, status, &mut succeeded);
        if succeeded != 0 {
            return Ok(object);
        }
        get_log(
            object,
            log.len() as GLsizei,
            &mut length,
            log.as_mut_ptr().cast(),
        );
    }
    Err(String::from_utf8_lossy(&log[..length as usize]).into_owned())
}

/// Compiles a shader. On failure, returns its info log.
pub fn compile_shader(stage: GLenum, source: &str) -> Result<GLuint, String> {
    // SAFETY: the one string is passed with its length.
    unsafe {
        let shader = gl::CreateShader(stage);
        gl::ShaderSource(shader, 1, &source.as_ptr().cast(), &(source.len() as GLint));
        gl::CompileShader(shader);
        check_status(
            shader,
            gl::COMPILE_STATUS,
            gl::GetShaderiv,
            gl::GetShaderInfoLog,
        )
    }
}

/// Compiles and links a program, and makes it current. On failure, returns the info log. An input
/// named `position` is bound to attribute 0.
pub fn link_program(stages: &[(GLenum, &str)]) -> Result<GLuint, String> {
    // SAFETY: the only pointer is a C string.
    unsafe {
        let program = gl::CreateProgram();
        for &(stage, source) in stages {
            let shader = compile_shader(stage, source)?;
            gl::AttachShader(program, shader);
            gl::DeleteShader(shader);
        }
        gl::BindAttribLocation(program, 0, c"position".as_ptr());
        gl::LinkProgram(program);
        gl::UseProgram(check_status(
            program,
            gl::LINK_STATUS,
            gl::GetProgramiv,
            gl::GetProgramInfoLog,
        )?);
        Ok(program)
    }
}

/// Calls [`link_program`] with a vertex and a fragment shader, and panics on failure.
#[track_caller]
pub fn create_program(vertex: &str, fragment: &str) -> GLuint {
    match link_program(&[(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, fragment)]) {
        Ok(program) => program,
        Err(log) => panic!("the program failed to compile or link:\n{log}"),
    }
}

pub fn get_uniform_location(program: GLuint, name: &str) -> GLint {
    // SAFETY: the name is a C string.
    CString::new(name).map_or(-1, |name| unsafe {
        gl::GetUniformLocation(program, name.as_ptr())
    })
}

/// Assigns `binding` to the uniform block `name`.
pub fn bind_uniform_block(program: GLuint, name: &CStr, binding: GLuint) {
    // SAFETY: the name is a C string.
    unsafe {
        gl::UniformBlockBinding(
            program,
            gl::GetUniformBlockIndex(program, name.as_ptr()),
            binding,
        )
    }
}

pub fn create_bound_buffer<T: Copy>(target: GLenum, data: &[T], usage: GLenum) -> GLuint {
    let buffer = generate_name(gl::GenBuffers);
    // SAFETY: the data is passed with its size.
    unsafe {
        gl::BindBuffer(target, buffer);
        gl::BufferData(
            target,
            size_of_val(data) as isize,
            data.as_ptr().cast(),
            usage,
        );
    }
    buffer
}

/// Creates a vertex array whose attribute 0 reads `positions` from a new buffer.
pub fn create_vertex_array(positions: &[[f32; 2]]) -> GLuint {
    let array = generate_name(gl::GenVertexArrays);
    // SAFETY: the pointer is an offset into the bound buffer.
    unsafe {
        gl::BindVertexArray(array);
        create_bound_buffer(gl::ARRAY_BUFFER, positions, gl::STATIC_DRAW);
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, std::ptr::null());
        gl::EnableVertexAttribArray(0);
    }
    array
}

/// Creates a square, single-level RGBA8 texture filled with `color`, on the active unit.
pub fn create_solid_texture(size: u32, color: [u8; 4]) -> GLuint {
    let texture = generate_name(gl::GenTextures);
    let texels = vec![color; (size * size) as usize];
    let size = size as GLsizei;
    // SAFETY: `texels` holds the whole image.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, texture);
        let format = gl::RGBA8 as GLint;
        let data = texels.as_ptr().cast();
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            format,
            size,
            size,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            data,
        );
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::LINEAR as GLint);
    }
    texture
}

/// Creates a framebuffer with the 2D `texture` as color attachment 0.
pub fn create_framebuffer(texture: GLuint) -> GLuint {
    let framebuffer = generate_name(gl::GenFramebuffers);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
        gl::FramebufferTexture2D(
            gl::FRAMEBUFFER,
            gl::COLOR_ATTACHMENT0,
            gl::TEXTURE_2D,
            texture,
            0,
        );
    }
    framebuffer
}

/// Returns pixels of the read framebuffer, bottom row first. The pixel pack state must be the
/// default.
pub fn read_pixels(x: u32, y: u32, width: u32, height: u32) -> Vec<[u8; 4]> {
    let mut pixels = vec![[0; 4]; (width * height) as usize];
    let [x, y, width, height] = [x, y, width, height].map(|value| value as GLint);
    // SAFETY: `pixels` holds the whole rectangle.
    unsafe {
        gl::ReadPixels(
            x,
            y,
            width,
            height,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            pixels.as_mut_ptr().cast(),
        )
    };
    pixels
}
