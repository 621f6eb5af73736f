//! Determines which globals a module reads and writes, and which subgroup features it uses.

use crate::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub read: bool,
    pub written: bool,
}

impl Usage {
    pub fn is_used(self) -> bool {
        self.read || self.written
    }
}

/// Returns the usage of each global by all functions, indexed by [`GlobalId`].
pub fn global_usage(module: &Module) -> Vec<Usage> {
    let mut usage = vec![Usage::default(); module.globals.len()];
    for function in module.functions.iter() {
        let mut values = Vec::new();
        walk_statements(&function.body, &mut |stmt| {
            for (expr, direction) in statement_accesses(module, stmt) {
                match direction {
                    Direction::Out => values.extend(function.index_operands(expr)),
                    _ => values.push(expr),
                }
                if let Some(global) = function
                    .root_global(expr)
                    .filter(|_| direction != Direction::In)
                {
                    usage[global.index()].written = true;
                }
            }
        });
        for expr in function.reachable_from(values) {
            if let ExprKind::Global(global) = function.kind_of(expr) {
                usage[global.index()].read = true;
            }
        }
    }
    usage
}

/// Returns the features that `module` uses and that only `KHR_shader_subgroup` provides.
pub fn find_subgroup_features(module: &Module) -> SubgroupFeatures {
    let mut features = SubgroupFeatures::empty();
    for function in module.functions.iter() {
        for expr in function.reachable_expressions() {
            match *function.kind_of(expr) {
                ExprKind::Op(Op::Subgroup(op), _) if !op.is_in_all_stages() => {
                    features |= op.get_feature()
                }
                _ => {}
            }
        }
        walk_statements(&function.body, &mut |stmt| {
            if matches!(stmt, Stmt::Barrier(barrier) if barrier.has_subgroup_scope()) {
                features |= SubgroupFeatures::BASIC;
            }
        });
    }
    features
}

/// Iterates over the expressions of `stmt`, each with whether the statement reads or writes it.
fn statement_accesses<'a>(
    module: &'a Module,
    stmt: &'a Stmt,
) -> impl Iterator<Item = (Expr, Direction)> + 'a {
    let direction = move |index: usize| match stmt {
        Stmt::Store { .. } | Stmt::ReadClock(..) if index == 0 => Direction::Out,
        Stmt::Atomic { op, .. } if index == 0 && *op != AtomicOp::Load => Direction::InOut,
        Stmt::Atomic { .. } if index == 1 => Direction::Out,
        Stmt::Call {
            callee: Callee::Function(callee),
            ..
        } => {
            // The result follows the arguments.
            module.functions[*callee]
                .parameters
                .get(index)
                .map_or(Direction::Out, |parameter| parameter.direction)
        }
        Stmt::Call { .. } if index > 0 => Direction::InOut,
        _ => Direction::In,
    };
    stmt.expressions()
        .into_iter()
        .enumerate()
        .map(move |(index, expr)| (expr, direction(index)))
}
