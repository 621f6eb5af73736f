//! Compatibility options, profiles, the configuration file, and the launcher's options.

mod commands;
mod configuration;
mod launcher;
mod shaders;

use std::path::PathBuf;
use std::process::Command;

use crate::harness::*;

/// Runs `tests/c/compatibility.c`, with a configuration directory and a shader cache of its own.
struct Probe {
    server: Server,
    program: PathBuf,
    directory: tempfile::TempDir,
}

struct ProbeOutput {
    values: String,
    errors: String,
}

impl Probe {
    fn new() -> Self {
        let directory = tempfile::tempdir_in(get_scratch_directory()).unwrap();
        std::fs::create_dir(directory.path().join("vitriol")).unwrap();
        Self {
            server: Server::start_x11(&[]),
            program: compile_c("compatibility", &["GL", "X11"]),
            directory,
        }
    }

    fn get_config_path(&self) -> PathBuf {
        self.directory.path().join("vitriol/config.toml")
    }

    /// `arguments` are those of `vitriol` before the program.
    fn create_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.server.create_command(arguments);
        command.arg(&self.program);
        command
            .env("XDG_CONFIG_HOME", self.directory.path())
            .env("XDG_CACHE_HOME", self.directory.path());
        for name in ["VITRIOL_LOG", "VITRIOL_CACHE_SIZE", "VK_INSTANCE_LAYERS"] {
            command.env_remove(name);
        }
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> ProbeOutput {
        ProbeOutput::from_command(&mut self.create_command(arguments))
    }
}

impl ProbeOutput {
    #[track_caller]
    fn from_command(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "{}: {errors}", output.status);
        Self {
            values: String::from_utf8(output.stdout).unwrap(),
            errors,
        }
    }

    #[track_caller]
    fn expect_values(&self, expected_lines: &[&str]) {
        for expected in expected_lines {
            assert!(
                self.values.lines().any(|line| line == *expected),
                "{expected} is not in:\n{}{}",
                self.values,
                self.errors
            );
        }
    }
}
