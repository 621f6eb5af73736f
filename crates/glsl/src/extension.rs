//! The extensions that a shader can enable with `#extension`.

use crate::language::NEVER;
use vitriol_ir::SubgroupFeatures;

/// Declares one flag per extension. An entry gives the minimum GLSL and ESSL versions that can enable the extension,
/// then its GL names. Vendor aliases of one feature share a flag.
macro_rules! extensions {
    ($($flag:ident: $desktop:expr, $es:expr, $($name:literal)+;)+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($flag),+ }

        bitflags::bitflags! {
            /// A set of shading language extensions.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Extensions: u128 { $(const $flag = 1 << Bit::$flag as u32;)+ }
        }

        pub(crate) const EXTENSION_TABLE: &[ExtensionEntry] = &[$($(
            ExtensionEntry { name: $name, flag: Extensions::$flag, desktop: $desktop, es: $es },
        )+)+];
    };
}

/// An extension name that `#extension` accepts, with the minimum GLSL and ESSL versions.
#[derive(Debug)]
pub(crate) struct ExtensionEntry {
    pub name: &'static str,
    pub flag: Extensions,
    pub desktop: u16,
    pub es: u16,
}

extensions! {
    AMD_SHADER_STENCIL_EXPORT: 110, NEVER, "GL_AMD_shader_stencil_export";
    AMD_SHADER_TRINARY_MINMAX: 110, NEVER, "GL_AMD_shader_trinary_minmax";
    AMD_TEXTURE_TEXTURE4: 110, NEVER, "GL_AMD_texture_texture4";
    AMD_VERTEX_SHADER_LAYER: 130, NEVER, "GL_AMD_vertex_shader_layer";
    AMD_VERTEX_SHADER_VIEWPORT_INDEX: 110, NEVER, "GL_AMD_vertex_shader_viewport_index";
    ANDROID_EXTENSION_PACK_ES31A: NEVER, 310, "GL_ANDROID_extension_pack_es31a";
    ARB_ARRAYS_OF_ARRAYS: 110, NEVER, "GL_ARB_arrays_of_arrays";
    ARB_BINDLESS_TEXTURE: 330, NEVER, "GL_ARB_bindless_texture";
    ARB_COMPATIBILITY: 110, NEVER, "GL_ARB_compatibility";
    ARB_COMPUTE_SHADER: 110, NEVER, "GL_ARB_compute_shader";
    ARB_COMPUTE_VARIABLE_GROUP_SIZE: 110, NEVER, "GL_ARB_compute_variable_group_size";
    ARB_CONSERVATIVE_DEPTH: 110, NEVER, "GL_ARB_conservative_depth" "GL_AMD_conservative_depth";
    ARB_CULL_DISTANCE: 130, NEVER, "GL_ARB_cull_distance";
    ARB_DERIVATIVE_CONTROL: 110, NEVER, "GL_ARB_derivative_control";
    ARB_DRAW_BUFFERS: 110, NEVER, "GL_ARB_draw_buffers";
    ARB_DRAW_INSTANCED: 110, NEVER, "GL_ARB_draw_instanced";
    ARB_ENHANCED_LAYOUTS: 140, NEVER, "GL_ARB_enhanced_layouts";
    ARB_ES3_1_COMPATIBILITY: 110, NEVER, "GL_ARB_ES3_1_compatibility";
    ARB_ES3_2_COMPATIBILITY: 110, NEVER, "GL_ARB_ES3_2_compatibility";
    ARB_EXPLICIT_ATTRIB_LOCATION: 110, NEVER, "GL_ARB_explicit_attrib_location";
    ARB_EXPLICIT_UNIFORM_LOCATION: 110, NEVER, "GL_ARB_explicit_uniform_location";
    ARB_FRAGMENT_COORD_CONVENTIONS: 110, NEVER, "GL_ARB_fragment_coord_conventions";
    ARB_FRAGMENT_LAYER_VIEWPORT: 110, NEVER, "GL_ARB_fragment_layer_viewport";
    ARB_FRAGMENT_SHADER_INTERLOCK: 110, NEVER, "GL_ARB_fragment_shader_interlock";
    ARB_GPU_SHADER5: 130, NEVER, "GL_ARB_gpu_shader5";
    ARB_GPU_SHADER_FP64: 140, NEVER, "GL_ARB_gpu_shader_fp64";
    ARB_GPU_SHADER_INT64: 130, NEVER, "GL_ARB_gpu_shader_int64" "GL_AMD_gpu_shader_int64";
    ARB_POST_DEPTH_COVERAGE: 110, NEVER, "GL_ARB_post_depth_coverage";
    ARB_SAMPLE_SHADING: 110, NEVER, "GL_ARB_sample_shading";
    ARB_SEPARATE_SHADER_OBJECTS: 110, NEVER, "GL_ARB_separate_shader_objects";
    ARB_SHADER_ATOMIC_COUNTERS: 110, NEVER, "GL_ARB_shader_atomic_counters";
    ARB_SHADER_ATOMIC_COUNTER_OPS: 140, NEVER, "GL_ARB_shader_atomic_counter_ops";
    ARB_SHADER_BALLOT: 110, NEVER, "GL_ARB_shader_ballot";
    ARB_SHADER_BIT_ENCODING: 110, NEVER, "GL_ARB_shader_bit_encoding";
    ARB_SHADER_CLOCK: 110, NEVER, "GL_ARB_shader_clock";
    ARB_SHADER_DRAW_PARAMETERS: 110, NEVER, "GL_ARB_shader_draw_parameters";
    ARB_SHADER_GROUP_VOTE: 110, NEVER, "GL_ARB_shader_group_vote";
    ARB_SHADER_IMAGE_LOAD_STORE: 130, NEVER, "GL_ARB_shader_image_load_store";
    ARB_SHADER_IMAGE_SIZE: 110, NEVER, "GL_ARB_shader_image_size";
    ARB_SHADER_PRECISION: 110, NEVER, "GL_ARB_shader_precision";
    ARB_SHADER_STENCIL_EXPORT: 110, NEVER, "GL_ARB_shader_stencil_export";
    ARB_SHADER_STORAGE_BUFFER_OBJECT: 110, NEVER, "GL_ARB_shader_storage_buffer_object";
    ARB_SHADER_SUBROUTINE: 150, NEVER, "GL_ARB_shader_subroutine";
    ARB_SHADER_TEXTURE_IMAGE_SAMPLES: 110, NEVER, "GL_ARB_shader_texture_image_samples";
    ARB_SHADER_TEXTURE_LOD: 110, NEVER, "GL_ARB_shader_texture_lod";
    ARB_SHADER_VIEWPORT_LAYER_ARRAY: 110, NEVER, "GL_ARB_shader_viewport_layer_array";
    ARB_SHADING_LANGUAGE_420PACK: 110, NEVER, "GL_ARB_shading_language_420pack";
    ARB_SHADING_LANGUAGE_INCLUDE: 110, NEVER, "GL_ARB_shading_language_include";
    ARB_SHADING_LANGUAGE_PACKING: 110, NEVER, "GL_ARB_shading_language_packing";
    ARB_SPARSE_TEXTURE2: 130, NEVER, "GL_ARB_sparse_texture2";
    ARB_SPARSE_TEXTURE_CLAMP: 130, NEVER, "GL_ARB_sparse_texture_clamp";
    ARB_TESSELLATION_SHADER: 110, NEVER, "GL_ARB_tessellation_shader";
    ARB_TEXTURE_CUBE_MAP_ARRAY: 110, NEVER, "GL_ARB_texture_cube_map_array";
    ARB_TEXTURE_GATHER: 110, NEVER, "GL_ARB_texture_gather";
    ARB_TEXTURE_MULTISAMPLE: 110, NEVER, "GL_ARB_texture_multisample";
    ARB_TEXTURE_QUERY_LEVELS: 110, NEVER, "GL_ARB_texture_query_levels";
    ARB_TEXTURE_QUERY_LOD: 110, NEVER, "GL_ARB_texture_query_lod";
    ARB_TEXTURE_RECTANGLE: 110, NEVER, "GL_ARB_texture_rectangle";
    ARB_UNIFORM_BUFFER_OBJECT: 110, NEVER, "GL_ARB_uniform_buffer_object";
    ARB_VERTEX_ATTRIB_64BIT: 150, NEVER, "GL_ARB_vertex_attrib_64bit";
    ARB_VIEWPORT_ARRAY: 110, NEVER, "GL_ARB_viewport_array";
    EXT_BLEND_FUNC_EXTENDED: NEVER, 100, "GL_EXT_blend_func_extended";
    EXT_CLIP_CULL_DISTANCE: NEVER, 300, "GL_EXT_clip_cull_distance";
    EXT_CONSERVATIVE_DEPTH: NEVER, 300, "GL_EXT_conservative_depth";
    EXT_DEMOTE_TO_HELPER_INVOCATION: 140, 310, "GL_EXT_demote_to_helper_invocation";
    EXT_DRAW_BUFFERS: NEVER, 100, "GL_EXT_draw_buffers";
    EXT_DRAW_INSTANCED: NEVER, 100, "GL_EXT_draw_instanced";
    EXT_FRAG_DEPTH: NEVER, 100, "GL_EXT_frag_depth";
    EXT_GPU_SHADER4: 110, NEVER, "GL_EXT_gpu_shader4";
    EXT_SEPARATE_SHADER_OBJECTS: NEVER, 100, "GL_EXT_separate_shader_objects";
    EXT_SHADER_CLOCK: NEVER, 310, "GL_EXT_shader_clock";
    EXT_SHADER_FRAMEBUFFER_FETCH: 110, 100, "GL_EXT_shader_framebuffer_fetch";
    EXT_SHADER_FRAMEBUFFER_FETCH_NON_COHERENT: 110, 100, "GL_EXT_shader_framebuffer_fetch_non_coherent";
    EXT_SHADER_GROUP_VOTE: NEVER, 300, "GL_EXT_shader_group_vote";
    EXT_SHADER_IMAGE_LOAD_FORMATTED: 130, NEVER, "GL_EXT_shader_image_load_formatted";
    EXT_SHADER_IMPLICIT_CONVERSIONS: NEVER, 310, "GL_EXT_shader_implicit_conversions";
    EXT_SHADER_INTEGER_MIX: 130, 300, "GL_EXT_shader_integer_mix";
    EXT_SHADER_NON_CONSTANT_GLOBAL_INITIALIZERS: NEVER, 100, "GL_EXT_shader_non_constant_global_initializers";
    EXT_SHADER_REALTIME_CLOCK: 110, 310, "GL_EXT_shader_realtime_clock";
    EXT_SHADER_SAMPLES_IDENTICAL: 110, 310, "GL_EXT_shader_samples_identical";
    EXT_SHADER_TEXTURE_LOD: NEVER, 100, "GL_EXT_shader_texture_lod";
    EXT_SHADOW_SAMPLERS: NEVER, 100, "GL_EXT_shadow_samplers";
    EXT_TEXTURE_ARRAY: 110, NEVER, "GL_EXT_texture_array";
    EXT_TEXTURE_QUERY_LOD: NEVER, 300, "GL_EXT_texture_query_lod";
    EXT_TEXTURE_SHADOW_LOD: 130, 300, "GL_EXT_texture_shadow_lod";
    KHR_BLEND_EQUATION_ADVANCED: 150, 300, "GL_KHR_blend_equation_advanced";
    KHR_SHADER_SUBGROUP_BASIC: 140, 310, "GL_KHR_shader_subgroup_basic";
    KHR_SHADER_SUBGROUP_VOTE: 140, 310, "GL_KHR_shader_subgroup_vote";
    KHR_SHADER_SUBGROUP_ARITHMETIC: 140, 310, "GL_KHR_shader_subgroup_arithmetic";
    KHR_SHADER_SUBGROUP_BALLOT: 140, 310, "GL_KHR_shader_subgroup_ballot";
    KHR_SHADER_SUBGROUP_SHUFFLE: 140, 310, "GL_KHR_shader_subgroup_shuffle";
    KHR_SHADER_SUBGROUP_SHUFFLE_RELATIVE: 140, 310, "GL_KHR_shader_subgroup_shuffle_relative";
    KHR_SHADER_SUBGROUP_CLUSTERED: 140, 310, "GL_KHR_shader_subgroup_clustered";
    KHR_SHADER_SUBGROUP_QUAD: 140, 310, "GL_KHR_shader_subgroup_quad";
    MESA_SHADER_INTEGER_FUNCTIONS: 130, 300, "GL_MESA_shader_integer_functions";
    NV_FRAGMENT_SHADER_INTERLOCK: 110, 310, "GL_NV_fragment_shader_interlock";
    NV_IMAGE_FORMATS: NEVER, 310, "GL_NV_image_formats";
    NV_SHADER_ATOMIC_FLOAT: 110, NEVER, "GL_NV_shader_atomic_float";
    NV_SHADER_ATOMIC_INT64: 110, NEVER, "GL_NV_shader_atomic_int64";
    NV_SHADER_NOPERSPECTIVE_INTERPOLATION: NEVER, 300, "GL_NV_shader_noperspective_interpolation";
    OES_EGL_IMAGE_EXTERNAL: NEVER, 100, "GL_OES_EGL_image_external";
    OES_EGL_IMAGE_EXTERNAL_ESSL3: NEVER, 300, "GL_OES_EGL_image_external_essl3";
    OES_GEOMETRY_POINT_SIZE: NEVER, 310, "GL_OES_geometry_point_size" "GL_EXT_geometry_point_size";
    OES_GEOMETRY_SHADER: NEVER, 310, "GL_OES_geometry_shader" "GL_EXT_geometry_shader";
    OES_GPU_SHADER5: NEVER, 310, "GL_OES_gpu_shader5" "GL_EXT_gpu_shader5";
    OES_PRIMITIVE_BOUNDING_BOX: NEVER, 310, "GL_OES_primitive_bounding_box" "GL_EXT_primitive_bounding_box";
    OES_SAMPLE_VARIABLES: NEVER, 300, "GL_OES_sample_variables";
    OES_SHADER_IMAGE_ATOMIC: NEVER, 310, "GL_OES_shader_image_atomic";
    OES_SHADER_IO_BLOCKS: NEVER, 310, "GL_OES_shader_io_blocks" "GL_EXT_shader_io_blocks";
    OES_SHADER_MULTISAMPLE_INTERPOLATION: NEVER, 300, "GL_OES_shader_multisample_interpolation";
    OES_STANDARD_DERIVATIVES: NEVER, 100, "GL_OES_standard_derivatives";
    OES_TESSELLATION_POINT_SIZE: NEVER, 310, "GL_OES_tessellation_point_size" "GL_EXT_tessellation_point_size";
    OES_TESSELLATION_SHADER: NEVER, 310, "GL_OES_tessellation_shader" "GL_EXT_tessellation_shader";
    OES_TEXTURE_3D: NEVER, 100, "GL_OES_texture_3D";
    OES_TEXTURE_BUFFER: NEVER, 310, "GL_OES_texture_buffer" "GL_EXT_texture_buffer";
    OES_TEXTURE_CUBE_MAP_ARRAY: NEVER, 310, "GL_OES_texture_cube_map_array" "GL_EXT_texture_cube_map_array";
    OES_TEXTURE_STORAGE_MULTISAMPLE_2D_ARRAY: NEVER, 310, "GL_OES_texture_storage_multisample_2d_array";
    OES_VIEWPORT_ARRAY: NEVER, 310, "GL_OES_viewport_array";
    OVR_MULTIVIEW: 130, 300, "GL_OVR_multiview" "GL_OVR_multiview2";
}

