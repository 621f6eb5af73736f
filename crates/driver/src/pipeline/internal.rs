//! The driver's internal programs, which are compiled from GLSL on first use.

use vitriol_pipe::{Program, Result, Stage};

use super::PipelineDevice;
use crate::util::once::OnceMap;
use crate::util::unsupported;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum InternalProgramKey {
    /// The compute program that clamps indirect counts.
    ClampCounts,
    /// The compute program that combines the values of Vulkan queries.
    ReduceQuery,
    /// The compute program that converts pixels between two layouts.
    ConvertPixels,
    /// The same program, with a sampled image as its source.
    ConvertTexels,
    /// The compute program that clears a color image.
    ClearImage { is_multisampled: bool },
    /// A clear or blit program, by the values of its preprocessor macros.
    MetaDraw([u8; 4]),
}

pub type InternalPrograms = OnceMap<InternalProgramKey, Program>;

/// Compiles and links an internal program. `header` is prepended to the source of each stage.
pub fn build_program(
    device: &'static PipelineDevice,
    header: &str,
    stages: &[(Stage, &str)],
) -> Result<Program> {
    let options = vitriol_glsl::Options::with_all_features(vitriol_glsl::Api::Core);
    let modules = stages.iter().map(|&(stage, text)| {
        let compiled =
            vitriol_glsl::compile(format!("{header}\n{text}").as_bytes(), stage, &options);
        compiled.module.ok_or_else(|| unsupported(compiled.log))
    });
    let linked = vitriol_link::link_generated(modules.collect::<Result<_>>()?)
        .map_err(|error| unsupported(error.to_string()))?;
    Ok(Program(super::Program::get_or_create_generated(
        device,
        linked.executable,
    )?))
}
