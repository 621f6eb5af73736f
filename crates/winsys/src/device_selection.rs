//! Chooses the device of a display for which the application names none.
//!
//! `VITRIOL_DEVICE` has priority over `DRI_PRIME`, and that over the order of the Vulkan loader. The loader's order
//! already reflects `MESA_VK_DEVICE_SELECT`, `VK_LOADER_DEVICE_SELECT` and NVIDIA's offload variables.

use vitriol_options::{Options, PciAddress, PrimeSelection};
use vitriol_pipe::DeviceKind;

use crate::device::Device;

/// What a display needs from its device.
pub struct Presentation<'a> {
    /// Called only if the result can change the selection, because it may need a round trip to the display server.
    pub can_present: &'a dyn Fn(&Device) -> bool,
    /// The display also accepts copies, so a GPU that cannot present is still preferable to a CPU device.
    pub accepts_copies: bool,
}

pub struct Selection<'a> {
    pub device: &'a Device,
    /// Why `device` is not the one that the user would expect.
    pub notice: Option<String>,
}

fn is_usable(device: &Device) -> bool {
    device.info.missing.is_empty()
}

fn is_gpu(device: &Device) -> bool {
    device.info.kind != DeviceKind::Cpu
}

fn describe_missing_features(device: &Device) -> String {
    format!(
        "{} lacks {}",
        device.info.name,
        device.info.missing.join(", ")
    )
}

/// `presentation` is `None` for a display without windows. The result is unusable only if there is no alternative.
pub fn select_device<'a>(
    devices: &'a [Device],
    options: &Options,
    presentation: Option<Presentation>,
) -> Result<Selection<'a>, String> {
    let first_device = devices.first().ok_or("there is no Vulkan device")?;
    if let Some(name) = &options.device {
        let device = find_named_device(devices, name)
            .ok_or_else(|| format!("no Vulkan device matches `{name}`"))?;
        return Ok(Selection {
            device,
            notice: None,
        });
    }
    let prime_cause = match options.prime.map(|prime| find_prime_gpu(devices, prime)) {
        Some(Some(device)) if is_usable(device) => {
            return Ok(Selection {
                device,
                notice: None,
            });
        }
        Some(Some(device)) => Some(describe_missing_features(device)),
        Some(None) => Some("DRI_PRIME matches no GPU".to_owned()),
        None => None,
    };
    let Some(device) = find_default_device(devices, presentation.as_ref()) else {
        return Ok(Selection {
            device: first_device,
            notice: None,
        });
    };
    let cause = prime_cause.or_else(|| explain_cpu_fallback(devices, device));
    Ok(Selection {
        device,
        notice: cause.map(|cause| format!("using {}, because {cause}", device.info.name)),
    })
}

fn find_named_device<'a>(devices: &'a [Device], name: &str) -> Option<&'a Device> {
    let name = name.to_lowercase();
    let is_match = |device: &&Device| match name.parse::<usize>() {
        // A number that is not a plausible index may be part of a name, as in "4090".
        Ok(index) if index < devices.len() || index < 100 => device.index == index,
        _ => device.info.name.to_lowercase().contains(&name),
    };
    devices
        .iter()
        .filter(is_match)
        .min_by_key(|device| !is_usable(device))
}

/// Returns true for the GPU that the firmware used for the boot display.
fn is_boot_gpu([domain, bus, device, function]: PciAddress) -> bool {
    let path =
        format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{device:02x}.{function:x}/boot_vga");
    std::fs::read(path).is_ok_and(|text| text.starts_with(b"1"))
}

fn find_prime_gpu(devices: &[Device], prime: PrimeSelection) -> Option<&Device> {
    let mut gpus: Vec<_> = devices.iter().filter(|device| is_gpu(device)).collect();
    match prime {
        PrimeSelection::Index(index) => {
            // The loader's order cannot be used: Mesa's layer, if it is installed, has already applied `DRI_PRIME`.
            gpus.sort_by_cached_key(|gpu| {
                (
                    !gpu.pci_address.is_some_and(is_boot_gpu),
                    gpu.info.kind != DeviceKind::Integrated,
                    gpu.pci_address,
                    !is_usable(gpu),
                )
            });
            // Two Vulkan drivers may support the same GPU.
            gpus.dedup_by(|a, b| a.pci_address.is_some() && a.pci_address == b.pci_address);
            return gpus.get(index).or(gpus.last()).copied();
        }
        PrimeSelection::Address(address) => gpus.retain(|gpu| gpu.pci_address == Some(address)),
        PrimeSelection::Ids {
            vendor_id,
            device_id,
        } => gpus.retain(|gpu| gpu.info.vendor_id == vendor_id && gpu.info.device_id == device_id),
    }
    gpus.into_iter().min_by_key(|gpu| !is_usable(gpu))
}

fn find_default_device<'a>(
    devices: &'a [Device],
    presentation: Option<&Presentation>,
) -> Option<&'a Device> {
    let mut candidates: Vec<_> = devices.iter().filter(|device| is_usable(device)).collect();
    let first_device = *candidates.first()?;
    let Some(presentation) = presentation else {
        return Some(first_device);
    };
    if presentation.accepts_copies {
        candidates.retain(|device| is_gpu(device) == is_gpu(first_device));
    }
    if candidates.len() == 1 {
        return Some(first_device);
    }
    let presenting_device = candidates
        .into_iter()
        .find(|device| (presentation.can_present)(device));
    presenting_device.or(Some(first_device))
}

