//! The `vitriol` command: runs programs on the driver, and reports on devices and shaders.

#![deny(unsafe_code)]

mod cache;
mod doctor;
mod info;
mod layout;
mod library;
mod run;
mod shader;
mod supervisor;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use vitriol_client::WindowSystem;

/// OpenGL and OpenGL ES on Vulkan.
#[derive(Parser)]
#[command(name = "vitriol", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program on Vitriol
    Run {
        #[command(flatten)]
        options: run::Options,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Print the environment variables that `run` sets, as shell assignments
    Env {
        #[command(flatten)]
        options: run::Options,
    },
    /// List the Vulkan devices, the OpenGL versions on each, what is missing, and the compatibility options
    Info {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Draw a frame through each available window system, and show how to fix each failure
    Doctor {
        #[command(flatten)]
        options: run::Options,
        /// Test this window system in this process, without changing the environment
        #[arg(long, hide = true)]
        probe: Option<WindowSystem>,
    },
    /// Compile and link shaders, and show their IR, their SPIR-V and the binding table
    Shader(shader::Options),
    /// Show the disk cache of compiled shaders
    Cache {
        /// Delete all entries
        #[arg(long)]
        clear: bool,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

/// An error message, and the exit status for it.
struct Failure {
    message: String,
    status: u8,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, status: 1 }
    }
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Run { options, command } => run::exec_command(&options, &command),
        Command::Env { options } => run::print_environment(&options),
        Command::Info { json } => info::print_devices(json),
        Command::Doctor {
            probe: Some(system),
            ..
        } => doctor::probe_window_system(system),
        Command::Doctor { options, .. } => doctor::check_window_systems(&options),
        Command::Shader(options) => shader::print_program(&options),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "vitriol", &mut script);
            write_output(&script)
        }
        Command::Cache { clear } => cache::run_cache_command(clear),
        Command::Man => print_manual(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure { message, status }) => {
            eprintln!("vitriol: {message}");
            ExitCode::from(status)
        }
    }
}

/// Prints one manual page, with a section for each subcommand.
fn print_manual() -> Result<(), Failure> {
    let render = || {
        let mut page = Vec::new();
        let mut command = Arguments::command().disable_help_subcommand(true);
        command.build();
        let main_manual = clap_mangen::Man::new(command.clone());
        main_manual.render_title(&mut page)?;
        main_manual.render_name_section(&mut page)?;
        main_manual.render_synopsis_section(&mut page)?;
        for subcommand in command.get_subcommands() {
            let heading = subcommand.get_name().to_uppercase();
            let mut section = Vec::new();
            let manual = clap_mangen::Man::new(subcommand.clone());
            manual.render_synopsis_section(&mut section)?;
            manual.render_description_section(&mut section)?;
            manual.render_options_section(&mut section)?;
            page.extend(
                format!(
                    ".SH VITRIOL {heading}\n{}",
                    String::from_utf8_lossy(&section).replace(".SH", ".SS")
                )
                .bytes(),
            );
        }
        std::io::Result::Ok(page)
    };
    write_output(&render().map_err(|error| error.to_string())?)
}

/// Writes to standard output. A broken pipe, as when piping to `head`, is not an error.
fn write_output(bytes: &[u8]) -> Result<(), Failure> {
    match std::io::Write::write_all(&mut std::io::stdout(), bytes) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}").into())
        }
        _ => Ok(()),
    }
}
