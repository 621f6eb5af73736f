//! `vitriol info`: prints the driver library's report on each Vulkan device.

use serde_json::{Value, json};
use vitriol_options::COMPATIBILITY_OPTIONS;

use crate::Failure;

pub const INSTALL_ADVICE: &str = "On Debian, `apt install libvulkan1 mesa-vulkan-drivers` provides Vulkan for AMD and Intel \
    GPUs and for the CPU, and `apt install nvidia-vulkan-icd` for NVIDIA's.";

pub fn print_devices(json: bool) -> Result<(), Failure> {
    let mut report = read_report()?;
    let text = if json {
        let options = COMPATIBILITY_OPTIONS.iter();
        report["options"] = options
            .map(|option| json!({ "name": option.name, "description": option.description }))
            .collect();
        format!("{report:#}\n")
    } else {
        get_array(&report["devices"])
            .iter()
            .map(format_device)
            .chain([format_options()])
            .collect()
    };
    crate::write_output(text.as_bytes())?;
    Ok(check_report(&report)?)
}

fn format_options() -> String {
    let mut text = "\nCompatibility options, for `vitriol run --option NAME=VALUE`".to_owned();
    if let Some(path) = vitriol_options::get_config_path() {
        text += &format!(" and {}", path.display());
    }
    text += ".\nThose without an example or a string are `true` or `false`.\n";
    for option in COMPATIBILITY_OPTIONS {
        text += &format!("   {:36}{}\n", option.name, option.description);
    }
    text
}

fn get_array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[][..], Vec::as_slice)
}

/// Fails if device selection failed, or if no device can be opened.
fn check_report(report: &Value) -> Result<(), String> {
    let devices = get_array(&report["devices"]);
    let has_usable_device = devices.iter().any(|device| device["error"].is_null());
    match report["error"].as_str() {
        Some(error) if devices.is_empty() => Err(format!(
            "no Vulkan driver was found: {error}\n{INSTALL_ADVICE}"
        )),
        Some(error) => Err(error.to_owned()),
        None if !has_usable_device => Err(format!(
            "no Vulkan device is usable ({} found)",
            devices.len()
        )),
        None => Ok(()),
    }
}

fn format_device(device: &Value) -> String {
    let text = |key: &str| device[key].as_str().unwrap_or("none");
    let selected_suffix = if device["selected"] == true {
        " (selected)"
    } else {
        ""
    };
    let mut lines = vec![format!(
        "{}: {}{selected_suffix}",
        device["index"],
        text("name")
    )];
    if device["error"].is_string() {
        lines.push(format!("cannot be used: {}", text("error")));
    } else {
        let versions = [
            ("OpenGL core", "core"),
            ("OpenGL compatibility", "compatibility"),
            ("OpenGL ES", "es"),
        ];
        lines.extend(versions.map(|(label, key)| format!("{label:22}{}", text(key))));
        lines.extend(
            get_array(&device["unavailable"])
                .iter()
                .map(format_unavailable),
        );
    }
    lines.join("\n   ") + "\n"
}

/// `entry` is a GL version or extension. It needs nothing if a setting hides it.
fn format_unavailable(entry: &Value) -> String {
    let name = entry["name"].as_str().unwrap_or_default();
    let needs = Vec::from_iter(get_array(&entry["needs"]).iter().filter_map(Value::as_str));
    if needs.is_empty() {
        format!("{name}: unavailable, hidden by a setting")
    } else {
        format!("{name}: unavailable, needs {}", needs.join(", "))
    }
}

pub fn read_report() -> Result<Value, String> {
    crate::library::call_json_export(c"vitriolReport", &Value::Null)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn check_report_fails_only_when_no_device_is_usable() {
        let usable = json!({ "error": null });
        let unusable = json!({ "error": "Vulkan 1.3 is required" });
        assert_eq!(
            check_report(&json!({ "devices": [unusable, usable], "error": null })),
            Ok(())
        );
        assert_eq!(
            check_report(&json!({ "devices": [unusable, unusable], "error": null })),
            Err("no Vulkan device is usable (2 found)".to_owned())
        );
    }
}
