//! `Dirty::VERTEX_ARRAYS`: matches the vertex array object with the program's inputs, and binds its buffers.

use vitriol_pipe::{BufferRange, BufferSource, Features, VertexAttribute, VertexStep};

use crate::atoms::vertex_formats::update_formats;
use crate::context::Context;
use crate::core::{Api, Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;
use crate::objects::vertex_array::format::AttribConversion;
use crate::objects::vertex_array::input_layout::{BufferSlot, InputOrigin, SlotConversion};
use crate::objects::vertex_array::{Binding, VertexArray};

#[inline(never)]
fn rebuild_plan(ctx: &mut Context) {
    let has_relaxed_fetch = ctx
        .draw
        .device_features
        .contains(Features::LEGACY_VERTEX_ATTRIBUTES);
    let array = &mut ctx.vertex.arrays[ctx.vertex.bound];
    let inputs = &ctx.vertex.inputs;
    let limits = &ctx.properties.limits;
    let plan = &mut array.plan;
    if plan.inputs[..] != inputs[..] {
        plan.inputs.clone_from(inputs);
    }
    plan.enabled = array.enabled;
    plan.attributes.clear();
    plan.steps.clear();
    plan.slots.clear();
    plan.constants.clear();
    plan.origins.clear();
    plan.is_valid = true;
    plan.has_rebound_buffers = false;
    plan.has_streamed_slots = false;
    let mut constants = 0u32;
    for (index, input) in inputs.iter().enumerate() {
        let attribute = input.get_array_attribute();
        let Some((source, binding)) = attribute.and_then(|index| array.get_source(index)) else {
            constants |= 1 << index;
            continue;
        };
        let format = source.format;
        let offset = binding.offset().wrapping_add(source.relative_offset.into());
        let native = match format.spec.2 {
            AttribConversion::Double => {
                let skipped = if input.upper && format.bytes > 16 {
                    16
                } else {
                    0
                };
                Some(input.as_words(((format.bytes - skipped) / 4).min(4), 0, skipped.into()))
            }
            _ => match format.native {
                Some(format)
                    if has_relaxed_fetch
                        || format.has_sampled_type(input.word_format.numeric()) =>
                {
                    Some(VertexAttribute {
                        location: input.location,
                        buffer: 0,
                        format,
                        offset: 0,
                    })
                }
                // GL leaves a type mismatch undefined, but applications rely on the bits being reinterpreted.
                Some(native) if native.channel_bits()[0] == 32 => {
                    Some(input.as_words(format.bytes / 4, 0, 0))
                }
                _ => None,
            },
        };
        let is_aligned =
            (offset | u64::from(binding.stride)) & u64::from(format.alignment.min(4) - 1) == 0;
        let is_stride_supported = binding.stride == 0
            || (format.bytes.into()..=limits.vertex_attrib_stride).contains(&binding.stride);
        let native = native.filter(|_| is_stride_supported && (has_relaxed_fetch || is_aligned));
        let conversion = native.is_none().then_some(SlotConversion {
            format,
            upper: input.upper,
        });
        let divisor = binding.divisor.min(limits.device.vertex_divisor);
        let slot = BufferSlot {
            source: Binding {
                start: binding.start.with_offset(offset as usize),
                divisor,
                ..*binding
            },
            element_size: format.bytes.into(),
            conversion,
        };
        array
            .plan
            .add_attribute(native.unwrap_or_else(|| input.as_words(4, 0, 0)), slot);
    }
    let sources = inputs
        .iter()
        .filter_map(|input| array.get_source_index(input.get_array_attribute()?));
    array.plan.origins = std::iter::zip(sources, &array.plan.attributes)
        .map(|(index, attribute)| {
            let source = &array.attributes[index];
            let start = array.bindings[usize::from(source.binding)]
                .offset()
                .wrapping_add(source.relative_offset.into());
            let slot = &array.plan.slots[usize::from(attribute.buffer)];
            let offset_in_slot = start.wrapping_sub(slot.source.offset()) as u16;
            InputOrigin {
                array: index as u8,
                slot: attribute.buffer,
                offset_in_slot,
            }
        })
        .collect();
    let plan = &mut array.plan;
    if constants != 0 {
        plan.steps.push(VertexStep::default());
        for (_, input) in inputs
            .iter()
            .enumerate()
            .filter(|(index, _)| constants >> index & 1 != 0)
        {
            plan.attributes
                .push(input.as_words(4, plan.slots.len(), plan.constants.len() * 16));
            plan.constants.push(input.get_attrib_slot() as u8);
        }
    }
}

/// Updates each slot's buffer and offset. Returns false if arrays that shared a slot are no longer interleaved.
#[inline(always)]
fn update_slot_sources(ctx: &mut Context) -> bool {
    let VertexArray {
        plan,
        attributes,
        bindings,
        ..
    } = &mut ctx.vertex.arrays[ctx.vertex.bound];
    plan.has_rebound_buffers = false;
    let mut updated_slots = 0u32;
    plan.origins.iter().all(
        |&InputOrigin {
             array,
             slot,
             offset_in_slot,
         }| {
            let attribute = &attributes[usize::from(array)];
            let source = &mut plan.slots[usize::from(slot)].source;
            let binding = &bindings[usize::from(attribute.binding)];
            let start = binding
                .offset()
                .wrapping_add(attribute.relative_offset.into());
            let Some(offset) = start.checked_sub(offset_in_slot.into()) else {
                return false;
            };
            if updated_slots >> slot & 1 != 0 {
                return (source.buffer, source.offset()) == (binding.buffer, offset);
            }
            updated_slots |= 1 << slot;
            source.buffer = binding.buffer;
            source.start = binding.start.with_offset(offset as usize);
            true
        },
    )
}

#[inline(always)]
fn update_plan_sources(ctx: &mut Context) {
    let is_layout_unchanged = update_slot_sources(ctx);
    if !is_layout_unchanged {
        rebuild_plan(ctx);
    }
}

#[inline(never)]
fn replace_plan(ctx: &mut Context) {
    let vertex = &mut ctx.vertex;
    let has_plan = vertex.arrays[vertex.bound].try_activate_plan(&vertex.inputs);
    if has_plan {
        update_plan_sources(ctx);
    } else {
        rebuild_plan(ctx);
    }
}

fn get_unmapped_buffer(shared: &Shared, handle: Handle<Buffer>) -> GlResult<&Buffer> {
    let buffer = &shared.buffer.table[handle];
    ensure!(
        !buffer.is_mapped_exclusively(),
        INVALID_OPERATION,
        "vertex buffer {} is mapped",
        shared.buffer.table.name(handle)
    );
    Ok(buffer)
}

/// Binds zeros in place of an empty array, because lavapipe dereferences a null vertex buffer binding.
#[cold]
fn bind_zeros(pipe: &mut dyn vitriol_pipe::Context, slot: u32) -> GlResult {
    let (range, bytes) = pipe.allocate_stream(32, 16)?;
    bytes.fill(0);
    pipe.bind_vertex_buffer(slot, Some(BufferSource::Stream(range)));
    Ok(())
}

pub(crate) fn update_arrays(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    let has_object = ctx.api != Api::Core || !ctx.vertex.is_default_bound();
    ensure!(
        has_object,
        INVALID_OPERATION,
        "no vertex array object is bound"
    );
    let VertexArray { plan, enabled, .. } = ctx.vertex.bound_array();
    if !plan.is_valid || !plan.is_built_for(*enabled, &ctx.vertex.inputs) {
        replace_plan(ctx);
    } else if plan.has_rebound_buffers {
        update_plan_sources(ctx);
    }
    ctx.dirty -= Dirty::VERTEX_FORMATS;
    update_formats(ctx, shared)?;
    let plan = &ctx.vertex.bound_array().plan;
    for (slot, index) in plan.slots.iter().zip(0..) {
        let buffer = slot
            .source
            .buffer
            .map(|handle| get_unmapped_buffer(shared, handle))
            .transpose()?;
        let range: Option<BufferRange> =
            buffer.and_then(|buffer| buffer.get_clamped_range(slot.source.offset(), u64::MAX));
        match range {
            _ if slot.is_streamed() => {}
            Some(range) => ctx
                .pipe
                .bind_vertex_buffer(index, Some(BufferSource::Buffer(range))),
            None => bind_zeros(&mut *ctx.pipe, index)?,
        }
    }
    ctx.draw.streams_arrays = plan.has_streamed_slots;
    ctx.draw.bound_indices = None;
    ctx.dirty
        .set(Dirty::CURRENT_ATTRIBUTES, !plan.constants.is_empty());
    Ok(())
}
