//! The commands of renderbuffer objects.

use crate::api::framebuffer::{attach, query};
use crate::context::Context;
use crate::context::framebuffer::FramebufferRef;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei, GLuint};
use crate::core::{Api, Dirty, Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::framebuffer::{Attachment, Renderbuffer};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;

fn lookup_renderbuffer(
    ctx: &Context,
    shared: &mut Shared,
    which: FramebufferRef,
) -> GlResult<Handle<Renderbuffer>> {
    let table = &mut shared.framebuffer.renderbuffers;
    match which {
        FramebufferRef::Bound(gl::RENDERBUFFER) => ctx.framebuffer.renderbuffer.ok_or(error!(
            INVALID_OPERATION,
            "no renderbuffer is bound to GL_RENDERBUFFER"
        )),
        FramebufferRef::Bound(target) => fail!(INVALID_ENUM, "invalid target {}", EnumName(target)),
        FramebufferRef::NamedOrCreated(name @ 1..) => Ok(table
            .lookup(name)
            .unwrap_or_else(|| table.insert(name, Renderbuffer::default()))),
        FramebufferRef::Named(name) | FramebufferRef::NamedOrCreated(name) => {
            table.lookup(name).ok_or_else(|| {
                error!(
                    INVALID_OPERATION,
                    "{} is not the name of a renderbuffer object", name
                )
            })
        }
    }
}

/// Returns `None` if `name` is not a renderbuffer, and `Some(None)` if the renderbuffer has no storage.
pub(crate) fn get_renderbuffer_surface(shared: &Shared, name: GLuint) -> Option<Option<Surface>> {
    let table = &shared.framebuffer.renderbuffers;
    table
        .lookup(name)
        .map(|handle| table[handle].surface.clone())
}

pub fn gen_renderbuffers(
    shared: &mut Shared,
    n: GLsizei,
    names: &mut [GLuint],
    create_objects: bool,
) -> GlResult {
    ensure_non_negative!(n);
    let table = &mut shared.framebuffer.renderbuffers;
    if create_objects {
        table.create_objects(names, Renderbuffer::default);
    } else {
        table.generate_names(names);
    }
    Ok(())
}

pub fn delete_renderbuffers(
    ctx: &mut Context,
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        let Some(handle) = shared.framebuffer.renderbuffers.remove_name(name) else {
            continue;
        };
        attach::detach_deleted_object(ctx, shared, |attachment| {
            attachment == Attachment::Renderbuffer(handle)
        });
        if ctx.framebuffer.renderbuffer == Some(handle) {
            shared
                .framebuffer
                .renderbuffers
                .rebind(&mut ctx.framebuffer.renderbuffer, None);
        }
        shared.framebuffer.renderbuffers.release(handle);
    }
    Ok(())
}

pub fn bind_renderbuffer(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    name: GLuint,
) -> GlResult {
    ensure!(
        target == gl::RENDERBUFFER,
        INVALID_ENUM,
        "invalid target {}",
        EnumName(target)
    );
    let is_valid_name =
        name == 0 || ctx.api != Api::Core || shared.framebuffer.renderbuffers.is_used(name);
    ensure!(
        is_valid_name,
        INVALID_OPERATION,
        "renderbuffer {} was not returned by glGenRenderbuffers",
        name
    );
    let handle = if name == 0 {
        None
    } else {
        Some(lookup_renderbuffer(
            ctx,
            shared,
            FramebufferRef::NamedOrCreated(name),
        )?)
    };
    shared
        .framebuffer
        .renderbuffers
        .rebind(&mut ctx.framebuffer.renderbuffer, handle);
    Ok(())
}

/// Makes an existing surface, such as that of an EGL image, the storage of a renderbuffer.
pub fn set_renderbuffer_surface(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    surface: Surface,
) -> GlResult {
    let handle = lookup_renderbuffer(ctx, shared, which)?;
    ensure!(
        !surface.is_yuv(),
        INVALID_OPERATION,
        "the image has a YUV format, which is not renderable"
    );
    shared.framebuffer.renderbuffers[handle] = Renderbuffer {
        surface: Some(surface),
        implicit_samples: 0,
    };
    ctx.mark_shared_dirty(shared, Dirty::FRAMEBUFFER);
    Ok(())
}

pub fn renderbuffer_storage(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    samples: GLsizei,
    format: GLenum,
    size: [GLsizei; 2],
) -> GlResult {
    lookup_renderbuffer(ctx, shared, which)?;
    let format = ImageFormat::from_renderable_enum(ctx, format)?;
    let max_size = ctx.limits.renderbuffer_size();
    for (parameter, value) in ["width", "height"].into_iter().zip(size) {
        ensure!(
            (0..=max_size as GLsizei).contains(&value),
            INVALID_VALUE,
            "{} {} is not between 0 and GL_MAX_RENDERBUFFER_SIZE {}",
            parameter,
            value,
            max_size
        );
    }
    let samples = format.validate_samples(ctx, samples)?;
    let surface = Surface::new(
        &*ctx.screen,
        format,
        size.map(|extent| extent as u32),
        samples,
    )?;
    set_renderbuffer_surface(ctx, shared, which, surface)
}

/// `glRenderbufferStorageMultisampleEXT`, which in ES belongs to `EXT_multisampled_render_to_texture`.
pub fn renderbuffer_storage_multisample_ext(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    samples: GLsizei,
    format: GLenum,
    size: [GLsizei; 2],
) -> GlResult {
    if !ctx.is_es() {
        return renderbuffer_storage(ctx, shared, which, samples, format, size);
    }
    let handle = lookup_renderbuffer(ctx, shared, which)?;
    attach::validate_implicit_samples(ctx, samples)?;
    let samples = ImageFormat::from_renderable_enum(ctx, format)?.validate_samples(ctx, samples)?;
    renderbuffer_storage(ctx, shared, which, 0, format, size)?;
    shared.framebuffer.renderbuffers[handle].implicit_samples = samples;
    Ok(())
}

pub fn get_renderbuffer_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    pname: GLenum,
) -> GlResult<GLint> {
    let handle = lookup_renderbuffer(ctx, shared, which)?;
    let renderbuffer = &shared.framebuffer.renderbuffers[handle];
    let surface = renderbuffer.surface.as_ref();
    let has_samples = ctx.has_any(&[
        Feature::GL,
        Feature::ES30,
        Feature::EXT_multisampled_render_to_texture,
    ]);
    let read = |value: &dyn Fn(&Surface) -> u32| surface.map_or(0, value);
    Ok(match pname {
        gl::RENDERBUFFER_WIDTH => read(&|surface| surface.size[0]),
        gl::RENDERBUFFER_HEIGHT => read(&|surface| surface.size[1]),
        gl::RENDERBUFFER_SAMPLES if has_samples => {
            read(&Surface::samples).max(renderbuffer.implicit_samples)
        }
        gl::RENDERBUFFER_INTERNAL_FORMAT => surface
            .map_or(if ctx.is_es() { gl::RGBA4 } else { gl::RGBA }, |surface| {
                surface.format.name
            }),
        gl::RENDERBUFFER_RED_SIZE..=gl::RENDERBUFFER_STENCIL_SIZE => read(&|surface| {
            query::get_component_sizes(&surface.format)
                [(pname - gl::RENDERBUFFER_RED_SIZE) as usize]
        }),
        _ => fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname)),
    } as GLint)
}
