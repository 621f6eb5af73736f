//! Assigns storage, locations, parameters, and sampler and image slots to default-block uniforms.

use foldhash::HashMap;
use smallvec::SmallVec;
use vitriol_ir::{Global, GlobalId, Literal, Member, Module, Stage, Storage, Type, pass};

use super::RangeAllocator;
use super::state::is_built_in_state;
use super::table::Variable;
use crate::access::{AccessStep, ConstantIndices, ReferencedGlobals, rewrite_accesses};
use crate::error::{Result, check_limit};
use crate::leaf::{Leaf, count_words};
use crate::{
    HandleSlot, Limits, Location, OpaqueSlot, Options, Parameter, Reflection, StageReflection,
    Uniform, UniformStorage, ValueType,
};

/// An active variable, with the index of its first uniform.
struct ActiveVariable<'a> {
    variable: &'a Variable,
    first: u32,
    leaves: Vec<Leaf<'a>>,
}

/// The active default-block variables of a program.
pub struct DefaultUniforms<'a>(Vec<ActiveVariable<'a>>);

/// Returns the number of uniform locations for `ty`: one per element of each leaf.
fn count_locations(ty: &Type) -> u32 {
    ty.sum_leaves(&|_| 1)
}

fn push_words(storage: &mut Vec<u32>, literal: Literal) {
    let bits = literal.to_bits();
    storage
        .extend(&[bits as u32, (bits >> 32) as u32][..literal.scalar().byte_size() as usize / 4]);
}

fn check_component_counts(variables: &[&Variable], limits: &Limits) -> Result {
    for stage in Stage::ALL {
        let used = variables
            .iter()
            .filter(|variable| variable.stage_globals[stage as usize].is_some());
        let components = used.fold(0, |sum, variable| {
            count_words(&variable.global.ty).saturating_add(sum)
        });
        check_limit(
            limits.uniform_components,
            components,
            format_args!("uniform components in the {} stage", stage.name()),
        )?;
    }
    Ok(())
}

/// Truncates each GLSL uniform array after its last active element, unless it has an explicit
/// location, binding or initializer.
pub fn trim_arrays(
    variables: &mut [Variable],
    modules: &mut [Module],
    indices: &[ConstantIndices],
) {
    let mut trimmed = false;
    for Variable {
        global,
        stage_globals,
    } in variables
    {
        let qualifiers = &global.qualifiers;
        let ty = &global.ty;
        let has_fixed_size = qualifiers.location.or(qualifiers.binding).is_some()
            || global.initializer.is_some()
            || !global.state.is_empty();
        if has_fixed_size
            || !ty.is_array()
            || ty.is_block()
            || *ty.without_arrays() == Type::AtomicUint
            || global.name.is_empty()
        {
            continue;
        }
        let mut used = modules.iter().zip(indices).filter_map(|(module, indices)| {
            Some(indices.get(stage_globals[module.stage as usize]?))
        });
        let last = used.try_fold(0, |last, indices| {
            Some(indices?.iter().fold(last, |last, index| last.max(*index)))
        });
        let Some(length) = last
            .map(|last| last.saturating_add(1))
            .filter(|length| *length < ty.part_count())
        else {
            continue;
        };
        if stage_globals.iter().any(Option::is_some) {
            global.ty = Type::array(ty.part_type(0), length);
            for module in modules.iter_mut() {
                stage_globals[module.stage as usize]
                    .into_iter()
                    .for_each(|id| module.globals[id].ty = global.ty.clone());
            }
            trimmed = true;
        }
    }
    if trimmed {
        modules.iter_mut().for_each(pass::refresh_types);
    }
}

