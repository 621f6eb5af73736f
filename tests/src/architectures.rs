//! Programs of several architectures under one `vitriol run`, and the calling conventions of i386.

use std::fs;
use std::path::Path;

use crate::harness::*;

const LIBRARY: &str = "libvitriol_libgl.so";

/// Installs the command and its library in `directory`, and returns the `LD_LIBRARY_PATH` that it sets.
fn get_search_path(directory: &Path) -> String {
    fs::create_dir_all(directory).unwrap();
    for name in ["vitriol", LIBRARY] {
        fs::hard_link(get_build_directory().join(name), directory.join(name)).unwrap();
    }
    let mut command = std::process::Command::new(directory.join("vitriol"));
    command
        .args(["run", "printenv", "LD_LIBRARY_PATH"])
        .env_remove("LD_LIBRARY_PATH");
    run_checked(&mut command).trim().to_owned()
}

#[test]
fn search_path_has_each_architecture_of_a_checkout_or_a_package() {
    let _guard = lock_serial_test();
    let foreign_target = if cfg!(target_arch = "x86") {
        "x86_64-unknown-linux-gnu"
    } else {
        "i686-unknown-linux-gnu"
    };
    for foreign_subdirectory in [format!("{foreign_target}/release"), foreign_target.into()] {
        let root = tempfile::tempdir_in(get_scratch_directory()).unwrap();
        let native = root.path().join("release");
        let foreign = root.path().join(foreign_subdirectory);
        fs::create_dir_all(&foreign).unwrap();
        fs::write(foreign.join(LIBRARY), "foreign library").unwrap();
        let expected = format!(
            "{}/gl/vendors:{}/gl/vendors",
            native.display(),
            foreign.display()
        );
        assert_eq!(get_search_path(&native), expected);
        for name in ["libGLX_vitriol.so.0", "libEGL_vitriol.so.0"] {
            let link = foreign.join("gl/vendors").join(name);
            assert_eq!(fs::read_to_string(link).unwrap(), "foreign library");
        }
    }
}

#[cfg(target_arch = "x86")]
#[test]
fn entry_points_accept_a_stack_that_is_aligned_to_four_bytes() {
    let _guard = lock_serial_test();
    let program = compile_c_with(
        "stack_alignment",
        &["-mpreferred-stack-boundary=2", "-lGL", "-lX11"],
    );
    Server::start_x11(&[]).run_client(&[RUN, RUN_DROP_IN], &program);
}
