//! State commands between primitives: materials, the attribute stacks, constant colors and redundant commands.

use super::*;

fn get_gradient(x: u32) -> [u8; 4] {
    [3 * x as u8, 255 - x as u8, 0, 255]
}

fn set_material(pname: u32, color: [u8; 4]) {
    let color = color.map(|channel| f32::from(channel) / 255.0);
    // SAFETY: a color has four values.
    unsafe { gl::Materialfv(gl::FRONT_AND_BACK, pname, color.as_ptr()) };
}

/// Returns a context in which the color of a vertex is the sum of its diffuse and emissive materials.
fn create_lit_context() -> TestContext {
    let context = create_test_context(Api::Compatibility(2, 1));
    set_material(gl::AMBIENT_AND_DIFFUSE, [0, 0, 0, 255]);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::LIGHTING);
        gl::Enable(gl::LIGHT0);
    }
    context
}

#[test]
fn materials_between_primitives_merge_and_keep_generic_attributes() {
    let _gl = create_lit_context();
    let draw = || {
        for x in 0..SIZE {
            let [red, green, ..] = get_gradient(x);
            set_material(gl::DIFFUSE, [red, 0, 0, 255]);
            set_material(gl::EMISSION, [0, green, 0, 255]);
            draw_column(x);
        }
    };
    draw();
    expect_columns(get_gradient);
    assert_eq!(measure_counter(Counter::Draws, draw), 1);
    expect_columns(get_gradient);
    for index in 1..16 {
        let mut value = [0.5; 4];
        // SAFETY: an attribute has four values.
        unsafe { gl::GetVertexAttribfv(index, gl::CURRENT_VERTEX_ATTRIB, value.as_mut_ptr()) };
        assert_eq!(value, [0.0, 0.0, 0.0, 1.0], "attribute {index}");
    }

    // Separate draws see each new material, while it is an attribute and after it is a uniform again.
    let columns: Vec<_> = (0..SIZE)
        .map(|x| compile_list(move || draw_column(x)))
        .collect();
    set_material(gl::EMISSION, [0, 0, 0, 255]);
    for (call, x) in columns.iter().zip(0..) {
        set_material(gl::DIFFUSE, get_gradient(SIZE - x));
        call();
    }
    expect_columns(|x| get_gradient(SIZE - x));

    // Array draws read the attribute from its current value.
    draw();
    let square = SQUARE;
    // SAFETY: the array has four elements, and outlives the draw.
    unsafe {
        gl::VertexPointer(2, gl::FLOAT, 0, square.as_ptr().cast());
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_color(get_gradient(SIZE - 1));
}

#[test]
fn pop_restores_material_that_was_set_per_vertex() {
    let _gl = create_lit_context();
    set_material(gl::DIFFUSE, GREEN);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::PushAttrib(gl::LIGHTING_BIT | gl::CURRENT_BIT);
        for x in 0..SIZE {
            set_material(gl::DIFFUSE, get_gradient(x));
            draw_column(x);
        }
        gl::PopAttrib();
    }
    draw_column(7);
    expect_columns(|x| if x == 7 { GREEN } else { get_gradient(x) });
}

#[test]
fn attribute_stack_and_redundant_commands_keep_one_draw() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let texture = create_solid_texture(1, [255; 4]);
    // SAFETY: the commands take no pointers.
    let draw = || unsafe {
        for x in 0..SIZE {
            gl::Enable(gl::TEXTURE_2D);
            gl::ActiveTexture(gl::TEXTURE0);
            gl::BindTexture(gl::TEXTURE_2D, texture);
            gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::MODULATE as i32);
            gl::Enable(gl::BLEND);
            gl::BlendFunc(gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA);
            gl::PushAttrib(gl::ALL_ATTRIB_BITS);
            gl::PushClientAttrib(gl::CLIENT_ALL_ATTRIB_BITS);
            set_color(get_gradient(x));
            draw_column(x);
            gl::PopClientAttrib();
            gl::PopAttrib();
        }
    };
    assert_eq!(measure_counter(Counter::Draws, draw), 1);
    expect_columns(get_gradient);
}

