//! CAD programs and modelers: fixed-function drawing with selection and the attribute stack.

use super::pixel_operations::{create_bitmap_font, draw_bitmap_text};
use super::support::*;

const SIZE: [i32; 2] = [512, 512];

/// Divides the view into `count` rectangles, with gaps between them.
fn create_rectangles(count: usize) -> Vec<Rectangle> {
    let columns = (count as f32).sqrt().ceil() as usize;
    let size = Vec2::splat(SIZE[0] as f32 / columns as f32);
    (0..count)
        .map(|index| {
            Rectangle::new(
                Rectangle::from_cell(index, columns, size).origin,
                size * 0.75,
            )
        })
        .collect()
}

fn create_target() -> Target {
    let target = Target::new(SIZE);
    load_matrices(target.get_pixel_projection(), Mat4::IDENTITY);
    target
}

/// The frame panics if the hit record is wrong, so the image is constant.
pub fn create_pick_scene(scale: usize) -> Scene {
    let target = create_target();
    let rectangles = create_rectangles(1024 * scale);
    target.bind_and_clear();
    rectangles[0].emit_quad();
    let mut records = vec![0u32; 4 * rectangles.len()];
    // SAFETY: `records` is passed with its length, and outlives the selection mode.
    target.create_scene(move |frame| unsafe {
        let expected = hash_index(frame, 0) % rectangles.len();
        let Rectangle { origin, size } = rectangles[expected];
        let [min, max] = [origin + 0.4 * size, origin + 0.6 * size];
        gl::SelectBuffer(records.len() as i32, records.as_mut_ptr());
        gl::RenderMode(gl::SELECT);
        gl::InitNames();
        gl::PushName(0);
        load_matrices(
            Mat4::orthographic_rh_gl(min.x, max.x, min.y, max.y, -1.0, 1.0),
            Mat4::IDENTITY,
        );
        for (rectangle, name) in rectangles.iter().zip(0..) {
            gl::LoadName(name);
            rectangle.emit_quad();
        }
        assert_eq!(gl::RenderMode(gl::RENDER), 1, "wrong hit count");
        assert_eq!(
            [records[0], records[3]],
            [1, expected as u32],
            "wrong hit record"
        );
    })
}

/// Creates a scene that calls `draw` with each of `count * scale` rectangles and a color index.
fn create_rectangles_scene(
    count: usize,
    scale: usize,
    draw: impl Fn(Rectangle, usize) + 'static,
) -> Scene {
    let target = create_target();
    let rectangles = create_rectangles(count * scale);
    let scene = target.create_scene(move |frame| {
        target.bind_and_clear();
        for (index, &rectangle) in rectangles.iter().enumerate() {
            draw(rectangle, index + frame);
        }
    });
    scene.with_operations(count)
}

pub fn create_outlines_scene(scale: usize) -> Scene {
    // SAFETY: the array holds the four vertices that are drawn, and each color has four channels.
    create_rectangles_scene(1024, scale, |rectangle, color| unsafe {
        let corners = rectangle.get_corners().map(|corner| corner + 0.5);
        gl::PushAttrib(
            gl::ENABLE_BIT | gl::LIGHTING_BIT | gl::CURRENT_BIT | gl::POLYGON_BIT | gl::LINE_BIT,
        );
        enable_all(&[gl::LIGHTING, gl::LIGHT0, gl::COLOR_MATERIAL]);
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::VertexPointer(2, gl::FLOAT, 0, corners.as_ptr().cast());
        gl::Normal3f(0.0, 0.6, 0.8);
        gl::Color4ubv(get_color(color).as_ptr());
        gl::DrawArrays(gl::QUADS, 0, 4);
        gl::Disable(gl::LIGHTING);
        gl::Color3f(0.4, 0.4, 0.4);
        gl::DrawArrays(gl::LINE_LOOP, 0, 4);
        gl::DisableClientState(gl::VERTEX_ARRAY);
        gl::PopAttrib();
    })
}

