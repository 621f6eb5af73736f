//! Copies single vertices from client arrays into one interleaved stream, and binds it. Draws of that stream differ only
//! in their first vertex, so the driver can merge them.

use smallvec::SmallVec;
use vitriol_pipe::{BufferSource, Format, VertexAttribute, VertexStep};

use crate::atoms::current_attributes::bind_constants;
use crate::atoms::streamed_arrays::stream_elements;
use crate::context::Context;
use crate::context::immediate::constants::AttribSlots;
use crate::core::{DataPointer, Dirty, GlResult};
use crate::objects::vertex_array::format::AttribConversion;

/// A client array, and the position of its elements in a gathered vertex.
#[derive(Clone, Copy)]
struct ClientArray {
    start: DataPointer,
    stride: usize,
    element_size: usize,
    offset_in_vertex: usize,
}

impl ClientArray {
    #[inline(always)]
    fn copy_sized(self, element_size: usize, elements: &[u32], vertex_size: usize, out: &mut [u8]) {
        let Some(last_offset) = out.len().checked_sub(element_size) else {
            return;
        };
        let mut offset = self.offset_in_vertex;
        for &element in elements {
            if offset > last_offset || !self.start.is_client_memory() {
                break;
            }
            let start = self
                .start
                .wrapping_add(self.stride.wrapping_mul(element as usize));
            // SAFETY: GL requires that an enabled client array has every element that a draw refers to.
            let bytes = unsafe { start.read_bytes(element_size) };
            out[offset..][..element_size].copy_from_slice(bytes);
            offset += vertex_size;
        }
    }

    /// Copies `elements` to consecutive vertices in `out`. Constant sizes avoid a call to `memcpy` for each.
    #[inline]
    fn copy_elements(self, elements: &[u32], vertex_size: usize, out: &mut [u8]) {
        match self.element_size {
            4 => self.copy_sized(4, elements, vertex_size, out),
            8 => self.copy_sized(8, elements, vertex_size, out),
            12 => self.copy_sized(12, elements, vertex_size, out),
            16 => self.copy_sized(16, elements, vertex_size, out),
            size => self.copy_sized(size, elements, vertex_size, out),
        }
    }
}

/// Binds a copy of the vertices at `elements`, and returns the index of the first. Returns `None` and binds nothing
/// unless all arrays that the program reads are per-vertex client arrays in formats that the device supports.
#[inline]
pub(crate) fn try_bind_gathered_vertices(
    ctx: &mut Context,
    elements: &[u32],
) -> GlResult<Option<u32>> {
    let state = &mut ctx.vertex;
    let object = &state.arrays[state.bound];
    let mut arrays = SmallVec::<[ClientArray; 8]>::new();
    let mut attributes = SmallVec::<[VertexAttribute; 16]>::new();
    let mut constants = AttribSlots::default();
    let mut vertex_size = 0;
    for &input in &state.inputs {
        let attribute = input.get_array_attribute();
        let Some((source, binding)) = attribute.and_then(|index| object.get_source(index)) else {
            attributes.push(constants.add_constant(input, 1));
            continue;
        };
        let is_usable = binding.start.is_client_memory()
            && binding.divisor == 0
            && source.format.spec.2 != AttribConversion::Double;
        let has_input_type = |format: &Format| format.has_sampled_type(input.word_format.numeric());
        let Some(format) = source
            .format
            .native
            .filter(has_input_type)
            .filter(|_| is_usable)
        else {
            return Ok(None);
        };
        attributes.push(VertexAttribute {
            location: input.location,
            buffer: 0,
            format,
            offset: vertex_size as u16,
        });
        let element_size = usize::from(source.format.bytes);
        arrays.push(ClientArray {
            start: binding.start.wrapping_add(source.relative_offset as usize),
            stride: binding.stride as usize,
            element_size,
            offset_in_vertex: vertex_size,
        });
        vertex_size += element_size.next_multiple_of(4);
    }
    if vertex_size == 0 {
        return Ok(None);
    }
    // The stream is write-combined memory, which must be written in order.
    let size = vertex_size * elements.len();
    if state.scratch.len() < size {
        state.scratch.resize(size, 0);
    }
    let vertices = &mut state.scratch[..size];
    for array in &arrays {
        array.copy_elements(elements, vertex_size, vertices);
    }
    let (chunk, first_vertex) = stream_elements(&mut *ctx.pipe, vertices, vertex_size as u32)?;
    let steps = [
        VertexStep {
            stride: vertex_size as u32,
            divisor: 0,
        },
        VertexStep::default(),
    ];
    ctx.pipe.set_vertex_layout(
        &attributes,
        &steps[..1 + usize::from(!constants.is_empty())],
    );
    ctx.pipe
        .bind_vertex_buffer(0, Some(BufferSource::Stream(chunk)));
    ctx.immediate.emitted.invalidate_vertices();
    ctx.dirty |= Dirty::VERTEX_ARRAYS;
    bind_constants(ctx, 1, &constants)?;
    Ok(Some(first_vertex))
}
