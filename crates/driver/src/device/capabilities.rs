//! Translates a device's limits and format support to the pipe interface's capabilities.

use ash::{ext, vk};
use vitriol_ir::SubgroupFeatures;
use vitriol_link::ResourceKind;
use vitriol_pipe::*;

use super::Adapter;
use super::features::list_missing_features;

/// Some drivers report gigabytes. Applications size their arrays by this limit, and expect the usual value.
const MAX_UNIFORM_BUFFER_SIZE: u32 = 1 << 16;
/// The state tracker draws wide lines as triangles on a device without them.
const EMULATED_LINE_WIDTHS: [f32; 2] = [1.0, 255.0];
/// The largest multiple of 16 that a `GLint` holds.
const MAX_STORAGE_BUFFER_SIZE: u32 = i32::MAX as u32 & !15;

pub fn query_capabilities(instance: &super::Instance, adapter: &Adapter) -> Capabilities {
    let missing_features = list_missing_features(&instance.raw, adapter);
    let unsupported: Features = missing_features.iter().map(|entry| entry.feature).collect();
    Capabilities {
        device: adapter.info.clone(),
        has_gpu_defaults: adapter.tuning.has_gpu_defaults,
        features: unsupported.complement(),
        missing_features,
        limits: query_limits(instance, adapter),
    }
}

/// The driver's tables use a uniform buffer only if the device has more uniform buffer bindings
/// than a program can use.
pub fn choose_tables_kind(adapter: &Adapter) -> ResourceKind {
    if adapter
        .properties
        .core
        .limits
        .max_per_stage_descriptor_uniform_buffers as usize
        > MAX_UNIFORM_BUFFERS
    {
        ResourceKind::UniformBuffer
    } else {
        ResourceKind::StorageBuffer
    }
}

fn get_subgroup_features(adapter: &Adapter, stage: Stage) -> SubgroupFeatures {
    let properties = &adapter.properties.v11;
    if !(properties.subgroup_supported_stages).contains(crate::util::convert::stage(stage)) {
        return SubgroupFeatures::empty();
    }
    let mut features =
        SubgroupFeatures::from_bits_retain(properties.subgroup_supported_operations.as_raw() as u8);
    if properties.subgroup_quad_operations_in_all_stages == vk::FALSE
        && !matches!(stage, Stage::Fragment | Stage::Compute)
    {
        features -= SubgroupFeatures::QUAD;
    }
    // Emulated doubles are compared and combined through broadcasts.
    if adapter.features.core.shader_float64 == vk::FALSE
        && !features.contains(SubgroupFeatures::BALLOT)
    {
        features -=
            SubgroupFeatures::VOTE | SubgroupFeatures::ARITHMETIC | SubgroupFeatures::CLUSTERED;
    }
    features
}

/// Returns the largest grid for `sample_count` that [`SampleLocations`] can hold, or zero if the count has none.
fn query_sample_location_grid(
    instance: &super::Instance,
    adapter: &Adapter,
    sample_count: u32,
) -> [u32; 2] {
    let samples = vk::SampleCountFlags::from_raw(sample_count);
    let supported_counts = adapter
        .properties
        .sample_locations
        .sample_location_sample_counts;
    if !adapter.has_extension(ext::sample_locations::NAME) || !supported_counts.contains(samples) {
        return [0; 2];
    }
    let functions = ext::sample_locations::Instance::new(instance.entry, &instance.raw);
    let mut properties = vk::MultisamplePropertiesEXT::default();
    // SAFETY: a query about a device of this instance, which has the extension.
    unsafe {
        (functions
            .fp()
            .get_physical_device_multisample_properties_ext)(
            adapter.raw, samples, &mut properties
        )
    };
    let vk::Extent2D { width, height } = properties.max_sample_location_grid_size;
    // Each side must divide the device's.
    let grids = [[width, height], [width, 1], [1, 1]];
    let fits = |[width, height]: &[u32; 2]| {
        (width * height * sample_count) as usize <= SampleLocations::MAX_COUNT
    };
    grids.into_iter().find(fits).unwrap_or_default()
}

