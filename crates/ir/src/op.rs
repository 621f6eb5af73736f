//! The table of pure operations.

use crate::{Scalar, SubgroupOp, Type};
use serde::{Deserialize, Serialize};

/// How the result type of an operation is derived from its operand types.
#[derive(Clone, Copy, PartialEq)]
enum ResultRule {
    /// Component-wise, with the first operand's component type. A scalar operand is broadcast.
    ComponentWise,
    /// Component-wise, with the given component type.
    ComponentWiseTo(Scalar),
    /// The first operand's type. The other operands are not broadcast.
    FirstOperand,
    /// The first operand's component type.
    Component,
    /// A fixed scalar or vector type.
    Fixed(Scalar, u8),
    /// See [`Op::result_type`].
    Special,
}

macro_rules! operations {
    ($($rule:expr => { $($(#[$doc:meta])* $name:ident / $operands:literal),* $(,)? })*) => {
        /// A pure operation. A variant without documentation is the GLSL operator or function of that name.
        ///
        /// All operands have the same component type unless GLSL specifies otherwise: conversions are explicit.
        /// Component-wise operations accept a scalar for any vector or matrix operand.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Op { $($($(#[$doc])* $name,)*)* Subgroup(SubgroupOp) }

        impl Op {
            pub const fn operand_count(self) -> usize {
                match self { $($(Self::$name => $operands,)*)* Self::Subgroup(op) => op.operand_count() }
            }

            const fn result_rule(self) -> ResultRule {
                use {ResultRule::*, Scalar::*};
                match self { $($(Self::$name)|* => $rule,)* Self::Subgroup(_) => Special }
            }
        }
    };
}

operations! {
    ComponentWise => {
        Negate / 1,
        /// `!`, `not()` or `~`.
        Not / 1,
        Add / 2, Sub / 2, Div / 2,
        /// `%` for integers, `mod()` for floats.
        Mod / 2,
        /// `&`, or `&&` with both sides evaluated.
        And / 2,
        /// `|`, or `||` with both sides evaluated.
        Or / 2,
        /// `^` or `^^`.
        Xor / 2,
        ShiftLeft / 2, ShiftRight / 2,
        /// The upper half of a 32-bit integer product.
        MulHigh / 2,
        MatrixCompMult / 2,
        Radians / 1, Degrees / 1, Sin / 1, Cos / 1, Tan / 1, Asin / 1, Acos / 1, Atan / 1, Atan2 / 2,
        Sinh / 1, Cosh / 1, Tanh / 1, Asinh / 1, Acosh / 1, Atanh / 1,
        Pow / 2, Exp / 1, Log / 1, Exp2 / 1, Log2 / 1, Sqrt / 1, InverseSqrt / 1,
        Abs / 1, Sign / 1, Floor / 1, Trunc / 1, Round / 1, RoundEven / 1, Ceil / 1, Fract / 1,
        Min / 2, Max / 2, Clamp / 3, Mix / 3, Step / 2, SmoothStep / 3, Fma / 3, Ldexp / 2,
        /// The return value of `modf`.
        ModfFraction / 1,
        /// The return value of `frexp`.
        FrexpSignificand / 1,
        BitfieldReverse / 1,
        Dfdx / 1, Dfdy / 1, Fwidth / 1,
        DfdxFine / 1, DfdyFine / 1, FwidthFine / 1, DfdxCoarse / 1, DfdyCoarse / 1, FwidthCoarse / 1,
    }
    ComponentWiseTo(Bool) => {
        Less / 2, LessEqual / 2, Greater / 2, GreaterEqual / 2, Equal / 2, NotEqual / 2, IsNan / 1, IsInf / 1,
    }
    ComponentWiseTo(Int) => { FrexpExponent / 1, BitCount / 1, FindLsb / 1, FindMsb / 1 }
    FirstOperand => {
        Cross / 2, Normalize / 1, FaceForward / 3, Reflect / 2, Refract / 3, Inverse / 1,
        BitfieldExtract / 3, BitfieldInsert / 4,
        /// The first operand of each `InterpolateAt*` operation is a place in a fragment input.
        InterpolateAtCentroid / 1, InterpolateAtSample / 2, InterpolateAtOffset / 2,
    }
    Component => { Length / 1, Distance / 2, Dot / 2, Determinant / 1 }
    Fixed(Bool, 1) => {
        Any / 1, All / 1,
        /// `==` on values of any type, arrays and structures included.
        AllEqual / 2,
    }
    Fixed(Int, 1) => {
        /// The length of an array place. This is the only way to get the length of an unsized array.
        ArrayLength / 1,
    }
    Fixed(Uint, 1) => { PackUnorm2x16 / 1, PackSnorm2x16 / 1, PackUnorm4x8 / 1, PackSnorm4x8 / 1, PackHalf2x16 / 1 }
    Fixed(Float, 2) => { UnpackUnorm2x16 / 1, UnpackSnorm2x16 / 1, UnpackHalf2x16 / 1 }
    Fixed(Float, 4) => { UnpackUnorm4x8 / 1, UnpackSnorm4x8 / 1 }
    Special => {
        /// `*`: the linear-algebraic product of a matrix and a matrix or vector, otherwise component-wise.
        Mul / 2,
        /// `condition, if_true, if_false`, all evaluated. A scalar condition selects between values of any type.
        Select / 3,
        OuterProduct / 2, Transpose / 1,
    }
}

impl Op {
    pub fn is_derivative(self) -> bool {
        use Op::*;
        matches!(
            self,
            Dfdx | Dfdy
                | Fwidth
                | DfdxFine
                | DfdyFine
                | FwidthFine
                | DfdxCoarse
                | DfdyCoarse
                | FwidthCoarse
        )
    }

    pub fn is_interpolation(self) -> bool {
        matches!(
            self,
            Self::InterpolateAtCentroid | Self::InterpolateAtSample | Self::InterpolateAtOffset
        )
    }

    /// Whether each component of the result depends only on the operands' matching components.
    pub fn is_component_wise(self, operands: &[Type]) -> bool {
        match (self, operands) {
            (Self::Mul, [a, b]) => {
                a.is_scalar() || b.is_scalar() || !(a.is_matrix() || b.is_matrix())
            }
            (Self::Select, [_, value, _]) => value.shape().is_some(),
            _ => matches!(
                self.result_rule(),
                ResultRule::ComponentWise | ResultRule::ComponentWiseTo(_)
            ),
        }
    }

    /// Returns the result type, given the types of [`Op::operand_count`] valid operands.
    pub fn result_type(self, operands: &[Type]) -> Type {
        if let Self::Subgroup(op) = self {
            return op.get_result_type(operands);
        }
        let first = &operands[0];
        let widest = operands.iter().find(|ty| !ty.is_scalar()).unwrap_or(first);
        let scalar = first.scalar().unwrap_or(Scalar::Float);
        match self.result_rule() {
            ResultRule::ComponentWise => widest.with_scalar(scalar),
            ResultRule::ComponentWiseTo(scalar) => widest.with_scalar(scalar),
            ResultRule::FirstOperand => first.clone(),
            ResultRule::Component => Type::Scalar(scalar),
            ResultRule::Fixed(scalar, size) => Type::vector(scalar, size),
            ResultRule::Special => match self {
                Self::Transpose => Type::matrix(scalar, first.row_count(), first.column_count()),
                Self::OuterProduct => {
                    Type::matrix(scalar, operands[1].row_count(), first.row_count())
                }
                Self::Select => operands[1]
                    .scalar()
                    .map_or(operands[1].clone(), |scalar| widest.with_scalar(scalar)),
                _ if self.is_component_wise(operands) => widest.clone(),
                _ if first.is_vector() => Type::vector(scalar, operands[1].column_count()),
                _ => Type::matrix(scalar, operands[1].column_count(), first.row_count()),
            },
        }
    }
}
