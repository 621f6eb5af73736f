//! Decodes one block of 2D LDR ASTC.

use super::sequence::{BitReader, QuantizationRange, RANGES};

/// The decoded color of an invalid block or an HDR partition.
const ERROR_COLOR: [u8; 4] = [255, 0, 255, 255];

type Endpoints = [[i32; 4]; 2];

/// The weight grid, which is bilinearly interpolated over the block.
struct WeightGrid {
    size: [u32; 2],
    planes: u32,
    range: QuantizationRange,
}

impl WeightGrid {
    fn new(mode: u32, footprint: [u32; 2]) -> Option<Self> {
        let a = mode >> 5 & 3;
        let b = mode >> 7 & 3;
        let mut is_high_precision = mode >> 9 & 1;
        let mut is_dual_plane = mode >> 10 & 1;
        let (precision, size) = match (mode & 3, mode >> 2 & 3, b) {
            (0, 0, _) => return None,
            (0, precision, 0) => (precision, [12, a + 2]),
            (0, precision, 1) => (precision, [a + 2, 12]),
            (0, precision, 2) => {
                is_high_precision = 0;
                is_dual_plane = 0;
                (precision, [a + 6, (mode >> 9 & 3) + 6])
            }
            (0, precision, _) => (precision, *[[6, 10], [10, 6]].get(a as usize)?),
            (precision, 0, _) => (precision, [b + 4, a + 2]),
            (precision, 1, _) => (precision, [b + 8, a + 2]),
            (precision, 2, _) => (precision, [a + 2, b + 8]),
            (precision, _, 0 | 1) => (precision, [a + 2, b + 6]),
            (precision, ..) => (precision, [b, a + 2]),
        };
        let range = RANGES[(2 * precision + (mode >> 4 & 1) - 2 + 6 * is_high_precision) as usize];
        let grid = Self {
            size,
            planes: 1 + is_dual_plane,
            range,
        };
        let is_within_footprint = size[0] <= footprint[0] && size[1] <= footprint[1];
        (is_within_footprint && grid.weight_count() <= 64 && (24..=96).contains(&grid.bit_count()))
            .then_some(grid)
    }

    fn weight_count(&self) -> u32 {
        self.size[0] * self.size[1] * self.planes
    }

    fn bit_count(&self) -> u32 {
        self.range.sequence_bit_count(self.weight_count())
    }

    /// Returns the weight of `texel` in `plane`, from 0 to 64.
    fn interpolate_weight(
        &self,
        weights: &[i32],
        plane: u32,
        texel: [u32; 2],
        footprint: [u32; 2],
    ) -> i32 {
        let [s, t] = [0, 1].map(|axis| {
            let scale = (1024 + footprint[axis] / 2) / (footprint[axis] - 1);
            (scale * texel[axis] * (self.size[axis] - 1) + 32) >> 6
        });
        let weight_at = |right: u32, down: u32| {
            let index = ((t / 16 + down) * self.size[0] + s / 16 + right) * self.planes + plane;
            weights.get(index as usize).copied().unwrap_or(0)
        };
        let s = s as i32 % 16;
        let t = t as i32 % 16;
        let w11 = (s * t + 8) >> 4;
        let top = weight_at(0, 0) * (16 - s - t + w11) + weight_at(1, 0) * (s - w11);
        let bottom = weight_at(0, 1) * (t - w11) + weight_at(1, 1) * w11;
        (top + bottom + 8) >> 4
    }
}

/// Assigns texels to partitions, by a hash of the block's seed.
struct Partitioning {
    /// For each partition, the x slope, y slope and offset of a linear function modulo 64. A texel belongs to the
    /// partition whose function has the largest value.
    coefficients: [[u32; 3]; 4],
    count: usize,
}

