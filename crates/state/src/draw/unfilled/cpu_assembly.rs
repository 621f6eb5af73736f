//! Converts captured lines and polygons to primitives that every device rasterizes: filled
//! triangles, thin solid lines and points.
//!
//! It applies culling, polygon modes, edge flags and the polygon offset of unfilled polygons, turns
//! wide lines into quadrilaterals, and computes the stipple counter. Each output vertex carries all
//! flat values, so the provoking vertex no longer matters.

use glam::{DMat3, Vec2, Vec3, Vec4, Vec4Swizzles};
use vitriol_legacy::polygon_mode::PolygonModeUniforms;
use vitriol_legacy::replay::PrimitiveWords;
use vitriol_pipe::PolygonMode;

use crate::context::draw::polygon_list::Corner;
use crate::context::draw::polygon_mode::VertexParameters;
use crate::draw::unfilled::line_stipple::StippleCounter;

/// Lines are clipped to this many times the viewport, so that their window coordinates are finite.
const GUARD_BAND: f32 = 4.0;
/// The coverage parameters of a fragment that is fully covered.
const FULL_COVERAGE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

#[derive(Clone, Copy, PartialEq)]
pub enum LineShape {
    /// The device rasterizes the line.
    Native,
    /// An aliased line, whose width is measured along the minor axis.
    Parallelogram,
    Rectangle,
    /// A rectangle whose coverage the fragment stage computes.
    SmoothRectangle,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OutputKind {
    Points,
    Lines,
    /// Triangles that represent lines, to which no polygon state applies.
    LineTriangles,
    Triangles,
}

/// Consecutive output vertices that one draw rasterizes.
pub struct OutputRun {
    pub kind: OutputKind,
    pub vertex_count: u32,
}

#[derive(Default)]
pub struct AssembledPrimitives {
    pub words: Vec<u32>,
    pub parameters: Vec<VertexParameters>,
    pub runs: Vec<OutputRun>,
}

/// The state that all vertices of one GL primitive share.
#[derive(Clone, Copy)]
struct PrimitiveState {
    provoking_vertex: usize,
    is_front: bool,
    /// In normalized device coordinates.
    depth_offset: f32,
}

pub struct CpuAssembler<'a> {
    /// The captured vertices, as separate lines or triangles.
    pub words: &'a [u32],
    pub word_count: usize,
    pub primitive_words: &'a PrimitiveWords,
    pub is_two_sided_color: bool,
    /// The front and back polygon modes, with `None` for a culled face.
    pub polygon_modes: [Option<PolygonMode>; 2],
    /// The facing rule and the polygon offset, for the front and the back polygon mode.
    pub polygon_uniforms: [PolygonModeUniforms; 2],
    pub stipple: StippleCounter,
    pub line_shape: LineShape,
    pub line_width: f32,
    pub output: AssembledPrimitives,
}

/// Returns the determinant of x, y and w, which has the sign of the triangle's visible area even
/// with corners behind the eye.
pub fn compute_signed_area(corners: [Vec4; 3]) -> f64 {
    let [p, q, r] = corners.map(|corner| corner.xyw().as_dvec3());
    DMat3::from_cols(p, q, r).determinant()
}

fn compute_depth_offset(corners: [Vec4; 3], uniforms: &PolygonModeUniforms) -> f32 {
    let to_pixels = Vec3::from((Vec2::from(uniforms.half_size), 1.0));
    let [p, q, r] = corners.map(|corner| corner.xyz() / corner.w * to_pixels);
    let normal = (q - p).cross(r - p).abs();
    let slope = Some(normal.x.max(normal.y) / normal.z).filter(|slope| slope.is_finite());
    let offset = slope.unwrap_or(0.0) * uniforms.factor + uniforms.units;
    match uniforms.clamp {
        clamp if clamp > 0.0 => offset.min(clamp),
        clamp if clamp < 0.0 => offset.max(clamp),
        _ => offset,
    }
}

