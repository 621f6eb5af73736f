//! Blend, logic operation, color write mask and alpha test state.

use vitriol_pipe::{self as pipe, BlendEquation, BlendFactor, MAX_COLOR_ATTACHMENTS, TargetBlend};

use crate::context::Context;
use crate::context::raster::is_clamping_enabled;

/// The state in `GL_COLOR_BUFFER_BIT`, except the part that belongs to the framebuffer.
#[derive(Clone, Copy, PartialEq)]
pub struct ColorState {
    pub targets: [TargetBlend; MAX_COLOR_ATTACHMENTS],
    pub advanced: [Option<pipe::AdvancedBlend>; MAX_COLOR_ATTACHMENTS],
    /// Has no effect: if the coherent extension is exposed, advanced blending is always coherent.
    pub coherent: bool,
    pub constant: [f32; 4],
    pub logic: pipe::LogicOperation,
    pub logic_enabled: bool,
    pub alpha_test: bool,
    pub alpha_function: pipe::CompareFunction,
    pub alpha_reference: f32,
    pub dither: bool,
    /// `index_logic_enabled` and `index_mask` are only queried, because color index buffers are not
    /// supported.
    pub index_logic_enabled: bool,
    pub index_mask: u32,
}

impl Default for ColorState {
    fn default() -> Self {
        let replace = BlendEquation {
            source: BlendFactor::One,
            ..Default::default()
        };
        Self {
            targets: [TargetBlend {
                color: replace,
                alpha: replace,
                ..Default::default()
            }; _],
            advanced: [None; _],
            coherent: true,
            constant: [0.0; 4],
            logic: pipe::LogicOperation::Copy,
            logic_enabled: false,
            alpha_test: false,
            alpha_function: pipe::CompareFunction::Always,
            alpha_reference: 0.0,
            dither: true,
            index_logic_enabled: false,
            index_mask: !0,
        }
    }
}

/// Applies `GL_CLAMP_FRAGMENT_COLOR` to a color of the context state, for the alpha test and for
/// queries.
pub(crate) fn clamp_fragment_color<const N: usize>(ctx: &Context, color: [f32; N]) -> [f32; N] {
    if is_clamping_enabled(ctx, ctx.raster.clamp.fragment) {
        color.map(|channel| channel.clamp(0.0, 1.0))
    } else {
        color
    }
}
