//! Packs and unpacks any layout, with four doubles as the intermediate form.

use half::f16;

use crate::{Field, Layout, Numeric, small_float};

/// Red, green, blue and alpha. A double holds every channel exactly, 32-bit integers included.
pub type Texel = [f64; 4];

pub fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 {
        value / 12.92
    } else {
        ((value + 0.055) / 1.055).powf(2.4)
    }
}

pub fn linear_to_srgb(value: f64) -> f64 {
    if value < 0.0031308 {
        value * 12.92
    } else {
        1.055 * value.powf(1.0 / 2.4) - 0.055
    }
}

impl Field {
    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// Calls `visit` with this field's bits in each pixel.
    #[inline]
    fn read_bits(
        self,
        source: &[u8],
        bytes: usize,
        texels: &mut [Texel],
        mut visit: impl FnMut(&mut Texel, u64),
    ) {
        let first_byte = usize::from(self.shift / 8);
        let shift = self.shift % 8;
        let mask = self.mask();
        for (index, texel) in texels.iter_mut().enumerate() {
            let remaining = &source[index * bytes + first_byte..];
            let word = match remaining.first_chunk() {
                Some(word) => u64::from_le_bytes(*word),
                None => remaining
                    .iter()
                    .rfold(0, |word, &byte| word << 8 | u64::from(byte)),
            };
            visit(texel, word >> shift & mask);
        }
    }
}

/// The number of pixels packed in one batch. Each pixel is assembled on the stack, because the destination may be
/// write-combined.
const BATCH_PIXELS: usize = 64;

impl Layout {
    fn has_shared_exponent(self) -> bool {
        self.numeric == Numeric::Ufloat && self.fields[0].bits == 9
    }

    /// Reads `texels.len()` pixels. Absent color channels read as 0 and absent alpha as 1.
    pub fn unpack_texels(self, source: &[u8], texels: &mut [Texel]) {
        if self.has_shared_exponent() {
            for (texel, word) in texels.iter_mut().zip(source.as_chunks().0) {
                *texel = small_float::decode_shared_exponent(u32::from_le_bytes(*word));
            }
            return;
        }
        texels.fill([0.0, 0.0, 0.0, 1.0]);
        for (channel, field) in self
            .fields
            .into_iter()
            .enumerate()
            .filter(|(_, field)| field.bits > 0)
        {
            macro_rules! unpack_channel {
                (|$raw:ident| $value:expr) => {
                    field.read_bits(source, self.bytes.into(), texels, |texel, $raw| {
                        texel[channel] = $value
                    })
                };
            }
            let unsigned_max = field.mask() as f64;
            let signed_max = (field.mask() >> 1) as f64;
            let signed = |raw: u64| ((raw << (64 - field.bits)) as i64 >> (64 - field.bits)) as f64;
            match (self.numeric, field.bits) {
                (Numeric::Unorm | Numeric::Srgb, _) => {
                    unpack_channel!(|raw| raw as i64 as f64 / unsigned_max)
                }
                (Numeric::Snorm, _) => unpack_channel!(|raw| (signed(raw) / signed_max).max(-1.0)),
                (Numeric::Uint | Numeric::Uscaled, _) => unpack_channel!(|raw| raw as i64 as f64),
                (Numeric::Sint | Numeric::Sscaled, _) => unpack_channel!(|raw| signed(raw)),
                (Numeric::Sfloat, 16) => unpack_channel!(|raw| f16::from_bits(raw as u16).to_f64()),
                (Numeric::Sfloat, 32) => unpack_channel!(|raw| f32::from_bits(raw as u32).into()),
                (Numeric::Sfloat, _) => unpack_channel!(|raw| f64::from_bits(raw)),
                (Numeric::Ufloat, bits) => {
                    unpack_channel!(|raw| small_float::decode_ufloat(raw, bits))
                }
            }
        }
    }

    /// Writes `texels.len()` pixels, clamping each value to the range of its channel.
    pub fn pack_texels(self, texels: &[Texel], destination: &mut [u8]) {
        let bytes = usize::from(self.bytes);
        for (texels, destination) in texels
            .chunks(BATCH_PIXELS)
            .zip(destination.chunks_mut(BATCH_PIXELS * bytes))
        {
            let mut pixels = [[0u64; 4]; BATCH_PIXELS];
            self.pack_words(texels, &mut pixels);
            let pixels: &[[u8; 32]] = bytemuck::cast_slice(&pixels[..texels.len()]);
            match bytes {
                1 => store_low_bytes::<1>(pixels, destination),
                2 => store_low_bytes::<2>(pixels, destination),
                4 => store_low_bytes::<4>(pixels, destination),
                8 => store_low_bytes::<8>(pixels, destination),
                16 => store_low_bytes::<16>(pixels, destination),
                _ => (destination.chunks_exact_mut(bytes).zip(pixels))
                    .for_each(|(out, pixel)| out.copy_from_slice(&pixel[..bytes])),
            }
        }
    }

