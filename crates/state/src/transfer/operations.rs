//! Applies the pixel transfer operations: scale and bias, index shift and offset, and the pixel maps.

use std::sync::Arc;

use vitriol_format::Texel;

use crate::context::Context;
use crate::context::pixel::{PixelMaps, PixelTransfer};
use crate::objects::client_format::PixelClass;

pub(crate) const STENCIL_MAP: usize = 1;

pub(crate) const INDEX_TO_COLOR: usize = 2;

pub(crate) const COLOR_TO_COLOR: usize = 6;

/// The pixel transfer operations that apply to one pixel class.
#[derive(Clone, Debug)]
pub struct TransferOperations {
    content: PixelClass,
    pub(crate) transfer: PixelTransfer,
    pub(crate) maps: Arc<PixelMaps>,
}

impl TransferOperations {
    /// Returns `None` if the operations have no effect on pixels of class `content`.
    pub fn new(ctx: &Context, content: PixelClass) -> Option<Self> {
        let transfer = &ctx.pixel.transfer;
        let is_active = match content {
            PixelClass::Color => {
                transfer.map_color || transfer.scale != [1.0; 4] || transfer.bias != [0.0; 4]
            }
            PixelClass::Index => true,
            PixelClass::Depth => transfer.depth_scale != 1.0 || transfer.depth_bias != 0.0,
            PixelClass::Stencil => {
                transfer.map_stencil || transfer.index_shift != 0 || transfer.index_offset != 0
            }
            PixelClass::Integer | PixelClass::DepthStencil => false,
        };
        is_active.then(|| Self {
            content,
            transfer: *transfer,
            maps: ctx.pixel.maps.clone(),
        })
    }

    pub fn apply(&self, texel: &mut Texel) {
        let transfer = &self.transfer;
        match self.content {
            PixelClass::Color => {
                *texel =
                    std::array::from_fn(|channel| self.transform_color(channel, texel[channel]))
            }
            PixelClass::Index => {
                *texel = [0, 1, 2, 3].map(|channel| {
                    self.look_up_index(INDEX_TO_COLOR + channel, self.transform_index(texel[0]))
                })
            }
            PixelClass::Stencil if transfer.map_stencil => {
                texel[0] = self.look_up_index(STENCIL_MAP, self.transform_index(texel[0]))
            }
            PixelClass::Stencil => texel[0] = self.transform_index(texel[0]) as f64,
            _ => {
                texel[0] =
                    texel[0] * f64::from(transfer.depth_scale) + f64::from(transfer.depth_bias)
            }
        }
    }

    fn transform_color(&self, channel: usize, value: f64) -> f64 {
        let value = value * f64::from(self.transfer.scale[channel])
            + f64::from(self.transfer.bias[channel]);
        let map = &self.maps.0[COLOR_TO_COLOR + channel];
        if self.transfer.map_color {
            map[(value.clamp(0.0, 1.0) * (map.len() - 1) as f64).round() as usize]
        } else {
            value
        }
    }

    fn transform_index(&self, value: f64) -> i32 {
        let shifted = (value * f64::from(self.transfer.index_shift).exp2()).floor() as i64 as i32;
        shifted.wrapping_add(self.transfer.index_offset)
    }

    /// `index` wraps around. The size of a map that takes indices is a power of two.
    fn look_up_index(&self, map: usize, index: i32) -> f64 {
        let map = &self.maps.0[map];
        map[index as usize & (map.len() - 1)]
    }
}
