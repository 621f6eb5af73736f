//! `KHR_shader_subgroup`: each operation against a model, from GLSL, ESSL and SPIR-V.

use std::process::Command;

use super::dispatch_and_read;
use crate::harness::*;

/// A name, an identity, and the function that combines two values.
type Operator = (&'static str, i32, fn(i32, i32) -> i32);
/// Returns the invocations that contribute to an invocation's result, from its index and the subgroup size.
type GetRange = fn(usize, usize) -> std::ops::Range<usize>;
/// Returns the invocation whose value an invocation receives.
type GetSource = fn(usize) -> Option<usize>;
type CompareIndices = fn(&usize, &usize) -> bool;

const SUBGROUP_SIZE: u32 = 0x9532;
const SUPPORTED_STAGES: u32 = 0x9533;
const SUPPORTED_FEATURES: u32 = 0x9534;

/// The operand of each invocation, by its index modulo 8.
const VALUES: [i32; 8] = [3, -1, 2, 1, -2, 1, -1, 1];
/// This invocation skips the operations that allow inactive invocations.
const INACTIVE: usize = 2;
/// Results are clamped to this magnitude, so that infinite identities convert to integers.
const MAX_RESULT: i32 = 100_000;

fn get_value(invocation: usize) -> i32 {
    VALUES[invocation % VALUES.len()]
}

struct Case {
    /// A statement that assigns `result`.
    code: String,
    /// By invocation. `None` is an undefined result.
    expected: Vec<Option<i32>>,
}

struct Cases {
    subgroup_size: usize,
    /// The number of the four ranges, such as a scan, that each arithmetic operator is tested with. Cases take them in
    /// turn, because each is slow to compile.
    range_count: usize,
    list: Vec<Case>,
}

impl Cases {
    fn add_uniform(&mut self, expression: &str, model: impl Fn(usize) -> Option<i32>) {
        self.list.push(Case {
            code: format!("result = int({expression});"),
            expected: (0..self.subgroup_size).map(model).collect(),
        });
    }

    /// Adds a case that all invocations but [`INACTIVE`] execute.
    fn add_divergent(&mut self, expression: &str, model: impl Fn(usize) -> i32) {
        let expected =
            (0..self.subgroup_size).map(|index| (index != INACTIVE).then(|| model(index)));
        self.list.push(Case {
            code: format!("if (id != {INACTIVE}u) result = int({expression});"),
            expected: expected.collect(),
        });
    }

    /// `ty` is the GLSL type of the operand, whose value is `convert` of [`VALUES`].
    fn add_arithmetic(&mut self, ty: &str, convert: fn(i32) -> i32, operators: &[Operator]) {
        let size = self.subgroup_size;
        let operand = match ty {
            "uint" => "uint(abs(value))".to_owned(),
            "bool" => "value > 0".to_owned(),
            _ => format!("{ty}(value)"),
        };
        for &(name, identity, combine) in operators {
            let ranges: [(_, _, GetRange); 4] = [
                ("", "", |_, size| 0..size),
                ("Inclusive", "", |index, _| 0..index + 1),
                ("Exclusive", "", |index, _| 0..index),
                ("Clustered", ", 4u", |index, _| index & !3..(index & !3) + 4),
            ];
            for (prefix, argument, get_range) in ranges
                .into_iter()
                .cycle()
                .skip(self.list.len())
                .take(self.range_count)
            {
                let call = format!("subgroup{prefix}{name}({operand}{argument})");
                let expression = match (ty, name) {
                    ("bool", _) | (_, "And" | "Or" | "Xor") => call,
                    ("uint", _) => format!("min({call}, {MAX_RESULT}u)"),
                    _ => format!("clamp({call}, {ty}(-{MAX_RESULT}), {ty}({MAX_RESULT}))"),
                };
                self.add_divergent(&expression, |index| {
                    let active = get_range(index, size).filter(|&other| other != INACTIVE);
                    active
                        .map(|other| convert(get_value(other)))
                        .fold(identity, combine)
                });
            }
        }
    }

    fn add_numeric(&mut self, ty: &str) {
        let (convert, min_value): (fn(i32) -> i32, _) = match ty {
            "uint" => (i32::abs, 0),
            _ => (|value| value, -MAX_RESULT),
        };
        self.add_arithmetic(
            ty,
            convert,
            &[
                ("Add", 0, |a, b| a + b),
                ("Mul", 1, |a, b| a * b),
                ("Min", MAX_RESULT, i32::min),
                ("Max", min_value, i32::max),
            ],
        );
    }

    fn add_bitwise(&mut self, ty: &str, convert: fn(i32) -> i32, all_ones: i32) {
        self.add_arithmetic(
            ty,
            convert,
            &[
                ("And", all_ones, |a, b| a & b),
                ("Or", 0, |a, b| a | b),
                ("Xor", 0, |a, b| a ^ b),
            ],
        );
    }

    /// `ty` is a vector type.
    fn add_exchanges(&mut self, ty: &str) {
        let size = self.subgroup_size;
        let sources: [(_, _, GetSource); 10] = [
            ("Broadcast", ", 3u", |_| Some(3)),
            ("BroadcastFirst", "", |_| Some(0)),
            ("Shuffle", ", id / 2u", |index| Some(index / 2)),
            ("ShuffleXor", ", 3u", |index| Some(index ^ 3)),
            ("ShuffleUp", ", 2u", |index| index.checked_sub(2)),
            ("ShuffleDown", ", 1u", |index| Some(index + 1)),
            ("QuadBroadcast", ", 2u", |index| Some(index & !3 | 2)),
            ("QuadSwapHorizontal", "", |index| Some(index ^ 1)),
            ("QuadSwapVertical", "", |index| Some(index ^ 2)),
            ("QuadSwapDiagonal", "", |index| Some(index ^ 3)),
        ];
        for (name, argument, get_source) in sources {
            self.add_uniform(
                &format!("subgroup{name}({ty}(0, value){argument}).y"),
                |index| {
                    get_source(index)
                        .filter(|&source| source < size)
                        .map(get_value)
                },
            );
        }
        self.add_uniform(&format!("subgroupAllEqual({ty}(1, value))"), |_| Some(0));
        self.add_divergent(
            &format!("subgroupAllEqual({ty}(1, id == {INACTIVE}u))"),
            |_| 1,
        );
    }

    fn add_ballots(&mut self) {
        let size = self.subgroup_size;
        let is_set = |index: usize| index != INACTIVE && get_value(index) < 2;
        let count = |end: usize| (0..end).filter(|&index| is_set(index)).count() as i32;
        let ballot = "subgroupBallot(value < 2)";
        self.add_divergent(&format!("subgroupBallotBitCount({ballot})"), |_| {
            count(size)
        });
        self.add_divergent(
            &format!("subgroupBallotInclusiveBitCount({ballot})"),
            |index| count(index + 1),
        );
        self.add_divergent(&format!("subgroupBallotExclusiveBitCount({ballot})"), count);
        self.add_divergent(&format!("subgroupBallotFindLSB({ballot})"), |_| 1);
        self.add_divergent(&format!("subgroupBallotFindMSB({ballot})"), |_| {
            size as i32 - 1
        });
        self.add_divergent(
            &format!("subgroupBallotBitExtract({ballot}, id ^ 1u)"),
            |index| is_set(index ^ 1).into(),
        );
        self.add_divergent("subgroupInverseBallot(uvec4(9, 0, 0, 0))", |index| {
            matches!(index, 0 | 3).into()
        });
        self.add_divergent("subgroupElect()", |index| (index == 0).into());
        self.add_divergent("subgroupAny(value == 3)", |_| 1);
        self.add_divergent("subgroupAll(value != 3)", |_| 0);
        self.add_divergent(&format!("subgroupAll(id != {INACTIVE}u)"), |_| 1);
        self.add_uniform("gl_SubgroupSize * 10u + gl_NumSubgroups", |_| {
            Some(size as i32 * 10 + 2)
        });
        let masks: [(_, CompareIndices); 5] = [
            ("Eq", usize::eq),
            ("Ge", usize::ge),
            ("Gt", usize::gt),
            ("Le", usize::le),
            ("Lt", usize::lt),
        ];
        for (name, compare) in masks {
            self.add_uniform(&format!("gl_Subgroup{name}Mask.x & 15u"), |index| {
                Some(
                    (0..4)
                        .map(|bit| i32::from(compare(&bit, &index)) << bit)
                        .sum(),
                )
            });
        }
        self.list.push(Case {
            code: "exchanged[index] = value; subgroupMemoryBarrierShared(); subgroupMemoryBarrierBuffer();
                subgroupMemoryBarrierImage(); subgroupMemoryBarrier(); subgroupBarrier();
                result = exchanged[index ^ 1u];"
                .into(),
            expected: (0..size).map(|index| Some(get_value(index ^ 1))).collect(),
        });
    }

    fn new(add_cases: impl FnOnce(&mut Self)) -> Self {
        let mut cases = Self {
            subgroup_size: get_integer(SUBGROUP_SIZE) as usize,
            range_count: 1,
            list: Vec::new(),
        };
        add_cases(&mut cases);
        cases
    }

    /// The work group has two subgroups.
    fn create_source(&self, version: &str) -> String {
        let group_size = 2 * self.subgroup_size;
        let mut source = format!("#version {version}\n");
        for name in [
            "vote",
            "arithmetic",
            "ballot",
            "shuffle",
            "shuffle_relative",
            "clustered",
            "quad",
        ] {
            source += &format!("#extension GL_KHR_shader_subgroup_{name} : require\n");
        }
        source += &format!(
            "layout(local_size_x = {group_size}) in;
            layout(std430, binding = 0) buffer Results {{ int results[]; }};
            shared int exchanged[{group_size}];
            void main() {{
                uint id = gl_SubgroupInvocationID;
                uint index = gl_SubgroupID * gl_SubgroupSize + id;
                int value = int[]({})[id % 8u];
                int result = 0;\n",
            VALUES.map(|value| value.to_string()).join(", ")
        );
        for (index, case) in self.list.iter().enumerate() {
            source += &format!(
                "{}\nresults[{}u + index] = result;\n",
                case.code,
                index * group_size
            );
        }
        source + "}"
    }

    fn expect_results(&self) {
        let group_size = 2 * self.subgroup_size;
        let results = dispatch_and_read(self.list.len() * group_size);
        let mut failures = Vec::new();
        for (case, actual) in self.list.iter().zip(results.chunks(group_size)) {
            let mut pairs = actual.iter().zip(case.expected.iter().cycle());
            if !pairs.all(|(actual, expected)| expected.is_none_or(|expected| expected == *actual))
            {
                failures.push(format!(
                    "{}: {actual:?}, expected {:?}",
                    case.code, case.expected
                ));
            }
        }
        assert!(failures.is_empty(), "{failures:#?}");
    }

    fn run_as_glsl(&self, version: &str) {
        link_program(&[(gl::COMPUTE_SHADER, &self.create_source(version))]).unwrap();
        self.expect_results();
    }
}

fn add_32_bit_cases(cases: &mut Cases) {
    for ty in ["int", "uint", "float"] {
        cases.add_numeric(ty);
    }
    cases.add_bitwise("int", |value| value, -1);
    cases.add_bitwise("bool", |value| (value > 0).into(), 1);
    cases.add_exchanges("ivec2");
    cases.add_ballots();
}

fn add_double_cases(cases: &mut Cases) {
    cases.add_numeric("double");
    cases.add_exchanges("dvec2");
}

fn compile_to_spirv(stage_name: &str, source: &str) -> Vec<u8> {
    let input = get_scratch_directory().join(format!("subgroups.{stage_name}"));
    let binary = input.with_extension("spv");
    std::fs::write(&input, source).unwrap();
    let mut command = Command::new("glslangValidator");
    run_checked(
        command
            .args(["-G", "--target-env", "spirv1.3", "-o"])
            .args([&binary, &input]),
    );
    std::fs::read(binary).unwrap()
}

#[test]
fn essl_operations_match_model() {
    let _gl = create_test_context(Api::Es(3, 1));
    assert_eq!(get_integer(SUPPORTED_FEATURES), 0xff);
    Cases::new(add_32_bit_cases).run_as_glsl("310 es");
}

#[test]
fn spirv_operations_match_model() {
    let _gl = create_test_context(Api::Core(4, 6));
    let cases = Cases::new(add_32_bit_cases);
    let binary = compile_to_spirv("comp", &cases.create_source("450"));
    link_shaders(&[create_spirv_shader(gl::COMPUTE_SHADER, &binary, &[])]).unwrap();
    cases.expect_results();
}

#[test]
fn double_operations_match_model() {
    let _gl = create_test_context(Api::Core(4, 6));
    Cases::new(add_double_cases).run_as_glsl("430");
}

#[test]
fn emulated_double_operations_match_model() {
    run_in_subprocess(&[&[(MOCK_DEVICE, "shaderFloat64=0")]], || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        let cases = Cases::new(|cases| {
            cases.range_count = 4;
            add_double_cases(cases);
        });
        cases.run_as_glsl("430");
    });
}

#[test]
fn fragment_quad_holds_neighboring_pixels() {
    let _gl = create_test_context(Api::Core(4, 6));
    link_fragment(
        b"#version 430
        #extension GL_KHR_shader_subgroup_quad : require
        #extension GL_KHR_shader_subgroup_ballot : require
        #extension GL_ARB_shader_ballot : require
        #extension GL_ARB_gpu_shader_int64 : require
        out vec4 color;
        void main() {
            vec2 distance = abs(subgroupQuadSwapDiagonal(gl_FragCoord.xy) - gl_FragCoord.xy);
            subgroupBarrier();
            bool masks_agree = unpackUint2x32(gl_SubGroupEqMaskARB) == gl_SubgroupEqMask.xy;
            color = vec4(0, distance == vec2(1) && masks_agree, 0, 1);
        }",
    )
    .unwrap();
    draw_square();
    expect_color(GREEN);
}

#[test]
fn unsupported_stage_and_invalid_cluster_size_fail_to_compile() {
    let _gl = create_test_context(Api::Core(4, 6));
    let create_source = |name: &str, call: &str| {
        format!(
            "#version 450\n#extension GL_KHR_shader_subgroup_{name} : require
            layout(location = 0) in float value; layout(location = 0) out float result;
            void main() {{ result = float({call}); }}"
        )
    };
    let is_valid_fragment =
        |name, call| compile_shader(gl::FRAGMENT_SHADER, &create_source(name, call)).is_ok();
    assert!(is_valid_fragment(
        "clustered",
        "subgroupClusteredAdd(value, 2u)"
    ));
    assert!(!is_valid_fragment(
        "clustered",
        "subgroupClusteredAdd(value, 3u)"
    ));
    assert!(!is_valid_fragment(
        "clustered",
        "subgroupClusteredAdd(value, uint(value))"
    ));
    assert!(!is_valid_fragment("clustered", "subgroupAdd(value)"));
    assert!(!is_valid_fragment("basic", "gl_SubgroupID"));

    let has_vertex_stage = get_integer(SUPPORTED_STAGES) as u32 & gl::VERTEX_SHADER_BIT != 0;
    let source = create_source("basic", "subgroupElect()");
    assert_eq!(
        compile_shader(gl::VERTEX_SHADER, &source).is_ok(),
        has_vertex_stage
    );
    let shader = create_spirv_shader(gl::VERTEX_SHADER, &compile_to_spirv("vert", &source), &[]);
    let mut status = 0;
    // SAFETY: the status is one integer.
    unsafe { gl::GetShaderiv(shader, gl::COMPILE_STATUS, &mut status) };
    assert_eq!(status != 0, has_vertex_stage);
}
