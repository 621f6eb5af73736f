//! Sampler objects, and the sampler state that textures also have.

use vitriol_pipe::{Color, CompareFunction};

use crate::core::gl::{self, GLenum};

/// Indexed by the offset of the function's enum from `GL_NEVER`.
pub(crate) const COMPARE_FUNCTIONS: [CompareFunction; 8] = [
    CompareFunction::Never,
    CompareFunction::Less,
    CompareFunction::Equal,
    CompareFunction::LessOrEqual,
    CompareFunction::Greater,
    CompareFunction::NotEqual,
    CompareFunction::GreaterOrEqual,
    CompareFunction::Always,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerState {
    pub min_filter: GLenum,
    pub mag_filter: GLenum,
    pub wrap: [GLenum; 3],
    pub compare_mode: GLenum,
    pub compare_function: GLenum,
    pub srgb_decode: GLenum,
    pub reduction: GLenum,
    pub min_lod: f32,
    pub max_lod: f32,
    pub lod_bias: f32,
    pub max_anisotropy: f32,
    pub border: Color,
    pub seamless_cube: bool,
}

impl Default for SamplerState {
    fn default() -> Self {
        Self {
            min_filter: gl::NEAREST_MIPMAP_LINEAR,
            mag_filter: gl::LINEAR,
            wrap: [gl::REPEAT; 3],
            compare_mode: gl::NONE,
            compare_function: gl::LEQUAL,
            srgb_decode: gl::DECODE_EXT,
            reduction: gl::WEIGHTED_AVERAGE_ARB,
            min_lod: -1000.0,
            max_lod: 1000.0,
            lod_bias: 0.0,
            max_anisotropy: 1.0,
            border: Color::default(),
            seamless_cube: false,
        }
    }
}

impl SamplerState {
    pub fn uses_mipmaps(&self) -> bool {
        !matches!(self.min_filter, gl::NEAREST | gl::LINEAR)
    }

    /// Returns true if neither filter interpolates between texels or levels.
    pub fn is_nearest(&self) -> bool {
        self.mag_filter == gl::NEAREST
            && matches!(self.min_filter, gl::NEAREST | gl::NEAREST_MIPMAP_NEAREST)
    }

    /// Replaces linear filters with nearest ones, and keeps the use of mipmaps.
    pub fn set_nearest_filters(&mut self) {
        self.mag_filter = gl::NEAREST;
        self.min_filter = if self.uses_mipmaps() {
            gl::NEAREST_MIPMAP_NEAREST
        } else {
            gl::NEAREST
        };
    }
}

pub struct Sampler {
    pub(crate) state: SamplerState,
    /// A nonzero number that is unique in the share group, and is replaced when `state` changes.
    pub(crate) version: u64,
    /// A bindless texture handle refers to the sampler, which makes it immutable.
    pub(crate) has_handle: bool,
}
