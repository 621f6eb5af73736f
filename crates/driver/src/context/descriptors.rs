//! Writes descriptors for the bound slots, according to the program's binding table.

use ash::vk;
use smallvec::SmallVec;
use vitriol_link::ResourceKind;
use vitriol_pipe::Result;

use super::null_descriptors;
use super::slots::Slots;
use crate::command::{Encoder, Stream};
use crate::pipeline::{BindingMasks, Layout};
use crate::shader::{Binding, IndexedBlock};
use crate::util::iterate_set_bits;

type Write = vk::WriteDescriptorSet<'static>;

/// Returns the size of one descriptor in a write. Those of buffers and images differ on 32-bit x86.
#[inline(always)]
fn get_descriptor_size(kind: ResourceKind) -> usize {
    match kind {
        ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => {
            size_of::<vk::DescriptorBufferInfo>()
        }
        ResourceKind::Sampler | ResourceKind::Image => size_of::<vk::DescriptorImageInfo>(),
        ResourceKind::SamplerBuffer | ResourceKind::ImageBuffer => size_of::<vk::BufferView>(),
    }
}

/// The graphics descriptors that are bound in the command buffer.
#[derive(Default)]
pub struct Descriptors {
    pub layout: Option<&'static Layout>,
    /// One write for each binding of the layout's table.
    writes: Vec<Write>,
}

impl Descriptors {
    pub fn invalidate(&mut self) {
        self.layout = None;
    }
}

/// Pushes the descriptors of the bindings in `binding_mask`. The stream stores a copy of the
/// descriptors, from which the executor rebuilds the writes.
#[inline(always)]
fn push_descriptors(
    stream: &mut Stream,
    point: vk::PipelineBindPoint,
    layout: &'static Layout,
    binding_mask: u64,
    write: impl Fn(usize) -> Write,
) {
    let data_ref = stream.begin_data::<u64>();
    for write in iterate_set_bits(binding_mask).map(write) {
        let count = write.descriptor_count as usize;
        // SAFETY: one pointer of the write refers to `count` descriptors, and the others are null.
        unsafe {
            if !write.p_buffer_info.is_null() {
                stream.push_data(std::slice::from_raw_parts(write.p_buffer_info, count));
            } else if !write.p_image_info.is_null() {
                stream.push_data(std::slice::from_raw_parts(write.p_image_info, count));
            } else {
                stream.push_data(std::slice::from_raw_parts(write.p_texel_buffer_view, count));
            }
        }
    }
    stream.push(move |executor| {
        let mut next = executor.data.pointer(data_ref);
        let mut writes = SmallVec::<[Write; 32]>::new();
        for (binding_index, binding) in iterate_set_bits(binding_mask)
            .map(|binding_index| (binding_index, &layout.table[binding_index]))
        {
            let mut write = Write::default()
                .dst_binding(binding_index as u32)
                .descriptor_type(binding.descriptor_type());
            // Vulkan reads only the pointer that matches the descriptor type.
            write.descriptor_count = binding.count;
            write.p_buffer_info = next.cast();
            write.p_image_info = next.cast();
            write.p_texel_buffer_view = next.cast();
            let size = binding.count as usize * get_descriptor_size(binding.kind);
            next = next.wrapping_add(size.div_ceil(size_of::<u64>()));
            writes.push(write);
        }
        // SAFETY: the writes point into the stream's data, and the batch keeps all referenced
        // objects alive.
        unsafe {
            executor.device.push.cmd_push_descriptor_set(
                executor.commands,
                point,
                layout.pipeline,
                0,
                &writes,
            )
        }
    });
}

fn bind_heap(encoder: &mut Encoder, point: vk::PipelineBindPoint, layout: &Layout) {
    if let Some(heap) = layout.heap {
        // SAFETY: the layout includes the heap's set, and the device owns both.
        unsafe {
            record!(
                encoder,
                raw.cmd_bind_descriptor_sets(
                    point,
                    layout.pipeline,
                    crate::resource::descriptor_heap::HEAP_SET,
                    &[heap.set],
                    &[]
                )
            )
        };
    }
}

