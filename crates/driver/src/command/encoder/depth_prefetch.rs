//! Copies depth together with color, for programs that read both back in each frame.
//!
//! A depth read that directly follows a color read of the same region pairs the two images. The next read of that color
//! image then also copies the depth, in the same submission. The first copy that goes unused dissolves the pair.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use vitriol_pipe::{Aspect, Region, Result};

use super::{Encoder, Operand, ReadbackBuffer};
use crate::device::JobQueue;
use crate::memory::{BufferAllocation, MemoryDevice, MemoryHeap, RecycleQueue};
use crate::resource::image::{Image, clamp_region, create_buffer_image_copy};

const MAX_PREFETCH_BYTES: u64 = 64 << 20;
const MAX_NON_COHERENT_ATOM_SIZE: u64 = 256;

struct ImagePair {
    color: Weak<Image>,
    depth: Weak<Image>,
}

/// A color read that no other color or depth read has followed.
struct ColorRead {
    image: Weak<Image>,
    region: Region,
    /// The batch that was opened after the read.
    next_serial: u64,
    /// The submission count that the pair's depth image has while its prefetched texels are current.
    prefetch: Option<u64>,
}

pub struct DepthPrefetch {
    pair: Option<ImagePair>,
    last_read: Option<ColorRead>,
    /// The destination of the last copy, until it is reclaimed.
    buffer: Arc<RecycleQueue<ReadbackBuffer>>,
}

/// A copy in the open batch.
struct PendingCopy {
    buffer: BufferAllocation,
    /// The submission count of the depth image after that batch.
    submission_count: u64,
}

impl DepthPrefetch {
    pub fn new(device: &'static MemoryDevice) -> Self {
        Self {
            pair: None,
            last_read: None,
            buffer: RecycleQueue::new(device),
        }
    }

    fn take_buffer(&self) -> Option<BufferAllocation> {
        let buffer = self.buffer.take(|entries| entries.len().checked_sub(1));
        buffer.map(|buffer| buffer.0)
    }
}

fn refers_to(reference: &Weak<Image>, image: &Arc<Image>) -> bool {
    reference.as_ptr() == Arc::as_ptr(image)
}

impl Encoder {
    /// Includes every batch that any context has flushed.
    fn get_submission_count(&self, image: &Image) -> u64 {
        self.device.queue.execute_pending_jobs();
        image.submission_count.load(Ordering::Relaxed)
    }

    /// Records a copy of `region` of the depth image that is paired with `color`.
    fn prefetch_depth(&mut self, color: &Arc<Image>, region: &Region) -> Option<PendingCopy> {
        let pair = self.depth_prefetch.pair.as_ref();
        let pair = pair.filter(|pair| refers_to(&pair.color, color))?;
        let depth = pair.depth.upgrade()?;
        let size = depth.get_packed_size(region, Aspect::Depth);
        let is_inside = region.level < depth.desc.levels && clamp_region(&depth, region) == *region;
        if !is_inside || size > MAX_PREFETCH_BYTES {
            return None;
        }
        let capacity = size.next_multiple_of(MAX_NON_COHERENT_ATOM_SIZE);
        let buffer = match self.depth_prefetch.take_buffer() {
            Some(buffer) if buffer.size >= size => buffer,
            _ => BufferAllocation::new(self.device, MemoryHeap::Readback, capacity).ok()?,
        };
        let submission_count = self.get_submission_count(&depth) + 1;
        let copy = create_buffer_image_copy(&depth, region, Aspect::Depth, 0);
        let source = Operand::Image(&depth, region, Some(Aspect::Depth));
        self.begin_transfer(source, Operand::Untracked)
            .copy_image_to_buffer(buffer.raw, copy);
        Some(PendingCopy {
            buffer,
            submission_count,
        })
    }

    /// Calls `read`, which must read back `region` of `image` and wait for the open batch.
    pub fn read_color_with_prefetch(
        &mut self,
        image: &Arc<Image>,
        region: &Region,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let last_read = self.depth_prefetch.last_read.take();
        if last_read.is_some_and(|read| read.prefetch.is_some()) {
            self.depth_prefetch.pair = None;
        }
        let copy = self.prefetch_depth(image, region);
        if let Err(error) = read(self) {
            // The copy may not have executed yet.
            (self.batch.temporary_buffers).extend(copy.map(|copy| copy.buffer));
            return Err(error);
        }
        self.depth_prefetch.last_read = Some(ColorRead {
            image: Arc::downgrade(image),
            region: *region,
            next_serial: self.batch.serial,
            prefetch: copy.as_ref().map(|copy| copy.submission_count),
        });
        if let Some(copy) = copy {
            self.depth_prefetch.buffer.push(ReadbackBuffer(copy.buffer));
        }
        Ok(())
    }

    /// Records a depth read, and returns the buffer that holds its texels if they were prefetched and are current.
    fn take_prefetched_depth(
        &mut self,
        image: &Arc<Image>,
        region: &Region,
    ) -> Option<BufferAllocation> {
        let last_read = self.depth_prefetch.last_read.take()?;
        // Other APIs and sparse commitments change texels without a submission.
        let can_pair = last_read.region == *region
            && last_read.next_serial == self.batch.serial
            && self.batch.command_count == 0
            && image.external_state.is_none()
            && image.pages.is_none();
        if !can_pair {
            if last_read.prefetch.is_some() {
                self.depth_prefetch.pair = None;
            }
            return None;
        }
        let earlier_pair = self.depth_prefetch.pair.replace(ImagePair {
            color: last_read.image,
            depth: Arc::downgrade(image),
        })?;
        let is_current = refers_to(&earlier_pair.depth, image)
            && last_read.prefetch? == self.get_submission_count(image);
        if !is_current {
            return None;
        }
        self.depth_prefetch.take_buffer()
    }

    /// Calls `consume` with the depth texels of `region` if the last color read has copied them. Returns whether it has.
    pub fn read_prefetched_depth(
        &mut self,
        image: &Arc<Image>,
        region: &Region,
        consume: &mut dyn FnMut(&[u8]),
    ) -> Result<bool> {
        let Some(mut buffer) = self.take_prefetched_depth(image, region) else {
            return Ok(false);
        };
        consume(buffer.read_bytes(image.get_packed_size(region, Aspect::Depth))?);
        self.depth_prefetch.buffer.push(ReadbackBuffer(buffer));
        Ok(true)
    }
}
