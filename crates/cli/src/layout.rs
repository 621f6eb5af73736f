//! Creates the symbolic links and the EGL manifest through which loaders find the driver library.
//!
//! All names link to one file, because each copy of the library would have its own current context.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use vitriol_options::get_user_directory;

use crate::library::{EGL_FALLBACK_LIBRARY, LIBRARY};

const VENDORS_DIRECTORY: &str = "vendors";
const DROP_IN_DIRECTORY: &str = "drop-in";
/// The directory, name and target of each link.
const LINKS: [(&str, &str, &str); 5] = [
    (VENDORS_DIRECTORY, "libGLX_vitriol.so.0", LIBRARY),
    (VENDORS_DIRECTORY, "libEGL_vitriol.so.0", LIBRARY),
    (VENDORS_DIRECTORY, "libEGL_mesa.so.0", EGL_FALLBACK_LIBRARY),
    (DROP_IN_DIRECTORY, "libGL.so.1", LIBRARY),
    (DROP_IN_DIRECTORY, "libGL.so", LIBRARY),
];
const EGL_MANIFEST: &str =
    r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_vitriol.so.0"}}"#;

/// A directory that holds the library's symbolic links and its EGL vendor manifest.
pub struct Layout {
    root: PathBuf,
}

impl Layout {
    /// Creates the directory next to `library`, or in the user's cache directory if that fails.
    pub fn prepare(library: &Path) -> Result<Self, String> {
        let adjacent = Self {
            root: library.with_file_name("gl"),
        };
        // Relative links stay valid when the whole tree is moved.
        let error = match adjacent.create_files(&Path::new("../..").join(LIBRARY)) {
            Ok(()) => return Ok(adjacent),
            Err(error) => error,
        };
        let format_error =
            |layout: &Self, error| format!("cannot write to {}: {error}", layout.root.display());
        let cache = get_user_directory("XDG_CACHE_HOME", ".cache")
            .ok_or_else(|| format_error(&adjacent, error))?;
        let mut hasher = DefaultHasher::new();
        library.hash(&mut hasher);
        let cached = Self {
            root: cache.join(format!("gl-{:016x}", hasher.finish())),
        };
        cached
            .create_files(library)
            .map_err(|error| format_error(&cached, error))?;
        Ok(cached)
    }

    pub fn vendors_directory(&self) -> PathBuf {
        self.root.join(VENDORS_DIRECTORY)
    }

    pub fn drop_in_directory(&self) -> PathBuf {
        self.root.join(DROP_IN_DIRECTORY)
    }

    pub fn egl_manifest_path(&self) -> PathBuf {
        self.vendors_directory().join("vitriol.json")
    }

    /// Creates each file that is missing or incorrect, for example after a copy that dereferenced
    /// the links.
    fn create_files(&self, library: &Path) -> io::Result<()> {
        for (directory, name, target_name) in LINKS {
            let target = &library.with_file_name(target_name);
            let link = self.root.join(directory).join(name);
            if !fs::read_link(&link).is_ok_and(|actual| actual == *target) {
                replace_atomically(&link, |path| std::os::unix::fs::symlink(target, path))?;
            }
        }
        let manifest = self.egl_manifest_path();
        if !fs::read(&manifest).is_ok_and(|actual| actual == EGL_MANIFEST.as_bytes()) {
            replace_atomically(&manifest, |path| fs::write(path, EGL_MANIFEST))?;
        }
        Ok(())
    }
}

/// Creates a file under a temporary name and renames it to `path`, so that concurrent processes
/// never see a partial file.
pub fn replace_atomically(path: &Path, create: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let directory = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(directory)?;
    tempfile::Builder::new()
        .make_in(directory, create)?
        .persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_prepare_calls_all_see_complete_layout() {
        let directory = tempfile::tempdir().unwrap();
        let library = directory.path().join(LIBRARY);
        fs::write(&library, "library").unwrap();
        std::thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| {
                    let layout = Layout::prepare(&library).unwrap();
                    assert_eq!(
                        fs::read_to_string(layout.egl_manifest_path()).unwrap(),
                        EGL_MANIFEST
                    );
                    assert_eq!(
                        fs::read_to_string(layout.drop_in_directory().join("libGL.so.1")).unwrap(),
                        "library"
                    );
                });
            }
        });
    }

    #[test]
    fn prepare_replaces_regular_file_with_symlink() {
        let directory = tempfile::tempdir().unwrap();
        let library = directory.path().join(LIBRARY);
        fs::write(&library, "new").unwrap();
        let link = Layout::prepare(&library)
            .unwrap()
            .vendors_directory()
            .join("libGLX_vitriol.so.0");
        fs::remove_file(&link).unwrap();
        fs::write(&link, "old").unwrap();
        Layout::prepare(&library).unwrap();
        assert_eq!(fs::read_to_string(link).unwrap(), "new");
    }
}
