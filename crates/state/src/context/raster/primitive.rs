//! Point, line and polygon rasterization state.

use vitriol_pipe::{self as pipe, PolygonMode};

use crate::core::Api;
use crate::core::gl::{self, GLenum};

#[derive(Clone, Copy, PartialEq)]
pub struct PointState {
    pub size: f32,
    pub fade_threshold: f32,
    pub sprite_origin: GLenum,
    pub smooth: bool,
    pub sprite: bool,
    pub program_size: bool,
}

impl PointState {
    /// Outside the compatibility profile, point sprites are always enabled. In ES, the shader
    /// always sets the point size.
    pub(crate) fn new(api: Api) -> Self {
        let sprite = api != Api::Compatibility;
        let program_size = api == Api::Es;
        Self {
            size: 1.0,
            fade_threshold: 1.0,
            sprite_origin: gl::UPPER_LEFT,
            smooth: false,
            sprite,
            program_size,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct LineState {
    pub width: f32,
    pub smooth: bool,
    pub stippled: bool,
    pub stipple: pipe::LineStipple,
}

impl Default for LineState {
    fn default() -> Self {
        Self {
            width: 1.0,
            smooth: false,
            stippled: false,
            stipple: pipe::LineStipple {
                factor: 1,
                pattern: !0,
            },
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct PolygonState {
    pub culled: bool,
    pub cull_face: GLenum,
    pub front_face: GLenum,
    /// The front and back polygon modes.
    pub modes: [PolygonMode; 2],
    pub offset: pipe::DepthBias,
    pub smooth: bool,
    pub stippled: bool,
}

impl Default for PolygonState {
    fn default() -> Self {
        Self {
            culled: false,
            cull_face: gl::BACK,
            front_face: gl::CCW,
            modes: Default::default(),
            offset: Default::default(),
            smooth: false,
            stippled: false,
        }
    }
}
