//! Linker tests, from GLSL source to reflection and lowered IR.

use vitriol_glsl as glsl;
use vitriol_ir::{Module, Stage, Storage};

use crate::*;

const VERTEX: (Stage, &str) = (Stage::Vertex, "void main() { gl_Position = vec4(0); }");

fn compile_shader(stage: Stage, source: &str) -> Module {
    let source = format!("#version 460 compatibility\n{source}");
    let compilation = glsl::compile(
        source.as_bytes(),
        stage,
        &glsl::Options::with_all_features(glsl::Api::Compatibility),
    );
    compilation
        .module
        .unwrap_or_else(|| panic!("{}", compilation.log))
}

fn try_link(shaders: &[(Stage, &str)], options: &Options) -> Result<LinkedProgram, LinkError> {
    let modules: Vec<_> = shaders
        .iter()
        .map(|(stage, source)| compile_shader(*stage, source))
        .collect();
    let program = link_program(&Vec::from_iter(&modules), options)?;
    for code in program.executable.stages.iter().flatten() {
        vitriol_ir::validate_module(&code.module).unwrap();
    }
    Ok(program)
}

fn link_shaders(shaders: &[(Stage, &str)]) -> LinkedProgram {
    try_link(shaders, &Options::default()).unwrap()
}

fn link_separable(stage: Stage, source: &str) -> LinkedProgram {
    try_link(
        &[(stage, source)],
        &Options {
            separable: true,
            ..Options::default()
        },
    )
    .unwrap()
}

fn build_fragment_source(declarations: &str, value: &str) -> String {
    format!("{declarations} out vec4 color; void main() {{ color = vec4({value}); }}")
}

/// Returns the uniform name, component count and offset of each parameter of `stage`.
fn list_parameters(program: &LinkedProgram, stage: Stage) -> Vec<(&str, u32, u32)> {
    let reflection = &program.reflection;
    let entry = |entry: &Parameter| {
        (
            &*reflection.uniforms[entry.uniform as usize].name,
            entry.components,
            entry.offset,
        )
    };
    reflection.per_stage[stage as usize]
        .parameters
        .iter()
        .map(entry)
        .collect()
}

fn list_slots(code: &StageCode) -> Vec<(ResourceKind, u32, u32)> {
    code.resources
        .iter()
        .map(|resource| (resource.kind, resource.slot, resource.count))
        .collect()
}

#[test]
fn parameters_use_std430_with_one_entry_per_element_and_column() {
    let declarations = "uniform float a[2]; uniform mat2x3 m; uniform dvec3 d; uniform sampler2D s; uniform B { float b; };";
    let source = build_fragment_source(
        declarations,
        "a[1] + m[1].x + float(d.z) + textureSize(s, 0).x + b",
    );
    let expected = [
        ("a[0]", 1, 0),
        ("a[0]", 1, 4),
        ("m", 3, 16),
        ("m", 3, 32),
        ("d", 4, 64),
        ("d", 2, 80),
    ];
    assert_eq!(
        list_parameters(
            &link_shaders(&[VERTEX, (Stage::Fragment, &source)]),
            Stage::Fragment
        ),
        expected
    );

    let padded = try_link(
        &[VERTEX, (Stage::Fragment, &source)],
        &Options {
            padded_uniforms: true,
            ..Options::default()
        },
    );
    let offsets: Vec<_> = list_parameters(&padded.unwrap(), Stage::Fragment)
        .iter()
        .map(|entry| entry.2)
        .collect();
    assert_eq!(offsets, [0, 16, 32, 48, 64, 80]);
}

