//! The state of a context, as plain structs, and the operations that keep it consistent.
//!
//! Code in this layer sets dirty bits, and binds nothing in `pipe`.

pub(crate) mod attrib_stack;
pub(crate) mod buffer;
pub(crate) mod debug;
pub(crate) mod display_list;
pub(crate) mod draw;
pub(crate) mod enable;
pub(crate) mod fixed_function;
pub(crate) mod framebuffer;
pub(crate) mod immediate;
pub(crate) mod info;
pub(crate) mod pixel;
pub(crate) mod program;
pub(crate) mod query;
pub(crate) mod query_target;
pub(crate) mod raster;
pub(crate) mod select_feedback;
pub(crate) mod share_group;
pub(crate) mod texture;
pub(crate) mod transform_feedback;
mod unlocked;
pub(crate) mod vertex;

use vitriol_pipe as pipe;

use crate::context::attrib_stack::AttribStacks;
use crate::context::buffer::BufferState;
use crate::context::debug::DebugState;
use crate::context::display_list::DisplayListState;
use crate::context::draw::DrawState;
use crate::context::enable::CapabilityCache;
use crate::context::fixed_function::FixedFunctionState;
use crate::context::framebuffer::FramebufferState;
use crate::context::immediate::ImmediateState;
use crate::context::info::InfoState;
use crate::context::pixel::PixelState;
use crate::context::program::ProgramState;
use crate::context::query::QueryState;
use crate::context::raster::RasterState;
use crate::context::texture::TextureState;
use crate::context::transform_feedback::FeedbackState;
use crate::context::vertex::VertexState;
use crate::core::gl::{self, GLenum};
use crate::core::{ContextProperties, Dirty};
use crate::objects::Shared;

pub use crate::context::unlocked::{CreateError, UnlockedContext};

bitflags::bitflags! {
    /// The conditions that take an entry point off its fast path, tested with a single load.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Mode: u8 {
        const INSIDE_BEGIN_END = 1;
        /// Immediate-mode geometry or bitmaps are buffered for merging, and must be drawn before any state changes.
        const PENDING_GEOMETRY = 1 << 1;
        /// Between `glNewList` and `glEndList`.
        const COMPILING = 1 << 2;
        const LOST = 1 << 3;
        /// The render mode is `GL_SELECT`.
        const SELECTING = 1 << 7;
    }
}

/// A bit set of the commands already found to be available in a context, indexed by command id.
pub struct KnownCommands([u8; Self::CAPACITY / 8]);

impl KnownCommands {
    pub const CAPACITY: usize = 4096;

    #[inline(always)]
    pub fn contains(&self, command: usize) -> bool {
        self.0[command / 8] >> (command % 8) & 1 != 0
    }

    pub fn insert(&mut self, command: usize) {
        self.0[command / 8] |= 1 << (command % 8);
    }
}

/// The state of a GL context. It has no method that locks the share group: see [`UnlockedContext`].
pub struct Context {
    pub mode: Mode,
    pub dirty: pipe::DirtyMask<Dirty>,
    pub known_commands: KnownCommands,
    pub(crate) recent_enables: CapabilityCache,
    pub attrib: AttribStacks,
    pub buffer: BufferState,
    pub debug: DebugState,
    pub draw: DrawState,
    pub feedback: FeedbackState,
    pub fixed: FixedFunctionState,
    pub framebuffer: FramebufferState,
    pub immediate: ImmediateState,
    pub info: InfoState,
    pub list: DisplayListState,
    pub pixel: PixelState,
    pub program: ProgramState,
    pub query: QueryState,
    pub raster: RasterState,
    pub texture: TextureState,
    pub vertex: VertexState,
    pub pipe: Box<dyn pipe::Context>,
    /// The batch serial at the last validation. `pipe`'s bindings last for that batch.
    pub(crate) validated_batch_serial: u64,
    /// The share group's epoch at the last validation, plus this context's own changes since.
    pub(crate) validated_epoch: u64,
    /// The first error since the last `glGetError`.
    pub(crate) error: GLenum,
    /// Holds the screen, which must be dropped after everything that it created.
    pub properties: ContextProperties,
}

impl std::ops::Deref for Context {
    type Target = ContextProperties;

    #[inline(always)]
    fn deref(&self) -> &ContextProperties {
        &self.properties
    }
}

impl Context {
    fn new(
        properties: ContextProperties,
        pipe: Box<dyn pipe::Context>,
        shared: &mut Shared,
    ) -> Self {
        Self {
            mode: Mode::empty(),
            dirty: pipe::DirtyMask::all(),
            known_commands: KnownCommands([0; _]),
            recent_enables: [None; _],
            attrib: AttribStacks::default(),
            buffer: BufferState::new(&properties),
            debug: DebugState::new(&properties),
            draw: DrawState::new(&properties),
            feedback: FeedbackState::default(),
            fixed: FixedFunctionState::new(&properties, shared),
            framebuffer: FramebufferState::new(&properties),
            immediate: ImmediateState::default(),
            info: InfoState::new(&properties),
            list: DisplayListState::default(),
            pixel: PixelState::default(),
            program: ProgramState::default(),
            query: QueryState::default(),
            raster: RasterState::new(&properties),
            texture: TextureState::new(&properties, shared),
            vertex: VertexState::default(),
            pipe,
            validated_batch_serial: 0,
            validated_epoch: 0,
            error: gl::NO_ERROR,
            properties,
        }
    }

    /// Drops the references that the context holds on shared objects, before it is destroyed.
    fn release_references(&mut self, shared: &mut Shared) {
        attrib_stack::release_context(self, shared);
        buffer::release_context(self, shared);
        debug::release_context(self);
        transform_feedback::release_context(self, shared);
        fixed_function::release_context(self, shared);
        framebuffer::release_context(self, shared);
        display_list::release_context(self, shared);
        program::release_context(self, shared);
        query::release_context(self);
        texture::release_context(self, shared);
        vertex::release_context(self, shared);
    }

    pub fn is_lost(&self) -> bool {
        self.mode.contains(Mode::LOST)
    }

    /// Records a change to a shared object that may be bound. Sets `dirty` in this context and every bit in the others.
    #[inline]
    pub fn mark_shared_dirty(&mut self, shared: &mut Shared, dirty: Dirty) {
        self.dirty |= dirty;
        self.validated_epoch += 1;
        shared.epoch += 1;
        shared.framebuffer.image_generation += u64::from(dirty.contains(Dirty::FRAMEBUFFER));
    }
}
