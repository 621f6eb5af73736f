//! The Vulkan features and extensions that each optional feature of the pipe interface needs.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use vitriol_pipe::{Features, Format, FormatUses, MAX_COLOR_ATTACHMENTS, MissingFeature};

use super::capabilities::query_format_support;
use super::{Adapter, ShaderPath, Workarounds, adapter};

/// The names of the requirements that a device does not meet. Empty if it meets all.
type Missing = Vec<String>;

/// Lists the missing ones of the `structure.member` features of `adapter`.
macro_rules! require_features {
    ($adapter:ident: $($structure:ident.$member:ident),+) => {
        [$(require($adapter.features.$structure.$member == vk::TRUE, || {
            get_feature_name($adapter, stringify!($structure), stringify!($member))
        })),+].concat()
    };
}

fn require<Name: Into<String>>(is_met: bool, get_name: impl FnOnce() -> Name) -> Missing {
    if is_met {
        Vec::new()
    } else {
        vec![get_name().into()]
    }
}

fn require_extension(adapter: &Adapter, name: &CStr) -> Missing {
    require(adapter.has_extension(name), || name.to_string_lossy())
}

/// Returns the extension of `structure` if the device lacks it, and otherwise the name of `member` in Vulkan's spelling.
fn get_feature_name(adapter: &Adapter, structure: &str, member: &str) -> String {
    if let Some(extension) = adapter::Features::get_extension_name(structure)
        && !adapter.has_extension(extension)
    {
        return extension.to_string_lossy().into_owned();
    }
    let mut words = member.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        name += &word[..1].to_uppercase();
        name += &word[1..];
    }
    name
}

impl Adapter {
    pub fn has_null_descriptors(&self) -> bool {
        self.features.robustness.null_descriptor == vk::TRUE
    }
}

/// Lists the optional features that the device does not support.
pub fn list_missing_features(instance: &ash::Instance, adapter: &Adapter) -> Vec<MissingFeature> {
    let tables = [
        check_rasterization(adapter),
        check_vertex_processing(adapter),
        check_shaders(adapter),
        check_storage(adapter),
        check_textures(instance, adapter),
        check_memory(instance, adapter),
    ];
    let entries = tables.into_iter().flatten();
    entries
        .filter(|(_, requirements)| !requirements.is_empty())
        .map(|(feature, requirements)| MissingFeature {
            feature,
            requirements,
        })
        .collect()
}

fn require_dynamic_indexing(adapter: &Adapter) -> Missing {
    require_features!(adapter: core.shader_image_gather_extended, core.shader_sampled_image_array_dynamic_indexing,
        core.shader_uniform_buffer_array_dynamic_indexing)
}

#[rustfmt::skip]
fn check_rasterization(adapter: &Adapter) -> Vec<(Features, Missing)> {
    let input_attachment_count = adapter.properties.core.limits.max_per_stage_descriptor_input_attachments as usize;
    let framebuffer_fetch = [
        require_features!(adapter: local_read.dynamic_rendering_local_read),
        require(ShaderPath::mixes_with_pipelines(adapter) == vk::TRUE, || "all of VK_EXT_extended_dynamic_state3"),
        require(input_attachment_count >= MAX_COLOR_ATTACHMENTS, || {
            format!("maxPerStageDescriptorInputAttachments of {MAX_COLOR_ATTACHMENTS}")
        }),
    ].concat();
    let ordered_access = require_features!(adapter: read_order.rasterization_order_color_attachment_access);
    vec![
        (Features::FRAMEBUFFER_FETCH_COHERENT, [framebuffer_fetch.clone(), ordered_access].concat()),
        (Features::FRAMEBUFFER_FETCH, framebuffer_fetch),
        (Features::DUAL_SOURCE_BLEND, require_features!(adapter: core.dual_src_blend)),
        (Features::SAMPLE_SHADING, require_features!(adapter: core.sample_rate_shading)),
        (Features::MULTI_VIEWPORT, require_features!(adapter: core.multi_viewport)),
        (Features::DEPTH_CLAMP, require_features!(adapter: core.depth_clamp)),
        (Features::DEPTH_BOUNDS, require_features!(adapter: core.depth_bounds)),
        (Features::SAMPLE_LOCATIONS, require_extension(adapter, ext::sample_locations::NAME)),
        (Features::DEPTH_BIAS_CLAMP, require_features!(adapter: core.depth_bias_clamp)),
        (Features::UNFILLED_POLYGONS, require_features!(adapter: core.fill_mode_non_solid)),
        (Features::WIDE_LINES, require_features!(adapter: core.wide_lines)),
        (Features::LINE_STIPPLE, require_features!(adapter: lines.stippled_bresenham_lines)),
        (Features::MULTISAMPLED_RENDER_TO_TEXTURE, require_features!(adapter: implicit_resolve.multisampled_render_to_single_sampled)),
        (Features::PRECISE_OCCLUSION_QUERY, require_features!(adapter: core.occlusion_query_precise)),
        (Features::PIPELINE_STATISTICS, require_features!(adapter: core.pipeline_statistics_query)),
        (Features::TIMESTAMPS, require(adapter.timestamp_bits > 0, || "timestampValidBits")),
    ]
}