#[test]
fn uniform_shared_by_two_stages_has_one_storage_and_parameters_in_both() {
    let shared = "struct S { float x; vec2 y; }; uniform S s = S(1.0, vec2(2.0, 3.0));";
    let vertex =
        format!("uniform vec4 first; {shared} void main() {{ gl_Position = first * s.x; }}");
    let program = link_shaders(&[
        (Stage::Vertex, &vertex),
        (Stage::Fragment, &build_fragment_source(shared, "s.y.x")),
    ]);
    assert_eq!(
        list_parameters(&program, Stage::Vertex),
        [("first", 4, 0), ("s.x", 1, 16), ("s.y", 2, 24)]
    );
    assert_eq!(
        list_parameters(&program, Stage::Fragment),
        [("s.x", 1, 0), ("s.y", 2, 8)]
    );
    assert_eq!(
        program.reflection.storage,
        [0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0].map(f32::to_bits)
    );
    let entries = &program.reflection.per_stage[Stage::Fragment as usize].parameters;
    assert_eq!((entries[1].uniform, entries[1].top_level_uniform), (2, 1));
}

#[test]
fn spirv_uniforms_without_names_get_parameters() {
    let declarations = "layout(location = 5) uniform vec2 a; layout(location = 1) uniform float b;";
    let mut module = compile_shader(
        Stage::Fragment,
        &build_fragment_source(declarations, "a.x + b"),
    );
    module
        .globals
        .iter_mut()
        .for_each(|global| global.name = "".into());
    module.info.version = 0;
    let program = link_program(
        &[&module],
        &Options {
            spirv: true,
            ..Options::default()
        },
    )
    .unwrap();
    assert_eq!(
        list_parameters(&program, Stage::Fragment),
        [("", 2, 0), ("", 1, 8)]
    );
    assert_eq!(
        program.reflection.locations[1],
        Location::Uniform {
            index: 1,
            element: 0
        }
    );
}

#[test]
fn uniform_blocks_start_at_slot_one_with_or_without_default_block() {
    use ResourceKind::UniformBuffer;
    let vertex = "uniform A { vec4 a; } a[2]; void main() { gl_Position = a[1].a; }";
    let source = build_fragment_source("uniform B { float b; }; uniform float u;", "b + u");
    let program = link_shaders(&[(Stage::Vertex, vertex), (Stage::Fragment, &source)]);
    let [vertex, fragment] =
        [Stage::Vertex, Stage::Fragment].map(|stage| program.executable.stage(stage).unwrap());
    assert_eq!(
        (list_slots(vertex), vertex.default_block.size),
        (vec![(UniformBuffer, 1, 2)], 0)
    );
    assert_eq!(
        (list_slots(fragment), fragment.default_block.size),
        (vec![(UniformBuffer, 0, 1), (UniformBuffer, 1, 1)], 16)
    );

    let mut relowered = fragment.module.clone();
    assert!(lower_uniforms(&mut relowered, false, Some(2)).is_none());
    assert_eq!(relowered, fragment.module);
}

#[test]
fn program_binary_preserves_block_count_and_rejects_corruption() {
    let source = build_fragment_source("uniform B { float b; }; uniform float u;", "b + u");
    let binary = link_shaders(&[VERTEX, (Stage::Fragment, &source)]).to_binary(b"build");
    let restored = LinkedProgram::from_binary(&binary, b"build").unwrap();
    let code = restored.executable.stage(Stage::Fragment).unwrap();
    assert_eq!(
        (
            code.uniform_block_count,
            code.uniform_buffer_count,
            restored.reflection.uniform_blocks.len()
        ),
        (1, 2, 1)
    );

    assert!(LinkedProgram::from_binary(&binary, b"other build").is_none());
    for position in (0..binary.len()).step_by(17) {
        let mut corrupted = binary.clone();
        corrupted[position] ^= 1;
        assert!(LinkedProgram::from_binary(&corrupted, b"build").is_none());
        assert!(LinkedProgram::from_binary(&binary[..position], b"build").is_none());
    }
}

