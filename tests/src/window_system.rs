//! EGL and GLX extensions, and implicit Vulkan layers. Most of the checks are in the C programs.

use std::path::PathBuf;

use crate::harness::*;

/// The mock dma-bufs, sync files and DRM nodes work only on lavapipe, whatever `VITRIOL_DEVICE` names.
const RUN_ON_LAVAPIPE: &[&str] = &["run", "--device", "llvmpipe"];

/// Returns the arguments of `install_shim` in `vulkan_intercept.h`.
fn get_shim_paths() -> [PathBuf; 2] {
    let loader = run_checked(create_compiler_command().arg("-print-file-name=libvulkan.so.1"));
    let options = ["-shared", "-fPIC", "-Wl,-soname,libvulkan.so.1"];
    [
        compile_c_with("vulkan_shim", &options),
        loader.trim().into(),
    ]
}

#[test]
fn glx_has_float_configs_and_sgix_commands() {
    let _guard = lock_serial_test();
    let program = compile_c("glx_configs", &["GL", "X11"]);
    Server::start_x11(&[]).run_client(&[RUN, RUN_DROP_IN], &program);
}

#[test]
fn glx_copies_sub_buffers_and_tears_late_swaps() {
    let _guard = lock_serial_test();
    let program = compile_c("glx_swaps", &["GL", "X11"]);
    let server = Server::start_x11(&[]);
    let shim_paths = get_shim_paths();
    for launcher in [RUN_WITH_COPIES, RUN_WITH_SWAPCHAIN] {
        run_checked(
            server
                .create_command(launcher)
                .arg(&program)
                .args(&shim_paths),
        );
    }
}

#[test]
fn egl_has_float_configs_and_context_and_surface_queries() {
    let _guard = lock_serial_test();
    let program = compile_c("egl_configs", &["EGL", "GLESv2", "X11"]);
    Server::start_x11(&[]).run_client(&[RUN], &program);
}

#[test]
fn egl_device_reports_drm_nodes_type_and_uuids() {
    let _guard = lock_serial_test();
    let program = compile_c("egl_device", &["EGL", "GLESv2"]);
    let shim_paths = get_shim_paths();
    for (minors, expected) in [
        (["1", "129"], "/dev/dri/card1\n/dev/dri/renderD129\n"),
        (["-1", "128"], "none\n/dev/dri/renderD128\n"),
        (["-1", "-1"], "error\nnone\n"),
    ] {
        let mut command = create_vitriol_command(RUN_ON_LAVAPIPE);
        assert_eq!(
            run_checked(command.arg(&program).args(&shim_paths).args(minors)),
            expected
        );
    }
}

#[test]
fn native_fences_are_imported_and_exported_if_vulkan_has_sync_files() {
    let _guard = lock_serial_test();
    let mut command = create_vitriol_command(RUN_ON_LAVAPIPE);
    command.arg(compile_c("native_fence", &["EGL", "GLESv2"]));
    command.env("VITRIOL_DISABLE", "VK_EXT_image_drm_format_modifier");
    assert_eq!(run_checked(&mut command), "supported\n");
    command.env("VITRIOL_DISABLE", "VK_KHR_external_semaphore_fd");
    assert_eq!(run_checked(&mut command), "unsupported\n");
}

#[test]
fn yuv_dma_bufs_are_sampled_as_rgb() {
    let _guard = lock_serial_test();
    let mut command = create_vitriol_command(RUN_ON_LAVAPIPE);
    run_checked(command.arg(compile_c("dma_buf_yuv", &["EGL", "GLESv2"])));
    filter_validation_rules(&mut command, "udmabuf");
    run_checked(command.arg("with udmabuf"));
}

#[test]
fn implicit_layers_are_disabled_or_get_a_single_queue() {
    const STEAM_VARIABLE: &str = "ENABLE_VK_LAYER_VALVE_steam_overlay_1";
    let _guard = lock_serial_test();
    let program = compile_c("implicit_layers", &["GL", "X11"]);
    let server = Server::start_x11(&[]);
    let shim_paths = get_shim_paths();
    for (variable, preloaded, expected) in [
        ("MANGOHUD", "", "enabled: 1\nqueues: 2\n"),
        (
            "MANGOHUD",
            "/absent/libMangoHud_opengl.so",
            "enabled: 0\nqueues: 2\n",
        ),
        (
            STEAM_VARIABLE,
            "/absent/gameoverlayrenderer.so",
            "enabled: 0\nqueues: 2\n",
        ),
        ("ENABLE_VKBASALT", "", "enabled: 1\nqueues: 1\n"),
    ] {
        let mut command = server.create_command(&["run"]);
        // The dynamic loader ignores a library that is absent, and no installed layer is loaded.
        command
            .arg(&program)
            .args(&shim_paths)
            .arg(variable)
            .env(variable, "1")
            .env("LD_PRELOAD", preloaded);
        command.envs([
            ("VK_INSTANCE_LAYERS", ""),
            ("DISABLE_MANGOHUD", "1"),
            ("DISABLE_VKBASALT", "1"),
        ]);
        assert_eq!(
            run_checked(&mut command),
            expected,
            "{variable} with {preloaded:?}"
        );
    }
}
