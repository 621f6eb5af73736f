//! The matrix and clip plane commands.

use glam::{DMat4, DVec3, DVec4, Mat4, Vec3, Vec3A};
use vitriol_ir::{MAX_CLIP_PLANES, MAX_TEXTURE_COORDS};

use crate::api::get::value::Value;
use crate::compat::scalar_argument::ScalarArgument;
use crate::context::fixed_function::matrix::MatrixStack;
use crate::context::{Context, texture};
use crate::core::gl::{self, GLenum};
use crate::core::limits::{MODELVIEW_STACK_DEPTH, PROJECTION_STACK_DEPTH, TEXTURE_STACK_DEPTH};
use crate::core::{Dirty, Feature, GlResult};

pub(crate) const PROGRAM_STACK_DEPTH: usize = 4;

/// Returns the stack of `mode`, its maximum depth, and the dirty bits that a change sets in
/// addition to `Dirty::MATRICES`.
#[inline]
fn select_stack(ctx: &mut Context, mode: GLenum) -> GlResult<(&mut MatrixStack, usize, Dirty)> {
    Ok(match mode {
        gl::MODELVIEW => (
            &mut ctx.fixed.matrices.model_view,
            MODELVIEW_STACK_DEPTH,
            Dirty::empty(),
        ),
        gl::PROJECTION => {
            let dirty = if ctx.raster.clip_enables == 0 {
                Dirty::empty()
            } else {
                Dirty::RASTERIZER
            };
            (
                &mut ctx.fixed.matrices.projection,
                PROJECTION_STACK_DEPTH,
                dirty,
            )
        }
        gl::TEXTURE => {
            let unit = get_active_tex_coord_unit(ctx)?;
            (
                &mut ctx.fixed.matrices.texture[unit],
                TEXTURE_STACK_DEPTH,
                Dirty::FIXED_PROGRAM,
            )
        }
        _ => {
            let stack = ctx
                .fixed
                .matrices
                .program
                .get_mut(mode.wrapping_sub(gl::MATRIX0_ARB) as usize);
            let stack = stack.ok_or_else(|| {
                error!(INVALID_ENUM, "invalid matrix mode {}", gl::EnumName(mode))
            })?;
            (stack, PROGRAM_STACK_DEPTH, Dirty::empty())
        }
    })
}

/// Returns the active texture unit, which must have a texture coordinate set.
pub(crate) fn get_active_tex_coord_unit(ctx: &Context) -> GlResult<usize> {
    let unit = texture::active_unit(ctx);
    ensure!(
        unit < MAX_TEXTURE_COORDS,
        INVALID_OPERATION,
        "active texture unit {} is not below GL_MAX_TEXTURE_COORDS {}",
        unit,
        MAX_TEXTURE_COORDS
    );
    Ok(unit)
}

pub(crate) fn get_stack(ctx: &mut Context, mode: GLenum) -> GlResult<&MatrixStack> {
    Ok(select_stack(ctx, mode)?.0)
}

#[inline]
pub fn matrix_mode(ctx: &mut Context, mode: GLenum) -> GlResult {
    if !matches!(mode, gl::MODELVIEW | gl::PROJECTION | gl::TEXTURE) {
        ensure!(
            ctx.has(Feature::ARB_vertex_program),
            INVALID_ENUM,
            "invalid matrix mode {}",
            gl::EnumName(mode)
        );
        select_stack(ctx, mode)?;
    }
    ctx.fixed.transform.mode = mode;
    Ok(())
}

#[inline(always)]
fn modify_current_matrix(ctx: &mut Context, change: impl FnOnce(&mut Mat4)) -> GlResult {
    if ctx.fixed.transform.mode != gl::MODELVIEW {
        return modify_other_matrix(ctx, change);
    }
    change(&mut ctx.fixed.matrices.model_view.top);
    ctx.dirty |= Dirty::MATRICES;
    Ok(())
}

