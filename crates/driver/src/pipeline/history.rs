//! Records in the disk cache how an executable was used, so that a later run can compile the same code ahead of its draws.
//!
//! Entries are keyed by the digest of the executable. The key also covers the build and the device's features, so a
//! record never holds state that this device cannot compile. It omits the Vulkan driver's version: an update of that
//! invalidates all compiled code, which is when prewarming gains most.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use vitriol_cache::{Cache, Key};
use vitriol_link::{Digest, Executable, LinkedProgram};

use super::{PipelineDevice, PipelineKey};
use crate::device::workers;
use crate::shader::VariantKey;

/// A record keeps this many of its newest usages, and of its newest dependents.
const MAX_USAGES: usize = 64;
pub const MAX_DEPENDENTS: usize = 256;

const FINGERPRINT: &[u8] = env!("HISTORY_FINGERPRINT").as_bytes();

/// A variant that a draw has used, and its pipeline on a device without shader objects.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub variant: VariantKey,
    pub pipeline: Option<PipelineKey>,
}

/// The lists are in the order of first use.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub usages: Vec<Usage>,
    /// The programs that draws created from or after the executable. [`load_executable`] has their code.
    pub dependents: Vec<Digest>,
}

#[derive(Hash)]
enum EntryKind {
    Record,
    Executable,
}

/// The state that the histories of a device share.
pub struct HistoryStore {
    /// Covers all that determines which keys are valid.
    identity: Key,
    /// Held while a record is read, changed and written. An update that another process overwrites is repeated by a later
    /// run.
    update_lock: Mutex<()>,
}

impl HistoryStore {
    pub fn new(device: &crate::device::Device) -> Self {
        let adapter = device.adapter;
        Self {
            identity: Key::from_inputs((
                FINGERPRINT,
                &adapter.info.name,
                adapter.info.uuid,
                &adapter.extensions,
                adapter.workarounds.bits(),
                adapter.tuning.merging as u8,
                device.path as u8,
                device.capabilities.features.bits(),
                format!("{:?}", adapter.features.core),
            )),
            update_lock: Mutex::default(),
        }
    }

    fn compute_key(&self, kind: EntryKind, digest: &Digest) -> Key {
        Key::from_inputs((self.identity, kind, digest))
    }

    fn read_entry(&self, kind: EntryKind, digest: &Digest) -> Option<Vec<u8>> {
        Cache::active_store()?.get(&self.compute_key(kind, digest))
    }

    fn write_entry(&self, kind: EntryKind, digest: &Digest, value: &[u8]) {
        if let Some(cache) = Cache::active_store() {
            cache.put(&self.compute_key(kind, digest), value);
        }
    }

    fn read_record(&self, digest: &Digest) -> Record {
        self.read_entry(EntryKind::Record, digest)
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .unwrap_or_default()
    }
}

/// Returns the code of a dependent.
pub fn load_executable(device: &PipelineDevice, digest: &Digest) -> Option<Arc<Executable>> {
    let binary = device.histories.read_entry(EntryKind::Executable, digest)?;
    Some(LinkedProgram::from_binary(&binary, FINGERPRINT)?.executable)
}

/// Appends `item` unless `list` has it, and removes the oldest item beyond `max_length`.
fn append_bounded<T: PartialEq>(list: &mut Vec<T>, item: T, max_length: usize) {
    if !list.contains(&item) {
        list.push(item);
        list.drain(..list.len().saturating_sub(max_length));
    }
}

/// The record of one executable. Only worker threads access the disk.
pub struct History {
    device: &'static PipelineDevice,
    executable: Arc<Executable>,
    digest: OnceLock<Digest>,
    initial_record: OnceLock<Record>,
}

impl History {
    /// `digest` is that of `executable`, if the caller has it.
    pub fn new(
        device: &'static PipelineDevice,
        executable: Arc<Executable>,
        digest: Option<Digest>,
    ) -> Arc<Self> {
        Arc::new(Self {
            device,
            executable,
            digest: digest.map_or_else(OnceLock::new, OnceLock::from),
            initial_record: OnceLock::new(),
        })
    }

    fn get_digest(&self) -> &Digest {
        self.digest.get_or_init(|| self.executable.compute_digest())
    }

    /// Returns the record as it was before this object changed it.
    pub fn load_initial_record(&self) -> &Record {
        self.initial_record
            .get_or_init(|| self.device.histories.read_record(self.get_digest()))
    }

    fn update_record(&self, update: impl FnOnce(&mut Record)) {
        let store = &self.device.histories;
        let _update_guard = store.update_lock.lock();
        let mut record = store.read_record(self.get_digest());
        update(&mut record);
        if let Ok(bytes) = postcard::to_stdvec(&record) {
            store.write_entry(EntryKind::Record, self.get_digest(), &bytes);
        }
    }

    pub fn record_usage(self: &Arc<Self>, usage: Usage) {
        let is_recorded = |record: &Record| record.usages.contains(&usage);
        if Cache::active_store().is_none() || self.initial_record.get().is_some_and(is_recorded) {
            return;
        }
        let history = self.clone();
        workers::spawn_job(move || {
            if !history.load_initial_record().usages.contains(&usage) {
                history
                    .update_record(|record| append_bounded(&mut record.usages, usage, MAX_USAGES));
            }
        });
    }

    /// Stores the code of `dependent`, and adds it to this record.
    pub fn record_dependent(self: &Arc<Self>, dependent: Arc<Self>) {
        if Cache::active_store().is_none() {
            return;
        }
        let history = self.clone();
        workers::spawn_job(move || {
            let digest = dependent.get_digest();
            let store = &history.device.histories;
            // The code may have been evicted although the record lists it.
            if store.read_entry(EntryKind::Executable, digest).is_none() {
                let program = LinkedProgram {
                    executable: dependent.executable.clone(),
                    ..LinkedProgram::default()
                };
                store.write_entry(
                    EntryKind::Executable,
                    digest,
                    &program.to_binary(FINGERPRINT),
                );
            }
            if !history.load_initial_record().dependents.contains(digest) {
                history.update_record(|record| {
                    append_bounded(&mut record.dependents, *digest, MAX_DEPENDENTS)
                });
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounded_list_keeps_the_newest_distinct_items() {
        let mut list = Vec::new();
        for item in [1, 2, 1, 3, 4, 4] {
            append_bounded(&mut list, item, 3);
        }
        assert_eq!(list, [2, 3, 4]);
    }
}
