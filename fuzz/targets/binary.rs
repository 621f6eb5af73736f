//! Fuzzes the program binary decoder. An input is a list of edits to a binary. The checksum must
//! reject the result, and with a recomputed checksum the decoder must neither panic nor run out of
//! memory.

#![no_main]

use std::sync::LazyLock;

use vitriol_glsl::{Api, Options};
use vitriol_ir::Stage;
use vitriol_link::LinkedProgram;

static BINARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let sources: [(_, &[u8]); 2] = [
        (
            Stage::Geometry,
            include_bytes!("../../crates/spirv/tests/shaders/streams.geom"),
        ),
        (
            Stage::Fragment,
            include_bytes!("../../crates/spirv/tests/shaders/textures.frag"),
        ),
    ];
    let compile = |(stage, source)| {
        vitriol_glsl::compile(
            source,
            stage,
            &Options::with_all_features(Api::Compatibility),
        )
    };
    let options = vitriol_link::Options {
        separable: true,
        ..Default::default()
    };
    let [geometry, fragment] = sources.map(|source| {
        vitriol_link::link_program(&[&compile(source).module.unwrap()], &options).unwrap()
    });
    let mut executable = (*fragment.executable).clone();
    executable.stages[Stage::Geometry as usize] =
        geometry.executable.stages[Stage::Geometry as usize].clone();
    LinkedProgram {
        executable: executable.into(),
        ..fragment
    }
    .to_binary(b"")
});

fn check_input(input: &[u8]) {
    let mut binary = BINARY.clone();
    for &[kind, low, high, value] in input.as_chunks().0 {
        let index = usize::from(u16::from_le_bytes([low, high])) % binary.len();
        match kind % 8 {
            0 => binary.truncate(index + 1),
            1 => binary.insert(index, value),
            2 => drop(binary.splice(index..index, [0xff, 0xff, 0xff, value])),
            _ => binary[index] = value,
        }
    }
    assert_eq!(
        LinkedProgram::from_binary(&binary, b"").is_some(),
        binary == *BINARY
    );
    if let Some((checksum, payload)) = binary.split_first_chunk_mut() {
        *checksum = *blake3::hash(payload).as_bytes();
        LinkedProgram::from_binary(&binary, b"");
    }
}

libfuzzer_sys::fuzz_target!(
    |input: &[u8]| vitriol_fuzz::collect_findings(input, || check_input(input))
);
