//! Immediate mode.
//!
//! Vertices are buffered across `glBegin`/`glEnd` pairs until another command flushes them. Every
//! attribute that changes in the meantime is added to the vertex layout, so all others can be read
//! from the current values at draw time.

pub(crate) mod draw;

use glam::Vec4;
use vitriol_legacy::fixed::MaterialSet;
use vitriol_pipe::BufferSource;

use crate::atoms::{immediate_vertices, streamed_arrays};
use crate::compat::{bitmap, display_list};
use crate::context::draw::positions::PositionArray;
use crate::context::immediate::vertex_store::VertexStore;
use crate::context::immediate::{ImmediateState, ListCompilation};
use crate::context::vertex::{self, CurrentAttribs, FIRST_MATERIAL_SLOT};
use crate::context::{Context, Mode};
use crate::core::gl::GLenum;
use crate::core::{Dirty, GlResult};
use crate::draw::capture::selection;
use crate::draw::slow_path;
use crate::draw::unfilled::replay;
use crate::objects::Shared;
use crate::objects::vertex_array::format::{AttribValue, FLOAT_ONE_BITS, get_upper_slot};

/// Makes the material property `index` a vertex attribute. Vertices that are already buffered get
/// the property's previous value.
#[inline(always)]
pub(crate) fn set_vertex_material(ctx: &mut Context, index: usize, value: Vec4) {
    let location = (FIRST_MATERIAL_SLOT + index) as u32;
    if ctx.fixed.vertex_materials.0 & 1 << index == 0 {
        add_vertex_material(ctx, index);
    }
    set_attribute(ctx, location, value.to_array());
}

#[cold]
fn add_vertex_material(ctx: &mut Context, index: usize) {
    let location = (FIRST_MATERIAL_SLOT + index) as u32;
    backfill_attribute(ctx, location, ctx.fixed.lighting.materials[index].into());
    ctx.fixed.vertex_materials.0 |= 1 << index;
    ctx.dirty |= Dirty::FIXED_PROGRAM;
}

/// Replaces `glMaterial*` inside [`collect_vertices`]. `properties` is `None` for a value that no vertex can store.
#[cold]
pub(crate) fn collect_material(ctx: &mut Context, properties: Option<MaterialSet>, value: Vec4) {
    let vertex_count = ctx.immediate.geometry.vertex_count;
    let Some(compilation) = &mut ctx.immediate.list_compilation else {
        return;
    };
    let (Some(changes), Some(properties)) = (&mut compilation.material_changes, properties) else {
        compilation.needs_fallback = true;
        return;
    };
    changes.count += u32::from(changes.last_vertex.replace(vertex_count) != Some(vertex_count));
    changes.is_inside_primitive |= ctx.mode.contains(Mode::INSIDE_BEGIN_END);
    for index in properties.iter_indices() {
        set_attribute(ctx, (FIRST_MATERIAL_SLOT + index) as u32, value.to_array());
    }
}

const BUFFERING_MODES: Mode = Mode::INSIDE_BEGIN_END.union(Mode::PENDING_GEOMETRY);

/// Sets the current value of `slot`. Only the first `size` words of `value` may differ from (0, 0,
/// 0, 1). Setting slot 0 also emits a vertex.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn set_slot(ctx: &mut Context, slot: u32, value: AttribValue, size: u8) {
    let stored_size = ctx.immediate.geometry.layout.sizes[slot as usize];
    if stored_size < size && (stored_size > 0 || ctx.mode.intersects(BUFFERING_MODES)) {
        widen_current_slot(ctx, slot as usize, size);
    }
    // Use one vector store: the load in `emit_vertex` would stall on store forwarding from four
    // scalar stores.
    let [x, y, z, w] = value.map(f32::from_bits);
    Vec4::new(x, y, z, w).write_to_slice(bytemuck::cast_slice_mut(
        &mut ctx.vertex.current.0[slot as usize],
    ));
    if slot == 0 && ctx.mode.contains(Mode::INSIDE_BEGIN_END) {
        return ctx.immediate.geometry.emit_vertex(&ctx.vertex.current);
    }
    if let (0, Some(list_compilation)) = (slot, &mut ctx.immediate.list_compilation) {
        list_compilation.needs_fallback = true;
    }
    vertex::mark_current_dirty(ctx);
}

