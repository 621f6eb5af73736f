//! Allocates, maps and frees whole `VkDeviceMemory` objects, and keeps a small BAR heap within its budget.

use ash::prelude::VkResult;
use ash::vk::{self, MemoryPropertyFlags as Flags};
use foldhash::HashMap;

/// Without a resizable BAR, at most this much device memory is host visible.
pub const SMALL_BAR_BYTES: u64 = 256 << 20;

/// A `VkDeviceMemory`, which is either mapped for its whole lifetime or never.
#[derive(Clone, Copy)]
pub struct DeviceMemory {
    pub raw: vk::DeviceMemory,
    pub address: Option<usize>,
}

/// The Vulkan driver and other processes also need a small BAR heap. An allocation that overcommits it need not fail:
/// the kernel may move memory in and out of it instead.
struct BarBudget {
    heap_index: u32,
    free_bytes: u64,
    sizes: HashMap<vk::DeviceMemory, u64>,
}

impl BarBudget {
    /// Returns a budget of half the heap, if the device has a small host-visible heap beside its main one.
    fn find(memory: &vk::PhysicalDeviceMemoryProperties) -> Option<Self> {
        let get_heap_size = |it: &vk::MemoryType| memory.memory_heaps[it.heap_index as usize].size;
        let mut local_types = memory
            .memory_types_as_slice()
            .iter()
            .filter(|it| it.property_flags.contains(Flags::DEVICE_LOCAL));
        let main_heap_size = local_types.clone().map(get_heap_size).max()?;
        let bar_type = local_types.find(|it| {
            it.property_flags.contains(Flags::HOST_VISIBLE)
                && get_heap_size(it) <= SMALL_BAR_BYTES
                && get_heap_size(it) < main_heap_size
        })?;
        Some(Self {
            heap_index: bar_type.heap_index,
            free_bytes: get_heap_size(bar_type) / 2,
            sizes: HashMap::default(),
        })
    }
}

pub struct DeviceMemoryAllocator {
    device: ash::Device,
    types: Vec<vk::MemoryType>,
    bar_budget: Option<BarBudget>,
    allocation_count: u32,
    mapped_sizes: HashMap<vk::DeviceMemory, u64>,
    mapped_bytes: u64,
}

impl DeviceMemoryAllocator {
    pub fn new(memory: &vk::PhysicalDeviceMemoryProperties, device: &ash::Device) -> Self {
        Self {
            device: device.clone(),
            types: memory.memory_types_as_slice().to_vec(),
            bar_budget: BarBudget::find(memory),
            allocation_count: 0,
            mapped_sizes: HashMap::default(),
            mapped_bytes: 0,
        }
    }

    pub fn get_properties(&self, type_index: u32) -> Flags {
        self.types[type_index as usize].property_flags
    }

    pub fn allocation_count(&self) -> u32 {
        self.allocation_count
    }

    pub fn mapped_bytes(&self) -> u64 {
        self.mapped_bytes
    }

    /// Unless `image` is null, the memory is a dedicated allocation for it. `is_mapped` requires a host-visible type.
    pub fn allocate_memory(
        &mut self,
        size: u64,
        type_index: u32,
        image: vk::Image,
        is_mapped: bool,
    ) -> VkResult<DeviceMemory> {
        let memory_type = self.types[type_index as usize];
        let budget = self
            .bar_budget
            .as_mut()
            .filter(|budget| budget.heap_index == memory_type.heap_index);
        if budget
            .as_ref()
            .is_some_and(|budget| size > budget.free_bytes)
        {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        let mut dedication = vk::MemoryDedicatedAllocateInfo::default().image(image);
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(type_index);
        if image != vk::Image::null() {
            info = info.push_next(&mut dedication);
        }
        // SAFETY: the device has this memory type, and `size` is not zero. If there is an image, it is that image's size.
        let raw = unsafe { self.device.allocate_memory(&info, None) }?;
        self.allocation_count += 1;
        if let Some(budget) = budget {
            budget.free_bytes -= size;
            budget.sizes.insert(raw, size);
        }
        if !is_mapped {
            return Ok(DeviceMemory { raw, address: None });
        }
        // SAFETY: the memory is host visible and not mapped.
        let pointer = unsafe {
            self.device
                .map_memory(raw, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
        };
        let pointer = pointer.inspect_err(|_| self.free_memory(raw))?;
        self.mapped_sizes.insert(raw, size);
        self.mapped_bytes += size;
        Ok(DeviceMemory {
            raw,
            address: Some(pointer.expose_provenance()),
        })
    }

    pub fn free_memory(&mut self, memory: vk::DeviceMemory) {
        self.allocation_count -= 1;
        self.mapped_bytes -= self.mapped_sizes.remove(&memory).unwrap_or(0);
        if let Some(budget) = &mut self.bar_budget {
            budget.free_bytes += budget.sizes.remove(&memory).unwrap_or(0);
        }
        // SAFETY: no live buffer or image is bound to `memory`. Freeing it also unmaps it.
        unsafe { self.device.free_memory(memory, None) };
    }
}
