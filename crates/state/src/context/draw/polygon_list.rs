//! Polygons as triangles with adjacency, which encode the boundary edges.
//!
//! Each polygon is a fan around its provoking vertex. The index after a corner repeats that corner
//! if the edge that starts there is a boundary edge, and is the edge's other end if it is not.

use crate::context::draw::primitive::{RESTART_INDEX, get_separate_triangle};
use crate::core::gl::{self, GLenum};

#[derive(Clone, Copy)]
struct Polygon {
    vertex_count: u32,
    /// The index of the provoking vertex, counted along the boundary from the polygon's first
    /// vertex.
    provoking_vertex: u32,
}

#[derive(Clone, Default)]
pub struct PolygonList {
    pub indices: Vec<u32>,
    polygons: Vec<Polygon>,
}

/// A vertex of a polygon, after the list has been captured as separate triangles.
#[derive(Clone, Copy)]
pub struct Corner {
    /// The index among the captured vertices.
    pub vertex: usize,
    /// The captured vertex at the other end of the edge that starts here.
    pub edge_end: usize,
    pub starts_boundary_edge: bool,
}

/// Appends the two indices of each boundary edge to `out`. `triangles` is a part of [`PolygonList::indices`].
pub(crate) fn append_boundary_edges(triangles: &[u32], out: &mut Vec<u32>) {
    for triangle in triangles.as_chunks::<6>().0 {
        for corner in [0, 2, 4]
            .into_iter()
            .filter(|&corner| triangle[corner] == triangle[corner + 1])
        {
            out.extend([triangle[corner], triangle[(corner + 2) % 6]]);
        }
    }
}

impl PolygonList {
    pub fn clear(&mut self) {
        self.indices.clear();
        self.polygons.clear();
    }

    /// Appends the polygons of `count` vertices in `mode`. `vertex` returns each vertex's index and
    /// edge flag.
    pub fn append(
        &mut self,
        mode: GLenum,
        is_last_vertex_provoking: bool,
        count: u32,
        vertex: impl Fn(u32) -> (u32, bool),
    ) {
        let (polygons, step, side_count) = match mode {
            gl::TRIANGLES => (count / 3, 3, 3),
            gl::TRIANGLE_STRIP | gl::TRIANGLE_FAN => (count.saturating_sub(2), 1, 3),
            gl::QUADS => (count / 4, 4, 4),
            gl::QUAD_STRIP => (count.saturating_sub(2) / 2, 2, 4),
            _ => (u32::from(count >= 3), 0, count),
        };
        let provoking = match mode {
            gl::QUAD_STRIP if is_last_vertex_provoking => 2,
            gl::TRIANGLES..=gl::QUADS if is_last_vertex_provoking => side_count - 1,
            _ => 0,
        };
        for first in (0..polygons).map(|polygon| polygon * step) {
            self.polygons.push(Polygon {
                vertex_count: side_count,
                provoking_vertex: provoking,
            });
            let corner = |corner: u32| match (mode, (corner + provoking) % side_count) {
                (gl::QUAD_STRIP, corner) => (vertex(first + [0, 1, 3, 2][corner as usize]).0, true),
                (gl::TRIANGLE_STRIP | gl::TRIANGLE_FAN, corner) => {
                    let triangle = get_separate_triangle(mode, first, is_last_vertex_provoking);
                    (vertex(triangle[corner as usize]).0, true)
                }
                (_, corner) => vertex(first + corner),
            };
            for last in 2..side_count {
                let edges = [
                    (0, last - 1, last == 2),
                    (last - 1, last, true),
                    (last, 0, last == side_count - 1),
                ];
                for (from, to, is_outer) in edges {
                    let (start, flag) = corner(from);
                    self.indices.extend([
                        start,
                        if is_outer && flag {
                            start
                        } else {
                            corner(to).0
                        },
                    ]);
                }
            }
        }
    }

    /// Appends the boundary edges of each polygon to `out` as one line strip, in the application's order. Returns false
    /// if edge flags split a boundary into several strips.
    pub fn try_append_boundary_strips(&self, out: &mut Vec<u32>) -> bool {
        let mut is_contiguous = true;
        self.for_each_polygon(self.indices.len() / 2, |_, corners| {
            let sequences = corners.split(|corner| !corner.starts_boundary_edge);
            for (index, edges) in sequences.filter(|edges| !edges.is_empty()).enumerate() {
                is_contiguous &= index == 0;
                out.push(self.indices[2 * edges[0].vertex]);
                out.extend(edges.iter().map(|edge| self.indices[2 * edge.edge_end]));
                out.push(RESTART_INDEX);
            }
        });
        is_contiguous
    }

    /// Returns the corner for a captured vertex. The list repeats for each instance.
    pub fn get_corner(&self, vertex: usize) -> Corner {
        let index = 2 * vertex % self.indices.len();
        Corner {
            vertex,
            edge_end: vertex - vertex % 3 + (vertex + 1) % 3,
            starts_boundary_edge: self.indices[index] == self.indices[index + 1],
        }
    }

    /// Calls `visit` for each polygon among `vertex_count` captured vertices, with the index of its
    /// provoking vertex and its corners in the application's order.
    pub fn for_each_polygon(&self, vertex_count: usize, mut visit: impl FnMut(usize, &[Corner])) {
        let mut corners = Vec::new();
        let mut start = 0;
        for polygon in self.polygons.iter().cycle() {
            let end = start + 3 * (polygon.vertex_count as usize - 2);
            if end > vertex_count {
                break;
            }
            let vertices = [start]
                .into_iter()
                .chain((start + 1..end).step_by(3))
                .chain([end - 1]);
            corners.clear();
            corners.extend(vertices.map(|vertex| self.get_corner(vertex)));
            corners.rotate_right(polygon.provoking_vertex as usize);
            visit(start, &corners);
            start = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_boundary_edges(mode: GLenum, count: u32, unflagged_vertex: u32) -> Vec<[u32; 2]> {
        let mut list = PolygonList::default();
        list.append(mode, true, count, |vertex| {
            (vertex, vertex != unflagged_vertex)
        });
        let mut edges = Vec::new();
        list.for_each_polygon(list.indices.len() / 2, |_, corners| {
            for corner in corners.iter().filter(|corner| corner.starts_boundary_edge) {
                edges.push([corner.vertex, corner.edge_end].map(|vertex| list.indices[2 * vertex]));
            }
        });
        edges
    }

    #[test]
    fn boundary_edges_are_flagged_outer_edges_in_vertex_order() {
        assert_eq!(
            list_boundary_edges(gl::QUADS, 5, 1),
            [[0, 1], [2, 3], [3, 0]]
        );
        assert_eq!(
            list_boundary_edges(gl::POLYGON, 5, 0),
            [[1, 2], [2, 3], [3, 4], [4, 0]]
        );
        assert_eq!(
            list_boundary_edges(gl::QUAD_STRIP, 4, 1),
            [[0, 1], [1, 3], [3, 2], [2, 0]]
        );
    }
}
