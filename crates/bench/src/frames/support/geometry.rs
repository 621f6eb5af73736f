//! Generated meshes, sprites, object transforms and cameras. The world's up axis is z.

use std::f32::consts::{PI, TAU};
use std::mem::offset_of;

use super::*;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub coordinates: Vec2,
    pub color: [u8; 4],
}

impl Vertex {
    /// Enables the conventional position and normal arrays, in the bound array buffer.
    pub fn set_fixed_function_pointers() {
        let stride = size_of::<Self>() as i32;
        // SAFETY: the pointers are offsets into the bound buffer.
        unsafe {
            gl::VertexPointer(3, gl::FLOAT, stride, offset_of!(Self, position) as _);
            gl::NormalPointer(gl::FLOAT, stride, offset_of!(Self, normal) as _);
            gl::EnableClientState(gl::VERTEX_ARRAY);
            gl::EnableClientState(gl::NORMAL_ARRAY);
        }
    }

    /// Points attributes 0 to 3 at the bound array buffer.
    pub fn set_attribute_pointers() {
        set_attribute::<Self>(0, 3, gl::FLOAT, offset_of!(Self, position));
        set_attribute::<Self>(1, 3, gl::FLOAT, offset_of!(Self, normal));
        set_attribute::<Self>(2, 2, gl::FLOAT, offset_of!(Self, coordinates));
        set_attribute::<Self>(3, 4, gl::UNSIGNED_BYTE, offset_of!(Self, color));
    }
}

/// Enables the attribute `index`, normalized, at `offset` in the bound array buffer of `T`.
pub fn set_attribute<T>(index: u32, size: i32, data_type: u32, offset: usize) {
    // SAFETY: the pointer is an offset into the bound buffer.
    unsafe {
        gl::VertexAttribPointer(
            index,
            size,
            data_type,
            gl::TRUE,
            size_of::<T>() as i32,
            offset as _,
        );
        gl::EnableVertexAttribArray(index);
    }
}

pub fn create_empty_vertex_array() -> u32 {
    let array = generate_name(gl::GenVertexArrays);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindVertexArray(array) };
    array
}

/// Returns the triangle indices of `quad_count` quads of four consecutive vertices.
pub fn generate_quad_indices(quad_count: usize) -> Vec<u16> {
    (0..quad_count)
        .flat_map(|quad| [0, 1, 2, 0, 2, 3].map(|corner| (4 * quad + corner) as u16))
        .collect()
}

/// Indexed, counter-clockwise triangles in client memory.
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u16>,
}

impl Mesh {
    /// Samples `get_point`, which returns a position and a normal, over the unit square.
    pub fn from_surface(columns: u16, rows: u16, get_point: impl Fn(Vec2) -> [Vec3; 2]) -> Self {
        let stride = columns + 1;
        let vertices = (0..stride * (rows + 1)).map(|index| {
            let coordinates = vec2(
                f32::from(index % stride) / f32::from(columns),
                f32::from(index / stride) / f32::from(rows),
            );
            let [position, normal] = get_point(coordinates);
            Vertex {
                position,
                normal,
                coordinates,
                color: [255; 4],
            }
        });
        let indices = (0..columns * rows).flat_map(|quad| {
            [0, 1, stride + 1, 0, stride + 1, stride].map(|corner| quad + quad / columns + corner)
        });
        Self {
            vertices: vertices.collect(),
            indices: indices.collect(),
        }
    }

    /// A sphere of radius 1.
    pub fn sphere(slices: u16, stacks: u16) -> Self {
        Self::from_surface(slices, stacks, |point| {
            let (radius, height) = (point.y * PI).sin_cos();
            [(Vec2::from_angle(point.x * TAU) * radius).extend(-height); 2]
        })
    }

