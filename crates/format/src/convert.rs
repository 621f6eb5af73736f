//! Conversion between two pixel layouts. The method is selected once and then applied to each row.

use std::time::Duration;

use crate::{Field, Layout, Numeric, Swizzle, Swizzles, Texel};

/// The size of the largest pixel that is converted with a byte shuffle.
const SHUFFLE_BYTES: usize = 16;

/// Converts pixels from one layout to another.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    from: Layout,
    swizzles: Swizzles,
    to: Layout,
    method: Method,
}

#[derive(Clone, Copy, Debug)]
enum Method {
    Copy,
    /// Each destination byte is the source byte at its entry of `source_indices`, or else its byte of `constant`.
    Shuffle {
        source_indices: [Option<u8>; SHUFFLE_BYTES],
        constant: [u8; SHUFFLE_BYTES],
    },
    /// A normalized field of at most 24 bits becomes a single float, as when depth is read.
    Normalize(Field),
    Repack,
}

impl Conversion {
    /// Channel `i` of `to` gets the channel of `from` that `swizzles[i]` selects. sRGB values are not converted.
    pub fn new(mut from: Layout, swizzles: Swizzles, mut to: Layout) -> Self {
        for layout in [&mut from, &mut to] {
            if layout.numeric == Numeric::Srgb {
                layout.numeric = Numeric::Unorm;
            }
        }
        let present = std::array::from_fn(|channel| match (from.fields[channel].bits, channel) {
            (0, 3) => Swizzle::One,
            (0, _) => Swizzle::Zero,
            _ => Swizzle::IDENTITY[channel],
        });
        let swizzles = Swizzle::compose(present, swizzles);
        Self {
            from,
            swizzles,
            to,
            method: select_method(from, swizzles, to),
        }
    }

    /// Whether the conversion leaves the bytes unchanged.
    pub fn is_copy(&self) -> bool {
        matches!(self.method, Method::Copy)
    }

    pub fn source_layout(&self) -> Layout {
        self.from
    }

    pub fn destination_layout(&self) -> Layout {
        self.to
    }

    /// Returns the source field of each destination channel, or [`Field::NONE`] if the channel is constant.
    pub fn list_source_fields(&self) -> [Field; 4] {
        Swizzle::apply(self.swizzles, self.from.fields, Field::NONE, Field::NONE)
    }

    /// Returns the encoded value of each constant destination channel. No field may have more than 32 bits.
    pub fn list_constant_fields(&self) -> [u32; 4] {
        let words = Layout::array(4, 32, self.to.numeric);
        let fields = std::array::from_fn(|channel| Field {
            shift: words.fields[channel].shift,
            ..self.to.fields[channel]
        });
        let mut values = [0u32; 4];
        let texel = Swizzle::apply(self.swizzles, [0.0; 4], 0.0, 1.0);
        Layout { fields, ..words }.pack_texels(&[texel], bytemuck::bytes_of_mut(&mut values));
        values
    }

    /// Estimates how much longer a CPU takes to convert `pixel_count` pixels than to copy them.
    pub fn estimate_avoidable_time(&self, pixel_count: u64) -> Duration {
        let nanoseconds_per_byte = match self.method {
            Method::Copy | Method::Normalize(_) => return Duration::ZERO,
            Method::Shuffle { .. } if self.to.bytes <= 4 => 0.1,
            Method::Shuffle { .. } => 1.0,
            Method::Repack => 3.0,
        };
        let byte_count = pixel_count * u64::from(self.from.bytes.max(self.to.bytes));
        Duration::from_nanos((byte_count as f64 * nanoseconds_per_byte) as u64)
    }

    /// Converts pixels. `source` and `destination` hold the same number of pixels. `destination` is never read.
    pub fn convert_pixels(&self, source: &[u8], destination: &mut [u8]) {
        match &self.method {
            Method::Copy => destination.copy_from_slice(source),
            Method::Shuffle {
                source_indices,
                constant,
            } => self.shuffle_bytes(source_indices, constant, source, destination),
            Method::Normalize(field) => self.normalize_field(*field, source, destination),
            Method::Repack => self.repack_texels(source, destination),
        }
    }

