//! Validates shader interface matching between stages (OpenGL 4.6 section 7.4.1).

use std::cell::LazyCell;

use foldhash::HashMap;
use vitriol_ir::{BuiltIn, Global, Module, Qualifiers, Sampling, Stage, Storage};
use vitriol_options::ShaderOptions;

use super::get_per_vertex_type;
use super::liveness::find_live_inputs;
use crate::Reflection;
use crate::declaration::{TypeComparison, get_external_name, get_interpolation};
use crate::error::Result;
use crate::stage::{get_redeclared_per_vertex_members, uses_per_vertex};

/// The user-declared inputs or outputs of one stage.
struct StageInterface<'a> {
    stage: Stage,
    globals: Vec<&'a Global>,
    /// Keyed by whether the global is a block, and its external name.
    by_name: HashMap<(bool, &'a str), &'a Global>,
    /// Keyed by whether the global is a block, its location and its component.
    by_location: HashMap<(bool, u32, u32), &'a Global>,
}

fn get_location_key(global: &Global) -> Option<(bool, u32, u32)> {
    Some((
        global.ty.is_block(),
        global.qualifiers.location?,
        global.qualifiers.component.unwrap_or(0),
    ))
}

impl<'a> StageInterface<'a> {
    fn new(stage: Stage, globals: &'a [Global], storage: Storage) -> Self {
        let declared = |global: &&Global| {
            global.storage == storage
                && global.qualifiers.built_in.is_none()
                && !get_external_name(global).starts_with("gl_")
        };
        let globals: Vec<_> = globals.iter().filter(declared).collect();
        let by_name = globals
            .iter()
            .map(|&global| ((global.ty.is_block(), &**get_external_name(global)), global))
            .collect();
        let by_location = globals
            .iter()
            .rev()
            .filter_map(|&global| Some((get_location_key(global)?, global)))
            .collect();
        Self {
            stage,
            globals,
            by_name,
            by_location,
        }
    }

    /// Returns the output that matches `input`: by location if `input` has one, otherwise by name.
    fn find_match(&self, input: &Global) -> Option<&'a Global> {
        let by_name = self
            .by_name
            .get(&(input.ty.is_block(), &**get_external_name(input)))
            .copied();
        let Some(location_key) = get_location_key(input) else {
            return by_name;
        };
        self.by_location
            .get(&location_key)
            .copied()
            .or(by_name.filter(|_| input.ty.is_block()))
    }
}

/// The qualifiers that must match between an output and its input, in addition to the types.
#[derive(Clone, Copy)]
struct MatchingRules {
    comparison: TypeComparison,
    interpolation: bool,
    sampling: bool,
    invariance: bool,
}

impl MatchingRules {
    fn check_qualifiers(self, name: &str, output: &Qualifiers, input: &Qualifiers) -> Result {
        let per_sample = |qualifiers: &Qualifiers| qualifiers.sampling == Sampling::Sample;
        let checks = [
            (output.patch == input.patch, "patch"),
            (
                !self.interpolation || get_interpolation(output) == get_interpolation(input),
                "interpolation",
            ),
            (
                !self.sampling || per_sample(output) == per_sample(input),
                "sample",
            ),
            (
                !self.invariance || output.invariant == input.invariant,
                "invariant",
            ),
            (self.comparison.precisions_match(output, input), "precision"),
        ];
        match checks.iter().find(|check| !check.0) {
            Some((_, qualifier)) => {
                fail!("`{name}` has different {qualifier} qualifiers as an output and as an input")
            }
            None => Ok(()),
        }
    }

