//! Values known at compile time.

use crate::{Scalar, Type};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::Arc;

/// One scalar.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Literal {
    Bool(bool),
    Int(i32),
    Uint(u32),
    Int64(i64),
    Uint64(u64),
    Float(f32),
    Double(f64),
}

macro_rules! literals {
    ($($variant:ident $rust:ty),*) => {
        $(impl From<$rust> for Literal {
            fn from(value: $rust) -> Self {
                Self::$variant(value)
            }
        })*

        impl Literal {
            pub const fn scalar(self) -> Scalar {
                match self { $(Self::$variant(_) => Scalar::$variant,)* }
            }
        }
    };
}

literals!(Bool bool, Int i32, Uint u32, Int64 i64, Uint64 u64, Float f32, Double f64);

impl Literal {
    /// Creates a literal of type `scalar` from the low bits of `bits`.
    pub const fn from_bits(scalar: Scalar, bits: u64) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool(bits != 0),
            Scalar::Int => Self::Int(bits as i32),
            Scalar::Uint => Self::Uint(bits as u32),
            Scalar::Int64 => Self::Int64(bits as i64),
            Scalar::Uint64 => Self::Uint64(bits),
            Scalar::Float => Self::Float(f32::from_bits(bits as u32)),
            Scalar::Double => Self::Double(f64::from_bits(bits)),
        }
    }

    /// Returns the bit pattern, zero-extended. `true` is 1.
    pub const fn to_bits(self) -> u64 {
        match self {
            Self::Bool(value) => value as u64,
            Self::Int(value) => value as u32 as u64,
            Self::Uint(value) => value as u64,
            Self::Int64(value) => value as u64,
            Self::Uint64(value) => value,
            Self::Float(value) => value.to_bits() as u64,
            Self::Double(value) => value.to_bits(),
        }
    }

    /// Converts to an integer, rounding toward zero.
    pub const fn to_i128(self) -> i128 {
        match self {
            Self::Int(value) => value as i128,
            Self::Int64(value) => value as i128,
            Self::Float(value) => value as i128,
            Self::Double(value) => value as i128,
            _ => self.to_bits() as i128,
        }
    }

    pub const fn to_f64(self) -> f64 {
        match self {
            Self::Float(value) => value as f64,
            Self::Double(value) => value,
            _ => self.to_i128() as f64,
        }
    }

    pub const fn to_bool(self) -> bool {
        self.to_f64() != 0.0
    }

    /// Converts as a GLSL constructor does.
    pub const fn convert_to(self, scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool(self.to_bool()),
            Scalar::Float => Self::Float(self.to_f64() as f32),
            Scalar::Double => Self::Double(self.to_f64()),
            _ => Self::from_bits(scalar, self.to_i128() as u64),
        }
    }
}

/// A value of any non-opaque type. The type is stored in the variable or expression that holds the value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Constant {
    /// A scalar, a vector, or a matrix in column-major order.
    Components(SmallVec<[Literal; 1]>),
    /// An array's elements or a structure's members.
    Aggregate(#[serde(with = "crate::sharing")] Arc<[Constant]>),
}

impl<T: Into<Literal>> From<T> for Constant {
    fn from(value: T) -> Self {
        Self::Components([value.into()].into())
    }
}

impl FromIterator<Literal> for Constant {
    fn from_iter<I: IntoIterator<Item = Literal>>(components: I) -> Self {
        Self::Components(components.into_iter().collect())
    }
}

impl Constant {
    pub fn zero(ty: &Type) -> Self {
        match (ty.shape(), ty.as_array()) {
            (Some((scalar, columns, rows)), _) => (0..columns * rows)
                .map(|_| Literal::from_bits(scalar, 0))
                .collect(),
            (_, Some(array)) => {
                Self::Aggregate(vec![Self::zero(&array.element); ty.part_count() as usize].into())
            }
            _ => Self::Aggregate(
                ty.members()
                    .iter()
                    .map(|member| Self::zero(&member.ty))
                    .collect(),
            ),
        }
    }

    /// The components of a scalar, vector or matrix. Empty for an aggregate.
    pub fn components(&self) -> &[Literal] {
        if let Self::Components(components) = self {
            components
        } else {
            &[]
        }
    }

    pub fn as_scalar(&self) -> Option<Literal> {
        if let [literal] = self.components() {
            Some(*literal)
        } else {
            None
        }
    }

    /// Returns the member, element, column or component at `index`. `ty` is the type of `self`.
    pub fn get_part(&self, ty: &Type, index: u32) -> Option<Constant> {
        match self {
            Self::Aggregate(parts) => parts.get(index as usize).cloned(),
            Self::Components(components) => {
                let size = if ty.is_matrix() {
                    ty.row_count().into()
                } else {
                    1
                };
                Some(
                    components
                        .chunks(size)
                        .nth(index as usize)?
                        .iter()
                        .copied()
                        .collect(),
                )
            }
        }
    }

    /// Returns all scalars of the value, in declaration order.
    pub fn flatten(&self) -> Vec<Literal> {
        match self {
            Self::Components(components) => components.to_vec(),
            Self::Aggregate(parts) => parts.iter().flat_map(Self::flatten).collect(),
        }
    }
}
