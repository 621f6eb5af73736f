//! The commands for viewports, depth ranges, scissor boxes and clip control.

use std::ops::Range;

use vitriol_pipe::{MAX_VIEWPORTS, Rect};

use crate::api::window_system;
use crate::context::Context;
use crate::context::raster::set_if_changed;
use crate::core::gl::{self, GLenum, GLint, GLsizei, GLuint};
use crate::core::{Dirty, Feature, GlResult};

fn validate_viewport_range(ctx: &Context, first: GLuint, count: GLsizei) -> GlResult<Range<usize>> {
    ensure_non_negative!(count);
    let end = first
        .checked_add(count as u32)
        .filter(|end| *end <= ctx.limits.viewports);
    let end = end.ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "first {} + count {} exceeds GL_MAX_VIEWPORTS {}", first, count, ctx.limits.viewports
        )
    })?;
    Ok(first as usize..end as usize)
}

fn clamp_viewport(ctx: &Context, [x, y, width, height]: [f32; 4]) -> [f32; 4] {
    let limits = &ctx.limits.device;
    let has_bounds = ctx.has_any(&[Feature::ARB_viewport_array, Feature::OES_viewport_array]);
    let [low, high] = if has_bounds {
        limits.viewport_bounds
    } else {
        [f32::MIN, f32::MAX]
    };
    let [max_width, max_height] = limits.viewport_size.map(|size| size as f32);
    [
        x.max(low).min(high),
        y.max(low).min(high),
        width.min(max_width),
        height.min(max_height),
    ]
}

/// `glViewport`, which sets all viewports.
pub fn set_viewport(ctx: &mut Context, [x, y, width, height]: [GLint; 4]) -> GlResult {
    ensure_non_negative!(width, height);
    let rect = clamp_viewport(ctx, [x, y, width, height].map(|value| value as f32));
    let viewports = &mut ctx.raster.viewports;
    if viewports.iter().any(|viewport| viewport.rect != rect) {
        viewports
            .iter_mut()
            .for_each(|viewport| viewport.rect = rect);
        ctx.dirty |= Dirty::VIEWPORT;
    }
    window_system::check_resize_on_viewport(ctx, [x, y, width, height]);
    Ok(())
}

pub fn viewport_array(
    ctx: &mut Context,
    first: GLuint,
    count: GLsizei,
    values: &[f32],
) -> GlResult {
    let indices = validate_viewport_range(ctx, first, count)?;
    let rects = values.as_chunks::<4>().0;
    for &[_, _, width, height] in rects {
        ensure!(width >= 0.0, INVALID_VALUE, "width {} is negative", width);
        ensure!(
            height >= 0.0,
            INVALID_VALUE,
            "height {} is negative",
            height
        );
    }
    for (index, rect) in indices.zip(rects) {
        ctx.raster.viewports[index].rect = clamp_viewport(ctx, *rect);
    }
    ctx.dirty |= Dirty::VIEWPORT;
    Ok(())
}

fn set_depth_range_at(ctx: &mut Context, index: usize, range: [f64; 2]) {
    let range = range.map(|depth| if depth > 0.0 { depth.min(1.0) } else { 0.0 });
    set_if_changed(
        &mut ctx.raster.viewports[index].depth,
        range,
        &mut ctx.dirty,
        Dirty::VIEWPORT | Dirty::STATE_UNIFORMS,
    );
}

pub fn depth_range(ctx: &mut Context, range: [f64; 2]) {
    (0..MAX_VIEWPORTS).for_each(|index| set_depth_range_at(ctx, index, range));
}

pub fn depth_range_array<T: Copy + Into<f64>>(
    ctx: &mut Context,
    first: GLuint,
    count: GLsizei,
    values: &[T],
) -> GlResult {
    for (index, range) in validate_viewport_range(ctx, first, count)?.zip(values.as_chunks::<2>().0)
    {
        set_depth_range_at(ctx, index, range.map(Into::into));
    }
    Ok(())
}

fn validate_scissor_box([x, y, width, height]: [GLint; 4]) -> GlResult<Rect> {
    ensure_non_negative!(width, height);
    Ok(Rect {
        x,
        y,
        width: width as u32,
        height: height as u32,
    })
}

/// `glScissor`, which sets the scissor boxes of all viewports.
pub fn set_scissor(ctx: &mut Context, values: [GLint; 4]) -> GlResult {
    ctx.raster.scissor.boxes = [validate_scissor_box(values)?; _];
    ctx.dirty |= Dirty::VIEWPORT;
    Ok(())
}

pub fn scissor_array(
    ctx: &mut Context,
    first: GLuint,
    count: GLsizei,
    values: &[GLint],
) -> GlResult {
    let mut boxes = ctx.raster.scissor.boxes;
    for (index, values) in validate_viewport_range(ctx, first, count)?.zip(values.as_chunks().0) {
        boxes[index] = validate_scissor_box(*values)?;
    }
    ctx.raster.scissor.boxes = boxes;
    ctx.dirty |= Dirty::VIEWPORT;
    Ok(())
}

/// Sets the viewports and scissor boxes to the size of the context's first drawable.
pub(crate) fn initialize_to_drawable_size(ctx: &mut Context, [width, height]: [u32; 2]) {
    let rect = clamp_viewport(ctx, [0.0, 0.0, width as f32, height as f32]);
    ctx.raster
        .viewports
        .iter_mut()
        .for_each(|viewport| viewport.rect = rect);
    ctx.raster
        .scissor
        .boxes
        .fill(Rect::from_size(width, height));
    ctx.dirty |= Dirty::VIEWPORT;
}

pub fn clip_control(ctx: &mut Context, origin: GLenum, depth_mode: GLenum) -> GlResult {
    ensure!(
        matches!(origin, gl::LOWER_LEFT | gl::UPPER_LEFT),
        INVALID_ENUM,
        "invalid origin {}",
        gl::EnumName(origin)
    );
    ensure!(
        matches!(depth_mode, gl::NEGATIVE_ONE_TO_ONE | gl::ZERO_TO_ONE),
        INVALID_ENUM,
        "invalid depth {}",
        gl::EnumName(depth_mode)
    );
    ctx.raster.clip.origin = origin;
    ctx.raster.clip.depth_mode = depth_mode;
    ctx.dirty |= Dirty::VIEWPORT | Dirty::RASTERIZER;
    Ok(())
}
