//! Times one workload in this process, and verifies its image.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use vitriol_client::{self as client, Api, Window, WindowSystem, gl};

use crate::image::{Image, Thumbnail};
use crate::scene::{COMPARED_FRAME, SIZE, Scene};
use crate::workloads::{Metric, Workload, WorkloadSet};

const WINDOW_SIZE: [u32; 2] = [1920, 1080];

pub struct RunSettings {
    pub system: WindowSystem,
    pub duration: Duration,
    pub scale: Option<u8>,
    /// The number of frames to time instead of `duration`, with no image verification.
    pub frame_count: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Measurement {
    pub renderer: String,
    /// The result in the unit of the workload's metric, or `None` if the GL version or the window
    /// system does not support the workload.
    pub value: Option<f64>,
    /// The CPU time of all threads for one operation, if the metric is a rate.
    pub cpu_microseconds: Option<f64>,
    pub peak_mebibytes: Option<f64>,
    /// The image of an application scene, for comparison with other drivers.
    pub thumbnail: Option<Thumbnail>,
}

pub fn measure_workload(
    workload: &Workload,
    settings: &RunSettings,
    png: Option<&Path>,
) -> Result<Measurement, String> {
    let start = Instant::now();
    let presents = workload.metric == Metric::PresentRate;
    let (api, version) = match workload.version.strip_suffix(" core") {
        // A driver may give a core context exactly the requested version.
        Some(version) => {
            let [major, minor] = [0, 2].map(|index| (version.as_bytes()[index] - b'0').into());
            (Api::Core(major, minor), version)
        }
        None if workload.version.starts_with("OpenGL ES") => (Api::Es(2, 0), workload.version),
        None => (Api::Compatibility(1, 0), workload.version),
    };
    let size = if presents { WINDOW_SIZE } else { [1, 1] };
    let window = Window::open(settings.system, api, size).or_else(|error| match api {
        // The oldest core version gives a context for the version check below.
        Api::Core(..) => Window::open(settings.system, Api::Core(3, 2), size),
        _ => Err(error),
    })?;
    let mut measurement = Measurement {
        renderer: client::get_string(gl::RENDERER),
        ..Measurement::default()
    };
    // Each version component has one digit, so versions can be compared as strings.
    if client::get_string(gl::VERSION).as_str() < version
        || presents && settings.system == WindowSystem::Headless
    {
        return Ok(measurement);
    }
    let scale = match settings.scale {
        Some(scale) if workload.set == WorkloadSet::Frames => usize::from(scale),
        _ => 1,
    };
    let target = client::create_framebuffer(client::create_solid_texture(SIZE, [0; 4]));
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, 0);
        gl::Viewport(0, 0, SIZE as i32, SIZE as i32);
    }
    let mut runner = FrameRunner {
        scene: (workload.prepare)(scale),
        target,
        frame: 0,
        window: presents.then_some(&window),
    };
    runner.run_frames(1);
    let first_frame = start.elapsed();
    let verify_image = |runner: &mut FrameRunner, png| match settings.frame_count {
        Some(_) => check_error().map(|()| None),
        None => runner.verify_image(png),
    };
    let initial_thumbnail = verify_image(&mut runner, None)?;
    measurement.value = Some(match workload.metric {
        Metric::Rate | Metric::PresentRate => {
            let operations = (runner.scene.operations * scale) as f64;
            let time = match settings.frame_count {
                Some(frame_count) => runner.measure_frame_time(frame_count, Duration::ZERO),
                None => {
                    let frame_count = runner.calibrate_batch(settings.duration / 20);
                    runner.measure_frame_time(frame_count, settings.duration)
                }
            };
            measurement.cpu_microseconds = Some(time.cpu_seconds * 1e6 / operations);
            operations / time.elapsed_seconds / 1000.0
        }
        Metric::FirstFrame => first_frame.as_secs_f64() * 1000.0,
        Metric::PeakMemory => {
            read_peak_memory_mebibytes().ok_or("cannot read /proc/self/status")?
        }
    });
    measurement.peak_mebibytes = read_peak_memory_mebibytes();
    measurement.thumbnail = verify_image(&mut runner, png)?;
    if let Some((initial, last)) = initial_thumbnail.zip(measurement.thumbnail.as_ref()) {
        last.compare(&initial).map_err(|difference| {
            format!("wrong image: frame {COMPARED_FRAME} changed after timing: {difference}")
        })?;
    }
    Ok(measurement)
}

