//! Child processes: the `vitriol` command, C programs and display servers. Callers must hold the
//! [`SerialTestGuard`](super::SerialTestGuard).

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::{get_build_directory, get_scratch_directory};

/// The built `vitriol` command. Validation errors go to its standard output, where [`run_checked`] detects them.
pub fn create_vitriol_command(arguments: &[&str]) -> Command {
    // The arm64 tests may run under an emulator, which is over ten times slower.
    const TIMEOUT_SECONDS: u32 = if cfg!(target_arch = "aarch64") {
        900
    } else {
        60
    };
    let mut command = Command::new("timeout");
    command
        .arg(TIMEOUT_SECONDS.to_string())
        .arg(get_build_directory().join("vitriol"))
        .args(arguments)
        .env("VK_KHRONOS_VALIDATION_LOG_FILENAME", "stdout");
    for name in [
        "__EGL_VENDOR_LIBRARY_FILENAMES",
        "DISPLAY",
        "WAYLAND_DISPLAY",
    ] {
        command.env_remove(name);
    }
    command
}

/// Runs `command`, asserts that it succeeds without validation errors, and returns its standard output.
#[track_caller]
pub fn run_checked(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [text, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(
        output.status.success() && !text.contains("Validation Error"),
        "{}:\n{text}{errors}",
        output.status
    );
    text
}

/// Environment variables.
pub type Settings = &'static [(&'static str, &'static str)];

/// Runs the calling test's `body` in a new process for each entry of `runs`. Locks the global test mutex.
pub fn run_in_subprocess<F: FnOnce()>(runs: &[Settings], body: F) {
    const CHILD_VARIABLE: &str = "VITRIOL_TEST_CHILD";
    let _guard = super::lock_serial_test();
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        return body();
    }
    let path: Vec<_> = std::any::type_name::<F>()
        .split("::")
        .skip(1)
        .filter(|part| *part != "{{closure}}")
        .collect();
    for settings in runs {
        let mut command = Command::new("timeout");
        command
            .arg(super::select_test_length(300, 7200).to_string())
            .arg(std::env::current_exe().unwrap());
        let text = run_checked(
            command
                .args(["--exact", "--nocapture", &path.join("::")])
                .env(CHILD_VARIABLE, "1")
                .envs(settings.iter().copied()),
        );
        assert!(text.contains("1 passed"), "{text}");
        text.lines()
            .filter_map(|line| line.split_once("measured: "))
            .for_each(|(_, measurement)| println!("{settings:?}: {measurement}"));
    }
}

/// The C compiler for the tests' architecture, which `CC` names in a cross build.
pub fn create_compiler_command() -> Command {
    Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
}

/// Builds `tests/c/NAME.c` against `include/` and the system's libraries.
pub fn compile_c(name: &str, libraries: &[&str]) -> PathBuf {
    compile_c_with(
        name,
        &Vec::from_iter(libraries.iter().map(|library| format!("-l{library}"))),
    )
}

pub fn compile_c_with(name: &str, options: &[impl AsRef<std::ffi::OsStr>]) -> PathBuf {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let program = get_scratch_directory().join(name);
    let mut compiler = create_compiler_command();
    compiler
        .args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-I"])
        .arg(tests.join("../include"));
    compiler
        .arg(tests.join(format!("c/{name}.c")))
        .arg("-o")
        .arg(&program);
    run_checked(compiler.args(options));
    program
}

/// Arguments of `vitriol` for [`Server::run_client`].
pub const RUN: &[&str] = &["run"];
pub const RUN_DROP_IN: &[&str] = &["run", "--drop-in"];
pub const RUN_WITH_COPIES: &[&str] = &["run", "env", "VITRIOL_PRESENT=copy"];
pub const RUN_WITH_SWAPCHAIN: &[&str] = &["run", "env", "VITRIOL_PRESENT=swapchain"];

/// A private Xvfb or Weston.
pub struct Server {
    process: Child,
    /// For `DISPLAY` or `WAYLAND_DISPLAY`.
    pub display: String,
    display_variable: &'static str,
}

impl Server {
    pub fn start_wayland() -> Self {
        // The path of a socket must be short.
        let name = format!("vitriol-test-{}", std::process::id());
        let socket = std::env::temp_dir().join(&name);
        let mut command = Command::new("weston");
        command.args([
            "--backend=headless-backend.so",
            "--no-config",
            "--use-pixman",
            "--socket",
            &name,
        ]);
        let process = command
            .env("XDG_RUNTIME_DIR", std::env::temp_dir())
            .stderr(Stdio::null())
            .spawn();
        let server = Self {
            process: process.expect("Weston is installed"),
            display: socket.display().to_string(),
            display_variable: "WAYLAND_DISPLAY",
        };
        let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
        // The socket's file exists before Weston listens on it.
        let is_listening = |_| std::os::unix::net::UnixStream::connect(&socket).is_ok();
        assert!(
            (0..3000).inspect(|_| pause()).any(is_listening),
            "Weston does not start"
        );
        server
    }

    pub fn start_x11(options: &[&str]) -> Self {
        let mut command = Command::new("Xvfb");
        command
            .args([
                "-displayfd",
                "1",
                "-screen",
                "0",
                "640x480x24",
                "-noreset",
                "-nolisten",
                "tcp",
            ])
            .args(options);
        // The server's own GLX is Mesa's.
        command
            .env_remove("GALLIUM_DRIVER")
            .env_remove("__EGL_VENDOR_LIBRARY_FILENAMES");
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("Xvfb is installed");
        let mut number = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut number)
            .unwrap();
        Self {
            process,
            display: format!(":{}", number.trim()),
            display_variable: "DISPLAY",
        }
    }

    /// Returns the `vitriol` command with `arguments`, as a client of this server.
    pub fn create_command(&self, arguments: &[&str]) -> Command {
        let mut command = create_vitriol_command(arguments);
        command.env(self.display_variable, &self.display);
        command
    }

    /// Runs `program` as a client of this server, with each of `launchers` as the arguments of `vitriol`.
    #[track_caller]
    pub fn run_client(&self, launchers: &[&[&str]], program: &Path) {
        for launcher in launchers {
            run_checked(self.create_command(launcher).arg(program));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Unlike `Child::kill`, this lets the server remove its socket.
        Command::new("kill")
            .arg(self.process.id().to_string())
            .status()
            .ok();
        self.process.wait().ok();
    }
}
