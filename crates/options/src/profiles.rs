//! The built-in profiles of known programs, and the matching of executable names.

use std::path::PathBuf;

use crate::Options;

struct Profile {
    executables: &'static [&'static str],
    /// Each is `NAME=VALUE` for a compatibility option.
    settings: &'static [&'static str],
}

const PROFILES: &[Profile] = &[
    // Early Unigine demos misuse dual-source blending, and declare names that `ARB_gpu_shader5` reserves.
    Profile {
        executables: &["Sanctuary", "Tropics"],
        settings: &[
            "allow_extensions_without_directive=true",
            "extensions=-GL_ARB_blend_func_extended -GL_ARB_gpu_shader5",
        ],
    },
    // Later Unigine programs bind the second blend source by location instead of by index.
    Profile {
        executables: &[
            "heaven_x86",
            "heaven_x64",
            "heaven.exe",
            "valley_x86",
            "valley_x64",
            "valley.exe",
            "OilRush_x86",
            "OilRush_x64",
        ],
        settings: &["extensions=-GL_ARB_blend_func_extended"],
    },
    // Doom 3: BFG Edition.
    Profile {
        executables: &["Doom3BFG.exe"],
        settings: &[
            "allow_extensions_without_directive=true",
            "allow_built_in_redeclaration=true",
        ],
    },
    // Rage.
    Profile {
        executables: &["Rage.exe", "Rage64.exe"],
        settings: &[
            "allow_built_in_redeclaration=true",
            "synchronize_mappings=true",
        ],
    },
    // Shaders that redeclare built-in variables.
    Profile {
        executables: &[
            "DeadIslandGame",
            "DeadIslandRiptideGame",
            "DyingLightGame",
            "fullbore",
        ],
        settings: &["allow_built_in_redeclaration=true"],
    },
    // Savage 2.
    Profile {
        executables: &["savage2.bin"],
        settings: &["end_comments_at_line_end=true"],
    },
    // Programs that set uniform array elements which their shaders do not read.
    Profile {
        executables: &["D4X.exe"],
        settings: &["keep_unused_uniform_elements=true"],
    },
    // The Chronicles of Riddick also requires `GL_ATI_shader_texture_lod`, whose functions the ARB extension has.
    Profile {
        executables: &["DarkAthena.exe"],
        settings: &[
            "keep_unused_uniform_elements=true",
            "allow_vertex_texture_bias=true",
            "allow_unsupported_extensions=true",
            "allow_extensions_without_directive=true",
        ],
    },
    // Shaders that sample textures after `discard`.
    Profile {
        executables: &[
            "RocketLeague",
            "witcher2",
            "arma3.x86_64",
            "Golf With Your Friends.x86_64",
            "EtG.x86",
            "EtG.x86_64",
            "Borderlands2",
        ],
        settings: &["keep_derivatives_after_discard=true"],
    },
    // Divinity: Original Sin selects its renderer by vendor.
    Profile {
        executables: &["EoCApp"],
        settings: &[
            "keep_derivatives_after_discard=true",
            "gl_vendor=ATI Technologies, Inc.",
        ],
    },
    // Maya.
    Profile {
        executables: &["maya.bin"],
        settings: &["gl_vendor=ATI Technologies Inc."],
    },
    // Core profile shaders that use removed features.
    Profile {
        executables: &["SNKHEROINES.exe", "MSXX_main.exe", "togg.exe"],
        settings: &["allow_compatibility_features=true"],
    },
    // Programs that request the core profile and call removed commands.
    Profile {
        executables: &[
            "JamestownPlus.exe",
            "WolfOldBlood_x64.exe",
            "EpicGamesLauncher.exe",
        ],
        settings: &["force_compatibility_profile=true"],
    },
    // Spec Ops: The Line.
    Profile {
        executables: &["specops", "specops.i386"],
        settings: &["absolute_sqrt=true"],
    },
    // Luna Sky.
    Profile {
        executables: &["lunasky"],
        settings: &["allow_later_glsl_features=true", "allow_input_writes=true"],
    },
    // Shaders that declare too low a version, or none.
    Profile {
        executables: &[
            "Victory",
            "player.exe",
            "EdenGammaGame-0.3.0.2.exe",
            "cossacks.exe",
            "kaiju.exe",
            "lycop",
            "lycop.exe",
            "JoeDanger.exe",
            "JoeDanger2.exe",
        ],
        settings: &["allow_later_glsl_features=true"],
    },
    // Google Earth.
    Profile {
        executables: &["Earth.exe"],
        settings: &[
            "allow_later_glsl_features=true",
            "allow_extensions_without_directive=true",
            "allow_missing_precision=true",
        ],
    },
    // Unreal Engine 4.
    Profile {
        executables: &[
            "UE4Editor",
            "TheObserver-Linux-Shipping",
            "Steamroll-Linux-Shipping",
            "Refunct-Linux-Shipping",
            "GlimpseGame",
        ],
        settings: &["allow_interpolation_mismatch=true"],
    },
    // Integer textures with a linear filter.
    Profile {
        executables: &[
            "GridAutosport",
            "dirt.i386",
            "foundation.exe",
            "teardown.exe",
        ],
        settings: &["allow_integer_texture_filter=true"],
    },
    // Penumbra.
    Profile {
        executables: &["Penumbra.exe"],
        settings: &["allow_multisampled_reads=true"],
    },
    // SPECviewperf.
    Profile {
        executables: &["viewperf"],
        settings: &[
            "allow_extensions_without_directive=true",
            "allow_later_glsl_features=true",
            "allow_invalid_glx_destroy_window=true",
        ],
    },
];

