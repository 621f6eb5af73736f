//! Works around a lavapipe bug in the tessellation control stage: a store to a dynamically indexed
//! component of an output writes the whole vector, and so overwrites the components that other
//! invocations wrote. The pass changes only such stores, so it applies to all drivers.

use vitriol_ir::*;

/// Replaces each such store by one conditional store for each component.
pub fn lower(module: &mut Module) {
    pass::rewrite_statements(module, |b, stmt| {
        let Stmt::Store { place, value } = stmt else {
            return b.push(stmt);
        };
        let ExprKind::Index(vector, index) = b.kind_of(place) else {
            return b.push(stmt);
        };
        let root = b.function().root_global(place);
        let is_output =
            root.is_some_and(|global| b.module().globals[global].storage == Storage::Output);
        if !is_output || !b.type_of(vector).is_vector() || b.constant_value(index).is_some() {
            return b.push(stmt);
        }
        let vector = b.snapshot_indices(vector);
        let index = b.snapshot(b.convert(index, Scalar::Uint));
        let value = b.snapshot(value);
        for component in 0..b.type_of(vector).part_count() {
            b.if_then(b.op(Op::Equal, &[index, b.uint(component)]), || {
                b.store(b.index_constant(vector, component), value)
            });
        }
    });
}
