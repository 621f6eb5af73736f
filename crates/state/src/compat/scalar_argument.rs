//! The conversions of the C types that fixed-function commands accept.

use glam::Vec4;

use crate::core::gl::GLenum;

/// The C type of a command's arguments, with GL's conversions to float, color component and enum.
pub trait ScalarArgument: Copy {
    fn to_float(self) -> f32;

    fn to_color(self) -> f32 {
        self.to_float()
    }

    fn to_enum(self) -> GLenum {
        self.to_float() as GLenum
    }
}

impl ScalarArgument for f32 {
    fn to_float(self) -> f32 {
        self
    }
}

impl ScalarArgument for f64 {
    fn to_float(self) -> f32 {
        self as f32
    }
}

impl ScalarArgument for i16 {
    fn to_float(self) -> f32 {
        self.into()
    }
}

impl ScalarArgument for i32 {
    fn to_float(self) -> f32 {
        self as f32
    }

    fn to_color(self) -> f32 {
        (f64::from(self) / f64::from(i32::MAX)).max(-1.0) as f32
    }
}

/// Converts up to four components to a vector. Missing components default to (0, 0, 0, 1).
pub fn to_homogeneous<T: ScalarArgument>(values: &[T]) -> Vec4 {
    let mut vector = Vec4::W;
    vector
        .as_mut()
        .iter_mut()
        .zip(values)
        .for_each(|(component, value)| *component = value.to_float());
    vector
}
