//! The built-in constants, which report the implementation's limits.

use crate::extension::Extensions as E;
use crate::feature::{
    self, ATOMIC_COUNTERS, COMPATIBILITY, COMPUTE, DESKTOP, GEOMETRY, IMAGES, TESSELLATION,
};
use crate::language::{Availability, Language, NEVER};
use crate::options::Limits;
use vitriol_ir::{Constant, Literal, Scalar, Stage, Type};

const ALWAYS: Availability = Availability::ALWAYS;
const VECTORS: Availability = since(410, 100);
const DESKTOP_IMAGES: Availability = IMAGES.with_min_version(110, NEVER);

const fn since(desktop: u16, es: u16) -> Availability {
    Availability::since(desktop, es)
}

pub(crate) fn find_constant(
    name: &str,
    language: &Language,
    limits: &Limits,
) -> Option<(Constant, Type)> {
    let vector = |values: [u32; 3]| {
        let value = values
            .into_iter()
            .map(|value| Literal::Int(saturate_to_i32(value)))
            .collect();
        language
            .has_feature(COMPUTE)
            .then_some((value, Type::Vector(Scalar::Int, 3)))
    };
    let (value, availability) = match name {
        "gl_MaxComputeWorkGroupCount" => return vector(limits.compute_work_group_count),
        "gl_MaxComputeWorkGroupSize" => return vector(limits.compute_work_group_size),
        "gl_MinProgramTexelOffset" => (limits.texel_offset[0], feature::INTEGERS),
        "gl_MaxProgramTexelOffset" => (limits.texel_offset[1], feature::INTEGERS),
        _ => {
            let name = name.strip_prefix("gl_Max")?;
            let (value, availability) =
                find_limit(name, limits).or_else(|| find_stage_limit(name, language, limits))?;
            (saturate_to_i32(value), availability)
        }
    };
    language
        .has_feature(availability)
        .then(|| (value.into(), Type::INT))
}

fn saturate_to_i32(value: u32) -> i32 {
    value.try_into().unwrap_or(i32::MAX)
}

/// Looks up a limit by its `name` without the `gl_Max` prefix.
fn find_limit(name: &str, limits: &Limits) -> Option<(u32, Availability)> {
    Some(match name {
        "Lights" => (limits.lights, COMPATIBILITY),
        "ClipPlanes" => (limits.clip_planes, COMPATIBILITY),
        "TextureUnits" => (limits.texture_units, COMPATIBILITY),
        "TextureCoords" => (limits.texture_coords, COMPATIBILITY),
        "VertexAttribs" => (limits.vertex_attribs, ALWAYS),
        "VaryingFloats" => (limits.varying_components, DESKTOP.removed_in(420, NEVER)),
        "VaryingComponents" => (limits.varying_components, since(130, NEVER)),
        "VaryingVectors" => (
            limits.varying_components / 4,
            VECTORS.removed_in(NEVER, 300),
        ),
        "TextureImageUnits" => (limits.texture_image_units[Stage::Fragment as usize], ALWAYS),
        "CombinedTextureImageUnits" => (limits.combined_texture_image_units, ALWAYS),
        "DrawBuffers" => (limits.draw_buffers, ALWAYS),
        "DualSourceDrawBuffersEXT" => (limits.dual_source_draw_buffers, feature::DUAL_SOURCE_ES),
        "ClipDistances" => (limits.clip_planes, feature::CLIP_DISTANCE),
        "CullDistances" => (limits.cull_distances, feature::CULL_DISTANCE),
        "CombinedClipAndCullDistances" => (
            limits.combined_clip_and_cull_distances,
            feature::CULL_DISTANCE,
        ),
        "GeometryOutputVertices" => (limits.geometry_output_vertices, GEOMETRY),
        "GeometryTotalOutputComponents" => (limits.geometry_total_output_components, GEOMETRY),
        "GeometryVaryingComponents" => (
            limits.output_components[Stage::Geometry as usize],
            since(150, NEVER),
        ),
        "TessControlTotalOutputComponents" => {
            (limits.tess_control_total_output_components, TESSELLATION)
        }
        "TessPatchComponents" => (limits.tess_patch_components, TESSELLATION),
        "PatchVertices" => (limits.patch_vertices, TESSELLATION),
        "TessGenLevel" => (limits.tess_gen_level, TESSELLATION),
        "Viewports" => (limits.viewports, feature::VIEWPORT_ARRAY),
        "CombinedAtomicCounters" => (limits.combined_atomic_counters, ATOMIC_COUNTERS),
        "CombinedAtomicCounterBuffers" => (limits.combined_atomic_counter_buffers, ATOMIC_COUNTERS),
        "AtomicCounterBindings" => (limits.atomic_counter_bindings, ATOMIC_COUNTERS),
        "AtomicCounterBufferSize" => (limits.atomic_counter_buffer_size, ATOMIC_COUNTERS),
        "ImageUnits" => (limits.image_units, IMAGES),
        "CombinedImageUniforms" => (limits.combined_image_uniforms, IMAGES),
        "ImageSamples" => (limits.image_samples, DESKTOP_IMAGES),
        "CombinedImageUnitsAndFragmentOutputs" => {
            (limits.combined_shader_output_resources, DESKTOP_IMAGES)
        }
        "CombinedShaderOutputResources" => (
            limits.combined_shader_output_resources,
            since(430, 310).or(E::ARB_ES3_1_COMPATIBILITY),
        ),
        "Samples" => (
            limits.samples,
            since(450, 320).or(E::OES_SAMPLE_VARIABLES | E::ARB_ES3_1_COMPATIBILITY),
        ),
        "TransformFeedbackBuffers" => {
            (limits.transform_feedback_buffers, feature::ENHANCED_LAYOUTS)
        }
        "TransformFeedbackInterleavedComponents" => (
            limits.transform_feedback_interleaved_components,
            feature::ENHANCED_LAYOUTS,
        ),
        _ => return None,
    })
}

