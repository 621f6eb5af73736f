//! Probes a physical device: its extensions, features and properties.

use std::ffi::CStr;
use std::ptr;

use ash::{ext, khr, vk};
use vitriol_options::Options;
use vitriol_pipe::{DeviceInfo, DeviceKind};

use super::tuning::Tuning;
use super::{Workarounds, newer_extensions as newer};

macro_rules! extensions {
    (plain: $($plain:expr),*; $($field:ident: $structure:ty = $name:expr,)*) => {
        /// Every extension that the driver uses.
        pub const EXTENSIONS: &[&CStr] = &[$($plain,)* $($name,)*];

        /// Feature structures. Those of absent extensions are all false.
        #[derive(Clone, Copy, Default)]
        pub struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
            pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
            pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
            $(pub $field: $structure,)*
        }

        impl Features {
            /// Returns the extension of the field `structure`, or `None` for a core structure.
            pub fn get_extension_name(structure: &str) -> Option<&'static CStr> {
                match structure {
                    $(stringify!($field) => Some($name),)*
                    _ => None,
                }
            }

            /// Builds the `p_next` chain of the core structures and those of `extensions`.
            pub fn build_chain(&mut self, extensions: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
                self.v11.p_next = ptr::null_mut();
                self.v12.p_next = ptr::null_mut();
                self.v13.p_next = ptr::null_mut();
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                chain = chain.push_next(&mut self.v11).push_next(&mut self.v12).push_next(&mut self.v13);
                $(if extensions.contains(&$name) {
                    self.$field.p_next = ptr::null_mut();
                    chain = chain.push_next(&mut self.$field);
                })*
                chain
            }
        }
    };
}

extensions! {
    plain: khr::external_memory_fd::NAME, khr::external_semaphore_fd::NAME, ext::external_memory_dma_buf::NAME,
        ext::image_drm_format_modifier::NAME, ext::queue_family_foreign::NAME,
        khr::swapchain::NAME, khr::push_descriptor::NAME, khr::pipeline_library::NAME,
        ext::post_depth_coverage::NAME, ext::shader_stencil_export::NAME, ext::memory_budget::NAME,
        ext::sample_locations::NAME,
        ext::external_memory_host::NAME, ext::pci_bus_info::NAME, ext::physical_device_drm::NAME;
    robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static> = ext::robustness2::NAME,
    shader_object: vk::PhysicalDeviceShaderObjectFeaturesEXT<'static> = ext::shader_object::NAME,
    library: vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT<'static> = ext::graphics_pipeline_library::NAME,
    dynamic2: vk::PhysicalDeviceExtendedDynamicState2FeaturesEXT<'static> = ext::extended_dynamic_state2::NAME,
    dynamic3: vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT<'static> = ext::extended_dynamic_state3::NAME,
    vertex_input: vk::PhysicalDeviceVertexInputDynamicStateFeaturesEXT<'static> = ext::vertex_input_dynamic_state::NAME,
    divisor: vk::PhysicalDeviceVertexAttributeDivisorFeaturesEXT<'static> = ext::vertex_attribute_divisor::NAME,
    feedback: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static> = ext::transform_feedback::NAME,
    generated: vk::PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT<'static> = ext::primitives_generated_query::NAME,
    provoking: vk::PhysicalDeviceProvokingVertexFeaturesEXT<'static> = ext::provoking_vertex::NAME,
    lines: vk::PhysicalDeviceLineRasterizationFeaturesEXT<'static> = ext::line_rasterization::NAME,
    clip_control: vk::PhysicalDeviceDepthClipControlFeaturesEXT<'static> = ext::depth_clip_control::NAME,
    depth_bias: vk::PhysicalDeviceDepthBiasControlFeaturesEXT<'static> = ext::depth_bias_control::NAME,
    depth_clip: vk::PhysicalDeviceDepthClipEnableFeaturesEXT<'static> = ext::depth_clip_enable::NAME,
    border: vk::PhysicalDeviceCustomBorderColorFeaturesEXT<'static> = ext::custom_border_color::NAME,
    border_swizzle: vk::PhysicalDeviceBorderColorSwizzleFeaturesEXT<'static> = ext::border_color_swizzle::NAME,
    cube_seams: vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT<'static> = ext::non_seamless_cube_map::NAME,
    byte_indices: vk::PhysicalDeviceIndexTypeUint8FeaturesEXT<'static> = ext::index_type_uint8::NAME,
    list_restart: vk::PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT<'static> = ext::primitive_topology_list_restart::NAME,
    slice_views: vk::PhysicalDeviceImage2DViewOf3DFeaturesEXT<'static> = ext::image_2d_view_of_3d::NAME,
    formats_4444: vk::PhysicalDevice4444FormatsFeaturesEXT<'static> = ext::_4444_formats::NAME,
    maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static> = khr::maintenance5::NAME,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static> = khr::shader_clock::NAME,
    float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static> = ext::shader_atomic_float::NAME,
    interlock: vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT<'static> = ext::fragment_shader_interlock::NAME,
    local_read: vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR<'static> = khr::dynamic_rendering_local_read::NAME,
    read_order: vk::PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT<'static> = ext::rasterization_order_attachment_access::NAME,
    implicit_resolve: vk::PhysicalDeviceMultisampledRenderToSingleSampledFeaturesEXT<'static> = ext::multisampled_render_to_single_sampled::NAME,
    feedback_loop: vk::PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT<'static> = ext::attachment_feedback_loop_layout::NAME,
    feedback_loop_state: vk::PhysicalDeviceAttachmentFeedbackLoopDynamicStateFeaturesEXT<'static> = ext::attachment_feedback_loop_dynamic_state::NAME,
    conditional: vk::PhysicalDeviceConditionalRenderingFeaturesEXT<'static> = ext::conditional_rendering::NAME,
    compression: vk::PhysicalDeviceImageCompressionControlFeaturesEXT<'static> = ext::image_compression_control::NAME,
    multi_draw: vk::PhysicalDeviceMultiDrawFeaturesEXT<'static> = ext::multi_draw::NAME,
    legacy_attributes: newer::PhysicalDeviceLegacyVertexAttributesFeaturesEXT = newer::LEGACY_VERTEX_ATTRIBUTES,
    unified_layouts: newer::PhysicalDeviceUnifiedImageLayoutsFeaturesKHR = newer::UNIFIED_IMAGE_LAYOUTS,
}

