//! Bounds-checked access to pixel data in client memory or a pixel buffer object.

use std::borrow::Cow;
use std::ffi::c_void;

use crate::context::Context;
use crate::context::buffer::{self, Target};
use crate::context::pixel::store::{Direction, ImageSpan};
use crate::core::error::allocate_zeroed;
use crate::core::gl::{GLenum, GLsizei};
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;

/// The pointer argument of a pixel command, which is an offset while a pixel buffer is bound.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pointer: *mut u8,
    /// The number of accessible bytes of client memory (`bufSize`).
    limit: usize,
}

impl Address {
    /// # Safety
    ///
    /// Unless `pointer` is null or a pixel buffer is bound, it must be valid, until the command returns, for every byte
    /// that the GL specification says the command reads or writes.
    pub unsafe fn new<T>(pointer: *const T) -> Self {
        Self {
            pointer: pointer.cast_mut().cast(),
            limit: isize::MAX as usize,
        }
    }

    /// Applies the `bufSize` argument of the robust commands.
    pub fn with_buffer_size(self, bytes: GLsizei) -> Self {
        Self {
            limit: bytes.max(0) as usize,
            ..self
        }
    }
}

/// The `format`, `type` and `pixels` arguments of a pixel transfer command.
#[derive(Clone, Copy, Debug)]
pub struct Pixels {
    pub format: GLenum,
    pub type_: GLenum,
    pub address: Address,
}

impl Pixels {
    /// # Safety
    ///
    /// As for [`Address::new`].
    pub unsafe fn new(format: GLenum, type_: GLenum, pointer: *const c_void) -> Self {
        Self {
            format,
            type_,
            // SAFETY: the contracts are the same.
            address: unsafe { Address::new(pointer) },
        }
    }

    pub fn with_buffer_size(self, bytes: GLsizei) -> Self {
        Self {
            address: self.address.with_buffer_size(bytes),
            ..self
        }
    }
}

/// A range of `length` bytes in client memory or a pixel buffer, validated against its size.
#[derive(Clone, Copy, Debug)]
pub struct PixelMemory {
    buffer: Option<Handle<Buffer>>,
    pointer: *mut u8,
    length: usize,
}

impl PixelMemory {
    /// If a pixel buffer is bound, the offset must be a multiple of `element`, the size of the data type.
    pub fn new(
        ctx: &Context,
        shared: &Shared,
        direction: Direction,
        address: Address,
        length: usize,
        element: u8,
    ) -> GlResult<Self> {
        let target = if direction == Direction::Pack {
            Target::PixelPack
        } else {
            Target::PixelUnpack
        };
        let Some(handle) = ctx.buffer.bound(target) else {
            return Self::from_client_memory(address, length);
        };
        let buffer = &shared.buffer.table[handle];
        let offset = address.pointer.addr();
        ensure!(
            !buffer.is_mapped_exclusively(),
            INVALID_OPERATION,
            "the buffer bound to {} is mapped",
            direction.buffer_target_name()
        );
        ensure!(
            offset.is_multiple_of(element.into()),
            INVALID_OPERATION,
            "{} offset {} is not a multiple of the type size {}",
            direction.buffer_target_name(),
            offset,
            element
        );
        let is_in_bounds = length == 0 || offset.saturating_add(length) as u64 <= buffer.size;
        ensure!(
            is_in_bounds,
            INVALID_OPERATION,
            "offset {} + image size {} exceeds {} size {}",
            offset,
            length,
            direction.buffer_target_name(),
            buffer.size
        );
        Ok(Self {
            buffer: Some(handle),
            pointer: address.pointer,
            length,
        })
    }

    /// Validates a range of client memory, regardless of the pixel buffer bindings.
    pub fn from_client_memory(address: Address, length: usize) -> GlResult<Self> {
        ensure!(
            length <= address.limit,
            INVALID_OPERATION,
            "image size {} exceeds bufSize {}",
            length,
            address.limit
        );
        Ok(Self {
            buffer: None,
            pointer: address.pointer,
            length,
        })
    }

    pub fn is_null(&self) -> bool {
        self.buffer.is_none() && self.pointer.is_null()
    }

    /// Returns the pixel buffer and the offset of the first byte of `span`, or `None` for client memory.
    pub fn get_buffer_offset(&self, span: &ImageSpan) -> Option<(Handle<Buffer>, u64)> {
        self.buffer
            .map(|handle| (handle, (self.pointer.addr() + span.start) as u64))
    }

    /// Returns the address of the first byte of `span`, or `None` if the pointer is null or `span` is empty.
    fn get_start_pointer(&self, span: &ImageSpan) -> Option<*mut u8> {
        assert!(
            span.end_offset() <= self.length,
            "the span exceeds the validated memory range"
        );
        (!self.is_null() && span.byte_count() > 0).then(|| self.pointer.wrapping_add(span.start))
    }

    /// Returns the bytes of `span`, including row padding. A null pointer yields an empty slice.
    pub fn read_span(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        span: &ImageSpan,
    ) -> GlResult<Cow<'_, [u8]>> {
        let Some(start) = self.get_start_pointer(span) else {
            return Ok(Cow::Borrowed(&[]));
        };
        let Some((handle, offset)) = self.get_buffer_offset(span) else {
            // SAFETY: the caller of `Address::new` guarantees `length` valid bytes, and the span is within them.
            return Ok(Cow::Borrowed(unsafe {
                std::slice::from_raw_parts(start, span.byte_count())
            }));
        };
        let mut bytes = allocate_zeroed(span.byte_count())?;
        buffer::read_range(ctx, shared, handle, offset, &mut bytes)?;
        Ok(bytes.into())
    }

    /// Calls `write_rows` with the bytes of `span`, including row padding. It must write every byte of each row, unless
    /// `preserve_contents` is true.
    pub fn write_span(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        span: &ImageSpan,
        preserve_contents: bool,
        write_rows: impl FnOnce(&mut Context, &mut [u8]) -> GlResult,
    ) -> GlResult {
        let Some(start) = self.get_start_pointer(span) else {
            return Ok(());
        };
        let Some((handle, offset)) = self.get_buffer_offset(span) else {
            // SAFETY: as in `read_span`. The caller of a pack command guarantees that the memory is writable.
            return write_rows(ctx, unsafe {
                std::slice::from_raw_parts_mut(start, span.byte_count())
            });
        };
        let is_replaced = span.is_contiguous() && !preserve_contents;
        let mut bytes = if is_replaced {
            allocate_zeroed(span.byte_count())?
        } else {
            self.read_span(ctx, shared, span)?.into_owned()
        };
        write_rows(ctx, &mut bytes)?;
        buffer::write_range(ctx, shared, handle, offset, &bytes)
    }
}
