//! A shim between the driver and Vulkan's loader. It injects errors, counts objects, and gives lavapipe the memory
//! types of a discrete GPU. The validation layer is below the shim, and never sees a call with an injected error.
//!
//! It must be installed before the first context, so its tests run in a subprocess.

pub mod imported_semaphore;
pub mod second_queue;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use ash::vk::{self, Handle, MemoryPropertyFlags as Flags};

use super::{compile_c_with, create_compiler_command, run_checked};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// One call returns `VK_ERROR_OUT_OF_DEVICE_MEMORY`.
    OutOfMemoryOnce,
    /// That call and all later calls return `VK_ERROR_OUT_OF_DEVICE_MEMORY`.
    OutOfMemory,
    DeviceLost,
    SurfaceLost,
    /// A present or an acquire returns `VK_ERROR_OUT_OF_DATE_KHR`.
    OutOfDate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CommandKind {
    Creates,
    Destroys,
    Allocates,
    /// This kind and the next two can return `VK_ERROR_DEVICE_LOST`.
    Waits,
    Submits,
    Presents,
    /// Swapchain creation can return `VK_ERROR_SURFACE_LOST_KHR`.
    CreatesSwapchain,
    Draws,
    BeginsPass,
}

impl CommandKind {
    fn get_error_code(self, fault: Fault) -> Option<vk::Result> {
        match (fault, self) {
            (_, Self::Destroys | Self::Draws | Self::BeginsPass) => None,
            (Fault::OutOfMemoryOnce | Fault::OutOfMemory, _) => {
                Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
            }
            (Fault::DeviceLost, Self::Waits | Self::Submits | Self::Presents) => {
                Some(vk::Result::ERROR_DEVICE_LOST)
            }
            (Fault::SurfaceLost, Self::Presents | Self::CreatesSwapchain) => {
                Some(vk::Result::ERROR_SURFACE_LOST_KHR)
            }
            (Fault::OutOfDate, Self::Presents) => Some(vk::Result::ERROR_OUT_OF_DATE_KHR),
            _ => None,
        }
    }
}

pub struct Shim {
    /// The fault to inject, and the number of eligible calls that succeed first.
    pub pending_fault: Option<(Fault, u32)>,
    /// The first command that failed since this field was last cleared.
    pub failed_call: Option<&'static CStr>,
    /// The number of live objects of the current device, excluding memory allocations.
    pub objects: i64,
    pub device_heap_is_full: bool,
    /// New memory is filled with ones, as if another process had used it.
    pub dirties_memory: bool,
    /// Skips draws and dispatches, so that lavapipe neither compiles nor rasterizes.
    pub drops_draws: bool,

    pub allocations: BTreeMap<u64, Allocation>,
    /// How many buffers have been created, including those since destroyed.
    pub created_buffer_count: u64,
    /// Allocations fail if they would take [`Shim::allocated_bytes`] past this.
    pub memory_limit: u64,
    /// Emulates a GPU that finishes a batch only when it is waited for.
    pub hides_progress: bool,
    /// Replaces the device's limits if it is set before the first context. Exceeding one fails the call.
    sampler_limits: Option<SamplerLimits>,
    /// Whether each live sampler has a custom border color.
    pub samplers: BTreeMap<u64, bool>,
    /// Commands that always fail, and their results.
    pub failing_commands: BTreeMap<&'static CStr, vk::Result>,
    /// Replaces the device's limit for one stage, if it is set before the first context.
    pub max_uniform_buffers: Option<u32>,
    /// Replaces the device's driver ID, if it is set before the first context.
    pub driver_id: Option<vk::DriverId>,
    /// The maximum number of vertex stage uniform buffers in any descriptor set layout so far.
    pub peak_uniform_buffers: u32,
    /// The number of calls of each intercepted command that reached Vulkan.
    call_counts: BTreeMap<&'static CStr, u32>,
    /// The number of `vkCreateSwapchainKHR` calls with an `oldSwapchain`.
    pub replaced_swapchain_count: u32,
    /// The number of attachments in the general layout that have declared a feedback loop.
    pub general_feedback_loop_count: u32,
    /// The host-cached memory type is not coherent, if this is set before the first context.
    pub has_incoherent_cache: bool,
    /// The device prefers a dedicated allocation for every image.
    pub prefers_dedicated: bool,
    device: vk::Device,
    is_lost: bool,
}