/// Pairs of an extension and another extension that it requires.
const DEPENDENCIES: &[(&CStr, &CStr)] = &[
    (
        ext::attachment_feedback_loop_dynamic_state::NAME,
        ext::attachment_feedback_loop_layout::NAME,
    ),
    (
        newer::LEGACY_VERTEX_ATTRIBUTES,
        ext::vertex_input_dynamic_state::NAME,
    ),
    (
        ext::external_memory_dma_buf::NAME,
        khr::external_memory_fd::NAME,
    ),
    (
        ext::graphics_pipeline_library::NAME,
        khr::pipeline_library::NAME,
    ),
    (
        ext::primitives_generated_query::NAME,
        ext::transform_feedback::NAME,
    ),
    (
        ext::border_color_swizzle::NAME,
        ext::custom_border_color::NAME,
    ),
];

/// Resets all fields of a feature structure except the listed ones.
macro_rules! retain_fields {
    ($structure:expr; $($field:ident)*) => {{
        let supported = std::mem::take(&mut $structure);
        $($structure.$field = supported.$field;)*
    }};
}

impl Features {
    /// Disables the features that the driver does not use, since some cost performance or require
    /// more state to be set.
    fn disable_unused(&mut self) {
        retain_fields!(self.v11; shader_draw_parameters);
        retain_fields!(self.v12; sampler_mirror_clamp_to_edge draw_indirect_count scalar_block_layout host_query_reset
            uniform_buffer_standard_layout timeline_semaphore shader_output_viewport_index shader_output_layer
            shader_buffer_int64_atomics shader_shared_int64_atomics subgroup_broadcast_dynamic_id
            sampler_filter_minmax shader_subgroup_extended_types descriptor_binding_partially_bound
            descriptor_binding_update_unused_while_pending descriptor_binding_sampled_image_update_after_bind
            descriptor_binding_storage_image_update_after_bind descriptor_binding_uniform_texel_buffer_update_after_bind
            descriptor_binding_storage_texel_buffer_update_after_bind);
        retain_fields!(self.v13; synchronization2 dynamic_rendering maintenance4 shader_demote_to_helper_invocation
            shader_terminate_invocation robust_image_access);
        if self.library.graphics_pipeline_library == vk::TRUE
            && self.shader_object.shader_object == vk::FALSE
            && self.dynamic3.extended_dynamic_state3_line_stipple_enable == vk::FALSE
        {
            // Static stipple state would rule out pipeline libraries, so stipple is emulated instead.
            retain_fields!(self.lines; rectangular_lines bresenham_lines smooth_lines);
        }
        retain_fields!(self.unified_layouts; unified_image_layouts);
        self.core.inherited_queries = vk::FALSE;
    }

