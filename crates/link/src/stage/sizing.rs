//! Assigns lengths to implicitly sized arrays.

use vitriol_ir::{Global, Module, Stage, Storage, Type, pass};

use crate::Limits;
use crate::declaration::{get_external_name, get_member_max_index};
use crate::error::Result;

fn size_implicit_array(ty: &Type, max_index: Option<u32>) -> Type {
    match ty.as_array() {
        Some(array) if array.length.is_none() => Type::array(
            array.element.clone(),
            max_index.map_or(1, |index| index.saturating_add(1)),
        ),
        _ => ty.clone(),
    }
}

fn size_members(global: &mut Global) -> Result {
    let Some(block) = global
        .ty
        .without_arrays()
        .as_struct()
        .filter(|block| block.is_block)
    else {
        return Ok(());
    };
    let mut members = block.members.clone();
    let is_buffer = global.storage == Storage::Buffer;
    // The last member of a storage block is runtime-sized.
    for (index, member) in members
        .iter_mut()
        .enumerate()
        .take(block.members.len().saturating_sub(is_buffer.into()))
    {
        let max_index = get_member_max_index(global, index);
        let has_no_size = max_index.is_none()
            && member
                .ty
                .as_array()
                .is_some_and(|array| array.length.is_none());
        ensure!(
            !(is_buffer && has_no_size),
            "`{}` has no size, and is not the last member of its block",
            member.name
        );
        member.ty = size_implicit_array(&member.ty, max_index);
    }
    global.ty = global
        .ty
        .with_innermost(Type::new_block(block.name.clone(), members));
    Ok(())
}

/// Sizes all arrays in `module`. Per-vertex tessellation inputs get `gl_MaxPatchVertices` elements,
/// regardless of the patch size.
pub fn size_arrays(module: &mut Module, limits: &Limits) -> Result {
    let stage = module.stage;
    let info = &module.info;
    for global in module.globals.iter_mut() {
        size_members(global)?;
        let vertices = match (stage, global.storage) {
            _ if !global.is_per_vertex(stage) => None,
            (Stage::Geometry, _) => info
                .input_primitive
                .map(|primitive| primitive.vertex_count()),
            (_, Storage::Input) => Some(limits.patch_vertices),
            _ => info.output_vertices,
        };
        let (Some(vertices), Some(array)) = (vertices, global.ty.as_array()) else {
            global.ty = size_implicit_array(&global.ty, global.max_index);
            continue;
        };
        let name = get_external_name(global);
        let stage_name = stage.name();
        let is_patch_input = stage != Stage::Geometry && global.storage == Storage::Input;
        let is_valid_length =
            is_patch_input || array.length.is_none_or(|length| length == vertices);
        ensure!(
            is_valid_length,
            "`{name}` must have {vertices} elements in this {stage_name} stage, but is declared as {}",
            global.ty
        );
        let in_range = global.max_index.is_none_or(|index| index < vertices);
        ensure!(
            in_range,
            "`{name}` is indexed with {}, but the {stage_name} stage has {vertices} vertices",
            global.max_index.unwrap_or(0)
        );
        global.ty = Type::array(array.element.clone(), vertices);
    }
    pass::refresh_types(module);
    Ok(())
}
