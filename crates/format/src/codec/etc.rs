//! Decodes one block of ETC2 or EAC (OpenGL ES 3.0, appendix C.1).

use crate::Codec;

const INTENSITY_MODIFIERS: [[i32; 2]; 8] = [
    [2, 8],
    [5, 17],
    [9, 29],
    [13, 42],
    [18, 60],
    [24, 80],
    [33, 106],
    [47, 183],
];
const PAINT_DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];

/// The last four modifiers of each EAC table. The first four are their bitwise complements.
const EAC_MODIFIERS: [[i32; 4]; 16] = [
    [2, 5, 8, 14],
    [2, 6, 9, 12],
    [1, 4, 7, 12],
    [1, 3, 5, 12],
    [2, 5, 7, 11],
    [2, 6, 8, 10],
    [3, 6, 7, 10],
    [2, 4, 7, 10],
    [1, 5, 7, 9],
    [1, 4, 7, 9],
    [1, 3, 7, 9],
    [1, 4, 6, 9],
    [2, 3, 6, 9],
    [0, 1, 2, 9],
    [3, 5, 7, 8],
    [2, 4, 6, 8],
];

/// A 64-bit block, stored with its most significant byte first.
#[derive(Clone, Copy)]
struct Block(u64);

type Rgb = [i32; 3];

pub(super) fn decode_block(codec: Codec, signed: bool, block: &[u8], tile: &mut [u8]) {
    let half = |index: usize| Block(u64::from_be_bytes(block.as_chunks().0[index]));
    match codec {
        Codec::EacR | Codec::EacRg => {
            let channels = block.len() / 8;
            for (index, value) in tile.as_chunks_mut().0.iter_mut().enumerate() {
                *value = half(index % channels)
                    .decode_r11(index / channels, signed)
                    .to_le_bytes();
            }
        }
        Codec::Etc2Rgba => {
            let mut colors = half(1).decode_colors(false);
            colors
                .iter_mut()
                .enumerate()
                .for_each(|(pixel, color)| color[3] = half(0).decode_alpha(pixel));
            tile.copy_from_slice(colors.as_flattened());
        }
        _ => tile.copy_from_slice(
            half(0)
                .decode_colors(codec == Codec::Etc2RgbA1)
                .as_flattened(),
        ),
    }
}

/// Extends a `extract_bits`-bit value to 8 bits by bit replication.
fn extend_to_8_bits(value: i32, bits: u32) -> i32 {
    value << (8 - bits) | value >> (2 * bits - 8)
}

fn offset_opaque_color(color: Rgb, offset: i32) -> [u8; 4] {
    let [r, g, b] = color.map(|value| (value + offset).clamp(0, 255) as u8);
    [r, g, b, 255]
}

/// Converts a row-major pixel index to the column-major order of the block's indices.
fn to_column_major(pixel: usize) -> u32 {
    (pixel % 4 * 4 + pixel / 4) as u32
}

impl Block {
    fn extract_bits(self, shift: u32, count: u32) -> i32 {
        (self.0 >> shift) as i32 & ((1 << count) - 1)
    }

    /// Concatenates bitfields, each given as `(shift, count)`, most significant first.
    fn concatenate_bits(self, bitfields: &[(u32, u32)]) -> i32 {
        bitfields.iter().fold(0, |value, &(shift, count)| {
            value << count | self.extract_bits(shift, count)
        })
    }

    fn decode_colors(self, punch_through: bool) -> [[u8; 4]; 16] {
        let diff_or_opaque_bit = self.extract_bits(33, 1) == 1;
        let has_transparency = punch_through && !diff_or_opaque_bit;
        let first = [59, 51, 43].map(|shift| self.extract_bits(shift, 5));
        let deltas = [56, 48, 40].map(|shift| (self.extract_bits(shift, 3) ^ 4) - 4);
        let second: Rgb = std::array::from_fn(|i| first[i] + deltas[i]);
        let mut palettes = if !diff_or_opaque_bit && !punch_through {
            let bases = [4, 0].map(|high| {
                [56, 48, 40].map(|shift| extend_to_8_bits(self.extract_bits(shift + high, 4), 4))
            });
            self.sub_block_palettes(bases, false)
        } else {
            // An overflow of base + delta selects one of ETC2's T, H and planar modes.
            match second.iter().position(|value| !(0..32).contains(value)) {
                Some(0) => [self.t_mode_palette(); 2],
                Some(1) => [self.h_mode_palette(); 2],
                Some(_) => return self.decode_planar(),
                None => self.sub_block_palettes(
                    [first, second].map(|base| base.map(|v| extend_to_8_bits(v, 5))),
                    has_transparency,
                ),
            }
        };
        if has_transparency {
            palettes.iter_mut().for_each(|palette| palette[2] = [0; 4]);
        }
        std::array::from_fn(|pixel| {
            let split_coordinate = if self.extract_bits(32, 1) == 1 {
                pixel / 4
            } else {
                pixel % 4
            };
            let bit_index = to_column_major(pixel);
            palettes[split_coordinate / 2]
                [self.concatenate_bits(&[(16 + bit_index, 1), (bit_index, 1)]) as usize]
        })
    }

