//! A buffer's current storage, and the earlier storage that renaming can reuse.
//!
//! The buffer itself has one small group of versions, which it cycles through without a lock. When all of them are
//! busy, it exchanges the whole group with a [`RecycleQueue`], from which unused groups are freed.

use std::collections::VecDeque;
use std::sync::Arc;

use vitriol_pipe::Result;

use super::recycle::{Entry, Recyclable, RecycleQueue};
use super::slab::ALIGNMENT;
use super::{MemoryDevice, MemoryHeap, Storage, StorageSlice};

/// A group has as many versions as fit in this size, and at least one.
const MAX_GROUP_BYTES: u64 = 32 << 10;

/// Oldest first.
type Group = VecDeque<Storage>;

impl Recyclable for Group {
    fn was_idle(&self) -> bool {
        self.iter().rev().all(Storage::was_idle)
    }
}

pub struct StorageVersions {
    device: &'static MemoryDevice,
    heap: MemoryHeap,
    size: u64,
    /// `None` only while it is dropped.
    current: Option<Storage>,
    /// The rest of the group that `current` belongs to.
    group: Group,
    earlier_groups: Option<Arc<RecycleQueue<Group>>>,
}

/// Probes the indices 0, 1, 3, 7 and so on. Groups become idle in order, except that another context's unsubmitted
/// batch may use some of them indefinitely.
fn find_idle_group(entries: &VecDeque<Entry<Group>>) -> Option<usize> {
    std::iter::successors(Some(0), |index| Some(2 * index + 1))
        .take_while(|&index| index < entries.len())
        .find(|&index| entries[index].item.was_idle())
}

impl StorageVersions {
    /// Later versions have `size` bytes of `heap`.
    pub fn new(
        device: &'static MemoryDevice,
        heap: MemoryHeap,
        size: u64,
        slice: StorageSlice,
    ) -> Self {
        Self {
            device,
            heap,
            size,
            current: Some(Storage::new(slice)),
            group: Group::new(),
            earlier_groups: None,
        }
    }

    pub fn heap(&self) -> MemoryHeap {
        self.heap
    }

    #[inline]
    pub fn current(&self) -> &Storage {
        self.current.as_ref().expect("a buffer has storage")
    }

    #[inline]
    pub fn current_mut(&mut self) -> &mut Storage {
        self.current.as_mut().expect("a buffer has storage")
    }

    /// Makes idle storage current. Returns true if it is newly allocated, and false if it has earlier contents.
    #[inline]
    pub fn rename_storage(&mut self) -> Result<bool> {
        let is_idle = self.group.front().is_some_and(Storage::was_idle);
        let Some(oldest) = is_idle.then(|| self.group.pop_front()).flatten() else {
            return self.rename_outside_group();
        };
        self.make_current(oldest);
        Ok(false)
    }

    #[inline(always)]
    fn make_current(&mut self, storage: Storage) {
        if let Some(previous) = self.current.replace(storage) {
            self.group.push_back(previous);
        }
    }

    #[inline(never)]
    fn rename_outside_group(&mut self) -> Result<bool> {
        let allocate_storage = || {
            self.device
                .memory
                .reclaimer
                .record_growth(self.size.max(ALIGNMENT));
            StorageSlice::new(self.device, self.heap, self.size).map(Storage::new)
        };
        if (self.group.len() as u64 + 1)
            < MAX_GROUP_BYTES / self.size.max(ALIGNMENT).next_power_of_two()
        {
            let storage = allocate_storage()?;
            self.make_current(storage);
            return Ok(true);
        }
        let earlier_groups = self
            .earlier_groups
            .get_or_insert_with(|| RecycleQueue::new(self.device));
        let idle_group = earlier_groups.take(find_idle_group);
        let is_new = idle_group.is_none();
        let mut group = idle_group.unwrap_or_default();
        let storage = group.pop_front().map_or_else(allocate_storage, Ok)?;
        self.group.extend(self.current.replace(storage));
        earlier_groups.push(std::mem::replace(&mut self.group, group));
        Ok(is_new)
    }
}

impl Drop for StorageVersions {
    fn drop(&mut self) {
        self.device
            .memory
            .retire_storage(self.group.drain(..).chain(self.current.take()));
        if let Some(earlier_groups) = &self.earlier_groups {
            self.device
                .memory
                .retire_storage(earlier_groups.take_all().flatten());
        }
    }
}
