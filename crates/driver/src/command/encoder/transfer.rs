//! Positions each transfer as early as its operands allow, so that it does not end the open render pass.
//!
//! An upload to a resource that the batch has not used runs before the whole batch. Another transfer runs in the
//! prelude of the open pass, unless it conflicts with that pass.

use std::sync::Arc;

use ash::vk::{self, ImageLayout};
use vitriol_pipe::{Aspect, Region};

use super::{Encoder, Trackers};
use crate::command::Stream;
use crate::command::barrier::{Barrier, Scope};
use crate::command::buffer_tracker::BufferAccess;
use crate::command::image_acquire::TransferImage;
use crate::command::image_state::{ImageAccess, NO_PASS};
use crate::memory::BufferSlice;
use crate::resource::image::{Image, Subresources};

/// The source or the destination of a transfer.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// Memory that no other command of the batch accesses, such as staged data.
    Untracked,
    Buffer(BufferSlice),
    /// Texels of one aspect, or of all aspects. The writer of all aspects calls [`Image::mark_stencil_written`] itself.
    Image(&'a Arc<Image>, &'a Region, Option<Aspect>),
}

/// The stream for a transfer command, and its image operands.
pub struct Transfer<'a> {
    pub stream: &'a mut Stream,
    pub source: TransferImage,
    pub destination: TransferImage,
}

impl Transfer<'_> {
    /// Records a copy from the source image to `buffer`.
    pub fn copy_image_to_buffer(self, buffer: vk::Buffer, copy: vk::BufferImageCopy) {
        let from = self.source;
        // SAFETY: the batch keeps the image and the buffer alive, and `copy` is within both.
        unsafe {
            record!(in self.stream, raw.cmd_copy_image_to_buffer(from.raw, from.layout, buffer, &[copy]))
        };
    }

    /// Records a copy between two ranges of equal size.
    pub fn copy_buffer(self, from: BufferSlice, to: BufferSlice) {
        let copy = vk::BufferCopy {
            src_offset: from.offset,
            dst_offset: to.offset,
            size: to.size,
        };
        // SAFETY: a slice is within its buffer, which lives until the batch has finished.
        unsafe { record!(in self.stream, raw.cmd_copy_buffer(from.buffer, to.buffer, &[copy])) };
    }
}

impl<'a> Operand<'a> {
    fn get_buffer(self) -> Option<BufferSlice> {
        match self {
            Self::Buffer(slice) => Some(slice),
            _ => None,
        }
    }

    fn get_subresources(self) -> Option<(&'a Arc<Image>, Subresources)> {
        match self {
            Self::Image(image, region, _) => {
                Some((image, Subresources::of_region(&image.desc, region)))
            }
            _ => None,
        }
    }

    /// Returns true if the operand includes every texel and aspect of its subresources.
    fn is_whole(self) -> bool {
        let Self::Image(image, region, aspect) = self else {
            return false;
        };
        let format = image.desc.format;
        let covers = |whole: Region| {
            whole.origin == region.origin
                && (0..3).all(|axis| region.size[axis] >= whole.size[axis])
        };
        (aspect.is_none() || !(format.has_depth() && format.has_stencil()))
            && Subresources::of_region(&image.desc, region)
                .to_regions(&image.desc)
                .all(covers)
    }
}

impl Trackers {
    /// Records the accesses of a transfer, and returns its image operands.
    fn add_transfer(
        &mut self,
        source: Operand,
        destination: Operand,
        barrier: &mut Barrier,
    ) -> [TransferImage; 2] {
        if let Operand::Image(image, _, Some(Aspect::Stencil)) = destination {
            image.mark_stencil_written();
        }
        let buffer_accesses = [
            source.get_buffer().map(BufferAccess::read),
            destination.get_buffer().map(BufferAccess::write),
        ];
        self.buffers.add_transfer(&buffer_accesses, barrier);
        let shares_subresources = (source.get_subresources())
            .zip(destination.get_subresources())
            .is_some_and(|(from, to)| Arc::ptr_eq(from.0, to.0) && from.1.overlaps(&to.1));
        [
            (
                source,
                Scope::TRANSFER_READ,
                ImageLayout::TRANSFER_SRC_OPTIMAL,
            ),
            (
                destination,
                Scope::TRANSFER_WRITE,
                ImageLayout::TRANSFER_DST_OPTIMAL,
            ),
        ]
        .map(|(operand, mut scope, mut layout)| {
            let Operand::Image(image, region, _) = operand else {
                return TransferImage::default();
            };
            if shares_subresources {
                scope = Scope::TRANSFER_READ.union(Scope::TRANSFER_WRITE);
                layout = ImageLayout::GENERAL;
            }
            let index = self.images.find_or_add(image);
            let tracked = &mut self.images[index];
            let transfer_image = TransferImage::new(&tracked.backing, layout);
            let mut access = ImageAccess::new(scope, transfer_image.layout, NO_PASS);
            access.overwrites = scope == Scope::TRANSFER_WRITE && operand.is_whole();
            tracked.access_region(region, access, barrier);
            transfer_image
        })
    }
}

