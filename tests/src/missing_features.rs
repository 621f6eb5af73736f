//! GL features that are emulated on a device without the Vulkan feature. Each test also runs on a device that has it.

mod fragments;
mod lines;
mod polygons;
mod render_modes;
mod samplers;

use crate::harness::*;

const NATIVE: Settings = &[];
const CLEAR: [u8; 4] = [0; 4];
const WHITE: [u8; 4] = [255; 4];

/// Creates an OpenGL 2.1 context whose object coordinates are window coordinates, with z from 0 to -1 as depth.
fn create_window_space_context() -> Context {
    let context = Context::new(Api::Compatibility(2, 1), SIZE, None).unwrap();
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::MatrixMode(gl::PROJECTION);
        gl::Ortho(0.0, SIZE.into(), 0.0, SIZE.into(), 0.0, 1.0);
        gl::MatrixMode(gl::MODELVIEW);
    }
    clear_framebuffer();
    context
}

fn clear_framebuffer() {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT) };
}

fn set_color(color: [u8; 4]) {
    // SAFETY: the color has four components.
    unsafe { gl::Color4ubv(color.as_ptr()) };
}

fn draw_vertices(mode: u32, vertices: &[[f32; 2]]) {
    // SAFETY: each vertex has two floats.
    unsafe {
        gl::Begin(mode);
        vertices
            .iter()
            .for_each(|vertex| gl::Vertex2fv(vertex.as_ptr()));
        gl::End();
    }
}

/// Clears, draws `vertices` and calls `check`, for each way to submit vertices.
fn for_each_submission(mode: u32, vertices: &[[f32; 2]], check: impl Fn()) {
    let count = vertices.len() as i32;
    // The first element is unused, so that the indices do not start at zero.
    let elements = [&[[0.0; 2]], vertices].concat();
    let indices: Vec<u16> = (1..=count as u16).collect();
    // SAFETY: the arrays outlive the draws, which read only their elements.
    let submissions: [(&str, &dyn Fn()); 4] = unsafe {
        [
            ("immediate mode", &|| draw_vertices(mode, vertices)),
            ("display list", &|| {
                gl::NewList(1, gl::COMPILE);
                draw_vertices(mode, vertices);
                gl::EndList();
                gl::CallList(1);
            }),
            ("client arrays", &|| {
                gl::VertexPointer(2, gl::FLOAT, 0, elements.as_ptr().cast());
                gl::DrawElements(mode, count, gl::UNSIGNED_SHORT, indices.as_ptr().cast());
            }),
            ("buffer", &|| {
                create_bound_buffer(gl::ARRAY_BUFFER, &elements, gl::STATIC_DRAW);
                gl::VertexPointer(2, gl::FLOAT, 0, std::ptr::null());
                gl::BindBuffer(gl::ARRAY_BUFFER, 0);
                gl::DrawArrays(mode, 1, count);
            }),
        ]
    };
    // SAFETY: the command takes no pointer.
    unsafe { gl::EnableClientState(gl::VERTEX_ARRAY) };
    for (name, submit) in submissions {
        println!("mode {mode} from {name}");
        clear_framebuffer();
        submit();
        check();
    }
}

#[track_caller]
fn expect_pixel(x: u32, y: u32, expected: [u8; 4]) {
    expect_rectangle([x, y, 1, 1], expected);
}
