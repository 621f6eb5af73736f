//! ASTC's integer sequence encoding. Each value has some low bits, and optionally a trit or quint that is packed with
//! those of the neighboring values.

/// Reads bits from the least significant end. Reads past the end return zeros.
pub(super) struct BitReader(pub u128);

impl BitReader {
    pub fn read_bits(&mut self, count: u32) -> u32 {
        let value = self.0 as u32 & ((1 << count) - 1);
        self.0 >>= count;
        value
    }
}

/// A quantization range: the values `0..base << bits`.
#[derive(Clone, Copy)]
pub(super) struct QuantizationRange {
    /// 1, 3 or 5.
    base: u32,
    bits: u32,
}

pub(super) const RANGES: [QuantizationRange; 21] = {
    let sizes: [u32; 21] = [
        2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256,
    ];
    let mut ranges = [QuantizationRange { base: 1, bits: 0 }; 21];
    let mut index = 0;
    while index < sizes.len() {
        let bits = sizes[index].trailing_zeros();
        ranges[index] = QuantizationRange {
            base: sizes[index] >> bits,
            bits,
        };
        index += 1;
    }
    ranges
};

fn decode_trits(packed: u32) -> [u32; 5] {
    let (low, fourth, fifth) = match (packed >> 2 & 7, packed >> 5 & 3) {
        (7, _) => (packed >> 5 << 2 | packed & 3, 2, 2),
        (_, 3) => (packed & 31, packed >> 7, 2),
        (_, fourth) => (packed & 31, fourth, packed >> 7),
    };
    match (low & 3, low >> 2 & 3) {
        (3, middle) => [middle.min(2), low >> 4, 2, fourth, fifth],
        (first, 3) => [first, 2, 2, fourth, fifth],
        (first, second) => [first, second, low >> 4, fourth, fifth],
    }
}

fn decode_quints(packed: u32) -> [u32; 5] {
    let (low, third) = match (packed >> 1 & 3, packed >> 5) {
        (3, 0) => return [4, 4, if packed & 1 != 0 { 4 } else { packed >> 3 }, 0, 0],
        (3, top) => (packed & 0b11001 | (3 - top) << 1, 4),
        (_, top) => (packed & 31, top),
    };
    if low & 7 == 5 {
        [low >> 3, 4, third, 0, 0]
    } else {
        [low & 7, low >> 3, third, 0, 0]
    }
}

/// Extends a `bits`-bit value to `target_bits` bits by bit replication.
fn replicate_bits(value: u32, bits: u32, target_bits: u32) -> u32 {
    (0..target_bits)
        .step_by(bits as usize)
        .fold(0, |wide, shift| {
            wide | value << target_bits >> bits >> shift
        })
}

impl QuantizationRange {
    /// The number of packed trit or quint bits that follow each value of a group.
    fn digit_bit_widths(self) -> &'static [u32] {
        match self.base {
            3 => &[2, 2, 1, 2, 1],
            5 => &[3, 2, 2],
            _ => &[0],
        }
    }

    pub fn sequence_bit_count(self, count: u32) -> u32 {
        count * self.bits
            + (count * self.digit_bit_widths().iter().sum::<u32>())
                .div_ceil(self.digit_bit_widths().len() as u32)
    }

    /// Reads `count` values, at most 64, and passes the trit or quint and the low bits of each to `unquantize`.
    pub fn decode_sequence(
        self,
        source: u128,
        count: u32,
        unquantize: impl Fn(Self, u32, u32) -> u32,
    ) -> [i32; 64] {
        let mut source = BitReader(source & ((1 << self.sequence_bit_count(count)) - 1));
        let mut values = [0; 64];
        for values in values[..count as usize].chunks_mut(self.digit_bit_widths().len()) {
            let mut low_bits = [0; 5];
            let mut packed = 0;
            let mut used = 0;
            for (low_bits, &width) in low_bits.iter_mut().zip(self.digit_bit_widths()) {
                *low_bits = source.read_bits(self.bits);
                packed |= source.read_bits(width) << used;
                used += width;
            }
            let digits = if self.base == 3 {
                decode_trits(packed)
            } else {
                decode_quints(packed)
            };
            for (index, value) in values.iter_mut().enumerate() {
                *value = unquantize(self, digits[index], low_bits[index]) as i32;
            }
        }
        values
    }

    /// Unquantizes a color endpoint value to the range 0 to 255.
    pub fn unquantize_color(self, digit: u32, low_bits: u32) -> u32 {
        let high = low_bits >> 1;
        let (step, spread) = match self.base << self.bits {
            6 => (204, 0),
            10 => (113, 0),
            12 => (93, high * 0x116),
            20 => (54, high * 0x10c),
            24 => (44, high * 0x85),
            40 => (26, (high * 0x82) | high >> 1),
            48 => (22, high * 0x41),
            80 => (13, high << 6 | high >> 1),
            96 => (11, high << 5 | high >> 2),
            160 => (6, high << 5 | high >> 3),
            192 => (5, high << 4 | high >> 4),
            _ => return replicate_bits(low_bits, self.bits, 8),
        };
        // If the lowest bit is set, the value is inverted.
        ((digit * step + spread) >> 2) ^ ((low_bits & 1) * 0xff)
    }

    /// Unquantizes a weight to the range 0 to 64.
    pub fn unquantize_weight(self, digit: u32, low_bits: u32) -> u32 {
        let mirrored = |step: u32, spread: u32| {
            ((digit * step + (low_bits >> 1) * spread) >> 2) ^ ((low_bits & 1) * 0x3f)
        };
        let weight = match self.base << self.bits {
            3 | 5 => return digit * 64 / (self.base - 1),
            6 => mirrored(50, 0),
            10 => mirrored(28, 0),
            12 => mirrored(23, 0x45),
            20 => mirrored(13, 0x42),
            24 => mirrored(11, 0x21),
            _ => replicate_bits(low_bits, self.bits, 6),
        };
        weight + u32::from(weight > 32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unquantized_colors_are_evenly_spaced() {
        for range in &RANGES[4..] {
            let size = range.base << range.bits;
            let mut colors: Vec<_> = (0..size)
                .map(|value| range.unquantize_color(value >> range.bits, value % (1 << range.bits)))
                .collect();
            colors.sort();
            assert!(
                (0..)
                    .zip(&colors)
                    .all(|(index, color)| color.abs_diff(index * 255 / (size - 1)) <= 2),
                "{colors:?}"
            );
        }
    }
}
