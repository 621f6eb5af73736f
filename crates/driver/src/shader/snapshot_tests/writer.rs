//! The SPIR-V that the writer produces for each stage.

use rspirv::binary::Disassemble;
use vitriol_ir::Stage::*;

use super::*;

/// Returns the instructions of `module`, without the header comments.
pub fn disassemble_module(module: &Module) -> String {
    let text = rspirv::dr::load_words(write_spirv(module))
        .unwrap()
        .disassemble();
    Vec::from_iter(text.lines().filter(|line| !line.starts_with(';'))).join("\n")
}

fn disassemble_first_stage(shaders: Shaders) -> String {
    disassemble_module(&link_shaders(shaders).stage(shaders[0].0).unwrap().module)
}

snapshot_tests! {
    spirv_vertex_has_invariant_position_and_relative_instance: [(Vertex,
        "void main() { gl_Position = ftransform(); gl_PointSize = gl_InstanceID; }")] => disassemble_first_stage;
    spirv_control_stage_has_patch_outputs_and_barrier: [(TessControl,
        "layout(vertices = 3) out;
        void main() { gl_out[gl_InvocationID].gl_PointSize = 1; barrier(); gl_TessLevelInner[0] = 2; }")] => disassemble_first_stage;
    spirv_evaluation_stage_has_modes_and_no_contraction: [(TessEvaluation,
        "layout(triangles, fractional_odd_spacing, cw) in; precise gl_Position;
        void main() { gl_Position = gl_TessCoord.xyzz * 2; }")] => disassemble_first_stage;
    spirv_geometry_has_streams_and_feedback: [(Geometry,
        "layout(points) in; layout(points, max_vertices = 1) out;
        layout(stream = 1, xfb_offset = 4, location = 0) out float value;
        void main() { value = 1; EmitStreamVertex(1); }")] => disassemble_first_stage;
    spirv_fragment_normalizes_rectangle_coordinates: [(Fragment,
        "uniform sampler2DRect image; layout(pixel_center_integer) in vec4 gl_FragCoord;
        void main() { gl_FragColor = texture(image, gl_FragCoord.xy); }")] => disassemble_first_stage;
    spirv_compute_clamps_indices_and_converts_booleans: [(Compute,
        "layout(local_size_x = 2) in;
        buffer Block { bool flags[4]; int count; };
        void main() { while (flags[count]) atomicAdd(count, 1); }")] => disassemble_first_stage;
}
