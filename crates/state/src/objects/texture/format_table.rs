//! The table of GL's internal formats.

use std::sync::LazyLock;

use foldhash::HashMap;
use vitriol_format::{Codec, Format};

use crate::core::Feature;
use crate::core::gl::{self, GLenum};

/// The base internal format, which determines the components of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum BaseFormat {
    Red = gl::RED,
    Rg = gl::RG,
    Rgb = gl::RGB,
    Rgba = gl::RGBA,
    Alpha = gl::ALPHA,
    Luminance = gl::LUMINANCE,
    LuminanceAlpha = gl::LUMINANCE_ALPHA,
    Intensity = gl::INTENSITY,
    Depth = gl::DEPTH_COMPONENT,
    Stencil = gl::STENCIL_INDEX,
    DepthStencil = gl::DEPTH_STENCIL,
}

impl BaseFormat {
    pub fn has_depth(self) -> bool {
        matches!(self, Self::Depth | Self::DepthStencil)
    }

    pub fn has_stencil(self) -> bool {
        matches!(self, Self::Stencil | Self::DepthStencil)
    }

    pub fn is_color(self) -> bool {
        !self.has_depth() && !self.has_stencil()
    }

    /// Returns true for the base formats that the core profile removed.
    pub fn is_legacy(self) -> bool {
        matches!(
            self,
            Self::Alpha | Self::Luminance | Self::LuminanceAlpha | Self::Intensity
        )
    }

    /// Returns which of red, green, blue and alpha the format stores. Luminance and intensity are taken from red.
    pub fn stored_channels(self) -> [bool; 4] {
        match self {
            Self::Red | Self::Luminance | Self::Intensity => [true, false, false, false],
            Self::Rg => [true, true, false, false],
            Self::Rgb => [true, true, true, false],
            Self::Rgba => [true; 4],
            Self::Alpha => [false, false, false, true],
            Self::LuminanceAlpha => [true, false, false, true],
            Self::Depth | Self::Stencil | Self::DepthStencil => [false; 4],
        }
    }
}

/// A sized internal format, or a specific compressed format.
#[derive(Debug)]
pub struct SizedFormat {
    pub name: GLenum,
    pub base: BaseFormat,
    /// The texel format as GL defines it for a buffer texture or a compressed block.
    pub native: Format,
    /// The format is supported if the context has any of these features.
    pub features: &'static [Feature],
    /// The format is renderable if the context has any of these features.
    pub renderable: &'static [Feature],
}

macro_rules! sized {
    ($($features:tt renderable $renderable:tt { $($name:ident $base:ident $native:ident),* $(,)? })*) => {
        pub static SIZED_FORMATS: &[SizedFormat] = &[$($(SizedFormat {
            name: gl::$name,
            base: BaseFormat::$base,
            native: Format::$native,
            features: features!$features,
            renderable: features!$renderable,
        },)*)*];
    };
}

