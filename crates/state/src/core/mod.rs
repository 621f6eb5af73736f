//! Definitions that depend on no GL object or context state: errors, handle tables, features, limits and dirty bits.

/// A list of features: `features![GL ES30]`.
macro_rules! features {
    ($($feature:ident)*) => { &[$($crate::core::Feature::$feature),*] };
}

#[macro_use]
pub(crate) mod error;

mod data_pointer;
mod dirty;
pub mod feature;
pub mod gl;
mod handle_table;
pub mod limits;
mod properties;
pub(crate) mod repeat_log;
pub(crate) mod scratch;
mod versioned;

pub use data_pointer::DataPointer;
pub(crate) use dirty::ChangedBindings;
pub use dirty::Dirty;
pub use error::{ErrorInfo, GlError, GlResult, MaskedFormat};
pub use feature::{Api, Feature, Features, Version};
pub use handle_table::{Handle, Table};
pub use limits::Limits;
pub use properties::{ContextDesc, ContextFlags, ContextProperties};
pub use versioned::Versioned;