#[rustfmt::skip]
fn check_vertex_processing(adapter: &Adapter) -> Vec<(Features, Missing)> {
    let has_feedback_queries = adapter.properties.feedback.transform_feedback_queries == vk::TRUE;
    let mut transform_feedback = require_features!(adapter: feedback.transform_feedback);
    if transform_feedback.is_empty() {
        transform_feedback = require(has_feedback_queries, || "transformFeedbackQueries");
    }
    // GL makes primitive restart optional for patches.
    let patch_restart = [
        require_features!(adapter: list_restart.primitive_topology_patch_list_restart),
        require(!adapter.workarounds.contains(Workarounds::PATCH_RESTART_RESETS_PRIMITIVE_ID), || {
            "primitive IDs that continue after a restart"
        }),
    ];
    // The extension applies only where vertex input is dynamic state.
    let legacy_attributes = [
        require_features!(adapter: legacy_attributes.legacy_vertex_attributes),
        require(ShaderPath::select_for_adapter(adapter) != ShaderPath::Pipelines, || "dynamic vertex input"),
    ];
    vec![
        (Features::LEGACY_VERTEX_ATTRIBUTES, legacy_attributes.concat()),
        (Features::BYTE_INDICES, require_features!(adapter: byte_indices.index_type_uint8)),
        (Features::FULL_INDEX_RANGE, require_features!(adapter: core.full_draw_index_uint32)),
        (Features::LIST_RESTART, require_features!(adapter: list_restart.primitive_topology_list_restart)),
        (Features::PATCH_RESTART, patch_restart.concat()),
        (Features::VERTEX_DIVISOR, require_features!(adapter: divisor.vertex_attribute_instance_rate_divisor)),
        (Features::DRAW_PARAMETERS, require_features!(adapter: v11.shader_draw_parameters)),
        (Features::DRAW_INDIRECT_COUNT, require_features!(adapter: v12.draw_indirect_count)),
        (Features::PROVOKING_VERTEX_LAST, require_features!(adapter: provoking.provoking_vertex_last)),
        // The state tracker can rotate the application's primitives to emulate the provoking vertex, but not those
        // that a shader emits.
        (Features::GEOMETRY_SHADER, require_features!(adapter: core.geometry_shader,
            core.shader_tessellation_and_geometry_point_size, provoking.provoking_vertex_last)),
        (Features::TESSELLATION, require_features!(adapter: core.tessellation_shader,
            core.shader_tessellation_and_geometry_point_size)),
        (Features::TRANSFORM_FEEDBACK, transform_feedback),
        (Features::VERTEX_STREAMS,
            [require_features!(adapter: feedback.geometry_streams), require_dynamic_indexing(adapter)].concat()),
        (Features::CLIP_DISTANCE, require_features!(adapter: core.shader_clip_distance)),
        (Features::CULL_DISTANCE, require_features!(adapter: core.shader_clip_distance, core.shader_cull_distance)),
        (Features::VERTEX_LAYER_VIEWPORT, require_features!(adapter: v12.shader_output_layer, v12.shader_output_viewport_index)),
    ]
}

#[rustfmt::skip]
fn check_shaders(adapter: &Adapter) -> Vec<(Features, Missing)> {
    use vk::SubgroupFeatureFlags as Subgroup;

    let properties = &adapter.properties.v11;
    let operations = properties.subgroup_supported_operations;
    let ballot = [
        require(operations.contains(Subgroup::BALLOT), || "VK_SUBGROUP_FEATURE_BALLOT_BIT"),
        require(properties.subgroup_size <= u64::BITS, || "subgroupSize of at most 64"),
        require_features!(adapter: core.shader_int64),
    ];
    vec![
        (Features::DYNAMIC_INDEXING, require_dynamic_indexing(adapter)),
        (Features::INT64, require_features!(adapter: core.shader_int64)),
        (Features::SUBGROUP_VOTE, require(operations.contains(Subgroup::VOTE), || "VK_SUBGROUP_FEATURE_VOTE_BIT")),
        (Features::SUBGROUP_BALLOT, ballot.concat()),
        (Features::SHADER_CLOCK, require_features!(adapter: clock.shader_subgroup_clock, core.shader_int64)),
        (Features::REALTIME_CLOCK, require_features!(adapter: clock.shader_device_clock)),
        (Features::SUBGROUPS, require(operations.contains(Subgroup::BASIC), || "VK_SUBGROUP_FEATURE_BASIC_BIT")),
        (Features::MIN_LOD, require_features!(adapter: core.shader_resource_min_lod)),
        (Features::STENCIL_EXPORT, require_extension(adapter, ext::shader_stencil_export::NAME)),
        (Features::POST_DEPTH_COVERAGE, require_extension(adapter, ext::post_depth_coverage::NAME)),
    ]
}

