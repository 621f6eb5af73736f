//! The commands that set rasterization and per-fragment state.

pub mod blend;
pub mod depth_stencil;
pub mod hint;
pub mod multisample;
pub mod primitive;
pub mod tables;
pub mod viewport;

use crate::context::Context;
use crate::context::raster::enums::parse_factor;
use crate::context::raster::set_if_changed;
use crate::core::gl::{self, GLenum};
use crate::core::{Api, Dirty, GlResult};

pub fn clamp_color(ctx: &mut Context, target: GLenum, mode: GLenum) -> GlResult {
    ensure!(
        matches!(mode, gl::TRUE | gl::FALSE | gl::FIXED_ONLY),
        INVALID_ENUM,
        "invalid clamp {}",
        gl::EnumName(mode)
    );
    let field = match (target, ctx.api) {
        (gl::CLAMP_READ_COLOR, _) => &mut ctx.pixel.clamp_read_color,
        (gl::CLAMP_VERTEX_COLOR, Api::Compatibility) => &mut ctx.raster.clamp.vertex,
        (gl::CLAMP_FRAGMENT_COLOR, Api::Compatibility) => &mut ctx.raster.clamp.fragment,
        _ => fail!(INVALID_ENUM, "invalid target {}", gl::EnumName(target)),
    };
    set_if_changed(field, mode, &mut ctx.dirty, Dirty::CLAMPING);
    Ok(())
}

/// Returns the indices that `face` selects: 0 for front and 1 for back.
fn parse_face(face: GLenum) -> GlResult<&'static [usize]> {
    match face {
        gl::FRONT => Ok(&[0]),
        gl::BACK => Ok(&[1]),
        gl::FRONT_AND_BACK => Ok(&[0, 1]),
        _ => fail!(INVALID_ENUM, "invalid face {}", gl::EnumName(face)),
    }
}

/// Returns true if all draw buffers have the factors that `glBlendFunc` would set.
#[inline]
pub fn has_blend_factors(ctx: &Context, source: GLenum, destination: GLenum) -> bool {
    let factors = [source, destination].map(parse_factor);
    let mut equations = ctx
        .raster
        .color
        .targets
        .iter()
        .flat_map(|target| [target.color, target.alpha]);
    equations.all(|equation| [Some(equation.source), Some(equation.destination)] == factors)
}
