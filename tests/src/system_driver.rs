//! Under `vitriol run`, displays that Vitriol does not support fall back to the system's driver, here a mock of Mesa's vendor.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::*;

/// A directory with the mock vendor library and its manifest.
struct MockVendor {
    directory: PathBuf,
    library: PathBuf,
    manifest: PathBuf,
}

impl MockVendor {
    fn install() -> Self {
        let directory = tempfile::tempdir_in(get_scratch_directory())
            .unwrap()
            .keep();
        let library = directory.join("libEGL_mesa.so.0");
        fs::rename(
            compile_c_with("mock_vendor", &["-shared", "-fPIC"]),
            &library,
        )
        .unwrap();
        let manifest = directory.join("50_mesa.json");
        let text =
            r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_mesa.so.0"}}"#;
        fs::write(&manifest, text).unwrap();
        Self {
            directory,
            library,
            manifest,
        }
    }

    /// Adds the mock to the environment of `command`, and `other_vendor.c` to its arguments.
    fn add_test_program<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("__EGL_VENDOR_LIBRARY_DIRS", &self.directory)
            .env("LD_LIBRARY_PATH", &self.directory);
        command
            .arg(compile_c("other_vendor", &["EGL", "GLESv2"]))
            .arg(&self.library)
    }
}

#[test]
fn mesa_vendor_is_loaded_only_for_a_display_that_vitriol_declines() {
    let _guard = lock_serial_test();
    let mock = MockVendor::install();
    for launcher in [&["run"][..], &["run", "--drop-in"]] {
        run_checked(mock.add_test_program(&mut create_vitriol_command(launcher)));
    }
}

#[test]
fn child_process_can_select_mesa_vendor_alone() {
    let _guard = lock_serial_test();
    let mock = MockVendor::install();
    let mut command = create_vitriol_command(&["run", "env"]);
    command.arg(format!(
        "__EGL_VENDOR_LIBRARY_FILENAMES={}",
        mock.manifest.display()
    ));
    run_checked(mock.add_test_program(&mut command).arg("without Vitriol"));
}

/// The dynamic loader treats Vitriol's libraries in a 32-bit process as it treats libraries of the wrong class here.
#[test]
fn process_of_another_architecture_gets_mesa_vendor() {
    const ELF_CLASS_OFFSET: usize = 4;
    let _guard = lock_serial_test();
    let mock = MockVendor::install();
    let installation = tempfile::tempdir_in(get_scratch_directory()).unwrap();
    let mut foreign_library = fs::read(&mock.library).unwrap();
    foreign_library[ELF_CLASS_OFFSET] ^= 3;
    for name in ["libvitriol_libgl.so", "libvitriol_egl_fallback.so"] {
        fs::write(installation.path().join(name), &foreign_library).unwrap();
    }
    let launcher = installation.path().join("vitriol");
    fs::hard_link(
        Path::new(create_vitriol_command(&[]).get_args().nth(1).unwrap()),
        &launcher,
    )
    .unwrap();
    for options in [&["run"][..], &["run", "--drop-in"]] {
        let mut command = Command::new(&launcher);
        command
            .args(options)
            .env_remove("__EGL_VENDOR_LIBRARY_FILENAMES");
        run_checked(mock.add_test_program(&mut command).arg("without Vitriol"));
    }
}
