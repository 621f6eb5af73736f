//! Replaces expressions, statements and globals.

use crate::fold::fold_expression;
use crate::*;

/// Calls `replace` once for each reachable expression, in post-order. `replace` returns a replacement or `None`.
///
/// At the time of the call, the expression's operands are already replaced, it is folded if possible, and the type of a
/// place is updated from its variable. A replacement may refer to the original expression. `replace` must not add
/// statements.
pub fn rewrite_expressions(
    module: &mut Module,
    mut replace: impl FnMut(&Builder, Expr) -> Option<Expr>,
) {
    for function in module.functions.handles() {
        rewrite_function(module, function, &mut replace);
    }
}

/// [`rewrite_expressions`] for one function.
pub fn rewrite_function(
    module: &mut Module,
    function: FunctionId,
    mut replace: impl FnMut(&Builder, Expr) -> Option<Expr>,
) {
    let order = module.functions[function].reachable_expressions();
    let mut replacements: Vec<Expr> = module.functions[function].expressions.handles().collect();
    for expr in order {
        let current = &mut module.functions[function];
        current.expressions[expr]
            .kind
            .for_each_operand_mut(|operand| *operand = replacements[operand.index()]);
        let ty = match *current.kind_of(expr) {
            ExprKind::Global(global) => module.globals[global].ty.clone(),
            ExprKind::Local(local) => current.locals[local].ty.clone(),
            ExprKind::Member(base, member) => current.type_of(base).part_type(member),
            ExprKind::Index(base, _) => current.type_of(base).part_type(0),
            _ => current.type_of(expr).clone(),
        };
        if let Some(constant) = fold_expression(current, current.kind_of(expr), &ty) {
            current.expressions[expr].kind = ExprKind::Constant(constant);
        }
        current.expressions[expr].ty = ty;
        replacements[expr.index()] = replace(&Builder::new(module, function), expr).unwrap_or(expr);
    }
    walk_statements_mut(&mut module.functions[function].body, &mut |stmt| {
        stmt.for_each_expression_mut(|expr| *expr = replacements[expr.index()]);
    });
}

/// Updates the types of places after the types of variables have changed, and folds array lengths that are now known.
pub fn refresh_types(module: &mut Module) {
    rewrite_expressions(module, |_, _| None);
}

/// Replaces each use of a global. Where the global is written, the replacement must be a place.
pub fn replace_global(
    module: &mut Module,
    global: GlobalId,
    mut replacement: impl FnMut(&Builder) -> Expr,
) {
    rewrite_expressions(module, |b, expr| {
        let matches = *b.function().kind_of(expr) == ExprKind::Global(global);
        matches.then(|| replacement(b))
    });
}

/// Calls `replace` for each statement, nested statements first. The statements that `replace` pushes replace it.
pub fn rewrite_statements(module: &mut Module, mut replace: impl FnMut(&Builder, Stmt)) {
    fn rewrite_block(b: &Builder, block: Block, replace: &mut impl FnMut(&Builder, Stmt)) -> Block {
        b.begin_block();
        for mut stmt in block {
            for inner in stmt.child_blocks_mut() {
                *inner = rewrite_block(b, std::mem::take(inner), replace);
            }
            replace(b, stmt);
        }
        b.end_block()
    }

    for function in module.functions.handles() {
        let body = std::mem::take(&mut module.functions[function].body);
        module.functions[function].body =
            rewrite_block(&Builder::new(module, function), body, &mut replace);
    }
}

/// Removes the globals for which `predicate` is false, which no statement may use. Returns the new handle of each
/// global, indexed by its old index.
pub fn retain_globals(
    module: &mut Module,
    predicate: impl FnMut(GlobalId, &Global) -> bool,
) -> Vec<Option<GlobalId>> {
    let remap = module.globals.retain(predicate);
    for function in module.functions.iter_mut() {
        function.compact_expressions();
        for node in function.expressions.iter_mut() {
            if let ExprKind::Global(global) = &mut node.kind {
                *global = remap[global.index()]
                    .expect("predicate removed a global that is still referenced");
            }
        }
    }
    remap
}

/// Removes the functions for which `predicate` is false, and renumbers the others. No remaining function may call a
/// removed one.
pub fn retain_functions(module: &mut Module, mut predicate: impl FnMut(FunctionId) -> bool) {
    let remap = module.functions.retain(|function, _| predicate(function));
    let renumber =
        |function: &mut FunctionId| *function = remap[function.index()].unwrap_or(*function);
    module
        .main
        .iter_mut()
        .chain(&mut module.initializers)
        .for_each(renumber);
    module
        .functions
        .iter_mut()
        .for_each(|function| function.for_each_callee_mut(renumber));
}
