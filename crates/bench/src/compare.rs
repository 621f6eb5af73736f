//! Runs each workload on each driver in a separate process, and prints the result table.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::str::FromStr;

use crate::measure::{Measurement, RunSettings, compute_median};
use crate::workloads::{Workload, WorkloadSet};

pub struct Settings {
    pub run: RunSettings,
    pub rounds: u32,
    pub image_directory: Option<PathBuf>,
    pub chart: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Driver {
    name: String,
    /// The expected lowercase prefix of `GL_RENDERER`. The check is needed because libglvnd
    /// silently falls back to another vendor.
    renderer: String,
    launcher: String,
}

impl FromStr for Driver {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (label, launcher) = text.split_once('=').ok_or("expected NAME=LAUNCHER")?;
        let (name, renderer) = label.split_once(':').unwrap_or((label, label));
        Ok(Self {
            name: name.into(),
            renderer: renderer.to_lowercase(),
            launcher: launcher.into(),
        })
    }
}

impl Driver {
    /// Returns the driver that this process's environment selects.
    pub fn from_environment() -> Self {
        Self {
            name: "driver".into(),
            renderer: String::new(),
            launcher: String::new(),
        }
    }

    fn measure_workload(
        &self,
        workload: &Workload,
        settings: &Settings,
    ) -> Result<Measurement, String> {
        let mut command = Command::new("bash");
        command.args(["-c", &format!(r#"{} "$@""#, self.launcher), "launcher"]);
        command.arg(std::env::current_exe().map_err(|error| error.to_string())?);
        let run = &settings.run;
        command.args(["--one", workload.name, "--thumbnail"]);
        command.args(["--system", run.system.name()]);
        command.args(["--duration", &run.duration.as_secs_f64().to_string()]);
        command.args(run.scale.map(|scale| format!("--scale={scale}")));
        if let Some(directory) = &settings.image_directory {
            command
                .arg("--png")
                .arg(directory.join(format!("{}-{}.png", workload.name, self.name)));
        }
        if workload.set == WorkloadSet::Other {
            // A warm-up run fills the system's and the driver's caches.
            command.stdout(Stdio::piped()).output().ok();
        }
        let output = command
            .stderr(Stdio::inherit())
            .output()
            .map_err(|error| format!("cannot run bash: {error}"))?;
        if !output.status.success() {
            return Err(output.status.to_string());
        }
        // The launcher or the driver may also write to standard output.
        let mut lines = output.stdout.split(|&byte| byte == b'\n');
        let measurement: Measurement = lines
            .find_map(|line| serde_json::from_slice(line).ok())
            .ok_or("the benchmark printed no result")?;
        if !measurement
            .renderer
            .to_lowercase()
            .starts_with(&self.renderer)
        {
            return Err(format!(
                "ran on another driver: GL_RENDERER is `{}`, expected the prefix `{}`",
                measurement.renderer, self.renderer
            ));
        }
        Ok(measurement)
    }
}

/// One driver's rounds of one workload.
#[derive(Default)]
struct Rounds {
    measurements: Vec<Measurement>,
    error: Option<String>,
}

impl Rounds {
    fn compute_median(&self, get_field: fn(&Measurement) -> Option<f64>) -> Option<f64> {
        compute_median(self.measurements.iter().filter_map(get_field))
    }

    /// Compares the image of each round with the first image of `other`. Returns `None` if there
    /// is nothing to compare.
    fn compare_images(&self, other: &Self) -> Option<Result<(), String>> {
        let expected = other.measurements.first()?.thumbnail.as_ref()?;
        self.measurements
            .iter()
            .map(|measurement| Some(measurement.thumbnail.as_ref()?.compare(expected)))
            .collect()
    }
}

/// Returns each driver's rounds. Drivers are interleaved so that host load affects all of them.
fn measure_rounds(drivers: &[Driver], workload: &Workload, settings: &Settings) -> Vec<Rounds> {
    let mut results: Vec<_> = drivers.iter().map(|_| Rounds::default()).collect();
    for _ in 0..settings.rounds {
        for (driver, rounds) in drivers.iter().zip(&mut results) {
            if rounds.error.is_some() {
                continue;
            }
            match driver.measure_workload(workload, settings) {
                Ok(measurement) => rounds.measurements.push(measurement),
                Err(error) => {
                    rounds.measurements.clear();
                    rounds.error = Some(error);
                }
            }
        }
    }
    for index in 0..results.len() {
        if let Some(error) = find_image_mismatch(drivers, &results, index) {
            results[index].error.get_or_insert(error);
        }
    }
    results
}

/// Returns an error message if other drivers have an image, and none agrees with that of the
/// driver at `index`.
fn find_image_mismatch(drivers: &[Driver], results: &[Rounds], index: usize) -> Option<String> {
    let mut differences = Vec::new();
    for other in (0..drivers.len()).filter(|&other| other != index) {
        match results[index].compare_images(&results[other]) {
            Some(Ok(())) => return None,
            Some(Err(difference)) => {
                differences.push(format!(
                    "compared with {}, {difference}",
                    drivers[other].name
                ));
            }
            None => {}
        }
    }
    (!differences.is_empty()).then(|| format!("wrong image: {}", differences.join("; ")))
}

/// For one workload, the first driver's score divided by each other driver's.
pub struct RatioRow<'a> {
    pub workload: &'a Workload,
    pub ratios: Vec<Option<f64>>,
}

fn print_headings(drivers: &[Driver], settings: &Settings) {
    let names = || drivers.iter().map(|driver| &driver.name);
    let mut headings: Vec<_> = names().cloned().collect();
    headings.extend(names().skip(1).map(|name| format!("× {name}")));
    headings.extend(names().map(|name| format!("CPU {name}")));
    if settings.run.scale.is_some() {
        headings.extend(names().map(|name| format!("MiB {name}")));
    }
    print_row("thousands a second; CPU µs", headings.iter().cloned());
    print_row(
        &"-".repeat(26),
        headings.iter().map(|_| "----------:".into()),
    );
}

/// Prints the medians of one workload, and returns its ratios.
fn print_results<'a>(
    workload: &'a Workload,
    results: &[Rounds],
    settings: &Settings,
) -> RatioRow<'a> {
    let medians = |get_field| {
        results
            .iter()
            .map(move |rounds| rounds.compute_median(get_field))
    };
    let values: Vec<_> = medians(|measurement| measurement.value).collect();
    let get_score = |index: usize| Some(workload.metric.to_score(values[index]?));
    let ratios: Vec<_> = (1..results.len())
        .map(|index| Some(get_score(0)? / get_score(index)?))
        .collect();
    let mut cells: Vec<_> = values
        .iter()
        .zip(results)
        .map(|(value, rounds)| match (*value, &rounds.error) {
            (Some(value), None) => format_significant_digits(value) + workload.metric.unit(),
            (Some(value), Some(_)) => format!("WRONG {}", format_significant_digits(value)),
            (None, None) => "unsupported".into(),
            (None, Some(_)) => "FAILED".into(),
        })
        .collect();
    cells.extend(ratios.iter().copied().map(format_ratio));
    let format_cell = |value: Option<f64>| value.map(format_significant_digits).unwrap_or_default();
    cells.extend(medians(|measurement| measurement.cpu_microseconds).map(format_cell));
    if settings.run.scale.is_some() {
        cells.extend(medians(|measurement| measurement.peak_mebibytes).map(format_cell));
    }
    print_row(workload.name, cells.into_iter());
    RatioRow { workload, ratios }
}

