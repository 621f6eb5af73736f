//! Tests of macros, directives and `#include`.

use super::*;
use crate::{Includes, NamedStrings, TreePath, compile_with_includes};

#[test]
fn macros_expand_and_paste_without_self_recursion() {
    let source = "#version 330
        #define JOIN(a, b) a ## b
        #define TWICE(x) (x + x)
        const int self = 1;
        #define self (self + 10)
        #if defined(TWICE) && (1 || 1 / 0) && !defined UNSET
        ivec3 result = ivec3(JOIN(1, 2), TWICE(TWICE(3)), self);
        #else
        #error not taken
        #endif";
    assert_eq!(
        get_result_initializer(&expect_success(Stage::Vertex, source)),
        to_int_literals(&[12, 12, 11])
    );
}

#[test]
fn line_directive_numbering_depends_on_version() {
    for (version, line) in [(150, 21), (330, 20)] {
        let source =
            format!("#version {version}\n#line 20 7\nivec2 result = ivec2(__LINE__, __FILE__);");
        assert_eq!(
            get_result_initializer(&expect_success(Stage::Vertex, source)),
            to_int_literals(&[line, 7])
        );
    }
}

#[test]
fn source_accepts_byte_order_mark_crlf_and_nul() {
    let source = b"\xEF\xBB\xBF#version 330\r\n// \xFF\xFE\r\nint res\\\r\nult = __LINE__;\0";
    assert_eq!(
        get_result_initializer(&expect_success(Stage::Vertex, source)),
        to_int_literals(&[4])
    );
}

#[test]
fn invalid_directives_report_specific_errors() {
    for (source, expected_message) in [
        ("#version 170", "GLSL 1.70 is not supported"),
        ("int a;\n#version 120", "#version must come before"),
        (
            "#extension GL_XYZ_unknown : require",
            "`GL_XYZ_unknown` is not supported",
        ),
        ("#if 1", "missing #endif"),
        ("#version 100\n#if UNSET\n#endif", "`UNSET` is not defined"),
        ("#define A 1\n#define A 2", "`A` is redefined"),
        ("#include \"/a\"", "unknown directive"),
    ] {
        expect_error(Stage::Vertex, source, expected_message);
    }
}

#[test]
fn include_searches_includer_directory_then_search_paths() {
    let strings: NamedStrings = [
        ("/lib/outer", "#include \"inner\"\n#include <inner>"),
        ("/lib/./inner", "const int near = 1;"),
        ("/search/inner", "const int far = 2;"),
        ("/loop", "#include \"/loop\""),
    ]
    .map(|(path, text)| {
        (
            TreePath::parse_absolute(path.as_bytes()).unwrap(),
            text.into(),
        )
    })
    .into();
    let includes = Includes {
        strings: &strings,
        search_paths: &[TreePath::parse_search_path(b"/search").unwrap()],
    };
    let compile = |path: &str| {
        let source = format!(
            "#extension GL_ARB_shading_language_include : require\n#include {path}\nivec2 result = ivec2(near, far);"
        );
        compile_with_includes(
            source.as_bytes(),
            Stage::Vertex,
            &Options::with_all_features(Api::Compatibility),
            includes,
        )
    };
    assert_eq!(
        get_result_initializer(&compile("<../lib/outer>").module.unwrap()),
        to_int_literals(&[1, 2])
    );
    assert!(compile("\"/loop\"").log.contains("nests deeper"));
    assert!(compile("\"/lib//outer\"").log.contains("no named string"));
}
