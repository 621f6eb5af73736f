//! Queried values, and GL's rules for reading them as another type.

use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// Booleans, enums and integers.
    Int(i64),
    /// A bit mask, which keeps its bits where an integer would be clamped.
    Bits(u32),
    Float(f64),
    /// A color, depth or normal component. Conversion to an integer maps -1..1 to the full range.
    Normalized(f64),
}

/// The result of any `glGet*`-like query, before it is converted to the caller's type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value(pub SmallVec<[Scalar; 4]>);

impl Value {
    pub fn normalized<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> Self {
        Self(
            values
                .into_iter()
                .map(|value| Scalar::Normalized(value.into()))
                .collect(),
        )
    }

    pub fn bits(mask: u32) -> Self {
        Scalar::Bits(mask).into()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn into_converted<T: FromScalar>(self) -> impl Iterator<Item = T> {
        (0..self.len()).map(move |index| T::from_scalar(self.0[index]))
    }

    /// Converts as many components as `out` holds.
    pub fn write_converted<T: FromScalar>(&self, out: &mut [T]) {
        for (out, scalar) in out.iter_mut().zip(&self.0) {
            *out = T::from_scalar(*scalar);
        }
    }
}

macro_rules! scalars {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value as _)
            }
        }

        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Scalar::from(value).into()
            }
        }
    )*};
}

scalars!(bool => Int, u8 => Int, u16 => Int, i32 => Int, u32 => Int, i64 => Int, u64 => Int, isize => Int, usize => Int);

scalars!(f32 => Float, f64 => Float);

impl From<Scalar> for Value {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Self(SmallVec::from_buf_and_len([scalar; 4], 1))
    }
}

impl<T: Into<Scalar>, const N: usize> From<[T; N]> for Value {
    fn from(values: [T; N]) -> Self {
        values.into_iter().collect()
    }
}

impl<T: Into<Scalar>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().map(Into::into).collect())
    }
}

/// A type that queries write. `u8` is `GLboolean`.
pub trait FromScalar: Copy {
    fn from_scalar(scalar: Scalar) -> Self;
}

impl FromScalar for f64 {
    fn from_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Int(value) => value as f64,
            Scalar::Bits(value) => value.into(),
            Scalar::Float(value) | Scalar::Normalized(value) => value,
        }
    }
}

impl FromScalar for f32 {
    fn from_scalar(scalar: Scalar) -> Self {
        f64::from_scalar(scalar) as f32
    }
}

impl FromScalar for u8 {
    fn from_scalar(scalar: Scalar) -> Self {
        (f64::from_scalar(scalar) != 0.0).into()
    }
}

impl FromScalar for i64 {
    fn from_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Int(value) => value,
            Scalar::Bits(value) => value.into(),
            Scalar::Float(value) => value.round() as i64,
            Scalar::Normalized(value) => {
                (value.clamp(-1.0, 1.0) * f64::from(i32::MAX)).round() as i64
            }
        }
    }
}

impl FromScalar for u64 {
    fn from_scalar(scalar: Scalar) -> Self {
        i64::from_scalar(scalar) as u64
    }
}

impl FromScalar for i32 {
    #[inline]
    fn from_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bits(value) => value as i32,
            _ => i64::from_scalar(scalar).clamp(i32::MIN.into(), i32::MAX.into()) as i32,
        }
    }
}

impl FromScalar for u32 {
    fn from_scalar(scalar: Scalar) -> Self {
        // A negative integer keeps its bit pattern, and a negative float is clamped to zero.
        let min = if matches!(scalar, Scalar::Float(_)) {
            0
        } else {
            i32::MIN.into()
        };
        i64::from_scalar(scalar).clamp(min, u32::MAX.into()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_conversion_rounds_clamps_and_scales() {
        assert_eq!(i32::from_scalar(Scalar::Float(1.6)), 2);
        assert_eq!(i32::from_scalar(Scalar::Int(1 << 40)), i32::MAX);
        assert_eq!(i32::from_scalar(Scalar::Bits(u32::MAX)), -1);
        assert_eq!(i32::from_scalar(Scalar::Normalized(1.0)), i32::MAX);
        assert_eq!(u32::from_scalar(Scalar::Float(-4.0)), 0);
        assert_eq!(u8::from_scalar(Scalar::Float(0.1)), 1);
    }
}
