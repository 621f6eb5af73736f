//! The vertex inputs that are constant in a draw, which read the current values through one vertex buffer binding.

use vitriol_pipe::{MAX_VERTEX_INPUTS, VertexAttribute};

use crate::objects::vertex_array::format::AttribValue;
use crate::objects::vertex_array::input_layout::Input;

/// The current-value slots of the constant inputs.
#[derive(Clone, Copy, Default)]
pub(crate) struct AttribSlots {
    slots: [u8; MAX_VERTEX_INPUTS],
    length: u8,
}

impl AttribSlots {
    pub fn from_slots(slots: &[u8]) -> Self {
        let mut result = Self::default();
        slots.iter().for_each(|&slot| result.push(slot));
        result
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    #[inline]
    fn push(&mut self, slot: u8) {
        self.slots[usize::from(self.length)] = slot;
        self.length += 1;
    }

    /// Appends the slot of `input`, and returns an attribute that reads its value from vertex buffer slot `buffer`.
    #[inline]
    pub fn add_constant(&mut self, input: Input, buffer: usize) -> VertexAttribute {
        let offset = 16 * self.len();
        self.push(input.get_attrib_slot() as u8);
        input.as_words(4, buffer, offset)
    }
}

impl std::ops::Deref for AttribSlots {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.slots[..self.length.into()]
    }
}

/// The values that were last bound.
#[derive(Default)]
pub(crate) struct BoundConstants {
    /// The vertex buffer slot and the batch serial. `None` if something else may have been bound to that slot.
    pub binding: Option<(usize, u64)>,
    pub values: Vec<AttribValue>,
}
