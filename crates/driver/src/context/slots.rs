//! The resources that are bound to each slot of each stage.
//!
//! A binding is declared to the encoder at the first draw that reads it, and again in each later pass. An image's
//! descriptor is completed then, since its layout depends on the pass.

use ash::vk;
use vitriol_link::ResourceKind;
use vitriol_pipe::{BlockSlot, Result, SamplerDesc, Stage};

use super::block_arrays::BlockArrays;
use crate::command::barrier::Scope;
use crate::command::{
    BufferAccess, CommandDevice, Encoder, PassConflict, ShaderImage, TrackedView,
};
use crate::memory::BufferSlice;
use crate::pipeline::{BindingMasks, Layout};
use crate::resource::sampler::{PinnedSampler, Sampler};
use crate::shader::{Binding, SLOTS};
use crate::util::iterate_set_bits;

/// In each pair of arrays, index 0 holds the read-only resources and index 1 the writable ones.
#[derive(Clone, Copy)]
struct StageSlots {
    buffers: [[vk::DescriptorBufferInfo; SLOTS]; 2],
    images: [[vk::DescriptorImageInfo; SLOTS]; 2],
    texels: [[vk::BufferView; SLOTS]; 2],
    /// The resources behind the descriptors above.
    buffer_slices: [[BufferSlice; SLOTS]; 2],
    image_views: [[Option<TrackedView>; SLOTS]; 2],
    texel_slices: [[BufferSlice; SLOTS]; 2],
}

/// Returns how a shader of `stage` accesses a sampled image or a storage image.
#[inline(always)]
pub fn get_image_scope(stage: Stage, kind: ResourceKind) -> Scope {
    match (stage, kind) {
        (Stage::Compute, ResourceKind::Sampler) => Scope::COMPUTE_SAMPLED,
        (Stage::Compute, _) => Scope::COMPUTE_STORAGE,
        (_, ResourceKind::Sampler) => Scope::GRAPHICS_SAMPLED,
        _ => Scope::GRAPHICS_STORAGE,
    }
}

#[inline(always)]
fn get_binding_scope(binding: &Binding) -> Scope {
    match binding.descriptor_type() {
        vk::DescriptorType::INPUT_ATTACHMENT => Scope::INPUT_ATTACHMENT,
        _ => get_image_scope(binding.stage, binding.kind),
    }
}

/// Returns the range that the descriptor needs.
#[inline(always)]
fn declare_uniform_buffer(
    encoder: &mut Encoder,
    slice: BufferSlice,
) -> std::result::Result<BufferSlice, PassConflict> {
    if encoder.deferred_writes.overlaps(slice) {
        return encoder.declare_overwritten_read(slice, 0..slice.size, slice.size);
    }
    encoder.declare_buffer(BufferAccess::read(slice))?;
    Ok(slice)
}

#[inline(always)]
fn access_index(kind: ResourceKind) -> usize {
    usize::from(matches!(
        kind,
        ResourceKind::StorageBuffer | ResourceKind::Image | ResourceKind::ImageBuffer
    ))
}

#[inline(always)]
fn to_slice(descriptor: vk::DescriptorBufferInfo) -> BufferSlice {
    BufferSlice {
        buffer: descriptor.buffer,
        offset: descriptor.offset,
        size: descriptor.range,
    }
}

pub struct Slots {
    stages: Box<[StageSlots; Stage::COUNT]>,
    pub block_arrays: Box<BlockArrays>,
    /// A bit for each slot number that may have been bound in this batch, in any stage. It includes slot 0.
    bound: u64,
    /// The dirty bits of the binding table that graphics descriptors were last written for.
    pub binding_masks: &'static BindingMasks,
    /// A bit for each binding of that table that has changed since.
    pub dirty_bindings: u64,
    /// A bit for each binding of that table that the open pass has not declared.
    pub undeclared: u64,
    /// A null combined image sampler descriptor still needs a valid sampler.
    pub default_sampler: PinnedSampler,
}

