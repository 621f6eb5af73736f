//! Finds the hazards between accesses to buffer ranges in one command buffer.
//!
//! Buffers have no layout, so one global barrier resolves every pending hazard, and the tracker remembers only the
//! accesses since the last one.

use std::ops::Range;

use ash::vk::{self, Handle, PipelineStageFlags2 as Stages};
use rangemap::RangeSet;

use super::barrier::{Barrier, Scope};
use crate::memory::BufferSlice;

/// A log of at most this length is always searched linearly.
const SHORT_LOG_LENGTH: usize = 16;
/// Indexing an entry costs about as much as this many linear searches spend on it.
const SEARCHES_BEFORE_INDEXING: u32 = 32;

/// The buffer's handle in the upper half, and the offset in the lower.
pub type Address = u128;

#[inline(always)]
pub fn get_addresses(slice: BufferSlice) -> Range<Address> {
    let start = Address::from(slice.buffer.as_raw()) << 64 | Address::from(slice.offset);
    start..start + Address::from(slice.size)
}

pub fn get_slice(addresses: &Range<Address>) -> BufferSlice {
    BufferSlice {
        buffer: vk::Buffer::from_raw((addresses.start >> 64) as u64),
        offset: addresses.start as u64,
        size: (addresses.end - addresses.start) as u64,
    }
}

/// A Bloom filter of buffer handles, with one hash function.
#[derive(Default)]
struct BufferFilter([u64; 8]);

impl BufferFilter {
    /// Returns the word of `buffer`, and the mask of its bit.
    fn find_bit(&mut self, buffer: vk::Buffer) -> (&mut u64, u64) {
        let hash = buffer.as_raw().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55;
        (&mut self.0[hash as usize / 64], 1 << (hash % 64))
    }

    fn insert(&mut self, buffer: vk::Buffer) {
        let (word, mask) = self.find_bit(buffer);
        *word |= mask;
    }

    fn may_contain(&mut self, buffer: vk::Buffer) -> bool {
        let (word, mask) = self.find_bit(buffer);
        *word & mask != 0
    }
}

/// A set of ranges. Draws add many and rarely search them, so ranges are indexed only after repeated searches.
#[derive(Default)]
struct RangeLog {
    recent: Vec<BufferSlice>,
    indexed: RangeSet<Address>,
    search_count: u32,
    /// Contains the buffers of `indexed`, and of the first `filtered_count` entries of `recent`.
    filter: BufferFilter,
    filtered_count: usize,
}

