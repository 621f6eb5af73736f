//! Parses a format's description from its Vulkan name, at compile time.

use crate::{Field, Layout, Numeric};

/// A block compression scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Codec {
    Bc1Rgb,
    Bc1Rgba,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6h,
    Bc7,
    Etc2Rgb,
    Etc2RgbA1,
    Etc2Rgba,
    EacR,
    EacRg,
    Astc,
}

#[derive(Clone, Copy)]
pub(crate) struct Description {
    /// For a compressed format, `bytes` is the block size and the fields give only the nominal precision.
    pub layout: Layout,
    pub block: [u8; 2],
    pub depth_bits: u8,
    pub stencil_bits: u8,
    pub codec: Option<Codec>,
}

/// Name prefix, codec, bytes in a block, nominal channel precision.
const CODECS: [(&str, Codec, u8, [u8; 4]); 14] = [
    ("BC1_RGB_", Codec::Bc1Rgb, 8, [5, 6, 5, 0]),
    ("BC1_RGBA_", Codec::Bc1Rgba, 8, [5, 6, 5, 1]),
    ("BC2_", Codec::Bc2, 16, [5, 6, 5, 4]),
    ("BC3_", Codec::Bc3, 16, [5, 6, 5, 8]),
    ("BC4_", Codec::Bc4, 8, [8, 0, 0, 0]),
    ("BC5_", Codec::Bc5, 16, [8, 8, 0, 0]),
    ("BC6H_", Codec::Bc6h, 16, [16, 16, 16, 0]),
    ("BC7_", Codec::Bc7, 16, [8, 8, 8, 8]),
    ("ETC2_R8G8B8_", Codec::Etc2Rgb, 8, [8, 8, 8, 0]),
    ("ETC2_R8G8B8A1_", Codec::Etc2RgbA1, 8, [8, 8, 8, 1]),
    ("ETC2_R8G8B8A8_", Codec::Etc2Rgba, 16, [8, 8, 8, 8]),
    ("EAC_R11_", Codec::EacR, 8, [11, 0, 0, 0]),
    ("EAC_R11G11_", Codec::EacRg, 16, [11, 11, 0, 0]),
    ("ASTC_", Codec::Astc, 16, [8, 8, 8, 8]),
];

/// `_UINT` comes last, so that a depth-stencil format gets the numeric format of its depth aspect.
const NUMERICS: [(&str, Numeric); 9] = [
    ("_UNORM", Numeric::Unorm),
    ("_SNORM", Numeric::Snorm),
    ("_USCALED", Numeric::Uscaled),
    ("_SSCALED", Numeric::Sscaled),
    ("_SFLOAT", Numeric::Sfloat),
    ("_UFLOAT", Numeric::Ufloat),
    ("_SRGB", Numeric::Srgb),
    ("_SINT", Numeric::Sint),
    ("_UINT", Numeric::Uint),
];

const fn contains_substring(name: &str, part: &str) -> bool {
    let name = name.as_bytes();
    let part = part.as_bytes();
    let mut start = 0;
    let mut matched = 0;
    while matched < part.len() && start + part.len() <= name.len() {
        if name[start + matched] == part[matched] {
            matched += 1;
        } else {
            start += 1;
            matched = 0;
        }
    }
    matched == part.len()
}

/// Parses the decimal number at `offset`. Returns its value and the offset after it.
const fn parse_number(name: &[u8], mut offset: usize) -> (u8, usize) {
    let mut value = 0;
    while offset < name.len() && name[offset].is_ascii_digit() {
        value = value * 10 + (name[offset] - b'0');
        offset += 1;
    }
    (value, offset)
}

pub(crate) const fn describe_format(name: &str) -> Description {
    let mut index = 0;
    while !contains_substring(name, NUMERICS[index].0) {
        index += 1;
    }
    let layout = Layout {
        bytes: 0,
        fields: [Field::NONE; 4],
        numeric: NUMERICS[index].1,
    };
    let blank = Description {
        layout,
        block: [1, 1],
        depth_bits: 0,
        stencil_bits: 0,
        codec: None,
    };
    if contains_substring(name, "_BLOCK") {
        describe_compressed(name, blank)
    } else {
        describe_uncompressed(name, blank)
    }
}

const fn describe_compressed(name: &str, mut description: Description) -> Description {
    let mut index = 0;
    while !contains_substring(name, CODECS[index].0) {
        index += 1;
    }
    let (prefix, codec, bytes, bits) = CODECS[index];
    description.codec = Some(codec);
    description.layout.bytes = bytes;
    description.block = [4, 4];
    if matches!(codec, Codec::Astc) {
        let (width, end) = parse_number(name.as_bytes(), prefix.len());
        description.block = [width, parse_number(name.as_bytes(), end + 1).0];
    }
    let mut channel = 0;
    while channel < 4 {
        description.layout.fields[channel].bits = bits[channel];
        channel += 1;
    }
    description
}

/// Channels are named from the lowest address up, or from the most significant bit down in a packed format.
const fn describe_uncompressed(name: &str, mut description: Description) -> Description {
    let packed_bits = if contains_substring(name, "_PACK16") {
        16
    } else {
        32 * contains_substring(name, "_PACK32") as u16
    };
    let name = name.as_bytes();
    let mut offset = 0;
    let mut used_bits = 0u16;
    while offset < name.len() {
        let (bits, end) = parse_number(name, offset + 1);
        if bits > 0 && name[offset] != b'K' {
            let shift = if packed_bits > 0 {
                packed_bits - used_bits - bits as u16
            } else {
                used_bits
            };
            let field = Field {
                shift: shift as u8,
                bits,
            };
            match name[offset] {
                b'R' => description.layout.fields[0] = field,
                b'G' => description.layout.fields[1] = field,
                b'B' => description.layout.fields[2] = field,
                b'A' => description.layout.fields[3] = field,
                b'D' => description.depth_bits = bits,
                b'S' => description.stencil_bits = bits,
                _ => {}
            }
            used_bits += bits as u16;
        }
        offset = end;
    }
    description.layout.bytes = (used_bits / 8) as u8;
    description
}
