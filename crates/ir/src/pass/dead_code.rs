//! Removes unreachable code and dead stores.

use super::{call_order, retain_functions};
use crate::*;
use foldhash::{HashMap, HashSet};

/// Each iteration can empty an `if`, which lets the next one remove the stores that its condition read. The limit keeps
/// the time linear.
const MAX_ITERATIONS: usize = 8;

/// Removes dead code. Globals and their handles are preserved. Functions are renumbered.
pub fn remove_dead_code(module: &mut Module) {
    for function in module.functions.iter_mut() {
        let body = std::mem::take(&mut function.body);
        function.body = simplify_control_flow(function, body);
    }
    remove_unreachable_functions(module);
    for _ in 0..MAX_ITERATIONS {
        if !remove_dead_stores(module) {
            break;
        }
    }
    module
        .functions
        .iter_mut()
        .for_each(Function::compact_expressions);
}

/// Replaces each `if` that has a constant condition with the taken branch, and removes statements after a jump.
fn simplify_control_flow(function: &Function, block: Block) -> Block {
    let mut simplified = Block::with_capacity(block.len());
    for mut stmt in block {
        for inner in stmt.child_blocks_mut() {
            *inner = simplify_control_flow(function, std::mem::take(inner));
        }
        match stmt {
            Stmt::If {
                condition,
                accept,
                reject,
            } if function.as_constant(condition).is_some() => {
                simplified.extend(if function.constant_index(condition) == Some(1) {
                    accept
                } else {
                    reject
                });
            }
            stmt => simplified.push(stmt),
        }
        if simplified.last().is_some_and(Stmt::is_jump) {
            break;
        }
    }
    simplified
}

fn remove_unreachable_functions(module: &mut Module) {
    let Ok(reachable) = call_order(module) else {
        return;
    };
    let reachable: HashSet<FunctionId> = reachable.into_iter().collect();
    retain_functions(module, |function| reachable.contains(&function));
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Global(GlobalId),
    Local(FunctionId, LocalId),
}

/// Returns the variable that `expr` names, if it is not visible outside the shader invocation.
fn as_private_variable(
    globals: &[Global],
    id: FunctionId,
    function: &Function,
    expr: Expr,
) -> Option<Variable> {
    match *function.kind_of(expr) {
        ExprKind::Global(global) if globals[global.index()].storage == Storage::Private => {
            Some(Variable::Global(global))
        }
        ExprKind::Local(local) => Some(Variable::Local(id, local)),
        _ => None,
    }
}

fn stored_variable(
    globals: &[Global],
    id: FunctionId,
    function: &Function,
    stmt: &Stmt,
) -> Option<Variable> {
    let Stmt::Store { place, .. } = stmt else {
        return None;
    };
    as_private_variable(globals, id, function, function.root_expression(*place))
}

/// Removes dead stores and empty `if` statements. Returns true if an `if` was removed.
fn remove_dead_stores(module: &mut Module) -> bool {
    // The expressions of a store stay in this map until a live expression reads the stored variable.
    let mut unread_stores = HashMap::<Variable, Vec<(FunctionId, Expr)>>::default();
    let mut live = Vec::new();
    for (id, function) in module.functions.iter_with_handles() {
        walk_statements(&function.body, &mut |stmt| {
            let list = stored_variable(&module.globals, id, function, stmt)
                .map_or(&mut live, |variable| {
                    unread_stores.entry(variable).or_default()
                });
            list.extend(stmt.expressions().into_iter().map(|expr| (id, expr)));
        });
        // The caller may read what a function stores in its parameters.
        let parameters = function
            .parameters
            .iter()
            .map(|parameter| Variable::Local(id, parameter.local));
        live.extend(
            parameters
                .filter_map(|parameter| unread_stores.remove(&parameter))
                .flatten(),
        );
    }
    let mut visited: Vec<_> = module
        .functions
        .iter()
        .map(|function| vec![false; function.expressions.len()])
        .collect();
    while let Some((id, expr)) = live.pop() {
        if !std::mem::replace(&mut visited[id.index()][expr.index()], true) {
            let function = &module.functions[id];
            live.extend(
                function
                    .kind_of(expr)
                    .operands()
                    .into_iter()
                    .map(|operand| (id, operand)),
            );
            let variable = as_private_variable(&module.globals, id, function, expr);
            live.extend(
                variable
                    .and_then(|variable| unread_stores.remove(&variable))
                    .unwrap_or_default(),
            );
        }
    }

    let mut removed_if = false;
    for (id, function) in module.functions.iter_mut_with_handles() {
        let mut body = std::mem::take(&mut function.body);
        retain_statements(&mut body, &mut |stmt| match stmt {
            Stmt::If { accept, reject, .. } if accept.is_empty() && reject.is_empty() => {
                removed_if = true;
                false
            }
            _ => stored_variable(&module.globals, id, function, stmt)
                .is_none_or(|stored| !unread_stores.contains_key(&stored)),
        });
        function.body = body;
    }
    removed_if
}

fn retain_statements(block: &mut Block, keep: &mut impl FnMut(&Stmt) -> bool) {
    block.retain_mut(|stmt| {
        stmt.child_blocks_mut()
            .into_iter()
            .for_each(|inner| retain_statements(inner, keep));
        keep(stmt)
    });
}
