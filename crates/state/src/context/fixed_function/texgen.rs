//! Texture coordinate generation state.

use glam::{Mat4, Vec4};
use vitriol_legacy::fixed::TexGenMode;

use crate::core::gl::{self, GLenum};

/// Each mode, with the number of coordinates (starting at S) that accept it.
pub(crate) const MODES: [(GLenum, TexGenMode, usize); 5] = [
    (gl::EYE_LINEAR, TexGenMode::EyeLinear, 4),
    (gl::OBJECT_LINEAR, TexGenMode::ObjectLinear, 4),
    (gl::SPHERE_MAP, TexGenMode::SphereMap, 2),
    (gl::REFLECTION_MAP, TexGenMode::ReflectionMap, 3),
    (gl::NORMAL_MAP, TexGenMode::NormalMap, 3),
];

/// The generation state of one texture coordinate.
#[derive(Clone, Copy, PartialEq)]
pub struct TexGenState {
    pub enabled: bool,
    /// An index into `MODES`.
    pub(crate) mode: usize,
    pub object_plane: Vec4,
    pub eye_plane: Vec4,
}

impl TexGenState {
    /// The initial mode is `GL_REFLECTION_MAP` in ES, and `GL_EYE_LINEAR` otherwise.
    pub fn new(coordinate: usize, is_es: bool) -> Self {
        let plane = if coordinate < 2 {
            Mat4::IDENTITY.col(coordinate)
        } else {
            Vec4::ZERO
        };
        Self {
            enabled: false,
            mode: if is_es { 3 } else { 0 },
            object_plane: plane,
            eye_plane: plane,
        }
    }

    pub fn get_enabled_mode(&self) -> Option<TexGenMode> {
        self.enabled.then_some(MODES[self.mode].1)
    }
}
