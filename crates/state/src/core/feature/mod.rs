//! Versions, profiles and extensions as members of one feature set, so that every availability test is `has_any`.

#[cfg(test)]
mod document;
mod table;
mod unavailable;

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use vitriol_options::NOTICE_TARGET;
use vitriol_pipe::Features as DeviceFeatures;

pub use table::Feature;
use table::{ApiVersion, ES_VERSIONS, EXTENSIONS, GL_VERSIONS};

/// Which API and profile a context has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Compatibility,
    Core,
    Es,
}

/// A major and a minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8, pub u8);

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Api {
    /// Lists the versions and extensions, of all APIs, that `device` does not get.
    pub fn list_unavailable(device: &vitriol_pipe::Capabilities) -> Vec<unavailable::Unavailable> {
        unavailable::list_unavailable(device)
    }

    fn versions(self) -> &'static [ApiVersion] {
        if self == Api::Es {
            ES_VERSIONS
        } else {
            GL_VERSIONS
        }
    }

    /// Returns the version that an option requests, regardless of the device's features.
    fn get_version_override(self) -> Option<Version> {
        static WARNING: Once = Once::new();
        let options = vitriol_options::get_options();
        let [major, minor] = if self == Api::Es {
            options.es_version?
        } else {
            options.gl_version?
        };
        let requested = Version(major, minor);
        let version = self
            .versions()
            .iter()
            .map(|entry| entry.version)
            .find(|&known| known == requested);
        if version.is_none() {
            WARNING.call_once(|| log::warn!(target: NOTICE_TARGET, "ignoring the version override {requested}: unknown version"));
        }
        version
    }

    /// Returns the highest version that `device` supports, or `None` if it does not support the API.
    pub fn get_max_version(self, device: DeviceFeatures) -> Option<Version> {
        let supported = |entry: &&ApiVersion| device.contains(entry.get_device_features());
        let version = self.get_version_override().or(self
            .versions()
            .iter()
            .take_while(supported)
            .last()
            .map(|entry| entry.version));
        version.filter(|version| self != Api::Core || *version >= Version(3, 1))
    }
}

/// The features of one context.
#[derive(Clone)]
pub struct Features([bool; Feature::COUNT]);

impl Features {
    pub fn new(api: Api, version: Version, device: DeviceFeatures) -> Self {
        let mut features = Self([false; Feature::COUNT]);
        let family: &[Feature] = match api {
            Api::Compatibility => &[Feature::GL, Feature::COMPAT],
            Api::Core => &[Feature::GL, Feature::CORE],
            Api::Es => &[Feature::ES],
        };
        let versions = api
            .versions()
            .iter()
            .filter(|entry| entry.version <= version)
            .map(|entry| entry.feature);
        for feature in versions.chain(family.iter().copied()) {
            features.0[feature as usize] = true;
        }
        for extension in EXTENSIONS {
            features.0[extension.feature as usize] = features.has_any(extension.exposed_in)
                && (device.contains(extension.device_features)
                    || features.has_any(extension.required_by));
        }
        features.apply_overrides(&vitriol_options::get_options().extensions);
        features
    }

    /// Adds the features that OpenGL ES 1.1 has beyond desktop GL.
    pub fn with_es11(mut self) -> Self {
        let exposed = EXTENSIONS
            .iter()
            .filter(|extension| extension.exposed_in.contains(&Feature::ES11));
        // Every ES 1.1 extension that needs a device feature is also a desktop GL extension, and is already set.
        exposed
            .filter(|extension| extension.device_features.is_empty())
            .map(|extension| extension.feature)
            .chain([Feature::ES11])
            .for_each(|feature| self.0[feature as usize] = true);
        self
    }

    pub fn for_es(device: DeviceFeatures) -> Self {
        Self::new(
            Api::Es,
            Api::Es.get_max_version(device).unwrap_or(Version(2, 0)),
            device,
        )
    }

    /// Applies a list such as `+GL_a -GL_b`.
    fn apply_overrides(&mut self, overrides: &[String]) {
        static WAS_REPORTED: AtomicBool = AtomicBool::new(false);
        let was_reported = WAS_REPORTED.swap(true, Ordering::Relaxed);
        for word in overrides {
            match Feature::from_extension_name(word.trim_start_matches(['+', '-'])) {
                Some(feature) => self.0[feature as usize] = !word.starts_with('-'),
                None if was_reported => {}
                None => {
                    log::warn!(target: NOTICE_TARGET, "ignoring the extension override {word:?}: unknown extension")
                }
            }
        }
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.0[feature as usize]
    }

    #[inline]
    pub fn has_any(&self, features: &[Feature]) -> bool {
        features.iter().any(|feature| self.has(*feature))
    }

    /// The extension names with their `GL_` prefix. The oldest are first, because old applications truncate
    /// `GL_EXTENSIONS`.
    pub fn get_extension_names(&self) -> impl Iterator<Item = &'static str> {
        self.get_extension_names_until(u16::MAX)
    }

    /// Like [`Self::get_extension_names`], without the extensions from after `max_year`.
    pub fn get_extension_names_until(&self, max_year: u16) -> impl Iterator<Item = &'static str> {
        let exposed = EXTENSIONS.iter().filter(|extension| {
            !self.has(Feature::ES11) || extension.exposed_in.contains(&Feature::ES11)
        });
        let mut enabled: Vec<_> = exposed
            .filter(|extension| self.has(extension.feature) && extension.year <= max_year)
            .collect();
        enabled.sort_by_key(|extension| extension.year);
        enabled.into_iter().map(|extension| extension.name)
    }
}

impl Feature {
    /// `name` includes the `GL_` prefix.
    pub fn from_extension_name(name: &str) -> Option<Self> {
        EXTENSIONS
            .iter()
            .find(|extension| extension.name == name)
            .map(|extension| extension.feature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_device_feature_limits_version_and_extensions() {
        assert_eq!(
            Api::Core.get_max_version(DeviceFeatures::all()),
            Some(Version(4, 6))
        );
        let device = DeviceFeatures::all() - DeviceFeatures::TESSELLATION;
        assert_eq!(Api::Core.get_max_version(device), Some(Version(3, 3)));
        assert_eq!(Api::Es.get_max_version(device), Some(Version(3, 1)));

        let features = Features::new(Api::Core, Version(3, 3), device);
        assert!(features.has(Feature::GL30) && features.has(Feature::ARB_texture_gather));
        assert!(!features.has_any(&[
            Feature::GL40,
            Feature::ARB_tessellation_shader,
            Feature::ARB_vertex_program
        ]));
    }
}
