//! The operations that EGL and GLX perform on a context, and `glFlush` and `glFinish`, which also present.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use vitriol_pipe::{self as pipe, Aspect};

use crate::api::raster::viewport;
use crate::context::framebuffer::derived_state::invalidate_surface;
use crate::context::framebuffer::{DRAW, READ, modify_framebuffer};
use crate::context::{Context, UnlockedContext};
use crate::core::Dirty;
use crate::core::gl::{self, GLint};
use crate::objects::framebuffer::drawable::{Drawable, copy_rectangle, copy_surface};
use crate::objects::framebuffer::{BACK, FRONT};
use crate::objects::texture::surface::Surface;

pub use crate::api::attrib_stack::copy_context;
pub use crate::api::immediate::flush_geometry;

fn query_window_size(ctx: &Context, drawable: &Drawable) -> Option<[u32; 2]> {
    let size = drawable.window.as_ref()?.size();
    Some(size.map(|extent| extent.min(ctx.limits.renderbuffer_size())))
}

/// Queries the window size, and resizes the drawable if it has changed.
pub fn update_drawable_size(ctx: &mut Context, drawable: &Drawable) {
    if let Some(size) = query_window_size(ctx, drawable) {
        resize_drawable(ctx, drawable, size);
    }
}

fn resize_drawable(ctx: &mut Context, drawable: &Drawable, size: [u32; 2]) {
    let mut images = drawable.images.lock();
    if std::mem::replace(&mut images.size, size) != size {
        images.resize_rate_limiter = Default::default();
        drawable.generation.fetch_add(1, Ordering::Relaxed);
        ctx.dirty |= Dirty::FRAMEBUFFER;
    }
}

impl Drawable {
    fn present_buffer(&self, ctx: &mut UnlockedContext, is_swap: bool) {
        let Some(window) = &self.window else { return };
        match get_drawable_surface(ctx, self, !is_swap) {
            Ok(image) => window.present(
                &mut *ctx.pipe,
                image.texture(),
                &image.storage.desc,
                is_swap,
            ),
            Err(error) => ctx.record_error("presenting", error.into()),
        }
    }
}

/// Checks for a window resize, which applications follow with `glViewport` before they draw again. Querying the window
/// is slow, so only a changed viewport that does not match the drawable size triggers a query.
pub(crate) fn check_resize_on_viewport(ctx: &mut Context, viewport: [GLint; 4]) {
    let drawable = &ctx.framebuffer.table[ctx.framebuffer.bound[DRAW]].drawable;
    let Some(drawable) = drawable
        .as_ref()
        .filter(|drawable| drawable.window.is_some())
    else {
        return;
    };
    let [x, y, width, height] = viewport;
    let mut images = drawable.images.lock();
    let is_new = std::mem::replace(&mut images.last_viewport, viewport) != viewport;
    let end = [x.saturating_add(width), y.saturating_add(height)].map(|end| end.max(0) as u32);
    let overflows = end[0] > images.size[0] || end[1] > images.size[1];
    let suggests_resize = overflows || (x, y) == (0, 0) && end != images.size;
    if !is_new || !suggests_resize {
        return;
    }
    let should_query = images.resize_rate_limiter.try_acquire(end, Instant::now());
    drop(images);
    if should_query {
        let drawable = drawable.clone();
        update_drawable_size(ctx, &drawable);
    }
}

/// Sets the default framebuffers; `None` is surfaceless. The first drawable also sets the viewport and scissor.
pub fn set_drawables(
    ctx: &mut UnlockedContext,
    draw: Option<Arc<Drawable>>,
    read: Option<Arc<Drawable>>,
) {
    flush_geometry(ctx);
    ctx.framebuffer.front_changed &= !ctx.screen.is_exiting();
    present_front_buffer(ctx);
    for (binding, drawable) in [(DRAW, draw), (READ, read)] {
        if let Some(drawable) = &drawable {
            update_drawable_size(ctx, drawable);
            initialize_default_buffers(ctx, binding, drawable);
        }
        let handle = ctx.framebuffer.default[binding];
        modify_framebuffer(ctx, handle).drawable = drawable;
    }
}

/// Makes the current drawables current again. Buffered geometry stays buffered, unless a window may need it.
pub fn refresh_drawables(ctx: &mut UnlockedContext) {
    if ctx.framebuffer.front_changed {
        flush_geometry(ctx);
        present_front_buffer(ctx);
    }
    for handle in ctx.framebuffer.default {
        let drawable = ctx.framebuffer.table[handle].drawable.clone();
        if let Some(drawable) = drawable
            && let Some(size) = query_window_size(ctx, &drawable)
            && size != drawable.size()
        {
            flush_geometry(ctx);
            resize_drawable(ctx, &drawable, size);
        }
        // Another context may have resized the drawable.
        let framebuffer = &ctx.framebuffer.table[handle];
        let cached_generation = framebuffer.derived.cache_key.map(|key| key.generation);
        let generation = framebuffer.drawable.as_deref().map(Drawable::generation);
        if handle == ctx.framebuffer.bound[DRAW] && cached_generation != generation {
            ctx.dirty |= Dirty::FRAMEBUFFER;
        }
    }
}

