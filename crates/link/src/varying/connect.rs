//! Matches a stage's outputs with the next stage's inputs, removes unmatched varyings, and assigns
//! locations.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use vitriol_ir::{
    BuiltIn, Constant, ExprKind, Global, GlobalId, Handle, Module, Qualifiers, Stage, Storage,
    Type, pass,
};

use super::lower_64_bit::lower_64_bit_varyings;
use super::pack::{LocationMap, LocationUsage};
use super::scalarize::{
    distribute_xfb_offsets, find_interpolated_inputs, scalarize_varyings, split_type,
};
use super::{demote_to_private, get_per_vertex_type, iter_varyings, replace_per_vertex_type};
use crate::access::{ReferencedGlobals, flatten_to_vectors};
use crate::error::{Result, check_limit};
use crate::leaf::count_words;

/// The numbers of locations to reserve for built-in outputs, in order of preference. Vulkan counts
/// built-ins against the limit: position, point size and two locations of clip distances, or only
/// the first two. A program that needs those locations too exceeds GL's limits, but drivers accept
/// it.
const BUILT_IN_LOCATION_COUNTS: [u32; 3] = [4, 2, 0];

/// A live output and the input that reads it. An output without an input is captured by transform
/// feedback, or read by its own stage.
#[derive(Clone, Copy)]
struct VaryingPair {
    output: GlobalId,
    input: Option<GlobalId>,
}

/// An output that is a copy of part of another output, for capture by transform feedback.
pub struct CapturedPart {
    pub copy: GlobalId,
    pub source: GlobalId,
    /// The element and member indices from `source` to the captured part.
    pub path: Vec<u32>,
}

/// Whether two stages were linked together.
#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    SameProgram,
    SeparatePrograms,
}

/// Connects the outputs of `producer` to the inputs of `consumer`. If `consumer` is `None`, only
/// captured outputs remain.
pub fn connect_stages(
    producer: &mut Module,
    mut consumer: Option<&mut Module>,
    location_limit: u32,
    parts: &[CapturedPart],
    linkage: Linkage,
) -> Result {
    let is_last = consumer
        .as_ref()
        .is_none_or(|consumer| consumer.stage == Stage::Fragment);
    if !is_last {
        producer.info.xfb_strides = Default::default();
        producer
            .globals
            .iter_mut()
            .for_each(|global| global.qualifiers.xfb_offset = None);
    }
    let pairs = consumer
        .as_deref_mut()
        .map(|consumer| pair_inputs(producer, consumer, location_limit, linkage));
    let mut pairs = pairs.transpose()?.unwrap_or_default();

    // GLSL locations were validated at their declarations. SPIR-V is validated here, because
    // outputs used only by transform feedback may have any location.
    let mut location_map = LocationMap::new(location_limit);
    for output in pairs
        .iter()
        .map(|pair| &producer.globals[pair.output])
        .filter(|_| producer.info.version == 0)
    {
        let reserve = |location| {
            location_map.reserve(
                output,
                get_per_vertex_type(output, producer.stage),
                location,
            )
        };
        output.qualifiers.location.map_or(Ok(()), reserve)?;
    }
    let usage = pass::global_usage(producer);
    let outputs: Vec<_> = iter_varyings(producer, Storage::Output)
        .map(|(id, _)| id)
        .collect();
    let paired: foldhash::HashSet<_> = pairs.iter().map(|pair| pair.output).collect();
    for output in outputs
        .into_iter()
        .filter(|output| !paired.contains(output))
    {
        let global = &mut producer.globals[output];
        let built_in = global.qualifiers.built_in;
        // Tessellation control invocations can read each other's outputs.
        let is_shared = producer.stage == Stage::TessControl && usage[output.index()].read;
        if global.qualifiers.xfb_offset.is_some() || is_shared {
            global.qualifiers.location = None;
            global.qualifiers.component = None;
            pairs.push(VaryingPair {
                output,
                input: None,
            });
        } else if !(is_last && built_in == Some(BuiltIn::ClipVertex)) {
            demote_to_private(global);
        }
    }

    let mut interface = Interface {
        producer,
        consumer,
        pairs,
        location_limit,
    };
    interface.compact_explicit_locations();
    interface.assign_locations(parts)?;
    // Tessellation control outputs are shared between invocations, so they cannot have private
    // copies.
    if interface.producer.stage != Stage::TessControl {
        lower_64_bit_varyings(interface.producer, Storage::Output);
        interface
            .consumer
            .into_iter()
            .for_each(|consumer| lower_64_bit_varyings(consumer, Storage::Input));
    }
    pass::remove_dead_code(interface.producer);
    Ok(())
}

