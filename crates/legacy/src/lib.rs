//! Fixed-function state and ARB assembly programs as IR.
//!
//! Both compile to code without branches. A vertex stage can therefore also be evaluated on the CPU, as the raster
//! position requires, by building it with constant inputs that the IR builder folds: see [`Evaluator`].

#![forbid(unsafe_code)]

pub mod assembly;
pub mod ati;
pub mod fixed;
pub mod pixel_rectangle;
pub mod polygon_mode;
pub mod replay;
mod shader;
pub mod texture_capture;

pub use shader::{Evaluator, Varying, VertexResults};

pub const MAX_PROGRAM_MATRICES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FogMode {
    Linear,
    Exp,
    Exp2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureTarget {
    D1,
    D2,
    Rectangle,
    D3,
    Cube,
}

/// The texture target and shadow mode with which a texture unit is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureUse {
    pub target: TextureTarget,
    /// The lookup performs a depth comparison.
    pub shadow: bool,
}
