//! Drawables: the color, depth and stencil buffers of a window, pixmap or pbuffer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use vitriol_pipe::{self as pipe, Aspect};

use crate::core::gl::{GLenum, GLint};
use crate::objects::framebuffer::{BACK, DEPTH, FRONT, STENCIL};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;

/// The buffers of a drawable, as sized GL internal formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DrawableConfig {
    /// Such as `RGBA8`, `RGB8`, `RGB565`, `RGB10_A2` or `SRGB8_ALPHA8`.
    pub color: GLenum,
    /// Such as `DEPTH_COMPONENT16`, `DEPTH_COMPONENT24`, `DEPTH24_STENCIL8` or `STENCIL_INDEX8`.
    pub depth_stencil: Option<GLenum>,
    /// Whether there is an accumulation buffer, with 16 bits per channel.
    pub accum: bool,
    /// 0 unless multisampled.
    pub samples: u32,
    pub double_buffered: bool,
}

/// The window system interface of an on-screen drawable. Its methods must not call back into the drawable.
pub trait Window: Send + Sync {
    /// Queried when the drawable is made current, after a swap, and when a new viewport suggests a resize.
    fn size(&self) -> [u32; 2];

    /// Presents a single-sampled texture, at a swap or at a flush after front buffer rendering.
    fn present(
        &self,
        pipe: &mut dyn pipe::Context,
        texture: &pipe::Texture,
        desc: &pipe::TextureDesc,
        is_swap: bool,
    );
}

#[derive(Default)]
pub(crate) struct DrawableImages {
    /// The screen that created the textures.
    pub(crate) screen: Option<Arc<dyn pipe::Screen>>,
    pub(crate) size: [u32; 2],
    /// The front, back and depth-stencil buffers. After a resize, each is reallocated on its next use.
    pub(crate) buffers: [Option<Surface>; 3],
    /// The multisample resolve targets for color and for depth-stencil.
    resolved: [Option<Surface>; 2],
    pub(crate) has_swapped: bool,
    pub(crate) last_viewport: [GLint; 4],
    pub(crate) resize_rate_limiter: ResizeRateLimiter,
}

impl DrawableImages {
    /// Drops the textures of a previous screen, because a drawable outlives a lost device. Fails if `screen` is lost.
    pub(crate) fn bind_to_screen(
        &mut self,
        screen: &Arc<dyn pipe::Screen>,
    ) -> pipe::Result<&mut Self> {
        if screen.is_lost() {
            return Err(pipe::Error::DeviceLost);
        }
        if !self
            .screen
            .as_ref()
            .is_some_and(|current| Arc::ptr_eq(current, screen))
        {
            self.screen = Some(screen.clone());
            self.buffers = Default::default();
            self.resolved = Default::default();
        }
        Ok(self)
    }
}

/// Limits the rate of window size queries. Each costs a round trip to the window system, and an application may change
/// its viewport for every draw.
#[derive(Default)]
pub(crate) struct ResizeRateLimiter {
    period_start: Option<Instant>,
    /// The viewport extents that caused a query in this period, none of which found a new size.
    queried_extents: Vec<[u32; 2]>,
}

impl ResizeRateLimiter {
    const PERIOD: Duration = Duration::from_millis(100);

    const MAX_QUERIES_PER_PERIOD: usize = 32;

    /// Returns true if a viewport that ends at `extent` may query the size. Frames repeat their extents.
    pub(crate) fn try_acquire(&mut self, extent: [u32; 2], now: Instant) -> bool {
        let extents = &mut self.queried_extents;
        if self
            .period_start
            .is_none_or(|start| now - start >= Self::PERIOD)
        {
            self.period_start = Some(now);
            extents.clear();
        }
        let is_allowed = extents.len() < Self::MAX_QUERIES_PER_PERIOD && !extents.contains(&extent);
        extents.extend(is_allowed.then_some(extent));
        is_allowed
    }
}

/// The buffers of a window, pixmap or pbuffer. Its textures are allocated on first use.
pub struct Drawable {
    pub config: DrawableConfig,
    /// The accumulation buffer. It is allocated, and resized to match the drawable, on use.
    pub accum: Mutex<Option<Surface>>,
    pub(crate) window: Option<Arc<dyn Window>>,
    pub(crate) images: Mutex<DrawableImages>,
    /// Incremented on each resize.
    pub(crate) generation: AtomicU64,
}

/// Copies or resolves the intersection of two surfaces of the same format.
pub(crate) fn copy_surface(
    pipe: &mut dyn pipe::Context,
    from: &Surface,
    to: &Surface,
    aspects: &[Aspect],
) {
    let corners = [
        0,
        0,
        from.size[0].min(to.size[0]).max(1) as i32,
        from.size[1].min(to.size[1]).max(1) as i32,
    ];
    copy_rectangle(pipe, from, to, corners, aspects);
}

