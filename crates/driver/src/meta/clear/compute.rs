//! Clears large color attachments with a compute shader, on a GPU whose graphics pipeline is much slower than that.

use std::sync::atomic::Ordering;
use std::time::Duration;

use ash::vk;
use vitriol_format::Numeric;
use vitriol_pipe::*;

use crate::command::ClearValues;
use crate::context::{ComputeShader, Context};
use crate::pipeline::InternalProgramKey;
use crate::resource::image::View;

const SHADER: ComputeShader = ComputeShader {
    key: InternalProgramKey::ClearImage {
        is_multisampled: false,
    },
    source: include_str!("compute.comp"),
};
const MULTISAMPLE_SHADER: ComputeShader = ComputeShader {
    key: InternalProgramKey::ClearImage {
        is_multisampled: true,
    },
    source: concat!("#define MULTISAMPLED\n", include_str!("compute.comp")),
};
/// The width and height of the shader's work groups.
const GROUP_SIZE: u32 = 16;

/// A load operation clears this many bytes in the time of the dispatch's barrier and of its switch between pipelines.
const MIN_BYTES: u64 = 768 << 10;
/// The shader saves a nanosecond for each this many bytes.
const BYTES_PER_SAVED_NANOSECOND: u64 = 80;
/// A storage view makes the image move to new memory once, which does not pay for a short-lived image.
const MIN_SUBMISSION_COUNT: u64 = 8;

/// The shader's uniform block.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Parameters {
    color: [u32; 4],
    size: [u32; 2],
    sample_count: u32,
    padding: u32,
}

fn can_store_to(view: &View) -> bool {
    let image = &view.image;
    let format = view.desc.format;
    let samples = image.desc.samples;
    let features = &image.device.adapter.features.core;
    matches!(
        format.numeric(),
        Numeric::Unorm | Numeric::Sfloat | Numeric::Ufloat
    ) && features.shader_storage_image_write_without_format == vk::TRUE
        && image.device.format_supports(format, FormatUses::STORAGE)
        && (samples == 1 || image.device.capabilities.limits.image_sample_counts & samples != 0)
        && image.desc.kind != TextureKind::D3
        && !image.is_1d()
        && image.external_state.is_none()
        && image.pages.is_none()
}

/// Clears all of each color attachment for which the shader is faster, and removes its value from `clears`.
pub fn clear_large_colors(context: &mut Context, clears: &mut ClearValues) -> Result<()> {
    for (index, pending) in clears.colors.iter_mut().enumerate() {
        let framebuffer = &context.state.framebuffer;
        let (Some(value), Some(view)) = (*pending, &framebuffer.colors[index]) else {
            continue;
        };
        let View { image, desc, .. } = View::of(view);
        let size = [framebuffer.width, framebuffer.height];
        let sample_count = image.desc.samples;
        let byte_count = desc.format.image_bytes([size[0], size[1], sample_count]);
        let is_suitable = byte_count >= MIN_BYTES
            && framebuffer.layers <= 1
            && framebuffer.samples.max(1) == sample_count
            && image.submission_count.load(Ordering::Relaxed) >= MIN_SUBMISSION_COUNT
            && can_store_to(View::of(view));
        if !is_suitable {
            continue;
        }
        let shader = if sample_count > 1 {
            MULTISAMPLE_SHADER
        } else {
            SHADER
        };
        let saved_time = Duration::from_nanos(byte_count / BYTES_PER_SAVED_NANOSECOND);
        if !shader.count_use(&mut context.encoder, saved_time)? {
            continue;
        }
        let storage_desc = ViewDesc::single_layer(
            ViewUsage::Storage,
            desc.format,
            desc.first_level,
            desc.first_layer,
        );
        // Without memory for the promoted image, the load operation still works.
        let Ok(storage_view) = image.get_view(&storage_desc) else {
            continue;
        };
        let parameters = Parameters {
            // SAFETY: a color attachment's value is a color, and any bits are valid integers.
            color: unsafe { value.color.uint32 },
            size,
            sample_count,
            padding: 0,
        };
        let [x, y] = size.map(|side| side.div_ceil(GROUP_SIZE));
        let parameters = bytemuck::bytes_of(&parameters);
        context.dispatch_with_image(shader, &storage_view, &[], parameters, [x, y, 1])?;
        *pending = None;
    }
    Ok(())
}
