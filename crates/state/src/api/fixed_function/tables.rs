//! The `glGet*`, `glEnable` and `glPushAttrib` tables of the fixed-function state.

use glam::Mat4;
use vitriol_ir::AssemblyStage::{Fragment, Vertex};
use vitriol_legacy::{MAX_PROGRAM_MATRICES, ati};

use crate::api::attrib_stack::save_fields;
use crate::api::enable::Bit;
use crate::api::fixed_function::light::ColorMaterialEnable;
use crate::api::fixed_function::matrix::{self, PROGRAM_STACK_DEPTH, get_active_tex_coord_unit};
use crate::api::fixed_function::point::color_to_query_value;
use crate::api::fixed_function::texgen::StrEnable;
use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::api::raster::tables;
use crate::compat::immediate::flush_pending_geometry;
use crate::context::Context;
use crate::context::attrib_stack::AttribFrame;
use crate::context::enable::Enable;
use crate::context::fixed_function::light::{self, Lighting};
use crate::context::fixed_function::texenv::TexEnvUnit;
use crate::core::gl::{self, GLenum};
use crate::core::limits::TEXTURE_COORDS;
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

fn get_top_matrix(ctx: &mut Context, mode: GLenum) -> GlResult<Mat4> {
    Ok(matrix::get_stack(ctx, mode)?.top)
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    MATRIX_MODE [COMPAT] => ctx.fixed.transform.mode;
    MODELVIEW_MATRIX [COMPAT] => get_top_matrix(ctx, gl::MODELVIEW)?.to_cols_array();
    PROJECTION_MATRIX [COMPAT] => get_top_matrix(ctx, gl::PROJECTION)?.to_cols_array();
    TEXTURE_MATRIX [COMPAT] => get_top_matrix(ctx, gl::TEXTURE)?.to_cols_array();
    CURRENT_MATRIX_ARB [ARB_vertex_program] => get_top_matrix(ctx, ctx.fixed.transform.mode)?.to_cols_array();
    TRANSPOSE_MODELVIEW_MATRIX [COMPAT] => get_top_matrix(ctx, gl::MODELVIEW)?.transpose().to_cols_array();
    TRANSPOSE_PROJECTION_MATRIX [COMPAT] => get_top_matrix(ctx, gl::PROJECTION)?.transpose().to_cols_array();
    TRANSPOSE_TEXTURE_MATRIX [COMPAT] => get_top_matrix(ctx, gl::TEXTURE)?.transpose().to_cols_array();
    TRANSPOSE_CURRENT_MATRIX_ARB [ARB_vertex_program] => get_top_matrix(ctx, ctx.fixed.transform.mode)?.transpose().to_cols_array();
    MODELVIEW_MATRIX_FLOAT_AS_INT_BITS_OES [OES_matrix_get] => get_top_matrix(ctx, gl::MODELVIEW)?.to_cols_array().map(|value| value.to_bits() as i32);
    PROJECTION_MATRIX_FLOAT_AS_INT_BITS_OES [OES_matrix_get] => get_top_matrix(ctx, gl::PROJECTION)?.to_cols_array().map(|value| value.to_bits() as i32);
    TEXTURE_MATRIX_FLOAT_AS_INT_BITS_OES [OES_matrix_get] => get_top_matrix(ctx, gl::TEXTURE)?.to_cols_array().map(|value| value.to_bits() as i32);
    MODELVIEW_STACK_DEPTH [COMPAT] => matrix::get_stack(ctx, gl::MODELVIEW)?.depth();
    PROJECTION_STACK_DEPTH [COMPAT] => matrix::get_stack(ctx, gl::PROJECTION)?.depth();
    TEXTURE_STACK_DEPTH [COMPAT] => matrix::get_stack(ctx, gl::TEXTURE)?.depth();
    CURRENT_MATRIX_STACK_DEPTH_ARB [ARB_vertex_program] => matrix::get_stack(ctx, ctx.fixed.transform.mode)?.depth();
    MAX_PROGRAM_MATRICES_ARB [ARB_vertex_program] => MAX_PROGRAM_MATRICES;
    MAX_PROGRAM_MATRIX_STACK_DEPTH_ARB [ARB_vertex_program] => PROGRAM_STACK_DEPTH;
    PROGRAM_ERROR_POSITION_ARB [ARB_vertex_program] => ctx.fixed.assembly_error.position;

    NUM_FRAGMENT_REGISTERS_ATI [ATI_fragment_shader] => ati::REGISTERS;
    NUM_FRAGMENT_CONSTANTS_ATI [ATI_fragment_shader] => ati::CONSTANTS;
    NUM_PASSES_ATI [ATI_fragment_shader] => ati::PASSES;
    NUM_INSTRUCTIONS_PER_PASS_ATI [ATI_fragment_shader] => ati::PAIRS_PER_PASS;
    NUM_INSTRUCTIONS_TOTAL_ATI [ATI_fragment_shader] => ati::PASSES * ati::PAIRS_PER_PASS;
    NUM_INPUT_INTERPOLATOR_COMPONENTS_ATI [ATI_fragment_shader] => 3;
    NUM_LOOPBACK_COMPONENTS_ATI [ATI_fragment_shader] => 3;
    COLOR_ALPHA_PAIRING_ATI [ATI_fragment_shader] => true;

    SHADE_MODEL [COMPAT] => ctx.fixed.lighting.shade_model;
    LIGHT_MODEL_AMBIENT [COMPAT] => color_to_query_value(ctx.fixed.lighting.ambient);
    LIGHT_MODEL_LOCAL_VIEWER [COMPAT] => ctx.fixed.lighting.local_viewer;
    LIGHT_MODEL_TWO_SIDE [COMPAT] => ctx.fixed.lighting.two_sided;
    LIGHT_MODEL_COLOR_CONTROL [COMPAT] => ctx.fixed.lighting.color_control;
    COLOR_MATERIAL_FACE [COMPAT] => ctx.fixed.lighting.color_material_face;
    COLOR_MATERIAL_PARAMETER [COMPAT] => ctx.fixed.lighting.color_material_mode;

    FOG_MODE [COMPAT] => ctx.fixed.fog.mode;
    FOG_COLOR [COMPAT] => tables::query_clamped_color(ctx.fixed.fog.color.to_array(), ctx, shared);
    FOG_DENSITY [COMPAT] => ctx.fixed.fog.density;
    FOG_START [COMPAT] => ctx.fixed.fog.start;
    FOG_END [COMPAT] => ctx.fixed.fog.end;
    FOG_INDEX [COMPAT] => ctx.fixed.fog.index;
    FOG_COORD_SRC [COMPAT] => ctx.fixed.fog.source;
    FOG_DISTANCE_MODE_NV [NV_fog_distance] => ctx.fixed.fog.distance_mode;

    POINT_SIZE_MIN [COMPAT] => ctx.fixed.point.size_range[0];
    POINT_SIZE_MAX [COMPAT] => ctx.fixed.point.size_range[1];
    POINT_DISTANCE_ATTENUATION [COMPAT] => ctx.fixed.point.attenuation.to_array();

    CURRENT_RASTER_POSITION [COMPAT] => ctx.fixed.position.window.to_array();
    CURRENT_RASTER_POSITION_VALID [COMPAT] => ctx.fixed.position.valid;
    CURRENT_RASTER_DISTANCE [COMPAT] => ctx.fixed.position.distance;
    CURRENT_RASTER_COLOR [COMPAT] => color_to_query_value(ctx.fixed.position.color);
    CURRENT_RASTER_SECONDARY_COLOR [COMPAT] => color_to_query_value(ctx.fixed.position.secondary_color);
    CURRENT_RASTER_INDEX [COMPAT] => 1;
    CURRENT_RASTER_TEXTURE_COORDS [COMPAT] => ctx.fixed.position.tex_coords[get_active_tex_coord_unit(ctx)?].to_array();
    ZOOM_X [COMPAT] => ctx.fixed.zoom[0];
    ZOOM_Y [COMPAT] => ctx.fixed.zoom[1];
    ACCUM_CLEAR_VALUE [COMPAT] => color_to_query_value(ctx.fixed.accum_clear);

    MAP1_GRID_SEGMENTS [COMPAT] => ctx.fixed.eval.settings.line.segments;
    MAP1_GRID_DOMAIN [COMPAT] => ctx.fixed.eval.settings.line.domain;
    MAP2_GRID_SEGMENTS [COMPAT] => ctx.fixed.eval.settings.grid.map(|axis| axis.segments);
    MAP2_GRID_DOMAIN [COMPAT] => ctx.fixed.eval.settings.grid.iter().flat_map(|axis| axis.domain).collect::<Value>();

    RENDER_MODE [COMPAT] => ctx.fixed.render.mode;
    NAME_STACK_DEPTH [COMPAT] => ctx.fixed.render.names.len();
    SELECTION_BUFFER_SIZE [COMPAT] => ctx.fixed.render.writer.selection.size();
    FEEDBACK_BUFFER_SIZE [COMPAT] => ctx.fixed.render.writer.feedback.size();
    FEEDBACK_BUFFER_TYPE [COMPAT] => ctx.fixed.render.writer.feedback_type;
};

