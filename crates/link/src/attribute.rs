//! Assigns and lowers vertex attributes (OpenGL 4.6 section 11.1.1).

use std::cmp::Reverse;
use std::collections::BTreeMap;

use vitriol_ir::{BuiltIn, Global, GlobalId, Module, Qualifiers, Scalar, Storage, Type, pass};

use crate::access::{ReferencedGlobals, flatten_to_vectors};
use crate::error::{Result, check_limit};
use crate::options::find_binding;
use crate::uniform::RangeAllocator;
use crate::varying::demote_to_private;
use crate::{Options, VertexInput};

/// The number of vertex input locations that every Vulkan device has. Conventional attributes have higher indices, and
/// are moved to unused locations.
const MIN_INPUT_LOCATIONS: u32 = 16;

/// Returns the number of attribute slots that `ty` occupies: one per column, even for `dvec3` and
/// `dvec4`.
pub fn count_attribute_slots(ty: &Type) -> u32 {
    ty.sum_leaves(&|leaf| leaf.column_count().into())
}

/// Returns the range of 32-bit words that the input `global` reads from each of its attributes.
fn get_word_range(global: &Global) -> std::ops::Range<u32> {
    let first = global.qualifiers.component.unwrap_or(0);
    let ty = global.ty.without_arrays();
    first..first + u32::from(ty.row_count()) * ty.scalar().map_or(4, Scalar::byte_size) / 4
}

fn get_attribute_range(global: &Global) -> std::ops::Range<u32> {
    global.qualifiers.location.map_or(0..0, |location| {
        location..location + count_attribute_slots(&global.ty)
    })
}

fn iter_located_inputs(module: &Module) -> impl Iterator<Item = (GlobalId, &Global)> {
    module.globals.iter_with_handles().filter(|(_, global)| {
        global.storage == Storage::Input && global.qualifiers.location.is_some()
    })
}

/// In GLSL ES 3.00 and later, no two inputs may share a location, even if they are inactive.
fn check_no_aliasing(module: &Module, options: &Options) -> Result {
    let mut allocator = RangeAllocator::new(u32::MAX);
    for global in module
        .globals
        .iter()
        .filter(|global| global.storage == Storage::Input)
    {
        if let Some(location) = global
            .qualifiers
            .location
            .or_else(|| find_binding(&options.bindings.attributes, &global.name))
        {
            let is_free = allocator.reserve(location, count_attribute_slots(&global.ty));
            ensure!(
                is_free,
                "input `{}` at location {location} overlaps another input",
                global.name
            );
        }
    }
    Ok(())
}

/// Assigns a location to each active input, and demotes inactive inputs. Inputs may alias
/// regardless of their types.
pub fn assign_attributes(module: &mut Module, options: &Options) -> Result {
    let limit = options.limits.vertex_attributes;
    let referenced = ReferencedGlobals::new(module);
    if module.info.es && module.info.version >= 300 {
        check_no_aliasing(module, options)?;
    }
    let mut allocator = RangeAllocator::new(limit);
    let mut unassigned = Vec::new();
    let mut extra_slot_count = 0u32;
    for (id, global) in module
        .globals
        .iter_mut_with_handles()
        .filter(|(_, global)| global.storage == Storage::Input)
    {
        let name = global.name.clone();
        let count = count_attribute_slots(&global.ty);
        let is_active = referenced.contains(id);
        match global.qualifiers.built_in {
            _ if !is_active => demote_to_private(global),
            Some(BuiltIn::Attribute(attribute)) => {
                global.qualifiers.location = Some(attribute.location());
                allocator.reserve(attribute.location(), 1);
            }
            Some(_) => {}
            None => {
                let location = global
                    .qualifiers
                    .location
                    .or_else(|| find_binding(&options.bindings.attributes, &name));
                global.qualifiers.location = location;
                let is_valid_type = global.ty.without_arrays().shape().is_some()
                    && global.qualifiers.component.is_none_or(|first| first < 4);
                ensure!(
                    is_valid_type && count > 0,
                    "input `{name}` has an invalid type ({}) or component for a vertex attribute",
                    global.ty
                );
                extra_slot_count =
                    extra_slot_count.saturating_add(global.ty.location_count() - count);
                let Some(location) = location else {
                    unassigned.push((Reverse(count), id));
                    continue;
                };
                ensure!(
                    location.saturating_add(count) <= limit,
                    "input `{name}`: location {location} + {count} slots exceeds GL_MAX_VERTEX_ATTRIBS ({limit})"
                );
                for attribute in get_attribute_range(global) {
                    allocator.reserve(attribute, 1);
                }
            }
        }
    }
    unassigned.sort();
    for (Reverse(count), id) in unassigned {
        let global = &mut module.globals[id];
        global.qualifiers.location = allocator.allocate(count);
        ensure!(
            global.qualifiers.location.is_some(),
            "no {count} consecutive attribute locations are free for input `{}`",
            global.name
        );
    }
    // A `dvec3` or `dvec4` occupies one location, but counts twice against the limit.
    check_limit(
        limit,
        extra_slot_count.saturating_add(limit - allocator.free_count()),
        format_args!("vertex attributes"),
    )
}