    fn shuffle_bytes(
        &self,
        source_indices: &[Option<u8>],
        constant: &[u8; SHUFFLE_BYTES],
        source: &[u8],
        destination: &mut [u8],
    ) {
        let from_bytes = usize::from(self.from.bytes);
        let to_bytes = usize::from(self.to.bytes);
        let alpha = u64::from(constant[3]) * 0x0100_0000_0100_0000;
        let opaque = |pair: u64| pair & 0x00ff_ffff_00ff_ffff | alpha;
        match (from_bytes, &source_indices[..to_bytes]) {
            (3, [Some(0), Some(1), Some(2), None]) => {
                expand_3_to_4_bytes(source, destination, opaque)
            }
            (3, [Some(2), Some(1), Some(0), None]) => {
                expand_3_to_4_bytes(source, destination, |pair| opaque(swap_red_blue(pair)))
            }
            (4, [Some(2), Some(1), Some(0), Some(3)]) => {
                map_pairs(source, destination, swap_red_blue)
            }
            (4, [Some(0), Some(1), Some(2), None]) => map_pairs(source, destination, opaque),
            (4, [Some(2), Some(1), Some(0), None]) => {
                map_pairs(source, destination, |pair| opaque(swap_red_blue(pair)))
            }
            (4, [Some(3), Some(2), Some(1), Some(0)]) => map_pairs(source, destination, |pair| {
                pair.swap_bytes().rotate_left(32)
            }),
            (4, [Some(0), Some(1), Some(2)]) => {
                shrink_4_to_3_bytes(source, destination, |pair| pair)
            }
            (4, [Some(2), Some(1), Some(0)]) => {
                shrink_4_to_3_bytes(source, destination, swap_red_blue)
            }
            (2, [Some(0), Some(0), Some(0), Some(1)]) => {
                map_pixels(source, destination, |[l, a]| [l, l, l, a])
            }
            (1, [Some(0), Some(0), Some(0), None]) => {
                map_pixels(source, destination, |[l]| [l, l, l, constant[3]])
            }
            (_, source_indices) => {
                for (pixel, out) in source
                    .chunks_exact(from_bytes)
                    .zip(destination.chunks_exact_mut(to_bytes))
                {
                    for ((out, source_index), constant) in
                        out.iter_mut().zip(source_indices).zip(constant)
                    {
                        *out = source_index
                            .map_or(*constant, |source_index| pixel[usize::from(source_index)]);
                    }
                }
            }
        }
    }

    fn normalize_field(&self, field: Field, source: &[u8], destination: &mut [u8]) {
        let max_value = (1i32 << field.bits) - 1;
        // Both operands are exact, so the quotient is correctly rounded.
        let normalize =
            |word: i32| ((word >> field.shift & max_value) as f32 / max_value as f32).to_le_bytes();
        match self.from.bytes {
            2 => map_pixels(source, destination, |pixel| {
                normalize(u16::from_le_bytes(pixel).into())
            }),
            _ => map_pixels(source, destination, |pixel| {
                normalize(i32::from_le_bytes(pixel))
            }),
        }
    }

    fn repack_texels(&self, source: &[u8], destination: &mut [u8]) {
        const BATCH_PIXELS: usize = 64;
        let from_bytes = usize::from(self.from.bytes);
        let to_bytes = usize::from(self.to.bytes);
        let mut texels: [Texel; BATCH_PIXELS] = [[0.0; 4]; BATCH_PIXELS];
        for (source, destination) in source
            .chunks(BATCH_PIXELS * from_bytes)
            .zip(destination.chunks_mut(BATCH_PIXELS * to_bytes))
        {
            let texels = &mut texels[..source.len() / from_bytes];
            self.from.unpack_texels(source, texels);
            if self.swizzles != Swizzle::IDENTITY {
                texels
                    .iter_mut()
                    .for_each(|texel| *texel = Swizzle::apply(self.swizzles, *texel, 0.0, 1.0));
            }
            self.to.pack_texels(texels, destination);
        }
    }
}

fn select_method(from: Layout, swizzles: Swizzles, to: Layout) -> Method {
    let channels = || {
        to.fields
            .into_iter()
            .zip(swizzles)
            .filter(|(field, _)| field.bits > 0)
    };
    let source_of = |swizzle: Swizzle| from.fields.get(swizzle as usize).copied();
    if from.numeric == Numeric::Unorm
        && matches!(from.bytes, 2 | 4)
        && to == Layout::array(1, 32, Numeric::Sfloat)
        && let Some(field) = source_of(swizzles[0]).filter(|field| field.bits <= 24)
    {
        return Method::Normalize(field);
    }
    if from.numeric != to.numeric {
        return Method::Repack;
    }
    if from.bytes == to.bytes
        && channels().all(|(field, swizzle)| source_of(swizzle) == Some(field))
    {
        return Method::Copy;
    }
    if usize::from(to.bytes) > SHUFFLE_BYTES {
        return Method::Repack;
    }
    let mut source_indices = [None; SHUFFLE_BYTES];
    let mut constant = [0; SHUFFLE_BYTES];
    to.pack_texels(
        &[Swizzle::apply(swizzles, [0.0; 4], 0.0, 1.0)],
        &mut constant,
    );
    for (field, swizzle) in channels() {
        let Some(source) = source_of(swizzle) else {
            continue;
        };
        if source.bits != field.bits || (field.bits | field.shift | source.shift) % 8 != 0 {
            return Method::Repack;
        }
        for byte in 0..field.bits / 8 {
            source_indices[usize::from(field.shift / 8 + byte)] = Some(source.shift / 8 + byte);
        }
    }
    Method::Shuffle {
        source_indices,
        constant,
    }
}

