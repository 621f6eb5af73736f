//! Converts the pointer arguments of GL commands to slices and values. `entry/README.md` lists these helpers.
//!
//! # Safety
//!
//! Every function relies on GL's contract with the application: a non-null pointer is valid, for the duration of the
//! call, for the number of elements that the command's other arguments specify. It need not be aligned.

use std::ffi::{CStr, c_char, c_void};
pub use std::ptr::null;

use vitriol_state::GlResult;
use vitriol_state::api::get::value::{FromScalar, Value};

use crate::client_slice::{ClientSlice, ClientSliceMut, get_element_count};

/// A pointer of either mutability, since the registry marks some inputs as writable.
pub trait InputPointer<T>: Copy {
    fn as_const_ptr(self) -> *const T;
}

impl<T> InputPointer<T> for *const T {
    fn as_const_ptr(self) -> *const T {
        self
    }
}

impl<T> InputPointer<T> for *mut T {
    fn as_const_ptr(self) -> *const T {
        self
    }
}

#[inline(always)]
pub unsafe fn slice<T: Copy>(
    pointer: impl InputPointer<T>,
    count: impl TryInto<usize>,
) -> ClientSlice<T> {
    // SAFETY: see the module's contract.
    unsafe { ClientSlice::new(pointer.as_const_ptr(), count) }
}

#[inline(always)]
pub unsafe fn slice_mut<T: Copy>(pointer: *mut T, count: impl TryInto<usize>) -> ClientSliceMut<T> {
    // SAFETY: see the module's contract.
    unsafe { ClientSliceMut::new(pointer, count) }
}

#[inline]
pub unsafe fn bytes<'a, T>(pointer: impl InputPointer<T>, size: impl TryInto<usize>) -> &'a [u8] {
    let pointer = pointer.as_const_ptr().cast::<u8>();
    // SAFETY: see the module's contract.
    get_element_count(pointer, size).map_or(&[], |size| unsafe {
        std::slice::from_raw_parts(pointer, size)
    })
}

#[inline]
pub unsafe fn bytes_mut<'a, T>(pointer: *mut T, size: impl TryInto<usize>) -> &'a mut [u8] {
    let pointer = pointer.cast::<u8>();
    // SAFETY: see the module's contract.
    get_element_count(pointer, size).map_or(&mut [], |size| unsafe {
        std::slice::from_raw_parts_mut(pointer, size)
    })
}

#[inline(always)]
pub unsafe fn array<T: Copy>(
    pointer: impl InputPointer<T>,
    count: impl TryInto<usize>,
    components: usize,
) -> ClientSlice<T> {
    // SAFETY: see the module's contract.
    unsafe {
        slice(
            pointer,
            count.try_into().unwrap_or(0).saturating_mul(components),
        )
    }
}

#[inline(always)]
pub unsafe fn single<T: Copy, const C: usize, const R: usize>(
    pointer: *const T,
    count: i32,
) -> Option<[[T; R]; C]> {
    // SAFETY: see the module's contract.
    (count == 1 && !pointer.is_null())
        .then(|| unsafe { pointer.cast::<[[T; R]; C]>().read_unaligned() })
}

#[inline]
pub unsafe fn vector<T: Copy + Default, const N: usize>(pointer: *const T) -> [T; N] {
    if pointer.is_null() {
        [T::default(); N]
    } else {
        // SAFETY: see the module's contract.
        unsafe { pointer.cast::<[T; N]>().read_unaligned() }
    }
}

#[inline]
pub fn nullable<T, V>(pointer: impl InputPointer<T>, value: V) -> Option<V> {
    (!pointer.as_const_ptr().is_null()).then_some(value)
}

pub unsafe fn string<'a, T>(pointer: *const T) -> &'a [u8] {
    if pointer.is_null() {
        &[]
    } else {
        // SAFETY: see the module's contract.
        unsafe { CStr::from_ptr(pointer.cast()) }.to_bytes()
    }
}

pub unsafe fn string_n<'a, T>(pointer: *const T, length: i32) -> &'a [u8] {
    // SAFETY: see the module's contract.
    unsafe {
        if length < 0 {
            string(pointer)
        } else {
            bytes(pointer, length)
        }
    }
}

pub unsafe fn strings<'a>(
    pointers: impl InputPointer<*const c_char>,
    count: i32,
    lengths: *const i32,
) -> Vec<&'a [u8]> {
    // SAFETY: see the module's contract.
    unsafe {
        let pointers = slice(pointers, count);
        let lengths = slice(lengths, count);
        let lengths = lengths
            .as_slice()
            .iter()
            .copied()
            .chain(std::iter::repeat(-1));
        pointers
            .as_slice()
            .iter()
            .zip(lengths)
            .map(|(&pointer, length)| string_n(pointer, length))
            .collect()
    }
}

