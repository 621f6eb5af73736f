//! The descriptor heaps that handles of bindless textures and images index. They are descriptor set 1.

use std::sync::{Arc, Weak};

use ash::vk;
use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_link::{HEAP_SIZE, ResourceKind};
use vitriol_pipe::{Error, Format, Result, SamplerDesc, TextureView};

use super::ResourceDevice;
use super::sampler::{PinnedSampler, Sampler};
use crate::device::timeline::BatchUsage;
use crate::memory::BufferSlice;
use crate::util::convert;

pub const HEAP_SET: u32 = 1;

/// The resource kind of each binding of the heap's descriptor set.
const KINDS: [ResourceKind; 4] = [
    ResourceKind::Sampler,
    ResourceKind::SamplerBuffer,
    ResourceKind::Image,
    ResourceKind::ImageBuffer,
];

pub fn get_heap_binding(kind: ResourceKind) -> u32 {
    KINDS.iter().position(|&known| known == kind).unwrap_or(0) as u32
}

/// The resource that a heap entry refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum HeapTarget {
    /// An image view, and the address of its [`Sampler`] or 0 for a storage image.
    Image(vk::ImageView, usize),
    Texels(BufferSlice, Format),
}

pub struct DescriptorHeap {
    pub layout: vk::DescriptorSetLayout,
    pub set: vk::DescriptorSet,
    pool: vk::DescriptorPool,
    /// A null combined image sampler descriptor still needs a valid sampler.
    default_sampler: PinnedSampler,
    /// This lock also synchronizes writes to `set`.
    entries: Mutex<Entries>,
}

/// The allocation state of the heaps. Index 0 is never allocated, and reads zeros like every free
/// index.
#[derive(Default)]
struct Entries {
    by_target: HashMap<(ResourceKind, HeapTarget), Weak<HeapEntry>>,
    free: [Vec<u32>; KINDS.len()],
    max_indices: [u32; KINDS.len()],
    /// The sampler in each written descriptor of [`ResourceKind::Sampler`], by index. Batches that
    /// may read the descriptor share the pin. An entry without a pinned sampler reads zeros until a
    /// batch binds it.
    pinned_samplers: HashMap<u32, Arc<PinnedSampler>>,
}

/// One bindless descriptor. Batches that may read it keep it alive.
pub struct HeapEntry {
    device: &'static ResourceDevice,
    heap: &'static DescriptorHeap,
    pub kind: ResourceKind,
    target: HeapTarget,
    pub index: u32,
    texels: vk::BufferView,
    pub view: Option<TextureView>,
    pub sampler: Option<Arc<Sampler>>,
    pub batch_usage: BatchUsage,
}

/// Most programs use no bindless handle, so the heaps are created on demand.
pub type LazyHeap = crate::util::once::TryOnceLock<DescriptorHeap>;

