//! The table of versions and extensions.

use vitriol_pipe::Features as DeviceFeatures;

use super::Version;

/// The conditions under which a context exposes an extension.
pub(super) struct Extension {
    pub feature: Feature,
    pub name: &'static str,
    /// The year of its specification, by which `GL_EXTENSIONS` is sorted.
    pub year: u16,
    /// Contexts with any of these versions or profiles expose the extension.
    pub exposed_in: &'static [Feature],
    /// The versions that require the extension.
    pub required_by: &'static [Feature],
    pub device_features: DeviceFeatures,
}

/// A desktop GL or ES version, and the device features that it needs beyond those of its required extensions.
pub(super) struct ApiVersion {
    pub feature: Feature,
    pub version: Version,
    pub device_features: DeviceFeatures,
}

impl ApiVersion {
    /// Returns the device features of the version and of its required extensions.
    pub fn get_device_features(&self) -> DeviceFeatures {
        EXTENSIONS
            .iter()
            .filter(|extension| extension.required_by.contains(&self.feature))
            .fold(self.device_features, |union, extension| {
                union | extension.device_features
            })
    }
}

macro_rules! features {
    (
        $($levels:ident { $($level:ident $major:literal $minor:literal $(if $level_needs:ident $(+ $level_more:ident)*)?;)* })*
        ; { $(
            $name:ident $year:literal [$($exposed:ident)+]
            $(in [$($required:ident)+])? $(if $device_features:ident $(+ $more:ident)*)?;
        )* }
    ) => {
        /// A context has its API, its profile, every version up to its own, and its extensions.
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub enum Feature {
            /// Desktop GL, of either profile.
            GL,
            ES,
            /// Desktop GL with the features that the core profile removed.
            COMPAT,
            CORE,
            /// OpenGL ES 1.1: a compatibility context of GL 2.1 that has only the commands and extensions of ES 1.1.
            ES11,
            $($($level,)*)*
            $($name,)*
        }

        impl Feature {
            pub const COUNT: usize = [$(Feature::$name as usize),*][EXTENSIONS.len() - 1] + 1;
        }

        $(pub(super) const $levels: &[ApiVersion] = &[$(ApiVersion {
            feature: Feature::$level,
            version: Version($major, $minor),
            device_features: DeviceFeatures::empty()$(.union(DeviceFeatures::$level_needs)$(.union(DeviceFeatures::$level_more))*)?,
        }),*];)*

        pub(super) const EXTENSIONS: &[Extension] = &[$(Extension {
            feature: Feature::$name,
            name: concat!("GL_", stringify!($name)),
            year: $year,
            exposed_in: &[$(Feature::$exposed),+],
            required_by: &[$($(Feature::$required),+)?],
            device_features: DeviceFeatures::empty()$(.union(DeviceFeatures::$device_features)$(.union(DeviceFeatures::$more))*)?,
        }),*];
    };
}

