//! Keeps a render pass open while a small texture that it has sampled is overwritten.
//!
//! The new texels are copied to a ghost of the image before the batch starts, and later draws of
//! the pass sample the ghost. The original image is written when the pass ends, so ghosts are
//! invisible outside the pass.

use std::sync::Arc;

use ash::vk;
use foldhash::HashMap;
use vitriol_pipe::*;

use super::textures::{Texels, record_copy_to_image, stage_texels, upload_staged_texels};
use crate::command::{Encoder, Ghost, Operand};
use crate::resource::image::{Backing, BackingKind, Image};

/// Above this size, copying an image twice costs about as much as ending the pass.
const MAX_IMAGE_BYTES: u64 = 64 << 10;
const MAX_GHOST_COUNT: usize = 512;

struct GhostImage {
    image: Arc<Image>,
    backing: Arc<Backing>,
    /// From then on the image keeps the general layout, and the barriers around the reordered uploads order its accesses.
    is_initialized: bool,
}

impl GhostImage {
    fn upload(&mut self, encoder: &mut Encoder, staged: (vk::Buffer, u64)) {
        self.is_initialized = self.is_initialized || self.image.is_initialized();
        if !self.is_initialized {
            return upload_level(encoder, staged, &self.image, 0);
        }
        encoder.batch.tracked_resources.push(self.backing.clone());
        let destination = Texels {
            image: &self.image,
            region: &self.image.get_level_region(0),
            aspect: Aspect::Color,
        };
        let mut transfer = encoder.begin_reordered_upload(Operand::Untracked);
        transfer.destination.raw = self.backing.raw;
        transfer.destination.layout = vk::ImageLayout::GENERAL;
        record_copy_to_image(transfer, staged.0, destination.describe_copy(staged.1));
    }
}

#[derive(Default)]
pub struct GhostImages {
    /// The ghosts that the batch has not used. Batches do not overlap, so the next batch may reuse
    /// those in `used`.
    free: HashMap<TextureDesc, Vec<GhostImage>>,
    used: Vec<GhostImage>,
    count: usize,
}

/// Uploads all of `level` of a color image.
fn upload_level(encoder: &mut Encoder, staged: (vk::Buffer, u64), image: &Arc<Image>, level: u32) {
    let destination = Texels {
        image,
        region: &image.get_level_region(level),
        aspect: Aspect::Color,
    };
    upload_staged_texels(encoder, staged, destination);
}

impl GhostImages {
    pub fn start_batch(&mut self) {
        if self.count == MAX_GHOST_COUNT {
            // Free the pool, so that it can refill with the image sizes that are in use now.
            self.free.clear();
            self.count = self.used.len();
        }
        self.used
            .drain(..)
            .for_each(|ghost| self.free.entry(ghost.image.desc).or_default().push(ghost));
    }

    fn acquire_ghost(&mut self, encoder: &Encoder, desc: &TextureDesc) -> Option<&mut GhostImage> {
        let ghost = match self.free.get_mut(desc).and_then(Vec::pop) {
            Some(ghost) => ghost,
            None if self.count == MAX_GHOST_COUNT => return None,
            None => {
                let image =
                    Image::with_backing_kind(encoder.device, desc, BackingKind::General).ok()?;
                self.count += 1;
                GhostImage {
                    backing: image.get_backing(),
                    image,
                    is_initialized: false,
                }
            }
        };
        self.used.push(ghost);
        self.used.last_mut()
    }

    /// Uploads the texels that `fill` writes, through a ghost if that keeps the render pass open. Returns true if it
    /// did, so that bound views must be declared again.
    pub fn upload_texels(
        &mut self,
        encoder: &mut Encoder,
        destination: Texels,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<bool> {
        if destination.region.is_empty() {
            return Ok(false);
        }
        let staged = stage_texels(encoder, destination.get_packed_size(), fill)?;
        let is_ghosted = self.upload_to_ghost(encoder, staged, destination).is_some();
        if !is_ghosted {
            upload_staged_texels(encoder, staged, destination);
        }
        Ok(is_ghosted)
    }

    /// Returns `None` if `destination` needs no ghost or cannot have one.
    fn upload_to_ghost(
        &mut self,
        encoder: &mut Encoder,
        staged: (vk::Buffer, u64),
        destination: Texels,
    ) -> Option<()> {
        let Texels { image, region, .. } = destination;
        let level = region.level;
        let [width, height, layers] = region.size;
        let is_eligible = encoder.has_render_pass()
            && *region == image.get_level_region(level)
            && image.desc.format.is_color()
            && image.desc.kind == TextureKind::D2
            && layers == 1
            && destination.get_packed_size() <= MAX_IMAGE_BYTES
            && !encoder.is_region_unused(image, region)
            && !encoder.can_precede_pass(destination.to_operand(), true);
        let index = is_eligible.then(|| encoder.track_image(image))?;
        if !encoder.can_ghost(index, level) {
            return None;
        }
        let desc = TextureDesc::new_2d(image.desc.format, width, height, 1);
        let ghost_image = self.acquire_ghost(encoder, &desc)?;
        ghost_image.upload(encoder, staged);
        let ghost = Ghost {
            backing: ghost_image.backing.clone(),
            level,
            staged,
        };
        if encoder.set_ghost(index, ghost) {
            let image = image.clone();
            encoder.defer_until_pass_ends(move |encoder| {
                if let Some(ghost) = encoder.take_ghost(index) {
                    upload_level(encoder, ghost.staged, &image, level);
                }
            });
        }
        Some(())
    }
}
