//! Vertex positions that the CPU reads, for selection with fixed-function vertex processing.

use glam::{BVec4A, Vec4};

use crate::context::immediate::vertex_store::{PrimitiveRuns, VertexStore};
use crate::core::gl;
use crate::objects::vertex_array::format::{AttribConversion, AttribFormat};

/// An array of positions in object coordinates.
#[derive(Clone, Copy)]
pub(crate) struct PositionArray<'a> {
    pub bytes: &'a [u8],
    /// The index of the first element in `bytes`.
    pub first_index: usize,
    pub stride: usize,
    pub format: AttribFormat,
    /// The size of one element in bytes.
    pub element_size: usize,
}

impl<'a> PositionArray<'a> {
    fn from_floats(bytes: &'a [u8], stride: usize, component_count: u8) -> Self {
        Self {
            bytes,
            first_index: 0,
            stride,
            format: AttribFormat(component_count.into(), gl::FLOAT, AttribConversion::Float),
            element_size: 4 * usize::from(component_count),
        }
    }

    #[inline]
    pub fn from_vertex_store(store: &'a VertexStore) -> Self {
        let layout = &store.layout;
        let bytes = store.as_bytes().get(4 * usize::from(layout.offsets[0])..);
        Self::from_floats(
            bytes.unwrap_or_default(),
            4 * layout.stride,
            layout.sizes[0],
        )
    }

    #[inline(always)]
    fn get_element(&self, index: usize) -> Option<&'a [u8]> {
        let start = index
            .checked_sub(self.first_index)?
            .checked_mul(self.stride)?;
        self.bytes.get(start..)?.get(..self.element_size)
    }

    /// An element past the end of the array is (0, 0, 0, 1).
    #[inline(always)]
    pub fn get_position(&self, index: usize) -> Vec4 {
        self.get_element(index).map_or(Vec4::W, |element| {
            bytemuck::cast(self.format.unpack_element(element)[0])
        })
    }
}

/// The positions and primitives of a display list's geometry, in host memory.
pub(crate) struct ListPositions {
    bytes: Box<[u8]>,
    component_count: u8,
    pub vertex_count: u32,
    pub runs: PrimitiveRuns,
    /// The minimum and the maximum of each component.
    bounds: [Vec4; 2],
}

impl ListPositions {
    pub fn new(store: &VertexStore) -> Self {
        let source = PositionArray::from_vertex_store(store);
        let mut bytes = Vec::with_capacity(store.vertex_count as usize * source.element_size);
        let mut bounds = [Vec4::INFINITY, Vec4::NEG_INFINITY];
        for index in 0..store.vertex_count as usize {
            let position = source.get_position(index);
            bounds = [bounds[0].min(position), bounds[1].max(position)];
            bytes.extend_from_slice(source.get_element(index).unwrap_or_default());
        }
        Self {
            bytes: bytes.into(),
            component_count: store.layout.sizes[0],
            vertex_count: store.vertex_count,
            runs: store.runs.clone(),
            bounds,
        }
    }

    pub fn as_array(&self) -> PositionArray<'_> {
        let stride = 4 * usize::from(self.component_count);
        PositionArray::from_floats(&self.bytes, stride, self.component_count)
    }

    /// Returns the corners of a box that contains all positions, or `None` if their w differs.
    pub fn get_bounding_box(&self) -> Option<[Vec4; 8]> {
        let [min, max] = self.bounds;
        let get_corner = |corner: usize| {
            let is_max = BVec4A::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0, false);
            Vec4::select(is_max, max, min)
        };
        (min.w == max.w).then(|| std::array::from_fn(get_corner))
    }
}
