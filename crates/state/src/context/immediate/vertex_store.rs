//! Buffers immediate-mode vertices in an interleaved layout that grows on demand.

use std::ops::Range;

use foldhash::HashMapExt;
use smallvec::SmallVec;
use vitriol_pipe::{self as pipe, DrawRange, StreamRange, Topology};

use crate::context::draw::primitive::{
    IndexLowering, get_list_primitive_size, get_mergeable_modes, get_merged_mode,
    get_primitive_shift, get_topology, is_strip, mode_bit,
};
use crate::context::immediate::constants::{AttribSlots, BoundConstants};
use crate::context::vertex::{ATTRIB_SLOT_COUNT, CurrentAttribs};
use crate::core::Handle;
use crate::core::gl::GLenum;
use crate::core::scratch::free_if_oversized;
use crate::objects::buffer::Buffer;
use crate::objects::vertex_array;
use crate::objects::vertex_array::format::{AttribValue, FLOAT_ONE_BITS};
use crate::objects::vertex_array::input_layout::Input;

/// Enough words for a slot at any offset, which avoids a bounds check per slot.
const MAX_VERTEX_WORDS: usize = u8::MAX as usize + 4;

pub(crate) const SMALL_DRAW_VERTICES: u32 = 32;

/// The maximum number of slots that a layout retains although the program does not read them.
const MAX_UNUSED_SLOTS: usize = 4;

/// The attribute slots that each vertex stores, and their sizes in words.
#[derive(Clone)]
pub(crate) struct VertexLayout {
    /// Zero for a slot that is not stored.
    pub sizes: [u8; ATTRIB_SLOT_COUNT],
    pub(crate) offsets: [u8; ATTRIB_SLOT_COUNT],
    /// The stored slots and their offsets, sorted by offset.
    pub slots: SmallVec<[(u8, u8); 8]>,
    /// In words.
    pub stride: usize,
    /// One byte for each stored slot and its size, which identifies the layout together with `stride`. `None` if there
    /// are too many slots.
    pub key: Option<u128>,
}

impl Default for VertexLayout {
    fn default() -> Self {
        Self {
            sizes: [0; ATTRIB_SLOT_COUNT],
            offsets: [0; ATTRIB_SLOT_COUNT],
            slots: SmallVec::new(),
            stride: 0,
            key: None,
        }
    }
}

impl VertexLayout {
    fn resize_slot(&mut self, slot: usize, size: u8) {
        if std::mem::replace(&mut self.sizes[slot], size) == 0 {
            self.slots.push((slot as u8, 0));
        }
        self.stride = 0;
        let mut key = 0;
        for (slot, offset) in &mut self.slots {
            key = key << 8 | u128::from(*slot << 2 | (self.sizes[usize::from(*slot)] - 1));
            *offset = self.stride as u8;
            self.offsets[usize::from(*slot)] = *offset;
            self.stride += usize::from(self.sizes[usize::from(*slot)]);
        }
        self.key = (self.slots.len() <= size_of::<u128>()).then_some(key);
    }

    /// Returns this layout with four words for each slot, unless that adds more than a third to the stride.
    fn get_aligned(&self) -> Option<Self> {
        let stride = 4 * self.slots.len();
        // A single attribute is fetched no faster with padding.
        if self.slots.len() < 2 || stride == self.stride || 3 * stride > 4 * self.stride {
            return None;
        }
        let mut aligned = Self {
            stride,
            ..self.clone()
        };
        for ((slot, offset), aligned_offset) in aligned.slots.iter_mut().zip((0..).step_by(4)) {
            *offset = aligned_offset;
            aligned.offsets[usize::from(*slot)] = aligned_offset;
        }
        Some(aligned)
    }

    fn get_word_range(&self, vertex: usize, slot: usize) -> Range<usize> {
        let start = vertex * self.stride + usize::from(self.offsets[slot]);
        start..start + usize::from(self.sizes[slot])
    }
}

