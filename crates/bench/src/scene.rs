//! Shared workload code. A grid scene fills a grid, one cell per operation, with colors that
//! change every frame, so that a lost, stale or reordered draw is visible in the image.

use glam::{Mat4, Vec3};
use vitriol_client::{self as client, gl};

use crate::image::Image;

/// The width and height of the image in pixels.
pub const SIZE: u32 = 512;
/// The number of the frame whose image represents an application scene.
pub const COMPARED_FRAME: u32 = 3;
pub const COLOR_COUNT: usize = 64;
pub const PALETTE: [[u8; 4]; COLOR_COUNT] = {
    let mut palette = [[255; 4]; COLOR_COUNT];
    let mut index = 0;
    while index < COLOR_COUNT {
        let color = [index % 4, index / 4 % 4, index / 16];
        palette[index] = [
            60 + 65 * color[0] as u8,
            60 + 65 * color[1] as u8,
            60 + 65 * color[2] as u8,
            255,
        ];
        index += 1;
    }
    palette
};
/// The unit square, as a triangle strip.
pub const SQUARE: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];

/// Returns the palette index of `cell` in `frame`.
pub fn get_palette_index(cell: usize, frame: usize) -> usize {
    (cell + cell / COLOR_COUNT + frame) % COLOR_COUNT
}

pub fn create_float_palette() -> [[f32; 4]; COLOR_COUNT] {
    PALETTE.map(|color| color.map(|channel| f32::from(channel) / 255.0))
}

/// Returns the matrix that maps the unit square to each cell of a square grid.
pub fn create_cell_matrices(grid_size: usize) -> Vec<[f32; 16]> {
    let step = 2.0 / grid_size as f32;
    let corner = |cell| {
        Vec3::new(
            (cell % grid_size) as f32 * step - 1.0,
            (cell / grid_size) as f32 * step - 1.0,
            0.0,
        )
    };
    let scale = Mat4::from_scale(Vec3::new(step, step, 1.0));
    (0..grid_size * grid_size)
        .map(|cell| (Mat4::from_translation(corner(cell)) * scale).to_cols_array())
        .collect()
}

/// Subdivides the unit square into a grid of quads, each with counter-clockwise corners.
pub fn create_quads(grid_size: usize) -> Vec<[[f32; 2]; 4]> {
    let point = |x: usize, y: usize| [x as f32 / grid_size as f32, y as f32 / grid_size as f32];
    let quad = |(x, y)| {
        [
            point(x, y),
            point(x + 1, y),
            point(x + 1, y + 1),
            point(x, y + 1),
        ]
    };
    (0..grid_size * grid_size)
        .map(|index| quad((index % grid_size, index / grid_size)))
        .collect()
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 2],
    pub color: [u8; 4],
}

/// Returns, for each palette color, the unit square as `2 * grid_size * grid_size` triangles.
pub fn create_colored_meshes(grid_size: usize) -> Vec<Vec<Vertex>> {
    let positions: Vec<_> = create_quads(grid_size)
        .into_iter()
        .flat_map(|[a, b, c, d]| [a, b, c, a, c, d])
        .collect();
    PALETTE
        .iter()
        .map(|&color| {
            positions
                .iter()
                .map(|&position| Vertex { position, color })
                .collect()
        })
        .collect()
}

/// A program that transforms the unit square by `matrix`, and computes its color from `uv` and
/// `tint`.
pub struct QuadProgram {
    pub program: u32,
    matrix: i32,
    tint: i32,
}

impl QuadProgram {
    /// `color` is a GLSL expression that may read the samplers `base` and `detail`, on units 0 and 1.
    pub fn new(color: &str) -> Self {
        let is_es = client::get_string(gl::VERSION).starts_with("OpenGL ES");
        let version = if is_es {
            "#version 100\nprecision highp float;"
        } else {
            "#version 120"
        };
        let vertex = format!(
            "{version}
            attribute vec2 position; uniform mat4 matrix; varying vec2 uv;
            void main() {{ uv = position; gl_Position = matrix * vec4(position, 0.0, 1.0); }}"
        );
        let fragment = format!(
            "{version}
            uniform vec4 tint; uniform sampler2D base, detail; varying vec2 uv;
            void main() {{ gl_FragColor = {color}; }}"
        );
        Self::from_program(client::create_program(&vertex, &fragment))
    }

    /// A program that takes its colors from [`Vertex`] arrays.
    pub fn with_vertex_colors() -> Self {
        Self::from_program(client::create_program(
            "#version 120
            attribute vec2 position; attribute vec4 color; uniform mat4 matrix; varying vec4 tint;
            void main() { tint = color; gl_Position = matrix * vec4(position, 0.0, 1.0); }",
            "#version 120
            varying vec4 tint; void main() { gl_FragColor = tint; }",
        ))
    }