pub fn create_material_quads_scene(scale: usize) -> Scene {
    enable_all(&[gl::LIGHTING, gl::LIGHT0]);
    create_rectangles_scene(2000, scale, |rectangle, color| {
        let color = get_float_color(color).to_array();
        // SAFETY: the pointer is to one color.
        unsafe { gl::Materialfv(gl::FRONT_AND_BACK, gl::AMBIENT_AND_DIFFUSE, color.as_ptr()) };
        rectangle.emit_quad();
    })
}

pub fn create_attribute_stack_scene(scale: usize) -> Scene {
    // SAFETY: the pointer is to one color.
    create_rectangles_scene(2000, scale, |rectangle, color| unsafe {
        gl::PushAttrib(gl::ALL_ATTRIB_BITS);
        gl::Color4ubv(get_color(color).as_ptr());
        rectangle.emit_quad();
        gl::PopAttrib();
    })
}

/// Each part has shaded faces in buffer objects, with a polygon offset, and edges in a display
/// list. A plane clips the assembly. Every 20th part is labeled and has a stippled bounding outline.
pub fn create_assembly_scene(scale: usize) -> Scene {
    let target = Target::multisampled(WINDOW);
    let window = Target::with_color(WINDOW, RGBA8);
    create_bitmap_font();
    let parts = Vec::from_iter((0..500 * scale).map(|seed| {
        let mesh = Mesh::from_seed(seed);
        // SAFETY: the pointer is to one vector.
        let edges = compile_list(|| unsafe {
            gl::Begin(gl::LINES);
            for &index in mesh.indices.chunks(6).take(12).flat_map(|quad| &quad[1..3]) {
                gl::Vertex3fv(mesh.vertices[usize::from(index)].position.as_ref().as_ptr());
            }
            gl::End();
        });
        (mesh.upload(), edges)
    }));
    let transforms = create_transforms(parts.len());
    create_empty_vertex_array();
    // SAFETY: each draw uses the buffers of one mesh, and each pointer is to one vector or matrix.
    window.create_scene(move |frame| unsafe {
        let view = get_view(frame);
        target.bind_and_clear();
        load_matrices(target.get_perspective(), view);
        gl::ClipPlane(gl::CLIP_PLANE0, [1.0, 0.3, 0.0, 0.8].as_ptr());
        gl::LightModeli(gl::LIGHT_MODEL_TWO_SIDE, 1);
        enable_all(&[gl::DEPTH_TEST, gl::LIGHT0, gl::NORMALIZE, gl::CLIP_PLANE0]);
        gl::PolygonOffset(1.0, 1.0);
        gl::LineStipple(1, 0x0f0f);
        for (index, (mesh, edges)) in parts.iter().enumerate() {
            gl::LoadMatrixf((view * transforms[index]).as_ref().as_ptr());
            enable_all(&[gl::LIGHTING, gl::POLYGON_OFFSET_FILL]);
            gl::Materialfv(
                gl::FRONT_AND_BACK,
                gl::DIFFUSE,
                get_float_color(index / 3).as_ref().as_ptr(),
            );
            gl::BindBuffer(gl::ARRAY_BUFFER, mesh.vertex_buffer);
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, mesh.index_buffer);
            Vertex::set_fixed_function_pointers();
            draw_triangles(0, mesh.index_count);
            gl::DisableClientState(gl::NORMAL_ARRAY);
            gl::DisableClientState(gl::VERTEX_ARRAY);
            disable_all(&[gl::LIGHTING, gl::POLYGON_OFFSET_FILL]);
            gl::Color3f(0.15, 0.15, 0.15);
            gl::CallList(*edges);
            if index % 20 == 0 {
                gl::PushAttrib(gl::ENABLE_BIT | gl::POLYGON_BIT);
                disable_all(&[gl::DEPTH_TEST, gl::CLIP_PLANE0]);
                gl::Enable(gl::LINE_STIPPLE);
                gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
                gl::Color3f(0.6, 0.6, 0.2);
                Rectangle::new(Vec2::splat(-1.5), Vec2::splat(3.0)).emit_quad();
                gl::RasterPos3f(0.0, 0.0, 1.5);
                draw_bitmap_text(b"Part");
                gl::PopAttrib();
            }
        }
        target.blit_to(window, gl::COLOR_BUFFER_BIT);
    })
}
