//! Reads vertex arrays on the CPU and binds their copies: client arrays, and formats that the device does not support.

use vitriol_pipe::{self as pipe, BufferSource, StreamRange};

use crate::context::Context;
use crate::context::draw::positions::PositionArray;
use crate::core::{GlResult, scratch};
use crate::objects::Shared;
use crate::objects::vertex_array::Binding;
use crate::objects::vertex_array::format::{ArrayFormat, AttribValue};
use crate::objects::vertex_array::input_layout::{BufferSlot, SlotConversion};

/// Copies elements of `size` bytes to the stream buffer. Returns their chunk and the index of the
/// first element in it.
#[inline(always)]
pub(crate) fn stream_elements(
    pipe: &mut dyn pipe::Context,
    bytes: &[u8],
    size: u32,
) -> GlResult<(StreamRange, u32)> {
    let (range, destination) = pipe.allocate_stream(bytes.len(), size as usize)?;
    destination.copy_from_slice(bytes);
    Ok((range.whole_chunk(), range.offset as u32 / size))
}

/// The size limit, in bytes, for the copy of one array in a draw.
const MAX_COPY_SIZE: u64 = 1 << 31;

/// The range of vertices and instances that a draw reads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FetchRange {
    /// The minimum and maximum vertex index.
    pub vertices: [u32; 2],
    pub first_instance: u32,
    pub instances: u32,
}

impl FetchRange {
    /// Returns the first element and the element count for `slot`. For a buffer, the range ends at most one element
    /// past the end of the buffer, even if the indices are out of bounds.
    fn get_element_range(&self, slot: &BufferSlot, shared: &Shared) -> (u64, u64) {
        let [min_vertex, max_vertex] = self.vertices.map(u64::from);
        let (first, count) = match slot.source {
            Binding { stride: 0, .. } => return (0, 1),
            Binding { divisor: 0, .. } => (min_vertex, max_vertex - min_vertex + 1),
            Binding { divisor, .. } => (
                self.first_instance.into(),
                self.instances.div_ceil(divisor).into(),
            ),
        };
        if slot.source.start.is_client_memory() {
            return (first, count);
        }
        let size = slot
            .source
            .buffer
            .map_or(0, |handle| shared.buffer.table[handle].size);
        let available = size
            .saturating_sub(slot.source.offset())
            .div_ceil(slot.source.stride.into());
        (
            first.min(available),
            count.min(available.saturating_sub(first) + 1),
        )
    }
}

/// Returns the bytes of `count` elements from `first`, clamped to the buffer's size.
#[inline(always)]
pub(crate) fn read_elements<'a>(
    pipe: &mut dyn vitriol_pipe::Context,
    shared: &'a mut Shared,
    scratch: &'a mut Vec<u8>,
    source: &Binding,
    (first, count): (u64, u64),
    element_size: u32,
) -> GlResult<&'a [u8]> {
    let stride = u64::from(source.stride);
    let start = source.offset().saturating_add(first * stride);
    let size = (count - 1) * stride + u64::from(element_size);
    match source.buffer {
        Some(handle) => shared.buffer.table[handle].read_bytes(pipe, start, size, scratch),
        None if source.start.is_client_memory() => {
            ensure!(
                size < MAX_COPY_SIZE,
                OUT_OF_MEMORY,
                "client array size {} exceeds the limit of {} bytes",
                size,
                MAX_COPY_SIZE - 1
            );
            // SAFETY: GL requires that an enabled client array has every element that a draw refers to.
            Ok(unsafe {
                source
                    .start
                    .with_offset(start as usize)
                    .read_bytes(size as usize)
            })
        }
        None => Ok(&[]),
    }
}

/// The position array of the bound vertex array object.
#[derive(Clone, Copy)]
pub(crate) struct PositionSource {
    binding: Binding,
    format: ArrayFormat,
}

impl PositionSource {
    /// Returns `None` unless the CPU can read the positions, and the indices if `is_indexed`, for each draw.
    pub fn find_readable(ctx: &Context, shared: &mut Shared, is_indexed: bool) -> Option<Self> {
        let array = ctx.vertex.bound_array();
        let (attribute, binding) = array.get_source(0)?;
        if binding.divisor != 0 {
            return None;
        }
        let elements = array.elements.filter(|_| is_indexed);
        for handle in binding.buffer.into_iter().chain(elements) {
            let buffer = &mut shared.buffer.table[handle];
            // A buffer without a shadow copy would be read back for each draw.
            if buffer.mapping.is_some() || !buffer.can_have_shadow_copy() {
                return None;
            }
            buffer.expect_repeated_reads();
        }
        let start = binding
            .start
            .wrapping_add(attribute.relative_offset as usize);
        Some(Self {
            binding: Binding { start, ..*binding },
            format: attribute.format,
        })
    }

    /// Returns the elements from `first` to `first + max_offset`, with `first` at index 0.
    #[inline]
    pub fn read_positions<'a>(
        &self,
        pipe: &mut dyn pipe::Context,
        shared: &'a mut Shared,
        scratch: &'a mut Vec<u8>,
        first: u32,
        max_offset: u32,
    ) -> GlResult<PositionArray<'a>> {
        let elements = (first.into(), u64::from(max_offset) + 1);
        let element_size = self.format.bytes;
        Ok(PositionArray {
            bytes: read_elements(
                pipe,
                shared,
                scratch,
                &self.binding,
                elements,
                element_size.into(),
            )?,
            first_index: 0,
            stride: self.binding.stride as usize,
            format: self.format.spec,
            element_size: element_size.into(),
        })
    }
}

