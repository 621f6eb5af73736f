//! Snapshots of the IR after the linker's and the driver's passes, and of the SPIR-V writer's
//! output. CONTRIBUTING.md describes how to update them.

mod linker;
mod lowering;
mod writer;

use vitriol_glsl as glsl;
use vitriol_ir::*;
use vitriol_link::{self as link, Executable};

/// The shaders of a program. A source without a `#version` line is GLSL 4.60.
type Shaders<'a> = &'a [(Stage, &'a str)];

fn compile_shader(stage: Stage, source: &str) -> Module {
    let version = if source.starts_with("#version") {
        ""
    } else {
        "#version 460 compatibility\n"
    };
    let options = glsl::Options::with_all_features(glsl::Api::Compatibility);
    let compiled = glsl::compile(format!("{version}{source}").as_bytes(), stage, &options);
    compiled
        .module
        .unwrap_or_else(|| panic!("{}", compiled.log))
}

fn link_with_options(shaders: Shaders, options: &link::Options) -> Executable {
    let modules: Vec<_> = shaders
        .iter()
        .map(|&(stage, source)| compile_shader(stage, source))
        .collect();
    let program = link::link_program(&Vec::from_iter(&modules), options).unwrap();
    Executable::clone(&program.executable)
}

/// Links a separable program, so that any set of stages is valid.
fn link_shaders(shaders: Shaders) -> Executable {
    let options = link::Options {
        separable: true,
        ..Default::default()
    };
    link_with_options(shaders, &options)
}

/// Validates `module` and prints it. The members of the driver's push constants and tables are
/// omitted, because they are the same in every shader.
fn format_module(module: &Module) -> String {
    validate_module(module).unwrap();
    let mut text = String::new();
    let mut is_in_driver_block = false;
    for line in module.to_string().lines() {
        let is_indented = line.starts_with(' ');
        if !is_indented {
            is_in_driver_block =
                line.starts_with("PushConstant") || line.contains("gl_VitriolTables");
        }
        if !(is_in_driver_block && is_indented) {
            text.extend([line, "\n"]);
        }
    }
    text
}

/// Returns the SPIR-V of `module`. The binding of each resource is the index of its global.
fn write_spirv(module: &Module) -> Vec<u32> {
    let create_binding = |global: GlobalId| vitriol_spirv::Binding {
        global,
        set: 0,
        binding: global.0,
    };
    let bindings: Vec<_> = module.globals.handles().map(create_binding).collect();
    let options = vitriol_spirv::Options {
        bindings: &bindings,
        debug_names: true,
        ..Default::default()
    };
    vitriol_spirv::write_module(module, &options).unwrap()
}

/// Compares the sources of `shaders`, followed by `output`, with the file `snapshots/NAME.snap`.
fn assert_snapshot(name: &str, shaders: Shaders, output: &str) {
    let sources: String = shaders
        .iter()
        .flat_map(|(_, source)| source.lines())
        .map(|line| format!("> {}\n", line.trim()))
        .collect();
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, format!("{sources}\n{output}"));
    });
}

/// Declares one test for each `name: shaders => output`. `output` is a function of the shaders.
macro_rules! snapshot_tests {
    ($($name:ident: $shaders:expr => $output:expr;)+) => {$(
        #[test]
        fn $name() {
            let shaders: Shaders = &$shaders;
            assert_snapshot(stringify!($name), shaders, &$output(shaders));
        }
    )+};
}
use snapshot_tests;
