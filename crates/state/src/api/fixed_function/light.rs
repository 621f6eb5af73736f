//! `glLight*`, `glLightModel*`, `glMaterial*`, `glColorMaterial` and `glShadeModel`.

use glam::{Vec3, Vec4};
use vitriol_ir::MAX_LIGHTS;
use vitriol_legacy::fixed::MaterialSet;

use crate::api::enable::Flag;
use crate::api::fixed_function::arguments::ParameterValue;
use crate::api::fixed_function::point::color_to_query_value;
use crate::api::get::value::Value;
use crate::api::immediate;
use crate::compat::immediate::{collect_material, set_vertex_material};
use crate::context::fixed_function::light::{
    Lighting, get_material_value, parse_face, parse_material_fields, parse_material_set,
    reset_vertex_materials, store_tracked_materials,
};
use crate::context::immediate::vertex_store::SMALL_DRAW_VERTICES;
use crate::context::{Context, Mode, UnlockedContext};
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlResult};

#[inline]
pub fn has_shade_model(ctx: &Context, mode: GLenum) -> bool {
    ctx.fixed.lighting.shade_model == mode
}

pub fn shade_model(ctx: &mut Context, mode: GLenum) -> GlResult {
    ensure!(
        matches!(mode, gl::FLAT | gl::SMOOTH),
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(mode)
    );
    if std::mem::replace(&mut ctx.fixed.lighting.shade_model, mode) == mode {
        return Ok(());
    }
    ctx.dirty |= Dirty::RASTERIZER;
    if !ctx
        .draw
        .device_features
        .contains(vitriol_pipe::Features::PROVOKING_VERTEX_LAST)
    {
        ctx.dirty |= Dirty::DRAW_VALIDITY;
    }
    Ok(())
}

fn parse_light(light: GLenum) -> GlResult<usize> {
    let index = light.wrapping_sub(gl::LIGHT0) as usize;
    ensure!(
        index < MAX_LIGHTS,
        INVALID_ENUM,
        "invalid light {}: GL_MAX_LIGHTS is {}",
        gl::EnumName(light),
        MAX_LIGHTS
    );
    Ok(index)
}

pub fn set_light(ctx: &mut Context, light: GLenum, param: ParameterValue) -> GlResult {
    let model_view = &ctx.fixed.matrices.model_view.top;
    let light = &mut ctx.fixed.lights[parse_light(light)?];
    let flags = light.get_key_flags();
    match param.pname {
        gl::AMBIENT..=gl::SPECULAR => {
            light.colors[(param.pname - gl::AMBIENT) as usize] = param.color
        }
        gl::POSITION => {
            light.position = *model_view * param.vector;
            let direction = light.position.truncate().normalize_or_zero();
            light.direction = direction.extend(0.0);
            light.half_vector = (direction + Vec3::Z).normalize_or_zero().extend(1.0);
        }
        gl::SPOT_DIRECTION => {
            light.spot_direction = (*model_view * param.vector.with_w(0.0)).truncate()
        }
        gl::SPOT_EXPONENT => light.spot_exponent = param.validate_range(128.0)?,
        gl::SPOT_CUTOFF => {
            light.spot_cutoff = if param.scalar == 180.0 {
                180.0
            } else {
                param.validate_range(90.0)?
            };
            light.spot_cosine = light.spot_cutoff.to_radians().cos();
        }
        gl::CONSTANT_ATTENUATION..=gl::QUADRATIC_ATTENUATION => {
            light.attenuation[(param.pname - gl::CONSTANT_ATTENUATION) as usize] =
                param.validate_non_negative()?;
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(param.pname)),
    }
    ctx.dirty |= Dirty::STATE_UNIFORMS;
    if light.get_key_flags() != flags {
        ctx.dirty |= Dirty::FIXED_PROGRAM;
    }
    Ok(())
}

