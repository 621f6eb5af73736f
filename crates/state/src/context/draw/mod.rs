//! Primitive restart, patch parameters, and the state that draw validation derives.

pub(crate) mod derived_programs;
pub(crate) mod polygon_list;
pub(crate) mod polygon_mode;
pub(crate) mod positions;
pub(crate) mod primitive;

use vitriol_pipe::{self as pipe, DrawRange, Features, IndexType};

use crate::context::draw::polygon_list::PolygonList;
use crate::core::scratch::free_if_oversized;
use crate::core::{ContextProperties, Handle};
use crate::objects::buffer::Buffer;

#[derive(Clone, Copy, Default)]
pub struct PrimitiveRestart {
    pub enabled: bool,
    pub is_fixed_index: bool,
    pub index: u32,
}

impl PrimitiveRestart {
    /// Returns the restart index for `index_type`, or `None` if no index of that type restarts
    /// primitives.
    #[inline]
    pub(crate) fn get_restart_index(self, index_type: IndexType) -> Option<u32> {
        let max_index = get_max_index(index_type);
        if self.is_fixed_index {
            Some(max_index)
        } else {
            Some(self.index).filter(|index| self.enabled && *index <= max_index)
        }
    }
}

#[inline]
pub(crate) fn get_max_index(index_type: IndexType) -> u32 {
    u32::MAX >> (32 - 8 * index_type.size())
}

/// The index buffer that is bound in `pipe`.
#[derive(Clone, Copy)]
pub(crate) struct BoundIndexBuffer {
    pub(crate) buffer: Handle<Buffer>,
    pub(crate) index_type: IndexType,
    pub(crate) count: u32,
}

/// The indices that draw consecutive vertices from 0 in a mode that Vulkan lacks.
pub(crate) struct IndexPattern {
    pub lowering: primitive::IndexLowering,
    pub vertex_count: u32,
    pub indices: Buffer,
}

pub struct DrawState {
    pub restart: PrimitiveRestart,
    /// `GL_PRIMITIVE_BOUNDING_BOX`, a hint that is only queried.
    pub bounding_box: [f32; 8],
    pub(crate) patch: pipe::PatchState,
    pub(crate) device_features: Features,
    /// The mask of primitive modes that the API defines.
    pub(crate) api_modes: u32,
    /// The subset of `api_modes` that the current state allows.
    pub(crate) valid_modes: u32,
    /// The modes that the program's stages accept. Used to choose the error message.
    pub(crate) program_modes: u32,
    /// Whether the program matches the framebuffer's views. Used to choose the error message.
    pub(crate) is_multiview_compatible: bool,
    /// The subset of `valid_modes` that can take the fast path.
    pub(crate) fast_path_modes: u32,
    /// The modes for which the device supports primitive restart.
    pub(crate) restarting_modes: u32,
    /// See [`primitive::IndexLowering`].
    pub(crate) rotates_vertices: bool,
    /// Without a program, draws are validated and then skipped.
    pub(crate) has_program: bool,
    /// Whether the vertex stage reads `gl_VertexID` or `gl_BaseVertex`. `None` until first needed.
    pub(crate) reads_vertex_number: Option<bool>,
    /// Whether any stage reads the primitive ID. `None` until `reads_primitive_id` is called.
    pub(crate) reads_primitive_id: Option<bool>,
    pub(crate) streams_arrays: bool,
    pub(crate) bound_indices: Option<BoundIndexBuffer>,
    /// For quads, quad strips and polygons.
    pub(crate) index_patterns: [Option<Box<IndexPattern>>; 3],
    /// Scratch storage, reused between draws.
    pub(crate) ranges: Vec<DrawRange>,
    pub(crate) scratch: Option<Box<Scratch>>,
}

impl DrawState {
    pub fn new(properties: &ContextProperties) -> Self {
        let device = properties.screen.capabilities().features;
        Self {
            restart: PrimitiveRestart::default(),
            bounding_box: [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0, 1.0, 1.0],
            patch: pipe::PatchState::default(),
            device_features: device,
            api_modes: primitive::get_api_modes(&properties.features),
            valid_modes: 0,
            program_modes: 0,
            is_multiview_compatible: true,
            fast_path_modes: 0,
            restarting_modes: primitive::get_restartable_modes(device),
            rotates_vertices: false,
            has_program: false,
            reads_vertex_number: None,
            reads_primitive_id: None,
            streams_arrays: false,
            bound_indices: None,
            index_patterns: Default::default(),
            ranges: Vec::new(),
            scratch: Default::default(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Scratch {
    /// Receives index buffer contents that are read back from the device.
    pub(crate) readback: Vec<u8>,
    /// The application's indices in their original type.
    pub(crate) source_indices: Vec<u8>,
    /// `source_indices` as `u32`.
    pub(crate) widened_indices: Vec<u32>,
    pub(crate) generated_indices: Vec<u32>,
    pub(crate) polygons: PolygonList,
}

impl Scratch {
    pub(crate) fn free_oversized(&mut self) {
        free_if_oversized(&mut self.polygons.indices);
        free_if_oversized(&mut self.readback);
        free_if_oversized(&mut self.source_indices);
        free_if_oversized(&mut self.widened_indices);
        free_if_oversized(&mut self.generated_indices);
    }
}
