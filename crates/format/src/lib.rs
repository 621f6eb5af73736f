//! Pixel and vertex formats: description, packing, conversion and compressed codecs.

#![forbid(unsafe_code)]

mod codec;
mod convert;
mod describe;
mod format;
mod layout;
mod names;
mod small_float;
mod texel;

pub use convert::Conversion;
pub use describe::Codec;
pub use format::Format;
pub use layout::{Field, Layout, Numeric, Swizzle, Swizzles};
pub use texel::{Texel, linear_to_srgb, srgb_to_linear};
