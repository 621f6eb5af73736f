//! Fuzzes the assembly parser. An input is the text of an `ARB_vertex_program` or an
//! `ARB_fragment_program`.

#![no_main]

use std::sync::LazyLock;

use vitriol_fuzz::text_mutator::Dictionary;
use vitriol_ir::{AssemblyStage, StateToken};
use vitriol_legacy::Evaluator;
use vitriol_legacy::assembly::Program;

static DICTIONARY: LazyLock<Dictionary> =
    LazyLock::new(|| Dictionary::new(include_str!("../dictionaries/assembly")));

struct ExtremeValueEvaluator;

impl Evaluator for ExtremeValueEvaluator {
    fn get_attribute(&self, _: u32) -> [f32; 4] {
        [f32::NAN, f32::INFINITY, -0.0, -1e30]
    }

    fn get_state(&self, _: StateToken) -> [f32; 4] {
        [3e9, 0.0, -1.0, f32::MIN_POSITIVE]
    }
}

fn check_input(input: &[u8]) {
    for stage in [AssemblyStage::Vertex, AssemblyStage::Fragment] {
        let Ok(program) = Program::parse(input, stage, 32) else {
            continue;
        };
        if stage == AssemblyStage::Vertex {
            program.evaluate_vertex(&ExtremeValueEvaluator);
        }
        vitriol_link::link_generated(vec![program.to_module()])
            .iter()
            .for_each(vitriol_fuzz::check_program);
    }
}

libfuzzer_sys::fuzz_target!(
    |input: &[u8]| vitriol_fuzz::collect_findings(input, || check_input(input))
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    DICTIONARY.mutate(data, size, max_size, seed)
});
