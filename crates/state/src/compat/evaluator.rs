//! Evaluates Bézier maps, and emits the results as immediate-mode vertices.

use glam::{Vec3, Vec4};
use smallvec::SmallVec;
use vitriol_ir::LegacyAttribute;

use crate::compat::immediate;
use crate::compat::scalar_argument::{ScalarArgument, to_homogeneous};
use crate::context::Context;
use crate::context::fixed_function::evaluator::{MAP_TYPES, Map};
use crate::core::limits::EVAL_ORDER;

/// The highest order of the maps that most programs use, whose evaluation is unrolled.
const CUBIC_ORDER: usize = 4;

/// Returns the value and the derivative of a Bézier curve at `t`, by de Casteljau's algorithm. Overwrites `points`.
#[inline(always)]
fn reduce_curve(points: &mut [Vec4], t: f32) -> [Vec4; 2] {
    let degree = points.len() - 1;
    let mut derivative = Vec4::ZERO;
    for pass in 0..degree {
        derivative = (points[1] - points[0]) * degree as f32;
        for index in 0..degree - pass {
            points[index] = points[index].lerp(points[index + 1], t);
        }
    }
    [points[0], derivative]
}

#[inline(always)]
fn evaluate_curve(points: &[Vec4], t: f32) -> [Vec4; 2] {
    match *points {
        [a] => [a, Vec4::ZERO],
        [a, b] => reduce_curve(&mut [a, b], t),
        [a, b, c] => reduce_curve(&mut [a, b, c], t),
        [a, b, c, d] => reduce_curve(&mut [a, b, c, d], t),
        _ => reduce_curve(&mut SmallVec::<[Vec4; EVAL_ORDER]>::from_slice(points), t),
    }
}

impl Map {
    /// Returns the value at `coordinate`, followed by its partial derivatives in u and v.
    fn evaluate(&self, coordinate: [f32; 2]) -> [Vec4; 3] {
        if self.orders[0] <= CUBIC_ORDER {
            self.evaluate_rows::<CUBIC_ORDER>(coordinate)
        } else {
            self.evaluate_rows::<EVAL_ORDER>(coordinate)
        }
    }

    fn evaluate_rows<const MAX_ROW_COUNT: usize>(&self, coordinate: [f32; 2]) -> [Vec4; 3] {
        let spans = self.domains.map(|[start, end]| end - start);
        let [u, v] = [0, 1].map(|axis| (coordinate[axis] - self.domains[axis][0]) / spans[axis]);
        let [row_count, row_length] = self.orders;
        let mut values = [Vec4::ZERO; MAX_ROW_COUNT];
        let mut derivatives = [Vec4::ZERO; MAX_ROW_COUNT];
        for row in 0..row_count {
            let points = &self.points[row * row_length..][..row_length];
            [values[row], derivatives[row]] = evaluate_curve(points, v);
        }
        let [value, along_u] = evaluate_curve(&values[..row_count], u);
        let [along_v, _] = evaluate_curve(&derivatives[..row_count], u);
        [value, along_u / spans[0], along_v / spans[1]]
    }
}

/// Returns the unit normal of a rational patch, given its value and partial derivatives.
fn compute_normal([point, along_u, along_v]: [Vec4; 3]) -> Vec3 {
    let [u, v] = [along_u, along_v]
        .map(|derivative| (derivative * point.w - point * derivative.w).truncate());
    u.cross(v).normalize_or_zero()
}

/// `glEvalCoord*`: emits a vertex without changing the current attribute values.
pub fn eval_coord<T: ScalarArgument>(ctx: &mut Context, coordinates: &[T]) {
    let eval = &ctx.fixed.eval;
    let map_set = coordinates.len() - 1;
    let [u, v, ..] = to_homogeneous(coordinates).to_array();
    // If several maps of one attribute are enabled, the one with the most components is used. It
    // is the last in `MAP_TYPES`.
    let mut values: SmallVec<[(LegacyAttribute, Vec4); 6]> = SmallVec::new();
    let mut position = None;
    for (map_type, &(attribute, ..)) in MAP_TYPES.iter().enumerate().rev() {
        let is_evaluated = || match attribute {
            LegacyAttribute::Position => position.is_some(),
            _ => values.iter().any(|entry| entry.0 == attribute),
        };
        if !eval.settings.enabled[map_set][map_type] || is_evaluated() {
            continue;
        }
        let results = eval.maps[map_set][map_type].evaluate([u, v]);
        if attribute != LegacyAttribute::Position {
            values.push((attribute, results[0]));
            continue;
        }
        position = Some(results[0]);
        if map_set == 1 && eval.settings.auto_normal {
            values.push((LegacyAttribute::Normal, compute_normal(results).extend(1.0)));
        }
    }
    let Some(position) = position else {
        return;
    };
    for (attribute, value) in &mut values {
        let current = ctx.vertex.current.get_floats(attribute.location()).into();
        immediate::set_attribute(
            ctx,
            attribute.location(),
            std::mem::replace(value, current).to_array(),
        );
    }
    immediate::set_attribute(
        ctx,
        LegacyAttribute::Position.location(),
        position.to_array(),
    );
    for (attribute, current) in &values {
        immediate::set_attribute(ctx, attribute.location(), current.to_array());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bilinear_patch_evaluates_to_value_derivatives_and_normal() {
        let points = [[0.0, 0.0], [0.0, 2.0], [4.0, 0.0], [4.0, 2.0]]
            .map(|point| to_homogeneous::<f32>(&point))
            .to_vec();
        let results = Map {
            orders: [2, 2],
            domains: [[0.0, 2.0], [0.0, 1.0]],
            points,
        }
        .evaluate([0.5, 0.5]);
        assert_eq!(
            results,
            [Vec4::new(1.0, 1.0, 0.0, 1.0), Vec4::X * 2.0, Vec4::Y * 2.0]
        );
        assert_eq!(compute_normal(results), Vec3::Z);
    }

    #[test]
    fn evenly_spaced_points_of_any_order_give_a_plane() {
        for orders in [[3, 5], [4, 4], [5, 3], [9, 2]] {
            let get_point = |index: usize| {
                let steps = [index / orders[1], index % orders[1]];
                to_homogeneous(&[0, 1].map(|axis| steps[axis] as f32 / (orders[axis] - 1) as f32))
            };
            let map = Map {
                orders,
                domains: [[0.0, 1.0]; 2],
                points: (0..orders[0] * orders[1]).map(get_point).collect(),
            };
            let expected = [Vec4::new(0.25, 0.75, 0.0, 1.0), Vec4::X, Vec4::Y];
            for (actual, expected) in map.evaluate([0.25, 0.75]).into_iter().zip(expected) {
                assert!(actual.abs_diff_eq(expected, 1e-5), "{orders:?}: {actual}");
            }
        }
    }
}
