//! Clipping, the viewport transformation and culling on the CPU, for selection, feedback and the raster position.

use glam::Vec4;
use smallvec::SmallVec;
use vitriol_pipe::{CullMode, RasterizerState};

use crate::context::Context;
use crate::context::fixed_function::matrix;
use crate::context::raster::viewport::{ClipControl, Viewport};
use crate::core::gl;

/// The vertices of a point, a line or a convex polygon.
pub(crate) type Polygon<V> = SmallVec<[V; 8]>;

/// A position, with the data that clipping interpolates.
pub(crate) trait ClipVertex: Copy {
    fn position(&self) -> Vec4;
    fn set_position(&mut self, position: Vec4);
    /// Returns the vertex at the fraction `t` of the edge to `end`. `is_leaving` is true if `end` is clipped.
    fn split_edge(self, end: Self, t: f32, is_leaving: bool) -> Self;
}

impl ClipVertex for Vec4 {
    fn position(&self) -> Vec4 {
        *self
    }

    fn set_position(&mut self, position: Vec4) {
        *self = position;
    }

    fn split_edge(self, end: Self, t: f32, _is_leaving: bool) -> Self {
        self.lerp(end, t)
    }
}

pub(crate) fn iter_edges<V: Copy>(polygon: &[V]) -> impl Iterator<Item = [V; 2]> {
    (0..polygon.len()).map(|index| {
        let end = polygon.get(index + 1).unwrap_or(&polygon[0]);
        [polygon[index], *end]
    })
}

/// Returns the part of a point, line or convex polygon that is on the positive side of `plane`.
fn clip_to_plane<V: ClipVertex>(vertices: &[V], plane: Vec4) -> Polygon<V> {
    let mut clipped = Polygon::new();
    for (index, [start, end]) in iter_edges(vertices).enumerate() {
        let start_distance = plane.dot(start.position());
        let end_distance = plane.dot(end.position());
        let starts_inside = start_distance >= 0.0;
        if starts_inside {
            clipped.push(start);
        }
        let is_edge = vertices.len() > 2 || index == 0;
        if is_edge && starts_inside != (end_distance >= 0.0) {
            let t = start_distance / (start_distance - end_distance);
            clipped.push(start.split_edge(end, t, starts_inside));
        }
    }
    clipped
}

/// Returns true if `polygon`, which is in window coordinates, is back-facing, or `None` if it is culled.
pub(crate) fn get_visible_face<V: ClipVertex>(
    polygon: &[V],
    rasterizer: &RasterizerState,
) -> Option<bool> {
    let edges = iter_edges(polygon).map(|edge| edge.map(|vertex| vertex.position()));
    let area: f32 = edges.map(|[a, b]| a.x * b.y - b.x * a.y).sum();
    let is_back = (area > 0.0) != rasterizer.front_counter_clockwise;
    match (rasterizer.cull, is_back) {
        (CullMode::Both, _) | (CullMode::Back, true) | (CullMode::Front, false) => None,
        _ => Some(is_back),
    }
}

/// The clip planes and the viewport transformation.
pub struct ViewTransform {
    /// In clip coordinates. The visible region is on the positive side of every plane.
    pub planes: SmallVec<[Vec4; 8]>,
    viewport: Viewport,
    clip: ClipControl,
}

impl ViewTransform {
    pub fn new(ctx: &Context) -> Self {
        let clip = ctx.raster.clip;
        let enables = ctx.raster.clip_enables;
        let near = if clip.depth_mode == gl::ZERO_TO_ONE {
            Vec4::Z
        } else {
            Vec4::W + Vec4::Z
        };
        let sides = [
            Vec4::W + Vec4::X,
            Vec4::W - Vec4::X,
            Vec4::W + Vec4::Y,
            Vec4::W - Vec4::Y,
            near,
            Vec4::W - Vec4::Z,
        ];
        let mut planes = SmallVec::from_slice(&sides[..if clip.depth_clamp { 4 } else { 6 }]);
        if enables != 0 {
            let user = (0..)
                .zip(matrix::get_clip_planes(ctx).clip)
                .filter(|(index, _)| enables >> index & 1u32 != 0);
            planes.extend(user.map(|(_, plane)| Vec4::from(plane)));
        }
        Self {
            planes,
            viewport: ctx.raster.viewports[0],
            clip,
        }
    }

    /// Clips `polygon`, and transforms the remaining vertices to window coordinates.
    #[inline]
    pub(crate) fn clip_to_window<V: ClipVertex>(&self, polygon: &mut Polygon<V>) {
        for &plane in &self.planes {
            let is_inside = |vertex: &V| plane.dot(vertex.position()) >= 0.0;
            if !polygon.iter().all(is_inside) {
                *polygon = clip_to_plane(polygon, plane);
            }
        }
        for vertex in polygon {
            vertex.set_position(self.to_window(vertex.position()));
        }
    }

    /// Transforms a clip-space `position`. Returns window x, y and z, then clip w.
    pub fn to_window(&self, position: Vec4) -> Vec4 {
        let [x, y, width, height] = self.viewport.rect;
        let ndc = position.truncate() / position.w;
        let ndc_y = if self.clip.origin == gl::UPPER_LEFT {
            -ndc.y
        } else {
            ndc.y
        };
        let depth = if self.clip.depth_mode == gl::ZERO_TO_ONE {
            ndc.z
        } else {
            (ndc.z + 1.0) / 2.0
        };
        let depth = apply_depth_range(&self.viewport, depth);
        Vec4::new(
            x + (ndc.x + 1.0) * width / 2.0,
            y + (ndc_y + 1.0) * height / 2.0,
            depth,
            position.w,
        )
    }
}

pub(crate) fn apply_depth_range(viewport: &Viewport, depth: f32) -> f32 {
    let [near, far] = viewport.depth;
    (near + f64::from(depth.clamp(0.0, 1.0)) * (far - near)) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_intersects_points_lines_and_polygons_with_plane() {
        let clip_x = |xs: &[f32]| -> Vec<f32> {
            let vertices: Vec<_> = xs.iter().map(|&x| Vec4::W.with_x(x)).collect();
            let clipped = clip_to_plane(&vertices, Vec4::W - Vec4::X);
            clipped.iter().map(|position| position.x).collect()
        };
        assert_eq!(clip_x(&[2.0]), []);
        assert_eq!(clip_x(&[3.0, -1.0]), [1.0, -1.0]);
        assert_eq!(clip_x(&[0.0, 2.0, -2.0]), [0.0, 1.0, 1.0, -2.0]);
    }
}
