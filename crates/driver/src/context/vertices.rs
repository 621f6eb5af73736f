//! The buffers that a draw reads without descriptors: vertices, indices and indirect commands.

use std::ops::Range;

use ash::vk::{self, Handle};
use vitriol_pipe::{BufferSource, Draw, DrawRange, IndexType, MAX_VERTEX_INPUTS};

use super::GraphicsState;
use super::buffers::use_range;
use crate::command::{BufferAccess, CommandExecutor, Encoder, PassConflict};
use crate::memory::BufferSlice;
use crate::util::{convert, iterate_set_bits};

/// In masks of inputs, the bits after those of the vertex buffer slots.
const INDEX_INPUT: usize = MAX_VERTEX_INPUTS;
const FIRST_INDIRECT_INPUT: usize = INDEX_INPUT + 1;
const VERTEX_INPUTS: u64 = (1 << INDEX_INPUT) - 1;

pub struct VertexBuffers {
    /// The buffer of a slot with no or an empty range, which reads as zeros.
    unbound_buffer: vk::Buffer,
    buffers: [vk::Buffer; MAX_VERTEX_INPUTS],
    offsets: [u64; MAX_VERTEX_INPUTS],
    sizes: [u64; MAX_VERTEX_INPUTS],
    /// A bit for each slot that has changed since it was recorded.
    pub dirty: u32,
    /// A bit for each slot that was recorded in this batch.
    recorded: u32,
    indices: Option<(BufferSlice, IndexType)>,
    /// The number of indices in the bound range.
    pub index_count: u32,
    /// The commands and the count of an indirect draw.
    indirect: [BufferSlice; 2],
    /// A bit for each input in a buffer that the GPU may write.
    tracked: u64,
    /// A bit for each vertex buffer slot that the vertex layout does not read.
    unused: u64,
    /// A bit for each input that the open pass has not declared.
    pub undeclared: u64,
    /// A bit for each input with a deferred write, for which each draw may bind a snapshot.
    pub overwritten: u64,
}

impl VertexBuffers {
    pub fn new(unbound_buffer: vk::Buffer) -> Self {
        Self {
            unbound_buffer,
            buffers: [unbound_buffer; MAX_VERTEX_INPUTS],
            offsets: Default::default(),
            sizes: [vk::WHOLE_SIZE; MAX_VERTEX_INPUTS],
            dirty: 0,
            recorded: 0,
            indices: None,
            index_count: 0,
            indirect: [BufferSlice::NULL; 2],
            tracked: 0,
            unused: 0,
            undeclared: 0,
            overwritten: 0,
        }
    }
}

#[inline(always)]
fn use_source(encoder: &mut Encoder, source: BufferSource) -> BufferSlice {
    match source {
        BufferSource::Buffer(range) => use_range(encoder, range, false),
        BufferSource::Stream(range) => BufferSlice {
            buffer: vk::Buffer::from_raw(range.chunk),
            offset: range.offset,
            size: range.size,
        },
    }
}

#[inline(always)]
fn record_vertex_buffers(
    encoder: &mut Encoder,
    first: u32,
    buffers: &[vk::Buffer],
    offsets: &[u64],
    sizes: &[u64],
) {
    let stream = &mut encoder.batch.main;
    if let (&[buffer], &[offset], &[size]) = (buffers, offsets, sizes) {
        // SAFETY: the batch keeps the buffer alive.
        return stream.push(move |executor| unsafe {
            let device = &executor.device.raw;
            device.cmd_bind_vertex_buffers2(
                executor.commands,
                first,
                &[buffer],
                &[offset],
                Some(&[size]),
                None,
            )
        });
    }
    let buffers = stream.push_data(buffers);
    let offsets = stream.push_data(offsets);
    let sizes = stream.push_data(sizes);
    // SAFETY: the data references belong to this stream, and the batch keeps the buffers alive.
    stream.push(
        move |CommandExecutor {
                  device,
                  commands,
                  data,
                  ..
              }| unsafe {
            let sizes = Some(data.get(sizes));
            device.raw.cmd_bind_vertex_buffers2(
                *commands,
                first,
                data.get(buffers),
                data.get(offsets),
                sizes,
                None,
            )
        },
    );
}