impl Slots {
    pub fn new(device: &'static CommandDevice) -> Result<Self> {
        let default_sampler = Sampler::get_or_create(device, &SamplerDesc::default())?.pin()?;
        let empty = StageSlots {
            buffers: [[Default::default(); SLOTS]; 2],
            images: [[Default::default(); SLOTS]; 2],
            texels: [[Default::default(); SLOTS]; 2],
            buffer_slices: [[BufferSlice::NULL; SLOTS]; 2],
            image_views: [[None; SLOTS]; 2],
            texel_slices: [[BufferSlice::NULL; SLOTS]; 2],
        };
        Ok(Self {
            stages: Box::new([empty; Stage::COUNT]),
            block_arrays: Box::default(),
            bound: (1 << SLOTS) - 1,
            binding_masks: &BindingMasks::NONE,
            dirty_bindings: 0,
            undeclared: 0,
            default_sampler,
        })
    }

    /// Unbinds everything, because a new batch keeps none of the resources alive.
    pub fn unbind_all(&mut self) {
        let image = vk::DescriptorImageInfo::default()
            .sampler(self.default_sampler.raw)
            .image_layout(vk::ImageLayout::GENERAL);
        for slot in iterate_set_bits(std::mem::replace(&mut self.bound, 1)) {
            for stage in self.stages.iter_mut() {
                for access_index in 0..2 {
                    stage.buffers[access_index][slot] = BufferSlice::NULL.into();
                    stage.images[access_index][slot] = image;
                    stage.texels[access_index][slot] = vk::BufferView::null();
                    stage.buffer_slices[access_index][slot] = BufferSlice::NULL;
                    stage.image_views[access_index][slot] = None;
                    stage.texel_slices[access_index][slot] = BufferSlice::NULL;
                }
            }
        }
    }

    #[inline(always)]
    fn mark_dirty(&mut self, stage: Stage, kind: ResourceKind, slot: u32) {
        self.bound |= 1 << slot;
        self.dirty_bindings |= self.binding_masks.get_mask(stage, kind, slot);
    }

    #[inline(always)]
    fn mark_undeclared(&mut self, stage: Stage, kind: ResourceKind, slot: u32) {
        self.mark_dirty(stage, kind, slot);
        self.undeclared |= self.binding_masks.get_mask(stage, kind, slot);
    }

    /// Stores a default block that `block_arrays` has selected.
    #[inline(always)]
    pub fn store_indexed_default_block(&mut self, stage: Stage, slice: BufferSlice) {
        self.stages[stage as usize].buffers[0][0] = slice.into();
    }

    /// Updates the index of each indexed block that is dirty. It stays dirty only if it has left its bound range.
    #[inline(always)]
    pub fn rebind_indexed_blocks(&mut self, encoder: &Encoder) {
        let get_slice = |BlockSlot { stage, slot }| {
            to_slice(self.stages[stage as usize].buffers[0][usize::from(slot)])
        };
        self.dirty_bindings =
            self.block_arrays
                .rebind_blocks(encoder, self.dirty_bindings, get_slice);
    }

    pub fn get_buffer(&self, stage: Stage, kind: ResourceKind, slot: u32) -> BufferSlice {
        to_slice(self.stages[stage as usize].buffers[access_index(kind)][slot as usize])
    }

    /// Returns true if that changed the slot.
    #[inline(always)]
    fn store_buffer(
        &mut self,
        stage: Stage,
        kind: ResourceKind,
        slot: u32,
        slice: BufferSlice,
    ) -> bool {
        let bound = &mut self.stages[stage as usize].buffers[access_index(kind)][slot as usize];
        let differs = bound.offset != slice.offset
            || bound.buffer != slice.buffer
            || bound.range != slice.size;
        if differs {
            *bound = slice.into();
        }
        differs
    }

    /// Binds memory that only the CPU writes.
    #[inline(always)]
    pub fn set_buffer(&mut self, stage: Stage, kind: ResourceKind, slot: u32, slice: BufferSlice) {
        if self.store_buffer(stage, kind, slot, slice) {
            self.mark_dirty(stage, kind, slot);
        }
    }