pub(crate) static ENABLES: &[Enable] = enables! { |ctx, index|
    NORMALIZE [COMPAT] => ctx.fixed.normalize, FIXED_SELECTOR;
    RASTER_POSITION_UNCLIPPED_IBM [IBM_rasterpos_clip] => ctx.fixed.unclipped_position;
    RESCALE_NORMAL [COMPAT] => ctx.fixed.rescale_normal, FIXED_SELECTOR;
    LIGHTING [COMPAT] => ctx.fixed.lighting.enabled, FIXED_SELECTOR;
    COLOR_MATERIAL [COMPAT] => ColorMaterialEnable(ctx), FIXED_SELECTOR | STATE_UNIFORMS;
    LIGHT0 [COMPAT] => ctx.fixed.lights[0].enabled, FIXED_SELECTOR;
    LIGHT1 [COMPAT] => ctx.fixed.lights[1].enabled, FIXED_SELECTOR;
    LIGHT2 [COMPAT] => ctx.fixed.lights[2].enabled, FIXED_SELECTOR;
    LIGHT3 [COMPAT] => ctx.fixed.lights[3].enabled, FIXED_SELECTOR;
    LIGHT4 [COMPAT] => ctx.fixed.lights[4].enabled, FIXED_SELECTOR;
    LIGHT5 [COMPAT] => ctx.fixed.lights[5].enabled, FIXED_SELECTOR;
    LIGHT6 [COMPAT] => ctx.fixed.lights[6].enabled, FIXED_SELECTOR;
    LIGHT7 [COMPAT] => ctx.fixed.lights[7].enabled, FIXED_SELECTOR;
    FOG [COMPAT] => ctx.fixed.fog.enabled, FIXED_SELECTOR;
    COLOR_SUM [COMPAT] => ctx.fixed.fog.color_sum, FIXED_PROGRAM;
    TEXTURE_1D [COMPAT] PerUnit(TEXTURE_COORDS) => Bit(&mut ctx.fixed.enabled_targets[index], 0), FIXED_SELECTOR;
    TEXTURE_2D [COMPAT] PerUnit(TEXTURE_COORDS) => Bit(&mut ctx.fixed.enabled_targets[index], 1), FIXED_SELECTOR;
    TEXTURE_RECTANGLE [COMPAT] PerUnit(TEXTURE_COORDS) => Bit(&mut ctx.fixed.enabled_targets[index], 2), FIXED_SELECTOR;
    TEXTURE_3D [COMPAT] PerUnit(TEXTURE_COORDS) => Bit(&mut ctx.fixed.enabled_targets[index], 3), FIXED_SELECTOR;
    TEXTURE_CUBE_MAP [COMPAT] PerUnit(TEXTURE_COORDS) => Bit(&mut ctx.fixed.enabled_targets[index], 4), FIXED_SELECTOR;
    TEXTURE_GEN_S [COMPAT] PerUnit(TEXTURE_COORDS) => ctx.fixed.generators[index][0].enabled, FIXED_PROGRAM;
    TEXTURE_GEN_T [COMPAT] PerUnit(TEXTURE_COORDS) => ctx.fixed.generators[index][1].enabled, FIXED_PROGRAM;
    TEXTURE_GEN_R [COMPAT] PerUnit(TEXTURE_COORDS) => ctx.fixed.generators[index][2].enabled, FIXED_PROGRAM;
    TEXTURE_GEN_STR_OES [OES_texture_cube_map] PerUnit(TEXTURE_COORDS) => StrEnable(&mut ctx.fixed.generators[index]), FIXED_PROGRAM;
    TEXTURE_GEN_Q [COMPAT] PerUnit(TEXTURE_COORDS) => ctx.fixed.generators[index][3].enabled, FIXED_PROGRAM;
    VERTEX_PROGRAM_ARB [ARB_vertex_program] => ctx.fixed.assembly[Vertex as usize].enabled, FIXED_PROGRAM;
    FRAGMENT_PROGRAM_ARB [ARB_fragment_program] => ctx.fixed.assembly[Fragment as usize].enabled, FIXED_PROGRAM;
    FRAGMENT_SHADER_ATI [ATI_fragment_shader] => ctx.fixed.ati.enabled, FIXED_PROGRAM;
    VERTEX_PROGRAM_TWO_SIDE [COMPAT] => ctx.fixed.program_two_side, RASTERIZER;
    AUTO_NORMAL [COMPAT] => ctx.fixed.eval.settings.auto_normal;
    MAP1_COLOR_4 [COMPAT] => ctx.fixed.eval.settings.enabled[0][0];
    MAP1_INDEX [COMPAT] => ctx.fixed.eval.settings.enabled[0][1];
    MAP1_NORMAL [COMPAT] => ctx.fixed.eval.settings.enabled[0][2];
    MAP1_TEXTURE_COORD_1 [COMPAT] => ctx.fixed.eval.settings.enabled[0][3];
    MAP1_TEXTURE_COORD_2 [COMPAT] => ctx.fixed.eval.settings.enabled[0][4];
    MAP1_TEXTURE_COORD_3 [COMPAT] => ctx.fixed.eval.settings.enabled[0][5];
    MAP1_TEXTURE_COORD_4 [COMPAT] => ctx.fixed.eval.settings.enabled[0][6];
    MAP1_VERTEX_3 [COMPAT] => ctx.fixed.eval.settings.enabled[0][7];
    MAP1_VERTEX_4 [COMPAT] => ctx.fixed.eval.settings.enabled[0][8];
    MAP2_COLOR_4 [COMPAT] => ctx.fixed.eval.settings.enabled[1][0];
    MAP2_INDEX [COMPAT] => ctx.fixed.eval.settings.enabled[1][1];
    MAP2_NORMAL [COMPAT] => ctx.fixed.eval.settings.enabled[1][2];
    MAP2_TEXTURE_COORD_1 [COMPAT] => ctx.fixed.eval.settings.enabled[1][3];
    MAP2_TEXTURE_COORD_2 [COMPAT] => ctx.fixed.eval.settings.enabled[1][4];
    MAP2_TEXTURE_COORD_3 [COMPAT] => ctx.fixed.eval.settings.enabled[1][5];
    MAP2_TEXTURE_COORD_4 [COMPAT] => ctx.fixed.eval.settings.enabled[1][6];
    MAP2_VERTEX_3 [COMPAT] => ctx.fixed.eval.settings.enabled[1][7];
    MAP2_VERTEX_4 [COMPAT] => ctx.fixed.eval.settings.enabled[1][8];
};

