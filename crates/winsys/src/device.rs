//! The Vulkan devices of this process. A device is open while a display or an object has a reference to its [`Gpu`].

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use vitriol_driver::{DrmNodes, Instance, OpenDevice, ProcessLocal};
use vitriol_options::{NOTICE_TARGET, PciAddress};
use vitriol_pipe::{DeviceInfo, NativeDisplay, Screen};
use vitriol_state::{Api, Version};

use crate::context::InternalContext;
use crate::device_selection::{Presentation, select_device};
use crate::x11::Connection;

pub struct Device {
    pub index: usize,
    pub info: DeviceInfo,
    pub(crate) pci_address: Option<PciAddress>,
    pub(crate) drm_nodes: DrmNodes,
}

/// The display server that a display's windows belong to.
#[derive(Clone, Copy)]
pub(crate) enum DisplayServer<'a> {
    X11 {
        connection: &'a Connection,
        screen: usize,
    },
    /// The address of an open `wl_display`.
    Wayland { display: usize },
}

impl DisplayServer<'_> {
    fn get_native_display(self) -> Option<NativeDisplay> {
        Some(match self {
            Self::X11 { connection, screen } => NativeDisplay::Xcb {
                connection: connection.get_private_connection()?.as_raw(),
                visual_id: connection.get_visuals(screen).next()?.id,
            },
            Self::Wayland { display } => NativeDisplay::Wayland {
                display: std::ptr::with_exposed_provenance_mut(display),
            },
        })
    }

    fn is_supported_by(self, device: &Device) -> bool {
        let Some(display) = self.get_native_display() else {
            return false;
        };
        let mut vulkan = VULKAN.lock();
        let Ok(instance) = call_vulkan(|| vulkan.get_instance()) else {
            return false;
        };
        let instance = vulkan.enumerating_instance.insert(instance);
        // SAFETY: the connection of a `DisplayServer` is open.
        call_vulkan(|| unsafe { instance.can_present(device.index, display) })
    }
}

/// An open device.
///
/// Driver objects do not keep their device alive. Every struct that owns one has an `Arc<Gpu>` as its last field, which
/// is dropped last.
pub struct Gpu {
    pub device: &'static Device,
    /// Used by commands that access a surface while the thread has no current context on this device.
    pub(crate) internal_context: Mutex<Option<InternalContext>>,
    /// The display that opened the device has a window system.
    has_windows: bool,
    /// Never empty. All but the last are lost.
    open_devices: Mutex<Vec<OpenDevice>>,
}

#[derive(Default)]
struct Vulkan {
    instance: Weak<Instance>,
    /// Keeps the instance from the enumeration of devices until one is opened, so that start-up creates it once.
    enumerating_instance: Option<Arc<Instance>>,
    /// By device index.
    gpus: BTreeMap<usize, Weak<Gpu>>,
}

static VULKAN: ProcessLocal<Mutex<Vulkan>> = ProcessLocal::new();

impl Vulkan {
    fn get_instance(&mut self) -> Result<Arc<Instance>, String> {
        let existing = self
            .enumerating_instance
            .take()
            .or_else(|| self.instance.upgrade());
        let instance = existing
            .map_or_else(|| Instance::new().map(Arc::new), Ok)
            .map_err(|error| error.to_string())?;
        self.instance = Arc::downgrade(&instance);
        Ok(instance)
    }

    fn open_device(&mut self, device: &Device, has_windows: bool) -> Result<OpenDevice, String> {
        // SAFETY: see the invariant of `Gpu`.
        unsafe {
            OpenDevice::new(
                self.get_instance()?,
                device.index,
                &device.info,
                has_windows,
            )
        }
        .map_err(|error| error.to_string())
    }
}

thread_local! {
    static IS_IN_VULKAN: Cell<bool> = const { Cell::new(false) };
}

/// Returns true inside a Vulkan call that creates or destroys an instance or a device. NVIDIA's driver enumerates EGL
/// vendors there to find its own, and must not get this one.
pub fn is_reentered() -> bool {
    IS_IN_VULKAN.get()
}

/// Runs `work`, which creates or destroys an instance or a device.
fn call_vulkan<T>(work: impl FnOnce() -> T) -> T {
    let was_in_vulkan = IS_IN_VULKAN.replace(true);
    let result = work();
    IS_IN_VULKAN.set(was_in_vulkan);
    result
}

