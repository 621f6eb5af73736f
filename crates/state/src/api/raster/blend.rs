//! The commands for blending, logic operations, color write masks and the alpha test.

use std::ops::Range;

use vitriol_pipe::{BlendEquation, BlendFactor, ColorMask, MAX_COLOR_ATTACHMENTS, TargetBlend};

use crate::atoms::blend::is_dual_source;
use crate::context::Context;
use crate::context::raster::blend::ColorState;
use crate::context::raster::enums::{
    advanced_name, operation_name, parse_advanced, parse_compare_function, parse_factor,
    parse_logic, parse_operation,
};
use crate::context::raster::set_if_changed;
use crate::core::gl::{self, GLboolean, GLenum, GLuint};
use crate::core::{Dirty, Feature, GlResult};

impl ColorState {
    pub(in crate::api) fn get_equation_enum(
        &self,
        index: usize,
        equation: BlendEquation,
    ) -> GLenum {
        self.advanced[index].map_or(operation_name(equation.operation), advanced_name)
    }

    pub(in crate::api) fn get_write_mask(&self, index: usize) -> [bool; 4] {
        [0, 1, 2, 3].map(|channel| self.targets[index].write_mask.bits() >> channel & 1 != 0)
    }
}

/// Returns the range that contains only `buffer`, or all draw buffers if `buffer` is `None`.
#[inline]
fn get_draw_buffer_range(ctx: &Context, buffer: Option<GLuint>) -> GlResult<Range<usize>> {
    let Some(buffer) = buffer else {
        return Ok(0..MAX_COLOR_ATTACHMENTS);
    };
    ensure!(
        buffer < ctx.limits.draw_buffers,
        INVALID_VALUE,
        "buf {} is not below GL_MAX_DRAW_BUFFERS {}",
        buffer,
        ctx.limits.draw_buffers
    );
    Ok(buffer as usize..buffer as usize + 1)
}

/// `factors` holds `srcRGB`, `dstRGB`, `srcAlpha` and `dstAlpha`.
pub fn blend_func_separate(
    ctx: &mut Context,
    buffer: Option<GLuint>,
    factors: [GLenum; 4],
) -> GlResult {
    let buffers = get_draw_buffer_range(ctx, buffer)?;
    let dual_source = ctx.has_any(&[
        Feature::ARB_blend_func_extended,
        Feature::EXT_blend_func_extended,
    ]);
    let parse = |role: &'static str, value| {
        let factor = parse_factor(value).filter(|factor| dual_source || !is_dual_source(*factor));
        factor.ok_or_else(|| {
            error!(
                INVALID_ENUM,
                "invalid {} factor {}",
                role,
                gl::EnumName(value)
            )
        })
    };
    let color_source = parse("source", factors[0])?;
    let color_destination = parse("destination", factors[1])?;
    let alpha_source = parse("source alpha", factors[2])?;
    let alpha_destination = parse("destination alpha", factors[3])?;
    let saturates = [color_destination, alpha_destination].contains(&BlendFactor::SrcAlphaSaturate);
    ensure!(
        !saturates || dual_source || ctx.has(Feature::ES30),
        INVALID_ENUM,
        "invalid destination factor {}",
        gl::EnumName(gl::SRC_ALPHA_SATURATE)
    );
    let targets = &mut ctx.raster.color.targets[buffers];
    let is_redundant = targets.iter().all(|TargetBlend { color, alpha, .. }| {
        [
            color.source,
            color.destination,
            alpha.source,
            alpha.destination,
        ] == [
            color_source,
            color_destination,
            alpha_source,
            alpha_destination,
        ]
    });
    if is_redundant {
        return Ok(());
    }
    for target in targets {
        target.color.source = color_source;
        target.color.destination = color_destination;
        target.alpha.source = alpha_source;
        target.alpha.destination = alpha_destination;
    }
    ctx.dirty |= Dirty::BLEND;
    Ok(())
}

pub fn blend_equation(ctx: &mut Context, buffer: Option<GLuint>, mode: GLenum) -> GlResult {
    let Some(advanced) =
        parse_advanced(mode).filter(|_| ctx.has(Feature::KHR_blend_equation_advanced))
    else {
        return blend_equation_separate(ctx, buffer, mode, mode);
    };
    let buffers = get_draw_buffer_range(ctx, buffer)?;
    ctx.raster.color.advanced[buffers].fill(Some(advanced));
    ctx.dirty |= Dirty::BLEND;
    Ok(())
}

pub fn blend_equation_separate(
    ctx: &mut Context,
    buffer: Option<GLuint>,
    color: GLenum,
    alpha: GLenum,
) -> GlResult {
    let buffers = get_draw_buffer_range(ctx, buffer)?;
    let color = parse_operation(color)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid mode {}", gl::EnumName(color)))?;
    let alpha = parse_operation(alpha)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid modeAlpha {}", gl::EnumName(alpha)))?;
    let state = &mut ctx.raster.color;
    let is_redundant = buffers.clone().all(|index| {
        let target = &state.targets[index];
        state.advanced[index].is_none()
            && [target.color.operation, target.alpha.operation] == [color, alpha]
    });
    if is_redundant {
        return Ok(());
    }
    state.advanced[buffers.clone()].fill(None);
    for target in &mut state.targets[buffers] {
        target.color.operation = color;
        target.alpha.operation = alpha;
    }
    ctx.dirty |= Dirty::BLEND;
    Ok(())
}

pub fn blend_color(ctx: &mut Context, color: [f32; 4]) {
    set_if_changed(
        &mut ctx.raster.color.constant,
        color,
        &mut ctx.dirty,
        Dirty::BLEND,
    );
}

pub fn color_mask(ctx: &mut Context, buffer: Option<GLuint>, channels: [GLboolean; 4]) -> GlResult {
    let buffers = get_draw_buffer_range(ctx, buffer)?;
    let mask = ColorMask::from_bits_retain(
        channels
            .iter()
            .rfold(0, |mask, channel| mask << 1 | u8::from(*channel != 0)),
    );
    for target in &mut ctx.raster.color.targets[buffers] {
        set_if_changed(&mut target.write_mask, mask, &mut ctx.dirty, Dirty::BLEND);
    }
    Ok(())
}

pub fn logic_op(ctx: &mut Context, opcode: GLenum) -> GlResult {
    let operation = parse_logic(opcode)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid opcode {}", gl::EnumName(opcode)))?;
    set_if_changed(
        &mut ctx.raster.color.logic,
        operation,
        &mut ctx.dirty,
        Dirty::BLEND,
    );
    Ok(())
}

pub fn alpha_func(ctx: &mut Context, function: GLenum, reference: f32) -> GlResult {
    set_if_changed(
        &mut ctx.raster.color.alpha_function,
        parse_compare_function(function)?,
        &mut ctx.dirty,
        Dirty::RASTERIZER,
    );
    set_if_changed(
        &mut ctx.raster.color.alpha_reference,
        reference,
        &mut ctx.dirty,
        Dirty::RASTERIZER,
    );
    Ok(())
}