#[test]
fn pop_draws_buffered_vertices_with_the_state_before_it() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let red_texture = create_solid_texture(1, RED);
    let white_texture = create_solid_texture(1, [255; 4]);
    type Change<'a> = &'a dyn Fn();
    // SAFETY: the commands take no pointers.
    let changes: [(u32, Change, [u8; 4]); 6] = unsafe {
        [
            (
                gl::ENABLE_BIT,
                &|| gl::Enable(gl::LIGHTING),
                [10, 10, 10, 255],
            ),
            (
                gl::LIGHTING_BIT,
                &|| gl::Enable(gl::LIGHTING),
                [10, 10, 10, 255],
            ),
            (gl::COLOR_BUFFER_BIT, &|| gl::ColorMask(0, 1, 1, 1), GREEN),
            (gl::COLOR_BUFFER_BIT, &|| gl::DrawBuffer(gl::NONE), [0; 4]),
            (
                gl::TEXTURE_BIT,
                &|| gl::BindTexture(gl::TEXTURE_2D, red_texture),
                RED,
            ),
            (
                gl::TEXTURE_BIT,
                &|| gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::REPLACE as i32),
                [255; 4],
            ),
        ]
    };
    let yellow = [255, 255, 0, 255];
    set_color(yellow);
    // The second round reuses the frames of the first.
    for (mask, change, expected) in changes.iter().chain(&changes) {
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::BindTexture(gl::TEXTURE_2D, white_texture);
            gl::Enable(gl::TEXTURE_2D);
            gl::Clear(gl::COLOR_BUFFER_BIT);
            gl::PushAttrib(*mask);
            change();
            draw_half_viewport(-1.0, None);
            gl::PopAttrib();
        }
        draw_half_viewport(0.0, None);
        expect_rectangle(LEFT, *expected);
        expect_rectangle(RIGHT, yellow);
    }
}

#[test]
fn constant_color_follows_each_source_and_program() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let program = create_program(
        "void main() { gl_Position = gl_Vertex; gl_FrontColor = gl_Color; }",
        "void main() { gl_FragColor = gl_Color; }",
    );
    let call = compile_list(|| {
        [-1.0, 0.0]
            .into_iter()
            .for_each(|left| draw_half_viewport(left, None))
    });
    let buffer = create_bound_buffer(gl::ARRAY_BUFFER, &SQUARE, gl::STATIC_DRAW);
    let square = SQUARE;
    // SAFETY: each array has four elements, and outlives the draw.
    let draw_arrays = |buffer: u32, color: Option<[u8; 4]>| unsafe {
        let colors = [color.unwrap_or_default(); 4];
        gl::BindBuffer(gl::ARRAY_BUFFER, buffer);
        let positions = if buffer == 0 {
            square.as_ptr()
        } else {
            std::ptr::null()
        };
        gl::VertexPointer(2, gl::FLOAT, 0, positions.cast());
        gl::EnableClientState(gl::VERTEX_ARRAY);
        gl::BindBuffer(gl::ARRAY_BUFFER, 0);
        if color.is_some() {
            gl::ColorPointer(4, gl::UNSIGNED_BYTE, 0, colors.as_ptr().cast());
            gl::EnableClientState(gl::COLOR_ARRAY);
        }
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        gl::DisableClientState(gl::COLOR_ARRAY);
    };
    let mut random = Random::new(1);
    let mut expected = Vec::new();
    // Each column has eight draws, of which the last is visible. No read-back separates them.
    for x in 0..8 * SIZE {
        let color = random.pick(&[RED, GREEN, [10, 20, 30, 40]]);
        let source = random.next_below(6);
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::UseProgram(random.pick(&[0, 0, program]));
            gl::Enable(gl::SCISSOR_TEST);
            gl::Scissor(x as i32 / 8, 0, 1, SIZE as i32);
        }
        set_color(if source < 4 { color } else { [0; 4] });
        match source {
            0 => call(),
            1 => draw_column(x / 8),
            2 | 3 => draw_arrays(buffer * (source % 2), None),
            _ => draw_arrays(buffer * (source % 2), Some(color)),
        }
        expected.extend((x % 8 == 7).then_some(color));
    }
    expect_columns(|x| expected[x as usize]);
}

