//! One `VkSwapchainKHR` with its semaphores, and its destruction once the queue has finished with it.

use ash::vk;
use vitriol_pipe::{Error, Result};

use crate::command::CommandDevice;
use crate::device::JobQueue;

pub struct SwapchainImage {
    pub raw: vk::Image,
    pub acquired: vk::Semaphore,
    pub rendered: vk::Semaphore,
}

/// It must not be dropped while it [is in use](Self::is_in_use).
pub struct SwapchainImages {
    device: &'static CommandDevice,
    pub raw: vk::SwapchainKHR,
    pub extent: vk::Extent2D,
    images: Vec<SwapchainImage>,
    /// The next acquire signals this semaphore. It is then swapped with that of the acquired image,
    /// which the image's last batch has waited for.
    free_semaphore: vk::Semaphore,
    /// Signaled after the last use of the swapchain by batches and by presents. Each acquire also signals the first.
    fences: [vk::Fence; 2],
    /// The number of leading `fences` that `retire` has submitted.
    submitted_fence_count: usize,
    usage: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    NeverAcquired,
    Active,
    /// Both fences were submitted after the last present.
    Retired,
}

impl SwapchainImages {
    /// # Safety
    ///
    /// The surface supports `info`, and has no swapchain that is not retired other than `info.old_swapchain`.
    pub unsafe fn new(
        device: &'static CommandDevice,
        info: &vk::SwapchainCreateInfoKHR,
    ) -> Result<Self> {
        // Each handle is stored as soon as it is created, so that `drop` frees it after a failure.
        let mut this = Self {
            device,
            // SAFETY: guaranteed by the caller.
            raw: device.check(unsafe { device.swapchain.create_swapchain(info, None) })?,
            extent: info.image_extent,
            images: Vec::new(),
            free_semaphore: vk::Semaphore::null(),
            fences: Default::default(),
            submitted_fence_count: 0,
            usage: Usage::NeverAcquired,
        };
        // SAFETY: a plain binary semaphore.
        let create_semaphore =
            || device.check(unsafe { device.raw.create_semaphore(&Default::default(), None) });
        for fence in &mut this.fences {
            // SAFETY: a plain fence.
            *fence = device.check(unsafe { device.raw.create_fence(&Default::default(), None) })?;
        }
        this.free_semaphore = create_semaphore()?;
        // SAFETY: the swapchain is alive.
        let images = device.check(unsafe { device.swapchain.get_swapchain_images(this.raw) })?;
        for (index, raw) in images.into_iter().enumerate() {
            this.images.push(SwapchainImage {
                raw,
                acquired: create_semaphore()?,
                rendered: vk::Semaphore::null(),
            });
            this.images[index].rendered = create_semaphore()?;
        }
        Ok(this)
    }

    /// Returns the next image and its index, once the display has released it. A batch that waited for that would stall
    /// the queue. The image's previous frame has then finished, so there is at most one frame in flight for each image.
    ///
    /// After an error, the swapchain must be retired.
    pub fn acquire_image(&mut self) -> ash::prelude::VkResult<(u32, &SwapchainImage)> {
        let device = self.device;
        let [fence, _] = self.fences;
        self.usage = Usage::Active;
        // SAFETY: the swapchain is not retired, and neither `free_semaphore` nor `fence` has a pending signal.
        let index = unsafe {
            device.raw.reset_fences(&[fence])?;
            let (index, _) = device.swapchain.acquire_next_image(
                self.raw,
                u64::MAX,
                self.free_semaphore,
                fence,
            )?;
            device.raw.wait_for_fences(&[fence], true, u64::MAX)?;
            index
        };
        let image = &mut self.images[index as usize];
        std::mem::swap(&mut image.acquired, &mut self.free_semaphore);
        Ok((index, image))
    }

    /// Marks the end of the swapchain's use in the queues, without waiting for it.
    pub fn retire(&mut self) -> Result<()> {
        if self.usage != Usage::Active {
            return Ok(());
        }
        let device = self.device;
        while let Some(&fence) = self.fences.get(self.submitted_fence_count) {
            let queue = match self.submitted_fence_count {
                0 => device.queue.lock(),
                _ => device.lock_present_queue(),
            };
            // SAFETY: `fence` has no pending signal, and the lock gives exclusive access to the queue.
            unsafe {
                device.check(device.raw.reset_fences(&[fence]))?;
                device.check(device.raw.queue_submit2(*queue, &[], fence))?;
            }
            self.submitted_fence_count += 1;
        }
        self.usage = Usage::Retired;
        Ok(())
    }

    /// Returns true if submitted work may still use the swapchain or its semaphores.
    pub fn is_in_use(&self) -> bool {
        match self.usage {
            Usage::NeverAcquired => false,
            Usage::Active => true,
            Usage::Retired => self.fences.iter().any(|&fence| {
                // SAFETY: the fence is alive.
                let status = unsafe { self.device.raw.get_fence_status(fence) };
                !matches!(status, Ok(true) | Err(vk::Result::ERROR_DEVICE_LOST))
            }),
        }
    }

    /// Retires the swapchain, and waits until it is unused. It is also unused if the device is lost.
    pub fn wait_until_unused(&mut self) -> Result<()> {
        let device = self.device;
        if crate::device::process::is_exiting() {
            // A layer may have destroyed the state that it tracks a new submission with.
            // SAFETY: the locks give exclusive access to the queues.
            unsafe {
                let _ = device.raw.queue_wait_idle(*device.queue.lock());
                let _ = device.raw.queue_wait_idle(*device.lock_present_queue());
            }
            return Ok(());
        }
        let result = self.retire().and_then(|()| match self.usage {
            Usage::Retired => {
                // SAFETY: the fences are alive.
                device.check(unsafe { device.raw.wait_for_fences(&self.fences, true, u64::MAX) })
            }
            _ => Ok(()),
        });
        match result {
            Err(Error::OutOfMemory) => result,
            _ => Ok(()),
        }
    }
}

impl Drop for SwapchainImages {
    fn drop(&mut self) {
        let raw = &self.device.raw;
        // SAFETY: see the type's invariant.
        unsafe {
            self.device.swapchain.destroy_swapchain(self.raw, None);
            for image in &self.images {
                raw.destroy_semaphore(image.acquired, None);
                raw.destroy_semaphore(image.rendered, None);
            }
            raw.destroy_semaphore(self.free_semaphore, None);
            for fence in self.fences {
                raw.destroy_fence(fence, None);
            }
        }
    }
}
