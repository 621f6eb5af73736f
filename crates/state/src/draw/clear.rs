//! Clears framebuffer attachments and texture regions.

use vitriol_format::{Layout, Numeric, Swizzle};
use vitriol_pipe::{
    self as pipe, Aspect, Clear, Color, ColorMask, Framebuffer, Rect, Region, TextureKind,
    ViewDesc, ViewUsage,
};

use crate::atoms::framebuffer::bind_pipe_framebuffer;
use crate::atoms::{overrides, update_state};
use crate::context::framebuffer::{DRAW, get_storage_color_mask};
use crate::context::{Context, query};
use crate::core::gl::GLint;
use crate::core::{Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::framebuffer::{self, DEPTH};
use crate::objects::texture::surface::Surface;

#[derive(Default)]
pub(crate) struct ClearRequest {
    /// A bit mask of the draw buffers to clear to `color`.
    pub(crate) draw_buffer_mask: u32,
    pub(crate) color: [u32; 4],
    pub(crate) depth: Option<f32>,
    pub(crate) stencil: Option<GLint>,
}

/// Returns false if the clear is known to be skipped, by rasterizer discard or conditional rendering.
pub(crate) fn execute_clear(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<framebuffer::Framebuffer>,
    request: ClearRequest,
) -> GlResult<bool> {
    if handle == ctx.framebuffer.bound[DRAW] {
        update_state(ctx, shared, Dirty::FRAMEBUFFER)?;
    } else {
        ctx.dirty |= Dirty::FRAMEBUFFER;
        bind_pipe_framebuffer(ctx, shared, handle)?;
    }
    if ctx.raster.discard || !query::is_render_condition_met(ctx) {
        return Ok(false);
    }
    let raster = &ctx.raster;
    let derived = &ctx.framebuffer.table[handle].derived;
    let ClearRequest {
        draw_buffer_mask,
        color,
        ..
    } = request;
    let colors = derived.info.colors.map(|target| {
        let target = target.filter(|target| draw_buffer_mask >> target.draw_buffer & 1 != 0)?;
        let mask = get_storage_color_mask(
            raster.color.targets[target.draw_buffer].write_mask,
            target.swizzle,
        );
        let one = if target.integer { 1 } else { 1f32.to_bits() };
        let color = Swizzle::apply(
            derived.surfaces[target.point]
                .as_ref()?
                .format
                .store_swizzle(),
            color,
            0,
            one,
        );
        (!mask.is_empty()).then_some((pipe::Color(color), mask))
    });
    let stencil_mask = raster.stencil.faces[0].write_mask as u8;
    let stencil = request
        .stencil
        .filter(|_| stencil_mask != 0 && derived.info.has_stencil);
    let clear = pipe::Clear {
        colors,
        depth: request
            .depth
            .filter(|_| raster.depth.write && derived.surfaces[DEPTH].is_some()),
        stencil: stencil.map(|value| (value as u8, stencil_mask)),
        scissor: (raster.scissor.get_enabled_box(0))
            .map(|scissor| derived.target.orient_rect(scissor)),
        ignores_condition: false,
    };
    if clear
        == (pipe::Clear {
            scissor: clear.scissor,
            ..Default::default()
        })
    {
        return Ok(true);
    }
    ctx.pipe.clear(&clear);
    let extra_framebuffers: Vec<_> = derived.get_extra_layer_framebuffers().collect();
    for target in extra_framebuffers {
        let colors =
            std::array::from_fn(|slot| colors[slot].filter(|_| target.colors[slot].is_some()));
        let depth_stencil_clear = if target.depth_stencil.is_some() {
            clear
        } else {
            pipe::Clear {
                depth: None,
                stencil: None,
                ..clear
            }
        };
        overrides::override_framebuffer(ctx, &target);
        ctx.pipe.clear(&pipe::Clear {
            colors,
            ..depth_stencil_clear
        });
    }
    Ok(true)
}

/// Clears `aspect` of `region` to the texel `stored`, as a framebuffer attachment.
pub(crate) fn clear_attachment(
    ctx: &mut Context,
    surface: &Surface,
    region: &Region,
    aspect: Aspect,
    layout: Layout,
    stored: &[u8],
) -> GlResult {
    let mut texel = [[0.0; 4]];
    layout.unpack_texels(stored, &mut texel);
    let [texel] = texel;
    let Region {
        level,
        origin: [x, y, layer],
        size: [width, height, layers],
    } = surface.to_texture_region(region);
    let single = ViewDesc::single_layer(
        ViewUsage::Attachment,
        surface.format.storage.to_linear(),
        level,
        layer,
    );
    let view = Some(ctx.screen.create_view(
        surface.texture(),
        &ViewDesc {
            kind: TextureKind::D2Array,
            layers,
            ..single
        },
    )?);
    let samples = surface.storage.desc.samples;
    let mut framebuffer = Framebuffer {
        width: surface.size[0],
        height: surface.size[1],
        layers,
        samples,
        ..Framebuffer::default()
    };
    let mut clear = Clear {
        scissor: Some(Rect {
            x: x as i32,
            y: y as i32,
            width,
            height,
        }),
        ignores_condition: true,
        ..Clear::default()
    };
    let color = Color(texel.map(|value| match layout.numeric {
        Numeric::Uint | Numeric::Sint => value as i64 as u32,
        _ => (value as f32).to_bits(),
    }));
    match aspect {
        Aspect::Color => {
            framebuffer.colors[0] = view;
            clear.colors[0] = Some((color, ColorMask::all()));
        }
        Aspect::Depth => {
            framebuffer.depth_stencil = view;
            clear.depth = Some(texel[0] as f32);
        }
        Aspect::Stencil => {
            framebuffer.depth_stencil = view;
            clear.stencil = Some((texel[0] as u8, 0xff));
        }
    }
    overrides::override_framebuffer(ctx, &framebuffer);
    ctx.pipe.clear(&clear);
    Ok(())
}
