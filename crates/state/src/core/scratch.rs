//! Bounds the vectors that a context reuses from draw to draw, whose sizes the application chooses.

/// Above this capacity, the cost of reallocating is small compared with the cost of the draw.
const MAX_RETAINED_BYTES: usize = 64 << 20;

/// Frees `scratch` if its capacity exceeds [`MAX_RETAINED_BYTES`]. Its contents must no longer be needed.
#[inline]
pub(crate) fn free_if_oversized<T>(scratch: &mut Vec<T>) {
    if scratch.capacity() > MAX_RETAINED_BYTES / size_of::<T>() {
        *scratch = Vec::new();
    }
}
