//! The commands of `ARB_sample_locations` and `NV_sample_locations`, which have the same enum values.

use vitriol_pipe::SampleLocations;

use crate::api::framebuffer::lookup_framebuffer;
use crate::context::Context;
use crate::context::framebuffer::derived_state::require_complete;
use crate::context::framebuffer::{DRAW, FramebufferRef, modify_framebuffer};
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::{Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::framebuffer::Framebuffer;
use crate::objects::framebuffer::sample_locations::get_pixel_grid;

pub(crate) fn is_supported(ctx: &Context) -> bool {
    ctx.has_any(&[Feature::ARB_sample_locations, Feature::NV_sample_locations])
}

pub(super) fn is_parameter(ctx: &Context, pname: GLenum) -> bool {
    is_supported(ctx)
        && matches!(
            pname,
            gl::FRAMEBUFFER_PROGRAMMABLE_SAMPLE_LOCATIONS_ARB
                | gl::FRAMEBUFFER_SAMPLE_LOCATION_PIXEL_GRID_ARB
        )
}

/// The default framebuffer has one set of locations for both bindings.
fn lookup_owner(ctx: &mut Context, which: FramebufferRef) -> GlResult<Handle<Framebuffer>> {
    let handle = lookup_framebuffer(ctx, which)?;
    Ok(if ctx.framebuffer.table[handle].is_default {
        ctx.framebuffer.default[DRAW]
    } else {
        handle
    })
}

pub(super) fn set_parameter(
    ctx: &mut Context,
    which: FramebufferRef,
    pname: GLenum,
    value: bool,
) -> GlResult {
    let handle = lookup_owner(ctx, which)?;
    let locations = &mut modify_framebuffer(ctx, handle).sample_locations;
    match pname {
        gl::FRAMEBUFFER_PROGRAMMABLE_SAMPLE_LOCATIONS_ARB => locations.is_enabled = value,
        _ => locations.uses_pixel_grid = value,
    }
    Ok(())
}

pub(super) fn get_parameter(
    ctx: &mut Context,
    which: FramebufferRef,
    pname: GLenum,
) -> GlResult<bool> {
    let handle = lookup_owner(ctx, which)?;
    let locations = &ctx.framebuffer.table[handle].sample_locations;
    Ok(match pname {
        gl::FRAMEBUFFER_PROGRAMMABLE_SAMPLE_LOCATIONS_ARB => locations.is_enabled,
        _ => locations.uses_pixel_grid,
    })
}

/// Returns the size of the draw framebuffer's pixel grid, or `None` if that framebuffer is incomplete.
pub(super) fn query_grid(ctx: &mut Context, shared: &Shared) -> Option<[u32; 2]> {
    let derived = require_complete(ctx, shared, ctx.framebuffer.bound[DRAW]).ok()?;
    let sample_count = derived.info.samples;
    Some(get_pixel_grid(&ctx.limits.device, sample_count).unwrap_or([1; 2]))
}

/// `glFramebufferSampleLocationsfvARB`. `coordinates` has two values for each location that fits the table.
pub fn set_locations(
    ctx: &mut Context,
    which: FramebufferRef,
    start: GLuint,
    count: GLsizei,
    coordinates: &[f32],
) -> GlResult {
    let handle = lookup_owner(ctx, which)?;
    ensure_non_negative!(count);
    ensure!(
        u64::from(start) + count as u64 <= SampleLocations::MAX_COUNT as u64,
        INVALID_VALUE,
        "start {} + count {} exceeds GL_PROGRAMMABLE_SAMPLE_LOCATION_TABLE_SIZE_ARB {}",
        start,
        count,
        SampleLocations::MAX_COUNT
    );
    let table = &mut modify_framebuffer(ctx, handle).sample_locations.table;
    for (entry, location) in table[start as usize..]
        .iter_mut()
        .zip(coordinates.as_chunks().0)
    {
        *entry = *location;
    }
    Ok(())
}

/// Returns `GL_PROGRAMMABLE_SAMPLE_LOCATION_ARB` of the draw framebuffer.
pub(crate) fn get_location(ctx: &Context, index: GLuint) -> GlResult<[f32; 2]> {
    let framebuffer = &ctx.framebuffer.table[ctx.framebuffer.bound[DRAW]];
    let location = framebuffer.sample_locations.table.get(index as usize);
    location.copied().ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "index {} is not below GL_PROGRAMMABLE_SAMPLE_LOCATION_TABLE_SIZE_ARB {}",
            index,
            SampleLocations::MAX_COUNT
        )
    })
}
