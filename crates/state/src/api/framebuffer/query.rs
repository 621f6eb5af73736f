//! Queries of framebuffers and their attachments.

use vitriol_pipe::{Aspect, SampleLocations, Swizzle};

use crate::api::framebuffer::{
    attach, lookup_framebuffer, sample_locations, supports_layered_rendering,
};
use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::api::raster::tables;
use crate::context::Context;
use crate::context::framebuffer::derived_state::{get_derived_state, update_draw_info};
use crate::context::framebuffer::{self, DRAW, FramebufferRef, READ};
use crate::core::gl::{self, EnumName, GLenum, GLint};
use crate::core::{Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::client_format::ClientFormat;
use crate::objects::framebuffer::{Attachment, BACK, DEPTH, FRONT, Framebuffer, STENCIL};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::BaseFormat;
use crate::objects::texture::target::Target;

/// Returns the red, green, blue, alpha, depth and stencil sizes in bits.
pub(crate) fn get_component_sizes(format: &ImageFormat) -> [u32; 6] {
    let [red, green, blue, alpha] = format.color_bits();
    [
        red,
        green,
        blue,
        alpha,
        format.depth_bits(),
        format.stencil_bits(),
    ]
}

impl Framebuffer {
    /// Returns the format of the image at `point`, whether or not the framebuffer is complete.
    fn get_attachment_format(
        &self,
        ctx: &Context,
        shared: &Shared,
        point: usize,
    ) -> Option<ImageFormat> {
        if let Some(drawable) = &self.drawable {
            return drawable.get_buffer_format(&*ctx.screen, point);
        }
        match self.attachments[point]? {
            Attachment::Renderbuffer(handle) => Some(
                shared.framebuffer.renderbuffers[handle]
                    .surface
                    .as_ref()?
                    .format,
            ),
            Attachment::Texture {
                handle,
                level,
                layer,
                ..
            } => {
                let texture = &shared.texture.textures[handle];
                let face = layer
                    .filter(|_| texture.target == Target::Cube)
                    .unwrap_or(0);
                Some(texture.image(face, level)?.format)
            }
        }
    }

    fn is_double_buffered(&self) -> bool {
        self.drawable
            .as_ref()
            .is_some_and(|drawable| drawable.config.double_buffered)
    }
}

fn get_bound_framebuffer(ctx: &Context, binding: usize) -> &Framebuffer {
    &ctx.framebuffer.table[ctx.framebuffer.bound[binding]]
}

fn get_color_format(ctx: &Context, shared: &Shared) -> Option<ImageFormat> {
    (0..DEPTH).find_map(|point| {
        get_bound_framebuffer(ctx, DRAW).get_attachment_format(ctx, shared, point)
    })
}

fn get_color_bits(ctx: &Context, shared: &Shared) -> [u32; 4] {
    get_color_format(ctx, shared).map_or([0; 4], |format| format.color_bits())
}

fn get_accum_bits(ctx: &Context) -> u32 {
    if framebuffer::get_accum_drawable(ctx).is_some() {
        16
    } else {
        0
    }
}

fn get_draw_buffer(ctx: &Context, framebuffer: &Framebuffer, index: u32) -> GlResult<GLenum> {
    ensure!(
        index < ctx.limits.draw_buffers,
        INVALID_ENUM,
        "invalid pname {}: GL_MAX_DRAW_BUFFERS is {}",
        EnumName(gl::DRAW_BUFFER0.wrapping_add(index)),
        ctx.limits.draw_buffers
    );
    Ok(framebuffer.draw_buffers[index as usize])
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    DRAW_FRAMEBUFFER_BINDING [GL ES] => ctx.framebuffer.table.name(ctx.framebuffer.bound[DRAW]);
    READ_FRAMEBUFFER_BINDING [GL ES30] => ctx.framebuffer.table.name(ctx.framebuffer.bound[READ]);
    RENDERBUFFER_BINDING [GL ES] => shared.framebuffer.renderbuffers.name_or_zero(ctx.framebuffer.renderbuffer);
    READ_BUFFER [GL ES30] => get_bound_framebuffer(ctx, READ).read_buffer;
    DRAW_BUFFER [GL] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 0)?;
    DRAW_BUFFER0 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 0)?;
    DRAW_BUFFER1 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 1)?;
    DRAW_BUFFER2 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 2)?;
    DRAW_BUFFER3 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 3)?;
    DRAW_BUFFER4 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 4)?;
    DRAW_BUFFER5 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 5)?;
    DRAW_BUFFER6 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 6)?;
    DRAW_BUFFER7 [GL EXT_draw_buffers] => get_draw_buffer(ctx, get_bound_framebuffer(ctx, DRAW), 7)?;
    COLOR_CLEAR_VALUE [GL ES] => tables::query_clamped_color(ctx.framebuffer.clear.color.map(f32::from_bits), ctx, shared);
    DEPTH_CLEAR_VALUE [GL ES] => Value::normalized([ctx.framebuffer.clear.depth]);
    STENCIL_CLEAR_VALUE [GL ES] => ctx.framebuffer.clear.stencil;
    INDEX_CLEAR_VALUE [COMPAT] => ctx.framebuffer.clear.index;
    SAMPLES [GL ES] => update_draw_info(ctx, shared).samples;
    SAMPLE_BUFFERS [GL ES] => update_draw_info(ctx, shared).samples > 0;
    DOUBLEBUFFER [GL] => get_bound_framebuffer(ctx, DRAW).is_double_buffered();
    STEREO [GL] => false;
    SAMPLE_LOCATION_SUBPIXEL_BITS_ARB [ARB_sample_locations NV_sample_locations] => sample_locations::query_grid(ctx, shared).map_or(0, |_| SampleLocations::SUBPIXEL_BITS);
    SAMPLE_LOCATION_PIXEL_GRID_WIDTH_ARB [ARB_sample_locations NV_sample_locations] => sample_locations::query_grid(ctx, shared).unwrap_or_default()[0];
    SAMPLE_LOCATION_PIXEL_GRID_HEIGHT_ARB [ARB_sample_locations NV_sample_locations] => sample_locations::query_grid(ctx, shared).unwrap_or_default()[1];
    PROGRAMMABLE_SAMPLE_LOCATION_TABLE_SIZE_ARB [ARB_sample_locations NV_sample_locations] => SampleLocations::MAX_COUNT;
    RED_BITS [COMPAT ES] => get_color_bits(ctx, shared)[0];
    GREEN_BITS [COMPAT ES] => get_color_bits(ctx, shared)[1];
    BLUE_BITS [COMPAT ES] => get_color_bits(ctx, shared)[2];
    ALPHA_BITS [COMPAT ES] => get_color_bits(ctx, shared)[3];
    DEPTH_BITS [COMPAT ES] => get_bound_framebuffer(ctx, DRAW).get_attachment_format(ctx, shared, DEPTH).map_or(0, |format| format.depth_bits());
    STENCIL_BITS [COMPAT ES] => get_bound_framebuffer(ctx, DRAW).get_attachment_format(ctx, shared, STENCIL).map_or(0, |format| format.stencil_bits());
    ACCUM_RED_BITS [COMPAT] => get_accum_bits(ctx);
    ACCUM_GREEN_BITS [COMPAT] => get_accum_bits(ctx);
    ACCUM_BLUE_BITS [COMPAT] => get_accum_bits(ctx);
    ACCUM_ALPHA_BITS [COMPAT] => get_accum_bits(ctx);
    INDEX_BITS [COMPAT] => 0;
    AUX_BUFFERS [COMPAT] => 0;
    RGBA_MODE [COMPAT] => true;
    INDEX_MODE [COMPAT] => false;
    RGBA_FLOAT_MODE_ARB [ARB_color_buffer_float] => !update_draw_info(ctx, shared).fixed_point;
    RGBA_INTEGER_MODE_EXT [EXT_texture_integer] => (0..DEPTH).filter_map(|point| get_bound_framebuffer(ctx, DRAW).get_attachment_format(ctx, shared, point)).any(|format| format.is_integer());
    RGBA_SIGNED_COMPONENTS_EXT [EXT_packed_float] => {
        let first = update_draw_info(ctx, shared).colors[0].and_then(|color| get_bound_framebuffer(ctx, DRAW).get_attachment_format(ctx, shared, color.point));
        let signed = first.filter(|format| format.numeric().is_signed());
        let bits = signed.map(|format| Swizzle::apply(format.sample_swizzle(), format.storage.channel_bits(), 0, 0));
        bits.unwrap_or_default().map(|bits| bits > 0)
    };
    FRAMEBUFFER_SRGB_CAPABLE_EXT [EXT_framebuffer_sRGB] => get_color_format(ctx, shared).is_some_and(|format| format.is_srgb());
};

