//! Writes pure operations on values.

use super::emitter::{Annotation, id_operands};
use super::{Value, Writer};
use crate::table::{self, Opcode};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, GlslStd450Op, Op as Spv, Word};
use smallvec::SmallVec;
use vitriol_ir::{Op, Scalar, Type};

type Values = SmallVec<[Value; 4]>;

fn value_ids(values: &[Value]) -> SmallVec<[Word; 4]> {
    values.iter().map(|value| value.id).collect()
}

impl Value {
    pub(super) fn scalar(&self) -> Scalar {
        self.ty.scalar().unwrap_or(Scalar::Float)
    }
}

impl Writer<'_> {
    pub(super) fn emit_value(&self, op: Spv, ty: Type, operands: &[Word]) -> Value {
        Value {
            id: self.emitter.emit_with_result(
                op,
                self.get_value_type_id(&ty),
                id_operands(operands),
            ),
            ty,
        }
    }

    pub(super) fn emit_extract_with_type(&self, composite: Word, index: u32, ty: Word) -> Word {
        self.emitter.emit_with_result(
            Spv::CompositeExtract,
            ty,
            vec![Operand::IdRef(composite), index.into()],
        )
    }

    pub(super) fn emit_extract(&self, value: &Value, index: u32) -> Value {
        let ty = value.ty.part_type(index);
        Value {
            id: self.emit_extract_with_type(value.id, index, self.get_value_type_id(&ty)),
            ty,
        }
    }

    pub(super) fn emit_construct(&self, ty: Type, parts: &[Value]) -> Value {
        self.emit_value(Spv::CompositeConstruct, ty, &value_ids(parts))
    }

    /// Builds a matrix column by column.
    fn emit_by_columns(&self, ty: Type, column: impl Fn(u32) -> Value) -> Value {
        let columns: Values = (0..ty.part_count()).map(column).collect();
        self.emit_construct(ty, &columns)
    }

    pub(super) fn emit_splat(&self, value: &Value, size: u8) -> Value {
        if value.ty.is_scalar() && size > 1 {
            self.emit_value(
                Spv::CompositeConstruct,
                Type::Vector(value.scalar(), size),
                &[value.id; 4][..size.into()],
            )
        } else {
            value.clone()
        }
    }

    pub(super) fn emit_swizzle(&self, value: &Value, components: &[u8]) -> Value {
        match *components {
            _ if value.ty.is_scalar() => self.emit_splat(value, components.len() as u8),
            [component] => self.emit_extract(value, component.into()),
            _ => {
                let ty = Type::Vector(value.scalar(), components.len() as u8);
                let mut operands = id_operands(&[value.id; 2]);
                operands.extend(
                    components
                        .iter()
                        .map(|&component| Operand::from(u32::from(component))),
                );
                Value {
                    id: self.emitter.emit_with_result(
                        Spv::VectorShuffle,
                        self.get_value_type_id(&ty),
                        operands,
                    ),
                    ty,
                }
            }
        }
    }

    pub(super) fn emit_bitcast(&self, value: &Value, ty: Type) -> Value {
        if value.ty == ty {
            value.clone()
        } else {
            self.emit_value(Spv::Bitcast, ty, &[value.id])
        }
    }

    pub(super) fn emit_convert(&self, value: &Value, to: Scalar) -> Value {
        let from = value.scalar();
        let ty = value.ty.with_scalar(to);
        let op = match (from, to) {
            _ if from == to => return value.clone(),
            _ if ty.is_matrix() => {
                return self.emit_by_columns(ty, |column| {
                    self.emit_convert(&self.emit_extract(value, column), to)
                });
            }
            (_, Scalar::Bool) => {
                return self.emit_operation(
                    Op::NotEqual,
                    &[value.clone(), self.splat_constant(0, &value.ty)],
                );
            }
            (Scalar::Bool, _) => {
                let [one, zero] = [1, 0].map(|number| self.splat_constant(number, &ty));
                return self.emit_operation(Op::Select, &[value.clone(), one, zero]);
            }
            _ if from.is_float() && to.is_float() => Spv::FConvert,
            _ if from.is_float() && to.is_signed_integer() => Spv::ConvertFToS,
            _ if from.is_float() => Spv::ConvertFToU,
            _ if to.is_float() && from.is_signed_integer() => Spv::ConvertSToF,
            _ if to.is_float() => Spv::ConvertUToF,
            _ if from.byte_size() == to.byte_size() => Spv::Bitcast,
            (Scalar::Uint, Scalar::Int64) => {
                return self.emit_bitcast(&self.emit_convert(value, Scalar::Uint64), ty);
            }
            (Scalar::Uint, _) => Spv::UConvert,
            _ => Spv::SConvert,
        };
        self.emit_value(op, ty, &[value.id])
    }

    pub(super) fn emit_operation(&self, op: Op, operands: &[Value]) -> Value {
        let types: SmallVec<[Type; 4]> =
            operands.iter().map(|operand| operand.ty.clone()).collect();
        let ty = op.result_type(&types);
        if let Op::Subgroup(op) = op {
            self.emit_subgroup_operation(op, ty, operands)
        } else if !op.is_component_wise(&types) {
            self.emit_composite_operation(op, ty, operands)
        } else if ty.is_matrix() {
            self.emit_by_columns(ty, |column| {
                let part = |operand: &Value| {
                    if operand.ty.is_matrix() {
                        self.emit_extract(operand, column)
                    } else {
                        operand.clone()
                    }
                };
                self.emit_operation(op, &operands.iter().map(part).collect::<Values>())
            })
        } else {
            let operands: Values = operands
                .iter()
                .map(|operand| self.emit_splat(operand, ty.row_count()))
                .collect();
            self.emit_component_wise(op, ty, &operands)
        }
    }

    /// Emits a component-wise operation. Each operand has as many components as the result.
    fn emit_component_wise(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let first = &operands[0];
        let emit_pair_member = |opcode, second: Type, member_index| {
            let pair = self.emitter.declare_type(
                Spv::TypeStruct,
                id_operands(&[&first.ty, &second].map(|ty| self.get_value_type_id(ty))),
            );
            let id = self.emit_extract_with_type(
                self.emitter.emit_opcode(opcode, pair, &value_ids(operands)),
                member_index,
                self.get_value_type_id(&ty),
            );
            Value { id, ty: ty.clone() }
        };
        match op {
            Op::MulHigh if first.scalar().is_signed_integer() => {
                emit_pair_member(Opcode::Core(Spv::SMulExtended), ty.clone(), 1)
            }
            Op::MulHigh => emit_pair_member(Opcode::Core(Spv::UMulExtended), ty.clone(), 1),
            Op::ModfFraction => {
                emit_pair_member(Opcode::Extended(GlslStd450Op::ModfStruct), ty.clone(), 0)
            }
            Op::FrexpSignificand | Op::FrexpExponent => {
                let opcode = Opcode::Extended(GlslStd450Op::FrexpStruct);
                emit_pair_member(
                    opcode,
                    ty.with_scalar(Scalar::Int),
                    u32::from(op == Op::FrexpExponent),
                )
            }
            _ => {
                if op.is_derivative() && !matches!(op, Op::Dfdx | Op::Dfdy | Op::Fwidth) {
                    self.emitter
                        .require_capability(Capability::DerivativeControl);
                }
                self.emit_table_instruction(op, ty, operands)
            }
        }
    }

    fn emit_composite_operation(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let first = &operands[0];
        match op {
            Op::Mul => {
                let op = match (first.ty.is_matrix(), operands[1].ty.is_matrix()) {
                    (true, true) => Spv::MatrixTimesMatrix,
                    (true, false) => Spv::MatrixTimesVector,
                    (false, _) => Spv::VectorTimesMatrix,
                };
                self.decorate_no_contraction(self.emit_value(op, ty, &value_ids(operands)))
            }
            Op::Dot if first.ty.is_scalar() => self.emit_operation(Op::Mul, operands),
            Op::Any | Op::All if first.ty.is_scalar() => first.clone(),
            Op::AllEqual if first.ty.is_scalar() || first.ty.is_vector() => {
                self.emit_operation(Op::All, &[self.emit_operation(Op::Equal, operands)])
            }
            Op::AllEqual => (0..first.ty.part_count())
                .map(|part| {
                    self.emit_operation(
                        op,
                        &[
                            self.emit_extract(first, part),
                            self.emit_extract(&operands[1], part),
                        ],
                    )
                })
                .reduce(|all, next| self.emit_operation(Op::And, &[all, next]))
                .unwrap_or_else(|| self.splat_constant(true, &ty)),
            _ => self.emit_table_instruction(op, ty, operands),
        }
    }

    fn emit_table_instruction(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let Some(opcode) = table::find_instruction(table::OPERATIONS, op, operands[0].scalar())
        else {
            return Value {
                id: self.record_error(format!(
                    "{op:?} does not accept operands of type `{}`",
                    operands[0].ty
                )),
                ty,
            };
        };
        self.decorate_no_contraction(Value {
            id: self
                .emitter
                .emit_opcode(opcode, self.get_value_type_id(&ty), &value_ids(operands)),
            ty,
        })
    }

    /// Decorates a floating-point `value` if the module is `precise`. Vulkan drivers also take `NoContraction` to mean
    /// that the instruction must preserve NaNs.
    fn decorate_no_contraction(&self, value: Value) -> Value {
        if self.precise && value.scalar().is_float() {
            self.emitter
                .add_annotation(value.id, Annotation::new(Decoration::NoContraction, None));
        }
        value
    }
}
