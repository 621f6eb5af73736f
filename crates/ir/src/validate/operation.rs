//! The operand types that each operation accepts.

use crate::{Op, Op::*, Scalar, Type};

/// Whether the first operand of `op` may have the component type `scalar`.
fn accepts_scalar(op: Op, scalar: Scalar) -> bool {
    match op {
        Equal | NotEqual => true,
        Select | Any | All => scalar == Scalar::Bool,
        Not | And | Or | Xor => !scalar.is_float(),
        ShiftLeft | ShiftRight => scalar.is_integer(),
        MulHigh | BitfieldReverse | BitfieldExtract | BitfieldInsert | BitCount | FindLsb
        | FindMsb => scalar.is_integer() && !scalar.is_64_bit(),
        Negate | Add | Sub | Mul | Div | Mod | Min | Max | Clamp => scalar != Scalar::Bool,
        Less | LessEqual | Greater | GreaterEqual => scalar != Scalar::Bool,
        Abs | Sign => scalar.is_float() || scalar.is_signed_integer(),
        UnpackUnorm2x16 | UnpackSnorm2x16 | UnpackHalf2x16 | UnpackUnorm4x8 | UnpackSnorm4x8 => {
            scalar == Scalar::Uint
        }
        PackUnorm2x16 | PackSnorm2x16 | PackHalf2x16 | PackUnorm4x8 | PackSnorm4x8 => {
            scalar == Scalar::Float
        }
        Radians
        | Degrees
        | Sin
        | Cos
        | Tan
        | Asin
        | Acos
        | Atan
        | Atan2
        | Sinh
        | Cosh
        | Tanh
        | Asinh
        | Acosh
        | Atanh
        | Pow
        | Exp
        | Log
        | Exp2
        | Log2
        | InterpolateAtCentroid
        | InterpolateAtSample
        | InterpolateAtOffset => scalar == Scalar::Float,
        _ => scalar == Scalar::Float || scalar == Scalar::Double && !op.is_derivative(),
    }
}

/// Whether `op` accepts these operand types. `operands` must have [`Op::operand_count`] elements.
pub(super) fn accepts_operands(op: Op, operands: &[Type]) -> bool {
    if let Subgroup(op) = op {
        return op.accepts_operands(operands);
    }
    let first = &operands[0];
    match (op, operands) {
        (ArrayLength, _) => return first.is_array(),
        (AllEqual, [a, b]) | (Select, [Type::Scalar(Scalar::Bool), a, b])
            if a.shape().is_none() || op == AllEqual =>
        {
            return a.same_shape(b) && *a != Type::Void && !a.contains_opaque();
        }
        _ => {}
    }
    let Some(scalar) = first.scalar().filter(|&scalar| accepts_scalar(op, scalar)) else {
        return false;
    };
    let same_scalars = operands
        .iter()
        .all(|operand| operand.scalar() == Some(scalar));
    let is_integer = |ty: &Type| matches!(*ty, Type::INT | Type::UINT);
    if op.is_component_wise(operands) {
        let mut shapes = operands
            .iter()
            .filter(|ty| !ty.is_scalar())
            .map(|ty| (ty.column_count(), ty.row_count()));
        let widest = shapes.next();
        return shapes.all(|shape| Some(shape) == widest)
            && match (op, operands) {
                (ShiftLeft | ShiftRight | Ldexp, [_, amount]) => {
                    amount.scalar().is_some_and(Scalar::is_integer)
                }
                (Select, [_, a, b]) => a.scalar() == b.scalar(),
                _ => same_scalars,
            };
    }
    match (op, operands) {
        (Mul, [a, b]) => {
            same_scalars
                && b.row_count()
                    == if a.is_matrix() {
                        a.column_count()
                    } else {
                        a.row_count()
                    }
        }
        (Transpose, _) => first.is_matrix(),
        (Inverse | Determinant, _) => {
            first.is_matrix() && first.column_count() == first.row_count()
        }
        _ if first.is_matrix() => false,
        (OuterProduct, [a, b]) => same_scalars && a.is_vector() && b.is_vector(),
        (Refract, [a, b, eta]) => same_scalars && a == b && eta.is_scalar(),
        (BitfieldExtract, [_, field @ ..]) => field.iter().all(is_integer),
        (BitfieldInsert, [a, b, field @ ..]) => a == b && field.iter().all(is_integer),
        (InterpolateAtSample, [_, index]) => is_integer(index),
        (InterpolateAtOffset, [_, offset]) => *offset == Type::VEC2,
        (Cross, [a, b]) => a == b && a.row_count() == 3,
        (PackUnorm2x16 | PackSnorm2x16 | PackHalf2x16, _) => first.row_count() == 2,
        (PackUnorm4x8 | PackSnorm4x8, _) => first.row_count() == 4,
        (
            UnpackUnorm2x16 | UnpackSnorm2x16 | UnpackHalf2x16 | UnpackUnorm4x8 | UnpackSnorm4x8,
            _,
        ) => first.is_scalar(),
        _ => operands.iter().all(|operand| operand == first),
    }
}
