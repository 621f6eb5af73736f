//! Ranges of levels and layers, and their numbering.
//!
//! Subresources are numbered by level and then by layer, so whole levels form one range of numbers. The slices of a 3D
//! level are one subresource, and so are the depth and stencil aspects.

use std::ops::Range;

use ash::vk;
use vitriol_pipe::{Region, TextureDesc, TextureKind, ViewDesc};

use crate::util::convert;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subresources {
    pub levels: Range<u32>,
    pub layers: Range<u32>,
}

fn ranges_overlap(first: &Range<u32>, second: &Range<u32>) -> bool {
    first.start < second.end && second.start < first.end
}

impl Subresources {
    pub fn of_image(image: &TextureDesc) -> Self {
        Self {
            levels: 0..image.levels,
            layers: 0..image.layers,
        }
    }

    #[inline]
    pub fn of_view(image: &TextureDesc, view: &ViewDesc) -> Self {
        Self::from_slices(
            image,
            view.first_level..view.first_level + view.levels,
            view.first_layer..view.first_layer + view.layers,
        )
    }

    pub fn of_region(image: &TextureDesc, region: &Region) -> Self {
        Self::from_slices(
            image,
            region.level..region.level + 1,
            region.origin[2]..region.origin[2] + region.size[2],
        )
    }

    #[inline]
    fn from_slices(image: &TextureDesc, levels: Range<u32>, slices: Range<u32>) -> Self {
        let is_3d = image.kind == TextureKind::D3;
        Self {
            levels,
            layers: if is_3d { 0..1 } else { slices },
        }
    }

    /// Splits a range of subresource numbers into at most three ranges of levels and layers.
    pub fn from_numbers(
        image: &TextureDesc,
        mut numbers: Range<u32>,
    ) -> impl Iterator<Item = Self> + use<> {
        let layer_count = image.layers;
        std::iter::from_fn(move || {
            let count = numbers.end - numbers.start;
            let level = numbers.start / layer_count;
            let layer = numbers.start % layer_count;
            let level_count = if layer == 0 { count / layer_count } else { 0 };
            let next = Self {
                levels: level..level + level_count.max(1),
                layers: layer..layer_count.min(layer + count),
            };
            numbers.start += (next.levels.len() * next.layers.len()) as u32;
            (count > 0).then_some(next)
        })
    }

    #[inline]
    pub fn to_numbers(&self, image: &TextureDesc) -> impl Iterator<Item = Range<u32>> + use<> {
        let layer_count = image.layers;
        let Self { levels, layers } = self.clone();
        let levels_per_range = if layers.len() == layer_count as usize {
            (levels.len() as u32).max(1)
        } else {
            1
        };
        levels.step_by(levels_per_range as usize).map(move |level| {
            let last_level = level + levels_per_range - 1;
            level * layer_count + layers.start..last_level * layer_count + layers.end
        })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        ranges_overlap(&self.levels, &other.levels) && ranges_overlap(&self.layers, &other.layers)
    }

    pub fn to_vulkan(&self, image: &TextureDesc) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask: convert::aspects(image.format),
            base_mip_level: self.levels.start,
            level_count: self.levels.len() as u32,
            base_array_layer: self.layers.start,
            layer_count: self.layers.len() as u32,
        }
    }

    /// Returns all the texels of these subresources, as one region for each level.
    pub fn to_regions(&self, image: &TextureDesc) -> impl Iterator<Item = Region> + use<> {
        let image = *image;
        let layers = self.layers.clone();
        self.levels.clone().map(move |level| {
            let [width, height, depth] = image.level_size(level);
            Region {
                level,
                origin: [0, 0, layers.start],
                size: [width, height, depth / image.layers * layers.len() as u32],
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use vitriol_pipe::Format;

    use super::*;

    fn describe_array() -> TextureDesc {
        TextureDesc {
            kind: TextureKind::D2Array,
            layers: 4,
            levels: 5,
            ..TextureDesc::new_2d(Format::R8_UINT, 16, 16, 1)
        }
    }

    #[test]
    fn whole_levels_form_one_range_and_partial_levels_one_each() {
        let to_numbers = |levels, layers| {
            Vec::from_iter(Subresources { levels, layers }.to_numbers(&describe_array()))
        };
        assert_eq!(to_numbers(1..4, 0..4), vec![4..16; 1]);
        assert_eq!(to_numbers(1..3, 1..3), [5..7, 9..11]);
    }

    #[test]
    fn numbers_split_into_partial_and_whole_levels() {
        let ranges = Subresources::from_numbers(&describe_array(), 2..13);
        assert_eq!(
            Vec::from_iter(ranges.map(|range| (range.levels, range.layers))),
            [(0..1, 2..4), (1..3, 0..4), (3..4, 0..1)]
        );
    }
}
