//! Fixed-function vertex and fragment processing, generated from a key.

mod fragment;
mod key;
mod lighting;
mod vertex;

pub use fragment::create_varying_consumer;
pub use key::*;