/// The state that the last immediate-mode draw bound, so that a similar draw can skip binding it.
#[derive(Default)]
pub(crate) struct EmittedState {
    /// The stride of the bound layout. Zero after other code has changed the driver's vertex
    /// layout.
    pub(crate) stride: usize,
    pub(crate) layout_key: u128,
    /// The slots that are read from the current values.
    pub(crate) constants: AttribSlots,
    /// The run that `indices` was generated for, if it was the only one, and the batch that holds
    /// the indices.
    pub(crate) indexed: Option<(PrimitiveRun, IndexLowering, u64)>,
    /// The stream range of the last indices, and their draw.
    pub(crate) indices: Option<(StreamRange, pipe::Draw, DrawRange)>,
    pub(crate) scratch: Vec<u32>,
    /// Array draws use it too.
    pub(crate) bound_constants: BoundConstants,
    /// The display list buffer that is bound as vertex and index buffer, and the batch that bound it.
    pub(crate) list_buffer: Option<(Handle<Buffer>, u64)>,
}

impl EmittedState {
    /// Must be called when the driver's vertex layout and vertex buffers change.
    #[inline]
    pub fn invalidate_layout(&mut self) {
        self.invalidate_vertices();
        self.bound_constants.binding = None;
    }

    /// Like [`Self::invalidate_layout`], for a change that keeps `bound_constants` up to date, such as
    /// one of the program's inputs.
    #[inline]
    pub fn invalidate_vertices(&mut self) {
        self.stride = 0;
        self.list_buffer = None;
    }
}

/// The vertices of one `glBegin`/`glEnd` pair, or of consecutive pairs that were merged.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PrimitiveRun {
    pub(crate) mode: GLenum,
    pub(crate) first: u32,
    pub(crate) count: u32,
}

/// Runs that can share one draw.
#[derive(Clone, Default)]
pub(crate) struct PrimitiveRuns {
    pub(crate) runs: Vec<PrimitiveRun>,
    pub(crate) modes: u32,
}

impl PrimitiveRuns {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Returns true if a run of `mode` can be added to the same draw.
    #[inline]
    pub fn can_append(&self, mode: GLenum) -> bool {
        self.modes & !get_mergeable_modes(mode) == 0
    }

    #[inline]
    pub fn push(&mut self, mode: GLenum, first: u32, count: u32) {
        self.modes |= mode_bit(mode);
        match (self.runs.last_mut(), get_list_primitive_size(mode)) {
            (Some(last), Some(primitive_size))
                if last.mode == mode && last.count % primitive_size == 0 =>
            {
                last.count += count
            }
            _ => self.runs.push(PrimitiveRun { mode, first, count }),
        }
    }

    /// Returns the runs of `vertices`, whose bounds lie between primitives.
    pub fn slice(&self, vertices: Range<u32>) -> Self {
        let first_run = self
            .runs
            .partition_point(|run| run.first + run.count <= vertices.start);
        let mut slice = Self::default();
        for run in self.runs[first_run..]
            .iter()
            .take_while(|run| run.first < vertices.end)
        {
            let first = run.first.max(vertices.start);
            let end = (run.first + run.count).min(vertices.end);
            slice.push(run.mode, first, end - first);
        }
        slice
    }

    /// Returns the draw for all runs, and writes its indices to `indices` if it is indexed.
    pub fn lower_to_draw(
        &self,
        lowering: IndexLowering,
        indices: &mut Vec<u32>,
    ) -> (pipe::Draw, DrawRange) {
        indices.clear();
        let range = |first, count| DrawRange {
            first,
            count,
            base_vertex: 0,
        };
        match self.runs[..] {
            [] => (pipe::Draw::new(Topology::Points), range(0, 0)),
            [run] if mode_bit(run.mode) & lowering.get_native_modes() != 0 => (
                pipe::Draw::new(get_topology(run.mode)),
                range(run.first, run.count),
            ),
            _ => self.lower_to_indexed_draw(lowering, indices),
        }
    }

