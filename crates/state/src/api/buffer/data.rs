//! Buffer storage allocation, and commands that read or write buffer contents.

use vitriol_pipe::{self as pipe, BufferDesc, BufferUsage, SPARSE_PAGE_BYTES, StorageReplaced};

use crate::api::buffer::BufferRef;
use crate::api::buffer::map::end_mapping;
use crate::api::external::{MemoryBinding, convert_memory_binding_error};
use crate::context::Context;
use crate::context::buffer::{on_storage_replaced, read_range, write_range};
use crate::core::gl::{self, GLbitfield, GLenum, GLuint};
use crate::core::{Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;

/// The maximum number of bytes in one write of a buffer clear.
const MAX_CLEAR_CHUNK_SIZE: usize = 1 << 20;

/// `glBufferData` keeps storage of at most this size for any smaller size, and larger storage that is a quarter full.
const SMALL_STORAGE_SIZE: u64 = 16 << 10;

/// `glBufferData` rounds no larger size up.
const MAX_ROUNDED_SIZE: u64 = 1 << 20;

impl Buffer {
    fn get_capacity(&self) -> u64 {
        self.size + self.spare_size
    }

    /// Returns the size of the storage that `glBufferData` needs to change a streamed buffer to `size` bytes.
    fn select_capacity(&self, size: u64) -> u64 {
        let capacity = self.get_capacity();
        if size <= capacity && (capacity <= SMALL_STORAGE_SIZE || size >= capacity / 4) {
            capacity
        } else if size > capacity
            && size <= (2 * capacity).clamp(SMALL_STORAGE_SIZE, MAX_ROUNDED_SIZE)
        {
            size.next_power_of_two()
        } else {
            size
        }
    }

    fn validate_storage_replaceable(&self) -> GlResult {
        ensure!(
            !self.has_texture_handle,
            INVALID_OPERATION,
            "the buffer is referenced by a bindless texture handle"
        );
        ensure!(
            !self.immutable,
            INVALID_OPERATION,
            "the buffer's storage is immutable"
        );
        Ok(())
    }
}

fn get_pipe_usage(usage: GLenum) -> BufferUsage {
    match usage {
        gl::STREAM_DRAW | gl::DYNAMIC_DRAW => BufferUsage::Dynamic,
        gl::STREAM_READ | gl::STATIC_READ | gl::DYNAMIC_READ => BufferUsage::Readback,
        _ => BufferUsage::Static,
    }
}

/// Allocates new storage for a buffer. `data` has at most `desc.size` bytes.
fn allocate_storage(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
    desc: BufferDesc,
    data: &[u8],
) -> GlResult {
    let storage = ctx
        .pipe
        .create_buffer(&desc, Some(data).filter(|data| !data.is_empty()))?;
    replace_storage(ctx, shared, handle, storage, desc.size)
}

/// Uses client memory as the buffer's storage (`AMD_pinned_memory`).
fn pin_client_memory(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
    memory: &[u8],
) -> GlResult {
    // SAFETY: AMD_pinned_memory requires the application to keep the memory valid while the buffer is in use.
    let storage = unsafe { ctx.screen.create_host_buffer(memory.into()) };
    let storage = storage.map_err(|error| match error {
        pipe::Error::DeviceLost => error.into(),
        // AMD_pinned_memory has this error for every failure to map the pages.
        _ => error!(INVALID_OPERATION, "the device cannot map the client memory").with_cause(error),
    })?;
    replace_storage(ctx, shared, handle, storage, memory.len() as u64)?;
    let buffer = &mut shared.buffer.table[handle];
    buffer.is_pinned = true;
    buffer.shadow_copy.disable();
    Ok(())
}

fn replace_storage(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
    storage: pipe::Buffer,
    size: u64,
) -> GlResult {
    end_mapping(ctx, shared, handle)?;
    let buffer = &mut shared.buffer.table[handle];
    buffer.wait_if_pinned(ctx)?;
    buffer.storage = Some(storage);
    buffer.size = size;
    buffer.spare_size = 0;
    buffer.is_pinned = false;
    buffer.shadow_copy.discard();
    on_storage_replaced(ctx, shared, handle, StorageReplaced(true));
    ctx.pipe.flush_if_large();
    Ok(())
}

/// Gives a buffer `size` bytes, of which `data` is none or all, and keeps its storage if that has a suitable size.
#[inline(never)]
fn resize_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
    size: u64,
    data: &[u8],
) -> GlResult {
    let buffer = &shared.buffer.table[handle];
    let capacity = buffer.select_capacity(size);
    if capacity == buffer.get_capacity() {
        orphan_storage(ctx, shared, handle)?;
        write_range(ctx, shared, handle, 0, data)?;
        // Bindings depend on the size, even if the storage is idle and stays in place.
        on_storage_replaced(ctx, shared, handle, StorageReplaced(true));
    } else {
        let desc = BufferDesc {
            size: capacity,
            usage: BufferUsage::Dynamic,
            persistent: false,
        };
        allocate_storage(ctx, shared, handle, desc, data)?;
    }
    let buffer = &mut shared.buffer.table[handle];
    buffer.size = size;
    buffer.spare_size = capacity - size;
    Ok(())
}

