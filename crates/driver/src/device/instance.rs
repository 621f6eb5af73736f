//! A Vulkan instance. It is destroyed with its last device, which ends the Vulkan driver's threads.

pub(super) mod implicit_layers;

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use ash::{ext, khr, vk};
use vitriol_options::{NOTICE_TARGET, Options, PciAddress};
use vitriol_pipe::{DeviceInfo, NativeDisplay, Result};

use super::adapter::EXTENSIONS;
use super::process::{self, Activity};
use super::{Adapter, Workarounds};
use crate::util::unsupported;

const WINDOW_EXTENSIONS: [&CStr; 3] = [
    khr::surface::NAME,
    khr::xcb_surface::NAME,
    khr::wayland_surface::NAME,
];

/// The live instances with [`Workarounds::FORKED_INSTANCE_HANGS`], and the fork generation that created them. A child
/// inherits both values, and never drops those instances.
static FORK_UNSAFE_INSTANCE_COUNT: AtomicU32 = AtomicU32::new(0);
static FORK_UNSAFE_GENERATION: AtomicU32 = AtomicU32::new(0);

/// The minor numbers of a device's DRM nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrmNodes {
    pub primary_minor: Option<i64>,
    pub render_minor: Option<i64>,
}

pub struct Instance {
    pub(crate) entry: &'static ash::Entry,
    pub(crate) raw: ash::Instance,
    pub(crate) extensions: Vec<&'static CStr>,
    /// In the order of the Vulkan loader.
    pub(crate) adapters: Vec<Adapter>,
}

fn load_entry() -> Result<&'static ash::Entry> {
    static ENTRY: OnceLock<Result<ash::Entry>> = OnceLock::new();
    let load = || {
        // SAFETY: the system's Vulkan loader is trusted, and is never unloaded.
        unsafe { ash::Entry::load() }
            .map_err(|error| unsupported(format!("no Vulkan loader: {error}")))
    };
    ENTRY.get_or_init(load).as_ref().map_err(Clone::clone)
}

fn report_unknown_extensions(options: &Options) {
    for name in &options.disabled_extensions {
        if !EXTENSIONS
            .iter()
            .any(|known| known.to_bytes() == name.as_bytes())
        {
            log::warn!(target: NOTICE_TARGET, "ignoring {name} in VITRIOL_DISABLE: the driver does not use this extension");
        }
    }
}

impl Instance {
    pub fn new() -> Result<Self> {
        if process::was_forked_while_busy() {
            return Err(unsupported(
                "the process was forked while the Vulkan driver was busy",
            ));
        }
        if FORK_UNSAFE_INSTANCE_COUNT.load(Ordering::Relaxed) > 0
            && FORK_UNSAFE_GENERATION.load(Ordering::Relaxed) != process::get_fork_generation()
        {
            return Err(unsupported(
                "the Vulkan driver cannot be used in a child while its parent uses it",
            ));
        }
        process::reserve_inherited_thread_stacks();
        let _activity = Activity::begin();
        let _disabled_layers = implicit_layers::DisabledLayers::new();
        let entry = load_entry()?;
        let no_driver = |error| unsupported(format!("no Vulkan driver: {error}"));
        // SAFETY: a query with no arguments.
        let supported =
            unsafe { entry.enumerate_instance_extension_properties(None) }.map_err(no_driver)?;
        let is_supported = |name: &&CStr| {
            supported
                .iter()
                .any(|extension| extension.extension_name_as_c_str() == Ok(name))
        };
        let extensions: Vec<_> = WINDOW_EXTENSIONS.into_iter().filter(is_supported).collect();

        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let application = vk::ApplicationInfo::default()
            .engine_name(c"Vitriol")
            .api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&names);
        // SAFETY: `info` borrows all that it points to.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(no_driver)?;
        let mut instance = Self {
            entry,
            raw,
            extensions,
            adapters: Vec::new(),
        };
        // SAFETY: the instance is alive.
        let physical = unsafe { instance.raw.enumerate_physical_devices() }.map_err(no_driver)?;

