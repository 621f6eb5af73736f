//! The sources of compatibility options, and the options that [`Probe`] observes.

use std::fs;

use super::Probe;
use crate::harness::*;

const DEFAULT_VALUES: &[&str] = &[
    "vendor=Vitriol",
    "has_2013_extension=1",
    "links_invalid_shader=0",
    "has_unused_element=0",
    "default_interval=1",
    "interval_after_0=0",
    "x_error_count=1",
];

/// The runs share a disk cache, so a result that was cached under other options would be detected.
#[test]
fn command_line_options_apply_only_to_their_run() {
    let _guard = lock_serial_test();
    let probe = Probe::new();
    probe.run(&["run"]).expect_values(DEFAULT_VALUES);
    let output = probe.run(&[
        "run",
        "--lenient",
        "--vsync=on",
        "--option=gl_vendor=A Vendor, Inc.",
        "--option=gl_renderer=A=B",
        "--option=gl_version=2.1",
        "--option=extension_max_year=2003",
        "--option=allow_invalid_glx_destroy_window=true",
    ]);
    output.expect_values(&[
        "vendor=A Vendor, Inc.",
        "renderer=A=B",
        "version=2.1",
        "has_1998_extension=1",
        "has_2013_extension=0",
        "links_invalid_shader=1",
        "has_unused_element=1",
        "interval_after_0=1",
        "x_error_count=0",
    ]);
    assert_eq!(output.errors, "");
    let output = probe.run(&[
        "run",
        "--lenient",
        "--vsync=off",
        "--option=extensions=-GL_ARB_multitexture",
    ]);
    output.expect_values(&[
        "links_invalid_shader=1",
        "has_unused_element=1",
        "default_interval=0",
        "has_1998_extension=0",
    ]);

    let output = probe.run(&["run"]);
    output.expect_values(DEFAULT_VALUES);
    let expected_hint = "vitriol: warn: a shader failed to compile; this invalid GLSL is accepted with \
        `vitriol run --option allow_later_glsl_features=true`\n";
    assert_eq!(output.errors, expected_hint);
}

#[test]
fn environment_overrides_file_which_overrides_built_in_profile() {
    let _guard = lock_serial_test();
    let probe = Probe::new();
    // Wine passes the Windows path as the first argument.
    let as_known_program = ["bash", "-c", r#"exec -a 'C:\Games\joedanger.EXE' "$0""#];
    let run = |options: &[&str]| probe.run(&[&["run"], options, &as_known_program].concat());
    run(&[]).expect_values(&["links_invalid_shader=1", "has_unused_element=0"]);

    // The comment is Latin-1.
    let text = b"\xef\xbb\xbf# caf\xe9\r\n[application.\"JoeDanger.exe\"]\r\nallow_later_glsl_features = false\r\n\
        gl_renderer = 'file'\r\nunknown = 1\r\n[application.compatibility]\r\ngl_vendor = 'file'\r\n";
    fs::write(probe.get_config_path(), text).unwrap();
    let output = run(&["--option=gl_renderer=environment"]);
    output.expect_values(&[
        "links_invalid_shader=0",
        "vendor=file",
        "renderer=environment",
    ]);
    assert!(
        output
            .errors
            .contains("/vitriol/config.toml:5: ignoring `unknown`: unknown option"),
        "{}",
        output.errors
    );
}

#[test]
fn oversized_file_and_set_uid_process_keep_defaults() {
    let _guard = lock_serial_test();
    let probe = Probe::new();
    let text = "[defaults]\ngl_vendor = 'file'\n";
    fs::write(probe.get_config_path(), text).unwrap();
    let preload = format!(
        "LD_PRELOAD={}",
        compile_c_with("secure", &["-shared", "-fPIC"]).display()
    );
    probe
        .run(&["run", "env", &preload])
        .expect_values(&["vendor=Vitriol"]);

    let file = fs::File::options()
        .write(true)
        .open(probe.get_config_path());
    file.unwrap().set_len(1 << 32).unwrap();
    let output = probe.run(&["run"]);
    output.expect_values(&["vendor=Vitriol"]);
    assert!(
        output
            .errors
            .contains("its size exceeds the limit of 256 KiB"),
        "{}",
        output.errors
    );
}

#[test]
fn info_lists_options_and_run_rejects_invalid_ones() {
    let _guard = lock_serial_test();
    for arguments in [&["info"][..], &["info", "--json"]] {
        assert!(run_checked(&mut create_vitriol_command(arguments)).contains("allow_input_writes"));
    }
    for (setting, expected) in [
        ("absolute_sqrt=2", "expected true or false"),
        ("thread=never", "unknown option"),
        ("lenient", "expected NAME=VALUE"),
    ] {
        let output = create_vitriol_command(&["run", "--option", setting, "true"])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected));
    }
}
