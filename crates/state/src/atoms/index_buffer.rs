//! Binds a draw's indices, from a buffer object or from the stream buffer.

use vitriol_pipe::{BufferSource, Features, IndexType};

use crate::atoms::streamed_arrays::stream_elements;
use crate::context::Context;
use crate::context::draw::BoundIndexBuffer;
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;

/// Returns false if the buffer has no storage or the device does not support `index_type`.
#[inline(never)]
pub(crate) fn try_bind_index_buffer(
    ctx: &mut Context,
    shared: &Shared,
    handle: Handle<Buffer>,
    index_type: IndexType,
) -> GlResult<bool> {
    let buffer = &shared.buffer.table[handle];
    ensure!(
        !buffer.is_mapped_exclusively(),
        INVALID_OPERATION,
        "GL_ELEMENT_ARRAY_BUFFER {} is mapped",
        shared.buffer.table.name(handle)
    );
    let is_supported =
        index_type != IndexType::U8 || ctx.draw.device_features.contains(Features::BYTE_INDICES);
    let Some(range) = buffer
        .get_clamped_range(0, u64::MAX)
        .filter(|_| is_supported)
    else {
        return Ok(false);
    };
    ctx.pipe
        .bind_index_buffer(BufferSource::Buffer(range), index_type);
    let count = (buffer.size >> index_type as u32).min(u32::MAX.into()) as u32;
    ctx.draw.bound_indices = Some(BoundIndexBuffer {
        buffer: handle,
        index_type,
        count,
    });
    Ok(true)
}

/// Binds the 32-bit indices of immediate mode or a display list. The caller sets `Dirty::VERTEX_ARRAYS`, which discards
/// the cached index buffer binding.
#[inline]
pub(crate) fn bind_generated_indices(ctx: &mut Context, indices: BufferSource) {
    ctx.pipe.bind_index_buffer(indices, IndexType::U32);
    ctx.immediate.emitted.list_buffer = None;
}

/// Streams and binds the indices in `bytes`. Returns the first index for the draw.
#[inline]
pub(crate) fn stream_indices(
    ctx: &mut Context,
    bytes: &[u8],
    index_type: IndexType,
) -> GlResult<u32> {
    let (source, first) = stream_elements(&mut *ctx.pipe, bytes, index_type.size())?;
    ctx.pipe
        .bind_index_buffer(BufferSource::Stream(source), index_type);
    ctx.draw.bound_indices = None;
    ctx.immediate.emitted.list_buffer = None;
    Ok(first)
}
