//! Translates a parsed program to IR. There is no control flow, so each register maps to the expression that was last
//! written to it.

use std::collections::BTreeMap;

use vitriol_ir::{
    AssemblyStage, BuiltIn, Expr, FragCoordLayout, LegacyAttribute, Module, Op, Scalar, Stage,
    StateMatrix, Type,
};

use super::opcode::Opcode;
use super::{
    Destination, Input, Instruction, Output, Parameter, Program, Register, Selector, Source,
};
use crate::shader::{ShaderBuilder, get_required_length};
use crate::{Evaluator, Varying, VertexResults};

impl Program {
    pub fn to_module(&self) -> Module {
        let stage = if self.stage == AssemblyStage::Vertex {
            Stage::Vertex
        } else {
            Stage::Fragment
        };
        let read = self
            .inputs
            .iter()
            .filter(|_| stage == Stage::Fragment)
            .filter_map(|input| match input {
                Input::TexCoord(set) => Some(usize::from(*set)),
                _ => None,
            });
        let written =
            self.instructions
                .iter()
                .filter_map(|instruction| match instruction.destination {
                    Destination::Output(Output::Varying(Varying::TexCoord(set))) => {
                        Some(usize::from(set))
                    }
                    _ => None,
                });
        let mut module = ShaderBuilder::build_module(
            stage,
            get_required_length(read.chain(written)),
            |shader| self.build_main(shader),
        );
        let origin_upper_left = self.options.origin_upper_left;
        let pixel_center_integer = self.options.pixel_center_integer;
        module.info.frag_coord =
            (origin_upper_left || pixel_center_integer).then_some(FragCoordLayout {
                origin_upper_left,
                pixel_center_integer,
            });
        module
    }

    /// Evaluates a vertex program for one vertex on the CPU.
    pub fn evaluate_vertex(&self, inputs: &dyn Evaluator) -> VertexResults {
        ShaderBuilder::evaluate_vertex(inputs, |shader| self.build_main(shader))
    }

    fn build_main(&self, b: &ShaderBuilder) {
        let mut translator = Translator {
            b,
            program: self,
            temporaries: vec![b.zero(Type::VEC4); self.counts.temporaries as usize],
            address: b.int(0),
            arrays: vec![None; self.arrays.len()],
            outputs: BTreeMap::new(),
        };
        if self.options.position_invariant {
            b.write_varying(
                Varying::Position,
                b.transform_position(StateMatrix::ModelViewProjection),
            );
        }
        for instruction in &self.instructions {
            translator.translate_instruction(instruction);
        }
        translator.write_outputs();
    }
}

struct Translator<'a, 'm> {
    b: &'a ShaderBuilder<'m>,
    program: &'a Program,
    temporaries: Vec<Expr>,
    address: Expr,
    /// The IR value of each parameter array, created on its first relatively addressed access.
    arrays: Vec<Option<Expr>>,
    outputs: BTreeMap<Output, Expr>,
}

impl Translator<'_, '_> {
    fn load_input(&self, input: Input) -> Expr {
        let b = self.b;
        let (attribute, varying) = match input {
            Input::Generic(index) => return b.load_generic_attribute(index.into()),
            Input::Weight => return b.float_vector(&[1.0, 0.0, 0.0, 0.0]),
            Input::Normal => {
                return b.extend_to_vec4(b.xyz(b.load_attribute(LegacyAttribute::Normal)));
            }
            Input::Position => (LegacyAttribute::Position, Varying::Position),
            Input::Color => (LegacyAttribute::Color, Varying::COLOR),
            Input::SecondaryColor => (LegacyAttribute::SecondaryColor, Varying::SECONDARY_COLOR),
            Input::FogCoord => (LegacyAttribute::FogCoord, Varying::FogCoord),
            Input::TexCoord(set) => (LegacyAttribute::TexCoord(set), Varying::TexCoord(set)),
        };
        if self.program.stage == AssemblyStage::Vertex {
            b.load_attribute(attribute)
        } else {
            b.read_varying(varying)
        }
    }

    fn load_parameter(&self, parameter: Parameter) -> Expr {
        match parameter {
            Parameter::Constant(bits) => self.b.float_vector(&bits.map(f32::from_bits)),
            Parameter::State(token) => self.b.load_state(token),
        }
    }