/// Discards a buffer's contents, so that the next write need not wait for the GPU.
fn orphan_storage(ctx: &mut Context, shared: &mut Shared, handle: Handle<Buffer>) -> GlResult {
    let buffer = &mut shared.buffer.table[handle];
    buffer.shadow_copy.discard();
    if let Some(storage) = buffer.storage().filter(|_| buffer.mapping.is_none()) {
        let storage_replaced = ctx.pipe.invalidate_buffer(storage)?;
        on_storage_replaced(ctx, shared, handle, storage_replaced);
    }
    Ok(())
}

pub fn buffer_data(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    size: isize,
    data: &[u8],
    usage: GLenum,
) -> GlResult {
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    ensure_non_negative!(size);
    match usage {
        gl::STREAM_DRAW | gl::STATIC_DRAW | gl::DYNAMIC_DRAW => {}
        gl::STREAM_READ
        | gl::STATIC_READ
        | gl::DYNAMIC_READ
        | gl::STREAM_COPY
        | gl::STATIC_COPY
        | gl::DYNAMIC_COPY
            if ctx.has_any(&[Feature::GL, Feature::ES30]) => {}
        _ => fail!(INVALID_ENUM, "invalid usage {}", gl::EnumName(usage)),
    }
    let buffer = &shared.buffer.table[handle];
    buffer.validate_storage_replaceable()?;
    let is_reusable = buffer.storage.is_some() && buffer.mapping.is_none() && !buffer.is_pinned;
    if matches!(
        buffer_ref,
        BufferRef::Bound(gl::EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD)
    ) && size > 0
    {
        pin_client_memory(ctx, shared, handle, data)?;
    } else if is_reusable && (buffer.size, buffer.usage) == (size as u64, usage) {
        orphan_storage(ctx, shared, handle)?;
        write_range(ctx, shared, handle, 0, data)?;
    } else if is_reusable && buffer.usage == usage && get_pipe_usage(usage) == BufferUsage::Dynamic
    {
        resize_buffer(ctx, shared, handle, size as u64, data)?;
    } else {
        let desc = BufferDesc {
            size: size as u64,
            usage: get_pipe_usage(usage),
            persistent: false,
        };
        allocate_storage(ctx, shared, handle, desc, data)?;
    }
    let buffer = &mut shared.buffer.table[handle];
    buffer.usage = usage;
    buffer.flags = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT | gl::DYNAMIC_STORAGE_BIT;
    Ok(())
}

