//! `vitriol doctor`: tests rendering on each window system, in a separate process for each.

use std::env;
use std::process::Command;

use vitriol_client::{self as client, Api, Window, WindowSystem, gl};

use crate::{Failure, info, run};

/// Substrings of error output, and the fix for each.
const ADVICE: [(&str, &str); 9] = [
    ("Vulkan", info::INSTALL_ADVICE),
    ("libEGL", "Install libglvnd's EGL: `apt install libegl1`."),
    (
        "libGL.so",
        "Install libglvnd's GLX (`apt install libgl1`), or use `vitriol run --drop-in`.",
    ),
    ("Xlib", "Install Xlib: `apt install libx11-6 libx11-xcb1`."),
    (
        "libX11",
        "Install Xlib: `apt install libx11-6 libx11-xcb1`.",
    ),
    (
        "libwayland",
        "Install Wayland's libraries: `apt install libwayland-client0 libwayland-egl1`.",
    ),
    ("X server", "Check DISPLAY and XAUTHORITY."),
    (
        "connect to the Wayland",
        "Check WAYLAND_DISPLAY and XDG_RUNTIME_DIR.",
    ),
    (
        "another driver",
        "The system's libGL is not libglvnd's, or could not load Vitriol: try `vitriol run --drop-in`.",
    ),
];

pub fn check_window_systems(options: &run::Options) -> Result<(), Failure> {
    let executable = env::current_exe()
        .map_err(|error| format!("cannot determine the executable's path: {error}"))?;
    let environment = run::build_environment(options)?;
    let mut failure_count = 0;
    for system in WindowSystem::ALL {
        let variable = match system {
            WindowSystem::Headless => None,
            WindowSystem::Glx | WindowSystem::EglX11 => Some("DISPLAY"),
            WindowSystem::EglWayland => Some("WAYLAND_DISPLAY"),
        };
        let status_text = if let Some(unset) =
            variable.filter(|name| env::var_os(name).is_none_or(|value| value.is_empty()))
        {
            format!("not tried: {unset} is not set")
        } else {
            let output = Command::new(&executable)
                .args(["doctor", "--probe", system.name()])
                .envs(environment.clone())
                .output();
            let output =
                output.map_err(|error| format!("cannot run {}: {error}", executable.display()))?;
            let [text, errors] =
                [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            if output.status.success() {
                format!("works: {text}{errors}")
            } else {
                failure_count += 1;
                let advice = ADVICE
                    .iter()
                    .find(|(substring, _)| errors.contains(substring));
                format!(
                    "FAILS ({})\n{errors}{}",
                    output.status,
                    advice.map_or("`--log debug` gives details.", |pair| pair.1)
                )
            }
        };
        crate::write_output(
            format!(
                "{:13}{}\n",
                system.name(),
                status_text.trim().replace('\n', "\n             ")
            )
            .as_bytes(),
        )?;
    }
    if failure_count == 0 {
        Ok(())
    } else {
        Err(format!("{failure_count} of the window systems failed").into())
    }
}

/// Draws a triangle, verifies the result, and presents several frames.
#[allow(unsafe_code)]
pub fn probe_window_system(system: WindowSystem) -> Result<(), Failure> {
    let window = Window::open(system, Api::Es(2, 0), [64, 64])?;
    let renderer = client::get_string(gl::RENDERER);
    if !renderer.starts_with("Vitriol") {
        return Err(format!("another driver is in use: GL_RENDERER is {renderer}").into());
    }
    client::link_program(&[
        (
            gl::VERTEX_SHADER,
            "attribute vec4 position; void main() { gl_Position = position; }",
        ),
        (
            gl::FRAGMENT_SHADER,
            "void main() { gl_FragColor = vec4(0, 1, 0, 1); }",
        ),
    ])?;
    client::create_vertex_array(&[[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]]);
    // Present more frames than a swapchain has images, to detect images that are never released.
    for _ in 0..8 {
        // SAFETY: the vertex array has three vertices, in a buffer.
        unsafe { gl::DrawArrays(gl::TRIANGLES, 0, 3) };
        let pixels = client::read_pixels(32, 32, 1, 1);
        let expected = [0, 255, 0, 255];
        if pixels != [expected] {
            return Err(format!(
                "wrong image: pixel (32, 32) is {:?}, expected {expected:?}",
                pixels[0]
            )
            .into());
        }
        if !window.swap_buffers() {
            return Err(String::from("swapping buffers failed").into());
        }
    }
    crate::write_output(format!("{renderer}\n").as_bytes())
}
