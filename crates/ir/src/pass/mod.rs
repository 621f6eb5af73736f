//! Transformations and analyses of whole modules.
//!
//! None of them recurses over expressions, which may be very deep.

mod call_graph;
mod dead_code;
mod entry;
mod flatten_branches;
mod flatten_resources;
mod opaque_parameters;
mod rewrite;
mod usage;

pub use call_graph::{call_order, find_recursion};
pub use dead_code::remove_dead_code;
pub use entry::{append_to_main, insert_before_each_vertex, prepend_to_main};
pub use flatten_branches::flatten_branches;
pub use flatten_resources::flatten_resource_arrays;
pub use opaque_parameters::{TooManyFunctions, specialize_opaque_parameters};
pub use rewrite::{
    refresh_types, replace_global, retain_functions, retain_globals, rewrite_expressions,
    rewrite_function, rewrite_statements,
};
pub use usage::{Usage, find_subgroup_features, global_usage};
