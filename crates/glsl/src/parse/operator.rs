//! Type checking and IR generation for operators.

use super::Parser;
use super::value::{Operand, Value};
use crate::diagnostic::{Location, Result, bail, ensure, error};
use crate::feature;
use crate::token::{Punct, TokenKind};
use vitriol_ir::{Op, Scalar, Stmt, Type};

/// An operand up to this expression depth is cheaper to evaluate unconditionally than to skip with a branch.
const MAX_CHEAP_OPERAND_DEPTH: u8 = 2;

/// A binary operator whose right operand is not yet parsed.
pub(super) struct PendingOperator {
    left: Value,
    operator: Punct,
    location: Location,
}

impl Operand {
    fn is_cheap(&self) -> bool {
        self.effects.is_empty()
            && (self.value.is_constant || self.value.depth <= MAX_CHEAP_OPERAND_DEPTH)
    }
}

/// Returns true if the dimensions of `left` and `right` allow a component-wise operation.
fn is_component_wise_compatible(left: &Type, right: &Type) -> bool {
    left.is_scalar()
        || right.is_scalar()
        || (left.column_count(), left.row_count()) == (right.column_count(), right.row_count())
}

fn can_multiply(left: &Type, right: &Type) -> bool {
    match (left, right) {
        (
            Type::Matrix { columns: inner, .. } | Type::Vector(_, inner),
            Type::Matrix { rows, .. },
        )
        | (Type::Matrix { columns: inner, .. }, Type::Vector(_, rows)) => inner == rows,
        _ => is_component_wise_compatible(left, right),
    }
}

