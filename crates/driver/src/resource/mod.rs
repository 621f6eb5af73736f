//! Buffers, images, samplers, bindless descriptors and external memory.

pub mod buffer;
pub mod descriptor_heap;
pub mod external;
pub mod image;
pub mod sampler;
pub mod sparse;

use std::ops::Deref;

use crate::memory::MemoryDevice;
use descriptor_heap::LazyHeap;
use sampler::Samplers;

/// A device with the resource state that all its contexts share.
pub struct ResourceDevice {
    pub base: MemoryDevice,
    pub samplers: Samplers,
    pub heap: LazyHeap,
}

impl Deref for ResourceDevice {
    type Target = MemoryDevice;

    #[inline(always)]
    fn deref(&self) -> &MemoryDevice {
        &self.base
    }
}

impl ResourceDevice {
    pub fn new(base: MemoryDevice) -> Self {
        Self {
            samplers: Samplers::default(),
            heap: LazyHeap::default(),
            base,
        }
    }
}
