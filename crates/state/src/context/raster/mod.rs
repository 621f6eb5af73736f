//! Rasterization and per-fragment state.

pub(crate) mod blend;
pub(crate) mod depth_stencil;
pub(crate) mod enums;
pub(crate) mod hint;
pub(crate) mod multisample;
pub(crate) mod primitive;
pub(crate) mod viewport;

use vitriol_pipe::MAX_VIEWPORTS;

use crate::context::Context;
use crate::context::raster::blend::ColorState;
use crate::context::raster::depth_stencil::{DepthState, StencilState};
use crate::context::raster::hint::Hints;
use crate::context::raster::multisample::Multisample;
use crate::context::raster::primitive::{LineState, PointState, PolygonState};
use crate::context::raster::viewport::{ClipControl, Scissor, Viewport};
use crate::core::gl::{self, GLenum};
use crate::core::{Api, ContextProperties, Dirty, Versioned};
use crate::objects::program::compiled::ProgramRasterInfo;

/// The modes of `glClampColor`: `TRUE`, `FALSE` or `FIXED_ONLY`.
#[derive(Clone, Copy)]
pub struct ColorClampModes {
    pub vertex: GLenum,
    pub fragment: GLenum,
}

pub struct RasterState {
    pub color: Versioned<ColorState>,
    pub clamp: ColorClampModes,
    pub depth: DepthState,
    pub stencil: StencilState,
    pub multisample: Multisample,
    pub point: PointState,
    pub line: LineState,
    pub polygon: PolygonState,
    /// The polygon stipple pattern. Bit `x` of a row is column `x`.
    pub stipple: [u32; 32],
    pub viewports: Versioned<[Viewport; MAX_VIEWPORTS]>,
    pub scissor: Versioned<Scissor>,
    pub clip: ClipControl,
    pub clip_enables: u32,
    pub discard: bool,
    pub provoking_vertex: GLenum,
    pub(crate) hints: Hints,
    pub(crate) program: ProgramRasterInfo,
}

impl RasterState {
    pub fn new(properties: &ContextProperties) -> Self {
        let (vertex, fragment) = match properties.api {
            Api::Compatibility => (gl::TRUE, gl::FIXED_ONLY),
            _ => (gl::FALSE, gl::FALSE),
        };
        Self {
            color: Default::default(),
            clamp: ColorClampModes { vertex, fragment },
            depth: Default::default(),
            stencil: Default::default(),
            multisample: Default::default(),
            point: PointState::new(properties.api),
            line: Default::default(),
            polygon: Default::default(),
            stipple: [!0; 32],
            viewports: Default::default(),
            scissor: Default::default(),
            clip: Default::default(),
            clip_enables: 0,
            discard: false,
            provoking_vertex: gl::LAST_VERTEX_CONVENTION,
            hints: Default::default(),
            program: ProgramRasterInfo::default(),
        }
    }
}

/// Stores `value` in `field`, and sets `bits` in `dirty` if that changes the field.
#[inline]
pub(crate) fn set_if_changed<T: PartialEq>(
    field: &mut T,
    value: T,
    dirty: &mut vitriol_pipe::DirtyMask<Dirty>,
    bits: Dirty,
) {
    if *field != value {
        *field = value;
        *dirty |= bits;
    }
}

#[inline]
pub(crate) fn set_program_info(ctx: &mut Context, info: ProgramRasterInfo) {
    set_if_changed(
        &mut ctx.raster.program,
        info,
        &mut ctx.dirty,
        Dirty::VIEWPORT | Dirty::BLEND,
    );
}

/// Returns true if the clamp `mode` enables clamping for the draw framebuffer, as last validated.
pub(crate) fn is_clamping_enabled(ctx: &Context, mode: GLenum) -> bool {
    mode == gl::TRUE || mode == gl::FIXED_ONLY && ctx.framebuffer.draw_info.fixed_point
}
