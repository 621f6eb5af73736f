//! Type identity and implicit conversions.

use super::Parser;
use super::value::Value;
use crate::diagnostic::{Result, error};
use crate::feature;
use crate::language::Language;
use std::fmt::Display;
use std::sync::Arc;
use vitriol_ir::overload::Conversions;
use vitriol_ir::{Member, Scalar, Type};

/// Returns true if `a` and `b` are the same GLSL type. Each structure definition creates a distinct type.
pub(super) fn is_same_type(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Array(a), Type::Array(b)) => {
            a.length == b.length && is_same_type(&a.element, &b.element)
        }
        // A built-in structure type is recreated at each use, so it is compared by name.
        (Type::Struct(a), Type::Struct(b)) => {
            Arc::ptr_eq(a, b) || (a.name.starts_with("gl_") && a.name == b.name)
        }
        _ => a == b,
    }
}

/// Returns true if any array dimension of `ty` is unsized.
pub(super) fn is_unsized(ty: &Type) -> bool {
    ty.as_array()
        .is_some_and(|array| array.length.is_none() || is_unsized(&array.element))
}

/// Returns `declared` with its unsized dimensions taken from `actual`.
pub(super) fn infer_array_sizes(declared: &Type, actual: &Type) -> Type {
    match (declared.as_array(), actual.as_array()) {
        (Some(outer), Some(given)) if is_unsized(declared) => Type::array(
            infer_array_sizes(&outer.element, &given.element),
            outer.length.or(given.length),
        ),
        _ => declared.clone(),
    }
}

pub(super) fn get_conversions(language: &Language) -> Conversions {
    if !language.has_feature(feature::IMPLICIT_CONVERSIONS) {
        Conversions::None
    } else if language.has_feature(feature::RANKED_CONVERSIONS) {
        Conversions::Ranked
    } else {
        Conversions::Unranked
    }
}

/// Whether two structures or blocks declare the same member names and types, in the same order.
pub(super) fn has_same_members(a: &Type, b: &Type) -> bool {
    let is_same_member =
        |(a, b): (&Member, &Member)| a.name == b.name && is_same_type(&a.ty, &b.ty);
    a.members().len() == b.members().len()
        && a.members().iter().zip(b.members()).all(is_same_member)
}

impl Parser<'_> {
    /// Returns true if `from` is the same type as `to`, or converts to it implicitly.
    pub(super) fn is_convertible(&self, from: &Type, to: &Type) -> bool {
        is_same_type(from, to) || self.conversions.converts_type(from, to)
    }

    /// Converts the components of `value` to `scalar`. Returns `value` unchanged if `scalar` is `None`.
    pub(super) fn convert_components(&self, value: Value, scalar: Option<Scalar>) -> Value {
        match scalar.map(|scalar| self.b.convert(value.expr, scalar)) {
            Some(expr) if expr != value.expr => Value::from_operation(expr, &[value]),
            _ => value,
        }
    }

    /// Reads `value` and implicitly converts it to type `to`. `role` describes the value in the error message.
    pub(super) fn convert_implicitly(
        &self,
        value: Value,
        to: &Type,
        role: impl Display,
    ) -> Result<Value> {
        let from = self.type_of(value);
        let value = self.read_value(value)?;
        if self.is_convertible(&from, to) {
            Ok(self.convert_components(value, to.scalar()))
        } else {
            Err(error!(
                self.location,
                "{role} has type `{from}`, where `{to}` is needed"
            ))
        }
    }

    /// The component type that both operands have or convert to.
    pub(super) fn find_common_scalar(&self, a: &Type, b: &Type) -> Option<Scalar> {
        let a = a.scalar()?;
        let b = b.scalar()?;
        let converts = |from, to| self.conversions.converts_scalar(from, to);
        if a == b || converts(b, a) {
            Some(a)
        } else {
            converts(a, b).then_some(b)
        }
    }

    /// The type that both operands have or convert to.
    pub(super) fn find_common_type(&self, a: Type, b: Type) -> Option<Type> {
        if self.is_convertible(&b, &a) {
            Some(a)
        } else {
            self.is_convertible(&a, &b).then_some(b)
        }
    }
}
