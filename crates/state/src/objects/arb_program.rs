//! The program objects of `ARB_vertex_program`, `ARB_fragment_program` and `ATI_fragment_shader`.

use std::sync::Arc;

use glam::Vec4;
use vitriol_ir::AssemblyStage;
use vitriol_legacy::assembly::Program;

use crate::core::{Handle, Table};
use crate::objects::Shared;
use crate::objects::program::executable::{self, ProgramExecutable};

#[derive(Default)]
pub struct SharedFixedFunctionObjects {
    pub programs: Table<AssemblyProgram>,
    pub(crate) ati_shaders: Table<AtiShader>,
    /// The number of `ATI_fragment_shader` definitions so far, which is the ID of the latest.
    pub(crate) ati_definitions: u64,
}

/// Environment or local parameters. Parameters past the end of the vector have never been set and
/// read as zero.
#[derive(Default)]
pub struct Parameters(pub(crate) Vec<Vec4>);

impl Parameters {
    #[inline]
    pub fn get(&self, index: usize) -> Vec4 {
        self.0.get(index).copied().unwrap_or_default()
    }
}

pub struct AssemblyProgram {
    pub(crate) stage: AssemblyStage,
    pub(crate) source: Box<[u8]>,
    pub loaded: Option<(Program, Handle<ProgramExecutable>)>,
    pub locals: Parameters,
}

impl AssemblyProgram {
    pub(crate) fn new(stage: AssemblyStage) -> Self {
        Self {
            stage,
            source: Box::default(),
            loaded: None,
            locals: Parameters::default(),
        }
    }
}

pub(crate) fn release_program(shared: &mut Shared, handle: Handle<AssemblyProgram>) {
    if let Some((_, linked)) = shared
        .fixed
        .programs
        .release(handle)
        .and_then(|object| object.loaded)
    {
        executable::release_generated_stage(shared, linked);
    }
}

/// A valid shader with a definition ID that is unique in the share group, or `None` if the shader
/// is invalid.
pub type AtiShader = Option<(Arc<vitriol_legacy::ati::Program>, u64)>;
