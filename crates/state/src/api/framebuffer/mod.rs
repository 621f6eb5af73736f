//! The commands that create, bind, delete and check framebuffer objects.

pub mod attach;
pub mod clear;
pub mod draw_buffers;
pub mod invalidate;
pub mod query;
pub mod renderbuffer;
pub mod sample_locations;

use crate::compat::immediate::flush_pending_geometry;
use crate::context::Context;
use crate::context::attrib_stack::AttribFrame;
use crate::context::enable::Enable;
use crate::context::framebuffer::{
    DRAW, FramebufferState, READ, derived_state, lookup_framebuffer_for_binding,
    modify_framebuffer, parse_target,
};
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei, GLuint};
use crate::core::{Api, Dirty, Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::framebuffer::Framebuffer;

pub use crate::context::framebuffer::FramebufferRef;
pub use crate::transfer::blit::blit_framebuffer;

pub(crate) static ENABLES: &[Enable] = enables! { |ctx, index|
    FRAMEBUFFER_SRGB [GL EXT_sRGB_write_control] => ctx.framebuffer.srgb, FRAMEBUFFER;
};

pub(crate) fn push_attrib(ctx: &mut Context, _shared: &mut Shared, frame: &mut AttribFrame) {
    let clear = ctx.framebuffer.clear;
    let bound = ctx.framebuffer.bound;
    if frame.has_any_group(gl::COLOR_BUFFER_BIT) {
        let saved = ctx.framebuffer.table[bound[DRAW]].draw_buffers;
        frame.on_pop(move |ctx, shared| {
            if !draw_buffers::has_draw_buffers(ctx, &saved) {
                flush_pending_geometry(ctx, shared);
            }
            ctx.framebuffer.clear.color = clear.color;
            ctx.framebuffer.clear.index = clear.index;
            draw_buffers::restore_buffer_selection(ctx, bound[DRAW], DRAW, |ctx, handle| {
                draw_buffers::set_draw_buffers(ctx, handle, &saved)
            });
        });
    }
    if frame.has_any_group(gl::PIXEL_MODE_BIT) {
        let saved = ctx.framebuffer.table[bound[READ]].read_buffer;
        frame.on_pop(move |ctx, shared| {
            if !draw_buffers::has_read_buffer(ctx, saved) {
                flush_pending_geometry(ctx, shared);
            }
            draw_buffers::restore_buffer_selection(ctx, bound[READ], READ, |ctx, handle| {
                draw_buffers::set_read_buffer(ctx, handle, saved)
            })
        });
    }
    if frame.has_any_group(gl::DEPTH_BUFFER_BIT) {
        frame.on_pop(move |ctx, _| ctx.framebuffer.clear.depth = clear.depth);
    }
    if frame.has_any_group(gl::STENCIL_BUFFER_BIT) {
        frame.on_pop(move |ctx, _| ctx.framebuffer.clear.stencil = clear.stencil);
    }
}

fn lookup_framebuffer(ctx: &mut Context, which: FramebufferRef) -> GlResult<Handle<Framebuffer>> {
    lookup_framebuffer_for_binding(ctx, which, DRAW)
}

/// Like [`lookup_framebuffer`], but generates an error for a default framebuffer.
fn lookup_framebuffer_object(
    ctx: &mut Context,
    which: FramebufferRef,
) -> GlResult<Handle<Framebuffer>> {
    let handle = lookup_framebuffer(ctx, which)?;
    ensure!(
        !ctx.framebuffer.table[handle].is_default,
        INVALID_OPERATION,
        "the command is not allowed on the default framebuffer"
    );
    Ok(handle)
}

pub fn gen_framebuffers(
    ctx: &mut Context,
    n: GLsizei,
    names: &mut [GLuint],
    create_objects: bool,
) -> GlResult {
    ensure_non_negative!(n);
    let table = &mut ctx.framebuffer.table;
    if create_objects {
        table.create_objects(names, Framebuffer::new);
    } else {
        table.generate_names(names);
    }
    Ok(())
}

pub fn delete_framebuffers(
    ctx: &mut Context,
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        let Some(handle) = ctx.framebuffer.table.remove_name(name) else {
            continue;
        };
        modify_framebuffer(ctx, handle).detach_all(shared);
        let FramebufferState {
            table,
            bound,
            default,
            ..
        } = &mut ctx.framebuffer;
        bound
            .iter_mut()
            .zip(default)
            .filter(|(bound, _)| **bound == handle)
            .for_each(|(bound, zero)| *bound = *zero);
        table.release(handle);
    }
    Ok(())
}

