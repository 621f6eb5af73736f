//! The typing rule of each kind of expression.

use super::ValidationError;
use super::operation::accepts_operands;
use crate::*;

/// Checks one expression against the types of its operands. The operands themselves are not validated.
pub fn check_expression(
    module: &Module,
    function: &Function,
    kind: &ExprKind,
    ty: &Type,
) -> Result<(), ValidationError> {
    let operands: Vec<Type> = kind
        .operands()
        .into_iter()
        .map(|operand| function.type_of(operand).clone())
        .collect();
    let is_scalar_or_vector = |ty: &Type| ty.is_scalar() || ty.is_vector();
    let valid = match (kind, &operands[..]) {
        (ExprKind::Constant(constant), _) => constant_matches_type(ty, constant),
        (ExprKind::Global(global), _) => module.globals[*global].ty.same_shape(ty),
        (ExprKind::Local(local), _) => function.locals[*local].ty.same_shape(ty),
        (ExprKind::Member(_, member), [base]) => base
            .members()
            .get(*member as usize)
            .is_some_and(|member| member.ty.same_shape(ty)),
        (ExprKind::Index(..), [base, Type::Scalar(Scalar::Int | Scalar::Uint)]) => base
            .element_type()
            .is_some_and(|element| element.same_shape(ty)),
        (ExprKind::Swizzle(_, swizzle), [base]) => {
            is_scalar_or_vector(base)
                && swizzle
                    .iter()
                    .all(|&component| component < base.row_count())
                && base
                    .scalar()
                    .is_some_and(|scalar| Type::vector(scalar, swizzle.len() as u8) == *ty)
        }
        (ExprKind::Construct(_), parts) if ty.is_vector() => {
            parts
                .iter()
                .all(|part| is_scalar_or_vector(part) && part.scalar() == ty.scalar())
                && parts.iter().map(Type::component_count).sum::<u32>() == ty.component_count()
        }
        (ExprKind::Construct(_), parts) => {
            !parts.is_empty()
                && parts.len() == ty.part_count() as usize
                && (0..).zip(parts).all(|(index, part)| {
                    part.same_shape(&ty.part_type(index)) && !part.contains_opaque()
                })
        }
        (ExprKind::Convert(_), [value]) => {
            value.shape().is_some()
                && ty
                    .scalar()
                    .is_some_and(|scalar| value.with_scalar(scalar) == *ty)
        }
        (ExprKind::Bitcast(_), [value]) => {
            let bytes = |ty: &Type| {
                ty.scalar()
                    .filter(|&scalar| is_scalar_or_vector(ty) && scalar != Scalar::Bool)
                    .map(|scalar| scalar.byte_size() * ty.component_count())
            };
            bytes(value).is_some() && bytes(value) == bytes(ty)
        }
        (ExprKind::Op(op, _), operands) => {
            (module.stage == Stage::Fragment || !op.is_derivative() && !op.is_interpolation())
                && operands.len() == op.operand_count()
                && accepts_operands(*op, operands)
                && op.result_type(operands).same_shape(ty)
                && has_valid_cluster_size(function, kind)
        }
        (ExprKind::Texture(texture), [sampler, ..]) => {
            (module.stage == Stage::Fragment || texture.op != TextureOp::QueryLod)
                && sampler.as_image().is_some_and(|image| {
                    texture.result_type(image) == *ty
                        && has_valid_texture_operands(function, texture, image)
                })
        }
        (ExprKind::Texel { .. }, [Type::Image(image), coordinate, sample @ ..]) => {
            *coordinate == Type::vector(Scalar::Int, image.texel_coordinate_count())
                && *sample == [Type::INT][..usize::from(image.multisampled)]
                && *ty == Type::Vector(image.scalar, 4)
        }
        _ => false,
    };
    if valid {
        return Ok(());
    }
    let operands: Vec<String> = operands.iter().map(Type::to_string).collect();
    Err(ValidationError(format!(
        "{kind:?} cannot produce `{ty}` from ({})",
        operands.join(", ")
    )))
}

/// Whether the cluster size of `kind`, if it has one, is a constant power of two.
fn has_valid_cluster_size(function: &Function, kind: &ExprKind) -> bool {
    match kind {
        ExprKind::Op(
            Op::Subgroup(SubgroupOp::Arithmetic(_, GroupRange::ClusteredReduce)),
            operands,
        ) => function
            .constant_index(operands[1])
            .is_some_and(u32::is_power_of_two),
        _ => true,
    }
}