pub struct Allocation {
    pub size: u64,
    pub flags: Flags,
    pub is_dedicated: bool,
    pub is_mapped: bool,
}

#[derive(Clone, Copy)]
struct SamplerLimits {
    total: u32,
    custom_border: u32,
}

pub fn lock_shim() -> MutexGuard<'static, Shim> {
    static SHIM: Mutex<Shim> = Mutex::new(Shim {
        pending_fault: None,
        failed_call: None,
        objects: 0,
        device_heap_is_full: false,
        dirties_memory: false,
        drops_draws: false,
        allocations: BTreeMap::new(),
        created_buffer_count: 0,
        memory_limit: u64::MAX,
        hides_progress: false,
        sampler_limits: None,
        samplers: BTreeMap::new(),
        failing_commands: BTreeMap::new(),
        max_uniform_buffers: None,
        driver_id: None,
        peak_uniform_buffers: 0,
        call_counts: BTreeMap::new(),
        replaced_swapchain_count: 0,
        general_feedback_loop_count: 0,
        has_incoherent_cache: false,
        prefers_dedicated: false,
        device: vk::Device::null(),
        is_lost: false,
    });
    SHIM.lock().unwrap()
}

impl Shim {
    pub fn allocated_bytes(&self) -> u64 {
        self.allocations
            .values()
            .map(|allocation| allocation.size)
            .sum()
    }

    pub fn get_call_count(&self, command: &CStr) -> u32 {
        self.call_counts.get(command).copied().unwrap_or(0)
    }

    pub fn set_sampler_limits(&mut self, total: u32, custom_border: u32) {
        self.sampler_limits = Some(SamplerLimits {
            total,
            custom_border,
        });
    }

    fn replace_limits(&self, limits: &mut vk::PhysicalDeviceLimits) {
        if let Some(sampler_limits) = self.sampler_limits {
            limits.max_sampler_allocation_count = sampler_limits.total;
        }
        if let Some(count) = self.max_uniform_buffers {
            limits.max_per_stage_descriptor_uniform_buffers = count;
        }
    }

    fn record_set_layout(&mut self, bindings: &[vk::DescriptorSetLayoutBinding]) {
        let uniform_buffers = bindings.iter().filter(|binding| {
            binding.descriptor_type == vk::DescriptorType::UNIFORM_BUFFER
                && binding.stage_flags.contains(vk::ShaderStageFlags::VERTEX)
        });
        let count = uniform_buffers
            .map(|binding| binding.descriptor_count)
            .sum();
        self.peak_uniform_buffers = self.peak_uniform_buffers.max(count);
    }

    /// Returns the error to inject into this call, if any.
    fn get_injected_error(&mut self, name: &'static CStr, kind: CommandKind) -> Option<vk::Result> {
        if self.is_lost {
            return kind.get_error_code(Fault::DeviceLost);
        }
        if let Some(&result) = self.failing_commands.get(name) {
            return Some(result);
        }
        let (fault, calls_until_fault) = self.pending_fault.as_mut()?;
        let (fault, result) = (*fault, kind.get_error_code(*fault)?);
        if *calls_until_fault > 0 {
            *calls_until_fault -= 1;
            return None;
        }
        self.failed_call.get_or_insert(name);
        self.pending_fault
            .take_if(|_| !matches!(fault, Fault::OutOfMemory | Fault::SurfaceLost));
        if fault == Fault::DeviceLost {
            self.is_lost = true;
            // SAFETY: calls that use the queue hold the shim's lock. A lost device executes nothing, so drain the queue.
            let _ = unsafe {
                get_device_command::<vk::PFN_vkDeviceWaitIdle>(self.device, c"vkDeviceWaitIdle")(
                    self.device,
                )
            };
        }
        Some(result)
    }
}

