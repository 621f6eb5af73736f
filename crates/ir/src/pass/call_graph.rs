//! Call graph traversal: reachability and recursion detection.

use crate::*;

/// Returns the functions reachable from `main` and the initializers, callees first. The error is a recursive function.
/// A subroutine call reaches every function of its subroutine type.
pub fn call_order(module: &Module) -> Result<Vec<FunctionId>, FunctionId> {
    sort_callees_first(
        module,
        module.main.iter().chain(&module.initializers).copied(),
    )
}

/// Finds a directly or indirectly recursive function, even an unreachable one.
pub fn find_recursion(module: &Module) -> Option<FunctionId> {
    sort_callees_first(module, module.functions.handles()).err()
}

fn sort_callees_first(
    module: &Module,
    roots: impl Iterator<Item = FunctionId>,
) -> Result<Vec<FunctionId>, FunctionId> {
    #[derive(Clone, Copy, PartialEq)]
    enum VisitState {
        Unvisited,
        InProgress,
        Done,
    }

    let mut states = vec![VisitState::Unvisited; module.functions.len()];
    let mut order = Vec::new();
    let mut stack: Vec<_> = roots.map(|root| (root, false)).collect();
    while let Some((function, callees_visited)) = stack.pop() {
        match states[function.index()] {
            VisitState::Unvisited => {
                states[function.index()] = VisitState::InProgress;
                stack.push((function, true));
                stack.extend(
                    collect_callees(module, function)
                        .into_iter()
                        .map(|callee| (callee, false)),
                );
            }
            VisitState::InProgress if callees_visited => {
                states[function.index()] = VisitState::Done;
                order.push(function);
            }
            VisitState::InProgress => return Err(function),
            VisitState::Done => {}
        }
    }
    Ok(order)
}

fn collect_callees(module: &Module, caller: FunctionId) -> Vec<FunctionId> {
    let caller = &module.functions[caller];
    let mut callees = Vec::new();
    walk_statements(&caller.body, &mut |stmt| match stmt {
        Stmt::Call {
            callee: Callee::Function(callee),
            ..
        } => callees.push(*callee),
        Stmt::Call {
            callee: Callee::Subroutine(selector),
            ..
        } => {
            if let Type::Subroutine(name) = caller.type_of(*selector) {
                let candidates = module.functions.iter_with_handles();
                callees.extend(
                    candidates
                        .filter(|entry| entry.1.subroutine_types.contains(name))
                        .map(|entry| entry.0),
                );
            }
        }
        _ => {}
    });
    callees
}
