//! GL objects, and the tables of those that a share group holds.
//!
//! Code in this layer can read a context's [`ContextProperties`](crate::core::ContextProperties), but none of its state.

pub(crate) mod arb_program;
pub(crate) mod buffer;
pub(crate) mod client_format;
pub(crate) mod external;
pub(crate) mod framebuffer;
pub(crate) mod program;
pub(crate) mod query;
pub(crate) mod sampler;
pub(crate) mod sync;
pub(crate) mod texture;
pub(crate) mod transform_feedback;
pub(crate) mod vertex_array;

use crate::objects::arb_program::SharedFixedFunctionObjects;
use crate::objects::buffer::BufferObjects;
use crate::objects::external::ExternalObjects;
use crate::objects::framebuffer::RenderbufferObjects;
use crate::objects::program::ProgramObjects;
use crate::objects::sync::SyncObjects;
use crate::objects::texture::TextureObjects;

/// The objects of a share group, except for its display lists.
#[derive(Default)]
pub struct Shared {
    pub buffer: BufferObjects,
    pub external: ExternalObjects,
    pub fixed: SharedFixedFunctionObjects,
    pub framebuffer: RenderbufferObjects,

    pub program: ProgramObjects,
    pub sync: SyncObjects,
    pub texture: TextureObjects,
    /// Counts calls of [`crate::Context::mark_shared_dirty`].
    pub(crate) epoch: u64,
}
