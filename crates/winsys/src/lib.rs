//! Window system integration. Devices, configs, surfaces and the current-context rules are shared. [`egl`] and [`glx`]
//! are thin frontends over them that take handles and attribute lists, and return the errors of their specifications.

mod config;
mod context;
mod current;
pub mod device;
mod device_selection;
pub mod egl;
mod error;
pub mod glx;
mod handle;
mod opaque_copy;
mod present;
mod surface;
mod wayland;
mod x11;

pub use current::{abandon_binding, get_gl_pointer};
pub use error::{Error, Result};
pub use handle::Handle;

/// The names and values of an attribute list, without its terminator.
pub type Attributes = [(i32, isize)];
