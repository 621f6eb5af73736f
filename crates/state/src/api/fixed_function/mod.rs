//! The commands that set and query fixed-function state.

pub mod arguments;
pub mod fog;
pub mod light;
pub mod matrix;
pub mod point;
pub mod tables;
pub mod texenv;
pub mod texgen;

pub use crate::api::fixed_function::arguments::{ParameterValue, get_component_count};
pub use crate::compat::scalar_argument::to_homogeneous;
