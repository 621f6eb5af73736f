//! Adapts a fragment stage to a flipped framebuffer, and to programmable sample locations. `gl_FragCoord` and
//! `gl_PointCoord` are flipped with their own origins, in `lower_fragment_inputs`.

use vitriol_ir::*;

use super::{KeyFlags, Tables, adjust_input, get_pixel_coord};

/// Returns the flags of this pass that affect an operation of `module`.
pub fn find_operation_flags(module: &Module) -> KeyFlags {
    let nodes = module
        .functions
        .iter()
        .flat_map(|function| function.expressions.iter());
    let flags = nodes.map(|node| match node.kind {
        ExprKind::Op(Op::Dfdy | Op::DfdyFine | Op::DfdyCoarse | Op::InterpolateAtOffset, _) => {
            KeyFlags::FLIPPED
        }
        ExprKind::Op(Op::InterpolateAtSample, _) => KeyFlags::SAMPLE_LOCATIONS,
        _ => KeyFlags::empty(),
    });
    flags.collect()
}

/// Converts between window coordinates, which the shader uses, and image rows, which Vulkan uses.
pub fn flip_operations(module: &mut Module) {
    adjust_input(module, BuiltIn::SamplePosition, |b, position| {
        let y = b.index_constant(position, 1);
        b.store(y, b.sub(b.float(1.0), y));
    });
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Op(op @ (Op::Dfdy | Op::DfdyFine | Op::DfdyCoarse), operands) => {
            Some(b.op(Op::Negate, &[b.op(op, &operands)]))
        }
        ExprKind::Op(op @ Op::InterpolateAtOffset, operands) => {
            let offset = b.mul(operands[1], b.float_vector(&[1.0, -1.0]));
            Some(b.op(op, &[operands[0], offset]))
        }
        _ => None,
    });
}

/// Vulkan does not allow `InterpolateAtSample` with programmable sample locations.
pub fn lower_sample_interpolation(module: &mut Module) {
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Op(Op::InterpolateAtSample, operands) => {
            let sample = b.convert(operands[1], Scalar::Int);
            let offset = Tables::get_sample_offset(b, get_pixel_coord(b), sample);
            Some(b.op(Op::InterpolateAtOffset, &[operands[0], offset]))
        }
        _ => None,
    });
}
