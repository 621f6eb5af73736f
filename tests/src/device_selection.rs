//! Which device the driver selects, and what it prints about options and fallbacks.

use crate::harness::*;

/// Runs a program that draws, and returns what the driver printed at the default log level.
fn collect_messages(variables: &[(&str, &std::ffi::OsStr)]) -> Vec<String> {
    let run = create_vitriol_command(&["run"])
        .arg(compile_c("counters", &["EGL", "GLESv2"]))
        .env_remove("VITRIOL_LOG")
        .env_remove("VITRIOL_DEVICE")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert!(run.status.success(), "{run:?}");
    let errors = String::from_utf8_lossy(&run.stderr);
    let messages = errors
        .lines()
        .filter_map(|line| line.strip_prefix("vitriol: "));
    messages.map(str::to_owned).collect()
}

#[test]
fn invalid_option_is_reported_once() {
    let _guard = lock_serial_test();
    assert_eq!(
        collect_messages(&[("VITRIOL_PRESENT", "flip".as_ref())]),
        ["warn: ignoring VITRIOL_PRESENT=flip: expected copy or swapchain"]
    );
}

#[test]
fn fallback_from_unusable_gpu_to_cpu_prints_its_cause() {
    let _guard = lock_serial_test();
    // An integrated GPU with Vulkan 1.2.
    let [
        (manifest_variable, mut manifests),
        (settings_variable, settings),
    ] = get_mock_device_environment("deviceType=1,deviceName=Old,apiVersion=4202496");
    manifests.push(":");
    manifests.push(list_lavapipe_manifests());
    let messages = collect_messages(&[
        (manifest_variable, &manifests),
        (settings_variable, &settings),
    ]);
    assert!(
        matches!(&messages[..], [line] if line.starts_with("warn: using llvmpipe")
            && line.ends_with("because Old lacks Vulkan 1.3")),
        "{messages:?}"
    );
}