    fn check_pair(
        self,
        (output, producer_stage): (&Global, Stage),
        (input, consumer_stage): (&Global, Stage),
    ) -> Result {
        let name = get_external_name(input);
        let written = get_per_vertex_type(output, producer_stage);
        let read = get_per_vertex_type(input, consumer_stage);
        if !input.ty.is_block() {
            self.check_qualifiers(name, &output.qualifiers, &input.qualifiers)?;
        }
        let producer_stage = producer_stage.name();
        let consumer_stage = consumer_stage.name();
        let is_match = self.comparison.types_match(written, read);
        ensure!(
            is_match,
            "`{name}` is {written} in the {producer_stage} stage, which does not match {read} in the {consumer_stage} stage"
        );
        if input.ty.is_block() {
            ensure!(
                output.qualifiers.patch == input.qualifiers.patch,
                "block `{name}` is per patch in one stage only"
            );
            let locations = [output, input].map(super::declared::get_member_locations);
            let members = written
                .without_arrays()
                .members()
                .iter()
                .zip(read.without_arrays().members());
            for (index, (output, input)) in members.enumerate() {
                let name = format!("{name}.{}", input.name);
                let output = &output.qualifiers;
                let input = &input.qualifiers;
                self.check_qualifiers(&name, output, input)?;
                let same_location = locations[0][index] == locations[1][index]
                    && output.component == input.component;
                ensure!(
                    same_location,
                    "`{name}` has different locations in the {producer_stage} and {consumer_stage} stages"
                );
                let same_sampling = !self.sampling || output.sampling == input.sampling;
                ensure!(
                    same_sampling,
                    "`{name}` is sampled differently in the {producer_stage} and {consumer_stage} stages"
                );
            }
        }
        Ok(())
    }
}

/// Checks the interface between two adjacent stages of one program.
pub fn check_interface(
    producer: &Module,
    consumer: &Module,
    separable: bool,
    shader_options: ShaderOptions,
) -> Result {
    let version = producer.info.version.max(consumer.info.version);
    let es = consumer.info.es;
    let rules = MatchingRules {
        comparison: TypeComparison {
            struct_names: es,
            precision: false,
        },
        interpolation: version < 440
            && !shader_options.contains(ShaderOptions::ALLOW_INTERPOLATION_MISMATCH),
        sampling: !es && version < 430,
        invariance: version < if es { 300 } else { 420 },
    };
    let outputs = StageInterface::new(producer.stage, &producer.globals, Storage::Output);
    let live_inputs = LazyCell::new(|| find_live_inputs(consumer));
    let is_live = |input: &Global| input.used && live_inputs.contains(&input.name);
    let needs_written_outputs = !es && version <= 120;
    for input in StageInterface::new(consumer.stage, &consumer.globals, Storage::Input).globals {
        match outputs.find_match(input) {
            Some(output) => {
                rules.check_pair((output, producer.stage), (input, consumer.stage))?;
                let name = get_external_name(input);
                ensure!(
                    !needs_written_outputs || output.assigned || !is_live(input),
                    "`{name}` is read but never written"
                );
                ensure!(
                    !input.used || output.qualifiers.stream.unwrap_or(0) == 0,
                    "`{name}` is read but not in stream 0"
                );
            }
            None => {
                let name = get_external_name(input);
                let producer_stage = producer.stage.name();
                let consumer_stage = consumer.stage.name();
                // Before GLSL 4.20, applications rely on a link that ignores static use. Such an input reads zero.
                let follows_static_use = es
                    || version >= 420
                    || input.ty.is_block()
                    || input.qualifiers.location.is_some();
                let needs_output = if follows_static_use {
                    input.used
                } else {
                    needs_written_outputs && is_live(input)
                };
                ensure!(
                    !needs_output,
                    "input `{name}` of the {consumer_stage} stage matches no output of the {producer_stage} stage"
                );
            }
        }
    }
    check_per_vertex(producer, consumer, separable)?;
    check_built_ins(producer, consumer, rules)
}

