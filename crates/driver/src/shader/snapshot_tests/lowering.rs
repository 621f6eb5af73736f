//! The driver's passes. Each snapshot shows one stage, for a key that enables the pass.

use vitriol_ir::Stage::*;
use vitriol_pipe::{AdvancedBlend, Color, Filter, Format, LogicOperation, Reduction, Swizzle};

use super::*;
use crate::shader::{
    FilterKey, KeyFlags, LUMINANCE, SamplerKey, ShaderLimits, VariantKey, lower_stage,
    lower_to_limits,
};

const EMPTY_VERTEX: (Stage, &str) = (Vertex, "void main() {}");
const EMPTY_FRAGMENT: (Stage, &str) = (Fragment, "void main() {}");
const RGBA: [Swizzle; 4] = [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];

const CLIPPED_PROGRAM: [(Stage, &str); 2] = [
    (
        Vertex,
        "void main() { gl_Position = gl_Vertex; gl_ClipDistance[0] = 1; }",
    ),
    (Fragment, "void main() { gl_FragColor = vec4(1); }"),
];
const NEAREST_BORDER: FilterKey = FilterKey {
    color: Color([0, 0, 0, 0.5f32.to_bits()]),
    axes: 1,
    min_filter: Filter::Nearest,
    mag_filter: Filter::Nearest,
    mip_filter: None,
    reduction: Reduction::Average,
    is_format_unfiltered: false,
    compare: None,
    clamps_reference: false,
    lod_bias_bits: 0,
    lod_range_bits: [0; 2],
    max_anisotropy_bits: 1f32.to_bits(),
};

/// Also checks that the SPIR-V writer accepts `module`.
fn format_lowered(module: &Module) -> String {
    write_spirv(module);
    format_module(module)
}

fn format_with_key(stage: Stage, edit_key: impl Fn(&mut VariantKey)) -> impl Fn(Shaders) -> String {
    let mut key = VariantKey::default();
    edit_key(&mut key);
    move |shaders| {
        format_lowered(
            &lower_stage(&link_shaders(shaders), stage, &key)
                .unwrap()
                .module,
        )
    }
}

fn format_with_flags(stage: Stage, flags: KeyFlags) -> impl Fn(Shaders) -> String {
    format_with_key(stage, move |key| key.flags = flags)
}

fn format_stage(stage: Stage) -> impl Fn(Shaders) -> String {
    format_with_flags(stage, KeyFlags::empty())
}

/// Applies `edit_key` to the key of sampler slot 0 in the fragment stage.
fn format_with_sampler(edit_key: fn(&mut SamplerKey)) -> impl Fn(Shaders) -> String {
    let mut sampler_key = SamplerKey::default();
    edit_key(&mut sampler_key);
    format_with_key(Fragment, move |key| {
        key.sampler_keys.push((Fragment, 0, sampler_key))
    })
}

/// Lowers the first stage for a device with no subgroup operations and no doubles.
fn format_for_minimal_device(shaders: Shaders) -> String {
    let limits = ShaderLimits {
        subgroup_stages: 0,
        texel_offsets: [-8, 7],
        gather_offsets: [-8, 7],
        max_interpolation_offset: 0.4375,
        supports_float64: false,
        uses_1d_images: true,
        supports_draw_parameters: false,
    };
    let mut module = link_shaders(shaders)
        .stage(shaders[0].0)
        .unwrap()
        .module
        .clone();
    lower_to_limits(&mut module, &limits);
    format_lowered(&module)
}