sized! {
    [GL ES] renderable [GL ES] {
        RGBA8 Rgba R8G8B8A8_UNORM, RGB8 Rgb R8G8B8_UNORM, RG8 Rg R8G8_UNORM, R8 Red R8_UNORM,
        RGBA4 Rgba R4G4B4A4_UNORM_PACK16, RGB5_A1 Rgba A1R5G5B5_UNORM_PACK16, RGB565 Rgb R5G6B5_UNORM_PACK16,
        RGB10_A2 Rgba A2B10G10R10_UNORM_PACK32, SRGB8_ALPHA8 Rgba R8G8B8A8_SRGB,
        R16F Red R16_SFLOAT, RG16F Rg R16G16_SFLOAT, RGB16F Rgb R16G16B16_SFLOAT, RGBA16F Rgba R16G16B16A16_SFLOAT,
        DEPTH_COMPONENT16 Depth D16_UNORM, DEPTH_COMPONENT24 Depth X8_D24_UNORM_PACK32,
        DEPTH24_STENCIL8 DepthStencil D24_UNORM_S8_UINT, STENCIL_INDEX8 Stencil S8_UINT,
    }
    [GL ES] renderable [GL EXT_color_buffer_float] {
        R32F Red R32_SFLOAT, RG32F Rg R32G32_SFLOAT, RGBA32F Rgba R32G32B32A32_SFLOAT,
        R11F_G11F_B10F Rgb B10G11R11_UFLOAT_PACK32,
    }
    [GL ES] renderable [GL] { SRGB8 Rgb R8G8B8_SRGB, RGB32F Rgb R32G32B32_SFLOAT, RGB10 Rgb A2B10G10R10_UNORM_PACK32 }
    [EXT_texture_format_BGRA8888] renderable [ES] { BGRA8_EXT Rgba B8G8R8A8_UNORM }
    [GL ES30] renderable [GL ES30] {
        R8I Red R8_SINT, RG8I Rg R8G8_SINT, RGBA8I Rgba R8G8B8A8_SINT,
        R8UI Red R8_UINT, RG8UI Rg R8G8_UINT, RGBA8UI Rgba R8G8B8A8_UINT,
        R16I Red R16_SINT, RG16I Rg R16G16_SINT, RGBA16I Rgba R16G16B16A16_SINT,
        R16UI Red R16_UINT, RG16UI Rg R16G16_UINT, RGBA16UI Rgba R16G16B16A16_UINT,
        R32I Red R32_SINT, RG32I Rg R32G32_SINT, RGBA32I Rgba R32G32B32A32_SINT,
        R32UI Red R32_UINT, RG32UI Rg R32G32_UINT, RGBA32UI Rgba R32G32B32A32_UINT,
        RGB10_A2UI Rgba A2B10G10R10_UINT_PACK32,
        DEPTH_COMPONENT32F Depth D32_SFLOAT, DEPTH32F_STENCIL8 DepthStencil D32_SFLOAT_S8_UINT,
    }
    [GL ES30] renderable [GL] {
        RGB8I Rgb R8G8B8_SINT, RGB16I Rgb R16G16B16_SINT, RGB32I Rgb R32G32B32_SINT,
        RGB8UI Rgb R8G8B8_UINT, RGB16UI Rgb R16G16B16_UINT, RGB32UI Rgb R32G32B32_UINT, RGB8_SNORM Rgb R8G8B8_SNORM,
    }
    [GL ES30] renderable [GL EXT_render_snorm] {
        R8_SNORM Red R8_SNORM, RG8_SNORM Rg R8G8_SNORM, RGBA8_SNORM Rgba R8G8B8A8_SNORM,
    }
    [GL ES30] renderable [GL] { RGB9_E5 Rgb E5B9G9R9_UFLOAT_PACK32 }
    [GL EXT_texture_norm16] renderable [GL ES] {
        R16 Red R16_UNORM, RG16 Rg R16G16_UNORM, RGBA16 Rgba R16G16B16A16_UNORM,
    }
    [GL EXT_texture_norm16] renderable [GL] { RGB16 Rgb R16G16B16_UNORM, RGB16_SNORM Rgb R16G16B16_SNORM }
    [GL EXT_texture_norm16] renderable [GL EXT_render_snorm] {
        R16_SNORM Red R16_SNORM, RG16_SNORM Rg R16G16_SNORM, RGBA16_SNORM Rgba R16G16B16A16_SNORM,
    }
    [EXT_texture_sRGB_R8] renderable [] { SR8_EXT Red R8_SRGB }
    [EXT_texture_sRGB_RG8] renderable [] { SRG8_EXT Rg R8G8_SRGB }
    [COMPAT ES] renderable [COMPAT] {
        ALPHA8 Alpha R8_UNORM, LUMINANCE8 Luminance R8_UNORM, LUMINANCE8_ALPHA8 LuminanceAlpha R8G8_UNORM,
        ALPHA16F_ARB Alpha R16_SFLOAT, LUMINANCE16F_ARB Luminance R16_SFLOAT,
        LUMINANCE_ALPHA16F_ARB LuminanceAlpha R16G16_SFLOAT,
        ALPHA32F_ARB Alpha R32_SFLOAT, LUMINANCE32F_ARB Luminance R32_SFLOAT,
        LUMINANCE_ALPHA32F_ARB LuminanceAlpha R32G32_SFLOAT,
    }
    [COMPAT] renderable [COMPAT] {
        INTENSITY8 Intensity R8_UNORM, INTENSITY16F_ARB Intensity R16_SFLOAT, INTENSITY32F_ARB Intensity R32_SFLOAT,
        ALPHA16 Alpha R16_UNORM, LUMINANCE16 Luminance R16_UNORM, INTENSITY16 Intensity R16_UNORM,
        LUMINANCE16_ALPHA16 LuminanceAlpha R16G16_UNORM,
        SLUMINANCE8 Luminance R8_SRGB, SLUMINANCE8_ALPHA8 LuminanceAlpha R8G8_SRGB,
        ALPHA8_SNORM Alpha R8_SNORM, LUMINANCE8_SNORM Luminance R8_SNORM, INTENSITY8_SNORM Intensity R8_SNORM,
        LUMINANCE8_ALPHA8_SNORM LuminanceAlpha R8G8_SNORM,
        ALPHA16_SNORM Alpha R16_SNORM, LUMINANCE16_SNORM Luminance R16_SNORM, INTENSITY16_SNORM Intensity R16_SNORM,
        LUMINANCE16_ALPHA16_SNORM LuminanceAlpha R16G16_SNORM,
        ALPHA8I_EXT Alpha R8_SINT, LUMINANCE8I_EXT Luminance R8_SINT, INTENSITY8I_EXT Intensity R8_SINT,
        LUMINANCE_ALPHA8I_EXT LuminanceAlpha R8G8_SINT,
        ALPHA8UI_EXT Alpha R8_UINT, LUMINANCE8UI_EXT Luminance R8_UINT, INTENSITY8UI_EXT Intensity R8_UINT,
        LUMINANCE_ALPHA8UI_EXT LuminanceAlpha R8G8_UINT,
        ALPHA16I_EXT Alpha R16_SINT, LUMINANCE16I_EXT Luminance R16_SINT, INTENSITY16I_EXT Intensity R16_SINT,
        LUMINANCE_ALPHA16I_EXT LuminanceAlpha R16G16_SINT,
        ALPHA16UI_EXT Alpha R16_UINT, LUMINANCE16UI_EXT Luminance R16_UINT, INTENSITY16UI_EXT Intensity R16_UINT,
        LUMINANCE_ALPHA16UI_EXT LuminanceAlpha R16G16_UINT,
        ALPHA32I_EXT Alpha R32_SINT, LUMINANCE32I_EXT Luminance R32_SINT, INTENSITY32I_EXT Intensity R32_SINT,
        LUMINANCE_ALPHA32I_EXT LuminanceAlpha R32G32_SINT,
        ALPHA32UI_EXT Alpha R32_UINT, LUMINANCE32UI_EXT Luminance R32_UINT, INTENSITY32UI_EXT Intensity R32_UINT,
        LUMINANCE_ALPHA32UI_EXT LuminanceAlpha R32G32_UINT,
    }
    [EXT_texture_compression_s3tc] renderable [] {
        COMPRESSED_RGB_S3TC_DXT1_EXT Rgb BC1_RGB_UNORM_BLOCK, COMPRESSED_RGBA_S3TC_DXT1_EXT Rgba BC1_RGBA_UNORM_BLOCK,
        COMPRESSED_RGBA_S3TC_DXT3_EXT Rgba BC2_UNORM_BLOCK, COMPRESSED_RGBA_S3TC_DXT5_EXT Rgba BC3_UNORM_BLOCK,
    }
    [GL EXT_texture_compression_s3tc_srgb] renderable [] {
        COMPRESSED_SRGB_S3TC_DXT1_EXT Rgb BC1_RGB_SRGB_BLOCK,
        COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT Rgba BC1_RGBA_SRGB_BLOCK,
        COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT Rgba BC2_SRGB_BLOCK, COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT Rgba BC3_SRGB_BLOCK,
    }
    [EXT_texture_compression_rgtc] renderable [] {
        COMPRESSED_RED_RGTC1 Red BC4_UNORM_BLOCK, COMPRESSED_SIGNED_RED_RGTC1 Red BC4_SNORM_BLOCK,
        COMPRESSED_RG_RGTC2 Rg BC5_UNORM_BLOCK, COMPRESSED_SIGNED_RG_RGTC2 Rg BC5_SNORM_BLOCK,
    }
    [ATI_texture_compression_3dc] renderable [] { COMPRESSED_LUMINANCE_ALPHA_3DC_ATI LuminanceAlpha BC5_UNORM_BLOCK }
    [EXT_texture_compression_latc] renderable [] {
        COMPRESSED_LUMINANCE_LATC1_EXT Luminance BC4_UNORM_BLOCK,
        COMPRESSED_SIGNED_LUMINANCE_LATC1_EXT Luminance BC4_SNORM_BLOCK,
        COMPRESSED_LUMINANCE_ALPHA_LATC2_EXT LuminanceAlpha BC5_UNORM_BLOCK,
        COMPRESSED_SIGNED_LUMINANCE_ALPHA_LATC2_EXT LuminanceAlpha BC5_SNORM_BLOCK,
    }
    [ARB_texture_compression_bptc EXT_texture_compression_bptc] renderable [] {
        COMPRESSED_RGBA_BPTC_UNORM Rgba BC7_UNORM_BLOCK, COMPRESSED_SRGB_ALPHA_BPTC_UNORM Rgba BC7_SRGB_BLOCK,
        COMPRESSED_RGB_BPTC_SIGNED_FLOAT Rgb BC6H_SFLOAT_BLOCK, COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT Rgb BC6H_UFLOAT_BLOCK,
    }
    [OES_compressed_ETC1_RGB8_texture] renderable [] { ETC1_RGB8_OES Rgb ETC2_R8G8B8_UNORM_BLOCK }
    [ARB_ES3_compatibility ES30] renderable [] {
        COMPRESSED_RGB8_ETC2 Rgb ETC2_R8G8B8_UNORM_BLOCK, COMPRESSED_SRGB8_ETC2 Rgb ETC2_R8G8B8_SRGB_BLOCK,
        COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2 Rgba ETC2_R8G8B8A1_UNORM_BLOCK,
        COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2 Rgba ETC2_R8G8B8A1_SRGB_BLOCK,
        COMPRESSED_RGBA8_ETC2_EAC Rgba ETC2_R8G8B8A8_UNORM_BLOCK,
        COMPRESSED_SRGB8_ALPHA8_ETC2_EAC Rgba ETC2_R8G8B8A8_SRGB_BLOCK,
        COMPRESSED_R11_EAC Red EAC_R11_UNORM_BLOCK, COMPRESSED_SIGNED_R11_EAC Red EAC_R11_SNORM_BLOCK,
        COMPRESSED_RG11_EAC Rg EAC_R11G11_UNORM_BLOCK, COMPRESSED_SIGNED_RG11_EAC Rg EAC_R11G11_SNORM_BLOCK,
    }
    [KHR_texture_compression_astc_ldr] renderable [] {
        COMPRESSED_RGBA_ASTC_4x4 Rgba ASTC_4X4_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_4x4 Rgba ASTC_4X4_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_5x4 Rgba ASTC_5X4_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_5x4 Rgba ASTC_5X4_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_5x5 Rgba ASTC_5X5_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_5x5 Rgba ASTC_5X5_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_6x5 Rgba ASTC_6X5_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_6x5 Rgba ASTC_6X5_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_6x6 Rgba ASTC_6X6_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_6x6 Rgba ASTC_6X6_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_8x5 Rgba ASTC_8X5_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_8x5 Rgba ASTC_8X5_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_8x6 Rgba ASTC_8X6_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_8x6 Rgba ASTC_8X6_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_8x8 Rgba ASTC_8X8_UNORM_BLOCK, COMPRESSED_SRGB8_ALPHA8_ASTC_8x8 Rgba ASTC_8X8_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_10x5 Rgba ASTC_10X5_UNORM_BLOCK,
        COMPRESSED_SRGB8_ALPHA8_ASTC_10x5 Rgba ASTC_10X5_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_10x6 Rgba ASTC_10X6_UNORM_BLOCK,
        COMPRESSED_SRGB8_ALPHA8_ASTC_10x6 Rgba ASTC_10X6_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_10x8 Rgba ASTC_10X8_UNORM_BLOCK,
        COMPRESSED_SRGB8_ALPHA8_ASTC_10x8 Rgba ASTC_10X8_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_10x10 Rgba ASTC_10X10_UNORM_BLOCK,
        COMPRESSED_SRGB8_ALPHA8_ASTC_10x10 Rgba ASTC_10X10_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_12x10 Rgba ASTC_12X10_UNORM_BLOCK,
        COMPRESSED_SRGB8_ALPHA8_ASTC_12x10 Rgba ASTC_12X10_SRGB_BLOCK,
        COMPRESSED_RGBA_ASTC_12x12 Rgba ASTC_12X12_UNORM_BLOCK,
        COMPRESSED_SRGB8_ALPHA8_ASTC_12x12 Rgba ASTC_12X12_SRGB_BLOCK,
    }
}

