//! Outputs and `out` parameters that a shader does not write read as zero.

use crate::harness::*;

const GREEN: [u8; 4] = [0, 255, 0, 255];

/// Draws with GLSL 4.60 `stages`. The uniform `never` is false, which the compiler cannot know.
#[track_caller]
fn draw_stages(stages: &[(u32, &str)]) {
    let compile = |&(stage, source): &(u32, &str)| {
        create_glsl_shader(
            stage,
            format!("#version 460 compatibility\nuniform bool never;\n{source}").as_bytes(),
        )
    };
    link_shaders(&stages.iter().map(compile).collect::<Vec<_>>()).unwrap();
    let has_tessellation = stages
        .iter()
        .any(|stage| stage.0 == gl::TESS_EVALUATION_SHADER);
    create_vertex_array(&[[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]]);
    // SAFETY: the vertex array has three vertices, in a buffer.
    unsafe {
        gl::ClearColor(1.0, 0.0, 1.0, 0.5);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::DrawArrays(
            if has_tessellation {
                gl::PATCHES
            } else {
                gl::TRIANGLES
            },
            0,
            3,
        );
    }
}

const VERTEX: (u32, &str) = (
    gl::VERTEX_SHADER,
    "void main() { gl_Position = gl_Vertex; }",
);

/// Adds every component of `v` to green.
const FRAGMENT: (u32, &str) = (
    gl::FRAGMENT_SHADER,
    "in vec4 v[2]; void main() { gl_FragColor = vec4(0, 1, 0, 1) + v[0] + v[1]; }",
);

#[test]
fn unwritten_fragment_output_is_zero() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    for (source, expected) in [
        ("out vec4 c; void main() { c.g += 1.0; }", [0, 255, 0, 0]),
        (
            "out vec4 c; void main() { if (!never) return; c = vec4(1); }",
            [0; 4],
        ),
        (
            "void main() { if (never) gl_FragData[0] = vec4(1); }",
            [0; 4],
        ),
    ] {
        draw_stages(&[VERTEX, (gl::FRAGMENT_SHADER, source)]);
        expect_color(expected);
    }
}

#[test]
fn unwritten_vertex_output_is_zero() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let vertex =
        "out vec4 v[2]; void main() { gl_Position = gl_Vertex; if (never) v[1] = vec4(1); }";
    draw_stages(&[(gl::VERTEX_SHADER, vertex), FRAGMENT]);
    expect_color(GREEN);
}

#[test]
fn partly_written_texture_coordinate_has_unit_q() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let vertex = "void main() { gl_Position = gl_Vertex; gl_TexCoord[1].t = 1.0; }";
    let fragment = "void main() { gl_FragColor = gl_TexCoord[1]; }";
    draw_stages(&[(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, fragment)]);
    expect_color(GREEN);
}

#[test]
fn unwritten_geometry_output_is_zero() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let geometry =
        "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; out vec4 v[2];
        void main() {
            if (never) v[0] = vec4(1);
            for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; EmitVertex(); }
        }";
    draw_stages(&[VERTEX, (gl::GEOMETRY_SHADER, geometry), FRAGMENT]);
    expect_color(GREEN);
}

#[test]
fn tessellation_outputs_are_zero_and_keep_stores_of_other_invocations() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let control = "layout(vertices = 3) out; out vec4 per_vertex[]; patch out vec4 per_patch;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
            if (never) per_vertex[gl_InvocationID] = vec4(1);
            if (gl_InvocationID == 0) per_patch.b = 1.0;
        }";
    let evaluation = "layout(triangles) in; in vec4 per_vertex[]; patch in vec4 per_patch; out vec4 v[2];
        void main() {
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            v[0] = per_vertex[0] + per_vertex[2] + per_patch;
        }";
    draw_stages(&[
        VERTEX,
        (gl::TESS_CONTROL_SHADER, control),
        (gl::TESS_EVALUATION_SHADER, evaluation),
        FRAGMENT,
    ]);
    expect_color([0, 255, 255, 255]);
}

#[test]
fn unwritten_out_parameter_is_zero_in_every_call() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let fragment = "struct S { float x; };
        void accumulate(out vec4 sum, out S s) { sum.g += 0.25; s.x += 0.25; }
        void main() {
            vec4 sum = vec4(1);
            S s = S(1);
            for (int i = 0; i < 3; i++) accumulate(sum, s);
            gl_FragColor = vec4(sum.rgb, s.x);
        }";
    draw_stages(&[VERTEX, (gl::FRAGMENT_SHADER, fragment)]);
    expect_color([0, 64, 0, 64]);
}
