//! Links with compatibility options, and finds the option that would accept a rejected program.

use std::fmt;

use vitriol_ir::Module;
use vitriol_options::ShaderOptions;

use crate::program::link_units;
use crate::{LinkError, LinkedProgram, Options};

#[derive(Clone, Debug)]
pub struct LinkFailure {
    pub error: LinkError,
    /// The further compatibility options with which the program links, if any.
    pub accepting_options: ShaderOptions,
}

/// Formats the info log.
impl fmt::Display for LinkFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.error)?;
        if self.accepting_options.is_empty() {
            return Ok(());
        }
        write!(
            formatter,
            "\nnote: {}",
            vitriol_options::format_hint(self.accepting_options)
        )
    }
}

/// Like [`link_program`](crate::link_program), with the compatibility options `enabled`.
pub fn link_with_shader_options(
    shaders: &[&Module],
    options: &Options,
    enabled: ShaderOptions,
) -> Result<LinkedProgram, LinkFailure> {
    const KEEP_ELEMENTS: ShaderOptions = ShaderOptions::KEEP_UNUSED_UNIFORM_ELEMENTS;
    const ALLOW_MISMATCH: ShaderOptions = ShaderOptions::ALLOW_INTERPOLATION_MISMATCH;

    let link_with = |shader_options| link_units(shaders, options, shader_options);
    let mut result = link_with(enabled);
    if result.is_err() && enabled.contains(KEEP_ELEMENTS) {
        // The unused elements can exceed a limit that the program otherwise meets.
        result = link_with(enabled - KEEP_ELEMENTS);
    }
    result.map_err(|error| {
        let is_accepted = !enabled.contains(ALLOW_MISMATCH) && link_with(ALLOW_MISMATCH).is_ok();
        let accepting_options = if is_accepted {
            ALLOW_MISMATCH
        } else {
            ShaderOptions::empty()
        };
        LinkFailure {
            error,
            accepting_options,
        }
    })
}