impl Parser<'_> {
    /// Applies the pending operators whose precedence is at least that of the next token. If that token is a binary
    /// operator, pushes it and returns `None`. Otherwise returns the value of the whole expression.
    pub(super) fn reduce_and_shift_operator(
        &mut self,
        pending_operators: &mut Vec<PendingOperator>,
        mut value: Value,
    ) -> Result<Option<Value>> {
        let next = if let TokenKind::Punct(punct) = self.peek() {
            punct.get_binary_precedence().map(|_| punct)
        } else {
            None
        };
        let precedence = next.and_then(Punct::get_binary_precedence);
        while let Some(PendingOperator {
            left,
            operator,
            location,
        }) =
            pending_operators.pop_if(|last| last.operator.get_binary_precedence() >= precedence)
        {
            self.location = location;
            let right = Operand {
                value: self.read_value(value)?,
                effects: self.b.end_block(),
            };
            value = if let Punct::AndAnd | Punct::OrOr = operator {
                self.build_short_circuit(operator, left, right)?
            } else {
                let (left, right) = self.sequence_operands(left, right);
                self.build_binary_operation(operator, left, right)?
            };
        }
        let Some(operator) = next else {
            return Ok(Some(value));
        };
        self.advance();
        pending_operators.push(PendingOperator {
            left: self.read_value(value)?,
            operator,
            location: self.location,
        });
        self.b.begin_block();
        Ok(None)
    }

    pub(super) fn convert_to_bool(&self, value: Value, role: &str) -> Result<Value> {
        self.convert_implicitly(value, &Type::BOOL, role)
    }

    fn build_op(&self, op: Op, operands: &[Value]) -> Value {
        let exprs: vitriol_ir::Operands = operands.iter().map(|operand| operand.expr).collect();
        Value::from_operation(self.b.op(op, &exprs), operands)
    }

    pub(super) fn build_unary_operation(&self, operator: Punct, operand: Value) -> Result<Value> {
        let ty = self.type_of(operand);
        let operand = self.read_value(operand)?;
        let is_number = ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool);
        Ok(match operator {
            Punct::Plus if is_number => Value::from_operation(operand.expr, &[operand]),
            Punct::Minus if is_number => self.build_op(Op::Negate, &[operand]),
            Punct::Bang if ty == Type::BOOL => self.build_op(Op::Not, &[operand]),
            Punct::Tilde if ty.scalar().is_some_and(Scalar::is_integer) => {
                self.require_feature(feature::INTEGERS, "the operator `~`")?;
                self.build_op(Op::Not, &[operand])
            }
            _ => bail!(
                self.location,
                "invalid operand type `{ty}` for the operator `{operator}`"
            ),
        })
    }

    fn build_binary_operation(&self, operator: Punct, left: Value, right: Value) -> Result<Value> {
        let left_type = self.type_of(left);
        let right_type = self.type_of(right);
        let common_scalar = self.find_common_scalar(&left_type, &right_type);
        let are_numeric = common_scalar.is_some_and(|scalar| scalar != Scalar::Bool);
        let are_integers = common_scalar.is_some_and(Scalar::is_integer)
            && is_component_wise_compatible(&left_type, &right_type);
        let are_scalars = are_numeric && left_type.is_scalar() && right_type.is_scalar();
        let is_valid_shift = [&left_type, &right_type]
            .iter()
            .all(|ty| ty.scalar().is_some_and(Scalar::is_integer))
            && (right_type.is_scalar() || left_type.row_count() == right_type.row_count());
        let (op, is_valid) = match operator {
            Punct::Plus => (
                Op::Add,
                are_numeric && is_component_wise_compatible(&left_type, &right_type),
            ),
            Punct::Minus => (
                Op::Sub,
                are_numeric && is_component_wise_compatible(&left_type, &right_type),
            ),
            Punct::Slash => (
                Op::Div,
                are_numeric && is_component_wise_compatible(&left_type, &right_type),
            ),
            Punct::Star => (
                Op::Mul,
                are_numeric && can_multiply(&left_type, &right_type),
            ),
            Punct::Percent => (Op::Mod, are_integers),
            Punct::And => (Op::And, are_integers),
            Punct::Or => (Op::Or, are_integers),
            Punct::Xor => (Op::Xor, are_integers),
            Punct::ShiftLeft => (Op::ShiftLeft, is_valid_shift),
            Punct::ShiftRight => (Op::ShiftRight, is_valid_shift),
            Punct::Less => (Op::Less, are_scalars),
            Punct::Greater => (Op::Greater, are_scalars),
            Punct::LessEqual => (Op::LessEqual, are_scalars),
            Punct::GreaterEqual => (Op::GreaterEqual, are_scalars),
            Punct::XorXor => (Op::Xor, left_type == Type::BOOL && right_type == Type::BOOL),
            _ => (
                Op::AllEqual,
                !left_type.contains_opaque()
                    && self
                        .find_common_type(left_type.clone(), right_type.clone())
                        .is_some(),
            ),
        };
        ensure!(
            is_valid,
            self.location,
            "invalid operand types `{left_type}` and `{right_type}` for the operator `{operator}`"
        );
        if matches!(
            op,
            Op::Mod | Op::And | Op::Or | Op::ShiftLeft | Op::ShiftRight
        ) || operator == Punct::Xor
        {
            self.require_feature(feature::INTEGERS, format_args!("the operator `{operator}`"))?;
        } else if left_type.is_array() {
            self.require_feature(feature::ARRAY_VALUES, "comparing arrays")?;
        }
        if op == Op::AllEqual {
            self.count_visits(left_type.component_count() as usize)?;
        }
        let common_scalar = common_scalar.filter(|_| !matches!(op, Op::ShiftLeft | Op::ShiftRight));
        let operands = [left, right].map(|operand| self.convert_components(operand, common_scalar));
        Ok(match operator {
            Punct::Equal if left_type.is_scalar() => self.build_op(Op::Equal, &operands),
            Punct::NotEqual if left_type.is_scalar() => self.build_op(Op::NotEqual, &operands),
            Punct::NotEqual => self.build_op(Op::Not, &[self.build_op(op, &operands)]),
            _ => self.build_op(op, &operands),
        })
    }

    fn build_short_circuit(&self, operator: Punct, left: Value, right: Operand) -> Result<Value> {
        for operand in [left, right.value] {
            let ty = self.type_of(operand);
            ensure!(
                ty == Type::BOOL,
                self.location,
                "invalid operand type `{ty}` for the operator `{operator}`"
            );
        }
        let is_and = operator == Punct::AndAnd;
        if right.is_cheap() {
            return Ok(self.build_op(if is_and { Op::And } else { Op::Or }, &[left, right.value]));
        }
        let result = self.b.new_variable(left.expr);
        let mut accept = right.effects;
        accept.push(Stmt::Store {
            place: result,
            value: right.value.expr,
        });
        // If a constant left operand determines the result, use it directly, so that dead code elimination can remove
        // the code that depends on it.
        let is_decided = self.b.function().constant_index(left.expr) == Some(u32::from(!is_and));
        let result = if is_decided { left.expr } else { result };
        let condition = if is_and { result } else { self.b.not(result) };
        self.b.push(Stmt::If {
            condition,
            accept,
            reject: Vec::new(),
        });
        Ok(Value::from_temporary(result))
    }

    pub(super) fn build_conditional(
        &self,
        condition: Value,
        if_true: Operand,
        if_false: Operand,
    ) -> Result<Value> {
        let true_type = self.type_of(if_true.value);
        let false_type = self.type_of(if_false.value);
        let ty = self
            .find_common_type(true_type.clone(), false_type.clone())
            .filter(|ty| !self.is_opaque(ty));
        let ty = ty.ok_or_else(|| {
            error!(
                self.location,
                "invalid operand types `{true_type}` and `{false_type}` for the operator `?:`"
            )
        })?;
        if ty == Type::Void {
            self.b.push(Stmt::If {
                condition: condition.expr,
                accept: if_true.effects,
                reject: if_false.effects,
            });
            return Ok(if_true.value);
        } else if ty.is_array() {
            self.require_feature(feature::ARRAY_VALUES, "selecting between arrays")?;
        }
        let converted = |mut operand: Operand| {
            self.b.begin_block();
            operand.value = self.convert_implicitly(operand.value, &ty, "an operand of `?:`")?;
            operand.effects.extend(self.b.end_block());
            Ok(operand)
        };
        let branches = [converted(if_true)?, converted(if_false)?];
        let operands = [condition, branches[0].value, branches[1].value];
        let can_use_select =
            ty.shape().is_some() || operands.iter().all(|operand| operand.is_constant);
        if can_use_select && branches.iter().all(Operand::is_cheap) {
            return Ok(self.build_op(Op::Select, &operands));
        }
        let lvalue = self.b.new_temporary(ty);
        let [accept, reject] = branches.map(|Operand { mut effects, value }| {
            effects.push(Stmt::Store {
                place: lvalue,
                value: value.expr,
            });
            effects
        });
        self.b.push(Stmt::If {
            condition: condition.expr,
            accept,
            reject,
        });
        Ok(Value::from_temporary(lvalue))
    }

    /// Assigns to `lvalue`, which [`Self::check_and_mark_write`] has already validated.
    pub(super) fn build_assignment(
        &self,
        lvalue: Value,
        operator: Option<Punct>,
        source: Operand,
        is_discarded: bool,
    ) -> Result<Value> {
        let (lvalue, mut value) = self.sequence_after_lvalue(lvalue, source);
        let ty = self.type_of(lvalue);
        if let Some(operator) = operator {
            value = self.build_binary_operation(
                operator,
                self.read_value(lvalue)?,
                self.read_value(value)?,
            )?;
        } else if ty.is_array() {
            self.require_feature(feature::ARRAY_VALUES, "assigning an array")?;
        }
        let value = self.convert_implicitly(value, &ty, "the assigned value")?;
        let value = if is_discarded {
            value.expr
        } else {
            self.snapshot_expression(value.expr)
        };
        self.b.store(lvalue.expr, value);
        Ok(Value::from_temporary(value))
    }

    /// Emits `++` or `--`.
    pub(super) fn build_increment_or_decrement(
        &self,
        lvalue: Value,
        operator: Punct,
        is_postfix: bool,
        is_discarded: bool,
    ) -> Result<Value> {
        self.check_and_mark_write(lvalue)?;
        let ty = self.type_of(lvalue);
        let Some(scalar) = ty.scalar().filter(|&scalar| scalar != Scalar::Bool) else {
            bail!(
                self.location,
                "invalid operand type `{ty}` for the operator `{operator}`"
            )
        };
        let snapshot_if_result = |expr, is_result: bool| {
            if is_result && !is_discarded {
                self.b.snapshot(expr)
            } else {
                expr
            }
        };
        let op = if operator == Punct::Increment {
            Op::Add
        } else {
            Op::Sub
        };
        let old = snapshot_if_result(self.read_value(lvalue)?.expr, is_postfix);
        let new = snapshot_if_result(
            self.b.op(op, &[old, self.b.convert(self.b.int(1), scalar)]),
            !is_postfix,
        );
        self.b.store(lvalue.expr, new);
        Ok(Value::from_temporary(if is_postfix { old } else { new }))
    }
}
