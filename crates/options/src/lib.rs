//! The settings of all crates. They are read once, and one table gives the name, type, default and parser of each.
//!
//! Each option has an environment variable. A compatibility option can also be set by a built-in profile and by the
//! configuration file. `docs/configuration.md` and `docs/compatibility.md` describe them for users.

#![deny(unsafe_code)]

mod config_file;
mod hint;
mod paths;
mod profiles;
mod values;

use std::sync::LazyLock;

pub use config_file::get_config_path;
pub use hint::{format_hint, report_hint};
use log::LevelFilter;
pub use paths::{get_path_variable, get_user_directory};
use values::*;
pub use values::{PciAddress, PresentMethod, PrimeSelection};

/// The log target of warnings that are printed at the default log level: an invalid setting, or a device other than the
/// one that the user would expect.
pub const NOTICE_TARGET: &str = "notice";

/// The name and one-line description of a compatibility option.
pub struct CompatibilityOption {
    pub name: &'static str,
    pub description: &'static str,
}

macro_rules! options {
    (
        environment {
            $($(#[$comment:meta])* $variable:literal => $field:ident: $type:ty = $default:expr, $parse:expr;)*
        }
        shader {
            $(#[doc = $flag_description:literal] $flag_name:literal => $flag:ident = $bit:literal;)*
        }
        compatibility {
            $(#[doc = $description:literal] $name:ident: $value_type:ty = $parse_value:expr;)*
        }
    ) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Options {
            $($(#[$comment])* pub $field: $type,)*
            pub shader: ShaderOptions,
            $(#[doc = $description] pub $name: $value_type,)*
        }

        bitflags::bitflags! {
            /// The compatibility options of the compiler and the linker. The bits are part of cache keys and program
            /// binaries, so an option's bit never changes.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct ShaderOptions: u32 {
                $(#[doc = $flag_description] const $flag = 1 << $bit;)*
            }
        }

        impl Default for Options {
            fn default() -> Self {
                Self { $($field: $default,)* shader: ShaderOptions::empty(), $($name: Default::default(),)* }
            }
        }

        /// `lenient` is first, so that the other options of the same source override it.
        pub const COMPATIBILITY_OPTIONS: &[CompatibilityOption] = &[
            CompatibilityOption { name: "lenient", description: "Sets all shader options" },
            $(CompatibilityOption { name: $flag_name, description: $flag_description.trim_ascii() },)*
            $(CompatibilityOption { name: stringify!($name), description: $description.trim_ascii() },)*
        ];

        impl Options {
            /// The variables of the options that only the environment sets.
            const VARIABLES: &[&str] = &[$($variable),*];

            /// Sets the environment-only option of `variable` from `text`.
            pub fn set_variable(&mut self, variable: &str, text: &str) -> Result<(), String> {
                match variable {
                    $($variable => self.$field = ($parse)(text)?.into(),)*
                    _ => return Err("unknown variable".to_owned()),
                }
                Ok(())
            }

            /// Sets the compatibility option `name` from `text`. An error leaves it unchanged, and says what was
            /// expected.
            pub fn set_option(&mut self, name: &str, text: &str) -> Result<(), String> {
                match name {
                    "lenient" => self.shader.set(ShaderOptions::all(), parse_boolean(text)?),
                    $($flag_name => self.shader.set(ShaderOptions::$flag, parse_boolean(text)?),)*
                    $(stringify!($name) => self.$name = ($parse_value)(text)?.into(),)*
                    _ => return Err("unknown option; `vitriol info` lists the options".to_owned()),
                }
                Ok(())
            }
        }
    };
}

const SWITCH: &[(&str, bool)] = &[("always", true), ("never", false)];

options! {
    environment {
        /// Part of a device's name, or its index.
        "VITRIOL_DEVICE" => device: Option<String> = None, parse_text;
        /// The GPU of a machine that has several.
        "DRI_PRIME" => prime: Option<PrimeSelection> = None, parse_prime_selection;
        "VITRIOL_LOG" => log_level: LevelFilter = LevelFilter::Error, parse_log_level;
        "VITRIOL_STATS" => prints_statistics: bool = false, parse_choice(&[("0", false), ("1", true)]);
        /// The size limit of the disk cache.
        "VITRIOL_CACHE_SIZE" => cache_size_mib: u64 = 1024, parse_mebibytes;
        /// The amount of mapped memory above which new buffers are not mapped. `None` is unlimited.
        "VITRIOL_MAPPING_BUDGET" => mapping_budget_mib: Option<u64> = (usize::BITS == 32).then_some(256), parse_mebibytes;
        /// How X11 windows are presented. `None` selects the device's default.
        "VITRIOL_PRESENT" => present_method: Option<PresentMethod> = None,
            parse_choice(&[("copy", PresentMethod::Copy), ("swapchain", PresentMethod::Swapchain)]);
        /// Overrides the application's swap interval.
        "VITRIOL_VSYNC" => vsync: Option<bool> = None, parse_choice(&[("on", true), ("off", false)]);
        /// The optional Vulkan extensions that must not be used.
        "VITRIOL_DISABLE" => disabled_extensions: Vec<String> = Vec::new(), parse_list;
        /// The `VkDriverId` names, without their prefix, whose workarounds apply in addition to the device's own.
        "VITRIOL_WORKAROUNDS" => workaround_drivers: Vec<String> = Vec::new(), parse_list;
        /// A software device gets the defaults of a GPU.
        "VITRIOL_DEFAULTS" => forces_gpu_defaults: bool = false, parse_choice(&[("gpu", true), ("device", false)]);
        /// Whether a second thread records commands. `None` selects the device's default.
        "VITRIOL_THREAD" => uses_recording_thread: Option<bool> = None, parse_choice(SWITCH);
        /// Whether draws are always or never merged. `None` selects the device's default.
        "VITRIOL_MERGE" => merges_draws: Option<bool> = None, parse_choice(SWITCH);
        /// Whether batches are always or never submitted early. `None` selects the device's default.
        "VITRIOL_EARLY_SUBMIT" => submits_early: Option<bool> = None, parse_choice(SWITCH);
    }
    shader {
        /// A shader may use a GLSL extension without its `#extension` directive
        "allow_extensions_without_directive" => ALLOW_EXTENSIONS_WITHOUT_DIRECTIVE = 0;
        /// A desktop shader may use the features of a later GLSL version than it declares
        "allow_later_glsl_features" => ALLOW_LATER_GLSL_FEATURES = 1;
        /// A core profile shader may use the features of the compatibility profile
        "allow_compatibility_features" => ALLOW_COMPATIBILITY_FEATURES = 2;
        /// Any built-in variable may be redeclared with its own type
        "allow_built_in_redeclaration" => ALLOW_BUILT_IN_REDECLARATION = 3;
        /// Extra tokens at the end of a conditional or `#line` directive are ignored
        "allow_extra_directive_tokens" => ALLOW_EXTRA_DIRECTIVE_TOKENS = 4;
        /// GLSL ES may have `#extension` after code
        "allow_late_extension_directive" => ALLOW_LATE_EXTENSION_DIRECTIVE = 5;
        /// Requiring an unsupported extension is a warning
        "allow_unsupported_extensions" => ALLOW_UNSUPPORTED_EXTENSIONS = 6;
        /// A GLSL ES fragment shader may omit the default precision of `float`
        "allow_missing_precision" => ALLOW_MISSING_PRECISION = 7;
        /// A texture lookup outside the fragment stage may have a bias, which selects the level
        "allow_vertex_texture_bias" => ALLOW_VERTEX_TEXTURE_BIAS = 8;
        /// A shader may assign to an input or a uniform, which changes a private copy
        "allow_input_writes" => ALLOW_INPUT_WRITES = 9;
        /// The interpolation qualifiers of an output and its input may differ
        "allow_interpolation_mismatch" => ALLOW_INTERPOLATION_MISMATCH = 10;
        /// A backslash does not continue a `//` comment on the next line
        "end_comments_at_line_end" => END_COMMENTS_AT_LINE_END = 11;
        /// `sqrt` and `inversesqrt` take the absolute value of their argument
        "absolute_sqrt" => ABSOLUTE_SQRT = 12;
        /// Derivatives stay defined after a `discard` that is not in a loop
        "keep_derivatives_after_discard" => KEEP_DERIVATIVES_AFTER_DISCARD = 13;
        /// The unused elements at the end of a uniform array have locations
        "keep_unused_uniform_elements" => KEEP_UNUSED_UNIFORM_ELEMENTS = 14;
    }
    compatibility {
        /// An integer texture with a linear filter is complete, and is sampled with the nearest filter
        allow_integer_texture_filter: bool = parse_boolean;
        /// Copies and reads from a multisampled framebuffer object resolve it
        allow_multisampled_reads: bool = parse_boolean;
        /// A buffer mapping with an invalidate bit keeps the previous contents
        preserve_invalidated_mappings: bool = parse_boolean;
        /// `GL_MAP_UNSYNCHRONIZED_BIT` is ignored
        synchronize_mappings: bool = parse_boolean;
        /// `glXDestroyWindow` ignores an ID that is not a `GLXWindow`, such as an X window
        allow_invalid_glx_destroy_window: bool = parse_boolean;
        /// A request for the core profile creates a compatibility profile context
        force_compatibility_profile: bool = parse_boolean;
        /// The `GL_EXTENSIONS` string omits extensions from after this year, such as `2003`
        extension_max_year: Option<u16> = parse_year;
        /// GL extensions to add or hide, such as `+GL_ARB_a -GL_EXT_b`
        extensions: Vec<String> = parse_list;
        /// The `GL_VENDOR` string
        gl_vendor: Option<String> = parse_printable_text;
        /// The `GL_RENDERER` string
        gl_renderer: Option<String> = parse_printable_text;
        /// The OpenGL version of contexts, such as `3.3`
        gl_version: Option<[u8; 2]> = parse_version;
        /// The OpenGL ES version of contexts, such as `3.0`
        es_version: Option<[u8; 2]> = parse_version;
    }
}

/// Returns the environment variable of the compatibility option `name`.
pub fn get_variable_name(name: &str) -> String {
    format!("VITRIOL_{}", name.to_ascii_uppercase())
}

impl Options {
    /// Sets each option for whose variable `get_value` returns a non-empty text. Returns a warning for each invalid value.
    fn apply_environment(&mut self, get_value: impl Fn(&str) -> Option<String>) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut apply_variable = |variable: &str, option_name: Option<&str>| {
            let value = get_value(variable).unwrap_or_default();
            let text = value.trim();
            let result = match option_name {
                _ if text.is_empty() => Ok(()),
                Some(name) => self.set_option(name, text),
                None => self.set_variable(variable, text),
            };
            if let Err(reason) = result {
                warnings.push(format!(
                    "ignoring {variable}={}: {reason}",
                    escape_for_log(text)
                ));
            }
        };
        for variable in Self::VARIABLES {
            apply_variable(variable, None);
        }
        for option in COMPATIBILITY_OPTIONS {
            apply_variable(&get_variable_name(option.name), Some(option.name));
        }
        warnings
    }
}

struct LoadedOptions {
    options: Options,
    warnings: Vec<String>,
}

/// Each source overrides those before it: the built-in profile, the configuration file, and the environment.
static LOADED: LazyLock<LoadedOptions> = LazyLock::new(|| {
    let mut options = Options::default();
    let program = profiles::ProgramNames::for_this_process();
    profiles::apply_built_in_profile(&mut options, &program);
    let mut warnings = config_file::apply_user_file(&mut options, &program);
    warnings
        .extend(options.apply_environment(|name| {
            Some(std::env::var_os(name)?.to_string_lossy().into_owned())
        }));
    LoadedOptions { options, warnings }
});

/// Returns the options of this process.
pub fn get_options() -> &'static Options {
    &LOADED.options
}

/// Returns a warning for each invalid value. They are not logged here, because the logger itself depends on an option.
pub fn get_warnings() -> &'static [String] {
    &LOADED.warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_variables(variables: &[(&str, &str)]) -> (Options, Vec<String>) {
        let mut options = Options::default();
        let warnings = options.apply_environment(|name| {
            let (_, value) = variables.iter().find(|(key, _)| *key == name)?;
            Some(value.to_string())
        });
        (options, warnings)
    }

    #[test]
    fn valid_values_are_parsed_without_warnings() {
        let (options, warnings) = parse_variables(&[
            ("VITRIOL_DEFAULTS", "gpu"),
            ("VITRIOL_THREAD", "never"),
            ("VITRIOL_LOG", "DEBUG"),
            ("VITRIOL_CACHE_SIZE", " 0 "),
            ("VITRIOL_GL_VERSION", "3.3"),
            ("VITRIOL_DISABLE", ",VK_EXT_a, VK_KHR_b"),
        ]);
        let expected = Options {
            forces_gpu_defaults: true,
            uses_recording_thread: Some(false),
            log_level: LevelFilter::Debug,
            cache_size_mib: 0,
            gl_version: Some([3, 3]),
            disabled_extensions: vec!["VK_EXT_a".into(), "VK_KHR_b".into()],
            ..Options::default()
        };
        assert_eq!(options, expected);
        assert!(warnings.is_empty(), "{warnings:?}");
    }

    #[test]
    fn invalid_values_warn_and_keep_the_default() {
        let (options, warnings) = parse_variables(&[
            ("VITRIOL_CACHE_SIZE", "1G"),
            ("VITRIOL_THREAD", "1"),
            ("VITRIOL_MERGE", ""),
        ]);
        assert_eq!(options, Options::default());
        let expected = [
            "ignoring VITRIOL_CACHE_SIZE=1G: expected a whole number of MiB",
            "ignoring VITRIOL_THREAD=1: expected always or never",
        ];
        assert_eq!(warnings, expected);
    }

    #[test]
    fn each_form_of_dri_prime_is_parsed() {
        let parse = |text| parse_variables(&[("DRI_PRIME", text)]).0.prime;
        assert_eq!(parse("1"), Some(PrimeSelection::Index(1)));
        assert_eq!(parse("2!"), Some(PrimeSelection::Index(2)));
        assert_eq!(
            parse("pci-0000_0a_00_1"),
            Some(PrimeSelection::Address([0, 10, 0, 1]))
        );
        let ids = PrimeSelection::Ids {
            vendor_id: 0x1002,
            device_id: 0x73bf,
        };
        assert_eq!(parse("1002:73bf!"), Some(ids));
        assert_eq!(parse("pci-0000_0a"), None);
    }

    #[test]
    fn manual_describes_each_option() {
        let manual = include_str!("../../../docs/configuration.md");
        for name in Options::VARIABLES {
            assert!(manual.contains(&format!("`{name}")), "{name} is missing");
        }
        let manual = include_str!("../../../docs/compatibility.md");
        for CompatibilityOption { name, description } in COMPATIBILITY_OPTIONS {
            let row = format!("| `{name}` | {description} |");
            assert!(manual.contains(&row), "the row {row} is missing");
        }
    }

    #[test]
    fn single_shader_option_overrides_lenient() {
        let (options, _) =
            parse_variables(&[("VITRIOL_ABSOLUTE_SQRT", "false"), ("VITRIOL_LENIENT", "1")]);
        assert_eq!(
            options.shader,
            ShaderOptions::all() - ShaderOptions::ABSOLUTE_SQRT
        );
    }

    #[test]
    fn shader_option_names_match_their_flags() {
        for (flag_name, flag) in ShaderOptions::all().iter_names() {
            let (options, _) = parse_variables(&[(&get_variable_name(flag_name), "true")]);
            assert_eq!(options.shader, flag);
        }
    }
}
