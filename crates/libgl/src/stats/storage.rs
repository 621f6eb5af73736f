//! The memory of the totals. Under `vitriol run --stats` it is a mapped file, which outlasts a process that is killed.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Totals;

struct Storage {
    totals: &'static mut Totals,
    path: Option<PathBuf>,
    /// A forked child must not write to its parent's file.
    fork_generation: u32,
}

static STORAGE: Mutex<Option<Storage>> = Mutex::new(None);

impl Storage {
    fn map_file(fork_generation: u32) -> Option<Self> {
        let directory = vitriol_options::get_path_variable("VITRIOL_STATS_DIRECTORY")?;
        let mut file = tempfile::NamedTempFile::new_in(directory).ok()?;
        // With a sparse file, a full disk would raise `SIGBUS` at a later store.
        file.write_all(&vec![0; size_of::<Totals>()]).ok()?;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping of an open file changes no existing memory.
        let address = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                size_of::<Totals>(),
                protection,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        };
        if address == libc::MAP_FAILED {
            return None;
        }
        Some(Self {
            // SAFETY: the mapping is page-aligned, zeroed and never unmapped, and only this process writes the file.
            totals: unsafe { &mut *address.cast() },
            path: Some(file.into_temp_path().keep().ok()?),
            fork_generation,
        })
    }

    fn new(fork_generation: u32) -> Self {
        Self::map_file(fork_generation).unwrap_or_else(|| Self {
            totals: Box::leak(bytemuck::zeroed_box()),
            path: None,
            fork_generation,
        })
    }
}

fn with_storage<R>(work: impl FnOnce(&mut Storage) -> R) -> R {
    let fork_generation = vitriol_driver::get_fork_generation();
    let mut storage = STORAGE.lock().unwrap_or_else(PoisonError::into_inner);
    storage.take_if(|storage| storage.fork_generation != fork_generation);
    work(storage.get_or_insert_with(|| Storage::new(fork_generation)))
}

pub fn with_totals<R>(work: impl FnOnce(&mut Totals) -> R) -> R {
    with_storage(|storage| work(storage.totals))
}

/// Deletes the file, so that `vitriol run` does not print its totals again.
pub fn delete_file() {
    if let Some(path) = with_storage(|storage| storage.path.take()) {
        std::fs::remove_file(path).ok();
    }
}
