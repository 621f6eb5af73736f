//! Translates the IR to SPIR-V for Vulkan, and `ARB_gl_spirv` modules to the IR.

#![forbid(unsafe_code)]

mod read;
mod table;
mod write;

pub use read::{ReadError, decode_words, read_module};
pub use write::{Binding, Options, WriteError, write_module};
