//! Arguments of draws, clears and blits.

use serde::{Deserialize, Serialize};

use crate::{
    Aspect, Buffer, Color, ColorMask, Filter, MAX_COLOR_ATTACHMENTS, MAX_FEEDBACK_BUFFERS, Rect,
    Swizzle,
};
use crate::{BufferRange, Format, Texture};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    #[default]
    Triangles,
    TriangleStrip,
    TriangleFan,
    LinesAdjacency,
    LineStripAdjacency,
    TrianglesAdjacency,
    TriangleStripAdjacency,
    Patches,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum IndexType {
    /// Needs `Features::BYTE_INDICES`.
    U8,
    #[default]
    U16,
    U32,
}

impl IndexType {
    /// Returns the size of one index in bytes.
    pub fn size(self) -> u32 {
        1 << self as u32
    }
}

/// The parameters shared by all draws of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    pub topology: Topology,
    pub indexed: bool,
    /// Enables primitive restart at the index with all bits set. Lists need
    /// `Features::LIST_RESTART`, and patches need `Features::PATCH_RESTART`.
    pub primitive_restart: bool,
    pub instance_count: u32,
    pub first_instance: u32,
    /// The value of `gl_DrawID` for the first range.
    pub first_draw_id: u32,
    /// Another draw follows with the same bindings, so the batch must not end with this one.
    pub keeps_batch_open: bool,
    /// The right shift applied to `gl_PrimitiveID` in fragment shaders, for polygons that were
    /// split into triangles.
    pub primitive_shift: u8,
}

impl Draw {
    /// Returns the parameters of a non-indexed draw with one instance.
    pub fn new(topology: Topology) -> Self {
        Self {
            topology,
            indexed: false,
            primitive_restart: false,
            instance_count: 1,
            first_instance: 0,
            first_draw_id: 0,
            keeps_batch_open: false,
            primitive_shift: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DrawRange {
    /// The first index, counted from the start of the bound index range, or the first vertex.
    pub first: u32,
    pub count: u32,
    pub base_vertex: i32,
}

/// Draws whose parameters the GPU reads from a buffer.
#[derive(Clone, Copy, Debug)]
pub enum Indirect<'a> {
    Commands {
        buffer: &'a Buffer,
        offset: u64,
        /// The byte stride between commands. Never zero.
        stride: u32,
        /// The number of commands, or its upper bound if `count` gives a buffer and offset to read it from.
        max_count: u32,
        count: Option<(&'a Buffer, u64)>,
    },
    /// Draws the vertices that transform feedback wrote to `target`, at `stride` bytes per vertex.
    Feedback {
        counters: &'a Buffer,
        target: u32,
        stride: u32,
    },
}

/// The transform feedback buffer bindings.
#[derive(Clone, Copy, Debug)]
pub struct Feedback<'a> {
    pub targets: [Option<BufferRange<'a>>; MAX_FEEDBACK_BUFFERS],
    /// One `u32` per target that holds the bytes written so far. Capture resumes at that offset, so
    /// zero it to restart.
    pub counters: &'a Buffer,
}

/// A clear of the bound framebuffer, in all its layers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clear {
    /// The clear color and write mask of each attachment, in the channel order of the storage
    /// format.
    pub colors: [Option<(Color, ColorMask)>; MAX_COLOR_ATTACHMENTS],
    pub depth: Option<f32>,
    /// The clear value and the write mask.
    pub stencil: Option<(u8, u8)>,
    pub scissor: Option<Rect>,
    /// The render condition does not apply.
    pub ignores_condition: bool,
}

/// The source or destination of a blit: a rectangle in one layer or slice of one level.
#[derive(Clone, Copy, Debug)]
pub struct BlitImage<'a> {
    pub texture: &'a Texture,
    /// The view format, which determines sRGB conversion.
    pub format: Format,
    pub level: u32,
    pub layer: u32,
    /// `[x0, y0, x1, y1]`, in either order and possibly outside the image.
    pub corners: [i32; 4],
}

/// A scaling, converting or resolving copy. Destination pixels that map outside the source image
/// are not written.
#[derive(Clone, Copy, Debug)]
pub struct Blit<'a> {
    pub source: BlitImage<'a>,
    /// The destination, whose format must support `FormatUses::ATTACHMENT`.
    pub destination: BlitImage<'a>,
    pub aspect: Aspect,
    /// The source channel for each channel of the destination.
    pub swizzle: [Swizzle; 4],
    pub filter: Filter,
    pub scissor: Option<Rect>,
}
