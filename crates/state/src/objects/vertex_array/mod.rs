//! Vertex array objects.
//!
//! Attributes are numbered as [`LegacyAttribute::location`] numbers them: the generic ones, then the legacy ones.

pub(crate) mod format;
pub(crate) mod input_layout;

use vitriol_ir::LegacyAttribute;

use crate::core::gl::{self, GLsizei};
use crate::core::limits::VERTEX_ATTRIBS;
use crate::core::{DataPointer, Dirty, Handle};
use crate::objects::Shared;
use crate::objects::buffer::{self, Buffer};
use crate::objects::vertex_array::format::ArrayFormat;
use crate::objects::vertex_array::input_layout::{Input, LayoutPlan};

pub const NORMAL: u32 = LegacyAttribute::Normal.location();

pub const COLOR: u32 = LegacyAttribute::Color.location();

pub const SECONDARY_COLOR: u32 = LegacyAttribute::SecondaryColor.location();

pub const FOG_COORD: u32 = LegacyAttribute::FogCoord.location();

pub const COLOR_INDEX: u32 = LegacyAttribute::ColorIndex.location();

pub const EDGE_FLAG: u32 = LegacyAttribute::EdgeFlag.location();

pub(crate) const POINT_SIZE: u32 = LegacyAttribute::PointSize.location();

pub const TEX_COORD: u32 = LegacyAttribute::TexCoord(0).location();

/// The array of `glVertexPointer`, which supplies attribute 0 unless generic array 0 is enabled.
pub(crate) const POSITION_ARRAY: u32 = TEX_COORD - 1;

pub(crate) const ATTRIBUTE_COUNT: usize = 32;

const MAX_INACTIVE_PLANS: usize = 7;

