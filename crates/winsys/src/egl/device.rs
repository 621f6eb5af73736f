//! `EGL_EXT_device_base`: one EGL device for each usable Vulkan device.

use std::ffi::CStr;

use vitriol_pipe::DeviceKind;
use vitriol_state::info::intern_c_string;

use super::display::join_extensions;
use super::enums::*;
use crate::device::{self, Device};
use crate::{Handle, Result, error, fail};

/// libglvnd keeps the devices of all vendors in one table, so the handle is a real address.
pub(super) fn get_device_handle(device: &'static Device) -> Handle {
    std::ptr::from_ref(device) as Handle
}

pub(super) fn get_device(handle: Handle) -> Result<&'static Device> {
    let found = device::enumerate_devices()
        .unwrap_or_default()
        .iter()
        .find(|device| get_device_handle(device) == handle);
    found.ok_or_else(|| error!(BAD_DEVICE_EXT, "invalid device {handle:#x}"))
}

/// The selected device comes first, because most applications use the first. If `VITRIOL_DEVICE` matches no device, the
/// list is empty.
pub fn query_devices() -> Vec<Handle> {
    let Ok(selected) = device::get_selected_device().map(get_device_handle) else {
        return Vec::new();
    };
    let usable = device::enumerate_devices()
        .unwrap_or_default()
        .iter()
        .filter(|device| device.info.missing.is_empty());
    let mut handles: Vec<_> = usable.map(get_device_handle).collect();
    handles.sort_by_key(|&handle| handle != selected);
    handles
}

pub(super) fn has_drm_node(handle: Handle) -> bool {
    get_device(handle).is_ok_and(|device| device.drm_nodes != Default::default())
}

/// Returns `None` for a DRM node that the device does not have.
pub fn query_string(handle: Handle, name: i32) -> Result<Option<&'static CStr>> {
    let Device {
        info, drm_nodes, ..
    } = get_device(handle)?;
    // The kernel names each node after its minor number.
    let get_node_path = |prefix, minor: Option<i64>| {
        minor.map(|minor| intern_c_string(&format!("/dev/dri/{prefix}{minor}")))
    };
    Ok(match name {
        EXTENSIONS => Some(join_extensions(&[
            ("EGL_EXT_device_drm", has_drm_node(handle)),
            (
                "EGL_EXT_device_drm_render_node EGL_EXT_device_persistent_id EGL_EXT_device_query_name EGL_EXT_device_type",
                true,
            ),
            ("EGL_MESA_device_software", info.kind == DeviceKind::Cpu),
        ])),
        VENDOR | DRIVER_NAME_EXT => Some(c"Vitriol"),
        RENDERER_EXT => Some(intern_c_string(&info.name)),
        DRM_DEVICE_FILE_EXT if has_drm_node(handle) => {
            get_node_path("card", drm_nodes.primary_minor)
        }
        DRM_RENDER_NODE_FILE_EXT => get_node_path("renderD", drm_nodes.render_minor),
        _ => fail!(BAD_PARAMETER, "invalid name {}", EnumName(name)),
    })
}

pub fn query_attribute(handle: Handle, name: i32) -> Result<i32> {
    Ok(match (name, get_device(handle)?.info.kind) {
        (DEVICE_TYPE_EXT, DeviceKind::Discrete) => DEVICE_TYPE_DISCRETE_GPU_EXT,
        (DEVICE_TYPE_EXT, DeviceKind::Integrated) => DEVICE_TYPE_INTEGRATED_GPU_EXT,
        (DEVICE_TYPE_EXT, DeviceKind::Cpu) => DEVICE_TYPE_CPU_EXT,
        (DEVICE_TYPE_EXT, DeviceKind::Virtual | DeviceKind::Other) => DEVICE_TYPE_OTHER_EXT,
        _ => fail!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name)),
    })
}

/// The UUIDs are Vulkan's, as are those of `GL_EXT_memory_object`.
pub fn query_binary(handle: Handle, name: i32) -> Result<Vec<u8>> {
    let info = &get_device(handle)?.info;
    match name {
        DEVICE_UUID_EXT => Ok(info.uuid.into()),
        DRIVER_UUID_EXT => Ok(info.driver_uuid.into()),
        _ => fail!(BAD_ATTRIBUTE, "invalid name {}", EnumName(name)),
    }
}
