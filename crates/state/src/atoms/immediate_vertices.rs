//! Binds the interleaved vertices of immediate mode and display lists.

use smallvec::SmallVec;
use vitriol_pipe::{BufferRange, BufferSource, VertexAttribute, VertexStep};

use crate::atoms::{current_attributes, index_buffer};
use crate::context::Context;
use crate::context::immediate::vertex_store::VertexLayout;
use crate::core::{GlResult, Handle};
use crate::objects::buffer::Buffer;

/// Binds `vertices` in this layout, and the current values for the program's remaining inputs.
/// The caller sets `Dirty::VERTEX_ARRAYS`.
#[inline(always)]
pub(crate) fn bind_immediate_vertices(
    ctx: &mut Context,
    layout: &VertexLayout,
    vertices: BufferSource,
) -> GlResult {
    ctx.pipe.bind_vertex_buffer(0, Some(vertices));
    ctx.immediate.emitted.list_buffer = None;
    bind_layout(ctx, layout)
}

/// Like [`bind_immediate_vertices`], for all of a display list buffer, which also holds the indices.
/// Lists that share the buffer and their layout then need no command between their draws.
#[inline(always)]
pub(crate) fn bind_list_buffer(
    ctx: &mut Context,
    layout: &VertexLayout,
    handle: Handle<Buffer>,
    range: BufferRange,
) -> GlResult {
    let binding = Some((handle, ctx.validated_batch_serial));
    if ctx.immediate.emitted.list_buffer != binding {
        ctx.pipe
            .bind_vertex_buffer(0, Some(BufferSource::Buffer(range)));
        index_buffer::bind_generated_indices(ctx, BufferSource::Buffer(range));
        ctx.immediate.emitted.list_buffer = binding;
    }
    bind_layout(ctx, layout)
}

#[inline(always)]
fn bind_layout(ctx: &mut Context, layout: &VertexLayout) -> GlResult {
    let sent = &ctx.immediate.emitted;
    if sent.stride != layout.stride || Some(sent.layout_key) != layout.key {
        layout.emit_vertex_layout(ctx);
    }
    let sent = &ctx.immediate.emitted;
    if current_attributes::are_constants_bound(ctx, 1, &sent.constants) {
        return Ok(());
    }
    let constants = sent.constants;
    current_attributes::upload_constants(ctx, 1, &constants)
}

impl VertexLayout {
    #[inline(never)]
    fn emit_vertex_layout(&self, ctx: &mut Context) {
        let mut attributes = SmallVec::<[VertexAttribute; 16]>::new();
        let sent = &mut ctx.immediate.emitted;
        sent.constants.clear();
        for input in &ctx.vertex.inputs {
            let slot = input.get_attrib_slot();
            attributes.push(match self.sizes[slot] {
                0 => sent.constants.add_constant(*input, 1),
                size => input.as_words(size, 0, usize::from(self.offsets[slot]) * 4),
            });
        }
        let steps = [
            VertexStep {
                stride: self.stride as u32 * 4,
                divisor: 0,
            },
            VertexStep::default(),
        ];
        ctx.pipe.set_vertex_layout(
            &attributes,
            &steps[..1 + usize::from(!sent.constants.is_empty())],
        );
        sent.layout_key = self.key.unwrap_or(0);
        sent.stride = if self.key.is_some() { self.stride } else { 0 };
    }
}
