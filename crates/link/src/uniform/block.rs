//! Lays out, reflects and assigns slots to uniform blocks and shader storage blocks.

use vitriol_ir::{Module, Packing, Storage, pass};

use super::default_uniforms::create_uniform;
use super::table::Variable;
use crate::access::{ConstantIndices, ReferencedGlobals};
use crate::declaration::get_external_name;
use crate::error::{Result, check_limit};
use crate::leaf::{Leaf, append_subscripts, list_subscripts};
use crate::{Block, BlockMember, Limits, Reflection, Uniform, UniformStorage};
use vitriol_ir::layout::compute_block_layout;

/// Returns the reflected members of a block. `block` is the block index of its first array element.
fn reflect_members(variable: &Variable, laid_out: &vitriol_ir::Type, block: u32) -> Vec<Uniform> {
    let global = &variable.global;
    let prefix = if global.name.is_empty() {
        ""
    } else {
        get_external_name(global)
    };
    let mut uniforms = Vec::new();
    for member in Leaf::root(prefix, laid_out, &global.qualifiers).child_members() {
        // For a top-level array of aggregates in a storage block, only the first element is
        // enumerated.
        let first = member
            .element(0)
            .filter(|_| global.storage == Storage::Buffer);
        let top_level = member.array().filter(|_| first.is_some());
        let top_level_array_size = top_level.map_or(1, |array| array.length.unwrap_or(0));
        let top_level_array_stride = top_level.and_then(|array| array.stride).unwrap_or(0);
        for leaf in first.unwrap_or(member).collect_leaves() {
            let storage = UniformStorage::Block(BlockMember {
                block,
                offset: leaf.offset,
                array_stride: leaf.array().and_then(|array| array.stride).unwrap_or(0),
                matrix_stride: leaf.qualifiers.matrix_stride.unwrap_or(0),
                row_major: leaf.qualifiers.row_major == Some(true),
                top_level_array_size,
                top_level_array_stride,
            });
            uniforms.push(create_uniform(&leaf, variable, storage));
        }
    }
    uniforms
}

/// Checks the per-stage block counts. OpenGL ES also counts blocks that a stage declares but does
/// not use.
fn check_block_counts(module: &Module, limits: &Limits) -> Result {
    let referenced = ReferencedGlobals::new(module);
    let kinds = [
        (Storage::Uniform, limits.uniform_blocks, "uniform"),
        (Storage::Buffer, limits.storage_blocks, "storage"),
    ];
    for (storage, limit, kind) in kinds {
        let blocks = module.globals.iter_with_handles().filter(|(id, global)| {
            let always_counts =
                module.info.es && global.qualifiers.packing != Some(Packing::Packed);
            global.storage == storage
                && global.ty.is_block()
                && (always_counts || referenced.contains(*id))
        });
        let count = blocks.fold(0, |sum, (_, global)| {
            global.ty.flat_length().saturating_add(sum)
        });
        check_limit(
            limit,
            count,
            format_args!("{kind} blocks in the {} stage", module.stage.name()),
        )?;
    }
    Ok(())
}

/// Reflects and lays out the active blocks, and assigns slots, starting at 0, in each stage that
/// uses them.
pub fn link_blocks(
    variables: &[Variable],
    modules: &mut [Module],
    indices: &[ConstantIndices],
    limits: &Limits,
    reflection: &mut Reflection,
) -> Result {
    modules
        .iter()
        .try_for_each(|module| check_block_counts(module, limits))?;
    // Only a `packed` block can be inactive, because the application may rely on the other layouts.
    let is_listed = |variable: &&Variable| {
        variable.is_active() || variable.global.qualifiers.packing != Some(Packing::Packed)
    };
    for variable in variables
        .iter()
        .filter(|variable| variable.global.ty.is_block())
        .filter(is_listed)
    {
        let global = &variable.global;
        let name = get_external_name(&variable.global);
        let is_uniform = global.storage == Storage::Uniform;
        let (blocks, uniforms, size_limit, binding_count) = if is_uniform {
            (
                &mut reflection.uniform_blocks,
                &mut reflection.uniforms,
                limits.uniform_block_size,
                limits.uniform_buffer_bindings,
            )
        } else {
            let variables = &mut reflection.buffer_variables;
            (
                &mut reflection.storage_blocks,
                variables,
                limits.storage_block_size,
                limits.storage_buffer_bindings,
            )
        };
        let laid_out = compute_block_layout(global);
        let first = blocks.len() as u32;
        let count = global.ty.flat_length();
        check_limit(
            size_limit,
            laid_out.size,
            format_args!("bytes in block `{name}`"),
        )?;
        check_limit(
            binding_count,
            first.saturating_add(count),
            format_args!("blocks"),
        )?;
        let in_range = global
            .qualifiers
            .binding
            .is_none_or(|binding| binding.saturating_add(count) <= binding_count);
        ensure!(
            in_range,
            "block `{name}`: binding {} + {count} blocks exceeds the binding count {binding_count}",
            global.qualifiers.binding.unwrap_or(0)
        );

        let first_member = uniforms.len() as u32;
        uniforms.extend(reflect_members(
            variable,
            laid_out.ty.without_arrays(),
            first,
        ));
        // Each stage that uses the block, with its outermost indices if they are all constant.
        let reader = |(module, indices): (&Module, &ConstantIndices)| {
            let id = variable.stage_globals[module.stage as usize]?;
            Some((
                module.stage,
                global
                    .ty
                    .as_array()
                    .and_then(|_| indices.get(id).map(<[u32]>::to_vec)),
            ))
        };
        let readers: Vec<_> = modules.iter().zip(indices).filter_map(reader).collect();
        blocks.extend(
            list_subscripts(&global.ty)
                .iter()
                .zip(0..)
                .map(|(indices, element)| Block {
                    name: append_subscripts(name, indices),
                    binding: global
                        .qualifiers
                        .binding
                        .map_or(0, |binding| binding + element),
                    size: laid_out.size,
                    members: (first_member..uniforms.len() as u32).collect(),
                    stages: readers
                        .iter()
                        .filter(|(_, used)| {
                            used.as_ref().is_none_or(|used| used.contains(&indices[0]))
                        })
                        .map(|reader| reader.0)
                        .collect(),
                }),
        );

        for module in modules.iter_mut() {
            let Some(id) = variable.stage_globals[module.stage as usize] else {
                continue;
            };
            let stage_reflection = &mut reflection.per_stage[module.stage as usize];
            let slots = if is_uniform {
                &mut stage_reflection.uniform_blocks
            } else {
                &mut stage_reflection.storage_blocks
            };
            let global = &mut module.globals[id];
            global.ty = compute_block_layout(global).ty;
            global.slot = Some(slots.len() as u32);
            slots.extend(first..first + count);
        }
    }
    if !reflection.uniform_blocks.is_empty() || !reflection.storage_blocks.is_empty() {
        modules.iter_mut().for_each(pass::refresh_types);
    }
    Ok(())
}
