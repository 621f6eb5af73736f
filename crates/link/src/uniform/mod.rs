//! Links uniforms, buffer blocks and atomic counters: builds their resource lists and assigns
//! per-stage slots.

mod atomic_image;
mod block;
mod counter;
mod default_block;
mod default_uniforms;
mod range_allocator;
mod state;
mod table;

pub use default_block::lower_uniforms;
pub use range_allocator::RangeAllocator;
pub use table::unify_declarations;

use vitriol_ir::{Dimension, Module, SlotKind, Storage, pass};
use vitriol_options::ShaderOptions;

use crate::access::{ConstantIndices, ReferencedGlobals};
use crate::error::{Result, check_limit};
use crate::{Options, Reflection, Resource, ResourceKind, StageCode};

/// Reflects the uniforms and blocks of all stages, and lowers each stage to Vulkan resource types.
pub fn link_resources(
    mut modules: Vec<Module>,
    options: &Options,
    shader_options: ShaderOptions,
    reflection: &mut Reflection,
) -> Result<Vec<StageCode>> {
    let mut variables = table::collect_variables(&modules, options.spirv);
    let indices: Vec<_> = modules.iter().map(ConstantIndices::new).collect();
    if !shader_options.contains(ShaderOptions::KEEP_UNUSED_UNIFORM_ELEMENTS) {
        default_uniforms::trim_arrays(&mut variables, &mut modules, &indices);
    }
    let uniforms = default_uniforms::reflect_uniforms(&variables, options, reflection)?;
    block::link_blocks(
        &variables,
        &mut modules,
        &indices,
        &options.limits,
        reflection,
    )?;
    counter::link_counters(&variables, &mut modules, &options.limits, reflection)?;

    let mut stages = Vec::with_capacity(modules.len());
    for mut module in modules {
        uniforms.assign_opaque_slots(&mut module, &options.limits, reflection)?;
        let uniform_block_count = reflection.per_stage[module.stage as usize]
            .uniform_blocks
            .len() as u32;
        let has_free_slot = uniform_block_count < options.limits.uniform_blocks;
        let array_slot = has_free_slot.then_some(uniform_block_count + 1);
        let lowered =
            lower_uniforms(&mut module, options.padded_uniforms, array_slot).unwrap_or_default();
        uniforms.list_parameters(module.stage, &lowered.members, reflection);
        pass::flatten_resource_arrays(&mut module);
        atomic_image::declare_formats(&mut module);
        remove_unused_globals(&mut module);
        crate::stage::check_complexity(&mut module)?;
        mark_fetched_samplers(
            &module,
            &mut reflection.per_stage[module.stage as usize].samplers,
        );

        let quantity = format_args!("bytes of uniforms in the {} stage", module.stage.name());
        check_limit(
            options.limits.uniform_block_size,
            lowered.block.size + lowered.block.arrays_size,
            quantity,
        )?;
        let has_buffers = uniform_block_count > 0 || lowered.block.size > 0;
        let lowered_buffer_count =
            u32::from(has_buffers) + u32::from(lowered.block.arrays_size > 0);
        module.shrink_to_fit();
        stages.push(StageCode {
            resources: list_resources(&module, false),
            heaps: list_resources(&module, true),
            module,
            default_block: lowered.block,
            uniform_block_count,
            uniform_buffer_count: uniform_block_count + lowered_buffer_count,
            open_inputs: false,
            open_outputs: false,
        });
    }
    Ok(stages)
}

fn mark_fetched_samplers(module: &Module, samplers: &mut [crate::OpaqueSlot]) {
    use vitriol_ir::{ExprKind, TextureOp};
    for function in module.functions.iter() {
        for node in function.expressions.iter() {
            if let ExprKind::Texture(texture) = &node.kind
                && texture.op == TextureOp::Fetch
                && let Some(global) = function
                    .root_global(texture.sampler)
                    .and_then(|id| module.globals.get(id.0 as usize))
                && let Some(first) = global.slot
            {
                let slots = samplers
                    .iter_mut()
                    .skip(first as usize)
                    .take(global.ty.flat_length() as usize);
                slots.for_each(|slot| slot.is_fetched = true);
            }
        }
    }
}

fn remove_unused_globals(module: &mut Module) {
    let referenced = ReferencedGlobals::new(module);
    pass::retain_globals(module, |id, global| {
        let qualifiers = &global.qualifiers;
        let is_interface = matches!(global.storage, Storage::Input | Storage::Output)
            && (qualifiers.built_in.is_none()
                || qualifiers.location.or(qualifiers.xfb_offset).is_some());
        is_interface || referenced.contains(id)
    });
}

fn list_resources(module: &Module, heaps: bool) -> Vec<Resource> {
    let resource = |(global, variable): (_, &vitriol_ir::Global)| {
        let image = variable.ty.without_arrays().as_image();
        let kind = match (
            variable.resource_kind()?,
            image.is_some_and(|image| image.dimension == Dimension::Buffer),
        ) {
            (SlotKind::UniformBuffer, _) => ResourceKind::UniformBuffer,
            (SlotKind::StorageBuffer, _) => ResourceKind::StorageBuffer,
            (SlotKind::Sampler, false) => ResourceKind::Sampler,
            (SlotKind::Sampler, true) => ResourceKind::SamplerBuffer,
            (SlotKind::Image, false) => ResourceKind::Image,
            (SlotKind::Image, true) => ResourceKind::ImageBuffer,
        };
        let slot = if heaps {
            (&*variable.name == crate::bindless::HEAP_NAME).then_some(0)
        } else {
            variable.slot
        }?;
        Some(Resource {
            global,
            kind,
            slot,
            count: variable.ty.flat_length(),
            image,
        })
    };
    let mut resources: Vec<_> = module
        .globals
        .iter_with_handles()
        .filter_map(resource)
        .collect();
    resources
        .sort_by_key(|resource| (resource.kind, resource.slot) != (ResourceKind::UniformBuffer, 0));
    resources
}
