//! `cargo install` does not install shared libraries, so this script builds them for embedding in
//! the executable.

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=VITRIOL_BUNDLE");
    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    let target = env::var("TARGET")?;
    println!("cargo::rustc-env=VITRIOL_TARGET={target}");
    let mut build_directory = None;
    if env::var("VITRIOL_BUNDLE").as_deref() != Ok("0") {
        println!("cargo::rerun-if-changed=..");
        let (profile, profile_directory) = if env::var("PROFILE")? == "release" {
            ("dist", "dist")
        } else {
            ("dev", "debug")
        };
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo.args([
            "build",
            "--locked",
            "--package",
            "vitriol-libgl",
            "--package",
            "vitriol-egl-fallback",
        ]);
        cargo.args(["--profile", profile, "--target", &target]);
        if !cargo
            .arg("--target-dir")
            .arg(&output_directory)
            .env("CARGO_BUILD_BUILD_DIR", &output_directory)
            .status()?
            .success()
        {
            return Err("building the driver libraries failed".into());
        }
        build_directory = Some(output_directory.join(target).join(profile_directory));
    }
    let mut hasher = DefaultHasher::new();
    for name in ["libvitriol_libgl.so", "libvitriol_egl_fallback.so"] {
        let library = build_directory
            .as_ref()
            .map(|path| fs::read(path.join(name)))
            .transpose()?
            .unwrap_or_default();
        hasher.write(&library);
        fs::write(output_directory.join(name), library)?;
    }
    println!(
        "cargo::rustc-env=VITRIOL_LIBRARY_HASH={:016x}",
        hasher.finish()
    );
    Ok(())
}