impl RangeLog {
    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.recent.is_empty() && self.indexed.is_empty()
    }

    #[inline(always)]
    fn overlaps(&mut self, slice: BufferSlice) -> bool {
        !self.is_empty() && self.search(slice)
    }

    #[inline(never)]
    fn search(&mut self, slice: BufferSlice) -> bool {
        if self.recent.len() > SHORT_LOG_LENGTH {
            for other in &self.recent[self.filtered_count..] {
                self.filter.insert(other.buffer);
            }
            self.filtered_count = self.recent.len();
            if !self.filter.may_contain(slice.buffer) {
                return false;
            }
            self.search_count += 1;
        }
        if self.search_count == SEARCHES_BEFORE_INDEXING {
            self.search_count = 0;
            self.filtered_count = 0;
            let slices = self.recent.drain(..).filter(|slice| slice.size > 0);
            self.indexed.extend(slices.map(get_addresses));
        }
        let overlaps = |other: &BufferSlice| {
            other.buffer == slice.buffer
                && other.offset < slice.offset + slice.size
                && slice.offset < other.offset + other.size
        };
        self.recent.iter().rev().any(overlaps) || self.indexed.overlaps(&get_addresses(slice))
    }

    fn append(&mut self, other: &mut Self) {
        if self.recent.len() < other.recent.len() {
            std::mem::swap(&mut self.recent, &mut other.recent);
            self.filtered_count = 0;
        }
        self.recent.append(&mut other.recent);
        self.recent.extend(other.indexed.iter().map(get_slice));
        other.clear();
    }

    fn clear(&mut self) {
        self.recent.clear();
        self.indexed.clear();
        self.search_count = 0;
        self.filter = BufferFilter::default();
        self.filtered_count = 0;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferAccess {
    pub slice: BufferSlice,
    pub is_write: bool,
}

impl BufferAccess {
    pub fn read(slice: BufferSlice) -> Self {
        Self {
            slice,
            is_write: false,
        }
    }

    pub fn write(slice: BufferSlice) -> Self {
        Self {
            slice,
            is_write: true,
        }
    }
}

#[derive(Default)]
struct Accesses {
    reads: RangeLog,
    writes: RangeLog,
}

impl Accesses {
    #[inline(always)]
    fn conflicts_with(&mut self, BufferAccess { slice, is_write }: BufferAccess) -> bool {
        self.writes.overlaps(slice) || is_write && self.reads.overlaps(slice)
    }

    #[inline(always)]
    fn add(&mut self, BufferAccess { slice, is_write }: BufferAccess) {
        let log = if is_write {
            &mut self.writes
        } else {
            &mut self.reads
        };
        log.recent.push(slice);
    }

    fn clear(&mut self) {
        self.reads.clear();
        self.writes.clear();
    }
}

#[derive(Default)]
pub struct BufferTracker {
    /// The accesses since the last barrier, without those of the open pass.
    earlier: Accesses,
    earlier_stages: Stages,
    /// The accesses of the open pass. GL leaves hazards between them to the application.
    in_pass: Accesses,
    /// A later access conflicts with one in `earlier`.
    needs_barrier: bool,
}

impl BufferTracker {
    /// Returns true if `access` needs a barrier that has not been requested yet.
    #[inline(always)]
    pub fn has_hazard(&mut self, access: BufferAccess) -> bool {
        !self.needs_barrier && self.earlier.conflicts_with(access)
    }

    #[inline(always)]
    pub fn has_pending_writes(&self) -> bool {
        !self.earlier.writes.is_empty()
    }

    pub fn request_barrier(&mut self) {
        self.needs_barrier = true;
    }

    pub fn conflicts_with_pass(&mut self, access: BufferAccess) -> bool {
        self.in_pass.conflicts_with(access)
    }

    #[inline(always)]
    pub fn add_pass_access(&mut self, access: BufferAccess) {
        self.in_pass.add(access);
    }

    /// Adds a transfer that precedes the open pass, and adds the dependency that it needs to `barrier`.
    pub fn add_transfer(&mut self, accesses: &[Option<BufferAccess>], barrier: &mut Barrier) {
        for &access in accesses.iter().flatten() {
            self.needs_barrier |= self.has_hazard(access);
        }
        self.resolve_hazards(barrier);
        for &access in accesses.iter().flatten() {
            self.earlier.add(access);
            self.earlier_stages |= Stages::ALL_TRANSFER;
        }
    }

    /// Adds the requested dependency, if any, to `barrier`.
    pub fn resolve_hazards(&mut self, barrier: &mut Barrier) {
        if std::mem::take(&mut self.needs_barrier) {
            let source = Scope {
                stages: std::mem::take(&mut self.earlier_stages),
                access: vk::AccessFlags2::MEMORY_WRITE,
            };
            barrier.add_dependency(source, Scope::ALL);
            self.earlier.clear();
        }
    }

    /// Ends a pass whose accesses happened in `stages`.
    pub fn end_pass(&mut self, stages: Stages) {
        if !self.in_pass.reads.is_empty() || !self.in_pass.writes.is_empty() {
            self.earlier_stages |= stages;
            self.earlier.reads.append(&mut self.in_pass.reads);
            self.earlier.writes.append(&mut self.in_pass.writes);
        }
    }

    /// Starts a command buffer, which follows a full barrier.
    pub fn reset(&mut self) {
        self.earlier.clear();
        self.in_pass.clear();
        self.earlier_stages = Stages::NONE;
        self.needs_barrier = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_slice(handle: u64, offset: u64) -> BufferSlice {
        BufferSlice {
            buffer: vk::Buffer::from_raw(handle),
            offset,
            size: 16,
        }
    }

    fn transfer_needs_barrier(tracker: &mut BufferTracker, access: BufferAccess) -> bool {
        let mut barrier = Barrier::default();
        tracker.add_transfer(&[Some(access)], &mut barrier);
        !barrier.is_empty()
    }

    #[test]
    fn only_overlapping_accesses_with_a_write_need_a_barrier() {
        let tracker = &mut BufferTracker::default();
        let accesses = [
            (BufferAccess::read(create_slice(1, 0)), false),
            (BufferAccess::read(create_slice(1, 8)), false),
            (BufferAccess::write(create_slice(1, 24)), false),
            (BufferAccess::write(create_slice(2, 0)), false),
            (BufferAccess::write(create_slice(1, 0)), true),
            // The barrier above also covers the write to buffer 2.
            (BufferAccess::read(create_slice(2, 0)), false),
            (BufferAccess::read(create_slice(1, 15)), true),
        ];
        for (access, expected) in accesses {
            assert_eq!(
                transfer_needs_barrier(tracker, access),
                expected,
                "{access:?}"
            );
        }
    }

    #[test]
    fn scattered_writes_need_no_barrier_however_many_there_are() {
        let tracker = &mut BufferTracker::default();
        for index in 0..1000 {
            let access = BufferAccess::write(create_slice(1, index * 7 % 1000 * 32));
            assert!(!transfer_needs_barrier(tracker, access));
        }
        assert!(!tracker.has_hazard(BufferAccess::read(create_slice(1, 16))));
        assert!(tracker.has_hazard(BufferAccess::read(create_slice(1, 17))));
    }

    #[test]
    fn writes_to_another_buffer_do_not_index_the_reads_of_passes() {
        let tracker = &mut BufferTracker::default();
        for pass in 0..100 {
            for index in 0..20 + pass {
                tracker.add_pass_access(BufferAccess::read(create_slice(1 + pass % 2, index * 16)));
            }
            tracker.end_pass(Stages::ALL_GRAPHICS);
            let write = BufferAccess::write(create_slice(3, pass * 16));
            assert!(!transfer_needs_barrier(tracker, write));
        }
        assert!(tracker.earlier.reads.indexed.is_empty());
        for handle in [1, 2] {
            assert!(tracker.has_hazard(BufferAccess::write(create_slice(handle, 0))));
        }
    }

    #[test]
    fn accesses_of_a_pass_become_hazards_when_it_ends() {
        let tracker = &mut BufferTracker::default();
        let write = BufferAccess::write(create_slice(1, 0));
        tracker.add_pass_access(BufferAccess::read(write.slice));
        assert!(tracker.conflicts_with_pass(write));
        assert!(!tracker.conflicts_with_pass(BufferAccess::read(write.slice)));
        assert!(!tracker.has_hazard(write));
        tracker.end_pass(Stages::ALL_GRAPHICS);
        let mut barrier = Barrier::default();
        tracker.add_transfer(&[Some(write)], &mut barrier);
        assert_eq!(barrier.source.stages, Stages::ALL_GRAPHICS);
    }
}
