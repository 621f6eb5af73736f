//! Lights, the light model and materials.

use glam::{Vec3, Vec4};
use vitriol_ir::{LegacyAttribute, MaterialField, MaterialSide};
use vitriol_legacy::fixed::{LightFlags, MaterialSet};

use crate::context::Context;
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlResult};

#[derive(Clone, Copy, PartialEq)]
pub struct Light {
    pub enabled: bool,
    /// Indexed by `LightColor`.
    pub colors: [Vec4; 3],
    /// In eye coordinates, as is `spot_direction`.
    pub position: Vec4,
    pub spot_direction: Vec3,
    pub spot_exponent: f32,
    pub spot_cutoff: f32,
    pub attenuation: Vec3,
    /// `direction`, `half_vector` and `spot_cosine` are derived values, cached because any draw may
    /// upload them.
    pub direction: Vec4,
    pub half_vector: Vec4,
    pub spot_cosine: f32,
}

impl Light {
    /// Returns the initial state of light `index`.
    pub fn new(index: usize) -> Self {
        let color = if index == 0 { Vec4::ONE } else { Vec4::W };
        Self {
            enabled: false,
            colors: [Vec4::W, color, color],
            position: Vec4::Z,
            spot_direction: Vec3::NEG_Z,
            spot_exponent: 0.0,
            spot_cutoff: 180.0,
            attenuation: Vec3::X,
            direction: Vec4::Z,
            half_vector: Vec3::Z.extend(1.0),
            spot_cosine: -1.0,
        }
    }

    pub fn get_key_flags(&self) -> LightFlags {
        let mut flags = LightFlags::empty();
        if self.enabled {
            let positional = self.position.w != 0.0;
            flags.insert(LightFlags::ENABLED);
            flags.set(LightFlags::POSITIONAL, positional);
            flags.set(
                LightFlags::ATTENUATED,
                positional && self.attenuation != Vec3::X,
            );
            flags.set(LightFlags::SPOT, self.spot_cutoff != 180.0);
        }
        flags
    }
}

/// The state in `GL_LIGHTING_BIT`, without the lights.
#[derive(Clone, Copy, PartialEq)]
pub struct Lighting {
    pub enabled: bool,
    pub shade_model: GLenum,
    pub ambient: Vec4,
    pub local_viewer: bool,
    pub two_sided: bool,
    pub color_control: GLenum,
    /// Indexed by `MaterialSet::index`. Entries that track the current color are stale: use
    /// [`get_material_value`].
    pub(crate) materials: [Vec4; MaterialSet::PROPERTIES],
    pub(crate) color_indexes: [Vec3; 2],
    pub color_material: bool,
    pub color_material_face: GLenum,
    pub color_material_mode: GLenum,
    pub(crate) color_material_set: MaterialSet,
}

impl Default for Lighting {
    fn default() -> Self {
        let gray = |level| Vec3::splat(level).extend(1.0);
        Self {
            enabled: false,
            shade_model: gl::SMOOTH,
            ambient: gray(0.2),
            local_viewer: false,
            two_sided: false,
            color_control: gl::SINGLE_COLOR,
            materials: std::array::from_fn(|index| gray([0.0, 0.2, 0.8, 0.0, 0.0][index / 2])),
            color_indexes: [Vec3::new(0.0, 1.0, 1.0); 2],
            color_material: false,
            color_material_face: gl::FRONT_AND_BACK,
            color_material_mode: gl::AMBIENT_AND_DIFFUSE,
            color_material_set: parse_material_set(gl::FRONT_AND_BACK, gl::AMBIENT_AND_DIFFUSE)
                .unwrap_or_default(),
        }
    }
}

impl Lighting {
    /// Returns the material properties that track the current color.
    pub fn get_tracked_materials(&self) -> MaterialSet {
        if self.color_material {
            self.color_material_set
        } else {
            MaterialSet::default()
        }
    }
}

#[inline]
pub(crate) fn parse_face(face: GLenum) -> GlResult<&'static [MaterialSide]> {
    Ok(match face {
        gl::FRONT => &[MaterialSide::Front],
        gl::BACK => &[MaterialSide::Back],
        gl::FRONT_AND_BACK => &[MaterialSide::Front, MaterialSide::Back],
        _ => fail!(INVALID_ENUM, "invalid face {}", gl::EnumName(face)),
    })
}

#[inline]
pub(crate) fn parse_material_fields(pname: GLenum) -> GlResult<&'static [MaterialField]> {
    Ok(match pname {
        gl::EMISSION => &[MaterialField::Emission],
        gl::AMBIENT => &[MaterialField::Ambient],
        gl::DIFFUSE => &[MaterialField::Diffuse],
        gl::SPECULAR => &[MaterialField::Specular],
        gl::SHININESS => &[MaterialField::Shininess],
        gl::AMBIENT_AND_DIFFUSE => &[MaterialField::Ambient, MaterialField::Diffuse],
        _ => fail!(
            INVALID_ENUM,
            "invalid material property {}",
            gl::EnumName(pname)
        ),
    })
}

#[inline]
pub(crate) fn parse_material_set(face: GLenum, pname: GLenum) -> GlResult<MaterialSet> {
    let side_mask = match parse_face(face)? {
        [side] => 1 << *side as u16,
        _ => 0b11,
    };
    let to_set = |field| 1 << MaterialSet::get_property_index(MaterialSide::Front, field);
    let front_set = match *parse_material_fields(pname)? {
        [field] => to_set(field),
        _ => to_set(MaterialField::Ambient) | to_set(MaterialField::Diffuse),
    };
    // The index of each back property follows that of the front property.
    Ok(MaterialSet(front_set * side_mask))
}

fn get_current_color(ctx: &Context) -> Vec4 {
    ctx.vertex
        .current
        .get_floats(LegacyAttribute::Color.location())
        .into()
}

#[inline]
pub(crate) fn get_material_value(ctx: &Context, side: MaterialSide, field: MaterialField) -> Vec4 {
    let lighting = &ctx.fixed.lighting;
    if lighting.get_tracked_materials().contains(side, field) {
        get_current_color(ctx)
    } else {
        lighting.materials[MaterialSet::get_property_index(side, field)]
    }
}

/// Copies the current color into the properties that track it. Must be called, with
/// [`reset_vertex_materials`], before the tracked set changes.
pub(crate) fn store_tracked_materials(ctx: &mut Context) -> &mut Lighting {
    let color = get_current_color(ctx);
    for index in ctx.fixed.lighting.get_tracked_materials().iter_indices() {
        ctx.fixed.lighting.materials[index] = color;
    }
    &mut ctx.fixed.lighting
}

/// Switches per-vertex material properties back to uniforms. No geometry may be pending.
#[inline]
pub(crate) fn reset_vertex_materials(ctx: &mut Context) {
    if std::mem::take(&mut ctx.fixed.vertex_materials) != MaterialSet::default() {
        ctx.dirty |= Dirty::FIXED_PROGRAM | Dirty::STATE_UNIFORMS;
    }
}
