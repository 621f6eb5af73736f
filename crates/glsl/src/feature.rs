//! The versions and extensions that provide each language feature.

use crate::extension::Extensions as E;
use crate::language::{Availability, NEVER};
use vitriol_ir::Stages;

const fn since(desktop: u16, es: u16) -> Availability {
    Availability::since(desktop, es)
}

/// Forms the union of extension flags in a constant expression.
macro_rules! any {
    ($($name:ident),+) => { $crate::extension::Extensions::empty()$(.union($crate::extension::Extensions::$name))+ };
}
pub(crate) use any;

pub const DESKTOP: Availability = Availability::since_desktop(110);
/// Features that the core profile removed.
pub const COMPATIBILITY: Availability = DESKTOP.removed_in(140, NEVER);

// Types and expressions.
pub const INTEGERS: Availability = since(130, 300).or(E::EXT_GPU_SHADER4);
pub const DOUBLES: Availability =
    since(400, NEVER).or(any!(ARB_GPU_SHADER_FP64, ARB_VERTEX_ATTRIB_64BIT));
pub const INT64: Availability = Availability::from_extensions(E::ARB_GPU_SHADER_INT64);
/// No GLSL version allows redefining a structure, but applications include the same definition twice.
pub const REPEATED_STRUCTURES: Availability = Availability::since_desktop(130);
pub const ARRAY_VALUES: Availability = since(120, 300);
pub const ARRAY_OUTPUT_ARGUMENTS: Availability = since(120, 100);
pub const ARRAYS_OF_ARRAYS: Availability = since(430, 310).or(E::ARB_ARRAYS_OF_ARRAYS);
pub const MATRIX_FROM_MATRIX: Availability = since(120, 100);
pub const IMPLICIT_CONVERSIONS: Availability =
    since(120, NEVER).or(E::EXT_SHADER_IMPLICIT_CONVERSIONS);
/// The implicit conversion from `int` to `uint`, and the overload ranking rules that were introduced with it.
pub const RANKED_CONVERSIONS: Availability = since(400, NEVER).or(any!(
    ARB_GPU_SHADER5,
    MESA_SHADER_INTEGER_FUNCTIONS,
    EXT_SHADER_IMPLICIT_CONVERSIONS
));
pub const GPU_SHADER5: Availability = since(400, 320).or(any!(ARB_GPU_SHADER5, OES_GPU_SHADER5));
pub const SHADING_LANGUAGE_420PACK: Availability =
    since(420, NEVER).or(E::ARB_SHADING_LANGUAGE_420PACK);
/// The features of `ARB_shading_language_420pack` that ESSL 3.10 also has.
pub const SHADING_LANGUAGE_420PACK_OR_ES: Availability =
    since(420, 310).or(E::ARB_SHADING_LANGUAGE_420PACK);
pub const SUBROUTINES: Availability = since(400, NEVER).or(E::ARB_SHADER_SUBROUTINE);
pub const NON_CONSTANT_GLOBAL_INITIALIZERS: Availability =
    DESKTOP.or(E::EXT_SHADER_NON_CONSTANT_GLOBAL_INITIALIZERS);

// Resources.
pub const UNIFORM_INITIALIZERS: Availability = since(120, NEVER);
pub const UNIFORM_BLOCKS: Availability = since(140, 300).or(E::ARB_UNIFORM_BUFFER_OBJECT);
pub const INSTANCE_NAMES: Availability = since(150, 300).or(E::ARB_SHADER_STORAGE_BUFFER_OBJECT);
pub const STORAGE_BLOCKS: Availability = since(430, 310).or(E::ARB_SHADER_STORAGE_BUFFER_OBJECT);
pub const ATOMIC_COUNTERS: Availability = since(420, 310).or(E::ARB_SHADER_ATOMIC_COUNTERS);
pub const IMAGES: Availability = since(420, 310).or(E::ARB_SHADER_IMAGE_LOAD_STORE);
pub const BINDLESS: Availability = Availability::from_extensions(E::ARB_BINDLESS_TEXTURE);
pub const UNIFORM_LOCATIONS: Availability = since(430, 310).or(E::ARB_EXPLICIT_UNIFORM_LOCATION);
pub const BINDINGS: Availability = SHADING_LANGUAGE_420PACK_OR_ES.or(any!(
    ARB_SHADER_ATOMIC_COUNTERS,
    ARB_SHADER_STORAGE_BUFFER_OBJECT
));

