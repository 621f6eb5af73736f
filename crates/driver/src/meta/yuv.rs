//! Converts a YUV image to RGB with a draw.

use std::sync::Arc;

use vitriol_pipe::*;

use super::draw::{
    MetaDraw, MetaParameters, MetaSource, StencilWrite, get_attachment_view, record_meta_draw,
};
use crate::context::Context;
use crate::resource::image::{Image, View};
use crate::resource::sampler;

pub fn convert_yuv(
    context: &mut Context,
    source: &YuvImage,
    destination: &Arc<Image>,
    chroma_filter: Filter,
) -> Result<()> {
    let device = context.encoder.device;
    let chroma_desc = View::of(&source.chroma[0]).image.desc;
    let sampler_desc = SamplerDesc {
        min_filter: chroma_filter,
        mag_filter: chroma_filter,
        is_format_unfiltered: !device.format_supports(chroma_desc.format, FormatUses::FILTERED),
        wrap: [Wrap::ClampToEdge; 3],
        ..SamplerDesc::default()
    };
    let sampler = Sampler(sampler::Sampler::get_or_create(device, &sampler_desc)?);
    let target = get_attachment_view(destination, destination.desc.format, 0, 0)?;

    let chroma_scale =
        [0, 1].map(|axis| 1.0 / (source.subsampling[axis] * chroma_desc.extent[axis]) as f32);
    let chroma_offset = [0, 1].map(|axis| {
        // Without interpolation, each pixel takes the sample that it shares, wherever that is sited.
        let is_shifted = source.is_cosited[axis] && chroma_filter == Filter::Linear;
        let shift = if is_shifted {
            (source.subsampling[axis] - 1) as f32 / 2.0
        } else {
            0.0
        };
        shift * chroma_scale[axis]
    });
    let Context {
        encoder,
        slots,
        shading,
        ..
    } = context;
    for (slot, view) in (1..).zip(&source.chroma) {
        slots.bind_sampled_image(
            encoder,
            shading,
            Stage::Fragment,
            slot,
            Some((view, &sampler)),
        );
    }
    let [width, height, _] = destination.desc.extent;
    let draw = MetaDraw {
        target: &target,
        rect: Rect::from_size(width, height),
        aspect: Aspect::Color,
        source: MetaSource::Yuv,
        texture: Some((&source.luma, &sampler)),
        parameters: MetaParameters {
            step: [1.0; 2],
            size: [width as f32, height as f32],
            chroma_scale,
            chroma_offset,
            rgb_matrix: source.rgb_matrix,
            ..MetaParameters::default()
        },
        color_mask: ColorMask::all(),
        stencil: StencilWrite::default(),
        overwrites_target: true,
    };
    record_meta_draw(context, &draw)
}
