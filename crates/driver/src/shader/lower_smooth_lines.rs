//! Antialiased lines on a device without them. The line is rasterized wider, and the fragment stage
//! computes the coverage from its distance to the center line.
//!
//! A line's varyings are interpolated only along its length, so the interpolated position is a point
//! of the center line, and its derivatives give the direction.

use vitriol_ir::*;

use super::varyings::declare_varying;
use super::{PushConstant, find_output, frag_coord};

pub fn write_position(module: &mut Module, location: u32) {
    let output = declare_varying(module, Storage::Output, location);
    pass::insert_before_each_vertex(module, |b| {
        let position = find_output(b, BuiltIn::Position).unwrap_or(b.zero(Type::VEC4));
        b.store(b.global(output), position);
    });
}

/// Returns a variable with the fraction of the pixel that the line covers. It is computed first,
/// because derivatives are undefined after a discard.
pub fn declare_coverage(module: &mut Module, location: u32) -> GlobalId {
    let input = declare_varying(module, Storage::Input, location);
    let coverage = module
        .globals
        .push(Global::new("", Type::FLOAT, Storage::Private));
    pass::prepend_to_main(module, |b| {
        let distance = compute_distance(b, b.global(input));
        let half_width = b.mul(PushConstant::LineWidth.read(b), b.float(0.5));
        let far_side = b.op(Op::Min, &[b.add(distance, b.float(0.5)), half_width]);
        let near_side = b.op(
            Op::Max,
            &[
                b.sub(distance, b.float(0.5)),
                b.op(Op::Negate, &[half_width]),
            ],
        );
        b.store(b.global(coverage), b.saturate(b.sub(far_side, near_side)));
    });
    coverage
}

/// Returns the fragment's distance in pixels from the line through `clip_position`.
fn compute_distance(b: &Builder, clip_position: Expr) -> Expr {
    let read_pair =
        |first: PushConstant| b.construct_vector(&[first.read(b), first.read_nth(b, 1)]);
    let normalized = b.div(
        b.truncate(clip_position, 2),
        b.index_constant(clip_position, 3),
    );
    let on_line = b.new_variable(b.add(
        b.mul(normalized, read_pair(PushConstant::ViewportScaleX)),
        read_pair(PushConstant::ViewportCenterX),
    ));
    let gradients = [Op::Dfdx, Op::Dfdy].map(|op| b.op(op, &[on_line]));
    let lengths = gradients.map(|gradient| b.op(Op::Length, &[gradient]));
    let direction = b.select(b.op(Op::Greater, &lengths), gradients[0], gradients[1]);
    let length = b.op(Op::Max, &[b.op(Op::Max, &lengths), b.float(1e-6)]);
    let normal = b.mul(b.swizzle(direction, &[1, 0]), b.float_vector(&[-1.0, 1.0]));
    let center = b.add(
        b.op(Op::Floor, &[b.truncate(frag_coord(b), 2)]),
        b.float(0.5),
    );
    let scaled_distance = b.op(Op::Abs, &[b.dot(b.sub(center, on_line), normal)]);
    b.new_variable(b.div(scaled_distance, length))
}