/// Copies or resolves the rectangle with `corners`, which is within both surfaces.
pub(crate) fn copy_rectangle(
    pipe: &mut dyn pipe::Context,
    from: &Surface,
    to: &Surface,
    corners: [i32; 4],
    aspects: &[Aspect],
) {
    let source = from.blit_image(0, corners);
    let destination = to.blit_image(0, corners);
    for &aspect in aspects {
        pipe.blit(&pipe::Blit {
            source,
            destination,
            aspect,
            swizzle: pipe::Swizzle::IDENTITY,
            filter: pipe::Filter::Nearest,
            scissor: None,
        });
    }
}

fn has_size(surface: &Surface, size: [u32; 2]) -> bool {
    surface.size[..2] == size
}

impl Drawable {
    /// Creates a pbuffer if `window` is `None`.
    pub fn new(
        config: DrawableConfig,
        size: [u32; 2],
        window: Option<Arc<dyn Window>>,
    ) -> Arc<Self> {
        let images = Mutex::new(DrawableImages {
            size,
            ..Default::default()
        });
        Arc::new(Self {
            config,
            accum: Mutex::default(),
            window,
            images,
            generation: AtomicU64::new(0),
        })
    }

    pub fn size(&self) -> [u32; 2] {
        self.images.lock().size
    }

    /// Returns true if a frame was presented while there was no front buffer to keep it.
    pub fn lacks_last_frame(&self) -> bool {
        let images = self.images.lock();
        images.has_swapped && images.buffers[FRONT].is_none()
    }

    pub(crate) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    /// Returns the format of the buffer at attachment point `point`, or `None` if there is no such buffer.
    pub(crate) fn get_buffer_format(
        &self,
        screen: &dyn pipe::Screen,
        point: usize,
    ) -> Option<ImageFormat> {
        let depth_stencil = || ImageFormat::from_any_enum(screen, self.config.depth_stencil?);
        match point {
            BACK if !self.config.double_buffered => None,
            FRONT | BACK => ImageFormat::from_any_enum(screen, self.config.color),
            DEPTH => depth_stencil().filter(|format| format.base().has_depth()),
            STENCIL => depth_stencil().filter(|format| format.base().has_stencil()),
            _ => None,
        }
    }

    pub(crate) fn get_or_create_surface(
        &self,
        screen: &Arc<dyn pipe::Screen>,
        pipe: &mut dyn pipe::Context,
        point: usize,
    ) -> pipe::Result<Option<Surface>> {
        let Some(format) = self.get_buffer_format(&**screen, point) else {
            return Ok(None);
        };
        let mut images = self.images.lock();
        let images = images.bind_to_screen(screen)?;
        let index = point.min(2);
        if !images.buffers[index]
            .as_ref()
            .is_some_and(|surface| has_size(surface, images.size))
        {
            let surface = Surface::new(&**screen, format, images.size, self.config.samples)?;
            // A lazily allocated front buffer is initialized from the back buffer, which approximates the last
            // presented frame.
            let last_presented = images.buffers[BACK]
                .as_ref()
                .filter(|_| point == FRONT && images.has_swapped);
            if let Some(old) = images.buffers[index].as_ref().or(last_presented) {
                copy_surface(pipe, old, &surface, format.aspects());
            }
            images.buffers[index] = Some(surface);
        }
        Ok(images.buffers[index].clone())
    }

    /// Returns `surface`, or its resolved copy if it is multisampled.
    pub(crate) fn resolve_surface(
        &self,
        screen: &Arc<dyn pipe::Screen>,
        pipe: &mut dyn pipe::Context,
        surface: Surface,
        aspect: Aspect,
    ) -> pipe::Result<Surface> {
        if surface.samples() == 0 {
            return Ok(surface);
        }
        let mut images = self.images.lock();
        let cached =
            &mut images.bind_to_screen(screen)?.resolved[usize::from(aspect != Aspect::Color)];
        let size = [surface.size[0], surface.size[1]];
        let resolved = match cached.take().filter(|cached| has_size(cached, size)) {
            Some(cached) => cached,
            None => Surface::new(&**screen, surface.format, size, 0)?,
        };
        copy_surface(pipe, &surface, &resolved, surface.format.aspects());
        Ok(cached.insert(resolved).clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resize_queries_are_rate_limited_per_period() {
        let mut limiter = ResizeRateLimiter::default();
        let start = Instant::now();
        assert!(limiter.try_acquire([0, 1], start));
        assert!(!limiter.try_acquire([0, 1], start));
        let allowed_widths = (1..1000).filter(|&width| limiter.try_acquire([width, 1], start));
        assert_eq!(
            allowed_widths.count(),
            ResizeRateLimiter::MAX_QUERIES_PER_PERIOD - 1
        );
        assert!(limiter.try_acquire([0, 1], start + ResizeRateLimiter::PERIOD));
    }
}
