//! The `#version`, `#extension` and `#pragma` directives.

use super::Preprocessor;
use crate::diagnostic::{Location, Result, bail, ensure};
use crate::extension::{ExtensionEntry, Extensions};
use crate::options::Api;
use crate::token::Token;
use std::borrow::Cow;
use vitriol_ir::Stage;
use vitriol_options::ShaderOptions;

const DESKTOP_VERSIONS: [u16; 13] = [
    110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460,
];
const ES_VERSIONS: [u16; 4] = [100, 300, 310, 320];

impl Preprocessor<'_> {
    fn get_token_texts(&self, line: &[Token]) -> Vec<String> {
        line.iter()
            .map(|token| token.kind.to_text(&self.symbols))
            .map(Cow::into_owned)
            .collect()
    }

    pub(super) fn handle_version(&mut self, line: &[Token], location: Location) -> Result<()> {
        ensure!(
            !self.has_version,
            location,
            "#version must come before any other directive or token"
        );
        let words = self.get_token_texts(line);
        let (number, profile) = match &words[..] {
            [number] => (number, None),
            [number, profile] => (number, Some(profile.as_str())),
            _ => bail!(location, "expected `#version NUMBER [PROFILE]`"),
        };
        let Some(version) = number.parse().ok().filter(|_| !number.starts_with('0')) else {
            bail!(location, "invalid version number `{number}`")
        };
        match profile {
            None => {}
            Some("es") if version != 100 => {}
            Some("core" | "compatibility") if version >= 150 => {}
            Some(profile) => bail!(
                location,
                "invalid profile `{profile}` for version {version}"
            ),
        }
        self.set_version(version, profile, location)
    }

    /// Sets the default version if the shader has no `#version` directive.
    pub(super) fn apply_default_version(&mut self, location: Location) -> Result<()> {
        if self.has_version {
            Ok(())
        } else {
            self.set_version(
                if self.options.api == Api::Es {
                    100
                } else {
                    110
                },
                None,
                location,
            )
        }
    }

    fn set_version(
        &mut self,
        version: u16,
        profile: Option<&str>,
        location: Location,
    ) -> Result<()> {
        self.has_version = true;
        let es = version == 100 || profile == Some("es");
        self.language.version = version;
        self.language.es = es;
        let (versions, max_version) = if es {
            (&ES_VERSIONS[..], self.options.max_es_version)
        } else {
            (&DESKTOP_VERSIONS[..], self.options.max_version)
        };
        let is_supported = versions.contains(&version) && version <= max_version;
        ensure!(is_supported, location, "{} is not supported", self.language);
        let has_compatibility = self.options.api == Api::Compatibility;
        let requests_compatibility = profile == Some("compatibility");
        let forces_compatibility = self.has_option(ShaderOptions::ALLOW_COMPATIBILITY_FEATURES);
        ensure!(
            has_compatibility || forces_compatibility || !requests_compatibility,
            location,
            "the `compatibility` profile requires a compatibility profile context"
        );
        self.language.compatibility = !es
            && (version < 140
                || (version == 140 && has_compatibility)
                || requests_compatibility
                || forces_compatibility);
        if !es && self.has_option(ShaderOptions::ALLOW_LATER_GLSL_FEATURES) {
            self.language.version = version.max(self.min_version);
        }

        self.predefine_macro("__VERSION__", version.into());
        for (name, is_defined) in [
            ("GL_ES", es),
            ("GL_FRAGMENT_PRECISION_HIGH", es || version >= 130),
            (
                "GL_core_profile",
                !es && version >= 150 && !requests_compatibility,
            ),
            ("GL_compatibility_profile", requests_compatibility),
        ] {
            if is_defined {
                self.predefine_macro(name, 1);
            }
        }
        let enabled_by_default =
            if self.has_option(ShaderOptions::ALLOW_EXTENSIONS_WITHOUT_DIRECTIVE) {
                // This extension changes the meaning of sampler uniforms.
                Extensions::all() - Extensions::ARB_BINDLESS_TEXTURE
            } else {
                // These two extensions predate `#extension`, so their specifications enable them by default.
                Extensions::ARB_TEXTURE_RECTANGLE | Extensions::ARB_DRAW_BUFFERS
            };
        for entry in self.iter_available_extensions() {
            self.predefine_macro(entry.name, 1);
            self.language.extensions |= entry.flag & enabled_by_default;
        }
        Ok(())
    }

    fn iter_available_extensions(&self) -> impl Iterator<Item = &'static ExtensionEntry> + use<> {
        let language = self.language;
        let subgroup_features = self.options.limits.subgroup_features[language.stage as usize];
        self.options
            .extensions
            .iter()
            .filter(move |entry| language.is_version_at_least(entry.desktop, entry.es))
            .filter(move |entry| subgroup_features.contains(entry.flag.get_subgroup_features()))
    }

    /// One extension set applies to the whole shader: the extensions enabled at the first non-preprocessor token, plus
    /// any that are enabled later.
    pub(super) fn handle_extension(&mut self, line: &[Token], location: Location) -> Result<()> {
        let words = self.get_token_texts(line);
        let [name, ":", behavior] = words.iter().map(String::as_str).collect::<Vec<_>>()[..] else {
            bail!(location, "expected `#extension NAME : BEHAVIOR`")
        };
        ensure!(
            matches!(behavior, "require" | "enable" | "warn" | "disable"),
            location,
            "unknown extension behavior `{behavior}`"
        );
        ensure!(
            !(self.language.es && self.has_code)
                || self.has_option(ShaderOptions::ALLOW_LATE_EXTENSION_DIRECTIVE),
            location,
            "`#extension {name}` must come before any non-preprocessor token"
        );
        let is_all = name == "all";
        ensure!(
            !is_all || matches!(behavior, "warn" | "disable"),
            location,
            "behavior `{behavior}` is not allowed with `#extension all`"
        );
        let flags: Extensions = self
            .iter_available_extensions()
            .filter(|entry| is_all || entry.name == name)
            .map(|entry| entry.flag)
            .collect();
        if flags.is_empty() && !is_all {
            ensure!(
                behavior != "require"
                    || self.has_option(ShaderOptions::ALLOW_UNSUPPORTED_EXTENSIONS),
                location,
                "the extension `{name}` is not supported"
            );
            self.log.add_warning(
                location,
                format_args!("the extension `{name}` is not supported"),
            );
        } else if behavior != "disable" {
            self.language.extensions |= flags;
            self.language.compatibility |= flags == Extensions::ARB_COMPATIBILITY;
        } else if !self.has_code {
            self.language.extensions -= flags;
        }
        Ok(())
    }

    pub(super) fn handle_pragma(&mut self, line: &[Token], location: Location) -> Result<()> {
        let words = self.get_token_texts(line);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        if let [name @ ("debug" | "optimize"), "(", "on" | "off", ")"] = words[..] {
            ensure!(
                self.brace_depth == 0 || self.language.es,
                location,
                "`#pragma {name}` must be outside functions"
            );
        } else if words == ["STDGL", "invariant", "(", "all", ")"] {
            let is_forbidden = self.language.es
                && self.language.version >= 300
                && self.language.stage == Stage::Fragment;
            ensure!(
                !is_forbidden,
                location,
                "a fragment shader cannot use `#pragma STDGL invariant(all)`"
            );
            self.all_invariant = true;
        }
        Ok(())
    }
}
