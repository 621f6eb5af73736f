//! The programmable sample locations of a framebuffer (`ARB_sample_locations`).

use vitriol_pipe::{self as pipe, SampleLocations};

pub(crate) struct ProgrammableLocations {
    pub is_enabled: bool,
    pub uses_pixel_grid: bool,
    pub table: [[f32; 2]; SampleLocations::MAX_COUNT],
}

impl Default for ProgrammableLocations {
    fn default() -> Self {
        Self {
            is_enabled: false,
            uses_pixel_grid: false,
            table: [[0.5; 2]; _],
        }
    }
}

/// Returns the size of the pixel grid, or `None` if the locations of `sample_count` samples are fixed.
pub(crate) fn get_pixel_grid(limits: &pipe::Limits, sample_count: u32) -> Option<[u32; 2]> {
    let grid = *limits
        .sample_location_grids
        .get(sample_count.checked_ilog2()? as usize)?;
    (sample_count > 1 && grid != [0; 2]).then_some(grid)
}

impl ProgrammableLocations {
    /// Returns the locations in the images of `target`, or `None` if it has the standard ones.
    pub fn convert_for_target(
        &self,
        limits: &pipe::Limits,
        target: &pipe::Framebuffer,
    ) -> Option<SampleLocations> {
        let grid = get_pixel_grid(limits, target.samples).filter(|_| self.is_enabled)?;
        let [width, height] = if self.uses_pixel_grid { grid } else { [1; 2] };
        let row_length = (width * target.samples) as usize;
        let quantize = |coordinate: f32| {
            let steps = (coordinate * SampleLocations::STEP_COUNT).round();
            steps.min(SampleLocations::STEP_COUNT - 1.0) as u8
        };
        let mut offsets = [[0; 2]; _];
        for (row, offsets) in (0..height).zip(offsets.chunks_mut(row_length)) {
            let window_row = if target.is_flipped {
                (target.height + height - 1 - row) % height
            } else {
                row
            };
            let locations = &self.table[window_row as usize * row_length..];
            for (offset, &[x, y]) in offsets.iter_mut().zip(locations) {
                *offset = [x, if target.is_flipped { 1.0 - y } else { y }].map(quantize);
            }
        }
        Some(SampleLocations {
            grid: [width as u8, height as u8],
            offsets,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flipped_grid_starts_at_last_window_row() {
        let limits = pipe::Limits {
            sample_location_grids: [[1, 2]; 6],
            ..Default::default()
        };
        let mut locations = ProgrammableLocations {
            is_enabled: true,
            uses_pixel_grid: true,
            ..Default::default()
        };
        locations.table[..4].copy_from_slice(&[[0.0, 0.25], [1.0, 0.5], [0.5, 0.75], [0.26, 1.0]]);
        let convert = |is_flipped, height| {
            let target = pipe::Framebuffer {
                samples: 2,
                height,
                is_flipped,
                ..Default::default()
            };
            let converted = locations.convert_for_target(&limits, &target).unwrap();
            converted.offsets[..4].to_vec()
        };
        assert_eq!(convert(false, 4), [[0, 4], [15, 8], [8, 12], [4, 15]]);
        assert_eq!(convert(true, 4), [[8, 4], [4, 0], [0, 12], [15, 8]]);
        assert_eq!(convert(true, 5), [[0, 12], [15, 8], [8, 4], [4, 0]]);
    }
}
