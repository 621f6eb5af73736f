//! Fixed function, assembly programs, pixel rectangles, unfilled polygons, selection and feedback.

mod attribute_stack;
mod list_vertices;
mod merged_geometry;
mod polygon_modes;
mod primitive_id;

use crate::harness::*;

const CLEAR: [u8; 4] = [0; 4];
const WHITE: [u8; 4] = [255; 4];
const FEEDBACK_2D: u32 = 0x0600;

/// A compatibility context whose object coordinates are window coordinates.
fn create_window_space_context() -> TestContext {
    let context = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT);
        gl::MatrixMode(gl::PROJECTION);
        gl::Ortho(0.0, SIZE.into(), 0.0, SIZE.into(), -1.0, 1.0);
        gl::MatrixMode(gl::MODELVIEW);
    }
    context
}

fn fill_viewport() {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Recti(0, 0, SIZE as i32, SIZE as i32) };
}

fn get_floats<const N: usize>(name: u32) -> [f32; N] {
    let mut values = [0.0; N];
    // SAFETY: the callers ask for state of `N` values.
    unsafe { gl::GetFloatv(name, values.as_mut_ptr()) };
    values
}

fn load_program(target: u32, text: &str) {
    // SAFETY: the length is that of the text.
    unsafe {
        gl::ProgramStringARB(
            target,
            gl::PROGRAM_FORMAT_ASCII_ARB,
            text.len() as i32,
            text.as_ptr().cast(),
        );
        gl::Enable(target);
    }
}

#[test]
fn each_draw_sees_its_own_matrix_and_material() {
    let _gl = create_window_space_context();
    // SAFETY: each pointer is to four floats.
    unsafe {
        gl::Enable(gl::LIGHTING);
        gl::Enable(gl::LIGHT0);
        gl::LightModelfv(gl::LIGHT_MODEL_AMBIENT, [0.0; 4].as_ptr());
        for row in 0..SIZE {
            gl::Materialfv(
                gl::FRONT,
                gl::DIFFUSE,
                [row as f32 / 255.0, 0.0, 1.0, 1.0].as_ptr(),
            );
            gl::Recti(0, 0, SIZE as i32, 1);
            gl::Translatef(0.0, 1.0, 0.0);
        }
    }
    (0..SIZE)
        .step_by(7)
        .for_each(|row| expect_rectangle([0, row, SIZE, 1], [row as u8, 0, 255, 255]));
}

#[test]
fn material_changes_between_vertices_are_interpolated() {
    let _gl = create_window_space_context();
    // SAFETY: each pointer is to four floats.
    unsafe {
        gl::Enable(gl::LIGHTING);
        gl::LightModelfv(gl::LIGHT_MODEL_AMBIENT, [0.0; 4].as_ptr());
        gl::Begin(gl::QUAD_STRIP);
        for x in [0, SIZE as i32] {
            gl::Materialfv(
                gl::FRONT,
                gl::EMISSION,
                [x as f32 / 64.0, 0.0, 0.0, 1.0].as_ptr(),
            );
            gl::Vertex2i(x, SIZE as i32);
            gl::Vertex2i(x, 0);
        }
        gl::End();
    }
    expect_rectangle([16, 0, 1, SIZE], [66, 0, 0, 255]);
}

#[test]
fn texture_units_and_fog_apply_in_order() {
    let _gl = create_window_space_context();
    // SAFETY: the pointer is to four floats.
    unsafe {
        for (unit, color, mode) in [
            (0, [255, 128, 0, 255], gl::MODULATE),
            (1, [0, 64, 0, 128], gl::ADD),
        ] {
            gl::ActiveTexture(gl::TEXTURE0 + unit);
            create_solid_texture(1, color);
            gl::Enable(gl::TEXTURE_2D);
            gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, mode as i32);
        }
        gl::Enable(gl::FOG);
        gl::Fogi(gl::FOG_MODE, gl::LINEAR as i32);
        gl::Fogfv(gl::FOG_COLOR, [0.0, 0.0, 1.0, 0.0].as_ptr());
        gl::Translatef(0.0, 0.0, -0.5);
    }
    fill_viewport();
    expect_color([128, 96, 128, 128]);
}

#[test]
fn assembly_programs_read_parameters_and_survive_failed_load() {
    let _gl = create_window_space_context();
    let vertex =
        "!!ARBvp1.0 OPTION ARB_position_invariant; MOV result.texcoord[1], program.env[3]; END";
    load_program(gl::VERTEX_PROGRAM_ARB, vertex);
    load_program(
        gl::FRAGMENT_PROGRAM_ARB,
        "!!ARBfp1.0 ADD result.color, fragment.texcoord[1], {0, 0, 0, 1}; END",
    );
    load_program(gl::FRAGMENT_PROGRAM_ARB, "!!ARBfp1.0 NOP; END");
    expect_error(gl::INVALID_OPERATION);
    assert_eq!(get_integer(gl::PROGRAM_ERROR_POSITION_ARB), 11);
    // SAFETY: the command takes no pointer.
    unsafe { gl::ProgramEnvParameter4fARB(gl::VERTEX_PROGRAM_ARB, 3, 0.0, 1.0, 0.0, 0.0) };
    fill_viewport();
    expect_color(GREEN);
}