// An extension's entry is: NAME YEAR [where it is exposed] in [versions that require it] if DEVICE_FEATURE.
//
// YEAR comes from the specification in the Khronos registry: the earliest date of its status, its revision history or
// its vendor's copyright notice. An ARB extension up to 2013 has the first year of its copyright. A text that dates
// only a later revision has the year of the adjacent registry numbers, and an extension with no text that of its
// closest equivalent.
features! {
    GL_VERSIONS {
        GL21 2 1 if PRECISE_OCCLUSION_QUERY;
        GL30 3 0;
        GL31 3 1;
        GL32 3 2 if GEOMETRY_SHADER + CLIP_DISTANCE;
        GL33 3 3;
        GL40 4 0;
        GL41 4 1;
        GL42 4 2;
        GL43 4 3 if FULL_INDEX_RANGE;
        GL44 4 4;
        GL45 4 5;
        GL46 4 6;
    }
    ES_VERSIONS {
        ES20 2 0;
        ES30 3 0;
        ES31 3 1;
        ES32 3 2;
    };
    {
        ARB_multitexture 1998 [COMPAT];
        ARB_transpose_matrix 1999 [COMPAT];
        ARB_multisample 1999 [COMPAT];
        ARB_texture_env_add 1999 [COMPAT];
        ARB_texture_cube_map 1999 [COMPAT];
        ARB_texture_compression 2000 [COMPAT];
        ARB_texture_border_clamp 2000 [GL];
        ARB_point_parameters 2000 [COMPAT];
        ARB_texture_env_combine 2001 [COMPAT];
        ARB_texture_env_crossbar 2001 [COMPAT];
        ARB_texture_env_dot3 2001 [COMPAT];
        ARB_texture_mirrored_repeat 2001 [COMPAT];
        ARB_depth_texture 2002 [COMPAT];
        ARB_shadow 2002 [COMPAT];
        ARB_window_pos 2002 [COMPAT];
        ARB_vertex_program 2002 [COMPAT];
        ARB_fragment_program 2002 [COMPAT];
        ARB_fragment_program_shadow 2003 [COMPAT];
        ARB_vertex_buffer_object 2003 [GL];
        ARB_occlusion_query 2003 [COMPAT];
        ARB_shading_language_100 2003 [COMPAT];
        EXT_abgr 1995 [GL];
        EXT_bgra 1995 [COMPAT];
        EXT_blend_color 1995 [COMPAT];
        EXT_blend_equation_separate 2003 [GL];
        EXT_blend_func_separate 1999 [COMPAT];
        EXT_blend_minmax 1995 [COMPAT ES ES11];
        EXT_blend_subtract 1995 [COMPAT];
        EXT_compiled_vertex_array 1996 [COMPAT];
        EXT_copy_texture 1995 [COMPAT];
        EXT_draw_range_elements 1997 [COMPAT];
        EXT_fog_coord 1999 [COMPAT];
        EXT_gpu_program_parameters 2006 [COMPAT];
        EXT_multi_draw_arrays 1999 [COMPAT ES ES11];
        EXT_packed_pixels 1997 [COMPAT];
        EXT_pixel_buffer_object 2004 [GL];
        EXT_point_parameters 1997 [COMPAT];
        EXT_rescale_normal 1997 [COMPAT];
        EXT_secondary_color 1999 [COMPAT];
        EXT_separate_specular_color 1997 [COMPAT];
        EXT_shadow_funcs 2002 [COMPAT];
        EXT_stencil_two_side 2001 [COMPAT];
        EXT_stencil_wrap 1999 [COMPAT];
        EXT_subtexture 1995 [COMPAT];
        EXT_texture 1996 [COMPAT];
        EXT_texture3D 1996 [COMPAT];
        EXT_texture_cube_map 1999 [COMPAT];
        EXT_texture_edge_clamp 1997 [COMPAT];
        EXT_texture_env_add 1999 [COMPAT];
        EXT_texture_env_combine 1999 [COMPAT];
        EXT_texture_env_dot3 2000 [COMPAT];
        EXT_texture_lod_bias 1999 [COMPAT ES11];
        EXT_texture_object 1995 [COMPAT];
        EXT_texture_rectangle 2000 [COMPAT];
        EXT_texture_sRGB 2005 [GL];
        EXT_vertex_array 1995 [COMPAT];
        NV_blend_square 1999 [COMPAT];
        NV_texgen_reflection 1999 [COMPAT];
        NV_fog_distance 1999 [COMPAT];
        NV_texture_env_combine4 1999 [COMPAT];
        ATI_texture_env_combine3 2002 [COMPAT];
        ATI_fragment_shader 2001 [COMPAT];
        NV_texture_rectangle 2000 [COMPAT];
        SGIS_generate_mipmap 1997 [COMPAT];
        SGIS_texture_border_clamp 1997 [COMPAT];
        SGIS_texture_edge_clamp 1997 [COMPAT];
        SGIS_texture_lod 1997 [COMPAT];
        ARB_draw_buffers 2004 [GL];
        ARB_fragment_shader 2003 [GL];
        ARB_pixel_buffer_object 2004 [GL];
        ARB_point_sprite 2003 [GL];
        ARB_shader_objects 2003 [GL];
        ARB_texture_non_power_of_two 2003 [GL];
        ARB_vertex_shader 2003 [GL];
        ARB_color_buffer_float 2004 [COMPAT] in [GL30] if FLOAT32_BLEND;
        ARB_depth_buffer_float 2008 [GL] in [GL30 ES30] if FLOAT_DEPTH_STENCIL;
        ARB_framebuffer_object 2008 [GL] in [GL30];
        ARB_framebuffer_sRGB 2008 [GL] in [GL30];
        ARB_half_float_pixel 2004 [GL] in [GL30];
        ARB_half_float_vertex 2008 [GL] in [GL30];
        ARB_map_buffer_range 2008 [GL] in [GL30];
        ARB_shader_texture_lod 2009 [GL] in [GL30];
        ARB_texture_compression_rgtc 2008 [GL] in [GL30];
        ARB_texture_float 2004 [GL] in [GL30] if FLOAT32_FILTER;
        ARB_texture_rg 2008 [GL] in [GL30];
        ARB_vertex_array_object 2008 [GL] in [GL30];
        EXT_draw_buffers2 2006 [GL] in [GL30];
        EXT_framebuffer_blit 2005 [GL] in [GL30];
        EXT_framebuffer_multisample 2005 [GL] in [GL30];
        EXT_framebuffer_object 2004 [GL] in [GL30];
        EXT_framebuffer_sRGB 2006 [GL] in [GL30];
        EXT_packed_depth_stencil 2005 [GL] in [GL30];
        EXT_packed_float 2006 [GL] in [GL30];
        EXT_texture_array 2006 [GL] in [GL30];
        EXT_texture_compression_rgtc 2006 [GL ES30] in [GL30];
        EXT_texture_integer 2006 [GL] in [GL30];
        EXT_texture_shared_exponent 2007 [GL] in [GL30];
        EXT_transform_feedback 2006 [GL] in [GL30 ES30] if TRANSFORM_FEEDBACK;
        NV_conditional_render 2007 [GL ES30] in [GL30];
        ARB_compatibility 2009 [COMPAT] in [GL31];
        ARB_copy_buffer 2009 [GL] in [GL31];
        ARB_draw_instanced 2008 [GL] in [GL31];
        ARB_texture_buffer_object 2008 [GL] in [GL31];
        ARB_texture_rectangle 2004 [GL] in [GL31];
        ARB_uniform_buffer_object 2009 [GL] in [GL31];
        EXT_texture_snorm 2008 [GL] in [GL31];
        NV_primitive_restart 2002 [COMPAT] in [GL31];
        ARB_depth_clamp 2009 [GL] in [GL32] if DEPTH_CLAMP;
        ARB_draw_elements_base_vertex 2009 [GL] in [GL32];
        ARB_fragment_coord_conventions 2009 [GL] in [GL32];
        ARB_provoking_vertex 2009 [GL] in [GL32];
        ARB_seamless_cube_map 2009 [GL] in [GL32];
        ARB_sync 2009 [GL] in [GL32];
        ARB_texture_multisample 2009 [GL] in [GL32];
        ARB_vertex_array_bgra 2009 [GL] in [GL32];
        EXT_provoking_vertex 2007 [GL] in [GL32];
        EXT_vertex_array_bgra 2007 [GL] in [GL32];
        ARB_blend_func_extended 2010 [GL] in [GL33] if DUAL_SOURCE_BLEND;
        ARB_explicit_attrib_location 2010 [GL] in [GL33];
        ARB_instanced_arrays 2008 [GL] in [GL33 ES30] if VERTEX_DIVISOR;
        ARB_occlusion_query2 2010 [GL] in [GL33];
        ARB_sampler_objects 2010 [GL] in [GL33];
        ARB_shader_bit_encoding 2010 [GL] in [GL33];
        ARB_texture_rgb10_a2ui 2010 [GL] in [GL33];
        ARB_texture_swizzle 2010 [GL] in [GL33];
        ARB_timer_query 2010 [GL] in [GL33] if TIMESTAMPS;
        ARB_vertex_type_2_10_10_10_rev 2010 [GL] in [GL33];
        EXT_texture_swizzle 2008 [GL] in [GL33];
        EXT_timer_query 2006 [GL] in [GL33] if TIMESTAMPS;
        ARB_draw_buffers_blend 2009 [GL] in [GL40];
        ARB_draw_indirect 2010 [GL31] in [GL40];
        ARB_gpu_shader5 2010 [GL32] in [GL40] if VERTEX_STREAMS;
        ARB_gpu_shader_fp64 2010 [GL32] in [GL40];
        ARB_sample_shading 2009 [GL] in [GL40] if SAMPLE_SHADING;
        ARB_shader_subroutine 2009 [GL32] in [GL40];
        ARB_tessellation_shader 2009 [GL32] in [GL40] if TESSELLATION;
        ARB_texture_buffer_object_rgb32 2010 [GL31] in [GL40] if RGB32_TEXEL_BUFFERS;
        ARB_texture_cube_map_array 2009 [GL30] in [GL40] if CUBE_ARRAY;
        ARB_texture_gather 2009 [GL] in [GL40 ES31] if DYNAMIC_INDEXING;
        ARB_texture_query_lod 2009 [GL] in [GL40];
        ARB_transform_feedback2 2010 [GL] in [GL40] if TRANSFORM_FEEDBACK;
        ARB_transform_feedback3 2010 [GL] in [GL40] if TRANSFORM_FEEDBACK;
        ARB_ES2_compatibility 2010 [GL] in [GL41];
        ARB_get_program_binary 2010 [GL] in [GL41];
        ARB_separate_shader_objects 2010 [GL] in [GL41];
        ARB_shader_precision 2010 [GL40] in [GL41];
        ARB_vertex_attrib_64bit 2010 [GL32] in [GL41];
        ARB_viewport_array 2010 [GL32] in [GL41] if MULTI_VIEWPORT;
        ARB_base_instance 2011 [GL] in [GL42] if DRAW_PARAMETERS;
        ARB_compressed_texture_pixel_storage 2011 [GL] in [GL42];
        ARB_conservative_depth 2011 [GL] in [GL42];
        ARB_internalformat_query 2011 [GL] in [GL42];
        ARB_map_buffer_alignment 2011 [GL] in [GL42];
        ARB_shader_atomic_counters 2011 [GL] in [GL42] if SHADER_STORAGE;
        ARB_shader_image_load_store 2010 [GL] in [GL42 ES31] if SHADER_STORAGE;
        ARB_shading_language_420pack 2011 [GL] in [GL42];
        ARB_shading_language_packing 2011 [GL] in [GL42];
        ARB_texture_compression_bptc 2010 [GL] in [GL42];
        ARB_texture_storage 2011 [GL] in [GL42];
        ARB_transform_feedback_instanced 2011 [GL] in [GL42] if TRANSFORM_FEEDBACK;
        ARB_ES3_compatibility 2012 [GL33] in [GL43];
        ARB_arrays_of_arrays 2012 [GL] in [GL43];
        ARB_clear_buffer_object 2011 [GL] in [GL43];
        ARB_compute_shader 2010 [GL40] in [GL43] if SHADER_STORAGE;
        ARB_copy_image 2012 [GL] in [GL43];
        ARB_explicit_uniform_location 2012 [GL] in [GL43];
        ARB_fragment_layer_viewport 2012 [GL32] in [GL43] if MULTI_VIEWPORT;
        ARB_framebuffer_no_attachments 2012 [GL] in [GL43];
        ARB_internalformat_query2 2012 [GL] in [GL43];
        ARB_invalidate_subdata 2012 [GL] in [GL43];
        ARB_multi_draw_indirect 2012 [GL31] in [GL43];
        ARB_program_interface_query 2012 [GL] in [GL43];
        ARB_robust_buffer_access_behavior 2012 [GL] in [GL43];
        ARB_shader_image_size 2012 [GL] in [GL43] if SHADER_STORAGE;
        ARB_shader_storage_buffer_object 2011 [GL] in [GL43] if SHADER_STORAGE;
        ARB_stencil_texturing 2012 [GL] in [GL43];
        ARB_texture_buffer_range 2012 [GL31] in [GL43];
        ARB_texture_query_levels 2012 [GL] in [GL43];
        ARB_texture_storage_multisample 2012 [GL] in [GL43];
        ARB_texture_view 2012 [GL] in [GL43];
        ARB_vertex_attrib_binding 2012 [GL] in [GL43];
        KHR_debug 2012 [GL ES] in [GL43 ES32];
        ARB_buffer_storage 2013 [GL] in [GL44];
        ARB_clear_texture 2013 [GL] in [GL44];
        ARB_enhanced_layouts 2012 [GL31] in [GL44];
        ARB_multi_bind 2013 [GL] in [GL44];
        ARB_query_buffer_object 2013 [GL] in [GL44];
        ARB_texture_mirror_clamp_to_edge 2013 [GL] in [GL44] if MIRROR_CLAMP_TO_EDGE;
        ARB_texture_stencil8 2013 [GL] in [GL44];
        ARB_vertex_type_10f_11f_11f_rev 2013 [GL] in [GL44];
        ARB_ES3_1_compatibility 2013 [GL44] in [GL45];
        ARB_clip_control 2013 [GL] in [GL45];
        ARB_conditional_render_inverted 2014 [GL] in [GL45];
        ARB_cull_distance 2014 [GL] in [GL45] if CULL_DISTANCE;
        ARB_derivative_control 2014 [GL40] in [GL45];
        ARB_direct_state_access 2014 [GL31] in [GL45];
        ARB_get_texture_sub_image 2014 [GL] in [GL45];
        ARB_shader_texture_image_samples 2013 [GL] in [GL45];
        ARB_texture_barrier 2014 [GL] in [GL45];
        KHR_context_flush_control 2014 [GL ES] in [GL45];
        KHR_robustness 2014 [GL ES] in [GL45 ES32];
        ARB_gl_spirv 2015 [GL33] in [GL46];
        ARB_indirect_parameters 2013 [GL31] in [GL46] if DRAW_INDIRECT_COUNT;
        ARB_pipeline_statistics_query 2014 [GL] in [GL46] if PIPELINE_STATISTICS;
        ARB_polygon_offset_clamp 2017 [GL] in [GL46] if DEPTH_BIAS_CLAMP;
        ARB_shader_atomic_counter_ops 2015 [GL] in [GL46] if SHADER_STORAGE;
        ARB_shader_draw_parameters 2013 [GL31] in [GL46] if DRAW_PARAMETERS;
        ARB_shader_group_vote 2013 [GL] in [GL46] if SUBGROUP_VOTE;
        ARB_spirv_extensions 2017 [GL33] in [GL46];
        ARB_texture_filter_anisotropic 2017 [GL] in [GL46] if ANISOTROPY;
        ARB_transform_feedback_overflow_query 2014 [GL] in [GL46] if TRANSFORM_FEEDBACK;
        KHR_no_error 2015 [GL ES] in [GL46];
        AMD_shader_stencil_export 2009 [GL] if STENCIL_EXPORT;
        AMD_vertex_shader_layer 2011 [GL31] if VERTEX_LAYER_VIEWPORT;
        AMD_vertex_shader_viewport_index 2011 [GL41] if VERTEX_LAYER_VIEWPORT;
        ARB_ES3_2_compatibility 2015 [GL45] if ADVANCED_BLEND;
        ARB_debug_output 2010 [GL];
        AMD_shader_trinary_minmax 2012 [GL];
        AMD_conservative_depth 2009 [GL];
        ANDROID_extension_pack_es31a 2014 [ES32];
        ARB_compute_variable_group_size 2013 [GL43];
        ARB_fragment_shader_interlock 2015 [GL42] if FRAGMENT_SHADER_INTERLOCK;
        ARB_post_depth_coverage 2015 [GL42] if POST_DEPTH_COVERAGE;
        EXT_shader_image_load_formatted 2014 [GL42] if IMAGE_READ_WITHOUT_FORMAT;
        EXT_shadow_samplers 2011 [ES30];
        EXT_texture_shadow_lod 2019 [GL30 ES30];
        NV_image_formats 2014 [ES31];
        ARB_bindless_texture 2013 [GL40] if BINDLESS_TEXTURE;
        ARB_shading_language_include 2010 [GL];
        EXT_conservative_depth 2016 [ES30];
        EXT_gpu_shader4 2006 [COMPAT];
        EXT_texture_buffer_object 2006 [COMPAT];
        EXT_shader_implicit_conversions 2013 [ES31];
        EXT_shader_non_constant_global_initializers 2016 [ES];
        EXT_texture_query_lod 2019 [ES30];
        NV_shader_noperspective_interpolation 2014 [ES30];
        ARB_gpu_shader_int64 2015 [GL40] if INT64;
        EXT_demote_to_helper_invocation 2019 [GL31 ES31];
        EXT_shader_group_vote 2014 [ES30] if SUBGROUP_VOTE;
        EXT_shader_samples_identical 2014 [GL32 ES31];
        MESA_shader_integer_functions 2016 [GL30 ES30];
        ARB_shader_ballot 2015 [GL40] if SUBGROUP_BALLOT;
        ARB_shader_clock 2015 [GL] if SHADER_CLOCK;
        NV_shader_atomic_float 2012 [GL42] if FLOAT_ATOMICS;
        NV_shader_atomic_int64 2013 [GL43] if INT64_ATOMICS;
        ARB_parallel_shader_compile 2015 [GL];
        ARB_robustness 2010 [GL];
        ARB_seamless_cubemap_per_texture 2013 [GL] if NON_SEAMLESS_CUBE_MAP;
        ARB_shader_stencil_export 2010 [GL] if STENCIL_EXPORT;
        ARB_shader_viewport_layer_array 2015 [GL41] if VERTEX_LAYER_VIEWPORT;
        EXT_draw_instanced 2006 [GL ES];
        EXT_framebuffer_multisample_blit_scaled 2010 [GL];
        EXT_polygon_offset_clamp 2014 [GL ES] if DEPTH_BIAS_CLAMP;
        EXT_shader_integer_mix 2013 [GL30 ES30];
        EXT_texture_compression_dxt1 2004 [GL ES ES11];
        EXT_texture_compression_s3tc 2000 [GL ES];
        EXT_texture_filter_anisotropic 1999 [GL ES ES11] if ANISOTROPY;
        EXT_texture_sRGB_decode 2010 [GL ES30];
        KHR_parallel_shader_compile 2017 [GL ES];
        KHR_robust_buffer_access_behavior 2014 [GL ES];
        NV_texture_barrier 2009 [GL ES];
        EXT_render_snorm 2014 [ES31];
        EXT_texture_norm16 2014 [ES31];
        EXT_texture_sRGB_R8 2015 [GL ES30];
        EXT_texture_sRGB_RG8 2015 [GL ES30];
        EXT_texture_compression_s3tc_srgb 2016 [ES];
        EXT_texture_compression_latc 2006 [COMPAT];
        EXT_texture_compression_bptc 2019 [ES30];
        EXT_EGL_image_storage 2017 [GL ES30];
        EXT_EGL_sync 2019 [GL];
        OES_EGL_image 2006 [GL ES ES11];
        EXT_memory_object 2016 [GL ES30] if EXTERNAL_MEMORY;
        EXT_memory_object_fd 2016 [GL ES30] if EXTERNAL_MEMORY;
        EXT_semaphore 2016 [GL ES] if EXTERNAL_SEMAPHORES;
        EXT_semaphore_fd 2016 [GL ES] if EXTERNAL_SEMAPHORES;
        OES_EGL_image_external 2009 [ES];
        AMD_draw_buffers_blend 2009 [GL];
        AMD_performance_monitor 2007 [GL ES];
        AMD_query_buffer_object 2012 [GL];
        APPLE_sync 2012 [ES];
        ATI_blend_equation_separate 2003 [GL];
        ATI_draw_buffers 2002 [COMPAT];
        ATI_separate_stencil 2003 [COMPAT];
        EXT_debug_label 2011 [GL ES ES11];
        EXT_direct_state_access 2007 [COMPAT];
        INGR_blend_func_separate 1999 [COMPAT];
        NV_depth_clamp 2001 [GL] if DEPTH_CLAMP;
        NV_draw_buffers 2011 [ES];
        NV_fbo_color_attachments 2010 [ES];
        NV_packed_depth_stencil 2000 [GL];
        NV_read_buffer 2007 [ES30];
        OES_EGL_image_external_essl3 2014 [ES30];
        OES_EGL_sync 2006 [ES];
        AMD_multi_draw_indirect 2011 [GL31];
        AMD_seamless_cubemap_per_texture 2009 [GL] if NON_SEAMLESS_CUBE_MAP;
        ANGLE_pack_reverse_row_order 2011 [ES20];
        ANGLE_texture_compression_dxt3 2010 [GL ES20];
        ANGLE_texture_compression_dxt5 2010 [GL ES20];
        APPLE_packed_pixels 1997 [COMPAT];
        APPLE_texture_max_level 2009 [ES30];
        ATI_meminfo 2009 [GL];
        ATI_texture_compression_3dc 2006 [COMPAT];
        ATI_texture_float 2002 [GL];
        EXT_instanced_arrays 2012 [ES30];
        EXT_multi_draw_indirect 2014 [ES31];
        EXT_vertex_attrib_64bit 2010 [GL41];
        IBM_multimode_draw_arrays 1998 [GL];
        IBM_texture_mirrored_repeat 1998 [COMPAT];
        KHR_texture_compression_astc_sliced_3d 2015 [GL ES30];
        MESA_pack_invert 2002 [GL];
        MESA_texture_signed_rgba 2008 [GL];
        MESA_window_pos 2000 [COMPAT];
        NVX_gpu_memory_info 2013 [GL];
        NV_copy_depth_to_color 2001 [COMPAT];
        NV_copy_image 2009 [GL];
        NV_generate_mipmap_sRGB 2012 [ES30];
        NV_half_float 2001 [COMPAT];
        NV_light_max_exponent 1999 [COMPAT];
        NV_pack_subimage 2009 [ES30];
        NV_pixel_buffer_object 2012 [ES30];
        SUN_multi_draw_arrays 1999 [COMPAT];
        AMD_gpu_shader_int64 2013 [GL40] if INT64;
        AMD_pinned_memory 2011 [GL] if EXTERNAL_MEMORY_HOST;
        AMD_texture_texture4 2008 [GL];
        ARB_sparse_buffer 2014 [GL] if SPARSE_BUFFERS;
        ARB_sparse_texture 2013 [GL] if SPARSE_TEXTURES;
        MESA_framebuffer_flip_y 2018 [GL43 ES30];
        ARB_sample_locations 2015 [GL43] if SAMPLE_LOCATIONS;
        NV_sample_locations 2015 [GL43 ES31] if SAMPLE_LOCATIONS;
        EXT_depth_bounds_test 2002 [GL] if DEPTH_BOUNDS;
        ARB_sparse_texture2 2015 [GL] if SPARSE_TEXTURES + SPARSE_RESIDENCY_QUERY;
        ARB_sparse_texture_clamp 2015 [GL] if SPARSE_TEXTURES + SPARSE_RESIDENCY_QUERY + MIN_LOD;
        NV_timeline_semaphore 2020 [GL ES] if EXTERNAL_SEMAPHORES + TIMELINE_SEMAPHORES;
        KHR_shader_subgroup 2018 [GL43 ES31] if SUBGROUPS;
        EXT_shader_clock 2025 [ES31] if SHADER_CLOCK;
        EXT_shader_realtime_clock 2018 [GL44 ES31] if REALTIME_CLOCK;
        NV_fragment_shader_interlock 2014 [GL43 ES31] if FRAGMENT_SHADER_INTERLOCK;
        ARB_texture_filter_minmax 2015 [GL] if MIN_MAX_FILTER;
        EXT_compressed_ETC1_RGB8_sub_texture 2014 [ES];
        EXT_debug_marker 2011 [GL ES];
        EXT_multisampled_render_to_texture 2011 [ES] if MULTISAMPLED_RENDER_TO_TEXTURE;
        EXT_multisampled_render_to_texture2 2016 [ES] if MULTISAMPLED_RENDER_TO_TEXTURE;
        EXT_shader_framebuffer_fetch 2012 [GL ES] if FRAMEBUFFER_FETCH_COHERENT;
        EXT_shader_framebuffer_fetch_non_coherent 2012 [GL ES] if FRAMEBUFFER_FETCH;
        IBM_rasterpos_clip 1997 [COMPAT];
        KHR_blend_equation_advanced_coherent 2013 [GL ES] if FRAMEBUFFER_FETCH_COHERENT;
        MESA_bgra 2021 [ES];
        MESA_sampler_objects 2019 [ES30];
        OVR_multiview 2014 [GL30 ES30] if VERTEX_LAYER_VIEWPORT;
        OVR_multiview2 2015 [GL30 ES30] if VERTEX_LAYER_VIEWPORT;
        OVR_multiview_multisampled_render_to_texture 2015 [ES30] if VERTEX_LAYER_VIEWPORT + MULTISAMPLED_RENDER_TO_TEXTURE;
        S3_s3tc 2002 [GL];
        VITRIOL_counters 2027 [GL ES];
        OES_blend_equation_separate 2009 [ES11];
        OES_blend_func_separate 2009 [ES11];
        OES_blend_subtract 2009 [ES11];
        OES_byte_coordinates 2002 [ES11];
        OES_compressed_paletted_texture 2003 [ES11];
        OES_fixed_point 2002 [ES11];
        OES_framebuffer_object 2005 [ES11];
        OES_matrix_get 2004 [ES11];
        OES_point_size_array 2004 [ES11];
        OES_point_sprite 2004 [ES11];
        OES_read_format 2003 [COMPAT ES11];
        OES_single_precision 2003 [ES11];
        OES_stencil_wrap 2009 [ES11];
        OES_texture_cube_map 2007 [ES11];
        OES_texture_env_crossbar 2005 [ES11];
        OES_texture_mirrored_repeat 2005 [ES11];
        EXT_color_buffer_half_float 2011 [ES];
        EXT_discard_framebuffer 2008 [ES ES11];
        EXT_draw_buffers 2012 [ES];
        EXT_frag_depth 2010 [ES];
        EXT_map_buffer_range 2012 [ES ES11];
        EXT_occlusion_query_boolean 2011 [ES];
        EXT_read_format_bgra 2005 [ES ES11];
        EXT_robustness 2011 [ES];
        EXT_sRGB 2011 [ES];
        EXT_separate_shader_objects 2008 [ES];
        EXT_shader_texture_lod 2010 [ES];
        EXT_texture_format_BGRA8888 2005 [ES ES11];
        EXT_texture_rg 2011 [ES];
        EXT_texture_storage 2009 [GL ES];
        EXT_texture_type_2_10_10_10_REV 2007 [ES];
        EXT_unpack_subimage 2011 [ES];
        OES_compressed_ETC1_RGB8_texture 2005 [ES ES11];
        OES_depth24 2005 [ES ES11];
        OES_depth_texture 2006 [ES];
        OES_depth_texture_cube_map 2012 [ES];
        OES_element_index_uint 2005 [ES ES11];
        OES_fbo_render_mipmap 2005 [ES ES11];
        OES_get_program_binary 2007 [ES];
        OES_mapbuffer 2005 [ES ES11];
        OES_packed_depth_stencil 2007 [ES ES11];
        OES_required_internalformat 2007 [ES];
        OES_rgb8_rgba8 2005 [ES ES11];
        OES_standard_derivatives 2005 [ES];
        OES_stencil8 2005 [ES ES11];
        OES_surfaceless_context 2010 [ES ES11];
        OES_texture_3D 2005 [ES];
        OES_texture_float 2005 [ES];
        OES_texture_float_linear 2005 [ES] if FLOAT32_FILTER;
        OES_texture_half_float 2005 [ES];
        OES_texture_half_float_linear 2005 [ES];
        OES_texture_npot 2005 [ES ES11];
        OES_vertex_array_object 2009 [ES ES11];
        OES_vertex_half_float 2005 [ES];
        EXT_color_buffer_float 2012 [ES30] in [ES32];
        EXT_copy_image 2013 [ES30] in [ES32];
        EXT_draw_buffers_indexed 2013 [ES30] in [ES32];
        EXT_draw_elements_base_vertex 2014 [ES] in [ES32];
        EXT_geometry_shader 2013 [ES31] in [ES32] if GEOMETRY_SHADER;
        EXT_gpu_shader5 2013 [ES31] in [ES32];
        EXT_primitive_bounding_box 2014 [ES31] in [ES32];
        EXT_shader_io_blocks 2013 [ES31] in [ES32];
        EXT_tessellation_shader 2013 [ES31] in [ES32] if TESSELLATION;
        EXT_texture_border_clamp 2013 [ES] in [ES32];
        EXT_texture_buffer 2013 [ES31] in [ES32] if RGB32_TEXEL_BUFFERS;
        EXT_texture_cube_map_array 2013 [ES31] in [ES32] if CUBE_ARRAY;
        KHR_blend_equation_advanced 2013 [GL ES] in [ES32] if ADVANCED_BLEND;
        KHR_texture_compression_astc_ldr 2013 [GL ES] in [ES32];
        OES_copy_image 2014 [ES30] in [ES32];
        OES_draw_buffers_indexed 2014 [ES30] in [ES32];
        OES_draw_elements_base_vertex 2014 [ES] in [ES32];
        OES_geometry_shader 2014 [ES31] in [ES32] if GEOMETRY_SHADER;
        OES_gpu_shader5 2014 [ES31] in [ES32];
        OES_primitive_bounding_box 2014 [ES31] in [ES32];
        OES_sample_shading 2013 [ES30] in [ES32] if SAMPLE_SHADING;
        OES_sample_variables 2013 [ES30] in [ES32] if SAMPLE_SHADING;
        OES_shader_image_atomic 2014 [ES31] in [ES32];
        OES_shader_io_blocks 2014 [ES31] in [ES32];
        OES_shader_multisample_interpolation 2013 [ES30] in [ES32] if SAMPLE_SHADING;
        OES_tessellation_shader 2014 [ES31] in [ES32] if TESSELLATION;
        OES_texture_border_clamp 2014 [ES] in [ES32];
        OES_texture_buffer 2014 [ES31] in [ES32] if RGB32_TEXEL_BUFFERS;
        OES_texture_cube_map_array 2014 [ES31] in [ES32] if CUBE_ARRAY;
        OES_texture_stencil8 2012 [ES30] in [ES32];
        OES_texture_storage_multisample_2d_array 2014 [ES31] in [ES32];
        EXT_base_instance 2014 [ES30] if DRAW_PARAMETERS;
        EXT_blend_func_extended 2015 [ES] if DUAL_SOURCE_BLEND;
        EXT_buffer_storage 2015 [ES31];
        EXT_clip_control 2017 [ES];
        EXT_clip_cull_distance 2016 [ES30] if CULL_DISTANCE;
        EXT_depth_clamp 2019 [ES] if DEPTH_CLAMP;
        EXT_disjoint_timer_query 2013 [ES] if TIMESTAMPS;
        EXT_float_blend 2015 [ES30] if FLOAT32_BLEND;
        EXT_geometry_point_size 2013 [ES31] if GEOMETRY_SHADER;
        EXT_sRGB_write_control 2013 [ES30];
        EXT_clear_texture 2015 [ES31];
        EXT_texture_mirror_clamp_to_edge 2017 [ES] if MIRROR_CLAMP_TO_EDGE;
        EXT_texture_view 2013 [ES31];
        NV_read_depth 2007 [ES];
        NV_read_depth_stencil 2007 [ES];
        NV_read_stencil 2007 [ES];
        OES_texture_view 2014 [ES31];
        EXT_tessellation_point_size 2013 [ES31] if TESSELLATION;
        OES_geometry_point_size 2014 [ES31] if GEOMETRY_SHADER;
        OES_tessellation_point_size 2014 [ES31] if TESSELLATION;
        OES_viewport_array 2015 [ES32] if MULTI_VIEWPORT;
    }
}
