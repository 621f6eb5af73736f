//! Viewports, depth ranges, scissor boxes and clip control.

use vitriol_pipe::{MAX_VIEWPORTS, Rect};

use crate::core::gl::{self, GLenum, GLint};

#[derive(Clone, Copy, PartialEq)]
pub struct Viewport {
    /// X, y, width and height.
    pub rect: [f32; 4],
    pub depth: [f64; 2],
}

impl Default for Viewport {
    fn default() -> Self {
        Self {
            rect: [0.0; 4],
            depth: [0.0, 1.0],
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Scissor {
    /// The scissor test enables, one bit per viewport.
    pub enabled: u32,
    pub boxes: [Rect; MAX_VIEWPORTS],
}

impl Scissor {
    /// Returns the scissor box of viewport `index` if its test is enabled. Clears, blits and pixel
    /// rectangles use index 0.
    pub fn get_enabled_box(&self, index: usize) -> Option<Rect> {
        (self.enabled >> index & 1 != 0).then_some(self.boxes[index])
    }

    pub(crate) fn get_box(&self, index: usize) -> [GLint; 4] {
        let Rect {
            x,
            y,
            width,
            height,
        } = self.boxes[index];
        [x, y, width as GLint, height as GLint]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct ClipControl {
    pub origin: GLenum,
    pub depth_mode: GLenum,
    pub depth_clamp: bool,
}

impl Default for ClipControl {
    fn default() -> Self {
        Self {
            origin: gl::LOWER_LEFT,
            depth_mode: gl::NEGATIVE_ONE_TO_ONE,
            depth_clamp: false,
        }
    }
}
