//! Implicit conversions and overload resolution (GLSL 4.60, sections 4.1.10 and 6.1), for the compiler and the linker.

use serde::{Deserialize, Serialize};

use crate::{Direction, Scalar, Type};

/// The implicit conversions of a language version. Each variant includes those of the one before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Conversions {
    #[default]
    None,
    /// A call that matches two overloads inexactly is ambiguous.
    Unranked,
    /// Adds `int` to `uint`, and ranks inexact overloads.
    Ranked,
}

impl Conversions {
    /// Whether `from` converts to a different scalar type `to`.
    pub fn converts_scalar(self, from: Scalar, to: Scalar) -> bool {
        use Scalar::*;
        match (from, to) {
            _ if self == Self::None => false,
            (Int, Uint) => self == Self::Ranked,
            (Int | Uint, Float) | (Int, Int64) | (Int | Uint | Int64, Uint64) => true,
            (Bool | Double, Double) => false,
            (_, Double) => true,
            _ => false,
        }
    }

    /// Whether `from` converts to a different type `to`.
    pub fn converts_type(self, from: &Type, to: &Type) -> bool {
        let (Some(source), Some(target)) = (from.scalar(), to.scalar()) else {
            return false;
        };
        self.converts_scalar(source, target) && from.with_scalar(target) == *to
    }

    /// The conversion between an argument and a parameter of a different type, if there is one.
    pub fn match_argument(
        self,
        argument: &Type,
        parameter: &Type,
        direction: Direction,
    ) -> Option<ArgumentMatch> {
        let (from, to) = match direction {
            Direction::In => (argument, parameter),
            Direction::Out => (parameter, argument),
            Direction::InOut => return None,
        };
        self.converts_type(from, to)
            .then(|| match (from.scalar(), to.scalar()) {
                (Some(Scalar::Float), _) => ArgumentMatch::FloatToDouble,
                (_, Some(Scalar::Float)) => ArgumentMatch::IntegerToFloat,
                (_, Some(Scalar::Double)) => ArgumentMatch::IntegerToDouble,
                _ => ArgumentMatch::Other,
            })
    }
}

/// The conversion that an argument needs to match its parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum ArgumentMatch {
    Exact,
    FloatToDouble,
    IntegerToFloat,
    IntegerToDouble,
    Other,
}

impl ArgumentMatch {
    /// A partial order.
    fn is_better_than(self, other: Self) -> bool {
        match self {
            Self::Exact => other != Self::Exact,
            Self::FloatToDouble => !matches!(other, Self::Exact | Self::FloatToDouble),
            Self::IntegerToFloat => other == Self::IntegerToDouble,
            Self::IntegerToDouble | Self::Other => false,
        }
    }
}

/// An overload that matches a call.
pub struct Candidate {
    /// The index in the caller's list of overloads.
    pub index: usize,
    pub arguments: Vec<ArgumentMatch>,
}

impl Candidate {
    pub fn is_exact(&self) -> bool {
        self.arguments
            .iter()
            .all(|&argument| argument == ArgumentMatch::Exact)
    }

    fn has_better_argument_than(&self, other: &Self) -> bool {
        self.arguments
            .iter()
            .zip(&other.arguments)
            .any(|(own, &other)| own.is_better_than(other))
    }

    fn is_better_than(&self, other: &Self) -> bool {
        self.has_better_argument_than(other) && !other.has_better_argument_than(self)
    }
}

/// The result of overload resolution, with the [`Candidate::index`] of the selected overload.
pub enum Resolution {
    Exact(usize),
    Converted(usize),
    Ambiguous,
    NoMatch,
}

/// Selects among `candidates` that each need a conversion. Unless `is_ranked` is true, two candidates are ambiguous.
pub fn select_candidate(candidates: &[Candidate], is_ranked: bool) -> Resolution {
    let best = candidates.iter().reduce(|best, next| {
        if next.is_better_than(best) {
            next
        } else {
            best
        }
    });
    let Some(best) = best else {
        return Resolution::NoMatch;
    };
    let is_unique = candidates
        .iter()
        .all(|other| other.index == best.index || is_ranked && best.is_better_than(other));
    if is_unique {
        Resolution::Converted(best.index)
    } else {
        Resolution::Ambiguous
    }
}
