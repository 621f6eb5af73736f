//! The commands for multisample coverage and sample shading.

use crate::api::framebuffer::sample_locations;
use crate::context::Context;
use crate::context::framebuffer::{DRAW, derived_state};
use crate::core::gl::{self, GLbitfield, GLenum, GLuint};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

pub fn sample_coverage(ctx: &mut Context, value: f32, inverted: bool) {
    ctx.raster.multisample.coverage = value.clamp(0.0, 1.0);
    ctx.raster.multisample.coverage_inverted = inverted;
    ctx.dirty |= Dirty::MULTISAMPLE;
}

pub fn sample_mask_i(ctx: &mut Context, mask_number: GLuint, mask: GLbitfield) -> GlResult {
    ensure!(
        mask_number == 0,
        INVALID_VALUE,
        "maskNumber {} is not below GL_MAX_SAMPLE_MASK_WORDS 1",
        mask_number
    );
    ctx.raster.multisample.mask = mask;
    ctx.dirty |= Dirty::MULTISAMPLE;
    Ok(())
}

pub fn min_sample_shading(ctx: &mut Context, value: f32) {
    ctx.raster.multisample.min_sample_shading = value.clamp(0.0, 1.0);
    ctx.dirty |= Dirty::MULTISAMPLE;
}

pub fn get_multisample(
    ctx: &mut Context,
    shared: &mut Shared,
    pname: GLenum,
    index: GLuint,
) -> GlResult<[f32; 2]> {
    if pname == gl::PROGRAMMABLE_SAMPLE_LOCATION_ARB && sample_locations::is_supported(ctx) {
        return sample_locations::get_location(ctx, index);
    }
    ensure!(
        pname == gl::SAMPLE_POSITION,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    let samples = derived_state::update_draw_info(ctx, shared).samples;
    ensure!(
        index < samples,
        INVALID_VALUE,
        "index {} is not below GL_SAMPLES {}",
        index,
        samples
    );
    let [x, y] = ctx.screen.get_sample_position(samples, index);
    let is_flipped = ctx.framebuffer.table[ctx.framebuffer.bound[DRAW]].is_flipped;
    Ok([x, if is_flipped { 1.0 - y } else { y }])
}
