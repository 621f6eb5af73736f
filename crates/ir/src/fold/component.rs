//! Folds component-wise operations. The caller converts each result to the expression's component type.

use crate::{Literal, Op, Scalar};

pub(super) fn fold_component(op: Op, operands: &[Literal]) -> Option<Literal> {
    let operand = |index: usize| operands.get(index).copied().unwrap_or(operands[0]);
    let a = operand(0);
    let b = operand(1);
    Some(match op {
        Op::Select => operand(if a.to_bool() { 1 } else { 2 }),
        Op::Less => (a < b).into(),
        Op::LessEqual => (a <= b).into(),
        Op::Greater => (a > b).into(),
        Op::GreaterEqual => (a >= b).into(),
        Op::Equal => (a == b).into(),
        Op::NotEqual => (a != b).into(),
        Op::IsNan => a.to_f64().is_nan().into(),
        Op::IsInf => a.to_f64().is_infinite().into(),
        Op::Not if a.scalar() == Scalar::Bool => (!a.to_bool()).into(),
        // GLSL allows `ldexp` to flush subnormal results to zero, and devices do so.
        Op::Ldexp if a.scalar() == Scalar::Float => {
            let value = ldexp(a.to_f64(), b.to_i128() as i32) as f32;
            if value.is_subnormal() {
                0f32.copysign(value)
            } else {
                value
            }
            .into()
        }
        _ if a.scalar().is_float() => {
            fold_float(op, [0, 1, 2].map(|index| operand(index).to_f64()))?.into()
        }
        _ => {
            let value = fold_integer(
                op,
                a.scalar().byte_size() * 8,
                [0, 1, 2, 3].map(|index| operand(index).to_i128()),
                a,
            )?;
            Literal::Uint64(value as u64)
        }
    })
}

fn fold_float(op: Op, [a, b, c]: [f64; 3]) -> Option<f64> {
    Some(match op {
        Op::Negate => -a,
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul | Op::MatrixCompMult => a * b,
        Op::Div => a / b,
        Op::Mod => a - b * (a / b).floor(),
        Op::Radians => a.to_radians(),
        Op::Degrees => a.to_degrees(),
        Op::Sin => a.sin(),
        Op::Cos => a.cos(),
        Op::Tan => a.tan(),
        Op::Asin => a.asin(),
        Op::Acos => a.acos(),
        Op::Atan => a.atan(),
        Op::Atan2 => a.atan2(b),
        Op::Sinh => a.sinh(),
        Op::Cosh => a.cosh(),
        Op::Tanh => a.tanh(),
        Op::Asinh => a.asinh(),
        Op::Acosh => a.acosh(),
        Op::Atanh => a.atanh(),
        Op::Pow => a.powf(b),
        Op::Exp => a.exp(),
        Op::Log => a.ln(),
        Op::Exp2 => a.exp2(),
        Op::Log2 => a.log2(),
        Op::Sqrt => a.sqrt(),
        Op::InverseSqrt => a.sqrt().recip(),
        Op::Abs => a.abs(),
        Op::Sign if a == 0.0 => 0.0,
        Op::Sign => a.signum(),
        Op::Floor => a.floor(),
        Op::Trunc => a.trunc(),
        Op::Round | Op::RoundEven => a.round_ties_even(),
        Op::Ceil => a.ceil(),
        Op::Fract => a - a.floor(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => a.max(b).min(c),
        Op::Mix => a * (1.0 - c) + b * c,
        Op::Step => f64::from(b >= a),
        Op::SmoothStep => {
            let t = ((c - a) / (b - a)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        Op::Fma => a.mul_add(b, c),
        Op::Ldexp => ldexp(a, b as i32),
        Op::ModfFraction if a.is_infinite() => 0f64.copysign(a),
        Op::ModfFraction => a.fract(),
        Op::FrexpSignificand => ldexp(a, -frexp_exponent(a)),
        Op::FrexpExponent => frexp_exponent(a).into(),
        _ if op.is_derivative() => 0.0,
        _ => return None,
    })
}

/// Returns `value * 2^exponent`. Scales in three steps, because the power of two alone may be out of range.
fn ldexp(value: f64, exponent: i32) -> f64 {
    let exponent = exponent.clamp(-2400, 2400);
    let step = 2f64.powi(exponent / 3);
    value * step * step * 2f64.powi(exponent - exponent / 3 * 2)
}

/// Returns the exponent for which the significand of `value` is in [0.5, 1).
fn frexp_exponent(value: f64) -> i32 {
    if value == 0.0 || !value.is_finite() {
        0
    } else if value.is_subnormal() {
        frexp_exponent(ldexp(value, 64)) - 64
    } else {
        (value.to_bits() >> 52 & 0x7ff) as i32 - 1022
    }
}

fn fold_integer(
    op: Op,
    width: u32,
    [a, b, c, d]: [i128; 4],
    first_operand: Literal,
) -> Option<i128> {
    let shift = b as u32 % width;
    let clamp_bitfield = |offset: i128, bits: i128| (offset.clamp(0, 32), bits.clamp(0, 32));
    Some(match op {
        Op::Negate => -a,
        Op::Not => !a,
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::Div => a.checked_div(b).unwrap_or(0),
        Op::Mod => a.checked_rem(b).unwrap_or(0),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::ShiftLeft => a << shift,
        Op::ShiftRight => a >> shift,
        Op::MulHigh => a.wrapping_mul(b) >> width,
        Op::Abs => a.abs(),
        Op::Sign => a.signum(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => a.max(b).min(c),
        Op::BitfieldReverse => (a as u32).reverse_bits().into(),
        Op::BitCount => first_operand.to_bits().count_ones().into(),
        Op::FindLsb if a == 0 => -1,
        Op::FindLsb => a.trailing_zeros().into(),
        Op::FindMsb => a.max(!a).checked_ilog2().map_or(-1, i128::from),
        Op::BitfieldExtract => {
            let (offset, bits) = clamp_bitfield(b, c);
            let value = a >> offset & ((1 << bits) - 1);
            let negative =
                first_operand.scalar().is_signed_integer() && bits > 0 && value >> (bits - 1) != 0;
            value - (i128::from(negative) << bits)
        }
        Op::BitfieldInsert => {
            let (offset, bits) = clamp_bitfield(c, d);
            let mask = ((1 << bits) - 1) << offset;
            a & !mask | b << offset & mask
        }
        _ => return None,
    })
}
