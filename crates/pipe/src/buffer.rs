//! Buffer descriptions, mapping flags and buffer ranges.

use std::ptr::NonNull;

use crate::Buffer;

/// The page size, in bytes, at which memory is committed to a sparse buffer.
pub const SPARSE_PAGE_BYTES: u64 = 64 << 10;

/// A hint that selects the memory type of a buffer. Every buffer supports every binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BufferUsage {
    /// Rarely written, or written by the GPU.
    #[default]
    Static,
    /// Written often by the CPU.
    Dynamic,
    /// Read by the CPU.
    Readback,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferDesc {
    /// The size in bytes, which may be zero.
    pub size: u64,
    pub usage: BufferUsage,
    /// Allows a mapping while the GPU uses the buffer. Persistent mappings are always coherent.
    pub persistent: bool,
}

/// Whether a call replaced the buffer's backing storage. If true, the caller must rebind the buffer
/// everywhere.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StorageReplaced(pub bool);

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MapFlags: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
        const INVALIDATE_RANGE = 1 << 2;
        const INVALIDATE_BUFFER = 1 << 3;
        /// Only ranges passed to `Context::flush_mapped_range` need to be written to the buffer.
        const FLUSH_EXPLICIT = 1 << 4;
        const UNSYNCHRONIZED = 1 << 5;
        const PERSISTENT = 1 << 6;
    }
}

/// A mapped range. `pointer` minus the range's offset is a multiple of 64.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub pointer: NonNull<u8>,
    pub storage_replaced: StorageReplaced,
}

/// A uniform buffer slot of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockSlot {
    pub stage: crate::Stage,
    pub slot: u8,
}

/// A byte range of a buffer. The driver clamps the range to the buffer size.
#[derive(Clone, Copy, Debug)]
pub struct BufferRange<'a> {
    pub buffer: &'a Buffer,
    pub offset: u64,
    pub size: u64,
}

impl<'a> BufferRange<'a> {
    /// Returns the range from `offset` to the end of `buffer`.
    pub fn from_offset(buffer: &'a Buffer, offset: u64) -> Self {
        Self {
            buffer,
            offset,
            size: u64::MAX,
        }
    }
}

/// An allocation from `Context::allocate_stream`, valid until `Context::batch_serial` changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamRange {
    /// The driver's identifier of the upload chunk that `offset` is relative to.
    pub chunk: u64,
    pub offset: u64,
    pub size: u64,
    pub chunk_size: u64,
}

impl StreamRange {
    /// Returns the whole chunk. Draws that bind it, and address their data through their first
    /// vertex or index, share one binding.
    #[inline]
    pub fn whole_chunk(self) -> Self {
        Self {
            offset: 0,
            size: self.chunk_size,
            ..self
        }
    }
}

/// The source of vertex or index data.
#[derive(Clone, Copy, Debug)]
pub enum BufferSource<'a> {
    Buffer(BufferRange<'a>),
    Stream(StreamRange),
}