/// Returns one element of the array that supplies `attribute`, and its size in words.
#[inline(always)]
pub(crate) fn read_element(
    ctx: &mut Context,
    shared: &mut Shared,
    attribute: u32,
    element: u32,
) -> GlResult<Option<([AttribValue; 2], u8)>> {
    let state = &mut ctx.vertex;
    let Some((source, binding)) = state.arrays[state.bound].get_source(attribute) else {
        return Ok(None);
    };
    let binding = Binding {
        start: binding.start.wrapping_add(source.relative_offset as usize),
        ..*binding
    };
    let format = source.format;
    let element = if binding.divisor == 0 {
        element.into()
    } else {
        0
    };
    let bytes = read_elements(
        &mut *ctx.pipe,
        shared,
        &mut state.scratch,
        &binding,
        (element, 1),
        format.bytes.into(),
    )?;
    let bytes = if bytes.len() < format.bytes.into() {
        &[0; 32]
    } else {
        bytes
    };
    Ok(Some((
        format.spec.unpack_element(bytes),
        format.spec.word_count(),
    )))
}

/// Converts arrays in unsupported formats. This may read buffers, so it runs before the draw's state is bound.
#[inline]
pub(crate) fn convert_arrays(
    ctx: &mut Context,
    shared: &mut Shared,
    span: &FetchRange,
) -> GlResult {
    let state = &mut ctx.vertex;
    state.converted.clear();
    for slot in &state.arrays[state.bound].plan.slots {
        let Some(SlotConversion { format, upper }) = slot.conversion else {
            continue;
        };
        let (first, count) = span.get_element_range(slot, shared);
        ensure!(
            count * 16 < MAX_COPY_SIZE,
            OUT_OF_MEMORY,
            "converted array size {} exceeds the limit of {} bytes",
            count * 16,
            MAX_COPY_SIZE - 1
        );
        let bytes = read_elements(
            &mut *ctx.pipe,
            shared,
            &mut state.scratch,
            &slot.source,
            (first, count),
            slot.element_size,
        )?;
        state.converted.try_reserve(count as usize)?;
        state.converted.extend((0..count as usize).map(|index| {
            let element = bytes
                .get(index * slot.source.stride as usize..)
                .filter(|rest| rest.len() >= slot.element_size as usize);
            element.map_or([0; 4], |element| {
                format.spec.unpack_element(element)[usize::from(upper)]
            })
        }));
    }
    Ok(())
}

/// Uploads and binds the streamed arrays, and returns the offset that the draw must add to its vertex indices. The
/// offset is zero unless `may_rebase` is set and every per-vertex array is streamed.
#[inline]
pub(crate) fn stream_arrays(
    ctx: &mut Context,
    shared: &mut Shared,
    span: &FetchRange,
    may_rebase: bool,
) -> GlResult<i32> {
    let state = &mut ctx.vertex;
    let slots = &state.arrays[state.bound].plan.slots;
    let rebases = may_rebase
        && slots
            .iter()
            .all(|slot| slot.is_streamed() || slot.source.divisor != 0);
    let mut converted = &state.converted[..];
    let mut base_vertex = 0u32;
    for (slot, index) in slots.iter().zip(0..).filter(|(slot, _)| slot.is_streamed()) {
        let (first, count) = span.get_element_range(slot, shared);
        let (bytes, stride) = match slot
            .conversion
            .and_then(|_| converted.split_off(..count as usize))
        {
            Some(values) => (bytemuck::cast_slice(values), 16),
            None => {
                let bytes = read_elements(
                    &mut *ctx.pipe,
                    shared,
                    &mut state.scratch,
                    &slot.source,
                    (first, count),
                    slot.element_size,
                )?;
                (bytes, u64::from(slot.source.stride))
            }
        };
        let is_rebased = rebases && slot.source.divisor == 0;
        let source =
            if is_rebased && slots.len() == 1 && stride > 0 && slot.source.start.is_client_memory()
            {
                let (chunk, first) = stream_elements(&mut *ctx.pipe, bytes, stride as u32)?;
                base_vertex = first;
                BufferSource::Stream(chunk)
            } else {
                BufferSource::Stream(stream_with_offset(
                    &mut *ctx.pipe,
                    if is_rebased { 0 } else { first * stride },
                    bytes,
                )?)
            };
        ctx.pipe.bind_vertex_buffer(index, Some(source));
    }
    scratch::free_if_oversized(&mut state.scratch);
    scratch::free_if_oversized(&mut state.converted);
    Ok(if rebases {
        base_vertex.wrapping_sub(span.vertices[0]) as i32
    } else {
        0
    })
}

/// Uploads `bytes`, and returns a range that starts `skipped` bytes earlier. The skipped bytes are never read, so they
/// overlap earlier streamed data where possible.
fn stream_with_offset(
    pipe: &mut dyn vitriol_pipe::Context,
    skipped: u64,
    bytes: &[u8],
) -> GlResult<StreamRange> {
    let (range, destination) = pipe.allocate_stream(bytes.len(), 16)?;
    if let Some(offset) = range.offset.checked_sub(skipped) {
        destination.copy_from_slice(bytes);
        return Ok(StreamRange {
            offset,
            size: range.size + skipped,
            ..range
        });
    }
    ensure!(
        skipped < MAX_COPY_SIZE,
        OUT_OF_MEMORY,
        "client array offset {} exceeds the limit of {} bytes",
        skipped,
        MAX_COPY_SIZE - 1
    );
    let (range, destination) = pipe.allocate_stream(skipped as usize + bytes.len(), 16)?;
    destination[skipped as usize..].copy_from_slice(bytes);
    Ok(range)
}
