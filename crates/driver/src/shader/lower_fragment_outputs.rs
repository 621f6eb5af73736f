//! Emulates the GL operations between the fragment shader and Vulkan's per-fragment tests and
//! blending.

use vitriol_ir::*;

use super::{
    KeyFlags, PushConstant, VariantKey, find_output, lower_advanced_blend, lower_fetch,
    lower_logic_op, point_coord,
};

/// `line_coverage` is the variable with the coverage of an emulated smooth line.
pub fn lower(module: &mut Module, key: &VariantKey, line_coverage: Option<GlobalId>) {
    pass::append_to_main(module, |b| {
        let mut colors = list_color_outputs(b);
        let is_float = |color: Expr| b.type_of(color).scalar() == Some(Scalar::Float);
        for &(_, color) in colors
            .iter()
            .filter(|output| key.flags.contains(KeyFlags::CLAMP_COLOR) && is_float(output.1))
        {
            b.store(color, b.saturate(color));
        }
        let coverage = if key.flags.contains(KeyFlags::SMOOTH_POINTS) {
            Some(point_coverage(b))
        } else {
            line_coverage.map(|coverage| b.global(coverage))
        };
        if let Some(coverage) = coverage {
            b.if_then(b.op(Op::Equal, &[coverage, b.float(0.0)]), || {
                b.push(Stmt::Discard)
            });
            for &(_, color) in colors
                .iter()
                .filter(|output| b.type_of(output.1) == Type::VEC4)
            {
                b.store(
                    b.index_constant(color, 3),
                    b.mul(b.index_constant(color, 3), coverage),
                );
            }
        }
        if let Some(&(_, first)) = colors
            .iter()
            .find(|&&(location, color)| location == 0 && b.type_of(color) == Type::VEC4)
        {
            if key.flags.contains(KeyFlags::ALPHA_TEST) {
                test_alpha(b, b.index_constant(first, 3));
            }
            if let Some(equation) = key.advanced_blend {
                lower_advanced_blend::apply_blend(
                    b,
                    first,
                    lower_fetch::read_attachment(b, 0, Scalar::Float, key),
                    equation,
                );
            }
            for location in 1..=u32::from(key.last_broadcast) {
                let qualifiers = Qualifiers {
                    location: Some(location),
                    ..Qualifiers::default()
                };
                let copy = b.global(b.add_global(
                    Global::new("", Type::VEC4, Storage::Output).with_qualifiers(qualifiers),
                ));
                b.store(copy, first);
                colors.push((location, copy));
            }
        }
        for &(_, color) in colors.iter().filter(|&&(location, color)| {
            key.alpha_to_red >> location & 1 != 0 && b.type_of(color).row_count() == 4
        }) {
            b.store(b.index_constant(color, 0), b.index_constant(color, 3));
        }
        apply_logic_operation(b, &colors, key);
        if let Some(depth) = find_output(b, BuiltIn::FragDepth) {
            b.store(depth, b.saturate(depth));
        }
        if let Some(mask) =
            find_output(b, BuiltIn::SampleMask).map(|masks| b.index_constant(masks, 0))
        {
            b.store(
                mask,
                b.op(Op::Or, &[mask, PushConstant::ForcedSampleMask.read(b)]),
            );
        }
    });
}

/// Returns the location and the lvalue of each color output, except the second outputs of
/// dual-source blending.
fn list_color_outputs(b: &Builder) -> Vec<(u32, Expr)> {
    let is_color = |global: &Global| {
        global.storage == Storage::Output && global.qualifiers.index.unwrap_or(0) == 0
    };
    let located: Vec<_> = (b
        .module()
        .globals
        .iter_with_handles()
        .filter(|(_, global)| is_color(global)))
    .filter_map(|(id, global)| Some((id, global.qualifiers.location?)))
    .collect();
    let elements = |(id, location): (GlobalId, u32)| {
        let lvalue = b.global(id);
        let length = b.type_of(lvalue).as_array().and_then(|array| array.length);
        (0..length.unwrap_or(1)).map(move |index| {
            (
                location + index,
                length.map_or(lvalue, |_| b.index_constant(lvalue, index)),
            )
        })
    };
    located
        .into_iter()
        .flat_map(elements)
        .filter(|output| output.0 < 8)
        .collect()
}

fn apply_logic_operation(b: &Builder, colors: &[(u32, Expr)], key: &VariantKey) {
    let Some(operation) = key.logic_operation else {
        return;
    };
    for &(attachment, format) in &key.logic_attachments {
        let Some(scalar) = lower_logic_op::get_logic_op_scalar(format) else {
            continue;
        };
        for &(location, color) in colors {
            if location == u32::from(attachment) && b.type_of(color).scalar() == Some(scalar) {
                let destination = lower_fetch::read_stored_channels(b, location, scalar, key.flags);
                lower_logic_op::apply_operation(b, color, destination, format, operation);
            }
        }
    }
}

fn test_alpha(b: &Builder, alpha: Expr) {
    let alpha = b.new_variable(b.select(
        PushConstant::ClampTestedAlpha.has_any_bit(b, 1),
        b.saturate(alpha),
        alpha,
    ));
    let failures = [Op::Less, Op::Equal, Op::Greater]
        .into_iter()
        .zip(0..)
        .map(|(compare, bit)| {
            let is_rejected = b.not(PushConstant::AlphaTest.has_any_bit(b, 1 << bit));
            b.op(
                Op::And,
                &[
                    is_rejected,
                    b.op(compare, &[alpha, PushConstant::AlphaReference.read(b)]),
                ],
            )
        });
    let fails = failures
        .reduce(|either, or| b.op(Op::Or, &[either, or]))
        .unwrap_or(b.bool(false));
    b.if_then(fails, || b.push(Stmt::Discard));
}

/// Returns the fraction of the pixel that a round point covers.
fn point_coverage(b: &Builder) -> Expr {
    let coord = point_coord(b);
    let size = b.new_variable(b.div(
        b.float(1.0),
        b.op(Op::Abs, &[b.op(Op::Dfdx, &[b.index_constant(coord, 0)])]),
    ));
    let inset = b.sub(
        b.float(0.5),
        b.op(Op::Distance, &[coord, b.float_vector(&[0.5, 0.5])]),
    );
    b.new_variable(b.saturate(b.add(b.mul(inset, size), b.float(0.5))))
}
