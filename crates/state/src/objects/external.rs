//! Memory objects and semaphores imported from another API (`EXT_memory_object`, `EXT_semaphore`).

use std::sync::Arc;

use vitriol_pipe::{self as pipe, ExternalMemory, SemaphoreKind};

use crate::core::Table;

#[derive(Default)]
pub struct MemoryObject {
    pub(crate) dedicated: bool,
    pub(crate) imported: Option<Arc<ExternalMemory>>,
}

#[derive(Clone, Default)]
pub struct Semaphore {
    pub(crate) imported: Option<pipe::Semaphore>,
    pub(crate) kind: SemaphoreKind,
    /// The value that the next wait or signal of a timeline semaphore uses.
    pub(crate) timeline_value: u64,
}

#[derive(Default)]
pub struct ExternalObjects {
    pub memories: Table<MemoryObject>,
    pub semaphores: Table<Semaphore>,
}
