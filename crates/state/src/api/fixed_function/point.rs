//! The fixed-function parameters of `glPointParameter*`.

use glam::Vec4;

use crate::api::fixed_function::arguments::ParameterValue;
use crate::api::get::value::Value;
use crate::context::Context;
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlResult};

pub(crate) fn color_to_query_value(color: Vec4) -> Value {
    Value::normalized(color.to_array())
}

pub(crate) fn point_parameter(ctx: &mut Context, pname: GLenum, values: &[f32]) -> GlResult {
    let param = ParameterValue::new(pname, values)?;
    let point = &mut ctx.fixed.point;
    match pname {
        gl::POINT_SIZE_MIN => point.size_range[0] = param.validate_non_negative()?,
        gl::POINT_SIZE_MAX => point.size_range[1] = param.validate_non_negative()?,
        gl::POINT_DISTANCE_ATTENUATION => point.attenuation = param.vector.truncate(),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    }
    ctx.dirty |= Dirty::RASTERIZER | Dirty::STATE_UNIFORMS | Dirty::FIXED_PROGRAM;
    Ok(())
}
