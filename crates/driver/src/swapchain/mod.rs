//! A window's Vulkan surface and swapchain.
//!
//! All contexts share the queue, so every wait for the display or the GPU happens with the queue unlocked.
//! Presents go to a second queue if the device has one, because a Vulkan driver may wait inside them.

mod images;
pub mod present;

use ash::{khr, vk};
use vitriol_pipe::{Format, NativeWindow, PresentMode, Result, TextureDesc};

use crate::command::CommandDevice;
use crate::util::unsupported;
use images::SwapchainImages;

/// With this many retired swapchains still in use, a resize waits for the oldest.
const MAX_RETIRED_COUNT: usize = 2;

/// A swapchain image. It may be written once `acquired` is signaled, and presented once `rendered`
/// is.
#[derive(Clone, Copy)]
pub struct Frame {
    pub index: u32,
    pub image: vk::Image,
    pub extent: vk::Extent2D,
    pub acquired: vk::Semaphore,
    pub rendered: vk::Semaphore,
    swapchain: vk::SwapchainKHR,
    config: SwapchainConfig,
}

/// The parameters that a swapchain was created for.
#[derive(Clone, Copy, PartialEq)]
struct SwapchainConfig {
    extent: [u32; 3],
    format: Format,
    mode: PresentMode,
}

pub struct Swapchain {
    device: &'static CommandDevice,
    surfaces: khr::surface::Instance,
    surface: vk::SurfaceKHR,
    opaque: bool,
    is_wayland: bool,
    current: Option<SwapchainImages>,
    /// The parameters of `current`, or `None` if it must be recreated.
    config: Option<SwapchainConfig>,
    /// Earlier swapchains whose frames may be unfinished, oldest first.
    retired: Vec<SwapchainImages>,
}

impl Swapchain {
    pub fn new(device: &'static CommandDevice, window: NativeWindow, opaque: bool) -> Result<Self> {
        let entry = device.instance.entry;
        let instance = &device.instance.raw;
        let is_wayland = matches!(window, NativeWindow::Wayland { .. });
        let required_extension = if is_wayland {
            khr::wayland_surface::NAME
        } else {
            khr::xcb_surface::NAME
        };
        if !device.instance.extensions.contains(&required_extension)
            || !device.adapter.has_extension(khr::swapchain::NAME)
        {
            return Err(unsupported(format!(
                "presenting requires the Vulkan extensions {required_extension:?} and {:?}",
                khr::swapchain::NAME
            )));
        }
        // SAFETY: the caller keeps the window and its connection alive.
        let surface = device.check(unsafe {
            match window {
                NativeWindow::Xcb { connection, window } => {
                    let info = vk::XcbSurfaceCreateInfoKHR::default()
                        .connection(connection)
                        .window(window);
                    khr::xcb_surface::Instance::new(entry, instance).create_xcb_surface(&info, None)
                }
                NativeWindow::Wayland { display, surface } => {
                    let info = vk::WaylandSurfaceCreateInfoKHR::default()
                        .display(display)
                        .surface(surface);
                    khr::wayland_surface::Instance::new(entry, instance)
                        .create_wayland_surface(&info, None)
                }
            }
        })?;
        let surfaces = khr::surface::Instance::new(entry, instance);
        let mut swapchain = Self {
            device,
            surfaces,
            surface,
            opaque,
            is_wayland,
            current: None,
            config: None,
            retired: Vec::new(),
        };
        let physical = device.adapter.raw;
        let family = device.adapter.queue_family;
        // SAFETY: the surface is alive.
        if unsafe {
            swapchain
                .surfaces
                .get_physical_device_surface_support(physical, family, surface)
        } != Ok(true)
        {
            return Err(unsupported(format!(
                "queue family {family} cannot present to this window"
            )));
        }
        // Some drivers report surface support and then fail to create a swapchain.
        swapchain.recreate_swapchain(SwapchainConfig {
            extent: [1; 3],
            format: Format::R8G8B8A8_UNORM,
            mode: PresentMode::Vsync,
        })?;
        Ok(swapchain)
    }

    /// Returns the next image once the display has released it.
    pub fn acquire_frame(
        &mut self,
        source_image: &TextureDesc,
        mode: PresentMode,
    ) -> Result<Frame> {
        let config = SwapchainConfig {
            extent: source_image.extent,
            format: source_image.format,
            mode,
        };
        self.retired.retain(SwapchainImages::is_in_use);
        for _ in 0..2 {
            if self.config != Some(config) {
                self.recreate_swapchain(config)?;
            }
            // After any failure before the image is presented, the swapchain must be recreated.
            let (Some(_), Some(images)) = (self.config.take(), &mut self.current) else {
                return Err(unsupported("the window's width or height is 0"));
            };
            let extent = images.extent;
            let swapchain = images.raw;
            match images.acquire_image() {
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => {}
                result => {
                    let (index, image) = self.device.check(result)?;
                    return Ok(Frame {
                        swapchain,
                        index,
                        image: image.raw,
                        extent,
                        acquired: image.acquired,
                        rendered: image.rendered,
                        config,
                    });
                }
            }
        }
        Err(unsupported("a new swapchain is out of date"))
    }

    /// Abandons an acquired image, which forces the swapchain to be recreated.
    pub fn abandon_frame(&mut self) {
        self.config = None;
    }

    /// Presents `frame` after the submitted batch that signals `frame.rendered`.
    pub fn present_frame(&mut self, frame: &Frame) -> Result<()> {
        let waits = [frame.rendered];
        let swapchains = [frame.swapchain];
        let indices = [frame.index];
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        // SAFETY: the image was acquired, and the lock gives exclusive access to the queue.
        match unsafe {
            self.device
                .swapchain
                .queue_present(*self.device.lock_present_queue(), &info)
        } {
            Ok(false) => self.config = Some(frame.config),
            result => drop(self.device.check(result)?),
        }
        Ok(())
    }

