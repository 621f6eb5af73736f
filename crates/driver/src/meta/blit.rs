//! Blits and mipmap generation: with a copy or a resolve where possible, and otherwise with a draw.

use std::sync::Arc;

use ash::vk;
use vitriol_pipe::*;

use super::draw::{
    MetaDraw, MetaParameters, MetaSource, StencilWrite, get_attachment_view, record_meta_draw,
};
use crate::command::{Encoder, Operand, Transfer};
use crate::context::Context;
use crate::context::textures::{Texels, copy_texels};
use crate::device::Workarounds;
use crate::resource::image::{Image, View};
use crate::resource::sampler;
use crate::util::convert;

fn get_level_rect(image: &Image, level: u32) -> Rect {
    let [width, height, _] = image.desc.level_size(level);
    Rect::from_size(width, height)
}

fn get_rect_from_corners([x0, y0, x1, y1]: [i32; 4]) -> Rect {
    Rect {
        x: x0.min(x1),
        y: y0.min(y1),
        width: x0.abs_diff(x1),
        height: y0.abs_diff(y1),
    }
}

fn get_blit_region(blit_image: &BlitImage, rect: Rect) -> Region {
    Region {
        level: blit_image.level,
        origin: [rect.x as u32, rect.y as u32, blit_image.layer],
        size: [rect.width, rect.height, 1],
    }
}

/// Returns the offset of the source from the destination, if the blit neither scales nor mirrors.
fn get_translation(blit: &Blit) -> Option<[i32; 2]> {
    let shift =
        |corner: usize| blit.source.corners[corner].checked_sub(blit.destination.corners[corner]);
    let [x, y] = [shift(0)?, shift(1)?];
    (shift(2)? == x && shift(3)? == y && x != i32::MIN && y != i32::MIN).then_some([x, y])
}

pub fn blit_images(context: &mut Context, blit: &Blit) -> Result<()> {
    let source = &blit.source;
    let destination = &blit.destination;
    let from = Image::of(source.texture);
    let to = Image::of(destination.texture);
    let whole = get_level_rect(&to, destination.level);
    let rect = get_rect_from_corners(destination.corners)
        .intersect(whole)
        .intersect(blit.scissor.unwrap_or(whole));
    if rect.is_empty() || get_rect_from_corners(source.corners).is_empty() {
        return Ok(());
    }
    let preserves_bits = source.format == destination.format
        && (blit.swizzle == Swizzle::IDENTITY || blit.aspect != Aspect::Color);
    let is_depth_stencil = source.format.has_depth() && source.format.has_stencil();
    let can_copy = preserves_bits
        && !(is_depth_stencil
            && context
                .encoder
                .device
                .adapter
                .workarounds
                .contains(Workarounds::COPY_IGNORES_ASPECT));
    if can_copy && resolve_in_open_pass(&mut context.encoder, blit, rect)? {
        return Ok(());
    }
    let Some([dx, dy]) = get_translation(blit).filter(|_| can_copy) else {
        return blit_by_drawing(context, blit, rect);
    };

    let rect = rect.intersect(Rect {
        x: -dx,
        y: -dy,
        ..get_level_rect(&from, source.level)
    });
    if rect.is_empty() {
        return Ok(());
    }
    let read = get_blit_region(
        source,
        Rect {
            x: rect.x + dx,
            y: rect.y + dy,
            ..rect
        },
    );
    let written = get_blit_region(destination, rect);
    let averages_samples =
        blit.aspect == Aspect::Color && !source.format.is_integer() && to.desc.samples == 1;
    let encoder = &mut context.encoder;
    if from.desc.samples == to.desc.samples {
        let texels = Texels {
            image: &from,
            region: &read,
            aspect: blit.aspect,
        };
        return copy_texels(encoder, texels, &to, written.level, written.origin);
    }
    if !averages_samples
        || to.desc.kind != TextureKind::D2
        || [from.desc.format, to.desc.format] != [source.format; 2]
    {
        return blit_by_drawing(context, blit, rect);
    }
    resolve_region(encoder, &from, &read, &to, &written);
    Ok(())
}

