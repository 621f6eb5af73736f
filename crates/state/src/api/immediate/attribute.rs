//! Converts the arguments of `glVertex*`, `glColor*`, `glVertexAttrib*` and similar commands to
//! attribute values.

use crate::api::immediate;
use crate::api::vertex::array::validate_attrib_index;
use crate::api::vertex::pointer;
use crate::compat::immediate::{set_attribute, set_slot};
use crate::context::{Context, UnlockedContext};
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLuint};
use crate::objects::vertex_array;
use crate::objects::vertex_array::format::{
    AttribConversion, AttribFormat, AttribValue, get_upper_slot,
};

/// A component type of the attribute commands.
pub trait Component: Copy {
    fn to_float(self) -> f32;
    /// Maps unsigned integers to [0, 1] and signed integers to [-1, 1].
    fn to_normalized(self) -> f32;
}

macro_rules! components {
    ($($type:ty: |$value:ident| $normalized:expr;)*) => {$(
        impl Component for $type {
            #[inline]
            fn to_float(self) -> f32 {
                self as f32
            }

            #[inline]
            fn to_normalized(self) -> f32 {
                let $value = self as f32;
                $normalized
            }
        }
    )*};
}

components! {
    u8: |value| value / 255.0;
    u16: |value| value / 65535.0;
    u32: |value| value / u32::MAX as f32;
    i8: |value| (value / 127.0).max(-1.0);
    i16: |value| (value / 32767.0).max(-1.0);
    i32: |value| value / i32::MAX as f32;
    f32: |value| value;
    f64: |value| value;
}

#[inline]
pub fn to_floats<T: Component, const N: usize>(values: [T; N]) -> [f32; N] {
    values.map(T::to_float)
}

#[inline]
pub fn halves_to_floats<const N: usize>(values: [u16; N]) -> [f32; N] {
    values.map(|bits| half::f16::from_bits(bits).to_f32())
}

#[inline]
pub fn to_normalized_floats<T: Component, const N: usize>(values: [T; N]) -> [f32; N] {
    values.map(T::to_normalized)
}

/// Returns the first `N` components of a packed `value`, for `glVertexAttribP*` and similar
/// commands.
pub fn unpack_attribute<const N: usize>(
    type_: GLenum,
    normalized: u8,
    value: GLuint,
) -> GlResult<[f32; N]> {
    let is_valid = matches!(
        type_,
        gl::INT_2_10_10_10_REV | gl::UNSIGNED_INT_2_10_10_10_REV
    ) || type_ == gl::UNSIGNED_INT_10F_11F_11F_REV && N <= 3;
    ensure!(
        is_valid,
        INVALID_ENUM,
        "invalid type {} for {} components",
        gl::EnumName(type_),
        N
    );
    let [words, _] = AttribFormat(4, type_, AttribConversion::from_normalized(normalized))
        .unpack_element(&value.to_ne_bytes());
    Ok(std::array::from_fn(|component| {
        f32::from_bits(words[component])
    }))
}

#[inline]
pub fn validate_attribute_index(index: GLuint) -> GlResult<u32> {
    validate_attrib_index(index).map(|_| index)
}

/// Returns the texture coordinate attribute of `GL_TEXTUREi`.
#[inline]
pub fn get_tex_coord_attribute(texture: GLenum) -> GlResult<u32> {
    Ok(vertex_array::TEX_COORD + pointer::get_texture_coord_index(texture)?)
}

#[inline]
pub fn set_integer_attribute<T: Into<i64> + Copy, const N: usize>(
    ctx: &mut Context,
    attribute: u32,
    values: [T; N],
) {
    let words = std::array::from_fn(|word| {
        values
            .get(word)
            .map_or(u32::from(word == 3), |value| (*value).into() as u32)
    });
    set_slot(ctx, attribute, words, 4);
}

pub fn set_double_attribute<const N: usize>(ctx: &mut Context, attribute: u32, values: [f64; N]) {
    let padded: [f64; 4] =
        std::array::from_fn(|index| values.get(index).copied().unwrap_or(f64::from(index == 3)));
    let [lower, upper]: [AttribValue; 2] = bytemuck::cast(padded);
    set_slot(ctx, get_upper_slot(attribute), upper, 4);
    set_slot(ctx, attribute, lower, 4);
}

pub fn draw_rect(ctx: &mut UnlockedContext, [x1, y1]: [f32; 2], [x2, y2]: [f32; 2]) -> GlResult {
    immediate::begin(ctx, gl::QUADS)?;
    [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]
        .into_iter()
        .for_each(|corner| set_attribute(ctx, 0, corner));
    immediate::end(ctx)
}