    /// Returns true if the general layout costs nothing, and can hold a feedback loop.
    pub fn has_unified_layouts(&self) -> bool {
        self.unified_layouts.unified_image_layouts == vk::TRUE
    }
}

#[derive(Clone, Copy, Default)]
pub struct Properties {
    pub core: vk::PhysicalDeviceProperties,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Properties<'static>,
    pub border: vk::PhysicalDeviceCustomBorderColorPropertiesEXT<'static>,
    pub divisor: vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT<'static>,
    pub feedback: vk::PhysicalDeviceTransformFeedbackPropertiesEXT<'static>,
    pub push: vk::PhysicalDevicePushDescriptorPropertiesKHR<'static>,
    pub provoking: vk::PhysicalDeviceProvokingVertexPropertiesEXT<'static>,
    pub sample_locations: vk::PhysicalDeviceSampleLocationsPropertiesEXT<'static>,
    pub host_memory: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static>,
}

/// A physical device. The `p_next` pointers of its structures are stale, and never followed.
pub struct Adapter {
    pub raw: vk::PhysicalDevice,
    pub info: DeviceInfo,
    pub extensions: Vec<&'static CStr>,
    pub features: Features,
    pub properties: Properties,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queue_family: u32,
    /// The number of queues in that family.
    pub queue_count: u32,
    pub timestamp_bits: u32,
    /// The queue family supports sparse binding.
    pub supports_sparse_binding: bool,
    pub tuning: Tuning,
    pub workarounds: Workarounds,
}

impl Adapter {
    pub fn probe(instance: &ash::Instance, raw: vk::PhysicalDevice, options: &Options) -> Self {
        // SAFETY: queries about a device of this instance.
        let (core, memory, families) = unsafe {
            (
                instance.get_physical_device_properties(raw),
                instance.get_physical_device_memory_properties(raw),
                instance.get_physical_device_queue_family_properties(raw),
            )
        };
        let mut extensions = list_usable_extensions(instance, raw, options);
        let mut features = Features::default();
        let mut properties = Properties {
            core,
            ..Properties::default()
        };
        if core.api_version >= vk::API_VERSION_1_3 {
            let mut feature_chain = features.build_chain(&extensions);
            let mut chain = vk::PhysicalDeviceProperties2::default();
            chain = chain
                .push_next(&mut properties.v11)
                .push_next(&mut properties.v12)
                .push_next(&mut properties.v13);
            if extensions.contains(&ext::vertex_attribute_divisor::NAME) {
                chain = chain.push_next(&mut properties.divisor);
            }
            if extensions.contains(&ext::custom_border_color::NAME) {
                chain = chain.push_next(&mut properties.border);
            }
            if extensions.contains(&ext::transform_feedback::NAME) {
                chain = chain.push_next(&mut properties.feedback);
            }
            if extensions.contains(&khr::push_descriptor::NAME) {
                chain = chain.push_next(&mut properties.push);
            }
            if extensions.contains(&ext::provoking_vertex::NAME) {
                chain = chain.push_next(&mut properties.provoking);
            }
            if extensions.contains(&ext::sample_locations::NAME) {
                chain = chain.push_next(&mut properties.sample_locations);
            }
            if extensions.contains(&ext::external_memory_host::NAME) {
                chain = chain.push_next(&mut properties.host_memory);
            }
            // SAFETY: the chains hold only structures of this device's version and extensions.
            unsafe {
                instance.get_physical_device_features2(raw, &mut feature_chain);
                instance.get_physical_device_properties2(raw, &mut chain);
            }
            features.core = feature_chain.features;
            if !can_program_sample_locations(&features, &properties) {
                // While the extension is enabled, each batch must set its state.
                extensions.retain(|&name| name != ext::sample_locations::NAME);
            }
            features.disable_unused();
            if properties.v12.robust_buffer_access_update_after_bind == vk::FALSE {
                // Robust buffer access takes priority over bindless handles.
                features
                    .v12
                    .descriptor_binding_uniform_texel_buffer_update_after_bind = vk::FALSE;
                features
                    .v12
                    .descriptor_binding_storage_texel_buffer_update_after_bind = vk::FALSE;
            }
        }

        let universal = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = families
            .iter()
            .position(|family| family.queue_flags.contains(universal));
        let mut missing = list_missing_requirements(&core, &features);
        missing.extend(
            family
                .is_none()
                .then(|| "a graphics and compute queue".to_owned()),
        );
        let info = create_device_info(&properties, &memory, missing);
        let driver = properties.v12.driver_id;
        let tuning = Tuning::new(info.kind, driver, &features, &core.limits, options);
        if !tuning.may_need_feedback_loop_state {
            // With this feature, each render pass must set one more state.
            features.feedback_loop_state = Default::default();
            features.unified_layouts = Default::default();
        }
        Self {
            raw,
            tuning,
            workarounds: Workarounds::for_driver(driver, options),
            info,
            extensions,
            features,
            properties,
            memory,
            queue_family: family.unwrap_or(0) as u32,
            queue_count: family.map_or(0, |family| families[family].queue_count),
            supports_sparse_binding: family.is_some_and(|family| {
                families[family]
                    .queue_flags
                    .contains(vk::QueueFlags::SPARSE_BINDING)
            }),
            timestamp_bits: family.map_or(0, |family| families[family].timestamp_valid_bits),
        }
    }

