//! Multisample coverage and sample shading state.

use crate::context::Context;
use crate::core::gl::GLbitfield;

#[derive(Clone, Copy, PartialEq)]
pub struct Multisample {
    pub enabled: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub coverage_enabled: bool,
    pub coverage: f32,
    pub coverage_inverted: bool,
    pub mask_enabled: bool,
    pub mask: GLbitfield,
    pub sample_shading: bool,
    pub min_sample_shading: f32,
}

impl Default for Multisample {
    fn default() -> Self {
        Self {
            enabled: true,
            alpha_to_coverage: false,
            alpha_to_one: false,
            coverage_enabled: false,
            coverage: 1.0,
            coverage_inverted: false,
            mask_enabled: false,
            mask: !0,
            sample_shading: false,
            min_sample_shading: 0.0,
        }
    }
}

impl Multisample {
    /// Returns the combination of the sample coverage and the sample mask, for a framebuffer with
    /// `samples` samples.
    pub(crate) fn compute_sample_mask(&self, samples: u32) -> u32 {
        let covered = ((1u64 << (self.coverage * samples as f32).round() as u32) - 1) as u32;
        let coverage = if self.coverage_inverted {
            !covered
        } else {
            covered
        };
        (if self.coverage_enabled { coverage } else { !0 })
            & if self.mask_enabled { self.mask } else { !0 }
    }
}

/// Returns true if the multisample rasterization rules apply.
pub(crate) fn is_active(ctx: &Context) -> bool {
    ctx.raster.multisample.enabled && ctx.framebuffer.draw_info.samples > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sample_mask_is_intersection_of_coverage_and_mask() {
        let half = Multisample {
            coverage_enabled: true,
            coverage: 0.5,
            ..Default::default()
        };
        assert_eq!(half.compute_sample_mask(4), 0b0011);
        let other_half = Multisample {
            coverage_inverted: true,
            mask_enabled: true,
            mask: 0b0110,
            ..half
        };
        assert_eq!(other_half.compute_sample_mask(4), 0b0100);
    }
}
