//! Compiled display lists, and the state of list compilation and execution.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use vitriol_pipe::{self as pipe, DrawRange};

use crate::context::draw::polygon_list::PolygonList;
use crate::context::draw::positions::ListPositions;
use crate::context::draw::primitive::IndexLowering;
use crate::context::immediate::vertex_store::{PrimitiveRuns, VertexLayout};
use crate::context::pixel::store::PixelStore;
use crate::context::{Context, Mode, UnlockedContext};
use crate::core::gl::GLuint;
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;
use crate::objects::vertex_array::format::AttribValue;

pub(crate) enum Node {
    Call(Call),
    /// A call that reads an image, and the unpack state that it was recorded with.
    CallWithUnpackState(Call, Box<PixelStore>),
    Geometry(Box<VertexList>),
    /// Geometry whose vertices store materials. Only generated stages read those, and then it replaces the following
    /// `replaced_count` nodes.
    MaterialGeometry {
        vertex_list: Box<VertexList>,
        replaced_count: usize,
    },
}

#[derive(Default)]
pub(crate) struct DisplayList {
    pub(crate) nodes: Vec<Node>,
    pub(crate) words: Vec<u64>,
    /// The copies of client memory that the pointers in `words` refer to.
    pub(crate) copies: Vec<Box<[u64]>>,
}

#[derive(Default)]
pub struct SharedDisplayLists {
    /// Contexts that are executing a list hold a reference to it.
    pub(crate) lists: HashMap<GLuint, Arc<DisplayList>>,
    pub(crate) labels: HashMap<GLuint, Box<[u8]>>,
    /// The name after which the search for unused names resumes.
    pub(crate) last_generated: GLuint,
    /// Incremented when a list is replaced or deleted.
    pub(crate) generation: u64,
}

#[derive(Default)]
pub struct DisplayListState {
    pub base: GLuint,
    /// The name of the list that is being compiled, or zero.
    pub(crate) name: GLuint,
    pub(crate) compiling_list: DisplayList,
    /// True in `GL_COMPILE_AND_EXECUTE` mode.
    pub(crate) is_compile_and_execute: bool,
    pub(crate) depth: usize,
    /// The number of calls since the outermost `glCallList` began.
    pub(crate) call_count: u32,
    /// The lists that were called while [`SharedDisplayLists::generation`] was `cached_generation`.
    /// Caching the references saves two atomic operations per call, which are slow after writes to
    /// device memory.
    pub(crate) cached_lists: HashMap<GLuint, Arc<DisplayList>>,
    pub(crate) cached_generation: u64,
    pub(crate) arena: Option<ListArena>,
}

/// The buffer to which the geometry of small lists is appended. The context and each of those lists
/// hold a reference to it.
#[derive(Clone, Copy)]
pub(crate) struct ListArena {
    pub buffer: Handle<Buffer>,
    pub used_size: u64,
}

impl DisplayList {
    pub(crate) fn release(&self, shared: &mut Shared) {
        for node in &self.nodes {
            if let Node::Geometry(vertex_list) | Node::MaterialGeometry { vertex_list, .. } = node {
                shared.buffer.table.release(vertex_list.buffer);
                if let Some(outlines) = vertex_list.outlines.get() {
                    shared.buffer.table.release(outlines.buffer);
                }
            }
        }
    }
}

/// Releases the context's references to shared objects when it is destroyed.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    ctx.list.compiling_list.release(shared);
    if let Some(arena) = ctx.list.arena.take() {
        shared.buffer.table.release(arena.buffer);
    }
}

/// Whether a command is allowed between `glBegin` and `glEnd`, and in a lost context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Not allowed between `glBegin` and `glEnd`. Flushes buffered vertices.
    Ordinary,
    /// Like `Ordinary`, but the command itself flushes buffered vertices, unless it is redundant.
    Merging,
    /// Allowed between `glBegin` and `glEnd`.
    Vertex,
    /// Like `Vertex`, and only begins a primitive, ends one or specifies vertex data.
    Geometry,
    /// Like `Ordinary`, but also allowed in a lost context.
    EvenIfLost,
}

impl Class {
    /// Returns the context modes in which `validate_and_flush` fails or flushes.
    #[inline(always)]
    pub fn get_slow_path_modes(self) -> Mode {
        match self {
            Self::Vertex | Self::Geometry => Mode::LOST,
            Self::Merging => Mode::LOST | Mode::INSIDE_BEGIN_END,
            Self::Ordinary => Mode::LOST | Mode::INSIDE_BEGIN_END | Mode::PENDING_GEOMETRY,
            Self::EvenIfLost => Mode::INSIDE_BEGIN_END | Mode::PENDING_GEOMETRY,
        }
    }
}

/// Executes a command whose arguments are encoded as words. Pointer arguments must be valid as GL
/// requires.
pub type ExecuteFn = unsafe fn(&mut UnlockedContext, &[u64]) -> GlResult;

#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    pub class: Class,
    pub run: ExecuteFn,
}

/// A recorded command.
#[derive(Clone)]
pub(crate) struct Call {
    pub command: Command,
    /// The range of the arguments in [`DisplayList::words`].
    pub words: Range<usize>,
}

/// Compiled geometry: one draw from a buffer range that holds the vertices followed by the indices.
pub(crate) struct VertexList {
    /// The display list holds the reference. Another context may delete the list during its
    /// execution.
    pub buffer: Handle<Buffer>,
    /// The byte range of the vertices in `buffer`.
    pub(crate) vertex_range: Range<u64>,
    pub(crate) layout: VertexLayout,
    pub(crate) runs: PrimitiveRuns,
    /// The first vertex after each `glBegin`, followed by the number of vertices.
    pub(crate) pair_bounds: Box<[u32]>,
    pub(crate) edge_flags: Vec<bool>,
    pub(crate) positions: ListPositions,
    /// The state for which the buffer's indices were generated, and their draw. Its range
    /// counts from the start of `buffer`.
    pub(crate) lowered: (IndexLowering, pipe::Draw, DrawRange),
    /// The current attribute values after the commands, by slot.
    pub(crate) final_values: Box<[(u8, AttribValue)]>,
    /// Created by the first draw that needs it.
    pub(crate) outlines: OnceLock<Box<ListOutlines>>,
}

/// The indices that draw a [`VertexList`] as unfilled polygons, while the current edge flag is true.
pub(crate) struct ListOutlines {
    pub lowering: IndexLowering,
    pub polygons: PolygonList,
    /// The display list holds the reference.
    pub buffer: Handle<Buffer>,
    /// The byte range in `buffer` of the indices of `polygons`, followed by their boundary edges as lines.
    pub index_range: Range<u64>,
}