fn check_per_vertex(producer: &Module, consumer: &Module, separable: bool) -> Result {
    let producer_stage = producer.stage.name();
    let consumer_stage = consumer.stage.name();
    let sides = [(producer, Storage::Output), (consumer, Storage::Input)];
    let [written, read] =
        sides.map(|(module, storage)| get_redeclared_per_vertex_members(module, storage));
    let is_used = sides
        .iter()
        .all(|(module, storage)| uses_per_vertex(module, *storage));
    let is_strict = is_used && !consumer.info.es && consumer.stage != Stage::Fragment;
    let is_consistent = written == read || !is_strict && (written.is_none() || read.is_none());
    ensure!(
        is_consistent,
        "the {producer_stage} and {consumer_stage} stages do not redeclare `gl_PerVertex` identically"
    );
    ensure!(
        !(separable && is_strict) || read.is_some(),
        "a separable program must redeclare `gl_PerVertex`"
    );
    Ok(())
}

fn check_built_ins(producer: &Module, consumer: &Module, rules: MatchingRules) -> Result {
    use BuiltIn::*;
    let output = |built_in| {
        producer
            .find_built_in(built_in, Storage::Output)
            .map(|id| &producer.globals[id])
    };
    let input = |built_in| {
        consumer
            .find_built_in(built_in, Storage::Input)
            .map(|id| &consumer.globals[id])
    };

    // A color without a qualifier follows the shade model, so it does not match `smooth`.
    let colors = [
        (FrontColor, [FrontColor, BackColor]),
        (
            FrontSecondaryColor,
            [FrontSecondaryColor, BackSecondaryColor],
        ),
    ];
    for (read, written) in colors.into_iter().filter(|_| rules.interpolation) {
        let Some(read) = input(read).filter(|global| global.used) else {
            continue;
        };
        for written in written
            .into_iter()
            .filter_map(output)
            .filter(|global| global.assigned)
        {
            let is_match = written.qualifiers.interpolation == read.qualifiers.interpolation;
            ensure!(
                is_match,
                "`{}` and `{}` have different interpolation qualifiers",
                written.name,
                read.name
            );
        }
    }
    if consumer.info.es && consumer.info.version == 100 {
        let invariant =
            |global: Option<&Global>| global.is_some_and(|global| global.qualifiers.invariant);
        for (read, written) in [(FragCoord, Position), (PointCoord, PointSize)] {
            let allowed = !invariant(input(read)) || invariant(output(written));
            ensure!(
                allowed,
                "`gl_{read:?}` can be invariant only if `gl_{written:?}` is"
            );
        }
    }
    Ok(())
}

/// Checks adjacent stages of two programs for the exact match that OpenGL ES requires of a
/// pipeline.
pub fn check_pipeline_interface(
    producer: (&Reflection, Stage),
    consumer: (&Reflection, Stage),
) -> Result {
    let outputs = StageInterface::new(
        producer.1,
        &producer.0.per_stage[producer.1 as usize].open_interface,
        Storage::Output,
    );
    let inputs = StageInterface::new(
        consumer.1,
        &consumer.0.per_stage[consumer.1 as usize].open_interface,
        Storage::Input,
    );
    let comparison = TypeComparison {
        struct_names: true,
        precision: true,
    };
    let rules = MatchingRules {
        comparison,
        interpolation: true,
        sampling: false,
        invariance: false,
    };
    let producer_stage = outputs.stage.name();
    let consumer_stage = inputs.stage.name();
    for input in &inputs.globals {
        let has_same_location =
            |output: &&Global| output.qualifiers.location == input.qualifiers.location;
        let Some(output) = outputs.find_match(input).filter(has_same_location) else {
            fail!(
                "input `{}` of the {consumer_stage} stage matches no output of the {producer_stage} stage",
                get_external_name(input)
            );
        };
        rules.check_pair((output, outputs.stage), (input, inputs.stage))?;
    }
    ensure!(
        outputs.globals.len() == inputs.globals.len(),
        "the {producer_stage} stage has {} outputs, but the {consumer_stage} stage has {} inputs",
        outputs.globals.len(),
        inputs.globals.len()
    );
    Ok(())
}
