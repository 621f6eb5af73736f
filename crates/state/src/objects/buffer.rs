//! Buffer objects, their CPU shadow copies, and the references that bindings hold on them.

use foldhash::HashMap;
use vitriol_pipe::{self as pipe, BufferRange};

use crate::core::gl::{self, GLbitfield, GLenum, GLuint};
use crate::core::{Dirty, GlResult, Handle, Table, error};
use crate::objects::Shared;

pub struct Buffer {
    /// `None` until the buffer is given a size.
    pub(crate) storage: Option<pipe::Buffer>,
    pub size: u64,
    /// The number of bytes of `storage` past `size`, which let `glBufferData` change the size without new storage.
    pub(crate) spare_size: u64,
    pub(crate) usage: GLenum,
    /// `GL_BUFFER_STORAGE_FLAGS`.
    pub(crate) flags: GLbitfield,
    pub(crate) immutable: bool,
    /// The storage is client memory (`AMD_pinned_memory`).
    pub(crate) is_pinned: bool,
    /// A bindless texture handle references the buffer, so its storage cannot be replaced.
    pub has_texture_handle: bool,
    pub(crate) mapping: Option<Mapping>,
    /// The dirty bits of all state that has ever referenced the buffer. They are set when its storage is replaced.
    pub(crate) dependent_state: Dirty,
    pub(crate) shadow_copy: ShadowCopy,
}

impl Default for Buffer {
    fn default() -> Self {
        Self {
            storage: None,
            size: 0,
            spare_size: 0,
            usage: gl::STATIC_DRAW,
            flags: 0,
            immutable: false,
            is_pinned: false,
            has_texture_handle: false,
            mapping: None,
            dependent_state: Dirty::empty(),
            shadow_copy: ShadowCopy::default(),
        }
    }
}

impl Buffer {
    /// Creates an internal buffer whose contents never change.
    pub fn with_contents(pipe: &mut dyn pipe::Context, contents: &[u8]) -> GlResult<Self> {
        Self::new_internal(pipe, contents.len() as u64, Some(contents))
    }

    /// Creates an internal buffer of `size` zero bytes.
    pub fn zeroed(pipe: &mut dyn pipe::Context, size: u64) -> GlResult<Self> {
        Self::new_internal(pipe, size, None)
    }

    fn new_internal(
        pipe: &mut dyn pipe::Context,
        size: u64,
        contents: Option<&[u8]>,
    ) -> GlResult<Self> {
        let desc = pipe::BufferDesc {
            size,
            ..Default::default()
        };
        Ok(Self {
            storage: Some(pipe.create_buffer(&desc, contents)?),
            size: desc.size,
            ..Self::default()
        })
    }

    #[inline]
    pub fn storage(&self) -> Option<&pipe::Buffer> {
        self.storage.as_ref()
    }

    /// Returns a range clamped to the buffer's size, or `None` if that is empty.
    #[inline]
    pub fn get_clamped_range(&self, offset: u64, size: u64) -> Option<BufferRange<'_>> {
        let size = size.min(self.size.saturating_sub(offset));
        self.storage()
            .filter(|_| size > 0)
            .map(|buffer| BufferRange {
                buffer,
                offset,
                size,
            })
    }

    /// Whether the buffer has a non-persistent mapping, during which GL commands may not access it.
    #[inline]
    pub fn is_mapped_exclusively(&self) -> bool {
        self.mapping
            .is_some_and(|mapping| mapping.access & gl::MAP_PERSISTENT_BIT == 0)
    }

    /// Returns false if the contents can change without a call that updates the shadow copy.
    #[inline]
    pub fn can_have_shadow_copy(&self) -> bool {
        let device_writes = Dirty::STORAGE_BUFFERS | Dirty::IMAGES | Dirty::TRANSFORM_FEEDBACK;
        !self.shadow_copy.is_disabled && !self.dependent_state.intersects(device_writes)
    }

    /// Returns true if draws may read the shadow copy, and nothing suggests that it will change.
    #[inline]
    pub fn has_constant_shadow_copy(&self) -> bool {
        !self.shadow_copy.bytes.is_empty()
            && !self.shadow_copy.is_overwritten
            && self.mapping.is_none()
            && self.can_have_shadow_copy()
    }

    /// Makes the next read create the shadow copy if the contents are static, for a caller that reads many ranges.
    #[inline]
    pub fn expect_repeated_reads(&mut self) {
        if self.usage == gl::STATIC_DRAW {
            self.shadow_copy.miss_cost = self.size;
        }
    }

    /// Returns the bytes of a range, clamped to the buffer's size. They are in the shadow copy or in `scratch`.
    pub fn read_bytes<'a>(
        &'a mut self,
        pipe: &mut dyn vitriol_pipe::Context,
        offset: u64,
        size: u64,
        scratch: &'a mut Vec<u8>,
    ) -> GlResult<&'a [u8]> {
        let size = size.min(self.size.saturating_sub(offset));
        if !self.can_have_shadow_copy() {
            self.shadow_copy.disable();
        }
        let Some(storage) = self.storage.as_ref().filter(|_| size > 0) else {
            return Ok(&[]);
        };
        let shadow_copy = &mut self.shadow_copy;
        if shadow_copy.bytes.is_empty() {
            if shadow_copy.is_disabled || shadow_copy.miss_cost < self.size {
                shadow_copy.miss_cost = shadow_copy.miss_cost.saturating_add(size + READ_COST);
                scratch.try_reserve((size as usize).saturating_sub(scratch.len()))?;
                scratch.resize(size as usize, 0);
                pipe.read_buffer(storage, offset, scratch)?;
                return Ok(scratch);
            }
            let mut bytes = error::allocate_zeroed(self.size as usize)?;
            pipe.read_buffer(storage, 0, &mut bytes)?;
            shadow_copy.bytes = bytes;
        }
        Ok(&shadow_copy.bytes[offset as usize..][..size as usize])
    }
}