/// Reflects the active default-block uniforms, and assigns their locations and initial values.
pub fn reflect_uniforms<'a>(
    variables: &'a [Variable],
    options: &Options,
    reflection: &mut Reflection,
) -> Result<DefaultUniforms<'a>> {
    let is_in_default_block = |variable: &&Variable| {
        let ty = &variable.global.ty;
        variable.global.storage == Storage::Uniform
            && !ty.is_block()
            && *ty.without_arrays() != Type::AtomicUint
    };
    let (state, variables): (Vec<_>, Vec<_>) = variables
        .iter()
        .filter(is_in_default_block)
        .partition(|variable| is_built_in_state(&variable.global));
    check_component_counts(&variables, &options.limits)?;

    let mut allocator = RangeAllocator::new(options.limits.uniform_locations);
    let mut locations = Vec::new();
    let mut set_location = |location: u32, value| {
        locations.resize(locations.len().max(location as usize + 1), Location::Unused);
        locations[location as usize] = value;
    };
    for Variable { global, .. } in &variables {
        let Some(first) = global.qualifiers.location else {
            continue;
        };
        let count = count_locations(&global.ty);
        let is_free = allocator.reserve(first, count);
        ensure!(
            is_free,
            "uniform `{}` overlaps another uniform, or location {first} + {count} exceeds the limit of {}",
            global.name,
            options.limits.uniform_locations
        );
        (first..first + count).for_each(|location| set_location(location, Location::Inactive));
    }

    let mut entries = Vec::new();
    // Applications query initializer values even of unreferenced uniforms.
    for variable in variables
        .into_iter()
        .filter(|variable| variable.is_active() || variable.global.initializer.is_some())
    {
        let global = &variable.global;
        let mut location = global.qualifiers.location;
        // A SPIR-V uniform can be addressed only through its explicit location.
        if location.is_none() && !options.spirv {
            location = allocator.allocate(count_locations(&global.ty));
            ensure!(
                location.is_some(),
                "not enough consecutive locations are free for uniform `{}`",
                global.name
            );
        }
        check_limit(
            options.limits.uniform_locations,
            count_locations(&global.ty),
            format_args!("values in `{}`", global.name),
        )?;
        let leaves = Leaf::root(&*global.name, &global.ty, &global.qualifiers).collect_leaves();
        let first = reflection.uniforms.len() as u32;
        let mut initial_values = global
            .initializer
            .iter()
            .flat_map(|constant| constant.flatten());
        let mut units = global
            .qualifiers
            .binding
            .into_iter()
            .flat_map(|binding| binding..u32::MAX);
        for (leaf, index) in leaves.iter().zip(first..) {
            let ty = ValueType::from_leaf(leaf);
            let elements = leaf.ty.flat_length();
            let start = reflection.storage.len();
            if leaf.qualifiers.handle.is_some() && global.qualifiers.bindless {
                reflection.bindless_uniforms.push(index);
            }
            if leaf.ty.contains_opaque() || leaf.qualifiers.handle.is_some() {
                reflection
                    .storage
                    .extend(units.by_ref().take(elements as usize));
                let limit = if matches!(ty, ValueType::Image(_)) {
                    options.limits.image_units
                } else {
                    options.limits.texture_units
                };
                ensure!(
                    reflection.storage[start..].iter().all(|unit| *unit < limit),
                    "the binding of `{}` must be less than the unit count {limit}",
                    leaf.name
                );
            } else {
                let values = initial_values
                    .by_ref()
                    .take(leaf.ty.component_count() as usize);
                values.for_each(|literal| push_words(&mut reflection.storage, literal));
            }
            reflection
                .storage
                .resize(start + (elements * ty.word_count()) as usize, 0);
            let storage = UniformStorage::DefaultBlock {
                location,
                storage: start as u32,
            };
            reflection
                .uniforms
                .push(create_uniform(leaf, variable, storage));
            if let Some(location) = &mut location {
                (0..elements).for_each(|element| {
                    set_location(*location + element, Location::Uniform { index, element })
                });
                *location += elements;
            }
        }
        entries.push(ActiveVariable {
            variable,
            first,
            leaves,
        });
    }
    reflection.locations = locations;

    // Generated shaders reference state by token, and are never queried.
    for variable in state
        .into_iter()
        .filter(|variable| variable.is_active() && variable.global.state.is_empty())
    {
        let global = &variable.global;
        let leaves = Leaf::root(&*global.name, &global.ty, &global.qualifiers).collect_leaves();
        reflection.uniforms.extend(
            leaves
                .iter()
                .map(|leaf| create_uniform(leaf, variable, UniformStorage::BuiltInState)),
        );
    }
    Ok(DefaultUniforms(entries))
}

pub fn create_uniform(leaf: &Leaf, variable: &Variable, storage: UniformStorage) -> Uniform {
    let name = leaf.resource_name();
    let ty = ValueType::from_leaf(leaf);
    Uniform {
        name,
        ty,
        array_size: leaf.array_size(),
        stages: variable.stages(),
        storage,
    }
}

type MemberPath = SmallVec<[u32; 4]>;

/// Returns the type of a global that holds one opaque member of all structures in `ty`: the
/// member's type, wrapped in every array dimension along the path `members`.
fn get_extracted_type(ty: &Type, members: &[u32]) -> Type {
    match members {
        [] => ty.clone(),
        [first, rest @ ..] => ty.with_innermost(get_extracted_type(
            &ty.without_arrays().part_type(*first),
            rest,
        )),
    }
}

