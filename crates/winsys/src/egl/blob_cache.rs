//! `EGL_ANDROID_blob_cache`: the application stores compiled shaders, instead of the disk cache.

use std::sync::atomic::Ordering;

use vitriol_cache::BlobCache;

use super::display;
use super::enums::*;
use crate::{Handle, Result, ensure, error};

/// Both callbacks take a key, its size, a value and its size.
pub type Set = extern "C" fn(*const u8, isize, *const u8, isize);
pub type Get = extern "C" fn(*const u8, isize, *mut u8, isize) -> isize;

struct Callbacks {
    set: Set,
    get: Get,
}

impl BlobCache for Callbacks {
    fn put(&self, key: &[u8], value: &[u8]) {
        (self.set)(
            key.as_ptr(),
            key.len() as isize,
            value.as_ptr(),
            value.len() as isize,
        );
    }

    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let read_value = |buffer: &mut [u8]| {
            usize::try_from((self.get)(
                key.as_ptr(),
                key.len() as isize,
                buffer.as_mut_ptr(),
                buffer.len() as isize,
            ))
            .ok()
        };
        let mut value = vec![0; read_value(&mut [])?];
        (!value.is_empty() && read_value(&mut value)? == value.len()).then_some(value)
    }
}

pub fn set_functions(display: Handle, set: Option<Set>, get: Option<Get>) -> Result {
    let display_state = display::get_state(display)?;
    let set = set.ok_or_else(|| error!(BAD_PARAMETER, "set is null"))?;
    let get = get.ok_or_else(|| error!(BAD_PARAMETER, "get is null"))?;
    let had_blob_cache = display_state.has_blob_cache.swap(true, Ordering::Relaxed);
    ensure!(
        !had_blob_cache,
        BAD_PARAMETER,
        "dpy {display:#x} already has cache functions"
    );
    vitriol_cache::register_blob_cache(display, Box::new(Callbacks { set, get }));
    Ok(())
}
