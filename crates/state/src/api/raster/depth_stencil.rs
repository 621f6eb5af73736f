//! The commands for the depth test and the stencil test.

use crate::api::raster::parse_face;
use crate::context::Context;
use crate::context::raster::depth_stencil::{StencilFaceState, TWO_SIDE_BACK};
use crate::context::raster::enums::{parse_compare_function, parse_stencil_operation};
use crate::context::raster::set_if_changed;
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::core::{Dirty, GlResult};

pub fn depth_func(ctx: &mut Context, function: GLenum) -> GlResult {
    set_if_changed(
        &mut ctx.raster.depth.function,
        parse_compare_function(function)?,
        &mut ctx.dirty,
        Dirty::DEPTH_STENCIL,
    );
    Ok(())
}

pub fn depth_mask(ctx: &mut Context, write: bool) {
    set_if_changed(
        &mut ctx.raster.depth.write,
        write,
        &mut ctx.dirty,
        Dirty::DEPTH_STENCIL,
    );
}

pub fn depth_bounds(ctx: &mut Context, zmin: f64, zmax: f64) -> GlResult {
    if zmin > zmax {
        fail!(INVALID_VALUE, "zmin {} is greater than zmax {}", zmin, zmax);
    }
    set_if_changed(
        &mut ctx.raster.depth.bounds,
        [zmin, zmax].map(|bound| bound.clamp(0.0, 1.0)),
        &mut ctx.dirty,
        Dirty::DEPTH_STENCIL,
    );
    Ok(())
}

/// Calls `change` on the selected faces. `face` is `None` for commands without a face parameter.
fn modify_faces(
    ctx: &mut Context,
    face: Option<GLenum>,
    change: impl Fn(&mut StencilFaceState),
) -> GlResult {
    let indices = match face {
        None if ctx.raster.stencil.back_is_active => &[TWO_SIDE_BACK],
        _ => parse_face(face.unwrap_or(gl::FRONT_AND_BACK))?,
    };
    indices
        .iter()
        .for_each(|&index| change(&mut ctx.raster.stencil.faces[index]));
    ctx.dirty |= Dirty::DEPTH_STENCIL;
    Ok(())
}

pub fn stencil_func_separate(
    ctx: &mut Context,
    face: Option<GLenum>,
    func: GLenum,
    reference: GLint,
    mask: GLuint,
) -> GlResult {
    let function = parse_compare_function(func)?;
    modify_faces(ctx, face, |face| {
        face.function = function;
        face.reference = reference;
        face.compare_mask = mask;
    })
}

/// `glStencilFuncSeparateATI`, which takes separate front and back functions.
pub fn stencil_func_separate_ati(
    ctx: &mut Context,
    [front, back]: [GLenum; 2],
    reference: GLint,
    mask: GLuint,
) -> GlResult {
    parse_compare_function(back)?;
    stencil_func_separate(ctx, Some(gl::FRONT), front, reference, mask)?;
    stencil_func_separate(ctx, Some(gl::BACK), back, reference, mask)
}

pub fn stencil_op_separate(
    ctx: &mut Context,
    face: Option<GLenum>,
    [sfail, dpfail, dppass]: [GLenum; 3],
) -> GlResult {
    let parse = |parameter_name: &'static str, value| {
        parse_stencil_operation(value).ok_or_else(|| {
            error!(
                INVALID_ENUM,
                "invalid {} {}",
                parameter_name,
                gl::EnumName(value)
            )
        })
    };
    let operations = [
        parse("sfail", sfail)?,
        parse("dpfail", dpfail)?,
        parse("dppass", dppass)?,
    ];
    modify_faces(ctx, face, |face| face.operations = operations)
}

pub fn stencil_mask_separate(ctx: &mut Context, face: Option<GLenum>, mask: GLuint) -> GlResult {
    modify_faces(ctx, face, |face| face.write_mask = mask)
}

pub fn active_stencil_face(ctx: &mut Context, face: GLenum) -> GlResult {
    ensure!(
        matches!(face, gl::FRONT | gl::BACK),
        INVALID_ENUM,
        "invalid face {}",
        gl::EnumName(face)
    );
    ctx.raster.stencil.back_is_active = face == gl::BACK;
    Ok(())
}