/// The file names by which a profile can refer to a process.
pub(crate) struct ProgramNames(Vec<String>);

impl ProgramNames {
    /// Under Wine, only the first argument names the Windows program. Otherwise it can name a link, or be rewritten.
    pub fn for_this_process() -> Self {
        let first_argument = std::env::args_os().next().map(PathBuf::from);
        let paths = [first_argument, std::env::current_exe().ok()];
        Self::from_paths(paths.iter().flatten().map(|path| path.to_string_lossy()))
    }

    /// Each of `paths` is a Unix or Windows path.
    pub fn from_paths(paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let get_file_name = |path: &str| path.rsplit(['/', '\\']).next().map(str::to_owned);
        Self(
            paths
                .into_iter()
                .filter_map(|path| get_file_name(path.as_ref()))
                .collect(),
        )
    }

    /// A name that ends in `.exe` is compared without case, as on Windows.
    pub fn contains(&self, executable: &str) -> bool {
        self.0.iter().any(|name| {
            name.eq_ignore_ascii_case(executable)
                && (name == executable || name.to_ascii_lowercase().ends_with(".exe"))
        })
    }
}

pub(crate) fn apply_built_in_profile(options: &mut Options, program: &ProgramNames) {
    let profile = PROFILES.iter().find(|profile| {
        profile
            .executables
            .iter()
            .any(|name| program.contains(name))
    });
    for setting in profile.map_or(&[][..], |profile| profile.settings) {
        let (name, text) = setting.split_once('=').expect("a setting has a value");
        options
            .set_option(name, text)
            .expect("a built-in setting is valid");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_profile_options(path: &str) -> Options {
        let mut options = Options::default();
        apply_built_in_profile(&mut options, &ProgramNames::from_paths([path]));
        options
    }

    #[test]
    fn each_executable_has_one_valid_profile() {
        let mut names = std::collections::HashSet::new();
        for executable in PROFILES.iter().flat_map(|profile| profile.executables) {
            assert!(
                names.insert(executable.to_lowercase()),
                "{executable} is repeated"
            );
            assert_ne!(get_profile_options(executable), Options::default());
        }
    }

    #[test]
    fn only_windows_names_match_without_case() {
        assert!(get_profile_options(r"C:\Games\Penumbra\PENUMBRA.EXE").allow_multisampled_reads);
        assert!(get_profile_options("/opt/games/dirt.i386").allow_integer_texture_filter);
        for path in [
            "/opt/games/DIRT.i386",
            "/opt/dirt.i386/launcher",
            "xdirt.i386",
            "",
        ] {
            assert_eq!(get_profile_options(path), Options::default(), "{path}");
        }
    }
}
