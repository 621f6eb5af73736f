//! The unsigned 10 and 11-bit floats, and the shared-exponent format.

use half::f16;

/// Decodes an unsigned float of `bits` bits, which is a half float without its sign and its lowest mantissa bits.
pub(crate) fn decode_ufloat(raw: u64, bits: u8) -> f64 {
    f16::from_bits((raw as u16) << (15 - bits)).to_f64()
}

pub(crate) fn encode_ufloat(value: f64, bits: u8) -> u64 {
    let dropped_bits = 15 - bits;
    let infinity = u64::from(f16::INFINITY.to_bits() >> dropped_bits);
    if value.is_nan() {
        infinity | 1
    } else if value == f64::INFINITY {
        infinity
    } else if value <= 0.0 {
        0
    } else {
        let half = u64::from(f16::from_f64(value).to_bits());
        ((half + (1 << (dropped_bits - 1))) >> dropped_bits).min(infinity - 1)
    }
}

/// The value of a mantissa's lowest bit: the bias is 15, and mantissas have 9 bits.
fn mantissa_step(exponent: i32) -> f64 {
    2f64.powi(exponent - 15 - 9)
}

pub(crate) fn decode_shared_exponent(raw: u32) -> [f64; 4] {
    let step = mantissa_step((raw >> 27) as i32);
    let [r, g, b] = [0, 9, 18].map(|shift| f64::from(raw >> shift & 511) * step);
    [r, g, b, 1.0]
}

pub(crate) fn encode_shared_exponent([r, g, b, _]: [f64; 4]) -> u32 {
    let color = [r, g, b].map(|value| {
        if value > 0.0 {
            value.min(511.0 * mantissa_step(31))
        } else {
            0.0
        }
    });
    let largest = color.into_iter().fold(0.0, f64::max);
    let mut exponent = largest.log2().floor().max(-16.0) as i32 + 16;
    if (largest / mantissa_step(exponent)).round() >= 512.0 {
        exponent += 1;
    }
    let [r, g, b] = color.map(|value| (value / mantissa_step(exponent)).round() as u32);
    r | g << 9 | b << 18 | (exponent as u32) << 27
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_floats_saturate_and_round_trip() {
        assert_eq!(decode_ufloat(encode_ufloat(1e9, 11), 11), 65024.0);
        assert_eq!(decode_ufloat(encode_ufloat(1e9, 10), 10), 64512.0);
        assert_eq!(encode_ufloat(-1.0, 11), 0);
        assert!((0..0x7c0).all(|raw| encode_ufloat(decode_ufloat(raw, 11), 11) == raw));
    }

    #[test]
    fn shared_exponent_round_trips_representable_values() {
        let color = [1.0, 0.5, 0.25, 1.0];
        assert_eq!(decode_shared_exponent(encode_shared_exponent(color)), color);
        assert_eq!(encode_shared_exponent([0.0; 4]), 0);
    }
}
