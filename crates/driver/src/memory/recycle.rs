//! A queue of memory that its owner has released and may reuse once the GPU has finished with it,
//! oldest first.
//!
//! The [`Reclaimer`](super::Reclaimer) frees entries that stay unused. An owner that then needs them again has its
//! entries retained for longer, so a workload that repeats does not free and allocate in every frame.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{MemoryDevice, Trim, TrimMode};

/// Bounds on the number of batches for which an unused entry is retained.
const MIN_RETENTION: u64 = 2;
const MAX_RETENTION: u64 = 4096;
/// The lower bound while memory is not growing.
const MIN_RETENTION_WITHOUT_GROWTH: u64 = 32;

pub trait Recyclable: Send + 'static {
    /// Returns true if the GPU had finished with the item when it was last polled.
    fn was_idle(&self) -> bool;
}

pub struct Entry<T> {
    pub item: T,
    /// The reclaimer's batch count when the entry was pushed.
    pushed_at: u64,
}

struct RecycleState<T> {
    entries: VecDeque<Entry<T>>,
    retention: u64,
    /// `pushed_at` of the last entry that expired, until the owner next finds no entry to reuse.
    expired_pushed_at: Option<u64>,
    is_registered: bool,
}

pub struct RecycleQueue<T> {
    device: &'static MemoryDevice,
    state: Mutex<RecycleState<T>>,
}

impl<T: Recyclable> RecycleQueue<T> {
    pub fn new(device: &'static MemoryDevice) -> Arc<Self> {
        let state = RecycleState {
            entries: VecDeque::new(),
            retention: MIN_RETENTION,
            expired_pushed_at: None,
            is_registered: false,
        };
        Arc::new(Self {
            device,
            state: Mutex::new(state),
        })
    }

    pub fn push(self: &Arc<Self>, item: T) {
        let reclaimer = &self.device.memory.reclaimer;
        let mut state = self.state.lock();
        state.entries.push_back(Entry {
            item,
            pushed_at: reclaimer.batch_count(),
        });
        if !state.is_registered {
            state.is_registered = true;
            reclaimer.register(self);
        }
    }

    /// Removes the entry whose index `find_index` returns. If there is none, the owner is expected to allocate.
    pub fn take(&self, find_index: impl FnOnce(&VecDeque<Entry<T>>) -> Option<usize>) -> Option<T> {
        let mut state = self.state.lock();
        if let Some(index) = find_index(&state.entries) {
            return state.entries.remove(index).map(|entry| entry.item);
        }
        if let Some(pushed_at) = state.expired_pushed_at.take() {
            let reuse_interval = self
                .device
                .memory
                .reclaimer
                .batch_count()
                .saturating_sub(pushed_at);
            state.retention = if reuse_interval > MAX_RETENTION {
                MIN_RETENTION
            } else {
                (2 * reuse_interval).min(MAX_RETENTION)
            };
        }
        None
    }

    pub fn take_all(&self) -> impl Iterator<Item = T> + use<T> {
        std::mem::take(&mut self.state.lock().entries)
            .into_iter()
            .map(|entry| entry.item)
    }

    /// Frees the oldest idle entries until the sum of `get_size` over the rest is at most `max_size`.
    pub fn limit_size(&self, max_size: u64, get_size: impl Fn(&T) -> u64) {
        let entries = &mut self.state.lock().entries;
        let mut size: u64 = entries.iter().map(|entry| get_size(&entry.item)).sum();
        while size > max_size && entries.front().is_some_and(|entry| entry.item.was_idle()) {
            size -= entries.pop_front().map_or(0, |entry| get_size(&entry.item));
        }
    }
}

impl<T: Recyclable> Trim for RecycleQueue<T> {
    fn trim(&self, mode: TrimMode) -> bool {
        let state = &mut *self.state.lock();
        let batch_count = self.device.memory.reclaimer.batch_count();
        let retention = match mode {
            TrimMode::Expired => state.retention.max(MIN_RETENTION_WITHOUT_GROWTH),
            TrimMode::Growth | TrimMode::All => state.retention,
        };
        state.entries.retain(|entry| {
            let is_expired = entry.pushed_at + retention <= batch_count;
            let is_freed = (is_expired || mode == TrimMode::All) && entry.item.was_idle();
            if is_freed && is_expired {
                state.expired_pushed_at = Some(entry.pushed_at);
            }
            !is_freed
        });
        state.is_registered = !state.entries.is_empty();
        if !state.is_registered {
            state.entries.shrink_to_fit();
        }
        state.is_registered
    }
}
