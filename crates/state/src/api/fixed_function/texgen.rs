//! `glTexGen*` and `glGetTexGen*`.

use crate::api::enable::Flag;
use crate::api::fixed_function::arguments::ParameterValue;
use crate::api::fixed_function::matrix::get_active_tex_coord_unit;
use crate::api::get::value::Value;
use crate::context::Context;
use crate::context::fixed_function::texgen::{MODES, TexGenState};
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlResult};

fn get_unit_and_coordinate(ctx: &Context, coordinate: GLenum) -> GlResult<(usize, usize)> {
    let unit = get_active_tex_coord_unit(ctx)?;
    ensure!(
        (gl::S..=gl::Q).contains(&coordinate),
        INVALID_ENUM,
        "invalid coord {}",
        gl::EnumName(coordinate)
    );
    Ok((unit, (coordinate - gl::S) as usize))
}

pub fn tex_gen(ctx: &mut Context, coordinate: GLenum, param: ParameterValue) -> GlResult {
    let (unit, coordinate) = get_unit_and_coordinate(ctx, coordinate)?;
    let generator = &mut ctx.fixed.generators[unit][coordinate];
    match param.pname {
        gl::TEXTURE_GEN_MODE => {
            let mode = MODES
                .iter()
                .position(|&(name, _, count)| name == param.enum_value && coordinate < count);
            let mode = mode.ok_or_else(|| {
                error!(
                    INVALID_ENUM,
                    "invalid mode {} for coord {}",
                    gl::EnumName(param.enum_value),
                    gl::EnumName(gl::S + coordinate as GLenum)
                )
            })?;
            if std::mem::replace(&mut generator.mode, mode) != mode {
                ctx.dirty |= Dirty::FIXED_PROGRAM;
            }
            return Ok(());
        }
        gl::OBJECT_PLANE => generator.object_plane = param.vector,
        gl::EYE_PLANE => {
            generator.eye_plane = ctx.fixed.matrices.transform_plane_to_eye(param.vector)
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(param.pname)),
    }
    ctx.dirty |= Dirty::STATE_UNIFORMS;
    Ok(())
}

/// `glTexGen*OES`: `OES_texture_cube_map` sets S, T and R together, and accepts only the two cube
/// map modes.
pub fn tex_gen_str(ctx: &mut Context, coordinates: GLenum, param: ParameterValue) -> GlResult {
    get_tex_gen_str(ctx, coordinates, param.pname)?;
    param.validate_enum(&[gl::NORMAL_MAP, gl::REFLECTION_MAP])?;
    [gl::S, gl::T, gl::R]
        .into_iter()
        .try_for_each(|coordinate| tex_gen(ctx, coordinate, param))
}

pub fn get_tex_gen_str(ctx: &Context, coordinates: GLenum, pname: GLenum) -> GlResult<Value> {
    ensure!(
        coordinates == gl::TEXTURE_GEN_STR_OES,
        INVALID_ENUM,
        "invalid coord {}",
        gl::EnumName(coordinates)
    );
    ensure!(
        pname == gl::TEXTURE_GEN_MODE,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    get_tex_gen(ctx, gl::S, pname)
}

/// The `GL_TEXTURE_GEN_STR_OES` enable. Reads the flag of S, and writes those of S, T and R.
pub struct StrEnable<'a>(pub &'a mut [TexGenState; 4]);

impl Flag for StrEnable<'_> {
    fn exchange(&mut self, new: Option<bool>) -> bool {
        let old = self.0[0].enabled;
        if let Some(new) = new {
            self.0[..3]
                .iter_mut()
                .for_each(|generator| generator.enabled = new);
        }
        old
    }
}

pub fn get_tex_gen(ctx: &Context, coordinate: GLenum, pname: GLenum) -> GlResult<Value> {
    let (unit, coordinate) = get_unit_and_coordinate(ctx, coordinate)?;
    let generator = &ctx.fixed.generators[unit][coordinate];
    Ok(match pname {
        gl::TEXTURE_GEN_MODE => MODES[generator.mode].0.into(),
        gl::OBJECT_PLANE => generator.object_plane.to_array().into(),
        gl::EYE_PLANE => generator.eye_plane.to_array().into(),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    })
}