/// `glGetFramebufferParameteriv`.
pub fn get_framebuffer_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    pname: GLenum,
) -> GlResult<GLint> {
    if sample_locations::is_parameter(ctx, pname) {
        return sample_locations::get_parameter(ctx, which, pname).map(GLint::from);
    }
    let handle = lookup_framebuffer(ctx, which)?;
    let framebuffer = &ctx.framebuffer.table[handle];
    let default = match pname {
        gl::FRAMEBUFFER_FLIP_Y_MESA if ctx.has(Feature::MESA_framebuffer_flip_y) => {
            framebuffer.is_flipped.into()
        }
        gl::FRAMEBUFFER_DEFAULT_WIDTH => framebuffer.defaults.width,
        gl::FRAMEBUFFER_DEFAULT_HEIGHT => framebuffer.defaults.height,
        gl::FRAMEBUFFER_DEFAULT_LAYERS if supports_layered_rendering(ctx) => {
            framebuffer.defaults.layers
        }
        gl::FRAMEBUFFER_DEFAULT_SAMPLES => framebuffer.defaults.samples,
        gl::FRAMEBUFFER_DEFAULT_FIXED_SAMPLE_LOCATIONS => {
            framebuffer.defaults.fixed_sample_locations
        }
        _ if ctx.is_es() => fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname)),
        _ => return Ok(get_dependent_parameter(ctx, shared, handle, pname)? as GLint),
    };
    ensure!(
        !framebuffer.is_default,
        INVALID_OPERATION,
        "pname {} is not valid for the default framebuffer",
        EnumName(pname)
    );
    Ok(default as GLint)
}

