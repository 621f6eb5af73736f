//! Shared fuzzer code: checks for linked programs, and structure-aware mutators.

mod findings;
pub mod spirv_mutator;
pub mod text_mutator;
mod validator;

use std::sync::LazyLock;

use vitriol_ir::{Builder, Module, Stage};
use vitriol_link::{Executable, LinkedProgram};

pub use findings::collect_findings;

/// Replaces the fixed-function vertex stage for programs without a vertex shader.
static EMPTY_VERTEX: LazyLock<LinkedProgram> = LazyLock::new(|| {
    let mut module = Module::new(Stage::Vertex);
    Builder::new_main(&mut module);
    vitriol_link::link_generated(vec![module]).unwrap()
});

/// Asserts that `program` has valid IR, round-trips through its binary, and produces valid SPIR-V
/// for Vulkan.
pub fn check_program(program: &LinkedProgram) {
    let binary = program.to_binary(b"");
    assert!(
        LinkedProgram::from_binary(&binary, b"")
            .unwrap()
            .to_binary(b"")
            == binary,
        "the program binary does not round-trip"
    );

    let executable = &*program.executable;
    // The checksum selects the shader variant that the driver generates.
    let check =
        |executable: &Executable| check_executable(executable, *binary.first_chunk().unwrap());
    if executable.is_connected() {
        return check(executable);
    }
    let mut sources = [Some(executable); Stage::COUNT];
    if executable.stage(Stage::Vertex).is_none() {
        sources[Stage::Vertex as usize] = Some(&EMPTY_VERTEX.executable);
    }
    vitriol_link::combine_stages(sources).iter().for_each(check);
}

fn check_executable(executable: &Executable, variant_seed: [u8; 8]) {
    for module in executable.stages.iter().flatten().map(|code| &code.module) {
        vitriol_ir::validate_module(module).unwrap();
    }
    // The driver generates a tessellation control stage if the program has none.
    let has_stage = |stage| executable.stage(stage).is_some();
    for stage in Stage::ALL.into_iter().filter(|&stage| {
        has_stage(stage) || stage == Stage::TessControl && has_stage(Stage::TessEvaluation)
    }) {
        validator::validate_spirv(
            &vitriol_driver::variant_spirv(executable, stage, variant_seed).unwrap(),
        );
    }
}