    fn load_array(&self, index: usize) -> Expr {
        let elements = &self.program.arrays[index];
        let token = |element: &Parameter| {
            if let Parameter::State(token) = *element {
                Some(token)
            } else {
                None
            }
        };
        match elements.iter().map(token).collect() {
            Some(tokens) => self
                .b
                .load_state_array(&format!("gl_Parameters{index}"), tokens),
            None => {
                let values: Vec<_> = elements
                    .iter()
                    .map(|&element| self.load_parameter(element))
                    .collect();
                self.b.snapshot(
                    self.b
                        .construct(Type::array(Type::VEC4, values.len() as u32), &values),
                )
            }
        }
    }

    fn load_source(&mut self, source: &Source) -> Expr {
        let b = self.b;
        let value = match source.register {
            Register::Temporary(index) => self.temporaries[index as usize],
            Register::Input(input) => self.load_input(input),
            Register::Parameter(parameter) => self.load_parameter(parameter),
            Register::Relative { array, offset } => {
                let elements = self.arrays[array].unwrap_or_else(|| self.load_array(array));
                self.arrays[array] = Some(elements);
                let last = b.int(self.program.arrays[array].len() as i32 - 1);
                let index = b.op(
                    Op::Clamp,
                    &[b.add(self.address, b.int(offset)), b.int(0), last],
                );
                b.snapshot(b.index(elements, index))
            }
        };
        let component = |selector: &Selector| {
            if let Selector::Component(index) = *selector {
                Some(index)
            } else {
                None
            }
        };
        let value = match source
            .swizzle
            .iter()
            .map(component)
            .collect::<Option<Vec<_>>>()
        {
            Some(components) => b.swizzle(value, &components),
            None => b.construct_vector(&source.swizzle.map(|selector| match selector {
                Selector::Component(index) => b.index_constant(value, index.into()),
                Selector::Zero => b.float(0.0),
                Selector::One => b.float(1.0),
            })),
        };
        match source.negate {
            [false, false, false, false] => value,
            negate => b.mul(
                value,
                b.float_vector(&negate.map(|negate| if negate { -1.0 } else { 1.0 })),
            ),
        }
    }

    fn translate_instruction(&mut self, instruction: &Instruction) {
        let b = self.b;
        let sources: Vec<_> = instruction
            .sources
            .iter()
            .map(|source| self.load_source(source))
            .collect();
        let value = self.build_operation(instruction, &sources);
        let register = match instruction.destination {
            Destination::Temporary(index) => &mut self.temporaries[index as usize],
            Destination::Output(output) => self
                .outputs
                .entry(output)
                .or_insert_with(|| b.float_vector(&[0.0, 0.0, 0.0, 1.0])),
            Destination::Address => {
                self.address = b.snapshot(b.convert(value, Scalar::Int));
                return;
            }
            Destination::None => return b.if_then(value, || b.push(vitriol_ir::Stmt::Discard)),
        };
        *register = b.apply_write_mask(
            *register,
            if instruction.saturate {
                b.saturate(value)
            } else {
                value
            },
            instruction.write_mask,
        );
    }