#[test]
fn raster_position_is_transformed_by_current_vertex_stage() {
    let _gl = create_window_space_context();
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Translatef(8.0, 0.0, 0.0);
        gl::RasterPos2i(8, 4);
        assert_eq!(
            get_floats(gl::CURRENT_RASTER_POSITION),
            [16.0, 4.0, 0.5, 1.0]
        );
        let vertex =
            "void main() { gl_Position = gl_Vertex.yxzw; gl_FrontColor = vec4(0, 2, 0, 1); }";
        link_program(&[(gl::VERTEX_SHADER, vertex)]).unwrap();
        gl::RasterPos2f(0.5, 0.0);
        assert_eq!(
            get_floats(gl::CURRENT_RASTER_POSITION),
            [32.0, 48.0, 0.5, 1.0]
        );
        assert_eq!(get_floats(gl::CURRENT_RASTER_COLOR), [0.0, 1.0, 0.0, 1.0]);
        gl::RasterPos2f(2.0, 0.0);
        assert_eq!(get_integer(gl::CURRENT_RASTER_POSITION_VALID), 0);
    }
}

#[test]
fn bitmaps_and_zoomed_pixels_are_shaded_like_other_fragments() {
    let _gl = create_window_space_context();
    // SAFETY: each image has the size that is given.
    unsafe {
        gl::WindowPos2i(0, 0);
        gl::Bitmap(8, 1, 0.0, 0.0, 8.0, 0.0, [0xf0].as_ptr());
        gl::PixelZoom(4.0, 2.0);
        let draw_pixels = || {
            gl::DrawPixels(
                2,
                1,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                [RED, GREEN].as_ptr().cast(),
            )
        };
        draw_pixels();
        create_program(
            "void main() { gl_Position = vec4(0); }",
            "void main() { gl_FragColor = gl_Color.grba; }",
        );
        gl::WindowPos2i(16, 0);
        draw_pixels();
    }
    for (x, color) in (0..).step_by(4).zip([WHITE, CLEAR, RED, GREEN, GREEN, RED]) {
        expect_rectangle([x, 0, 4, 1], color);
    }
    expect_rectangle([0, 2, SIZE, 1], CLEAR);
}

#[test]
fn unfilled_polygons_omit_diagonals_and_respect_edge_flags_and_facing() {
    let _gl = create_window_space_context();
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::PolygonMode(gl::FRONT, gl::LINE);
        gl::Begin(gl::QUADS);
        for (x, y, flag) in [
            (0.5, 0.5, 1),
            (30.5, 0.5, 1),
            (30.5, 30.5, 0),
            (0.5, 30.5, 1),
        ] {
            gl::EdgeFlag(flag);
            gl::Vertex2f(x, y);
        }
        gl::End();
        gl::Recti(60, 40, 40, 60);
    }
    expect_rectangle([1, 0, 29, 1], WHITE);
    expect_rectangle([30, 1, 1, 29], WHITE);
    expect_rectangle([1, 1, 29, 30], CLEAR);
    expect_rectangle([40, 40, 20, 20], WHITE);
}

#[test]
fn selection_and_feedback_report_clipped_primitives_and_draw_nothing() {
    let _gl = create_window_space_context();
    let mut hits = [0; 8];
    let mut values = [0.0; 8];
    // SAFETY: the buffers have the sizes that are given, and outlive their modes.
    unsafe {
        gl::SelectBuffer(8, hits.as_mut_ptr());
        gl::FeedbackBuffer(8, FEEDBACK_2D, values.as_mut_ptr());
        gl::RenderMode(gl::SELECT);
        for (name, x) in [(7, 100), (9, 10)] {
            gl::PushName(name);
            gl::Recti(x, 0, x + 5, 5);
            gl::PopName();
        }
        assert_eq!(gl::RenderMode(gl::FEEDBACK), 1);
        gl::Begin(gl::LINES);
        gl::Vertex2i(32, 8);
        gl::Vertex2i(96, 8);
        gl::End();
        assert_eq!(gl::RenderMode(gl::RENDER), 5);
    }
    assert_eq!(hits[..4], [1, 1 << 31, 1 << 31, 9]);
    assert_eq!(
        values[..5],
        [gl::LINE_RESET_TOKEN as f32, 32.0, 8.0, 64.0, 8.0]
    );
    expect_color(CLEAR);
}

#[test]
fn normal_scale_follows_modelview_matrix() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let vertex = "void main() { gl_Position = gl_Vertex; gl_FrontColor = vec4(gl_NormalScale); }";
    create_program(vertex, "void main() { gl_FragColor = gl_Color; }");
    draw_square();
    // SAFETY: the vertex array has four vertices.
    unsafe {
        gl::Scalef(1.0, 1.0, 0.5);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_color([128; 4]);
}

#[test]
fn point_attenuation_uses_the_distance_from_the_eye() {
    let _gl = create_window_space_context();
    // SAFETY: the attenuation has three coefficients.
    unsafe {
        gl::PointSize(40.0);
        gl::PointParameterfv(gl::POINT_DISTANCE_ATTENUATION, [0.0, 0.0, 1.0].as_ptr());
        gl::Begin(gl::POINTS);
        gl::Vertex2f(6.0, 8.0);
        gl::End();
    }
    // The distance is 10, so the size is 4.
    expect_rectangle([4, 6, 4, 4], WHITE);
    assert_eq!(
        read_pixels(0, 0, SIZE, SIZE)
            .iter()
            .filter(|pixel| **pixel == WHITE)
            .count(),
        16
    );
}
