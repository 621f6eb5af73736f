//! Turns nested `if` statements into a sequence of them, each guarded by a flag.

use crate::*;
use std::mem::take;

/// After this pass, an `if` is nested in another only if a loop, a switch or a call lies between them.
pub fn flatten_branches(module: &mut Module) {
    for function in module.functions.handles() {
        let body = take(&mut module.functions[function].body);
        flatten_block(&Builder::new(module, function), body, None);
    }
}

/// Appends the statements of `block`, so that they execute only if `guard` is true.
fn flatten_block(b: &Builder, block: Block, guard: Option<Expr>) {
    let mut statements = Block::new();
    for mut stmt in block {
        if let Stmt::If {
            condition,
            accept,
            reject,
        } = stmt
        {
            let [accepted, rejected] = [(); 2].map(|()| b.new_variable(b.bool(false)));
            statements.push(Stmt::Store {
                place: accepted,
                value: condition,
            });
            statements.push(Stmt::Store {
                place: rejected,
                value: b.not(accepted),
            });
            append_guarded(b, take(&mut statements), guard);
            flatten_block(b, accept, Some(accepted));
            flatten_block(b, reject, Some(rejected));
        } else {
            for inner in stmt.child_blocks_mut() {
                *inner = b.build_block(|| flatten_block(b, take(inner), None));
            }
            statements.push(stmt);
        }
    }
    append_guarded(b, statements, guard);
}

fn append_guarded(b: &Builder, statements: Block, guard: Option<Expr>) {
    match guard {
        Some(condition) if !statements.is_empty() => b.push(Stmt::If {
            condition,
            accept: statements,
            reject: Block::new(),
        }),
        _ => b.extend(statements),
    }
}
