//! Converts a context's versions, extensions and limits into compiler and linker options.

use vitriol_glsl as glsl;
use vitriol_link as link;
use vitriol_pipe::Stage;

use crate::core::{Api, ContextProperties, Feature, Limits, Version, limits};

pub(crate) fn get_compiler_options(properties: &ContextProperties) -> glsl::Options {
    let (api, max_version) = match (properties.api, properties.version) {
        (Api::Es, _) => (glsl::Api::Es, 0),
        (api, version) => {
            let language = match version {
                Version(2, _) => 120,
                Version(3, minor @ 0..=2) => 130 + 10 * u16::from(minor),
                Version(major, minor) => 100 * u16::from(major) + 10 * u16::from(minor),
            };
            (
                if api == Api::Core {
                    glsl::Api::Core
                } else {
                    glsl::Api::Compatibility
                },
                language,
            )
        }
    };
    let es_versions = [
        (320, [Feature::ES32, Feature::ARB_ES3_2_compatibility]),
        (310, [Feature::ES31, Feature::ARB_ES3_1_compatibility]),
        (300, [Feature::ES30, Feature::ARB_ES3_compatibility]),
        (100, [Feature::ES, Feature::ARB_ES2_compatibility]),
    ];
    let has = |name: &str| {
        // One GL extension provides a GLSL extension for each category of subgroup operations.
        const SUBGROUP: &str = "GL_KHR_shader_subgroup";
        let name = if name.starts_with(SUBGROUP) {
            SUBGROUP
        } else {
            name
        };
        Feature::from_extension_name(name)
            .is_some_and(|feature| properties.has(feature) || properties.es_features.has(feature))
    };
    glsl::Options {
        api,
        max_version,
        max_es_version: es_versions
            .iter()
            .find(|(_, features)| properties.has_any(features))
            .map_or(0, |(version, _)| *version),
        extensions: glsl::SupportedExtensions::from_fn(has),
        limits: get_compiler_limits(&properties.limits),
        shader_options: vitriol_options::get_options().shader,
    }
}

fn get_compiler_limits(gl: &Limits) -> glsl::Limits {
    let device = &gl.device;
    let get_store_limits = |limit| Stage::ALL.map(|stage| gl.get_store_limit(stage, limit));
    glsl::Limits {
        lights: limits::LIGHTS as u32,
        clip_planes: device.clip_distances,
        cull_distances: device.cull_distances,
        combined_clip_and_cull_distances: device.clip_distances,
        texture_units: limits::TEXTURE_COORDS as u32,
        texture_coords: limits::TEXTURE_COORDS as u32,
        vertex_attribs: limits::VERTEX_ATTRIBS as u32,
        varying_components: gl.varying_components,
        draw_buffers: gl.draw_buffers,
        dual_source_draw_buffers: 1,
        samples: gl.samples,
        image_samples: gl.image_samples,
        viewports: gl.viewports,
        views: limits::VIEWS,
        uniform_components: [gl.uniform_components; 6],
        input_components: Stage::ALL.map(|stage| match stage {
            Stage::Geometry => gl.geometry_input_components,
            _ => gl.interface_components,
        }),
        output_components: [gl.interface_components; 6],
        texture_image_units: [device.samplers; 6],
        image_uniforms: get_store_limits(gl.images),
        atomic_counters: get_store_limits(limits::ATOMIC_COUNTERS),
        atomic_counter_buffers: get_store_limits(gl.atomic_counter_buffers),
        combined_texture_image_units: gl.texture_units,
        combined_image_uniforms: gl.combined_images,
        combined_atomic_counters: limits::ATOMIC_COUNTERS,
        combined_atomic_counter_buffers: gl.atomic_counter_buffers,
        combined_shader_output_resources: gl.combined_output_resources(),
        image_units: gl.image_units,
        atomic_counter_bindings: limits::ATOMIC_COUNTER_BUFFER_BINDINGS,
        atomic_counter_buffer_size: limits::ATOMIC_COUNTER_BUFFER_SIZE,
        uniform_buffer_bindings: gl.uniform_buffer_bindings,
        storage_buffer_bindings: gl.storage_buffer_bindings,
        uniform_locations: limits::UNIFORM_LOCATIONS,
        texel_offset: device.texel_offsets,
        gather_offset: device.gather_offsets,
        geometry_output_vertices: device.geometry_vertices,
        geometry_total_output_components: device.geometry_total_components,
        geometry_invocations: device.geometry_invocations,
        vertex_streams: device.vertex_streams,
        patch_vertices: device.patch_vertices,
        tess_gen_level: device.tessellation_level,
        tess_patch_components: device.patch_components,
        tess_control_total_output_components: device.control_total_components,
        compute_work_group_count: device.compute_group_count,
        compute_work_group_size: device.compute_group_size,
        compute_work_group_invocations: device.compute_invocations,
        // Every output belongs to buffer 0, captured or not.
        transform_feedback_buffers: device.feedback_buffers.max(1),
        transform_feedback_interleaved_components: limits::FEEDBACK_INTERLEAVED_COMPONENTS,
        subgroup_features: device.subgroup_features,
    }
}

pub(crate) fn get_linker_limits(gl: &Limits) -> link::Limits {
    link::Limits {
        vertex_attributes: limits::VERTEX_ATTRIBS as u32,
        vertex_inputs: gl.device.vertex_inputs,
        varying_components: gl.interface_components,
        patch_vertices: gl.device.patch_vertices,
        clip_and_cull_distances: gl.device.clip_distances,
        geometry_vertices: gl.device.geometry_vertices,
        geometry_invocations: gl.device.geometry_invocations,
        group_width: gl.device.compute_group_size[0],
        group_height: gl.device.compute_group_size[1],
        group_depth: gl.device.compute_group_size[2],
        group_invocations: gl.device.compute_invocations,
        geometry_total_components: gl.device.geometry_total_components,
        vertex_streams: gl.device.vertex_streams,
        draw_buffers: gl.draw_buffers,
        dual_source_draw_buffers: 1,
        shared_memory_size: gl.device.compute_shared_size,
        uniform_components: gl.uniform_components,
        uniform_locations: limits::UNIFORM_LOCATIONS,
        samplers: gl.device.samplers,
        texture_units: gl.texture_units,
        images: gl.images,
        image_units: gl.image_units,
        uniform_blocks: gl.uniform_blocks,
        uniform_block_size: gl.device.uniform_buffer_size,
        uniform_buffer_bindings: gl.uniform_buffer_bindings,
        storage_blocks: gl.storage_blocks,
        storage_block_size: gl.device.storage_buffer_size,
        storage_buffer_bindings: gl.storage_buffer_bindings,
        store_stage_mask: Stage::ALL
            .into_iter()
            .map(|stage| gl.get_store_limit(stage, 1 << stage as u32))
            .sum(),
        counter_buffers: gl.atomic_counter_buffers,
        counter_buffer_bindings: limits::ATOMIC_COUNTER_BUFFER_BINDINGS,
        counters: limits::ATOMIC_COUNTERS,
        counter_buffer_size: limits::ATOMIC_COUNTER_BUFFER_SIZE,
        subroutines: limits::SUBROUTINES,
        subroutine_locations: limits::SUBROUTINE_UNIFORM_LOCATIONS,
        feedback_buffers: gl.device.feedback_buffers,
        feedback_interleaved_components: limits::FEEDBACK_INTERLEAVED_COMPONENTS,
        feedback_separate_components: limits::FEEDBACK_SEPARATE_COMPONENTS,
    }
}
