//! `vitriol run --stats`: waits for the program, and prints the statistics of processes that ended without doing so.
//!
//! The driver keeps its totals in a mapped file, so it needs no signal handler.

#![allow(unsafe_code)]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Command, ExitStatus};
use std::{fs, io, mem, ptr};

use serde_json::json;
use tempfile::TempDir;

const FORWARDED_SIGNALS: [i32; 6] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

/// Runs `program`, and then ends this process in the same way. Returns only if `program` cannot be run.
pub fn run_with_statistics(mut program: Command, directory: TempDir) -> io::Error {
    program.env("VITRIOL_STATS_DIRECTORY", directory.path());
    let status = match run_forwarding_signals(program) {
        Ok(status) => status,
        Err(error) => return error,
    };
    print_remaining_statistics(directory.path());
    drop(directory);
    exit_with_status(status)
}

fn create_signal_set(signals: impl IntoIterator<Item = i32>) -> libc::sigset_t {
    // SAFETY: the set is plain data, which `sigemptyset` initializes.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn run_forwarding_signals(mut program: Command) -> io::Result<ExitStatus> {
    let awaited_signals = create_signal_set(FORWARDED_SIGNALS.into_iter().chain([libc::SIGCHLD]));
    let mut original_mask = create_signal_set([]);
    // SAFETY: the sets are initialized, and the child calls only async-signal-safe functions before `exec`.
    unsafe {
        // If `SIGCHLD` were ignored, the kernel would discard the child's status.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited_signals, &mut original_mask);
        program.pre_exec(move || {
            libc::sigprocmask(libc::SIG_SETMASK, &original_mask, ptr::null_mut());
            // `SIGKILL` cannot be forwarded.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let mut child = program.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // SAFETY: `info` is plain data, and the child has not been reaped, so its ID is still its own.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            let signal = libc::sigwaitinfo(&awaited_signals, &mut info);
            // The terminal sends the signals of its keys to the child too.
            let is_from_keyboard = info.si_code == libc::SI_KERNEL && signal != libc::SIGHUP;
            if FORWARDED_SIGNALS.contains(&signal) && !is_from_keyboard {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}

/// A process that exits normally prints its own statistics, and deletes its file from `directory`.
fn print_remaining_statistics(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let request = json!({ "totals": fs::read(entry.path()).unwrap_or_default() });
        match crate::library::call_json_export(c"vitriolStatistics", &request) {
            Ok(response) => eprint!("{}", response["text"].as_str().unwrap_or_default()),
            Err(message) => eprintln!("vitriol: {message}"),
        }
    }
}

/// A shell stops a loop at Ctrl-C only if its command was ended by the signal itself.
fn exit_with_status(status: ExitStatus) -> ! {
    let Some(signal) = status.signal() else {
        process::exit(status.code().unwrap_or(1))
    };
    // SAFETY: the set is initialized, and the other calls take no pointers.
    unsafe {
        // A core dump of this process could replace the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(
            libc::SIG_UNBLOCK,
            &create_signal_set([signal]),
            ptr::null_mut(),
        );
        libc::raise(signal);
    }
    process::exit(128 + signal)
}
