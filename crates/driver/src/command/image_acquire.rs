//! Brings images from their state on the queue to the state that a command buffer expects.
//!
//! This runs under the queue lock, in the order of submission. It moves texels to the backing that the command buffer
//! used, zeroes subresources on their first use so that they never expose the previous contents of their memory, and
//! changes layouts.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk::{self, ImageLayout};
use vitriol_pipe::Region;

use super::Stream;
use super::barrier::{Barrier, Scope, create_layout_transition};
use super::image_state::ImageState;
use super::image_tracker::TrackedImage;
use crate::resource::image::{Backing, Image, QueuedState, Subresources, create_buffer_image_copy};
use crate::util::convert;
use crate::util::run_list::RunList;

/// A Vulkan image, and its layout during a transfer.
#[derive(Clone, Copy, Default)]
pub struct TransferImage {
    pub raw: vk::Image,
    pub layout: ImageLayout,
}

impl TransferImage {
    pub fn new(backing: &Backing, optimal_layout: ImageLayout) -> Self {
        Self {
            raw: backing.raw,
            layout: backing.select_layout(optimal_layout),
        }
    }
}

/// The states that images had before a submission. It also keeps their earlier backings alive.
#[derive(Default)]
pub struct EarlierStates(Vec<(Arc<Image>, QueuedState)>);

impl EarlierStates {
    /// Undoes the changes of a batch that did not reach the queue.
    pub fn restore(self) {
        for (image, state) in self.0.into_iter().rev() {
            let replaced = std::mem::replace(&mut *image.queued_state.lock(), state);
            replaced.backing.settled_count.store(0, Ordering::Relaxed);
        }
    }
}

/// Records a copy of `subresources` between two backings of `image`.
pub fn copy_between_backings(
    stream: &mut Stream,
    image: &Image,
    subresources: &Subresources,
    from: TransferImage,
    to: TransferImage,
) {
    for region in subresources.to_regions(&image.desc) {
        let (layers, _, extent) =
            image.get_subresource_region(&region, convert::aspects(image.desc.format));
        let copy = vk::ImageCopy::default()
            .src_subresource(layers)
            .dst_subresource(layers)
            .extent(extent);
        // SAFETY: both backings have the image's description, and the batch keeps them alive.
        unsafe {
            record!(in stream, raw.cmd_copy_image(from.raw, from.layout, to.raw, to.layout, &[copy]))
        };
    }
}

/// Moves the initialized subresources of `image` to `backing`.
#[cold]
fn move_texels(stream: &mut Stream, image: &Image, state: &mut QueuedState, backing: &Backing) {
    let from = TransferImage::new(&state.backing, ImageLayout::TRANSFER_SRC_OPTIMAL);
    let to = TransferImage::new(backing, ImageLayout::TRANSFER_DST_OPTIMAL);
    state
        .layouts
        .update(0..image.subresource_count(), |numbers, layout| {
            if *layout == ImageLayout::UNDEFINED {
                return;
            }
            for subresources in Subresources::from_numbers(&image.desc, numbers) {
                let range = subresources.to_vulkan(&image.desc);
                let mut barrier = Barrier::default();
                barrier.transitions.extend([
                    create_layout_transition(from.raw, range, *layout, from.layout),
                    create_layout_transition(to.raw, range, ImageLayout::UNDEFINED, to.layout),
                ]);
                barrier.record(stream);
                copy_between_backings(stream, image, &subresources, from, to);
            }
            *layout = to.layout;
        });
}

fn zero_texels(stream: &mut Stream, image: &Image, to: TransferImage, subresources: &Subresources) {
    let format = image.desc.format;
    if format.is_compressed() {
        return zero_compressed_texels(stream, image, to, subresources);
    }
    let range = [subresources.to_vulkan(&image.desc)];
    // SAFETY: the batch keeps the image alive.
    stream.push(move |executor| unsafe {
        let device = &executor.device.raw;
        let commands = executor.commands;
        if format.is_color() {
            device.cmd_clear_color_image(commands, to.raw, to.layout, &Default::default(), &range)
        } else {
            let zero = &Default::default();
            device.cmd_clear_depth_stencil_image(commands, to.raw, to.layout, zero, &range)
        }
    });
}

