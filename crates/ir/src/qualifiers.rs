//! The qualifiers of variables and members.

use crate::{BuiltIn, ImageType, Scalar};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Precision {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Interpolation {
    Smooth,
    Flat,
    NoPerspective,
}

/// Where in the pixel an input is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// The memory layout of a uniform or storage block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Packing {
    Shared,
    Packed,
    Std140,
    Std430,
}

bitflags::bitflags! {
    /// The memory qualifiers of images and storage blocks.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Memory: u8 {
        const COHERENT = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
        const READ_ONLY = 8;
        const WRITE_ONLY = 16;
    }
}

macro_rules! image_formats {
    ($($scalar:ident: $($variant:ident $name:literal),*;)*) => {
        /// An image's format qualifier.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum ImageFormat { $($($variant,)*)* }

        impl ImageFormat {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The layout qualifier.
            pub const fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            /// The component type of the images that can have this format.
            pub const fn scalar(self) -> Scalar {
                match self { $($(Self::$variant)|* => Scalar::$scalar,)* }
            }
        }
    };
}

image_formats! {
    Float: Rgba32f "rgba32f", Rgba16f "rgba16f", Rg32f "rg32f", Rg16f "rg16f", R11fG11fB10f "r11f_g11f_b10f",
        R32f "r32f", R16f "r16f", Rgba16 "rgba16", Rgb10A2 "rgb10_a2", Rgba8 "rgba8", Rg16 "rg16", Rg8 "rg8",
        R16 "r16", R8 "r8", Rgba16Snorm "rgba16_snorm", Rgba8Snorm "rgba8_snorm", Rg16Snorm "rg16_snorm",
        Rg8Snorm "rg8_snorm", R16Snorm "r16_snorm", R8Snorm "r8_snorm";
    Int: Rgba32i "rgba32i", Rgba16i "rgba16i", Rgba8i "rgba8i", Rg32i "rg32i", Rg16i "rg16i", Rg8i "rg8i",
        R32i "r32i", R16i "r16i", R8i "r8i";
    Uint: Rgba32ui "rgba32ui", Rgba16ui "rgba16ui", Rgb10A2ui "rgb10_a2ui", Rgba8ui "rgba8ui", Rg32ui "rg32ui",
        Rg16ui "rg16ui", Rg8ui "rg8ui", R32ui "r32ui", R16ui "r16ui", R8ui "r8ui";
}

impl ImageFormat {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|format| format.name() == name)
    }
}

/// The qualifiers of a global or a member. `None` means that the qualifier is not specified.
///
/// The front end resolves defaults (`layout(row_major) uniform;`, default precisions, the current stream and
/// transform feedback buffer) and copies inherited qualifiers from a block to its members. The linker assigns the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Qualifiers {
    /// A legacy varying or fragment output has both `built_in` and `location`. Only the location is passed to Vulkan.
    pub built_in: Option<BuiltIn>,
    pub precision: Option<Precision>,
    pub interpolation: Option<Interpolation>,
    pub sampling: Sampling,
    pub patch: bool,
    pub invariant: bool,
    pub precise: bool,
    pub memory: Memory,
    pub format: Option<ImageFormat>,
    pub location: Option<u32>,
    pub component: Option<u32>,
    /// The dual-source blending index of a fragment output, or the index of an input attachment.
    pub index: Option<u32>,
    /// Whether a fragment output is initialized from its attachment (framebuffer fetch).
    pub framebuffer_fetch: bool,
    /// GL's `layout(binding)`: the initial unit or buffer binding point.
    pub binding: Option<u32>,
    /// The byte offset of a block member or an atomic counter.
    pub offset: Option<u32>,
    pub align: Option<u32>,
    pub packing: Option<Packing>,
    pub row_major: Option<bool>,
    /// The stride in bytes between columns, or between rows if row-major, in a type with an explicit layout.
    pub matrix_stride: Option<u32>,
    pub stream: Option<u32>,
    pub xfb_buffer: Option<u32>,
    /// Transform feedback captures an output if this is set.
    pub xfb_offset: Option<u32>,
    /// Whether the samplers or images of a uniform may be set to bindless handles.
    pub bindless: bool,
    /// Set by the linker on a `uvec2` that was declared as a sampler or image.
    pub handle: Option<HandleType>,
}

/// The sampler or image type that an `ARB_bindless_texture` handle refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HandleType {
    pub image: ImageType,
    pub is_image: bool,
}
