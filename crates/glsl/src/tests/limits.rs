//! Tests of the compiler's limits on nesting depth and size.

use super::*;
use crate::limit::MAX_NESTING;

fn create_shader_source(globals: &str, body: &str) -> String {
    format!(
        "#version 460\nuniform float u; int a[1]; float f(float x) {{ return x; }}\n{globals}\nvoid main() {{ {body}; }}"
    )
}

fn run_on_small_stack(test: fn()) {
    std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn nesting_compiles_below_limit_and_fails_above_it() {
    run_on_small_stack(|| {
        for (open, middle, close) in [
            ("(", "u", ")"),
            ("sin(1.0 + ", "u", ")"),
            ("f(", "u", ")"),
            ("a[", "0", "]"),
            ("- ", "u", ""),
            ("u > 0.0 ? u : ", "u", ""),
            ("u > 0.0 && (", "true", ")"),
            ("if (u > 0.0) {", "f(u);", "}"),
            ("for (; u > 0.0;) ", "f(u)", ""),
            ("switch (a[0]) { case 0: ", "f(u);", "}"),
            ("SAME(", "u", ")"),
        ] {
            let nested = |depth| {
                create_shader_source(
                    "#define SAME(x) x",
                    &format!("{}{middle}{}", open.repeat(depth), close.repeat(depth)),
                )
            };
            expect_success(Stage::Vertex, nested(MAX_NESTING - 4));
            expect_error(Stage::Vertex, &nested(MAX_NESTING * 4), "deeper than");
        }
    });
}

#[test]
fn operator_and_else_if_chains_do_not_count_as_nesting() {
    run_on_small_stack(|| {
        expect_success(
            Stage::Vertex,
            create_shader_source("", &format!("gl_PointSize = u{}", " + u".repeat(20_000))),
        );
        expect_success(
            Stage::Vertex,
            create_shader_source("", &"if (u > 0.0) f(u); else ".repeat(5_000)),
        );
    });
}

#[test]
fn exponential_macros_and_structures_are_rejected() {
    let doubling =
        |line: fn(u32, u32) -> String| (0..40).map(|step| line(step + 1, step)).collect::<String>();
    let macros = doubling(|new, old| format!("#define M{new} M{old} M{old}\n"));
    expect_error(
        Stage::Vertex,
        &create_shader_source(&macros, "M40"),
        "macros expand to more than",
    );
    let structures = doubling(|new, old| format!("struct S{new} {{ S{old} a, b; }};"));
    expect_error(
        Stage::Vertex,
        &create_shader_source(&format!("struct S0 {{ int i; }};{structures}"), ""),
        "members in all",
    );
}

#[test]
fn oversized_arrays_are_rejected() {
    expect_error(
        Stage::Vertex,
        &create_shader_source("", "float huge[2000000000]"),
        "scalars",
    );
    expect_error(
        Stage::Vertex,
        &create_shader_source("float huge[];", "huge[2000000000]"),
        "elements that are allowed",
    );
}
