//! Lowers 64-bit varyings to 32-bit words in the same locations. NVIDIA's Vulkan driver loses parts
//! of 64-bit vectors, and GL lets transform feedback capture a double at any multiple of 4 bytes,
//! where Vulkan requires a multiple of 8.

use vitriol_ir::{Global, Interpolation, Module, Qualifiers, Scalar, Storage, Type};

use super::scalarize::{SplitVarying, distribute_xfb_offsets, emit_split_copies};
use super::{demote_to_private, get_per_vertex_type, iter_varyings, replace_per_vertex_type};
use crate::leaf::count_words;

/// Returns the component indices of a scalar or vector, grouped by location.
fn group_components_by_location(column: &Type) -> impl Iterator<Item = &'static [u8]> + use<> {
    [0, 1, 2, 3][..column.row_count().into()].chunks(if column.contains_64_bit() { 2 } else { 4 })
}

/// Returns the number of 32-bit words in each location of `ty`.
fn count_words_per_location(ty: &Type) -> Vec<u8> {
    match ty {
        Type::Scalar(_) | Type::Vector(..) => group_components_by_location(ty)
            .map(|part| part.len() as u8 * count_words(ty) as u8 / ty.row_count())
            .collect(),
        _ => (0..ty.part_count())
            .flat_map(|part| count_words_per_location(&ty.part_type(part)))
            .collect(),
    }
}

/// Replaces each 64-bit input or output that has a location with a private copy and one `uint`
/// varying per location.
pub fn lower_64_bit_varyings(module: &mut Module, storage: Storage) {
    let stage = module.stage;
    let candidates =
        iter_varyings(module, storage).filter(|(_, global)| global.ty.contains_64_bit());
    let candidates: Vec<_> = candidates
        .filter_map(|(id, global)| Some((id, global.clone(), global.qualifiers.location?)))
        .collect();
    let mut splits = Vec::new();
    for (id, original, first) in candidates {
        demote_to_private(&mut module.globals[id]);
        let add = |(count, location)| {
            let interpolation = Some(Interpolation::Flat);
            let qualifiers = Qualifiers {
                location: Some(location),
                interpolation,
                handle: None,
                ..original.qualifiers.clone()
            };
            let ty = replace_per_vertex_type(&original, stage, Type::vector(Scalar::Uint, count));
            module.globals.push(
                Global::new(format!("{}.{location}", original.name), ty, storage)
                    .with_qualifiers(qualifiers),
            )
        };
        let pieces: Vec<_> = count_words_per_location(get_per_vertex_type(&original, stage))
            .into_iter()
            .zip(first..)
            .map(add)
            .collect();
        distribute_xfb_offsets(module, &original, &pieces);
        splits.push(SplitVarying::new(id, &original, stage, pieces));
    }
    emit_split_copies(module, storage, &splits, |b, column| {
        group_components_by_location(&b.type_of(column))
            .map(|part| b.swizzle(column, part))
            .collect()
    });
}