fn query_limits(instance: &super::Instance, adapter: &Adapter) -> Limits {
    let limits = &adapter.properties.core.limits;
    let feedback = &adapter.properties.feedback;
    let varyings = [
        limits.max_vertex_output_components,
        limits.max_fragment_input_components,
        limits.max_geometry_output_components,
        limits.max_tessellation_control_per_vertex_output_components,
        limits.max_tessellation_evaluation_output_components,
    ];
    let reserved_storage_buffers =
        u32::from(choose_tables_kind(adapter) == ResourceKind::StorageBuffer);
    let depth_counts =
        limits.framebuffer_depth_sample_counts & limits.framebuffer_stencil_sample_counts;
    Limits {
        texture_size: limits
            .max_image_dimension2_d
            .min(limits.max_image_dimension1_d),
        texture_size_3d: limits.max_image_dimension3_d,
        cube_size: limits.max_image_dimension_cube,
        texture_layers: limits.max_image_array_layers,
        texel_buffer_elements: limits.max_texel_buffer_elements.min(i32::MAX as u32),
        lod_bias: limits.max_sampler_lod_bias,
        anisotropy: limits.max_sampler_anisotropy,
        texel_offsets: [limits.min_texel_offset, limits.max_texel_offset as i32],
        gather_offsets: [
            limits.min_texel_gather_offset,
            limits.max_texel_gather_offset as i32,
        ],

        samplers: limits
            .max_per_stage_descriptor_samplers
            .min(limits.max_per_stage_descriptor_sampled_images)
            .min(MAX_SAMPLERS as u32),
        images: limits
            .max_per_stage_descriptor_storage_images
            .min(MAX_IMAGES as u32),
        uniform_buffers: limits
            .max_per_stage_descriptor_uniform_buffers
            .min(MAX_UNIFORM_BUFFERS as u32),
        storage_buffers: (limits.max_per_stage_descriptor_storage_buffers
            - reserved_storage_buffers)
            .min(MAX_STORAGE_BUFFERS as u32),
        uniform_buffer_size: limits.max_uniform_buffer_range.min(MAX_UNIFORM_BUFFER_SIZE),
        storage_buffer_size: limits.max_storage_buffer_range.min(MAX_STORAGE_BUFFER_SIZE),
        uniform_buffer_alignment: limits.min_uniform_buffer_offset_alignment as u32,
        storage_buffer_alignment: limits.min_storage_buffer_offset_alignment as u32,
        texel_buffer_alignment: limits.min_texel_buffer_offset_alignment as u32,

        vertex_inputs: limits
            .max_vertex_input_attributes
            .min(limits.max_vertex_input_bindings)
            .min(MAX_VERTEX_INPUTS as u32),
        vertex_attribute_offset: limits.max_vertex_input_attribute_offset,
        max_index: limits.max_draw_indexed_index_value,
        vertex_stride: limits.max_vertex_input_binding_stride,
        vertex_divisor: adapter.properties.divisor.max_vertex_attrib_divisor.max(1),
        indirect_draw_count: limits.max_draw_indirect_count
            * adapter.features.core.draw_indirect_first_instance,
        feedback_draw_stride: feedback.max_transform_feedback_buffer_data_stride
            * feedback.transform_feedback_draw,
        varying_components: varyings
            .into_iter()
            .filter(|&count| count > 0)
            .min()
            .unwrap_or(0),
        geometry_input_components: limits.max_geometry_input_components,
        store_stages: Stage::ALL.map(|stage| {
            matches!(stage, Stage::Fragment | Stage::Compute)
                || adapter.features.core.vertex_pipeline_stores_and_atomics == vk::TRUE
        }),
        clip_distances: match adapter.features.core.shader_clip_distance {
            vk::TRUE => limits.max_clip_distances.min(MAX_CLIP_PLANES as u32),
            _ => MAX_CLIP_PLANES as u32,
        },
        cull_distances: limits.max_cull_distances,
        patch_vertices: limits.max_tessellation_patch_size,
        patch_components: limits.max_tessellation_control_per_patch_output_components,
        tessellation_level: limits.max_tessellation_generation_level,
        control_total_components: limits.max_tessellation_control_total_output_components,
        geometry_invocations: limits.max_geometry_shader_invocations,
        geometry_vertices: limits.max_geometry_output_vertices,
        geometry_total_components: limits.max_geometry_total_output_components,
        vertex_streams: feedback.max_transform_feedback_streams.clamp(1, 4),
        feedback_buffers: feedback
            .max_transform_feedback_buffers
            .min(MAX_FEEDBACK_BUFFERS as u32),
        feedback_stride: feedback.max_transform_feedback_buffer_data_size,

        compute_shared_size: limits.max_compute_shared_memory_size,
        compute_group_count: limits.max_compute_work_group_count,
        compute_group_size: limits.max_compute_work_group_size,
        compute_invocations: limits.max_compute_work_group_invocations,

        color_attachments: limits
            .max_color_attachments
            .min(limits.max_fragment_output_attachments)
            .min(MAX_COLOR_ATTACHMENTS as u32),
        framebuffer_size: limits
            .max_framebuffer_width
            .min(limits.max_framebuffer_height),
        framebuffer_layers: limits.max_framebuffer_layers,
        color_sample_counts: (limits.framebuffer_color_sample_counts
            & limits.sampled_image_color_sample_counts)
            .as_raw(),
        depth_sample_counts: (depth_counts & limits.sampled_image_depth_sample_counts).as_raw(),
        integer_sample_counts: limits.sampled_image_integer_sample_counts.as_raw(),
        image_sample_counts: match adapter.features.core.shader_storage_image_multisample {
            vk::TRUE => limits.storage_image_sample_counts.as_raw(),
            _ => 1,
        },
        no_attachment_sample_counts: limits.framebuffer_no_attachments_sample_counts.as_raw(),

        viewports: limits.max_viewports.min(MAX_VIEWPORTS as u32),
        viewport_size: limits.max_viewport_dimensions,
        viewport_bounds: limits.viewport_bounds_range,
        viewport_subpixel_bits: limits.viewport_sub_pixel_bits,
        subpixel_bits: limits.sub_pixel_precision_bits,
        interpolation_offsets: [
            limits.min_interpolation_offset,
            limits.max_interpolation_offset,
        ],
        interpolation_offset_bits: limits.sub_pixel_interpolation_offset_bits,
        // Vulkan allows a minimum point size of zero, and GL does not.
        point_sizes: limits
            .point_size_range
            .map(|size| if size > 0.0 { size } else { 1.0 }),
        point_size_granularity: limits.point_size_granularity,
        // GL rounds the width of an aliased line to at least 1.
        line_widths: match adapter.features.core.wide_lines {
            vk::TRUE => limits.line_width_range.map(|width| width.max(1.0)),
            _ => EMULATED_LINE_WIDTHS,
        },
        line_width_granularity: limits.line_width_granularity,
        timestamp_bits: adapter.timestamp_bits,
        subgroup_size: adapter.properties.v11.subgroup_size,
        subgroup_features: Stage::ALL.map(|stage| get_subgroup_features(adapter, stage)),
        sample_location_grids: std::array::from_fn(|exponent| {
            query_sample_location_grid(instance, adapter, 1 << exponent)
        }),
        timeline_value_difference: adapter
            .properties
            .v12
            .max_timeline_semaphore_value_difference,
    }
}

