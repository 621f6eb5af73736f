//! Workloads for uniform blocks and streamed vertices.

use std::ptr::{null, null_mut};

use vitriol_client::{self as client, gl};

use super::AccessMode;
use crate::scene::{
    QuadProgram, SQUARE, Scene, Vertex, create_cell_matrices, create_colored_meshes,
    create_float_palette, draw_square, get_palette_index,
};

#[derive(Clone, Copy)]
#[repr(C)]
struct Object {
    matrix: [f32; 16],
    tint: [f32; 4],
}

/// Makes current a program that draws the last of the `count` objects in a uniform block.
fn use_block_program(count: usize) {
    let block = format!(
        "#version 330
        struct Object {{ mat4 matrix; vec4 tint; }};
        layout(std140) uniform Objects {{ Object objects[{count}]; }};
        #define object objects[{count} - 1]\n"
    );
    let vertex =
        "in vec2 position; void main() { gl_Position = object.matrix * vec4(position, 0.0, 1.0); }";
    let fragment = "out vec4 color; void main() { color = object.tint; }";
    client::bind_uniform_block(
        client::create_program(&(block.clone() + vertex), &(block + fragment)),
        c"Objects",
        0,
    );
    client::create_vertex_array(&SQUARE);
}

pub fn create_block_range_scene(grid_size: usize) -> Scene {
    /// 256 is the largest `GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT` that GL allows.
    #[derive(Clone, Copy)]
    #[repr(C, align(256))]
    struct Aligned(Object);

    use_block_program(1);
    let matrices = create_cell_matrices(grid_size);
    let palette = create_float_palette();
    // The buffer holds the objects of `FRAME_COUNT` frames, so the image repeats with that period.
    const FRAME_COUNT: usize = 2;
    let object = |frame, cell: usize| {
        Aligned(Object {
            matrix: matrices[cell],
            tint: palette[get_palette_index(cell, frame)],
        })
    };
    let cell_count = grid_size * grid_size;
    let objects: Vec<_> = (0..FRAME_COUNT * cell_count)
        .map(|index| object(index / cell_count, index % cell_count))
        .collect();
    let buffer = client::create_bound_buffer(gl::UNIFORM_BUFFER, &objects, gl::STATIC_DRAW);
    let draw = move |frame| {
        for index in (0..cell_count).map(|cell| frame % FRAME_COUNT * cell_count + cell) {
            let offset = (index * size_of::<Aligned>()) as isize;
            // SAFETY: the command takes no pointer.
            unsafe {
                gl::BindBufferRange(
                    gl::UNIFORM_BUFFER,
                    0,
                    buffer,
                    offset,
                    size_of::<Object>() as isize,
                )
            };
            draw_square();
        }
    };
    Scene::from_frame_callback(grid_size, cell_count, draw).with_period(FRAME_COUNT)
}

