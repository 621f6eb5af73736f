//! The Vulkan implementation of [`vitriol_pipe`].
//!
//! The modules are layers, and each imports only those before it: `util`, `device`, `memory`, `resource`, `shader`,
//! `pipeline`, `command`, `context`, `meta`, `swapchain`, `screen`. A layer that has device-wide state wraps the
//! previous layer's device type and dereferences to it, from `Device` to `CommandDevice`.

#[macro_use]
mod command;
mod context;
mod device;
mod memory;
mod meta;
mod pipeline;
mod resource;
mod screen;
mod shader;
mod swapchain;
mod util;

pub use device::process::{ProcessLocal, get_fork_generation};
pub use device::{DrmNodes, Instance};
pub use pipeline::{describe_bindings, stage_spirv, variant_spirv};
pub use screen::OpenDevice;