/// Looks up a per-stage limit, whose `name` starts with a stage name.
fn find_stage_limit(
    name: &str,
    language: &Language,
    limits: &Limits,
) -> Option<(u32, Availability)> {
    let prefixes = [
        "Vertex",
        "TessControl",
        "TessEvaluation",
        "Geometry",
        "Fragment",
        "Compute",
    ];
    let (stage, name) = Stage::ALL
        .into_iter()
        .zip(prefixes)
        .find_map(|(stage, prefix)| Some((stage, name.strip_prefix(prefix)?)))?;
    let has_stage = match stage {
        Stage::Vertex | Stage::Fragment => true,
        // Desktop GLSL defines the atomic counter and image limits of these stages even if the stages are unavailable.
        _ if !language.es
            && stage != Stage::Compute
            && (name.starts_with("Atomic") || name.starts_with("Image")) =>
        {
            true
        }
        Stage::TessControl | Stage::TessEvaluation => language.has_feature(TESSELLATION),
        Stage::Geometry => language.has_feature(GEOMETRY),
        Stage::Compute => language.has_feature(COMPUTE),
    };
    let stage_limit = |limit: [u32; 6]| limit[stage as usize];
    let is_vertex_or_fragment = matches!(stage, Stage::Vertex | Stage::Fragment);
    let if_vertex_or_fragment = |availability| {
        if is_vertex_or_fragment {
            availability
        } else {
            ALWAYS
        }
    };
    let unless_compute = |availability| {
        if stage == Stage::Compute {
            ALWAYS
        } else {
            availability
        }
    };
    let has_inputs = !matches!(stage, Stage::Vertex | Stage::Compute);
    let has_outputs = stage < Stage::Fragment;
    has_stage.then_some(match name {
        "UniformComponents" => (
            stage_limit(limits.uniform_components),
            if_vertex_or_fragment(DESKTOP),
        ),
        "UniformVectors" if is_vertex_or_fragment => {
            (stage_limit(limits.uniform_components) / 4, VECTORS)
        }
        "InputComponents" if has_inputs => (
            stage_limit(limits.input_components),
            if_vertex_or_fragment(since(150, NEVER)),
        ),
        "OutputComponents" if has_outputs => (
            stage_limit(limits.output_components),
            if_vertex_or_fragment(since(150, NEVER)),
        ),
        "InputVectors" if stage == Stage::Fragment => {
            (stage_limit(limits.input_components) / 4, since(NEVER, 300))
        }
        "OutputVectors" if stage == Stage::Vertex => {
            (stage_limit(limits.output_components) / 4, since(NEVER, 300))
        }
        "TextureImageUnits" if stage != Stage::Fragment => {
            (stage_limit(limits.texture_image_units), ALWAYS)
        }
        "ImageUniforms" => (stage_limit(limits.image_uniforms), unless_compute(IMAGES)),
        "AtomicCounters" => (
            stage_limit(limits.atomic_counters),
            unless_compute(ATOMIC_COUNTERS),
        ),
        "AtomicCounterBuffers" => (
            stage_limit(limits.atomic_counter_buffers),
            unless_compute(ATOMIC_COUNTERS),
        ),
        _ => return None,
    })
}
