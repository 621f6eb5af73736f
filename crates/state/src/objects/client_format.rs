//! Validates the `format` and `type` arguments of pixel transfer commands, and derives the pixel layout from them.

use vitriol_format::{Field, Format, Layout, Numeric, Swizzle, Swizzles};
use vitriol_pipe::Aspect;

use crate::core::gl::{self, EnumName, GLenum};
use crate::core::{ContextProperties, Feature, GlResult};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::{BaseFormat, SizedFormat};

/// The class of data that a pixel `format` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PixelClass {
    Color,
    Integer,
    /// Indices into the `GL_PIXEL_MAP_I_TO_*` tables.
    Index,
    Depth,
    Stencil,
    DepthStencil,
}

/// Returns the class of `format`, the RGBA channel of each of its components, and the features that expose it.
fn get_format_info(format: GLenum) -> Option<(PixelClass, &'static [usize], &'static [Feature])> {
    use PixelClass::*;
    Some(match format {
        gl::RGBA => (Color, &[0, 1, 2, 3], features![GL ES]),
        gl::BGRA => (
            Color,
            &[2, 1, 0, 3],
            features![GL EXT_texture_format_BGRA8888],
        ),
        gl::ABGR_EXT => (Color, &[3, 2, 1, 0], features![EXT_abgr]),
        gl::RGB => (Color, &[0, 1, 2], features![GL ES]),
        gl::BGR => (Color, &[2, 1, 0], features![GL MESA_bgra]),
        gl::RG => (Color, &[0, 1], features![GL ES]),
        gl::RED => (Color, &[0], features![GL ES]),
        gl::GREEN => (Color, &[1], features![GL]),
        gl::BLUE => (Color, &[2], features![GL]),
        gl::ALPHA => (Color, &[3], features![COMPAT ES]),
        gl::LUMINANCE => (Color, &[0], features![COMPAT ES]),
        gl::LUMINANCE_ALPHA => (Color, &[0, 3], features![COMPAT ES]),
        gl::SRGB => (Color, &[0, 1, 2], features![EXT_sRGB]),
        gl::SRGB_ALPHA => (Color, &[0, 1, 2, 3], features![EXT_sRGB]),
        gl::RGBA_INTEGER => (Integer, &[0, 1, 2, 3], features![GL ES30]),
        gl::BGRA_INTEGER => (Integer, &[2, 1, 0, 3], features![GL]),
        gl::RGB_INTEGER => (Integer, &[0, 1, 2], features![GL ES30]),
        gl::BGR_INTEGER => (Integer, &[2, 1, 0], features![GL]),
        gl::RG_INTEGER => (Integer, &[0, 1], features![GL ES30]),
        gl::RED_INTEGER => (Integer, &[0], features![GL ES30]),
        gl::GREEN_INTEGER => (Integer, &[1], features![GL]),
        gl::BLUE_INTEGER => (Integer, &[2], features![GL]),
        gl::ALPHA_INTEGER => (Integer, &[3], features![COMPAT]),
        gl::LUMINANCE_INTEGER_EXT => (Integer, &[0], features![COMPAT]),
        gl::LUMINANCE_ALPHA_INTEGER_EXT => (Integer, &[0, 3], features![COMPAT]),
        gl::COLOR_INDEX => (Index, &[0], features![COMPAT]),
        gl::DEPTH_COMPONENT => (Depth, &[0], features![GL ES]),
        gl::STENCIL_INDEX => (Stencil, &[0], features![GL ES30]),
        gl::DEPTH_STENCIL => (DepthStencil, &[0], features![GL ES]),
        _ => return None,
    })
}

/// Returns true for the `GL_*_INTEGER` formats.
pub(crate) fn is_integer_format(format: GLenum) -> bool {
    matches!(get_format_info(format), Some((PixelClass::Integer, ..)))
}

