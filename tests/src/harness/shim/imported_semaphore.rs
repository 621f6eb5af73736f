//! Takes the role of the API that exports a timeline semaphore, which lavapipe cannot share. An import leaves the
//! driver's semaphore as it is, and the test then signals and reads that one on the host.

use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ash::vk;

use super::get_device_command;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static IMPORTED: OnceLock<(vk::Device, vk::Semaphore)> = OnceLock::new();

/// Must be called before the first import.
pub fn enable() {
    IS_ENABLED.store(true, Relaxed);
}

pub(super) fn is_enabled() -> bool {
    IS_ENABLED.load(Relaxed)
}

pub(super) unsafe extern "system" fn import_fd(
    device: vk::Device,
    info: &vk::ImportSemaphoreFdInfoKHR,
) -> vk::Result {
    assert_eq!(
        info.handle_type,
        vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD
    );
    // SAFETY: a successful import takes ownership of the descriptor.
    drop(unsafe { OwnedFd::from_raw_fd(info.fd) });
    IMPORTED.set((device, info.semaphore)).unwrap();
    vk::Result::SUCCESS
}

pub fn signal_value(value: u64) {
    let (device, semaphore) = *IMPORTED.get().unwrap();
    let info = vk::SemaphoreSignalInfo::default()
        .semaphore(semaphore)
        .value(value);
    // SAFETY: this is the command's type, and the semaphore is alive.
    let result = unsafe {
        get_device_command::<vk::PFN_vkSignalSemaphore>(device, c"vkSignalSemaphore")(device, &info)
    };
    assert_eq!(result, vk::Result::SUCCESS);
}

pub fn get_value() -> u64 {
    let (device, semaphore) = *IMPORTED.get().unwrap();
    let mut value = 0;
    // SAFETY: this is the command's type, and the semaphore is alive.
    let result = unsafe {
        get_device_command::<vk::PFN_vkGetSemaphoreCounterValue>(
            device,
            c"vkGetSemaphoreCounterValue",
        )(device, semaphore, &mut value)
    };
    assert_eq!(result, vk::Result::SUCCESS);
    value
}
