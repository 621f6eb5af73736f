//! Queue family ownership transfers of external images, and synchronization with external
//! semaphores and with the implicit fences of dma-bufs.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use ash::vk;
use vitriol_pipe as pipe;
use vitriol_pipe::{DmaBuf, Error, ImageLayout, Result, Texture};

use super::Encoder;
use crate::command::Submission;
use crate::command::barrier::{Barrier, create_layout_transition};
use crate::command::image_state::ImageState;
use crate::command::recorder::SemaphoreOperation;
use crate::device::JobQueue;
use crate::resource::external::{DmaBufUse, ImplicitSync, Semaphore};
use crate::resource::image::{Image, Subresources};

/// The layout of an external image while this driver owns it.
const OWNED_LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The external synchronization that is pending for the open batch.
#[derive(Default)]
pub struct ExternalSync {
    waits: Vec<SemaphoreOperation>,
    signals: Vec<SemaphoreOperation>,
    /// The images to release in a layout other than the general layout.
    release_layouts: Vec<(vk::Image, vk::ImageLayout)>,
}

impl ExternalSync {
    /// Moves the pending semaphores to `submission`. Returns true if there were any.
    pub fn add_semaphores(&mut self, submission: &mut Submission) -> bool {
        let has_any = !self.waits.is_empty() || !self.signals.is_empty();
        submission.waits.extend(self.waits.drain(..));
        submission.signals.extend(self.signals.drain(..));
        has_any
    }
}

fn convert_layout(layout: ImageLayout) -> vk::ImageLayout {
    use vk::ImageLayout as Layout;

    match layout {
        ImageLayout::Undefined => Layout::UNDEFINED,
        ImageLayout::General => Layout::GENERAL,
        ImageLayout::ColorAttachment => Layout::COLOR_ATTACHMENT_OPTIMAL,
        ImageLayout::DepthStencilAttachment => Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        ImageLayout::DepthStencilReadOnly => Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        ImageLayout::DepthReadOnlyStencilAttachment => {
            Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL
        }
        ImageLayout::DepthAttachmentStencilReadOnly => {
            Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL
        }
        ImageLayout::ShaderReadOnly => Layout::SHADER_READ_ONLY_OPTIMAL,
        ImageLayout::TransferSource => Layout::TRANSFER_SRC_OPTIMAL,
        ImageLayout::TransferDestination => Layout::TRANSFER_DST_OPTIMAL,
    }
}

impl Encoder {
    fn use_semaphore(&mut self, semaphore: &pipe::Semaphore) -> vk::Semaphore {
        self.batch.command_count += 1;
        self.batch.tracked_resources.push(semaphore.0.clone());
        crate::util::get_driver_object::<Semaphore>(&*semaphore.0).raw
    }

    pub fn wait_for_semaphore(
        &mut self,
        semaphore: &pipe::Semaphore,
        value: u64,
        textures: &[pipe::TextureTransfer],
    ) {
        // A wait blocks its whole batch, and the signal may depend on the work that is already
        // recorded.
        self.submit_if_not_empty();
        let raw = self.use_semaphore(semaphore);
        self.external_sync
            .waits
            .push(SemaphoreOperation::new(raw, value));
        for (texture, layout) in textures {
            if let Some(external_state) = &Image::of(texture).external_state {
                *external_state.external_layout.lock() = Some(convert_layout(*layout));
            }
        }
    }

    pub fn submit_with_signal(
        &mut self,
        semaphore: &pipe::Semaphore,
        value: u64,
        textures: &[pipe::TextureTransfer],
    ) {
        let raw = self.use_semaphore(semaphore);
        self.external_sync
            .signals
            .push(SemaphoreOperation::new(raw, value));
        for (texture, layout) in textures
            .iter()
            .filter(|(_, layout)| *layout != ImageLayout::Undefined)
        {
            let image = Image::of(texture);
            self.acquire_whole_image(&image);
            self.external_sync
                .release_layouts
                .push((image.get_backing().raw, convert_layout(*layout)));
        }
        self.submit_batch(None);
    }