impl Partitioning {
    fn new(seed: u32, count: u32, footprint: [u32; 2]) -> Self {
        let mut hash = seed + (count - 1) * 1024;
        hash ^= hash >> 15;
        hash = hash.wrapping_mul(0xeede_0891);
        hash ^= hash >> 5;
        hash = hash.wrapping_add(hash << 16);
        hash ^= hash >> 7;
        hash ^= hash >> 3;
        hash ^= hash << 6;
        hash ^= hash >> 17;
        let mut shifts = [
            if count == 3 { 6 } else { 5 },
            if seed & 2 != 0 { 4 } else { 5 },
        ];
        shifts.rotate_left(seed as usize & 1);
        let is_small = u32::from(footprint[0] * footprint[1] < 31);
        let coefficients = [0, 1, 2, 3].map(|partition| {
            let slope = |axis: usize| {
                (hash >> (8 * partition + 4 * axis) & 15).pow(2) >> shifts[axis] << is_small
            };
            [slope(0), slope(1), hash >> (14 - 4 * partition)]
        });
        Self {
            coefficients,
            count: count as usize,
        }
    }

    fn select_partition(&self, [x, y]: [u32; 2]) -> usize {
        let evaluate =
            |[x_slope, y_slope, offset]: [u32; 3]| (x_slope * x + y_slope * y + offset) & 63;
        (0..self.count)
            .rev()
            .max_by_key(|&partition| evaluate(self.coefficients[partition]))
            .unwrap_or(0)
    }
}

/// Decodes the two endpoint colors of color endpoint mode `mode`. Returns `None` for the HDR modes.
fn decode_endpoints(mode: u32, values: &[i32]) -> Option<Endpoints> {
    let value = |index: usize| values.get(index).copied().unwrap_or(255);
    // Values alternate between the two endpoints, or between a base and an offset that also holds the base's top bit.
    let pair = |index: usize| match (mode, value(2 * index), value(2 * index + 1)) {
        (5 | 9 | 13, base, offset) if 2 * index < values.len() => {
            let base = base >> 1 | offset & 0x80;
            [base, base + (offset << 25 >> 26)]
        }
        (_, first, second) => [first, second],
    };
    let from_pairs = |pairs: [[i32; 2]; 4]| [0, 1].map(|end| pairs.map(|pair| pair[end]));
    let endpoints = match mode {
        0 | 4 | 5 => from_pairs([0, 0, 0, 1].map(pair)),
        1 => {
            let low = value(0) >> 2 | value(1) & 0xc0;
            [low, low + (value(1) & 0x3f)].map(|luminance| [luminance, luminance, luminance, 255])
        }
        6 | 10 => {
            let scaled = |channel: usize| [(value(channel) * value(3)) >> 8, value(channel)];
            from_pairs([scaled(0), scaled(1), scaled(2), pair(2)])
        }
        8 | 9 | 12 | 13 => {
            let [first, second] = from_pairs([0, 1, 2, 3].map(pair));
            let brightness = |[r, g, b, _]: [i32; 4]| r + g + b;
            let blue_contract = |[r, g, b, a]: [i32; 4]| [(r + b) >> 1, (g + b) >> 1, b, a];
            if brightness(second) >= brightness(first) {
                [first, second]
            } else {
                [second, first].map(blue_contract)
            }
        }
        _ => return None,
    };
    Some(endpoints.map(|endpoint| endpoint.map(|channel| channel.clamp(0, 255))))
}

/// Decodes a void-extent block, which has a constant color.
fn decode_void_extent(block: u128) -> Option<[u8; 4]> {
    let mut bits = BitReader(block >> 12);
    let [min_s, max_s, min_t, max_t] = [13; 4].map(|count| bits.read_bits(count));
    let is_valid = min_s < max_s && min_t < max_t || min_s & max_s & min_t & max_t == 0x1fff;
    (is_valid && block >> 9 & 1 == 0)
        .then(|| [16; 4].map(|count| (bits.read_bits(count) >> 8) as u8))
}