static GET_INSTANCE_PROC_ADDR: AtomicUsize = AtomicUsize::new(0);
static GET_DEVICE_PROC_ADDR: AtomicUsize = AtomicUsize::new(0);

/// # Safety
///
/// `F` is the type of the function pointer in `address`.
unsafe fn load_function<F>(address: &AtomicUsize) -> F {
    // SAFETY: guaranteed by the caller.
    unsafe { std::mem::transmute_copy(&address.load(Relaxed)) }
}

/// # Safety
///
/// `F` is the type of the device's command of that name.
unsafe fn get_device_command<F>(device: vk::Device, name: &CStr) -> F {
    // SAFETY: guaranteed by the caller.
    unsafe {
        std::mem::transmute_copy(&load_function::<vk::PFN_vkGetDeviceProcAddr>(
            &GET_DEVICE_PROC_ADDR,
        )(device, name.as_ptr()))
    }
}

/// Every command here takes up to ten words of integers or pointers. The C conventions pass each argument in words of
/// its own, and let a function ignore those that it does not take.
#[rustfmt::skip]
type RawCommand = unsafe extern "system" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize, usize) -> vk::Result;

/// # Safety
///
/// The ten words are valid arguments of the command.
unsafe fn intercept(
    name: &'static CStr,
    kind: CommandKind,
    real: RawCommand,
    [a, b, c, d, e, f, g, h, i, j]: [usize; 10],
) -> vk::Result {
    let a = second_queue::redirect_call(name, a as u64) as usize;
    // The second argument, if it is an object. Its handle has 64 bits on every architecture.
    let object = if usize::BITS == 32 {
        b as u64 | (c as u64) << 32
    } else {
        b as u64
    };
    let mut state = lock_shim();
    if let Some(failure) = state.get_injected_error(name, kind) {
        return failure;
    } else if kind == CommandKind::Draws && state.drops_draws {
        return vk::Result::SUCCESS;
    }
    state.created_buffer_count += u64::from(name == c"vkCreateBuffer");
    if name == c"vkCreateDescriptorSetLayout" {
        // SAFETY: the second argument is the create info, and the driver takes its bindings from a slice.
        state.record_set_layout(unsafe {
            let info = &*(b as *const vk::DescriptorSetLayoutCreateInfo);
            std::slice::from_raw_parts(info.p_bindings, info.binding_count as usize)
        });
    }
    *state.call_counts.entry(name).or_default() += 1;
    if kind == CommandKind::CreatesSwapchain {
        // SAFETY: the second argument is the create info.
        let info = unsafe { &*(b as *const vk::SwapchainCreateInfoKHR) };
        state.replaced_swapchain_count += u32::from(!info.old_swapchain.is_null());
    }
    if name == c"vkCmdBeginRendering" {
        // SAFETY: the second argument is the rendering info.
        state.general_feedback_loop_count +=
            unsafe { count_general_feedback_loops(&*(b as *const _)) };
    }
    if name == c"vkMapMemory"
        && let Some(allocation) = state.allocations.get_mut(&object)
    {
        allocation.is_mapped = true;
    }
    if name == c"vkDestroySampler" {
        state.samplers.remove(&object);
    }
    let _queue =
        Some(state).filter(|_| kind == CommandKind::Submits || name == c"vkQueuePresentKHR");
    // SAFETY: guaranteed by the caller. Arguments two and four are as these commands declare them.
    let result = unsafe {
        match name.to_bytes() {
            b"vkAllocateMemory" => {
                return allocate_memory(
                    vk::Device::from_raw(a as u64),
                    *(b as *const _),
                    d as *mut _,
                );
            }
            b"vkCreateSampler" => create_sampler(
                vk::Device::from_raw(a as u64),
                &*(b as *const _),
                &mut *(d as *mut _),
            ),
            _ => real(a, b, c, d, e, f, g, h, i, j),
        }
    };
    match kind {
        CommandKind::Destroys if name == c"vkFreeMemory" => {
            lock_shim().allocations.remove(&object);
        }
        CommandKind::Destroys if object != 0 => lock_shim().objects -= 1,
        CommandKind::Creates | CommandKind::CreatesSwapchain if result == vk::Result::SUCCESS => {
            lock_shim().objects += 1
        }
        _ => {}
    }
    result
}