/// Binds a new set from the batch's pool.
#[inline(never)]
fn write_set(
    encoder: &mut Encoder,
    point: vk::PipelineBindPoint,
    layout: &Layout,
    mut writes: Vec<Write>,
) -> Result<()> {
    let set = encoder.batch.allocate_descriptor_set(layout)?;
    writes.iter_mut().for_each(|write| write.dst_set = set);
    if encoder.device.adapter.has_null_descriptors() {
        // SAFETY: the set is new, and the writes point to the slots and array ranges of this context.
        unsafe { encoder.device.raw.update_descriptor_sets(&writes, &[]) };
    } else {
        // SAFETY: as above.
        unsafe { null_descriptors::update_descriptor_set(encoder, layout, &writes)? };
    }
    // SAFETY: the batch owns the set, which was allocated for this layout.
    unsafe {
        record!(
            encoder,
            raw.cmd_bind_descriptor_sets(point, layout.pipeline, 0, &[set], &[])
        )
    };
    Ok(())
}

pub fn record_compute_descriptors(
    encoder: &mut Encoder,
    slots: &Slots,
    layout: &'static Layout,
) -> Result<()> {
    let point = vk::PipelineBindPoint::COMPUTE;
    bind_heap(encoder, point, layout);
    let write = |binding: usize| slots.get_descriptor_write(binding as u32, &layout.table[binding]);
    match layout.table.len() {
        0 => {}
        binding_count if layout.pushed => push_descriptors(
            &mut encoder.batch.main,
            point,
            layout,
            BindingMasks::mask_of_first(binding_count),
            write,
        ),
        binding_count => write_set(
            encoder,
            point,
            layout,
            (0..binding_count).map(write).collect(),
        )?,
    }
    Ok(())
}

impl Descriptors {
    /// Switches to a variant's `layout`, and to the blocks `indexed` that it reads by index.
    pub fn use_layout(
        &mut self,
        encoder: &mut Encoder,
        slots: &mut Slots,
        layout: &'static Layout,
        indexed: &[IndexedBlock],
    ) {
        let is_new = !self
            .layout
            .replace(layout)
            .is_some_and(|last| std::ptr::eq(last, layout));
        if !is_new && slots.block_arrays.has_blocks(indexed) {
            return;
        }
        self.writes.clear();
        self.writes.extend(
            (0..)
                .zip(&layout.table)
                .map(|(binding_index, binding)| slots.get_descriptor_write(binding_index, binding)),
        );
        slots.block_arrays.set_blocks(encoder, layout, indexed);
        for array in slots.block_arrays.iter() {
            self.writes[array.binding_mask.trailing_zeros() as usize].p_buffer_info =
                &array.descriptor;
        }
        slots.binding_masks = &layout.binding_masks;
        slots.dirty_bindings = BindingMasks::mask_of_first(layout.table.len());
        slots.undeclared = u64::MAX;
        let Binding {
            stage, kind, slot, ..
        } = Binding::for_tables(encoder.device.tables_kind);
        if slots.get_buffer(stage, kind, slot).buffer == vk::Buffer::null() && layout.pushed {
            slots.dirty_bindings &= !layout.binding_masks.get_mask(stage, kind, slot);
        }
        if is_new {
            bind_heap(encoder, vk::PipelineBindPoint::GRAPHICS, layout);
        }
    }

    /// Writes the dirty graphics descriptors. At least one must be dirty.
    #[inline(always)]
    pub fn record_descriptors(&mut self, encoder: &mut Encoder, slots: &mut Slots) -> Result<()> {
        let Some(layout) = self.layout else {
            return Ok(());
        };
        let writes = &self.writes;
        let point = vk::PipelineBindPoint::GRAPHICS;
        if layout.pushed {
            push_descriptors(
                &mut encoder.batch.main,
                point,
                layout,
                slots.dirty_bindings,
                |binding| writes[binding],
            );
        } else {
            write_set(encoder, point, layout, writes.clone())?;
        }
        slots.dirty_bindings = 0;
        Ok(())
    }
}
