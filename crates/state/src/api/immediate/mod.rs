//! `glBegin`, `glEnd` and `glArrayElement`, and the flush of buffered vertices before other commands.

pub mod attribute;

use crate::api::fixed_function::light;
use crate::atoms::update_state;
use crate::compat::display_list;
use crate::compat::immediate::{
    close_primitive, emit_array_element, flush_pending_geometry, mark_collected_primitive,
    open_primitive,
};
use crate::context::draw::primitive::mode_bit;
use crate::context::{Context, Mode, UnlockedContext};
use crate::core::gl::GLenum;
use crate::core::{Dirty, GlResult};
use crate::draw::validate;
use crate::objects::Shared;

pub use crate::api::immediate::attribute::{
    draw_rect, get_tex_coord_attribute, halves_to_floats, set_double_attribute,
    set_integer_attribute, to_floats, to_normalized_floats, unpack_attribute,
    validate_attribute_index,
};
pub use crate::compat::immediate::{primitive_restart, set_attribute};

/// `glEnd` flushes the buffered vertices when they reach this size.
const FLUSH_THRESHOLD_BYTES: usize = 1 << 17;

/// The state that must be validated before `glBegin` can check its mode.
const BEGIN_DEPENDENCIES: Dirty = Dirty::FRAMEBUFFER
    .union(Dirty::GRAPHICS)
    .union(Dirty::FIXED_PROGRAM)
    .union(Dirty::PROGRAM)
    .union(Dirty::DRAW_VALIDITY)
    .union(Dirty::BLEND);

#[inline(always)]
pub fn begin(ctx: &mut UnlockedContext, mode: GLenum) -> GlResult {
    let buffered_modes = ctx.immediate.geometry.runs.modes;
    let is_validated = !ctx.mode.contains(Mode::INSIDE_BEGIN_END)
        && ctx.immediate.list_compilation.is_none()
        && !ctx.dirty.intersects(BEGIN_DEPENDENCIES)
        && ctx.draw.valid_modes & mode_bit(mode) != 0
        && ctx.draw.reads_primitive_id == Some(false)
        && (buffered_modes == mode_bit(mode) || buffered_modes == 0 && ctx.is_unshared());
    if !is_validated {
        return validate_and_begin(ctx, mode);
    }
    open_primitive(ctx, mode);
    Ok(())
}

#[inline(never)]
fn validate_and_begin(ctx: &mut UnlockedContext, mode: GLenum) -> GlResult {
    ensure!(
        !ctx.mode.contains(Mode::INSIDE_BEGIN_END),
        INVALID_OPERATION,
        "called between glBegin and glEnd"
    );
    validate::validate_mode_enum(ctx, mode)?;
    if ctx.immediate.list_compilation.is_some() {
        mark_collected_primitive(ctx, mode);
    } else {
        let is_same_topology = ctx.immediate.geometry.runs.can_append(mode);
        // `glBegin` resets the primitive ID, so a program that reads it needs one draw for each
        // pair.
        let can_merge = is_same_topology && ctx.draw.reads_primitive_id == Some(false);
        // Changes by other contexts set no dirty bit before the next update.
        let may_be_stale = ctx.immediate.geometry.runs.is_empty() && !ctx.is_unshared();
        if !can_merge || may_be_stale || ctx.dirty.intersects(BEGIN_DEPENDENCIES) {
            flush_and_validate(ctx)?;
        }
        validate::validate_modes(ctx, mode_bit(mode))?;
    }
    open_primitive(ctx, mode);
    Ok(())
}

#[inline(never)]
fn flush_and_validate(ctx: &mut UnlockedContext) -> GlResult {
    flush_geometry(ctx);
    ctx.with_shared(|ctx, shared| {
        update_state(ctx, shared, BEGIN_DEPENDENCIES)?;
        validate::reads_primitive_id(ctx, shared);
        Ok(())
    })
}

#[inline(always)]
pub fn end(ctx: &mut UnlockedContext) -> GlResult {
    ensure!(
        ctx.mode.contains(Mode::INSIDE_BEGIN_END),
        INVALID_OPERATION,
        "called without a preceding glBegin"
    );
    close_primitive(ctx);
    if ctx.immediate.geometry.get_byte_count() >= FLUSH_THRESHOLD_BYTES
        || !ctx.fixed.deferred_materials.is_empty()
    {
        flush_after_end(ctx);
    }
    Ok(())
}

#[inline(never)]
fn flush_after_end(ctx: &mut UnlockedContext) {
    if ctx.immediate.list_compilation.is_none() {
        flush_geometry(ctx);
    }
    if !ctx.fixed.deferred_materials.is_empty() {
        light::apply_deferred_materials(ctx);
    }
}

/// `glArrayElement`. A display list records the attribute values instead of the index.
pub fn array_element(ctx: &mut Context, shared: &mut Shared, element: i32) -> GlResult {
    ensure!(element >= 0, INVALID_VALUE, "i {} is negative", element);
    let restarts = ctx.draw.restart.enabled && ctx.draw.restart.index == element as u32;
    match (restarts, ctx.mode.contains(Mode::COMPILING)) {
        (true, true) => display_list::record_restart(ctx),
        (true, false) => primitive_restart(ctx),
        (false, _) => emit_array_element(ctx, shared, element as u32),
    }
}

#[inline]
pub fn has_pending_geometry(ctx: &Context) -> bool {
    ctx.mode.contains(Mode::PENDING_GEOMETRY)
}

/// Draws pending bitmaps and immediate-mode geometry.
#[inline]
pub fn flush_geometry(ctx: &mut UnlockedContext) {
    if has_pending_geometry(ctx) {
        ctx.with_shared(flush_pending_geometry);
    }
}
