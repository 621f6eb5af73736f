//! The share group's fence sync objects.

use vitriol_pipe::Fence;

use crate::core::Table;

#[derive(Default)]
pub struct SyncObjects {
    pub table: Table<Fence>,
}
