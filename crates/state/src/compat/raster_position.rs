//! Evaluates fixed-function or assembly vertex processing on the CPU, for the raster position.

use glam::Vec4;
use vitriol_ir::{AssemblyStage, MatrixForm, Stage, StateMatrix, StateToken};
use vitriol_legacy::fixed::{FogSource, TexCoordKey};
use vitriol_legacy::{Evaluator, Varying};

use crate::atoms::{fixed_program, state_uniforms};
use crate::compat::raster_lighting::compute_lit_colors;
use crate::context::fixed_function::arb_program;
use crate::context::fixed_function::stages::RequiredOutputs;
use crate::context::{Context, program};
use crate::core::GlResult;
use crate::draw::capture::raster_position::set_from_vertex_outputs;
use crate::objects::{Shared, vertex_array};

/// The inputs for evaluating the vertex stage on the CPU.
struct Inputs<'a> {
    ctx: &'a Context,
    shared: &'a Shared,
    pub(crate) position: Vec4,
}

impl Evaluator for Inputs<'_> {
    fn get_attribute(&self, location: u32) -> [f32; 4] {
        if location == 0 {
            self.position.into()
        } else {
            self.ctx.vertex.current.get_floats(location)
        }
    }

    fn get_state(&self, token: StateToken) -> [f32; 4] {
        state_uniforms::get_state_value(self.ctx, self.shared, token).into()
    }
}

fn generates_tex_coords(ctx: &Context) -> bool {
    let mut generators = ctx.fixed.generators.as_flattened().iter();
    generators.any(|generator| generator.enabled)
}

/// Returns an output of fixed-function vertex processing without lighting or texture generation, or `None` for a
/// current value. This takes a small fraction of the time of evaluating the stage's IR.
#[inline(always)]
fn get_transformed_output(ctx: &Context, position: Vec4, varying: Varying) -> Option<Vec4> {
    let transform =
        |matrix, vector| ctx.fixed.matrices.get_matrix(matrix, MatrixForm::Plain) * vector;
    match varying {
        Varying::Position => Some(transform(StateMatrix::ModelViewProjection, position)),
        Varying::TexCoord(set) => {
            let attribute = vertex_array::TEX_COORD + u32::from(set);
            let current = Vec4::from(ctx.vertex.current.get_floats(attribute));
            Some(transform(StateMatrix::Texture(set), current))
        }
        Varying::FogCoord => {
            let eye = transform(StateMatrix::ModelView, position);
            let distance = match ctx.fixed.fog.get_coordinate_source() {
                FogSource::Attribute => return None,
                FogSource::AbsoluteEyeDepth => eye.z.abs(),
                FogSource::EyeDepth => eye.z,
                FogSource::Radial => eye.truncate().length(),
            };
            Some(Vec4::splat(distance))
        }
        _ => None,
    }
}

/// Sets the raster position to the processed `position`. Returns false if only the device can run the vertex stage.
pub(crate) fn try_evaluate_raster_position(
    ctx: &mut Context,
    shared: &Shared,
    position: Vec4,
) -> GlResult<bool> {
    if [Stage::Vertex, Stage::TessEvaluation, Stage::Geometry]
        .iter()
        .any(|&stage| program::has_stage(ctx, shared, stage))
    {
        return Ok(false);
    }
    let inputs = Inputs {
        ctx,
        shared,
        position,
    };
    let results = match arb_program::get_enabled_program(ctx, shared, AssemblyStage::Vertex)? {
        Some((program, _)) => program.evaluate_vertex(&inputs),
        None if !generates_tex_coords(ctx) => {
            let is_lit = ctx.fixed.lighting.enabled;
            let colors = is_lit.then(|| compute_lit_colors(ctx, position));
            set_from_vertex_outputs(ctx, |ctx, varying| match (varying, &colors) {
                (Varying::COLOR, Some(colors)) => Some(colors.primary),
                (Varying::SECONDARY_COLOR, Some(colors)) => Some(colors.secondary),
                _ => get_transformed_output(ctx, position, varying),
            });
            return Ok(true);
        }
        None => {
            // Texture coordinates that are passed through unchanged need no evaluation.
            let mut key = fixed_program::build_vertex_key(ctx, RequiredOutputs::ALL);
            key.tex_coords = key
                .tex_coords
                .map(|set| set.filter(|set| *set != TexCoordKey::default()));
            key.vertex_material = Default::default();
            key.evaluate_vertex(&inputs)
        }
    };
    set_from_vertex_outputs(ctx, |_, varying| {
        results.get(&varying).copied().map(Vec4::from)
    });
    Ok(true)
}
