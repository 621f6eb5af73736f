//! `Dirty::RASTERIZER`: polygon, line, point, clip and shading state.

use vitriol_legacy::fixed::VertexFlags;
use vitriol_pipe::{self as pipe, ClipPlanes, CompareFunction, CullMode, ShadingState};

use crate::context::Context;
use crate::context::fixed_function::matrix;
use crate::context::raster::{RasterState, blend, is_clamping_enabled, multisample};
use crate::core::{Api, GlResult, gl};
use crate::objects::Shared;

/// Adds the fixed-function state to `shading`, and binds the clip planes.
fn update_shading_state(ctx: &mut Context, shading: &mut ShadingState, point_sprite: bool) {
    let fixed = &ctx.fixed;
    shading.flat_shade = fixed.lighting.shade_model == gl::FLAT;
    shading.sprite_coordinates = if point_sprite {
        fixed.point.coord_replace as u8
    } else {
        0
    };
    shading.two_sided_color = fixed.is_two_sided_color();
    if fixed.stages.vertex_is_fixed {
        shading.program_point_size = fixed
            .stages
            .vertex_flags
            .intersects(VertexFlags::WRITES_POINT_SIZE);
    }
    let [min_size, max_size] = shading.point_size_range;
    shading.point_size_range = fixed
        .point
        .size_range
        .map(|size| size.clamp(min_size, max_size));
    if shading.clip_enables != 0 {
        let planes = matrix::get_clip_planes(ctx);
        // If a GLSL shader does not write `gl_ClipVertex`, its position is tested against the
        // eye-space planes.
        let clip = if fixed.stages.vertex_is_glsl {
            planes.eye
        } else {
            planes.clip
        };
        ctx.pipe.set_clip_planes(&ClipPlanes { clip, ..planes });
    }
}

/// Returns the `pipe` rasterizer state. Emulated draws bind modified copies of it.
pub(crate) fn get_rasterizer_state(ctx: &Context) -> pipe::RasterizerState {
    let RasterState {
        polygon,
        line,
        clip,
        ..
    } = &ctx.raster;
    let multisampled = multisample::is_active(ctx);
    let [min_width, max_width] = ctx.limits.device.line_widths;
    let width = if line.smooth || multisampled {
        line.width
    } else {
        line.width.round().max(1.0)
    };
    pipe::RasterizerState {
        discard: ctx.raster.discard,
        cull: match (polygon.culled, polygon.cull_face) {
            (false, _) => CullMode::None,
            (_, gl::FRONT) => CullMode::Front,
            (_, gl::BACK) => CullMode::Back,
            _ => CullMode::Both,
        },
        // An upper-left origin flips the image vertically, which must not change the facing of
        // polygons.
        front_counter_clockwise: (polygon.front_face == gl::CCW) != (clip.origin == gl::UPPER_LEFT),
        polygon_mode: polygon.modes,
        depth_bias: polygon.offset,
        depth_clamp: clip.depth_clamp,
        depth_zero_to_one: clip.depth_mode == gl::ZERO_TO_ONE,
        provoking_vertex_last: ctx.raster.provoking_vertex == gl::LAST_VERTEX_CONVENTION,
        line_width: width.max(min_width).min(max_width),
        line_smooth: line.smooth && !multisampled,
        line_stipple: line.stippled.then_some(line.stipple),
    }
}

/// Returns the state that is emulated in shaders, without the fixed-function part.
pub(crate) fn get_shading_state(ctx: &Context) -> pipe::ShadingState {
    let RasterState {
        color,
        point,
        clamp,
        ..
    } = &ctx.raster;
    let info = &ctx.framebuffer.draw_info;
    let tests_alpha = color.alpha_test && !info.is_first_color_buffer_integer();
    pipe::ShadingState {
        alpha_test: if tests_alpha {
            color.alpha_function
        } else {
            CompareFunction::Always
        },
        alpha_reference: blend::clamp_fragment_color(ctx, [color.alpha_reference])[0],
        clip_enables: ctx.raster.clip_enables as u8,
        point_size: point.size,
        program_point_size: point.program_size,
        point_size_range: ctx.limits.device.point_sizes,
        point_smooth: point.smooth && !point.sprite && !multisample::is_active(ctx),
        sprite_origin_upper_left: point.sprite_origin == gl::UPPER_LEFT,
        clamp_vertex_color: is_clamping_enabled(ctx, clamp.vertex),
        // Unsigned normalized attachments clamp on write, so only the alpha test can observe
        // unclamped colors.
        clamp_fragment_color: is_clamping_enabled(ctx, clamp.fragment)
            && (tests_alpha || !info.unsigned_normalized),
        polygon_stipple: ctx.raster.polygon.stippled,
        ..Default::default()
    }
}

/// Returns [`get_shading_state`] with the fixed-function part, and binds the clip planes.
pub(crate) fn get_complete_shading_state(ctx: &mut Context) -> pipe::ShadingState {
    let mut shading = get_shading_state(ctx);
    if ctx.api == Api::Compatibility {
        update_shading_state(ctx, &mut shading, ctx.raster.point.sprite);
    }
    shading
}

pub(crate) fn update_rasterizer(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    let rasterizer = get_rasterizer_state(ctx);
    let shading = get_complete_shading_state(ctx);
    if shading.polygon_stipple {
        ctx.pipe.set_polygon_stipple(&ctx.raster.stipple);
    }
    ctx.pipe.set_rasterizer(&rasterizer);
    ctx.pipe.set_shading(&shading);
    Ok(())
}
