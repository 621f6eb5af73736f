//! Validates a module against the IR's rules.

mod expression;
mod operation;

pub use expression::check_expression;

use crate::*;

/// A violation of the IR's rules.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ValidationError(pub String);

fn require(condition: bool, message: impl std::fmt::Display) -> Result<(), ValidationError> {
    if condition {
        Ok(())
    } else {
        Err(ValidationError(message.to_string()))
    }
}

/// Checks the types of all reachable expressions, and the statements that use them. Handles must be in range.
pub fn validate_module(module: &Module) -> Result<(), ValidationError> {
    module.functions.iter().try_for_each(|function| {
        let mut nodes = function
            .reachable_expressions()
            .into_iter()
            .map(|expr| &function.expressions[expr]);
        let jumps = AllowedJumps {
            can_return: true,
            ..AllowedJumps::NONE
        };
        nodes
            .try_for_each(|node| check_expression(module, function, &node.kind, &node.ty))
            .and_then(|()| Validator { module, function }.check_block(&function.body, jumps))
            .map_err(|ValidationError(message)| {
                ValidationError(format!("in `{}`: {message}", function.name))
            })
    })
}

/// The jump statements that are allowed in a block.
#[derive(Clone, Copy)]
struct AllowedJumps {
    can_break: bool,
    can_continue: bool,
    /// `return` and `discard`.
    can_return: bool,
}

impl AllowedJumps {
    const NONE: Self = Self {
        can_break: false,
        can_continue: false,
        can_return: false,
    };
}