    fn sub_block_palettes(self, bases: [Rgb; 2], has_transparency: bool) -> [[[u8; 4]; 4]; 2] {
        [(bases[0], 37), (bases[1], 34)].map(|(base, table)| {
            let [small, large] = INTENSITY_MODIFIERS[self.extract_bits(table, 3) as usize];
            let small = if has_transparency { 0 } else { small };
            [small, large, -small, -large].map(|offset| offset_opaque_color(base, offset))
        })
    }

    fn t_mode_palette(self) -> [[u8; 4]; 4] {
        let first = [
            self.concatenate_bits(&[(59, 2), (56, 2)]),
            self.extract_bits(52, 4),
            self.extract_bits(48, 4),
        ]
        .map(|v| extend_to_8_bits(v, 4));
        let second = [44, 40, 36].map(|shift| extend_to_8_bits(self.extract_bits(shift, 4), 4));
        let distance = PAINT_DISTANCES[self.concatenate_bits(&[(34, 2), (32, 1)]) as usize];
        [
            offset_opaque_color(first, 0),
            offset_opaque_color(second, distance),
            offset_opaque_color(second, 0),
            offset_opaque_color(second, -distance),
        ]
    }

    fn h_mode_palette(self) -> [[u8; 4]; 4] {
        let first = [
            self.extract_bits(59, 4),
            self.concatenate_bits(&[(56, 3), (52, 1)]),
            self.concatenate_bits(&[(51, 1), (47, 3)]),
        ];
        let first = first.map(|value| extend_to_8_bits(value, 4));
        let second = [43, 39, 35].map(|shift| extend_to_8_bits(self.extract_bits(shift, 4), 4));
        let distance = PAINT_DISTANCES[(self.concatenate_bits(&[(34, 1), (32, 1)]) << 1) as usize
            | usize::from(first >= second)];
        [
            offset_opaque_color(first, distance),
            offset_opaque_color(first, -distance),
            offset_opaque_color(second, distance),
            offset_opaque_color(second, -distance),
        ]
    }

    fn decode_planar(self) -> [[u8; 4]; 16] {
        let color = |[r, g, b]: Rgb| {
            [
                extend_to_8_bits(r, 6),
                extend_to_8_bits(g, 7),
                extend_to_8_bits(b, 6),
            ]
        };
        let origin = color([
            self.extract_bits(57, 6),
            self.concatenate_bits(&[(56, 1), (49, 6)]),
            self.concatenate_bits(&[(48, 1), (43, 2), (39, 3)]),
        ]);
        let horizontal = color([
            self.concatenate_bits(&[(34, 5), (32, 1)]),
            self.extract_bits(25, 7),
            self.extract_bits(19, 6),
        ]);
        let vertical = color([
            self.extract_bits(13, 6),
            self.extract_bits(6, 7),
            self.extract_bits(0, 6),
        ]);
        std::array::from_fn(|pixel| {
            let x = pixel as i32 % 4;
            let y = pixel as i32 / 4;
            let channel = |i: usize| {
                (x * (horizontal[i] - origin[i])
                    + y * (vertical[i] - origin[i])
                    + 4 * origin[i]
                    + 2)
                    >> 2
            };
            offset_opaque_color(std::array::from_fn(channel), 0)
        })
    }

    fn get_eac_modifier(self, pixel: usize) -> i32 {
        let index = self.extract_bits(45 - 3 * to_column_major(pixel), 3) as usize;
        let modifier = EAC_MODIFIERS[self.extract_bits(48, 4) as usize][index % 4];
        if index < 4 { !modifier } else { modifier }
    }

    fn decode_alpha(self, pixel: usize) -> u8 {
        (self.extract_bits(56, 8) + self.get_eac_modifier(pixel) * self.extract_bits(52, 4))
            .clamp(0, 255) as u8
    }

    /// Decodes an R11 value and extends it to 16 bits.
    fn decode_r11(self, pixel: usize, signed: bool) -> u16 {
        let offset = self.get_eac_modifier(pixel) * (self.extract_bits(52, 4) * 8).max(1);
        if signed {
            let base = i32::from(self.extract_bits(56, 8) as i8).max(-127);
            let value = (base * 8 + offset).clamp(-1023, 1023);
            (value.signum() * (value.abs() << 5 | value.abs() >> 5)) as u16
        } else {
            let value = (self.extract_bits(56, 8) * 8 + 4 + offset).clamp(0, 2047);
            (value << 5 | value >> 6) as u16
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn individual_mode_decodes_two_sub_blocks() {
        let colors = Block(0xf080_0f04_0000_0000).decode_colors(false);
        assert_eq!(colors[0], [255, 138, 2, 255]);
        assert_eq!(colors[3], [5, 5, 255, 255]);
    }

    #[test]
    fn r11_decodes_to_full_16_bit_range() {
        assert_eq!(Block(u64::MAX).decode_r11(0, false), 0xffff);
        assert_eq!(Block(0x80_f0 << 48).decode_r11(0, true) as i16, -32767);
    }
}