    /// Whether draws set the line stipple state. Shader objects need it even if no mode has stipple.
    pub fn has_line_stipple_state(&self) -> bool {
        let lines = &self.features.lines;
        let has_stipple = lines.stippled_bresenham_lines
            | lines.stippled_rectangular_lines
            | lines.stippled_smooth_lines;
        self.has_extension(ext::line_rasterization::NAME)
            && has_stipple | self.features.shader_object.shader_object == vk::TRUE
    }

    pub fn has_extension(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }
}

/// GL may change the locations between any two draws, for every sample count.
fn can_program_sample_locations(features: &Features, properties: &Properties) -> bool {
    let locations = &properties.sample_locations;
    let sample_counts = locations.sample_location_sample_counts | vk::SampleCountFlags::TYPE_1;
    features
        .dynamic3
        .extended_dynamic_state3_sample_locations_enable
        == vk::TRUE
        && locations.variable_sample_locations == vk::TRUE
        && sample_counts.contains(properties.core.limits.framebuffer_color_sample_counts)
}

fn list_usable_extensions(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    options: &Options,
) -> Vec<&'static CStr> {
    // SAFETY: a query about a device of this instance.
    let supported =
        unsafe { instance.enumerate_device_extension_properties(device) }.unwrap_or_default();
    let is_enabled = |name: &CStr| {
        supported
            .iter()
            .any(|extension| extension.extension_name_as_c_str() == Ok(name))
            && !options
                .disabled_extensions
                .iter()
                .any(|disabled| disabled.as_bytes() == name.to_bytes())
    };
    let has_dependencies = |name: &CStr| {
        DEPENDENCIES
            .iter()
            .all(|&(dependent, dependency)| dependent != name || is_enabled(dependency))
    };
    EXTENSIONS
        .iter()
        .copied()
        .filter(|name| is_enabled(name) && has_dependencies(name))
        .collect()
}

fn list_missing_requirements(
    properties: &vk::PhysicalDeviceProperties,
    features: &Features,
) -> Vec<String> {
    if properties.api_version < vk::API_VERSION_1_3 {
        return vec!["Vulkan 1.3".to_owned()];
    }
    // Attachments without alpha or with an integer format get their own blend state. `features.rs` has all other needs.
    if features.core.independent_blend == vk::FALSE {
        return vec!["independentBlend".to_owned()];
    }
    Vec::new()
}

fn create_device_info(
    properties: &Properties,
    memory: &vk::PhysicalDeviceMemoryProperties,
    missing: Vec<String>,
) -> DeviceInfo {
    let text = |name: Result<&CStr, _>| name.unwrap_or_default().to_string_lossy().into_owned();
    let core = &properties.core;
    let v12 = &properties.v12;
    let local = memory
        .memory_heaps_as_slice()
        .iter()
        .filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    DeviceInfo {
        name: text(core.device_name_as_c_str()),
        kind: match core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::Virtual,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        },
        driver: format!(
            "{} {}",
            text(v12.driver_name_as_c_str()),
            text(v12.driver_info_as_c_str())
        ),
        vendor_id: core.vendor_id,
        device_id: core.device_id,
        uuid: properties.v11.device_uuid,
        driver_uuid: properties.v11.driver_uuid,
        memory_bytes: local.map(|heap| heap.size).max().unwrap_or(0),
        missing,
    }
}
