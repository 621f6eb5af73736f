//! The commands for point, line and polygon rasterization.

use vitriol_pipe::{self as pipe, PolygonMode};

use crate::api::fixed_function::point;
use crate::api::raster::parse_face;
use crate::context::Context;
use crate::context::raster::enums::parse_mode;
use crate::context::raster::set_if_changed;
use crate::core::gl::{self, GLenum, GLint};
use crate::core::{Api, ContextFlags, Dirty, GlResult};
use crate::objects::Shared;
use crate::transfer::pixel_memory::Address;
use crate::transfer::staging;

pub fn point_size(ctx: &mut Context, size: f32) -> GlResult {
    ensure!(size > 0.0, INVALID_VALUE, "size {} is not positive", size);
    set_if_changed(
        &mut ctx.raster.point.size,
        size,
        &mut ctx.dirty,
        Dirty::RASTERIZER | Dirty::STATE_UNIFORMS,
    );
    Ok(())
}

/// Returns the number of values that `glPointParameter*v` reads for `pname`.
pub fn get_point_parameter_count(pname: GLenum) -> usize {
    if pname == gl::POINT_DISTANCE_ATTENUATION {
        3
    } else {
        1
    }
}

pub fn point_parameter<T: Copy + Into<f64>>(
    ctx: &mut Context,
    pname: GLenum,
    values: &[T],
) -> GlResult {
    ensure!(
        values.len() == get_point_parameter_count(pname),
        INVALID_ENUM,
        "pname {} needs the vector form of the command",
        gl::EnumName(pname)
    );
    let values: smallvec::SmallVec<[f32; 3]> =
        values.iter().map(|&value| value.into() as f32).collect();
    match pname {
        gl::POINT_FADE_THRESHOLD_SIZE => {
            ensure!(
                values[0] >= 0.0,
                INVALID_VALUE,
                "GL_POINT_FADE_THRESHOLD_SIZE {} is negative",
                values[0]
            );
            ctx.raster.point.fade_threshold = values[0];
        }
        gl::POINT_SPRITE_COORD_ORIGIN => {
            let origin = values[0] as GLenum;
            ensure!(
                matches!(origin, gl::LOWER_LEFT | gl::UPPER_LEFT),
                INVALID_ENUM,
                "invalid GL_POINT_SPRITE_COORD_ORIGIN {}",
                gl::EnumName(origin)
            );
            ctx.raster.point.sprite_origin = origin;
        }
        _ if ctx.api == Api::Compatibility => return point::point_parameter(ctx, pname, &values),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    }
    ctx.dirty |= Dirty::RASTERIZER | Dirty::STATE_UNIFORMS;
    Ok(())
}

pub fn line_width(ctx: &mut Context, width: f32) -> GlResult {
    ensure!(
        width > 0.0,
        INVALID_VALUE,
        "width {} is not positive",
        width
    );
    let is_forward_compatible =
        ctx.api == Api::Core && ctx.desc.flags.contains(ContextFlags::FORWARD_COMPATIBLE);
    ensure!(
        !is_forward_compatible || width <= 1.0,
        INVALID_VALUE,
        "width {} exceeds 1 in a forward-compatible context",
        width
    );
    // Without wide lines in the device, the width decides which draws are emulated.
    let dirty = if ctx
        .draw
        .device_features
        .contains(vitriol_pipe::Features::WIDE_LINES)
    {
        Dirty::RASTERIZER
    } else {
        Dirty::RASTERIZER | Dirty::DRAW_VALIDITY
    };
    set_if_changed(&mut ctx.raster.line.width, width, &mut ctx.dirty, dirty);
    Ok(())
}

pub fn line_stipple(ctx: &mut Context, factor: GLint, pattern: u16) {
    let stipple = pipe::LineStipple {
        factor: factor.clamp(1, 256) as u16,
        pattern,
    };
    set_if_changed(
        &mut ctx.raster.line.stipple,
        stipple,
        &mut ctx.dirty,
        Dirty::RASTERIZER,
    );
}

pub fn cull_face(ctx: &mut Context, face: GLenum) -> GlResult {
    parse_face(face)?;
    let mut dirty = Dirty::RASTERIZER;
    // The culled face decides which polygon modes are emulated.
    dirty.set(
        Dirty::DRAW_VALIDITY,
        ctx.raster.polygon.modes != [PolygonMode::Fill; 2],
    );
    set_if_changed(
        &mut ctx.raster.polygon.cull_face,
        face,
        &mut ctx.dirty,
        dirty,
    );
    Ok(())
}

pub fn front_face(ctx: &mut Context, winding: GLenum) -> GlResult {
    ensure!(
        matches!(winding, gl::CW | gl::CCW),
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(winding)
    );
    set_if_changed(
        &mut ctx.raster.polygon.front_face,
        winding,
        &mut ctx.dirty,
        Dirty::RASTERIZER,
    );
    Ok(())
}

pub fn polygon_mode(ctx: &mut Context, face: GLenum, mode: GLenum) -> GlResult {
    let mode = parse_mode(mode)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid mode {}", gl::EnumName(mode)))?;
    ensure!(
        face == gl::FRONT_AND_BACK || ctx.api == Api::Compatibility,
        INVALID_ENUM,
        "face {} must be GL_FRONT_AND_BACK outside the compatibility profile",
        gl::EnumName(face)
    );
    for &index in parse_face(face)? {
        set_if_changed(
            &mut ctx.raster.polygon.modes[index],
            mode,
            &mut ctx.dirty,
            Dirty::RASTERIZER | Dirty::DRAW_VALIDITY,
        );
    }
    Ok(())
}

pub fn polygon_offset(ctx: &mut Context, factor: f32, units: f32, clamp: f32) {
    let offset = pipe::DepthBias {
        factor,
        units,
        clamp,
        ..ctx.raster.polygon.offset
    };
    set_if_changed(
        &mut ctx.raster.polygon.offset,
        offset,
        &mut ctx.dirty,
        Dirty::RASTERIZER,
    );
}

pub fn polygon_stipple(ctx: &mut Context, shared: &mut Shared, address: Address) -> GlResult {
    let pixels = staging::unpack_bitmap(ctx, shared, [32, 32], address)?;
    for (row, pixels) in ctx.raster.stipple.iter_mut().zip(pixels.chunks(32)) {
        *row = pixels
            .iter()
            .rfold(0, |row, pixel| row << 1 | u32::from(pixel & 1));
    }
    ctx.dirty |= Dirty::RASTERIZER;
    Ok(())
}

pub fn get_polygon_stipple(ctx: &mut Context, shared: &mut Shared, address: Address) -> GlResult {
    let pixels = ctx
        .raster
        .stipple
        .map(|row| std::array::from_fn::<_, 32, _>(|column| (row >> column) as u8 & 1));
    staging::pack_bitmap(ctx, shared, [32, 32], pixels.as_flattened(), address)
}

pub fn provoking_vertex(ctx: &mut Context, mode: GLenum) -> GlResult {
    let is_valid = matches!(
        mode,
        gl::FIRST_VERTEX_CONVENTION | gl::LAST_VERTEX_CONVENTION
    );
    ensure!(
        is_valid,
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(mode)
    );
    set_if_changed(
        &mut ctx.raster.provoking_vertex,
        mode,
        &mut ctx.dirty,
        Dirty::RASTERIZER | Dirty::DRAW_VALIDITY,
    );
    Ok(())
}
