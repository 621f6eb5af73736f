//! The formats of vertex arrays.

use glam::{DVec3, Vec2, Vec3};
use vitriol_format::{Format, Layout, Numeric};
use vitriol_pipe::FormatUses;

use crate::core::gl::{self, GLenum, GLint};
use crate::core::{ContextProperties, Feature, GlResult};
use crate::objects::vertex_array::ATTRIBUTE_COUNT;

/// One attribute slot of four untyped 32-bit words. A shader interprets them by the declared type of its input.
pub type AttribValue = [u32; 4];

pub(crate) const FLOAT_ONE_BITS: u32 = 1f32.to_bits();

/// Returns the index of the slot that holds bytes 16 to 31 of `attribute`.
pub(crate) const fn get_upper_slot(attribute: u32) -> u32 {
    attribute + ATTRIBUTE_COUNT as u32
}

/// How attribute components are converted for the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttribConversion {
    Float,
    Normalized,
    Integer,
    Double,
}

impl AttribConversion {
    pub fn from_normalized(normalized: u8) -> Self {
        if normalized == 0 {
            Self::Float
        } else {
            Self::Normalized
        }
    }
}

/// A format as the application specifies it: size, type and conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttribFormat(pub GLint, pub GLenum, pub AttribConversion);

/// A validated format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ArrayFormat {
    pub spec: AttribFormat,
    /// The size of one element.
    pub bytes: u8,
    pub alignment: u8,
    /// `None` if the device does not support the format, and for doubles, whose format depends on the shader's input.
    pub native: Option<Format>,
}

pub(crate) fn is_packed(type_: GLenum) -> bool {
    matches!(
        type_,
        gl::INT_2_10_10_10_REV | gl::UNSIGNED_INT_2_10_10_10_REV
    )
}

impl AttribFormat {
    fn component_count(self) -> u8 {
        if self.0 == gl::BGRA as GLint {
            4
        } else {
            self.0 as u8
        }
    }

    fn component_bytes(self) -> u8 {
        match self.1 {
            gl::BYTE | gl::UNSIGNED_BYTE => 1,
            gl::SHORT | gl::UNSIGNED_SHORT | gl::HALF_FLOAT | gl::HALF_FLOAT_OES => 2,
            gl::DOUBLE | gl::INT64_ARB | gl::UNSIGNED_INT64_ARB => 8,
            _ => 4,
        }
    }

    fn get_numeric_type(self) -> Numeric {
        let signed = matches!(
            self.1,
            gl::BYTE | gl::SHORT | gl::INT | gl::INT_2_10_10_10_REV
        );
        match (self.1, self.2, signed) {
            (gl::FLOAT | gl::DOUBLE | gl::HALF_FLOAT | gl::HALF_FLOAT_OES, ..) => Numeric::Sfloat,
            (gl::FIXED, ..) | (_, AttribConversion::Float, true) => Numeric::Sscaled,
            (_, AttribConversion::Float, false) => Numeric::Uscaled,
            (_, AttribConversion::Normalized, true) => Numeric::Snorm,
            (_, AttribConversion::Normalized, false) => Numeric::Unorm,
            (.., true) => Numeric::Sint,
            (.., false) => Numeric::Uint,
        }
    }

    /// Returns the equivalent pixel format, if there is one.
    #[inline]
    fn get_format(self) -> Option<Format> {
        use Format::*;
        let bgra = self.0 == gl::BGRA as GLint;
        let index = usize::from(self.component_count()) - 1;
        let numeric = self.get_numeric_type();
        // The formats of one layout are listed in the order of `Numeric`. Those of 32 bits start at `Uint`.
        let (first, skipped) = match (self.1, self.component_bytes()) {
            (gl::UNSIGNED_INT_10F_11F_11F_REV, _) => return Some(B10G11R11_UFLOAT_PACK32),
            (type_, _) if is_packed(type_) => (
                if bgra {
                    A2R10G10B10_UNORM_PACK32
                } else {
                    A2B10G10R10_UNORM_PACK32
                },
                0,
            ),
            (_, 1) if bgra => (B8G8R8A8_UNORM, 0),
            (_, 1) => (
                [R8_UNORM, R8G8_UNORM, R8G8B8_UNORM, R8G8B8A8_UNORM][index],
                0,
            ),
            (_, 2) => (
                [R16_UNORM, R16G16_UNORM, R16G16B16_UNORM, R16G16B16A16_UNORM][index],
                0,
            ),
            (_, 4) => (
                [R32_UINT, R32G32_UINT, R32G32B32_UINT, R32G32B32A32_UINT][index],
                Numeric::Uint as usize,
            ),
            _ => return None,
        };
        Some(Format::ALL[first as usize + (numeric as usize).checked_sub(skipped)?])
    }

