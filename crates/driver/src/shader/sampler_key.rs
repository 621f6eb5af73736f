//! The state of a sampler slot that the shader emulates, because a Vulkan sampler cannot express it.

use serde::{Deserialize, Serialize};
use vitriol_pipe::{
    Color, CompareFunction, Filter, Reduction, SamplerDesc, Swizzle, TextureKind, ViewDesc,
};

use crate::resource::sampler::{Sampler, get_wrap_mask, has_border};

/// The depth texture mode that a shadow lookup has without emulation.
pub const LUMINANCE: [Swizzle; 4] = [Swizzle::R, Swizzle::R, Swizzle::R, Swizzle::One];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SamplerKey {
    /// A bit for each coordinate to clamp.
    pub clamped: u8,
    /// Applies to the result of a comparison.
    pub shadow_swizzle: Option<[Swizzle; 4]>,
    /// Applies to the texels of a buffer, whose view has no swizzle.
    pub fetch_swizzle: Option<[Swizzle; 4]>,
    /// The cube map is bound as a 2D array of its faces, so that filtering does not cross their
    /// edges.
    pub is_cube_as_array: bool,
    pub filter: Option<FilterKey>,
}

/// The state of a lookup whose border color or linear filter the device lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FilterKey {
    /// The result of reading a border texel. For a comparison, red is the texel's depth.
    pub color: Color,
    /// A bit for each coordinate whose wrap mode has a border.
    pub axes: u8,
    pub min_filter: Filter,
    pub mag_filter: Filter,
    pub mip_filter: Option<Filter>,
    pub reduction: Reduction,
    /// The Vulkan sampler reads only single texels.
    pub is_format_unfiltered: bool,
    pub compare: Option<CompareFunction>,
    /// The depth format is fixed-point, so the reference value is clamped to [0, 1].
    pub clamps_reference: bool,
    pub lod_bias_bits: u32,
    pub lod_range_bits: [u32; 2],
    pub max_anisotropy_bits: u32,
}

impl FilterKey {
    pub fn new(sampler: &SamplerDesc, view: &ViewDesc) -> Self {
        let one = if sampler.integer_border {
            1
        } else {
            1f32.to_bits()
        };
        let swizzle = match sampler.compare {
            Some(_) => Swizzle::IDENTITY,
            None => view.swizzle,
        };
        Self {
            color: Color(Swizzle::apply(swizzle, sampler.border.0, 0, one)),
            axes: get_wrap_mask(sampler, has_border),
            min_filter: sampler.min_filter,
            mag_filter: sampler.mag_filter,
            mip_filter: sampler.mip_filter,
            reduction: sampler.reduction,
            is_format_unfiltered: sampler.is_format_unfiltered,
            compare: sampler.compare,
            clamps_reference: !view.format.numeric().is_float(),
            lod_bias_bits: sampler.lod_bias.to_bits(),
            lod_range_bits: [sampler.min_lod, sampler.max_lod].map(f32::to_bits),
            max_anisotropy_bits: sampler.max_anisotropy.to_bits(),
        }
    }
}

impl SamplerKey {
    pub fn new(sampler: &Sampler, view: &ViewDesc) -> Self {
        let is_cube = matches!(view.kind, TextureKind::Cube | TextureKind::CubeArray);
        // Devices differ on whether a swizzle applies to a comparison, so the shader applies it.
        let swizzles_comparison = sampler.desc.compare.is_some() && view.swizzle != LUMINANCE;
        Self {
            clamped: sampler.clamped,
            shadow_swizzle: swizzles_comparison.then_some(view.swizzle),
            fetch_swizzle: None,
            is_cube_as_array: is_cube && sampler.emulates_cube_seams,
            filter: sampler
                .emulates_filter
                .then(|| FilterKey::new(&sampler.desc, view)),
        }
    }

    /// Returns the view that the shader expects instead of `view`, if it differs.
    pub fn get_replacement_view(&self, view: &ViewDesc) -> Option<ViewDesc> {
        let mut replacement = *view;
        if self.shadow_swizzle.is_some() && view.swizzle[0] != Swizzle::R {
            replacement.swizzle = Swizzle::IDENTITY;
        }
        if self.is_cube_as_array {
            replacement.kind = TextureKind::D2Array;
        }
        (replacement != *view).then_some(replacement)
    }
}
