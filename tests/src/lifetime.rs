//! Devices close with their last display, and a forked child opens its own.
//!
//! The validation layer reports every Vulkan object that is left when a device or an instance is destroyed.

use std::process::Command;

use crate::harness::*;

fn create_command(case: &str) -> Command {
    let mut command = create_vitriol_command(&["run"]);
    command
        .arg(compile_c("lifetime", &["EGL", "GLESv2"]))
        .arg(case)
        .env("VITRIOL_THREAD", "always");
    command
}

/// In a child that inherits a `VkDevice`, the layer's own static destructors wait for the parent's threads at exit.
fn disable_validation(command: &mut Command) -> &mut Command {
    command.env_remove("VK_INSTANCE_LAYERS")
}

#[test]
fn terminate_ends_all_threads() {
    let _guard = lock_serial_test();
    run_checked(&mut create_command("terminate"));
}

#[test]
fn child_draws_after_parent_terminated() {
    let _guard = lock_serial_test();
    run_checked(&mut create_command("fork after terminate"));
}

#[test]
fn child_draws_and_ignores_inherited_objects_while_parent_draws() {
    let _guard = lock_serial_test();
    run_checked(disable_validation(&mut create_command(
        "fork with current context",
    )));
}

#[test]
fn child_without_vulkan_gets_egl_error_and_one_log_line() {
    let _guard = lock_serial_test();
    let run = disable_validation(&mut create_command("fork without Vulkan"))
        .env_remove("VITRIOL_LOG")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success(), "{log}");
    assert_eq!(log.matches("vitriol: ").count(), 1, "{log}");
}

#[test]
fn glx_child_draws_and_closing_display_ends_all_threads() {
    let _guard = lock_serial_test();
    let program = compile_c("lifetime_glx", &["GL", "X11"]);
    let server = Server::start_x11(&[]);
    for (launcher, present_method) in [(&["run"][..], "swapchain"), (&["run", "--drop-in"], "copy")]
    {
        let mut command = create_vitriol_command(launcher);
        command
            .arg(&program)
            .env("DISPLAY", &server.display)
            .env("VITRIOL_PRESENT", present_method);
        run_checked(disable_validation(&mut command));
    }
}

#[test]
fn terminate_destroys_every_kind_of_vulkan_object() {
    run_in_subprocess(
        &[&[], &[("VITRIOL_DISABLE", "VK_EXT_shader_object")]],
        || {
            install_shim();
            let context = Context::new(Api::Compatibility(4, 6), SIZE, None).unwrap();
            assert_eq!(Scene::new().draw(), SceneResults::EXPECTED);
            let display = context.display;
            // SAFETY: the texture has one texel, and `glGetTextureHandleARB` has this type.
            unsafe {
                let texture = generate_name(gl::GenTextures);
                gl::BindTexture(gl::TEXTURE_2D, texture);
                gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA8, 1, 1);
                let get_handle: extern "C" fn(u32) -> u64 =
                    std::mem::transmute(get_proc_address("glGetTextureHandleARB"));
                assert_ne!(get_handle(texture), 0);
                drop(context);
                egl::ReleaseThread();
                assert_eq!(egl::Terminate(display), egl::TRUE);
            }
            let shim = lock_shim();
            assert_eq!((shim.objects, shim.allocated_bytes()), (0, 0));
        },
    );
}

/// Forks, and returns whether the child can initialize `display`.
fn can_initialize_in_child(display: egl::types::EGLDisplay) -> bool {
    let mut status = 0;
    // SAFETY: no other thread is inside a GL call, and the child runs no exit handler.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let result = egl::Initialize(display, std::ptr::null_mut(), std::ptr::null_mut());
            libc::_exit(i32::from(result != egl::TRUE));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert!(libc::WIFEXITED(status), "the wait status is {status:#x}");
    libc::WEXITSTATUS(status) == 0
}

#[test]
fn child_gets_an_error_while_parent_uses_a_fork_unsafe_driver() {
    run_in_subprocess(&[&[UNVALIDATED]], || {
        install_shim();
        lock_shim().driver_id = Some(ash::vk::DriverId::NVIDIA_PROPRIETARY);
        let display = get_display().unwrap();
        assert!(!can_initialize_in_child(display));
        // SAFETY: the display is initialized.
        assert_eq!(unsafe { egl::Terminate(display) }, egl::TRUE);
        assert!(can_initialize_in_child(display));
    });
}