fn constant_matches_type(ty: &Type, constant: &Constant) -> bool {
    match constant {
        Constant::Components(components) => {
            components.len() == ty.component_count() as usize
                && components
                    .iter()
                    .all(|value| Some(value.scalar()) == ty.scalar())
        }
        Constant::Aggregate(parts) => {
            ty.is_aggregate()
                && parts.len() == ty.part_count() as usize
                && (0..)
                    .zip(parts.iter())
                    .all(|(index, part)| constant_matches_type(&ty.part_type(index), part))
        }
    }
}

/// Whether a texture operation has all of its required operands, and none that it does not accept.
fn has_valid_texture_operands(function: &Function, texture: &Texture, image: ImageType) -> bool {
    use TextureOp::*;
    let op = texture.op;
    let axis_count = image.dimension.coordinate_count();
    let is_sample = op == Sample;
    let is_gather = matches!(op, Gather(_));
    let coordinate_scalar = if matches!(op, Fetch | Size | ImageResidency) {
        Scalar::Int
    } else {
        Scalar::Float
    };
    let check_optional = |expr: Option<Expr>, allowed: bool, ty: Type| {
        expr.is_none_or(|expr| allowed && *function.type_of(expr) == ty)
    };
    let check_required = |expr: Option<Expr>, required: bool, ty: Type| {
        expr.is_some() == required && check_optional(expr, true, ty)
    };
    let coordinate_count = match op {
        QueryLod => axis_count,
        ImageResidency => image.texel_coordinate_count(),
        _ => image.coordinate_count(),
    };
    let offset_type = Type::vector(Scalar::Int, axis_count);
    let is_filterable = !image.multisampled && image.dimension != Dimension::Buffer;
    let lod_operands = [
        texture.bias.is_some(),
        texture.lod.is_some(),
        texture.gradients.is_some(),
    ];
    let is_sampler = matches!(function.type_of(texture.sampler), Type::Sampler(_));
    (is_sampler == (op != ImageResidency) || matches!(op, Size | Samples))
        && (texture.sparse.is_none()
            || matches!(op, Sample | Fetch | Gather(_)) && !texture.depth_mode)
        && match op {
            Sample | QueryLod | Levels => is_filterable,
            Gather(0..4) => {
                is_filterable && !matches!(image.dimension, Dimension::D1 | Dimension::D3)
            }
            Gather(_) => false,
            Fetch => image.dimension != Dimension::Cube,
            Samples => image.multisampled,
            Size | ImageResidency => true,
        }
        && lod_operands.into_iter().filter(|&present| present).count() <= 1
        && check_required(
            texture.coordinate,
            !matches!(op, Size | Levels | Samples),
            Type::vector(coordinate_scalar, coordinate_count),
        )
        && check_required(
            texture.sample,
            matches!(op, Fetch | ImageResidency) && image.multisampled,
            Type::INT,
        )
        && check_optional(texture.projector, is_sample, Type::FLOAT)
        && check_optional(
            texture.reference,
            (is_sample || is_gather)
                && ImageType {
                    shadow: true,
                    ..image
                }
                .is_valid(),
            Type::FLOAT,
        )
        && check_optional(texture.bias, is_sample, Type::FLOAT)
        && check_optional(
            texture.min_lod,
            is_sample && texture.lod.is_none(),
            Type::FLOAT,
        )
        && check_optional(
            texture.lod,
            matches!(op, Sample | Fetch | Size),
            Type::Scalar(coordinate_scalar),
        )
        && texture.gradients.into_iter().flatten().all(|gradient| {
            check_optional(
                Some(gradient),
                is_sample,
                Type::vector(coordinate_scalar, axis_count),
            )
        })
        && texture
            .offset
            .is_none_or(|expr| match function.as_constant(expr) {
                _ if image.dimension == Dimension::Cube => false,
                Some(Constant::Aggregate(_)) => {
                    is_gather
                        && function
                            .type_of(expr)
                            .same_shape(&Type::array(offset_type, 4))
                }
                constant => check_optional(
                    Some(expr),
                    is_gather || constant.is_some() && (is_sample || op == Fetch),
                    offset_type,
                ),
            })
}