/// Prints the geometric mean of each set, and the lowest ratio to the fastest other driver.
fn print_summary(drivers: &[Driver], rows: &[RatioRow]) {
    for set in [WorkloadSet::Frames, WorkloadSet::Core, WorkloadSet::Wide] {
        let set_rows = || rows.iter().filter(move |row| row.workload.set == set);
        if set_rows().next().is_none() {
            continue;
        }
        let means = (0..drivers.len() - 1).map(|column| {
            format_ratio(compute_geometric_mean(
                set_rows().filter_map(|row| row.ratios[column]),
            ))
        });
        print_row(
            &format!("geometric mean: {}", set.name()),
            drivers.iter().map(|_| String::new()).chain(means),
        );
    }
    let worst = rows
        .iter()
        .filter(|row| row.workload.set != WorkloadSet::Other)
        .flat_map(|row| {
            let columns = row.ratios.iter().zip(&drivers[1..]);
            columns.filter_map(|(ratio, driver)| Some(((*ratio)?, row.workload, driver)))
        })
        .min_by(|left, right| left.0.total_cmp(&right.0));
    if let Some((ratio, workload, driver)) = worst {
        println!(
            "\nworst workload: {}, {ratio:.2} × {}",
            workload.name, driver.name
        );
    }
}

pub fn compare_drivers(
    drivers: &[Driver],
    workloads: &[&Workload],
    settings: &Settings,
) -> Result<(), String> {
    if let Some(directory) = &settings.image_directory {
        std::fs::create_dir_all(directory)
            .map_err(|error| format!("cannot create {}: {error}", directory.display()))?;
    }
    print_headings(drivers, settings);
    let mut renderers = BTreeMap::new();
    let mut failures = Vec::new();
    let mut rows = Vec::new();
    for workload in workloads {
        let results = measure_rounds(drivers, workload, settings);
        rows.push(print_results(workload, &results, settings));
        for (driver, mut rounds) in drivers.iter().zip(results) {
            if let Some(measurement) = rounds.measurements.pop() {
                renderers.insert(&driver.name, measurement.renderer);
            }
            if let Some(error) = rounds.error {
                failures.push(format!("{} on {}: {error}", workload.name, driver.name));
            }
        }
    }
    if drivers.len() > 1 {
        print_summary(drivers, &rows);
    }
    if let Some(path) = &settings.chart {
        let others: Vec<_> = drivers[1..]
            .iter()
            .map(|driver| driver.name.as_str())
            .collect();
        let chart = crate::chart::render_svg(&drivers[0].name, &others, &rows);
        std::fs::write(path, chart)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    println!();
    for (name, renderer) in renderers {
        println!("{name}: {renderer}");
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(format!("some workloads failed:\n{}", failures.join("\n")))
    }
}

/// Prints one row of a Markdown table.
fn print_row(label: &str, cells: impl Iterator<Item = String>) {
    println!(
        "| {label:26} |{}",
        cells
            .map(|cell| format!(" {cell:>11} |"))
            .collect::<String>()
    );
}

fn format_ratio(ratio: Option<f64>) -> String {
    ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default()
}

/// Formats `value` with at least three significant digits.
fn format_significant_digits(value: f64) -> String {
    format!(
        "{value:.*}",
        (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize
    )
}

fn compute_geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| {
        (sum + value.ln(), count + 1)
    });
    (count > 0).then(|| (sum / f64::from(count)).exp())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Image;

    #[test]
    fn geometric_mean_of_reciprocal_ratios_is_one() {
        assert!((compute_geometric_mean([4.0, 0.25].into_iter()).unwrap() - 1.0).abs() < 1e-12);
        assert_eq!(compute_geometric_mean([].into_iter()), None);
    }

    /// Returns, for drivers with these gray images, whether each one's image is reported as wrong.
    fn find_wrong_images(grays: &[u8]) -> Vec<bool> {
        let drivers = vec![Driver::from_environment(); grays.len()];
        let create_rounds = |&gray: &u8| {
            let image = Image {
                width: 4,
                pixels: vec![[gray; 4]; 16],
            };
            let thumbnail = Some(image.create_thumbnail());
            Rounds {
                measurements: vec![Measurement {
                    thumbnail,
                    ..Measurement::default()
                }],
                error: None,
            }
        };
        let results: Vec<_> = grays.iter().map(create_rounds).collect();
        (0..grays.len())
            .map(|index| find_image_mismatch(&drivers, &results, index).is_some())
            .collect()
    }

    #[test]
    fn image_is_wrong_if_no_other_driver_agrees() {
        assert_eq!(find_wrong_images(&[10]), [false]);
        assert_eq!(find_wrong_images(&[10, 90]), [true, true]);
        assert_eq!(find_wrong_images(&[90, 10, 11]), [true, false, false]);
    }

    #[test]
    fn driver_parser_accepts_assignments_in_launcher() {
        let driver: Driver = "vendor:NVIDIA=env A=b:c".parse().unwrap();
        assert_eq!(
            [driver.name, driver.renderer, driver.launcher],
            ["vendor", "nvidia", "env A=b:c"]
        );
    }
}