/// # Safety
///
/// The pointers of `info` are valid.
unsafe fn count_general_feedback_loops(info: &vk::RenderingInfo) -> u32 {
    const ATTACHMENT_FEEDBACK_LOOP_INFO: vk::StructureType =
        vk::StructureType::from_raw(1_000_527_001);
    // SAFETY: guaranteed by the caller.
    let has_loop = |&index: &u32| unsafe {
        let attachment = &*info.p_color_attachments.add(index as usize);
        let next = attachment.p_next.cast::<vk::BaseInStructure>().as_ref();
        attachment.image_layout == vk::ImageLayout::GENERAL
            && next.is_some_and(|next| next.s_type == ATTACHMENT_FEEDBACK_LOOP_INFO)
    };
    (0..info.color_attachment_count).filter(has_loop).count() as u32
}

/// As on an NVIDIA card with a small BAR: images support only the first two types, and buffers all but the first.
const MEMORY_TYPES: [(Flags, u32); 5] = {
    let mappable = Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw();
    [
        (Flags::empty(), 1),
        (Flags::DEVICE_LOCAL, 0),
        (Flags::from_raw(mappable), 1),
        (Flags::from_raw(mappable | Flags::HOST_CACHED.as_raw()), 1),
        (Flags::from_raw(mappable | Flags::DEVICE_LOCAL.as_raw()), 2),
    ]
};

const IMAGE_MEMORY_TYPE_BITS: u32 = 0b00011;

/// # Safety
///
/// As for `vkAllocateMemory`.
unsafe fn allocate_memory(
    device: vk::Device,
    info: vk::MemoryAllocateInfo,
    memory: *mut vk::DeviceMemory,
) -> vk::Result {
    let size = info.allocation_size;
    let mut state = lock_shim();
    let (flags, _) = MEMORY_TYPES[info.memory_type_index as usize];
    let is_local = flags.contains(Flags::DEVICE_LOCAL);
    if is_local && state.device_heap_is_full || state.allocated_bytes() + size > state.memory_limit
    {
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    }
    // SAFETY: guaranteed by the caller, and lavapipe's one memory type can be mapped.
    unsafe {
        let allocate = get_device_command::<vk::PFN_vkAllocateMemory>(device, c"vkAllocateMemory");
        let result = allocate(device, &info.memory_type_index(0), std::ptr::null(), memory);
        if result == vk::Result::SUCCESS {
            let is_dedicated = info
                .p_next
                .cast::<vk::BaseInStructure>()
                .as_ref()
                .is_some_and(|next| {
                    next.s_type == vk::StructureType::MEMORY_DEDICATED_ALLOCATE_INFO
                });
            state.allocations.insert(
                (*memory).as_raw(),
                Allocation {
                    size,
                    flags,
                    is_dedicated,
                    is_mapped: false,
                },
            );
        }
        if result == vk::Result::SUCCESS && state.dirties_memory {
            let map = get_device_command::<vk::PFN_vkMapMemory>(device, c"vkMapMemory");
            let mut bytes = std::ptr::null_mut();
            assert_eq!(
                map(device, *memory, 0, size, Default::default(), &mut bytes),
                vk::Result::SUCCESS
            );
            bytes.cast::<u8>().write_bytes(u8::MAX, size as usize);
            get_device_command::<vk::PFN_vkUnmapMemory>(device, c"vkUnmapMemory")(device, *memory);
        }
        result
    }
}

