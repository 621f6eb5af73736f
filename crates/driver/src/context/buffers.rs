//! Reads, writes, copies and mappings of buffers. No write waits for the GPU.

use std::ptr::NonNull;
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;
use vitriol_pipe as pipe;
use vitriol_pipe::{BufferDesc, BufferRange, Error, MapFlags, Mapping, Result, StorageReplaced};

use crate::command::{Encoder, Operand, ReadbackBuffer, Transfer};
use crate::device::UBO_ARRAY_RANGE_SIZE;
use crate::memory::{Access, BufferAllocation, BufferSlice, MemoryHeap};
use crate::resource::buffer::{ActiveMapping, Buffer, SMALL_BUFFER_BYTES, StagedMapping};

/// GL's `MIN_MAP_BUFFER_ALIGNMENT`.
const MAP_ALIGNMENT: usize = 64;
/// A larger readback buffer is freed after use.
const MAX_RETAINED_READBACK_BYTES: u64 = 64 << 20;
/// A batch is submitted once it packs this many bytes of pixels into a buffer, so that they arrive before they are mapped.
const MIN_SUBMITTED_PACK_BYTES: u64 = 512 << 10;

/// Records that the batch uses `range`, and returns the range's location in its Vulkan buffer.
#[inline(always)]
pub fn use_range(encoder: &mut Encoder, range: BufferRange, writes: bool) -> BufferSlice {
    use_bytes(
        encoder,
        &mut Buffer::of(range.buffer),
        range.offset,
        range.size,
        writes,
    )
}

/// Like [`use_range`], for the pixels of a transfer to a texture or, with `writes`, from one.
pub fn use_pixel_range(encoder: &mut Encoder, range: BufferRange, writes: bool) -> BufferSlice {
    Buffer::of(range.buffer).has_packed_pixels |= writes;
    if writes && range.size >= MIN_SUBMITTED_PACK_BYTES {
        encoder.request_submit();
    }
    use_range(encoder, range, writes)
}

#[inline(always)]
fn use_bytes(
    encoder: &mut Encoder,
    buffer: &mut Buffer,
    offset: u64,
    size: u64,
    writes: bool,
) -> BufferSlice {
    let range = buffer.clamp_range(offset, size);
    if writes {
        buffer.extend_valid(&range);
        buffer.shadow = None;
        encoder.batch.writes_host_memory = true;
    }
    report_valid_range(encoder, buffer);
    if buffer.persistent
        && !buffer
            .storage()
            .slice
            .allocation()
            .size
            .is_multiple_of(UBO_ARRAY_RANGE_SIZE)
    {
        encoder.batch.has_unpadded_buffers = true;
    }
    let timeline_use = buffer.storage_mut().get_use_mut(&encoder.timeline);
    timeline_use.used = encoder.batch.serial;
    if writes {
        timeline_use.written = encoder.batch.serial;
    }
    buffer.get_slice(range.start, range.end - range.start)
}

/// Tells the encoder how much of `buffer` a snapshot must contain, after that may have grown.
#[inline(always)]
fn report_valid_range(encoder: &mut Encoder, buffer: &Buffer) {
    if !encoder.deferred_writes.is_empty() {
        encoder
            .deferred_writes
            .set_valid_size(buffer.get_slice(0, buffer.size), buffer.valid.end);
    }
}

pub fn create_buffer_with_data(
    encoder: &mut Encoder,
    desc: &BufferDesc,
    data: Option<&[u8]>,
) -> Result<pipe::Buffer> {
    let mut buffer = Buffer::new(encoder.device, desc)?;
    if data.is_none_or(|data| (data.len() as u64) < desc.size) {
        zero_storage(encoder, &mut buffer);
    }
    let _ = write_bytes(encoder, &mut buffer, 0, data.unwrap_or_default(), false)?;
    Ok(buffer.into_handle())
}

/// Zeroes new storage, which must not expose the previous contents of its memory.
#[inline(never)]
fn zero_storage(encoder: &mut Encoder, buffer: &mut Buffer) {
    if !buffer.zero_in_place() && buffer.size > 0 {
        let to = buffer.get_slice(0, buffer.size.next_multiple_of(4));
        let commands = begin_upload_transfer(encoder, buffer, to).stream;
        // SAFETY: the storage is padded to 4 bytes, and is not freed until this batch has finished.
        unsafe { record!(in commands, raw.cmd_fill_buffer(to.buffer, to.offset, to.size, 0)) };
    }
}

