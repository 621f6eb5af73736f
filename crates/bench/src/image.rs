//! Captured images, and their comparison within a tolerance.

use std::error::Error;
use std::path::Path;

use serde::{Deserialize, Serialize};
use vitriol_client as client;

/// The width and height in pixels of a block, over which a [`Thumbnail`] averages.
const BLOCK_SIZE: usize = 4;
/// A block differs if one of its channels differs by more than this. Rasterization rules let
/// drivers disagree on single pixels of edges and lines, which changes a block by less.
const BLOCK_TOLERANCE: u8 = 48;
/// The largest fraction of the blocks that may differ.
const MAX_DIFFERENT_FRACTION: f64 = 0.001;
/// The largest mean over all blocks of the greatest channel difference.
const MAX_MEAN_DIFFERENCE: f64 = 1.5;

/// RGBA pixels, bottom row first. Alpha is ignored.
pub struct Image {
    pub width: usize,
    pub pixels: Vec<[u8; 4]>,
}

impl Image {
    /// Reads the bound read framebuffer.
    pub fn from_framebuffer([width, height]: [u32; 2]) -> Self {
        Self {
            width: width as usize,
            pixels: client::read_pixels(0, 0, width, height),
        }
    }

    pub fn create_thumbnail(&self) -> Thumbnail {
        let strips = self.pixels.chunks_exact(self.width * BLOCK_SIZE);
        let blocks = strips.flat_map(|strip| {
            (0..self.width / BLOCK_SIZE).map(move |column| {
                [0, 1, 2].map(|channel| {
                    let sum: usize = strip
                        .chunks(self.width)
                        .flat_map(|row| &row[column * BLOCK_SIZE..][..BLOCK_SIZE])
                        .map(|pixel| usize::from(pixel[channel]))
                        .sum();
                    (sum / BLOCK_SIZE.pow(2)) as u8
                })
            })
        });
        Thumbnail(blocks.collect())
    }

    pub fn save_png(&self, path: &Path) -> Result<(), Box<dyn Error>> {
        let rows = self.pixels.chunks(self.width).rev();
        let file = std::fs::File::create(path)?;
        let mut encoder = png::Encoder::new(file, self.width as u32, rows.len() as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let bytes: Vec<u8> = rows
            .flatten()
            .flat_map(|pixel| &pixel[..3])
            .copied()
            .collect();
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        Ok(writer.finish()?)
    }
}

/// The mean RGB color of each block of an image.
#[derive(Serialize, Deserialize)]
pub struct Thumbnail(Vec<[u8; 3]>);

impl Thumbnail {
    pub fn is_uniform(&self) -> bool {
        self.0.iter().all(|block| *block == self.0[0])
    }

    /// Returns an error that describes the difference if it exceeds the tolerance.
    pub fn compare(&self, other: &Self) -> Result<(), String> {
        let block_count = self.0.len();
        if block_count != other.0.len() {
            return Err("the image sizes differ".into());
        }
        let mut different_count = 0;
        let mut sum = 0.0;
        for (left, right) in self.0.iter().zip(&other.0) {
            let difference = (0..3).fold(0, |max: u8, channel| {
                max.max(left[channel].abs_diff(right[channel]))
            });
            different_count += u32::from(difference > BLOCK_TOLERANCE);
            sum += f64::from(difference);
        }
        let mean = sum / block_count as f64;
        let fraction = f64::from(different_count) / block_count as f64;
        if fraction > MAX_DIFFERENT_FRACTION || mean > MAX_MEAN_DIFFERENCE {
            return Err(format!(
                "{different_count} of {block_count} blocks differ, and the mean difference is {mean:.2}"
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares a gray 256×256 image with one whose first `size`×`size` pixels are `value`.
    fn compare_with_square(size: usize, value: u8) -> Result<(), String> {
        let width = 256;
        let [expected, actual] = [100, value].map(|value| {
            let get_pixel = |index: usize| {
                let is_inside = index % width < size && index / width < size;
                [if is_inside { value } else { 100 }; 4]
            };
            let pixels = (0..width * width).map(get_pixel).collect();
            Image { width, pixels }.create_thumbnail()
        });
        actual.compare(&expected)
    }

    #[test]
    fn comparison_accepts_rounding_and_single_pixel_differences() {
        assert_eq!(compare_with_square(256, 101), Ok(()));
        assert_eq!(compare_with_square(1, 255), Ok(()));
    }

    #[test]
    fn comparison_rejects_missing_object_and_color_shift() {
        assert!(compare_with_square(12, 0).is_err());
        assert!(compare_with_square(256, 102).is_err());
    }
}
