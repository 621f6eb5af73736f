//! The compatibility profile's fixed-function state.

pub(crate) mod arb_program;
pub(crate) mod ati_fragment_shader;
pub(crate) mod evaluator;
pub(crate) mod fog;
pub(crate) mod light;
pub(crate) mod matrix;
pub(crate) mod shadow_fallback;
pub(crate) mod stages;
pub(crate) mod texenv;
pub(crate) mod texgen;

use glam::{Vec3, Vec4};
use vitriol_ir::{AssemblyStage, MAX_LIGHTS, MAX_TEXTURE_COORDS};
use vitriol_legacy::fixed::{MaterialSet, VertexFlags};

use crate::context::draw::polygon_mode::PolygonModeEmulation;
use crate::context::fixed_function::arb_program::{LastError, ProgramBinding};
use crate::context::fixed_function::ati_fragment_shader::AtiShaderState;
use crate::context::fixed_function::evaluator::Evaluators;
use crate::context::fixed_function::fog::Fog;
use crate::context::fixed_function::light::{Light, Lighting};
use crate::context::fixed_function::matrix::{Matrices, Transform};
use crate::context::fixed_function::stages::StageSelection;
use crate::context::fixed_function::texenv::TexEnvUnit;
use crate::context::fixed_function::texgen::TexGenState;
use crate::context::select_feedback::RenderModeState;
use crate::context::{Context, raster};
use crate::core::{ContextProperties, Feature, Versioned};
use crate::objects::Shared;

/// The fixed-function state in `GL_POINT_BIT`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PointParameters {
    pub(crate) size_range: [f32; 2],
    pub(crate) attenuation: Vec3,
    /// `GL_COORD_REPLACE`, one bit per texture coordinate set.
    pub(crate) coord_replace: u32,
}

pub struct FixedFunctionState {
    pub(crate) matrices: Matrices,
    pub(crate) transform: Transform,
    pub(crate) unclipped_position: bool,
    pub(crate) normalize: bool,
    pub(crate) rescale_normal: bool,
    pub(crate) lighting: Lighting,
    pub(crate) lights: Versioned<[Light; MAX_LIGHTS]>,
    /// The material properties that are passed as vertex attributes, because they changed between
    /// buffered vertices.
    pub(crate) vertex_materials: MaterialSet,
    /// Rises when a material changes between buffered primitives, and falls when one changes
    /// between draws.
    pub(crate) material_merge_score: u8,
    /// Material changes between `glBegin` and `glEnd`, as property index and value. A vertex
    /// program sees them only after `glEnd`.
    pub(crate) deferred_materials: Vec<(usize, Vec4)>,
    /// True if state uniforms may depend on the current color.
    pub tracks_color: bool,
    pub(crate) fog: Fog,
    pub(crate) point: PointParameters,
    pub(crate) generators: Versioned<[[TexGenState; 4]; MAX_TEXTURE_COORDS]>,
    /// For each texture unit, one enable bit per entry of `stages::TARGETS`.
    pub(crate) enabled_targets: [u32; MAX_TEXTURE_COORDS],
    pub units: Box<[TexEnvUnit]>,
    /// The `units` from this index on have their initial state.
    pub(crate) modified_unit_count: usize,
    /// Indexed by `AssemblyStage`.
    pub(crate) assembly: [ProgramBinding; 2],
    pub assembly_error: LastError,
    pub(crate) program_two_side: bool,
    pub(crate) ati: AtiShaderState,
    pub stages: StageSelection,
    pub(crate) position: RasterPosition,
    pub zoom: [f32; 2],
    pub(crate) accum_clear: Vec4,
    pub(crate) eval: Evaluators,
    pub render: RenderModeState,
    pub polygon_mode_emulation: PolygonModeEmulation,
}

impl FixedFunctionState {
    pub fn new(properties: &ContextProperties, shared: &mut Shared) -> Self {
        Self {
            matrices: Default::default(),
            transform: Default::default(),
            unclipped_position: false,
            normalize: false,
            rescale_normal: false,
            lighting: Default::default(),
            lights: Versioned::new(std::array::from_fn(Light::new)),
            vertex_materials: MaterialSet::default(),
            material_merge_score: 0,
            deferred_materials: Vec::new(),
            tracks_color: false,
            fog: Default::default(),
            point: PointParameters {
                size_range: [0.0, properties.limits.device.point_sizes[1]],
                attenuation: Vec3::X,
                coord_replace: 0,
            },
            generators: Versioned::new(
                [std::array::from_fn(|axis| {
                    TexGenState::new(axis, properties.features.has(Feature::ES11))
                }); _],
            ),
            enabled_targets: [0; _],
            units: vec![TexEnvUnit::default(); properties.limits.texture_units as usize].into(),
            modified_unit_count: 0,
            assembly: [AssemblyStage::Vertex, AssemblyStage::Fragment]
                .map(|stage| ProgramBinding::new(shared, stage)),
            assembly_error: Default::default(),
            program_two_side: false,
            ati: AtiShaderState::new(shared),
            stages: Default::default(),
            position: Default::default(),
            zoom: [1.0; 2],
            accum_clear: Vec4::ZERO,
            eval: Default::default(),
            render: Default::default(),
            polygon_mode_emulation: Default::default(),
        }
    }

    pub(crate) fn is_two_sided_color(&self) -> bool {
        if self.stages.vertex_is_fixed {
            self.stages.vertex_flags.contains(VertexFlags::TWO_SIDED)
        } else {
            self.program_two_side
        }
    }
}

/// Releases the context's references to shared objects when it is destroyed.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    ctx.fixed
        .assembly
        .iter()
        .for_each(|target| target.release(shared));
    ctx.fixed.ati.release(shared);
    ctx.fixed.stages.release(shared);
}

pub(crate) fn is_fragment_color_clamped(ctx: &Context) -> bool {
    raster::is_clamping_enabled(ctx, ctx.raster.clamp.fragment)
}

pub(crate) fn saturate(color: Vec4) -> Vec4 {
    color.max(Vec4::ZERO).min(Vec4::ONE)
}

/// Applies `GL_CLAMP_FRAGMENT_COLOR` to a constant color of fragment processing.
pub(crate) fn clamp_fragment_color(ctx: &Context, color: Vec4) -> Vec4 {
    if is_fragment_color_clamped(ctx) {
        saturate(color)
    } else {
        color
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct RasterPosition {
    pub valid: bool,
    /// Window x, y and z, then clip w.
    pub window: Vec4,
    pub distance: f32,
    pub color: Vec4,
    pub secondary_color: Vec4,
    pub tex_coords: [Vec4; MAX_TEXTURE_COORDS],
}

impl Default for RasterPosition {
    fn default() -> Self {
        Self {
            valid: true,
            window: Vec4::W,
            distance: 0.0,
            color: Vec4::ONE,
            secondary_color: Vec4::W,
            tex_coords: [Vec4::W; _],
        }
    }
}
