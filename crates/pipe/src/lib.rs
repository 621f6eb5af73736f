//! The boundary between the state tracker and the driver.
//!
//! A [`Screen`] is one device, and a [`Context`] records commands for it. State is plain data, and resources are opaque
//! handles. Nothing here names a GL enum or a Vulkan type.
//!
//! Coordinates are GL's: row 0 of every texture and framebuffer is its bottom row.

#![deny(unsafe_code)]

mod buffer;
mod capabilities;
mod command;
mod context;
mod dirty_mask;
mod external;
mod handle;
mod pixels;
mod query;
mod screen;
mod state;
mod texture;

pub use buffer::*;
pub use capabilities::*;
pub use command::*;
pub use context::*;
pub use dirty_mask::*;
pub use external::*;
pub use handle::*;
pub use pixels::*;
pub use query::*;
pub use screen::*;
pub use state::*;
pub use texture::*;
pub use vitriol_format::{Format, Swizzle};
pub use vitriol_ir::Stage;

pub const MAX_COLOR_ATTACHMENTS: usize = 8;
pub const MAX_VIEWPORTS: usize = 16;
pub const MAX_CLIP_PLANES: usize = 8;
/// The maximum number of vertex input locations, and of vertex buffer slots.
pub const MAX_VERTEX_INPUTS: usize = 32;
pub const MAX_FEEDBACK_BUFFERS: usize = 4;
/// Uniform buffer slots per stage. Slot 0 holds the default uniform block.
pub const MAX_UNIFORM_BUFFERS: usize = 16;
/// Storage buffer slots per stage, shared by storage blocks and atomic counter buffers.
pub const MAX_STORAGE_BUFFERS: usize = 32;
/// Sampler slots per stage.
pub const MAX_SAMPLERS: usize = 32;
/// Image slots per stage.
pub const MAX_IMAGES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A Vulkan command or a host allocation ran out of memory.
    #[error("out of memory")]
    OutOfMemory,
    #[error("device memory allocation of {size} bytes failed")]
    AllocationFailed { size: u64 },
    /// A size or a number of objects exceeds a limit of the device that GL has no query for.
    #[error("{0}")]
    LimitExceeded(Box<str>),
    #[error("the device was lost")]
    DeviceLost,
    #[error("the window surface was lost")]
    SurfaceLost,
    /// The device does not support the operation, regardless of free memory.
    #[error("{0}")]
    Unsupported(Box<str>),
}

impl Error {
    /// Whether the command may succeed once memory or other objects have been freed.
    pub fn is_out_of_resources(&self) -> bool {
        matches!(
            self,
            Self::OutOfMemory | Self::AllocationFailed { .. } | Self::LimitExceeded(_)
        )
    }

    /// Returns [`Error::LimitExceeded`] if `value` exceeds `max_value`. `quantity` says what they measure.
    pub fn check_limit(quantity: &str, value: u64, max_value: u64) -> Result<()> {
        if value <= max_value {
            return Ok(());
        }
        Err(Self::LimitExceeded(
            format!("{quantity} {value} exceeds the device limit {max_value}").into(),
        ))
    }
}

pub type Result<T> = std::result::Result<T, Error>;
