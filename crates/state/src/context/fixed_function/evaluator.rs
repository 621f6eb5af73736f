//! Evaluator maps and grids.

use glam::Vec4;
use vitriol_ir::LegacyAttribute;

use crate::core::gl::GLint;

/// The attribute, component count and initial control point of each map, in the order of the
/// `GL_MAP*` enums.
pub(crate) const MAP_TYPES: [(LegacyAttribute, usize, Vec4); 9] = [
    (LegacyAttribute::Color, 4, Vec4::ONE),
    (
        LegacyAttribute::ColorIndex,
        1,
        Vec4::new(1.0, 0.0, 0.0, 1.0),
    ),
    (LegacyAttribute::Normal, 3, Vec4::new(0.0, 0.0, 1.0, 1.0)),
    (LegacyAttribute::TexCoord(0), 1, Vec4::W),
    (LegacyAttribute::TexCoord(0), 2, Vec4::W),
    (LegacyAttribute::TexCoord(0), 3, Vec4::W),
    (LegacyAttribute::TexCoord(0), 4, Vec4::W),
    (LegacyAttribute::Position, 3, Vec4::W),
    (LegacyAttribute::Position, 4, Vec4::W),
];

/// A Bézier patch. A curve has order 1 in v.
pub(crate) struct Map {
    pub(crate) orders: [usize; 2],
    pub(crate) domains: [[f32; 2]; 2],
    /// The control points, with v varying fastest.
    pub(crate) points: Vec<Vec4>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct GridAxis {
    pub segments: GLint,
    pub domain: [f32; 2],
}

impl Default for GridAxis {
    fn default() -> Self {
        Self {
            segments: 1,
            domain: [0.0, 1.0],
        }
    }
}

impl GridAxis {
    pub(crate) fn get_coordinate(self, step: GLint) -> f32 {
        let [start, end] = self.domain;
        if step == self.segments {
            end
        } else {
            start + step as f32 * (end - start) / self.segments as f32
        }
    }
}

/// The state in `GL_EVAL_BIT`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct EvalAttribState {
    /// The enables of the `GL_MAP1_*` targets, then those of the `GL_MAP2_*` targets.
    pub enabled: [[bool; MAP_TYPES.len()]; 2],
    pub auto_normal: bool,
    pub line: GridAxis,
    pub grid: [GridAxis; 2],
}

pub struct Evaluators {
    pub settings: EvalAttribState,
    pub(crate) maps: [[Map; MAP_TYPES.len()]; 2],
}

impl Default for Evaluators {
    fn default() -> Self {
        let maps = || {
            MAP_TYPES.map(|(.., point)| Map {
                orders: [1; 2],
                domains: [[0.0, 1.0]; 2],
                points: vec![point],
            })
        };
        Self {
            settings: EvalAttribState::default(),
            maps: [maps(), maps()],
        }
    }
}
