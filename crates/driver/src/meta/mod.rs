//! Clears, blits and mipmap generation, which fall back to internal draws, and the conversion of YUV images.

mod blit;
mod clear;
mod draw;
mod yuv;

pub use blit::{blit_images, generate_mip_levels};
pub use clear::clear_framebuffer;
pub use yuv::convert_yuv;
