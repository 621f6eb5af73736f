//! Texture completeness, the descriptions of sampled views and samplers, and the entries of a texture's view caches.

use std::ops::RangeInclusive;

use vitriol_format::{Format, Numeric, Swizzle, Swizzles};
use vitriol_ir::{Dimension, ImageType, Scalar};
use vitriol_pipe::{
    self as pipe, Aspect, Color, Filter, FormatUses, Reduction, SamplerDesc, TextureKind,
    TextureView, ViewDesc, ViewUsage, Wrap,
};

use crate::core::ContextProperties;
use crate::core::gl::{self, GLenum};
use crate::objects::sampler::{COMPARE_FUNCTIONS, SamplerState};
use crate::objects::texture::Texture;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::InternalFormatKind;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;

/// The state that determines the view of an image unit.
#[derive(PartialEq)]
pub(crate) struct ImageViewKey {
    pub(crate) level: u32,
    /// `None` for a layered binding.
    pub(crate) layer: Option<u32>,
    pub(crate) format: GLenum,
    /// The target of the image type that the shader declares.
    pub(crate) declared: Target,
}

pub(crate) struct CachedImageView {
    pub(crate) key: ImageViewKey,
    /// `None` if the binding is invalid, in which case loads return zero.
    pub(crate) view: Option<TextureView>,
}

/// The maximum number of sampler bindings, and of image views, that a texture caches.
pub(crate) const MAX_CACHED_VIEWS: usize = 8;

/// The kind of sampler type that a shader declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SamplerClass {
    Float,
    Signed,
    Unsigned,
    Shadow,
}

impl SamplerClass {
    #[inline]
    pub(crate) fn from_image_type(image: ImageType) -> Self {
        match image.scalar {
            Scalar::Int => Self::Signed,
            Scalar::Uint => Self::Unsigned,
            _ if image.shadow => Self::Shadow,
            _ => Self::Float,
        }
    }

    #[inline]
    pub(crate) fn numeric(self) -> Numeric {
        match self {
            Self::Signed => Numeric::Sint,
            Self::Unsigned => Numeric::Uint,
            Self::Float | Self::Shadow => Numeric::Sfloat,
        }
    }

    /// Returns the view format for sampling `aspect` of a `stored` texture with this class, or `None` if there is none.
    /// GL leaves a component type mismatch undefined, so the bits are reinterpreted.
    pub(crate) fn view_format(
        self,
        properties: &ContextProperties,
        stored: Format,
        aspect: Aspect,
    ) -> Option<Format> {
        match (self, aspect) {
            (Self::Shadow | Self::Float, Aspect::Depth) | (Self::Unsigned, Aspect::Stencil) => {
                Some(stored)
            }
            (Self::Shadow, _) | (_, Aspect::Depth | Aspect::Stencil) => None,
            _ => {
                let is_sampled = |format: &Format| {
                    properties
                        .screen
                        .get_format_support(*format)
                        .uses
                        .contains(FormatUses::SAMPLED)
                };
                stored.with_sampled_type(self.numeric()).filter(is_sampled)
            }
        }
    }
}

/// Returns the numeric type that a sampler or image uniform reads.
#[inline]
pub(crate) fn get_numeric_type(image: ImageType) -> Numeric {
    SamplerClass::from_image_type(image).numeric()
}

impl Target {
    /// The target that a sampler or image uniform reads.
    #[inline]
    pub fn from_image_type(image: ImageType) -> Self {
        match (image.dimension, image.arrayed, image.multisampled) {
            (Dimension::D2, false, false) | (Dimension::Attachment, ..) => Self::D2,
            (Dimension::D2, true, false) => Self::D2Array,
            (Dimension::D2, false, true) => Self::D2Multisample,
            (Dimension::D2, true, true) => Self::D2MultisampleArray,
            (Dimension::D1, false, _) => Self::D1,
            (Dimension::D1, true, _) => Self::D1Array,
            (Dimension::Cube, false, _) => Self::Cube,
            (Dimension::Cube, true, _) => Self::CubeArray,
            (Dimension::D3, ..) => Self::D3,
            (Dimension::Rect, ..) => Self::Rectangle,
            (Dimension::Buffer, ..) => Self::Buffer,
            (Dimension::External, ..) => Self::External,
        }
    }
}