#[inline(always)]
fn record_index_buffer(encoder: &mut Encoder, slice: BufferSlice, index_type: IndexType) {
    let index_type = convert::index_type(index_type);
    if encoder.device.adapter.features.maintenance5.maintenance5 == vk::TRUE {
        // SAFETY: the batch uses the range's buffer or ring chunk, and the offset is within it.
        unsafe {
            record!(
                encoder,
                maintenance5.cmd_bind_index_buffer2(
                    slice.buffer,
                    slice.offset,
                    slice.size,
                    index_type
                )
            )
        };
    } else {
        // SAFETY: the batch uses the range's buffer or ring chunk, and the offset is within it.
        unsafe {
            record!(
                encoder,
                raw.cmd_bind_index_buffer(slice.buffer, slice.offset, index_type)
            )
        };
    }
}

/// Returns a range that contains the vertices or indices of all `ranges`.
fn get_element_range(ranges: &[DrawRange]) -> Range<u64> {
    let starts = ranges.iter().map(|range| u64::from(range.first));
    let ends = ranges
        .iter()
        .map(|range| u64::from(range.first) + u64::from(range.count));
    starts.min().unwrap_or(0)..ends.max().unwrap_or(0)
}

/// Returns the end of the last attribute in one vertex of the buffer at `slot`.
fn get_vertex_size(state: &GraphicsState, slot: usize) -> u32 {
    let attributes = state.attributes.iter();
    attributes
        .filter(|attribute| usize::from(attribute.buffer) == slot)
        .map(|attribute| u32::from(attribute.offset) + attribute.format.block_bytes())
        .max()
        .unwrap_or(0)
}

impl VertexBuffers {
    pub fn unbind_all(&mut self) {
        *self = Self::new(self.unbound_buffer);
    }

    /// Vulkan requires every slot of a vertex layout to be bound, if only to a null buffer.
    pub fn require_slots(&mut self, slots: u32) {
        self.dirty |= slots & !self.recorded;
        self.undeclared |= self.tracked & self.unused & u64::from(slots);
        self.unused = VERTEX_INPUTS & !u64::from(slots);
    }

    #[inline(always)]
    fn mark_changed(&mut self, input: usize, is_tracked: bool) {
        let bit = u64::from(is_tracked) << input;
        self.tracked = self.tracked & !(1 << input) | bit;
        self.overwritten &= !(1 << input);
        self.undeclared |= bit;
    }

    /// Like [`Self::mark_changed`], but declares the input's new `slice` at once if possible.
    #[inline(always)]
    fn declare_changed(
        &mut self,
        encoder: &mut Encoder,
        input: usize,
        slice: BufferSlice,
        is_tracked: bool,
    ) {
        if is_tracked && self.overwritten == 0 && encoder.try_declare_read(slice) {
            self.tracked |= 1 << input;
        } else {
            self.mark_changed(input, is_tracked);
        }
    }

    pub fn mark_all_undeclared(&mut self) {
        self.undeclared = self.tracked;
    }

    #[inline(always)]
    fn get_input(&self, input: usize) -> BufferSlice {
        match input {
            INDEX_INPUT => self.indices.map_or(BufferSlice::NULL, |(slice, _)| slice),
            FIRST_INDIRECT_INPUT.. => self.indirect[input - FIRST_INDIRECT_INPUT],
            slot => BufferSlice {
                buffer: self.buffers[slot],
                offset: self.offsets[slot],
                size: self.sizes[slot],
            },
        }
    }

    #[inline]
    pub fn declare_inputs(&mut self, encoder: &mut Encoder) -> Result<(), PassConflict> {
        for input in iterate_set_bits(self.undeclared & self.tracked & !self.unused) {
            let slice = self.get_input(input);
            if input <= INDEX_INPUT && encoder.deferred_writes.overlaps(slice) {
                self.overwritten |= 1 << input;
                continue;
            }
            encoder.declare_buffer(BufferAccess::read(slice))?;
            if self.overwritten & 1 << input != 0 {
                self.overwritten &= !(1 << input);
                self.record_input(encoder, input, slice);
            }
        }
        self.undeclared = 0;
        Ok(())
    }

    /// Binds `slice` in the command buffer in place of a vertex buffer or of the indices.
    #[inline(never)]
    fn record_input(&self, encoder: &mut Encoder, input: usize, slice: BufferSlice) {
        match self.indices {
            Some((_, index_type)) if input == INDEX_INPUT => {
                record_index_buffer(encoder, slice, index_type)
            }
            _ => record_vertex_buffers(
                encoder,
                input as u32,
                &[slice.buffer],
                &[slice.offset],
                &[slice.size],
            ),
        }
    }