/// Matches `input` by declaration order. GL leaves an input undefined if no output of the other
/// program has its name, but applications rely on this fallback.
fn find_output_by_declaration_order<'a>(
    producer: &'a Module,
    consumer: &Module,
    input: &Global,
) -> Option<(GlobalId, &'a Global)> {
    let by_name = |(_, global): &(GlobalId, &Global)| {
        global.qualifiers.built_in.is_none() && global.qualifiers.location.is_none()
    };
    let inputs = || iter_varyings(consumer, Storage::Input).filter(by_name);
    let position = inputs().position(|(_, other)| other.name == input.name)?;
    let found = iter_varyings(producer, Storage::Output)
        .filter(by_name)
        .nth(position)?;
    inputs()
        .all(|(_, other)| other.name != found.1.name)
        .then_some(found)
}

fn find_output(
    producer: &Module,
    consumer: &Module,
    input: &Global,
    linkage: Linkage,
) -> Option<GlobalId> {
    let position = |global: &Global| {
        Some((
            global.qualifiers.location?,
            global.qualifiers.component.unwrap_or(0),
        ))
    };
    let found = iter_varyings(producer, Storage::Output).find(|(_, output)| {
        let built_in = input.qualifiers.built_in;
        built_in == output.qualifiers.built_in
            && (built_in.is_some()
                || position(input).map_or(output.name == input.name, |input_position| {
                    position(output) == Some(input_position)
                }))
    });
    let found = match linkage {
        Linkage::SameProgram => found,
        Linkage::SeparatePrograms => {
            found.or_else(|| find_output_by_declaration_order(producer, consumer, input))
        }
    };
    let (id, output) =
        found.filter(|(_, output)| output.qualifiers.patch == input.qualifiers.patch)?;
    // Between separate programs, an input may read the first components of a longer vector.
    let written = get_per_vertex_type(output, producer.stage);
    let read = get_per_vertex_type(input, consumer.stage);
    let is_prefix = written.is_vector()
        && written.scalar() == read.scalar()
        && read.component_count() <= written.component_count();
    (written.same_shape(read)
        || is_prefix && !read.is_matrix()
        || input.qualifiers.built_in.is_some())
    .then_some(id)
}

/// Returns whether each input that `consumer` reads has an output of `producer` with its name or location.
pub fn provides_all_inputs(producer: &Module, consumer: &Module) -> bool {
    let referenced = ReferencedGlobals::new(consumer);
    iter_varyings(consumer, Storage::Input)
        .filter(|(id, _)| referenced.contains(*id))
        .all(|(_, input)| find_output(producer, consumer, input, Linkage::SameProgram).is_some())
}

/// Grows the built-in array `id` to the length of `required_type`, if it is shorter.
fn grow_built_in_array(module: &mut Module, id: GlobalId, required_type: &Type) {
    let global = &mut module.globals[id];
    if get_per_vertex_type(global, module.stage).length() < required_type.length() {
        global.ty = replace_per_vertex_type(global, module.stage, required_type.clone());
        pass::refresh_types(module);
    }
}

/// Adds a default value for a legacy output that `producer` does not write. The fragment stage
/// still needs the input, because point sprite coordinates and back colors can replace it.
fn add_default_output(producer: &mut Module, input: &Global) -> GlobalId {
    let qualifiers = Qualifiers {
        built_in: input.qualifiers.built_in,
        ..Qualifiers::default()
    };
    let id = producer.globals.push(
        Global::new(input.name.clone(), input.ty.clone(), Storage::Output)
            .with_qualifiers(qualifiers),
    );
    pass::insert_before_each_vertex(producer, |b| {
        for lvalue in flatten_to_vectors(b, b.global(id)) {
            b.store(
                lvalue,
                b.truncate(
                    b.float_vector(&[0.0, 0.0, 0.0, 1.0]),
                    b.type_of(lvalue).row_count(),
                ),
            );
        }
    });
    id
}

