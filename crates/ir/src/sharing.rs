//! Deduplicates shared types, constants and names during serialization.
//!
//! Every expression holds its type, so a block of n members that is read n times would otherwise take n² bytes. Serde
//! passes no state to a field's serializer, so the tables are thread-local.

use foldhash::HashMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
enum Occurrence<T> {
    First(T),
    /// A reference to an earlier value. Values are numbered in the order in which their serialization finishes.
    BackReference(u32),
}

#[derive(Default)]
struct SharingTables {
    /// The index of each serialized value, keyed by its address.
    written: HashMap<usize, u32>,
    read: Vec<Box<dyn Any>>,
}

// Boxed, to keep the thread-local storage of the GL library small.
thread_local!(static TABLES: RefCell<Option<Box<SharingTables>>> = const { RefCell::new(None) });

fn with_tables<T>(callback: impl FnOnce(&mut SharingTables) -> Option<T>) -> Option<T> {
    TABLES.with_borrow_mut(|tables| callback(tables.as_mut()?))
}

/// Runs `callback`, which serializes or deserializes one value that contains IR, with deduplication enabled.
pub fn with_sharing<T>(callback: impl FnOnce() -> T) -> T {
    TABLES.set(Some(Box::default()));
    let result = callback();
    TABLES.set(None);
    result
}

pub(crate) fn serialize<T: Serialize + ?Sized, S: Serializer>(
    value: &Arc<T>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let address = Arc::as_ptr(value).addr();
    if let Some(index) = with_tables(|tables| tables.written.get(&address).copied()) {
        return Occurrence::<()>::BackReference(index).serialize(serializer);
    }
    let result = Occurrence::First(value).serialize(serializer);
    with_tables(|tables| tables.written.insert(address, tables.written.len() as u32));
    result
}

pub(crate) fn deserialize<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: Deserialize<'de> + Clone + 'static,
    D: Deserializer<'de>,
{
    match Occurrence::<T>::deserialize(deserializer)? {
        Occurrence::First(value) => {
            TABLES.with_borrow_mut(|tables| {
                tables
                    .iter_mut()
                    .for_each(|tables| tables.read.push(Box::new(value.clone())))
            });
            Ok(value)
        }
        Occurrence::BackReference(index) => {
            with_tables(|tables| tables.read.get(index as usize)?.downcast_ref().cloned())
                .ok_or_else(|| {
                    D::Error::custom(format_args!("invalid reference to shared value {index}"))
                })
        }
    }
}
