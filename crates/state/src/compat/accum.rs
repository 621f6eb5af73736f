//! Operations on the accumulation buffer, a floating-point image. Each operation draws one rectangle.

use glam::{Vec2, Vec4};
use vitriol_legacy::pixel_rectangle::ImageKind;
use vitriol_pipe::{self as pipe, FormatUses};

use crate::atoms::overrides;
use crate::atoms::rectangles::FragmentPath;
use crate::compat::draw_pixels::Placement;
use crate::compat::rectangles::{self, Image};
use crate::context::fixed_function::RasterPosition;
use crate::context::{Context, framebuffer};
use crate::core::{GlResult, gl};
use crate::objects::Shared;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;

/// Returns the accumulation buffer of the draw framebuffer, whose state must be validated.
fn get_accum_surface(ctx: &Context) -> GlResult<Option<Surface>> {
    let Some(drawable) = framebuffer::get_accum_drawable(ctx) else {
        return Ok(None);
    };
    let size = ctx.framebuffer.draw_info.size;
    let mut surface = drawable.accum.lock();
    if surface
        .as_ref()
        .is_none_or(|surface| surface.size[..2] != size)
    {
        let mut format = ImageFormat::from_sized_enum(&*ctx.screen, gl::RGBA32F);
        if !format.get_supported_uses(ctx).contains(FormatUses::BLENDED) {
            format = ImageFormat::from_sized_enum(&*ctx.screen, gl::RGBA16F);
        }
        *surface = Some(Surface::new(&*ctx.screen, format, size, 0)?);
    }
    Ok(surface.clone())
}

/// Draws `color`, multiplied by `source` if there is one, over the scissor box. No query counts the draw.
fn draw_scaled_image(
    ctx: &mut Context,
    shared: &mut Shared,
    path: FragmentPath,
    source: Option<&Surface>,
    color: Vec4,
) -> GlResult {
    let placement = Placement {
        origin: Vec2::ZERO,
        zoom: Vec2::ONE,
        bounds: rectangles::get_drawable_area(ctx),
    };
    let position = RasterPosition {
        color,
        ..Default::default()
    };
    let [width, height] = ctx.framebuffer.draw_info.size;
    let rectangle = placement.get_textured_rectangle([width, height, 1], &position);
    let image = source.map_or(Image::None, |source| {
        Image::Surface(source, ImageKind::ScaledColor)
    });
    let mut result = Ok(());
    overrides::without_query_counting(ctx, |ctx| {
        result =
            rectangles::draw_rectangles(ctx, shared, path, image, &position, rectangle.as_slice());
    });
    result
}

/// Multiplies the accumulation buffer by `previous_scale`, and adds `color`, multiplied by `source` if there is one.
pub(crate) fn accumulate_color(
    ctx: &mut Context,
    shared: &mut Shared,
    previous_scale: f32,
    source: Option<&Surface>,
    color: Vec4,
) -> GlResult {
    let Some(surface) = get_accum_surface(ctx)? else {
        return Ok(());
    };
    let mut framebuffer = pipe::Framebuffer {
        width: surface.size[0],
        height: surface.size[1],
        layers: 1,
        samples: 1,
        ..Default::default()
    };
    let view =
        pipe::ViewDesc::single_layer(pipe::ViewUsage::Attachment, surface.format.storage, 0, 0);
    framebuffer.colors[0] = Some(ctx.screen.create_view(surface.texture(), &view)?);
    let path = FragmentPath::Accumulation {
        framebuffer: &framebuffer,
        previous_scale,
    };
    draw_scaled_image(ctx, shared, path, source, color)
}

/// Implements `GL_ACCUM_BUFFER_BIT` of `glClear`.
pub(crate) fn clear_accum_buffer(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    accumulate_color(ctx, shared, 0.0, None, ctx.fixed.accum_clear)
}

/// `GL_RETURN`: draws the accumulation buffer, multiplied by `scale`, into the color buffers.
pub(crate) fn return_to_color_buffers(
    ctx: &mut Context,
    shared: &mut Shared,
    scale: f32,
) -> GlResult {
    let surface = get_accum_surface(ctx)?;
    let color = Vec4::splat(scale);
    draw_scaled_image(ctx, shared, FragmentPath::Color, surface.as_ref(), color)
}