#[derive(Default)]
pub struct BufferObjects {
    pub table: Table<Buffer>,
}

/// Points `slot` at `new`, and updates reference counts. `dependent_state` is set dirty whenever the buffer's storage
/// is replaced.
#[inline(always)]
pub(crate) fn set_reference(
    shared: &mut Shared,
    slot: &mut Option<Handle<Buffer>>,
    new: Option<Handle<Buffer>>,
    dependent_state: Dirty,
) {
    if let Some(new) = new {
        shared.buffer.table[new].dependent_state |= dependent_state;
    }
    if *slot != new {
        let table = &mut shared.buffer.table;
        new.inspect(|new| table.retain(*new));
        if let Some(old) =
            std::mem::replace(slot, new).filter(|old| !table.release_unless_last(*old))
        {
            destroy_buffer(table, old);
        }
    }
}

#[cold]
fn destroy_buffer(table: &mut Table<Buffer>, handle: Handle<Buffer>) {
    table.release(handle);
}

/// One indexed binding point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Binding {
    pub buffer: Option<Handle<Buffer>>,
    pub offset: u64,
    /// Zero binds the whole buffer, and follows changes of its size.
    pub size: u64,
}

impl Binding {
    /// Returns the bound range clamped to the buffer's size, or `None` if that is empty.
    #[inline]
    pub fn get_range<'a>(&self, shared: &'a Shared) -> Option<BufferRange<'a>> {
        shared.buffer.table[self.buffer?].get_clamped_range(
            self.offset,
            if self.size == 0 { u64::MAX } else { self.size },
        )
    }

    pub fn get_buffer_name(&self, shared: &Shared) -> GLuint {
        shared.buffer.table.name_or_zero(self.buffer)
    }

    pub fn get_queried_offset(&self) -> u64 {
        self.buffer.map_or(0, |_| self.offset)
    }

    pub fn get_queried_size(&self) -> u64 {
        self.buffer.map_or(0, |_| self.size)
    }

    #[inline(always)]
    pub(crate) fn set_range(
        &mut self,
        shared: &mut Shared,
        buffer: Option<Handle<Buffer>>,
        range: [u64; 2],
        dependent_state: Dirty,
    ) {
        set_reference(shared, &mut self.buffer, buffer, dependent_state);
        [self.offset, self.size] = range;
    }
}

/// The estimated fixed cost of one driver read, in equivalent bytes copied.
const READ_COST: u64 = 4096;

/// A CPU copy of a buffer that draws repeatedly read, to find index bounds or to convert vertices.
#[derive(Default)]
pub(crate) struct ShadowCopy {
    /// The buffer's current contents, or empty if there is no valid copy.
    pub(crate) bytes: Vec<u8>,
    /// The cost of the driver reads since the copy was last discarded.
    miss_cost: u64,
    /// The contents can change without a call that updates the copy.
    is_disabled: bool,
    /// `bytes` has changed since it was read.
    is_overwritten: bool,
    /// The triangle indices of ranges that were drawn as quads or polygons.
    pub(crate) lowered_ranges: HashMap<IndexRange, Buffer>,
    /// The total size of those ranges.
    pub(crate) lowered_size: usize,
}

/// A byte range of an element array buffer, and how it is drawn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct IndexRange {
    pub start: usize,
    pub size: usize,
    pub index_size: u32,
    pub mode: GLenum,
    pub is_last_vertex_provoking: bool,
}

impl ShadowCopy {
    /// Applies a write to the buffer, if there is a copy.
    #[inline(always)]
    pub fn write_bytes(&mut self, offset: usize, data: &[u8]) {
        if let Some(copy) = self.bytes.get_mut(offset..offset + data.len()) {
            copy.copy_from_slice(data);
            self.is_overwritten = true;
        }
    }

    pub fn discard(&mut self) {
        if !self.bytes.is_empty() {
            self.is_overwritten = false;
            self.lowered_ranges.clear();
            self.lowered_size = 0;
        }
        self.bytes = Vec::new();
        self.miss_cost = 0;
    }

    pub fn disable(&mut self) {
        self.discard();
        self.is_disabled = true;
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Mapping {
    pub address: usize,
    pub offset: u64,
    pub size: u64,
    pub access: GLbitfield,
}
