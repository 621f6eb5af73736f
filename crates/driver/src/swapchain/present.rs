//! Copies an image to a swapchain. This is the only place where rows are flipped vertically.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use vitriol_pipe as pipe;
use vitriol_pipe::{DeviceKind, PresentMode, Result, Texture};

use super::{Frame, Swapchain};
use crate::command::barrier::{Barrier, create_layout_transition};
use crate::command::{Encoder, FrameSemaphores, Operand, Stream, Transfer};
use crate::resource::image::Image;

pub fn present_texture(
    encoder: &mut Encoder,
    handle: &mut pipe::Swapchain,
    texture: &Texture,
    mode: PresentMode,
) -> Result<()> {
    let swapchain: &mut Swapchain = handle
        .0
        .downcast_mut()
        .expect("the handle comes from this driver");
    let source_image = Image::of(texture);
    if mode != PresentMode::Immediate {
        // The GPU can work on the frame while the acquire waits for the display.
        encoder.submit_if_not_empty();
    }
    let frame = swapchain
        .acquire_frame(&source_image.desc, mode)
        .inspect_err(|_| encoder.submit_if_not_empty())?;
    copy_to_frame(encoder, &source_image, &frame);
    encoder.submit_batch(Some(&FrameSemaphores {
        acquired: frame.acquired,
        rendered: frame.rendered,
    }));
    if encoder.device.adapter.info.kind == DeviceKind::Cpu {
        // A software device would wait for this inside `vkQueuePresentKHR`, with the queue locked.
        encoder
            .timeline
            .wait(encoder.timeline.submitted(), Duration::MAX)?;
    }
    if encoder.device.is_lost() {
        return Err(pipe::Error::DeviceLost);
    }
    if encoder.timeline.dropped() == encoder.timeline.submitted() {
        swapchain.abandon_frame();
        return Err(pipe::Error::OutOfMemory);
    }
    swapchain
        .present_frame(&frame)
        .inspect_err(|_| swapchain.abandon_frame())
}

fn copy_to_frame(encoder: &mut Encoder, source_image: &Arc<Image>, frame: &Frame) {
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1);
    let change_layout = |stream: &mut Stream, from, to| {
        let mut barrier = Barrier::default();
        barrier
            .transitions
            .push(create_layout_transition(frame.image, range, from, to));
        barrier.record(stream);
    };
    let region = source_image.get_level_region(0);
    encoder.end_pass();
    let Transfer { stream, source, .. } = encoder.begin_transfer(
        Operand::Image(source_image, &region, None),
        Operand::Untracked,
    );
    change_layout(
        stream,
        vk::ImageLayout::UNDEFINED,
        vk::ImageLayout::TRANSFER_DST_OPTIMAL,
    );
    let (layers, _, size) =
        source_image.get_subresource_region(&region, vk::ImageAspectFlags::COLOR);
    let corner = |x: u32, y: u32, z| vk::Offset3D {
        x: x as i32,
        y: y as i32,
        z,
    };
    let blit = vk::ImageBlit {
        src_subresource: layers,
        src_offsets: [corner(0, size.height, 0), corner(size.width, 0, 1)],
        dst_subresource: layers,
        dst_offsets: [
            corner(0, 0, 0),
            corner(frame.extent.width, frame.extent.height, 1),
        ],
    };
    let to = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
    // SAFETY: the batch tracks the source image, and the swapchain image is acquired and in the layout
    // `to`.
    unsafe {
        record!(in stream,
            raw.cmd_blit_image(
                source.raw, source.layout,
                frame.image,
                to,
                &[blit],
                vk::Filter::NEAREST
            )
        )
    };
    change_layout(stream, to, vk::ImageLayout::PRESENT_SRC_KHR);
}
