//! The window-aligned rectangles that bitmaps and pixel rectangles are drawn as.

use crate::context::fixed_function::RasterPosition;

/// Left, bottom, right and top, in window coordinates.
pub type Edges = [f32; 4];

/// The fields are the per-instance inputs of `vitriol_legacy::pixel_rectangle`, in location order.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Rectangle {
    pub edges: Edges,
    pub color: [f32; 4],
    /// The texture coordinates of an image at `edges`, or the bits of a bitmap tile.
    pub image_data: [u32; 4],
    pub depth: f32,
    pub fog_distance: f32,
}

impl Rectangle {
    /// Returns an empty rectangle with the color, depth and fog distance of `position`.
    #[inline]
    pub fn from_raster_position(position: &RasterPosition) -> Self {
        Self {
            color: position.color.into(),
            depth: position.window.z,
            fog_distance: position.distance,
            ..Self::default()
        }
    }
}

/// Bitmaps that have not been drawn yet. They precede all buffered immediate-mode vertices.
#[derive(Default)]
pub(crate) struct PendingBitmaps {
    pub tiles: Vec<Rectangle>,
    /// Supplies the secondary color and the texture coordinates, which all tiles share.
    pub position: RasterPosition,
}
