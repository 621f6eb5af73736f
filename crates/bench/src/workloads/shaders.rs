//! Workloads for shader compiles, instancing, indirect draws, compute, and a shader-bound frame.

use std::time::{SystemTime, UNIX_EPOCH};

use vitriol_client::{self as client, gl};

use crate::scene::{COLOR_COUNT, QuadProgram, SIZE, SQUARE, Scene, create_float_palette};

const LIT_VERTEX: &str = "
    in vec2 position; uniform mat4 matrix; out vec2 uv; out vec3 eye, normal;
    void main() {
        uv = position;
        eye = vec3(position, -1.0 - SALT);
        normal = mat3(matrix) * vec3(0.0, 0.0, 1.0);
        gl_Position = matrix * vec4(position, 0.0, 1.0);
    }";

/// The light colors are zero, so the output color equals `tint`.
const LIT_FRAGMENT: &str = "
    struct Light { vec3 position, color; float range; };
    uniform Light lights[4]; uniform vec4 tint; uniform sampler2D base, detail;
    in vec2 uv; in vec3 eye, normal; out vec4 color;
    vec3 shine(Light light, vec3 n, vec3 albedo) {
        vec3 way = light.position - eye;
        float fade = 1.0 - smoothstep(0.0, light.range + 1.0, length(way));
        vec3 l = normalize(way), halfway = normalize(l + normalize(-eye));
        float gloss = pow(max(dot(n, halfway), 0.001), 32.0 + 16.0 * SALT);
        return light.color * fade * (albedo * max(dot(n, l), 0.0) + gloss);
    }
    void main() {
        vec3 albedo = texture(base, uv).rgb, n = normalize(normal + texture(detail, uv).xyz), sum = tint.rgb;
        for (int i = 0; i < 4; i++) sum += shine(lights[i], n, albedo);
        color = vec4(sum, 1.0);
    }";

/// A constant in each program's source, which determines whether shader caches can hit.
pub enum Salt {
    /// Unique to every program and every run.
    New,
    /// The same 100 values, repeated within a run and across runs.
    Same,
}

/// The action after a program's first draw.
#[derive(Clone, Copy, PartialEq)]
pub enum AfterDraw {
    Keep,
    Delete,
    /// Wait for the draw and delete the program, so that compiles never overlap.
    Finish,
}

pub fn create_compile_scene(grid_size: usize, salt: Salt, after: AfterDraw) -> Scene {
    let (mut salt, period) = match salt {
        Salt::New => (
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .subsec_nanos(),
            1 << 22,
        ),
        Salt::Same => (0, 100),
    };
    let palette = create_float_palette();
    client::create_vertex_array(&SQUARE);
    Scene::from_cell_callback(grid_size, move |_, matrix, palette_index| {
        salt = (salt + 1) % period;
        let header = format!("#version 330\n#define SALT ({salt}.0 / 4194304.0)\n");
        let quad_program = QuadProgram::from_program(client::create_program(
            &(header.clone() + LIT_VERTEX),
            &(header + LIT_FRAGMENT),
        ));
        quad_program.draw_quad(matrix, &palette[palette_index]);
        // SAFETY: the commands take no pointer.
        unsafe {
            if after == AfterDraw::Finish {
                gl::Finish();
            }
            if after != AfterDraw::Keep {
                gl::DeleteProgram(quad_program.program);
            }
        }
    })
}

/// Returns GLSL that declares the palette and `cell_color`, the equivalent of
/// `scene::get_palette_index`.
fn build_palette_source(version: u32, grid_size: usize) -> String {
    format!(
        "#version {version}
        const int side = {grid_size}; uniform vec4 palette[{COLOR_COUNT}]; uniform int frame;
        vec4 cell_color(int cell) {{ return palette[(cell + cell / {COLOR_COUNT} + frame) % {COLOR_COUNT}]; }}\n"
    )
}

/// Uploads the palette to `program`, which must be in use. Returns a function that sets its frame
/// number.
fn load_palette(program: u32) -> impl Fn(usize) {
    let location = client::get_uniform_location(program, "frame");
    // SAFETY: the pointer is to `COLOR_COUNT` vectors.
    unsafe {
        gl::Uniform4fv(
            client::get_uniform_location(program, "palette"),
            COLOR_COUNT as i32,
            create_float_palette().as_ptr().cast(),
        );
        move |frame| gl::Uniform1i(location, (frame % COLOR_COUNT) as i32)
    }
}

/// Makes current a program that draws the cell whose index is the uniform `first` plus a
/// per-instance attribute.
fn use_instanced_program(grid_size: usize) -> u32 {
    let vertex = build_palette_source(330, grid_size)
        + "in vec2 position; layout(location = 1) in int instance; uniform int first; flat out vec4 tint;
        void main() {
            int cell = first + instance;
            tint = cell_color(cell);
            gl_Position = vec4((position + vec2(cell % side, cell / side)) * 2.0 / side - 1.0, 0.0, 1.0);
        }";
    client::create_vertex_array(&SQUARE);
    client::create_bound_buffer(
        gl::ARRAY_BUFFER,
        &Vec::from_iter(0..(grid_size * grid_size) as i32),
        gl::STATIC_DRAW,
    );
    // SAFETY: the pointer is an offset into the bound buffer.
    unsafe {
        gl::VertexAttribIPointer(1, 1, gl::INT, 0, std::ptr::null());
        gl::VertexAttribDivisor(1, 1);
        gl::EnableVertexAttribArray(1);
    }
    client::create_program(
        &vertex,
        "#version 330\nflat in vec4 tint; out vec4 color; void main() { color = tint; }",
    )
}

