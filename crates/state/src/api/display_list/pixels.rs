//! Records commands that read images from client memory or the pixel unpack buffer.

use std::ffi::c_void;

use crate::api::display_list::record::Recorder;
use crate::api::pixel;
use crate::context::UnlockedContext;
use crate::context::buffer::{self, Target};
use crate::context::display_list::Node;
use crate::context::pixel::store::PixelStore;
use crate::core::gl::{GLenum, GLsizei};
use crate::core::{GlResult, error};

/// No valid image is larger. A larger one is not copied, and the command generates the error when
/// it is executed.
const MAX_IMAGE_SIZE: usize = 1 << 31;

impl Recorder<'_> {
    /// Copies the image that the argument at `index` points to into the list.
    ///
    /// # Safety
    ///
    /// With no unpack buffer, `pointer` must be null or valid for that image.
    pub unsafe fn image<T>(
        &mut self,
        ctx: &mut UnlockedContext,
        index: usize,
        pointer: *const T,
        dimensions: u32,
        size: [GLsizei; 3],
        format: GLenum,
        type_: GLenum,
    ) -> GlResult {
        let span = pixel::get_unpack_size(ctx, dimensions, size, format, type_).unwrap_or(0);
        // SAFETY: the caller guarantees that `pointer` is valid for the image.
        unsafe { self.compressed(ctx, index, pointer, span) }
    }

    /// Copies `size` bytes into the list, and records the current unpack state.
    ///
    /// # Safety
    ///
    /// With no unpack buffer, `pointer` must be null or valid for `size` bytes.
    pub unsafe fn compressed<T>(
        &mut self,
        ctx: &mut UnlockedContext,
        index: usize,
        pointer: *const T,
        size: impl TryInto<usize>,
    ) -> GlResult {
        let pointer = pointer.cast::<c_void>();
        let size = size.try_into().ok().filter(|size| *size < MAX_IMAGE_SIZE);
        match (ctx.buffer.bound(Target::PixelUnpack), size) {
            (Some(handle), Some(size)) => ctx.with_shared(|ctx, shared| {
                let source = &shared.buffer.table[handle];
                let offset = pointer as u64;
                ensure!(
                    !source.is_mapped_exclusively(),
                    INVALID_OPERATION,
                    "GL_PIXEL_UNPACK_BUFFER {} is mapped",
                    shared.buffer.table.name(handle)
                );
                let is_in_bounds = offset.saturating_add(size as u64) <= source.size;
                ensure!(
                    is_in_bounds,
                    INVALID_OPERATION,
                    "offset {} + image size {} exceeds GL_PIXEL_UNPACK_BUFFER size {}",
                    offset,
                    size,
                    source.size
                );
                let mut bytes = error::allocate_zeroed::<u8>(size)?;
                buffer::read_range(ctx, shared, handle, offset, &mut bytes)
                    .and_then(|()| self.copy_argument(index, &bytes))
            })?,
            (None, Some(size)) if !pointer.is_null() => {
                // SAFETY: the caller guarantees that `pointer` is valid for `size` bytes.
                self.copy_argument(index, unsafe {
                    std::slice::from_raw_parts(pointer.cast::<u8>(), size)
                })?
            }
            _ => self.copy_argument::<u8>(index, &[])?,
        }
        if let Some(Node::Call(call)) = self.node.take() {
            self.node = Some(Node::CallWithUnpackState(call, Box::new(ctx.pixel.unpack)));
        }
        Ok(())
    }
}

/// Calls `run` with the `recorded` unpack state and with no pixel unpack buffer bound.
pub(crate) fn with_unpack_state(
    ctx: &mut UnlockedContext,
    recorded: PixelStore,
    run: impl FnOnce(&mut UnlockedContext),
) {
    let unpack = std::mem::replace(&mut ctx.pixel.unpack, recorded);
    let bound = std::mem::take(ctx.buffer.bound_mut(Target::PixelUnpack));
    run(ctx);
    ctx.pixel.unpack = unpack;
    *ctx.buffer.bound_mut(Target::PixelUnpack) = bound;
}