/// Passes clip or cull distances to the fragment stage as an ordinary varying, since the driver overwrites the
/// built-in ones that are not enabled.
fn copy_distances(producer: &mut Module, distances: GlobalId, input: &mut Global) -> GlobalId {
    input.qualifiers.built_in = None;
    let copy = producer.globals.push(Global::new(
        input.name.clone(),
        input.ty.clone(),
        Storage::Output,
    ));
    pass::insert_before_each_vertex(producer, |b| {
        flatten_to_vectors(b, b.global(copy))
            .into_iter()
            .zip(flatten_to_vectors(b, b.global(distances)))
            .for_each(|(to, from)| b.store(to, from));
    });
    copy
}

fn pair_inputs(
    producer: &mut Module,
    consumer: &mut Module,
    location_limit: u32,
    linkage: Linkage,
) -> Result<Vec<VaryingPair>> {
    let stage = consumer.stage;
    let referenced = ReferencedGlobals::new(consumer);
    // The limit applies separately to per-vertex and per-patch inputs.
    let read = iter_varyings(consumer, Storage::Input).filter(|(id, _)| referenced.contains(*id));
    let components = read.fold(0, |sum, (_, input)| {
        count_words(get_per_vertex_type(input, stage)).saturating_add(sum)
    });
    check_limit(
        location_limit * 8,
        components,
        format_args!("input components in the {} stage", stage.name()),
    )?;
    let inputs: Vec<_> = iter_varyings(consumer, Storage::Input)
        .map(|(id, input)| {
            (
                id,
                input.clone(),
                referenced
                    .contains(id)
                    .then(|| find_output(producer, consumer, input, linkage))
                    .flatten(),
            )
        })
        .collect();
    let mut pairs = Vec::new();
    let mut unmatched = Vec::new();
    for (id, input, found) in inputs {
        let built_in = input.qualifiers.built_in;
        let output = match found {
            _ if !referenced.contains(id) => None,
            None if built_in.is_some() && stage == Stage::Fragment => {
                Some(add_default_output(producer, &input))
            }
            found => found,
        };
        let Some(output) = output else {
            demote_to_private(&mut consumer.globals[id]);
            if referenced.contains(id) {
                consumer.globals[id].initializer = Some(Constant::zero(&input.ty));
                unmatched.push(id);
            }
            continue;
        };
        if built_in == Some(BuiltIn::TexCoord) {
            grow_built_in_array(producer, output, get_per_vertex_type(&input, stage));
            grow_built_in_array(
                consumer,
                id,
                get_per_vertex_type(&producer.globals[output], producer.stage),
            );
        }
        let written = &mut producer.globals[output].qualifiers;
        if built_in.is_none() {
            written.interpolation = input.qualifiers.interpolation;
            written.sampling = input.qualifiers.sampling;
        }
        pairs.push(VaryingPair {
            output,
            input: Some(id),
        });

        let back = match built_in.filter(|_| stage == Stage::Fragment) {
            Some(BuiltIn::FrontColor) => BuiltIn::BackColor,
            Some(BuiltIn::FrontSecondaryColor) => BuiltIn::BackSecondaryColor,
            _ => continue,
        };
        if let Some(output) = producer.find_built_in(back, Storage::Output) {
            let qualifiers = Qualifiers {
                built_in: Some(back),
                location: None,
                ..input.qualifiers
            };
            let back_color_input = Global::new(format!("gl_{back:?}"), input.ty, Storage::Input)
                .with_qualifiers(qualifiers);
            pairs.push(VaryingPair {
                output,
                input: Some(consumer.globals.push(back_color_input)),
            });
        }
    }
    for built_in in [BuiltIn::ClipDistance, BuiltIn::CullDistance] {
        let ends = (
            producer.find_built_in(built_in, Storage::Output),
            consumer.find_built_in(built_in, Storage::Input),
        );
        let (Some(output), Some(input)) = ends else {
            continue;
        };
        grow_built_in_array(
            consumer,
            input,
            get_per_vertex_type(&producer.globals[output], producer.stage),
        );
        if stage == Stage::Fragment && referenced.contains(input) {
            pairs.push(VaryingPair {
                output: copy_distances(producer, output, &mut consumer.globals[input]),
                input: Some(input),
            });
        }
    }
    if !unmatched.is_empty() {
        pass::rewrite_expressions(consumer, |b, expr| match b.kind_of(expr) {
            ExprKind::Op(op, operands) if op.is_interpolation() => b
                .function()
                .root_global(operands[0])
                .filter(|id| unmatched.contains(id))
                .map(|_| operands[0]),
            _ => None,
        });
    }
    Ok(pairs)
}

