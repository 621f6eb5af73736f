//! Keeps a render pass open while small parts of a large buffer that it has read are overwritten.
//!
//! The buffer is written when the pass ends. Until then, a draw that reads overwritten bytes gets a snapshot: a copy of
//! only the range that it reads, with the new bytes in it. Each write pays for a bounded amount of snapshots, and the
//! pass ends once they cost more.

use std::ops::Range;

use rangemap::RangeMap;
use smallvec::SmallVec;
use vitriol_pipe::Result;

use super::{Encoder, Operand, PassConflict};
use crate::command::Dirty;
use crate::command::buffer_tracker::{Address, BufferAccess, get_addresses, get_slice};
use crate::memory::BufferSlice;

const MAX_WRITE_BYTES: usize = 32 << 10;
/// Copying this many bytes costs about as much as ending a render pass, which a tiler pays more for.
const BUDGET_BYTES: u64 = 256 << 10;
const TILER_BUDGET_BYTES: u64 = 1 << 20;
/// The cost of one command, in copied bytes.
const COMMAND_COST: u64 = 4 << 10;
/// A binding cannot start before its buffer, so a snapshot lies at least as far into the ring as into its binding.
const MAX_SNAPSHOT_START: u64 = 3 << 20;
/// Satisfies the alignment of every kind of binding.
const SNAPSHOT_ALIGNMENT: u64 = 256;
const MAX_CACHED_SNAPSHOTS: usize = 8;

struct Snapshot {
    /// The address of the binding, and the range in it that was copied.
    start: Address,
    range: Range<u64>,
    binding: BufferSlice,
}

/// A buffer's storage, and the end of the bytes in it that were ever written.
struct ValidRange {
    storage: Range<Address>,
    end: Address,
}

#[derive(Default)]
pub struct DeferredWrites {
    /// For each overwritten range, the difference between its position in `data` and its address.
    patches: RangeMap<Address, Address>,
    data: Vec<u8>,
    valid_ranges: Vec<ValidRange>,
    snapshots: Vec<Snapshot>,
    budget: u64,
}

impl DeferredWrites {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    #[inline(always)]
    pub fn overlaps(&self, slice: BufferSlice) -> bool {
        !self.is_empty() && self.patches.overlaps(&get_addresses(slice))
    }

    fn get_bytes(&self, addresses: &Range<Address>, difference: Address) -> &[u8] {
        let start = addresses.start.wrapping_add(difference) as usize;
        &self.data[start..][..(addresses.end - addresses.start) as usize]
    }

    fn find_valid_range(&mut self, address: Address) -> Option<&mut ValidRange> {
        let mut valid_ranges = self.valid_ranges.iter_mut();
        valid_ranges.find(|valid| valid.storage.contains(&address))
    }

    fn spend(&mut self, cost: u64) -> std::result::Result<(), PassConflict> {
        self.budget = self.budget.checked_sub(cost).ok_or(PassConflict)?;
        Ok(())
    }

    /// Records that the first `valid_size` bytes of `storage` may have been written.
    #[inline(never)]
    pub fn set_valid_size(&mut self, storage: BufferSlice, valid_size: u64) {
        let start = get_addresses(storage).start;
        if let Some(valid) = self.find_valid_range(start) {
            valid.end = valid.end.max(start + Address::from(valid_size));
        }
    }
}

impl Encoder {
    /// Writes `data` to `destination`, which lies in `storage`, when the open pass ends. Returns false, and does
    /// nothing, if a plain transfer is the better way.
    pub fn defer_write(
        &mut self,
        storage: BufferSlice,
        valid_size: u64,
        destination: BufferSlice,
        data: &[u8],
    ) -> bool {
        if data.len() > MAX_WRITE_BYTES
            || self.can_precede_pass(Operand::Buffer(destination), true)
            || (self.main.buffers).conflicts_with_pass(BufferAccess::read(storage))
        {
            return false;
        }
        let Some(pass) = self.render_pass.as_mut().filter(|pass| !pass.is_committed) else {
            return false;
        };
        pass.has_transfers = true;
        let writes = &mut self.deferred_writes;
        let addresses = get_addresses(destination);
        if writes.find_valid_range(addresses.start).is_none() {
            let storage = get_addresses(storage);
            let end = storage.start + Address::from(valid_size);
            writes.valid_ranges.push(ValidRange { storage, end });
        }
        writes.snapshots.retain(|Snapshot { start, range, .. }| {
            addresses.end <= start + Address::from(range.start)
                || start + Address::from(range.end) <= addresses.start
        });
        let difference = (writes.data.len() as Address).wrapping_sub(addresses.start);
        writes.patches.insert(addresses, difference);
        writes.data.extend_from_slice(data);
        let budget = if self.device.adapter.tuning.is_tiler {
            TILER_BUDGET_BYTES
        } else {
            BUDGET_BYTES
        };
        // Several writes, such as to vertices and to indices, may precede one draw.
        writes.budget = (writes.budget + budget).min(4 * budget);
        self.batch.retained_bytes += destination.size;
        self.batch.command_count += 1;
        self.dirty |= Dirty::RESOURCES;
        true
    }

