//! State atoms, which pass GL state to `pipe`. No other layer calls its `set_*` and `bind_*` methods.
//!
//! Each dirty bit has a file of the same name, with its update function. The other files bind state that has no dirty
//! bit, because it depends on a command's arguments.

pub(crate) mod bindless;
pub(crate) mod blend;
pub(crate) mod color_factor;
pub(crate) mod compute;
pub(crate) mod current_attributes;
pub(crate) mod depth_stencil;
pub(crate) mod draw_validity;
pub(crate) mod fixed_program;
pub(crate) mod fixed_selector;
pub(crate) mod framebuffer;
pub(crate) mod gathered_vertices;
pub(crate) mod graphics;
pub(crate) mod images;
pub(crate) mod immediate_vertices;
pub(crate) mod index_buffer;
pub(crate) mod materials;
pub(crate) mod matrices;
pub(crate) mod multisample;
pub(crate) mod overrides;
pub(crate) mod patch;
pub(crate) mod program;
pub(crate) mod rasterizer;
pub(crate) mod rebound_images;
pub(crate) mod rebound_textures;
pub(crate) mod rebound_uniform_buffers;
pub(crate) mod rectangles;
pub(crate) mod state_layout;
pub(crate) mod state_uniforms;
pub(crate) mod storage_buffers;
pub(crate) mod streamed_arrays;
pub(crate) mod textures;
pub(crate) mod transform_feedback;
pub(crate) mod uniform_buffers;
pub(crate) mod uniforms;
pub(crate) mod vertex_arrays;
pub(crate) mod vertex_formats;
pub(crate) mod viewport;

use crate::context::Context;
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

type UpdateFn = fn(&mut Context, &mut Shared) -> GlResult;

/// The update function of each dirty bit, indexed by the bit's position.
const UPDATES: [UpdateFn; Dirty::all().bits().count_ones() as usize] = sort_by_bit([
    (Dirty::FRAMEBUFFER, framebuffer::update_framebuffer),
    (Dirty::GRAPHICS, graphics::update_graphics),
    (Dirty::FIXED_SELECTOR, fixed_selector::update_selector),
    (Dirty::FIXED_PROGRAM, fixed_program::update_program),
    (Dirty::PROGRAM, program::update_program),
    (Dirty::DRAW_VALIDITY, draw_validity::update_validity),
    (Dirty::VERTEX_ARRAYS, vertex_arrays::update_arrays),
    (Dirty::VERTEX_FORMATS, vertex_formats::update_formats),
    (
        Dirty::CURRENT_ATTRIBUTES,
        current_attributes::update_current,
    ),
    (Dirty::TEXTURES, textures::update_textures),
    (
        Dirty::REBOUND_TEXTURES,
        rebound_textures::update_rebound_textures,
    ),
    (Dirty::IMAGES, images::update_images),
    (Dirty::REBOUND_IMAGES, rebound_images::update_rebound_images),
    (
        Dirty::UNIFORM_BUFFERS,
        uniform_buffers::update_uniform_buffers,
    ),
    (
        Dirty::REBOUND_UNIFORM_BUFFERS,
        rebound_uniform_buffers::update_rebound_uniform_buffers,
    ),
    (
        Dirty::STORAGE_BUFFERS,
        storage_buffers::update_storage_buffers,
    ),
    (
        Dirty::TRANSFORM_FEEDBACK,
        transform_feedback::update_feedback_buffers,
    ),
    (Dirty::VIEWPORT, viewport::update_viewports),
    (Dirty::RASTERIZER, rasterizer::update_rasterizer),
    (Dirty::MULTISAMPLE, multisample::update_multisample),
    (Dirty::DEPTH_STENCIL, depth_stencil::update_depth_stencil),
    (Dirty::BLEND, blend::update_blend),
    (Dirty::MATRICES, matrices::update_matrices),
    (Dirty::COLOR_FACTOR, color_factor::update_color_factor),
    (Dirty::MATERIALS, materials::update_materials),
    (Dirty::STATE_UNIFORMS, state_uniforms::update_state_uniforms),
    (Dirty::UNIFORMS, uniforms::update_uniforms),
]);

/// Places each function at the position of its bit. Fails at compile time unless every bit has a function.
const fn sort_by_bit<const N: usize>(atoms: [(Dirty, UpdateFn); N]) -> [UpdateFn; N] {
    let mut updates = [atoms[0].1; N];
    let mut covered_bits = Dirty::empty();
    let mut index = 0;
    while index < N {
        let (bit, update) = atoms[index];
        updates[bit.bits().trailing_zeros() as usize] = update;
        covered_bits = covered_bits.union(bit);
        index += 1;
    }
    assert!(covered_bits.is_all(), "a dirty bit has no update function");
    updates
}

/// Runs the update functions of the dirty bits in `needed`.
#[inline(always)]
pub(crate) fn update_state(ctx: &mut Context, shared: &mut Shared, needed: Dirty) -> GlResult {
    invalidate_stale_bindings(ctx, shared);
    match ctx.dirty.get() & needed {
        pending if pending.is_empty() => Ok(()),
        // The most frequent update cannot end the batch, and sets no other dirty bit.
        Dirty::UNIFORMS => run_update(ctx, shared, Dirty::UNIFORMS.bits().trailing_zeros()),
        _ => run_updates(ctx, shared, needed),
    }
}

#[inline(always)]
fn run_update(ctx: &mut Context, shared: &mut Shared, bit_index: u32) -> GlResult {
    let bit = Dirty::from_bits_retain(1 << bit_index);
    ctx.dirty -= bit;
    UPDATES[bit_index as usize](ctx, shared).inspect_err(|_| ctx.dirty |= bit)
}

/// If an update ends the batch, every update runs again.
#[inline(never)]
fn run_updates(ctx: &mut Context, shared: &mut Shared, needed: Dirty) -> GlResult {
    while ctx.dirty.intersects(needed) {
        let pending = ctx.dirty.get() & needed;
        run_update(ctx, shared, pending.bits().trailing_zeros())?;
        if !ctx.dirty.intersects(needed) {
            invalidate_stale_bindings(ctx, shared);
        }
    }
    Ok(())
}

/// Sets every dirty bit after a new batch, which starts with no bindings, or after another context has changed a
/// shared object.
#[inline]
fn invalidate_stale_bindings(ctx: &mut Context, shared: &Shared) {
    let batch_serial = ctx.pipe.batch_serial();
    if batch_serial != ctx.validated_batch_serial || shared.epoch != ctx.validated_epoch {
        ctx.validated_batch_serial = batch_serial;
        ctx.validated_epoch = shared.epoch;
        ctx.dirty.replace(Dirty::all());
    }
}
