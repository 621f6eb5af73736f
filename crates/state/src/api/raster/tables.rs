//! The `glGet*`, `glEnable` and `glPushAttrib` tables of the raster state.

use crate::api::attrib_stack::save_fields;
use crate::api::enable::Bit;
use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::api::raster::hint;
use crate::context::Context;
use crate::context::attrib_stack::AttribFrame;
use crate::context::enable::Enable;
use crate::context::framebuffer::derived_state;
use crate::context::raster::blend::clamp_fragment_color;
use crate::context::raster::enums::{
    compare_function_to_enum, factor_name, logic_name, mode_name, stencil_operation_name,
};
use crate::core::{Dirty, gl};
use crate::objects::Shared;

/// Returns the query result for a color that is subject to `GL_CLAMP_FRAGMENT_COLOR`.
pub(crate) fn query_clamped_color<const N: usize>(
    color: [f32; N],
    ctx: &mut Context,
    shared: &mut Shared,
) -> Value {
    derived_state::update_draw_info(ctx, shared);
    Value::normalized(clamp_fragment_color(ctx, color))
}

/// Queries clamp the stencil reference to the range of the stencil buffer.
fn query_stencil_reference(reference: i32, ctx: &mut Context, shared: &mut Shared) -> i32 {
    let has_stencil = derived_state::update_draw_info(ctx, shared).has_stencil;
    reference.clamp(0, if has_stencil { u8::MAX.into() } else { 0 })
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    BLEND_SRC [GL] => factor_name(ctx.raster.color.targets[0].color.source);
    BLEND_DST [GL] => factor_name(ctx.raster.color.targets[0].color.destination);
    BLEND_SRC_RGB [GL ES] => factor_name(ctx.raster.color.targets[0].color.source);
    BLEND_DST_RGB [GL ES] => factor_name(ctx.raster.color.targets[0].color.destination);
    BLEND_SRC_ALPHA [GL ES] => factor_name(ctx.raster.color.targets[0].alpha.source);
    BLEND_DST_ALPHA [GL ES] => factor_name(ctx.raster.color.targets[0].alpha.destination);
    BLEND_EQUATION_RGB [GL ES] => ctx.raster.color.get_equation_enum(0, ctx.raster.color.targets[0].color);
    BLEND_EQUATION_ALPHA [GL ES] => ctx.raster.color.get_equation_enum(0, ctx.raster.color.targets[0].alpha);
    COLOR_WRITEMASK [GL ES] => ctx.raster.color.get_write_mask(0);
    BLEND_SRC [GL] for ctx.limits.draw_buffers => factor_name(ctx.raster.color.targets[index].color.source);
    BLEND_DST [GL] for ctx.limits.draw_buffers => factor_name(ctx.raster.color.targets[index].color.destination);
    BLEND_SRC_RGB [GL ES30] for ctx.limits.draw_buffers => factor_name(ctx.raster.color.targets[index].color.source);
    BLEND_DST_RGB [GL ES30] for ctx.limits.draw_buffers => factor_name(ctx.raster.color.targets[index].color.destination);
    BLEND_SRC_ALPHA [GL ES30] for ctx.limits.draw_buffers => factor_name(ctx.raster.color.targets[index].alpha.source);
    BLEND_DST_ALPHA [GL ES30] for ctx.limits.draw_buffers => factor_name(ctx.raster.color.targets[index].alpha.destination);
    BLEND_EQUATION_RGB [GL ES30] for ctx.limits.draw_buffers => ctx.raster.color.get_equation_enum(index, ctx.raster.color.targets[index].color);
    BLEND_EQUATION_ALPHA [GL ES30] for ctx.limits.draw_buffers => ctx.raster.color.get_equation_enum(index, ctx.raster.color.targets[index].alpha);
    COLOR_WRITEMASK [GL ES30] for ctx.limits.draw_buffers => ctx.raster.color.get_write_mask(index);
    BLEND_COLOR [GL ES] => query_clamped_color(ctx.raster.color.constant, ctx, shared);
    LOGIC_OP_MODE [GL] => logic_name(ctx.raster.color.logic);
    INDEX_WRITEMASK [COMPAT] => Value::bits(ctx.raster.color.index_mask);
    ALPHA_TEST_FUNC [COMPAT] => compare_function_to_enum(ctx.raster.color.alpha_function);
    ALPHA_TEST_REF [COMPAT] => query_clamped_color([ctx.raster.color.alpha_reference], ctx, shared);
    CLAMP_VERTEX_COLOR [COMPAT] => ctx.raster.clamp.vertex;
    CLAMP_FRAGMENT_COLOR [COMPAT] => ctx.raster.clamp.fragment;

    DEPTH_FUNC [GL ES] => compare_function_to_enum(ctx.raster.depth.function);
    DEPTH_WRITEMASK [GL ES] => ctx.raster.depth.write;
    DEPTH_BOUNDS_EXT [EXT_depth_bounds_test] => Value::normalized(ctx.raster.depth.bounds);
    STENCIL_FUNC [GL ES] => compare_function_to_enum(ctx.raster.stencil.get_active_face().function);
    STENCIL_REF [GL ES] => query_stencil_reference(ctx.raster.stencil.get_active_face().reference, ctx, shared);
    STENCIL_VALUE_MASK [GL ES] => Value::bits(ctx.raster.stencil.get_active_face().compare_mask);
    STENCIL_WRITEMASK [GL ES] => Value::bits(ctx.raster.stencil.get_active_face().write_mask);
    STENCIL_FAIL [GL ES] => stencil_operation_name(ctx.raster.stencil.get_active_face().operations[0]);
    STENCIL_PASS_DEPTH_FAIL [GL ES] => stencil_operation_name(ctx.raster.stencil.get_active_face().operations[1]);
    STENCIL_PASS_DEPTH_PASS [GL ES] => stencil_operation_name(ctx.raster.stencil.get_active_face().operations[2]);
    STENCIL_BACK_FUNC [GL ES] => compare_function_to_enum(ctx.raster.stencil.faces[1].function);
    STENCIL_BACK_REF [GL ES] => query_stencil_reference(ctx.raster.stencil.faces[1].reference, ctx, shared);
    STENCIL_BACK_VALUE_MASK [GL ES] => Value::bits(ctx.raster.stencil.faces[1].compare_mask);
    STENCIL_BACK_WRITEMASK [GL ES] => Value::bits(ctx.raster.stencil.faces[1].write_mask);
    STENCIL_BACK_FAIL [GL ES] => stencil_operation_name(ctx.raster.stencil.faces[1].operations[0]);
    STENCIL_BACK_PASS_DEPTH_FAIL [GL ES] => stencil_operation_name(ctx.raster.stencil.faces[1].operations[1]);
    STENCIL_BACK_PASS_DEPTH_PASS [GL ES] => stencil_operation_name(ctx.raster.stencil.faces[1].operations[2]);
    ACTIVE_STENCIL_FACE_EXT [EXT_stencil_two_side] => if ctx.raster.stencil.back_is_active { gl::BACK } else { gl::FRONT };

    SAMPLE_COVERAGE_VALUE [GL ES] => ctx.raster.multisample.coverage;
    SAMPLE_COVERAGE_INVERT [GL ES] => ctx.raster.multisample.coverage_inverted;
    SAMPLE_MASK_VALUE [ARB_texture_multisample ES31] for 1 => ctx.raster.multisample.mask.cast_signed();
    MIN_SAMPLE_SHADING_VALUE [ARB_sample_shading OES_sample_shading] => ctx.raster.multisample.min_sample_shading;

    POINT_SIZE [GL] => ctx.raster.point.size;
    POINT_FADE_THRESHOLD_SIZE [GL] => ctx.raster.point.fade_threshold;
    POINT_SPRITE_COORD_ORIGIN [GL] => ctx.raster.point.sprite_origin;
    LINE_WIDTH [GL ES] => ctx.raster.line.width;
    LINE_STIPPLE_PATTERN [COMPAT] => ctx.raster.line.stipple.pattern;
    LINE_STIPPLE_REPEAT [COMPAT] => ctx.raster.line.stipple.factor;
    CULL_FACE_MODE [GL ES] => ctx.raster.polygon.cull_face;
    FRONT_FACE [GL ES] => ctx.raster.polygon.front_face;
    POLYGON_MODE [GL] => ctx.raster.polygon.modes.map(mode_name);
    POLYGON_OFFSET_FACTOR [GL ES] => ctx.raster.polygon.offset.factor;
    POLYGON_OFFSET_UNITS [GL ES] => ctx.raster.polygon.offset.units;
    POLYGON_OFFSET_CLAMP [EXT_polygon_offset_clamp] => ctx.raster.polygon.offset.clamp;
    PROVOKING_VERTEX [GL] => ctx.raster.provoking_vertex;
    QUADS_FOLLOW_PROVOKING_VERTEX_CONVENTION [COMPAT] => true;
    LAYER_PROVOKING_VERTEX [GL32 OES_geometry_shader] => gl::UNDEFINED_VERTEX;
    VIEWPORT_INDEX_PROVOKING_VERTEX [ARB_viewport_array OES_viewport_array] => gl::UNDEFINED_VERTEX;

    VIEWPORT [GL ES] => ctx.raster.viewports[0].rect;
    DEPTH_RANGE [GL ES] => Value::normalized(ctx.raster.viewports[0].depth);
    SCISSOR_BOX [GL ES] => ctx.raster.scissor.get_box(0);
    VIEWPORT [ARB_viewport_array OES_viewport_array] for ctx.limits.viewports => ctx.raster.viewports[index].rect;
    DEPTH_RANGE [ARB_viewport_array OES_viewport_array] for ctx.limits.viewports => ctx.raster.viewports[index].depth;
    SCISSOR_BOX [ARB_viewport_array OES_viewport_array] for ctx.limits.viewports => ctx.raster.scissor.get_box(index);
    CLIP_ORIGIN [ARB_clip_control EXT_clip_control] => ctx.raster.clip.origin;
    CLIP_DEPTH_MODE [ARB_clip_control EXT_clip_control] => ctx.raster.clip.depth_mode;

    PERSPECTIVE_CORRECTION_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::PERSPECTIVE_CORRECTION_HINT)?;
    POINT_SMOOTH_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::POINT_SMOOTH_HINT)?;
    FOG_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::FOG_HINT)?;
    LINE_SMOOTH_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::LINE_SMOOTH_HINT)?;
    POLYGON_SMOOTH_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::POLYGON_SMOOTH_HINT)?;
    TEXTURE_COMPRESSION_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::TEXTURE_COMPRESSION_HINT)?;
    GENERATE_MIPMAP_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::GENERATE_MIPMAP_HINT)?;
    FRAGMENT_SHADER_DERIVATIVE_HINT [GL ES] => *hint::get_hint_mut(ctx, gl::FRAGMENT_SHADER_DERIVATIVE_HINT)?;
};

