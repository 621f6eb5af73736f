//! Tests that the writer's output passes `spirv-val`, and that the reader accepts it and rejects invalid modules.

use std::io::Write;
use std::process::{Command, Stdio};
use vitriol_ir::{Module, Stage};
use vitriol_spirv::{Binding, Options, ReadError, read_module, write_module};

const SHADERS: [(Stage, &str); 3] = [
    (Stage::Compute, include_str!("shaders/memory.comp")),
    (Stage::Fragment, include_str!("shaders/textures.frag")),
    (Stage::Geometry, include_str!("shaders/streams.geom")),
];

fn write_with_bindings(module: &Module) -> Vec<u32> {
    let bindings: Vec<_> = module
        .globals
        .handles()
        .map(|global| Binding {
            global,
            set: 0,
            binding: global.0,
        })
        .collect();
    write_module(
        module,
        &Options {
            bindings: &bindings,
            debug_names: true,
            ..Options::default()
        },
    )
    .unwrap()
}

fn compile_to_spirv(stage: Stage, source: &str) -> Vec<u32> {
    let options = vitriol_glsl::Options::with_all_features(vitriol_glsl::Api::Compatibility);
    let compilation = vitriol_glsl::compile(source.as_bytes(), stage, &options);
    let module = compilation.module.expect(&compilation.log);
    let program = vitriol_link::link_program(
        &[&module],
        &vitriol_link::Options {
            separable: true,
            ..Default::default()
        },
    );
    write_with_bindings(&program.unwrap().executable.stage(stage).unwrap().module)
}

fn assert_valid(words: &[u32]) {
    let mut command = Command::new("spirv-val");
    let mut validator = command
        .args([
            "--target-env",
            "vulkan1.3",
            "--uniform-buffer-standard-layout",
            "-",
        ])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    validator.stdin.take().unwrap().write_all(&bytes).unwrap();
    assert!(validator.wait().unwrap().success());
}

#[test]
fn modules_are_valid_before_and_after_reading() {
    for (stage, source) in SHADERS {
        let written = compile_to_spirv(stage, source);
        assert_valid(&written);
        assert_valid(&write_with_bindings(
            &read_module(&written, stage, "main", &[]).unwrap(),
        ));
    }
}