    fn recreate_swapchain(&mut self, config: SwapchainConfig) -> Result<()> {
        let SwapchainConfig {
            extent: [width, height, _],
            format: source_image,
            mode,
        } = config;
        use vk::{CompositeAlphaFlagsKHR as Alpha, PresentModeKHR as Mode};

        self.config = None;
        let device = self.device;
        let physical = self.device.adapter.raw;
        // SAFETY: queries about a surface that is alive.
        let (limits, formats, modes) = unsafe {
            (
                device.check(
                    self.surfaces
                        .get_physical_device_surface_capabilities(physical, self.surface),
                )?,
                device.check(
                    self.surfaces
                        .get_physical_device_surface_formats(physical, self.surface),
                )?,
                device.check(
                    self.surfaces
                        .get_physical_device_surface_present_modes(physical, self.surface),
                )?,
            )
        };
        let has_undefined_extent = limits.current_extent.width == u32::MAX;
        let min_extent = limits.min_image_extent;
        let max_extent = limits.max_image_extent;
        let width = width.max(min_extent.width).min(max_extent.width);
        let height = height.max(min_extent.height).min(max_extent.height);
        let extent = if has_undefined_extent {
            vk::Extent2D { width, height }
        } else {
            limits.current_extent
        };
        if !limits
            .supported_usage_flags
            .contains(vk::ImageUsageFlags::TRANSFER_DST)
        {
            return Err(unsupported(format!(
                "the surface's usage flags {:?} do not include TRANSFER_DST",
                limits.supported_usage_flags
            )));
        }
        if extent.width == 0 || extent.height == 0 {
            return Ok(());
        }
        // With the source image's color encoding, the presenting blit does not convert values.
        let is_deep_color = source_image.channel_bits()[0] > 8;
        let rank = |surface_format: &&vk::SurfaceFormatKHR| match surface_format.format {
            vk::Format::A2R10G10B10_UNORM_PACK32 | vk::Format::A2B10G10R10_UNORM_PACK32
                if is_deep_color =>
            {
                0
            }
            vk::Format::B8G8R8A8_SRGB | vk::Format::R8G8B8A8_SRGB if source_image.is_srgb() => 1,
            vk::Format::B8G8R8A8_UNORM | vk::Format::R8G8B8A8_UNORM if !source_image.is_srgb() => 1,
            _ => 2,
        };
        let format = formats.iter().min_by_key(rank);
        let format = format.ok_or_else(|| unsupported("the surface supports no format"))?;
        let preferred_modes: &[Mode] = match (mode, self.is_wayland) {
            (PresentMode::Immediate, _) => &[Mode::IMMEDIATE, Mode::MAILBOX],
            // FIFO would wait for the compositor inside `vkQueuePresentKHR`, forever if the window is hidden.
            (_, true) => &[Mode::MAILBOX],
            (PresentMode::AdaptiveVsync, false) => &[Mode::FIFO_RELAXED],
            (PresentMode::Vsync, false) => &[],
        };
        let mode = preferred_modes
            .iter()
            .copied()
            .find(|mode| modes.contains(mode));
        let alphas = [Alpha::PRE_MULTIPLIED, Alpha::OPAQUE, Alpha::INHERIT]
            .into_iter()
            .skip(self.opaque.into());
        let alpha = alphas
            .into_iter()
            .find(|&alpha| limits.supported_composite_alpha.contains(alpha));
        let max_image_count = if limits.max_image_count == 0 {
            u32::MAX
        } else {
            limits.max_image_count
        };
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count(limits.min_image_count.max(3).min(max_image_count))
            .image_format(format.format)
            .image_color_space(format.color_space)
            .image_extent(extent)
            .image_array_layers(1)
            // Overlay layers render to the images, and not all of them add the usage themselves.
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST | vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(limits.current_transform)
            .composite_alpha(alpha.unwrap_or(Alpha::PRE_MULTIPLIED))
            .present_mode(mode.unwrap_or(Mode::FIFO))
            .clipped(true);
        self.replace_swapchain(info)?;
        self.config = Some(config);
        Ok(())
    }

    /// Creates a swapchain that succeeds the current one, whose frames need not have finished.
    fn replace_swapchain(&mut self, mut info: vk::SwapchainCreateInfoKHR) -> Result<()> {
        if self.retired.len() == MAX_RETIRED_COUNT {
            self.retired[0].wait_until_unused()?;
            self.retired.remove(0);
        }
        if let Some(current) = &mut self.current {
            current.retire()?;
            info.old_swapchain = current.raw;
        } else {
            // The last creation failed. A window system may refuse a swapchain that succeeds none of the existing ones.
            self.destroy_retired()?;
        }
        // `vkCreateSwapchainKHR` retires the old swapchain even if it fails.
        self.retired.extend(self.current.take());
        // SAFETY: the surface supports these parameters, and its other swapchains are retired.
        self.current = Some(unsafe { SwapchainImages::new(self.device, &info) }?);
        Ok(())
    }

    fn destroy_retired(&mut self) -> Result<()> {
        self.retired
            .iter_mut()
            .try_for_each(SwapchainImages::wait_until_unused)?;
        self.retired.clear();
        Ok(())
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        self.retired.extend(self.current.take());
        // A surface must outlive its swapchains, which are leaked after an error.
        if let Err(error) = self.destroy_retired() {
            std::mem::forget(std::mem::take(&mut self.retired));
            return log::warn!("a swapchain that may be in use was not freed: {error}");
        }
        // SAFETY: the surface's swapchains are destroyed.
        unsafe { self.surfaces.destroy_surface(self.surface, None) };
    }
}
