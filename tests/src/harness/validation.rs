//! The Khronos validation layer, which writes its errors to a file that the harness watches.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{get_build_directory, get_scratch_directory};

fn get_log_path() -> PathBuf {
    get_scratch_directory().join("validation.log")
}

/// The setting that runs a test without the layer.
pub const UNVALIDATED: (&str, &str) = ("VITRIOL_TEST_UNVALIDATED", "1");

pub fn get_environment() -> Vec<(&'static str, OsString)> {
    if std::env::var_os(UNVALIDATED.0).is_some() {
        return vec![("VK_INSTANCE_LAYERS", OsString::new())];
    }
    let mut variables = vec![
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation".into()),
        (
            "VK_KHRONOS_VALIDATION_DEBUG_ACTION",
            "VK_DBG_LAYER_ACTION_LOG_MSG".into(),
        ),
        ("VK_KHRONOS_VALIDATION_LOG_FILENAME", get_log_path().into()),
        ("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error".into()),
        ("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true".into()),
    ];
    variables.extend(locate_layer());
    variables
}

/// `scripts/test` installs version 1.4 in `target/tools` if it can. Otherwise the system's layer is used, and the script
/// disables the extensions that this layer does not know.
fn locate_layer() -> Vec<(&'static str, OsString)> {
    const LIBRARY: &str = "libVkLayer_khronos_validation.so";
    let prefix = get_build_directory().join("../tools/validation");
    let Ok(manifest) = fs::read_to_string(
        prefix.join("share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json"),
    ) else {
        return Vec::new();
    };
    let directory = get_scratch_directory().join("layers");
    let libraries = prefix.join("lib");
    fs::create_dir(&directory).unwrap();
    fs::write(
        directory.join("validation.json"),
        manifest.replace(LIBRARY, libraries.join(LIBRARY).to_str().unwrap()),
    )
    .unwrap();
    // The layer needs its own C++ library, which must be loaded before lavapipe brings in the system's.
    let runtime = libraries.join("libstdc++.so.6");
    // SAFETY: loading the C++ library has no preconditions.
    std::mem::forget(unsafe { libloading::Library::new(&runtime) }.unwrap());
    vec![
        ("VK_LAYER_PATH", directory.into()),
        ("LD_PRELOAD", runtime.into()),
    ]
}

/// Disables the rules that `ci/validation-filters.txt` lists for `test_name`.
pub fn filter_validation_rules(command: &mut Command, test_name: &str) {
    let entries = include_str!("../../../ci/validation-filters.txt")
        .lines()
        .filter_map(|line| line.split_once(','));
    let rules: Vec<_> = entries
        .filter(|(name, _)| *name == test_name)
        .map(|(_, rule)| rule)
        .collect();
    command.env("VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER", rules.join(","));
}

/// Asserts that the layer is loaded. The Vulkan loader silently ignores a missing layer.
pub fn assert_loaded() {
    let is_loaded = fs::read_to_string("/proc/self/maps")
        .unwrap()
        .contains("libVkLayer_khronos_validation");
    let is_required = std::env::var_os(UNVALIDATED.0).is_none();
    assert!(
        is_loaded || !is_required,
        "the Vulkan validation layer is missing: `scripts/test` installs it"
    );
}

/// Returns and clears the layer's log.
pub fn take_errors() -> String {
    let text = fs::read(get_log_path()).unwrap_or_default();
    fs::write(get_log_path(), "").unwrap();
    // The layer keeps its file offset after truncation, which leaves a run of NUL bytes.
    String::from_utf8_lossy(&text)
        .replace('\0', "")
        .trim()
        .to_owned()
}
