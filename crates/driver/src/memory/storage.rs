//! A buffer slice, and the last batch of each context that uses it.

use std::sync::Arc;

use super::StorageSlice;
use crate::device::timeline::Timeline;

/// The kind of CPU access to storage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// The serials of one context's last batches that use a storage.
pub struct TimelineUse {
    pub timeline: Arc<Timeline>,
    /// The last batch whose main command buffer reads or writes the storage.
    pub used: u64,
    /// The last batch that writes the storage, in its main or its reordered command buffer.
    pub written: u64,
}

impl TimelineUse {
    #[inline]
    fn was_idle(&self) -> bool {
        self.timeline
            .was_completed(self.get_blocking_serial(Access::Write))
    }

    /// Returns the serial of the batch that must finish before the CPU performs `access`.
    #[inline]
    pub fn get_blocking_serial(&self, access: Access) -> u64 {
        if access == Access::Read {
            self.written
        } else {
            self.used.max(self.written)
        }
    }
}

pub struct Storage {
    pub slice: StorageSlice,
    /// The use by the context that used the storage last.
    last_use: Option<TimelineUse>,
    other_uses: Vec<TimelineUse>,
}

impl Storage {
    pub fn new(slice: StorageSlice) -> Self {
        Self {
            slice,
            last_use: None,
            other_uses: Vec::new(),
        }
    }

    pub fn list_uses(&self) -> impl Iterator<Item = &TimelineUse> {
        self.last_use.iter().chain(&self.other_uses)
    }

    #[inline(always)]
    pub fn get_use_mut(&mut self, timeline: &Arc<Timeline>) -> &mut TimelineUse {
        let is_last = |last: &TimelineUse| Arc::ptr_eq(&last.timeline, timeline);
        if !self.last_use.as_ref().is_some_and(is_last) {
            self.switch_last_use(timeline);
        }
        self.last_use.as_mut().expect("the use was just set")
    }

    #[cold]
    fn switch_last_use(&mut self, timeline: &Arc<Timeline>) {
        self.other_uses.extend(self.last_use.take());
        self.other_uses.retain(|other| !other.was_idle());
        let is_same = |other: &mut TimelineUse| Arc::ptr_eq(&other.timeline, timeline);
        let earlier_use = self.other_uses.extract_if(.., is_same).next();
        self.last_use = Some(earlier_use.unwrap_or_else(|| TimelineUse {
            timeline: timeline.clone(),
            used: 0,
            written: 0,
        }));
    }

    /// Like `all` on [`Storage::list_uses`], whose chained iterator is not inlined.
    #[inline(always)]
    fn all_uses(&self, predicate: impl Fn(&TimelineUse) -> bool) -> bool {
        self.last_use.as_ref().is_none_or(&predicate) && self.other_uses.iter().all(predicate)
    }

    /// Returns true if every use had finished when its timeline was last polled.
    #[inline(always)]
    pub fn was_idle(&self) -> bool {
        self.all_uses(TimelineUse::was_idle)
    }

    #[inline(always)]
    pub fn is_idle_for(&self, access: Access) -> bool {
        self.all_uses(|timeline_use| {
            timeline_use
                .timeline
                .is_completed(timeline_use.get_blocking_serial(access))
        })
    }
}
