//! The GLSL and ESSL front end, which compiles source text to a [`vitriol_ir::Module`].

#![forbid(unsafe_code)]

mod builtin;
mod diagnostic;
mod extension;
mod feature;
mod include;
mod keyword;
mod language;
mod leniency;
pub mod limit;
mod options;
mod parse;
mod preprocess;
mod token;

#[cfg(test)]
mod tests;

pub use extension::{Extensions, SupportedExtensions};
pub use include::{Includes, NamedStrings, TreePath};
pub use language::{Availability, Language, NEVER};
pub use options::{Api, Limits, Options};
pub use preprocess::truncate_at_terminator;

use vitriol_ir::{Module, Stage};
use vitriol_options::ShaderOptions;

/// The result of compiling one shader.
#[derive(Clone, Debug)]
pub struct Compilation {
    /// `None` if the shader has an error.
    pub module: Option<Module>,
    /// The info log: one `SOURCE:LINE(COLUMN): error: ...` line for each error or warning.
    pub log: String,
    /// If the shader has an error, the further compatibility options with which it compiles. The log names them.
    pub accepting_options: ShaderOptions,
}

/// Compiles one compilation unit. `source` is the concatenation of the shader's strings.
pub fn compile(source: &[u8], stage: Stage, options: &Options) -> Compilation {
    compile_with_includes(source, stage, options, Includes::NONE)
}

/// Compiles one compilation unit that may use `#include`.
pub fn compile_with_includes(
    source: &[u8],
    stage: Stage,
    options: &Options,
    includes: Includes,
) -> Compilation {
    leniency::CompilationUnit {
        source,
        stage,
        options,
        includes,
    }
    .compile()
}