pub(crate) static ENABLES: &[Enable] = enables! { |ctx, index|
    BLEND [GL ES] Indexed(ctx.limits.draw_buffers) => ctx.raster.color.targets[index].enabled, BLEND;
    BLEND_ADVANCED_COHERENT_KHR [KHR_blend_equation_advanced_coherent] => ctx.raster.color.coherent;
    COLOR_LOGIC_OP [GL] => ctx.raster.color.logic_enabled, BLEND;
    INDEX_LOGIC_OP [COMPAT] => ctx.raster.color.index_logic_enabled;
    DITHER [GL ES] => ctx.raster.color.dither;
    ALPHA_TEST [COMPAT] => ctx.raster.color.alpha_test, RASTERIZER;
    DEPTH_TEST [GL ES] => ctx.raster.depth.test, DEPTH_STENCIL;
    DEPTH_BOUNDS_TEST_EXT [EXT_depth_bounds_test] => ctx.raster.depth.bounds_test, DEPTH_STENCIL;
    STENCIL_TEST [GL ES] => ctx.raster.stencil.test, DEPTH_STENCIL;
    STENCIL_TEST_TWO_SIDE_EXT [EXT_stencil_two_side] => ctx.raster.stencil.two_side, DEPTH_STENCIL;
    MULTISAMPLE [GL] => ctx.raster.multisample.enabled, MULTISAMPLE | RASTERIZER;
    SAMPLE_ALPHA_TO_COVERAGE [GL ES] => ctx.raster.multisample.alpha_to_coverage, MULTISAMPLE;
    SAMPLE_ALPHA_TO_ONE [GL] => ctx.raster.multisample.alpha_to_one, MULTISAMPLE;
    SAMPLE_COVERAGE [GL ES] => ctx.raster.multisample.coverage_enabled, MULTISAMPLE;
    SAMPLE_MASK [ARB_texture_multisample ES31] => ctx.raster.multisample.mask_enabled, MULTISAMPLE;
    SAMPLE_SHADING [ARB_sample_shading OES_sample_shading] => ctx.raster.multisample.sample_shading, MULTISAMPLE;
    POINT_SMOOTH [COMPAT] => ctx.raster.point.smooth, RASTERIZER;
    POINT_SPRITE [COMPAT] => ctx.raster.point.sprite, RASTERIZER;
    PROGRAM_POINT_SIZE [GL] => ctx.raster.point.program_size, RASTERIZER;
    LINE_SMOOTH [GL] => ctx.raster.line.smooth, RASTERIZER | DRAW_VALIDITY;
    LINE_STIPPLE [COMPAT] => ctx.raster.line.stippled, RASTERIZER | DRAW_VALIDITY;
    CULL_FACE [GL ES] => ctx.raster.polygon.culled, RASTERIZER | DRAW_VALIDITY;
    POLYGON_SMOOTH [GL] => ctx.raster.polygon.smooth;
    POLYGON_STIPPLE [COMPAT] => ctx.raster.polygon.stippled, RASTERIZER;
    POLYGON_OFFSET_FILL [GL ES] => ctx.raster.polygon.offset.enabled[0], RASTERIZER;
    POLYGON_OFFSET_LINE [GL] => ctx.raster.polygon.offset.enabled[1], RASTERIZER;
    POLYGON_OFFSET_POINT [GL] => ctx.raster.polygon.offset.enabled[2], RASTERIZER;
    RASTERIZER_DISCARD [EXT_transform_feedback ES30] => ctx.raster.discard, RASTERIZER;
    SCISSOR_TEST [GL ES] Indexed(ctx.limits.viewports) => Bit(&mut ctx.raster.scissor.enabled, index), VIEWPORT;
    DEPTH_CLAMP [GL EXT_depth_clamp] => ctx.raster.clip.depth_clamp, RASTERIZER;
    CLIP_DISTANCE0 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 0), RASTERIZER;
    CLIP_DISTANCE1 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 1), RASTERIZER;
    CLIP_DISTANCE2 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 2), RASTERIZER;
    CLIP_DISTANCE3 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 3), RASTERIZER;
    CLIP_DISTANCE4 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 4), RASTERIZER;
    CLIP_DISTANCE5 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 5), RASTERIZER;
    CLIP_DISTANCE6 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 6), RASTERIZER;
    CLIP_DISTANCE7 [GL EXT_clip_cull_distance] => Bit(&mut ctx.raster.clip_enables, 7), RASTERIZER;
};

