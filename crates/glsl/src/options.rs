//! Compiler options: the API, language versions, extensions and limits of the GL context.

use crate::extension::SupportedExtensions;
use vitriol_ir::SubgroupFeatures;
use vitriol_options::ShaderOptions;

/// The API and profile of the context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Core,
    Compatibility,
    Es,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub api: Api,
    /// The highest GLSL version, such as 460, or 0 for none.
    pub max_version: u16,
    /// The highest ESSL version, such as 320, or 0 for none. Desktop contexts accept ESSL through
    /// `ARB_ES2_compatibility` and its successors.
    pub max_es_version: u16,
    pub extensions: SupportedExtensions,
    pub limits: Limits,
    pub shader_options: ShaderOptions,
}

impl Options {
    /// Returns options with every version and extension of `api`, and the default limits.
    pub fn with_all_features(api: Api) -> Self {
        let max_version = if api == Api::Es { 0 } else { 460 };
        Self {
            api,
            max_version,
            max_es_version: 320,
            extensions: SupportedExtensions::ALL,
            limits: Limits::default(),
            shader_options: ShaderOptions::empty(),
        }
    }
}

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = $default:expr,)+) => {
        /// Implementation limits: the `gl_Max*` constants, and the bounds of layout qualifiers. Arrays of six are
        /// indexed by `Stage as usize`. The defaults are at or slightly above the OpenGL 4.6 minimums.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct Limits { $($(#[$doc])* pub $name: $ty,)+ }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)+ }
            }
        }
    };
}

limits! {
    lights: u32 = 8,
    /// Also `gl_MaxClipDistances`.
    clip_planes: u32 = 8,
    cull_distances: u32 = 8,
    combined_clip_and_cull_distances: u32 = 8,
    texture_units: u32 = 8,
    texture_coords: u32 = 8,
    vertex_attribs: u32 = 16,
    varying_components: u32 = 128,
    draw_buffers: u32 = 8,
    dual_source_draw_buffers: u32 = 1,
    samples: u32 = 4,
    image_samples: u32 = 0,
    viewports: u32 = 16,
    views: u32 = 4,
    uniform_components: [u32; 6] = [4096; 6],
    input_components: [u32; 6] = [128; 6],
    output_components: [u32; 6] = [128; 6],
    texture_image_units: [u32; 6] = [16; 6],
    image_uniforms: [u32; 6] = [8; 6],
    atomic_counters: [u32; 6] = [8; 6],
    atomic_counter_buffers: [u32; 6] = [8; 6],
    combined_texture_image_units: u32 = 96,
    combined_image_uniforms: u32 = 48,
    combined_atomic_counters: u32 = 48,
    combined_atomic_counter_buffers: u32 = 48,
    /// Also `gl_MaxCombinedImageUnitsAndFragmentOutputs`.
    combined_shader_output_resources: u32 = 16,
    image_units: u32 = 8,
    atomic_counter_bindings: u32 = 8,
    atomic_counter_buffer_size: u32 = 16384,
    uniform_buffer_bindings: u32 = 84,
    storage_buffer_bindings: u32 = 8,
    uniform_locations: u32 = 4096,
    texel_offset: [i32; 2] = [-8, 7],
    gather_offset: [i32; 2] = [-32, 31],
    geometry_output_vertices: u32 = 256,
    geometry_total_output_components: u32 = 1024,
    geometry_invocations: u32 = 32,
    vertex_streams: u32 = 4,
    patch_vertices: u32 = 32,
    tess_gen_level: u32 = 64,
    tess_patch_components: u32 = 120,
    tess_control_total_output_components: u32 = 4096,
    compute_work_group_count: [u32; 3] = [65535; 3],
    compute_work_group_size: [u32; 3] = [1024, 1024, 64],
    compute_work_group_invocations: u32 = 1024,
    transform_feedback_buffers: u32 = 4,
    transform_feedback_interleaved_components: u32 = 64,
    subgroup_features: [SubgroupFeatures; 6] = [SubgroupFeatures::all(); 6],
}
