//! Fuzzes the SPIR-V reader. An input is a module for `ARB_gl_spirv`, whose first stage with an
//! entry point `main` is linked as a separable program.

#![no_main]

use vitriol_ir::Stage;

fn check_input(input: &[u8]) {
    let Some(words) = vitriol_spirv::decode_words(input) else {
        return;
    };
    let options = vitriol_link::Options {
        spirv: true,
        separable: true,
        ..Default::default()
    };
    for stage in Stage::ALL {
        match vitriol_spirv::read_module(&words, stage, "main", &[]) {
            Ok(module) => vitriol_link::link_program(&[&module], &options)
                .iter()
                .for_each(vitriol_fuzz::check_program),
            Err(vitriol_spirv::ReadError::NoEntryPoint) => continue,
            Err(_) => {}
        }
        return;
    }
}

libfuzzer_sys::fuzz_target!(
    |input: &[u8]| vitriol_fuzz::collect_findings(input, || check_input(input))
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    vitriol_fuzz::spirv_mutator::mutate_spirv(data, size, max_size, seed)
});