pub fn buffer_storage(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    size: isize,
    data: &[u8],
    flags: GLbitfield,
) -> GlResult {
    use gl::{
        MAP_COHERENT_BIT as COHERENT, MAP_PERSISTENT_BIT as PERSISTENT, MAP_READ_BIT, MAP_WRITE_BIT,
    };
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    let has = |bits| flags & bits != 0;
    let valid_flags = MAP_READ_BIT
        | MAP_WRITE_BIT
        | PERSISTENT
        | COHERENT
        | gl::DYNAMIC_STORAGE_BIT
        | gl::CLIENT_STORAGE_BIT;
    ensure!(size > 0, INVALID_VALUE, "size {} is not positive", size);
    let sparse = if ctx.has(Feature::ARB_sparse_buffer) {
        gl::SPARSE_STORAGE_BIT_ARB
    } else {
        0
    };
    ensure!(
        !has(!(valid_flags | sparse)),
        INVALID_VALUE,
        "flags {:#x} has invalid bits {:#x}",
        flags,
        flags & !(valid_flags | sparse)
    );
    ensure!(
        !has(sparse) || !has(MAP_READ_BIT | MAP_WRITE_BIT),
        INVALID_VALUE,
        "flags {:#x} has GL_SPARSE_STORAGE_BIT_ARB with read or write mapping",
        flags
    );
    ensure!(
        !has(PERSISTENT) || has(MAP_READ_BIT | MAP_WRITE_BIT),
        INVALID_VALUE,
        "flags {:#x} has GL_MAP_PERSISTENT_BIT without read or write mapping",
        flags
    );
    ensure!(
        !has(COHERENT) || has(PERSISTENT),
        INVALID_VALUE,
        "flags {:#x} has GL_MAP_COHERENT_BIT without GL_MAP_PERSISTENT_BIT",
        flags
    );
    shared.buffer.table[handle].validate_storage_replaceable()?;
    let usage = match flags {
        _ if has(MAP_READ_BIT) => BufferUsage::Readback,
        _ if has(MAP_WRITE_BIT | gl::DYNAMIC_STORAGE_BIT) => BufferUsage::Dynamic,
        _ => BufferUsage::Static,
    };
    if has(sparse) {
        let storage = ctx.screen.create_sparse_buffer(size as u64)?;
        replace_storage(ctx, shared, handle, storage, size as u64)?;
    } else {
        allocate_storage(
            ctx,
            shared,
            handle,
            BufferDesc {
                size: size as u64,
                usage,
                persistent: has(PERSISTENT),
            },
            data,
        )?;
    }
    let buffer = &mut shared.buffer.table[handle];
    buffer.usage = gl::DYNAMIC_DRAW;
    buffer.flags = flags;
    buffer.immutable = true;
    if has(PERSISTENT | sparse) {
        buffer.shadow_copy.disable();
    }
    Ok(())
}

/// `glBufferStorageMemEXT`. The storage flags are zero, so the application can neither map nor update the buffer.
pub fn buffer_storage_mem(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    size: isize,
    memory_binding: MemoryBinding,
) -> GlResult {
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    ensure!(size > 0, INVALID_VALUE, "size {} is not positive", size);
    let size = size as u64;
    ensure!(
        memory_binding.offset.saturating_add(size) <= memory_binding.memory.size,
        INVALID_VALUE,
        "offset {} + size {} exceeds the memory object's size {}",
        memory_binding.offset,
        size,
        memory_binding.memory.size
    );
    shared.buffer.table[handle].validate_storage_replaceable()?;
    let storage = ctx
        .screen
        .import_buffer(&memory_binding.memory, memory_binding.offset, size)
        .map_err(|error| convert_memory_binding_error(error, memory_binding.offset))?;
    replace_storage(ctx, shared, handle, storage, size)?;
    let buffer = &mut shared.buffer.table[handle];
    buffer.usage = gl::DYNAMIC_DRAW;
    buffer.flags = 0;
    buffer.immutable = true;
    buffer.shadow_copy.disable();
    Ok(())
}

