//! A ring allocator for mapped memory whose contents are valid for one batch.

use std::sync::Arc;

use ash::vk;
use vitriol_pipe::Result;

use super::{BufferAllocation, BufferSlice, MemoryDevice, MemoryHeap, Recyclable, RecycleQueue};
use crate::device::timeline::Timeline;

const CHUNK_BYTES: u64 = 1 << 20;
/// Idle chunks beyond this total size are freed.
const MAX_IDLE_BYTES: u64 = 96 << 20;
/// A chunk is reused only for a request that would allocate at least this fraction of its size.
const MAX_CHUNK_OVERSIZE: u64 = 4;

struct FullChunk {
    allocation: BufferAllocation,
    timeline: Arc<Timeline>,
    /// The last batch that may use the chunk.
    serial: u64,
}

impl Recyclable for FullChunk {
    fn was_idle(&self) -> bool {
        self.timeline.was_completed(self.serial)
    }
}

/// Allocates linearly from a chunk, and reuses a full chunk once the last batch that used it has
/// finished.
pub struct Ring {
    device: &'static MemoryDevice,
    heap: MemoryHeap,
    chunk: BufferAllocation,
    next_offset: u64,
    full_chunks: Arc<RecycleQueue<FullChunk>>,
    /// Bytes of the chunks that filled up in this batch.
    pub consumed_bytes: u64,
}

/// Out-of-range indices can make a draw read any part of a chunk that holds vertices, so upload
/// chunks are zeroed.
fn create_chunk(
    device: &'static MemoryDevice,
    heap: MemoryHeap,
    size: u64,
) -> Result<BufferAllocation> {
    let mut chunk = BufferAllocation::new(device, heap, size)?;
    if heap == MemoryHeap::Upload {
        chunk.bytes_mut().fill(0);
    }
    Ok(chunk)
}

impl Ring {
    pub fn new(device: &'static MemoryDevice, heap: MemoryHeap) -> Result<Self> {
        let chunk = create_chunk(device, heap, CHUNK_BYTES)?;
        Ok(Self {
            device,
            heap,
            chunk,
            next_offset: 0,
            full_chunks: RecycleQueue::new(device),
            consumed_bytes: 0,
        })
    }

    /// Allocates `size` bytes for the open batch of `timeline`. Returns their buffer, their offset
    /// in it and their mapping.
    #[inline(always)]
    pub fn allocate_bytes(
        &mut self,
        size: usize,
        alignment: u64,
        timeline: &Arc<Timeline>,
    ) -> Result<(vk::Buffer, u64, &mut [u8])> {
        let start = if alignment.is_power_of_two() {
            self.align_next_offset(alignment)
        } else {
            self.next_offset.next_multiple_of(alignment.max(1))
        };
        self.allocate_at(start, size, timeline)
    }

    /// Like [`Ring::allocate_bytes`], for an `alignment` that is a power of two.
    #[inline(always)]
    pub fn allocate_aligned(
        &mut self,
        size: usize,
        alignment: u64,
        timeline: &Arc<Timeline>,
    ) -> Result<(vk::Buffer, u64, &mut [u8])> {
        self.allocate_at(self.align_next_offset(alignment), size, timeline)
    }

    /// Allocates `size` bytes at a multiple of `alignment`, a power of two, only if they start in `range`. Returns their
    /// offset in the range, and their mapping.
    #[inline(always)]
    pub fn try_allocate_within(
        &mut self,
        range: BufferSlice,
        size: usize,
        alignment: u64,
    ) -> Option<(u64, &mut [u8])> {
        let start = self.align_next_offset(alignment);
        let offset = start.wrapping_sub(range.offset);
        if self.chunk.raw != range.buffer || offset >= range.size {
            return None;
        }
        let end = start + size as u64;
        let bytes = self
            .chunk
            .bytes_mut()
            .get_mut(start as usize..end as usize)?;
        self.next_offset = end;
        Some((offset, bytes))
    }

