//! Validates and executes framebuffer blits, for `glBlitFramebuffer` and `glCopyPixels`.

use vitriol_format::Swizzle;
use vitriol_pipe::{self as pipe, Aspect, Filter};

use crate::context::Context;
use crate::context::framebuffer::derived_state::require_complete;
use crate::context::framebuffer::{DRAW, FramebufferRef, READ, lookup_framebuffer_for_binding};
use crate::core::gl::{self, EnumName, GLbitfield, GLenum, GLint};
use crate::core::{Feature, GlResult};
use crate::objects::Shared;
use crate::objects::framebuffer::completeness::{DerivedState, is_same_image};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;

const ASPECTS: [(GLbitfield, Aspect); 3] = [
    (gl::COLOR_BUFFER_BIT, Aspect::Color),
    (gl::DEPTH_BUFFER_BIT, Aspect::Depth),
    (gl::STENCIL_BUFFER_BIT, Aspect::Stencil),
];

fn get_destination_surfaces(
    derived: &DerivedState,
    aspect: Aspect,
) -> impl Iterator<Item = &Surface> {
    let colors = derived
        .info
        .colors
        .iter()
        .flatten()
        .filter(move |_| aspect == Aspect::Color);
    let colors = colors.filter_map(|color| derived.surfaces[color.point].as_ref());
    colors.chain(
        derived
            .get_source_surface(aspect)
            .filter(|_| aspect != Aspect::Color),
    )
}

fn validate_surface_pair(
    ctx: &Context,
    from: &Surface,
    to: &Surface,
    aspect: Aspect,
    filter: Filter,
) -> GlResult {
    ensure!(
        !ctx.is_es() || !is_same_image(from, to),
        INVALID_OPERATION,
        "the source and destination buffers are the same image"
    );
    let source = &from.format;
    let destination = &to.format;
    if aspect != Aspect::Color {
        let depth = |format: &ImageFormat| {
            format
                .base()
                .has_depth()
                .then(|| (format.depth_bits(), format.numeric()))
        };
        let formats_match = depth(source)
            .zip(depth(destination))
            .is_none_or(|(source, destination)| source == destination);
        ensure!(
            formats_match,
            INVALID_OPERATION,
            "source depth format {} does not match destination depth format {}",
            EnumName(source.name),
            EnumName(destination.name)
        );
        return Ok(());
    }
    let integer_type = |format: &ImageFormat| format.is_integer().then(|| format.numeric());
    ensure!(
        integer_type(source) == integer_type(destination),
        INVALID_OPERATION,
        "source format {} and destination format {} have incompatible component types",
        EnumName(source.name),
        EnumName(destination.name)
    );
    ensure!(
        !source.is_integer() || filter == Filter::Nearest,
        INVALID_OPERATION,
        "filter must be GL_NEAREST for integer source format {}",
        EnumName(source.name)
    );
    let formats_match = source.base() == destination.base()
        && source.sized.native.to_linear() == destination.sized.native.to_linear();
    ensure!(
        formats_match || !ctx.is_es() || from.samples() == 0,
        INVALID_OPERATION,
        "multisampled source format {} does not match destination format {}",
        EnumName(source.name),
        EnumName(destination.name)
    );
    Ok(())
}

fn validate_sample_counts(
    ctx: &Context,
    [read_samples, draw_samples]: [u32; 2],
    corners: [[GLint; 4]; 2],
    scaled_resolve: bool,
) -> GlResult {
    let [source_size, destination_size] =
        corners.map(|[x0, y0, x1, y1]| (x0.abs_diff(x1), y0.abs_diff(y1)));
    if scaled_resolve {
        ensure!(
            read_samples > 0,
            INVALID_OPERATION,
            "a scaled resolve filter requires a multisampled read framebuffer"
        );
        ensure!(
            draw_samples == 0,
            INVALID_OPERATION,
            "a scaled resolve filter requires a single-sampled draw framebuffer, not {} samples",
            draw_samples
        );
    } else if ctx.is_es() {
        ensure!(
            draw_samples == 0,
            INVALID_OPERATION,
            "the draw framebuffer is multisampled ({} samples)",
            draw_samples
        );
        ensure!(
            read_samples == 0 || corners[0] == corners[1],
            INVALID_OPERATION,
            "multisampled source rectangle {:?} differs from destination rectangle {:?}",
            corners[0],
            corners[1]
        );
    } else {
        ensure!(
            read_samples == 0 || draw_samples == 0 || read_samples == draw_samples,
            INVALID_OPERATION,
            "the read framebuffer has {} samples, but the draw framebuffer has {}",
            read_samples,
            draw_samples
        );
        ensure!(
            read_samples + draw_samples == 0 || source_size == destination_size,
            INVALID_OPERATION,
            "source size {:?} differs from destination size {:?} in a multisample blit",
            source_size,
            destination_size
        );
    }
    Ok(())
}

