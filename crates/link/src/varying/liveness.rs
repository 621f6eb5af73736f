//! Finds the live inputs of a stage: those read by reachable code whose result is used.

use foldhash::HashSet;
use vitriol_ir::{Builder, Expr, ExprKind, Handle, Module, Name, Op, Storage, pass};

pub fn find_live_inputs(module: &Module) -> HashSet<Name> {
    let mut module = module.clone();
    pass::rewrite_expressions(&mut module, fold_constant_condition);
    pass::remove_dead_code(&mut module);
    let usage = pass::global_usage(&module);
    let inputs = module
        .globals
        .iter_with_handles()
        .filter(|(id, global)| global.storage == Storage::Input && usage[id.index()].read);
    inputs.map(|(_, global)| global.name.clone()).collect()
}

/// Folds `?:`, `&&` or `||` to one of its operands, if a constant operand determines the result.
fn fold_constant_condition(b: &Builder, expr: Expr) -> Option<Expr> {
    let ExprKind::Op(op, operands) = b.kind_of(expr) else {
        return None;
    };
    let is_constant_bool = |operand: Expr, value: bool| {
        b.type_of(operand) == vitriol_ir::Type::BOOL
            && b.function().constant_index(operand) == Some(value.into())
    };
    match op {
        Op::Select if is_constant_bool(operands[0], true) => Some(operands[1]),
        Op::Select if is_constant_bool(operands[0], false) => Some(operands[2]),
        Op::And | Op::Or => operands
            .into_iter()
            .find(|&operand| is_constant_bool(operand, op == Op::Or)),
        _ => None,
    }
}