    /// Unpacks one element. Only doubles use the second slot.
    #[inline(always)]
    pub(crate) fn unpack_element(self, bytes: &[u8]) -> [AttribValue; 2] {
        use bytemuck::pod_read_unaligned as read;
        let value = match self {
            Self(2, gl::FLOAT, _) => read::<Vec2>(&bytes[..8]).extend(0.0).extend(1.0),
            Self(3, gl::FLOAT, _) => read::<Vec3>(&bytes[..12]).extend(1.0),
            Self(3, gl::DOUBLE, conversion) if conversion != AttribConversion::Double => {
                read::<DVec3>(&bytes[..24]).as_vec3().extend(1.0)
            }
            _ => return self.unpack_any_element(bytes),
        };
        [bytemuck::cast(value), [0; 4]]
    }

    #[inline(never)]
    fn unpack_any_element(self, bytes: &[u8]) -> [AttribValue; 2] {
        let mut values = [[0, 0, 0, FLOAT_ONE_BITS], [0; 4]];
        if self.1 == gl::FLOAT || self.2 == AttribConversion::Double {
            let size = usize::from(self.component_count() * self.component_bytes());
            bytemuck::bytes_of_mut(&mut values)[..size].copy_from_slice(&bytes[..size]);
            return values;
        }
        // The most common conversions need no layout.
        match self {
            Self(_, gl::DOUBLE, _) => {
                let components = bytes
                    .as_chunks()
                    .0
                    .iter()
                    .take(self.component_count().into());
                for (word, component) in values[0].iter_mut().zip(components) {
                    *word = (f64::from_ne_bytes(*component) as f32).to_bits();
                }
                return values;
            }
            Self(size @ 1..=4, gl::UNSIGNED_BYTE, AttribConversion::Normalized) => {
                for (word, &component) in values[0].iter_mut().zip(&bytes[..size as usize]) {
                    *word = (f32::from(component) / 255.0).to_bits();
                }
                return values;
            }
            _ => {}
        }
        let array_layout = || {
            Layout::array(
                self.component_count(),
                self.component_bytes() * 8,
                self.get_numeric_type(),
            )
        };
        let mut texel = [[0.0; 4]];
        self.get_format()
            .map_or_else(array_layout, Format::layout)
            .unpack_texels(bytes, &mut texel);
        if self.1 == gl::FIXED {
            texel[0][..usize::from(self.component_count())]
                .iter_mut()
                .for_each(|value| *value /= 65536.0);
        }
        let word = |value: f64| {
            if self.2 == AttribConversion::Integer {
                value as i64 as u32
            } else {
                (value as f32).to_bits()
            }
        };
        [texel[0].map(word), values[1]]
    }

    /// Returns the size of an unpacked element in words.
    pub(crate) fn word_count(self) -> u8 {
        self.component_count()
            * if self.2 == AttribConversion::Double {
                2
            } else {
                1
            }
    }

    /// Validates the type for a generic attribute.
    #[inline]
    pub(crate) fn validate_generic_type(self, properties: &ContextProperties) -> GlResult {
        let is_float = matches!(
            self.2,
            AttribConversion::Float | AttribConversion::Normalized
        );
        let is_gl_or_es3 = properties.has(Feature::GL) || properties.has(Feature::ES30);
        let is_valid = match self.1 {
            gl::INT64_ARB | gl::UNSIGNED_INT64_ARB => {
                self.2 == AttribConversion::Double
                    && properties
                        .has_any(&[Feature::ARB_gpu_shader_int64, Feature::ARB_bindless_texture])
            }
            type_ if self.2 == AttribConversion::Double => type_ == gl::DOUBLE,
            gl::BYTE | gl::UNSIGNED_BYTE | gl::SHORT | gl::UNSIGNED_SHORT => true,
            gl::INT | gl::UNSIGNED_INT => is_gl_or_es3,
            gl::FLOAT | gl::FIXED => is_float,
            gl::HALF_FLOAT | gl::INT_2_10_10_10_REV | gl::UNSIGNED_INT_2_10_10_10_REV => {
                is_float && is_gl_or_es3
            }
            gl::DOUBLE | gl::UNSIGNED_INT_10F_11F_11F_REV => is_float && !properties.is_es(),
            gl::HALF_FLOAT_OES => is_float && properties.has(Feature::OES_vertex_half_float),
            _ => false,
        };
        ensure!(
            is_valid,
            INVALID_ENUM,
            "invalid type {}",
            gl::EnumName(self.1)
        );
        Ok(())
    }

