//! The features, limits and format support of a screen.

bitflags::bitflags! {
    /// Optional features. Every screen supports all functionality that has no flag here.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u128 {
        const GEOMETRY_SHADER = 1;
        const TESSELLATION = 1 << 1;
        const INT64 = 1 << 2;
        const CUBE_ARRAY = 1 << 3;
        const DUAL_SOURCE_BLEND = 1 << 4;
        const SAMPLE_SHADING = 1 << 5;
        const MULTI_VIEWPORT = 1 << 6;
        const ANISOTROPY = 1 << 7;
        const PIPELINE_STATISTICS = 1 << 8;
        const TIMESTAMPS = 1 << 9;
        const TRANSFORM_FEEDBACK = 1 << 10;
        const VERTEX_STREAMS = 1 << 11;
        const DRAW_INDIRECT_COUNT = 1 << 12;
        const BYTE_INDICES = 1 << 13;
        const LIST_RESTART = 1 << 14;
        const PATCH_RESTART = 1 << 15;
        /// Vertex attribute divisors greater than 1.
        const VERTEX_DIVISOR = 1 << 16;
        /// Without this feature, the provoking vertex is always the first.
        const PROVOKING_VERTEX_LAST = 1 << 17;
        const MIRROR_CLAMP_TO_EDGE = 1 << 18;
        const DEPTH_BIAS_CLAMP = 1 << 19;
        /// Without this feature, only programs without geometry and tessellation stages may clip.
        const CLIP_DISTANCE = 1 << 20;
        const CULL_DISTANCE = 1 << 21;
        /// Shader images and storage buffers, in the stages of [`Limits::store_stages`].
        const SHADER_STORAGE = 1 << 22;
        const STENCIL_EXPORT = 1 << 23;
        /// Vertex and evaluation stages may write the layer and viewport index.
        const VERTEX_LAYER_VIEWPORT = 1 << 24;
        const SUBGROUP_VOTE = 1 << 25;
        const ADVANCED_BLEND = 1 << 26;
        /// Vertex attributes may be unaligned, and their numeric type may differ from the shader
        /// input's. Without this feature, they must be aligned to their component size and match
        /// the input's type.
        const LEGACY_VERTEX_ATTRIBUTES = 1 << 27;
        const LINE_STIPPLE = 1 << 28;
        /// Without this feature, lines are one pixel wide and not smooth, whatever [`Limits::line_widths`] allows.
        const WIDE_LINES = 1 << 29;
        /// Without this feature, every polygon mode fills.
        const UNFILLED_POLYGONS = 1 << 30;
        /// Framebuffer fetch: fragment shaders may read the color attachments.
        const FRAMEBUFFER_FETCH = 1 << 31;
        /// Coherent framebuffer fetch: reads see earlier primitives of the same draw.
        const FRAMEBUFFER_FETCH_COHERENT = 1 << 32;
        /// A multisampled framebuffer may have single-sampled attachments, which it resolves to.
        const MULTISAMPLED_RENDER_TO_TEXTURE = 1 << 33;
        /// `SamplerDesc::reduction`.
        const MIN_MAX_FILTER = 1 << 34;
        const SPARSE_BUFFERS = 1 << 35;
        const SPARSE_TEXTURES = 1 << 36;
        /// `Screen::create_host_buffer`.
        const EXTERNAL_MEMORY_HOST = 1 << 37;
        /// Ballots and broadcasts, in subgroups of at most 64 invocations.
        const SUBGROUP_BALLOT = 1 << 38;
        const SHADER_CLOCK = 1 << 39;
        /// 64-bit integer atomics in storage buffers and shared variables.
        const INT64_ATOMICS = 1 << 40;
        /// Atomic float add and exchange in storage buffers, shared variables and images.
        const FLOAT_ATOMICS = 1 << 41;
        /// Bindless handles: `Context::create_handle`.
        const BINDLESS_TEXTURE = 1 << 42;
        /// Fragment shader interlock, per pixel and per sample.
        const FRAGMENT_SHADER_INTERLOCK = 1 << 43;
        const POST_DEPTH_COVERAGE = 1 << 44;
        /// Shaders may load from images whose format they do not declare.
        const IMAGE_READ_WITHOUT_FORMAT = 1 << 45;
        /// Textures and buffers in [`ExternalMemory`](crate::ExternalMemory).
        const EXTERNAL_MEMORY = 1 << 46;
        const EXTERNAL_SEMAPHORES = 1 << 47;
        const DMA_BUF_IMPORT = 1 << 48;
        const DMA_BUF_EXPORT = 1 << 49;
        /// Non-seamless cube maps in the sampler. Without this feature shaders emulate them, and
        /// the elements of a sampler array must agree on `SamplerDesc::seamless_cube`.
        const NON_SEAMLESS_CUBE_MAP = 1 << 50;
        /// Non-constant gather offsets, and dynamically uniform indexing of sampler and uniform
        /// block arrays.
        const DYNAMIC_INDEXING = 1 << 51;
        /// A first instance other than 0, and the base vertex, base instance and draw ID as shader inputs.
        const DRAW_PARAMETERS = 1 << 52;
        const DEPTH_CLAMP = 1 << 53;
        /// Without this feature, a sample count tells only whether any sample passed.
        const PRECISE_OCCLUSION_QUERY = 1 << 54;
        /// [`Limits::max_index`] is `u32::MAX`.
        const FULL_INDEX_RANGE = 1 << 55;
        /// Linear filtering of 32-bit float textures.
        const FLOAT32_FILTER = 1 << 56;
        /// Blending into 32-bit float attachments.
        const FLOAT32_BLEND = 1 << 57;
        const RGB32_TEXEL_BUFFERS = 1 << 58;
        /// `Format::D32_SFLOAT_S8_UINT`.
        const FLOAT_DEPTH_STENCIL = 1 << 59;
        /// The operations of [`Limits::subgroup_features`], which has at least the basic ones in compute shaders.
        const SUBGROUPS = 1 << 96;
        const REALTIME_CLOCK = 1 << 97;
        /// Sparse textures with standard page sizes or multiple samples, whose uncommitted texels read as zero, and
        /// whose residency shaders can query.
        const SPARSE_RESIDENCY_QUERY = 1 << 98;
        /// Texture lookups with a minimum level of detail.
        const MIN_LOD = 1 << 99;
        /// `DepthStencilState::depth_bounds`.
        const DEPTH_BOUNDS = 1 << 100;
        /// `Framebuffer::sample_locations`.
        const SAMPLE_LOCATIONS = 1 << 101;
        /// `SemaphoreKind::Timeline`.
        const TIMELINE_SEMAPHORES = 1 << 102;
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FormatUses: u16 {
        const SAMPLED = 1;
        const FILTERED = 1 << 1;
        /// Usable as a color or depth/stencil attachment.
        const ATTACHMENT = 1 << 2;
        const BLENDED = 1 << 3;
        const STORAGE = 1 << 4;
        const VERTEX = 1 << 5;
        const TEXEL_BUFFER = 1 << 6;
        /// Supported by `Context::generate_mipmaps`.
        const MIPMAPPED = 1 << 7;
        const MIN_MAX_FILTERED = 1 << 8;
        const STORAGE_TEXEL_BUFFER = 1 << 9;
        /// A substitute is faster, so the format is only for textures in memory that another API shares.
        const ONLY_IMPORTED = 1 << 10;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSupport {
    pub uses: FormatUses,
    /// The supported attachment sample counts, as a bitmask in which each count is its own bit.
    pub sample_counts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    Discrete,
    Integrated,
    Virtual,
    Other,
    Cpu,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    pub name: String,
    pub kind: DeviceKind,
    /// The name and version of the Vulkan driver.
    pub driver: String,
    pub vendor_id: u32,
    pub device_id: u32,
    pub uuid: [u8; 16],
    pub driver_uuid: [u8; 16],
    pub memory_bytes: u64,
    /// The required features that the device does not support. The device can be opened only if
    /// this is empty.
    pub missing: Vec<String>,
}

/// The device limits. Slot counts are per stage, and never exceed this crate's `MAX_*` constants.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub texture_size: u32,
    pub texture_size_3d: u32,
    pub cube_size: u32,
    pub texture_layers: u32,
    pub texel_buffer_elements: u32,
    pub lod_bias: f32,
    pub anisotropy: f32,
    pub texel_offsets: [i32; 2],
    pub gather_offsets: [i32; 2],

    pub samplers: u32,
    pub images: u32,
    pub uniform_buffers: u32,
    pub storage_buffers: u32,
    pub uniform_buffer_size: u32,
    pub storage_buffer_size: u32,
    pub uniform_buffer_alignment: u32,
    pub storage_buffer_alignment: u32,
    pub texel_buffer_alignment: u32,

    pub vertex_inputs: u32,
    pub vertex_attribute_offset: u32,
    pub max_index: u32,
    pub vertex_stride: u32,
    pub vertex_divisor: u32,
    /// The maximum draw count of one indirect command, or zero if the device has no such command.
    pub indirect_draw_count: u32,
    /// The maximum vertex stride of an `Indirect::Feedback` draw, or zero if it is unsupported.
    pub feedback_draw_stride: u32,
    /// The per-vertex output components that every stage supports, built-in outputs included.
    pub varying_components: u32,
    pub geometry_input_components: u32,
    /// Whether each stage may have shader images and storage buffers.
    pub store_stages: [bool; crate::Stage::COUNT],
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub patch_vertices: u32,
    pub patch_components: u32,
    pub tessellation_level: u32,
    pub control_total_components: u32,
    pub geometry_invocations: u32,
    pub geometry_vertices: u32,
    pub geometry_total_components: u32,
    pub vertex_streams: u32,
    pub feedback_buffers: u32,
    /// The maximum size in bytes of one vertex in one transform feedback buffer.
    pub feedback_stride: u32,

    pub compute_shared_size: u32,
    pub compute_group_count: [u32; 3],
    pub compute_group_size: [u32; 3],
    pub compute_invocations: u32,

    pub color_attachments: u32,
    pub framebuffer_size: u32,
    pub framebuffer_layers: u32,
    /// Each `*_sample_counts` field is a bitmask, as in [`FormatSupport`].
    pub color_sample_counts: u32,
    pub depth_sample_counts: u32,
    pub integer_sample_counts: u32,
    pub image_sample_counts: u32,
    pub no_attachment_sample_counts: u32,

    pub viewports: u32,
    pub viewport_size: [u32; 2],
    pub viewport_bounds: [f32; 2],
    pub viewport_subpixel_bits: u32,
    pub subpixel_bits: u32,
    pub interpolation_offsets: [f32; 2],
    pub interpolation_offset_bits: u32,
    pub point_sizes: [f32; 2],
    pub point_size_granularity: f32,
    pub line_widths: [f32; 2],
    pub line_width_granularity: f32,
    pub timestamp_bits: u32,
    pub subgroup_size: u32,
    pub subgroup_features: [vitriol_ir::SubgroupFeatures; crate::Stage::COUNT],
    /// The size in pixels of the grid of [`SampleLocations`](crate::SampleLocations), indexed by the logarithm of the
    /// sample count. It is zero if that count has fixed locations.
    pub sample_location_grids: [[u32; 2]; 6],
    pub timeline_value_difference: u64,
}

/// Why a device does not support a feature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingFeature {
    pub feature: Features,
    /// The names of the Vulkan features and extensions that the device lacks for it.
    pub requirements: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    pub device: DeviceInfo,
    /// Whether the device is a GPU, or a software device configured to use the defaults of a GPU.
    pub has_gpu_defaults: bool,
    pub features: Features,
    /// One entry for each flag that `features` lacks.
    pub missing_features: Vec<MissingFeature>,
    pub limits: Limits,
}
