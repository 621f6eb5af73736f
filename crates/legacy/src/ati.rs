//! `ATI_fragment_shader`: validates a shader as the application adds instructions, and translates it to IR.

use vitriol_ir::{Expr, Module, Op, Stage, StateToken, Type};

use crate::shader::{ShaderBuilder, get_required_length};
use crate::{FogMode, TextureTarget, TextureUse, Varying};

pub const REGISTERS: usize = 6;
pub const CONSTANTS: usize = 8;
pub const PASSES: usize = 2;
pub const PAIRS_PER_PASS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register(u8),
    Constant(u8),
    TexCoord(u8),
    Zero,
    One,
    Primary,
    Secondary,
}

/// A routing instruction (`glPassTexCoordATI` or `glSampleMapATI`), which sets a register at the start of a pass.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub source: Source,
    /// True for `glSampleMapATI`, which samples the register's texture unit at the coordinate.
    pub is_sample: bool,
    /// The third coordinate is q instead of r.
    pub uses_q: bool,
    pub is_projective: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Move,
    Add,
    Subtract,
    Multiply,
    Dot3,
    Dot4,
    MultiplyAdd,
    Lerp,
    /// `GL_CND_ATI`: selects the first argument if the third is greater than 0.5, otherwise the second.
    Conditional,
    /// `GL_CND0_ATI`: selects the first argument if the third is not negative, otherwise the second.
    ConditionalZero,
    Dot2Add,
}

impl Operation {
    fn is_dot(self) -> bool {
        matches!(self, Self::Dot3 | Self::Dot4 | Self::Dot2Add)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub source: Source,
    /// The component that is replicated to all four components.
    pub replicated: Option<u8>,
    /// The argument modifiers, which are applied in field order.
    pub complement: bool,
    pub bias: bool,
    pub double: bool,
    pub negate: bool,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub operation: Operation,
    pub register: u8,
    /// An alpha instruction writes only the last component, and a color instruction never does.
    pub write_mask: [bool; 4],
    pub scale: f32,
    pub saturate: bool,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, Default)]
struct Pass {
    routes: [Option<Route>; REGISTERS],
    /// Pairs of a color and an alpha instruction, which execute in parallel.
    pairs: Vec<[Option<Instruction>; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    passes: Vec<Pass>,
    /// Constants set inside the shader definition, which override the context's global constants.
    pub constants: [Option<[f32; 4]>; CONSTANTS],
}

/// The context state that the generated IR depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Environment {
    pub targets: [Option<TextureTarget>; REGISTERS],
    pub fog: Option<FogMode>,
}

/// The message for an invalid instruction or shader. The failed call does not modify the shader.
pub type ValidationError = &'static str;

fn check_rule(condition: bool, message: ValidationError) -> Result<(), ValidationError> {
    if condition { Ok(()) } else { Err(message) }
}

impl Program {
    fn iter_routes(&self) -> impl Iterator<Item = &Route> {
        self.passes
            .iter()
            .flat_map(|pass| pass.routes.iter().flatten())
    }

    pub fn add_route(&mut self, register: u8, route: Route) -> Result<(), ValidationError> {
        let routing_pass = self.passes.last().filter(|pass| pass.pairs.is_empty());
        let pass = self.passes.len() - usize::from(routing_pass.is_some());
        check_rule(pass < PASSES, "a shader has at most two passes")?;
        check_rule(
            routing_pass.is_none_or(|pass| pass.routes[usize::from(register)].is_none()),
            "dst is already routed in this pass",
        )?;
        if let Source::Register(_) = route.source {
            check_rule(
                pass > 0 && !route.uses_q,
                "a register is a valid coordinate only in the second pass, and only with an STR swizzle",
            )?;
        }
        let is_consistent = self
            .iter_routes()
            .all(|other| other.source != route.source || other.uses_q == route.uses_q);
        check_rule(
            is_consistent,
            "a texture coordinate is used with both r and q",
        )?;
        self.passes.resize_with(pass + 1, Pass::default);
        self.passes[pass].routes[usize::from(register)] = Some(route);
        Ok(())
    }

