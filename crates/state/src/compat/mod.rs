//! Compatibility profile features that are implemented with draws and pixel transfers.

pub(crate) mod accum;
pub(crate) mod bitmap;
pub(crate) mod display_list;
pub(crate) mod draw_pixels;
pub(crate) mod evaluator;
pub(crate) mod immediate;
mod raster_lighting;
pub(crate) mod raster_position;
pub(crate) mod rectangles;
pub(crate) mod scalar_argument;
