//! The bit layout of uncompressed pixels, and channel swizzles.

use serde::{Deserialize, Serialize};

/// The numeric format of a channel: how its bits encode a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// Half, single or double precision.
    Sfloat,
    /// The 10 and 11-bit floats, and 9-bit mantissas with a shared exponent.
    Ufloat,
    /// Stored as `Unorm`. Only the GPU applies the transfer function.
    Srgb,
}

impl Numeric {
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Sfloat | Self::Ufloat)
    }

    pub const fn is_signed(self) -> bool {
        matches!(
            self,
            Self::Snorm | Self::Sscaled | Self::Sint | Self::Sfloat
        )
    }
}

/// A bitfield in a little-endian pixel. `bits` is 0 for an absent channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field {
    pub shift: u8,
    pub bits: u8,
}

impl Field {
    pub const NONE: Self = Self { shift: 0, bits: 0 };
}

/// The layout of an uncompressed pixel. This also describes client data for which Vulkan has no format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub bytes: u8,
    /// Red, green, blue and alpha. Depth or stencil uses the red field.
    pub fields: [Field; 4],
    pub numeric: Numeric,
}

impl Layout {
    /// The layout of `count` channels of `bits` bits each, red first.
    pub const fn array(count: u8, bits: u8, numeric: Numeric) -> Self {
        let mut fields = [Field::NONE; 4];
        let mut i = 0;
        while i < count {
            fields[i as usize] = Field {
                shift: i * bits,
                bits,
            };
            i += 1;
        }
        Self {
            bytes: count * (bits / 8),
            fields,
            numeric,
        }
    }
}

/// The source of one channel of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum Swizzle {
    R,
    G,
    B,
    A,
    Zero,
    One,
}

/// The sources of red, green, blue and alpha.
pub type Swizzles = [Swizzle; 4];

impl Swizzle {
    pub const IDENTITY: Swizzles = [Self::R, Self::G, Self::B, Self::A];

    /// Returns the swizzle that is equivalent to applying `first` and then `second`.
    pub fn compose(first: Swizzles, second: Swizzles) -> Swizzles {
        Self::apply(second, first, Self::Zero, Self::One)
    }

    #[inline]
    pub fn apply<T: Copy>(swizzles: Swizzles, [r, g, b, a]: [T; 4], zero: T, one: T) -> [T; 4] {
        let sources = [r, g, b, a, zero, one];
        swizzles.map(|swizzle| sources[swizzle as usize])
    }
}
