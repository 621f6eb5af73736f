//! `glFog*`.

use crate::api::fixed_function::arguments::ParameterValue;
use crate::context::Context;
use crate::context::fixed_function::fog::Fog;
use crate::core::{Dirty, GlResult, gl};

pub fn set_fog(ctx: &mut Context, param: ParameterValue) -> GlResult {
    let fog = &mut ctx.fixed.fog;
    let get_key_state = |fog: &Fog| [fog.mode, fog.source, fog.distance_mode];
    let previous_key_state = get_key_state(fog);
    match param.pname {
        gl::FOG_MODE => fog.mode = param.validate_enum(&[gl::LINEAR, gl::EXP, gl::EXP2])?,
        gl::FOG_COLOR => fog.color = param.color,
        gl::FOG_DENSITY => fog.density = param.validate_non_negative()?,
        gl::FOG_START => fog.start = param.scalar,
        gl::FOG_END => fog.end = param.scalar,
        gl::FOG_INDEX => fog.index = param.scalar,
        gl::FOG_COORD_SRC => {
            fog.source = param.validate_enum(&[gl::FOG_COORD, gl::FRAGMENT_DEPTH])?
        }
        gl::FOG_DISTANCE_MODE_NV => {
            fog.distance_mode = param.validate_enum(&[
                gl::EYE_RADIAL_NV,
                gl::EYE_PLANE,
                gl::EYE_PLANE_ABSOLUTE_NV,
            ])?;
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(param.pname)),
    }
    ctx.dirty |= Dirty::STATE_UNIFORMS;
    if get_key_state(fog) != previous_key_state {
        ctx.dirty |= Dirty::FIXED_PROGRAM;
    }
    Ok(())
}
