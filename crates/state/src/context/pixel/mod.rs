//! Pixel storage modes, pixel transfer state and pixel maps.

pub(crate) mod rectangles;
pub(crate) mod staging_pool;
pub(crate) mod store;

use std::sync::Arc;

use crate::context::pixel::rectangles::PendingBitmaps;
use crate::context::pixel::staging_pool::StagingPool;
use crate::context::pixel::store::{Direction, PixelStore};
use crate::core::gl::{self, GLenum};

pub struct PixelState {
    pub pack: PixelStore,
    pub unpack: PixelStore,
    pub transfer: PixelTransfer,
    pub(crate) maps: Arc<PixelMaps>,
    pub clamp_read_color: GLenum,
    pub(crate) bitmaps: PendingBitmaps,
    pub(crate) staging_pool: StagingPool,
}

impl Default for PixelState {
    fn default() -> Self {
        Self {
            pack: PixelStore::default(),
            unpack: PixelStore::default(),
            transfer: PixelTransfer::default(),
            maps: Arc::default(),
            clamp_read_color: gl::FIXED_ONLY,
            bitmaps: PendingBitmaps::default(),
            staging_pool: StagingPool::default(),
        }
    }
}

impl PixelState {
    pub(crate) fn get_store(&self, direction: Direction) -> &PixelStore {
        if direction == Direction::Pack {
            &self.pack
        } else {
            &self.unpack
        }
    }
}

/// The state set by `glPixelTransfer*`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PixelTransfer {
    pub scale: [f32; 4],
    pub bias: [f32; 4],
    pub depth_scale: f32,
    pub depth_bias: f32,
    pub index_shift: i32,
    pub index_offset: i32,
    pub map_color: bool,
    pub map_stencil: bool,
}

impl Default for PixelTransfer {
    fn default() -> Self {
        Self {
            scale: [1.0; 4],
            bias: [0.0; 4],
            depth_scale: 1.0,
            depth_bias: 0.0,
            index_shift: 0,
            index_offset: 0,
            map_color: false,
            map_stencil: false,
        }
    }
}

/// The pixel maps in enum order: `I_TO_I`, `S_TO_S`, `I_TO_R` to `I_TO_A`, and `R_TO_R` to `A_TO_A`.
#[derive(Clone, Debug)]
pub struct PixelMaps(pub [Vec<f64>; 10]);

impl Default for PixelMaps {
    fn default() -> Self {
        Self(std::array::from_fn(|_| vec![0.0]))
    }
}