impl Extensions {
    /// Returns the subgroup features that these extensions provide.
    pub(crate) fn get_subgroup_features(self) -> SubgroupFeatures {
        // The eight flags are consecutive, and in the order of the features.
        SubgroupFeatures::from_bits_retain(
            (self.bits() >> Bit::KHR_SHADER_SUBGROUP_BASIC as u32) as u8,
        )
    }

    /// Adds the extensions that the specifications of these extensions enable implicitly.
    pub(crate) fn with_implied(mut self) -> Self {
        if self.contains(Self::ANDROID_EXTENSION_PACK_ES31A) {
            self |= Self::KHR_BLEND_EQUATION_ADVANCED
                | Self::OES_SAMPLE_VARIABLES
                | Self::OES_SHADER_IMAGE_ATOMIC
                | Self::OES_SHADER_MULTISAMPLE_INTERPOLATION
                | Self::OES_TEXTURE_STORAGE_MULTISAMPLE_2D_ARRAY
                | Self::OES_GEOMETRY_SHADER
                | Self::OES_GPU_SHADER5
                | Self::OES_PRIMITIVE_BOUNDING_BOX
                | Self::OES_TESSELLATION_SHADER
                | Self::OES_TEXTURE_BUFFER
                | Self::OES_TEXTURE_CUBE_MAP_ARRAY;
        }
        if !self.get_subgroup_features().is_empty() {
            self |= Self::KHR_SHADER_SUBGROUP_BASIC;
        }
        if self.intersects(Self::OES_GEOMETRY_SHADER | Self::OES_TESSELLATION_SHADER) {
            self | Self::OES_SHADER_IO_BLOCKS
        } else {
            self
        }
    }
}

/// The `#extension` names that a context supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SupportedExtensions([bool; EXTENSION_TABLE.len()]);

impl SupportedExtensions {
    pub const ALL: Self = Self([true; EXTENSION_TABLE.len()]);

    /// Calls `is_supported` with each extension name that the compiler implements, such as `GL_ARB_gpu_shader5`.
    pub fn from_fn(mut is_supported: impl FnMut(&str) -> bool) -> Self {
        Self(std::array::from_fn(|index| {
            is_supported(EXTENSION_TABLE[index].name)
        }))
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = &'static ExtensionEntry> {
        let entries = EXTENSION_TABLE.iter().zip(self.0);
        entries.filter_map(|(entry, is_supported)| is_supported.then_some(entry))
    }
}
