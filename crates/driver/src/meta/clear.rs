//! Clears: with a load operation, inside a render pass, or with a draw if a write mask applies.

mod compute;

use ash::vk;
use smallvec::SmallVec;
use vitriol_pipe::*;

use super::draw::{
    MetaDraw, MetaParameters, MetaSource, StencilWrite, get_attachment_view, record_meta_draw,
};
use crate::command::ClearValues;
use crate::context::Context;
use crate::resource::image::View;
use crate::util::convert;

/// A clear of one attachment that a write mask restricts.
struct MaskedClear {
    view: TextureView,
    aspect: Aspect,
    color: Color,
    color_mask: ColorMask,
    stencil: StencilWrite,
}

/// Returns true if `mask` enables every channel of `format`.
fn covers_all_channels(mask: ColorMask, format: Format) -> bool {
    (0..)
        .zip(format.channel_bits())
        .all(|(channel, bits)| bits == 0 || mask.bits() & 1 << channel != 0)
}

pub fn clear_framebuffer(context: &mut Context, clear: &Clear) -> Result<()> {
    let whole = context.state.framebuffer_rect();
    let rect = whole.intersect(clear.scissor.unwrap_or(whole));
    if rect.is_empty() {
        return Ok(());
    }
    if clear.stencil.is_some_and(|(value, _)| value != 0) {
        context.mark_stencil_written();
    }
    let mut clears = ClearValues::default();
    let mut masked_clears = SmallVec::<[MaskedClear; 2]>::new();
    let framebuffer = &context.state.framebuffer;
    for (index, request) in clear.colors.into_iter().enumerate() {
        let (Some((color, color_mask)), Some(view)) = (request, &framebuffer.colors[index]) else {
            continue;
        };
        if covers_all_channels(color_mask, View::of(view).desc.format) {
            clears.colors[index] = Some(vk::ClearValue {
                color: vk::ClearColorValue { uint32: color.0 },
            });
        } else if !color_mask.is_empty() {
            masked_clears.push(MaskedClear {
                view: view.clone(),
                aspect: Aspect::Color,
                color,
                color_mask,
                stencil: StencilWrite::default(),
            });
        }
    }
    if let Some(view) = &framebuffer.depth_stencil {
        let format = View::of(view).desc.format;
        let value = |depth: f32, stencil: u8| vk::ClearValue {
            depth_stencil: vk::ClearDepthStencilValue {
                depth: convert::clamp_depth(depth),
                stencil: stencil.into(),
            },
        };
        clears.depth = clear
            .depth
            .filter(|_| format.has_depth())
            .map(|depth| value(depth, 0));
        match clear.stencil.filter(|_| format.has_stencil()) {
            Some((stencil, u8::MAX)) => clears.stencil = Some(value(0.0, stencil)),
            Some((reference, write_mask @ 1..)) => masked_clears.push(MaskedClear {
                view: view.clone(),
                aspect: Aspect::Stencil,
                color: Color::default(),
                color_mask: ColorMask::empty(),
                stencil: StencilWrite {
                    reference,
                    write_mask,
                },
            }),
            _ => {}
        }
    }
    // The unmasked clears come first, so that they become load operations of the pass that draws the others.
    clear_unmasked(context, clears, rect, rect == whole)?;
    masked_clears
        .iter()
        .try_for_each(|clear| clear_masked(context, clear, rect))
}

/// Clears whole attachments, before the next render pass or as its load operations.
fn clear_outside_pass(context: &mut Context, mut clears: ClearValues) -> Result<()> {
    let framebuffer = &context.state.framebuffer;
    let values = (clears.colors.into_iter()).chain([clears.depth.or(clears.stencil)]);
    let views = framebuffer
        .colors
        .iter()
        .chain([&framebuffer.depth_stencil]);
    let sample_bytes: u64 = (values.zip(views))
        .filter_map(|(value, view)| value.and(view.as_ref()))
        .map(|view| u64::from(View::of(view).desc.format.block_bytes()))
        .sum();
    let sample_count = [framebuffer.width, framebuffer.height, framebuffer.samples]
        .map(|factor| u64::from(factor.max(1)));
    (context.encoder).count_cleared_bytes(sample_bytes * sample_count.iter().product::<u64>());
    if context.encoder.device.adapter.has_slow_graphics_pipeline() {
        compute::clear_large_colors(context, &mut clears)?;
    }
    (context.encoder).defer_clear(&context.state.framebuffer, &clears)
}

fn clear_unmasked(
    context: &mut Context,
    clears: ClearValues,
    rect: Rect,
    is_whole: bool,
) -> Result<()> {
    let colors = (0..)
        .zip(clears.colors)
        .map(|(index, value)| (Aspect::Color, index, value));
    let attachments: SmallVec<[_; 4]> = colors
        .chain([
            (Aspect::Depth, 0, clears.depth),
            (Aspect::Stencil, 0, clears.stencil),
        ])
        .filter_map(|(aspect, color_attachment, value)| {
            Some(vk::ClearAttachment {
                aspect_mask: convert::aspect(aspect),
                color_attachment,
                clear_value: value?,
            })
        })
        .collect();
    if attachments.is_empty() {
        return Ok(());
    }
    let predicate = context.prepare_predicate()?;
    let framebuffer = &context.state.framebuffer;
    let writes_depth_stencil = clears.depth.or(clears.stencil).is_some();
    if !context
        .encoder
        .resume_render_pass(framebuffer, writes_depth_stencil)
    {
        // A load operation cannot be conditional.
        if is_whole && predicate.is_none() {
            return clear_outside_pass(context, clears);
        }
        context.begin_render_pass(&[], writes_depth_stencil)?;
    }
    let encoder = &mut context.encoder;
    encoder.end_queries();
    encoder.begin_conditional_rendering(predicate);
    let rect = vk::ClearRect {
        rect: convert::rect(rect),
        base_array_layer: 0,
        layer_count: context.state.framebuffer.layers.max(1),
    };
    // SAFETY: a render pass with these attachments is open, and `rect` is within its area.
    unsafe { record!(encoder, raw.cmd_clear_attachments(&attachments, &[rect])) };
    encoder.batch.command_count += 1;
    Ok(())
}

fn clear_masked(context: &mut Context, clear: &MaskedClear, rect: Rect) -> Result<()> {
    let View { image, desc, .. } = View::of(&clear.view);
    for layer in 0..context.state.framebuffer.layers.max(1) {
        let target = &get_attachment_view(
            image,
            desc.format,
            desc.first_level,
            desc.first_layer + layer,
        )?;
        let parameters = MetaParameters {
            value: clear.color.0,
            ..MetaParameters::default()
        };
        record_meta_draw(
            context,
            &MetaDraw {
                target,
                rect,
                aspect: clear.aspect,
                source: MetaSource::Constant,
                texture: None,
                parameters,
                color_mask: clear.color_mask,
                stencil: clear.stencil,
                overwrites_target: false,
            },
        )?;
    }
    Ok(())
}
