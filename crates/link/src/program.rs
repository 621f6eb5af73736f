//! The top-level link sequence.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vitriol_ir::{Module, Stage, Storage, pass};
use vitriol_options::ShaderOptions;

use crate::error::{Result, check_limit};
use crate::varying::{self, InterfaceVariable};
use crate::{
    Executable, Limits, Options, Reflection, ResourceKind, StageCode, Stages, attribute, bindless,
    feedback, fragment_output, leaf, stage, uniform,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinkedProgram {
    pub executable: Arc<Executable>,
    pub reflection: Reflection,
}

/// Links the compiled shaders of a program object.
pub fn link_program(shaders: &[&Module], options: &Options) -> Result<LinkedProgram> {
    link_units(shaders, options, ShaderOptions::empty())
}

pub(crate) fn link_units(
    shaders: &[&Module],
    options: &Options,
    shader_options: ShaderOptions,
) -> Result<LinkedProgram> {
    let stages: Stages = shaders.iter().map(|shader| shader.stage).collect();
    stage::check_shader_combination(shaders, stages, options)?;
    let units = |stage| {
        shaders
            .iter()
            .copied()
            .filter(|shader| shader.stage == stage)
            .collect::<Vec<_>>()
    };
    link_stages(
        stages
            .iter()
            .map(|stage| stage::merge_units(&units(stage)))
            .collect::<Result<_>>()?,
        options,
        shader_options,
    )
}

/// Links internally generated shaders, one module per stage. Varyings match by built-in, then by
/// location, then by name. A sampler's `binding` is its texture unit.
pub fn link_generated(mut modules: Vec<Module>) -> Result<LinkedProgram> {
    modules.sort_by_key(|module| module.stage);
    link_stages(
        modules,
        &Options {
            separable: true,
            ..Options::default()
        },
        ShaderOptions::empty(),
    )
}

/// Calls `visit` with each producer and consumer, starting with the last pair.
fn for_each_pair(
    modules: &mut [Module],
    mut visit: impl FnMut(&mut Module, &mut Module) -> Result,
) -> Result {
    (1..modules.len()).rev().try_for_each(|index| {
        let (before, after) = modules.split_at_mut(index);
        visit(&mut before[index - 1], &mut after[0])
    })
}

/// Validates the declarations against GLSL's rules, sizes all arrays, and lowers subroutine calls
/// to direct calls.
fn check_stages(
    modules: &mut [Module],
    options: &Options,
    shader_options: ShaderOptions,
    reflection: &mut Reflection,
) -> Result {
    let is_glsl = modules.iter().all(|module| module.info.version != 0);
    if is_glsl {
        uniform::unify_declarations(modules)?;
    }
    bindless::lower_handles(modules)?;
    stage::gather_tessellation_modes(modules);
    for module in modules.iter_mut() {
        stage::validate_stage(module, &options.limits)?;
        stage::size_arrays(module, &options.limits)?;
        stage::lower_subroutines(
            module,
            &options.limits,
            &mut reflection.per_stage[module.stage as usize],
        )?;
        stage::resolve_calls(module)?;
    }
    leaf::check_list_sizes(modules)?;
    if !is_glsl {
        return Ok(());
    }
    stage::check_position_written(modules)?;
    for_each_pair(modules, |producer, consumer| {
        varying::check_interface(producer, consumer, options.separable, shader_options)
    })
}

/// The limits on images, storage blocks and atomic counters are 0 in a stage that cannot store.
fn check_store_stage(code: &StageCode, limits: &Limits) -> Result {
    use ResourceKind::{Image, ImageBuffer, StorageBuffer};

    let stage = code.module.stage;
    let mut kinds = code.resources.iter().map(|resource| resource.kind);
    ensure!(
        limits.store_stage_mask >> stage as u32 & 1 != 0
            || !kinds.any(|kind| matches!(kind, Image | ImageBuffer | StorageBuffer)),
        "the device supports no images, storage blocks or atomic counters in the {} stage",
        stage.name()
    );
    Ok(())
}

fn link_stages(
    mut modules: Vec<Module>,
    options: &Options,
    shader_options: ShaderOptions,
) -> Result<LinkedProgram> {
    let mut reflection = Reflection {
        separable: options.separable,
        ..Reflection::default()
    };
    let mut executable = Executable {
        varying_locations: options.limits.varying_components / 4,
        ..Executable::default()
    };
    let (Some(first), Some(last)) = (modules.first(), modules.last()) else {
        return Ok(LinkedProgram::default());
    };
    let first = first.stage;
    let last = last.stage;
    reflection.separate_feedback = options.bindings.separate_feedback;
    reflection.es = modules[0].info.es;
    reflection.stages = modules.iter().map(|module| module.stage).collect();
    check_stages(&mut modules, options, shader_options, &mut reflection)?;

    let has_varyings = |stage, storage| match storage {
        Storage::Input => Stage::Vertex < stage && stage < Stage::Compute,
        _ => stage < Stage::Fragment,
    };
    let is_open = |stage, storage| {
        has_varyings(stage, storage)
            && stage
                == if storage == Storage::Input {
                    first
                } else {
                    last
                }
    };
    let mut declared: Vec<Vec<InterfaceVariable>> = Vec::with_capacity(modules.len());
    for module in &mut modules {
        let stage = module.stage;
        let interface = varying::split_blocks(module);
        for storage in [Storage::Input, Storage::Output]
            .into_iter()
            .filter(|storage| has_varyings(stage, *storage))
        {
            varying::check_locations(module, storage, is_open(stage, storage), options)?;
        }
        let open = interface
            .iter()
            .map(|declared| &declared.global)
            .filter(|global| is_open(stage, global.storage));
        reflection.per_stage[stage as usize].open_interface = open.cloned().collect();
        declared.push(interface);
    }

    let mut captured_parts = Vec::new();
    let can_capture =
        |module: &Module| module.stage < Stage::Fragment && module.stage != Stage::TessControl;
    if let Some(index) = modules.iter().rposition(can_capture) {
        (reflection.feedback_varyings, captured_parts) = feedback::assign_feedback(
            &mut modules[index],
            &declared[index],
            options,
            &mut executable,
        )?;
    } else {
        // Desktop GL links a program that ends in a control stage and has varyings to capture,
        // although it cannot be drawn with.
        let ignores_feedback = !options.es && reflection.stages.contains(Stage::TessControl);
        ensure!(
            ignores_feedback || options.bindings.feedback_varyings.is_empty(),
            "the program has no stage for transform feedback to capture"
        );
    }

    // Process the stages in reverse order, so that an input which only feeds a removed output is
    // removed too.
    let last_index = modules.len() - 1;
    pass::remove_dead_code(&mut modules[last_index]);
    if last == Stage::Fragment {
        executable.fragment_outputs =
            fragment_output::assign_fragment_outputs(&mut modules[last_index], options)?;
    }
    reflection.outputs =
        varying::reflect_interface(&modules[last_index], &declared[last_index], Storage::Output);
    for_each_pair(&mut modules, |producer, consumer| {
        let captured_parts = if consumer.stage == Stage::Fragment {
            &captured_parts[..]
        } else {
            &[]
        };
        varying::connect_stages(
            producer,
            Some(consumer),
            executable.varying_locations,
            captured_parts,
            varying::Linkage::SameProgram,
        )
    })?;
    if first == Stage::Vertex {
        attribute::assign_attributes(&mut modules[0], options)?;
    }
    reflection.inputs = varying::reflect_interface(&modules[0], &declared[0], Storage::Input);
    if first == Stage::Vertex {
        executable.vertex_inputs = attribute::lower_attributes(&mut modules[0]);
        check_limit(
            options.limits.vertex_inputs,
            executable.vertex_inputs.len(),
            format_args!("generic and conventional vertex attributes"),
        )?;
    }
    modules
        .iter()
        .try_for_each(|module| stage::check_output_size(module, &options.limits))?;

    for mut code in uniform::link_resources(modules, options, shader_options, &mut reflection)? {
        let stage = code.module.stage;
        check_store_stage(&code, &options.limits)?;
        stage::make_transformed_position_invariant(&mut code);
        code.open_inputs = is_open(stage, Storage::Input);
        code.open_outputs = is_open(stage, Storage::Output);
        executable.stages[stage as usize] = Some(Arc::new(code));
    }
    if options.spirv {
        reflection.names_mut().for_each(String::clear);
    }
    Ok(LinkedProgram {
        executable: Arc::new(executable),
        reflection,
    })
}
