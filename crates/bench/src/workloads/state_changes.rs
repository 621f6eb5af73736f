//! Workloads for state changes between small draws.

use vitriol_client::{self as client, gl};

use crate::scene::{
    PALETTE, QuadProgram, SIZE, SQUARE, Scene, Vertex, create_cell_matrices, create_float_palette,
    create_quads, get_palette_index,
};

/// Whether objects are accessed through bindings or through direct state access.
#[derive(Clone, Copy)]
pub enum AccessMode {
    Bound,
    Direct,
}

/// Each draw uses a different range of one static buffer.
pub fn create_draw_ranges_scene(grid_size: usize, indexed: bool) -> Scene {
    const FRAME_COUNT: usize = 2;
    let quad_program = QuadProgram::with_vertex_colors();
    let cell_count = grid_size * grid_size;
    let frame_vertices = |frame| {
        let corners = move |([a, b, c, d], cell): ([[f32; 2]; 4], _)| {
            [a, b, d, c].map(|position| Vertex {
                position,
                color: PALETTE[get_palette_index(cell, frame)],
            })
        };
        create_quads(grid_size)
            .into_iter()
            .zip(0..)
            .flat_map(corners)
    };
    let vertices: Vec<_> = (0..FRAME_COUNT).flat_map(frame_vertices).collect();
    client::create_bound_buffer(gl::ARRAY_BUFFER, &vertices, gl::STATIC_DRAW);
    client::create_bound_buffer(
        gl::ELEMENT_ARRAY_BUFFER,
        &Vec::from_iter(0..vertices.len() as u32),
        gl::STATIC_DRAW,
    );
    quad_program.set_attribute_pointers();
    quad_program.set_matrix(&create_cell_matrices(1)[0]);
    let draw = move |frame| {
        for first in (0..cell_count).map(|cell| 4 * (frame % FRAME_COUNT * cell_count + cell)) {
            // SAFETY: the pointer is an offset into the index buffer, and the range lies inside both buffers.
            unsafe {
                if indexed {
                    gl::DrawElements(
                        gl::TRIANGLE_STRIP,
                        4,
                        gl::UNSIGNED_INT,
                        (first * size_of::<u32>()) as _,
                    )
                } else {
                    gl::DrawArrays(gl::TRIANGLE_STRIP, first as i32, 4)
                }
            }
        }
    };
    Scene::from_frame_callback(grid_size, cell_count, draw).with_period(FRAME_COUNT)
}

#[derive(Clone, Copy, PartialEq)]
pub enum StateChange {
    Texture,
    VertexArray,
    Pointer,
    Blend,
    Scissor,
    Program,
    Raster,
}

/// Makes one kind of state change between draws, in addition to the per-draw uniforms.
pub fn create_single_change_scene(grid_size: usize, change: StateChange) -> Scene {
    let quad_programs = [
        "tint * texture2D(base, uv)",
        "tint * texture2D(base, uv.yx)",
    ]
    .map(QuadProgram::new);
    let palette = create_float_palette();
    let materials = Materials::new();
    let cell_size = SIZE as usize / grid_size;
    let arrays: [u32; 8] = std::array::from_fn(|_| client::create_vertex_array(&SQUARE));
    let buffers: [u32; 8] = std::array::from_fn(|_| {
        client::create_bound_buffer(gl::ARRAY_BUFFER, &SQUARE, gl::STATIC_DRAW)
    });
    let is_blended = move |cell: usize| change == StateChange::Blend && cell % 2 == 1;
    let material = move |cell: usize| {
        if change == StateChange::Texture {
            cell
        } else {
            0
        }
    };
    // SAFETY: the only pointer is an offset into the bound buffer.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, materials.0[0][0]);
        gl::BlendColor(0.5, 0.5, 0.5, 1.0);
        gl::BlendFunc(gl::CONSTANT_COLOR, gl::ONE);
        let operation = move |cell: usize, matrix: &_, palette_index: usize| {
            let quad_program = &quad_programs[if change == StateChange::Program {
                cell % 2
            } else {
                1
            }];
            match change {
                StateChange::Texture => {
                    gl::BindTexture(gl::TEXTURE_2D, materials.0[cell % MATERIAL_COUNT][0])
                }
                StateChange::VertexArray => gl::BindVertexArray(arrays[cell % arrays.len()]),
                StateChange::Pointer => {
                    gl::BindBuffer(gl::ARRAY_BUFFER, buffers[cell % buffers.len()]);
                    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, std::ptr::null());
                }
                StateChange::Blend if is_blended(cell) => gl::Enable(gl::BLEND),
                StateChange::Blend => gl::Disable(gl::BLEND),
                StateChange::Scissor => {
                    gl::Enable(gl::SCISSOR_TEST);
                    gl::Scissor(
                        (cell % grid_size * cell_size) as i32,
                        (cell / grid_size * cell_size) as i32,
                        cell_size as i32,
                        cell_size as i32,
                    );
                }
                StateChange::Program => gl::UseProgram(quad_program.program),
                StateChange::Raster => {
                    if cell % 2 == 1 {
                        gl::Enable(gl::CULL_FACE)
                    } else {
                        gl::Disable(gl::CULL_FACE)
                    }
                    gl::Enable(gl::POLYGON_OFFSET_FILL);
                    gl::PolygonOffset(1.0, (cell % 3) as f32);
                }
            }
            quad_program.draw_quad(matrix, &palette[palette_index]);
        };
        Scene::from_cell_callback(grid_size, operation).with_color_scale(move |cell| {
            [Materials::get_color_scale(material(cell))[0], 1.0, 1.0].map(|factor| {
                if is_blended(cell) {
                    factor * 0.5
                } else {
                    factor
                }
            })
        })
    }
}