/// How precisely an internal format enum specifies its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InternalFormatKind {
    /// A sized format that is stored with the precision that it specifies.
    Exact,
    /// A sized format that no device supports, which is stored with a higher precision.
    Rounded,
    Unsized,
    /// A generic compressed format, which is stored uncompressed.
    GenericCompressed,
}

/// An internal format enum that resolves to an entry of `SIZED_FORMATS`.
struct Alias {
    name: GLenum,
    sized: GLenum,
    kind: InternalFormatKind,
    features: &'static [Feature],
}

macro_rules! aliases {
    ($($kind:ident $features:tt { $($name:ident $sized:ident),* $(,)? })*) => {
        static ALIASES: &[Alias] = &[$($(
            Alias { name: gl::$name, sized: gl::$sized, kind: InternalFormatKind::$kind, features: features!$features },
        )*)*];
    };
}

aliases! {
    Unsized [GL ES] {
        RED R8, RG RG8, RGB RGB8, RGBA RGBA8, SRGB SRGB8, SRGB_ALPHA SRGB8_ALPHA8,
        DEPTH_COMPONENT DEPTH_COMPONENT24, DEPTH_STENCIL DEPTH24_STENCIL8,
    }
    Unsized [COMPAT ES] { ALPHA ALPHA8, LUMINANCE LUMINANCE8, LUMINANCE_ALPHA LUMINANCE8_ALPHA8 }
    Unsized [EXT_texture_format_BGRA8888] { BGRA BGRA8_EXT }
    Unsized [GL] {
        STENCIL_INDEX STENCIL_INDEX8, RED_SNORM R8_SNORM, RG_SNORM RG8_SNORM, RGB_SNORM RGB8_SNORM,
        RGBA_SNORM RGBA8_SNORM,
    }
    Unsized [COMPAT] {
        INTENSITY INTENSITY8, SLUMINANCE SLUMINANCE8, SLUMINANCE_ALPHA SLUMINANCE8_ALPHA8, ALPHA_SNORM ALPHA8_SNORM,
        LUMINANCE_SNORM LUMINANCE8_SNORM, LUMINANCE_ALPHA_SNORM LUMINANCE8_ALPHA8_SNORM,
        INTENSITY_SNORM INTENSITY8_SNORM,
    }
    Rounded [GL] {
        R3_G3_B2 RGB8, RGB4 RGB8, RGB5 RGB8, RGB12 RGB16, RGBA2 RGBA8, RGBA12 RGBA16,
        DEPTH_COMPONENT32 DEPTH_COMPONENT24,
        STENCIL_INDEX1 STENCIL_INDEX8, STENCIL_INDEX4 STENCIL_INDEX8, STENCIL_INDEX16 STENCIL_INDEX8,
    }
    Rounded [COMPAT] {
        ALPHA4 ALPHA8, ALPHA12 ALPHA16, LUMINANCE4 LUMINANCE8, LUMINANCE12 LUMINANCE16, INTENSITY4 INTENSITY8,
        INTENSITY12 INTENSITY16, LUMINANCE6_ALPHA2 LUMINANCE8_ALPHA8, LUMINANCE12_ALPHA4 LUMINANCE16_ALPHA16,
        LUMINANCE12_ALPHA12 LUMINANCE16_ALPHA16,
    }
    Rounded [COMPAT ES] { LUMINANCE4_ALPHA4 LUMINANCE8_ALPHA8 }
    GenericCompressed [GL] {
        COMPRESSED_RED R8, COMPRESSED_RG RG8, COMPRESSED_RGB RGB8, COMPRESSED_RGBA RGBA8, COMPRESSED_SRGB SRGB8,
        COMPRESSED_SRGB_ALPHA SRGB8_ALPHA8,
    }
    GenericCompressed [S3_s3tc] {
        RGB_S3TC RGB8, RGB4_S3TC RGB8, RGBA_S3TC RGBA8, RGBA4_S3TC RGBA8, RGBA_DXT5_S3TC RGBA8, RGBA4_DXT5_S3TC RGBA8,
    }
    GenericCompressed [COMPAT] {
        COMPRESSED_ALPHA ALPHA8, COMPRESSED_LUMINANCE LUMINANCE8, COMPRESSED_LUMINANCE_ALPHA LUMINANCE8_ALPHA8,
        COMPRESSED_INTENSITY INTENSITY8, COMPRESSED_SLUMINANCE SLUMINANCE8,
        COMPRESSED_SLUMINANCE_ALPHA SLUMINANCE8_ALPHA8,
    }
}