    /// Submits the open batch, and returns a sync file that signals after it, or `None` if it has finished.
    pub fn submit_with_sync_file(&mut self) -> Result<Option<OwnedFd>> {
        let semaphore = Arc::new(Semaphore::for_sync_file(self.device)?);
        let serial = self.batch.serial;
        self.submit_with_signal(&pipe::Semaphore(semaphore.clone()), 0, &[]);
        if self.device.is_lost() {
            return Err(Error::DeviceLost);
        }
        if self.timeline.dropped() == serial {
            return Err(Error::OutOfMemory);
        }
        // SAFETY: the semaphore is new, and a batch with external semaphores is submitted to Vulkan at once.
        unsafe { semaphore.export_sync_file() }
    }

    pub fn export_image(&mut self, texture: &Texture) -> Result<DmaBuf> {
        let image = Image::of(texture);
        let exported = image.export_dma_buf()?;
        self.acquire_whole_image(&image);
        self.submit_batch(None);
        Ok(exported)
    }

    /// Makes the open batch wait for the fences of the dma-bufs that it uses. Returns `None` if it uses none.
    pub(super) fn begin_implicit_sync(&mut self) -> Option<Arc<ImplicitSync>> {
        let uses = self.main.images.iter().filter_map(|tracked| {
            let image = &tracked.image;
            Some(DmaBufUse {
                file: image.external_state.as_ref()?.dma_buf.get()?.clone(),
                is_written: tracked
                    .any_state(&Subresources::of_image(&image.desc), ImageState::is_written),
            })
        });
        let uses: Vec<_> = uses.collect();
        if uses.is_empty() {
            return None;
        }
        let sync = Arc::new(ImplicitSync::new(self.device, uses));
        self.external_sync.waits.extend(
            sync.waits
                .iter()
                .map(|wait| SemaphoreOperation::new(wait.raw, 0)),
        );
        self.external_sync.signals.extend(
            sync.signal
                .iter()
                .map(|signal| SemaphoreOperation::new(signal.raw, 0)),
        );
        self.batch.tracked_resources.push(sync.clone());
        Some(sync)
    }

    /// Makes other users of the dma-bufs wait for the batch that has just ended.
    pub(super) fn end_implicit_sync(&self, sync: Arc<ImplicitSync>) {
        let serial = self.batch.serial;
        self.device.queue.execute_pending_jobs();
        if self.device.is_lost() || self.timeline.dropped() == serial {
            return;
        }
        // SAFETY: the batch was submitted, and each batch has an `ImplicitSync` of its own.
        let is_attached = unsafe { sync.attach_fence() };
        if !is_attached {
            let _ = self.timeline.wait(serial, Duration::MAX);
        }
    }

    /// Records the acquire and release barriers of the external images that the batch uses. Returns
    /// true if there were any.
    pub(super) fn transfer_image_ownership(&mut self) -> bool {
        let release_layouts = std::mem::take(&mut self.external_sync.release_layouts);
        let own_family = self.device.adapter.queue_family;
        let mut acquire_barrier = Barrier::default();
        let mut release_barrier = Barrier::default();
        for tracked in self.main.images.iter() {
            let Some(external_state) = tracked
                .image
                .external_state
                .as_ref()
                .filter(|external_state| external_state.is_shared.load(Ordering::Relaxed))
            else {
                continue;
            };
            let raw = tracked.backing.raw;
            let desc = &tracked.image.desc;
            let release_layout = release_layouts
                .iter()
                .find(|(other, _)| *other == raw)
                .map_or(OWNED_LAYOUT, |(_, layout)| *layout);
            let transfer = |layouts: [_; 2], from, to| {
                let range = Subresources::of_image(desc).to_vulkan(desc);
                create_layout_transition(raw, range, layouts[0], layouts[1])
                    .src_queue_family_index(from)
                    .dst_queue_family_index(to)
            };
            let family = external_state.family;
            let acquire_layout = external_state
                .external_layout
                .lock()
                .replace(release_layout);
            acquire_barrier.transitions.extend(
                acquire_layout.map(|layout| transfer([layout, OWNED_LAYOUT], family, own_family)),
            );
            let release = transfer([OWNED_LAYOUT, release_layout], own_family, family);
            release_barrier.transitions.push(release);
        }
        acquire_barrier.record(&mut self.batch.reordered);
        release_barrier.record(&mut self.batch.main)
    }
}
