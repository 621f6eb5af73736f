//! The driver must have no side effects on the application's process.

use std::process::Command;

use crate::harness::*;

fn create_command() -> Command {
    let mut command = create_vitriol_command(&["run"]);
    command.arg(compile_c("process_side_effects", &["EGL", "GLESv2", "m"]));
    command
        .env_remove("VITRIOL_LOG")
        .env_remove("VK_INSTANCE_LAYERS")
        .env("VITRIOL_THREAD", "always");
    command
}

#[test]
fn driver_prints_nothing_and_preserves_signals_and_floating_point_mode() {
    let _guard = lock_serial_test();
    let run = create_command().output().unwrap();
    assert!(
        run.status.success() && run.stdout.is_empty() && run.stderr.is_empty(),
        "{run:?}"
    );
}

#[test]
fn fatal_error_logs_one_line() {
    let _guard = lock_serial_test();
    let run = create_command()
        .env("VITRIOL_DEVICE", "no such device")
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&run.stderr);
    let (own, others): (Vec<_>, Vec<_>) = errors
        .lines()
        .partition(|line| line.starts_with("vitriol: "));
    assert_eq!(
        (run.status.code(), own.len(), others.len()),
        (Some(1), 1, 1),
        "expected one line each from Vitriol and the program: {errors}"
    );
}

/// A preloaded library emulates a set-uid process by overriding `getauxval(AT_SECURE)`. A real set-uid
/// process would not load a driver from the build directory.
#[test]
fn set_uid_process_ignores_cache_directory_variables() {
    let _guard = lock_serial_test();
    let secure = compile_c_with("secure", &["-shared", "-fPIC"]);
    for is_secure in [false, true] {
        let directory = tempfile::tempdir_in(get_scratch_directory()).unwrap();
        let mut command = create_vitriol_command(&["run", "env"]);
        command.args(is_secure.then(|| format!("LD_PRELOAD={}", secure.display())));
        command.args(
            ["XDG_CACHE_HOME", "HOME"].map(|name| format!("{name}={}", directory.path().display())),
        );
        command
            .env_remove("VK_INSTANCE_LAYERS")
            .env_remove("VITRIOL_CACHE_SIZE");
        run_checked(command.arg(compile_c("process_side_effects", &["EGL", "GLESv2", "m"])));
        let was_used = ["vitriol", ".cache/vitriol"]
            .iter()
            .any(|name| directory.path().join(name).exists());
        assert_eq!(was_used, !is_secure);
    }
}

#[test]
fn thread_local_storage_fits_in_the_static_reserve_of_glibc() {
    let library = get_build_directory().join("libvitriol_libgl.so");
    let headers = run_checked(Command::new("readelf").arg("-lW").arg(library));
    let mut segments = headers
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let fields = segments
        .find(|fields| fields.first() == Some(&"TLS"))
        .unwrap();
    let memory_size = usize::from_str_radix(fields[5].trim_start_matches("0x"), 16).unwrap();
    assert!(memory_size <= 512, "the segment has {memory_size} bytes");
}
