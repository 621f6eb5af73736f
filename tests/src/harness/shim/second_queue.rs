//! Gives lavapipe a second queue, whose presents can wait as those of a GPU wait for the display. Its calls reach the
//! first queue, and the shim's lock serializes them.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};

use ash::vk::{self, Handle};

use super::load_function;

/// No real object has this address.
const SECOND_QUEUE: u64 = 2;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static FIRST_QUEUE: AtomicU64 = AtomicU64::new(0);
static GET_QUEUE_FAMILIES: AtomicUsize = AtomicUsize::new(0);
static CREATE_DEVICE: AtomicUsize = AtomicUsize::new(0);
static GET_DEVICE_QUEUE: AtomicUsize = AtomicUsize::new(0);
static NEXT_PRESENT_HOOK: Mutex<Option<mpsc::Sender<BlockedPresent>>> = Mutex::new(None);

/// A call of `vkQueuePresentKHR`, which continues when this is dropped.
pub struct BlockedPresent {
    pub uses_second_queue: bool,
    _release_sender: mpsc::Sender<()>,
}

/// Must be called before the shim is installed.
pub fn enable() {
    IS_ENABLED.store(true, Relaxed);
}

/// Returns a channel that receives the next present when it blocks.
pub fn block_next_present() -> mpsc::Receiver<BlockedPresent> {
    let (sender, receiver) = mpsc::channel();
    *NEXT_PRESENT_HOOK.lock().unwrap() = Some(sender);
    receiver
}

/// Blocks a present if that was requested. Returns the handle to pass on as the first argument of the command `name`.
pub(super) fn redirect_call(name: &CStr, handle: u64) -> u64 {
    let uses_second_queue = handle == SECOND_QUEUE;
    if name == c"vkQueuePresentKHR" {
        let hook = NEXT_PRESENT_HOOK.lock().unwrap().take();
        if let Some(hook) = hook {
            let (_release_sender, release_receiver) = mpsc::channel();
            let _ = hook.send(BlockedPresent {
                uses_second_queue,
                _release_sender,
            });
            let _ = release_receiver.recv();
        }
    }
    if uses_second_queue {
        FIRST_QUEUE.load(Relaxed)
    } else {
        handle
    }
}

unsafe extern "system" fn get_queue_families(
    physical_device: vk::PhysicalDevice,
    count: *mut u32,
    families: *mut vk::QueueFamilyProperties,
) {
    // SAFETY: the driver calls this as it would the command, and lavapipe has one family.
    unsafe {
        load_function::<vk::PFN_vkGetPhysicalDeviceQueueFamilyProperties>(&GET_QUEUE_FAMILIES)(
            physical_device,
            count,
            families,
        );
        if let Some(family) = families.as_mut() {
            family.queue_count = 2;
        }
    }
}

unsafe extern "system" fn create_device(
    physical_device: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the driver calls this as it would the command, with one queue family.
    unsafe {
        let queues = [(*info.p_queue_create_infos).queue_priorities(&[0.5])];
        let info = info.queue_create_infos(&queues);
        load_function::<vk::PFN_vkCreateDevice>(&CREATE_DEVICE)(
            physical_device,
            &info,
            allocator,
            device,
        )
    }
}

unsafe extern "system" fn get_device_queue(
    device: vk::Device,
    family: u32,
    index: u32,
    queue: &mut vk::Queue,
) {
    // SAFETY: the driver calls this as it would the command.
    unsafe {
        load_function::<vk::PFN_vkGetDeviceQueue>(&GET_DEVICE_QUEUE)(device, family, 0, queue)
    };
    FIRST_QUEUE.store(queue.as_raw(), Relaxed);
    if index == 1 {
        *queue = vk::Queue::from_raw(SECOND_QUEUE);
    }
}

/// Returns the address of the wrapper of the command `name`, or else `real`.
pub(super) fn wrap_command(name: &CStr, real: usize) -> usize {
    let (real_address, wrapper) = match name.to_bytes() {
        _ if real == 0 || !IS_ENABLED.load(Relaxed) => return real,
        b"vkGetPhysicalDeviceQueueFamilyProperties" => {
            (&GET_QUEUE_FAMILIES, get_queue_families as *const ())
        }
        b"vkCreateDevice" => (&CREATE_DEVICE, create_device as *const ()),
        b"vkGetDeviceQueue" => (&GET_DEVICE_QUEUE, get_device_queue as *const ()),
        _ => return real,
    };
    real_address.store(real, Relaxed);
    wrapper as usize
}
