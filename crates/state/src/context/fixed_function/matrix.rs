//! Matrix stacks and clip planes.

use glam::{BVec4A, Mat4, Vec3A, Vec4};
use vitriol_ir::{MAX_CLIP_PLANES, MAX_TEXTURE_COORDS, MatrixForm, StateMatrix};
use vitriol_legacy::MAX_PROGRAM_MATRICES;
use vitriol_pipe::ClipPlanes;

use crate::context::Context;
use crate::core::gl::{self, GLenum};

#[derive(Default)]
pub struct MatrixStack {
    pub top: Mat4,
    pub(crate) saved: Vec<Mat4>,
}

impl MatrixStack {
    pub fn depth(&self) -> usize {
        self.saved.len() + 1
    }
}

#[derive(Default)]
pub struct Matrices {
    pub model_view: MatrixStack,
    pub projection: MatrixStack,
    pub texture: [MatrixStack; MAX_TEXTURE_COORDS],
    pub(crate) program: [MatrixStack; MAX_PROGRAM_MATRICES],
}

/// The state in `GL_TRANSFORM_BIT`, without the enables.
#[derive(Clone, Copy, PartialEq)]
pub struct Transform {
    pub mode: GLenum,
    /// In eye coordinates.
    pub clip_planes: [Vec4; MAX_CLIP_PLANES],
}

impl Default for Transform {
    fn default() -> Self {
        Self {
            mode: gl::MODELVIEW,
            clip_planes: Default::default(),
        }
    }
}

/// Returns the identity for a singular matrix. GL leaves the results undefined, and this keeps them
/// finite.
#[inline(never)]
pub(crate) fn invert_or_identity(matrix: &Mat4) -> Mat4 {
    Some(matrix.inverse())
        .filter(|inverse| inverse.x_axis.is_finite())
        .unwrap_or(Mat4::IDENTITY)
}

/// Like [`invert_or_identity`] followed by a transposition, but faster for the usual affine matrix.
#[inline(always)]
fn invert_and_transpose(matrix: &Mat4) -> Mat4 {
    const W_MASK: BVec4A = BVec4A::new(false, false, false, true);
    let is_last_row_identity = matrix.x_axis.cmpeq(Vec4::ZERO)
        & matrix.y_axis.cmpeq(Vec4::ZERO)
        & matrix.z_axis.cmpeq(Vec4::ZERO)
        & matrix.w_axis.cmpeq(Vec4::ONE);
    if !is_last_row_identity.test(3) {
        return invert_or_identity(matrix).transpose();
    }
    let [x, y, z, translation] =
        [matrix.x_axis, matrix.y_axis, matrix.z_axis, matrix.w_axis].map(Vec3A::from_vec4);
    let cofactors = [y.cross(z), z.cross(x), x.cross(y)];
    let scale = x.dot(cofactors[0]).recip();
    if !scale.is_finite() {
        return Mat4::IDENTITY;
    }
    // Scalar inserts would go through memory, and stall the vector loads that follow.
    let to_column = |cofactor: Vec3A| {
        let w = Vec4::splat(-cofactor.dot(translation));
        Vec4::select(W_MASK, w, bytemuck::cast(cofactor)) * scale
    };
    let [x, y, z] = cofactors;
    Mat4::from_cols(to_column(x), to_column(y), to_column(z), Vec4::W)
}

impl Matrices {
    #[inline(always)]
    pub fn get_matrix(&self, matrix: StateMatrix, form: MatrixForm) -> Mat4 {
        let value = match matrix {
            StateMatrix::ModelView => self.model_view.top,
            StateMatrix::Projection => self.projection.top,
            StateMatrix::ModelViewProjection => self.projection.top * self.model_view.top,
            StateMatrix::Texture(unit) => self.texture[usize::from(unit)].top,
            StateMatrix::Program(index) => self.program[usize::from(index)].top,
        };
        match form {
            MatrixForm::Plain => value,
            MatrixForm::Transpose => value.transpose(),
            MatrixForm::Inverse => invert_or_identity(&value),
            MatrixForm::InverseTranspose => invert_and_transpose(&value),
        }
    }

    /// Transforms `plane` from object coordinates to eye coordinates.
    pub fn transform_plane_to_eye(&self, plane: Vec4) -> Vec4 {
        self.get_matrix(StateMatrix::ModelView, MatrixForm::InverseTranspose) * plane
    }
}

pub(crate) fn get_clip_planes(ctx: &Context) -> ClipPlanes {
    let to_clip = ctx
        .fixed
        .matrices
        .get_matrix(StateMatrix::Projection, MatrixForm::InverseTranspose);
    let eye = ctx.fixed.transform.clip_planes;
    ClipPlanes {
        eye: eye.map(Into::into),
        clip: eye.map(|plane| (to_clip * plane).into()),
    }
}
