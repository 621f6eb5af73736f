//! Validates and merges the declarations of one variable in several shaders.

use std::sync::Arc;

use vitriol_ir::{
    Global, Interpolation, Member, Name, Packing, Qualifiers, Storage, StructType, Type,
};

use crate::error::Result;

/// Returns the name that identifies `global` across shaders. For a block, this is the block name,
/// not the instance name.
pub fn get_external_name(global: &Global) -> &Name {
    global
        .ty
        .without_arrays()
        .as_struct()
        .filter(|block| block.is_block)
        .map_or(&global.name, |block| &block.name)
}

/// The optional parts of a type comparison. Member names and member types must always match.
#[derive(Clone, Copy)]
pub struct TypeComparison {
    pub struct_names: bool,
    pub precision: bool,
}

impl TypeComparison {
    pub const WITH_STRUCT_NAMES: Self = Self {
        struct_names: true,
        precision: false,
    };

    pub fn types_match(self, a: &Type, b: &Type) -> bool {
        match (a, b) {
            (Type::Array(a), Type::Array(b)) => {
                a.length == b.length && self.types_match(&a.element, &b.element)
            }
            (Type::Struct(a), Type::Struct(b)) => {
                (!self.struct_names || a.name == b.name)
                    && a.members.len() == b.members.len()
                    && a.members
                        .iter()
                        .zip(&b.members)
                        .all(|(a, b)| self.members_match(a, b))
            }
            _ => a == b,
        }
    }

    fn members_match(self, a: &Member, b: &Member) -> bool {
        a.name == b.name
            && self.precisions_match(&a.qualifiers, &b.qualifiers)
            && self.types_match(&a.ty, &b.ty)
    }

    pub fn precisions_match(self, a: &Qualifiers, b: &Qualifiers) -> bool {
        !self.precision || a.precision == b.precision
    }
}

pub fn get_interpolation(qualifiers: &Qualifiers) -> Interpolation {
    qualifiers.interpolation.unwrap_or(Interpolation::Smooth)
}

/// Sets `merged` to `other` if only `other` has a value. Returns false if both have values and they
/// differ.
pub fn merge_optional<T: Clone + PartialEq>(merged: &mut Option<T>, other: &Option<T>) -> bool {
    let Some(other) = other else { return true };
    merged.get_or_insert_with(|| other.clone()) == other
}

/// A type with the highest constant index on its outermost dimension.
type IndexedType<'a> = (&'a Type, Option<u32>);

/// Returns the merged length of two outermost array dimensions, either or both of which may be
/// implicitly sized.
fn merge_array_lengths(
    name: &str,
    (a, a_max): IndexedType,
    (b, b_max): IndexedType,
) -> Result<Option<u32>> {
    let mut length = a.length();
    ensure!(
        merge_optional(&mut length, &b.length()),
        "`{name}` is declared as both {a} and {b}"
    );
    if let (Some(length), Some(index)) = (length, a_max.max(b_max)) {
        ensure!(
            index < length,
            "`{name}` has {length} elements, but is indexed with {index}"
        );
    }
    Ok(length)
}

/// Merges two types whose outermost dimensions may be implicitly sized. `merge_element` merges the
/// element types.
fn merge_types(
    name: &str,
    a: IndexedType,
    b: IndexedType,
    merge_element: impl FnOnce(&Type, &Type) -> Result<Type>,
) -> Result<Type> {
    match (a.0.as_array(), b.0.as_array()) {
        (Some(first), Some(second)) => Ok(Type::array(
            merge_element(&first.element, &second.element)?,
            merge_array_lengths(name, a, b)?,
        )),
        _ => merge_element(a.0, b.0),
    }
}

fn require_same_type(name: &str, comparison: TypeComparison, a: &Type, b: &Type) -> Result<Type> {
    ensure!(
        comparison.types_match(a, b),
        "`{name}` is declared with different types, {a} and {b}"
    );
    Ok(a.clone())
}

/// Returns the name of the first qualifier that must match between two declarations, but differs.
fn find_qualifier_mismatch(a: &Qualifiers, b: &Qualifiers) -> Option<&'static str> {
    let checks = [
        (
            get_interpolation(a) == get_interpolation(b) && a.sampling == b.sampling,
            "interpolation",
        ),
        (a.patch == b.patch, "patch"),
        (a.format == b.format, "format"),
        (a.memory == b.memory, "memory"),
        (a.stream.unwrap_or(0) == b.stream.unwrap_or(0), "stream"),
    ];
    checks
        .into_iter()
        .find(|check| !check.0)
        .map(|check| check.1)
}

pub fn get_member_max_index(global: &Global, member: usize) -> Option<u32> {
    global.member_max_index.get(member).copied().flatten()
}