pub(crate) fn push_attrib(ctx: &mut Context, _shared: &mut Shared, frame: &mut AttribFrame) {
    const SHADING: Dirty = Dirty::RASTERIZER.union(Dirty::DRAW_VALIDITY);
    save_fields! { ctx, frame:
        COLOR_BUFFER_BIT: raster.color => Dirty::BLEND | Dirty::RASTERIZER;
        COLOR_BUFFER_BIT: framebuffer.srgb => Dirty::FRAMEBUFFER;
        COLOR_BUFFER_BIT | ENABLE_BIT: raster.clamp.fragment => Dirty::CLAMPING;
        LIGHTING_BIT | ENABLE_BIT: raster.clamp.vertex => Dirty::CLAMPING;
        LIGHTING_BIT: raster.provoking_vertex => SHADING;
        DEPTH_BUFFER_BIT: raster.depth => Dirty::DEPTH_STENCIL;
        STENCIL_BUFFER_BIT: raster.stencil => Dirty::DEPTH_STENCIL;
        MULTISAMPLE_BIT: raster.multisample => Dirty::MULTISAMPLE | SHADING;
        POINT_BIT: raster.point.size, raster.point.fade_threshold, raster.point.sprite_origin, raster.point.smooth,
            raster.point.sprite => Dirty::RASTERIZER | Dirty::STATE_UNIFORMS;
        LINE_BIT: raster.line => SHADING;
        POLYGON_BIT: raster.polygon => SHADING;
        POLYGON_STIPPLE_BIT: raster.stipple => Dirty::RASTERIZER;
        VIEWPORT_BIT: raster.viewports => Dirty::VIEWPORT | Dirty::STATE_UNIFORMS;
        SCISSOR_BIT: raster.scissor => Dirty::VIEWPORT;
        TRANSFORM_BIT: raster.clip, raster.clip_enables => Dirty::RASTER;
        HINT_BIT: raster.hints => Dirty::empty();
    }
}
