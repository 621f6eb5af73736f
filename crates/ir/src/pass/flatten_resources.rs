//! Flattens arrays of arrays of resources, because Vulkan's descriptor arrays are one-dimensional.

use super::{refresh_types, rewrite_expressions};
use crate::*;

fn is_nested_resource(global: &Global) -> bool {
    global.resource_kind().is_some() && global.ty.part_type(0).is_array() && global.ty.is_array()
}

/// Makes arrays of arrays of samplers, images and buffer blocks one-dimensional. No parameter may be opaque.
pub fn flatten_resource_arrays(module: &mut Module) {
    if !module.globals.iter().any(is_nested_resource) {
        return;
    }
    rewrite_expressions(module, |b, expr| {
        let (root, indices) = element_indices(b, expr)?;
        let flat = indices
            .into_iter()
            .rfold(b.uint(0), |outer, (index, length)| {
                b.add(b.mul(outer, b.uint(length)), b.convert(index, Scalar::Uint))
            });
        Some(b.add_expression(ExprKind::Index(root, flat), b.type_of(expr)))
    });
    for global in module
        .globals
        .iter_mut()
        .filter(|global| is_nested_resource(global))
    {
        global.ty = Type::array(global.ty.without_arrays().clone(), global.ty.flat_length());
    }
    refresh_types(module);
}

/// For an element of a nested resource array, returns the variable and each index with the length of its dimension,
/// innermost first.
fn element_indices(b: &Builder, mut expr: Expr) -> Option<(Expr, Vec<(Expr, u32)>)> {
    let function = b.function();
    if function.type_of(expr).is_array() {
        return None;
    }
    let mut indices = Vec::new();
    while let ExprKind::Index(base, index) = *function.kind_of(expr) {
        indices.push((index, function.type_of(base).part_count()));
        expr = base;
    }
    let ExprKind::Global(global) = *function.kind_of(expr) else {
        return None;
    };
    is_nested_resource(&b.module().globals[global]).then_some((expr, indices))
}
