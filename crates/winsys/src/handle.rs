//! Opaque handles for applications. They are never dereferenced or reused, so the lookup of a stale or invalid handle
//! fails safely.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use vitriol_driver::ProcessLocal;

/// Zero is the null handle.
pub type Handle = usize;

/// Handles look like aligned pointers, since programs and libglvnd keep them beside those of other vendors.
const FIRST: Handle = 0x1000;
static NEXT: AtomicUsize = AtomicUsize::new(FIRST);
static FIRST_OF_PROCESS: ProcessLocal<Handle> =
    ProcessLocal::with_inheritance(|_| NEXT.load(Ordering::Relaxed));

pub fn allocate_handle() -> Handle {
    // `FIRST_OF_PROCESS` must be initialized before the process allocates its first handle.
    let _ = *FIRST_OF_PROCESS;
    NEXT.fetch_add(16, Ordering::Relaxed)
}

/// Returns true if `handle` was created before this process was forked.
pub fn is_inherited(handle: Handle) -> bool {
    (FIRST..*FIRST_OF_PROCESS).contains(&handle)
}

/// Objects by handle. No object is dropped while the lock is held.
pub struct HandleTable<T>(Mutex<BTreeMap<Handle, Arc<T>>>);

impl<T> Default for HandleTable<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> HandleTable<T> {
    pub fn insert(&self, handle: Handle, object: impl Into<Arc<T>>) -> Handle {
        let _replaced = self.0.lock().insert(handle, object.into());
        handle
    }

    pub fn get(&self, handle: Handle) -> Option<Arc<T>> {
        self.0.lock().get(&handle).cloned()
    }

    pub fn remove(&self, handle: Handle) -> Option<Arc<T>> {
        self.0.lock().remove(&handle)
    }

    /// Like [`HandleTable::get_all`], for a table that another thread may have held locked at a fork.
    pub fn try_get_all(&self) -> Option<BTreeMap<Handle, Arc<T>>> {
        self.0.try_lock().map(|objects| objects.clone())
    }

    pub fn get_all(&self) -> Vec<(Handle, Arc<T>)> {
        self.0
            .lock()
            .iter()
            .map(|(handle, object)| (*handle, object.clone()))
            .collect()
    }
}