pub(crate) fn push_attrib(ctx: &mut Context, _shared: &mut Shared, frame: &mut AttribFrame) {
    const PROGRAM: Dirty = Dirty::FIXED_PROGRAM.union(Dirty::STATE_UNIFORMS);
    if frame.has_any_group(gl::LIGHTING_BIT) {
        let lighting = light::store_tracked_materials(ctx);
        frame.save_value(lighting, restore_lighting);
    }
    if frame.has_any_group(gl::TEXTURE_BIT) {
        let saved = frame.add_value(Vec::new, restore_texture_environments);
        ctx.fixed.units[..ctx.fixed.modified_unit_count].clone_into(saved);
    }
    save_fields! { ctx, frame:
        FOG_BIT: fixed.fog => PROGRAM;
        TRANSFORM_BIT: fixed.transform.clip_planes => Dirty::STATE_UNIFORMS | Dirty::RASTERIZER;
        TRANSFORM_BIT: fixed.unclipped_position, fixed.normalize, fixed.rescale_normal => Dirty::FIXED_PROGRAM;
        TEXTURE_BIT: fixed.generators, fixed.enabled_targets => PROGRAM;
        POINT_BIT: fixed.point => PROGRAM | Dirty::RASTERIZER;
        LIGHTING_BIT: fixed.lights => PROGRAM;
        TRANSFORM_BIT: fixed.transform.mode => Dirty::empty();
        CURRENT_BIT: fixed.position => Dirty::empty();
        PIXEL_MODE_BIT: fixed.zoom => Dirty::empty();
        ACCUM_BUFFER_BIT: fixed.accum_clear => Dirty::empty();
        EVAL_BIT: fixed.eval.settings => Dirty::empty();
    }
}

