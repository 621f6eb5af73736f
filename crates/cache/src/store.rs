//! Selects where compiled shaders are stored: in the disk cache, or in the application's blob cache.

use std::sync::{LazyLock, PoisonError, RwLock};

use crate::{Cache, Key};

/// The application's cache callbacks (`EGL_ANDROID_blob_cache`). They may be called from any thread.
pub trait BlobCache: Send + Sync {
    fn get(&self, key: &[u8]) -> Option<Vec<u8>>;
    fn put(&self, key: &[u8], value: &[u8]);
}

/// The application's blob cache, and the `EGLDisplay` that registered it.
static BLOB_CACHE: RwLock<Option<(usize, Box<dyn BlobCache>)>> = RwLock::new(None);

pub fn register_blob_cache(owner: usize, blob_cache: Box<dyn BlobCache>) {
    *BLOB_CACHE.write().unwrap_or_else(PoisonError::into_inner) = Some((owner, blob_cache));
}

/// Removes the blob cache if `owner` registered it. That cache is not called after this function returns.
pub fn unregister_blob_cache(owner: usize) {
    BLOB_CACHE
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .take_if(|(registered_owner, _)| *registered_owner == owner);
}

fn with_blob_cache<R>(callback: impl FnOnce(&dyn BlobCache) -> R) -> Option<R> {
    BLOB_CACHE
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .as_ref()
        .map(|(_, blob_cache)| callback(&**blob_cache))
}

#[derive(Clone, Copy)]
pub enum Store {
    Disk(&'static Cache),
    Application,
}

impl Cache {
    /// Returns the store that the driver uses, or `None` if caching is disabled.
    pub fn active_store() -> Option<Store> {
        static DISK: LazyLock<Option<Cache>> = LazyLock::new(Cache::from_environment);
        with_blob_cache(|_| Store::Application).or_else(|| {
            DISK.as_ref()
                .filter(|cache| cache.limit > 0)
                .map(Store::Disk)
        })
    }
}

impl Store {
    pub fn get(self, key: &Key) -> Option<Vec<u8>> {
        match self {
            Self::Disk(cache) => cache.get(key),
            Self::Application => key.verify_checksum(with_blob_cache(|blob_cache| {
                blob_cache.get(key.0.as_bytes())
            })??),
        }
    }

    pub fn put(self, key: &Key, value: &[u8]) {
        match self {
            Self::Disk(cache) => cache.put(key, value),
            Self::Application => with_blob_cache(|blob_cache| {
                blob_cache.put(key.0.as_bytes(), &key.append_checksum(value))
            })
            .unwrap_or(()),
        }
    }
}
