//! Inserts code at the start or end of `main`, or before each emitted vertex.

use super::rewrite_statements;
use crate::*;

/// Inserts the statements that `build` adds at the start of `main`.
pub fn prepend_to_main(module: &mut Module, build: impl FnOnce(&Builder)) {
    let Some(main) = module.main else { return };
    let body = std::mem::take(&mut module.functions[main].body);
    let b = Builder::new(module, main);
    build(&b);
    b.extend(body);
}

/// Runs the statements that `build` adds whenever `main` returns. A `main` that has a `return` is wrapped in a new one.
pub fn append_to_main(module: &mut Module, build: impl FnOnce(&Builder)) {
    let Some(main) = module.main else { return };
    let mut has_return = false;
    walk_statements(&module.functions[main].body, &mut |stmt| {
        has_return |= matches!(stmt, Stmt::Return(_))
    });
    let b = if has_return {
        Builder::new_main(module)
    } else {
        Builder::new(module, main)
    };
    if has_return {
        b.call(main, &[]);
    }
    build(&b);
}

/// Inserts the statements that `build` adds where a vertex's outputs are final: before each `EmitVertex` in the
/// geometry stage, and at the end of `main` in other stages.
pub fn insert_before_each_vertex(module: &mut Module, mut build: impl FnMut(&Builder)) {
    if module.stage != Stage::Geometry {
        return append_to_main(module, build);
    }
    rewrite_statements(module, |b, stmt| {
        if matches!(stmt, Stmt::EmitVertex { .. }) {
            build(b);
        }
        b.push(stmt);
    });
}
