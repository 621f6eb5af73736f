//! Splits each input or output that is a `dvec3`, or an array of them, into one variable per
//! location. Another variable may use the last two components of a `dvec3`'s second location, but
//! a structure of chunks would occupy the whole location.

use foldhash::HashMap;
use vitriol_ir::*;

use super::storage::Chunking;

/// The variables that replace each split global, in location order.
pub type SplitVaryings = HashMap<GlobalId, Vec<GlobalId>>;

/// Adds the new variables, which are `dvec2` and `double`, and makes the split globals private.
pub fn split_varyings(module: &mut Module) -> SplitVaryings {
    let mut splits = SplitVaryings::default();
    for id in module.globals.handles() {
        let global = &module.globals[id];
        let is_varying = Chunking::for_storage(global.storage) == Chunking::PerLocation;
        if is_varying && *global.ty.without_arrays() == Type::Vector(Scalar::Double, 3) {
            let unused = Global::new("", Type::UINT, Storage::Private);
            let global = std::mem::replace(&mut module.globals[id], unused);
            splits.insert(id, add_location_variables(module, &global));
        }
    }
    splits
}

fn add_location_variables(module: &mut Module, global: &Global) -> Vec<GlobalId> {
    let is_per_vertex = global.is_per_vertex(module.stage);
    let vertex_type = if is_per_vertex {
        global.ty.part_type(0)
    } else {
        global.ty.clone()
    };
    let add_variable = |index: u32| {
        let first = (index / 2 * 3 + index % 2 * 2) as usize;
        let size = 2 - index as usize % 2;
        let mut variable = global.clone();
        variable.qualifiers.location = global.qualifiers.location.map(|base| base + index);
        variable.ty = Type::vector(Scalar::Double, size as u8);
        if is_per_vertex {
            variable.ty = Type::array(variable.ty, global.ty.length());
        }
        let select_components =
            |value: &Constant| value.flatten().into_iter().skip(first).take(size).collect();
        variable.initializer = global.initializer.as_ref().map(|value| match value {
            Constant::Aggregate(vertices) if is_per_vertex => {
                Constant::Aggregate(vertices.iter().map(select_components).collect())
            }
            _ => select_components(value),
        });
        module.globals.push(variable)
    };
    (0..vertex_type.location_count())
        .map(add_variable)
        .collect()
}
