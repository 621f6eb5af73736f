//! The mock Vulkan device of `scripts/mock-device`, which hides features, extensions and formats of lavapipe.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::run_checked;

/// The variable that selects the mock device and holds its settings, whose syntax is in `scripts/mock-device`:
/// `run_in_subprocess(&[&[(MOCK_DEVICE, "shaderFloat64=0,VK_EXT_line_rasterization=0")]], ...)`.
pub const MOCK_DEVICE: &str = "VITRIOL_TEST_DEVICE";

/// Builds the mock device, and returns the variables that make a process use it with `settings`.
pub fn get_mock_device_environment(settings: &str) -> [(&'static str, OsString); 2] {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/mock-device");
    let manifest =
        run_checked(Command::new(script).args([settings, "printenv", "VK_ICD_FILENAMES"]));
    [
        ("VK_ICD_FILENAMES", manifest.trim().into()),
        (MOCK_DEVICE, settings.into()),
    ]
}
