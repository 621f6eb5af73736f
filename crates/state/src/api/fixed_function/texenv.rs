//! `glTexEnv*` and `glGetTexEnv*`.

use vitriol_legacy::fixed::CombineFunction;

use crate::api::enable::{Bit, Flag};
use crate::api::fixed_function::arguments::ParameterValue;
use crate::api::fixed_function::matrix::get_active_tex_coord_unit;
use crate::api::get::value::Value;
use crate::api::raster::tables;
use crate::context::fixed_function::texenv::{
    MODES, TexEnvUnit, parse_combine_function, parse_combine_source,
};
use crate::context::{Context, texture};
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlError, GlResult};
use crate::objects::Shared;

const OPERANDS: [GLenum; 4] = [
    gl::SRC_ALPHA,
    gl::ONE_MINUS_SRC_ALPHA,
    gl::SRC_COLOR,
    gl::ONE_MINUS_SRC_COLOR,
];

/// A combiner parameter.
enum CombinerField {
    Function,
    Scale,
    Source(usize),
    Operand(usize),
}

/// Returns the combiner that `pname` belongs to (0 for RGB, 1 for alpha) and the field that it
/// selects.
fn parse_combiner_pname(pname: GLenum) -> GlResult<(usize, CombinerField)> {
    let offset = |first| (pname - first) as usize;
    Ok(match pname {
        gl::COMBINE_RGB => (0, CombinerField::Function),
        gl::COMBINE_ALPHA => (1, CombinerField::Function),
        gl::RGB_SCALE => (0, CombinerField::Scale),
        gl::ALPHA_SCALE => (1, CombinerField::Scale),
        gl::SRC0_RGB..=gl::SOURCE3_RGB_NV => (0, CombinerField::Source(offset(gl::SRC0_RGB))),
        gl::SRC0_ALPHA..=gl::SOURCE3_ALPHA_NV => (1, CombinerField::Source(offset(gl::SRC0_ALPHA))),
        gl::OPERAND0_RGB..=gl::OPERAND3_RGB_NV => {
            (0, CombinerField::Operand(offset(gl::OPERAND0_RGB)))
        }
        gl::OPERAND0_ALPHA..=gl::OPERAND3_ALPHA_NV => {
            (1, CombinerField::Operand(offset(gl::OPERAND0_ALPHA)))
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    })
}

fn set_combiner(unit: &mut TexEnvUnit, param: ParameterValue) -> GlResult {
    let (index, field) = parse_combiner_pname(param.pname)?;
    let channel = &mut unit.channels[index];
    let is_alpha = index == 1;
    match field {
        CombinerField::Function => {
            let function = parse_combine_function(param.enum_value)
                .ok_or_else(|| param.invalid_enum_error())?;
            let is_dot = matches!(
                function,
                CombineFunction::Dot3Rgb | CombineFunction::Dot3Rgba
            );
            ensure!(
                !(is_alpha && is_dot),
                INVALID_ENUM,
                "param {} is not valid for GL_COMBINE_ALPHA",
                gl::EnumName(param.enum_value)
            );
            channel.function = param.enum_value;
        }
        CombinerField::Scale => {
            let shift = [1.0, 2.0, 4.0]
                .iter()
                .position(|&scale| scale == param.scalar);
            channel.shift = shift.ok_or_else(|| {
                error!(
                    INVALID_VALUE,
                    "param {} for pname {} is not 1, 2 or 4",
                    param.scalar,
                    gl::EnumName(param.pname)
                )
            })? as u8;
        }
        CombinerField::Source(argument) => {
            parse_combine_source(param.enum_value, 0).ok_or_else(|| param.invalid_enum_error())?;
            channel.sources[argument] = param.enum_value;
        }
        CombinerField::Operand(argument) => {
            channel.operands[argument] =
                param.validate_enum(if is_alpha { &OPERANDS[..2] } else { &OPERANDS })?;
        }
    }
    Ok(())
}

/// Returns the error for an invalid `target`, or for a `pname` that `target` does not have.
#[cold]
fn invalid_pname_error(target: GLenum, pname: GLenum) -> GlError {
    match target {
        gl::TEXTURE_FILTER_CONTROL | gl::POINT_SPRITE => {
            error!(
                INVALID_ENUM,
                "invalid pname {} for target {}",
                gl::EnumName(pname),
                gl::EnumName(target)
            )
        }
        _ => error!(INVALID_ENUM, "invalid target {}", gl::EnumName(target)),
    }
}

/// Returns true if the arguments of `glTexEnv*` specify the mode that the active unit has.
#[inline]
pub fn has_environment_mode(ctx: &Context, target: GLenum, pname: GLenum, mode: GLenum) -> bool {
    [target, pname] == [gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE]
        && ctx.fixed.units[texture::active_unit(ctx)].mode == mode
}

pub fn tex_env(ctx: &mut Context, target: GLenum, param: ParameterValue) -> GlResult {
    let index = texture::active_unit(ctx);
    if has_environment_mode(ctx, target, param.pname, param.enum_value) {
        return Ok(());
    }
    ctx.fixed.modified_unit_count = ctx.fixed.modified_unit_count.max(index + 1);
    let unit = &mut ctx.fixed.units[index];
    ctx.dirty |= match (target, param.pname) {
        (gl::TEXTURE_ENV, gl::TEXTURE_ENV_COLOR) => {
            unit.color = param.color;
            Dirty::STATE_UNIFORMS
        }
        (gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE) => {
            unit.mode = param.validate_enum(&MODES)?;
            Dirty::FIXED_SELECTOR
        }
        (gl::TEXTURE_ENV, _) => {
            let previous = unit.channels;
            set_combiner(unit, param)?;
            if unit.channels == previous {
                Dirty::empty()
            } else {
                Dirty::FIXED_PROGRAM
            }
        }
        (gl::TEXTURE_FILTER_CONTROL, gl::TEXTURE_LOD_BIAS) => {
            unit.lod_bias = param.scalar;
            Dirty::TEXTURES
        }
        (gl::POINT_SPRITE, gl::COORD_REPLACE) => {
            let index = get_active_tex_coord_unit(ctx)?;
            ensure!(
                param.enum_value <= gl::TRUE,
                INVALID_VALUE,
                "param {} for GL_COORD_REPLACE is not GL_TRUE or GL_FALSE",
                param.scalar
            );
            Bit(&mut ctx.fixed.point.coord_replace, index).exchange(Some(param.to_bool()));
            Dirty::RASTERIZER
        }
        _ => return Err(invalid_pname_error(target, param.pname)),
    };
    Ok(())
}

pub fn get_tex_env(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    pname: GLenum,
) -> GlResult<Value> {
    let unit = &ctx.fixed.units[texture::active_unit(ctx)];
    Ok(match (target, pname) {
        (gl::TEXTURE_ENV, gl::TEXTURE_ENV_COLOR) => {
            let color = unit.color.to_array();
            tables::query_clamped_color(color, ctx, shared)
        }
        (gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE) => unit.mode.into(),
        (gl::TEXTURE_ENV, _) => {
            let (index, field) = parse_combiner_pname(pname)?;
            let channel = &unit.channels[index];
            match field {
                CombinerField::Function => channel.function.into(),
                CombinerField::Scale => (1 << channel.shift).into(),
                CombinerField::Source(argument) => channel.sources[argument].into(),
                CombinerField::Operand(argument) => channel.operands[argument].into(),
            }
        }
        (gl::TEXTURE_FILTER_CONTROL, gl::TEXTURE_LOD_BIAS) => unit.lod_bias.into(),
        (gl::POINT_SPRITE, gl::COORD_REPLACE) => {
            (ctx.fixed.point.coord_replace >> get_active_tex_coord_unit(ctx)? & 1).into()
        }
        _ => return Err(invalid_pname_error(target, pname)),
    })
}
