//! The built-in constants, functions, uniforms and variables.

pub mod constant;
pub mod function;
pub mod uniform;
pub mod variable;
