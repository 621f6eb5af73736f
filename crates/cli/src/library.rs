//! Locates the driver library, and calls its JSON exports.

use std::ffi::{CStr, CString, c_char};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::layout;

pub const LIBRARY: &str = "libvitriol_libgl.so";
/// The library that loads Mesa's EGL vendor on demand, in the same directory as [`LIBRARY`].
pub const EGL_FALLBACK_LIBRARY: &str = "libvitriol_egl_fallback.so";

/// The Rust target of this command.
const TARGET: &str = env!("VITRIOL_TARGET");
/// The targets whose programs can share a process tree, natively or through an emulator.
const TARGETS: [&str; 3] = [
    "x86_64-unknown-linux-gnu",
    "i686-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
];

/// Empty unless the command was built by `cargo install`.
static EMBEDDED_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libvitriol_libgl.so"));
static EMBEDDED_EGL_FALLBACK: &[u8] =
    include_bytes!(concat!(env!("OUT_DIR"), "/libvitriol_egl_fallback.so"));

/// Returns the path of the embedded library if there is one. Otherwise searches the executable's
/// directory (after `cargo build`), then `../lib/vitriol/TARGET` (in a package).
pub fn find_library() -> Result<PathBuf, String> {
    if !EMBEDDED_LIBRARY.is_empty() {
        return extract_embedded_libraries();
    }
    let executable = env::current_exe()
        .map_err(|error| format!("cannot determine the executable's path: {error}"))?;
    let adjacent = executable.with_file_name(LIBRARY);
    let packaged = executable
        .with_file_name("../lib/vitriol")
        .join(TARGET)
        .join(LIBRARY);
    adjacent.canonicalize().or_else(|_| packaged.canonicalize()).map_err(|_| {
        format!(
            "{} is missing: `cargo build` builds it, and `cargo install --path` needs VITRIOL_BUNDLE=1",
            adjacent.display()
        )
    })
}

/// Returns the builds of `library` for other architectures. They are in `../TARGET` in a package, and in
/// `../TARGET/PROFILE` after `cargo build --target`.
pub fn find_foreign_libraries(library: &Path) -> Vec<PathBuf> {
    let get_owner = |path: &Path| Some(fs::symlink_metadata(path).ok()?.uid());
    let find_build = |target| {
        let profile_directory = library.parent()?;
        let directory = profile_directory.with_file_name(target);
        // The parent may be a directory that every user can write, such as /tmp.
        if get_owner(&directory)? != get_owner(library)? {
            return None;
        }
        let packaged = directory.join(LIBRARY);
        let built = directory.join(profile_directory.file_name()?).join(LIBRARY);
        [packaged, built].into_iter().find(|path| path.is_file())
    };
    let foreign_targets = TARGETS.into_iter().filter(|target| *target != TARGET);
    foreign_targets.filter_map(find_build).collect()
}

fn extract_embedded_libraries() -> Result<PathBuf, String> {
    let data_directory = vitriol_options::get_user_directory("XDG_DATA_HOME", ".local/share")
        .ok_or("no directory to extract the driver to: set HOME or XDG_DATA_HOME")?;
    let directory = data_directory.join(env!("VITRIOL_LIBRARY_HASH"));
    for (name, contents) in [
        (LIBRARY, EMBEDDED_LIBRARY),
        (EGL_FALLBACK_LIBRARY, EMBEDDED_EGL_FALLBACK),
    ] {
        let path = directory.join(name);
        if !fs::metadata(&path).is_ok_and(|metadata| metadata.len() == contents.len() as u64) {
            let written = layout::replace_atomically(&path, |path| fs::write(path, contents));
            written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
    }
    Ok(directory.join(LIBRARY))
}

/// Calls `export`, a function of the driver library that takes and returns JSON.
#[allow(unsafe_code)]
pub fn call_json_export(export: &CStr, request: &Value) -> Result<Value, String> {
    let format_error = |error: libloading::Error| format!("cannot load the driver: {error}");
    let path = find_library()?;
    let request = CString::new(request.to_string()).map_err(|error| error.to_string())?;
    // SAFETY: the file is this project's library, and these exports take and return a C string.
    unsafe {
        let library =
            std::mem::ManuallyDrop::new(libloading::Library::new(path).map_err(format_error)?);
        let function = library
            .get::<extern "C" fn(*const c_char) -> *const c_char>(export.to_bytes_with_nul());
        let response = CStr::from_ptr(function.map_err(format_error)?(request.as_ptr()));
        serde_json::from_slice(response.to_bytes())
            .map_err(|error| format!("the driver's response is not valid JSON: {error}"))
    }
}
