//! Shaders that capture the outputs of the last vertex processing stage and feed them to the rasterizer again.
//!
//! A captured vertex is a list of 32-bit words: the position, the primitive ID if the fragment stage reads it, and
//! then the scalars of all other outputs.

use std::ops::Range;

use vitriol_ir::*;

use crate::polygon_mode::{get_back_color, is_flat};

/// The index of the primitive ID in a captured vertex that has one.
pub const PRIMITIVE_ID_WORD: usize = 4;
/// The varying with the line stipple counter at the start and the end of an edge, the pattern and the factor.
pub(crate) const STIPPLE_NAME: &str = "gl_ReplayStipple";
/// The varying with a fragment's offset from the center of a line, across and along it, and the line's half width and
/// half length.
const COVERAGE_NAME: &str = "gl_ReplayCoverage";
/// The number of `vec4` parameters that follow the captured words of a replayed vertex: stipple, then coverage.
pub const PARAMETER_VECTOR_COUNT: u32 = 2;
const PRIMITIVE_ID_NAME: &str = "gl_ReplayPrimitiveID";

/// The layout of a stage's outputs in a captured vertex.
pub struct VertexLayout {
    position: GlobalId,
    pub has_primitive_id: bool,
    other_outputs: Vec<GlobalId>,
    pub word_count: u32,
}

/// The words of a captured vertex that depend on its whole primitive.
#[derive(Default)]
pub struct PrimitiveWords {
    /// The words that are read from the provoking vertex.
    pub flat: Vec<Range<usize>>,
    /// The first word of each front color and of its back color.
    pub color_pairs: Vec<[usize; 2]>,
}

/// Appends the scalars of `value` to `scalars`, in declaration order.
fn collect_scalars(b: &Builder, value: Expr, scalars: &mut Vec<Expr>) {
    let ty = b.type_of(value);
    if ty.is_scalar() {
        scalars.push(value);
        return;
    }
    for index in 0..ty.part_count() {
        collect_scalars(b, b.index_constant(value, index), scalars);
    }
}

fn create_varying(name: &str, ty: Type, storage: Storage, interpolation: Interpolation) -> Global {
    let qualifiers = Qualifiers {
        interpolation: Some(interpolation),
        ..Qualifiers::default()
    };
    Global {
        assigned: storage == Storage::Output,
        ..Global::new(name, ty, storage).with_qualifiers(qualifiers)
    }
}

impl VertexLayout {
    /// Returns `None` if `last_stage` writes no position.
    pub fn new(last_stage: &Module, fragment: &Module) -> Option<Self> {
        let position = last_stage.find_built_in(BuiltIn::Position, Storage::Output)?;
        let has_primitive_id = fragment
            .find_built_in(BuiltIn::PrimitiveId, Storage::Input)
            .is_some();
        let mut other_outputs = Vec::new();
        let mut word_count = 4 + u32::from(has_primitive_id);
        for (id, global) in last_stage.globals.iter_with_handles() {
            let has_fixed_index = matches!(
                global.qualifiers.built_in,
                Some(BuiltIn::Position | BuiltIn::PrimitiveId)
            );
            if global.storage == Storage::Output && !has_fixed_index {
                other_outputs.push(id);
                word_count += global.ty.component_count();
            }
        }
        Some(Self {
            position,
            has_primitive_id,
            other_outputs,
            word_count,
        })
    }

    /// Returns the layout of only `position` and `other_outputs`, which are outputs of `last_stage`.
    pub fn from_outputs(
        last_stage: &Module,
        position: GlobalId,
        other_outputs: &[GlobalId],
    ) -> Self {
        let get_word_count = |&id: &GlobalId| last_stage.globals[id].ty.component_count();
        Self {
            position,
            has_primitive_id: false,
            other_outputs: other_outputs.to_vec(),
            word_count: 4 + other_outputs.iter().map(get_word_count).sum::<u32>(),
        }
    }

    /// The number of `uvec4` values that hold a captured vertex.
    pub fn vector_count(&self) -> u32 {
        self.word_count.div_ceil(4)
    }

    /// `last_stage` and `fragment` are the modules that the layout was created from.
    pub fn find_primitive_words(
        &self,
        last_stage: &Module,
        fragment: &Module,
        flat_shade: bool,
    ) -> PrimitiveWords {
        let mut end = PRIMITIVE_ID_WORD + usize::from(self.has_primitive_id);
        let mut words = PrimitiveWords::default();
        words.flat.push(PRIMITIVE_ID_WORD..end);
        let mut outputs = Vec::new();
        for output in self.other_outputs.iter().map(|&id| &last_stage.globals[id]) {
            let start = end;
            end += output.ty.component_count() as usize;
            let selects_target = matches!(
                output.qualifiers.built_in,
                Some(BuiltIn::Layer | BuiltIn::ViewportIndex)
            );
            if selects_target || is_flat(output, Some(fragment), flat_shade) {
                words.flat.push(start..end);
            }
            outputs.push((output, start));
        }
        for &(front, front_word) in &outputs {
            let Some(back) = get_back_color(front) else {
                continue;
            };
            let back = outputs
                .iter()
                .find(|(output, _)| output.qualifiers.built_in == Some(back));
            words
                .color_pairs
                .extend(back.map(|&(_, back_word)| [front_word, back_word]));
        }
        words
    }

