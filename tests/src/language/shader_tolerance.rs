//! Shaders outside the GLSL specification that applications ship, and the related ones that remain errors.

use crate::harness::*;

const GREEN: [u8; 4] = [0, 255, 0, 255];

/// Links one vertex shader with the fragment shaders, all of `version`. `GREEN` is a macro for the color.
fn link_version(
    version: &str,
    vertex_declarations: &str,
    fragments: &[&str],
) -> Result<u32, String> {
    let header = format!("#version {version}\n#define GREEN vec4(0.0, 1.0, 0.0, 1.0)\n");
    let vertex = format!(
        "{header}attribute vec4 p; {vertex_declarations} void main() {{ gl_Position = p; }}"
    );
    let precision = if version == "100" {
        "precision mediump float;"
    } else {
        ""
    };
    let mut shaders = vec![create_glsl_shader(gl::VERTEX_SHADER, vertex.as_bytes())];
    for fragment in fragments {
        shaders.push(create_glsl_shader(
            gl::FRAGMENT_SHADER,
            format!("{header}{precision}{fragment}").as_bytes(),
        ));
    }
    link_shaders(&shaders)
}

#[track_caller]
fn expect_green(version: &str, vertex_declarations: &str, fragments: &[&str]) {
    link_version(version, vertex_declarations, fragments)
        .unwrap_or_else(|log| panic!("{fragments:?}: {log}"));
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
    draw_square();
    expect_color(GREEN);
}

#[track_caller]
fn expect_log(version: &str, vertex_declarations: &str, fragments: &[&str], expected: &str) {
    let log = link_version(version, vertex_declarations, fragments).unwrap_err();
    assert!(
        log.contains(expected),
        "{fragments:?}: expected `{expected}` in `{log}`"
    );
}

#[test]
fn literal_suffixes_are_accepted_in_every_version() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let source = "void main() { gl_FragColor = vec4(0.0f, float(10000000000l) / 1e10, 0UL, 1u); }";
    for version in ["100", "110", "330 compatibility"] {
        expect_green(version, "", &[source]);
    }
    expect_log(
        "130",
        "",
        &["void main() { int i = 1l; }"],
        "where `int` is needed",
    );
    expect_log(
        "130",
        "",
        &["uniform int u; void main() { gl_FragColor = vec4(u * 2l); }"],
        "GLSL 1.30",
    );
}

#[test]
fn integer_attributes_are_accepted_from_glsl_120() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let fragment = ["void main() { gl_FragColor = GREEN; }"];
    expect_green(
        "120",
        "attribute int entity; attribute ivec2 light;",
        &fragment,
    );
    expect_log(
        "110",
        "attribute int entity;",
        &fragment,
        "a vertex input of type `int`",
    );
    expect_log(
        "100",
        "attribute int entity;",
        &fragment,
        "a vertex input of type `int`",
    );
    expect_log(
        "120",
        "varying int entity;",
        &fragment,
        "an output of type `int`",
    );
}

#[test]
fn repeated_structure_definition_names_the_same_type() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let source = "struct A { vec4 x; }; A a = A(GREEN); struct A { vec4 x; } b; void main() { b = a; gl_FragColor = b.x; }";
    expect_green("130", "", &[source]);
    expect_log("120", "", &[source], "already declared");
    expect_log(
        "130",
        "",
        &["struct A { vec4 x; }; struct A { vec4 y; };"],
        "already declared",
    );
}

#[test]
fn dead_reads_need_no_vertex_output() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    for statement in [
        "vec4 unused = v;",
        "if (FOG) gl_FragColor = v;",
        "gl_FragColor = FOG ? v : GREEN;",
        "if (FOG && v.x > 0.0) discard;",
        "if (FOG && length(v.xy * 2.0 + 1.0) > 0.0) discard;",
    ] {
        let source = format!(
            "varying vec4 v; const bool FOG = false; void main() {{ gl_FragColor = GREEN; {statement} }}"
        );
        expect_green("120", "varying vec4 v;", &[&source]);
        expect_green("120", "", &[&source]);
        expect_log("100", "", &[&source], "matches no output");
    }
}