/// Returns why no GPU was selected, if `selected` is a CPU device and the machine has a GPU.
fn explain_cpu_fallback(devices: &[Device], selected: &Device) -> Option<String> {
    if is_gpu(selected) {
        return None;
    }
    let gpus = devices.iter().filter(|device| is_gpu(device));
    let Some(gpu) = gpus.min_by_key(|gpu| !is_usable(gpu)) else {
        return find_render_node().map(|path| format!("no Vulkan driver supports {path}"));
    };
    Some(if !is_usable(gpu) {
        describe_missing_features(gpu)
    } else if gpu.index < selected.index {
        format!("{} cannot present to this display", gpu.info.name)
    } else {
        format!("the Vulkan loader lists it before {}", gpu.info.name)
    })
}

/// Returns the path of the first GPU's render node, unless the user has limited the loader to certain drivers.
fn find_render_node() -> Option<&'static str> {
    const PATH: &str = "/dev/dri/renderD128";
    let has_driver_filter = [
        "VK_DRIVER_FILES",
        "VK_ICD_FILENAMES",
        "VK_LOADER_DRIVERS_SELECT",
    ]
    .into_iter()
    .any(|name| std::env::var_os(name).is_some());
    (!has_driver_filter && std::path::Path::new(PATH).exists()).then_some(PATH)
}

#[cfg(test)]
mod tests {
    use vitriol_pipe::DeviceInfo;

    use super::*;

    /// A PCI domain that no machine has, so that no test device is the boot GPU.
    const DOMAIN: u32 = 0xfff0;

    /// Each name selects one of four devices, in the loader's order.
    fn create_devices(names: &[&str]) -> Vec<Device> {
        let create_device = |(index, &name): (usize, &&str)| {
            let (kind, bus) = match name {
                "integrated" => (DeviceKind::Integrated, 9),
                "discrete" => (DeviceKind::Discrete, 3),
                "old" => (DeviceKind::Discrete, 4),
                _ => (DeviceKind::Cpu, 0),
            };
            let info = DeviceInfo {
                name: name.to_owned(),
                kind,
                driver: String::new(),
                vendor_id: 0x1002,
                device_id: bus,
                uuid: [0; 16],
                driver_uuid: [0; 16],
                memory_bytes: 0,
                missing: Vec::from_iter((name == "old").then(|| "Vulkan 1.3".to_owned())),
            };
            Device {
                drm_nodes: Default::default(),
                index,
                info,
                pci_address: (kind != DeviceKind::Cpu).then_some([DOMAIN, bus, 0, 0]),
            }
        };
        names.iter().enumerate().map(create_device).collect()
    }

    /// Returns the notice if there is one, and otherwise the selected device's name.
    fn describe_selection(
        names: &[&str],
        settings: &[(&str, &str)],
        presentation: Option<Presentation>,
    ) -> String {
        let mut options = Options::default();
        for (name, text) in settings {
            options.set_variable(name, text).unwrap();
        }
        let devices = create_devices(names);
        let selection = select_device(&devices, &options, presentation).unwrap();
        selection
            .notice
            .unwrap_or_else(|| selection.device.info.name.clone())
    }

    #[test]
    fn default_is_the_first_usable_device_of_the_loader() {
        let select = |names| describe_selection(names, &[], None);
        assert_eq!(select(&["integrated", "discrete", "cpu"]), "integrated");
        assert_eq!(select(&["old", "discrete", "integrated"]), "discrete");
        assert_eq!(
            select(&["old", "cpu"]),
            "using cpu, because old lacks Vulkan 1.3"
        );
    }

    #[test]
    fn dri_prime_does_not_depend_on_the_loader_order() {
        for names in [
            ["integrated", "discrete", "cpu"],
            ["discrete", "integrated", "cpu"],
        ] {
            let select = |prime| describe_selection(&names, &[("DRI_PRIME", prime)], None);
            assert_eq!(select("0"), "integrated");
            assert_eq!(select("1"), "discrete");
            assert_eq!(select("5"), "discrete");
            assert_eq!(select("pci-fff0_09_00_0"), "integrated");
            assert_eq!(select("1002:3"), "discrete");
            let notice = format!("using {}, because DRI_PRIME matches no GPU", names[0]);
            assert_eq!(select("10de:3"), notice);
        }
    }

    #[test]
    fn vitriol_device_overrides_dri_prime_without_a_notice() {
        let settings = [("DRI_PRIME", "1"), ("VITRIOL_DEVICE", "CPU")];
        let names = ["integrated", "discrete", "cpu"];
        assert_eq!(describe_selection(&names, &settings, None), "cpu");
    }

    #[test]
    fn device_that_can_present_is_preferred() {
        let select = |names, accepts_copies| {
            let presentation = Presentation {
                can_present: &|device| device.info.kind != DeviceKind::Discrete,
                accepts_copies,
            };
            describe_selection(names, &[], Some(presentation))
        };
        assert_eq!(select(&["discrete", "integrated"], true), "integrated");
        assert_eq!(select(&["discrete", "cpu"], true), "discrete");
        assert_eq!(
            select(&["discrete", "cpu"], false),
            "using cpu, because discrete cannot present to this display"
        );
    }
}