/// Checks shader images and storage buffers, and the features that depend on them.
#[rustfmt::skip]
fn check_storage(adapter: &Adapter) -> Vec<(Features, Missing)> {
    // An image unit may hold a single slice of a 3D texture. An empty unit must discard stores, which only a null
    // descriptor does.
    let storage = require_features!(adapter: core.fragment_stores_and_atomics, core.shader_storage_image_extended_formats,
        core.shader_storage_image_write_without_format, core.shader_storage_buffer_array_dynamic_indexing,
        core.shader_storage_image_array_dynamic_indexing, slice_views.image2_d_view_of3_d, robustness.null_descriptor);
    let table = [
        (Features::SHADER_STORAGE, Missing::new()),
        (Features::INT64_ATOMICS, require_features!(adapter: core.shader_int64, v12.shader_buffer_int64_atomics, v12.shader_shared_int64_atomics)),
        (Features::FLOAT_ATOMICS, require_features!(adapter: float_atomics.shader_buffer_float32_atomic_add,
            float_atomics.shader_shared_float32_atomic_add, float_atomics.shader_image_float32_atomic_add)),
        (Features::FRAGMENT_SHADER_INTERLOCK, require_features!(adapter: interlock.fragment_shader_pixel_interlock,
            interlock.fragment_shader_sample_interlock)),
        (Features::IMAGE_READ_WITHOUT_FORMAT, require_features!(adapter: core.shader_storage_image_read_without_format)),
        (Features::BINDLESS_TEXTURE, require_descriptor_heaps(adapter)),
    ];
    table.map(|(feature, missing)| (feature, [missing, storage.clone()].concat())).into()
}

/// Checks the bindless descriptor heaps. Any stage may use an image handle.
fn require_descriptor_heaps(adapter: &Adapter) -> Missing {
    let limits = &adapter.properties.v12;
    let descriptor_counts = [
        limits.max_per_stage_descriptor_update_after_bind_samplers,
        limits.max_per_stage_descriptor_update_after_bind_sampled_images / 2,
        limits.max_per_stage_descriptor_update_after_bind_storage_images / 2,
        limits.max_per_stage_update_after_bind_resources / 4,
    ];
    let has_capacity = descriptor_counts
        .into_iter()
        .all(|count| count > 2 * vitriol_link::HEAP_SIZE);
    let features = require_features!(adapter: core.shader_storage_image_read_without_format,
        core.vertex_pipeline_stores_and_atomics, v12.descriptor_binding_partially_bound,
        v12.descriptor_binding_update_unused_while_pending, v12.descriptor_binding_sampled_image_update_after_bind,
        v12.descriptor_binding_storage_image_update_after_bind);
    // `Adapter::probe` disables these two if they exclude robust buffer access.
    let texel_buffers = if limits.robust_buffer_access_update_after_bind == vk::TRUE {
        require_features!(adapter: v12.descriptor_binding_uniform_texel_buffer_update_after_bind,
            v12.descriptor_binding_storage_texel_buffer_update_after_bind)
    } else {
        vec!["robustBufferAccessUpdateAfterBind".to_owned()]
    };
    let capacity = require(has_capacity, || "higher update-after-bind limits");
    // Shaders emulate these two by sampler slot, which a handle does not have.
    let samplers = require_features!(adapter: border.custom_border_color_without_format, cube_seams.non_seamless_cube_map);
    [features, texel_buffers, capacity, samplers].concat()
}

#[rustfmt::skip]
fn check_textures(instance: &ash::Instance, adapter: &Adapter) -> Vec<(Features, Missing)> {
    let require_format = |format: Format, uses, name: &str| {
        require(query_format_support(instance, adapter, format).uses.contains(uses), || format!("{name} for VK_FORMAT_{format:?}"))
    };
    vec![
        (Features::CUBE_ARRAY, require_features!(adapter: core.image_cube_array)),
        (Features::NON_SEAMLESS_CUBE_MAP, require_features!(adapter: cube_seams.non_seamless_cube_map)),
        
        (Features::ANISOTROPY, require_features!(adapter: core.sampler_anisotropy)),
        (Features::MIRROR_CLAMP_TO_EDGE, require_features!(adapter: v12.sampler_mirror_clamp_to_edge)),
        (Features::MIN_MAX_FILTER, require_features!(adapter: v12.sampler_filter_minmax)),
        (Features::FLOAT32_FILTER, require_format(Format::R32G32B32A32_SFLOAT, FormatUses::FILTERED, "linear filtering")),
        (Features::FLOAT32_BLEND, require_format(Format::R32G32B32A32_SFLOAT, FormatUses::BLENDED, "blending")),
        (Features::FLOAT_DEPTH_STENCIL, require_format(Format::D32_SFLOAT_S8_UINT, FormatUses::ATTACHMENT, "attachments")),
        (Features::RGB32_TEXEL_BUFFERS, require_format(Format::R32G32B32_SFLOAT, FormatUses::TEXEL_BUFFER, "texel buffers")),
    ]
}