pub fn query_format_support(
    instance: &ash::Instance,
    adapter: &Adapter,
    format: Format,
) -> FormatSupport {
    use vk::FormatFeatureFlags as Flags;

    let is_4444 = matches!(
        format,
        Format::A4R4G4B4_UNORM_PACK16 | Format::A4B4G4R4_UNORM_PACK16
    );
    if is_4444 && adapter.features.formats_4444.format_a4b4g4r4 == vk::FALSE {
        return FormatSupport::default();
    }
    let raw = crate::util::convert::format(format);
    // SAFETY: a query about a device of this instance.
    let properties = unsafe { instance.get_physical_device_format_properties(adapter.raw, raw) };
    // Copies start at multiples of the texel's size, and buffers are aligned only to powers of two.
    let copyable = !format.is_color() || format.block_bytes().is_power_of_two();
    let basic = Flags::SAMPLED_IMAGE | Flags::TRANSFER_SRC | Flags::TRANSFER_DST;
    let image =
        Some(properties.optimal_tiling_features).filter(|flags| copyable && flags.contains(basic));
    let image = image.unwrap_or_default();
    let buffer = properties.buffer_features;

    let (attachment, usage) = if format.is_color() {
        (
            Flags::COLOR_ATTACHMENT,
            vk::ImageUsageFlags::COLOR_ATTACHMENT,
        )
    } else {
        (
            Flags::DEPTH_STENCIL_ATTACHMENT,
            vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
        )
    };
    let table = [
        (FormatUses::SAMPLED, image, basic),
        (
            FormatUses::FILTERED,
            image,
            Flags::SAMPLED_IMAGE_FILTER_LINEAR,
        ),
        (
            FormatUses::MIN_MAX_FILTERED,
            image,
            Flags::SAMPLED_IMAGE_FILTER_MINMAX,
        ),
        (FormatUses::ATTACHMENT, image, attachment),
        (FormatUses::BLENDED, image, Flags::COLOR_ATTACHMENT_BLEND),
        (FormatUses::STORAGE, image, Flags::STORAGE_IMAGE),
        (
            FormatUses::MIPMAPPED,
            image,
            Flags::BLIT_SRC | Flags::BLIT_DST,
        ),
        (FormatUses::VERTEX, buffer, Flags::VERTEX_BUFFER),
        (
            FormatUses::TEXEL_BUFFER,
            buffer,
            Flags::UNIFORM_TEXEL_BUFFER,
        ),
        (
            FormatUses::STORAGE_TEXEL_BUFFER,
            buffer,
            Flags::STORAGE_TEXEL_BUFFER,
        ),
    ];
    let mut uses: FormatUses = table
        .into_iter()
        .filter(|(_, has, required)| has.contains(*required))
        .map(|entry| entry.0)
        .collect();
    // `D24_UNORM_S8_UINT` has the same size, and copies can clear it.
    if format == Format::X8_D24_UNORM_PACK32 && adapter.has_slow_graphics_pipeline() {
        uses |= FormatUses::ONLY_IMPORTED;
    }
    if !uses.contains(FormatUses::ATTACHMENT) {
        return FormatSupport {
            uses,
            sample_counts: 0,
        };
    }
    let kind = vk::ImageType::TYPE_2D;
    let tiling = vk::ImageTiling::OPTIMAL;
    let usage = usage | vk::ImageUsageFlags::SAMPLED;
    // SAFETY: a query about a device of this instance.
    let limits = unsafe {
        instance.get_physical_device_image_format_properties(
            adapter.raw,
            raw,
            kind,
            tiling,
            usage,
            Default::default(),
        )
    };
    FormatSupport {
        uses,
        sample_counts: limits.map_or(1, |limits| limits.sample_counts.as_raw()),
    }
}

/// Vulkan's standard sample locations, in sixteenths of a pixel, for 1, 2, 4, 8 and 16 samples in turn.
const SAMPLE_LOCATIONS: [u8; 31] = [
    0x88, 0xcc, 0x44, 0x62, 0xe6, 0x2a, 0xae, 0x95, 0x7b, 0xd9, 0x53, 0x3d, 0x17, 0xbf, 0xf1, 0x99,
    0x75, 0x5a, 0xc7, 0x36, 0xad, 0xdb, 0xb3, 0x6e, 0x81, 0x42, 0x2c, 0x08, 0xf4, 0xef, 0x10,
];

pub fn get_sample_position(samples: u32, index: u32) -> [f32; 2] {
    let location = SAMPLE_LOCATIONS
        .get((samples.max(1) - 1 + index) as usize)
        .unwrap_or(&SAMPLE_LOCATIONS[0]);
    [location >> 4, location & 15].map(|sixteenths| f32::from(sixteenths) / 16.0)
}