/// Takes ownership of a file descriptor that the application transfers to GL. Returns `None` if it is not open.
pub unsafe fn take_fd(descriptor: i32) -> Option<std::os::fd::OwnedFd> {
    // SAFETY: `fcntl` accepts any number, and the command's specification transfers ownership of an open descriptor.
    unsafe {
        (libc::fcntl(descriptor, libc::F_GETFD) >= 0)
            .then(|| std::os::fd::FromRawFd::from_raw_fd(descriptor))
    }
}

#[inline]
pub unsafe fn put<T>(pointer: *mut T, value: T) {
    if !pointer.is_null() {
        // SAFETY: see the module's contract.
        unsafe { pointer.write_unaligned(value) }
    }
}

#[inline]
pub unsafe fn put_all<T>(pointer: *mut T, values: impl IntoIterator<Item = T>) {
    for (index, value) in values
        .into_iter()
        .enumerate()
        .filter(|_| !pointer.is_null())
    {
        // SAFETY: see the module's contract.
        unsafe { put(pointer.add(index), value) }
    }
}

/// Borrows `result`, because moving a value that was just written stalls the CPU.
#[inline(always)]
pub unsafe fn put_value<T: FromScalar>(pointer: *mut T, result: &GlResult<Value>) -> GlResult {
    let scalars = result.as_ref().map_err(|error| *error)?.0.iter();
    // SAFETY: see the module's contract.
    unsafe { put_all(pointer, scalars.map(|scalar| T::from_scalar(*scalar))) };
    Ok(())
}

pub unsafe fn put_string(buffer: *mut c_char, size: i32, length: *mut i32, text: impl AsRef<[u8]>) {
    // SAFETY: see the module's contract.
    let buffer = unsafe { bytes_mut(buffer, size) };
    let text = text.as_ref();
    let written = text.len().min(buffer.len().saturating_sub(1));
    buffer[..written].copy_from_slice(&text[..written]);
    if let Some(terminator) = buffer.get_mut(written) {
        *terminator = 0;
    }
    // SAFETY: see the module's contract.
    unsafe { put(length, written as i32) }
}

/// If `buffer` is null or `size` is 0, writes the length of the whole text to `length`.
pub unsafe fn put_string_or_length(
    buffer: *mut c_char,
    size: i32,
    length: *mut i32,
    text: impl AsRef<[u8]>,
) {
    // SAFETY: see the module's contract.
    unsafe {
        if buffer.is_null() || size == 0 {
            put(length, text.as_ref().len() as i32);
        } else {
            put_string(buffer, size, length, text);
        }
    }
}

/// Converts the value of an entry's expression to the result of a command that returns `R`.
pub trait IntoGlResult<R> {
    fn into_gl_result(self) -> GlResult<R>;
}

macro_rules! impl_into_gl_result {
    ($($value:ty => $result:ty),*) => {$(
        impl IntoGlResult<$result> for $value {
            #[inline]
            fn into_gl_result(self) -> GlResult<$result> {
                Ok(self.into())
            }
        }

        impl IntoGlResult<$result> for GlResult<$value> {
            #[inline]
            fn into_gl_result(self) -> GlResult<$result> {
                self.map(Into::into)
            }
        }
    )*};
}

impl_into_gl_result!(() => (), bool => u8, u8 => u8, i32 => i32, u32 => u32, u64 => u64, usize => usize);
impl_into_gl_result!(*const u8 => *const u8, *mut c_void => *mut c_void);

/// A command's argument as a display list stores it.
pub trait Word {
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! impl_word {
    ($($(<$generic:ident>)? for $type:ty: |$value:ident| $to:expr, |$word:ident| $from:expr;)*) => {$(
        impl$(<$generic>)? Word for $type {
            #[inline]
            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }

            #[inline]
            fn from_word($word: u64) -> Self {
                $from
            }
        }
    )*};
    (integers $($integer:ty),*) => {
        impl_word!($(for $integer: |value| value as _, |word| word as _;)*);
    };
}

impl_word! {
    for f32: |value| value.to_bits().into(), |word| f32::from_bits(word as u32);
    for f64: |value| value.to_bits(), |word| f64::from_bits(word);
    <T> for *const T: |value| value as u64, |word| word as _;
    <T> for *mut T: |value| value as u64, |word| word as _;
}
impl_word!(integers i8, u8, i16, u16, i32, u32, i64, u64, isize, usize);
