//! Fingerprints source directories in the build scripts of the crates that write cache entries. An entry is valid only
//! for the code that wrote it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> std::io::Result<()> {
    if path.is_file() {
        return std::fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut entries = path
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    entries.sort();
    entries
        .iter()
        .try_for_each(|entry| hash_tree(entry, hasher))
}

/// Sets the compile-time environment variable `variable` to a hash of the files in `directories`.
pub fn define_fingerprint(variable: &str, directories: &[&str]) -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for directory in directories {
        println!("cargo::rerun-if-changed={directory}");
        hash_tree(Path::new(directory), &mut hasher)?;
    }
    println!("cargo::rustc-env={variable}={:016x}", hasher.finish());
    Ok(())
}
