//! Fuzzes the GLSL compiler and the linker. An input is a list of shaders under headings such as
//! `[vertex shader]`, as in piglit's shader tests. A `[separable]` line makes the program
//! separable, and `[capture NAME]` adds a transform feedback varying.

#![no_main]

use std::sync::LazyLock;

use vitriol_fuzz::text_mutator::Dictionary;
use vitriol_glsl::{Api, Options};
use vitriol_ir::Stage;

static DICTIONARY: LazyLock<Dictionary> =
    LazyLock::new(|| Dictionary::new(include_str!("../dictionaries/glsl")));
static OPTIONS: LazyLock<Options> =
    LazyLock::new(|| Options::with_all_features(Api::Compatibility));

fn check_input(input: &[u8]) {
    let mut shaders = Vec::new();
    let mut options = vitriol_link::Options::default();
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        let heading = str::from_utf8(line)
            .ok()
            .and_then(|line| line.strip_prefix('[')?.strip_suffix("]\n"));
        let heading = heading.unwrap_or_default();
        if let Some(stage) = Stage::ALL
            .into_iter()
            .find(|stage| heading.strip_suffix(" shader") == Some(stage.name()))
        {
            shaders.push((stage, Vec::new()));
        } else if let Some(name) = heading.strip_prefix("capture ") {
            options.bindings.feedback_varyings.push(name.into());
        } else if heading == "separable" {
            options.separable = true;
        } else if let Some((_, source)) = shaders.last_mut() {
            source.extend(line);
        }
    }
    let compile = |(stage, source): &(Stage, Vec<u8>)| {
        let compilation = vitriol_glsl::compile(
            vitriol_glsl::truncate_at_terminator(source),
            *stage,
            &OPTIONS,
        );
        assert!(
            compilation.module.is_some() || compilation.log.contains("error"),
            "compilation failed without an error in the log"
        );
        compilation.module
    };
    let Some(modules) = shaders.iter().map(compile).collect::<Option<Vec<_>>>() else {
        return;
    };
    vitriol_link::link_program(&Vec::from_iter(&modules), &options)
        .iter()
        .for_each(vitriol_fuzz::check_program);
}

libfuzzer_sys::fuzz_target!(
    |input: &[u8]| vitriol_fuzz::collect_findings(input, || check_input(input))
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    DICTIONARY.mutate(data, size, max_size, seed)
});
