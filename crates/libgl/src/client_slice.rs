//! Slices of application memory.
//!
//! An application may pass a pointer that is not aligned for its element type, for example into a packed file image.
//! A Rust slice must be aligned, so such an array is copied. An aligned array is borrowed in place.

use std::ptr::NonNull;

/// An input array of a command.
pub struct ClientSlice<T> {
    /// Points to the application's memory or into `copy`.
    elements: NonNull<[T]>,
    /// Has no allocation unless the application's pointer is misaligned.
    copy: Vec<T>,
}

/// An output array of a command. If it is a copy, dropping it writes the elements back.
pub struct ClientSliceMut<T> {
    slice: ClientSlice<T>,
    destination: *mut T,
}

/// Returns the number of accessible elements, or `None` if `pointer` is null or `count` is negative or too large.
#[inline]
pub fn get_element_count<T>(pointer: *const T, count: impl TryInto<usize>) -> Option<usize> {
    count
        .try_into()
        .ok()
        .filter(|&count| !pointer.is_null() && count <= isize::MAX as usize / size_of::<T>())
}

/// Copies `count` elements to aligned memory. The result is empty if the allocation fails.
#[cold]
#[inline(never)]
unsafe fn copy_unaligned<T: Copy>(pointer: *const T, count: usize) -> Vec<T> {
    let mut copy = Vec::<T>::new();
    if copy.try_reserve_exact(count).is_ok() {
        // SAFETY: `pointer` and the new allocation are both valid for `count` elements, and bytes need no alignment.
        unsafe {
            copy.as_mut_ptr()
                .cast::<u8>()
                .copy_from_nonoverlapping(pointer.cast(), count * size_of::<T>());
            copy.set_len(count);
        }
    }
    copy
}

impl<T: Copy> ClientSlice<T> {
    /// The slice is empty if `pointer` is null or `count` is negative.
    ///
    /// # Safety
    ///
    /// A non-null `pointer` is valid for reads of `count` elements until the result is dropped.
    #[inline(always)]
    pub unsafe fn new(pointer: *const T, count: impl TryInto<usize>) -> Self {
        let mut copy = Vec::new();
        let (start, length) = match get_element_count(pointer, count) {
            Some(count) if pointer.is_aligned() => (pointer.cast_mut(), count),
            Some(count) => {
                // SAFETY: guaranteed by the caller.
                copy = unsafe { copy_unaligned(pointer, count) };
                (copy.as_mut_ptr(), copy.len())
            }
            None => (std::ptr::dangling_mut(), 0),
        };
        // SAFETY: `start` is non-null in every arm.
        let start = unsafe { NonNull::new_unchecked(start) };
        Self {
            elements: NonNull::slice_from_raw_parts(start, length),
            copy,
        }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: `elements` is aligned, and valid by the contract of `new`.
        unsafe { self.elements.as_ref() }
    }
}

impl<T: Copy> ClientSliceMut<T> {
    /// The slice is empty if `pointer` is null or `count` is negative.
    ///
    /// # Safety
    ///
    /// A non-null `pointer` is valid for reads and writes of `count` elements until the result is dropped.
    #[inline(always)]
    pub unsafe fn new(pointer: *mut T, count: impl TryInto<usize>) -> Self {
        Self {
            // SAFETY: guaranteed by the caller.
            slice: unsafe { ClientSlice::new(pointer, count) },
            destination: pointer,
        }
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: `elements` is aligned, and writable by the contract of `new`.
        unsafe { self.slice.elements.as_mut() }
    }
}

impl<T> Drop for ClientSliceMut<T> {
    #[inline(always)]
    fn drop(&mut self) {
        let copy = self.slice.copy.as_slice();
        if !copy.is_empty() {
            // SAFETY: `destination` is valid for the elements that were copied from it.
            unsafe {
                self.destination
                    .cast::<u8>()
                    .copy_from_nonoverlapping(copy.as_ptr().cast(), size_of_val(copy))
            };
        }
    }
}