/// Converts the corners of a rectangle from window coordinates to the rows of the images of `target`.
fn orient_corners(target: &pipe::Framebuffer, [x0, y0, x1, y1]: [GLint; 4]) -> [GLint; 4] {
    let orient = |y| {
        if target.is_flipped {
            target.height.cast_signed().saturating_sub(y)
        } else {
            y
        }
    };
    [x0, orient(y0), x1, orient(y1)]
}

/// `framebuffers` and `corners` hold the source at index 0 and the destination at index 1.
pub fn blit_framebuffer(
    ctx: &mut Context,
    shared: &mut Shared,
    framebuffers: [FramebufferRef; 2],
    corners: [[GLint; 4]; 2],
    mask: GLbitfield,
    filter: GLenum,
) -> GlResult {
    let handles = [
        lookup_framebuffer_for_binding(ctx, framebuffers[0], READ)?,
        lookup_framebuffer_for_binding(ctx, framebuffers[1], DRAW)?,
    ];
    let samples = [
        require_complete(ctx, shared, handles[0])?.stored_samples(),
        require_complete(ctx, shared, handles[1])?.stored_samples(),
    ];
    ctx.framebuffer.table[handles[0]]
        .derived
        .validate_single_view()?;
    let has_scaled = ctx.has(Feature::EXT_framebuffer_multisample_blit_scaled);
    let (pipe_filter, scaled_resolve) = match filter {
        gl::NEAREST => (Filter::Nearest, false),
        gl::LINEAR => (Filter::Linear, false),
        gl::SCALED_RESOLVE_FASTEST_EXT | gl::SCALED_RESOLVE_NICEST_EXT if has_scaled => {
            (Filter::Linear, true)
        }
        _ => fail!(INVALID_ENUM, "invalid filter {}", EnumName(filter)),
    };
    ensure!(
        ASPECTS.iter().fold(mask, |rest, (bit, _)| rest & !bit) == 0,
        INVALID_VALUE,
        "mask {:#x} has invalid bits",
        mask
    );
    let only_color = mask & !gl::COLOR_BUFFER_BIT == 0;
    ensure!(
        only_color || pipe_filter == Filter::Nearest,
        INVALID_OPERATION,
        "filter {} is not GL_NEAREST, and mask {:#x} includes depth or stencil",
        EnumName(filter),
        mask
    );
    validate_sample_counts(ctx, samples, corners, scaled_resolve)?;

    // A buffer that is missing from either framebuffer is ignored.
    let [read, draw] = handles.map(|handle| &ctx.framebuffer.table[handle].derived);
    let pairs = || {
        let aspects = ASPECTS.iter().filter(|(bit, _)| mask & bit != 0);
        let sources =
            aspects.filter_map(|&(_, aspect)| Some((aspect, read.get_source_surface(aspect)?)));
        sources.flat_map(|(aspect, from)| {
            get_destination_surfaces(draw, aspect).map(move |to| (aspect, from, to))
        })
    };
    pairs().try_for_each(|(aspect, from, to)| {
        validate_surface_pair(ctx, from, to, aspect, pipe_filter)
    })?;
    if !ctx.query.evaluate_condition(&mut *ctx.pipe)?
        || corners.iter().any(|[x0, y0, x1, y1]| x0 == x1 || y0 == y1)
    {
        return Ok(());
    }
    let corners = [
        orient_corners(&read.target, corners[0]),
        orient_corners(&draw.target, corners[1]),
    ];
    let scissor = ctx.raster.scissor.get_enabled_box(0);
    let scissor = scissor.map(|scissor| draw.target.orient_rect(scissor));
    for (aspect, from, to) in pairs() {
        let [source, destination] =
            [(from, corners[0]), (to, corners[1])].map(|(surface, corners)| {
                let image = surface.blit_image(0, corners);
                if ctx.framebuffer.srgb {
                    pipe::BlitImage {
                        format: surface.format.storage,
                        ..image
                    }
                } else {
                    image
                }
            });
        let swizzle = Swizzle::compose(from.format.sample_swizzle(), to.format.store_swizzle());
        let swizzle = if from.format == to.format || aspect != Aspect::Color {
            Swizzle::IDENTITY
        } else {
            swizzle
        };
        ctx.pipe.blit(&pipe::Blit {
            source,
            destination,
            aspect,
            swizzle,
            filter: pipe_filter,
            scissor,
        });
    }
    ctx.framebuffer.front_changed |= draw.draws_to_front;
    Ok(())
}