    pub fn add_instruction(&mut self, instruction: Instruction) -> Result<(), ValidationError> {
        let is_alpha = instruction.write_mask[3];
        let operation = instruction.operation;
        let arguments = &instruction.arguments;
        let reads_alpha = |argument: &Argument| {
            argument
                .replicated
                .map_or(is_alpha || operation == Operation::Dot4, |component| {
                    component == 3
                })
        };
        check_rule(
            !arguments
                .iter()
                .any(|argument| argument.source == Source::Secondary && reads_alpha(argument)),
            "GL_SECONDARY_INTERPOLATOR_ATI has no alpha component",
        )?;
        let constants = arguments.iter().fold(0u8, |set, argument| {
            if let Source::Constant(index) = argument.source {
                set | 1 << index
            } else {
                set
            }
        });
        check_rule(
            constants.count_ones() < 3,
            "an instruction can read only two constants",
        )?;

        let pairs = self.passes.last().map_or(&[][..], |pass| &pass.pairs);
        let paired_color_operation = match pairs.last() {
            Some([Some(color), None]) if is_alpha => Some(color.operation),
            _ => None,
        };
        let must_match =
            is_alpha && operation.is_dot() || paired_color_operation == Some(Operation::Dot4);
        check_rule(
            !must_match || paired_color_operation == Some(operation),
            "a dot product requires the same op in the paired color and alpha instructions",
        )?;
        let pair = pairs.len() - usize::from(paired_color_operation.is_some());
        check_rule(
            pair < PAIRS_PER_PASS,
            "the pass exceeds GL_NUM_INSTRUCTIONS_PER_PASS_ATI",
        )?;

        let pass = self.passes.len().max(1) - 1;
        self.passes.resize_with(pass + 1, Pass::default);
        self.passes[pass]
            .pairs
            .resize_with(pair + 1, Default::default);
        self.passes[pass].pairs[pair][usize::from(is_alpha)] = Some(instruction);
        Ok(())
    }

    /// Checks the rules that apply at `glEndFragmentShaderATI`.
    pub fn validate_complete(&self) -> Result<(), ValidationError> {
        let Some((_, earlier_passes)) = self.passes.split_last() else {
            return Err("the shader is empty");
        };
        let mut arguments = earlier_passes
            .iter()
            .flat_map(|pass| pass.pairs.iter().flatten().flatten())
            .flat_map(|argument| &argument.arguments);
        check_rule(
            !arguments
                .any(|argument| matches!(argument.source, Source::Primary | Source::Secondary)),
            "only the last pass can read the color interpolators",
        )
    }

    pub fn to_module(&self, environment: &Environment) -> Module {
        let sets = self.iter_routes().filter_map(|route| {
            if let Source::TexCoord(set) = route.source {
                Some(set.into())
            } else {
                None
            }
        });
        ShaderBuilder::build_module(Stage::Fragment, get_required_length(sets), |b| {
            let mut registers = [b.zero(Type::VEC4); REGISTERS];
            for pass in &self.passes {
                let input_registers = registers;
                for (unit, route) in pass
                    .routes
                    .iter()
                    .enumerate()
                    .filter_map(|(unit, route)| Some((unit, (*route)?)))
                {
                    let coordinate = build_routed_coordinate(
                        b,
                        self.load_source(b, &input_registers, route.source),
                        route,
                    );
                    registers[unit] = match environment.targets[unit] {
                        _ if !route.is_sample => b.snapshot(coordinate),
                        Some(target) => b.sample_texture(
                            unit as u8,
                            TextureUse {
                                target,
                                shadow: false,
                            },
                            coordinate,
                            false,
                            None,
                        ),
                        None => b.float_vector(&[0.0, 0.0, 0.0, 1.0]),
                    };
                }
                pass.pairs
                    .iter()
                    .for_each(|pair| self.translate_instruction_pair(b, &mut registers, pair));
            }
            b.write_fragment_color(environment.fog.map_or(registers[0], |mode| {
                b.apply_fog(mode, b.saturate(registers[0]))
            }));
        })
    }

    fn load_source(&self, b: &ShaderBuilder, registers: &[Expr], source: Source) -> Expr {
        match source {
            Source::Register(index) => registers[usize::from(index)],
            Source::Constant(index) => match &self.constants[usize::from(index)] {
                Some(value) => b.float_vector(value),
                None => b.load_state(StateToken::ShaderConstant(index)),
            },
            Source::TexCoord(set) => b.read_varying(Varying::TexCoord(set)),
            Source::Zero => b.zero(Type::VEC4),
            Source::One => b.float_vector(&[1.0; 4]),
            Source::Primary => b.read_varying(Varying::COLOR),
            Source::Secondary => b.read_varying(Varying::SECONDARY_COLOR),
        }
    }