/// Returns a framebuffer-dependent value, which is derived from the attached images.
fn get_dependent_parameter(
    ctx: &mut Context,
    shared: &Shared,
    handle: Handle<Framebuffer>,
    pname: GLenum,
) -> GlResult<u32> {
    let derived = get_derived_state(ctx, shared, handle)?;
    let samples = derived.info.samples;
    let read_format = derived
        .get_source_surface(Aspect::Color)
        .map(|surface| surface.format);
    let read_format = read_format.ok_or(error!(
        INVALID_OPERATION,
        "the framebuffer has no read buffer"
    ));
    Ok(match pname {
        gl::DOUBLEBUFFER => ctx.framebuffer.table[handle].is_double_buffered().into(),
        gl::STEREO => 0,
        gl::SAMPLES => samples,
        gl::SAMPLE_BUFFERS => (samples > 0).into(),
        gl::IMPLEMENTATION_COLOR_READ_FORMAT => {
            ClientFormat::get_preferred_format_and_type(read_format?.sized).0
        }
        gl::IMPLEMENTATION_COLOR_READ_TYPE => {
            ClientFormat::get_preferred_format_and_type(read_format?.sized).1
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname)),
    })
}

/// `glGetFramebufferParameterivEXT`.
pub fn get_framebuffer_parameter_ext(
    ctx: &mut Context,
    which: FramebufferRef,
    pname: GLenum,
) -> GlResult<GLint> {
    let handle = framebuffer::lookup_framebuffer_for_binding(
        ctx,
        which,
        if pname == gl::READ_BUFFER { READ } else { DRAW },
    )?;
    let framebuffer = &ctx.framebuffer.table[handle];
    Ok(match pname {
        gl::READ_BUFFER => framebuffer.read_buffer,
        gl::DRAW_BUFFER => framebuffer.draw_buffers[0],
        _ => get_draw_buffer(ctx, framebuffer, pname.wrapping_sub(gl::DRAW_BUFFER0))?,
    } as GLint)
}

/// Returns the attachment point of a default framebuffer that `attachment` selects, or `None` for a stereo right
/// buffer, which no drawable has.
fn parse_default_attachment(
    ctx: &Context,
    framebuffer: &Framebuffer,
    attachment: GLenum,
) -> GlResult<Option<usize>> {
    ensure!(
        ctx.has_any(&[Feature::GL, Feature::ES30]),
        INVALID_OPERATION,
        "the default framebuffer cannot be queried before OpenGL ES 3.0"
    );
    Ok(match attachment {
        gl::DEPTH => Some(DEPTH),
        gl::STENCIL => Some(STENCIL),
        gl::BACK => Some(if framebuffer.is_double_buffered() {
            BACK
        } else {
            FRONT
        }),
        _ if ctx.is_es() => {
            fail!(
                INVALID_ENUM,
                "invalid attachment {} for the default framebuffer",
                EnumName(attachment)
            )
        }
        gl::FRONT | gl::FRONT_LEFT => Some(FRONT),
        gl::BACK_LEFT => Some(BACK),
        gl::FRONT_RIGHT | gl::BACK_RIGHT => None,
        _ => fail!(
            INVALID_ENUM,
            "invalid attachment {} for the default framebuffer",
            EnumName(attachment)
        ),
    })
}

