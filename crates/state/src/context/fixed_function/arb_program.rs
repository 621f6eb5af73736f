//! The bindings and parameters of `ARB_vertex_program` and `ARB_fragment_program`.

use std::ffi::CString;

use vitriol_ir::AssemblyStage;
use vitriol_legacy::assembly::Program;

use crate::context::Context;
use crate::core::gl::{self, GLenum, GLint};
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::arb_program::{AssemblyProgram, Parameters, release_program};
use crate::objects::program::executable::ProgramExecutable;

/// Per-context state of `GL_VERTEX_PROGRAM_ARB` or `GL_FRAGMENT_PROGRAM_ARB`.
pub struct ProgramBinding {
    pub enabled: bool,
    pub environment: Parameters,
    /// `bound` and `default` (program 0) each hold a reference.
    pub(crate) bound: Handle<AssemblyProgram>,
    pub(crate) default: Handle<AssemblyProgram>,
}

impl ProgramBinding {
    pub fn new(shared: &mut Shared, stage: AssemblyStage) -> Self {
        let default = shared.fixed.programs.insert(0, AssemblyProgram::new(stage));
        shared.fixed.programs.retain(default);
        Self {
            enabled: false,
            environment: Parameters::default(),
            bound: default,
            default,
        }
    }

    pub fn release(&self, shared: &mut Shared) {
        release_program(shared, self.bound);
        release_program(shared, self.default);
    }
}

/// The error position and error string of the last `glProgramStringARB`.
pub struct LastError {
    pub position: GLint,
    pub message: CString,
}

impl Default for LastError {
    fn default() -> Self {
        Self {
            position: -1,
            message: CString::default(),
        }
    }
}

pub(crate) fn get_target(stage: AssemblyStage) -> GLenum {
    match stage {
        AssemblyStage::Vertex => gl::VERTEX_PROGRAM_ARB,
        AssemblyStage::Fragment => gl::FRAGMENT_PROGRAM_ARB,
    }
}

#[inline]
pub(crate) fn get_bound_program<'a>(
    ctx: &Context,
    shared: &'a Shared,
    stage: AssemblyStage,
) -> &'a AssemblyProgram {
    &shared.fixed.programs[ctx.fixed.assembly[stage as usize].bound]
}

/// Returns the program that replaces fixed function in `stage`, or `None` if its target is
/// disabled.
pub(crate) fn get_enabled_program<'a>(
    ctx: &Context,
    shared: &'a Shared,
    stage: AssemblyStage,
) -> GlResult<Option<&'a (Program, Handle<ProgramExecutable>)>> {
    if !ctx.fixed.assembly[stage as usize].enabled {
        return Ok(None);
    }
    let loaded = get_bound_program(ctx, shared, stage).loaded.as_ref();
    ensure!(
        loaded.is_some(),
        INVALID_OPERATION,
        "{} is enabled, but the bound program has no valid program string",
        gl::EnumName(get_target(stage))
    );
    Ok(loaded)
}