pub fn create_instanced_scene(grid_size: usize, per_draw: usize) -> Scene {
    let program = use_instanced_program(grid_size);
    let set_frame = load_palette(program);
    let first = client::get_uniform_location(program, "first");
    Scene::from_frame_callback(grid_size, grid_size * grid_size / per_draw, move |frame| {
        set_frame(frame);
        for cell in (0..grid_size * grid_size).step_by(per_draw) {
            // SAFETY: the commands take no pointer.
            unsafe {
                gl::Uniform1i(first, cell as i32);
                gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, per_draw as i32);
            }
        }
    })
}

pub fn create_indirect_scene(grid_size: usize, per_call: usize) -> Scene {
    let set_frame = load_palette(use_instanced_program(grid_size));
    let commands: Vec<[u32; 4]> = (0..grid_size * grid_size)
        .map(|cell| [4, 1, 0, cell as u32])
        .collect();
    client::create_bound_buffer(gl::DRAW_INDIRECT_BUFFER, &commands, gl::STATIC_DRAW);
    Scene::from_frame_callback(grid_size, grid_size * grid_size / per_call, move |frame| {
        set_frame(frame);
        for offset in (0..grid_size * grid_size)
            .step_by(per_call)
            .map(|cell| cell * size_of::<[u32; 4]>())
        {
            // SAFETY: the pointer is an offset into the bound buffer.
            unsafe {
                gl::MultiDrawArraysIndirect(gl::TRIANGLE_STRIP, offset as _, per_call as i32, 0)
            };
        }
    })
}

pub fn create_compute_scene(grid_size: usize) -> Scene {
    let source = build_palette_source(430, grid_size)
        + "layout(local_size_x = 8, local_size_y = 8) in;
        layout(rgba8, binding = 0) writeonly uniform image2D image; uniform int cell;
        void main() {
            ivec2 corner = ivec2(cell % side, cell / side) * imageSize(image) / side;
            imageStore(image, corner + ivec2(gl_GlobalInvocationID.xy), cell_color(cell));
        }";
    let program = client::link_program(&[(gl::COMPUTE_SHADER, &source)])
        .unwrap_or_else(|log| panic!("{log}"));
    let set_frame = load_palette(program);
    let location = client::get_uniform_location(program, "cell");
    let groups = SIZE / grid_size as u32 / 8;
    let image = client::create_solid_texture(SIZE, [0; 4]);
    let size = SIZE as i32;
    let target = client::get_integer(gl::FRAMEBUFFER_BINDING) as u32;
    let source = client::create_framebuffer(image);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindImageTexture(0, image, 0, gl::FALSE, 0, gl::WRITE_ONLY, gl::RGBA8);
        Scene::from_frame_callback(grid_size, grid_size * grid_size, move |frame| {
            set_frame(frame);
            for cell in 0..grid_size * grid_size {
                gl::Uniform1i(location, cell as i32);
                gl::DispatchCompute(groups, groups, 1);
            }
            gl::MemoryBarrier(gl::FRAMEBUFFER_BARRIER_BIT | gl::SHADER_IMAGE_ACCESS_BARRIER_BIT);
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, source);
            gl::BlitFramebuffer(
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
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, target);
        })
    }
}

/// Draws the Mandelbrot set with 16 samples per pixel. Its interior, which contains the image
/// center, has the color `tint`.
pub fn create_fractal_scene() -> Scene {
    let quad_program = QuadProgram::from_program(client::create_program(
        "#version 330
        in vec2 position; uniform mat4 matrix; out vec2 point;
        void main() { gl_Position = matrix * vec4(position, 0.0, 1.0); point = gl_Position.xy * 1.3 - vec2(0.6, 0.0); }",
        "#version 330
        in vec2 point; uniform vec4 tint; out vec4 color;
        vec3 escape(vec2 c) {
            vec2 z = c;
            for (int i = 0; i < 1000; i++) {
                z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
                if (dot(z, z) > 256.0)
                    return 0.5 + 0.5 * cos(3.0 + 0.15 * (i + 4.0 - log2(log2(dot(z, z)))) + vec3(0.0, 0.6, 1.0));
            }
            return tint.rgb;
        }
        void main() {
            vec2 pitch = fwidth(point) / 4.0;
            vec3 sum = vec3(0.0);
            for (int i = 0; i < 16; i++) sum += escape(point + pitch * vec2(i & 3, i >> 2));
            color = vec4(sum / 16.0, 1.0);
        }",
    ));
    let palette = create_float_palette();
    client::create_vertex_array(&SQUARE);
    Scene::from_cell_callback(1, move |_, matrix, palette_index| {
        quad_program.draw_quad(matrix, &palette[palette_index])
    })
}
