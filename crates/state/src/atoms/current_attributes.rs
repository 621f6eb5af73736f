//! `Dirty::CURRENT_ATTRIBUTES`: the values of the vertex inputs that no array supplies.

use vitriol_pipe::BufferSource;

use crate::atoms::color_factor::select_color_source;
use crate::context::Context;
use crate::context::immediate::constants::{AttribSlots, BoundConstants};
use crate::core::GlResult;
use crate::objects::Shared;
use crate::objects::vertex_array::COLOR;
use crate::objects::vertex_array::format::{AttribValue, FLOAT_ONE_BITS};

/// The generated vertex stage reads a constant color from a uniform, and multiplies it by the attribute.
#[inline(always)]
fn get_constant(ctx: &Context, attrib_slot: u8) -> &AttribValue {
    match u32::from(attrib_slot) {
        COLOR if ctx.fixed.stages.has_generated_vertex_stage => &[FLOAT_ONE_BITS; 4],
        _ => &ctx.vertex.current.0[usize::from(attrib_slot)],
    }
}

/// Returns true if the current values at `attrib_slots` are bound to vertex buffer slot `slot`.
#[inline(always)]
pub(crate) fn are_constants_bound(ctx: &Context, slot: usize, attrib_slots: &[u8]) -> bool {
    let bound = &ctx.immediate.emitted.bound_constants;
    bound.binding == Some((slot, ctx.validated_batch_serial))
        && bound.values.len() == attrib_slots.len()
        && std::iter::zip(&bound.values, attrib_slots)
            .all(|(value, &attrib_slot)| value == get_constant(ctx, attrib_slot))
}

/// Binds the current values at `attrib_slots` to vertex buffer slot `slot`, unless they are
/// bound there.
#[inline(always)]
pub(crate) fn bind_constants(ctx: &mut Context, slot: usize, attrib_slots: &[u8]) -> GlResult {
    if are_constants_bound(ctx, slot, attrib_slots) {
        return Ok(());
    }
    upload_constants(ctx, slot, attrib_slots)
}

#[inline(never)]
pub(crate) fn upload_constants(ctx: &mut Context, slot: usize, attrib_slots: &[u8]) -> GlResult {
    let mut values = std::mem::take(&mut ctx.immediate.emitted.bound_constants).values;
    values.clear();
    values.extend(attrib_slots.iter().map(|&slot| get_constant(ctx, slot)));
    if !values.is_empty() {
        let (range, bytes) = ctx.pipe.allocate_stream(values.len() * 16, 16)?;
        for (out, value) in bytes.as_chunks_mut::<16>().0.iter_mut().zip(&values) {
            *out = bytemuck::cast(*value);
        }
        ctx.pipe
            .bind_vertex_buffer(slot as u32, Some(BufferSource::Stream(range)));
    }
    ctx.immediate.emitted.bound_constants = BoundConstants {
        binding: Some((slot, ctx.validated_batch_serial)),
        values,
    };
    Ok(())
}

pub(crate) fn update_current(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    let array = ctx.vertex.bound_array();
    let slot = array.plan.slots.len();
    let constants = AttribSlots::from_slots(&array.plan.constants);
    select_color_source(ctx, array.is_enabled(COLOR));
    bind_constants(ctx, slot, &constants)
}