/// Moves sampler and image members of structures to separate globals. Returns the original global
/// and member path of each new global.
fn extract_opaque_members(module: &mut Module) -> HashMap<GlobalId, (GlobalId, MemberPath)> {
    let mut extracted = HashMap::<(GlobalId, MemberPath), GlobalId>::default();
    let has_opaque_members = |global: &Global| {
        global.ty.without_arrays().as_struct().is_some() && global.ty.contains_opaque()
    };
    if module.globals.iter().any(has_opaque_members) {
        rewrite_accesses(module, |b, access, expr| {
            if !matches!(access.steps.last()?, AccessStep::Member(_))
                || !b.type_of(expr).without_arrays().is_opaque()
            {
                return None;
            }
            let global = *extracted
                .entry((access.global, access.members().collect()))
                .or_insert_with_key(|(root, path)| {
                    let root = b.module().globals[*root].clone();
                    let mut ty = &root.ty;
                    let mut qualifiers = &root.qualifiers;
                    for &member in path {
                        let member = &ty.without_arrays().members()[member as usize];
                        ty = &member.ty;
                        qualifiers = &member.qualifiers;
                    }
                    let global = Global::new(
                        root.name.clone(),
                        get_extracted_type(&root.ty, path),
                        Storage::Uniform,
                    );
                    b.add_global(global.with_qualifiers(qualifiers.clone()))
                });
            Some(access.apply_indices(b, global))
        });
    }
    extracted
        .into_iter()
        .map(|(origin, global)| (global, origin))
        .collect()
}

impl DefaultUniforms<'_> {
    fn index_by_global(&self, stage: Stage) -> HashMap<GlobalId, &ActiveVariable<'_>> {
        self.0
            .iter()
            .filter_map(|entry| Some((entry.variable.stage_globals[stage as usize]?, entry)))
            .collect()
    }

    pub fn assign_opaque_slots(
        &self,
        module: &mut Module,
        limits: &Limits,
        reflection: &mut Reflection,
    ) -> Result {
        let origins = extract_opaque_members(module);
        let stage = module.stage;
        let referenced = ReferencedGlobals::new(module);
        let entries = self.index_by_global(stage);
        let stage_reflection = &mut reflection.per_stage[stage as usize];
        for (id, global) in module
            .globals
            .iter_mut_with_handles()
            .filter(|(id, _)| referenced.contains(*id))
        {
            let (slots, image) = match global.ty.without_arrays() {
                Type::Sampler(image) => (&mut stage_reflection.samplers, *image),
                Type::Image(image) => (&mut stage_reflection.images, *image),
                _ => continue,
            };
            let (root, path) = origins.get(&id).cloned().unwrap_or((id, MemberPath::new()));
            let Some(entry) = entries.get(&root) else {
                continue;
            };
            global.slot = Some(slots.len() as u32);
            let has_binding = entry.variable.global.qualifiers.binding.is_some();
            for (leaf, uniform) in entry
                .leaves
                .iter()
                .zip(&reflection.uniforms[entry.first as usize..])
            {
                if let (true, UniformStorage::DefaultBlock { storage, .. }) =
                    (leaf.members == path, uniform.storage)
                {
                    slots.extend((storage..storage + uniform.element_count()).map(|storage| {
                        OpaqueSlot {
                            is_fetched: false,
                            storage,
                            image,
                            has_binding,
                        }
                    }));
                }
            }
        }
        check_limit(
            limits.samplers,
            stage_reflection.samplers.len(),
            format_args!("samplers in the {} stage", stage.name()),
        )?;
        check_limit(
            limits.images,
            stage_reflection.images.len(),
            format_args!("images in the {} stage", stage.name()),
        )
    }

    /// Reflects the parameters and handles of `stage`. `members` maps its globals to members of
    /// uniform buffer 0.
    pub fn list_parameters(
        &self,
        stage: Stage,
        members: &[(GlobalId, Member)],
        reflection: &mut Reflection,
    ) {
        let entries = self.index_by_global(stage);
        let StageReflection {
            parameters,
            handles,
            ..
        } = &mut reflection.per_stage[stage as usize];
        for (entry, member) in members
            .iter()
            .filter_map(|(id, member)| Some((entries.get(id)?, member)))
        {
            let laid_out = Leaf::root("", &member.ty, &member.qualifiers).collect_leaves();
            for ((declared, leaf), uniform) in entry.leaves.iter().zip(laid_out).zip(entry.first..)
            {
                let Some((scalar, columns, rows)) = declared.ty.without_arrays().shape() else {
                    continue;
                };
                let start = member.qualifiers.offset.unwrap_or(0) + leaf.offset;
                let array_stride = leaf.array().and_then(|array| array.stride).unwrap_or(0);
                if let (Some(ty), UniformStorage::DefaultBlock { storage, .. }) = (
                    declared.qualifiers.handle,
                    reflection.uniforms[uniform as usize].storage,
                ) {
                    let slot = |element| HandleSlot {
                        storage: storage + element,
                        offset: start + element * array_stride,
                        ty,
                    };
                    handles.extend((0..leaf.ty.flat_length()).map(slot));
                    continue;
                }
                let length = u32::from(rows) * scalar.byte_size() / 4;
                for element in 0..leaf.ty.flat_length() {
                    for column in 0..u32::from(columns) {
                        let offset = start
                            + element * array_stride
                            + column * leaf.qualifiers.matrix_stride.unwrap_or(0);
                        parameters.extend((0..length).step_by(4).map(|word| Parameter {
                            uniform,
                            top_level_uniform: entry.first,
                            components: (length - word).min(4),
                            offset: offset + 4 * word,
                        }));
                    }
                }
            }
        }
    }
}
