//! `Dirty::STORAGE_BUFFERS`: shader storage and atomic counter buffers.

use vitriol_pipe::BufferRange;

use crate::context::Context;
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

pub(crate) fn update_storage_buffers(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    for stage in ctx.program.resource_usage.storage_buffers.iter() {
        let linked = ctx.program.get_stage_program(&shared.program, stage);
        let resources = &linked.reflection.per_stage[stage as usize];
        for (&block, slot) in resources.storage_blocks.iter().zip(0..) {
            let binding = &ctx.buffer.storage[linked.storage_bindings[block as usize] as usize];
            ctx.pipe
                .bind_storage_buffer(stage, slot, binding.get_range(shared));
        }

        // A counter buffer's offset need not be aligned as a storage buffer's is: the shader adds the difference.
        let first_word = linked
            .executable
            .stage(stage)
            .map_or(0, |code| code.default_block.subroutine_words);
        for (&buffer, index) in resources.counter_buffers.iter().zip(0..) {
            let binding = linked.reflection.counter_buffers[buffer as usize].binding;
            let range = ctx.buffer.atomic_counter[binding as usize].get_range(shared);
            let misalignment = range.map_or(0, |range| {
                range.offset % u64::from(ctx.limits.device.storage_buffer_alignment)
            });
            let aligned = range.map(|range| BufferRange {
                offset: range.offset - misalignment,
                size: range.size + misalignment,
                ..range
            });
            ctx.pipe.bind_storage_buffer(
                stage,
                resources.storage_blocks.len() as u32 + index,
                aligned,
            );
            ctx.program.context_uniforms[stage as usize].words[(first_word + index) as usize] =
                misalignment as u32 / 4;
            ctx.program.dirty_uniform_stages.insert(stage);
            ctx.dirty |= Dirty::UNIFORMS;
        }
    }
    Ok(())
}