/// Selects the initial draw and read buffer for the first drawable at `binding`, and whenever the binding changes
/// between a single-buffered and a double-buffered drawable.
fn initialize_default_buffers(ctx: &mut Context, binding: usize, drawable: &Drawable) {
    let double_buffered = drawable.config.double_buffered;
    match ctx.framebuffer.double_buffered[binding].replace(double_buffered) {
        Some(previous) if previous == double_buffered => return,
        None if binding == DRAW => viewport::initialize_to_drawable_size(ctx, drawable.size()),
        _ => {}
    }
    let buffer = if double_buffered || ctx.is_es() {
        gl::BACK
    } else {
        gl::FRONT
    };
    let handle = ctx.framebuffer.default[binding];
    modify_framebuffer(ctx, handle).select_buffer(buffer);
}

/// Returns the single-sampled front or back buffer of `drawable`. A single-buffered drawable has only the front
/// buffer.
pub fn get_drawable_surface(
    ctx: &mut UnlockedContext,
    drawable: &Drawable,
    front: bool,
) -> pipe::Result<Surface> {
    flush_geometry(ctx);
    let ctx: &mut Context = ctx;
    let surface = drawable.get_or_create_surface(
        &ctx.properties.screen,
        &mut *ctx.pipe,
        if front || !drawable.config.double_buffered {
            FRONT
        } else {
            BACK
        },
    )?;
    let surface = surface.ok_or_else(|| {
        pipe::Error::Unsupported("the color format of the drawable is not supported".into())
    })?;
    drawable.resolve_surface(
        &ctx.properties.screen,
        &mut *ctx.pipe,
        surface,
        Aspect::Color,
    )
}

/// Presents the back buffer and flushes. The contents of the back buffer are preserved.
pub fn swap_buffers(ctx: &mut UnlockedContext, drawable: &Drawable) {
    flush_geometry(ctx);
    if drawable.config.double_buffered {
        // The front buffer is the only destination of a pbuffer's frame.
        if drawable.window.is_none()
            && let Err(error) = get_color_buffers(ctx, drawable)
        {
            ctx.record_error("swapping", error.into());
        }
        let mut images = drawable.images.lock();
        images.has_swapped = true;
        if let Ok([Some(front), Some(back), _]) = images
            .bind_to_screen(&ctx.screen)
            .map(|images| &images.buffers)
        {
            copy_surface(&mut *ctx.pipe, back, front, &[Aspect::Color]);
        }
        drop(images);
        drawable.present_buffer(ctx, true);
    }
    flush(ctx);
    update_drawable_size(ctx, drawable);
}

/// Returns the front and back buffers of a double-buffered drawable, without resolving them.
fn get_color_buffers(ctx: &mut Context, drawable: &Drawable) -> pipe::Result<[Option<Surface>; 2]> {
    let mut get_buffer =
        |point| drawable.get_or_create_surface(&ctx.properties.screen, &mut *ctx.pipe, point);
    Ok([get_buffer(FRONT)?, get_buffer(BACK)?])
}

/// Copies the rectangle with `corners` from the back buffer to the front buffer, presents that, and flushes. If
/// `last_frame` is given, it first replaces the front buffer.
pub fn copy_sub_buffer(
    ctx: &mut UnlockedContext,
    drawable: &Drawable,
    corners: [i32; 4],
    last_frame: Option<&Surface>,
) {
    flush_geometry(ctx);
    match get_color_buffers(ctx, drawable) {
        Ok([Some(front), Some(back)]) => {
            if let Some(last_frame) = last_frame {
                copy_surface(&mut *ctx.pipe, last_frame, &front, &[Aspect::Color]);
            }
            let clipped =
                std::array::from_fn(|index| corners[index].clamp(0, front.size[index % 2] as i32));
            let [left, bottom, right, top] = clipped;
            if left < right && bottom < top {
                copy_rectangle(&mut *ctx.pipe, &back, &front, clipped, &[Aspect::Color]);
                drawable.present_buffer(ctx, false);
            }
        }
        Ok(_) => {}
        Err(error) => ctx.record_error("glXCopySubBufferMESA", error.into()),
    }
    flush(ctx);
}

/// Makes the depth and stencil buffers of `drawable` undefined, so that the frame's last render pass need not store them.
pub fn invalidate_depth_stencil(ctx: &mut UnlockedContext, drawable: &Drawable) {
    flush_geometry(ctx);
    let mut images = drawable.images.lock();
    let surface = match images
        .bind_to_screen(&ctx.screen)
        .map(|images| &images.buffers)
    {
        Ok([_, _, Some(depth_stencil)]) => depth_stencil.clone(),
        _ => return,
    };
    drop(images);
    for &aspect in surface.format.aspects() {
        invalidate_surface(ctx, &surface, aspect);
    }
}

fn present_front_buffer(ctx: &mut UnlockedContext) {
    if std::mem::take(&mut ctx.framebuffer.front_changed) {
        // Forces the next draw to set `front_changed` again.
        ctx.dirty |= Dirty::FRAMEBUFFER;
        if let Some(drawable) = ctx.framebuffer.table[ctx.framebuffer.default[DRAW]]
            .drawable
            .clone()
        {
            drawable.present_buffer(ctx, false);
        }
    }
}

/// `glFlush`, which also presents front buffer rendering.
pub fn flush(ctx: &mut UnlockedContext) {
    flush_geometry(ctx);
    present_front_buffer(ctx);
    ctx.pipe.flush();
}

/// `glFinish`.
pub fn finish(ctx: &mut UnlockedContext) {
    flush(ctx);
    if let Err(error) = ctx.pipe.finish() {
        ctx.record_error("glFinish", error.into());
    }
}
