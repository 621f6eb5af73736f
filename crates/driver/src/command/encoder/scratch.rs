//! The device memory that holds the intermediate result of one command.

use std::sync::Arc;

use vitriol_pipe::Result;

use super::Encoder;
use crate::device::timeline::Timeline;
use crate::memory::{BufferAllocation, BufferSlice, MemoryHeap, Recyclable};

const SIZE_GRANULARITY: u64 = 1 << 20;

pub struct ScratchBuffer {
    allocation: BufferAllocation,
    timeline: Arc<Timeline>,
    /// The last batch that uses the buffer.
    last_serial: u64,
}

impl Recyclable for ScratchBuffer {
    fn was_idle(&self) -> bool {
        self.timeline.was_completed(self.last_serial)
    }
}

impl Encoder {
    /// Returns `size` bytes for the open batch. The next call may return them again, so their accesses must be tracked.
    pub fn acquire_scratch(&mut self, size: u64) -> Result<BufferSlice> {
        let allocation = match self.scratch.take(|entries| entries.len().checked_sub(1)) {
            Some(scratch) if scratch.allocation.size >= size => scratch.allocation,
            too_small => {
                let batch = &mut self.batch;
                (batch.temporary_buffers).extend(too_small.map(|scratch| scratch.allocation));
                let capacity = size.next_multiple_of(SIZE_GRANULARITY);
                batch.retained_bytes += capacity;
                let allocate = || BufferAllocation::new(self.device, MemoryHeap::Device, capacity);
                self.device.memory.retry_after_trim(allocate)?
            }
        };
        let buffer = allocation.raw;
        self.scratch.push(ScratchBuffer {
            allocation,
            timeline: self.timeline.clone(),
            last_serial: self.batch.serial,
        });
        Ok(BufferSlice {
            buffer,
            offset: 0,
            size,
        })
    }
}