    fn load_argument(&self, b: &ShaderBuilder, registers: &[Expr], argument: &Argument) -> Expr {
        let value = self.load_source(b, registers, argument.source);
        let value = argument
            .replicated
            .map_or(value, |component| b.swizzle(value, &[component; 4]));
        let value = if argument.complement {
            b.sub(b.float(1.0), value)
        } else {
            value
        };
        let value = if argument.bias {
            b.sub(value, b.float(0.5))
        } else {
            value
        };
        let value = if argument.double {
            b.mul(value, b.float(2.0))
        } else {
            value
        };
        if argument.negate {
            b.unary(Op::Negate, value)
        } else {
            value
        }
    }

    fn translate_instruction_pair(
        &self,
        b: &ShaderBuilder,
        registers: &mut [Expr; REGISTERS],
        pair: &[Option<Instruction>; 2],
    ) {
        let input_registers = *registers;
        for instruction in pair.iter().flatten() {
            // An alpha dot product uses the result of the paired color instruction.
            let computed = pair[0]
                .as_ref()
                .filter(|_| instruction.operation.is_dot())
                .unwrap_or(instruction);
            let arguments: Vec<_> = computed
                .arguments
                .iter()
                .map(|argument| self.load_argument(b, &input_registers, argument))
                .collect();
            let value = b.mul(
                build_operation(b, computed.operation, &arguments),
                b.float(instruction.scale),
            );
            let register = &mut registers[usize::from(instruction.register)];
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
    }
}

fn build_routed_coordinate(b: &ShaderBuilder, value: Expr, route: Route) -> Expr {
    let third = b.index_constant(value, if route.uses_q { 3 } else { 2 });
    let with_third = |third| b.construct_vector(&[b.truncate(value, 2), third]);
    b.extend_to_vec4(if route.is_projective {
        b.div(with_third(b.float(1.0)), third)
    } else {
        with_third(third)
    })
}

fn build_operation(b: &ShaderBuilder, operation: Operation, arguments: &[Expr]) -> Expr {
    let dot = |size| {
        b.dot(
            b.truncate(arguments[0], size),
            b.truncate(arguments[1], size),
        )
    };
    let choose = |compare, bound| {
        b.select(
            b.op(compare, &[arguments[2], b.float(bound)]),
            arguments[0],
            arguments[1],
        )
    };
    match operation {
        Operation::Move => arguments[0],
        Operation::Add => b.op(Op::Add, arguments),
        Operation::Subtract => b.op(Op::Sub, arguments),
        Operation::Multiply => b.op(Op::Mul, arguments),
        Operation::Dot3 => dot(3),
        Operation::Dot4 => dot(4),
        Operation::Dot2Add => b.add(dot(2), b.index_constant(arguments[2], 2)),
        Operation::MultiplyAdd => b.add(b.mul(arguments[0], arguments[1]), arguments[2]),
        Operation::Lerp => b.op(Op::Mix, &[arguments[2], arguments[1], arguments[0]]),
        Operation::Conditional => choose(Op::Greater, 0.5),
        Operation::ConditionalZero => choose(Op::GreaterEqual, 0.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_color_instruction(operation: Operation, sources: &[Source]) -> Instruction {
        let argument = |&source| Argument {
            source,
            replicated: None,
            complement: true,
            bias: true,
            double: true,
            negate: true,
        };
        let arguments = sources.iter().map(argument).collect();
        Instruction {
            operation,
            register: 0,
            write_mask: [true, true, true, false],
            scale: 2.0,
            saturate: true,
            arguments,
        }
    }

    #[test]
    fn dependent_reads_and_color_interpolators_require_last_pass() {
        let dependent = Route {
            source: Source::Register(0),
            is_sample: true,
            uses_q: false,
            is_projective: true,
        };
        let mut program = Program::default();
        assert!(program.add_route(1, dependent).is_err() && program.validate_complete().is_err());
        program
            .add_instruction(create_color_instruction(
                Operation::Dot3,
                &[Source::Primary, Source::Constant(2)],
            ))
            .unwrap();
        assert_eq!(program.validate_complete(), Ok(()));
        program.add_route(1, dependent).unwrap();
        assert_eq!(
            program.validate_complete(),
            Err("only the last pass can read the color interpolators")
        );
        program
            .add_instruction(create_color_instruction(
                Operation::Move,
                &[Source::Register(1)],
            ))
            .unwrap();
        assert_eq!(
            program.add_route(1, dependent),
            Err("a shader has at most two passes")
        );
        let environment = Environment {
            targets: [Some(TextureTarget::Cube); _],
            fog: Some(FogMode::Exp),
        };
        vitriol_ir::validate_module(&program.to_module(&environment)).unwrap();
    }
}