/// The state outside the texture object that a binding depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct BindingKey {
    /// The version of the bound sampler object, or 0 if there is none.
    pub(crate) sampler_version: u64,
    /// The bit pattern of the texture unit's LOD bias.
    pub(crate) lod_bias: u32,
    pub(crate) class: SamplerClass,
    pub(crate) seamless_cube: bool,
    /// The shader uses `texelFetch`, which always decodes sRGB.
    pub(crate) is_fetched: bool,
}

pub(crate) type Binding = (TextureView, pipe::Sampler);

pub(crate) struct CachedBinding {
    pub(crate) key: BindingKey,
    pub(crate) binding: Binding,
    /// False if the texture is incomplete, and `binding` is the fallback texture.
    pub(crate) is_complete: bool,
}

impl Texture {
    /// Returns the levels that shaders can sample, or `None` if the texture is incomplete with `sampler`.
    pub(crate) fn get_complete_levels(
        &self,
        properties: &ContextProperties,
        sampler: &SamplerState,
    ) -> Option<RangeInclusive<u32>> {
        let base = self.base_level();
        let format = &self.base_image()?.format;
        let can_filter = match self.sampled_aspect(format) {
            _ if self.target.is_multisample() => true,
            Aspect::Color => !format.is_integer(),
            Aspect::Depth => {
                !properties.is_es()
                    || format.kind == InternalFormatKind::Unsized
                    || sampler.compare_mode != gl::NONE
            }
            Aspect::Stencil => false,
        };
        let needs_mipmaps = sampler.uses_mipmaps() && !self.target.is_multisample();
        match self.mipmap_levels() {
            _ if !can_filter && !sampler.is_nearest() => None,
            levels if self.has_complete_levels(levels.clone()) => Some(levels),
            _ => Some(base..=base)
                .filter(|levels| !needs_mipmaps && self.has_complete_levels(levels.clone())),
        }
    }

    /// Returns the effective `GL_DEPTH_TEXTURE_MODE`.
    pub(crate) fn depth_mode(
        &self,
        properties: &ContextProperties,
        format: &ImageFormat,
    ) -> GLenum {
        if properties.is_es() && format.kind != InternalFormatKind::Unsized {
            gl::RED
        } else {
            self.parameters.depth_mode
        }
    }

    pub(crate) fn view_swizzle(
        &self,
        properties: &ContextProperties,
        format: &ImageFormat,
    ) -> Swizzles {
        use Swizzle::*;
        let stored = match (
            self.sampled_aspect(format),
            self.depth_mode(properties, format),
        ) {
            (Aspect::Color, _) => format.sample_swizzle(),
            (Aspect::Stencil, _) | (_, gl::RED) => [R, Zero, Zero, One],
            (_, gl::LUMINANCE) => [R, R, R, One],
            (_, gl::INTENSITY) => [R; 4],
            _ => [Zero, Zero, Zero, R],
        };
        Swizzle::compose(stored, self.parameters.swizzle)
    }
}

/// Describes a view of all layers of `surface`, with `levels` levels that start at the surface's level.
pub(crate) fn describe_sampled_view(
    surface: &Surface,
    kind: TextureKind,
    aspect: Aspect,
    levels: u32,
) -> ViewDesc {
    let single = ViewDesc::single_layer(
        ViewUsage::Sampled(aspect),
        surface.format.storage,
        surface.level,
        surface.layer,
    );
    ViewDesc {
        kind,
        levels,
        layers: surface.size[2],
        ..single
    }
}

