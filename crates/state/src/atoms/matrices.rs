//! `Dirty::MATRICES`: the matrices among the built-in state uniforms.

use std::ops::Range;

use glam::{Mat4, Vec4};
use vitriol_ir::MatrixForm::{InverseTranspose, Plain};
use vitriol_ir::StateMatrix::{ModelView, ModelViewProjection};

use crate::atoms::state_layout::update_state_layout;
use crate::atoms::state_uniforms::scalar_to_vec4;
use crate::context::Context;
use crate::context::fixed_function::matrix::Matrices;
use crate::context::program::{MatrixRun, StateLayout};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

#[inline(always)]
fn copy_columns(matrix: Mat4, columns: Range<usize>, out: &mut [[f32; 4]]) {
    for (out, column) in out[..columns.len()].iter_mut().zip(columns) {
        matrix.col(column).write_to_slice(out);
    }
}

#[inline(never)]
fn write_columns(run: &MatrixRun, matrices: &Matrices, out: &mut [[f32; 4]]) {
    copy_columns(
        matrices.get_matrix(run.matrix, run.form),
        run.columns.clone(),
        out,
    );
}

impl StateLayout {
    /// Updates the matrices in `out`, a stage's state uniforms. Returns true if there are any.
    #[inline]
    fn write_matrices(&self, matrices: &Matrices, out: &mut [[f32; 4]]) -> bool {
        for run in &self.matrices {
            let out = &mut out[run.start..];
            // Constant arguments keep the most common matrices in registers.
            match (run.matrix, run.form, run.columns.start, run.columns.end) {
                (ModelViewProjection, Plain, 0, 4) => {
                    copy_columns(matrices.get_matrix(ModelViewProjection, Plain), 0..4, out)
                }
                (ModelView, Plain, 0, 4) => {
                    copy_columns(matrices.get_matrix(ModelView, Plain), 0..4, out)
                }
                (ModelView, InverseTranspose, 0, 3) => {
                    copy_columns(matrices.get_matrix(ModelView, InverseTranspose), 0..3, out)
                }
                _ => write_columns(run, matrices, out),
            }
        }
        if let Some(index) = self.normal_scale {
            out[index] = compute_normal_scale(matrices).into();
        }
        !self.matrices.is_empty() || self.normal_scale.is_some()
    }
}

#[inline(never)]
pub(crate) fn compute_normal_scale(matrices: &Matrices) -> Vec4 {
    scalar_to_vec4(
        matrices
            .get_matrix(ModelView, InverseTranspose)
            .z_axis
            .truncate()
            .length_recip(),
    )
}

pub(crate) fn update_matrices(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if ctx.dirty.contains(Dirty::STATE_UNIFORMS) {
        return Ok(());
    }
    let state = &mut ctx.program;
    for stage in state.resource_usage.state.iter() {
        let uniforms = update_state_layout(state, shared, stage);
        if (uniforms.layout).write_matrices(&ctx.fixed.matrices, &mut uniforms.state) {
            state.dirty_uniform_stages.insert(stage);
            ctx.dirty |= Dirty::UNIFORMS;
        }
    }
    Ok(())
}