    /// Returns the result of `instruction` as a scalar or a `vec4`. For `KIL`, returns the discard condition.
    fn build_operation(&self, instruction: &Instruction, sources: &[Expr]) -> Expr {
        let b = self.b;
        let first = sources[0];
        let last = sources[sources.len() - 1];
        let x = b.index_constant(first, 0);
        let zero = b.float(0.0);
        let one = b.float(1.0);
        let sample = |project, bias| {
            let unit = instruction.texture_unit;
            b.sample_texture(unit, self.program.textures[&unit], first, project, bias)
        };
        let magnitude = || b.unary(Op::Abs, x);
        match instruction.opcode {
            Opcode::Mov | Opcode::Swz => first,
            Opcode::Abs => b.op(Op::Abs, sources),
            Opcode::Add => b.op(Op::Add, sources),
            Opcode::Sub => b.op(Op::Sub, sources),
            Opcode::Mul => b.op(Op::Mul, sources),
            Opcode::Min => b.op(Op::Min, sources),
            Opcode::Max => b.op(Op::Max, sources),
            Opcode::Flr => b.op(Op::Floor, sources),
            Opcode::Frc => b.op(Op::Fract, sources),
            Opcode::Dp4 => b.op(Op::Dot, sources),
            Opcode::Dp3 => b.dot(b.xyz(first), b.xyz(last)),
            Opcode::Dph => b.dot(b.extend_to_vec4(b.xyz(first)), last),
            Opcode::Xpd => b.extend_to_vec4(b.op(Op::Cross, &[b.xyz(first), b.xyz(last)])),
            Opcode::Mad => b.add(b.mul(first, sources[1]), last),
            Opcode::Lrp => b.op(Op::Mix, &[last, sources[1], first]),
            Opcode::Cmp => b.select(b.op(Op::Less, &[first, zero]), sources[1], last),
            Opcode::Sge => b.convert(b.op(Op::GreaterEqual, sources), Scalar::Float),
            Opcode::Slt => b.convert(b.op(Op::Less, sources), Scalar::Float),
            Opcode::Dst => b.construct_vector(&[
                one,
                b.mul(b.index_constant(first, 1), b.index_constant(last, 1)),
                b.index_constant(first, 2),
                b.w(last),
            ]),
            Opcode::Arl => b.unary(Op::Floor, x),
            Opcode::Cos => b.unary(Op::Cos, x),
            Opcode::Sin => b.unary(Op::Sin, x),
            Opcode::Scs => {
                b.extend_to_vec4(b.construct_vector(&[b.unary(Op::Cos, x), b.unary(Op::Sin, x)]))
            }
            Opcode::Ex2 => b.unary(Op::Exp2, x),
            Opcode::Lg2 => b.unary(Op::Log2, x),
            Opcode::Pow => b.lighting_pow(magnitude(), b.index_constant(last, 0)),
            Opcode::Rcp => b.div(one, x),
            Opcode::Rsq => b.unary(Op::InverseSqrt, magnitude()),
            Opcode::Exp => b.construct_vector(&[
                b.unary(Op::Exp2, b.unary(Op::Floor, x)),
                b.unary(Op::Fract, x),
                b.unary(Op::Exp2, x),
                one,
            ]),
            Opcode::Log => {
                let logarithm = b.snapshot(b.unary(Op::Log2, magnitude()));
                let exponent = b.unary(Op::Floor, logarithm);
                b.construct_vector(&[
                    exponent,
                    b.div(magnitude(), b.unary(Op::Exp2, exponent)),
                    logarithm,
                    one,
                ])
            }
            Opcode::Lit => {
                let exponent =
                    b.snapshot(b.op(Op::Clamp, &[b.w(first), b.float(-128.0), b.float(128.0)]));
                let specular = b.select(
                    b.is_positive(x),
                    b.lighting_pow(b.index_constant(first, 1), exponent),
                    zero,
                );
                b.construct_vector(&[one, b.max_with_zero(x), specular, one])
            }
            Opcode::Kil => b.unary(Op::Any, b.op(Op::Less, &[first, zero])),
            Opcode::Tex => sample(false, None),
            Opcode::Txb => sample(false, Some(b.w(first))),
            Opcode::Txp => sample(true, None),
        }
    }

    fn write_outputs(self) {
        let b = self.b;
        let options = self.program.options;
        let draw_buffer_count =
            get_required_length(self.outputs.keys().filter_map(|output| match output {
                Output::FragmentColor(buffer) => Some(usize::from(*buffer)),
                _ => None,
            }));
        for (output, value) in self.outputs {
            match output {
                Output::Varying(varying) => b.write_varying(varying, value),
                Output::Depth => b.store(
                    b.declare_output(BuiltIn::FragDepth, "gl_FragDepth", Type::FLOAT),
                    b.index_constant(value, 2),
                ),
                Output::FragmentColor(buffer) => {
                    let color = options
                        .fog
                        .map_or(value, |mode| b.apply_fog(mode, b.saturate(value)));
                    if options.draw_buffers {
                        let colors = b.declare_output(
                            BuiltIn::FragData,
                            "gl_FragData",
                            Type::array(Type::VEC4, draw_buffer_count),
                        );
                        b.store(b.index_constant(colors, buffer.into()), color);
                    } else {
                        b.write_fragment_color(color);
                    }
                }
            }
        }
    }
}