snapshot_tests! {
    conditionally_written_outputs_are_initialized: [(Fragment,
        "out vec4 always, sometimes;
        void main() { always = vec4(1); if (gl_HelperInvocation) sometimes = vec4(2); }")] => format_stage(Fragment);
    draw_parameters_are_adjusted: [(Vertex, "void main() { gl_Position = vec4(gl_DrawID + gl_BaseVertex); }")]
        => format_stage(Vertex);
    point_size_is_clamped_and_depth_is_remapped: [(Vertex, "void main() { gl_Position = gl_Vertex; gl_PointSize = 2; }")]
        => format_with_flags(Vertex, KeyFlags::POINT_SIZE | KeyFlags::REMAP_DEPTH);
    clip_distances_are_masked_and_colors_are_clamped: [
        (Vertex, "void main() { gl_ClipDistance[0] = 1; gl_FrontColor = gl_Color; }"),
        (Fragment, "void main() { gl_FragDepth = gl_Color.r; }"),
    ] => format_stage(Vertex);
    user_clip_planes_become_clip_distances: [(Vertex, "void main() { gl_ClipVertex = gl_Vertex; }"), EMPTY_FRAGMENT]
        => format_with_flags(Vertex, KeyFlags::USER_CLIP_PLANES);
    view_selects_the_layer: [(Vertex,
        "#extension GL_OVR_multiview : require
        layout(num_views = 2) in;
        void main() { gl_Position = vec4(gl_ViewID_OVR); }")] => format_stage(Vertex);
    small_block_is_indexed_by_base_instance: [
        (Vertex, "uniform vec4 position; void main() { gl_Position = position; }"),
        EMPTY_FRAGMENT,
    ] => format_with_flags(Vertex, KeyFlags::INDEXED);
    missing_control_stage_is_generated: [
        (Vertex, "out vec4 value; void main() { value = vec4(1); }"),
        (TessEvaluation, "layout(quads) in; in vec4 value[]; void main() { gl_Position = value[0]; }"),
    ] => format_with_key(TessControl, |key| key.patch_vertices = 4);
    dynamic_component_store_becomes_constant_stores: [(TessControl,
        "layout(vertices = 2) out; patch out vec2 value;
        void main() { value[gl_InvocationID] = 1; }")] => format_stage(TessControl);
    geometry_outputs_are_copied_once_for_each_vertex: [(Geometry,
        "layout(points) in; layout(points, max_vertices = 2) out;
        void main() { gl_Layer = 1; EmitVertex(); EmitVertex(); }")] => format_stage(Geometry);
    variable_group_size_becomes_constant: [(Compute,
        "#extension GL_ARB_compute_variable_group_size : require
        layout(local_size_variable) in; shared uvec3 size;
        void main() { size = gl_LocalGroupSizeARB; }")] => format_with_key(Compute, |key| key.group_size = [4, 2, 1]);

    fragment_coordinates_follow_their_origins: [(Fragment,
        "layout(origin_upper_left) in vec4 gl_FragCoord;
        void main() { gl_FragDepth = gl_FragCoord.y + gl_PointCoord.y; }")] => format_stage(Fragment);
    two_sided_flat_color_and_sprite_coordinates_are_selected: [
        (Vertex, "void main() { gl_FrontColor = gl_BackColor = gl_TexCoord[0] = gl_Color; }"),
        (Fragment, "void main() { gl_FragDepth = gl_Color.r + gl_TexCoord[0].s; }"),
    ] => format_with_key(Fragment, |key| {
        key.flags = KeyFlags::TWO_SIDED | KeyFlags::FLAT_SHADE;
        key.sprite_coordinates = 1;
    });
    polygon_stipple_discards_fragments: [EMPTY_VERTEX, EMPTY_FRAGMENT] => format_with_flags(Fragment, KeyFlags::POLYGON_STIPPLE);
    color_is_clamped_tested_and_broadcast: [(Fragment, "void main() { gl_FragColor = vec4(2); }")]
        => format_with_key(Fragment, |key| {
            key.flags = KeyFlags::CLAMP_COLOR | KeyFlags::ALPHA_TEST | KeyFlags::SMOOTH_POINTS;
            key.last_broadcast = 1;
            key.alpha_to_red = 2;
        });
    framebuffer_fetch_reads_an_input_attachment: [(Fragment,
        "#extension GL_EXT_shader_framebuffer_fetch : require
        inout vec4 color;
        void main() { color *= 2; }")] => format_with_key(Fragment, |key| key.fetch_attachments = vec![(0, RGBA)]);
    advanced_blending_samples_the_attachment: [(Fragment,
        "#extension GL_KHR_blend_equation_advanced : require
        layout(blend_support_multiply) out; out vec4 color;
        void main() { color = vec4(0.5); }")] => format_with_key(Fragment, |key| {
            key.flags = KeyFlags::SAMPLED_FETCH;
            key.advanced_blend = Some(AdvancedBlend::Multiply);
            key.fetch_attachments = vec![(0, RGBA)];
        });
    interlocked_memory_is_coherent: [(Fragment,
        "#extension GL_ARB_fragment_shader_interlock : require
        buffer Block { int count; };
        void main() { beginInvocationInterlockARB(); count++; endInvocationInterlockARB(); }")] => format_stage(Fragment);
    shadow_lookup_is_clamped_and_swizzled: [(Fragment,
        "uniform sampler2DShadow image;
        void main() { gl_FragColor = shadow2D(image, gl_FragCoord.xyz); }")] => format_with_sampler(|key| {
            key.clamped = 1;
            key.shadow_swizzle = Some([Swizzle::Zero, Swizzle::Zero, Swizzle::Zero, Swizzle::R]);
        });
    buffer_texel_is_swizzled: [(Fragment, "uniform samplerBuffer texels; void main() { gl_FragColor = texelFetch(texels, 0); }")]
        => format_with_sampler(|key| key.fetch_swizzle = Some(LUMINANCE));
    cube_map_is_sampled_as_array: [(Fragment, "uniform samplerCube image; void main() { gl_FragColor = textureLod(image, gl_FragCoord.xyz, 0); }")]
        => format_with_sampler(|key| key.is_cube_as_array = true);
    border_color_is_blended_in: [(Fragment, "uniform sampler1D image; void main() { gl_FragColor = textureLod(image, gl_FragCoord.x, 0); }")]
        => format_with_sampler(|key| key.filter = Some(NEAREST_BORDER));
    logic_operation_reads_the_attachment: [(Fragment,
        "#extension GL_EXT_shader_framebuffer_fetch : require
        inout uvec4 color;
        void main() { color = uvec4(1); }")] => format_with_key(Fragment, |key| {
            key.logic_operation = Some(LogicOperation::Xor);
            key.logic_attachments = vec![(0, Format::R8G8B8A8_UINT)];
            key.fetch_attachments = vec![(0, RGBA)];
        });
    clip_distances_and_line_coverage_are_passed_on: CLIPPED_PROGRAM
        => format_with_flags(Vertex, KeyFlags::FRAGMENT_CLIPPING | KeyFlags::SMOOTH_LINES | KeyFlags::DEPTH_OFFSET);
    clip_distances_and_line_coverage_apply_to_fragments: CLIPPED_PROGRAM
        => format_with_flags(Fragment, KeyFlags::FRAGMENT_CLIPPING | KeyFlags::SMOOTH_LINES);

    offsets_and_subgroups_are_reduced_to_the_limits: [(Vertex,
        "#extension GL_ARB_shader_ballot : require
        uniform sampler2D image;
        void main() {
            gl_Position = readFirstInvocationARB(textureGatherOffset(image, vec2(gl_SubGroupSizeARB), ivec2(20, -20)));
        }")] => format_for_minimal_device;
    interpolation_offset_is_clamped: [(Fragment,
        "in vec2 offset; void main() { gl_FragDepth = interpolateAtOffset(offset, offset).x; }")] => format_for_minimal_device;
    doubles_become_word_pairs_and_calls: [(Compute,
        "layout(local_size_x = 1) in;
        buffer Block { layout(row_major) dmat2 matrix; int column; };
        void main() { matrix[column].y = -matrix[0].x; }")] => format_for_minimal_device;
    double_varyings_keep_their_locations: [(TessControl,
        "layout(vertices = 1) out;
        layout(location = 0) out dvec3 split[];
        layout(location = 2) patch out dvec4 whole;
        void main() { split[gl_InvocationID].yz = dvec2(1, 2); whole.z = 4; }")] => format_for_minimal_device;
}
