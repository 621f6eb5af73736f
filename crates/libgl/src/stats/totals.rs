//! The statistics of one process as plain data of a fixed size, and their report.

use std::fmt;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use vitriol_state::Counters;

const COMPILES: usize = 2;
const WAITS: usize = 3;
/// Frame times are stored in a logarithmic histogram. This is the ratio between adjacent buckets.
const BUCKET_RATIO: f64 = 1.01;
const FIRST_BUCKET_MILLISECONDS: f64 = 0.001;
/// The last bucket is about two hours.
const BUCKET_COUNT: usize = 2300;
/// The stalls of further commands appear only in the counters.
const MAX_STALLED_COMMANDS: usize = 256;
const MAX_NAME_LENGTH: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CommandStalls {
    /// Padded with zeros. An unused entry has an empty name.
    name: [u8; MAX_NAME_LENGTH],
    compile_count: u64,
    wait_count: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    counters: [u64; Counters::COUNT],
    stalls: [CommandStalls; MAX_STALLED_COMMANDS],
    /// The frame count of each histogram bucket.
    frames: [u64; BUCKET_COUNT],
}

impl Totals {
    pub fn add_increments(&mut self, command: &str, increments: [u64; Counters::COUNT]) {
        for (total, increment) in self.counters.iter_mut().zip(increments) {
            *total += increment;
        }
        if increments[COMPILES] + increments[WAITS] == 0 {
            return;
        }
        let name = std::array::from_fn(|index| command.as_bytes().get(index).copied().unwrap_or(0));
        if let Some(stalls) = self
            .stalls
            .iter_mut()
            .find(|stalls| stalls.name == name || stalls.name[0] == 0)
        {
            stalls.name = name;
            stalls.compile_count += increments[COMPILES];
            stalls.wait_count += increments[WAITS];
        }
    }

    pub fn add_frame(&mut self, duration: Duration) {
        let ratio = duration.as_secs_f64() * 1000.0 / FIRST_BUCKET_MILLISECONDS;
        let bucket = ratio.log(BUCKET_RATIO).round() as usize;
        self.frames[bucket.min(BUCKET_COUNT - 1)] += 1;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let frame_count: u64 = self.frames.iter().sum();
        writeln!(formatter, "vitriol: {frame_count} frames")?;
        for (label, percent) in [
            ("median", 50),
            ("90th percentile", 90),
            ("99th percentile", 99),
            ("longest", 100),
        ] {
            let mut cumulative_count = 0;
            let bucket = self.frames.iter().position(|&count| {
                cumulative_count += count;
                count > 0 && cumulative_count * 100 >= frame_count * percent
            });
            if let Some(bucket) = bucket {
                let milliseconds = FIRST_BUCKET_MILLISECONDS * BUCKET_RATIO.powi(bucket as i32);
                writeln!(formatter, "  {label:32}{milliseconds:12.2} ms")?;
            }
        }
        for (label, count) in Counters::LABELS.iter().zip(self.counters) {
            writeln!(formatter, "  {label:32}{count:12}")?;
        }
        let mut stalls = Vec::from_iter(self.stalls.iter().filter(|stalls| stalls.name[0] != 0));
        stalls.sort_by_key(|stalls| std::cmp::Reverse(stalls.compile_count + stalls.wait_count));
        for CommandStalls {
            name,
            compile_count,
            wait_count,
        } in stalls
        {
            let name = String::from_utf8_lossy(name);
            let command = name.trim_end_matches('\0');
            writeln!(
                formatter,
                "  stalls in {command}: {compile_count} compiles, {wait_count} waits"
            )?;
        }
        Ok(())
    }
}
