//! The vertex array binding, and the current attribute values, which apply where no array is enabled.

use vitriol_legacy::fixed::MaterialSet;

use crate::context::Context;
use crate::core::limits::VERTEX_ATTRIBS;
use crate::core::{Dirty, Handle, Table};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;
use crate::objects::vertex_array::format::{AttribValue, FLOAT_ONE_BITS, get_upper_slot};
use crate::objects::vertex_array::input_layout::Inputs;
use crate::objects::vertex_array::{
    ATTRIBUTE_COUNT, COLOR, COLOR_INDEX, EDGE_FLAG, NORMAL, VertexArray,
};

pub struct VertexState {
    pub current: CurrentAttribs,
    pub arrays: Table<VertexArray>,
    /// Holds no reference: deleting the bound object unbinds it.
    pub(crate) bound: Handle<VertexArray>,
    pub(crate) default: Handle<VertexArray>,
    pub(crate) client_texture: u32,
    /// The first element and count of `glLockArraysEXT`.
    pub(crate) locked: Option<[i32; 2]>,
    /// The inputs of the current vertex stage.
    pub(crate) inputs: Inputs,
    /// Scratch storage for data read from buffers, and for converted arrays.
    pub(crate) scratch: Vec<u8>,
    pub(crate) converted: Vec<[u32; 4]>,
}

impl Default for VertexState {
    fn default() -> Self {
        let mut arrays = Table::default();
        let default = arrays.insert(0, VertexArray::default());
        Self {
            current: CurrentAttribs::default(),
            arrays,
            bound: default,
            default,
            client_texture: 0,
            locked: None,
            inputs: Default::default(),
            scratch: Vec::new(),
            converted: Vec::new(),
        }
    }
}

impl VertexState {
    /// The bound vertex array object.
    #[inline]
    pub fn bound_array(&self) -> &VertexArray {
        &self.arrays[self.bound]
    }

    #[inline]
    pub fn is_default_bound(&self) -> bool {
        self.bound == self.default
    }
}

/// Returns the buffer references of the bound vertex array object. The caller may clear them.
pub(crate) fn buffer_slots(
    state: &mut VertexState,
) -> impl Iterator<Item = &mut Option<Handle<Buffer>>> {
    state.arrays[state.bound].buffer_slots()
}

/// Drops the context's references to buffers when it is destroyed.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    ctx.vertex
        .arrays
        .objects_mut()
        .for_each(|array| array.release_buffers(shared));
}

/// There is one slot for each attribute, followed by a second slot for each generic attribute, for its last two doubles,
/// and by one for each material property, for when it is specified per vertex.
pub(crate) const FIRST_MATERIAL_SLOT: usize = ATTRIBUTE_COUNT + VERTEX_ATTRIBS;

pub(crate) const ATTRIB_SLOT_COUNT: usize = FIRST_MATERIAL_SLOT + MaterialSet::PROPERTIES;

#[derive(Clone, Copy)]
pub struct CurrentAttribs(pub(crate) [AttribValue; ATTRIB_SLOT_COUNT]);

impl Default for CurrentAttribs {
    fn default() -> Self {
        let mut values = [[0, 0, 0, FLOAT_ONE_BITS]; ATTRIB_SLOT_COUNT];
        values[NORMAL as usize] = [0, 0, FLOAT_ONE_BITS, FLOAT_ONE_BITS];
        values[COLOR as usize] = [FLOAT_ONE_BITS; 4];
        values[COLOR_INDEX as usize][0] = FLOAT_ONE_BITS;
        values[EDGE_FLAG as usize][0] = FLOAT_ONE_BITS;
        Self(values)
    }
}

impl CurrentAttribs {
    #[inline]
    pub fn get_floats(&self, attribute: u32) -> [f32; 4] {
        self.0[attribute as usize].map(f32::from_bits)
    }

    pub(crate) fn get_doubles(&self, attribute: u32) -> [f64; 4] {
        bytemuck::cast([
            self.0[attribute as usize],
            self.0[get_upper_slot(attribute) as usize],
        ])
    }
}

/// Marks the state that depends on current values dirty.
#[inline]
pub(crate) fn mark_current_dirty(ctx: &mut Context) {
    ctx.dirty |= Dirty::CURRENT_ATTRIBUTES;
    if ctx.fixed.tracks_color {
        ctx.dirty |= Dirty::STATE_UNIFORMS;
    }
}
