//! Program and pipeline validation: OpenGL 4.6 section 11.1.3.11.

use vitriol_ir::{ImageType, Stage};
use vitriol_link::{self as link, Stages};

use crate::core::Handle;
use crate::objects::program::compiled::StageSet;
use crate::objects::program::executable::{ProgramExecutable, UnitBinding};
use crate::objects::program::{Pipeline, ProgramObjects};

pub(crate) const UNIT_CONFLICT: &str = "samplers of different types use the same texture unit";

/// Draws and pipelines reject only samplers of different targets, and tolerate a conflict on unit 0 unless both
/// bindings are explicit: many applications leave unused samplers on that unit.
pub(crate) fn has_unit_conflict(samplers: &[UnitBinding]) -> bool {
    let target = |image: ImageType| (image.dimension, image.arrayed, image.multisampled);
    any_pair(samplers, |a, b| {
        (a.unit != 0 || a.has_binding && b.has_binding) && target(a.image) != target(b.image)
    })
}

/// Whether any two samplers on the same unit satisfy `test`.
fn any_pair(samplers: &[UnitBinding], test: impl Fn(&UnitBinding, &UnitBinding) -> bool) -> bool {
    samplers.iter().enumerate().any(|(index, a)| {
        samplers[..index]
            .iter()
            .any(|b| a.unit == b.unit && test(a, b))
    })
}

pub(crate) fn validate_program(linked: &ProgramExecutable) -> Result<(), &'static str> {
    let samplers: Vec<_> = linked
        .reflection
        .stages
        .iter()
        .flat_map(|stage| linked.get_sampler_bindings(stage))
        .collect();
    if any_pair(&samplers, |a, b| a.image != b.image) {
        Err(UNIT_CONFLICT)
    } else {
        Ok(())
    }
}

pub(crate) fn get_pipeline_stages(objects: &ProgramObjects, pipeline: &Pipeline) -> StageSet {
    Stage::ALL.map(|stage| {
        let linked = objects.programs[pipeline.stages[stage as usize]?].linked?;
        objects.linked[linked]
            .reflection
            .stages
            .contains(stage)
            .then_some(linked)
    })
}

pub(crate) fn validate_stages(
    is_es: bool,
    objects: &ProgramObjects,
    key: &StageSet,
) -> Result<(), String> {
    let active: Vec<_> = Stage::ALL
        .into_iter()
        .filter_map(|stage| Some((stage, key[stage as usize]?)))
        .collect();
    let reflection = |linked: Handle<ProgramExecutable>| &objects.linked[linked].reflection;
    if active.is_empty() {
        return Err("error: the pipeline has no stage".into());
    }
    for (position, &(stage, linked)) in active.iter().enumerate() {
        let is_interleaved = active[position + 1..]
            .iter()
            .skip_while(|next| next.1 == linked)
            .any(|later| later.1 == linked);
        let rules = [
            (reflection(linked).separable, "is no longer separable"),
            (
                reflection(linked)
                    .stages
                    .iter()
                    .all(|linked_stage| key[linked_stage as usize] == Some(linked)),
                "is not active for all its stages",
            ),
            (!is_interleaved, "has another program between its stages"),
            (
                key[Stage::Vertex as usize].is_some() || stage >= Stage::Fragment,
                "needs a vertex stage",
            ),
        ];
        if let Some((_, reason)) = rules.iter().find(|(is_satisfied, _)| !is_satisfied) {
            return Err(format!(
                "error: the program for the {} stage {reason}",
                stage.name()
            ));
        }
    }
    for pair in active
        .windows(2)
        .filter(|pair| is_es && pair[0].1 != pair[1].1 && Stages::GRAPHICS.contains(pair[1].0))
    {
        let [producer, consumer] =
            [pair[0], pair[1]].map(|(stage, linked)| (reflection(linked), stage));
        link::check_pipeline_interface(producer, consumer).map_err(|error| error.to_string())?;
    }
    Ok(())
}

pub(crate) fn validate_pipeline(
    is_es: bool,
    objects: &ProgramObjects,
    pipeline: &Pipeline,
) -> Result<(), String> {
    let key = get_pipeline_stages(objects, pipeline);
    validate_stages(is_es, objects, &key)?;
    let stages = Stage::ALL
        .into_iter()
        .filter_map(|stage| Some(objects.linked[key[stage as usize]?].get_sampler_bindings(stage)));
    if has_unit_conflict(&stages.flatten().collect::<Vec<_>>()) {
        Err(format!("error: {UNIT_CONFLICT}"))
    } else {
        Ok(())
    }
}
