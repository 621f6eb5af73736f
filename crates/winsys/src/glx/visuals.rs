//! Pairs configs with the server's visuals.
//!
//! Some applications, such as Chromium, choose a visual by the properties that the server's GLX reports for it, and
//! then expect its config to match them.

use std::collections::BTreeMap;

use super::enums::*;
use crate::config::Config;
use crate::x11::Visual;

/// The buffers of a visual.
#[derive(Clone, Copy)]
pub struct VisualBuffers {
    double_buffered: bool,
    alpha: bool,
    stencil: bool,
    depth: u32,
    samples: u32,
    accum: bool,
}

/// Returns the buffers of each visual, by visual ID. A property list has 18 values in an order that the protocol fixes,
/// followed by name and value pairs.
pub fn parse_visual_configs(property_lists: &[Vec<u32>]) -> BTreeMap<u32, VisualBuffers> {
    let parse_properties = |properties: &Vec<u32>| {
        let (fixed, named) = properties.split_first_chunk::<18>()?;
        let value = |name: i32| {
            named
                .chunks_exact(2)
                .find(|pair| pair[0] == name as u32)
                .map_or(0, |pair| pair[1])
        };
        let buffers = VisualBuffers {
            double_buffered: fixed[11] != 0,
            alpha: fixed[6] != 0,
            stencil: fixed[15] != 0,
            depth: fixed[14],
            samples: value(SAMPLES),
            accum: fixed[7] != 0,
        };
        Some((fixed[0], buffers))
    };
    property_lists.iter().filter_map(parse_properties).collect()
}

impl VisualBuffers {
    /// Returns the differences from `config`, most significant first.
    fn compute_distance(&self, config: &Config) -> [u32; 6] {
        [
            (self.double_buffered != config.double_buffered).into(),
            self.samples.abs_diff(config.samples as u32),
            (self.alpha != (config.color.bits[3] > 0)).into(),
            (self.stencil != (config.stencil > 0)).into(),
            self.depth.abs_diff(config.depth as u32),
            (self.accum != config.accum).into(),
        ]
    }

    /// Whether an application with no special requirements might choose this visual for its windows.
    fn is_default_candidate(&self) -> bool {
        self.double_buffered && self.samples == 0 && !self.accum
    }
}

/// Assigns every visual the closest config and every config a visual, in the order of `configs`. All `visuals` have the
/// same depth. Configs share a visual only if there are too few.
pub fn assign_visuals(
    configs: &[Config],
    visuals: &[Visual],
    server_visuals: &BTreeMap<u32, VisualBuffers>,
) -> Vec<Config> {
    let mut pairs = Vec::new();
    let mut reassignable = Vec::new();
    let mut has_visual = vec![false; configs.len()];
    let find_closest_config = |visual: &Visual| {
        let buffers = server_visuals.get(&visual.id);
        buffers
            .and_then(|buffers| {
                (0..configs.len()).min_by_key(|&index| buffers.compute_distance(&configs[index]))
            })
            .unwrap_or(0)
    };
    // A server may list visuals with red and blue swapped, which its screen then displays swapped.
    let (visuals, swapped): (Vec<Visual>, Vec<_>) = visuals
        .iter()
        .partition(|visual| visual.format == visuals[0].format);
    for &visual in &visuals {
        let index = find_closest_config(&visual);
        let is_duplicate = std::mem::replace(&mut has_visual[index], true);
        if is_duplicate
            && !server_visuals
                .get(&visual.id)
                .is_some_and(VisualBuffers::is_default_candidate)
        {
            reassignable.push((index, visual));
        } else {
            pairs.push((index, visual));
        }
    }
    let mut unassigned_configs = (0..configs.len()).filter(|&index| !has_visual[index]);
    pairs.extend(
        reassignable
            .iter()
            .map(|&(index, visual)| (unassigned_configs.next().unwrap_or(index), visual)),
    );
    let shared: Vec<_> = if reassignable.is_empty() {
        visuals[visuals.len() - 1..].into()
    } else {
        reassignable.iter().map(|pair| pair.1).collect()
    };
    pairs.extend(unassigned_configs.zip(shared.into_iter().cycle()));
    pairs.sort_by_key(|pair| pair.0);
    pairs.extend(
        swapped
            .iter()
            .map(|visual| (find_closest_config(visual), *visual)),
    );
    pairs
        .into_iter()
        .map(|(index, visual)| Config {
            visual: Some(visual),
            ..configs[index]
        })
        .collect()
}
