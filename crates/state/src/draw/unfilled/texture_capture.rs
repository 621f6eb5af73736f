//! Captures the results of a vertex stage on a device without transform feedback, by drawing each
//! vertex as a point into a texture. The CPU then assembles the primitives from the indices.

use std::sync::Arc;

use vitriol_ir::{Scalar, Stage};
use vitriol_legacy::replay::VertexLayout;
use vitriol_legacy::texture_capture::{self, MAX_ROWS, ROW_LENGTH};
use vitriol_link::{Executable, FragmentOutput};
use vitriol_pipe::{self as pipe, DrawRange, Topology};

use crate::atoms::overrides;
use crate::context::Context;
use crate::core::GlResult;
use crate::draw::unfilled::cpu_replay::is_last_vertex_provoking;
use crate::draw::unfilled::replay_programs::create_generated_stage;

/// The vertices that one draw reads, and their texels.
pub struct TextureCapture {
    /// The vertex IDs of one instance's primitives, as separate points, lines or triangles.
    vertex_ids: Vec<u32>,
    vertex_range: DrawRange,
    instance_count: u32,
    first_instance: u32,
    /// The number of texels for each instance. Each value needs its own program, so it is a power
    /// of four.
    pub instance_stride: u32,
}

/// Appends the vertices of each primitive of `strip`, in Vulkan's order.
pub(crate) fn append_primitives(
    topology: Topology,
    strip: &[u32],
    is_last_provoking: bool,
    list: &mut Vec<u32>,
) {
    match topology {
        Topology::Points => list.extend(strip),
        Topology::Lines => list.extend(strip.as_chunks::<2>().0.as_flattened()),
        Topology::LineStrip => list.extend(strip.windows(2).flatten()),
        Topology::Triangles => list.extend(strip.as_chunks::<3>().0.as_flattened()),
        Topology::TriangleStrip | Topology::TriangleFan => {
            for first in 0..strip.len().saturating_sub(2) {
                let corners = match (topology, is_last_provoking, first % 2) {
                    (Topology::TriangleFan, true, _) => [0, first + 1, first + 2],
                    (Topology::TriangleFan, false, _) => [first + 1, first + 2, 0],
                    (_, true, odd) => [first + odd, first + 1 - odd, first + 2],
                    (_, false, odd) => [first, first + 1 + odd, first + 2 - odd],
                };
                list.extend(corners.map(|corner| strip[corner]));
            }
        }
        // The other topologies need OpenGL 3.2, which needs transform feedback.
        _ => {}
    }
}

/// Returns the vertex IDs of separate points, lines or triangles. `strips` holds the vertex IDs
/// between primitive restarts.
pub fn list_primitive_vertices(ctx: &Context, topology: Topology, strips: &[Vec<u32>]) -> Vec<u32> {
    let is_last_provoking = is_last_vertex_provoking(ctx);
    let mut vertex_ids = Vec::new();
    for strip in strips {
        append_primitives(topology, strip, is_last_provoking, &mut vertex_ids);
    }
    vertex_ids
}

impl TextureCapture {
    /// `vertex_ids` come from [`list_primitive_vertices`]. Returns `None` if the draw has no
    /// primitive, or does not fit the texture.
    pub fn new(draw: &pipe::Draw, vertex_ids: Vec<u32>) -> Option<Self> {
        let first = *vertex_ids.iter().min()?;
        let count = (vertex_ids.iter().max()? - first).checked_add(1)?;
        let instance_stride =
            std::iter::successors(Some(ROW_LENGTH), |stride| stride.checked_mul(4))
                .find(|&stride| stride >= count)?;
        let row_count = (instance_stride / ROW_LENGTH).saturating_mul(draw.instance_count);
        (row_count <= MAX_ROWS).then_some(Self {
            vertex_ids,
            vertex_range: DrawRange {
                first,
                count,
                base_vertex: 0,
            },
            instance_count: draw.instance_count,
            first_instance: draw.first_instance,
            instance_stride,
        })
    }