    /// Replaces the outputs of `last_stage` by their words, which go to transform feedback buffer 0.
    pub fn lower_outputs_to_feedback(&self, last_stage: &mut Module) {
        for (index, output) in (0..).zip(self.lower_outputs_to_words(last_stage)) {
            let qualifiers = &mut last_stage.globals[output].qualifiers;
            qualifiers.xfb_buffer = Some(0);
            qualifiers.xfb_offset = Some(16 * index);
        }
        last_stage.info.xfb_strides = [Some(4 * self.word_count), None, None, None];
    }

    /// Replaces the outputs of `last_stage` by vectors of their words, and returns those. A vertex stage has no access
    /// to the primitive ID, and writes zero for it.
    pub(crate) fn lower_outputs_to_words(&self, last_stage: &mut Module) -> Vec<GlobalId> {
        let written_id = last_stage.find_built_in(BuiltIn::PrimitiveId, Storage::Output);
        for global in last_stage
            .globals
            .iter_mut()
            .filter(|global| global.storage == Storage::Output)
        {
            global.storage = Storage::Private;
            global.qualifiers = Qualifiers {
                precise: global.qualifiers.precise,
                ..Qualifiers::default()
            };
        }
        let mut vectors = Vec::new();
        for location in 0..self.vector_count() {
            let ty = Type::vector(Scalar::Uint, (self.word_count - 4 * location).min(4) as u8);
            let mut output = create_varying(
                &format!("words{location}"),
                ty,
                Storage::Output,
                Interpolation::Flat,
            );
            output.qualifiers.location = Some(location);
            vectors.push(last_stage.globals.push(output));
        }

        let stage = last_stage.stage;
        pass::insert_before_each_vertex(last_stage, |b| {
            let mut scalars = Vec::new();
            collect_scalars(b, b.global(self.position), &mut scalars);
            if self.has_primitive_id {
                scalars.push(match written_id {
                    Some(output) => b.global(output),
                    None if stage == Stage::Vertex => b.int(0),
                    None => b.built_in(
                        BuiltIn::PrimitiveId,
                        Storage::Input,
                        "gl_PrimitiveID",
                        Type::INT,
                    ),
                });
            }
            for &output in &self.other_outputs {
                collect_scalars(b, b.global(output), &mut scalars);
            }
            let words: Vec<_> = scalars
                .into_iter()
                .map(|scalar| b.bitcast(scalar, Scalar::Uint))
                .collect();
            for (&output, words) in vectors.iter().zip(words.chunks(4)) {
                b.store(b.global(output), b.construct_vector(words));
            }
        });
        vectors
    }

    /// Creates a vertex stage with the outputs of `last_stage`. It reads a captured vertex from the first
    /// [`Self::vector_count`] locations, and its parameters from the following ones. All inputs are `uvec4`.
    pub fn create_replay_stage(&self, last_stage: &Module) -> Module {
        let mut module = Module::new(Stage::Vertex);
        module.info.compatibility = true;
        self.build_replay_stage(&Builder::new_main(&mut module), last_stage);
        module
    }

    fn build_replay_stage(&self, b: &Builder, last_stage: &Module) {
        let copy_declaration = |id: GlobalId| {
            let Global {
                name,
                ty,
                qualifiers,
                ..
            } = last_stage.globals[id].clone();
            let qualifiers = Qualifiers {
                stream: None,
                xfb_buffer: None,
                xfb_offset: None,
                ..qualifiers
            };
            Global {
                assigned: true,
                ..Global::new(name, ty, Storage::Output).with_qualifiers(qualifiers)
            }
        };
        let mut outputs = vec![copy_declaration(self.position)];
        if self.has_primitive_id {
            outputs.push(create_varying(
                PRIMITIVE_ID_NAME,
                Type::INT,
                Storage::Output,
                Interpolation::Flat,
            ));
        }
        outputs.extend(self.other_outputs.iter().copied().map(copy_declaration));
        let mut scalars = Vec::new();
        for output in outputs {
            collect_scalars(b, b.global(b.add_global(output)), &mut scalars);
        }

        let declare_input = |location: u32| {
            let qualifiers = Qualifiers {
                location: Some(location),
                ..Qualifiers::default()
            };
            let input = Global::new(
                format!("words{location}"),
                Type::vector(Scalar::Uint, 4),
                Storage::Input,
            );
            b.global(b.add_global(input.with_qualifiers(qualifiers)))
        };
        for (location, scalars) in (0..).zip(scalars.chunks(4)) {
            let input = declare_input(location);
            for (component, &scalar) in (0..).zip(scalars) {
                let scalar_type = b.type_of(scalar).scalar().unwrap_or(Scalar::Float);
                b.store(
                    scalar,
                    b.bitcast(b.index_constant(input, component), scalar_type),
                );
            }
        }
        for (location, name) in (self.vector_count()..).zip([STIPPLE_NAME, COVERAGE_NAME]) {
            let output = b.add_global(create_parameter_varying(name, Storage::Output));
            b.store(
                b.global(output),
                b.bitcast(declare_input(location), Scalar::Float),
            );
        }
    }
}

