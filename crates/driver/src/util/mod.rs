//! Helpers that every layer may use.

pub mod convert;
pub mod once;
pub mod raw_enum;
pub mod run_list;

use std::any::Any;
use std::sync::Arc;

use vitriol_pipe::Error;

pub fn unsupported(reason: impl Into<Box<str>>) -> Error {
    Error::Unsupported(reason.into())
}

/// Returns the driver object behind an opaque pipe handle.
#[inline]
pub fn get_driver_object<T: Any>(handle: &dyn Any) -> &T {
    handle
        .downcast_ref()
        .expect("the handle comes from this driver")
}

pub fn clone_driver_object<T: Any + Send + Sync>(handle: &Arc<dyn Any + Send + Sync>) -> Arc<T> {
    handle
        .clone()
        .downcast()
        .expect("the handle comes from this driver")
}

/// Iterates over the indices of the set bits, lowest first.
#[inline(always)]
pub fn iterate_set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