/// Returns the parameters along the line at which it enters and leaves the guard band.
fn clip_to_guard_band(ends: [Vec4; 2]) -> Option<[f32; 2]> {
    let mut entry = 0f32;
    let mut exit = 1f32;
    for normal in [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y] {
        let [start, end] = ends.map(|position| GUARD_BAND * position.w + normal.dot(position.xy()));
        match (start < 0.0, end < 0.0) {
            (true, true) => return None,
            (true, false) => entry = entry.max(start / (start - end)),
            (false, true) => exit = exit.min(start / (start - end)),
            (false, false) => {}
        }
    }
    (entry < exit).then_some([entry, exit])
}

impl CpuAssembler<'_> {
    fn get_vertex(&self, vertex: usize) -> &[u32] {
        &self.words[vertex * self.word_count..][..self.word_count]
    }

    pub fn get_position(&self, vertex: usize) -> Vec4 {
        Vec4::from_slice(bytemuck::cast_slice(self.get_vertex(vertex)))
    }

    /// Adds the line from the captured vertex `first_vertex` to the next. The stipple counter
    /// restarts unless `continues_strip` is true.
    pub fn add_line(
        &mut self,
        first_vertex: usize,
        provoking_vertex: usize,
        continues_strip: bool,
    ) {
        if !continues_strip {
            self.stipple.reset();
        }
        let primitive = PrimitiveState {
            provoking_vertex,
            is_front: true,
            depth_offset: 0.0,
        };
        self.emit_line([first_vertex, first_vertex + 1], primitive);
    }

    /// Adds a polygon whose triangles start at the captured vertex `first_vertex`.
    pub fn add_polygon(
        &mut self,
        first_vertex: usize,
        provoking_vertex: usize,
        corners: &[Corner],
    ) {
        let vertices = first_vertex..first_vertex + 3 * (corners.len() - 2);
        let get_triangle = |first: usize| [0, 1, 2].map(|corner| self.get_position(first + corner));
        let triangles = vertices.clone().step_by(3).map(get_triangle);
        let area: f64 = triangles.clone().map(compute_signed_area).sum();
        let is_front = (area > 0.0) == self.polygon_uniforms[0].front_counter_clockwise;
        let face = usize::from(!is_front);
        let Some(mode) = self.polygon_modes[face] else {
            return;
        };
        // The largest triangle gives the most precise depth slope.
        let largest = triangles.max_by(|left, right| {
            compute_signed_area(*left)
                .abs()
                .total_cmp(&compute_signed_area(*right).abs())
        });
        let depth_offset = largest
            .filter(|_| mode != PolygonMode::Fill)
            .map_or(0.0, |corners| {
                compute_depth_offset(corners, &self.polygon_uniforms[face])
            });
        let primitive = PrimitiveState {
            provoking_vertex,
            is_front,
            depth_offset,
        };
        let boundary = corners.iter().filter(|corner| corner.starts_boundary_edge);
        match mode {
            PolygonMode::Fill => vertices
                .for_each(|vertex| self.emit_vertex(OutputKind::Triangles, vertex, primitive)),
            PolygonMode::Point => boundary
                .for_each(|corner| self.emit_vertex(OutputKind::Points, corner.vertex, primitive)),
            PolygonMode::Line => {
                self.stipple.reset();
                boundary
                    .for_each(|corner| self.emit_line([corner.vertex, corner.edge_end], primitive));
            }
        }
    }

    /// Returns the words of `vertex` with the colors of the primitive's face.
    fn select_colors(&self, vertex: usize, primitive: PrimitiveState) -> Vec<u32> {
        let mut words = self.get_vertex(vertex).to_vec();
        if self.is_two_sided_color && !primitive.is_front {
            for &[front, back] in &self.primitive_words.color_pairs {
                words.copy_within(back..back + 4, front);
            }
        }
        words
    }

    /// Returns the words at `fraction` of the way between two captured vertices.
    fn interpolate_vertex(
        &self,
        ends: [usize; 2],
        fraction: f32,
        primitive: PrimitiveState,
    ) -> Vec<u32> {
        let mut words = self.select_colors(ends[usize::from(fraction == 1.0)], primitive);
        if fraction > 0.0 && fraction < 1.0 {
            for (word, end) in words.iter_mut().zip(self.select_colors(ends[1], primitive)) {
                let start = f32::from_bits(*word);
                *word = (start + (f32::from_bits(end) - start) * fraction).to_bits();
            }
        }
        let provoking = self.select_colors(primitive.provoking_vertex, primitive);
        for range in &self.primitive_words.flat {
            words[range.clone()].copy_from_slice(&provoking[range.clone()]);
        }
        let position: &mut [f32] = bytemuck::cast_slice_mut(&mut words);
        position[2] += primitive.depth_offset * position[3];
        words
    }

    fn push_vertex(&mut self, kind: OutputKind, words: &[u32], parameters: VertexParameters) {
        let output = &mut self.output;
        output.words.extend(words);
        output.parameters.push(parameters);
        match output.runs.last_mut() {
            Some(run) if run.kind == kind => run.vertex_count += 1,
            _ => output.runs.push(OutputRun {
                kind,
                vertex_count: 1,
            }),
        }
    }

    fn emit_vertex(&mut self, kind: OutputKind, vertex: usize, primitive: PrimitiveState) {
        let words = self.interpolate_vertex([vertex; 2], 0.0, primitive);
        let solid = [0.0, primitive.is_front.into(), u16::MAX.into(), 1.0];
        self.push_vertex(kind, &words, [solid, FULL_COVERAGE]);
    }

    fn emit_line(&mut self, ends: [usize; 2], primitive: PrimitiveState) {
        let Some(fractions) = clip_to_guard_band(ends.map(|vertex| self.get_position(vertex)))
        else {
            return;
        };
        let vertices = fractions.map(|fraction| self.interpolate_vertex(ends, fraction, primitive));
        let positions = vertices
            .each_ref()
            .map(|words| Vec4::from_slice(bytemuck::cast_slice(words)));
        let [start_count, end_count, pattern, factor] = self.stipple.advance(positions);
        let get_stipple = |count| [count, primitive.is_front.into(), pattern, factor];
        if self.line_shape == LineShape::Native {
            for (words, count) in vertices.iter().zip([start_count, end_count]) {
                self.push_vertex(
                    OutputKind::Lines,
                    words,
                    [get_stipple(count), FULL_COVERAGE],
                );
            }
            return;
        }

        let half_size = Vec2::from(self.polygon_uniforms[0].half_size);
        let [start, end] = positions.map(|position| position.xy() / position.w * half_size);
        let Some(direction) = (end - start).try_normalize() else {
            return;
        };
        let across = match self.line_shape {
            LineShape::Parallelogram if direction.y.abs() > direction.x.abs() => Vec2::X,
            LineShape::Parallelogram => Vec2::Y,
            _ => direction.perp(),
        };
        let is_smooth = self.line_shape == LineShape::SmoothRectangle;
        // A pixel is partly covered if its center is within half a pixel of the rectangle.
        let margin = if is_smooth { 0.5 } else { 0.0 };
        let half_width = self.line_width / 2.0;
        let half_length = start.distance(end) / 2.0;
        for (end_index, side) in [
            (0, -1.0),
            (1, -1.0),
            (0, 1.0),
            (0, 1.0),
            (1, -1.0),
            (1, 1.0),
        ] {
            let sign = [-1.0, 1.0][end_index];
            let side_offset = side * (half_width + margin);
            let offset = across * side_offset + direction * sign * margin;
            let position = positions[end_index];
            let moved = position.xy() + offset / half_size * position.w;
            let mut words = vertices[end_index].clone();
            words[..2].copy_from_slice(&moved.to_array().map(f32::to_bits));
            let count = [start_count, end_count][end_index] + sign * margin;
            let coverage = match is_smooth {
                true => [
                    side_offset,
                    sign * (half_length + margin),
                    half_width,
                    half_length,
                ],
                false => FULL_COVERAGE,
            };
            self.push_vertex(
                OutputKind::LineTriangles,
                &words,
                [get_stipple(count), coverage],
            );
        }
    }
}