    /// Declares that a draw reads `range` of `binding`, in which a deferred write lies. Returns what to bind in its
    /// place. Never-written bytes more than `padding` past the written ones may be left out.
    pub fn declare_overwritten_read(
        &mut self,
        binding: BufferSlice,
        mut range: Range<u64>,
        padding: u64,
    ) -> std::result::Result<BufferSlice, PassConflict> {
        let writes = &mut self.deferred_writes;
        writes.spend(COMMAND_COST)?;
        let start = get_addresses(binding).start;
        let valid_end = writes.find_valid_range(start).ok_or(PassConflict)?.end;
        let valid_size = valid_end.saturating_sub(start) as u64;
        range.end = range.end.min(binding.size).min(valid_size + padding);
        range.start = range.start.min(range.end);
        let source = BufferSlice {
            offset: binding.offset + range.start,
            size: range.end - range.start,
            ..binding
        };
        if source.size == 0 || !writes.overlaps(source) {
            self.declare_buffer(BufferAccess::read(source))?;
            return Ok(binding);
        }
        let is_usable = |snapshot: &&Snapshot| {
            snapshot.start == start
                && snapshot.range.start <= range.start
                && range.end <= snapshot.range.end
        };
        if let Some(snapshot) = writes.snapshots.iter().find(is_usable) {
            return Ok(snapshot.binding);
        }
        if range.start > MAX_SNAPSHOT_START
            || (self.main.buffers).conflicts_with_pass(BufferAccess::read(source))
        {
            return Err(PassConflict);
        }
        let copy = self.copy_with_deferred_writes(source, range.start)?;
        let binding = BufferSlice {
            offset: copy.offset - range.start,
            size: range.end,
            ..copy
        };
        let snapshots = &mut self.deferred_writes.snapshots;
        snapshots.truncate(MAX_CACHED_SNAPSHOTS - 1);
        snapshots.insert(
            0,
            Snapshot {
                start,
                range,
                binding,
            },
        );
        Ok(binding)
    }

    /// Copies the current contents of `source` to the ring, `lead` bytes past an aligned offset.
    fn copy_with_deferred_writes(
        &mut self,
        source: BufferSlice,
        lead: u64,
    ) -> std::result::Result<BufferSlice, PassConflict> {
        let writes = &mut self.deferred_writes;
        let addresses = get_addresses(source);
        let gaps: SmallVec<[_; 2]> = writes.patches.gaps(&addresses).collect();
        writes.spend(source.size + COMMAND_COST * gaps.len() as u64)?;
        let (buffer, offset, bytes) = (self.ring)
            .allocate_after_lead(
                source.size as usize,
                lead,
                SNAPSHOT_ALIGNMENT,
                &self.timeline,
            )
            .map_err(|_| PassConflict)?;
        for (patch, &difference) in writes.patches.overlapping(&addresses) {
            let part = patch.start.max(addresses.start)..patch.end.min(addresses.end);
            let data = writes.get_bytes(&part, difference);
            bytes[(part.start - addresses.start) as usize..][..data.len()].copy_from_slice(data);
        }
        let copy = BufferSlice {
            buffer,
            offset,
            size: source.size,
        };
        for gap in gaps.iter().map(get_slice) {
            let destination = BufferSlice {
                offset: offset + gap.offset - source.offset,
                size: gap.size,
                ..copy
            };
            self.begin_transfer(Operand::Buffer(gap), Operand::Buffer(destination))
                .copy_buffer(gap, destination);
        }
        // A later write to the source must replace this copy, and not precede the pass.
        self.main
            .buffers
            .add_pass_access(BufferAccess::read(source));
        self.declare_buffer(BufferAccess::read(copy))?;
        Ok(copy)
    }

    /// Performs the deferred writes, after their render pass has ended.
    #[inline(never)]
    pub(super) fn flush_deferred_writes(&mut self) -> Result<()> {
        let writes = std::mem::take(&mut self.deferred_writes);
        for (addresses, &difference) in writes.patches.iter() {
            let staged = self.stage_bytes(writes.get_bytes(addresses, difference))?;
            let destination = get_slice(addresses);
            self.begin_transfer(Operand::Untracked, Operand::Buffer(destination))
                .copy_buffer(staged, destination);
        }
        Ok(())
    }
}
