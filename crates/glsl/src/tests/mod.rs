//! Compiler tests that use the public interface, and their helpers.

mod language;
mod limits;
mod preprocessor;

use crate::{Api, Compilation, Options, compile};
use vitriol_ir::{Literal, Module, Stage, validate_module};

/// Compiles `source` with all features enabled, and validates the resulting IR.
fn try_compile(stage: Stage, source: impl AsRef<[u8]>) -> Compilation {
    let compilation = compile(
        source.as_ref(),
        stage,
        &Options::with_all_features(Api::Compatibility),
    );
    compilation
        .module
        .iter()
        .for_each(|module| validate_module(module).unwrap());
    compilation
}

#[track_caller]
fn expect_success(stage: Stage, source: impl AsRef<[u8]>) -> Module {
    let Compilation { module, log, .. } = try_compile(stage, source);
    module.expect(&log)
}

#[track_caller]
fn expect_error(stage: Stage, source: &str, expected_message: &str) {
    let Compilation { module, log, .. } = try_compile(stage, source);
    assert!(
        module.is_none() && log.contains(expected_message),
        "expected `{expected_message}`, got `{log}` for:\n{source:.200}"
    );
}

/// Returns the scalars in the initializer of the global variable `result`.
#[track_caller]
fn get_result_initializer(module: &Module) -> Vec<Literal> {
    let result = module
        .globals
        .iter()
        .find(|global| &*global.name == "result")
        .unwrap();
    result.initializer.as_ref().unwrap().flatten()
}

fn to_int_literals(values: &[i32]) -> Vec<Literal> {
    values.iter().copied().map(Literal::Int).collect()
}