    /// Like [`Self::lower_to_draw`], but the draw is always indexed. There must be a run, and
    /// `indices` must be empty.
    pub fn lower_to_indexed_draw(
        &self,
        lowering: IndexLowering,
        indices: &mut Vec<u32>,
    ) -> (pipe::Draw, DrawRange) {
        let mode = get_merged_mode(self.modes);
        for run in &self.runs {
            let vertices = run.first..run.first + run.count;
            lowering.append_merged_indices(mode, run.mode, vertices, indices);
        }
        let draw = pipe::Draw {
            indexed: true,
            primitive_restart: is_strip(mode),
            primitive_shift: get_primitive_shift(self.modes),
            ..pipe::Draw::new(get_topology(mode))
        };
        let range = DrawRange {
            first: 0,
            count: indices.len() as u32,
            base_vertex: 0,
        };
        (draw, range)
    }
}

#[derive(Default)]
pub(crate) struct VertexStore {
    pub layout: VertexLayout,
    pub runs: PrimitiveRuns,
    pub vertex_count: u32,
    /// The first vertex after each `glBegin`. It is only recorded for display lists.
    pub begin_vertices: Vec<u32>,
    /// The vertex data, followed by unused capacity.
    words: Vec<u32>,
}

impl VertexStore {
    #[inline]
    pub fn get_byte_count(&self) -> usize {
        4 * self.vertex_count as usize * self.layout.stride
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words[..self.vertex_count as usize * self.layout.stride])
    }

    /// Moves each attribute to a multiple of 16 bytes, which a GPU fetches faster, if that needs little padding. No
    /// vertex may be added afterwards.
    pub fn align_attributes(&mut self) {
        let Some(aligned) = self.layout.get_aligned() else {
            return;
        };
        let vertex_count = self.vertex_count as usize;
        let mut words = vec![0; vertex_count * aligned.stride];
        for vertex in 0..vertex_count {
            for slot in aligned.slots.iter().map(|(slot, _)| usize::from(*slot)) {
                let values = &self.words[self.layout.get_word_range(vertex, slot)];
                words[aligned.get_word_range(vertex, slot)].copy_from_slice(values);
            }
        }
        self.words = words;
        self.layout = aligned;
    }

    /// Returns, for each vertex, the index of the first vertex with the same values.
    pub fn find_first_duplicates(&self) -> Vec<u32> {
        let vertex_count = self.vertex_count as usize;
        let mut first_indices = foldhash::HashMap::with_capacity(vertex_count);
        let vertices = self.words.chunks_exact(self.layout.stride.max(1));
        std::iter::zip(0..self.vertex_count, vertices)
            .map(|(index, vertex)| *first_indices.entry(vertex).or_insert(index))
            .collect()
    }

    /// Returns the edge flag of each vertex, or an empty vector if the layout has no edge flag.
    pub fn get_edge_flags(&self) -> Vec<bool> {
        let flag = |vertex| {
            Some(
                *self.words[self
                    .layout
                    .get_word_range(vertex, vertex_array::EDGE_FLAG as usize)]
                .first()?
                    != 0,
            )
        };
        (0..self.vertex_count as usize).map_while(flag).collect()
    }

    /// Appends a vertex with the `current` values. Copies four words per slot; each copy overwrites
    /// the unused words of the previous one.
    #[inline(never)]
    pub fn emit_vertex(&mut self, current: &CurrentAttribs) {
        let start = self.vertex_count as usize * self.layout.stride;
        let Some(destination) = self
            .words
            .get_mut(start..)
            .and_then(<[u32]>::first_chunk_mut::<MAX_VERTEX_WORDS>)
        else {
            return self.grow_and_emit(current);
        };
        for &(slot, offset) in &self.layout.slots {
            destination[usize::from(offset)..][..4].copy_from_slice(&current.0[usize::from(slot)]);
        }
        self.vertex_count += 1;
    }

    #[cold]
    fn grow_and_emit(&mut self, current: &CurrentAttribs) {
        self.words
            .resize(self.words.len() * 2 + MAX_VERTEX_WORDS, 0);
        self.emit_vertex(current);
    }

    /// Grows `slot` to at least `size` words. Buffered vertices that did not store the slot get
    /// `previous_value`.
    pub fn widen_slot(&mut self, slot: usize, size: u8, previous_value: AttribValue) {
        if self.vertex_count == 0 {
            return self.layout.resize_slot(slot, size);
        }
        let old = self.layout.clone();
        let previous_size = (0..4)
            .rfind(|&word| previous_value[word] != [0, 0, 0, FLOAT_ONE_BITS][word])
            .map_or(0, |word| word as u8 + 1);
        self.layout.resize_slot(slot, size.max(previous_size));
        let new = &self.layout;
        let count = self.vertex_count as usize;
        self.words
            .resize(self.words.len().max(count * new.stride), 0);
        // Iterating backwards moves each word before it is overwritten.
        for vertex in (0..count).rev() {
            for moved in new.slots.iter().rev().map(|(slot, _)| usize::from(*slot)) {
                let from = old.get_word_range(vertex, moved);
                let to = new.get_word_range(vertex, moved);
                let mut value = if from.is_empty() {
                    previous_value
                } else {
                    [0, 0, 0, FLOAT_ONE_BITS]
                };
                value[..from.len()].copy_from_slice(&self.words[from]);
                self.words[to.clone()].copy_from_slice(&value[..to.len()]);
            }
        }
    }

    /// Sets `slot`, which must have four words, to `value` in all buffered vertices.
    pub fn backfill_slot(&mut self, slot: usize, value: AttribValue) {
        (0..self.vertex_count as usize).for_each(|vertex| {
            self.words[self.layout.get_word_range(vertex, slot)].copy_from_slice(&value)
        });
    }

    /// Removes all runs, and all vertices except `vertices`, which must be in ascending order.
    #[inline]
    pub fn retain_vertices(&mut self, vertices: impl Iterator<Item = u32>) {
        self.runs.runs.clear();
        self.runs.modes = 0;
        self.vertex_count = 0;
        let stride = self.layout.stride;
        for start in vertices.map(|vertex| vertex as usize * stride) {
            self.words
                .copy_within(start..start + stride, self.vertex_count as usize * stride);
            self.vertex_count += 1;
        }
        if self.vertex_count == 0 {
            free_if_oversized(&mut self.words);
        }
    }

    /// Selects the layout for the next vertices. The store must be empty.
    ///
    /// After a small draw, the layout is retained and extended with all `inputs` of the program, so
    /// that consecutive draws share their bindings. After a large draw it is cleared, which
    /// minimizes the vertex size.
    #[inline]
    pub fn reset_layout(&mut self, drawn_vertex_count: u32, inputs: &[Input]) {
        if drawn_vertex_count > SMALL_DRAW_VERTICES
            || self.layout.slots.len() > inputs.len() + MAX_UNUSED_SLOTS
        {
            self.layout = VertexLayout::default();
        } else {
            for slot in inputs.iter().map(|input| input.get_attrib_slot()) {
                if self.layout.sizes[slot] == 0 {
                    self.layout.resize_slot(slot, 4);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_layout_preserves_buffered_vertices() {
        let mut geometry = VertexStore::default();
        let mut current = CurrentAttribs::default();
        geometry.widen_slot(0, 2, current.0[0]);
        for x in [10, 20] {
            current.0[0] = [x, x + 1, 0, FLOAT_ONE_BITS];
            geometry.emit_vertex(&current);
        }
        geometry.widen_slot(5, 1, [7, 8, 0, FLOAT_ONE_BITS]);
        geometry.widen_slot(0, 3, current.0[0]);
        assert_eq!(
            bytemuck::cast_slice::<u8, u32>(geometry.as_bytes()),
            [10, 11, 0, 7, 8, 20, 21, 0, 7, 8]
        );
    }
}
