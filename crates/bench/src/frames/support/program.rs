//! Shader programs and typed uniform updates.

use vitriol_client as client;

use super::*;

/// Declares the attributes of [`Vertex`].
pub const MESH_INPUTS: &str =
    "layout(location = 0) in vec3 position; layout(location = 1) in vec3 normal;
    layout(location = 2) in vec2 coordinates; layout(location = 3) in vec4 color;";

/// A vertex shader for [`SpriteVertex`].
pub const SPRITE_VERTEX_SHADER: &str = "layout(location = 0) in vec2 position; layout(location = 1) in vec2 coordinates;
    layout(location = 2) in vec4 color; uniform mat4 matrix; out vec2 uv; out vec4 tint;
    void main() { uv = coordinates; tint = color; gl_Position = matrix * vec4(position, 0.0, 1.0); }";

/// A vertex shader for [`draw_fullscreen_triangle`].
pub const FULLSCREEN_VERTEX_SHADER: &str = "out vec2 uv;
    void main() { uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0; gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0); }";

/// The color of a sprite from a glyph atlas.
pub const GLYPH_COLOR: &str = "tint * vec4(1.0, 1.0, 1.0, texture(image0, uv).r)";

/// Statements for [`Program::for_fullscreen`] that blur in steps of `parameters.xy`.
pub const BLUR_STATEMENTS: &str = "result = vec4(0.0);
    for (int tap = -3; tap <= 3; tap++) result += texture(image0, uv + parameters.xy * float(tap)) / 7.0;";

/// The location of a uniform.
#[derive(Clone, Copy)]
pub struct Uniform(pub i32);

impl Uniform {
    /// Sets the uniform in the current program.
    pub fn set(self, value: impl UniformValue) {
        value.upload(self.0);
    }
}

pub trait UniformValue {
    fn upload(self, location: i32);
}

macro_rules! implement_uniform_values {
    ($location:ident, $value:ident; $($type:ty => $call:expr,)*) => {$(
        impl UniformValue for $type {
            fn upload(self, $location: i32) {
                let $value = self;
                // SAFETY: each pointer is passed with the number of its elements.
                unsafe { $call }
            }
        }
    )*};
}

implement_uniform_values! {
    location, value;
    i32 => gl::Uniform1i(location, value),
    f32 => gl::Uniform1f(location, value),
    Vec2 => gl::Uniform2f(location, value.x, value.y),
    Vec3 => gl::Uniform3fv(location, 1, value.as_ref().as_ptr()),
    Vec4 => gl::Uniform4fv(location, 1, value.as_ref().as_ptr()),
    Mat4 => gl::UniformMatrix4fv(location, 1, gl::FALSE, value.as_ref().as_ptr()),
    &[Vec4] => gl::Uniform4fv(location, value.len() as i32, value.as_ptr().cast()),
    &[Mat4] => gl::UniformMatrix4fv(location, value.len() as i32, gl::FALSE, value.as_ptr().cast()),
}

/// A program, with the locations of two uniforms that most programs have.
#[derive(Clone, Copy)]
pub struct Program {
    pub name: u32,
    pub matrix: Uniform,
    pub parameters: Uniform,
}

impl Program {
    /// Links GLSL 3.30, or GLSL ES 3.00 in an OpenGL ES context. The fragment shader has the output
    /// `result`. Each sampler named `imageN` is assigned unit N.
    pub fn new(vertex: &str, fragment: &str) -> Self {
        let version = if client::get_string(gl::VERSION).starts_with("OpenGL ES") {
            "#version 300 es\nprecision highp float; precision highp int;"
        } else {
            "#version 330"
        };
        Self::from_name(client::create_program(
            &format!("{version}\n{vertex}"),
            &format!("{version}\nlayout(location = 0) out vec4 result;\n{fragment}"),
        ))
    }

    /// Wraps the current program `name`.
    pub fn from_name(name: u32) -> Self {
        let find_uniform = |uniform: &str| Uniform(client::get_uniform_location(name, uniform));
        for unit in 0..8 {
            find_uniform(&format!("image{unit}")).set(unit);
        }
        Self {
            name,
            matrix: find_uniform("matrix"),
            parameters: find_uniform("parameters"),
        }
    }

    /// Links a program for [`SpriteVertex`] whose fragment color is the expression `color`.
    pub fn for_sprites(color: &str) -> Self {
        Self::for_quads(SPRITE_VERTEX_SHADER, color)
    }

    /// Like [`Program::for_sprites`], with a `vertex` shader that has the same outputs.
    pub fn for_quads(vertex: &str, color: &str) -> Self {
        let fragment = format!(
            "in vec2 uv; in vec4 tint; uniform sampler2D image0, image1; uniform vec4 parameters;
            void main() {{ result = {color}; }}"
        );
        Self::new(vertex, &fragment)
    }

    /// Links a program for [`draw_fullscreen_triangle`] whose fragment shader runs `statements`.
    pub fn for_fullscreen(statements: &str) -> Self {
        let fragment = format!(
            "in vec2 uv; uniform sampler2D image0, image1, image2; uniform vec4 parameters; uniform mat4 matrix;
            void main() {{ {statements} }}"
        );
        Self::new(FULLSCREEN_VERTEX_SHADER, &fragment)
    }

    /// Links a program for [`Vertex`] whose fragment color is the expression `color`, which may
    /// read the diffuse factor `light`.
    pub fn for_meshes(color: &str) -> Self {
        let vertex = format!(
            "{MESH_INPUTS} uniform mat4 matrix; out vec2 uv; out float light; out vec4 tint;
            void main() {{
                uv = coordinates; tint = color; light = 0.6 + 0.4 * dot(normal, vec3(0.36, 0.48, 0.8));
                gl_Position = matrix * vec4(position, 1.0);
            }}"
        );
        let fragment = format!(
            "in vec2 uv; in float light; in vec4 tint; uniform sampler2D image0, image1; uniform vec4 parameters;
            void main() {{ result = {color}; }}"
        );
        Self::new(&vertex, &fragment)
    }

    pub fn find_uniform(self, name: &str) -> Uniform {
        Uniform(client::get_uniform_location(self.name, name))
    }

    pub fn bind(self) {
        // SAFETY: the command takes no pointer.
        unsafe { gl::UseProgram(self.name) };
    }
}

/// Draws a program of [`FULLSCREEN_VERTEX_SHADER`]. A vertex array must be bound.
pub fn draw_fullscreen_triangle() {
    // SAFETY: the program reads no attribute.
    unsafe { gl::DrawArrays(gl::TRIANGLES, 0, 3) };
}