/// The list never changes, not even in a forked child, because its addresses are the `EGLDeviceEXT` handles.
pub fn enumerate_devices() -> Result<&'static [Device], String> {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    if is_reentered() {
        return Err("reentrant call during Vulkan initialization".into());
    }
    if let Some(devices) = DEVICES.get() {
        return Ok(devices);
    }
    let mut vulkan = VULKAN.lock();
    if let Some(devices) = DEVICES.get() {
        return Ok(devices);
    }
    let instance = call_vulkan(|| vulkan.get_instance())?;
    let devices = instance
        .list_devices()
        .cloned()
        .enumerate()
        .map(|(index, info)| Device {
            index,
            info,
            pci_address: instance.get_pci_address(index),
            drm_nodes: instance.get_drm_nodes(index),
        })
        .collect();
    vulkan.enumerating_instance = Some(instance);
    Ok(DEVICES.get_or_init(|| devices))
}

/// Returns the device of a display that has no windows.
pub fn get_selected_device() -> Result<&'static Device, String> {
    select_device_for_server(None)
}

fn select_device_for_server(server: Option<DisplayServer>) -> Result<&'static Device, String> {
    static WAS_REPORTED: AtomicBool = AtomicBool::new(false);
    let can_present = |device: &Device| server.is_some_and(|server| server.is_supported_by(device));
    let presentation = server.map(|server| Presentation {
        can_present: &can_present,
        accepts_copies: matches!(server, DisplayServer::X11 { .. }),
    });
    let selection = select_device(
        enumerate_devices()?,
        vitriol_options::get_options(),
        presentation,
    )?;
    if let Some(notice) = selection.notice {
        let was_reported = WAS_REPORTED.swap(true, Ordering::Relaxed);
        if !was_reported {
            log::warn!(target: NOTICE_TARGET, "{notice}");
        }
    }
    Ok(selection.device)
}

/// Opens `device`, or the device that is selected for `server`. A failure makes the driver unusable, so it is logged as an error, once.
pub(crate) fn open_gpu(
    device: Option<&'static Device>,
    server: Option<DisplayServer>,
) -> Option<Arc<Gpu>> {
    static WAS_REPORTED: ProcessLocal<AtomicBool> = ProcessLocal::new();
    if is_reentered() {
        return None;
    }
    let error = match device
        .map_or_else(|| select_device_for_server(server), Ok)
        .and_then(|device| device.open_for_display(server.is_some()))
    {
        Ok(gpu) => return Some(gpu),
        Err(error) => error,
    };
    if !WAS_REPORTED.swap(true, Ordering::Relaxed) {
        let hint = match vitriol_driver::get_fork_generation() {
            0 => "run `vitriol info` for details",
            _ => "terminate every display before the fork, or start a new program",
        };
        log::error!("{error}; {hint}");
    }
    call_vulkan(|| VULKAN.lock().enumerating_instance = None);
    None
}

impl Device {
    pub fn open(&'static self) -> Result<Arc<Gpu>, String> {
        self.open_for_display(false)
    }

    fn open_for_display(&'static self, has_windows: bool) -> Result<Arc<Gpu>, String> {
        let mut vulkan = VULKAN.lock();
        if let Some(gpu) = vulkan.gpus.get(&self.index).and_then(Weak::upgrade) {
            return Ok(gpu);
        }
        let open_devices = Mutex::new(vec![call_vulkan(|| vulkan.open_device(self, has_windows))?]);
        let gpu = Arc::new(Gpu {
            device: self,
            internal_context: Mutex::new(None),
            has_windows,
            open_devices,
        });
        vulkan.gpus.insert(self.index, Arc::downgrade(&gpu));
        Ok(gpu)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        *self.internal_context.get_mut() = None;
        call_vulkan(|| self.open_devices.get_mut().clear());
    }
}

impl Gpu {
    /// Returns the current screen. A lost device is reopened, so that the application can create new contexts.
    pub fn get_screen(&self) -> Arc<dyn Screen> {
        let mut open_devices = self.open_devices.lock();
        if open_devices.iter().all(|device| device.screen().is_lost()) {
            match call_vulkan(|| VULKAN.lock().open_device(self.device, self.has_windows)) {
                Ok(reopened) => open_devices.push(reopened),
                Err(error) => log::warn!("{error}"),
            }
        }
        open_devices
            .last()
            .expect("the list is never empty")
            .screen()
            .clone()
    }

    pub fn get_max_version(&self, api: Api) -> Option<Version> {
        api.get_max_version(self.get_screen().capabilities().features)
    }

    pub(crate) fn info(&self) -> &DeviceInfo {
        &self.device.info
    }
}