/// The result of looking up an internal format enum.
#[derive(Clone, Copy)]
pub struct FormatEntry {
    pub sized: &'static SizedFormat,
    pub kind: InternalFormatKind,
    pub features: &'static [Feature],
}

pub(crate) fn lookup_format(name: GLenum) -> Option<FormatEntry> {
    static ENTRIES: LazyLock<HashMap<GLenum, FormatEntry>> = LazyLock::new(|| {
        let exact = |sized: &'static SizedFormat| {
            (
                sized.name,
                FormatEntry {
                    sized,
                    kind: InternalFormatKind::Exact,
                    features: sized.features,
                },
            )
        };
        let mut entries: HashMap<_, _> = SIZED_FORMATS.iter().map(exact).collect();
        for &Alias {
            name,
            sized,
            kind,
            features,
        } in ALIASES
        {
            entries.insert(
                name,
                FormatEntry {
                    sized: entries[&sized].sized,
                    kind,
                    features,
                },
            );
        }
        // GL 1.0 accepted a component count as the internal format.
        for (count, name) in (1..).zip([gl::LUMINANCE, gl::LUMINANCE_ALPHA, gl::RGB, gl::RGBA]) {
            entries.insert(
                count,
                FormatEntry {
                    features: features![COMPAT],
                    ..entries[&name]
                },
            );
        }
        entries
    });
    ENTRIES.get(&name).copied()
}