/// # Safety
///
/// As for `vkCreateSampler`.
unsafe fn create_sampler(
    device: vk::Device,
    info: &vk::SamplerCreateInfo,
    sampler: &mut vk::Sampler,
) -> vk::Result {
    let mut state = lock_shim();
    let is_custom = [
        vk::BorderColor::FLOAT_CUSTOM_EXT,
        vk::BorderColor::INT_CUSTOM_EXT,
    ]
    .contains(&info.border_color);
    if let Some(limits) = state.sampler_limits {
        let custom_count = state
            .samplers
            .values()
            .filter(|&&is_custom| is_custom)
            .count() as u32;
        if state.samplers.len() as u32 >= limits.total
            || is_custom && custom_count >= limits.custom_border
        {
            return vk::Result::ERROR_TOO_MANY_OBJECTS;
        }
    }
    // SAFETY: guaranteed by the caller.
    let result = unsafe {
        get_device_command::<vk::PFN_vkCreateSampler>(device, c"vkCreateSampler")(
            device,
            info,
            std::ptr::null(),
            sampler,
        )
    };
    if result == vk::Result::SUCCESS {
        state.samplers.insert(sampler.as_raw(), is_custom);
    }
    result
}

unsafe extern "system" fn get_semaphore_value(
    device: vk::Device,
    semaphore: vk::Semaphore,
    value: &mut u64,
) -> vk::Result {
    if lock_shim().hides_progress {
        *value = 0;
        return vk::Result::SUCCESS;
    }
    // SAFETY: the driver calls this as it would the command.
    unsafe {
        get_device_command::<vk::PFN_vkGetSemaphoreCounterValue>(
            device,
            c"vkGetSemaphoreCounterValue",
        )(device, semaphore, value)
    }
}

static GET_PROPERTIES: AtomicUsize = AtomicUsize::new(0);
static GET_PROPERTIES2: AtomicUsize = AtomicUsize::new(0);

unsafe extern "system" fn get_properties(
    physical_device: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: the driver calls this as it would the command.
    unsafe {
        load_function::<vk::PFN_vkGetPhysicalDeviceProperties>(&GET_PROPERTIES)(
            physical_device,
            out,
        )
    };
    lock_shim().replace_limits(&mut out.limits);
}

unsafe extern "system" fn get_properties2(
    physical_device: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties2,
) {
    // SAFETY: the driver calls this as it would the command.
    unsafe {
        load_function::<vk::PFN_vkGetPhysicalDeviceProperties2>(&GET_PROPERTIES2)(
            physical_device,
            out,
        )
    };
    let shim = lock_shim();
    shim.replace_limits(&mut out.properties.limits);
    let mut next = out.p_next.cast::<vk::BaseOutStructure>();
    while !next.is_null() {
        // SAFETY: each structure in the chain has the type that its `s_type` names.
        unsafe {
            if (*next).s_type
                == vk::StructureType::PHYSICAL_DEVICE_CUSTOM_BORDER_COLOR_PROPERTIES_EXT
                && let Some(limits) = shim.sampler_limits
            {
                let properties = next.cast::<vk::PhysicalDeviceCustomBorderColorPropertiesEXT>();
                (*properties).max_custom_border_color_samplers = limits.custom_border;
            }
            if (*next).s_type == vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES
                && let Some(driver_id) = shim.driver_id
            {
                (*next.cast::<vk::PhysicalDeviceVulkan12Properties>()).driver_id = driver_id;
            }
            next = (*next).p_next;
        }
    }
}

unsafe extern "system" fn get_memory_properties(
    _: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceMemoryProperties,
) {
    let mut types = MEMORY_TYPES.map(|(property_flags, heap_index)| vk::MemoryType {
        property_flags,
        heap_index,
    });
    if lock_shim().has_incoherent_cache {
        types[3].property_flags &= !Flags::HOST_COHERENT;
    }
    let local = vk::MemoryHeapFlags::DEVICE_LOCAL;
    let heaps = [
        (4 << 30, local),
        (8 << 30, vk::MemoryHeapFlags::empty()),
        (256 << 20, local),
    ];
    let heaps = heaps.map(|(size, flags)| vk::MemoryHeap { size, flags });
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&types)
        .memory_heaps(&heaps);
}

