//! Fixed-function workloads: immediate mode, display lists and client arrays.

use vitriol_client::gl;

use crate::scene::{PALETTE, Scene, Vertex, create_colored_meshes, create_quads};

/// Creates a scene that lights each cell along its normal, and calls `draw` to fill the unit
/// square.
fn create_lit_scene(grid_size: usize, draw: impl Fn() + 'static) -> Scene {
    // SAFETY: the pointers are to one matrix and one color.
    unsafe {
        for capability in [gl::LIGHTING, gl::LIGHT0, gl::COLOR_MATERIAL] {
            gl::Enable(capability);
        }
        gl::Lightfv(gl::LIGHT0, gl::DIFFUSE, [0.7f32, 0.7, 0.7, 1.0].as_ptr());
        let operation = move |_, matrix: &[f32; 16], palette_index: usize| {
            gl::PushMatrix();
            gl::MultMatrixf(matrix.as_ptr());
            gl::Color4ubv(PALETTE[palette_index].as_ptr());
            draw();
            gl::PopMatrix();
        };
        // The diffuse light and the default ambient light of 0.2.
        Scene::from_cell_callback(grid_size, operation).with_color_scale(|_| [0.9; 3])
    }
}

fn emit_quads(quads: &[[[f32; 2]; 4]]) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Begin(gl::QUADS);
        for quad in quads {
            gl::Normal3f(0.0, 0.0, 1.0);
            for &[x, y] in quad {
                gl::Vertex3f(x, y, 0.0);
            }
        }
        gl::End();
    }
}

pub fn create_immediate_scene(grid_size: usize, mesh_size: usize) -> Scene {
    let quads = create_quads(mesh_size);
    create_lit_scene(grid_size, move || emit_quads(&quads))
}

pub fn create_display_list_scene(grid_size: usize, mesh_size: usize) -> Scene {
    // SAFETY: the commands take no pointer.
    unsafe {
        let list = gl::GenLists(1);
        gl::NewList(list, gl::COMPILE);
        emit_quads(&create_quads(mesh_size));
        gl::EndList();
        create_lit_scene(grid_size, move || gl::CallList(list))
    }
}

pub fn create_client_arrays_scene(grid_size: usize, mesh_size: usize) -> Scene {
    let meshes = create_colored_meshes(mesh_size);
    let stride = size_of::<Vertex>() as i32;
    // SAFETY: the arrays point into a mesh that the scene owns, and the draw stays inside it.
    unsafe {
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::EnableClientState(gl::COLOR_ARRAY);
        Scene::from_cell_callback(grid_size, move |_, matrix, palette_index| {
            let mesh = meshes[palette_index].as_ptr();
            gl::LoadMatrixf(matrix.as_ptr());
            gl::VertexPointer(2, gl::FLOAT, stride, (&raw const (*mesh).position).cast());
            gl::ColorPointer(
                4,
                gl::UNSIGNED_BYTE,
                stride,
                (&raw const (*mesh).color).cast(),
            );
            gl::DrawArrays(gl::TRIANGLES, 0, meshes[palette_index].len() as i32);
        })
    }
}
