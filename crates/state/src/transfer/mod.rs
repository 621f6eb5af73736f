//! Pixel transfers between client memory, pixel buffers and surfaces, and blits and mipmap generation.

pub(crate) mod blit;
pub(crate) mod client_image;
pub(crate) mod convert;
pub(crate) mod copy_rectangle;
pub(crate) mod gpu_transfer;
pub(crate) mod mipmap;
pub(crate) mod operations;
pub(crate) mod pixel_memory;
pub(crate) mod staging;