#[inline(never)]
fn widen_current_slot(ctx: &mut Context, slot: usize, size: u8) {
    let ImmediateState {
        geometry,
        list_compilation,
        ..
    } = &mut ctx.immediate;
    if let Some(list_compilation) = list_compilation {
        list_compilation.needs_fallback |=
            geometry.vertex_count > 0 && geometry.layout.sizes[slot] == 0;
    }
    geometry.widen_slot(slot, size, ctx.vertex.current.0[slot]);
}

/// Restores the current values for `glPopAttrib`. Buffered vertices keep theirs.
pub(crate) fn restore_current(ctx: &mut Context, saved: &CurrentAttribs) {
    // Slot 0 is the position, which has no current value.
    let mut slot = 1;
    while let Some(offset) = std::iter::zip(
        &ctx.vertex.current.0[slot..FIRST_MATERIAL_SLOT],
        &saved.0[slot..],
    )
    .position(|(current, saved)| current != saved)
    {
        slot += offset;
        set_slot(ctx, slot as u32, saved.0[slot], 4);
    }
}

/// Sets an attribute as `glVertexAttrib` does.
#[inline]
pub fn set_attribute<const N: usize>(ctx: &mut Context, attribute: u32, values: [f32; N]) {
    let words = std::array::from_fn(|word| {
        values
            .get(word)
            .map_or([0, 0, 0, FLOAT_ONE_BITS][word], |value| value.to_bits())
    });
    set_slot(ctx, attribute, words, N as u8);
}

/// Sets the attribute at `location`, which must not be 0, and overwrites it in all buffered
/// vertices.
fn backfill_attribute(ctx: &mut Context, location: u32, value: [f32; 4]) {
    set_attribute(ctx, location, value);
    if ctx.mode.intersects(BUFFERING_MODES) {
        ctx.immediate
            .geometry
            .backfill_slot(location as usize, value.map(f32::to_bits));
    }
}

#[inline]
pub(crate) fn close_run(ctx: &mut Context) {
    let ImmediateState {
        geometry,
        open_mode: mode,
        open_first_vertex: first,
        ..
    } = &mut ctx.immediate;
    if geometry.vertex_count > *first {
        geometry
            .runs
            .push(*mode, *first, geometry.vertex_count - *first);
    }
    *first = geometry.vertex_count;
}

/// `glPrimitiveRestartNV`.
pub fn primitive_restart(ctx: &mut Context) -> GlResult {
    ensure!(
        ctx.mode.contains(Mode::INSIDE_BEGIN_END),
        INVALID_OPERATION,
        "called without a preceding glBegin"
    );
    close_run(ctx);
    Ok(())
}

fn draw_pending(ctx: &mut Context, shared: &mut Shared, geometry: &VertexStore) -> GlResult {
    if geometry.runs.is_empty() {
        return Ok(());
    }
    let is_selected = selection::try_select_vertices(ctx, shared, geometry)?;
    if is_selected {
        return Ok(());
    }
    let should_draw = geometry.runs.validate_draw(ctx, shared, &geometry.layout)?;
    if !should_draw {
        return Ok(());
    }
    let (source, first_vertex) = if slow_path::reads_vertex_id(ctx, shared) {
        let (range, destination) = ctx.pipe.allocate_stream(geometry.as_bytes().len(), 4)?;
        destination.copy_from_slice(geometry.as_bytes());
        (range, 0)
    } else {
        streamed_arrays::stream_elements(
            &mut *ctx.pipe,
            geometry.as_bytes(),
            geometry.layout.stride as u32 * 4,
        )?
    };
    immediate_vertices::bind_immediate_vertices(
        ctx,
        &geometry.layout,
        BufferSource::Stream(source),
    )?;
    geometry.runs.draw_vertices(
        ctx,
        shared,
        first_vertex,
        || geometry.get_edge_flags(),
        || PositionArray::from_vertex_store(geometry),
    )
}

/// Draws the buffered vertices, except those of a primitive that has not ended.
fn flush_vertices(ctx: &mut Context, shared: &mut Shared) {
    let first = ctx.immediate.open_first_vertex;
    let end = ctx.immediate.geometry.vertex_count;
    let retained = if ctx.mode.contains(Mode::INSIDE_BEGIN_END) {
        first..end
    } else {
        end..end
    };
    let mut geometry = std::mem::replace(
        &mut ctx.immediate.geometry,
        ctx.immediate.spare_geometry.take().unwrap_or_default(),
    );
    ctx.mode -= Mode::PENDING_GEOMETRY;
    if let Err(error) = replay::retry_on_overflow(ctx, |ctx| draw_pending(ctx, shared, &geometry)) {
        log::warn!("immediate-mode draw skipped: {}", error.take_message());
    }
    let drawn_vertex_count = geometry.vertex_count;
    geometry.retain_vertices(retained);
    if geometry.vertex_count == 0 {
        geometry.reset_layout(drawn_vertex_count, &ctx.vertex.inputs);
    }
    ctx.immediate.spare_geometry = Some(std::mem::replace(&mut ctx.immediate.geometry, geometry));
    ctx.immediate.open_first_vertex = 0;
}

