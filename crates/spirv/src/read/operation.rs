//! Reads the instructions that only compute a value.

use super::{Instruction, Reader, Result};
use crate::table::{self, Opcode, ScalarClass};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use vitriol_ir::*;

/// The maximum number of parts for which `OpCompositeInsert` rebuilds the composite as a foldable expression. A larger
/// composite is copied to a variable.
const MAX_REBUILT_PARTS: u32 = 64;

/// Maps the instructions that are not in [`table::OPERATIONS`], because the writer never emits them or special-cases
/// them.
fn find_extra_operation(op: Spv) -> Option<(Op, ScalarClass)> {
    Some(match op {
        Spv::VectorTimesScalar
        | Spv::MatrixTimesScalar
        | Spv::VectorTimesMatrix
        | Spv::MatrixTimesVector => (Op::Mul, ScalarClass::Float),
        Spv::MatrixTimesMatrix => (Op::Mul, ScalarClass::Float),
        _ => return None,
    })
}

/// Returns the ordered comparison that is the negation of the unordered comparison `op`.
fn find_inverse_comparison(op: Spv) -> Option<Op> {
    Some(match op {
        Spv::FUnordLessThan => Op::GreaterEqual,
        Spv::FUnordLessThanEqual => Op::Greater,
        Spv::FUnordGreaterThan => Op::LessEqual,
        Spv::FUnordGreaterThanEqual => Op::Less,
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn add_operation(&self, op: Op, operands: &[Expr]) -> Result<Expr> {
        let types: Vec<Type> = operands
            .iter()
            .map(|&operand| self.b.type_of(operand))
            .collect();
        let ty = if types.len() == op.operand_count() {
            op.result_type(&types)
        } else {
            Type::Void
        };
        self.add_checked_expression(ExprKind::Op(op, operands.into()), ty)
    }

    pub(super) fn cast_integer_to_type(&self, value: Expr, ty: &Type) -> Result<Expr> {
        ty.scalar()
            .map_or(Ok(value), |scalar| self.cast_integer(value, scalar))
    }

    /// Casts the integers among `operands` to the signedness with which an instruction of `class` interprets them.
    pub(super) fn cast_operands(&self, class: ScalarClass, operands: &[Expr]) -> Result<Operands> {
        let Some(first) = operands
            .first()
            .and_then(|&first| self.b.type_of(first).scalar())
        else {
            return Ok(operands.into());
        };
        let scalar = match (class, first.is_64_bit()) {
            (ScalarClass::Signed, false) => Scalar::Int,
            (ScalarClass::Signed, true) => Scalar::Int64,
            (ScalarClass::Unsigned, false) => Scalar::Uint,
            (ScalarClass::Unsigned, true) => Scalar::Uint64,
            (ScalarClass::Integer, _) => first,
            _ => return Ok(operands.into()),
        };
        operands
            .iter()
            .map(|&operand| self.cast_integer(operand, scalar))
            .collect()
    }

    pub(super) fn extract_part(&self, base: Expr, index: u32) -> Result<Expr> {
        let ty = self.b.type_of(base);
        let kind = match ty {
            Type::Struct(_) => ExprKind::Member(base, index),
            _ => ExprKind::Index(base, self.b.uint(index)),
        };
        self.add_checked_expression(kind, ty.part_type(index))
    }

    fn insert_composite(&self, composite: Expr, path: &[u32], part: Expr) -> Result<Expr> {
        let Some((&target_index, rest)) = path.split_first() else {
            return Ok(part);
        };
        let ty = self.b.type_of(composite);
        let part =
            self.insert_composite(self.extract_part(composite, target_index)?, rest, part)?;
        if ty.part_count() > MAX_REBUILT_PARTS {
            let copy = self.b.new_variable(composite);
            self.b.store(self.extract_part(copy, target_index)?, part);
            return Ok(copy);
        }
        let parts = (0..ty.part_count()).map(|index| {
            if index == target_index {
                Ok(part)
            } else {
                self.extract_part(composite, index)
            }
        });
        self.add_checked_expression(ExprKind::Construct(parts.collect::<Result<_>>()?), ty)
    }

    pub(super) fn read_operation(&self, instruction: &Instruction) -> Result<Expr> {
        let ty = self.get_type(instruction.ty)?;
        let operand = |index| self.get_operand(instruction, index);
        let all_operands = || self.get_operands_from(instruction, 0);
        let convert = |class| {
            self.add_checked_expression(
                ExprKind::Convert(self.cast_operands(class, &[operand(0)?])?[0]),
                ty.clone(),
            )
        };
        let value = match instruction.op {
            Spv::Undef => self.add_checked_expression(
                ExprKind::Constant(self.create_zero_constant(instruction.ty)?),
                ty.clone(),
            ),
            Spv::ConvertFToS | Spv::ConvertFToU | Spv::FConvert => convert(ScalarClass::Float),
            Spv::ConvertSToF | Spv::SConvert => convert(ScalarClass::Signed),
            Spv::ConvertUToF | Spv::UConvert => convert(ScalarClass::Unsigned),
            Spv::Bitcast => self.add_checked_expression(ExprKind::Bitcast(operand(0)?), ty.clone()),
            Spv::CompositeConstruct => {
                self.add_checked_expression(ExprKind::Construct(all_operands()?), ty.clone())
            }
            Spv::CompositeExtract => instruction
                .words_from(1)
                .iter()
                .try_fold(operand(0)?, |base, &index| self.extract_part(base, index)),
            Spv::CompositeInsert => {
                self.insert_composite(operand(1)?, instruction.words_from(2), operand(0)?)
            }
            Spv::VectorExtractDynamic => {
                self.add_checked_expression(ExprKind::Index(operand(0)?, operand(1)?), ty.clone())
            }
            Spv::VectorInsertDynamic => {
                let copy = self.b.new_variable(operand(0)?);
                self.b.store(
                    self.add_checked_expression(
                        ExprKind::Index(copy, operand(2)?),
                        ty.part_type(0),
                    )?,
                    operand(1)?,
                );
                Ok(copy)
            }
            Spv::VectorShuffle => {
                let first = operand(0)?;
                let second = operand(1)?;
                let size = self.b.type_of(first).part_count();
                let component = |&index: &u32| match index {
                    u32::MAX => self.extract_part(first, 0),
                    _ if index < size => self.extract_part(first, index),
                    _ => self.extract_part(second, index - size),
                };
                let components = instruction
                    .words_from(2)
                    .iter()
                    .map(component)
                    .collect::<Result<_>>()?;
                self.add_checked_expression(ExprKind::Construct(components), ty.clone())
            }
            Spv::QuantizeToF16 => self.quantize_to_f16(operand(0)?),
            Spv::ArrayLength => self.add_operation(
                Op::ArrayLength,
                &[self.extract_part(operand(0)?, instruction.get_word(1)?)?],
            ),
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => self
                .construct_pair(
                    self.read_extended_arithmetic(instruction.op, &all_operands()?)?,
                    &ty,
                ),
            Spv::SMod => {
                // The result has the divisor's sign.
                let operands =
                    self.cast_operands(ScalarClass::Signed, &[operand(0)?, operand(1)?])?;
                let remainder = self.add_operation(Op::Mod, &operands)?;
                let zero = self.b.zero(self.b.type_of(remainder));
                let signs_differ =
                    self.add_operation(Op::Less, &[self.add_operation(Op::Xor, &operands)?, zero])?;
                let wraps = self.add_operation(
                    Op::And,
                    &[
                        signs_differ,
                        self.add_operation(Op::NotEqual, &[remainder, zero])?,
                    ],
                )?;
                self.add_operation(
                    Op::Select,
                    &[
                        wraps,
                        self.add_operation(Op::Add, &[remainder, operands[1]])?,
                        remainder,
                    ],
                )
            }
            Spv::FRem => {
                let quotient = self
                    .add_operation(Op::Trunc, &[self.add_operation(Op::Div, &all_operands()?)?])?;
                self.add_operation(
                    Op::Sub,
                    &[
                        operand(0)?,
                        self.add_operation(Op::Mul, &[quotient, operand(1)?])?,
                    ],
                )
            }
            Spv::FOrdNotEqual | Spv::FUnordEqual => {
                let differ = self.add_operation(
                    Op::Or,
                    &[
                        self.add_operation(Op::Less, &all_operands()?)?,
                        self.add_operation(Op::Greater, &all_operands()?)?,
                    ],
                )?;
                if instruction.op == Spv::FOrdNotEqual {
                    Ok(differ)
                } else {
                    self.add_operation(Op::Not, &[differ])
                }
            }
            Spv::ExtInst => self.read_extended_instruction(instruction, &ty),
            op => match (
                find_extra_operation(op)
                    .or_else(|| table::find_operation(table::OPERATIONS, Opcode::Core(op))),
                find_inverse_comparison(op),
            ) {
                (Some((ir_op, class)), _) => {
                    self.add_operation(ir_op, &self.cast_operands(class, &all_operands()?)?)
                }
                (_, Some(inverse)) => {
                    self.add_operation(Op::Not, &[self.add_operation(inverse, &all_operands()?)?])
                }
                _ => match self.read_subgroup_operation(instruction)? {
                    Some(value) => Ok(value),
                    None => self.read_texture_operation(instruction),
                },
            },
        };
        self.cast_integer_to_type(value?, &ty)
    }

    fn quantize_to_f16(&self, value: Expr) -> Result<Expr> {
        let ty = self.b.type_of(value);
        let component = |component: Expr| {
            let pair = self.add_checked_expression(
                ExprKind::Construct([component; 2][..].into()),
                Type::VEC2,
            )?;
            self.extract_part(
                self.add_operation(
                    Op::UnpackHalf2x16,
                    &[self.add_operation(Op::PackHalf2x16, &[pair])?],
                )?,
                0,
            )
        };
        if !ty.is_vector() {
            return component(value);
        }
        let components =
            (0..ty.part_count()).map(|index| component(self.extract_part(value, index)?));
        self.add_checked_expression(ExprKind::Construct(components.collect::<Result<_>>()?), ty)
    }

    fn construct_pair(&self, members: [Expr; 2], ty: &Type) -> Result<Expr> {
        let members = (0..)
            .zip(members)
            .map(|(index, member)| self.cast_integer_to_type(member, &ty.part_type(index)));
        self.add_checked_expression(
            ExprKind::Construct(members.collect::<Result<_>>()?),
            ty.clone(),
        )
    }

    fn read_extended_arithmetic(&self, op: Spv, operands: &[Expr]) -> Result<[Expr; 2]> {
        let operands = self.cast_operands(
            if op == Spv::SMulExtended {
                ScalarClass::Signed
            } else {
                ScalarClass::Unsigned
            },
            operands,
        )?;
        let overflow = |operands: &[Expr]| {
            self.add_operation(Op::Less, operands)
                .map(|less| self.b.convert(less, Scalar::Uint))
        };
        Ok(match op {
            Spv::IAddCarry => {
                let sum = self.add_operation(Op::Add, &operands)?;
                [sum, overflow(&[sum, operands[0]])?]
            }
            Spv::ISubBorrow => [
                self.add_operation(Op::Sub, &operands)?,
                overflow(&operands)?,
            ],
            _ => [
                self.add_operation(Op::Mul, &operands)?,
                self.add_operation(Op::MulHigh, &operands)?,
            ],
        })
    }

    /// Returns both results of `modf` or `frexp`.
    pub(super) fn read_modf_or_frexp(&self, instruction: &Instruction) -> Result<[Expr; 2]> {
        let value = [self.get_operand(instruction, 2)?];
        Ok(match Glsl::from_u32(instruction.get_word(1)?) {
            Some(Glsl::Modf | Glsl::ModfStruct) => [
                self.add_operation(Op::ModfFraction, &value)?,
                self.add_operation(Op::Trunc, &value)?,
            ],
            _ => [
                self.add_operation(Op::FrexpSignificand, &value)?,
                self.add_operation(Op::FrexpExponent, &value)?,
            ],
        })
    }

    fn read_extended_instruction(&self, instruction: &Instruction, ty: &Type) -> Result<Expr> {
        match Glsl::from_u32(instruction.get_word(1)?)
            .ok_or_else(|| instruction.unsupported_error())?
        {
            Glsl::ModfStruct | Glsl::FrexpStruct => {
                self.construct_pair(self.read_modf_or_frexp(instruction)?, ty)
            }
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => self.add_checked_expression(
                ExprKind::Bitcast(self.get_operand(instruction, 2)?),
                ty.clone(),
            ),
            op => {
                let (op, class) = table::find_operation(table::OPERATIONS, Opcode::Extended(op))
                    .ok_or_else(|| instruction.unsupported_error())?;
                self.add_operation(
                    op,
                    &self.cast_operands(class, &self.get_operands_from(instruction, 2)?)?,
                )
            }
        }
    }
}
