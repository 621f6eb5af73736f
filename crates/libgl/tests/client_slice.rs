//! Tests of array marshalling. The library is a `cdylib`, so the module is included by path.

#[path = "../src/client_slice.rs"]
mod client_slice;

use client_slice::{ClientSlice, ClientSliceMut};

const VALUES: [u64; 2] = [0x0102_0304_0506_0708, 0x1112_1314_1516_1718];

/// Stores `VALUES` at byte `offset` of `storage`, and returns their address.
fn store_values(storage: &mut [u64; 3], offset: usize) -> *mut u64 {
    let pointer = storage.as_mut_ptr().wrapping_byte_add(offset);
    // SAFETY: the callers pass an `offset` below 8, so the 16 bytes are inside `storage`.
    unsafe { pointer.cast::<[u64; 2]>().write_unaligned(VALUES) };
    pointer
}

#[test]
fn input_slice_is_aligned_and_is_copied_only_when_the_pointer_is_misaligned() {
    for offset in 0..8 {
        let mut storage = [0; 3];
        let pointer = store_values(&mut storage, offset).cast_const();
        // SAFETY: `pointer` is valid for two elements.
        let input = unsafe { ClientSlice::new(pointer, 2) };
        assert_eq!(input.as_slice(), VALUES);
        assert!(input.as_slice().as_ptr().is_aligned());
        assert_eq!(input.as_slice().as_ptr() == pointer, pointer.is_aligned());
    }
}

#[test]
fn output_slice_writes_back_and_preserves_unwritten_elements() {
    for offset in 0..8 {
        let mut storage = [0; 3];
        let pointer = store_values(&mut storage, offset);
        // SAFETY: `pointer` is valid for two elements.
        let stored = unsafe {
            ClientSliceMut::new(pointer, 2).as_mut_slice()[1] = 7;
            pointer.cast::<[u64; 2]>().read_unaligned()
        };
        assert_eq!(stored, [VALUES[0], 7]);
    }
}

#[test]
fn null_pointer_or_negative_count_gives_an_empty_slice() {
    // SAFETY: no element is accessed.
    unsafe {
        assert!(
            ClientSlice::<u64>::new(std::ptr::null(), 2)
                .as_slice()
                .is_empty()
        );
        assert!(ClientSlice::new(VALUES.as_ptr(), -1).as_slice().is_empty());
        assert!(
            ClientSliceMut::<u64>::new(std::ptr::null_mut(), 2)
                .as_mut_slice()
                .is_empty()
        );
    }
}