/// Draws the pending bitmaps and the primitives that have ended, if there are any.
#[inline]
pub(crate) fn flush_pending_geometry(ctx: &mut Context, shared: &mut Shared) {
    if ctx.mode.contains(Mode::PENDING_GEOMETRY) {
        if let Err(error) = bitmap::draw_pending_bitmaps(ctx, shared) {
            log::warn!("bitmaps skipped: {}", error.take_message());
        }
        flush_vertices(ctx, shared);
    }
}

/// Sets the current attributes from `element` of the enabled arrays. The position is set last.
pub(crate) fn emit_array_element(ctx: &mut Context, shared: &mut Shared, element: u32) -> GlResult {
    #[inline(always)]
    fn visit(ctx: &mut Context, slot: u32, value: AttribValue, size: u8) {
        if ctx.mode.contains(Mode::COMPILING) {
            display_list::record_attribute_slot(ctx, slot, value, size);
        } else {
            set_slot(ctx, slot, value, size);
        }
    }
    let mut remaining = ctx.vertex.bound_array().get_array_attribute_mask();
    while let Some(attribute) = remaining.checked_ilog2() {
        remaining ^= 1 << attribute;
        let Some(([lower, upper], words)) =
            streamed_arrays::read_element(ctx, shared, attribute, element)?
        else {
            continue;
        };
        if words > 4 {
            visit(ctx, get_upper_slot(attribute), upper, 4);
        }
        visit(ctx, attribute, lower, words.min(4));
    }
    Ok(())
}

/// Inside [`collect_vertices`], returns true if the vertices so far cannot replace their commands
/// in a display list.
pub(crate) fn needs_list_fallback(ctx: &Context) -> bool {
    ctx.immediate
        .list_compilation
        .as_ref()
        .is_some_and(|list_compilation| list_compilation.needs_fallback)
}

/// Calls `emit` without affecting the context. Returns its result, the vertices that it emitted and
/// the final current values.
pub(crate) fn collect_vertices<C: std::ops::DerefMut<Target = Context>, R>(
    ctx: &mut C,
    emit: impl FnOnce(&mut C) -> R,
) -> (R, VertexStore, CurrentAttribs) {
    let compile_state = ImmediateState {
        list_compilation: Some(ListCompilation::default()),
        ..ImmediateState::default()
    };
    let saved_state = std::mem::replace(&mut ctx.immediate, compile_state);
    let saved_current = std::mem::take(&mut ctx.vertex.current);
    let saved_mode = std::mem::replace(&mut ctx.mode, Mode::PENDING_GEOMETRY);
    let result = emit(ctx);
    ctx.mode = saved_mode;
    let geometry = *std::mem::replace(&mut ctx.immediate, saved_state).geometry;
    let final_current = std::mem::replace(&mut ctx.vertex.current, saved_current);
    (result, geometry, final_current)
}

/// Records the start of a primitive inside [`collect_vertices`].
#[inline]
pub(crate) fn mark_collected_primitive(ctx: &mut Context, mode: GLenum) {
    let ImmediateState {
        geometry,
        list_compilation,
        ..
    } = &mut ctx.immediate;
    if let Some(list_compilation) = list_compilation {
        list_compilation.needs_fallback |= !geometry.runs.can_append(mode);
        geometry.begin_vertices.push(geometry.vertex_count);
    }
}

/// Begins a primitive of `mode`, which must be valid and have the topology of the buffered runs.
#[inline]
pub(crate) fn open_primitive(ctx: &mut Context, mode: GLenum) {
    ctx.immediate.open_mode = mode;
    ctx.immediate.open_first_vertex = ctx.immediate.geometry.vertex_count;
    ctx.mode |= Mode::INSIDE_BEGIN_END;
}

/// Ends the open primitive. Its vertices stay buffered.
#[inline]
pub(crate) fn close_primitive(ctx: &mut Context) {
    close_run(ctx);
    ctx.mode = (ctx.mode - Mode::INSIDE_BEGIN_END) | Mode::PENDING_GEOMETRY;
}
