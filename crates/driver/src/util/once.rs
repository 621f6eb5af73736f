//! Thread-safe cells whose initialization can fail.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_pipe::{Error, Result};

/// Holds a value that the first caller initializes. An error is cached too, unless it is an
/// out-of-resources error, which the next caller retries.
pub struct TryOnceLock<T> {
    result: OnceLock<Result<T>>,
    init_lock: Mutex<()>,
    was_attempted: AtomicBool,
}

impl<T> Default for TryOnceLock<T> {
    fn default() -> Self {
        Self {
            result: OnceLock::new(),
            init_lock: Mutex::new(()),
            was_attempted: AtomicBool::new(false),
        }
    }
}

impl<T> TryOnceLock<T> {
    /// Returns the value if initialization has succeeded.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.result.get()?.as_ref().ok()
    }

    pub fn was_attempted(&self) -> bool {
        self.was_attempted.load(Ordering::Acquire)
    }

    #[inline]
    pub fn get_or_try_init(&self, initialize: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.get().map_or_else(|| self.initialize(initialize), Ok)
    }

    #[cold]
    fn initialize(&self, initialize: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _init_guard = self.init_lock.lock();
        if self.result.get().is_none() {
            let result = initialize();
            let transient_error = result
                .as_ref()
                .err()
                .filter(|error| error.is_out_of_resources())
                .cloned();
            if transient_error.is_none() {
                let _ = self.result.set(result);
            }
            self.was_attempted.store(true, Ordering::Release);
            if let Some(error) = transient_error {
                return Err(error);
            }
        }
        self.result.wait().as_ref().map_err(Error::clone)
    }
}

/// A map of values that the first caller initializes. The map is not locked during initialization.
pub struct OnceMap<K, V>(Mutex<HashMap<K, Arc<TryOnceLock<V>>>>);

impl<K, V> Default for OnceMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + std::hash::Hash, V: Clone> OnceMap<K, V> {
    /// Returns whether the value for `key` is initialized and satisfies `predicate`. If the map has no cell for `key`,
    /// adds an empty one for the caller to initialize, and returns `None`.
    pub fn test_or_reserve(&self, key: &K, predicate: impl FnOnce(&V) -> bool) -> Option<bool> {
        let mut cells = self.0.lock();
        if let Some(cell) = cells.get(key) {
            return Some(cell.get().is_some_and(predicate));
        }
        cells.insert(key.clone(), Arc::default());
        None
    }

    /// Returns the keys and values that are initialized.
    pub fn list_entries(&self) -> Vec<(K, V)> {
        let cells = self.0.lock();
        let entries = cells.iter();
        entries
            .filter_map(|(key, cell)| Some((key.clone(), cell.get()?.clone())))
            .collect()
    }

    pub fn get_or_try_init(&self, key: &K, create: impl FnOnce() -> Result<V>) -> Result<V> {
        let cell = {
            let mut cells = self.0.lock();
            match cells.get(key) {
                Some(cell) => match cell.get() {
                    Some(value) => return Ok(value.clone()),
                    None => cell.clone(),
                },
                None => cells.entry(key.clone()).or_default().clone(),
            }
        };
        cell.get_or_try_init(create).cloned()
    }
}
