//! Subroutine uniform selections, which are context state.

use vitriol_ir::Stage;
use vitriol_link::Stages;

use crate::context::Context;
use crate::core::{Dirty, Handle};
use crate::objects::program::executable::ProgramExecutable;

/// The index for each subroutine uniform location of one stage.
#[derive(Default)]
pub(crate) struct Selection {
    /// The linked program for which `indices` is valid.
    pub(crate) linked: Option<Handle<ProgramExecutable>>,
    indices: Vec<u32>,
}

/// Resets the selections of `stages`, as GL requires whenever a stage's program is set.
#[inline]
pub(crate) fn reset_selections(ctx: &mut Context, stages: Stages) {
    stages
        .iter()
        .for_each(|stage| ctx.program.subroutine_selections[stage as usize].linked = None);
    if !ctx.program.resource_usage.subroutines.is_empty() {
        ctx.dirty |= Dirty::PROGRAM;
    }
}

/// Returns the selected indices. Each uniform defaults to its first compatible subroutine.
pub(crate) fn get_selected_indices<'a>(
    selection: &'a mut Selection,
    handle: Handle<ProgramExecutable>,
    linked: &ProgramExecutable,
    stage: Stage,
) -> &'a mut [u32] {
    if selection.linked.replace(handle) != Some(handle) {
        let resources = &linked.reflection.per_stage[stage as usize];
        selection.indices = vec![0; resources.subroutine_location_count() as usize];
        for uniform in &resources.subroutine_uniforms {
            uniform
                .locations()
                .for_each(|location| selection.indices[location as usize] = uniform.compatible[0]);
        }
    }
    &mut selection.indices
}
