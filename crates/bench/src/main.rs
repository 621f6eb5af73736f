//! Runs the same OpenGL workloads on several drivers, verifies each image, and prints the rates
//! side by side.

mod chart;
mod compare;
mod frames;
mod image;
mod measure;
mod scene;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use vitriol_client::WindowSystem;

use crate::compare::Driver;
use crate::measure::RunSettings;
use crate::workloads::{Workload, list_workloads};

/// Times OpenGL workloads, and verifies their rendering.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// A driver to time; may repeat. LAUNCHER is a bash command that is prefixed to the benchmark, as in
    /// `vitriol='vitriol run --'`. GL_RENDERER must start with RENDERER, or else with NAME, ignoring case.
    /// Ratios are the first driver's rate divided by each other driver's. [default: the driver of this environment]
    #[arg(long = "driver", value_name = "NAME[:RENDERER]=LAUNCHER")]
    drivers: Vec<Driver>,
    /// Only these sets (frames, core, wide, other) and workloads. Any other text selects the
    /// workloads whose name contains it
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    filter: Vec<String>,
    /// Seconds to time each workload on each driver
    #[arg(long, default_value = "1", value_parser = parse_seconds, value_name = "SECONDS")]
    duration: Duration,
    /// Processes to run for each workload and driver; the median is reported
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..), value_name = "COUNT")]
    rounds: u32,
    /// Multiply the size of each workload of the frames set, and also report peak memory. Rates
    /// stay per unit of work, so they are constant if time grows linearly
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=32), value_name = "FACTOR")]
    scale: Option<u8>,
    /// The window system: headless (EGL with no display), glx, egl-x11 or egl-wayland
    #[arg(long, default_value = "headless")]
    system: WindowSystem,
    /// Draw the ratios as a bar chart, in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Save each image in this directory, as WORKLOAD-DRIVER.png
    #[arg(long = "pictures", value_name = "DIRECTORY")]
    image_directory: Option<PathBuf>,
    /// List the workloads
    #[arg(long)]
    list: bool,
    /// Time one workload in this process and print JSON, for example under a profiler
    #[arg(long, value_name = "WORKLOAD", conflicts_with_all = ["drivers", "filter", "image_directory"])]
    one: Option<String>,
    /// With --one: save the image in this file
    #[arg(long, requires = "one", value_name = "FILE")]
    png: Option<PathBuf>,
    /// With --one: time exactly this many frames after the first, and verify no image, for
    /// counting instructions or events
    #[arg(long = "frames", requires = "one", conflicts_with_all = ["duration", "png"], value_parser = clap::value_parser!(u32).range(1..), value_name = "COUNT")]
    frame_count: Option<u32>,
    /// With --one: include the thumbnail of the image in the JSON
    #[arg(long, requires = "one", hide = true)]
    thumbnail: bool,
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    Duration::try_from_secs_f64(text.parse().map_err(|error| format!("{error}"))?)
        .map_err(|error| error.to_string())
}

fn matches_filter(workload: &Workload, text: &str) -> bool {
    let is_exact = |workload: &Workload| workload.name == text || workload.set.name() == text;
    if list_workloads().any(is_exact) {
        is_exact(workload)
    } else {
        workload.name.contains(text)
    }
}

fn run_benchmark(arguments: Arguments) -> Result<(), String> {
    let run = RunSettings {
        system: arguments.system,
        duration: arguments.duration,
        scale: arguments.scale,
        frame_count: arguments.frame_count,
    };
    if let Some(name) = &arguments.one {
        let workload = list_workloads().find(|workload| workload.name == name);
        let workload = workload
            .ok_or_else(|| format!("unknown workload `{name}`; --list shows the workloads"))?;
        let mut measurement = measure::measure_workload(workload, &run, arguments.png.as_deref())?;
        if !arguments.thumbnail {
            measurement.thumbnail = None;
        }
        println!("{}", serde_json::json!(measurement));
        return Ok(());
    }
    let filter = &arguments.filter;
    let selected: Vec<_> = list_workloads()
        .filter(|workload| {
            filter.is_empty() || filter.iter().any(|text| matches_filter(workload, text))
        })
        .collect();
    if selected.is_empty() {
        return Err(format!(
            "no workload matches the filter `{}`; --list shows the workloads",
            filter.join(",")
        ));
    }
    if arguments.list {
        for workload in selected {
            println!(
                "{:24}{:7}{}",
                workload.name,
                workload.set.name(),
                workload.operation
            );
        }
        return Ok(());
    }
    let drivers = if arguments.drivers.is_empty() {
        vec![Driver::from_environment()]
    } else {
        arguments.drivers
    };
    let Arguments {
        rounds,
        image_directory,
        chart,
        ..
    } = arguments;
    compare::compare_drivers(
        &drivers,
        &selected,
        &compare::Settings {
            run,
            rounds,
            image_directory,
            chart,
        },
    )
}

fn main() -> ExitCode {
    match run_benchmark(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("vitriol-bench: {message}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select_names(text: &str) -> Vec<&'static str> {
        list_workloads()
            .filter(|workload| matches_filter(workload, text))
            .map(|workload| workload.name)
            .collect()
    }

    #[test]
    fn each_name_selects_only_its_workload() {
        for workload in list_workloads() {
            assert_eq!(select_names(workload.name), [workload.name]);
        }
    }

    #[test]
    fn other_text_selects_by_substring() {
        assert_eq!(select_names("load-n"), ["load-new"]);
    }
}