#[inline(never)]
fn modify_other_matrix(ctx: &mut Context, change: impl FnOnce(&mut Mat4)) -> GlResult {
    let (stack, _, mut dirty) = select_stack(ctx, ctx.fixed.transform.mode)?;
    // The generated vertex stage depends only on whether a texture matrix is the identity.
    let was_identity = (dirty == Dirty::FIXED_PROGRAM).then(|| stack.top == Mat4::IDENTITY);
    change(&mut stack.top);
    if was_identity.is_some_and(|was_identity| was_identity == (stack.top == Mat4::IDENTITY)) {
        dirty = Dirty::empty();
    }
    ctx.dirty |= dirty | Dirty::MATRICES;
    Ok(())
}

#[inline(always)]
pub fn push_matrix(ctx: &mut Context) -> GlResult {
    let stack = &mut ctx.fixed.matrices.model_view;
    let has_capacity = stack.saved.len() < stack.saved.capacity();
    if ctx.fixed.transform.mode != gl::MODELVIEW
        || !has_capacity
        || stack.depth() == MODELVIEW_STACK_DEPTH
    {
        return push_any_matrix(ctx);
    }
    stack.saved.push(stack.top);
    Ok(())
}

#[inline(never)]
fn push_any_matrix(ctx: &mut Context) -> GlResult {
    let (stack, max_depth, _) = select_stack(ctx, ctx.fixed.transform.mode)?;
    ensure!(
        stack.depth() < max_depth,
        STACK_OVERFLOW,
        "the {} stack is at its maximum depth {}",
        gl::EnumName(ctx.fixed.transform.mode),
        max_depth
    );
    stack.saved.push(stack.top);
    Ok(())
}

#[inline(always)]
pub fn pop_matrix(ctx: &mut Context) -> GlResult {
    if ctx.fixed.transform.mode != gl::MODELVIEW {
        return pop_any_matrix(ctx);
    }
    match ctx.fixed.matrices.model_view.saved.pop() {
        Some(matrix) => load_matrix(ctx, matrix),
        None => pop_any_matrix(ctx),
    }
}

#[inline(never)]
fn pop_any_matrix(ctx: &mut Context) -> GlResult {
    let (stack, ..) = select_stack(ctx, ctx.fixed.transform.mode)?;
    let Some(matrix) = stack.saved.pop() else {
        fail!(
            STACK_UNDERFLOW,
            "the {} stack has depth 1",
            gl::EnumName(ctx.fixed.transform.mode)
        )
    };
    load_matrix(ctx, matrix)
}

#[inline]
pub fn from_columns<T: ScalarArgument>(values: [T; 16]) -> Mat4 {
    Mat4::from_cols_array(&values.map(T::to_float))
}

#[inline]
pub fn load_matrix(ctx: &mut Context, matrix: Mat4) -> GlResult {
    modify_current_matrix(ctx, move |top| *top = matrix)
}

#[inline]
pub fn load_identity(ctx: &mut Context) -> GlResult {
    load_matrix(ctx, Mat4::IDENTITY)
}

#[inline]
pub fn mult_matrix(ctx: &mut Context, matrix: Mat4) -> GlResult {
    modify_current_matrix(ctx, move |top| *top *= matrix)
}

#[inline]
pub fn translate<T: ScalarArgument>(ctx: &mut Context, offset: [T; 3]) -> GlResult {
    modify_current_matrix(ctx, move |top| {
        top.w_axis = *top * Vec3::from(offset.map(T::to_float)).extend(1.0)
    })
}

#[inline]
pub fn scale<T: ScalarArgument>(ctx: &mut Context, factors: [T; 3]) -> GlResult {
    let [x, y, z] = factors.map(T::to_float);
    modify_current_matrix(ctx, move |top| {
        *top = Mat4::from_cols(top.x_axis * x, top.y_axis * y, top.z_axis * z, top.w_axis)
    })
}

