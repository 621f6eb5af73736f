//! Context state that shaders read: GLSL's built-in uniforms, ARB program bindings and fixed function.
//!
//! One token identifies one `vec4`. A scalar or shorter vector is stored in its leading components.

use serde::{Deserialize, Serialize};

pub const MAX_LIGHTS: usize = 8;
pub const MAX_CLIP_PLANES: usize = 8;
/// Texture coordinate sets, which is also the number of fixed-function texture units.
pub const MAX_TEXTURE_COORDS: usize = 8;

macro_rules! plain_enums {
    ($($(#[$meta:meta])* pub enum $name:ident $body:tt)*) => {
        $($(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name $body)*
    };
}

plain_enums! {
    pub enum StateToken {
        /// A column of a matrix. A row is a column of the transposed form.
        Matrix { matrix: StateMatrix, form: MatrixForm, column: u8 },
        /// The factor of `GL_RESCALE_NORMAL`.
        NormalScale,
        /// Near, far, far - near, 1.
        DepthRange,
        DepthRangeFar,
        DepthRangeDiff,
        /// Holds the bits of an `int`.
        NumSamples,
        /// In eye coordinates.
        ClipPlane(u8),
        Point(PointField),
        Material(MaterialSide, MaterialField),
        Light(u8, LightField),
        LightModelAmbient,
        /// Emission + material ambient * scene ambient, with the diffuse alpha.
        SceneColor(MaterialSide),
        /// The product of a light's color and the material's, with the material's alpha.
        LightProduct(u8, MaterialSide, LightColor),
        TexEnvColor(u8),
        /// `coord` is 0 to 3 for S, T, R and Q.
        EyePlane { unit: u8, coord: u8 },
        ObjectPlane { unit: u8, coord: u8 },
        Fog(FogField),
        ProgramEnv(AssemblyStage, u16),
        ProgramLocal(AssemblyStage, u16),
        /// A global constant of `ATI_fragment_shader`.
        ShaderConstant(u8),
        /// The factor of the color attribute in fixed function. If the color is constant in a draw, the factor is that
        /// color and the attribute is all ones, so that a new color needs no new vertex buffer binding.
        ColorFactor,
    }

    pub enum StateMatrix { ModelView, Projection, ModelViewProjection, Texture(u8), Program(u8) }

    pub enum MatrixForm { Plain, Inverse, Transpose, InverseTranspose }

    pub enum MaterialSide { Front, Back }

    pub enum MaterialField {
        Emission,
        Ambient,
        Diffuse,
        Specular,
        /// Shininess, 0, 0, 1.
        Shininess,
    }

    pub enum LightColor { Ambient, Diffuse, Specular }

    pub enum LightField {
        Color(LightColor),
        Position,
        /// The unit vector toward a directional light.
        Direction,
        /// The half-angle vector for a viewer at infinity.
        HalfVector,
        /// The unnormalized spot direction, then the cosine of the cutoff angle.
        SpotDirection,
        /// The normalized spot direction, then the cosine of the cutoff angle.
        UnitSpotDirection,
        SpotExponent,
        SpotCutoff,
        SpotCosCutoff,
        /// Constant, linear, quadratic, spot exponent.
        Attenuation,
        LinearAttenuation,
        QuadraticAttenuation,
    }

    pub enum PointField {
        /// Size, minimum, maximum, fade threshold.
        Size,
        SizeMin,
        SizeMax,
        FadeThreshold,
        /// Constant, linear, quadratic, 1.
        Attenuation,
        LinearAttenuation,
        QuadraticAttenuation,
    }

    pub enum FogField {
        Color,
        /// Density, start, end, 1 / (end - start).
        Params,
        Start,
        End,
        Scale,
    }

    pub enum AssemblyStage { Vertex, Fragment }
}

impl From<LightColor> for MaterialField {
    fn from(color: LightColor) -> Self {
        match color {
            LightColor::Ambient => Self::Ambient,
            LightColor::Diffuse => Self::Diffuse,
            LightColor::Specular => Self::Specular,
        }
    }
}

impl MatrixForm {
    pub fn transposed(self) -> Self {
        match self {
            Self::Plain => Self::Transpose,
            Self::Transpose => Self::Plain,
            Self::Inverse => Self::InverseTranspose,
            Self::InverseTranspose => Self::Inverse,
        }
    }
}

impl StateToken {
    /// Returns the tokens of the GLSL built-in uniform `name`, or `None` if there is no such uniform.
    ///
    /// There is one token for each struct member, in the order of the GLSL specification, or for each matrix column.
    /// For an array, the tokens are those of the element at index `element`.
    pub fn for_built_in_uniform(name: &str, element: u8) -> Option<Vec<StateToken>> {
        let name = name.strip_prefix("gl_")?;
        Some(match name {
            "DepthRange" => vec![Self::DepthRange, Self::DepthRangeFar, Self::DepthRangeDiff],
            "NumSamples" => vec![Self::NumSamples],
            "NormalScale" => vec![Self::NormalScale],
            "NormalMatrix" => {
                Self::matrix_columns(StateMatrix::ModelView, MatrixForm::InverseTranspose)[..3]
                    .to_vec()
            }
            "ClipPlane" => vec![Self::ClipPlane(element)],
            "LightModel" => vec![Self::LightModelAmbient],
            "TextureEnvColor" => vec![Self::TexEnvColor(element)],
            "Point" => {
                use PointField::*;
                [
                    Size,
                    SizeMin,
                    SizeMax,
                    FadeThreshold,
                    Attenuation,
                    LinearAttenuation,
                    QuadraticAttenuation,
                ]
                .map(Self::Point)
                .to_vec()
            }
            "Fog" => {
                use FogField::*;
                [Color, Params, Start, End, Scale].map(Self::Fog).to_vec()
            }
            "LightSource" => {
                use LightField::*;
                let members = [
                    Color(LightColor::Ambient),
                    Color(LightColor::Diffuse),
                    Color(LightColor::Specular),
                    Position,
                    HalfVector,
                    SpotDirection,
                    SpotExponent,
                    SpotCutoff,
                    SpotCosCutoff,
                    Attenuation,
                    LinearAttenuation,
                    QuadraticAttenuation,
                ];
                members.map(|field| Self::Light(element, field)).to_vec()
            }
            _ => Self::for_matrix_uniform(name, element)
                .or_else(|| Self::for_material_uniform(name, element))
                .or_else(|| Self::for_texgen_plane_uniform(name, element))?,
        })
    }

    /// The four columns of a matrix.
    pub fn matrix_columns(matrix: StateMatrix, form: MatrixForm) -> [StateToken; 4] {
        [0, 1, 2, 3].map(|column| Self::Matrix {
            matrix,
            form,
            column,
        })
    }

    fn for_matrix_uniform(name: &str, element: u8) -> Option<Vec<StateToken>> {
        let (matrix, form) = name.split_once("Matrix")?;
        let matrix = match matrix {
            "ModelView" => StateMatrix::ModelView,
            "Projection" => StateMatrix::Projection,
            "ModelViewProjection" => StateMatrix::ModelViewProjection,
            "Texture" => StateMatrix::Texture(element),
            _ => return None,
        };
        let form = match form {
            "" => MatrixForm::Plain,
            "Inverse" => MatrixForm::Inverse,
            "Transpose" => MatrixForm::Transpose,
            "InverseTranspose" => MatrixForm::InverseTranspose,
            _ => return None,
        };
        Some(Self::matrix_columns(matrix, form).to_vec())
    }

    fn for_material_uniform(name: &str, element: u8) -> Option<Vec<StateToken>> {
        let (side, name) = match name.strip_prefix("Front") {
            Some(rest) => (MaterialSide::Front, rest),
            None => (MaterialSide::Back, name.strip_prefix("Back")?),
        };
        Some(match name {
            "Material" => {
                use MaterialField::*;
                [Emission, Ambient, Diffuse, Specular, Shininess]
                    .map(|field| Self::Material(side, field))
                    .to_vec()
            }
            "LightModelProduct" => vec![Self::SceneColor(side)],
            "LightProduct" => {
                use LightColor::*;
                [Ambient, Diffuse, Specular]
                    .map(|color| Self::LightProduct(element, side, color))
                    .to_vec()
            }
            _ => return None,
        })
    }

    fn for_texgen_plane_uniform(name: &str, unit: u8) -> Option<Vec<StateToken>> {
        let (space, coord) = name.split_once("Plane")?;
        let coord = ["S", "T", "R", "Q"]
            .iter()
            .position(|&letter| letter == coord)? as u8;
        match space {
            "Eye" => Some(vec![Self::EyePlane { unit, coord }]),
            "Object" => Some(vec![Self::ObjectPlane { unit, coord }]),
            _ => None,
        }
    }
}
