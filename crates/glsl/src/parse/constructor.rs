//! Constructors and initializer lists.

use super::Parser;
use super::conversion::infer_array_sizes;
use super::value::{Operand, Value};
use crate::diagnostic::{Result, bail, ensure};
use crate::feature;
use crate::token::Punct;
use vitriol_ir::{Expr, Literal, Operands, Scalar, Type};

impl Parser<'_> {
    pub(super) fn parse_constructor(&mut self) -> Result<Value> {
        let ty = self.parse_named_type()?;
        let location = self.location;
        let arguments = self.parse_arguments()?;
        self.location = location;
        self.build_constructor(ty, arguments)
    }

    /// Parses the initializer of a variable of type `ty`, which can be unsized. The result is not converted to `ty`.
    pub(super) fn parse_initializer(&mut self, ty: &Type) -> Result<Value> {
        if self.eat(Punct::LeftBrace) {
            self.parse_nested(|parser| parser.parse_initializer_list(ty))
        } else {
            self.parse_assignment()
        }
    }

    fn parse_initializer_list(&mut self, ty: &Type) -> Result<Value> {
        self.require_feature(feature::SHADING_LANGUAGE_420PACK, "an initializer list")?;
        ensure!(
            ty.part_type(0) != Type::Void,
            self.location,
            "`{ty}` cannot be initialized with an initializer list"
        );
        let mut parts = Vec::new();
        loop {
            let part = ty.part_type(parts.len() as u32);
            parts.push(self.parse_operand(|parser| parser.parse_initializer(&part))?);
            let has_comma = self.eat(Punct::Comma);
            // A trailing comma is allowed.
            if !has_comma || self.next_is(Punct::RightBrace) {
                break;
            }
        }
        self.expect(Punct::RightBrace)?;
        self.construct_from_parts(ty, &self.evaluate_operands(parts)?)
    }

    /// Evaluates `operands` from left to right.
    fn evaluate_operands(&self, operands: Vec<Operand>) -> Result<Vec<Value>> {
        let last_side_effect_index = operands
            .iter()
            .rposition(|operand| !operand.effects.is_empty())
            .unwrap_or(0);
        let read = |(index, Operand { effects, value })| {
            self.b.extend(effects);
            let value = self.read_value(value)?;
            Ok(if index < last_side_effect_index {
                self.snapshot_value(value)
            } else {
                value
            })
        };
        operands.into_iter().enumerate().map(read).collect()
    }

    fn build_constructor(&self, ty: Type, arguments: Vec<Operand>) -> Result<Value> {
        let arguments = self.evaluate_operands(arguments)?;
        ensure!(
            !arguments.is_empty(),
            self.location,
            "the constructor of `{ty}` requires arguments"
        );
        if let Some(converted) = self.try_construct_handle(&ty, &arguments) {
            return Ok(converted);
        } else if ty.is_array() {
            self.require_feature(feature::ARRAY_VALUES, "an array constructor")?;
        }
        let Some(scalar) = ty.scalar() else {
            return self.construct_from_parts(&ty, &arguments);
        };
        let required_components = ty.component_count();
        let mut provided_components = 0;
        for &argument in &arguments {
            let source = self.type_of(argument);
            ensure!(
                source.shape().is_some(),
                self.location,
                "`{ty}` cannot be constructed from `{source}`"
            );
            ensure!(
                provided_components < required_components,
                self.location,
                "the constructor of `{ty}` has too many arguments"
            );
            if source.is_matrix() && ty.is_matrix() {
                self.require_feature(
                    feature::MATRIX_FROM_MATRIX,
                    "constructing a matrix from a matrix",
                )?;
                ensure!(
                    arguments.len() == 1,
                    self.location,
                    "a matrix must be the only argument of a matrix constructor"
                );
            }
            provided_components += source.component_count();
        }
        let first = self.type_of(arguments[0]);
        let expr = if ty.is_matrix() && (provided_components == 1 || first.is_matrix()) {
            self.construct_matrix(&ty, scalar, arguments[0])
        } else if provided_components == 1 {
            self.b
                .splat(self.b.convert(arguments[0].expr, scalar), ty.row_count())
        } else {
            ensure!(
                provided_components >= required_components,
                self.location,
                "the constructor of `{ty}` requires {required_components} components, but has {provided_components}"
            );
            self.construct_from_components(&ty, scalar, &arguments)
        };
        let value = Value::from_operation(expr, &arguments);
        Ok(Value {
            depth: value.depth + 1,
            ..value
        })
    }

    /// Constructs an array, structure, matrix or vector from one value per element, member, column or component.
    fn construct_from_parts(&self, ty: &Type, parts: &[Value]) -> Result<Value> {
        ensure!(
            ty.part_type(0) != Type::Void && !self.is_opaque(ty),
            self.location,
            "`{ty}` cannot be constructed"
        );
        let ty = infer_array_sizes(ty, &Type::array(self.type_of(parts[0]), parts.len() as u32));
        if ty.part_count() as usize != parts.len() {
            bail!(
                self.location,
                "`{ty}` requires {} values, but {} are given",
                ty.part_count(),
                parts.len()
            );
        }
        self.check_variable_size(&ty)?;
        let convert = |(index, &part): (usize, &Value)| {
            Ok(self
                .convert_implicitly(
                    part,
                    &ty.part_type(index as u32),
                    format_args!("value {} for `{ty}`", index + 1),
                )?
                .expr)
        };
        let exprs = parts
            .iter()
            .enumerate()
            .map(convert)
            .collect::<Result<Operands>>()?;
        Ok(Value::from_operation(self.b.construct(ty, &exprs), parts))
    }

    /// Constructs a diagonal matrix from a scalar, or copies a matrix and fills the remainder from the identity matrix.
    fn construct_matrix(&self, ty: &Type, scalar: Scalar, source: Value) -> Expr {
        let b = &self.b;
        let source = self.convert_components(source, Some(scalar));
        let from = self.type_of(source);
        if from == *ty {
            return source.expr;
        }
        let source = self.make_reusable(source);
        let number = |value: i32| b.literal(Literal::Int(value).convert_to(scalar));
        let column = |column: u8| {
            let copied = if from.is_matrix() && column < from.column_count() {
                from.row_count().min(ty.row_count())
            } else {
                0
            };
            let head =
                (copied > 0).then(|| b.truncate(b.index_constant(source, column.into()), copied));
            let diagonal = if from.is_matrix() { number(1) } else { source };
            let tail = (copied..ty.row_count())
                .map(|row| if row == column { diagonal } else { number(0) });
            b.construct_vector(&head.into_iter().chain(tail).collect::<Operands>())
        };
        b.construct(
            ty.clone(),
            &(0..ty.column_count()).map(column).collect::<Operands>(),
        )
    }

    /// Fills the columns of `ty` with the arguments' components, in order.
    fn construct_from_components(&self, ty: &Type, scalar: Scalar, arguments: &[Value]) -> Expr {
        let b = &self.b;
        let mut columns = Operands::new();
        let mut column_parts = Operands::new();
        let mut filled_rows = 0;
        for &argument in arguments {
            let from = self.type_of(argument);
            let is_split = from.is_matrix()
                || (ty.is_matrix() && filled_rows + from.row_count() > ty.row_count());
            let source = if is_split {
                self.make_reusable(argument)
            } else {
                argument.expr
            };
            for column in 0..from.column_count() {
                let vector = if from.is_matrix() {
                    b.index_constant(source, column.into())
                } else {
                    source
                };
                let mut consumed_rows = 0;
                while consumed_rows < from.row_count() && columns.len() < ty.column_count().into() {
                    let count =
                        (from.row_count() - consumed_rows).min(ty.row_count() - filled_rows);
                    column_parts.push(b.convert(
                        b.swizzle(
                            vector,
                            &(consumed_rows..consumed_rows + count).collect::<Vec<_>>(),
                        ),
                        scalar,
                    ));
                    consumed_rows += count;
                    filled_rows = (filled_rows + count) % ty.row_count();
                    if filled_rows == 0 {
                        columns.push(b.construct_vector(&std::mem::take(&mut column_parts)));
                    }
                }
            }
        }
        b.construct(ty.clone(), &columns)
    }
}