/// Makes a blit of a whole multisampled attachment a resolve operation of the open render pass. Returns false if it
/// cannot. `rect` is the written part of the destination.
fn resolve_in_open_pass(encoder: &mut Encoder, blit: &Blit, rect: Rect) -> Result<bool> {
    let source = &blit.source;
    let destination = &blit.destination;
    let from = Image::of(source.texture);
    let to = Image::of(destination.texture);
    let is_whole_resolve = from.desc.samples > 1
        && to.desc.samples == 1
        && to.desc.kind == TextureKind::D2
        && get_translation(blit) == Some([0, 0])
        && rect == get_level_rect(&from, source.level)
        && rect == get_level_rect(&to, destination.level);
    if !is_whole_resolve || !encoder.has_render_pass() {
        return Ok(false);
    }
    let source = get_attachment_view(&from, source.format, source.level, source.layer)?;
    let target = get_attachment_view(
        &to,
        destination.format,
        destination.level,
        destination.layer,
    )?;
    encoder.resolve_in_pass(View::of(&source), View::of(&target), blit.aspect)
}

fn blit_by_drawing(context: &mut Context, blit: &Blit, rect: Rect) -> Result<()> {
    let source = &blit.source;
    let destination = &blit.destination;
    let aspect = blit.aspect;
    let from = Image::of(source.texture);
    let to = Image::of(destination.texture);
    let (source_kind, kind) = match from.desc.kind {
        _ if from.desc.samples > 1 && from.desc.samples == to.desc.samples => {
            (MetaSource::EachSample, TextureKind::D2)
        }
        _ if from.desc.samples > 1 => (MetaSource::Resolved, TextureKind::D2),
        TextureKind::D1 | TextureKind::D1Array => (MetaSource::Line, TextureKind::D1),
        TextureKind::D3 => (MetaSource::Volume, TextureKind::D3),
        _ => (MetaSource::Plane, TextureKind::D2),
    };
    let swizzle = if aspect == Aspect::Color {
        blit.swizzle
    } else {
        Swizzle::IDENTITY
    };
    let desc = ViewDesc::single_layer(
        ViewUsage::Sampled(aspect),
        source.format,
        source.level,
        source.layer,
    );
    let view = from.get_view(&ViewDesc {
        kind,
        swizzle,
        ..desc
    })?;
    let filtered = blit.filter == Filter::Linear
        && aspect == Aspect::Color
        && context
            .encoder
            .device
            .format_supports(source.format, FormatUses::FILTERED);
    let filter = if filtered {
        Filter::Linear
    } else {
        Filter::Nearest
    };
    let sampling = SamplerDesc {
        min_filter: filter,
        mag_filter: filter,
        wrap: [Wrap::ClampToEdge; 3],
        seamless_cube: true,
        ..SamplerDesc::default()
    };
    let sampler = Sampler(sampler::Sampler::get_or_create(
        context.encoder.device,
        &sampling,
    )?);

    // Coordinates are relative to the clipped rectangle, so that distant corners lose no
    // precision.
    let read = source.corners.map(f64::from);
    let written = destination.corners.map(f64::from);
    let origin = [rect.x, rect.y];
    let step =
        [0, 1].map(|axis| (read[axis + 2] - read[axis]) / (written[axis + 2] - written[axis]));
    let size = get_level_rect(&from, source.level);
    let parameters = MetaParameters {
        origin: origin.map(|coordinate| coordinate as f32),
        start: [0, 1].map(|axis| {
            (read[axis] + (f64::from(origin[axis]) - written[axis]) * step[axis]) as f32
        }),
        step: step.map(|step| step as f32),
        size: [size.width as f32, size.height as f32],
        slice: source.layer as f32 + 0.5,
        samples: from.desc.samples,
        filtered: filtered.into(),
        ..MetaParameters::default()
    };
    let target = &get_attachment_view(
        &to,
        destination.format,
        destination.level,
        destination.layer,
    )?;
    let texture = Some((&view, &sampler));
    // Pixels whose source is outside the image keep their value.
    let source_rect = get_rect_from_corners(source.corners);
    let overwrites_target = rect == get_level_rect(&to, destination.level)
        && source_rect.intersect(size) == source_rect
        && !(Arc::ptr_eq(&from, &to) && source.level == destination.level);
    let mut draw = MetaDraw {
        target,
        rect,
        aspect,
        source: source_kind,
        texture,
        parameters,
        color_mask: ColorMask::all(),
        stencil: StencilWrite {
            reference: 0,
            write_mask: u8::MAX,
        },
        overwrites_target,
    };
    record_meta_draw(context, &draw)?;
    if aspect != Aspect::Stencil {
        return Ok(());
    }
    draw.overwrites_target = false;
    // Not every device can write stencil from a shader. The draw above zeroed the stencil, and
    // one draw for each bit now sets that bit.
    for bit in (0..8).map(|index| 1 << index) {
        draw.parameters.stencil_bit = bit.into();
        draw.stencil = StencilWrite {
            reference: bit,
            write_mask: bit,
        };
        record_meta_draw(context, &draw)?;
    }
    Ok(())
}

