//! Mapping buffers into the application's memory.

use std::ffi::c_void;

use vitriol_pipe::{MapFlags, StorageReplaced};

use crate::api::buffer::BufferRef;
use crate::context::Context;
use crate::context::buffer::on_storage_replaced;
use crate::core::gl::{self, GLbitfield, GLenum};
use crate::core::{Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::{Buffer, Mapping};

const READ_WRITE: GLbitfield = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT;

const PERSISTENT_COHERENT: GLbitfield = gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;

const INVALIDATE_OR_UNSYNCHRONIZED: GLbitfield =
    gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT | gl::MAP_UNSYNCHRONIZED_BIT;

// `MapFlags` uses the same bit positions as GL's access bits.
const _: () = assert!(MapFlags::PERSISTENT.bits() as u32 == gl::MAP_PERSISTENT_BIT);

fn begin_mapping(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
    (offset, size): (u64, u64),
    access: GLbitfield,
) -> GlResult<*mut c_void> {
    let buffer = &mut shared.buffer.table[handle];
    ensure!(
        buffer.mapping.is_none(),
        INVALID_OPERATION,
        "the buffer is already mapped"
    );
    let range = buffer.get_clamped_range(offset, size).ok_or(error!(
        INVALID_OPERATION,
        "the length of the range to map is 0"
    ))?;
    let missing_flags = access & (READ_WRITE | PERSISTENT_COHERENT) & !buffer.flags;
    ensure!(
        missing_flags == 0,
        INVALID_OPERATION,
        "access {:#x} is not allowed by the storage flags {:#x}",
        access,
        buffer.flags
    );
    let mut flags = MapFlags::from_bits_truncate((access & !ctx.ignored_map_bits) as u8);
    // Invalidating the whole range lets the driver rename the storage, whose capacity may exceed the buffer's size.
    if size == buffer.size
        && flags.contains(MapFlags::INVALIDATE_RANGE)
        && !flags.contains(MapFlags::UNSYNCHRONIZED)
    {
        flags |= MapFlags::INVALIDATE_BUFFER;
    }
    let mapping = ctx.pipe.map_buffer(range, flags)?;
    let pointer = mapping.pointer.as_ptr().cast();
    buffer.mapping = Some(Mapping {
        address: pointer as usize,
        offset,
        size,
        access,
    });
    if access & gl::MAP_WRITE_BIT != 0 {
        buffer.shadow_copy.discard();
    }
    // Draws must revalidate, because they may not read a mapped buffer.
    ctx.dirty |= buffer.dependent_state;
    on_storage_replaced(ctx, shared, handle, mapping.storage_replaced);
    Ok(pointer)
}

/// Unmaps the buffer, if it is mapped.
pub(crate) fn end_mapping(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
) -> GlResult {
    let buffer = &mut shared.buffer.table[handle];
    let storage_replaced = match (buffer.mapping.take(), buffer.storage()) {
        (Some(_), Some(storage)) => ctx.pipe.unmap_buffer(storage)?,
        _ => StorageReplaced(false),
    };
    on_storage_replaced(ctx, shared, handle, storage_replaced);
    Ok(())
}

pub fn map_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    access: GLenum,
) -> GlResult<*mut c_void> {
    let access = match access {
        gl::WRITE_ONLY => gl::MAP_WRITE_BIT,
        gl::READ_ONLY if !ctx.is_es() => gl::MAP_READ_BIT,
        gl::READ_WRITE if !ctx.is_es() => READ_WRITE,
        _ => fail!(INVALID_ENUM, "invalid access {}", gl::EnumName(access)),
    };
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    let size = shared.buffer.table[handle].size;
    begin_mapping(ctx, shared, handle, (0, size), access)
}

pub fn map_buffer_range(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    offset: isize,
    length: isize,
    access: GLbitfield,
) -> GlResult<*mut c_void> {
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    let range = shared.buffer.table[handle].validate_range(offset, length)?;
    let has = |bits| access & bits != 0;
    let has_buffer_storage =
        ctx.has_any(&[Feature::ARB_buffer_storage, Feature::EXT_buffer_storage]);
    let valid_bits = READ_WRITE
        | INVALIDATE_OR_UNSYNCHRONIZED
        | gl::MAP_FLUSH_EXPLICIT_BIT
        | if has_buffer_storage {
            PERSISTENT_COHERENT
        } else {
            0
        };
    ensure!(
        !has(!valid_bits),
        INVALID_VALUE,
        "access {:#x} has invalid bits {:#x}",
        access,
        access & !valid_bits
    );
    ensure!(
        has(READ_WRITE),
        INVALID_OPERATION,
        "access {:#x} has neither GL_MAP_READ_BIT nor GL_MAP_WRITE_BIT",
        access
    );
    ensure!(
        !(has(gl::MAP_READ_BIT) && has(INVALIDATE_OR_UNSYNCHRONIZED)),
        INVALID_OPERATION,
        "access {:#x} has GL_MAP_READ_BIT with an invalidate or unsynchronized bit",
        access
    );
    let is_flush_without_write = has(gl::MAP_FLUSH_EXPLICIT_BIT) && !has(gl::MAP_WRITE_BIT);
    ensure!(
        !is_flush_without_write,
        INVALID_OPERATION,
        "access {:#x} has GL_MAP_FLUSH_EXPLICIT_BIT without GL_MAP_WRITE_BIT",
        access
    );
    begin_mapping(ctx, shared, handle, range, access)
}

pub fn flush_mapped_buffer_range(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
    offset: isize,
    length: isize,
) -> GlResult {
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    let buffer = &shared.buffer.table[handle];
    ensure_non_negative!(offset, length);
    let mapping = buffer
        .mapping
        .filter(|mapping| mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT != 0);
    let mapping = mapping.ok_or(error!(
        INVALID_OPERATION,
        "the buffer is not mapped with GL_MAP_FLUSH_EXPLICIT_BIT"
    ))?;
    ensure!(
        offset as u64 + length as u64 <= mapping.size,
        INVALID_VALUE,
        "offset {} + length {} exceeds GL_BUFFER_MAP_LENGTH {}",
        offset,
        length,
        mapping.size
    );
    if let Some(storage) = buffer.storage().filter(|_| length > 0) {
        let storage_replaced =
            ctx.pipe
                .flush_mapped_range(storage, offset as u64, length as u64)?;
        on_storage_replaced(ctx, shared, handle, storage_replaced);
    }
    Ok(())
}

pub fn unmap_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    buffer_ref: BufferRef,
) -> GlResult<bool> {
    let handle = buffer_ref.find_buffer(ctx, shared)?;
    ensure!(
        shared.buffer.table[handle].mapping.is_some(),
        INVALID_OPERATION,
        "the buffer is not mapped"
    );
    end_mapping(ctx, shared, handle).map(|()| true)
}

pub fn get_buffer_pointer(
    ctx: &Context,
    shared: &Shared,
    buffer_ref: BufferRef,
    pname: GLenum,
) -> GlResult<*mut c_void> {
    ensure!(
        pname == gl::BUFFER_MAP_POINTER,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    Ok(shared.buffer.table[buffer_ref.find_buffer(ctx, shared)?]
        .mapping
        .unwrap_or_default()
        .address as *mut c_void)
}
