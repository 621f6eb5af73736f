//! A cache of programs derived from the current program, for draws that need emulation.

use std::sync::Arc;

use vitriol_link::Executable;

use crate::core::GlResult;

/// The oldest entry is evicted when the cache holds this many.
const MAX_ENTRIES: usize = 32;

struct Entry<K, V> {
    /// Identified by the addresses of its stages, which this clone keeps alive.
    original: Executable,
    key: K,
    value: Arc<V>,
}

pub struct DerivedProgramCache<K, V>(Vec<Entry<K, V>>);

impl<K, V> Default for DerivedProgramCache<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V> DerivedProgramCache<K, V> {
    pub fn get_or_create(
        &mut self,
        original: &Executable,
        key: K,
        create: impl FnOnce(&K) -> GlResult<V>,
    ) -> GlResult<Arc<V>> {
        let addresses = |executable: &Executable| {
            executable
                .stages
                .each_ref()
                .map(|code| code.as_ref().map(Arc::as_ptr))
        };
        if let Some(entry) = self
            .0
            .iter()
            .find(|entry| entry.key == key && addresses(&entry.original) == addresses(original))
        {
            return Ok(entry.value.clone());
        }
        let value = Arc::new(create(&key)?);
        self.0.truncate(MAX_ENTRIES - 1);
        self.0.insert(
            0,
            Entry {
                original: original.clone(),
                key,
                value: value.clone(),
            },
        );
        Ok(value)
    }
}
