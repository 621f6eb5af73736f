//! The lifetime of a device.
//!
//! Objects refer to their device by `&'static` and count no reference. [`OpenDevice`] is the one owner, and the window
//! system keeps it alive for as long as any object of the device.

use std::ptr::NonNull;
use std::sync::Arc;

use vitriol_pipe as pipe;
use vitriol_pipe::{DeviceInfo, Result};

use super::Screen;
use crate::command::CommandDevice;
use crate::device::process::{self, Activity};
use crate::device::{Device, Instance, JobQueue, workers};
use crate::memory::{MemoryDevice, TrimMode};
use crate::pipeline::PipelineDevice;
use crate::resource::ResourceDevice;
use crate::util::unsupported;

/// Dropping it joins the device's threads and destroys the `VkDevice`.
pub struct OpenDevice {
    screen: Arc<dyn pipe::Screen>,
    /// Allocated by `Box`, and freed in `drop`.
    device: NonNull<CommandDevice>,
    instance: Arc<Instance>,
}

// SAFETY: `CommandDevice` is `Sync`, and the pointer is only written through in `drop`.
unsafe impl Send for OpenDevice {}

impl OpenDevice {
    /// Opens the device of `instance` that matches `info`, preferably the one at `index`. With `has_windows`, it
    /// gets a queue for presenting if it has a second one.
    ///
    /// # Safety
    ///
    /// Every object that is created from the screen must be dropped before the result is.
    pub unsafe fn new(
        instance: Arc<Instance>,
        index: usize,
        info: &DeviceInfo,
        has_windows: bool,
    ) -> Result<Self> {
        let _activity = Activity::begin();
        // SAFETY: `self` keeps the instance alive until the device is destroyed.
        let borrowed: &'static Instance = unsafe { &*Arc::as_ptr(&instance) };
        let mut adapters = borrowed
            .adapters
            .get(index)
            .into_iter()
            .chain(&borrowed.adapters);
        let adapter = adapters
            .find(|adapter| adapter.info.uuid == info.uuid && adapter.info.name == info.name);
        let adapter =
            adapter.ok_or_else(|| unsupported(format!("{} is no longer available", info.name)))?;
        let device = ResourceDevice::new(MemoryDevice::new(Device::new(
            borrowed,
            adapter,
            has_windows,
        )?));
        let device = NonNull::from(Box::leak(Box::new(CommandDevice::new(
            PipelineDevice::new(device),
        ))));
        // SAFETY: guaranteed by the caller, and `drop` checks that the screen is not shared.
        let shared: &'static CommandDevice = unsafe { device.as_ref() };
        shared.set_job_queue(&shared.queue);
        process::register_device(shared);
        process::register_exit_handler();
        Ok(Self {
            screen: Arc::new(Screen(shared)),
            device,
            instance,
        })
    }

    pub fn screen(&self) -> &Arc<dyn pipe::Screen> {
        &self.screen
    }

    /// Leaks the device, and therefore its instance.
    fn leak(&self) {
        std::mem::forget(self.instance.clone());
    }
}

/// Destroys the Vulkan objects that `device` itself holds. Each cache is moved out before it is dropped, because its
/// objects use the rest of the device.
///
/// # Safety
///
/// The device is idle, has no other objects, and is not used by another thread.
unsafe fn release_caches(device: *mut CommandDevice) {
    use std::mem::take;
    // SAFETY: guaranteed by the caller. Each mutable borrow is of one field, and ends before
    // anything is dropped.
    unsafe {
        drop(take(&mut (*device).base.shared_programs));
        drop(take(&mut (*device).base.internal_programs));
        drop(take(&mut (*device).base.libraries));
        take(&mut (*device).base.layouts).destroy_all(&*device);
        if let Some(heap) = take(&mut (*device).base.base.heap).get() {
            heap.destroy_objects(&*device);
        }
        drop(take(&mut (*device).base.base.base.memory.zeros));
        (*device).base.base.base.memory.trim(TrimMode::All);
    }
}

impl Drop for OpenDevice {
    fn drop(&mut self) {
        // The Vulkan driver's and the layers' exit handlers may have run.
        if process::is_exiting() {
            return self.leak();
        }
        // SAFETY: the box is alive until it is taken back below.
        let device = unsafe { self.device.as_ref() };
        workers::join_threads();
        device.queue.join_thread();
        let _activity = Activity::begin();
        if Arc::strong_count(&self.screen) > 1 {
            log::warn!(
                "{} stays open, because its screen is still in use",
                device.adapter.info.name
            );
            return self.leak();
        }
        process::unregister_device(device);
        let raw = device.raw.clone();
        // SAFETY: only the device's own caches still have objects, and no other thread can reach it.
        unsafe {
            let _ = raw.queue_wait_idle(*device.queue.lock());
            release_caches(self.device.as_ptr());
            drop(Box::from_raw(self.device.as_ptr()));
            raw.destroy_device(None);
        }
    }
}