        let options = vitriol_options::get_options();
        report_unknown_extensions(options);
        instance.adapters = physical
            .into_iter()
            .map(|physical| Adapter::probe(&instance.raw, physical, options))
            .collect();
        if instance.is_fork_unsafe() {
            FORK_UNSAFE_GENERATION.store(process::get_fork_generation(), Ordering::Relaxed);
            FORK_UNSAFE_INSTANCE_COUNT.fetch_add(1, Ordering::Relaxed);
        }
        Ok(instance)
    }

    fn is_fork_unsafe(&self) -> bool {
        self.adapters.iter().any(|adapter| {
            adapter
                .workarounds
                .contains(Workarounds::FORKED_INSTANCE_HANGS)
        })
    }

    /// Returns the devices in the order of the Vulkan loader, which reflects the user's preference.
    pub fn list_devices(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.adapters.iter().map(|adapter| &adapter.info)
    }

    /// Returns the properties structure `T` of `extension`, if the device has that extension.
    fn query_properties<T: Default + vk::ExtendsPhysicalDeviceProperties2>(
        &self,
        device_index: usize,
        extension: &CStr,
    ) -> Option<T> {
        let adapter = self.adapters.get(device_index)?;
        if !adapter.has_extension(extension) {
            return None;
        }
        let mut structure = T::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut structure);
        // SAFETY: the device has the extension of the chained structure.
        unsafe {
            self.raw
                .get_physical_device_properties2(adapter.raw, &mut properties)
        };
        Some(structure)
    }

    pub fn get_drm_nodes(&self, device_index: usize) -> DrmNodes {
        let drm: vk::PhysicalDeviceDrmPropertiesEXT = self
            .query_properties(device_index, ext::physical_device_drm::NAME)
            .unwrap_or_default();
        DrmNodes {
            primary_minor: (drm.has_primary == vk::TRUE).then_some(drm.primary_minor),
            render_minor: (drm.has_render == vk::TRUE).then_some(drm.render_minor),
        }
    }

    pub fn get_pci_address(&self, device_index: usize) -> Option<PciAddress> {
        let bus: vk::PhysicalDevicePCIBusInfoPropertiesEXT =
            self.query_properties(device_index, ext::pci_bus_info::NAME)?;
        Some([
            bus.pci_domain,
            bus.pci_bus,
            bus.pci_device,
            bus.pci_function,
        ])
    }

    /// Returns whether the device can present to the windows of `display`.
    ///
    /// # Safety
    ///
    /// `display` is an open connection.
    pub unsafe fn can_present(&self, device_index: usize, display: NativeDisplay) -> bool {
        let adapter = self.adapters.get(device_index);
        let Some(adapter) = adapter.filter(|adapter| adapter.has_extension(khr::swapchain::NAME))
        else {
            return false;
        };
        let _activity = Activity::begin();
        let family = adapter.queue_family;
        // SAFETY: guaranteed by the caller, and each command is called only if its extension is enabled.
        unsafe {
            match display {
                NativeDisplay::Xcb {
                    connection,
                    visual_id,
                } if self.extensions.contains(&khr::xcb_surface::NAME) => {
                    khr::xcb_surface::Instance::new(self.entry, &self.raw)
                        .get_physical_device_xcb_presentation_support(
                            adapter.raw,
                            family,
                            &mut *connection,
                            visual_id,
                        )
                }
                NativeDisplay::Wayland { display }
                    if self.extensions.contains(&khr::wayland_surface::NAME) =>
                {
                    khr::wayland_surface::Instance::new(self.entry, &self.raw)
                        .get_physical_device_wayland_presentation_support(
                            adapter.raw,
                            family,
                            &mut *display,
                        )
                }
                _ => false,
            }
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _activity = Activity::begin();
        if !process::is_exiting() {
            // SAFETY: each open device keeps its instance alive.
            unsafe { self.raw.destroy_instance(None) };
            if self.is_fork_unsafe() {
                FORK_UNSAFE_INSTANCE_COUNT.fetch_sub(1, Ordering::Relaxed);
            }
        }
    }
}
