//! `Dirty::STATE_UNIFORMS`: computes the values of built-in state uniforms.

use glam::Vec4;
use vitriol_ir::{FogField, LightField, MaterialField, PointField, StateToken};

use crate::atoms::color_factor;
use crate::atoms::matrices::compute_normal_scale;
use crate::context::Context;
use crate::context::fixed_function::light::{Light, get_material_value};
use crate::context::fixed_function::{arb_program, clamp_fragment_color};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

/// Writes one vector for each token.
fn write_state(ctx: &Context, shared: &Shared, tokens: &[StateToken], out: &mut [[f32; 4]]) {
    // The columns of a matrix are consecutive tokens, so each matrix is computed once.
    let mut cached_key = None;
    let mut cached_columns = [[0.0; 4]; 4];
    for (&token, out) in tokens.iter().zip(out) {
        *out = if let StateToken::Matrix {
            matrix,
            form,
            column,
        } = token
        {
            if cached_key != Some((matrix, form)) {
                cached_key = Some((matrix, form));
                cached_columns = ctx
                    .fixed
                    .matrices
                    .get_matrix(matrix, form)
                    .to_cols_array_2d();
            }
            cached_columns[usize::from(column & 3)]
        } else {
            get_state_value(ctx, shared, token).into()
        };
    }
}

pub(crate) fn scalar_to_vec4(value: f32) -> Vec4 {
    Vec4::W.with_x(value)
}

#[inline]
pub(crate) fn get_state_value(ctx: &Context, shared: &Shared, token: StateToken) -> Vec4 {
    let fixed = &ctx.fixed;
    let depth_range = || {
        let [near, far] = ctx.raster.viewports[0].depth.map(|depth| depth as f32);
        Vec4::new(near, far, far - near, 1.0)
    };
    match token {
        StateToken::Matrix {
            matrix,
            form,
            column,
        } => fixed.matrices.get_matrix(matrix, form).col(column.into()),
        StateToken::NormalScale => compute_normal_scale(&fixed.matrices),
        StateToken::DepthRange => depth_range(),
        StateToken::DepthRangeFar => scalar_to_vec4(depth_range().y),
        StateToken::DepthRangeDiff => scalar_to_vec4(depth_range().z),
        StateToken::NumSamples => {
            scalar_to_vec4(f32::from_bits(ctx.framebuffer.draw_info.samples.max(1)))
        }
        StateToken::ClipPlane(plane) => fixed.transform.clip_planes[usize::from(plane)],
        StateToken::Point(field) => get_point_field(ctx, field),
        StateToken::Material(side, field) => get_material_value(ctx, side, field),
        StateToken::Light(index, field) => {
            get_light_field(&fixed.lights[usize::from(index)], field)
        }
        StateToken::LightModelAmbient => fixed.lighting.ambient,
        StateToken::SceneColor(side) => {
            let get_field = |field| get_material_value(ctx, side, field);
            let color = get_field(MaterialField::Emission)
                + get_field(MaterialField::Ambient) * fixed.lighting.ambient;
            color.with_w(get_field(MaterialField::Diffuse).w)
        }
        StateToken::LightProduct(index, side, color) => {
            get_material_value(ctx, side, color.into())
                * fixed.lights[usize::from(index)].colors[color as usize].with_w(1.0)
        }
        StateToken::TexEnvColor(unit) => {
            clamp_fragment_color(ctx, fixed.units[usize::from(unit)].color)
        }
        StateToken::EyePlane { unit, coord } => {
            fixed.generators[usize::from(unit)][usize::from(coord)].eye_plane
        }
        StateToken::ObjectPlane { unit, coord } => {
            fixed.generators[usize::from(unit)][usize::from(coord)].object_plane
        }
        StateToken::Fog(FogField::Color) => clamp_fragment_color(ctx, fixed.fog.color),
        StateToken::Fog(FogField::Params) => Vec4::new(
            fixed.fog.density,
            fixed.fog.start,
            fixed.fog.end,
            fixed.fog.get_linear_scale(),
        ),
        StateToken::Fog(FogField::Start) => scalar_to_vec4(fixed.fog.start),
        StateToken::Fog(FogField::End) => scalar_to_vec4(fixed.fog.end),
        StateToken::Fog(FogField::Scale) => scalar_to_vec4(fixed.fog.get_linear_scale()),
        StateToken::ColorFactor => color_factor::get_color_factor(ctx),
        StateToken::ShaderConstant(index) => fixed.ati.constants[usize::from(index)],
        StateToken::ProgramEnv(stage, index) => {
            fixed.assembly[stage as usize].environment.get(index.into())
        }
        StateToken::ProgramLocal(stage, index) => {
            arb_program::get_bound_program(ctx, shared, stage)
                .locals
                .get(index.into())
        }
    }
}

#[inline]
fn get_light_field(light: &Light, field: LightField) -> Vec4 {
    match field {
        LightField::Color(color) => light.colors[color as usize],
        LightField::Position => light.position,
        LightField::Direction => light.direction,
        LightField::HalfVector => light.half_vector,
        LightField::SpotDirection => light.spot_direction.extend(light.spot_cosine),
        LightField::UnitSpotDirection => light
            .spot_direction
            .normalize_or_zero()
            .extend(light.spot_cosine),
        LightField::SpotExponent => scalar_to_vec4(light.spot_exponent),
        LightField::SpotCutoff => scalar_to_vec4(light.spot_cutoff),
        LightField::SpotCosCutoff => scalar_to_vec4(light.spot_cosine),
        LightField::Attenuation => light.attenuation.extend(light.spot_exponent),
        LightField::LinearAttenuation => scalar_to_vec4(light.attenuation.y),
        LightField::QuadraticAttenuation => scalar_to_vec4(light.attenuation.z),
    }
}

fn get_point_field(ctx: &Context, field: PointField) -> Vec4 {
    let point = &ctx.fixed.point;
    let fade_threshold = ctx.raster.point.fade_threshold;
    let [min_size, max_size] = point.size_range;
    match field {
        PointField::Size => Vec4::new(ctx.raster.point.size, min_size, max_size, fade_threshold),
        PointField::SizeMin => scalar_to_vec4(min_size),
        PointField::SizeMax => scalar_to_vec4(max_size),
        PointField::FadeThreshold => scalar_to_vec4(fade_threshold),
        PointField::Attenuation => point.attenuation.extend(1.0),
        PointField::LinearAttenuation => scalar_to_vec4(point.attenuation.y),
        PointField::QuadraticAttenuation => scalar_to_vec4(point.attenuation.z),
    }
}

pub(crate) fn update_state_uniforms(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    for stage in ctx.program.resource_usage.state.iter() {
        let Some(code) = ctx
            .program
            .get_stage_program(&shared.program, stage)
            .executable
            .stage(stage)
        else {
            continue;
        };
        let mut values = std::mem::take(&mut ctx.program.state_scratch);
        values.resize(code.default_block.state.len(), [0.0; 4]);
        write_state(ctx, shared, &code.default_block.state, &mut values);
        let previous = &mut ctx.program.context_uniforms[stage as usize].state;
        if bytemuck::cast_slice::<_, u8>(previous) != bytemuck::cast_slice::<_, u8>(&values) {
            std::mem::swap(previous, &mut values);
            ctx.program.dirty_uniform_stages.insert(stage);
            ctx.dirty |= Dirty::UNIFORMS;
        }
        ctx.program.state_scratch = values;
    }
    Ok(())
}