pub fn get_light(ctx: &Context, light: GLenum, pname: GLenum) -> GlResult<Value> {
    let light = &ctx.fixed.lights[parse_light(light)?];
    Ok(match pname {
        gl::AMBIENT..=gl::SPECULAR => {
            color_to_query_value(light.colors[(pname - gl::AMBIENT) as usize])
        }
        gl::POSITION => light.position.to_array().into(),
        gl::SPOT_DIRECTION => light.spot_direction.to_array().into(),
        gl::SPOT_EXPONENT => light.spot_exponent.into(),
        gl::SPOT_CUTOFF => light.spot_cutoff.into(),
        gl::CONSTANT_ATTENUATION..=gl::QUADRATIC_ATTENUATION => {
            light.attenuation[(pname - gl::CONSTANT_ATTENUATION) as usize].into()
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    })
}

pub fn set_light_model(ctx: &mut Context, param: ParameterValue) -> GlResult {
    let lighting = &mut ctx.fixed.lighting;
    let get_key_state = |lighting: &Lighting| {
        (
            lighting.local_viewer,
            lighting.two_sided,
            lighting.color_control,
        )
    };
    let previous_key_state = get_key_state(lighting);
    match param.pname {
        gl::LIGHT_MODEL_AMBIENT => lighting.ambient = param.color,
        gl::LIGHT_MODEL_LOCAL_VIEWER => lighting.local_viewer = param.to_bool(),
        gl::LIGHT_MODEL_TWO_SIDE => lighting.two_sided = param.to_bool(),
        gl::LIGHT_MODEL_COLOR_CONTROL => {
            lighting.color_control =
                param.validate_enum(&[gl::SINGLE_COLOR, gl::SEPARATE_SPECULAR_COLOR])?;
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(param.pname)),
    }
    ctx.dirty |= Dirty::STATE_UNIFORMS;
    if get_key_state(lighting) != previous_key_state {
        ctx.dirty |= Dirty::FIXED_PROGRAM;
    }
    Ok(())
}

/// The flag of `GL_COLOR_MATERIAL`.
pub(crate) struct ColorMaterialEnable<'a>(pub &'a mut Context);

impl Flag for ColorMaterialEnable<'_> {
    fn exchange(&mut self, new: Option<bool>) -> bool {
        let old = self.0.fixed.lighting.color_material;
        if new == Some(!old) {
            reset_vertex_materials(self.0);
            store_tracked_materials(self.0).color_material = !old;
        }
        old
    }
}

pub fn color_material(ctx: &mut Context, face: GLenum, mode: GLenum) -> GlResult {
    ensure!(
        mode != gl::SHININESS,
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(mode)
    );
    let set = parse_material_set(face, mode)?;
    let lighting = &ctx.fixed.lighting;
    if [lighting.color_material_face, lighting.color_material_mode] == [face, mode] {
        return Ok(());
    }
    reset_vertex_materials(ctx);
    let lighting = store_tracked_materials(ctx);
    lighting.color_material_face = face;
    lighting.color_material_mode = mode;
    lighting.color_material_set = set;
    ctx.dirty |= Dirty::STATE_UNIFORMS | Dirty::FIXED_PROGRAM;
    Ok(())
}

/// `glMaterial*` is allowed between `glBegin` and `glEnd`, so this function flushes pending
/// geometry itself.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn set_material(ctx: &mut UnlockedContext, face: GLenum, param: ParameterValue) -> GlResult {
    let value = match param.pname {
        gl::COLOR_INDEXES => return set_color_indexes(ctx, face, param.vector),
        gl::SHININESS => Vec4::W.with_x(param.validate_range(128.0)?),
        _ => param.color,
    };
    let properties = parse_material_set(face, param.pname)?;
    if ctx.immediate.list_compilation.is_some() {
        collect_material(ctx, Some(properties), value);
        return Ok(());
    }
    let lighting = &ctx.fixed.lighting;
    let properties = MaterialSet(properties.0 & !lighting.get_tracked_materials().0);
    if ctx.mode.contains(Mode::INSIDE_BEGIN_END) && !ctx.fixed.stages.vertex_is_fixed {
        defer_materials(ctx, properties, value);
        return Ok(());
    }
    let changed = properties
        .iter_indices()
        .filter(|&index| lighting.materials[index] != value)
        .fold(0, |set, index| set | 1 << index);
    if changed != 0 {
        change_materials(ctx, MaterialSet(changed), value);
    }
    Ok(())
}

#[cold]
fn set_color_indexes(ctx: &mut Context, face: GLenum, value: Vec4) -> GlResult {
    let sides = parse_face(face)?;
    if ctx.immediate.list_compilation.is_some() {
        collect_material(ctx, None, value);
        return Ok(());
    }
    for &side in sides {
        ctx.fixed.lighting.color_indexes[side as usize] = value.truncate();
    }
    Ok(())
}

#[cold]
fn defer_materials(ctx: &mut Context, properties: MaterialSet, value: Vec4) {
    let deferred = &mut ctx.fixed.deferred_materials;
    deferred.retain(|(index, _)| properties.0 >> index & 1 == 0);
    deferred.extend(properties.iter_indices().map(|index| (index, value)));
}