/// Vulkan cannot clear a compressed image, so it is copied from a buffer of zeros, as many rows at a time as that holds.
fn zero_compressed_texels(
    stream: &mut Stream,
    image: &Image,
    to: TransferImage,
    subresources: &Subresources,
) {
    let Some(zeros) = image.device.memory.zeros.get() else {
        return;
    };
    let format = image.desc.format;
    let mut copies = Vec::new();
    for whole in subresources.to_regions(&image.desc) {
        let [width, height, depth] = whole.size;
        let rows =
            (zeros.size / format.image_bytes([width, 1, 1])) as u32 * format.block_extent()[1];
        for z in whole.origin[2]..whole.origin[2] + depth {
            for y in (0..height).step_by(rows as usize) {
                let row_region = Region {
                    origin: [0, y, z],
                    size: [width, rows, 1],
                    ..whole
                };
                copies.push(create_buffer_image_copy(
                    image,
                    &row_region,
                    Default::default(),
                    0,
                ));
            }
        }
    }
    // SAFETY: each copy fits in `zeros`, which the device owns, and the batch keeps the image alive.
    unsafe {
        record!(in stream, raw.cmd_copy_buffer_to_image(zeros.raw, to.raw, to.layout, &copies))
    };
}

/// The commands that precede one command buffer.
#[derive(Default)]
struct Acquisition<'a> {
    before_zeroing: Barrier,
    zeroed: Vec<(&'a Image, TransferImage, Subresources)>,
    after_zeroing: Barrier,
}

impl<'a> Acquisition<'a> {
    /// Brings `subresources` from the layout `queued_layout` to the one that `expected` needs first.
    fn add(
        &mut self,
        tracked: &'a TrackedImage,
        subresources: Subresources,
        queued_layout: ImageLayout,
        expected: &ImageState,
    ) {
        let image = &*tracked.image;
        let raw = tracked.backing.raw;
        let range = subresources.to_vulkan(&image.desc);
        let mut old_layout = queued_layout;
        if expected.is_first_overwritten {
            old_layout = ImageLayout::UNDEFINED;
        } else if queued_layout == ImageLayout::UNDEFINED && image.pages.is_none() {
            let to = TransferImage::new(&tracked.backing, ImageLayout::TRANSFER_DST_OPTIMAL);
            let transition = create_layout_transition(raw, range, queued_layout, to.layout);
            self.before_zeroing.transitions.push(transition);
            self.zeroed.push((image, to, subresources));
            old_layout = to.layout;
        }
        let transition = create_layout_transition(raw, range, old_layout, expected.first_layout);
        self.after_zeroing.transitions.push(transition);
    }
}

/// Records the commands that must precede a command buffer that uses `images`, and updates their queued states. With
/// `follows_work`, the commands end with a full barrier even if they are otherwise empty.
pub fn acquire_images(
    stream: &mut Stream,
    images: &[TrackedImage],
    follows_work: bool,
    earlier_states: &mut EarlierStates,
) {
    let mut acquisition = Acquisition::default();
    let mut needs_full_barrier = follows_work;
    for tracked in images {
        let image = &tracked.image;
        let all = 0..image.subresource_count();
        let state = &mut *image.queued_state.lock();
        let mut used_runs = tracked
            .states
            .iter(all.clone())
            .filter(|(_, expected)| expected.is_used())
            .peekable();
        if used_runs.peek().is_none() {
            continue;
        }
        image.submission_count.fetch_add(1, Ordering::Relaxed);
        let earlier_layouts = state.layouts.clone();
        let mut earlier_backing = None;
        if !Arc::ptr_eq(&state.backing, &tracked.backing) {
            state.backing.settled_count.store(0, Ordering::Relaxed);
            if tracked.is_successor {
                state.layouts = RunList::new(all.end, ImageLayout::UNDEFINED);
            } else {
                move_texels(stream, image, state, &tracked.backing);
                needs_full_barrier = true;
            }
            let backing = tracked.backing.clone();
            earlier_backing = Some(std::mem::replace(&mut state.backing, backing));
        }
        for (numbers, expected) in used_runs {
            state.layouts.update(numbers, |numbers, layout| {
                if *layout != expected.first_layout {
                    for subresources in Subresources::from_numbers(&image.desc, numbers) {
                        acquisition.add(tracked, subresources, *layout, &expected);
                    }
                }
                *layout = expected.layout;
            });
        }
        if let Some((numbers, ImageLayout::GENERAL)) = state.layouts.iter(all).next()
            && !tracked.backing.changes_layout
        {
            tracked
                .backing
                .settled_count
                .store(numbers.end, Ordering::Relaxed);
        }
        if earlier_backing.is_some() || earlier_layouts != state.layouts {
            let earlier_state = QueuedState {
                backing: earlier_backing.unwrap_or_else(|| state.backing.clone()),
                layouts: earlier_layouts,
            };
            earlier_states.0.push((image.clone(), earlier_state));
        }
    }
    acquisition.before_zeroing.record(stream);
    for (image, to, subresources) in &acquisition.zeroed {
        zero_texels(stream, image, *to, subresources);
    }
    if needs_full_barrier {
        acquisition
            .after_zeroing
            .add_dependency(Scope::ALL_WRITES, Scope::ALL);
    }
    acquisition.after_zeroing.record(stream);
}
