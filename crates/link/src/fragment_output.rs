//! Assigns fragment color outputs (OpenGL 4.6 section 15.2.3).

use std::cmp::Reverse;

use vitriol_ir::{BuiltIn, Global, GlobalId, Module, Scalar, Storage, pass};

use crate::access::{ConstantIndices, ReferencedGlobals};
use crate::error::Result;
use crate::options::find_binding;
use crate::varying::{LocationMap, demote_to_private};
use crate::{FragmentOutput, Options};

fn is_color_output(global: &Global) -> bool {
    global.storage == Storage::Output && global.qualifiers.built_in.is_none_or(BuiltIn::is_legacy)
}

/// Assigns a location and index to each active output, and demotes inactive outputs.
pub fn assign_fragment_outputs(
    module: &mut Module,
    options: &Options,
) -> Result<Vec<FragmentOutput>> {
    let limits = &options.limits;
    let referenced = ReferencedGlobals::new(module);
    let mut location_maps = [
        LocationMap::new(limits.draw_buffers),
        LocationMap::new(limits.dual_source_draw_buffers),
    ];
    let mut unassigned = Vec::new();
    for (id, global) in module
        .globals
        .iter_mut_with_handles()
        .filter(|(_, global)| is_color_output(global))
    {
        let qualifiers = &global.qualifiers;
        let location_and_index = match qualifiers.built_in {
            Some(_) if !referenced.contains(id) => None,
            Some(BuiltIn::SecondaryFragColor | BuiltIn::SecondaryFragData) => Some((0, 1)),
            Some(_) => Some((0, 0)),
            None if qualifiers.location.is_some() => {
                qualifiers.location.zip(qualifiers.index.or(Some(0)))
            }
            None => find_binding(&options.bindings.fragment_outputs, &global.name)
                .filter(|_| referenced.contains(id)),
        };
        if let Some((location, index)) = location_and_index {
            global.qualifiers.location = Some(location);
            global.qualifiers.index = (index > 0).then_some(1);
            if global.qualifiers.built_in.is_none() {
                location_maps[usize::from(index > 0)].reserve(global, &global.ty, location)?;
            }
        } else if referenced.contains(id) {
            unassigned.push((Reverse(global.ty.location_count()), id));
        }
        if !referenced.contains(id) {
            demote_to_private(global);
        }
    }
    unassigned.sort();
    for (_, id) in unassigned {
        let global = &mut module.globals[id];
        global.qualifiers.location = location_maps[0].allocate_whole_locations(global);
        ensure!(
            global.qualifiers.location.is_some(),
            "no locations are free for output `{}` (GL_MAX_DRAW_BUFFERS is {})",
            global.name,
            limits.draw_buffers
        );
    }

    let mut outputs = Vec::new();
    for id in module.globals.handles() {
        if is_color_output(&module.globals[id]) {
            outputs.extend(collect_written_locations(module, id));
        }
    }
    outputs.sort_by_key(|output| (output.location, output.index));
    outputs.dedup_by_key(|output| (output.location, output.index));
    let is_in_dual_source_range = outputs
        .iter()
        .all(|output| output.location < limits.dual_source_draw_buffers);
    ensure!(
        is_in_dual_source_range || outputs.iter().all(|output| output.index == 0),
        "too many outputs for dual-source blending: locations must be less than {}",
        limits.dual_source_draw_buffers
    );
    Ok(outputs)
}

/// Returns the locations that output `id` writes, and truncates `gl_FragData` after its last used
/// element.
fn collect_written_locations(module: &mut Module, id: GlobalId) -> Vec<FragmentOutput> {
    let global = &module.globals[id];
    let is_frag_data = global.qualifiers.built_in.is_some() && global.ty.is_array();
    let used_elements = is_frag_data
        .then(|| ConstantIndices::new(module).get(id).map(<[u32]>::to_vec))
        .flatten();
    let first = global.qualifiers.location.unwrap_or(0);
    let index = global.qualifiers.index.unwrap_or(0);
    let scalar = global.ty.without_arrays().scalar().unwrap_or(Scalar::Float);
    let elements = used_elements
        .clone()
        .unwrap_or_else(|| (0..global.ty.location_count()).collect());
    if let Some(&last) = used_elements.iter().flatten().max() {
        module.globals[id].ty = vitriol_ir::Type::array(global.ty.part_type(0), last + 1);
        pass::refresh_types(module);
    }
    elements
        .into_iter()
        .map(|element| FragmentOutput {
            location: first + element,
            index,
            scalar,
        })
        .collect()
}
