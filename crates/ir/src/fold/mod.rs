//! Constant evaluation.
//!
//! Floats are computed in double precision and rounded once; integers wrap. What GLSL leaves undefined, such as
//! division by zero, folds to some value and never fails.

mod component;
mod composite;

use crate::*;
use smallvec::SmallVec;

/// Evaluates an expression. Returns `None` unless its operands are all constant and its operation can be folded.
pub fn fold_expression(function: &Function, kind: &ExprKind, ty: &Type) -> Option<Constant> {
    let constant = |expr: &Expr| function.as_constant(*expr);
    match kind {
        ExprKind::Member(base, member) => {
            constant(base)?.get_part(function.type_of(*base), *member)
        }
        ExprKind::Index(base, index) => {
            let value = constant(base)?;
            let base_type = function.type_of(*base);
            let max_index = base_type.length()?.checked_sub(1)?;
            value.get_part(
                base_type,
                constant(index)?
                    .as_scalar()?
                    .to_i128()
                    .clamp(0, max_index.into()) as u32,
            )
        }
        ExprKind::Swizzle(base, swizzle) => {
            let components = constant(base)?.components();
            swizzle
                .iter()
                .map(|&component| components.get(usize::from(component)).copied())
                .collect()
        }
        ExprKind::Construct(parts) => {
            let parts: SmallVec<[&Constant; 4]> =
                parts.iter().map(constant).collect::<Option<_>>()?;
            Some(match ty.shape() {
                Some(_) => parts
                    .iter()
                    .flat_map(|part| part.components())
                    .copied()
                    .collect(),
                None => Constant::Aggregate(parts.into_iter().cloned().collect()),
            })
        }
        ExprKind::Convert(value) => {
            let scalar = ty.scalar()?;
            Some(
                constant(value)?
                    .components()
                    .iter()
                    .map(|component| component.convert_to(scalar))
                    .collect(),
            )
        }
        ExprKind::Bitcast(value) => Some(fold_bitcast(constant(value)?.components(), ty.scalar()?)),
        ExprKind::Op(Op::ArrayLength, operands) => {
            Some((function.type_of(operands[0]).length()? as i32).into())
        }
        ExprKind::Op(Op::Subgroup(_), _) => None,
        ExprKind::Op(op, operands) => {
            let values: SmallVec<[&Constant; 4]> =
                operands.iter().map(constant).collect::<Option<_>>()?;
            let types: SmallVec<[Type; 4]> = operands
                .iter()
                .map(|&operand| function.type_of(operand).clone())
                .collect();
            fold_operation(*op, &values, &types, ty)
        }
        _ => None,
    }
}

fn fold_bitcast(components: &[Literal], scalar: Scalar) -> Constant {
    let split_words = |literal: &Literal| {
        let bits = literal.to_bits();
        [bits & 0xffff_ffff, bits >> 32]
            .into_iter()
            .take(literal.scalar().byte_size() as usize / 4)
    };
    let words: SmallVec<[u64; 8]> = components.iter().flat_map(split_words).collect();
    let join = |words: &[u64]| {
        Literal::from_bits(
            scalar,
            words.iter().rfold(0, |bits, word| bits << 32 | word),
        )
    };
    words
        .chunks(scalar.byte_size() as usize / 4)
        .map(join)
        .collect()
}

fn fold_operation(op: Op, values: &[&Constant], types: &[Type], ty: &Type) -> Option<Constant> {
    if !op.is_component_wise(types) && !matches!(op, Op::BitfieldExtract | Op::BitfieldInsert) {
        return composite::fold_composite(op, values, types, ty);
    }
    let scalar = ty.scalar()?;
    (0..ty.component_count() as usize)
        .map(|index| {
            let operands: SmallVec<[Literal; 4]> = values
                .iter()
                .map(|value| {
                    value
                        .as_scalar()
                        .or_else(|| value.components().get(index).copied())
                })
                .collect::<Option<_>>()?;
            Some(component::fold_component(op, &operands)?.convert_to(scalar))
        })
        .collect()
}
