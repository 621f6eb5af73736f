//! Fog and color sum state.

use glam::Vec4;
use vitriol_legacy::FogMode;
use vitriol_legacy::fixed::FogSource;

use crate::core::gl::{self, GLenum};

/// The state in `GL_FOG_BIT`.
#[derive(Clone, Copy, PartialEq)]
pub struct Fog {
    pub enabled: bool,
    pub color_sum: bool,
    pub mode: GLenum,
    pub color: Vec4,
    pub density: f32,
    pub start: f32,
    pub end: f32,
    pub index: f32,
    pub source: GLenum,
    pub distance_mode: GLenum,
}

impl Default for Fog {
    fn default() -> Self {
        Self {
            enabled: false,
            color_sum: false,
            mode: gl::EXP,
            color: Vec4::ZERO,
            density: 1.0,
            start: 0.0,
            end: 1.0,
            index: 0.0,
            source: gl::FRAGMENT_DEPTH,
            distance_mode: gl::EYE_PLANE_ABSOLUTE_NV,
        }
    }
}

impl Fog {
    pub fn get_equation(&self) -> Option<FogMode> {
        self.enabled.then_some(match self.mode {
            gl::LINEAR => FogMode::Linear,
            gl::EXP => FogMode::Exp,
            _ => FogMode::Exp2,
        })
    }

    pub fn get_coordinate_source(&self) -> FogSource {
        match (self.source, self.distance_mode) {
            (gl::FOG_COORD, _) => FogSource::Attribute,
            (_, gl::EYE_RADIAL_NV) => FogSource::Radial,
            (_, gl::EYE_PLANE) => FogSource::EyeDepth,
            _ => FogSource::AbsoluteEyeDepth,
        }
    }

    /// Returns `1 / (end - start)`, clamped to a finite value so that `start == end` does not
    /// produce NaN.
    pub fn get_linear_scale(&self) -> f32 {
        (self.end - self.start).recip().clamp(f32::MIN, f32::MAX)
    }
}
