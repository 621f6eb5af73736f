//! Link rules that depend on the combination of stages in a program.

use vitriol_ir::{BuiltIn, Module, Stage, Stages, Storage};

use crate::Options;
use crate::error::Result;

/// Checks that `shaders` can be linked into one program.
pub fn check_shader_combination(shaders: &[&Module], stages: Stages, options: &Options) -> Result {
    use Stage::*;
    let Some(first) = shaders.first() else {
        return Ok(());
    };
    let es = first.info.es;
    for shader in shaders {
        ensure!(
            shader.info.es == es,
            "GLSL and GLSL ES shaders cannot be linked together"
        );
        ensure!(
            !es || shader.info.version == first.info.version,
            "the shaders have different GLSL ES versions, {} and {}",
            first.info.version,
            shader.info.version
        );
    }
    if options.spirv {
        ensure!(
            shaders.len() == stages.iter().count(),
            "a stage has more than one SPIR-V shader"
        );
    }
    if stages.contains(Compute) {
        ensure!(
            stages == Stages::from_stage(Compute),
            "a compute shader cannot be linked with other stages"
        );
    } else if !options.separable {
        let requirements = [
            (TessControl, Vertex, true),
            (TessEvaluation, Vertex, true),
            (Geometry, Vertex, true),
            (TessControl, TessEvaluation, true),
            (TessEvaluation, TessControl, options.es),
            (Vertex, Fragment, options.es),
            (Fragment, Vertex, options.es),
        ];
        for (stage, required, applies) in requirements {
            let is_missing = applies && stages.contains(stage) && !stages.contains(required);
            ensure!(
                !is_missing,
                "a {} shader must be linked with a {} shader",
                stage.name(),
                required.name()
            );
        }
    }
    Ok(())
}

/// Moves each tessellation execution mode to the stage that declares it in GLSL. SPIR-V allows the
/// modes in either stage.
pub fn gather_tessellation_modes(modules: &mut [Module]) {
    let is_tessellation =
        |module: &&mut Module| matches!(module.stage, Stage::TessControl | Stage::TessEvaluation);
    let mut infos = modules
        .iter_mut()
        .filter(is_tessellation)
        .map(|module| &mut module.info);
    let (Some(control), Some(evaluation)) = (infos.next(), infos.next()) else {
        return;
    };
    control.output_vertices = control
        .output_vertices
        .or(evaluation.output_vertices.take());
    evaluation.input_primitive = evaluation
        .input_primitive
        .or(control.input_primitive.take());
    evaluation.spacing = evaluation.spacing.or(control.spacing.take());
    evaluation.winding = evaluation.winding.or(control.winding.take());
    evaluation.point_mode |= std::mem::take(&mut control.point_mode);
}

/// Before GLSL 1.40, a vertex stage that feeds the rasterizer must write `gl_Position`.
pub fn check_position_written(modules: &[Module]) -> Result {
    if let Some(vertex) = modules
        .iter()
        .rfind(|module| module.stage < Stage::Fragment)
        && vertex.stage == Stage::Vertex
    {
        let position = vertex
            .find_built_in(BuiltIn::Position, Storage::Output)
            .map(|id| &vertex.globals[id]);
        let is_optional = vertex.info.es || vertex.info.version >= 140;
        ensure!(
            is_optional || position.is_some_and(|position| position.assigned),
            "`gl_Position` is never written"
        );
    }
    Ok(())
}
