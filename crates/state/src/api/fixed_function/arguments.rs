//! A common representation of the scalar and vector arguments of `glLight*`, `glFog*` and similar
//! commands.

use glam::Vec4;

use crate::compat::scalar_argument::ScalarArgument;
use crate::core::gl::{self, GLenum};
use crate::core::{GlError, GlResult};

/// Returns the number of values that the vector form of a command reads for `pname`.
#[inline]
pub fn get_component_count(pname: GLenum) -> usize {
    match pname {
        gl::AMBIENT
        | gl::DIFFUSE
        | gl::SPECULAR
        | gl::EMISSION
        | gl::AMBIENT_AND_DIFFUSE
        | gl::POSITION => 4,
        gl::LIGHT_MODEL_AMBIENT
        | gl::FOG_COLOR
        | gl::TEXTURE_ENV_COLOR
        | gl::OBJECT_PLANE
        | gl::EYE_PLANE => 4,
        gl::SPOT_DIRECTION | gl::COLOR_INDEXES | gl::POINT_DISTANCE_ATTENUATION => 3,
        _ => 1,
    }
}

/// A `pname` with its argument, converted to each type that a parameter can have.
#[derive(Clone, Copy)]
pub struct ParameterValue {
    pub pname: GLenum,
    pub scalar: f32,
    pub vector: Vec4,
    pub color: Vec4,
    pub enum_value: GLenum,
}

impl ParameterValue {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new<T: ScalarArgument>(pname: GLenum, values: &[T]) -> GlResult<Self> {
        ensure!(
            values.len() >= get_component_count(pname),
            INVALID_ENUM,
            "pname {} takes {} values, but the command passes {}",
            gl::EnumName(pname),
            get_component_count(pname),
            values.len()
        );
        let convert = |convert: fn(T) -> f32| match *values {
            [x, y, z, w] => Vec4::from_array([x, y, z, w].map(convert)),
            [x, y, z] => Vec4::new(convert(x), convert(y), convert(z), 1.0),
            _ => Vec4::W.with_x(convert(values[0])),
        };
        Ok(Self {
            pname,
            scalar: values[0].to_float(),
            vector: convert(T::to_float),
            color: convert(T::to_color),
            enum_value: values[0].to_enum(),
        })
    }

    pub fn to_bool(self) -> bool {
        self.scalar != 0.0
    }

    pub fn validate_enum(self, allowed: &[GLenum]) -> GlResult<GLenum> {
        if allowed.contains(&self.enum_value) {
            Ok(self.enum_value)
        } else {
            Err(self.invalid_enum_error())
        }
    }

    /// Returns the error for an `enum_value` that `pname` does not accept.
    #[cold]
    pub fn invalid_enum_error(self) -> GlError {
        error!(
            INVALID_ENUM,
            "invalid param {} for pname {}",
            gl::EnumName(self.enum_value),
            gl::EnumName(self.pname)
        )
    }

    /// Returns `scalar` if it is in the range from 0 to `max`.
    pub fn validate_range(self, max: f32) -> GlResult<f32> {
        ensure!(
            (0.0..=max).contains(&self.scalar),
            INVALID_VALUE,
            "param {} for pname {} is outside [0, {}]",
            self.scalar,
            gl::EnumName(self.pname),
            max
        );
        Ok(self.scalar)
    }

    pub fn validate_non_negative(self) -> GlResult<f32> {
        self.validate_range(f32::INFINITY)
    }
}
