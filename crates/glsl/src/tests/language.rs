//! Tests of language semantics and compile errors.

use super::*;
use vitriol_ir::{ExprKind, Stmt, Type};

#[test]
fn error_reports_line_column_and_message() {
    let log = try_compile(Stage::Fragment, "void main() {\n  float x = 1.0 + true;\n}").log;
    assert_eq!(
        log,
        "0:2(17): error: invalid operand types `float` and `bool` for the operator `+`\n"
    );
}

#[test]
fn unavailable_feature_error_lists_version_and_extension() {
    let source = "#version 330\nfloat a[2][2];";
    expect_error(
        Stage::Vertex,
        source,
        "not available in GLSL 3.30 (use GLSL 4.30 or GL_ARB_arrays_of_arrays)",
    );
}

#[test]
fn constant_expressions_follow_precedence_and_constructors() {
    for (expression, expected) in [
        (
            "ivec4(1 + 2 * 3, 1 << 2 + 1, 7 - 2 - 1, true || false && false ? 1 : 2)",
            [7, 8, 4, 1],
        ),
        ("ivec4(mat2(vec3(1, 2, 3), 4))", [1, 2, 3, 4]),
        ("ivec4(mat3(mat2(5))[1], mat3(mat2(5))[2].z)", [0, 5, 0, 1]),
        (
            "ivec4(int[](4, 5, 6)[1], int[3](4, 5, 6).length(), ivec3(1, 2, 3).zx)",
            [5, 3, 3, 1],
        ),
    ] {
        let module = expect_success(
            Stage::Vertex,
            format!("#version 460\nivec4 result = {expression};"),
        );
        assert_eq!(
            get_result_initializer(&module),
            to_int_literals(&expected),
            "{expression}"
        );
    }
}

#[test]
fn left_operand_is_read_before_side_effects_of_right_operand() {
    let module = expect_success(
        Stage::Vertex,
        "float a, b; void main() { b = a + (a = 2.0); }",
    );
    let main = &module.functions[module.main.unwrap()];
    let [
        Stmt::Store {
            place: saved,
            value: a,
        },
        Stmt::Store { place: written, .. },
        Stmt::Store { value: sum, .. },
    ] = main.body[..]
    else {
        panic!("{:?}", main.body)
    };
    assert!(
        matches!(main.kind_of(a), ExprKind::Global(_)) && main.kind_of(a) == main.kind_of(written)
    );
    assert_eq!(main.kind_of(sum).operands()[0], saved);
}

#[test]
fn overload_resolution_selects_best_conversion() {
    let source = "#version 400\nint f(double x) { return 1; }\nbool f(float x) { return true; }\n";
    expect_success(Stage::Vertex, format!("{source}bool picked = f(1);"));
    expect_error(
        Stage::Vertex,
        &format!("{source}uint f(uint x) {{ return x; }} bool picked = f(1);"),
        "more than one",
    );
}

#[test]
fn per_vertex_arrays_are_sized_by_earlier_or_later_layout() {
    let module = expect_success(
        Stage::Geometry,
        "#version 150\nin float early[]; layout(triangles) in; in float late[];",
    );
    assert!(
        module
            .globals
            .iter()
            .all(|global| global.ty == Type::array(Type::FLOAT, 3))
    );
    let module = expect_success(
        Stage::TessControl,
        "#version 400\nin Block { float x; } b[]; int result = b.length();",
    );
    assert_eq!(get_result_initializer(&module), to_int_literals(&[32]));
}

#[test]
fn invalid_shaders_report_specific_errors() {
    use Stage::*;
    for (stage, version, source, expected_message) in [
        (
            Vertex,
            "110",
            "float x = 1;",
            "has type `int`, where `float` is needed",
        ),
        (Vertex, "110", "int class;", "`class` is a reserved word"),
        (
            Vertex,
            "120",
            "uniform float u; void main() { u = 1.0; }",
            "`u` is read-only",
        ),
        (
            Vertex,
            "120",
            "void main() { gl_Position.xx = vec2(0); }",
            "repeats a component",
        ),
        (
            Vertex,
            "120",
            "float a[]; float f() { return a[4]; } float a[3];",
            "already been indexed with 4",
        ),
        (
            Vertex,
            "150",
            "vec4 v = gl_Vertex;",
            "`gl_Vertex` is not declared",
        ),
        (
            Vertex,
            "300 es",
            "float f() { return f(); } void main() { f(); }",
            "is recursive",
        ),
        (
            Vertex,
            "410",
            "out gl_PerVertex { vec4 gl_Position; }; float s = gl_PointSize;",
            "not in the redeclaration",
        ),
        (
            Vertex,
            "440",
            "layout(std140) uniform B { vec2 a; layout(offset = 4) float b; };",
            "overlaps the previous member",
        ),
        (
            Vertex,
            "430",
            "buffer B { writeonly int w; }; int r = w;",
            "writeonly",
        ),
        (
            TessControl,
            "400",
            "out float o[]; void main() { o[0] = 1.0; }",
            "`gl_InvocationID`",
        ),
        (
            Geometry,
            "150",
            "layout(lines) in; in float v[3];",
            "both 2 and 3 elements",
        ),
        (
            Fragment,
            "100",
            "float x;",
            "requires a precision qualifier",
        ),
        (Fragment, "130", "in int i;", "must be flat"),
        (
            Fragment,
            "130",
            "void main() { switch (1) { case 1: case 1: break; } }",
            "duplicate case label 1",
        ),
        (
            Fragment,
            "330",
            "uniform sampler2D s[2]; uniform int i; ivec2 n = textureSize(s[i], 0);",
            "constant index",
        ),
        (
            Compute,
            "430",
            "uvec3 size = gl_WorkGroupSize;",
            "earlier declaration of the local size",
        ),
    ] {
        expect_error(
            stage,
            &format!("#version {version}\n{source}"),
            expected_message,
        );
    }
}

/// Deletes, duplicates and replaces each token in turn. The compiler must not panic, and [`try_compile`] validates
/// the IR of accepted shaders.
#[test]
fn mutated_shaders_produce_valid_ir_or_error() {
    let source = "struct S { vec3 v ; int a [ 2 ] ; } ; layout ( std140 ) uniform B { S s [ 2 ] ; mat2 m ; } b ; \
        uniform sampler2D t ; flat in int n ; out vec4 c ; const int k = 1 ; \
        float f ( inout float x , sampler2D u ) { return x *= texture ( u , b . m [ n ] ) . y ; } \
        void main ( ) { float x [ ] = { 1 , 2.0 } ; for ( int i = 0 ; i < x . length ( ) ; i ++ ) switch ( n ) { \
        case k : c . xy += vec2 ( n > 0 ? f ( x [ i ] , t ) : b . s [ k ] . v . z ) ; default : continue ; } }";
    let words: Vec<_> = source.split_whitespace().collect();
    expect_success(Stage::Fragment, format!("#version 460\n{source}"));
    for index in 0..words.len() {
        for replacement in [
            &[][..],
            &[words[index]; 2],
            &[words[index * 7 % words.len()]],
        ] {
            let mutated = [&words[..index], replacement, &words[index + 1..]]
                .concat()
                .join(" ");
            let Compilation { module, log, .. } =
                try_compile(Stage::Fragment, format!("#version 460\n{mutated}"));
            assert_eq!(module.is_none(), log.contains("error"), "{mutated}");
        }
    }
}
