//! Immediate-mode state: the buffered vertices and the open primitive.

pub(crate) mod constants;
pub(crate) mod vertex_store;

use crate::context::immediate::vertex_store::{EmittedState, VertexStore};
use crate::core::gl::GLenum;

#[derive(Default)]
pub struct ImmediateState {
    pub(crate) geometry: Box<VertexStore>,
    /// Swapped with `geometry` while `geometry` is drawn.
    pub(crate) spare_geometry: Option<Box<VertexStore>>,
    /// The mode of the last `glBegin`.
    pub(crate) open_mode: GLenum,
    /// The first vertex of the run that has not been closed yet.
    pub(crate) open_first_vertex: u32,
    /// `Some` while vertices are collected for a display list instead of being drawn.
    pub(crate) list_compilation: Option<ListCompilation>,
    pub(crate) emitted: EmittedState,
}

#[derive(Default)]
pub(crate) struct ListCompilation {
    /// True if the collected vertices cannot replace the commands, because the result depends on
    /// the state at the time the list is called or needs more than one draw.
    pub(crate) needs_fallback: bool,
    /// `Some` if the vertices store the values of `glMaterial*`, which otherwise needs the fallback.
    pub(crate) material_changes: Option<MaterialChanges>,
}

/// Where `glMaterial*` was called among the collected vertices.
#[derive(Clone, Copy, Default)]
pub(crate) struct MaterialChanges {
    /// The number of vertices that directly follow a call.
    pub count: u32,
    pub last_vertex: Option<u32>,
    pub is_inside_primitive: bool,
}
