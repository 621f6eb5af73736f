//! Parses texture function names into their operation and variants, and determines their availability.

use crate::{Availability, Extensions as E, Language, NEVER};
use vitriol_ir::{Dimension, ImageType, Scalar, Stage, TextureOp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LodMode {
    Implicit,
    Lod,
    Grad,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Offsets {
    None,
    One,
    Four,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Suffix {
    None,
    Arb,
    Ext,
    /// The function `texture4` of `AMD_texture_texture4`.
    Amd,
}

/// A parsed texture function name, such as `textureProjLodOffset` or `shadow2DRectGradARB`.
#[derive(Clone, Copy, Debug)]
pub(super) struct TextureFunction {
    pub op: TextureOp,
    /// The sampler type that is part of a function name from before GLSL 1.30.
    pub sampler: Option<ImageType>,
    pub projective: bool,
    pub lod_mode: LodMode,
    pub offsets: Offsets,
    pub suffix: Suffix,
    /// The function returns a residency code, and writes the texel to a parameter.
    pub is_sparse: bool,
    /// The function has a `lodClamp` parameter.
    pub clamps_lod: bool,
}

/// Strips the first matching entry of `prefixes` from `rest`, and returns the entry's value.
fn consume_prefix<T: Copy>(rest: &mut &str, prefixes: &[(&str, T)]) -> Option<T> {
    let (prefix, value) = prefixes.iter().find(|prefix| rest.starts_with(prefix.0))?;
    *rest = &rest[prefix.len()..];
    Some(*value)
}

impl TextureFunction {
    pub fn from_name(name: &str) -> Option<Self> {
        use {Dimension::*, TextureOp::*};
        if name == "texture4" {
            let sampler = Some(ImageType::new(D2));
            return Some(Self {
                sampler,
                suffix: Suffix::Amd,
                ..Self::from_name("textureGather")?
            });
        }
        let rest = &mut &*name;
        let op = consume_prefix(
            rest,
            &[
                ("texelFetch", Fetch),
                ("sparseTexelFetch", Fetch),
                ("sparseTextureGather", Gather(0)),
                ("sparseTexture", Sample),
                ("textureGather", Gather(0)),
                ("textureSize", Size),
                ("textureSamples", Samples),
                ("textureQueryLevels", Levels),
                ("textureQueryLod", QueryLod),
                ("textureQueryLOD", QueryLod),
                ("texture", Sample),
                ("shadow", Sample),
            ],
        )?;
        let shadow = name.starts_with("shadow");
        let dimensions = [
            ("1D", D1),
            ("2DRect", Rect),
            ("2D", D2),
            ("3D", D3),
            ("Cube", Cube),
            ("Buffer", Buffer),
        ];
        let sampler = consume_prefix(rest, &dimensions).map(|dimension| {
            let arrayed = dimension != Cube && consume_prefix(rest, &[("Array", ())]).is_some();
            ImageType {
                arrayed,
                shadow,
                ..ImageType::new(dimension)
            }
        });
        let projective = consume_prefix(rest, &[("Proj", ())]).is_some();
        let lod_mode = consume_prefix(rest, &[("Lod", LodMode::Lod), ("Grad", LodMode::Grad)])
            .unwrap_or(LodMode::Implicit);
        let offsets = consume_prefix(
            rest,
            &[("Offsets", Offsets::Four), ("Offset", Offsets::One)],
        )
        .unwrap_or(Offsets::None);
        let is_sparse = name.starts_with("sparse");
        let clamps_lod = consume_prefix(rest, &[("Clamp", ())]).is_some();
        let suffix = consume_prefix(rest, &[("ARB", Suffix::Arb), ("EXT", Suffix::Ext)])
            .unwrap_or(Suffix::None);
        let has_valid_suffix = if is_sparse || clamps_lod {
            sampler.is_none() && !shadow && !projective && suffix == Suffix::Arb
        } else {
            sampler.is_some() || !shadow && suffix == Suffix::None
        };
        let well_formed = rest.is_empty()
            && has_valid_suffix
            && (!clamps_lod || op == Sample && lod_mode != LodMode::Lod)
            && (sampler.is_none() || matches!(op, Sample | Fetch | Size))
            && (op == Sample || !projective && lod_mode == LodMode::Implicit)
            && match offsets {
                Offsets::None => true,
                Offsets::One => matches!(op, Sample | Fetch | Gather(_)),
                Offsets::Four => op == Gather(0),
            };
        let suffix = if name == "textureQueryLOD" {
            Suffix::Arb
        } else {
            suffix
        };
        well_formed.then_some(Self {
            op,
            sampler,
            projective,
            lod_mode,
            offsets,
            suffix,
            is_sparse,
            clamps_lod,
        })
    }

    /// Returns true if `language` has an overload of this function for the sampler type `image`.
    pub fn accepts_sampler(self, image: ImageType, language: &Language) -> bool {
        let available = match self.sampler {
            Some(named) => self.has_legacy_name(named, image, language),
            None => language.has_feature(self.get_availability(image)),
        };
        available && self.is_valid_for_sampler(image, language)
    }

    fn is_valid_for_sampler(self, image: ImageType, language: &Language) -> bool {
        use Dimension::*;
        let ImageType {
            dimension,
            arrayed,
            multisampled,
            shadow,
            ..
        } = image;
        let filtered = !multisampled && dimension != Buffer;
        let mipmapped = image.has_levels() && dimension != External;
        let shadow_lod = language.extensions.contains(E::EXT_TEXTURE_SHADOW_LOD);
        let layered_shadow = shadow && arrayed && dimension == D2;
        let is_valid_operation = match (self.op, self.lod_mode) {
            (TextureOp::Sample, LodMode::Implicit) => {
                filtered
                    && !(layered_shadow
                        && self.offsets == Offsets::One
                        && language.es
                        && !shadow_lod)
            }
            (TextureOp::Sample, LodMode::Lod) => {
                mipmapped && (!shadow || image.coordinate_count() < 3 || shadow_lod)
            }
            (TextureOp::Sample, LodMode::Grad) => {
                filtered && dimension != External && !(shadow && image.coordinate_count() == 4)
            }
            (TextureOp::Fetch, _) => dimension != Cube && !shadow,
            (TextureOp::Gather(_), _) => filtered && matches!(dimension, D2 | Cube | Rect),
            (TextureOp::QueryLod, _) => mipmapped && language.stage == Stage::Fragment,
            (TextureOp::Levels, _) => mipmapped,
            (TextureOp::Samples, _) => multisampled,
            (TextureOp::Size, _) => true,
            (TextureOp::ImageResidency, _) => false,
        };
        let has_lod_to_clamp =
            mipmapped && (self.lod_mode == LodMode::Grad || language.stage == Stage::Fragment);
        is_valid_operation
            && !(self.is_sparse && matches!(dimension, D1 | Buffer))
            && (!self.clamps_lod || has_lod_to_clamp)
            && !(self.projective && (arrayed || dimension == Cube))
            && (self.offsets == Offsets::None || filtered && !matches!(dimension, Cube | External))
    }

    fn get_availability(self, image: ImageType) -> Availability {
        match self.op {
            _ if self.clamps_lod => Availability::from_extensions(E::ARB_SPARSE_TEXTURE_CLAMP),
            _ if self.is_sparse => Availability::from_extensions(E::ARB_SPARSE_TEXTURE2),
            _ if image.dimension == Dimension::External => {
                Availability::from_extensions(E::OES_EGL_IMAGE_EXTERNAL_ESSL3)
            }
            TextureOp::Gather(_) if self.offsets == Offsets::Four => VARIABLE_GATHER,
            TextureOp::Gather(_) if image.shadow || image.dimension == Dimension::Rect => {
                FULL_GATHER
            }
            TextureOp::Gather(_) => FULL_GATHER.or(E::ARB_TEXTURE_GATHER),
            TextureOp::QueryLod if self.suffix == Suffix::Arb => {
                Availability::from_extensions(E::ARB_TEXTURE_QUERY_LOD)
            }
            TextureOp::QueryLod => Availability::since_desktop(400),
            TextureOp::Levels => Availability::since_desktop(430).or(E::ARB_TEXTURE_QUERY_LEVELS),
            TextureOp::Samples => {
                Availability::since_desktop(450).or(E::ARB_SHADER_TEXTURE_IMAGE_SAMPLES)
            }
            _ if image.multisampled => Availability::since(130, 300).or(E::ARB_TEXTURE_MULTISAMPLE),
            _ if image.arrayed && image.dimension == Dimension::Cube => {
                Availability::since(130, 300).or(E::ARB_TEXTURE_CUBE_MAP_ARRAY)
            }
            _ => Availability::since(130, 300),
        }
    }

    fn has_legacy_name(self, named: ImageType, image: ImageType, language: &Language) -> bool {
        use Dimension::*;
        let enabled = |extensions: E| language.extensions.intersects(extensions);
        let external = image.dimension == External
            && named == ImageType::new(D2)
            && self.op == TextureOp::Sample;
        if !external
            && named
                != (ImageType {
                    scalar: Scalar::Float,
                    ..image
                })
        {
            return false;
        }
        let is_basic_lookup = self.op == TextureOp::Sample
            && self.offsets == Offsets::None
            && image.scalar == Scalar::Float;
        match self.suffix {
            Suffix::None if enabled(E::EXT_GPU_SHADER4) => true,
            Suffix::Amd => image.scalar == Scalar::Float && enabled(E::AMD_TEXTURE_TEXTURE4),
            _ if !is_basic_lookup || image.shadow && image.dimension == Cube => false,
            Suffix::Arb => {
                self.lod_mode == LodMode::Grad
                    && !image.arrayed
                    && enabled(E::ARB_SHADER_TEXTURE_LOD)
            }
            Suffix::Ext if image.arrayed || !matches!(image.dimension, D2 | Cube) => false,
            Suffix::Ext if image.shadow => {
                self.lod_mode == LodMode::Implicit && enabled(E::EXT_SHADOW_SAMPLERS)
            }
            Suffix::Ext => self.lod_mode != LodMode::Implicit && enabled(E::EXT_SHADER_TEXTURE_LOD),
            Suffix::None => {
                let sampler = match image.dimension {
                    _ if image.arrayed => Availability::from_extensions(E::EXT_TEXTURE_ARRAY),
                    External => Availability::from_extensions(
                        E::OES_EGL_IMAGE_EXTERNAL | E::OES_EGL_IMAGE_EXTERNAL_ESSL3,
                    ),
                    // Removed in ESSL 3.00, but shaders rely on drivers that still accept them.
                    D2 | Cube if !image.shadow => Availability::ALWAYS.removed_in(420, NEVER),
                    D3 => Availability::since(110, 300)
                        .or(E::OES_TEXTURE_3D)
                        .removed_in(420, NEVER),
                    Rect => Availability::since_desktop(110),
                    _ => Availability::since_desktop(110).removed_in(420, 300),
                };
                let has_lod = language.stage == Stage::Vertex
                    || language.is_version_at_least(130, 300)
                    || enabled(E::ARB_SHADER_TEXTURE_LOD);
                language.has_feature(sampler)
                    && (self.lod_mode == LodMode::Implicit
                        || self.lod_mode == LodMode::Lod && has_lod)
            }
        }
    }
}

/// `textureGather` with a component argument or a depth comparison.
pub(super) const FULL_GATHER: Availability = Availability::since(400, 310).or(E::ARB_GPU_SHADER5);
/// `textureGatherOffsets`, and `textureGatherOffset` with a non-constant offset.
pub(super) const VARIABLE_GATHER: Availability = Availability::since(400, 320)
    .or(E::ARB_GPU_SHADER5)
    .or(E::OES_GPU_SHADER5);
