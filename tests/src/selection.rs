//! Selection mode: hits and their depths, and the work that the device does for them.

use crate::harness::*;

const VERTEX_SHADER: &str = "void main() { gl_Position = ftransform(); }";

#[derive(Debug, PartialEq)]
struct Hit {
    name: u32,
    /// The minimum and maximum depth, in 1/256.
    depths: [u32; 2],
}

/// Returns the hits of `draw`, which names its objects with `glLoadName`.
fn collect_hits(draw: impl FnOnce()) -> Vec<Hit> {
    let mut records = vec![[0u32; 4]; 1024];
    // SAFETY: the buffer has the given size, and outlives selection mode.
    let hit_count = unsafe {
        gl::SelectBuffer(4 * records.len() as i32, records.as_mut_ptr().cast());
        gl::RenderMode(gl::SELECT);
        gl::PushName(0);
        draw();
        gl::RenderMode(gl::RENDER)
    };
    expect_error(gl::NO_ERROR);
    let decode = |&[name_count, min, max, name]: &[u32; 4]| {
        assert_eq!(name_count, 1);
        let depths = [min, max].map(|depth| (f64::from(depth) / f64::from(1 << 24)).round() as u32);
        Hit { name, depths }
    };
    records[..hit_count as usize].iter().map(decode).collect()
}

#[derive(Clone, Copy, Debug)]
enum Submission {
    Immediate,
    DisplayList,
    ClientDoubles,
    IndexedBuffer,
}

const SUBMISSIONS: [Submission; 4] = [
    Submission::Immediate,
    Submission::DisplayList,
    Submission::ClientDoubles,
    Submission::IndexedBuffer,
];

fn submit_vertices(submission: Submission, mode: u32, vertices: &[[f32; 3]]) {
    let count = vertices.len() as i32;
    // SAFETY: the arrays outlive the draws, which read only their elements.
    unsafe {
        gl::EnableClientState(gl::VERTEX_ARRAY);
        match submission {
            Submission::Immediate => {
                gl::Begin(mode);
                for vertex in vertices {
                    gl::Color3fv(vertex.as_ptr());
                    gl::Vertex3fv(vertex.as_ptr());
                }
                gl::End();
            }
            Submission::DisplayList => {
                gl::NewList(1, gl::COMPILE);
                submit_vertices(Submission::Immediate, mode, vertices);
                gl::EndList();
                gl::CallList(1);
            }
            Submission::ClientDoubles => {
                let elements = [[0.0; 3]].iter().chain(vertices);
                let doubles: Vec<_> = elements.map(|vertex| vertex.map(f64::from)).collect();
                gl::VertexPointer(3, gl::DOUBLE, 0, doubles.as_ptr().cast());
                gl::DrawArrays(mode, 1, count);
            }
            Submission::IndexedBuffer => {
                let elements = [&[[0.0; 3]; 3], vertices].concat();
                let indices: Vec<u16> = (1..=count as u16).collect();
                create_bound_buffer(gl::ARRAY_BUFFER, &elements, gl::STATIC_DRAW);
                gl::VertexPointer(3, gl::FLOAT, 0, std::ptr::null());
                gl::BindBuffer(gl::ARRAY_BUFFER, 0);
                let pointer = indices.as_ptr().cast();
                gl::DrawElementsBaseVertex(mode, count, gl::UNSIGNED_SHORT, pointer, 2);
            }
        }
    }
}

fn load_name(name: u32) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::LoadName(name) };
}

fn use_program(program: u32) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::UseProgram(program) };
}

#[test]
fn depths_are_those_of_the_clipped_primitive() {
    let _context = create_test_context(Api::Compatibility(3, 2));
    // The depth is 1/2 + x/8, and the quad extends past each side of the clip volume.
    let corners = [[-2.0, -2.0], [2.0, -2.0], [2.0, 2.0], [-2.0, 2.0]];
    let quad = corners.map(|[x, y]| [x, y, x / 4.0]).repeat(3);
    for submission in SUBMISSIONS {
        let select_depths = || {
            let hits = collect_hits(|| submit_vertices(submission, gl::QUADS, &quad));
            hits.first().map(|hit| hit.depths)
        };
        assert_eq!(select_depths(), Some([96, 160]), "{submission:?}");
        // SAFETY: the plane has four coefficients.
        unsafe {
            gl::PushAttrib(gl::ALL_ATTRIB_BITS);
            gl::ClipPlane(gl::CLIP_PLANE2, [1.0, 0.0, 0.0, 0.0].as_ptr());
            gl::Enable(gl::CLIP_PLANE2);
            gl::PolygonMode(gl::FRONT_AND_BACK, gl::POINT);
            gl::Enable(gl::CULL_FACE);
            assert_eq!(select_depths(), Some([128, 160]), "{submission:?}");
            gl::FrontFace(gl::CW);
            assert_eq!(select_depths(), None, "{submission:?}");
            gl::PopAttrib();

            gl::Translatef(0.0, 0.0, 4.0);
            assert_eq!(select_depths(), None, "{submission:?}");
            gl::Enable(gl::DEPTH_CLAMP);
            assert_eq!(select_depths(), Some([256; 2]), "{submission:?}");
            gl::Disable(gl::DEPTH_CLAMP);
            gl::LoadIdentity();
        }
    }
}

