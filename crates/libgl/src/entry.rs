//! The GL entry points, generated from the tables in `entry/`.

// The code is generated from one template, with C's names. Its safety contract is the GL specification.
#![allow(
    non_snake_case,
    unused_imports,
    unused_unsafe,
    unused_variables,
    unused_braces,
    clippy::all
)]
#![allow(clippy::undocumented_unsafe_blocks)]

use std::ffi::c_void;

use vitriol_state::api::display_list::Class;
use vitriol_state::api::*;
use vitriol_state::{
    Context, DataPointer, GlResult, Shared, UnlockedContext, ensure, ensure_non_negative, error,
    fail, gl, limits,
};

use crate::dispatch;
use crate::marshal::*;

include!(concat!(env!("OUT_DIR"), "/entries.rs"));