unsafe extern "system" fn get_memory_requirements<const IS_IMAGE: bool>(
    device: vk::Device,
    object: u64,
    out: &mut vk::MemoryRequirements,
) {
    let name = if IS_IMAGE {
        c"vkGetImageMemoryRequirements"
    } else {
        c"vkGetBufferMemoryRequirements"
    };
    // SAFETY: both commands have this type.
    unsafe {
        get_device_command::<unsafe extern "system" fn(vk::Device, u64, &mut vk::MemoryRequirements)>(
            device, name,
        )(device, object, out)
    };
    out.memory_type_bits = if IS_IMAGE {
        IMAGE_MEMORY_TYPE_BITS
    } else {
        0b11110
    };
}

unsafe extern "system" fn get_image_memory_requirements2(
    device: vk::Device,
    info: &vk::ImageMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    // SAFETY: the driver calls this as it would the command, and chains only this structure.
    let dedication = unsafe {
        get_device_command::<vk::PFN_vkGetImageMemoryRequirements2>(
            device,
            c"vkGetImageMemoryRequirements2",
        )(device, info, out);
        &mut *out.p_next.cast::<vk::MemoryDedicatedRequirements>()
    };
    dedication.prefers_dedicated_allocation = lock_shim().prefers_dedicated.into();
    out.memory_requirements.memory_type_bits = IMAGE_MEMORY_TYPE_BITS;
}

macro_rules! commands {
    ($($kind:ident: $($name:literal)*;)*) => {
        /// Returns the wrapper for the device command `name`, if the shim intercepts it.
        fn find_wrapper(name: &CStr, real: usize) -> Option<RawCommand> {
            $($(if name == $name {
                static REAL: AtomicUsize = AtomicUsize::new(0);
                unsafe extern "system" fn wrapper(
                    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize, j: usize,
                ) -> vk::Result {
                    // SAFETY: the driver calls this as it would the command.
                    unsafe { intercept($name, CommandKind::$kind, load_function(&REAL), [a, b, c, d, e, f, g, h, i, j]) }
                }
                REAL.store(real, Relaxed);
                return Some(wrapper);
            })*)*
            None
        }
    };
}

commands! {
    Creates: c"vkCreateBuffer" c"vkCreateBufferView" c"vkCreateImage" c"vkCreateImageView" c"vkCreateSampler"
        c"vkCreateSemaphore" c"vkCreateQueryPool" c"vkCreateCommandPool" c"vkCreateDescriptorPool"
        c"vkCreateDescriptorSetLayout" c"vkCreatePipelineLayout" c"vkCreatePipelineCache" c"vkCreateShaderModule"
        c"vkCreateShadersEXT" c"vkCreateGraphicsPipelines" c"vkCreateComputePipelines";
    Destroys: c"vkDestroyBuffer" c"vkDestroyBufferView" c"vkDestroyImage" c"vkDestroyImageView" c"vkDestroySampler"
        c"vkDestroySemaphore" c"vkDestroyQueryPool" c"vkDestroyCommandPool" c"vkDestroyDescriptorPool"
        c"vkDestroyDescriptorSetLayout" c"vkDestroyPipelineLayout" c"vkDestroyPipelineCache" c"vkDestroyShaderModule"
        c"vkDestroyShaderEXT" c"vkDestroyPipeline" c"vkDestroySwapchainKHR" c"vkFreeMemory";
    Allocates: c"vkAllocateMemory" c"vkMapMemory" c"vkInvalidateMappedMemoryRanges" c"vkBindBufferMemory" c"vkBindImageMemory"
        c"vkAllocateCommandBuffers" c"vkAllocateDescriptorSets" c"vkResetCommandPool" c"vkBeginCommandBuffer"
        c"vkEndCommandBuffer" c"vkGetPipelineCacheData" c"vkGetShaderBinaryDataEXT" c"vkGetSwapchainImagesKHR";
    Waits: c"vkWaitSemaphores" c"vkGetQueryPoolResults";
    Submits: c"vkQueueSubmit2" c"vkQueueWaitIdle";
    Presents: c"vkAcquireNextImageKHR" c"vkQueuePresentKHR";
    CreatesSwapchain: c"vkCreateSwapchainKHR";
    Draws: c"vkCmdDraw" c"vkCmdDrawIndexed" c"vkCmdDrawIndirect" c"vkCmdDrawIndexedIndirect" c"vkCmdDispatch";
    BeginsPass: c"vkCmdBeginRendering";
}