#[inline(always)]
pub fn write_bytes(
    encoder: &mut Encoder,
    buffer: &mut Buffer,
    offset: u64,
    data: &[u8],
    unsynchronized: bool,
) -> Result<StorageReplaced> {
    if data.is_empty() {
        return Ok(StorageReplaced(false));
    }
    let range = offset..offset + data.len() as u64;
    encoder.counters.bytes_uploaded += data.len() as u64;
    if let Some(shadow) = &mut buffer.shadow {
        shadow[offset as usize..][..data.len()].copy_from_slice(data);
    }
    let is_idle = unsynchronized
        || !buffer.overlaps_valid_range(&range)
        || buffer.storage().is_idle_for(Access::Write);
    buffer.extend_valid(&range);
    report_valid_range(encoder, buffer);
    let can_replace_storage = !is_idle && buffer.can_replace_storage();
    if can_replace_storage && data.len() as u64 == buffer.size {
        replace_contents(encoder, buffer, data)?;
    } else if can_replace_storage && buffer.size <= SMALL_BUFFER_BYTES && buffer.is_readable() {
        rename_with_partial_write(encoder, buffer, offset, data)?;
    } else {
        write_storage(encoder, buffer, offset, data, is_idle)?;
        return Ok(StorageReplaced(false));
    }
    Ok(StorageReplaced(true))
}

#[inline(always)]
fn replace_contents(encoder: &mut Encoder, buffer: &mut Buffer, contents: &[u8]) -> Result<()> {
    buffer.rename_storage()?;
    encoder.batch.retained_bytes += buffer.size;
    write_storage(encoder, buffer, 0, contents, true)
}

/// Gives a small buffer new storage that holds the old contents with `data` at `offset`. The
/// shadow copy already contains `data`.
fn rename_with_partial_write(
    encoder: &mut Encoder,
    buffer: &mut Buffer,
    offset: u64,
    data: &[u8],
) -> Result<()> {
    if let Some(shadow) = buffer.shadow.take() {
        let result = replace_contents(encoder, buffer, &shadow);
        buffer.shadow = Some(shadow);
        return result;
    }
    let mut contents = SmallVec::<[u8; 512]>::from_elem(0, buffer.size as usize);
    buffer.read_cached(0, &mut contents);
    contents[offset as usize..][..data.len()].copy_from_slice(data);
    replace_contents(encoder, buffer, &contents)
}

/// Writes the current storage: directly if `is_idle` is true and the storage is host visible,
/// and otherwise with a GPU copy.
#[inline(always)]
fn write_storage(
    encoder: &mut Encoder,
    buffer: &mut Buffer,
    offset: u64,
    data: &[u8],
    is_idle: bool,
) -> Result<()> {
    if is_idle && buffer.write_in_place(offset, data) {
        Ok(())
    } else {
        store_by_copy(encoder, buffer, offset, data)
    }
}

#[inline(never)]
fn store_by_copy(
    encoder: &mut Encoder,
    buffer: &mut Buffer,
    offset: u64,
    data: &[u8],
) -> Result<()> {
    let to = buffer.get_slice(offset, data.len() as u64);
    let storage = buffer.get_slice(0, buffer.size);
    // Draws of a persistent or bindless buffer may see later writes without a new binding.
    if buffer.can_replace_storage()
        && is_used_by_batch(encoder, buffer)
        && encoder.defer_write(storage, buffer.valid.end, to, data)
    {
        mark_written(encoder, buffer);
        return Ok(());
    }
    let staged = encoder.stage_bytes(data)?;
    begin_upload_transfer(encoder, buffer, to).copy_buffer(staged, to);
    Ok(())
}

fn is_used_by_batch(encoder: &Encoder, buffer: &mut Buffer) -> bool {
    buffer.storage_mut().get_use_mut(&encoder.timeline).used == encoder.batch.serial
}

fn mark_written(encoder: &mut Encoder, buffer: &mut Buffer) {
    buffer.storage_mut().get_use_mut(&encoder.timeline).written = encoder.batch.serial;
    encoder.batch.writes_host_memory = true;
}

/// Begins a transfer of CPU data to the part `to` of `buffer`. It is reordered before the batch if the batch has not
/// used the buffer yet.
fn begin_upload_transfer<'a>(
    encoder: &'a mut Encoder,
    buffer: &mut Buffer,
    to: BufferSlice,
) -> Transfer<'a> {
    mark_written(encoder, buffer);
    if is_used_by_batch(encoder, buffer) {
        encoder.begin_transfer(Operand::Untracked, Operand::Buffer(to))
    } else {
        encoder.begin_reordered_upload(Operand::Buffer(to))
    }
}