#[rustfmt::skip]
fn check_memory(instance: &ash::Instance, adapter: &Adapter) -> Vec<(Features, Missing)> {
    let sparse = [
        require_features!(adapter: core.sparse_binding),
        require(adapter.supports_sparse_binding, || "VK_QUEUE_SPARSE_BINDING_BIT in the graphics queue"),
    ].concat();
    let mut semaphores = require_extension(adapter, khr::external_semaphore_fd::NAME);
    let mut timelines = semaphores.clone();
    if semaphores.is_empty() {
        let can_import = |kind| can_import_semaphores(instance, adapter, kind);
        semaphores = require(can_import(vk::SemaphoreType::BINARY), || "importable opaque semaphores");
        timelines = require(can_import(vk::SemaphoreType::TIMELINE), || "importable timeline semaphores");
    }
    let dma_bufs = [
        require_extension(adapter, ext::external_memory_dma_buf::NAME),
        require_extension(adapter, ext::queue_family_foreign::NAME),
    ].concat();
    // A sparse buffer has no alias, through which a view restricts its usage without `maintenance5`.
    let view_usage = require_features!(adapter: maintenance5.maintenance5);
    vec![
        (Features::SPARSE_BUFFERS, [sparse.clone(), require_features!(adapter: core.sparse_residency_buffer), view_usage].concat()),
        (Features::SPARSE_TEXTURES,
            [sparse, require_features!(adapter: core.sparse_residency_image2_d, core.sparse_residency_image3_d)].concat()),
        (Features::EXTERNAL_MEMORY_HOST, require_extension(adapter, ext::external_memory_host::NAME)),
        (Features::EXTERNAL_MEMORY, require_extension(adapter, khr::external_memory_fd::NAME)),
        (Features::EXTERNAL_SEMAPHORES, semaphores),
        (Features::TIMELINE_SEMAPHORES, timelines),
        (Features::SPARSE_RESIDENCY_QUERY, require_residency_query(adapter)),
        (Features::DMA_BUF_EXPORT, [dma_bufs.clone(), require_extension(adapter, ext::image_drm_format_modifier::NAME)].concat()),
        (Features::DMA_BUF_IMPORT, dma_bufs),
    ]
}

#[rustfmt::skip]
fn require_residency_query(adapter: &Adapter) -> Missing {
    let properties = &adapter.properties.core.sparse_properties;
    let sample_counts = adapter.properties.core.limits.sampled_image_color_sample_counts.as_raw();
    let multisampled = [
        (2, require_features!(adapter: core.sparse_residency2_samples)),
        (4, require_features!(adapter: core.sparse_residency4_samples)),
        (8, require_features!(adapter: core.sparse_residency8_samples)),
        (16, require_features!(adapter: core.sparse_residency16_samples)),
    ];
    [
        require_features!(adapter: core.shader_resource_residency),
        require(properties.residency_non_resident_strict == vk::TRUE, || "residencyNonResidentStrict"),
        require(properties.residency_standard2_d_block_shape == vk::TRUE, || "residencyStandard2DBlockShape"),
        require(properties.residency_aligned_mip_size == vk::FALSE, || "sparse levels of any size"),
        multisampled.into_iter().filter(|(count, _)| sample_counts & count != 0).flat_map(|(_, missing)| missing).collect(),
    ].concat()
}

fn can_import_semaphores(
    instance: &ash::Instance,
    adapter: &Adapter,
    kind: vk::SemaphoreType,
) -> bool {
    let mut type_info = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
    let info = vk::PhysicalDeviceExternalSemaphoreInfo::default()
        .push_next(&mut type_info)
        .handle_type(vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD);
    let mut properties = Default::default();
    // SAFETY: a query about a device of this instance.
    unsafe {
        instance.get_physical_device_external_semaphore_properties(
            adapter.raw,
            &info,
            &mut properties,
        )
    };
    properties
        .external_semaphore_features
        .contains(vk::ExternalSemaphoreFeatureFlags::IMPORTABLE)
}
