//! The handlers of GL commands, which validate arguments, store state and set dirty bits.
//!
//! This is the only layer that locks the share group. Each module also exports the names from earlier layers that the
//! entry tables of `libgl` use with its handlers.

#[macro_use]
pub mod enable;
#[macro_use]
pub mod get;

pub mod accum;
pub mod arb_program;
pub mod ati_fragment_shader;
pub mod attrib_stack;
pub mod buffer;
pub mod debug;
pub mod display_list;
pub mod draw;
pub mod draw_pixels;
pub mod es1;
pub mod evaluator;
pub mod external;
pub mod fixed_function;
pub mod framebuffer;
pub mod immediate;
pub mod info;
mod limits;
pub mod pixel;
pub mod program;
pub mod query;
pub mod raster;
pub mod raster_position;
pub mod select_feedback;
pub mod selector;
pub mod sync;
pub mod texture;
pub mod transform_feedback;
pub mod vertex;
pub mod window_system;
