//! Splits input and output blocks into plain variables, and reflects the interface as declared.

use foldhash::HashMap;
use vitriol_ir::{
    Builder, Expr, Global, GlobalId, Module, Qualifiers, Sampling, Stage, Stmt, Storage, Type, pass,
};

use super::{demote_to_private, get_per_vertex_type};
use crate::access::{AccessStep, ReferencedGlobals, rewrite_accesses};
use crate::declaration::get_external_name;
use crate::leaf::Leaf;
use crate::{ValueType, Variable};

/// An input or output as declared, and the globals that represent it after blocks are split.
pub struct InterfaceVariable {
    pub global: Global,
    /// The variable itself or, for a block, one global per member, wrapped in the block's array
    /// dimensions.
    pub parts: Vec<GlobalId>,
}

impl InterfaceVariable {
    /// Returns the prefix of the member names: the block name, or nothing if there is no instance
    /// name.
    pub fn member_prefix(&self) -> &str {
        if self.global.name.is_empty() {
            ""
        } else {
            get_external_name(&self.global)
        }
    }
}

/// Returns the location of each member in the first array element of `block`.
pub fn get_member_locations(block: &Global) -> Vec<Option<u32>> {
    let mut next = block.qualifiers.location;
    let locate = |member: &vitriol_ir::Member| {
        let location = member.qualifiers.location.or(next);
        next = location.map(|location| location.saturating_add(member.ty.location_count()));
        location
    };
    block
        .ty
        .without_arrays()
        .members()
        .iter()
        .map(locate)
        .collect()
}

fn create_member_globals(block: &Global, stage: Stage) -> Vec<Global> {
    let locations = get_member_locations(block);
    let first = locations.iter().flatten().min().copied().unwrap_or(0);
    let elements = get_per_vertex_type(block, stage).flat_length();
    let outer = &block.qualifiers;
    let global = |(member, location): (&vitriol_ir::Member, Option<u32>)| {
        let inner = &member.qualifiers;
        let qualifiers = Qualifiers {
            // A block array keeps its location range, but the elements of each member become
            // contiguous in it.
            location: location
                .map(|location| first.saturating_add((location - first).saturating_mul(elements))),
            patch: inner.patch || outer.patch,
            invariant: inner.invariant || outer.invariant,
            interpolation: inner.interpolation.or(outer.interpolation),
            sampling: if inner.sampling == Sampling::Center {
                outer.sampling
            } else {
                inner.sampling
            },
            stream: inner.stream.or(outer.stream),
            ..inner.clone()
        };
        let name = format!("{}.{}", get_external_name(block), member.name);
        Global::new(
            name,
            block.ty.with_innermost(member.ty.clone()),
            block.storage,
        )
        .with_qualifiers(qualifiers)
    };
    block
        .ty
        .without_arrays()
        .members()
        .iter()
        .zip(locations)
        .map(global)
        .collect()
}

/// Expands a store of a whole block, which SPIR-V allows, into one store per member.
fn copy_by_members(b: &Builder, place: Expr, value: Expr) {
    let ty = b.type_of(place);
    if ty.is_block() || b.type_of(value).is_block() {
        (0..ty.part_count()).for_each(|part| {
            copy_by_members(
                b,
                b.index_constant(place, part),
                b.index_constant(value, part),
            )
        });
    } else {
        b.store(place, value);
    }
}

/// Splits every input and output block into its members. Returns the original declarations of all
/// inputs and outputs.
pub fn split_blocks(module: &mut Module) -> Vec<InterfaceVariable> {
    let mut declared = Vec::new();
    let mut blocks = HashMap::default();
    for id in module.globals.handles() {
        if !matches!(module.globals[id].storage, Storage::Input | Storage::Output) {
            continue;
        }
        let global = module.globals[id].clone();
        let mut parts = vec![id];
        if global.ty.is_block() {
            parts = create_member_globals(&global, module.stage)
                .into_iter()
                .map(|part| module.globals.push(part))
                .collect();
            blocks.insert(id, parts.clone());
            demote_to_private(&mut module.globals[id]);
        }
        declared.push(InterfaceVariable { global, parts });
    }
    if !blocks.is_empty() {
        pass::rewrite_statements(module, |b, stmt| match stmt {
            Stmt::Store { place, value } => copy_by_members(b, place, value),
            _ => b.push(stmt),
        });
        rewrite_accesses(module, |b, access, _| {
            let AccessStep::Member(member) = *access.steps.last()? else {
                return None;
            };
            Some(access.apply_indices(b, blocks.get(&access.global)?[member as usize]))
        });
    }
    declared
}

/// Returns the resource list of a program's inputs or outputs. Attribute and color output locations
/// must already be assigned.
pub fn reflect_interface(
    module: &Module,
    declared: &[InterfaceVariable],
    storage: Storage,
) -> Vec<Variable> {
    let stage = module.stage;
    let referenced = ReferencedGlobals::new(module);
    let is_attribute = (stage, storage) == (Stage::Vertex, Storage::Input);
    let is_api_interface = is_attribute || (stage, storage) == (Stage::Fragment, Storage::Output);
    // A vertex attribute occupies one location per column, even for `dvec3` and `dvec4`.
    let locations = |ty: &Type| {
        if is_attribute {
            crate::attribute::count_attribute_slots(ty)
        } else {
            ty.location_count()
        }
    };

    let mut variables = Vec::new();
    for declared in declared
        .iter()
        .filter(|declared| declared.global.storage == storage)
    {
        let global = &declared.global;
        let roots: Vec<_> = if global.ty.is_block() {
            let block = Leaf::root(
                declared.member_prefix(),
                global.ty.without_arrays(),
                &global.qualifiers,
            );
            block
                .child_members()
                .zip(get_member_locations(global))
                .collect()
        } else {
            let assigned = module.globals[declared.parts[0]]
                .qualifiers
                .location
                .filter(|_| is_api_interface);
            vec![(
                Leaf::root(&*global.name, &global.ty, &global.qualifiers),
                assigned.or(global.qualifiers.location),
            )]
        };
        for ((root, first), &part) in roots.into_iter().zip(&declared.parts) {
            let qualifiers = root.qualifiers;
            // Declared varyings are always active, because another program may use them.
            if !referenced.contains(part) && (is_api_interface || qualifiers.built_in.is_some()) {
                continue;
            }
            let per_vertex = !global.ty.is_block() && global.is_per_vertex(stage);
            let root = if per_vertex {
                root.element(0).unwrap_or(root)
            } else {
                root
            };
            let mut location = first.filter(|_| qualifiers.built_in.is_none());
            for leaf in root.collect_leaves() {
                let is_vertex_array = per_vertex && leaf.path.is_empty();
                variables.push(Variable {
                    name: leaf.resource_name(),
                    ty: ValueType::from_leaf(&leaf),
                    array_size: leaf.array_size(),
                    location,
                    location_stride: if is_vertex_array {
                        0
                    } else {
                        locations(leaf.ty.without_arrays())
                    },
                    component: qualifiers.component.unwrap_or(0),
                    index: module.globals[part].qualifiers.index.unwrap_or(0),
                    patch: qualifiers.patch || global.qualifiers.patch,
                    stage,
                });
                location = location.map(|location| location.saturating_add(locations(leaf.ty)));
            }
        }
    }
    variables
}
