//! Clears a large depth and stencil attachment with copies of a small, cleared image.
//!
//! That pays on a GPU without fast clears whose graphics pipeline is much slower than its copies. Only a copy of both
//! aspects is fast, so a clear of depth alone takes this path only while all stencil values are zero.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;
use vitriol_pipe::{Region, Result, TextureDesc};

use crate::command::rendering::{Attachment, Load, RenderArea};
use crate::command::{Encoder, Operand, Transfer};
use crate::resource::image::{Image, Subresources};
use crate::util::convert;

/// A smaller tile takes more copies, and a larger one takes longer to clear to a new value.
const TILE_SAMPLE_COUNT: u32 = 1 << 18;
/// A load operation clears this many samples in the time of the copy and its barriers.
const MIN_SAMPLE_COUNT: u64 = 200_000;
/// The tile is not worth its allocation for an attachment that fewer batches have used.
const MIN_SUBMISSION_COUNT: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
struct DepthStencil {
    depth: f32,
    stencil: u32,
}

struct Tile {
    image: Arc<Image>,
    /// `None` before the first clear.
    value: Option<DepthStencil>,
    /// The batch that cleared `image` to `value`.
    serial: u64,
}

/// One tile for each format and sample count.
#[derive(Default)]
pub(super) struct Tiles(Vec<Tile>);

/// Returns the value of every sample after the loads of `attachment`, if they determine it.
fn get_cleared_value(attachment: &Attachment, image: &Image) -> Option<DepthStencil> {
    let [depth, stencil] = attachment.loads.map(|load| match load {
        // SAFETY: any bits are a valid depth and stencil value.
        Load::Clear(value) => Some(unsafe { value.depth_stencil }),
        _ => None,
    });
    let stencil = stencil.map(|value| value.stencil);
    Some(DepthStencil {
        depth: depth?.depth,
        stencil: stencil.or(image.has_zero_stencil().then_some(0))?,
    })
}

impl Encoder {
    /// Performs the clear in the loads of `attachment` over `area` if copies are faster, and returns whether it did.
    pub(super) fn try_clear_with_tiles(
        &mut self,
        attachment: &Attachment,
        area: RenderArea,
    ) -> bool {
        let image = &self.main.images[attachment.view.image].image;
        let TextureDesc {
            format, samples, ..
        } = image.desc;
        let layer_sample_count =
            u64::from(area.width) * u64::from(area.height) * u64::from(samples);
        let is_suitable = self.device.adapter.has_slow_graphics_pipeline()
            && format.has_depth()
            && format.has_stencil()
            && layer_sample_count >= MIN_SAMPLE_COUNT
            && image.submission_count.load(Ordering::Relaxed) >= MIN_SUBMISSION_COUNT;
        if !is_suitable {
            return false;
        }
        let Some(value) = get_cleared_value(attachment, image) else {
            return false;
        };
        let image = image.clone();
        // Without memory for the tile, the load operation still works.
        let Ok(tile) = self.get_cleared_tile(&image.desc, value) else {
            return false;
        };
        let region = Region {
            level: attachment.view.desc.first_level,
            origin: [0, 0, attachment.view.desc.first_layer],
            size: [area.width, area.height, area.layers],
        };
        self.copy_tile_over_region(&tile, &image, &region);
        true
    }

    /// Returns an image with the format and the sample count of `target`, whose samples all have `value`.
    fn get_cleared_tile(
        &mut self,
        target: &TextureDesc,
        value: DepthStencil,
    ) -> Result<Arc<Image>> {
        let side = (TILE_SAMPLE_COUNT / target.samples)
            .isqrt()
            .next_power_of_two();
        let desc = TextureDesc::new_2d(target.format, side, side, target.samples);
        let tiles = &mut self.pending_loads.tiles.0;
        let index = match tiles.iter().position(|tile| tile.image.desc == desc) {
            Some(index) => index,
            None => {
                tiles.push(Tile {
                    image: Image::new(self.device, &desc)?,
                    value: None,
                    serial: 0,
                });
                tiles.len() - 1
            }
        };
        let tile = &mut tiles[index];
        let image = tile.image.clone();
        if tile.value != Some(value) || tile.serial <= self.timeline.dropped() {
            tile.value = Some(value);
            tile.serial = self.batch.serial;
            self.clear_tile(&image, value);
        }
        Ok(image)
    }

    fn clear_tile(&mut self, tile: &Arc<Image>, DepthStencil { depth, stencil }: DepthStencil) {
        let range = [Subresources::of_image(&tile.desc).to_vulkan(&tile.desc)];
        let value = vk::ClearDepthStencilValue { depth, stencil };
        let region = tile.get_level_region(0);
        let transfer = self.begin_transfer(Operand::Untracked, Operand::Image(tile, &region, None));
        let to = transfer.destination;
        // SAFETY: the batch tracks the image, and the depth is clamped.
        transfer.stream.push(move |executor| unsafe {
            let device = &executor.device.raw;
            device.cmd_clear_depth_stencil_image(
                executor.commands,
                to.raw,
                to.layout,
                &value,
                &range,
            )
        });
    }

    fn copy_tile_over_region(&mut self, tile: &Arc<Image>, image: &Arc<Image>, region: &Region) {
        let aspects = convert::aspects(image.desc.format);
        let whole_tile = tile.get_level_region(0);
        let (src_subresource, ..) = tile.get_subresource_region(&whole_tile, aspects);
        let side = whole_tile.size[0];
        let [width, height, layer_count] = region.size;
        let mut copies = Vec::new();
        for layer in region.origin[2]..region.origin[2] + layer_count {
            for y in (0..height).step_by(side as usize) {
                for x in (0..width).step_by(side as usize) {
                    let part = Region {
                        level: region.level,
                        origin: [x, y, layer],
                        size: [side.min(width - x), side.min(height - y), 1],
                    };
                    let (dst_subresource, dst_offset, extent) =
                        image.get_subresource_region(&part, aspects);
                    copies.push(vk::ImageCopy {
                        src_subresource,
                        src_offset: vk::Offset3D::default(),
                        dst_subresource,
                        dst_offset,
                        extent,
                    });
                }
            }
        }
        let Transfer {
            stream,
            source: from,
            destination: to,
        } = self.begin_transfer(
            Operand::Image(tile, &whole_tile, None),
            Operand::Image(image, region, None),
        );
        // SAFETY: the batch tracks both images, which have one format and sample count, and each copy is within them.
        unsafe {
            record!(in stream, raw.cmd_copy_image(from.raw, from.layout, to.raw, to.layout, &copies))
        };
    }
}