// Inputs and outputs.
/// Extensions that add layout qualifiers for inputs and outputs also enable the `in` and `out` storage qualifiers.
pub const IN_AND_OUT: Availability = since(130, 300).or(any!(
    ARB_EXPLICIT_ATTRIB_LOCATION,
    ARB_SEPARATE_SHADER_OBJECTS,
    ARB_FRAGMENT_COORD_CONVENTIONS,
    ARB_TESSELLATION_SHADER,
    ARB_COMPUTE_SHADER,
    EXT_GPU_SHADER4
));
pub const INTERFACE_BLOCKS: Availability = since(150, 320).or(E::OES_SHADER_IO_BLOCKS);
pub const STRUCTURE_VARYINGS: Availability = since(150, 300);
pub const ATTRIBUTE_ARRAYS: Availability = since(150, NEVER);
/// Specified from GLSL 1.30, but applications declare `attribute int` in 1.20.
pub const INTEGER_ATTRIBUTES: Availability = since(120, 300).or(E::EXT_GPU_SHADER4);
pub const DOUBLE_ATTRIBUTES: Availability = since(410, NEVER).or(E::ARB_VERTEX_ATTRIB_64BIT);
pub const ATTRIBUTE_LOCATIONS: Availability = since(330, 300).or(any!(
    ARB_EXPLICIT_ATTRIB_LOCATION,
    EXT_SEPARATE_SHADER_OBJECTS
));
pub const SEPARATE_SHADERS: Availability = since(410, 310).or(any!(
    ARB_SEPARATE_SHADER_OBJECTS,
    EXT_SEPARATE_SHADER_OBJECTS
));
pub const ENHANCED_LAYOUTS: Availability = since(440, NEVER).or(E::ARB_ENHANCED_LAYOUTS);
pub const MEMBER_LOCATIONS: Availability =
    since(440, 320).or(any!(ARB_ENHANCED_LAYOUTS, OES_SHADER_IO_BLOCKS));
pub const FRAG_COORD_LAYOUT: Availability = since(150, NEVER).or(E::ARB_FRAGMENT_COORD_CONVENTIONS);
pub const CONSERVATIVE_DEPTH: Availability =
    since(420, NEVER).or(any!(ARB_CONSERVATIVE_DEPTH, EXT_CONSERVATIVE_DEPTH));
pub const CLIP_DISTANCE: Availability = since(130, NEVER).or(E::EXT_CLIP_CULL_DISTANCE);
pub const CULL_DISTANCE: Availability =
    since(450, NEVER).or(any!(ARB_CULL_DISTANCE, EXT_CLIP_CULL_DISTANCE));
pub const VIEWPORT_ARRAY: Availability =
    since(410, NEVER).or(any!(ARB_VIEWPORT_ARRAY, OES_VIEWPORT_ARRAY));
pub const SAMPLE_VARIABLES: Availability =
    since(400, 320).or(any!(ARB_SAMPLE_SHADING, OES_SAMPLE_VARIABLES));
pub const DUAL_SOURCE_ES: Availability = Availability::from_extensions(E::EXT_BLEND_FUNC_EXTENDED);
pub const COHERENT_FETCH: Availability =
    Availability::from_extensions(E::EXT_SHADER_FRAMEBUFFER_FETCH).only_in(Stages::FRAGMENT);
pub const NON_COHERENT_FETCH: Availability =
    Availability::from_extensions(E::EXT_SHADER_FRAMEBUFFER_FETCH_NON_COHERENT)
        .only_in(Stages::FRAGMENT);
pub const FRAMEBUFFER_FETCH: Availability =
    COHERENT_FETCH.or(E::EXT_SHADER_FRAMEBUFFER_FETCH_NON_COHERENT);
pub const MULTIVIEW: Availability = Availability::from_extensions(E::OVR_MULTIVIEW);

// Stages.
pub const GEOMETRY: Availability = since(150, 320).or(E::OES_GEOMETRY_SHADER);
pub const GEOMETRY_INVOCATIONS: Availability = since(400, 320)
    .or(any!(ARB_GPU_SHADER5, OES_GEOMETRY_SHADER))
    .only_in(Stages::GEOMETRY);
pub const TESSELLATION: Availability =
    since(400, 320).or(any!(ARB_TESSELLATION_SHADER, OES_TESSELLATION_SHADER));
pub const COMPUTE: Availability = since(430, 310).or(E::ARB_COMPUTE_SHADER);
pub const VARIABLE_GROUP_SIZE: Availability =
    Availability::from_extensions(E::ARB_COMPUTE_VARIABLE_GROUP_SIZE).only_in(Stages::COMPUTE);
pub const INTERLOCK: Availability = Availability::from_extensions(any!(
    ARB_FRAGMENT_SHADER_INTERLOCK,
    NV_FRAGMENT_SHADER_INTERLOCK
))
.only_in(Stages::FRAGMENT);
pub const SUBGROUP_BASIC: Availability =
    Availability::from_extensions(E::KHR_SHADER_SUBGROUP_BASIC);
pub const SUBGROUP_BALLOT: Availability =
    Availability::from_extensions(E::KHR_SHADER_SUBGROUP_BALLOT);
