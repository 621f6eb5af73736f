//! The YUV formats of dma-bufs, and their conversion to RGB.

use vitriol_format::{Format, Swizzle};

use super::enums::*;

/// The location of Y, U or V: one channel of a plane that is imported as an image of `format`.
#[derive(Clone, Copy)]
pub struct Component {
    pub plane: usize,
    pub format: Format,
    pub channel: Swizzle,
}

pub struct YuvFormat {
    code: &'static [u8; 4],
    /// Y, U and V.
    pub components: [Component; 3],
    /// The width and height of the pixels that share a chroma sample.
    pub subsampling: [u32; 2],
    /// The number of significant bits, which are the high bits of a channel.
    pub bit_depth: u32,
    /// The channel of luma's texels that holds alpha.
    pub alpha: Swizzle,
}

const R8: Format = Format::R8_UNORM;
const RG8: Format = Format::R8G8_UNORM;
const RGBA8: Format = Format::R8G8B8A8_UNORM;
const R16: Format = Format::R16_UNORM;
const RG16: Format = Format::R16G16_UNORM;
const RGBA16: Format = Format::R16G16B16A16_UNORM;
const RGB10_A2: Format = Format::A2B10G10R10_UNORM_PACK32;

macro_rules! formats {
    ($($code:literal $bit_depth:literal $subsampling:tt $alpha:ident $(($plane:literal $format:ident $channel:ident))*;)*) => {
        &[$(YuvFormat {
            code: $code,
            components: [$(Component { plane: $plane, format: $format, channel: Swizzle::$channel }),*],
            subsampling: $subsampling,
            bit_depth: $bit_depth,
            alpha: Swizzle::$alpha,
        }),*]
    };
}

/// Each row has the fourcc code, bit depth, subsampling, alpha channel, and the locations of Y, U and V.
pub const FORMATS: &[YuvFormat] = formats! {
    b"NV12" 8 [2, 2] One (0 R8 R) (1 RG8 R) (1 RG8 G);
    b"NV21" 8 [2, 2] One (0 R8 R) (1 RG8 G) (1 RG8 R);
    b"NV16" 8 [2, 1] One (0 R8 R) (1 RG8 R) (1 RG8 G);
    b"NV24" 8 [1, 1] One (0 R8 R) (1 RG8 R) (1 RG8 G);
    b"P010" 10 [2, 2] One (0 R16 R) (1 RG16 R) (1 RG16 G);
    b"P012" 12 [2, 2] One (0 R16 R) (1 RG16 R) (1 RG16 G);
    b"P016" 16 [2, 2] One (0 R16 R) (1 RG16 R) (1 RG16 G);
    b"YU12" 8 [2, 2] One (0 R8 R) (1 R8 R) (2 R8 R);
    b"YV12" 8 [2, 2] One (0 R8 R) (2 R8 R) (1 R8 R);
    b"YU16" 8 [2, 1] One (0 R8 R) (1 R8 R) (2 R8 R);
    b"YU24" 8 [1, 1] One (0 R8 R) (1 R8 R) (2 R8 R);
    b"YUYV" 8 [2, 1] One (0 RG8 R) (0 RGBA8 G) (0 RGBA8 A);
    b"YVYU" 8 [2, 1] One (0 RG8 R) (0 RGBA8 A) (0 RGBA8 G);
    b"UYVY" 8 [2, 1] One (0 RG8 G) (0 RGBA8 R) (0 RGBA8 B);
    b"VYUY" 8 [2, 1] One (0 RG8 G) (0 RGBA8 B) (0 RGBA8 R);
    b"XYUV" 8 [1, 1] One (0 RGBA8 B) (0 RGBA8 G) (0 RGBA8 R);
    b"AYUV" 8 [1, 1] A (0 RGBA8 B) (0 RGBA8 G) (0 RGBA8 R);
    b"Y210" 10 [2, 1] One (0 RG16 R) (0 RGBA16 G) (0 RGBA16 A);
    b"Y212" 12 [2, 1] One (0 RG16 R) (0 RGBA16 G) (0 RGBA16 A);
    b"Y216" 16 [2, 1] One (0 RG16 R) (0 RGBA16 G) (0 RGBA16 A);
    b"Y410" 10 [1, 1] A (0 RGB10_A2 G) (0 RGB10_A2 R) (0 RGB10_A2 B);
    b"Y412" 12 [1, 1] A (0 RGBA16 G) (0 RGBA16 R) (0 RGBA16 B);
    b"Y416" 16 [1, 1] A (0 RGBA16 G) (0 RGBA16 R) (0 RGBA16 B);
};

impl YuvFormat {
    pub fn get_fourcc(&self) -> i32 {
        i32::from_le_bytes(*self.code)
    }

    pub fn get_plane_count(&self) -> usize {
        self.components
            .iter()
            .map(|component| component.plane + 1)
            .fold(0, usize::max)
    }

    /// Returns true if one plane is imported with two texel sizes, which agree only in a linear layout.
    pub fn has_aliased_plane(&self) -> bool {
        let [luma, chroma, _] = self.components;
        luma.plane == chroma.plane && luma.format != chroma.format
    }

    /// Returns the rows of the matrix that maps the normalized channel values (Y, U, V, 1) to red, green and blue. A
    /// missing hint means BT.601 or the narrow range.
    pub fn compute_rgb_matrix(
        &self,
        color_space: Option<i32>,
        range: Option<i32>,
    ) -> [[f32; 4]; 3] {
        // The weights of red and blue in luma.
        let [red_weight, blue_weight] = match color_space {
            Some(ITU_REC709_EXT) => [0.2126, 0.0722],
            Some(ITU_REC2020_EXT) => [0.2627, 0.0593],
            _ => [0.299, 0.114],
        };
        let green_weight = 1.0 - red_weight - blue_weight;
        let red_from_v = 2.0 * (1.0 - red_weight);
        let blue_from_u = 2.0 * (1.0 - blue_weight);
        let chroma_coefficients = [
            [0.0, red_from_v],
            [
                -blue_from_u * blue_weight / green_weight,
                -red_from_v * red_weight / green_weight,
            ],
            [blue_from_u, 0.0],
        ];

        let channel_bits = self.components[0].format.channel_bits()[0];
        // Normalizes a code value of `bit_depth` bits, which occupies the high bits of a channel.
        let normalize = |code: u32, bit_depth: u32| {
            (code << (channel_bits - bit_depth)) as f32 / ((1u32 << channel_bits) - 1) as f32
        };
        let [luma_offset, luma_range, chroma_range] = match range {
            Some(YUV_FULL_RANGE_EXT) => {
                let max_code = (1 << self.bit_depth) - 1;
                [0, max_code, max_code].map(|code| normalize(code, self.bit_depth))
            }
            _ => [16, 219, 224].map(|code| normalize(code, 8)),
        };
        let chroma_offset = normalize(128, 8);
        chroma_coefficients.map(|coefficients: [f32; 2]| {
            let [from_u, from_v] = coefficients.map(|coefficient| coefficient / chroma_range);
            let constant = -luma_offset / luma_range - (from_u + from_v) * chroma_offset;
            [1.0 / luma_range, from_u, from_v, constant]
        })
    }
}
