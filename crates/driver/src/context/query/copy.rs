//! Copies query results to buffers on the GPU, so that the CPU does not wait for them.

use ash::vk;
use vitriol_pipe as pipe;
use vitriol_pipe::{BufferRange, QueryValue, Result};

use super::{Query, Reduction, Segment, SegmentValues, get_shared_query};
use crate::command::{Encoder, Operand};
use crate::context::Context;
use crate::context::buffers::use_range;
use crate::context::dispatch::ComputeShader;
use crate::memory::BufferSlice;
use crate::pipeline::InternalProgramKey;

const SHADER: ComputeShader = ComputeShader {
    key: InternalProgramKey::ReduceQuery,
    source: include_str!("reduction.comp"),
};

/// Allocates `size` zeroed bytes that a shader can write, until the batch ends.
pub(super) fn allocate_scratch(encoder: &mut Encoder, size: usize) -> Result<BufferSlice> {
    let alignment = encoder.device.capabilities.limits.storage_buffer_alignment;
    encoder.upload_bytes(&vec![0; size], u64::from(alignment).max(8))
}

/// Copies the values of `segments` to `destination`, with a stride of one [`SegmentValues`]. `operand` is
/// `destination` if the encoder should track it.
pub(super) fn copy_segments(
    encoder: &mut Encoder,
    segments: &[Segment],
    destination: BufferSlice,
    operand: Operand,
    flags: vk::QueryResultFlags,
) {
    let serial = encoder.batch.serial;
    for segment in segments {
        if segment.serial != serial {
            encoder.batch.tracked_resources.push(segment.pool.clone());
        } else if segment.pass.is_some() && segment.pass == encoder.get_render_pass_id() {
            encoder.end_pass();
        }
    }
    let stream = encoder.begin_transfer(Operand::Untracked, operand).stream;
    let stride = size_of::<SegmentValues>() as u64;
    for (segment, position) in segments.iter().zip(0..) {
        // The batch's initial barrier orders the queries of earlier batches. A wait would never end if their batch
        // was dropped.
        let wait = match segment.serial == serial {
            true => vk::QueryResultFlags::WAIT,
            false => vk::QueryResultFlags::empty(),
        };
        // SAFETY: the query ended before the transfer, and the batch keeps its pool and the destination alive.
        unsafe {
            record!(in stream, raw.cmd_copy_query_pool_results(
                segment.pool.raw,
                segment.index,
                1,
                destination.buffer,
                destination.offset + position * stride,
                stride,
                flags | wait
            ))
        };
    }
}

impl Context {
    /// Computes the result of `query`, saturated to `max_value`, and returns the location of its 64 bits.
    pub(super) fn reduce_on_device(
        &mut self,
        query: &Query,
        max_value: u64,
    ) -> Result<BufferSlice> {
        let encoder = &mut self.encoder;
        let result = allocate_scratch(encoder, size_of::<u64>())?;
        if query.segments.is_empty() {
            return Ok(result);
        }
        let values = allocate_scratch(encoder, query.segments.len() * size_of::<SegmentValues>())?;
        let flags = vk::QueryResultFlags::TYPE_64;
        copy_segments(
            encoder,
            &query.segments,
            values,
            Operand::Buffer(values),
            flags,
        );
        let reduction = Reduction::new(query, encoder.device, max_value);
        self.dispatch_internal_groups(SHADER, [values, result], bytemuck::bytes_of(&reduction), 1)?;
        Ok(result)
    }

    /// Returns false and writes nothing if the query has finished.
    pub fn copy_query_value(
        &mut self,
        handle: &pipe::Query,
        value: QueryValue,
        destination: BufferRange,
    ) -> Result<bool> {
        let query = get_shared_query(handle).lock().clone();
        if self.encoder.timeline.is_completed(query.serial) {
            return Ok(false);
        }
        let source = match value {
            // The CPU sees the copy only once the batch has finished, and with it the query.
            QueryValue::Availability => self.encoder.upload_bytes(&1u64.to_le_bytes(), 8)?,
            QueryValue::Result { max_value } => self.reduce_on_device(&query, max_value)?,
        };
        let encoder = &mut self.encoder;
        let destination = use_range(encoder, destination, true);
        encoder
            .begin_transfer(Operand::Buffer(source), Operand::Buffer(destination))
            .copy_buffer(
                BufferSlice {
                    size: destination.size,
                    ..source
                },
                destination,
            );
        Ok(true)
    }
}
