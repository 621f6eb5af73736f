//! Runs the programs in `tests/c`, which link like applications and check their own output.

use crate::harness::*;

#[test]
fn counters_header_matches_driver() {
    let _guard = lock_serial_test();
    run_checked(
        create_vitriol_command(&["run", "--"]).arg(compile_c("counters", &["EGL", "GLESv2"])),
    );
}

#[test]
fn glx_presents_with_each_library_and_present_method() {
    let _guard = lock_serial_test();
    let program = compile_c("glx", &["GL", "X11"]);
    Server::start_x11(&[]).run_client(
        &[
            RUN_WITH_COPIES,
            RUN_WITH_SWAPCHAIN,
            &["run", "--drop-in", "env", "VITRIOL_PRESENT=copy"],
        ],
        &program,
    );
}

#[test]
fn drop_in_library_works_without_server_glx_and_shm() {
    let _guard = lock_serial_test();
    let program = compile_c("glx", &["GL", "X11"]);
    Server::start_x11(&["-extension", "GLX", "-extension", "MIT-SHM"])
        .run_client(&[RUN_DROP_IN], &program);
}

#[test]
fn egl_presents_to_x11_windows() {
    let _guard = lock_serial_test();
    let program = compile_c("egl_x11", &["EGL", "GLESv2", "X11"]);
    Server::start_x11(&[]).run_client(&[RUN_WITH_COPIES, RUN_WITH_SWAPCHAIN], &program);
}

#[test]
fn hidden_wayland_window_is_resized_and_destroyed_without_blocking() {
    let _guard = lock_serial_test();
    let program = compile_c(
        "wayland",
        &["EGL", "GLESv2", "wayland-client", "wayland-egl"],
    );
    Server::start_wayland().run_client(&[RUN], &program);
}

#[test]
fn contexts_migrate_between_threads_and_windows() {
    let _guard = lock_serial_test();
    // The layer's synchronization checks lose track of an image that is acquired while another thread submits.
    let without_sync_checks = [
        RUN_WITH_SWAPCHAIN,
        &["VK_KHRONOS_VALIDATION_VALIDATE_SYNC=false"],
    ]
    .concat();
    let program = compile_c("threads", &["GL", "X11"]);
    Server::start_x11(&[]).run_client(&[RUN_WITH_COPIES, &without_sync_checks], &program);
}

#[test]
fn glx_configs_and_extensions_work_through_each_library() {
    let _guard = lock_serial_test();
    let program = compile_c("glx_extensions", &["GL", "X11", "xcb", "xcb-glx"]);
    Server::start_x11(&[]).run_client(&[RUN, RUN_DROP_IN], &program);
}

#[test]
fn egl_presents_through_xcb() {
    let _guard = lock_serial_test();
    let program = compile_c("egl_xcb", &["EGL", "GLESv2", "X11", "xcb"]);
    Server::start_x11(&[]).run_client(&[RUN_WITH_COPIES, RUN_WITH_SWAPCHAIN], &program);
}

#[test]
fn blob_cache_callbacks_store_shaders() {
    let _guard = lock_serial_test();
    run_checked(create_vitriol_command(&["run"]).arg(compile_c("blob_cache", &["EGL", "GLESv2"])));
}

#[test]
fn dma_bufs_are_imported_and_exported_with_and_without_modifiers() {
    let _guard = lock_serial_test();
    let program = compile_c("dma_buf", &["EGL", "GLESv2"]);
    // The program's mock dma-bufs work only on lavapipe, so it uses that whatever `VITRIOL_DEVICE` names.
    let launcher = ["run", "--device", "llvmpipe"];
    assert_eq!(
        run_checked(create_vitriol_command(&launcher).arg(&program)),
        "imported\n"
    );
    let mut command = create_vitriol_command(&launcher);
    command.arg(&program).arg("with udmabuf");
    filter_validation_rules(&mut command, "udmabuf");
    assert_eq!(run_checked(&mut command), "imported\nexported\n");
}

#[test]
fn dma_buf_that_may_be_tiled_needs_a_modifier() {
    let _guard = lock_serial_test();
    let mut command = create_vitriol_command(&["run", "--device", "llvmpipe"]);
    command
        .arg(compile_c("dma_buf", &["EGL", "GLESv2"]))
        .envs(get_mock_device_environment("vendorID=0x1002"));
    assert_eq!(run_checked(&mut command), "imported\n");
}

#[test]
fn memory_is_shared_with_vulkan() {
    let _guard = lock_serial_test();
    let program = compile_c("vulkan_memory", &["EGL", "OpenGL", "vulkan"]);
    run_checked(create_vitriol_command(&["run"]).arg(&program));
    run_checked(
        create_vitriol_command(&["run", "--device", "llvmpipe"])
            .arg(&program)
            .envs(get_mock_device_environment(
                "VK_KHR_maintenance5=0,vendorID=0x10de,deviceID=0x2335",
            )),
    );
}

#[test]
fn apitrace_records_and_replays_through_the_drop_in_library() {
    let _guard = lock_serial_test();
    let program = compile_c("frames", &["GL", "X11"]);
    let server = Server::start_x11(&[]);
    let apitrace = |arguments: &[&str]| {
        let mut command = server.create_command(&["run", "--drop-in", "apitrace"]);
        run_checked(command.args(arguments).current_dir(get_scratch_directory()))
    };
    apitrace(&["trace", "--output=frames.trace", program.to_str().unwrap()]);
    let image = apitrace(&[
        "replay",
        "--snapshot-prefix=-",
        "--snapshot-format=RGB",
        "--snapshot=frame",
        "frames.trace",
    ]);
    assert!(
        image.contains(&"\0\u{fffd}\0".repeat(100)),
        "the replay shows no green row"
    );
}

#[test]
fn mangohud_draws_its_overlay_through_the_drop_in_library() {
    let _guard = lock_serial_test();
    let program = compile_c("frames", &["GL", "X11"]);
    let server = Server::start_x11(&[]);
    let mut command = server.create_command(&["run", "--drop-in", "mangohud"]);
    command
        .arg(program)
        .env("HOME", get_scratch_directory())
        .env("DISABLE_MANGOHUD", "1");
    // The program reads back the last frame. Only the copy path has presented it when the swap returns.
    command.env("VITRIOL_PRESENT", "copy");
    assert!(run_checked(&mut command).contains("something else is drawn on top"));
}

#[test]
fn library_works_after_dlclose_and_fork() {
    let _guard = lock_serial_test();
    let program = compile_c("process", &["X11"]);
    Server::start_x11(&[]).run_client(&[RUN, RUN_DROP_IN], &program);
}

#[test]
fn drop_in_library_can_be_preloaded() {
    let _guard = lock_serial_test();
    let preload = r#"LD_PRELOAD="$LD_PRELOAD ${LD_LIBRARY_PATH%%:*}/libGL.so.1" exec env -u LD_LIBRARY_PATH "$0""#;
    let program = compile_c("glx", &["GL", "X11"]);
    Server::start_x11(&[]).run_client(&[&["run", "--drop-in", "sh", "-c", preload]], &program);
}