fn check_error() -> Result<(), String> {
    match client::get_error() {
        gl::NO_ERROR => Ok(()),
        error => Err(format!("GL error {error:#x}")),
    }
}

/// Returns the median of `values`, or `None` if there are none.
pub fn compute_median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(values[(values.len() - 1) / 2].midpoint(*upper))
}

/// Returns the CPU time that all threads of this process have used.
fn get_process_cpu_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn read_peak_memory_mebibytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
        .map(|kibibytes: f64| kibibytes / 1024.0)
}

/// The cost of one frame.
struct FrameTime {
    elapsed_seconds: f64,
    cpu_seconds: f64,
}

struct FrameRunner<'a> {
    /// The window to which each frame is presented, if any.
    window: Option<&'a Window>,
    scene: Scene,
    target: u32,
    /// The number of the frame that was drawn last.
    frame: usize,
}

impl FrameRunner<'_> {
    /// Draws `frame_count` frames and waits for the GPU. Returns the elapsed time.
    fn run_frames(&mut self, frame_count: u32) -> Duration {
        let start = Instant::now();
        // SAFETY: the commands take no pointer.
        unsafe {
            for _ in 0..frame_count {
                self.frame += 1;
                if self.scene.capture.is_none() {
                    gl::BindFramebuffer(gl::FRAMEBUFFER, self.target);
                    gl::Clear(gl::COLOR_BUFFER_BIT);
                }
                (self.scene.draw)(self.frame);
                if let Some(window) = self.window {
                    let [width, height] = WINDOW_SIZE.map(|length| length as i32);
                    let size = SIZE as i32;
                    gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
                    gl::BlitFramebuffer(
                        0,
                        0,
                        size,
                        size,
                        0,
                        0,
                        width,
                        height,
                        gl::COLOR_BUFFER_BIT,
                        gl::NEAREST,
                    );
                    window.swap_buffers();
                }
                gl::Flush();
            }
            gl::Finish();
        }
        start.elapsed()
    }

    /// Returns a number of frames that lasts at least `duration`. This also warms up the driver.
    fn calibrate_batch(&mut self, duration: Duration) -> u32 {
        let mut frame_count = 1;
        while self.run_frames(frame_count) < duration {
            frame_count *= 2;
        }
        frame_count
    }

    /// Runs batches of `frame_count` frames for `duration`. Returns the median elapsed time, and
    /// the mean CPU time, because the CPU clock can be too coarse for one batch.
    fn measure_frame_time(&mut self, frame_count: u32, duration: Duration) -> FrameTime {
        let start = Instant::now();
        let cpu_start = get_process_cpu_time();
        let mut batches = Vec::new();
        while batches.is_empty() || start.elapsed() < duration {
            batches.push(self.run_frames(frame_count).as_secs_f64() / f64::from(frame_count));
        }
        let cpu_time = get_process_cpu_time() - cpu_start;
        FrameTime {
            cpu_seconds: cpu_time.as_secs_f64() / f64::from(frame_count) / batches.len() as f64,
            elapsed_seconds: compute_median(batches.into_iter()).expect("one batch has run"),
        }
    }

    /// Verifies the last frame of a grid scene. For an application scene, draws the frames up to
    /// [`COMPARED_FRAME`] again and returns the thumbnail.
    fn verify_image(&mut self, png: Option<&Path>) -> Result<Option<Thumbnail>, String> {
        if self.scene.capture.is_some() {
            self.frame = 0;
            self.run_frames(COMPARED_FRAME);
        }
        let image = match &self.scene.capture {
            Some(capture) => capture(),
            None => Image::from_framebuffer([SIZE; 2]),
        };
        if let Some(path) = png {
            image
                .save_png(path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        check_error()?;
        if self.scene.capture.is_none() {
            self.scene.verify_image(&image.pixels, self.frame)?;
            return Ok(None);
        }
        let thumbnail = image.create_thumbnail();
        if thumbnail.is_uniform() {
            return Err("wrong image: it has only one color".into());
        }
        Ok(Some(thumbnail))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn median_is_middle_value_or_mean_of_middle_pair() {
        assert_eq!(compute_median([9.0, 1.0, 2.0].into_iter()), Some(2.0));
        assert_eq!(compute_median([9.0, 1.0, 2.0, 4.0].into_iter()), Some(3.0));
        assert_eq!(compute_median([].into_iter()), None);
    }
}
