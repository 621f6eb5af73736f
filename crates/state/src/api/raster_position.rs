//! The current raster position: `glRasterPos*` and `glWindowPos*`.

use glam::{Vec3, Vec4};
use vitriol_legacy::Varying;

use crate::api::immediate;
use crate::compat::immediate::set_attribute;
use crate::compat::raster_position::try_evaluate_raster_position;
use crate::context::UnlockedContext;
use crate::context::framebuffer::derived_state;
use crate::core::{Dirty, GlResult, gl};
use crate::draw::capture::clipping::apply_depth_range;
use crate::draw::capture::flush_captured_draws;
use crate::draw::capture::raster_position::store_raster_position;

/// Computes the raster position by drawing a point with the application's shaders.
fn capture_raster_position(ctx: &mut UnlockedContext, position: Vec4) -> GlResult {
    immediate::flush_geometry(ctx);
    flush_captured_draws(ctx)?;
    ctx.fixed.render.capture.for_raster_position = true;
    ctx.dirty |= Dirty::FIXED_PROGRAM;
    let result = immediate::begin(ctx, gl::POINTS).and_then(|()| {
        ctx.fixed.position.valid = false;
        set_attribute(ctx, 0, position.to_array());
        immediate::end(ctx)
    });
    immediate::flush_geometry(ctx);
    ctx.fixed.render.capture.for_raster_position = false;
    ctx.dirty |= Dirty::FIXED_PROGRAM;
    result
}

/// `glRasterPos`.
pub fn raster_pos(ctx: &mut UnlockedContext, position: Vec4) -> GlResult {
    update_draw_info_for_clamping(ctx);
    let is_evaluated =
        ctx.with_shared(|ctx, shared| try_evaluate_raster_position(ctx, shared, position))?;
    if !is_evaluated {
        capture_raster_position(ctx, position)?;
    }
    Ok(())
}

/// With `GL_FIXED_ONLY`, the raster colors depend on the formats of the draw framebuffer.
fn update_draw_info_for_clamping(ctx: &mut UnlockedContext) {
    if ctx.raster.clamp.vertex == gl::FIXED_ONLY {
        ctx.with_shared(|ctx, shared| {
            derived_state::update_draw_info(ctx, shared);
        });
    }
}

/// `glWindowPos`.
pub fn window_pos(ctx: &mut UnlockedContext, position: Vec4) {
    update_draw_info_for_clamping(ctx);
    let window = Vec3::new(
        position.x,
        position.y,
        apply_depth_range(&ctx.raster.viewports[0], position.z),
    )
    .extend(position.w);
    // The raster distance is the fog coordinate if that is the fog source, and otherwise zero.
    let has_zero_distance = ctx.fixed.fog.source != gl::FOG_COORD;
    store_raster_position(ctx, window, |_, varying| {
        (varying == Varying::FogCoord && has_zero_distance).then_some(Vec4::ZERO)
    });
}
