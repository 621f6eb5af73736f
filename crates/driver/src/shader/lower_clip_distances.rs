//! Clipping on a device without `shaderClipDistance`. The distances become two `vec4` varyings, and
//! the fragment stage discards where one is negative.

use vitriol_ir::*;

use super::varyings::{AddedLocations, capture_copy, declare_varying};

fn declare_varyings(module: &mut Module, storage: Storage, location: u32) -> [GlobalId; 2] {
    [location, location + 1].map(|location| declare_varying(module, storage, location))
}

/// Makes `gl_ClipDistance` a private variable, and returns it.
fn demote_built_in(module: &mut Module, storage: Storage) -> Option<GlobalId> {
    let id = module.find_built_in(BuiltIn::ClipDistance, storage)?;
    module.globals[id] = Global::new("", module.globals[id].ty.clone(), Storage::Private);
    Some(id)
}

pub fn lower_outputs(module: &mut Module, locations: AddedLocations) {
    capture_copy(module, BuiltIn::ClipDistance, locations.captured_distances);
    let distances = demote_built_in(module, Storage::Output);
    let outputs = declare_varyings(module, Storage::Output, locations.clip_distances);
    pass::insert_before_each_vertex(module, |b| {
        let get_distance = |plane| match distances.map(|distances| b.global(distances)) {
            Some(distances) if plane < b.type_of(distances).part_count() => {
                b.index_constant(distances, plane)
            }
            _ => b.float(0.0),
        };
        for (output, first_plane) in outputs.into_iter().zip([0, 4]) {
            let values = [0, 1, 2, 3].map(|component| get_distance(first_plane + component));
            b.store(b.global(output), b.construct_vector(&values));
        }
    });
}

pub fn lower_inputs(module: &mut Module, location: u32) {
    let distances = demote_built_in(module, Storage::Input);
    let inputs = declare_varyings(module, Storage::Input, location);
    pass::prepend_to_main(module, |b| {
        let inputs = inputs.map(|input| b.global(input));
        // Testing just off the pixel center resolves ties like the rasterizer's top-left rule.
        let tested = inputs.map(|input| {
            let change = b.add(
                b.op(Op::Dfdx, &[input]),
                b.mul(b.op(Op::Dfdy, &[input]), b.float(0.25)),
            );
            b.add(input, b.mul(change, b.float(1.0 / 1024.0)))
        });
        let is_negative = b.op(Op::Less, &[b.op(Op::Min, &tested), b.float(0.0)]);
        // Demotion keeps the derivatives of the neighboring fragments defined.
        b.if_then(b.op(Op::Any, &[is_negative]), || b.push(Stmt::Demote));
        let Some(distances) = distances.map(|distances| b.global(distances)) else {
            return;
        };
        for plane in 0..b.type_of(distances).part_count() {
            let distance = b.index_constant(inputs[plane as usize / 4], plane % 4);
            b.store(b.index_constant(distances, plane), distance);
        }
    });
}
