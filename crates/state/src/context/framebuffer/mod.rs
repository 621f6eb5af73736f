//! Framebuffer bindings and clear values, and the lookup of the surfaces that commands read.

pub(crate) mod derived_state;

use std::sync::Arc;

use vitriol_format::Swizzles;
use vitriol_pipe::{Aspect, Blit, ColorMask, Filter, Region, Swizzle};

use crate::context::Context;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLuint};
use crate::core::{Api, ContextProperties, Dirty, Feature, GlResult, Handle, Table};
use crate::objects::Shared;
use crate::objects::framebuffer::completeness::{DerivedState, FramebufferInfo};
use crate::objects::framebuffer::drawable::Drawable;
use crate::objects::framebuffer::drawable::copy_surface;
use crate::objects::framebuffer::{Framebuffer, Renderbuffer};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;

/// Indices of the draw and read framebuffer bindings.
pub(crate) const DRAW: usize = 0;

pub(crate) const READ: usize = 1;

pub struct FramebufferState {
    pub table: Table<Framebuffer>,
    /// The properties of the draw framebuffer, as of the last call of `update_draw_info`.
    pub draw_info: FramebufferInfo,
    pub(crate) bound: [Handle<Framebuffer>; 2],
    pub(crate) default: [Handle<Framebuffer>; 2],
    pub(crate) renderbuffer: Option<Handle<Renderbuffer>>,
    pub(crate) srgb: bool,
    pub(crate) clear: ClearValues,
    /// Whether the most recent drawable of each binding was double-buffered.
    pub(crate) double_buffered: [Option<bool>; 2],
    /// The front buffer of the draw drawable may have changed since it was last presented.
    pub(crate) front_changed: bool,
}

impl FramebufferState {
    pub fn new(properties: &ContextProperties) -> Self {
        let mut table = Table::default();
        let default = [(); 2].map(|()| {
            table.insert(
                0,
                Framebuffer {
                    is_default: true,
                    ..Default::default()
                },
            )
        });
        Self {
            table,
            draw_info: FramebufferInfo::default(),
            bound: default,
            default,
            renderbuffer: None,
            srgb: properties.api == Api::Es || properties.features.has(Feature::ES11),
            clear: ClearValues::default(),
            double_buffered: [None; 2],
            front_changed: false,
        }
    }
}

pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    for framebuffer in ctx.framebuffer.table.objects_mut() {
        framebuffer.detach_all(shared);
    }
    shared
        .framebuffer
        .renderbuffers
        .rebind(&mut ctx.framebuffer.renderbuffer, None);
}

/// The framebuffer or renderbuffer argument of a command: a binding target, or a name for direct state access.
#[derive(Clone, Copy)]
pub enum FramebufferRef {
    Bound(GLenum),
    Named(GLuint),
    /// An `EXT_direct_state_access` name, whose object is created on first use.
    NamedOrCreated(GLuint),
}

/// Returns the bindings that `target` selects. Commands that operate on one framebuffer use the first.
pub(crate) fn parse_target(ctx: &Context, target: GLenum) -> GlResult<&'static [usize]> {
    let has_separate_bindings = ctx.has_any(&[Feature::GL, Feature::ES30]);
    match target {
        gl::FRAMEBUFFER => Ok(&[DRAW, READ]),
        gl::DRAW_FRAMEBUFFER if has_separate_bindings => Ok(&[DRAW]),
        gl::READ_FRAMEBUFFER if has_separate_bindings => Ok(&[READ]),
        _ => fail!(INVALID_ENUM, "invalid target {}", EnumName(target)),
    }
}

/// Name zero selects the default framebuffer of `binding`.
pub(crate) fn lookup_framebuffer_for_binding(
    ctx: &mut Context,
    which: FramebufferRef,
    binding: usize,
) -> GlResult<Handle<Framebuffer>> {
    let table = &mut ctx.framebuffer.table;
    match which {
        FramebufferRef::Bound(target) => Ok(ctx.framebuffer.bound[parse_target(ctx, target)?[0]]),
        FramebufferRef::Named(0) | FramebufferRef::NamedOrCreated(0) => {
            Ok(ctx.framebuffer.default[binding])
        }
        FramebufferRef::Named(name) => table.lookup(name).ok_or_else(|| {
            error!(
                INVALID_OPERATION,
                "{} is not the name of a framebuffer object", name
            )
        }),
        FramebufferRef::NamedOrCreated(name) => Ok(table
            .lookup(name)
            .unwrap_or_else(|| table.insert(name, Framebuffer::new()))),
    }
}

/// Returns the framebuffer for modification, and invalidates its derived state.
pub(crate) fn modify_framebuffer(
    ctx: &mut Context,
    handle: Handle<Framebuffer>,
) -> &mut Framebuffer {
    if handle == ctx.framebuffer.bound[DRAW] {
        ctx.dirty |= Dirty::FRAMEBUFFER;
    }
    let framebuffer = &mut ctx.framebuffer.table[handle];
    framebuffer.derived = DerivedState::default();
    framebuffer
}

