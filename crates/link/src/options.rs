//! The inputs of a link other than the shaders: limits, API bindings and flags.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Hash)]
pub struct Options {
    pub limits: Limits,
    pub bindings: Bindings,
    pub separable: bool,
    /// The context is OpenGL ES.
    pub es: bool,
    /// The shaders come from SPIR-V: they match by location and binding, and their resources have no names.
    pub spirv: bool,
    /// Pads every scalar, vector and matrix column in uniform buffer 0 to a multiple of 16 bytes,
    /// instead of using `std430`.
    pub padded_uniforms: bool,
}

/// The program object state that takes effect at the next link.
#[derive(Clone, Debug, Default, Hash)]
pub struct Bindings {
    pub attributes: BTreeMap<String, u32>,
    /// The color number and index for each output name.
    pub fragment_outputs: BTreeMap<String, (u32, u32)>,
    pub feedback_varyings: Vec<String>,
    /// `GL_SEPARATE_ATTRIBS`: each varying is captured to its own buffer.
    pub separate_feedback: bool,
}

/// Returns the binding of `name` or, for an array, of `name[0]`.
pub(crate) fn find_binding<T: Copy>(bindings: &BTreeMap<String, T>, name: &str) -> Option<T> {
    bindings
        .get(name)
        .or_else(|| bindings.get(&format!("{name}[0]")))
        .copied()
}

macro_rules! limits {
    ($($name:ident = $default:expr,)+) => {
        /// Implementation limits. Limits without "combined" or "bindings" in their name are per
        /// stage. The defaults are used for generated shaders.
        #[derive(Clone, Copy, Debug, Hash)]
        pub struct Limits { $(pub $name: u32,)+ }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)+ }
            }
        }
    };
}

limits! {
    vertex_attributes = 16,
    // Generic and conventional attributes together.
    vertex_inputs = 32,
    varying_components = 128,
    patch_vertices = 32,
    clip_and_cull_distances = 8,
    geometry_vertices = 256,
    geometry_invocations = 32,
    group_width = 1024,
    group_height = 1024,
    group_depth = 64,
    group_invocations = 1024,
    geometry_total_components = u32::MAX,
    vertex_streams = 4,
    draw_buffers = 8,
    dual_source_draw_buffers = 1,
    shared_memory_size = 32768,
    uniform_components = 4096,
    uniform_locations = 16384,
    samplers = 32,
    texture_units = 192,
    images = 16,
    image_units = 96,
    uniform_blocks = 15,
    uniform_block_size = 65536,
    uniform_buffer_bindings = 90,
    storage_blocks = 16,
    storage_block_size = 1 << 27,
    storage_buffer_bindings = 96,
    // A bit for each stage that may have images, storage blocks and atomic counters.
    store_stage_mask = u32::MAX,
    counter_buffers = 8,
    counter_buffer_bindings = 8,
    counters = 4096,
    counter_buffer_size = 16384,
    subroutines = 256,
    subroutine_locations = 1024,
    feedback_buffers = 4,
    feedback_interleaved_components = 128,
    feedback_separate_components = 4,
}