impl Encoder {
    /// Returns true if the main command buffer has not accessed `region` of `image`.
    pub fn is_region_unused(&self, image: &Arc<Image>, region: &Region) -> bool {
        let subresources = Subresources::of_region(&image.desc, region);
        // An external image is acquired only after the reordered transfers.
        image.external_state.is_none()
            && self.main.images.find(image).is_none_or(|index| {
                !self.main.images[index].any_state(&subresources, |state| state.is_used())
                    && !self.has_pending_load(index, &subresources)
            })
    }

    /// Begins a transfer of staged data that runs before the main command buffer, which must not have accessed
    /// `destination`.
    pub fn begin_reordered_upload(&mut self, destination: Operand) -> Transfer<'_> {
        if let Operand::Image(image, ..) = destination {
            self.count_image(image);
        }
        let mut barrier = Barrier::default();
        let [source, destination] =
            (self.reordered).add_transfer(Operand::Untracked, destination, &mut barrier);
        self.batch.command_count += 1;
        let stream = &mut self.batch.reordered;
        self.counters.barriers += u64::from(barrier.record(stream));
        Transfer {
            stream,
            source,
            destination,
        }
    }

    /// Returns true if a transfer that reads or writes `operand` can run before the open render pass.
    pub fn can_precede_pass(&mut self, operand: Operand, is_write: bool) -> bool {
        if !self.has_render_pass() || self.is_pass_committed() {
            return false;
        }
        if let Some(slice) = operand.get_buffer() {
            let access = BufferAccess { slice, is_write };
            return !self.main.buffers.conflicts_with_pass(access)
                && !self.deferred_writes.overlaps(slice);
        }
        operand
            .get_subresources()
            .is_none_or(|(image, subresources)| {
                // The trackers do not know yet which images the commands after the pass access.
                self.after_pass.is_empty()
                    && self.main.images.find(image).is_none_or(|index| {
                        !self.main.images[index].is_used_by(&subresources, self.pass_id)
                    })
            })
    }

    /// Begins a transfer, after the barrier that it needs. It ends the open pass if it cannot run before it.
    pub fn begin_transfer(&mut self, source: Operand, destination: Operand) -> Transfer<'_> {
        let precedes_pass =
            self.can_precede_pass(source, false) && self.can_precede_pass(destination, true);
        match &mut self.render_pass {
            Some(pass) if precedes_pass => pass.has_transfers = true,
            _ => self.end_pass(),
        }
        for (operand, is_overwritten) in [(source, false), (destination, destination.is_whole())] {
            if let Some((image, subresources)) = operand.get_subresources() {
                let index = self.track_image(image);
                if is_overwritten {
                    self.drop_pending_loads(index, &subresources);
                }
                self.flush_pending_loads(index, &subresources);
            }
        }
        self.batch.writes_host_memory |= destination.get_buffer().is_some();
        let mut barrier = Barrier::default();
        let [source, destination] = self.main.add_transfer(source, destination, &mut barrier);
        self.record_barrier(&mut barrier);
        self.batch.command_count += 1;
        Transfer {
            stream: self.batch.get_stream(self.render_pass.is_some()),
            source,
            destination,
        }
    }

    /// Initializes all of `image` and makes its texels current, for a user that the encoder does not track.
    pub fn acquire_whole_image(&mut self, image: &Arc<Image>) {
        for region in Subresources::of_image(&image.desc).to_regions(&image.desc) {
            self.begin_transfer(Operand::Image(image, &region, None), Operand::Untracked);
        }
    }
}
