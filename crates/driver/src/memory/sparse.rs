//! The memory of sparse resources, which is committed page by page, and sparse buffers.

use ash::vk;
use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_pipe::{Error, Result, SPARSE_PAGE_BYTES};

use super::{Allocation, BufferAllocation, MemoryDevice, MemoryHeap, StorageSlice};
use crate::util::unsupported;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Page {
    /// The offset and size of a buffer page, or of a mip tail in an image's opaque memory.
    Bytes(u64, u64),
    /// The mip level and the first texel of an image page.
    Texels(u32, [u32; 3]),
}

/// The memory of one sparse resource.
pub struct Pages {
    device: &'static MemoryDevice,
    requirements: vk::MemoryRequirements,
    /// The sparse layout of an image. It is the default for a buffer.
    pub layout: vk::SparseImageMemoryRequirements,
    committed: Mutex<HashMap<Page, Allocation>>,
}

/// A page, and the memory and offset to bind to it. Null memory unbinds the page.
pub type PageBinding = (Page, vk::DeviceMemory, u64);

impl Pages {
    pub fn new(
        device: &'static MemoryDevice,
        requirements: vk::MemoryRequirements,
        layout: vk::SparseImageMemoryRequirements,
    ) -> Self {
        Self {
            device,
            requirements,
            layout,
            committed: Mutex::default(),
        }
    }

    /// Allocates or frees the memory of the `pages` whose commitment changes, and calls `bind` to
    /// update Vulkan. A failure changes nothing.
    pub fn commit_pages(
        &self,
        pages: impl Iterator<Item = Page>,
        should_commit: bool,
        bind: impl FnOnce(&[PageBinding]) -> Result<()>,
    ) -> Result<()> {
        let mut committed = self.committed.lock();
        let memory = &self.device.memory;
        let pages: Vec<_> = pages
            .filter(|page| committed.contains_key(page) != should_commit)
            .collect();
        let mut prepare = |&page: &Page| {
            if !should_commit {
                return Ok((page, vk::DeviceMemory::null(), 0));
            }
            let size = if let Page::Bytes(_, size) = page {
                size
            } else {
                self.requirements.alignment
            };
            let is_buffer = self.layout.format_properties.aspect_mask.is_empty();
            let allocation = memory.allocate(
                vk::MemoryRequirements {
                    size,
                    ..self.requirements
                },
                MemoryHeap::Device,
                is_buffer,
            )?;
            let binding = (page, allocation.memory, allocation.offset);
            committed.insert(page, allocation);
            Ok(binding)
        };
        let bindings: Result<Vec<_>> = pages.iter().map(&mut prepare).collect();
        let result = bindings.and_then(|bindings| {
            if bindings.is_empty() {
                Ok(())
            } else {
                bind(&bindings)
            }
        });
        if should_commit != result.is_ok() {
            pages
                .iter()
                .filter_map(|page| committed.remove(page))
                .for_each(|allocation| memory.free(allocation));
        }
        result
    }

    /// Vulkan does not order sparse binding with other work, so the queue is drained before and
    /// after it.
    pub fn submit_bindings(&self, info: vk::BindSparseInfo) -> Result<()> {
        let device = self.device;
        let queue = self.device.job_queue().lock();
        // SAFETY: the lock gives exclusive access to the queue, and each bind is a whole page of a
        // live resource.
        unsafe {
            device.check(device.raw.queue_wait_idle(*queue))?;
            device.check(
                device
                    .raw
                    .queue_bind_sparse(*queue, &[info], vk::Fence::null()),
            )?;
            device.check(device.raw.queue_wait_idle(*queue))
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.committed
            .get_mut()
            .drain()
            .for_each(|(_, allocation)| self.device.memory.free(allocation));
    }
}

pub fn create_opaque_binds(bindings: &[PageBinding]) -> Vec<vk::SparseMemoryBind> {
    let bind = |&(page, memory, memory_offset): &PageBinding| {
        let Page::Bytes(resource_offset, size) = page else {
            return None;
        };
        Some(vk::SparseMemoryBind {
            resource_offset,
            size,
            memory,
            memory_offset,
            ..Default::default()
        })
    };
    bindings.iter().filter_map(bind).collect()
}

pub fn check_address_space(device: &MemoryDevice, size: u64) -> Result<()> {
    Error::check_limit(
        "sparse resource size",
        size,
        device
            .adapter
            .properties
            .core
            .limits
            .sparse_address_space_size,
    )
}

pub fn create_buffer(device: &'static MemoryDevice, size: u64) -> Result<StorageSlice> {
    check_address_space(device, size)?;
    let info = vk::BufferCreateInfo::default()
        .flags(vk::BufferCreateFlags::SPARSE_BINDING | vk::BufferCreateFlags::SPARSE_RESIDENCY);
    let mut buffer_allocation =
        BufferAllocation::create_unbound(device, size.next_multiple_of(SPARSE_PAGE_BYTES), info)?;
    // SAFETY: the buffer is alive.
    let requirements = unsafe {
        device
            .raw
            .get_buffer_memory_requirements(buffer_allocation.raw)
    };
    if !SPARSE_PAGE_BYTES.is_multiple_of(requirements.alignment) {
        return Err(unsupported(format!(
            "the sparse page size {} does not divide {SPARSE_PAGE_BYTES}",
            requirements.alignment
        )));
    }
    buffer_allocation.pages = Some(Pages::new(device, requirements, Default::default()));
    Ok(StorageSlice::from_allocation(buffer_allocation, 0))
}

pub fn commit_bytes(
    buffer_allocation: &BufferAllocation,
    bytes: std::ops::Range<u64>,
    should_commit: bool,
) -> Result<()> {
    let pages = buffer_allocation
        .pages
        .as_ref()
        .ok_or_else(|| unsupported("the buffer is not sparse"))?;
    let page_indices = bytes.start / SPARSE_PAGE_BYTES..bytes.end.div_ceil(SPARSE_PAGE_BYTES);
    pages.commit_pages(
        page_indices
            .map(|page_index| Page::Bytes(page_index * SPARSE_PAGE_BYTES, SPARSE_PAGE_BYTES)),
        should_commit,
        |bindings| {
            let binds = create_opaque_binds(bindings);
            let buffers = [vk::SparseBufferMemoryBindInfo::default()
                .buffer(buffer_allocation.raw)
                .binds(&binds)];
            pages.submit_bindings(vk::BindSparseInfo::default().buffer_binds(&buffers))
        },
    )
}