/// Materials differ most often, and need no new program.
fn restore_lighting(ctx: &mut Context, shared: &mut Shared, saved: &mut Lighting) {
    if ctx.fixed.lighting.materials != saved.materials {
        flush_pending_geometry(ctx, shared);
        light::reset_vertex_materials(ctx);
        ctx.fixed.lighting.materials = saved.materials;
        ctx.dirty |= Dirty::MATERIALS;
    }
    if ctx.fixed.lighting != *saved {
        flush_pending_geometry(ctx, shared);
        light::reset_vertex_materials(ctx);
        ctx.fixed.lighting = *saved;
        ctx.dirty |=
            Dirty::FIXED_PROGRAM | Dirty::STATE_UNIFORMS | Dirty::RASTERIZER | Dirty::DRAW_VALIDITY;
    }
}

/// The units after those in `saved` had their initial state.
#[expect(clippy::ptr_arg, reason = "the signature is that of `RestoreFn`")]
fn restore_texture_environments(
    ctx: &mut Context,
    shared: &mut Shared,
    saved: &mut Vec<TexEnvUnit>,
) {
    ctx.fixed.modified_unit_count = ctx.fixed.modified_unit_count.max(saved.len());
    for index in 0..ctx.fixed.modified_unit_count {
        let unit = saved.get(index).copied().unwrap_or_default();
        if ctx.fixed.units[index] != unit {
            flush_pending_geometry(ctx, shared);
            ctx.fixed.units[index] = unit;
            ctx.dirty |= Dirty::FIXED_PROGRAM | Dirty::STATE_UNIFORMS | Dirty::TEXTURES;
        }
    }
}