pub fn rotate<T: ScalarArgument>(ctx: &mut Context, degrees: T, axis: [T; 3]) -> GlResult {
    let [x, y, z] = axis.map(T::to_float);
    let mut axis = Vec3A::new(x, y, z);
    // Most axes have unit length, which saves a square root and a division.
    if x * x + y * y + z * z != 1.0 {
        let Some(normalized) = axis.try_normalize() else {
            return modify_current_matrix(ctx, |_| ());
        };
        axis = normalized;
    }
    let (sine, cosine) = degrees.to_float().to_radians().sin_cos();
    modify_current_matrix(ctx, move |top| {
        // Rodrigues' formula, applied to the three columns that a rotation changes.
        let [x, y, z] = [top.x_axis, top.y_axis, top.z_axis];
        let parallel = (x * axis.x + y * axis.y + z * axis.z) * (1.0 - cosine);
        let scaled_axis = axis * sine;
        top.x_axis = x * cosine + parallel * axis.x + (y * scaled_axis.z - z * scaled_axis.y);
        top.y_axis = y * cosine + parallel * axis.y + (z * scaled_axis.x - x * scaled_axis.z);
        top.z_axis = z * cosine + parallel * axis.z + (x * scaled_axis.y - y * scaled_axis.x);
    })
}

/// Returns the size of a view volume and the sum of its opposite corners.
fn validate_view_volume(
    [left, right, bottom, top, near, far]: [f64; 6],
) -> GlResult<(DVec3, DVec3)> {
    ensure!(
        left != right,
        INVALID_VALUE,
        "left and right are both {}",
        left
    );
    ensure!(
        bottom != top,
        INVALID_VALUE,
        "bottom and top are both {}",
        bottom
    );
    ensure!(
        near != far,
        INVALID_VALUE,
        "zNear and zFar are both {}",
        near
    );
    let low = DVec3::new(left, bottom, near);
    let high = DVec3::new(right, top, far);
    Ok((high - low, high + low))
}

pub fn ortho(ctx: &mut Context, bounds: [f64; 6]) -> GlResult {
    let (size, sum) = validate_view_volume(bounds)?;
    let matrix =
        DMat4::from_translation(-sum / size) * DMat4::from_scale(DVec3::new(2.0, 2.0, -2.0) / size);
    mult_matrix(ctx, matrix.as_mat4())
}

pub fn frustum(ctx: &mut Context, bounds: [f64; 6]) -> GlResult {
    let (size, sum) = validate_view_volume(bounds)?;
    let [.., near, far] = bounds;
    ensure!(near > 0.0, INVALID_VALUE, "zNear {} is not positive", near);
    ensure!(far > 0.0, INVALID_VALUE, "zFar {} is not positive", far);
    let matrix = DMat4::from_cols(
        DVec4::X * 2.0 * near / size.x,
        DVec4::Y * 2.0 * near / size.y,
        (sum / size).extend(1.0) * DVec4::new(1.0, 1.0, -1.0, -1.0),
        DVec4::Z * -2.0 * far * near / size.z,
    );
    mult_matrix(ctx, matrix.as_mat4())
}

fn parse_clip_plane(plane: GLenum) -> GlResult<usize> {
    let index = plane.wrapping_sub(gl::CLIP_PLANE0) as usize;
    ensure!(
        index < MAX_CLIP_PLANES,
        INVALID_ENUM,
        "invalid plane {}: GL_MAX_CLIP_PLANES is {}",
        gl::EnumName(plane),
        MAX_CLIP_PLANES
    );
    Ok(index)
}

pub fn set_clip_plane<T: ScalarArgument>(
    ctx: &mut Context,
    plane: GLenum,
    equation: [T; 4],
) -> GlResult {
    ctx.fixed.transform.clip_planes[parse_clip_plane(plane)?] = ctx
        .fixed
        .matrices
        .transform_plane_to_eye(equation.map(T::to_float).into());
    ctx.dirty |= Dirty::STATE_UNIFORMS | Dirty::RASTERIZER;
    Ok(())
}

pub fn get_clip_plane(ctx: &Context, plane: GLenum) -> GlResult<Value> {
    Ok(ctx.fixed.transform.clip_planes[parse_clip_plane(plane)?]
        .to_array()
        .into())
}