/// Returns a vertically flipped copy of `region`.
pub(crate) fn create_flipped_copy(
    ctx: &mut Context,
    surface: &Surface,
    region: &Region,
    aspect: Aspect,
) -> GlResult<Surface> {
    let copy = Surface::new(
        &*ctx.screen,
        surface.format,
        [region.size[0], region.size[1]],
        0,
    )?;
    let [x, y, _] = region.origin.map(u32::cast_signed);
    let [width, height, _] = region.size.map(u32::cast_signed);
    let source = surface.blit_image(0, [x, y, x + width, y + height]);
    let destination = copy.blit_image(0, [0, height, width, 0]);
    ctx.pipe.blit(&Blit {
        source,
        destination,
        aspect,
        swizzle: Swizzle::IDENTITY,
        filter: Filter::Nearest,
        scissor: None,
    });
    Ok(copy)
}

/// Returns the surface that reads of `aspect` use. It has one sample, and its rows are in window coordinates.
pub(crate) fn get_read_surface(
    ctx: &mut Context,
    shared: &mut Shared,
    aspect: Aspect,
) -> GlResult<Surface> {
    let surface = get_resolved_surface(ctx, shared, aspect)?;
    let target = &ctx.framebuffer.table[ctx.framebuffer.bound[READ]]
        .derived
        .target;
    if !target.is_flipped {
        return Ok(surface);
    }
    let region = Region {
        size: [target.width, target.height, 1],
        ..surface.full_region()
    };
    create_flipped_copy(ctx, &surface, &region, aspect)
}

fn get_resolved_surface(
    ctx: &mut Context,
    shared: &mut Shared,
    aspect: Aspect,
) -> GlResult<Surface> {
    let handle = ctx.framebuffer.bound[READ];
    let derived = derived_state::require_complete(ctx, shared, handle)?;
    let surface = derived.get_source_surface(aspect).cloned();
    let samples = derived.stored_samples();
    derived.validate_single_view()?;
    let drawable = ctx.framebuffer.table[handle].drawable.clone();
    ensure!(
        samples == 0
            || drawable.is_some()
            || vitriol_options::get_options().allow_multisampled_reads,
        INVALID_OPERATION,
        "the read framebuffer is multisampled ({} samples)",
        samples
    );
    let surface = surface.ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "the read framebuffer has no {:?} buffer to read", aspect
        )
    })?;
    match drawable {
        Some(drawable) => Ok(drawable.resolve_surface(
            &ctx.properties.screen,
            &mut *ctx.pipe,
            surface,
            aspect,
        )?),
        None if samples > 0 => {
            let size = [surface.size[0], surface.size[1]];
            let resolved = Surface::new(&*ctx.screen, surface.format, size, 0)?;
            copy_surface(
                &mut *ctx.pipe,
                &surface,
                &resolved,
                surface.format.aspects(),
            );
            Ok(resolved)
        }
        None => Ok(surface),
    }
}

/// The format of the read buffer, if the read framebuffer is complete and has one.
pub(crate) fn get_read_format(ctx: &mut Context, shared: &mut Shared) -> Option<ImageFormat> {
    Some(
        derived_state::require_complete(ctx, shared, ctx.framebuffer.bound[READ])
            .ok()?
            .get_source_surface(Aspect::Color)?
            .format,
    )
}

/// Returns the draw drawable, if the default framebuffer is bound and has an accumulation buffer.
pub(crate) fn get_accum_drawable(ctx: &Context) -> Option<Arc<Drawable>> {
    ctx.framebuffer.table[ctx.framebuffer.bound[DRAW]]
        .drawable
        .clone()
        .filter(|drawable| drawable.config.accum)
}

#[derive(Clone, Copy)]
pub(crate) struct ClearValues {
    /// The bits of four floats, or of the integers from `glClearColorIiEXT`.
    pub color: [u32; 4],
    pub depth: f64,
    pub stencil: GLint,
    pub index: f32,
}

impl Default for ClearValues {
    fn default() -> Self {
        Self {
            color: [0; 4],
            depth: 1.0,
            stencil: 0,
            index: 0.0,
        }
    }
}

/// Converts an RGBA write mask to the channels of an emulated format. `swizzle` maps the stored channels to RGBA. If
/// every used channel is written, the unused channels are enabled too, which is faster.
pub(crate) fn get_storage_color_mask(mask: ColorMask, swizzle: Swizzles) -> ColorMask {
    let mut used = 0;
    let mut written = 0;
    for (channel, source) in swizzle.into_iter().enumerate() {
        let bit = 1 << source as u8 & ColorMask::all().bits() & !used;
        used |= bit;
        written |= bit * (mask.bits() >> channel & 1);
    }
    if written == used {
        ColorMask::all()
    } else {
        ColorMask::from_bits_retain(written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn luminance_write_mask_follows_red_channel() {
        let luminance_alpha = [Swizzle::R, Swizzle::R, Swizzle::R, Swizzle::A];
        assert_eq!(
            get_storage_color_mask(ColorMask::G | ColorMask::A, luminance_alpha),
            ColorMask::A
        );
        assert_eq!(
            get_storage_color_mask(ColorMask::R | ColorMask::A, luminance_alpha),
            ColorMask::all()
        );
    }
}
