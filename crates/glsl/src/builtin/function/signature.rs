//! Generic signatures, such as `genType mix(genType, genType, float)`, and their expansion into overloads.

use super::lower::Lowering;
use super::table::SIGNATURES;
use super::{Overload, Parameter};
use crate::{Availability, Extensions, Language};
use vitriol_ir::{Direction, Scalar, Type};

/// A parameter or return type, expressed in terms of the generic type.
#[derive(Clone, Copy)]
pub(super) enum Pattern {
    Void,
    Generic,
    /// One component of the generic type.
    Component,
    /// The dimensions of the generic type with a different component type.
    WithScalar(Scalar),
    Fixed(Scalar, u8),
    Column,
    Row,
    Transposed,
    Counter,
    Out(&'static Pattern),
    /// See [`Parameter::by_reference`].
    Reference(&'static Pattern),
}

/// The (columns, rows) dimensions that the generic type ranges over.
pub(super) type Shapes = &'static [(u8, u8)];

/// Functions that share a signature.
pub(super) struct SignatureEntry {
    pub availability: Availability,
    pub scalars: &'static [Scalar],
    pub shapes: Shapes,
    pub parameters: &'static [Pattern],
    pub result: Pattern,
    pub functions: &'static [(&'static str, Lowering)],
}

/// Iterates over the table entries that define the function `name` in `language`.
pub(super) fn find_signatures<'a>(
    name: &'a str,
    language: &'a Language,
) -> impl Iterator<Item = (&'static SignatureEntry, Lowering)> + 'a {
    SIGNATURES
        .iter()
        .filter(|entry| language.has_feature(entry.availability))
        .filter_map(move |entry| {
            let function = entry.functions.iter().find(|function| function.0 == name)?;
            entry
                .scalars
                .iter()
                .any(|&scalar| has_scalar(language, scalar))
                .then_some((entry, function.1))
        })
}

fn has_scalar(language: &Language, scalar: Scalar) -> bool {
    language.has_feature(match scalar {
        Scalar::Bool | Scalar::Int | Scalar::Float => Availability::ALWAYS,
        Scalar::Uint => Availability::since(130, 300).or(Extensions::EXT_GPU_SHADER4),
        Scalar::Double => Availability::since_desktop(400).or(Extensions::ARB_GPU_SHADER_FP64),
        Scalar::Int64 | Scalar::Uint64 => {
            Availability::from_extensions(Extensions::ARB_GPU_SHADER_INT64)
        }
    })
}

impl Pattern {
    fn to_parameter(self, generic: (Scalar, u8, u8)) -> Parameter {
        let (scalar, columns, rows) = generic;
        Parameter::from(match self {
            Self::Void => Type::Void,
            Self::Generic => Type::matrix(scalar, columns, rows),
            Self::Component => Type::Scalar(scalar),
            Self::WithScalar(scalar) => Type::matrix(scalar, columns, rows),
            Self::Fixed(scalar, size) => Type::vector(scalar, size),
            Self::Column => Type::vector(scalar, rows),
            Self::Row => Type::vector(scalar, columns),
            Self::Transposed => Type::matrix(scalar, rows, columns),
            Self::Counter => Type::AtomicUint,
            Self::Out(inner) => {
                return Parameter {
                    direction: Direction::Out,
                    ..inner.to_parameter(generic)
                };
            }
            Self::Reference(inner) => {
                return Parameter {
                    by_reference: true,
                    ..inner.to_parameter(generic)
                };
            }
        })
    }
}

impl SignatureEntry {
    pub fn add_overloads(
        &self,
        lowering: Lowering,
        language: &Language,
        overloads: &mut Vec<Overload>,
    ) {
        for &scalar in self
            .scalars
            .iter()
            .filter(|&&scalar| has_scalar(language, scalar))
        {
            overloads.extend(self.shapes.iter().map(|&(columns, rows)| {
                Overload {
                    parameters: self
                        .parameters
                        .iter()
                        .map(|pattern| pattern.to_parameter((scalar, columns, rows)))
                        .collect(),
                    result: self.result.to_parameter((scalar, columns, rows)).ty,
                    constant: lowering.is_constant(),
                    lowering,
                }
            }));
        }
    }
}