    fn pack_words(self, texels: &[Texel], pixels: &mut [[u64; 4]]) {
        if self.has_shared_exponent() {
            for (pixel, texel) in pixels.iter_mut().zip(texels) {
                pixel[0] = small_float::encode_shared_exponent(*texel).into();
            }
            return;
        }
        for (channel, field) in self
            .fields
            .into_iter()
            .enumerate()
            .filter(|(_, field)| field.bits > 0)
        {
            let word = usize::from(field.shift / 64);
            let shift = field.shift % 64;
            let mask = field.mask();
            macro_rules! pack_channel {
                (|$value:ident| $raw:expr) => {
                    for (pixel, texel) in pixels.iter_mut().zip(texels) {
                        let $value = texel[channel];
                        pixel[word] |= ($raw as u64 & mask) << shift;
                    }
                };
            }
            let unsigned_max = mask as f64;
            let signed_max = (mask >> 1) as f64;
            let round = |value: f64| (value + 0.5f64.copysign(value)) as i64;
            match (self.numeric, field.bits) {
                (Numeric::Unorm | Numeric::Srgb, _) => {
                    pack_channel!(|value| round(value.clamp(0.0, 1.0) * unsigned_max))
                }
                (Numeric::Snorm, _) => {
                    pack_channel!(|value| round(value.clamp(-1.0, 1.0) * signed_max))
                }
                (Numeric::Uint | Numeric::Uscaled, _) => {
                    pack_channel!(|value| value.clamp(0.0, unsigned_max) as i64)
                }
                (Numeric::Sint | Numeric::Sscaled, _) => {
                    pack_channel!(|value| value.clamp(-1.0 - signed_max, signed_max) as i64)
                }
                (Numeric::Sfloat, 16) => {
                    pack_channel!(|value| f16::from_f32(value as f32).to_bits())
                }
                (Numeric::Sfloat, 32) => pack_channel!(|value| (value as f32).to_bits()),
                (Numeric::Sfloat, _) => pack_channel!(|value| value.to_bits()),
                (Numeric::Ufloat, bits) => {
                    pack_channel!(|value| small_float::encode_ufloat(value, bits))
                }
            }
        }
    }
}

fn store_low_bytes<const BYTES: usize>(pixels: &[[u8; 32]], destination: &mut [u8]) {
    for (out, pixel) in destination
        .as_chunks_mut::<BYTES>()
        .0
        .iter_mut()
        .zip(pixels)
    {
        out.copy_from_slice(&pixel[..BYTES]);
    }
}

#[cfg(test)]
mod tests {
    use crate::Format;

    #[test]
    fn color_formats_round_trip_zero_and_one() {
        for format in Format::ALL
            .into_iter()
            .filter(|format| format.is_color() && !format.is_compressed())
        {
            let mut bytes = vec![0; format.block_bytes() as usize];
            let mut unpacked = [[9.0; 4]];
            format
                .layout()
                .pack_texels(&[[1.0, 0.0, 0.0, 1.0]], &mut bytes);
            format.layout().unpack_texels(&bytes, &mut unpacked);
            assert_eq!(unpacked, [[1.0, 0.0, 0.0, 1.0]], "{format:?}");
        }
    }

    #[test]
    fn unpacked_texels_round_trip_through_packing() {
        let random_bytes: Vec<u8> = (0..4096u32)
            .map(|index| (index.wrapping_mul(0x9e37_79b9) >> 13) as u8)
            .collect();
        for format in Format::ALL
            .into_iter()
            .filter(|format| format.is_color() && !format.is_compressed())
        {
            let layout = format.layout();
            let mut bytes = vec![0; 128 * format.block_bytes() as usize];
            let mut texels = [[[0.0; 4]; 128]; 2];
            layout.unpack_texels(&random_bytes, &mut texels[0]);
            layout.pack_texels(&texels[0], &mut bytes);
            layout.unpack_texels(&bytes, &mut texels[1]);
            let mut pairs = texels[0]
                .as_flattened()
                .iter()
                .zip(texels[1].as_flattened());
            assert!(
                pairs.all(|(before, after)| before == after || before.is_nan() && after.is_nan()),
                "{format:?}"
            );
        }
    }

    #[test]
    fn packing_clamps_out_of_range_values() {
        let mut bytes = [0; 4];
        Format::R8G8B8A8_SINT
            .layout()
            .pack_texels(&[[-300.0, 300.0, -1.0, 5.0]], &mut bytes);
        assert_eq!(bytes, [0x80, 0x7f, 0xff, 5]);
        Format::R8G8B8A8_SNORM
            .layout()
            .pack_texels(&[[-2.0, 2.0, f64::NAN, 0.5]], &mut bytes);
        assert_eq!(bytes, [0x81, 0x7f, 0, 64]);
    }
}
