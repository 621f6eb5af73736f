//! Attaches textures and renderbuffers to framebuffer objects.

use std::ops::RangeInclusive;

use crate::api::framebuffer::lookup_framebuffer_object;
use crate::context::Context;
use crate::context::framebuffer::derived_state::get_color_attachment_index;
use crate::context::framebuffer::{FramebufferRef, modify_framebuffer};
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei, GLuint};
use crate::core::{Feature, GlResult, Handle, limits};
use crate::objects::Shared;
use crate::objects::framebuffer::{
    ATTACHMENT_POINT_COUNT, Attachment, DEPTH, Framebuffer, STENCIL,
};
use crate::objects::texture::Texture;
use crate::objects::texture::target::Target;

/// Returns the attachment points of a framebuffer object that `attachment` selects.
pub(crate) fn parse_attachment(
    ctx: &Context,
    attachment: GLenum,
) -> GlResult<RangeInclusive<usize>> {
    let is_gl_or_es3 = ctx.has_any(&[Feature::GL, Feature::ES30]);
    match (attachment, get_color_attachment_index(attachment)) {
        (_, Some(index)) if index < ctx.limits.draw_buffers => Ok(index as usize..=index as usize),
        (_, Some(index)) if is_gl_or_es3 => fail!(
            INVALID_OPERATION,
            "attachment GL_COLOR_ATTACHMENT{} is not below GL_MAX_COLOR_ATTACHMENTS {}",
            index,
            ctx.limits.draw_buffers
        ),
        (gl::DEPTH_ATTACHMENT, _) => Ok(DEPTH..=DEPTH),
        (gl::STENCIL_ATTACHMENT, _) => Ok(STENCIL..=STENCIL),
        (gl::DEPTH_STENCIL_ATTACHMENT, _) if is_gl_or_es3 => Ok(DEPTH..=STENCIL),
        _ => fail!(INVALID_ENUM, "invalid attachment {}", EnumName(attachment)),
    }
}

fn attach_image(
    ctx: &mut Context,
    shared: &mut Shared,
    framebuffer: Handle<Framebuffer>,
    attachment: GLenum,
    new: Option<Attachment>,
) -> GlResult {
    for point in parse_attachment(ctx, attachment)? {
        if ctx.framebuffer.table[framebuffer].attachments[point] != new {
            modify_framebuffer(ctx, framebuffer).set_attachment(shared, point, new);
        }
    }
    Ok(())
}

pub fn framebuffer_renderbuffer(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    point: GLenum,
    target: GLenum,
    name: GLuint,
) -> GlResult {
    ensure!(
        target == gl::RENDERBUFFER,
        INVALID_ENUM,
        "invalid renderbuffertarget {}",
        EnumName(target)
    );
    let framebuffer = lookup_framebuffer_object(ctx, which)?;
    let handle = shared.framebuffer.renderbuffers.lookup(name);
    ensure!(
        name == 0 || handle.is_some(),
        INVALID_OPERATION,
        "{} is not the name of a renderbuffer object",
        name
    );
    attach_image(
        ctx,
        shared,
        framebuffer,
        point,
        handle.map(Attachment::Renderbuffer),
    )
}

/// The layers of a texture level that a command attaches.
#[derive(Clone, Copy)]
pub enum LayerSelection {
    /// `glFramebufferTexture1D`, `2D` and `3D`: the dimension count, `textarget` and `layer`.
    Image(usize, GLenum, GLint),
    Layer(GLint),
    /// `baseViewIndex` and `numViews`.
    Views(GLint, GLsizei),
    Level,
}

fn validate_layer(ctx: &Context, target: Target, layer: GLint) -> GlResult<u32> {
    let count = match target {
        Target::D3 => target.max_size(ctx),
        Target::Cube => 6,
        _ => ctx.limits.device.texture_layers,
    };
    ensure!(
        u32::try_from(layer).is_ok_and(|layer| layer < count),
        INVALID_VALUE,
        "layer {} is outside the range 0 to {} for {}",
        layer,
        count - 1,
        EnumName(target.name())
    );
    Ok(layer as u32)
}

