//! Draws whose parameters the GPU reads from a buffer.

use ash::vk;
use vitriol_pipe::{Draw, Indirect, Result};

use crate::command::{Encoder, IndirectDraws};
use crate::device::{MergeMode, Workarounds};
use crate::memory::BufferSlice;

pub fn record_indirect_draw(
    encoder: &mut Encoder,
    draw: &Draw,
    indirect: &Indirect,
    from: BufferSlice,
    counter: Option<BufferSlice>,
) {
    encoder.batch.command_count += 1;
    let BufferSlice { buffer, offset, .. } = from;
    let Draw {
        indexed,
        instance_count: instances,
        first_instance,
        ..
    } = *draw;
    match *indirect {
        Indirect::Commands {
            stride, max_count, ..
        } => {
            let draws = IndirectDraws {
                buffer,
                offset,
                count: max_count,
                stride,
                indexed,
            };
            let adapter = encoder.device.adapter;
            let Some(counter) = counter else {
                let max_merged_count = match adapter.tuning.merging {
                    MergeMode::Never => 0,
                    _ => adapter.properties.core.limits.max_draw_indirect_count,
                };
                return encoder
                    .batch
                    .main
                    .push_indirect_draws(draws, max_merged_count);
            };
            record_counted_draws(encoder, draws, counter.buffer, counter.offset);
            if adapter
                .workarounds
                .contains(Workarounds::DRAW_COUNT_PERSISTS)
            {
                let result = reset_draw_count(encoder, draws);
                encoder.record_result(result);
            }
        }
        Indirect::Feedback { stride, .. } => encoder.batch.main.push(move |executor| {
            let draw = executor
                .device
                .feedback
                .fp()
                .cmd_draw_indirect_byte_count_ext;
            if executor.can_draw() {
                // SAFETY: the earlier commands set all the draw's state, and the batch keeps the buffer alive.
                unsafe {
                    draw(
                        executor.commands,
                        instances,
                        first_instance,
                        buffer,
                        offset,
                        0,
                        stride,
                    )
                };
            }
        }),
    }
}

/// Records `draws`, limited to the count at `count_offset` in `count_buffer`.
fn record_counted_draws(
    encoder: &mut Encoder,
    draws: IndirectDraws,
    count_buffer: vk::Buffer,
    count_offset: u64,
) {
    let IndirectDraws {
        buffer,
        offset,
        count,
        stride,
        indexed,
    } = draws;
    encoder.batch.main.push(move |executor| {
        let table = executor.device.raw.fp_v1_2();
        let draw = if indexed {
            table.cmd_draw_indexed_indirect_count
        } else {
            table.cmd_draw_indirect_count
        };
        if executor.can_draw() {
            // SAFETY: the earlier commands set all the draw's state, and the batch keeps the buffers alive.
            unsafe {
                draw(
                    executor.commands,
                    buffer,
                    offset,
                    count_buffer,
                    count_offset,
                    count,
                    stride,
                )
            };
        }
    });
}

/// Replaces the count buffer that the Vulkan driver retains with one that limits nothing, through an empty draw.
fn reset_draw_count(encoder: &mut Encoder, draws: IndirectDraws) -> Result<()> {
    let max_count = encoder
        .device
        .adapter
        .properties
        .core
        .limits
        .max_draw_indirect_count;
    let count = encoder.upload_bytes(&max_count.to_ne_bytes(), 4)?;
    record_counted_draws(
        encoder,
        IndirectDraws { count: 0, ..draws },
        count.buffer,
        count.offset,
    );
    Ok(())
}