pub fn generate_mip_levels(context: &mut Context, view: &TextureView) -> Result<()> {
    let View { image, desc, .. } = View::of(view);
    let texture = Texture(image.clone());
    let is_3d = image.desc.kind == TextureKind::D3;
    let region = |level| match image.get_level_region(level) {
        whole if is_3d => whole,
        Region {
            size: [width, height, _],
            ..
        } => Region {
            level,
            origin: [0, 0, desc.first_layer],
            size: [width, height, desc.layers],
        },
    };
    // `vkCmdBlitImage` cannot reinterpret the image's format.
    let needs_draw = desc.format != image.desc.format
        && !is_3d
        && context
            .encoder
            .device
            .format_supports(desc.format, FormatUses::ATTACHMENT);
    for level in desc.first_level + 1..desc.first_level + desc.levels {
        let source_region = region(level - 1);
        let destination_region = region(level);
        if !needs_draw {
            scale_level(
                &mut context.encoder,
                image,
                &source_region,
                &destination_region,
            );
            continue;
        }
        for layer in desc.first_layer..desc.first_layer + desc.layers {
            let get_blit_image = |region: Region| BlitImage {
                texture: &texture,
                format: desc.format,
                level: region.level,
                layer,
                corners: [0, 0, region.size[0] as i32, region.size[1] as i32],
            };
            let blit = Blit {
                source: get_blit_image(source_region),
                destination: get_blit_image(destination_region),
                aspect: Aspect::Color,
                swizzle: Swizzle::IDENTITY,
                filter: Filter::Linear,
                scissor: None,
            };
            blit_images(context, &blit)?;
        }
    }
    Ok(())
}

fn scale_level(
    encoder: &mut Encoder,
    image: &Arc<Image>,
    source_region: &Region,
    destination_region: &Region,
) {
    let format = image.desc.format;
    let get_blit_bounds = |region| {
        let (layers, start, size) = image.get_subresource_region(region, convert::aspects(format));
        let end = vk::Offset3D {
            x: size.width as i32,
            y: size.height as i32,
            z: size.depth as i32,
        };
        (layers, [start, end])
    };
    let (src_subresource, src_offsets) = get_blit_bounds(source_region);
    let (dst_subresource, dst_offsets) = get_blit_bounds(destination_region);
    let is_filterable =
        format.is_color() && encoder.device.format_supports(format, FormatUses::FILTERED);
    let filter = if is_filterable {
        vk::Filter::LINEAR
    } else {
        vk::Filter::NEAREST
    };
    let Transfer {
        stream,
        source: from,
        destination: to,
    } = encoder.begin_transfer(
        Operand::Image(image, source_region, None),
        Operand::Image(image, destination_region, None),
    );
    let blit = vk::ImageBlit {
        src_subresource,
        src_offsets,
        dst_subresource,
        dst_offsets,
    };
    // SAFETY: the batch tracks the image, and the two regions are in different levels of it.
    unsafe {
        record!(in stream,
            raw.cmd_blit_image(from.raw, from.layout, to.raw, to.layout, &[blit], filter)
        )
    };
}

fn resolve_region(
    encoder: &mut Encoder,
    source: &Arc<Image>,
    source_region: &Region,
    destination: &Arc<Image>,
    destination_region: &Region,
) {
    let aspects = vk::ImageAspectFlags::COLOR;
    let (src_subresource, src_offset, extent) =
        source.get_subresource_region(source_region, aspects);
    let (dst_subresource, dst_offset, _) =
        destination.get_subresource_region(destination_region, aspects);
    let resolve = vk::ImageResolve {
        src_subresource,
        src_offset,
        dst_subresource,
        dst_offset,
        extent,
    };
    let Transfer {
        stream,
        source: from,
        destination: to,
    } = encoder.begin_transfer(
        Operand::Image(source, source_region, None),
        Operand::Image(destination, destination_region, None),
    );
    // SAFETY: the batch tracks both images, their formats are compatible, and the regions are within them.
    unsafe {
        record!(in stream, raw.cmd_resolve_image(from.raw, from.layout, to.raw, to.layout, &[resolve]))
    };
}
