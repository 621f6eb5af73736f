//! `GLX_MESA_query_renderer`. Each screen has one renderer.

use std::ffi::CStr;
use std::sync::Arc;

use vitriol_pipe::DeviceKind;
use vitriol_state::{Api, Version, info};

use super::XDisplay;
use super::enums::*;
use crate::device::Gpu;

fn get_renderer_gpu(display: XDisplay, screen: i32, renderer: i32) -> Option<Arc<Gpu>> {
    let display = super::get_display(display).ok()?;
    (renderer == 0 && (screen as usize) < display.connection.screen_count())
        .then(|| display.gpu.clone())
}

pub fn query_renderer_integer(
    display: XDisplay,
    screen: i32,
    renderer: i32,
    name: i32,
) -> Option<Vec<u32>> {
    let gpu = get_renderer_gpu(display, screen, renderer)?;
    let info = gpu.info();
    let version = |api| {
        gpu.get_max_version(api)
            .map_or(vec![0, 0], |Version(major, minor)| {
                vec![major.into(), minor.into()]
            })
    };
    Some(match name {
        RENDERER_VENDOR_ID_MESA => vec![info.vendor_id],
        RENDERER_DEVICE_ID_MESA => vec![info.device_id],
        RENDERER_VERSION_MESA => env!("CARGO_PKG_VERSION")
            .split('.')
            .take(3)
            .map(|part| part.parse().unwrap_or(0))
            .collect(),
        RENDERER_ACCELERATED_MESA => vec![(info.kind != DeviceKind::Cpu).into()],
        RENDERER_VIDEO_MEMORY_MESA => vec![(info.memory_bytes >> 20) as u32],
        RENDERER_UNIFIED_MEMORY_ARCHITECTURE_MESA => {
            vec![(info.kind != DeviceKind::Discrete).into()]
        }
        RENDERER_PREFERRED_PROFILE_MESA => vec![match gpu.get_max_version(Api::Core) {
            Some(_) => CONTEXT_CORE_PROFILE_BIT_ARB as u32,
            None => CONTEXT_COMPATIBILITY_PROFILE_BIT_ARB as u32,
        }],
        RENDERER_OPENGL_CORE_PROFILE_VERSION_MESA => version(Api::Core),
        RENDERER_OPENGL_COMPATIBILITY_PROFILE_VERSION_MESA => version(Api::Compatibility),
        RENDERER_OPENGL_ES_PROFILE_VERSION_MESA => vec![1, 1],
        RENDERER_OPENGL_ES2_PROFILE_VERSION_MESA => version(Api::Es),
        _ => return None,
    })
}

pub fn query_renderer_string(
    display: XDisplay,
    screen: i32,
    renderer: i32,
    name: i32,
) -> Option<&'static CStr> {
    let gpu = get_renderer_gpu(display, screen, renderer)?;
    match name {
        RENDERER_VENDOR_ID_MESA => Some(info::get_vendor_string()),
        RENDERER_DEVICE_ID_MESA => Some(info::intern_c_string(&info::get_renderer_string(
            gpu.info(),
        ))),
        _ => None,
    }
}