fn create_parameter_varying(name: &str, storage: Storage) -> Global {
    create_varying(name, Type::VEC4, storage, Interpolation::NoPerspective)
}

/// Makes `fragment` read `gl_PrimitiveID` from the varying that the replay stage writes.
pub fn forward_primitive_id(fragment: &mut Module) {
    if let Some(input) = fragment.find_built_in(BuiltIn::PrimitiveId, Storage::Input) {
        fragment.globals[input] = create_varying(
            PRIMITIVE_ID_NAME,
            Type::INT,
            Storage::Input,
            Interpolation::Flat,
        );
    }
}

/// Adapts `fragment` to primitives that were assembled on the CPU. It applies line stipple and coverage, and is
/// front-facing where the second stipple parameter is positive.
pub fn emulate_rasterization(fragment: &mut Module) {
    let stipple = emulate_line_stipple(fragment);
    if let Some(front_facing) = fragment.find_built_in(BuiltIn::FrontFacing, Storage::Input) {
        pass::replace_global(fragment, front_facing, |b| {
            b.op(
                Op::Greater,
                &[b.index_constant(b.global(stipple), 1), b.float(0.0)],
            )
        });
    }
    let is_color = |global: &Global| {
        let qualifiers = &global.qualifiers;
        global.storage == Storage::Output
            && qualifiers.location.is_some()
            && qualifiers.index.unwrap_or(0) == 0
            && *global.ty.without_arrays() == Type::VEC4
    };
    let colors: Vec<_> = fragment
        .globals
        .handles()
        .filter(|&id| is_color(&fragment.globals[id]))
        .collect();
    pass::append_to_main(fragment, |b| {
        let parameters =
            b.global(b.add_global(create_parameter_varying(COVERAGE_NAME, Storage::Input)));
        let offset = b.truncate(parameters, 2);
        let half_size = b.swizzle(parameters, &[2, 3]);
        let end = b.op(Op::Min, &[b.add(offset, b.float(0.5)), half_size]);
        let start = b.op(
            Op::Max,
            &[b.sub(offset, b.float(0.5)), b.op(Op::Negate, &[half_size])],
        );
        let overlap = b.saturate(b.sub(end, start));
        let coverage =
            b.new_variable(b.mul(b.index_constant(overlap, 0), b.index_constant(overlap, 1)));
        for output in colors.into_iter().map(|id| b.global(id)) {
            let ty = b.type_of(output);
            for element in 0..ty.flat_length() {
                let color = if ty.is_array() {
                    b.index_constant(output, element)
                } else {
                    output
                };
                let alpha = b.index_constant(color, 3);
                b.store(alpha, b.mul(alpha, coverage));
            }
        }
    });
}

/// Makes `fragment` discard where the line stipple pattern has a zero bit. Returns the input with the parameters.
pub fn emulate_line_stipple(fragment: &mut Module) -> GlobalId {
    let input = fragment
        .globals
        .push(create_parameter_varying(STIPPLE_NAME, Storage::Input));
    pass::prepend_to_main(fragment, |b| {
        let stipple = b.global(input);
        let round = |value| b.op(Op::Floor, &[b.add(value, b.float(0.5))]);
        let pattern = b.convert(round(b.index_constant(stipple, 2)), Scalar::Int);
        let repeats = b.op(
            Op::Floor,
            &[b.div(
                b.index_constant(stipple, 0),
                round(b.index_constant(stipple, 3)),
            )],
        );
        let bit_index = b.op(Op::And, &[b.convert(repeats, Scalar::Int), b.int(15)]);
        let bit = b.op(
            Op::And,
            &[b.op(Op::ShiftRight, &[pattern, bit_index]), b.int(1)],
        );
        b.if_then(b.op(Op::Equal, &[bit, b.int(0)]), || b.push(Stmt::Discard));
    });
    input
}
