//! The fixed-function state that determines the generated code. Shaders read all other state through state tokens.
//!
//! State that has no effect is left at its default, so that equal shaders have equal keys.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use bitflags::bitflags;
use vitriol_ir::state_token::{MAX_LIGHTS, MAX_TEXTURE_COORDS, MaterialField, MaterialSide};

use crate::pixel_rectangle::ImageKind;
use crate::{FogMode, TextureUse};

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct VertexFlags: u16 {
        const LIGHTING = 1;
        const TWO_SIDED = 1 << 1;
        const LOCAL_VIEWER = 1 << 2;
        const SEPARATE_SPECULAR = 1 << 3;
        const NORMALIZE = 1 << 4;
        const RESCALE_NORMAL = 1 << 5;
        const POINT_ATTENUATION = 1 << 6;
        const CLIP_VERTEX = 1 << 7;
        /// A later stage reads the secondary color.
        const SECONDARY_COLOR = 1 << 8;
        /// The point size is an attribute (`OES_point_size_array`).
        const POINT_SIZE_ATTRIBUTE = 1 << 9;
        const WRITES_POINT_SIZE = Self::POINT_ATTENUATION.bits() | Self::POINT_SIZE_ATTRIBUTE.bits();
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct LightFlags: u8 {
        const ENABLED = 1;
        const POSITIONAL = 1 << 1;
        const SPOT = 1 << 2;
        const ATTENUATED = 1 << 3;
    }
}

/// A set of material properties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MaterialSet(pub u16);

impl MaterialSet {
    pub const PROPERTIES: usize = 10;
    pub const ALL: Self = Self((1 << Self::PROPERTIES) - 1);
    pub const FRONT: Self = Self(Self::ALL.0 / 3);
    /// The generic attribute locations that supply the properties which are specified per vertex.
    pub const ATTRIBUTE_LOCATIONS: Range<u32> = 6..6 + Self::PROPERTIES as u32;

    pub const fn get_property_index(side: MaterialSide, field: MaterialField) -> usize {
        2 * field as usize + side as usize
    }

    pub fn contains(self, side: MaterialSide, field: MaterialField) -> bool {
        self.0 >> Self::get_property_index(side, field) & 1 != 0
    }

    #[inline]
    pub fn iter_indices(self) -> impl Iterator<Item = usize> {
        let mut remaining = self.0;
        std::iter::from_fn(move || {
            let index = (remaining != 0).then(|| remaining.trailing_zeros())?;
            remaining &= remaining - 1;
            Some(index as usize)
        })
    }

    /// Returns the generic attribute location that supplies property `index`.
    pub const fn get_attribute_location(index: usize) -> u32 {
        Self::ATTRIBUTE_LOCATIONS.start + index as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TexGenMode {
    ObjectLinear,
    EyeLinear,
    SphereMap,
    ReflectionMap,
    NormalMap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TexCoordKey {
    pub generated: [Option<TexGenMode>; 4],
    /// The texture matrix may differ from the identity.
    pub transformed: bool,
}

/// The source of the fog coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FogSource {
    Attribute,
    AbsoluteEyeDepth,
    EyeDepth,
    Radial,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexKey {
    pub flags: VertexFlags,
    pub lights: [LightFlags; MAX_LIGHTS],
    /// The material properties that track the vertex color (`glColorMaterial`).
    pub color_material: MaterialSet,
    /// The material properties that are read from the attributes at [`MaterialSet::get_attribute_location`].
    pub vertex_material: MaterialSet,
    pub fog: Option<FogSource>,
    /// The texture coordinate sets that a later stage reads.
    pub tex_coords: [Option<TexCoordKey>; MAX_TEXTURE_COORDS],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CombineFunction {
    #[default]
    Replace,
    Modulate,
    Add,
    AddSigned,
    Interpolate,
    Subtract,
    Dot3Rgb,
    Dot3Rgba,
    /// `a * c + b`, and its signed and subtracting forms (`ATI_texture_env_combine3`).
    ModulateAdd,
    ModulateSignedAdd,
    ModulateSubtract,
    /// `a * b + c * d`, and its signed form (`NV_texture_env_combine4`).
    AddProducts,
    AddProductsSigned,
}

impl CombineFunction {
    pub fn argument_count(self) -> usize {
        match self {
            Self::Replace => 1,
            Self::Modulate
            | Self::Add
            | Self::AddSigned
            | Self::Subtract
            | Self::Dot3Rgb
            | Self::Dot3Rgba => 2,
            Self::Interpolate
            | Self::ModulateAdd
            | Self::ModulateSignedAdd
            | Self::ModulateSubtract => 3,
            Self::AddProducts | Self::AddProductsSigned => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CombineSource {
    #[default]
    Previous,
    Texture(u8),
    Constant,
    PrimaryColor,
    Zero,
    One,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CombineArgument {
    pub source: CombineSource,
    /// Replicates the source's alpha to every component.
    pub alpha: bool,
    /// Uses one minus the source.
    pub complement: bool,
}

/// A `GL_COMBINE` function for RGB or alpha. The default returns the previous unit's result unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Combiner {
    pub function: CombineFunction,
    pub arguments: [CombineArgument; 4],
    /// The base-2 logarithm of the scale factor.
    pub shift: u8,
}

/// An enabled texture unit. Every texture environment mode is expressed as an RGB and an alpha combiner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UnitKey {
    pub texture: TextureUse,
    pub rgb: Combiner,
    pub alpha: Combiner,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FragmentKey {
    pub units: [Option<UnitKey>; MAX_TEXTURE_COORDS],
    pub color_sum: bool,
    pub fog: Option<FogMode>,
    /// Fragment color clamping is disabled (`ARB_color_buffer_float`).
    pub unclamped: bool,
    /// The image of the bitmap or pixel rectangle that is being drawn.
    pub image: Option<ImageKind>,
}

// A program may switch keys for each draw, so these hash only the fields in which keys usually differ, in few words.

impl Hash for VertexKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.lights.map(|light| light.bits()));
        state.write(&self.tex_coords.map(|set| match set {
            None => 0,
            Some(set) => {
                1 + u8::from(set.transformed)
                    + set.generated[0].map_or(0, |mode| 2 + 2 * mode as u8)
            }
        }));
        [
            self.flags.bits(),
            self.color_material.0,
            self.vertex_material.0,
            self.fog.is_some().into(),
        ]
        .hash(state);
    }
}

impl Hash for FragmentKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for (unit, index) in self.units.iter().zip(0..) {
            if let Some(UnitKey {
                texture,
                rgb,
                alpha,
            }) = unit
            {
                state.write(&[
                    index,
                    texture.target as u8,
                    rgb.function as u8,
                    alpha.function as u8,
                ]);
                rgb.arguments[0].hash(state);
            }
        }
        state.write(&[
            self.color_sum.into(),
            self.fog.map_or(0, |mode| 1 + mode as u8),
        ]);
    }
}
