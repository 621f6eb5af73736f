//! Finds the state uniforms of a stage that have dirty bits of their own.

use vitriol_ir::{Stage, StateToken};

use crate::context::program::{ContextUniforms, MatrixRun, ProgramState, StateLayout};
use crate::objects::Shared;

impl StateLayout {
    #[inline(never)]
    fn rebuild_from(&mut self, tokens: &[StateToken]) {
        self.matrices.clear();
        self.materials.clear();
        self.normal_scale = None;
        self.color_factor = None;
        for (index, &token) in tokens.iter().enumerate() {
            match token {
                StateToken::Matrix {
                    matrix,
                    form,
                    column,
                } => self.add_matrix_columns(MatrixRun {
                    start: index,
                    matrix,
                    form,
                    columns: column.into()..usize::from(column) + 1,
                }),
                StateToken::Material(..)
                | StateToken::SceneColor(_)
                | StateToken::LightProduct(..) => self.materials.push((index, token)),
                StateToken::NormalScale => self.normal_scale = Some(index),
                StateToken::ColorFactor => self.color_factor = Some(index),
                _ => {}
            }
        }
        self.is_valid = true;
    }

    fn add_matrix_columns(&mut self, next: MatrixRun) {
        let continues = |run: &&mut MatrixRun| {
            run.matrix == next.matrix
                && run.form == next.form
                && run.columns.end == next.columns.start
                && run.start + run.columns.len() == next.start
        };
        match self.matrices.last_mut().filter(continues) {
            Some(run) => run.columns.end = next.columns.end,
            None => self.matrices.push(next),
        }
    }
}

/// Returns the uniforms of `stage`, which must read built-in state, with a valid layout.
#[inline(always)]
pub(crate) fn update_state_layout<'a>(
    state: &'a mut ProgramState,
    shared: &Shared,
    stage: Stage,
) -> &'a mut ContextUniforms {
    let uniforms = &mut state.context_uniforms[stage as usize];
    if !uniforms.layout.is_valid {
        let linked = state.current_stages[stage as usize];
        let code = linked.and_then(|linked| shared.program.linked[linked].executable.stage(stage));
        (uniforms.layout).rebuild_from(code.map_or(&[], |code| &code.default_block.state));
    }
    uniforms
}
