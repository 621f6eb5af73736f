//! Folds operations that are not component-wise: those on whole vectors, matrices or aggregates.

use crate::{Constant, Literal, Op, Type};
use half::f16;

pub(super) fn fold_composite(
    op: Op,
    values: &[&Constant],
    types: &[Type],
    ty: &Type,
) -> Option<Constant> {
    let first = values[0].components();
    Some(match op {
        Op::Any => first.iter().any(|component| component.to_bool()).into(),
        Op::All => first.iter().all(|component| component.to_bool()).into(),
        Op::AllEqual => (values[0] == values[1]).into(),
        Op::Select => values[if first.first()?.to_bool() { 1 } else { 2 }].clone(),
        Op::PackUnorm2x16 | Op::PackUnorm4x8 => pack_components(first, |value, max| {
            (value.clamp(0.0, 1.0) * max).round() as u32
        }),
        Op::PackSnorm2x16 | Op::PackSnorm4x8 => pack_components(first, |value, max| {
            (value.clamp(-1.0, 1.0) * (max / 2.0).floor()).round() as i32 as u32
        }),
        Op::PackHalf2x16 => {
            pack_components(first, |value, _| f16::from_f32(value).to_bits().into())
        }
        Op::UnpackUnorm2x16 | Op::UnpackUnorm4x8 => {
            unpack_components(*first.first()?, ty, |bits, max| bits as f32 / max)
        }
        Op::UnpackSnorm2x16 | Op::UnpackSnorm4x8 => {
            unpack_components(*first.first()?, ty, |bits, max| {
                let signed = if bits as f32 > max / 2.0 {
                    bits as f32 - max - 1.0
                } else {
                    bits as f32
                };
                (signed / (max / 2.0).floor()).max(-1.0)
            })
        }
        Op::UnpackHalf2x16 => unpack_components(*first.first()?, ty, |bits, _| {
            f16::from_bits(bits as u16).to_f32()
        }),
        _ => {
            let scalar = ty.scalar()?;
            let to_floats = |value: &&Constant| {
                value
                    .components()
                    .iter()
                    .map(|component| component.to_f64())
                    .collect()
            };
            let operands: Vec<Vec<f64>> = values.iter().map(to_floats).collect();
            fold_linear_algebra(op, &operands, types)?
                .into_iter()
                .map(|value| Literal::from(value).convert_to(scalar))
                .collect()
        }
    })
}

/// Packs `components` into one `uint`. `encode` receives a component and the maximum unsigned value of its bitfield.
fn pack_components(components: &[Literal], encode: impl Fn(f32, f32) -> u32) -> Constant {
    let bits = 32 / components.len().max(2);
    let mask = (1u32 << bits) - 1;
    components
        .iter()
        .rfold(0, |word, value| {
            word << bits | encode(value.to_f64() as f32, mask as f32) & mask
        })
        .into()
}

fn unpack_components(word: Literal, ty: &Type, decode: impl Fn(u32, f32) -> f32) -> Constant {
    let bits = 32 / ty.row_count();
    let mask = (1u32 << bits) - 1;
    (0..ty.row_count())
        .map(|field| decode(word.to_bits() as u32 >> (field * bits) & mask, mask as f32).into())
        .collect()
}

fn dot_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Returns `a * x + b * y`.
fn linear_combination(a: f64, x: &[f64], b: f64, y: &[f64]) -> Vec<f64> {
    x.iter().zip(y).map(|(x, y)| a * x + b * y).collect()
}

/// Builds a column-major matrix from `element(column, row)`.
fn build_matrix(columns: usize, rows: usize, element: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..columns * rows)
        .map(|index| element(index / rows, index % rows))
        .collect()
}

fn compute_cofactor(square: &[f64], size: usize, column: usize, row: usize) -> f64 {
    let skip = |index: usize, skipped: usize| index + usize::from(index >= skipped);
    let minor = build_matrix(size - 1, size - 1, |c, r| {
        square[skip(c, column) * size + skip(r, row)]
    });
    compute_determinant(&minor, size - 1)
        * if (column + row).is_multiple_of(2) {
            1.0
        } else {
            -1.0
        }
}

fn compute_determinant(square: &[f64], size: usize) -> f64 {
    if size == 0 {
        1.0
    } else {
        (0..size)
            .map(|row| square[row] * compute_cofactor(square, size, 0, row))
            .sum()
    }
}

fn fold_linear_algebra(op: Op, operands: &[Vec<f64>], types: &[Type]) -> Option<Vec<f64>> {
    let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or(&[][..], Vec::as_slice));
    let columns = usize::from(types[0].column_count());
    let rows = usize::from(types[0].row_count());
    let length = |vector: &[f64]| {
        vector
            .iter()
            .fold(0.0, |length: f64, component| length.hypot(*component))
    };
    let scale = |factor: f64| a.iter().map(|component| component * factor).collect();
    Some(match op {
        Op::Dot => vec![dot_product(a, b)],
        Op::Length => vec![length(a)],
        Op::Distance => vec![length(&linear_combination(1.0, a, -1.0, b))],
        Op::Normalize => scale(length(a).recip()),
        Op::Cross => [(1, 2), (2, 0), (0, 1)]
            .map(|(i, j)| a[i] * b[j] - b[i] * a[j])
            .into(),
        Op::FaceForward => scale(if dot_product(c, b) < 0.0 { 1.0 } else { -1.0 }),
        Op::Reflect => linear_combination(1.0, a, -2.0 * dot_product(a, b), b),
        Op::Refract => {
            let eta = c[0];
            let cosine = dot_product(a, b);
            let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
            if k < 0.0 {
                vec![0.0; rows]
            } else {
                linear_combination(eta, a, -(eta * cosine + k.sqrt()), b)
            }
        }
        Op::Transpose => build_matrix(rows, columns, |column, row| a[row * rows + column]),
        Op::OuterProduct => build_matrix(b.len(), rows, |column, row| a[row] * b[column]),
        Op::Determinant => vec![compute_determinant(a, rows)],
        Op::Inverse => build_matrix(rows, rows, |column, row| {
            compute_cofactor(a, rows, row, column) / compute_determinant(a, rows)
        }),
        Op::Mul if types[0].is_vector() => b
            .chunks(rows)
            .map(|column| dot_product(a, column))
            .collect(),
        Op::Mul => build_matrix(b.len() / columns, rows, |column, row| {
            (0..columns)
                .map(|inner| a[inner * rows + row] * b[column * columns + inner])
                .sum()
        }),
        _ => return None,
    })
}