/// Returns the entry of `SIZED_FORMATS` for `name`. Panics if `name` is not an internal format.
pub(crate) fn get_sized_format(name: GLenum) -> &'static SizedFormat {
    lookup_format(name)
        .expect("the internal format is missing from the format table")
        .sized
}

impl SizedFormat {
    /// Returns the view compatibility class. Texture views and image copies can reinterpret formats within a class.
    pub fn view_class(&self) -> Option<GLenum> {
        let is_core_color = self.base.is_color() && !self.base.is_legacy();
        if !is_core_color
            || matches!(
                self.name,
                gl::RGBA4 | gl::RGB5_A1 | gl::RGB565 | gl::RGB10 | gl::ETC1_RGB8_OES
            )
        {
            return None;
        }
        Some(match (self.native.codec(), self.native.block_bytes()) {
            (None, 1) => gl::VIEW_CLASS_8_BITS,
            (None, 2) => gl::VIEW_CLASS_16_BITS,
            (None, 3) => gl::VIEW_CLASS_24_BITS,
            (None, 4) => gl::VIEW_CLASS_32_BITS,
            (None, 6) => gl::VIEW_CLASS_48_BITS,
            (None, 8) => gl::VIEW_CLASS_64_BITS,
            (None, 12) => gl::VIEW_CLASS_96_BITS,
            (None, _) => gl::VIEW_CLASS_128_BITS,
            (Some(Codec::Bc1Rgb), _) => gl::VIEW_CLASS_S3TC_DXT1_RGB,
            (Some(Codec::Bc1Rgba), _) => gl::VIEW_CLASS_S3TC_DXT1_RGBA,
            (Some(Codec::Bc2), _) => gl::VIEW_CLASS_S3TC_DXT3_RGBA,
            (Some(Codec::Bc3), _) => gl::VIEW_CLASS_S3TC_DXT5_RGBA,
            (Some(Codec::Bc4), _) => gl::VIEW_CLASS_RGTC1_RED,
            (Some(Codec::Bc5), _) => gl::VIEW_CLASS_RGTC2_RG,
            (Some(Codec::Bc6h), _) => gl::VIEW_CLASS_BPTC_FLOAT,
            (Some(Codec::Bc7), _) => gl::VIEW_CLASS_BPTC_UNORM,
            (Some(Codec::EacR), _) => VIEW_CLASS_EAC_R11,
            (Some(Codec::EacRg), _) => VIEW_CLASS_EAC_R11 + 1,
            (Some(Codec::Etc2Rgb), _) => VIEW_CLASS_EAC_R11 + 2,
            (Some(Codec::Etc2RgbA1), _) => VIEW_CLASS_EAC_R11 + 3,
            (Some(Codec::Etc2Rgba), _) => VIEW_CLASS_EAC_R11 + 4,
            // The class enums have the same order as the format enums, whose lowest hex digit identifies the block
            // size.
            (Some(Codec::Astc), _) => VIEW_CLASS_EAC_R11 + 5 + (self.name & 0xf),
        })
    }

    /// Returns true if the format can be used with image load and store.
    pub fn is_image_format(&self) -> bool {
        let has_image_channels = matches!(
            self.base,
            BaseFormat::Red | BaseFormat::Rg | BaseFormat::Rgba
        ) && self.name != gl::BGRA8_EXT;
        let is_linear_uncompressed =
            self.view_class().is_some() && !self.native.is_compressed() && !self.native.is_srgb();
        has_image_channels && is_linear_uncompressed || self.name == gl::R11F_G11F_B10F
    }
}

/// The first of the consecutive classes that `ARB_internalformat_query2` gained after the registry's snapshot.
const VIEW_CLASS_EAC_R11: GLenum = 0x9383;