    /// An open cylinder of radius 1, from z = -1 to 1.
    pub fn cylinder(slices: u16, stacks: u16) -> Self {
        Self::from_surface(slices, stacks, |point| {
            let direction = Vec2::from_angle(point.x * TAU);
            [direction.extend(point.y * 2.0 - 1.0), direction.extend(0.0)]
        })
    }

    /// The square from -1 to 1 at z = 0.
    pub fn plane(divisions: u16) -> Self {
        Self::from_surface(divisions, divisions, |point| {
            [(point * 2.0 - 1.0).extend(0.0), Vec3::Z]
        })
    }

    /// The cube from -1 to 1, with four consecutive vertices for each face.
    pub fn cube() -> Self {
        let vertices = (0..6).flat_map(|face| {
            let sign = if face < 3 { 1.0 } else { -1.0 };
            let normal = Vec3::AXES[face % 3] * sign;
            let tangent = Vec3::AXES[(face + 1) % 3];
            Rectangle::UNIT.get_corners().map(|coordinates| {
                let point = coordinates * 2.0 - 1.0;
                let position = normal + tangent * point.x + normal.cross(tangent) * point.y;
                Vertex {
                    position,
                    normal,
                    coordinates,
                    color: [255; 4],
                }
            })
        });
        Self {
            vertices: vertices.collect(),
            indices: generate_quad_indices(6),
        }
    }

    /// Returns one of a variety of low-polygon shapes.
    pub fn from_seed(seed: usize) -> Self {
        let detail = 3 + (hash_index(seed, 3) % 5) as u16;
        match seed % 3 {
            0 => Self::cube(),
            1 => Self::sphere(2 * detail, detail),
            _ => Self::cylinder(2 * detail, 2),
        }
    }

    /// Issues the triangles in immediate mode, with normals.
    pub fn emit_triangles(&self) {
        // SAFETY: each pointer is to one vector.
        unsafe {
            gl::Begin(gl::TRIANGLES);
            for &index in &self.indices {
                let vertex = &self.vertices[usize::from(index)];
                gl::Normal3fv(vertex.normal.as_ref().as_ptr());
                gl::Vertex3fv(vertex.position.as_ref().as_ptr());
            }
            gl::End();
        }
    }