pub fn buffer_page_commitment(
    ctx: &mut Context,
    shared: &Shared,
    buffer_ref: BufferRef,
    offset: isize,
    size: isize,
    committed: bool,
) -> GlResult {
    let buffer = &shared.buffer.table[buffer_ref.find_buffer(ctx, shared)?];
    ensure!(
        buffer.flags & gl::SPARSE_STORAGE_BIT_ARB != 0,
        INVALID_OPERATION,
        "the storage flags {:#x} lack GL_SPARSE_STORAGE_BIT_ARB",
        buffer.flags
    );
    let (offset, size) = buffer.validate_range(offset, size)?;
    let page_size = SPARSE_PAGE_BYTES;
    ensure!(
        offset.is_multiple_of(page_size),
        INVALID_VALUE,
        "offset {} is not a multiple of the page size {}",
        offset,
        page_size
    );
    let is_size_valid = size.is_multiple_of(page_size) || offset + size == buffer.size;
    ensure!(
        is_size_valid,
        INVALID_VALUE,
        "size {} is not a multiple of the page size {}",
        size,
        page_size
    );
    Ok(buffer
        .get_clamped_range(offset, size)
        .map_or(Ok(()), |range| ctx.pipe.commit_buffer(range, committed))?)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn buffer_sub_data(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    offset: isize,
    size: isize,
    data: &[u8],
) -> GlResult {
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    let buffer = &shared.buffer.table[handle];
    let (offset, _) = buffer.validate_unmapped_range(offset, size)?;
    let writable = !buffer.immutable || buffer.flags & gl::DYNAMIC_STORAGE_BIT != 0;
    ensure!(
        writable,
        INVALID_OPERATION,
        "the immutable storage flags {:#x} lack GL_DYNAMIC_STORAGE_BIT",
        buffer.flags
    );
    // The driver knows only the capacity, so it cannot tell that the write replaces all contents.
    if buffer.spare_size > 0 && size as u64 == buffer.size {
        orphan_storage(ctx, shared, handle)?;
    }
    write_range(ctx, shared, handle, offset, data)
}

pub fn get_buffer_sub_data(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    offset: isize,
    size: isize,
    data: &mut [u8],
) -> GlResult {
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    let buffer = &shared.buffer.table[handle];
    let (offset, _) = buffer.validate_range(offset, size)?;
    ensure!(
        !buffer.is_mapped_exclusively(),
        INVALID_OPERATION,
        "the buffer is mapped"
    );
    read_range(ctx, shared, handle, offset, data)
}

pub fn copy_buffer_sub_data(
    ctx: &mut Context,
    shared: &mut Shared,
    (read_buffer, write_buffer): (BufferRef, BufferRef),
    read_offset: isize,
    write_offset: isize,
    size: isize,
) -> GlResult {
    let read_buffer = read_buffer.find_buffer(ctx, shared)?;
    let write_buffer = write_buffer.find_buffer(ctx, shared)?;
    let source = &shared.buffer.table[read_buffer];
    let destination = &shared.buffer.table[write_buffer];
    ensure!(
        !source.is_mapped_exclusively(),
        INVALID_OPERATION,
        "the read buffer is mapped"
    );
    ensure!(
        !destination.is_mapped_exclusively(),
        INVALID_OPERATION,
        "the write buffer is mapped"
    );
    let (read_offset, _) = source.validate_range(read_offset, size)?;
    let (write_offset, size) = destination.validate_range(write_offset, size)?;
    ensure!(
        read_buffer != write_buffer || read_offset.abs_diff(write_offset) >= size,
        INVALID_VALUE,
        "readOffset {} and writeOffset {} overlap in one buffer with size {}",
        read_offset,
        write_offset,
        size
    );
    if let (Some(source), Some(destination)) = (
        source.get_clamped_range(read_offset, size),
        destination.storage(),
    ) {
        ctx.pipe.copy_buffer(source, destination, write_offset);
    }
    shared.buffer.table[write_buffer].shadow_copy.discard();
    Ok(())
}

/// Fills `range`, or the whole buffer, with the clear value that `get_element` validates and converts.
pub fn clear_buffer_sub_data(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    range: Option<(isize, isize)>,
    get_element: impl FnOnce(&Context) -> GlResult<Vec<u8>>,
) -> GlResult {
    let handle =
        buffer_ref
            .find_buffer(ctx, shared)
            .map_err(|error| match (buffer_ref, error.code) {
                (BufferRef::Bound(_), gl::INVALID_OPERATION) => error.with_code(gl::INVALID_VALUE),
                _ => error,
            })?;
    let buffer = &shared.buffer.table[handle];
    let (offset, size) = range.unwrap_or((0, buffer.size as isize));
    let (offset, size) = buffer.validate_unmapped_range(offset, size)?;
    let element = get_element(ctx)?;
    for (parameter, value) in [("offset", offset), ("size", size)] {
        let is_aligned = value.is_multiple_of(element.len() as u64);
        ensure!(
            is_aligned,
            INVALID_VALUE,
            "{} {} is not a multiple of the element size {}",
            parameter,
            value,
            element.len()
        );
    }
    let chunk = element.repeat((size as usize).min(MAX_CLEAR_CHUNK_SIZE) / element.len());
    (0..size)
        .step_by(chunk.len().max(1))
        .try_for_each(|written| {
            write_range(
                ctx,
                shared,
                handle,
                offset + written,
                &chunk[..chunk.len().min((size - written) as usize)],
            )
        })
}

pub fn invalidate_buffer_sub_data(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    range: Option<(isize, isize)>,
) -> GlResult {
    let handle = shared
        .buffer
        .table
        .lookup(name)
        .ok_or_else(|| error!(INVALID_VALUE, "{} is not the name of a buffer object", name))?;
    let buffer = &shared.buffer.table[handle];
    let (offset, size) = range.unwrap_or((0, buffer.size as isize));
    let (_, size) = buffer.validate_unmapped_range(offset, size)?;
    if size == buffer.size {
        orphan_storage(ctx, shared, handle)
    } else {
        Ok(())
    }
}
