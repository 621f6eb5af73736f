//! Shader sources are accepted with any line ending, a byte order mark, NUL bytes and non-ASCII comments.

use crate::harness::*;

/// Returns `source` in each encoding. The placeholder `COMMENT` ends its second line.
fn create_encodings(source: &str, comment: &str) -> Vec<(&'static str, Vec<u8>)> {
    let with_comment = |bytes: &[u8]| {
        let (before, after) = source.split_once("COMMENT").unwrap();
        [
            before.as_bytes(),
            comment.as_bytes(),
            bytes,
            after.as_bytes(),
        ]
        .concat()
    };
    let plain = String::from_utf8(with_comment(b" plain")).unwrap();
    let any_bytes: Vec<u8> = (1..=255).filter(|byte| !b"\r\n".contains(byte)).collect();
    vec![
        ("a byte order mark", format!("\u{feff}{plain}").into()),
        ("CRLF", plain.replace('\n', "\r\n").into()),
        ("CR", plain.replace('\n', "\r").into()),
        ("tabs", plain.replace(' ', "\t").into()),
        ("no final newline", plain.trim_end().into()),
        (
            "a last comment with no newline",
            format!("{plain}{comment} end").into(),
        ),
        ("a counted NUL", format!("{plain}\0").into()),
        (
            "a NUL in place of the final newline",
            format!("{}\0", plain.trim_end()).into(),
        ),
        ("a buffer's padding", format!("{plain}\0\0\0junk").into()),
        ("any bytes in a comment", with_comment(&any_bytes)),
        ("a NUL in a comment", with_comment(b" a\0b")),
    ]
}

fn expect_green_from_each(encodings: Vec<(&str, Vec<u8>)>, load: fn(&[u8]) -> Result<(), String>) {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    for (encoding, bytes) in encodings {
        assert_eq!(load(&bytes), Ok(()), "with {encoding}");
        // SAFETY: the command takes no pointer.
        unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
        draw_square();
        expect_color(GREEN);
    }
}

#[test]
fn glsl_accepts_every_encoding() {
    let source = "#version 330\nout vec4 c; COMMENT\n#define GREEN \\\n vec4(0, 1, 0, 1)\nvoid main() { c = GREEN; }\n";
    expect_green_from_each(create_encodings(source, "//"), |bytes| {
        link_fragment(bytes).map(drop)
    });
}

#[test]
fn assembly_accepts_every_encoding() {
    let source = "!!ARBfp1.0\nPARAM green = {0, 1, 0, 1}; COMMENT\nMOV result.color, green;\nEND\n";
    expect_green_from_each(create_encodings(source, "#"), load_assembly);
}

#[test]
fn error_line_numbers_are_independent_of_line_endings() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    for end in ["\n", "\r\n", "\r"] {
        let log =
            link_fragment(format!("\u{feff}#version 330{end}{end}wrong").as_bytes()).unwrap_err();
        assert!(log.starts_with("0:3(1): error"), "{log}");
        let log =
            load_assembly(format!("\u{feff}!!ARBfp1.0{end}{end}wrong").as_bytes()).unwrap_err();
        assert!(log.starts_with("line 3, char 1: error"), "{log}");
    }
}