/// Returns the vertex inputs that the stage fetches. Inputs that Vulkan cannot fetch directly
/// (64-bit or aliased inputs) become private copies of four-component 32-bit inputs.
pub fn lower_attributes(module: &mut Module) -> Vec<VertexInput> {
    let mut fetches = BTreeMap::<(u32, u32), VertexInput>::new();
    let mut reader_counts = BTreeMap::<u32, u32>::new();
    for (_, global) in iter_located_inputs(module) {
        let scalar = global.ty.without_arrays().scalar().unwrap_or(Scalar::Float);
        let words = get_word_range(global);
        for attribute in get_attribute_range(global) {
            *reader_counts.entry(attribute).or_default() += 1;
            for half in 0..words.end.div_ceil(4) {
                let empty = VertexInput {
                    location: attribute,
                    attribute,
                    offset: 16 * half,
                    scalar,
                    components: 0,
                };
                let fetch = fetches.entry((attribute, half)).or_insert(empty);
                fetch.components = fetch.components.max((words.end - 4 * half).min(4));
            }
        }
    }
    let unused_locations = (0..).filter(|location| {
        *location >= MIN_INPUT_LOCATIONS || !reader_counts.contains_key(location)
    });
    fetches
        .values_mut()
        .filter(|fetch| fetch.offset > 0 || fetch.attribute >= MIN_INPUT_LOCATIONS)
        .zip(unused_locations)
        .for_each(|(fetch, location)| fetch.location = location);

    let needs_lowering = |global: &Global| {
        global.ty.contains_64_bit()
            || get_attribute_range(global).any(|attribute| reader_counts[&attribute] > 1)
    };
    let lowered_inputs: Vec<_> = iter_located_inputs(module)
        .filter(|input| needs_lowering(input.1))
        .map(|(id, global)| (id, global.clone()))
        .collect();
    let mut raw_inputs = BTreeMap::new();
    for (id, global) in &lowered_inputs {
        demote_to_private(&mut module.globals[*id]);
        for (key, fetch) in fetches
            .iter()
            .filter(|(key, _)| get_attribute_range(global).contains(&key.0))
        {
            let ty = Type::Vector(
                if fetch.scalar.is_64_bit() {
                    Scalar::Uint
                } else {
                    fetch.scalar
                },
                4,
            );
            let qualifiers = Qualifiers {
                location: Some(fetch.location),
                ..Qualifiers::default()
            };
            raw_inputs.entry(*key).or_insert_with(|| {
                module
                    .globals
                    .push(Global::new("", ty, Storage::Input).with_qualifiers(qualifiers))
            });
        }
    }
    if !lowered_inputs.is_empty() {
        pass::prepend_to_main(module, |b| {
            for (id, global) in &lowered_inputs {
                for (column, attribute) in flatten_to_vectors(b, b.global(*id))
                    .into_iter()
                    .zip(get_attribute_range(global))
                {
                    let scalar = b.type_of(column).scalar().unwrap_or(Scalar::Float);
                    let size = scalar.byte_size() / 4;
                    let component = |word: u32| {
                        let words = [0, 1].map(|next| (word % 4 + next) as u8);
                        b.bitcast(
                            b.swizzle(
                                b.global(raw_inputs[&(attribute, word / 4)]),
                                &words[..size as usize],
                            ),
                            scalar,
                        )
                    };
                    let components: Vec<_> = get_word_range(global)
                        .step_by(size as usize)
                        .map(component)
                        .collect();
                    b.store(column, b.construct_vector(&components));
                }
            }
        });
    }
    for global in module.globals.iter_mut() {
        let qualifiers = &mut global.qualifiers;
        if let (Storage::Input, Some(BuiltIn::Attribute(attribute))) =
            (global.storage, qualifiers.built_in)
        {
            let fetch = fetches.get(&(attribute.location(), 0));
            qualifiers.location = fetch.map(|fetch| fetch.location);
        }
    }
    let mut fetches: Vec<_> = fetches.into_values().collect();
    fetches.sort_by_key(|fetch| fetch.location);
    fetches
}
