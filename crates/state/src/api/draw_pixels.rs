//! `glBitmap`, `glDrawPixels` and `glCopyPixels`.

use glam::Vec4;
use vitriol_pipe::Aspect;

use crate::atoms::{fixed_program, update_state};
use crate::compat::bitmap::{Bitmap, append_bitmap};
use crate::compat::draw_pixels::{draw_image, try_copy_with_blit, write_feedback_token};
use crate::context::Context;
use crate::context::pixel::store::Direction;
use crate::core::gl::{self, GLenum, GLint, GLsizei};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;
use crate::transfer::pixel_memory::{Address, Pixels};
use crate::transfer::{client_image, staging};

/// Performs the validation common to all three commands.
fn validate_pixel_command(
    ctx: &mut Context,
    shared: &mut Shared,
    [width, height]: [GLsizei; 2],
) -> GlResult {
    ensure_non_negative!(width, height);
    fixed_program::get_user_fragment_stage(ctx, shared)?;
    update_state(ctx, shared, Dirty::FRAMEBUFFER)
}

/// Returns true if bitmaps are buffered, and nothing else is. Commands that do not affect them then need no flush.
#[inline]
pub fn has_only_pending_bitmaps(ctx: &Context) -> bool {
    !ctx.pixel.bitmaps.tiles.is_empty() && ctx.immediate.geometry.vertex_count == 0
}

pub fn bitmap(
    ctx: &mut Context,
    shared: &mut Shared,
    size: [GLsizei; 2],
    origin: [f32; 2],
    offset: [f32; 2],
    data: Address,
) -> GlResult {
    // The state has not changed since a buffered bitmap was validated.
    if ctx.pixel.bitmaps.tiles.is_empty() {
        validate_pixel_command(ctx, shared, size)?;
    }
    let size = client_image::validate_size(size)?;
    let image = staging::create_bitmap_image(ctx, shared, Direction::Unpack, size, data)?;
    let is_rasterized = write_feedback_token(ctx, gl::BITMAP_TOKEN);
    if is_rasterized && !image.is_null_or_empty() {
        let bitmap = Bitmap {
            bytes: &image.memory.read_span(ctx, shared, &image.span)?,
            span: image.span,
            width: size[0] as usize,
            is_lsb_first: ctx.pixel.unpack.lsb_first != 0,
        };
        // The bias corrects an integer position that was computed slightly too low.
        let corner = ctx.fixed.position.window - Vec4::new(origin[0], origin[1], 0.0, 0.0) + 1e-4;
        append_bitmap(ctx, shared, &bitmap, corner.floor().truncate().truncate())?;
    }
    if ctx.fixed.position.valid {
        ctx.fixed.position.window += Vec4::new(offset[0], offset[1], 0.0, 0.0);
    }
    Ok(())
}

/// Returns the aspects of a pixel format or a `glCopyPixels` type. The draw framebuffer must have
/// them.
fn validate_aspects(ctx: &Context, format: GLenum) -> GlResult<&'static [Aspect]> {
    let info = &ctx.framebuffer.draw_info;
    let (aspects, is_present): (&[_], _) = match format {
        gl::DEPTH | gl::DEPTH_COMPONENT => (&[Aspect::Depth], info.has_depth),
        gl::STENCIL | gl::STENCIL_INDEX => (&[Aspect::Stencil], info.has_stencil),
        gl::DEPTH_STENCIL => (
            &[Aspect::Depth, Aspect::Stencil],
            info.has_depth && info.has_stencil,
        ),
        _ => (&[Aspect::Color], true),
    };
    ensure!(
        is_present,
        INVALID_OPERATION,
        "the draw framebuffer has no buffer for {}",
        gl::EnumName(format)
    );
    Ok(aspects)
}

pub fn draw_pixels(
    ctx: &mut Context,
    shared: &mut Shared,
    size: [GLsizei; 2],
    pixels: Pixels,
) -> GlResult {
    validate_pixel_command(ctx, shared, size)?;
    let image = staging::unpack_to_surface(ctx, shared, size, pixels)?;
    ensure!(
        !image
            .as_ref()
            .is_some_and(|image| image.format.is_integer()),
        INVALID_OPERATION,
        "integer format {} cannot be drawn",
        gl::EnumName(pixels.format)
    );
    let aspects = validate_aspects(ctx, pixels.format)?;
    let Some(image) = image else { return Ok(()) };
    if !write_feedback_token(ctx, gl::DRAW_PIXEL_TOKEN) {
        return Ok(());
    }
    draw_image(
        ctx,
        shared,
        &aspects
            .iter()
            .map(|&aspect| (aspect, image.clone()))
            .collect::<Vec<_>>(),
    )
}

pub fn copy_pixels(
    ctx: &mut Context,
    shared: &mut Shared,
    origin: [GLint; 2],
    size: [GLsizei; 2],
    type_: GLenum,
) -> GlResult {
    let as_color = matches!(
        type_,
        gl::DEPTH_STENCIL_TO_RGBA_NV | gl::DEPTH_STENCIL_TO_BGRA_NV
    );
    ensure!(
        as_color
            || matches!(
                type_,
                gl::COLOR | gl::DEPTH | gl::STENCIL | gl::DEPTH_STENCIL
            ),
        INVALID_ENUM,
        "invalid type {}",
        gl::EnumName(type_)
    );
    validate_pixel_command(ctx, shared, size)?;
    if type_ == gl::COLOR && try_copy_with_blit(ctx, shared, origin, size)? {
        return Ok(());
    }
    let mut images = Vec::new();
    for &aspect in validate_aspects(ctx, type_)? {
        let image = if as_color {
            staging::copy_depth_as_color(
                ctx,
                shared,
                origin,
                size,
                type_ == gl::DEPTH_STENCIL_TO_BGRA_NV,
            )?
        } else {
            staging::copy_to_surface(ctx, shared, origin, size, aspect)?
        };
        images.extend(image.map(|image| (aspect, image)));
    }
    if write_feedback_token(ctx, gl::COPY_PIXEL_TOKEN) {
        draw_image(ctx, shared, &images)
    } else {
        Ok(())
    }
}
