//! Validates the call graph of a stage, and lowers calls to a form that Vulkan supports.

use vitriol_ir::{ExprKind, FunctionId, Handle, Module, Storage, pass};

use crate::error::Result;

/// Rejects recursion and undefined functions, calls the global initializers from `main`, and
/// specializes functions so that every opaque value is rooted at a global.
pub fn resolve_calls(module: &mut Module) -> Result {
    let order = pass::find_recursion(module).map_or_else(|| pass::call_order(module), Err);
    let called =
        order.or_else(|id| fail!("function `{}` is recursive", module.functions[id].name))?;
    if !module.info.es {
        clear_unreachable_input_usage(module, &called);
    }
    // A call in code that is dead after constant folding needs no definition.
    if called.iter().any(|&id| !module.functions[id].defined) {
        pass::remove_dead_code(module);
        if let Some(function) = module.functions.iter().find(|function| !function.defined) {
            fail!("function `{}` is called but never defined", function.name);
        }
    }
    let initializers = std::mem::take(&mut module.initializers);
    if !initializers.is_empty() {
        pass::prepend_to_main(module, |b| {
            for &initializer in &initializers {
                b.call(initializer, &[]);
            }
        });
    }
    pass::specialize_opaque_parameters(module).map_err(|error| crate::LinkError(error.to_string()))
}

/// Clears `used` on inputs that no function in `called` reads. Desktop applications link function
/// libraries that read inputs which the previous stage does not declare.
fn clear_unreachable_input_usage(module: &mut Module, called: &[FunctionId]) {
    let mut is_reached = vec![false; module.globals.len()];
    for function in called.iter().map(|&id| &module.functions[id]) {
        for expr in function.reachable_expressions() {
            if let ExprKind::Global(global) = function.kind_of(expr) {
                is_reached[global.index()] = true;
            }
        }
    }
    let inputs = module
        .globals
        .iter_mut()
        .zip(is_reached)
        .filter(|(global, _)| global.storage == Storage::Input);
    inputs.for_each(|(input, is_reached)| input.used &= is_reached);
}
