//! Statistics after a signal, shader stages by name, desktop sessions and RenderDoc.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use super::{Probe, ProbeOutput};
use crate::harness::*;

#[test]
fn stats_are_printed_once_when_a_signal_ends_the_program() {
    let _guard = lock_serial_test();
    let probe = Probe::new();
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // The shell prints the ID of its parent, which is `vitriol`.
        let script = r#"echo $PPID; exec "$0" wait"#;
        let mut command = probe.create_command(&["run", "--stats", "sh", "-c", script]);
        // A background job of a shell script inherits an ignored `SIGINT`.
        // SAFETY: `signal` is async-signal-safe.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let launcher_id = lines.next().unwrap().parse().unwrap();
        assert!(lines.any(|line| line == "waiting"));
        // SAFETY: the call takes no pointer.
        unsafe { libc::kill(launcher_id, signal) };
        let output = child.wait_with_output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.signal(), Some(signal), "{errors}");
        assert_eq!(errors.matches("vitriol: 4 frames").count(), 1, "{errors}");
    }
    assert_eq!(
        probe
            .run(&["run", "--stats"])
            .errors
            .matches(" frames\n")
            .count(),
        1
    );
    let get_status = |command: &[&str]| {
        create_vitriol_command(&["run", "--stats"])
            .args(command)
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(get_status(&["sh", "-c", "exit 7"]), Some(7));
    assert_eq!(get_status(&["/nonexistent"]), Some(127));
}

#[test]
fn shader_stage_comes_from_option_or_file_name() {
    let _guard = lock_serial_test();
    let directory = tempfile::tempdir_in(get_scratch_directory()).unwrap();
    let create_command = |options: &[&str], file_names: &[&str]| {
        for name in file_names {
            fs::write(directory.path().join(name), "#version 330\nvoid main() {}").unwrap();
        }
        let mut command = create_vitriol_command(&["shader", "--show=ir"]);
        command
            .current_dir(directory.path())
            .args(options)
            .args(file_names);
        command
    };
    let list_stages = |options, file_names| {
        let listing = run_checked(&mut create_command(options, file_names));
        Vec::from_iter(listing.lines().filter(|line| line.starts_with("== "))).join(" ")
    };
    let both_stages = "== vertex IR == fragment IR";
    assert_eq!(list_stages(&[], &["a.VSH", "a_fs.glsl"]), both_stages);
    assert_eq!(
        list_stages(&["--stage=fragment,vert"], &["a.txt", "b.txt"]),
        both_stages
    );
    assert_eq!(
        list_stages(&["--stage=frag"], &["a.vert"]),
        "== fragment IR"
    );
    let output = create_command(&[], &["a.glsl"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("a.glsl: unknown stage; use --stage"));
}

/// systemd's generator turns the files of `environment.d` into the variables of a session.
#[test]
fn env_output_configures_a_session_through_environment_d() {
    let _guard = lock_serial_test();
    let probe = Probe::new();
    let session_directory = probe.directory.path().join("environment.d");
    fs::create_dir(&session_directory).unwrap();
    let assignments = run_checked(&mut create_vitriol_command(&[
        "env",
        "--option=gl_renderer=A session",
    ]));
    fs::write(session_directory.join("60-vitriol.conf"), assignments).unwrap();

    let script = r#"set -a; eval "$(/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator)"; exec "$0""#;
    let mut command = Command::new("sh");
    command.args(["-c", script]).arg(&probe.program);
    command
        .env("XDG_CONFIG_HOME", probe.directory.path())
        .env("DISPLAY", &probe.server.display);
    ProbeOutput::from_command(&mut command)
        .expect_values(&["vendor=Vitriol", "renderer=A session"]);
}

#[test]
fn renderdoc_captures_and_replays_a_frame() {
    let _guard = lock_serial_test();
    let probe = Probe::new();
    let program = compile_c("renderdoc", &["GL", "X11"]);
    let run_renderdoc = |arguments: &[&str], path: &std::path::Path| {
        let mut command = probe.server.create_command(&["run", "renderdoccmd"]);
        command
            .args(arguments)
            .arg(path)
            .env_remove("VK_INSTANCE_LAYERS");
        run_checked(&mut command)
    };
    let path_prefix = probe.directory.path().join("frame");
    let text = run_renderdoc(
        &["capture", "-w", "-c", path_prefix.to_str().unwrap()],
        &program,
    );
    assert!(text.contains("captures: 1"), "{text}");
    run_renderdoc(
        &["replay", "-l", "1"],
        &probe.directory.path().join("frame_capture.rdc"),
    );
}