    /// Binds what `draw` must read of each overwritten input. `ranges` is `None` for an indirect draw.
    pub fn bind_snapshots(
        &self,
        encoder: &mut Encoder,
        state: &GraphicsState,
        draw: &Draw,
        ranges: Option<&[DrawRange]>,
    ) -> Result<(), PassConflict> {
        let unknown = 0..u64::from(u32::MAX);
        let elements = ranges.map_or(unknown.clone(), get_element_range);
        for input in iterate_set_bits(self.overwritten & !self.unused) {
            let (elements, stride, element_size) = match self.indices {
                _ if input < INDEX_INPUT => {
                    let step = state.steps[input];
                    let first_instance = u64::from(draw.first_instance);
                    let elements = match step.divisor {
                        _ if ranges.is_none() => unknown.clone(),
                        0 if draw.indexed => unknown.clone(),
                        0 => elements.clone(),
                        _ => first_instance..first_instance + u64::from(draw.instance_count),
                    };
                    (elements, step.stride, get_vertex_size(state, input))
                }
                Some((_, index_type)) if draw.indexed => (elements.clone(), index_type.size(), 0),
                _ => continue,
            };
            let [stride, element_size] = [stride, element_size].map(u64::from);
            let range = elements.start * stride
                ..elements.end * stride + element_size.saturating_sub(stride);
            let binding = encoder.declare_overwritten_read(
                self.get_input(input),
                range,
                stride + element_size,
            )?;
            self.record_input(encoder, input, binding);
        }
        Ok(())
    }

    /// Sets the buffers with the commands and the count of the next draws.
    pub fn set_indirect_buffers(&mut self, slices: [Option<BufferSlice>; 2]) {
        for (index, slice) in slices.into_iter().enumerate() {
            self.indirect[index] = slice.unwrap_or(BufferSlice::NULL);
            self.mark_changed(FIRST_INDIRECT_INPUT + index, slice.is_some());
        }
    }

    #[inline(always)]
    pub fn bind_vertices(
        &mut self,
        encoder: &mut Encoder,
        slot: u32,
        source: Option<BufferSource>,
    ) {
        let BufferSlice {
            buffer,
            offset,
            size,
        } = match source.map(|source| use_source(encoder, source)) {
            Some(slice) if slice.size > 0 => slice,
            _ => BufferSlice {
                buffer: self.unbound_buffer,
                ..BufferSlice::NULL
            },
        };
        let index = slot as usize;
        if (self.buffers[index], self.offsets[index], self.sizes[index]) != (buffer, offset, size) {
            self.buffers[index] = buffer;
            self.offsets[index] = offset;
            self.sizes[index] = size;
            self.dirty |= 1 << slot;
            let is_tracked =
                matches!(source, Some(BufferSource::Buffer(_))) && size != vk::WHOLE_SIZE;
            self.declare_changed(
                encoder,
                index,
                BufferSlice {
                    buffer,
                    offset,
                    size,
                },
                is_tracked,
            );
        }
    }

    #[inline]
    pub fn record_vertex_buffers(&mut self, encoder: &mut Encoder) {
        let dirty = std::mem::take(&mut self.dirty);
        self.recorded |= dirty;
        let first = dirty.trailing_zeros();
        let slots = first as usize..(u32::BITS - dirty.leading_zeros()) as usize;
        record_vertex_buffers(
            encoder,
            first,
            &self.buffers[slots.clone()],
            &self.offsets[slots.clone()],
            &self.sizes[slots],
        );
    }

    #[inline]
    pub fn bind_indices(
        &mut self,
        encoder: &mut Encoder,
        source: BufferSource,
        index_type: IndexType,
    ) {
        let mut slice = use_source(encoder, source);
        slice.size &= !(u64::from(index_type.size()) - 1);
        if slice.size == 0 {
            // Vulkan has no empty index buffer, and the range may start at the very end of its
            // Vulkan buffer.
            slice.offset = 0;
        }
        if self.indices.replace((slice, index_type)) == Some((slice, index_type)) {
            return;
        }
        self.declare_changed(
            encoder,
            INDEX_INPUT,
            slice,
            matches!(source, BufferSource::Buffer(_)),
        );
        self.index_count = (slice.size >> index_type as u32).min(u32::MAX.into()) as u32;
        record_index_buffer(encoder, slice, index_type);
    }
}