/// Merges two declarations of a block. In ESSL (`comparison.precision`), the matrix layout must
/// match even for members that contain no matrix.
fn merge_blocks(
    name: &str,
    merged: &Global,
    other: &Global,
    comparison: TypeComparison,
) -> Result<Type> {
    let first = merged.ty.without_arrays().members();
    let second = other.ty.without_arrays().members();
    ensure!(
        first.len() == second.len(),
        "the declarations of block `{name}` have {} and {} members",
        first.len(),
        second.len()
    );
    let mut members = Vec::with_capacity(first.len());
    for (index, (a, b)) in first.iter().zip(second).enumerate() {
        ensure!(
            a.name == b.name,
            "block `{name}` has `{}` in one declaration and `{}` in another",
            a.name,
            b.name
        );
        let name = format!("{name}.{}", a.name);
        let merged_qualifiers = &a.qualifiers;
        let other_qualifiers = &b.qualifiers;
        if let Some(qualifier) = find_qualifier_mismatch(merged_qualifiers, other_qualifiers) {
            fail!("`{name}` is declared with different {qualifier} qualifiers");
        }
        let layout = |qualifiers: &Qualifiers| {
            let row_major = qualifiers.row_major == Some(true)
                && (comparison.precision || a.ty.contains(&Type::is_matrix));
            (
                row_major,
                qualifiers.offset,
                qualifiers.align,
                qualifiers.location,
                qualifiers.component,
            )
        };
        ensure!(
            layout(merged_qualifiers) == layout(other_qualifiers),
            "`{name}` is declared with different layouts"
        );
        let mut qualifiers = merged_qualifiers.clone();
        ensure!(
            merge_optional(&mut qualifiers.xfb_offset, &other_qualifiers.xfb_offset),
            "`{name}` is declared with different xfb_offsets"
        );
        let is_last_buffer_member = other.storage == Storage::Buffer && index + 1 == first.len();
        ensure!(
            !is_last_buffer_member || a.ty.length() == b.ty.length(),
            "`{name}` is declared as both {} and {}",
            a.ty,
            b.ty
        );
        let a_max = get_member_max_index(merged, index);
        let b_max = get_member_max_index(other, index);
        let ty = merge_types(&name, (&a.ty, a_max), (&b.ty, b_max), |a, b| {
            require_same_type(&name, TypeComparison::WITH_STRUCT_NAMES, a, b)
        })?;
        members.push(Member {
            name: a.name.clone(),
            ty,
            qualifiers,
        });
    }
    Ok(Type::Struct(Arc::new(StructType {
        name: name.into(),
        members,
        is_block: true,
    })))
}

/// Merges `other`, a further declaration of the same variable or block, into `merged`.
pub fn merge_declaration(
    merged: &mut Global,
    other: &Global,
    comparison: TypeComparison,
) -> Result {
    let name = &get_external_name(other).clone();
    let a = (&merged.ty, merged.max_index);
    let b = (&other.ty, other.max_index);
    merged.ty = if other.ty.is_block() {
        let is_buffer = matches!(other.storage, Storage::Uniform | Storage::Buffer);
        let same_instance = merged.name == other.name
            || is_buffer && merged.name.is_empty() == other.name.is_empty();
        ensure!(
            same_instance,
            "block `{name}` is declared with different instance names, `{}` and `{}`",
            merged.name,
            other.name
        );
        let packing = |global: &Global| global.qualifiers.packing.unwrap_or(Packing::Shared);
        ensure!(
            packing(merged) == packing(other),
            "block `{name}` is declared with different layouts"
        );
        let block = merge_blocks(name, merged, other, comparison)?;
        merge_types(name, a, b, |a, b| {
            require_same_type(
                name,
                comparison,
                &a.with_innermost(block.clone()),
                &b.with_innermost(block.clone()),
            )
        })?
    } else {
        ensure!(
            comparison.precisions_match(&merged.qualifiers, &other.qualifiers),
            "`{name}` has different precisions"
        );
        merge_types(name, a, b, |a, b| require_same_type(name, comparison, a, b))?
    };

    let merged_qualifiers = &mut merged.qualifiers;
    let other_qualifiers = &other.qualifiers;
    if other_qualifiers.built_in.is_some() && !(merged.redeclared && other.redeclared) {
        if other.redeclared {
            merged_qualifiers.interpolation = other_qualifiers.interpolation;
            merged_qualifiers.sampling = other_qualifiers.sampling;
        }
    } else if let Some(qualifier) = find_qualifier_mismatch(merged_qualifiers, other_qualifiers) {
        fail!("`{name}` is declared with different {qualifier} qualifiers");
    }
    ensure!(
        merged_qualifiers.invariant == other_qualifiers.invariant
            || other_qualifiers.built_in.is_some(),
        "`{name}` is declared invariant in only some shaders"
    );
    merged_qualifiers.invariant |= other_qualifiers.invariant;
    merged_qualifiers.precise |= other_qualifiers.precise;
    ensure!(
        merged_qualifiers.bindless == other_qualifiers.bindless,
        "`{name}` is declared both bindless and bound"
    );
    let layouts = [
        (
            merge_optional(&mut merged_qualifiers.location, &other_qualifiers.location),
            "locations",
        ),
        (
            merge_optional(
                &mut merged_qualifiers.component,
                &other_qualifiers.component,
            ),
            "components",
        ),
        (
            merge_optional(&mut merged_qualifiers.index, &other_qualifiers.index),
            "indices",
        ),
        (
            merge_optional(&mut merged_qualifiers.binding, &other_qualifiers.binding),
            "bindings",
        ),
        (
            merge_optional(&mut merged_qualifiers.offset, &other_qualifiers.offset),
            "offsets",
        ),
        (
            merge_optional(
                &mut merged_qualifiers.xfb_offset,
                &other_qualifiers.xfb_offset,
            ),
            "xfb_offsets",
        ),
        (
            merge_optional(&mut merged.initializer, &other.initializer),
            "initializers",
        ),
    ];
    if let Some((_, qualifier_name)) = layouts.iter().find(|layout| !layout.0) {
        fail!("`{name}` is declared with different {qualifier_name}");
    }
    merged.max_index = merged.max_index.max(other.max_index);
    let members = 0..merged
        .member_max_index
        .len()
        .max(other.member_max_index.len());
    merged.member_max_index = members
        .map(|member| get_member_max_index(merged, member).max(get_member_max_index(other, member)))
        .collect();
    merged.used |= other.used;
    merged.assigned |= other.assigned;
    merged.redeclared |= other.redeclared;
    Ok(())
}
