//! The `vitriol` command.

use crate::harness::*;

#[test]
fn info_prints_device_and_versions() {
    let _guard = lock_serial_test();
    let text = run_checked(&mut create_vitriol_command(&["info"]));
    assert!(
        text.contains("(selected)") && text.contains("OpenGL ES"),
        "{text}"
    );
}

#[test]
fn info_prints_json_and_device_is_selected_by_index_or_name() {
    let _guard = lock_serial_test();
    let report = run_checked(&mut create_vitriol_command(&["info", "--json"]));
    assert!(
        report.starts_with('{') && report.contains(r#""selected": true"#),
        "{report}"
    );
    let name = report
        .split(r#""name": ""#)
        .nth(1)
        .and_then(|rest| rest.split('"').next())
        .unwrap();
    for device in ["0", &name.to_uppercase()] {
        assert!(
            run_checked(&mut create_vitriol_command(&["doctor", "--device", device]))
                .contains(name)
        );
    }
    assert_eq!(
        create_vitriol_command(&["doctor", "--device", "99"])
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );
}

#[test]
fn gl_errors_are_logged_only_at_debug_level() {
    let _guard = lock_serial_test();
    let program = compile_c("counters", &["EGL", "GLESv2"]);
    let log = |options| {
        create_vitriol_command(options)
            .arg(&program)
            .env_remove("VITRIOL_LOG")
            .output()
            .unwrap()
            .stderr
    };
    assert_eq!(String::from_utf8_lossy(&log(&["run"])), "");
    assert!(
        String::from_utf8_lossy(&log(&["run", "--log", "debug"]))
            .contains("glGetCountersVITRIOL: negative count")
    );
}

#[test]
fn every_subcommand_has_help_completions_and_man_section() {
    let _guard = lock_serial_test();
    let manual = run_checked(&mut create_vitriol_command(&["man"]));
    let completions = ["bash", "zsh", "fish"]
        .map(|shell| run_checked(&mut create_vitriol_command(&["completions", shell])));
    for name in [
        "run",
        "env",
        "info",
        "doctor",
        "shader",
        "cache",
        "completions",
        "man",
    ] {
        assert!(
            run_checked(&mut create_vitriol_command(&[name, "--help"]))
                .contains(&format!("Usage: vitriol {name}"))
        );
        assert!(manual.contains(&format!(".SH VITRIOL {}", name.to_uppercase())));
        assert!(completions.iter().all(|script| script.contains(name)));
    }
}

#[test]
fn exit_codes_follow_shell_conventions() {
    let _guard = lock_serial_test();
    let cases: [(&[&str], _); 7] = [
        (&["--version"], 0),
        (&["shader", "/nonexistent.frag"], 1),
        (&[], 2),
        (&["run"], 2),
        (&["run", "--log", "loud", "true"], 2),
        (&["run", "/dev/null"], 126),
        (&["run", "/nonexistent"], 127),
    ];
    for (arguments, status) in cases {
        assert_eq!(
            create_vitriol_command(arguments)
                .output()
                .unwrap()
                .status
                .code(),
            Some(status),
            "{arguments:?}"
        );
    }
}

#[test]
fn stats_report_frame_times() {
    let _guard = lock_serial_test();
    let program = compile_c("frames", &["GL", "X11"]);
    let server = Server::start_x11(&[]);
    let run = create_vitriol_command(&["run", "--stats"])
        .arg(program)
        .env("DISPLAY", &server.display)
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&run.stderr);
    assert!(
        text.contains("vitriol: 4 frames") && text.contains("99th percentile"),
        "{text}"
    );
}

#[test]
fn missing_vulkan_driver_suggests_package_and_fails_context_creation() {
    let _guard = lock_serial_test();
    let info = create_vitriol_command(&["info"])
        .env("VK_ICD_FILENAMES", "/nonexistent")
        .output()
        .unwrap();
    assert_eq!(info.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&info.stderr).contains("mesa-vulkan-drivers"));

    let program = compile_c("counters", &["EGL", "GLESv2"]);
    let run = create_vitriol_command(&["run", "--"])
        .arg(program)
        .env("VK_ICD_FILENAMES", "/nonexistent")
        .output()
        .unwrap();
    assert_eq!(run.status.code(), Some(1));
    assert_eq!(
        String::from_utf8_lossy(&run.stderr)
            .matches("vitriol: error:")
            .count(),
        1
    );
}

