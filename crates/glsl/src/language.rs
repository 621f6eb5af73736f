//! The language version, profile and extensions of a shader, and the availability of features in them.

use crate::extension::{EXTENSION_TABLE, Extensions};
use vitriol_ir::{Stage, Stages};
use vitriol_options::ShaderOptions;

/// A version number above every real version.
pub const NEVER: u16 = u16::MAX;

/// The language settings at one point in a shader. `#extension` changes them during preprocessing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language {
    /// As written in `#version`, unless a compatibility option raises it.
    pub version: u16,
    pub es: bool,
    /// Whether deprecated desktop features exist: below GLSL 1.40, or in the compatibility profile.
    pub compatibility: bool,
    pub stage: Stage,
    pub extensions: Extensions,
    /// The compatibility options that apply.
    pub options: ShaderOptions,
}

impl Language {
    /// Returns true if the version is at least `desktop` for GLSL, or at least `es` for ESSL.
    pub fn is_version_at_least(&self, desktop: u16, es: u16) -> bool {
        self.version >= if self.es { es } else { desktop }
    }

    /// Formats the "not available" diagnostic for `feature`, with the versions and extensions that provide it.
    pub(crate) fn describe_unavailable(&self, feature: Availability) -> String {
        if !feature.stages.contains(self.stage) {
            return format!("not available in {} shaders", self.stage.name());
        }
        let version = if self.es { feature.es } else { feature.desktop };
        let later_version = (version != NEVER && version > self.version)
            .then(|| Self { version, ..*self }.to_string());
        let extensions = EXTENSION_TABLE
            .iter()
            .filter(|entry| {
                feature.extensions.contains(entry.flag)
                    && self.is_version_at_least(entry.desktop, entry.es)
            })
            .map(|entry| entry.name.to_owned());
        let alternatives: Vec<_> = later_version.into_iter().chain(extensions).collect();
        if alternatives.is_empty() {
            format!("not available in {self}")
        } else {
            format!(
                "not available in {self} (use {})",
                alternatives.join(" or ")
            )
        }
    }

    pub fn has_feature(&self, feature: Availability) -> bool {
        let is_removed = if self.es {
            self.version >= feature.removed_es
        } else {
            self.version >= feature.removed_core && !self.compatibility
        };
        !is_removed
            && feature.stages.contains(self.stage)
            && self.is_version_at_least(feature.min_desktop, feature.min_es)
            && (self.is_version_at_least(feature.desktop, feature.es)
                || self.extensions.intersects(feature.extensions))
    }
}

/// Formats the language name and version, such as `GLSL ES 3.00`.
impl std::fmt::Display for Language {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = if self.es { "GLSL ES" } else { "GLSL" };
        write!(
            formatter,
            "{name} {}.{:02}",
            self.version / 100,
            self.version % 100
        )
    }
}

/// The versions, extensions and stages in which a feature is available. Built in constant expressions:
/// `Availability::since(400, 320).or(Extensions::ARB_GPU_SHADER5).only_in(Stages::FRAGMENT)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Availability {
    desktop: u16,
    es: u16,
    min_desktop: u16,
    min_es: u16,
    removed_core: u16,
    removed_es: u16,
    stages: Stages,
    extensions: Extensions,
}

impl Availability {
    pub const ALWAYS: Self = Self::since(0, 0);

    /// Available from GLSL `desktop` and ESSL `es`. Either can be [`NEVER`].
    pub const fn since(desktop: u16, es: u16) -> Self {
        Self {
            desktop,
            es,
            min_desktop: 0,
            min_es: 0,
            removed_core: NEVER,
            removed_es: NEVER,
            stages: Stages::ALL,
            extensions: Extensions::empty(),
        }
    }

    /// Available from GLSL `version`, and in no ESSL version.
    pub const fn since_desktop(version: u16) -> Self {
        Self::since(version, NEVER)
    }

    /// Available only if one of `extensions` is enabled.
    pub const fn from_extensions(extensions: Extensions) -> Self {
        Self::since(NEVER, NEVER).or(extensions)
    }

    /// Also available in earlier versions if one of `extensions` is enabled.
    pub const fn or(self, extensions: Extensions) -> Self {
        Self {
            extensions: self.extensions.union(extensions),
            ..self
        }
    }

    /// Unavailable below GLSL `desktop` and ESSL `es`, even with an extension.
    pub const fn with_min_version(self, desktop: u16, es: u16) -> Self {
        Self {
            min_desktop: desktop,
            min_es: es,
            ..self
        }
    }

    /// Removed from the core profile in GLSL `core`, and from ESSL in version `es`.
    pub const fn removed_in(self, core: u16, es: u16) -> Self {
        Self {
            removed_core: core,
            removed_es: es,
            ..self
        }
    }

    pub const fn only_in(self, stages: Stages) -> Self {
        Self { stages, ..self }
    }
}
