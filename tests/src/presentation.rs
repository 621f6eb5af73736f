//! Presenting neither stalls other contexts nor disturbs the application's connection.

use crate::harness::*;

#[test]
fn wayland_swaps_wait_for_frame_callbacks_without_stalling_other_contexts() {
    let _guard = lock_serial_test();
    let program = compile_c(
        "wayland_pacing",
        &["EGL", "GLESv2", "wayland-client", "wayland-egl"],
    );
    Server::start_wayland().run_client(&[RUN], &program);
}

#[test]
fn x_error_from_present_does_not_reach_application() {
    let _guard = lock_serial_test();
    let program = compile_c("x11_errors", &["EGL", "GLESv2", "X11", "xcb"]);
    // The program intercepts a call that only lavapipe's swapchain makes.
    let [copies, swapchain] = [RUN_WITH_COPIES, RUN_WITH_SWAPCHAIN]
        .map(|launcher| [launcher, &["VITRIOL_DEVICE=llvmpipe"]].concat());
    Server::start_x11(&[]).run_client(&[&copies, &swapchain], &program);
    Server::start_x11(&["-extension", "MIT-SHM"]).run_client(&[&copies], &program);
}

#[test]
fn x11_has_opaque_depth_32_windows_and_rgb565_pbuffers() {
    let _guard = lock_serial_test();
    let program = compile_c("egl_x11_configs", &["EGL", "GLESv2", "X11"]);
    Server::start_x11(&[]).run_client(&[RUN_WITH_COPIES, RUN_WITH_SWAPCHAIN], &program);
}
