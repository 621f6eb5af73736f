//! Implementation limits.

use vitriol_pipe as pipe;

use crate::core::Api;

pub const STAGES: u32 = 6;
/// Fixed-function texture environments and texture coordinate sets.
pub const TEXTURE_COORDS: usize = 8;
pub const VERTEX_ATTRIBS: usize = 16;
pub const LIGHTS: usize = 8;
pub const MODELVIEW_STACK_DEPTH: usize = 32;
pub const PROJECTION_STACK_DEPTH: usize = 32;
pub const TEXTURE_STACK_DEPTH: usize = 10;
pub const ATTRIB_STACK_DEPTH: usize = 16;
pub const NAME_STACK_DEPTH: usize = 64;
pub const LIST_NESTING: usize = 64;
pub const EVAL_ORDER: usize = 30;
pub const PIXEL_MAP_TABLE: usize = 256;
pub const ATOMIC_COUNTER_BUFFER_BINDINGS: u32 = 8;
/// The limit both for one stage and for a whole program.
pub const ATOMIC_COUNTERS: u32 = 4096;
pub const ATOMIC_COUNTER_BUFFER_SIZE: u32 = ATOMIC_COUNTERS * 4;
pub const UNIFORM_LOCATIONS: u32 = 16384;
pub const SUBROUTINES: u32 = 256;
pub const SUBROUTINE_UNIFORM_LOCATIONS: u32 = 1024;
/// The minimum that GL and OpenGL ES require, which equals Vulkan's minimum less the position.
const MIN_VARYING_COMPONENTS: u32 = 60;
/// The input or output components of a stage that GL 3.2 requires, including built-ins.
const INTERFACE_COMPONENTS: u32 = 128;
/// The components that some Vulkan drivers subtract from their limit, for the position and the clip distances.
const RESERVED_COMPONENTS: u32 = 12;
/// The minimum of `GL_MAX_FRAMEBUFFER_LAYERS` in desktop GL.
const MIN_FRAMEBUFFER_LAYERS: u32 = 2048;
pub const FEEDBACK_SEPARATE_COMPONENTS: u32 = 16;
/// `GL_MAX_VIEWS_OVR`: enough for the faces of a cube map.
pub const VIEWS: u32 = 6;
pub const FEEDBACK_INTERLEAVED_COMPONENTS: u32 = 128;

/// The limits derived from the device. A field without "combined", "units" or "bindings" in its name is per stage.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The device limits, most of which GL reports unchanged.
    pub device: pipe::Limits,
    pub draw_buffers: u32,
    pub viewports: u32,
    pub samples: u32,
    pub color_texture_samples: u32,
    pub depth_texture_samples: u32,
    pub integer_samples: u32,
    pub image_samples: u32,
    pub framebuffer_samples: u32,
    /// May exceed the device's limit, above which a layered framebuffer is unsupported.
    pub framebuffer_layers: u32,
    pub texture_units: u32,
    pub images: u32,
    pub image_units: u32,
    pub combined_images: u32,
    /// Components of default-block uniforms.
    pub uniform_components: u32,
    pub uniform_blocks: u32,
    /// Also the combined number of uniform blocks.
    pub uniform_buffer_bindings: u32,
    pub storage_blocks: u32,
    /// Also the combined number of storage blocks.
    pub storage_buffer_bindings: u32,
    pub atomic_counter_buffers: u32,
    /// Input or output components of one stage, including built-ins. The linker accepts this many excluding built-ins.
    pub interface_components: u32,
    pub geometry_input_components: u32,
    /// The part of `interface_components` that remains for a vertex shader's user-defined outputs.
    pub varying_components: u32,
    pub vertex_attrib_stride: u32,
    pub vertex_attrib_relative_offset: u32,
}

/// Returns the largest sample count in the mask `counts`.
pub fn get_max_sample_count(counts: u32) -> u32 {
    counts.checked_ilog2().map_or(1, |log| 1 << log)
}

impl Limits {
    pub fn new(device: &pipe::Limits, api: Api) -> Self {
        // Slot 0 is uniform buffer 0, and atomic counter buffers take storage buffer slots.
        let uniform_blocks = device.uniform_buffers.saturating_sub(1);
        let atomic_counter_buffers = ATOMIC_COUNTER_BUFFER_BINDINGS.min(device.storage_buffers / 2);
        let storage_blocks = (device.storage_buffers - atomic_counter_buffers).min(16);
        let images = device.images.min(16);
        let interface_components =
            if device.varying_components + RESERVED_COMPONENTS >= INTERFACE_COMPONENTS {
                INTERFACE_COMPONENTS
            } else {
                device.varying_components
            };
        // Vulkan counts a location each for the position and the point size, and two for user clip planes.
        let built_in_components = if api == Api::Compatibility { 16 } else { 8 };
        Self {
            device: *device,
            draw_buffers: device.color_attachments,
            viewports: device.viewports,
            samples: get_max_sample_count(device.color_sample_counts & device.depth_sample_counts),
            color_texture_samples: get_max_sample_count(device.color_sample_counts),
            depth_texture_samples: get_max_sample_count(device.depth_sample_counts),
            integer_samples: get_max_sample_count(device.integer_sample_counts),
            image_samples: Some(get_max_sample_count(device.image_sample_counts))
                .filter(|count| *count > 1)
                .unwrap_or(0),
            framebuffer_samples: get_max_sample_count(device.no_attachment_sample_counts),
            framebuffer_layers: match api {
                Api::Es => device.framebuffer_layers,
                _ => device.framebuffer_layers.max(MIN_FRAMEBUFFER_LAYERS),
            },
            texture_units: device.samplers * STAGES,
            images,
            image_units: images * STAGES,
            combined_images: images * STAGES,
            // Built-in state uniforms share the buffer, so default-block uniforms get at most half of it.
            uniform_components: (device.uniform_buffer_size / 8).min(8192),
            uniform_blocks,
            uniform_buffer_bindings: uniform_blocks * STAGES,
            storage_blocks,
            storage_buffer_bindings: storage_blocks * STAGES,
            atomic_counter_buffers,
            interface_components,
            geometry_input_components: interface_components.min(device.geometry_input_components),
            varying_components: (device.varying_components.min(INTERFACE_COMPONENTS)
                - built_in_components)
                .max(MIN_VARYING_COMPONENTS),
            vertex_attrib_stride: device.vertex_stride.min(2048),
            vertex_attrib_relative_offset: device.vertex_attribute_offset.min(2047),
        }
    }

    /// Returns `limit` if `stage` may have images, storage blocks and atomic counters, and 0 otherwise.
    pub fn get_store_limit(&self, stage: pipe::Stage, limit: u32) -> u32 {
        if self.device.store_stages[stage as usize] {
            limit
        } else {
            0
        }
    }

    pub fn renderbuffer_size(&self) -> u32 {
        self.device.framebuffer_size.min(self.device.texture_size)
    }

    /// The total components of one stage's default-block uniforms and uniform blocks.
    pub fn combined_uniform_components(&self) -> u64 {
        u64::from(self.uniform_components)
            + u64::from(self.uniform_blocks) * u64::from(self.device.uniform_buffer_size / 4)
    }

    /// The total of a program's images, storage blocks and fragment outputs.
    pub fn combined_output_resources(&self) -> u32 {
        self.combined_images + self.storage_buffer_bindings + self.draw_buffers
    }
}