#[inline]
pub fn discard_contents(encoder: &mut Encoder, buffer: &mut Buffer) -> Result<StorageReplaced> {
    if !buffer.can_replace_storage() {
        return Ok(StorageReplaced(false));
    }
    let is_busy = !buffer.storage().is_idle_for(Access::Write);
    if is_busy {
        if buffer.rename_storage()? {
            zero_storage(encoder, buffer);
        }
        encoder.batch.retained_bytes += buffer.size;
    }
    buffer.valid = 0..0;
    Ok(StorageReplaced(is_busy))
}

/// Waits until the CPU may perform `access`. Does not wait for the unsubmitted batches of other
/// contexts.
fn wait_for_buffer(encoder: &mut Encoder, buffer: &Buffer, access: Access) -> Result<()> {
    for timeline_use in buffer.storage().list_uses() {
        let serial = timeline_use.get_blocking_serial(access);
        if std::sync::Arc::ptr_eq(&timeline_use.timeline, &encoder.timeline) {
            if !encoder.timeline.is_completed(serial) {
                encoder.wait_for_batch(serial)?;
            }
        } else {
            timeline_use
                .timeline
                .wait(serial.min(timeline_use.timeline.submitted()), Duration::MAX)?;
        }
    }
    Ok(())
}

pub fn read_bytes(
    encoder: &mut Encoder,
    buffer: &mut Buffer,
    offset: u64,
    data: &mut [u8],
) -> Result<()> {
    if buffer.shadow.is_none() && buffer.storage().slice.allocation().cached {
        wait_for_buffer(encoder, buffer, Access::Read)?;
    } else if buffer.shadow.is_none() && !data.is_empty() {
        let from = use_bytes(encoder, buffer, offset, data.len() as u64, false);
        let copy = |transfer: Transfer, buffer| {
            transfer.copy_buffer(
                from,
                BufferSlice {
                    buffer,
                    offset: 0,
                    ..from
                },
            )
        };
        return read_back(
            encoder,
            Operand::Buffer(from),
            from.size,
            copy,
            &mut |bytes| data.copy_from_slice(bytes),
        );
    }
    buffer.read_cached(offset, data);
    Ok(())
}

/// Calls `copy` to record a copy to the start of a host-cached buffer, waits for it, and passes
/// the `size` bytes to `consume`.
pub fn read_back(
    encoder: &mut Encoder,
    source: Operand,
    size: u64,
    copy: impl FnOnce(Transfer, vk::Buffer),
    consume: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    let mut allocation = acquire_readback_buffer(encoder, size)?;
    copy(
        encoder.begin_transfer(source, Operand::Untracked),
        allocation.raw,
    );
    encoder.batch.writes_host_memory = true;
    encoder.wait_for_all_batches()?;
    consume(allocation.read_bytes(size)?);
    release_readback_buffer(encoder, allocation);
    Ok(())
}

/// Returns an idle, host-cached buffer of at least `size` bytes.
pub fn acquire_readback_buffer(encoder: &mut Encoder, size: u64) -> Result<BufferAllocation> {
    let previous_buffer = encoder
        .readback
        .take(|entries| (!entries.is_empty()).then_some(0));
    let create_allocation = || {
        BufferAllocation::new(
            encoder.device,
            MemoryHeap::Readback,
            size.next_multiple_of(1 << 20),
        )
    };
    match previous_buffer.filter(|allocation| allocation.0.size >= size) {
        Some(ReadbackBuffer(allocation)) => Ok(allocation),
        None => encoder.device.memory.retry_after_trim(create_allocation),
    }
}

/// Keeps an idle buffer for the next read-back.
pub fn release_readback_buffer(encoder: &Encoder, allocation: BufferAllocation) {
    if allocation.size <= MAX_RETAINED_READBACK_BYTES {
        encoder.readback.push(ReadbackBuffer(allocation));
    }
}

pub fn copy_bytes(
    encoder: &mut Encoder,
    source: BufferRange,
    destination: &pipe::Buffer,
    offset: u64,
) {
    let from = use_range(encoder, source, false);
    let to = use_range(
        encoder,
        BufferRange {
            buffer: destination,
            offset,
            size: from.size,
        },
        true,
    );
    if to.size > 0 {
        encoder
            .begin_transfer(Operand::Buffer(from), Operand::Buffer(to))
            .copy_buffer(from, to);
    }
}