#[test]
fn unmatched_input_reads_zero_from_glsl_130_to_410() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let fragment = ["varying vec4 v; void main() { gl_FragColor = GREEN + v; }"];
    // `other` has the position of `v` in the order of declaration, which matters only between separate programs.
    let vertex = "varying vec4 other; vec4 initialized = (other = vec4(1));";
    expect_green("130", vertex, &fragment);
    expect_green("410 compatibility", vertex, &fragment);
    expect_log("120", vertex, &fragment, "matches no output");
    expect_log("120", "varying vec4 v;", &fragment, "never written");
    expect_log("420 compatibility", vertex, &fragment, "matches no output");
}

#[test]
fn calls_between_compilation_units_convert_their_arguments() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let caller = "vec4 f(int a, int b, out float c); void main() { float c; gl_FragColor = f(1, 0, c); gl_FragColor.a = c; }";
    let better = "vec4 f(float a, int b, out int c) { c = 1; return vec4(b, a, 0, 0); }";
    let worse = "vec4 f(float a, float b, out int c) { c = 0; return vec4(1); }";
    expect_green("120", "", &[caller, better]);
    expect_green("400 compatibility", "", &[worse, caller, better]);
    expect_log("120", "", &[worse, caller, better], "never defined");
    let units = ["void g(int a); void main() { g(1); }", "void g(float a) {}"];
    expect_log("110", "", &units, "never defined");
}

#[test]
fn geometry_shader_copies_a_whole_block() {
    let _gl = create_test_context(Api::Core(4, 6));
    let link_geometry = |output_members: &str| {
        let members = "{ vec3 rgb; float alpha; }";
        let vertex = format!(
            "in vec4 p; out Data {members} o; void main() {{ gl_Position = p; o.rgb = vec3(0, 1, 0); o.alpha = 1.0; }}"
        );
        let geometry = format!(
            "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
            in Data {members} inputs[]; out Data {{ {output_members} }} o;
            void main() {{ for (int i = 0; i < 3; i++) {{ gl_Position = gl_in[i].gl_Position; o = inputs[i]; EmitVertex(); }} }}"
        );
        let fragment =
            format!("in Data {members} i; out vec4 c; void main() {{ c = vec4(i.rgb, i.alpha); }}");
        let stages = [
            (gl::VERTEX_SHADER, vertex),
            (gl::GEOMETRY_SHADER, geometry),
            (gl::FRAGMENT_SHADER, fragment),
        ];
        link_shaders(&stages.map(|(stage, source)| {
            create_glsl_shader(stage, format!("#version 150\n{source}").as_bytes())
        }))
    };
    link_geometry("vec3 rgb; float alpha;").unwrap();
    draw_square();
    expect_color(GREEN);
    assert!(
        link_geometry("vec3 rgb;")
            .unwrap_err()
            .contains("is not a block with the members")
    );
}

#[test]
fn assembly_shadow_lookup_of_color_texture_returns_the_color() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let source = "!!ARBfp1.0\nOPTION ARB_fragment_program_shadow;
        TEX result.color, {0.5, 0.5, 0.25, 1}, texture[0], SHADOW2D; END";
    load_assembly(source.as_bytes()).unwrap();
    let color_texture = create_solid_texture(1, GREEN);
    let depth_texture = create_solid_texture(1, GREEN);
    let depth = [0.5f32];
    // SAFETY: the image has one texel, and the other commands take no pointer.
    unsafe {
        let format = gl::DEPTH_COMPONENT;
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            format as i32,
            1,
            1,
            0,
            format,
            gl::FLOAT,
            depth.as_ptr().cast(),
        );
        gl::TexParameteri(
            gl::TEXTURE_2D,
            gl::TEXTURE_COMPARE_MODE,
            gl::COMPARE_REF_TO_TEXTURE as i32,
        );
        for (name, expected) in [
            (depth_texture, [255; 4]),
            (color_texture, GREEN),
            (depth_texture, [255; 4]),
        ] {
            gl::BindTexture(gl::TEXTURE_2D, name);
            gl::Rectf(-1.0, -1.0, 1.0, 1.0);
            expect_color(expected);
        }
    }
}
