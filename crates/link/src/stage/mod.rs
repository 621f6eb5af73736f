//! Intrastage linking: merges the shaders of one stage into one module, and validates it.

mod calls;
mod combination;
mod complexity;
mod forwarding;
mod invariance;
mod merge;
mod rules;
mod sizing;
mod subroutine;

pub use calls::resolve_calls;
pub use combination::{
    check_position_written, check_shader_combination, gather_tessellation_modes,
};
pub use complexity::check_complexity;
pub use invariance::make_transformed_position_invariant;
pub use merge::merge_units;
pub use rules::{
    check_output_size, get_redeclared_per_vertex_members, uses_per_vertex, validate_stage,
};
pub use sizing::size_arrays;
pub use subroutine::{SUBROUTINE_INDICES_NAME, lower_subroutines};