#[test]
fn default_block_contains_only_referenced_built_in_state() {
    let program = link_shaders(&[(
        Stage::Vertex,
        "void main() { gl_Position = gl_LightSource[3].position; }",
    )]);
    let block = &program
        .executable
        .stage(Stage::Vertex)
        .unwrap()
        .default_block;
    assert_eq!(
        (block.size, &block.state[..]),
        (
            16,
            &[vitriol_ir::StateToken::Light(
                3,
                vitriol_ir::LightField::Position
            )][..]
        )
    );
}

#[test]
fn uniform_array_is_trimmed_to_last_active_element() {
    let shared = "uniform float a[50], b[50]; uniform int i;";
    let vertex = format!("{shared} void main() {{ gl_Position = vec4(a[24] + b[0]); }}");
    let program = link_shaders(&[
        (Stage::Vertex, &vertex),
        (
            Stage::Fragment,
            &build_fragment_source(shared, "a[3] + b[i]"),
        ),
    ]);
    let sizes = program
        .reflection
        .uniforms
        .iter()
        .map(|uniform| uniform.array_size);
    assert_eq!(Vec::from_iter(sizes), [Some(25), Some(50), None]);
}

#[test]
fn input_read_only_by_uncalled_function_links_without_output() {
    let program = link_shaders(&[
        VERTEX,
        (
            Stage::Fragment,
            &build_fragment_source("in float v; float library() { return v; }", "1"),
        ),
    ]);
    assert!(program.executable.is_connected());
}

#[test]
fn samplers_in_struct_arrays_are_flattened_to_one_array() {
    let declarations = "struct S { float x; sampler2D t[2]; }; uniform S s[3]; uniform int i;";
    let program = link_shaders(&[
        VERTEX,
        (
            Stage::Fragment,
            &build_fragment_source(declarations, "textureSize(s[i].t[1], 0).x"),
        ),
    ]);
    assert!(
        list_slots(program.executable.stage(Stage::Fragment).unwrap()).contains(&(
            ResourceKind::Sampler,
            0,
            6
        ))
    );
    let storage = program.reflection.per_stage[Stage::Fragment as usize]
        .samplers
        .iter()
        .map(|slot| slot.storage);
    assert_eq!(Vec::from_iter(storage), [1, 2, 4, 5, 7, 8]);
}

#[test]
fn per_vertex_tessellation_arrays_match_regardless_of_size() {
    let control =
        "layout(vertices = 3) out; in float a[]; out float b[]; out Block { int n; } block[];
        void main() { b[gl_InvocationID] = a[0]; block[gl_InvocationID].n = a.length(); }";
    let evaluation = "layout(quads) in; in float b[]; in Block { int n; } block[];
        void main() { gl_Position = vec4(b[0], block[0].n, block.length(), 1); }";
    let control = link_separable(Stage::TessControl, control);
    let evaluation = link_separable(Stage::TessEvaluation, evaluation);
    let size = |variables: &[Variable], name| {
        variables
            .iter()
            .find(|variable| variable.name == name)
            .unwrap()
            .array_size
    };
    assert_eq!(size(&control.reflection.inputs, "a[0]"), Some(32));
    assert_eq!(size(&control.reflection.outputs, "b[0]"), Some(3));
    assert_eq!(size(&evaluation.reflection.inputs, "b[0]"), Some(32));
    check_pipeline_interface(
        (&control.reflection, Stage::TessControl),
        (&evaluation.reflection, Stage::TessEvaluation),
    )
    .unwrap();

    let combined = combine_stages([
        None,
        Some(&control.executable),
        Some(&evaluation.executable),
        None,
        None,
        None,
    ])
    .unwrap();
    let locations = |stage, storage| {
        let globals = combined
            .stage(stage)
            .unwrap()
            .module
            .globals
            .iter()
            .filter(|global| global.storage == storage);
        Vec::from_iter(
            globals.filter_map(|global| Some((global.name.clone(), global.qualifiers.location?))),
        )
    };
    assert_eq!(locations(Stage::TessControl, Storage::Output).len(), 2);
    assert_eq!(
        locations(Stage::TessControl, Storage::Output),
        locations(Stage::TessEvaluation, Storage::Input)
    );
}