    #[inline(always)]
    pub fn set_tracked_buffer(
        &mut self,
        stage: Stage,
        kind: ResourceKind,
        slot: u32,
        slice: BufferSlice,
    ) {
        let bound =
            &mut self.stages[stage as usize].buffer_slices[access_index(kind)][slot as usize];
        if std::mem::replace(bound, slice) != slice {
            self.store_buffer(stage, kind, slot, slice);
            self.mark_undeclared(stage, kind, slot);
        }
    }

    /// Binds an application's uniform buffer, which the encoder may have been told of already.
    #[inline(always)]
    pub fn set_uniform_buffer(
        &mut self,
        block_slot: BlockSlot,
        slice: BufferSlice,
        is_declared: bool,
    ) {
        let BlockSlot { stage, slot } = block_slot;
        let slots = &mut self.stages[stage as usize];
        let bound = &mut slots.buffer_slices[0][usize::from(slot)];
        if bound.offset == slice.offset && *bound == slice {
            return;
        }
        *bound = slice;
        slots.buffers[0][usize::from(slot)] = slice.into();
        self.bound |= 1 << slot;
        if !is_declared {
            self.mark_undeclared(stage, ResourceKind::UniformBuffer, slot.into());
        } else if !self.block_arrays.try_select(block_slot, slice) {
            self.mark_dirty(stage, ResourceKind::UniformBuffer, slot.into());
        }
    }

    /// Binds a sampled view that the open pass has declared with `layout`.
    #[inline(always)]
    pub fn set_declared_image(
        &mut self,
        stage: Stage,
        slot: u32,
        view: TrackedView,
        layout: vk::ImageLayout,
        sampler: vk::Sampler,
    ) {
        let slots = &mut self.stages[stage as usize];
        let descriptor = &mut slots.images[0][slot as usize];
        slots.image_views[0][slot as usize] = Some(view);
        if descriptor.image_view != view.raw
            || descriptor.sampler != sampler
            || descriptor.image_layout != layout
        {
            *descriptor = vk::DescriptorImageInfo {
                sampler,
                image_view: view.raw,
                image_layout: layout,
            };
            self.mark_dirty(stage, ResourceKind::Sampler, slot);
        }
    }

    #[inline(always)]
    pub fn set_image(
        &mut self,
        stage: Stage,
        kind: ResourceKind,
        slot: u32,
        view: Option<TrackedView>,
        sampler: vk::Sampler,
    ) {
        let slots = &mut self.stages[stage as usize];
        let descriptor = &mut slots.images[access_index(kind)][slot as usize];
        let bound = &mut slots.image_views[access_index(kind)][slot as usize];
        let get_raw = |view: &Option<TrackedView>| view.as_ref().map(|view| view.raw);
        if get_raw(bound) != get_raw(&view) || descriptor.sampler != sampler {
            descriptor.image_view = get_raw(&view).unwrap_or_default();
            descriptor.sampler = sampler;
            *bound = view;
            self.mark_undeclared(stage, kind, slot);
        }
    }

    pub fn set_texels(
        &mut self,
        stage: Stage,
        kind: ResourceKind,
        slot: u32,
        view: vk::BufferView,
        slice: BufferSlice,
    ) {
        let slots = &mut self.stages[stage as usize];
        if std::mem::replace(&mut slots.texels[access_index(kind)][slot as usize], view) != view {
            slots.texel_slices[access_index(kind)][slot as usize] = slice;
            self.mark_undeclared(stage, kind, slot);
        }
    }