#[inline]
fn map_pixels<const FROM: usize, const TO: usize>(
    source: &[u8],
    destination: &mut [u8],
    map: impl Fn([u8; FROM]) -> [u8; TO],
) {
    for (pixel, out) in source
        .as_chunks()
        .0
        .iter()
        .zip(destination.as_chunks_mut().0)
    {
        *out = map(*pixel);
    }
}

/// Maps groups of pixels. The remainder is padded to a full group.
#[inline]
fn map_groups<const FROM: usize, const TO: usize>(
    source: &[u8],
    destination: &mut [u8],
    map: impl Fn([u8; FROM]) -> [u8; TO],
) {
    map_pixels(source, destination, &map);
    let remainder = source.as_chunks::<FROM>().1;
    let out = destination.as_chunks_mut::<TO>().1;
    if !remainder.is_empty() {
        let mut group = [0; FROM];
        group[..remainder.len()].copy_from_slice(remainder);
        out.copy_from_slice(&map(group)[..out.len()]);
    }
}

// The following functions process pairs of 4-byte pixels, using only shifts and masks that every CPU can vectorize.

#[inline]
fn swap_red_blue(pair: u64) -> u64 {
    const RED: u64 = 0x0000_00ff_0000_00ff;
    pair & !(RED | RED << 16) | (pair & RED) << 16 | pair >> 16 & RED
}

#[inline]
fn map_pairs(source: &[u8], destination: &mut [u8], map: impl Fn(u64) -> u64) {
    map_groups(source, destination, |pair| {
        map(u64::from_le_bytes(pair)).to_le_bytes()
    });
}

/// Expands 3-byte pixels to 4 bytes. `map` must overwrite the top byte of each pixel.
#[inline]
fn expand_3_to_4_bytes(source: &[u8], destination: &mut [u8], map: impl Fn(u64) -> u64) {
    map_groups(source, destination, |pixels: [u8; 24]| -> [u8; 32] {
        let load = |start: usize| bytemuck::pod_read_unaligned::<u64>(&pixels[start..start + 8]);
        let spread = |packed: u64| map(packed & 0xff_ffff | packed << 8 & 0xff_ffff_0000_0000);
        bytemuck::cast([
            spread(load(0)),
            spread(load(6)),
            spread(load(12)),
            spread(load(16) >> 16),
        ])
    });
}

/// Shrinks 4-byte pixels to 3 bytes.
#[inline]
fn shrink_4_to_3_bytes(source: &[u8], destination: &mut [u8], map: impl Fn(u64) -> u64) {
    map_groups(source, destination, |pixels: [u8; 32]| -> [u8; 24] {
        let pairs: [u64; 4] = bytemuck::cast(pixels);
        let [a, b, c, d] = pairs
            .map(&map)
            .map(|pair| pair & 0xff_ffff | pair >> 8 & 0xffff_ff00_0000);
        bytemuck::cast([a | b << 48, b >> 16 | c << 32, c >> 32 | d << 16])
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Format;
    use Swizzle::*;

    #[test]
    fn normalized_depth_matches_repacking() {
        let words = (0..4096u32).map(|index| index.wrapping_mul(0x9e37_79b9));
        let source: Vec<u8> = words.chain([u32::MAX]).flat_map(u32::to_le_bytes).collect();
        for format in [Format::D16_UNORM, Format::D24_UNORM_S8_UINT] {
            let from = format.depth_layout();
            let conversion = Conversion::new(from, Swizzle::IDENTITY, Format::R32_SFLOAT.layout());
            assert!(matches!(conversion.method, Method::Normalize(_)));
            let mut results = [0, 1].map(|_| vec![0; source.len() / usize::from(from.bytes) * 4]);
            conversion.convert_pixels(&source, &mut results[0]);
            conversion.repack_texels(&source, &mut results[1]);
            assert_eq!(results[0], results[1], "{format:?}");
        }
    }

    #[test]
    fn copy_and_shuffle_match_repacking() {
        let formats = [
            Format::R8_UNORM,
            Format::R8G8B8_UNORM,
            Format::R8G8B8A8_SRGB,
            Format::B8G8R8A8_UNORM,
        ];
        let layouts = formats.map(Format::layout);
        for (from, to) in layouts
            .into_iter()
            .flat_map(|from| layouts.map(|to| (from, to)))
        {
            for swizzles in [
                Swizzle::IDENTITY,
                [B, G, R, One],
                [R, R, R, One],
                [A, B, G, R],
                [R, G, B, One],
            ] {
                let conversion = Conversion::new(from, swizzles, to);
                let source: Vec<u8> = (1..=from.bytes * 19).collect();
                let mut results = [0, 1].map(|_| vec![0; usize::from(to.bytes) * 19]);
                conversion.convert_pixels(&source, &mut results[0]);
                conversion.repack_texels(&source, &mut results[1]);
                assert_eq!(results[0], results[1], "{conversion:?}");
            }
        }
    }
}
