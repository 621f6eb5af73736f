//! Memory and semaphores that are shared through file descriptors: Vulkan's opaque descriptors,
//! dma-bufs and sync files.

mod image;
mod implicit_sync;

use std::os::fd::{FromRawFd, OwnedFd};

use ash::khr;
use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as HandleType};
use vitriol_pipe::{Result, SemaphoreKind};

use super::ResourceDevice;
use crate::memory::external::transfer_fd;

pub use image::{ExternalState, can_import, list_importable_modifiers};
pub use implicit_sync::{DmaBufUse, ImplicitSync};

/// A semaphore that another API signals or waits for.
pub struct Semaphore {
    device: &'static ResourceDevice,
    pub raw: vk::Semaphore,
}

fn load_semaphore_functions(device: &ResourceDevice) -> khr::external_semaphore_fd::Device {
    khr::external_semaphore_fd::Device::new(&device.instance.raw, &device.raw)
}

pub fn supports_sync_files(device: &ResourceDevice) -> bool {
    use vk::ExternalSemaphoreFeatureFlags as Features;

    if !device
        .adapter
        .has_extension(khr::external_semaphore_fd::NAME)
    {
        return false;
    }
    let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(HandleType::SYNC_FD);
    let mut properties = vk::ExternalSemaphoreProperties::default();
    // SAFETY: a query about a device of this instance.
    unsafe {
        device
            .instance
            .raw
            .get_physical_device_external_semaphore_properties(
                device.adapter.raw,
                &info,
                &mut properties,
            )
    };
    properties
        .external_semaphore_features
        .contains(Features::IMPORTABLE | Features::EXPORTABLE)
}

impl Semaphore {
    /// The device must support each of `export_types`.
    fn new(device: &'static ResourceDevice, export_types: HandleType) -> Result<Self> {
        Self::with_kind(device, export_types, SemaphoreKind::Binary)
    }

    fn with_kind(
        device: &'static ResourceDevice,
        export_types: HandleType,
        kind: SemaphoreKind,
    ) -> Result<Self> {
        let mut type_info = vk::SemaphoreTypeCreateInfo::default().semaphore_type(match kind {
            SemaphoreKind::Binary => vk::SemaphoreType::BINARY,
            SemaphoreKind::Timeline => vk::SemaphoreType::TIMELINE,
        });
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(export_types);
        let info = vk::SemaphoreCreateInfo::default()
            .push_next(&mut export)
            .push_next(&mut type_info);
        // SAFETY: `info` borrows all that it points to.
        let raw = device.check(unsafe { device.raw.create_semaphore(&info, None) })?;
        Ok(Self { device, raw })
    }

    pub fn import_fd(
        device: &'static ResourceDevice,
        file: OwnedFd,
        kind: SemaphoreKind,
    ) -> Result<Self> {
        Self::with_kind(device, HandleType::empty(), kind)?
            .import_payload(HandleType::OPAQUE_FD, file)
    }

    /// Creates a semaphore for [`Semaphore::export_sync_file`]. The device must support sync files.
    pub fn for_sync_file(device: &'static ResourceDevice) -> Result<Self> {
        Self::new(device, HandleType::SYNC_FD)
    }

    /// The device must support sync files.
    pub fn import_sync_file(device: &'static ResourceDevice, file: OwnedFd) -> Result<Self> {
        Self::import_handle(device, HandleType::SYNC_FD, file)
    }

    /// Returns a sync file of the pending signal, or `None` if it has already executed.
    ///
    /// # Safety
    ///
    /// The semaphore is from [`Semaphore::for_sync_file`], its signal was submitted to Vulkan, and this is the first
    /// call.
    pub unsafe fn export_sync_file(&self) -> Result<Option<OwnedFd>> {
        let info = vk::SemaphoreGetFdInfoKHR::default()
            .semaphore(self.raw)
            .handle_type(HandleType::SYNC_FD);
        // SAFETY: guaranteed by the caller, and the descriptor has no other owner.
        unsafe {
            let fd = self
                .device
                .check(load_semaphore_functions(self.device).get_semaphore_fd(&info))?;
            Ok((fd >= 0).then(|| OwnedFd::from_raw_fd(fd)))
        }
    }

    fn import_handle(
        device: &'static ResourceDevice,
        handle_type: HandleType,
        file: OwnedFd,
    ) -> Result<Self> {
        Self::new(device, HandleType::empty())?.import_payload(handle_type, file)
    }

    fn import_payload(self, handle_type: HandleType, file: OwnedFd) -> Result<Self> {
        let device = self.device;
        let mut info = vk::ImportSemaphoreFdInfoKHR::default()
            .semaphore(self.raw)
            .handle_type(handle_type);
        if handle_type == HandleType::SYNC_FD {
            info.flags = vk::SemaphoreImportFlags::TEMPORARY;
        }
        transfer_fd(device, file, |fd| {
            // SAFETY: the callers have checked that the device supports the handle type.
            device.check(unsafe {
                load_semaphore_functions(device).import_semaphore_fd(&info.fd(fd))
            })
        })?;
        Ok(self)
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: each batch that used the semaphore held a reference until it had finished.
        unsafe { self.device.raw.destroy_semaphore(self.raw, None) };
    }
}