    /// Declares the resources of the bindings of `layout` that are in `binding_mask`.
    #[inline]
    pub fn declare_bindings(
        &mut self,
        encoder: &mut Encoder,
        layout: &Layout,
        binding_mask: u64,
    ) -> std::result::Result<(), PassConflict> {
        let table = &layout.table[..];
        for index in iterate_set_bits(binding_mask & BindingMasks::mask_of_first(table.len())) {
            // The last bit stands for all further bindings.
            let end = if index == 63 { table.len() } else { index + 1 };
            for binding in &table[index..end] {
                for slot in binding.slot..binding.slot + binding.count {
                    self.declare_slot(encoder, binding, slot)?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn declare_slot(
        &mut self,
        encoder: &mut Encoder,
        binding: &Binding,
        slot: u32,
    ) -> std::result::Result<(), PassConflict> {
        let Binding { stage, kind, .. } = *binding;
        let access_index = access_index(kind);
        let slots = &mut self.stages[stage as usize];
        let slice = match kind {
            ResourceKind::Sampler | ResourceKind::Image => {
                let Some(view) = &slots.image_views[access_index][slot as usize] else {
                    return Ok(());
                };
                let declared = encoder.declare_image(view, get_binding_scope(binding))?;
                let descriptor = &mut slots.images[access_index][slot as usize];
                if descriptor.image_view != declared.raw
                    || descriptor.image_layout != declared.layout
                {
                    descriptor.image_view = declared.raw;
                    descriptor.image_layout = declared.layout;
                    self.mark_dirty(stage, kind, slot);
                }
                return Ok(());
            }
            // Only the CPU writes the default block and the tables.
            ResourceKind::UniformBuffer if slot == 0 => return Ok(()),
            _ if binding.is_tables() => return Ok(()),
            ResourceKind::UniformBuffer => {
                let slice = slots.buffer_slices[0][slot as usize];
                if slice.size != vk::WHOLE_SIZE {
                    let binding = declare_uniform_buffer(encoder, slice)?;
                    self.set_buffer(stage, kind, slot, binding);
                }
                return Ok(());
            }
            ResourceKind::StorageBuffer => slots.buffer_slices[1][slot as usize],
            ResourceKind::SamplerBuffer | ResourceKind::ImageBuffer => {
                slots.texel_slices[access_index][slot as usize]
            }
        };
        if slice.size == vk::WHOLE_SIZE {
            return Ok(());
        }
        let is_write = access_index == 1;
        encoder.declare_buffer(BufferAccess { slice, is_write })
    }

    /// Iterates over the bound images that programs with `layout` access.
    pub fn list_images(&self, layout: &Layout) -> impl Iterator<Item = ShaderImage> {
        let is_image = |binding: &&Binding| {
            matches!(binding.kind, ResourceKind::Sampler | ResourceKind::Image)
        };
        layout.table.iter().filter(is_image).flat_map(|binding| {
            let views =
                &self.stages[binding.stage as usize].image_views[access_index(binding.kind)];
            let scope = get_binding_scope(binding);
            views[binding.slot as usize..][..binding.count as usize]
                .iter()
                .flatten()
                .map(move |&view| ShaderImage { view, scope })
        })
    }

    /// Returns the descriptor write for one binding. It points into the slots, which never move.
    #[inline]
    pub fn get_descriptor_write(
        &self,
        binding_index: u32,
        entry: &Binding,
    ) -> vk::WriteDescriptorSet<'static> {
        let slots = &self.stages[entry.stage as usize];
        let access_index = access_index(entry.kind);
        let range = entry.slot as usize..(entry.slot + entry.count) as usize;
        let mut write = vk::WriteDescriptorSet::default()
            .dst_binding(binding_index)
            .descriptor_type(entry.descriptor_type());
        write.descriptor_count = entry.count;
        match entry.kind {
            ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => {
                write.p_buffer_info = slots.buffers[access_index][range].as_ptr()
            }
            ResourceKind::Sampler | ResourceKind::Image => {
                write.p_image_info = slots.images[access_index][range].as_ptr()
            }
            ResourceKind::SamplerBuffer | ResourceKind::ImageBuffer => {
                write.p_texel_buffer_view = slots.texels[access_index][range].as_ptr()
            }
        }
        write
    }
}