/// Returns the material properties that the buffered vertices may depend on.
fn get_buffered_materials(ctx: &Context) -> MaterialSet {
    let lighting = &ctx.fixed.lighting;
    // The stages are validated for vertices, but not for bitmaps.
    let has_vertices =
        ctx.mode.contains(Mode::INSIDE_BEGIN_END) || !ctx.immediate.geometry.runs.is_empty();
    match (
        ctx.fixed.stages.has_only_generated_stages,
        lighting.enabled,
        lighting.two_sided,
    ) {
        _ if !has_vertices && immediate::has_pending_geometry(ctx) => MaterialSet::ALL,
        _ if !has_vertices => MaterialSet::default(),
        (true, false, _) => MaterialSet::default(),
        (true, true, false) => MaterialSet::FRONT,
        _ => MaterialSet::ALL,
    }
}

/// Scores a material change outside `glBegin`/`glEnd`, and returns true if it should be passed per vertex. That needs
/// another shader and larger vertices, so it pays only if such changes would split many small draws.
fn update_merge_score(ctx: &mut Context, splits_draw: bool) -> bool {
    const MERGE_THRESHOLD: u8 = 16;
    const MAX_SCORE: u8 = 32;
    const SEPARATE_DRAW_PENALTY: u8 = 8;
    let geometry = &ctx.immediate.geometry;
    let is_merging = ctx.fixed.vertex_materials != MaterialSet::default();
    let is_worth_merging = ctx.fixed.stages.has_only_generated_stages
        && !geometry.runs.is_empty()
        && (is_merging || geometry.vertex_count <= SMALL_DRAW_VERTICES);
    let follows_draw = geometry.runs.is_empty() && !ctx.dirty.contains(Dirty::MATERIALS);
    let score = &mut ctx.fixed.material_merge_score;
    *score = match (splits_draw, is_worth_merging) {
        (true, true) => MAX_SCORE.min(*score + 1),
        (true, false) => 0,
        _ if follows_draw => score.saturating_sub(SEPARATE_DRAW_PENALTY),
        _ => *score,
    };
    *score >= if is_merging { 1 } else { MERGE_THRESHOLD }
}

#[inline]
fn change_materials(ctx: &mut UnlockedContext, changed: MaterialSet, value: Vec4) {
    let buffered = changed.0 & get_buffered_materials(ctx).0;
    let is_per_vertex = match ctx.mode.contains(Mode::INSIDE_BEGIN_END) {
        true => true,
        false => update_merge_score(ctx, buffered != 0),
    };
    let attributes = changed.0 & ctx.fixed.vertex_materials.0 | buffered;
    if is_per_vertex {
        for index in MaterialSet(attributes).iter_indices() {
            set_vertex_material(ctx, index, value);
        }
    } else if buffered | ctx.fixed.vertex_materials.0 != 0 {
        immediate::flush_geometry(ctx);
        reset_vertex_materials(ctx);
    }
    for index in changed.iter_indices() {
        ctx.fixed.lighting.materials[index] = value;
    }
    ctx.dirty |= Dirty::MATERIALS;
}

/// Applies the `glMaterial*` calls that were deferred until `glEnd`.
#[cold]
pub(crate) fn apply_deferred_materials(ctx: &mut UnlockedContext) {
    immediate::flush_geometry(ctx);
    reset_vertex_materials(ctx);
    let fixed = &mut ctx.fixed;
    for (index, value) in fixed.deferred_materials.drain(..) {
        fixed.lighting.materials[index] = value;
    }
    ctx.dirty |= Dirty::STATE_UNIFORMS;
}

pub fn get_material(ctx: &Context, face: GLenum, pname: GLenum) -> GlResult<Value> {
    let &[side] = parse_face(face)? else {
        fail!(
            INVALID_ENUM,
            "face {} is not GL_FRONT or GL_BACK",
            gl::EnumName(face)
        )
    };
    if pname == gl::COLOR_INDEXES {
        return Ok(ctx.fixed.lighting.color_indexes[side as usize]
            .to_array()
            .into());
    }
    let &[field] = parse_material_fields(pname)? else {
        fail!(
            INVALID_ENUM,
            "pname {} cannot be queried",
            gl::EnumName(pname)
        )
    };
    let value = get_material_value(ctx, side, field);
    Ok(if pname == gl::SHININESS {
        value.x.into()
    } else {
        color_to_query_value(value)
    })
}