impl LayerSelection {
    fn validate_first_layer(self, ctx: &Context, target: Target) -> GlResult<Option<u32>> {
        match self {
            Self::Image(dimensions, textarget, slice) => {
                let (image_target, face) =
                    Target::from_image_enum(ctx, textarget).ok_or_else(|| {
                        error!(INVALID_ENUM, "invalid textarget {}", EnumName(textarget))
                    })?;
                // Applications pass GL_TEXTURE_2D_ARRAY as `textarget` to attach layer 0, and other drivers accept it.
                if image_target == target && target == Target::D2Array && dimensions == 2 {
                    return Ok(Some(0));
                }
                let is_image = !image_target.is_array()
                    && image_target != Target::Buffer
                    && (image_target != Target::Cube || face.is_some());
                let is_valid_textarget = is_image && image_target.dimensions() == dimensions;
                ensure!(
                    is_valid_textarget || !ctx.is_es(),
                    INVALID_ENUM,
                    "invalid textarget {}",
                    EnumName(textarget)
                );
                ensure!(
                    is_valid_textarget,
                    INVALID_OPERATION,
                    "textarget {} is not a {}D image target",
                    EnumName(textarget),
                    dimensions
                );
                ensure!(
                    image_target == target,
                    INVALID_OPERATION,
                    "textarget {} does not match the texture's target {}",
                    EnumName(textarget),
                    EnumName(target.name())
                );
                if target == Target::D3 {
                    validate_layer(ctx, target, slice).map(Some)
                } else {
                    Ok(face)
                }
            }
            Self::Layer(layer) => {
                let has_layers =
                    target.is_layered() && (target != Target::Cube || ctx.has(Feature::GL31));
                ensure!(
                    has_layers,
                    INVALID_OPERATION,
                    "texture target {} is not layered",
                    EnumName(target.name())
                );
                validate_layer(ctx, target, layer).map(Some)
            }
            Self::Views(first, count) => {
                ensure!(
                    target == Target::D2Array,
                    INVALID_OPERATION,
                    "texture target {} is not GL_TEXTURE_2D_ARRAY",
                    EnumName(target.name())
                );
                ensure!(
                    (1..=limits::VIEWS as GLsizei).contains(&count),
                    INVALID_VALUE,
                    "numViews {} is not between 1 and GL_MAX_VIEWS_OVR {}",
                    count,
                    limits::VIEWS
                );
                validate_layer(ctx, target, first.saturating_add(count - 1))?;
                validate_layer(ctx, target, first).map(Some)
            }
            Self::Level if target == Target::Buffer => {
                fail!(INVALID_OPERATION, "a buffer texture cannot be attached")
            }
            Self::Level => Ok(None),
        }
    }
}

pub fn framebuffer_texture(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    point: GLenum,
    name: GLuint,
    level: GLint,
    selection: LayerSelection,
) -> GlResult {
    framebuffer_texture_multisample(ctx, shared, which, point, name, [level, 0], selection)
}

/// If `samples` is above 0, rendering is multisampled and implicitly resolved into the single-sampled texture.
pub fn framebuffer_texture_multisample(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    point: GLenum,
    name: GLuint,
    [level, samples]: [GLint; 2],
    selection: LayerSelection,
) -> GlResult {
    let framebuffer = lookup_framebuffer_object(ctx, which)?;
    validate_implicit_samples(ctx, samples)?;
    let attachment = match shared.texture.textures.lookup(name) {
        None if name == 0 => None,
        None if matches!(selection, LayerSelection::Level) => {
            fail!(
                INVALID_VALUE,
                "{} is not the name of a texture object",
                name
            )
        }
        None => fail!(
            INVALID_OPERATION,
            "{} is not the name of a texture object",
            name
        ),
        Some(handle) => {
            let texture = &shared.texture.textures[handle];
            let layer = selection.validate_first_layer(ctx, texture.target)?;
            let levels = if texture.is_immutable() {
                texture.immutable_levels
            } else {
                texture.target.max_levels(ctx)
            };
            ensure!(
                (0..levels as GLint).contains(&level),
                INVALID_VALUE,
                "level {} is outside the range 0 to {}",
                level,
                levels - 1
            );
            ensure!(
                samples == 0 || !texture.target.is_multisample(),
                INVALID_ENUM,
                "samples {} is not 0, and texture {} is a multisample texture",
                samples,
                name
            );
            let image = texture.image(
                layer
                    .filter(|_| texture.target == Target::Cube)
                    .unwrap_or(0),
                level as u32,
            );
            let implicit_samples = image.map_or(Ok(samples as u32), |image| {
                image.format.validate_samples(ctx, samples)
            })?;
            let views = if let LayerSelection::Views(_, count) = selection {
                count as u32
            } else {
                0
            };
            Some(Attachment::Texture {
                handle,
                level: level as u32,
                layer,
                views,
                implicit_samples,
            })
        }
    };
    attach_image(ctx, shared, framebuffer, point, attachment)
}

pub(crate) fn validate_implicit_samples(ctx: &Context, samples: GLsizei) -> GlResult {
    ensure!(
        (0..=ctx.limits.samples as GLsizei).contains(&samples),
        INVALID_VALUE,
        "samples {} is not between 0 and GL_MAX_SAMPLES {}",
        samples,
        ctx.limits.samples
    );
    Ok(())
}

/// Detaches a deleted object from the bound framebuffers. It stays attached to all other framebuffers.
pub(crate) fn detach_deleted_object(
    ctx: &mut Context,
    shared: &mut Shared,
    is_deleted: impl Fn(Attachment) -> bool,
) {
    for handle in ctx.framebuffer.bound {
        for point in 0..ATTACHMENT_POINT_COUNT {
            if ctx.framebuffer.table[handle].attachments[point].is_some_and(&is_deleted) {
                modify_framebuffer(ctx, handle).set_attachment(shared, point, None);
            }
        }
    }
}

pub(crate) fn detach_texture(ctx: &mut Context, shared: &mut Shared, texture: Handle<Texture>) {
    detach_deleted_object(
        ctx,
        shared,
        |attachment| matches!(attachment, Attachment::Texture { handle, .. } if handle == texture),
    );
}