    /// Waits for the device, and returns the words of each primitive's vertices. `program` comes
    /// from [`create_executable`].
    pub fn capture_vertices(
        &self,
        ctx: &mut Context,
        program: &pipe::Program,
        layout: &VertexLayout,
    ) -> GlResult<Vec<u32>> {
        const FORMAT: pipe::Format = pipe::Format::R32G32B32A32_UINT;
        let width = ROW_LENGTH * layout.vector_count();
        let height = self.instance_stride / ROW_LENGTH * self.instance_count;
        let texture = ctx
            .screen
            .create_texture(&pipe::TextureDesc::new_2d(FORMAT, width, height, 1))?;
        let view = pipe::ViewDesc::single_layer(pipe::ViewUsage::Attachment, FORMAT, 0, 0);
        let mut framebuffer = pipe::Framebuffer {
            width,
            height,
            layers: 1,
            samples: 1,
            ..Default::default()
        };
        framebuffer.colors[0] = Some(ctx.screen.create_view(&texture, &view)?);
        overrides::without_query_counting(ctx, |ctx| self.draw_points(ctx, program, &framebuffer));

        let word_count = layout.word_count as usize;
        let mut words = Vec::with_capacity(self.vertex_ids.len() * word_count);
        let region = pipe::Region {
            level: 0,
            origin: [0; 3],
            size: [width, height, 1],
        };
        ctx.pipe
            .read_texture(&texture, &region, pipe::Aspect::Color, &mut |bytes| {
                let (texels, _) = bytes.as_chunks::<16>();
                for index in self.iterate_texel_indices() {
                    let row = &texels[(index / ROW_LENGTH * width) as usize..][..width as usize];
                    let vectors = row[(index % ROW_LENGTH) as usize..]
                        .iter()
                        .step_by(ROW_LENGTH as usize);
                    let vertex = vectors.flat_map(|vector| bytemuck::cast::<_, [u32; 4]>(*vector));
                    words.extend(vertex.take(word_count));
                }
            })?;
        Ok(words)
    }

    fn iterate_texel_indices(&self) -> impl Iterator<Item = u32> {
        let stride = self.instance_stride;
        (0..self.instance_count).flat_map(move |instance| {
            self.vertex_ids
                .iter()
                .map(move |id| id % stride + instance * stride)
        })
    }

    fn draw_points(
        &self,
        ctx: &mut Context,
        program: &pipe::Program,
        framebuffer: &pipe::Framebuffer,
    ) {
        overrides::override_with_plain_target(ctx, framebuffer);
        overrides::override_program(ctx, program);

        let draw = pipe::Draw {
            instance_count: self.instance_count,
            first_instance: self.first_instance,
            keeps_batch_open: true,
            ..pipe::Draw::new(Topology::Points)
        };
        for x in (0..framebuffer.width).step_by(ROW_LENGTH as usize) {
            overrides::override_viewport(
                ctx,
                pipe::Viewport {
                    x: x as f32,
                    width: ROW_LENGTH as f32,
                    height: MAX_ROWS as f32,
                    ..Default::default()
                },
            );
            ctx.pipe.draw(&draw, &[self.vertex_range]);
        }
    }
}

/// Returns `original` with the stages that write its vertex outputs to the texture.
pub fn create_executable(
    original: &Executable,
    layout: &VertexLayout,
    instance_stride: u32,
) -> Executable {
    let mut executable = original.clone();
    let mut fragment = None;
    if let Some(vertex) = &mut executable.stages[Stage::Vertex as usize] {
        let module = &mut Arc::make_mut(vertex).module;
        texture_capture::lower_vertex_stage(module, layout, instance_stride);
        fragment = Some(texture_capture::create_fragment_stage(module));
    }
    executable.stages[Stage::Fragment as usize] =
        fragment.map(create_generated_stage).map(Arc::new);
    executable.fragment_outputs = vec![FragmentOutput {
        location: 0,
        index: 0,
        scalar: Scalar::Uint,
    }];
    executable
}
