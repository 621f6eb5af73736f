//! Assembles captured vertices into primitives, and writes their feedback tokens.

use glam::Vec4;
use smallvec::SmallVec;
use vitriol_legacy::Varying;
use vitriol_pipe::{PolygonMode, RasterizerState};

use crate::atoms::rasterizer;
use crate::context::Context;
use crate::context::draw::polygon_list::PolygonList;
use crate::context::select_feedback::{FeedbackVertex, RenderModeWriter};
use crate::core::gl::{self, GLenum};
use crate::draw::capture::clipping::{
    self, ClipVertex, ViewTransform, get_visible_face, iter_edges,
};

#[derive(Clone, Copy)]
struct FlaggedVertex {
    vertex: FeedbackVertex,
    starts_boundary_edge: bool,
}

type Polygon = clipping::Polygon<FlaggedVertex>;

impl ClipVertex for FlaggedVertex {
    fn position(&self) -> Vec4 {
        self.vertex.position
    }

    fn set_position(&mut self, position: Vec4) {
        self.vertex.position = position;
    }

    fn split_edge(self, end: Self, t: f32, is_leaving: bool) -> Self {
        let from = self.vertex;
        let to = end.vertex;
        Self {
            vertex: FeedbackVertex {
                position: from.position.lerp(to.position, t),
                color: from.color.lerp(to.color, t),
                tex_coord: from.tex_coord.lerp(to.tex_coord, t),
            },
            // An edge that clipping introduces is a boundary edge.
            starts_boundary_edge: is_leaving || self.starts_boundary_edge,
        }
    }
}

/// The captured vertices of a point, a line or a polygon.
struct Primitive<'a> {
    vertices: SmallVec<[&'a [Vec4]; 4]>,
    edge_flags: SmallVec<[bool; 4]>,
    provoking_vertex: &'a [Vec4],
}

/// Returns the value of `varying` in a captured `vertex`, which has one vector for each entry of
/// `layout`.
pub(crate) fn get_output(layout: &[Varying], vertex: &[Vec4], varying: Varying) -> Option<Vec4> {
    Some(vertex[layout.iter().position(|&entry| entry == varying)?])
}

/// A snapshot of the state that primitive assembly needs for one draw.
pub struct Assembler {
    view: ViewTransform,
    rasterizer: RasterizerState,
    is_flat: bool,
    is_two_sided: bool,
    vertices_per_primitive: usize,
    is_strip: bool,
    /// The end position of the previous line segment.
    line_end: Option<Vec4>,
    /// The polygons that the captured triangles belong to.
    polygons: Option<PolygonList>,
}

impl Assembler {
    pub fn new(
        ctx: &Context,
        vertices_per_primitive: usize,
        is_strip: bool,
        polygons: Option<PolygonList>,
    ) -> Self {
        Self {
            view: ViewTransform::new(ctx),
            rasterizer: rasterizer::get_rasterizer_state(ctx),
            is_flat: ctx.fixed.lighting.shade_model == gl::FLAT,
            is_two_sided: ctx.fixed.is_two_sided_color(),
            vertices_per_primitive,
            is_strip,
            line_end: None,
            polygons,
        }
    }

    /// Writes the primitives of the `captured` vertices to `writer`. The first entry of `layout` is
    /// the position.
    pub fn assemble_primitives(
        mut self,
        layout: &[Varying],
        captured: &[Vec4],
        writer: &mut RenderModeWriter,
    ) {
        let vertices: Vec<_> = captured.chunks_exact(layout.len()).collect();
        if let Some(polygons) = self.polygons.take() {
            return polygons.for_each_polygon(vertices.len(), |provoking_vertex, corners| {
                let primitive = Primitive {
                    vertices: corners
                        .iter()
                        .map(|corner| vertices[corner.vertex])
                        .collect(),
                    edge_flags: corners
                        .iter()
                        .map(|corner| corner.starts_boundary_edge)
                        .collect(),
                    provoking_vertex: vertices[provoking_vertex],
                };
                self.report_primitive(layout, &primitive, writer);
            });
        }
        for corners in vertices.chunks_exact(self.vertices_per_primitive) {
            let primitive = Primitive {
                vertices: corners.into(),
                edge_flags: SmallVec::from_elem(true, corners.len()),
                provoking_vertex: corners[if self.rasterizer.provoking_vertex_last {
                    corners.len() - 1
                } else {
                    0
                }],
            };
            self.report_primitive(layout, &primitive, writer);
        }
    }

    /// Clips `primitive` and transforms it to window coordinates. `back` selects the back color.
    fn clip_primitive(&self, layout: &[Varying], primitive: &Primitive, back: bool) -> Polygon {
        let mut polygon = Polygon::new();
        for (&corner, &starts_boundary_edge) in primitive.vertices.iter().zip(&primitive.edge_flags)
        {
            let color_source = if self.is_flat {
                primitive.provoking_vertex
            } else {
                corner
            };
            let color = |back| {
                get_output(
                    layout,
                    color_source,
                    Varying::Color {
                        back,
                        secondary: false,
                    },
                )
            };
            let tex_coord = get_output(layout, corner, Varying::TexCoord(0)).unwrap_or(Vec4::W);
            let color = color(back).or(color(false)).unwrap_or(Vec4::W);
            let vertex = FeedbackVertex {
                position: corner[0],
                color,
                tex_coord,
            };
            polygon.push(FlaggedVertex {
                vertex,
                starts_boundary_edge,
            });
        }
        self.view.clip_to_window(&mut polygon);
        polygon
    }

    fn report_primitive(
        &mut self,
        layout: &[Varying],
        primitive: &Primitive,
        writer: &mut RenderModeWriter,
    ) {
        let mut emit = |token: GLenum, corners: &[FlaggedVertex]| {
            if !corners.is_empty() {
                let vertices: SmallVec<[_; 8]> =
                    corners.iter().map(|corner| corner.vertex).collect();
                let header = [token as f32, vertices.len() as f32];
                writer.write_feedback(
                    &header[..if token == gl::POLYGON_TOKEN { 2 } else { 1 }],
                    &vertices,
                );
            }
        };
        let mut polygon = self.clip_primitive(layout, primitive, false);
        let mode = match primitive.vertices[..] {
            [_] => PolygonMode::Point,
            [start, end] => {
                let previous_end = self.line_end.replace(end[0]);
                let continues = self.is_strip && previous_end == Some(start[0]);
                return emit(
                    if continues {
                        gl::LINE_TOKEN
                    } else {
                        gl::LINE_RESET_TOKEN
                    },
                    &polygon,
                );
            }
            _ => {
                let Some(back) = get_visible_face(&polygon, &self.rasterizer) else {
                    return;
                };
                if back && self.is_two_sided {
                    polygon = self.clip_primitive(layout, primitive, true);
                }
                self.rasterizer.polygon_mode[usize::from(back)]
            }
        };
        let boundary_edges = iter_edges(&polygon).filter(|[start, _]| start.starts_boundary_edge);
        match mode {
            PolygonMode::Fill => emit(gl::POLYGON_TOKEN, &polygon),
            PolygonMode::Point => {
                boundary_edges.for_each(|[start, _]| emit(gl::POINT_TOKEN, &[start]))
            }
            PolygonMode::Line => {
                let tokens =
                    std::iter::once(gl::LINE_RESET_TOKEN).chain(std::iter::repeat(gl::LINE_TOKEN));
                boundary_edges
                    .zip(tokens)
                    .for_each(|(edge, token)| emit(token, &edge));
            }
        }
    }
}
