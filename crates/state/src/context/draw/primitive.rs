//! Primitive mode masks, and index generation for the modes that Vulkan lacks.

use std::ops::Range;

use vitriol_ir::Primitive;
use vitriol_pipe::{Features as Device, Topology};

use crate::context::Context;
use crate::core::gl::{self, GLenum};
use crate::core::{Feature, Features};

/// The primitive restart index in generated index lists.
pub(crate) const RESTART_INDEX: u32 = u32::MAX;

/// Returns the mask that contains only `mode`, or 0 if `mode` is 32 or greater.
#[inline]
pub(crate) const fn mode_bit(mode: GLenum) -> u32 {
    if mode < 32 { 1 << mode } else { 0 }
}

pub(crate) const POINTS: u32 = mode_bit(gl::POINTS);

pub(crate) const LINES: u32 =
    mode_bit(gl::LINES) | mode_bit(gl::LINE_LOOP) | mode_bit(gl::LINE_STRIP);

pub(crate) const TRIANGLES: u32 =
    mode_bit(gl::TRIANGLES) | mode_bit(gl::TRIANGLE_STRIP) | mode_bit(gl::TRIANGLE_FAN);

pub(crate) const POLYGONS: u32 =
    mode_bit(gl::QUADS) | mode_bit(gl::QUAD_STRIP) | mode_bit(gl::POLYGON);

pub(crate) const LINES_ADJACENCY: u32 =
    mode_bit(gl::LINES_ADJACENCY) | mode_bit(gl::LINE_STRIP_ADJACENCY);

pub(crate) const TRIANGLES_ADJACENCY: u32 =
    mode_bit(gl::TRIANGLES_ADJACENCY) | mode_bit(gl::TRIANGLE_STRIP_ADJACENCY);

pub(crate) const PATCHES: u32 = mode_bit(gl::PATCHES);

/// The modes that `pipe` supports.
const NATIVE: u32 = !(POLYGONS | mode_bit(gl::LINE_LOOP));

const LISTS: u32 = POINTS
    | mode_bit(gl::LINES)
    | mode_bit(gl::TRIANGLES)
    | mode_bit(gl::LINES_ADJACENCY)
    | mode_bit(gl::TRIANGLES_ADJACENCY);

pub(crate) fn get_api_modes(features: &Features) -> u32 {
    let if_supported =
        |modes, required: &[Feature]| if features.has_any(required) { modes } else { 0 };
    POINTS
        | LINES
        | TRIANGLES
        | if_supported(POLYGONS, &[Feature::COMPAT])
        | if_supported(
            LINES_ADJACENCY | TRIANGLES_ADJACENCY,
            &[Feature::GL32, Feature::OES_geometry_shader],
        )
        | if_supported(
            PATCHES,
            &[
                Feature::ARB_tessellation_shader,
                Feature::OES_tessellation_shader,
            ],
        )
}

pub(crate) fn get_restartable_modes(device: Device) -> u32 {
    let unless_supported = |modes, feature| if device.contains(feature) { 0 } else { modes };
    NATIVE
        & !unless_supported(LISTS, Device::LIST_RESTART)
        & !unless_supported(PATCHES, Device::PATCH_RESTART)
}

/// Returns the modes that are compatible with a geometry shader whose input is `primitive`.
pub(crate) fn get_input_modes(primitive: Primitive) -> u32 {
    match primitive {
        Primitive::Points => POINTS,
        Primitive::Lines | Primitive::LineStrip | Primitive::Isolines => LINES,
        Primitive::Triangles | Primitive::TriangleStrip | Primitive::Quads => TRIANGLES,
        Primitive::LinesAdjacency => LINES_ADJACENCY,
        Primitive::TrianglesAdjacency => TRIANGLES_ADJACENCY,
    }
}

/// Returns the name of a valid `mode` for an error message. `gl::EnumName` cannot, because other
/// enums share these values.
pub(crate) fn get_mode_name(mode: GLenum) -> &'static str {
    const NAMES: [&str; 15] = [
        "GL_POINTS",
        "GL_LINES",
        "GL_LINE_LOOP",
        "GL_LINE_STRIP",
        "GL_TRIANGLES",
        "GL_TRIANGLE_STRIP",
        "GL_TRIANGLE_FAN",
        "GL_QUADS",
        "GL_QUAD_STRIP",
        "GL_POLYGON",
        "GL_LINES_ADJACENCY",
        "GL_LINE_STRIP_ADJACENCY",
        "GL_TRIANGLES_ADJACENCY",
        "GL_TRIANGLE_STRIP_ADJACENCY",
        "GL_PATCHES",
    ];
    NAMES.get(mode as usize).copied().unwrap_or("(invalid)")
}

/// Returns the topology that a valid `mode` is drawn with.
#[inline]
pub(crate) fn get_topology(mode: GLenum) -> Topology {
    use Topology::*;
    const BY_MODE: [Topology; 16] = [
        Points,
        Lines,
        LineStrip,
        LineStrip,
        Triangles,
        TriangleStrip,
        TriangleFan,
        Triangles,
        Triangles,
        Triangles,
        LinesAdjacency,
        LineStripAdjacency,
        TrianglesAdjacency,
        TriangleStripAdjacency,
        Patches,
        Patches,
    ];
    BY_MODE[mode as usize % 16]
}