/// Moves `buffer` and its contents to host memory. It stays where it is if that is full.
fn move_to_host(encoder: &mut Encoder, buffer: &mut Buffer) -> StorageReplaced {
    let size = buffer.size;
    let from = use_bytes(encoder, buffer, 0, size, false);
    if buffer
        .change_heap(encoder.device, MemoryHeap::Host)
        .is_err()
    {
        return StorageReplaced(false);
    }
    let to = use_bytes(encoder, buffer, 0, size, true);
    encoder
        .begin_transfer(Operand::Buffer(from), Operand::Buffer(to))
        .copy_buffer(from, to);
    StorageReplaced(true)
}

pub fn map_range(encoder: &mut Encoder, range: BufferRange, flags: MapFlags) -> Result<Mapping> {
    let buffer = &mut *Buffer::of(range.buffer);
    let range = buffer.clamp_range(range.offset, range.size);
    let reads = flags.contains(MapFlags::READ);
    let writes = flags.contains(MapFlags::WRITE);
    let unsynchronized = flags.contains(MapFlags::UNSYNCHRONIZED);
    // A buffer with a shadow copy is read without the GPU wherever it is.
    if reads && writes && buffer.shadow.is_none() && range.end - range.start >= buffer.size / 2 {
        buffer.update_mapping_count = buffer.update_mapping_count.saturating_add(1);
    }
    let moved = if flags.contains(MapFlags::INVALIDATE_BUFFER) {
        discard_contents(encoder, buffer)?
    } else if reads && buffer.can_move_to_host() {
        // Otherwise each mapping would wait for a copy that runs after all commands so far.
        move_to_host(encoder, buffer)
    } else {
        StorageReplaced(false)
    };

    let slice = &buffer.storage().slice;
    let access = if writes { Access::Write } else { Access::Read };
    let is_idle = unsynchronized
        || writes && !buffer.overlaps_valid_range(&range)
        || buffer.storage().is_idle_for(access);
    let keeps_contents = !flags
        .intersects(MapFlags::INVALIDATE_RANGE | MapFlags::INVALIDATE_BUFFER)
        && buffer.overlaps_valid_range(&range);
    let is_direct = buffer.persistent
        || if reads {
            slice.allocation().cached
        } else {
            // Reading the contents back for a staged mapping would wait for the GPU too.
            is_idle || keeps_contents && !buffer.is_readable()
        };
    let (pointer, staged) = match slice.pointer(range.start).filter(|_| is_direct) {
        Some(pointer) => {
            if !is_idle {
                wait_for_buffer(encoder, buffer, access)?;
            }
            if writes {
                buffer.extend_valid(&range);
                report_valid_range(encoder, buffer);
                buffer.shadow = None;
            }
            (pointer, None)
        }
        None => {
            let size = (range.end - range.start) as usize;
            let mut bytes = bytemuck::allocation::try_zeroed_vec::<u8>(size + MAP_ALIGNMENT)
                .map_err(|()| Error::OutOfMemory)?;
            let start =
                (range.start as usize).wrapping_sub(bytes.as_ptr() as usize) % MAP_ALIGNMENT;
            if keeps_contents {
                read_bytes(encoder, buffer, range.start, &mut bytes[start..][..size])?;
            }
            (
                NonNull::from(&mut bytes[start..]).cast(),
                Some(StagedMapping { bytes, start }),
            )
        }
    };
    buffer.mapped = Some(ActiveMapping {
        range,
        flags,
        staged,
    });
    Ok(Mapping {
        pointer,
        storage_replaced: moved,
    })
}

/// Writes part of a staged mapping to its buffer.
pub fn write_back(
    encoder: &mut Encoder,
    buffer: &mut Buffer,
    mapped: &ActiveMapping,
    offset: u64,
    size: u64,
) -> Result<StorageReplaced> {
    let Some(staged) = mapped
        .staged
        .as_ref()
        .filter(|_| mapped.flags.contains(MapFlags::WRITE))
    else {
        return Ok(StorageReplaced(false));
    };
    let data = &staged.bytes[staged.start + offset as usize..][..size as usize];
    write_bytes(
        encoder,
        buffer,
        mapped.range.start + offset,
        data,
        mapped.flags.contains(MapFlags::UNSYNCHRONIZED),
    )
}
