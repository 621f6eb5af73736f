//! The vertex input layout that is derived from a vertex array object and a program's inputs.

use smallvec::SmallVec;
use vitriol_ir::Scalar;
use vitriol_link::VertexInput;
use vitriol_pipe::{Format, VertexAttribute, VertexStep};

use crate::objects::vertex_array::format::{ArrayFormat, AttribConversion, get_upper_slot};
use crate::objects::vertex_array::{ATTRIBUTE_COUNT, Binding};

/// One input location of the vertex stage.
#[derive(Clone, Copy, Debug, Eq)]
#[repr(C, align(4))]
pub(crate) struct Input {
    pub location: u8,
    pub attribute: u8,
    /// The location is the second half of a `dvec3` or `dvec4`.
    pub upper: bool,
    /// The format of one 32-bit word of the input.
    pub(crate) word_format: Format,
}

impl PartialEq for Input {
    /// Compares one word, because each change of the vertex array object compares all inputs.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let to_word = |input: &Self| {
            u32::from_le_bytes([
                input.location,
                input.attribute,
                input.upper.into(),
                input.word_format as u8,
            ])
        };
        to_word(self) == to_word(other)
    }
}

pub(crate) type Inputs = SmallVec<[Input; 8]>;

impl Input {
    pub(crate) fn new(input: &VertexInput) -> Self {
        let word = match input.scalar {
            Scalar::Float => Format::R32_SFLOAT,
            Scalar::Int => Format::R32_SINT,
            _ => Format::R32_UINT,
        };
        Self {
            location: input.location as u8,
            attribute: input.attribute as u8,
            upper: input.offset != 0,
            word_format: word,
        }
    }

    /// Returns the attribute whose array can supply the input. A per-vertex material has none.
    #[inline]
    pub fn get_array_attribute(self) -> Option<u32> {
        (usize::from(self.attribute) < ATTRIBUTE_COUNT).then_some(self.attribute.into())
    }

    /// Returns the index of the slot that holds the input's current value.
    #[inline]
    pub fn get_attrib_slot(self) -> usize {
        (if self.upper {
            get_upper_slot(self.attribute.into())
        } else {
            self.attribute.into()
        }) as usize
    }

    /// Returns an attribute that reads 1 to 4 `words` at `offset` in vertex buffer slot `buffer`.
    #[inline]
    pub fn as_words(self, words: u8, buffer: usize, offset: usize) -> VertexAttribute {
        // Each number of components has three 32-bit formats.
        let format = Format::ALL[self.word_format as usize + usize::from(words - 1) * 3];
        VertexAttribute {
            location: self.location,
            buffer: buffer as u8,
            format,
            offset: offset as u16,
        }
    }
}

/// The conversion of an array that the device cannot fetch to four words for each element.
#[derive(Clone, Copy)]
pub(crate) struct SlotConversion {
    pub format: ArrayFormat,
    /// The slot holds the upper four words of each element.
    pub upper: bool,
}

/// The data source of one vertex buffer slot.
#[derive(Clone, Copy)]
pub(crate) struct BufferSlot {
    pub source: Binding,
    /// The number of bytes read from each element.
    pub element_size: u32,
    pub conversion: Option<SlotConversion>,
}

impl BufferSlot {
    /// Whether each draw must upload the slot's elements.
    pub fn is_streamed(&self) -> bool {
        self.source.start.is_client_memory() || self.conversion.is_some()
    }

    /// Extends the slot to include `other` and returns true, if the two are interleaved.
    #[inline]
    fn try_merge(&mut self, other: &BufferSlot) -> bool {
        if self.source.buffer != other.source.buffer {
            return false;
        }
        let start = self.source.offset().min(other.source.offset());
        let end = |slot: &BufferSlot| {
            (slot.source.offset() - start).saturating_add(slot.element_size.into())
        };
        let span = end(self).max(end(other));
        let interleaved = self.source
            == Binding {
                start: other.source.start.with_offset(self.source.start.offset()),
                ..other.source
            }
            && span <= self.source.stride.into()
            && self.conversion.or(other.conversion).is_none();
        if interleaved {
            self.source.start = self.source.start.with_offset(start as usize);
            self.element_size = span as u32;
        }
        interleaved
    }
}