struct Validator<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Validator<'_> {
    fn check_block(&self, block: &[Stmt], jumps: AllowedJumps) -> Result<(), ValidationError> {
        block
            .iter()
            .try_for_each(|stmt| self.check_statement(stmt, jumps))
    }

    fn check_value(&self, expr: Expr, ty: &Type) -> Result<(), ValidationError> {
        let actual = self.function.type_of(expr);
        if actual.same_shape(ty) {
            Ok(())
        } else {
            Err(ValidationError(format!(
                "expected `{ty}`, found `{actual}`"
            )))
        }
    }

    fn get_storage(&self, place: Expr) -> Option<Storage> {
        self.function
            .root_global(place)
            .map(|global| self.module.globals[global].storage)
    }

    fn check_writable(&self, place: Expr, ty: &Type) -> Result<(), ValidationError> {
        let writable = !matches!(
            self.get_storage(place),
            Some(Storage::Input | Storage::Uniform | Storage::PushConstant)
        ) || matches!(self.function.kind_of(place), ExprKind::Texel { .. });
        require(
            self.function.is_place(place) && writable && !ty.contains_opaque(),
            format_args!(
                "{:?} of type `{ty}` is not a writable variable",
                self.function.kind_of(place)
            ),
        )?;
        self.check_value(place, ty)
    }

    fn check_statement(&self, stmt: &Stmt, jumps: AllowedJumps) -> Result<(), ValidationError> {
        let function = self.function;
        let stage = self.module.stage;
        match stmt {
            Stmt::Store { place, value } => self.check_writable(*place, function.type_of(*value)),
            Stmt::If {
                condition,
                accept,
                reject,
            } => {
                self.check_value(*condition, &Type::BOOL)?;
                self.check_block(accept, jumps)?;
                self.check_block(reject, jumps)
            }
            Stmt::Loop {
                body,
                continuing,
                break_if,
            } => {
                self.check_block(
                    body,
                    AllowedJumps {
                        can_break: true,
                        can_continue: true,
                        ..jumps
                    },
                )?;
                self.check_block(continuing, AllowedJumps::NONE)?;
                break_if.map_or(Ok(()), |condition| self.check_value(condition, &Type::BOOL))
            }
            Stmt::Switch { selector, cases } => {
                let ty = function.type_of(*selector);
                require(
                    matches!(*ty, Type::INT | Type::UINT),
                    format_args!("switch selector `{ty}` is not an integer"),
                )?;
                let labels: foldhash::HashSet<_> = cases.iter().map(|case| case.value).collect();
                require(
                    labels.len() == cases.len(),
                    "duplicate case label in a switch",
                )?;
                cases.iter().try_for_each(|case| {
                    self.check_block(
                        &case.body,
                        AllowedJumps {
                            can_break: true,
                            ..jumps
                        },
                    )
                })
            }
            Stmt::Break => require(jumps.can_break, "`break` outside a loop or switch"),
            Stmt::Continue => require(jumps.can_continue, "`continue` outside a loop body"),
            Stmt::Return(value) => {
                require(jumps.can_return, "`return` in a continuing block")?;
                match value {
                    Some(value) => self.check_value(*value, &function.result),
                    None => require(
                        function.result == Type::Void,
                        format_args!(
                            "`return` without a value in a function that returns `{}`",
                            function.result
                        ),
                    ),
                }
            }
            Stmt::Demote => require(
                stage == Stage::Fragment,
                format_args!("`demote` in the {} stage", stage.name()),
            ),
            Stmt::Discard => {
                require(
                    stage == Stage::Fragment,
                    format_args!("`discard` in the {} stage", stage.name()),
                )?;
                require(jumps.can_return, "`discard` in a continuing block")
            }
            Stmt::Call {
                callee: Callee::Function(callee),
                arguments,
                result,
            } => {
                let callee = &self.module.functions[*callee];
                require(
                    arguments.len() == callee.parameters.len(),
                    format_args!(
                        "call to `{}` has {} arguments, expected {}",
                        callee.name,
                        arguments.len(),
                        callee.parameters.len()
                    ),
                )?;
                for ((parameter, ty), &argument) in callee
                    .parameters
                    .iter()
                    .zip(callee.parameter_types())
                    .zip(arguments)
                {
                    if parameter.direction == Direction::In {
                        self.check_value(argument, ty)
                    } else {
                        self.check_writable(argument, ty)
                    }?;
                }
                result.map_or(Ok(()), |result| self.check_writable(result, &callee.result))
            }
            Stmt::Call {
                callee: Callee::Subroutine(selector),
                ..
            } => {
                let ty = function.type_of(*selector);
                require(
                    matches!(ty, Type::Subroutine(_)),
                    format_args!("callee of type `{ty}` is not a subroutine"),
                )
            }
            Stmt::Atomic {
                op,
                place,
                value,
                compare,
                result,
            } => {
                let in_memory = matches!(
                    self.get_storage(*place),
                    Some(Storage::Buffer | Storage::Shared)
                );
                let ty = match (function.kind_of(*place), function.type_of(*place)) {
                    (_, Type::AtomicUint) => Type::UINT,
                    (ExprKind::Texel { .. }, texel) => texel.part_type(0),
                    (_, ty) if in_memory && ty.is_scalar() => ty.clone(),
                    (_, ty) => {
                        return Err(ValidationError(format!(
                            "atomic operand of type `{ty}` is not a counter, a texel, or a buffer or shared scalar"
                        )));
                    }
                };
                let takes_value = *op != AtomicOp::Load;
                let takes_compare = *op == AtomicOp::CompareExchange;
                require(
                    value.is_some() == takes_value && compare.is_some() == takes_compare,
                    format_args!(
                        "invalid operands for atomic {op:?}: value {value:?}, compare {compare:?}"
                    ),
                )?;
                value
                    .iter()
                    .chain(compare)
                    .try_for_each(|&operand| self.check_value(operand, &ty))?;
                self.check_writable(*result, &ty)
            }
            Stmt::Barrier(barrier) => require(
                *barrier != Barrier::Control
                    || matches!(stage, Stage::TessControl | Stage::Compute),
                format_args!("`barrier` in the {} stage", stage.name()),
            ),
            Stmt::EmitVertex { .. } | Stmt::EndPrimitive { .. } => require(
                stage == Stage::Geometry,
                format_args!("{stmt:?} in the {} stage", stage.name()),
            ),
            Stmt::ReadClock(_, place) => {
                self.check_writable(*place, &Type::Vector(Scalar::Uint, 2))
            }
        }
    }
}
