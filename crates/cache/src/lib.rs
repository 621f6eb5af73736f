//! The disk cache of compiled shaders and linked programs.
//!
//! Each entry is a file, named by its key, that holds the value and a checksum. Entries are created with an atomic
//! rename, so processes share the cache without a lock. The cache is best-effort: a corrupt entry is a miss, and a
//! failed write is ignored.

#![forbid(unsafe_code)]

mod store;

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

pub use store::{BlobCache, Store, register_blob_cache, unregister_blob_cache};

/// Entries are distributed over this many subdirectories by key. Each subdirectory gets an equal share of the size
/// limit.
const SUBDIRECTORY_COUNT: u64 = 256;
/// A hit updates the entry's modification time, which orders eviction, only if that time is older than this.
const MTIME_UPDATE_INTERVAL: Duration = Duration::from_secs(60 * 60);

/// A hash of all inputs that a cached value depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(blake3::Hash);

/// Collects the bytes that a value feeds to a hasher, because hashing them in one call is much faster.
struct BufferingHasher(Vec<u8>);

impl Hasher for BufferingHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

impl Key {
    /// Processes of all architectures share the directory, but no entry: `Hash` and Vulkan's binaries are not portable.
    pub fn from_inputs(inputs: impl Hash) -> Self {
        let mut bytes = BufferingHasher(Vec::with_capacity(4096));
        (std::env::consts::ARCH, inputs).hash(&mut bytes);
        Self(blake3::hash(&bytes.0))
    }

    fn checksum(&self, value: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), value)
    }

    /// Returns `value` followed by its checksum.
    fn append_checksum(&self, value: &[u8]) -> Vec<u8> {
        [value, self.checksum(value).as_bytes()].concat()
    }

    /// Removes the checksum from `value`. Returns `None` if it does not match.
    fn verify_checksum(&self, mut value: Vec<u8>) -> Option<Vec<u8>> {
        let checksum = value.split_off(value.len().checked_sub(blake3::OUT_LEN)?);
        (self.checksum(&value) == checksum[..]).then_some(value)
    }
}

#[derive(Debug)]
pub struct Cache {
    pub directory: PathBuf,
    /// The size limit in bytes.
    pub limit: u64,
}

/// The number of entries in a cache, and their disk usage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: u64,
    pub bytes: u64,
}

/// A cache entry on disk. The field order makes entries sort by their last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EntryFile {
    last_used: SystemTime,
    /// The file size, rounded up to a 4 KiB block.
    disk_size: u64,
    path: PathBuf,
}

/// Lists the files in `directory`, least recently used first.
fn list_entries(directory: &std::path::Path) -> Vec<EntryFile> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        let disk_size = metadata.len().next_multiple_of(4096);
        Some(EntryFile {
            last_used: metadata.modified().ok()?,
            disk_size,
            path: entry.path(),
        })
    };
    let mut files: Vec<_> = fs::read_dir(directory)
        .into_iter()
        .flatten()
        .filter_map(describe)
        .collect();
    files.sort();
    files
}

impl Cache {
    /// The user's cache, with the size limit in MiB from `VITRIOL_CACHE_SIZE`.
    pub fn from_environment() -> Option<Self> {
        let size_mib = vitriol_options::get_options().cache_size_mib;
        let directory =
            vitriol_options::get_user_directory("XDG_CACHE_HOME", ".cache")?.join("shaders");
        Some(Self {
            directory,
            limit: size_mib.saturating_mul(1 << 20),
        })
    }

    fn get_subdirectory(&self, key: &Key) -> PathBuf {
        self.directory.join(&key.0.to_hex()[..2])
    }

