//! `vitriol run` and `vitriol env`: build the environment that makes a program load the driver.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::{env, fs, process};

use crate::Failure;
use crate::layout::Layout;
use crate::{library, supervisor};

#[derive(clap::Args)]
pub struct Options {
    /// Replace libGL.so.1 itself, for systems without libglvnd
    #[arg(long)]
    drop_in: bool,
    /// The Vulkan device: its index in `vitriol info`, or part of its name
    #[arg(long, value_name = "NAME|INDEX")]
    device: Option<OsString>,
    /// Log to standard error; `debug` shows each GL error with its reason
    #[arg(long, value_name = "LEVEL", value_parser = ["error", "warn", "info", "debug", "trace"])]
    log: Option<String>,
    /// When the program ends, print frame times, the driver's counters, and the GL calls that caused stalls
    #[arg(long)]
    stats: bool,
    /// Override the program's swap interval
    #[arg(long, value_name = "STATE", value_parser = ["on", "off"])]
    vsync: Option<String>,
    /// Set a compatibility option; `vitriol info` lists them
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = parse_setting)]
    settings: Vec<Setting>,
    /// Set all shader compatibility options, to accept common kinds of invalid GLSL
    #[arg(long)]
    lenient: bool,
}

/// A valid value for a compatibility option.
#[derive(Clone)]
struct Setting {
    name: String,
    value: String,
}

fn parse_setting(text: &str) -> Result<Setting, String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    vitriol_options::Options::default().set_option(name, value.trim())?;
    Ok(Setting {
        name: name.to_owned(),
        value: value.to_owned(),
    })
}

/// Replaces this process with `command`, or with `--stats` runs it as a child. Returns only if that fails.
pub fn exec_command(options: &Options, command: &[OsString]) -> Result<(), Failure> {
    let mut program = process::Command::new(&command[0]);
    program
        .args(&command[1..])
        .envs(build_environment(options)?);
    // Without a temporary directory, the statistics are still printed at a normal exit.
    let statistics_directory = options.stats.then(tempfile::tempdir).and_then(Result::ok);
    let error = match statistics_directory {
        Some(directory) => supervisor::run_with_statistics(program, directory),
        None => program.exec(),
    };
    // The same exit statuses as a POSIX shell.
    let status = if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    };
    Err(Failure {
        message: format!("cannot run {}: {error}", command[0].display()),
        status,
    })
}

pub fn print_environment(options: &Options) -> Result<(), Failure> {
    let mut text = Vec::new();
    for (name, value) in build_environment(options)? {
        let pieces: Vec<_> = value.as_bytes().split(|&byte| byte == b'\'').collect();
        text.extend([name.as_bytes(), b"='", &pieces.join(&br"'\''"[..]), b"'\n"].concat());
    }
    crate::write_output(&text)
}

pub fn build_environment(options: &Options) -> Result<Vec<(String, OsString)>, String> {
    let library = library::find_library()?;
    let layout = Layout::prepare(&library)?;
    // The dynamic loader skips libraries of another architecture, so one search path serves all.
    let foreign_layouts = library::find_foreign_libraries(&library)
        .iter()
        .map(|library| Layout::prepare(library))
        .collect::<Result<Vec<_>, _>>()?;
    let layouts = std::iter::once(&layout).chain(&foreign_layouts);
    let libraries = layouts.flat_map(|layout| {
        let drop_in = options.drop_in.then(|| layout.drop_in_directory());
        drop_in.into_iter().chain([layout.vendors_directory()])
    });
    let libraries = libraries.chain(read_path_list("LD_LIBRARY_PATH").unwrap_or_default());
    // Other EGL vendors stay in the list, after Vitriol: they handle displays that Vitriol
    // declines, and NVIDIA's Vulkan driver needs its own. Mesa's is slow to load, so the vendors
    // directory has a library of the same name that loads it on demand.
    let other_vendors =
        read_path_list("__EGL_VENDOR_LIBRARY_FILENAMES").unwrap_or_else(list_system_egl_vendors);
    let other_vendors = other_vendors
        .into_iter()
        .filter(|path| *path != layout.egl_manifest_path());
    let mut variables = vec![
        ("LD_LIBRARY_PATH", join_search_path(libraries)?),
        ("__GLX_VENDOR_LIBRARY_NAME", "vitriol".into()),
        // Lavapipe supports blending of signed normalized formats only if this variable is set.
        ("LVP_SNORM_BLEND", "1".into()),
        (
            "__EGL_VENDOR_LIBRARY_FILENAMES",
            join_search_path(
                [layout.egl_manifest_path()]
                    .into_iter()
                    .chain(other_vendors),
            )?,
        ),
    ];
    variables.extend(
        options
            .device
            .clone()
            .map(|device| ("VITRIOL_DEVICE", device)),
    );
    variables.extend(
        options
            .log
            .clone()
            .map(|level| ("VITRIOL_LOG", level.into())),
    );
    variables.extend(options.stats.then(|| ("VITRIOL_STATS", "1".into())));
    variables.extend(
        options
            .vsync
            .as_ref()
            .map(|state| ("VITRIOL_VSYNC", state.into())),
    );
    variables.extend(options.lenient.then(|| ("VITRIOL_LENIENT", "1".into())));
    let variables = variables
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value));
    let settings = options.settings.iter().map(|setting| {
        (
            vitriol_options::get_variable_name(&setting.name),
            OsString::from(&setting.value),
        )
    });
    Ok(variables.chain(settings).collect())
}

fn read_path_list(name: &str) -> Option<Vec<PathBuf>> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(|value| env::split_paths(&value).collect())
}

fn join_search_path(paths: impl Iterator<Item = PathBuf>) -> Result<OsString, String> {
    env::join_paths(paths)
        .map_err(|_| "the dynamic loader cannot search a directory with `:` in its path".into())
}

/// Returns the vendor manifests that libglvnd reads by default, in its order.
fn list_system_egl_vendors() -> Vec<PathBuf> {
    let default_directories = || {
        vec![
            "/etc/glvnd/egl_vendor.d".into(),
            "/usr/share/glvnd/egl_vendor.d".into(),
        ]
    };
    let list_manifests = |directory| {
        let files = fs::read_dir(directory)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut manifests: Vec<_> = files
            .filter(|path| {
                path.extension()
                    .is_some_and(|extension| extension == "json")
            })
            .collect();
        manifests.sort();
        manifests
    };
    read_path_list("__EGL_VENDOR_LIBRARY_DIRS")
        .unwrap_or_else(default_directories)
        .into_iter()
        .flat_map(list_manifests)
        .collect()
}