    /// Validates the size against `sizes` and the type. `allows_bgra` is true if the array accepts size `GL_BGRA`.
    #[inline]
    pub(crate) fn validate_size(
        self,
        sizes: std::ops::RangeInclusive<GLint>,
        allows_bgra: bool,
    ) -> GlResult {
        let Self(size, type_, class) = self;
        if size == gl::BGRA as GLint && allows_bgra {
            ensure!(
                type_ == gl::UNSIGNED_BYTE || is_packed(type_),
                INVALID_OPERATION,
                "size GL_BGRA is invalid with type {}",
                gl::EnumName(type_)
            );
            ensure!(
                class == AttribConversion::Normalized,
                INVALID_OPERATION,
                "size GL_BGRA requires normalized to be GL_TRUE"
            );
            return Ok(());
        }
        ensure!(
            sizes.contains(&size),
            INVALID_VALUE,
            "size {} is outside the range {} to {}",
            size,
            *sizes.start(),
            *sizes.end()
        );
        // Arrays that never have four components take the first three of a packed value.
        ensure!(
            !is_packed(type_) || size == 4 || sizes == (3..=3),
            INVALID_OPERATION,
            "size {} is not 4, which type {} requires",
            size,
            gl::EnumName(type_)
        );
        ensure!(
            type_ != gl::UNSIGNED_INT_10F_11F_11F_REV || size == 3,
            INVALID_OPERATION,
            "size {} is not 3, which type {} requires",
            size,
            gl::EnumName(type_)
        );
        Ok(())
    }
}

impl ArrayFormat {
    /// The initial format of an array, which every device supports.
    pub fn create_initial(size: GLint, type_: GLenum) -> Self {
        Self::from_spec(AttribFormat(size, type_, AttribConversion::Float))
    }

    #[inline]
    fn from_spec(spec: AttribFormat) -> Self {
        let alignment = spec.component_bytes();
        let native = spec.get_format();
        Self {
            spec,
            bytes: native.map_or(alignment * spec.component_count(), |f| {
                f.block_bytes() as u8
            }),
            alignment,
            native,
        }
    }

    #[inline]
    pub fn new(properties: &ContextProperties, spec: AttribFormat) -> Self {
        let is_supported = |format: &Format| {
            spec.1 == gl::FLOAT
                || properties
                    .screen
                    .get_format_support(*format)
                    .uses
                    .contains(FormatUses::VERTEX)
        };
        let format = Self::from_spec(spec);
        Self {
            native: format.native.filter(is_supported),
            ..format
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_depends_on_type_and_conversion() {
        assert_eq!(
            AttribFormat(3, gl::SHORT, AttribConversion::Float).get_format(),
            Some(Format::R16G16B16_SSCALED)
        );
        assert_eq!(
            AttribFormat(2, gl::HALF_FLOAT, AttribConversion::Normalized).get_format(),
            Some(Format::R16G16_SFLOAT)
        );
        assert_eq!(
            AttribFormat(4, gl::FLOAT, AttribConversion::Float).get_format(),
            Some(Format::R32G32B32A32_SFLOAT)
        );
        assert_eq!(
            AttribFormat(1, gl::INT, AttribConversion::Integer).get_format(),
            Some(Format::R32_SINT)
        );
        let bgra = AttribFormat(
            gl::BGRA as GLint,
            gl::INT_2_10_10_10_REV,
            AttribConversion::Normalized,
        );
        assert_eq!(bgra.get_format(), Some(Format::A2R10G10B10_SNORM_PACK32));
        assert_eq!(
            AttribFormat(1, gl::INT, AttribConversion::Normalized).get_format(),
            None
        );
    }

    #[test]
    fn fixed_point_and_doubles_are_read_as_floats() {
        let read =
            |spec: AttribFormat, bytes: &[u8]| spec.unpack_element(bytes)[0].map(f32::from_bits);
        let fixed = bytemuck::cast_slice(&[-0x8000i32, 0x30000]);
        assert_eq!(
            read(AttribFormat(2, gl::FIXED, AttribConversion::Float), fixed),
            [-0.5, 3.0, 0.0, 1.0]
        );
        let doubles = bytemuck::cast_slice(&[1.5f64, 2.0, 3.0, 4.0]);
        assert_eq!(
            read(
                AttribFormat(4, gl::DOUBLE, AttribConversion::Float),
                doubles
            ),
            [1.5, 2.0, 3.0, 4.0]
        );
    }
}