unsafe extern "system" fn get_device_proc_addr(device: vk::Device, name: *const c_char) -> usize {
    // SAFETY: the name is a C string, and a function that may be null has the size of an address.
    let (name, real) = unsafe {
        (
            CStr::from_ptr(name),
            get_device_command::<usize>(device, CStr::from_ptr(name)),
        )
    };
    match name.to_bytes() {
        b"vkImportSemaphoreFdKHR" if imported_semaphore::is_enabled() => {
            imported_semaphore::import_fd as *const () as usize
        }
        _ if real == 0 => 0,
        // The driver loads this command exactly once per device, at creation.
        b"vkDestroyDevice" => {
            let mut state = lock_shim();
            state.device = device;
            state.is_lost = false;
            state.objects = 0;
            real
        }
        b"vkGetSemaphoreCounterValue" => get_semaphore_value as *const () as usize,
        b"vkGetBufferMemoryRequirements" => get_memory_requirements::<false> as *const () as usize,
        b"vkGetImageMemoryRequirements" => get_memory_requirements::<true> as *const () as usize,
        b"vkGetImageMemoryRequirements2" => get_image_memory_requirements2 as *const () as usize,
        b"vkGetDeviceQueue" => second_queue::wrap_command(name, real),
        _ => find_wrapper(name, real).map_or(real, |wrapper| wrapper as usize),
    }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> usize {
    // SAFETY: as in `get_device_proc_addr`.
    let (name, real) = unsafe {
        let real =
            load_function::<vk::PFN_vkGetInstanceProcAddr>(&GET_INSTANCE_PROC_ADDR)(instance, name);
        (
            CStr::from_ptr(name),
            transmute::<vk::PFN_vkVoidFunction, usize>(real),
        )
    };
    match name.to_bytes() {
        b"vkGetPhysicalDeviceMemoryProperties" => get_memory_properties as *const () as usize,
        b"vkGetPhysicalDeviceProperties2" if real != 0 => {
            GET_PROPERTIES2.store(real, Relaxed);
            get_properties2 as *const () as usize
        }
        b"vkGetPhysicalDeviceProperties" if real != 0 => {
            GET_PROPERTIES.store(real, Relaxed);
            get_properties as *const () as usize
        }
        b"vkGetDeviceProcAddr" if real != 0 => {
            GET_DEVICE_PROC_ADDR.store(real, Relaxed);
            get_device_proc_addr as *const () as usize
        }
        _ => second_queue::wrap_command(name, real),
    }
}

/// Loads the shim with the soname `libvulkan.so.1`, so that the driver's `dlopen` returns it instead of the loader.
pub fn install_shim() {
    let shim_library = compile_c_with(
        "vulkan_shim",
        &["-shared", "-fPIC", "-Wl,-soname,libvulkan.so.1"],
    );
    let loader = run_checked(create_compiler_command().arg("-print-file-name=libvulkan.so.1"));
    // SAFETY: the symbols have these types, and neither library is unloaded.
    unsafe {
        let [shim_library, loader] = [shim_library, loader.trim().into()]
            .map(|path| libloading::Library::new(path).unwrap());
        GET_INSTANCE_PROC_ADDR.store(
            *loader.get::<usize>(b"vkGetInstanceProcAddr").unwrap(),
            Relaxed,
        );
        shim_library
            .get::<*mut usize>(b"get_instance_proc_addr")
            .unwrap()
            .write(get_instance_proc_addr as *const () as usize);
        std::mem::forget([shim_library, loader]);
    }
}
