//! Tests that drive the built library through its C ABI, with the Vulkan validation layer on. Each module covers one feature.
//!
//! `scripts/test` installs what they need and builds the library first.

#![cfg(test)]

mod harness;

mod architectures;
mod attachment_reads;
mod buffer_writes;
mod c_programs;
mod command;
mod compatibility;
mod context_state;
mod derived_state;
mod device_limits;
mod device_profiles;
mod device_selection;
mod differential;
mod doubles;
mod drawing;
mod driver;
mod driver_errors;
mod egl;
mod extensions;
mod extreme_shaders;
mod faults;
mod fixed_function;
mod framebuffers;
mod gles1;
mod immediate;
mod indirect_draws;
mod interlock;
mod language;
mod layers;
mod lifetime;
mod linked_shaders;
mod load;
mod memory_reuse;
mod memory_types;
mod missing_features;
mod multi_draw;
mod multisample_disabled;
mod parallel_compile;
mod pixel_conversion;
mod pixel_rectangles;
mod presentation;
mod prewarming;
mod process_side_effects;
mod programs;
mod queries;
mod random_blocks;
mod random_calls;
mod random_draws;
mod round_trips;
mod sampler_limits;
mod selection;
mod shader_semantics;
mod source_encoding;
mod system_driver;
mod textures;
mod textures_1d;
mod undefined_behavior;
mod uniforms;
mod window_system;
