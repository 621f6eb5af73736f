//! Derives a framebuffer's status, surfaces and `pipe` framebuffer from its attachments or drawable.

use vitriol_format::{Numeric, Swizzle};
use vitriol_pipe::{self as pipe, Aspect, FormatUses, ViewDesc, ViewUsage};

use crate::context::Context;
use crate::context::framebuffer::DRAW;
use crate::core::gl::{self, EnumName, GLenum};
use crate::core::{Api, Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::framebuffer::completeness::{
    ColorTarget, DerivedState, DerivedStateKey, FramebufferInfo, check_completeness,
};
use crate::objects::framebuffer::{self, BACK, DEPTH, FRONT, Framebuffer, STENCIL};
use crate::objects::texture::surface::Surface;

/// Returns i for `GL_COLOR_ATTACHMENTi`. It is not checked against `GL_MAX_COLOR_ATTACHMENTS`.
pub(crate) fn get_color_attachment_index(name: GLenum) -> Option<u32> {
    Some(name.wrapping_sub(gl::COLOR_ATTACHMENT0)).filter(|index| *index < 32)
}

/// Iterates over the attachment points in the bit mask `points`.
pub(crate) fn iterate_points(points: u32) -> impl Iterator<Item = usize> {
    (0..framebuffer::ATTACHMENT_POINT_COUNT).filter(move |point| points >> point & 1 != 0)
}

/// Returns the mask of attachment points that `buffer` selects in a double-buffered drawable, or `None` if `buffer` is
/// not a default framebuffer enum.
pub(crate) fn get_drawable_point_mask(api: Api, buffer: GLenum) -> Option<u32> {
    match buffer {
        gl::BACK => Some(1 << BACK),
        _ if api == Api::Es => None,
        gl::BACK_LEFT => Some(1 << BACK),
        gl::FRONT | gl::FRONT_LEFT => Some(1 << FRONT),
        gl::LEFT | gl::FRONT_AND_BACK => Some(1 << FRONT | 1 << BACK),
        gl::RIGHT | gl::FRONT_RIGHT | gl::BACK_RIGHT => Some(0),
        gl::AUX0..=gl::AUX3 if api == Api::Compatibility => Some(0),
        _ => None,
    }
}

/// Returns the mask of attachment points that the draw or read buffer `buffer` selects.
pub(crate) fn get_point_mask(ctx: &Context, framebuffer: &Framebuffer, buffer: GLenum) -> u32 {
    if !framebuffer.is_default {
        return get_color_attachment_index(buffer)
            .filter(|index| *index < ctx.limits.draw_buffers)
            .map_or(0, |index| 1 << index);
    }
    let mask = get_drawable_point_mask(ctx.api, buffer).unwrap_or(0);
    match framebuffer
        .drawable
        .as_ref()
        .is_none_or(|drawable| drawable.config.double_buffered)
    {
        true => mask,
        // The only buffer of a single-buffered drawable is GL_BACK in ES and EGL, and GL_FRONT in desktop GL.
        false => u32::from(mask != 0) << FRONT,
    }
}

fn create_attachment_view(ctx: &Context, surface: &Surface) -> pipe::Result<pipe::TextureView> {
    let format = if ctx.framebuffer.srgb {
        surface.format.storage
    } else {
        surface.format.storage.to_linear()
    };
    let single =
        ViewDesc::single_layer(ViewUsage::Attachment, format, surface.level, surface.layer);
    ctx.screen.create_view(
        surface.texture(),
        &ViewDesc {
            layers: surface.size[2],
            ..single
        },
    )
}

/// Makes `aspect` of `surface` undefined, so that render passes need not store or load it.
pub(crate) fn invalidate_surface(ctx: &mut Context, surface: &Surface, aspect: Aspect) {
    let uses = ctx.screen.get_format_support(surface.format.storage).uses;
    let is_eligible = uses.contains(FormatUses::ATTACHMENT)
        && surface.storage.sparse_levels.is_none()
        && !surface.storage.is_exported();
    // Invalidation is a hint, so a failure is not an error.
    if is_eligible && let Ok(view) = create_attachment_view(ctx, surface) {
        ctx.pipe.invalidate_attachment(&view, aspect);
    }
}

fn compute_derived_state(
    ctx: &mut Context,
    shared: &Shared,
    handle: Handle<Framebuffer>,
) -> GlResult<DerivedState> {
    let framebuffer = &ctx.framebuffer.table[handle];
    let draw_points = framebuffer
        .draw_buffers
        .map(|buffer| get_point_mask(ctx, framebuffer, buffer));
    let read_points = get_point_mask(ctx, framebuffer, framebuffer.read_buffer);
    let max_layers = ctx.limits.device.framebuffer_layers;
    let mut derived = DerivedState {
        read_point: iterate_points(read_points).next(),
        max_layers,
        ..Default::default()
    };
    let surfaces = &mut derived.surfaces;
    let info = &mut derived.info;
    let target = &mut derived.target;

    let defaults = framebuffer.defaults;
    let mut size = [defaults.width, defaults.height, defaults.layers];
    let sufficient_counts = ctx.limits.device.no_attachment_sample_counts
        & !1
        & !(defaults.samples.next_power_of_two() - 1);
    info.samples = if defaults.samples > 0 {
        sufficient_counts & sufficient_counts.wrapping_neg()
    } else {
        0
    };
    let is_default = framebuffer.is_default;
    derived.status = match (framebuffer.drawable.clone(), is_default) {
        (Some(drawable), _) => {
            let selected = draw_points
                .iter()
                .fold(read_points & read_points.wrapping_neg(), |all, points| {
                    all | points
                });
            for point in iterate_points(selected).chain([DEPTH, STENCIL]) {
                surfaces[point] = drawable.get_or_create_surface(
                    &ctx.properties.screen,
                    &mut *ctx.pipe,
                    point,
                )?;
            }
            let [width, height] = drawable.size();
            size = [width, height, 1];
            info.samples = drawable.config.samples;
            derived.draws_to_front = draw_points.iter().any(|points| points & 1 << FRONT != 0);
            gl::FRAMEBUFFER_COMPLETE
        }
        (None, true) => gl::FRAMEBUFFER_UNDEFINED,
        (None, false) => check_completeness(ctx, shared, framebuffer, surfaces, info),
    };
    if let Some(first) = surfaces.iter().flatten().next() {
        size = [0, 1, 2].map(|axis| {
            surfaces
                .iter()
                .flatten()
                .map(|surface| surface.size[axis])
                .min()
                .unwrap_or(0)
        });
        info.samples = if is_default {
            first.samples()
        } else {
            info.samples
        };
    }
    // A texture can exceed the device's maximum framebuffer size.
    let limits = &ctx.limits.device;
    let size = [
        size[0].min(limits.framebuffer_size),
        size[1].min(limits.framebuffer_size),
        size[2].min(max_layers),
    ];
    info.size = [size[0], size[1]];
    [target.width, target.height, target.layers] = size.map(|extent| extent.max(1));
    target.samples = info.samples.max(1);
    target.is_flipped = framebuffer.is_flipped;
    let sample_locations = framebuffer
        .sample_locations
        .convert_for_target(limits, target);
    target.sample_locations = sample_locations.map(std::sync::Arc::new);
    info.has_depth = surfaces[DEPTH].is_some();
    info.has_stencil = surfaces[STENCIL].is_some();
    let mut numerics = surfaces[..DEPTH]
        .iter()
        .flatten()
        .map(|surface| surface.format.numeric());
    info.fixed_point = numerics.clone().all(|numeric| !numeric.is_float());
    info.unsigned_normalized =
        numerics.all(|numeric| matches!(numeric, Numeric::Unorm | Numeric::Srgb));
    info.draw_buffers = draw_points
        .iter()
        .rposition(|points| *points != 0)
        .map_or(0, |last| last + 1);
    if derived.status != gl::FRAMEBUFFER_COMPLETE {
        return Ok(derived);
    }

    // A draw buffer can select multiple points only if it is the only draw buffer, so the slots never collide.
    for (draw_buffer, points) in draw_points.into_iter().enumerate() {
        for (point, slot) in iterate_points(points).zip(draw_buffer..) {
            let Some(surface) = &surfaces[point] else {
                continue;
            };
            let integer = surface.format.is_integer();
            let swizzle = surface.format.sample_swizzle();
            info.colors[slot] = Some(ColorTarget {
                draw_buffer,
                integer,
                swizzle,
                point,
            });
            info.color_count = slot + 1;
            target.colors[slot] = Some(create_attachment_view(ctx, surface)?);
            target.swizzles[slot] = Some(swizzle).filter(|swizzle| *swizzle != Swizzle::IDENTITY);
        }
    }
    if let Some(surface) = surfaces[DEPTH..].iter().flatten().next() {
        target.depth_stencil = Some(create_attachment_view(ctx, surface)?);
        target.emulates_fixed_point_depth =
            surface.format.storage.numeric().is_float() && !surface.format.numeric().is_float();
    }
    Ok(derived)
}

/// Returns the derived state of a framebuffer, and recomputes it first if it is stale.
pub(crate) fn get_derived_state<'a>(
    ctx: &'a mut Context,
    shared: &Shared,
    handle: Handle<Framebuffer>,
) -> GlResult<&'a DerivedState> {
    let framebuffer = &ctx.framebuffer.table[handle];
    let generation = framebuffer
        .drawable
        .as_ref()
        .map_or(shared.framebuffer.image_generation, |drawable| {
            drawable.generation()
        });
    let cache_key = Some(DerivedStateKey {
        generation,
        srgb: ctx.framebuffer.srgb,
    });
    if framebuffer.derived.cache_key != cache_key {
        ctx.framebuffer.table[handle].derived = DerivedState {
            cache_key,
            ..compute_derived_state(ctx, shared, handle)?
        };
    }
    Ok(&ctx.framebuffer.table[handle].derived)
}

/// Like [`get_derived_state`], but generates an error if the framebuffer is incomplete.
pub(crate) fn require_complete<'a>(
    ctx: &'a mut Context,
    shared: &Shared,
    handle: Handle<Framebuffer>,
) -> GlResult<&'a DerivedState> {
    let derived = get_derived_state(ctx, shared, handle)?;
    ensure!(
        derived.status == gl::FRAMEBUFFER_COMPLETE,
        INVALID_FRAMEBUFFER_OPERATION,
        "the framebuffer is incomplete: status {}",
        EnumName(derived.status)
    );
    Ok(derived)
}

/// Updates and returns `draw_info`, whether or not the draw framebuffer is complete.
pub(crate) fn update_draw_info<'a>(
    ctx: &'a mut Context,
    shared: &mut Shared,
) -> &'a FramebufferInfo {
    let handle = ctx.framebuffer.bound[DRAW];
    let info = get_derived_state(ctx, shared, handle)
        .map_or(FramebufferInfo::default(), |derived| derived.info);
    if ctx.framebuffer.draw_info != info {
        ctx.framebuffer.draw_info = info;
        ctx.dirty |= Dirty::RASTER;
    }
    &ctx.framebuffer.draw_info
}
