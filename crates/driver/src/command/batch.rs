//! One submission: its commands, and the resources that must stay alive until it has finished.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use vitriol_pipe::{Format, Result};

use super::{CommandDevice, Recorder, Stream};
use crate::device::timeline::BatchUsage;
use crate::memory::{BufferAllocation, BufferSlice};
use crate::pipeline::Layout;
use crate::resource::image::{Backing, Image};
use crate::resource::sampler::PinnedSampler;

const SETS_PER_POOL: u32 = 256;
const DESCRIPTORS_PER_POOL: u32 = 4096;

pub struct Batch {
    device: &'static CommandDevice,
    pub recorder: Arc<Mutex<Recorder>>,
    /// Executes before `main`. It writes resources that `main` has not used yet, so that the write
    /// does not end a render pass.
    pub reordered: Stream,
    /// The commands that have not been enqueued for the recorder yet.
    pub main: Stream,
    /// The preludes of the render passes in `main`, in order.
    pub preludes: Stream,
    /// Whether the batch writes memory that the CPU may read.
    pub writes_host_memory: bool,
    /// The batch uses imported memory whose size is not a multiple of `UBO_ARRAY_RANGE_SIZE`.
    pub has_unpadded_buffers: bool,

    /// Unique in the process.
    id: u64,
    pub serial: u64,
    /// The number of draws and other commands so far.
    pub command_count: u32,
    /// The size of the memory that cannot be reused until the batch has finished.
    pub retained_bytes: u64,

    pub tracked_resources: Vec<Arc<dyn Any + Send + Sync>>,
    /// The addresses of the objects that `main` uses.
    used_addresses: HashSet<usize>,
    pub sampled_images: Vec<(Arc<Image>, Arc<Backing>)>,
    pub temporary_buffers: Vec<BufferAllocation>,
    pub samplers: Vec<PinnedSampler>,
    /// The number of samplers that the batch has pinned, for itself or for descriptor heap entries.
    pub sampler_pin_count: u32,
    texel_views: HashMap<(vk::Buffer, u64, u64, Format), vk::BufferView>,
    descriptor_pools: Vec<vk::DescriptorPool>,
    full_pools: usize,
}

impl Batch {
    pub fn new(device: &'static CommandDevice) -> Result<Self> {
        Ok(Self {
            device,
            recorder: Arc::new(Mutex::new(Recorder::new(device)?)),
            reordered: Stream::default(),
            main: device.queue.acquire_stream(),
            preludes: device.queue.acquire_stream(),
            writes_host_memory: false,
            has_unpadded_buffers: false,
            id: 0,
            serial: 0,
            command_count: 0,
            retained_bytes: 0,
            tracked_resources: Vec::new(),
            used_addresses: HashSet::default(),
            sampled_images: Vec::new(),
            temporary_buffers: Vec::new(),
            samplers: Vec::new(),
            sampler_pin_count: 0,
            texel_views: HashMap::default(),
            descriptor_pools: Vec::new(),
            full_pools: 0,
        })
    }

    pub fn begin_recording(&mut self, serial: u64) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        self.id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.serial = serial;
    }

    /// Returns the prelude of the open render pass, or else the main stream.
    pub fn get_stream(&mut self, is_prelude: bool) -> &mut Stream {
        if is_prelude {
            &mut self.preludes
        } else {
            &mut self.main
        }
    }

    /// Records that `main` uses an object, and keeps the object alive.
    #[inline(always)]
    pub fn track_resource<T: Any + Send + Sync>(
        &mut self,
        batch_usage: &BatchUsage,
        object: impl FnOnce() -> Arc<T>,
    ) {
        if !batch_usage.is_last_batch(self.id) {
            batch_usage.set_last_batch(self.id);
            self.track_new_resource(object());
        }
    }

    /// Returns true if this was the last batch to [track](Self::track_resource) the object that has
    /// `batch_usage`.
    #[inline(always)]
    pub fn has_tracked(&self, batch_usage: &BatchUsage) -> bool {
        batch_usage.is_last_batch(self.id)
    }

    #[inline(never)]
    fn track_new_resource(&mut self, object: Arc<dyn Any + Send + Sync>) {
        if self.used_addresses.insert(Arc::as_ptr(&object).addr()) {
            self.tracked_resources.push(object);
        }
    }

    pub fn is_resource_used<T>(&self, object: &Arc<T>) -> bool {
        self.used_addresses
            .contains(&(Arc::as_ptr(object) as usize))
    }

    pub fn get_texel_view(
        &mut self,
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        format: Format,
    ) -> Result<vk::BufferView> {
        let key = (buffer, offset, size, format);
        if let Some(&view) = self.texel_views.get(&key) {
            return Ok(view);
        }
        let view = BufferSlice {
            buffer,
            offset,
            size,
        }
        .create_view(self.device, format)?;
        self.texel_views.insert(key, view);
        Ok(view)
    }

    pub fn allocate_descriptor_set(&mut self, layout: &Layout) -> Result<vk::DescriptorSet> {
        loop {
            let is_new = self.full_pools == self.descriptor_pools.len();
            if is_new {
                self.descriptor_pools.push(self.create_descriptor_pool()?);
            }
            let pool = self.descriptor_pools[self.full_pools];
            let layouts = [layout.set];
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            // SAFETY: only this thread uses the pool.
            match unsafe { self.device.raw.allocate_descriptor_sets(&info) } {
                Err(_) if !is_new => self.full_pools += 1,
                sets => return Ok(self.device.check(sets)?[0]),
            }
        }
    }

    fn create_descriptor_pool(&self) -> Result<vk::DescriptorPool> {
        use vk::DescriptorType as Type;
        let types = [
            Type::UNIFORM_BUFFER,
            Type::STORAGE_BUFFER,
            Type::COMBINED_IMAGE_SAMPLER,
            Type::UNIFORM_TEXEL_BUFFER,
            Type::STORAGE_IMAGE,
            Type::STORAGE_TEXEL_BUFFER,
            Type::INPUT_ATTACHMENT,
        ];
        let sizes = types.map(|ty| vk::DescriptorPoolSize {
            ty,
            descriptor_count: DESCRIPTORS_PER_POOL,
        });
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(SETS_PER_POOL)
            .pool_sizes(&sizes);
        // SAFETY: `info` borrows all that it points to.
        self.device
            .check(unsafe { self.device.raw.create_descriptor_pool(&info, None) })
    }

    /// Resets a finished batch for reuse.
    pub fn reset(&mut self) {
        let device = &self.device.raw;
        // SAFETY: the GPU has finished with the batch.
        unsafe {
            for &pool in self.descriptor_pools.iter().take(self.full_pools + 1) {
                let _ = device.reset_descriptor_pool(pool, vk::DescriptorPoolResetFlags::empty());
            }
            self.texel_views
                .drain()
                .for_each(|(_, view)| device.destroy_buffer_view(view, None));
        }
        self.has_unpadded_buffers = false;
        self.writes_host_memory = false;
        self.recorder.lock().release_resources();
        self.tracked_resources.clear();
        self.used_addresses.clear();
        self.sampled_images.clear();
        self.temporary_buffers.clear();
        self.samplers.clear();
        self.sampler_pin_count = 0;
        self.command_count = 0;
        self.retained_bytes = 0;
        self.full_pools = 0;
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.reset();
        // SAFETY: the context waits for its batches before it drops them.
        unsafe {
            self.descriptor_pools
                .iter()
                .for_each(|&pool| self.device.raw.destroy_descriptor_pool(pool, None));
        }
    }
}
