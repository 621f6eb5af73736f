//! Pointer arguments that GL interprets as client memory or as a buffer offset, depending on a binding.

use std::ffi::c_void;

/// An application's pointer, or a buffer offset. Only [`DataPointer::new`] creates one that refers to client memory.
///
/// The address is stored with exposed provenance, because a context retains it and can move between threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DataPointer {
    address: usize,
    is_application_pointer: bool,
}

impl DataPointer {
    /// # Safety
    ///
    /// If GL interprets `pointer` as client memory, it must be null, or valid for every byte that the specification
    /// says is accessed through it, for as long as the context uses it.
    #[inline(always)]
    pub unsafe fn new<T>(pointer: *const T) -> Self {
        Self {
            address: pointer.expose_provenance(),
            is_application_pointer: !pointer.is_null(),
        }
    }

    #[inline(always)]
    pub fn from_offset(offset: usize) -> Self {
        Self {
            address: offset,
            is_application_pointer: false,
        }
    }

    /// Returns the value as a buffer offset.
    #[inline(always)]
    pub fn offset(self) -> usize {
        self.address
    }

    /// Returns false for null and for a value that was created as an offset.
    #[inline(always)]
    pub fn is_client_memory(self) -> bool {
        self.is_application_pointer
    }

    /// Returns the value as a pointer, which queries report.
    pub fn as_ptr(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    /// Replaces the address or offset, and keeps the kind of memory.
    #[inline(always)]
    pub(crate) fn with_offset(self, offset: usize) -> Self {
        Self {
            address: offset,
            ..self
        }
    }

    #[inline(always)]
    pub(crate) fn wrapping_add(self, byte_count: usize) -> Self {
        self.with_offset(self.address.wrapping_add(byte_count))
    }

    /// Returns `size` bytes of client memory, or an empty slice if the value does not refer to client memory.
    ///
    /// # Safety
    ///
    /// The specification must require the bytes to be readable during the current command, which `'a` must not outlive.
    #[inline]
    pub(crate) unsafe fn read_bytes<'a>(self, size: usize) -> &'a [u8] {
        if !self.is_application_pointer {
            return &[];
        }
        // SAFETY: guaranteed by the callers of this function and of `new`.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), size) }
    }
}