    /// Points the attributes of a [`QuadProgram::with_vertex_colors`] at the bound array buffer.
    pub fn set_attribute_pointers(&self) {
        let stride = size_of::<Vertex>() as i32;
        let offset = std::mem::offset_of!(Vertex, color);
        // SAFETY: the name is a C string, and the pointers are offsets into the buffer.
        unsafe {
            let color = gl::GetAttribLocation(self.program, c"color".as_ptr()) as u32;
            gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, stride, std::ptr::null());
            gl::VertexAttribPointer(color, 4, gl::UNSIGNED_BYTE, gl::TRUE, stride, offset as _);
            gl::EnableVertexAttribArray(0);
            gl::EnableVertexAttribArray(color);
        }
    }

    /// Wraps `program`, which must be in use and may declare any subset of the same uniforms.
    pub fn from_program(program: u32) -> Self {
        // SAFETY: the command takes no pointer.
        unsafe { gl::Uniform1i(client::get_uniform_location(program, "detail"), 1) };
        Self {
            program,
            matrix: client::get_uniform_location(program, "matrix"),
            tint: client::get_uniform_location(program, "tint"),
        }
    }

    pub fn set_matrix(&self, matrix: &[f32; 16]) {
        // SAFETY: the pointer is to one matrix.
        unsafe { gl::UniformMatrix4fv(self.matrix, 1, gl::FALSE, matrix.as_ptr()) }
    }

    /// Sets both uniforms and draws [`SQUARE`].
    pub fn draw_quad(&self, matrix: &[f32; 16], tint: &[f32; 4]) {
        self.set_matrix(matrix);
        // SAFETY: the pointer is to one vector.
        unsafe { gl::Uniform4fv(self.tint, 1, tint.as_ptr()) };
        draw_square();
    }
}

pub fn draw_square() {
    // SAFETY: the bound vertex array has four vertices, in a buffer.
    unsafe { gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4) }
}

/// A workload that is ready to draw.
pub struct Scene {
    /// Draws the frame with the given number.
    pub draw: Box<dyn FnMut(usize)>,
    /// The number of operations per frame.
    pub operations: usize,
    /// Returns the image of the last frame of an application scene, which draws to its own
    /// framebuffers. `None` for a grid scene.
    pub capture: Option<Box<dyn Fn() -> Image>>,
    grid_size: usize,
    /// The number of frames after which the image repeats.
    period: usize,
    /// Returns the RGB factors by which a cell's expected color differs from its palette color.
    color_scale: Box<dyn Fn(usize) -> [f32; 3]>,
}

impl Scene {
    /// Creates a scene in which `draw` renders a whole frame.
    pub fn from_frame_callback(
        grid_size: usize,
        operations: usize,
        draw: impl FnMut(usize) + 'static,
    ) -> Self {
        Self {
            draw: Box::new(draw),
            operations,
            capture: None,
            grid_size,
            period: COLOR_COUNT,
            color_scale: Box::new(|_| [1.0; 3]),
        }
    }

    /// Creates a scene that calls `operation` with the index, matrix and palette index of each
    /// cell.
    pub fn from_cell_callback(
        grid_size: usize,
        mut operation: impl FnMut(usize, &[f32; 16], usize) + 'static,
    ) -> Self {
        let matrices = create_cell_matrices(grid_size);
        Self::from_frame_callback(grid_size, grid_size * grid_size, move |frame| {
            for (cell, matrix) in matrices.iter().enumerate() {
                operation(cell, matrix, get_palette_index(cell, frame));
            }
        })
    }

    /// Creates an application scene. Its image must depend only on the numbers of the last
    /// [`COMPARED_FRAME`] frames, so that it can be compared between drivers.
    pub fn from_application_frame(
        capture: impl Fn() -> Image + 'static,
        draw: impl FnMut(usize) + 'static,
    ) -> Self {
        Self {
            capture: Some(Box::new(capture)),
            ..Self::from_frame_callback(0, 1, draw)
        }
    }

    pub fn with_operations(self, operations: usize) -> Self {
        Self { operations, ..self }
    }

    /// Makes the expected image repeat after `period` frames, for a scene with static data.
    pub fn with_period(self, period: usize) -> Self {
        Self { period, ..self }
    }

    pub fn with_color_scale(self, color_scale: impl Fn(usize) -> [f32; 3] + 'static) -> Self {
        Self {
            color_scale: Box::new(color_scale),
            ..self
        }
    }

    /// Compares the center pixel of each cell with its expected color.
    pub fn verify_image(&self, image: &[[u8; 4]], frame: usize) -> Result<(), String> {
        let center = |index: usize| (2 * index + 1) * SIZE as usize / (2 * self.grid_size);
        for cell in 0..self.grid_size * self.grid_size {
            let actual = image
                [center(cell / self.grid_size) * SIZE as usize + center(cell % self.grid_size)];
            let color = PALETTE[get_palette_index(cell, frame % self.period)];
            let factors = (self.color_scale)(cell);
            let expected = [0, 1, 2]
                .map(|channel| (f32::from(color[channel]) * factors[channel]).round() as u8);
            if expected
                .iter()
                .zip(actual)
                .any(|(expected, actual)| expected.abs_diff(actual) > 3)
            {
                return Err(format!(
                    "wrong image: cell {cell} of frame {frame} is {actual:?}, expected {expected:?}"
                ));
            }
        }
        Ok(())
    }
}
