//! The values of `glHint`, which are stored for queries and have no other effect.

use crate::core::Feature::{self, COMPAT, ES, GL, OES_standard_derivatives};
use crate::core::gl::{self, GLenum};

pub(crate) const TARGETS: [(GLenum, &[Feature]); 8] = [
    (gl::PERSPECTIVE_CORRECTION_HINT, &[COMPAT]),
    (gl::POINT_SMOOTH_HINT, &[COMPAT]),
    (gl::FOG_HINT, &[COMPAT]),
    (gl::LINE_SMOOTH_HINT, &[GL]),
    (gl::POLYGON_SMOOTH_HINT, &[GL]),
    (gl::TEXTURE_COMPRESSION_HINT, &[GL]),
    (gl::GENERATE_MIPMAP_HINT, &[COMPAT, ES]),
    (
        gl::FRAGMENT_SHADER_DERIVATIVE_HINT,
        &[GL, OES_standard_derivatives],
    ),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Hints(pub(crate) [GLenum; TARGETS.len()]);

impl Default for Hints {
    fn default() -> Self {
        Self([gl::DONT_CARE; _])
    }
}