    #[inline(always)]
    fn align_next_offset(&self, alignment: u64) -> u64 {
        (self.next_offset + alignment - 1) & !(alignment - 1)
    }

    /// Allocates at `start`, or else at the start of a new chunk.
    #[inline(always)]
    fn allocate_at(
        &mut self,
        mut start: u64,
        size: usize,
        timeline: &Arc<Timeline>,
    ) -> Result<(vk::Buffer, u64, &mut [u8])> {
        if start.saturating_add(size as u64) >= self.chunk.size {
            self.switch_chunk(size as u64, timeline, timeline.submitted() + 1)?;
            start = 0;
        }
        self.next_offset = start + size as u64;
        Ok((
            self.chunk.raw,
            start,
            &mut self.chunk.bytes_mut()[start as usize..][..size],
        ))
    }

    /// Like [`Ring::allocate_bytes`], at an offset that is `lead` bytes past a multiple of `alignment`.
    pub fn allocate_after_lead(
        &mut self,
        size: usize,
        lead: u64,
        alignment: u64,
        timeline: &Arc<Timeline>,
    ) -> Result<(vk::Buffer, u64, &mut [u8])> {
        let mut start = self
            .next_offset
            .saturating_sub(lead)
            .next_multiple_of(alignment)
            + lead;
        if start + size as u64 >= self.chunk.size {
            // The next allocations probably have a similar lead.
            let capacity = lead + size as u64 + CHUNK_BYTES / 2;
            self.switch_chunk(capacity, timeline, timeline.submitted() + 1)?;
            start = lead;
        }
        self.allocate_at(start, size, timeline)
    }

    /// Returns the mapping of the whole chunk that served the last allocation.
    #[inline]
    pub fn chunk_bytes(&mut self) -> &mut [u8] {
        let size = self.chunk.size as usize;
        &mut self.chunk.bytes_mut()[..size]
    }

    /// Replaces the current chunk, which the batch `last_serial` may use, by one with more than `size` bytes.
    #[cold]
    fn switch_chunk(
        &mut self,
        size: u64,
        timeline: &Arc<Timeline>,
        last_serial: u64,
    ) -> Result<()> {
        let new_size = (size / CHUNK_BYTES + 1).saturating_mul(CHUNK_BYTES);
        let usable_sizes = new_size..=new_size.saturating_mul(MAX_CHUNK_OVERSIZE);
        let idle_chunk = self.full_chunks.take(|entries| {
            let mut idle_entries = entries
                .iter()
                .take_while(|entry| timeline.is_completed(entry.item.serial));
            idle_entries.position(|entry| usable_sizes.contains(&entry.item.allocation.size))
        });
        let chunk = match idle_chunk {
            Some(chunk) => chunk.allocation,
            None => {
                let chunk = self
                    .device
                    .memory
                    .retry_after_trim(|| create_chunk(self.device, self.heap, new_size))?;
                self.device.memory.reclaimer.record_growth(new_size);
                chunk
            }
        };
        self.consumed_bytes += size.max(self.next_offset);
        self.next_offset = 0;
        let allocation = std::mem::replace(&mut self.chunk, chunk);
        self.full_chunks.push(FullChunk {
            allocation,
            timeline: timeline.clone(),
            serial: last_serial,
        });
        Ok(())
    }

    /// Retires a large current chunk, which could not be freed if the context went idle.
    pub fn start_batch(&mut self, timeline: &Arc<Timeline>) {
        if self.chunk.size > MAX_CHUNK_OVERSIZE * CHUNK_BYTES {
            // After a failure the large chunk stays current.
            let _ = self.switch_chunk(0, timeline, timeline.submitted());
        }
        self.consumed_bytes = 0;
    }

    pub fn limit_idle_chunks(&self) {
        self.full_chunks
            .limit_size(MAX_IDLE_BYTES, |chunk| chunk.allocation.size);
    }
}
