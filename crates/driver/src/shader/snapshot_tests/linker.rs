//! The linker's passes, and those of `vitriol_ir::pass` that it runs.

use vitriol_ir::Stage::*;
use vitriol_legacy::{assembly, fixed};

use super::*;

fn format_executable(executable: &Executable) -> String {
    let stages = executable.stages.iter().flatten();
    Vec::from_iter(stages.map(|code| format_module(&code.module))).join("\n")
}

fn format_linked(shaders: Shaders) -> String {
    format_executable(&link_shaders(shaders))
}

fn format_with_options(edit_options: fn(&mut link::Options)) -> impl Fn(Shaders) -> String {
    let mut options = link::Options::default();
    edit_options(&mut options);
    move |shaders| format_executable(&link_with_options(shaders, &options))
}

/// The linker runs this pass only on shaders that are too large for a snapshot.
fn format_flattened(shaders: Shaders) -> String {
    let mut module = compile_shader(shaders[0].0, shaders[0].1);
    pass::flatten_branches(&mut module);
    format_module(&module)
}

/// Links a vertex and a fragment shader separately, and combines them.
fn format_combined(shaders: Shaders) -> String {
    let [vertex, fragment] = [0, 1].map(|index| link_shaders(&shaders[index..=index]));
    let sources = [Some(&vertex), None, None, None, Some(&fragment), None];
    format_executable(&link::combine_stages(sources).unwrap())
}

snapshot_tests! {
    constants_are_folded_and_dead_code_is_removed: [(Vertex,
        "float unused() { return 1.0; }
        void main() {
            float dead = gl_Vertex.x;
            if (sqrt(4.0) > 3.0) gl_Position = vec4(unused()); else gl_Position = vec4(2 * 3);
        }")] => format_linked;
    nested_branches_are_flattened: [(Vertex,
        "in float x;
        void main() { if (x > 0) { if (x > 1) gl_PointSize = 2; } else gl_PointSize = 3; }")] => format_flattened;
    opaque_parameters_are_specialized: [(Fragment,
        "uniform sampler2D first, rest[2];
        vec4 fetch(sampler2D image) { return texelFetch(image, ivec2(0), 0); }
        void main() { gl_FragColor = fetch(first) + fetch(rest[gl_PrimitiveID]); }")] => format_linked;
    resource_arrays_are_flattened: [(Fragment,
        "uniform sampler2D images[2][3];
        void main() { gl_FragColor = texture(images[1][gl_PrimitiveID], vec2(0)); }")] => format_linked;
    units_are_merged_and_prototypes_are_forwarded: [
        (Vertex, "float twice(int); float base = gl_Vertex.x; void main() { gl_PointSize = base + twice(1); }"),
        (Vertex, "float twice(float x) { return x + x; }"),
    ] => format_linked;
    implicit_arrays_are_sized: [(Vertex,
        "uniform vec4 positions[];
        void main() { gl_Position = positions[2]; gl_ClipDistance[1] = 1; }")] => format_linked;
    subroutine_calls_become_switches: [(Vertex,
        "subroutine float Size();
        subroutine(Size) float small() { return 1; }
        subroutine(Size) float large() { return 9; }
        subroutine uniform Size size;
        void main() { gl_PointSize = size(); }")] => format_linked;
    default_uniforms_and_state_move_to_buffer_zero: [(Fragment,
        "struct Material { bool is_lit; sampler2D image; };
        uniform Material material;
        uniform Block { layout(row_major) mat2 matrix; };
        void main() { gl_FragColor = material.is_lit ? gl_Fog.color : texture(material.image, matrix[0]); }")] => format_linked;
    atomic_counters_and_images_get_storage_and_formats: [(Fragment,
        "layout(binding = 1, offset = 8) uniform atomic_uint counter;
        layout(r32ui) uniform uimage1D image;
        void main() { imageAtomicAdd(image, 0, atomicCounterIncrement(counter)); }")] => format_linked;
    bindless_handles_index_a_heap: [(Fragment,
        "#extension GL_ARB_bindless_texture : require
        layout(bindless_sampler) uniform sampler2D image;
        void main() { gl_FragColor = texture(image, vec2(0)); }")] => format_linked;
    varying_blocks_are_split_and_unread_members_removed: [
        (Vertex, "out Block { vec2 first; float unread; vec2 second; } block;
        void main() { block.first = vec2(1); block.unread = 2; block.second = vec2(3); }"),
        (Fragment, "in Block { vec2 first; float unread; vec2 second; } block;
        void main() { gl_FragColor = vec4(block.first, block.second) + gl_TexCoord[0]; }"),
    ] => format_linked;
    varyings_are_scalarized_to_fit_the_limit: [
        (Vertex, "out float values[3]; void main() { values = float[](1, 2, 3); }"),
        (Fragment, "in float values[3]; void main() { gl_FragDepth = values[gl_PrimitiveID]; }"),
    ] => format_with_options(|options| options.limits.varying_components = 8);
    double_attributes_and_varyings_become_words: [
        (Vertex, "in dvec3 source; flat out dvec3 value; void main() { value = source; }"),
        (Fragment, "flat in dvec3 value; void main() { gl_FragDepth = float(value.z); }"),
    ] => format_linked;
    captured_array_element_is_copied: [
        (Vertex, "out float values[2]; void main() { values = float[](1, 2); }"),
        (Fragment, "void main() {}"),
    ] => format_with_options(|options| options.bindings.feedback_varyings = vec!["values[1]".into()]);
    separable_stages_are_connected: [
        (Vertex, "out vec4 color; void main() { color = vec4(1); }"),
        (Fragment, "in vec4 color, unwritten; out vec4 sums[2]; void main() { sums[1] = color + unwritten; }"),
    ] => format_combined;
}

#[test]
fn only_fixed_function_transformations_are_invariant() {
    let is_invariant = |module| {
        let program = link::link_generated(vec![module]).unwrap();
        let module = &program.executable.stage(Vertex).unwrap().module;
        writer::disassemble_module(module).contains("Invariant")
    };
    let compile_position =
        |value| compile_shader(Vertex, &format!("void main() {{ gl_Position = {value}; }}"));
    let text = b"!!ARBvp1.0\nOPTION ARB_position_invariant;\nEND";
    let program = assembly::Program::parse(text, AssemblyStage::Vertex, 0).unwrap();
    assert!(is_invariant(fixed::VertexKey::default().to_module()));
    assert!(is_invariant(program.to_module()));
    assert!(is_invariant(compile_position("ftransform()")));
    assert!(is_invariant(compile_position(
        "gl_ModelViewProjectionMatrix * gl_Vertex"
    )));
    assert!(!is_invariant(compile_position(
        "gl_ProjectionMatrix * gl_Vertex"
    )));
}
