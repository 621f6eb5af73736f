//! Selection, feedback and raster positions from a vertex shader, without transform feedback.

use super::*;

const DEVICES: &[Settings] = &[
    NATIVE,
    &[(MOCK_DEVICE, "v3dv")],
    &[(MOCK_DEVICE, "geometryShader=0")],
];

const FEEDBACK_2D: u32 = 0x0600;
const FEEDBACK_3D_COLOR_TEXTURE: u32 = 0x0603;
const CORNERS: [[f32; 2]; 4] = [[8.0, 8.0], [24.0, 8.0], [24.0, 16.0], [8.0, 16.0]];

fn collect_feedback(feedback_type: u32, draw: impl FnOnce()) -> Vec<f32> {
    let mut values = vec![0.0; 256];
    // SAFETY: the buffer has the given size, and outlives feedback mode.
    let value_count = unsafe {
        gl::FeedbackBuffer(values.len() as i32, feedback_type, values.as_mut_ptr());
        gl::RenderMode(gl::FEEDBACK);
        draw();
        gl::RenderMode(gl::RENDER)
    };
    expect_error(gl::NO_ERROR);
    values.truncate(value_count as usize);
    values
}

/// Returns the feedback values of primitives, each given by its token and its indices in [`CORNERS`].
fn encode_primitives(primitives: &[(u32, &[usize])]) -> Vec<f32> {
    let mut values = Vec::new();
    for &(token, corners) in primitives {
        values.push(token as f32);
        if token == gl::POLYGON_TOKEN {
            values.push(corners.len() as f32);
        }
        values.extend(corners.iter().flat_map(|&corner| CORNERS[corner]));
    }
    values
}

#[test]
fn feedback_reports_each_primitive_type_from_each_submission() {
    run_in_subprocess(DEVICES, || {
        let _context = create_window_space_context();
        let expect_primitives = |mode, vertex_count: usize, primitives: &[(u32, &[usize])]| {
            let values = collect_feedback(FEEDBACK_2D, || {
                for_each_submission(mode, &CORNERS[..vertex_count], || ())
            });
            assert_eq!(
                values,
                encode_primitives(primitives).repeat(4),
                "mode {mode}"
            );
        };
        let (point, polygon) = (gl::POINT_TOKEN, gl::POLYGON_TOKEN);
        let (line, reset) = (gl::LINE_TOKEN, gl::LINE_RESET_TOKEN);
        expect_primitives(gl::POINTS, 2, &[(point, &[0]), (point, &[1])]);
        expect_primitives(gl::LINES, 4, &[(reset, &[0, 1]), (reset, &[2, 3])]);
        expect_primitives(
            gl::LINE_LOOP,
            3,
            &[(reset, &[0, 1]), (line, &[1, 2]), (line, &[2, 0])],
        );
        expect_primitives(gl::TRIANGLES, 2, &[]);
        expect_primitives(
            gl::TRIANGLE_FAN,
            4,
            &[(polygon, &[0, 1, 2]), (polygon, &[0, 2, 3])],
        );
        expect_primitives(gl::QUADS, 4, &[(polygon, &[0, 1, 2, 3])]);
        expect_color(CLEAR);
    });
}

#[test]
fn feedback_reports_clamped_flat_colors_and_texture_coordinates() {
    run_in_subprocess(DEVICES, || {
        let _context = create_window_space_context();
        // SAFETY: the commands take no pointers.
        let values = collect_feedback(FEEDBACK_3D_COLOR_TEXTURE, || unsafe {
            gl::ShadeModel(gl::FLAT);
            gl::Begin(gl::LINES);
            gl::TexCoord2f(3.0, 4.0);
            gl::Vertex2f(8.0, 8.0);
            gl::Color3f(2.0, 0.5, -1.0);
            gl::TexCoord2f(5.0, 6.0);
            gl::Vertex3f(24.0, 8.0, -0.5);
            gl::End();
        });
        let color = [1.0, 0.5, 0.0, 1.0];
        let expected: [&[f32]; 7] = [
            &[gl::LINE_RESET_TOKEN as f32],
            &[8.0, 8.0, 0.0],
            &color,
            &[3.0, 4.0, 0.0, 1.0],
            &[24.0, 8.0, 0.5],
            &color,
            &[5.0, 6.0, 0.0, 1.0],
        ];
        assert_eq!(values, expected.concat());
    });
}

#[test]
fn selection_reports_visible_names_and_restores_rendering() {
    run_in_subprocess(DEVICES, || {
        let _context = create_window_space_context();
        let mut hits = [0; 12];
        // SAFETY: the buffer has the given size, and outlives selection mode.
        let hit_count = unsafe {
            gl::SelectBuffer(hits.len() as i32, hits.as_mut_ptr());
            gl::RenderMode(gl::SELECT);
            gl::Translatef(0.0, 0.0, -0.5);
            for (name, x) in [(5, 10), (7, 100), (9, 20)] {
                gl::PushName(name);
                gl::Recti(x, 0, x + 5, 5);
                gl::PopName();
            }
            gl::RenderMode(gl::RENDER)
        };
        assert_eq!(hit_count, 2);
        let depth = 1 << 31;
        assert_eq!(hits[..8], [1, depth, depth, 5, 1, depth, depth, 9]);
        expect_color(CLEAR);
        draw_vertices(gl::QUADS, &CORNERS);
        expect_rectangle([8, 8, 16, 8], WHITE);
        expect_error(gl::NO_ERROR);
    });
}

#[test]
fn raster_position_has_the_outputs_of_the_vertex_shader() {
    run_in_subprocess(DEVICES, || {
        let _context = create_window_space_context();
        let vertex = "uniform float shift; void main() {
            gl_Position = gl_ModelViewProjectionMatrix * (gl_Vertex + vec4(shift, 0, 0, 0));
            gl_FrontColor = vec4(0.25, 2, 0, 1); gl_TexCoord[0] = vec4(1, 2, 3, 4); gl_FogFragCoord = 7.0; }";
        let program = link_program(&[(gl::VERTEX_SHADER, vertex)]).unwrap();
        let get_vector = |name| {
            let mut vector = [0.0; 4];
            // SAFETY: no raster state has more than four values.
            unsafe { gl::GetFloatv(name, vector.as_mut_ptr()) };
            vector
        };
        // SAFETY: the name is a C string.
        unsafe {
            gl::UseProgram(program);
            gl::Uniform1f(gl::GetUniformLocation(program, c"shift".as_ptr()), 16.0);
            gl::RasterPos2i(8, 4);
        }
        assert_eq!(
            get_vector(gl::CURRENT_RASTER_POSITION),
            [24.0, 4.0, 0.0, 1.0]
        );
        assert_eq!(get_vector(gl::CURRENT_RASTER_COLOR), [0.25, 1.0, 0.0, 1.0]);
        assert_eq!(
            get_vector(gl::CURRENT_RASTER_TEXTURE_COORDS),
            [1.0, 2.0, 3.0, 4.0]
        );
        assert_eq!(get_vector(gl::CURRENT_RASTER_DISTANCE)[0], 7.0);
        // SAFETY: the command takes no pointer.
        unsafe { gl::RasterPos2i(56, 4) };
        assert_eq!(get_integer(gl::CURRENT_RASTER_POSITION_VALID), 0);
        expect_color(CLEAR);
        expect_error(gl::NO_ERROR);
    });
}