/// Returns true if framebuffer `name` is bound to every binding of `target`.
pub fn is_framebuffer_bound(ctx: &Context, target: GLenum, name: GLuint) -> bool {
    let state = &ctx.framebuffer;
    let is_bound = |&binding: &usize| match name {
        0 => state.bound[binding] == state.default[binding],
        _ => state.table.lookup(name) == Some(state.bound[binding]),
    };
    parse_target(ctx, target).is_ok_and(|bindings| bindings.iter().all(is_bound))
}

pub fn bind_framebuffer(ctx: &mut Context, target: GLenum, name: GLuint) -> GlResult {
    let bindings = parse_target(ctx, target)?;
    let is_valid_name = name == 0 || ctx.api != Api::Core || ctx.framebuffer.table.is_used(name);
    ensure!(
        is_valid_name,
        INVALID_OPERATION,
        "framebuffer {} was not returned by glGenFramebuffers",
        name
    );
    for &binding in bindings {
        let handle =
            lookup_framebuffer_for_binding(ctx, FramebufferRef::NamedOrCreated(name), binding)?;
        let previous = std::mem::replace(&mut ctx.framebuffer.bound[binding], handle);
        if previous != handle && binding == DRAW {
            ctx.dirty |= Dirty::FRAMEBUFFER;
        }
    }
    Ok(())
}

/// For `glCheckNamedFramebufferStatus`, `target` only selects the default framebuffer that name zero refers to.
pub fn check_framebuffer_status(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    target: GLenum,
) -> GlResult<GLenum> {
    let handle = lookup_framebuffer_for_binding(ctx, which, parse_target(ctx, target)?[0])?;
    Ok(derived_state::get_derived_state(ctx, shared, handle)?.status)
}

pub fn framebuffer_parameter(
    ctx: &mut Context,
    which: FramebufferRef,
    pname: GLenum,
    value: GLint,
) -> GlResult {
    if sample_locations::is_parameter(ctx, pname) {
        return sample_locations::set_parameter(ctx, which, pname, value != 0);
    }
    let handle = lookup_framebuffer_object(ctx, which)?;
    let limits = &ctx.limits;
    let mut defaults = ctx.framebuffer.table[handle].defaults;
    let (field, value, max_value) = match pname {
        gl::FRAMEBUFFER_FLIP_Y_MESA if ctx.has(Feature::MESA_framebuffer_flip_y) => {
            modify_framebuffer(ctx, handle).is_flipped = value != 0;
            return Ok(());
        }
        gl::FRAMEBUFFER_DEFAULT_WIDTH => {
            (&mut defaults.width, value, limits.device.framebuffer_size)
        }
        gl::FRAMEBUFFER_DEFAULT_HEIGHT => {
            (&mut defaults.height, value, limits.device.framebuffer_size)
        }
        gl::FRAMEBUFFER_DEFAULT_SAMPLES => {
            (&mut defaults.samples, value, limits.framebuffer_samples)
        }
        gl::FRAMEBUFFER_DEFAULT_FIXED_SAMPLE_LOCATIONS => {
            (&mut defaults.fixed_sample_locations, (value != 0).into(), 1)
        }
        gl::FRAMEBUFFER_DEFAULT_LAYERS if supports_layered_rendering(ctx) => {
            (&mut defaults.layers, value, limits.framebuffer_layers)
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname)),
    };
    *field = u32::try_from(value)
        .ok()
        .filter(|value| *value <= max_value)
        .ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "param {} for {} is outside the range 0 to {}",
                value,
                EnumName(pname),
                max_value
            )
        })?;
    modify_framebuffer(ctx, handle).defaults = defaults;
    Ok(())
}

fn supports_layered_rendering(ctx: &Context) -> bool {
    ctx.has_any(&[Feature::GL32, Feature::OES_geometry_shader])
}
