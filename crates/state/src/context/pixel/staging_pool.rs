//! Reuses the temporary images of `glDrawPixels` and `glCopyPixels`, which cost more to create than to draw.

use std::collections::VecDeque;
use std::sync::Arc;

use vitriol_pipe as pipe;

use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;

const MAX_SURFACE_COUNT: usize = 1024;

const MAX_TOTAL_BYTES: u64 = 64 << 20;

struct Entry {
    surface: Surface,
    /// The batch that last used the surface.
    batch_serial: u64,
}

#[derive(Default)]
pub(crate) struct StagingPool {
    /// From the least to the most recently used.
    entries: VecDeque<Entry>,
    total_bytes: u64,
}

fn get_byte_size(surface: &Surface) -> u64 {
    surface.format.storage.image_bytes(surface.size)
}

impl StagingPool {
    /// Returns a surface with undefined contents. The batch `batch_serial` has not used it, so an upload to it does
    /// not end the render pass.
    pub fn acquire_surface(
        &mut self,
        screen: &dyn pipe::Screen,
        batch_serial: u64,
        format: ImageFormat,
        size: [u32; 2],
    ) -> pipe::Result<Surface> {
        let is_reusable = |Entry { surface, .. }: &Entry| {
            surface.size[..2] == size
                && surface.format == format
                && Arc::strong_count(&surface.storage) == 1
        };
        let index = self
            .entries
            .iter()
            .take_while(|entry| entry.batch_serial != batch_serial)
            .position(is_reusable);
        let surface = match index.and_then(|index| self.remove_entry(index)) {
            Some(surface) => surface,
            None => Surface::new(screen, format, size, 0)?,
        };
        self.total_bytes += get_byte_size(&surface);
        self.entries.push_back(Entry {
            surface: surface.clone(),
            batch_serial,
        });
        while self.entries.len() > MAX_SURFACE_COUNT || self.total_bytes > MAX_TOTAL_BYTES {
            self.remove_entry(0);
        }
        Ok(surface)
    }

    fn remove_entry(&mut self, index: usize) -> Option<Surface> {
        let surface = self.entries.remove(index)?.surface;
        self.total_bytes -= get_byte_size(&surface);
        Some(surface)
    }
}
