//! `glInvalidateFramebuffer` and its variants.

use vitriol_pipe::Aspect;

use crate::api::framebuffer::{attach, lookup_framebuffer};
use crate::context::Context;
use crate::context::framebuffer::FramebufferRef;
use crate::context::framebuffer::derived_state::{
    get_derived_state, invalidate_surface, iterate_points,
};
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei};
use crate::core::{Api, GlResult};
use crate::objects::Shared;
use crate::objects::framebuffer::{BACK, DEPTH, STENCIL};

/// The rectangle of the commands that have none.
pub const WHOLE_FRAMEBUFFER: [GLint; 4] = [0, 0, GLint::MAX, GLint::MAX];

/// Returns the mask of attachment points that `attachment` invalidates in a default framebuffer. The front buffer may
/// be visible, so it is never invalidated.
fn parse_drawable_attachment(ctx: &Context, attachment: GLenum) -> GlResult<u32> {
    Ok(match attachment {
        gl::COLOR => 1 << BACK,
        gl::DEPTH => 1 << DEPTH,
        gl::STENCIL => 1 << STENCIL,
        gl::BACK_LEFT if !ctx.is_es() => 1 << BACK,
        gl::FRONT_LEFT..=gl::BACK_RIGHT if !ctx.is_es() => 0,
        gl::ACCUM | gl::AUX0..=gl::AUX3 if ctx.api == Api::Compatibility => 0,
        _ => fail!(
            INVALID_ENUM,
            "invalid attachment {} for the default framebuffer",
            EnumName(attachment)
        ),
    })
}

/// Invalidates the attachments that the rectangle covers completely. The others keep their contents.
pub fn invalidate_framebuffer(
    ctx: &mut Context,
    shared: &Shared,
    which: FramebufferRef,
    count: GLsizei,
    attachments: &[GLenum],
    [x, y, width, height]: [GLint; 4],
) -> GlResult {
    let handle = lookup_framebuffer(ctx, which)?;
    ensure!(
        count >= 0,
        INVALID_VALUE,
        "numAttachments {} is negative",
        count
    );
    ensure_non_negative!(width, height);
    let mut points = 0;
    for &attachment in attachments {
        points |= if ctx.framebuffer.table[handle].is_default {
            parse_drawable_attachment(ctx, attachment)?
        } else {
            attach::parse_attachment(ctx, attachment)?.fold(0, |mask, point| mask | 1 << point)
        };
    }
    if get_derived_state(ctx, shared, handle)?.status != gl::FRAMEBUFFER_COMPLETE {
        return Ok(());
    }
    let covers = |start: GLint, length: GLsizei, extent: u32| {
        start <= 0 && i64::from(start + length) >= i64::from(extent)
    };
    for point in iterate_points(points) {
        let surface = ctx.framebuffer.table[handle].derived.surfaces[point].clone();
        let Some(surface) = surface.filter(|surface| {
            covers(x, width, surface.size[0]) && covers(y, height, surface.size[1])
        }) else {
            continue;
        };
        let aspect = match point {
            DEPTH => Aspect::Depth,
            STENCIL => Aspect::Stencil,
            _ => Aspect::Color,
        };
        invalidate_surface(ctx, &surface, aspect);
    }
    Ok(())
}