#[test]
fn info_exits_with_1_when_no_device_is_usable() {
    let _guard = lock_serial_test();
    let info = create_vitriol_command(&["info"])
        .envs(get_mock_device_environment("independentBlend=0"))
        .output()
        .unwrap();
    assert_eq!(info.status.code(), Some(1), "{info:?}");
    assert!(
        String::from_utf8_lossy(&info.stdout).contains("cannot be used"),
        "{info:?}"
    );
    assert!(
        String::from_utf8_lossy(&info.stderr).contains("no Vulkan device is usable"),
        "{info:?}"
    );
}

#[test]
fn run_forwards_arguments_and_exit_code() {
    let _guard = lock_serial_test();
    assert_eq!(
        run_checked(&mut create_vitriol_command(&[
            "run",
            "--",
            "printf",
            "%s|",
            "--drop-in",
            "a b"
        ])),
        "--drop-in|a b|"
    );
    assert_eq!(
        create_vitriol_command(&["run", "sh", "-c", "exit 7"])
            .status()
            .unwrap()
            .code(),
        Some(7)
    );
}

#[test]
fn unknown_device_error_contains_requested_name() {
    let _guard = lock_serial_test();
    let info = create_vitriol_command(&["info"])
        .env("VITRIOL_DEVICE", "Voodoo")
        .output()
        .unwrap();
    assert!(!info.status.success() && String::from_utf8_lossy(&info.stderr).contains("Voodoo"));
}

#[test]
fn doctor_draws_through_every_window_system() {
    let _guard = lock_serial_test();
    let x11 = Server::start_x11(&[]);
    let wayland = Server::start_wayland();
    let text = run_checked(
        create_vitriol_command(&["doctor"])
            .env("DISPLAY", &x11.display)
            .env("WAYLAND_DISPLAY", &wayland.display),
    );
    assert_eq!(text.matches("works: Vitriol").count(), 4, "{text}");
}

#[test]
fn doctor_suggests_fix_for_missing_compositor() {
    let _guard = lock_serial_test();
    let doctor = create_vitriol_command(&["doctor"])
        .env("WAYLAND_DISPLAY", get_scratch_directory().join("none"))
        .output()
        .unwrap();
    assert!(
        !doctor.status.success()
            && String::from_utf8_lossy(&doctor.stdout).contains("Check WAYLAND_DISPLAY")
    );
}

#[test]
fn stats_report_stalling_command() {
    let _guard = lock_serial_test();
    let run = create_vitriol_command(&["run", "--stats"])
        .arg(compile_c("counters", &["EGL", "GLESv2"]))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&run.stderr);
    assert!(
        run.status.success() && text.contains("stalls in glReadPixels"),
        "{text}"
    );
}

#[test]
fn env_prints_shell_quoted_assignments() {
    let _guard = lock_serial_test();
    let script = run_checked(&mut create_vitriol_command(&["env", "--device", "it's"]))
        + "echo $VITRIOL_DEVICE $__GLX_VENDOR_LIBRARY_NAME";
    assert_eq!(
        run_checked(std::process::Command::new("sh").args(["-c", &script])),
        "it's vitriol\n"
    );
}

#[test]
fn shader_prints_spirv_and_error_locations() {
    let _guard = lock_serial_test();
    let write = |name: &str, source: &str| {
        std::fs::write(get_scratch_directory().join(name), source).unwrap();
        get_scratch_directory().join(name)
    };
    let good = write(
        "good.frag",
        "\u{feff}#version 330\r\nuniform vec4 u; out vec4 c;\r\nvoid main() { c = u; }",
    );
    let listing = run_checked(create_vitriol_command(&["shader"]).arg(good));
    assert!(
        listing.contains("OpEntryPoint Fragment") && listing.contains("binding 0"),
        "{listing}"
    );

    let failed = create_vitriol_command(&["shader"])
        .arg(write("bad.vert", "void main() {\n  oops;\n}"))
        .output()
        .unwrap();
    assert!(
        !failed.status.success()
            && String::from_utf8_lossy(&failed.stderr).contains("bad.vert:2(3): error")
    );
}