/// Returns the mask of the modes that can share a draw with `mode`.
#[inline]
pub(crate) fn get_mergeable_modes(mode: GLenum) -> u32 {
    [LINES, TRIANGLES | POLYGONS]
        .into_iter()
        .find(|modes| modes & mode_bit(mode) != 0)
        .unwrap_or(mode_bit(mode))
}

/// Returns the mode whose topology one draw of the mergeable `modes`, which must not be empty, has.
/// Lines become strips, because line stipple continues along a strip.
#[inline]
pub(crate) fn get_merged_mode(modes: u32) -> GLenum {
    match modes {
        _ if modes.is_power_of_two() => modes.trailing_zeros(),
        _ if modes & LINES != 0 => gl::LINE_STRIP,
        _ => gl::TRIANGLES,
    }
}

/// Returns the vertices of triangle `index` of a strip or fan, as a separate triangle with the same
/// facing and provoking vertex.
pub(crate) fn get_separate_triangle(
    mode: GLenum,
    index: u32,
    is_last_vertex_provoking: bool,
) -> [u32; 3] {
    let parity = index % 2;
    match (mode, is_last_vertex_provoking) {
        (gl::TRIANGLE_FAN, true) => [0, index + 1, index + 2],
        (gl::TRIANGLE_FAN, false) => [index + 1, index + 2, 0],
        (_, true) => [index + parity, index + 1 - parity, index + 2],
        (_, false) => [index, index + 1 + parity, index + 2 - parity],
    }
}

/// Returns the right shift that converts a triangle index to the GL primitive ID, for a draw of
/// `modes`.
#[inline]
pub(crate) fn get_primitive_shift(modes: u32) -> u8 {
    match modes {
        _ if modes & !POLYGONS != 0 => 0,
        _ if modes == mode_bit(gl::POLYGON) => 31,
        _ => 1,
    }
}

/// Returns the vertex count per primitive for modes with independent primitives, except
/// `GL_PATCHES`.
#[inline]
pub(crate) fn get_list_primitive_size(mode: GLenum) -> Option<u32> {
    match mode {
        gl::POINTS => Some(1),
        gl::LINES => Some(2),
        gl::TRIANGLES => Some(3),
        gl::QUADS | gl::LINES_ADJACENCY => Some(4),
        gl::TRIANGLES_ADJACENCY => Some(6),
        _ => None,
    }
}

/// Returns true if [`IndexLowering::append_indices`] terminates the primitives of `mode` with
/// [`RESTART_INDEX`].
pub(crate) fn is_strip(mode: GLenum) -> bool {
    mode_bit(mode) & (LISTS | POLYGONS | PATCHES) == 0
}

/// The state that generated indices depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexLowering {
    pub is_last_vertex_provoking: bool,
    /// True if the last vertex convention is emulated on a first-vertex device, by rotating each
    /// primitive to start with its last vertex.
    rotates_vertices: bool,
    patch_vertices: u32,
}

impl IndexLowering {
    #[inline]
    pub fn new(ctx: &Context) -> Self {
        Self {
            is_last_vertex_provoking: ctx.raster.provoking_vertex == gl::LAST_VERTEX_CONVENTION,
            rotates_vertices: ctx.draw.rotates_vertices,
            patch_vertices: ctx.draw.patch.vertices,
        }
    }

    /// Returns the modes that need no indices from [`IndexLowering::append_indices`].
    #[inline]
    pub fn get_native_modes(self) -> u32 {
        if self.rotates_vertices {
            NATIVE & !(LINES | TRIANGLES)
        } else {
            NATIVE
        }
    }

    /// Like [`IndexLowering::append_indices`], but each primitive of a strip becomes a separate
    /// strip.
    #[cold]
    fn append_rotated_indices(
        self,
        mode: GLenum,
        count: u32,
        vertex: &dyn Fn(u32) -> u32,
        out: &mut Vec<u32>,
    ) {
        let mut strip = |corners: &[u32]| {
            out.extend(corners.iter().copied().map(vertex).chain([RESTART_INDEX]))
        };
        match mode {
            gl::LINE_STRIP => (1..count).for_each(|last| strip(&[last, last - 1])),
            gl::LINE_LOOP if count < 2 => {}
            gl::LINE_LOOP => (1..=count).for_each(|last| strip(&[last % count, last - 1])),
            gl::TRIANGLE_STRIP => {
                (2..count).for_each(|last| strip(&[last, last - 2 + last % 2, last - 1 - last % 2]))
            }
            // The provoking vertex of a fan's first triangle is its second vertex.
            gl::TRIANGLE_FAN => (2..count).for_each(|last| strip(&[last - 1, last, 0])),
            _ => {
                let start = out.len();
                Self {
                    rotates_vertices: false,
                    ..self
                }
                .append_indices(mode, count, vertex, out);
                let primitive_size = if mode == gl::LINES { 2 } else { 3 };
                out[start..]
                    .chunks_mut(primitive_size)
                    .for_each(|primitive| primitive.rotate_right(1));
            }
        }
    }