    fn get_entry_path(&self, key: &Key) -> PathBuf {
        self.get_subdirectory(key).join(&key.0.to_hex()[2..])
    }

    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.get_entry_path(key)).ok()?;
        let metadata = file
            .metadata()
            .ok()
            .filter(|metadata| metadata.len() <= self.limit / SUBDIRECTORY_COUNT)?;
        let mut value = vec![0; metadata.len() as usize];
        file.read_exact(&mut value).ok()?;
        if metadata
            .modified()
            .ok()?
            .elapsed()
            .is_ok_and(|age| age > MTIME_UPDATE_INTERVAL)
        {
            // The error is ignored, so that a read-only cache still returns hits.
            let _ = file.set_modified(SystemTime::now());
        }
        key.verify_checksum(value)
    }

    pub fn put(&self, key: &Key, value: &[u8]) {
        if let Err(error) = self.write_entry(key, value) {
            log::debug!(
                "cannot write to the shader cache in {}: {error}",
                self.directory.display()
            );
        }
    }

    fn write_entry(&self, key: &Key, value: &[u8]) -> io::Result<()> {
        let directory = self.get_subdirectory(key);
        let directory_limit = self.limit / SUBDIRECTORY_COUNT;
        let size = ((value.len() + blake3::OUT_LEN) as u64).next_multiple_of(4096);
        let max_existing_size = directory_limit
            .checked_sub(size)
            .ok_or(ErrorKind::FileTooLarge)?;
        // Listing a directory costs more than writing to it, so eviction runs only for a fraction of the keys, which is
        // proportional to the entry's size.
        if u64::from(key.0.as_bytes()[1]) * directory_limit < size * 8 * 256 {
            let files = list_entries(&directory);
            let mut existing_size: u64 = files.iter().map(|file| file.disk_size).sum();
            for file in files {
                if existing_size > max_existing_size {
                    // Another process may have removed the file first.
                    let _ = fs::remove_file(file.path);
                    existing_size -= file.disk_size;
                }
            }
        }
        fs::create_dir_all(&directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(&key.append_checksum(value))?;
        file.persist(self.get_entry_path(key))?;
        Ok(())
    }

    pub fn compute_usage(&self) -> Usage {
        let files = (0..SUBDIRECTORY_COUNT)
            .flat_map(|index| list_entries(&self.directory.join(format!("{index:02x}"))));
        files.fold(Usage::default(), |usage, file| Usage {
            entries: usage.entries + 1,
            bytes: usage.bytes + file.disk_size,
        })
    }

    pub fn clear(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.directory).or_else(|error| {
            if error.kind() == ErrorKind::NotFound {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_temporary_cache(limit: u64) -> (tempfile::TempDir, Cache) {
        let temporary_directory = tempfile::tempdir().unwrap();
        let directory = temporary_directory.path().join("shaders");
        (temporary_directory, Cache { directory, limit })
    }

    #[test]
    fn get_returns_stored_value_until_cleared() {
        let (_temporary_directory, cache) = create_temporary_cache(1 << 24);
        cache.put(&Key::from_inputs(("a", "b")), b"value");
        cache.put(&Key::from_inputs("empty"), b"");
        assert_eq!(cache.get(&Key::from_inputs(("a", "b"))).unwrap(), b"value");
        assert_eq!(cache.get(&Key::from_inputs("empty")).unwrap(), b"");
        assert_eq!(cache.get(&Key::from_inputs(("ab", ""))), None);
        assert_eq!(cache.compute_usage().entries, 2);
        cache.clear().unwrap();
        assert_eq!(cache.compute_usage(), Usage::default());
    }

    #[test]
    fn corrupt_truncated_or_mismatched_entry_is_a_miss() {
        let (_temporary_directory, cache) = create_temporary_cache(1 << 24);
        let key = Key::from_inputs(1);
        let other = Key::from_inputs(2);
        cache.put(&key, b"value");
        cache.put(&other, b"other");
        let valid = fs::read(cache.get_entry_path(&key)).unwrap();
        let corrupt = [b"V", &valid[1..]].concat();
        for bytes in [
            &corrupt,
            &valid[..valid.len() - 1],
            &valid[..3],
            &fs::read(cache.get_entry_path(&other)).unwrap(),
        ] {
            fs::write(cache.get_entry_path(&key), bytes).unwrap();
            assert_eq!(cache.get(&key), None);
        }
    }

    #[test]
    fn unwritable_directory_results_in_a_miss() {
        let (_temporary_directory, cache) = create_temporary_cache(1 << 24);
        fs::write(
            &cache.directory,
            "a file at the path of the cache directory",
        )
        .unwrap();
        cache.put(&Key::from_inputs(1), b"value");
        assert_eq!(cache.get(&Key::from_inputs(1)), None);
    }

    #[test]
    fn eviction_keeps_cache_within_size_limit() {
        let (_temporary_directory, cache) = create_temporary_cache(1 << 21);
        (0..2000).for_each(|index| cache.put(&Key::from_inputs(index), &[0; 100]));
        assert!(cache.compute_usage().bytes <= cache.limit);
        assert!(cache.get(&Key::from_inputs(1999)).is_some());
        cache.put(&Key::from_inputs("large"), &[0; 1 << 14]);
        assert_eq!(cache.get(&Key::from_inputs("large")), None);
    }
}