#[test]
fn varyings_link_up_to_component_limit() {
    let link_with_count = |count: u32| {
        let vertex = format!(
            "out vec3 v[{count}]; out vec2 w; void main() {{ v[1] = vec3(1); w = vec2(1); }}"
        );
        let source =
            build_fragment_source(&format!("in vec3 v[{count}]; in vec2 w;"), "v[1].x + w.x");
        try_link(
            &[(Stage::Vertex, &vertex), (Stage::Fragment, &source)],
            &Options::default(),
        )
    };
    assert!(link_with_count(42).is_ok());
    assert!(
        link_with_count(43)
            .unwrap_err()
            .0
            .contains("too many output components")
    );
}

#[test]
fn dvec3_attribute_is_fetched_from_two_locations() {
    let program = link_shaders(&[(
        Stage::Vertex,
        "layout(location = 0) in dvec3 p; void main() { gl_Position = vec4(p, 1); }",
    )]);
    let fetches = program.executable.vertex_inputs.iter().map(|input| {
        (
            input.location,
            input.attribute,
            input.offset,
            input.components,
        )
    });
    assert_eq!(Vec::from_iter(fetches), [(0, 0, 0, 4), (1, 0, 16, 2)]);
}

#[test]
fn transform_feedback_supports_elements_skip_components_and_next_buffer() {
    let mut options = Options::default();
    options.bindings.feedback_varyings = [
        "a[1]",
        "gl_SkipComponents2",
        "B.v",
        "gl_NextBuffer",
        "gl_Position",
    ]
    .map(String::from)
    .into();
    let source = "out float a[2]; out B { vec3 v; } b; void main() { a[1] = 1.0; b.v = vec3(2); }";
    let program = try_link(&[(Stage::Vertex, source)], &options).unwrap();
    assert_eq!(program.executable.feedback_strides, [24, 16, 0, 0]);
    let offsets = program
        .reflection
        .feedback_varyings
        .iter()
        .map(|varying| (varying.buffer, varying.offset));
    assert_eq!(
        Vec::from_iter(offsets),
        [(0, 0), (0, 4), (0, 12), (0, 24), (1, 0)]
    );
}

#[test]
fn transform_feedback_captures_array_element_when_all_locations_are_used() {
    let mut options = Options::default();
    options.bindings.feedback_varyings = vec!["v[30]".into()];
    let shaders = [
        (
            Stage::Vertex,
            "out vec4 v[32]; void main() { v[30] = vec4(1); }",
        ),
        (
            Stage::Fragment,
            &build_fragment_source("in vec4 v[32];", "v[1]"),
        ),
    ];
    let program = try_link(&shaders, &options).unwrap();
    let outputs = program
        .executable
        .stage(Stage::Vertex)
        .unwrap()
        .module
        .globals
        .iter();
    let captured =
        outputs.filter_map(|output| Some((&*output.name, output.qualifiers.xfb_offset?)));
    assert_eq!(Vec::from_iter(captured), [("v.30", 0)]);
}

#[test]
fn link_errors_describe_cause() {
    use Stage::{Fragment, Geometry, Vertex};
    let cases: &[(&[(Stage, &str)], &str)] = &[
        (
            &[(Vertex, "void f(); void main() { f(); }")],
            "`f` is called but never defined",
        ),
        (
            &[
                (Vertex, "void f(); void main() { f(); }"),
                (Vertex, "void f() { f(); }"),
            ],
            "`f` is recursive",
        ),
        (&[VERTEX, VERTEX], "`main` is defined more than once"),
        (&[(Vertex, "float x;")], "has no `main`"),
        (
            &[
                VERTEX,
                (Vertex, "uniform int u;"),
                (Fragment, "uniform float u; void main() {}"),
            ],
            "`u` is declared with different types",
        ),
        (
            &[
                VERTEX,
                (Fragment, "in float v; void main() { gl_FragDepth = v; }"),
            ],
            "`v` of the fragment stage matches no output",
        ),
        (
            &[VERTEX, (Geometry, "layout(points) in; void main() {}")],
            "does not declare its output primitive",
        ),
        (
            &[
                VERTEX,
                (Vertex, "layout(location = 1) uniform int a;"),
                (Vertex, "layout(location = 0) uniform int b[2];"),
            ],
            "`b` overlaps",
        ),
        (
            &[(
                Vertex,
                "uniform vec4 big[1025]; void main() { gl_Position = big[1024]; }",
            )],
            "too many uniform components",
        ),
    ];
    for (shaders, expected_message) in cases {
        let log = try_link(shaders, &Options::default())
            .unwrap_err()
            .to_string();
        assert!(log.contains(expected_message), "{log}");
    }
}

