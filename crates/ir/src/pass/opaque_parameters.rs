//! Specializes functions that have opaque parameters.
//!
//! Vulkan cannot pass most opaque values to functions, so a function is cloned for each combination of uniforms that is
//! passed to it.

use super::rewrite_function;
use crate::*;
use foldhash::HashMap;

/// The maximum total of expressions, variables and statements in all clones.
const MAX_COPIED_EXPRESSIONS: usize = 1 << 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "functions with opaque parameters expand to more than {MAX_COPIED_EXPRESSIONS} expressions"
)]
pub struct TooManyFunctions;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AccessStep {
    /// A member, or an element with a constant index.
    Constant(u32),
    /// A dynamic index, which the clone takes as a parameter.
    Dynamic,
}

/// The access chain from a uniform to an argument.
type AccessPath = (GlobalId, Vec<AccessStep>);

/// After this pass, each opaque expression is a place in a global, and functions that had opaque parameters are empty.
/// The module must have no recursion and no subroutine calls.
pub fn specialize_opaque_parameters(module: &mut Module) -> Result<(), TooManyFunctions> {
    let is_generic = |function: &Function| function.parameter_types().any(Type::contains_opaque);
    let (generic, mut pending): (Vec<_>, Vec<_>) = module
        .functions
        .handles()
        .partition(|&function| is_generic(&module.functions[function]));
    if generic.is_empty() {
        return Ok(());
    }
    let mut clones = HashMap::<(FunctionId, Vec<Option<AccessPath>>), FunctionId>::default();
    let mut cloned_size = 0;
    while let Some(caller) = pending.pop() {
        let mut body = std::mem::take(&mut module.functions[caller].body);
        walk_statements_mut(&mut body, &mut |stmt| {
            let Stmt::Call {
                callee: Callee::Function(callee),
                arguments,
                ..
            } = stmt
            else {
                return;
            };
            if cloned_size > MAX_COPIED_EXPRESSIONS || !is_generic(&module.functions[*callee]) {
                return;
            }
            let paths = extract_access_paths(&Builder::new(module, caller), arguments);
            *callee = *clones
                .entry((*callee, paths))
                .or_insert_with_key(|(original, paths)| {
                    let function = &module.functions[*original];
                    cloned_size += function.expressions.len() + function.locals.len();
                    walk_statements(&function.body, &mut |_| cloned_size += 1);
                    let copy = specialize_function(module, *original, paths);
                    pending.push(copy);
                    copy
                });
        });
        module.functions[caller].body = body;
        if cloned_size > MAX_COPIED_EXPRESSIONS {
            return Err(TooManyFunctions);
        }
    }
    for function in generic {
        module.functions[function] =
            Function::new(module.functions[function].name.clone(), Type::Void);
    }
    Ok(())
}

/// Replaces each opaque argument by its dynamic indices, and returns the path of each original argument.
fn extract_access_paths(b: &Builder, arguments: &mut Operands) -> Vec<Option<AccessPath>> {
    let split_argument = |argument: Expr| {
        let global = b
            .function()
            .root_global(argument)
            .filter(|_| b.type_of(argument).contains_opaque());
        let Some(global) = global else {
            return (None, vec![argument]);
        };
        let chain: Vec<ExprKind> = b
            .function()
            .access_chain(argument)
            .map(|expr| b.kind_of(expr))
            .collect();
        let mut indices = Vec::new();
        let steps = chain.into_iter().rev().filter_map(|kind| match kind {
            ExprKind::Member(_, member) => Some(AccessStep::Constant(member)),
            ExprKind::Index(_, index) => {
                let constant = b.function().constant_index(index);
                indices.extend(constant.is_none().then(|| b.convert(index, Scalar::Int)));
                Some(constant.map_or(AccessStep::Dynamic, AccessStep::Constant))
            }
            _ => None,
        });
        (Some((global, steps.collect())), indices)
    };
    let (paths, passed): (Vec<_>, Vec<_>) = arguments.iter().copied().map(split_argument).unzip();
    *arguments = passed.into_iter().flatten().collect();
    paths
}

fn specialize_function(
    module: &mut Module,
    original: FunctionId,
    paths: &[Option<AccessPath>],
) -> FunctionId {
    let mut function = module.functions[original].clone();
    let parameters = std::mem::take(&mut function.parameters);
    let copy = module.functions.push(function);
    let b = Builder::new(module, copy);
    let mut places = HashMap::default();
    for (parameter, path) in parameters.into_iter().zip(paths) {
        let Some((global, steps)) = path else {
            b.function_mut().parameters.push(parameter);
            continue;
        };
        let place = steps
            .iter()
            .fold(b.global(*global), |place, step| match step {
                AccessStep::Constant(part) => b.index_constant(place, *part),
                AccessStep::Dynamic => {
                    let index = b.function_mut().add_parameter("", Type::INT, Direction::In);
                    b.index(place, b.local(index))
                }
            });
        places.insert(parameter.local, place);
    }
    rewrite_function(module, copy, |b, expr| match *b.function().kind_of(expr) {
        ExprKind::Local(local) => places.get(&local).copied(),
        _ => None,
    });
    copy
}
