//! Lights the raster position.
//!
//! Evaluating the generated vertex stage gives the same colors, but building and folding its IR costs several hundred
//! times as much, and text sets the raster position for each string.

use glam::{Mat3, Vec3, Vec4};
use vitriol_ir::{LightColor, MaterialField, MaterialSide, MatrixForm, StateMatrix};

use crate::atoms::matrices::compute_normal_scale;
use crate::context::Context;
use crate::context::fixed_function::light::get_material_value;
use crate::core::gl;
use crate::objects::vertex_array;

pub(crate) struct LitColors {
    pub primary: Vec4,
    pub secondary: Vec4,
}

fn get_eye_normal(ctx: &Context) -> Vec3 {
    let matrices = &ctx.fixed.matrices;
    let matrix = matrices.get_matrix(StateMatrix::ModelView, MatrixForm::InverseTranspose);
    let current = Vec4::from(ctx.vertex.current.get_floats(vertex_array::NORMAL));
    let normal = Mat3::from_mat4(matrix) * current.truncate();
    if ctx.fixed.normalize {
        normal.normalize_or_zero()
    } else if ctx.fixed.rescale_normal {
        normal * compute_normal_scale(matrices).x
    } else {
        normal
    }
}

/// Returns the unclamped front colors at `position`, which is in object coordinates.
pub(crate) fn compute_lit_colors(ctx: &Context, position: Vec4) -> LitColors {
    let lighting = &ctx.fixed.lighting;
    let get_material = |field| get_material_value(ctx, MaterialSide::Front, field);
    let dehomogenize = |point: Vec4| point.truncate() / point.w;
    let eye_position = dehomogenize(ctx.fixed.matrices.model_view.top * position);
    let to_viewer = if lighting.local_viewer {
        -eye_position.normalize_or_zero()
    } else {
        Vec3::Z
    };
    let normal = get_eye_normal(ctx);
    let mut primary = get_material(MaterialField::Emission)
        + get_material(MaterialField::Ambient) * lighting.ambient;
    let mut specular = Vec4::ZERO;
    for light in ctx.fixed.lights.iter().filter(|light| light.enabled) {
        let mut attenuation = 1.0;
        let mut to_light = light.direction.truncate();
        if light.position.w != 0.0 {
            let offset = dehomogenize(light.position) - eye_position;
            let powers = Vec3::new(1.0, offset.length(), offset.length_squared());
            attenuation /= light.attenuation.dot(powers);
            to_light = offset.normalize_or_zero();
        }
        if light.spot_cutoff != 180.0 {
            let cosine = -to_light.dot(light.spot_direction.normalize_or_zero());
            if cosine < light.spot_cosine {
                continue;
            }
            attenuation *= cosine.max(0.0).powf(light.spot_exponent);
        }
        let get_product = |color: LightColor| {
            get_material(color.into()) * light.colors[color as usize] * attenuation
        };
        primary += get_product(LightColor::Ambient);
        let cosine = normal.dot(to_light);
        if cosine > 0.0 {
            primary += get_product(LightColor::Diffuse) * cosine;
            let highlight = normal.dot((to_light + to_viewer).normalize_or_zero());
            let shininess = get_material(MaterialField::Shininess).x;
            specular += get_product(LightColor::Specular) * highlight.max(0.0).powf(shininess);
        }
    }
    if lighting.color_control != gl::SEPARATE_SPECULAR_COLOR {
        primary += std::mem::take(&mut specular);
    }
    LitColors {
        primary: primary.with_w(get_material(MaterialField::Diffuse).w),
        secondary: specular.with_w(1.0),
    }
}