struct Interface<'a> {
    producer: &'a mut Module,
    consumer: Option<&'a mut Module>,
    pairs: Vec<VaryingPair>,
    location_limit: u32,
}

impl Interface<'_> {
    fn get_location_usage(&self, pair: VaryingPair, whole_locations: bool) -> LocationUsage {
        let output = &self.producer.globals[pair.output];
        let ty = get_per_vertex_type(output, self.producer.stage);
        let input = pair
            .input
            .zip(self.consumer.as_deref())
            .map(|(id, consumer)| &consumer.globals[id]);
        let usage = LocationUsage::new(input.unwrap_or(output), ty);
        // Vulkan allows component decorations only on scalars and vectors, and streams cannot share
        // locations.
        let needs_whole_locations =
            ty.without_arrays().is_matrix() || output.qualifiers.built_in.is_some();
        let needs_whole_locations =
            needs_whole_locations || output.qualifiers.stream.is_some_and(|stream| stream > 0);
        if whole_locations || needs_whole_locations {
            usage.into_whole_locations()
        } else {
            usage
        }
    }

    /// Returns the number of per-vertex components that `pairs` need.
    fn count_components(&self, pairs: impl Iterator<Item = VaryingPair>) -> u32 {
        let outputs = pairs
            .map(|pair| &self.producer.globals[pair.output])
            .filter(|output| !output.qualifiers.patch);
        outputs.fold(0, |sum, output| {
            count_words(get_per_vertex_type(output, self.producer.stage)).saturating_add(sum)
        })
    }

    /// Removes the gaps between explicit locations. Their values are no longer needed for matching,
    /// and Vulkan counts every location up to the highest.
    fn compact_explicit_locations(&mut self) {
        let get_range = |pair: &VaryingPair| {
            let location = self.producer.globals[pair.output].qualifiers.location?;
            Some(location..location + self.get_location_usage(*pair, false).location_count)
        };
        let used_locations: BTreeSet<u32> =
            self.pairs.iter().filter_map(get_range).flatten().collect();
        for pair in &self.pairs {
            if let Some(location) = &mut self.producer.globals[pair.output].qualifiers.location {
                *location = used_locations.range(..*location).count() as u32;
            }
        }
    }

    /// Uses the simplest packing that leaves the most locations to the built-in outputs.
    fn assign_locations(&mut self, parts: &[CapturedPart]) -> Result {
        let component_count = self.count_components(self.pairs.iter().copied());
        let mut is_scalarized = false;
        for reserved_count in BUILT_IN_LOCATION_COUNTS {
            let location_count = self.location_limit.saturating_sub(reserved_count);
            for whole_locations in [true, false] {
                if self.try_assign_locations(location_count, whole_locations) {
                    return Ok(());
                }
            }
            if !is_scalarized && (component_count <= 4 * location_count || reserved_count == 0) {
                self.scalarize_interface(parts)?;
                is_scalarized = true;
                if self.try_assign_locations(location_count, false) {
                    return Ok(());
                }
            }
        }
        fail!(
            "the outputs of the {} stage do not fit in {} locations",
            self.producer.stage.name(),
            self.location_limit
        )
    }

    /// Assigns locations below `location_count` to all pairs, packed by component unless
    /// `whole_locations` is true. On failure, returns false and changes nothing.
    fn try_assign_locations(&mut self, location_count: u32, whole_locations: bool) -> bool {
        let mut location_map = LocationMap::new(location_count);
        let mut assignments = Vec::with_capacity(self.pairs.len());
        let mut implicit = Vec::new();
        for &pair in &self.pairs {
            let qualifiers = &self.producer.globals[pair.output].qualifiers;
            let usage = self.get_location_usage(pair, whole_locations);
            match qualifiers.location {
                Some(location) => {
                    location_map.mark_used(location, usage.location_count);
                    assignments.push((pair, location, qualifiers.component.unwrap_or(0)));
                }
                None => implicit.push((pair, qualifiers.patch, usage)),
            }
        }
        implicit.sort_by_key(|(_, patch, usage)| {
            (*patch, Reverse((usage.width.min(4), usage.location_count)))
        });

        // Per-patch variables have a separate limit, so they may reuse per-vertex locations as a
        // last resort.
        let mut patch_location_map = location_map.clone();
        for (pair, patch, usage) in implicit {
            let mut allocation = location_map.allocate(&usage);
            match allocation {
                Some((location, _)) if patch => {
                    patch_location_map.mark_used(location, usage.location_count)
                }
                None if patch && !whole_locations && location_count == self.location_limit => {
                    allocation = patch_location_map.allocate(&usage)
                }
                _ => {}
            }
            let Some((location, component)) = allocation else {
                return false;
            };
            assignments.push((pair, location, component));
        }

        for (pair, location, component) in assignments {
            let input = pair
                .input
                .zip(self.consumer.as_deref_mut())
                .map(|(id, consumer)| &mut consumer.globals[id]);
            for global in [&mut self.producer.globals[pair.output]]
                .into_iter()
                .chain(input)
            {
                global.qualifiers.location = Some(location);
                global.qualifiers.component = (component != 0).then_some(component);
            }
        }
        true
    }

    /// Splits varyings into scalars. A captured part of a split output needs no copy, because its
    /// scalars are captured directly.
    fn scalarize_interface(&mut self, parts: &[CapturedPart]) -> Result {
        let producer = &*self.producer;
        let stage = self.producer.stage;
        let interpolated_inputs = self
            .consumer
            .as_deref()
            .map_or(Vec::new(), find_interpolated_inputs);
        let (mut split, unsplit): (Vec<VaryingPair>, Vec<VaryingPair>) =
            self.pairs.iter().partition(|pair| {
                let qualifiers = &producer.globals[pair.output].qualifiers;
                let is_splittable = qualifiers.location.is_none() && qualifiers.built_in.is_none();
                is_splittable
                    && stage != Stage::TessControl
                    && pair
                        .input
                        .is_none_or(|input| !interpolated_inputs.contains(&input))
            });
        let parts: Vec<_> = parts
            .iter()
            .filter(|part| split.iter().any(|pair| pair.output == part.source))
            .collect();
        split.retain(|pair| parts.iter().all(|part| part.copy != pair.output));

        let components = self.count_components(split.iter().chain(&unsplit).copied());
        check_limit(
            self.location_limit * 4,
            components,
            format_args!("output components in the {} stage", stage.name()),
        )?;

        let outputs: Vec<_> = split.iter().map(|pair| pair.output).collect();
        let inputs: Vec<_> = split.iter().filter_map(|pair| pair.input).collect();
        let inputs = self
            .consumer
            .as_deref_mut()
            .map(|consumer| scalarize_varyings(consumer, Storage::Input, &inputs));
        let mut inputs = inputs.into_iter().flatten();
        self.pairs = unsplit;
        for (pair, outputs) in
            split
                .iter()
                .zip(scalarize_varyings(self.producer, Storage::Output, &outputs))
        {
            for part in parts.iter().filter(|part| part.source == pair.output) {
                let copy = self.producer.globals[part.copy].clone();
                let mut ty = self.producer.globals[part.source].ty.clone();
                let mut first = 0;
                for &step in &part.path {
                    first += (0..step)
                        .map(|earlier| split_type(&ty.part_type(earlier)).len())
                        .sum::<usize>();
                    ty = ty.part_type(step);
                }
                demote_to_private(&mut self.producer.globals[part.copy]);
                distribute_xfb_offsets(
                    self.producer,
                    &copy,
                    &outputs[first..][..split_type(&copy.ty).len()],
                );
            }
            let mut readers = pair.input.and_then(|_| inputs.next()).into_iter().flatten();
            self.pairs
                .extend(outputs.into_iter().map(|output| VaryingPair {
                    output,
                    input: readers.next(),
                }));
        }
        Ok(())
    }
}