    /// Creates a vertex array with buffers of its own.
    pub fn upload(&self) -> GpuMesh {
        let array = create_empty_vertex_array();
        let vertex_buffer = create_bound_buffer(gl::ARRAY_BUFFER, &self.vertices, gl::STATIC_DRAW);
        let index_buffer =
            create_bound_buffer(gl::ELEMENT_ARRAY_BUFFER, &self.indices, gl::STATIC_DRAW);
        Vertex::set_attribute_pointers();
        GpuMesh {
            array,
            vertex_buffer,
            index_buffer,
            index_count: self.indices.len(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct GpuMesh {
    pub array: u32,
    pub vertex_buffer: u32,
    pub index_buffer: u32,
    pub index_count: usize,
}

impl GpuMesh {
    /// Binds the vertex array and draws it.
    pub fn draw(self) {
        // SAFETY: the indices are in a buffer, and refer to vertices of the mesh.
        unsafe {
            gl::BindVertexArray(self.array);
            draw_triangles(0, self.index_count);
        }
    }
}

pub fn create_meshes(count: usize) -> Vec<GpuMesh> {
    (0..count)
        .map(|seed| Mesh::from_seed(seed).upload())
        .collect()
}

/// Draws `index_count` 16-bit indices of the bound element array buffer, from `first_index`.
///
/// # Safety
///
/// The indices must be in the buffer, and must refer to vertices in the enabled arrays.
pub unsafe fn draw_triangles(first_index: usize, index_count: usize) {
    // SAFETY: the caller guarantees the ranges.
    unsafe {
        gl::DrawElements(
            gl::TRIANGLES,
            index_count as i32,
            gl::UNSIGNED_SHORT,
            (2 * first_index) as _,
        )
    };
}

/// Returns the model matrices of `count` objects of radius 1 that stand on a grid from -1 to 1.
pub fn create_transforms(count: usize) -> Vec<Mat4> {
    let columns = (count as f32).sqrt().ceil() as usize;
    let step = 2.0 / columns as f32;
    let get_transform = |index: usize| {
        let center = (vec2((index % columns) as f32, (index / columns) as f32) + 0.5) * step - 1.0;
        Mat4::from_translation(center.extend(step * (0.5 + 0.5 * hash_to_unit(index, 4))))
            * Mat4::from_rotation_z(hash_to_unit(index, 5) * TAU)
            * Mat4::from_rotation_x(hash_to_unit(index, 6))
            * Mat4::from_scale(Vec3::splat(0.3 * step))
    };
    (0..count).map(get_transform).collect()
}

/// Returns the view matrix of a camera that orbits the origin.
pub fn get_view(frame: usize) -> Mat4 {
    let eye = (Vec2::from_angle(get_phase(frame)) * 1.8).extend(1.8);
    Mat4::look_at_rh(eye, Vec3::ZERO, Vec3::Z)
}

/// The position of the light that casts shadows.
pub const LIGHT_POSITION: Vec3 = vec3(1.0, -1.2, 3.0);

pub fn get_light_view() -> Mat4 {
    Mat4::look_at_rh(LIGHT_POSITION, Vec3::ZERO, Vec3::Z)
}

pub fn get_light_projection() -> Mat4 {
    Mat4::orthographic_rh_gl(-1.6, 1.6, -1.6, 1.6, 1.0, 6.0)
}

/// Returns the matrix from the world to the coordinates of the shadow map.
pub fn get_shadow_matrix() -> Mat4 {
    let half = Vec3::splat(0.5);
    Mat4::from_translation(half)
        * Mat4::from_scale(half)
        * get_light_projection()
        * get_light_view()
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rectangle {
    pub origin: Vec2,
    pub size: Vec2,
}

impl Rectangle {
    pub const UNIT: Self = Self::new(Vec2::ZERO, Vec2::ONE);

    pub const fn new(origin: Vec2, size: Vec2) -> Self {
        Self { origin, size }
    }

    /// Returns the cell `index` of a grid that has `columns` cells of `size` in each row.
    pub fn from_cell(index: usize, columns: usize, size: Vec2) -> Self {
        Self::new(
            vec2((index % columns) as f32, (index / columns) as f32) * size,
            size,
        )
    }

    /// Returns the corners in counter-clockwise order.
    pub fn get_corners(self) -> [Vec2; 4] {
        [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y].map(|corner| self.origin + corner * self.size)
    }

    pub fn set_viewport(self) {
        let [origin, size] = [self.origin, self.size].map(|vector| vector.as_ivec2());
        // SAFETY: the command takes no pointer.
        unsafe { gl::Viewport(origin.x, origin.y, size.x, size.y) };
    }

    /// Returns the matrix that maps the unit square to this rectangle.
    pub fn to_matrix(self) -> Mat4 {
        Mat4::from_translation(self.origin.extend(0.0)) * Mat4::from_scale(self.size.extend(1.0))
    }

    pub fn set_scissor(self) {
        let [origin, size] = [self.origin, self.size].map(|vector| vector.as_ivec2());
        // SAFETY: the command takes no pointer.
        unsafe { gl::Scissor(origin.x, origin.y, size.x, size.y) };
    }

    /// Issues one immediate-mode quad.
    pub fn emit_quad(self) {
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::Begin(gl::QUADS);
            for corner in self.get_corners() {
                gl::Vertex2f(corner.x, corner.y);
            }
            gl::End();
        }
    }

    /// Returns the vertices of a sprite that covers this rectangle.
    pub fn to_sprite(self, source: Self, color: [u8; 4]) -> Sprite {
        let [positions, coordinates] = [self, source].map(Self::get_corners);
        std::array::from_fn(|corner| SpriteVertex {
            position: positions[corner],
            coordinates: coordinates[corner],
            color,
        })
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct SpriteVertex {
    pub position: Vec2,
    pub coordinates: Vec2,
    pub color: [u8; 4],
}

pub type Sprite = [SpriteVertex; 4];

impl SpriteVertex {
    /// Points attributes 0 to 2 at `offset` in the bound array buffer.
    pub fn set_attribute_pointers(offset: usize) {
        set_attribute::<Self>(0, 2, gl::FLOAT, offset + offset_of!(Self, position));
        set_attribute::<Self>(1, 2, gl::FLOAT, offset + offset_of!(Self, coordinates));
        set_attribute::<Self>(2, 4, gl::UNSIGNED_BYTE, offset + offset_of!(Self, color));
    }
}

/// Returns the sprites of `length` pseudorandom glyphs of 8×12 pixels from a glyph atlas.
pub fn generate_text(origin: Vec2, length: usize, seed: usize) -> impl Iterator<Item = Sprite> {
    (0..length).map(move |column| {
        Rectangle::new(origin + vec2(8.0 * column as f32, 0.0), vec2(8.0, 12.0)).to_sprite(
            get_glyph_rectangle(hash_index(seed, column)),
            get_color(seed),
        )
    })
}

/// Computes `generate` for four frames in advance, so that the application's own work is not
/// timed.
pub fn precompute_frames<T>(generate: impl FnMut(usize) -> T) -> FrameCycle<T> {
    FrameCycle(std::array::from_fn(generate))
}

/// Data that repeats every four frames, indexed by the frame number.
pub struct FrameCycle<T>([T; 4]);

impl<T> std::ops::Index<usize> for FrameCycle<T> {
    type Output = T;

    fn index(&self, frame: usize) -> &T {
        &self.0[frame % self.0.len()]
    }
}

/// Creates a vertex array of `sprites` with buffers of its own.
pub fn upload_sprites(sprites: &[Sprite], usage: u32) -> GpuMesh {
    let array = create_empty_vertex_array();
    let indices = generate_quad_indices(sprites.len());
    let vertex_buffer = create_bound_buffer(gl::ARRAY_BUFFER, sprites, usage);
    let index_buffer = create_bound_buffer(gl::ELEMENT_ARRAY_BUFFER, &indices, gl::STATIC_DRAW);
    SpriteVertex::set_attribute_pointers(0);
    GpuMesh {
        array,
        vertex_buffer,
        index_buffer,
        index_count: indices.len(),
    }
}

/// The attributes of one instanced quad.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct QuadInstance {
    pub destination: Rectangle,
    pub source: Rectangle,
    pub color: [u8; 4],
}

/// A vertex shader that draws each [`QuadInstance`] as a triangle strip of four vertices.
pub const INSTANCE_VERTEX_SHADER: &str =
    "layout(location = 0) in vec4 destination; layout(location = 1) in vec4 source;
    layout(location = 2) in vec4 color; uniform mat4 matrix; out vec2 uv; out vec4 tint;
    void main() {
        vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
        uv = source.xy + corner * source.zw; tint = color;
        gl_Position = matrix * vec4(destination.xy + corner * destination.zw, 0.0, 1.0);
    }";

impl QuadInstance {
    /// Points attributes 0 to 2 at `offset` in the bound array buffer, with a divisor of 1.
    pub fn set_attribute_pointers(offset: usize) {
        set_attribute::<Self>(0, 4, gl::FLOAT, offset + offset_of!(Self, destination));
        set_attribute::<Self>(1, 4, gl::FLOAT, offset + offset_of!(Self, source));
        set_attribute::<Self>(2, 4, gl::UNSIGNED_BYTE, offset + offset_of!(Self, color));
        for index in 0..3 {
            // SAFETY: the command takes no pointer.
            unsafe { gl::VertexAttribDivisor(index, 1) };
        }
    }
}