#[test]
fn small_client_draws_match_immediate_mode() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the command takes no pointer.
    unsafe { gl::ShadeModel(gl::FLAT) };
    for mode in gl::POINTS..=gl::POLYGON {
        let vertices = get_colored_hexagon(mode, 2);
        // SAFETY: the commands take no pointers.
        let expected = render_image(|| unsafe {
            gl::Begin(mode);
            for ([x, y], color) in vertices {
                set_color(color);
                gl::Vertex2f(x, y);
            }
            gl::End();
        });
        // The arrays hold the vertices twice: in reverse order, and then in order.
        let elements = vertices.into_iter().rev().chain(vertices);
        let (positions, colors): (Vec<[f32; 2]>, Vec<[u8; 3]>) = elements
            .map(|(position, [red, green, blue, _])| (position, [red, green, blue]))
            .unzip();
        let indices = [5u8, 4, 3, 2, 1, 0];
        // SAFETY: the arrays have twelve elements, and outlive the draws.
        unsafe {
            gl::VertexPointer(2, gl::FLOAT, 0, positions.as_ptr().cast());
            gl::ColorPointer(3, gl::UNSIGNED_BYTE, 0, colors.as_ptr().cast());
            gl::EnableClientState(gl::VERTEX_ARRAY);
            gl::EnableClientState(gl::COLOR_ARRAY);
            assert!(
                render_image(|| gl::DrawArrays(mode, 6, 6)) == expected,
                "mode {mode}"
            );
            let draw = || gl::DrawElements(mode, 6, gl::UNSIGNED_BYTE, indices.as_ptr().cast());
            assert!(render_image(draw) == expected, "mode {mode} with indices");
            let doubles: Vec<_> = positions
                .iter()
                .map(|position| position.map(f64::from))
                .collect();
            gl::VertexPointer(2, gl::DOUBLE, 0, doubles.as_ptr().cast());
            let draw_elements = || {
                gl::Begin(mode);
                (6..12).for_each(|element| gl::ArrayElement(element));
                gl::End();
            };
            assert!(
                render_image(draw_elements) == expected,
                "mode {mode} with glArrayElement"
            );
        }
    }
}

#[test]
fn push_leaves_separate_texture_generation_enables() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::TEXTURE_GEN_S);
        gl::PushAttrib(gl::ENABLE_BIT);
        assert_eq!(gl::IsEnabled(gl::TEXTURE_GEN_T), gl::FALSE);
        gl::PopAttrib();
        assert_eq!(gl::IsEnabled(gl::TEXTURE_GEN_S), gl::TRUE);
        assert_eq!(gl::IsEnabled(gl::TEXTURE_GEN_R), gl::FALSE);
    }
}

#[test]
fn rotation_about_diagonal_permutes_axes() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let mut matrix = [[0.0f32; 4]; 4];
    // SAFETY: a matrix has 16 values.
    unsafe {
        gl::Scalef(2.0, 3.0, 4.0);
        gl::Rotatef(120.0, 5.0, 5.0, 5.0);
        gl::GetFloatv(gl::MODELVIEW_MATRIX, matrix.as_mut_ptr().cast());
    }
    let thousandths = matrix.map(|column| column.map(|value| (value * 1000.0).round() as i32));
    assert_eq!(
        thousandths,
        [
            [0, 3000, 0, 0],
            [0, 0, 4000, 0],
            [2000, 0, 0, 0],
            [0, 0, 0, 1000]
        ]
    );
}

#[test]
fn inverse_transpose_agrees_with_inverse() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    create_program(
        "#version 120
         void main() {
             mat4 difference = gl_ModelViewMatrixInverseTranspose - transpose(gl_ModelViewMatrixInverse);
             bool is_equal = gl_ProjectionMatrixInverseTranspose == transpose(gl_ProjectionMatrixInverse)
                 && length(difference * vec4(1, 3, 7, 13)) < 0.001;
             gl_FrontColor = is_equal ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1);
             gl_Position = gl_Vertex;
         }",
        "void main() { gl_FragColor = gl_Color; }",
    );
    // The columns are almost equal, so the order of operations shows in the inverse.
    let projection: [f32; 16] =
        std::array::from_fn(|index| 0.7 + 0.01 * ((index * index) as f32).sin());
    // SAFETY: a matrix has 16 values.
    unsafe {
        gl::Translatef(1.0, 2.0, 3.0);
        gl::Rotatef(40.0, 1.0, 2.0, 3.0);
        gl::Scalef(2.0, 3.0, 4.0);
        gl::MatrixMode(gl::PROJECTION);
        gl::LoadMatrixf(projection.as_ptr());
        gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    }
    expect_color(GREEN);
}