#[derive(Clone, Copy)]
pub(crate) struct Attribute {
    pub format: ArrayFormat,
    pub binding: u8,
    pub relative_offset: u32,
    /// The arguments of the last `gl*Pointer` call, which only queries read.
    pub pointer_arguments: PointerArguments,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PointerArguments {
    pub stride: GLsizei,
    pub pointer: DataPointer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Binding {
    pub buffer: Option<Handle<Buffer>>,
    /// An offset into `buffer`, or client memory. It stays an offset if the buffer is deleted.
    pub start: DataPointer,
    pub stride: u32,
    pub divisor: u32,
}

impl Binding {
    #[inline]
    pub fn offset(&self) -> u64 {
        self.start.offset() as u64
    }
}

/// The fields that a draw reads come first, so that they share cache lines.
#[derive(Clone)]
#[repr(C)]
pub struct VertexArray {
    pub elements: Option<Handle<Buffer>>,
    pub(crate) enabled: u32,
    pub(crate) plan: LayoutPlan,
    pub(crate) attributes: [Attribute; ATTRIBUTE_COUNT],
    pub(crate) bindings: [Binding; ATTRIBUTE_COUNT],
    /// Plans for other programs or enabled arrays. They are valid while `plan` is, except for buffers and offsets.
    pub(crate) inactive_plans: Vec<LayoutPlan>,
}

impl Default for VertexArray {
    fn default() -> Self {
        let attribute = Attribute {
            format: ArrayFormat::create_initial(4, gl::FLOAT),
            binding: 0,
            relative_offset: 0,
            pointer_arguments: PointerArguments::default(),
        };
        let mut attributes = std::array::from_fn(|index| Attribute {
            binding: index as u8,
            ..attribute
        });
        let other_formats = [
            (NORMAL, 3, gl::FLOAT),
            (SECONDARY_COLOR, 3, gl::FLOAT),
            (FOG_COORD, 1, gl::FLOAT),
            (COLOR_INDEX, 1, gl::FLOAT),
            (EDGE_FLAG, 1, gl::UNSIGNED_BYTE),
        ];
        for (index, size, type_) in other_formats {
            attributes[index as usize].format = ArrayFormat::create_initial(size, type_);
        }
        let binding = Binding {
            buffer: None,
            start: DataPointer::default(),
            stride: 16,
            divisor: 0,
        };
        Self {
            elements: None,
            enabled: 0,
            plan: LayoutPlan::default(),
            attributes,
            bindings: [binding; ATTRIBUTE_COUNT],
            inactive_plans: Vec::new(),
        }
    }
}

impl VertexArray {
    pub(crate) fn buffer_slots(&mut self) -> impl Iterator<Item = &mut Option<Handle<Buffer>>> {
        self.plan.is_valid = false;
        self.bindings
            .iter_mut()
            .map(|binding| &mut binding.buffer)
            .chain([&mut self.elements])
    }

    pub(crate) fn release_buffers(&mut self, shared: &mut Shared) {
        self.buffer_slots()
            .for_each(|slot| buffer::set_reference(shared, slot, None, Dirty::empty()));
    }

    /// Activates the plan for `inputs` and the enabled arrays, whose buffers and offsets the caller must update.
    /// Returns false if there is none, and `plan` must be rebuilt.
    pub(crate) fn try_activate_plan(&mut self, inputs: &[Input]) -> bool {
        let plans = &mut self.inactive_plans;
        if !self.plan.is_valid {
            plans.clear();
            return false;
        }
        let is_match = |plan: &&mut LayoutPlan| plan.is_built_for(self.enabled, inputs);
        if let Some(plan) = plans.iter_mut().find(is_match) {
            std::mem::swap(plan, &mut self.plan);
            return true;
        }
        if plans.len() == MAX_INACTIVE_PLANS {
            plans.remove(0);
        }
        plans.push(std::mem::take(&mut self.plan));
        false
    }

    pub fn is_enabled(&self, array: u32) -> bool {
        self.enabled >> array & 1 != 0
    }

    /// Returns the index of the enabled array that supplies `attribute`.
    #[inline]
    pub(crate) fn get_source_index(&self, attribute: u32) -> Option<usize> {
        let array = if attribute == 0 && !self.is_enabled(0) {
            POSITION_ARRAY
        } else {
            attribute
        };
        self.is_enabled(array).then_some(array as usize)
    }

    #[inline]
    pub(crate) fn get_source(&self, attribute: u32) -> Option<(&Attribute, &Binding)> {
        let source = &self.attributes[self.get_source_index(attribute)?];
        Some((source, &self.bindings[usize::from(source.binding)]))
    }

    /// Sets binding `index` to `new`, except for its divisor, and returns the dirty bits to set. The plan stays valid
    /// if only the buffer or offset changes.
    #[inline(always)]
    pub(crate) fn set_binding(&mut self, shared: &mut Shared, index: usize, new: Binding) -> Dirty {
        let binding = &mut self.bindings[index];
        let plan = &mut self.plan;
        if *binding
            == (Binding {
                divisor: binding.divisor,
                ..new
            })
        {
            return Dirty::empty();
        }
        let has_same_alignment = (binding.offset() ^ new.offset()).is_multiple_of(4);
        plan.is_valid &= has_same_alignment
            && (binding.stride, binding.start.is_client_memory())
                == (new.stride, new.start.is_client_memory());
        plan.has_rebound_buffers = true;
        buffer::set_reference(
            shared,
            &mut binding.buffer,
            new.buffer,
            Dirty::VERTEX_ARRAYS,
        );
        binding.start = new.start;
        binding.stride = new.stride;
        Dirty::VERTEX_ARRAYS
    }

    /// Returns a mask of the attributes that an enabled array supplies.
    pub(crate) fn get_array_attribute_mask(&self) -> u32 {
        self.enabled & !(1 << POSITION_ARRAY) | self.enabled >> POSITION_ARRAY & 1
    }

    pub(crate) fn has_array_without_buffer(&self) -> bool {
        (0..VERTEX_ATTRIBS as u32)
            .filter_map(|index| self.get_source(index))
            .any(|(_, binding)| binding.buffer.is_none())
    }
}