pub fn create_block_update_scene(grid_size: usize, count: usize, access: AccessMode) -> Scene {
    use_block_program(count);
    let mut objects = vec![
        Object {
            matrix: [0.0; 16],
            tint: [0.0; 4]
        };
        count
    ];
    let palette = create_float_palette();
    let buffer = client::create_bound_buffer(gl::UNIFORM_BUFFER, &objects, gl::DYNAMIC_DRAW);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, buffer) };
    Scene::from_cell_callback(grid_size, move |_, &matrix, palette_index| {
        objects[count - 1] = Object {
            matrix,
            tint: palette[palette_index],
        };
        let size = size_of_val(&objects[..]) as isize;
        let data = objects.as_ptr().cast();
        // SAFETY: the data is passed with its size.
        unsafe {
            match access {
                AccessMode::Bound => gl::BufferSubData(gl::UNIFORM_BUFFER, 0, size, data),
                AccessMode::Direct => gl::NamedBufferSubData(buffer, 0, size, data),
            }
        }
        draw_square();
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum StreamingMethod {
    Orphan,
    SubData,
    /// Unsynchronized mappings of a ring buffer that holds one frame, and is invalidated for the
    /// next.
    Mapped,
    /// A persistently mapped ring buffer of three frames, with one fence per frame.
    Persistent,
}

pub fn create_streaming_scene(
    grid_size: usize,
    mesh_size: usize,
    method: StreamingMethod,
) -> Scene {
    const TARGET: u32 = gl::ARRAY_BUFFER;
    const PERSISTENT: u32 = gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
    let quad_program = QuadProgram::with_vertex_colors();
    let meshes = create_colored_meshes(mesh_size);
    let cell_count = grid_size * grid_size;
    let count = meshes[0].len();
    let size = size_of_val(&meshes[0][..]) as isize;
    let mut fences = [null(); 3];
    let mut ring_frame = 0;
    // SAFETY: attribute pointers are offsets into the buffer. Every write copies one mesh of `size`
    // bytes into a slot within the buffer, and the GPU has finished reading a persistent slot once
    // its fence has signaled.
    unsafe {
        gl::BindBuffer(TARGET, client::generate_name(gl::GenBuffers));
        let mut ring = null_mut::<Vertex>();
        match method {
            StreamingMethod::Orphan | StreamingMethod::SubData => {
                gl::BufferData(TARGET, size, null(), gl::STREAM_DRAW)
            }
            StreamingMethod::Mapped => {
                gl::BufferData(TARGET, size * cell_count as isize, null(), gl::STREAM_DRAW)
            }
            StreamingMethod::Persistent => {
                let total = size * (fences.len() * cell_count) as isize;
                gl::BufferStorage(TARGET, total, null(), PERSISTENT);
                ring = gl::MapBufferRange(TARGET, 0, total, PERSISTENT).cast();
                assert!(
                    !ring.is_null(),
                    "glMapBufferRange failed for the ring buffer"
                );
            }
        }
        quad_program.set_attribute_pointers();

        Scene::from_cell_callback(grid_size, move |cell, matrix, palette_index| {
            let mesh = meshes[palette_index].as_ptr();
            let slot = match method {
                StreamingMethod::Orphan | StreamingMethod::SubData => {
                    if method == StreamingMethod::Orphan {
                        gl::BufferData(TARGET, size, null(), gl::STREAM_DRAW);
                    }
                    gl::BufferSubData(TARGET, 0, size, mesh.cast());
                    0
                }
                StreamingMethod::Mapped => {
                    let sync_flag = if cell == 0 {
                        gl::MAP_INVALIDATE_BUFFER_BIT
                    } else {
                        gl::MAP_UNSYNCHRONIZED_BIT
                    };
                    let range = gl::MapBufferRange(
                        TARGET,
                        size * cell as isize,
                        size,
                        gl::MAP_WRITE_BIT | sync_flag,
                    );
                    assert!(!range.is_null(), "glMapBufferRange failed");
                    range.cast::<Vertex>().copy_from_nonoverlapping(mesh, count);
                    gl::UnmapBuffer(TARGET);
                    cell
                }
                StreamingMethod::Persistent => {
                    if cell == 0 {
                        fences[ring_frame] = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
                        ring_frame = (ring_frame + 1) % fences.len();
                        if !fences[ring_frame].is_null() {
                            gl::ClientWaitSync(
                                fences[ring_frame],
                                gl::SYNC_FLUSH_COMMANDS_BIT,
                                u64::MAX,
                            );
                            gl::DeleteSync(fences[ring_frame]);
                        }
                    }
                    ring.add((ring_frame * cell_count + cell) * count)
                        .copy_from_nonoverlapping(mesh, count);
                    ring_frame * cell_count + cell
                }
            };
            quad_program.set_matrix(matrix);
            gl::DrawArrays(gl::TRIANGLES, (slot * count) as i32, count as i32);
        })
    }
}