/// The memory encoding of a pixel `type`.
#[derive(Clone, Copy)]
enum Encoding {
    /// One element of this many bits for each component.
    Array(u8),
    /// The bit width of each component, starting at the most significant bit of the element.
    Packed(&'static [u8]),
    /// The bit width of each component, starting at the least significant bit (the `_REV` types).
    Reversed(&'static [u8]),
    /// The pixel size in bytes, and the bit field that holds depth.
    DepthStencil(u8, Field),
    Bitmap,
}

/// Returns the encoding and numeric type of `type_`, and the features that expose it.
fn get_type_info(type_: GLenum) -> Option<(Encoding, Numeric, &'static [Feature])> {
    use Encoding::*;
    use Numeric::*;
    Some(match type_ {
        gl::UNSIGNED_BYTE => (Array(8), Unorm, features![GL ES]),
        gl::BYTE => (Array(8), Snorm, features![GL ES30]),
        gl::UNSIGNED_SHORT => (Array(16), Unorm, features![GL ES]),
        gl::SHORT => (Array(16), Snorm, features![GL ES30]),
        gl::UNSIGNED_INT => (Array(32), Unorm, features![GL ES]),
        gl::INT => (Array(32), Snorm, features![GL ES30]),
        gl::HALF_FLOAT => (Array(16), Sfloat, features![GL ES30]),
        gl::HALF_FLOAT_OES => (Array(16), Sfloat, features![OES_texture_half_float]),
        gl::FLOAT => (Array(32), Sfloat, features![GL ES]),
        gl::UNSIGNED_BYTE_3_3_2 => (Packed(&[3, 3, 2]), Unorm, features![GL]),
        gl::UNSIGNED_BYTE_2_3_3_REV => (Reversed(&[3, 3, 2]), Unorm, features![GL]),
        gl::UNSIGNED_SHORT_5_6_5 => (Packed(&[5, 6, 5]), Unorm, features![GL ES]),
        gl::UNSIGNED_SHORT_5_6_5_REV => (Reversed(&[5, 6, 5]), Unorm, features![GL]),
        gl::UNSIGNED_SHORT_4_4_4_4 => (Packed(&[4; 4]), Unorm, features![GL ES]),
        gl::UNSIGNED_SHORT_4_4_4_4_REV => {
            (Reversed(&[4; 4]), Unorm, features![GL EXT_read_format_bgra])
        }
        gl::UNSIGNED_SHORT_5_5_5_1 => (Packed(&[5, 5, 5, 1]), Unorm, features![GL ES]),
        gl::UNSIGNED_SHORT_1_5_5_5_REV => (
            Reversed(&[5, 5, 5, 1]),
            Unorm,
            features![GL EXT_read_format_bgra],
        ),
        gl::UNSIGNED_INT_8_8_8_8 => (Packed(&[8; 4]), Unorm, features![GL]),
        gl::UNSIGNED_INT_8_8_8_8_REV => (Reversed(&[8; 4]), Unorm, features![GL]),
        gl::UNSIGNED_INT_10_10_10_2 => (Packed(&[10, 10, 10, 2]), Unorm, features![GL]),
        gl::UNSIGNED_INT_2_10_10_10_REV => (Reversed(&[10, 10, 10, 2]), Unorm, features![GL ES]),
        gl::UNSIGNED_INT_10F_11F_11F_REV => (Reversed(&[11, 11, 10]), Ufloat, features![GL ES30]),
        gl::UNSIGNED_INT_5_9_9_9_REV => (Reversed(&[9, 9, 9]), Ufloat, features![GL ES30]),
        gl::UNSIGNED_INT_24_8 => (
            DepthStencil(4, Field { shift: 8, bits: 24 }),
            Unorm,
            features![GL ES],
        ),
        gl::FLOAT_32_UNSIGNED_INT_24_8_REV => (
            DepthStencil(8, Field { shift: 0, bits: 32 }),
            Sfloat,
            features![GL ES30],
        ),
        gl::BITMAP => (Bitmap, Unorm, features![COMPAT]),
        _ => return None,
    })
}

/// A valid pair of `format` and `type`.
#[derive(Clone, Copy, Debug)]
pub struct ClientFormat {
    pub format: GLenum,
    pub type_: GLenum,
    pub content: PixelClass,
    /// For `GL_DEPTH_STENCIL`, the layout of the depth aspect. For `GL_BITMAP`, the layout after each bit is expanded
    /// to a byte.
    pub layout: Layout,
    /// The size in bytes of the unit of byte swapping and alignment.
    pub element_size: u8,
}

impl ClientFormat {
    pub const BITMAP: Self = Self {
        format: gl::COLOR_INDEX,
        type_: gl::BITMAP,
        content: PixelClass::Index,
        layout: Layout::array(1, 8, Numeric::Uint),
        element_size: 1,
    };

    pub fn new(properties: &ContextProperties, format: GLenum, type_: GLenum) -> GlResult<Self> {
        let Some((content, channels, _)) =
            get_format_info(format).filter(|info| properties.has_any(info.2))
        else {
            fail!(INVALID_ENUM, "invalid format {}", EnumName(format));
        };
        let Some((encoding, numeric, _)) =
            get_type_info(type_).filter(|info| properties.has_any(info.2))
        else {
            fail!(INVALID_ENUM, "invalid type {}", EnumName(type_));
        };
        let is_compatible = match content {
            PixelClass::Integer => !numeric.is_float(),
            PixelClass::DepthStencil => matches!(encoding, Encoding::DepthStencil(..)),
            _ => true,
        };
        // Desktop GL generates GL_INVALID_ENUM for an incompatible type, except for a packed type with an integer
        // format.
        let is_mismatch = properties.is_es()
            || content == PixelClass::Integer && !matches!(encoding, Encoding::Array(_));
        ensure!(
            is_compatible || is_mismatch,
            INVALID_ENUM,
            "invalid type {} for format {}",
            EnumName(type_),
            EnumName(format)
        );
        ensure!(
            is_compatible,
            INVALID_OPERATION,
            "type {} is incompatible with format {}",
            EnumName(type_),
            EnumName(format)
        );
        let numeric = match (content, numeric) {
            (PixelClass::Integer | PixelClass::Index | PixelClass::Stencil, Numeric::Unorm) => {
                Numeric::Uint
            }
            (PixelClass::Integer | PixelClass::Index | PixelClass::Stencil, Numeric::Snorm) => {
                Numeric::Sint
            }
            _ => numeric,
        };
        let mut fields = [Field::NONE; 4];
        let (bytes, element) = match encoding {
            Encoding::DepthStencil(bytes, depth) => {
                ensure!(
                    content == PixelClass::DepthStencil,
                    INVALID_OPERATION,
                    "type {} requires format GL_DEPTH_STENCIL, not {}",
                    EnumName(type_),
                    EnumName(format)
                );
                fields[0] = depth;
                (bytes, 4)
            }
            Encoding::Array(bits) => {
                (0..).zip(channels).for_each(|(index, &channel)| {
                    fields[channel] = Field {
                        shift: index * bits,
                        bits,
                    }
                });
                (channels.len() as u8 * (bits / 8), bits / 8)
            }
            Encoding::Packed(widths) | Encoding::Reversed(widths) => {
                let drops_alpha = properties.is_es()
                    && (format, type_) == (gl::RGB, gl::UNSIGNED_INT_2_10_10_10_REV);
                let components_match = widths.len() == channels.len() && channels != [2, 1, 0];
                ensure!(
                    components_match || drops_alpha,
                    INVALID_OPERATION,
                    "packed type {} is incompatible with format {}",
                    EnumName(type_),
                    EnumName(format)
                );
                let total_bits = widths.iter().sum::<u8>().next_power_of_two();
                let mut used_bits = 0;
                for (&channel, &bits) in channels.iter().zip(widths) {
                    let shift = if matches!(encoding, Encoding::Packed(_)) {
                        total_bits - used_bits - bits
                    } else {
                        used_bits
                    };
                    fields[channel] = Field { shift, bits };
                    used_bits += bits;
                }
                (total_bits / 8, total_bits / 8)
            }
            Encoding::Bitmap => {
                ensure!(
                    matches!(content, PixelClass::Index | PixelClass::Stencil),
                    INVALID_ENUM,
                    "type GL_BITMAP requires format GL_COLOR_INDEX or GL_STENCIL_INDEX, not {}",
                    EnumName(format)
                );
                return Ok(Self {
                    format,
                    content,
                    ..Self::BITMAP
                });
            }
        };
        Ok(Self {
            format,
            type_,
            content,
            layout: Layout {
                bytes,
                fields,
                numeric,
            },
            element_size: element,
        })
    }

    /// Returns the `format` and `type` that transfer texels of `sized` with the least conversion.
    pub fn get_preferred_format_and_type(sized: &SizedFormat) -> (GLenum, GLenum) {
        let type_ = match (sized.name, sized.native.decoded_format().layout()) {
            (gl::RGB565, _) => gl::UNSIGNED_SHORT_5_6_5,
            (gl::RGBA4, _) => gl::UNSIGNED_SHORT_4_4_4_4,
            (gl::RGB5_A1, _) => gl::UNSIGNED_SHORT_5_5_5_1,
            (gl::RGB10 | gl::RGB10_A2 | gl::RGB10_A2UI, _) => gl::UNSIGNED_INT_2_10_10_10_REV,
            (gl::R11F_G11F_B10F, _) => gl::UNSIGNED_INT_10F_11F_11F_REV,
            (gl::RGB9_E5, _) => gl::UNSIGNED_INT_5_9_9_9_REV,
            (gl::DEPTH_COMPONENT16, _) => gl::UNSIGNED_SHORT,
            (gl::DEPTH_COMPONENT24, _) => gl::UNSIGNED_INT,
            (gl::DEPTH24_STENCIL8, _) => gl::UNSIGNED_INT_24_8,
            (gl::DEPTH32F_STENCIL8, _) => gl::FLOAT_32_UNSIGNED_INT_24_8_REV,
            (
                _,
                Layout {
                    fields, numeric, ..
                },
            ) => match (fields[0].bits, numeric.is_signed()) {
                (16, _) if numeric.is_float() => gl::HALF_FLOAT,
                _ if numeric.is_float() => gl::FLOAT,
                (32, true) => gl::INT,
                (32, false) => gl::UNSIGNED_INT,
                (16, true) => gl::SHORT,
                (16, false) => gl::UNSIGNED_SHORT,
                (_, true) => gl::BYTE,
                (_, false) => gl::UNSIGNED_BYTE,
            },
        };
        let format = match (
            sized.base,
            sized.base.is_color() && sized.native.is_integer(),
        ) {
            _ if sized.name == gl::BGRA8_EXT => gl::BGRA,
            _ if sized.name == gl::RGB10 => gl::RGBA,
            (BaseFormat::Intensity, false) => gl::RED,
            (base, false) => base as GLenum,
            (BaseFormat::Red | BaseFormat::Intensity, true) => gl::RED_INTEGER,
            (BaseFormat::Rg, true) => gl::RG_INTEGER,
            (BaseFormat::Rgb, true) => gl::RGB_INTEGER,
            (BaseFormat::Alpha, true) => gl::ALPHA_INTEGER,
            (BaseFormat::Luminance, true) => gl::LUMINANCE_INTEGER_EXT,
            (BaseFormat::LuminanceAlpha, true) => gl::LUMINANCE_ALPHA_INTEGER_EXT,
            (_, true) => gl::RGBA_INTEGER,
        };
        (format, type_)
    }

    /// A client format that treats each compressed block of `format` as one pixel.
    pub fn from_compressed_format(format: Format) -> Self {
        Self {
            format: gl::NONE,
            type_: gl::NONE,
            content: PixelClass::Color,
            layout: format.layout(),
            element_size: 1,
        }
    }

    pub fn bits_per_pixel(&self) -> usize {
        if self.is_bitmap() {
            1
        } else {
            usize::from(self.layout.bytes) * 8
        }
    }

    pub fn is_bitmap(&self) -> bool {
        self.type_ == gl::BITMAP
    }

    pub fn is_luminance(&self) -> bool {
        matches!(
            self.format,
            gl::LUMINANCE
                | gl::LUMINANCE_ALPHA
                | gl::LUMINANCE_INTEGER_EXT
                | gl::LUMINANCE_ALPHA_INTEGER_EXT
        )
    }

    /// The swizzle from the client components to RGBA.
    pub fn rgba_swizzle(&self) -> Swizzles {
        use Swizzle::*;
        if self.is_luminance() {
            [R, R, R, A]
        } else {
            Swizzle::IDENTITY
        }
    }

    pub fn aspects(&self) -> &'static [Aspect] {
        match self.content {
            PixelClass::Depth => &[Aspect::Depth],
            PixelClass::Stencil => &[Aspect::Stencil],
            PixelClass::DepthStencil => &[Aspect::Depth, Aspect::Stencil],
            _ => &[Aspect::Color],
        }
    }

    pub fn aspect_layout(&self, aspect: Aspect) -> Layout {
        if (self.content, aspect) != (PixelClass::DepthStencil, Aspect::Stencil) {
            return self.layout;
        }
        let stencil = Field {
            shift: (self.layout.bytes - 4) * 8,
            bits: 8,
        };
        Layout {
            bytes: self.layout.bytes,
            fields: [stencil, Field::NONE, Field::NONE, Field::NONE],
            numeric: Numeric::Uint,
        }
    }

    /// Returns true if these pixels can be unpacked into an image of `format`, by the rules of desktop GL.
    pub fn can_unpack_to(&self, format: &ImageFormat) -> bool {
        match self.content {
            PixelClass::Color | PixelClass::Index => {
                format.base().is_color() && !format.is_integer()
            }
            PixelClass::Integer => format.is_integer(),
            PixelClass::Depth | PixelClass::DepthStencil => format.base().has_depth(),
            PixelClass::Stencil => format.base() == BaseFormat::Stencil,
        }
    }

    /// Returns true if an image of `format` has every aspect that these pixels hold.
    pub fn can_pack_from(&self, format: &ImageFormat) -> bool {
        match self.content {
            PixelClass::Index => false,
            PixelClass::Stencil => format.base().has_stencil(),
            PixelClass::DepthStencil => format.base() == BaseFormat::DepthStencil,
            _ => self.can_unpack_to(format),
        }
    }
}
