//! The types of the built-in uniforms. [`vitriol_ir::StateToken::for_built_in_uniform`] maps each uniform to its GL state.

use crate::feature;
use crate::language::Language;
use crate::options::Limits;
use vitriol_ir::{Member, Precision, StateToken, Type};

/// A structure name, and the space-separated names of its `vec4`, `vec3` and `float` members in declaration order.
type Structure = (&'static str, [&'static str; 3]);

const DEPTH_RANGE: Structure = ("gl_DepthRangeParameters", ["", "", "near far diff"]);
const POINT: Structure = (
    "gl_PointParameters",
    [
        "",
        "",
        "size sizeMin sizeMax fadeThresholdSize \
         distanceConstantAttenuation distanceLinearAttenuation distanceQuadraticAttenuation",
    ],
);
const MATERIAL: Structure = (
    "gl_MaterialParameters",
    ["emission ambient diffuse specular", "", "shininess"],
);
const LIGHT_SOURCE: Structure = (
    "gl_LightSourceParameters",
    [
        "ambient diffuse specular position halfVector",
        "spotDirection",
        "spotExponent spotCutoff spotCosCutoff constantAttenuation linearAttenuation quadraticAttenuation",
    ],
);
const LIGHT_MODEL: Structure = ("gl_LightModelParameters", ["ambient", "", ""]);
const LIGHT_MODEL_PRODUCTS: Structure = ("gl_LightModelProducts", ["sceneColor", "", ""]);
const LIGHT_PRODUCTS: Structure = ("gl_LightProducts", ["ambient diffuse specular", "", ""]);
const FOG: Structure = ("gl_FogParameters", ["color", "", "density start end scale"]);

/// Returns the built-in structure type called `name`.
pub(crate) fn find_structure_type(name: &str, language: &Language) -> Option<Type> {
    let all = [
        DEPTH_RANGE,
        POINT,
        MATERIAL,
        LIGHT_SOURCE,
        LIGHT_MODEL,
        LIGHT_MODEL_PRODUCTS,
        LIGHT_PRODUCTS,
        FOG,
    ];
    let (_, names) = all.into_iter().find(|structure| structure.0 == name)?;
    if name != DEPTH_RANGE.0 && !language.has_feature(feature::COMPATIBILITY) {
        return None;
    }
    let mut members = Vec::new();
    for (names, ty) in names.into_iter().zip([Type::VEC4, Type::VEC3, Type::FLOAT]) {
        members.extend(
            names
                .split_whitespace()
                .map(|name| Member::new(name, ty.clone())),
        );
    }
    members
        .iter_mut()
        .for_each(|member| member.qualifiers.precision = language.es.then_some(Precision::High));
    Some(Type::new_struct(name, members))
}

pub(crate) fn find_uniform_type(name: &str, language: &Language, limits: &Limits) -> Option<Type> {
    StateToken::for_built_in_uniform(name, 0)?;
    let structure_type = |definition: Structure| find_structure_type(definition.0, language);
    let per_coord_set = |element| Type::array(element, limits.texture_coords);
    Some(match &name["gl_".len()..] {
        "DepthRange" => structure_type(DEPTH_RANGE)?,
        "NumSamples" => language
            .has_feature(feature::SAMPLE_VARIABLES)
            .then_some(Type::INT)?,
        _ if !language.has_feature(feature::COMPATIBILITY) => return None,
        "NormalScale" => Type::FLOAT,
        "NormalMatrix" => Type::MAT3,
        "ClipPlane" => Type::array(Type::VEC4, limits.clip_planes),
        "TextureEnvColor" => Type::array(Type::VEC4, limits.texture_units),
        "Point" => structure_type(POINT)?,
        "Fog" => structure_type(FOG)?,
        "LightModel" => structure_type(LIGHT_MODEL)?,
        "LightSource" => Type::array(structure_type(LIGHT_SOURCE)?, limits.lights),
        "FrontMaterial" | "BackMaterial" => structure_type(MATERIAL)?,
        "FrontLightModelProduct" | "BackLightModelProduct" => structure_type(LIGHT_MODEL_PRODUCTS)?,
        "FrontLightProduct" | "BackLightProduct" => {
            Type::array(structure_type(LIGHT_PRODUCTS)?, limits.lights)
        }
        name if name.starts_with("TextureMatrix") => per_coord_set(Type::MAT4),
        name if name.contains("Matrix") => Type::MAT4,
        // The planes of texture coordinate generation.
        _ => per_coord_set(Type::VEC4),
    })
}