/// The `pipe` vertex layout and buffer slots derived from a vertex array object. The plan holds no references, and is
/// rebuilt when the object changes.
#[derive(Clone, Default)]
pub(crate) struct LayoutPlan {
    pub is_valid: bool,
    /// Some arrays have a different buffer or offset, and are otherwise unchanged.
    pub has_rebound_buffers: bool,
    pub(crate) has_streamed_slots: bool,
    /// The object's mask of enabled arrays and the program's inputs that the plan was built for.
    pub(crate) enabled: u32,
    pub(crate) inputs: Inputs,
    pub(crate) attributes: SmallVec<[VertexAttribute; 4]>,
    /// One for each slot, and one more for `constants` if there are any.
    pub(crate) steps: SmallVec<[VertexStep; 2]>,
    pub slots: SmallVec<[BufferSlot; 1]>,
    /// The current-value slots of the inputs that no array supplies.
    pub(crate) constants: SmallVec<[u8; 16]>,
    /// One entry for each input that an array supplies.
    pub(crate) origins: SmallVec<[InputOrigin; 4]>,
}

/// The array that supplies an input, and its position in a vertex buffer slot.
#[derive(Clone, Copy)]
pub(crate) struct InputOrigin {
    pub(crate) array: u8,
    pub(crate) slot: u8,
    pub(crate) offset_in_slot: u16,
}

impl LayoutPlan {
    #[inline(always)]
    pub(crate) fn is_built_for(&self, enabled: u32, inputs: &[Input]) -> bool {
        self.enabled == enabled && self.inputs[..] == *inputs
    }

    /// Changes the format of `array` from `old` to `new`, and returns whether the rest of the plan is still valid.
    pub fn try_change_format(&mut self, array: usize, old: ArrayFormat, new: ArrayFormat) -> bool {
        let get_native = |format: ArrayFormat| {
            format
                .native
                .filter(|_| format.spec.2 != AttribConversion::Double)
        };
        let (Some(_), Some(native)) = (get_native(old), get_native(new)) else {
            return false;
        };
        let attributes = self.origins.iter().zip(&mut self.attributes);
        let mut attributes = attributes.filter(|(origin, _)| usize::from(origin.array) == array);
        self.is_valid
            && attributes.all(
                |(
                    &InputOrigin {
                        slot,
                        offset_in_slot,
                        ..
                    },
                    attribute,
                )| {
                    let slot = &mut self.slots[usize::from(slot)];
                    let end = u32::from(offset_in_slot) + u32::from(new.bytes);
                    attribute.format = native;
                    slot.element_size = end.max(slot.element_size);
                    !slot.is_streamed()
                        && new.alignment <= old.alignment
                        && end <= slot.source.stride
                },
            )
    }

    /// Adds an attribute at the start of `slot`, merging `slot` into an earlier one if the two are interleaved.
    #[inline]
    pub(crate) fn add_attribute(&mut self, attribute: VertexAttribute, slot: BufferSlot) {
        for (existing, index) in self.slots.iter_mut().zip(0..) {
            let old_start = existing.source.offset();
            if existing.try_merge(&slot) {
                let shift = |start: u64| (start - existing.source.offset()) as u16;
                let earlier = self
                    .attributes
                    .iter_mut()
                    .filter(|earlier| earlier.buffer == index);
                earlier.for_each(|earlier| earlier.offset += shift(old_start));
                let offset = attribute.offset + shift(slot.source.offset());
                return self.attributes.push(VertexAttribute {
                    buffer: index,
                    offset,
                    ..attribute
                });
            }
        }
        self.attributes.push(VertexAttribute {
            buffer: self.slots.len() as u8,
            ..attribute
        });
        let stride = if slot.conversion.is_some() {
            slot.source.stride.min(1) * 16
        } else {
            slot.source.stride
        };
        self.steps.push(VertexStep {
            stride,
            divisor: slot.source.divisor,
        });
        self.has_streamed_slots |= slot.is_streamed();
        self.slots.push(slot);
    }
}
