//! Tests `docs/extensions.md` against the table. `UPDATE_DOCS=1 cargo test -p vitriol-state document` rewrites it.

use super::table::{ES_VERSIONS, EXTENSIONS, GL_VERSIONS};
use super::{DeviceFeatures, Feature};

const INTRODUCTION: &str = "# Versions and extensions

A context gets the highest version whose needs the device meets, and each extension whose own needs it meets. Needs are
the optional abilities that [`features.rs`](../crates/driver/src/device/features.rs) maps to Vulkan features;
`vitriol info` names those that a device lacks. This page is generated from
[`table.rs`](../crates/state/src/core/feature/table.rs).

`GL_EXTENSIONS` lists extensions by the year of their specification, oldest first, because old applications truncate it.
";

const OMITTED_EXTENSIONS: &str = "
## Extensions of Zink that are left out

The reference is Zink of Mesa 26 on lavapipe.

| extension | reason |
|---|---|
| `GL_EXT_texture_storage_compression`, `GL_EXT_EGL_image_storage_compression` | They request lossy fixed-rate compression, which a driver may always decline, so no program depends on them |
| `GL_NV_ES1_1_compatibility` | The registry has no specification for it. OpenGL ES 1.1 contexts have its commands |
| `GL_EXT_shader_clock` and `GL_OVR_multiview_multisampled_render_to_texture`, in OpenGL | They are specified for OpenGL ES only, where they are offered. OpenGL has `GL_ARB_shader_clock` |
| `GL_EXT_semaphore`, `GL_EXT_semaphore_fd` and `GL_NV_timeline_semaphore`, on lavapipe | Lavapipe cannot import a semaphore from an opaque descriptor |
";

fn format_device_features(device_features: DeviceFeatures) -> String {
    device_features
        .iter_names()
        .map(|(name, _)| name.to_lowercase().replace('_', " "))
        .collect::<Vec<_>>()
        .join(", ")
}

fn format_context_feature(feature: &Feature) -> String {
    match (feature, format!("{feature:?}").as_bytes()) {
        (Feature::COMPAT, _) => "compatibility".into(),
        (Feature::CORE, _) => "core".into(),
        (_, &[first, second, major, minor]) => [first, second, b' ', major, b'.', minor]
            .map(char::from)
            .iter()
            .collect(),
        _ => format!("{feature:?}"),
    }
}

fn generate_document() -> String {
    let mut text =
        format!("{INTRODUCTION}\n| version | needs, beyond the version before |\n|---|---|\n");
    for versions in [GL_VERSIONS, ES_VERSIONS] {
        let mut previous_features = DeviceFeatures::empty();
        for entry in versions {
            let device_features = entry.get_device_features() - previous_features;
            text += &format!(
                "| {} | {} |\n",
                format_context_feature(&entry.feature),
                format_device_features(device_features)
            );
            previous_features |= device_features;
        }
    }
    let row = |extension: &super::table::Extension| {
        let exposed = extension
            .exposed_in
            .iter()
            .map(format_context_feature)
            .collect::<Vec<_>>()
            .join(", ");
        format!(
            "| `{}` | {} | {exposed} | {} |\n",
            extension.name,
            extension.year,
            format_device_features(extension.device_features)
        )
    };
    let mut rows: Vec<_> = EXTENSIONS.iter().map(row).collect();
    rows.sort();
    text + "\n| extension | year | offered from | needs |\n|---|---|---|---|\n"
        + &rows.concat()
        + OMITTED_EXTENSIONS
}

#[test]
fn extension_document_matches_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/extensions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, generate_document()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == generate_document(),
        "{path} is stale: run this test with UPDATE_DOCS=1"
    );
}