#[test]
fn fixed_function_and_shaders_select_the_same_primitives() {
    let _context = create_test_context(Api::Compatibility(3, 2));
    let program = link_program(&[(gl::VERTEX_SHADER, VERTEX_SHADER)]).unwrap();
    // A deterministic sequence of multiples of 1/16 from -2 to 2.
    let mut state = 1u32;
    let mut next_coordinate = move || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 26) as f32 / 16.0 - 2.0
    };
    let mut objects = Vec::new();
    for mode in gl::POINTS..=gl::POLYGON {
        for vertex_count in [1, 2, 3, 4, 4, 5, 6, 9, 12] {
            let create_vertex = |_| std::array::from_fn(|_| next_coordinate());
            let vertices: Vec<[f32; 3]> = (0..vertex_count).map(create_vertex).collect();
            objects.push((mode, vertices));
        }
    }
    let select_objects = |submission| {
        collect_hits(|| {
            for (name, (mode, vertices)) in (0..).zip(&objects) {
                load_name(name);
                submit_vertices(submission, *mode, vertices);
            }
        })
    };
    // SAFETY: the command takes no pointer.
    unsafe { gl::Enable(gl::CULL_FACE) };
    use_program(program);
    let expected = select_objects(Submission::Immediate);
    assert!((20..objects.len() - 20).contains(&expected.len()));
    use_program(0);
    for submission in SUBMISSIONS {
        let draw_count = measure_counter(Counter::Draws, || {
            assert_eq!(select_objects(submission), expected, "{submission:?}")
        });
        assert_eq!(draw_count, 0, "{submission:?}");
    }
}

#[test]
fn primitive_restart_separates_selected_strips() {
    let _context = create_test_context(Api::Compatibility(3, 2));
    // Only the segment between the two strips would cross the clip volume.
    let vertices = [[-3.0f32, 0.0], [-2.0, 0.0], [2.0, 0.0], [3.0, 0.0]];
    // SAFETY: the arrays outlive the draws, which read only their elements.
    let hits = collect_hits(|| unsafe {
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::VertexPointer(2, gl::FLOAT, 0, vertices.as_ptr().cast());
        gl::Enable(gl::PRIMITIVE_RESTART);
        gl::PrimitiveRestartIndex(9);
        for (name, indices) in [(1, [0u8, 1, 9, 2, 3]), (2, [0, 9, 1, 2, 3])] {
            gl::LoadName(name);
            let pointer = indices.as_ptr().cast();
            gl::DrawElements(gl::LINE_STRIP, 5, gl::UNSIGNED_BYTE, pointer);
        }
    });
    let depths = [128; 2];
    assert_eq!(hits, [Hit { name: 2, depths }]);
}

/// Draws 200 named rectangles, of which those named 100 to 102 are in the clip volume.
fn draw_named_rectangles(mut before_rectangle: impl FnMut(u32)) {
    for name in 0..200 {
        load_name(name);
        before_rectangle(name);
        let left = name as f32 - 101.25;
        // SAFETY: the command takes no pointer.
        unsafe { gl::Rectf(left, 0.0, left + 0.5, 0.5) };
    }
}

fn expect_rectangle_hits(before_rectangle: impl FnMut(u32)) {
    let hits = collect_hits(|| draw_named_rectangles(before_rectangle));
    let names: Vec<_> = hits.iter().map(|hit| hit.name).collect();
    assert_eq!(names, [100, 101, 102]);
}

#[test]
fn fixed_function_selection_submits_nothing() {
    let _context = create_test_context(Api::Compatibility(2, 1));
    let submit_count = measure_counter(Counter::Submits, || expect_rectangle_hits(|_| ()));
    assert_eq!(submit_count, 0);
}

#[test]
fn selection_with_a_shader_uses_one_render_pass_for_all_names() {
    let _context = create_test_context(Api::Compatibility(2, 1));
    let program = link_program(&[(gl::VERTEX_SHADER, VERTEX_SHADER)]).unwrap();
    use_program(program);
    let pass_count = measure_counter(Counter::RenderPasses, || expect_rectangle_hits(|_| ()));
    assert_eq!(pass_count, 1);
    // Hits from the device and from the CPU stay in command order.
    expect_rectangle_hits(|name| use_program(if name % 2 == 0 { program } else { 0 }));
}