/// Clamps the border color to the range of `format`, and swizzles it to the stored channels.
fn convert_border_color(color: Color, format: &ImageFormat, aspect: Aspect) -> Color {
    let (numeric, bits) = match aspect {
        Aspect::Stencil => (Numeric::Uint, [8; 4]),
        _ => (format.numeric(), format.color_bits()),
    };
    let channels = std::array::from_fn(|channel| {
        let raw = color.0[channel];
        let unused_bits = 32 - bits[channel].max(1);
        match numeric {
            Numeric::Uint => raw.min(u32::MAX >> unused_bits),
            Numeric::Sint => raw
                .cast_signed()
                .clamp(i32::MIN >> unused_bits, i32::MAX >> unused_bits)
                .cast_unsigned(),
            Numeric::Sfloat => raw,
            Numeric::Ufloat => f32::from_bits(raw).max(0.0).to_bits(),
            Numeric::Snorm => f32::from_bits(raw).clamp(-1.0, 1.0).to_bits(),
            _ => f32::from_bits(raw).clamp(0.0, 1.0).to_bits(),
        }
    });
    let one = if numeric.is_integer() {
        1
    } else {
        1f32.to_bits()
    };
    Color(Swizzle::apply(format.store_swizzle(), channels, 0, one))
}

/// State that has no effect is left at its default, so that more textures share a sampler.
pub(crate) fn describe_sampler(
    properties: &ContextProperties,
    target: Target,
    state: &SamplerState,
    key: &BindingKey,
    format: &ImageFormat,
    aspect: Aspect,
) -> SamplerDesc {
    if target.is_multisample() {
        return SamplerDesc::default();
    }
    let uses = format.get_supported_uses(properties);
    let can_filter = matches!(key.class, SamplerClass::Shadow | SamplerClass::Float);
    let filter = |is_linear: bool| {
        if is_linear && can_filter {
            Filter::Linear
        } else {
            Filter::Nearest
        }
    };
    let min_filter = filter(matches!(
        state.min_filter,
        gl::LINEAR | gl::LINEAR_MIPMAP_NEAREST | gl::LINEAR_MIPMAP_LINEAR
    ));
    let mag_filter = filter(state.mag_filter == gl::LINEAR);
    let blends_levels = matches!(
        state.min_filter,
        gl::NEAREST_MIPMAP_LINEAR | gl::LINEAR_MIPMAP_LINEAR
    );
    let seamless_cube = !target.is_cube() || key.seamless_cube || state.seamless_cube;
    let wrap = std::array::from_fn(|axis| match state.wrap[axis] {
        _ if axis >= target.spatial_dimensions() => Wrap::Repeat,
        _ if seamless_cube && target.is_cube() => Wrap::ClampToEdge,
        gl::REPEAT => Wrap::Repeat,
        gl::MIRRORED_REPEAT => Wrap::MirroredRepeat,
        gl::MIRROR_CLAMP_TO_EDGE => Wrap::MirrorClampToEdge,
        gl::CLAMP_TO_BORDER => Wrap::ClampToBorder,
        gl::CLAMP if min_filter == Filter::Linear || mag_filter == Filter::Linear => Wrap::Clamp,
        _ => Wrap::ClampToEdge,
    });
    let has_border = wrap
        .iter()
        .any(|mode| matches!(mode, Wrap::ClampToBorder | Wrap::Clamp));
    let max_bias = properties.limits.device.lod_bias;
    SamplerDesc {
        min_filter,
        mag_filter,
        mip_filter: state.uses_mipmaps().then(|| filter(blends_levels)),
        reduction: match state.reduction {
            _ if key.class == SamplerClass::Shadow
                || !uses.contains(FormatUses::FILTERED | FormatUses::MIN_MAX_FILTERED) =>
            {
                Reduction::Average
            }
            gl::MIN => Reduction::Min,
            gl::MAX => Reduction::Max,
            _ => Reduction::Average,
        },
        is_format_unfiltered: key.class == SamplerClass::Float
            && !uses.contains(FormatUses::FILTERED),
        wrap,
        compare: (key.class == SamplerClass::Shadow)
            .then(|| COMPARE_FUNCTIONS[(state.compare_function - gl::NEVER) as usize]),
        lod_bias: (state.lod_bias + f32::from_bits(key.lod_bias))
            .max(-max_bias)
            .min(max_bias),
        min_lod: state.min_lod.min(state.max_lod),
        max_lod: state.max_lod.max(state.min_lod),
        max_anisotropy: state.max_anisotropy,
        border: if has_border {
            convert_border_color(state.border, format, aspect)
        } else {
            Color::default()
        },
        integer_border: matches!(key.class, SamplerClass::Signed | SamplerClass::Unsigned),
        view_swizzle: None,
        seamless_cube,
    }
}