impl DescriptorHeap {
    pub fn get_or_create(device: &'static ResourceDevice) -> Result<&'static Self> {
        device.heap.get_or_try_init(|| Self::new(device))
    }

    fn new(device: &'static ResourceDevice) -> Result<Self> {
        let bindings = KINDS.map(|kind| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(get_heap_binding(kind))
                .descriptor_type(convert::descriptor_type(kind))
                .descriptor_count(HEAP_SIZE)
                .stage_flags(vk::ShaderStageFlags::ALL)
        });
        use vk::DescriptorBindingFlags as Flags;
        let flags = [Flags::UPDATE_AFTER_BIND
            | Flags::UPDATE_UNUSED_WHILE_PENDING
            | Flags::PARTIALLY_BOUND; KINDS.len()];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        let sizes = bindings.map(|binding| vk::DescriptorPoolSize {
            ty: binding.descriptor_type,
            descriptor_count: HEAP_SIZE,
        });
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&sizes);
        let default_sampler = Sampler::get_or_create(device, &SamplerDesc::default())?.pin()?;
        // SAFETY: the screen exposes bindless handles only if the device has these features and
        // limits. The objects that are destroyed after a failure have no other user.
        let (layout, (pool, set)) = unsafe {
            let layouts = [device.check(device.raw.create_descriptor_set_layout(&info, None))?];
            let set = device
                .raw
                .create_descriptor_pool(&pool, None)
                .and_then(|pool| {
                    let info = vk::DescriptorSetAllocateInfo::default()
                        .descriptor_pool(pool)
                        .set_layouts(&layouts);
                    device
                        .raw
                        .allocate_descriptor_sets(&info)
                        .map(|sets| (pool, sets[0]))
                        .inspect_err(|_| device.raw.destroy_descriptor_pool(pool, None))
                });
            let set =
                set.inspect_err(|_| device.raw.destroy_descriptor_set_layout(layouts[0], None));
            (layouts[0], device.check(set)?)
        };
        let heap = Self {
            layout,
            set,
            pool,
            default_sampler,
            entries: Mutex::default(),
        };
        KINDS
            .into_iter()
            .for_each(|kind| heap.clear_descriptors(device, kind, 0, HEAP_SIZE));
        Ok(heap)
    }

    /// # Safety
    ///
    /// The heap is not used again, and no batch that used it is left.
    pub unsafe fn destroy_objects(&self, device: &ResourceDevice) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            device.raw.destroy_descriptor_pool(self.pool, None);
            device.raw.destroy_descriptor_set_layout(self.layout, None);
        }
    }

    fn clear_descriptors(
        &self,
        device: &ResourceDevice,
        kind: ResourceKind,
        first: u32,
        count: u32,
    ) {
        self.write_descriptors(
            device,
            kind,
            first..first + count,
            (vk::ImageView::null(), self.default_sampler.raw),
            vk::BufferView::null(),
        );
    }

    fn write_descriptors(
        &self,
        device: &ResourceDevice,
        kind: ResourceKind,
        indices: std::ops::Range<u32>,
        (image_view, sampler): (vk::ImageView, vk::Sampler),
        texels: vk::BufferView,
    ) {
        let images = vec![
            vk::DescriptorImageInfo {
                sampler,
                image_view,
                image_layout: vk::ImageLayout::GENERAL
            };
            indices.len()
        ];
        let texels = vec![texels; indices.len()];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.set)
            .dst_binding(get_heap_binding(kind))
            .dst_array_element(indices.start)
            .descriptor_type(convert::descriptor_type(kind))
            .image_info(&images)
            .texel_buffer_view(&texels);
        // SAFETY: no pending batch uses these entries, and the caller has the lock or the only reference.
        unsafe { device.raw.update_descriptor_sets(&[write], &[]) };
    }

    /// Returns the entry for `target`, creating it if needed. The entry keeps `view` and `sampler`
    /// alive. The descriptor of an entry with a sampler is not written until
    /// [`HeapEntry::write_sampler`].
    pub fn get_or_create_entry(
        &'static self,
        device: &'static ResourceDevice,
        (kind, target): (ResourceKind, HeapTarget),
        view: Option<TextureView>,
        sampler: Option<Arc<Sampler>>,
    ) -> Result<Arc<HeapEntry>> {
        let mut entries = self.entries.lock();
        let binding = get_heap_binding(kind) as usize;
        if let Some(entry) = entries
            .by_target
            .get(&(kind, target))
            .and_then(Weak::upgrade)
        {
            return Ok(entry);
        }
        if entries.free[binding].is_empty() && entries.max_indices[binding] + 1 == HEAP_SIZE {
            let message = format!(
                "all {} bindless handles of kind {kind:?} are in use",
                HEAP_SIZE - 1
            );
            return Err(Error::LimitExceeded(message.into()));
        }
        let (sampled, texels) = match target {
            HeapTarget::Image(view, _) => ((view, vk::Sampler::null()), vk::BufferView::null()),
            HeapTarget::Texels(extent, format) => {
                (Default::default(), extent.create_view(device, format)?)
            }
        };
        let index = entries.free[binding]
            .pop()
            .unwrap_or(entries.max_indices[binding] + 1);
        entries.max_indices[binding] = entries.max_indices[binding].max(index);
        if sampler.is_none() {
            self.write_descriptors(device, kind, index..index + 1, sampled, texels);
        }
        let entry = Arc::new(HeapEntry {
            device,
            heap: self,
            kind,
            target,
            index,
            texels,
            view,
            sampler,
            batch_usage: BatchUsage::default(),
        });
        entries
            .by_target
            .insert((kind, target), Arc::downgrade(&entry));
        Ok(entry)
    }

    /// Clears the sampler descriptors that no unfinished batch has bound, so that their samplers can be evicted.
    pub fn unpin_unused_samplers(device: &ResourceDevice) {
        let Some(heap) = device.heap.get() else {
            return;
        };
        let mut entries = heap.entries.lock();
        for (index, _pinned) in entries
            .pinned_samplers
            .extract_if(|_, pinned| Arc::strong_count(pinned) == 1)
        {
            heap.clear_descriptors(device, ResourceKind::Sampler, index, 1);
        }
    }
}

impl HeapEntry {
    /// Returns the pinned sampler if the descriptor is written. It remains written while the result
    /// is alive.
    pub fn get_pinned_sampler(&self) -> Option<Arc<PinnedSampler>> {
        self.heap
            .entries
            .lock()
            .pinned_samplers
            .get(&self.index)
            .cloned()
    }

    /// Writes the descriptor with `pinned`, unless another thread already has, and returns the
    /// descriptor's pinned sampler.
    pub fn write_sampler(&self, pinned: PinnedSampler) -> Arc<PinnedSampler> {
        let write_descriptor = || {
            if let HeapTarget::Image(view, _) = self.target {
                let indices = self.index..self.index + 1;
                self.heap.write_descriptors(
                    self.device,
                    self.kind,
                    indices,
                    (view, pinned.raw),
                    vk::BufferView::null(),
                );
            }
            Arc::new(pinned)
        };
        self.heap
            .entries
            .lock()
            .pinned_samplers
            .entry(self.index)
            .or_insert_with(write_descriptor)
            .clone()
    }
}

impl Drop for HeapEntry {
    fn drop(&mut self) {
        let mut entries = self.heap.entries.lock();
        let key = (self.kind, self.target);
        // Another thread may already have created a new entry for the same target.
        if entries
            .by_target
            .get(&key)
            .is_some_and(|entry| entry.strong_count() == 0)
        {
            entries.by_target.remove(&key);
        }
        self.heap
            .clear_descriptors(self.device, self.kind, self.index, 1);
        if self.sampler.is_some() {
            entries.pinned_samplers.remove(&self.index);
        }
        entries.free[get_heap_binding(self.kind) as usize].push(self.index);
        // SAFETY: no batch that used the entry is left.
        unsafe { self.device.raw.destroy_buffer_view(self.texels, None) };
    }
}