    /// Like [`IndexLowering::append_indices`], for the topology of `merged_mode`, which is a result
    /// of [`get_merged_mode`].
    #[inline]
    pub fn append_merged_indices(
        self,
        merged_mode: GLenum,
        mode: GLenum,
        vertices: Range<u32>,
        out: &mut Vec<u32>,
    ) {
        let first = vertices.start;
        let count = vertices.end - first;
        match (merged_mode, mode) {
            (gl::LINE_STRIP, gl::LINES) => {
                for start in (0..count / 2).map(|line| first + 2 * line) {
                    self.append_indices(gl::LINE_STRIP, 2, |end| start + end, out);
                }
            }
            (gl::TRIANGLES, gl::TRIANGLE_STRIP | gl::TRIANGLE_FAN) => {
                for index in 0..count.saturating_sub(2) {
                    let mut triangle =
                        get_separate_triangle(mode, index, self.is_last_vertex_provoking);
                    if self.rotates_vertices {
                        triangle.rotate_right(1);
                    }
                    out.extend(triangle.map(|vertex| first + vertex));
                }
            }
            _ => self.append_indices(mode, count, |vertex| first + vertex, out),
        }
    }

    /// Appends the indices that draw `count` vertices of `mode` with its [`get_topology`]. All
    /// triangles of a quad or polygon use its provoking vertex.
    #[inline]
    pub fn append_indices(
        self,
        mode: GLenum,
        count: u32,
        vertex: impl Fn(u32) -> u32,
        out: &mut Vec<u32>,
    ) {
        if self.rotates_vertices && mode_bit(mode) & (LINES | TRIANGLES | POLYGONS) != 0 {
            return self.append_rotated_indices(mode, count, &vertex, out);
        }
        let mut append_quads = |quad_count: u32, step: u32, pattern: [u32; 6]| {
            out.reserve(quad_count as usize * 6);
            (0..quad_count)
                .for_each(|quad| out.extend(pattern.map(|corner| vertex(quad * step + corner))));
        };
        match (mode, self.is_last_vertex_provoking) {
            (gl::QUADS, true) => append_quads(count / 4, 4, [0, 1, 3, 1, 2, 3]),
            (gl::QUADS, false) => append_quads(count / 4, 4, [0, 1, 2, 0, 2, 3]),
            (gl::QUAD_STRIP, true) => {
                append_quads(count.saturating_sub(2) / 2, 2, [0, 1, 3, 2, 0, 3])
            }
            (gl::QUAD_STRIP, false) => {
                append_quads(count.saturating_sub(2) / 2, 2, [0, 1, 3, 0, 3, 2])
            }
            (gl::POLYGON, true) => {
                (2..count).for_each(|last| out.extend([last - 1, last, 0].map(&vertex)))
            }
            (gl::POLYGON, false) => {
                (2..count).for_each(|last| out.extend([0, last - 1, last].map(&vertex)))
            }
            _ if is_strip(mode) && count < 2 => {}
            (gl::LINE_LOOP, _) => {
                out.extend((0..count).chain([0]).map(vertex).chain([RESTART_INDEX]))
            }
            _ if is_strip(mode) => out.extend((0..count).map(vertex).chain([RESTART_INDEX])),
            _ => out.extend(
                (0..count - count % get_list_primitive_size(mode).unwrap_or(self.patch_vertices))
                    .map(vertex),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_indices(mode: GLenum, count: u32, is_last_vertex_provoking: bool) -> Vec<u32> {
        let mut indices = Vec::new();
        IndexLowering {
            is_last_vertex_provoking,
            rotates_vertices: false,
            patch_vertices: 3,
        }
        .append_indices(mode, count, |vertex| vertex, &mut indices);
        indices
    }

    #[test]
    fn triangulation_preserves_provoking_vertex() {
        let provoking = |mode, count, last| -> Vec<u32> {
            generate_indices(mode, count, last)
                .chunks(3)
                .map(|triangle| triangle[if last { 2 } else { 0 }])
                .collect()
        };
        assert_eq!(provoking(gl::QUADS, 9, true), [3, 3, 7, 7]);
        assert_eq!(provoking(gl::QUADS, 8, false), [0, 0, 4, 4]);
        assert_eq!(provoking(gl::QUAD_STRIP, 7, true), [3, 3, 5, 5]);
        assert_eq!(provoking(gl::QUAD_STRIP, 6, false), [0, 0, 2, 2]);
        assert_eq!(provoking(gl::POLYGON, 5, true), [0, 0, 0]);
    }

    #[test]
    fn line_loops_close_and_incomplete_primitives_are_dropped() {
        assert_eq!(
            generate_indices(gl::LINE_LOOP, 3, true),
            [0, 1, 2, 0, RESTART_INDEX]
        );
        assert_eq!(generate_indices(gl::LINE_LOOP, 1, true), []);
        assert_eq!(generate_indices(gl::LINES, 3, true), [0, 1]);
    }
}
