//! The GL program linker.
//!
//! [`link_program`] turns compiled shaders into a [`LinkedProgram`]: an [`Executable`] for the
//! driver and a [`Reflection`] for GL's queries. [`combine_stages`] combines separately linked
//! stages.
//!
//! Linked IR has no input or output blocks, no uniforms outside blocks other than samplers and
//! images, no subroutines, no atomic counters, no opaque values in structures or parameters, and no
//! arrays of arrays of resources. Every buffer block has an explicit layout.

#![forbid(unsafe_code)]

#[macro_use]
mod error;

mod access;
mod attribute;
mod binary;
mod bindless;
mod combine;
mod declaration;
mod executable;
mod feedback;
mod fragment_output;
mod leaf;
mod leniency;
mod options;
mod program;
mod reflection;
mod stage;
#[cfg(test)]
mod tests;
mod uniform;
mod varying;

pub use binary::Digest;
pub use bindless::HEAP_SIZE;
pub use combine::combine_stages;
pub use error::LinkError;
pub use executable::*;
pub use leniency::{LinkFailure, link_with_shader_options};
pub use options::{Bindings, Limits, Options};
pub use program::{LinkedProgram, link_generated, link_program};
pub use reflection::*;
pub use uniform::lower_uniforms;
pub use varying::{check_pipeline_interface, provides_all_inputs};
pub use vitriol_ir::Stages;