pub fn get_framebuffer_attachment_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    which: FramebufferRef,
    attachment_name: GLenum,
    pname: GLenum,
) -> GlResult<GLint> {
    let handle = lookup_framebuffer(ctx, which)?;
    let framebuffer = &ctx.framebuffer.table[handle];
    let point = if framebuffer.is_default {
        parse_default_attachment(ctx, framebuffer, attachment_name)?
    } else {
        let (first, last) = attach::parse_attachment(ctx, attachment_name)?.into_inner();
        let queries_type = pname == gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE;
        ensure!(
            first == last || !queries_type,
            INVALID_OPERATION,
            "pname {} is not valid for GL_DEPTH_STENCIL_ATTACHMENT",
            EnumName(pname)
        );
        let is_same_image = framebuffer.attachments[first] == framebuffer.attachments[last];
        ensure!(
            is_same_image,
            INVALID_OPERATION,
            "attachment is GL_DEPTH_STENCIL_ATTACHMENT, but the depth and stencil attachments differ"
        );
        Some(first)
    };
    let attachment = point.and_then(|point| framebuffer.attachments[point]);
    let format = point.and_then(|point| framebuffer.get_attachment_format(ctx, shared, point));
    let (object_type, object_name) = match attachment {
        Some(Attachment::Renderbuffer(handle)) => (
            gl::RENDERBUFFER,
            shared.framebuffer.renderbuffers.name(handle),
        ),
        Some(Attachment::Texture { handle, .. }) => {
            (gl::TEXTURE, shared.texture.textures.name(handle))
        }
        None => (
            if format.is_some() {
                gl::FRAMEBUFFER_DEFAULT
            } else {
                gl::NONE
            },
            0,
        ),
    };
    let is_gl_or_es3 = ctx.has_any(&[Feature::GL, Feature::ES30]);
    let is_texture_parameter = match pname {
        gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE => return Ok(object_type as GLint),
        _ if object_type == gl::NONE && !is_gl_or_es3 => fail!(
            INVALID_ENUM,
            "invalid pname {} for attachment {}, which has no image",
            EnumName(pname),
            EnumName(attachment_name)
        ),
        gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME if object_type != gl::FRAMEBUFFER_DEFAULT => {
            return Ok(object_name as GLint);
        }
        gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING..=gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE => {
            false
        }
        gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL..=gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER => true,
        gl::FRAMEBUFFER_ATTACHMENT_LAYERED if supports_layered_rendering(ctx) => true,
        gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_SAMPLES_EXT
            if ctx.has(Feature::EXT_multisampled_render_to_texture) =>
        {
            true
        }
        gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_NUM_VIEWS_OVR
        | gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_BASE_VIEW_INDEX_OVR
            if ctx.has(Feature::OVR_multiview) =>
        {
            true
        }
        _ => fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname)),
    };
    ensure!(
        object_type != gl::NONE,
        INVALID_OPERATION,
        "invalid pname {} for attachment {}, which has no image",
        EnumName(pname),
        EnumName(attachment_name)
    );
    Ok(match (is_texture_parameter, attachment) {
        (false, _) => get_format_parameter(format, point == Some(STENCIL), pname),
        (
            true,
            Some(Attachment::Texture {
                handle,
                level,
                layer,
                views,
                implicit_samples,
            }),
        ) => {
            let target = shared.texture.textures[handle].target;
            let (face, slice) = if target == Target::Cube {
                (layer, None)
            } else {
                (None, layer)
            };
            match pname {
                gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL => level,
                gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER => slice.unwrap_or(0),
                gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_SAMPLES_EXT => implicit_samples,
                gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_NUM_VIEWS_OVR => views,
                gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_BASE_VIEW_INDEX_OVR => {
                    slice.filter(|_| views > 0).unwrap_or(0)
                }
                gl::FRAMEBUFFER_ATTACHMENT_LAYERED => {
                    (layer.is_none() && target.is_layered()).into()
                }
                _ => face.map_or(gl::NONE, |face| gl::TEXTURE_CUBE_MAP_POSITIVE_X + face),
            }
        }
        _ => fail!(
            INVALID_ENUM,
            "invalid pname {} for attachment {}, which is not a texture",
            EnumName(pname),
            EnumName(attachment_name)
        ),
    } as GLint)
}

fn get_format_parameter(format: Option<ImageFormat>, as_stencil: bool, pname: GLenum) -> u32 {
    match (pname, format) {
        (gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING, Some(format)) if format.is_srgb() => gl::SRGB,
        (gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING, _) => gl::LINEAR,
        (_, None) => 0,
        (gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE, Some(format)) => match format.base() {
            BaseFormat::DepthStencil if as_stencil => gl::UNSIGNED_INT,
            _ => format.component_type(),
        },
        (_, Some(format)) => {
            get_component_sizes(&format)[(pname - gl::FRAMEBUFFER_ATTACHMENT_RED_SIZE) as usize]
        }
    }
}
