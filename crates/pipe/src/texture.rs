//! Descriptions of textures, views and samplers.

use serde::{Deserialize, Serialize};

use crate::{CompareFunction, Format, Swizzle};

/// The shape of a texture or view. A cube face counts as a layer, and a rectangle texture is `D2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TextureKind {
    D1,
    D1Array,
    #[default]
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
}

/// Texture creation parameters. A texture supports every use that its format allows, and is
/// zero-initialized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureDesc {
    pub kind: TextureKind,
    pub format: Format,
    /// Width, height and depth of level 0, each at least 1. Layers are not counted here.
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    /// 1 unless multisampled.
    pub samples: u32,
}

impl TextureDesc {
    /// Describes a 2D texture with one level.
    pub fn new_2d(format: Format, width: u32, height: u32, samples: u32) -> Self {
        Self {
            kind: TextureKind::D2,
            format,
            extent: [width, height, 1],
            layers: 1,
            levels: 1,
            samples,
        }
    }

    /// Returns the width, height, and depth or layer count of `level`.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.extent.map(|size| (size >> level).max(1));
        [width, height, depth * self.layers]
    }
}

/// Texels of one level. The third coordinate counts slices of a 3D texture and layers of any other, 1D arrays too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub level: u32,
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Region {
    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }
}

/// The aspect of a texel. A transfer copies one aspect: stencil as one byte, 16-bit depth as two,
/// 24-bit depth in the low bits of four (the high byte is undefined when read), and float depth as
/// four.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Aspect {
    #[default]
    Color,
    Depth,
    Stencil,
}

/// The layout of texels in a buffer. `offset` is a multiple of the texel block size, and of 4 for
/// depth and stencil.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferLayout {
    pub offset: u64,
    /// The row stride in texels.
    pub row_length: u32,
    /// The slice or layer stride in rows.
    pub image_height: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewUsage {
    /// Sampled, or the source of a blit.
    Sampled(Aspect),
    /// A shader image: one level, no swizzle.
    Storage,
    /// A render target with all aspects: one level, no swizzle. `ViewDesc::kind` is ignored.
    Attachment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewDesc {
    pub usage: ViewUsage,
    pub kind: TextureKind,
    /// The texture's format, or a color format with the same block size.
    pub format: Format,
    /// For a depth view that a pre-1.30 shadow function reads, this is the depth texture mode.
    pub swizzle: [Swizzle; 4],
    pub first_level: u32,
    pub levels: u32,
    /// For an attachment or `D2` shader image of a 3D texture, this is the first slice. A `D3` view
    /// ignores `first_layer` and `layers`.
    pub first_layer: u32,
    pub layers: u32,
}

impl ViewDesc {
    /// Describes a 2D view of one layer of one level.
    pub fn single_layer(usage: ViewUsage, format: Format, level: u32, layer: u32) -> Self {
        let kind = TextureKind::D2;
        let swizzle = Swizzle::IDENTITY;
        Self {
            usage,
            kind,
            format,
            swizzle,
            first_level: level,
            levels: 1,
            first_layer: layer,
            layers: 1,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    #[default]
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    ClampToBorder,
    MirrorClampToEdge,
    /// `GL_CLAMP`: coordinates are clamped to [0, 1], so linear filtering at the edge blends in the
    /// border color.
    Clamp,
}

/// How a linear filter combines its texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reduction {
    #[default]
    Average,
    Min,
    Max,
}

/// A color as raw 32-bit channels: floats, or integers for an integer format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Color(pub [u32; 4]);

impl From<[f32; 4]> for Color {
    fn from(channels: [f32; 4]) -> Self {
        Self(channels.map(f32::to_bits))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SamplerDesc {
    pub min_filter: Filter,
    pub mag_filter: Filter,
    /// `None` reads the view's first level only.
    pub mip_filter: Option<Filter>,
    /// Only for formats that are `MIN_MAX_FILTERED`, and with no comparison.
    pub reduction: Reduction,
    /// The view's format is not `FILTERED`, so the driver must compute any linear filter from single texels.
    pub is_format_unfiltered: bool,
    pub wrap: [Wrap; 3],
    pub compare: Option<CompareFunction>,
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    /// Values of 1 or less disable anisotropic filtering.
    pub max_anisotropy: f32,
    /// The border color, in the channels and range of the storage format. The view's swizzle
    /// applies to it as to a texel.
    pub border: Color,
    /// The sampler is for an integer or stencil view.
    pub integer_border: bool,
    /// The swizzle of the view used with this sampler, which some devices need in order to swizzle
    /// the border color.
    pub view_swizzle: Option<[Swizzle; 4]>,
    pub seamless_cube: bool,
}
