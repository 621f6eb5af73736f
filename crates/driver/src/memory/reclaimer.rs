//! Releases what contexts and buffers no longer need, whichever context is active.
//!
//! An idle context and a buffer that is never written again run no code, so they register their
//! releasable resources here. Time is measured in batches of the whole device.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// Registered resources are trimmed once in this many batches.
const TRIM_INTERVAL: u64 = 16;
/// They are also trimmed after recyclable memory has grown by this much.
const TRIM_GROWTH_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrimMode {
    /// Releases what has not been used recently.
    Expired,
    /// Releases more eagerly, so that owners that are allocating get the memory of those that have stopped.
    Growth,
    /// Waits for submitted batches and releases everything that is not in use, because an allocation failed.
    All,
}

pub trait Trim: Send + Sync {
    /// Returns false to be unregistered.
    fn trim(&self, mode: TrimMode) -> bool;
}

#[derive(Default)]
pub struct Reclaimer {
    batch_count: AtomicU64,
    /// Recyclable memory that was allocated since the last trim with [`TrimMode::Growth`].
    growth_bytes: AtomicU64,
    registered: Mutex<Vec<Weak<dyn Trim>>>,
    /// Held during a trim, so that one with [`TrimMode::All`] sees every registration.
    trim_lock: Mutex<()>,
}

impl Reclaimer {
    pub fn batch_count(&self) -> u64 {
        self.batch_count.load(Ordering::Relaxed)
    }

    /// Counts one batch, and returns true if a trim is due.
    pub fn count_batch(&self) -> bool {
        (self.batch_count.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(TRIM_INTERVAL)
    }

    /// Records an allocation that was made because nothing could be recycled.
    pub fn record_growth(&self, size: u64) {
        self.growth_bytes.fetch_add(size, Ordering::Relaxed);
    }

    pub fn trim_after_growth(&self) {
        if self.growth_bytes.load(Ordering::Relaxed) >= TRIM_GROWTH_BYTES {
            self.growth_bytes.store(0, Ordering::Relaxed);
            self.trim(TrimMode::Growth);
        }
    }

    pub fn register<T: Trim + 'static>(&self, resource: &Arc<T>) {
        let mut registered = self.registered.lock();
        if registered.len() == registered.capacity() {
            registered.retain(|resource| resource.strong_count() > 0);
        }
        registered.push(Arc::<T>::downgrade(resource));
    }

    pub fn trim(&self, mode: TrimMode) {
        let guard = if mode == TrimMode::All {
            Some(self.trim_lock.lock())
        } else {
            self.trim_lock.try_lock()
        };
        if guard.is_none() {
            return;
        }
        // Owners register while they hold their own lock, so `registered` must not be locked during their trim.
        let mut resources = std::mem::take(&mut *self.registered.lock());
        resources.retain(|resource| {
            resource
                .upgrade()
                .is_some_and(|resource| resource.trim(mode))
        });
        self.registered.lock().append(&mut resources);
    }
}