pub fn create_uniforms_scene(grid_size: usize) -> Scene {
    let quad_program = QuadProgram::new("tint");
    let palette = create_float_palette();
    client::create_vertex_array(&SQUARE);
    Scene::from_cell_callback(grid_size, move |_, matrix, palette_index| {
        quad_program.draw_quad(matrix, &palette[palette_index])
    })
}

const TEXTURED_COLOR: &str = "tint * texture2D(base, uv) * texture2D(detail, uv)";
const MATERIAL_COUNT: usize = 16;

/// Texture pairs. The first texture of a pair scales red and the second scales green, by a factor
/// that is unique to the pair.
struct Materials([[u32; 2]; MATERIAL_COUNT]);

impl Materials {
    fn new() -> Self {
        Self(std::array::from_fn(|index| {
            let intensity = Self::get_intensity(index);
            [
                client::create_solid_texture(64, [intensity, 255, 255, 255]),
                client::create_solid_texture(64, [255, intensity, 255, 255]),
            ]
        }))
    }

    fn get_intensity(cell: usize) -> u8 {
        255 - 10 * (cell % MATERIAL_COUNT) as u8
    }

    fn get_color_scale(cell: usize) -> [f32; 3] {
        let factor = f32::from(Self::get_intensity(cell)) / 255.0;
        [factor, factor, 1.0]
    }

    fn bind_textures(&self, cell: usize, access: AccessMode) {
        for (unit, texture) in (0..).zip(self.0[cell % MATERIAL_COUNT]) {
            // SAFETY: the commands take no pointer.
            unsafe {
                match access {
                    AccessMode::Bound => {
                        gl::ActiveTexture(gl::TEXTURE0 + unit);
                        gl::BindTexture(gl::TEXTURE_2D, texture);
                    }
                    AccessMode::Direct => gl::BindTextureUnit(unit, texture),
                }
            }
        }
    }
}

pub fn create_materials_scene(grid_size: usize, access: AccessMode) -> Scene {
    let quad_program = QuadProgram::new(TEXTURED_COLOR);
    let palette = create_float_palette();
    let materials = Materials::new();
    let arrays: [u32; 32] = std::array::from_fn(|_| client::create_vertex_array(&SQUARE));
    let operation = move |cell: usize, matrix: &_, palette_index: usize| {
        // SAFETY: the command takes no pointer.
        unsafe { gl::BindVertexArray(arrays[cell % arrays.len()]) };
        materials.bind_textures(cell, access);
        quad_program.draw_quad(matrix, &palette[palette_index]);
    };
    Scene::from_cell_callback(grid_size, operation).with_color_scale(Materials::get_color_scale)
}

/// No two draws of a frame share a buffer or a texture.
pub fn create_objects_scene(grid_size: usize) -> Scene {
    let quad_program = QuadProgram::new("tint * texture2D(base, uv)");
    let palette = create_float_palette();
    let object = |cell| {
        (
            client::create_vertex_array(&SQUARE),
            client::create_solid_texture(4, [Materials::get_intensity(cell), 255, 255, 255]),
        )
    };
    let objects: Vec<_> = (0..grid_size * grid_size).map(object).collect();
    let operation = move |cell: usize, matrix: &_, palette_index: usize| {
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::BindVertexArray(objects[cell].0);
            gl::BindTexture(gl::TEXTURE_2D, objects[cell].1);
        }
        quad_program.draw_quad(matrix, &palette[palette_index]);
    };
    Scene::from_cell_callback(grid_size, operation)
        .with_color_scale(|cell| [Materials::get_color_scale(cell)[0], 1.0, 1.0])
}

pub fn create_programs_scene(grid_size: usize) -> Scene {
    const PROGRAM_COUNT: usize = 8;
    let blue = |cell: usize| 1.0 - (cell % PROGRAM_COUNT) as f32 / 16.0;
    let is_blended = |cell: usize| cell % 2 == 1;
    let quad_programs: [QuadProgram; PROGRAM_COUNT] = std::array::from_fn(|index| {
        QuadProgram::new(&format!(
            "{TEXTURED_COLOR} * vec4(1.0, 1.0, {:?}, 0.75)",
            blue(index)
        ))
    });
    let palette = create_float_palette();
    let materials = Materials::new();
    client::create_vertex_array(&SQUARE);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BlendFunc(gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA) };
    let operation = move |cell: usize, matrix: &_, palette_index: usize| {
        let quad_program = &quad_programs[cell % PROGRAM_COUNT];
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::UseProgram(quad_program.program);
            if is_blended(cell) {
                gl::Enable(gl::BLEND)
            } else {
                gl::Disable(gl::BLEND)
            }
        }
        materials.bind_textures(cell, AccessMode::Bound);
        quad_program.draw_quad(matrix, &palette[palette_index]);
    };
    Scene::from_cell_callback(grid_size, operation).with_color_scale(move |cell| {
        let [red, green, _] = Materials::get_color_scale(cell);
        [red, green, blue(cell)].map(|factor| {
            if is_blended(cell) {
                factor * 0.75
            } else {
                factor
            }
        })
    })
}