/// Links a fragment shader with `decorations`, `declarations` and `body`. Returns its SPIR-V or the error message.
fn link_fragment(decorations: &str, declarations: &str, body: &str) -> Result<Vec<u32>, String> {
    let text = format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %color %v OpDecorate %color Location 0 {decorations}
        %void = OpTypeVoid %plain = OpTypeFunction %void %bool = OpTypeBool %float = OpTypeFloat 32 %uint = OpTypeInt 32 0
        %vec4 = OpTypeVector %float 4 %two = OpConstant %uint 2 %zeros = OpConstantNull %vec4
        %out = OpTypePointer Output %vec4 %color = OpVariable %out Output {declarations}
        %main = OpFunction %void None %plain %entry = OpLabel {body} OpReturn OpFunctionEnd"
    );
    let mut command = Command::new("spirv-as");
    let mut assembler = command
        .args(["-o", "-", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    assembler
        .stdin
        .take()
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
    let binary =
        vitriol_spirv::decode_words(&assembler.wait_with_output().unwrap().stdout).unwrap();
    let module =
        read_module(&binary, Stage::Fragment, "main", &[]).map_err(|error| error.to_string())?;
    let options = vitriol_link::Options {
        separable: true,
        spirv: true,
        ..Default::default()
    };
    let program =
        vitriol_link::link_program(&[&module], &options).map_err(|error| error.to_string())?;
    Ok(write_with_bindings(
        &program.executable.stage(Stage::Fragment).unwrap().module,
    ))
}

#[test]
fn reader_rejects_variables_that_are_invalid_in_vulkan() {
    let block = "OpDecorate %t Block OpMemberDecorate %t 0 Offset 0";
    for (decorations, ty, class, expected) in [
        (
            "OpDecorate %v BuiltIn FragCoord",
            "OpTypeVector %float 2",
            "Input",
            "built-in FragCoord cannot",
        ),
        (
            "OpDecorate %v BuiltIn Position",
            "OpTypeVector %float 4",
            "Output",
            "built-in Position cannot",
        ),
        (
            "OpDecorate %v Location 1",
            "OpTypeVector %bool 2",
            "Input",
            "cannot have type `bvec2`",
        ),
        (
            "OpDecorate %v Location 1 OpDecorate %v Component 3",
            "OpTypeVector %float 2",
            "Input",
            "invalid Component 3",
        ),
        (
            "OpDecorate %v Location 0",
            "OpTypeVector %float 2",
            "Output",
            "overlaps",
        ),
        (
            "",
            "OpTypeVector %float 2",
            "Workgroup",
            "cannot use Workgroup",
        ),
        (
            "",
            "OpTypeRuntimeArray %float",
            "Private",
            "cannot have type `float[]`",
        ),
        (
            "",
            "OpTypeImage %float 3D 0 1 0 1 Unknown",
            "UniformConstant",
            "invalid image type `sampler3DArray`",
        ),
        (
            "OpDecorate %t ArrayStride 4",
            "OpTypeArray %vec4 %two",
            "UniformConstant",
            "stride",
        ),
        (
            &format!("{block} OpMemberDecorate %t 1 Offset 8"),
            "OpTypeStruct %vec4 %float",
            "Uniform",
            "overlaps",
        ),
        (
            &format!("{block} OpMemberDecorate %t 1 Offset 4"),
            "OpTypeStruct %float %vec4",
            "Uniform",
            "not aligned",
        ),
    ] {
        let declarations =
            format!("%t = {ty} %p = OpTypePointer {class} %t %v = OpVariable %p {class}");
        let message = link_fragment(decorations, &declarations, "%x = OpLoad %t %v").unwrap_err();
        assert!(message.contains(expected), "{declarations}: {message}");
    }
}

#[test]
fn composite_construct_accepts_single_vector_operand() {
    let body =
        "%old = OpLoad %vec4 %color %new = OpCompositeConstruct %vec4 %old OpStore %color %new";
    assert_valid(&link_fragment("", "", body).unwrap());
}

#[test]
fn reader_rejects_string_past_end_of_module() {
    let name = [0xffff_0005, 1, 0x6161_6161];
    assert!(
        read_module(
            &[&[0x0723_0203, 0x1_0000, 0, 9, 0][..], &name].concat(),
            Stage::Vertex,
            "main",
            &[]
        )
        .is_err()
    );
}

#[test]
fn atomic_on_image_without_format_is_valid() {
    let source = "#version 460\nstruct S { uimage2D i; }; uniform S s; void main() { imageAtomicAdd(s.i, ivec2(0), 1u); }";
    assert_valid(&compile_to_spirv(Stage::Fragment, source));
}

#[test]
fn long_operator_chain_does_not_overflow_stack() {
    let source = format!(
        "#version 330\nin vec4 a; void main() {{ gl_Position = a{}; }}",
        " + a".repeat(20_000)
    );
    let thread = std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(move || compile_to_spirv(Stage::Vertex, &source));
    assert!(thread.unwrap().join().unwrap().len() > 20_000);
}

#[test]
fn reader_rejects_unknown_entry_point_and_spec_id() {
    let written = compile_to_spirv(SHADERS[0].0, SHADERS[0].1);
    assert_eq!(
        read_module(&written, Stage::Compute, "other", &[]),
        Err(ReadError::NoEntryPoint)
    );
    assert_eq!(
        read_module(&written, Stage::Vertex, "main", &[]),
        Err(ReadError::NoEntryPoint)
    );
    assert_eq!(
        read_module(&written, Stage::Compute, "main", &[(3, 0)]),
        Err(ReadError::UnknownConstant(3))
    );
}

#[test]
fn corrupt_modules_are_rejected_or_pass_validation() {
    for (stage, source) in SHADERS {
        let written = compile_to_spirv(stage, source);
        assert!(read_module(&written[..written.len() - 1], stage, "main", &[]).is_err());
        for index in (0..written.len()).step_by(13) {
            let mut corrupt = written.clone();
            corrupt[index] ^= 1 << (index % 5);
            if let Ok(module) = read_module(&corrupt, stage, "main", &[]) {
                assert_eq!(vitriol_ir::validate_module(&module), Ok(()));
            }
        }
    }
}
