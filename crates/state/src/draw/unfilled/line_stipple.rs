//! The line stipple counter along a strip or the boundary of a polygon. The fragment stage applies the
//! pattern to it where the device has no stipple, or resets its own counter for each generated edge.

use glam::{Vec2, Vec4, Vec4Swizzles};
use vitriol_pipe::LineStipple;

use crate::context::Context;
use crate::context::draw::polygon_list::PolygonList;
use crate::context::draw::polygon_mode::VertexParameters;
use crate::context::raster::multisample;
use crate::core::gl;

pub struct StippleCounter {
    stipple: LineStipple,
    /// The viewport transformation of x and y.
    scale: Vec2,
    offset: Vec2,
    /// Antialiased lines are stippled by length, and others by fragment.
    is_antialiased: bool,
    counter: f32,
}

/// The interpolated counter along one edge, relative to its value at the edge's first fragment.
struct EdgeSpan {
    start: f32,
    end: f32,
    /// The amount by which the edge advances the counter.
    increment: f32,
}

impl StippleCounter {
    pub fn new(ctx: &Context) -> Self {
        let [x, y, width, height] = ctx.raster.viewports[0].rect;
        let half_size = Vec2::new(width, height) / 2.0;
        let y_direction = if ctx.raster.clip.origin == gl::UPPER_LEFT {
            -1.0
        } else {
            1.0
        };
        Self {
            stipple: match ctx.raster.line.stippled {
                true => ctx.raster.line.stipple,
                false => LineStipple {
                    factor: 1,
                    pattern: u16::MAX,
                },
            },
            counter: 0.0,
            scale: half_size * Vec2::new(1.0, y_direction),
            offset: Vec2::new(x, y) + half_size,
            is_antialiased: ctx.raster.line.smooth || multisample::is_active(ctx),
        }
    }

    fn measure_edge(&self, clip_positions: [Vec4; 2]) -> EdgeSpan {
        let [from, to] =
            clip_positions.map(|position| position.xy() / position.w * self.scale + self.offset);
        let delta = to - from;
        if !delta.is_finite() {
            return EdgeSpan {
                start: 0.0,
                end: 0.0,
                increment: 0.0,
            };
        }
        if self.is_antialiased {
            return EdgeSpan {
                start: 0.0,
                end: delta.length(),
                increment: delta.length(),
            };
        }
        let major_axis = usize::from(delta.y.abs() > delta.x.abs());
        // Mirroring makes the coordinate increase. Snapping to subpixels removes the error of the
        // transformation.
        let [from, to] = [from, to]
            .map(|point| (point[major_axis] * delta[major_axis].signum() * 256.0).round() / 256.0);
        let [first_pixel, end_pixel] = [from, to].map(|coordinate| (coordinate - 0.5).ceil());
        EdgeSpan {
            start: from - first_pixel,
            end: to - first_pixel,
            increment: end_pixel - first_pixel,
        }
    }

    pub fn reset(&mut self) {
        self.counter = 0.0;
    }

    /// Advances the counter along an edge. Returns its values at both ends, the pattern and the factor.
    pub fn advance(&mut self, clip_positions: [Vec4; 2]) -> [f32; 4] {
        let span = self.measure_edge(clip_positions);
        let factor = f32::from(self.stipple.factor);
        let first = self.counter;
        self.counter = (first + span.increment) % (16.0 * factor);
        [
            first + span.start,
            first + span.end,
            self.stipple.pattern.into(),
            factor,
        ]
    }

    /// Returns for each of `positions` the stipple parameters of the edge that starts there.
    pub fn compute_edge_parameters(
        &mut self,
        polygons: &PolygonList,
        positions: &[Vec4],
    ) -> Vec<VertexParameters> {
        let mut parameters = vec![VertexParameters::default(); positions.len()];
        polygons.for_each_polygon(positions.len(), |_, corners| {
            self.reset();
            for corner in corners.iter().filter(|corner| corner.starts_boundary_edge) {
                parameters[corner.vertex][0] =
                    self.advance([positions[corner.vertex], positions[corner.edge_end]]);
            }
        });
        parameters
    }
}