/// Returns a pseudo-random GLSL type name, and appends the structures that it needs to
/// `declarations`.
fn generate_random_type(seed: &mut u64, depth: u32, declarations: &mut String) -> String {
    *seed = seed
        .wrapping_mul(6364136223846793005)
        .wrapping_add(1442695040888963407);
    let choice = (*seed >> 33) as usize;
    let length = (*seed >> 20) % 5;
    let basic = [
        "float", "ivec2", "vec3", "bvec4", "double", "dvec3", "mat2", "mat3x2", "mat2x3", "dmat3",
    ];
    let element = if depth > 0 && choice.is_multiple_of(3) {
        let members: String = (0..3)
            .map(|index| {
                format!(
                    "{} m{index}; ",
                    generate_random_type(seed, depth - 1, declarations)
                )
            })
            .collect();
        let name = format!("S{}", declarations.len());
        declarations.push_str(&format!("struct {name} {{ {members}}};"));
        name
    } else {
        basic[choice / 3 % basic.len()].to_owned()
    };
    if length < 2 {
        format!("{element}[{}]", length + 2)
    } else {
        element
    }
}

#[test]
fn block_members_are_aligned_ordered_and_disjoint() {
    for (mut seed, layout) in (0..80).zip(
        ["std140", "std430", "std140, row_major", "std430, row_major"]
            .iter()
            .cycle(),
    ) {
        let mut source = String::new();
        let members: String = (0..4)
            .map(|index| {
                format!(
                    "{} m{index}; ",
                    generate_random_type(&mut seed, 2, &mut source)
                )
            })
            .collect();
        source += &format!("layout({layout}) buffer B {{ {members}}}; void main() {{}}");
        let reflection = link_shaders(&[(Stage::Vertex, &source)]).reflection;
        let mut end = 0;
        for variable in &reflection.buffer_variables {
            let (
                UniformStorage::Block(member),
                ValueType::Numeric {
                    scalar,
                    columns,
                    rows,
                },
            ) = (variable.storage, variable.ty)
            else {
                panic!("{variable:?} is not a numeric block member");
            };
            let (count, length) = if member.row_major {
                (rows, columns)
            } else {
                (columns, rows)
            };
            let is_padded =
                layout.starts_with("std140") && (count > 1 || variable.array_size.is_some());
            let alignment = (scalar.byte_size() * u32::from(length).next_power_of_two())
                .max(if is_padded { 16 } else { 1 });
            let size = u32::from(count - 1) * member.matrix_stride
                + scalar.byte_size() * u32::from(length);
            let is_aligned = [member.offset, member.array_stride, member.matrix_stride]
                .iter()
                .all(|bytes| bytes % alignment == 0);
            let elements_fit = variable.array_size.is_none() || member.array_stride >= size;
            assert!(
                is_aligned && elements_fit && member.offset >= end,
                "{variable:?} in {source}"
            );
            end = member.offset + (variable.element_count() - 1) * member.array_stride + size;
        }
        assert!(
            0 < end && end <= reflection.storage_blocks[0].size,
            "{source}"
        );
    }
}
