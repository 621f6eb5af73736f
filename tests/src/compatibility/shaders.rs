//! Each shader option accepts its kind of invalid GLSL. Without it, the info log names the option.

use crate::harness::*;

/// A program that draws green with `option`, and fails to compile or link without it.
struct Case {
    option: &'static str,
    vertex: &'static str,
    /// `RESULT(condition)` writes green if the condition is true.
    fragment: &'static str,
}

const VERTEX: &str = "attribute vec4 position; void main() { gl_Position = position; }";
const ES_VERTEX: &str =
    "#version 100\nattribute vec4 position; void main() { gl_Position = position; }";

const CASES: &[Case] = &[
    Case {
        option: "allow_extensions_without_directive",
        vertex: VERTEX,
        fragment: "#version 120\nuniform sampler2DArray s; void main() { RESULT(texture2DArray(s, vec3(0.0)).r == 0.0); }",
    },
    Case {
        option: "allow_later_glsl_features",
        vertex: VERTEX,
        fragment: "uniform float zero; void main() { float sample = 1; RESULT(zero * 2 + sample == 1 && __VERSION__ == 110); }",
    },
    Case {
        option: "allow_later_glsl_features",
        vertex: VERTEX,
        fragment: "#version 120\nuniform int zero; void main() { switch (zero) { case 0: RESULT(true); } }",
    },
    Case {
        option: "allow_compatibility_features",
        vertex: VERTEX,
        fragment: "#version 150\nout vec4 color; void main() { color = gl_ModelViewMatrix[1] + gl_ModelViewMatrix[3]; }",
    },
    Case {
        option: "allow_built_in_redeclaration",
        vertex: "#version 130\nin int gl_VertexID; uniform mat4 gl_ModelViewMatrix; in vec4 position; void main() { gl_Position = gl_ModelViewMatrix * position; gl_Position.z = float(gl_VertexID) * 0.1; }",
        fragment: "void main() { RESULT(true); }",
    },
    Case {
        option: "allow_extra_directive_tokens",
        vertex: VERTEX,
        fragment: "#ifdef A || B\n#error\n#endif A\nvoid main() { RESULT(true); }",
    },
    Case {
        option: "allow_late_extension_directive",
        vertex: ES_VERTEX,
        fragment: "#version 100\nprecision mediump float;\n#extension GL_OES_standard_derivatives : enable\nvoid main() { RESULT(dFdx(gl_FragCoord.x) == 1.0); }",
    },
    Case {
        option: "allow_unsupported_extensions",
        vertex: VERTEX,
        fragment: "#extension GL_ATI_shader_texture_lod : require\nvoid main() { RESULT(true); }",
    },
    Case {
        option: "allow_missing_precision",
        vertex: ES_VERTEX,
        fragment: "#version 100\nuniform float zero; void main() { RESULT(zero == 0.0); }",
    },
    Case {
        option: "allow_vertex_texture_bias",
        vertex: "attribute vec4 position; uniform sampler2D s; void main() { gl_Position = position * texture2D(s, vec2(0.0), 1.0).a; }",
        fragment: "void main() { RESULT(true); }",
    },
    Case {
        option: "allow_input_writes",
        vertex: "attribute vec4 position; varying vec2 v; void main() { position.z = 0.5; v = vec2(1.0, 2.0); gl_Position = position; }",
        fragment: "varying vec2 v; uniform float zero; float initial = v.x; void main() { v.x += 2.0; zero++; RESULT(distance(vec4(v, zero, initial), vec4(3.0, 2.0, 1.0, 1.0)) < 0.01 && gl_FragCoord.z > 0.7); }",
    },
    Case {
        option: "allow_interpolation_mismatch",
        vertex: "#version 130\nin vec4 position; out float v; void main() { v = position.x; gl_Position = position; }",
        fragment: "#version 130\nflat in float v; void main() { RESULT(abs(v) == 1.0); }",
    },
    Case {
        option: "end_comments_at_line_end",
        vertex: VERTEX,
        fragment: "#define A 1 + \\\n 2 // C:\\\r\n#define B 4\nvoid main() { int b = B; //\\\nRESULT(A == 3 && b == 4 && __LINE__ == 5);\n}",
    },
];

fn link_sources(vertex: &str, fragment: &str) -> Result<u32, String> {
    let fragment = fragment.replace(
        "RESULT(",
        "gl_FragColor = vec4(0.0, 0.0, 0.0, 1.0); gl_FragColor.g = float(",
    );
    link_program(&[
        (gl::VERTEX_SHADER, vertex),
        (gl::FRAGMENT_SHADER, &fragment),
    ])
}

#[track_caller]
fn expect_green_program(vertex: &str, fragment: &str) {
    println!("{fragment}");
    link_sources(vertex, fragment).unwrap();
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
    draw_square();
    expect_color(GREEN);
}

#[test]
fn info_log_names_exactly_the_accepting_options() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    for case in CASES {
        let log = link_sources(case.vertex, case.fragment).expect_err(case.option);
        let expected = format!("`vitriol run --option {}=true`", case.option);
        assert!(log.contains(&expected), "{expected} is not in {log}");
    }
    let log = link_sources(VERTEX, "#if 1\n#endif A\nvoid main() { float x = 1; }").unwrap_err();
    assert!(log.contains("run --option allow_later_glsl_features=true --option allow_extra_directive_tokens=true`"), "{log}");
    let log = link_sources(VERTEX, "void main() { float x = 1; undeclared; }").unwrap_err();
    assert!(!log.contains("--option"), "{log}");
}

#[test]
fn lenient_accepts_invalid_shaders() {
    run_in_subprocess(&[&[("VITRIOL_LENIENT", "1")]], || {
        let _context = Context::new(Api::Compatibility(4, 6), SIZE, None).unwrap();
        for case in CASES {
            expect_green_program(case.vertex, case.fragment);
        }
        expect_green_program(
            VERTEX,
            "uniform float zero; void main() { RESULT(abs(sqrt(zero - 4.0) * inversesqrt(zero - 4.0) - 1.0) < 0.01); }",
        );
        // These names are keywords in later versions, and the whole array exceeds the limit on uniform components.
        expect_green_program(
            VERTEX,
            "uniform vec4 flat[60000]; void main() { float uint = flat[0].x; RESULT(uint == 0.0); }",
        );
        let log = link_sources(VERTEX, "void main() { float x = 1;\nundeclared; }").unwrap_err();
        assert!(log.starts_with("0:2(1): error"), "{log}");
    });
}

/// Lavapipe computes derivatives after either instruction, so an image cannot show the difference.
#[test]
fn discard_outside_loops_keeps_derivatives_with_option() {
    let _guard = lock_serial_test();
    let path = get_scratch_directory().join("discard.frag");
    let source = "uniform float u; void main() { while (u > 1.0) { if (u < gl_FragCoord.y) discard; } \
        if (u < gl_FragCoord.x) discard; gl_FragColor = dFdx(gl_FragCoord); }";
    std::fs::write(&path, source).unwrap();
    for (value, expected_counts) in [("false", [2, 0]), ("true", [1, 1])] {
        let mut command = create_vitriol_command(&["shader", "--show=spirv"]);
        let listing = run_checked(
            command
                .arg(&path)
                .env("VITRIOL_KEEP_DERIVATIVES_AFTER_DISCARD", value),
        );
        let counts =
            ["OpKill", "OpDemoteToHelperInvocation"].map(|name| listing.matches(name).count());
        assert_eq!(counts, expected_counts, "{listing}");
    }
}