fn decode_texels(
    block: u128,
    footprint: [u32; 2],
    is_srgb: bool,
    tile: &mut [[u8; 4]],
) -> Option<()> {
    if block & 0x1ff == 0x1fc {
        return decode_void_extent(block).map(|color| tile.fill(color));
    }
    let mut bits = BitReader(block);
    let grid = WeightGrid::new(bits.read_bits(11), footprint)?;
    let partitions = bits.read_bits(2) + 1;
    if partitions == 4 && grid.planes == 2 {
        return None;
    }
    // Configuration bits that do not fit in the header are stored directly below the weights, which fill the block from
    // its most significant bit.
    let mut end = 128 - grid.bit_count();
    let mut take_from_end = |count: u32| {
        end -= count;
        BitReader(block >> end).read_bits(count)
    };
    let (start, seed, class) = if partitions == 1 {
        (17, 0, 0)
    } else {
        (29, bits.read_bits(10), bits.read_bits(2))
    };
    let mut modes = [bits.read_bits(4); 4];
    if class > 0 {
        let packed = modes[0] | take_from_end(3 * partitions - 4) << 4;
        modes = [0, 1, 2, 3].map(|index| {
            (class - 1 + (packed >> index & 1)) << 2 | packed >> (partitions + 2 * index) & 3
        });
    }
    let second_plane = (grid.planes == 2).then(|| take_from_end(2) as usize);

    let modes = &modes[..partitions as usize];
    let length = |mode: &u32| 2 * (mode / 4 + 1);
    let count = Some(modes.iter().map(length).sum()).filter(|count| *count <= 18)?;
    let range = RANGES[4..]
        .iter()
        .rfind(|range| start + range.sequence_bit_count(count) <= end)?;
    let values = range.decode_sequence(block >> start, count, QuantizationRange::unquantize_color);
    let mut endpoint_pairs = [None; 4];
    let mut remaining_values = &values[..];
    for (pair, mode) in endpoint_pairs.iter_mut().zip(modes) {
        *pair = decode_endpoints(*mode, remaining_values.split_off(..length(mode) as usize)?);
    }

    let weights = grid.range.decode_sequence(
        block.reverse_bits(),
        grid.weight_count(),
        QuantizationRange::unquantize_weight,
    );
    let partitioning = Partitioning::new(seed, partitions, footprint);
    let widen = |channel: i32| channel << 8 | if is_srgb { 0x80 } else { channel };
    for (index, color) in (0..).zip(tile) {
        let texel = [index % footprint[0], index / footprint[0]];
        let mut channel_weights = [grid.interpolate_weight(&weights, 0, texel, footprint); 4];
        if let Some(channel) = second_plane {
            channel_weights[channel] = grid.interpolate_weight(&weights, 1, texel, footprint);
        }
        *color = endpoint_pairs[partitioning.select_partition(texel)].map_or(
            ERROR_COLOR,
            |[first, second]: Endpoints| {
                let mix = |channel: usize, weight: i32| {
                    widen(first[channel]) * (64 - weight) + widen(second[channel]) * weight
                };
                std::array::from_fn(|channel| {
                    ((mix(channel, channel_weights[channel]) + 32) >> 14) as u8
                })
            },
        );
    }
    Some(())
}

pub(super) fn decode_block(block: u128, footprint: [u32; 2], is_srgb: bool, tile: &mut [[u8; 4]]) {
    if decode_texels(block, footprint, is_srgb, tile).is_none() {
        tile.fill(ERROR_COLOR);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn void_extent_block_with_empty_extent_decodes_to_error_color() {
        let green = 0xffff_0000_ffff_0000_u128 << 64;
        let mut tile = [[0; 4]; 16];
        decode_block(green | 0xffff_ffff_ffff_fdfc, [4, 4], false, &mut tile);
        assert_eq!(tile, [[0, 255, 0, 255]; 16]);
        decode_block(green | 0xdfc, [4, 4], false, &mut tile);
        assert_eq!(tile, [ERROR_COLOR; 16]);
    }
}
