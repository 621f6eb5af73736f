//! Paths from the environment, which a set-uid process must not trust.

use std::path::PathBuf;

/// Whether the process runs in secure-execution mode (for example set-uid), in which its environment is untrusted.
#[allow(unsafe_code)]
fn is_privileged() -> bool {
    // SAFETY: `getauxval` accepts any key, and only reads the process's auxiliary vector.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// Returns the path in the environment variable `variable`. Returns `None` in a set-uid process.
pub fn get_path_variable(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|_| !is_privileged())
        .map(PathBuf::from)
}

/// Returns Vitriol's directory under the XDG base directory in `variable`, or under `default` in the home directory.
/// Returns `None` in a set-uid process.
pub fn get_user_directory(variable: &str, default: &str) -> Option<PathBuf> {
    let home = || {
        Some(
            std::env::home_dir()
                .filter(|_| !is_privileged())?
                .join(default),
        )
    };
    Some(
        get_path_variable(variable)
            .filter(|path| path.is_absolute())
            .or_else(home)?
            .join("vitriol"),
    )
}
