//! Depth test and stencil test state.

use vitriol_pipe::{CompareFunction, StencilOperation};

use crate::core::gl::{GLint, GLuint};

#[derive(Clone, Copy, PartialEq)]
pub struct DepthState {
    pub test: bool,
    pub function: CompareFunction,
    pub write: bool,
    pub bounds_test: bool,
    pub bounds: [f64; 2],
}

impl Default for DepthState {
    fn default() -> Self {
        Self {
            test: false,
            function: CompareFunction::Less,
            write: true,
            bounds_test: false,
            bounds: [0.0, 1.0],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct StencilFaceState {
    pub function: CompareFunction,
    pub reference: GLint,
    pub compare_mask: GLuint,
    pub write_mask: GLuint,
    /// The operations for stencil test failure, depth test failure and depth test pass.
    pub operations: [StencilOperation; 3],
}

impl Default for StencilFaceState {
    fn default() -> Self {
        Self {
            function: Default::default(),
            reference: 0,
            compare_mask: !0,
            write_mask: !0,
            operations: Default::default(),
        }
    }
}

/// The index of the back face state of `EXT_stencil_two_side`, which is separate from that of GL
/// 2.0.
pub(crate) const TWO_SIDE_BACK: usize = 2;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct StencilState {
    pub test: bool,
    pub two_side: bool,
    pub back_is_active: bool,
    /// Front, back, and the back face of `EXT_stencil_two_side`.
    pub faces: [StencilFaceState; 3],
}

impl StencilState {
    /// Returns the face that queries without `BACK` in their name report.
    pub(crate) fn get_active_face(&self) -> &StencilFaceState {
        &self.faces[if self.back_is_active {
            TWO_SIDE_BACK
        } else {
            0
        }]
    }
}
