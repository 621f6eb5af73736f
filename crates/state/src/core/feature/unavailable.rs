//! Explains which versions and extensions a device does not get, for `vitriol info`.

use vitriol_pipe::Capabilities;

use super::table::{ApiVersion, EXTENSIONS, Extension};
use super::{Api, DeviceFeatures, Feature, Features};

/// A version or extension that no context on the device has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub name: String,
    /// The GL version that it builds on if that is unavailable too, then the missing Vulkan features and extensions.
    pub needs: Vec<String>,
}

/// Lists the unavailable versions in ascending order, then the unavailable extensions by name.
pub fn list_unavailable(device: &Capabilities) -> Vec<Unavailable> {
    let mut entries = list_unavailable_versions(Api::Compatibility, device);
    entries.extend(list_unavailable_versions(Api::Es, device));
    entries.extend(list_unavailable_extensions(device));
    entries
}

fn format_version(api: Api, entry: &ApiVersion) -> String {
    match api {
        Api::Es => format!("OpenGL ES {}", entry.version),
        _ => format!("OpenGL {}", entry.version),
    }
}

/// Lists what the device lacks for `features`, with each name once.
fn list_requirements(features: DeviceFeatures, device: &Capabilities) -> Vec<String> {
    let missing = device.missing_features.iter();
    let mut names: Vec<_> = missing
        .filter(|entry| features.contains(entry.feature))
        .flat_map(|entry| entry.requirements.iter().cloned())
        .collect();
    names.sort();
    names.dedup();
    names
}

fn list_unavailable_versions(api: Api, device: &Capabilities) -> Vec<Unavailable> {
    let max_version = api.get_max_version(device.features);
    let mut entries: Vec<Unavailable> = Vec::new();
    for entry in api.versions() {
        if Some(entry.version) <= max_version {
            continue;
        }
        let mut needs = Vec::from_iter(entries.last().map(|previous| previous.name.clone()));
        needs.extend(list_requirements(entry.get_device_features(), device));
        entries.push(Unavailable {
            name: format_version(api, entry),
            needs,
        });
    }
    entries
}

/// Names the lowest versions in which `extension` is exposed.
fn format_exposing_versions(extension: &Extension) -> String {
    let format_lowest = |api: Api, family: &[Feature]| {
        let is_exposed = |feature: &Feature| extension.exposed_in.contains(feature);
        let mut versions = api.versions().iter();
        let entry =
            versions.find(|entry| is_exposed(&entry.feature) || family.iter().any(is_exposed))?;
        Some(format_version(api, entry))
    };
    let desktop = format_lowest(
        Api::Compatibility,
        &[Feature::GL, Feature::COMPAT, Feature::ES11],
    );
    let es = format_lowest(Api::Es, &[Feature::ES]);
    Vec::from_iter(desktop.into_iter().chain(es)).join(" or ")
}

fn list_unavailable_extensions(device: &Capabilities) -> Vec<Unavailable> {
    let create_features = |api: Api| {
        let version = api.get_max_version(device.features)?;
        Some(Features::new(api, version, device.features))
    };
    let contexts = [
        create_features(Api::Compatibility).map(Features::with_es11),
        create_features(Api::Core),
        create_features(Api::Es),
    ];
    let has_any = |features: &[Feature]| {
        contexts
            .iter()
            .flatten()
            .any(|context| context.has_any(features))
    };
    let mut entries = Vec::new();
    for extension in EXTENSIONS
        .iter()
        .filter(|extension| !has_any(&[extension.feature]))
    {
        let mut needs = list_requirements(extension.device_features, device);
        if !has_any(extension.exposed_in) {
            needs.insert(0, format_exposing_versions(extension));
        }
        entries.push(Unavailable {
            name: extension.name.to_owned(),
            needs,
        });
    }
    entries.sort_by(|first, second| first.name.cmp(&second.name));
    entries
}
